"""One job in a jail, seen from outside. worker.py is the other end."""

import json
import math
import os
import select
import signal
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import count
from typing import Any

from ..hangs.watchdog import Watchdog
from ..tools import Fault
from . import processes
from .jails import MIB, Cell, Jail
from .warden import TOO_BUSY

Message = dict[str, Any]

POLL_SECONDS = 0.025
POLLS_PER_SLOW_CHECK = 8
STEP_SECONDS = 120  # for a step that names no time of its own, such as compiling
CPUS_PER_JOB = 2

interrupted = threading.Event()
_jobs_started = count()


class Stopped(Exception):
    """The job began and did not finish, because of what it was running."""


class NotStarted(Fault):
    """The jail does not work."""


def _next_cpus() -> list[int]:
    """A few, so that a test which starts a thread for each CPU is the same on a large host."""
    cpus, first = sorted(os.sched_getaffinity(0)), next(_jobs_started) * CPUS_PER_JOB
    return [cpus[(first + index) % len(cpus)] for index in range(CPUS_PER_JOB)]


class _Guard:
    """Enforces the caps that no resource limit can: memory in total, and time."""

    def __init__(self, cell: Cell, memory_limit: int) -> None:
        self.cell = cell
        self.memory_limit = memory_limit
        self.polls = 0
        self.next_poll = 0.0
        self.allow(STEP_SECONDS)

    def allow(self, seconds: float) -> None:
        self.watchdog = Watchdog(self.cell.root, seconds, horizon=math.inf)

    def poll(self) -> bool:
        """Returns whether it has killed a process for its memory."""
        if time.monotonic() < self.next_poll:
            return False
        self.next_poll = time.monotonic() + POLL_SECONDS
        self.polls += 1
        sizes = {pid: processes.memory_of(pid) for pid in processes.descendants(self.cell.root)}
        worker = next(iter(sizes), None)
        if self.polls % POLLS_PER_SLOW_CHECK == 0:
            if self.watchdog.look():
                if self.watchdog.is_starved:
                    raise Fault(TOO_BUSY)
                raise Stopped(f"One step took more than {self.watchdog.limit:g} s.")
            sizes = {pid: size + processes.memory_files_of(pid) for pid, size in sizes.items()}
        is_over = sum(sizes.values()) > self.memory_limit
        while sum(sizes.values()) > self.memory_limit:
            largest = max(sizes, key=sizes.__getitem__)
            if largest == worker:
                raise Stopped(f"It needed more than {self.memory_limit // MIB} MiB of memory.")
            processes.send([largest], signal.SIGKILL)
            del sizes[largest]
        return is_over


def _lines(jail: Jail, cell: Cell, guard: _Guard, deadline: float) -> Iterator[bytes]:
    assert cell.process.stdout
    pipe, pending, total = cell.process.stdout.fileno(), b"", 0
    while not interrupted.is_set():
        if time.monotonic() > deadline:
            raise Stopped("Time ran out.")
        if guard.poll():
            yield b'{"event": "memory"}'
        if select.select([pipe], [], [], POLL_SECONDS)[0]:
            chunk = os.read(pipe, MIB)
            if not chunk:
                yield pending
                return
            if (total := total + len(chunk)) > jail.limits.output:
                raise Stopped(f"It produced more than {jail.limits.output // MIB} MiB of results.")
            *lines, pending = (pending + chunk).split(b"\n")
            yield from lines
    raise InterruptedError


def run_job(
    jail: Jail,
    files: Mapping[str, bytes],
    job: Mapping[str, object],
    deadline: float = math.inf,
) -> Iterator[Message]:
    """Yields the worker's messages, and one named `memory` whenever a process is killed for it."""
    with tempfile.TemporaryFile() as payload:
        with zipfile.ZipFile(payload, "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
            orders: Message = {**job, "limits": asdict(jail.limits), "cpus": _next_cpus()}
            archive.writestr("job.json", json.dumps(orders))
        payload.flush()

        with jail.start(payload) as cell:
            guard, has_started, said = _Guard(cell, jail.limits.memory), False, b""
            for line in _lines(jail, cell, guard, deadline):
                if not (line.startswith(b'{"event"') and line.endswith(b"}")):
                    said += line + b"\n"
                    continue
                match message := json.loads(line):
                    case {"event": "started"}:
                        has_started = True
                    case {"event": "allow", "seconds": seconds}:
                        guard.allow(seconds + STEP_SECONDS)
                    case {"event": "stopped", "reason": reason}:
                        raise Stopped(reason)
                    case {"event": "fault", "reason": reason}:
                        raise Fault(reason)
                    case {"event": "finished"}:
                        cell.process.wait()
                        return
                    case _:
                        yield message
    if has_started:
        raise Fault("The grader's own process was killed.")
    raise NotStarted(said.decode(errors="replace").strip() or "It ended without a message.")
