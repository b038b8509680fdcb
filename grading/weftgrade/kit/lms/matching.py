"""Whose a submission is.

It is matched by an id, or by a name that is the whole of its name field and one student's alone.
What is uncertain is matched with nobody.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from fnmatch import fnmatchcase

from ..archives import ARCHIVE_SUFFIX
from ..words import key_of, key_of_words, squashed, words_of
from .labels import BLACKBOARD, BRIGHTSPACE, CANVAS, MOODLE, Label
from .roster import Enrolment, Roster

# Words in a file's name that say nothing of whose it is.
FILLER = re.compile(
    r"(lab|hw|v|part|attempt)?\d*|final|capstone|late|new|fixed|copy|work|homework|assignment|weft"
    r"|(re)?submi(t|ssions?)|solutions?|skeleton|(thread|fiber|scheduler|timer|iomanager|hook)s?"
    r"|zip|rar|7z|pdf|docx?|txt"
)
LAB_NUMBER = re.compile(r"(?<![^\W_])lab[\W_]*\d\d?(?!\d)", re.IGNORECASE)
BETWEEN_MEMBERS = re.compile(r"[+&;]|[\W_]and[\W_]", re.IGNORECASE)

Index = dict[str, set[str]]  # students' ids, by something that they go by


class Evidence(IntEnum):
    CLAIM = auto()  # something that the sender typed
    NAME = auto()
    NAME_AND_CLAIM = auto()
    EARLIER_RUN = auto()
    ID = auto()
    FILE_CELL = auto()


@dataclass(frozen=True)
class Match:
    owners: set[str] = field(default_factory=set)  # several, for a team
    candidates: set[str] = field(default_factory=set)  # if it could be any of these
    remark: str = ""
    evidence: Evidence = Evidence.ID


def _one_of(students: set[str]) -> Match:
    return Match(students) if len(students) == 1 else Match(candidates=students)


def is_named(pattern: str, source: str) -> bool:
    """Whether a `file` cell, in which * matches anything, names this submission."""
    pattern, source = pattern.casefold(), " ".join(source.casefold().split())
    is_like = "*" in pattern and fnmatchcase(source, pattern)
    return is_like or pattern in (source, ARCHIVE_SUFFIX.sub("", source).strip())


def _runs(words: list[str]) -> Iterator[range]:
    return (range(start, end) for end in range(len(words) + 1) for start in range(end))


def _may_be_part_of_a_name(key: str, each: Enrolment) -> bool:
    """Like `ann`, which is also in `Mary Ann Lee`, or GitHub's `ann` in `lab-1-mary-ann`."""
    parts = {*each.names, *words_of(each.student.name)} if each.names else set()
    is_short = len(key) <= (2 if key.isdigit() else 4 if key.isalpha() and not each.names else 0)
    return is_short or key in parts or key == key_of(each.username)


class Matcher:
    def __init__(self, roster: Roster, sources: Collection[str]) -> None:
        """`sources` are the names of all the class's submissions."""
        self.roster = roster
        self.ids = self._index(lambda each: each.ids)
        self.distinctive_ids = self._index(
            lambda each: [key for key in each.ids if not _may_be_part_of_a_name(key, each)]
        )
        self.names = self._index(lambda each: each.names)
        self.numbers = self._index(lambda each: [each.number])
        self.groups = self._index(lambda each: [squashed(each.group)])
        self.name_words = self._index(lambda each: each.names and words_of(each.student.name))
        counts = Counter(word for source in set(sources) for word in set(words_of(source)))
        common = {word for word, count in counts.items() if count > max(1, len(set(sources)) / 2)}
        self.common_words = common - self.name_words.keys() - self.ids.keys()

    def _index(self, keys_of: Callable[[Enrolment], Iterable[str]]) -> Index:
        index: Index = {}
        for each in self.roster.enrolments:
            for key in filter(None, keys_of(each)):
                index.setdefault(key, set()).add(each.student.id)
        return index

    def _called(self, name: str) -> set[str]:
        return self.names.get(squashed(name), set())

    def with_id(self, text: str) -> set[str]:
        return self.ids.get(key_of(text), set()) or self._called(text)

    def match(self, source: str, label: Label, packed_id: str) -> Match:
        listed = [e for e in self.roster.enrolments if e.file and is_named(e.file, source)]
        if listed:
            return Match({each.student.id for each in listed}, evidence=Evidence.FILE_CELL)
        if label.system:
            return self._by_label(label, packed_id)
        return self._by_file_name(ARCHIVE_SUFFIX.sub("", source), packed_id)

    def _by_label(self, label: Label, packed_id: str) -> Match:
        fields = label.name.split(" - ") if label.system == BRIGHTSPACE else [label.name]
        group = label.id if label.system == BLACKBOARD else fields[0]
        if members := self.groups.get(squashed(group)):
            return Match(members)
        if label.system == BLACKBOARD:
            return _one_of(self.ids.get(key_of(label.id), set()))

        named = self._called(label.name) or self._called(fields[-1])
        has_numbers = label.system == CANVAS or (label.system == MOODLE and self.roster.is_own)
        if has_numbers and label.system == self.roster.system:
            numbered = self.numbers.get(label.id, set())
            if (
                label.system == CANVAS
                and label.name
                and not self._could_be_called(numbered, label.name)
            ):
                remark = f"It was handed in as {label.name}. If that is a team, fill in `team`."
                return Match(numbered, remark=remark)
            return _one_of(numbered)

        texts = [*fields, label.upload, label.id * (label.system == CANVAS)]
        ids = {who for text in texts for found in self._ids_in(words_of(text)) for who in found}
        ids |= self.with_id(packed_id)
        if named:
            evidence = Evidence.NAME_AND_CLAIM if named & ids else Evidence.NAME
            return replace(_one_of(named & ids or named), evidence=evidence)
        if len(ids) == 1 and self._could_be_called(ids, fields[-1]):
            remark = f"{fields[-1]} is not on the roster, so an id in the upload was used."
            return Match(ids, remark=remark, evidence=Evidence.CLAIM)
        return Match(candidates=ids)

    def _could_be_called(self, students: set[str], name: str) -> bool:
        """An LMS may show a preferred name, which usually has one word of the roster's."""
        words = [word for word, bearers in self.name_words.items() if bearers & students]
        is_part = (word in words_of(name) or len(word) > 2 and word in name for word in words)
        return not words or bool(self._called(name) & students) or any(is_part)

    def _is_filler(self, words: list[str]) -> bool:
        return all(FILLER.fullmatch(word) or word in self.common_words for word in words)

    def _ids_in(self, words: list[str]) -> list[set[str]]:
        """Those who go by each distinctive id, unless it is part of a longer one."""
        keys = {run: key_of_words(words[run.start : run.stop]) for run in _runs(words)}
        found = [run for run, key in keys.items() if key in self.distinctive_ids]
        whole = [run for run in found if not any(set(run) < set(other) for other in found)]
        return [self.distinctive_ids[keys[run]] for run in whole]

    def _by_whole_field(self, words: list[str]) -> Match:
        """The longest name, id or group that has nothing but filler round it."""
        for run in sorted(_runs(words), key=lambda run: -len("".join(words[run.start : run.stop]))):
            field = words[run.start : run.stop]
            if self._is_filler(words[: run.start] + words[run.stop :]):
                bearers = self.ids.get(key_of_words(field)) or self.names.get("".join(field))
                if bearers:
                    return replace(_one_of(bearers), evidence=Evidence.NAME)
                if members := self.groups.get("".join(field)):
                    return Match(members)
        return Match()

    def _by_file_name(self, name: str, packed_id: str) -> Match:
        if exact := self.ids.get(key_of(name)):
            is_name = key_of(name) not in self.distinctive_ids
            return replace(_one_of(exact), evidence=Evidence.NAME if is_name else Evidence.ID)
        name = LAB_NUMBER.sub(" ", name)
        words, packed = words_of(name), self.with_id(packed_id)
        field, found = self._by_whole_field(words), self._ids_in(words)
        everybody = {who for bearers in found for who in bearers}
        if found and all(len(bearers) == 1 for bearers in found):
            named = self._by_whole_field(
                [w for w in words if key_of(w) not in self.distinctive_ids]
            )
            if named.owners and not named.owners & everybody:
                return Match(candidates=everybody | named.owners)
            return field if field.owners > everybody else Match(everybody)
        if field.owners:
            return field
        members = [self._by_whole_field(words_of(part)) for part in BETWEEN_MEMBERS.split(name)]
        if all(member.owners for member in members):
            return Match({who for each in members for who in each.owners}, evidence=Evidence.NAME)
        if candidates := field.candidates | everybody:
            return _one_of(candidates & packed) if candidates & packed else Match(set(), candidates)
        if len(packed) == 1 and not self._is_filler(words):
            return Match(
                packed, remark="Only its packed id says whose it is.", evidence=Evidence.CLAIM
            )
        return _one_of(packed)
