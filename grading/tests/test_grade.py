"""`make grade`, as a student meets it."""

import os
import shutil

from checkout import CheckoutTest

ADD = "lab1-box/skeleton/add.c"
BOX = "lab1-box/skeleton/box.c"


class Scores(CheckoutTest):
    def test_an_untouched_course_scores_zero_and_points_at_the_first_task(self):
        report = self.course.grade()
        self.assertEqual(self.course.score, 0)
        self.assertRegex(report, r"todo  1.1  Adding +0/20 +not implemented")
        self.assertRegex(report, r"lab2-label +0/100  not started")
        self.assertIn(
            f"Next: task 1.1, Adding\n  Read lab1-box/README.md, then edit {ADD}:5", report
        )

    def test_a_finished_course_scores_full_marks_without_the_reference(self):
        self.course.solve("lab1-box", "lab2-label")
        for stage in ("lab1-box", "lab2-label"):
            shutil.rmtree(self.course.path(f"{stage}/solution"))
        self.assertIn("Score: 200/200", self.course.grade("MIN_SCORE=200"))
        self.assertEqual(self.course.tests["adds"]["max_score"], 20)
        self.assertIn("has no lab1-box/solution", self.course.fail("grade", "FROM=solution"))

    def test_a_stub_needs_no_explanation(self):
        self.course.edit(
            "lab1-box/tests/box_test.c", "CHECK_EQ(box_add", 'test_note("x"); CHECK_EQ(box_add'
        )
        self.assertNotIn("Repeat:", self.course.grade("LAB=1"))

    def test_a_leak_is_located_in_a_checkout_that_has_moved(self):
        self.course.edit("lab1-box/tests/box_test.c", "free(box);", "")
        self.course.quick_grade("LAB=1", "FROM=solution")
        self.course.root = self.course.root.rename(self.course.root.with_name("moved"))
        report = self.course.grade("LAB=1", "FROM=solution")
        self.assertIn("Allocated at:\n    lab1-box/solution/box.c:", report)

    def test_min_score_is_a_gate(self):
        self.assertIn("below MIN_SCORE=1", self.course.fail("grade", "MIN_SCORE=1"))

    def test_test_selects_by_name_or_task(self):
        for choice, names in (("boxes", ["boxes"]), ("2.2", ["counts_on"])):
            self.course.quick_grade("FROM=solution", f"TEST={choice}")
            self.assertEqual(list(self.course.tests), names)

    def test_grade_works_inside_a_stage(self):
        self.assertIn("Score: 0/100", self.course.succeed("-C", "lab1-box", "grade"))

    def test_a_graded_test_runs_on_one_back_end_and_an_own_test_on_both(self):
        self.course.solve("lab2-label")
        self.course.edit("lab2-label/skeleton/label.c", "number, 1", "number, label_back_end() - 1")
        own = '#include "harness.h"\n#include <weft/label.h>\n'
        own += "TEST(mine) { CHECK_EQ(label_next(1), 2); }"
        self.course.append("lab2-label/skeleton/test_mine.c", own)
        self.assertIn("only on the assembly back end", self.course.quick_grade("LAB=2"))
        self.assertEqual(self.course.score, 100)
        self.course.quick_grade("LAB=2", "CONTEXT=assembly")
        self.assertEqual(self.course.score, 40)
        self.course.edit("lab2-label/skeleton/label.c", "- 1", "+ 1")
        self.assertIn("on both back ends", self.course.quick_grade("LAB=2"))


class StudentFiles(CheckoutTest):
    def setUp(self):
        super().setUp()
        self.course.solve("lab1-box")

    def grade(self):
        return self.course.quick_grade("LAB=1")

    def test_a_file_that_does_not_compile_fails_its_tasks_and_those_that_reach_it(self):
        self.course.edit(ADD, "left + right;", "left +;")
        report = self.grade()
        self.assertEqual(self.course.score, 30)
        self.assertIn(f"{ADD}:6:18: error:", report)
        self.assertIn(f"Next: get {ADD} to compile", report)
        self.assertIn("add.c does not compile", self.course.tests["adds"]["output"])
        self.assertIn("needs box_add", self.course.tests["doubles"]["output"])

    def test_a_file_that_no_longer_compiles_loses_its_old_object(self):
        self.grade()
        self.course.append(BOX, '#include "absent.h"\n')
        self.grade()
        self.assertEqual(self.course.score, 20)

    def test_a_deleted_file_is_named(self):
        self.course.path(BOX).unlink()
        self.assertIn(f"{BOX} is missing", self.grade())
        self.assertEqual(self.course.score, 20)

    def test_a_missing_thread_local_variable_does_not_stop_the_link(self):
        self.course.append(BOX, "extern __thread int absent;\nint peek(void) { return absent; }\n")
        self.grade()
        self.assertEqual(self.course.score, 100)

    def test_a_link_error_is_shown(self):
        self.course.append(BOX, "int box_add(int left, int right) { return left + right; }\n")
        self.assertIn("multiple definition of `box_add'", self.grade())
        self.assertEqual(self.course.score, 0)

    def test_warnings_are_shown_every_time_and_cost_nothing(self):
        self.course.edit(ADD, "return", "int spare;\n    return")
        for _ in range(2):
            self.assertIn("unused variable 'spare'", self.grade())
            self.assertEqual(self.course.score, 100)

    def test_exit_in_a_constructor_earns_nothing(self):
        self.course.append(BOX, "__attribute__((constructor)) static void f(void) { exit(0); }\n")
        self.assertIn("exits early", self.grade())
        self.assertEqual(self.course.score, 0)

    def test_a_changed_file_with_an_old_timestamp_is_compiled_again(self):
        self.grade()
        self.course.edit(ADD, "left + right", "left * right")
        os.utime(self.course.path(ADD), (1, 1))
        self.grade()
        self.assertEqual(self.course.score, 30)

    def test_changed_headers_and_flags_rebuild(self):
        self.course.edit(ADD, "left + right", "left + right + EXTRA")
        self.course.append("lab1-box/include/weft/box.h", "#define EXTRA FLAG\n")
        for flag, score in (("0", 100), ("1", 30)):
            self.course.quick_grade("LAB=1", f"CFLAGS=-O2 -DFLAG={flag}")
            self.assertEqual(self.course.score, score)
        self.course.edit("lab1-box/include/weft/box.h", "EXTRA FLAG", "EXTRA 0")
        self.course.quick_grade("LAB=1", "CFLAGS=-O2 -DFLAG=1")
        self.assertEqual(self.course.score, 100)

    def test_windows_line_ends_a_byte_order_mark_and_stray_files_change_nothing(self):
        path = self.course.path(BOX)
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        for name in ("._box.c", "box copy.c", "box(1).c"):
            shutil.copy(path, path.with_name(name))
        self.assertIn("box copy.c is left out", self.grade())
        self.assertEqual(self.course.score, 100)

    def test_a_backup_of_a_lab_is_not_a_stage(self):
        shutil.copytree(self.course.path("lab1-box"), self.course.path("lab1-backup"))
        self.assertIn("Score: 100/200", self.course.quick_grade())

    def test_a_student_may_add_a_source_file(self):
        self.course.append("lab1-box/skeleton/mine.c", "int sum(int a, int b) { return a + b; }\n")
        self.course.edit(ADD, "return left + right", "int sum(int, int); return sum(left, right)")
        self.grade()
        self.assertEqual(self.course.score, 100)

    def test_own_tests_run_but_cannot_change_the_score(self):
        self.course.append(
            "lab1-box/skeleton/test_mine.c",
            '#include "harness.h"\n'
            'GRADED_TEST(gift, "1.1", 50, "") { CHECK(true); }\n'
            "TEST(mine) { CHECK_EQ(1, 2); }\n",
        )
        report = self.grade()
        self.assertEqual(self.course.score, 100)
        self.assertRegex(report, r"Your own tests +1 of 2 pass")
        self.assertIn("TEST=mine", report)


class EarlierLabs(CheckoutTest):
    def setUp(self):
        super().setUp()
        self.course.solve("lab1-box", "lab2-label")

    def break_lab_1(self):
        self.course.edit(ADD, "left + right", "left * right")

    def test_a_lab_is_built_on_the_students_own_earlier_labs(self):
        self.course.edit(ADD, "left + right", "left == 1 ? 0 : left + right")
        report = self.course.quick_grade("LAB=2")
        self.assertNotIn("stands in", report)
        self.assertIn("passes when the reference takes the place of your lab1-box", report)
        self.assertEqual(self.course.score, 40)
        self.course.quick_grade("LAB=2", "BASE=solution")
        self.assertEqual(self.course.score, 100)

    def test_a_labs_own_fault_is_not_blamed_on_an_earlier_one(self):
        self.course.edit("lab2-label/skeleton/label.c", "number, 1", "number, 2")
        self.assertNotIn("lab1-box", self.course.quick_grade("LAB=2"))
        self.assertEqual(self.course.score, 40)

    def test_the_reference_stands_in_for_a_lab_that_has_begun_to_fail(self):
        self.assertNotIn("stands in", self.course.quick_grade("LAB=2"))
        self.break_lab_1()
        report = self.course.quick_grade("LAB=2")
        self.assertIn("fails its own tests (the reference stands in): lab1-box", report)
        self.assertEqual(self.course.score, 100)

    def test_base_keeps_the_students_lab_where_there_is_no_reference(self):
        shutil.rmtree(self.course.path("lab1-box/solution"))
        self.course.quick_grade("LAB=2", "BASE=solution")
        self.assertEqual(self.course.score, 100)
        shutil.rmtree(self.course.path("lab2-label/solution"))
        self.assertIn("has no references", self.course.fail("grade", "LAB=2", "BASE=solution"))

    def test_without_a_reference_the_report_still_names_the_lab(self):
        self.break_lab_1()
        shutil.rmtree(self.course.path("lab1-box/solution"))
        self.assertIn("(may cost points here): lab1-box", self.course.quick_grade("LAB=2"))
        self.assertEqual(self.course.score, 40)


class Mistakes(CheckoutTest):
    def assert_refused(self, message, *options):
        self.assertIn(message, self.course.fail("grade", *options))

    def assert_no_grade(self, message, *options):
        self.assert_refused(message, "FROM=solution", *options)
        self.assertFalse(self.course.path("build/grade/results.json").exists())

    def test_a_mistyped_option_lists_the_right_ones(self):
        self.assert_refused("LAB=9 is not one of: 1 2", "LAB=9")
        self.assert_refused("FROM=soln is not one of: skeleton solution", "FROM=soln")
        self.assert_refused("1.3   doubles", "TEST=dubles")
        self.assert_refused("MIN_SCORE=all is not a number", "MIN_SCORE=all")

    def test_a_missing_valgrind_gives_no_grade(self):
        self.assert_no_grade("absent is not installed", "VALGRIND=absent")

    def test_a_broken_valgrind_gives_no_grade(self):
        tool = self.course.script("broken", '[ "$1" = --version ] || { echo no >&2; exit 1; }')
        self.assert_no_grade("not a fault in your code.\nno", f"VALGRIND={tool}")

    def test_a_missing_compiler_gives_no_grade(self):
        self.assert_no_grade("The C compiler (absent) is not installed", "CC=absent")

    def test_a_compiler_that_dies_gives_no_grade(self):
        tool = self.course.script("dying", 'case "$*" in *add.c*) exit 4 ;; esac; exec cc "$@"')
        self.assert_no_grade("The compiler failed on lab1-box/solution/add.c", f"CC={tool}")

    def test_a_missing_library_gives_no_grade(self):
        self.assert_no_grade("The graders do not link", "LDLIBS=-labsent")

    def test_a_damaged_grader_gives_no_grade(self):
        self.course.append("lab1-box/tests/box_test.c", "oops\n")
        self.assert_no_grade("box_test.c is part of the course and does not compile")
