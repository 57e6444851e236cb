"""Stands between the terminal and the screens, and lets through the keys that were meant."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

from textual._time import get_time
from textual.events import Key

from hsadjudicate.review.labelling import SessionPoint
from hsadjudicate.tui.bindings import DIGIT_KEYS, MAY_REPEAT, PREFIX, STORING, label_number
from hsadjudicate.tui.dialogs import TextDialog
from hsadjudicate.tui.draft import Draft
from hsadjudicate.tui.screen import LabellingScreen
from hsadjudicate.tui.terminal_input import AfterEscape, UnmarkedPaste

REPEAT_GAP = (0.012, 0.046)
"""Seconds between repeats. A script's loop is quicker, and typing is slower."""

MEAN_GAP = 0.06
"""A run whose keys are further apart than this on average was typed, whatever its last gaps."""

FIRST_DELAY = (0.15, 1.2)
"""Seconds from a press to its first repeat."""

RELEASED = 0.25
"""A held key that has not come for this long was let go."""

QUICKEST_TYPING = 0.075
"""Seconds between presses. A held key that comes alone and this late twice running was let go."""

LONGEST_STALL = 2.0
"""Seconds for which someone goes on pressing keys that have no effect."""

WAIT_SECONDS = 0.08
"""How long a key that may be a repeat waits to see whether another follows."""

_PASTED = "Pasted text was ignored."
_FINDING_KEYS = ("enter", "escape", "backspace", "ctrl+u", "up", "down", "left", "right")


class KeyState(Enum):
    PRESSED = auto()
    MAYBE_REPEAT = auto()
    """It counts for now, and is the first that `HELD` would take back."""
    WAIT = auto()
    """It counts unless `HELD` follows within `WAIT_SECONDS`."""
    HELD = auto()
    STILL_HELD = auto()


@dataclass
class _Run:
    """One key, coming with no pause as long as the first delay."""

    key: str
    start: float
    last: float
    after_delay: bool
    guarded: bool
    backlog: int = 0
    """The presses that the pause before it may have kept back, had it been a stall."""
    keys: int = 1
    in_last_read: int = 1
    waiting: bool = False
    held: bool = False
    late: bool = False
    """Whether its last key came as late as a press, and so far alone."""
    next_wait: int = 4
    """With no delay before it, a quick run may be a program that answers each repaint. That sends
    nothing while its key waits, so it is told apart, and is made to wait ever more rarely."""


class HeldKeys:
    """Tells a key that is held down from one that is pressed again and again.

    A terminal sends both alike, so only the times differ. A held key comes once, then after a
    delay, then 25 to 30 times a second, which no finger does. Keys that come in one read say
    nothing of their times, and count.

    A line that stalls also brings keys after a delay and close together, but only as many as were
    pressed meanwhile. So a quick run is held only once it has more keys than that.
    """

    def __init__(self) -> None:
        self._run = _Run("", 0, 0, after_delay=False, guarded=False)
        self._pace = math.inf
        """The last gap between two keys that were pressed one by one."""

    def _backlog(self, pause: float) -> int:
        if pause <= self._pace:
            return 0
        # One more is pressed while the others arrive.
        return math.ceil(min(pause, LONGEST_STALL) / self._pace) + 1

    def judge(self, key: str, time: float, guarded: bool) -> KeyState:
        """A key that is not `guarded`, and was not when it went down, may repeat freely."""
        run, gap = self._run, time - self._run.last
        backlog, late = 0 if run.held else self._backlog(gap), gap >= QUICKEST_TYPING
        if late:
            self._pace = gap
        ended = (gap >= RELEASED or (late and run.late)) if run.held else gap >= FIRST_DELAY[0]
        if key != run.key or ended:
            after_delay = key == run.key and gap <= FIRST_DELAY[1]
            guarded = guarded or (after_delay and run.guarded)
            self._run = _Run(key, time, time, after_delay, guarded, backlog)
            return KeyState.MAYBE_REPEAT if after_delay else KeyState.PRESSED
        same_read = gap < REPEAT_GAP[0]
        # A slow line brings several repeats in each read.
        quick = REPEAT_GAP[0] <= gap / run.in_last_read <= REPEAT_GAP[1]
        quick = quick and time - run.start <= MEAN_GAP * run.keys
        run.in_last_read = run.in_last_read + 1 if same_read else 1
        run.last, run.keys, run.late = time, run.keys + 1, late
        if run.held:
            return KeyState.STILL_HELD
        if run.guarded and not same_read:
            if quick and run.waiting and run.keys > run.backlog:
                run.held = True
                return KeyState.HELD
            run.waiting = quick and (run.waiting or run.after_delay or run.keys >= run.next_wait)
            if run.waiting:
                run.next_wait = 2 * run.keys
        if run.keys == 2 and not run.after_delay:
            return KeyState.MAYBE_REPEAT
        return KeyState.WAIT if run.waiting else KeyState.PRESSED


class KeyGate:
    """The filter on key presses. Call it from the app's own queue, which keeps their order."""

    def __init__(self, screen: LabellingScreen, deliver: Callable[[Key], Awaitable[None]]) -> None:
        self._screen, self._deliver = screen, deliver
        self._held = HeldKeys()
        self._waiting: list[Key] = []
        self._before_repeats = self._checkpoint()
        self._paste_time: float | None = None
        self._prefix_after: int | None = None
        """If the last key was `PREFIX`, the number of the command before it."""
        self._no_accept_until = -math.inf
        """Until then an Enter may be the repeat of one that did something else."""

    def _checkpoint(self) -> tuple[SessionPoint, Draft]:
        return self._screen.session.checkpoint(), self._screen.draft

    def _answering(self, key: Key, after_escape: bool = False) -> tuple[str, ...]:
        """The command and its argument, if the question in hand takes this key for itself."""
        keys, draft = self._screen.keys, self._screen.draft
        text = (key.character or "") if key.is_printable else ""
        typed = "" if after_escape else draft.typed
        after_prefix = self._prefix_after == self._screen.commands_run and not after_escape
        if typed and key.key in _FINDING_KEYS:
            return "find", key.key
        if keys.is_prefix(text, typed):
            return ()
        if text and (typed or (keys.types(text) and not after_prefix)):
            return "type", text
        if key.key == "enter" and draft.question.scheme.multi:
            return ("accept",)
        if keys.finds and text.isascii() and text.isdigit() and not keys.types(text):
            return ("pick", text) if 0 < int(text) <= DIGIT_KEYS else ()
        return ()

    def _command(self, key: Key, after_escape: bool = False) -> str | None:
        keys = self._screen.keys
        if answering := self._answering(key, after_escape):
            return answering[0]
        return keys.command_for(key.key) or keys.command_for(key.character or "")

    def _sign(self, key: Key) -> str:
        return self._screen.keys.sign_for(key.character or key.key)

    @property
    def _in_text_box(self) -> bool:
        return isinstance(self._screen.app.screen, TextDialog)

    def _is_guarded(self, key: Key) -> bool:
        if self._screen.takes_keys:
            if (command := self._command(key)) in ("type", "find"):
                return key.key in ("enter", "escape")
            return command not in MAY_REPEAT and not self._sign(key)
        return key.key in ("enter", "escape") or (key.key.isdigit() and not self._in_text_box)

    async def key(self, key: Key) -> None:
        if key.time == self._paste_time:
            return
        state = self._held.judge(key.key, key.time, self._is_guarded(key))
        if state is KeyState.MAYBE_REPEAT and self._may_reveal(key):
            state = KeyState.WAIT
            await self.flush()
            self._before_repeats = self._checkpoint()
        if state is KeyState.HELD:
            self._waiting = []
            if self._screen.takes_keys:
                await self._screen.action_command("take_back_repeats", *self._before_repeats)
            self._screen.say_ignored(f"{key.key} was held down. Its repeats were ignored.")
        elif state is KeyState.WAIT:
            self._waiting.append(key)
            # The app runs the timer's call from its queue, after the keys that have come by then.
            self._screen.app.set_timer(WAIT_SECONDS, partial(self._stop_waiting, key))
        elif state is not KeyState.STILL_HELD:
            await self.flush()
            if state is KeyState.MAYBE_REPEAT:
                self._before_repeats = self._checkpoint()
            await self._pass(key)

    def _may_reveal(self, key: Key) -> bool:
        """Whether it may be a post's last blind answer. Votes once seen cannot be taken back."""
        command = self._command(key) or ""
        answers = command in ("accept", "pick") or label_number(command) > 0
        return answers and self._screen.may_reveal and self._screen.takes_keys

    def _repeats_another_enter(self, key: Key) -> bool:
        """Whether it would accept a set, just after an Enter that closed a dialog or went on."""
        screen, until, self._no_accept_until = self._screen, self._no_accept_until, -math.inf
        if key.key != "enter":
            return False
        command = self._command(key) if screen.takes_keys else None
        if command == "accept" and key.time < until:
            self._no_accept_until = key.time + RELEASED
            return True
        if command not in ("accept", "find") or screen.is_revealed:
            self._no_accept_until = key.time + FIRST_DELAY[1]
        return False

    def _stop_waiting(self, key: Key) -> None:
        async def flush() -> None:
            if self._waiting and self._waiting[-1] is key:
                await self.flush()

        self._screen.app.call_later(flush)

    async def flush(self) -> None:
        """Pass on the keys that were waiting, as something else has come or nothing has."""
        while self._waiting:
            await self._pass(self._waiting.pop(0))

    async def _pass(self, key: Key) -> None:
        screen, answering = self._screen, self._answering(key)
        self._prefix_after = None
        if self._repeats_another_enter(key):
            return screen.say_ignored("Enter came twice, so the set was not accepted.")
        if screen.is_active and screen.menu and key.key != "ctrl+q":
            return await screen.action_command("answer_menu", key.key)
        if screen.takes_keys:
            screen.session.aim.pressed(get_time() - key.time)
            if answering:
                return await screen.action_command(*answering)
            if screen.keys.is_prefix(key.character, screen.draft.typed):
                self._prefix_after = screen.commands_run
                return screen.say_prefix()
            if sign := self._sign(key):
                return await screen.action_command("sign", sign)
            if screen.sign and key.key.isdigit():
                return await screen.action_command("signed", screen.sign + key.key)
        return await self._deliver(key)

    async def after_escape(self, message: AfterEscape) -> None:
        """Take it as Esc and then the key, unless Alt with that key would store something."""
        key, escape = message.key, Key("escape", "\x1b")
        key.time = escape.time = message.time
        # Esc would clear what was typed, so the key is judged as it would act after that.
        command = self._command(key, after_escape=True)
        stores = command in STORING or command in ("accept", "pick")
        if not (stores and self._screen.takes_keys):
            await self.key(escape)
        if stores:
            self._screen.say_ignored(f"{key.key} was ignored: it came with Alt, or on top of Esc.")
        else:
            await self.key(key)

    def unmarked_paste(self, message: UnmarkedPaste) -> None:
        """Drop a read of running text, unless it opens a text box in time to go there."""
        keys = self._screen.keys
        commands = {
            keys.command_for(character)
            for character in message.start
            if not keys.types(character) or PREFIX + character in message.start
        }
        opens_box = any(map(self._screen.opens_box, commands)) or not message.start.isprintable()
        if not self._in_text_box and not opens_box:
            self._paste_time = message.time
            self._screen.say_ignored(_PASTED)

    async def paste(self) -> None:
        await self.flush()
        if not self._in_text_box:
            self._screen.say_ignored(_PASTED)
