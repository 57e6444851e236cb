"""Real processes, killed before, during and after a commit. HSADJUDICATE_KILLS sets how often."""

import math
import multiprocessing
import os
import random
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.store import log
from hsadjudicate.store.derived_votes import refresh_every_vote
from hsadjudicate.store.outcomes import refresh_every_outcome
from tests.checkpoints import learnable_posts
from tests.durability.killing import (
    AFTER,
    DURING,
    SIDES,
    cast_vote,
    contents,
    preload,
    preload_models,
    run_forked,
)
from tests.durability.terminal import Terminal
from tests.questions import answers, make_open
from tests.released.comparing import FORMAT1
from tests.sample import (
    DB,
    annotated,
    command,
    decided,
    exported,
    make_project,
    order_of,
    sql,
    write_csv,
)

COMMANDS = ("decide", "annotate", "first import", "later import", "merge", "infer", "migration")
KILLS = int(os.environ.get("HSADJUDICATE_KILLS", "36"))
EACH_SIDE = math.ceil(KILLS / len(COMMANDS) / len(SIDES))
LABELS = ["NOT", "HATE", "OFFN"]


@pytest.fixture(scope="module")
def server():
    """A process that has done the imports and nothing else, and so is quick and safe to fork."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as server:
        server.submit(preload).result()
        yield server


@pytest.fixture
def kill(server):
    """Kills commands again and again, each time starting from the project as it is now."""

    def run(commands, *aim):
        return server.submit(run_forked, Path.cwd(), commands, *aim).result()

    def kill(name, commands, check=lambda commits: None, *, commits=1, resumes=True):
        start, before = shutil.copy(DB, "start.db") if DB.exists() else None, stored()
        whole, after = run(commands), stored()
        assert after != before
        assert commits in (None, whole.commits)
        spans = [seconds for _, seconds in whole.phases]
        draw, sides, applied = random.Random(name), Counter(dict.fromkeys(SIDES, 0)), 0
        for _ in range(300 * EACH_SIDE):
            side = min(sides, key=sides.get)
            if sides[side] >= EACH_SIDE:
                break
            phase = draw.choice([n for n, (its, _) in enumerate(whole.phases) if its == side])
            restore(start)
            killed = run(commands, phase, draw.uniform(0, spans[phase]))
            if not killed.killed or killed.side != side:
                # The phase took longer when it was timed than it does now.
                spans[phase] = max(0.8 * spans[phase], 2e-4)
            if not killed.killed:
                continue
            sides[killed.side] += 1
            states, now = {0: before, **killed.written}, stored()
            went_through = killed.side == DURING and now == states[killed.commits + 1]
            assert went_through or now == states[killed.commits], killed
            applied += went_through
            assert killed.commits >= killed.acknowledged
            assert_sound()
            check(killed.commits + went_through)
            if resumes:
                run(commands)
                assert stored() == after
        print(f"\n{name}: {sides.total()} kills, {dict(sides)}; applied during: {applied}")
        assert min(sides.values()) >= EACH_SIDE

    return kill


def restore(start):
    for path in Path().glob(f"*{DB.stem}.*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    if start:
        shutil.copy(start, DB)


def stored(db=DB):
    if not db.exists():
        return None
    with closing(sqlite3.connect(db)) as connection:
        return contents(connection)


def assert_sound():
    if not DB.exists():
        return
    assert sql("PRAGMA integrity_check") == [("ok",)]
    assert sql("PRAGMA foreign_key_check") == []
    outcomes = "SELECT post, label, source, stale, flagged, answered FROM outcomes"
    with hsadjudicate.open() as project:
        project.store.execute("BEGIN IMMEDIATE")  # Closing rolls it back.
        refresh_every_outcome(project.store)
        refresh_every_vote(project.store)
        for derived in (outcomes, "SELECT * FROM main.votes WHERE annotated"):
            assert list(project.store.rows(derived)) == sql(derived)


def test_every_acknowledged_decision_survives_a_kill(kill):
    make_project()
    answers = [(f"p{n + 1}", LABELS[n % 3]) for n in range(6)]

    def check(commits):
        assert decided() == dict(answers[:commits])

    commands = [["decide", *answer] for answer in answers]
    kill("decide", commands, check, commits=len(answers), resumes=False)


def test_every_acknowledged_vote_survives_a_kill(kill):
    make_project()
    votes = list(zip(order_of("ana", round="pilot"), LABELS, strict=False))

    def check(commits):
        assert annotated() == {("label", post): label for post, label in votes[:commits]}

    commands = [partial(cast_vote, label) for label in LABELS]
    kill("annotate", commands, check, commits=len(votes), resumes=False)


@pytest.mark.parametrize("name", ["first import", "later import"])
def test_a_killed_import_is_never_half_applied(kill, name):
    if name == "later import":
        make_project()
        command("decide", "p1", "HATE")
    rows = [[f"new{n}", f"post number {n} " * 8, LABELS[n % 3]] for n in range(2500)]
    write_csv("big.csv", ["id", "text", "label"], rows)  # More than one batch.
    kill(name, [["import", "big.csv"]])


def test_a_killed_merge_is_never_half_applied_and_leaves_the_other_copy_alone(kill):
    other = shutil.copy(make_project(["NHHH"] * 400), Path("other.db"))
    command("decide", "p1", "HATE")
    command("audit", 50, "--db", other)
    with hsadjudicate.open(other) as theirs:
        log.record_decisions(theirs.store, "ann2", dict.fromkeys(range(400), log.Choice("OFFN")))
    original = other.read_bytes()

    def check(commits):
        assert [path.read_bytes() for path in Path().glob("*other*")] == [original]

    kill("merge", [["merge", str(other)]], check)


def test_a_killed_migration_is_never_half_applied_and_leaves_one_backup(kill):
    shutil.copyfile(FORMAT1 / "study.sqlite", DB)
    original, events = stored(), sql("SELECT * FROM events")

    def check(commits):  # The project has been opened again by now.
        (backup,) = Path().glob("*format1*")
        assert stored(backup) == original
        assert sql("SELECT * FROM events", backup) == events
        assert [row[: len(events[0])] for row in sql("SELECT * FROM events")] == events

    kill("migration", [["raters", "list"]], check)


def test_a_killed_infer_keeps_its_votes_and_goes_on_from_them(kill, server):
    write_csv("posts.csv", ["text", "label"], learnable_posts(300))
    command("import", "posts.csv")
    server.submit(preload_models).result()
    infer = ["infer", "--model", f"m={FORMAT1 / 'classifier'}", "--device", "cpu"]
    start = shutil.copy(DB, "unvoted.db")
    kill("infer", [infer], commits=None)
    assert stored()["votes"] == 600

    # Those kills fall at random, and may all miss the middle of the run. These follow each commit.
    restore(start)
    phases = server.submit(run_forked, Path.cwd(), [infer]).result().phases
    kept = []
    for phase in [number for number, (side, _) in enumerate(phases) if side == AFTER]:
        restore(start)
        server.submit(run_forked, Path.cwd(), [infer], phase).result()
        kept.append(stored()["votes"] - 300)
        if 0 < kept[-1] < 300:
            break
    assert 0 < kept[-1] < 300, kept
    server.submit(run_forked, Path.cwd(), [infer]).result()
    assert stored()["votes"] == 600


def test_a_decision_its_note_and_the_place_survive_a_killed_screen():
    make_project()
    with Terminal("review") as terminal:
        terminal.wait_for("1 of 4")
        terminal.type("nsecond thoughts\r232")
        terminal.wait_for("4 of 4")
    assert decided() == {"p1": "HATE", "p2": "OFFN", "p3": "HATE"}
    assert exported("note")["p1"] == "second thoughts"
    with Terminal("review") as terminal:
        terminal.wait_for("4 of 4 all · p4")


def test_a_screen_killed_between_two_questions_goes_on_at_the_open_one():
    make_open()
    for keys, before, after in (("2", "label", "kind"), ("13", "kind", "target")):
        with Terminal("review", "--order", "file", columns=80, rows=24) as terminal:
            terminal.wait_for(f"▶ {before}  open")
            terminal.type(keys)
            terminal.wait_for(f"▶ {after}  open")
    assert answers() == {("label", "p0"): "HATE", ("kind", "p0"): "slur"}
    with Terminal("review", "--order", "file", "--question", "target") as terminal:
        terminal.wait_for("1 of 1 all · p0")
        terminal.wait_for("[ ] faith")
        terminal.type("3q")
        terminal.wait_for("review --question target")
        assert "Your ticks on target were not saved" in terminal.text


def test_the_screen_ends_when_its_terminal_is_gone():
    make_project()
    with Terminal("review") as terminal:
        terminal.wait_for("1 of 4")
        terminal.type("2")
        terminal.wait_for("2 of 4")
        terminal.hang_up()
        assert terminal.process.wait(timeout=30) == 1
    assert decided() == {"p1": "HATE"}
