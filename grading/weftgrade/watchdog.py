"""Deciding that a test will not finish, in a way that a busy machine does not change."""

import time
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from . import procfs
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


class Watchdog:
    """Watches the descendants of a runner. Time that they spend waiting for a CPU is free."""

    def __init__(self, runner: int, limit: float, horizon: float) -> None:
        """A timer that is further away than `horizon` cannot save the test."""
        self.runner = runner
        self.limit = limit
        self.horizon = horizon
        self.started = self.looked_at = time.monotonic()
        self.charged = self.computing = 0.0
        self.cpu_seconds: dict[Path, float] = {}
        self.standstill: Standstill | None = None

    def look(self) -> Hang | None:
        try:
            threads = list(procfs.threads_below(self.runner))
        except OSError:
            threads = []
        self._charge(threads)
        if threads and self._is_deadlocked(threads):
            return Hang.DEADLOCKED
        if self.charged >= self.limit or self.is_starved:
            return Hang.SPINNING if self.computing > self.charged / 2 else Hang.WAITING
        return None

    @property
    def is_starved(self) -> bool:
        return self.charged < self.limit < (self.looked_at - self.started) / WALL_FACTOR

    def _charge(self, threads: list[Thread]) -> None:
        now = time.monotonic()
        step = min(now - self.looked_at, LONGEST_STEP)
        self.looked_at = now
        used = sum(max(0, t.cpu_seconds - self.cpu_seconds.get(t.path, 0)) for t in threads)
        self.cpu_seconds |= {thread.path: thread.cpu_seconds for thread in threads}
        wants_cpu = any(thread.state in "RD" for thread in threads)
        self.computing += min(step, used)
        self.charged += min(step, used) if wants_cpu else step

    def _standstill(self, threads: list[Thread]) -> Standstill | None:
        progress, polls = {}, []
        for thread in threads:
            sleep = procfs.sleep_of(thread)
            if sleep.seconds <= self.horizon:
                return None
            progress[thread.path] = thread.sleeps if sleep.poll is None else -1 - sleep.poll
            if sleep.poll is not None:
                polls.append(thread.sleeps)
        if min(map(procfs.seconds_to_event, {t.process for t in threads})) <= self.horizon:
            return None
        return Standstill(self.looked_at, progress, polls)

    def _is_deadlocked(self, threads: list[Thread]) -> bool:
        """One look is not one moment, but two that agree prove that nobody ran in between."""
        try:
            now = self._standstill(threads)
        except (OSError, ValueError):  # it has moved on, or this kernel does not tell
            return False
        if not now:
            return False
        first = self.standstill
        if not first or first.progress != now.progress:
            self.standstill = now
            return False
        has_polled = all(new - old >= QUIET_POLLS for old, new in zip(first.polls, now.polls))
        return has_polled and now.seen_at - first.seen_at >= QUIET_SECONDS
