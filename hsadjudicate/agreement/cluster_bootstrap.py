"""Intervals for posts that come in clusters, such as templates, threads or authors.

It is `bootstrap`'s method with one weight for a whole cluster. Two things are added, without which
a few dozen unequal clusters give intervals that are too narrow. The imaginary posts grow by the
design effect, as one more error would come in a cluster too. And each interval is widened as
Student's t widens a mean's, for the effective number of the clusters that bear on its figure.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from hsadjudicate.agreement import bootstrap, long_lists, many_raters, tables
from hsadjudicate.agreement.bootstrap import DRAWS, FEWEST_CLUSTERS, SEED, gamma_rows
from hsadjudicate.agreement.counts import NO_LABEL, Clusters, Ints, Labels
from hsadjudicate.agreement.evidence import Bounds, Evidence, Floats, Formula
from hsadjudicate.agreement.long_lists import Condensed, TallyTerms, is_long
from hsadjudicate.agreement.survey import Z

_DRAWN_SINGLY = 200
_FIRST_STREAM = 10_000  # Past those of the imaginary posts.


def effective_clusters(sizes: Ints | Floats, alike: Floats) -> float:
    """`alike` says how many clusters have each size."""
    # Kish's number, from the squared shares, left too little for very unequal sizes.
    return float((alike @ (sizes / (alike @ sizes)) ** 3) ** -0.5)


@dataclass(frozen=True, eq=False)
class _Kinds:
    """Clusters with the same `posts` in every column share a row. `alike` says how many do."""

    posts: sparse.csr_array
    alike: Floats

    @classmethod
    def of(cls, posts: sparse.csr_array, alike: Floats) -> "_Kinds":
        """In an order that depends on their posts alone, and without the empty ones."""
        multipliers = np.random.default_rng(SEED).integers(1, 2**63, posts.shape[1])
        hashes, first, kind = np.unique(posts @ multipliers, return_index=True, return_inverse=True)
        return cls(posts[first[hashes != 0]], np.bincount(kind, alike, len(hashes))[hashes != 0])

    def regrouped(self, old: Ints, new: Ints, columns: int) -> "_Kinds":
        """With the posts of each of these columns in its new one, and no others."""
        moves = sparse.csr_array(
            (np.ones(len(old), dtype=np.int64), (old, new)), shape=(self.posts.shape[1], columns)
        )
        return _Kinds.of(self.posts @ moves, self.alike)

    def design_effect(self, agreement: Floats) -> float:
        """How much clustering multiplies the variance of agreement, which is given by column.

        One more cluster's worth is added, so where nothing varies it is their mean size.
        """
        totals = self.alike @ self.posts
        residual = agreement - totals @ agreement / totals.sum()
        clustered, single = self.alike @ (self.posts @ residual) ** 2, totals @ residual**2
        return max(1.0, float((clustered + totals.sum() / self.alike.sum()) / (single + 1)))

    def draws(self, terms: sparse.csr_array | None = None) -> Floats:
        """Of each column's total, or of the sums of these terms, which have a row per column.

        The clusters that hold most of some sum are drawn singly. The others add up to a normal.
        """
        adds = self.posts.astype(float) if terms is None else self.posts @ terms
        totals = self.alike @ adds
        share = (adds / np.where(totals > 0, totals, 1)).max(axis=1).toarray().ravel()
        singly, rest = np.split(np.argsort(-share, kind="stable"), [_DRAWN_SINGLY])
        draws = adds[singly].T @ gamma_rows(self.alike[singly], _FIRST_STREAM)
        if len(rest):
            adds, alike = adds[rest], self.alike[rest]
            covariance = (adds.T @ (adds * alike[:, None])).toarray()
            normal = np.random.default_rng(SEED).multivariate_normal(
                alike @ adds, covariance, DRAWS, check_valid="ignore", method="eigh"
            )
            draws += np.maximum(normal.T, 0)
        return np.asarray(draws)

    def widening(self, bearing: Floats) -> float | None:
        """For a figure on the columns where `bearing` is 1. None if too few clusters have any."""
        sizes = self.posts @ bearing
        if self.alike[sizes > 0].sum() < FEWEST_CLUSTERS:
            return None
        if (effective := effective_clusters(sizes, self.alike)) < 2:
            return None
        # The Bayesian bootstrap's variance of a mean of n is (n - 1) / (n + 1) of the unbiased one.
        return float(stdtrit(effective - 1, 0.975) / Z * np.sqrt((effective + 1) / (effective - 1)))


@dataclass(frozen=True, eq=False)
class _Widened(Evidence):
    resampled: Evidence
    widening: Callable[[Formula], float | None]

    def interval(self, formula: Formula, value: float, runs_low: bool) -> Bounds | None:
        factor, bounds = self.widening(formula), self.resampled.interval(formula, value, runs_low)
        if factor is None or bounds is None:
            return None
        low, high = (value + factor * (bound - value) for bound in bounds)
        return low, high


def _cells_read(formula: Formula, table: Ints) -> Floats:
    """1 for each cell that the formula depends on. A label's recall reads only its own row."""
    nudges = 1e-20j * np.eye(table.size).reshape(*table.shape, table.size)
    slope = np.abs(np.imag(formula((table + 0.5)[..., None] + nudges)))
    return np.asarray(slope > 1e-12 * slope.max(), dtype=float)


def _in_blocks(terms_of: Callable[[Ints], Floats], groups: Ints) -> sparse.csr_array:
    """Their terms, a row for each."""
    parts = (terms_of(groups[block]) for block in long_lists.blocks(len(groups)))
    return sparse.vstack([sparse.csr_array(x.reshape(len(x), -1)) for x in parts], format="csr")


def _of_table(kinds: _Kinds, table: Ints) -> Evidence:
    """`kinds` has a column for each cell."""
    agreement = np.ptp(np.indices(table.shape), axis=0).ravel() == 0
    draws, size = kinds.draws(), kinds.design_effect(agreement.astype(float))
    found = bootstrap.table_with_prior(table, lambda x: draws + size * gamma_rows(x))
    return _Widened(
        found.sums, found.n, found, lambda each: kinds.widening(_cells_read(each, table))
    )


def _of_sums(
    kinds: _Kinds,
    point: Evidence,
    terms: sparse.csr_array,
    agreement: Floats,
    with_prior: Callable[..., Evidence],
) -> Evidence:
    """`terms` and `agreement` have a row for each column of `kinds`."""
    if point.sums.ndim > 1 and is_long(point.sums.shape[-1]):
        adds, every = kinds.posts @ terms, np.arange(len(kinds.alike))
        draws = bootstrap.draw_long(lambda some: adds[some].toarray(), every, kinds.alike)
    else:
        draws = kinds.draws(terms)
    resampled = with_prior(point, draws, size=kinds.design_effect(agreement))
    factor = kinds.widening(np.ones(len(agreement)))
    return _Widened(point.sums, point.n, resampled, lambda _: factor)


def _of_tallies(kinds: _Kinds, point: Evidence, tallies: Ints, ordinal: bool) -> Evidence:
    """`kinds` has a column for each of these distinct tallies."""
    cast, weight = tallies.sum(axis=1), kinds.alike @ kinds.posts
    condensed = TallyTerms(point.sums) if is_long(tallies.shape[1]) else None
    terms_of = condensed or partial(many_raters.terms_of, ordinal=ordinal)
    usual = int(np.bincount(cast, weight).argmax())
    with_prior = partial(bootstrap.tallies_with_prior, usual_votes=usual, terms_of=terms_of)
    agreement = (tallies * (tallies - 1) / (cast * (cast - 1))[:, None]).sum(axis=1)
    found = _of_sums(kinds, point, _in_blocks(terms_of, tallies), agreement, with_prior)

    def against_the_rest(label: int) -> Evidence:
        two, kind = tables.distinct_rows(long_lists.two_tallies(tallies[:, label], cast))
        sums = Evidence(many_raters.sums_of(two, np.bincount(kind, weight), False), point.n)
        return _of_tallies(kinds.regrouped(np.arange(len(kind)), kind, len(two)), sums, two, False)

    if condensed is None:
        return found
    return Condensed(point.sums, point.n, found, condensed.expand, against_the_rest)


class ClusterBootstrap:
    """Evidence from the rows of one `Counts`."""

    def __init__(self, clusters: Clusters, weight: Ints) -> None:
        self._weight = weight
        names, cluster = np.unique(clusters.cluster, return_inverse=True)
        posts = sparse.csr_array(
            (np.ones(len(cluster), dtype=np.int64), (cluster, clusters.row)),
            shape=(len(names), len(weight)),
        )
        self._kinds = _Kinds.of(posts, np.ones(len(names)))

    def table(self, labels: int, *columns: Labels) -> Evidence:
        """The joint table of two or three raters."""
        table = tables.joint_table(columns, self._weight, labels)
        point = Evidence.of_table(table)
        if point.n < FEWEST_CLUSTERS:
            return point
        rows = np.flatnonzero(np.logical_and.reduce([column != NO_LABEL for column in columns]))
        cell = np.asarray(np.ravel_multi_index([column[rows] for column in columns], table.shape))
        if not is_long(labels):
            return _of_table(self._kinds.regrouped(rows, cell, table.size), table)
        cells = np.argwhere(table)
        kinds = self._kinds.regrouped(rows, np.flatnonzero(table).searchsorted(cell), len(cells))

        def against_the_rest(label: int) -> Evidence:
            two = kinds.regrouped(np.arange(len(cells)), (cells != label) @ [2, 1], 4)
            return _of_table(two, long_lists.two_by_two(table, label))

        terms = _in_blocks(partial(long_lists.cell_terms, labels=labels), cells)
        agreement = (np.ptp(cells, axis=1) == 0).astype(float)
        short = _of_sums(kinds, point, terms, agreement, bootstrap.margins_with_prior)
        return Condensed(point.sums, point.n, short, long_lists.margins, against_the_rest)

    def sums(
        self,
        point: Evidence,
        rows: Ints,
        kind: Ints,
        terms: Floats | sparse.csr_array,
        agreement: Floats,
        with_prior: Callable[..., Evidence],
    ) -> Evidence:
        """`point`, to which these rows add the `terms` of their kind. `agreement` is by kind."""
        if point.n < FEWEST_CLUSTERS:
            return point
        kinds = self._kinds.regrouped(rows, kind, terms.shape[0])
        return _of_sums(kinds, point, sparse.csr_array(terms), agreement, with_prior)

    def tallies(self, point: Evidence, tallies: Ints, ordinal: bool) -> Evidence:
        """`point`, with draws from each row's tally."""
        if point.n < FEWEST_CLUSTERS:
            return point
        rows = np.flatnonzero(tallies.sum(axis=1) >= 2)
        distinct, kind = tables.distinct_rows(tallies[rows])
        return _of_tallies(
            self._kinds.regrouped(rows, kind, len(distinct)), point, distinct, ordinal
        )
