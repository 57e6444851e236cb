"""The section of --by: a sentence on each rater, one table and one plot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from hsadjudicate.agreement import measures
from hsadjudicate.agreement.bootstrap import FEWEST_CLUSTERS
from hsadjudicate.agreement.differing_groups import LEVEL
from hsadjudicate.agreement.long_lists import is_long
from hsadjudicate.agreement.soundness import SETTLED_COLUMN
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.view import Score, View
from hsadjudicate.records import Role
from hsadjudicate.report.document import Block, Bullets, Heading, Paragraph, PrintedTable
from hsadjudicate.report.marks import Stated, not_given, percent, value, with_interval
from hsadjudicate.report.results import FEW_CLUSTERS, SMALL, Group, Groups, Results, headline
from hsadjudicate.text import counted, listed_some

_ALL = "(all posts)"
_NONE = "–"
_ONE_SIDED = "all of a group's posts have the same label, so that kappa says nothing"
_NO_ESTIMATE = Statistic(None, 0, reason="the audit has too few answers in the group")
_LABELS_WITH_INTERVALS = 3
_STEPS = 40


@dataclass(frozen=True)
class _Row:
    group: str
    rater: str | None
    """None for all the raters together."""
    views: Mapping[str, View]
    posts: int
    clusters: int | None

    @property
    def score(self) -> Score:
        return self.views["original"].comparable[str(self.rater)]

    def headline(self, view: str = "original") -> Statistic:
        return headline(self.views[view], self.rater) if view in self.views else _NO_ESTIMATE

    @property
    def n(self) -> int:
        return self.headline().n

    @property
    def is_small(self) -> bool:
        return (self.n or self.posts) < SMALL

    def kappa(self) -> Statistic:
        if sum(map(any, self.score.confusion)) == 1:
            return Statistic(None, self.n, reason=_ONE_SIDED)
        return self.score.kappa

    def false_positives(self, label: str) -> Statistic:
        by_label = self.score.by_label
        return by_label[label]["false_positive_rate"] if by_label else self.score.accuracy


@dataclass(frozen=True)
class _Column:
    title: str
    figures: Sequence[Statistic]
    """One for each row."""
    written: Callable[[Statistic], str] = percent
    is_plotted: bool = False
    is_later: bool = False
    """Whether it is of another view than the original."""

    def cell(self, row: int) -> str:
        figure = self.figures[row]
        return Stated(_NONE, figure) if figure.value is None else self.written(figure)


def _columns(results: Results, rows: Sequence[_Row]) -> list[_Column]:
    summary, is_scored = results.summary, rows[0].rater is not None
    title = "Accuracy" if is_scored else "Raw agreement"
    columns = [_Column(title, [row.headline() for row in rows], is_plotted=True)]
    if is_scored:
        columns.append(_Column("Cohen's kappa", [row.kappa() for row in rows], with_interval))
        for label in () if is_long(len(summary.labels)) else summary.labels:  # The JSON has them.
            rates = [row.false_positives(label) for row in rows]
            column = _Column(f"False {label}", rates, is_plotted=True)
            if len(summary.labels) > _LABELS_WITH_INTERVALS:
                column = replace(column, written=lambda x: value(x, ".1%"), is_plotted=False)
            columns.append(column)
    else:
        for measure in measures.applying(measures.OF_ALL_RATERS, summary.original.is_ordinal):
            if measure.key not in ("agreement", "ac1"):
                figures = [row.views["original"].overall.figures[measure.key] for row in rows]
                columns.append(_Column(measure.title, figures, with_interval))
    has = {"resolved": summary.reference and results.whole.decided, "estimated": summary.audit}
    later = list(filter(has.get, has))
    if later and results.applying and (summary.reference or not is_scored):
        later.insert(0, "with_not_applicable")  # The later views can be compared only with this.
    for view in later:
        name = view.replace("_", " ")
        columns.append(
            _Column(f"{title}, {name}", [row.headline(view) for row in rows], is_later=True)
        )

    def has_values(column: _Column) -> bool:
        cells = zip(rows, column.figures, strict=True)
        return any(figure.value is not None for row, figure in cells if row.group != _ALL)

    return [columns[0], *filter(has_values, columns[1:])]


def _findings(groups: Groups, raters: Sequence[str | None]) -> Iterator[str]:
    for rater in raters:
        if len(ranked := list(groups.worst_first([rater]))) < 2:
            continue
        subject = "the raters' raw agreement" if rater is None else f"the accuracy of {rater}"
        if (p := groups.differ(rater)) is None:
            yield f"There are too few clusters to tell whether the groups differ in {subject}."
            continue
        test = f"{subject} ({'p < 0.001' if p < 0.001 else f'p = {p:.2g}'})"
        if p > LEVEL:
            yield f"The groups are not shown to differ in {test}, so their order may be chance."
            continue
        low, high = (headline(g.views["original"], rater) for g in (ranked[0], ranked[-1]))
        ends = f"{percent(low)} on {ranked[0].name} to {percent(high)} on {ranked[-1].name}"
        yield Stated(f"The groups differ in {test}. It runs from {ends}.", low, high)


def _left_out(groups: Groups, ranked: Mapping[Group, float], shown: list[Group]) -> Iterator[str]:
    if better := [mean for group, mean in ranked.items() if group not in shown]:
        yield (
            f"Not listed: {counted(len(better), 'better group')}, from {better[0]:.1%} to "
            f"{better[-1]:.1%} with a median of {median(better):.1%}. --top shows more."
        )
    if rest := [g.posts for g in groups.largest if g not in ranked and g not in shown]:
        yield (
            f"Not listed: {counted(len(rest), 'unranked group')}, with "
            f"{counted(sum(rest), 'post')}. --top shows more."
        )
    if unmeasured := groups.values - len(groups.largest):
        yield (
            f"Only the {len(groups.largest):,} largest groups were measured. The other "
            f"{unmeasured:,} have at most {counted(groups.largest[-1].posts, 'post')} each."
        )


def _unscored_models(results: Results, raters: Sequence[str | None]) -> Iterator[str]:
    scores = results.summary.original.scores
    for rater in results.summary.raters:
        if rater.role is Role.MODEL and rater.name in results.shown and rater.name not in raters:
            yield not_given(f"{rater.name} is not scored", scores[rater.name].accuracy)


def _missing_votes(results: Results, groups: Groups) -> Iterator[str]:
    """A model's score in a group says nothing of the posts that it did not label there."""
    for name in results.non_votes:
        counted_in = [group for group in groups.largest if name in group.non_votes]
        counted_in = [group for group in counted_in if not group.non_votes[name].sample]
        shares = {g.name: g.non_votes[name].total.share_lost or 0 for g in counted_in}
        worst = sorted(filter(shares.__getitem__, shares), key=lambda group: -shares[group])
        if worst:
            parts = listed_some((f"{group} {shares[group]:.1%}" for group in worst), most=5)
            yield f"The share of posts on which {name} has no vote: {parts}."


def _table(
    caption: str, by: str, rows: Sequence[_Row], columns: Sequence[_Column], more: Sequence[str]
) -> PrintedTable:
    is_scored = rows[0].rater is not None
    names = [by, "Rater"] if is_scored else [by]
    cells = [
        [
            row.group,
            *([] if row.rater is None else [row.rater]),
            *(f"{number:,}" for number in (row.n, row.clusters) if number is not None),
            *(column.cell(at) for column in columns),
        ]
        for at, row in enumerate(rows)
    ]
    notes = []
    if is_scored:
        notes.append(
            "False LABEL is its false-positive rate: of the posts that have another label, the "
            "share that the rater gave this one."
        )
    if any(row.is_small for row in rows):
        notes.append(f"A small group has under {SMALL} posts that count. It is not ranked.")
    if any(row.clusters is not None and row.clusters < FEW_CLUSTERS for row in rows):
        notes.append(
            f"With under {FEW_CLUSTERS} clusters, intervals are only rough. A figure that rests on "
            f"under {FEWEST_CLUSTERS}, or mostly on one, has none."
        )
    sizes = ["n"] if rows[0].clusters is None else ["n", "Clusters in group"]
    header = [*names, *sizes, *(column.title for column in columns)]
    return PrintedTable(caption, header, cells, range(len(names)), [*notes, *more])


@dataclass(frozen=True)
class Plot:
    caption: str
    raters: Sequence[str]
    """One empty name stands for all the raters together."""
    groups: Sequence[str]
    """The name beside each share."""
    panels: Mapping[str, Sequence[Statistic]]
    """By title: the shares group by group, with one for each of the raters."""


def _line(share: Statistic) -> str:
    cells = ["·" if step % (_STEPS // 4) == 0 else " " for step in range(_STEPS + 1)]
    if share.low is not None and share.high is not None:
        for step in range(round(share.low * _STEPS), round(share.high * _STEPS) + 1):
            cells[step] = "─"
    if share.value is not None:
        cells[round(share.value * _STEPS)] = "●"
    return "".join(cells)


def in_characters(plot: Plot) -> PrintedTable:
    """The first panel, with each rater's groups together so that its gaps stand out."""
    header = ["", "", f"{'0%':<{_STEPS // 2 - 1}}50%{'100%':>{_STEPS // 2 - 1}}", ""]
    title, shares = next(iter(plot.panels.items()))
    rows = [
        ["" if at > first else rater, plot.groups[at], _line(shares[at]), value(shares[at], ".1%")]
        for first, rater in enumerate(plot.raters)
        for at in range(first, len(shares), len(plot.raters))
    ]
    return PrintedTable(f"{title}, with its 95% interval", header, rows, (0, 1, 2))


def group_section(
    results: Results, draw: Callable[[Plot], Block] = in_characters
) -> Iterator[Block]:
    """Nothing without --by. A report passes a `draw` that makes a figure."""
    if (groups := results.groups) is None:
        return
    summary, by, raters = results.summary, groups.column, results.compared
    yield Heading(f"By {by}", level=1)
    if not groups.largest or (raters == [None] and not summary.original.fleiss.n):
        yield Paragraph("No post has two votes, so there is nothing to compare between groups.")
        return
    largest = [headline(groups.largest[0].outline, rater) for rater in raters]
    if all(figure.reason == SETTLED_COLUMN for figure in largest):
        yield Paragraph(not_given(f"No figure is given by {by}", largest[0]))
        return
    ranked = groups.worst_first(raters)
    shown = [*ranked, *(group for group in groups.largest if group not in ranked)][: results.top]
    rows = [_Row(g.name, rater, g.views, g.posts, g.clusters) for g in shown for rater in raters]
    rows = [replace(r, group=f"{r.group} (small)") if r.is_small else r for r in rows]
    clusters = results.clustering.clusters if results.clustering else None
    rows += [_Row(_ALL, rater, summary.views, summary.posts, clusters) for rater in raters]
    columns = _columns(results, rows)

    subject, order = "Agreement among the raters", "raw agreement"
    if raters != [None]:
        subject = f"Raters against {summary.reference or 'the final labels'}"
        order = "accuracy" if len(raters) == 1 else "the raters' mean accuracy"
    text = f"The posts form {counted(groups.values, 'group')}. "
    text += f"The worst by {order} comes first." if ranked else "None of them can be ranked."
    if summary.original.shared:
        text += " The models are scored on the posts that all of them voted on."
    if found := [
        *_findings(groups, raters),
        *_unscored_models(results, raters),
        *_missing_votes(results, groups),
    ]:
        yield Bullets(found)
    yield Paragraph(text)
    place = results.place if raters == [None] else results.scored.place
    caption = f"{subject}, by {by} (original view, {place})"
    heading, notes = caption, list(_left_out(groups, ranked, shown))
    if place != results.whole.place and (later := [x.title for x in columns if x.is_later]):
        heading = f"{subject}, by {by} ({results.scope})"
        notes.append(
            f"From “{later[0]}” on, the columns count “not applicable”. Those before it are the "
            "original view among the votes that apply."
        )
    yield _table(heading, by, rows, columns, notes)

    if any(figure.value is not None for figure in columns[0].figures):
        panels = {column.title: column.figures for column in columns if column.is_plotted}
        yield draw(Plot(caption, [x or "" for x in raters], [row.group for row in rows], panels))
