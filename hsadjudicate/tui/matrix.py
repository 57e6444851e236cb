"""The confusion matrix of any two raters, as a way into their posts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import DataTable, Select, Static

from hsadjudicate.state.live import LiveState
from hsadjudicate.text import one_line
from hsadjudicate.tui.dialogs import Dialog
from hsadjudicate.tui.spans import cut, literal

_LONGEST = 24
Said = tuple[tuple[str, str], ...]


class _Cells(DataTable[Text]):
    BINDINGS: ClassVar[list[BindingType]] = [
        replace(binding, priority=True)
        for binding in Binding.make_bindings(DataTable.BINDINGS)
        if binding.key != "enter"
    ]


class MatrixDialog(Dialog[Said]):
    """Its result is the two votes of the chosen cell."""

    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", priority=True),
        Binding("tab", "app.focus_next", priority=True),
        Binding("shift+tab", "app.focus_previous", priority=True),
    ]

    def __init__(self, state: LiveState, raters: Sequence[int], about: str) -> None:
        """`about` names the question, and a set's label, where that needs saying."""
        self._state, self._cells, self._pair = state, _Cells(), (raters[0], raters[1])
        choices = [(literal(one_line(state.snapshot.raters[n].name)), n) for n in raters]
        pickers: list[Widget] = []
        for name, rater in zip(("rows", "columns"), self._pair, strict=True):
            picker = Select(choices, value=rater, allow_blank=False, compact=True, id=name)
            pickers += Static(name), picker
        votes = "votes that apply" if state.snapshot.follow_up else "original votes"
        of = f" of {about}" if about else ""
        posts = state.scope.describe(state.snapshot.columns.of_votes)
        title = f"Confusion matrix{of}: {votes}, {posts}"
        hint = Static("Enter lists a cell's posts, Tab picks raters, Esc closes", classes="hint")
        super().__init__(title, Horizontal(*pickers), self._cells, hint)

    def on_mount(self) -> None:
        self._fill()

    def on_select_changed(self) -> None:
        rows, columns = (int(select.selection or 0) for select in self.query(Select))
        if (rows, columns) != self._pair:
            self._pair = rows, columns
            self._fill()

    def _fill(self) -> None:
        table, labels = self._cells, self._state.snapshot.scheme.labels
        table.clear(columns=True)
        names = [cut(label, _LONGEST, labels) for label in labels]
        table.add_columns(*(Text(name, justify="right") for name in names))
        for name, counts in zip(names, self._state.confusion(*self._pair), strict=True):
            cells = (Text(f"{count:,}", justify="right") for count in counts)
            table.add_row(*cells, label=Text(name))
        self.set_focus(table)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "choose" or self.focused is self._cells

    def action_choose(self) -> None:
        snapshot = self._state.snapshot
        self.close(
            tuple(
                (snapshot.raters[rater].name, snapshot.scheme.labels[label])
                for rater, label in zip(self._pair, self._cells.cursor_coordinate, strict=True)
            )
        )

    def on_data_table_cell_selected(self) -> None:
        self.app.call_later(self.action_choose)
