"""Which posts each round handed out, to whom, and in which files.

A *pair* is a rater's id and a post's number in one integer, so that sets of them are arrays.
"""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.question import Condition
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among, in_chunks
from hsadjudicate.store.rounds import NO_ROUND

_PAIR = "rater << 32 | post"
_BY_PEOPLE = "rater IN (SELECT id FROM raters WHERE role IN ('human', 'reference'))"


def pairs_of(raters: Ints | int, posts: Ints) -> Ints:
    return np.asarray(raters << 32 | posts)


def rater_of(pairs: Ints) -> Ints:
    return pairs >> 32


def post_of(pairs: Ints) -> Ints:
    return pairs & 0xFFFFFFFF


def union(*sets: Ints) -> Ints:
    """It sorts, since numpy's own set functions hash, which is many times slower on pairs."""
    every = np.sort(np.concatenate(sets))
    return every[np.diff(every, prepend=-1) > 0]


def are_among(pairs: Ints, others: Ints) -> Mask:
    others = np.sort(others)
    return np.searchsorted(others, pairs, "right") > np.searchsorted(others, pairs)


def without(pairs: Ints, others: Ints) -> Ints:
    return pairs[~are_among(pairs, others)]


def has_assignments(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM assignments UNION ALL SELECT 1 FROM draws"))


def assigned_pairs(store: Store, round: int) -> Ints:
    return store.integers([_PAIR], "assignments WHERE round = ?", [round])[0]


def assigned_posts(store: Store, rater: int, round: int) -> Ints:
    return store.integers(["post"], "assignments WHERE rater = ? AND round = ?", [rater, round])[0]


class VotesOf(NamedTuple):
    """One rater's votes, on these posts or on all."""

    rater: int
    posts: Ints | None = None


def voted_pairs(
    store: Store, round: int, closing: Condition | None = None, only: VotesOf | None = None
) -> Ints:
    """People's votes on the question in a round, or for `NO_ROUND` their latest of any.

    With `closing`, only those whose answers do not meet that condition.
    """
    votes = "votes WHERE" if round == NO_ROUND else f"every_vote WHERE round = {round:d} AND"
    votes += f" {_BY_PEOPLE}" if only is None else f" rater = {only.rater:d}"
    posts = [] if only is None or only.posts is None else [among(only.posts)]
    votes += f" AND post {AMONG}" if posts else ""
    if closing is None:
        return store.integers([_PAIR], votes, posts)[0]
    given = store.values(f"SELECT DISTINCT label FROM {votes}", posts)
    answers = json.dumps([answer for answer in given if not closing.is_met_by(answer)])
    return store.integers([_PAIR], f"{votes} AND label {AMONG}", [*posts, answers])[0]


def pairs_in_rounds(store: Store) -> Ints:
    """Those with a vote, on any question, in a round that has a name."""
    return store.integers([_PAIR], "main.votes WHERE round")[0]


def posts_in_round(store: Store, round: int) -> Ints:
    """Those that it handed out, or that have a named annotator's vote in it on any question."""
    posts = """(SELECT post FROM drawn WHERE round = ?1 UNION ALL SELECT post FROM main.all_votes
        WHERE round = ?1 AND rater IN (SELECT rater FROM roles WHERE role = 'human'))"""
    return union(store.integers(["post"], posts, [round])[0])


def _by_rater(pairs: Ints) -> Iterator[tuple[int, str]]:
    pairs = np.sort(pairs)
    for theirs in np.split(pairs, np.flatnonzero(np.diff(rater_of(pairs))) + 1):
        for chunk in in_chunks(post_of(theirs)):
            yield int(rater_of(theirs[0])), among(chunk)


def add_assignments(store: Store, round: int, pairs: Ints) -> None:
    sql = f"INSERT INTO assignments SELECT ?, {round:d}, value FROM json_each(?)"
    store.execute_many(sql, _by_rater(pairs))


def drop_assignments(store: Store, round: int, pairs: Ints) -> None:
    sql = f"DELETE FROM assignments WHERE rater = ? AND round = {round:d} AND post {AMONG}"
    store.execute_many(sql, _by_rater(pairs))


class RoundDraw(NamedTuple):
    """The `posts` that a run of `assign` was the last to hand out in a round."""

    round: int
    keywords: Mapping[str, Any]
    people: Sequence[int]
    posts: Ints


def list_draws(store: Store) -> list[RoundDraw]:
    """Oldest first."""
    draws = []
    for number, round, keywords, people in list(store.rows("SELECT * FROM draws ORDER BY id")):
        (posts,) = store.integers(["post"], "drawn WHERE round = ? AND draw = ?", [round, number])
        draws.append(RoundDraw(round, json.loads(keywords), json.loads(people), posts))
    return draws


def save_draw(store: Store, draw: RoundDraw) -> None:
    """Call it while writing. An earlier one that is left with no post is forgotten."""
    key = [draw.round, json.dumps(draw.keywords), among(draw.people)]
    store.execute("INSERT OR IGNORE INTO draws VALUES (NULL, ?, ?, ?)", key)
    number = store.value("SELECT id FROM draws WHERE (round, keywords, people) = (?, ?, ?)", key)
    store.execute_many(
        "INSERT OR REPLACE INTO drawn SELECT ?, value, ? FROM json_each(?)",
        ((draw.round, number, among(chunk)) for chunk in in_chunks(np.sort(draw.posts))),
    )
    store.execute("DELETE FROM draws WHERE id NOT IN (SELECT draw FROM drawn)")
    store.advance("votes_revision")


class HandedFile(NamedTuple):
    """A sheet or a copy that was written for a person. `path` is absolute."""

    path: str
    rater: int
    round: int
    contents: str
    """JSON: the key of each question's guidelines by its id, and the columns that it shows."""
    posts: Ints

    @property
    def questions(self) -> set[int]:
        return set(map(int, json.loads(self.contents)[0]))


def handed_files(store: Store, rater: int, round: int) -> list[HandedFile]:
    sql = "SELECT * FROM handed_files WHERE rater = ? AND round = ? ORDER BY rowid"
    return [
        HandedFile._make((*row, np.frombuffer(zlib.decompress(posts), "<i8").cumsum()))
        for *row, posts in store.rows(sql, [rater, round])
    ]


def note_file(store: Store, file: HandedFile) -> None:
    gaps = np.diff(np.sort(file.posts), prepend=0).astype("<i8")
    store.execute(
        "INSERT OR REPLACE INTO handed_files VALUES (?, ?, ?, ?, ?)",
        [file.path, file.rater, file.round, file.contents, zlib.compress(gaps.tobytes())],
    )
