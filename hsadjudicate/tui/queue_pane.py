"""The list of posts. Only the rows on screen are read, so a million cost what a hundred do."""

from collections.abc import Sequence

from rich.cells import cell_len

from hsadjudicate.records import ANNOTATORS
from hsadjudicate.review.cards import ListedPost
from hsadjudicate.review.session import Session
from hsadjudicate.text import one_line
from hsadjudicate.tui.bindings import DIGIT_KEYS
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.pane import Pane
from hsadjudicate.tui.spans import (
    Line,
    Span,
    cut,
    fit,
    fit_line,
    label_style,
    spoken,
    tally,
    votes_by_label,
    width_of,
)

MAX_COLUMNS = 24
"""With more raters than this on a page, all their votes are tallied."""
_WIDEST = 14
_ROWS_BEHIND = 2
"""The rows above the cursor. The others show the posts to come."""


def _sign(row: ListedPost) -> str:
    if row.flagged:
        return "⚑"
    return "✎" if row.visibility.history.notes() else "#" if row.tags else " "


class QueuePane(Pane):
    def __init__(self, session: Session, mask: TextMask) -> None:
        super().__init__(id="queue")
        self._session, self._mask = session, mask
        self._first_column = 0
        self._scheme, self._label_width = session.question.scheme, _WIDEST
        self._raters: list[int] = []
        """Those who have a column on this page."""

    @property
    def page(self) -> int:
        return max(1, self.size.height - 2)

    def scroll_columns(self, by: int) -> None:
        last = len(self._raters) - 1
        self._first_column = max(0, min(self._first_column + by, last))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Clicked("next"))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Clicked("previous"))

    def _short(self, label: str) -> str:
        return cut(spoken(label), self._label_width, self._scheme.labels)

    def _single_raters(self, rows: Sequence[ListedPost]) -> list[int]:
        """Those who voted on one of these posts, and are not tallied."""
        state = self._session.live
        if self._scheme.multi:  # A column of sets would show little of any.
            return []
        raters = sorted({rater for row in rows for rater in row.votes})
        if state.selector.is_crowd:
            raters = [n for n in raters if state.snapshot.raters[n].role not in ANNOTATORS]
        return raters if len(raters) <= MAX_COLUMNS else []

    def _columns(self) -> list[tuple[int, str, int]]:
        """The number, name and width of each rater that has a column."""
        names = [(n, self._session.state.snapshot.raters[n].name) for n in self._raters]
        longest = 10 if self.size.width > 90 else 6
        widths = (max(self._label_width, min(cell_len(one_line(x)), longest)) for _, x in names)
        return [
            (number, cut(name, width, dict(names).values()), width)
            for (number, name), width in zip(names, widths, strict=True)
        ][self._first_column :]

    def _tally_columns(self, tallied: Sequence[Sequence[str]]) -> dict[str, int]:
        """The width of each label's column of counts. None, if they would crowd out the text."""
        most = max(map(len, tallied), default=0)
        widths = {
            label: max(len(f"×{most}"), cell_len(one_line(label))) for label in self._scheme.labels
        }
        return widths if most and sum(widths.values()) + len(widths) < self.size.width / 3 else {}

    @property
    def _tally_width(self) -> int:
        """Sets and long lists have a column for their tally, which would crowd out the text."""
        scheme = self._scheme
        has_many = scheme.multi or (len(scheme.labels) > DIGIT_KEYS and not self._raters)
        return self.size.width // 3 if has_many else 0

    def _tally(self, row: ListedPost, votes: Sequence[str], widths: dict[str, int]) -> Line:
        labels = self._scheme.labels
        if not widths:
            counted = [span for count in tally(votes, labels) for span in (*count, Span("  "))]
            return fit_line(counted, self._tally_width) if self._tally_width else counted
        absent, counts = "·" if row.visibility.votes else "?", votes_by_label(votes)
        return [
            Span(fit(f"×{counts[label]}", width + 1), label_style(labels, label))
            if counts[label]
            else Span(fit(absent, width + 1), "muted")
            for label, width in widths.items()
        ]

    def redraw(self) -> None:
        worklist, self._scheme = self._session.worklist, self._session.question.scheme
        longest = max(cell_len(one_line(label)) for label in self._scheme.labels)
        self._label_width = _WIDEST if self._scheme.multi else min(_WIDEST, longest)
        behind = min(_ROWS_BEHIND, self.page // 3)
        top = max(0, min(worklist.row - behind, len(worklist) - self.page))
        shown = self.page if self.size.height > 2 else 0
        rows = self._session.rows(worklist.posts[top : top + shown].tolist())
        self._raters = self._single_raters(rows)
        self.scroll_columns(0)
        tallied = [[v for n, v in row.votes.items() if n not in self._raters] for row in rows]
        columns, decision = self._columns(), max(self._label_width, 5) + 2
        counts = self._tally_columns(tallied)
        heads = "".join(fit(name, width) + " " for _, name, width in columns)
        heads += "".join(fit(label, width) + " " for label, width in counts.items())
        heads += "" if counts else fit("votes", self._tally_width)
        header = Span(f"  {fit('decided', decision)}  {heads}text", "muted")
        done = f" {len(worklist) - worklist.remaining:,} of {len(worklist):,} done"
        title = [Span("List", "title"), Span(done)]
        if len(self._session.questions) > 1:
            title.append(Span(f" · {cut(self._session.question.name, 24)}", "muted"))
        if self._first_column or width_of([header]) > self.size.width:
            title.append(Span(" · ←→ more raters", "muted", "columns_right"))
        lines = [
            self._line(number, row, columns, decision, self._tally(row, votes, counts))
            for number, (row, votes) in enumerate(zip(rows, tallied, strict=True), start=top)
        ]
        self.show([self.heading(*title), *([[header], *lines] if lines else [])])

    def _decision(self, number: int, row: ListedPost) -> Span:
        if len(row.decided) > 1:
            return Span("! " + "/".join(map(self._short, row.decided)), "warning")
        if row.excluded:
            return Span("✗ excl.", "muted")
        if row.decided and not row.is_closed:
            mark = "~" if row.stale else "✓"
            return Span(
                f"{mark} {self._short(row.decided[0])}",
                label_style(self._scheme.labels, row.decided[0]),
            )
        if row.is_closed:
            return Span("n/a", "muted")
        hidden = not row.visibility.others and not self._session.worklist.pending[number]
        return Span("✓ ?" if hidden else "·", "muted")

    def _line(
        self,
        number: int,
        row: ListedPost,
        columns: list[tuple[int, str, int]],
        decision: int,
        counts: Line,
    ) -> Line:
        labels, current = self._scheme.labels, number == self._session.worklist.row
        decided = self._decision(number, row)
        line = [
            Span("▶ " if current else "  ", "key"),
            Span(fit(decided.text, decision), decided.style),
            Span(f"{_sign(row)} ", "warning"),
        ]
        for rater, _, width in columns:
            label = row.votes.get(rater)
            absent = "–" if row.visibility.votes else "?"
            style = label_style(labels, label) if label else "muted"
            line.append(Span(fit(self._short(label or absent), width) + " ", style))
        line += counts
        text = self._mask.preview(row.post.text, self.size.width - width_of(line))
        line.append(Span(text, "" if current else "muted"))
        cursor = " cursor" if current else ""
        return [Span(span.text, span.style + cursor, f"go_to_row({number})") for span in line]
