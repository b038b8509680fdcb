"""Starting Valgrind, and reading what it found."""

import re
from dataclasses import dataclass
from pathlib import Path

from .stacks import Frame, culprit, frame_at, listing

BEGIN, END = "finding-begins", "finding-ends"
PREFIX = re.compile(r"^==\d+== ?", re.MULTILINE)
FRAME = re.compile(r"^ +(?:at|by) 0x[0-9A-F]+: (\S+) \((.*)\)$", re.MULTILINE)
SECTION = re.compile(r"^(.*)\n((?: +(?:at|by) 0x.*\n)+)", re.MULTILINE)
INVALID = re.compile(r"Invalid (read|write) of size (\d+)")
LEAK = re.compile(r"([\d,]+) (?:\(.*\) )?bytes in ([\d,]+) blocks are (\w+ \w+) in loss record")
OPEN_DESCRIPTOR = re.compile(r"^Open .*(?:\n +(?:at|by) .*)+", re.MULTILINE)
FATAL_SIGNAL = re.compile(r"^Process terminating with .*(?:\n.+)+", re.MULTILINE)
SUMMARIES = ("has a memory error", "leaks a thread", "leaks a stack", "leaks memory")
MEMORY_ERROR, THREAD_LEAK, STACK_LEAK, MEMORY_LEAK = SUMMARIES

# Valgrind's words, and ours. The first that fits is used.
WILD = "at an address that the program does not own"
ADDRESSES = {
    r"inside a block .* free'd": "in memory that has been freed",
    r"after a block": "past the end of a block",
    r"before a block": "before the start of a block",
    r"Address 0x[0-9a-f]{1,3} is not": "through a null pointer",
    r"on thread \d+'s stack": "in a stack frame that has gone",
    r"inside a block": "in a part of a block that is not in use",
}
ERRORS = {
    r"Invalid free": "frees memory that is already free, or that malloc never gave",
    r"uninitialised": "uses a value that was never initialised",
    r"unaddressable": "gives the kernel memory that the program does not own",
    r"Jump to the invalid": "jumps to an address where there is no code",
    r"overlap": "copies between two areas that overlap",
}
HEADINGS = {r"free'd": "It was freed at:", r"alloc'd": "It was allocated at:"}


def command(valgrind: str, log_folder: Path) -> list[str]:
    return [
        valgrind,
        "--command-line-only=yes",
        "--quiet",
        "--vgdb=no",
        "--fair-sched=yes",
        "--leak-check=full",
        "--show-leak-kinds=all",
        "--errors-for-leak-kinds=all",
        "--track-fds=yes",
        "--num-callers=24",
        f"--error-markers={BEGIN},{END}",
        f"--fullpath-after={Path.cwd()}/",
        f"--suppressions={Path(__file__).with_name('valgrind.supp')}",
        f"--log-file={log_folder}/%p.log",
    ]


@dataclass(frozen=True)
class Finding:
    summary: str
    detail: str


def _frames(text: str) -> list[Frame]:
    return [frame for name, where in FRAME.findall(text) for frame in frame_at(where, name)]


def _course_frames(text: str) -> str:
    return "\n".join(listing(_frames(text)))


def _in_our_words(text: str, words: dict[str, str], otherwise: str) -> str:
    return next((ours for theirs, ours in words.items() if re.search(theirs, text)), otherwise)


def _memory_error(block: str) -> str:
    (said, trace), *history = SECTION.findall(block) or [(block.strip(), "")]
    if access := INVALID.search(said):
        size = f"{access[2]} byte" + "s" * (access[2] != "1")
        deed = f"{access[1]}s {size} {_in_our_words(block, ADDRESSES, WILD)}"
    else:
        deed = _in_our_words(said, ERRORS, f"has this fault: {said.strip()}")
    frames = _frames(trace)
    lines = [f"{culprit(frames).place if frames else 'The program'} {deed}.", *listing(frames)]
    for said, trace in history:
        if frames := _frames(trace):
            lines += [_in_our_words(said, HEADINGS, said.strip()), *listing(frames)]
    return "\n".join(lines)


def _finding(block: str) -> Finding:
    leak = LEAK.search(block)
    if not leak:
        return Finding(MEMORY_ERROR, _memory_error(block))
    size, count, state = leak[1], leak[2], leak[3]
    where = _course_frames(block[leak.end() :].partition("\n")[2])
    if "weft__annotate_stack_alloc" in block:
        summary, what = STACK_LEAK, f"Fiber stacks never released: {count}. Allocated at:"
    elif re.search(r"allocate_dtv|_dl_allocate_tls", block):
        summary, what = THREAD_LEAK, f"Threads not joined or detached: {count}. Started at:"
    else:
        summary, what = MEMORY_LEAK, f"{size} bytes were never freed ({state}). Allocated at:"
    return Finding(summary, f"{what}\n{where}")


def findings(log: str) -> list[Finding]:
    """The likeliest cause first: a lost thread or fiber takes its memory with it."""
    blocks = re.findall(f"^{BEGIN}\n(.*?)^{END}$", PREFIX.sub("", log), re.DOTALL | re.MULTILINE)
    blocks.sort(key=lambda block: "definitely lost" not in block)
    return sorted(map(_finding, blocks), key=lambda finding: SUMMARIES.index(finding.summary))


def descriptor_origins(log: str) -> list[str]:
    origins = map(_course_frames, OPEN_DESCRIPTOR.findall(PREFIX.sub("", log)))
    return [f"Opened at:\n{frames}" for frames in origins if frames]


def saw_overflow(log: str) -> bool:
    return "Stack overflow in thread" in log


def crash_site(log: str) -> list[Frame]:
    fatal = FATAL_SIGNAL.search(PREFIX.sub("", log))
    return _frames(fatal[0]) if fatal else []
