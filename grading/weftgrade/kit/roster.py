"""The class list, and whose submission a file is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ..tools import Fault
from .intake import Submission
from .tables import read_table, squashed, words_of

# Squashed headings, the best for naming a student first.
ID_COLUMNS = (
    *("studentid", "username", "login", "sisloginid", "netid", "userid", "id", "idnumber", "sid"),
    *("sisuserid", "studentnumber", "email", "emailaddress"),
)
NAME_COLUMNS = ("name", "fullname", "studentname", "student")
FIRST_NAMES, LAST_NAMES = ("firstname", "givenname"), ("lastname", "surname", "familyname")
FILE_COLUMNS = ("file", "filename", "submission", "folder")
COPIED = (*ID_COLUMNS, "section", "identifier")
KNOWN = {*ID_COLUMNS, *NAME_COLUMNS, *FIRST_NAMES, *LAST_NAMES, *FILE_COLUMNS}
NOT_STUDENTS = {"pointspossible", "studenttest"}  # rows that Canvas adds


@dataclass(frozen=True)
class Student:
    id: str
    name: str
    cells: dict[str, str] = field(default_factory=dict)  # that an LMS needs to import grades


@dataclass(frozen=True)
class Enrolment:
    student: Student
    file: str
    aliases: set[str]  # squashed


def _first(row: dict[str, str], columns: Sequence[str]) -> str:
    return next((row[column] for column in columns if row.get(column)), "")


def read_roster(path: Path) -> list[Enrolment]:
    wanted = "a column such as student, id, username, email or name"
    table = read_table(path, lambda row: len(KNOWN.intersection(row)), wanted)
    # Canvas's "Student" holds names, beside its ids. In a roster made for us, it is the id.
    id_columns = ID_COLUMNS if "sisloginid" in table.headings else ("student", *ID_COLUMNS)
    roster: list[Enrolment] = []
    seen: dict[str, tuple[str, Student]] = {}
    for where, row in table.rows:
        first, last = _first(row, FIRST_NAMES), _first(row, LAST_NAMES)
        name = f"{first} {last}".strip() or _first(row, NAME_COLUMNS)
        if squashed(name) in NOT_STUDENTS:
            continue
        cells = {table.headings[column]: row[column] for column in row if column in COPIED}
        student = Student(_first(row, id_columns) or name, name or _first(row, id_columns), cells)
        if not student.id:
            raise Fault(f"{where} names no student.")
        earlier, same = seen.setdefault(student.id, (where, student))
        if same != student:
            raise Fault(
                f"{earlier} and {where} are both {student.id}. Give each an id of their own."
            )

        surname, comma, given = name.partition(",")
        *others, final = name.split() or [""]
        names = [name, last + first, given + surname if comma else final + "".join(others)]
        ids = [row.get(column, "") for column in (*ID_COLUMNS, "student")]
        aliases = {squashed(text) for text in [*names, *ids, *(i.partition("@")[0] for i in ids)]}
        roster.append(Enrolment(student, _first(row, FILE_COLUMNS), aliases - {""}))
    if not roster:
        raise Fault(f"{path} has no students.")
    return roster


def _named_in(text: str, roster: Sequence[Enrolment]) -> list[Student]:
    """Those whose name or id is a run of whole words. `Ann Lee` gives way to `Ann Lee Smith`."""
    words = words_of(text)
    runs = [(start, end) for end in range(len(words) + 1) for start in range(end)]
    spelled = {run: "".join(words[run[0] : run[1]]) for run in runs}
    hits = [
        (set(range(*run)), e.student) for e in roster for run in runs if spelled[run] in e.aliases
    ]
    covered: dict[str, set[int]] = {}
    for places, student in hits:
        covered.setdefault(student.id, set()).update(places)
    best = [key for key, own in covered.items() if not any(own < it for it in covered.values())]
    return [student for _, student in hits if student.id in best]


def owner_of(submission: Submission, roster: Sequence[Enrolment]) -> tuple[Student, str]:
    """Also returns what is wrong, if the roster does not have exactly one such student."""

    def is_listed(file: str) -> bool:
        names = (submission.source.casefold(), submission.name.casefold())
        return file in names or ("*" in file and fnmatchcase(names[0], file))

    stranger = Student(submission.name or submission.source, submission.name or submission.source)
    if not roster:
        return stranger, ""
    claimed = squashed(submission.claimed_id)
    matches = (
        [each.student for each in roster if each.file and is_listed(each.file.casefold())]
        or _named_in(submission.name, roster)
        or [each.student for each in roster if claimed in each.aliases]
    )
    ids = sorted({student.id for student in matches})
    if len(ids) == 1:
        return matches[0], ""
    whose = f"could be {' or '.join(ids)}" if ids else "matches nobody on the roster"
    unknown = Student(f"unmatched: {submission.source}", stranger.name)
    return unknown, f"{submission.source} {whose}. Put its name in the roster's file column."
