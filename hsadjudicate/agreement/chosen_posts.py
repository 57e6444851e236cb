"""Finding the people whose posts were chosen by the votes, from the votes alone.

If someone's posts were drawn at random, the other raters vote on them as they do on the rest. So
each sign of those votes, such as two raters agreeing or one giving a label, is compared between the
two sets of posts, within each split. A sign is always read from the same raters on both sides, or
a poor rater who shares someone's random sample would make that sample look chosen.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain, combinations, compress
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Mask, Patterns
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.soundness import Chosen
from hsadjudicate.records import ANNOTATORS, Rater, Role

FALSE_ALARMS = 0.02
"""The most that the chance of any finding can be, where all posts were drawn at random."""
TIE_BREAKERS_GAP = 0.30
"""In the others' agreement. A gap of 0.15 is common between the batches of a real crowd."""
_WITNESSES = 8
_FEW_PEOPLE = 12
# The least gaps that count, in standard deviations. Batches differ by themselves, so whoever only
# takes another's place in a team needs a wider one than someone who adds a vote to the usual ones.
_OF_REFERENCE, _OF_ADDED, _OF_EXTRA_VOTES, _OF_ANYONE = 0.1, 0.3, 0.6, 1.0


@dataclass(frozen=True, eq=False)
class PostGroups:
    """A row for each group of posts that share their votes and their part."""

    raters: Sequence[Rater]
    labels: int
    votes: Patterns
    part: Ints
    """Their split, or their value in a column, as a number from 0."""
    weight: Ints
    is_reference_a_witness: bool = True
    across_parts: bool = False
    """Whether sets of whole parts are compared with each other, and not the posts of each part."""

    def posts_of_each(self) -> Floats:
        votes = self.votes
        return np.bincount(votes.rater, self.weight[votes.row], len(self.raters)).astype(float)

    def votes_by(self, raters: Mask) -> Ints:
        """How many of them voted, in each row."""
        return np.bincount(self.votes.row[raters[self.votes.rater]], minlength=self.votes.size)

    def without(self, raters: Mask) -> "PostGroups":
        return replace(self, votes=self.votes.of_raters((~raters).tolist()))


class Sign(NamedTuple):
    """Something about each row's votes, from 0 to 1. It is NaN where it can't be read."""

    value: Floats
    is_agreement: bool
    raters: Sequence[int]


def pooled_signs(votes: Patterns, labels: int, raters: Sequence[int]) -> Iterator[Sign]:
    """Of these raters taken as one: the share of their pairs that agree, and of each label."""
    tallies = votes.only(raters).tallies(labels)
    cast = tallies.sum(axis=1)
    with np.errstate(invalid="ignore"):
        agreeing = (tallies * (tallies - 1)).sum(axis=1) / (cast * (cast - 1))
        shares = tallies.T / cast
    yield Sign(agreeing, True, raters)
    if cast.max(initial=0) > 2 and len(np.unique(cast[cast > 1])) == 1:
        yield Sign(np.floor(agreeing), False, raters)  # Whether all agree.
    yield from (Sign(share, False, raters) for share in shares)


def own_signs(votes: Patterns, labels: int, raters: Sequence[int]) -> Iterator[Sign]:
    """Whether each of these raters gave each label, and whether each two of them agree."""
    said = {rater: votes.column(rater) for rater in raters}
    for rater, vote in said.items():
        for label in range(labels):
            yield Sign(np.where(vote == NO_LABEL, np.nan, vote == label), False, [rater])
    for a, b in combinations(raters, 2):
        both = (said[a] != NO_LABEL) & (said[b] != NO_LABEL)
        yield Sign(np.where(both, said[a] == said[b], np.nan), True, [a, b])


def witnesses(posts: PostGroups, but: Collection[Role] = ()) -> list[int]:
    """The named raters who voted most, except those of these roles."""
    but = {Role.UNKNOWN, *but, *(() if posts.is_reference_a_witness else [Role.REFERENCE])}
    own = posts.posts_of_each()
    busiest = np.argsort(-own, kind="stable").tolist()
    return [n for n in busiest if own[n] and posts.raters[n].role not in but][:_WITNESSES]


def divergence(share: Floats, expected: Floats) -> Floats:
    """Kullback and Leibler's, between two coins. Times the tosses, it bounds the log of a tail."""
    parts = ((share, expected), (1 - share, 1 - expected))
    with np.errstate(divide="ignore", invalid="ignore"):
        terms = [np.where((a > 1e-12) & (b > 1e-12), a * np.log(a / b), 0) for a, b in parts]
    return np.asarray(np.maximum(terms[0] + terms[1], 0))


class _Sets(NamedTuple):
    """Sets of posts. Entry `i` says that row `row[i]` is in the set `member[i]`."""

    size: int
    member: Ints
    row: Ints


def _totals(posts: PostGroups, sets: _Sets, values: Floats) -> tuple[Floats, Floats]:
    """The sum of the rows' values in each part, and in each set (rows) and part."""
    parts = int(posts.part.max()) + 1
    cell = sets.member * parts + posts.part[sets.row]
    own = np.bincount(cell, values[sets.row], sets.size * parts).reshape(sets.size, parts)
    return np.bincount(posts.part, values, parts).astype(float), own.astype(float)


def _compare(posts: PostGroups, sets: _Sets, sign: Floats) -> tuple[Floats, Floats, Floats]:
    """For each set against the rest: z, the gap in the sign, and that in standard deviations.

    The z comes from a likelihood ratio, which holds for a few posts and a rare label too.
    """
    weight = np.where(np.isnan(sign), 0.0, posts.weight)
    n, n_in = _totals(posts, sets, weight)
    total, total_in = _totals(posts, sets, weight * np.nan_to_num(sign))
    if posts.across_parts:
        n, n_in, total, total_in = (
            x.sum(axis=-1, keepdims=True) for x in (n, n_in, total, total_in)
        )
    n_out, tiny = n - n_in, 1e-12
    mean, inside, outside = (
        part / np.maximum(size, 1)
        for part, size in ((total, n), (total_in, n_in), (total - total_in, n_out))
    )
    ratio = n_in * divergence(inside, mean) + n_out * divergence(outside, mean)
    share = n_in * n_out / np.maximum(n, 1)
    share /= np.maximum(share.sum(axis=1, keepdims=True), tiny)
    z = (np.sign(inside - outside) * np.sqrt(2 * ratio * share)).sum(axis=1)
    if posts.across_parts:  # Parts may differ a lot by themselves, but not without exception.
        z *= (np.minimum(inside * (1 - inside), outside * (1 - outside)) < tiny).ravel()
    gap = abs((share * (inside - outside)).sum(axis=1))
    return abs(z), gap, gap / np.sqrt(np.maximum(share @ (mean * (1 - mean)), tiny))


def _differing(
    posts: PostGroups, sets: _Sets, least: Floats, signs: Iterator[tuple[Sign, Mask]]
) -> tuple[Mask, Mask]:
    """The sets that differ from the rest by their `least` gap, and those with a tie-breaker's.

    Each sign comes with the sets that it may be read for.
    """
    rows, are_whole = [], np.ones(sets.size, dtype=np.bool_)
    if posts.across_parts:
        every, own = _totals(posts, sets, posts.weight.astype(float))
        are_whole, least = (
            ((own == 0) | (own == every)).all(axis=1),
            np.maximum(least, _OF_EXTRA_VOTES),
        )
    for sign, applies in signs if are_whole.any() else ():
        z, gap, size = _compare(posts, sets, sign.value)
        applies = applies & are_whole
        rows.append([z * applies, size > least, sign.is_agreement & (gap > TIE_BREAKERS_GAP)])
    z, is_wide, is_strong = np.reshape(rows, (-1, 3, sets.size)).transpose(1, 0, 2)
    # Half of the false alarms are for the people, and half for the posts with extra votes.
    bound = NormalDist().inv_cdf(1 - FALSE_ALARMS / 4 / max(int(np.count_nonzero(z)), 4))
    found = (z > bound) & (is_wide > 0)
    return found.any(axis=0), (found & (is_strong > 0)).any(axis=0)


def _least_gaps(posts: PostGroups, is_annotator: Mask) -> tuple[Floats, Mask]:
    """Each rater's least gap, infinite if they are not tested, and which of those add a vote."""
    votes, own, every = posts.votes, posts.posts_of_each(), posts.weight.sum()
    roles = np.array([rater.role for rater in posts.raters])
    partial = (own > 0) & (own < every)
    people = partial & (roles == Role.HUMAN)
    each = posts.votes_by(is_annotator)
    cast = each * posts.weight
    fewest = (np.bincount(each, posts.weight).cumsum() > every / 20).argmax()
    on_own = np.bincount(votes.rater, cast[votes.row], len(own))
    lead = on_own / np.maximum(own, 1) - (cast.sum() - on_own) / np.maximum(every - own, 1)
    # Where several share the extra votes, each leads by little, but is on no post with the fewest.
    on_fewest = np.bincount(votes.rater, (posts.weight * (each <= fewest))[votes.row], len(own))
    added = people & ((lead > 0.5) | (on_fewest < own / 20))
    least = np.full(len(own), np.inf)
    if people.sum() <= _FEW_PEOPLE:
        least[people] = _OF_ANYONE
    if added.sum() <= _FEW_PEOPLE:
        least[added] = _OF_ADDED
    elif 2 * own[added].sum() < cast.sum():  # Else the number of votes just varies, as in a crowd.
        least[added] = _OF_ANYONE
    least[partial & (roles == Role.REFERENCE)] = _OF_REFERENCE
    return least, added & np.isfinite(least)


def _people(posts: PostGroups, least: Floats, usual: Mask, added: Mask) -> tuple[Mask, Mask]:
    """`_differing` for each rater. `usual` has the annotators who are read as one.

    Those who add a vote are also tested as one, since each of many may have too few posts.
    """
    found = np.zeros((2, len(least)), dtype=np.bool_)
    if not len(tested := np.flatnonzero(np.isfinite(least))):
        return found[0], found[1]
    votes, labels, own = posts.votes, posts.labels, posts.posts_of_each()
    models = [n for n, rater in enumerate(posts.raters) if rater.role is Role.MODEL]
    complete = [n for n in models if own[n] == posts.weight.sum()]

    def signs() -> Iterator[tuple[Sign, Mask]]:
        for sign in chain(
            own_signs(votes, labels, witnesses(posts)),
            pooled_signs(votes, labels, np.flatnonzero(usual).tolist()),
            pooled_signs(votes, labels, complete) if len(complete) > 2 else (),
        ):
            as_one = added.sum() > 1 and not added[list(sign.raters)].any()
            yield sign, np.append(~np.isin(tested, sign.raters), as_one)

    theirs, together = votes.only(tested.tolist()), np.flatnonzero(posts.votes_by(added))
    member = np.append(theirs.rater, np.full_like(together, len(tested)))
    sets = _Sets(len(tested) + 1, member, np.append(theirs.row, together))
    differing = np.array(
        _differing(posts, sets, np.append(least[tested], _OF_EXTRA_VOTES), signs())
    )
    found[:, tested] = differing[:, :-1]
    if not found[0, added].any():
        found[0, added] = differing[0, -1]
    found[1, added] |= found[0, added] & differing[1, -1]
    return found[0], found[1]


def _has_chosen_extra_votes(posts: PostGroups, usual: Mask) -> bool:
    """Whether the posts with more of these annotators' votes differ from those with fewer."""
    cast = posts.votes_by(usual)
    frequency = np.bincount(cast, posts.weight)[:-1]
    cuts = np.argsort(-frequency)[: min(np.count_nonzero(frequency), 4)]  # The commonest numbers.
    if not len(cuts):
        return False
    member, row = np.nonzero(cast > cuts[:, None])
    others = witnesses(posts, but=ANNOTATORS)

    def signs() -> Iterator[Sign]:
        yield from pooled_signs(posts.votes, posts.labels, np.flatnonzero(usual).tolist())
        yield from own_signs(posts.votes, posts.labels, others)

    sets, every = _Sets(len(cuts), member, row), np.ones(len(cuts), dtype=np.bool_)
    least = np.full(len(cuts), _OF_EXTRA_VOTES)
    return bool(_differing(posts, sets, least, ((sign, every) for sign in signs()))[0].any())


class Finding(IntEnum):
    """Whether some posts differ from the rest. A strong finding has a tie-breaker's gap."""

    NONE, WEAK, STRONG = range(3)


def compare_rows(posts: PostGroups, rows: Mask) -> Finding:
    """By the people's votes, for the posts on which someone adds a vote to theirs."""
    people = [n for n, rater in enumerate(posts.raters) if rater.role is not Role.MODEL]
    sets = _Sets(1, np.zeros(np.count_nonzero(rows), np.int64), np.flatnonzero(rows))
    signs = ((x, np.ones(1, np.bool_)) for x in pooled_signs(posts.votes, posts.labels, people))
    return Finding(int(np.sum(_differing(posts, sets, np.array([_OF_ADDED]), signs))))


def _coming_third(posts: PostGroups, raters: Mask, others: Ints) -> Mask:
    """Those of these raters on nearly all of whose posts `others` counts two votes or more."""
    after_two = (posts.weight * (others >= 2))[posts.votes.row]
    covered = np.bincount(posts.votes.rater, after_two, len(raters))
    return np.asarray(raters & (covered >= 0.9 * posts.posts_of_each()))


def find_chosen(posts: PostGroups) -> Chosen:
    is_annotator = np.array([rater.role in ANNOTATORS for rater in posts.raters], dtype=np.bool_)
    tie_breakers, everyone = np.zeros_like(is_annotator), np.ones_like(is_annotator)
    while True:
        least, added = _least_gaps(posts, is_annotator)
        chosen, new = _people(posts, least, is_annotator & ~added, added)
        if new.any():  # Where people break each other's ties, none can go, and all stay marked.
            third = _coming_third(posts, new & is_annotator, posts.votes_by(everyone) - 1)
            new = _coming_third(posts, third, posts.votes_by(~third))
        if not new.any():
            break
        # Their votes can make other people's posts look chosen, or hide that they are.
        tie_breakers, posts = tie_breakers | new, posts.without(new)

    def names(raters: Mask) -> frozenset[str]:
        return frozenset(rater.name for rater in compress(posts.raters, raters))

    extra = _has_chosen_extra_votes(posts, is_annotator & ~added)
    return Chosen(names(chosen | tie_breakers), names(tie_breakers), extra)
