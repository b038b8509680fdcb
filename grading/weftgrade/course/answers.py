"""Splitting an ANSWERS.md into its questions, and the answer to each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from .skeleton import ANSWER_PROMPT

HANDED_OUT_HEADING = re.compile(r"^#+ +(\d+)\. +(.*)$", re.MULTILINE)
MODEL_MARKER = re.compile(r"<!-- (BEGIN|END) ANSWER -->")
FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n.*?^[ \t]*\1", re.MULTILINE | re.DOTALL)
NUMBERED = re.compile(
    r" {0,3}(?P<hashes>#*) *(?P<bold>\*\*|__)?(?P<label>(?:question|answer|q) *)?"
    r"\(?(?P<number>\d{1,3})(?!\w|\.\d)[.):*_ ]*(?:[-–—] +)?(?P<rest>.*)",
    re.IGNORECASE,
)
UNDERLINE = re.compile(r"\A\n(=+|-+)[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Question:
    number: str
    title: str
    prompt: str


class Evidence(IntEnum):
    """Why a line might be where a question starts. The best comes first."""

    TITLE = 0  # as it was handed out, however it is marked up
    NUMBERED_HEADING = 1
    PROMPT = 2
    LABEL = 3  # "Q2", or a number in bold
    LIST_ITEM = 4


@dataclass(frozen=True, order=True)
class Start:
    evidence: Evidence
    depth: int  # of the heading: a deeper one with the same number is part of some answer
    offset: int
    body_offset: int
    own_title: str = ""


def _plain(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).replace("\N{NO-BREAK SPACE}", " ")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _wording(text: str) -> re.Pattern[str]:
    """Matches `text` however it has been wrapped, quoted or emphasised."""
    words = r"[\W_]+".join(_words(text)) or "(?!)"
    return re.compile(
        rf"(?:^[> \t]{{1,8}})?[*_`\"(]{{0,4}}(?<![^\W_]){words}(?![^\W_])"
        r"[`\");]{0,5}[.?!:]?[*_\")]{0,3}[ \t]*",
        re.IGNORECASE | re.MULTILINE,
    )


def questions(handed_out: str) -> list[Question]:
    """A file without numbered headings is one question."""
    text = _plain(handed_out).replace(ANSWER_PROMPT, "")
    parts = HANDED_OUT_HEADING.split(text)[1:] or (["1", "", text] if text.strip() else [])
    return [
        Question(number, title.strip(), prompt.strip())
        for number, title, prompt in zip(parts[::3], parts[1::3], parts[2::3])
    ]


def _possible_starts(question: Question, text: str) -> Iterator[Start]:
    outside_code = FENCED.sub(lambda code: " " * len(code[0]), text)
    title = _words(question.title)
    for line in re.finditer(r"^.+$", text, re.MULTILINE):
        is_code = outside_code[line.start() : line.end()] != line[0]
        numbered = NUMBERED.fullmatch(line[0])
        has_number = numbered and numbered["number"] == question.number
        depth = len(line[0]) - len(line[0].lstrip("#")) or 7
        rest = numbered["rest"] if numbered else line[0]
        # A fence that was never closed must not swallow the questions after it.
        if title and _words(rest) == title and (has_number or depth < 7 and not is_code):
            yield Start(Evidence.TITLE, depth, *line.span())
        elif numbered and has_number and not is_code:
            if numbered["hashes"]:
                yield Start(Evidence.NUMBERED_HEADING, depth, *line.span(), rest)
            else:
                is_label = numbered["bold"] or numbered["label"]
                evidence = Evidence.LABEL if is_label else Evidence.LIST_ITEM
                yield Start(evidence, depth, line.start(), line.start() + numbered.start("rest"))
    if prompt := _wording(_sentences(question.prompt)[0]).search(text):
        yield Start(Evidence.PROMPT, 0, prompt.start(), prompt.start())


def _starts(asked: list[Question], text: str) -> list[tuple[Start, Question]]:
    """In the order of the text. A question of which there is no trace is left out."""
    possible = {question: sorted(_possible_starts(question, text)) for question in asked}
    best = [(starts[0], question) for question, starts in possible.items() if starts]
    sure = [(start, question) for start, question in best if start.evidence < Evidence.LIST_ITEM]
    # A plain list numbers the answers only if nothing else does, and no number comes twice.
    is_one_list = all(len(starts) <= 1 for starts in possible.values())
    return sorted(sure or (best if is_one_list else []), key=lambda pair: pair[0].offset)


def _sentences(prompt: str) -> list[str]:
    return re.split(r"(?<=[.?!])\s+", prompt)


def _without(wordings: list[str], text: str) -> str:
    for wording in wordings:
        text = _wording(wording).sub("", text, count=1)
    return re.sub(r"\A\s*\n", "", text).rstrip()


def _paragraphs(*parts: str) -> str:
    """What a deleted placeholder or a ruled line leaves behind is no answer."""
    return "\n\n".join(part for part in parts if re.search(r"[^\s*_>#=.-]", part))


def _own_text(question: Question, start: Start, body: str) -> str:
    answer = _without([*_sentences(question.prompt), ANSWER_PROMPT], UNDERLINE.sub("", body))
    is_untouched = not answer and _wording(ANSWER_PROMPT).search(body)
    # Some people start their answer on the heading's line.
    title = "" if is_untouched else _without([question.title], start.own_title)
    return _paragraphs(title, answer)


def _without_front_matter(handed_out: str, text: str) -> str:
    front, *rest = HANDED_OUT_HEADING.split(_plain(handed_out))
    pattern = rf"^#* *{_wording(front if rest else '').pattern}$(\n=+$)?"
    return re.sub(pattern, "", text, count=1, flags=re.IGNORECASE | re.MULTILINE)


def answers(handed_out: str, text: str) -> dict[str, str]:
    """What `text` adds to each question, by number: "" where that is nothing.

    What stands before the first question goes to that one. `text` may be the reference's file.
    """
    asked = questions(handed_out)
    if not asked:
        return {}
    text = _without_front_matter(handed_out, MODEL_MARKER.sub("", _plain(text)))
    starts = _starts(asked, text) if asked[0].title else []
    starts = starts or [(Start(Evidence.PROMPT, 0, 0, 0), asked[0])]
    ends = [start.offset for start, _ in starts[1:]] + [len(text)]

    found = {question.number: "" for question in asked}
    before = _without([], text[: starts[0][0].offset])
    for (start, question), end in zip(starts, ends):
        own = _own_text(question, start, text[start.body_offset : end])
        found[question.number], before = _paragraphs(before, own), ""
    return found
