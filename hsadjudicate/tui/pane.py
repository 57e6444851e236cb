"""A fixed-size area of lines that repaints only those that change.

Textual's tables and auto-sized widgets lay the screen out again at each change, which costs
several times a key press's whole budget.
"""

from collections.abc import Sequence
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from hsadjudicate.text import one_line
from hsadjudicate.tui.spans import Line, Span, width_of

_STYLES = ["muted", "strong", "title", "rule", "key", "warning", "cursor", "card"]


class Pane(Widget):
    """The first `pinned` lines stay, and the rest scroll. A span's text is shown literally."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"pane--{name}" for name in [*_STYLES, *(f"label{number}" for number in range(6))]
    }
    pinned = 0

    class Clicked(Message):
        def __init__(self, action: str) -> None:
            super().__init__()
            self.action = action

    class Resized(Message):
        """The pane's lines were made for another size."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.down = Span("", "muted")
        """It names the key that scrolls the pane."""
        self._lines: Sequence[Line] = ()
        self._shown: list[Line] = []
        self._offset = 0
        self.height = 1
        """The lines that it last asked for."""
        self._styles_by_name: dict[str, Style] = {}

    def show(self, lines: Sequence[Line], *, from_top: bool = False) -> None:
        self._lines = lines
        self.scroll_lines(-self._offset if from_top else 0)

    def set_height(self, lines: int) -> None:
        """Each change lays the screen out again, so it must not come with every key."""
        if self.height != lines:
            self.styles.height = self.height = lines

    def scroll_lines(self, by: int) -> None:
        width, height = self.size
        lines = self._lines
        self._offset = max(0, min(self._offset + by, len(lines) - height))
        shown = [
            *lines[: self.pinned],
            *lines[self.pinned + self._offset :][: height - self.pinned],
        ]
        if (below := len(lines) - height - self._offset) > 0 and height > self.pinned + 1:
            shown[-1] = [self.down._replace(text=f"↓ {below + 1} more lines{self.down.text}")]
        if changed := [y for y in range(height) if shown[y : y + 1] != self._shown[y : y + 1]]:
            self.refresh(*(Region(0, y, width, 1) for y in changed))
        self._shown = shown

    def heading(self, *spans: Span) -> Line:
        rest = max(0, self.size.width - width_of(spans) - 1)
        return [*spans, Span(" " + "─" * rest, "rule")]

    def _style(self, names: str) -> Style:
        if names not in self._styles_by_name:
            style = self.rich_style
            for name in names.split():
                if name == "cap":
                    style += Style(reverse=True, bold=True)
                    continue
                own = self.get_component_rich_style(f"pane--{name}")
                if name in ("cursor", "card"):
                    style += Style(bgcolor=own.bgcolor)
                else:
                    style += Style(color=own.color, bold=own.bold)
            self._styles_by_name[names] = style
        return self._styles_by_name[names]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles_by_name = {}

    def render_line(self, y: int) -> Strip:
        line = self._shown[y] if y < len(self._shown) else ()
        strip = Strip(Segment(one_line(span.text), self._style(span.style)) for span in line)
        return strip.crop_extend(0, self.size.width, self._style(""))

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._shown):
            return
        line = self._shown[offset.y]
        for end, span in enumerate(line, start=1):
            if offset.x < width_of(line[:end]):
                if span.action:
                    self.post_message(self.Clicked(span.action))
                return

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(2)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-2)
