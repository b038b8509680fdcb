"""What the kit's commands share: paths, file sets, and documents that carry a format version."""

import hashlib
import io
import json
import os
import re
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..tools import Fault, option

Files = dict[str, bytes]  # by relative path


def path_option(name: str) -> Path | None:
    return Path(os.path.expanduser(option(name))) if option(name) else None


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_files(files: Mapping[str, bytes]) -> str:
    return digest(json.dumps({name: digest(files[name]) for name in sorted(files)}).encode())


def mode_of(content: bytes) -> int:
    return 0o755 if content.startswith(b"#!") else 0o644


def replace_file(path: Path, content: bytes) -> None:
    """An interruption leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    if content.startswith(b"#!"):
        partial.chmod(mode_of(content))
    partial.replace(path)


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        replace_file(folder / name, content)


def replace_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    write_files(folder, files)


def files_in(folder: Path) -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def zipped(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in sorted(files.items()):
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100000 | mode_of(content)) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def file_name(text: str) -> str:
    """Safe in a path and on a command line. Different texts get different names."""
    name = re.sub(r"[^\w.-]+", "_", text).lstrip(".-")[:50]
    return name if name == text else f"{name}-{digest(text.encode())[:6]}".lstrip("-")


def encoding_of(content: bytes, code_page: str = "") -> str:
    """What a byte order mark says, and without one the code page or UTF-8."""
    marked = json.detect_encoding(content)
    return code_page if code_page and marked == "utf-8" else marked


def text_of(content: bytes) -> str:
    return re.sub(r"\r\n?", "\n", content.decode(encoding_of(content), errors="replace"))


def to_document(version: int, fields: Mapping[str, object]) -> bytes:
    return (json.dumps({"format": version, **fields}, indent=1) + "\n").encode()


def from_document(content: bytes, newest: int, what: str) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(content)
        is_newer = fields["format"] > newest
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise Fault(f"{what} is damaged.") from error
    if is_newer:
        raise Fault(f"{what} was written by a later release of Weft. Use that release.")
    return fields
