"""The random samples that `infer --sample` has drawn.

A seed gives every post a key, and a sample is the posts in scope up to some key. So any other part
of the project has a random sample in its posts up to that key too. The record names no model,
question or scope: whether votes are on a random sample is told from the votes.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import load_post_hashes, seeded

_SETTING = "samples"


class SampleEnd(NamedTuple):
    seed: int
    last_key: int


def _keys(hashes: Ints, seed: int) -> NDArray[np.uint64]:
    return seeded(hashes, seed, "infer")  # With the seed alone, they would be `assign`'s posts.


def draw_sample(store: Store, among: Mask, size: int, seed: int) -> tuple[Mask, SampleEnd]:
    """`among` marks more than `size` posts."""
    keys = _keys(load_post_hashes(store, len(among)), seed)
    last = np.partition(keys[among], size - 1)[size - 1]
    return among & (keys <= last), SampleEnd(seed, int(last))


def _ends(store: Store) -> set[SampleEnd]:
    return {SampleEnd(*end) for end in json.loads(store.setting(_SETTING) or "[]")}


def save_sample(store: Store, end: SampleEnd) -> None:
    with store.writing():
        store.set_setting(_SETTING, json.dumps(sorted({*_ends(store), end})))


@dataclass(frozen=True, eq=False)
class Samples:
    """By seed: each post's key, and the last key of each sample."""

    keys: Mapping[int, NDArray[np.uint64]]
    last_keys: Mapping[int, Sequence[int]]

    def __bool__(self) -> bool:
        return bool(self.keys)

    def drew(self, posts: Ints) -> Mask:
        """Whether each of these posts is in some sample."""
        drawn = np.zeros(len(posts), np.bool_)
        for seed, keys in self.keys.items():
            drawn |= keys[posts] <= max(self.last_keys[seed])
        return drawn

    def seeds_of(self, posts: Ints) -> list[int]:
        """Any one that drew all of these posts, or else those that drew some."""
        drawn = {x: keys[posts] <= max(self.last_keys[x]) for x, keys in sorted(self.keys.items())}
        whole = [seed for seed, own in drawn.items() if own.all()]
        return whole[:1] or [seed for seed, own in drawn.items() if own.any()]

    def are_exactly(self, posts: Ints, taken: Mask) -> bool:
        """Whether the `taken` are some of these posts, and just those of whole samples of them."""
        if taken.all() or not taken.any():
            return False
        drawn = np.zeros(len(posts), np.bool_)
        for seed, keys in self.keys.items():
            first_gap = int((own := keys[posts])[~taken].min())
            if whole := [last for last in self.last_keys[seed] if last < first_gap]:
                drawn |= own <= max(whole)
        return np.array_equal(drawn, taken)


def load_samples(store: Store, posts: int) -> Samples:
    last_keys: dict[int, list[int]] = {}
    for seed, last in _ends(store):
        last_keys.setdefault(seed, []).append(last)
    hashes = load_post_hashes(store, posts if last_keys else 0)
    return Samples({seed: _keys(hashes, seed) for seed in last_keys}, last_keys)
