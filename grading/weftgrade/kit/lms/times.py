"""Dates and times, as an LMS or an instructor writes them."""

import re
from datetime import datetime

MONTHS = "january february march april may june july august september october november december"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
# 01/02/2027 is left out, because it is two different days.
DATES = [
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
    r"(?P<day>\d\d?)\.?[ -](?P<month>[a-z]{3,})\.?,?[ -](?P<year>\d{4})",
    r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
]
# In a file's name the colon is dropped or replaced.
CLOCK = (
    r"(?:,? |,? at |[t-])(?P<hour>\d\d??)"
    r"(?:[:._h-]?(?P<minute>\d\d)(?:[:._-]\d\d)?|(?= ?[ap]))"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?(?:(?P<utc>z|utc|gmt)|(?P<offset>[+-]\d\d:?\d\d)))?"
)


def _month(text: str) -> int:
    return int(text) if text.isdigit() else [m[: len(text)] for m in MONTHS.split()].index(text) + 1


def parse_time(text: str) -> datetime | None:
    """To the minute. A time with a zone becomes this machine's, and a bare date its last minute."""
    text = " ".join(text.casefold().split())
    for date in DATES:
        if found := re.fullmatch(f"{WEEKDAY}{date}(?:{CLOCK})?", text):
            break
    else:
        return None
    hour, minute = (int(found["hour"]), int(found["minute"] or 0)) if found["hour"] else (23, 59)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "p")
    try:
        time = datetime(int(found["year"]), _month(found["month"]), int(found["day"]), hour, minute)
        if zone := found["offset"] or (found["utc"] and "+0000"):
            time = time.replace(tzinfo=datetime.strptime(zone, "%z").tzinfo).astimezone()
    except (ValueError, OverflowError):
        return None
    return time.replace(tzinfo=None)


def time_text(text: str) -> str:
    """The form that is stored and shown, which sorts by time. Empty if `text` is no time."""
    time = parse_time(text)
    return time.isoformat(" ", "minutes") if time else ""
