"""What an export or a release needs from the project file beyond posts, votes and histories."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among
from hsadjudicate.store.raters import StoredRater, names_in_renames
from hsadjudicate.store.vote_choice import VoteChoice, votes_table

VoteColumn = Literal["label", "probabilities", "reason"]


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


def raters_with(store: Store, column: VoteColumn) -> set[int]:
    return set(store.values(f"SELECT DISTINCT rater FROM every_vote WHERE {column} IS NOT NULL"))


def vote_cells(
    store: Store,
    column: VoteColumn,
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
