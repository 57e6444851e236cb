"""Hiding text, and masking the words of a list."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hsadjudicate.masking import WordMask
from hsadjudicate.text import decoded
from hsadjudicate.tui.spans import fit

_SPACES = re.compile(r"[ \t\r\n]+")


class TextMask:
    """Users' text as it is shown: hidden, or with entities decoded and listed words masked."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self._mask = WordMask(words)
        self.masking = self.has_words = bool(self._mask.words)
        self.hiding = False
        # The list shows the same texts again at every key press.
        self._masked = lru_cache(maxsize=256)(self._mask)

    def __call__(self, text: str) -> str:
        return "(hidden)" if self.hiding else self.words(decoded(text))

    def words(self, text: str) -> str:
        return self._masked(text) if self.masking else text

    def alone(self, word: str) -> str:
        """An error pattern's value."""
        return "(hidden)" if self.hiding else self._mask.alone(word) if self.masking else word

    def preview(self, text: str, width: int) -> str:
        """The start of a text, with no cells spent on runs of spaces."""
        return fit(_SPACES.sub(" ", self(text)[:2000]).lstrip(" "), width)
