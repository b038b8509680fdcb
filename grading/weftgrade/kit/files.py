"""What the kit's commands share: paths, file sets, and documents that carry a format version."""

import hashlib
import json
import os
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


def to_document(version: int, fields: Mapping[str, object]) -> bytes:
    return (json.dumps({"format": version, **fields}, indent=1) + "\n").encode()


def from_document(content: bytes, newest: int, what: str) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(content)
        is_newer = fields.pop("format") > newest
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise Fault(f"{what} is damaged.") from error
    if is_newer:
        raise Fault(f"{what} was written by a later release of Weft. Use that release.")
    return fields
