"""All the figures of one view of agreement, and how they are read off the evidence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any, Self

from hsadjudicate.agreement import many_raters, measures, two_raters
from hsadjudicate.agreement.counts import Labels, Patterns
from hsadjudicate.agreement.evidence import Evidence
from hsadjudicate.agreement.measures import ONE_LABEL, UNUSED_LABEL, Measure, applying, measure_all
from hsadjudicate.agreement.soundness import of_truth
from hsadjudicate.agreement.statistic import Caveat, Doubts, Statistic, merged
from hsadjudicate.records import Rater, Role

NO_OVERLAP = "no post has votes from two of these raters"
NOTHING_TO_SCORE = "no post has both this rater's vote and a label to score it against"

Matrix = tuple[tuple[float, ...], ...]
"""Posts by the first rater's label (rows) and the second's (columns). Audits give fractions."""


Figures = Mapping[str, Statistic]
"""By the key of their line in `measures`."""


def undefined_figures(lines: Sequence[Measure], reason: str, n: int) -> Figures:
    return {measure.key: Statistic(None, n, reason=reason) for measure in lines}


def _withheld(figures: Figures, reason: str) -> Figures:
    return dict.fromkeys(figures, Statistic(None, 0, reason=reason))


@dataclass(frozen=True)
class _Markable:
    def with_caveats(self, caveats: tuple[Caveat, ...]) -> Self:
        """On every figure in any of its fields."""
        if not caveats:
            return self

        def marked(part: Any) -> Any:
            if isinstance(part, Statistic | _Markable):
                return part.with_caveats(caveats)
            if isinstance(part, Mapping):
                return {key: marked(each) for key, each in part.items()}
            return part

        return type(self)(*(marked(getattr(self, each.name)) for each in fields(self)))


@dataclass(frozen=True)
class Pair(_Markable):
    figures: Figures
    agreement: float | None = None
    confusion: Matrix = ()

    @property
    def kappa(self) -> Statistic:
        return self.figures["cohen"]

    def under(self, doubts: Doubts) -> "Pair":
        if doubts.withheld:
            return Pair(_withheld(self.figures, doubts.withheld))
        return self.with_caveats(doubts.caveats)


@dataclass(frozen=True)
class Score(_Markable):
    """One rater against the reference's column, or against the final labels if there is none."""

    figures: Figures
    pair: Pair
    """That column and the rater, as two raters."""
    majority: str | None = None
    """The label that the baseline always answers."""
    by_label: Mapping[str, Figures] = field(default_factory=dict)

    @classmethod
    def undefined(cls, reason: str, n: int = 0, *, ordinal: bool = False) -> "Score":
        pair = Pair(undefined_figures(applying(measures.OF_A_PAIR, ordinal), reason, n))
        return cls(undefined_figures(measures.OF_A_RATER, reason, n), pair)

    @property
    def kappa(self) -> Statistic:
        return self.figures["kappa"]

    @property
    def accuracy(self) -> Statistic:
        return self.figures["accuracy"]

    @property
    def baseline(self) -> Statistic:
        return self.figures["baseline"]

    @property
    def confusion(self) -> Matrix:
        return self.pair.confusion

    def under(self, doubts: Doubts) -> "Score":
        if doubts.withheld:
            return Score(_withheld(self.figures, doubts.withheld), self.pair.under(doubts))
        return self.with_caveats(doubts.caveats)


@dataclass(frozen=True)
class Overall(_Markable):
    """The figures for all the chosen raters together."""

    figures: Figures
    by_label: Mapping[str, Statistic] = field(default_factory=dict)
    """Fleiss' kappa for each label against the rest."""

    @classmethod
    def undefined(cls, reason: str, n: int = 0, *, ordinal: bool = False) -> "Overall":
        return cls(undefined_figures(applying(measures.OF_ALL_RATERS, ordinal), reason, n))

    def under(self, doubts: Doubts) -> "Overall":
        if doubts.withheld:
            return Overall(_withheld(self.figures, doubts.withheld))
        return self.with_caveats(doubts.caveats)


@dataclass(frozen=True)
class View(_Markable):
    """A view without intervals also leaves out each rater's figures by label."""

    overall: Overall
    pairs: Mapping[tuple[str, str], Pair]
    """Raters who overlap, those with most posts in common first."""
    scores: Mapping[str, Score]
    """Every chosen rater but the reference, or those of them that a table has room for."""
    differences: Mapping[tuple[str, str], Statistic] = field(default_factory=dict)
    """One model's kappa minus another's, on the posts that both voted on."""
    reference_kappa: Statistic | None = None
    """In the estimated view: the reference's own votes against the adjudicated labels."""
    reference_error: Statistic | None = None
    wrong_left: Statistic | None = None
    """In the estimated view: the undecided posts whose reference label is wrong."""
    prevalence: Mapping[str, Statistic] = field(default_factory=dict)
    """In the estimated view: each label's share of the posts."""
    shared: Mapping[str, Score] = field(default_factory=dict)
    """Where the models were scored on different posts: each on those that all of them voted on."""
    incomplete: frozenset[str] = frozenset()
    """The models that lack a vote on some post with a label to score it against."""
    where_it_applies: Mapping[str, Score] = field(default_factory=dict)
    """In a follow-up's estimated view: the models that could not say "not applicable", on the
    posts whose answer is not that."""

    def side_by_side(self) -> Iterator[tuple[str, Mapping[str, Score]]]:
        """The scores in sets that one table may hold, each with the words for its posts."""
        if not self.shared:
            yield "", self.scores
            return
        if any(score.accuracy.n for score in self.shared.values()):
            yield ", on the posts that all the models voted on", self.shared
        else:
            own = [name for name in self.scores if name in self.incomplete]
            yield from ((f", on the posts of {name}", {name: self.scores[name]}) for name in own)
        yield "", {name: each for name, each in self.scores.items() if name not in self.incomplete}

    @property
    def comparable(self) -> Mapping[str, Score]:
        """For a table that has one row for each rater."""
        return {**self.scores, **self.shared} if self.shared else self.scores

    @property
    def fleiss(self) -> Statistic:
        return self.overall.figures["fleiss"]

    @property
    def alpha(self) -> Statistic:
        return self.overall.figures["alpha"]

    @property
    def ac1(self) -> Statistic:
        return self.overall.figures["ac1"]

    @property
    def doubts(self) -> Doubts:
        """On the figures for all the raters together."""
        return self.overall.figures["agreement"].doubts

    @property
    def is_ordinal(self) -> bool:
        return "alpha_ordinal" in self.overall.figures

    @property
    def caveats(self) -> list[Caveat]:
        """Each that some figure has, once."""
        figures = [*self.overall.figures.values(), *self.accuracy.values(), *self.kappa.values()]
        figures += [*self.cohen.values(), *self.prevalence.values()]
        figures += filter(None, [self.reference_kappa, self.wrong_left])
        return merged(caveat for figure in figures for caveat in figure.caveats)

    @cached_property
    def cohen(self) -> Mapping[tuple[str, str], Statistic]:
        return {names: pair.kappa for names, pair in self.pairs.items()}

    @cached_property
    def accuracy(self) -> Mapping[str, Statistic]:
        return {name: score.accuracy for name, score in self.scores.items()}

    @cached_property
    def kappa(self) -> Mapping[str, Statistic]:
        return {name: score.kappa for name, score in self.scores.items()}


def measure_pair(table: Evidence, ordinal: bool) -> Pair:
    agreement = float(two_raters.accuracy(table.sums))
    confusion = tuple(map(tuple, table.sums.tolist()))
    return Pair(measure_all(applying(measures.OF_A_PAIR, ordinal), table), agreement, confusion)


def _measure_label(table: Evidence, label: int) -> Figures:
    own, place = table.of_label(label)
    figures = measure_all(measures.OF_A_RATERS_LABEL, own, label=place)
    if figures["kappa"].value is None and not table.sums[label].any():
        figures["kappa"] = replace(figures["kappa"], reason=UNUSED_LABEL)
    return figures


def measure_score(table: Evidence, labels: Sequence[str], by_label: bool, ordinal: bool) -> Score:
    if not table.n:
        return Score.undefined(NOTHING_TO_SCORE, ordinal=ordinal)
    figures, caveats = measure_all(measures.OF_A_RATER, table), of_truth(table.sums.sum(1), table.n)
    return Score(
        figures={**figures, "kappa": figures["kappa"].with_caveats(caveats)},
        pair=measure_pair(table, ordinal).with_caveats(caveats),
        majority=labels[two_raters.commonest(table.sums)],
        by_label={name: _measure_label(table, at) for at, name in enumerate(labels) if by_label},
    )


def measure_overall(sums: Evidence, labels: Sequence[str], ordinal: bool) -> Overall:
    if not sums.n:
        return Overall.undefined(NO_OVERLAP, ordinal=ordinal)
    return Overall(
        figures=measure_all(applying(measures.OF_ALL_RATERS, ordinal), sums),
        by_label={
            name: own.measure(
                partial(many_raters.label_fleiss, label=place),
                ONE_LABEL if sums.sums[many_raters.VOTES, at] else "nobody used this label",
            )
            for at, name in enumerate(labels)
            for own, place in [sums.of_label(at)]
        },
    )


def measure_differences(
    raters: Sequence[Rater],
    votes: Patterns,
    scores: Mapping[str, Score],
    against_truth: Callable[[Labels, Labels], Evidence],
    fewest: int = 1,
) -> dict[tuple[str, str], Statistic]:
    """For each two models, the first's kappa less the second's. It is as sound as the worse."""
    models = {
        rater.name: votes.column(number)
        for number, rater in enumerate(raters)
        if rater.role is Role.MODEL and scores[rater.name].accuracy.value is not None
    }
    found = {}
    for a, b in combinations(models, 2):
        if (table := against_truth(models[a], models[b])).n >= fewest:
            difference = table.measure(two_raters.cohen_difference, ONE_LABEL, (-2.0, 2.0))
            found[a, b] = difference.with_caveats(scores[a].kappa.caveats + scores[b].kappa.caveats)
    return found
