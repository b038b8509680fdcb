"""Giving each attempt to its students, and each student a row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..tools import Fault
from . import attempts
from .archives import ARCHIVE_SUFFIX
from .lms.labels import MOODLE
from .lms.matching import Evidence, Match, Matcher, is_named
from .lms.roster import Enrolment, Roster, Student
from .marksheet import Decision, MarkSheet
from .records import UNMATCHED, Entry, LabResults, Row
from .remembered import NONE
from .words import key_of, squashed, words_of

NO_TEAM = {"", "0", "alone", "individual", "na", "no", NONE, "solo", "tbd", "unassigned"}

Owners = Mapping[Entry, set[str]]


def _is_same_person(known: Student, each: Enrolment) -> bool:
    cells = {
        h: key_of(text) for h, text in known.cells.items() if text and squashed(h) != "section"
    }
    if key_of(known.id) in each.ids or key_of(each.student.id) in cells.values():
        return True
    shares_an_id = any(key_of(each.student.cells.get(h, "")) == key for h, key in cells.items())
    if shares_an_id and set(words_of(known.name)) & set(words_of(each.student.name)):
        return True
    return known.id == known.name and squashed(known.name) in each.names


def keep_known_ids(roster: Roster, labs: Sequence[LabResults], stage: str) -> None:
    """Another export may lead with another id, and a student is still one row of grades.csv."""
    rows = [row for lab in labs for row in lab.rows if row.is_enrolled or lab.stage != stage]
    known = {row.student.id: row.student for row in rows}
    new = [each for each in roster.enrolments if each.student.id not in known]
    for id in sorted(known.keys() - {each.student.id for each in roster.enrolments}):
        same = [each for each in new if _is_same_person(known[id], each)]
        if len({each.student.id for each in same}) == 1:
            for each in same:
                each.student = replace(each.student, id=id)
                new = [other for other in new if other is not each]


def _name_of(entry: Entry) -> str:
    return ARCHIVE_SUFFIX.sub("", entry.source).strip() or entry.source


def _by_file_name(known: Owners) -> dict[Entry, Match]:
    """Without a roster, a student is the name of their first submission."""
    names: dict[object, str] = {}
    for entry in sorted(known, key=lambda each: (each.run, each.source)):
        names.setdefault(entry.label.sender or entry, _name_of(entry))
    return {entry: Match({names[entry.label.sender or entry]}) for entry in known}


def _drop_rivals(matches: dict[Entry, Match]) -> None:
    """Two of an LMS's users are not one student, and a typed id is the weakest evidence."""
    by_student: dict[str, dict[Entry, Evidence]] = {}
    for entry, match in matches.items():
        if len(match.owners) == 1:
            by_student.setdefault(min(match.owners), {})[entry] = match.evidence
    for student, claims in by_student.items():
        senders: dict[tuple[str, str], Evidence] = {}
        for entry, evidence in claims.items():
            if sender := entry.label.sender:
                senders[sender] = max(evidence, senders.get(sender, evidence))
        for entry, evidence in claims.items():
            sender = entry.label.sender
            own = senders[sender] if sender else evidence
            rivals = [
                e
                for other, e in senders.items()
                if sender and other != sender and other[0] == sender[0]
            ]
            is_outdone = own < Evidence.ID and any(rival >= own for rival in rivals)
            if is_outdone or own == Evidence.CLAIM < max(claims.values()):
                matches[entry] = Match(candidates={student})


def _with_earlier_runs(entry: Entry, match: Match, absent: set[str]) -> Match:
    """Only an id or a `file` cell takes work from its student. `absent` had it, and have left."""
    kept = absent | set(entry.matched)
    if kept and (not match.owners or match.evidence < Evidence.EARLIER_RUN):
        return Match(kept, remark=match.remark, evidence=Evidence.EARLIER_RUN)
    return match


def _by_roster(known: Owners, roster: Roster, enrolled: set[str]) -> dict[Entry, Match]:
    """`enrolled` are the students of earlier runs."""
    matcher = Matcher(roster, [entry.source for entry in known])
    absent = enrolled - {each.student.id for each in roster.enrolments if roster.is_own}
    matches, best = {}, {}
    for entry, had in known.items():
        entry.matched = [student for student in entry.matched if student in enrolled]
        match = matcher.match(entry.source, entry.label, entry.claimed_id)
        matches[entry] = _with_earlier_runs(entry, match, had & absent)
    for entry, match in sorted(matches.items(), key=lambda item: item[1].evidence):
        if match.owners and entry.label.sender:
            best[entry.label.sender] = match
    for entry, match in matches.items():  # what shows whose one attempt is, shows it for all
        if not match.owners and entry.label.sender in best:
            matches[entry] = best[entry.label.sender]
    _drop_rivals(matches)
    for entry, match in matches.items():
        is_lasting = Evidence.CLAIM < match.evidence < Evidence.FILE_CELL
        entry.matched = sorted(match.owners) if is_lasting else []
    return matches


def _require_own_worksheet(known: Owners, roster: Roster) -> None:
    """Moodle numbers its participants afresh in each assignment."""
    numbers = {entry.label.id for entry in known if entry.label.system == MOODLE and entry.matched}
    is_by_number = roster.system == MOODLE and not any(each.group for each in roster.enrolments)
    owners = {student for entry in known for student in entry.matched}
    listed = {each.number for each in roster.enrolments if each.student.id in owners}
    if roster.is_own and is_by_number and numbers and listed and not numbers & listed:
        raise Fault(
            "ROSTER= is another assignment's worksheet: its participants have other numbers."
        )


def _doubt(entry: Entry, match: Match) -> str:
    candidates = " or ".join(sorted(match.candidates))
    whose = f"may be {candidates}'s" if candidates else "matches nobody on the roster"
    return f"{entry.source} {whose}. Put its name under file, in its student's row of marks.csv."


def _flag_packed_ids(rows: Iterable[Row], roster: Roster | None) -> None:
    """A copy of somebody's archive still carries the id that they packed."""
    packed = [(row, entry) for row in rows for entry in row.entries if entry.claimed_id]
    matcher = Matcher(roster, []) if roster else None
    carriers: dict[str, list[tuple[Row, Entry]]] = {}
    for row, entry in packed:
        carriers.setdefault(key_of(entry.claimed_id), []).append((row, entry))
    for row, entry in packed:
        alike = carriers[key_of(entry.claimed_id)]
        team = {each.student.id for each, other in alike if other is entry}
        bearers = matcher.with_id(entry.claimed_id) if matcher else set()
        twins = [
            other.source for _, other in alike if other is not entry and other not in row.entries
        ]
        if bearers and not bearers & team:
            row.notes.append(f"It was packed with the id of another student, {entry.claimed_id}.")
        elif not bearers and twins and squashed(entry.claimed_id) not in squashed(entry.source):
            row.notes.append(f"It was packed with the id {entry.claimed_id}, as {twins[0]} was.")


def _chosen(known: Owners, decisions: Mapping[str, Decision]) -> dict[str, list[Entry]]:
    chosen = {}
    for student, decision in decisions.items():
        if decision.file not in ("", NONE):
            chosen[student] = [
                entry
                for entry in known
                if is_named(decision.file, entry.source) or decision.file == str(entry)
            ]
            if not chosen[student]:
                raise Fault(f"{decision.where}: no submission is named {decision.file!r}.")
    return chosen


def _students(
    matches: Mapping[Entry, Match], roster: Roster | None, earlier: Sequence[Row]
) -> dict[str, Row]:
    owners = {student for match in matches.values() for student in match.owners}
    rows = {id: Row(Student(id, id)) for id in owners}
    for row in earlier:
        if row.is_enrolled and roster and (row.student.id in owners or not row.entries):
            rows[row.student.id] = Row(row.student, is_enrolled=True)
    for each in roster.enrolments if roster else ():
        rows[each.student.id] = Row(each.student, is_enrolled=True)
    for entry, match in matches.items():
        if roster and len(match.owners) == 1:
            rows[min(match.owners)].file_names.append(_name_of(entry))
    return rows


def enrol(
    known: Owners, roster: Roster | None, sheet: MarkSheet, earlier: Sequence[Row]
) -> list[Row]:
    enrolled = {row.student.id for row in earlier if row.is_enrolled}
    if roster:
        _require_own_worksheet(known, roster)
    matches = _by_roster(known, roster, enrolled) if roster else _by_file_name(known)
    rows = _students(matches, roster, earlier)
    decisions = sheet.decisions(list(rows.values()))
    chosen = _chosen(known, decisions)
    teams = {each.student.id: squashed(each.team) for each in (roster.enrolments if roster else ())}
    teams |= {student: squashed(each.team) for student, each in decisions.items() if each.team}
    teams = {student: team for student, team in teams.items() if team not in NO_TEAM}

    handed_in: dict[str, list[Entry]] = {}
    for entry, match in matches.items():
        owners = {student for student, named in chosen.items() if entry in named} | match.owners
        in_teams = {teams[student] for student in owners if student in teams}
        owners |= {student for student, team in teams.items() if team in in_teams}
        owners -= {student for student, each in decisions.items() if each.file == NONE}
        if not owners:
            stranger = Student(UNMATCHED + entry.source, _name_of(entry))
            rows.setdefault(stranger.id, Row(stranger, notes=[_doubt(entry, match)]))
        for student in owners or [stranger.id]:
            handed_in.setdefault(student, []).append(entry)

    sharing: dict[Entry, list[str]] = {}
    for student, row in sorted(rows.items()):
        mates = [who for who in chosen if who in teams and teams[who] == teams.get(student)]
        named = chosen.get(student) or [entry for who in mates for entry in chosen[who]]
        row.entries, row.others = attempts.split(handed_in.get(student, []), named)
        for entry in row.entries:
            sharing.setdefault(entry, []).append(student)
    for student, row in rows.items():
        for entry in row.entries:
            if mates := [who for who in sharing[entry] if who != student]:
                row.notes.append(f"shares {entry.source} with {', '.join(mates)}.")
            elif matches[entry].remark and student not in chosen:
                row.notes.append(matches[entry].remark)
    _flag_packed_ids(rows.values(), roster)
    return sorted(rows.values(), key=lambda row: row.student.id.casefold())
