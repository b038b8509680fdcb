"""Finding the course's own commit in the history of a student's git clone."""

import io
import subprocess
import tarfile
from pathlib import Path

from .. import tools
from ..course.stages import all_stages
from .files import Files

UNUSED = ("docs", "grading/tests", "*/mutants/*")


def _git(*arguments: str, given: str = "") -> bytes:
    """In a container the folder has another owner, but whoever runs its Makefile trusts it."""
    return subprocess.run(
        ["git", "-c", f"safe.directory={Path.cwd()}", *arguments],
        input=given.encode(),
        capture_output=True,
        check=True,
        env=tools.environment(),
    ).stdout


def _authors(*arguments: str) -> dict[str, str]:
    """By commit, the newest first."""
    log = _git(
        "log", "--date-order", "--no-show-signature", "--format=%H <%ae>", "HEAD", *arguments
    )
    return dict(line.split(" ", 1) for line in log.decode(errors="replace").splitlines())


def _skeletons(commits: list[str]) -> dict[str, tuple[bytes, ...]]:
    """By commit, git's name for the content of each skeleton/."""
    stages = all_stages()
    asked = [f"{commit}:./{stage.name}/skeleton\n" for commit in commits for stage in stages]
    lines = _git("cat-file", "--batch-check", given="".join(asked)).splitlines()
    trees = [b"" if line.endswith(b" missing") else line for line in lines]
    return dict(zip(commits, zip(*[iter(trees)] * len(stages))))


def _course_commit() -> str | None:
    """The newest that is on a remote, has no work in skeleton/, and is not by a student.

    Only the course changes the skeletons' records, so the skeletons are untouched for as long as
    they are those of the last commit that did.
    """
    authors, local = _authors(), _authors("--not", "--remotes")
    published = [commit for commit in authors if commit not in local] or list(authors)
    recording = _authors("--", *(str(stage.record_path) for stage in all_stages()))
    recorded = next((commit for commit in published if commit in recording), None)
    if not recorded:
        return None
    since = published[: published.index(recorded) + 1]
    skeletons = _skeletons(since)
    untouched = [commit for commit in since if skeletons[commit] == skeletons[recorded]]

    user = _git("config", "--default=", "user.email").decode(errors="replace").strip()
    working = _authors(f"^{recorded}", "--no-merges", "--", "*/skeleton/*").values()
    students = {f"<{user}>", *working} - {authors[recorded]}
    return next(commit for commit in untouched if authors[commit] not in students)


def course_files() -> tuple[str, Files] | None:
    """A short name for the commit, and its files. None where git cannot tell."""
    try:
        if not (commit := _course_commit()):
            return None
        packed = _git("archive", "--format=tar", commit, ".", *(f":!{name}" for name in UNUSED))
    except (OSError, subprocess.CalledProcessError):
        return None
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        opened = {member.name: archive.extractfile(member) for member in archive if member.isreg()}
        return commit[:8], {name: file.read() for name, file in opened.items() if file}
