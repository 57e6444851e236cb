"""What an export or a release needs from the project file beyond posts, votes and histories."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among
from hsadjudicate.store.raters import StoredRater, names_in_renames
from hsadjudicate.store.rounds import has_rounds
from hsadjudicate.store.vote_choice import VoteChoice, every_round_table, votes_table

Field = Literal["label", "probabilities", "reason", "guidelines"]


def posts_with_extras(
    store: Store, numbers: Iterable[int]
) -> Iterator[tuple[str, str, str, dict[str, str]]]:
    """The split, id, text and unused columns of each post, in the given order."""
    rows = store.execute(
        """SELECT split, posts.id, text, extra FROM json_each(?) CROSS JOIN posts
        ON number = value""",
        [among(numbers)],
    )
    for split, post_id, text, extra in rows:
        yield split, post_id, text, json.loads(extra) if extra else {}


def has_why_excluded(store: Store) -> bool:
    """Whether an exclusion was ever given a reason."""
    return store.value("SELECT 1 FROM events WHERE why IS NOT NULL LIMIT 1") is not None


def raters_with(store: Store, column: Field) -> set[int]:
    return set(store.values(f"SELECT DISTINCT rater FROM every_vote WHERE {column} IS NOT NULL"))


def vote_cells(
    store: Store,
    column: Field,
    posts: Iterable[int],
    raters: Sequence[StoredRater],
    choice: VoteChoice | None,
) -> dict[tuple[int, int], Any]:
    """What these raters' votes have in a column, by (post, rater id)."""
    if not raters:
        return {}
    votes, parameters = votes_table(store, choice, among(posts))
    sql = f"SELECT post, rater, {column} FROM {votes} WHERE {column} NOT NULL AND +rater {AMONG}"
    rows = store.rows(sql, [*parameters, among(rater.id for rater in raters)])
    read = json.loads if column == "probabilities" else str
    return {(post, rater): read(cell) for post, rater, cell in rows}


def posts_voted_again(store: Store) -> Ints:
    """Those that have an earlier round's vote on any question, repeats and all."""
    return store.integers(["post"], "main.earlier_votes")[0]


def replaced_votes(
    store: Store, posts: Iterable[int], raters: Iterable[int], choice: VoteChoice | None
) -> Ints:
    """The post of each of these raters' votes that a later one, of any `choice`, has replaced."""
    if choice is None:
        sql = f"earlier_votes WHERE post {AMONG} AND +rater {AMONG}"
        return store.integers(["post"], sql, [among(posts), among(raters)])[0]
    votes, parameters = every_round_table(store, choice, among(posts))
    sql = f"(SELECT post, count(*) AS n FROM {votes} WHERE +rater {AMONG} GROUP BY post, rater)"
    post, cast = store.integers(["post", "n"], sql, [*parameters, among(raters)])
    return np.repeat(post, cast - 1)


def has_vote_events(store: Store) -> bool:
    return store.value("SELECT 1 FROM main.events WHERE kind = 'vote' LIMIT 1") is not None


class AssignedRound(NamedTuple):
    round: str
    people: int
    posts: int
    least: int
    """The fewest people that one of its posts was given to."""
    most: int


def assigned_rounds(store: Store, posts: Iterable[int]) -> list[AssignedRound]:
    """In order, those that gave out any of these posts."""
    if not store.value("SELECT 1 FROM assignments"):
        return []
    rows = store.rows(
        f"""WITH given AS (SELECT * FROM assignments WHERE +post {AMONG})
        SELECT name, people, count(*), min(voters), max(voters)
        FROM (SELECT round, count(*) AS voters FROM given GROUP BY round, post)
        JOIN (SELECT round, count(DISTINCT rater) AS people FROM given GROUP BY round) USING (round)
        JOIN rounds ON id = round GROUP BY round ORDER BY position""",
        [among(posts)],
    )
    return list(map(AssignedRound._make, rows))


class CastRound(NamedTuple):
    round: str
    posts: int
    guidelines: list[str | None]
    """The keys of the versions that its votes name, and None if one names none."""


def cast_rounds(
    store: Store, posts: Iterable[int], raters: Iterable[int], choice: VoteChoice | None = None
) -> list[CastRound]:
    """In order, those with votes of these raters on these posts.

    There are none where no vote has a round or a version.
    """
    if not (has_rounds(store) or raters_with(store, "guidelines")):
        return []
    votes, parameters = every_round_table(store, choice, among(posts))
    rows = store.rows(
        f"""SELECT name, count(DISTINCT post), json_group_array(DISTINCT guidelines) FROM {votes}
        CROSS JOIN rounds ON id = round WHERE +rater {AMONG}
        AND (round OR guidelines NOT NULL OR +rater NOT IN (
            SELECT id FROM raters WHERE role IN ('model', 'reference')))
        GROUP BY round ORDER BY position""",
        [*parameters, among(raters)],
    )
    return [CastRound(name, number, json.loads(keys)) for name, number, keys in rows]


def count_from_blind(
    store: Store, posts: Iterable[int], raters: Iterable[int], choice: VoteChoice | None
) -> int:
    """These raters' votes on these posts, in any round, that were blind decisions at first."""
    if not has_vote_events(store):
        return 0
    votes, parameters = every_round_table(store, choice, among(posts))
    return int(
        store.value(
            f"""SELECT count(*) FROM {votes} AS own WHERE annotated AND +rater {AMONG} AND EXISTS (
                SELECT 1 FROM main.events AS vote CROSS JOIN voters USING (uuid)
                CROSS JOIN json_each(vote.supersedes)
                CROSS JOIN main.events AS decision ON decision.uuid = value
                WHERE vote.post = own.post AND vote.kind = 'vote' AND vote.question = own.question
                AND (voters.rater, voters.round, vote.label) = (own.rater, own.round, own.label)
                AND decision.kind = 'decision')""",
            [*parameters, among(raters)],
        )
    )


def posts_by_id(store: Store) -> Ints:
    """Every post, in an order of ids that puts 9 before 10."""
    rows = store.execute("SELECT number FROM posts ORDER BY length(id), id, split")
    return np.fromiter((number for (number,) in rows), dtype=np.int64)


def names_on_record(store: Store) -> set[str]:
    """Whoever is in the log, and every name that a rater who is no model has or had."""
    people = """main.raters
        WHERE id NOT IN (SELECT rater FROM roles WHERE role IN ('model', 'unknown'))"""
    names = store.values(
        f"""SELECT adjudicator FROM main.events
        UNION SELECT name FROM {people} UNION SELECT key FROM {people}
        UNION SELECT key FROM removed_raters
        UNION SELECT name FROM rater_changes
        UNION SELECT other FROM rater_changes WHERE other IS NOT NULL"""
    )
    return {*names, *names_in_renames(store)}
