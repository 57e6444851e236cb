"""A connection to the project file, its transactions, and the question that it is about.

Temporary views with the tables' own names show one question's rows, so a query reads as if the
project had no other. A write must name the table as `main.votes`, and give the question.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from copy import copy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
from sqlite_utils import Database

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError, StoreError
from hsadjudicate.store import files, migrations
from hsadjudicate.store.files import explained

WAIT_SECONDS = 300.0
"""How long a writer waits for another. A large import holds the lock for a minute or so."""

QUESTION_TABLES = (
    *("labels", "aliases", "votes", "earlier_votes", "non_votes", "heads", "set_aside_votes"),
    *("guideline_versions", "places", "patterns", "post_index", "outcomes"),
    *("model_rules", "model_labels"),
)
_VIEWS = {
    **{name: f"* FROM main.{name} WHERE question = this_question()" for name in QUESTION_TABLES},
    "every_vote": "* FROM main.all_votes WHERE question = this_question()",
    "events": "rowid, * FROM main.events "
    "WHERE question IS NULL OR (question = this_question() AND kind != 'vote')",
    "all_raters": "* FROM main.raters CROSS JOIN (SELECT rater AS id, * FROM roles) USING (id)",
    "raters": "id, name, key, excluded, role, provenance, arrival FROM all_raters "
    "WHERE question = this_question()",
}


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def copy_database(source: sqlite3.Connection, empty: Path) -> None:
    """Fill an empty file with one moment's state of a database, while others may be writing."""
    with closing(files.connect(empty, 0)) as target:
        source.backup(target)


class Store:
    """One question of a project file, on a connection that belongs to the thread that opened it."""

    def __init__(self, path: Path, db: Database) -> None:
        self.path = path
        self.db = db
        self._copy: Path | None = None
        self._closing = ExitStack()
        self.question = 0
        """Its id, or 0 until `show_questions`."""
        self._running = [0]
        """The question of the statement that is running, shared by all who share the connection."""

    def show_questions(self) -> Self:
        """Make the views, on the first question. Call it once the file has today's format."""
        running = self._running
        self.db.conn.create_function("this_question", 0, lambda: running[0], deterministic=True)
        for name, select in _VIEWS.items():
            self.execute(f"CREATE TEMP VIEW {name} AS SELECT {select}")
        self.question = self.each_question()[0].question
        return self

    def on(self, question: int) -> Self:
        """Another question, on the same connection and in the same transaction."""
        other = copy(self)
        other.question = question
        return other

    def each_question(self) -> list[Self]:
        """In order, so parents come before their follow-ups."""
        ids = self.values("SELECT id FROM questions WHERE name NOT NULL ORDER BY id")
        return [self.on(question) for question in ids]

    @classmethod
    def connect(
        cls, file: Path, wait: float, path: Path | None = None, *, frozen: bool = False
    ) -> Self:
        """A connection to a file of any format. For a draft or a copy, messages name `path`.

        A `frozen` one refuses every write, and relies on nobody else writing.
        """
        # SQLite would give a read-only file read-only companions, which outlive the connection and
        # keep the project unwritable after the user has fixed its permissions.
        frozen |= not files.is_writable(file) and not files.companion(file, "-wal").exists()
        with explained(path or file):
            connection = files.connect(file, wait, "immutable=1" if frozen else "mode=rw")
            try:
                for pragma in ("foreign_keys = ON", "synchronous = FULL", "fullfsync = ON"):
                    connection.execute(f"PRAGMA {pragma}")
                return cls(path or file, Database(connection, execute_plugins=False))
            except BaseException:
                connection.close()
                raise

    @classmethod
    def open(cls, path: Path, wait: float = WAIT_SECONDS) -> Self:
        """A further connection to a project that `opening.open_migrated` has opened."""
        files.require_file(path)
        store = cls.connect(path, wait)
        try:
            if store.format() < migrations.FORMAT:
                if not files.is_writable(path):
                    raise files.read_only(path)
                raise StoreError(f"{path} was replaced by an older copy. Open it again.")
            return store.show_questions()
        except BaseException:
            store.close()
            raise

    @classmethod
    def reading_copy(cls, copy: Path, path: Path, removal: ExitStack) -> Self:
        """Stands in for the project at `path`, and refuses writes, which would be lost."""
        store = cls.connect(copy, 0, path, frozen=True).show_questions()
        store._copy, store._closing = copy, removal.pop_all()
        return store

    def another(self, wait: float) -> Self:
        """A further connection, which belongs to the calling thread."""
        if self._copy:
            store = self.connect(self._copy, 0, self.path, frozen=True).show_questions()
        else:
            store = self.open(self.path, wait)
        return store.on(self.question)

    def lock_others_out(self) -> bool:
        """Keep the file to this connection until it closes. False if another has the file open."""
        self.wait_at_most(0)
        self.execute("PRAGMA locking_mode = EXCLUSIVE")
        with explained(self.path):
            try:
                self.db.conn.executescript("BEGIN EXCLUSIVE; COMMIT")
            except sqlite3.OperationalError as error:
                if files.is_busy(error):
                    return False
                raise
        return True

    def format(self) -> int:
        """Refuses a file that is no project, or is from a newer release."""
        if self.value("PRAGMA application_id") != migrations.APPLICATION_ID:
            raise files.not_ours(self.path)
        return self._known_format()

    def _known_format(self) -> int:
        found = int(self.value("PRAGMA user_version"))
        if found > migrations.FORMAT:
            raise InputError(
                f"{self.path} has format {found}, from a newer hsadjudicate; this one reads up "
                f"to format {migrations.FORMAT}. Upgrade hsadjudicate. Nothing was changed."
            )
        return found

    def wait_at_most(self, seconds: float) -> None:
        """Set how long a write waits for another program's."""
        self.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")

    def close(self) -> None:
        with self._closing:
            self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def backup_path(self, tag: str = "backup") -> Path:
        """A free name beside the project, with the time in it."""
        stem = f"{files.short_name(self.path.stem)}.{tag}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
        path, attempt = self.path.with_name(f"{stem}.db"), 1
        while path.exists():
            attempt += 1
            path = self.path.with_name(f"{stem}-{attempt}.db")
        return path

    def back_up(self, target: Path) -> None:
        """Write a consistent copy, while others may be writing. Overwrites nothing."""
        with files.drafting(target) as draft, explained(target):
            copy_database(self.db.conn, draft)

    def writing(self) -> AbstractContextManager[None]:
        """All or nothing, and on disk when the block ends. An inner block joins the outer one."""
        # A deferred transaction that reads and then writes fails at once if another wrote between.
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        """Every query in the block sees the same state of the file. Do not write in it."""
        return self._transaction("BEGIN")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        if self.db.conn.in_transaction:
            yield
            return
        with explained(self.path):
            self.db.conn.execute(begin)
            try:
                self._known_format()  # A newer release may have migrated the open file.
                self.require_question()
                yield
                self.db.conn.execute("COMMIT")
            except BaseException:
                self.db.conn.rollback()
                raise

    def require_question(self) -> None:
        named = "SELECT name FROM questions WHERE id = ?"
        if self.question and not self.value(named, [self.question]):
            raise InputError(f"The question was removed from {self.path}. Open the project again.")

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        self._running[0] = self.question
        with explained(self.path):
            return self.db.conn.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        """Run a statement for each row, in one transaction. Returns the rows changed."""
        with self.writing():
            self._running[0] = self.question
            return self.db.conn.executemany(sql, rows).rowcount

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        with explained(self.path):
            cursor = self.execute(sql, parameters)
            while rows := cursor.fetchmany(1000):
                yield from rows
                self._running[0] = self.question

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return None if row is None else row[0]

    def values(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """The first column of every row."""
        return [row[0] for row in self.rows(sql, parameters)]

    def integers(
        self, columns: Sequence[str], from_clause: str, parameters: Sequence[object] = ()
    ) -> list[Ints]:
        """Integer columns as arrays, several times faster than fetching their rows."""
        joined = ", ".join(f"group_concat({column}, ' ')" for column in columns)
        row = self.execute(f"SELECT {joined} FROM {from_clause}", parameters).fetchone()
        return [np.fromstring(numbers or "", dtype=np.int64, sep=" ") for numbers in row]

    def own_key(self, key: str) -> str:
        """The key of a setting that each question has for itself."""
        return key if self.question == 1 else f"{self.question}/{key}"

    def setting(self, key: str) -> Any:
        return self.value("SELECT value FROM settings WHERE key = ?", [key])

    def set_setting(self, key: str, value: str | float) -> None:
        self.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [key, value])

    def revision(self, counter: str) -> int:
        return int(self.setting(counter) or 0)

    def advance(self, counter: str) -> int:
        """Tell open screens that something has changed. Call it while writing."""
        revision = self.revision(counter) + 1
        self.set_setting(counter, revision)
        return revision
