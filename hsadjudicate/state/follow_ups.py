"""Which of a follow-up's votes apply: those whose rater's own answers above it do not close it.

A rater with no answer to the parent has closed nothing. Nor has an unknown rater, since nothing
links their votes on two questions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hsadjudicate.agreement.counts import Ints, Mask, Patterns
from hsadjudicate.question import Condition
from hsadjudicate.records import Role
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.raters import StoredRater


class ApplyingVotes(NamedTuple):
    """Each post's pattern, and for each pattern the votes that apply and `FollowUp`'s tables."""

    pattern: Ints
    votes: Patterns
    closed: Patterns
    unasked: Patterns


def _closing(state: QuestionState, condition: Condition, raters: Sequence[StoredRater]) -> Patterns:
    """For each of an ancestor's patterns: whether each vote closes it, numbered like `raters`."""
    places = {rater.id: n for n, rater in enumerate(raters) if rater.role is not Role.UNKNOWN}
    place = np.array([places.get(rater.id, -1) for rater in state.raters + state.excluded], int)
    votes = state.all_patterns
    closes = ~state.has_any(votes.label, condition.labels)
    return _kept(
        Patterns(votes.size, votes.row, place[votes.rater], closes.view(np.int8)),
        place[votes.rater] >= 0,
    )


def _kept(votes: Patterns, entries: Mask) -> Patterns:
    return Patterns(votes.size, votes.row[entries], votes.rater[entries], votes.label[entries])


def _without(found: ApplyingVotes, rater: int, posts: Ints) -> ApplyingVotes:
    """As if a rater had said nothing of these posts, not even "not applicable" by closing them.

    A model may have voted on one question before a post became an example for the other.
    """
    size, pattern = found.votes.size, found.pattern.copy()
    old, new = np.unique(pattern[posts], return_inverse=True)
    pattern[posts] = size + new
    rows = np.append(np.arange(size), old)
    tables = (each.take(rows) for each in (found.votes, found.closed, found.unasked))
    return ApplyingVotes(pattern, *(_kept(x, (x.row < size) | (x.rater != rater)) for x in tables))


def applying_votes(
    pattern: Ints,
    votes: Patterns,
    raters: Sequence[StoredRater],
    parent: QuestionState,
    condition: Condition,
    examples: Mapping[int, Ints],
) -> ApplyingVotes:
    """From all of a follow-up's votes. `examples` are as in a `QuestionState`."""

    def keys_of(table: Patterns) -> Ints:
        return table.row * len(raters) + table.rater

    closed = Patterns.from_matrix(np.empty((votes.size, 0), np.int8))
    # The votes whose rater has voted on every ancestor so far.
    asked = replace(votes, label=np.zeros(len(votes.row), np.int8))
    ancestor: QuestionState | None = parent
    while ancestor is not None:
        closing = _closing(ancestor, condition, raters)
        kind, example = Patterns.alike(closing)
        pattern, keys = pd.factorize(kind[ancestor.pattern] * votes.size + pattern)
        above, own = np.divmod(keys, votes.size)
        votes, asked, closing = votes.take(own), asked.take(own), closing.take(example[above])
        asked = _kept(asked, np.isin(keys_of(asked), keys_of(closing)))
        closed = closed.take(own).joined(_kept(closing, closing.label == 1))
        condition = ancestor.question.condition or condition
        ancestor = ancestor.parent
    cast, shut = keys_of(votes), keys_of(closed)
    applies, has_voted = ~np.isin(cast, shut), np.isin(shut, cast)
    unasked = _kept(votes, applies & ~np.isin(cast, keys_of(asked)))
    found = ApplyingVotes(
        pattern.astype(np.int64, copy=False),
        _kept(votes, applies),
        replace(closed, label=has_voted.astype(np.int8)),
        replace(unasked, label=np.zeros(len(unasked.row), np.int8)),
    )
    for number, rater in enumerate(raters):
        if rater.id in examples:
            found = _without(found, number, examples[rater.id])
    return found
