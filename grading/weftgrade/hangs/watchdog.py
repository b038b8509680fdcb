"""Deciding that a test will not finish, in a way that a busy machine does not change."""

import time
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from . import procfs, sockets
from .procfs import Thread

LOOK_SECONDS = 0.05
QUIET_SECONDS = 0.5
QUIET_POLLS = 1000  # times that a WAIT_UNTIL must have found its condition false
LONGEST_STEP = 0.25  # a longer gap between looks means that we were held up too
WALL_FACTOR = 10


class Hang(Enum):
    DEADLOCKED = auto()  # and so was stopped before its time was up
    WAITING = auto()
    SPINNING = auto()


@dataclass(frozen=True)
class Standstill:
    """A look in which nobody could go on without another's help."""

    seen_at: float
    progress: dict[Path, int]  # for each thread, a number that moves when it does
    polls: list[int]
    sockets: list[tuple[int, int]]  # the process and descriptor of each that is waited on


class Watchdog:
    """Watches the descendants of a runner. Time that they spend waiting for a CPU is free."""

    def __init__(self, runner: int, limit: float, horizon: float, slowdown: float = 1) -> None:
        """A timer that is further away than `horizon` cannot save the test.

        A tool that makes computing slower by `slowdown` makes no sleep longer.
        """
        self.runner = runner
        self.limit = limit
        self.horizon = horizon
        self.slowdown = slowdown
        self.started = self.looked_at = time.monotonic()
        self.waiting = self.computing = self.unseen = 0.0
        self.cpu_seconds: dict[Path, float] = {}
        self.standstill: Standstill | None = None

    def look(self) -> Hang | None:
        try:
            threads = list(procfs.threads_below(self.runner))
        except OSError:
            threads = []
        self._charge(threads)
        with suppress(OSError, ValueError):  # it has moved on, or this kernel does not tell
            if threads and self._is_deadlocked(threads):
                return Hang.DEADLOCKED
        if self.charged >= self.limit or self.is_starved:
            return Hang.SPINNING if self.computing > self.waiting else Hang.WAITING
        return None

    @property
    def charged(self) -> float:
        return self.waiting + (self.computing + self.unseen) / self.slowdown

    @property
    def is_starved(self) -> bool:
        longest = self.limit * self.slowdown * WALL_FACTOR
        return self.charged < self.limit and self.looked_at - self.started > longest

    def _charge(self, threads: list[Thread]) -> None:
        now = time.monotonic()
        step = min(now - self.looked_at, LONGEST_STEP)
        self.looked_at = now
        used = sum(max(0, t.cpu_seconds - self.cpu_seconds.get(t.path, 0)) for t in threads)
        self.cpu_seconds |= {thread.path: thread.cpu_seconds for thread in threads}
        wants_cpu = any(thread.state in "RD" for thread in threads)
        self.computing += min(step, used)
        if not threads:
            self.unseen += step
        elif not wants_cpu:
            self.waiting += step - min(step, used)

    def _standstill(self, threads: list[Thread]) -> Standstill | None:
        progress, polls, waited_on = {}, [], []
        for thread in threads:
            sleep = procfs.sleep_of(thread)
            if sleep.seconds <= self.horizon:
                return None
            progress[thread.path] = thread.sleeps if sleep.poll is None else -1 - sleep.poll
            if sleep.poll is not None:
                polls.append(thread.sleeps)
            if sleep.socket is not None:
                waited_on.append((thread.process, sleep.socket))
        if procfs.seconds_to_event({thread.process for thread in threads}) <= self.horizon:
            self.standstill = None
            return None
        return Standstill(self.looked_at, progress, polls, waited_on)

    def _is_deadlocked(self, threads: list[Thread]) -> bool:
        """One look is not one moment, but two that agree prove that nobody ran in between."""
        first, now = self.standstill, self._standstill(threads)
        if not now:
            return False
        if not first or first.progress != now.progress:
            self.standstill = now
            return False
        has_polled = all(new - old >= QUIET_POLLS for old, new in zip(first.polls, now.polls))
        if not has_polled or now.seen_at - first.seen_at < QUIET_SECONDS:
            return False
        return not now.sockets or self._sockets_wait_for_ever(now)

    def _sockets_wait_for_ever(self, seen: Standstill) -> bool:
        """Asked last and seldom: while we hold a copy of a socket, the test cannot close it."""
        self.standstill = None
        if any(sockets.timeout_of(*waited) <= self.horizon for waited in seen.sockets):
            return False
        after = self._standstill(list(procfs.threads_below(self.runner)))
        return after is not None and after.progress == seen.progress
