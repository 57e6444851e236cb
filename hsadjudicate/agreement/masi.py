"""Krippendorff's alpha for answers that are sets, with the MASI distance (Passonneau 2006).

Two sets are as alike as their Jaccard index, times 2/3 if one holds the other and 1/3 if they only
overlap. Two empty sets are equal.

The disagreement to expect is quadratic in the shares of all distinct sets, of which there may be
thousands. The value uses them all. An interval follows the commonest sets exactly and the others
to first order, so that a post adds only a few terms to the sums.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement import bootstrap, tables
from hsadjudicate.agreement.bootstrap import SEED, Resampled
from hsadjudicate.agreement.counts import Clusters, Ints, Mask, Patterns
from hsadjudicate.agreement.evidence import Evidence, Floats
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.view import NO_OVERLAP
from hsadjudicate.scheme import MAX_SET_LABELS

ONE_SET = "only one answer was given"

_OBSERVED, _EXPECTED, _VOTES = 0, 1, slice(2, None)
_COMMONEST = 16
_CLOSED = MAX_SET_LABELS + 1
"""The size that stands for "not applicable", which is like no set."""
_BLOCK = 256
_YES, _NOT_APPLICABLE = 1, 2


def sets_of(members: Sequence[Patterns]) -> tuple[Patterns, Mask]:
    """From each label's votes of no or yes: the sets, and which the first calls not applicable."""
    bits = np.zeros(len(members[0].label), dtype=np.uint64)
    for place, member in enumerate(members):
        bits |= (member.label == _YES).astype(np.uint64) << np.uint64(place)
    return replace(members[0], label=bits), members[0].label == _NOT_APPLICABLE  # type: ignore[arg-type]


@cache
def _distances() -> Floats:
    """By the sizes of two sets and the number of labels that they share."""
    a, b, shared = np.indices((_CLOSED + 1,) * 3)
    jaccard = shared / np.maximum(a + b - shared, 1)
    alike = jaccard * (1 + (shared == a) + (shared == b)) / 3
    alike[0, 0] = alike[_CLOSED, _CLOSED] = 1
    return np.asarray(1 - alike)


def distance(a: NDArray[np.integer], b: NDArray[np.integer]) -> Floats:
    """Between sets that have a bit for each label."""
    return np.asarray(
        _distances()[np.bitwise_count(a), np.bitwise_count(b), np.bitwise_count(a & b)]
    )


class _Answers:
    """The distinct answers among some votes. `of_vote` has each vote's place among them."""

    def __init__(self, bits: NDArray[np.integer], closed: Mask | None) -> None:
        sets, place = np.unique(bits.astype(np.uint64), return_inverse=True)
        self.of_vote = place if closed is None else np.where(closed, len(sets), place)
        self.sets = np.append(sets, np.uint64(0))
        self._sizes = np.append(np.bitwise_count(sets).astype(np.int32), np.int32(_CLOSED))

    def distance(self, a: Ints, b: Ints) -> Floats:
        width, shared = _CLOSED + 1, np.bitwise_count(self.sets[a] & self.sets[b])
        cells = self._sizes[a] * width**2 + self._sizes[b] * width + shared
        return np.asarray(_distances().take(cells))

    def distances_to(self, shares: Floats) -> Floats:
        """Each answer's distances to all, weighted by each column of `shares`."""
        every, found = np.arange(len(self.sets)), np.zeros_like(shares)
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(every), _BLOCK)]
        for a, b in combinations_with_replacement(blocks, 2):
            distances = self.distance(every[a, None], every[b])
            found[a] += distances @ shares[b]
            if a != b:
                found[b] += distances.T @ shares[a]
        return found


class MasiTerms:
    """What a post adds to the sums, for each pattern with two or more votes, and alpha from them.

    `rows` has those patterns, and `kind` their row in `terms`, which equal tallies share.
    """

    def __init__(self, votes: Patterns, weight: Ints | Floats, closed: Mask | None) -> None:
        self._answers = answers = _Answers(votes.label, closed)
        votes = replace(votes, label=answers.of_vote)  # type: ignore[arg-type]
        self.rows = np.flatnonzero(np.diff(votes.starts) >= 2)
        codes = np.random.default_rng(SEED).integers(2**63, size=len(answers.sets))
        running = np.append(0, codes[votes.label].cumsum())  # It wraps around, as a hash may.
        hashes = np.diff(running[votes.starts])[self.rows]
        _, first, self.kind = np.unique(hashes, return_index=True, return_inverse=True)
        self.weight: Floats = np.bincount(self.kind, weight[self.rows]).astype(float)
        votes = votes.take(self.rows[first])
        self.cast, said = np.diff(votes.starts), votes.label.astype(np.int64)

        given = np.bincount(said, self.weight[votes.row], len(answers.sets))
        self._votes, shares = given.sum(), given / max(given.sum(), 1)
        self._commonest = np.argsort(-given, kind="stable")[: min(_COMMONEST, (given > 0).sum())]
        groups = len(self._commonest) + 1
        group = np.full(len(given), groups - 1)
        group[self._commonest] = np.arange(groups - 1)
        self._shares = np.bincount(group, shares, groups)
        within = np.eye(groups)[group] * shares[:, None] / np.maximum(self._shares, 1e-300)
        to_groups = answers.distances_to(within)
        self._between, self._to_all = within.T @ to_groups, to_groups @ self._shares

        observed = np.zeros(votes.size)
        for a, b in tables.meetings(votes):
            observed += np.bincount(votes.row[a], answers.distance(said[a], said[b]), votes.size)
        self.terms = np.column_stack(
            [
                2 * observed / (self.cast - 1),
                np.bincount(votes.row, self._to_all[said], votes.size),
                replace(votes, label=group[said]).tallies(groups),
            ]
        )

    @property
    def agreement(self) -> Floats:
        """For each kind: how alike two of its votes are."""
        return np.asarray(1 - self.terms[:, _OBSERVED] / self.cast)

    def alpha(self, sums: Floats) -> Floats:
        """1 - observed / expected disagreement (Krippendorff 2011)."""
        per_vote = sums / sums[_VOTES].sum(axis=0)
        shift = (per_vote[_VOTES].T - self._shares).T
        expected = 2 * per_vote[_EXPECTED] - self._shares @ self._between @ self._shares
        expected = expected + (shift * (self._between @ shift)).sum(axis=0)
        return np.asarray(1 - (1 - 1 / self._votes) * per_vote[_OBSERVED] / expected)

    def with_prior(self, point: Evidence, draws: Floats, size: float = 1.0) -> Resampled:
        """`bootstrap`'s two imaginary posts join the draws, spread over the commonest sets."""
        sets, usual = self._commonest, np.bincount(self.cast, self.weight).argmax()
        most, last = np.indices((len(sets), len(sets))).reshape(2, -1)
        one = np.column_stack([self._to_all[sets], np.eye(len(sets), len(self._shares))])
        observed = 2 * self._answers.distance(sets[most], sets[last])
        imaginary = np.column_stack([observed, (usual - 1) * one[most] + one[last]])
        weights = bootstrap.gamma_rows(bootstrap.imaginary_posts(len(sets), 2))
        return Resampled(point.sums, point.n, draws + size * imaginary.T @ weights)


def alpha_masi(
    votes: Patterns,
    weight: Ints,
    clusters: Clusters | None = None,
    *,
    closed: Mask | None = None,
) -> Statistic:
    """The labels of `votes` have a bit for each label of a set, and `weight` counts the posts.

    `closed` marks the votes that are "not applicable". Posts with one vote are left out.
    """
    if not (weight > 0).all():
        entries = (weight > 0)[votes.row]
        votes = Patterns(votes.size, votes.row[entries], votes.rater[entries], votes.label[entries])
        closed = None if closed is None else closed[entries]
    if not (posts := int(weight[np.diff(votes.starts) >= 2].sum())):
        return Statistic(None, 0, reason=NO_OVERLAP)
    masi = MasiTerms(votes, weight, closed)
    evidence = point = Evidence(masi.weight @ masi.terms, posts)
    if (value := point.measure(masi.alpha, ONE_SET)).value is None:
        return value
    if clusters is None:
        draws = bootstrap.draw_sums(masi.terms, masi.weight, np.random.default_rng(SEED))
        evidence = masi.with_prior(point, draws)
    else:
        from hsadjudicate.agreement.cluster_bootstrap import ClusterBootstrap  # SciPy is slow.

        resample = ClusterBootstrap(clusters, weight)
        evidence = resample.sums(
            point, masi.rows, masi.kind, masi.terms, masi.agreement, masi.with_prior
        )
    return evidence.measure(masi.alpha, ONE_SET)
