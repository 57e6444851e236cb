import json
import os
import threading
from pathlib import Path

import pytest

from hsadjudicate.review import bulk
from hsadjudicate.state.filters import Order
from hsadjudicate.tui import screen
from hsadjudicate.tui.actions.deciding import Deciding
from hsadjudicate.tui.actions.explaining import Explaining
from hsadjudicate.tui.actions.filtering import Filtering
from hsadjudicate.tui.actions.viewing import Viewing
from hsadjudicate.tui.bindings import BINDINGS, OFF_IN_AUDIT, Keys, label_number
from hsadjudicate.tui.settings import load_settings
from tests.released.comparing import FOLDERS
from tests.sample import command, decided, exported, logged, make_project, write_csv


def with_keys(lines):
    Path(os.environ["HSADJUDICATE_CONFIG"]).write_text(f"[keys]\n{lines}", encoding="utf-8")
    return load_settings()


def test_every_binding_has_an_action_and_keys_of_its_own():
    for name in BINDINGS:
        method = "action_decide" if label_number(name) else f"action_{name}"
        assert (
            sum(hasattr(each, method) for each in (Deciding, Explaining, Filtering, Viewing)) == 1
        )
    keys = [key for binding in BINDINGS.values() for key in binding.key.split(",")]
    assert len(keys) == len(set(keys))
    assert BINDINGS.keys() >= OFF_IN_AUDIT


async def test_keys_can_be_rebound(reviewing):
    make_project()
    settings = with_keys('decide_1 = "&"\ndecide_2 = ["é", "f2"]\ndecide_3 = "u"\nundo = "ctrl+z"')
    async with reviewing(settings=settings, size=(100, 24)) as reviewer:
        assert "&  NOT   é  HATE   u  OFFN" in reviewer.pane("labels")
        assert "ctrl+z undo" in reviewer.pane("keys")
        await reviewer.press("1", "&", "é", "u", "f2", "ctrl+z")
        assert decided() == {"p1": "NOT", "p2": "HATE", "p3": "OFFN"}


@pytest.mark.parametrize(
    "key", [*',"§-+ж/ ', "\N{NO-BREAK SPACE}", "space", "tab", "escape", "ctrl+p", "ctrl+q"]
)
async def test_any_key_can_be_given_to_a_command(reviewing, key):
    make_project()
    async with reviewing(settings=with_keys(f"decide_2 = ['{key}', 'f9']")) as reviewer:
        await reviewer.press("2", key, key, "f9")
        assert decided() == {"p1": "HATE", "p2": "HATE", "p3": "HATE"}


async def test_keys_can_be_swapped_taken_or_left_out(reviewing):
    make_project()
    settings = with_keys('decide_1 = "2"\ndecide_2 = "1"\ndecide_3 = "s"\nundo = []')
    async with reviewing(settings=settings) as reviewer:
        await reviewer.press("1", "2", "u", "space", "s")
        assert decided() == {"p1": "HATE", "p2": "NOT", "p4": "OFFN"}


@pytest.mark.parametrize(("lines", "key"), [("", "b"), ('bulk = "B"', "B")])
async def test_a_command_that_is_off_says_why(reviewing, lines, key):
    make_project()
    async with reviewing(blind=True, order=Order.FILE, settings=with_keys(lines)) as reviewer:
        await reviewer.press(key)
        assert "give votes away" in reviewer.pane("status")


async def test_editing_keys_keep_their_place_in_a_quick_run(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press("n", *"abx", "backspace", "d", "left", "c", "enter", "1")
        assert (exported("note")["p1"], decided()) == ("abcd", {"p1": "NOT"})


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("v 4 2 3 3 3", {"p1": "OFFN", "p2": "OFFN", "p4": "OFFN"}),
        ("v 4 escape 3", {"p1": "OFFN"}),
        ("b 1 2 down enter u 3", {"p1": "OFFN"}),
        ("m right down enter 3", {"p6": "OFFN"}),
        ("h 1 2 enter 3", {"p1": "OFFN"}),
        ("e 1 ctrl+u a . c s v enter 1 enter 3", {"p1": "OFFN"}),
    ],
)
async def test_a_quick_run_passes_through_dialogs_in_order(reviewing, monkeypatch, keys, expected):
    monkeypatch.setattr(screen, "TYPE_AHEAD_SECONDS", 60)
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press(*keys.split())
        assert decided() == expected
        assert reviewer.app.screen is reviewer.app.main


async def test_keys_are_ignored_during_work_that_takes_long(reviewing, monkeypatch):
    monkeypatch.setattr(screen, "TYPE_AHEAD_SECONDS", 0.01)
    finish, record = threading.Event(), bulk.record
    monkeypatch.setattr(bulk, "record", lambda *given: finish.wait(20) and record(*given))
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press("b", "1", "down", "enter", "2", "escape", "ctrl+p", "2")
        await reviewer.sees("Recording the decisions")
        finish.set()
        await reviewer.sees("4 posts in bulk")
        assert {(label, mode) for _, label, mode in logged()} == {("NOT", "bulk")}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_released_keys_are_still_the_defaults(folder):
    released = json.loads((folder / "keys.json").read_bytes())
    assert {name: Keys().all_for(name) for name in released} == released


@pytest.mark.parametrize(
    ("labels", "chosen", "keys"),
    [
        ("0,1", {}, "01"),
        ("1,0", {}, "10"),
        ("0,1,2,3", {}, "0123"),
        ("5,4,3,2,1", {}, "54321"),
        ("7,8,9", {}, "789"),
        ("0,1,unsure", {}, "013"),
        ("-2,-1,0,1", {}, "2301"),
        ("NOT,HATE,OFFN", {}, "123"),
        ("0,1", {"decide_1": ["1"], "decide_2": ["2"]}, "12"),
        ("0,1", {"decide_1": ["1"]}, "12"),
        ("0,1", {"decide_1": ["a"]}, "a1"),
    ],
)
def test_a_digit_label_is_its_own_key_unless_the_user_says_otherwise(labels, chosen, keys):
    bound = Keys(chosen).for_labels(labels.split(","))
    assert [bound.all_for(f"decide_{n + 1}") for n in range(len(keys))] == [[key] for key in keys]


async def test_in_a_scheme_of_0_and_1_each_digit_means_itself_also_in_menus(reviewing):
    write_csv("posts.csv", ["id", "text", "a", "b"], [[n, f"t{n}", 0, 1] for n in range(4)])
    command("import", "posts.csv", "--labels", "0,1", "--rater", "a", "--rater", "b")
    async with reviewing(order=Order.FILE) as reviewer:
        await reviewer.press("2", "1", "0")
        assert decided() == {"0": "1", "1": "0"}
        assert "✓ 0 for post 1." in reviewer.pane("status")
        await reviewer.press("b", "1", "down", "enter")
        await reviewer.sees("2 posts in bulk")
        assert decided() == {"0": "1", "1": "0", "2": "1", "3": "1"}


def make_scale(labels="1,0,-1,-2,-3"):
    rows = [[n, f"t{n}", *labels.split(",")[:2]] for n in range(6)]
    write_csv("posts.csv", ["id", "text", "a", "b"], rows)
    command("import", "posts.csv", f"--labels={labels}", "--rater", "a", "--rater", "b")


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ("- 3 - 1 1 subtract 2", ["-3", "-1", "1", "-2"]),
        ("3 4 5", ["-1", "-2", "-3"]),
        ("- 4 - 0 - escape 1 - - 1", ["1", "-1"]),
        ("b - 3 down enter", ["-3"] * 6),
    ],
)
async def test_a_negative_label_is_typed_as_written_and_keeps_its_digit(reviewing, keys, labels):
    make_scale()
    async with reviewing(order=Order.FILE, size=(80, 24)) as reviewer:
        assert " ".join(reviewer.pane("labels").split()) == (
            "Decide 1 0 -1 -2 -3 Also: 3 gives -1 4 gives -2 5 gives -3"
        )
        await reviewer.press(*keys.split())
        await reviewer.sees(f"List {len(labels)} of")
        assert decided() == {str(post): label for post, label in enumerate(labels)}


async def test_a_signed_label_can_break_a_tie(reviewing):
    make_scale("−1,0,+1")
    command("decide", "0", "0", "--as", "ann2")
    async with reviewing(order=Order.FILE) as reviewer:
        await reviewer.press("home", "t", "+", "1", "-", "1")
        assert logged()[1:] == [("0", "+1", "tie-break"), ("1", "−1", "open")]


async def test_where_minus_has_another_use_the_bar_says_which_key_gives_which_label(reviewing):
    make_scale()
    async with reviewing(order=Order.FILE, settings=with_keys('skip = "-"')) as reviewer:
        assert "3  gives -1   4  gives -2" in reviewer.pane("labels")
        await reviewer.press("-", "3")
        assert decided() == {"1": "-1"}
