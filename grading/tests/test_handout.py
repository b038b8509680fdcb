"""`make handout`, and what a student does with one: grade, update and submit."""

import json
import shutil
import tarfile
import unittest
import zipfile

from checkout import TOP, Checkout
from kit_support import Instructor, solution, write


class HandoutTest(unittest.TestCase):
    def setUp(self):
        self.course = Instructor()
        self.addCleanup(self.course.close)

    def hand_out(self, *options):
        self.course.succeed("handout", *options)
        self.tarball = self.course.path("build/handout.tar.gz")
        with tarfile.open(self.tarball) as archive:
            files = {member.name: archive.extractfile(member).read() for member in archive}
        self.assertEqual(len({name.split("/")[0] for name in files}), 1)
        return {name.partition("/")[2]: content for name, content in files.items()}

    def student_copy(self, *options):
        write(self.course.outside / "unpacked", self.hand_out(*options))
        student = Checkout(self.course.outside / "unpacked")
        self.addCleanup(student.close)
        return student

    def test_nothing_secret_is_handed_out(self):
        self.course.solve("lab1-box")
        leak = solution()["add.c"]
        places = ["solution.bak/add.c", "mutants/a.patch", "given/add.c.orig", "skeleton/try.c"]
        write(self.course.path("lab1-box"), dict.fromkeys(places, leak))
        write(self.course.root, {".git/HEAD": leak, "notes.md": leak})
        points = self.course.give("POINTS", "lab,test,points\n1,adds,5\n1,adds_a_secret_number,15")
        files = self.hand_out(self.course.hide_a_test(), points)

        for secret in (b"left + right", b"something to leak", b"a_secret"):
            self.assertEqual([name for name in files if secret in files[name]], [])
        self.assertEqual([name for name in files if "solution" in name or "mutant" in name], [])
        self.assertIn(b"WEFT_TODO", files["lab1-box/skeleton/add.c"])

    def test_a_solution_among_the_given_files_stops_the_handout(self):
        write(self.course.root, {"lab1-box/tests/copy.c": solution()["add.c"]})
        self.assertIn("lab1-box/tests/copy.c has a task", self.course.fail("handout"))
        self.assertIn("RELEASE=9 is not one of: 1 2", self.course.fail("handout", "RELEASE=9"))

    def test_the_copy_works_without_what_was_removed(self):
        shutil.copytree(TOP / "docs", self.course.path("docs"))
        self.course.append("lab1-box/README.md", "[it](solution/add.c) [box](include/weft/box.h)")
        student = self.student_copy(self.course.give("POINTS", "lab;test;points\nLab 1;adds;5"))
        student.succeed("setup", "grade", "LAB=1")
        self.assertIn("Score: 0/85", student.quick_grade("LAB=1"))
        self.assertIn(
            "it [box](include/weft/box.h)", student.path("lab1-box/README.md").read_text()
        )
        self.assertFalse(student.path("docs/instructors.md").exists())
        self.assertIn("(lab1-box/README.md)", student.path("README.md").read_text())
        self.assertNotRegex(student.succeed("help"), "solution|HIDDEN|grade-class|make test|lint")
        self.assertIn("this is the students' copy", student.fail("test"))

    def test_a_released_reference_stands_in(self):
        student = self.student_copy("RELEASE=1")
        released = sorted(path.name for path in student.root.glob("*/solution/*"))
        self.assertEqual(released, ["add.c", "box.c"])
        write(student.path("lab2-label/skeleton"), solution("lab2-label"))
        self.assertIn("the reference stands in", student.quick_grade("LAB=2"))
        self.assertEqual(student.score, 100)

    def test_update_keeps_every_edit_and_names_what_changed(self):
        student = self.student_copy()
        first = shutil.copy(self.tarball, self.course.outside / "first.tar.gz")
        mine = {"lab1-box/skeleton/add.c": "mine", "lab1-box/skeleton/ANSWERS.md": "Because."}
        mine |= {"lab1-box/given/defaults.c": "edited", "lab1-box/given/new.h": "there first"}
        write(student.root, mine)
        for name in ("solution/add.c", "solution/box.c", "include/weft/box.h", "given/new.h"):
            self.course.append(f"lab1-box/{name}", "// newer\n")
        self.course.path("lab1-box/given/defaults.c").unlink()
        self.course.path("lab1-box/demo/demo.c").unlink()
        self.course.set_version("1.1.0")
        self.hand_out("RELEASE=1")

        said = student.succeed("update", f"HANDOUT={self.tarball}")
        self.assertEqual({name: student.path(name).read_text() for name in mine}, mine)
        self.assertIn("add.c (task 1.1): yours is kept; compare it with", said)
        self.assertIn("box.c (task 1.2, 1.3): updated", said)
        self.assertIn("lab1-box/include/weft/box.h: updated", said)
        self.assertIn("New references: lab1-box", said)
        self.assertNotIn("ANSWERS", said)
        for name in ("add.c.new", "box.c"):
            self.assertIn("// newer", student.path(f"lab1-box/skeleton/{name}").read_text())
        self.assertFalse(student.path("lab1-box/demo").exists())
        self.assertIn("already have", student.succeed("update", f"HANDOUT={self.tarball}"))
        self.assertIn("older than your 1.1.0", student.fail("update", f"HANDOUT={first}"))
        self.assertIn("not a zip or tar", student.fail("update", "HANDOUT=Makefile"))

    def test_submit_packs_the_work_and_shows_the_score(self):
        student = self.student_copy()
        self.assertIn("make submit ID=", student.fail("submit"))
        self.assertIn("cannot name a file", student.fail("submit", "ID=../up"))
        write(
            student.path("lab1-box/skeleton"), solution() | {"mine.h": "", "core": "", ".a.c": ""}
        )
        self.assertIn("Score: 100/100", student.succeed("submit", "LAB=1", "ID=zoë", "VALGRIND=no"))
        path = student.path("build/submit/zoë.zip")
        with zipfile.ZipFile(path) as archive:
            names = sorted(name.removeprefix("lab1-box/skeleton/") for name in archive.namelist())
            about = json.loads(archive.read("submission.json"))
        self.assertEqual(names, ["ANSWERS.md", "add.c", "box.c", "mine.h", "submission.json"])
        self.assertEqual((about["format"], about["id"]), (1, "zoë"))
        self.assertRegex(about["handout"], r"^1\.0\.0\+[0-9a-f]{8}$")

        path.unlink()
        self.assertIn("Hand in", student.fail("submit", "LAB=1", "VALGRIND=no-such-program"))
        self.assertTrue(path.exists())
