"""Moving posts between splits, and where they were before. `posts.py` finds them by any name."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among, in_chunks, list_splits
from hsadjudicate.text import COPIES_DIFFER_IN, counted, listed

_NAMES = """(SELECT id, split, number AS post, true AS is_present FROM posts
    UNION ALL SELECT id, split, post, false FROM former_names)"""
_PREFIXED = """coalesce((SELECT split FROM former_names WHERE post = number AND is_first), split)
    || '-' || id"""
_AT_ONCE = 100_000
"""SQLite keeps a copy of each page that a statement changes, and each reaches a whole index."""


@dataclass(frozen=True)
class Splitting:
    """One run of `split`, which placed so many `posts`. If a file placed them, it has no `shares`.

    `questions` are those whose final labels were the strata, and `within` is the --split.
    """

    shares: Mapping[str, float]
    seed: int
    groups: Sequence[str]
    questions: Sequence[str]
    within: str | None
    only_new: bool
    posts: int

    def sentence(
        self, public: Callable[[str], str] = str, column: Callable[[str], str] = str
    ) -> str:
        """For the methods. `public` and `column` give the names to show for splits and columns."""
        posts = counted(self.posts, "later post" if self.only_new else "post")
        if not self.shares:
            return f"A table gave the splits of {posts}."
        within = "" if self.within is None else f" of the split {public(self.within)}"
        sizes = [f"{public(name)} ({100 * share:.3g}%)" for name, share in self.shares.items()]
        shared = listed([column(name) for name in self.groups])
        return (
            f"We divided {posts}{within} at random (seed {self.seed}) into {listed(sizes, 'and')}, "
            f"stratified by final label. Posts that differ only in {COPIES_DIFFER_IN} were kept "
            f"together{f', as were posts with the same {shared}' if shared else ''}."
        )


def count_splittings(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM splittings"))


def standing_splittings(store: Store) -> list[tuple[Splitting, int]]:
    """`list_splittings`, each with the number of posts that the project then had."""
    rows = store.rows(
        """SELECT request, posts FROM splittings WHERE number >= (
            SELECT coalesce(max(number), 0) FROM splittings WHERE placed_all) ORDER BY number"""
    )
    return [(Splitting(**json.loads(request)), posts) for request, posts in rows]


def list_splittings(store: Store) -> list[Splitting]:
    """Those that the present splits come from, oldest first."""
    return [splitting for splitting, _ in standing_splittings(store)]


def splits_after(store: Store, splittings: int, now: Ints) -> tuple[list[str], Ints]:
    """The names, and each post's place in them, as the first so many splittings left them.

    A later post has the split that it came with. The present splits keep their places.
    """
    places, split = {name: n for n, name in enumerate(list_splits(store))}, now
    for names, packed in store.rows(
        "SELECT names_before, splits_before FROM splittings WHERE number > ? ORDER BY number DESC",
        [splittings],
    ):
        place = np.array([places.setdefault(name, len(places)) for name in json.loads(names)])
        before = np.frombuffer(zlib.decompress(packed), "<i4")[: len(split)]
        split = np.concatenate([place[before], split[len(before) :]])
    return list(places), split


def once_in_split(store: Store, name: str | None, splittings: int, now: Ints) -> Mask:
    """Whether each post was in a split after so many splittings. No `name` means any."""
    names, split = splits_after(store, splittings, now)
    return np.asarray(np.array([name in (None, each) for each in names])[split])


def splittings_before(store: Store, name: str | None) -> int:
    """How many there had been when a split first had posts."""
    first = store.value(
        "SELECT min(splittings.number) FROM splittings, json_each(names_before) WHERE value = ?",
        [name],
    )
    return int(first - 1) if first else count_splittings(store)


class PostName(NamedTuple):
    """A split and id that a post has, or has had."""

    id: str
    split: str
    post: int
    is_present: bool


def shared_ids(store: Store) -> Iterator[list[PostName]]:
    """For each id that several posts have had: all its uses."""
    if len(list_splits(store)) > 1 or count_splittings(store):
        rows = store.rows(
            f"""SELECT * FROM {_NAMES} WHERE id IN (
                SELECT id FROM {_NAMES} GROUP BY id HAVING min(post) < max(post)) ORDER BY id"""
        )
        for _, names in groupby(rows, itemgetter(0)):
            yield list(map(PostName._make, names))


def prefixed_id_in_use(store: Store, posts: Ints) -> str | None:
    """An id that `move_posts` would give one of these posts, and that another has had."""
    taken: str | None = store.value(
        f"""SELECT id FROM {_NAMES} WHERE id IN (
            SELECT {_PREFIXED} FROM posts WHERE number {AMONG})""",
        [among(posts)],
    )
    return taken


def move_posts(
    store: Store,
    splitting: Splitting,
    before: Ints,
    names: Sequence[str],
    after: Ints,
    prefixed: Ints,
    placed_all: bool,
) -> None:
    """Put each post in the split at its place in `names`. Call it while writing.

    `before` has its present place. The ids of the `prefixed` get their first split in front.
    """
    old = list_splits(store)
    packed = zlib.compress(before.astype("<i4").tobytes(), 1)
    store.execute(
        "INSERT INTO splittings VALUES (NULL, ?, ?, ?, ?, ?)",
        [json.dumps(asdict(splitting)), placed_all, len(before), json.dumps(old), packed],
    )
    store.execute("PRAGMA cache_size = -150000")  # The ids' indexes are written in random order.
    store.execute("PRAGMA defer_foreign_keys = ON")
    store.execute("DELETE FROM splits")
    store.execute_many("INSERT INTO splits VALUES (?, ?)", enumerate(names))
    kept = np.array([names.index(name) if name in names else -1 for name in old])
    is_prefixed = np.bincount(prefixed, minlength=len(after)) > 0
    for chunk in in_chunks(np.flatnonzero((kept[before] != after) | is_prefixed), _AT_ONCE):
        store.execute(
            f"""INSERT OR IGNORE INTO former_names SELECT id, split, number,
            NOT EXISTS (SELECT 1 FROM former_names WHERE post = number)
            FROM posts WHERE number {AMONG}""",
            [among(chunk)],
        )
        posts = np.array(chunk)
        store.execute(
            f"UPDATE posts SET id = {_PREFIXED} WHERE number {AMONG}",
            [among(posts[is_prefixed[posts]])],
        )
        for place in np.unique(after[posts]).tolist():
            moved = [names[place], among(posts[after[posts] == place])]
            store.execute(f"UPDATE posts SET split = ? WHERE number {AMONG}", moved)
    for place in range(len(names)):
        store.execute(
            f"""UPDATE main.post_index SET split = ?
            WHERE question IN (SELECT id FROM questions) AND post {AMONG}""",
            [place, among(np.flatnonzero((after == place) & (before != place)))],
        )
    store.advance("votes_revision")
