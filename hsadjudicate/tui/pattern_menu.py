"""The dialogs of the search for error patterns: while it runs, and with its result."""

from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any, ClassVar

from rich.cells import cell_len
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import OptionList, Static
from textual.worker import Worker

from hsadjudicate.agreement.statistic import Doubts
from hsadjudicate.report.document import Bullets
from hsadjudicate.report.error_patterns import HEADER, ErrorPattern, pattern_row
from hsadjudicate.report.marks import Stated, footnoted
from hsadjudicate.text import aligned, listed_some, one_line
from hsadjudicate.tui.bindings import BINDINGS
from hsadjudicate.tui.dialogs import Menu
from hsadjudicate.tui.screen import LabellingScreen
from hsadjudicate.tui.spans import cut, cut_error, literal, wrap

_SEARCHING = "Searching for what goes with the models' errors…"
_FRAME = 6
"""The cells that the dialog's border, padding and scroll bar take from a line."""
_WIDEST = 120
_NARROWEST_COLUMN = 11
_OTHER_LINES = 8
"""The border, title, header and hint, with the blank lines."""
_FEWEST_ROWS = 4


class SearchMenu(Menu[bool]):
    """It closes by itself when the worker ends. Its result is whether to stop that."""

    hint = "↑↓ and Enter choose, Esc closes"

    def __init__(self, worker: Worker[Any]) -> None:
        self._worker, self._opened = worker, monotonic()
        choices = [("Go on reviewing while it runs", False), ("Stop the search", True)]
        super().__init__(_SEARCHING, choices, numbered=False)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._follow)

    def _follow(self) -> None:
        if self._worker.is_finished:
            self.app.call_later(self.action_close)
        elif seconds := int(monotonic() - self._opened):
            self.query_one(".title", Static).update(f"{_SEARCHING} {seconds} s", layout=False)


def marked_models(
    patterns: Sequence[ErrorPattern], doubts: Mapping[str, Sequence[Doubts]]
) -> tuple[dict[str, str], list[str]]:
    """The marks of the models that have patterns, and sentences on those and on any left out."""
    names = list(dict.fromkeys(each.model for each in patterns))
    stated = [Stated(name, *(x for x in doubts[name] if not x.withheld)) for name in names]
    marked, *below = footnoted([Bullets(stated)], worded=lambda x: x.why) or [Bullets([])]
    notes = [note for each in below if isinstance(each, Bullets) for note in each.items]
    left_out: dict[str, dict[str, None]] = {}
    for name, own in doubts.items():
        for reason in filter(None, (each.withheld for each in own)):
            left_out.setdefault(reason.removesuffix("."), {})[name] = None
    notes[:0] = [f"Left out for {listed_some(x, 'and', 3)}: {why}." for why, x in left_out.items()]
    assert isinstance(marked, Bullets)
    return {x: y.removeprefix(x) for x, y in zip(names, marked.items, strict=True)}, notes


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


class PatternMenu(Menu[int]):
    """Its result is the chosen pattern's place. The keys that mask and hide work in it."""

    BINDINGS: ClassVar[list[BindingType]] = [BINDINGS["mask"], BINDINGS["hide"]]
    header = " "
    hint = "Enter lists the posts with that error, Esc closes"

    def __init__(
        self,
        title: str,
        patterns: Sequence[ErrorPattern],
        marks: Mapping[str, str],
        notes: Sequence[str],
        behind: LabellingScreen,
        row: int,
    ) -> None:
        self._patterns, self._marks, self._row = patterns, marks, row
        self._behind, self._mask = behind, behind.mask
        self._notes = "\n".join(notes)
        below = [VerticalScroll(Static(literal(self._notes)))] if notes else []
        choices = [("", place) for place in range(len(patterns))]
        super().__init__(one_line(title), choices, False, *below)

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = self._row
        self.on_resize()

    def _lines(self, width: int) -> list[str]:
        """The base rate's counts give way first, and then the widest column of words."""
        rows = [pattern_row([each], self._mask.alone, True) for each in self._patterns]
        rows = [list(map(one_line, row)) for row in [HEADER, *rows]]
        room = width - 2 * (len(HEADER) - 1) - max(map(len, self._marks.values()))
        if sum(_widths(rows)) > room:
            for row in rows[1:]:
                row[-1] = row[-1].split()[-1]
        widths = _widths(rows)
        while sum(widths) > room and (widest := max(widths[:3])) > _NARROWEST_COLUMN:
            widths[widths.index(widest)] -= 1
        model, error, feature, *_ = widths
        for row, each in zip(rows[1:], self._patterns, strict=True):
            name = cut(each.model, model, self._marks) + self._marks[each.model]
            row[:3] = name, cut_error(each, error), cut(row[2], feature)
        return aligned(rows, range(3, len(widths)))

    def on_resize(self) -> None:
        width = min(self.app.size.width, _WIDEST) - _FRAME
        header, *lines = self._lines(width)
        self.query_one(".header", Static).update(literal(header))
        options = self.query_one(OptionList)
        room = self.app.size.height - _OTHER_LINES - len(wrap(self._notes, width))
        options.styles.max_height, row = max(room, _FEWEST_ROWS), options.highlighted
        options.set_options(map(literal, lines))
        options.highlighted = row

    async def action_command(self, name: str) -> None:
        with self._behind.in_background():
            await self._behind.act(name)
        self._behind.redraw()  # It shows around the dialog.
        self.on_resize()
