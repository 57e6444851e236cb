"""Who gets which post: the most even loads, and among those, even overlap between every pair.

Posts are first dealt in turn. Loads are then made as even as they can be, which is exact. Overlap
is evened by swaps. That is a search, since no formula says which even designs exist.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from hsadjudicate.agreement.counts import Ints

_CANDIDATES = 400
"""How many of a person's posts are weighed for one swap."""
_PATIENCE = 1500
"""How many swaps in a row may gain nothing before the search ends."""
_WORTH_REPEATING = 10
"""Finding posts that are alike takes as long as about this many swaps."""
_MOST_MOVES = 500_000
"""Swaps times the people on a post. It ends a search for dozens a post, whose gains get small."""


def count_overlap(post: Ints, person: Ints, people: int) -> Ints:
    """The posts that each two people share, with each one's load on the diagonal."""
    shape = (post.max(initial=0) + 1, people)
    has = csr_array((np.ones(len(post), np.int64), (post, person)), shape)
    return np.asarray((has.T @ has).toarray())


class _Shares:
    """`holders` has a row for each of `posts`, with people's numbers, and then `nobody`.

    `movable` has the rows that each person gets now. Those that they had before stay theirs.
    """

    def __init__(self, post: Ints, person: Ints, lacking: Ints, people: int, seed: int) -> None:
        self.nobody, self.rng = people, np.random.default_rng(seed)
        self.posts, is_open = np.flatnonzero(lacking), lacking[post] > 0
        self.elsewhere = count_overlap(post[~is_open], person[~is_open], people)
        order = np.lexsort((person[is_open], post[is_open]))
        row, lacking = np.searchsorted(self.posts, post[is_open][order]), lacking[self.posts]
        self.had = np.bincount(row, minlength=len(self.posts))
        self.holders = np.full((len(self.posts), (self.had + lacking).max()), people)
        self.holders[row, np.arange(len(row)) - np.searchsorted(row, row)] = person[is_open][order]
        for turn in range(lacking.max()):
            self._deal(self.rng.permutation(np.flatnonzero(lacking > turn)), self.had + turn)
        row, new = self.new()
        gained = np.bincount(new, minlength=people)
        self.movable = np.split(row[np.argsort(new, kind="stable")], np.cumsum(gained)[:-1])
        self.load = np.bincount(person, minlength=people) + gained

    def _deal(self, posts: Ints, filled: Ints) -> None:
        """Give each one more person. Posts that have the same people get the others in turn."""
        theirs = np.sort(self.holders[posts], axis=1)[:, : filled[posts].max() + 1]
        order = np.lexsort(theirs.T[::-1])
        posts, theirs = posts[order], theirs[order]
        turns = np.arange(len(posts)) + self.rng.integers(self.nobody)
        person = turns % (self.nobody - filled[posts])
        for taken in theirs.T:
            person += person >= taken
        self.holders[posts, filled[posts]] = person

    def new(self) -> tuple[Ints, Ints]:
        is_new = np.arange(self.holders.shape[1]) >= self.had[:, None]
        post, place = np.nonzero(is_new & (self.holders < self.nobody))
        return post, self.holders[post, place]

    def _without(self, posts: Ints, person: int) -> Ints:
        """The places in `posts` of those that this person does not have."""
        return np.flatnonzero((self.holders[posts] != person).all(axis=1))

    def _give(self, giver: int, taker: int, places: Ints) -> None:
        """Hand over the posts at these places among the giver's movable ones."""
        posts = self.movable[giver][places]
        self.holders[posts, (self.holders[posts] == giver).argmax(axis=1)] = taker
        self.movable[giver] = np.delete(self.movable[giver], places)
        self.movable[taker] = np.concatenate([self.movable[taker], posts])
        self.load[giver] -= len(posts)
        self.load[taker] += len(posts)

    def _chain(self, first: int) -> list[int]:
        """People who can each give a post to the next, ending with the least load in reach."""
        chains, reached = {first: [first]}, [first]
        for giver in reached:
            if len(reached) == self.nobody:
                break
            rows = self.holders[self.movable[giver]]
            shared = np.bincount(rows.ravel(), minlength=self.nobody + 1)[:-1]
            for taker in np.flatnonzero(shared < len(rows)).tolist():
                if taker not in chains:
                    chains[taker] = [*chains[giver], taker]
                    reached.append(taker)
        return chains[reached[self.load[reached].argmin()]]

    def even_loads(self) -> None:
        unsettled = list(range(self.nobody))
        while unsettled and self.load[unsettled].max() > self.load.min() + 1:
            busiest = unsettled[self.load[unsettled].argmax()]
            chain = self._chain(busiest)
            links = [(a, b, self._without(self.movable[a], b)) for a, b in pairwise(chain)]
            half_gap = (self.load[busiest] - self.load[chain[-1]]) // 2
            if not half_gap:
                unsettled.remove(busiest)
                continue
            posts = min(half_gap, *(len(places) for *_, places in links))
            for giver, taker, places in links:
                self._give(giver, taker, self.rng.choice(places, posts, replace=False))

    def _count_overlap(self) -> Ints:
        """Its last row and column are nobody's."""
        rows = np.repeat(np.arange(len(self.holders)), self.holders.shape[1])
        here = count_overlap(rows, self.holders.ravel(), self.nobody + 1)
        return here + np.pad(self.elsewhere, (0, 1))

    def _cheapest(self, overlap: Ints, giver: int, taker: int, places: Ints) -> tuple[int, float]:
        """Of these places, the one whose post adds least to the squared overlaps, and half that."""
        change = overlap[taker] - overlap[giver] + 1.0
        change[giver] = change[self.nobody] = 0
        change[taker] = np.inf
        costs = change[self.holders[self.movable[giver][places]]].sum(axis=1)
        best = (costs + self.rng.random(len(costs))).argmin()  # Ties fall by chance.
        return int(places[best]), float(costs[best])

    def _move(self, overlap: Ints, giver: int, taker: int, places: Ints) -> None:
        """`_give` posts that all have the same people."""
        for other in self.holders[self.movable[giver][places[0]]].tolist():
            if other != giver:
                overlap[other, giver] = overlap[giver, other] = overlap[giver, other] - len(places)
                overlap[other, taker] = overlap[taker, other] = overlap[taker, other] + len(places)
        self._give(giver, taker, places)

    def _alike(self, person: int, people: Ints) -> Ints:
        """The places of some of their movable posts that have just these people."""
        rows = np.sort(self.holders[self.movable[person][: 50 * _CANDIDATES]], axis=1)
        return np.flatnonzero((rows == np.sort(people)).all(axis=1))

    def _candidates(self, person: int) -> Ints:
        """Some places among their movable posts, always with the one that they got last."""
        size = len(self.movable[person])
        if size <= _CANDIDATES:
            return np.arange(size)
        return np.append(self.rng.integers(size, size=_CANDIDATES), size - 1)

    def _swap(self, overlap: Ints, partner: int, giver: int, taker: int) -> float:
        """Hand over a post that the giver shares with `partner`, and take the best one back.

        That may be the same post, so nothing gets worse. Returns the gain.
        """
        places = self._candidates(giver)
        places = places[(self.holders[self.movable[giver][places]] == partner).any(axis=1)]
        if not len(places):
            return 0
        place, cost = self._cheapest(overlap, giver, taker, places)
        if cost == np.inf:
            return 0
        given = self.holders[self.movable[giver][place]].copy()
        self._move(overlap, giver, taker, np.array([place]))
        place, back = self._cheapest(overlap, taker, giver, self._candidates(taker))
        if self.load[taker] - self.load[giver] == 1 and back >= self.rng.integers(2):
            return -cost  # The two have traded loads, which are as even as before.
        taken = self.holders[self.movable[taker][place]].copy()
        self._move(overlap, taker, giver, np.array([place]))
        # Each repeat gains at most this much less than the last, so all of these gain.
        if (repeats := int(-cost - back) // (4 * len(given))) > _WORTH_REPEATING:
            there, home = self._alike(giver, given), self._alike(taker, taken)
            if repeats := min(repeats, len(there), len(home)):
                self._move(overlap, giver, taker, there[:repeats])
                self._move(overlap, taker, giver, home[:repeats])
        return -cost - back

    def _improve(self, overlap: Ints, partner: int, person: int, excess: float) -> float:
        """Try a swap for two whose overlap is `excess` above the mean. Returns the gain."""
        theirs = overlap[partner, : self.nobody]
        gaps = (theirs[person] - theirs) * np.sign(excess)
        gaps[[partner, person]] = -np.inf
        others = np.flatnonzero(gaps >= min(2, gaps.max()))
        other = int(others[self.rng.integers(len(others))])
        giver, taker = (person, other) if excess > 0 else (other, person)
        return self._swap(overlap, partner, giver, taker)

    def even_overlap(self) -> None:
        """Ends the search: `holders` is left with the smallest spread that it met."""
        overlap, is_pair = self._count_overlap(), ~np.eye(self.nobody, dtype=np.bool_)
        shared, idle, least = overlap[:-1, :-1], 0, np.inf
        swaps_left = _MOST_MOVES // self.holders.shape[1]
        while True:
            if (spread := float(np.ptp(shared[is_pair]))) < least:
                least, best = spread, self.holders.copy()
            if spread <= 1 or idle >= _PATIENCE or not swaps_left:
                break
            mean = shared[is_pair].mean()
            uneven = np.argwhere(is_pair & (abs(shared - mean) >= 1))
            for partner, person in self.rng.permutation(uneven).tolist():
                if swaps_left and abs(excess := shared[partner, person] - mean) >= 1:
                    gain = self._improve(overlap, partner, person, excess)
                    idle, swaps_left = 0 if gain > 0 else idle + 1, swaps_left - 1
        if least < spread:
            self.holders = best


def share(post: Ints, person: Ints, lacking: Ints, people: int, seed: int) -> tuple[Ints, Ints]:
    """Give each post as many more people as it is `lacking`. There must be that many without it.

    `post` and `person` say who has which already, and the result says the same of what is new.
    """
    if not lacking.any():
        return post[:0], person[:0]
    shares = _Shares(post, person, lacking, people, seed)
    shares.even_loads()
    if people > 2:
        shares.even_overlap()
    row, person = shares.new()
    return shares.posts[row], person
