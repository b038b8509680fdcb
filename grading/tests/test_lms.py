"""Each LMS, from its download and its export to the files that it imports."""

import os
import time
from unittest import mock

from kit_support import under, write, zipped
from term_support import TermTest, archive, sources
from weftgrade.kit.lms.times import time_text


def filled(export, *grades):
    """An export's {} are the cells of the lab's column."""
    return export.format(*grades, *[""] * 9)


class Canvas(TermTest):
    EXPORT = (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (7),Lab 1 (8),Lab 10 (9),Final Score\n"
        ",,,,,,Manual Posting,,\n"
        "    Points Possible,,,,,5.00,100.00,100.00,(read only)\n"
        '"Alder, Ann",4101,00900101,aalder,A,4.50,{},,90\n'
        '"Birch, Bo",4102,00900102,bbirch,A,,{},,\n'
        '"Cedar, Cy",4103,00900103,ccedar,A,,{},,\n'
        '"Elm, Ed",4105,00900105,eelm,A,,EX,,\n'
        '"Student, Test",4199,,a1b2c3,A,,,,\n'
    )
    DOWNLOAD = {
        "alderann_4101_881_aalder.zip": archive(90),
        "birchbo_LATE_4102_882_bbirch-1.zip": archive(80),
        "cedarcy_4103_883_add-1.c": sources(70)["add.c"],
        "cedarcy_4103_884_box.c": "",
        "cedarcy_4103_885_ANSWERS.md": "Because.",
        "elmed_4105_text.html": "See my e-mail.",
    }

    def test_the_download_s_zip_becomes_the_import_file_and_the_re_upload(self):
        write(self.top, {"submissions.zip": zipped(self.DOWNLOAD)})
        self.grade(roster=filled(self.EXPORT), SUBMISSIONS=self.top / "submissions.zip")
        self.assertEqual(self.gradebook().decode(), filled(self.EXPORT, 90, 80, 70))
        self.assertEqual(self.remarks["aalder"], "")
        self.assertEqual(self.remarks["bbirch"], "late.")
        self.assertIn("missing", self.remarks["eelm"])
        packed = self.packed_feedback()
        self.assertEqual(len(packed), 3)
        self.assertIn("80/100", packed["birchbo_LATE_4102_882_feedback.txt"])
        self.assertIn("add-1.c was taken for add.c", packed["cedarcy_4103_885_feedback.txt"])

    def test_late_is_one_day_until_the_instructor_says_how_many(self):
        totals = self.grade(self.DOWNLOAD, filled(self.EXPORT), PENALTY="10%")
        self.assertEqual(totals, {"aalder": 90, "bbirch": 72, "ccedar": 70})
        self.assertIn("one day was charged", self.remarks["bbirch"])
        self.decide(bbirch={"days late": "3"})
        self.assertEqual(self.grade()["bbirch"], 56)

    def test_the_upload_with_the_higher_number_is_the_later(self):
        self.grade({"alderann_4101_990_a.zip": archive(50)}, filled(self.EXPORT))
        self.assertEqual(self.grade(self.DOWNLOAD)["aalder"], 50)

    def test_a_namesake_who_is_not_on_the_roster_is_unmatched(self):
        download = {"alderann_4200_886_aalder.zip": archive(90, "aalder")}
        self.assertEqual(self.grade(download, filled(self.EXPORT)), {})

    def test_a_group_s_upload_is_shared_once_its_members_are_named(self):
        download = {"pair7_4101_881_a.zip": archive(90)}
        self.assertEqual(self.grade(download, filled(self.EXPORT)), {"aalder": 90})
        self.assertIn("handed in as pair7", self.remarks["aalder"])
        self.decide(aalder={"team": "7"}, ccedar={"team": "7"})
        self.assertEqual(self.grade(), {"aalder": 90, "ccedar": 90})

    def test_a_column_that_is_not_obvious_must_be_named(self):
        export = self.EXPORT.replace("Lab 1 (8)", "Boxes (8)")
        self.assertEqual(len(self.grade(self.DOWNLOAD, filled(export))), 3)
        self.assertRegex(self.said, r"COLUMN=:\n  Quiz 1 \(7\)\n  Boxes \(8\)")
        self.assertFalse((self.out / "gradebook.csv").exists())
        self.refuses("COLUMN=Box is not one column", COLUMN="Box")
        self.grade(COLUMN="boxes")
        self.assertEqual(self.gradebook().decode(), filled(export, 90, 80, 70))

    def test_no_other_work_s_column_is_filled_and_no_grade_is_replaced_in_silence(self):
        self.grade(self.DOWNLOAD, filled(self.EXPORT).replace("Lab 1 (8)", "Lab 1 Prelab Quiz (8)"))
        self.assertFalse((self.out / "gradebook.csv").exists())
        self.assertNotIn("Lab 2", self.said)
        self.grade(roster=filled(self.EXPORT, "90.00", 55, "EX"))
        self.assertEqual(self.gradebook().decode(), filled(self.EXPORT, 90, 80, "EX"))
        self.assertIn("(8)\n  bbirch had 55, and now has 80.\n  ccedar is excused", self.said)

    def test_two_downloads_in_one_folder_are_two_attempts(self):
        download = {"_4101_502_a.zip": archive(90), "_4101_778_a-1.zip": archive(80)}
        self.assertEqual(self.grade(download, filled(self.EXPORT)), {"aalder": 80})
        self.grade({"_LATE_4101_778_a-1.zip": archive(80)})
        self.assertEqual(
            self.remarks["aalder"], "other attempts, not counted: _4101_502_a.zip (90). late."
        )

    def test_a_new_login_is_the_same_student(self):
        self.grade(self.DOWNLOAD, filled(self.EXPORT))
        self.decide(bbirch={"override": "7", "reason": "Copied"})
        self.grade(roster=filled(self.EXPORT).replace("bbirch", "bo.b"), PENALTY="5")
        self.assertEqual(self.table("gradebook.csv")[3]["Lab 1 (8)"], "7")
        self.assertEqual(
            self.remarks["bbirch"].partition(" Canvas")[0], "override to 7: Copied. late."
        )

    def test_a_column_out_of_other_points_is_pointed_out(self):
        self.grade(self.DOWNLOAD, filled(self.EXPORT).replace("5.00,100.00", "5.00,10.00"))
        self.assertIn("Canvas has it out of 10, and the lab is out of 100", self.said)

    def test_names_that_only_look_like_its_own_are_separate_students(self):
        download = {"cs_301_900101_ann.zip": archive(90), "cs_301_900102_bo.zip": archive(80)}
        self.assertEqual(self.grade(download, "id\n900101\n900102\n"), {"900101": 90, "900102": 80})


class Moodle(TermTest):
    EXPORT = (
        "\ufeffIdentifier,Full name,Email address,Status,Grade,Maximum Grade,"
        "Last modified (submission),Last modified (grade)\n"
        'Participant 71,Ann Lee,al@x.edu,Submitted,{},100.00,"Monday, 4 January 2027, 9:00 AM",-\n'
        "Participant 72,Wei Wang,w1@x.edu,Submitted - 1 day 2 hours late,{},100.00,"
        '"Wednesday, 6 January 2027, 1:59 AM",-\n'
        'Participant 73,Wei Wang,w2@x.edu,"Submitted - Extension granted until: Friday, 8 January'
        ' 2027, 12:00 PM",{},100.00,"Friday, 8 January 2027, 11:00 AM",-\n'
    )
    DOWNLOAD = {
        "Ann Lee_71_assignsubmission_file_/a.zip": archive(90),
        "Ann Lee_71_assignsubmission_onlinetext_/onlinetext.html": "Here it is.",
        "Wei Wang_72_assignsubmission_file/w.zip": archive(80),
        "Wei Wang_73_assignsubmission_file_add.c": sources(70)["add.c"],
        "Wei Wang_73_assignsubmission_file_box.c": "",
    }

    def test_namesakes_go_by_number_and_text_is_no_submission(self):
        self.grade(self.DOWNLOAD, filled(self.EXPORT))
        self.assertEqual(self.gradebook().decode(), filled(self.EXPORT, 90, 80, 70))
        self.assertEqual(list(self.remarks.values()), ["", "late by 2 days.", ""])
        self.assertIn(
            "70/100", self.packed_feedback()["Wei Wang_73_assignsubmission_file_/feedback.txt"]
        )

    def test_times_and_extensions_come_from_the_worksheet(self):
        self.grade(self.DOWNLOAD, filled(self.EXPORT), DEADLINE="2027-01-03", PENALTY="5")
        self.assertEqual(self.gradebook().decode(), filled(self.EXPORT, 85, 65, 70))

    def test_somebody_who_joined_late_is_not_taken_for_a_student_on_the_roster(self):
        for name in ("Mary Ann Lee", "Ann Lee"):
            download = {f"{name}_79_assignsubmission_file_/al.zip": archive(90, "al")}
            self.assertEqual(self.grade(download, filled(self.EXPORT)), {})
            self.assertIn(
                "matches nobody", self.remarks[f"unmatched: {name}_79_assignsubmission_file_"]
            )

    def test_a_group_s_number_is_not_a_participant_s(self):
        export = "Identifier,Full name,Group,Grade\nParticipant 1,Ann,Red,\n"
        export += "Participant 2,Bo,Blue,\nParticipant 3,Cy,Blue,\n"
        self.grade({"Blue_1_assignsubmission_file/a.zip": archive(90)}, export)
        self.assertEqual([row["Grade"] for row in self.table("gradebook.csv")], ["", "90", "90"])

    def test_another_language_needs_only_the_column(self):
        export = (
            "ID;Vollständiger Name;Bewertung;Bestwertung\r\nTeilnehmer/in71;Ann Lee;{};100,00\r\n"
        )
        self.grade(self.DOWNLOAD, filled(export), COLUMN="Bewertung")
        self.decide(**{"Teilnehmer/in71": {"Q1 (of 2)": "1,5"}})
        self.grade()
        self.assertEqual(self.gradebook().decode(), filled(export, "91,5"))

    def test_one_of_two_attempts_with_one_name_is_chosen_by_its_score(self):
        name = "Ann Lee_71_assignsubmission_file_"
        self.grade(self.DOWNLOAD, filled(self.EXPORT))
        self.assertEqual(self.grade({f"{name}/a.zip": archive(50)})["al@x.edu"], 50)
        self.decide(**{"al@x.edu": {"file": f"{name} (90)"}})
        self.assertEqual(self.grade()["al@x.edu"], 90)

    def test_the_wrong_worksheet_is_refused(self):
        self.grade(self.DOWNLOAD, filled(self.EXPORT))
        wrong = filled(self.EXPORT).replace("Participant 7", "Participant 9")
        self.refuses("another assignment's worksheet", roster=wrong)

    def test_another_lab_s_worksheet_is_never_filled_in(self):
        self.grade(self.DOWNLOAD, filled(self.EXPORT))
        lab2 = {"label.c": "", "context_ucontext.c": "", "add.c": "// scores 5"}
        download = under("Ann Lee_95_assignsubmission_file/lab2", lab2)
        self.assertEqual(self.grade(download, STAGE="lab2-label")["al@x.edu"], 95)
        self.assertIn("this assignment's own export", self.said)
        self.assertFalse((self.out / "gradebook.csv").exists())


class Brightspace(TermTest):
    EXPORT = (
        "\ufeffOrgDefinedId,Last Name,First Name,Lab 1 Points Grade <Numeric MaxPoints:100>,"
        "End-of-Line Indicator\r\n#00101,Cedar,Cy,{},#\r\n#00102,Lee,Jan,{},#\r\n"
        "#00103,Lee,Min,{},#\r\n#00104,Wang,Wei,{},#\r\n#00105,Wang,Wei,{},#\r\n"
    )

    def test_the_last_attempt_counts_and_a_date_is_no_name(self):
        download = {
            "11-80 - Cy Cedar - Jan 3, 2027 1159 PM/c.zip": archive(90),
            "11-80 - Cy Cedar - Jan 10, 2027 101 AM - c.zip": archive(80),
            "11-80 - Cy Cedar - Jan 11, 2027 900 AM/photo.png": "",
            "13-80 - Min Lee - Jan 4, 2027 900 AM/m.zip": archive(70),
            "14-80 - Wei Wang - Jan 4, 2027 900 AM/w.zip": archive(60, "00105"),
            "14-80 - Wei Wang - Jan 5, 2027 900 AM/w.zip": archive(65),
            "index.html": "",
        }
        self.grade(download, filled(self.EXPORT))
        self.assertEqual(self.gradebook().decode(), filled(self.EXPORT, 80, "", 70, "", 65))
        self.assertIn(
            "not counted: 11-80 - Cy Cedar - Jan 3, 2027 1159 PM (90)", self.remarks["00101"]
        )
        self.assertIn("11-80 - Cy Cedar - Jan 10, 2027 101 AM/feedback.txt", self.packed_feedback())

    def test_what_is_uncertain_has_no_grade(self):
        for download in (
            {"14-80 - Wei Wang - Jan 4, 2027 900 AM/w.zip": archive(60)},
            {"19-80 - Ann Min Lee - Jan 4, 2027 900 AM/a.zip": archive(60)},
            {"19-80 - Bo Birch - Jan 4, 2027 900 AM/b.zip": archive(60, "00101")},
            {f"{id}-80 - Min Lee - Jan 4, 2027 90{id} AM/m.zip": archive(id) for id in (1, 2)},
        ):
            self.start_again()
            self.assertEqual(self.grade(download, filled(self.EXPORT)), {}, download.keys())
            self.assertIn("Put its name under file", self.said)

    def test_a_new_column_goes_before_the_end_of_the_line(self):
        export = "Username,Last Name,First Name,End-of-Line Indicator\n#cy,Cedar,Cy,#\n"
        self.grade({"11-80 - Cedar, Cy - 3 January 2027 0900/c.zip": archive(90)}, export)
        self.assertEqual(
            self.gradebook().decode().replace("lab1-box Points Grade,", "").replace(",90,#", ",#"),
            export,
        )
        self.assertEqual(self.table("gradebook.csv")[0]["lab1-box Points Grade"], "90")


class Blackboard(TermTest):
    EXPORT = (
        '"Last Name"\t"First Name"\t"Username"\t"Total [Total Pts: up to 100 Score] |1"\t'
        '"Boxes [Total Pts: 100 Score] |2"\r\n'
        '"Núñez"\t"Di"\t"di_nunez"\t""\t"{}"\r\n"Nunez"\t"Al"\t"nunez"\t""\t"{}"\r\n'
    )

    def test_receipts_give_the_time_and_the_export_keeps_its_encoding(self):
        download = {}
        for time_, score in (("2027-01-04-23-59-30", 90), ("2027-01-03-09-00-00", 50)):
            name = f"Lab_one_di_nunez_attempt_{time_}"
            download[f"{name}.txt"] = "Name: Di Núñez (di_nunez)\nAssignment: Lab_one\n"
            download[f"{name}_work.zip"] = archive(score)
        export = filled(self.EXPORT, "Needs Grading").encode("utf-16")
        self.grade(download, export, DEADLINE="2027-01-04 23:59", PENALTY="10")
        self.assertEqual(self.gradebook(), filled(self.EXPORT, 90).encode("utf-16"))
        self.assertRegex(self.remarks["di_nunez"], r"^other attempts, not counted: \S+ \(50\)\.$")
        self.assertEqual(len(self.rows), 2)
        self.assertEqual(self.grade(DEADLINE="2027-01-04 23:58"), {"di_nunez": 80})
        self.refuses("PENALTY= needs a DEADLINE=", DEADLINE="none")


class GitHubClassroom(TermTest):
    def download(self, **scores):
        repositories = {name.replace("_", "-"): score for name, score in scores.items()}
        return {
            f"boxes-submissions/boxes-{name}/lab1-box/skeleton/{file}": content
            for name, score in repositories.items()
            for file, content in sources(score).items()
        }

    def test_the_roster_goes_by_the_whole_username(self):
        export = '"identifier","github_username","github_id","name"\n'
        export += '"a@x.edu","octo-ann","1","Ann"\n"b@x.edu","ann","2",""\n"c@x.edu","","",""\n'
        totals = self.grade(self.download(octo_ann=90, mary_ann=80), export)
        self.assertEqual(totals, {"a@x.edu": 90})
        self.assertEqual([row["lab1-box"] for row in self.table("gradebook.csv")], ["90", "", ""])

    def test_its_table_of_grades_gives_repositories_and_times(self):
        export = (
            "github_username,roster_identifier,student_repository_name,submission_timestamp,"
            "points_awarded\nann,a1,boxes-red,2027-01-05 03:00:00 UTC,{}\n"
            "bo,b2,boxes-red,2027-01-05 03:00:00 UTC,{}\ncy,,boxes-cy,2027-01-05 05:00:00 UTC,{}\n"
        )
        options = {"DEADLINE": "2027-01-04 23:59 -05:00", "PENALTY": "1"}
        self.grade(self.download(red=90, cy=80), filled(export, 0, 0, 0), **options)
        self.assertEqual(self.gradebook().decode(), filled(export, 90, 90, 79))


class Times(TermTest):
    def test_spellings(self):
        self.addCleanup(time.tzset)
        with mock.patch.dict(os.environ, TZ="EST5"):
            time.tzset()
            for text, meant in {
                "Jan 4, 2027 900 AM": "2027-01-04 09:00",
                "Jan 4, 2027 1205 AM": "2027-01-04 00:05",
                "Sept. 4, 2027 12_05\u202fPM": "2027-09-04 12:05",
                "Monday, January 4, 2027, 5pm": "2027-01-04 17:00",
                "04 January, 2027 2130": "2027-01-04 21:30",
                "2027-01-04T11:59:59": "2027-01-04 11:59",
                "2027-01-04 02:00:00 UTC": "2027-01-03 21:00",
                "4.1.2027": "2027-01-04 23:59",
                "1/4/2027": "",
                "2027-02-30": "",
                "2027-01-04 17": "",
                "2027-01-04 17:00 CET": "",
                "-": "",
            }.items():
                self.assertEqual(time_text(text), meant, text)
