"""Reading what students hand in, rosters, and the formats that earlier releases wrote."""

import gzip
import os
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path
from unittest import mock

from kit_support import SAMPLES, tarred, under, write, zipped
from weftgrade.course import Stage
from weftgrade.kit import exports, page, records
from weftgrade.kit.entries import is_reference
from weftgrade.kit.intake import Submission, take_in
from weftgrade.kit.roster import owner_of, read_roster
from weftgrade.kit.tables import to_csv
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


class RosterTest(InScratch):
    CLEAN = "student,name,file\njn1,José Núñez,upload 7.zip\nal2,Ann Lee,\nal3,Ann Lee Smith,\n"

    def read(self, content):
        write(self.top, {"roster.csv": content})
        return read_roster(self.top / "roster.csv")

    def test_a_spreadsheet_s_ways_change_nothing(self):
        clean = self.read(self.CLEAN)
        for text in (
            "\ufeff" + self.CLEAN.replace("\n", "\r\n"),
            "sep=;\n" + self.CLEAN.replace(",", ";"),
            "Autumn class,,\n,,\n" + self.CLEAN + ",,\n\n---\n",
            self.CLEAN.replace(",", "\t").replace("\n", "\r"),
            self.CLEAN.replace("student,name,file", 'Student , "Name",File name'),
            self.CLEAN.replace("é", "e\u0301").replace("Ann Lee", "Ann\u00a0Lee"),
        ):
            self.assertEqual(self.read(text), clean, text)
        with mock.patch.dict(os.environ, WEFT_OPTION_ENCODING="cp1252"):
            self.assertEqual(self.read(self.CLEAN.encode("cp1252")), clean)

    def test_a_bad_roster_says_why(self):
        for cause, content in (
            ("CSV UTF-8", self.CLEAN.encode("cp1252")),
            ("no heading row", "a,b\n1,2\n"),
            ("has no students", "student\n"),
            ("are both al2", self.CLEAN + "al2,Al Two,\n"),
            ("roster.csv:5 has more cells", self.CLEAN + "x,Doe, Jo,f.zip\n"),
            ("roster.csv is not CSV", self.CLEAN + 'x,"Jo,\ny,Max,\n'),
        ):
            with self.assertRaisesRegex(Fault, cause):
                self.read(content)

    def test_an_lms_s_file_names_find_their_students(self):
        roster = self.read(self.CLEAN)
        for source, student in {
            "Upload 7.zip": "jn1",
            "nunezjose_LATE_123_456_lab1.zip": "jn1",
            "José Núñez_99_assignsubmission_file_": "jn1",
            "Lab 1_al2_attempt_2026-01-02.tar.gz": "al2",
            "Ann Lee Smith.zip": "al3",
            "al23.zip": "unmatched: al23.zip",
            "al2 and jn1.zip": "unmatched: al2 and jn1.zip",
        }.items():
            self.assertEqual(owner_of(Submission(source), roster)[0].id, student)
        self.assertEqual(owner_of(Submission("x.zip", claimed_id="AL2"), roster)[0].id, "al2")
        self.assertEqual(owner_of(Submission("jn1.zip", claimed_id="al2"), roster)[0].id, "jn1")

    def test_a_canvas_gradebook_is_a_roster(self):
        text = 'Student,ID,SIS Login ID,Lab (1)\n  Points Possible,,,100\n"Lee, Ann",007,al2,\n'
        (only,) = self.read(text)
        self.assertEqual(only.student.id, "al2")
        self.assertEqual(only.student.cells, {"ID": "007", "SIS Login ID": "al2"})


class StoredFormatTest(InScratch):
    """The samples stand for files that people have kept. Add to them, and never change one."""

    def test_a_submission_of_format_1(self):
        taken = take_in(SAMPLES / "submission-1.zip", SKELETONS, None)
        self.assertEqual((taken.claimed_id, taken.handout[:6]), ("ada", "1.0.0+"))
        self.assertEqual(sorted(taken.labs[ONE]), ["ANSWERS.md", "add.c", "box.c"])

    def test_class_results_of_format_1(self):
        labs = records.load_results(SAMPLES / "class-1", [ONE, TWO])
        scores = {row[1]: row[-3] for row in exports.grades_table(labs)}
        self.assertEqual(scores, {"student": "total", "ada": 110, "bo": 100, "cy": ""})
        self.assertIn("adds_a_secret_number", page.render(labs))

    def test_results_from_a_later_release_are_refused(self):
        write(self.top, {"lab1-box/results.json": '{"format": 2}'})
        with self.assertRaisesRegex(Fault, "later release"):
            records.load_results(self.top, [ONE])

    def test_formulas_stay_text(self):
        written = to_csv([["=1+1", "+1", "-1", "@A1", " =2", "\tx", "a=b", 7]])
        self.assertEqual(written.decode("utf-8-sig"), "'=1+1,'+1,'-1,'@A1,' =2,'\tx,a=b,7\r\n")
