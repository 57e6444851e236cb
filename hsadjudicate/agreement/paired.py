"""Two raters against the same labels on the same posts: their differences, and McNemar's test."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtr, chdtrc

from hsadjudicate.agreement import bootstrap, measures, tables, two_raters
from hsadjudicate.agreement.cluster_bootstrap import ClusterBootstrap
from hsadjudicate.agreement.counts import Clusters, Ints, Labels, Mask
from hsadjudicate.agreement.evidence import Evidence, Floats
from hsadjudicate.agreement.measures import ONE_LABEL, Measure
from hsadjudicate.agreement.statistic import Doubts, Statistic
from hsadjudicate.agreement.view import NOTHING_TO_SCORE, Figures, Score

COMPARED = [measure for measure in measures.OF_A_RATER if measure.key != "baseline"]
ON_A_SCALE = [measure for measure in measures.OF_A_PAIR if measure.is_ordinal]


def figures_of(score: Score) -> Figures:
    """With weighted kappa where the labels are a scale, as the others ignore its order."""
    on_scale = {x.key: score.pair.figures[x.key] for x in ON_A_SCALE if x.key in score.pair.figures}
    return {**on_scale, **score.figures}


class McNemar(NamedTuple):
    fixed: int
    """The posts that only the second has right."""
    broken: int
    """Those that only the first has right."""
    p: float | None
    """None with too few clusters."""


def mcnemar(first: Mask, second: Mask, clusters: Ints | None = None) -> McNemar:
    """From whether each is right on each post. Exact, or with clusters Obuchowski's (1998) form."""
    fixed, broken = int((second & ~first).sum()), int((first & ~second).sum())
    if clusters is None:
        return McNemar(
            fixed, broken, min(1.0, 2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)))
        )
    gains = np.bincount(pd.factorize(clusters)[0], second.astype(float) - first)
    if len(gains) < bootstrap.FEWEST_CLUSTERS:
        return McNemar(fixed, broken, None)
    statistic = (1 - 1 / len(gains)) * (fixed - broken) ** 2 / max(float(gains @ gains), 1)
    return McNemar(fixed, broken, float(chdtrc(1, statistic)))


Formula = Callable[[Any], Floats]


def _difference(
    sums: Evidence, measure: Measure, formulas: Sequence[Formula], scores: Sequence[Statistic]
) -> Statistic:
    """The first of two scores less the second. It is as sound as the worse."""
    (a, b), (first, second), bound = scores, formulas, 1 - measure.least
    if a.value is None or b.value is None:
        return a if a.value is None else b
    found = sums.measure(lambda each: first(each) - second(each), ONE_LABEL, (-bound, bound))
    found = replace(found, low=None, high=None) if None in (a.low, b.low) else found
    return found.with_caveats(a.caveats + b.caveats)


def _of_rater(formula: Formula, rater: int, table: Floats) -> Floats:
    return formula(two_raters.against_each(table)[rater])


@dataclass(frozen=True)
class Compared:
    """One rater or two, on the `posts` that have a label to score against and all their votes."""

    posts: int
    scores: Mapping[str, Figures]
    lacking: Mapping[str, int]
    """The posts that have a label, but not this rater's vote."""
    difference: Figures = field(default_factory=dict)
    mcnemar: McNemar | None = None
    with_excluded: "Compared | None" = None

    @classmethod
    def of(
        cls, table: Evidence, scores: Mapping[str, Figures], lacking: Mapping[str, int]
    ) -> "Compared":
        """From the table of the truth by each rater."""
        difference = {}
        given = next(iter(scores.values())) if len(scores) == 2 else {}
        for measure in (each for each in ON_A_SCALE + COMPARED if each.key in given):
            own = map(measure.formula_for, (table.sums.sum(axis=2), table.sums.sum(axis=1)))
            formulas = [partial(_of_rater, formula, at) for at, formula in enumerate(own)]
            both = [figures[measure.key] for figures in scores.values()]
            difference[measure.key] = _difference(table, measure, formulas, both)
        return cls(table.n, scores, lacking, difference)

    def tested(self, right: Sequence[Mask], clusters: Ints | None) -> "Compared":
        """With McNemar's test, unless the difference in accuracy is not given."""
        if not self.difference or self.difference["accuracy"].value is None:
            return self
        return replace(self, mcnemar=mcnemar(right[0], right[1], clusters))


def _pooled_kappa(sums: Floats) -> Floats:
    """The observed and the expected disagreement are each summed over the labels."""
    each = sums[:-1]
    rows, columns = each.sum(axis=2), each.sum(axis=1)
    expected = (rows[:, 0] * columns[:, 1] + rows[:, 1] * columns[:, 0]) / rows.sum(axis=1)
    return np.asarray(1 - (each[:, 0, 1] + each[:, 1, 0]).sum(axis=0) / expected.sum(axis=0))


def _all_right(sums: Floats) -> Floats:
    return two_raters.accuracy(sums[-1])


def _mean_f1(sums: Floats, used: Ints) -> Floats:
    return np.asarray(two_raters.f1(np.moveaxis(sums[used], 0, 2), 1).mean(axis=0))


def _set_formulas(sums: Evidence, rater: int) -> dict[str, Formula]:
    def own(formula: Formula) -> Formula:
        return lambda every: formula(every.sum(axis=3 - rater))

    is_used = sums.sums.sum(axis=3 - rater)[:-1, 0, 0] < sums.n
    mean_f1 = partial(_mean_f1, used=np.flatnonzero(is_used | ~is_used.any()))
    return {"kappa": own(_pooled_kappa), "accuracy": own(_all_right), "macro_f1": own(mean_f1)}


def _sets_with_prior(point: Evidence, draws: Floats, size: float = 1.0) -> Evidence:
    """Each table has a pair of imaginary posts. Many labels' pairs are made lighter, as they all
    pull the same way while the labels' noise averages out.
    """
    labels = len(point.sums) - 1
    shares = np.append(np.full(labels, min(1, 2 / labels**0.5)), 1)
    prior = bootstrap.gamma_rows(np.multiply.outer(shares, bootstrap.imaginary_posts(2, 3)))
    every = (draws + size * prior).reshape(*point.sums.shape, -1)
    return bootstrap.Resampled(point.sums, point.n, every)


def _set_sums(columns: Sequence[Sequence[Labels]], clusters: Ints | None) -> Evidence:
    """For each of these, a table of its first column of 0 and 1 by its second and its last."""
    cells = np.column_stack([4 * each[0] + 2 * each[1] + each[-1] for each in columns])
    if not len(cells):
        return Evidence(np.zeros((len(columns), 2, 2, 2)), 0)
    kinds, kind = tables.distinct_rows(cells)
    weight, every = np.bincount(kind), np.arange(len(kinds))
    place = (kinds + 8 * np.arange(len(columns))).ravel()
    starts = np.arange(0, len(place) + 1, len(columns))
    terms = sparse.csr_array((np.ones(len(place)), place, starts), (len(kinds), 8 * len(columns)))
    point = Evidence((weight @ terms).reshape(-1, 2, 2, 2), len(kind))
    if clusters is None:
        draws = bootstrap.draw_long(lambda some: terms[some].toarray(), every, weight)
        return _sets_with_prior(point, draws)
    resample, agreement = ClusterBootstrap(Clusters(kind, clusters), weight), kinds[:, -1] == 7
    return resample.sums(point, every, every, terms, agreement.astype(float), _sets_with_prior)


def whole_sets(
    labels: Sequence[Sequence[Labels]],
    right: Sequence[Mask],
    clusters: Ints | None,
    doubts: Mapping[str, Doubts],
    lacking: Mapping[str, int],
) -> Compared:
    """`labels` has, for each label, the truth and then each rater's vote on each post.

    Accuracy is the share of the sets that are wholly `right`.
    """
    whole = [np.ones(len(right[0]), np.int8), *(each.astype(np.int8) for each in right)]
    sums = _set_sums([*labels, whole], clusters)
    undefined = ONE_LABEL if sums.n else NOTHING_TO_SCORE
    formulas = {name: _set_formulas(sums, rater) for rater, name in enumerate(doubts)}
    scores = {
        name: {
            x.key: sums.measure(own[x.key], undefined, (x.least, 1)).under(doubts[name])
            for x in COMPARED
        }
        for name, own in formulas.items()
    }
    difference = {
        x.key: _difference(
            sums,
            x,
            [own[x.key] for own in formulas.values()],
            [own[x.key] for own in scores.values()],
        )
        for x in (COMPARED if right[1:] else ())
    }
    return Compared(sums.n, scores, lacking, difference).tested(right, clusters)
