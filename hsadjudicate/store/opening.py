"""Creating a project file, and opening one of any format."""

import filecmp
import glob
import logging
import random
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from sqlite_utils import Database

from hsadjudicate.errors import StoreError
from hsadjudicate.store import files, migrations
from hsadjudicate.store.database import WAIT_SECONDS, Store, copy_database
from hsadjudicate.store.files import explained, require_file
from hsadjudicate.store.outcomes import refresh_every_outcome
from hsadjudicate.store.tries import start_remembering

_log = logging.getLogger("hsadjudicate")

_TRIES, _LONGEST_PAUSE = 20, 0.2
"""Programs that start together all hold the file for a moment, so each steps back at random."""


@contextmanager
def creating(path: Path) -> Iterator[Store]:
    """An empty project, which appears at `path` only if the block succeeds."""
    with files.drafting(path) as draft, explained(path), Store.connect(draft, 0, path) as new:
        _empty_project().db.conn.backup(new.db.conn)
        yield new.show_questions()
        new.execute("PRAGMA journal_mode = WAL")


@cache
def _empty_project() -> Store:
    """In memory. Every step is taken once, though an import may try its readings on many."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    store = Store(Path(), Database(connection, execute_plugins=False))
    with _changing_format(store):
        _apply_steps(store)
        start_remembering(store)
    return store


def open_migrated(path: Path, wait: float = WAIT_SECONDS) -> Store:
    """Open a project. One of an older format is backed up and migrated first.

    If it is also read-only, it is read through a temporary copy.
    """
    require_file(path)
    for _ in range(_TRIES):
        with ExitStack() as held:
            store = held.enter_context(Store.connect(path, wait))
            if store.format() == migrations.FORMAT:
                store.show_questions()
                held.pop_all()
                return store
            if not files.is_writable(path):
                store.close()
                return temporary_copy(path)
            # An earlier version that had it open would fail at its next step.
            if store.lock_others_out():
                _migrate_with_backup(store)
                store.close()
                return Store.open(path, wait)
        time.sleep(random.uniform(0, _LONGEST_PAUSE))
    raise StoreError(
        f"{path} must be migrated to format {migrations.FORMAT}, but another program has it "
        "open, such as an earlier version's review screen. Close it there, and try again. "
        "Nothing was changed."
    )


def temporary_copy(path: Path) -> Store:
    """What a project holds now, in today's format. Nothing is written to it or beside it."""
    require_file(path)
    with ExitStack() as removal:
        folder = removal.enter_context(
            tempfile.TemporaryDirectory(prefix="hsadjudicate-", ignore_cleanup_errors=True)
        )
        copy = Path(folder, "copy.db")
        try:
            while not _copy_untouched(path, copy):
                pass
        except OSError as error:
            raise StoreError(
                f"{path} cannot be copied to {copy.parent.parent}: {error.strerror}. Check that "
                "you may read it, and free some space there or set TMPDIR. Nothing was changed."
            ) from error
        with Store.connect(copy, 0, path) as store:
            store.execute("PRAGMA synchronous = OFF")
            if store.format() < migrations.FORMAT:
                with _changing_format(store):
                    _migrate(store)
            # A frozen connection reads no log, and closing would not tell if this failed.
            store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return Store.reading_copy(copy, path, removal)


def _copy_untouched(path: Path, copy: Path) -> bool:
    """False if another program got to the file meanwhile, so that the copy may be torn."""

    def parts() -> dict[str, tuple[int, int]]:
        found = {}
        for suffix in ("", "-wal", "-shm", "-journal"):
            if (part := files.companion(path, suffix)).exists():
                found[suffix] = part.stat().st_size, part.stat().st_mtime_ns
        return found

    for stale in copy.parent.iterdir():
        stale.unlink()
    before = parts()
    if "-wal" in before and "-shm" in before:
        # It may be open, even in this process, where reading its bytes would drop SQLite's locks.
        copy.touch()
        with explained(path), closing(files.connect(path, 60, "mode=ro&readonly_shm=1")) as source:
            copy_database(source, copy)
        return True
    # Nobody has it open, and even a read-only connection would make companions.
    for suffix in before.keys() - {"-shm"}:
        shutil.copyfile(files.companion(path, suffix), files.companion(copy, suffix))
    return parts() == before


@contextmanager
def _changing_format(store: Store) -> Iterator[None]:
    """A transaction in which a table can be rebuilt."""
    store.execute("PRAGMA foreign_keys = OFF")  # This has no effect inside a transaction.
    with store.writing():
        yield
    store.execute("PRAGMA foreign_keys = ON")


def _apply_steps(store: Store) -> None:
    migrations.MIGRATIONS.apply(store.db)
    store.execute(f"PRAGMA user_version = {migrations.FORMAT}")
    store.show_questions()


def _migrate(store: Store) -> None:
    broken_references = "SELECT count(*) FROM pragma_foreign_key_check(NULL, 'main')"
    before = store.value(broken_references)  # Another program's edits are no reason to refuse.
    _apply_steps(store)
    refresh_every_outcome(store)
    if store.value(broken_references) > before:
        raise StoreError(
            f"Migrating {store.path} would break references between its tables, which is a bug in "
            "hsadjudicate. Nothing was changed."
        )


def _migrate_with_backup(store: Store) -> None:
    """Keep a copy of the project, then migrate it. Call it once others are locked out."""
    found = store.format()
    if found == migrations.FORMAT:
        return  # Another program did it first.
    backup = _keep_backup(store, f"format{found}")
    with _changing_format(store):
        _migrate(store)
    _log.warning(
        f"{store.path} was migrated from format {found} to {migrations.FORMAT}, which earlier "
        f"versions of hsadjudicate cannot open. It is kept as it was in {backup}."
    )


def _keep_backup(store: Store, tag: str) -> Path:
    """An earlier try's equal backup is reused."""
    with files.draft_for(store.path, tag) as draft:
        shutil.copymode(store.path, draft)
        with explained(store.path):
            copy_database(store.db.conn, draft)
        pattern = f"{glob.escape(files.short_name(store.path.stem))}.{tag}-*.db"
        for earlier in store.path.parent.glob(pattern):
            if filecmp.cmp(draft, earlier, shallow=False):
                return earlier
        backup = store.backup_path(tag)
        files.publish(draft, backup)
        return backup
