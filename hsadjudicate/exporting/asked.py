"""A question as an output covers it, and its votes that apply."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import in_chunks
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.store.votes import StoredVote, votes_on


class Asked(NamedTuple):
    """One question's handle and state, with the chosen raters that it has."""

    store: Store
    state: QuestionState
    scope: Scope

    @classmethod
    def each(cls, store: Store, states: Sequence[QuestionState], scope: Scope) -> list["Asked"]:
        pairs = zip(states, scope.for_each(states), strict=True)
        return [cls(store.on(state.question.id), state, own) for state, own in pairs]

    @property
    def passes_for_first(self) -> bool:
        """Whether it is a later question, whose answers an import would take for the first's."""
        first = self.store.each_question()[0]
        is_later = first.question != self.store.question
        return is_later and all(map(load_scheme(first).find, self.state.scheme.labels))


def left_out_raters(state: QuestionState) -> Callable[[int], frozenset[int]]:
    """For a pattern: the ids of the raters who voted, although their own answers close it."""
    follow_up, raters = state.follow_up, state.raters + state.excluded

    @lru_cache(10_000)
    def of_pattern(pattern: int) -> frozenset[int]:
        closed = follow_up.closed.votes(pattern) if follow_up else {}
        return frozenset(raters[number].id for number, voted in closed.items() if voted)

    return of_pattern if follow_up else lambda pattern: frozenset()


def applying_votes(store: Store, state: QuestionState, posts: Ints) -> Iterator[list[StoredVote]]:
    """For each post in turn, in order of rater id."""
    left_out = left_out_raters(state)
    for chunk in in_chunks(posts):
        stored = votes_on(store, chunk, state.choice)
        for post in chunk:
            closing = state.follow_up and left_out(int(state.pattern[post]))
            yield [v for v in stored[post] if v.rater not in closing] if closing else stored[post]
