"""The screen for annotating: one post, the annotator's own answers, and the labels."""

from collections import deque
from typing import ClassVar

from textual.app import ComposeResult

from hsadjudicate.review.annotator_session import AnnotatorSession
from hsadjudicate.review.cards import FullPost
from hsadjudicate.text import counted
from hsadjudicate.tui.bars import key_bar
from hsadjudicate.tui.bindings import ANNOTATING, Keys, label_number
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.pane import Pane
from hsadjudicate.tui.question_lines import question_lines
from hsadjudicate.tui.screen import Actions, LabellingScreen
from hsadjudicate.tui.settings import Settings
from hsadjudicate.tui.spans import (
    Line,
    Span,
    cut,
    fit,
    flow,
    label_style,
    spoken,
    width_of,
    wrap,
)
from hsadjudicate.tui.text_pane import MAX_TEXT_WIDTH, ROOMY, STEADY_POSTS, TextPane

_HINTS = {
    "next_question": "question",
    "undo": "undo",
    "previous": "back",
    "skip": "skip",
    "note": "comment",
    "guidelines": "guidelines",
    "hide": "hide",
    "redo": "redo",
}
_USUAL_LINES = 10
"""The post's least height, which holds most posts, so that the label keys stay put."""
_BAR_CELLS = 20


class AnnotatedPost(TextPane):
    """The post with its columns, or the end of the list."""

    def __init__(self, session: AnnotatorSession, keys: Keys, mask: TextMask) -> None:
        super().__init__(keys, mask)
        self._session = session
        self._row: int | None = None
        self._needed: deque[int] = deque(maxlen=STEADY_POSTS)

    def redraw(self, card: FullPost | None, room: int) -> int:
        """Draw, and tell how many lines it needs."""
        session, row = self._session, self._session.list.row
        try:
            lines = self._describe(card, room) if card else self._ending()
        except Exception:
            session.aim.painted(None)  # The post before it is still on the screen.
            raise
        session.aim.painted(card)
        self._show_post(lines, row != self._row)
        if row == self._row:
            self._needed.pop()
        self._row = row
        self._needed.append(len(lines) + 1)
        return self._needed[-1]

    @property
    def steady_height(self) -> int:
        return max(_USUAL_LINES, *self._needed)

    def _describe(self, card: FullPost, room: int) -> list[Line]:
        session, width = self._session, min(self.size.width, MAX_TEXT_WIDTH)
        place = f"{session.list.count(session.list.row) + 1:,} of {session.total:,}"
        title = self.heading(Span(place, "title"), Span(f" · {card.row.post.id}", "muted"))
        text = self._on_card(self._mask(card.row.post.text), padded=room >= ROOMY)
        below = self._columns(card, width)
        gap: list[Line] = [[]] if below and len(text) + len(below) + 2 < room else []
        return [title, *text, *gap, *below]

    def _ending(self) -> list[Line]:
        session, keys = self._session, self._keys
        left, total, leaves = session.remaining, session.total, f"{keys['quit']} quits."
        if left:
            title = "End of the list"
            skipped = (
                f"{counted(left, 'post')} of {total:,} still {'needs' if left == 1 else 'need'}"
            )
            text = f"{skipped} an answer. {keys['skip']} goes there, and {leaves}"
        elif total:
            title = "All done"
            text = f"You have answered every post, {total:,} in all, and everything is saved. "
            text += f"{keys['previous']} goes back over them, and {leaves}"
        else:
            title, text = "Nothing to annotate", f"There is no post for you here. {leaves}"
        return [self.heading(Span(title, "title")), [], *wrap(text, self.size.width, "strong")]


class AnnotateScreen(LabellingScreen):
    verb = "Answer"
    titles: ClassVar = ANNOTATING
    session: AnnotatorSession
    post: AnnotatedPost

    def __init__(
        self, session: AnnotatorSession, settings: Settings, *actions: type[Actions]
    ) -> None:
        super().__init__(session, settings, *actions)
        self.post = AnnotatedPost(session, self.keys, self.mask)
        self._progress, self._own = Pane(id="progress"), Pane(id="own")
        self._remaining = session.remaining
        self._off = frozenset({"patterns"})

    def compose(self) -> ComposeResult:
        yield from (self._progress, self.post, self._own, self._labels, self._status)
        yield self._hints

    def _applies(self, command: str) -> bool:
        is_known = command in ANNOTATING or command in self._off or label_number(command) > 0
        return is_known and super()._applies(command)

    def opens_box(self, command: str | None) -> bool:
        return command == "note" and not self.session.is_at_end

    def _poll(self) -> None:
        with self.in_background():
            if change := self.session.catch_up():
                self.say(change, "warning")
            if change or self._remaining != self.session.remaining or self._is_post_changed():
                self.redraw()

    def _is_post_changed(self) -> bool:
        return not self.session.is_at_end and not self.session.aim.has_shown(self.session.card())

    def redraw(self) -> None:
        if not (width := self._hints.size.width):
            return
        with self.in_background(), self.session.reading():
            card = None if self.session.is_at_end else self.session.card()
            self._follow(card)
            self._show_status()
            self._remaining = self.session.remaining
            self._show_bar(self._progress, self._progress_lines(width))
            self._show_bar(self._hints, key_bar(self.keys, width, set(self.available()), _HINTS))
            self._show_post(card, width)

    def _progress_lines(self, width: int) -> list[Line]:
        session, total = self.session, self.session.total
        done = total - self._remaining
        full = _BAR_CELLS * done // max(total, 1)
        items: list[Line] = [[Span(f"as {cut(session.annotator, width // 4)}", "strong")]]
        items += [[Span(f"round {cut(session.round, width // 4)}")]] if session.round else []
        items.append([Span(f"{done:,} of {total:,} done")])
        bar = [Span("━" * full, "title"), Span("━" * (_BAR_CELLS - full), "rule")]
        return flow([*items, bar, [Span(session.path.name, "muted")]], width)[:1]

    def _comment_lines(self, width: int) -> list[Line]:
        """A line for each, however long the post. Its box has all of it."""
        lines: list[Line] = []
        for name, comment in self.session.comments().items():
            on = f" on {cut(name, 16)}" if len(self.session.questions) > 1 else ""
            head = Span(f"Your comment{on}: ", "key")
            lines.append([head, Span(self.mask.preview(comment, width - width_of([head])))])
        return lines

    def _answer_lines(self, width: int) -> list[Line]:
        session = self.session
        answers = session.answers()
        if len(answers) > 1:
            return question_lines(answers, session.question.name, width)
        if (answer := answers[0].answer) is None:
            return []
        given = Span(fit(spoken(answer), width // 2).rstrip(), label_style(session.labels, answer))
        return [[Span("✓ Your answer: "), given]]

    def _show_post(self, card: FullPost | None, width: int) -> None:
        """Share out the rows: first to the label keys, then the post, then the definitions."""
        own = [*self._comment_lines(width), *self._answer_lines(width)] if card else []
        bar = self._label_bar(width)
        labels = bar.lines() if card or self.draft.typed else []
        others = (self._progress, self._status, self._hints)
        rows = self.size.height - sum(pane.height for pane in others) - max(1, len(own))
        room = rows - max(1, len(labels))
        needed = min(room, self.post.redraw(card, room))
        if card and room > needed:
            labels = bar.lines(room - needed)
        height = min(self.post.steady_height, rows - max(1, len(labels)))
        # The bar keeps its height from one question or typed letter to the next, as far as it can.
        labels += [[]] * (min(self._labels.height, rows - height) - len(labels))
        self.post.set_height(height)
        self._show_bar(self._own, own)
        self._show_bar(self._labels, labels)
