"""Which tasks changed in which version of the course, and telling earlier work from today's."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .skeleton import COMMENT
from .stages import Stage

Work = Mapping[str, bytes]  # a skeleton/'s files by name


@dataclass(frozen=True)
class TaskChange:
    """Work need not say which version it is for, so `retired` and `added` tell the two apart.

    Each is a list of names: of files in skeleton/, or of what the code in them defines or uses.
    """

    stage: str
    before: str  # the last version with the earlier tasks
    version: str
    tasks: str  # those that are new, renumbered or different, by their ids in `version`
    retired: str  # in the earlier stubs, and nowhere since
    added: str  # in the new stubs, and nowhere before

    def __str__(self) -> str:
        return f"Weft {self.version} changed {self.stage}: tasks {', '.join(self.tasks.split())}."

    def leftovers(self, work: Work) -> list[str]:
        """The files that still have something of the earlier tasks, and what that is."""
        found = {file: names_in(file, work[file]) & set(self.retired.split()) for file in work}
        return [
            file if file in names else f"{file} ({min(names)})"
            for file, names in sorted(found.items())
            if names
        ]

    def _has_new_tasks(self, work: Work, files: Collection[str]) -> bool:
        return any(names_in(file, work[file]) & set(self.added.split()) for file in files)

    def why_earlier(self, work: Work, edited: Collection[str], version: str) -> str:
        """What shows that the work is for the earlier tasks, or "". `version` may be unknown."""
        if release_of(version) and release_of(version) < release_of(self.version):
            return f"it was packed with {version}"
        if self._has_new_tasks(work, edited):
            return ""
        if leftovers := self.leftovers(work):
            return f"it still has {leftovers[0]}"
        if not release_of(version) and not self._has_new_tasks(work, work):
            return f"it has nothing of the new tasks, such as {self.added.split()[0]}"
        return ""


# The oldest first.
CHANGES: list[TaskChange] = [
    TaskChange(
        stage="lab2-fiber",
        before="1.0.0",
        version="2.0.0",
        tasks="2.6 2.7 2.8",
        retired="",
        added="weft__context_start first_frame_x86_64.c first_frame_aarch64.c",
    ),
    TaskChange(
        stage="lab3-scheduler",
        before="1.0.0",
        version="2.0.0",
        tasks="3.1 3.2 3.3 3.4 3.5 3.6 3.7 3.8",
        retired="loop.c weft__runq_push_shared",
        added="weft__start_workers weft__task_init",
    ),
    TaskChange(
        stage="lab6-hook",
        before="1.0.0",
        version="2.0.0",
        tasks="6.1 6.2 6.3 6.4 6.5 6.6",
        retired="lifecycle.c transfer.c",
        added="read_write.c weft__libc_find",
    ),
]


def names_in(file: str, content: bytes) -> set[str]:
    code = "" if file.endswith(".md") else COMMENT.sub(" ", content.decode(errors="replace"))
    return {file, *re.findall(r"\w+", code)}


def release_of(version: str) -> list[int]:
    """Of 1.0.0, or of a handout's 1.0.0+digest."""
    return [int(number) for number in re.findall(r"[0-9]{1,9}", version.partition("+")[0])]


def changes_of(stage: Stage, since: str = "") -> list[TaskChange]:
    own = [change for change in CHANGES if change.stage == stage.name]
    return [change for change in own if release_of(since) < release_of(change.version)]
