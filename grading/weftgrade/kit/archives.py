"""Reading a folder, a zip or a tar archive that someone else made. Nothing is unpacked to disk."""

import io
import lzma
import os
import re
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from .files import Files
from .jails import MIB

ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
IGNORED_FOLDERS = {"__MACOSX", ".git", "build", "__pycache__"}
MOST_MEMBERS = 50_000
LARGEST_UNPACKED = 512 * MIB
LARGEST_READ = 64 * MIB  # of the files that are wanted
LARGEST_FILE = MIB
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError)


class Unreadable(Exception):
    """Says why, in a clause that follows the file's name."""


@dataclass
class Tree:
    files: Files = field(default_factory=dict)
    too_large: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device


def clean_name(name: str) -> str:
    """Composes macOS's accents, and replaces control characters and bytes that are not text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", unicodedata.normalize("NFC", name))


def _file_member(name: str, path: Path) -> Member:
    status = path.lstat()
    opener = partial(io.FileIO, path) if stat.S_ISREG(status.st_mode) else None
    return Member(name, status.st_size, opener)


def _folder_members(top: Path) -> Iterator[Member]:
    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(top, onerror=fail):
        subfolders[:] = sorted(set(subfolders) - IGNORED_FOLDERS)
        for path in (Path(folder, name) for name in [*subfolders, *sorted(names)]):
            if path.is_symlink() or not path.is_dir():
                yield _file_member(str(path.relative_to(top)), path)


def _named_members(paths: Mapping[str, Path]) -> Iterator[Member]:
    for name, path in paths.items():
        yield from _folder_members(path) if path.is_dir() else [_file_member(name, path)]


def _zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        if info.flag_bits & 1:
            raise Unreadable("is protected by a password")
        if info.is_dir():
            continue
        # With the other methods, zipfile inflates without regard to the size that was asked for.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unreadable("uses an unusual compression method: make a plain zip")
        is_link = stat.S_ISLNK(info.external_attr >> 16)
        yield Member(
            info.filename, info.file_size, None if is_link else partial(archive.open, info)
        )


class _BoundedInfo(tarfile.TarInfo):
    """tarfile reads a long name or an extended header whole, whatever size it claims."""

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.size < 0 or (self.type in b"LKxXg" and self.size > LARGEST_FILE):
            raise Unreadable("has a header of an impossible size")
        return getattr(super(), "_proc_member")(archive)


def _archive_members(file: IO[bytes]) -> Iterator[Member]:
    try:
        tar = tarfile.open(fileobj=file, tarinfo=_BoundedInfo)
    except tarfile.ReadError:
        if not zipfile.is_zipfile(file):
            raise Unreadable("is not a zip or tar archive, or is cut short") from None
        yield from _zip_members(zipfile.ZipFile(file))
        return
    for info in tar:
        if not info.isdir():
            opener = partial(tar.extractfile, info) if info.isreg() else None
            yield Member(info.name, info.size, opener)


def _collect(members: Iterator[Member], wanted: Callable[[str], object], largest: int) -> Tree:
    tree, unpacked, read = Tree(), 0, 0
    for count, member in enumerate(members, start=1):
        if count > MOST_MEMBERS:
            raise Unreadable(f"has more than {MOST_MEMBERS:,} files")
        if (unpacked := unpacked + member.size) > LARGEST_UNPACKED:
            raise Unreadable(f"unpacks to more than {LARGEST_UNPACKED // MIB} MiB")
        parts = [part for part in re.split(r"[/\\]", clean_name(member.name)) if part.strip(".")]
        name = "/".join(parts)
        if not parts or IGNORED_FOLDERS & set(parts[:-1]) or parts[-1].startswith(("._", ".#")):
            continue
        if ".." in re.split(r"[/\\]", member.name):
            tree.notes.append(f"{clean_name(member.name)} is left out: its path leads outside.")
        elif not member.open:
            if wanted(name) or parts[-1] == "skeleton":
                tree.notes.append(f"{name} is left out: it is a link, not a file.")
        elif wanted(name) and member.size > largest:
            tree.too_large.append(name)
        elif wanted(name):
            if (read := read + member.size) > LARGEST_READ:
                raise Unreadable(f"has more than {LARGEST_READ // MIB} MiB of sources")
            with member.open() or io.BytesIO() as content:
                tree.files[name] = content.read(member.size)
    del tree.notes[10:]
    return tree


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, NotImplementedError, RecursionError) as error:
        raise Unreadable(f"is damaged ({error})") from error
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror or error})") from error


def read_files(paths: Mapping[str, Path], wanted: Callable[[str], object], largest: int) -> Tree:
    """As if they were in one folder, under these names."""
    with _reading():
        return _collect(_named_members(paths), wanted, largest)


def read_tree(
    source: Path | bytes, wanted: Callable[[str], object], largest: int = LARGEST_FILE
) -> Tree:
    """The files whose relative paths are wanted. Links are never followed."""
    with _reading():
        if isinstance(source, bytes):
            return _collect(_archive_members(io.BytesIO(source)), wanted, largest)
        if source.is_dir():
            return _collect(_folder_members(source), wanted, largest)
        if not stat.S_ISREG(source.stat().st_mode):
            raise Unreadable("is neither a folder nor a file")
        with open(source, "rb") as file:
            return _collect(_archive_members(file), wanted, largest)
