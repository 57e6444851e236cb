"""Which features of posts, such as words, go with a model's errors.

Among the posts of one true label, each feature has Fisher's one-sided exact test for each wrong
label. Benjamini and Hochberg's (1995) procedure, over all the tests of a run, sets the bound on p.
Every further condition here only drops features, so it keeps that procedure's promise: where errors
fall at random, at most `LEVEL` of runs list anything.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.agreement.evidence import Floats

LEVEL = 0.05
LEAST_POSTS = 5
"""A feature of fewer posts is not tested."""
_LEAST_ODDS_RATIO = 1.5
"""Among a million posts, differences that are too small to matter are significant."""
_MOST_LISTED = 10
_LENGTH_EDGES = np.array([0.35, 0.5, 0.75, 1.33, 1.75, 2.5, 4])
"""In medians. Narrower classes would part posts by the very words that are tested."""
_LENGTH_CLASSES = len(_LENGTH_EDGES) + 1
_NEARLY = 0.9


def raises_odds(
    errors: Ints | int, posts: Ints | int, all_errors: Ints | int, all_posts: int
) -> Mask:
    """Whether the odds of an error are `_LEAST_ODDS_RATIO` times as high with a feature."""
    elsewhere = all_errors - errors
    least = np.maximum(_LEAST_ODDS_RATIO * (posts - errors) * elsewhere, 1)
    return np.asarray(errors * (all_posts - posts - elsewhere) >= least)


def log_tail(errors: Ints, posts: Ints, all_errors: Ints | int, all_posts: int) -> Floats:
    """The log of the exact test's p, or 0 unless the feature `raises_odds`.

    scipy's hypergeometric tail is too slow for a million features, and underflows.
    """
    right, elsewhere = posts - errors, all_errors - errors
    cells = np.array([errors, right, elsewhere, all_posts - posts - elsewhere], dtype=np.float64)
    is_raised = raises_odds(errors, posts, all_errors, all_posts)
    a, b, c, d = cells[:, is_raised]
    margins = special.gammaln(np.array([a + b, c + d, a + c, b + d]) + 1).sum(axis=0)
    first = margins - special.gammaln(np.array([a, b, c, d, a + b + c + d]) + 1).sum(axis=0)
    # Each more extreme table is less likely than the last by at least the odds ratio.
    total, term, going, step = np.ones(len(a)), np.ones(len(a)), np.arange(len(a)), 0
    while len(going):
        term *= (
            (b[going] - step) * (c[going] - step) / (a[going] + step + 1) / (d[going] + step + 1)
        )
        total[going] += term
        going, term, step = going[term > 1e-12], term[term > 1e-12], step + 1
    log_p = np.zeros(len(errors))
    log_p[is_raised] = first + np.log(total)
    return log_p


def posts_with_each(table: sparse.csr_array, posts: Ints) -> Ints:
    """For each feature (column) of a table of ones: how many of these posts (rows) have it."""
    totals = np.zeros(table.shape[1], np.int64)
    for start in range(0, len(posts), 100_000):
        totals += np.bincount(table[posts[start : start + 100_000]].indices, minlength=len(totals))
    return totals


@dataclass(frozen=True, eq=False)
class Tests:
    """Those of one kind of error. It keeps only the features that any bound could let pass."""

    number: int
    features: Ints
    log_p: Floats

    @classmethod
    def of(cls, errors: Ints, posts: Ints, all_errors: int, all_posts: int) -> "Tests":
        """From each feature's counts. Which are tested depends on the margins alone."""
        is_tested = (posts >= LEAST_POSTS) & (posts < all_posts)
        erring = np.flatnonzero(is_tested & (errors > 0))
        log_p = log_tail(errors[erring], posts[erring], all_errors, all_posts)
        may_pass = log_p <= np.log(LEVEL)
        return cls(int(is_tested.sum()), erring[may_pass], log_p[may_pass])


def log_bound(log_p: Floats, tests: int) -> float:
    """The log of the highest p that Benjamini and Hochberg's procedure lets pass.

    Of so many `tests`, those that cannot pass may be left out of `log_p`.
    """
    bounds = np.log(LEVEL * np.arange(1, len(log_p) + 1) / tests)
    return float(bounds[np.sort(log_p) <= bounds].max(initial=np.log(LEVEL / tests)))


def _expected_errors(posts: Ints, errors: Ints, all_posts: Ints, all_errors: Ints) -> Floats:
    """For each feature: its errors at the rates of as long posts that lack it.

    There is a row for each class of length. Where few posts lack it, their overall rate counts.
    """
    others, wrong = all_posts[:, None] - posts, all_errors[:, None] - errors
    overall = wrong.sum(axis=0) / np.maximum(others.sum(axis=0), 1)
    return np.asarray((posts * (wrong + overall) / (others + 1)).sum(axis=0))


def one_by_one(
    table: sparse.csr_array,
    is_error: Mask,
    length: Ints,
    is_word: Mask,
    is_preferred: Mask,
    bound: float,
    choose: Callable[[Ints, Floats], int],
) -> Iterator[tuple[int, float, float]]:
    """Features with their gain and log p. Each is tested without the posts of those before it.

    The gain is the errors' sum of squares that a feature explains. Unlike p, it puts a word that
    mostly goes wrong before a common one that goes wrong a little more often than others.
    A long post has more of every word, so a word must also stand out among posts of its `length`.
    `choose` is given the features that are nearly as good as the best, in order, and their gains.
    """
    cell = 2 * np.searchsorted(_LENGTH_EDGES * np.median(length), length) + is_error

    def count(posts: Ints) -> tuple[Ints, Ints]:
        """By class of length, and then right or wrong: the posts with each feature, and all."""
        parts = [posts[cell[posts] == each] for each in range(2 * _LENGTH_CLASSES)]
        totals = np.array([posts_with_each(table, part) for part in parts])
        sizes = np.array([len(part) for part in parts])
        return totals.reshape(_LENGTH_CLASSES, 2, -1), sizes.reshape(_LENGTH_CLASSES, 2)

    is_left = np.ones(len(cell), np.bool_)
    own, every = count(np.arange(len(cell)))
    for _ in range(_MOST_LISTED):
        posts, errors = own.sum(axis=(0, 1)), own[:, 1].sum(axis=0)
        all_posts, all_errors = int(every.sum()), int(every[:, 1].sum())
        expected = _expected_errors(own.sum(axis=1), own[:, 1], every.sum(axis=1), every[:, 1])
        elsewhere = (expected * (all_posts - posts) / np.maximum(posts, 1)).astype(np.int64)
        log_p = log_tail(errors, posts, all_errors, all_posts)
        for_length = log_tail(errors, posts, errors + elsewhere, all_posts)
        log_p = np.where(is_word, np.maximum(log_p, for_length), log_p)
        if not len(passing := np.flatnonzero(log_p <= bound)):
            return
        if is_preferred[passing].any():
            passing = passing[is_preferred[passing]]
        excess = errors - posts * all_errors / all_posts
        gain = excess**2 * all_posts / np.maximum(posts * (all_posts - posts), 1)
        passing = passing[np.argsort(-gain[passing], kind="stable")]
        rivals = passing[gain[passing] >= _NEARLY * gain[passing[0]]]
        feature = choose(rivals, gain[rivals])
        yield feature, float(gain[feature]), float(log_p[feature])
        having = table[:, [feature]].nonzero()[0]
        gone, sizes = count(having[is_left[having]])
        own, every, is_left[having] = own - gone, every - sizes, False
