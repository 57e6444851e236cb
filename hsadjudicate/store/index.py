"""Each post's vote pattern and rank score, kept in step with the votes and loaded as arrays.

Grouping a million posts' votes takes seconds, so it is done when they are written.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints, Patterns
from hsadjudicate.errors import StoreError
from hsadjudicate.records import Role
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import count_posts, in_chunks
from hsadjudicate.store.ranking import SCALE, rank_score
from hsadjudicate.store.raters import StoredRater, list_raters
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.store.votes import votes_on


def post_hash(split: str, post_id: str) -> int:
    """32 bits that are the same for a post in every copy of a project."""
    digest = hashlib.blake2b(f"{split}\0{post_id}".encode(), digest_size=4).digest()
    return int.from_bytes(digest)


def mixed(hashes: NDArray[np.integer], seed: int) -> NDArray[np.uint64]:
    """A random key for each hash, by SplitMix64, which is the same under any version of NumPy."""
    keys = hashes.astype(np.uint64) + np.uint64(seed)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(multiplier)
    return keys


def seeded(hashes: NDArray[np.integer], *seed: object) -> NDArray[np.uint64]:
    """`mixed`, for a seed of numbers and names."""
    digest = hashlib.blake2b(json.dumps(seed).encode(), digest_size=8).digest()
    return mixed(hashes, int.from_bytes(digest))


Cast = tuple[tuple[int, int], ...]
"""A post's votes as (rater id, `Scheme.code`), in order of rater id."""


class Indexer:
    """Gives the pattern and score of a post's votes. Use it within one write."""

    def __init__(self, store: Store) -> None:
        raters, self._store, scheme = list_raters(store), store, load_scheme(store)
        self.code, self._is_set = cache(scheme.code), scheme.multi
        self.reference = next((r.id for r in raters if r.role is Role.REFERENCE), None)
        self.excluded = set(store.values("SELECT id FROM main.raters WHERE excluded"))
        self.pattern = lru_cache(20_000)(self._pattern)
        self._plain_score = lru_cache(20_000)(lambda cast: self._score(cast, {}))

    def _pattern(self, cast: Cast) -> int:
        """Its id. A new one is added."""
        key = " ".join([f"{rater}:{label}" for rater, label in cast])
        store, own = self._store, f"FROM main.patterns WHERE question = {self._store.question:d}"
        # Most of a set's patterns are new, so that case takes the fewer statements.
        known = store.value(
            f"""INSERT OR IGNORE INTO main.patterns
            VALUES (?, (SELECT coalesce(max(id) + 1, 0) {own}), ?) RETURNING id""",
            [store.question, key],
        )
        if known is None:
            known = store.value(f"SELECT id {own} AND votes = ?", [key])
        return int(known)

    def score(self, cast: Cast, probabilities: Mapping[int, Sequence[float]]) -> int:
        """A set's posts are ranked when it is loaded."""
        if self._is_set:
            return SCALE
        return self._score(cast, probabilities) if probabilities else self._plain_score(cast)

    def _score(self, cast: Cast, probabilities: Mapping[int, Sequence[float]]) -> int:
        counted = {rater: label for rater, label in cast if rater not in self.excluded}
        own = counted.pop(self.reference, None) if self.reference else None
        return rank_score(own, [(x, probabilities.get(rater)) for rater, x in counted.items()])


def reindex(store: Store, posts: Iterable[int]) -> None:
    """Update the index rows of posts whose votes have changed. Call it while writing."""
    indexer = Indexer(store)
    for chunk in in_chunks(posts):
        votes, rows = votes_on(store, chunk), []
        for post in chunk:
            cast = tuple([(vote.rater, indexer.code(vote.label)) for vote in votes[post]])
            known = {vote.rater: vote.probabilities for vote in votes[post] if vote.probabilities}
            rows.append((indexer.pattern(cast), indexer.score(cast, known), post))
        store.execute_many(
            f"""UPDATE main.post_index SET pattern = ?, score = ?
            WHERE question = {store.question:d} AND post = ?""",
            rows,
        )
    store.advance("votes_revision")


def add_index(store: Store, like: Store, first: int = 0) -> None:
    """Give a question the posts from `first` on, with no votes. Another question has them."""
    if first < count_posts(store):
        like.execute(
            """INSERT INTO main.post_index SELECT ?, post, split, ?, ?, lot FROM post_index
            WHERE post >= ?""",
            [store.question, Indexer(store).pattern(()), SCALE, first],
        )


def load_index(store: Store) -> tuple[Ints, Ints]:
    """Each post's split and pattern. Call it while reading."""
    (packed,) = store.integers(["pattern << 24 | split"], "post_index")
    if len(packed) != count_posts(store):
        raise StoreError(
            f"{store.path} is damaged: another program has added or removed posts. Go back to a "
            "backup."
        )
    return packed & 0xFFFFFF, packed >> 24


def load_patterns(store: Store, raters: Sequence[StoredRater]) -> Patterns:
    """The votes of each pattern, with raters numbered by their place in `raters`."""
    joined = "SELECT CAST(group_concat(votes, ';') || ';' AS BLOB)"
    text = store.value(f"{joined} FROM (SELECT votes FROM patterns ORDER BY id)") or b""
    signs = np.frombuffer(text.translate(None, b"0123456789 "), np.uint8)
    lengths = np.diff(np.flatnonzero(signs == ord(";")), prepend=-1) - 1
    numbers = text.translate(bytes.maketrans(b":;", b"  ")).strip()
    pairs = np.fromstring(numbers, dtype=np.uint64, sep=" ")
    ids = pairs[0::2].astype(np.int64)
    labels: NDArray[Any] = pairs[1::2].astype(np.uint64 if load_scheme(store).multi else np.int8)
    place = np.full(max([int(ids.max(initial=0)), *(rater.id for rater in raters)]) + 1, -1)
    place[[rater.id for rater in raters]] = np.arange(len(raters))
    kept = place[ids] >= 0  # Patterns that no post has any more may name a removed rater.
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return Patterns(len(lengths), rows[kept], place[ids[kept]], labels[kept])


def load_scores(store: Store, posts: int) -> Ints:
    return store.integers(["score"], "post_index WHERE post < ?", [posts])[0]


def load_post_hashes(store: Store, posts: int) -> Ints:
    return store.integers(["lot"], "post_index WHERE post < ?", [posts])[0]
