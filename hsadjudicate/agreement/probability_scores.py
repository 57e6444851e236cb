"""Scores of a model's probabilities: AUC, the Brier score, cross-entropy and calibration.

Every post has probabilities of its own, so posts cannot be grouped and resampled as votes are. The
intervals come from each post's influence on the figure instead, summed within any cluster.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtrit

from hsadjudicate.agreement.bootstrap import DRAWS, FEWEST_CLUSTERS, SEED
from hsadjudicate.agreement.cluster_bootstrap import effective_clusters
from hsadjudicate.agreement.counts import Ints, Labels, Mask
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.measures import ONE_LABEL
from hsadjudicate.agreement.statistic import Doubts, Statistic
from hsadjudicate.agreement.survey import Z, wilson
from hsadjudicate.agreement.view import Figures

BINS = 10
_STEPS = 25
_LEAST_VARIANCE = 0.15
"""Of the right posts in a bin, whose few posts may all be right by chance."""
_NO_SHARED = "no post has the probabilities of all these models"
_LEAST = float(np.finfo(float).eps)
"""What a probability of 0 counts as in a logarithm, as in scikit-learn."""

Shares = NDArray[np.floating]
"""A row for each post, and a column for each label."""


@dataclass(frozen=True, eq=False)
class Linearised:
    """A figure from 0 to `top`, and how far each post moves it."""

    value: float
    influence: Floats
    top: float
    fewest: int
    """The posts of the smallest group that it rests on."""

    @classmethod
    def mean(cls, values: Floats, top: float) -> "Linearised":
        value = float(values.mean())
        return cls(value, (values - value) / len(values), top, len(values))


def _pairs_won(scores: Shares, has_label: Mask) -> Floats:
    """For each post, the share of the other side's posts that are in the right order with it."""
    _, rank = np.unique(scores, return_inverse=True)
    with_it, without = (
        np.bincount(rank[x], minlength=rank.max() + 1) for x in (has_label, ~has_label)
    )
    below = (without.cumsum() - without / 2) / without.sum()
    above = 1 - (with_it.cumsum() - with_it / 2) / with_it.sum()
    return np.asarray(np.where(has_label, below[rank], above[rank]))


def auc(said: Shares, wanted: Mask) -> Linearised | None:
    """The mean over the labels that occur of each one's AUC against the rest (DeLong et al. 1988).

    There is none if only one occurs.
    """
    sizes = wanted.sum(axis=0)
    if len(used := np.flatnonzero(sizes)) < 2:
        return None
    labels, value, influence = used[1:] if len(sizes) == 2 else used, 0.0, np.zeros(len(said))
    for label in labels:
        won = _pairs_won(said[:, label], has_label := wanted[:, label])
        value += (own := float(won[has_label].mean()))
        influence += (won - own) / np.where(has_label, sizes[label], len(said) - sizes[label])
    return Linearised(value / len(labels), influence / len(labels), 1, int(sizes[used].min()))


def brier(said: Shares, wanted: Shares | Mask) -> Linearised:
    """The squared error summed over the labels, and halved if there are two, as in scikit-learn."""
    errors, top = np.zeros(len(wanted)), 1 if wanted.shape[1] == 2 else 2
    for own, target in zip(said.T, wanted.T, strict=True):
        errors += (own.astype(float) - target) ** 2
    return Linearised.mean(errors * top / 2, top)


def cross_entropy(said: Shares, wanted: Shares) -> Linearised:
    """In nats."""
    losses = np.zeros(len(wanted))
    for own, target in zip(said.T, wanted.T, strict=True):
        losses -= target * np.log(own.astype(float).clip(_LEAST, 1))
    return Linearised.mean(losses, -math.log(_LEAST))


class Bin(NamedTuple):
    """Some posts, the mean of their largest probability, and how often that label is right."""

    posts: int
    confidence: float
    accuracy: float


class Sampling:
    """How some posts were drawn: singly, or in these clusters."""

    def __init__(self, posts: int, clusters: Ints | None = None) -> None:
        self.posts = posts
        self._cluster = np.arange(posts) if clusters is None else pd.factorize(clusters)[0]
        sizes = np.bincount(self._cluster)
        effective = effective_clusters(sizes, np.ones(len(sizes))) if posts else 0.0
        self._effective = effective
        self._has_intervals = len(sizes) >= FEWEST_CLUSTERS and effective >= 2

    def _spread(self, influence: Floats) -> tuple[float, float]:
        """The variance, and the number of standard errors in a margin."""
        squares, clusters = np.bincount(self._cluster, influence) ** 2, self._effective
        variance, freedom = float(squares.sum()), clusters - 1
        if variance > 1e-20:  # Satterthwaite's, which is low where a few posts make the variance.
            freedom = min(freedom, 2 * variance**2 / float(squares @ squares))
        return variance * clusters / (clusters - 1), float(stdtrit(freedom, 0.975))

    def measure(self, figure: Linearised) -> Statistic:
        """With Wilson's interval, for the number of draws of 0 or `top` that would vary as much."""
        if not self._has_intervals:
            return Statistic(figure.value, self.posts)
        (variance, t), share = self._spread(figure.influence), figure.value / figure.top
        size = min(figure.fewest, self._effective)
        if variance > 1e-20 and 0 < share < 1:
            size = share * (1 - share) * figure.top**2 / variance
        low, high = (figure.top * bound for bound in wilson(share, size, t))
        return Statistic(figure.value, self.posts, min(low, figure.value), max(high, figure.value))

    def difference(self, a: Linearised, b: Linearised) -> Statistic:
        value = a.value - b.value
        if not self._has_intervals:
            return Statistic(value, self.posts)
        variance, t = self._spread(a.influence - b.influence)
        margin = t * math.sqrt(variance)
        return Statistic(value, self.posts, max(value - margin, -a.top), min(value + margin, a.top))

    def _covariance(self, place: Ints, values: Floats) -> Floats:
        """Of the sums of the posts' values in each bin."""
        sums = sparse.csr_array((values, (self._cluster, place)), (self._cluster.max() + 1, BINS))
        sizes, totals = np.bincount(self._cluster) / self.posts, sums.sum(axis=0)
        cross = np.outer(sums.T @ sizes - sizes @ sizes * totals / 2, totals)
        return np.asarray((sums.T @ sums).toarray() - cross - cross.T)

    def calibration(self, said: Shares, truth: Labels) -> tuple[Statistic, list[Bin]]:
        """The expected calibration error of the most probable label, and the bins with posts."""
        confidence, is_right = (
            said.max(axis=1).astype(float).clip(max=1),
            said.argmax(axis=1) == truth,
        )
        # A bin holds its upper edge, which the 32 bits of a stored probability may just miss.
        place = (np.ceil((confidence * BINS).round(5)) - 1).clip(0, BINS - 1).astype(np.int64)
        posts = np.bincount(place, minlength=BINS)
        sure, right = (np.bincount(place, x, BINS).astype(float) for x in (confidence, is_right))
        used = np.flatnonzero(posts)
        bins = [
            Bin(int(posts[b]), float(sure[b] / posts[b]), float(right[b] / posts[b])) for b in used
        ]
        value = float(np.abs(right - sure).sum()) / self.posts
        errors = is_right - confidence
        influence = (np.sign(right - sure)[place] * errors - value) / self.posts
        found = self.measure(Linearised(value, influence, 1, self.posts))
        if found.high is None:
            return found, bins
        freedom, covariance = self._effective - 1, self._covariance(place, errors)[used][:, used]
        covariance *= (1 + 1 / freedom) * (stdtrit(freedom, 0.975) / Z) ** 2
        margin = (found.high - value) * self.posts
        least = _least_gap(posts[used], sure[used], right[used], covariance, margin)
        return replace(found, low=min(least / self.posts, value)), bins


def _least_gap(
    posts: Ints, sure: Floats, right: Floats, covariance: Floats, margin: float
) -> float:
    """A lower bound on the true total of the bins' gaps between `right` and `sure`.

    Noise adds to every gap's size, so even a calibrated model shows some. The bound is the least
    share of their total that, with noise, would reach it often enough: 5% of the time, less
    how often the upper bound, a `margin` above the total, would then be too low.
    """
    gaps, covariance = right - sure, covariance + _LEAST_VARIANCE * np.eye(len(posts))
    total, reach = float(np.abs(gaps).sum()), 4 * np.sqrt(covariance.diagonal()).sum()
    shares = np.linspace(1 - reach / max(total, reach), 1, _STEPS)
    clear = gaps**3 / (gaps**2 + covariance.diagonal())  # Small gaps are mostly noise.
    true = shares[:, None] * total * clear / max(np.abs(clear).sum(), _LEAST)

    def variances(gap: Floats) -> Floats:
        accuracy = ((sure + gap) / posts).clip(0, 1)
        return np.asarray(posts * accuracy * (1 - accuracy) + gap**2 / posts + _LEAST_VARIANCE)

    rng, scale = np.random.default_rng(SEED), np.sqrt(variances(true) / variances(gaps))
    noise = rng.multivariate_normal(0 * gaps, covariance, DRAWS, "ignore", method="eigh")
    drawn = np.abs(true[:, None] + scale[:, None] * noise).sum(axis=2)
    too_low = np.minimum((drawn + margin < shares[:, None] * total).mean(axis=1), 0.025)
    misses = np.maximum.accumulate((drawn >= total).mean(axis=1) + too_low)
    return total * float(np.interp(0.05, misses, shares))


@dataclass(frozen=True)
class ProbabilityScores:
    """Some models' scores, all on the same `posts`."""

    posts: int = 0
    scores: Mapping[str, Figures] = field(default_factory=dict)
    difference: Figures = field(default_factory=dict)
    """If there are two models: the first's less the second's."""
    baseline: Figures = field(default_factory=dict)
    """Of giving every post the labels' overall shares."""
    bins: Mapping[str, Sequence[Bin]] = field(default_factory=dict)


def _scored(
    formulas: Mapping[str, Callable[[Shares, Any], Linearised | None]],
    said: Mapping[str, Shares],
    wanted: Shares | Mask,
    sampling: Sampling,
    doubts: Mapping[str, Doubts],
) -> ProbabilityScores:
    posts, worst = len(wanted), Doubts.worst(doubts.values())
    none = Statistic(None, posts, reason=ONE_LABEL if posts else _NO_SHARED)
    scores: dict[str, dict[str, Statistic]] = {name: {} for name in said}
    difference, baseline = {}, {}
    for key, formula in formulas.items():
        found = [formula(own, wanted) if posts else None for own in said.values()]
        for name, own in zip(said, found, strict=True):
            scores[name][key] = (sampling.measure(own) if own else none).under(doubts[name])
        if len(found) == 2:
            a, b = found
            difference[key] = (sampling.difference(a, b) if a and b else none).under(worst)
        if any(own[key].value is not None for own in scores.values()) and formula is not auc:
            usual = formula(np.broadcast_to(wanted.mean(axis=0), wanted.shape), wanted)
            baseline[key] = (sampling.measure(usual) if usual else none).with_caveats(worst.caveats)
    return ProbabilityScores(posts, scores, difference, baseline)


def against_labels(
    said: Mapping[str, Shares], truth: Labels, clusters: Ints | None, doubts: Mapping[str, Doubts]
) -> ProbabilityScores:
    if not said:
        return ProbabilityScores()
    wanted = truth[:, None] == np.arange(next(iter(said.values())).shape[1])
    sampling = Sampling(len(truth), clusters)
    found = _scored({"auc": auc, "brier": brier}, said, wanted, sampling, doubts)
    scores, bins = {}, {}
    for name, figures in found.scores.items():
        error = figures["brier"]
        if error.value is not None:
            error, bins[name] = sampling.calibration(said[name], truth)
        scores[name] = {**figures, "ece": error.under(doubts[name])}
    return replace(found, scores=scores, bins=bins)


def against_shares(
    said: Mapping[str, Shares], shares: Shares, clusters: Ints | None, doubts: Mapping[str, Doubts]
) -> ProbabilityScores:
    formulas = {"soft_brier": brier, "cross_entropy": cross_entropy}
    return _scored(formulas, said, shares, Sampling(len(shares), clusters), doubts)
