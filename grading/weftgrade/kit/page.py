"""report.html: one file, with no script and nothing to fetch."""

import html
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..coverage import Count
from ..terminal import excerpt, printable
from ..tools import read_text
from .exports import task_scores
from .records import Entry, Failure, LabResults, Row

POLICY = "default-src 'none'; style-src 'unsafe-inline'"
SHOWN_TESTS = 10
BANDS = 10


class Markup(str):
    """Any other string is text, and is escaped on its way into a tag."""


def tag(name: str, *children: object, **attributes: str) -> Markup:
    """`name` may carry classes, as in `td.number`."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    written = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
    inside = (c if isinstance(c, Markup) else html.escape(printable(str(c))) for c in children)
    return Markup(f"<{name}{written}>{''.join(inside)}</{name}>")


def _meter(share: float, kind: str = "good") -> Markup:
    return tag("span.meter", tag(f"span.{kind}", style=f"width:{100 * share:.0f}%"))


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]], if_empty: str) -> Markup:
    body = [tag("tr", *(tag("td", cell) for cell in row)) for row in rows]
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings)))
    return tag("table", head, tag("tbody", *body)) if body else tag("p.quiet", if_empty)


def _card(title: str, kind: str, *children: object) -> Markup:
    return tag(f"div.card.{kind}", tag("h3", title), *children)


def _figures(lab: LabResults, scores: list[int]) -> Markup:
    figures = {
        "graded": f"{len(scores)} of {len(lab.rows)}",
        f"median, of {lab.out_of}": f"{statistics.median(scores):g}" if scores else "–",
        "mean": f"{statistics.mean(scores):.1f}" if scores else "–",
        "with full marks": scores.count(lab.out_of),
        "for your attention": sum(bool(row.remarks) for row in lab.rows),
    }
    return tag("div.figures", *(tag("div", tag("b", n), label) for label, n in figures.items()))


def _distribution(lab: LabResults, scores: list[int]) -> Markup:
    """In tenths of the points, with a last bar for full marks."""
    counts = Counter(BANDS * score // max(lab.out_of, 1) for score in scores)
    tallest, bars = max(counts.values(), default=1), []
    for band in range(BANDS + 1):
        lowest = -(-band * lab.out_of // BANDS)
        bar = tag("span.bar", style=f"height:{150 * counts[band] / tallest:.0f}px")
        label = tag("span.band", lowest, "+" * (band < BANDS))
        bars.append(tag("div", tag("span.count", counts[band] or ""), bar, label))
    return _card("Score distribution", "distribution", tag("div.histogram", *bars))


def _tasks(lab: LabResults, entries: list[Entry]) -> Markup:
    scores, rows = [task_scores(lab, entry) for entry in entries], []
    for task, (_, possible) in scores[0].items() if scores else ():
        mean = statistics.mean(each[task][0] for each in scores)
        title = tag("span", tag("b", task), " ", lab.task_titles.get(task, ""))
        rows.append([title, _meter(mean / max(possible, 1)), f"{mean:.1f}/{possible}"])
    return _card("Points by task", "tasks", _table(["Task", "Mean", ""], rows, "No grades."))


def _most_failed(lab: LabResults, entries: list[Entry]) -> Markup:
    summaries: dict[str, list[str]] = {test.name: [] for test in lab.tests}
    for failure in (failure for entry in entries for failure in entry.failures):
        summaries[failure.test].append(failure.summary)
    rows = []
    for test in sorted(lab.tests, key=lambda test: -len(summaries[test.name]))[:SHOWN_TESTS]:
        if failed := summaries[test.name]:
            name = tag(
                "span", tag("code", test.name), *[tag("span.chip", "hidden")] * test.is_hidden
            )
            usual = ", ".join(f"{n} × {text}" for text, n in Counter(failed).most_common(2))
            share = tag("span.share", _meter(len(failed) / len(entries), "bad"), len(failed))
            rows.append([name, test.task, share, usual])
    table = _table(["Test", "Task", "Students", "Most often"], rows, "Nobody failed a test.")
    return _card("Tests most often failed", "failed", table)


def _memory(lab: LabResults) -> Markup:
    found: dict[str, dict[str, Failure]] = {}
    names = {row.student.id: row.student.name for row in lab.rows}
    for row in lab.rows:
        for failure in row.counted.failures if row.counted else ():
            if failure.is_memory:
                found.setdefault(failure.summary, {}).setdefault(row.student.id, failure)
    rows = []
    for summary, students in sorted(found.items(), key=lambda item: -len(item[1])):
        first = [_folded(names[who], failure.explanation) for who, failure in students.items()]
        rows.append([summary, len(students), tag("div", *first)])
    table = _table(["Finding", "Students", "Where"], rows, "No memory errors, leaks or crashes.")
    return _card("Memory findings, leaks and crashes", "memory", table)


def _folded(title: object, text: str) -> Markup:
    return tag("details", tag("summary", title), tag("pre", text)) if text else tag("p", title)


def _attention(lab: LabResults) -> Markup:
    rows = [[tag("bdi", row.student.name), text] for row in lab.rows for text in row.remarks]
    return _card("For your attention", "attention", _table(["Student", "Remark"], rows, "Nothing."))


def _answers(text: str, questions: str) -> Iterator[Markup]:
    """Headings and paragraphs. The rest of the Markdown stays as it was typed."""
    for paragraph in text.split("\n\n"):
        is_heading = paragraph.startswith("#") and "\n" not in paragraph.strip()
        kind = "p.quiet" if paragraph.strip() in questions.strip().split("\n\n") else "p"
        yield tag("h5", paragraph.lstrip("# ")) if is_heading else tag(kind, paragraph.strip("\n"))


def _details(lab: LabResults, entry: Entry) -> Iterator[Markup]:
    facts = {"From": entry.source, "id": entry.claimed_id, "handout": entry.handout}
    yield tag("p.quiet", ", ".join(f"{label} {value}" for label, value in facts.items() if value))
    for remark in filter(None, [entry.problem, *entry.notes]):
        yield tag("p.remark", remark)
    if entry.compiler:
        yield _folded("Compiler messages", excerpt(entry.compiler, 60))
    if entry.failures:
        yield tag("h4", f"Failed tests ({len(entry.failures)})")
    for failure in entry.failures:
        yield _folded(
            tag("span", tag("code", failure.test), " ", failure.summary), failure.explanation
        )
    if entry.score is not None:
        yield tag("h4", "Written answers")
        yield tag("div.answers", *_answers(entry.answers or "None were handed in.", lab.questions))


def _coverage(entry: Entry | None, what: str) -> Markup:
    count = Count(*entry.coverage.get(what, (0, 0))) if entry else Count(0, 0)
    text = f"{int(count.percent)}%" if count.total else "–"
    return tag(f"span.number.{what}", text, title=f"{count.covered} of {count.total} {what}")


def _student(lab: LabResults, row: Row) -> Markup:
    flags = {
        "missing": not row.entries,
        "duplicate": len(row.entries) > 1,
        "not graded": any(entry.score is None for entry in row.entries),
        "same as reference": any(entry.is_reference for entry in row.entries),
    }
    student, score = row.student, row.score
    name = [tag("bdi", student.name), tag("bdi.quiet", student.id * (student.id != student.name))]
    summary = tag(
        "summary.line",
        tag("span.who", *name, *(tag("span.chip.warn", flag) for flag, on in flags.items() if on)),
        _meter((score or 0) / max(lab.out_of, 1)),
        tag("b.number.score", "–" if score is None else score),
        _coverage(row.counted, "lines"),
        _coverage(row.counted, "branches"),
    )
    parts = [part for entry in row.entries for part in _details(lab, entry)]
    return tag(
        "details.student",
        summary,
        tag("div.inside", *parts or [tag("p", "Nothing was handed in.")]),
    )


def _lab(lab: LabResults) -> Markup:
    entries = [row.counted for row in lab.rows if row.counted]
    scores = [row.score for row in lab.rows if row.score is not None]
    numbers = (tag("span.number", heading) for heading in ("Score", "Lines", "Branches"))
    students = _card(
        "Students",
        "students",
        tag(
            "p.quiet",
            "Open a row for its failures and written answers. Lines and branches are gcovr's"
            " coverage of the student's files, by the visible tests and their own.",
        ),
        tag("div.line.head", tag("span", "Student"), tag("span"), *numbers),
        *(_student(lab, row) for row in lab.rows),
    )
    return tag(
        "section",
        tag("h2", lab.stage),
        _figures(lab, scores),
        tag("div.pair", _distribution(lab, scores), _tasks(lab, entries)),
        *[_attention(lab)] * any(row.remarks for row in lab.rows),
        _most_failed(lab, entries),
        _memory(lab),
        students,
        id=lab.stage,
    )


def render(labs: Sequence[LabResults]) -> str:
    head = tag(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'),
        tag("title", "Weft class report"),
        tag("style", Markup(read_text(Path(__file__).with_name("page.css")))),
    )
    links = tag("nav", *(tag("a", lab.stage, href=f"#{lab.stage}") for lab in labs))
    warning = tag("p.quiet", "For instructors only: it shows hidden tests and everybody's work.")
    body = tag(
        "body", tag("header", tag("h1", "Weft class report"), warning, links), *map(_lab, labs)
    )
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"
