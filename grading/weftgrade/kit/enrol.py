"""Giving each attempt to its students, and each student a row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..tools import Fault
from . import attempts
from .archives import ARCHIVE_SUFFIX
from .lms.matching import Evidence, Match, Matcher, is_named
from .lms.roster import Roster, Student
from .marksheet import Decision, MarkSheet
from .remembered import NONE
from .records import UNMATCHED, Entry, LabResults, Row
from .words import key_of, squashed

Owners = Mapping[Entry, set[str]]


def keep_known_ids(roster: Roster, labs: Sequence[LabResults], stage: str) -> None:
    """Another export may put another id first, and a student is still one row of grades.csv."""
    rows = [row for lab in labs for row in lab.rows if row.is_enrolled or lab.stage != stage]
    known = {row.student.id: row.student for row in rows}
    new = [each for each in roster.enrolments if each.student.id not in known]
    for id in sorted(known.keys() - {each.student.id for each in roster.enrolments}):
        student, key = known[id], key_of(id)
        ids = {
            key_of(text)
            for heading, text in student.cells.items()
            if squashed(heading) != "section"
        }
        name = squashed(id) if id == student.name else ""
        same = [e for e in new if key in e.ids or key_of(e.student.id) in ids or name in e.names]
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


def _by_roster(known: Owners, roster: Roster, enrolled: set[str]) -> dict[Entry, Match]:
    """`enrolled` are earlier runs' students, who keep their work if this roster lacks them."""
    matcher = Matcher(roster, [entry.source for entry in known])
    listed = {each.student.id for each in roster.enrolments}
    matches = {}
    for entry, had in known.items():
        match = matcher.match(entry.source, entry.label, entry.claimed_id)
        kept = had & enrolled - (listed if roster.is_own else set())
        if kept and (not match.owners or match.evidence < Evidence.ID):
            match = Match(kept)
        elif match.owners & had:
            match = replace(match, owners=match.owners | kept)
        matches[entry] = match
    _drop_rivals(matches)
    return matches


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
            chosen[student] = [entry for entry in known if is_named(decision.file, entry.source)]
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
    return rows


def enrol(
    known: Owners, roster: Roster | None, sheet: MarkSheet, earlier: Sequence[Row]
) -> list[Row]:
    enrolled = {row.student.id for row in earlier if row.is_enrolled}
    matches = _by_roster(known, roster, enrolled) if roster else _by_file_name(known)
    rows = _students(matches, roster, earlier)
    decisions = sheet.decisions(rows)
    chosen = _chosen(known, decisions)
    teams = {each.student.id: squashed(each.team) for each in (roster.enrolments if roster else ())}
    teams |= {student: squashed(each.team) for student, each in decisions.items() if each.team}

    handed_in: dict[str, list[Entry]] = {}
    for entry, match in matches.items():
        owners = {student for student, named in chosen.items() if entry in named} | match.owners
        in_teams = {teams.get(student) for student in owners} - {"", None}
        owners |= {student for student, team in teams.items() if team in in_teams}
        owners -= {student for student, each in decisions.items() if each.file == NONE}
        if not owners:
            stranger = Student(UNMATCHED + entry.source, _name_of(entry))
            rows.setdefault(stranger.id, Row(stranger, notes=[_doubt(entry, match)]))
        for student in owners or [stranger.id]:
            handed_in.setdefault(student, []).append(entry)

    sharing: dict[Entry, list[str]] = {}
    for student, row in sorted(rows.items()):
        mates = [who for who in chosen if teams.get(who) and teams[who] == teams.get(student)]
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
