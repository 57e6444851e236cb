"""Small modal screens: a notice, a menu, a box for text, and the palette.

Their keys have priority, and a click closes them from the app's queue, so that they keep the order
that `Sequencer` describes: what follows Enter reaches the screen underneath, and nothing before it.
"""

import asyncio
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Input, OptionList, Static

from hsadjudicate.text import one_line
from hsadjudicate.tui.bindings import digit_keys, signed
from hsadjudicate.tui.draft import as_found
from hsadjudicate.tui.spans import literal

T = TypeVar("T")


class Dialog(ModalScreen[T]):
    """A title and widgets in a frame. Escape closes it with no result."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", priority=True)]

    def __init__(self, title: str, *parts: Widget, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._title, self._parts = title, parts

    def compose(self) -> ComposeResult:
        yield Vertical(Static(literal(self._title), classes="title"), *self._parts)

    def close(self, result: T | None) -> None:
        if self.is_active:  # A click and a key may both ask.
            self.dismiss(result)

    def action_close(self) -> None:
        self.close(None)

    def on_button_pressed(self) -> None:
        self.app.call_later(self.action_close)


class Notice(Dialog[None]):
    """Stops the work until it is acknowledged. Label keys pressed meanwhile do nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "close", priority=True)]

    def __init__(self, title: str, text: str, classes: str = "") -> None:
        button = Button("Continue (Enter)", compact=True)
        super().__init__(title, Static(literal(text)), button, classes=classes)


class Busy(ModalScreen[None]):
    """Covers the screen, and ignores all keys, until a task is done."""

    def __init__(self, text: str, task: asyncio.Task[T]) -> None:
        super().__init__()
        self._text = text
        task.add_done_callback(lambda _: self.app.call_later(self.dismiss))

    def compose(self) -> ComposeResult:
        yield Vertical(Static(literal(self._text)))


def _with_digit(text: str, digit: str) -> str:
    if digit in ("", text):
        return text
    return f"{text}  (also key {digit})" if signed(text) else f"{digit} {text}"


class Menu(Dialog[T]):
    """A choice from a list. With `numbered`, the first nine have their `digit_keys`.

    Choosing a value of None is the same as Escape.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", priority=True),
        Binding("down,j", "move(1)", priority=True),
        Binding("up,k", "move(-1)", priority=True),
        *(Binding(str(digit), f"pick('{digit}')", priority=True) for digit in range(10)),
        Binding("-,subtract", "sign('-')", priority=True),
        Binding("+,add", "sign('+')", priority=True),
    ]
    header = ""
    """The names of the columns, where the choices are rows of a table."""
    hint = "↑↓ and Enter choose, Esc cancels"

    def __init__(
        self,
        title: str,
        choices: Sequence[tuple[str, T | None]],
        numbered: bool = True,
        *below: Widget,
    ) -> None:
        texts, self._choices, self._sign = [text for text, _ in choices], choices, ""
        self._digits = digit_keys(texts) if numbered else []
        self._spelled = list(map(signed, texts)) if numbered else []
        prompts = [
            literal(one_line(_with_digit(text, digit)))
            for text, digit in zip_longest(texts, self._digits, fillvalue="")
        ]
        header = [Static(literal(self.header), classes="header")] if self.header else []
        options = OptionList(*prompts, compact=True)
        super().__init__(title, *header, options, *below, Static(self.hint, classes="hint"))

    def action_move(self, by: int) -> None:
        options = self.query_one(OptionList)
        options.highlighted = ((options.highlighted or 0) + by) % len(self._choices)

    def action_pick(self, digit: str) -> None:
        typed, self._sign = self._sign + digit, ""
        for keys in (self._digits, self._spelled):
            if typed in keys:
                self._choose(keys.index(typed))

    def action_sign(self, sign: str) -> None:
        self._sign = sign if any(self._spelled) else ""

    def action_choose(self) -> None:
        self._choose(self.query_one(OptionList).highlighted or 0)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.app.call_later(self._choose, event.option_index)

    def _choose(self, index: int) -> None:
        _, value = self._choices[index]
        self.close(value)


class _OrderedInput(Input):
    """Runs its editing keys in its own queue, in order with the characters around them.

    They would otherwise bubble up to the app, where an Enter typed later may be ahead of them.
    """

    _ACTIONS: ClassVar = {b.key: b.action for b in Binding.make_bindings(Input.BINDINGS)}

    async def on_key(self, event: events.Key) -> None:
        if action := self._ACTIONS.get(event.key):
            event.stop()
            await self.run_action(action)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()  # Textual would keep only the first line.
        self.replace(one_line(re.sub("\r\n?", "\n", event.text)), *self.selection)


class TextDialog(Dialog[str]):
    """A box for text. Line breaks, which only a paste can bring, stand in it as ↵."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "submit", priority=True)]

    def __init__(self, title: str, value: str, *below: Widget) -> None:
        self._value, self._shown = value, one_line(value)
        box = _OrderedInput(self._shown, select_on_focus=False, compact=True)
        hint = Static("Enter accepts, Esc cancels, ctrl+u clears", classes="hint")
        super().__init__(title, box, *below, hint)

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))

    def on_input_changed(self, event: Input.Changed) -> None:
        if one_line(event.input.value) != event.input.value:  # A paste can hold control codes.
            event.input.value = one_line(event.input.value)

    async def typed(self) -> str:
        """The box's text, once the characters that are still in its queue have reached it."""
        box, done = self.query_one(Input), asyncio.Event()
        box.call_later(done.set)
        await done.wait()
        return box.value

    async def action_submit(self) -> None:
        text = await self.typed()
        self.close(self._value if text == self._shown else text.strip("↵").replace("↵", "\n"))


class Palette(TextDialog):
    """Finds an id by its title. Textual's own palette would lose the keys typed as it opens."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", priority=True),
        Binding("up", "move(-1)", priority=True),
    ]

    def __init__(self, title: str, titles: Mapping[str, str], may_guess: bool = False) -> None:
        """With `may_guess`, Enter takes the first although nothing was typed."""
        self._titles, self._may_guess = titles, may_guess
        self._found: list[str] = []
        self._options = OptionList(compact=True)
        self._options.can_focus = False
        super().__init__(title, "", self._options)

    def on_mount(self) -> None:
        self._find("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._find(event.input.value)

    def _find(self, query: str) -> None:
        titles, words = self._titles, as_found(query).split()
        found = [name for name in titles if all(word in as_found(titles[name]) for word in words)]
        if words:
            found.sort(key=lambda name: len(titles[name]))
        if found != self._found:
            self._found = found
            self._options.set_options(literal(one_line(titles[name])) for name in found)
            self._options.highlighted = 0 if found else None

    async def action_move(self, by: int) -> None:
        self._find(await self.typed())
        if self._found:
            self._options.highlighted = ((self._options.highlighted or 0) + by) % len(self._found)

    async def action_submit(self) -> None:
        query = await self.typed()
        self._find(query)
        # With nothing typed or chosen, a held Enter would run the first command, which decides.
        if self._found and (self._may_guess or query.strip() or self._options.highlighted):
            self.close(self._found[self._options.highlighted or 0])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.app.call_later(self.close, self._found[event.option_index])
