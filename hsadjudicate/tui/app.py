"""The Textual application around the screen for reviewing or for annotating."""

import gc
import os
import sys

from textual import events
from textual.app import App

from hsadjudicate.review.annotator_session import AnnotatorSession
from hsadjudicate.review.session import Session
from hsadjudicate.text import counted, visible
from hsadjudicate.tui import terminal_input
from hsadjudicate.tui.actions.annotating import Annotating
from hsadjudicate.tui.actions.deciding import Deciding
from hsadjudicate.tui.actions.explaining import Explaining
from hsadjudicate.tui.actions.filtering import Filtering
from hsadjudicate.tui.actions.viewing import Viewing
from hsadjudicate.tui.annotate_screen import AnnotateScreen
from hsadjudicate.tui.dialogs import Notice
from hsadjudicate.tui.key_gate import KeyGate
from hsadjudicate.tui.review_screen import ReviewScreen
from hsadjudicate.tui.screen import LabellingScreen
from hsadjudicate.tui.settings import Settings


class LabellingApp(App[None]):
    TITLE = "hsadjudicate"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, session: Session | AnnotatorSession, settings: Settings) -> None:
        super().__init__()
        self._session, self._settings = session, settings
        self.theme = f"textual-{settings.theme}"

    def get_default_screen(self) -> LabellingScreen:
        session, settings = self._session, self._settings
        self.main: LabellingScreen = (
            AnnotateScreen(session, settings, Annotating)
            if isinstance(session, AnnotatorSession)
            else ReviewScreen(session, settings, Deciding, Explaining, Filtering, Viewing)
        )
        self._gate = KeyGate(self.main, super().on_event)
        return self.main

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._gate.key(event)
            return
        if isinstance(event, events.Paste) and not event.is_forwarded:
            await self._gate.paste()
        elif isinstance(event, events.MouseDown):
            await self._gate.flush()
        await super().on_event(event)

    async def on_after_escape(self, message: terminal_input.AfterEscape) -> None:
        await self._gate.after_escape(message)

    def on_unmarked_paste(self, message: terminal_input.UnmarkedPaste) -> None:
        self._gate.unmarked_paste(message)

    def on_unreadable(self) -> None:
        self.main.say_ignored("A cut or unknown code from the terminal was ignored.")

    def on_mount(self) -> None:
        self.set_keymap(self.main.keys.keymap())
        self._count_down_to_break()
        if not self.is_headless and os.isatty(0):
            self.set_interval(1, self._leave_if_hung_up)

    def _leave_if_hung_up(self) -> None:
        # Under a parent such as make, a closed terminal sends no signal, and Textual would spin on
        # it for ever. All is on disk, and there is no terminal left to restore.
        if not os.isatty(0):
            os._exit(1)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # The app's own priority key comes before the screen's, unless it gives way here.
        taken = self.screen is self.main and self._settings.keys.command_for("ctrl+q")
        return not (action == "quit" and taken)

    def _count_down_to_break(self) -> None:
        if self._settings.break_minutes:
            self.set_timer(self._settings.break_minutes * 60, self._suggest_break)

    def _suggest_break(self) -> None:
        if not self.main.takes_keys:
            self.set_timer(5, self._suggest_break)
            return
        minutes = counted(max(1, round(self._settings.break_minutes)), "minute")
        saved = "Everything but your ticks" if self.main.draft.is_changed else "Everything"
        text = f"You have been reading for {minutes}. {saved} is saved."
        notice = Notice("Time for a break", text, "opaque")
        self.push_screen(notice, lambda _: self._count_down_to_break())


def run(session: Session | AnnotatorSession, settings: Settings) -> int:
    """Run the screen until its user quits, and return the exit code."""
    terminal_input.install()
    app = LabellingApp(session, settings)
    gc.freeze()  # A full collection over pandas' objects would stall a key press.
    app.run()
    if lost := app.main.unsaved_ticks():
        print(visible(lost), file=sys.stderr)
    return app.return_code or 0
