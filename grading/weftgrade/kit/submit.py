"""`make submit`."""

import io
import re
import zipfile
from datetime import datetime, timezone
from pathlib import Path

from .. import tools
from ..course.stages import Stage, all_stages
from ..reports.console import print_note
from ..settings import Settings
from ..tools import Fault, option
from . import contents, handout, intake
from .archives import LARGEST_FILE
from .files import Files, replace_file, to_document
from .originals import Originals, originals
from .rehearsal import rehearse
from .reminders import name_blank_answers, name_changed_files, name_earlier_work

REMEMBERED_ID = Path(".student-id")


def _student_id() -> str:
    remembered = tools.read_text(REMEMBERED_ID) if REMEMBERED_ID.exists() else ""
    student = option("ID", remembered).strip()
    if not student:
        raise Fault("Say who you are, once: make submit ID=your-student-id")
    if not re.fullmatch(r"\w[\w .@+'-]{0,60}", student):
        raise Fault(f"ID={student} cannot name a file. Use letters, digits and . @ + - _")
    REMEMBERED_ID.write_text(student + "\n", encoding="utf-8")
    return student


def _files_of(stage: Stage) -> Files:
    folder = stage.path / "skeleton"
    names = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    wanted = (n for n in names if intake.WORK_FILE.search(n) or intake.MISNAMED.search(n))
    return {name: (folder / name).read_bytes() for name in wanted}


def _work(stage: Stage) -> Files:
    files = {f"{stage.name}/skeleton/{name}": text for name, text in _files_of(stage).items()}
    for name, content in files.items():
        if len(content) > LARGEST_FILE:
            raise Fault(f"{name} is larger than 1 MiB, and would not be graded.")
    if not files:
        raise Fault(f"{stage.name}/skeleton/ has nothing to hand in.")
    return files


def _pack(settings: Settings, path: Path, student: str) -> int:
    """Returns the number of files."""
    files = {name: text for stage in settings.stages for name, text in _work(stage).items()}
    manifest = handout.installed()
    about = {
        "id": student,
        "handout": manifest.version if manifest else contents.course_version(),
        "labs": [stage.name for stage in settings.stages],
        "packed": datetime.now(timezone.utc).isoformat(timespec="seconds"),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(intake.MANIFEST, to_document(intake.FORMAT, about))
        for name, content in files.items():
            archive.writestr(name, content)
    replace_file(path, packed.getvalue())
    return len(files)


def _read_back(settings: Settings, path: Path, course: Originals) -> intake.Submission:
    """What the instructor will find in the archive."""
    skeletons = {stage: course.skeleton(stage) for stage in all_stages()}
    taken = intake.take_in(path, skeletons, settings.stage)
    for note in taken.notes + [note for notes in taken.lab_notes.values() for note in notes]:
        print_note(note)
    for stage in settings.stages:
        if stage not in taken.labs:
            problem = taken.problem or taken.lab_problems.get(stage) or "Its files are not there."
            raise Fault(f"Your instructor could not grade {stage.name}. {problem}")
    return taken


def _grade(settings: Settings, path: Path) -> int:
    course = originals()
    taken = _read_back(settings, path, course)
    work = {stage: taken.labs.get(stage) or _files_of(stage) for stage in all_stages()}
    status = 0
    if current := [stage for stage in settings.stages if stage not in taken.outdated]:
        print(f"Grading {path}" + f" on the course files of {course.source}" * bool(course.source))
        status = rehearse(settings, course, work, current)
        name_changed_files(
            course, settings.build, "They are not handed in, and were not used above."
        )
        name_blank_answers(course, {s: work[s].get(intake.ANSWERS, b"") for s in current})
        if status == 0:
            print(
                "\nThe score is for the visible tests. Your written answers are marked separately."
            )
    else:
        name_earlier_work(settings.stages)
    for remark in taken.outdated.values():
        print_note(remark)
    return status or int(bool(taken.outdated))


def submit(settings: Settings) -> int:
    if settings.tree != "skeleton" or settings.test:
        raise Fault("What you hand in is all of skeleton/. Leave out FROM= and TEST=.")
    student = _student_id()
    path = settings.build / "submit" / f"{student}.zip"
    count = _pack(settings, path, student)
    try:  # with a deadline near, a broken tool must not stand in the way of the archive
        return _grade(settings, path)
    finally:
        print(f"\nHand in {path}: {count} files of {', '.join(s.name for s in settings.stages)}.")
