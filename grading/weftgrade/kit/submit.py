"""`make submit`."""

import io
import re
import zipfile
from datetime import datetime, timezone
from pathlib import Path

from .. import tools
from ..course import Stage
from ..grade import grade
from ..settings import Settings
from ..tools import Fault, option
from . import contents, handout, intake
from .archives import LARGEST_FILE
from .files import Files, replace_file, to_document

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


def _work(stage: Stage) -> Files:
    paths = sorted(path for path in (stage.path / "skeleton").rglob("*") if path.is_file())
    files = {str(path): path.read_bytes() for path in paths if intake.WORK_FILE.search(str(path))}
    for name, content in files.items():
        if len(content) > LARGEST_FILE:
            raise Fault(f"{name} is larger than 1 MiB, and would not be graded.")
    if not files:
        raise Fault(f"{stage.name}/skeleton/ has nothing to hand in.")
    return files


def submit(settings: Settings) -> int:
    if settings.tree != "skeleton" or settings.test:
        raise Fault("What you hand in is all of skeleton/. Leave out FROM= and TEST=.")
    student, manifest = _student_id(), handout.installed()
    files = {name: text for stage in settings.stages for name, text in _work(stage).items()}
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
    path = settings.build / "submit" / f"{student}.zip"
    replace_file(path, packed.getvalue())

    try:  # with a deadline near, a broken tool must not stand in the way of the archive
        return grade(settings)
    finally:
        print(f"\nHand in {path}: {len(files)} files of {', '.join(about['labs'])}.")
        print("The score is for the visible tests. Your written answers are marked separately.")
