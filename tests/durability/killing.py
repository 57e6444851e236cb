"""Runs commands in a forked process that is killed at a chosen point, and notes where it fell.

The process sets its own kernel timer, since no other process could hit a commit of under a
millisecond on a busy machine. SIGALRM's default action ends it as SIGKILL does: no code of its own
runs again. It keeps its position in shared memory, so the side is observed and not assumed.
"""

import gc
import json
import mmap
import os
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import hsadjudicate
from hsadjudicate.cli.main import main
from hsadjudicate.store import files
from tests.sample import DB

SIDES = BEFORE, DURING, AFTER = "before", "during", "after"
NOTES = Path("notes.jsonl")


def contents(connection):
    """The format, and how many rows each table has."""
    tables = connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
    queries = {name: f"SELECT count(*) FROM main.{name}" for (name,) in tables}
    queries["format"] = "PRAGMA user_version"
    return {name: connection.execute(query).fetchall()[0][0] for name, query in queries.items()}


@dataclass(frozen=True)
class Run:
    killed: bool
    side: str
    commits: int
    """Those that had returned."""
    acknowledged: int
    written: dict
    """By a commit's number, from 1, the contents that it was about to make permanent."""
    phases: list
    """Each phase's side and seconds, unless it was killed."""


class _Watch:
    """A phase begins with the process, each write transaction, its commit, and that commit's end.

    For a new project, the commit is the renaming and syncing of its draft.
    """

    def __init__(self, shared, phase, delay):
        self.shared, self.phase, self.delay = shared, phase, delay
        self.commits, self.starts = 0, []

    def enter(self, side):
        self.commits += side == AFTER
        position, aimed = 3 * self.commits + SIDES.index(side), len(self.starts) == self.phase
        if side != DURING:
            self.shared[0] = position
        self.starts.append((side, time.perf_counter()))
        if aimed:
            signal.setitimer(signal.ITIMER_REAL, max(self.delay, 1e-6))
        self.shared[0] = position  # Last, so that only the commit itself counts as during it.

    def note(self, key, value):
        with NOTES.open("a") as file:
            file.write(json.dumps([key, value]) + "\n")

    def install(watch):
        connect, publish = sqlite3.connect, files.publish

        class Watched(sqlite3.Connection):
            is_project = writing = False

            def execute(self, sql, *parameters):
                if sql.startswith("BEGIN"):
                    self.writing = sql == "BEGIN IMMEDIATE"
                    if self.writing and self.is_project:
                        watch.enter(BEFORE)
                elif sql == "COMMIT" and self.writing:
                    watch.note(watch.commits + 1, contents(self))
                    if self.is_project:
                        return watch.commit(super().execute, sql)
                return super().execute(sql, *parameters)

        def connect_watched(name, **options):
            connection = connect(name, factory=Watched, **options)
            connection.is_project = f"/{DB}?" in str(name)
            return connection

        def publish_watched(draft, path):
            return watch.commit(publish, draft, path) if path == DB else publish(draft, path)

        sqlite3.connect, files.publish = connect_watched, publish_watched

    def commit(self, function, *arguments):
        self.enter(DURING)
        result = function(*arguments)
        self.enter(AFTER)
        return result

    def run(self, commands):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        sys.stdout = sys.stderr = Path("output.txt").open("w")  # noqa: SIM115
        tempfile.tempdir = tempfile.mkdtemp(prefix=f"{DB}.", dir=".")  # What a kill leaves.
        self.install()
        self.enter(BEFORE)
        for each in commands:
            assert not (each() if callable(each) else main(each, standalone_mode=False))
            self.shared[1] += 1
        signal.setitimer(signal.ITIMER_REAL, 0)
        ends = [start for _, start in self.starts[1:]] + [time.perf_counter()]
        phases = zip(self.starts, ends, strict=True)
        self.note("phases", [(side, end - start) for (side, start), end in phases])


def cast_vote(answer):
    """What a label's key does in `annotate`, which itself needs a terminal."""
    with hsadjudicate.open() as project:
        project.annotate("ana", round="pilot").vote(answer)


def preload():
    """So that the kills fall in our code, and not in Python's imports."""
    gc.disable()  # Each fork is short-lived, and a collection would copy all of its pages.
    import_module("hsadjudicate.project.project")
    import_module("hsadjudicate.importing.files")


def preload_models():
    for name in ("inference.infer", "models.checkpoint", "models.engine"):
        import_module(f"hsadjudicate.{name}")
    import_module("transformers.models.bert.modeling_bert")
    # So that a short run commits its votes in several parts, as a long one does.
    import_module("hsadjudicate.inference.outputs").HAND_OVER_SECONDS = 0


def run_forked(folder, commands, phase=None, delay=0):
    """Run commands in a fork of this process, killed `delay` seconds into `phase` if given."""
    os.chdir(folder)
    NOTES.write_text("")
    shared = memoryview(mmap.mmap(-1, 16)).cast("q")
    if not (child := os.fork()):
        try:
            _Watch(shared, phase, delay).run(commands)
            os._exit(0)
        finally:
            traceback.print_exc()
            sys.stderr.flush()
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGALRM), (code, Path("output.txt").read_text())
    notes = dict(json.loads(line) for line in NOTES.read_text().split("\n")[:-1])
    commits, side = divmod(shared[0], 3)
    return Run(bool(code), SIDES[side], commits, shared[1], notes, notes.pop("phases", []))
