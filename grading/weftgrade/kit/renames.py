"""Seeing which of a skeleton's files a student meant by sem-1.c, sem.c.txt or ANSWERS.txt."""

import re
from collections.abc import Collection

from ..course.cpus import CPUS
from .files import Files, text_of
from .words import words_of

# What a browser, an LMS or a student adds to the name of another copy of a file.
COPY_MARK = re.compile(r"(?:[ _.-]*(?:\(\d+\)|v?\d+)|[ _.-]+(?:copy|final|new|fixed))+(?=\.\w+$)")
CPU_OR_COPY_MARK = re.compile(f"({'|'.join(CPUS)})|{COPY_MARK.pattern}")
INCLUDED = re.compile(r'^\s*#\s*include\s*"([\w.-]+)"', re.MULTILINE)


def _plain(name: str) -> str:
    """In lower case, and with the suffix that an editor has changed or added to."""
    name = re.sub(r"(\.[chs]|\.md)\.txt$", r"\1", name.lower())
    return re.sub(r"\.(txt|markdown)$|(?<=^answers)$", ".md", name)


def without_copy_mark(name: str) -> str:
    """The 64 in x86_64 is not one."""
    return CPU_OR_COPY_MARK.sub(r"\1", _plain(name))


def _mentions(name: str, proper: str) -> bool:
    """As ada_sem.c does sem.c."""
    *words, suffix = words_of(_plain(name)) or [""]
    *wanted, wanted_suffix = words_of(proper)
    return suffix == wanted_suffix and "test" not in words and set(wanted) <= set(words)


def _newest_first(name: str) -> tuple[list[int], str]:
    return [-int(number) for number in re.findall(r"[0-9]{1,9}", name)] or [0], name


def proper_names(files: Files, skeleton: Collection[str], stubs: Collection[str]) -> dict[str, str]:
    """What to rename. A file under its proper name is replaced only if it is one of the stubs."""
    included = {name for text in files.values() for name in INCLUDED.findall(text_of(text))}
    others = sorted(
        (name for name in files if name not in {*skeleton, *included} and "/" not in name),
        key=_newest_first,
    )
    renames = {}
    for proper in [*skeleton, *sorted(included - set(skeleton))]:
        if proper in files and proper not in stubs:
            continue
        free = [name for name in others if name not in renames]
        copies = [
            name for name in free if proper.lower() in (_plain(name), without_copy_mark(name))
        ]
        may_be_anything = proper in skeleton and (proper not in files or proper.endswith(".md"))
        alike = [name for name in free if may_be_anything and _mentions(name, proper)]
        if chosen := copies[:1] or alike * (len(alike) == 1):
            renames[chosen[0]] = proper
    return renames
