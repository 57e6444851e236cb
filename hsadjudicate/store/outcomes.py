"""Where each post stands, derived from the log in the transaction that changes it."""

import json
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from enum import IntFlag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.history import INDIVIDUAL, Event, History, Kind, Mode
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import events_on, labelled_by_models
from hsadjudicate.store.guidelines import InForce, in_force
from hsadjudicate.store.posts import AMONG, among, in_chunks
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.text import text_hash

Basis = Mapping[str, Any]
"""What a decision was made on: `{"text": hash, "votes": {rater's key: label}}`."""


class Mark(IntFlag):
    ADJUDICATED = 1
    BULK = 2
    CONFLICT = 4
    STALE = 8
    FLAGGED = 16
    ANSWERED = 32
    BLIND = 64
    OUTDATED = 128
    EXCLUDED = 256
    BY_MODEL = 512
    """Its label was decided under a model's name, and by no person. It is no audit answer."""


def bases(store: Store, posts: Iterable[int]) -> dict[int, Basis]:
    """What a decision on each post would be made on now."""
    rows = store.rows(
        f"""SELECT number, text, (
            SELECT json_group_object(key, label) FROM votes
            CROSS JOIN main.raters ON raters.id = rater WHERE post = number
        ) FROM posts WHERE number {AMONG}""",
        [among(posts)],
    )
    return {
        post: {"text": text_hash(text), "votes": json.loads(votes)} for post, text, votes in rows
    }


def is_stale(decision: Event, now: Basis) -> bool:
    """Whether the text, or a vote that was there then, is different now.

    A vote that is absent now is no change: a merged decision may have been made beside raters
    that this copy never had. A blind answer and an exclusion rest on the text alone.
    """
    then = json.loads(decision.basis or "{}")
    seen = {} if decision.mode is Mode.BLIND or decision.label is None else then["votes"]
    return then["text"] != now["text"] or any(
        now["votes"].get(rater, label) != label for rater, label in seen.items()
    )


class _OutcomeRow(NamedTuple):
    """The derived columns of `outcomes`."""

    flagged: bool
    label: str | None = None
    source: str | None = None
    stale: bool = False
    outdated: bool = False
    answered: bool = False
    blind: bool = False


def _outcome(history: History, now: Basis, guidelines: InForce, asked: Set[int]) -> _OutcomeRow:
    """`asked` has the ids of the questions that are not removed."""
    outcome = _OutcomeRow(flagged=bool(history.current(Kind.FLAG)))
    current = history.current()
    if not current:
        return outcome
    fresh = [decision for decision in current if not is_stale(decision, now)]
    outdated = any(map(guidelines.has_outdated, current))
    outcome = outcome._replace(stale=len(fresh) < len(current), outdated=outdated)
    if len({decision.label for decision in current}) > 1:
        return outcome._replace(source="conflict")
    if current[0].kind is Kind.EXCLUDE:
        # The post is in the corpus for every question, or for none.
        is_contested = any(e.question in asked for e in history.current_on_post())
        return outcome._replace(source="conflict" if is_contested else "excluded")
    source = "bulk" if all(decision.mode is Mode.BULK for decision in current) else "adjudicated"
    modes = {decision.mode for decision in fresh} & INDIVIDUAL
    return outcome._replace(
        label=current[0].label, source=source, answered=bool(modes), blind=Mode.BLIND in modes
    )


def refresh_outcomes(store: Store, posts: Iterable[int]) -> None:
    """Work these posts' outcomes out again, on every question. Call it while writing."""
    revision, every = store.advance("log_revision"), store.each_question()
    asked = {each.question for each in every}
    questions = [(each, in_force(each)) for each in every]
    columns = ("question", "post", "revision", *_OutcomeRow._fields)
    marks = ", ".join("?" * len(columns))
    for chunk in in_chunks(posts):
        events = events_on(store, chunk)
        for each, guidelines in questions:
            question = each.question
            found = {p: h for p in events if (h := History.on(question, events[p])).events}
            now = bases(each, found)
            store.execute_many(
                f"INSERT OR REPLACE INTO main.outcomes ({', '.join(columns)}) VALUES ({marks})",
                [
                    (question, post, revision, *_outcome(history, now[post], guidelines, asked))
                    for post, history in found.items()
                ],
            )


def refresh_every_outcome(store: Store) -> None:
    """`refresh_outcomes` for each post that has an event, other than a vote."""
    (posts,) = store.integers(["post"], "main.events WHERE kind != 'vote'")
    refresh_outcomes(store, np.unique(posts))


@dataclass(frozen=True, eq=False)
class Outcomes:
    post: Ints
    decided: NDArray[np.integer]
    """Each label's `Scheme.code`, or -1. For a set, only the marks tell whether there is one."""
    marks: NDArray[np.uint16]


def load_outcomes(store: Store, since: int = 0) -> Outcomes:
    """The outcomes that were written after a `log_revision`."""
    marks = f"""(source IS 'adjudicated') * {Mark.ADJUDICATED:d}
        + (source IS 'bulk') * {Mark.BULK:d} + (source IS 'conflict') * {Mark.CONFLICT:d}
        + stale * {Mark.STALE:d} + flagged * {Mark.FLAGGED:d}
        + answered * {Mark.ANSWERED:d} + blind * {Mark.BLIND:d}
        + outdated * {Mark.OUTDATED:d} + (source IS 'excluded') * {Mark.EXCLUDED:d}"""
    (packed,) = store.integers(
        [f"(post << 24) + (coalesce(position + 1, 0) << 16) + {marks}"],
        """outcomes LEFT JOIN main.labels ON labels.question = outcomes.question
        AND labels.name = label WHERE revision > ?""",
        [since],
    )
    decided: NDArray[np.integer] = ((packed >> 16) & 0xFF).astype(np.int8) - 1
    posts, found = packed >> 24, (packed & 0xFFFF).astype(np.uint16)
    if len(posts) and (scheme := load_scheme(store)).multi:
        sets = dict(store.rows("SELECT post, label FROM outcomes WHERE revision > ?", [since]))
        codes = {answer: scheme.code(answer) if answer else 0 for answer in set(sets.values())}
        decided = np.array([codes[sets[post]] for post in posts.tolist()], dtype=np.uint64)
    # A model may be added or renamed after the decision, so this mark is not stored.
    by_model = np.isin(posts, labelled_by_models(store, since))
    found[by_model] &= np.uint16(~(Mark.ANSWERED | Mark.BLIND))
    found[by_model] |= np.uint16(Mark.BY_MODEL)
    return Outcomes(posts, decided, found)


def count_conflicts(store: Store, posts: Iterable[int]) -> int:
    sql = f"SELECT count(*) FROM outcomes WHERE source = 'conflict' AND post {AMONG}"
    return int(store.value(sql, [among(posts)]))


def count_decided(store: Store) -> int:
    """The posts that have an answer to the question, or a conflict."""
    return int(store.value("SELECT count(*) FROM outcomes WHERE source != 'excluded'"))


def count_stale(store: Store) -> int:
    """The posts with a stale decision on any question."""
    return int(store.value("SELECT count(DISTINCT post) FROM main.outcomes WHERE stale"))


def count_outdated(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM outcomes WHERE outdated"))


def changed_since(store: Store, revision: int) -> Ints:
    """The posts whose outcome on any question was written after a `log_revision`."""
    newer = "main.outcomes WHERE question IN (SELECT id FROM questions) AND revision > ?"
    return np.unique(store.integers(["post"], newer, [revision])[0])
