"""Gathering the groups of --by on a vote's column, each as --where gives it, and comparing them."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import combinations, islice, pairwise

import numpy as np

from hsadjudicate.agreement.chosen_posts import Finding
from hsadjudicate.agreement.counts import Ints
from hsadjudicate.agreement.intervals import agreement_among
from hsadjudicate.agreement.soundness import CHOSEN_AGAIN, EXTRA_VOTES, MOVED
from hsadjudicate.agreement.statistic import Doubts
from hsadjudicate.agreement.two_groups import (
    TwoGroups,
    cross_kappas,
    differences,
)
from hsadjudicate.agreement.view import Figures
from hsadjudicate.records import ANNOTATORS, PEOPLE, UNKNOWN_RATERS, Role
from hsadjudicate.report.results import (
    SMALL,
    Comparisons,
    Groups,
    Results,
    RoundChange,
    Voters,
)
from hsadjudicate.state.chosen_votes import with_votes
from hsadjudicate.state.group_majority import GroupMajority
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.round_checks import RoundChecks
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.scope_options import by_column
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.state.statistics import Gathering, measured_group
from hsadjudicate.store.guidelines import version_numbers
from hsadjudicate.store.rounds import guidelines_used
from hsadjudicate.store.vote_choice import Term
from hsadjudicate.store.vote_columns import ColumnKind, VoteColumn
from hsadjudicate.text import counted, one_line

MOST_GROUPS = 100
"""Fewer than of a post's column, as each is read from all the votes."""
_MOST_PAIRS = 190
"""Those of the twenty largest groups."""

_log = logging.getLogger(__name__)


def _votes_on(state: QuestionState, raters: Sequence[int], posts: Ints) -> Ints:
    """How many of these raters voted on each of these posts."""
    return np.diff(state.patterns.only(raters).starts)[state.pattern[posts]]


@dataclass(frozen=True, eq=False)
class VoteGroup:
    """The votes that have one value. Raters are given by their numbers in the state."""

    value: str
    state: QuestionState
    scope: Scope
    roles: frozenset[Role]
    """Of those whose agreement it gives."""

    @cached_property
    def posts(self) -> Ints:
        """With the excluded ones."""
        return np.flatnonzero(self.scope.with_excluded(self.state))

    @cached_property
    def kept(self) -> Ints:
        return np.compress(self.state.included(self.posts), self.posts)

    def _voting(self, scope: Scope, roles: frozenset[Role]) -> list[int]:
        """The chosen people of these roles who voted here, less any column of the majority."""
        votes = self.state.patterns
        is_used = np.bincount(self.state.pattern[self.kept], minlength=votes.size) > 0
        voters = set(np.flatnonzero(np.bincount(votes.rater[is_used[votes.row]])).tolist())
        chosen = members_of(self.state)[0].independent(scope.chosen(self.state), roles)
        return [number for number in chosen if number in voters]

    @cached_property
    def people(self) -> list[int]:
        return self._voting(self.scope, self.roles)

    @cached_property
    def annotators(self) -> list[int]:
        """Whose majority it is: those of --raters, or all if that names none of the project's."""
        named = Scope(raters=self.scope.raters).chosen(self.state)
        has_any = any(self.state.raters[n].role in ANNOTATORS for n in named)
        return self._voting(self.scope if has_any else replace(self.scope, raters=None), ANNOTATORS)

    def having(self, raters: Sequence[int], votes: int) -> Ints:
        """Its posts on which these raters have so many votes or more."""
        return np.compress(_votes_on(self.state, raters, self.kept) >= votes, self.kept)

    def majority(self, member: Snapshot, clusters: Ints | None) -> GroupMajority:
        roles = (Role.REFERENCE, Role.MODEL)
        scored = [n for n in self.scope.chosen(member) if member.raters[n].role in roles]
        posts, settling = self.having(self.annotators, 1), self.scope.settling(member)
        return GroupMajority(member, self.annotators, scored, posts, clusters, settling)


@dataclass(frozen=True, eq=False)
class _Side:
    """One group in a comparison. `state` is its question, or a member of its set."""

    group: VoteGroup
    state: QuestionState
    raters: Sequence[int]
    """Those who count in its own agreement."""
    doubts: Doubts


def _worse(*doubts: Doubts) -> Doubts:
    withheld = next(filter(None, (each.withheld for each in doubts)), None)
    return Doubts(withheld).with_caveats(tuple(x for each in doubts for x in each.caveats))


def _shared(posts: Sequence[Ints]) -> Ints:
    return reduce(partial(np.intersect1d, assume_unique=True), posts)


def _are_enough(shared: Ints, posts: Sequence[Ints]) -> bool:
    """Whether groups with these posts can be compared on the shared ones alone."""
    return len(shared) >= max(min(SMALL, max(map(len, posts)) / 2), 1)


class VoteGrouping:
    """The groups of one question, kept for all the members of a set. Use it while reading."""

    def __init__(self, gathering: Gathering, column: VoteColumn, rounds: RoundChecks) -> None:
        self._gathering, self._column, self._rounds = gathering, column, rounds
        self._are_rounds = column.kind is ColumnKind.ROUND
        state, scope = gathering.state, gathering.scope
        annotators = sum(rater.role in ANNOTATORS for rater in state.raters)
        # Many pilots have one annotator beside the reference.
        self.view, self._roles = "annotators", frozenset(ANNOTATORS)
        if self._are_rounds and annotators < 2:
            self.view, self._roles = "humans", frozenset(PEOPLE)
        values = ("", *column.values)
        votes = Term.of(gathering.store, column, values).of_each_value(gathering.store)
        sizes = {value: len(posts) for value, (posts, _) in votes.items()}
        asked = by_column(scope.where).get(column.name, values)
        left = iter(sorted(filter(sizes.get, asked), key=lambda value: -sizes[value]))
        if self._are_rounds:  # Each round's check reads the posts of those before it.
            for value in values:
                state.columns.keep(column, (value,), *votes[value])
        every = (self._group(value, *votes[value]) for value in left)
        found = (group for group in every if group.people or group.annotators)
        self.groups = list(islice(found, min(gathering.top or MOST_GROUPS, MOST_GROUPS)))
        self._values = len(self.groups) + len(list(left))  # Those that were not looked at.
        if self._are_rounds:
            self.groups.sort(key=lambda group: values.index(group.value))
        if self._values > len(self.groups) and gathering.top is None:
            _log.warning(
                'The column "%s" has %s. Only the %s largest groups are given. '
                "--where gives others.",
                *(one_line(column.name), counted(self._values, "value"), f"{len(self.groups):,}"),
            )

    def _group(self, value: str, posts: Ints, voters: frozenset[int]) -> VoteGroup:
        store, state, name = self._gathering.store, self._gathering.state, self._column.name
        state.columns.keep(self._column, (value,), posts, voters)
        others = tuple(pair for pair in self._gathering.scope.where if pair[0] != name)
        scope = replace(self._gathering.scope, where=(*others, (name, value)))
        scope.load(store, state if state.counting is None else state.counting)
        if self._are_rounds and state.choice is None:
            state = self._rounds.checked(self._rounds.votes_of(value))
        elif name in scope.vote_columns(state):
            state = self._rounds.checked(with_votes(store, state, {name: (value,)}))
        return VoteGroup(value, state, scope, self._roles)

    @cached_property
    def _versions(self) -> list[tuple[int | None, ...]]:
        """Of the guidelines, for each group."""
        if not self._are_rounds:
            return [()] * len(self.groups)
        store, in_scope = self._gathering.store, self._gathering.in_scope
        used = guidelines_used(store, None if in_scope.all() else np.flatnonzero(in_scope))
        numbers, found = version_numbers(store), []
        for group in self.groups:
            people = {group.state.raters[n].id for n in group.people}
            keys = {key for name, rater, key in used if name == group.value and rater in people}
            found.append(tuple(sorted({numbers.get(x or "") for x in keys}, key=lambda x: x or 0)))
        return found

    def added_to(self, results: Results, position: int) -> tuple[Results, list[Doubts]]:
        """`position` is a set's member's, or 0. Also gives the doubts on each group's votes."""
        top, clusters = self._gathering.top, self._gathering.clusters
        members = [members_of(group.state)[position] for group in self.groups]
        majorities = [
            x.majority(each, clusters) for x, each in zip(self.groups, members, strict=True)
        ]
        large = [x for x in majorities if len(x.settled) >= SMALL] or majorities
        settled = [x.settled for x in large]
        shared = _shared(settled) if large else None
        if shared is not None and not _are_enough(shared, settled):
            shared = None
        has_ties, groups, doubts = any(x.ties for x in large), [], []
        for own, member, majority, versions in zip(
            self.groups, members, majorities, self._versions, strict=True
        ):
            group = measured_group(member, own.scope, own.value, own.posts, clusters, top)
            people = group.counts.among(own.roles)
            views = (
                {self.view: agreement_among(people, 0 if top else None)} if own.people[1:] else {}
            )
            view = views.get(self.view, results.views.get(self.view))
            moved = (MOVED,) if view and MOVED in view.doubts.caveats else ()
            raters = [member.raters[n].rater for n in own.people]
            doubts.append(group.counts.soundness.of_all(raters).with_caveats(moved))
            scores = majority.measured(shared if majority in large else None, has_ties, moved)
            names = (UNKNOWN_RATERS if r.role is Role.UNKNOWN else r.name for r in raters)
            voters = Voters(tuple(dict.fromkeys(names)), versions, views, scores)
            groups.append(replace(group, voters=voters))
        found = Groups(self._column.name, groups, self._values, self.compared(members, doubts))
        return replace(results, groups=found), doubts

    def compared(self, states: Sequence[QuestionState], doubts: Sequence[Doubts]) -> Comparisons:
        """`states` has each group's question, or one member of each."""
        sides = [
            _Side(group, state, raters, own)
            for group, state, raters, own in zip(
                self.groups, states, self._counted, doubts, strict=True
            )
            if group.people
        ]
        if self._are_rounds:
            steps = pairwise(side for side in sides if len(side.group.having(side.raters, 2)))
            return Comparisons(True, [x for a, b in steps for x in self._changes(a, b)])
        # The pairs of the largest groups come first.
        pairs = sorted(combinations(range(len(sides)), 2), key=max)
        pairs = pairs[: min(self._gathering.top or _MOST_PAIRS, _MOST_PAIRS)]
        return Comparisons(
            False,
            between={
                (sides[a].group.value, sides[b].group.value): self._between(sides[a], sides[b])
                for a, b in pairs
            },
        )

    @cached_property
    def _counted(self) -> list[list[int]]:
        """Each group's people, less any tie-breaker that its own agreement does without."""
        found = []
        for group in self.groups:
            member = members_of(group.state)[0]
            among = member.counts(group.kept, group.people).among(group.roles).raters
            found.append([n for n in group.people if member.raters[n].rater in among])
        return found

    def _two(self, a: _Side, b: _Side, in_a: Ints, in_b: Ints) -> TwoGroups:
        """With each one's votes on its posts."""
        posts, clusters, parts = np.union1d(in_a, in_b), self._gathering.clusters, []
        for side, own in ((a, in_a), (b, in_b)):
            votes = side.state.patterns.only(side.raters)
            pattern = np.where(np.isin(posts, own), side.state.pattern[posts], votes.size)
            parts.append((replace(votes, size=votes.size + 1), pattern))  # The last has no votes.
        return TwoGroups.of(
            a.state.scheme, *parts[0], *parts[1], None if clusters is None else clusters[posts]
        )

    def _between(self, a: _Side, b: _Side) -> Figures:
        shared = _shared([side.group.having(side.raters, 1) for side in (a, b)])
        figures, doubts = cross_kappas(self._two(a, b, shared, shared)), _worse(a.doubts, b.doubts)
        return {key: figure.under(doubts) for key, figure in figures.items()}

    def _changes(self, a: _Side, b: _Side) -> Iterator[RoundChange]:
        """Paired if they share enough posts, and unpaired unless those are most of each round's."""
        own = [side.group.having(side.raters, 2) for side in (a, b)]
        shared, doubts = _shared(own), _worse(a.doubts, b.doubts)
        found = self._rounds.between(a.group.value, (b.group.value,))
        if found is Finding.STRONG:
            doubts = Doubts(CHOSEN_AGAIN)
        doubts = doubts.with_caveats((EXTRA_VOTES,) if found else ())
        ways = {True: [shared, shared]} if _are_enough(shared, own) else {}
        if not ways or (2 * len(shared) < max(map(len, own)) and not doubts.withheld):
            ways[False] = own
        for is_paired, posts in ways.items():
            figures = {
                x: each.under(doubts) for x, each in differences(self._two(a, b, *posts)).items()
            }
            yield RoundChange(a.group.value, b.group.value, is_paired, len(shared), figures)
