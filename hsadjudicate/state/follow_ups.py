"""Which of a follow-up's votes apply: those whose rater's own answers above it do not close it.

A rater with no answer to the parent has closed nothing. Nor has an unknown rater, since nothing
links their votes on two questions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hsadjudicate.agreement.counts import Ints, Patterns
from hsadjudicate.question import Condition
from hsadjudicate.records import Role
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.raters import StoredRater


class ApplyingVotes(NamedTuple):
    """Each post's pattern, and for each pattern the votes that apply and `FollowUp.closed`."""

    pattern: Ints
    votes: Patterns
    closed: Patterns


def _closing(state: QuestionState, condition: Condition, raters: Sequence[StoredRater]) -> Patterns:
    """For each of an ancestor's patterns: who closes the follow-up, numbered like `raters`."""
    places = {rater.id: n for n, rater in enumerate(raters) if rater.role is not Role.UNKNOWN}
    place = np.array([places.get(rater.id, -1) for rater in state.raters + state.excluded], int)
    votes = state.all_patterns
    closes = ~state.has_any(votes.label, condition.labels) & (place[votes.rater] >= 0)
    row = votes.row[closes]
    return Patterns(votes.size, row, place[votes.rater[closes]], np.zeros(len(row), np.int8))


def applying_votes(
    pattern: Ints,
    votes: Patterns,
    raters: Sequence[StoredRater],
    parent: QuestionState,
    condition: Condition,
) -> ApplyingVotes:
    """From all of a follow-up's votes."""
    closed = Patterns.from_matrix(np.empty((votes.size, 0), np.int8))
    ancestor: QuestionState | None = parent
    while ancestor is not None:
        closing = _closing(ancestor, condition, raters)
        kind, example = Patterns.alike(closing)
        pattern, keys = pd.factorize(kind[ancestor.pattern] * votes.size + pattern)
        above, own = np.divmod(keys, votes.size)
        votes, closed = votes.take(own), closed.take(own).joined(closing.take(example[above]))
        condition = ancestor.question.condition or condition
        ancestor = ancestor.parent
    cast, shut = (each.row * len(raters) + each.rater for each in (votes, closed))
    applies, has_voted = ~np.isin(cast, shut), np.isin(shut, cast)
    return ApplyingVotes(
        pattern.astype(np.int64, copy=False),
        Patterns(votes.size, votes.row[applies], votes.rater[applies], votes.label[applies]),
        Patterns(votes.size, closed.row, closed.rater, has_voted.astype(np.int8)),
    )
