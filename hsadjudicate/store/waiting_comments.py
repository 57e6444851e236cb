"""An annotator's comments that have no vote to go with, as on a post that they skipped.

Each is a note on the post, so it comes home with `merge` and adjudicators see it. It is on no undo
stack, and is undone once a vote carries it.
"""

import json

from hsadjudicate.history import Event, History, Kind
from hsadjudicate.store.database import Store, now
from hsadjudicate.store.derived_votes import VoteKey
from hsadjudicate.store.events import append, events_on
from hsadjudicate.store.log import new_id
from hsadjudicate.store.outcomes import refresh_outcomes
from hsadjudicate.store.vote_log import vote_basis


def _basis(store: Store, key: VoteKey) -> dict[str, str]:
    question = store.value("SELECT key FROM questions WHERE id = ?", [store.question])
    return vote_basis(store, key.rater, key.round) | {"comment_on": question}


def _notes(store: Store, key: VoteKey) -> list[Event]:
    events = events_on(store, [key.post]).get(key.post, [])
    notes = History(tuple(events)).current(Kind.NOTE)
    return [note for note in notes if json.loads(note.basis or "{}") == _basis(store, key)]


def waiting_comment(store: Store, key: VoteKey) -> str:
    """On the question. It is empty if there is none."""
    return "\n".join(note.note for note in _notes(store, key))


def set_waiting_comment(store: Store, name: str, key: VoteKey, text: str) -> None:
    """In place of any earlier one. Call it while writing."""
    undo = Event("", Kind.UNDO, new_id(), name, now())
    events = [undo._replace(uuid=new_id(), target=note.batch) for note in _notes(store, key)]
    if text:
        basis = json.dumps(_basis(store, key))
        events.append(
            Event(new_id(), Kind.NOTE, new_id(), name, now(), key.post, note=text, basis=basis)
        )
    if events:
        append(store, events)
        refresh_outcomes(store, [key.post])
