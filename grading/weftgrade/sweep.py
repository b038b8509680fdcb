"""`make sweep`: small mechanical changes to the reference, to find what no test notices."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import tools
from .course import Stage, task_order
from .grade import check_valgrind
from .mutant import BadMutant
from .settings import Settings
from .skeleton import COMMENT, task_regions
from .terminal import show_progress
from .tools import Fault, option
from .trial import Bench, in_parallel

LITERAL = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
NOT_CODE = re.compile(f"{LITERAL}|{COMMENT.pattern}", re.DOTALL)
CONDITION = re.compile(r"\b(?:if|while) \(")
# The reference is formatted, so a statement starts its line. This leaves out declarations.
STATEMENT = re.compile(
    r"^ +((?:(?:break|continue|return);|goto \w+;|"
    r"(?!(?:if|for|while|switch|return)\b)[*(+-]*\w+(?:[(\[.;)]|->|\+\+|--| \S{0,2}= )[^;]*;))",
    re.MULTILINE,
)
ASSERTION = re.compile(r"\w*assert", re.IGNORECASE)
CAUGHT, ELSEWHERE, SURVIVES, INVALID = "caught", "caught late", "survives", "does not compile"


@dataclass(frozen=True)
class Mutation:
    path: Path
    task: str
    line: int
    change: str
    text: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: task {self.task}: {self.change}"


def _closing(code: str, start: int) -> int:
    """The index of the parenthesis that closes the one just before `start`."""
    end = code.index(")", start)
    while code.count("(", start, end) != code.count(")", start, end):
        end = code.index(")", end + 1)
    return end


def edits(text: str) -> Iterator[tuple[int, int, str, str]]:
    """Each is a span of the text, what replaces it, and a word for that."""
    code = NOT_CODE.sub(lambda match: re.sub(r".", " ", match[0]), text)
    for statement in STATEMENT.finditer(code):
        before = code[: statement.start()].rstrip()
        is_whole = statement[1].count("(") == statement[1].count(")")
        if (
            is_whole
            and before.endswith((*";{}):", "else", "do"))
            and not ASSERTION.match(statement[1])
        ):
            yield *statement.span(1), ";", "drop"
    for keyword in CONDITION.finditer(code):
        start, end = keyword.end(), _closing(code, keyword.end())
        yield start, end, f"!({text[start:end]})", "flip"


def mutations(stage: Stage) -> Iterator[Mutation]:
    for path, region, _ in task_regions(stage):
        text = tools.read_text(path)
        for start, end, replacement, word in sorted(edits(text)):
            line = text.count("\n", 0, start)
            if region.start < line < region.stop:
                change = f"{word} `{' '.join(text[start:end].split())}`"
                changed = text[:start] + replacement + text[end:]
                yield Mutation(path, region.task, line + 1, change, changed)


def _fate(bench: Bench, mutation: Mutation) -> str:
    """Later tasks' tests get a plain run only, which keeps a survivor cheap."""
    later = [case for case in bench.cases if task_order(case.task) > task_order(mutation.task)]
    try:
        with bench.trial({mutation.path.name: mutation.text}, thorough=False) as trial:
            if trial.first_loss(bench.cases_of(mutation.task)):
                return CAUGHT
            return ELSEWHERE if trial.first_loss(later, bench.modes[:1]) else SURVIVES
    except BadMutant:
        return INVALID


def sweep(settings: Settings) -> int:
    if not settings.stage or not settings.stage.has_reference:
        raise Fault("Say which stage's solution/ to sweep: make sweep LAB=n [TASK=n.m]")
    check_valgrind(settings)
    every = list(mutations(settings.stage))
    chosen = [mutation for mutation in every if option("TASK") in ("", mutation.task)]
    if not chosen:
        tasks = sorted({mutation.task for mutation in every}, key=task_order)
        raise Fault(f"TASK={option('TASK')} is not one of: {' '.join(tasks)}")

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
