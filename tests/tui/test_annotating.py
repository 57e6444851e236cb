"""The screen of `annotate`."""

import sqlite3
from contextlib import closing

import hsadjudicate
from hsadjudicate.review import labelling
from hsadjudicate.tui.actions.annotating import Annotating
from hsadjudicate.tui.bindings import ANNOTATING
from hsadjudicate.tui.settings import Settings
from hsadjudicate.tui.terminal_input import UnmarkedPaste
from tests.questions import make_open, make_posts
from tests.sample import DB, annotated, command, make_project, order_of, sql, write_csv

SMALL = {"size": (80, 24), "annotate": {}}


def test_every_command_has_an_action():
    assert [name for name in ANNOTATING if not hasattr(Annotating, f"action_{name}")] == []


async def test_a_key_a_post_with_nobody_elses_work_in_view(reviewing):
    make_project(["HHHH"] * 2, texts=["some rude words " * 150] * 2)
    first, second = order_of("ana")
    command("decide", first, "HATE", "--as", "boss", "--note", "obvious", "--tag", "sexism")
    async with reviewing("ana", settings=Settings(masked_words=("rude",)), **SMALL) as person:
        assert "some ▒▒▒▒ words" in person.screen and "more lines (J)" in person.screen
        assert "q quit" in person.lines[-1]
        assert "Answer   1  NOT   2  HATE   3  OFFN" in person.screen
        await person.press("X", "f", "i", "3", "n", *"hm", "enter", "1", "2")
        assert annotated() == {("label", first): "OFFN", ("label", second): "NOT"}
        assert sql("SELECT reason FROM votes WHERE reason NOT NULL") == [("hm",)]
        assert "All done" in person.screen and "2 of 2 done" in person.screen
        await person.press("k", "k")
        assert "Your answer: OFFN" in person.screen
        shown = person.screen.replace("2  HATE", "")
        assert not [x for x in ("HATE", "expert", "m1", "boss", "obvious", "sexism") if x in shown]
        await person.press("u")
        assert f"Undid NOT on {second}" in person.screen and "Your comment: hm" in person.screen


async def test_questions_come_in_turn_and_a_held_key_answers_one(reviewing):
    make_open(2)
    first, _ = order_of("eve")
    async with reviewing("eve", **SMALL) as person:
        await person.hold("2")
        assert annotated() == {("label", first): "HATE"}
        await person.press("1")
        assert "Enter accepts (none)" in person.screen  # Most of the others ticked race.
        await person.press("3", "escape", "2", "1", "enter")
        assert annotated()["target", first] == "race;women"
        await person.press("k", "shift+tab")
        assert "label: ✓ HATE │ kind: ✓ slur" in person.screen
        assert "Enter accepts race;women" in person.screen


async def test_a_long_list_is_typed_and_help_has_only_what_works(reviewing):
    make_posts(2, [f"kind {letter}" for letter in "abcdefghijk"] + ["threat"]).close()
    async with reviewing("ana", **SMALL) as person:
        await person.press(*"thr", "enter", "2", ":", "u")
        assert list(annotated().values()) == ["threat"]
        await person.press("?")
        assert "Write a comment" in person.screen and "decision" not in person.screen


async def test_a_failed_write_a_changed_text_and_a_paste_store_nothing(reviewing, monkeypatch):
    monkeypatch.setattr(labelling, "WAIT_SECONDS", 0)
    make_posts(2).close()
    first, _ = order_of("ana")
    async with reviewing("ana", **SMALL) as person:
        with closing(sqlite3.connect(DB)) as other:
            other.execute("BEGIN IMMEDIATE")
            await person.press("2")
        assert "Not saved" in person.screen
        await person.press("enter")
        assert person.post == first
        with hsadjudicate.open() as project:
            edit = write_csv("new.csv", ["id", "text"], [[first, "other words"]])
            project.import_files(edit, update=True)
        await person.press("2")
        assert "other words" in person.screen
        person.app.post_message(UnmarkedPaste("/r/12"))  # In a review, / would open a box for it.
        await person.sees("Pasted text was ignored")
        assert annotated() == {}
        await person.press("3")
        assert annotated() == {("label", first): "OFFN"}
