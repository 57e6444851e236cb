"""Casting votes in the terminal. Each is an event in the log, and one action that undo reverts."""

import json
from collections.abc import Sequence

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.history import Event, History, Kind
from hsadjudicate.store.database import Store, now
from hsadjudicate.store.derived_votes import VoteKey, add_voters, logged_votes, refresh_votes
from hsadjudicate.store.events import append
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.log import new_id, push_action
from hsadjudicate.store.posts import get_posts
from hsadjudicate.store.rounds import NO_ROUND, vote_rows
from hsadjudicate.store.votes import StoredVote
from hsadjudicate.text import text_hash


def vote_basis(store: Store, rater: int, round_id: int) -> dict[str, str]:
    """How a vote event names its rater and round, for another copy to find them."""
    key, name = store.execute(
        "SELECT key, rounds.name FROM main.raters, rounds WHERE raters.id = ? AND rounds.id = ?",
        [rater, round_id],
    ).fetchone()
    return {"rater": key, "round": name}


def append_votes(store: Store, events: Sequence[Event], rater: int, round_id: int) -> None:
    """Add a person's vote events on the question, and derive their rows. Call it while writing."""
    append(store, events)
    add_voters(store, [(event.uuid, rater, round_id) for event in events])
    refresh_votes(store, {event.post for event in events if event.post is not None})


def has_imported_vote(store: Store, key: VoteKey) -> bool:
    """Such a vote stands over any that is cast here."""
    rows = vote_rows(store, [key.post])
    return any((x.post, x.rater, x.round) == key and not x.annotated for x in rows)


def round_of_action(store: Store, batch: str) -> str:
    """The name of the round in which a batch on a voter's undo stack was cast."""
    return str(
        store.value(
            """SELECT name FROM main.events CROSS JOIN voters USING (uuid)
            CROSS JOIN rounds ON rounds.id = round WHERE batch = ?""",
            [batch],
        )
    )


def record_vote(
    store: Store,
    rater: int,
    post: int,
    answer: str,
    *,
    round: int = NO_ROUND,
    comment: str | None = None,
    visit: str = "",
    guidelines: str | None = None,
) -> None:
    """In place of the person's earlier answers in that round, whose comment None keeps.

    Votes in a row that name the same `visit` to a post are undone together. `guidelines` is the
    key of the version that it was cast under, if not the one in force.
    """
    key = VoteKey(post, rater, round)
    with store.writing():
        if (name := store.value("SELECT name FROM main.raters WHERE id = ?", [rater])) is None:
            raise InputError("The annotator was removed or merged meanwhile. Nothing was saved.")
        if has_imported_vote(store, key):
            raise InputError(
                f'"{name}" has an imported vote here, which only `import --update` changes.'
            )
        earlier = logged_votes(store, [post]).get(key, History())
        if comment is None:
            comment = "\n".join(dict.fromkeys(e.note for e in earlier.current(Kind.VOTE) if e.note))
        basis = vote_basis(store, rater, round) | {
            "text": text_hash(get_posts(store, [post])[post].text),
            "guidelines": guidelines or load_wording(store).key,
            **({"visit": visit} if visit else {}),
        }
        event = Event(
            new_id(),
            Kind.VOTE,
            new_id(),
            name,
            now(),
            post,
            answer,
            note=comment,
            supersedes=tuple(each.uuid for each in earlier.events),
            basis=json.dumps(basis),
            question=store.question,
        )
        append_votes(store, [event], rater, round)
        push_action(store, name, event.batch, voter=rater)


def own_votes(store: Store, rater: int, round: int, post: int) -> dict[int, StoredVote]:
    """A person's votes on a post in one round, imported ones too, by the question's id."""
    name = store.value("SELECT name FROM rounds WHERE id = ?", [round])
    return {
        each.question: StoredVote(
            post, rater, x.label, x.spelling, None, x.reason, name, x.guidelines
        )
        for each in store.each_question()
        for x in vote_rows(each, [post])
        if (x.rater, x.round) == (rater, round)
    }


def voted_in(store: Store, rater: int, round: int) -> Ints:
    """The posts on which a person has a vote on the question in one round."""
    return store.integers(["post"], "every_vote WHERE rater = ? AND round = ?", [rater, round])[0]
