"""Every attempt that any run has seen: adding new ones, and which of a student's is the last."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from .records import Entry, LabResults


def attempts_in(lab: LabResults | None) -> dict[Entry, set[str]]:
    """Each attempt once, with the students whom it was given to."""
    first: dict[tuple[str, str], Entry] = {}
    owners: dict[Entry, set[str]] = {}
    for row in lab.rows if lab else ():
        for entry in row.entries + row.others:
            owners.setdefault(first.setdefault(entry.identity, entry), set()).add(row.student.id)
    return owners


def add(known: dict[Entry, set[str]], arrived: Sequence[Entry], folder: str) -> None:
    """`arrived` is all that `folder` holds now."""
    by_identity = {entry.identity: entry for entry in known}
    migrated = {entry.source: entry for entry in known if not entry.run}
    run = 1 + max((entry.run for entry in known), default=0)
    for entry in known:
        entry.is_withdrawn |= entry.folder == folder
    for new in arrived:
        entry = by_identity.get(new.identity, new)
        replaced = migrated.get(new.source, entry)  # format 1 did not keep it byte for byte
        if replaced.score is not None and (new.is_other_version or not new.work):
            replaced = entry  # nothing would bring its score back
        known[entry] = known.pop(replaced, set())
        if entry.is_other_version:  # the same files may have been packed again
            entry.is_other_version, entry.problem = new.is_other_version, new.problem
            entry.handout = new.handout
        entry.source, entry.label = new.source, new.label
        entry.notes, entry.claimed_id = new.notes, new.claimed_id
        entry.folder, entry.run, entry.is_withdrawn = folder, entry.run or run, False


def _last_of(attempts: list[Entry]) -> list[Entry]:
    """By the LMS's order, and then by which run saw it first."""
    for order in map(attrgetter, ("label.time", "label.serial")):
        if all(map(order, attempts)):
            attempts = [entry for entry in attempts if order(entry) == max(map(order, attempts))]
    present = {entry.folder for entry in attempts if not entry.is_withdrawn}
    attempts = [e for e in attempts if not (e.is_withdrawn and e.folder in present)]
    last = max(attempts, key=lambda entry: entry.run)
    # Nothing says which of two that lie side by side is the later.
    return [
        e for e in attempts if e.folder == last.folder and (e.run == last.run or not e.is_withdrawn)
    ]


def split(attempts: Iterable[Entry], chosen: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Those that may count, and the others. `chosen` are those that the instructor has named."""
    everything = sorted(attempts, key=lambda e: (e.label.time, e.label.serial, e.run, e.source))
    on_topic = [entry for entry in everything if not entry.is_off_topic]
    candidates = list(chosen) or on_topic or everything[-1:]
    candidates = [entry for entry in candidates if not entry.is_other_version] or candidates
    last = _last_of(candidates) if candidates else []
    return last, [entry for entry in everything if entry not in last]
