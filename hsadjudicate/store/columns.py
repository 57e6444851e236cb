"""Reading the posts' own columns: those of an imported file that hold no id, text or vote."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import answer_columns
from hsadjudicate.store.posts import AMONG, among, count_posts, get_posts
from hsadjudicate.text import fold, nearest, one_line

MAX_CHARS = 50_000_000
"""Of all of a column's distinct values, which are held in memory."""

OF_VOTES = "vote_columns"
"""The setting that lists the keys of `votes.extra`."""

_POSTS_AT_ONCE = 2000
_VARYING = "varying_column:"
_NOT_COLUMNS = {"split": " To choose a split, use --split."}


@dataclass(frozen=True, eq=False)
class CodedColumn:
    """A column of the posts: post `n` has `values[codes[n]]`, without spaces around it."""

    name: str
    values: tuple[str, ...]
    """The empty value, which perhaps no post has, and then the others in order of first use."""
    codes: NDArray[np.int32]


def note_columns(store: Store, extras: Iterable[tuple[int, Mapping[str, str]]]) -> None:
    """Record each column's first post. Call it while writing, with posts in rising order."""
    first: dict[str, int] = {}
    for post, extra in extras:
        if not first.keys() >= extra.keys():
            first = dict.fromkeys(extra, post) | first
    store.execute_many(
        """INSERT INTO post_columns VALUES (?, ?)
        ON CONFLICT DO UPDATE SET first_post = min(first_post, excluded.first_post)""",
        first.items(),
    )


def stored_columns(store: Store) -> list[str]:
    """The columns that any post has, in order of first use. It is quick at any size."""
    rows = store.rows(
        """SELECT extra FROM posts WHERE number IN (SELECT first_post FROM post_columns)
        ORDER BY number"""
    )
    return list({name: None for (extra,) in rows for name in json.loads(extra)})


def list_columns(store: Store) -> list[str]:
    """The posts' own: not those of the votes, of which a post has only its first row's value."""
    of_votes = {
        *store.values("SELECT DISTINCT name FROM rater_columns"),
        *json.loads(store.setting(OF_VOTES) or "[]"),
        *store.values("SELECT 'round' FROM rounds WHERE id"),
    }
    hidden = {name for name in of_votes if store.setting(_VARYING + name)}
    # Once a rater has voted again, the round that a post came with would mislabel the new vote.
    hidden.update(store.values("SELECT 'round' FROM main.earlier_votes LIMIT 1"))
    return [name for name in stored_columns(store) if name not in hidden]


def columns_beside_answers(store: Store, names: Iterable[str] | None = None) -> list[str]:
    """These or `list_columns`, less those that any of several questions has read its votes from.

    An import for one question keeps the others' columns, and no decision corrects those copies.
    """
    questions = store.each_question()
    answers = {name for each in questions for name in answer_columns(each)}
    names = list_columns(store) if names is None else names
    return [name for name in names if len(questions) == 1 or name not in answers]


def resolve_column(store: Store, typed: str, others: Iterable[str] = ()) -> str:
    """The column of this name, or else the only one that differs in case or outer spaces.

    A refusal also names the `others` that the caller would have taken.
    """
    names = list_columns(store)
    if typed in names:
        return typed
    alike = [name for name in names if fold(name.strip()) == fold(typed.strip())]
    if len(alike) == 1:
        return alike[0]
    names = list(dict.fromkeys([*names, *others]))
    if of_votes := [x for x in stored_columns(store) if fold(x) == fold(typed) and x not in names]:
        raise InputError(
            f'The column "{one_line(of_votes[0])}" has several values on a post, so it describes '
            "votes, not posts."
        )
    known = nearest(typed, names) if names else "They have none besides their id, text and votes."
    hint = _NOT_COLUMNS.get(fold(typed), "")
    raise InputError(f'The posts have no column "{one_line(typed)}". {known}{hint}')


def varying_posts(store: Store, name: str) -> Ints:
    """The posts for which imports gave a column several values, of which one is kept."""
    stored = store.setting(_VARYING + name)
    bits = np.frombuffer(zlib.decompress(stored) if stored else b"", np.uint8)
    return np.flatnonzero(np.unpackbits(bits))


def set_varying(store: Store, name: str, posts: NDArray[np.bool_]) -> None:
    """Store whether each post is one of the `varying_posts`. Call it while writing."""
    store.execute("DELETE FROM settings WHERE key = ?", [_VARYING + name])
    if posts.any():
        bits = zlib.compress(np.packbits(posts).tobytes())
        store.execute("INSERT INTO settings VALUES (?, ?)", [_VARYING + name, bits])
    store.advance("votes_revision")


def require_one_value(store: Store, name: str, consequence: str) -> None:
    """Refuse a column that describes a post's rows, as their round does, and not the post."""
    if len(varying := varying_posts(store, name)):
        (post,) = get_posts(store, varying[:1]).values()
        raise InputError(
            one_line(
                f'The column "{name}" has several values on post "{post.id[:60]}" of split '
                f'"{post.split}", so {consequence}. If one is right, import a file of ids and '
                "that column with --update. For an annotator's, see `hsadjudicate raters describe`."
            )
        )


def columns_of(store: Store, posts: Iterable[int]) -> dict[int, dict[str, str]]:
    """Each of these posts' values, by column. An empty one is left out."""
    rows = store.rows(f"SELECT number, extra FROM posts WHERE number {AMONG}", [among(posts)])
    return {number: json.loads(extra) if extra else {} for number, extra in rows}


def sample_of(store: Store, name: str, size: int = 200) -> list[str]:
    """Some of a column's values: its first, and others from all over the project."""
    first = store.value("SELECT first_post FROM post_columns WHERE name = ?", [name])
    spread = np.random.default_rng(0).integers(first, count_posts(store), size)
    found = columns_of(store, [*range(first, first + size // 4), *spread]).values()
    return [value for values in found if (value := values.get(name, "").strip())]


def _cells(store: Store, name: str, start: int, end: int) -> list[str | None]:
    """A column's cells for a range of posts."""
    posts = "FROM posts WHERE number >= ? AND number < ?"
    if json.dumps(name, ensure_ascii=False) != f'"{name}"':  # SQLite's paths have no escapes.
        rows = store.rows(f"SELECT coalesce(extra, '{{}}') {posts}", [start, end])
        return [json.loads(extra).get(name) for (extra,) in rows]
    # With one path SQLite would decode each cell, and cut it off at a NUL.
    pairs = store.value(
        f"""SELECT replace(group_concat(json_extract(coalesce(extra, '{{}}'), ?, '$[0]'), char(10)),
        ',null]' || char(10) || '[', ',') {posts}""",
        [f'$."{name}"', start, end],
    )
    return list(json.loads(pairs)[:-1])


def read_column(store: Store, name: str, posts: int) -> CodedColumn:
    """One of `list_columns`, for the first so many posts."""
    codes = np.empty(posts, dtype=np.int32)
    code_of: defaultdict[str, int] = defaultdict(count(1).__next__, {"": 0})
    chars = 0
    with store.reading():
        for start in range(0, posts, _POSTS_AT_ONCE):
            end = min(start + _POSTS_AT_ONCE, posts)
            cells = [cell.strip() if cell else "" for cell in _cells(store, name, start, end)]
            chars += sum(len(cell) for cell in set(cells) if cell not in code_of)
            if chars > MAX_CHARS:
                raise InputError(
                    f'The column "{one_line(name)}" holds too much different text to group posts '
                    f"by: over {MAX_CHARS:,} characters. Import a column with an id for each value."
                )
            codes[start:end] = list(map(code_of.__getitem__, cells))
    return CodedColumn(name, tuple(code_of), codes)
