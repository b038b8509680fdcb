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
    """A row of /proc/net/tcp."""

    ports: tuple[str, str]  # its own, and its peer's
    state: int
    timer: int
    inode: int


def _tcp_ends(process: int) -> list[End]:
    tables = Path(f"/proc/{process}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [
        End((row[1][-4:], row[2][-4:]), int(row[3], 16), int(row[5][:2], 16), int(row[9]))
        for row in rows
    ]


def _tcp_is_quiet(process: int, inodes: set[int]) -> bool:
    """Nothing is waiting to be sent again, and no other program holds a connection's far end."""
    ends = _tcp_ends(process)
    ours = [end for end in ends if end.inode in inodes]
    ports = {end.ports[0] for end in ours}
    related = [end for end in ends if ports.intersection(end.ports)]
    inside = {end.ports for end in related if end.inode in inodes or end.inode == NO_PROCESS}
    return all(end.timer in (NO_TIMER, TIME_WAIT_TIMER) for end in related) and all(
        end.ports[::-1] in inside for end in ours if end.state in (ESTABLISHED, FIN_WAIT2)
    )


def are_quiet(process: int, descriptors: list[Path]) -> bool:
    """`descriptors` are the links in /proc to all of a test's sockets."""
    tcp = set()
    for descriptor in descriptors:
        protocol = os.getxattr(descriptor, "system.sockprotoname")
        if protocol.startswith(b"TCP"):
            tcp.add(descriptor.stat().st_ino)
        elif not protocol.startswith(b"UNIX"):
            return False
    return not tcp or _tcp_is_quiet(process, tcp)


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
