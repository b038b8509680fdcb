"""Building one stage, running its tests, and adding up their points."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .build import Build, Builder, Program
from .course import Stage, task_order
from .execute import Executor
from .outcome import Kind, Outcome
from .runner import Case, list_cases
from .settings import Settings
from .terminal import show_progress

Selector = Callable[[Case], bool]


@dataclass(frozen=True)
class Result:
    case: Case
    outcome: Outcome

    @property
    def score(self) -> int:
        return self.case.points if self.outcome.kind is Kind.PASSED else 0

    @property
    def is_failure(self) -> bool:
        return self.outcome.is_failure or self.score < self.case.points


def score_of(results: Sequence[Result]) -> int:
    return sum(result.score for result in results)


def points_of(results: Sequence[Result]) -> int:
    return sum(result.case.points for result in results)


@dataclass
class StageResult:
    stage: Stage
    build: Build
    results: list[Result]
    own_results: list[Result]
    unselected: list[Case]
    failing_earlier: list[Stage] = field(default_factory=list)

    def by_task(self) -> dict[str, list[Result]]:
        """Tests without points come last, under the empty task."""
        tasks: dict[str, list[Result]] = {}
        for result in self.results:
            tasks.setdefault(result.case.task, []).append(result)
        return tasks


def is_graded(case: Case) -> bool:
    return bool(case.task)


def every_test(case: Case) -> bool:
    return True


def in_order(cases: list[Case]) -> list[Case]:
    return sorted(cases, key=lambda c: (not c.task, task_order(c.task), c.file, c.line))


def repriced(cases: list[Case], points: Mapping[str, int]) -> list[Case]:
    return [replace(case, points=points.get(case.name, case.points)) for case in cases]


def _unbuilt_tasks(settings: Settings, stage: Stage, build: Build) -> dict[str, Outcome]:
    """These fail without a run: a missing hook, for one, would quietly become libc's function."""
    unbuilt = {}
    for task, names in stage.record().task_files.items():
        for path in (stage.path / settings.tree / name for name in names):
            if path in build.errors:
                summary = f"{path.name} does not compile"
                unbuilt[task] = Outcome(Kind.NOT_BUILT, summary, output=build.errors[path])
            elif not path.exists():
                unbuilt[task] = Outcome(Kind.NOT_BUILT, f"{path} is missing")
    return unbuilt


def _run(
    settings: Settings, stage: Stage, programs: list[Program], cases: list[Case]
) -> dict[Case, Outcome]:
    def progress(count: int) -> None:
        show_progress(f"{stage.name}: {count} of {len(cases)} tests")

    return dict(zip(cases, Executor(settings, programs).run_all(cases, progress)))


def run_stage(
    settings: Settings,
    stage: Stage,
    select: Selector,
    select_own: Selector = every_test,
    stand_ins: Sequence[Stage] = (),
) -> StageResult:
    show_progress(f"{stage.name}: compiling")
    builder = Builder(settings, stage, stand_ins)
    build = builder.build()
    settings.supervisor.built(builder, build)
    listed = in_order(repriced(list_cases(settings, build.graders[0].path), stage.points()))
    cases = [case for case in listed if select(case)]

    if build.link_error:
        unlinked = Outcome(Kind.NOT_BUILT, "the library does not link", output=build.link_error)
        outcomes = {case: unlinked for case in cases}
    else:
        unbuilt = _unbuilt_tasks(settings, stage, build)
        outcomes = {case: unbuilt[case.task] for case in cases if case.task in unbuilt}
    outcomes |= _run(settings, stage, build.graders, [c for c in cases if c not in outcomes])

    own = in_order(list_cases(settings, build.own_tests[0].path)) if build.own_tests else []
    own_outcomes = _run(settings, stage, build.own_tests, [c for c in own if select_own(c)])
    show_progress("")
    return StageResult(
        stage,
        build,
        results=[Result(case, outcomes[case]) for case in cases],
        own_results=[Result(case, outcome) for case, outcome in own_outcomes.items()],
        unselected=[case for case in listed + own if case not in outcomes | own_outcomes],
    )
