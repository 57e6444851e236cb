"""The votes that the log's vote events amount to, derived in the transaction that changes them.

`voters` says whose vote each event is in this copy. It is settled when the event arrives, and
changes to raters rewrite it, so deriving brings back no vote that was removed or set aside.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hsadjudicate.history import Event, History, Kind
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import vote_events_on
from hsadjudicate.store.posts import AMONG, among, in_chunks
from hsadjudicate.store.rounds import VoteRow, delete_votes, vote_rows, write_votes
from hsadjudicate.store.voting import votes_changed


class VoteKey(NamedTuple):
    """What a person has one vote for, on a question."""

    post: int
    rater: int
    round: int


class Contested(NamedTuple):
    """A person's answers on one post, in one round, that differ."""

    question: int
    key: VoteKey
    has_files_vote: bool
    """One of them was imported, and counts. Otherwise none does."""


def add_voters(store: Store, voters: Iterable[tuple[str, int, int]]) -> None:
    """Each is a new vote event's UUID, with the ids of its rater and round."""
    store.execute_many("INSERT INTO voters VALUES (?, ?, ?)", voters)


def logged_votes(store: Store, posts: Iterable[int]) -> dict[VoteKey, History]:
    """The question's vote events on these posts that are someone's, undone ones included."""
    chosen = list(posts)
    rows = store.rows(
        f"""SELECT uuid, rater, round FROM main.events CROSS JOIN voters USING (uuid)
        WHERE post {AMONG} AND question = this_question() AND rater NOT NULL""",
        [among(chosen)],
    )
    voters = {uuid: (rater, number) for uuid, rater, number in rows}
    found: defaultdict[VoteKey, list[Event]] = defaultdict(list)
    for event in vote_events_on(store, chosen) if voters else ():
        if event.uuid in voters and event.post is not None:
            found[VoteKey(event.post, *voters[event.uuid])].append(event)
    return {key: History(tuple(events)) for key, events in found.items()}


def _row(key: VoteKey, history: History) -> VoteRow | None:
    standing = history.current(Kind.VOTE)
    if len({event.label for event in standing}) != 1:
        return None
    first, comments = standing[0], dict.fromkeys(e.note for e in standing if e.note)
    return VoteRow(
        key.post,
        key.rater,
        str(first.label),
        str(first.label),
        reason="\n".join(comments) or None,
        round=key.round,
        guidelines=first.guidelines,
        annotated=True,
    )


def _stored(store: Store, posts: Iterable[int]) -> dict[VoteKey, VoteRow]:
    return {VoteKey(row.post, row.rater, row.round): row for row in vote_rows(store, posts)}


def refresh_votes(store: Store, posts: Iterable[int]) -> None:
    """Work the question's derived votes on these posts out again. Call it while writing."""
    for chunk in in_chunks(posts):
        stored, logged = _stored(store, chunk), logged_votes(store, chunk)
        before = {row for row in stored.values() if row.annotated}
        after = {
            row
            for key, history in logged.items()
            if (key not in stored or stored[key].annotated) and (row := _row(key, history))
        }
        if before == after:
            continue
        store.execute_many(
            """INSERT OR IGNORE INTO roles (question, rater, role)
            VALUES (this_question(), ?, 'human')""",
            zip(sorted({row.rater for row in after - before})),
        )
        delete_votes(store, list(before - after))
        write_votes(store, list(after - before))
        votes_changed(store, {row.post for row in before ^ after})


def posts_with_vote_events(store: Store) -> list[int]:
    return store.values(
        "SELECT DISTINCT post FROM main.events WHERE kind = 'vote' AND question = this_question()"
    )


def refresh_every_vote(store: Store) -> None:
    """`refresh_votes` on every question, for each post that has a vote event."""
    for each in store.each_question():
        refresh_votes(each, posts_with_vote_events(each))


def contested_votes(store: Store) -> Iterator[Contested]:
    """On every question."""
    for each in store.each_question():
        for chunk in in_chunks(posts_with_vote_events(each)):
            stored = _stored(each, chunk)
            for key, history in logged_votes(each, chunk).items():
                answers = {event.label for event in history.current(Kind.VOTE)}
                if len(answers | ({stored[key].label} if key in stored else set())) > 1:
                    yield Contested(each.question, key, key in stored)
