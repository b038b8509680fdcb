"""Putting load on a benchmark server, on loopback and for a few seconds."""

import os
import re
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .model import BenchError, Figures, Run
from .programs import output_of

WINDOW = 1.5
AB_REQUESTS = 20_000
MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3}


@dataclass(frozen=True)
class Load:
    connections: int
    mode: str = "keep"
    work_steps: int = 0
    # Client and server share one CPU, which makes the server's CPU time steady.
    one_cpu: bool = True

    def pinned(self, *command: object) -> list[str]:
        cpus = sorted(os.sched_getaffinity(0))[: 1 if self.one_cpu else 2]
        return ["taskset", "-c", ",".join(map(str, cpus)), *map(str, command)]


@dataclass(frozen=True)
class Server:
    pid: int
    url: str
    counter: Path

    def requests(self) -> int:
        return int.from_bytes(self.counter.read_bytes(), "little")

    def cpu_seconds(self) -> float:
        # The clock id that clock_getcpuclockid(3) gives for a process.
        return time.clock_gettime(~self.pid << 3 | 2)

    def own_memory(self) -> int:
        return kibibytes(f"/proc/{self.pid}/status", "VmRSS", "VmPTE")


def kibibytes(path: str, *names: str) -> int:
    fields = dict(line.split(":", 1) for line in Path(path).read_text().splitlines())
    return sum(int(fields[name].split()[0]) for name in names)


def kernel_memory() -> int:
    """Threads' kernel stacks and structs, and sockets: the client's are in it too."""
    return kibibytes("/proc/meminfo", "KernelStack", "SUnreclaim")


@contextmanager
def serving(program: Path, workers: int, load: Load) -> Iterator[Server]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < load.connections + 100:
        raise BenchError(f"the limit on descriptors (ulimit -Hn) is only {most}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 1 << 16), most))
    with tempfile.NamedTemporaryFile() as counter:
        counter.truncate(8)
        command = load.pinned(program, counter.name, workers, load.work_steps, load.mode)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                port = process.stdout.readline().strip() if process.stdout else ""
                if not port:
                    raise BenchError("the server did not start")
                yield Server(process.pid, f"http://127.0.0.1:{port}/", Path(counter.name))
            finally:
                process.kill()


def system_calls_per_request(server: Server) -> Figures:
    """Empty where perf is missing, or may not use tracepoints."""
    with suppress(BenchError, ValueError):
        # The counter is read from inside, so that perf's own start is not in the window.
        read = 'od -An -td8 "$0"; sleep 0.5; od -An -td8 "$0"'
        perf = ["perf", "stat", "-x,", "--log-fd", "1", "-e", "raw_syscalls:sys_enter"]
        lines = output_of([*perf, "-p", str(server.pid), "sh", "-c", read, str(server.counter)])
        before, after, calls = lines.split()[:3]
        return {"calls": int(calls.split(",")[0]) / (int(after) - int(before))}
    return {}


@contextmanager
def measuring(server: Server, figures: Figures) -> Iterator[None]:
    began, cpu, requests = time.monotonic(), server.cpu_seconds(), server.requests()
    yield
    cpu, requests = server.cpu_seconds() - cpu, server.requests() - requests
    if requests == 0:
        raise BenchError("no request was answered")
    figures.update(cpu=cpu / requests * 1e6, rate=requests / (time.monotonic() - began))


def keep_alive(program: Path, load: Load, workers: int = 1) -> Run:
    """Measures once the connections are up, while wrk runs."""
    warm_up = 0.4 + load.connections / 6000
    seconds = int(warm_up + WINDOW + 2)

    def run() -> Figures:
        figures: Figures = {}
        with serving(program, workers, load) as server, ThreadPoolExecutor() as pool:
            memory = server.own_memory() + kernel_memory()
            wrk = ["wrk", "-t1", f"-c{load.connections}", f"-d{seconds}", "--timeout", "10"]
            client = pool.submit(output_of, load.pinned(*wrk, "--latency", server.url))
            time.sleep(warm_up)
            with measuring(server, figures):
                time.sleep(WINDOW)
            memory = server.own_memory() + kernel_memory() - memory
            figures["memory"] = memory / load.connections
            figures.update(system_calls_per_request(server))
            report = client.result()
        if errors := re.search(r"(Socket errors|Non-2xx).*", report):
            raise BenchError(f"wrk: {errors[0]}")
        if p99 := re.search(r"99%\s+([\d.]+)(us|ms|s)", report):
            figures["p99"] = float(p99[1]) * MILLISECONDS[p99[2]]
        return figures

    return run


def connection_each(program: Path, load: Load, workers: int = 1) -> Run:
    def run() -> Figures:
        figures: Figures = {}
        with serving(program, workers, load) as server, measuring(server, figures):
            ab = load.pinned("ab", "-q", "-n", AB_REQUESTS, "-c", load.connections, server.url)
            report = output_of(ab)
        if not re.search(r"Failed requests:\s+0\n", report):
            raise BenchError("ab: some requests failed")
        return figures

    return run
