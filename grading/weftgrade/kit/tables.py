"""CSV files, as spreadsheets write and read them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..terminal import CONTROL
from ..tools import Fault
from .files import encoding_of
from .words import squashed, words_of

FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
SEPARATORS = ",;\t|"
ROWS_ABOVE_HEADINGS = 20

Cell = str | float | None


class Line(NamedTuple):
    where: str  # file:line
    cells: dict[str, str]  # tidied, by the key of their column
    written: list[str]  # the very list that is in Table.grid


@dataclass(frozen=True)
class Table:
    headings: dict[str, str]  # as written, by key: their squashed form, made unique
    rows: list[Line]
    grid: list[list[str]]  # every row as it was written, from the first line of the file
    heading_row: int
    encoding: str
    separator: str
    newline: str
    ends_in_newline: bool
    quotes_all: bool

    def column(self, key: str) -> list[str]:
        return [row.cells[key] for row in self.rows]

    def text_of(self, rows: Iterable[Sequence[str]]) -> str:
        """Spelled as this file spells its rows."""
        text, quoting = io.StringIO(), csv.QUOTE_ALL if self.quotes_all else csv.QUOTE_MINIMAL
        csv.writer(
            text, delimiter=self.separator, lineterminator=self.newline, quoting=quoting
        ).writerows(rows)
        return text.getvalue()


def _tidy(cell: str) -> str:
    """Also takes off the apostrophe that as_text() puts on."""
    cell = " ".join(CONTROL.sub(" ", unicodedata.normalize("NFC", cell)).split())
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def _rows(text: str, separator: str, strict: bool) -> Iterable[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline="")
    is_spaced = f'{separator} "' in text  # elsewhere a cell keeps its spaces, to be written back
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=is_spaced, strict=strict)
    return ((reader.line_num, row) for row in reader)


def _keys(headings: list[str]) -> list[str]:
    keys: list[str] = []
    for number, key in enumerate(map(squashed, headings)):
        keys.append(f"{key}#{number}" if not key or key in keys else key)
    return keys


def parse_table(
    content: bytes, name: str, code_page: str, headings_known: Callable[[list[str]], int]
) -> Table:
    """The heading row is the one with the most known headings, or else the first of the widest."""
    encoding = encoding_of(content, code_page)
    try:
        text = content.decode(encoding)
        _, _, index, separator = max(
            (headings_known(keys := _keys(row)), sum("#" not in k for k in keys), -index, separator)
            for separator in SEPARATORS
            for index, (_, row) in enumerate(
                islice(_rows(text or "\n", separator, strict=False), ROWS_ABOVE_HEADINGS)
            )
        )
        numbered = list(_rows(text or "\n", separator, strict=True))
    except LookupError as error:
        raise Fault(f"ENCODING={encoding} is not the name of an encoding.") from error
    except UnicodeError as error:
        raise Fault(
            f'{name} is not {encoding} text. Save it as "CSV UTF-8", or name its code page,'
            " as in ENCODING=cp1252 or ENCODING=gbk."
        ) from error
    except csv.Error as error:
        raise Fault(f"{name} is not CSV ({error}). Is a quote missing?") from error

    (_, written), *body = numbered[-index:]
    keys, rows = _keys(written), []
    for line, row in body:
        if any(map(_tidy, row[len(keys) :])):
            raise Fault(f"{name}:{line} has more cells than the heading row. Is a quote missing?")
        if any(map(words_of, row)) and row != written:
            row += [""] * (len(keys) - len(row))
            rows.append(Line(f"{name}:{line}", dict(zip(keys, map(_tidy, row))), row))
    return Table(
        headings=dict(zip(keys, map(_tidy, written))),
        rows=rows,
        grid=[row for _, row in numbered],
        heading_row=-index,
        encoding=encoding,
        separator=separator,
        newline="\r\n" if "\r" in text else "\n",
        ends_in_newline=text.endswith(("\r", "\n")),
        quotes_all=separator.join(f'"{cell}"' for cell in written) in text,
    )


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Fault(f"{path} cannot be read: {error.strerror}.") from error


def parse_number(text: str, where: str) -> float:
    """With a point or a comma, and at most two decimals, so that 1,234 is not misread."""
    if not re.fullmatch(r"[0-9]{1,4}([.,][0-9]{0,2})?|[.,][0-9]{1,2}", text):
        raise Fault(f"{where}: {text!r} is not a number such as 2 or 1.5.")
    return float(text.replace(",", "."))


def number_text(number: float) -> str:
    return f"{number:.2f}".rstrip("0").rstrip(".")


def as_text(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def to_csv(rows: Iterable[Sequence[Cell]]) -> bytes:
    """With the byte order mark that Excel needs, and an apostrophe before any formula."""

    def written(cell: Cell) -> str:
        return "" if cell is None else as_text(cell) if isinstance(cell, str) else number_text(cell)

    text = io.StringIO()
    csv.writer(text).writerows(map(written, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")
