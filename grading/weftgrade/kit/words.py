"""Comparing names and ids as an LMS or a person may have spelled them."""

import re
import unicodedata
from collections.abc import Sequence

# A student number, or a name in another script, is a word even with no space beside it.
SET_APART = re.compile(r"[0-9]{5,}|[^\0-\u024f]+")


def words_of(text: str) -> list[str]:
    """Without case, accents or punctuation, which an LMS drops from the names of files."""
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    letters = "".join(c for c in decomposed if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", SET_APART.sub(r" \g<0> ", letters))


def squashed(text: str) -> str:
    return "".join(words_of(text))


def key_of_words(words: Sequence[str]) -> str:
    """A spreadsheet drops a number's leading zeros, and two numbers never make one."""
    if all(word.isdigit() for word in words):
        return "-".join(word.lstrip("0") or "0" for word in words)
    return "".join(words)


def key_of(text: str) -> str:
    """The same for every spelling of one id."""
    return key_of_words(words_of(text))
