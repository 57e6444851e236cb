"""What the screens for reviewing and for annotating share: running commands, and the draft."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from time import monotonic
from typing import ClassVar, TypeVar

from textual.actions import parse
from textual.binding import BindingType
from textual.screen import Screen

from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.review.cards import FullPost
from hsadjudicate.review.labelling import Labelling
from hsadjudicate.tui.bars import BarMenu
from hsadjudicate.tui.bindings import BINDINGS, PREFIX, label_number
from hsadjudicate.tui.dialogs import Busy, Dialog, Menu, Notice, Palette
from hsadjudicate.tui.draft import Draft
from hsadjudicate.tui.label_bar import LabelBar
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.pane import Pane
from hsadjudicate.tui.settings import Settings
from hsadjudicate.tui.spans import Line, Span, cut, wrap
from hsadjudicate.tui.text_pane import TextPane

T = TypeVar("T")

POLL_SECONDS = 0.5

TYPE_AHEAD_SECONDS = 1.0
"""Keys wait this long for slow work. After that they are ignored, so none acts unexpectedly."""

_IGNORED_SECONDS = 2.0
"""Word of ignored input outlasts later keys for this long, so that a quick reviewer sees it."""


class LabelUse(Enum):
    """What a label key does, other than decide one post, when the key before it asked."""

    COPIES = auto()
    TIE_BREAK = auto()
    SIGNED = auto()
    """It decides one post, with the label that it spells after the sign."""


class _Cancelled(Exception):
    """Ends a command that has nothing more to say."""


def _explained(error: Exception) -> str:
    if isinstance(error, HsadjudicateError | OSError):
        return str(error)
    return f"Unexpected {type(error).__name__}: {error}"


class Sequencer:
    """Lets a command await its dialogs while keys are still handled in the order typed.

    Textual handles a priority binding to its end before it looks at the next key, but a command
    that awaits a dialog must run in a worker, or the dialog would get no keys. `push_screen_wait`
    alone lets later keys overtake that worker: the text typed after `n` would be run as commands.
    So the app waits here, after the key that starts a command and after each that answers one of
    its dialogs, until the command has ended or its next dialog is ready for keys.
    """

    def __init__(self, screen: Screen[None]) -> None:
        self._screen = screen
        self._ready_for_keys = asyncio.Event()

    async def start(self, command: Callable[[], Awaitable[None]]) -> None:
        """Run a command until it ends or opens a dialog. Call it from the app's own queue."""

        async def run() -> None:
            try:
                await command()
            finally:
                self._ready_for_keys.set()

        self._screen.run_worker(run(), description="command")
        await self._hold_keys()

    async def show(self, dialog: Screen[T]) -> T | None:
        """Open a dialog from a running command, and give its result when it has closed."""
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

        async def resume(result: T | None) -> None:  # The app awaits it before the next key.
            answer.set_result(result)
            await self._hold_keys()

        await self._screen.app.push_screen(dialog, resume)
        self._ready_for_keys.set()
        return await answer

    async def _hold_keys(self) -> None:
        self._ready_for_keys.clear()
        await self._ready_for_keys.wait()


class Actions:
    """A set of commands. Each may await dialogs, and raise our errors."""

    def __init__(self, screen: "LabellingScreen") -> None:
        self.screen, self.session, self.keys = screen, screen.session, screen.keys
        self.say, self.ask, self.show = screen.say, screen.ask, screen.show
        self.wait_for, self.mask = screen.wait_for, screen.mask


class LabellingScreen(Screen[None]):
    """A post, the labels of the question in hand, a status line and the main keys."""

    BINDINGS: ClassVar[list[BindingType]] = list(BINDINGS.values())

    verb = "Decide"
    """What a label's key does."""
    titles: ClassVar[Mapping[str, str]] = {}
    """Commands' titles, in place of those of their bindings."""
    post: TextPane

    def __init__(self, session: Labelling, settings: Settings, *actions: type[Actions]) -> None:
        super().__init__()
        self.session, self.keys = session, settings.keys.for_labels(session.labels)
        self.keys.bind(session.labels, self._label_lists())
        session.aim.open_screen()
        self.draft = Draft(session.question)
        self.is_revealed = False
        """Whether a blind review has brought the current post's votes into view."""
        self.mask = TextMask(settings.masked_words)
        self._labels, self._status, self._hints = (
            Pane(id=name) for name in ("labels", "status", "keys")
        )
        self.sequencer = Sequencer(self)
        self.commands_run = 0
        self.label_use: LabelUse | None = None
        """What the command before this one asked a label for."""
        self._next_label_use: LabelUse | None = None
        self._asking = ""
        self.gave_up_at = -1
        """The number of the last command that gave up ticks or typed text."""
        self._drawn_after = 0
        """The number of the command after which the draft was last drawn."""
        self.menu: BarMenu | None = None
        self.sign = ""
        """The sign that was the last key, which the next digit completes."""
        self._message = Span("")
        self._ignored, self._ignored_at = "", 0.0
        self._off: frozenset[str] = frozenset()
        self._actions = [each(self) for each in actions]

    def redraw(self) -> None:
        raise NotImplementedError

    def _poll(self) -> None:
        """Take in what other programs have written."""
        raise NotImplementedError

    @property
    def may_reveal(self) -> bool:
        """Whether an answer may be the last of several, which brings the post's votes into view."""
        return False

    def opens_box(self, command: str | None) -> bool:
        """Whether what is typed after this command goes to a box for text."""
        return command in ("note", "search")

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self._poll)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command" or self._applies(str(parameters[0]))

    def _applies(self, command: str) -> bool:
        if command in ("next_question", "previous_question"):
            return len(self.session.questions) > 1
        return label_number(command) <= len(self.keys.labels)

    @property
    def takes_keys(self) -> bool:
        """Whether a key is a command, as it is unless a dialog or a menu is open."""
        return self.is_active and self.menu is None

    def available(self) -> list[str]:
        """The ids of the commands that work on this screen."""
        return [name for name in BINDINGS if name not in self._off and self._applies(name)]

    def title_of(self, command: str) -> str:
        scheme = self.session.question.scheme
        if number := label_number(command):
            return f"{'Tick or untick' if scheme.multi else self.verb} {scheme.labels[number - 1]}"
        return self.titles.get(command) or BINDINGS[command].description

    async def action_command(self, name: str, *arguments: object) -> None:
        """Start a command. Call it from the app's own queue."""
        await self.sequencer.start(lambda: self._perform(name, *arguments))

    async def act(self, name: str, *arguments: object) -> None:
        if name in self._off:
            raise InputError("That would give votes away, so it is off on this screen.")
        if number := label_number(name):
            name, arguments = "decide", (number,)
        method = f"action_{name}"
        (action,) = (getattr(each, method) for each in self._actions if hasattr(each, method))
        if rest := action(*arguments):
            await rest

    async def _perform(self, name: str, *arguments: object) -> None:
        """Run a command, and leave the screen showing its result or why it failed."""
        self.commands_run += 1
        self.label_use, self._next_label_use = self._next_label_use, None
        self.sign = ""
        self.say("")
        if monotonic() - self._ignored_at > _IGNORED_SECONDS:
            self._ignored = ""
        try:
            await self.act(name, *arguments)
        except _Cancelled:
            pass
        except InputError as error:
            self.say(str(error), "warning")
        except HsadjudicateError as error:
            await self.show(Notice("Not saved", str(error), "failure"))
        except Exception as error:  # noqa: BLE001  Textual would end the program.
            await self.show(Notice("That failed", _explained(error), "failure"))
        self.redraw()

    async def show(self, dialog: Screen[T]) -> T | None:
        """Open a dialog, and return when it has closed."""
        self.redraw()
        return await self.sequencer.show(dialog)

    async def ask(self, dialog: Dialog[T]) -> T:
        """A dialog's result. If the reviewer cancels the dialog, the command ends here."""
        answer = await self.show(dialog)
        if answer is None:
            raise _Cancelled
        return answer

    async def choose(self, title: str, choices: Sequence[tuple[str, T]], by_typing: bool) -> T:
        """`ask` for one of these values, from a menu or by typing a part of its text."""
        if not by_typing:
            return await self.ask(Menu(title, choices))
        texts = {str(place): text for place, (text, _) in enumerate(choices)}
        return choices[int(await self.ask(Palette(title, texts, may_guess=True)))][1]

    def say(self, text: str, style: str = "") -> None:
        self._message = Span(text, style)

    def say_ignored(self, text: str) -> None:
        """Report dropped input, beside any question that still stands."""
        self._ignored, self._ignored_at = text, monotonic()
        self._show_status()

    def say_prefix(self) -> None:
        """It is no command, so what the last one asked for still stands."""
        if self._message.style != "warning":
            self.say(f"{PREFIX} Now press a command's letter.")
        if self.draft.typed:
            self.draft = self.draft.with_typed("")
            self.redraw()
        self._show_status()

    def ask_for_label(self, use: LabelUse, text: str) -> None:
        self._next_label_use, self._asking = use, text
        takes_several = self.keys.finds or self.draft.question.scheme.multi
        self.say(f"{text} {'Esc' if takes_several else 'Any other key'} cancels.", "warning")

    def change_draft(self, draft: Draft) -> None:
        """It takes several keys, so what asked for the answer goes on asking."""
        self.draft = draft
        if self.label_use:
            self.ask_for_label(self.label_use, self._asking)

    def give_up_ticks(self) -> None:
        self.draft, self.gave_up_at = self.draft.given_up(), self.commands_run
        self.say("The ticks are as they were at first.")

    def unsaved_ticks(self) -> str:
        if not self.draft.is_changed:
            return ""
        name = cut(self.draft.question.name, 24)
        return f"Your ticks on {name} were not saved: only Enter saves them."

    def _follow(self, card: FullPost | None) -> None:
        """Keep the draft and the keys to the question in hand."""
        session, old = self.session, self.draft
        draft = old.following(session, card)
        if not old.is_for(draft.question, draft.post):
            if lost := self.unsaved_ticks():
                self.say(f"{lost} {self._message.text}".strip(), "warning")
        elif draft.ticks != old.ticks and self._drawn_after == self.commands_run:
            session.aim.changed_by_itself()
            self.say("New votes or decisions have changed the ticks. Read them again.", "warning")
        self.draft, self._drawn_after = draft, self.commands_run
        if (self.keys.labels, self.keys.beside) != (session.labels, self._label_lists()):
            keymap = self.keys.keymap()
            self.keys.bind(session.labels, self._label_lists())
            if keymap != self.keys.keymap():
                self.app.set_keymap(self.keys.keymap())
        self.keys.is_typing = bool(draft.typed)

    def _label_lists(self) -> tuple[tuple[str, ...], ...]:
        return tuple(question.scheme.labels for question in self.session.questions)

    def _label_bar(self, width: int) -> LabelBar:
        return LabelBar(self.session, self.keys, self.draft, width, self.mask.words, self.verb)

    async def wait_for(self, text: str, work: Callable[[], T]) -> T:
        """The result of slow work, done in a thread while no other command runs."""
        self.say(text)
        self.redraw()
        task = asyncio.create_task(asyncio.to_thread(work))
        await asyncio.wait([task], timeout=TYPE_AHEAD_SECONDS)
        self.say("")
        if not task.done():
            await self.show(Busy(text, task))
        self._poll()
        try:
            return task.result()
        except HsadjudicateError as error:
            await self.show(Notice("That failed", str(error), "failure"))
            raise _Cancelled from error

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Report any failure in the status line. A dialog would take keys meant for the post."""
        try:
            yield
        except Exception as error:  # noqa: BLE001  Textual would end the program.
            self.say(_explained(error), "warning")
            self._show_status()

    def on_pane_clicked(self, event: Pane.Clicked) -> None:
        self.app.call_later(self._run_if_on_top, event.action)

    async def _run_if_on_top(self, action: str) -> None:
        _, name, arguments = parse(action)
        if self.takes_keys or (self.is_active and name == "answer_menu"):
            self.session.aim.pressed()
            await self.action_command(name, *arguments)

    def on_pane_resized(self) -> None:
        self.redraw()

    @staticmethod
    def _show_bar(bar: Pane, lines: list[Line]) -> None:
        bar.set_height(max(1, len(lines)))
        bar.show(lines)

    def _show_status(self) -> None:
        asked = f"{self.menu.title} Enter chooses, Esc cancels." if self.menu else ""
        if self.draft.typed and not self.keys.finds:
            typed = self.draft.typed[-16:]
            asked = f'"{typed}" is no key here. Esc clears it. Commands start with a colon.'
        text = " ".join(filter(None, [self._ignored, self._message.text, asked]))
        style = "warning" if self._ignored or asked else self._message.style
        if width := self._status.size.width:
            self._show_bar(self._status, wrap(text, width, style))
