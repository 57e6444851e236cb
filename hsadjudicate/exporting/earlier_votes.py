"""The votes that do not count, as their rater answered the post again in a later round."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.exporting.asked import applying_votes
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.export import posts_voted_again, replaced_votes
from hsadjudicate.store.posts import in_chunks
from hsadjudicate.store.votes import StoredVote, repeated_votes

ByPost = defaultdict[int, list[StoredVote]]


class Uncounted(NamedTuple):
    earlier: int
    closed: int
    """The votes of any round that are neither earlier ones nor count, as they do not apply."""
    posts: list[int]
    """Those that have an earlier vote."""


def _closed(store: Store, state: QuestionState, posts: Ints) -> set[tuple[int, int, str]]:
    """Each post, rater and round where their own answers in that round close the question."""
    if not (state.follow_up and (condition := state.question.condition)):
        return set()
    parent = state.follow_up.parent
    return _closed(store, parent, posts) | {
        (vote.post, vote.rater, vote.round)
        for votes in repeated_votes(store.on(parent.question.id), posts, state.choice).values()
        for vote in votes
        if not condition.is_met_by(vote.label)
    }


class EarlierVotes:
    """Those on a follow-up that applied in their own round. Use it while reading.

    One of them may be its rater's only vote there, which their later answer to the parent closed.
    """

    def __init__(self, store: Store, state: QuestionState) -> None:
        self._store, self._state = store, state
        self._again = np.bincount(posts_voted_again(store), minlength=len(state)) > 0

    def _among(self, repeated: ByPost) -> ByPost:
        store, state, posts = self._store, self._state, np.fromiter(repeated, np.int64)
        closed, found = _closed(store, state, posts), ByPost(list)
        for post, counting in zip(repeated, applying_votes(store, state, posts), strict=True):
            for vote in repeated[post]:
                if vote not in counting and (post, vote.rater, vote.round) not in closed:
                    found[post].append(vote._replace(counts=False))
        return found

    def on(self, chunk: list[int]) -> ByPost:
        """Each post's, in the order of the rounds."""
        if not len(again := np.array(chunk, np.int64)[self._again[chunk]]):
            return ByPost(list)
        return self._among(repeated_votes(self._store, again, self._state.choice))

    def count(self, posts: Ints, raters: Collection[int]) -> Uncounted:
        """`raters` has the ids of those whose earlier votes are wanted."""
        again = posts[self._again[posts]]
        if not self._state.follow_up:  # Every vote applies, so none need be read.
            replaced = replaced_votes(self._store, again, raters, self._state.choice)
            return Uncounted(len(replaced), 0, np.unique(replaced).tolist())
        earlier, closed, having = 0, self._state.count_left_out(posts), []
        included = {rater.id for rater in self._state.raters}
        for chunk in in_chunks(again):
            repeated = repeated_votes(self._store, chunk, self._state.choice)
            found = self._among(repeated)
            for post, votes in repeated.items():
                voters = [vote.rater for vote in votes if vote.rater in included]
                closed += len(voters) - len(set(voters))
                closed -= sum(vote.rater in included for vote in found[post])
                if wanted := sum(vote.rater in raters for vote in found[post]):
                    earlier += wanted
                    having.append(post)
        return Uncounted(earlier, closed, having)
