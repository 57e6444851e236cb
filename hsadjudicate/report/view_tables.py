"""The tables of a view of agreement, and the one of several views that heads an output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hsadjudicate.agreement import measures
from hsadjudicate.agreement.long_lists import is_long
from hsadjudicate.agreement.measures import Measure, Scale
from hsadjudicate.agreement.soundness import ONE_SIDED
from hsadjudicate.agreement.statistic import Statistic, band
from hsadjudicate.agreement.view import Figures, Score, View
from hsadjudicate.report.document import Block, Bullets, Paragraph, PrintedTable
from hsadjudicate.report.marks import Stated, not_given, value, with_interval
from hsadjudicate.report.results import COUNTING, People, Results
from hsadjudicate.text import listed

WITH_EXCLUDED = "with the excluded"
WHERE_IT_APPLIES = ", only on the posts where the audit's answer applies"
BASELINE = "The baseline is the accuracy of always answering the commonest label."
WHOLE_MATRIX = "stats --json has the count for every pair of labels."
_NAMED = 3
_WEAK_KAPPA = 0.4
_SMALL_GAIN = 0.05
_PARADOX = 0.3


def _band(kappa: Statistic, scale: Scale = Scale.KAPPA) -> str:
    return "" if kappa.value is None or scale is not Scale.KAPPA else band(kappa.value)


def _cell(measure: Measure, figure: Statistic) -> str:
    style = ".1%" if measure.scale is Scale.PERCENT else "z.3f"
    return value(figure, style) if measure.is_minor else with_interval(figure, style)


def _cells(lines: Sequence[Measure], figures: Figures) -> list[str]:
    return [_cell(measure, figures[measure.key]) for measure in lines]


def _titles(lines: Sequence[Measure]) -> list[str]:
    return [measure.title for measure in lines]


def commonest(
    labels: Sequence[str], amounts: Sequence[float], style: str = ",.0f", *, adds_up: bool = True
) -> str:
    """The few labels with the largest amounts, then the others as one: a long list's whole row."""
    ranked = sorted(zip(labels, amounts, strict=True), key=lambda each: -each[1])
    rest = sum(amount for _, amount in ranked[_NAMED:]) if adds_up else 0
    parts = [*ranked[:_NAMED], ("others", rest)]
    return ", ".join(f"{name} ({amount:{style}})" for name, amount in parts if amount)


def confusion_rows(labels: Sequence[str], matrix: Sequence[Sequence[float]]) -> Iterator[list[str]]:
    """For each label that has posts: their number, those that keep it, and where the others go."""
    for label, row in enumerate(matrix):
        if any(row):
            others = commonest(labels, [0 if at == label else x for at, x in enumerate(row)])
            yield [labels[label], f"{sum(row):,.0f}", f"{row[label]:,.0f}", others]


def _verdict(a: str, b: str, difference: Statistic) -> str:
    if difference.low is None or difference.high is None:
        return ""
    if difference.low <= 0 <= difference.high:
        return "no clear difference"
    return f"{a if difference.low > 0 else b} is higher"


def _flattering_accuracy(name: str, score: Score) -> str | None:
    """A warning if the rater's accuracy is little or no better than one constant answer's."""
    accuracy, baseline, kappa = score.accuracy.value, score.baseline.value, score.kappa.value
    if accuracy is None or baseline is None or kappa is None:
        return None
    if accuracy > baseline + (_SMALL_GAIN if kappa <= _WEAK_KAPPA else 0):
        return None
    digits = 1 if round(100 * accuracy) == round(100 * baseline) and accuracy != baseline else 0
    return (
        f"{name} is {accuracy:.{digits}%} accurate, but always answering {score.majority} "
        f"scores {baseline:.{digits}%}, and kappa is {kappa:z.2f}."
    )


def _findings_on(name: str, score: Score, labels: Sequence[str]) -> Iterator[str]:
    if ONE_SIDED in score.kappa.caveats:
        return
    if warning := _flattering_accuracy(name, score):
        yield warning
    low, high = score.kappa.low, score.kappa.high
    if low is not None and high is not None and low <= 0 <= high:
        yield f"{name} cannot be told from guessing: the interval of its kappa includes 0."
    missed = [
        labels[label]
        for label, truly in enumerate(score.confusion)
        if any(truly) and not any(row[label] for row in score.confusion)
    ]
    if missed:
        yield f"{name} answers {listed(missed)} on none of the posts scored."


def findings_on_all(view: View) -> Iterator[str]:
    fleiss, ac1 = view.fleiss.value, view.ac1.value
    if fleiss is not None and ac1 is not None and ac1 >= max(_WEAK_KAPPA, fleiss + _PARADOX):
        yield (
            f"AC1 is {ac1:z.2f} but Fleiss' kappa is {fleiss:z.2f}, because most of the agreement "
            "is on one common label. Give the kappa of each label as well."
        )


@dataclass(frozen=True)
class ViewTables:
    """Every caption names the view and the posts."""

    view: View
    labels: Sequence[str]
    where: str = ""
    """Such as `original view, split test`."""
    truth: str = ""
    """What the raters are scored against."""
    shown: Sequence[str] = ()
    top: int | None = None

    @property
    def _scores(self) -> dict[str, Score]:
        return {name: self.view.scores[name] for name in self.shown if name in self.view.scores}

    def overall(self) -> PrintedTable:
        overall, rows = self.view.overall, []
        for measure in measures.applying(measures.OF_ALL_RATERS, self.view.is_ordinal):
            figures = {measure.title: overall.figures[measure.key]}
            if measure.key == "fleiss":
                figures |= {
                    f"{measure.title} for {name}": x for name, x in overall.by_label.items()
                }
            rows += [
                [title, _cell(measure, figure), f"{figure.n:,}", _band(figure, measure.scale)]
                for title, figure in figures.items()
            ]
        header = ["Statistic", "Value [95% interval]", "n", "Band"]
        return PrintedTable(f"All together ({self.where})", header, rows, (0, 3))

    def pairs(self) -> PrintedTable:
        pairs = list(self.view.pairs.items())[: self.top]
        lines = measures.applying(measures.OF_A_PAIR, self.view.is_ordinal)
        rows = [
            [
                *names,
                *_cells(lines, pair.figures),
                "" if pair.agreement is None else f"{pair.agreement:.1%}",
                f"{pair.kappa.n:,}",
                _band(pair.kappa),
            ]
            for names, pair in pairs
        ]
        notes = []
        if len(pairs) < len(self.view.pairs):
            notes.append(f"These are the {len(pairs)} pairs that overlap most. --top shows more.")
        if self.view.is_ordinal:
            notes.append("The weights are quadratic. The band is that of Cohen's kappa.")
        header = ["A", "B", *_titles(lines), "Agree", "n", "Band"]
        return PrintedTable(f"Pairs ({self.where})", header, rows, (0, 1, len(header) - 1), notes)

    def _side_by_side(self) -> Iterator[tuple[str, dict[str, Score]]]:
        """The end of a caption, and the scores for its table."""
        within = WHERE_IT_APPLIES, self.view.where_it_applies
        for posts, scores in [*self.view.side_by_side(), within]:
            if shown := {name: scores[name] for name in self.shown if name in scores}:
                where = (
                    self.where.removesuffix(COUNTING) if posts == WHERE_IT_APPLIES else self.where
                )
                yield f"against {self.truth}{posts} ({where})", shown

    def scores(self) -> Iterator[PrintedTable]:
        for caption, scores in self._side_by_side():
            rows = [
                [name, *_cells(measures.OF_A_RATER, score.figures), f"{score.accuracy.n:,}"]
                for name, score in scores.items()
            ]
            header = ["Rater", *_titles(measures.OF_A_RATER), "n"]
            yield PrintedTable(f"Raters {caption}", header, rows, notes=[BASELINE])

    def differences(self) -> PrintedTable:
        rows = [
            [a, b, with_interval(difference), f"{difference.n:,}", _verdict(a, b, difference)]
            for (a, b), difference in self.view.differences.items()
            if a in self.shown and b in self.shown
        ]
        caption = f"Paired differences in kappa against {self.truth} ({self.where})"
        return PrintedTable(caption, ["A", "B", "A − B", "n", "Verdict"], rows, (0, 1, 4))

    def by_label(self) -> Iterator[PrintedTable]:
        for caption, scores in self._side_by_side():
            rows = [
                [name, label, *_cells(measures.OF_A_RATERS_LABEL, figures)]
                for name, score in scores.items()
                for label, figures in score.by_label.items()
            ]
            header = ["Rater", "Label", *_titles(measures.OF_A_RATERS_LABEL)]
            yield PrintedTable(f"Each label {caption}", header, rows, (0, 1))

    def confusion(self) -> PrintedTable:
        caption = f"Confusion against {self.truth} ({self.where})"
        if is_long(len(self.labels)):
            rows = [
                [name, label, *(Stated(cell, score.accuracy) for cell in cells)]
                for name, score in self._scores.items()
                for label, *cells in confusion_rows(self.labels, score.confusion)
            ]
            header = ["Rater", "Label", "Posts", "Said so", "Said instead"]
            return PrintedTable(caption, header, rows, (0, 1, 4), [WHOLE_MATRIX])
        rows = [
            [name, self.labels[label], *(Stated(f"{posts:,.0f}", score.accuracy) for posts in row)]
            for name, score in self._scores.items()
            for label, row in enumerate(score.confusion)
        ]
        header = ["Rater", "Label", *(f"Said {label}" for label in self.labels)]
        return PrintedTable(caption, header, rows, (0, 1))

    def on_each(self) -> Iterator[str]:
        """The findings on the raters who are shown."""
        for name, score in self._scores.items():
            yield from (Stated(x, score.kappa) for x in _findings_on(name, score, self.labels))

    def findings(self) -> list[str]:
        """What the figures mean, in plain words, where one figure alone would mislead."""
        return [*self.on_each(), *(Stated(x, self.view.fleiss) for x in findings_on_all(self.view))]

    def blocks(self, agreement: Sequence[PrintedTable]) -> Iterator[Block]:
        """The findings, these tables, then the raters' scores. No table is empty."""
        if found := self.findings():
            yield Bullets(found)
        tables = list(agreement)
        scores = list(self._scores.values())
        if self.view.where_it_applies or any(x.accuracy.value is not None for x in scores):
            tables += [*self.scores(), self.differences(), *self.by_label(), self.confusion()]
        elif scores:
            yield Paragraph(
                "", [not_given(f"No rater is scored against {self.truth}", scores[0].kappa)]
            )
        yield from (table for table in tables if table.rows)

    def all_blocks(self) -> Iterator[Block]:
        return self.blocks([self.overall(), self.pairs()])


def _by_raters(people: People, everyone: View | None) -> dict[str, View | None]:
    views = {"The annotators": people.annotators, "The humans": people.humans}
    return views if people.are_all else {**views, "All raters": everyone}


def headline_views(results: Results, *, models: bool = True) -> Iterator[tuple[str, View]]:
    """Each with the name of its row. The annotators' own is first."""
    now, whole = _by_raters(results.people, results.summary.original if models else None), {}
    if more := results.with_excluded:
        whole = _by_raters(more.people, more.original if models else None)
    for name in ("The annotators", "The humans", "All raters"):
        for title, view in ((name, now.get(name)), (f"{name}, {WITH_EXCLUDED}", whole.get(name))):
            if view and view.fleiss.value is not None:
                yield title, view


def headline_table(views: list[tuple[str, View]], *, brief: bool = False) -> PrintedTable:
    is_ordinal = views[0][1].is_ordinal
    alpha, key = ("Ordinal alpha", "alpha_ordinal") if is_ordinal else ("Alpha", "alpha")
    rows = [
        [
            name,
            with_interval(view.fleiss),
            (value if brief else with_interval)(view.overall.figures[key]),
            value(view.overall.figures["agreement"], ".1%"),
            f"{view.fleiss.n:,}",
            _band(view.fleiss),
        ]
        for name, view in views
    ]
    alpha = alpha if brief or is_ordinal else "Krippendorff's alpha"
    header = ["Among", "Fleiss' kappa", alpha, "Agree", "n", "Band"]
    return PrintedTable("Agreement, before adjudication", header, rows, (0, 5))
