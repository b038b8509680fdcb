"""Building for another CPU with Debian's cross compilers, and running the result under qemu."""

from dataclasses import replace
from pathlib import Path

from .. import tools
from ..settings import Settings

CUNIT_FILES = ("usr/include/CUnit/*.h", "usr/lib/*/libcunit.a")


def cross_compiler(cpu: str) -> str:
    return f"{cpu}-linux-gnu-gcc"


def emulator(cpu: str) -> tuple[str, ...]:
    return f"qemu-{cpu}", "-L", f"/usr/{cpu}-linux-gnu"


def fetch_cunit(cpu: str, folder: Path) -> Path:
    tools.output_of(["sh", "grading/cross_cunit.sh", folder, cpu])
    return folder


def for_cpu(settings: Settings, cpu: str, cunit: Path) -> Settings:
    variables = (
        f"CC={cross_compiler(cpu)}",
        f"CPPFLAGS=-I{cunit}/usr/include",
        f"LDFLAGS=-L{cunit}/usr/lib/{cpu}-linux-gnu",
    )
    return replace(settings, emulator=emulator(cpu), make_variables=variables)
