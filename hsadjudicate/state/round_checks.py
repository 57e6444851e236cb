"""The rule for chosen posts, across rounds: did one round's votes choose the posts of a later one?

A state holds one vote of each rater on a post, so its own checks cannot see that.
"""

from dataclasses import replace

import numpy as np

from hsadjudicate.agreement.chosen_posts import Finding
from hsadjudicate.state.chosen_votes import with_votes
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.rounds import list_rounds, replaced_posts
from hsadjudicate.store.vote_columns import ROUND, ColumnKind, list_vote_columns

_FEW_POSTS = 0.01
"""Asking no larger a share of the posts again moves a kappa by about 0.02 at most."""


class RoundChecks:
    """Of one question. It keeps each round that it reads. Use it while reading."""

    def __init__(self, store: Store, state: QuestionState) -> None:
        self._store = store.on(state.question.id)
        self._whole = state if state.counting is None else state.counting
        has_rounds = list_vote_columns(store).get(ROUND) is ColumnKind.ROUND
        self._names = [each.name for each in list_rounds(store)] if has_rounds else []
        self._states: dict[str, QuestionState] = {}

    def votes_of(self, name: str) -> QuestionState:
        if name not in self._states:
            self._states[name] = with_votes(self._store, self._whole, {ROUND: (name,)})
        return self._states[name]

    def between(self, earlier: str, later: tuple[str, ...], fewest: float = 0) -> Finding:
        """Nothing is found unless the `later` rounds have more than the `fewest` of its posts."""
        columns = self._whole.columns
        columns.load(self._store, ROUND, (earlier,))
        if not (own := columns.having(ROUND, (earlier,))).any():
            return Finding.NONE
        columns.load(self._store, ROUND, later)
        again = columns.having(ROUND, later)
        if not fewest < np.count_nonzero(own & again) < np.count_nonzero(own):
            return Finding.NONE
        found = Finding.NONE
        state: QuestionState | None = self.votes_of(earlier)
        while state is not None:  # A follow-up is asked again with its parent.
            found, state = max(found, members_of(state)[0].checks.chose(state, again)), state.parent
        return found

    def rounds_in(self, state: QuestionState) -> list[str]:
        """Those that its votes may be of."""
        terms = state.choice.terms if state.choice else ()
        chosen = [term.values for term in terms if term.column.kind is ColumnKind.ROUND]
        return [name for name in self._names if all(name in values for values in chosen)]

    def has_several(self, state: QuestionState) -> bool:
        names = self.rounds_in(state)
        return sum(map(bool, names)) > 1 or bool(names[1:] and replaced_posts(self._store))

    def checked(self, state: QuestionState) -> QuestionState:
        """The state, with what this finds of its votes."""
        if not (own := self.rounds_in(state)):
            return state
        fewest = _FEW_POSTS * np.count_nonzero(state.has_human_vote[state.pattern])
        # Where only others voted again, the state has both rounds' votes and checks them itself.
        replaced = replaced_posts(self._store)
        for at, name in enumerate(self._names):
            later = tuple(x for x in self._names[at + 1 :] if x in own)
            is_hidden = name not in own or replaced.get(name, 0) > fewest
            if later and is_hidden and self.between(name, later, fewest):
                return replace(state, has_chosen_rounds=True)
        return state


def with_rounds_checked(store: Store, state: QuestionState) -> QuestionState:
    """For any figure on the annotators' votes."""
    return RoundChecks(store, state).checked(state)
