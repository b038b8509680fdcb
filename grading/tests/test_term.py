"""What one run leaves for the next: attempts, options, marks, history and similarity."""

import re
import shutil
from unittest import mock, skipUnless

from checkout import TOP
from kit_support import under, write
from term_support import TermTest, archive, reference, sources

ROSTER = "id,name\n007,Ann Alder\nbo,Bo Birch\ncy,Cy Cedar\n"
FIRST = {"007.zip": archive(90), "bo.zip": archive(80)}
Q1 = "Q1 (of 2)"


class Adding(TermTest):
    def test_a_late_submission_changes_nobody_else(self):
        self.grade(FIRST, ROSTER, folder="first")
        feedback = self.feedback("bo")
        shutil.rmtree(self.top / "first")
        (self.top / "roster.csv").unlink()
        self.assertEqual(self.grade({"cy.zip": archive(70)}), {"007": 90, "bo": 80, "cy": 70})
        self.assertEqual(self.feedback("bo"), feedback)
        self.assertEqual(
            [row["lab1-box"] for row in self.table("gradebook.csv")], ["90", "80", "70"]
        )
        self.assertTrue((self.out / "lab1-box/sources/bo/add.c").exists())

    def test_a_later_attempt_keeps_counting_when_the_first_folder_is_graded_again(self):
        self.grade(FIRST, ROSTER, folder="first")
        self.assertEqual(self.grade({"bo.zip": archive(60)}, folder="late")["bo"], 60)
        self.assertIn("RESTORE=1", self.said)
        self.assertIn("bo: 80 to 60", self.said)
        (self.top / "late/bo.zip").unlink()
        self.grade({"cy.zip": archive(70)}, folder="late")
        self.assertEqual(self.grade(FIRST, folder="first"), {"007": 90, "bo": 60, "cy": 70})
        self.assertEqual(self.remarks["bo"], "other attempts, not counted: bo.zip (80).")

    def test_of_two_side_by_side_neither_counts_until_one_is_chosen_or_removed(self):
        self.grade(FIRST, ROSTER, folder="all")
        self.assertEqual(self.grade({"bo-1.zip": archive(60)}, folder="all"), {"007": 90})
        self.assertIn("duplicate: bo.zip (80), bo-1.zip (60)", self.remarks["bo"])
        self.decide(bo={"file": "bo-1.zip"})
        self.assertEqual(self.grade()["bo"], 60)
        self.decide(bo={"file": ""})
        (self.top / "all/bo-1.zip").unlink()
        self.assertEqual(self.grade({}, folder="all")["bo"], 80)

    def test_the_instructor_can_move_a_submission(self):
        self.grade(FIRST | {"untitled.zip": archive(70)}, ROSTER)
        self.decide(cy={"file": "untitled"}, bo={"file": "none"})
        self.assertEqual(self.grade(), {"007": 90, "cy": 70})
        self.assertEqual([s for s in self.rows if "unmatched" in s], ["unmatched: bo.zip"])

    def test_a_newer_roster_takes_nobody_s_grade(self):
        self.grade(FIRST | {"di.zip": archive(70)}, ROSTER)
        roster = "username,id,name\nann1,7,Ann Alder\ndi,9,Di Dogwood\n"
        self.assertEqual(self.grade(roster=roster), {"007": 90, "bo": 80, "di": 70})
        self.assertEqual(list(self.rows), ["007", "bo", "cy", "di"])
        self.assertEqual([row["lab1-box"] for row in self.table("gradebook.csv")], ["90", "70"])

    def test_a_roster_can_come_after_the_submissions(self):
        self.assertEqual(self.grade({"Ann Alder.zip": archive(90)}), {"Ann Alder": 90})
        self.decide(**{"Ann Alder": {Q1: "2"}})
        self.assertEqual(self.grade(roster=ROSTER), {"007": 92})
        self.assertEqual(self.grade(), {"007": 92})

    def test_a_namesake_who_comes_later_takes_nothing(self):
        self.grade({"Ann Alder.zip": archive(90)}, ROSTER)
        for roster in ("id,name\n223,Ann Alder\n", ROSTER + "223,Ann Alder\n"):
            self.assertEqual(self.grade(roster=roster), {"007": 90})
            self.assertEqual(self.grade(), {"007": 90})

    def test_an_earlier_result_can_be_restored_and_so_can_the_one_that_it_replaces(self):
        self.grade(FIRST, ROSTER)
        write(self.out, {"lab1-box/feedback/bo.txt": "In my own words."})
        self.grade({"bo.zip": archive(5)}, DEADLINE="2027-01-01")
        self.assertEqual(
            (self.out / "lab1-box/history/1/feedback/bo.txt").read_text(), "In my own words."
        )
        self.refuses(r"RESTORE=9 is not one of .*\n +1 .* 2 graded", RESTORE=9)
        self.assertEqual(self.grade(RESTORE=1), {"007": 90, "bo": 80})
        self.assertIn("80/100", self.feedback("bo"))
        self.assertEqual(self.table("gradebook.csv")[1]["lab1-box"], "80")
        self.assertEqual(self.grade(), {"007": 90, "bo": 80})
        self.assertNotIn("DEADLINE", self.said)
        self.assertEqual(self.grade(RESTORE=2)["bo"], 5)

    def test_an_edited_gradebook_is_set_aside(self):
        self.grade(FIRST, ROSTER)
        write(self.out, {"gradebook.csv": "mine"})
        self.grade()
        self.assertEqual((self.out / "gradebook-edited-1.csv").read_text(), "mine")

    def test_bad_options_change_nothing(self):
        self.refuses("Say where the submissions are")
        self.grade(FIRST, ROSTER)
        self.refuses("DEADLINE=1/2/2027 is not a time", DEADLINE="1/2/2027")
        self.refuses("PENALTY: 'much' is not a number", PENALTY="much")
        self.refuses("cannot be unpacked as a zip", SUBMISSIONS=self.top / "roster.csv")
        self.refuses("None of these has files of lab1-box", {"bo.zip": "damaged"})
        self.assertEqual(self.grade(), {"007": 90, "bo": 80})


class Marks(TermTest):
    TIMED = {
        "1-8 - Ann Alder - Jan 4, 2027 1159 PM/a.zip": archive(90),
        "2-8 - Bo Birch - Jan 5, 2027 1200 AM/b.zip": archive(80),
        "3-8 - Cy Cedar - Jan 20, 2027 900 AM/c.zip": archive(70),
    }

    def test_marks_and_overrides_reach_the_total_and_the_feedback(self):
        self.grade(FIRST, ROSTER)
        self.assertEqual(self.rows["bo"]["out_of"], "100")
        self.decide(
            bo={Q1: "1.5", "comment": "No example."}, cy={"override": "55", "reason": "Ill."}
        )
        saved = self.marks.read_bytes()
        self.assertEqual(self.grade(), {"007": 90, "bo": 81.5, "cy": 55})
        self.assertEqual(self.marks.read_bytes(), saved)
        self.assertEqual(self.rows["bo"]["out_of"], "102")
        self.assertEqual(self.remarks["007"], "not marked yet: question 1.")
        self.assertRegex(self.feedback("bo"), r"(?s)81.5/102\nComment: No example\..*Q1 .* 1.5/2")
        self.assertEqual(
            self.feedback("cy"), "lab1-box: 55/102\nYour instructor set this grade: Ill.\n"
        )

    def test_the_sheet_may_be_saved_any_way_and_gains_rows_in_that_way(self):
        self.grade(FIRST, ROSTER)
        saved = "Lab 1\r\nStudent;Q1 (of 5);mine\r\n7;4,5;x\r\nBO;;".encode("utf-16")
        self.marks.write_bytes(saved)
        self.assertEqual(self.grade(), {"007": 94.5, "bo": 80})
        self.assertEqual(self.marks.read_bytes(), saved + "\r\ncy;;\r\n".encode("utf-16")[2:])

    def test_a_mistake_in_the_sheet_names_its_line(self):
        self.grade(FIRST, ROSTER)
        prepared = self.marks.read_bytes()
        for cause, cells in {
            "Q1 is out of 2, and has 3": {Q1: "3"},
            "'good' is not a number": {Q1: "good"},
            "needs a reason": {"override": "50"},
            "'1/8/2027' is not a number of days": {"extension": "1/8/2027"},
            "no student 'bob'": {"student": "bob", Q1: "1"},
            "no submission is named 'x.zip'": {"file": "x.zip"},
        }.items():
            self.marks.write_bytes(prepared)
            self.decide(bo=cells)
            self.refuses(f"marks.csv:3: .*{cause}")

    def test_a_penalty_is_for_each_day_begun_and_an_extension_moves_the_deadline(self):
        totals = self.grade(self.TIMED, ROSTER, DEADLINE="2027-01-04", PENALTY="10%")
        self.assertEqual(totals, {"007": 90, "bo": 72, "cy": 0})
        self.assertIn(
            "late by 1 day (due 2027-01-04 23:59, handed in 2027-01-05 00:00): 8 points off.",
            self.feedback("bo"),
        )
        self.decide(bo={"extension": "1"}, cy={"extension": "2027-01-18 12:00", Q1: "2"})
        self.assertEqual(self.grade(), {"007": 90, "bo": 80, "cy": 57.6})
        self.assertEqual(self.grade(PENALTY="none")["cy"], 72)

    def test_the_time_in_a_student_s_archive_is_not_believed(self):
        manifest = '{"format": 1, "packed": "2030-01-01T00:00:00+00:00"}'
        download = under("bo", sources(80, **{"submission.json": manifest}))
        self.assertEqual(
            self.grade(download, ROSTER, DEADLINE="2027-01-04", PENALTY="9"), {"bo": 80}
        )
        self.assertIn("The LMS gave no time", self.remarks["bo"])

    def test_a_team_shares_its_last_attempt_marks_and_extension_but_no_override(self):
        self.grade(self.TIMED, ROSTER, DEADLINE="2027-01-04", PENALTY="1")
        self.decide(**{"007": {"team": "n/a"}}, bo={"team": "N/A"})
        self.assertEqual(self.grade(), {"007": 90, "bo": 79, "cy": 54})
        team = {"team": "Red"}
        self.decide(**{"007": team | {Q1: "2", "extension": "1"}}, bo=team)
        self.assertEqual(self.grade(), {"007": 82, "bo": 82, "cy": 54})
        self.decide(**{"007": {"override": "1", "reason": "Private."}})
        self.assertEqual(self.grade()["bo"], 82)
        self.assertNotIn("Private", "".join(self.packed_feedback().values()))


class WithoutSimilarityTester(TermTest):
    def test_the_class_is_graded_and_the_report_does_not_claim_that_nothing_is_alike(self):
        which = shutil.which
        with mock.patch("shutil.which", lambda name: None if name == "sim_c" else which(name)):
            self.assertEqual(self.grade(FIRST, ROSTER)["007"], 90)
        self.assertIn("No code was compared", (self.out / "report.html").read_text())
        self.assertEqual(self.table("similarity.csv"), [])


@skipUnless(shutil.which("sim_c"), "Debian 13 has no similarity-tester")
class Similarity(TermTest):
    def code(self, lab, name):
        return re.sub(r"(?s)/\*.*?\*/", "", (TOP / lab / "solution" / name).read_text())

    def test_a_disguised_copy_comes_first_and_costs_no_points(self):
        original = self.code("lab1-thread", "queue.c")
        disguised = re.sub(r"\bqueue\b", "q", original).replace("    ", "\t/* <b>mine</b> */")
        download = {
            "007.zip": archive(90, **{"own.c": original}),
            "bo.zip": archive(80, **{"own.c": self.code("lab4-timer", "heap.c")}),
            "cy.zip": archive(70, **{"other.c": disguised}),
        }
        self.assertEqual(self.grade(download, ROSTER), {"007": 90, "bo": 80, "cy": 70})
        first, *rest = self.table("similarity.csv")
        self.assertEqual([first[k] for k in ("student", "other", "percent")], ["007", "cy", "100"])
        self.assertLess(max(int(row["percent"]) for row in rest), 30)
        self.assertEqual(sum(row["other"] == "(the reference)" for row in rest), 3)
        view = (self.out / first["view"]).read_text()
        self.assertRegex(view, r"(?s)own\.c.*weft_queue_push.*other\.c.*&lt;b&gt;mine")
        self.assertIn(f'href="{first["view"]}"', (self.out / "report.html").read_text())

    def test_stubs_and_teammates_are_not_alike_but_the_reference_is(self):
        self.grade(under("bo", reference()), ROSTER)
        stubs = {path.name: path.read_text() for path in (self.out / "lab1-box/base").iterdir()}
        stubs["add.c"] = "// scores 0\n" + stubs["add.c"]
        self.decide(cy={"file": "bo"})
        self.grade(under("007", stubs) | under("di", stubs), ROSTER + "di,Di\n")
        found = [(r["student"], r["other"], r["percent"]) for r in self.table("similarity.csv")]
        self.assertEqual(found, [("bo + cy", "(the reference)", "100")])
