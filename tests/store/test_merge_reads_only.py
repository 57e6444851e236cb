"""`merge` writes nothing to the other copy or beside it, in whatever state that copy is."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import hsadjudicate
from tests.released.comparing import FORMAT1
from tests.sample import DB, command, decided, make_project, sql
from tests.store.processes import UNPRIVILEGED, files_in, public_folder, restricted

# A decision as any format stores it, by a program that then keeps the file open.
DECIDING = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.executescript('''CREATE TEMP TABLE late AS
    SELECT * FROM events WHERE label NOT NULL LIMIT 1;
    UPDATE late SET uuid = 'late', batch = 'late', adjudicator = 'ann9', mode = 'open', note = '',
    supersedes = '[]'; INSERT INTO events SELECT * FROM late''')
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def open_elsewhere(db):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DECIDING, db], **pipes) as process:
        assert process.stdout.readline()
        yield process


@pytest.fixture
def theirs():
    shutil.copyfile(FORMAT1 / "study.sqlite", DB)
    command("raters", "list")
    Path("theirs").mkdir()
    return shutil.copyfile(FORMAT1 / "teammate.sqlite", Path("theirs/copy.db"))


@pytest.mark.parametrize("migrated", [False, True], ids=["format 1", "today's format"])
@pytest.mark.parametrize("state", ["closed", "open", "killed", "sent with its wal", "linked"])
def test_every_decision_arrives_and_nothing_is_written(run, theirs, state, migrated, monkeypatch):
    if migrated:
        command("raters", "list", "--db", theirs)
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir="."))
    with open_elsewhere(theirs) as process:
        if state == "closed":
            process.communicate()
        elif state != "open":
            process.kill()
            process.wait()
        if state == "sent with its wal":
            Path(f"{theirs}-shm").unlink()
        if state == "linked":
            (theirs := Path("link.db")).symlink_to("theirs/copy.db")
        before = files_in("theirs")
        assert ("copy.db-wal" in before) == (state != "closed")
        assert "migrated" not in run("merge", theirs).stderr
        assert files_in("theirs") == before
    assert sql("SELECT adjudicator FROM events WHERE uuid = 'late'") == [("ann9",)]
    assert list(Path(tempfile.tempdir).iterdir()) == []


def test_a_read_only_copy_of_an_older_format_merges(theirs):
    with public_folder() as mine, public_folder() as shared:
        db = shutil.copyfile(DB, mine / "p.db")
        db.chmod(0o666)
        other = shutil.copyfile(theirs, shared / "other.db")
        with open_elsewhere(other) as process:
            process.kill()
        for path in shared.iterdir():
            path.chmod(0o444)
        shared.chmod(0o555)
        result = restricted(UNPRIVILEGED, "merge", other, "--db", db)
        assert result.returncode == 0, result.stderr
        assert sql("SELECT adjudicator FROM events WHERE uuid = 'late'", db) == [("ann9",)]


def test_a_copy_that_is_open_in_this_process_keeps_its_lock():
    shutil.copyfile(make_project(), "other.db")
    with hsadjudicate.open() as ours, hsadjudicate.open("other.db") as other:
        other.decide("p1", "HATE")
        assert ours.merge("other.db").decisions == 1
        # A program that finds no lock on closing deletes the write-ahead log that we still use.
        with open_elsewhere("other.db"):
            pass
        assert Path("other.db-wal").exists()


def test_a_copy_that_changes_while_it_is_read_is_read_again(monkeypatch):
    copyfile = shutil.copyfile
    copyfile(make_project(), "other.db")

    def copy_then_decide(source, target):
        copyfile(source, target)
        monkeypatch.setattr(shutil, "copyfile", copyfile)
        command("decide", "p1", "HATE", "--db", "other.db", "--note", "long" * 5000)

    monkeypatch.setattr(shutil, "copyfile", copy_then_decide)
    command("merge", "other.db")
    assert decided() == {"p1": "HATE"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: sql("PRAGMA user_version = 99", path), "from a newer hsadjudicate"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged or cut short"),
        (lambda path: path.write_text("id,text\n" * 50), "not an hsadjudicate project"),
        (lambda path: path.write_text(""), "not an hsadjudicate project"),
    ],
)
def test_an_unusable_copy_is_refused_under_its_own_name(theirs, spoil, message):
    spoil(theirs)
    before = files_in("theirs")
    refused = pytest.raises(hsadjudicate.HsadjudicateError, match=f"^{theirs}.*{message}")
    with hsadjudicate.open() as project, refused:
        project.merge(theirs)
    assert files_in("theirs") == before
