"""Rosters made by hand or by a registrar, and submissions that people have named themselves."""

import random

from term_support import TermTest, archive
from weftgrade.kit.lms.labels import label_of
from weftgrade.kit.lms.matching import Matcher
from weftgrade.kit.lms.roster import parse_roster
from weftgrade.kit.tables import to_csv
from weftgrade.tools import Fault

CLEAN = "student,name,file\njn1,José Núñez,upload 7.zip\nal2,Ann Lee,\nal3,Ann Lee Smith,\n"


def read(content, code_page=""):
    return parse_roster(content.encode() if isinstance(content, str) else content, "it", code_page)


def owners(roster, source, packed_id=""):
    return sorted(Matcher(read(roster), []).match(source, label_of(source), packed_id).owners)


class Reading(TermTest):
    def test_a_spreadsheet_s_ways_change_nothing(self):
        clean = read(CLEAN).enrolments
        for content in (
            "\ufeff" + CLEAN.replace("\n", "\r\n"),
            "sep=;\n" + CLEAN.replace(",", ";"),
            "Autumn class,,\n,,\n" + CLEAN + ",,\n\n---\n",
            CLEAN.replace(",", "\t").replace("\n", "\r"),
            CLEAN.replace("student,name,file", 'Student , "Name",File name'),
            CLEAN.replace("é", "e\u0301").replace("Ann Lee", "Ann\u00a0Lee"),
            CLEAN.encode("utf-16"),
            ("\ufeff" + CLEAN).encode("utf-16-be"),
        ):
            self.assertEqual(read(content).enrolments, clean, content)
        for encoding in ("cp1252", "utf-8-sig", "utf-16"):  # a byte order mark beats ENCODING=
            self.assertEqual(read(CLEAN.encode(encoding), "cp1252").enrolments, clean)

    def test_an_id_survives_being_formatted_as_a_number(self):
        for cell in ("900101", "00900101", "900101.0", "900,101", "900 101", "９００１０１"):
            roster = f"Nummer;Name\n{cell};Muster\n900102;Probe\nn/a;Gast\nTotal;\n"
            self.assertEqual(len(read(roster).enrolments), 3)
            self.assertEqual([int(id) for id in owners(roster, "900101.zip")], [900101], cell)

    def test_a_bad_roster_says_why(self):
        for cause, content in (
            ("CSV UTF-8", CLEAN.encode("cp1252")),
            ("no heading row", "a,b\n1,2\n"),
            ("no heading row", "2027001,Ann\n2027002,Bo\n"),
            ("has no students", "student\n"),
            ("has no students", ""),
            ("it:2: a spreadsheet has rounded an id", "id\n2.02701E+11\n"),
            ("are both al2", CLEAN + "al2,Al Two,\n"),
            ("it:2 and it:3 are both Wei Wang", "name\nWei Wang\nWei Wang\n"),
            ("it:5 has more cells", CLEAN + "x,Doe, Jo,f.zip\n"),
            ("it is not CSV", CLEAN + 'x,"Jo,\ny,Max,\n'),
        ):
            with self.assertRaisesRegex(Fault, cause):
                read(content)

    def test_an_id_column_is_found_without_its_heading_and_every_column_is_kept(self):
        for roster, encoding, name in (
            (
                "Kurs;;\r\nMatrikelnummer;Name;Vorname\r\n{0};Muster;Anna\r\n{1};Muster;Bo\r\n",
                "utf-8",
                "{0}_Muster_Anna",
            ),
            ("选课名单\n序号,学号,姓名,班级\n1,{0},张三,计科1班\n2,{1},张三,计科1班\n", "gbk", "{0}张三_lab1"),
            (
                "Nr|Album|Osoba\n101|{0}|Anna Nowak\n102|{1}|Anna Nowak\n",
                "utf-8",
                "{0}nowak",
            ),
            ("ФИО\tЗачётка\nИван Ли\t{0}\nЯн Ли\t{1}\n", "cp1251", "Ли Иван"),
        ):
            self.start_again()
            text = roster.format(900101, 900102)
            download = {name.format(900101) + ".zip": archive(90)}
            self.assertEqual(
                self.grade(download, text.encode(encoding), ENCODING=encoding), {"900101": 90}
            )
            self.assertEqual(list(self.rows), ["900101", "900102"])
            written = self.gradebook().decode(encoding).splitlines()
            self.assertTrue(all(map(str.startswith, written, text.splitlines())), written)
            self.assertTrue(written[-2].endswith("90"), written)

    def test_formulas_stay_text(self):
        written = to_csv([["=1+1", "+1", "-1", "@A1", " =2", "\tx", "a=b", 7, 1.5, None]])
        self.assertEqual(written.decode("utf-8-sig"), "'=1+1,'+1,'-1,'@A1,' =2,'\tx,a=b,7,1.5,\r\n")
        self.grade({"@bo.zip": archive(90)}, "id,name\n@bo,=Bo()\n")
        for name in ("grades.csv", "gradebook.csv", self.marks):
            self.assertEqual(self.table(name)[0]["name"], "'=Bo()")
        self.decide(**{"'@bo": {"Q1 (of 2)": "2"}})
        self.assertEqual(self.grade(), {"'@bo": 92})


class Matching(TermTest):
    def test_a_file_goes_by_an_id_or_by_a_whole_name(self):
        for source, students in {
            "Upload 7.zip": ["jn1"],
            "nunezjose_LATE_123_456_lab1.zip": ["jn1"],
            "José Núñez_99_assignsubmission_file_": ["jn1"],
            "Lab 1_al2_attempt_2026-01-02.tar.gz": ["al2"],
            "Ann Lee Smith.zip": ["al3"],
            "Lab 1 - Lee, Ann (final).zip": ["al2"],
            "anything AL2 at all.zip": ["al2"],
            "al2 and jn1.zip": ["al2", "jn1"],
            "Ann Lee & Jose Nunez.zip": ["al2", "jn1"],
            "Mary Ann Lee.zip": [],
            "Ann Lee & Mary.zip": [],
            "al23.zip": [],
            "jn1 Ann Lee.zip": [],
        }.items():
            self.assertEqual(owners(CLEAN, source), students, source)
        self.assertEqual(owners(CLEAN, "x.zip", "AL2"), ["al2"])
        self.assertEqual(owners(CLEAN, "jn1.zip", "al2"), ["jn1"])

    def test_an_id_that_is_a_name_or_a_small_number_must_be_the_whole_field(self):
        roster = "email,name\nann.lee@x.edu,Ann Lee\nbo@x.edu,Bo Birch\n"
        self.assertEqual(owners(roster, "ann.lee-2.zip"), ["ann.lee@x.edu"])
        self.assertEqual(owners(roster, "mary.ann.lee.zip"), [])
        self.assertEqual(owners(roster, "Bo Cedar.zip"), [])
        self.assertEqual(owners("id,name\n1,Ann\n2,Bo\n", "lab 1 - 2.zip"), ["2"])
        self.assertEqual(owners("id,name\n1,Ann\n2,Bo\n", "lab1.zip"), [])

    def test_nobody_is_given_a_stranger_s_work(self):
        chance = random.Random(1)
        parts = "Ann Jan May Lee Li Wei Wang Bo Mary Jo".split()
        namings = ["{}.zip", "lab1 {} final.zip", "{}_7_assignsubmission_file_"]
        namings += ["1-2 - {} - May 4, 2027 900 AM"]
        for _ in range(100):
            names = list({frozenset(chance.sample(parts, chance.randint(2, 3))) for _ in range(6)})
            stranger, *others = [" ".join(sorted(name)) for name in sorted(names, key=sorted)]
            roster = "id,name\n" + "".join(f"s{n}x,{name}\n" for n, name in enumerate(others))
            for naming in namings:
                self.assertEqual(owners(roster, naming.format(stranger)), [], (roster, stranger))
                self.assertEqual(owners(roster, naming.format(others[0])), ["s0x"], roster)

    def test_one_file_for_two_students_grades_both(self):
        roster = "student,name,file\nff,Flo Fir,pair7.zip\ngg,Gus Gum,pair7.zip\n"
        self.assertEqual(self.grade({"pair7.zip": archive(90, "ff")}, roster), {"ff": 90, "gg": 90})
        self.assertEqual(self.remarks["gg"], "shares pair7.zip with ff.")

    def test_a_tutorial_group_is_no_team(self):
        self.assertEqual(self.grade({"ff.zip": archive(90)}, "id,group\nff,A\ngg,A\n"), {"ff": 90})
        self.assertEqual(self.grade(roster="id,team\nff,A\ngg,A\n"), {"ff": 90, "gg": 90})

    def test_a_copy_with_another_s_packed_id_is_flagged_and_never_replaces_theirs(self):
        download = {"aalder.zip": archive(90, "aalder"), "hhazel.zip": archive(90, "aalder")}
        for roster in (None, "id\naalder\nhhazel\n"):
            self.grade(download, roster)
            self.assertEqual(self.remarks["aalder"], "")
            self.assertRegex(self.remarks["hhazel"], "packed with the id .*aalder")
        self.assertEqual(self.grade({"Ivy Ivory.zip": archive(5, "aalder")})["aalder"], 90)
