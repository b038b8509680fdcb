"""Turning what a submission did in the sandbox into what is recorded of it."""

import re
from collections.abc import Mapping
from textwrap import indent

from ..outcome import Kind
from ..report import explanation
from ..scoring import Result
from ..terminal import excerpt
from .files import Files
from .intake import ANSWERS
from .lab import Lab
from .marking import Marks, reference_work, results_of
from .records import Entry, Failure

TOKEN = re.compile(
    r"""(?P<comment>/\*.*?(?:\*/|\Z)|//[^\n]*)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|\w+|\S""",
    re.DOTALL,
)
LONGEST_ANSWERS = 50_000


def _text(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))


def _tokens(source: bytes) -> list[str]:
    matches = TOKEN.finditer(_text(source).replace("\\\n", ""))
    return [match[0] for match in matches if not match["comment"]]


def is_reference(work: Files, reference: Files) -> bool:
    """In all but comments and spacing."""
    names = [name for name in reference if not name.startswith("test_")]
    return all(_tokens(work.get(name, b"")) == _tokens(reference[name]) for name in names)


def _failure(result: Result, shown: Result) -> Failure:
    case, outcome = shown.case, result.outcome
    heading = f"{case.name} (task {case.task}, {case.points} points) {shown.outcome.summary}"
    return Failure(
        test=result.case.name,
        summary=excerpt(outcome.summary, 1),
        explanation=explanation(result),
        is_memory=outcome.kind in (Kind.FINDING, Kind.RESOURCE_LEAK, Kind.CRASH),
        feedback=f"{heading}\n{indent(explanation(shown), '  ')}".rstrip(),
    )


def fill_in(entry: Entry, lab: Lab, work: Files, marks: Marks, points: Mapping[str, int]) -> None:
    results = list(results_of(lab, marks, points))
    entry.score = sum(result.score for result, _ in results)
    entry.failures = [_failure(result, shown) for result, shown in results if result.is_failure]
    entry.compiler, entry.coverage = marks.compiler, marks.coverage
    entry.answers = _text(work.get(ANSWERS, b""))[:LONGEST_ANSWERS]
    entry.is_reference = is_reference(work, reference_work(lab.recipe.stage))
    if marks.stopped:
        entry.notes.append(f"Grading stopped early. {excerpt(marks.stopped, 6)}")
