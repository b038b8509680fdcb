"""OUT/STAGE/marks.csv: what the instructor decides. A run reads it, and only ever adds rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..tools import Fault
from .files import replace_file
from .lateness import Extension, parse_extension
from .records import Row
from .tables import Line, as_text, number_text, parse_number, parse_table, read_bytes, to_csv
from .words import key_of, squashed

NAME = "marks.csv"
AS_PREPARED = ".marks-as-prepared"  # `make clean` compares the two
POINTS_A_QUESTION = 2
COLUMNS = ["comment", "extension", "days late", "override", "reason", "team", "file"]
QUESTION = re.compile(r"Q ?(\d+)(?: *\(?(?:of|/) *([\d.,]+)\)?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Decision:
    """One student's row."""

    where: str = ""
    marks: dict[str, float] = field(default_factory=dict)
    comment: str = ""
    extension: Extension = None
    days_late: int | None = None
    override: float | None = None
    reason: str = ""
    team: str = ""
    file: str = ""


def _student_for(text: str, rows: Sequence[Row]) -> str | None:
    """A spreadsheet may have respelled the id, and the row may be older than the roster."""
    alike = [row for row in rows if row.student.id == text]
    alike = alike or [row for row in rows if key_of(row.student.id) == key_of(text)]
    alike = alike or [row for row in rows if text in row.file_names]
    return alike[0].student.id if len(alike) == 1 else None


class MarkSheet:
    def __init__(self, folder: Path, questions: Sequence[str], code_page: str) -> None:
        self.path = folder / NAME
        headings = [f"Q{number} (of {POINTS_A_QUESTION})" for number in questions]
        blank = to_csv([["student", "name", *headings, *COLUMNS]])
        content = read_bytes(self.path) if self.path.exists() else blank
        known = {"student", *map(squashed, COLUMNS)}
        self.blank = blank
        self.table = parse_table(content, str(self.path), code_page, lambda k: len(known & set(k)))
        if "student" not in self.table.headings:
            raise Fault(f"{self.path} has no heading row with student.")

        self.questions: dict[str, str] = {}  # the number of each, by its column
        self.question_points: dict[str, float] = {}
        for key, heading in self.table.headings.items():
            if found := QUESTION.fullmatch(heading):
                if found[1] in self.question_points:
                    raise Fault(f"{self.path} has two columns for question {found[1]}.")
                most = parse_number(found[2] or str(POINTS_A_QUESTION), f"{self.path}, {heading}")
                self.questions[key], self.question_points[found[1]] = found[1], most
        self.decided = [
            (line.cells["student"], decision)
            for line in self.table.rows
            if (decision := self._decision(line)) != Decision(line.where)
        ]

    def _decision(self, line: Line) -> Decision:
        where, row = line.where, line.cells
        marks = {n: parse_number(row[key], where) for key, n in self.questions.items() if row[key]}
        for number, mark in marks.items():
            if mark > (most := self.question_points[number]):
                raise Fault(
                    f"{where}: Q{number} is out of {number_text(most)}, and has"
                    f" {number_text(mark)}. To make it worth more, change its heading."
                )
        if row.get("override") and not row.get("reason"):
            raise Fault(f"{where}: an override needs a reason, which the student will see.")
        if not re.fullmatch(r"[0-9]{0,3}", days := row.get("dayslate", "")):
            raise Fault(f"{where}: {days!r} is not a whole number of days.")
        return Decision(
            where=where,
            marks=marks,
            comment=row.get("comment", ""),
            extension=parse_extension(row.get("extension", ""), where),
            days_late=int(days) if days else None,
            override=parse_number(row["override"], where) if row.get("override") else None,
            reason=row.get("reason", ""),
            team=row.get("team", ""),
            file=row.get("file", ""),
        )

    def decisions(self, rows: Sequence[Row]) -> dict[str, Decision]:
        found: dict[str, Decision] = {}
        for text, decision in self.decided:
            student = _student_for(text, rows)
            if student is None:
                raise Fault(
                    f"{decision.where}: the class has no student {text!r}. "
                    "Correct the id, or clear the row."
                )
            if found.setdefault(student, decision) is not decision:
                raise Fault(f"{found[student].where} and {decision.where} are both {student}.")
        return found

    def add_rows(self, class_rows: Sequence[Row]) -> None:
        """Appends those who have none, in the file's own separator and encoding."""
        table, prepared = self.table, self.path.with_name(AS_PREPARED)
        students = [row.student for row in class_rows if row.has_student]
        listed = {_student_for(text, class_rows) for text in table.column("student")}
        cells = [{"student": s.id, "name": s.name} for s in students if s.id not in listed]
        rows = [[as_text(each.get(key, "")) for key in table.headings] for each in cells]
        if not self.path.exists():
            replace_file(self.path, self.blank)
            replace_file(prepared, self.blank)
        is_untouched = prepared.exists() and prepared.read_bytes() == self.path.read_bytes()
        if rows:
            with open(
                self.path, "a", encoding=table.encoding, errors="replace", newline=""
            ) as file:
                file.write(table.newline * (not table.ends_in_newline) + table.text_of(rows))
        if is_untouched:
            replace_file(prepared, self.path.read_bytes())
