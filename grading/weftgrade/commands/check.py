"""`make check`: every test of the stages, with and without points, on the reference."""

from dataclasses import dataclass, replace

from ..reports.console import print_compiler_messages, print_failure
from ..running.outcome import NOT_EXPLORED, Kind
from ..scoring.points import every_test, run_stage
from ..settings import Settings
from ..terminal import RED, paint
from .grade import check_valgrind, named_by, require_a_match, stages_to_run


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def count(self, name: str, problem: str) -> None:
        """Counts one check, which passed if it found no problem."""
        if problem:
            self.failed += 1
            print(f"{paint('FAIL', RED)} {name}: {problem}")
        else:
            self.passed += 1

    def finish(self) -> int:
        if self.skipped:
            print(f"\n{self.skipped} skipped, as they cannot run in some mode or on this machine.")
        print(f"\n{self.passed} passed, {self.failed} failed")
        return 1 if self.failed or not self.passed else 0


def check_stages(settings: Settings, tally: Tally) -> None:
    settings = replace(settings, tree="solution", tsan=False)
    check_valgrind(settings)
    select = named_by(settings, every_test)
    stages = []
    shown: set[str] = set()
    for stage in stages_to_run(settings):
        graded = run_stage(settings, stage, select, select)
        stages.append(graded)
        print_compiler_messages(graded, shown)
        tally.failed += len(graded.build.errors)
        results = graded.results + graded.own_results
        failures = [result for result in results if result.outcome.is_failure]
        skips = [result for result in results if result.outcome.kind is Kind.SKIPPED]
        for result in failures:
            print_failure(settings, stage, result)
        # Such a test passes whatever the code does, so on the reference it is a fault.
        unexplored = [result for result in results if result.outcome.detail == NOT_EXPLORED]
        for result in unexplored:
            tally.count(result.case.name, NOT_EXPLORED)
        passed = len(results) - len(failures) - len(skips) - len(unexplored)
        print(f"  {stage.name:<18} {passed:>3} of {len(results)} pass")
        for result in skips:
            print(f"    skipped {result.case.name}: {result.outcome.detail}")
        tally.passed += passed
        tally.failed += len(failures)
        tally.skipped += len(skips)
    require_a_match(settings, stages)


def check(settings: Settings) -> int:
    tally = Tally()
    check_stages(settings, tally)
    return tally.finish()
