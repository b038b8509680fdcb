"""A class in which some have another CPU than the instructor. Part of `make test-full`."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import unittest
from unittest import mock

from assembly_support import HERE_CPU, MINE, OTHER, OTHER_CPU, course_with_assembly, work_for
from kit_support import under, write
from test_class import sandbox_obstacle
from weftgrade.kit import classroom, other_cpu
from weftgrade.settings import from_environment
from weftgrade.tools import OPTION_PREFIX


@unittest.skipIf(sandbox_obstacle(), "the sandbox does not start here")
@unittest.skipIf(HERE_CPU != "x86_64", "`make setup` installs a cross compiler only for aarch64")
class OtherCpuTest(unittest.TestCase):
    def test_it_gets_no_grade_until_qemu_can_run_it(self):
        course = course_with_assembly()
        self.addCleanup(course.close)
        theirs = work_for(course, OTHER)
        wrong = theirs | {OTHER: theirs[OTHER].replace("#1", "#2")}
        for student, work in {"ada": work_for(course, MINE), "bo": theirs, "cy": wrong}.items():
            write(course.inbox, under(student, work))

        options = {"STAGES": "lab1-box lab2-label", "STAGE": "lab2-label", "TSAN": "no"}
        options["SUBMISSIONS"] = str(course.inbox)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(course.root)
        with (
            mock.patch.dict(os.environ, {OPTION_PREFIX + n: value for n, value in options.items()}),
            mock.patch.object(other_cpu, "cross_compiler", lambda cpu: "no-such-gcc"),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            self.assertEqual(classroom.grade_class(from_environment()), 1)
        course.read_grades()
        self.assertEqual(course.totals, {"ada": "100", "bo": "", "cy": ""})
        self.assertRegex(course.rows["bo"]["remarks"], f"is for {OTHER_CPU}.*apt-get install")

        course.grade_class("LAB=2")
        self.assertEqual(course.totals, {"ada": "100", "bo": "100", "cy": "75"})
        self.assertIn(f"for {OTHER_CPU}, under qemu", course.rows["bo"]["remarks"])

    @unittest.skipIf(os.geteuid() != 0, "the autograder runs only as root")
    def test_gradescope_says_why_it_has_no_grade(self):
        course = course_with_assembly()
        self.addCleanup(course.close)
        course.outside.chmod(0o755)
        top = course.outside / "autograder"
        course.succeed("gradescope", "LAB=2")
        shutil.unpack_archive(course.path("build/gradescope/lab2-label.zip"), top / "source")
        write(top / "submission", work_for(course, OTHER))
        subprocess.run(["sh", top / "source/run_autograder"], check=True)
        results = json.loads((top / "results/results.json").read_text())
        self.assertEqual(results["tests"], [])
        self.assertRegex(results["output"], f"is for {OTHER_CPU}.*\n.*not a grade")
