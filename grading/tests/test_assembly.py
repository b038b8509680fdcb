"""Tasks in assembly, which a student writes for one CPU. See full_other_cpu.py too."""

import tarfile
import unittest
import zipfile

from assembly_support import HERE_CPU, INSTRUCTIONS, MINE, OTHER, OTHER_CPU
from assembly_support import course_with_assembly, work_for
from kit_support import write
from weftgrade.course.stages import SkeletonRecord
from weftgrade.kit.entries import is_reference
from weftgrade.kit.other_cpu import why_not_here
from weftgrade.kit.renames import proper_names

RIGHT = INSTRUCTIONS[HERE_CPU]


class InTheCheckout(unittest.TestCase):
    def setUp(self):
        self.course = course_with_assembly()
        self.addCleanup(self.course.close)
        self.work = work_for(self.course, MINE)

    def grade(self, files):
        write(self.course.path("lab2-label/skeleton"), files)
        return self.course.quick_grade("LAB=2", "BASE=solution")

    def test_the_other_cpus_files_earn_nothing_and_cost_nothing(self):
        report = " ".join(self.grade(work_for(self.course, OTHER)).split())
        self.assertEqual(self.course.score, 75)
        self.assertIn("not implemented", report)
        self.assertIn(f"written for {OTHER_CPU}, but this machine runs {HERE_CPU}", report)
        self.assertIn(f"then edit lab2-label/skeleton/{MINE}:4", report)

        from_windows = "\ufeff" + self.work[MINE].replace("\n", "\r\n")
        backup = MINE.replace(".S", "_old.S")
        report = self.grade(self.work | {MINE: from_windows, backup: self.work[MINE]})
        self.assertEqual(self.course.score, 100)
        self.assertIn(f"{backup} is left out", report)

        self.course.succeed("submit", "LAB=2", "ID=ada", "VALGRIND=no", "MIN_SCORE=0")
        with zipfile.ZipFile(self.course.path("build/submit/ada.zip")) as archive:
            self.assertEqual(archive.read(f"lab2-label/skeleton/{MINE}").decode(), from_windows)

    def test_a_mistake_costs_only_its_task(self):
        unlinkable = {"x86_64": "push rbx", "aarch64": "adrp x9, rbx; .word label_back_end"}
        for mistake in ("mvo 1", unlinkable[HERE_CPU]):
            report = self.grade(self.work | {MINE: self.work[MINE].replace(RIGHT, mistake)})
            self.assertEqual(self.course.score, 75)
            self.assertIn(f"{MINE} does not compile", report)

    def test_the_handout_has_only_stubs(self):
        write(self.course.root, {"README.md": "# A course\n"})
        self.course.succeed("handout")
        with tarfile.open(self.course.path("build/handout.tar.gz")) as archive:
            texts = [archive.extractfile(m).read() for m in archive if m.name.endswith(".S")]
        self.assertEqual([b'WEFT_TODO("2.3")' in t and b"mov" not in t for t in texts], [True] * 2)

    def test_a_mutant_for_the_other_cpu_is_skipped(self):
        for cpu, line in INSTRUCTIONS.items():
            patch = f"Task: 2.3\nMistake: Two.\n\n@@\n-{line}\n+{line.replace('1', '2')}\n"
            write(self.course.root, {f"lab2-label/mutants/wrong/{cpu}.patch": patch})
        said = self.course.succeed("mutants", "LAB=2", "VALGRIND=no")
        self.assertRegex(said, rf"ok wrong/{HERE_CPU} +2.3: is_assembly fails")
        self.assertRegex(said, rf"-- wrong/{OTHER_CPU} +is for {OTHER_CPU}")


class HandedIn(unittest.TestCase):
    def test_a_browsers_copy_is_taken_for_the_file(self):
        skeleton = ["context_x86_64.S", "context_aarch64.S"]
        files = {"context_x86_64 (1).S": b"", "Context_aarch64.s.txt": b""}
        self.assertEqual(proper_names(files, skeleton, skeleton), dict(zip(files, skeleton)))

    def test_one_cpus_share_of_the_reference_is_a_copy_of_it(self):
        reference = {MINE: b"mine", OTHER: b"other", "label.c": b"c"}
        self.assertTrue(is_reference(reference | {MINE: b"stub"}, reference))
        self.assertFalse(is_reference(reference | {MINE: b"stub", OTHER: b"stub"}, reference))

    def test_only_work_that_is_further_on_for_another_cpu_cannot_be_graded_here(self):
        record, stub = SkeletonRecord({}, {"2.3": [MINE, OTHER]}), b'  WEFT_TODO("2.3")\n'
        for work in ({MINE: stub, OTHER: b"ret"}, {OTHER: b"ret"}):
            self.assertIn(f"is for {OTHER_CPU}", why_not_here(record, work))
        for work in ({MINE: stub, OTHER: stub}, {MINE: b"ret"}, {MINE: b"ret", OTHER: b"ret"}, {}):
            self.assertEqual(why_not_here(record, work), "")
