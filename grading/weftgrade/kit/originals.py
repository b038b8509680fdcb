"""The course as it was handed out, and how a student's copy differs from that."""

import json
import re
import zipfile
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path

from ..course.skeleton import generate
from ..course.stages import SkeletonRecord, Stage, all_stages
from ..tools import Fault
from . import clone, contents, handout
from .files import Files, digest

# What can change a score. The pages, the demos and the examples are the student's to play with.
GRADER_FILE = re.compile(
    r"(GNUm|m|M)akefile|grading/([^/]+|(harness|weftgrade)/.*)\.(awk|c|h|map|mk|py|sh|supp)"
)
STAGE_FILE = re.compile(
    r"[^/]+\.mk|\.(points|skeleton)\.json|(given|include|solution|tests)/.*\.(c|def|h|inc|S)"
)


@dataclass(frozen=True)
class Originals:
    files: Files
    source: str  # where they are from, or "" if they are only the files of this copy as they are

    def skeleton(self, stage: Stage) -> Files:
        folder = f"{stage.name}/skeleton/"
        return {n.removeprefix(folder): c for n, c in self.files.items() if n.startswith(folder)}

    def has_reference(self, stage: Stage) -> bool:
        return any(name.startswith(f"{stage.name}/solution/") for name in self.files)

    def differences(self) -> dict[str, str]:
        """Each file that is edited, deleted or added here, with that word."""
        here = _course_files_here()
        found = {name: "added" for name in here if name not in self.files}
        for name in filter(_counts, self.files):
            if name not in here:
                found[name] = "deleted"
            elif _as_saved_on_linux(here[name]) != _as_saved_on_linux(self.files[name]):
                found[name] = "edited"
        return dict(sorted(found.items()))


def _as_saved_on_linux(content: bytes) -> bytes:
    return content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")


def _counts(name: str) -> bool:
    folder, _, rest = name.partition("/")
    is_in_stage = STAGE_FILE.fullmatch(rest) and Stage(folder) in all_stages()
    return bool(is_in_stage or GRADER_FILE.fullmatch(name))


def _course_files_here() -> Files:
    paths = [*contents.matching(Path(), ["*akefile", *contents.GRADER], contents.GRADER_FOLDERS)]
    for stage in all_stages():
        paths += contents.matching(stage.path, ["*.mk"], [*contents.STAGE_FOLDERS, "solution"])
        paths += filter(Path.exists, [stage.record_path, stage.points_path])
    return {str(path): path.read_bytes() for path in paths if _counts(str(path))}


def _from_handout() -> Originals | None:
    path = Path(handout.ORIGINALS)
    try:
        manifest, found = handout.installed(), digest(path.read_bytes())
    except (Fault, OSError):
        return None
    if not manifest or found != manifest.digests.get(path.name):
        return None
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return Originals(files, f"handout {manifest.version}")


def _from_clone() -> Originals | None:
    if not (found := clone.course_files()):
        return None
    commit, files = found
    originals = Originals(files, f"commit {commit}")
    for stage in all_stages():
        record = SkeletonRecord(**json.loads(files.get(str(stage.record_path), b"{}")))
        stubs = {name: digest(stub) for name, stub in originals.skeleton(stage).items()}
        if record.digests.items() - stubs.items():
            return None  # the history begins after the work did
    return originals if "Makefile" in files else None


def _as_they_are() -> Originals:
    files = contents.grader_files() | _course_files_here()
    for stage in all_stages():
        files |= {str(page): page.read_bytes() for page in stage.path.glob(stage.handout.name)}
        stubs = (
            generate(stage) if stage.has_reference else dict.fromkeys(stage.record().digests, b"")
        )
        files |= {f"{stage.name}/skeleton/{name}": stub for name, stub in stubs.items()}
    return Originals(files, "")


def originals() -> Originals:
    is_handout = Path(handout.MANIFEST).exists()
    return (_from_handout() if is_handout else _from_clone()) or _as_they_are()
