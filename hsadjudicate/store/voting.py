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
from hsadjudicate.store.posts import AMONG, among, count_posts
from hsadjudicate.store.raters import StoredRater, drop_role, list_raters
from hsadjudicate.store.votes import StoredVote, posts_voted_by

_HERE = "question = this_question()"
_ON_BOTH = "SELECT post FROM votes WHERE rater IN (?1, ?2) GROUP BY post HAVING count(*) = 2"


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
        store.execute_many(
            """INSERT OR REPLACE INTO main.votes
            VALUES (this_question(), ?, ?, ?, ?, ?, NULL, NULL, ?)""",
            [
                (post, rater, label, spelling, shares and json.dumps(shares), reason or None)
                for post, rater, label, spelling, shares, reason in votes
            ],
        )
        store.execute_many(
            f"DELETE FROM main.non_votes WHERE {_HERE} AND post = ? AND rater = ?",
            [(vote.post, vote.rater) for vote in votes],
        )
        votes_changed(store, {vote.post for vote in votes})


def clear_votes(store: Store, rater: int) -> None:
    """Drop all of a rater's votes and refusals, and its head."""
    with store.writing():
        posts = posts_voted_by(store, rater)
        for table in ("votes", "non_votes", "heads"):
            store.execute(f"DELETE FROM main.{table} WHERE {_HERE} AND rater = ?", [rater])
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
    return int(store.value("SELECT count(*) FROM main.votes WHERE rater = ?", [rater.id]))


def change_exclusion(store: Store, rater: StoredRater, excluded: bool, why: str) -> None:
    with store.writing():
        set_excluded(store, rater.id, excluded)
        votes = _count_votes(store, rater)
        _record(store, "exclude" if excluded else "include", rater, votes=votes, why=why)


def differences(store: Store, first: StoredRater, second: StoredRater) -> list[Difference]:
    """Each post once, with the first question on which they differ."""
    rows = store.rows(
        """SELECT split, posts.id, a.label, b.label, min(question)
        FROM main.votes AS a JOIN main.votes AS b USING (question, post)
        JOIN posts ON number = post WHERE a.rater = ? AND b.rater = ? AND a.label != b.label
        GROUP BY post ORDER BY post""",
        [first.id, second.id],
    )
    return [Difference(*row) for *row, _ in rows]


def _merge_votes(store: Store, into: int, other: int, dropped: StoredRater, change: int) -> None:
    posts, pair = posts_voted_by(store, other), [dropped.id, into + other - dropped.id]
    doubled = f"FROM main.votes WHERE {_HERE} AND rater = ?1 AND post IN ({_ON_BOTH})"
    store.execute(
        f"""INSERT INTO main.set_aside_votes
        SELECT question, ?3, post, ?4, label, spelling, reason {doubled}""",
        [*pair, change, dropped.name],
    )
    store.execute(
        """UPDATE main.votes AS kept SET reason = other.reason FROM votes AS other
        WHERE other.rater = ?1 AND kept.rater = ?2 AND kept.question = other.question
        AND kept.post = other.post AND kept.label = other.label AND kept.reason IS NULL""",
        pair,
    )
    store.execute(f"DELETE {doubled}", pair)
    store.execute(f"UPDATE main.votes SET rater = ? WHERE {_HERE} AND rater = ?", [into, other])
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
    """In every question. Where both voted on a post, the vote that is not `kept` is set aside.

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


def merged_into(store: Store, name: str) -> tuple[int, str] | None:
    """The id and name of the rater that a former rater of this name was joined into."""
    found: tuple[int, str] | None = store.execute(
        """SELECT raters.id, raters.name FROM rater_changes JOIN main.raters ON raters.id = rater
        WHERE other = ? ORDER BY rater_changes.id DESC""",
        [name],
    ).fetchone()
    return found
