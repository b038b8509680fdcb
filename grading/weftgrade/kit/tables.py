"""CSV files, as spreadsheets write and read them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..terminal import CONTROL
from ..tools import Fault, option

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def words_of(text: str) -> list[str]:
    """Without case, accents or punctuation, which an LMS drops from the names of files."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def squashed(text: str) -> str:
    return "".join(words_of(text))


@dataclass(frozen=True)
class Table:
    headings: dict[str, str]  # as written, by their squashed form
    rows: list[
        tuple[str, dict[str, str]]
    ]  # each row's file:line, and its cells by squashed heading


def _tidy(cell: str) -> str:
    return " ".join(CONTROL.sub(" ", unicodedata.normalize("NFC", cell)).split())


def _text_of(path: Path) -> str:
    encoding = option("ENCODING", "utf-8")
    try:
        return path.read_bytes().decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise Fault(f"ENCODING={encoding} is not the name of an encoding.") from error
    except UnicodeError as error:
        raise Fault(
            f'{path} is not {encoding} text. Save it as "CSV UTF-8", or name its encoding,'
            " as in ENCODING=cp1252 or ENCODING=utf-16."
        ) from error
    except OSError as error:
        raise Fault(f"{path} cannot be read: {error.strerror}.") from error


def _rows(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [_tidy(cell) for cell in row]) for row in reader)


def read_table(path: Path, headings_known: Callable[[list[str]], int], wanted: str) -> Table:
    """The heading row and the separator are those that give the most known headings."""
    text = _text_of(path)
    try:
        readings = [
            (headings_known([squashed(cell) for cell in row]), separator, index)
            for separator in ",;\t|"
            for index, (_, row) in enumerate(islice(_rows(text, separator, strict=False), 20))
        ]
        if not any(known for known, _, _ in readings):
            raise Fault(f"{path} has no heading row with {wanted}.")
        _, separator, index = max(readings, key=lambda reading: reading[0])
        (_, written), *body = islice(_rows(text, separator, strict=True), index, None)
    except csv.Error as error:
        raise Fault(f"{path} is not CSV ({error}). Is a quote missing?") from error

    keys = [squashed(heading) for heading in written]
    table = Table(dict(zip(keys, written)), [])
    for line, row in body:
        if any(row[len(keys) :]):
            raise Fault(f"{path}:{line} has more cells than the heading row. Is a quote missing?")
        if any(map(words_of, row)) and row != written:
            table.rows.append((f"{path}:{line}", dict(zip(keys, row + [""] * len(keys)))))
    return table


def to_csv(rows: Iterable[Sequence[str | int]]) -> bytes:
    """With the byte order mark that Excel needs, and an apostrophe before any formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return text.getvalue().encode("utf-8-sig")
