"""Work and results of a version whose tasks have since changed."""

import shutil
import tarfile
import unittest
import zipfile
from unittest import mock

from checkout import Checkout
from kit_support import SAMPLES, Instructor, solution, under, write, zipped
from term_support import TermTest, archive, sources
from weftgrade.course import versions

CHANGE = versions.TaskChange("lab1-box", "1.0.0", "2.0.0", "1.3", "crate.c crate_new", "box_double")
OLD = {"box.c": "int crate_new;"}
NEW = {"box.c": "int box_double; // once crate_new"}
USE_1_0_0 = "Use Weft 1.0.0 to grade it."


def packed(version, score, files):
    manifest = {"submission.json": f'{{"format": 1, "handout": "{version}+0badcafe"}}'}
    return zipped(manifest | under("lab1-box/skeleton", sources(score, **files)))


class Class(TermTest):
    def upgrade(self, change=CHANGE):
        self.version = "2.0.0"
        table = mock.patch.object(versions, "CHANGES", [change])
        table.start()
        self.addCleanup(table.stop)

    def test_earlier_work_gets_no_grade_and_a_remark(self):
        self.upgrade()
        earlier = {
            "packed.zip": packed("1.0.0", 90, NEW),
            "updated.zip": packed("2.0.0", 90, OLD),
            "unversioned.zip": archive(90),
            **under("folder", sources(90, **OLD)),
            "retired/crate.c": "int mine;",
        }
        current = {
            "new.zip": packed("2.0.0", 80, NEW),
            "partial.zip": packed("2.0.0", 70, {}),
            **under("moving", sources(60, **NEW, **{"crate.c": "int mine;"})),
        }
        names = ["packed", "updated", "unversioned", "folder", "retired"]
        grades = {"new": 80, "partial": 70, "moving": 60}
        roster = "\n".join(["student,name", *(f"{s},{s}" for s in [*names, *grades])])
        self.assertEqual(self.grade(earlier | current, roster), grades)
        gradebook = {row["student"]: row["lab1-box"] for row in self.table("gradebook.csv")}
        for student in names:
            self.assertIn(USE_1_0_0, self.remarks[student])
            self.assertRegex(self.feedback(student), f"(?s): not graded.*{USE_1_0_0}")
            self.assertRegex(self.said, f"{student} is not filled in.*{USE_1_0_0}")
            self.assertEqual(gradebook[student], "")
        self.assertIn("Still as in Weft 1.0.0: crate.c.", self.remarks["moving"])
        self.assertEqual(self.remarks["new"], "")

        again = {"new.zip": packed("1.0.0", 10, OLD), "packed.zip": packed("2.0.0", 90, NEW)}
        self.assertEqual(self.grade(again), grades | {"packed": 90})
        self.assertIn(USE_1_0_0, self.remarks["new"])

    def test_a_lab_that_did_not_change_is_graded_as_ever(self):
        self.upgrade(versions.TaskChange("lab2-label", "1.0.0", "2.0.0", "2.1", "crate_new", "x"))
        self.assertEqual(self.grade({"ada.zip": packed("1.0.0", 90, OLD)}), {"ada": 90})

    def test_stored_scores_stand_whatever_arrives_and_marks_still_apply(self):
        first = {"ada.zip": packed("1.0.0", 90, OLD), "bo.zip": packed("1.0.0", 80, OLD)}
        grades = self.grade(first, folder="inbox")
        self.upgrade()
        self.assertEqual(self.grade(), grades)
        self.assertEqual(self.grade(first, folder="inbox"), grades)
        self.assertEqual(self.remarks, {"ada": "", "bo": ""})

        later = {"ada.zip": packed("1.0.0", 10, OLD), "bo.zip": "damaged"}
        later["cy.zip"] = packed("2.0.0", 70, NEW)
        self.decide(ada={"file": "ada.zip", "Q1 (of 2)": "2"})
        self.assertEqual(self.grade(later, folder="inbox"), {"ada": 92, "bo": 80})
        self.assertIn(USE_1_0_0, self.remarks["ada"])
        self.assertIn("Grade it into another OUT=.", self.remarks["cy"])
        self.assertEqual(self.grade(), {"ada": 92, "bo": 80})

    def test_scores_that_1_0_0_itself_wrote_stand(self):
        with zipfile.ZipFile(SAMPLES / "class-1.0.0.zip") as stored:
            stored.extractall(self.out)
        self.upgrade()
        (folder,) = self.out.glob("lab1-box/sources/*aalder*")
        same = {path.name: path.read_bytes() for path in folder.iterdir()}
        download = under("13391-80551 - Ann Alder - Feb 4, 2027 900 AM", same)
        download |= under("13392-80551 - Bo Birch - Feb 4, 2027 900 AM", sources(10, **OLD))
        for files in (download, None, download):
            self.assertEqual(self.grade(files), {"#aalder": 105, "#bbirch": 95})
            self.assertNotIn("attempts", self.remarks["#aalder"])
            self.assertIn(USE_1_0_0, self.remarks["#bbirch"])


class Student(unittest.TestCase):
    def test_a_real_handout_of_1_0_0_keeps_its_work_and_is_told_what_changed(self):
        course = Instructor()
        self.addCleanup(course.close)
        course.change_a_task()
        course.succeed("handout", "RELEASE=1")
        with tarfile.open(SAMPLES / "handout-1.0.0.tar.gz") as old:
            write(course.outside, {m.name: old.extractfile(m).read() for m in old})
        student = Checkout(course.outside / "weft-1.0.0")
        self.addCleanup(student.close)
        for stage in ("lab1-box", "lab2-label"):
            write(student.path(f"{stage}/skeleton"), solution(stage))

        def said(run, *arguments):
            return " ".join(run(*arguments, "VALGRIND=no", "ID=ada").split())

        update = ("update", f"HANDOUT={course.path('build/handout.tar.gz')}")
        self.assertIn("box.c (task 1.2, 1.3): yours is kept", said(student.succeed, *update))
        self.assertEqual(student.path("lab1-box/skeleton/box.c").read_text(), solution()["box.c"])
        told = r"2.0.0 changed lab1-box: tasks 1.3\. .* for 1.0.0: box.c \(box_double\)"
        self.assertRegex(said(student.succeed, *update), told)
        self.assertRegex(said(student.succeed, "grade", "LAB=2"), told)

        submitted = said(student.fail, "submit")
        self.assertRegex(submitted, f"Score: 100/100.*lab1-box changed in 2.0.0. {USE_1_0_0}")
        self.assertEqual(submitted.count("Score:"), 1)
        self.assertNotIn("Score:", said(student.fail, "submit", "LAB=1"))
        self.assertTrue(student.path("build/submit/ada.zip").exists())

        shutil.copy(course.path("lab1-box/solution/box.c"), student.path("lab1-box/skeleton"))
        submitted = said(student.succeed, "submit", "LAB=1")
        self.assertIn("Score: 100/100", submitted)
        self.assertNotIn("1.0.0", submitted)
