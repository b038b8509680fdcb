"""Refusing to grade on a host whose sandbox or tools would change a grade."""

import importlib.util
import platform
import shutil
import sys
from dataclasses import replace

from ..settings import Settings
from ..tools import Fault
from . import contents
from .jails import MIB, Bubblewrap, Limits
from .session import NotStarted, Stopped, run_job

TOOLS = ["make", "cc", "readelf", "valgrind", "gcov", "gcovr"]
SMALL = replace(Limits(), memory=64 * MIB, tasks=16)
HOW_TO_GET_A_SANDBOX = """\
It needs bubblewrap 0.8 or later, /usr/bin/python3, and leave to make user namespaces:
  Debian 12, Ubuntu 24.04:  make setup grade-class
  Ubuntu 24.04, also:       sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  A container:              use a virtual machine, as most containers forbid namespaces"""


def require_valgrind(settings: Settings) -> None:
    if settings.valgrind != "valgrind":
        raise Fault("A class is always graded with the system's Valgrind. Leave out VALGRIND=.")


def require_report_tools() -> None:
    if not importlib.util.find_spec("markdown_it"):
        raise Fault(f"{sys.executable} has no markdown-it-py. Run `make setup grade-class`.")


def check_host(settings: Settings) -> list[str]:
    """Returns the versions of the tools that submissions will meet."""
    require_valgrind(settings)
    jail = Bubblewrap(SMALL)
    for tool in TOOLS:
        if not shutil.which(tool):
            raise Fault(f"{tool} is not installed. Run `make setup grade-class`.")
    try:
        *_, found = run_job(jail, contents.grader_files(), {"do": "probe", "tools": TOOLS})
    except (NotStarted, PermissionError) as error:
        raise Fault(f"The sandbox does not start: {error}\n{HOW_TO_GET_A_SANDBOX}") from error
    except Stopped as error:
        advice = "The sandbox sees only the tools in /usr/bin: `make setup grade-class` adds them."
        raise Fault(f"{error}\n{advice}") from error
    if found["threads"] != SMALL.tasks - 1 or not found["was_killed"]:
        raise Fault(
            "The sandbox's caps on processes and memory do not hold here."
            " They need Linux 5.14 or later, with /proc/PID/task/PID/children."
        )
    return [*found["versions"], platform.machine(), *platform.libc_ver()]
