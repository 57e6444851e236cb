"""Changes to votes and raters, with all that is derived from them.

Each exclusion, inclusion and merge of raters is recorded, and deletes no vote.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hsadjudicate.store.database import Store, now
from hsadjudicate.store.index import reindex
from hsadjudicate.store.non_votes import move_abstentions
from hsadjudicate.store.outcomes import refresh_outcomes
from hsadjudicate.store.posts import AMONG, among, count_posts, in_chunks
from hsadjudicate.store.raters import StoredRater, drop_role, list_raters, pass_on_work
from hsadjudicate.store.rounds import VoteRow, add_round, delete_votes, vote_rows, write_votes
from hsadjudicate.store.tries import remember_try
from hsadjudicate.store.votes import StoredVote, posts_voted_by

_HERE = "question = this_question()"
_EVENTS = f"SELECT uuid FROM main.events WHERE kind = 'vote' AND {_HERE}"


def votes_changed(store: Store, posts: Iterable[int]) -> None:
    """Derive all anew for stored posts whose text or votes changed. Call it while writing."""
    numbers = list(posts)
    reindex(store, numbers)
    from_clause = f"outcomes WHERE source IS NOT NULL AND post {AMONG}"
    if len(decided := store.integers(["post"], from_clause, [among(numbers)])[0]):
        refresh_outcomes(store, decided)  # Their decisions may now be stale.


def put_votes(store: Store, votes: Sequence[StoredVote]) -> None:
    """Add or replace votes that come from no file, with any reasons, in one transaction."""
    with store.writing():
        rounds = {name: add_round(store, name) for name in dict.fromkeys(x.round for x in votes)}
        rows = [
            VoteRow(
                vote.post,
                vote.rater,
                vote.label,
                vote.spelling,
                json.dumps(vote.probabilities) if vote.probabilities else None,
                reason=vote.reason or None,
                round=rounds[vote.round],
                guidelines=vote.guidelines,
            )
            for vote in votes
        ]
        write_votes(store, rows)
        store.execute_many(
            f"DELETE FROM main.non_votes WHERE {_HERE} AND post = ? AND rater = ?",
            [(vote.post, vote.rater) for vote in votes],
        )
        votes_changed(store, {vote.post for vote in votes})


def clear_votes(store: Store, rater: int) -> None:
    """Drop all of a rater's votes and refusals, and its head."""
    with store.writing():
        remember_try(store, rater)
        posts = posts_voted_by(store, rater)
        for table in ("votes", "earlier_votes", "non_votes", "heads"):
            store.execute(f"DELETE FROM main.{table} WHERE {_HERE} AND rater = ?", [rater])
        if store.execute(
            f"UPDATE voters SET rater = NULL WHERE rater = ? AND uuid IN ({_EVENTS})", [rater]
        ).rowcount:
            store.execute("DELETE FROM undo_stack WHERE voter = ?", [rater])
        votes_changed(store, posts)


def remove_rater(store: Store, rater: int) -> None:
    """From this question."""
    with store.writing():
        clear_votes(store, rater)
        drop_role(store, rater)


def set_excluded(store: Store, rater: int, excluded: bool) -> None:
    with store.writing():
        store.execute("UPDATE main.raters SET excluded = ? WHERE id = ?", [excluded, rater])
        for question in store.each_question():
            reindex(question, posts_voted_by(question, rater))


def set_reference(store: Store, rater: int | None) -> None:
    """Make a rater the reference, or nobody. The former reference becomes a human rater."""
    with store.writing():
        store.execute(f"UPDATE roles SET role = 'human' WHERE {_HERE} AND role = 'reference'")
        store.execute(f"UPDATE roles SET role = 'reference' WHERE {_HERE} AND rater = ?", [rater])
        reindex(store, range(count_posts(store)))


@dataclass(frozen=True)
class RaterChange:
    """A recorded exclusion, inclusion or merge.

    `name` is the rater's name of today, unless it has been removed. For a merge, `other` is who was
    joined into it, with `votes`. On `differing` posts the two had given different labels, and the
    votes of `kept` count.
    """

    kind: str
    name: str
    votes: int
    why: str
    other: str | None
    differing: int
    kept: str | None
    made_at: str


class Difference(NamedTuple):
    """A post on which two raters gave different labels."""

    split: str
    id: str
    first: str
    second: str


def list_changes(store: Store) -> list[RaterChange]:
    rows = store.rows(
        """SELECT kind, coalesce(raters.name, change.name), votes, why, other, differing, kept,
        made_at FROM rater_changes AS change LEFT JOIN main.raters ON raters.id = rater
        ORDER BY change.id"""
    )
    return [RaterChange(*row) for row in rows]


def _record(store: Store, kind: str, rater: StoredRater, **details: object) -> int:
    fields = {"kind": kind, "rater": rater.id, "name": rater.name, "made_at": now(), **details}
    marks = ", ".join("?" * len(fields))
    sql = f"INSERT INTO rater_changes ({', '.join(fields)}) VALUES ({marks})"
    return int(store.execute(sql, list(fields.values())).lastrowid or 0)


def _count_votes(store: Store, rater: StoredRater) -> int:
    return int(store.value("SELECT count(*) FROM all_votes WHERE rater = ?", [rater.id]))


def change_exclusion(store: Store, rater: StoredRater, excluded: bool, why: str) -> None:
    with store.writing():
        set_excluded(store, rater.id, excluded)
        votes = _count_votes(store, rater)
        _record(store, "exclude" if excluded else "include", rater, votes=votes, why=why)


def differences(store: Store, first: StoredRater, second: StoredRater) -> list[Difference]:
    """Each post once, with the first question on which they differ within a round."""
    rows = store.rows(
        """SELECT split, posts.id, a.label, b.label, min(question)
        FROM all_votes AS a JOIN all_votes AS b USING (question, post, round)
        JOIN posts ON number = post WHERE a.rater = ? AND b.rater = ? AND a.label != b.label
        GROUP BY post ORDER BY post""",
        [first.id, second.id],
    )
    return [Difference(*row) for *row, _ in rows]


def _set_aside(store: Store, rows: Sequence[VoteRow], name: str, change: int) -> None:
    store.execute_many(
        "INSERT INTO main.set_aside_votes VALUES (this_question(), ?, ?, ?, ?, ?, ?, ?)",
        [(change, x.post, name, x.label, x.spelling, x.reason, x.round) for x in rows],
    )


def _merge_votes(store: Store, into: int, other: int, dropped: StoredRater, change: int) -> None:
    for rater in (into, other):
        remember_try(store, rater)
    posts = posts_voted_by(store, other)
    for chunk in in_chunks(posts):
        rows = [row for row in vote_rows(store, chunk) if row.rater in (into, other)]
        joined: dict[tuple[int, int], VoteRow] = {}
        aside, overruled = [], []
        for row in sorted(rows, key=lambda row: row.rater == dropped.id):
            kept = joined.setdefault((row.post, row.round), row)
            if kept is not row:
                aside.append(row)
                if kept.label != row.label:  # An equal one's event outlasts the other's undo.
                    overruled.append((row.rater, row.round, row.post))
                elif not kept.reason and not kept.annotated:
                    joined[row.post, row.round] = kept._replace(reason=row.reason)
        _set_aside(store, aside, dropped.name, change)
        store.execute_many(
            f"""UPDATE voters SET rater = NULL
            WHERE rater = ? AND round = ? AND uuid IN ({_EVENTS} AND post = ?)""",
            overruled,
        )
        delete_votes(store, rows)
        write_votes(store, [row._replace(rater=into) for row in joined.values()])
    store.execute(
        f"UPDATE voters SET rater = ? WHERE rater = ? AND uuid IN ({_EVENTS})", [into, other]
    )
    move_abstentions(store, other, into)
    role = store.value("SELECT role FROM raters WHERE id = ?", [other])
    remove_rater(store, other)
    store.execute(
        """INSERT INTO roles (question, rater, role) VALUES (this_question(), ?1, ?2)
        ON CONFLICT DO UPDATE SET role = ?2 WHERE ?2 = 'reference'""",
        [into, role],
    )
    votes_changed(store, range(count_posts(store)) if role == "reference" else posts)


def merge_raters(store: Store, into: StoredRater, other: StoredRater, kept: StoredRater) -> None:
    """In every question. Of two votes on a post in one round, the one not `kept` is set aside.

    If their labels are alike and only that vote has a reason, the other takes it over.
    """
    dropped = other if kept == into else into
    with store.writing():
        differing = len(differences(store, into, other))
        details = {"other": other.name, "differing": differing, "kept": kept.name}
        change = _record(store, "merge", into, votes=_count_votes(store, other), **details)
        store.execute(
            "UPDATE rater_changes SET rater = ? WHERE rater = ? AND kind = 'merge'",
            [into.id, other.id],
        )
        for question in store.each_question():
            if any(rater.id == other.id for rater in list_raters(question)):
                _merge_votes(question, into.id, other.id, dropped, change)
        store.execute("UPDATE sheets SET overruled = 1 WHERE rater = ?", [dropped.id])
        pass_on_work(store, other.id, into.id)
