"""The autograder, unpacked and started as Gradescope does. Part of `make test-full`."""

import json
import os
import shutil
import subprocess
import unittest
import zipfile

from full_containment import on_first_test, showing
from kit_support import HIDDEN_TEST, Instructor, adding, solution, under, write


class GradescopeTest(unittest.TestCase):
    def setUp(self):
        self.course = Instructor()
        self.addCleanup(self.course.close)
        self.top = self.course.outside / "autograder"
        self.course.outside.chmod(0o755)

    def install(self, *options):
        self.course.succeed("gradescope", *options)
        (path,) = self.course.path("build/gradescope").glob("*.zip")
        with zipfile.ZipFile(path) as archive:
            archive.extractall(self.top / "source")
        shutil.copy(self.top / "source/run_autograder", self.top)

    def run_on(self, files, **environment):
        shutil.rmtree(self.top / "submission", ignore_errors=True)
        write(self.top / "submission", files)
        environment["PATH"] = "/usr/bin:/bin"
        subprocess.run(["sh", "run_autograder"], cwd=self.top, env=environment, check=True)
        self.results = json.loads((self.top / "results/results.json").read_text())
        self.assertEqual(self.results["score"], sum(t["score"] for t in self.results["tests"]))
        return self.results["score"]

    @unittest.skipIf(os.geteuid() != 0, "the autograder runs only as root")
    def test_work_for_earlier_tasks_is_not_tested_and_is_told_why(self):
        self.course.change_a_task()
        self.install("LAB=1", "TSAN=no")
        self.run_on(solution())
        self.assertEqual(self.results["tests"], [])
        self.assertRegex(self.results["output"], r"Use Weft 1.0.0 to grade it.\nThe 0 is not a")

    def test_it_grades_unprivileged_and_always_writes_results(self):
        self.assertIn("LAB=n", self.course.fail("gradescope"))
        points = self.course.give("POINTS", "lab,test,points\n1,boxes,20")
        self.install("LAB=1", self.course.hide_a_test(HIDDEN_TEST), points, "TIMEOUT_SCALE=6")
        if os.geteuid() != 0:  # it cannot change user, so it must run nothing
            self.assertEqual(self.run_on(solution()), 0)
            return self.assertIn("not working", self.results["output"])
        subprocess.run(["sh", self.top / "source/setup.sh"], check=True, stdout=subprocess.DEVNULL)

        self.assertEqual(self.run_on(under("weft/lab1-box/skeleton", solution())), 100)
        last = self.results["tests"][-1]
        self.assertEqual(
            (last["name"], last["visibility"]), ("1.1 hidden test 1", "after_published")
        )

        self.assertEqual(
            self.run_on(adding('printf("%d", left); return 5;', "#include <stdio.h>")), 40
        )
        self.assertNotRegex(json.dumps(self.results), "secret|424242")

        write(self.top, {"submission_metadata.json": "{}"})
        closed = ["source/autograder.json", "results/results.json", "submission_metadata.json"]
        looks = [f'can_open("{self.top / name}", O_RDONLY)' for name in closed]
        self.assertEqual(self.run_on(showing("getuid() == 0", "fork_many() > 400", *looks)), 80)
        self.assertIn("<0><1><0><0><0>", self.results["tests"][0]["output"])

        self.assertEqual(self.run_on(on_first_test("hold_memory();")), 80)
        self.assertIn("uses more than 512 MiB", self.results["tests"][0]["output"])

        self.assertEqual(self.run_on({"report.pdf": "%PDF"}), 0)
        self.assertIn("no source file", self.results["output"])

        # The loop is in the last task, whose own limit is a minute.
        looping = adding(
            "for (alarm(120); left == 4;) {} return left + right;", "#include <unistd.h>"
        )
        self.assertLessEqual(self.run_on(looping, WEFT_SECONDS="8"), 40)
        self.assertIn("Time ran out", self.results["output"])
        self.assertEqual([test["max_score"] for test in self.results["tests"]], [20, 20, 50, 10])
