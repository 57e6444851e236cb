"""The posts on which a model is not asked: by its own votes on a parent, or as its examples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.store.examples import example_posts
from hsadjudicate.store.questions import ancestors, closed_posts
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.votes import posts_without_vote


class Unasked(NamedTuple):
    """Where a model's own vote has `closed` the question, and where it lacks one: `unopened`.

    Only a prompted model needs a vote that opens it: a request costs much, and with only the
    follow-up's labels to choose from, its answer would count where the question may not apply.
    `examples` are those in its prompt for this question or an ancestor, with their copies.
    """

    closed: Ints
    unopened: Ints
    examples: Ints

    def others(self, posts: Ints) -> Ints:
        """Those of these posts on which it is asked."""
        return posts[~np.isin(posts, np.concatenate(self))]


def rater_of_parent(store: Store, name: str) -> int | None:
    """The id of this rater, if the question has a parent and it is one of that one's raters."""
    raters = (rater for parent, _ in ancestors(store)[:1] for rater in list_raters(parent))
    return next((rater.id for rater in raters if rater.name == name), None)


def unasked_posts(store: Store, name: str, is_prompted: bool, own: Sequence[int]) -> Unasked:
    """`own` are its examples on this question."""
    closed, unopened = closed_posts(store, name), np.empty(0, np.int64)
    examples = np.array(own, np.int64)
    if is_prompted and (rater := rater_of_parent(store, name)) is not None:
        parent, _ = ancestors(store)[0]
        unopened = np.setdiff1d(posts_without_vote(parent, rater, retry=True), closed)
        examples = np.union1d(examples, example_posts(parent).get(rater, examples))
    return Unasked(np.setdiff1d(closed, examples), np.setdiff1d(unopened, examples), examples)
