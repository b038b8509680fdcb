"""Linking a test program, with stand-ins for whatever the student's files do not define."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import tools

UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )(?:__real_)?(\w+)")


class LinkError(Exception):
    """The linker's message."""


class Symbol(NamedTuple):
    name: str
    kind: str
    is_defined: bool


def symbols_of(objects: Sequence[Path]) -> Iterator[Symbol]:
    for line in tools.output_of(["readelf", "--syms", "--wide", *objects]).splitlines():
        columns = line.split()
        if len(columns) >= 8 and columns[4] in ("GLOBAL", "WEAK"):
            yield Symbol(columns[-1], columns[3], columns[-2] != "UND")


def _stand_ins(names: set[str], thread_locals: set[str]) -> str:
    lines = ["void harness_missing(const char *name);"]
    for number, name in enumerate(sorted(names)):
        alias = f"stand_in_{number}"
        if name in thread_locals:
            lines.append(f'__thread long {alias}[512] __asm__("{name}");')
        else:
            lines.append(f'void {alias}(void) __asm__("{name}");')
            lines.append(f'void {alias}(void) {{ harness_missing("{name}"); }}')
    return "\n".join(lines) + "\n"


def link(command: list[str], objects: list[Path], libraries: list[str], output: Path) -> set[str]:
    """Returns the names that needed a stand-in."""
    symbols = list(symbols_of(objects))
    wrapped = {s.name for s in symbols if s.is_defined and s.name.startswith("__wrap_")}
    wraps = [f"-Wl,--wrap={name.removeprefix('__wrap_')}" for name in sorted(wrapped)]
    thread_locals = {symbol.name for symbol in symbols if symbol.kind == "TLS"}

    missing: set[str] = set()
    source = output.with_name(f"{output.name}-stand-ins.c")
    while True:
        extra = [source] if missing else []
        linked = tools.run([*command, *objects, *extra, *wraps, *libraries, "-o", output])
        if linked.returncode == 0:
            return missing
        undefined = set(UNDEFINED.findall(linked.stderr))
        if undefined <= missing:
            raise LinkError(linked.stderr.strip())
        missing |= undefined
        source.write_text(_stand_ins(missing, thread_locals))
