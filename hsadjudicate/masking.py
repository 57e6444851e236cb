"""Masking the words of a person's list."""

import re
import unicodedata
from collections.abc import Iterable

from rich.cells import cell_len

from hsadjudicate.text import decoded, fold, is_unspaced

_UNSEEN = r"\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
"""Characters of no width."""
_GAP = (
    rf"(?:[\s{_UNSEEN}]|&(?:amp;)?(?:nbsp|ensp|emsp|thinsp|#0*(?:10|32|160)|#x0*(?:a|20|a0));"
    r"|<br ?/?>|\\[nrt])++"
)
"""What may part two words, in text that was taken from the web or through JSON."""


def _spellings(character: str) -> str:
    """A pattern for the character, composed or not."""
    forms = "'’" if character in "'’" else (unicodedata.normalize("NFD", character), character)
    return f"(?:{'|'.join(map(re.escape, forms))})" if len(set(forms)) > 1 else re.escape(character)


def _needs_no_gap(character: str) -> bool:
    return cell_len(character) == 2 or is_unspaced(character)


def _pattern(phrase: str) -> str:
    core = unicodedata.normalize("NFC", decoded(phrase).strip("*").strip())
    start = r"\w*" if phrase[0] == "*" else "" if _needs_no_gap(core[0]) else r"(?<![^\W_])"
    end = r"\w*" if phrase[-1] == "*" else "" if _needs_no_gap(core[-1]) else r"(?![^\W_])"
    if phrase[0] == "*":  # Trying it from each letter of a long word would take quadratic time.
        start = rf"(?<!\w){start}"
    words = (f"[{_UNSEEN}]*+".join(map(_spellings, word)) for word in core.split())
    return start + _GAP.join(words) + end


class WordMask:
    """A listed word matches whole and in any case. `*` at either end stands for any letters."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = sorted((word for word in words if word.strip("* \t")), key=len, reverse=True)
        # Error patterns give their words folded, which makes "ss" of "ß".
        forms = dict.fromkeys(form for word in self.words for form in (word, fold(word)))
        self._pattern = re.compile("|".join(map(_pattern, forms)), re.IGNORECASE)

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: "▒" * len(match[0]), text)

    def alone(self, word: str) -> str:
        """For a word out of its text, which may be a part of something that is listed."""
        part = re.escape(word) if is_unspaced(word) else rf"(?<![^\W_]){re.escape(word)}(?![^\W_])"
        if word and any(re.search(part, fold(listed)) for listed in self.words):
            return "▒" * len(word)
        return self(word)
