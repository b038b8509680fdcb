"""Files that are for one kind of CPU, such as context_x86_64.S. stages.mk knows the same rule."""

import platform
import re
from pathlib import PurePath

from ..tools import option

CPUS = ("x86_64", "aarch64")
CPU_FILE = re.compile(rf"_({'|'.join(CPUS)})\.[cS]$")


def this_cpu() -> str:
    """The one that the compiler builds for."""
    return option("ARCH") or platform.machine()


def cpu_of(file: str | PurePath) -> str:
    """Empty for a file that every CPU uses."""
    found = CPU_FILE.search(str(file))
    return found[1] if found else ""


def is_for(cpu: str, file: str | PurePath) -> bool:
    return cpu_of(file) in ("", cpu)
