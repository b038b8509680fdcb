"""What would cost a student points that the tests on their own machine do not show."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from ..course.answers import answers
from ..course.skeleton import ANSWER_PROMPT
from ..course.stages import CODE_FILES, Stage, c_files
from ..course.versions import TaskChange, changes_of
from ..reports.console import print_note
from ..terminal import YELLOW, paint, printable
from .files import replace_folder, text_of
from .intake import ANSWERS
from .originals import Originals

LISTED_FILES = 12


def name_changed_files(originals: Originals, build: Path, consequence: str) -> None:
    """Also puts their untouched versions in the build folder, from where to fetch them."""
    changed, folder = originals.differences(), build / "untouched"
    if not changed:
        return
    print_note(f"These course files differ from {originals.source}. {consequence}")
    for name, how in list(changed.items())[:LISTED_FILES]:
        print(paint(f"  {how:<8} {printable(name)}", YELLOW))
    if len(changed) > LISTED_FILES:
        print(f"  and {len(changed) - LISTED_FILES} more")
    if "added" in changed.values():
        print("Files of your own belong in skeleton/.")
    if lost := {name: originals.files[name] for name in changed if name in originals.files}:
        replace_folder(folder, lost)
        print("This brings the originals back, and keeps each of your versions as NAME.~1~:")
        print(f"  cp -r --backup=numbered {shlex.quote(str(folder))}/. .")


def name_earlier_work(stages: Iterable[Stage]) -> None:
    """`make update` and `git pull` keep a student's files, also where their tasks have changed."""
    found: dict[TaskChange, str] = {}
    for stage in stages:
        work = {
            path.name: path.read_bytes() for path in c_files(stage.path / "skeleton", CODE_FILES)
        }
        found |= {change: ", ".join(change.leftovers(work)) for change in changes_of(stage)}
    # A lab that only gained tasks has no leftovers, but it has changed for this student too.
    versions = [change.before for change, leftovers in found.items() if leftovers]
    for change, leftovers in found.items():
        if change.before in versions:
            files = f" These in its skeleton/ are for {change.before}: {leftovers}."
            print_note(f"{change}{files if leftovers else ''}")
    if versions:
        print_note(
            "Such work may fail here though it is right, and so may the labs that are built on it."
            f" If your term began with Weft {versions[0]}, finish it there: copy the files that you"
            " wrote into a fresh copy of that handout, or in git go back to before the pull."
            " Otherwise read the lab's README.md again, and move your code into the new stubs"
            " (`make update` leaves them as NAME.new). Take files that no task has now out of"
            " skeleton/."
        )


def name_blank_answers(originals: Originals, written: dict[Stage, bytes]) -> None:
    """`written` has the content of each stage's ANSWERS.md."""
    lines = []
    for stage, content in written.items():
        path, text = f"{stage.name}/skeleton/{ANSWERS}", text_of(content)
        found = answers(text_of(originals.files.get(path, b"")), text)
        if blank := [number for number, answer in found.items() if not answer]:
            which = "question" + "s" * (len(blank) > 1) + " " + ", ".join(blank)
            lines.append(f"Not answered yet: {which} in {path}")
        elif not found and ANSWER_PROMPT in text:  # this copy has lost the questions as they were
            lines.append(f"{path} still says {ANSWER_PROMPT}")
    if lines:
        print(paint("\n" + "\n".join(lines), YELLOW))
