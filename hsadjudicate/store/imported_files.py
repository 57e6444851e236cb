"""The files and DataFrames that a project was imported from."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store

_READ_FOR, _COLUMNS, _UNPAIRED = "read_for:", "answer_columns", "unpaired_ticks"


class ImportedFile(NamedTuple):
    id: int
    name: str
    path: str
    sha256: str
    format: str
    label_mapping: Mapping[str, str]
    question: int
    """The id of the one that it was read for. It is listed again for each."""

    @property
    def is_frame(self) -> bool:
        """A DataFrame has no path, and its hash is of its cells."""
        return not self.path


def has_layout(store: Store, layout: str) -> bool:
    return bool(store.value("SELECT count(*) FROM sources WHERE format = ?", [layout]))


def posts_of_layout(store: Store, layout: str) -> Ints:
    """The posts that came from a file of this layout."""
    if not has_layout(store, layout):
        return np.empty(0, np.int64)
    posts = "posts WHERE source IN (SELECT id FROM sources WHERE format = ?)"
    return np.sort(store.integers(["number"], posts, [layout])[0])


def list_imported_files(store: Store) -> list[ImportedFile]:
    rows = store.rows(
        f"""SELECT id, name, path, sha256, format, label_mapping, coalesce(settings.value, 1)
        FROM sources LEFT JOIN settings ON key = '{_READ_FOR}' || id ORDER BY id"""
    )
    return [ImportedFile._make((*row, json.loads(mapping), its)) for *row, mapping, its in rows]


def files_behind(store: Store) -> list[ImportedFile]:
    """Those that were read for the question, and without their mappings any others with posts."""
    files = list_imported_files(store)
    own = {file.sha256 for file in files if file.question == store.question}
    has_others = any(file.sha256 not in own for file in files)
    with_posts = set(store.values("SELECT DISTINCT source FROM posts")) if has_others else ()
    return [
        file if file.question == store.question else file._replace(label_mapping={})
        for file in files
        if file.question == store.question or (file.sha256 not in own and file.id in with_posts)
    ]


def note_question(store: Store, file_id: int) -> None:
    """Record that a listed file was read for this question."""
    if store.question != 1:
        store.set_setting(f"{_READ_FOR}{file_id}", store.question)


def answer_columns(store: Store) -> list[str]:
    """The columns, in any file, that the question's votes were read from."""
    return list(json.loads(store.setting(store.own_key(_COLUMNS)) or "[]"))


def note_answer_columns(store: Store, names: Iterable[str]) -> None:
    if (every := sorted({*answer_columns(store), *names})) != answer_columns(store):
        store.execute(
            "INSERT OR REPLACE INTO settings VALUES (?, ?)",
            [store.own_key(_COLUMNS), json.dumps(every)],
        )


def has_unpaired_ticks(store: Store) -> bool:
    """Whether a set has votes that were made from counts of ticks.

    Each label's votes are then right, but not which labels one rater gave together.
    """
    return bool(store.setting(store.own_key(_UNPAIRED)))


def note_unpaired_ticks(store: Store) -> None:
    store.set_setting(store.own_key(_UNPAIRED), 1)
