"""The checks on a set's votes, which judge it once and hold for all of its labels.

Run on each label, they would raise false alarms: on a rare one, independent raters often match on
every post, and each label is one more chance of a finding.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints, Labels, Patterns
from hsadjudicate.records import Role
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.state.vote_checks import MajorityColumns, VoteChecks, majority_columns_among

_COMMONEST, _OTHERS = 8, 7
_CLOSED = _COMMONEST + _OTHERS


def _as_labels(sets: NDArray[np.integer], commonest: Labels) -> Labels:
    """Each of the commonest sets is a label. The others share some, so that few seem equal."""
    place = pd.Index(commonest).get_indexer(pd.Index(sets))
    shared = (pd.util.hash_array(sets) % _OTHERS).astype(np.int64)
    return np.where(place < 0, _COMMONEST + shared, place).astype(np.int8)


@dataclass(eq=False)
class SetChecks(VoteChecks):
    """Its `patterns` have whole sets as labels, and a last one for closing a follow-up."""

    members: Sequence[Snapshot]
    commonest: Labels

    @classmethod
    def of(cls, state: QuestionState, members: Sequence[Snapshot]) -> Self:
        votes = state.all_patterns
        place, sets = pd.factorize(votes.label)
        given = np.bincount(place, np.bincount(state.pattern, minlength=votes.size)[votes.row])
        commonest = sets[np.lexsort((sets, -given))[:_COMMONEST]]
        votes = replace(votes, label=_as_labels(sets, commonest)[place])
        if state.follow_up:
            closed = state.follow_up.closed
            votes = votes.joined(replace(closed, label=np.full_like(closed.label, _CLOSED)))
        raters = state.raters + state.excluded
        return cls(
            raters,
            _CLOSED + 1,
            votes,
            state.pattern,
            state.split,
            state.first_split,
            members,
            commonest,
        )

    @cached_property
    def majority_columns(self) -> MajorityColumns:
        """A set's majority is taken label by label, so here all the labels' votes count as one."""
        parts = [member.all_patterns for member in self.members]
        starts = np.cumsum([0, *(part.size for part in parts)])
        votes = Patterns(
            int(starts[-1]),
            np.concatenate([x.row + start for x, start in zip(parts, starts[:-1], strict=True)]),
            np.concatenate([part.rater for part in parts]),
            np.concatenate([part.label for part in parts]),
        )
        posts = [np.bincount(x.pattern, minlength=x.all_patterns.size) for x in self.members]
        return majority_columns_among(self.raters, votes, np.concatenate(posts), labels=2)

    def _decisions(self, state: QuestionState) -> tuple[Ints, Labels]:
        """`state` is any of the members."""
        posts, _ = super()._decisions(state)
        sets = np.zeros(len(posts), np.uint64)
        for position, member in enumerate(self.members):
            sets |= (member.decided[posts] == 1).astype(np.uint64) << position
        is_closed = self.members[0].is_closed(posts)
        return posts, np.where(is_closed, np.int8(_CLOSED), _as_labels(sets, self.commonest))

    @cached_property
    def _of_each(self) -> list[VoteChecks]:
        return [
            VoteChecks(self.raters, 2, x.all_patterns, x.pattern, x.split, x.first_split)
            for x in self.members
        ]

    def settling(self, codes: NDArray[np.integer]) -> frozenset[Role]:
        """A column may restate the votes for any one label."""
        return frozenset().union(*(each.settling(codes) for each in self._of_each))
