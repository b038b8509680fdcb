"""`make update`: a student takes in a newer handout, and loses nothing."""

import re
from itertools import count
from pathlib import Path

from ..course.stages import Stage, all_stages
from ..course.versions import release_of
from ..settings import Settings
from ..tools import Fault
from . import handout
from .archives import LARGEST_READ, Unreadable, read_tree
from .files import Files, digest, path_option, replace_file
from .handout import MANIFEST, Manifest
from .reminders import name_earlier_work


def _read_handout(path: Path) -> tuple[Manifest, Files]:
    try:
        packed = read_tree(path, lambda name: True, LARGEST_READ).files
    except Unreadable as error:
        raise Fault(f"{path} {error}.") from error
    manifests = [name for name in packed if Path(name).name == MANIFEST]
    if len(manifests) != 1:
        raise Fault(f"{path} is not a handout of this course.")
    manifest, top = Manifest.parse(packed[manifests[0]], str(path)), manifests[0][: -len(MANIFEST)]
    for name, expected in manifest.digests.items():
        if top + name not in packed or digest(packed[top + name]) != expected:
            raise Fault(f"{path} is damaged: {name} is not as it was handed out.")
    return manifest, {name: packed[top + name] for name in [*manifest.digests, MANIFEST]}


def _has_digest(path: Path, expected: str | None) -> bool:
    """Git and editors on Windows change line ends, which is no edit."""
    content = path.read_bytes() if path.is_file() else None
    forms = [] if content is None else [content, content.replace(b"\r\n", b"\n")]
    return any(digest(form) == expected for form in forms)


def _put_beside(path: Path, content: bytes) -> Path:
    names = (path.with_name(f"{path.name}.new{number or ''}") for number in count())
    beside = next(p for p in names if not p.exists() or p.read_bytes() == content)
    replace_file(beside, content)
    return beside


def _take(name: str, old: str | None, content: bytes | None) -> str:
    """Brings one file up to date unless it has been edited. Says what happened, if anything."""
    path, new = Path(name), None if content is None else digest(content)
    if _has_digest(path, new):
        return ""
    if path.exists() and not _has_digest(path, old) and name != handout.ORIGINALS:
        if content is None:
            return "no longer in the handout; yours is kept"
        return "" if new == old else f"yours is kept; compare it with {_put_beside(path, content)}"
    if content is None:
        path.unlink(missing_ok=True)
        if path.parent.is_dir() and not any(path.parent.iterdir()):
            path.parent.rmdir()
        return "removed"
    replace_file(path, content)
    return "added" if old is None else "restored" if new == old else "updated"


def _with_tasks(name: str) -> str:
    path = Path(name)
    task_files = Stage(path.parts[0]).record().task_files
    tasks = [task for task, names in task_files.items() if path.name in names]
    return f"{name} (task {', '.join(tasks)})" if tasks else name


def _report(changes: dict[str, str]) -> None:
    stubs = {_with_tasks(name): what for name, what in changes.items() if "/skeleton/" in name}
    others = {name: what for name, what in changes.items() if "/skeleton/" not in name}
    headers = {n: what for n, what in others.items() if re.search(r"/(include|given)/.*\.h$", n)}
    kept = {name: what for name, what in others.items() if "kept" in what and name not in headers}
    for title, group in (("Stubs", stubs), ("Headers", headers), ("Other files of yours", kept)):
        if group:
            print(f"{title} that changed in the handout:")
            print(*(f"  {name}: {what}" for name, what in group.items()), sep="\n")
    added = [name for name, what in others.items() if "/solution/" in name and what == "added"]
    if added:
        print(f"New references: {', '.join(dict.fromkeys(Path(n).parts[0] for n in added))}")
    if rest := len(others) - len(headers) - len(kept) - len(added):
        print(f"Other files brought up to date: {rest}")


def update(settings: Settings) -> int:
    path, old = path_option("HANDOUT"), handout.installed()
    if not old:
        raise Fault(f"This copy did not come from a handout: it has no {MANIFEST}.")
    if not path:
        raise Fault("Name the newer handout: make update HANDOUT=handout.tar.gz")
    new, files = _read_handout(path)
    if release_of(new.version) < release_of(old.version):
        raise Fault(f"{path} is version {new.version}, which is older than your {old.version}.")

    names = sorted({*old.digests, *new.digests})
    changes = {name: _take(name, old.digests.get(name), files.get(name)) for name in names}
    replace_file(
        Path(MANIFEST), files[MANIFEST]
    )  # last, so that an interrupted run can be repeated
    _report({name: what for name, what in changes.items() if what})
    print(f"You {'already ' * (new == old)}have version {new.version}. No edited file was touched.")
    name_earlier_work(all_stages())
    return 0
