"""Whether the kernel, or someone outside a test, might yet wake it through a socket."""

import ctypes
import math
import os
import socket
import struct
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

PIDFD_GETFD = 438  # on every architecture; neither Python nor an older glibc wraps it
TIMEVAL = struct.Struct("qq")
NO_TIMER, TIME_WAIT_TIMER = 0, 3
ESTABLISHED, FIN_WAIT2 = 1, 5  # with no timer running, the states in which the peer may yet speak
NO_PROCESS = 0  # in place of the inode of an end that is closed, or not accepted yet


@dataclass(frozen=True)
class End:
    """A row of /proc/net/tcp, or of /proc/net/udp."""

    ports: tuple[str, str]  # its own, and its peer's
    state: int
    timer: int
    inode: int


def _ends(process: int, protocol: str) -> list[End]:
    tables = Path(f"/proc/{process}/net").glob(f"{protocol}*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [
        End((row[1][-4:], row[2][-4:]), int(row[3], 16), int(row[5][:2], 16), int(row[9]))
        for row in rows
    ]


def _is_quiet(ends: list[End], inodes: set[int]) -> bool:
    """Nothing is waiting to be sent again, and no other program holds a connection's far end."""
    ours = [end for end in ends if end.inode in inodes]
    ports = {end.ports[0] for end in ours}
    related = [end for end in ends if ports.intersection(end.ports)]
    inside = {end.ports for end in related if end.inode in inodes or end.inode == NO_PROCESS}
    return all(end.timer in (NO_TIMER, TIME_WAIT_TIMER) for end in related) and all(
        end.ports[::-1] in inside for end in ours if end.state in (ESTABLISHED, FIN_WAIT2)
    )


def are_quiet(process: int, descriptors: list[Path]) -> bool:
    """`descriptors` are the links in /proc to all of a test's sockets."""
    inodes: dict[str, set[int]] = {}
    for descriptor in descriptors:
        name = os.getxattr(descriptor, "system.sockprotoname").decode()
        if name.startswith(("TCP", "UDP")):
            inodes.setdefault(name[:3].lower(), set()).add(descriptor.stat().st_ino)
        elif not name.startswith("UNIX"):
            return False
    return all(_is_quiet(_ends(process, protocol), ours) for protocol, ours in inodes.items())


def timeout_of(process: int, descriptor: int) -> float:
    """The shorter of a socket's two timeouts, which only a copy of its descriptor can tell."""
    with ExitStack() as opened:
        handle = os.pidfd_open(process)
        opened.callback(os.close, handle)
        copy = ctypes.CDLL(None, use_errno=True).syscall(PIDFD_GETFD, handle, descriptor, 0)
        if copy < 0:
            raise OSError(ctypes.get_errno(), "cannot copy the test's socket")
        opened.callback(os.close, copy)
        asked = socket.socket(fileno=copy)
        opened.callback(asked.detach)
        options = (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO)
        limits = [asked.getsockopt(socket.SOL_SOCKET, name, TIMEVAL.size) for name in options]
    return min(float(s + us / 1e6) or math.inf for s, us in map(TIMEVAL.unpack, limits))
