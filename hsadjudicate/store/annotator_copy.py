"""A new project with one annotator's posts and the questions, and nothing of anyone's work.

It is filled row by row, since a backup's free pages would keep what was deleted from it.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.assignments import add_assignments, pairs_of
from hsadjudicate.store.columns import note_columns
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import Indexer, add_index
from hsadjudicate.store.opening import creating
from hsadjudicate.store.posts import among, in_chunks
from hsadjudicate.store.ranking import SCALE
from hsadjudicate.store.rounds import Round, add_round


def _copy_rows(store: Store, new: Store, table: str, where: str, values: Sequence[object]) -> None:
    for row in store.rows(f"SELECT * FROM main.{table} WHERE {where}", values):
        new.execute(
            f"INSERT OR REPLACE INTO main.{table} VALUES ({', '.join('?' * len(row))})", row
        )


def _copy_questions(store: Store, new: Store) -> None:
    """With their ids and keys. A new project's first question may be one that was removed here."""
    _copy_rows(store, new, "questions", "name NOT NULL OR id = 1", [])
    for each in store.each_question():
        for table in ("labels", "aliases"):
            _copy_rows(store, new, table, "question = ?", [each.question])
        for key in ("guidelines", "ordinal"):
            _copy_rows(store, new, "settings", "key = ?", [each.own_key(key)])


def _copy_posts(store: Store, new: Store, posts: Ints, show: Sequence[str]) -> None:
    """Numbered in the order given, so that the order of import cannot be read from the copy."""
    splits: dict[str, int] = {}
    no_votes, numbers = Indexer(new).pattern(()), iter(range(len(posts)))
    for chunk in in_chunks(posts):
        rows, index, extras = [], [], []
        for split, post_id, text, stored, copy_key, lot in store.rows(
            """SELECT posts.split, posts.id, text, extra, copy_key, lot FROM json_each(?) AS chosen
            CROSS JOIN posts ON number = chosen.value CROSS JOIN post_index ON post = number
            ORDER BY chosen.key""",
            [among(chunk)],
        ):
            number, columns = next(numbers), json.loads(stored) if stored and show else {}
            extra = {name: columns[name] for name in show if name in columns}
            shown = json.dumps(extra, ensure_ascii=False) if extra else None
            rows.append((number, split, post_id, text, shown, copy_key))
            index.append((number, splits.setdefault(split, len(splits)), no_votes, SCALE, lot))
            extras.append((number, extra))
        new.execute_many("INSERT OR IGNORE INTO splits (name, id) VALUES (?, ?)", splits.items())
        new.execute_many(
            """INSERT INTO posts (number, split, id, text, extra, copy_key)
            VALUES (?, ?, ?, ?, ?, ?)""",
            rows,
        )
        new.execute_many(
            "INSERT INTO main.post_index VALUES (this_question(), ?, ?, ?, ?, ?)", index
        )
        note_columns(new, extras)
    for question in new.each_question()[1:]:
        add_index(question, like=new)


def write_copy(
    store: Store, path: Path, rater: int, round: Round, posts: Ints, show: Sequence[str]
) -> None:
    with creating(path) as empty, empty.writing():
        _copy_questions(store, empty)
        new = empty.each_question()[0]
        _copy_posts(store, new, posts, show)
        _copy_rows(store, new, "raters", "id = ?", [rater])
        add_assignments(new, add_round(new, round.name), pairs_of(rater, np.arange(len(posts))))
        new.set_setting("annotator", new.value("SELECT name FROM main.raters"))
        new.set_setting("show_columns", json.dumps(list(show)))
