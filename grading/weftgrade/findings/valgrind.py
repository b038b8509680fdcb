"""Starting Valgrind, and reading its XML. memcheck.py says what the errors mean."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from .. import tools
from .stacks import Frame, frame_at


def command(valgrind: str, folder: Path, tracks_descriptors: bool) -> list[str]:
    """Each process writes its XML to a file in `folder`. Other messages go to standard error."""
    return [
        valgrind,
        "--command-line-only=yes",
        "--quiet",
        "--vgdb=no",
        "--fair-sched=yes",
        "--leak-check=full",
        "--show-leak-kinds=all",
        "--errors-for-leak-kinds=all",
        f"--track-fds={'yes' if tracks_descriptors else 'no'}",
        "--num-callers=24",
        f"--suppressions={Path(__file__).with_name('valgrind.supp')}",
        "--xml=yes",
        f"--xml-file={str(folder).replace('%', '%%')}/%p.xml",
    ]


@dataclass(frozen=True)
class Call:
    function: str
    location: str  # file and line, or else the program or library


@dataclass(frozen=True)
class Trace:
    """A backtrace, and the sentences that come before it."""

    heading: str
    calls: tuple[Call, ...] = ()

    @property
    def frames(self) -> list[Frame]:
        return [frame for call in self.calls for frame in frame_at(call.location, call.function)]

    def __str__(self) -> str:
        return "".join([self.heading, *(f"\n  {c.function} ({c.location})" for c in self.calls)])


@dataclass(frozen=True)
class Error:
    kind: str
    site: Trace
    history: tuple[Trace, ...]  # such as where the memory was freed
    leaked_bytes: int
    leaked_blocks: int


@dataclass(frozen=True)
class Report:
    """What Valgrind said of one run of one test."""

    errors: tuple[Error, ...] = ()
    fatal_signal: Trace = Trace("")
    loose_traces: tuple[Trace, ...] = ()  # before 3.23, where the open descriptors came from
    messages: str = ""
    has_crashed: bool = False  # Valgrind itself

    def __str__(self) -> str:
        errors = ["\n".join(map(str, [error.site, *error.history])) for error in self.errors]
        parts = [self.messages, *errors, str(self.fatal_signal), *map(str, self.loose_traces)]
        return "".join(f"{part}\n\n" for part in parts if part)


def _call(frame: Element) -> Call:
    location = frame.findtext("obj", "???")
    if file := frame.findtext("file"):
        location = f"{Path(frame.findtext('dir', ''), file)}:{frame.findtext('line')}"
    return Call(frame.findtext("fn", "???"), location)


def _traces(record: Element) -> Iterator[Trace]:
    sentences: list[str] = []
    for part in record:
        if part.tag == "stack":
            yield Trace("\n".join(sentences), tuple(map(_call, part)))
            sentences = []
        elif part.tag in ("what", "xwhat", "auxwhat", "xauxwhat", "signame", "event"):
            sentences.append(part.findtext("text") or part.text or "")
    if sentences:
        yield Trace("\n".join(sentences))


def _error(record: Element) -> Error:
    site, *history = list(_traces(record)) or [Trace("")]
    return Error(
        record.findtext("kind", ""),
        site,
        tuple(history),
        int(record.findtext("xwhat/leakedbytes", "0")),
        int(record.findtext("xwhat/leakedblocks", "0")),
    )


def _records(path: Path) -> Element:
    """The complete children of the root, and last the root itself if it was closed.

    A process that is killed leaves its document unfinished.
    """
    parser, records, depth = XMLPullParser(["start", "end"]), Element("records"), 0
    parser.feed(tools.read_text(path))
    with suppress(ParseError):
        for event, element in parser.read_events():
            depth += 1 if event == "start" else -1
            if event == "end" and depth <= 1:
                records.append(element)
    return records


def _has_panicked(records: Element) -> bool:
    """A panic closes the document before the totals. After an error, that is the likely cause."""
    tags = {record.tag for record in records}
    return "valgrindoutput" in tags and not tags & {"errorcounts", "error"}


def take_report(folder: Path, pid: int, was_killed: bool, messages: str) -> Report:
    """Reads the errors of process `pid`, not its children's, and empties the folder."""
    documents = {}
    for path in folder.glob("*.xml"):
        documents[path.stem] = _records(path)
        path.unlink()
    records = documents.get(str(pid), Element("records"))
    is_complete = records.find("errorcounts") is not None
    signals = (trace for each in records.findall("fatal_signal") for trace in _traces(each))
    return Report(
        tuple(map(_error, records.findall("error"))),
        next(signals, Trace("")),
        tuple(_traces(records)),
        messages.strip(),
        has_crashed=not (is_complete or was_killed) or any(map(_has_panicked, documents.values())),
    )
