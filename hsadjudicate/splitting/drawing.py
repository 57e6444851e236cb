"""Shares out groups of posts, so that each split gets its share of the posts and of each trait.

Groups whose posts have the same strata are of one kind. Only the number of each kind in each split
is worked out, by least squares. Which groups those are is left to chance.
"""

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.splitting.strata import Strata
from hsadjudicate.store.index import seeded

FREE = -1
Floats = NDArray[np.float64]
Hashes = NDArray[np.uint64]

_MOST_PASSES, _MOST_STEPS = 10, 100_000


def _sums(group: Ints, hashes: Hashes, groups: int) -> Hashes:
    """A hash of each group that does not depend on the order of its posts."""
    sums = np.zeros(groups, np.uint64)
    np.add.at(sums, group, hashes)
    return sums


class _Tally:
    """The posts of each trait that each split `has`. The last trait is every post's."""

    def __init__(self, shares: Floats, totals: Floats) -> None:
        self.shares, self.has = shares, np.zeros((len(shares), len(totals)))
        self.room = np.outer(shares, totals) + 1
        self.by_rarity = 1 / np.maximum(totals, 1)

    def place(self, traits: Floats, old: Ints, groups: int, *, is_first: bool) -> Ints:
        """How many of some equal groups each split gets, in place of its `old` number."""
        self.has -= old[:, None] * traits
        excess = self.has - self.shares[:, None] * self.has.sum(axis=0)
        # Large groups must mind the rare labels. Single posts then make the sizes exact.
        weighted = traits * self.by_rarity if is_first or traits[-1] > 1 else traits
        lean = (excess * weighted).sum(axis=1) / ((traits * weighted).sum() or 1)
        # Rounding keeps a machine's last digits from breaking ties.
        ideal = (groups * self.shares - lean).round(6)
        wanted = ideal.clip(min=0)
        new: Ints = (wanted * groups / wanted.sum()).astype(np.int64)
        self.has += new[:, None] * traits
        for _ in range(groups - new.sum()):
            due = ideal - new
            if (
                is_first
                and (fits := ((self.has + traits <= self.room) | (traits == 0)).all(1)).any()
            ):
                due[~fits] = -np.inf
            new[due.argmax()] += 1
            self.has[due.argmax()] += traits
        return new


def draw(
    group: Ints, fixed: Ints, counted: Mask, strata: Strata, lots: Ints, shares: Floats, seed: int
) -> Ints:
    """Each group's place in `shares`. `fixed` has that already, unless it is `FREE`.

    Only the `counted` posts count towards sizes. `lots` tell posts apart alike in every copy.
    """
    groups, traits = len(fixed), np.pad(strata.traits, ((0, 0), (0, 1)), constant_values=True)
    stratum, member = strata.of_post[counted], group[counted]

    def traits_of(posts: Mask | slice) -> Floats:
        by_stratum = np.bincount(stratum[posts], minlength=len(traits))
        return np.array([by_stratum[has].sum() for has in traits.T], np.float64)

    tally = _Tally(shares, traits_of(slice(None)))
    for place in range(len(shares)):
        tally.has[place] = traits_of(fixed[member] == place)
    free, sizes = np.flatnonzero(fixed == FREE), np.bincount(member, minlength=groups)
    kinds = _sums(member, seeded(stratum, seed), groups)[free]
    # Large ones come first, so that smaller ones can make up for them. The seed orders the rest.
    chance = _sums(group, seeded(lots, seed), groups)[free]
    order = np.lexsort((chance, kinds, -np.frexp(sizes[free])[1]))
    free, starts = free[order], np.sort(np.unique(kinds[order], return_index=True)[1])
    numbers = np.diff(starts, append=len(free)).tolist()
    by_group, ends = stratum[np.argsort(member)], np.cumsum(sizes)
    examples = [by_group[ends[each] - sizes[each] : ends[each]] for each in free[starts]]
    placed = np.zeros((len(starts), len(shares)), np.int64)
    for passes in range(min(_MOST_PASSES, 1 + _MOST_STEPS // (len(starts) + 1))):
        before = placed.copy()
        for kind, example in enumerate(examples):
            own = traits[example].sum(axis=0, dtype=np.float64)
            placed[kind] = tally.place(own, placed[kind], numbers[kind], is_first=not passes)
        if np.array_equal(before, placed):
            break
    places = fixed.copy()
    places[free] = np.repeat(np.tile(np.arange(len(shares)), len(starts)), placed.ravel())
    return places
