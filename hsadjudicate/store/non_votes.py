"""Answers that are no vote: a model's refusals, and the abstentions in imported files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.records import NoVote
from hsadjudicate.store.database import Store


class StoredNonVote(NamedTuple):
    post: int
    rater: int
    kind: NoVote
    answer: str
    """What came in place of a label."""


class NonVotes(NamedTuple):
    """Every non-vote, as arrays. `rater` holds ids, and `refused` is 0 for an unreadable one."""

    post: Ints
    rater: Ints
    refused: Ints


def put_non_votes(store: Store, rows: Sequence[StoredNonVote]) -> None:
    """Store them, except where another run has given a vote meanwhile. Call it while writing."""
    store.execute_many(
        """INSERT OR REPLACE INTO main.non_votes SELECT this_question(), ?1, ?2, ?3, ?4
        WHERE NOT EXISTS (SELECT 1 FROM votes WHERE post = ?1 AND rater = ?2)""",
        [(post, rater, kind.value, answer) for post, rater, kind, answer in rows],
    )
    if rows:
        store.advance("votes_revision")


def load_non_votes(store: Store) -> NonVotes:
    return NonVotes(*store.integers(["post", "rater", "kind = 'refused'"], "non_votes"))


def count_non_votes_by(store: Store, rater: int) -> int:
    return int(store.value("SELECT count(*) FROM non_votes WHERE rater = ?", [rater]))


def non_votes_on(store: Store, post: int) -> list[StoredNonVote]:
    rows = store.rows("SELECT rater, kind, answer FROM non_votes WHERE post = ?", [post])
    return [StoredNonVote(post, rater, NoVote(kind), answer) for rater, kind, answer in rows]


def raters_with_non_votes(store: Store) -> set[int]:
    return set(store.values("SELECT DISTINCT rater FROM non_votes"))


def note_abstentions(store: Store, sha256: str, by_rater: Mapping[int, int]) -> None:
    """Count each rater's answers, such as "unsure", that an import was told to read as no vote.

    The counts are settings, one for each rater and file, so a repeated import adds nothing.
    Those of a removed rater are left, as no other gets its id.
    """
    for rater, answers in by_rater.items():
        if store.setting(key := store.own_key(f"abstentions:{rater}:{sha256}")) != answers:
            store.set_setting(key, answers)
            store.advance("votes_revision")


def load_abstentions(store: Store) -> Counter[int]:
    """By the rater's id."""
    totals: Counter[int] = Counter()
    keys = [store.own_key("abstentions:*")]
    rows = store.rows("SELECT key, value FROM settings WHERE key GLOB ?", keys)
    for key, answers in rows:
        totals[int(key.split(":")[1])] += answers
    return totals


def move_abstentions(store: Store, rater: int, to: int) -> None:
    old, new = map(store.own_key, (f"abstentions:{rater}:", f"abstentions:{to}:{rater}:"))
    store.execute(
        "UPDATE OR REPLACE settings SET key = replace(key, ?1, ?2) WHERE key GLOB ?1 || '*'",
        [old, new],
    )
