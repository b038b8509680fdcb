"""Finding each lab's files in whatever a student handed in."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..course import Stage
from ..tools import Fault
from .archives import ARCHIVE_SUFFIX, LARGEST_READ, Tree, Unreadable, clean_name, read_tree
from .files import Files, from_document
from .tables import squashed, words_of

MANIFEST = "submission.json"
FORMAT = 1
ANSWERS = "ANSWERS.md"
WORK_FILE = re.compile(r"(^|/)([^./][^/]*\.(c|h|inc|def)|answers\.md)$", re.IGNORECASE)
COURSE_FOLDERS = {
    "solution",
    "given",
    "include",
    "tests",
    "mutants",
    "demo",
    "examples",
    "bench",
    "soak",
}
MOST_FILES = 200
LONGEST_PATH = 200

Skeletons = Mapping[Stage, Files]  # of every lab, whichever is being graded


@dataclass
class Submission:
    source: str  # the name of the folder or archive
    labs: dict[Stage, Files] = field(default_factory=dict)
    problem: str = ""  # why none of it could be read
    lab_problems: dict[Stage, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    claimed_id: str = ""
    handout: str = ""

    @property
    def name(self) -> str:
        return ARCHIVE_SUFFIX.sub("", self.source).strip()


def _is_wanted(name: str) -> bool:
    return bool(WORK_FILE.search(name)) or PurePosixPath(name).name == MANIFEST


def _read(path: Path) -> Tree:
    """An LMS puts the archive that a student uploaded into a folder or an archive of its own."""
    tree = read_tree(path, _is_wanted)
    if tree.too_large or any(name.lower().endswith(".c") for name in tree.files):
        return tree
    wrapped = read_tree(path, ARCHIVE_SUFFIX.search, LARGEST_READ).files
    if len(wrapped) > 10:
        raise Unreadable("holds many archives. If it is the whole class's, unpack it")
    for name, content in wrapped.items():
        try:
            inner = read_tree(content, _is_wanted)
        except Unreadable as error:
            raise Unreadable(f"holds {name}, which {error}") from error
        tree.files |= {f"{name}/{each}": text for each, text in inner.files.items()}
        tree.too_large += [f"{name}/{each}" for each in inner.too_large]
        tree.notes += inner.notes
    return tree


def _stage_in_path(folder: PurePosixPath, stages: Collection[Stage]) -> Stage | None:
    """The innermost name that says which lab this is, such as `Lab 3 (final version)`."""
    for part in reversed(folder.parts):
        text = " ".join(words_of(part))
        for stage in stages:
            if re.search(rf"\blab ?0?{stage.lab}(?!\d)", text) or text == stage.lab == "final":
                return stage
    return None


def _stages_of(folder: PurePosixPath, names: set[str], skeletons: Skeletons) -> list[Stage]:
    """The labs whose files these could be."""
    shared = {
        stage: len(names & {n.lower() for n in skeleton if re.fullmatch(r"(?!test_).*\.c", n)})
        for stage, skeleton in skeletons.items()
    }
    named = _stage_in_path(folder, skeletons)
    if named and shared[named]:
        return [named]
    return [stage for stage, count in shared.items() if count == max(shared.values()) > 0]


def _work_in(folder: PurePosixPath, tree: Tree, skeleton: Files) -> Files:
    """Subfolders count only in skeleton/: elsewhere they are the rest of a checkout."""

    def relative(path: str) -> str:
        inside = PurePosixPath(path).is_relative_to(folder) and WORK_FILE.search(path)
        name = str(PurePosixPath(path).relative_to(folder)) if inside else ""
        return name if "/" not in name or folder.name == "skeleton" else ""

    for path in filter(relative, tree.too_large):
        raise Unreadable(f"has a source file of more than 1 MiB: {path}")
    work = {relative(path): content for path, content in tree.files.items() if relative(path)}
    if len(work) > MOST_FILES or max(len(name.encode()) for name in work) > LONGEST_PATH:
        raise Unreadable(f"has too many files in {folder}/, or too long a name")
    if any(str(parent) in work for name in work for parent in PurePosixPath(name).parents):
        raise Unreadable(f"has a file and a folder of one name in {folder}/")
    proper = {name.lower(): name for name in skeleton if name not in work}
    return {proper.pop(name.lower(), name): content for name, content in sorted(work.items())}


def _is_edited(work: Files, skeleton: Files) -> bool:
    def dense(content: bytes) -> bytes:
        return b"".join(content.removeprefix(BOM_UTF8).split())

    return any(dense(text) != dense(skeleton.get(name, b"")) for name, text in work.items())


def _choose(stage: Stage, found: dict[PurePosixPath, Files], skeleton: Files) -> PurePosixPath:
    """Work beats stubs, the proper place beats a backup, and the top beats what is below it."""

    def rank(folder: PurePosixPath) -> tuple[bool, bool, int]:
        is_proper = folder.parts[-2:] == (stage.name, "skeleton")
        return _is_edited(found[folder], skeleton), is_proper, -len(folder.parts)

    best = max(sorted(found), key=rank)
    for other in found:
        if rank(other) == rank(best) and found[other] != found[best]:
            raise Unreadable(f"has two versions of {stage.name}: {best}/ and {other}/")
    return best


def _place(submission: Submission, tree: Tree, skeletons: Skeletons, lab: Stage | None) -> None:
    folders: dict[PurePosixPath, set[str]] = {}
    for path in map(PurePosixPath, [*tree.files, *tree.too_large]):
        folders.setdefault(path.parent, set()).add(path.name.lower())

    candidates: dict[Stage, list[PurePosixPath]] = {}
    for folder, names in folders.items():
        if squashed(folder.name) not in COURSE_FOLDERS:
            stages = _stages_of(folder, names, skeletons)
            if len(stages) == 1 or lab in stages:
                candidates.setdefault(lab if lab and lab in stages else stages[0], []).append(
                    folder
                )
            elif stages:
                options = " or ".join(stage.name for stage in stages)
                submission.notes.append(f"{folder}/ could be {options}: set LAB=.")

    for stage, places in candidates.items():
        skeleton = skeletons[stage]
        try:
            found = {folder: _work_in(folder, tree, skeleton) for folder in places}
            best = _choose(stage, found, skeleton)
        except Unreadable as error:
            submission.lab_problems[stage] = f"{submission.source} {error}."
            continue
        submission.labs[stage] = found[best]
        if any(work != found[best] and _is_edited(work, skeleton) for work in found.values()):
            submission.notes.append(f"{stage.name} is there more than once; {best}/ was graded.")
    if not candidates:
        only_solution = any(folder.name == "solution" for folder in folders)
        raise Unreadable(
            "has sources only in solution/, and only skeleton/ is graded"
            if only_solution
            else "has no source file with the name of one in a skeleton/"
        )


def _read_manifest(submission: Submission, tree: Tree) -> None:
    names = [name for name in tree.files if PurePosixPath(name).name == MANIFEST]
    if names:
        try:
            fields = from_document(tree.files[min(names, key=len)], FORMAT, MANIFEST)
        except Fault as fault:  # the sources can be found without it
            submission.notes.append(str(fault))
            return
        submission.claimed_id = clean_name(str(fields.get("id", "")))[:100]
        submission.handout = clean_name(str(fields.get("handout", "")))[:100]


def take_in(path: Path, skeletons: Skeletons, lab: Stage | None) -> Submission:
    submission = Submission(clean_name(path.name))
    try:
        if WORK_FILE.search(path.name) and path.is_file():
            raise Unreadable("is a loose file. Put each student's files in a folder of their own")
        tree = _read(path)
        submission.notes += tree.notes
        _read_manifest(submission, tree)
        _place(submission, tree, skeletons, lab)
    except Unreadable as error:
        submission.problem = f"{submission.source} {error}."
    return submission
