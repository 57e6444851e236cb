"""What the votes show of how they came about. Each check runs once, and only when asked for.

They read every vote, excluded or not, so no decision changes what they find.
"""

import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.chosen_posts import (
    Finding,
    PostGroups,
    compare_rows,
    divergence,
    find_chosen,
)
from hsadjudicate.agreement.copied_labels import copied_from
from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels, Mask, Patterns
from hsadjudicate.agreement.settled_columns import settling_roles
from hsadjudicate.agreement.soundness import Answered, Chosen
from hsadjudicate.agreement.tables import distinct_tallies, with_column
from hsadjudicate.records import ANNOTATORS, PEOPLE, Role
from hsadjudicate.state.final_labels import majority
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.raters import StoredRater

_ENOUGH_TO_TELL = 100
"""Posts of one person in one split, from which that split alone shows how they were chosen."""
_AS_OPENED = 0.9
"""Of a follow-up's posts. It allows for some answers that were skipped or left behind."""
_MOST_MODELS = 12
_MOST_POSTS = 50_000
"""A sample of this many shows whether a column restates the votes."""

# A person can match the majority on a few posts by luck. Corpora often ship a majority as their
# label, so for the reference less proof is enough.
_CONTESTED = {Role.REFERENCE: 3, Role.HUMAN: 30}
_UNCONTESTED = 200
"""With two annotators no majority is contested, so it takes this many posts on which they agree."""
_COVERAGE = 0.5
_CORRECTED, _NEAR = 0.01, 0.06
"""The most mismatches in a majority column, and in a reference that may come from the votes."""
_BY_CHANCE = {Role.REFERENCE: 0.01, Role.HUMAN: 1e-6}


class MajorityColumns(NamedTuple):
    """The raters who are no raters at all, but columns that hold the annotators' majority."""

    names: tuple[str, ...]
    is_near: bool
    """Whether the reference is not one, but is too close to their votes to be independent."""


def _is_exact(role: Role, vote: Labels, others: Ints, posts: Ints) -> bool:
    compared = (vote != NO_LABEL) & (others.sum(axis=1) >= 2) & (posts > 0)
    winner, differ = majority(others), np.count_nonzero(others, axis=1) > 1
    settled = compared & (winner != NO_LABEL)
    proven = posts[settled & differ].sum() >= _CONTESTED[role] or (
        role is Role.REFERENCE
        and posts[settled].sum() >= _UNCONTESTED
        and posts[compared & differ].sum() >= _CONTESTED[Role.HUMAN]
    )
    return bool(proven and np.array_equal(vote[settled], winner[settled]))


def _mismatches_if_too_few(
    role: Role, vote: Labels, others: Ints, posts: Ints
) -> tuple[float, float]:
    """Their share on all posts and on close calls, if the true label would have more. Else 1.

    Annotators who agree with each other at a rate A are right at a rate of at most √A. That gives
    the odds that a label which leads by one vote, or by two, is the true one.
    """
    cast, labels, winner = others.sum(axis=1), others.shape[1], majority(others)
    agreeing = (others * (others - 1)).sum(axis=1) / np.maximum(cast * (cast - 1), 1)
    right = np.sqrt(np.average(agreeing, weights=posts * (cast >= 2)))
    odds = (labels - 1) * right / max(1 - right, 1e-9)
    compared, wrong = posts * ((vote != NO_LABEL) & (winner != NO_LABEL)), vote != winner
    agreed = compared * ((cast >= 2) & (others.max(axis=1) == cast))
    if agreed[wrong].sum() > _NEAR * agreed.sum():  # Else lone votes could hide its independence.
        return 1.0, 1.0
    leads = np.diff(np.sort(others, axis=1)[:, -2:]).ravel()
    for lead in (1, 2):
        if close := int(compared[leads == lead].sum()):
            share, least = compared[(leads == lead) & wrong].sum() / close, 1 / (1 + odds**lead)
            if share < least and close * divergence(share, least) > -np.log(_BY_CHANCE[role]):
                return float(compared[wrong].sum() / compared.sum()), float(share)
    return 1.0, 1.0


def _is_another_rule(vote: Labels, others: Ints, posts: Ints) -> bool:
    """Whether the tally fixes the label, often against the majority, as a threshold does."""
    rows = (vote != NO_LABEL) & (others.sum(axis=1) >= 2) & (posts > 0)
    winner = majority(others)
    against = rows & (winner != NO_LABEL) & (vote != winner)
    if posts[against].sum() < _CONTESTED[Role.HUMAN]:
        return False
    tallies = [
        distinct_tallies(others[rows & (vote == x)], posts[rows & (vote == x)])[0]
        for x in range(others.shape[1])
    ]
    every = np.vstack(tallies)
    return len(np.unique(every, axis=0)) == len(every) <= posts[rows].sum() / 10


def majority_columns(
    raters: Sequence[StoredRater], patterns: Patterns, posts: Ints, labels: int
) -> MajorityColumns:
    """The people whose vote is that of the other annotators' majority wherever there is one.

    `posts` counts the posts of each pattern.
    """
    annotators = patterns.of_raters([rater.role in ANNOTATORS for rater in raters]).tallies(labels)
    shared = annotators.sum(axis=1) >= 2
    overlap = np.bincount(patterns.rater, (posts * shared)[patterns.row], len(raters))
    found, is_near = [], False
    for number in np.flatnonzero(overlap > _COVERAGE * posts[shared].sum()).tolist():
        rater = raters[number]
        if rater.role not in _CONTESTED:
            continue
        vote, others, overall, close = patterns.column(number), annotators, 1.0, 1.0
        if rater.role is Role.HUMAN:
            others = annotators - with_column(np.zeros_like(annotators), vote)
        if posts[others.sum(axis=1) >= 2].any():
            overall, close = _mismatches_if_too_few(rater.role, vote, others, posts)
        if max(overall, close) <= _CORRECTED or _is_exact(rater.role, vote, others, posts):
            found.append(rater.name)
        elif rater.role is Role.REFERENCE:
            is_near = overall <= _NEAR or _is_another_rule(vote, others, posts)
    return MajorityColumns(tuple(found), is_near)


def majority_columns_among(
    raters: Sequence[StoredRater], patterns: Patterns, posts: Ints, labels: int
) -> MajorityColumns:
    """A majority may have been taken with the excluded raters' votes, or without."""
    whole = majority_columns(raters, patterns, posts, labels)
    if all(counted := [not rater.excluded for rater in raters]):
        return whole
    rest = majority_columns(raters, patterns.of_raters(counted), posts, labels)
    found = [rater for rater in raters if rater.name in whole.names + rest.names]
    is_column = any(rater.role is Role.REFERENCE for rater in found)
    is_near = (whole.is_near or rest.is_near) and not is_column
    return MajorityColumns(tuple(rater.name for rater in found), is_near)


def _opened_by_votes(state: QuestionState) -> Mask:
    """Whether each post would be asked the question, had nobody decided anything."""
    parent, condition = state.parent, state.question.condition
    if parent is None or condition is None:
        return np.ones(len(state), dtype=np.bool_)
    opens = parent.has_any(parent.undecided.final, condition.labels)
    return np.asarray(opens[parent.pattern] & _opened_by_votes(parent))


def _has_a_vote_for_each_opening(state: QuestionState) -> bool:
    """Whether a follow-up's unknown raters are, by their number, those who opened it.

    Nothing links their votes on two questions, so those who closed it look like missing votes.
    """
    parent, condition = state.parent, state.question.condition
    if parent is None or condition is None:
        return False
    own, above = (
        x.all_patterns.of_raters([r.role is Role.UNKNOWN for r in x.raters + x.excluded])
        for x in (state, parent)
    )
    opening = above.row[parent.has_any(above.label, condition.labels)]
    cast = np.diff(own.starts)[state.pattern]
    due = np.bincount(opening, minlength=above.size)[parent.pattern]
    return bool(cast.any() and (cast == due)[cast > 0].mean() >= _AS_OPENED)


class _Checked(Protocol):
    """Either kind of `QuestionState`."""

    checks: "VoteChecks"


@dataclass(eq=False)
class VoteChecks:
    """`pattern`, `split` and `first_split` have a row per post.

    Posts are compared within the splits that they came with, which may have been collected apart.
    """

    raters: Sequence[StoredRater]
    labels: int
    patterns: Patterns
    pattern: Ints
    split: Ints
    first_split: Ints
    _chosen: dict[int | None, Chosen] = field(default_factory=dict, init=False)
    _in_decisions: tuple[int, tuple[str, ...]] = field(default=(-1, ()), init=False)
    _where_asked: "tuple[VoteChecks, bool] | None" = field(default=None, init=False)

    @cached_property
    def majority_columns(self) -> MajorityColumns:
        posts = np.bincount(self.pattern, minlength=self.patterns.size)
        return majority_columns_among(self.raters, self.patterns, posts, self.labels)

    @cached_property
    def _is_made_of_votes(self) -> NDArray[np.bool_]:
        """For each rater: whether they are the annotators' majority, or near it."""
        names, is_near = self.majority_columns
        made = [r.name in names or (is_near and r.role is Role.REFERENCE) for r in self.raters]
        return np.array(made, dtype=np.bool_)

    def copied_from(
        self, labels: Labels, pattern: Ints, posts: Ints, *, are_picked: bool
    ) -> tuple[str, ...]:
        """The models that these labels, of so many posts of each pattern, seem to be taken from."""
        models = [n for n, rater in enumerate(self.raters) if rater.role is Role.MODEL]
        said = {
            self.raters[n].name: self.patterns.column(n)[pattern] for n in models[:_MOST_MODELS]
        }
        return copied_from(labels, said, posts, are_picked)

    def in_decisions(self, state: QuestionState) -> tuple[str, ...]:
        """`copied_from` for the decisions that people made in a state with these votes."""
        if self._in_decisions[0] != state.log_revision:
            posts, labels = self._decisions(state)
            keys, weight = np.unique(self.pattern[posts] << 8 | labels, return_counts=True)
            labels = (keys & 0xFF).astype(np.int8)
            found = self.copied_from(labels, keys >> 8, weight, are_picked=True)
            self._in_decisions = state.log_revision, found
        return self._in_decisions[1]

    def _decisions(self, state: QuestionState) -> tuple[Ints, Labels]:
        posts = np.flatnonzero(state.marked(Mark.ADJUDICATED) & ~state.marked(Mark.BY_MODEL))
        return posts, state.decided[posts]

    @cached_property
    def in_reference(self) -> tuple[str, ...]:
        """`copied_from` for the reference."""
        if not self.raters or self.raters[0].role is not Role.REFERENCE:
            return ()
        posts = np.bincount(self.pattern, minlength=self.patterns.size)
        return self.copied_from(
            self.patterns.column(0), np.arange(len(posts)), posts, are_picked=False
        )

    def answers(self, posts: Ints, abstentions: Mapping[int, int]) -> dict[str, Answered]:
        """Of each person, if any has abstained. The project knows how often, but not where."""
        if not abstentions:
            return {}
        weight = np.bincount(self.pattern[posts], minlength=self.patterns.size)
        cast = np.bincount(self.patterns.rater, weight[self.patterns.row], len(self.raters))
        answers = {}
        for rater, votes in zip(self.raters, cast.astype(int).tolist(), strict=True):
            gaps = len(posts) - (0 if rater.role is Role.UNKNOWN else votes)
            if rater.role is not Role.MODEL:
                answers[rater.name] = Answered(votes, min(abstentions.get(rater.id, 0), gaps))
        return answers

    def _grouped(self, posts: Ints | slice, codes: NDArray[np.integer]) -> PostGroups:
        keys, weight = np.unique(self.pattern[posts] << 32 | codes[posts], return_counts=True)
        part = np.unique(keys & 0xFFFFFFFF, return_inverse=True)[1]
        raters = [rater.rater for rater in self.raters]
        return PostGroups(raters, self.labels, self.patterns.take(keys >> 32), part, weight)

    @cached_property
    def _has_partial_people(self) -> bool:
        is_person = [rater.role in PEOPLE for rater in self.raters]
        cast = np.bincount(self.patterns.of_raters(is_person).row, minlength=self.patterns.size)
        return bool((cast < sum(is_person))[self.pattern].any())

    def chosen(self, split: int | None) -> Chosen:
        """Whose posts the votes chose, in the split of this number or in all."""
        if not self._has_partial_people or (split is not None and split not in self.split):
            return Chosen()
        if split not in self._chosen:
            self._chosen[split] = self._chosen_in(split).joined(self._across_splits)
        return self._chosen[split]

    def chosen_in(self, state: QuestionState, split: int | None) -> Chosen:
        """`chosen`, for a follow-up on the posts that the votes above open or a person answered.

        Many studies ask it only there. That choice of posts is the question's own, and no fault.
        """
        if state.follow_up is None:
            return self.chosen(split)
        if self._where_asked is None:
            asked = _opened_by_votes(state) | state.has_human_vote[state.pattern]
            checks = replace(
                self,
                pattern=self.pattern[asked],
                split=self.split[asked],
                first_split=self.first_split[asked],
            )
            self._where_asked = checks, _has_a_vote_for_each_opening(state)
        checks, follows_parent = self._where_asked
        found = checks.chosen(split)
        if found.extra_votes and follows_parent:  # Then only the parent's votes can show a choice.
            parent = state.follow_up.parent
            above = typing.cast(_Checked, parent).checks.chosen_in(parent, split)
            return found._replace(extra_votes=above.extra_votes)
        return found

    def chose(self, state: QuestionState, posts: Mask) -> Finding:
        """Whether the people's votes, in a state with these checks, chose these posts."""
        keys, weight = np.unique((self.pattern << 1 | posts) << 24 | self.split, return_counts=True)
        votes = self.patterns.take(keys >> 25)
        if state.follow_up:  # The last label is for closing it, which its parent's checks judge.
            own = votes.label < self.labels - 1
            votes = Patterns(votes.size, votes.row[own], votes.rater[own], votes.label[own])
        part = np.unique(keys & 0xFFFFFF, return_inverse=True)[1]
        grouped = PostGroups(
            [rater.rater for rater in self.raters], self.labels, votes, part, weight
        )
        return compare_rows(grouped.without(self._is_made_of_votes), (keys >> 24 & 1) == 1)

    def _posts(self, posts: Ints | slice, codes: NDArray[np.integer]) -> PostGroups:
        """For `find_chosen`. A label that is made of the annotators' votes says nothing of them."""
        made = self._is_made_of_votes
        is_reference = np.array([rater.role is Role.REFERENCE for rater in self.raters])
        grouped = self._grouped(posts, codes).without(made & ~is_reference)
        return replace(grouped, is_reference_a_witness=not (made & is_reference).any())

    @cached_property
    def _across_splits(self) -> Chosen:
        """For the people who voted on whole splits, so that no split has a rest to compare with."""
        if not self.first_split.any():
            return Chosen()
        return find_chosen(replace(self._in_all, across_parts=True))

    @cached_property
    def _in_all(self) -> PostGroups:
        return self._posts(slice(None), self.first_split)

    def _chosen_in(self, split: int | None) -> Chosen:
        if split is None:
            return find_chosen(self._in_all)
        posts = self._posts(np.flatnonzero(self.split == split), self.first_split)
        found, overall = find_chosen(posts), self.chosen(None)
        if not np.array_equal(self.split == split, self.first_split == split):
            return found.joined(overall)  # A part of chosen posts is chosen, if too small to tell.
        own = zip(posts.raters, posts.posts_of_each(), strict=True)
        enough = min(_ENOUGH_TO_TELL, posts.weight.sum())
        unsure = {rater.name for rater, theirs in own if theirs < enough}
        return Chosen(
            found.people | (overall.people & unsure),
            found.tie_breakers | (overall.tie_breakers & unsure),
            found.extra_votes,
        )

    def settling(self, codes: NDArray[np.integer]) -> frozenset[Role]:
        """The roles whose votes a column restates. It has a number from 0 for each post."""
        posts: Ints | slice = slice(None)
        if len(codes) > _MOST_POSTS:
            posts = np.unique(np.random.default_rng(0).integers(len(codes), size=_MOST_POSTS))
        # A label that was made from the annotators' votes would explain those away.
        return settling_roles(self._grouped(posts, codes).without(self._is_made_of_votes))

    @cached_property
    def settling_splits(self) -> frozenset[Role]:
        return self.settling(self.split) if self.split.any() else frozenset()
