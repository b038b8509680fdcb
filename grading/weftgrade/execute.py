"""Running many tests on every core: each plainly, and then under Valgrind."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from .build import Program
from .outcome import Kind, Outcome, judge, locate
from .runner import Case, Run, Runner
from .settings import Mode, Settings


class Executor:
    def __init__(self, settings: Settings, programs: Sequence[Program]) -> None:
        self.settings = settings
        self.programs = programs
        self.runners: dict[tuple[int, Path, bool], Runner] = {}
        self.stopping = False

    def run_all(self, cases: Sequence[Case], progress: Callable[[int], None]) -> list[Outcome]:
        pool = ThreadPoolExecutor(self.settings.jobs)
        try:
            futures = [pool.submit(self._conclude, case) for case in cases]
            for count, future in enumerate(as_completed(futures), start=1):
                future.result()
                progress(count)
            return [future.result() for future in futures]
        finally:
            self.stopping = True
            for runner in list(self.runners.values()):
                runner.kill()
            pool.shutdown(cancel_futures=True)
            for runner in self.runners.values():
                runner.close()

    def _conclude(self, case: Case) -> Outcome:
        outcome = self._examine(case)
        self.settings.supervisor.judged(case, outcome)
        return outcome

    def _run(self, case: Case, program: Program, under_valgrind: bool) -> Run:
        if self.stopping:
            raise InterruptedError
        key = (threading.get_ident(), program.path, under_valgrind)
        if key in self.runners and not self.runners[key].is_alive:
            self.runners.pop(key).close()
        if key not in self.runners:
            self.runners[key] = Runner(
                self.settings, program.path, Mode(self.settings.variant, under_valgrind)
            )
        return self.settings.supervisor.run(self.runners[key], case)

    def _examine(self, case: Case) -> Outcome:
        """A test passes if it fails on no back end, plainly or under Valgrind."""
        outcomes = {program: judge(self._run(case, program, False)) for program in self.programs}
        failing = [program for program, outcome in outcomes.items() if outcome.is_failure]
        if self.settings.uses_valgrind and failing:
            outcomes[failing[0]] = self._located(case, failing[0], outcomes[failing[0]])
        elif self.settings.uses_valgrind:
            for program in self.programs:
                if outcomes[program].kind is Kind.PASSED:
                    outcomes[program] = self._under_valgrind(case, program)
        return _combined(outcomes)

    def _located(self, case: Case, program: Program, outcome: Outcome) -> Outcome:
        if outcome.kind not in (Kind.CRASH, Kind.RESOURCE_LEAK):
            return outcome
        log = self._run(case, program, under_valgrind=True).valgrind_log
        return self._with_log(locate(outcome, log), case, program, log)

    def _under_valgrind(self, case: Case, program: Program) -> Outcome:
        run = self._run(case, program, under_valgrind=True)
        outcome = judge(run)
        if not outcome.is_failure:
            return Outcome(Kind.PASSED)
        if outcome.kind is not Kind.VALGRIND:
            outcome = replace(outcome, summary=f"{outcome.summary} under Valgrind")
        return self._with_log(outcome, case, program, run.valgrind_log)

    def _with_log(self, outcome: Outcome, case: Case, program: Program, log: str) -> Outcome:
        if not log:
            return outcome
        path = program.path.parent / "valgrind" / f"{program.path.name}-{case.name}.log"
        path.parent.mkdir(exist_ok=True)
        path.write_text(log, encoding="utf-8")
        return outcome.with_detail(f"Valgrind's full log: {path}")


def _combined(outcomes: dict[Program, Outcome]) -> Outcome:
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
