import shutil
import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Migrations

import hsadjudicate
from hsadjudicate.errors import HsadjudicateError
from hsadjudicate.history import Direction
from hsadjudicate.store import files, migrations, opening
from hsadjudicate.store.database import Store
from tests.released.comparing import FORMAT1
from tests.sample import DB, decided, exported, make_project, sql
from tests.store.processes import UNPRIVILEGED, files_in, public_folder, restricted

SCHEMA = "SELECT type, name, sql FROM sqlite_schema ORDER BY name"


@pytest.fixture
def old():
    return shutil.copyfile(FORMAT1 / "study.sqlite", DB)


@pytest.fixture
def add_step(monkeypatch, old):
    """Makes a function the step to the next format, for a project that has today's."""
    hsadjudicate.open().close()
    backups()[0].unlink()

    def add_step(step):
        steps = Migrations("hsadjudicate")
        steps(name="later")(step)
        monkeypatch.setattr(migrations, "MIGRATIONS", steps)
        monkeypatch.setattr(migrations, "FORMAT", sql("PRAGMA user_version")[0][0] + 1)

    return add_step


def backups():
    return sorted(path for path in Path().iterdir() if ".format" in path.name)


def dump(db=DB):
    tables = sql("SELECT name FROM sqlite_schema WHERE type = 'table'", db)
    rows = {name: sql(f"SELECT * FROM {name}", db) for (name,) in tables}
    return sql("PRAGMA user_version", db), sql(SCHEMA, db), rows


@pytest.mark.parametrize("name", ["study", "teammate", "custom"])
def test_a_released_project_gets_the_tables_of_a_new_one_and_a_backup(run, name):
    shutil.copyfile(FORMAT1 / f"{name}.sqlite", DB).chmod(0o600)
    before = dump()
    first, second = run("stats", "--json"), run("stats", "--json")
    (backup,) = backups()
    assert first.stderr.count(backup.name) == 1
    assert "migrated" not in first.stdout + second.stderr
    assert dump(backup) == before
    assert backup.stat().st_mode & 0o777 == 0o600
    assert sql("SELECT * FROM events") == [
        (*row, None, None, 1 if row[1] == "decision" else None) for row in before[2]["events"]
    ]
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql("UPDATE events SET note = ''")
    hsadjudicate.create("new.db").close()
    assert dump()[:2] == dump("new.db")[:2]
    assert {"bulk_actions", "removed_raters"} < {name for _, name, _ in sql(SCHEMA)}


def test_python_is_told_of_the_backup_by_logging(old, caplog):
    with hsadjudicate.open() as project:
        assert project.store.value("PRAGMA foreign_keys") == 1
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("hsadjudicate", "WARNING")
    assert backups()[0].name in record.getMessage()


def test_a_migration_works_the_outcomes_out_again(old):
    before = decided()
    sql("DELETE FROM outcomes WHERE post % 2")
    sql("UPDATE outcomes SET label = 'NOT'")
    hsadjudicate.open().close()
    assert decided() == before


def test_failed_migrations_change_nothing_and_keep_one_backup(add_step):
    def fail_halfway(db):
        db.execute("DELETE FROM votes")
        db.execute("CREATE TABLE more (key TEXT)")
        raise OSError("power cut")

    before = dump()
    add_step(fail_halfway)
    for _ in range(3):
        with pytest.raises(OSError, match="power cut"):
            hsadjudicate.open()
    assert dump() == before
    (first,) = backups()

    sql("INSERT INTO settings VALUES ('work', 'done since')")
    later = dump()
    add_step(lambda db: None)
    hsadjudicate.open().close()
    (second,) = set(backups()) - {first}
    assert (dump(first), dump(second)) == (before, later)


def test_programs_that_open_at_once_migrate_once(old, caplog, monkeypatch):
    all_saw_the_old_format, lock_others_out = threading.Barrier(3), Store.lock_others_out
    waited = set()

    def locking_together(store):
        if threading.get_ident() not in waited:
            waited.add(threading.get_ident())
            all_saw_the_old_format.wait(60)
        return lock_others_out(store)

    monkeypatch.setattr(Store, "lock_others_out", locking_together)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: hsadjudicate.open().close(), range(3)))
    assert len(backups()) == len(caplog.records) == 1
    assert sql("PRAGMA user_version", backups()[0]) == [(1,)]


def test_a_migration_is_refused_while_another_program_has_the_project_open(run, old, monkeypatch):
    monkeypatch.setattr(opening, "_LONGEST_PAUSE", 0)
    with closing(sqlite3.connect(DB)) as earlier_version:
        earlier_version.execute("SELECT count(*) FROM events").fetchall()
        assert "another program has it open" in run("queue", code=1).stderr
        with earlier_version:
            earlier_version.execute("INSERT INTO settings VALUES ('work', 'goes on')")
        assert (sql("PRAGMA user_version"), backups()) == ([(1,)], [])
    assert "was migrated" in run("queue").stderr
    assert sql("SELECT value FROM settings WHERE key = 'work'") == [("goes on",)]


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o777), (0o666, 0o555)])
def test_a_read_only_project_of_an_older_format_is_read_and_left_alone(
    run, old, file_mode, folder_mode
):
    with public_folder() as folder:
        db = shutil.copyfile(FORMAT1 / "study.sqlite", folder / "p.db")
        db.chmod(file_mode)
        folder.chmod(folder_mode)
        before = files_in(folder)
        result = restricted(UNPRIVILEGED, "queue", "--db", db)
        assert (result.returncode, result.stdout) == (0, run("queue").stdout)
        assert files_in(folder) == before


@pytest.fixture
def read_only(old, monkeypatch):
    """Root may write to any file. Gives the temporary folder."""
    monkeypatch.setattr(files, "is_writable", lambda path: path.name != DB.name)
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("temporary").resolve()))
    yield Path("temporary")
    assert DB.read_bytes() == (FORMAT1 / "study.sqlite").read_bytes()
    assert list(Path("temporary").iterdir()) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["decide", "p2", "NOT", "--as", "ann9"],
        ["import", FORMAT1 / "further/later.csv"],
        ["infer"],
        ["audit", 60],
        ["merge", FORMAT1 / "teammate.sqlite"],
        ["guidelines", "--define", "NOT=Fine."],
        ["rule", "majority"],
        ["raters", "rename", "gold", "expert"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_no_write_is_lost_in_the_copy_of_a_read_only_project(run, read_only, arguments):
    result = run(*arguments, code=1)
    assert f"{DB}: the file or its folder is read-only" in result.stderr
    assert result.stdout == ""


def test_a_backup_of_a_read_only_older_project_can_be_worked_on(run, read_only):
    run("backup", "mine.db")
    run("decide", "p2", "NOT", "--as", "ann9", "--db", "mine.db")
    assert exported("adjudicated") != exported("adjudicated", "mine.db")


def test_the_screens_threads_read_that_copy_too(read_only):
    with hsadjudicate.open() as project, ThreadPoolExecutor(1) as thread:
        session = project.review()
        assert len(thread.submit(session.search, "garden", lambda: False).result()) > 0
        with pytest.raises(HsadjudicateError, match="read-only"):
            thread.submit(session.reverse, Direction.UNDO).result()
        with pytest.raises(HsadjudicateError, match="read-only"):
            session.write_note("lost?")
        assert len(list(read_only.iterdir())) == 1


def test_a_migration_without_room_for_its_backup_changes_nothing(old):
    before = dump()
    result = restricted("resource.setrlimit(resource.RLIMIT_FSIZE, (90_000, 90_000))", "queue")
    assert result.returncode == 1
    assert "is full" in result.stderr
    assert dump() == before
    assert list(Path().iterdir()) == [DB]


def test_an_open_project_stops_writing_once_a_newer_release_has_migrated_it():
    with hsadjudicate.open(make_project()) as project:
        sql("PRAGMA user_version = 99")
        with pytest.raises(HsadjudicateError, match="from a newer hsadjudicate"):
            project.decide("p1", "NOT")
    assert decided() == {}


def definition(table):
    return sql(f"SELECT sql FROM sqlite_schema WHERE name = '{table}'")[0][0]


def test_a_step_can_rebuild_the_log_for_a_new_kind_of_event(add_step):
    wider = definition("events").replace("'unflag', ", "'unflag', 'star', ")
    wider = wider.replace("questions (id),", "questions (id), stars TEXT,")
    before, schema = sql("SELECT rowid, *, NULL FROM events"), sql(SCHEMA)
    add_step(lambda db: migrations.rebuild_table(db, "events", wider))
    hsadjudicate.open().close()
    assert sql("SELECT rowid, * FROM events") == before
    assert set(sql(SCHEMA)) - set(schema) == {("table", "events", wider)}
    assert len(sql(SCHEMA)) == len(schema)
    sql("""INSERT INTO events (uuid, kind, batch, adjudicator, created_at, post, note, supersedes)
        VALUES ('u', 'star', 'b', 'ann1', '', 0, '', '[]')""")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql("DELETE FROM events")


@pytest.mark.parametrize("table", ["raters", "posts", "votes"])
def test_a_rebuilt_table_keeps_its_counter_and_what_refers_to_it(add_step, table):
    sql("UPDATE sqlite_sequence SET seq = 50")
    _, schema, rows = dump()
    same = definition(table)
    add_step(lambda db: migrations.rebuild_table(db, table, same))
    hsadjudicate.open().close()
    assert sql(SCHEMA) == schema
    assert sql(f"SELECT * FROM {table}") == rows[table]
    assert sql("SELECT * FROM sqlite_sequence") == [("raters", 50)]


def test_a_step_that_breaks_a_reference_is_rolled_back(add_step):
    before = dump()
    add_step(lambda db: db.execute("DELETE FROM raters"))
    with pytest.raises(HsadjudicateError, match="would break references"):
        hsadjudicate.open()
    assert dump() == before
