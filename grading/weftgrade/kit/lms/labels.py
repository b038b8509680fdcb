"""What an LMS says of an upload, in the name that it gives the file or folder."""

import re
from dataclasses import dataclass

from ..archives import ARCHIVE_SUFFIX
from .times import time_text

CANVAS, MOODLE, BRIGHTSPACE = "Canvas", "Moodle", "Brightspace"
BLACKBOARD, GITHUB = "Blackboard", "GitHub Classroom"

# `prefix` is what the files of one attempt have in common. `text` was typed into the LMS, or is
# its receipt. GitHub Classroom names a repository `assignment-username`, which needs no pattern.
NAMINGS = {
    MOODLE: r"(?P<prefix>(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_)"
    r"(?:file(?:_(?P<upload>.*))?|(?P<text>.+))",
    BLACKBOARD: r"(?P<prefix>[^_]+(?:_\d\d?)?_(?P<id>.+)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5}))"
    r"(?:_(?P<upload>.+)|(?P<text>\.txt))",
    BRIGHTSPACE: r"(?P<prefix>(?P<id>\d+)-\d+ - (?P<name>.+?)"
    r" - (?P<time>(?:(?! - ).)*\d{4}(?:(?! - ).)*))(?: - (?P<upload>.+))?",
    CANVAS: r"(?P<prefix>(?!lab_)(?P<name>[\w-]*?)_(?P<late>LATE_|late_)?(?P<id>\d+))_"
    r"(?:(?P<serial>[1-9]\d*)_(?P<upload>.+)|(?P<text>(?:text|link)\.html))",
}


@dataclass(frozen=True)
class Label:
    """Empty for a name that no LMS made."""

    system: str = ""
    prefix: str = ""
    name: str = ""  # of the student or the group
    id: str = ""
    time: str = ""
    serial: int = 0  # Canvas numbers uploads as they come, and gives no time
    is_late: bool = False
    upload: str = ""  # the student's own name for the file
    is_text: bool = False

    @property
    def sender(self) -> tuple[str, str] | None:
        """The same for all of one student's or group's attempts."""
        return (self.system, self.id or self.name) if self.system else None

    @property
    def feedback_name(self) -> str:
        """Under which the LMS takes back a file for the sender, if it does."""
        return {
            CANVAS: f"{self.prefix}_{self.serial}_feedback.txt",
            MOODLE: f"{self.prefix}file_/feedback.txt",
            BRIGHTSPACE: f"{self.prefix}/feedback.txt",
        }.get(self.system, "")


def label_of(name: str) -> Label:
    for system, naming in NAMINGS.items():
        if found := re.fullmatch(naming, name):
            fields = {key: value or "" for key, value in found.groupdict().items()}
            return Label(
                system=system,
                prefix=fields["prefix"],
                name=fields.get("name", ""),
                id=fields["id"],
                time=time_text(ARCHIVE_SUFFIX.sub("", fields.get("time", ""))),
                serial=int(fields.get("serial") or 0),
                is_late=bool(fields.get("late")),
                upload=fields["upload"],
                is_text=bool(fields.get("text")),
            )
    return Label()
