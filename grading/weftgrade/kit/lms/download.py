"""Splitting an LMS's download, or any folder of submissions, into attempts."""

import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ...tools import Fault
from ..archives import ARCHIVE_SUFFIX, DAMAGE, clean_name
from ..files import text_of
from ..intake import MANIFEST
from ..renames import without_copy_mark
from .labels import BLACKBOARD, CANVAS, Label, label_of

LITTER = {"__MACOSX", "Thumbs.db", "desktop.ini", "index.html"}
LARGEST_GIB = 8
RECEIPT_NAME = re.compile(r".*\((.+)\)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Upload:
    """One attempt."""

    source: str
    label: Label
    paths: dict[str, Path]  # by the student's name for each


def _unpack(archive: Path, folder: Path) -> list[Path]:
    try:
        with zipfile.ZipFile(archive) as opened:
            if MANIFEST in opened.namelist():  # one student's, from `make submit`
                return [archive]
            if sum(info.file_size for info in opened.infolist()) > LARGEST_GIB << 30:
                raise Fault(f"{archive} unpacks to more than {LARGEST_GIB} GiB.")
            opened.extractall(folder)
    except (*DAMAGE, RuntimeError, OSError) as error:
        raise Fault(
            f"SUBMISSIONS={archive} cannot be unpacked as a zip ({error})."
            " Unpack it, and name the folder."
        ) from error
    return _listing(folder)


def _listing(folder: Path) -> list[Path]:
    """Looks inside the one folder that unpacking may have put round a download."""
    paths = sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name not in LITTER)
    if len(paths) == 1 and paths[0].is_dir() and not label_of(paths[0].name).system:
        is_labelled = any(label_of(path.name).system for path in paths[0].iterdir())
        if is_labelled or paths[0].name.endswith("submissions"):
            return _listing(paths[0])
    return paths


def _with_username(label: Label, receipt: Path) -> Label:
    """Underscores in a username or an assignment's title make the file's name ambiguous."""
    with open(receipt, "rb") as file:
        found = RECEIPT_NAME.match(text_of(file.read(1000)))
    return replace(label, id=found[1]) if found and f"_{found[1]}_" in label.prefix else label


def _attempt(files: dict[Path, Label]) -> list[Upload]:
    """None, if nothing but text was handed in."""
    uploaded = {path: label for path, label in files.items() if not label.is_text}
    if not uploaded:
        return []
    first, label = max(uploaded.items(), key=lambda item: item[1].serial)
    for path in files.keys() - uploaded.keys():
        if label.system == BLACKBOARD and path.is_file():
            label = _with_username(label, path)
    ordered = sorted(uploaded.items(), key=lambda item: item[1].serial)
    paths = {each.upload or clean_name(path.name): path for path, each in ordered}
    source = clean_name(first.name) if len(uploaded) == 1 else label.prefix.rstrip("_")
    return [Upload(source, label, paths)]


def _only_looks_like_canvas(files: dict[Path, Label], is_alone: bool) -> bool:
    """As cs_301_900101_ann.zip and cs_301_900102_bo.zip do, which are not one student's."""
    uploads = [label.upload for label in files.values() if label.system == CANVAS]
    archives = {without_copy_mark(name) for name in uploads if ARCHIVE_SUFFIX.search(name)}
    has_folder = bool(uploads) and any(path.is_dir() for path in files)
    return has_folder or len(archives) > (1 if is_alone else 2)


def _by_archive(files: dict[Path, Label]) -> list[dict[Path, Label]]:
    """Two of Canvas's downloads in one folder have nothing between their attempts."""
    attempts: list[dict[Path, Label]] = [{}]
    for path, label in sorted(files.items(), key=lambda item: item[1].serial):
        has_one = any(ARCHIVE_SUFFIX.search(each.name) for each in attempts[-1])
        if label.serial and has_one and ARCHIVE_SUFFIX.search(path.name):
            attempts.append({})
        attempts[-1][path] = label
    return attempts


def uploads_in(download: Path, scratch: Path, left_out: Collection[Path]) -> list[Upload]:
    """`download` is a folder, or a zip, which is unpacked in `scratch`."""
    if not download.exists():
        raise Fault(f"SUBMISSIONS={download} is not a folder or a zip.")
    attempts: dict[str, dict[Path, Label]] = {}
    for path in _listing(download) if download.is_dir() else _unpack(download, scratch):
        if path.resolve() not in left_out:
            label = label_of(clean_name(path.name))
            attempts.setdefault(label.prefix or f"/{path.name}", {})[path] = label
    uploads = []
    for files in attempts.values():
        if _only_looks_like_canvas(files, is_alone=len(attempts) == 1):
            uploads += [upload for path in files for upload in _attempt({path: Label()})]
        else:
            uploads += [upload for each in _by_archive(files) for upload in _attempt(each)]
    if not uploads:
        raise Fault(f"SUBMISSIONS={download} has no submissions.")
    return uploads
