"""Running many tests on every core: each plainly, and then under Valgrind."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from .build import Program
from .outcome import Kind, Outcome, judge, locate
from .runner import Case, Run, Runner
from .settings import Settings


class Executor:
    def __init__(self, settings: Settings, programs: Sequence[Program]) -> None:
        self.settings = settings
        self.programs = programs
        self.runners: dict[tuple[int, Path, bool], Runner] = {}
        self.stopping = False

    def run_all(self, cases: Sequence[Case], progress: Callable[[int], None]) -> list[Outcome]:
        pool = ThreadPoolExecutor(self.settings.jobs)
        try:
            futures = [pool.submit(self._examine, case) for case in cases]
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

    def _run(self, case: Case, program: Program, under_valgrind: bool) -> Run:
        if self.stopping:
            raise InterruptedError
        key = (threading.get_ident(), program.path, under_valgrind)
        if key in self.runners and not self.runners[key].is_alive:
            self.runners.pop(key).close()
        if key not in self.runners:
            self.runners[key] = Runner(self.settings, program.path, under_valgrind)
        return self.runners[key].run(case)

    def _examine(self, case: Case) -> Outcome:
        """The first failure on any back end, in the plain runs before the slow ones."""
        plain = []
        for program in self.programs:
            outcome = judge(self._run(case, program, under_valgrind=False))
            if outcome.kind in (Kind.CRASH, Kind.RESOURCE_LEAK) and self.settings.uses_valgrind:
                log = self._run(case, program, under_valgrind=True).valgrind_log
                outcome = self._with_log(locate(outcome, log), case, program, log)
            if outcome.is_failure:
                return _on(program, outcome)
            plain.append(outcome)

        for program, first in zip(self.programs, plain):
            if first.kind is Kind.PASSED and self.settings.uses_valgrind:
                run = self._run(case, program, under_valgrind=True)
                outcome = judge(run)
                if outcome.is_failure:
                    if outcome.kind is not Kind.VALGRIND:
                        outcome = replace(outcome, summary=f"{outcome.summary} under Valgrind")
                    return _on(program, self._with_log(outcome, case, program, run.valgrind_log))
        return next((outcome for outcome in plain if outcome.kind is Kind.PASSED), plain[0])

    def _with_log(self, outcome: Outcome, case: Case, program: Program, log: str) -> Outcome:
        if not log:
            return outcome
        path = program.path.parent / "valgrind" / f"{case.name}.log"
        path.parent.mkdir(exist_ok=True)
        path.write_text(log, encoding="utf-8")
        return outcome.with_detail(f"Valgrind's full log: {path}")


def _on(program: Program, outcome: Outcome) -> Outcome:
    if not program.context or outcome.kind is Kind.TODO:
        return outcome
    return replace(outcome, summary=f"{outcome.summary}, on the {program.context} back end")
