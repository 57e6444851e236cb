"""The project's rounds, and which of a rater's votes on a post counts: that of the latest round.

`votes` has the votes that count, and `earlier_votes` those that a later round has replaced.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hsadjudicate.errors import InputError
from hsadjudicate.records import NAME_CHARS
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among, in_chunks
from hsadjudicate.text import bare_name, nearest, one_line

NO_ROUND = 0
"""The id of the round named '', which comes before all others."""
MOST_ROUNDS = 1000
"""Ids have no gaps, and are packed into ten bits."""

_HERE = "question = this_question()"
_ON_PAIR = f"{_HERE} AND post = ?1 AND rater = ?2"
_POSITION = "(SELECT position FROM rounds WHERE id = round)"


class Round(NamedTuple):
    id: int
    name: str


class VoteRow(NamedTuple):
    """A row of `votes` or `earlier_votes`, less its question."""

    post: int
    rater: int
    label: str
    spelling: str
    probabilities: str | None = None
    source: int | None = None
    line: int | None = None
    reason: str | None = None
    round: int = NO_ROUND
    guidelines: str | None = None
    extra: str | None = None
    annotated: bool = False


_COLUMNS = ", ".join(VoteRow._fields)
_MARKS = ", ".join(f"?{n}" for n in range(1, len(VoteRow._fields) + 1))


def list_rounds(store: Store) -> list[Round]:
    """In order, from `NO_ROUND`."""
    return list(map(Round._make, store.rows("SELECT id, name FROM rounds ORDER BY position")))


def has_rounds(store: Store) -> bool:
    return bool(store.value("SELECT max(id) FROM rounds"))


def find_round(store: Store, name: str) -> Round | None:
    """Letter case, spacing and punctuation make no difference, and 1.0 is 1."""
    wanted = bare_name(name.strip())
    return next((each for each in list_rounds(store) if bare_name(each.name) == wanted), None)


def require_round(store: Store, name: str) -> Round:
    if (found := find_round(store, name)) is None:
        names = [each.name for each in list_rounds(store)[1:]]
        known = nearest(name, names) if names else "The project has none."
        raise InputError(f'There is no round "{one_line(name)}". {known}')
    return found


def _numbered(name: str) -> tuple[list[str], list[int]]:
    """A name's words and its numbers."""
    parts = re.split(r"(\d{1,18})", bare_name(name))
    return parts[::2], list(map(int, parts[1::2]))


def _save_order(store: Store, ids: Sequence[int]) -> None:
    store.execute_many("UPDATE rounds SET position = ? WHERE id = ?", enumerate(ids))
    store.advance("votes_revision")


def add_round(store: Store, name: str) -> int:
    """Its id. A new one comes last, or before those whose names differ only by higher numbers."""
    with store.writing():
        if found := find_round(store, name):
            return found.id
        name, rounds = name.strip(), list_rounds(store)
        if len(name) > NAME_CHARS or "\0" in name:
            raise InputError(f"A round's name has at most {NAME_CHARS:,} characters, and no NUL.")
        if len(rounds) > MOST_ROUNDS:
            raise InputError(f"A project has at most {MOST_ROUNDS:,} rounds.")
        words, numbers = _numbered(name)
        others = enumerate(_numbered(each.name) for each in rounds)
        later = (n for n, (its, own) in others if its == words and own > numbers)
        new = int(store.execute("INSERT INTO rounds VALUES (NULL, ?, 0)", [name]).lastrowid or 0)
        ids = [each.id for each in rounds]
        ids.insert(next(later, len(ids)), new)
        _save_order(store, ids)
        return new


def set_order(store: Store, ids: Sequence[int]) -> list[tuple[Store, list[int]]]:
    """Call it while writing. Gives each question's posts on which another vote now counts."""
    _save_order(store, [NO_ROUND, *ids])
    return [
        (each, let_latest_count(each, each.values("SELECT DISTINCT post FROM earlier_votes")))
        for each in store.each_question()
    ]


def vote_rows(store: Store, posts: Iterable[int]) -> list[VoteRow]:
    """These posts' votes of every round."""
    sql = f"SELECT {_COLUMNS} FROM every_vote WHERE post {AMONG}"
    return list(map(VoteRow._make, store.rows(sql, [among(posts)])))


def write_votes(store: Store, rows: Sequence[VoteRow]) -> None:
    """Add votes, each in place of any of the same round. Call `votes_changed` afterwards."""
    insert = f"INSERT OR REPLACE INTO main.{{}} (question, {_COLUMNS}) SELECT {store.question:d}"
    insert += f", {_MARKS}"
    if not has_rounds(store):
        store.execute_many(insert.format("votes"), rows)
        return
    of_round = f"SELECT 1 FROM main.votes WHERE {_ON_PAIR} AND round != ?9"
    same_as_earlier = f"SELECT 1 FROM main.earlier_votes WHERE {_ON_PAIR} AND round = ?9"
    store.execute_many(f"{insert.format('votes')} WHERE NOT EXISTS ({of_round})", rows)
    store.execute_many(
        f"{insert.format('earlier_votes')} WHERE EXISTS ({of_round} UNION ALL {same_as_earlier})",
        rows,
    )
    let_latest_count(store, {row[0] for row in rows})


def delete_votes(store: Store, rows: Sequence[VoteRow]) -> None:
    """An earlier round's vote then counts in place of each. Call `votes_changed` afterwards."""
    keys = [(row.post, row.rater, row.round) for row in rows]
    for table in ("votes", "earlier_votes"):
        store.execute_many(f"DELETE FROM main.{table} WHERE {_ON_PAIR} AND round = ?3", keys)
    let_latest_count(store, {row.post for row in rows})


def let_latest_count(store: Store, posts: Iterable[int]) -> list[int]:
    """Move each rater's latest vote to `votes`. Gives the posts where it was not there."""
    moved: list[int] = []
    for chunk in in_chunks(posts):
        later = list(
            store.rows(
                f"""SELECT post, rater, round FROM (
                    SELECT post, rater, round, max({_POSITION}) AS latest FROM earlier_votes
                    WHERE post {AMONG} GROUP BY post, rater
                ) AS earlier WHERE latest > coalesce((SELECT {_POSITION} FROM votes
                    WHERE post = earlier.post AND rater = earlier.rater), -1)""",
                [among(chunk)],
            )
        )
        of_round = f"FROM main.earlier_votes WHERE {_ON_PAIR} AND round = ?3"
        store.execute_many(
            f"INSERT INTO main.earlier_votes SELECT * FROM main.votes WHERE {_ON_PAIR}",
            [(post, rater) for post, rater, _ in later],
        )
        store.execute_many(f"INSERT OR REPLACE INTO main.votes SELECT * {of_round}", later)
        store.execute_many(f"DELETE {of_round}", later)
        moved += [post for post, _, _ in later]
    return moved


class RoundFacts(NamedTuple):
    """What one round has on one question."""

    name: str
    posts: int
    raters: int
    votes: int
    replaced: int
    """Its votes that no longer count, as their rater voted again in a later round."""
    guidelines: list[str]
    """The keys of the versions that its votes were cast under."""


def round_facts(store: Store) -> list[RoundFacts]:
    """In order. `NO_ROUND` is left out unless it has votes."""
    rows = store.rows(
        """SELECT round, count(DISTINCT post), count(DISTINCT rater), count(*),
        group_concat(DISTINCT guidelines) FROM every_vote
        WHERE round OR rater NOT IN (SELECT id FROM raters WHERE role IN ('model', 'reference'))
        GROUP BY round"""
    )
    found = {number: rest for number, *rest in rows}
    replaced = dict(store.rows("SELECT round, count(*) FROM earlier_votes GROUP BY round"))
    facts = []
    for number, name in list_rounds(store):
        posts, raters, votes, keys = found.get(number, (0, 0, 0, None))
        if number or votes:
            versions = keys.split(",") if keys else []
            facts.append(RoundFacts(name, posts, raters, votes, replaced.get(number, 0), versions))
    return facts


def replaced_posts(store: Store) -> dict[str, int]:
    """By round: the posts on which a later round has replaced some vote of it."""
    name = "(SELECT name FROM rounds WHERE id = round)"
    return dict(
        store.rows(f"SELECT {name}, count(DISTINCT post) FROM earlier_votes GROUP BY round")
    )


def guidelines_used(store: Store, posts: Iterable[int] | None) -> list[tuple[str, int, str | None]]:
    """The distinct round, rater's id and version's key of the votes on these posts, or on all."""
    where, parameters = ("", []) if posts is None else (f"WHERE post {AMONG}", [among(posts)])
    used = f"SELECT DISTINCT round, rater, guidelines FROM every_vote {where}"
    sql = f"SELECT name, rater, guidelines FROM ({used}) JOIN rounds ON id = round"
    return list(store.rows(sql, parameters))
