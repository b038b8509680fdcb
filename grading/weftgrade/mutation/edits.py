"""The kinds of mechanical change that `make sweep` makes to formatted C, or to assembly."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..course.skeleton import COMMENT

LITERAL = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
NOT_CODE = re.compile(f"{LITERAL}|{COMMENT.pattern}", re.DOTALL)
CONDITION = re.compile(r"\b(if|while) \(")
# The reference is formatted, so a statement starts its line. This leaves out declarations.
STATEMENT = re.compile(
    r"^ +((?:(?:break|continue|return);|goto \w+;|"
    r"(?!(?:if|for|while|switch|return)\b)[*(+-]*\w+(?:[(\[.;)]|->|\+\+|--| \S{0,2}= )[^;]*;))",
    re.MULTILINE,
)
INSTRUCTION = re.compile(r"^ +([a-z].*\S)", re.MULTILINE)
ASSERTION = re.compile(r"\w*assert", re.IGNORECASE)
RETURNED = re.compile(r"\breturn (?!(?:0|NULL|false);)([^;]+);")
FUNCTION_BODY = re.compile(r"^\{$.*?^\}$", re.MULTILINE | re.DOTALL)
LOCKING = re.compile(r"(?<= )(?:\w*_)?(?:un)?lock\([^;]*\);")


@dataclass(frozen=True, order=True)
class Edit:
    start: int
    end: int
    replacement: str
    kind: str = ""


def _closing(code: str, start: int) -> int:
    """The index of the parenthesis that closes the one just before `start`."""
    end = code.index(")", start)
    while code.count("(", start, end) != code.count(")", start, end):
        end = code.index(")", end + 1)
    return end


def _drop(text: str, code: str) -> Iterator[Edit]:
    for statement in STATEMENT.finditer(code):
        before = code[: statement.start()].rstrip()
        is_whole = statement[1].count("(") == statement[1].count(")")
        if (
            is_whole
            and before.endswith((*";{}):", "else", "do"))
            and not ASSERTION.match(statement[1])
        ):
            yield Edit(*statement.span(1), ";")


def _flip(text: str, code: str) -> Iterator[Edit]:
    for keyword in CONDITION.finditer(code):
        start, end = keyword.end(), _closing(code, keyword.end())
        yield Edit(start, end, f"!({text[start:end]})")


def _once(text: str, code: str) -> Iterator[Edit]:
    for keyword in CONDITION.finditer(code):
        if keyword[1] == "while":
            end = _closing(code, keyword.end())
            if code[end + 1] == ";":  # the end of a do-while
                yield Edit(keyword.end(), end, f"({text[keyword.end():end]}) && 0")
            else:
                yield Edit(*keyword.span(1), "if")


def _swapping(*pairs: tuple[str, str]) -> Callable[[str, str], Iterator[Edit]]:
    other = dict(pairs) | {right: left for left, right in pairs}

    def swap(text: str, code: str) -> Iterator[Edit]:
        for word in re.finditer(r"\S+", code):
            if word[0] in other:
                yield Edit(*word.span(), other[word[0]])

    return swap


def _succeed(text: str, code: str) -> Iterator[Edit]:
    for returned in RETURNED.finditer(code):
        start, end = returned.span(1)
        yield Edit(*returned.span(), f"{{ (void)({text[start:end]}); return 0; }}")


def _unlocked(text: str, code: str) -> Iterator[Edit]:
    """Dropping half of a pair only hangs; without both, a function races."""
    for body in FUNCTION_BODY.finditer(code):
        calls = list(LOCKING.finditer(code, *body.span()))
        if len(calls) > 1:
            between = [text[left.end() : right.start()] for left, right in zip(calls, calls[1:])]
            yield Edit(calls[0].start(), calls[-1].end(), ";".join(["", *between, ""]))


KINDS = {
    "drop": _drop,
    "flip": _flip,
    "once": _once,
    "bound": _swapping(("<", "<="), (">", ">=")),
    "logic": _swapping(("&&", "||")),
    "succeed": _succeed,
    "unlocked": _unlocked,
}


def edits(text: str, is_assembly: bool = False) -> list[Edit]:
    code = NOT_CODE.sub(lambda match: re.sub(r".", " ", match[0]), text)
    if is_assembly:
        return [Edit(*found.span(1), "", "drop") for found in INSTRUCTION.finditer(code)]
    return sorted(
        Edit(edit.start, edit.end, edit.replacement, kind)
        for kind, find in KINDS.items()
        for edit in find(text, code)
    )
