"""The current post in full: its text, columns, votes, decisions, notes and copies."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from hsadjudicate.history import Mode
from hsadjudicate.records import spoken_source
from hsadjudicate.review.answers import Standing
from hsadjudicate.review.cards import FullPost, ListedPost
from hsadjudicate.review.session import Session
from hsadjudicate.state.filters import Status
from hsadjudicate.text import decoded, listed, listed_some, one_line
from hsadjudicate.tui.bindings import Keys
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.question_lines import question_lines, until_shown
from hsadjudicate.tui.spans import (
    Line,
    Span,
    beside,
    cut,
    fit,
    flow,
    label_style,
    spoken,
    tally,
    width_of,
    wrap,
)
from hsadjudicate.tui.text_pane import MAX_TEXT_WIDTH, ROOMY, STEADY_POSTS, TextPane
from hsadjudicate.tui.vote_lines import SetVoteLines, VoteLines
from hsadjudicate.words import word_spans

_USUAL_LINES = 11, 16
"""The least height, in a low terminal and in a tall one."""
_COPY_LINES = 2
"""Copies take only so many lines from the list. The rest fill spare ones, or scroll."""


class PostPane(TextPane):
    def __init__(self, session: Session, keys: Keys, mask: TextMask) -> None:
        super().__init__(keys, mask)
        self._session = session
        self._post: int | None = None
        self._question: int | None = None
        self._needed: deque[int] = deque([0], maxlen=STEADY_POSTS)
        self._leaves = 0
        self.names = False
        """Whether every voter's name and probabilities are shown, whatever room they take."""

    def start_anew(self) -> bool:
        """If another post is about to be drawn, forget the heights so far, and say so."""
        if is_new := self._post != self._session.worklist.current:
            self._needed.extend([0] * STEADY_POSTS)
        return is_new

    def redraw(self, card: FullPost | None, room: int, leaves: int) -> int:
        """Draw, and tell how many of `room` lines to keep from the list, whose title stays.

        Its usual height `leaves` the list so many.
        """
        post, self._leaves = self._session.worklist.current, leaves
        self._session.aim.painted(card)
        try:
            lines = self._describe(card, room - 1) if card else self._why_empty()
            copies = self._copies(card) if card else []
        except Exception:
            self._session.aim.painted(None)  # The post before it is still on the screen.
            raise
        self._show_post([*lines, *copies], post != self._post)
        question = card.question if card else None
        if (post, question) == (self._post, self._question):
            self._needed.pop()
        elif self._needed[-1] >= room:  # One very long post does not keep the list away.
            self._needed[-1] = 0
        self._needed.append(len(lines) + min(len(copies), _COPY_LINES))
        self._post, self._question = post, question
        return max(0, min(room - 1, self._height_within(room)))

    def _height_within(self, room: int) -> int:
        low, tall = _USUAL_LINES
        low = min(low, room - self._leaves) if self._leaves else low
        return max(low, min(tall, room // 2), *self._needed)

    def _why_empty(self) -> list[Line]:
        session, keys = self._session, self._keys
        if not len(session.state.snapshot):
            advice = "The project has no posts. Add some with `hsadjudicate import FILE`."
        elif session.is_filtered:
            advice = f"No post passes these filters. Press {keys['clear']} to clear them."
        elif session.selection.shard:
            advice = "This shard has no posts."
        elif session.state.snapshot.rule.name != "default":
            rule, key = session.state.snapshot.rule.name, keys["disagreement"]
            advice = f"The {rule} rule settles every post. Press {key} to list more."
        else:
            advice = (
                "No post has votes that differ. Add models' votes with `hsadjudicate infer "
                f"--panel light`, or press {keys['disagreement']} until all posts are listed."
            )
        return [self.heading(Span("Nothing to review", "title")), *wrap(advice, self.size.width)]

    def _describe(self, shown: FullPost, room: int) -> list[Line]:
        """The fullest form that needs no scrolling. If none fits, the columns scroll off first."""
        post, worklist = shown.row.post, self._session.worklist
        place = f"{worklist.row + 1:,} of {len(worklist):,}"
        width = min(self.size.width, MAX_TEXT_WIDTH)
        title = self.heading(Span(place, "title"), Span(f" {post.split} · {post.id}", "muted"))
        words = self._mask(post.text)
        parts = [words[start:end] for start, end in pairwise([0, *self._marks(shown), len(words)])]
        text = [title, *self._on_card(*parts, padded=room >= ROOMY)]
        columns, decisions = self._columns(shown, width), self._decisions(shown)
        asked = self._questions()
        votes = [*asked, *self._votes(shown, brief=False)]
        copies = _COPY_LINES if shown.copy_count else 0

        def forms() -> Iterator[list[list[Line]]]:
            gap: list[Line] = [[]]
            for spaced in (
                [text, columns and gap, columns, gap, votes, gap, decisions],
                [text, columns, gap, votes, decisions],
            ):
                if sum(map(len, spaced)) + copies <= self._height_within(room + 1):
                    yield spaced  # Blank lines are not worth moving the label keys for.
            yield [text, columns, votes, decisions]
            brief = [*asked, *self._votes(shown, brief=not self.names)]
            yield [text, columns, gap, brief, decisions]
            yield [text, columns, brief, decisions]
            if "\n" in words:
                flat = self._on_card(*map(one_line, parts), padded=False)
                yield [[title], flat, columns, brief, decisions]

        fitting = (form for form in forms() if sum(map(len, form)) + copies <= room)
        # The questions stay in view above a text that scrolls.
        form = next(fitting, [text[:1], asked, text[1:], votes[len(asked) :], decisions, columns])
        return [line for part in form for line in part]

    def _marks(self, shown: FullPost) -> list[int]:
        """Where each use of the listed pattern's word starts and ends. Masking moves no letter."""
        pattern = self._session.selection.pattern
        if pattern is None or pattern.errors.column is not None or self._mask.hiding:
            return []
        spans = word_spans(decoded(shown.row.post.text), pattern.errors.value)
        return [edge for span in spans for edge in span]

    def _questions(self) -> list[Line]:
        session = self._session
        if len(session.questions) == 1:
            return []
        return question_lines(session.answers(), session.question.name, self.size.width)

    def _columns(self, shown: FullPost, width: int) -> list[Line]:
        lines = super()._columns(shown, width)
        if shown.withheld:
            when = "in an audit" if self._session.viewer.audit else until_shown(self._session)
            text = f"Could give votes away, so hidden {when}: {listed(shown.withheld, 'and')}."
            lines += wrap(text, width, "muted")
        return lines

    def _votes(self, shown: FullPost, brief: bool) -> list[Line]:
        lines, width = self._cast_votes(shown, brief), self.size.width
        for each in shown.missing:
            head = [Span(f"{cut(each.rater, width // 3)} "), Span(each.kind, "warning")]
            said = "" if brief else self._mask(each.said)
            lines += beside([*head, Span("  ")], said, width, "muted") if said else [head]
        if shown.closed:
            who = listed_some([cut(name, width // 4) for name in shown.closed], most=3)
            lines += wrap(f"Not applicable for {who}.", width, "muted")
        return lines

    def _cast_votes(self, shown: FullPost, brief: bool) -> list[Line]:
        session = self._session
        if shown.votes:
            hint = [Span(f"  {self._keys['names']}", "key", "names")]
            hint.append(Span(" in full" if brief else " names", "muted", "names"))
            crowd = session.state.selector.is_crowd
            kind = SetVoteLines if session.question.scheme.multi else VoteLines
            lines = kind(shown.votes, session.labels, self.size.width, self._mask, crowd, hint)
            return lines.brief() if brief else lines.full(self.names)
        if shown.row.visibility.votes:
            return [[Span("No vote applies." if shown.closed else "Nobody has voted.", "muted")]]
        if session.viewer.audit:
            return [[Span("An audit never shows votes.", "muted")]]
        return [[Span(f"The votes are hidden {until_shown(session)}.", "muted")]]

    def _decisions(self, shown: FullPost) -> list[Line]:
        row, width, labels = shown.row, self.size.width, self._session.labels
        items: list[Line] = [
            [
                Span(
                    f"✓ {fit(spoken(event.label), width // 2).rstrip()}",
                    label_style(labels, event.label),
                )
                if event.label
                else Span("✗ excluded", "warning"),
                Span(f" by {event.adjudicator}"),
                Span("" if event.mode is Mode.OPEN else f" ({event.mode})", "muted"),
            ]
            for event in row.visibility.history.current()
        ]
        deciders = {event.adjudicator for event in row.visibility.history.current()}
        if self._session.aim.may_overrule and self._session.viewer.name in deciders:
            noun = "answer" if self._session.question.scheme.multi else "label"
            items.append([Span(f"Another {noun} replaces yours.", "muted")])
        if row.excluded:
            items.append([Span(f"{self._keys['include']} takes it back.", "muted", "include")])
        if not items and shown.source == "not_applicable":
            items.append([Span(f"Asked only if {self._session.question.condition}.", "muted")])
        elif not items and shown.source:
            final = "no final label"
            if shown.final:
                source = spoken_source(shown.source)
                answer = fit(spoken(shown.final), width - 26 - max(len(source), 9)).rstrip()
                final = f"stands as {answer} ({source})"
            items.append([Span(f"Undecided: {final}", "muted")])
        if row.flagged:
            items.append([Span("⚑ flagged", "warning")])
        lines = flow(items, width)
        if len(row.decided) > 1:
            advice = f"! Conflict. {self._keys['tie_break']} records a tie-break."
            lines += wrap(advice, width, "warning")
        elif self._audit_awaits_tie_break(row):
            advice = "! Another decision differs. The audit waits for a tie-break on this post."
            lines += wrap(advice, width, "warning")
        if row.stale:
            lines += wrap("~ Stale: the text or a vote has changed since.", width, "warning")
        if row.outdated:
            advice = "Decided under other guidelines. The same label confirms it."
            lines += wrap(advice, width, "warning")
        for why in row.visibility.history.why_excluded():
            lines += wrap(f"Why excluded: {self._mask(why)}", width)
        if row.tags:
            lines += wrap(f"Tags: {self._mask('; '.join(row.tags))}", width)
        for note in row.visibility.history.notes():
            lines += wrap(f"Note by {note.adjudicator}: {self._mask(note.note)}", width)
        return lines

    def _audit_awaits_tie_break(self, row: ListedPost) -> bool:
        session = self._session
        waiting = session.worklist.pending[session.worklist.row] and not row.stale
        ordinary = session.selection.status is not Status.STALE
        if not (session.viewer.audit and row.decided and waiting and ordinary):
            return False
        return all(each.standing is not Standing.OPEN for each in session.answers())

    def _copies(self, shown: FullPost) -> list[Line]:
        if not shown.copy_count:
            return []
        title = "1 copy" if shown.copy_count == 1 else f"{shown.copy_count:,} copies"
        hint = Span(f" {self._keys['copies']} decides all alike", "muted", "copies")
        lines = [self.heading(Span(title, "title"), hint)]
        labels = self._session.labels
        for copy in shown.copies:
            line = [Span(f"{copy.post.split} · {copy.post.id} ", "muted")]
            votes: list[Line] = [
                [Span(spoken(v), label_style(labels, v))] for v in copy.votes.values()
            ]
            if self._session.state.selector.is_crowd or self._session.question.scheme.multi:
                votes = tally(list(copy.votes.values()), labels)
            line += [span for vote in votes for span in (Span(" "), *vote)]
            line += [
                Span(f" ✓ {spoken(label)}", label_style(labels, label)) for label in copy.decided
            ]
            room = self.size.width - width_of(line) - 2
            lines.append([*line, Span("  " + self._mask.preview(copy.post.text, room), "muted")])
        return lines
