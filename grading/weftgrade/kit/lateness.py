"""The deadline, extensions and the late penalty. Every time is the LMS's, not the student's."""

import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from ..tools import Fault
from .lms.labels import CANVAS, Label
from .lms.times import parse_time
from .tables import number_text, parse_number

DAY = timedelta(days=1)
TIME_EXAMPLE = "2027-01-31 23:59"
# In the Status column of Moodle's worksheet: "Submitted for grading - 2 days 3 hours late".
MOODLE_LATE = re.compile(r"(?=\d)(?:(?P<days>\d+) days?)?(?P<more>(?: ?\d+ \w+)*) late\b")
MOODLE_EXTENSION = re.compile(r"Extension granted until: (.*?)(?: - |$)")

Extension = datetime | timedelta | None


def parse_extension(text: str, where: str) -> Extension:
    if days := re.fullmatch(r"\+?([0-9]{1,3}) ?(d|days?)?", text, re.IGNORECASE):
        return int(days[1]) * DAY
    if text and not parse_time(text):
        raise Fault(f"{where}: {text!r} is not a number of days, or a time such as {TIME_EXAMPLE}.")
    return parse_time(text)


@dataclass(frozen=True)
class Lateness:
    days: int = 0  # that have begun
    text: str = ""  # for the student too
    doubt: str = ""  # for the instructor


def late_by(days: int, detail: str = "") -> Lateness:
    return (
        Lateness(days, f"late by {days} day{'s' * (days > 1)}{detail}") if days > 0 else Lateness()
    )


@dataclass(frozen=True)
class LatePolicy:
    deadline: datetime | None
    each_day: float
    is_percent: bool

    @staticmethod
    def parse(deadline: str, penalty: str) -> "LatePolicy":
        if deadline and not parse_time(deadline):
            raise Fault(f"DEADLINE={deadline} is not a time such as '{TIME_EXAMPLE}'.")
        each_day = parse_number(penalty.removesuffix("%").strip() or "0", "PENALTY")
        return LatePolicy(parse_time(deadline), each_day, penalty.endswith("%"))

    def penalty(self, days: int, earned: float) -> float:
        each_day = earned * self.each_day / 100 if self.is_percent else self.each_day
        return round(min(earned, days * each_day), 2)

    def lateness(self, label: Label, time: str, status: str, extension: Extension) -> Lateness:
        """`time` and `status` are the roster's. Without a time, the LMS's own verdict counts."""
        if not extension and (granted := MOODLE_EXTENSION.search(status)):
            extension = parse_time(granted[1])
        extra = extension if isinstance(extension, timedelta) else timedelta()
        due = (
            extension
            if isinstance(extension, datetime)
            else self.deadline and self.deadline + extra
        )
        handed_in = parse_time(label.time or time)
        if handed_in and due:
            detail = f" (due {due:%Y-%m-%d %H:%M}, handed in {handed_in:%Y-%m-%d %H:%M})"
            return late_by(math.ceil((handed_in - due) / DAY), detail)
        if said := MOODLE_LATE.search(status):
            return late_by(int(said["days"] or 0) + bool(said["more"]) - extra.days)

        advice = "Fill in days late in marks.csv."
        if label.is_late and extension:
            return Lateness(doubt=f"Canvas does not say whether it met its extension. {advice}")
        if label.is_late:
            doubt = f"Canvas does not say how late, so one day was charged. {advice}"
            return Lateness(1, "late", doubt if self.each_day else "")
        if self.deadline and label.system != CANVAS:
            return Lateness(doubt=f"The LMS gave no time for it, so it counts as on time. {advice}")
        return Lateness()


def in_words(lateness: Lateness, penalty: float) -> str:
    charged = f": {number_text(penalty)} points off" if penalty else ""
    return f"{lateness.text}{charged}." if lateness.text else ""
