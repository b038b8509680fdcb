"""The files that leave the grader: grades.csv, feedback, and sources for a similarity checker."""

import re
import shutil
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from textwrap import indent

from ..terminal import excerpt, printable
from .files import Files, digest, replace_file, write_files
from .records import Entry, LabResults, Row
from .roster import Student
from .tables import to_csv


def file_name(text: str) -> str:
    """Safe in a path and on a command line. Different texts get different names."""
    name = re.sub(r"[^\w.-]+", "_", text).lstrip(".-")[:50]
    return name if name == text else f"{name}-{digest(text.encode())[:6]}".lstrip("-")


def _cell(score: int | None) -> str | int:
    return "" if score is None else score


def grades_table(labs: Sequence[LabResults]) -> list[list[str | int]]:
    """A lab without a grade leaves its cell empty, which an LMS does not take for a zero."""
    students: dict[str, Student] = {row.student.id: row.student for lab in labs for row in lab.rows}
    copied = list(dict.fromkeys(heading for each in students.values() for heading in each.cells))
    rows_by_lab = {lab.stage: {row.student.id: row for row in lab.rows} for lab in labs}
    table: list[list[str | int]] = [
        ["name", "student", *copied, *rows_by_lab, "total", "out_of", "remarks"]
    ]
    for student in sorted(students.values(), key=lambda each: each.id.casefold()):
        rows = {stage: rows.get(student.id, Row(student)) for stage, rows in rows_by_lab.items()}
        scores = [row.score for row in rows.values() if row.score is not None]
        remarks: dict[str, list[str]] = {}
        for stage, row in rows.items():
            for remark in row.remarks:
                remarks.setdefault(" ".join(remark.split()), []).append(stage)
        table.append(
            [
                student.name,
                student.id,
                *(student.cells.get(heading, "") for heading in copied),
                *(_cell(row.score) for row in rows.values()),
                sum(scores) if scores else "",
                sum(lab.out_of for lab in labs),
                " ".join(
                    text if len(stages) == len(labs) else f"[{', '.join(stages)}] {text}"
                    for text, stages in remarks.items()
                ),
            ]
        )
    return table


def write_grades(out: Path, labs: Sequence[LabResults]) -> None:
    """An instructor may have typed marks into the last one, so an edited file is set aside."""
    path, stamp = out / "grades.csv", out / "cache" / "grades.digest"
    if path.exists() and not (stamp.exists() and stamp.read_text() == digest(path.read_bytes())):
        aside = next(p for n in count(1) if not (p := out / f"grades-edited-{n}.csv").exists())
        path.rename(aside)
        print(f"{path} had been edited, and is now {aside}.")
    content = to_csv(grades_table(labs))
    replace_file(path, content)
    replace_file(stamp, digest(content).encode())


def task_scores(lab: LabResults, entry: Entry) -> dict[str, tuple[int, int]]:
    """Each task's points, earned and possible."""
    failed, scores = {failure.test for failure in entry.failures}, {}
    for task in dict.fromkeys(test.task for test in lab.tests):
        tests = [test for test in lab.tests if test.task == task]
        earned = sum(test.points for test in tests if test.name not in failed)
        scores[task] = (earned, sum(test.points for test in tests))
    return scores


def _feedback(lab: LabResults, entry: Entry) -> str:
    score = "not graded" if entry.score is None else f"{entry.score}/{lab.out_of}"
    lines = [f"{lab.stage}, from {entry.source}: {score}", *filter(None, [entry.problem])]
    lines += [*entry.notes, ""]
    if entry.score is not None:
        for task, (earned, possible) in task_scores(lab, entry).items():
            lines.append(f"  {task:<5} {lab.task_titles.get(task, ''):<50} {earned:>3}/{possible}")
        lines.append("\nWritten answers are marked separately.")
    if entry.compiler:
        lines += ["\nThe compiler said:", indent(excerpt(entry.compiler, 60), "  ")]
    lines += [f"\n{failure.feedback}" for failure in entry.failures]
    return printable("\n".join(lines)) + "\n"


def _replace_folder(folder: Path, files: Files) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    write_files(folder, files)


def write_feedback(out: Path, lab: LabResults) -> None:
    texts = {row.student.id: [_feedback(lab, each) for each in row.entries] for row in lab.rows}
    files = {f"{file_name(id)}.txt": "\n".join(text).encode() for id, text in texts.items() if text}
    _replace_folder(out / lab.stage / "feedback", files)


def write_sources(out: Path, lab: LabResults, work: Mapping[str, Files], skeleton: Files) -> None:
    """A folder for each student, and the stubs as base code. `work` is by the submission's name."""
    files = {}
    for row in lab.rows:
        if entry := row.counted or next((e for e in row.entries if e.source in work), None):
            for name, content in work.get(entry.source, {}).items():
                stem, _, suffix = name.rpartition(".")
                files[f"{file_name(row.student.id)}/{file_name(stem)}.{suffix}"] = content
    _replace_folder(out / lab.stage / "sources", files)
    _replace_folder(out / lab.stage / "base", skeleton)
