"""Each annotator against the other annotators on the same posts.

The kappa is Cohen's, from one table that pairs each of their votes with every other vote on that
post. It needs no true label, and no majority that their own vote helped to make.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hsadjudicate.agreement import tables, two_raters
from hsadjudicate.agreement.bootstrap import resample_long_pairs, resample_pairs
from hsadjudicate.agreement.counts import Counts, Ints
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.long_lists import is_long
from hsadjudicate.agreement.measures import ONE_LABEL
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.two_raters import Margins
from hsadjudicate.records import Role

MIN_POSTS = 20
"""With fewer shared posts, a low kappa is too often bad luck to rank anyone by."""
NO_OTHERS = "no other annotator voted on their posts"
ONE_OTHER = "none of their posts has two other annotators"


@dataclass(frozen=True)
class Quality:
    name: str
    distribution: tuple[int, ...]
    """Their votes for each label, whether or not anyone else voted on the post."""
    kappa: Statistic
    """Its `n` counts the posts that they share with another annotator."""
    others: Statistic
    """The others' kappa among themselves on those posts, which is low too if the posts are hard."""

    @property
    def votes(self) -> int:
        return sum(self.distribution)

    @property
    def shares(self) -> list[float]:
        return [votes / self.votes for votes in self.distribution]

    @property
    def has_too_few_votes(self) -> bool:
        return self.kappa.n < MIN_POSTS


def _place(annotator: Quality) -> tuple[int, int, float]:
    kappa = math.inf if annotator.kappa.value is None else annotator.kappa.value
    return (1, -annotator.kappa.n, kappa) if annotator.has_too_few_votes else (0, 0, kappa)


def worst_first(annotators: list[Quality]) -> list[Quality]:
    return sorted(annotators, key=_place)


def _kappa(pairs: Floats, weight: Ints, nobody: str) -> Statistic:
    if not (met := pairs.any(axis=(1, 2))).any():
        return Statistic(None, 0, reason=nobody)
    return resample_pairs(pairs[met], weight[met]).measure(two_raters.cohen, ONE_LABEL)


def _long_kappa(
    margins: Callable[[Ints], Floats], met: Ints, weight: Ints, nobody: str
) -> Statistic:
    """`margins` gives those of the tables of some groups, of which `met` have any pair."""
    if not len(met):
        return Statistic(None, 0, reason=nobody)
    pairs = resample_long_pairs(lambda groups: margins(met[groups])[:, None], weight[met])
    return pairs.measure(lambda sums: two_raters.cohen(Margins(sums[0])), ONE_LABEL)


def _long_kappas(own: Ints, others: Floats, weight: Ints) -> tuple[Statistic, Statistic]:
    """`_kappas` from the margins of the same tables, without their costs."""
    one, cast = np.eye(others.shape[1]), others.sum(axis=1, keepdims=True)

    def with_them(groups: Ints) -> Floats:
        said, rest = one[own[groups]], others[groups]
        return np.stack([said * rest, said * cast[groups], rest, 0 * rest], axis=1)

    def among(groups: Ints) -> Floats:
        rest = others[groups]
        return np.stack([rest * (rest - 1) / (cast[groups] - 1), rest, rest, 0 * rest], axis=1)

    return (
        _long_kappa(with_them, np.flatnonzero(cast > 0), weight, NO_OTHERS),
        _long_kappa(among, np.flatnonzero(cast > 1), weight, ONE_OTHER),
    )


def _kappas(own: Ints, tallies: Ints, weight: Ints) -> tuple[Statistic, Statistic]:
    """Theirs with the others, and the others' among themselves."""
    one = np.eye(tallies.shape[1])
    others = tallies - one[own]
    if is_long(len(one)):
        return _long_kappas(own, others, weight)
    among = others[:, :, None] * (others[:, None, :] - one)
    # Each of the others' votes counts once, as it does in the annotator's own table.
    among /= np.maximum(others.sum(axis=1) - 1, 1)[:, None, None]
    with_them = one[own][:, :, None] * others[:, None, :]
    return _kappa(with_them, weight, NO_OTHERS), _kappa(among, weight, ONE_OTHER)


def measure_quality(counts: Counts) -> list[Quality]:
    """The named raters who voted, worst first, then those with too few votes, most first.

    Every rater of `counts` is taken as an annotator.
    """
    votes, labels = counts.patterns, len(counts.labels)
    tallies, tally = tables.distinct_rows(votes.tallies(labels))
    shared = tallies.sum(axis=1)[tally][votes.row] >= 2
    shape = (len(counts.raters), labels, len(tallies))
    keys = np.ravel_multi_index((votes.rater, votes.label, tally[votes.row]), shape)[shared]
    groups, group = np.unique(keys, return_inverse=True)
    weight = np.bincount(group, counts.weight[votes.row[shared]]).astype(np.int64)
    rater, own, tally = np.unravel_index(groups, shape)
    starts = np.searchsorted(rater, np.arange(len(counts.raters) + 1))

    # Each kappa is a part of the annotators' agreement, and no sounder.
    doubts = LiveCounts(counts, max_pairs=0, max_people=0).original().doubts
    found = []
    for number, distribution in enumerate(tables.distribution(counts).tolist()):
        if counts.raters[number].role is not Role.UNKNOWN and any(distribution):
            theirs = slice(starts[number], starts[number + 1])
            kappas = _kappas(own[theirs], tallies[tally[theirs]], weight[theirs])
            kappa, others = (each.under(doubts) if each.n else each for each in kappas)
            found.append(Quality(counts.raters[number].name, tuple(distribution), kappa, others))
    return worst_first(found)
