"""The posts' final labels, as what each split should get its share of."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.question import NOT_APPLICABLE
from hsadjudicate.state.question_state import QuestionState

UNLABELLED = "no final label"


class Strata(NamedTuple):
    """Posts with the same final answers to all the questions share a stratum."""

    of_post: Ints
    traits: NDArray[np.bool_]
    """For each stratum and each of `names`: whether its posts have it."""
    names: list[tuple[str, str]]
    """A question, and one of its labels or a way to have none."""


def _traits(state: QuestionState, posts: Ints) -> Iterator[tuple[str, Mask]]:
    final, has_final, is_closed = state.final(posts), state.has_final(posts), state.is_closed(posts)
    for label in state.scheme.labels:
        yield label, state.has_any(final, [label]) & has_final
    if state.scheme.multi:
        yield "the empty set", (final == 0) & has_final
    if state.follow_up:
        yield NOT_APPLICABLE, is_closed
    yield UNLABELLED, ~has_final & ~is_closed


def find_strata(states: Sequence[QuestionState]) -> Strata:
    """Their numbers depend on the answers alone, and not on the posts' order."""
    stratum = np.zeros(len(states[0]), np.int64)
    for state in states:
        answer = np.unique(state.final(), return_inverse=True)[1]
        answer = 3 * answer + state.has_final() + 2 * state.is_closed()
        joint = stratum * (answer.max() + 1) + answer
        _, example, stratum = np.unique(joint, return_index=True, return_inverse=True)
    traits = [((s.question.name, name), has) for s in states for name, has in _traits(s, example)]
    return Strata(stratum, np.stack([has for _, has in traits], 1), [name for name, _ in traits])
