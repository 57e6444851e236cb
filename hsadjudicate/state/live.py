"""A snapshot's figures, moved by each decision rather than counted again."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import astuple
from functools import cache
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement import tables
from hsadjudicate.agreement.audit import Estimate, estimate
from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Labels
from hsadjudicate.agreement.live import LiveCounts, Outcome
from hsadjudicate.records import ANNOTATORS, Origin, Role
from hsadjudicate.state.auditing import (
    AuditProgress,
    audit_progress,
    audit_sample,
    covered_counts,
    usable_length,
)
from hsadjudicate.state.final_labels import majority
from hsadjudicate.state.question_state import DECIDED, EVERY, Posts
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import Selector
from hsadjudicate.state.snapshot import OutcomeGroups, Snapshot
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.outcomes import Mark

MAX_PAIRS = 66
"""Every pair of twelve raters. With more raters, the pairs that overlap most."""
MAX_SCORES = 12

_MOVES_PER_RECOUNT = 2000
_MANY_DECISIONS = 20


class FinalCounts(NamedTuple):
    """What the decisions have changed. The lists count posts by label, and last those with none."""

    now: list[int]
    undecided: list[int]
    """As they would be with no decision."""
    sides: tuple[int, int, int]
    """The decisions with the annotators' majority, against it, and where their votes have none."""


class LiveState:
    """The counts behind one snapshot's figures, for one scope. `selector` is its question's."""

    def __init__(self, snapshot: Snapshot, scope: Scope, selector: Selector) -> None:
        self.snapshot, self.selector = snapshot, selector
        self._whole: LiveState | None = None
        self.count(scope)
        if snapshot.follow_up:
            self._whole = LiveState(snapshot.with_not_applicable, scope, selector)

    @property
    def whole(self) -> "LiveState":
        """That of `Snapshot.with_not_applicable`, for the figures that rest on decisions."""
        return self._whole or self

    def count(self, scope: Scope, selector: Selector | None = None) -> None:
        """Count from scratch, for this scope. Other raters take another `selector`."""
        self.selector = selector or self.selector
        counts = self._counts = scope.counts(self.snapshot)
        self.scope = scope
        self._has_same_posts = True  # As `_counts`, until one is excluded or taken back.
        self._covered: Callable[[], Counts] | None = None
        self.excluded = len(scope.excluded(self.snapshot))
        self.live = LiveCounts(counts, MAX_PAIRS, MAX_SCORES)
        self.posts = counts.posts
        self.tie_breakers = counts.tie_breakers_left_out(set(Role))
        self.annotators: LiveCounts | None = None
        """The annotators' own agreement, where they are not all the raters."""
        own = counts.among(ANNOTATORS)
        chosen = {rater: number for number, rater in enumerate(counts.raters)}
        self._annotator = {chosen[rater]: number for number, rater in enumerate(own.raters)}
        if 2 <= len(own.raters) < sum(own.soundness.counted(counts.raters)):
            self.annotators = LiveCounts(own, max_pairs=0, max_people=0)
        self._decided = int(counts.weight[counts.decided != NO_LABEL].sum())
        self._untotalled: list[tuple[Ints, Ints]] = []
        """Keys of groups, and the posts that each gained, which only `live` has taken in yet."""
        self._undecided: Ints | None = None
        tallies, vote = counts.patterns.tallies(len(counts.labels)), counts.reference_vote
        self._disagreement = self._disagreeing(tallies, vote, counts.decided, counts.weight)
        snapshot = self.snapshot
        decided = np.flatnonzero(snapshot.marked(DECIDED))
        keys = snapshot.groups(decided[scope.mask(snapshot, decided)])
        keys, posts = np.unique(keys, return_counts=True)
        self._changes = self._changed(snapshot.ungroup(keys), posts)
        self._final = self._by_label(counts.final, counts.weight)
        if snapshot.has_model_labels:
            self._final = self._by_label(snapshot.final(), scope.mask(snapshot).astype(int))

    def _by_label(self, labels: Labels, posts: Ints) -> Ints:
        size = len(self.snapshot.scheme.labels) + 1
        return np.bincount(np.where(labels == NO_LABEL, size - 1, labels), posts, size).astype(int)

    def _changed(self, groups: OutcomeGroups, posts: Ints) -> Ints:
        """What decisions add to each label in these groups, and then their `sides`."""
        snapshot, chosen = self.snapshot, self.selector.chosen
        annotators = [n for n in chosen if snapshot.raters[n].role in ANNOTATORS]
        votes = snapshot.patterns.take(groups.pattern).only(annotators)
        most = majority(tallies := votes.tallies(len(snapshot.scheme.labels)))
        decided = posts * (tallies.any(axis=1) & (groups.decided != NO_LABEL))
        weighed, tied = decided * (most != NO_LABEL), decided @ (most == NO_LABEL)
        before = self._by_label(snapshot.undecided.final[groups.pattern], posts)
        sides = weighed @ (most == groups.decided), weighed @ (most != groups.decided), tied
        return np.concatenate([self._by_label(groups.given, posts) - before, sides])

    def _total(self) -> None:
        """Bring the totals up to date. Most are never read, as a set shows those of one label."""
        if not self._untotalled:
            return
        keys, weight = map(np.concatenate, zip(*self._untotalled, strict=True))
        snapshot, self._untotalled = self.snapshot, []
        groups = snapshot.ungroup(keys)
        votes = snapshot.patterns.take(groups.pattern).only(self.selector.chosen)
        tallies, vote = votes.tallies(len(snapshot.scheme.labels)), snapshot.reference_vote
        self._decided += int(weight[groups.decided != NO_LABEL].sum())
        self._disagreement += self._disagreeing(
            tallies, vote[groups.pattern], groups.decided, weight
        )
        self._final += self._by_label(groups.given, weight)
        self._changes += self._changed(groups, weight)

    @property
    def decided(self) -> int:
        self._total()
        return self._decided

    @property
    def sides(self) -> tuple[int, int, int]:
        """See `FinalCounts`."""
        self._total()
        *_, kept, against, tied = self._changes.tolist()
        return kept, against, tied

    def _by_votes_alone(self, posts: Posts, weight: Ints) -> Ints:
        return self._by_label(self.snapshot.without_decisions().final(posts), weight)

    @property
    def final_counts(self) -> FinalCounts:
        sides = self.sides
        undecided = self._final - self._changes[: len(self._final)]
        # These go by more than a post's own votes.
        if self.snapshot.question.condition or self.snapshot.has_model_labels:
            if self._undecided is None:
                self._undecided = self._by_votes_alone(
                    EVERY, self.scope.mask(self.snapshot).astype(int)
                )
            undecided = self._undecided
        return FinalCounts(self._final.tolist(), undecided.tolist(), sides)

    def _disagreeing(self, tallies: Ints, vote: Labels, decided: Labels, weight: Ints) -> Ints:
        """The disagreement counts of groups of posts, with decided labels as the reference's."""
        if tables.includes_reference(self._counts):
            replaced = np.where(decided == NO_LABEL, NO_LABEL, vote)
            tallies = tables.with_column(tallies, decided) - tables.with_column(
                np.zeros_like(tallies), replaced
            )
        return np.array(astuple(tables.DistinctLabels.of(tallies, weight)))

    @property
    def has_exclusions(self) -> bool:
        return bool(self.excluded or self.snapshot.excluded)

    @property
    def resolved_disagreement(self) -> tables.DistinctLabels:
        self._total()
        return tables.DistinctLabels(*self._disagreement.tolist())

    def confusion(self, rows: int, columns: int) -> Ints:
        """The posts in scope by two raters' original votes."""
        if not self._has_same_posts:
            self._counts, self._has_same_posts = self.scope.counts(self.snapshot), True
        pair = [
            self._counts.patterns.column(self.selector.chosen.index(r)) for r in (rows, columns)
        ]
        return tables.joint_table(pair, self._counts.weight, len(self._counts.labels))

    def groups(self, posts: Ints) -> Ints:
        """`Snapshot.groups` of those in scope, for `follow`."""
        return self.snapshot.groups(posts[self.scope.with_excluded(self.snapshot, posts)])

    def follow(self, posts: Ints, before: Ints) -> None:
        """The snapshot has taken in decisions on these posts, whose `groups` were `before`."""
        # Decisions that were copied from a model come in a file, and never key by key.
        copied = self._counts.soundness.in_decisions
        if len(posts) >= _MANY_DECISIONS and self.snapshot.in_decisions() != copied:
            self.count(self.scope)
            return
        after = self.groups(posts)
        if self._undecided is not None:
            was_out, is_out = (
                Snapshot.ungroup(x).origin == Origin.EXCLUDED for x in (before, after)
            )
            if (came := was_out.astype(int) - is_out).any():
                counted = posts[self.scope.with_excluded(self.snapshot, posts)]
                self._undecided += self._by_votes_alone(counted, came)
        self._move(before, after)

    def _move(self, before: Ints, after: Ints) -> None:
        snapshot, chosen = self.snapshot, self.selector.chosen
        changes = np.stack([before, after], axis=1)[before != after]
        if not len(changes):
            return
        moves, posts = changes, np.ones(1, np.int64)
        if len(changes) > 1:
            moves, posts = np.unique(changes, axis=0, return_counts=True)
        if len(moves) > _MOVES_PER_RECOUNT:
            self.count(self.scope)
            return
        was, now = snapshot.ungroup(moves[:, 0]), snapshot.ungroup(moves[:, 1])
        pattern = was.pattern
        vote, votes = snapshot.reference_vote[pattern], snapshot.patterns.take(pattern).only(chosen)
        left, came = (each.origin == Origin.EXCLUDED.value for each in (now, was))
        for row in range(len(moves)):
            cast, reference, size = votes.votes(row), int(vote[row]), int(posts[row])
            if left[row]:
                self._add(cast, reference, was.outcome(row), -size)
            elif came[row]:
                self._add(cast, reference, now.outcome(row), size)
            else:
                self.live.move(cast, reference, was.outcome(row), now.outcome(row), size)
        self._untotalled += (moves[:, 0], -posts * ~came), (moves[:, 1], posts * ~left)
        if left.any() or came.any():
            gone = int(posts[left].sum() - posts[came].sum())
            self.posts, self.excluded = self.posts - gone, self.excluded + gone
            self._has_same_posts, self._covered = False, None

    def _add(self, votes: Mapping[int, int], reference: int, outcome: Outcome, posts: int) -> None:
        self.live.add(votes, reference, outcome, posts)
        if self.annotators:
            own = {self._annotator[r]: label for r, label in votes.items() if r in self._annotator}
            self.annotators.add(own, reference, outcome, posts)

    def audit_progress(self) -> AuditProgress | None:
        audit = self.snapshot.audit
        return audit_progress(self.snapshot, audit, self.scope) if audit else None

    def estimator(self, step: int = 1) -> Callable[[], Estimate] | None:
        """A call, safe in another thread, that gives the estimate of now, if there is an audit.

        Until the sample is complete it uses a multiple of `step` answers in scope.
        """
        snapshot, audit, scope = self.snapshot, self.snapshot.audit, self.scope
        if audit is None:
            return None
        length = usable_length(snapshot, audit, self.scope)
        if length < audit.size:
            places = np.flatnonzero(self.scope.mask(snapshot, audit.order[: length + 1]))
            length = int(places[(len(places) - 1) // step * step])
        now = copy(snapshot)
        now.decided, now.marks = snapshot.decided.copy(), snapshot.marks.copy()
        if step > 1:
            # Until their step is full, later answers must not move the wrong labels left either.
            later = audit.order[length : audit.size]
            held = later[now.marked(Mark.BLIND, later) & now.marked(Mark.ADJUDICATED, later)]
            now.marks[held] ^= Mark.ADJUDICATED.value
        counts = self._covered = self._covered or self._covered_counts(now, audit)
        return lambda: estimate(audit_sample(now, audit, scope, length), counts(), MAX_PAIRS)

    def _covered_counts(self, now: Snapshot, audit: Audit) -> Callable[[], Counts]:
        """The estimate reads only the votes of these, which no label changes."""
        scope, counts = self.scope, self._counts if self._has_same_posts else None
        return cache(lambda: covered_counts(now, audit, scope, counts))
