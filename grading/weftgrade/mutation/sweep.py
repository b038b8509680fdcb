"""`make sweep`: small mechanical changes to the reference, to find what no test notices."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import tools
from ..commands.grade import check_valgrind
from ..course.cpus import is_for, this_cpu
from ..course.skeleton import task_regions
from ..course.stages import Stage, task_order
from ..settings import Settings
from ..terminal import show_progress
from ..tools import Fault, option
from .edits import KINDS, edits
from .mutant import BadMutant
from .trial import Bench, in_parallel

CAUGHT, ELSEWHERE, SURVIVES, INVALID = "caught", "caught late", "survives", "does not compile"


@dataclass(frozen=True)
class Mutation:
    path: Path
    task: str
    line: int
    column: int
    kind: str
    source: str
    text: str

    def __str__(self) -> str:
        return (
            f"{self.path}:{self.line}:{self.column}: task {self.task}: {self.kind}: {self.source}"
        )


def mutations(stage: Stage) -> Iterator[Mutation]:
    tasks: dict[Path, dict[int, str]] = {}  # by file and line
    for path, region, _ in task_regions(stage):
        lines = range(region.start + 1, region.stop)
        tasks.setdefault(path, {}).update(dict.fromkeys(lines, region.task))
    for path, task_at in tasks.items():
        text = tools.read_text(path)
        for edit in edits(text, path.suffix == ".S") if is_for(this_cpu(), path) else ():
            *above, before = text[: edit.start].split("\n")
            if task := task_at.get(len(above)):
                source = text.split("\n")[len(above)].strip()
                changed = text[: edit.start] + edit.replacement + text[edit.end :]
                place = len(above) + 1, len(before) + 1
                yield Mutation(path, task, *place, edit.kind, source, changed)


def _fate(bench: Bench, mutation: Mutation) -> str:
    later = [case for case in bench.cases if task_order(case.task) > task_order(mutation.task)]
    try:
        with bench.trial({mutation.path.name: mutation.text}, thorough=False) as trial:
            if trial.first_loss(bench.cases_of(mutation.task)):
                return CAUGHT
            return ELSEWHERE if trial.first_loss(later) else SURVIVES
    except BadMutant:
        return INVALID


def _chosen(name: str, valid: list[str]) -> list[str]:
    words = option(name).split()
    if unknown := [word for word in words if word not in valid]:
        raise Fault(f"{name}={unknown[0]} is not one of: {' '.join(valid)}")
    return words or valid


def sweep(settings: Settings) -> int:
    if not settings.stage or not settings.stage.has_reference:
        raise Fault("Say which stage's solution/ to sweep: make sweep LAB=n [TASK=n.m]")
    check_valgrind(settings)
    every = list(mutations(settings.stage))
    tasks = sorted({mutation.task for mutation in every}, key=task_order)
    tasks, kinds = _chosen("TASK", tasks), _chosen("CHANGE", list(KINDS))
    chosen = [m for m in every if m.task in tasks and m.kind in kinds]

    fates: Counter[str] = Counter()
    attempt = partial(_fate, Bench(settings, settings.stage))
    for mutation, fate in in_parallel(settings, attempt, chosen):
        fates[fate] += 1
        show_progress("")
        if fate in (SURVIVES, ELSEWHERE):
            print(f"{fate:<12} {mutation}")
        show_progress(f"{fates.total()} of {len(chosen)}")
    show_progress("")
    counts = ", ".join(f"{fate}: {fates[fate]}" for fate in (CAUGHT, ELSEWHERE, SURVIVES, INVALID))
    print(f"\n{len(chosen)} mutations ({counts})")
    return 0
