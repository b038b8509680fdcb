"""Applying a unified diff by its code, so that it outlives changes to the lines around it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from pathlib import PurePosixPath

from ..course.skeleton import COMMENT

FILE_HEADER = re.compile(r"^--- .*\n\+\+\+ (\S+).*\n", re.MULTILINE)
# A line of "-- " begins the signature that `git format-patch` adds.
HUNK = re.compile(r"^@@(?: -(\d+)(,0)?)?.*\n((?:(?!-- \n)(?:[-+ \\].*)?\n)*)", re.MULTILINE)


class DoesNotApply(Exception):
    """Says which lines have no place."""


@dataclass(frozen=True)
class Replacement:
    """One run of - and + lines, with the rest of its hunk's old lines on either side."""

    file: str
    line: int | None  # where it was, counting from 0
    above: list[str]
    old: list[str]
    new: list[str]
    below: list[str]


@dataclass(frozen=True, order=True)
class Place:
    file: str
    start: int
    stop: int


def _is_change(line: str) -> bool:
    return line.startswith(("-", "+"))


def _old_side(lines: Sequence[str]) -> list[str]:
    return [line[1:] for line in lines if not line.startswith("+")]


def _replacements(diff: str) -> Iterator[Replacement]:
    parts = ["", *FILE_HEADER.split(diff + "\n")]
    for path, hunks in zip(parts[::2], parts[1::2]):
        for number, only_adds, body in HUNK.findall(hunks):
            lines, stop = [line for line in body.split("\n") if not line.startswith("\\")], 0
            for is_change, run in groupby(lines, _is_change):
                changed = list(run)
                start, stop = stop, stop + len(changed)
                if is_change:
                    above, below = _old_side(lines[:start]), _old_side(lines[stop:])
                    line = int(number) - (not only_adds) + len(above) if number else None
                    new = [each[1:] for each in changed if each.startswith("+")]
                    name = PurePosixPath(path).name
                    yield Replacement(name, line, above, _old_side(changed), new, below)


def _code(lines: Sequence[str]) -> dict[int, str]:
    """By index, the lines that have more than spacing and one-line comments, without those."""
    bare = ("".join(COMMENT.sub("", line).split()) for line in lines)
    return {index: code for index, code in enumerate(bare) if code}


def _in_common(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    return [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs))]


def _places(change: Replacement, file: str, lines: list[str]) -> Iterator[tuple[Place, list[str]]]:
    """Wherever the old code is, with the lines next to it that are still as in the hunk."""
    above, old, below = (list(_code(x).values()) for x in (change.above, change.old, change.below))
    numbered = _code(lines)
    code, indices = list(numbered.values()), list(numbered)
    for first in range(len(code) - len(old) + 1):
        end = first + len(old)
        if code[first:end] == old:
            stop = indices[end - 1] + 1 if end else 0
            context = _in_common(above[::-1], code[:first][::-1]) + _in_common(below, code[end:])
            yield Place(file, indices[first] if old else stop, stop), context


def _locate(change: Replacement, files: Mapping[str, list[str]]) -> Place:
    found = dict(each for file, lines in files.items() for each in _places(change, file, lines))
    old = _code(change.old).values()
    if len(found) == 1 and _words(list(old)):
        return next(iter(found))

    # Where all of the context fits, the file's name and the line's number may decide.
    whole = len(_code(change.above + change.below))
    exact = [p for p, context in found.items() if p.file == change.file and len(context) == whole]
    if exact and change.line is not None:
        line = change.line
        return min(exact, key=lambda place: abs(place.start - line))
    most = max(map(_words, found.values()), default=0)
    best = exact or [place for place, context in found.items() if _words(context) == most > 0]
    if len(best) == 1:
        return best[0]

    problem = "is gone" if not found else "is in several places"
    what, lines = f"the code that it replaces {problem}", change.old
    if not old:
        what, lines = "the place for these lines cannot be told", change.new
    raise DoesNotApply("\n".join([f"{what}:", *lines]))


def _words(code: list[str]) -> int:
    """Counts the lines that have any: a lone brace says nothing of where we are."""
    return sum(bool(re.search(r"\w", line)) for line in code)


def apply(diff: str, texts: Mapping[str, str]) -> dict[str, str]:
    """Returns every file's text by its name, changed or not."""
    files = {name: text.split("\n") for name, text in texts.items()}
    placed = []
    for change in _replacements(diff):
        is_whole_file = change.line == 0 and not _code(change.above + change.old + change.below)
        if is_whole_file:
            files.setdefault(change.file, [""])
        if _code(change.old + change.new):
            placed.append((_locate(change, files), change.new))

    placed.sort(key=lambda each: each[0])
    for (first, _), (second, _) in zip(placed, placed[1:]):
        if first.file == second.file and second.start < first.stop:
            raise DoesNotApply(f"two of its changes fall on {first.file}:{second.start + 1}")
    for place, new in reversed(placed):
        files[place.file][place.start : place.stop] = new
    return {name: "\n".join(lines) for name, lines in files.items()}
