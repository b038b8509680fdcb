"""Bringing a lab's results of format 1 to where a run can add to them."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..course.stages import Stage
from .archives import ARCHIVE_SUFFIX
from .files import file_name, files_in
from .intake import ANSWERS
from .lms.labels import label_of
from .records import FORMAT, Entry, LabResults, load_results
from .store import Store
from .tables import to_csv

MATCHING_NOTE = re.compile(r"Put its name in the roster's file column\.$|^Grading stopped early\.")


def _migrate(lab: LabResults, out: Path, store: Store) -> None:
    """Format 1 kept no options, and of each student's code only the copy in sources/."""
    points = [["lab", "test", "points"], *([lab.stage, t.name, str(t.points)] for t in lab.tests)]
    tasks = lab.task_scores(Entry(""))
    points += [[lab.stage, task, str(possible)] for task, (_, possible) in tasks.items()]
    lab.options["POINTS"] = f"the earlier results of {lab.stage}"
    lab.copies["POINTS"] = store.put({"POINTS": to_csv(points)})

    lab.format = FORMAT
    for row in lab.rows:
        names = [ARCHIVE_SUFFIX.sub("", entry.source).strip() for entry in row.entries]
        is_file_name = (
            row.student.id in names and row.student.name in names and not row.student.cells
        )
        row.is_enrolled = not is_file_name and row.has_student
        code = files_in(out / lab.stage / "sources" / file_name(row.student.id))
        graded = [entry for entry in row.entries if entry.score is not None]
        for entry in row.entries:
            entry.label = label_of(entry.source)
            entry.is_off_topic = "has no files of this lab" in entry.problem
            entry.notes = [note for note in entry.notes if not MATCHING_NOTE.search(note)]
            if code and [entry] == graded[:1]:
                entry.work = store.put(code | {ANSWERS: entry.answers.encode()})
        row.entries = [entry for entry in row.entries if not entry.label.is_text]


def earlier_results(out: Path, stages: Iterable[Stage]) -> list[LabResults]:
    labs = load_results(out, stages)
    for lab in labs:
        if lab.format == 1:
            _migrate(lab, out, Store(out))
    return labs
