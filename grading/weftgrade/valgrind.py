"""Starting Valgrind, and reading what it found."""

import re
from dataclasses import dataclass
from pathlib import Path

BEGIN, END = "finding-begins", "finding-ends"
PREFIX = re.compile(r"^==\d+== ?", re.MULTILINE)
FRAME = re.compile(r"^ +(?:at|by) 0x[0-9A-F]+: (\S+) \((.*)\)$")
COURSE_FILE = re.compile(r"(?:.*/)?((?:lab\d-[^/]+|final)/(?:include/)?[^/]+/[^/]+:\d+)")
LEAK = re.compile(r"([\d,]+) (?:\(.*\) )?bytes in ([\d,]+) blocks are (\w+ \w+) in loss record")
OPEN_DESCRIPTOR = re.compile(r"^Open .*(?:\n +(?:at|by) .*)+", re.MULTILINE)
FATAL_SIGNAL = re.compile(r"^Process terminating with .*(?:\n .*)+", re.MULTILINE)
SHOWN_FRAMES = 5
SUMMARIES = ("has a memory error", "leaks a thread", "leaks a stack", "leaks memory")
MEMORY_ERROR, THREAD_LEAK, STACK_LEAK, MEMORY_LEAK = SUMMARIES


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


def _course_frames(text: str) -> str:
    """Keeps Valgrind's sentences, and of each backtrace the first frames in the course's files."""
    lines, shown = [], 0
    for line in text.strip("\n").splitlines():
        frame = FRAME.match(line)
        if not frame:
            lines.append(line.strip())
            shown = 0
        elif (place := COURSE_FILE.fullmatch(frame[2])) and shown < SHOWN_FRAMES:
            lines.append(f"  {place[1]}, in {frame[1].removeprefix('test_body_')}")
            shown += 1
    return "\n".join(lines)


def _finding(block: str) -> Finding:
    leak = LEAK.search(block)
    if not leak:
        return Finding(MEMORY_ERROR, _course_frames(block))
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
    return [f"Opened at:\n{frames}" for text in origins if (frames := text.partition("\n")[2])]


def crash_site(log: str) -> str:
    fatal = FATAL_SIGNAL.search(PREFIX.sub("", log))
    lines = _course_frames(fatal[0]).splitlines() if fatal else []
    frames = [line for line in lines if line.startswith("  ")]
    return "\n".join(["Under Valgrind it stopped at:", *frames]) if frames else ""
