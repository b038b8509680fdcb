"""Which students' code is alike, or like the reference, according to similarity-tester's sim_c.

It compares tokens, so layout, comments and names make no difference.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .. import tools
from ..course.skeleton import generate
from ..course.stages import Stage
from ..reports.markup import Markup, document, tag
from .entries import TOKEN
from .files import Files, digest, digest_of_files, replace_folder, text_of
from .marking import reference_work
from .records import Entry, LabResults
from .store import Store
from .tables import Cell

REFERENCE = "(the reference)"
NEAREST = 5  # for each student, beside the reference
VIEWS = 100  # for each lab
SHORTEST_STUB_RUN = 12  # in tokens
FEWEST_TOKENS = 24  # sim_c's shortest run
MOST_LINES = 5000  # of a student's, as sim_c's time grows with the square

SHARE = re.compile(r"^(\S+) consists for (\d+) % of (\S+) material$", re.MULTILINE)
RUN = re.compile(r"^(\S+): line (\d+)-(\d+) *\|(\S+): line (\d+)-(\d+)", re.MULTILINE)


class Pair(NamedTuple):
    student: str
    other: str
    percent: int  # of the student's code that is also in the other's
    reverse: int
    view: str  # relative to OUT


class SourceLine(NamedTuple):
    file: str
    number: int
    text: str


@dataclass
class Listing:
    """All of one student's or team's sources, as the one file that sim_c reads."""

    author: str
    path: Path
    lines: list[SourceLine]


def _lines(work: Files) -> list[SourceLine]:
    names = [name for name in sorted(work) if name.endswith((".c", ".h", ".S", ".inc", ".def"))]
    return [
        SourceLine(name, number, text)
        for name in names
        if not name.startswith("test_")
        for number, text in enumerate(text_of(work[name]).split("\n"), start=1)
    ][:MOST_LINES]


def _sim(scratch: Path, *arguments: str) -> str:
    """In the folder, because sim_c prints file names unquoted."""
    return tools.output_of(["env", "-C", scratch, "sim_c", "-T", "-w200", *arguments])


def _listings(scratch: Path, works: dict[str, Files], stubs: Files) -> dict[str, Listing]:
    """By file name. Lines that were handed out are blanked, since everybody has those."""
    listings = {
        f"{number}.c": Listing(author, scratch / f"{number}.c", _lines(work))
        for number, (author, work) in enumerate(works.items())
    }
    # Without comments, of which a blanked line could leave one end.
    code = {name: _without_comments(each.lines) for name, each in listings.items()}
    for name, lines in [*code.items(), ("stubs.c", _without_comments(_lines(stubs)))]:
        (scratch / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    said = _sim(scratch, "-S", "-e", "-n", f"-r{SHORTEST_STUB_RUN}", *code, "/", "stubs.c")
    for name, first, last, *_ in RUN.findall(said):
        for index in range(int(first) - 1, min(int(last), len(code[name]))):
            code[name][index] = ""
    for name, lines in code.items():
        (scratch / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    sizes = {name: len(TOKEN.findall("\n".join(lines))) for name, lines in code.items()}
    return {name: each for name, each in listings.items() if sizes[name] >= FEWEST_TOKENS}


def _without_comments(lines: Sequence[SourceLine]) -> list[str]:
    text = "\n".join(line.text for line in lines)
    return TOKEN.sub(lambda t: "\n" * t[0].count("\n") + " " if t["comment"] else t[0], text).split(
        "\n"
    )


def _excerpt(listing: Listing, first: int, last: int) -> Markup:
    lines = listing.lines[first - 1 : last]
    text = "\n".join(f"{line.number:>4}  {line.text}" for line in lines)
    return tag(
        "div",
        tag("h4", ", ".join(dict.fromkeys(line.file for line in lines))),
        tag("pre.listing", text),
    )


def _view(stage: str, one: Listing, other: Listing, percent: int) -> bytes:
    said = _sim(one.path.parent, "-S", "-e", "-n", one.path.name, "/", other.path.name)
    runs = sorted([int(run[index]) for index in (1, 2, 4, 5)] for run in RUN.findall(said))
    shared = [
        tag("div.beside.shared", _excerpt(one, a, b), _excerpt(other, c, d)) for a, b, c, d in runs
    ]
    names = tag("div.beside", tag("h3", one.author), tag("h3", other.author))
    whole = [_excerpt(each, 1, len(each.lines)) for each in (one, other)]
    about = f"{percent}% of the code on the left, apart from the stubs, is also on the right."
    return document(
        f"{stage}: {one.author} and {other.author}",
        [tag("p.quiet", f"{about} Names, comments and layout are ignored.")],
        [
            tag("div.card", names, *shared),
            tag("details.card", tag("summary", "All their code"), tag("div.beside", *whole)),
        ],
    ).encode()


def _nearest(shares: dict[tuple[str, str], int], reference: str) -> Iterator[tuple[str, str]]:
    """Each pair once, with the student first of whose code more is shared."""
    by_student: dict[str, list[tuple[str, str]]] = {}
    for pair in sorted(shares, key=lambda pair: (-shares[pair], pair)):
        by_student.setdefault(pair[0], []).append(pair)
    by_student.pop(reference, None)
    for student, pairs in by_student.items():
        yield student, reference
        for pair in [pair for pair in pairs if pair[1] != reference][:NEAREST]:
            yield min(pair, pair[::-1], key=lambda each: (-shares.get(each, 0), each))


def _compared(stage: Stage, works: dict[str, Files], stubs: Files) -> tuple[list[Pair], Files]:
    pairs, views = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        listings = _listings(Path(scratch), {REFERENCE: reference_work(stage)} | works, stubs)
        reference = "0.c"
        said = _sim(Path(scratch), "-p", "-e", "-a", *listings) if len(listings) > 1 else ""
        shares = {(name, reference): 0 for name in listings if name != reference}
        shares |= {(one, other): int(percent) for one, percent, other in SHARE.findall(said)}
        chosen = sorted(set(_nearest(shares, reference)), key=lambda p: (-shares.get(p, 0), p))
        for number, (one, other) in enumerate(chosen, start=1):
            percent, view = shares.get((one, other), 0), ""
            if percent and number <= VIEWS:
                view = f"{stage.name}/similarity/{number}.html"
                views[f"{number}.html"] = _view(stage.name, listings[one], listings[other], percent)
            author = listings[other].author if other in listings else REFERENCE
            pairs.append(
                Pair(listings[one].author, author, percent, shares.get((other, one), 0), view)
            )
    return pairs, views


def _authors(lab: LabResults) -> dict[str, Entry]:
    """A team is one author."""
    members: dict[tuple[str, str], list[str]] = {}
    entries = {}
    for row in lab.rows:
        if entry := row.counted or next(iter(row.entries), None):
            members.setdefault(entry.identity, []).append(row.student.id)
            entries[entry.identity] = entry
    return {" + ".join(ids): entries[key] for key, ids in members.items() if entries[key].work}


def _saved(out: Path, lab: LabResults) -> tuple[str, list[Pair]]:
    path = out / lab.stage / "similarity" / "pairs.json"
    key, pairs = json.loads(path.read_bytes()) if path.exists() else ("", [])
    return key, [Pair(*fields) for fields in pairs]


def why_not_compared() -> str:
    """No grade depends on the comparison, so a class is graded without it."""
    if shutil.which("sim_c"):
        return ""
    return "No code was compared: similarity-tester is not installed. See docs/instructors.md."


def compare(out: Path, lab: LabResults, store: Store) -> None:
    """Writes OUT/STAGE/similarity/, unless it is of the same code."""
    stage, authors = Stage(lab.stage), _authors(lab)
    stubs, works = generate(stage), {author: entry.work for author, entry in authors.items()}
    inputs = [works, digest_of_files(stubs), digest_of_files(reference_work(stage))]
    key = digest(json.dumps(inputs).encode())
    if _saved(out, lab)[0] == key:
        return
    if why_not_compared():
        replace_folder(out / lab.stage / "similarity", {})
    else:
        pairs, views = _compared(stage, {a: store.get(work) for a, work in works.items()}, stubs)
        saved = {"pairs.json": json.dumps([key, pairs]).encode()}
        replace_folder(out / lab.stage / "similarity", views | saved)


def pairs_of(out: Path, lab: LabResults) -> list[Pair]:
    return _saved(out, lab)[1]


def table(out: Path, labs: Sequence[LabResults]) -> list[Sequence[Cell]]:
    rows: list[tuple[str, Pair, str]] = []
    for lab in labs:
        copied = {author: entry.model_answers for author, entry in _authors(lab).items()}
        pairs = pairs_of(out, lab)
        listed = {pair.student for pair in pairs if pair.other == REFERENCE}
        pairs += [Pair(a, REFERENCE, 0, 0, "") for a in copied if copied[a] and a not in listed]
        for pair in pairs:
            numbers = copied.get(pair.student, []) if pair.other == REFERENCE else []
            rows.append((lab.stage, pair, " ".join(f"Q{number}" for number in numbers)))
    rows.sort(key=lambda row: -row[1].percent)
    headings = ["lab", "student", "other", "percent", "reverse_percent", "model_answers", "view"]
    body: list[Sequence[Cell]] = [(lab, *p[:4], copied, p.view) for lab, p, copied in rows]
    return [headings, *body]
