"""Finding each lab's files in whatever a student handed in."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..course.cpus import cpu_of
from ..course.stages import Stage
from ..course.versions import changes_of
from ..tools import Fault
from .archives import ARCHIVE_SUFFIX, LARGEST_FILE, LARGEST_READ, Tree, Unreadable
from .archives import clean_name, read_files, read_tree
from .files import Files, from_document, text_of
from .jails import MIB
from .renames import proper_names, without_copy_mark
from .words import squashed, words_of

MANIFEST = "submission.json"
FORMAT = 1
ANSWERS = "ANSWERS.md"
WORK_FILE = re.compile(r"(^|/)([^./][^/]*\.(c|h|s|inc|def)|answers\.md)$", re.IGNORECASE)
# Which a browser or an editor may have made of one, or the student may have meant for one.
MISNAMED = re.compile(
    r"(^|/)(?!\.)([^/]+\.[chs]\.txt|answers|[^/]*answers[^/]*\.(md|txt|markdown))$", re.IGNORECASE
)
DOCUMENT = re.compile(r"answers[^/]*\.(pdf|docx?|odt|rtf|pages)$", re.IGNORECASE)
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
# A checkout has more sources below those, and some have the names of a skeleton's.
BELOW_COURSE_FOLDER = re.compile(
    rf"(^|/)((lab\d+-\w+|final)/({'|'.join(COURSE_FOLDERS)})|mutants|grading/(harness|tests))/"
)
MOST_FILES = 200
LONGEST_PATH = 200
TOP = PurePosixPath()

Skeletons = Mapping[Stage, Files]  # of every lab, whichever is being graded


@dataclass
class Submission:
    source: str  # the name of the folder or archive
    labs: dict[Stage, Files] = field(default_factory=dict)
    problem: str = ""  # why none of it could be read
    lab_problems: dict[Stage, str] = field(default_factory=dict)
    outdated: dict[Stage, str] = field(default_factory=dict)  # those of `labs` that get no grade
    notes: list[str] = field(default_factory=list)
    lab_notes: dict[Stage, list[str]] = field(default_factory=dict)
    claimed_id: str = ""
    handout: str = ""
    is_readable: bool = True


def _is_wanted(name: str) -> bool:
    is_known = any(kind.search(name) for kind in (WORK_FILE, MISNAMED, DOCUMENT))
    return is_known or PurePosixPath(name).name == MANIFEST


def _read_uploads(paths: Mapping[str, Path], wanted: Callable[[str], object], largest: int) -> Tree:
    """One folder or archive, or else the files of one attempt by the student's names for them."""
    first, path = next(iter(paths.items()))
    if len(paths) == 1 and (path.is_dir() or not _is_wanted(first)):
        return read_tree(path, wanted, largest)
    return read_files(paths, wanted, largest)


def _read(paths: Mapping[str, Path]) -> Tree:
    """An LMS puts the archive that a student uploaded into a folder or an archive of its own."""
    tree = _read_uploads(paths, _is_wanted, LARGEST_FILE)
    sources = [name for name in [*tree.files, *tree.too_large] if name.lower().endswith(".c")]
    if any("/" in name for name in sources):  # a checkout, whose archives are not the work
        return tree
    wrapped = _read_uploads(paths, ARCHIVE_SUFFIX.search, LARGEST_READ)
    if len(wrapped.files) > 10:
        raise Unreadable("holds many archives. If it is the whole class's, name it in SUBMISSIONS=")
    for name in wrapped.too_large:
        raise Unreadable(f"holds {name}, which is larger than {LARGEST_READ // MIB} MiB")
    for name, content in wrapped.files.items():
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


def _is_task_file(name: str) -> bool:
    return name.endswith((".c", ".S")) and not name.startswith("test_")


def _task_files(stage: Stage, skeleton: Files) -> set[str]:
    """In this version or an earlier one."""
    retired = [name for change in changes_of(stage) for name in change.retired.split()]
    return {name.lower() for name in [*skeleton, *retired] if _is_task_file(name)}


def _stages_of(folder: PurePosixPath, names: set[str], skeletons: Skeletons) -> list[Stage]:
    """The labs whose files these could be."""
    shared = {stage: len(names & _task_files(stage, stubs)) for stage, stubs in skeletons.items()}
    named = _stage_in_path(folder, skeletons)
    if named and shared[named]:
        return [named]
    return [stage for stage, count in shared.items() if count == max(shared.values()) > 0]


def _files_in(folder: PurePosixPath, tree: Tree) -> Files:
    """Subfolders count only in skeleton/: elsewhere they are the rest of a checkout."""

    def relative(path: str) -> str:
        is_work = WORK_FILE.search(path) or MISNAMED.search(path)
        inside = is_work and PurePosixPath(path).is_relative_to(folder)
        name = str(PurePosixPath(path).relative_to(folder)) if inside else ""
        return name if "/" not in name or folder.name == "skeleton" else ""

    for path in filter(relative, tree.too_large):
        raise Unreadable(f"has a source file of more than 1 MiB: {path}")
    work = {relative(path): content for path, content in tree.files.items() if relative(path)}
    if len(work) > MOST_FILES or any(len(name.encode()) > LONGEST_PATH for name in work):
        raise Unreadable(f"has too many files in {folder}/, or too long a name")
    if any(str(parent) in work for name in work for parent in PurePosixPath(name).parents):
        raise Unreadable(f"has a file and a folder of one name in {folder}/")
    return work


def _is_same(one: bytes, other: bytes) -> bool:
    """But for white space, which editors change."""
    return "".join(text_of(one).split()) == "".join(text_of(other).split())


def _edited(work: Files, skeleton: Files) -> set[str]:
    return {name for name, text in work.items() if not _is_same(text, skeleton.get(name, b""))}


def _work_in(folder: PurePosixPath, tree: Tree, skeleton: Files, notes: list[str]) -> Files:
    files = _files_in(folder, tree)
    stubs = (files.keys() & skeleton.keys()) - _edited(files, skeleton)
    for name, proper in proper_names(files, skeleton.keys(), stubs).items():
        files[proper] = files.pop(name)
        notes += [f"{name} was taken for {proper}."] * (name.lower() != proper.lower())
    notes += [f"{name} is left out." for name in files if not WORK_FILE.search(name)]
    return {name: content for name, content in sorted(files.items()) if WORK_FILE.search(name)}


def _combine(work: Files, loose: Files, skeleton: Files, where: str, notes: list[str]) -> Files:
    """A file uploaded beside an archive is an addition or a correction, unless it is a stub."""
    counted = {name: loose[name] for name in _edited(loose, skeleton) | loose.keys() - work.keys()}
    for name in sorted(loose.keys() & work.keys()):
        if not _is_same(loose[name], work[name]):
            winner = "the loose one" if name in counted else f"the one in {where}"
            notes.append(f"{name} is there twice, and the two differ: {winner} counted.")
    return work | counted


def _choose(stage: Stage, found: dict[PurePosixPath, Files], skeleton: Files) -> PurePosixPath:
    """Work beats stubs, the proper place beats a backup, and the top beats what is below it."""

    def rank(folder: PurePosixPath) -> tuple[bool, bool, int]:
        is_proper = folder.parts[-2:] == (stage.name, "skeleton")
        return bool(_edited(found[folder], skeleton)), is_proper, -len(folder.parts)

    best = max(sorted(found), key=rank)
    for other in found:
        if rank(other) == rank(best) and found[other] != found[best]:
            raise Unreadable(f"has two versions of {stage.name}: {best}/ and {other}/")
    return best


def _archive_of(folder: PurePosixPath) -> str:
    return next(filter(ARCHIVE_SUFFIX.search, folder.parts), "")


def _take_lab(
    stage: Stage, places: list[PurePosixPath], tree: Tree, skeleton: Files, notes: list[str]
) -> Files:
    """TOP, if it is among the places, holds the files that were uploaded loose."""
    renamed: dict[PurePosixPath, list[str]] = {folder: [] for folder in places}
    found = {folder: _work_in(folder, tree, skeleton, renamed[folder]) for folder in places}
    has_code = any(
        _is_task_file(name) and name in skeleton for name in _edited(found.get(TOP, {}), skeleton)
    )
    is_beside = any(map(_archive_of, places)) or (len(places) > 1 and not has_code)
    loose = found.pop(TOP, {}) if is_beside else {}
    best = _choose(stage, found, skeleton)
    notes += renamed[best] + (renamed[TOP] if loose else [])
    if any(work != found[best] and _edited(work, skeleton) for work in found.values()):
        notes.append(f"{stage.name} is there more than once; {best}/ was graded.")
    if not _archive_of(best):  # the top of a checkout has scratch files, but may have the answers
        is_answered = ANSWERS in _edited(found[best], skeleton)
        loose = {name: text for name, text in loose.items() if name == ANSWERS and not is_answered}
    work = _combine(found[best], loose, skeleton, _archive_of(best) or f"{best}/", notes)
    cpus = {cpu_of(name) for name in work} - {""}  # the other CPU's files are not needed
    needed = [n for n in skeleton if _is_task_file(n) and (not cpus or cpu_of(n) in {"", *cpus})]
    if missing := [name for name in needed if name not in work]:
        notes.append(f"These were not handed in: {', '.join(missing)}.")
    return work


def _places(
    tree: Tree, skeletons: Skeletons, lab: Stage | None, notes: list[str]
) -> dict[Stage, list[PurePosixPath]]:
    folders: dict[PurePosixPath, set[str]] = {}
    for path in map(PurePosixPath, [*tree.files, *tree.too_large]):
        folders.setdefault(path.parent, set()).add(without_copy_mark(path.name))

    places: dict[Stage, list[PurePosixPath]] = {}
    for folder, names in folders.items():
        is_below = BELOW_COURSE_FOLDER.search(f"{folder}/")
        if squashed(folder.name) not in COURSE_FOLDERS and not is_below:
            stages = _stages_of(folder, names, skeletons)
            if len(stages) == 1 or lab in stages:
                places.setdefault(lab if lab and lab in stages else stages[0], []).append(folder)
            elif stages:
                options = " or ".join(stage.name for stage in stages)
                notes.append(f"{folder}/ could be {options}: set LAB=.")

    # Loose answers or tests have no name that says which lab they are for.
    is_placed = any(TOP in each for each in places.values())
    if places and not is_placed and folders.get(TOP, set()) - {MANIFEST}:
        if owner := lab if lab in places else next(iter(places)) if len(places) == 1 else None:
            places[owner].append(TOP)
        else:
            notes.append("Its loose files are left out, as they could be of any lab: set LAB=.")
    return places


def _check_version(submission: Submission, stage: Stage, skeleton: Files) -> None:
    """Work for earlier tasks would fail today's tests, however right it is."""
    work = submission.labs[stage]
    for change in changes_of(stage):
        if why := change.why_earlier(work, _edited(work, skeleton), submission.handout):
            submission.outdated[stage] = (
                f"{submission.source} is not graded: it is work for Weft {change.before} ({why}),"
                f" and the tasks of {stage.name} changed in {change.version}."
                f" Use Weft {change.before} to grade it."
            )
            submission.lab_notes[stage].clear()  # they compare it with the wrong skeleton
            return
        if leftovers := ", ".join(change.leftovers(work)):
            submission.lab_notes[stage].append(f"Still as in Weft {change.before}: {leftovers}.")


def _place(submission: Submission, tree: Tree, skeletons: Skeletons, lab: Stage | None) -> None:
    places = _places(tree, skeletons, lab, submission.notes)
    for stage, folders in places.items():
        notes = submission.lab_notes.setdefault(stage, [])
        try:
            submission.labs[stage] = _take_lab(stage, folders, tree, skeletons[stage], notes)
            _check_version(submission, stage, skeletons[stage])
        except Unreadable as error:
            submission.lab_problems[stage] = f"{submission.source} {error}."
    for name in filter(DOCUMENT.search, [*tree.files, *tree.too_large]):
        submission.notes.append(f"{name} is not plain text, so it has to be read in the LMS.")
    if not places:
        only_solution = any(PurePosixPath(name).parent.name == "solution" for name in tree.files)
        submission.problem = f"{submission.source} " + (
            "has sources only in solution/, and only skeleton/ is graded."
            if only_solution
            else "has no source file with the name of one in a skeleton/."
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


def take_in_uploads(
    source: str, paths: Mapping[str, Path], skeletons: Skeletons, lab: Stage | None
) -> Submission:
    submission = Submission(source)
    try:
        tree = _read(paths)
    except Unreadable as error:
        return Submission(source, problem=f"{source} {error}.", is_readable=False)
    submission.notes += tree.notes
    _read_manifest(submission, tree)
    _place(submission, tree, skeletons, lab)
    return submission


def take_in(path: Path, skeletons: Skeletons, lab: Stage | None) -> Submission:
    source = clean_name(path.name)
    if _is_wanted(source) and path.is_file():
        problem = f"{source} is a loose file. Put each student's files in a folder of their own."
        return Submission(source, problem=problem)
    return take_in_uploads(source, {source: path}, skeletons, lab)
