"""The key that finds what goes with the models' errors, and lists those posts."""

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.worker import Worker, get_current_worker

from hsadjudicate.errors import InputError
from hsadjudicate.report.error_patterns import NO_PATTERN
from hsadjudicate.review.session import Session
from hsadjudicate.state.filters import ListedPattern
from hsadjudicate.text import counted
from hsadjudicate.tui.pattern_menu import PatternMenu, SearchMenu, marked_models
from hsadjudicate.tui.review_screen import ReviewScreen
from hsadjudicate.tui.screen import Actions
from hsadjudicate.tui.summary import figures_of

if TYPE_CHECKING:
    from hsadjudicate.review.pattern_search import FoundPatterns

_GIVE_WAY_SECONDS = 0.1
"""The search pauses at each key, which would else wait for the interpreter after every query."""


@dataclass(eq=False)
class _Search:
    subject: object
    """The question, the scope and the votes."""
    log_revision: int
    worker: "Worker[FoundPatterns]"
    is_seen: bool = False
    row: int = 0
    """The last that was chosen."""


class Explaining(Actions):
    screen: ReviewScreen
    session: Session

    _search: _Search | None = None

    def _current_search(self) -> _Search:
        """One that decisions overtook is shown once, or beside a colleague none would ever be."""
        live, search = self.session.live, self._search
        subject = live.question.id, live.scope, live.snapshot.votes_revision
        revision = live.snapshot.log_revision
        is_kept = search and (search.log_revision == revision or not search.is_seen)
        if search and search.subject == subject and is_kept:
            return search
        find = self.session.pattern_finder()

        async def run() -> "FoundPatterns":
            worker = get_current_worker()  # Textual cancels it on quitting too.
            commands = self.screen.commands_run

            def abandoned() -> bool:
                nonlocal commands
                while commands != (commands := self.screen.commands_run):
                    time.sleep(_GIVE_WAY_SECONDS)
                return worker.is_cancelled

            try:
                return await asyncio.to_thread(find, abandoned)
            finally:
                if not worker.is_cancelled:
                    self.say(f"The search has ended. {self.keys['patterns']} shows its result.")
                    self.screen.redraw()

        worker = self.screen.run_worker(
            run(), group="patterns", exclusive=True, exit_on_error=False
        )
        self._search = _Search(subject, revision, worker)
        return self._search

    async def _found(self, search: _Search) -> "FoundPatterns | None":
        """None if the reviewer does not wait for it."""
        worker = search.worker
        if not worker.is_finished and await self.show(SearchMenu(worker)):
            worker.cancel()
            self._search = None
            self.say("The search is stopped.")
            return None
        if worker.error:
            self._search = None
            raise worker.error
        self.say("" if worker.is_finished else "The search for error patterns goes on.")
        return worker.result

    async def action_patterns(self) -> None:
        session, question = self.session, self.session.question.id
        about = [figures_of(session, member=False), session.scope.describe()]
        search = self._current_search()
        if (found := await self._found(search)) is None:
            return
        search.is_seen = True
        models, notes = marked_models(found.patterns, found.doubts)
        if search.log_revision != session.live.snapshot.log_revision:
            notes.insert(0, "This is from before the latest decisions. Ask again to renew it.")
        if not found.patterns:
            was_searched = any(not x.withheld for each in found.doubts.values() for x in each)
            raise InputError(" ".join([NO_PATTERN, *notes] if was_searched else notes))
        title = " · ".join(filter(None, [counted(len(found.patterns), "error pattern"), *about]))
        menu = PatternMenu(title, found.patterns, models, notes, self.screen, search.row)
        search.row = await self.ask(menu)
        session.visit(pattern=ListedPattern(question, found.patterns[search.row]))
        self.say(f"{self.keys['clear']} goes back, {self.keys['patterns']} lists the patterns.")
