"""The decision log's rows: appending them, and every query of them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.history import INDIVIDUAL, BulkRule, Event, History, Kind, Mode
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among, in_chunks
from hsadjudicate.text import fold

_COLUMNS = ", ".join(Event._fields[:-1])
_BECAME_VOTE = """(coalesce(events.mode IN ('blind', 'revised'), 0) AND EXISTS (
    SELECT 1 FROM main.events AS vote WHERE vote.post = events.post AND vote.kind = 'vote'
    AND instr(vote.supersedes, events.uuid)))"""
_UNDONE = f"""(EXISTS (SELECT 1 FROM undos_in_force AS undo WHERE undo.batch = events.batch)
    OR {_BECAME_VOTE})"""
_SELECT = f"SELECT {_COLUMNS}, {_UNDONE} FROM main.events"
_KINDS = {kind.value: kind for kind in Kind}
_MODES = {mode.value: mode for mode in Mode}

IN_FORCE = f"""NOT {_UNDONE}
    AND (events.kind NOT IN ('exclude', 'tag') OR NOT EXISTS (
        SELECT 1 FROM main.events AS later WHERE later.post = events.post
        AND (later.kind IN ('include', 'untag') OR later.question != this_question())
        AND instr(later.supersedes, events.uuid)
        AND NOT EXISTS (SELECT 1 FROM undos_in_force AS undo WHERE undo.batch = later.batch)
    ))"""
"""SQL: the event is not undone, nor an exclusion or a tag that was taken back."""


def _event(row: Sequence[Any]) -> Event:
    uuid, kind, batch, who, time, post, label, mode, note, supersedes, *rest = row
    earlier = () if supersedes == "[]" else tuple(json.loads(supersedes))
    return Event(
        uuid, _KINDS[kind], batch, who, time, post, label, _MODES.get(mode), note, earlier, *rest
    )


def append(store: Store, events: Iterable[Event]) -> None:
    marks = ", ".join("?" for _ in Event._fields[:-1])
    store.execute_many(
        f"INSERT INTO main.events ({_COLUMNS}) VALUES ({marks})",
        ((*e[:9], json.dumps(e.supersedes) if e.supersedes else "[]", *e[10:-1]) for e in events),
    )


def all_events(store: Store, *, every_question: bool = False) -> Iterator[Event]:
    """The question's log, or the whole one, in the order in which this copy received it."""
    own = "" if every_question else "WHERE question IS NULL OR question = this_question()"
    return map(_event, store.rows(f"{_SELECT} {own} ORDER BY rowid"))


def events_on(store: Store, posts: Iterable[int]) -> dict[int, list[Event]]:
    """The events of each of these posts that has any, on every question. Votes are left out."""
    found = defaultdict(list)
    sql = f"{_SELECT} WHERE post {AMONG} AND kind != 'vote' ORDER BY rowid"
    for row in store.rows(sql, [among(posts)]):
        found[row[5]].append(_event(row))
    return found


def vote_events_on(store: Store, posts: Iterable[int]) -> Iterator[Event]:
    """The question's."""
    sql = f"{_SELECT} WHERE post {AMONG} AND kind = 'vote' AND question = this_question()"
    return map(_event, store.rows(sql, [among(posts)]))


def histories(store: Store, posts: Iterable[int]) -> defaultdict[int, History]:
    """The history of each of these posts that has one. Others read as empty."""
    found = events_on(store, posts).items()
    return defaultdict(History, {post: History.on(store.question, each) for post, each in found})


def list_adjudicators(store: Store, *, models: bool = True) -> list[str]:
    """Everyone who has a decision that is not undone, with or without the models among them."""
    return store.values(
        f"""SELECT DISTINCT adjudicator FROM events WHERE mode IS NOT NULL
        {"" if models else f"AND NOT {_IS_MODEL}"}
        AND batch NOT IN (SELECT batch FROM undos_in_force) AND NOT {_BECAME_VOTE}
        ORDER BY adjudicator"""
    )


def ever_decided_by(store: Store, adjudicator: str) -> Ints:
    """The posts on which they have a decision that is not undone, though it may be replaced."""
    from_clause = f"""events WHERE kind = 'decision' AND adjudicator = ?
        AND batch NOT IN (SELECT batch FROM undos_in_force) AND NOT {_BECAME_VOTE}"""
    return store.integers(["post"], from_clause, [adjudicator])[0]


def individually_decided(store: Store) -> Ints:
    """The posts that have an open or blind decision, undone or not."""
    return np.unique(store.integers(["post"], "events WHERE mode IN ('open', 'blind')")[0])


def decided_by(store: Store, adjudicator: str, since: int, otherwise: bool = False) -> Ints:
    """Of the posts whose outcome is newer than a revision, those this adjudicator has decided.

    With `otherwise`, only those where a decision of theirs, standing or not, is not the outcome.
    """
    from_clause = f"""outcomes CROSS JOIN events USING (post)
        WHERE revision > ? AND adjudicator = ? AND mode IS NOT NULL
        {"AND events.label IS NOT outcomes.label" if otherwise else ""} AND {IN_FORCE}"""
    return store.integers(["post"], from_clause, [since, adjudicator])[0]


def _names_of(raters: str) -> str:
    """SQL: the adjudicator has the name of one of these raters, now or at first."""
    return f"""adjudicator COLLATE NOCASE IN (SELECT name FROM all_raters WHERE {raters}
        UNION SELECT key FROM all_raters WHERE {raters})"""


_IS_MODEL = f"""({_names_of("role = 'model'")} OR adjudicator COLLATE NOCASE IN (
    SELECT json_each.value FROM settings, json_each(settings.value)
    WHERE settings.key = 'former_models'))"""
_INDIVIDUAL = ", ".join(f"'{mode}'" for mode in sorted(INDIVIDUAL))


def is_model(store: Store, adjudicator: str) -> bool:
    return bool(store.value(f"SELECT {_IS_MODEL} FROM (SELECT ? AS adjudicator)", [adjudicator]))


def _since(revision: int) -> str:
    """SQL: the events with their post's outcome. To read them all, the log is scanned once."""
    tables = "outcomes CROSS JOIN events" if revision else "events CROSS JOIN outcomes"
    return f"{tables} USING (post) WHERE revision > {revision:d}"


def labelled_by_models(store: Store, since: int) -> Ints:
    """Of the posts whose outcome is newer than a revision, those whose label only a model gave."""
    gave_it = f"events.label = outcomes.label AND {IN_FORCE}"
    from_clause = f"""{_since(since)} AND {_IS_MODEL} AND source = 'adjudicated' AND {gave_it}
        AND NOT EXISTS (
            SELECT 1 FROM events WHERE events.post = outcomes.post AND mode IN ({_INDIVIDUAL})
            AND NOT {_IS_MODEL} AND {gave_it})"""
    return store.integers(["post"], from_clause)[0]


def deciding_raters(store: Store, since: int) -> set[int]:
    """The ids of the raters in whose name such posts were decided."""
    rows = store.rows(
        f"""SELECT id FROM raters, (
            SELECT DISTINCT adjudicator FROM {_since(since)} AND {_names_of("role != 'reference'")}
            AND kind = 'decision' AND {IN_FORCE}
        ) WHERE adjudicator COLLATE NOCASE IN (name, key)"""
    )
    return {rater for (rater,) in rows}


def latest_reviews(store: Store) -> Iterator[tuple[int, str, bool]]:
    """Newest first: the post and label of each decision made on its own, and if it was blind."""
    return store.rows(
        f"""SELECT post, label, mode = 'blind' FROM events WHERE mode IN ({_INDIVIDUAL})
        AND NOT {_IS_MODEL} AND kind = 'decision' AND {IN_FORCE} ORDER BY rowid DESC"""
    )


_TAGGED = f"events WHERE kind = 'tag' AND adjudicator = coalesce(?, adjudicator) AND {IN_FORCE}"


def spellings_of(store: Store, tag: str) -> list[str]:
    """How the log has ever spelled this tag."""
    spellings = store.values("SELECT DISTINCT tag FROM events WHERE kind = 'tag'")
    return [spelling for spelling in spellings if fold(spelling) == fold(tag)]


def list_tags(store: Store, by: str | None = None) -> list[str]:
    """The tags that some post has, from anyone or from one adjudicator."""
    tags = store.values(f"SELECT DISTINCT tag FROM {_TAGGED} ORDER BY tag", [by])
    return [tag for _, tag in sorted({fold(tag): tag for tag in tags}.items())]


def posts_tagged(store: Store, tag: str, by: str | None = None) -> Ints:
    """A post comes once for each adjudicator who gave it the tag."""
    spellings = json.dumps(spellings_of(store, tag))
    return store.integers(["post"], f"{_TAGGED} AND tag {AMONG}", [by, spellings])[0]


def bulk_actions(store: Store) -> dict[str, BulkRule | None]:
    """Each batch of bulk decisions in force. Those of format 1, or from an export, have no rule."""
    # The recursion steps from batch to batch, so a million decisions cost what one does.
    rows = store.rows(
        """WITH RECURSIVE batches (batch) AS (
            SELECT min(batch) FROM main.events WHERE mode = 'bulk'
            UNION ALL
            SELECT (
                SELECT min(batch) FROM main.events WHERE mode = 'bulk' AND batch > batches.batch)
            FROM batches WHERE batch IS NOT NULL
        )
        SELECT batches.batch, json_extract(basis, '$.bulk') FROM batches JOIN events
        ON events.rowid = (SELECT min(rowid) FROM main.events WHERE batch = batches.batch)
        WHERE batches.batch NOT IN (SELECT batch FROM undos_in_force) ORDER BY events.rowid"""
    )
    return {batch: rule and BulkRule(**json.loads(rule)) for batch, rule in rows}


def decided_in(store: Store, batch: str) -> Ints:
    """The posts that a bulk action decided."""
    return store.integers(["post"], "events WHERE mode = 'bulk' AND batch = ?", [batch])[0]


def _changes_after_reveals(history: History) -> Iterator[bool]:
    # An undo does not unsee the votes, so undoing and answering anew is a change too.
    answers = defaultdict(set)
    for event in history.events:
        if history.was_revealed(event):
            answers[event.adjudicator].add(event.label)
    for name, labels in answers.items():
        if standing := history.by(name).current():
            yield any(
                later.label not in labels and later.mode in (Mode.REVISED, Mode.OPEN)
                for later in standing
            )


def count_reveals(store: Store, wanted: NDArray[np.bool_]) -> tuple[int, int]:
    """On these posts: the blind answers that were followed by the votes, and how many changed.

    Audit answers are left out. They reveal nothing, and would only dilute the share.
    """
    posts = np.unique(store.integers(["post"], "events WHERE mode = 'blind'")[0])
    changed = [
        change
        for chunk in in_chunks(posts[wanted[posts]])
        for history in histories(store, chunk).values()
        for change in _changes_after_reveals(history)
    ]
    return len(changed), sum(changed)
