"""Reading posts. Within the program a post is known by its number, from 0."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.text import copy_key, decoded, fold, loose_copy_key

AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL that tests a number against the list that `among` binds."""

NO_TEXT = copy_key("")
"""The copy key of every post that has no text."""

_SELECT = "SELECT number, split, id, text, copy_key FROM posts"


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


def get_posts(store: Store, numbers: Iterable[int]) -> dict[int, Post]:
    rows = store.rows(f"{_SELECT} WHERE number {AMONG}", [among(numbers)])
    return {row[0]: Post._make(row) for row in rows}


def find_posts(store: Store, post_id: str, split: str | None) -> list[Post]:
    """The posts with this id, in one split or in any."""
    # Naming the splits lets SQLite use the index on (split, id).
    rows = store.rows(
        f"""{_SELECT} WHERE split IN (SELECT name FROM splits WHERE name = coalesce(?, name))
        AND id = ? ORDER BY number""",
        [split, post_id],
    )
    return [Post._make(row) for row in rows]


def has_post(store: Store, split: str, post_id: str, text: str) -> bool:
    return any(post.text == text for post in find_posts(store, post_id, split))


def splits_of(store: Store, ids: Iterable[str]) -> dict[str, list[str]]:
    """The splits that have each of these ids."""
    found: dict[str, list[str]] = {}
    for post_id, split in store.rows(
        f"""SELECT id, split FROM posts WHERE split IN (SELECT name FROM splits) AND id {AMONG}
        ORDER BY number""",
        [json.dumps(list(ids))],
    ):
        found.setdefault(post_id, []).append(split)
    return found


def copies_of(store: Store, post: Post, limit: int = -1) -> Ints:
    """The other posts with the same words."""
    if post.copy_key == NO_TEXT:
        return np.empty(0, np.int64)
    from_clause = "(SELECT number FROM posts WHERE copy_key = ? AND number != ? LIMIT ?)"
    return store.integers(["number"], from_clause, [post.copy_key, post.number, limit])[0]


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


def count_in_split(store: Store, split: str) -> int:
    return int(store.value("SELECT count(*) FROM posts WHERE split = ?", [split]))


def last_row_number(store: Store, split: str) -> int | None:
    """The highest id, if a split's ids are numbers from 1 up that rise in the order of import.

    The post for an empty line comes later, with its label.
    """
    last: int | None = store.value(
        """SELECT iif(max(falls), NULL, coalesce(max(nth), 0)) FROM (
            SELECT nth, nth <= lag(nth, 1, 0) OVER (ORDER BY number) AS falls FROM (
                SELECT CAST(id AS INTEGER) AS nth, number FROM posts
                WHERE split = ? AND NOT (text = '' AND id = CAST(line AS TEXT))))""",
        [split],
    )
    return last
