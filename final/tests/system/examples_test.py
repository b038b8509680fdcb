"""The example servers, as their clients see them. examples.sh sets EXAMPLES to their folder."""

import contextlib
import os
import random
import select
import signal
import socket
import struct
import subprocess
import threading
import time
import unittest
from pathlib import Path

# Only a hang takes this long, and no server that should not time out is given less.
LONGEST_WAIT = 60
GET = b"GET / HTTP/1.1\r\nHost: test\r\n\r\n"
HELLO = b"Hello, world!\n"
VALGRIND = (
    "valgrind -q --leak-check=full --show-leak-kinds=all --errors-for-leak-kinds=all "
    "--error-exitcode=9 --fair-sched=yes"
).split()


def post(size):
    return b"POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n" % size + b"x" * size


def received(size):
    return b"Received %d bytes.\n" % size


def with_header_of(size):
    start = b"GET / HTTP/1.1\r\nPadding: "
    return start + b"x" * (size - len(start) - 4) + b"\r\n\r\n"


def wait_until(condition):
    deadline = time.monotonic() + LONGEST_WAIT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Client:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), LONGEST_WAIT)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        self.send = self.socket.sendall
        self.headers = {}

    def close(self):
        self.input.close()
        self.socket.close()

    def response(self, has_body=True):
        status = int(self.input.readline().split()[1])
        lines = iter(lambda: self.input.readline().strip(), b"")
        self.headers = dict(line.decode().split(": ") for line in lines)
        return status, self.input.read(int(self.headers["Content-Length"]) if has_body else 0)

    def ask(self, request):
        self.send(request)
        return self.response()

    def has_news(self, seconds):
        return bool(select.select([self.socket], [], [], seconds)[0])

    def fill(self):
        """Sends requests, reading nothing, until the server has stopped taking them."""
        self.socket.settimeout(0.2)
        with contextlib.suppress(TimeoutError, ConnectionError):
            while True:
                self.send(GET * 1000)
        self.socket.settimeout(LONGEST_WAIT)


class Server:
    program = ""

    def start(self, *options, under=()):
        self.server = subprocess.Popen(
            [*under, self.path(), *options, "0"], stdout=subprocess.PIPE, text=True
        )
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        address, port = self.server.stdout.readline().split()[-1].split(":")
        self.assertEqual(address, "127.0.0.1")
        self.port = int(port)

    def path(self):
        return Path(os.environ["EXAMPLES"], self.program)

    def connect(self):
        client = Client(self.port)
        self.addCleanup(client.close)
        return client

    def refusal(self, *arguments):
        run = subprocess.run(
            [self.path(), *arguments], capture_output=True, text=True, timeout=LONGEST_WAIT
        )
        self.assertEqual(run.stdout, "")
        self.assertIn(run.returncode, (1, 2))
        return run.stderr

    def test_bad_port(self):
        for arguments in (["65536"], ["-1"], ["80x"], [""], ["0", "0"], ["--help"]):
            self.assertIn("usage:", self.refusal(*arguments))

    def test_port_in_use(self):
        self.start()
        self.assertIn("Address already in use", self.refusal(str(self.port)))


class Echo(Server, unittest.TestCase):
    program = "echo_server"

    def test_echoes_beside_a_silent_client_and_after_a_rude_one(self):
        self.start()
        self.connect()
        rude = self.connect()
        rude.fill()
        rude.close()
        client, data = self.connect(), random.Random(1).randbytes(1 << 20)
        threading.Thread(target=client.send, args=[data]).start()
        self.assertEqual(client.input.read(len(data)), data)


class Http(Server):
    def start(self, *options, under=()):
        super().start("-w", "2", "-t", str(10 * LONGEST_WAIT), *options, under=under)

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.server.pid}/fd"))

    def assert_last(self, client):
        self.assertEqual(client.headers["Connection"], "close")
        self.assertEqual(client.input.read(), b"")

    def test_bad_options(self):
        self.assertIn("WORKERS must be", self.refusal("-w", "many"))
        self.assertIn("SECONDS must be", self.refusal("-t", "0"))
        self.assertIn("numeric address", self.refusal("-a", "localhost", "0"))

    def test_keep_alive_follows_version_and_header(self):
        self.start()
        for ending, said in (
            (b"1.1\r\n", None),
            (b"1.0\r\nconnection: Keep-Alive\r\n", "keep-alive"),
            (b"1.0\r\n", "close"),
            (b"1.1\r\nConnection: close\r\n", "close"),
            (b"1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n", "close"),
        ):
            client = self.connect()
            self.assertEqual(client.ask(b"GET / HTTP/" + ending + b"\r\n"), (200, HELLO))
            self.assertEqual(client.headers.get("Connection"), said)
            if said == "close":
                self.assert_last(client)
            else:
                self.assertEqual(client.ask(GET), (200, HELLO))

    def test_requests_cut_anywhere(self):
        self.start()
        chunked = b"PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"
        exchanges = [
            (GET, 200, HELLO),
            (b"HEAD / HTTP/1.1\r\n\r\n", 200, b""),
            (post(40), 200, received(40)),
            (b"\r\n" + chunked, 200, received(3)),
            (b"GET / HTTP/1.1\nEmpty:\nExpected: no\nExp: no\n\n", 200, HELLO),
            (b"DELETE / HTTP/1.1\r\n\r\n", 501, b"Use GET, HEAD, POST or PUT.\n"),
        ]
        stream = b"".join(request for request, _, _ in exchanges)
        client = self.connect()
        for size in (1, 2, 7, 50, len(stream)):
            for start in range(0, len(stream), size):
                client.send(stream[start : start + size])
                time.sleep(0.0002)
            for _, status, body in exchanges:
                self.assertEqual(client.response(has_body=bool(body)), (status, body))

    def test_long_pipeline_to_a_slow_reader(self):
        self.start()
        client, sizes = self.connect(), [number % 50 for number in range(60000)]

        def send_all():
            client.send(b"".join(map(post, sizes)))
            client.socket.shutdown(socket.SHUT_WR)

        threading.Thread(target=send_all).start()
        time.sleep(0.3)
        bodies = [line for line in client.input if line.startswith(b"Received")]
        self.assertTrue(bodies == [received(size) for size in sizes])

    def test_expect_continue(self):
        self.start()
        client = self.connect()
        client.send(b"POST / HTTP/1.1\r\nContent-Length: 2\r\nEXPECT: 100-continue\r\n\r\n")
        self.assertEqual(client.response(has_body=False), (100, b""))
        self.assertEqual(client.ask(b"ab"), (200, received(2)))

    def test_limits_are_exact_and_for_each_request(self):
        self.start()
        client = self.connect()
        for _ in range(2):
            self.assertEqual(client.ask(with_header_of(8192)), (200, HELLO))
            self.assertEqual(client.ask(post(1 << 20)), (200, received(1 << 20)))
        self.assertEqual(client.ask(with_header_of(8193))[0], 431)

    def test_refusals_reach_a_client_that_is_still_sending(self):
        self.start()
        chunked = b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n"
        for request, status in (
            (with_header_of(100000), 431),
            (post((1 << 20) + 1), 413),
            (chunked + b"\r\n200000\r\n" + b"x" * (2 << 20), 413),
            (b"\x16\x03\x01" + b"x" * 5000, 400),
            (chunked + b"Content-Length: 3\r\n\r\n0\r\n\r\n" + GET, 400),
            (b"GET / HTTP/2.0\r\n\r\n", 505),
        ):
            client = self.connect()
            self.assertEqual(client.ask(request)[0], status)
            self.assert_last(client)

    def test_a_refusal_after_head_has_its_body(self):
        self.start()
        client = self.connect()
        client.send(b"HEAD / HTTP/1.1\r\n\r\n?")
        client.response(has_body=False)
        self.assertEqual(client.response(), (400, b"That is not an HTTP request.\n"))

    def test_timeouts(self):
        self.start("-t", "1")
        before, began = self.descriptors(), time.monotonic()
        silent, used, dripping, deaf = (self.connect() for _ in range(4))
        used.ask(GET)
        deaf.fill()
        dripping.send(b"GET / HTTP/1.1\r\nSlow: ")
        with contextlib.suppress(ConnectionError):
            wait_until(lambda: dripping.has_news(0.05) or dripping.send(b"x"))
            self.assertEqual(dripping.input.read(), b"")
        self.assertGreaterEqual(time.monotonic() - began, 1)
        self.assertEqual((silent.input.read(), used.input.read()), (b"", b""))
        wait_until(lambda: self.descriptors() == before)

    def test_requests_put_the_timeout_off(self):
        self.start("-t", "2")
        silent, busy = self.connect(), self.connect()
        wait_until(lambda: busy.ask(GET) and silent.has_news(0.05))
        for _ in range(12):
            self.assertFalse(busy.has_news(0.05))
            self.assertEqual(busy.ask(GET), (200, HELLO))

    def test_raises_the_descriptor_limit_and_survives_reaching_it(self):
        self.start(under=["prlimit", "--nofile=24:64"])
        clients = [self.connect() for _ in range(100)]
        for client in clients:
            client.send(GET)
        wait_until(lambda: self.descriptors() == 64)
        for client in clients:
            self.assertEqual(client.response(), (200, HELLO))
            client.close()

    def test_survives_clients_that_vanish(self):
        self.start()
        before = self.descriptors()
        for reset in (0, 1) * 20:
            client = self.connect()
            client.socket.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0)
            )
            client.send(GET * 200)
            client.close()
        self.assertEqual(self.connect().ask(GET), (200, HELLO))
        wait_until(lambda: self.descriptors() == before + 1)

    def begin_to_stop(self, how):
        """Returns a client whose request is in flight, once an idle one has been let go."""
        idle, busy = self.connect(), self.connect()
        self.assertEqual((idle.ask(GET), busy.ask(GET)), ((200, HELLO), (200, HELLO)))
        busy.send(post(10)[:-5])
        self.server.send_signal(how)
        self.assertEqual(idle.input.read(), b"")
        self.assertRaises(ConnectionRefusedError, self.connect)
        return busy

    def stop_gracefully(self, how):
        busy = self.begin_to_stop(how)
        self.assertEqual(busy.ask(b"x" * 5), (200, received(10)))
        self.assert_last(busy)
        busy.close()
        self.assertEqual(self.server.wait(LONGEST_WAIT), 0)

    def test_graceful_stop(self):
        for how in (signal.SIGTERM, signal.SIGINT):
            self.start()
            self.stop_gracefully(how)

    def test_graceful_stop_under_valgrind(self):
        self.start(under=["prlimit", "--nofile=1024", *VALGRIND])
        self.assertEqual(self.connect().ask(with_header_of(9000))[0], 431)
        self.stop_gracefully(signal.SIGTERM)

    def test_second_signal_waits_for_nobody(self):
        self.start()
        self.begin_to_stop(signal.SIGTERM)
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(self.server.wait(LONGEST_WAIT), 0)


class Blocking(Http, unittest.TestCase):
    program = "http_server"


class Callbacks(Http, unittest.TestCase):
    program = "http_callbacks"


if __name__ == "__main__":
    unittest.main()
