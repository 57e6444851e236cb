"""Two groups of votes on the same posts: how far their own agreement differs, and their agreement
with each other.

A post's weight in the bootstrap is drawn once for both groups, as is a cluster's. So an interval
is paired on the posts that both voted on, and unpaired on the others.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hsadjudicate.agreement import bootstrap, many_raters, masi, measures
from hsadjudicate.agreement.bootstrap import FEWEST_CLUSTERS, Resampled
from hsadjudicate.agreement.counts import Clusters, Ints, Mask, Patterns
from hsadjudicate.agreement.evidence import Evidence, Floats, Formula
from hsadjudicate.agreement.long_lists import TallyTerms, is_long
from hsadjudicate.agreement.statistic import Doubts, Statistic
from hsadjudicate.agreement.view import Figures
from hsadjudicate.scheme import Scheme

NOT_SHARED = "no post has votes from both groups"
_COMMONEST = 16
_BLOCK = 256

Distance = Callable[[NDArray[np.integer], NDArray[np.integer]], Floats]
WithPrior = Callable[..., Resampled]
"""From the point, the draws of its sums and the `size` of the imaginary posts."""


def headline(scheme: Scheme) -> str:
    """The key of the figure by which groups' own agreement is compared."""
    return "alpha_masi" if scheme.multi else "alpha_ordinal" if scheme.ordinal else "alpha"


def _tally_hashes(votes: Patterns) -> NDArray[np.uint64]:
    """Equal for the patterns that have the same answers, whoever gave them."""
    running = np.append(np.uint64(0), pd.util.hash_array(~votes.label).cumsum())
    return np.diff(running[votes.starts])


@dataclass(frozen=True, eq=False)
class TwoGroups:
    """A row for each kind of post, which has `weight` posts and these answers from each group."""

    scheme: Scheme
    a: Patterns
    b: Patterns
    weight: Ints
    clusters: Clusters | None

    @classmethod
    def of(
        cls, scheme: Scheme, a: Patterns, in_a: Ints, b: Patterns, in_b: Ints, clusters: Ints | None
    ) -> Self:
        """`in_a`, `in_b` and `clusters` have each post's two patterns, and its cluster."""
        hashes = _tally_hashes(a)[in_a] + pd.util.hash_array(_tally_hashes(b))[in_b]
        row, kinds = pd.factorize(hashes, sort=True)
        example = np.empty(len(kinds), np.int64)
        example[row] = np.arange(len(row))
        clustered = None if clusters is None else Clusters(row, clusters)
        return cls(
            scheme, a.take(in_a[example]), b.take(in_b[example]), np.bincount(row), clustered
        )

    def resample(
        self,
        point: Evidence,
        rows: Ints,
        terms_of: Callable[[Ints], Floats],
        agreement: Floats,
        with_prior: WithPrior,
    ) -> Evidence:
        """`point`, to which these rows add their terms. `agreement` has a share for each."""
        if self.clusters is None:
            return with_prior(point, bootstrap.draw_long(terms_of, rows, self.weight[rows]))
        from hsadjudicate.agreement.cluster_bootstrap import ClusterBootstrap  # SciPy is slow.

        resample, kinds = ClusterBootstrap(self.clusters, self.weight), np.arange(len(rows))
        return resample.sums(point, rows, kinds, terms_of(rows), agreement, with_prior)

    def has_few_clusters(self, rows: Mask) -> bool:
        clusters = self.clusters
        return bool(clusters and len({*clusters.cluster[rows[clusters.row]]}) < FEWEST_CLUSTERS)


class _Within(NamedTuple):
    """One group's own agreement. All but `point` take its sums flat."""

    point: Evidence
    terms_of: Callable[[Ints], Floats]
    """Of some of the rows that it counts."""
    with_prior: WithPrior
    formulas: Mapping[str, Formula]
    agreement: Floats
    """For each row."""


def _within_sets(votes: Patterns, weight: Ints) -> _Within:
    found, kind = masi.MasiTerms(votes, weight, None), np.zeros(votes.size, np.int64)
    kind[found.rows] = found.kind
    point = Evidence(found.weight @ found.terms, int(weight.sum()))
    formulas = {"alpha_masi": found.alpha}
    return _Within(
        point, lambda x: found.terms[kind[x]], found.with_prior, formulas, found.agreement[kind]
    )


def _within_labels(votes: Patterns, weight: Ints, scheme: Scheme) -> _Within:
    labels, tallies = len(scheme.labels), votes.tallies(len(scheme.labels))
    cast, counted = np.maximum(tallies.sum(axis=1), 2), weight > 0
    whole = many_raters.sums_of(tallies[counted], weight[counted], scheme.ordinal)
    short = TallyTerms(whole) if is_long(labels) else None
    terms_of = short or partial(many_raters.terms_of, ordinal=scheme.ordinal)
    usual, posts = int(np.bincount(cast, weight).argmax()), int(weight.sum())

    def flat_terms(rows: Ints) -> Floats:
        terms = terms_of(tallies[rows])
        return terms.reshape(len(rows), terms.shape[1] * labels)

    def with_prior(point: Evidence, draws: Floats, size: float) -> Resampled:
        return bootstrap.tallies_with_prior(Evidence(whole, posts), draws, usual, terms_of, size)

    def of_flat(formula: Formula, sums: Floats) -> Floats:
        if sums.ndim == 1:  # A value comes from the whole sums.
            return formula(whole)
        sums = sums.reshape(-1, labels, sums.shape[1])
        return formula(short.expand(sums) if short else sums)

    lines = measures.applying(measures.OF_ALL_RATERS, scheme.ordinal)
    formulas: dict[str, Formula] = {x.key: partial(of_flat, x.formula) for x in lines}
    agreement = (tallies * (tallies - 1)).sum(axis=1) / (cast * (cast - 1))
    return _Within(Evidence(whole.ravel(), posts), flat_terms, with_prior, formulas, agreement)


class Change(NamedTuple):
    """The second group's figure less the first's, and those two without intervals."""

    figure: Statistic
    first: float | None
    second: float | None

    def under(self, doubts: Doubts) -> "Change":
        figure = self.figure.under(doubts)
        return Change(figure, None, None) if doubts.withheld else self._replace(figure=figure)


def differences(two: TwoGroups) -> dict[str, Change]:
    """For each figure on a group's raters together. Each group needs a post with two votes."""
    counts = [np.diff(votes.starts) >= 2 for votes in (two.a, two.b)]
    a, b = sides = [
        _within_sets(votes, two.weight * counted)
        if two.scheme.multi
        else _within_labels(votes, two.weight * counted, two.scheme)
        for votes, counted in zip((two.a, two.b), counts, strict=True)
    ]
    rows = np.flatnonzero(counts[0] | counts[1])
    widths = [side.terms_of(rows[:0]).shape[1] for side in sides]

    def terms_of(some: Ints) -> Floats:
        terms = np.zeros((len(some), sum(widths)))
        for side, own, counted in zip(sides, np.hsplit(terms, widths[:1]), counts, strict=True):
            own[counted[some]] = side.terms_of(some[counted[some]])
        return terms

    def with_prior(point: Evidence, draws: Floats, size: float = 1.0) -> Resampled:
        # Reversing one's draws gives each group imaginary posts of its own, which do not cancel.
        first = a.with_prior(a.point, draws[: widths[0]], size).draws
        second = b.with_prior(b.point, draws[widths[0] :, ::-1], size).draws[..., ::-1]
        both = np.vstack([x.reshape(-1, bootstrap.DRAWS) for x in (first, second)])
        return Resampled(point.sums, point.n, both)

    def difference(key: str, sums: Floats) -> Floats:
        cut = widths[0] if sums.ndim > 1 else len(a.point.sums)
        return b.formulas[key](sums[cut:]) - a.formulas[key](sums[:cut])

    evidence = Evidence(np.append(a.point.sums, b.point.sums), int(two.weight[rows].sum()))
    if not any(map(two.has_few_clusters, counts)):
        agreement = np.average([x.agreement[rows] for x in sides], 0, np.array(counts)[:, rows])
        evidence = two.resample(evidence, rows, terms_of, agreement, with_prior)
    return {
        key: Change(
            evidence.measure(partial(difference, key), masi.ONE_SET, (-2.0, 2.0)),
            *(side.point.measure(side.formulas[key]).value for side in sides),
        )
        for key in a.formulas
    }


def _mean_distances(distance: Distance, answers: NDArray[np.integer], votes: Floats) -> Floats:
    """Of each answer from so many votes for each."""
    blocks = np.array_split(answers, len(answers) // _BLOCK + 1)
    return np.concatenate([distance(x[:, None], answers) @ votes / votes.sum() for x in blocks])


def _cross_kappa(two: TwoGroups, distance: Distance) -> Statistic:
    """Cross kappa (Wong, Paritosh and Aroyo 2021): 1 - observed / expected distance.

    The observed one is between a vote of each group on one post, where a post weighs as much as it
    has votes. The expected one is between a vote of each on any posts. With one rater in each
    group, it is Cohen's kappa. An interval follows the expected distance to first order, so that a
    post adds five terms, however many distinct answers there are.
    """
    place, answers = pd.factorize(np.append(two.a.label, two.b.label))
    said_a, said_b = np.split(place, [len(two.a.label)])
    given_a = np.bincount(said_a, two.weight[two.a.row], len(answers)).astype(float)
    given_b = np.bincount(said_b, two.weight[two.b.row], len(answers)).astype(float)
    to_a, to_b = (_mean_distances(distance, answers, given) for given in (given_a, given_b))
    if not (expected := given_a @ to_b / given_a.sum()):
        return Statistic(None, int(two.weight.sum()), reason=masi.ONE_SET)
    cast_a, cast_b, observed = (
        np.diff(two.a.starts),
        np.diff(two.b.starts),
        _observed(two, distance),
    )
    far_a, far_b = np.bincount(two.a.row, to_b[said_a]), np.bincount(two.b.row, to_a[said_b])
    terms = np.column_stack([(cast_a + cast_b) * observed, cast_a, cast_b, far_a, far_b])

    def kappa(sums: Floats) -> Floats:
        apart, votes_a, votes_b, from_a, from_b = sums
        chance = from_a / votes_a + from_b / votes_b - expected
        return np.asarray(1 - apart / (votes_a + votes_b) / chance)

    def with_prior(point: Evidence, draws: Floats, size: float = 1.0) -> Resampled:
        """`bootstrap`'s two imaginary posts, spread over the commonest answers."""
        common = np.argsort(-(given_a + given_b), kind="stable")[:_COMMONEST]
        most, last = common[np.indices((len(common), len(common))).reshape(2, -1)]
        _, usual_a, usual_b, *_ = point.sums / point.n
        # As within a group, it is one vote that differs, which is in either group by their sizes.
        odd = np.ones(len(most)) / (usual_a + usual_b)
        imaginary = [
            2 * distance(answers[most], answers[last]),
            np.full(len(most), usual_a),
            np.full(len(most), usual_b),
            usual_a * (to_b[most] + odd * (to_b[last] - to_b[most])),
            usual_b * (to_a[most] + odd * (to_a[last] - to_a[most])),
        ]
        weights = bootstrap.gamma_rows(bootstrap.imaginary_posts(len(common), 2))
        return Resampled(point.sums, point.n, draws + size * np.array(imaginary) @ weights)

    point, rows = Evidence(two.weight @ terms, int(two.weight.sum())), np.arange(len(terms))
    agreement = 1 - observed / max(observed.max(), 1)
    return two.resample(point, rows, terms.__getitem__, agreement, with_prior).measure(kappa)


def _observed(two: TwoGroups, distance: Distance) -> Floats:
    """For each row: the mean distance between a vote of each group."""
    others = two.b.take(two.a.row)  # A row for each vote of the first.
    row, apart = two.a.row[others.row], distance(two.a.label[others.row], others.label)
    return np.asarray(np.bincount(row, apart) / np.bincount(row))


def _differ(a: NDArray[np.integer], b: NDArray[np.integer]) -> Floats:
    return np.asarray(a != b, float)


def cross_kappas(two: TwoGroups) -> Figures:
    """With each distance that alpha has for these answers. A post needs a vote of each group."""
    distances: dict[str, Distance] = {"cross_kappa": _differ}
    if two.scheme.multi:
        distances = {"cross_kappa_masi": masi.distance}
    elif two.scheme.ordinal:
        votes = two.weight @ two.a.joined(two.b).tallies(len(two.scheme.labels))
        ranks = many_raters.rank_distances(votes / max(votes.sum(), 1))
        distances["cross_kappa_ordinal"] = lambda a, b: ranks[a, b]
    if not len(two.weight):
        return dict.fromkeys(distances, Statistic(None, 0, reason=NOT_SHARED))
    return {key: _cross_kappa(two, distance) for key, distance in distances.items()}
