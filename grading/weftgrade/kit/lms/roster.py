"""The class list: an LMS's export, or a table made by hand."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...tools import Fault
from ..tables import Line, Table, parse_table
from ..words import key_of, squashed
from .labels import BLACKBOARD, BRIGHTSPACE, CANVAS, GITHUB, MOODLE
from .times import time_text


def _keys(headings: str) -> list[str]:
    return [squashed(heading) for heading in headings.split()]


# The best for naming a student comes first. A column of ids is also found without its heading.
ID_COLUMNS = _keys(
    "StudentID Username Login SISLoginID NetID UserID ID IDNumber SID SISUserID StudentNumber"
    " Email EmailAddress OrgDefinedId roster_identifier Identifier github_username"
)
NAME_COLUMNS = _keys("Name FullName StudentName Student VollständigerName Nom NomComplet 姓名 氏名 이름")
FIRST_NAMES = _keys("FirstName GivenName Vorname Prénom Nombre Voornaam")
LAST_NAMES = _keys(
    "LastName Surname FamilyName Nachname NomDeFamille Apellido Apellidos Achternaam"
)
FILE_COLUMNS = _keys("File FileName Submission Folder student_repository_name")
GROUP_COLUMNS = _keys("Team Group group_name")
TIME_COLUMNS = _keys("LastModified(submission) submission_timestamp")
NAMING = {*NAME_COLUMNS, *FIRST_NAMES, *LAST_NAMES}
KNOWN = {*ID_COLUMNS, *NAMING, *FILE_COLUMNS, *GROUP_COLUMNS, *TIME_COLUMNS, "section"}

NOT_STUDENTS = {"pointspossible", "readonly", "studenttest", "teststudent", "total"}
ID_SHAPED = re.compile(r"(?=.*[0-9]{3}|.*@|[a-z0-9._-]+$)(?!\d{3}$|\d+\.\d+$)[\w.@+/-]{3,}")
NAME_SHAPED = re.compile(r"[^\W\d_][^\d_@]*")
PARTICIPANT = re.compile(r"[^\W\d][^\d@]*[ /][^\d@]*(\d+)")  # Participant 7, Teilnehmer/in7
GRADE_COLUMNS = {
    CANVAS: re.compile(r" \(\d+\)$"),
    BRIGHTSPACE: re.compile(r" Points Grade\b", re.IGNORECASE),
    BLACKBOARD: re.compile(r"\|\d+$"),
    MOODLE: re.compile(r"^Grade$", re.IGNORECASE),
    GITHUB: re.compile(r"^points_awarded$"),
}


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    cells: dict[str, str] = field(default_factory=dict)  # the roster's id columns


@dataclass
class Enrolment:
    """What one row says of a student."""

    student: Student
    line: Line = field(compare=False)
    ids: set[str]  # as key_of() spells them
    names: set[str]  # squashed, in each order
    number: str  # in Canvas's or Moodle's download
    username: str  # on GitHub
    file: str
    group: str  # shares a submission that is named for it
    team: str  # shares what any member hands in
    time: str
    status: str


@dataclass(frozen=True)
class Roster:
    table: Table
    system: str  # that exported it, if any did
    enrolments: list[Enrolment]
    name_columns: list[str]
    is_own: bool  # or else it is another lab's, and its times and numbers are not this lab's


def _first(row: dict[str, str], columns: Sequence[str]) -> str:
    return next((row[column] for column in columns if row.get(column)), "")


def _participant_column(table: Table, rows: list[Line]) -> str:
    """Moodle's, in whatever language."""
    for key in table.headings.keys() - {*NAMING, *GROUP_COLUMNS, *FILE_COLUMNS, "section"}:
        values = [row.cells[key] for row in rows]
        prefixes = {value.rstrip("0123456789") for value in values}
        is_known_or_first = key in ("identifier", next(iter(table.headings)))
        if is_known_or_first and len(prefixes) == 1 and all(map(PARTICIPANT.fullmatch, values)):
            return key
    return ""


def _system(table: Table, rows: list[Line]) -> str:
    keys = set(table.headings)
    if "githubusername" in keys:
        return GITHUB
    if keys & {"endoflineindicator", "orgdefinedid"}:
        return BRIGHTSPACE
    if keys >= {"id", "sisloginid"} or list(table.headings)[:3] == ["student", "id", "section"]:
        return CANVAS
    if any(map(GRADE_COLUMNS[BLACKBOARD].search, table.headings.values())):
        return BLACKBOARD
    return MOODLE if _participant_column(table, rows) else ""


def _is_student(row: Line) -> bool:
    texts = [text for text in map(squashed, row.cells.values()) if text]
    is_notice = all(text.startswith(("manualposting", "muted")) for text in texts)
    return not is_notice and not {*texts, "".join(texts[:2])} & NOT_STUDENTS


def _unformatted(cell: str, where: str) -> str:
    """An id that a spreadsheet has taken for a number."""
    cell = unicodedata.normalize("NFKC", cell).removeprefix("#")
    if re.fullmatch(r"\d[.,]\d+E\+0?([4-9]|[1-9]\d)", cell, re.IGNORECASE):
        raise Fault(f"{where}: a spreadsheet has rounded an id to {cell}. Export the roster again.")
    found = re.fullmatch(r"(\d{1,3}(?:[,. ]\d{3})+|\d+)(?:[.,]00?)?", cell)
    return re.sub(r"\D", "", found[1]) if found else cell


def _shaped_columns(table: Table, rows: list[Line], shape: re.Pattern[str]) -> list[str]:
    """Of those with an unknown heading, the ones whose values differ and mostly have that shape."""

    def fits(key: str) -> bool:
        values = [_unformatted(row.cells[key], row.where) for row in rows]
        shaped = [value for value in values if shape.fullmatch(value) and not time_text(value)]
        least = len(shaped) if shape is ID_SHAPED else len(shaped) / 2  # names may repeat
        return 2 * len(shaped) > len(rows) and len(set(shaped)) >= least

    return [key for key in table.headings if key not in KNOWN and fits(key)]


def _id_columns(table: Table, rows: list[Line], system: str) -> list[str]:
    # Canvas's "Student" holds names, beside its ids. In a roster made for us, it is the id.
    known = [k for k in ["student"] * (system != CANVAS) + ID_COLUMNS if k in table.headings]
    has_all_known = system in (CANVAS, BRIGHTSPACE, BLACKBOARD, GITHUB) and known
    found = [] if has_all_known else _shaped_columns(table, rows, ID_SHAPED)
    found.sort(key=lambda key: -len(rows[0].cells[key]))
    if system == MOODLE:  # a participant's number is different in every assignment
        numbers = _participant_column(table, rows)
        return [key for key in known + found if key != numbers] + [numbers]
    return known + found


def _name_columns(table: Table, rows: list[Line], ids: list[str]) -> list[str]:
    """Given name first, where the headings tell."""
    whole, first, last = (
        [key for key in keys if key in table.headings][:1]
        for keys in (NAME_COLUMNS, FIRST_NAMES, LAST_NAMES)
    )
    if known := first + (last or whole) if first else whole or last:
        return known
    return [key for key in _shaped_columns(table, rows, NAME_SHAPED) if key not in ids][:2]


def _spellings(name: str) -> set[str]:
    """Surname first or last, wherever in the name it begins."""
    parts = name.replace(",", " ").split()
    return {squashed(" ".join(parts[cut:] + parts[:cut])) for cut in range(len(parts))} - {""}


def _enrolment(
    table: Table, line: Line, system: str, ids: list[str], names: list[str]
) -> Enrolment:
    row = line.cells
    name = " ".join(row[key] for key in names).strip()
    values = [_unformatted(row[key], line.where) for key in ids if row[key].strip("#")]
    if not values and not name:
        raise Fault(f"{line.where} names no student.")
    copied = {*([key for key in ids if key in KNOWN] or ids), "section"} - {"student"}
    cells = {heading: row[key] for key, heading in table.headings.items() if key in copied}
    participant = PARTICIPANT.fullmatch(row[ids[-1]]) if system == MOODLE else None
    canvas_id = _unformatted(row["id"], line.where) if system == CANVAS else ""
    return Enrolment(
        student=Student(values[0] if values else name, name or values[0], cells),
        line=line,
        ids={key_of(text) for value in values for text in (value, value.partition("@")[0])} - {""},
        names=_spellings(name),
        number=participant[1] if participant else canvas_id,
        username=row.get("githubusername", ""),
        file=_first(row, FILE_COLUMNS),
        group=_first(row, GROUP_COLUMNS),
        team=row.get("team", ""),
        time=time_text(_first(row, TIME_COLUMNS)),
        status=row.get("status", "") if system == MOODLE else "",
    )


def parse_roster(content: bytes, name: str, code_page: str, is_own: bool = True) -> Roster:
    table = parse_table(content, name, code_page, lambda keys: len(KNOWN.intersection(keys)))
    rows = list(filter(_is_student, table.rows))
    if not rows:
        raise Fault(f"{name} has no students.")
    system = _system(table, rows)
    ids = _id_columns(table, rows, system)
    names = _name_columns(table, rows, ids)
    is_data = any(re.search(r"\d{3}|@", table.headings[key]) for key in ids)
    if is_data or not (ids or NAMING.intersection(names)):
        raise Fault(f"{name} has no heading row with a column such as id, username, email or name.")

    enrolments = [_enrolment(table, row, system, ids, names) for row in rows]
    seen: dict[str, Enrolment] = {}
    for each in enrolments:
        first = seen.setdefault(each.student.id, each)
        if first is not each and (first.student != each.student or not each.ids):
            raise Fault(
                f"{first.line.where} and {each.line.where} are both {each.student.id}."
                " Give each an id of their own."
            )
    return Roster(table, system, enrolments, names, is_own)
