"""The sheets that were handed out: whose each is, and what it showed."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import keep_version, load_wording
from hsadjudicate.store.posts import Post
from hsadjudicate.store.rounds import Round
from hsadjudicate.text import text_hash


@dataclass(frozen=True, eq=False)
class Sheet:
    """One workbook. Writing the very same again makes no second."""

    key: str
    rater: int
    name: str
    """What its annotator is called now."""
    first_name: str
    """What they were called when it was handed out."""
    round: Round
    guidelines: Mapping[int, str]
    """By the question's id, the key of the version that it shows."""
    headers: Mapping[str, int | None]
    """Its columns, each with the id of the question that it asks, if any."""


def add_sheet(
    store: Store,
    rater: int,
    round_id: int,
    headers: Mapping[str, int | None],
    posts: Sequence[Post],
) -> str:
    """Gives its key, and keeps the guidelines in force as a version. Call it while writing."""
    guidelines = {}
    for each in store.each_question():
        keep_version(each, wording := load_wording(each))
        guidelines[each.question] = wording.key
    # A name can pass to another person, and a rater's key cannot.
    name, own = store.execute("SELECT name, key FROM main.raters WHERE id = ?", [rater]).fetchone()
    row = [round_id, json.dumps(guidelines), name, json.dumps(headers)]
    # With its posts in the key, no sheet passes for one of a project that is set up alike.
    key = text_hash(json.dumps([own, *row, [(post.number, post.copy_key) for post in posts]]))
    store.execute(
        """INSERT OR IGNORE INTO sheets (key, rater, round, guidelines, name, headers)
        VALUES (?, ?, ?, ?, ?, ?)""",
        [key, rater, *row],
    )
    return key


def list_sheets(store: Store) -> dict[str, Sheet]:
    """By key, in the order in which they were handed out."""
    rows = store.rows(
        """SELECT sheets.key, rater, raters.name, sheets.name, round, rounds.name, guidelines,
        headers FROM sheets JOIN main.raters ON raters.id = rater JOIN rounds ON rounds.id = round
        ORDER BY sheets.rowid"""
    )
    return {
        key: Sheet(
            key,
            rater,
            name,
            first_name,
            Round(round_id, round_name),
            {int(question): version for question, version in json.loads(guidelines).items()},
            json.loads(headers),
        )
        for key, rater, name, first_name, round_id, round_name, guidelines, headers in rows
    }


def posts_of(store: Store, sheet: Sheet) -> list[int]:
    """All that its annotator was assigned in its round."""
    sql = "SELECT post FROM assignments WHERE rater = ? AND round = ?"
    return store.values(sql, [sheet.rater, sheet.round.id])


def overruled_votes(store: Store, sheet: Sheet) -> set[tuple[int, int, str]]:
    """The question, post and answer of its votes that `raters merge` has set aside."""
    return set(
        store.rows(
            """SELECT question, post, label FROM sheets JOIN rater_changes USING (rater)
            JOIN main.set_aside_votes AS vote ON change = rater_changes.id
            WHERE key = ? AND overruled AND vote.round = sheets.round""",
            [sheet.key],
        )
    )
