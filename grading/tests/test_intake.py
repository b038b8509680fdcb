"""Reading what students hand in, and the formats that earlier releases wrote."""

import gzip
import os
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

from kit_support import SAMPLES, tarred, under, write, zipped
from weftgrade.course.stages import Stage
from weftgrade.kit import exports, page, records
from weftgrade.kit.entries import copied_answers, is_reference
from weftgrade.kit.intake import take_in
from weftgrade.tools import Fault

ONE, TWO = Stage("lab1-box"), Stage("lab2-label")
SKELETONS = {
    ONE: {"add.c": b"stub", "box.c": b"stub", "ANSWERS.md": b"?"},
    TWO: {"label.c": b"stub", "box.c": b"stub"},
}
WORK = {"add.c": b"a", "box.c": b"b", "ANSWERS.md": b"c", "own.c": b"d", "own.h": b"e"}
PROPER = under("lab1-box/skeleton", WORK)


class InScratch(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.top = Path(scratch.name)


class IntakeTest(InScratch):
    def take(self, content, lab=None):
        folder = Path(tempfile.mkdtemp(dir=self.top))
        write(folder, {"it": content} if isinstance(content, bytes) else under("it", content))
        return take_in(folder / "it", SKELETONS, lab)

    def test_every_layout_in_every_container_gives_the_same_files(self):
        theirs = {
            "lab1-box/tests/add.c": b"x",
            "lab1-box/include/weft/box.h": b"x",
            "Makefile": b"",
        }
        layouts = {
            "proper": PROPER | theirs | under("lab1-box/solution", SKELETONS[ONE]),
            "top folder": under("José's wörk/weft 1.0", PROPER),
            "macOS": PROPER | under("__MACOSX", PROPER) | {"lab1-box/skeleton/._add.c": b"x"},
            "clone": PROPER | under(".git", PROPER) | under("build/skeleton", SKELETONS[ONE]),
            "flat": WORK,
            "one lab": under("Lab 1 (final)", WORK),
            "backup": PROPER | under("lab1-box/skeleton.old", {"add.c": b"old"}),
            "beside the stubs": under("mine", WORK) | under("lab1-box/skeleton", SKELETONS[ONE]),
            "other case": {
                name.replace("add", "Add").replace("ANSWERS", "answers"): text
                for name, text in WORK.items()
            },
            "Windows": {name.replace("/", "\\"): content for name, content in PROPER.items()},
            "wrapped by an LMS": {"upload.zip": zipped(PROPER)},
        }
        for name, files in layouts.items():
            for pack in (dict, zipped, tarred):
                with self.subTest(name, pack=pack.__name__):
                    self.assertEqual(self.take(pack(files)).labs, {ONE: WORK})

    def test_a_clone_s_own_sources_are_not_taken_for_work_that_was_never_begun(self):
        clone = under("lab1-box/skeleton", SKELETONS[ONE])
        for folder in ("lab1-box/mutants/right/whole", "final/given/hooks", "grading/harness/x"):
            with self.subTest(folder):
                self.assertEqual(self.take(clone | under(folder, WORK)).labs, {ONE: SKELETONS[ONE]})

    def test_files_beside_an_archive_are_combined_with_it(self):
        packed = {"ada.zip": zipped(PROPER)}
        for loose, changes, remark in (
            ({"add.c": b"fixed"}, {"add.c": b"fixed"}, "the loose one counted"),
            ({"add.c": b"stub\r\n"}, {}, "the one in ada.zip counted"),
            ({"add.c": b"a\r\n"}, {"add.c": b"a\r\n"}, ""),
            ({"ANSWERS.md": b"mine"}, {"ANSWERS.md": b"mine"}, "ANSWERS.md is there twice"),
            ({"test_mine.c": b"t", "report.pdf": b""}, {"test_mine.c": b"t"}, ""),
        ):
            with self.subTest(loose):
                taken = self.take(packed | loose)
                self.assertEqual(taken.labs, {ONE: WORK | changes})
                self.assertRegex(" ".join(taken.lab_notes[ONE]), remark or "^$")

    def test_the_top_of_a_checkout_gives_only_answers_that_are_not_in_their_place(self):
        top = {"add.c": b"scratch", "main.c": b"", "handout.tar.gz": b"", "ANSWERS.md": b"mine"}
        self.assertEqual(self.take(PROPER | top).labs, {ONE: WORK})
        blank = {"lab1-box/skeleton/ANSWERS.md": b"?", "ANSWERS.md": b"mine"}
        self.assertEqual(self.take(PROPER | blank).labs, {ONE: WORK | {"ANSWERS.md": b"mine"}})

    def test_a_misnamed_file_is_taken_for_the_one_that_was_meant(self):
        work = WORK | {"own.c": b'#include "own.h"'}
        for proper, names in {
            "add.c": [
                "add-1.c",
                "add (2).c",
                "add copy.c",
                "add_final_v2.c",
                "add.c.txt",
                "ada_add.c",
            ],
            "ANSWERS.md": ["ANSWERS.txt", "answers.md.txt", "ANSWERS", "lab1-answers.md"],
            "own.h": ["own-1.h"],
        }.items():
            for name in names:
                with self.subTest(name):
                    taken = self.take({name if n == proper else n: c for n, c in work.items()}, ONE)
                    self.assertEqual(taken.labs, {ONE: work})
                    self.assertEqual(taken.lab_notes[ONE], [f"{name} was taken for {proper}."])

    def test_a_copy_replaces_a_stub_but_never_work(self):
        copies = {"add-1.c": b"older", "add-2.c": b"newer"}
        self.assertEqual(self.take(WORK | copies).labs[ONE]["add.c"], b"a")
        self.assertEqual(self.take(WORK | copies | {"add.c": b"stub"}).labs[ONE]["add.c"], b"newer")
        helper = {"add.c": b"stub", "add_helpers.c": b"h"}
        self.assertEqual(self.take(WORK | helper).labs, {ONE: WORK | helper})

    def test_what_is_absent_or_cannot_be_read_is_named(self):
        taken = self.take({"add.c": b"a", "Answers.pdf": b"%PDF"})
        self.assertEqual(taken.lab_notes[ONE], ["These were not handed in: box.c."])
        self.assertIn("Answers.pdf is not plain text", taken.notes[0])

    def test_a_model_answer_is_recognised_through_its_layout(self):
        model = {"1": "A finds the count at 0 and sleeps, and `B` posts.", "2": "Yes."}
        self.assertEqual(
            copied_answers("a FINDS the\ncount at 0 and sleeps; and B posts", model), ["1"]
        )
        self.assertEqual(copied_answers("Yes. A finds the count at 0, so it waits.", model), [])

    def test_a_name_that_two_labs_share_needs_more_to_go_on(self):
        self.assertIn("could be lab1-box or lab2-label", self.take({"box.c": b"b"}).notes[0])
        self.assertEqual(list(self.take({"box.c": b"b"}, TWO).labs), [TWO])
        self.assertEqual(list(self.take({"lab2/box.c": b"b"}, ONE).labs), [TWO])

    def test_what_cannot_be_placed_says_why(self):
        huge, long_name = tarfile.TarInfo("zeros"), tarfile.TarInfo("name")
        huge.size = long_name.size = 1 << 32
        long_name.type = tarfile.GNUTYPE_LONGNAME
        bzipped = zipfile.ZipInfo("add.c")
        bzipped.compress_type = zipfile.ZIP_BZIP2
        for cause, content in (
            ("not a zip or tar", b"Rar!\x1a\x07"),
            ("not a zip or tar", b""),
            ("cut short", zipped(PROPER)[:-30]),
            ("is damaged", tarred({"add.c": os.urandom(100_000)})[:50_000]),
            ("no source file", {"report.pdf": b"%PDF"}),
            ("only in solution/", under("lab1-box/solution", WORK)),
            ("two versions", under("old", PROPER) | under("new", {k: b"" for k in PROPER})),
            ("more than 1 MiB", zipped(WORK | {"add.c": bytes(2 << 20)})),
            ("unpacks to more than 512 MiB", gzip.compress(huge.tobuf() + bytes(4096))),
            ("impossible size", gzip.compress(long_name.tobuf() + bytes(4096))),
            ("unusual compression", zipped({bzipped: b"a"})),
            ("a file and a folder", zipped(PROPER | {"lab1-box/skeleton/add.c/x.c": b""})),
        ):
            with self.subTest(cause):
                taken = self.take(content)
                self.assertEqual(taken.labs, {})
                self.assertIn(cause, taken.problem or taken.lab_problems[ONE])

    def test_links_and_paths_that_lead_outside_are_left_out(self):
        write(self.top, {"secret/add.c": "secret", "linked/box.c": "b"})
        (self.top / "linked/add.c").symlink_to(self.top / "secret/add.c")
        (self.top / "linked/skeleton").symlink_to(self.top / "secret")
        os.mkfifo(self.top / "linked/pipe.c")
        link = zipfile.ZipInfo("add.c")
        link.external_attr = 0o120777 << 16
        for taken, why in (
            (take_in(self.top / "linked", SKELETONS, ONE), "a link"),
            (self.take(tarred({"box.c": "b"}, [("add.c", "../secret/add.c")]), ONE), "a link"),
            (self.take(zipped({"box.c": "b", link: "../secret/add.c"}), ONE), "a link"),
            (self.take(zipped({"box.c": "b", "../secret/add.c": "x"}), ONE), "leads outside"),
            (self.take(tarred({"box.c": "b", "a/../../secret/add.c": "x"}), ONE), "leads outside"),
        ):
            self.assertEqual(taken.labs, {ONE: {"box.c": b"b"}})
            self.assertIn(why, taken.notes[0])
        self.assertEqual((self.top / "secret/add.c").read_text(), "secret")

    def test_the_reference_is_recognised_through_comments_and_spacing(self):
        reference = {"a.c": b'int f(int a) { // why\n return a + g("x  /* y */"); }'}
        same = b'\xef\xbb\xbf/* mine */int f( int a )\r\n{\treturn a+g("x  /* y */");}'
        self.assertTrue(is_reference({"a.c": same}, reference))
        self.assertFalse(is_reference({"a.c": same.replace(b"y", b"z")}, reference))
        self.assertFalse(is_reference({"a.c": same.replace(b"+", b"-")}, reference))


class StoredFormatTest(InScratch):
    """The samples stand for files that people have kept. Add to them, and never change one."""

    def test_a_submission_of_format_1(self):
        taken = take_in(SAMPLES / "submission-1.zip", SKELETONS, None)
        self.assertEqual((taken.claimed_id, taken.handout[:6]), ("ada", "1.0.0+"))
        self.assertEqual(sorted(taken.labs[ONE]), ["ANSWERS.md", "add.c", "box.c"])

    def test_class_results_of_format_1(self):
        labs = records.load_results(SAMPLES / "class-1", [ONE, TWO])
        scores = {row[1]: row[-3] for row in exports.grades_table(labs)}
        self.assertEqual(scores, {"student": "total", "ada": 110, "bo": 100, "cy": None})
        self.assertIn("adds_a_secret_number", page.render(labs, {}))

    def test_results_from_a_later_release_are_refused(self):
        write(self.top, {"lab1-box/results.json": '{"format": 3}'})
        with self.assertRaisesRegex(Fault, "later release"):
            records.load_results(self.top, [ONE])
