"""Reading votes, and keeping the heads that give encoders' votes."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, NO_TEXT, among
from hsadjudicate.store.vote_choice import VoteChoice, every_round_table, votes_table
from hsadjudicate.text import fold


class StoredVote(NamedTuple):
    post: int
    rater: int
    label: str
    spelling: str
    probabilities: tuple[float, ...] | None
    reason: str | None = None
    """An annotator's comment, or a model's explanation."""
    round: str = ""
    guidelines: str | None = None
    """The key of the version that it was cast under, if that is known."""
    extra: str | None = None
    """Its own columns, as JSON."""
    counts: bool = True


def _read(store: Store, votes: str, parameters: list[str]) -> defaultdict[int, list[StoredVote]]:
    rows = store.rows(
        f"""SELECT post, rater, label, spelling, probabilities, reason,
        iif(round, (SELECT name FROM rounds WHERE id = round), ''), guidelines, extra
        FROM {votes}""",
        parameters,
    )
    found = defaultdict(list)
    for post, rater, label, spelling, stored, reason, name, version, extra in rows:
        shares = tuple(json.loads(stored)) if stored else None
        fields = (post, rater, label, spelling, shares, reason, name, version, extra, True)
        found[post].append(StoredVote._make(fields))
    return found


def votes_on(
    store: Store, posts: Iterable[int], choice: VoteChoice | None = None
) -> defaultdict[int, list[StoredVote]]:
    """Each post's votes that count, or those of the `choice`, in order of rater id."""
    votes, parameters = votes_table(store, choice, among(posts))
    return _read(store, f"{votes} ORDER BY post, rater", parameters)


def repeated_votes(
    store: Store, posts: Iterable[int], choice: VoteChoice | None
) -> defaultdict[int, list[StoredVote]]:
    """Round by round, the votes of those who answered any question twice on the post."""
    votes, parameters = every_round_table(store, choice, among(posts))
    again = """EXISTS (SELECT 1 FROM main.earlier_votes
        WHERE question IN (SELECT id FROM questions) AND post = own.post AND rater = own.rater)"""
    order = "post, (SELECT position FROM rounds WHERE id = round), rater"
    return _read(store, f"{votes} AS own WHERE {again} ORDER BY {order}", parameters)


def posts_voted_by(store: Store, rater: int) -> Ints:
    return store.integers(["post"], "votes WHERE rater = ?", [rater])[0]


def posts_by_spelling(store: Store, raters: Iterable[int]) -> dict[str, Ints]:
    """Where these raters spelled a label in several ways, apart from case: each way's posts."""
    found: defaultdict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for label, spelling, posts in store.rows(
        f"""SELECT label, spelling, group_concat(post, ' ') FROM votes
        WHERE +rater {AMONG} AND spelling != '' GROUP BY 1, 2""",
        [among(raters)],
    ):
        first, earlier = found[label].get(fold(spelling), (spelling, ""))
        found[label][fold(spelling)] = first, f"{earlier} {posts}"
    ways = [way for ways in found.values() if len(ways) > 1 for way in ways.values()]
    return {
        name: np.fromstring("".join(p for own, p in ways if own == name), np.int64, sep=" ")
        for name, _ in ways
    }


def load_head(store: Store, rater: int) -> bytes | None:
    weights: bytes | None = store.value("SELECT weights FROM heads WHERE rater = ?", [rater])
    return weights


def save_head(store: Store, rater: int, weights: bytes) -> None:
    with store.writing():
        store.execute(
            "INSERT OR REPLACE INTO main.heads VALUES (this_question(), ?, ?)", [rater, weights]
        )


def posts_without_vote(store: Store, rater: int | None, *, retry: bool = False) -> Ints:
    """In order of import. Every post that has a text, for a rater that is not there yet.

    Only `retry` includes those that it refused, or answered unreadably.
    """
    lacking = """posts WHERE copy_key != ?1
        AND NOT EXISTS (SELECT 1 FROM votes WHERE post = number AND rater = ?2)
        AND (?3 OR NOT EXISTS (SELECT 1 FROM non_votes WHERE post = number AND rater = ?2))"""
    return np.sort(store.integers(["number"], lacking, [NO_TEXT, rater, retry])[0])
