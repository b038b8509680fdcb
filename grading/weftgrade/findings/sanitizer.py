"""Whether ThreadSanitizer can start here, and reading what the sanitizers found."""

import functools
import re
import tempfile
from pathlib import Path

from .. import tools
from .memcheck import Finding
from .stacks import Frame, culprit, frame_at, listing

# Fatal signals are left to the library's own handlers, which some tests watch.
_COMMON = "handle_segv=0:handle_sigbus=0:use_sigaltstack=0:allocator_may_return_null=1"
OPTIONS = {
    "ASAN_OPTIONS": _COMMON,
    "TSAN_OPTIONS": f"{_COMMON}:halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}

# An old runtime fails only on some of the layouts that a new kernel picks at random.
PROBE_RUNS = 8
REPORT = re.compile(
    r"^(?:=+\n)?.*?(?:(?:WARNING|ERROR): \w+Sanitizer: (?P<what>.*)|runtime error: (?P<ub>.*))",
    re.M,
)
FRAME = re.compile(r"^ +#\d+ (?:0x\w+ in )?(\S+) (.*)", re.MULTILINE)
ACCESS = re.compile(
    r"^ *(?:Previous )?(?:atomic )?(read|write) of size.*\n((?: +#.*\n)+)", re.M | re.I
)
RACE = "has a data race"
MEANINGS = {
    "use-after-free": "Memory is used after it was freed",
    "buffer-overflow": "Memory is used outside the bounds of its object",
    "stack-use-after": "A local variable is used after it has gone",
    "double-free": "Memory is freed twice",
    "memory leaks": "Memory is never freed that was allocated",
    "thread leak": "A thread is neither joined nor detached that was started",
    "lock-order-inversion": "Two locks are taken in both orders, which can deadlock,",
    "unlock of an unlocked": "A mutex is unlocked by a thread that does not hold it",
    "destroy of a locked": "A mutex is destroyed while it is locked",
}


@functools.cache
def tsan_obstacle() -> str:
    """Why an empty program does not run under ThreadSanitizer here, or nothing if it does."""
    with tempfile.TemporaryDirectory(dir=tools.option("BUILD") or None) as scratch:
        source, program = Path(scratch, "empty.c"), Path(scratch, "empty")
        source.write_text("int main(void) { return 0; }\n")
        try:
            if tools.run(
                [*tools.compiler(), "-fsanitize=thread", source, "-o", program]
            ).returncode:
                return "the compiler cannot link it"
            if any(tools.run([program], OPTIONS).returncode for _ in range(PROBE_RUNS)):
                return "it does not start on this system"
        except tools.Fault as fault:
            return str(fault)
    return ""


def _frames(text: str) -> list[Frame]:
    return [frame for name, where in FRAME.findall(text) for frame in frame_at(where, name)]


def _race(report: str) -> str:
    accesses = [(verb.lower(), _frames(trace)) for verb, trace in ACCESS.findall(report)[:2]]
    said = [f"{verb}s it at {culprit(frames).place}" for verb, frames in accesses if frames]
    sentence = "Two threads use the same memory with no lock or atomic to order them"
    lines = [sentence + (":\none " + ", and the other ".join(said) if said else "") + "."]
    for verb, frames in accesses:
        lines += [f"The {verb}:", *listing(frames)] if len(frames) > 1 else []
    return "\n".join(lines)


def split_report(output: str) -> tuple[str, str]:
    """What the test printed, and the sanitizer's report that follows it, if any."""
    found = REPORT.search(output)
    return (output[: found.start()], output[found.start() :]) if found else (output, "")


def finding(report: str) -> Finding:
    found = REPORT.search(report)
    assert found
    what = re.split(r" \(pid=| on (?:unknown )?address", found["what"] or "")[0]
    if what.startswith("data race"):
        return Finding(RACE, _race(report))
    meaning = next((text for key, text in MEANINGS.items() if key in what), f"There is a {what}")
    if found["ub"]:
        meaning = f"The behaviour is undefined ({found['ub']})"
    first_trace = re.search(r"(?:^ +#.*\n)+", report, re.MULTILINE)
    frames = _frames(first_trace[0]) if first_trace else []
    sentence = meaning + (f" at {culprit(frames).place}." if frames else ".")
    return Finding("has a sanitizer finding", "\n".join([sentence, *listing(frames)]))
