"""`make grade-class` in this process, with everything but the sandbox, which test_class.py has."""

import contextlib
import csv
import io
import os
import re
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from checkout import HERE
from kit_support import solution, under, write, zipped
from weftgrade.kit import classroom, contents, records
from weftgrade.kit.files import text_of
from weftgrade.settings import from_environment
from weftgrade.tools import OPTION_PREFIX, Fault


def sources(score, **more):
    return {"add.c": f"// scores {score}\n", "box.c": "int box;\n", "ANSWERS.md": "Mine."} | more


def archive(score, packed_id=None, **more):
    """As `make submit` packs it."""
    manifest = {"submission.json": f'{{"format": 1, "id": "{packed_id}"}}'} if packed_id else {}
    return zipped(manifest | under("lab1-box/skeleton", sources(score, **more)))


def reference():
    return solution() | {"add.c": "// scores 100\n" + solution()["add.c"]}


class ReadsTheScore(contextlib.AbstractContextManager):
    """Stands for the Examiner: a submission's first line says what it earns."""

    faults = 0

    def __init__(self, settings, out):
        pass

    def __exit__(self, *_):
        pass

    def grade(self, options, rubric, entries):
        for entry in entries:
            if entry.work:
                work = options.store.get(entry.work)
                entry.score = int(re.match(rb"// scores (\d+)", work["add.c"])[1])
                entry.answers = text_of(work.get("ANSWERS.md", b""))
        return [records.Test("adds", "1.1", 100, False)]


class TermTest(unittest.TestCase):
    version = "1.0.0"

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(HERE / "course")
        self.top = Path(scratch.name)
        self.start_again()

    def start_again(self):
        self.out = Path(tempfile.mkdtemp(dir=self.top))
        self.marks = self.out / "lab1-box/marks.csv"

    def grade(self, files=None, roster=None, folder=None, **options):
        """Returns each student's total, and leaves out those who have none."""
        if files is not None:
            download = self.top / folder if folder else Path(tempfile.mkdtemp(dir=self.top))
            write(download, files)
            options["SUBMISSIONS"] = download
        if roster is not None:
            write(self.top, {"roster.csv": roster})
            options["ROSTER"] = self.top / "roster.csv"
        options = {"STAGES": "lab1-box lab2-label", "STAGE": "lab1-box", "OUT": self.out} | options
        environment = {OPTION_PREFIX + name: str(value) for name, value in options.items()}
        with (
            mock.patch.dict(os.environ, environment),
            mock.patch.object(classroom, "Examiner", ReadsTheScore),
            mock.patch.object(contents, "course_version", lambda: self.version),
            contextlib.redirect_stdout(io.StringIO()) as said,
        ):
            self.assertEqual(classroom.grade_class(from_environment()), 0)
        self.said = said.getvalue()
        self.rows = {row["student"]: row for row in self.table("grades.csv")}
        self.remarks = {student: row["remarks"] for student, row in self.rows.items()}
        totals = {student: row["total"] for student, row in self.rows.items()}
        return {s: float(t) for s, t in totals.items() if t and not s.startswith("unmatched: ")}

    def refuses(self, cause, *arguments, **options):
        before = {path: path.read_bytes() for path in self.out.glob("**/*.csv")}
        with self.assertRaisesRegex(Fault, cause):
            self.grade(*arguments, **options)
        self.assertEqual({path: path.read_bytes() for path in self.out.glob("**/*.csv")}, before)

    def table(self, name):
        with open(self.out / name, encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def decide(self, **cells_by_student):
        """Fills in marks.csv."""
        rows = self.table(self.marks)
        for row in rows:
            row |= cells_by_student.get(row["student"], {})
        with open(self.marks, "w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)

    def feedback(self, student):
        return (self.out / f"lab1-box/feedback/{student}.txt").read_text()

    def packed_feedback(self):
        with zipfile.ZipFile(self.out / "lab1-box/feedback.zip") as packed:
            return {name: packed.read(name).decode() for name in packed.namelist()}

    def gradebook(self):
        return (self.out / "gradebook.csv").read_bytes()
