"""The grade does not depend on the machine's tools, and their failures are not the student's."""

import shutil
import tempfile
import unittest
from pathlib import Path

from checkout import TOP, Checkout, CheckoutTest
from kit_support import Instructor, adding, solution, under, write
from test_class import sandbox_obstacle
from weftgrade import tools
from weftgrade.findings import valgrind
from weftgrade.running.outcome import judge
from weftgrade.running.test_program import Run

END = "<errorcounts/></valgrindoutput>"


def error(kind, what="Something"):
    return f"<error><kind>{kind}</kind><what>{what}</what></error>"


class ReadingValgrind(unittest.TestCase):
    def summary(self, records, was_killed=False):
        with tempfile.TemporaryDirectory() as folder:
            write(folder, {"7.xml": f"<valgrindoutput>{records}"})
            report = valgrind.take_report(Path(folder), 7, was_killed, "")
        return judge(Run(0, verdict="passed", valgrind_report=report)).summary

    def test_the_kind_decides_and_not_the_words(self):
        self.assertEqual(self.summary(error("InvalidFree") + END), "has a memory error")
        self.assertEqual(self.summary(error("Leak_PossiblyLost") + END), "leaks memory")
        self.assertEqual(self.summary(error("FdBadUse", "Invalid read of size 4") + END), "")

    def test_an_unknown_kind_is_the_tools_failure(self):
        with self.assertRaisesRegex(tools.HostFault, r"does not know \(News\)(.|\n)*Something"):
            self.summary(error("News") + END)

    def test_so_is_a_document_that_is_damaged_or_ends_early(self):
        for records in ("", "<status>", "</valgrindoutput>", f"<&>{END}"):
            with self.assertRaisesRegex(tools.HostFault, "Valgrind crashed"):
                self.summary(records)
        self.assertEqual(self.summary("<status>", was_killed=True), "")

    def test_an_error_stands_whatever_follows_it(self):
        for rest in ("<error><ki", "</valgrindoutput><stack/>", error("News") + END):
            self.assertEqual(self.summary(error("InvalidFree") + rest), "has a memory error")


class ValgrindFails(CheckoutTest):
    def setUp(self):
        super().setUp()
        self.course.add_tests("upsetting.c")

    def assert_no_grade(self, test):
        said = self.course.fail("grade", "LAB=1", "FROM=solution", f"TEST={test}")
        self.assertIn(f"{test} could not be checked. Valgrind crashed", said)
        self.assertIn("not a fault in your code", said)
        self.assertFalse(self.course.path("build/grade/results.json").exists())
        return said

    def test_a_crash_of_valgrind_gives_no_grade(self):
        self.assertIn("--max-threads", self.assert_no_grade("panics"))
        self.assert_no_grade("panics_in_a_child")
        self.assertIn("VG_N_SEGMENTS", self.assert_no_grade("gives_up"))

    def test_a_test_without_points_does_not_hold_up_the_grade(self):
        report = self.course.grade("LAB=1", "FROM=solution", "TEST=panics_for_no_points")
        self.assertIn("could not be checked under Valgrind", report)

    def test_what_only_newer_releases_report_costs_nothing(self):
        self.course.grade("LAB=1", "FROM=solution", "TEST=draws_newer_warnings")
        self.assertEqual(self.course.score, 1)


@unittest.skipIf(sandbox_obstacle(), "the sandbox does not start here")
class ValgrindFailsInTheSandbox(unittest.TestCase):
    def test_the_student_gets_no_grade_and_is_tried_again(self):
        self.course = Instructor()
        self.addCleanup(self.course.close)
        too_many_mappings = """
            static int made;
            for (; made < 40000; made++)
                mmap(0, 1, made % 2 ? PROT_NONE : PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            return left + right;"""
        hungry = adding(too_many_mappings, "#include <sys/mman.h>")
        write(self.course.inbox, under("ada", solution()) | under("bo", hungry))
        for _ in range(2):
            said = self.course.make("grade-class", f"SUBMISSIONS={self.course.inbox}").stdout
            self.assertIn("Valgrind crashed", said)
            self.assertNotIn("bo  (already graded)", said)
            self.course.read_grades()
            self.assertEqual(self.course.totals, {"ada": "100", "bo": ""})


class Doctor(unittest.TestCase):
    """On the real course, as a student has it."""

    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory() as source:
            for name in ("grading", "lab1-thread", "lab2-fiber"):
                ignore = shutil.ignore_patterns("solution", "mutants")
                shutil.copytree(TOP / name, Path(source, name), ignore=ignore)
            shutil.copy(TOP / "Makefile", source)
            cls.course = Checkout(source)
        cls.addClassCleanup(cls.course.close)
        cls.course.append("lab2-fiber/skeleton/stack.c", "work in progress")

    def doctor(self, *options):
        done = self.course.make("doctor", *options, WEFT_STAGES="lab1-thread lab2-fiber")
        self.assertEqual(done.returncode == 0, "Ready to grade." in done.stdout, done.stdout)
        return done.stdout

    def with_valgrind_option(self, option):
        """It comes last, and so wins."""
        body = f"""for word; do
            shift
            case $word in -*) ;; *) set -- "$@" {option} ;; esac
            set -- "$@" "$word"
        done
        exec valgrind "$@" """
        said = self.doctor(f"VALGRIND={self.course.script('valgrind', body)}")
        self.assertIn("FAIL  Valgrind", said)
        self.assertIn("Not ready", said)
        return said

    def test_working_tools_are_ready(self):
        self.assertRegex(self.doctor(), r"ok    Valgrind(.|\n)*Ready to grade")

    def test_a_valgrind_that_misses_a_leak_is_not(self):
        said = self.with_valgrind_option("--show-leak-kinds=none --errors-for-leak-kinds=none")
        self.assertIn("lost_block leaks memory, but it says: passes", said)

    def test_a_valgrind_that_fails_right_code_is_not(self):
        self.assertIn(
            "many_fibers is right, but it says", self.with_valgrind_option("--max-stackframe=64")
        )

    def test_a_missing_compiler_is_named(self):
        self.assertIn("(absent) is not installed", self.doctor("CC=absent"))


class Jobs(unittest.TestCase):
    """On a pretended machine with 16 CPUs."""

    def cpus(self, groups, files, root="/"):
        with tempfile.TemporaryDirectory(prefix="weft", dir="/tmp") as top:
            mounts = [
                f"29 20 0:25 / {top}/sets rw - cgroup cgroup rw,cpuset",
                f"30 20 0:26 {root} {top}/v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate",
                f"31 20 0:27 {root} {top}/v1 rw - cgroup cgroup rw,cpu,cpuacct",
            ]
            write(top, {"cgroup": groups, "mountinfo": "\n".join(mounts) + "\n", **files})
            command = ["sh", TOP / "grading/cpus.sh", top]
            return int(tools.output_of(command, {"OMP_NUM_THREADS": "16"}))  # which nproc obeys

    def v1(self, folder, quota):
        return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000\n"}

    def test_the_least_quota_of_nested_cgroups_counts_rounded_up(self):
        for outer, inner, cpus in (
            ("max 100000", "max 100000", 16),
            ("max 100000", "50000 100000", 1),
            ("250000 100000", "max 100000", 3),
            ("100000 50000", "400000 100000", 2),
            ("6400000 100000", "max 100000", 16),
        ):
            files = {"v2/a/cpu.max": outer, "v2/a/b/c/cpu.max": inner}
            self.assertEqual(self.cpus("0::/a/b/c\n", files), cpus, files)

    def test_a_container_sees_only_its_own_part_of_the_hierarchy(self):
        self.assertEqual(self.cpus("0::/\n", {"v2/cpu.max": "200000 100000"}), 2)
        files = self.v1("v1", "400000") | self.v1("v1/job", "300000")
        self.assertEqual(self.cpus("3:cpu,cpuacct:/docker/a/job\n", files, "/docker/a"), 3)
        self.assertEqual(self.cpus("3:cpu,cpuacct:/docker/ab\n", files, "/docker/a"), 16)

    def test_version_1_beside_version_2(self):
        files = self.v1("v1/x", "100000") | self.v1("v1/a", "400000") | self.v1("v1/a/b", "-1")
        self.assertEqual(self.cpus("4:cpuset:/x\n3:cpuacct,cpu:/a/b\n0::/x\n", files), 4)
