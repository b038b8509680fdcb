"""Running many tests on every core: each plainly, then under Valgrind and ThreadSanitizer."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from ..building.builder import Program
from ..reports.timeline import timeline
from ..settings import EXPLORED, Mode, Settings
from ..tools import HostFault
from .outcome import Kind, Outcome, judge, locate
from .test_program import Case, Run, Runner

# Once a test has used up its time, the next get this share of theirs, until one passes.
HASTE = 0.12
# And this share after so many in a row, so that even one CPU gets through a stage in a minute.
GREAT_HASTE, LONG_RUN = 0.04, 4
NEVER_FINISHED = (Kind.TIMEOUT, Kind.TODO, Kind.NOT_BUILT)

Outcomes = dict[Case, Outcome]


class Executor:
    """Runs tests in one mode."""

    def __init__(self, settings: Settings, programs: Sequence[Program], mode: Mode) -> None:
        self.settings = settings
        self.programs = programs
        self.mode = mode
        self.runners: dict[tuple[int, Path, Mode], Runner] = {}
        self.stopping = False
        self.timeouts_in_a_row = 0
        self.cut_short: set[Case] = set()

    def run_all(self, cases: Sequence[Case], progress: Callable[[int], None]) -> Outcomes:
        pool = ThreadPoolExecutor(self.settings.jobs)
        try:
            futures = [pool.submit(self._conclude, case) for case in cases]
            for count, future in enumerate(as_completed(futures), start=1):
                future.result()
                progress(count)
            outcomes = {case: future.result() for case, future in zip(cases, futures)}
            # Where some of a task's tests finish, one that we cut short may only have been slow.
            working = {case.task for case in cases if outcomes[case].kind not in NEVER_FINISHED}
            again = [case for case in self.cut_short if case.task in working]
            return outcomes | dict(zip(again, pool.map(self._examine, again)))
        finally:
            self.stopping = True
            for runner in list(self.runners.values()):
                runner.kill()
            pool.shutdown(cancel_futures=True)
            for runner in self.runners.values():
                runner.close()

    def _conclude(self, case: Case) -> Outcome:
        outcome = self._examine(case, self.settings.hurries)
        if outcome.kind is not Kind.PASSED or self.mode in (self.settings.modes()[-1], EXPLORED):
            self.settings.supervisor.judged(case, outcome)
        return outcome

    def _run(self, case: Case, program: Program, mode: Mode, patience: float) -> Run:
        if self.stopping:
            raise InterruptedError
        key = (threading.get_ident(), program.path, mode)
        if key in self.runners and not self.runners[key].is_alive:
            self.runners.pop(key).close()
        if key not in self.runners:
            self.runners[key] = Runner(self.settings, program.path, mode)
        timed = replace(case, seconds=case.seconds * patience)
        return self.settings.supervisor.run(self.runners[key], timed)

    def _examine(self, case: Case, may_hurry: bool = False) -> Outcome:
        """A test passes if it fails on none of its back ends."""
        hurries = may_hurry and self.timeouts_in_a_row > 0
        haste = HASTE if self.timeouts_in_a_row < LONG_RUN else GREAT_HASTE
        outcomes: dict[Program, Outcome] = {}
        for program in (program for program in self.programs if program.runs(case.task)):
            run = self._run(case, program, self.mode, haste if hurries else 1)
            outcome = self._explained(case, program, run)
            if run.timed_out_after is not None:
                self.timeouts_in_a_row += 1
                if hurries:
                    self.cut_short.add(case)
                    outcome = outcome.with_detail(
                        "It had less time than usual, as a test before it did not finish either."
                    )
                return outcome
            outcomes[program] = outcome
            if run.is_deadlocked:
                return outcome
        combined = _combined(outcomes)
        if combined.kind is Kind.PASSED:
            self.timeouts_in_a_row = 0
        return combined

    def _explained(self, case: Case, program: Program, run: Run) -> Outcome:
        outcome, report = _judged(case, run), run.valgrind_report
        if self.mode.is_explored:
            return _with_timeline(outcome, case, program, run)
        is_plain = self.mode == self.settings.modes()[0]
        if not outcome.is_failure:
            return outcome if is_plain else Outcome(Kind.PASSED)
        if not is_plain:
            if outcome.kind is not Kind.FINDING:
                outcome = replace(outcome, summary=f"{outcome.summary} under {self.mode.tool}")
        elif outcome.kind in (Kind.CRASH, Kind.RESOURCE_LEAK) and self.settings.uses_valgrind:
            locating = Mode(self.mode.variant, under_valgrind=True, tracks_descriptors=True)
            report = self._run(case, program, locating, HASTE).valgrind_report
            outcome = locate(outcome, report, has_backtrace=any(s.frames for s in run.stacks))
        if log := run.sanitizer_log or str(report):
            path = _save(program, f"{case.name}.log", log)
            tool = self.mode.tool if run.sanitizer_log else "Valgrind"
            outcome = outcome.with_detail(f"{tool}'s full log: {path}")
        return outcome


def _save(program: Program, name: str, text: str) -> Path:
    path = program.path.parent / "logs" / f"{program.path.name}-{name}"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def _with_timeline(outcome: Outcome, case: Case, program: Program, run: Run) -> Outcome:
    if not run.story or not outcome.is_failure:
        return outcome
    page = timeline(f"{case.name} {outcome.summary}", run.story)
    path = _save(program, f"{case.name}.html", page)
    return replace(outcome, schedule=run.story.schedule).with_detail(f"The whole timeline: {path}")


def _judged(case: Case, run: Run) -> Outcome:
    """A tool's failure leaves no grade to give, unless the test is not part of the grade."""
    try:
        return judge(run)
    except HostFault as fault:
        if case.points:
            raise HostFault(f"{case.name} could not be checked. {fault}") from fault
        return Outcome(Kind.CRASH, "could not be checked", str(fault), run.output)


def _combined(outcomes: dict[Program, Outcome]) -> Outcome:
    """A back end that is still to be written fails no test that has run on another."""
    written = {program: each for program, each in outcomes.items() if each.kind is not Kind.TODO}
    outcomes = written or outcomes
    failing = [program for program, outcome in outcomes.items() if outcome.is_failure]
    if not failing:
        return min(outcomes.values(), key=lambda outcome: outcome.kind is Kind.SKIPPED)
    first = outcomes[failing[0]]
    if len(outcomes) == 1 or first.kind in (Kind.TODO, Kind.NOT_BUILT):
        return first
    where = (
        f"only on the {failing[0].context} back end" if len(failing) == 1 else "on both back ends"
    )
    return replace(first, summary=f"{first.summary}, {where}")
