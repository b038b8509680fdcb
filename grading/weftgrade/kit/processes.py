"""Measuring and ending a tree of processes, through /proc."""

import os
import signal
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from ctypes import CDLL, c_ulong
from pathlib import Path

PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS, PR_SET_THP_DISABLE = 4, 36, 38, 41
MEMORY_FIELDS = (b"RssAnon:", b"RssShmem:", b"VmPTE:", b"VmSwap:")


def prctl(setting: int, value: int) -> None:
    if CDLL(None).prctl(setting, *map(c_ulong, (value, 0, 0, 0))) != 0:
        raise OSError(f"prctl({setting}) failed")


def _read(path: str) -> bytes:
    """Empty if the process has gone."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def _entries(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in os.listdir(folder)]
    except OSError:
        return []


def _threads(pid: int) -> list[str]:
    return _entries(f"/proc/{pid}/task")


def descendants(pid: int) -> list[int]:
    """Parents come before their children."""
    found = [pid]
    for parent in found:
        for thread in _threads(parent):
            found += map(int, _read(f"{thread}/children").split())
    return found[1:]


def memory_of(pid: int) -> int:
    """In bytes, and only what the kernel cannot drop."""
    for thread in _threads(pid):  # the first one may have ended
        lines = _read(f"{thread}/status").split(b"\n")
        if sizes := [int(line.split()[1]) for line in lines if line.startswith(MEMORY_FIELDS)]:
            return 1024 * sum(sizes)
    return 0


def memory_files_of(pid: int) -> int:
    """The bytes in a process's memfd files, which no figure of the process includes."""
    sizes = {}
    for descriptor in _entries(f"/proc/{pid}/fd"):
        with suppress(OSError):
            if os.readlink(descriptor).startswith("/memfd:"):
                status = os.stat(descriptor)
                sizes[status.st_ino] = 512 * status.st_blocks
    return sum(sizes.values())


def users_with_processes() -> set[int]:
    users = set()
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            users.add(folder.stat().st_uid)
    return users


def send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def kill_descendants(spare: Collection[int] = ()) -> set[int]:
    """Stops them all first, or each death would make room for another fork."""
    stopped: set[int] = set()
    while fresh := set(descendants(os.getpid())) - stopped - set(spare):
        send(fresh, signal.SIGSTOP)
        stopped |= fresh
    send(stopped, signal.SIGKILL)
    return stopped


def end_descendants(spare: Collection[int] = ()) -> None:
    """Kills and reaps them. Orphans must come to this process: see PR_SET_CHILD_SUBREAPER."""
    while killed := kill_descendants(spare):
        for pid in killed:
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        time.sleep(0.01)
