"""Writing to the decision log. Each action is one batch, which one undo reverts.

What one of our exports states is taken in too, but goes on nobody's undo stack.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import takewhile
from typing import NamedTuple
from uuid import uuid4

from hsadjudicate.history import (
    BulkRule,
    Direction,
    Event,
    History,
    Kind,
    Mode,
    OthersSeen,
    Reversal,
)
from hsadjudicate.records import ExportedDecision, ExportedMarks
from hsadjudicate.store.database import Store, now
from hsadjudicate.store.derived_votes import refresh_votes
from hsadjudicate.store.events import append, histories
from hsadjudicate.store.guidelines import in_force
from hsadjudicate.store.outcomes import bases, refresh_outcomes
from hsadjudicate.store.posts import AMONG, in_chunks
from hsadjudicate.text import fold

_NOBODY = "(imported)"
"""An export does not say who flagged or tagged a post."""


class Choice(NamedTuple):
    label: str | None
    """None excludes the post."""
    note: str = ""
    mode: Mode = Mode.OPEN
    reveals: bool = False
    """Whether it brings the votes into view, as a blind answer does outside an audit."""
    others_seen: OthersSeen | None = None
    """For an adjudicator's own answer."""
    why: str = ""
    """The reason for an exclusion."""


class Edit(NamedTuple):
    """An event on a post that is no decision, such as a tag or a note."""

    kind: Kind
    tag: str | None = None
    supersedes: tuple[str, ...] = ()
    note: str = ""


def new_id() -> str:
    return str(uuid4())


def _superseded(history: History, adjudicator: str, choice: Choice) -> tuple[str, ...]:
    """An exclusion takes the place of the answers to every question."""
    mode, note = choice.mode, choice.note
    # Undone and superseded decisions are named too: another copy may redo or undo its way back.
    return tuple(
        event.uuid
        for event in (history.events if choice.label else history.events + history.beside)
        if (event.decides and (mode is Mode.TIE_BREAK or event.adjudicator == adjudicator))
        or (event.kind is Kind.NOTE and event.adjudicator == adjudicator and note)
    )


def _with_standing_words(choice: Choice, own: History) -> Choice:
    """With the note and reason of the decision that it replaces, where it has none itself."""
    standing = own.current()
    note = choice.note or next((event.note for event in standing if event.note), "")
    why = choice.why or next((event.why for event in standing if event.why), "")
    return choice._replace(note=note, why="" if choice.label else why)


def record_decisions(
    store: Store,
    adjudicator: str,
    choices: Mapping[int, Choice],
    bulk: BulkRule | None = None,
    edits: Mapping[int, Sequence[Edit]] | None = None,
    visit: str = "",
) -> None:
    """Decide and edit posts, given by number, as one action on the adjudicator's undo stack.

    Actions in a row that name the same `visit` to a post are undone together.
    """
    edits = edits or {}
    if not choices and not edits:
        return
    shared = Event("", Kind.DECISION, new_id(), adjudicator, now())
    shared = shared._replace(basis=json.dumps({"visit": visit})) if visit else shared
    first = next(iter(choices), None)

    def decisions(chunk: Sequence[int]) -> Iterator[Event]:
        earlier, basis = histories(store, chunk), bases(store, chunk)
        guidelines = in_force(store)
        of_posts = guidelines.of_posts or guidelines
        for post in chunk:
            choice, history = choices[post], earlier[post]
            worded = (
                _with_standing_words(choice, history.by(adjudicator)) if history.events else choice
            )
            seen = {
                "guidelines": (guidelines if choice.label else of_posts).present,
                "revealed": choice.reveals,
                "others_seen": choice.others_seen,
                "bulk": bulk and post == first and asdict(bulk),
                "visit": visit,
            }
            yield shared._replace(
                uuid=new_id(),
                kind=Kind.DECISION if choice.label else Kind.EXCLUDE,
                post=post,
                label=choice.label,
                mode=choice.mode,
                note=worded.note,
                why=worded.why or None,
                question=store.question if choice.label else None,
                supersedes=_superseded(history, adjudicator, choice),
                basis=json.dumps({**basis[post], **{key: it for key, it in seen.items() if it}}),
            )

    with store.writing():
        for chunk in in_chunks(choices):
            append(store, list(decisions(chunk)))
        append(
            store,
            (
                shared._replace(uuid=new_id(), post=post, **edit._asdict())
                for post, of_post in edits.items()
                for edit in of_post
            ),
        )
        refresh_outcomes(store, [*choices, *(edits.keys() - choices.keys())])
        push_action(store, adjudicator, shared.batch)


_OWN_STACK = "adjudicator = ? AND voter = ?"


def _stack_of(adjudicator: str, voter: int) -> list[object]:
    """A rater's votes have a stack of their own, under its id, which a rename leaves alone."""
    return ["" if voter else adjudicator, voter]


def push_action(store: Store, adjudicator: str, batch: str, voter: int = 0) -> None:
    """Put a batch on the undo stack, in place of what could be redone. Call it while writing."""
    own = _stack_of(adjudicator, voter)
    store.execute(
        f"DELETE FROM undo_stack WHERE {_OWN_STACK} AND position > ?",
        [*own, _last_in_force(store, own)],
    )
    store.execute(
        "INSERT INTO undo_stack (adjudicator, voter, batch) VALUES (?, ?, ?)", [*own, batch]
    )


def _last_in_force(store: Store, own: Sequence[object]) -> int:
    """The place on this undo stack of the newest batch that is not undone."""
    position = store.value(
        f"""SELECT position FROM undo_stack AS stack WHERE {_OWN_STACK}
        AND NOT EXISTS (SELECT 1 FROM undos_in_force AS undo WHERE undo.batch = stack.batch)
        ORDER BY position DESC LIMIT 1""",
        own,
    )
    return int(position or 0)


class _Action(NamedTuple):
    """A batch, by its first event."""

    batch: str
    post: int
    post_id: str
    kind: str
    label: str | None
    mode: str | None
    question: int | None
    visit: str | None


def _action(store: Store, batch: str) -> _Action:
    sql = """SELECT batch, post, id, kind, label, mode, question, json_extract(basis, '$.visit')
        FROM main.events CROSS JOIN posts ON number = post WHERE batch = ?
        ORDER BY events.rowid LIMIT 1"""
    return _Action(*store.execute(sql, [batch]).fetchone())


def _reversal(store: Store, direction: Direction, actions: Sequence[_Action]) -> Reversal:
    """From `actions` in the order in which they are reversed."""
    batches, first = (
        [each.batch for each in actions],
        actions[-1 if direction is Direction.UNDO else 0],
    )
    # A bulk action has one event for each post, and the index alone counts a million quickly.
    counted = "*" if first.mode == Mode.BULK else "DISTINCT post"
    sql = f"SELECT count({counted}) FROM main.events WHERE batch {AMONG}"
    return Reversal(
        direction,
        tuple(batches),
        store.value(sql, [json.dumps(batches)]),
        first.post,
        first.post_id,
        Kind(first.kind),
        first.label,
        first.question,
        answers=len({each.question for each in actions if each.question}),
        edits=tuple(Kind(each.kind) for each in actions[1:] if not each.question),
    )


def next_reversal(
    store: Store, adjudicator: str, direction: Direction, *, whole_post: bool = True, voter: int = 0
) -> Reversal | None:
    """Their last action in this copy, or the one undone last if they have made none since.

    With `whole_post`, the answers of one visit to a post, and what came between them, count as one.
    With the id of a `voter`, the actions are that rater's votes.
    """
    own = _stack_of(adjudicator, voter)
    onward = (
        "<= ? ORDER BY position DESC" if direction is Direction.UNDO else "> ? ORDER BY position"
    )
    stack = store.values(
        f"SELECT batch FROM undo_stack WHERE {_OWN_STACK} AND position {onward} LIMIT 1000",
        [*own, _last_in_force(store, own)],
    )
    if not stack:
        return None
    actions = [nearest := _action(store, stack[0])]
    if whole_post and nearest.visit and nearest.question:
        further = (_action(store, batch) for batch in stack[1:])
        actions += takewhile(lambda each: each.visit == nearest.visit, further)
        while not actions[-1].question:
            actions.pop()
    return _reversal(store, direction, actions)


def reverse(
    store: Store, adjudicator: str, direction: Direction, *, whole_post: bool = True, voter: int = 0
) -> Reversal | None:
    """Record the `next_reversal`, if there is one. An undo names a batch, and a redo its undos."""
    with store.writing():
        found = next_reversal(store, adjudicator, direction, whole_post=whole_post, voter=voter)
        event = Event("", Kind(direction), new_id(), adjudicator, now())
        for batch in found.batches if found else ():
            undos = store.values("SELECT uuid FROM undos_in_force WHERE batch = ?", [batch])
            targets = [batch] if direction is Direction.UNDO else undos
            append(store, [event._replace(uuid=new_id(), target=each) for each in targets])
            posts, is_vote = store.integers(
                ["post", "kind = 'vote'"], "main.events WHERE batch = ?", [batch]
            )
            for each in store.each_question():
                refresh_votes(each, posts[is_vote == 1])
            if not is_vote.all():
                refresh_outcomes(store, posts[is_vote == 0])
        return found


def _take_in(store: Store, events: Sequence[Event]) -> int:
    if posts := {event.post for event in events if event.post is not None}:
        append(store, events)
        refresh_outcomes(store, posts)
    return len(posts)


def _not_taken(history: History, stated: Sequence[ExportedDecision]) -> Sequence[ExportedDecision]:
    """An exclusion that an answer contests may have come in with an earlier question."""
    excluding = {decision.adjudicator for decision in stated if decision.label is None}
    taken = [event for event in history.events if event.decides]
    if any(e.label or e.mode is not Mode.IMPORTED or e.adjudicator not in excluding for e in taken):
        return ()
    return [decision for decision in stated if decision.label or not taken]


def record_exported(store: Store, decisions: Mapping[int, Sequence[ExportedDecision]]) -> int:
    """Take the decisions for the posts that have none, and count those posts.

    An export does not say how a decision was made, so none is an audit answer or a first answer.
    """
    batch, taken = new_id(), 0

    def events(post: int, stated: Sequence[ExportedDecision], basis: str) -> Iterator[Event]:
        uuids = {new_id(): decision for decision in stated}
        overruled = tuple(uuid for uuid, decision in uuids.items() if decision.is_overruled)
        for uuid, decision in uuids.items():
            yield Event(
                uuid,
                Kind.DECISION if decision.label else Kind.EXCLUDE,
                batch,
                decision.adjudicator,
                decision.decided_at or now(),
                post,
                decision.label,
                Mode.BULK if decision.bulk else Mode.IMPORTED,
                decision.note,
                supersedes=() if decision.is_overruled else overruled,
                basis=basis,
                why=decision.why or None,
                question=store.question if decision.label else None,
            )

    with store.writing():
        for chunk in in_chunks(decisions):
            earlier, basis, new = histories(store, chunk), bases(store, chunk), list[Event]()
            for post in chunk:
                stated = _not_taken(earlier[post], decisions[post])
                new += events(post, stated, json.dumps(basis[post]))
            taken += _take_in(store, new)
    return taken


def _never_had(history: History, marks: ExportedMarks) -> Iterator[Edit]:
    kinds = {event.kind for event in history.events}
    if marks.flagged and Kind.FLAG not in kinds:
        yield Edit(Kind.FLAG)
    if marks.note and Kind.NOTE not in kinds:
        yield Edit(Kind.NOTE, note=marks.note)
    had = {fold(event.tag) for event in history.events if event.tag}
    yield from (Edit(Kind.TAG, tag) for tag in marks.tags if fold(tag) not in had)


def record_exported_marks(store: Store, marks: Mapping[int, ExportedMarks]) -> int:
    """Take the flags and tags, and count the posts that gain any. A removed one stays removed."""
    batch, time, taken = new_id(), now(), 0
    with store.writing():
        for chunk in in_chunks(marks):
            earlier = histories(store, chunk)
            events = [
                Event(new_id(), kind, batch, _NOBODY, time, post, tag=tag, note=note)
                for post in chunk
                for kind, tag, _, note in _never_had(earlier[post], marks[post])
            ]
            taken += _take_in(store, events)
    return taken
