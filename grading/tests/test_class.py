"""`make grade-class`, from the folder of submissions to the grades. See full_containment.py too."""

import os
import subprocess
import unittest

from kit_support import HIDDEN_TEST, Instructor, adding, solution, tarred, under, write, zipped

ROSTER = "student,name\nada,Ada\nbo,=Bo()\ncy,Cy\ndi,Di\ned,Ed\nflo,Flo\n"
LEAKY = adding(
    'printf("saw %d\\n", left); kept = malloc(1); return sum(left, right);',
    '#include <stdio.h>\n#include <stdlib.h>\n#include "sum.h"\nvoid *kept;',
) | {"sum.h": "int sum(int, int);", "sum.c": "int sum(int a, int b) { return a + b; }\n"}


def namespaces_are_forbidden():
    """As in most containers. In CI that is a failure, not a reason to skip."""
    probe = subprocess.run(["unshare", "--user", "true"], capture_output=True)
    return probe.returncode != 0 and not os.environ.get("CI")


@unittest.skipIf(namespaces_are_forbidden(), "the sandbox needs user namespaces")
class ClassTest(unittest.TestCase):
    def setUp(self):
        self.course = Instructor()
        self.addCleanup(self.course.close)

    def refusal(self, *options, **environment):
        write(self.course.inbox, under("ada", solution()))
        inbox = f"SUBMISSIONS={self.course.inbox}"
        said = self.course.fail("grade-class", inbox, *options, **environment)
        self.assertFalse((self.course.out / "grades.csv").exists())
        return said

    def test_a_class_is_graded_and_then_only_what_changed(self):
        course = self.course
        write(
            course.inbox,
            {
                "ada_123_lab1.zip": zipped(under("weft/lab1-box/skeleton", solution())),
                "bo.tar.gz": tarred(LEAKY),
                **under("cy", solution()),
                "cy-1.zip": zipped(LEAKY),
                "di.rar": "Rar!",
                **under("ed/lab2", solution("lab2-label")),
            },
        )
        options = ["LAB=1", course.hide_a_test(), course.give("ROSTER", ROSTER)]
        course.grade_class(*options)
        ungraded = dict.fromkeys(["cy", "di", "ed", "flo"], "")
        self.assertEqual(course.totals, {"ada": "110", "bo": "30"} | ungraded)
        self.assertEqual(course.rows["bo"]["name"], "'=Bo()")
        for student, remark in {
            "ada": "same as the reference",
            "cy": "duplicate: cy (110), cy-1.zip (30)",
            "di": "di.rar is not a zip or tar archive",
            "ed": "only of lab2-label",
            "flo": "missing",
        }.items():
            self.assertIn(remark, course.rows[student]["remarks"])
        self.assertEqual(course.rows["bo"]["remarks"], "")

        feedback = course.feedback("bo")
        self.assertIn("adds (task 1.1, 20 points) leaks memory", feedback)
        self.assertRegex(feedback, r"skeleton/add\.c:\d+, in box_add")
        self.assertIn("hidden test 1 (task 1.1, 10 points) has a memory error", feedback)
        self.assertNotRegex(feedback, "secret|424242")
        self.assertIn("saw 424242", (course.out / "report.html").read_text())
        covered, total = course.entry("ada")["coverage"]["lines"]
        self.assertTrue(covered == total > 5, (covered, total))
        self.assertEqual((course.out / "lab1-box/sources/bo/sum.c").read_text(), LEAKY["sum.c"])
        self.assertIn("WEFT_TODO", (course.out / "lab1-box/base/add.c").read_text())

        (course.inbox / "cy-1.zip").unlink()
        write(course.inbox, {"flo/add.c": "not C", "flo/box.c": solution()["box.c"]})
        course.append("build/class/grades.csv", "my own marks")
        said = course.grade_class(*options, course.give("POINTS", "lab,test,points\n1,boxes,20"))
        self.assertEqual(said.count("already graded"), 3)
        self.assertEqual([course.totals[s] for s in ("bo", "cy", "flo")], ["20", "100", "20"])
        self.assertIn("add.c does not compile", course.feedback("flo"))
        self.assertIn("my own marks", (course.out / "grades-edited-1.csv").read_text())

        course.grade_class("LAB=2", options[2], "TSAN=yes")
        self.assertEqual(
            [course.rows["ed"][lab] for lab in ("lab1-box", "lab2-label")], ["", "100"]
        )
        self.assertEqual(course.totals["ada"], "100")
        self.assertIn("leaks memory", course.feedback("bo"))

    def test_it_refuses_a_host_that_would_change_a_grade(self):
        self.assertIn("Leave out VALGRIND=", self.refusal("VALGRIND=no"))
        tools = ["make", "sh", "sed", "nproc", "cc", "readelf", "ls"]
        options = {"PATH": self.course.path_with_only(*tools), "PYTHON": "/usr/bin/python3"}
        self.assertIn("bubblewrap is not installed. Run `make setup", self.refusal(**options))
        self.course.script("bwrap", "exit 1")
        self.assertIn("valgrind is not installed. Run `make setup", self.refusal(**options))
        for tool in ("valgrind", "gcov", "gcovr"):
            self.course.script(tool, "exit 0")
        self.assertIn("leave to make user namespaces", self.refusal(**options))

    def test_it_refuses_the_instructor_s_mistakes(self):
        self.assertIn("is not a folder", self.course.fail("grade-class", "SUBMISSIONS=nowhere"))
        self.assertIn("is in the repository", self.refusal("HIDDEN=lab1-box"))
        for row, cause in {"1,add,5": "names 'add'", "1,adds,2.5": "POINTS.csv:2: '2.5'"}.items():
            self.assertIn(
                cause, self.refusal(self.course.give("POINTS", f"lab,test,points\n{row}"))
            )
        said = self.refusal(self.course.hide_a_test(HIDDEN_TEST.replace("-1", "1")))
        self.assertIn("The reference of lab1-box fails in the sandbox", said)
