"""The figures beside the post: the summary as panels, or all of them in full."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from hsadjudicate.agreement import measures
from hsadjudicate.agreement.audit import Estimate
from hsadjudicate.agreement.measures import Measure, Scale
from hsadjudicate.agreement.statistic import MARK, Statistic, band, merged
from hsadjudicate.agreement.view import Score, View
from hsadjudicate.report.options import MARGIN
from hsadjudicate.report.results import tie_breakers
from hsadjudicate.review.session import Session
from hsadjudicate.scheme import MAX_LABELS
from hsadjudicate.state.live import MAX_SCORES, FinalCounts
from hsadjudicate.text import counted
from hsadjudicate.tui.bindings import DIGIT_KEYS, Keys
from hsadjudicate.tui.pane import Pane
from hsadjudicate.tui.spans import Line, Span, beside, cut, fit, flow, label_style, width_of, wrap
from hsadjudicate.tui.summary import (
    APPLYING,
    AUDIT_STEP,
    COUNTING,
    FEW_LABELS,
    FIRST_PAIRS,
    Kappa,
    LiveSummary,
    SlowFigures,
    change,
    figures_of,
)

_WIDE, _TALL = 54, 30
_GAUGE, _NAMES_COMPARED = 20, 30
_COMMONEST = 5
_NO_LIMIT = 1000
_SHARED = "The models are scored on the posts that all of them voted on."


def _value(statistic: Statistic, percent: bool = False) -> Line:
    """The mark stands before the value, so that the columns stay where they are."""
    if statistic.value is None:
        return [Span("n/a".rjust(7), "muted")]
    value = format(statistic.value, ">7.1%" if percent else ">z7.3f")
    return [Span(statistic.mark, "warning"), Span(value, "strong")]


def _beside_mark(statistic: Statistic) -> Line:
    """`_value` in a row of two, where a mark in between must touch its own."""
    *mark, value = _value(statistic)
    cells = [*mark, value._replace(text=value.text.lstrip())]
    return [Span(" " * (9 - width_of(cells))), *cells]


def _interval(statistic: Statistic | None, percent: bool = False) -> Span:
    if statistic is None or statistic.low is None or statistic.high is None:
        return Span(" " * 13)
    spec = ".0%" if percent else "z.2f"
    return Span(f"{statistic.low:{spec}}..{statistic.high:{spec}}".rjust(13), "muted")


def _of_pair(view: View, names: tuple[str, str], measure: Measure) -> Statistic | None:
    return view.pairs[names].figures[measure.key] if names in view.pairs else None


def _best_covered(view: View) -> dict[str, Score]:
    """The scores that rest on most posts. Among many, those with no value give up their rows."""
    scores = sorted(view.comparable.items(), key=lambda item: -item[1].accuracy.n)
    if len(scores) >= MAX_SCORES:
        scores = [(name, score) for name, score in scores if score.accuracy.value is not None]
    return dict(scores[:MAX_SCORES])


class FiguresPane(Pane):
    pinned = 1

    def __init__(self, session: Session, keys: Keys) -> None:
        super().__init__("figures")
        self._session, self._keys, self.slow = session, keys, SlowFigures()
        self.full = False
        """Whether it has every figure, or only the summary's."""

    @property
    def _wide(self) -> bool:
        return self.size.width >= _WIDE

    def redraw(self, summary: LiveSummary) -> None:
        self.down = Span(f" ({self._keys['figures_down']})", "muted", "figures_down")
        if summary.is_hidden:
            self.show([self.heading(Span("Blind", "title")), *self._aside(summary.hidden)])
        elif not self.full:
            self.show(self._panels(summary))
        elif self._session.viewer.audit:
            self.show(list(self._estimated(summary)))
        else:
            self.show(list(self._resolved(summary)))

    def _aside(self, text: str, style: str = "muted") -> list[Line]:
        return wrap(text, self.size.width, style)

    def _title(self, view: str) -> Line:
        split = self._session.scope.describe(self._session.state.snapshot.columns.of_votes)
        return self.heading(Span(f"{view} view", "title"), Span(f" {split}", "muted"))

    def _about(self, summary: LiveSummary) -> Iterator[Line]:
        """Whose figures follow, where the project has more than one plain question."""
        if name := figures_of(self._session):
            other = (
                f"  {self._keys['member']} another" if self._session.question.scheme.multi else ""
            )
            yield from flow(
                [[Span(name, "title")], [Span(other.strip(), "muted", "member")]], self.size.width
            )
        if summary.is_follow_up:
            yield from self._aside(f"{COUNTING}.")

    def _section(self, name: str, columns: str = "") -> Iterator[Line]:
        if self.size.height > _TALL:
            yield []
        yield [Span(fit(name, self.size.width - len(columns)), "strong"), Span(columns, "muted")]

    def _row(self, name: str | tuple[str, str], *cells: Span) -> Line:
        room = self.size.width - sum(len(cell.text) for cell in cells)
        raters = self._session.state.selector.raters[:_NAMES_COMPARED]
        names = [*self._session.labels, *(rater.name for rater in raters)]
        if isinstance(name, tuple):
            first = cut(name[0], max(room // 2, room - 1 - len(name[1])), names)
            name = f"{first}–{cut(name[1], room - 1 - len(first), names)}"
        return [Span(fit(cut(name, room, names), room)), *cells]

    def _figure(
        self,
        name: str | tuple[str, str],
        now: Statistic,
        before: Statistic | None = None,
        ranged: Statistic | None = None,
        percent: bool = False,
        last: str = "",
    ) -> Line:
        """A wide row also has the interval, and n unless something else comes `last`."""
        cells = [*_value(now, percent), change(now, before, percent)]
        if self._wide:
            cells.append(_interval(ranged, percent))
            last = (last or f"{now.n:,}").rjust(10)
        return self._row(name, *cells, Span(last, "muted"))

    def _count(self, name: str, now: int, before: int | None = None, style: str = "") -> Line:
        moved = "" if before is None else f" {now - before:+,}" if now != before else "="
        tail = Span(moved.rjust(7) + (" " * 23 if self._wide else ""), "muted")
        named, *cells = self._row(name, Span(f" {now:,}", "strong"), tail)
        return [Span(named.text, style), *cells]

    def _raters_and_posts(self) -> Line:
        state = self._session.state.whole
        named = len(state.selector.named)
        raters = counted(named, "rater")
        if named < len(state.selector.chosen):
            raters = f"{raters} and unknown ones" if named else "Unknown raters"
        return [Span(f"{raters}, {counted(state.posts, 'post')}", "muted")]

    def _panels(self, summary: LiveSummary) -> list[Line]:
        """The pairs take the rows that the rest leave."""
        width, height = self.size
        lines = [self.heading(Span(summary.title, "title", "figures"))]
        lines += [[Span(summary.name, "title", "figures")]] if summary.name else []
        below: list[Line] = []
        if summary.counts:
            below += self._final_labels(summary.counts, DIGIT_KEYS)
        if signs := summary.signs_to_stop(width):
            below += [[], self.heading(Span("Progress", "title")), *signs]
        if not summary.members and summary.view is None:
            return [*lines, *self._aside(summary.wanting()), *below]
        lines.append(self._raters_and_posts())
        room = height - len(lines) - len(below) - 3
        if summary.members:
            lines += self._each_label(summary, room)
        elif summary.view:
            lines += self._kappas(summary, summary.view, room)
        scale = [Span("0 is chance, 1 is full agreement", "muted")]
        return [*lines, [], scale, summary.legend(*lines, *below), *below]

    def _gauged(self, kappas: Sequence[Kappa]) -> Iterator[Line]:
        for kappa in kappas:
            yield self._figure(*kappa)
            if (value := kappa.now.value) is not None:
                filled = round(max(value, 0) * _GAUGE)
                gauge = Span("━" * filled, "title"), Span("─" * (_GAUGE - filled), "rule")
                yield [*gauge, Span(f" {band(value)}", "muted")]

    def _kappas(self, summary: LiveSummary, view: View, room: int) -> list[Line]:
        overall, scored, others = summary.kappas(view)
        applying, applying_pairs = summary.applying()
        first = list(self._section("Fleiss' kappa", "change" if overall[-1].original else ""))
        if applying:
            first += [*self._aside(f"Among the {APPLYING}"), *self._gauged(applying)]
        counting = self._aside(COUNTING) if summary.is_follow_up else []
        first += [*counting, *self._gauged(overall)]
        pairs = list(self._section("Cohen's kappa")) if scored or others or applying_pairs else []
        pairs += counting if scored or others else []
        pairs += [[Span(f"{summary.truth} with")]] if scored else []
        pairs += [self._figure(f"  {name}", now, before) for name, now, before in scored]
        pairs += self._aside(f"Among the {APPLYING}") if applying_pairs else []
        pairs += [self._figure(*kappa) for kappa in [*others, *applying_pairs]]
        return first + pairs[: max(0, room - len(first))]

    def _each_label(self, summary: LiveSummary, room: int) -> list[Line]:
        """A follow-up's second figure is the resolved one, which counts "not applicable"."""
        follows, labels = summary.is_follow_up, self._session.labels
        moves = "change" if self._session.state.snapshot.reference else ""
        lines = list(self._section("Fleiss' kappa", "votes resolved" if follows else moves))
        notes = f"Left: the {APPLYING}. Right: resolved, {COUNTING.lower()}."
        below = self._aside(notes) if follows else []
        room -= len(lines) + len(below)
        shown = list(summary.members)[: None if len(labels) <= room else max(1, room - 1)]
        for label in shown:
            _, now, before = summary.of_member(label)
            if follows:
                cells = *_beside_mark(summary.of_member(label, True).now), *_beside_mark(now)
            else:
                cells = *_value(now), change(now, before)
            click = f"member({labels.index(label)})"
            lines.append([span._replace(action=click) for span in self._row(label, *cells)])
        if more := len(labels) - len(shown):
            lines.append([Span(f"and {more} more", "muted", "figures")])
        return lines + below

    def _final_labels(self, counts: FinalCounts, most: int = MAX_LABELS) -> Iterator[Line]:
        """Of more labels than `most`, it gives only the commonest."""
        labels, state = self._session.labels, self._session.state
        yield from ([], self.heading(Span("Final labels", "title")))
        rare = []
        if len(labels) > most:
            rare = sorted(labels, key=lambda label: -counts.now[labels.index(label)])[_COMMONEST:]
        names = (*state.whole.snapshot.scheme.labels, "")
        for name, now, before in zip(names, counts.now, counts.undecided, strict=True):
            if (name or now or before) and name not in rare:
                yield self._count(name or "no label yet", now, before, label_style(labels, name))
        if rare:
            yield [Span(f"and {len(rare)} rarer labels", "muted", "figures")]
        if not state.snapshot.reference:
            yield from ([], self._count("decided", state.decided))
            sides = "  with the majority", "  against it", "  with no majority"
            yield from map(self._count, sides, counts.sides)

    def _resolved(self, summary: LiveSummary) -> Iterator[Line]:
        state, figure = self._session.state.whole, self._figure
        now, original = state.live.resolved(), state.live.original()
        bounded = self.slow.intervals or now
        yield self._title("Resolved")
        if 0 < len(summary.members) <= FEW_LABELS:
            yield from (*self._each_label(summary, _NO_LIMIT), [])
        yield from self._about(summary)
        yield self._raters_and_posts()
        columns = "  value change" + (f"{'95% range':>13}{'n':>10}" if self._wide else "")
        yield from self._section("Fleiss κ", columns)
        whole = state.live.with_excluded
        if own := state.annotators:
            yield figure("annotators alone", own.original().fleiss)
            if state.has_exclusions and own.with_excluded:
                yield figure("with excluded", own.with_excluded.fleiss)
        strength = "undefined" if now.fleiss.value is None else band(now.fleiss.value)
        yield figure(
            f"all, {strength}" if own else strength, now.fleiss, original.fleiss, bounded.fleiss
        )
        if state.has_exclusions and whole:
            yield figure("with excluded", whole.fleiss)
        if state.tie_breakers:
            yield from self._aside(tie_breakers(state.tie_breakers))
        others = list(self._section("Other measures"))
        for measure in measures.applying(measures.OF_ALL_RATERS, now.is_ordinal):
            if measure.key == "fleiss":
                continue
            new, old, ranged = (
                view.overall.figures[measure.key] for view in (now, original, bounded)
            )
            percent = measure.scale is Scale.PERCENT
            others.append(figure(measure.short_title or measure.title, new, old, ranged, percent))

        def pairs(names: Sequence[tuple[str, str]], ending: str = "") -> Iterator[Line]:
            for measure in measures.applying(measures.OF_A_PAIR, now.is_ordinal) if names else ():
                yield from self._section((measure.short_title or measure.title) + ending)
                for pair in names:
                    old, ranged = (_of_pair(view, pair, measure) for view in (original, bounded))
                    yield figure(pair, now.pairs[pair].figures[measure.key], old, ranged)

        yield from pairs(list(now.pairs)[:FIRST_PAIRS])
        yield from self._accuracy(now, original, bounded)
        yield from self._disagreement()
        yield from others
        yield from self._estimated(summary, now, *([own.original()] if own else []))
        yield from pairs(list(now.pairs)[FIRST_PAIRS:], ", further pairs")
        yield from self._applying(summary)
        if len(summary.members) > FEW_LABELS:
            yield from self._each_label(summary, _NO_LIMIT)
        elif summary.counts and self._keys.finds:
            yield from self._final_labels(summary.counts)

    def _applying(self, summary: LiveSummary) -> Iterator[Line]:
        overall, pairs = summary.applying()
        if overall:
            yield from ([], self.heading(Span(f"Among the {APPLYING}", "title")))
            for name, kappas in (("Fleiss κ", overall), ("Cohen κ", pairs)):
                yield from self._section(name) if kappas else ()
                yield from (self._figure(*kappa) for kappa in kappas)
            yield from self._notes(self._session.state.live.original(), scores=False)

    def _notes(self, *views: View, scores: bool = True) -> Iterator[Line]:
        """Why figures of these views are provisional or missing, each reason once."""
        if caveats := merged(caveat for view in views for caveat in view.caveats):
            yield from self._section(f"{MARK} Provisional")
        for caveat in caveats:
            yield from beside([Span("· ", "muted")], str(caveat), self.size.width, "muted")
        missing = {view.fleiss.reason: "kappa" for view in views}
        for view in views if scores else ():
            missing |= {each.reason: "accuracy" for each in view.accuracy.values()}
        for reason in filter(None, missing):
            yield from self._section(f"No {missing[reason]}, because")
            yield from self._aside(f"{reason}.")

    def _accuracy(self, now: View, original: View, bounded: View) -> Iterator[Line]:
        moves = self._session.state.snapshot.reference  # Without one, both views are the same.
        if scores := _best_covered(now):
            yield from self._section("Accuracy", "always majority")
        for name, score in scores.items():
            before = original.comparable[name].accuracy if moves else None
            ranged, baseline = bounded.comparable[name].accuracy, _value(score.baseline, True)[-1]
            yield self._figure(name, score.accuracy, before, ranged, True, baseline.text)
        if now.shared:
            yield from self._aside(_SHARED)

    def _disagreement(self) -> Iterator[Line]:
        state = self._session.state.whole
        tail = " " * 23 if self._wide else ""
        yield from self._section("Posts", f"{state.decided:,} decided{tail}")
        if state.excluded:
            yield [Span(f"{state.excluded:,} excluded", "muted")]
        names = ("All match", "2 labels", "3 labels", "4 or more")[
            : len(state.snapshot.scheme.labels)
        ]
        counts = astuple(state.resolved_disagreement), astuple(state.live.disagreement)
        for name, now, original in zip(names, *counts, strict=False):
            yield self._count(name, now, original)

    def _estimated(self, summary: LiveSummary, *above: View) -> Iterator[Line]:
        """The audit's figures, if any, and then the notes on them and on the views above."""
        estimate = None if self.slow.behind else self.slow.estimate
        yield from self._audit(summary, estimate)
        yield from self._notes(*above, *([estimate.view] if estimate and estimate.view else []))

    def _audit(self, summary: LiveSummary, estimate: Estimate | None) -> Iterator[Line]:
        progress, stepwise = self._session.state.whole.audit_progress(), self._session.viewer.audit
        if progress is None:
            return
        if not stepwise:
            yield []
        yield self._title("Estimated")
        yield from self._about(summary) if stepwise else ()
        answered, size = progress.answered, progress.size
        yield [Span(f"{answered:,} of {size:,} answered in order")]
        if estimate and estimate.view:
            yield from self._estimates(estimate, estimate.view)
        elif estimate and estimate.needed:
            yield from self._aside(summary.wanting(), "")
        if stepwise and answered < size:
            yield from self._aside(f"It moves every {AUDIT_STEP} answers, to give no vote away.")
        if outside := progress.later:
            yield from self._aside(
                f"Outside the audit: {counted(outside, 'later post')}.", "warning"
            )

    def _estimates(self, estimate: Estimate, view: View) -> Iterator[Line]:
        tail = " " * 17 if self._wide else ""

        def row(name: str, figure: Statistic, percent: bool = False) -> Line:
            return self._row(name, *_value(figure, percent), _interval(figure, percent), Span(tail))

        yield [Span(f"Uses {estimate.answers:,}, {estimate.not_blind:,} not blind", "muted")]
        yield from self._section("κ if all were decided", f"95% range{tail}")
        reference = self._session.state.snapshot.reference
        if reference and view.reference_kappa:
            yield row(reference.name, view.reference_kappa)
        shown = _best_covered(view)
        scores = {name: s for name, s in view.comparable.items() if name in shown and s.kappa.n}
        yield from (row(name, score.kappa) for name, score in scores.items())
        if view.is_ordinal:
            yield from self._section("Weighted κ")
            yield from (row(name, score.pair.figures["weighted"]) for name, score in scores.items())
            yield from self._section("Ordinal α")
            yield row("All raters", view.overall.figures["alpha_ordinal"])
        yield from self._section("Accuracy")
        yield from (row(name, score.accuracy, True) for name, score in scores.items())
        if view.shared:
            yield from self._aside(_SHARED)
        if reference and view.reference_error:
            yield from self._section("Labels that would change")
            yield row(reference.name, view.reference_error, True)
        if more := self.slow.more_answers:
            yield from self._aside(f"κ ±{MARGIN} takes about {more:,} more.", "")
