"""The posts that have a copy in another split, by which a test set leaks into training."""

from collections.abc import Sequence

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import NO_TEXT, loose_copy_keys


def count_across(keys: Ints, split: Ints, names: Sequence[str]) -> dict[str, int]:
    """`copies_across_splits`, from some posts' `loose_copy_keys` and their places in `names`."""
    _, first, text = np.unique(keys, return_index=True, return_inverse=True)
    is_spread = np.bincount(text, split != split[first][text]) > 0
    posts = np.bincount(split[is_spread[text] & (keys != NO_TEXT)]).tolist()
    return {name: number for name, number in zip(names, posts, strict=False) if number}


def copies_across_splits(store: Store, state: QuestionState, posts: Mask) -> dict[str, int]:
    """For each split that has any: those of these posts that have a copy among them in another."""
    split = state.split[posts]
    if not (split != split[:1]).any():
        return {}
    return count_across(loose_copy_keys(store, len(state))[posts], split, state.splits)
