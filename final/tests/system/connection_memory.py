"""Usage: connection_memory.py HTTP_SERVER. Prints the bytes that an idle connection costs it."""

import re
import resource
import socket
import subprocess
import sys
from pathlib import Path

WARM_UP, CONNECTIONS = 100, 15000


def memory_of(pid: int) -> dict[str, int]:
    status = Path(f"/proc/{pid}/status").read_text()
    found = re.findall(r"(RssAnon|VmPTE|VmSize):\s+(\d+) kB", status)
    return {name: int(kilobytes) * 1024 for name, kilobytes in found}


def idle_connection(port: int) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", port), timeout=60)
    client.sendall(b"GET / HTTP/1.1\r\nHost: test\r\n\r\n")
    client.recv(1024)
    return client


def measure(pid: int, port: int) -> None:
    clients = [idle_connection(port) for _ in range(WARM_UP)]
    before = memory_of(pid)
    clients += [idle_connection(port) for _ in range(CONNECTIONS)]
    for name, size in memory_of(pid).items():
        print(name, round((size - before[name]) / CONNECTIONS))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limit < CONNECTIONS + 2 * WARM_UP:
        sys.exit(f"This needs a hard `ulimit -n` of {CONNECTIONS + 2 * WARM_UP}, not {limit}.")
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    command = [sys.argv[1], "-w", "1", "-t", "600", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            measure(server.pid, int(server.stdout.readline().split(":")[-1]))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
