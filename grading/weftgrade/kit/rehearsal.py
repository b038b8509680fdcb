"""Grading a student's archive as the instructor will: in a copy of the untouched course."""

import os
import subprocess
import tempfile
from pathlib import Path

from .. import tools
from ..course.stages import Stage, all_stages
from ..reports.console import print_note
from ..settings import Settings
from ..tools import option
from .files import Files, write_files
from .handout import MANIFEST
from .originals import Originals

# Those of make's own variables that a student may have set, and that reach the compiler or linker.
BUILD_VARIABLES = ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS", "MAKEFILES", "STAND_INS")
IGNORED_OPTIONS = ("CONTEXT", "EMULATOR", "TIMEOUT_SCALE")
# A student whose Valgrind is broken needs these, and the report says what was not checked.
PASSED_OPTIONS = ("VALGRIND", "TSAN", "JOBS", "MIN_SCORE")
LONG_AGO = 1_000_000_000


def _say_what_differs(settings: Settings, originals: Originals) -> None:
    ignored = [name for name in BUILD_VARIABLES if name in os.environ]
    ignored += [name for name in IGNORED_OPTIONS if option(name)]
    ignored += ["VARIANT"] * (settings.variant != "release")
    if ignored:
        print_note(f"Your instructor does not use your {', '.join(ignored)}, so nor did this run.")
    if own := [s.name for s in settings.stages[-1].earlier() if not originals.has_reference(s)]:
        print_note(
            f"This copy has no reference for {', '.join(own)}, so later labs were built on your"
            " own. Your instructor builds on the reference, where a fault in an earlier lab costs"
            " nothing, and only what its headers declare can be used."
        )
    if not originals.source:
        remedy = "put your skeleton/ into a fresh copy of the course"
        if Path(MANIFEST).exists():
            remedy = "run `make update HANDOUT=file` with your handout"
        print_note(
            "The course's files were used as they are here, since this copy has no untouched ones:"
            " neither a handout's, nor a history that git can read. If you have changed anything"
            f" outside skeleton/, your instructor's score may differ. To be sure, {remedy}."
        )


def _options(originals: Originals) -> list[str]:
    options = {name: option(name) for name in PASSED_OPTIONS}
    if "/" in options["VALGRIND"]:
        options["VALGRIND"] = os.path.abspath(options["VALGRIND"])
    options["BASE"] = "solution" if any(map(originals.has_reference, all_stages())) else ""
    return [f"{name}={value}" for name, value in options.items() if value]


def rehearse(
    settings: Settings, originals: Originals, work: dict[Stage, Files], stages: list[Stage]
) -> int:
    """Returns 0 if grading finished. The copy shares the build folder, and so its objects."""
    files = {name: text for name, text in originals.files.items() if "/skeleton/" not in name}
    for stage, each in work.items():
        code = {name: text for name, text in each.items() if not name.endswith(".md")}
        files |= {f"{stage.name}/skeleton/{name}": text for name, text in code.items()}
    environment = {n: value for n, value in tools.environment().items() if n not in BUILD_VARIABLES}
    with tempfile.TemporaryDirectory(prefix="weft-submit-") as scratch:
        copy = Path(scratch)
        write_files(copy, files)
        for name in files:  # so that only a file's content makes an object out of date
            os.utime(copy / name, (LONG_AGO, LONG_AGO))
        (copy / "build").symlink_to(settings.build.resolve())
        labs = [""] if stages == all_stages() and not settings.stage else [s.lab for s in stages]
        commands = (["make", "grade", f"LAB={lab}", *_options(originals)] for lab in labs)
        status = max(subprocess.call(command, cwd=copy, env=environment) for command in commands)
    _say_what_differs(settings, originals)
    return status
