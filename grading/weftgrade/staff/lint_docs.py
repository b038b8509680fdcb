"""`make lint-docs`: links lead somewhere, names exist, and complete examples compile and link."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ..course.stages import all_stages
from ..settings import Settings
from ..tools import compiler, option, read_text, run

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
INLINE_CODE = re.compile(r"`([^`]+)`")
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)")
HEADING = re.compile(r"^#+ +(.+)", re.M)
NAME = re.compile(r"\b(?:weft|WEFT)_\w*[A-Za-z0-9]\b(?!\.\w)")
PUBLIC_CALL = re.compile(r"^\w[\w *]*\b(weft_\w+)\(", re.M)
SOURCES = (".c", ".h", ".S", ".py", ".mk", ".def")
API_PAGE = Path("docs/api.md")


def pages() -> list[Path]:
    return sorted([*Path().glob("*.md"), *Path().glob("*/*.md")])


def anchors(text: str) -> set[str]:
    """As GitHub makes them."""
    titles = HEADING.findall(FENCE.sub("", text))
    return {re.sub(r"[^\w -]", "", title.strip().lower()).replace(" ", "-") for title in titles}


def broken_links(page: Path) -> Iterator[str]:
    for name, anchor in LINK.findall(INLINE_CODE.sub("", FENCE.sub("", read_text(page)))):
        target = page.parent / name if name else page
        if not target.exists():
            yield f"the link to {name} leads nowhere"
        elif anchor and (target.suffix != ".md" or anchor not in anchors(read_text(target))):
            yield f"{name or 'this page'} has no heading #{anchor}"


def unknown_names(page: Path, known: set[str]) -> Iterator[str]:
    for code in INLINE_CODE.findall(FENCE.sub("", read_text(page))):
        for name in set(NAME.findall(code)) - known:
            yield f"{name} is not in the sources"


def broken_examples(page: Path, libweft: list[str]) -> Iterator[str]:
    for _, language, code in FENCE.findall(read_text(page)):
        if language == "c" and re.search(r"^ *int main\(", code, re.M):
            with TemporaryDirectory() as folder:
                source = Path(folder, "example.c")
                source.write_text(code, encoding="utf-8")
                flags = ["-Wall", "-Werror", "-o", f"{folder}/example"]
                done = run([*compiler(), *flags, source, *libweft])
            if done.returncode != 0:
                yield f"an example does not build:\n{done.stderr}"


def unlisted_calls() -> Iterator[str]:
    listed = set(NAME.findall(read_text(API_PAGE)))
    for header in sorted(Path().glob("*/include/weft/*.h")):
        for name in sorted(set(PUBLIC_CALL.findall(read_text(header))) - listed):
            yield f"{API_PAGE}: {name}, of {header}, is not listed"


def lint_docs(settings: Settings) -> int:
    folders = [Path("grading"), *(stage.path for stage in all_stages())]
    sources = [path for folder in folders for path in folder.rglob("*") if path.suffix in SOURCES]
    known = {name for path in sources for name in NAME.findall(read_text(path))}
    libweft = option("LIBWEFT").split()
    found = [
        f"{page}: {problem}"
        for page in pages()
        for problem in (
            *broken_links(page),
            *unknown_names(page, known),
            *broken_examples(page, libweft),
        )
    ]
    if API_PAGE.exists():
        found += unlisted_calls()
    for line in found:
        print(line)
    return 1 if found else 0
