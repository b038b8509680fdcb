"""Backup copies and scratch programs beside right code."""

import re
import shutil

from checkout import CheckoutTest
from kit_support import adding, solution, write

MAIN = '#include <stdio.h>\nint main(void) { puts("scratch"); }\n'
SUM = "int sum(int a, int b) { return a + b; }\n"
CALLS_SUM = adding("return sum(left, right);", "int sum(int, int);")


class Strays(CheckoutTest):
    def grade(self, files):
        write(self.course.path("lab1-box/skeleton"), files)
        return " ".join(self.course.quick_grade("LAB=1").replace("lab1-box/skeleton/", "").split())

    def test_each_kind_is_left_out_and_named(self):
        stub = self.course.path("lab1-box/skeleton/add.c").read_text()
        files = solution() | {
            "add_old.c": stub + "int gone(void);\nint spare(void) { return gone(); }\n",
            "add.bak.c": solution()["add.c"].replace("+", "-"),
            "add copy.c": stub,
            "old.c add.c": stub,
            "broken.c": "int box_add(int left\n",
            "try.c": '#include "box.c"\n' + MAIN,
            "main.c": MAIN,
        }
        files["add.c"] += MAIN
        remarks = [
            "add_old.c is left out: it defines box_add, as add.c does",
            "add.bak.c is left out: it defines box_add, as add.c does",
            "add copy.c is left out: name it with",
            "broken.c is left out: it does not compile (broken.c:",
            "try.c is left out: it has a main function",
            "main.c is left out: it has a main function",
            "The main function in add.c is left out",
        ]
        report = self.grade(files)
        self.assertIn("Score: 100/100", report)
        self.assertIn("lab1-box is complete", report)
        demo = self.course.succeed("demo", "LAB=1", "PYTHON=absent")
        self.assertTrue(demo.endswith("\n2 + 2 = 4\n"), demo)
        for remark in remarks:
            self.assertIn(remark, report)
            self.assertIn(remark, demo.replace("lab1-box/skeleton/", ""))

        self.course.succeed("coverage", "LAB=1")
        measured = self.course.path("build/coverage/coverage.xml").read_text()
        self.assertEqual(re.findall(r'skeleton/(\S*?)"', measured), ["add.c", "box.c"])
        self.course.solve("lab2-label")
        shutil.rmtree(self.course.path("build/release/lab1-box"))
        self.assertNotIn("stands in", self.course.quick_grade("LAB=2"))
        self.assertEqual(self.course.score, 100)

    def test_a_needed_file_stays_and_its_copy_goes(self):
        report = self.grade(CALLS_SUM | {"sum.c": SUM + MAIN, "old_sum.c": SUM.replace("+", "*")})
        self.assertIn("Score: 100/100", report)
        self.assertIn("old_sum.c is left out: it defines sum, as sum.c does", report)
        self.assertIn("The main function in sum.c", report)

    def test_a_task_may_move_to_a_file_with_a_main(self):
        self.grade(solution() | {"box.c": "", "mine.c": solution()["box.c"] + MAIN})
        self.assertEqual(self.course.score, 100)

    def test_a_clash_between_needed_files_is_a_link_error(self):
        report = self.grade(CALLS_SUM | {"one.c": SUM, "two.c": SUM})
        self.assertIn("multiple definition of `sum'", report)
        report = self.grade({"two.c": "", "one.c": SUM + solution()["box.c"]})
        self.assertIn("multiple definition of `box_new'", report)
        self.assertEqual(self.course.score, 0)
        self.assertIn("multiple definition", self.course.fail("demo", "LAB=1"))

    def test_a_needed_file_that_does_not_compile_is_the_next_thing_to_mend(self):
        self.assertIn("Next: get sum.c to compile", self.grade(CALLS_SUM | {"sum.c": SUM + "}"}))

    def test_a_backup_does_not_stand_in_for_a_file_that_does_not_compile(self):
        report = self.grade(adding("return left +;") | {"add_old.c": solution()["add.c"]})
        self.assertIn("add_old.c is left out: it defines box_add, as add.c does", report)
        self.assertEqual(self.course.score, 30)

    def test_a_copy_of_ones_own_tests_costs_nothing(self):
        tests = '#include "harness.h"\nTEST(mine) { CHECK(true); }\n'
        report = self.grade(solution() | {"test_mine.c": tests + MAIN, "test_old.c": tests})
        self.assertIn("Your own tests are left out. Both test_mine.c and test_old.c have", report)
        self.assertEqual(self.course.score, 100)

    def test_other_things_may_be_named_main(self):
        before = "static int main; struct thing { int (*main)(void); } *thing;"
        self.grade(adding("return left + right + (thing ? thing->main() : main);", before))
        self.assertEqual(self.course.score, 100)
