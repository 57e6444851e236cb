"""Seeded intervals that cost the same at any number of posts.

This is the Bayesian bootstrap (Rubin 1981): each group of like posts gets a gamma weight with its
count as the mean. Two imaginary posts join the draws, never the value: one with agreement and one
without, each spread over all labels. For accuracy that is a uniform prior. Without them, intervals
are too narrow when a label is rare, and have no width when raters agree on all of ten posts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement import long_lists, many_raters, tables, two_raters
from hsadjudicate.agreement.counts import Ints
from hsadjudicate.agreement.evidence import Bounds, Evidence, Floats, Formula
from hsadjudicate.agreement.long_lists import Condensed, TallyTerms, is_long

SEED = 0
DRAWS = 2000
FEWEST_CLUSTERS = 5
"""A figure that rests on fewer has no interval."""
_TAIL = DRAWS // 40
_MOST_GROUPS = 1000
_DRAWN_SINGLY = 64
_FIRST_STREAM = 1000  # Past those of a long list's imaginary posts.


@dataclass(frozen=True, eq=False)
class Resampled(Evidence):
    draws: Floats
    """Like `sums`, with one more axis."""
    without_disagreement: Callable[[], Floats] | None = None
    """Gives the draws as they are without the imaginary post on which raters differ."""

    def interval(self, formula: Formula, value: float, runs_low: bool) -> Bounds:
        """With `runs_low` the upper bound would be too low, so two things change for it.

        The imaginary disagreement is left out, as it may span a whole scale and outweigh dozens
        of real ones between neighbours. And noise in the labels' shares lowers such a figure, once
        in the value and once more in the draws, so twice the draws' shortfall is added.
        """
        values = np.sort(formula(self.draws))
        low, high = values[_TAIL - 1], values[-_TAIL]
        if runs_low and self.without_disagreement and self.sums.shape[-1] > 2:
            values = np.sort(formula(self.without_disagreement()))
            high = values[-_TAIL] + 2 * max(0.0, value - values[DRAWS // 2])
        return float(low), float(high)


@cache
def imaginary_posts(labels: int, raters: int) -> Floats:
    """Their share in each cell. Each other rater agrees with the first half of the time."""
    given = np.where(np.eye(labels, dtype=bool), 0.5, 0.5 / (labels - 1))
    shares: Floats = given if raters == 2 else given[:, :, None] * given[:, None, :]
    return shares * 2 / labels


@lru_cache(maxsize=4096)
def _gamma_draws(cell: int, mean: float) -> Floats:
    # A stream per cell and count makes an interval depend on its own table alone, and lets
    # thousands of small tables share their draws.
    return np.random.default_rng([SEED, cell, int(mean)]).standard_gamma(mean, DRAWS)


def gamma_rows(means: Ints | Floats, first_stream: int = 0) -> Floats:
    """A row of draws for each of these means."""
    streams = enumerate(means.ravel().tolist(), first_stream)
    return np.array([_gamma_draws(*each) for each in streams])


def table_with_prior(table: Ints, draw: Callable[[Floats], Floats]) -> Resampled:
    """`draw` gives each cell's draws, from the imaginary posts' share in each cell."""
    imaginary, shape = imaginary_posts(len(table), table.ndim), (*table.shape, DRAWS)
    return Resampled(
        table.astype(float),
        int(table.sum()),
        draw(imaginary).reshape(shape),
        lambda: draw(imaginary * np.eye(len(table))).reshape(shape),
    )


def resample_table(table: Ints) -> Evidence:
    """Evidence from the joint table of two or three raters."""
    if not is_long(len(table)):
        return table_with_prior(table, lambda prior: gamma_rows(table + prior))
    point, cells = Evidence.of_table(table), np.argwhere(table)
    draws = draw_long(partial(long_lists.cell_terms, labels=len(table)), cells, table[table != 0])
    return Condensed(
        point.sums,
        point.n,
        margins_with_prior(point, draws),
        long_lists.margins,
        lambda label: resample_table(long_lists.two_by_two(table, label)),
    )


@lru_cache(maxsize=8)
def _imaginary_margins(labels: int, raters: int, step: int = 1) -> Floats:
    """The draws of a long list's imaginary posts, or of every `step`th."""
    cells = long_lists.imaginary_cells(labels, raters)
    weights = gamma_rows(np.full(len(cells), 2 / len(cells)))
    return np.tensordot(long_lists.cell_terms(cells[::step], labels), weights[::step], (0, 0))


def margins_with_prior(table: Evidence, draws: Floats, size: float = 1.0) -> Resampled:
    """These draws of a long table's `cell_terms`, which imaginary posts of this size join."""

    def with_prior(step: int) -> Floats:
        added = _imaginary_margins(len(table.sums), table.sums.ndim, step)
        return draws.reshape(added.shape) + size * added

    return Resampled(table.sums, table.n, with_prior(1), partial(with_prior, 2))


@lru_cache(maxsize=4)
def _normal_rows(rows: int, block: int) -> NDArray[np.float32]:
    return np.random.default_rng([SEED, 2, block]).standard_normal((rows, DRAWS), np.float32)


def draw_long(terms_of: Callable[[Ints], Floats], groups: Ints, weight: Ints | Floats) -> Floats:
    """Draws of the sums of these groups' terms, in bounded memory.

    The groups that hold most of some sum are drawn singly. The others add up to a normal.
    """
    draws = np.zeros((np.prod(terms_of(groups[:0]).shape[1:]), DRAWS))
    for number, block in enumerate(long_lists.blocks(len(groups))):
        terms, posts = terms_of(groups[block]).reshape(-1, len(draws)), weight[block]
        share = (terms / np.maximum(posts @ terms, 1e-300)).max(axis=1) * posts
        singly, rest = np.split(np.argsort(-share, kind="stable"), [_DRAWN_SINGLY])
        draws += terms[singly].T @ gamma_rows(posts[singly], _FIRST_STREAM + block.start)
        if len(rest):
            terms, posts = terms[rest], posts[rest]
            variances, axes = np.linalg.eigh((terms.T * posts) @ terms)
            root = (axes * np.sqrt(variances.clip(min=0))).astype(np.float32)
            noise, mean = root @ _normal_rows(len(draws), number), (posts @ terms)[:, None]
            draws += np.maximum(noise, -mean.astype(np.float32), out=noise)
            draws += mean
    return draws


def _normal_sums(terms: Floats, weight: Ints | Floats, rng: np.random.Generator) -> Floats:
    """Sums of over `_MOST_GROUPS` independent weights are normal, and can be drawn directly."""
    mean, covariance = weight @ terms, (terms.T * weight) @ terms
    return rng.multivariate_normal(mean, covariance, DRAWS, check_valid="ignore").T


def resample_pairs(pairs: Floats, weight: Ints) -> Resampled:
    """Evidence from one table of pairs of votes, where a post may add several.

    `pairs` has a table for each group of posts, and `weight` the number of its posts. The pairs of
    one post share votes, so they share one weight.
    """
    labels, posts = pairs.shape[1], int(weight.sum())
    terms = pairs.reshape(len(pairs), -1)
    table = weight @ terms
    if len(pairs) <= _MOST_GROUPS:
        draws = terms.T @ gamma_rows(weight, first_stream=labels * labels)
    else:
        draws = _normal_sums(terms, weight, np.random.default_rng(SEED))
    draws += table.sum() / posts * gamma_rows(imaginary_posts(labels, 2))
    return Resampled(table.reshape(labels, labels), posts, draws.reshape(labels, labels, DRAWS))


def resample_long_pairs(terms_of: Callable[[Ints], Floats], weight: Ints) -> Evidence:
    """`resample_pairs` for a long list. `terms_of` gives some groups' `cell_terms`."""
    groups, posts = np.arange(len(weight)), int(weight.sum())
    parts = (
        np.tensordot(weight[x], terms_of(groups[x]), 1) for x in long_lists.blocks(len(groups))
    )
    sums = np.sum(list(parts), axis=0)
    draws = draw_long(terms_of, groups, weight).reshape(*sums.shape, DRAWS)
    pairs = sums[0, two_raters.Margins.ROWS].sum()
    return Resampled(sums, posts, draws + pairs / posts * _imaginary_margins(sums.shape[-1], 2))


def draw_sums(terms: Floats, weight: Ints | Floats, rng: np.random.Generator) -> Floats:
    """Draws of the sums. `terms` has a row for each group of posts, and `weight` their number."""
    if len(terms) > _MOST_GROUPS:
        return _normal_sums(terms, weight, rng)
    return terms.T @ rng.standard_gamma(weight[:, None], (len(weight), DRAWS))


def resample_tallies(point: Evidence, tallies: Ints, weight: Ints, ordinal: bool) -> Evidence:
    """`point`, with draws from the distinct tallies behind it."""
    cast, rng = tallies.sum(axis=1), np.random.default_rng(SEED)
    usual_votes = int(np.bincount(cast, weight).argmax())
    if not is_long(tallies.shape[1]):
        terms_of = partial(many_raters.terms_of, ordinal=ordinal)
        draws = draw_sums(terms_of(tallies).reshape(len(tallies), -1), weight, rng)
        return tallies_with_prior(point, draws, usual_votes, terms_of, rng=rng)

    def against_the_rest(label: int) -> Evidence:
        two, posts = tables.distinct_tallies(
            long_lists.two_tallies(tallies[:, label], cast), weight
        )
        sums = Evidence(many_raters.sums_of(two, posts, ordinal=False), point.n)
        return resample_tallies(sums, two, posts, ordinal=False)

    terms = TallyTerms(point.sums)
    short = tallies_with_prior(point, draw_long(terms, tallies, weight), usual_votes, terms)
    return Condensed(point.sums, point.n, short, terms.expand, against_the_rest)


def tallies_with_prior(
    point: Evidence,
    draws: Floats,
    usual_votes: int,
    terms_of: Callable[[Ints], Floats],
    size: float = 1.0,
    rng: np.random.Generator | None = None,
) -> Resampled:
    """`point` with these draws of its sums, which imaginary posts of this size join."""
    labels, rng = point.sums.shape[1], rng or np.random.default_rng([SEED, 1])
    if is_long(labels):
        (most, last), step = long_lists.imaginary_cells(labels, 2).T, 2
        weights = gamma_rows(np.full(len(most), 1 / labels))
    else:
        (most, last), step = np.indices((labels, labels)).reshape(2, -1), labels + 1
        weights = rng.standard_gamma(imaginary_posts(labels, 2).reshape(-1, 1), (len(most), DRAWS))
    one = np.eye(labels, dtype=np.int64)
    added = size * terms_of((usual_votes - 1) * one[most] + one[last]).reshape(len(most), -1).T

    def with_prior(kept: slice) -> Floats:
        sums = (draws + added[:, kept] @ weights[kept]).reshape(-1, labels, DRAWS)
        return np.asarray(sums * point.n / sums[many_raters.SHARE].sum(axis=0))

    every, agreeing = slice(None), slice(None, None, step)
    return Resampled(point.sums, point.n, with_prior(every), lambda: with_prior(agreeing))
