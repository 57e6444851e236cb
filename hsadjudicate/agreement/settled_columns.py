"""Finding the raters whose votes a column restates, as a majority label or a model's flag does.

Within one value of such a column their agreement is fixed by construction. The column restates
the votes if they leave almost none of its variation unexplained, or it leaves almost none of one
of their signs unexplained. Variation is Gini's impurity for each degree of freedom, which chance
alone does not lower, however many values there are.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from hsadjudicate.agreement.chosen_posts import PostGroups, own_signs, witnesses
from hsadjudicate.agreement.counts import NO_LABEL, Ints
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.records import ANNOTATORS, Role

_LEAST_IMPURITY = 12.0
"""About that of 25 posts in two equal classes. Less could vanish by chance."""
_LARGE_GROUP = 20
_FEW_RATERS = 3
_FEW_VOTES = 6
"""With more on a post, a hard group may well have no unanimous one."""
_MOST_VALUES = 200
"""A column that is worked out from the votes has no more."""
_UNEXPLAINED = {Role.REFERENCE: 0.05, Role.HUMAN: 0.2, Role.MODEL: 0.05}
"""A corpus's final label is its annotators' majority with some corrections."""


def _key(*columns: Ints) -> Ints:
    """A number from 0 for each distinct row of these columns."""
    key = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        if key.max(initial=0) > 1 << 30:
            key = np.unique(key, return_inverse=True)[1]
        key = key * (int(column.max(initial=0)) + 2) + column + 1
    return np.unique(key, return_inverse=True)[1]


def _impurity(key: Ints, effect: Ints, weight: Ints) -> tuple[float, float]:
    """That of the effect within the keys, and its degrees of freedom."""
    cell, posts = _key(key, effect), np.bincount(key, weight)
    alike = (weight * np.bincount(cell, weight)[cell] / posts[key]).sum()
    return float(posts.sum() - alike), float(posts.sum() - len(posts))


def _settles(cause: Ints, effect: Ints, given: Ints, weight: Ints, unexplained: float) -> bool:
    before, freedom_before = _impurity(_key(given), effect, weight)
    after, freedom = _impurity(_key(given, cause), effect, weight)
    by_chance = before * freedom / max(freedom_before, 1)
    return by_chance >= _LEAST_IMPURITY and after <= unexplained * by_chance


def restates_model(column: Ints, said: Ints, truth: Ints) -> bool:
    """Whether a column tells where a model gave some label, better than where it is the true one.

    A column that tells the truth, as a test's name does, tells a good model's votes too.
    """
    weight, given, key = np.ones_like(column), np.zeros_like(column), _key(column)
    for label in np.unique(said):
        says, has = (said == label).astype(np.int64), (truth == label).astype(np.int64)
        if _settles(column, says, given, weight, _UNEXPLAINED[Role.MODEL]) and (
            _impurity(key, says, weight) < _impurity(key, has, weight)
        ):
            return True
    return False


class _Votes:
    """Those of one role's raters."""

    def __init__(self, posts: PostGroups, raters: Sequence[int], named: Sequence[int]) -> None:
        self._posts, self._named = posts, [rater for rater in named if rater in raters]
        self._tallies = posts.votes.only(raters).tallies(posts.labels)
        own = [posts.votes.column(rater).astype(np.int64) for rater in self._named]
        self._cast = self._tallies.sum(axis=1)
        self.who = _key(self._cast, *((vote == NO_LABEL).astype(np.int64) for vote in own))
        self.what = _key(*self._tallies.T, *own)

    def never_agree_in_a_group(self) -> bool:
        """Whether some value has no unanimous post, where many were to be expected."""
        posts, is_unanimous = self._posts, self._tallies.max(axis=1) == self._cast
        counted = posts.weight * ((self._cast > 1) & (self._cast <= _FEW_VOTES))
        expected = (
            np.bincount(posts.part, counted) * (counted @ is_unanimous) / max(counted.sum(), 1)
        )
        found = np.bincount(posts.part, counted * is_unanimous)
        return bool(((expected >= _LARGE_GROUP) & (found <= expected / 50)).any())

    def signs(self) -> Iterator[Floats]:
        """Whether each label has a majority, whether all agree, and each rater's own."""
        tallies, cast = self._tallies, self._cast
        for votes in tallies.T:
            yield np.where((cast > 0) & (2 * votes != cast), 2 * votes > cast, np.nan)
        yield np.where(cast > 1, tallies.max(axis=1) == cast, np.nan)
        if len(self._named) > 1:
            posts = self._posts
            yield from (sign.value for sign in own_signs(posts.votes, posts.labels, self._named))


def _of_a_few(posts: PostGroups, column: Ints, named: Sequence[int]) -> set[Role]:
    """The roles of the fewest named raters whose votes fix the column, where they all voted.

    Everyone's votes together are too many to show that on a few hundred posts.
    """
    said = {rater: posts.votes.column(rater).astype(np.int64) for rater in named}
    for size in range(1, _FEW_RATERS + 1):
        for raters in combinations(named, size):
            rows = np.all([said[rater] != NO_LABEL for rater in raters], axis=0)
            cause, roles = [said[n][rows] for n in raters], {posts.raters[n].role for n in raters}
            limit, nothing = min(map(_UNEXPLAINED.__getitem__, roles)), np.zeros_like(cause[0])
            if rows.any() and _settles(
                _key(*cause), column[rows], nothing, posts.weight[rows], limit
            ):
                return roles
    return set()


def settling_roles(posts: PostGroups) -> frozenset[Role]:
    """The posts' parts are the column's values.

    What the reference explains is not put down to the other raters, who are expected to follow it.
    """
    column, weight = posts.part, posts.weight
    named = sorted(witnesses(posts))
    roles = {Role.REFERENCE: {Role.REFERENCE}, Role.HUMAN: ANNOTATORS, Role.MODEL: {Role.MODEL}}
    votes = {
        role: _Votes(posts, [n for n, r in enumerate(posts.raters) if r.role in alike], named)
        for role, alike in roles.items()
    }
    who = _key(*(each.who for each in votes.values()))
    is_large = np.bincount(column, weight)[column] >= _LARGE_GROUP
    has_few_values = column.max(initial=0) < _MOST_VALUES

    def restates(role: Role) -> bool:
        limit, own = _UNEXPLAINED[role], votes[role]
        reference = np.zeros_like(who) if role is Role.REFERENCE else votes[Role.REFERENCE].what
        others = [each.what for each in votes.values() if each is not own]
        # Who voted may well go with a column, such as a batch. Only what they said counts.
        for given in ([reference], others) if has_few_values else ():
            if _settles(own.what, column, _key(who, *given), weight, limit):
                return True
        for sign in own.signs():
            rows = is_large & ~np.isnan(sign)
            effect = sign[rows].astype(np.int64)
            if rows.any() and _settles(column[rows], effect, reference[rows], weight[rows], limit):
                return True
        return role is Role.HUMAN and own.never_agree_in_a_group()

    found = _of_a_few(posts, column, named) if has_few_values else set()
    return frozenset().union(*(roles[role] for role in roles if role in found or restates(role)))
