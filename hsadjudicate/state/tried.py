"""Counting the models and prompts that were ever tried on some posts, present ones and former."""

from collections.abc import Collection

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.records import Role
from hsadjudicate.report.tried import Tried
from hsadjudicate.state.question_state import EVERY, Posts, QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.tries import (
    NO_VOTE,
    Answers,
    Try,
    answer_hash,
    former_tries,
    remembers_every_try,
    try_of,
)

_FIRST_LOOK = slice(1000)
"""Two models that differ nearly always do so here, which saves reading the rest."""


def _answers(state: QuestionState, number: int, rater_id: int) -> Answers:
    votes = state.all_patterns
    own = votes.rater == number
    codes, places = np.unique(votes.label[own], return_inverse=True)
    hashes = np.array([answer_hash(state.scheme.answer(x)) for x in codes.tolist()], np.uint32)
    by_pattern = np.zeros(votes.size, np.uint32)
    by_pattern[votes.row[own]] = hashes[places]
    answers = by_pattern[state.pattern]
    answers[state.non_votes.post[state.non_votes.rater == rater_id]] = NO_VOTE
    return answers


def _is_part_of(part: Try, whole: Try, posts: Posts) -> bool:
    own = part.answers[posts]
    return bool(((own == 0) | (own == whole.answers[posts])).all())


def _repeats(later: Try, first: Try, posts: Ints) -> bool:
    """Imported predictions repeat those that hold them all. A rater's own need do so only here."""
    if not later.is_imported:
        return (later.model, later.prompt) == (first.model, first.prompt)
    if later.model == first.model:
        return _is_part_of(later, first, posts)
    return _is_part_of(later, first, _FIRST_LOOK) and _is_part_of(later, first, EVERY)


class Tries:
    """All that was tried on one question. `shown` names the raters that an output has."""

    def __init__(self, store: Store, state: QuestionState, shown: Collection[str]) -> None:
        store = store.on(state.question.id)
        self._state = state = state if state.counting is None else state.counting
        self._is_lower_bound = not remembers_every_try(store)
        tries = [(each, False) for each in former_tries(store, len(state))]
        tries += [
            (try_of(rater, _answers(state, number, rater.id)), rater.name in shown)
            for number, rater in enumerate(state.raters + state.excluded)
            if rater.role is Role.MODEL
        ]
        # Whatever may hold another's answers comes before it.
        tries.sort(key=lambda each: (each[0].is_imported, -np.count_nonzero(each[0].answers)))
        self._tries = tries

    def on(self, posts: Ints) -> Tried:
        """Whatever was asked about any of these posts."""
        distinct: list[Try] = []
        shown = set()
        for each, is_shown in self._tries:
            if each.answers[posts].any():
                repeated = (n for n, first in enumerate(distinct) if _repeats(each, first, posts))
                if (place := next(repeated, len(distinct))) == len(distinct):
                    distinct.append(each)
                if is_shown:
                    shown.add(place)
        models = len({x.model for x in distinct if not x.is_imported})
        models += sum(x.is_imported for x in distinct)
        prompts = len({x.prompt for x in distinct if x.prompt})
        return Tried(models, prompts, len(distinct), len(shown), self._is_lower_bound)

    def by_split(self, posts: Ints) -> dict[str, Tried]:
        """For the splits that these posts are in now, where anything was tried."""
        split, names = self._state.split[posts], self._state.splits if self._tries else ()
        found = {name: self.on(posts[split == place]) for place, name in enumerate(names)}
        return {name: tried for name, tried in found.items() if tried.combinations}
