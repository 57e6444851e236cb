"""What posts have that could go with an error: words, values in their columns, tags and spellings.

A feature is held as a hash, whose low bits tell where it is from. Its text is read again from a
post that has it, and only if it is to be listed.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.agreement.error_features import LEAST_POSTS
from hsadjudicate.records import PEOPLE
from hsadjudicate.report.error_patterns import FeatureKind
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.columns import columns_beside_answers, sample_of, varying_posts
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import list_tags, posts_tagged
from hsadjudicate.store.posts import cells_of, texts_of
from hsadjudicate.store.votes import posts_by_spelling
from hsadjudicate.text import decoded
from hsadjudicate.words import Keys, Words

MOST_POSTS, MOST_ENTRIES = 400_000, 16_000_000
"""Beyond either, the table holds only some of the posts, which bounds its time and memory."""
_CHARS_AT_ONCE, _MOST_AT_ONCE = 150_000, 2000
_ORIGIN_BITS = np.uint64(0xFFF)


class Abandoned(Exception):
    """The caller no longer wants the result."""


class FeatureOrigin(NamedTuple):
    kind: FeatureKind
    column: str | None


class _Entries(NamedTuple):
    """Some posts' features: the post's place among them, the feature's key, and its text."""

    row: NDArray[np.integer]
    key: Keys
    value: Sequence[str] | Words


def _holds_probabilities(store: Store, column: str) -> bool:
    with suppress(ValueError):
        numbers = [float(value) for value in sample_of(store, column)]
        return all(0 <= each <= 1 for each in numbers) and any(each % 1 for each in numbers)
    return False


def _hashes(values: Sequence[str]) -> Keys:
    return np.fromiter(map(hash, values), np.int64, len(values)).view(np.uint64)


class PostFeatures:
    """`table` has a row for each of `held`, which are places in `posts`, and a column per feature.

    `length` and `copy_key` have a value for each row. Features are in the order of `origins`.
    """

    def __init__(
        self, store: Store, state: QuestionState, posts: Ints, abandoned: Callable[[], bool]
    ) -> None:
        self._store, self._posts, self._abandoned = store, posts, abandoned
        people = [rater.id for rater in state.raters if rater.role in PEOPLE]
        tagged = {tag: posts_tagged(store, tag) for tag in list_tags(store)}
        self._listed = [self._by_post(each) for each in (posts_by_spelling(store, people), tagged)]
        self._columns = [
            name
            for name in columns_beside_answers(store)[: int(_ORIGIN_BITS) - 2]
            if not len(varying_posts(store, name)) and not _holds_probabilities(store, name)
        ]
        self.origins = [
            *(FeatureOrigin(kind, kind.value) for kind in (FeatureKind.SPELLING, FeatureKind.TAG)),
            *(FeatureOrigin(FeatureKind.COLUMN, name) for name in self._columns),
            FeatureOrigin(FeatureKind.WORD, None),
        ]
        chars = np.mean(
            [len(text) + 1 for text in texts_of(store, posts[:: len(posts) // 200 + 1])]
        )
        size = int(np.clip(_CHARS_AT_ONCE / chars, 1, _MOST_AT_ONCE))
        starts = np.random.default_rng(0).permutation(np.arange(0, len(posts), size))
        self._unread = [np.arange(start, min(start + size, len(posts))) for start in starts]
        self._fill()

    def _by_post(self, having: dict[str, Ints]) -> tuple[Ints, NDArray[np.object_]]:
        """Each post that has one of these names, in order, and the name."""
        posts = np.concatenate([np.empty(0, np.int64), *having.values()])
        names = np.repeat(np.array(list(having), object), [len(each) for each in having.values()])
        order = np.argsort(posts, kind="stable")
        return posts[order], names[order]

    def check(self) -> None:
        if self._abandoned():
            raise Abandoned

    def _read(
        self, places: Ints, wanted: Mapping[int, Collection[str]] | None = None
    ) -> tuple[list[_Entries], Words]:
        """These posts' features from each of `origins`, or at least those `wanted` of each."""
        self.check()
        posts, named = self._posts[places], []
        *columns, last = range(len(self._listed), len(self.origins))
        needed = set(columns) | {last} if wanted is None else wanted.keys()
        extras = cells_of(self._store, posts) if needed & set(columns) else []
        for having, names in self._listed:
            part = np.arange(*np.searchsorted(having, [posts[0], posts[-1] + 1]))
            part = part[np.isin(having[part], posts)]
            named.append((np.searchsorted(posts, having[part]), names[part].tolist()))
        for origin, name in zip(columns, self._columns, strict=True):
            cells = [own.get(name, "").strip() for own in extras] if origin in needed else []
            is_filled = np.fromiter(map(bool, cells), np.bool_, len(cells))
            named.append((np.flatnonzero(is_filled), list(filter(None, cells))))
        texts = texts_of(self._store, posts) if last in needed else []
        words = Words(map(decoded, texts), None if wanted is None else wanted.get(last, ()))
        found = [_Entries(row, _hashes(values), values) for row, values in named]
        found.append(_Entries(words.text, words.key, words))
        return [
            each._replace(key=each.key & ~_ORIGIN_BITS | np.uint64(origin))
            for origin, each in enumerate(found)
        ], words

    def _fill(self) -> None:
        held, lengths, copy_keys, chunks = [], [], [], []
        posts = size = 0
        while self._unread and size < MOST_ENTRIES and posts < MOST_POSTS:
            held.append(places := self._unread.pop())
            found, words = self._read(places)
            rows, keys = _joined(found)
            chunks.append((len(places), rows, keys))
            lengths.append(np.bincount(words.text, minlength=len(places)))
            copy_keys.append(words.copy_keys())
            posts, size = posts + len(places), size + len(rows)
        self.held, self.length = np.concatenate(held), np.concatenate(lengths)
        self.copy_key = np.concatenate(copy_keys)
        keys = _repeated([keys for _, _, keys in chunks])
        self._keys = keys[np.argsort(keys & _ORIGIN_BITS, kind="stable")]
        self.origin = (self._keys & _ORIGIN_BITS).astype(np.int64)
        """Each feature's place in `origins`."""
        index, tables = pd.Index(self._keys), []
        while chunks:
            self.check()
            tables.append(_table(*chunks.pop(), index))
        self.table: sparse.csr_array = sparse.vstack(tables[::-1], format="csr")

    def value(self, feature: int, row: int) -> str:
        """A feature's text, from a row that has it."""
        found = self._read(self.held[[row]])[0][int(self.origin[feature])]
        return found.value[int(np.argmax(found.key == self._keys[feature]))]

    def codes(self, origin: int, rows: Ints) -> Ints:
        """For a column: each row's feature, or -1 if its value is empty or rare."""
        features = np.flatnonzero(self.origin == origin)
        codes, (row, place) = np.full(len(rows), -1), self.table[rows][:, features].nonzero()
        codes[row] = features[place]
        return codes

    def having(self, values: dict[int, str]) -> Iterator[Mask]:
        """For each of these features and texts: whether each of `posts`, held or not, has it."""
        features, wanted = list(values), defaultdict[int, list[str]](list)
        for feature, value in values.items():
            wanted[int(self.origin[feature])].append(value)
        index, tables = pd.Index(self._keys[features]), [self.table[:, features]]
        for places in self._unread if features else ():
            found = self._read(places, wanted)[0]
            tables.append(_table(len(places), *_joined(found), index))
        places = np.concatenate([self.held, *self._unread])
        for column in sparse.vstack(tables, format="csc").T:
            yield np.bincount(places[column.indices], minlength=len(places)) > 0


def _joined(found: Sequence[_Entries]) -> tuple[NDArray[np.int16], Keys]:
    rows = np.concatenate([each.row for each in found], dtype=np.int16)
    return rows, np.concatenate([each.key for each in found])


def _repeated(chunks: Sequence[Keys]) -> Keys:
    """The keys that come at least `LEAST_POSTS` times."""
    keys = np.concatenate(chunks)
    keys.sort()
    is_repeated = keys[LEAST_POSTS - 1 :] == keys[: max(len(keys) - LEAST_POSTS + 1, 0)]
    is_repeated[1:] &= ~is_repeated[:-1]
    return keys[np.flatnonzero(is_repeated)]


def _table(posts: int, rows: NDArray[np.integer], keys: Keys, index: pd.Index) -> sparse.csr_array:
    feature = index.get_indexer(pd.Index(keys, copy=False)).astype(np.int32)
    entries = rows[feature >= 0].astype(np.int32), feature[feature >= 0]
    return sparse.csr_array((np.ones(len(entries[0]), np.bool_), entries), (posts, len(index)))
