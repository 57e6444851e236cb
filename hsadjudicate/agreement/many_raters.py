"""Formulas for any number of raters, with votes missing.

They see a post only as its tally, the number of votes for each label, and only posts with two or
more votes. Each is a function of `sums`: the `terms` of those posts, added up. Any axes after the
first two hold many sums at once. An undefined value is NaN.
"""

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.agreement.evidence import Floats

SHARE, AGREEING, VOTES, COINCIDING = range(4)
COINCIDENCES = slice(4, None)
"""The whole matrix, of which `COINCIDING` is the diagonal. Only sums on a scale have it."""


def moments(tallies: Ints, ordinal: bool = False) -> Ints:
    """For each tally and label: the votes, and the ordered pairs of votes that agree on it.

    On a scale, a row for each label follows, with the ordered pairs that join it to each label.
    """
    nominal = np.stack([tallies, tallies * (tallies - 1)], axis=1)
    if not ordinal:
        return nominal
    others = tallies[:, None, :] - np.eye(tallies.shape[1], dtype=np.int64)
    return np.concatenate([nominal, tallies[:, :, None] * others], axis=1)


def summed_moments(tallies: Ints, weight: Ints | Floats, ordinal: bool) -> Floats:
    """The `moments` of all these posts, for each number of votes on a post, from 0."""
    cast, labels = tallies.sum(axis=1), tallies.shape[1]
    found = np.zeros((cast.max(initial=0) + 1, 2 + (labels if ordinal else 0), labels))
    for size in np.flatnonzero(np.bincount(cast)):
        theirs, posts = tallies[cast == size].astype(float), weight[cast == size]
        votes = posts @ theirs
        pairs = (theirs.T * posts) @ theirs - np.diag(votes)
        found[size] = [votes, pairs.diagonal(), *(pairs if ordinal else ())]
    return found


def terms(moments: Ints | Floats, votes: Ints) -> Floats:
    """What each row adds to the sums. A row may add up posts with the same number of `votes`."""
    tally, pairs, size = moments[:, 0], moments[:, 1], votes[:, None]
    nominal = np.stack([tally / size, pairs / (size * (size - 1)), tally], axis=1)
    return np.concatenate([nominal, moments[:, 1:] / (size[:, None] - 1)], axis=1)


def terms_of(tallies: Ints, ordinal: bool) -> Floats:
    """What a post with each of these tallies adds to the sums."""
    return terms(moments(tallies, ordinal), tallies.sum(axis=1))


def sums_of(tallies: Ints, weight: Ints | Floats, ordinal: bool) -> Floats:
    """The sums for posts with these tallies, each of two or more votes."""
    summed = summed_moments(tallies, weight, ordinal)
    return np.asarray(terms(summed[2:], np.arange(2, len(summed))).sum(axis=0))


def _per_post(sums: Floats) -> tuple[Floats, Floats]:
    posts = sums[SHARE].sum(axis=0)
    return sums[AGREEING] / posts, sums[SHARE] / posts


def agreement(sums: Floats) -> Floats:
    """The chance that two votes on one post agree, averaged over posts."""
    return np.asarray(_per_post(sums)[0].sum(axis=0))


def fleiss(sums: Floats) -> Floats:
    """(po - pe) / (1 - pe), where pe is the sum of the squared label shares (Fleiss 1971).

    Agreement and shares are averaged per post, which is the textbook formula when every post has
    the same number of votes.
    """
    agreeing, shares = _per_post(sums)
    return np.asarray(1 - (shares - agreeing).sum(axis=0) / (shares * (1 - shares)).sum(axis=0))


def label_fleiss(sums: Floats, label: int) -> Floats:
    """Fleiss' kappa for one label against all the others together."""
    agreeing, shares = (part[label] for part in _per_post(sums))
    return np.asarray(1 - (shares - agreeing) / (shares * (1 - shares)))


def ac1(sums: Floats) -> Floats:
    """(po - pe) / (1 - pe), with pe = sum of p(1 - p) / (labels - 1) (Gwet 2008)."""
    agreeing, shares = _per_post(sums)
    chance = (shares * (1 - shares)).sum(axis=0) / (len(shares) - 1)
    return np.asarray((agreeing.sum(axis=0) - chance) / (1 - chance))


def alpha(sums: Floats) -> Floats:
    """1 - observed / expected disagreement, from the nominal coincidences (Krippendorff 2011)."""
    votes = sums[VOTES].sum(axis=0)
    observed = votes - sums[COINCIDING].sum(axis=0)
    expected = (sums[VOTES] * (votes - sums[VOTES])).sum(axis=0)
    return np.asarray(1 - (votes - 1) * observed / expected)


def rank_distances(votes: Floats) -> Floats:
    """For each two labels, the squared gap of their mean ranks among all the votes."""
    rank = votes.cumsum(axis=0) - votes / 2
    return np.asarray((rank[:, None] - rank[None]) ** 2)


def alpha_ordinal(sums: Floats) -> Floats:
    """Alpha, where labels differ by their `rank_distances`."""
    votes = sums[VOTES]
    distance = rank_distances(votes)
    observed = (sums[COINCIDENCES] * distance).sum(axis=(0, 1))
    expected = (votes[:, None] * votes[None] * distance).sum(axis=(0, 1))
    return np.asarray(1 - (votes.sum(axis=0) - 1) * observed / expected)
