"""How users' text is compared, fingerprinted and shown. Stored text is never changed."""

import difflib
import hashlib
import html
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from html.entities import html5
from os.path import commonprefix

from rich.cells import cell_len

_LINK_OR_MENTION = re.compile(r"https?://\S+|www\.\S+|@(?<!\w@)\w+")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|(\w{1,32}));")
_RETWEET = re.compile(r"(?:[\W_]*?rt\b(?:@\w+)?[ :]*)+")
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)

COPIES_DIFFER_IN = "case, links, mentions, spacing, punctuation, emoji or a leading RT"
"""What `loose_copy_key` ignores, for a sentence."""

_BIDI_CONTROLS = [0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_STAND_INS = {
    **{code: chr(0x2400 + code) for code in range(0x20) if code != 0x0A},
    0x09: " ",
    0x7F: "␡",
    **{
        code: f"<U+{code:04X}>"
        for code in [*range(0x80, 0xA0), 0x2028, 0x2029, *_BIDI_CONTROLS, *range(0xD800, 0xE000)]
    },
}


def fold(text: str) -> str:
    """The text without differences of case, Unicode composition or apostrophe shape."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text.casefold()).replace("’", "'")


def is_unspaced(text: str) -> bool:
    """Whether it starts in Chinese, Japanese, Thai, Lao, Khmer or Myanmar, which part no words.

    Korean counts too, as it puts no space between a word and its endings.
    """
    return bool(_UNSPACED.match(text))


def bare_name(name: str) -> str:
    """What a name shares with its misspellings: all but case, width, accents and punctuation."""
    letters = unicodedata.normalize("NFKD", fold(name)).casefold()
    if number := re.fullmatch(r"(\d+)(\.0)?", letters):  # Programs save 007 as 7, and 7 as 7.0.
        return number[1].lstrip("0") or "0"
    # In other scripts a mark may be a vowel. Punctuation between digits tells 1.1 from 11.
    spaced = "".join(
        " " if unicodedata.category(letter)[0] in "PZC" else letter
        for letter in re.sub("[\u0300-\u036f]", "", letters)
    )
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(spaced.split())) or name


def normalise(text: str) -> str:
    """What copies of a post share: its words, ignoring case, links, mentions and spacing.

    A post that holds nothing but links and mentions keeps them, so that such posts are not all
    copies of each other.
    """
    folded = fold(text)
    return " ".join(_LINK_OR_MENTION.sub(" ", folded).split() or folded.split())


def _key(words: str) -> int:
    return int.from_bytes(hashlib.blake2b(words.encode(), digest_size=8).digest(), signed=True)


def copy_key(text: str) -> int:
    """A signed 64-bit hash that is equal for copies of a post. Project files store it."""
    return _key(normalise(text))


class _Without(dict[int, int | None]):
    """A table for `str.translate` that drops some Unicode categories. It fills as it is used."""

    def __init__(self, *categories: str) -> None:
        super().__init__({0xFE0E: None, 0xFE0F: None})  # These only say how to draw an emoji.
        self._categories = categories

    def __missing__(self, code: int) -> int | None:
        self[code] = None if unicodedata.category(chr(code)).startswith(self._categories) else code
        return self[code]


_ONLY_WORDS, _WITH_SYMBOLS = _Without("P", "Z", "Cf", "S"), _Without("P", "Z", "Cf")


def loose_copy_key(text: str) -> int:
    """`copy_key` for splits, which also ignores a leading RT, punctuation and other symbols.

    A post with no words keeps its emoji, or else its punctuation, so that not all such are copies.
    """
    whole = normalise(text)
    if "&" in whole:  # Some corpora were escaped twice.
        whole = " ".join(fold(decoded(decoded(whole))).split())
    rest = whole[retweet.end() :] if (retweet := _RETWEET.match(whole)) else whole
    return _key(rest.translate(_ONLY_WORDS) or rest.translate(_WITH_SYMBOLS) or rest or whole)


def text_hash(text: str) -> str:
    """A short hash of the exact text."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def visible(text: str) -> str:
    """The text with stand-ins for the characters that a terminal would obey.

    Line breaks and the zero-width joiner are kept.
    """
    return text.replace("\r\n", "\n").translate(_STAND_INS)


def one_line(text: str) -> str:
    """`visible`, for a table cell or a list row."""
    return visible(text).replace("\n", "↵")


def decoded(text: str) -> str:
    """The text with each whole HTML entity, such as `&amp;`, as its character.

    One that stands for no character, or for one that a terminal would obey, stays as it is written.
    """

    def character(match: re.Match[str]) -> str:
        found = html5.get(f"{match[1]};", "") if match[1] else html.unescape(match[0])
        return found if found not in ("", "\ufffd") and one_line(found) == found else match[0]

    return _ENTITY.sub(character, text) if "&" in text else text


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """A table's lines for a terminal. `right` lists the columns that are aligned to the right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def pad(column: int, cell: str) -> str:
        padding = " " * (widths[column] - cell_len(cell))
        return padding + cell if column in right else cell + padding

    return ["  ".join(pad(*cell) for cell in enumerate(row)).rstrip() for row in cells]


def listed(names: Sequence[str], joiner: str = "or") -> str:
    """Names as a phrase for a message: `A, B or C`."""
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}" if len(names) > 1 else "".join(names)


def listed_some(names: Iterable[str], joiner: str = "and", most: int = 12) -> str:
    """`listed`, for a list of any length: `A, B and 7 more`."""
    every = list(names)
    if len(every) > most:
        every[most:] = [f"{len(every) - most:,} more"]
    return listed(every, joiner)


def nearest(typed: str, known: Sequence[str], most: int = 5) -> str:
    """A sentence for a message about an unknown name: the known ones that are most like it."""
    wanted = fold(typed)[:100]
    # Comparing a million ids would take a minute, so the first few thousand stand for them.
    folded = {fold(name)[:100]: name for name in known[:5000]}
    close = difflib.get_close_matches(wanted, folded, most, cutoff=0)
    close.sort(key=lambda name: wanted not in name)
    names = [one_line(folded[name]) for name in close]
    quoted = [f'"{name if len(name) <= 60 else name[:59] + "…"}"' for name in names]
    if len(known) == 1:
        return f"The only one is {quoted[0]}."
    among = f" of {len(known):,}" if len(known) > len(quoted) else ""
    return f"The nearest{among} are {listed(quoted, 'and')}."


def counted(number: int, noun: str) -> str:
    """`1 post`, `7,005 posts`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def label_count(label: str, count: int) -> str:
    """`HATE 1,143`, or `1: 108` where the label would run into the number."""
    return f"{label}{':' if label[-1:].isdigit() else ''} {count:,}"


def votes_and_others(votes: int, non_votes: int, noun: str = "vote") -> str:
    """All that a rater has given, such as `680 votes and 3 answers with no vote`."""
    others = f" and {counted(non_votes, 'answer')} with no vote" if non_votes else ""
    return counted(votes, noun) + others


def shortened(name: str, longest: int) -> str:
    """Without its middle if it is too long, as names often differ only at one end."""
    half = (longest - 1) // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[-half:]}"


def shortened_apart(names: Iterable[str], longest: int) -> dict[str, str]:
    """Each name `shortened`. Those that would be cut to the same lose their common start too."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(shortened(name, longest), []).append(name)
    cut = {group[0]: short for short, group in alike.items()}
    for group in (group for group in alike.values() if group[1:]):
        start = max(len(commonprefix(group)) - 2, 0)  # noqa: RUF071 (these are no paths)
        ends = shortened_apart([name[start:] for name in group], max(longest - 1, 7))
        cut |= {name: f"…{ends[name[start:]]}" for name in group}
    return cut
