"""The two places where a submission may run: bubblewrap, and an account of its own."""

import os
import pwd
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from .. import tools
from ..course.cpus import CPUS
from ..tools import Fault
from . import processes

MIB = 1 << 20
NOBODY = 65534
PATH = "/usr/bin:/bin"

# Not /usr/local or /usr/src, where people keep checkouts and install the finished library.
SYSTEM = [
    *(f"/usr/{name}" for name in ("bin", "include", "lib", "lib64", "libexec", "share")),
    *(f"/usr/{cpu}-linux-gnu" for cpu in CPUS),  # a cross compiler's headers and libraries
    *("/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"),
]

# The worker and all its files arrive as a zip on stdin, so no folder of the host is shared.
WORKER = [
    *("python3", "-I", "-S", "-B", "-c"),
    "import sys, zipfile; zipfile.ZipFile(sys.stdin.buffer).extractall();"
    "sys.path.append('grading'); from weftgrade.kit import worker; sys.path.pop(); worker.main()",
]


@dataclass(frozen=True)
class Limits:
    memory: int = 512 * MIB  # of all its processes together
    tasks: int = 512  # processes and threads
    disk: int = 128 * MIB  # of the working folder, and of /tmp
    file_size: int = 32 * MIB
    files: int = 20_000
    output: int = 64 * MIB  # of the worker's messages; the runner keeps 16 KiB of a test's output


@dataclass(frozen=True)
class Cell:
    """A running worker. Every process of the submission descends from `root`."""

    process: subprocess.Popen[bytes]
    root: int


class Jail(Protocol):
    limits: Limits

    def start(self, payload: IO[bytes]) -> AbstractContextManager[Cell]:
        """On leaving the context, none of the worker's processes or files is left."""


def _start(
    command: list[str], payload: IO[bytes], user: int | None, folder: str, scratch: str
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command,
        stdin=payload,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env={"PATH": PATH, "LC_ALL": "C", "HOME": scratch, "TMPDIR": scratch},
        user=user,
        group=user,
        extra_groups=None if user is None else [],
        umask=0o077,
        start_new_session=True,
    )


class Bubblewrap:
    def __init__(self, limits: Limits = Limits()) -> None:
        self.limits = limits
        program = shutil.which("bwrap")
        if not program:
            raise Fault("bubblewrap is not installed. Run `make setup grade-class`.")
        self.program = os.path.abspath(program)

    @staticmethod
    def require_out_of_sight(paths: Iterable[Path]) -> None:
        for path in paths:
            if any(path.resolve().is_relative_to(Path(shown).resolve()) for shown in SYSTEM):
                raise Fault(f"Submissions could read {path.resolve()}. Move it out of /usr.")

    @contextmanager
    def start(self, payload: IO[bytes]) -> Iterator[Cell]:
        disk = ["--size", str(self.limits.disk), "--tmpfs"]
        command = [
            self.program,
            *("--unshare-all", "--unshare-user", "--disable-userns", "--hostname", "sandbox"),
            # As process 1 the worker cannot be signalled, and its end is everyone's.
            *("--as-pid-1", "--die-with-parent", "--new-session"),
            *(word for path in SYSTEM for word in ("--ro-bind-try", path, path)),
            *("--proc", "/proc", "--dev", "/dev", *disk, "/tmp", *disk, "/course"),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/course"),
            *WORKER,
        ]
        user = NOBODY if os.geteuid() == 0 else None  # root is exempt from the limit on processes
        with _start(command, payload, user, "/", "/tmp") as process:
            try:
                yield Cell(process, process.pid)
            finally:
                process.kill()


class Account:
    """For a container that is thrown away afterwards, and may not allow namespaces."""

    def __init__(self, limits: Limits = Limits()) -> None:
        if os.geteuid() != 0:
            raise Fault("The autograder must start as root, to run submissions as another user.")
        self.limits = limits
        processes.prctl(processes.PR_SET_CHILD_SUBREAPER, 1)

    @staticmethod
    def _unused_user() -> int:
        """At random, because the limit on a user's processes spans a host's containers."""
        taken = {entry.pw_uid for entry in pwd.getpwall()} | processes.users_with_processes()
        return random.choice([user for user in range(40_000, 60_000) if user not in taken])

    @contextmanager
    def start(self, payload: IO[bytes]) -> Iterator[Cell]:
        user, top = self._unused_user(), tempfile.mkdtemp(prefix="weft-", dir="/tmp")
        try:
            course, scratch = f"{top}/course", f"{top}/tmp"
            for folder in (top, course, scratch):
                os.makedirs(folder, exist_ok=True)
                os.chown(folder, user, user)
            with _start(WORKER, payload, user, course, scratch) as process:
                try:
                    yield Cell(process, os.getpid())
                finally:
                    processes.end_descendants()
        finally:
            tools.run(["rm", "-rf", top])
