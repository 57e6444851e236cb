"""The groups of posts that must stay on one side: copies, and those that share a value."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.store.columns import CodedColumn
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import NO_TEXT, get_posts
from hsadjudicate.text import listed, shortened


def join_groups(keys: Ints, columns: Sequence[CodedColumn]) -> Ints:
    """A number from 0 for each post's group. An empty text or cell joins nothing."""
    group = np.arange(len(keys))
    for values, empty in [(keys, NO_TEXT), *((x.codes.astype(np.int64), 0) for x in columns)]:
        posts = np.flatnonzero(values != empty)
        _, first, value = np.unique(values[posts], return_index=True, return_inverse=True)
        links = np.ones(len(posts), np.bool_), (group[posts], group[posts[first[value]]])
        _, joined = connected_components(coo_array(links, (len(keys),) * 2), directed=False)
        group = joined[group]
    return np.unique(group, return_inverse=True)[1]


def describe_group(store: Store, posts: Mask, keys: Ints, columns: Sequence[CodedColumn]) -> str:
    """Such as `author "ana"`: what most of a group's posts share, and whether that is all."""
    numbers, shared = np.flatnonzero(posts), []
    for column in columns:
        counts = np.bincount(column.codes[numbers])
        counts[0] = 0
        value = shortened(column.values[counts.argmax()], 60)
        shared.append((counts.max(), f'{column.name} "{value}"'))
    texts, first, counts = np.unique(keys[numbers], return_index=True, return_counts=True)
    counts[texts == NO_TEXT] = 0
    (post,) = get_posts(store, [numbers[first[counts.argmax()]]]).values()
    shared.append((counts.max(), f'the copies of post "{shortened(post.id, 60)}"'))
    most, what = max(shared, key=lambda each: each[0])
    links = listed(["copies", *(column.name for column in columns)])
    return what if most == len(numbers) else f"{what}, and posts linked to them by {links}"
