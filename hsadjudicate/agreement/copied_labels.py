"""Finding the models that labels were taken from, as when people check only what a model flagged.

Independent labels differ from any model now and then, whatever it says and whichever model agrees.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels

_ALL_POSTS = 50
"""From this many labels, matching every one is no luck."""
_ONE_LABEL = 100
_EXPECTED_ERRORS = 7
"""With this many to be expected, there are none less than once in a thousand times."""


def _matches_too_well(labels: Labels, said: Labels, posts: Ints) -> bool:
    voted, wrong = posts * (said != NO_LABEL), said != labels
    if not voted[wrong].any():
        is_enough = voted.sum() >= max(_ALL_POSTS, posts.sum() / 2)
        return bool(is_enough and len(np.unique(labels[voted > 0])) > 1)
    return any(
        min(voted[said == label].sum(), voted[labels != label].sum()) >= _ONE_LABEL
        and not voted[wrong & (said == label)].any()
        for label in np.unique(said[voted > 0])
    )


def _are_seldom_wrong_together(
    labels: Labels, a: Labels, b: Labels, posts: Ints, are_picked: bool
) -> bool:
    both = posts * ((a != NO_LABEL) & (b != NO_LABEL))
    seen = both[(a == b) & (a != labels)].sum()
    # Among disputed posts, even independent models are wrong together less than by chance.
    if not both.any() or (seen and are_picked):
        return False
    # Were their errors independent, they would give the same wrong label this often.
    size = int(max(labels.max(), a.max(), b.max())) + 1
    row = labels.astype(np.int64) * size
    cells = [np.bincount(row + np.maximum(x, 0), both * (x != labels), size**2) for x in (a, b)]
    of_label = np.repeat(np.bincount(labels, both, size), size)
    expected = (cells[0] * cells[1] / np.maximum(of_label, 1)).sum()
    # The root of a count varies alike at any size.
    return bool(expected**0.5 - seen**0.5 >= _EXPECTED_ERRORS**0.5 and seen <= expected / 3)


def _sources(
    labels: Labels, models: Mapping[str, Labels], posts: Ints, are_picked: bool
) -> Iterator[str]:
    yield from (name for name, said in models.items() if _matches_too_well(labels, said, posts))
    for a, b in combinations(models, 2):
        if _are_seldom_wrong_together(labels, models[a], models[b], posts, are_picked):
            yield from (a, b)


def copied_from(
    labels: Labels, models: Mapping[str, Labels], posts: Ints, are_picked: bool
) -> tuple[str, ...]:
    """Each array has a row for each group of like posts, and `posts` their number.

    `are_picked` says that the votes may have chosen the posts, as in a queue.
    """
    rows = (labels != NO_LABEL) & (posts > 0)
    if posts[rows].sum() < _ALL_POSTS:
        return ()
    said = {name: votes[rows] for name, votes in models.items()}
    return tuple(dict.fromkeys(_sources(labels[rows], said, posts[rows], are_picked)))
