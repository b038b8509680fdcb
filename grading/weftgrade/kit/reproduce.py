"""`make reproduce`: one student's result again, and a copy of the course in which to debug it."""

import json
import shlex
from itertools import count
from pathlib import Path
from textwrap import indent

from ..course.stages import Stage
from ..reports.console import explanation
from ..scoring.points import repriced
from ..settings import Settings
from ..terminal import BOLD, RED, paint, printable
from ..tools import Fault, option
from . import contents
from .examiner import Examiner
from .files import Files, file_name, path_option, write_files
from .lab import Lab
from .marking import code_of, mark, results_of
from .migration import earlier_results
from .records import LabResults, Row
from .remembered import LabOptions
from .store import Store
from .words import key_of

SHOWN_FAILURES = 5


def _row_of(lab: LabResults, wanted: str) -> Row:
    def spellings(row: Row) -> set[str]:
        texts = [row.student.id, row.student.name, *row.student.cells.values()]
        return {key_of(part) for text in texts for part in (text, text.partition("@")[0])}

    found = [row for row in lab.rows if row.student.id == wanted]
    found = found or [row for row in lab.rows if wanted and key_of(wanted) in spellings(row)]
    if len(found) != 1:
        ids = " ".join(shlex.quote(row.student.id) for row in found or lab.rows)
        raise Fault(printable(f"Say whose result with STUDENT=, one of:\n{ids}"))
    return found[0]


def _course_copy(lab: Lab, work: Files, points: dict[str, int]) -> Files:
    """The whole course as the sandbox had it, with nothing held back."""
    stage = lab.recipe.stage
    files = {name: text for name, text in lab.recipe.files.items() if "/skeleton/" not in name}
    files |= lab.recipe.hidden | {f"{stage.name}/skeleton/{n}": text for n, text in work.items()}
    files[str(stage.points_path)] = json.dumps(points, indent=1).encode()
    defaults = {"WEFT_STAGES": " ".join(lab.recipe.stages), "LAB": stage.lab, "BASE": "solution"}
    lines = "".join(f"{name} ?= {value}\n" for name, value in defaults.items())
    return files | {"Makefile": lines.encode() + files["Makefile"]}


def _write_beside_any_edits(folder: Path, files: Files) -> Path:
    def is_free(place: Path) -> bool:
        paths = {place / name: content for name, content in files.items()}
        return all(not path.exists() or path.read_bytes() == text for path, text in paths.items())

    names = (folder.with_name(folder.name + f"-{n}" * (n > 1)) for n in count(1))
    free = next(filter(is_free, names))
    write_files(free, files)
    return free


def reproduce(settings: Settings) -> int:
    out = path_option("OUT") or settings.build / "class"
    store, labs = Store(out), earlier_results(out, settings.stages)
    if len(labs) != 1:
        raise Fault(
            "Say which lab with LAB=." if labs else f"{out}/ has no such results. Set OUT=."
        )
    stage, row = Stage(labs[0].stage), _row_of(labs[0], option("STUDENT"))
    entry = row.counted or next((each for each in row.entries if each.work), None)
    if not entry or not entry.work or entry.is_other_version:
        raise Fault(printable(f"{row.student.id} has no work to run: {' '.join(row.remarks)}"))
    if labs[0].is_of_earlier_tasks:
        raise Fault(f"The tasks of {stage.name} have changed. Use Weft {labs[0].course_version}.")
    contents.require_references([*stage.earlier(), stage])
    options = LabOptions(stage, labs[0], store, rereads=False)
    options.take_given(["HIDDEN"])  # which results of format 1 do not remember
    rubric, work = options.rubric(), store.get(entry.work)

    print(printable(f"Grading {entry.source} again, in the sandbox"))
    with Examiner(settings, out) as examiner:
        lab = examiner.prepare(options, rubric)
        rubric = rubric.for_tests({case.name for case in lab.cases})
        marks = examiner.other_cpu(lab).completed(work, mark(examiner.jail, lab, code_of(work)))
    results = [result for result, _ in results_of(lab, marks, rubric.points)]
    failures = [result for result in results if result.is_failure]
    for result in failures[:SHOWN_FAILURES]:
        print(f"\n{paint(result.case.name, BOLD)} {paint(printable(result.outcome.summary), RED)}")
        print(indent(explanation(result), "  "))
    if rest := failures[SHOWN_FAILURES:]:
        print(f"\nAlso failed: {' '.join(result.case.name for result in rest)}")

    points = {case.name: case.points for case in repriced(lab.cases, rubric.points)}
    place = settings.build / "reproduce" / f"{stage.name}-{file_name(row.student.id)}"
    copy = shlex.quote(str(_write_beside_any_edits(place, _course_copy(lab, work, points))))
    score = sum(result.score for result in results)
    print(
        paint(
            f"\nScore on the tests: {score}/{sum(points.values())}. Recorded: {entry.score}.", BOLD
        )
    )
    print("The student's code runs outside the sandbox in these, so read it first:")
    print(f"  make -C {copy} debug TEST={(failures or results)[0].case.name}")
    print(f"  make -C {copy} grade")
    return 0
