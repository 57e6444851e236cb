"""Seeded intervals that cost the same at any number of posts.

This is the Bayesian bootstrap (Rubin 1981): each group of like posts gets a gamma weight with its
count as the mean. Two imaginary posts join the draws, never the value: one with agreement and one
without, each spread over all labels. For accuracy that is a uniform prior. Without them, intervals
are too narrow when a label is rare, and have no width when raters agree on all of ten posts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from hsadjudicate.agreement import many_raters
from hsadjudicate.agreement.counts import Ints
from hsadjudicate.agreement.evidence import Bounds, Evidence, Floats, Formula

SEED = 0
DRAWS = 2000
FEWEST_CLUSTERS = 5
"""A figure that rests on fewer has no interval."""
_TAIL = DRAWS // 40
_MOST_GROUPS = 1000


@dataclass(frozen=True, eq=False)
class Resampled(Evidence):
    draws: Floats
    """Like `sums`, with one more axis."""
    without_disagreement: Callable[[], Floats] | None = None
    """Gives the draws as they are without the imaginary post on which raters differ."""

    def interval(self, formula: Formula, value: float, on_scale: bool) -> Bounds:
        """On a long scale the upper bound would be too low, so two things change for it there.

        The imaginary disagreement is left out, as it may span the whole scale and outweigh dozens
        of real ones between neighbours. And noise in the labels' shares lowers ordinal alpha, once
        in the value and once more in the draws, so twice the draws' shortfall is added.
        """
        values = np.sort(formula(self.draws))
        low, high = values[_TAIL - 1], values[-_TAIL]
        if on_scale and self.without_disagreement and self.sums.shape[1] > 2:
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


def resample_table(table: Ints) -> Resampled:
    """Evidence from the joint table of two or three raters."""
    return table_with_prior(table, lambda prior: gamma_rows(table + prior))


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


def draw_sums(terms: Floats, weight: Ints | Floats, rng: np.random.Generator) -> Floats:
    """Draws of the sums. `terms` has a row for each group of posts, and `weight` their number."""
    if len(terms) > _MOST_GROUPS:
        return _normal_sums(terms, weight, rng)
    return terms.T @ rng.standard_gamma(weight[:, None], (len(weight), DRAWS))


def resample_tallies(point: Evidence, tallies: Ints, weight: Ints, ordinal: bool) -> Resampled:
    """`point`, with draws from the distinct tallies behind it."""
    rng = np.random.default_rng(SEED)
    terms = many_raters.terms_of(tallies, ordinal).reshape(len(tallies), -1)
    draws = draw_sums(terms, weight, rng)
    usual_votes = int(np.bincount(tallies.sum(axis=1), weight).argmax())
    return tallies_with_prior(point, draws, usual_votes, ordinal, rng=rng)


def tallies_with_prior(
    point: Evidence,
    draws: Floats,
    usual_votes: int,
    ordinal: bool,
    size: float = 1.0,
    rng: np.random.Generator | None = None,
) -> Resampled:
    """`point` with these draws of its sums, which imaginary posts of this size join."""
    labels, rng = point.sums.shape[1], rng or np.random.default_rng([SEED, 1])
    one = np.eye(labels, dtype=np.int64)
    imaginary = ((usual_votes - 1) * one[:, None] + one[None, :]).reshape(-1, labels)
    shares = imaginary_posts(labels, 2).reshape(-1, 1)
    added = size * many_raters.terms_of(imaginary, ordinal).reshape(len(imaginary), -1).T
    weights = rng.standard_gamma(shares, (len(shares), DRAWS))

    def with_prior(kept: slice) -> Floats:
        sums = (draws + added[:, kept] @ weights[kept]).reshape(*point.sums.shape, DRAWS)
        return np.asarray(sums * point.n / sums[many_raters.SHARE].sum(axis=0))

    every, agreeing = slice(None), slice(None, None, labels + 1)
    return Resampled(point.sums, point.n, with_prior(every), lambda: with_prior(agreeing))
