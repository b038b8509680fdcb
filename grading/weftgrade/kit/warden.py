"""Watching over a submission's tests, from inside the jail."""

import os
import re
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from .. import tools
from ..build import Build, Builder
from ..link import symbols_of
from ..outcome import Outcome
from ..runner import Case, Run, Runner
from ..supervisor import Supervisor
from ..tools import Fault
from . import processes

TICK_SECONDS = 0.1
FAIR_SHARE = 0.8  # of its time limit, which a test must have had for a timeout to count
LONGEST_WAIT = 30  # in time limits, for a test that the machine keeps from running
HANGS_AT_FULL_LENGTH = 3
LATER_SHARE = 0.2  # of the time limit, after that many
KEPT_CHARACTERS = 20_000

HARNESS_SYMBOL = re.compile(r"harness_|CU_|__(start|stop)_harness|__(wrap|real)_")
# The runner forks its tests from a constructor with priority 101.
EARLY_SECTION = re.compile(r"harness_tests|\.preinit_array|\.init_array\.0*(\d?\d|10[01])\b")

Send = Callable[..., None]


class Overloaded(Exception):
    """The machine left a test too little of a CPU to judge it."""


def _meddling(path: Path) -> Iterator[str]:
    yield from (symbol.name for symbol in symbols_of([path]) if HARNESS_SYMBOL.match(symbol.name))
    sections = re.findall(r"^ *\[ *\d+\] (\S+)", tools.output_of(["readelf", "-SW", path]), re.M)
    yield from filter(EARLY_SECTION.match, sections)


def _identity(path: Path) -> tuple[int, int] | None:
    return (path.lstat().st_ino, path.lstat().st_ctime_ns) if path.exists() else None


class Warden(Supervisor):
    """Expects one test at a time."""

    def __init__(self, send: Send, most_files: int) -> None:
        self.send = send
        self.most_files = most_files
        self.files_at_start = self._files_in_use()
        self.runners: set[Runner] = set()
        self.hangs = 0
        self.is_grading = True
        self.outcomes: dict[str, Outcome] = {}
        self.guarded = {path: _identity(path) for path in Path("grading").rglob("*.supp")}

    def built(self, builder: Builder, build: Build) -> None:
        plan = next(iter(builder.plans.values()))
        sources = {source for each in builder.plans.values() for source in each.library}
        for source in sorted(source for source in sources if source.parent.name == "skeleton"):
            compiled = plan.object_of(source)
            if compiled.exists() and (name := next(_meddling(compiled), None)):
                raise Fault(f"{source} reaches into the test harness, or runs before it: {name}")
        self.guarded |= {program.path: _identity(program.path) for program in build.graders}

    def run(self, runner: Runner, case: Case) -> Run:
        self.runners.add(runner)
        share = 1 if self.hangs < HANGS_AT_FULL_LENGTH else LATER_SHARE
        limit = case.seconds * runner.time_factor * share
        # The runner's own timeout says where a test hangs, but it goes by the wall clock.
        run, had = self._attempt(runner, case, share, cut_off=2 * limit + 10)
        if run.timed_out_after is not None and had < FAIR_SHARE * limit and runner.is_alive:
            again, had = self._attempt(runner, case, share * LONGEST_WAIT, cut_off=limit)
            if again.timed_out_after is None:
                return again
            if had < FAIR_SHARE * limit:
                raise Overloaded
        self.hangs += run.timed_out_after is not None
        return run

    def judged(self, case: Case, outcome: Outcome) -> None:
        if self.is_grading and case.name not in self.outcomes:
            self.outcomes[case.name] = outcome
            self.send(
                "test",
                name=case.name,
                kind=outcome.kind.name,
                summary=outcome.summary[:200],
                detail=re.sub(r"\n?\w+'s full log: .*", "", outcome.detail[:KEPT_CHARACTERS]),
                output=outcome.output[:KEPT_CHARACTERS],
            )

    def _attempt(
        self, runner: Runner, case: Case, patience: float, cut_off: float
    ) -> tuple[Run, float]:
        """Returns the run, and the fair time that it had."""
        self.send("allow", seconds=cut_off)
        spare = [each.process.pid for each in self.runners if each.is_alive]
        clock, ended = processes.FairClock(os.getpid()), threading.Event()

        def watch() -> None:
            while not ended.wait(TICK_SECONDS):
                if clock.advance() > cut_off or self._has_too_many_files():
                    processes.kill_descendants(spare)
                    processes.send(spare, signal.SIGCONT)  # a test may have stopped its parent

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            run = runner.run(case, patience)
        finally:
            ended.set()
            watcher.join()
            processes.end_descendants(spare)
        if self._has_too_many_files():
            raise Fault(f"It made more than {self.most_files:,} files.")
        if any(_identity(path) != identity for path, identity in self.guarded.items()):
            raise Fault("It changed the grader's files.")
        if clock.seconds > cut_off:
            run = replace(run, timed_out_after=cut_off)
        return run, clock.seconds

    @staticmethod
    def _files_in_use() -> int:
        """A size does not limit a tmpfs's empty files. Other kinds are shared, and not counted."""
        mounts = re.findall(
            r"^\S+ (/tmp|/course) tmpfs ", tools.read_text(Path("/proc/mounts")), re.M
        )
        return sum(each.f_files - each.f_ffree for each in map(os.statvfs, mounts))

    def _has_too_many_files(self) -> bool:
        return self._files_in_use() - self.files_at_start > self.most_files
