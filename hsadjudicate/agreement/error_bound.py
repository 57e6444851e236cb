"""Which of a model's labels can be trusted: a bound on their errors, from the audit's answers.

Thresholds on its confidence are tested in a fixed order, from the most confident, up to the first
that fails. So the chance that the chosen one breaks the bound is at most that of a single test.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.statistic import Statistic

CONFIDENCE = 0.95
_STEPS = 20
_ERRORS_AT_START = 3
"""A first test that fewer errors fail would often end the search by bad luck."""
_GROWTH = (1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 20, 30, 50, 100)


def _highest_share(
    hits: Floats, others: Floats, unread: Floats, largest: Floats, q: float
) -> Floats:
    """A bound on the share of hits among the posts that were not sampled.

    The last axis of `hits` and `others` counts answers by stratum, and each answer stands for
    `unread` posts. As in Clopper and Pearson's bound, which this is for a small simple sample, one
    more hit is added, here of the `largest` weight. Each weighted count is taken for a gamma
    variable (Fay and Feuer 1997), whose variance also has the unread posts' own.
    """
    from scipy.special import betaincinv  # SciPy is slow to load.

    spread = unread * (unread + 1)
    means = np.stack([hits @ unread + largest, others @ unread])
    variances = np.stack([hits @ spread + largest * (largest + 1), others @ spread])
    with np.errstate(invalid="ignore", divide="ignore"):
        scale = variances / means
        share = betaincinv(*(means / scale), q)
        highest = scale[0] * share / (scale[0] * share + scale[1] * (1 - share))
    return np.where(np.isnan(highest), 1.0, highest)


@dataclass(frozen=True, eq=False)
class Candidates:
    """The posts that a model could label, with a row for each."""

    confidence: Floats
    stratum: Ints
    is_sampled: Mask
    is_decided: Mask
    """Whether it has any decision, as the sampled ones do."""
    is_wrong: Mask
    """Whether a person gave it another answer than the model's."""
    weight: Floats
    """By stratum: the posts that one of the audit's stands for."""

    @cached_property
    def thresholds(self) -> Floats:
        """From the highest. Each adds a twentieth of the posts, and never parts equal ones."""
        shares = np.linspace(0, 1, _STEPS, endpoint=False)
        return np.unique(np.quantile(self.confidence, shares, method="lower"))[::-1]

    @cached_property
    def _step(self) -> Ints:
        return np.searchsorted(-self.thresholds, -self.confidence)

    def _count(self, posts: Mask) -> Floats:
        """For each threshold and stratum: how many of these posts reach it."""
        shape = len(self.thresholds), len(self.weight)
        cells = self._step[posts] * shape[1] + self.stratum[posts]
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).cumsum(0, float)

    @cached_property
    def _tables(self) -> tuple[Floats, ...]:
        sampled, wrong = self.is_sampled, self.is_wrong
        kinds = sampled & wrong, sampled & ~wrong, ~sampled, ~self.is_decided, ~sampled & wrong
        return tuple(map(self._count, kinds))

    def _tested(self, max_error: float, growth: float) -> Floats:
        """The bound at each threshold, or NaN before the first test.

        With `growth`, as if the audit had so many times its answers, and found the same.
        """
        wrong, right, unsampled, undecided, found = self._tables
        wrong, right, unread = wrong * growth, right * growth, (self.weight / growth - 1).clip(0)
        largest = ((unsampled > 0) * unread).max(axis=1)
        bounds = _highest_share(wrong, right, unread, largest, CONFIDENCE)
        # Decisions outside the sample may have taken out the right posts and left the wrong ones.
        left = (bounds * unsampled.sum(axis=1) - found.sum(axis=1)) / undecided.sum(axis=1).clip(1)
        bounds = np.maximum(bounds, left)

        # Where to start depends on how many answers there are, and never on what they say.
        answers = wrong + right
        total = answers.sum(axis=1, keepdims=True)

        def bears(errors: int) -> Mask:
            share = (errors / total.clip(1)).clip(max=1)
            tried = answers * share, answers * (1 - share)
            return _highest_share(*tried, unread, largest, CONFIDENCE) <= max_error

        has_half = 2 * total[:, 0] >= total[-1, 0]
        can_start = bears(0) & (bears(_ERRORS_AT_START) | has_half) & undecided.any(axis=1)
        return np.where(np.logical_or.accumulate(can_start), bounds, np.nan)

    def threshold(self, max_error: float, growth: float = 1) -> float | None:
        """The least confidence from which at most this share of the undecided posts is wrong."""
        bounds = self._tested(max_error, growth)
        passed = np.flatnonzero((bounds <= max_error) & (np.cumsum(bounds > max_error) == 0))
        return float(self.thresholds[passed[-1]]) if len(passed) else None

    def growth_needed(self, max_error: float) -> float | None:
        """How many times its answers the audit might need, if it goes on as it has begun."""
        possible = (growth for growth in _GROWTH if growth < self.weight.max())
        return next((x for x in possible if self.threshold(max_error, x) is not None), None)

    def share(self, hits: Mask, among: Mask) -> Statistic:
        """An estimate from the sample. The masks need to be right only there."""
        strata, among = len(self.weight), among & self.is_sampled
        if not (answers := int(among.sum())):
            return Statistic(None, 0, reason="no audit answer bears on it")
        yes, no = (np.bincount(self.stratum[among & x], minlength=strata) for x in (hits, ~hits))
        value = float(yes @ self.weight / ((yes + no) @ self.weight))
        unread = self.weight - 1
        largest, q = unread[self.stratum[among]].max(), (1 + CONFIDENCE) / 2
        high, fewest = _highest_share(np.stack([yes, no]), np.stack([no, yes]), unread, largest, q)
        return Statistic(value, answers, min(1 - float(fewest), value), max(float(high), value))
