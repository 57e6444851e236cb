"""One adjudicator's own answers to a question, for a list that must not tell of anyone else's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels, Mask
from hsadjudicate.state.question_state import EVERY, LABELLED, Posts, QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import decided_by, histories
from hsadjudicate.store.posts import in_chunks


class Adjudicator(NamedTuple):
    """Whose answers a list follows, and the kind of review that makes it do so."""

    name: str
    sharded: bool = True
    blind: bool = False
    audit: bool = False


def decided_by_me(store: Store, snapshot: QuestionState, adjudicator: str) -> Mask:
    return snapshot.as_mask(decided_by(store, adjudicator, since=0))


class OwnAnswers:
    """It opens follow-ups for many posts as `review/answers.py` does for one."""

    def __init__(
        self, snapshot: QuestionState, by: Adjudicator, parent: "OwnAnswers | None", is_asked: bool
    ) -> None:
        self._snapshot, self.by, self._parent, self._is_asked = snapshot, by, parent, is_asked
        self.decided = np.zeros(len(snapshot), np.bool_)
        """Whether they have decided each post."""
        self._differs = np.zeros(len(snapshot), np.bool_)
        self._answers = np.zeros_like(snapshot.decided)
        """Their answer, where it `_differs` from what the decisions amount to."""
        self._nothing = snapshot.decided.dtype.type(0 if snapshot.scheme.multi else NO_LABEL)
        self._is_parent = False
        if parent:
            parent._is_parent = True

    def update(self, store: Store, since: int = 0, posts: Ints | None = None) -> None:
        """Read their decisions on the `posts` whose outcome is newer than a revision, or on all."""
        snapshot, name = self._snapshot, self.by.name
        store, changed = store.on(snapshot.question.id), EVERY if posts is None else posts
        self.decided[changed] = self._differs[changed] = False
        decided = decided_by(store, name, since)
        self.decided[decided[decided < len(snapshot)]] = True
        if not self._is_parent:
            return
        other = np.unique(decided_by(store, name, since, otherwise=True))
        for chunk in in_chunks(other[other < len(snapshot)]):
            for post, history in histories(store, chunk).items():
                label = next((event.label for event in history.by(name).current()), None)
                self._differs[post] = True
                self._answers[post] = snapshot.scheme.code(label) if label else self._nothing

    def _answer(self, posts: Posts) -> Labels:
        """Theirs, or else what the rule settles, or the final label if it is not asked."""
        snapshot = self._snapshot
        outcome, differs = snapshot.follow_up or snapshot, self._differs[posts]
        if not (self.by.blind or self.by.audit):  # They see a tie-break, which then counts.
            differs = differs & (outcome.marks[posts] & int(LABELLED) == 0)
        own = np.where(differs, self._answers[posts], outcome.decided[posts])
        if not self._is_asked:
            return np.where(self.decided[posts], own, snapshot.final(posts))
        settled = self._nothing if self.by.audit else snapshot.by_rule(posts)
        return np.where(self.decided[posts], own, settled)

    def applies(self, posts: Posts = EVERY) -> Mask:
        """Whether each post asks them the question."""
        parent, condition = self._parent, self._snapshot.question.condition
        if parent is None or condition is None:
            return self._snapshot.applies(posts)
        opens = parent._snapshot.has_any(parent._answer(posts), condition.labels)
        return opens & parent.applies(posts)


def load_own_answers(
    store: Store, asked: Sequence[QuestionState], by: Adjudicator | None
) -> Mapping[int, OwnAnswers]:
    """For these questions and their ancestors, by id. With nobody, there are none."""
    found: dict[int, OwnAnswers] = {}
    ids = {state.question.id for state in asked}

    def add(state: QuestionState, by: Adjudicator) -> OwnAnswers:
        if (number := state.question.id) not in found:
            parent = None if state.parent is None else add(state.parent, by)
            found[number] = OwnAnswers(state, by, parent, number in ids)
        return found[number]

    if by:
        for state in asked:
            add(state, by)
    for each in found.values():
        each.update(store)
    return found
