"""Reading posts. Within the program a post is known by its number, from 0.

Users know it by its split and id. Once `split` has moved it, the pairs that it had find it too.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.text import copy_key, decoded, fold, loose_copy_key

AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL that tests a number against the list that `among` binds."""

NO_TEXT = copy_key("")
"""The copy key of every post that has no text."""

_EXTRA = "coalesce(extra, '{}')"
_SELECT = "SELECT number, split, id, text, copy_key FROM posts"
_AS_THEY_CAME = """(SELECT number, coalesce(old.split, posts.split) AS split,
    coalesce(old.id, posts.id) AS id, text, copy_key, line
    FROM posts LEFT JOIN former_names AS old ON post = number AND is_first)"""


class Post(NamedTuple):
    number: int
    split: str
    id: str
    text: str
    copy_key: int


def among(numbers: Iterable[int]) -> str:
    return json.dumps([int(number) for number in numbers])


def in_chunks(numbers: Iterable[int], size: int = 5000) -> Iterator[list[int]]:
    """Any number of posts, in lists short enough to load at once."""
    every = np.fromiter(numbers, dtype=np.int64)
    for start in range(0, len(every), size):
        yield every[start : start + size].tolist()


def count_posts(store: Store) -> int:
    return int(store.value("SELECT coalesce(max(number) + 1, 0) FROM posts"))


def list_splits(store: Store) -> tuple[str, ...]:
    """The splits, each at the place that is its id."""
    return tuple(store.values("SELECT name FROM splits ORDER BY id"))


def all_posts(store: Store) -> Iterator[Post]:
    return map(Post._make, store.rows(f"{_SELECT} ORDER BY number"))


def posts_by_every_name(store: Store, first: int = 0) -> Iterator[Post]:
    """The posts from `first` on as they came, in order, and then under each later split and id."""
    for query in (
        f"SELECT number, split, id, text, copy_key FROM {_AS_THEY_CAME} WHERE number >= ?",
        """SELECT number, old.split, old.id, text, copy_key FROM former_names AS old
        CROSS JOIN posts ON number = post WHERE post >= ? AND NOT is_first""",
        f"""{_SELECT} WHERE number IN (SELECT post FROM former_names WHERE post >= ?)
        AND NOT EXISTS (SELECT 1 FROM former_names WHERE id = posts.id AND split = posts.split)""",
    ):
        yield from map(Post._make, store.rows(f"{query} ORDER BY number", [first]))


def get_posts(store: Store, numbers: Iterable[int]) -> dict[int, Post]:
    rows = store.rows(f"{_SELECT} WHERE number {AMONG}", [among(numbers)])
    return {row[0]: Post._make(row) for row in rows}


def _of_each(store: Store, cell: str, numbers: Ints) -> list[str]:
    """Posts that follow each other are read faster as a range."""
    first, last = int(numbers[0]), int(numbers[-1])
    is_range = last - first < len(numbers)
    test, bound = ("BETWEEN ? AND ?", (first, last)) if is_range else (AMONG, (among(numbers),))
    rows = store.execute(f"SELECT {cell} FROM posts WHERE number {test} ORDER BY number", bound)
    return [value for (value,) in rows]


def texts_of(store: Store, numbers: Ints) -> list[str]:
    """Those of one or more posts, whose numbers rise."""
    return _of_each(store, "text", numbers)


def cells_of(store: Store, numbers: Ints) -> list[dict[str, str]]:
    """The values in their own columns, for the same."""
    return list(json.loads(f"[{','.join(_of_each(store, _EXTRA, numbers))}]"))


def find_posts(store: Store, post_id: str, split: str | None) -> list[Post]:
    """The posts with this id, in one split or in any."""
    # Naming the splits lets SQLite use the index on (split, id).
    rows = store.rows(
        f"""{_SELECT} WHERE split IN (SELECT name FROM splits WHERE name = coalesce(?, name))
        AND id = ? ORDER BY number""",
        [split, post_id],
    )
    former = f"""{_SELECT} WHERE number IN (
        SELECT post FROM former_names WHERE split = coalesce(?, split) AND id = ?)"""
    return list(map(Post._make, list(rows) or store.rows(former, [split, post_id])))


def numbers_in_split(store: Store, split: str, ids: Sequence[str]) -> dict[str, int]:
    """By id: those of these posts that are in a split, or have been."""
    named = f"WHERE split = ? AND id IN ({','.join('?' * len(ids))})"
    found = dict(store.rows(f"SELECT id, number FROM posts {named}", [split, *ids]))
    if store.value("SELECT 1 FROM former_names"):
        found.update(store.rows(f"SELECT id, post FROM former_names {named}", [split, *ids]))
    return found


def has_post(store: Store, split: str, post_id: str, text: str) -> bool:
    return any(post.text == text for post in find_posts(store, post_id, split))


def posts_with_ids(store: Store, ids: Collection[str]) -> dict[str, dict[int, str]]:
    """For each of these ids: its posts, each with a split in which that id finds it."""
    found: dict[str, dict[int, str]] = {}
    for query in (
        "SELECT id, number, split FROM posts WHERE split IN (SELECT name FROM splits) AND",
        "SELECT id, post, split FROM former_names WHERE",
    ):
        lacking = json.dumps([each for each in ids if each not in found])
        for post_id, post, split in store.rows(f"{query} id {AMONG} ORDER BY 2", [lacking]):
            found.setdefault(post_id, {})[post] = split
    return found


def copies_of(store: Store, post: Post) -> Ints:
    """The other posts with the same words."""
    if post.copy_key == NO_TEXT:
        return np.empty(0, np.int64)
    others = "posts WHERE copy_key = ? AND number != ?"
    return store.integers(["number"], others, [post.copy_key, post.number])[0]


def loose_copy_keys(store: Store, posts: int) -> Ints:
    """For the first so many posts. It reads every text."""
    rows = store.rows("SELECT text FROM posts WHERE number < ? ORDER BY number", [posts])
    return np.fromiter((loose_copy_key(text) for (text,) in rows), np.int64, posts)


def posts_without_text(store: Store, first: int = 0) -> Ints:
    posts = "posts WHERE copy_key = ? AND number >= ?"
    return np.sort(store.integers(["number"], posts, [NO_TEXT, first])[0])


def repeated_texts(store: Store, numbers: Iterable[int]) -> list[tuple[str, str]]:
    """For those of these posts whose very text an earlier post has under another id: both ids."""
    # A text may have a great many near copies, so only the first few are compared.
    rows = store.rows(
        f"""SELECT id, (
            SELECT old.id FROM (
                SELECT id, text FROM posts WHERE copy_key = new.copy_key AND number < new.number
                LIMIT 20
            ) AS old WHERE old.text = new.text AND old.id != new.id
        ) FROM posts AS new WHERE number {AMONG} AND text != ''""",
        [among(numbers)],
    )
    return [(later, earlier) for later, earlier in rows if earlier is not None]


def search_posts(store: Store, phrase: str, abandoned: Callable[[], bool] = lambda: False) -> Ints:
    """The posts whose text holds the phrase, in any letter case, as it is stored or shown.

    SQLite's own LIKE folds only ASCII, and its full-text search finds no emoji or `#tag`.
    """
    needle = fold(phrase)
    found: list[int] = []
    step = 500  # Short steps let a screen's thread take its turns.
    for start in range(0, count_posts(store), step):
        if abandoned():
            break
        rows = store.rows(
            "SELECT number, text FROM posts WHERE number >= ? AND number < ?", [start, start + step]
        )
        found += [
            number
            for number, text in rows
            if needle in fold(text) or ("&" in text and needle in fold(decoded(text)))
        ]
    return np.array(found, dtype=np.int64)


def count_came_with(store: Store, split: str) -> int:
    """The posts that were imported into a split, wherever they are now."""
    return int(store.value(f"SELECT count(*) FROM {_AS_THEY_CAME} WHERE split = ?", [split]))


def has_changed(store: Store, split: str) -> bool:
    """Whether a split has other posts than those that came with it."""
    moved = """former_names AS old CROSS JOIN posts ON number = post
        WHERE is_first AND (old.split = ?1) != (posts.split = ?1)"""
    return bool(store.value(f"SELECT 1 FROM {moved}", [split]))


def last_row_number(store: Store, split: str) -> int | None:
    """The highest id, if the ids that came with a split are numbers from 1 up that keep rising.

    The post for an empty line comes later, with its label.
    """
    last: int | None = store.value(
        f"""SELECT iif(max(falls), NULL, coalesce(max(nth), 0)) FROM (
            SELECT nth, nth <= lag(nth, 1, 0) OVER (ORDER BY number) AS falls FROM (
                SELECT CAST(id AS INTEGER) AS nth, number FROM {_AS_THEY_CAME}
                WHERE split = ? AND NOT (text = '' AND id = CAST(line AS TEXT))))""",
        [split],
    )
    return last
