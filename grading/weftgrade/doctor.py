"""`make doctor`: tries each tool on a tiny program, and says what a failure means for grading."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import procfs, tools, valgrind
from .sanitizer import tsan_obstacle
from .settings import Settings
from .terminal import GREEN, RED, YELLOW, excerpt, paint
from .tools import Fault

LEAKING_PROGRAM = """#include <CUnit/CUnit.h>
int main(void) { return CU_initialize_registry(); }
"""


def _compiler(program: Path) -> None:
    source = program.with_suffix(".c")
    source.write_text(LEAKING_PROGRAM)
    tools.output_of([*tools.compiler(), "-g", "-gdwarf-4", source, "-lcunit", "-o", program])
    tools.output_of([program])
    for tool in ("readelf", "addr2line"):
        tools.output_of([tool, "--version"])


def _valgrind(name: str, program: Path) -> None:
    tools.output_of([*valgrind.command(name, program.parent), program])
    if not any(valgrind.findings(tools.read_text(log)) for log in program.parent.glob("*.log")):
        raise Fault("It runs, but does not notice a leak.")


def _tsan() -> None:
    if obstacle := tsan_obstacle():
        raise Fault(f"{obstacle.capitalize()}.")


def _gdb(program: Path) -> None:
    commands = ["--eval-command=python print('has', 'Python')", "--eval-command=run"]
    done = tools.run(["gdb", "--batch", *commands, program])
    if "has Python" not in done.stdout or "exited normally" not in done.stdout:
        raise Fault(done.stderr)


def _proc() -> None:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        threads = list(procfs.threads_below(os.getpid()))
        procfs.seconds_to_event({child.pid})
        if not procfs.SYSCALLS or not list(map(procfs.sleep_of, threads)):
            raise Fault("This system does not say what a thread is waiting for.")


def _works(name: str, check: Callable[[], object], without_it: str = "") -> bool:
    """A check that has no `without_it` is one that grading needs."""
    try:
        check()
    except (Fault, OSError) as fault:
        print(f"  {paint('note', YELLOW) if without_it else paint('FAIL', RED)}  {name}")
        for line in filter(None, [*excerpt(str(fault), 5).split("\n"), without_it]):
            print(f"          {line}")
        return False
    print(f"  {paint('ok  ', GREEN)}  {name}")
    return True


def doctor(settings: Settings) -> int:
    with tempfile.TemporaryDirectory(dir=settings.build) as scratch:
        program = Path(scratch, "probe")
        is_ready = _works("The C compiler, CUnit and binutils", lambda: _compiler(program))
        if is_ready:
            is_ready = _works(
                "Valgrind", lambda: _valgrind(settings.valgrind or "valgrind", program)
            )
            _works("ThreadSanitizer", _tsan, "Grading leaves it out, which costs you no points.")
            _works("gdb", lambda: _gdb(program), "Only `make debug` needs it.")
    _works(
        "gcovr", lambda: tools.output_of(["gcovr", "--version"]), "Only `make coverage` needs it."
    )
    _works("Seeing a deadlock at once", _proc, "A deadlocked test will use up its time limit.")
    print(f"\nTests run {settings.jobs} at a time, with time limits x {settings.timeout_scale:g}.")
    print("Ready to grade." if is_ready else "Not ready to grade. Try `make setup`.")
    return 0 if is_ready else 1
