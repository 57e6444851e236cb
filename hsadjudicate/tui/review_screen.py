"""The review screen: its panes, and how it keeps up with the file."""

import asyncio
from dataclasses import replace
from operator import ge
from weakref import WeakKeyDictionary

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.timer import Timer

from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.review.cards import FullPost
from hsadjudicate.review.session import Session
from hsadjudicate.tui.bars import filter_bar, key_bar
from hsadjudicate.tui.bindings import OFF_IN_AUDIT, OFF_WHEN_BLIND
from hsadjudicate.tui.figures_pane import FiguresPane
from hsadjudicate.tui.pane import Pane
from hsadjudicate.tui.post_pane import PostPane
from hsadjudicate.tui.queue_pane import QueuePane
from hsadjudicate.tui.screen import Actions, LabellingScreen
from hsadjudicate.tui.settings import Settings
from hsadjudicate.tui.summary import LiveSummary, SlowFigures, measurer

_QUIET_SECONDS = 0.25
"""Intervals are worked out once the figures have stood still for this long."""

_PAINT_SECONDS = 0.03
"""The figures that are out of view follow a decision this much later, once it is painted."""

_PANELS_FROM = 116, 24
"""The columns and rows from which the summary stands beside the post."""

_LIST_LINES = 9
"""The list keeps so many lines before the labels' definitions get any."""

_FEWEST_LIST_LINES = 4
"""Its title, its header and two posts. Blank lines give way to them."""

_STEADY_LINES = 4
"""The labels keep so many lines that they once needed, even from the post."""

BACK_AT_SKIPPED = "Back at a post that you skipped: no later answer counts until it has one."


class ReviewScreen(LabellingScreen):
    session: Session
    post: PostPane

    def __init__(self, session: Session, settings: Settings, *actions: type[Actions]) -> None:
        super().__init__(session, settings, *actions)
        self.figures = FiguresPane(session, self.keys)
        self.post = PostPane(session, self.keys, self.mask)
        self.queue = QueuePane(session, self.mask)
        self._filters, self._summary = Pane(id="filters"), Pane(id="summary")
        self._reloading = False
        self._measured: tuple[LiveCounts, int] | None = None
        self._slow: WeakKeyDictionary[LiveCounts, tuple[int, SlowFigures]] = WeakKeyDictionary()
        """For each question that has been in hand: its last figures, and their revision."""
        self._quiet: Timer | None = None
        if session.hides_votes:
            self._off = OFF_IN_AUDIT if session.viewer.audit else OFF_WHEN_BLIND
        if session.resumed_filter:
            self.say(f"Your last filters are back. {self.keys['clear']} clears them.")
        if session.skipped.returned_to is not None:
            self.say(BACK_AT_SKIPPED, "warning")

    def compose(self) -> ComposeResult:
        self._place_summary()
        yield self._filters
        with Horizontal():
            # Post text ends its rows, so a terminal that reorders right-to-left text, or measures
            # an emoji differently, has no figures after it to disturb.
            yield self.figures
            with Vertical():
                yield self.post
                yield self._labels
                yield self._status
                yield self.queue
        yield self._summary
        yield self._hints

    def _applies(self, command: str) -> bool:
        if command == "member":
            return self.draft.question.scheme.multi
        return super()._applies(command)

    @property
    def may_reveal(self) -> bool:
        return self.session.viewer.blind and len(self.session.viewer.asked) > 1

    def _poll(self) -> None:
        with self.in_background():
            if self.session.catch_up():
                is_follow_up = len(self.session.worklist) and self.session.question.condition
                if is_follow_up and (why := self.session.not_asked()):
                    self.say(f"Not asked on this post now: {why}", "warning")
                self.redraw()
            if self.session.votes_changed():
                self.reload()
            self.session.save_place()

    def reload(self) -> None:
        async def run() -> None:
            with self.in_background():
                self.session.replace_state(await asyncio.to_thread(self.session.reloader()))
                now, shown = self.session.question, self.draft.question
                if (now.key, now.scheme.labels) != (shown.key, shown.scheme.labels):
                    self.session.aim.changed_by_itself()
                    change = "The labels were changed, and their keys with them."
                    if all(each.key != shown.key for each in self.session.questions):
                        change = f'The question "{shown.name}" was removed.'
                    self.say(change, "warning")
                self.redraw()
            self._reloading = False

        if not self._reloading:
            self._reloading = True
            self.run_worker(run())

    def redraw(self) -> None:
        width = self._hints.size.width
        if not width or not self.post.size.width:
            return
        with self.in_background(), self.session.reading():
            card = self.session.card() if len(self.session.worklist) else None
            is_blind = self.session.viewer.blind
            self.is_revealed = bool(is_blind and card and card.row.visibility.votes)
            self._follow(card)
            self._show_status()
            self._measure_soon()
            self._show_bar(self._filters, filter_bar(self.session, self.keys, self.mask, width))
            self._show_bar(self._hints, key_bar(self.keys, width, set(self.available())))
            self._show_posts(card)
            self._show_figures()
        if len(self.session.questions) > 1:
            self.set_timer(_PAINT_SECONDS, self._settle)

    def _settle(self) -> None:
        with self.in_background():
            self.session.loaded.settle()

    def _show_posts(self, card: FullPost | None) -> None:
        """Share out the rows: first to the post, then the list, then the labels' definitions."""
        session, width = self.session, self.post.size.width
        rows = sum(pane.size.height for pane in (self.post, self._labels, self.queue))
        bar = self._label_bar(width)
        labels = bar.lines()
        # It keeps its height from one question or typed letter to the next, as far as it can.
        is_steady = len(session.questions) > 1 or self.keys.finds
        height = self._labels.size.height if is_steady else 0
        # Lines that an earlier post needed go back to a list that has no rows left.
        if is_steady and self.queue.size.height < _FEWEST_LIST_LINES and self.post.start_anew():
            height = 0
        least = max(len(labels), min(height, _STEADY_LINES))
        rows -= self.post.redraw(card, rows - least, _FEWEST_LIST_LINES if is_steady else 0)
        if (spare := rows - len(labels) - _LIST_LINES) > 0:
            labels = bar.lines(spare)
        labels += [[]] * (max(least, min(height, rows - _LIST_LINES)) - len(labels))
        if self.menu:
            labels = [*(lines := self.menu.lines(width)), *([] for _ in labels[len(lines) :])]
        self._show_bar(self._labels, labels)
        self.queue.set_height(rows - len(labels))
        self.queue.redraw()

    def _place_summary(self) -> None:
        full, fits = self.figures.full, all(map(ge, self.app.size, _PANELS_FROM))
        self.figures.set_class(full, "full")
        self.figures.display, self._summary.display = full or fits, full or not fits

    def _show_figures(self) -> None:
        self._place_summary()
        summary = LiveSummary(self.session, self.figures.slow, self.keys, self.draft.order)
        if self._summary.display and self._summary.size.width:
            lines = summary.lines(self._summary.size.width)
            # It never shrinks, or blind review would lay the screen out at every key.
            self._summary.set_height(max(len(lines), self._summary.size.height))
            self._summary.show(lines)
        if self.figures.display and self.figures.size.width:
            self.figures.redraw(summary)

    def _revision(self) -> tuple[LiveCounts, int]:
        state = self.session.state.whole
        return state.live, state.snapshot.log_revision

    def _measure_soon(self) -> None:
        if self._measured != (now := self._revision()):
            self._measured = counts, revision = now
            measured, slow = self._slow.get(counts, (None, SlowFigures()))
            # In an audit the estimate says how many answers it uses.
            if measured not in (None, revision) and not self.session.viewer.audit:
                slow = replace(slow, intervals=None, behind=True)
            self.figures.slow = slow
            if self._quiet:
                self._quiet.stop()
            self._quiet = self.set_timer(_QUIET_SECONDS, lambda: self.run_worker(self._measure()))
        elif self._quiet and self.draft.is_changed:  # Ticks come in a run, and must not wait.
            self._quiet.reset()

    async def _measure(self) -> None:
        with self.in_background():
            counts, revision = self._revision()
            figures = await asyncio.to_thread(measurer(self.session))
            if (counts, revision) == self._revision():
                self.figures.slow, self._slow[counts] = figures, (revision, figures)
                self._show_figures()
