"""A question whose answer is a set, which in memory is a family of binary questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self, cast

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Labels, Mask, Patterns
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.final_labels import Undecided
from hsadjudicate.state.question_state import EVERY, LABELLED, Posts, QuestionState
from hsadjudicate.state.set_checks import SetChecks
from hsadjudicate.state.snapshot import Snapshot

NO_OR_YES = Scheme(("no", "yes"))
"""A member's labels. An unticked box is a no."""


def _bit(codes: Labels, position: int) -> Labels:
    return (codes >> position & 1).astype(np.int8)


@dataclass(eq=False, kw_only=True)
class Member(Snapshot):
    """Whether a set holds the label at this `position` of its scheme."""

    position: int
    sets: Labels
    """The set's `decided`."""

    @property
    def label(self) -> str:
        return self.question.scheme.labels[self.position]

    def code(self, answer: str) -> int:
        return int(self.label in self.question.scheme.labels_in(answer))

    @cached_property
    def with_not_applicable(self) -> Snapshot:
        """Here that is a no. As a third label, it would make each figure mostly the parent's."""
        return self._with_closed_as(NO_OR_YES, 0)

    @cached_property
    def with_closed_apart(self) -> Snapshot:
        """With "not applicable" as a third label, as MASI alpha needs it."""
        return self._with_closed_apart()

    def _follow(self, posts: Posts) -> None:
        bit = _bit(self.sets[posts], self.position)
        self.decided[posts] = np.where(self.marked(LABELLED, posts), bit, NO_LABEL)
        self._pass_on(posts)


@dataclass(eq=False)
class SetSnapshot(QuestionState):
    """Its `patterns` hold whole sets. Every figure but MASI alpha comes from its `members`."""

    @cached_property
    def members(self) -> tuple[Member, ...]:
        return tuple(map(self._member, range(len(self.scheme.labels))))

    def _member(self, position: int) -> Member:
        votes = replace(self.all_patterns, label=_bit(self.all_patterns.label, position))
        follow_up, by_model = self.follow_up, self.model_labels
        above = [follow_up.closed, follow_up.unasked] if follow_up else []
        counting = None if self.counting is None else members_of(self.counting)[position]
        finer = (
            []
            if counting is None
            else [counting.all_patterns.take(counting.pattern[self._example])]
        )
        kind, example = Patterns.alike(votes, *above, *finer)
        if follow_up:
            closed, unasked = (each.take(example) for each in above)
            follow_up = replace(follow_up, closed=closed, unasked=unasked)
        own: dict[str, Any] = {
            "scheme": NO_OR_YES,
            "pattern": kind[self.pattern],
            "all_patterns": votes.take(example),
            "decided": np.empty(len(self), np.int8),
            "follow_up": follow_up,
            "counting": counting,
            "model_labels": by_model and by_model._replace(code=_bit(by_model.code, position)),
        }
        member = Member(**self._fields() | own, position=position, sets=self.decided)
        member.set_checks = lambda: self.checks
        member._follow(EVERY)
        self._derived.append(member)
        return member

    @cached_property
    def checks(self) -> SetChecks:
        return SetChecks.of(self, self.members)

    def by_pattern(self, member: Snapshot, values: Labels) -> Labels:
        """What a member has for each of its patterns, for each of the set's."""
        return np.asarray(values[member.pattern[self._example]])

    def joined(self, labels: Sequence[Labels]) -> tuple[Labels, Mask]:
        """Per pattern: the set of each member's label by its patterns, and whether all have one."""
        codes, exists = np.zeros(self.patterns.size, np.uint64), np.ones(self.patterns.size, bool)
        for member, own in zip(self.members, labels, strict=True):
            label = self.by_pattern(member, own)
            codes |= (label == 1).astype(np.uint64) << member.position
            exists &= label != NO_LABEL
        return np.where(exists, codes, self._nothing), exists

    @cached_property
    def undecided(self) -> Undecided:
        """A set's origin is that of its least certain member, which comes last in `Origin`."""
        members = self.members
        origins = (self.by_pattern(member, member.undecided.origin) for member in members)
        final, _ = self.joined([member.undecided.final for member in members])
        return Undecided(final, reduce(np.maximum, origins))

    def has_any(self, codes: Labels, labels: Sequence[str]) -> Mask:
        return (codes & self.scheme.code(self.scheme.answer_of(labels))).astype(np.bool_)

    def _without_exclusions(self, whole: Self) -> None:
        whole.members = tuple(member.with_excluded for member in self.members)


def members_of(state: QuestionState) -> tuple[Snapshot, ...]:
    """The single choices that a question is made of: a set's members, or else itself."""
    return state.members if isinstance(state, SetSnapshot) else (cast(Snapshot, state),)
