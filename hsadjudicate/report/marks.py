"""Figures as text, and the numbered marks that lead from them to their caveats.

Text that gives a figure remembers it. `footnoted`, the last step of every output, then marks the
row, column, table or sentence, and gives each caveat, note and finding once.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Self

from hsadjudicate.agreement.statistic import MARK, Caveat, Doubts, Statistic, merged
from hsadjudicate.report.document import Block, Bullets, Chart, Heading, Paragraph, PrintedTable

_ENDING = re.compile(rf"(?:, because |\. --top )[^{MARK}]*")
"""A reason or a remedy, which notes with different figures can share."""


def _withholding(reason: str | None) -> Caveat | None:
    """A withheld figure's reason ends with a remedy, which an undefined one's does not."""
    why, _, remedy = (reason or "").partition(". ")
    return Caveat(f"Withheld: {why}.", f"{remedy}.") if remedy else None


class Stated(str):
    """Text that gives these figures. Joining it to more text forgets them, so state the whole."""

    caveats: list[Caveat]
    undefined: list[str]
    """Why some of the figures have no value, though they are not withheld."""

    def __new__(cls, text: str, *figures: Statistic | Doubts) -> Self:
        self = super().__new__(cls, text)
        self.caveats, self.undefined = [], []
        for reason, caveats in (x if isinstance(x, Doubts) else x.doubts for x in figures):
            self.caveats += [replace(x, wording=f"{x.title}: {x.wording}") for x in caveats]
            if withholding := _withholding(reason):
                self.caveats.append(withholding)
            elif reason:
                self.undefined.append(reason)
        return self


def value(figure: Statistic, style: str = "z.3f") -> Stated:
    absent = "withheld" if _withholding(figure.reason) else "undefined"
    return Stated(absent if figure.value is None else format(figure.value, style), figure)


def with_interval(figure: Statistic, style: str = "z.3f") -> Stated:
    """`0.163 [0.131, 0.197]`."""
    if figure.low is None or figure.high is None:
        return value(figure, style)
    return Stated(f"{value(figure, style)} [{figure.low:{style}}, {figure.high:{style}}]", figure)


def percent(figure: Statistic) -> Stated:
    return with_interval(figure, ".1%")


def not_given(clause: str, figure: Statistic) -> str:
    """A sentence that says this of a figure with no value, and leads to the reason."""
    is_withheld = _withholding(figure.reason)
    return Stated(f"{clause}.", figure) if is_withheld else f"{clause}: {figure.reason}."


class _Marks:
    """Numbers the caveats of one output, in the order in which they are met."""

    def __init__(self) -> None:
        self.met: list[Caveat] = []
        self._numbers: dict[Caveat, int] = {}

    def _numbered(self, text: str) -> set[int]:
        caveats = text.caveats if isinstance(text, Stated) else []
        self.met += caveats
        return {self._numbers.setdefault(x.kind, len(self._numbers) + 1) for x in caveats}

    def _text(self, text: str, numbers: set[int] | None = None) -> str:
        numbers = self._numbered(text) if numbers is None else numbers
        gap = "" if text.endswith(".") else " "  # A mark that could wrap would stand alone.
        return f"{text}{gap}{MARK}{','.join(map(str, sorted(numbers)))}" if numbers else text

    def _table(self, table: PrintedTable) -> PrintedTable:
        """A mark goes on the table, row or column all of whose figures have it, else on the row."""
        stated = [{at: x for at, x in enumerate(r) if isinstance(x, Stated)} for r in table.rows]
        kinds = [{at: self._numbered(x) for at, x in r.items() if not x.undefined} for r in stated]

        def common(cells: Iterable[set[int]]) -> set[int]:
            every = list(cells)
            return set.intersection(*every) if every else set()

        on_all = common(x for row in kinds for x in row.values())
        on_table = on_all if kinds[1:] else set()
        on_columns = [
            common(row[at] for row in kinds if at in row) - on_all
            for at in range(len(table.header))
        ]
        # The last of the cells that name a row, as these stay with each part of a wide table.
        name, rows = max(min(table.right, default=1) - 1, 0), [list(row) for row in table.rows]
        for row, own in zip(rows, kinds, strict=True):
            left = {number for at in own for number in own[at] - on_table - on_columns[at]}
            row[name] = self._text(row[name], left)
        reasons = dict.fromkeys(why for row in stated for x in row.values() for why in x.undefined)
        return replace(
            table,
            caption=self._text(table.caption, on_table | self._numbered(table.caption)),
            header=list(map(self._text, table.header, on_columns)),
            rows=rows,
            notes=[*(f"Undefined where {reason}." for reason in reasons), *table.notes],
        )

    def on(self, block: Block) -> Block:
        match block:
            case Paragraph(text, notes):
                return Paragraph(self._text(text), list(map(self._text, notes)))
            case Bullets(items):
                return Bullets(list(map(self._text, items)))
            case Chart():
                return replace(block, caption=self._text(block.caption))
        return self._table(block) if isinstance(block, PrintedTable) else block


class _Said:
    """Leaves out the notes and findings that an output has given, and what that leaves empty."""

    def __init__(self, caveats: Iterable[Caveat]) -> None:
        # A note that opens with the same clause as a listed caveat only repeats it.
        listed = {re.split(": |, which ", caveat.why)[1] for caveat in caveats}
        # What is true of one question is news of the next.
        self._by_question: defaultdict[str, set[str]] = defaultdict(listed.copy)
        self._said = self._by_question[""]

    def _new(self, notes: Iterable[str]) -> Iterator[str]:
        for note in notes:
            claim = _ENDING.sub(".", note).partition(MARK)[0]
            ending = "".join(_ENDING.findall(note))
            if self._said.isdisjoint([claim, claim.partition(", and ")[0]]):
                yield note.replace(ending, ".") if ending in self._said else note
                self._said |= {claim, ending or claim}

    def _rest_of(self, block: Block) -> Block | None:
        match block:
            case Heading(question=str(name)):
                self._said = self._by_question[name]
            case Paragraph(text, notes):
                if new := list(self._new(notes)):  # Joining would make plain text of any markup.
                    text = " ".join(filter(None, [text, *new]))
                return Paragraph(text) if text else None
            case Bullets(items):
                return Bullets(new) if (new := list(self._new(items))) else None
            case PrintedTable():
                return replace(block, notes=list(self._new(block.notes)))
        return block

    def once(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block, below in pairwise([*filter(None, map(self._rest_of, blocks)), Heading("")]):
            if not (isinstance(block, Heading) and block.level > 1 and isinstance(below, Heading)):
                yield block


def footnoted(
    blocks: Iterable[Block],
    after: Iterable[Block] = (),
    heading: Heading | None = None,
    worded: Callable[[Caveat], str] = str,
) -> list[Block]:
    """A whole output, with its marks. The caveats come between `blocks` and those `after`."""
    marks = _Marks()
    first, rest = list(map(marks.on, blocks)), list(map(marks.on, after))
    notes = [f"{MARK}{n} {worded(caveat)}" for n, caveat in enumerate(merged(marks.met), 1)]
    between: Sequence[Block | None] = [heading, Bullets(notes)] if notes else []
    said = _Said(merged(marks.met))
    return [*said.once(first), *filter(None, between), *said.once(rest)]
