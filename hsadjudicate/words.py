"""The words of many texts at once, as spans of an array of code points.

A word is a run of letters, digits and marks, a hashtag with its #, or an emoji. Case and Unicode
composition make no difference, and links and mentions hold none. Scripts that put no spaces between
words give every run of up to `_MOST_UNITS` letters instead, each with its marks.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.text import fold, is_unspaced

Places = NDArray[np.int64]
Keys = NDArray[np.uint64]
_Flags = NDArray[np.bool_]

_MOST_UNITS = 6
_MOST_CHARS = 60
_BASE = 0x9E3779B97F4A7C15
_UNSEEN = re.compile("[\xad\u2060\ufe0e\ufe0f]")
# Each starts with plain text, which a regular expression finds several times faster than a choice.
_LINKS_AND_MENTIONS = (
    re.compile(r"https?://[!-~]*"),
    re.compile(r"www\.(?<![a-z]www\.)[!-~]+"),
    re.compile(r"pic\.twitter\.com/[!-~]*"),
    re.compile(r"@(?<![a-z0-9]@)(?:[a-z0-9_]++(?=[\u0e00-\u17ff\u3000-\ud7a3])|\w+)"),
)

_UNKNOWN, _GAP, _EMOJI, _FLAG, _EMOJI_END, _JOINER, _MARK, _LETTER, _UNSPACED, _HAN = range(10)
_KINDS = np.zeros(0x110000, np.uint8)
"""By code point. It fills as it is used."""
_BEFORE_A_LETTER = [ord(each) for each in "เแโใไເແໂໃໄ\u17d2\u1039"]
"""Thai and Lao vowels that are written first, and what stacks Khmer and Myanmar letters."""
_AFTER_A_LETTER = "ะาำະາຳーゃゅょャュョァィゥェォ"


def _kind(code: int) -> int:
    character = chr(code)
    category = unicodedata.category(character)
    if 0x1F1E6 <= code <= 0x1F1FF:
        return _FLAG
    if 0x1F3FB <= code <= 0x1F3FF or 0xE0020 <= code <= 0xE007F:  # Skin tones, and regions' flags.
        return _EMOJI_END
    if category == "So" or 0x1F300 <= code <= 0x1FAFF:  # Some are newer than Python's tables.
        return _EMOJI
    if character in "\u200c\u200d":
        return _JOINER
    if category[0] == "M" or character in _AFTER_A_LETTER:
        return _MARK
    if category[0] == "L" and is_unspaced(character):
        return _HAN if unicodedata.name(character, "CJK").startswith("CJK") else _UNSPACED
    return _LETTER if category[0] in "LN" or character == "_" else _GAP


def _kinds(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    if (kinds := _KINDS.take(codes)).min() != _UNKNOWN:
        return kinds
    for code in np.unique(codes[kinds == _UNKNOWN]).tolist():
        _KINDS[code] = _kind(code)
    return _KINDS.take(codes)


def _plain(text: str) -> str:
    return text.lower() if text.isascii() else fold(_UNSEEN.sub("", text))


def _runs(flags: _Flags) -> tuple[Places, Places]:
    """Where each run of true flags starts and ends. The first and last flags are false."""
    edges = np.flatnonzero(flags[1:] != flags[:-1]) + 1
    return edges[::2], edges[1::2]


class _Powers:
    """Those of `_BASE` and of its inverse, modulo 2**64, for as many characters as were needed."""

    table: Keys = np.empty((2, 0), np.uint64)

    @classmethod
    def up_to(cls, size: int) -> Keys:
        if (table := cls.table).shape[1] < size:
            bases = np.array([[_BASE], [pow(_BASE, -1, 1 << 64)]], np.uint64)
            table = cls.table = np.repeat(bases, size + size // 4, axis=1).cumprod(1, np.uint64)
        return table


class Words:
    """Word `n` is `joined[start[n] : end[n]]`, in text number `text[n]`. They come in no order.

    Without spaces there are several words for each letter, so a caller who looks for a few can
    name them as `wanted`. Many of the others are then left out.
    """

    def __init__(self, texts: Iterable[str], wanted: Collection[str] | None = None) -> None:
        plain = [_plain(text) for text in texts]
        self.joined = "\n".join(["", *plain, "\n\n\n"])
        for pattern in _LINKS_AND_MENTIONS:
            self.joined = pattern.sub(lambda match: " " * len(match[0]), self.joined)
        self._sizes = np.fromiter(map(len, plain), np.int64, len(plain)) + 1
        self._codes = np.frombuffer(self.joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        self._own = _kinds(self._codes)
        self._kinds = self._with_marks()
        spans = [self._spaced(), self._hashtags(), self._emoji(), *self._unspaced(wanted)]
        start, end = (np.concatenate(each) for each in zip(*spans, strict=True))
        is_short = end - start <= _MOST_CHARS
        self.start, self.end = start[is_short], end[is_short]

    def _with_marks(self) -> NDArray[np.uint8]:
        """A mark has the kind of the character that it is on, as has a joiner inside a word."""
        own, kinds = self._own, self._own.copy()
        at = np.flatnonzero((own >= _EMOJI_END) & (own <= _MARK))
        base = np.maximum.accumulate(np.where(np.diff(at, prepend=-1) > 1, at - 1, 0))
        fits = np.where(own[at] == _EMOJI_END, own[base] == _EMOJI, True)
        fits &= (own[at] != _JOINER) | (own[at + 1] != _GAP)
        kinds[at] = np.where(fits, own[base], _GAP)
        return kinds

    def _spaced(self) -> tuple[Places, Places]:
        is_letter = self._kinds == _LETTER
        # An apostrophe before one or two letters is inside "don't", and else parts "l'islam".
        at = np.flatnonzero(self._codes == ord("'"))
        is_ending = is_letter[at + 1] & ~(is_letter[at + 2] & is_letter[at + 3])
        is_letter[at] = is_letter[at - 1] & is_ending
        start, end = _runs(is_letter)
        is_word = self._codes[start - 1] != ord("#")
        return start[is_word], end[is_word]

    def _hashtags(self) -> tuple[Places, Places]:
        start, end = _runs(self._kinds >= _LETTER)
        is_tag = self._codes[start - 1] == ord("#")
        return start[is_tag] - 1, end[is_tag]

    def _units(self, at: Places, goes_on: _Flags) -> tuple[Places, Places]:
        """The spans of the characters at these places, where some go on with the one before."""
        is_first = ~goes_on | (np.diff(at, prepend=-1) > 1)
        return at[is_first], at[np.roll(is_first, -1)] + 1

    def _emoji(self) -> tuple[Places, Places]:
        own, at = self._own, np.flatnonzero((self._kinds == _EMOJI) | (self._kinds == _FLAG))
        is_flag = own[at] == _FLAG
        first_flag = np.maximum.accumulate(np.where(own[at - 1] != _FLAG, at, 0))
        is_second = is_flag & ((at - first_flag) % 2 == 1)
        return self._units(at, (own[at] > _FLAG) | (own[at - 1] == _JOINER) | is_second)

    def _unspaced(self, wanted: Collection[str] | None) -> Iterator[tuple[Places, Places]]:
        own, codes, at = self._own, self._codes, np.flatnonzero(self._kinds >= _UNSPACED)
        if not len(at):
            return
        start, end = self._units(at, (own[at] <= _MARK) | np.isin(codes[at - 1], _BEFORE_A_LETTER))
        is_followed = np.append(start[1:] == end[:-1], False)
        first = np.arange(len(start))
        if wanted is not None:
            may_start = np.zeros((256, 256), np.bool_)  # By the low bytes of two characters.
            for word in wanted:
                may_start[ord(word[0]) % 256, ord(word[1]) % 256 if word[1:] else slice(None)] = (
                    True
                )
            first = first[may_start[codes[start] % 256, codes[start + 1] % 256]]
        # Alone, only an ideograph or a syllable of several characters can be a word.
        alone = first[(own[start[first]] == _HAN) | (end[first] - start[first] > 1)]
        yield start[alone], end[alone]
        for more in range(1, _MOST_UNITS):
            first = first[is_followed[first + more - 1]]
            yield start[first], end[first + more]

    @cached_property
    def text(self) -> NDArray[np.int32]:
        numbers = np.arange(len(self._sizes), dtype=np.int32)
        return np.asarray(np.repeat(numbers, self._sizes)[self.start - 1])

    @cached_property
    def key(self) -> Keys:
        """A hash of each word. Its high bits depend on every character."""
        powers, inverses = _Powers.up_to(size := len(self._codes))
        sums = np.cumsum(self._codes * powers[:size])
        return np.asarray((sums[self.end - 1] - sums[self.start - 1]) * inverses[self.start - 1])

    def copy_keys(self) -> Keys:
        """For each text: a hash of its words but emoji and "RT", in any order. 0 if it has none."""
        start, codes, kinds = self.start, self._codes, self._kinds[self.start]
        is_rt = (
            (self.end - start == 2) & (codes[start] == ord("r")) & (codes[start + 1] == ord("t"))
        )
        counts = ~is_rt & ((kinds != _EMOJI) & (kinds != _FLAG))
        key, keys = self.key[counts], np.zeros(len(self._sizes), np.uint64)
        # The hashes are linear, so their plain sum would be the same for "ab cd" and "ad cb".
        np.add.at(keys, self.text[counts], (key ^ key >> np.uint64(29)) * np.uint64(_BASE))
        return keys

    def __getitem__(self, number: int) -> str:
        return self.joined[self.start[number] : self.end[number]]


def _may_compose(character: str) -> bool:
    """Whether folding may make it part of the one before, as it does a mark or a Korean vowel."""
    is_jamo = "\u1160" <= character <= "\u11ff"
    return is_jamo or unicodedata.category(character)[0] == "M" or bool(_UNSEEN.match(character))


def word_spans(text: str, word: str) -> list[tuple[int, int]]:
    """Where a text has one of `Words`' words. None overlap."""
    words, spans = Words([text], [word]), list[tuple[int, int]]()
    # Folding changes lengths, so each place in `joined` is looked up among those of the letters.
    places = [0, *(n for n in range(1, len(text)) if not _may_compose(text[n])), len(text)]
    joined = list(accumulate((len(_plain(text[a:b])) for a, b in pairwise(places)), initial=1))
    for span in sorted(zip(words.start.tolist(), words.end.tolist(), strict=True)):
        if words.joined[slice(*span)] == word:
            last = bisect_left(joined, span[1])
            start, end = places[min(bisect_left(joined, span[0]), last - 1)], places[last]
            if not spans or start >= spans[-1][1]:
                spans.append((start, end))
    return spans
