"""The posts on which a model has no vote, as they are examples in its prompt, or copies of one."""

from collections.abc import Iterable

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import get_posts, in_chunks
from hsadjudicate.store.questions import ancestors
from hsadjudicate.store.raters import list_raters, set_provenance
from hsadjudicate.text import loose_copy_key


def example_posts(store: Store) -> dict[int, Ints]:
    """By the id of each model that has any. A follow-up's include those of its ancestors."""
    found: dict[int, set[int]] = {}
    for question in (store, *(ancestor for ancestor, _ in ancestors(store))):
        for rater in list_raters(question):
            if examples := (rater.provenance or {}).get("examples"):
                found.setdefault(rater.id, set()).update(examples["with_copies"])
    return {rater: np.array(sorted(posts), np.int64) for rater, posts in found.items()}


def note_copies_of_examples(store: Store, posts: Iterable[int]) -> None:
    """For posts with a new text. Call it while writing."""
    models = [
        (question, rater.id, dict(rater.provenance))
        for question in store.each_question()
        for rater in list_raters(question)
        if rater.provenance and rater.provenance.get("examples")
    ]
    for chunk in in_chunks(posts if models else ()):
        keys = {number: loose_copy_key(x.text) for number, x in get_posts(store, chunk).items()}
        for _, _, provenance in models:
            examples = provenance["examples"]
            own = {example["copy_key"] for example in examples["posts"]}
            if copies := {number for number, key in keys.items() if key in own}:
                examples["with_copies"] = sorted(copies.union(examples["with_copies"]))
    for question, rater, provenance in models:
        set_provenance(question, rater, provenance)
