"""gradebook.csv: the roster as it was exported, with a lab's column filled in."""

import re
from collections.abc import Mapping

from ...course.stages import Stage, all_stages
from ...tools import Fault
from ..tables import as_text, number_text
from ..words import squashed, words_of
from .labels import BRIGHTSPACE, GITHUB, MOODLE
from .roster import GRADE_COLUMNS, KNOWN, Roster

# What follows a column's title: Canvas's id, and Brightspace's and Blackboard's details.
DETAILS = re.compile(r" \(\d+\)$| Points Grade\b.*| ?\[.*\|\d+$| ?\|\d+$")
MAXIMUM = re.compile(r"(?:MaxPoints:|Total Pts: (?:up to )?)([\d.]+)")
OTHER_WORK = re.compile(
    r"\b(pre ?lab|quiz|exam|test|survey|attendance|report|demo|check ?off)", re.I
)
EXCUSED = {"ex", "excused", "exempt"}
OF_ONE_LAB = (MOODLE, GITHUB)  # which export each assignment by itself
TOTALS = {"total", "weightedtotal", "overallgrade"}  # which Blackboard works out itself


class NoColumn(Fault):
    """Which column is the lab's is not obvious."""


def _names_lab(heading: str, stage: Stage) -> bool:
    title = " ".join(words_of(DETAILS.sub("", heading)))
    if OTHER_WORK.search(title):
        return False
    if stage.lab == "final":
        return title in ("final", "final project", "final lab") or "capstone" in title
    return bool(re.search(rf"\blab ?0?{stage.lab}(?!\d)", title))


def _names_any_lab(heading: str) -> bool:
    return any(_names_lab(heading, stage) for stage in all_stages())


def _listed(roster: Roster, keys: list[str]) -> str:
    return "".join(f"\n  {roster.table.headings[key]}" for key in keys)


def column_of(roster: Roster, stage: Stage, wanted: str) -> str | None:
    """The key of the lab's column, or None if one is to be added. `wanted` is COLUMN=."""
    headings = {key: text for key, text in roster.table.headings.items() if key not in KNOWN}
    pattern = GRADE_COLUMNS.get(roster.system)
    grades = [key for key, text in headings.items() if pattern and pattern.search(text)]
    grades = [key for key in grades if squashed(DETAILS.sub("", headings[key])) not in TOTALS]
    must_have_one = roster.system == MOODLE and headings  # under another language's heading
    if wanted:
        exact = [
            k for k, h in headings.items() if squashed(wanted) in (k, squashed(DETAILS.sub("", h)))
        ]
        phrase = f" {' '.join(words_of(wanted))} "
        found = exact or [k for k, h in headings.items() if phrase in f" {' '.join(words_of(h))} "]
        if len(found) > 1 or (not found and (grades or must_have_one)):
            choices = _listed(roster, found or grades or list(headings))
            raise Fault(f"COLUMN={wanted} is not one column of the roster. These are:{choices}")
        return found[0] if found else None

    if roster.system in OF_ONE_LAB and not roster.is_own:
        raise NoColumn("Give ROSTER= this assignment's own export.")
    named = [key for key in grades or headings if _names_lab(headings[key], stage)]
    if len(named) == 1:
        return named[0]
    if len(grades) == 1 and roster.is_own and _is_unused(roster, grades[0]):
        return grades[0]
    if grades or named or must_have_one:
        free = named or [key for key in grades or headings if not _names_any_lab(headings[key])]
        if free:
            choices = _listed(roster, free)
            raise NoColumn(f"If one of these is its column, name it with COLUMN=:{choices}")
    if grades or (roster.system and not roster.is_own):
        raise NoColumn("Make a column for it in the LMS, and give ROSTER= a new export.")
    return None


def _is_unused(roster: Roster, key: str) -> bool:
    """Or is the one column of an export that is made for one assignment."""
    has_grades = any(re.match(r"\d", each.line.cells[key]) for each in roster.enrolments)
    title = DETAILS.sub("", roster.table.headings[key])
    is_another = re.search(r"\d", title) or OTHER_WORK.search(title) or _names_any_lab(title)
    return roster.system in OF_ONE_LAB or not (has_grades or is_another)


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d\d?)?", text) else None


def maximum_of(roster: Roster, key: str) -> float | None:
    """What the LMS takes the column to be out of."""
    first, texts = roster.enrolments[0].line.cells, MAXIMUM.findall(roster.table.headings[key])
    texts += [first.get("maximumgrade", "")] * (roster.system == MOODLE)
    rows = roster.table.rows[:2]
    texts += [row.cells[key] for row in rows if "Points Possible" in row.cells.values()]
    return next(filter(None, map(_number, texts)), None)


def title_for(roster: Roster, stage: Stage, wanted: str) -> str:
    """Of a column that is added. Moodle and Brightspace go by its heading."""
    title = wanted or ("Grade" if roster.system == MOODLE else stage.name)
    return title + " Points Grade" * (roster.system == BRIGHTSPACE and not DETAILS.search(title))


def fill_column(
    roster: Roster, key: str | None, title: str, totals: Mapping[str, float | None]
) -> list[str]:
    """Changes the roster's grid, and says what became of the grades that were already there."""
    table = roster.table
    headings = table.grid[table.heading_row]
    if key:
        index = list(table.headings).index(key)
    else:
        has_end_mark = "endoflineindicator" in table.headings
        index = len(headings) - has_end_mark
        for row in table.rows:
            row.written.insert(index, "")
        headings.insert(index, title)
    replaced = []
    for each in roster.enrolments:
        old, total = each.line.cells[key] if key else "", totals.get(each.student.id)
        if total is not None and old.lower() in EXCUSED:
            replaced.append(f"{each.student.id} is excused, and stays so.")
        elif total is not None:
            point = "," if table.separator == ";" else "."
            each.line.written[index] = number_text(total).replace(".", point)
            if _number(old) not in (None, total) and roster.system != GITHUB:
                replaced.append(f"{each.student.id} had {old}, and now has {number_text(total)}.")
    return replaced


def to_bytes(roster: Roster) -> bytes:
    """Every LMS imports by id, so a name that would be a formula can have its apostrophe."""
    table = roster.table
    for key in roster.name_columns:
        for row in table.rows:
            index = list(table.headings).index(key)
            row.written[index] = as_text(row.written[index])
    return table.text_of(table.grid).encode(table.encoding)
