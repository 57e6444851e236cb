"""Comparing one rater's sets with the other raters': their quality, and the alt-test.

Both take a post as the unit, since the labels of one answer are not independent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hsadjudicate.agreement import bootstrap, tables
from hsadjudicate.agreement.alt_test import MIN_POSTS, AltTest, balancing
from hsadjudicate.agreement.bootstrap import Resampled
from hsadjudicate.agreement.counts import Ints, Labels, Mask, Patterns
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.masi import distance
from hsadjudicate.agreement.measures import ONE_LABEL
from hsadjudicate.agreement.quality import NO_OTHERS, ONE_OTHER, Quality, worst_first
from hsadjudicate.agreement.statistic import Doubts, Statistic
from hsadjudicate.records import Rater, Role


@dataclass(frozen=True)
class SetVotes:
    """`votes` has a bit for each of so many `labels`, and `weight` each pattern's posts."""

    raters: Sequence[Rater]
    labels: int
    votes: Patterns
    weight: Ints

    def _ticks(self, entries: Ints) -> Floats:
        """For each of these votes (rows), whether it holds each label."""
        bits = np.arange(self.labels, dtype=np.uint64)
        return np.asarray(self.votes.label[entries, None] >> bits & 1, dtype=float)

    def of_each(self) -> Iterator[tuple[Rater, Ints, Floats, Floats, Ints]]:
        """Each named rater's entries, their ticks, the others' ticks there, and their number."""
        votes, cast = self.votes, np.diff(self.votes.starts)
        ticks = np.column_stack(
            [np.bincount(votes.row, votes.label >> n & 1, votes.size) for n in range(self.labels)]
        )
        order = np.argsort(votes.rater, kind="stable")
        parts = np.split(order, np.searchsorted(votes.rater[order], np.arange(1, len(self.raters))))
        for rater, entries in zip(self.raters, parts, strict=False):
            if rater.role is not Role.UNKNOWN:
                own, rows = self._ticks(entries), votes.row[entries]
                yield rater, entries, own, ticks[rows] - own, cast[rows] - 1


def _pooled(sums: Floats) -> Floats:
    """Of the pairs of votes, their differing labels, and each side's ticks for each label."""
    pairs, differing, (a, b) = sums[0], sums[1], np.split(sums[2:] / sums[0], 2)
    return np.asarray(1 - differing / pairs / (a + b - 2 * a * b).sum(axis=0))


def _pooled_kappa(terms: Floats, weight: Ints, nobody: str) -> Statistic:
    """One minus the disagreement on all the labels, over that which chance would give on all."""
    if not (met := terms[:, 0] > 0).any():
        return Statistic(None, 0, reason=nobody)
    terms, weight = terms[met], weight[met]
    sums, posts = weight @ terms, int(weight.sum())
    # The bootstrap's two imaginary posts are like the mean one: with no label differing, or all
    # that both sides' ticks allow.
    imaginary = np.array([sums, sums]) / posts
    a, b = np.split(imaginary[0, 2:], 2)
    imaginary[:, 1] = 0, np.minimum(a + b, 2 * imaginary[0, 0] - a - b).sum()
    draws = bootstrap.draw_sums(terms, weight, np.random.default_rng(bootstrap.SEED))
    agreeing, differing = imaginary[:, :, None] * bootstrap.gamma_rows(np.ones(2))[:, None]
    # Noise in each label's share lowers the disagreement that chance would give, and so the kappa.
    resampled = Resampled(sums, posts, draws + agreeing + differing, lambda: draws + agreeing)
    return resampled.measure(_pooled, ONE_LABEL, runs_low=True)


@dataclass(frozen=True)
class SetQuality(Quality):
    """Its `distribution` counts the votes that hold each label."""

    answers: int

    @property
    def votes(self) -> int:
        return self.answers


def measure_set_quality(sets: SetVotes, doubts: Doubts) -> list[Quality]:
    """`measure_quality`, with each kappa pooled over the labels."""
    found: list[Quality] = []
    for rater, entries, own, others, number in sets.of_each():
        weight, rest = sets.weight[sets.votes.row[entries]], number[:, None]
        differing = (own * (rest - others) + (1 - own) * others).sum(axis=1)
        with_them = np.column_stack([number, differing, own * rest, others])
        # Each of the others' votes counts once, as it does in the annotator's own pairs.
        differing = 2 * (others * (rest - others)).sum(axis=1) / np.maximum(number - 1, 1)
        among = np.column_stack([number * (number > 1), differing, others, others])
        kappas = (
            _pooled_kappa(with_them, weight, NO_OTHERS),
            _pooled_kappa(among, weight, ONE_OTHER),
        )
        kappa, theirs = (each.under(doubts) if each.n else each for each in kappas)
        if votes := int(weight.sum()):
            ticks = tuple((weight @ own).astype(int).tolist())
            found.append(SetQuality(rater.name, ticks, kappa, theirs, votes))
    return worst_first(found)


class SetAltTest(AltTest):
    """A set's score is its mean MASI similarity to the remaining humans' sets.

    To balance, a post counts as the labels that half of them gave, or else as having none.
    """

    def __init__(self, humans: SetVotes, has_vote: Mask) -> None:
        """`has_vote` says for each pattern whether the model has one."""
        votes, weight = humans.votes, humans.weight
        is_shared = (np.diff(votes.starts) >= 2) & (weight > 0)
        self.posts = int(weight[is_shared & has_vote].sum())
        self.lacks_votes = not has_vote[is_shared].all()
        self._weight = weight = weight * (is_shared & has_vote)
        sets, place = np.unique(votes.label, return_inverse=True)
        self.commonest = (
            int(sets[np.bincount(place, weight[votes.row]).argmax()]) if len(sets) else 0
        )
        self.shared, self._votes = {}, votes
        self._tested: dict[str, tuple[Ints, Floats]] = {}
        for rater, entries, _, others, number in humans.of_each():
            posts = weight[votes.row[entries]]
            self.shared[rater.name] = int(posts.sum())
            if posts.sum() >= MIN_POSTS:
                held = (2 * others >= number[:, None])[posts > 0]
                kinds = np.column_stack([held, ~held.any(axis=1)])
                self._tested[rater.name] = entries[posts > 0], balancing(kinds, posts[posts > 0])

    @property
    def tested(self) -> list[str]:
        return list(self._tested)

    def _scores(self, said: Labels) -> Iterator[tuple[Floats, Floats, Ints, Floats]]:
        votes = self._votes
        theirs, to_model = np.zeros(len(votes.row)), distance(votes.label, said[votes.row])
        for a, b in tables.meetings(votes):
            apart = distance(votes.label[a], votes.label[b])
            theirs += np.bincount(a, apart, len(theirs)) + np.bincount(b, apart, len(theirs))
        its = np.bincount(votes.row, to_model, votes.size)[votes.row] - to_model
        for entries, balance in self._tested.values():
            # Rounded, or the order of a sum could break a tie.
            own, model = (-each[entries].round(9) for each in (theirs, its))
            yield own, model, self._weight[votes.row[entries]], balance
