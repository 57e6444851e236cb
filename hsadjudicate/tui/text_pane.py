"""A pane that shows a post's text and columns."""

from itertools import cycle

from hsadjudicate.review.cards import FullPost
from hsadjudicate.tui.bindings import Keys
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.pane import Pane
from hsadjudicate.tui.spans import Line, Span, beside, cut, flow, width_of, wrap_line

MAX_TEXT_WIDTH = 100
"""Cells in a line of text, however wide the terminal."""

ROOMY = 24
"""With so many lines to share, the text has a blank one above and below."""
STEADY_POSTS = 12
"""The pane keeps the height that any of so many posts needed, so that the label keys stay put."""


class TextPane(Pane):
    pinned = 1

    def __init__(self, keys: Keys, mask: TextMask) -> None:
        super().__init__("post")
        self._keys, self._mask = keys, mask

    def _show_post(self, lines: list[Line], is_another: bool) -> None:
        self.down = Span(f" ({self._keys['post_down']})", "warning", "post_down")
        self.show(lines, from_top=is_another)

    def _on_card(self, *parts: str, padded: bool) -> list[Line]:
        """The text, on the one coloured ground of the screen. Every second part is marked."""
        width, style = self.size.width - 2, "muted" if self._mask.hiding else "strong"
        spans = list(map(Span, parts, cycle([f"{style} card", "key card cap"])))
        lines = wrap_line(spans, min(width, MAX_TEXT_WIDTH))
        return [
            [Span("▌ ", "title card"), *line, Span(" " * (width - width_of(line)), "card")]
            for line in ([[], *lines, []] if padded else lines)
        ]

    def _columns(self, shown: FullPost, width: int) -> list[Line]:
        lines: list[Line] = []
        short: list[Line] = []
        for name, value in shown.columns.items():
            head = [Span(f"{cut(name, width // 3)}: ", "title")]
            wrapped = beside(head, self._mask(value), width, "muted")
            (short if len(wrapped) == 1 else lines).extend(wrapped)
        return lines + flow(short, width)
