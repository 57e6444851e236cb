"""The figures that stay in view: kappas, what decisions changed, and the signs that one can stop.

`FiguresPane` sets them out as panels. Where there is no room for those, they are a few lines.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from hsadjudicate.agreement.audit import Estimate
from hsadjudicate.agreement.statistic import MARK, Statistic
from hsadjudicate.agreement.view import View
from hsadjudicate.records import Role
from hsadjudicate.report.options import MARGIN
from hsadjudicate.report.results import Recent
from hsadjudicate.review.session import Session
from hsadjudicate.state.live import LiveState
from hsadjudicate.state.sets import Member
from hsadjudicate.text import counted
from hsadjudicate.tui.bindings import Keys
from hsadjudicate.tui.question_lines import until_shown
from hsadjudicate.tui.spans import Line, Span, cut, flow, width_of, wrap

APPLYING = "votes that apply"
COUNTING = 'Counting "not applicable"'
FEW_LABELS = 12
"""A set of more labels gives first the figures of those that have votes on the post."""
FIRST_PAIRS = 6
_NAME = 12
_GAP = Span("  ")

AUDIT_STEP = 10
"""In an audit the estimate moves every so many answers. Each single move would tell a vote."""


@dataclass(frozen=True)
class SlowFigures:
    """The figures that are worked out in a thread, so that they never delay a key."""

    intervals: View | None = None
    estimate: Estimate | None = None
    more_answers: int | None = None
    recent: Recent | None = None
    behind: bool = False
    """Whether a decision has come since, and newer figures are on their way."""


def measurer(session: Session) -> Callable[[], SlowFigures]:
    """A call, safe in another thread, that gives the slow figures of now."""
    state, audit = session.state.whole, session.viewer.audit
    bound, estimator = state.live.frozen(), state.estimator(AUDIT_STEP if audit else 1)

    def measure() -> SlowFigures:
        estimate = estimator() if estimator else None
        more = estimate.answers_for(MARGIN) if estimate else None
        if audit:
            return SlowFigures(None, estimate, more)
        return SlowFigures(bound(), estimate, more, session.recent_reviews())

    return measure


def figures_of(session: Session, member: bool = True) -> str:
    """The question in hand, where there are several, and in a set the label of `session.state`."""
    snapshot = session.state.snapshot
    names = [session.question.name] if len(session.questions) > 1 else []
    names += [snapshot.label] if member and isinstance(snapshot, Member) else []
    return ": ".join(cut(name, 20) for name in names)


def change(now: Statistic, original: Statistic | None, percent: bool = False) -> Span:
    if now.value is None or original is None or original.value is None:
        return Span(" " * 7)
    moved = now.value - original.value
    if abs(moved) < 1e-12:
        return Span("=".rjust(7), "muted")
    # One decision in thousands moves the fourth decimal, and the leading zero makes room for it.
    shown = f"{100 * moved:+.2f}" if percent else f"{moved:+.4f}".replace("0.", ".", 1)
    return Span(shown.rjust(7))


class Kappa(NamedTuple):
    whose: str
    now: Statistic
    original: Statistic | None = None

    def spans(self) -> Line:
        value = "n/a" if self.now.value is None else f"{self.now.value:z.3f}"
        return [Span(f"{self.whose} "), Span(self.now.mark, "warning"), Span(value, "strong")]


class LiveSummary:
    """What may be said of the figures now. A blind review gets no counts of labels."""

    def __init__(
        self, session: Session, slow: SlowFigures, keys: Keys, order: Sequence[str]
    ) -> None:
        """`order` has the labels with most votes on the post first."""
        self._state, self._viewer, self._keys = session.state.whole, session.viewer, keys
        self.slow, self._votes = slow, session.state
        self.is_follow_up = self._state is not self._votes
        """Then all but `applying` counts "not applicable" as an answer."""
        self.members: dict[str, LiveState] = {}
        """A set's labels. The audit estimates only the one of `session.state`."""
        if session.question.scheme.multi and not session.viewer.audit:
            by_label = dict(zip(session.labels, session.live.members, strict=True))
            shown = session.labels if len(by_label) <= FEW_LABELS else order
            self.members = {label: by_label[label] for label in shown}
        self._member = session.labels[session.live.members.index(self._votes)]
        self._is_set = session.question.scheme.multi
        self.name = figures_of(session, member=not self.members)
        self.hidden = f"The figures are hidden {until_shown(session)}."
        self.is_hidden = session.viewer.blind and not (
            len(session.worklist) and session.visibility().votes
        )
        self.counts = (
            None if session.viewer.hides_votes or self.members else self._state.final_counts
        )
        if self.counts and self.is_follow_up:
            self.counts = self.counts._replace(sides=self._votes.sides)
        self.title = "Estimated agreement" if session.viewer.audit else "Agreement"
        reference = session.state.snapshot.reference
        self.truth = f"corrected {cut(reference.name, _NAME)}" if reference else "final labels"
        """The labels that decisions change."""

    @cached_property
    def view(self) -> View | None:
        if self._viewer.audit:
            return self.slow.estimate.view if self.slow.estimate else None
        return self._state.live.resolved()

    def applying(self) -> tuple[list[Kappa], list[Kappa]]:
        """A follow-up's Fleiss' and Cohen's kappas among the votes that apply."""
        if not self.is_follow_up or self._viewer.audit:
            return [], []
        state, view = self._votes, self._votes.live.original()
        overall = [Kappa(self._everyone(state), view.fleiss)]
        if state.annotators:
            overall.insert(0, Kappa("annotators", state.annotators.original().fleiss))
        short = partial(cut, width=_NAME, among=[x for pair in view.cohen for x in pair])
        pairs = [Kappa(f"{short(a)} with {short(b)}", x) for (a, b), x in view.cohen.items()]
        return overall, pairs[:FIRST_PAIRS]

    def of_member(self, label: str, applying: bool = False) -> Kappa:
        """One label's Fleiss' kappa: resolved, or among a follow-up's votes that apply."""
        state = self.members[label]
        if applying:
            return Kappa(label, state.live.fleiss(resolved=False))
        live, moves = state.whole.live, state.snapshot.reference and not self.is_follow_up
        return Kappa(
            label, live.fleiss(resolved=True), live.fleiss(resolved=False) if moves else None
        )

    @staticmethod
    def _everyone(state: LiveState) -> str:
        return "all but tie-breakers" if state.tie_breakers else "all raters"

    def kappas(self, view: View) -> tuple[list[Kappa], list[Kappa], list[Kappa]]:
        """Fleiss' kappas, Cohen's of raters with the `truth`, and Cohen's of other pairs."""
        state, audit, reference = self._state, self._viewer.audit, self._state.snapshot.reference
        # With no reference the decisions replace no votes, so there is no change to give.
        original = state.live.original() if reference and not audit else None
        overall = [Kappa(self._everyone(state), view.fleiss, original.fleiss if original else None)]
        if state.annotators and not audit and not self.is_follow_up:
            overall.insert(0, Kappa("annotators", state.annotators.original().fleiss))
        scored, others, before = [], [], original.cohen if original else {}
        short = partial(cut, width=_NAME, among=[x for pair in view.cohen for x in pair])
        for (a, b), kappa in view.cohen.items():
            if reference and a == reference.name:
                scored.append(Kappa(short(b), kappa, before.get((a, b))))
            elif audit or not self.is_follow_up:
                others.append(Kappa(f"{short(a)} with {short(b)}", kappa))
        models = {rater.name for rater in state.snapshot.raters if rater.role is Role.MODEL}
        for name, score in () if reference else view.comparable.items():
            if name in models and score.kappa.value is not None:
                scored.append(Kappa(short(name), score.kappa))
        return overall, scored[:FIRST_PAIRS], others[:FIRST_PAIRS]

    def wanting(self) -> str:
        """What an estimate still needs. An audit's screen has it only at the next step."""
        needed = self.slow.estimate.needed if self.slow.estimate else 0
        progress = self._state.audit_progress()
        if needed and progress and self._viewer.audit and progress.answered < progress.size:
            needed = max(1, needed + -needed % AUDIT_STEP - progress.answered % AUDIT_STEP)
        return f"An estimate needs {counted(needed, 'more answer')}." if needed else ""

    def _wrong_left(self, width: int) -> list[Line]:
        what = (
            f"Labels to change on {cut(self._member, _NAME)}"
            if self._is_set
            else "Labels to change"
        )
        estimate, lead = self.slow.estimate, [Span(f"{what}:")]
        how = "How many labels are wrong? Quit and run `hsadjudicate {}`."
        left = estimate.view.wrong_left if estimate and estimate.view else None
        if self._state.snapshot.audit is None:
            return wrap(how.format("audit 400"), width, "muted")
        if left and left.value is not None:
            interval = f" ({left.low:,.0f}..{left.high:,.0f})" if left.high is not None else ""
            value = Span(f"{left.value:,.0f}", "" if self.slow.behind else "strong")
            figure = [Span(left.mark, "warning"), value, Span(interval, "muted")]
            counting = [[Span(COUNTING.lower(), "muted")]] if self.is_follow_up else []
            return flow([lead, figure, *counting], width, " ")
        if estimate is None or self._viewer.audit:
            return []
        if estimate.needed:
            return wrap(how.format("review --audit"), width, "muted")
        return [[*lead, Span(" n/a", "muted")]]

    def signs_to_stop(self, width: int) -> list[Line]:
        """An audit leaves out the latest reviews: one more that changed a label tells a vote."""
        recent, excluded = self.slow.recent, self._state.excluded
        signs: list[Line] = []
        if self._viewer.audit and (progress := self._state.audit_progress()):
            signs.append([Span(f"{progress.answered:,} of {progress.size:,} answered in order.")])
            excluded = progress.excluded
        elif recent and recent.reviews:
            text = f"{recent.changed} of the last {recent.reviews} changed a label."
            signs.append([Span(text, "muted" if self.slow.behind else "")])
        signs += [[Span(f"{excluded:,} excluded.")]] if excluded else []
        return signs + (self._wrong_left(width) if self._state.snapshot.reference else [])

    def legend(self, *lines: Line) -> Line:
        """What the mark means, if these lines have it, and the key for the full figures."""
        more = [Span(self._keys["figures"], "key", "figures"), Span(" more", "muted", "figures")]
        marked = any(span.text == MARK for line in lines for span in line)
        return [Span(MARK, "warning"), Span(" provisional  ", "muted"), *more] if marked else more

    def _member_lines(self, title: Line, width: int) -> list[Line]:
        """As many labels as two lines hold."""
        items: list[Line] = [[*title, Span(f"  {APPLYING}:" if self.is_follow_up else "", "muted")]]
        room = [Span(" " * len(f"+99  {MARK} provisional  :F more"))]
        for label in self.members:
            kappa = self.of_member(label, applying=self.is_follow_up)
            item = kappa._replace(whose=cut(label, _NAME, self.members)).spans()
            if len(flow([*items, item, room], width)) > 2:
                items.append([Span(f"+{len(self.members) + 1 - len(items)}", "muted")])
                break
            items.append(item)
        return flow([*items, self.legend(*items)], width)

    def lines(self, width: int) -> list[Line]:
        if self.is_hidden:
            return [[Span("Blind", "title"), _GAP, Span(self.hidden, "muted")]]
        signs = self.signs_to_stop(width)
        if (counts := self.counts) and not self._state.snapshot.reference:
            sides = ": {:,} with the majority, {:,} against, {:,} with no majority".format(
                *counts.sides
            )
            decided = f"{self._votes.decided:,} decided{sides if any(counts.sides) else ''}."
            signs[:0] = [Span(decided)], [Span(f"{counts.now[-1]:,} with no label yet.")]
        title = self.name or self.title
        title += " estimated" if self.name and self._viewer.audit else ""
        first = [Span(f"{title} κ", "title", "figures")]
        if self.members:
            return [*self._member_lines(first, width), *flow(signs, width)]
        if self.view is None:
            return [[*first, _GAP, Span(self.wanting(), "muted")], *flow(signs, width)]
        overall, scored, others = self.kappas(self.view)
        if scored:
            scored[0] = scored[0]._replace(whose=f"{self.truth} with {scored[0].whose}")
        second = [kappa.spans() for kappa in [*scored, *others]]
        if applying := self.applying()[0]:
            first.append(Span(f"  {APPLYING}:", "muted"))
            second[:0], overall = [kappa.spans() for kappa in overall], applying
        if self.is_follow_up:
            second.insert(0, [Span(f"{COUNTING}:", "muted")])
        pairs = flow(second, width)[:1]
        if self.name and width_of(first) + len(overall) * 20 + 22 > width:
            overall = overall[:1]  # The name and the legend take the room of the second.
        first += [span for kappa in overall for span in (_GAP, *kappa.spans())]
        legend = self.legend(first, *pairs, *signs)
        room = width - width_of([*first, *legend])
        moved = " " + change(overall[-1].now, overall[-1].original).text.strip(" =")
        first.append(Span((moved if len(moved) < room else " ").ljust(room), "muted"))
        return [[*first, *legend], *pairs, *flow(signs, width)]
