"""Several questions a post, sets and long lists on the screen."""

import csv
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.review import aim
from hsadjudicate.state.filters import Order
from hsadjudicate.store.events import all_events
from tests.questions import answers, make_open, make_posts, make_study, vote
from tests.sample import DB, command, write_csv

SMALL = (80, 24)
GROUPS = ["women", "men", "gay men", "Éire", "евреи", "unions", "quakers", "Sikhs", "older", "rest"]


def make_one(labels, ana, ben, *, multi=False):
    """The question `group`, on which two raters give each of four posts these answers."""
    with make_posts(4, ["NOT", "HATE"]) as project:
        vote(project, "label", ana=["NOT"] * 4, ben=["NOT"] * 4)
        project.add_question("group", labels, multi=multi)
        vote(project, "group", ana=[ana] * 4, ben=[ben] * 4)


async def test_a_post_asks_its_open_questions_in_turn_and_one_undo_takes_it_back(reviewing):
    make_open()
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        assert "▶ label  open │ kind: waits │ target: waits" in reviewer.screen
        await reviewer.press("2")
        assert "label: ✓ HATE │ ▶ kind  open │ target: open" in reviewer.screen
        assert reviewer.line("ben", "post") == ["ben", "threat"]
        assert "Not applicable for di." in reviewer.screen
        assert reviewer.pane("summary").startswith("kind κ  votes that apply:")
        assert 'Counting "not applicable"' in reviewer.pane("summary")
        await reviewer.press("1")
        assert reviewer.line("≠ women", "post") == ["≠", "women", "■", "·", "·"]
        assert "Enter accepts race " in reviewer.screen
        await reviewer.press("3", "enter")
        whole = {("label", "p0"): "HATE", ("kind", "p0"): "slur", ("target", "p0"): "race;faith"}
        assert (reviewer.post, answers()) == ("p1", whole)
        await reviewer.press("u")
        assert "Undid 3 answers on p0." in reviewer.screen
        assert (reviewer.post, answers()) == ("p0", {})
        await reviewer.press("r", "j", "1", "k")
        assert "▶ label  ✓ NOT │ kind: not applicable" in reviewer.screen
        assert answers() == whole | {("label", "p1"): "NOT"}


async def test_a_settled_question_costs_no_key_and_can_be_changed(reviewing):
    make_study().close()
    Path("guide.md").write_text("Read it twice.")
    command("guidelines", "guide.md")
    command("guidelines", "--question", "kind", "--define", "slur=A word of contempt.")
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("end")
        assert "label: HATE (settled) │ ▶ kind  open" in reviewer.screen
        await reviewer.press("g")
        await reviewer.sees("Read it twice.")
        assert "A word of contempt." in reviewer.screen
        await reviewer.press("escape", "shift+tab")
        assert "▶ label " in reviewer.screen
        await reviewer.click("target:")
        await reviewer.press("2", "enter")
        assert answers() == {("target", "p4"): "[]"}
        assert "▶ kind  open │ target: ✓ (none)" in reviewer.screen
        await reviewer.click("who:")
        await reviewer.press("1")
        assert "asked only if target=race" in reviewer.screen
        assert len(answers()) == 1


async def test_ticks_that_were_not_accepted_go_nowhere(reviewing):
    make_one(["race", "women", "faith"], "race", "race;women", multi=True)
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        for leave, back in (("j", "k"), ("tab", "tab")):
            await reviewer.press("3")
            assert "Enter accepts race;faith  not saved yet" in reviewer.screen
            await reviewer.press(leave)
            assert "Your ticks on group were not saved" in reviewer.screen
            assert "[x] faith" not in reviewer.screen
            await reviewer.press(back)
            assert "[x] race" in reviewer.screen and "[ ] faith" in reviewer.screen
        await reviewer.press("3", "escape", "2", "enter")
        assert "not saved" not in reviewer.screen
        assert answers() == {("group", "p0"): "race;women"}


async def test_held_keys_answer_one_question_and_tick_once(reviewing):
    make_open()
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.hold("2")
        assert answers() == {("label", "p0"): "HATE"}
        assert "▶ kind " in reviewer.screen
        await reviewer.hold("1")
        assert "Enter accepts race " in reviewer.screen
        await reviewer.hold("3")
        assert "Enter accepts race;faith" in reviewer.screen
        await reviewer.paste("1\n")
        await reviewer.hold("enter")
        assert answers()["target", "p0"] == "race;faith"
        assert (reviewer.post, len(answers())) == ("p1", 3)


async def test_an_enter_that_did_something_else_accepts_no_set(reviewing):
    make_one(["race", "women"], "race", "race;women", multi=True)
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("g")
        await reviewer.hold("enter")
        await reviewer.press("g", "enter", "enter")
        assert "the set was not accepted" in reviewer.screen
        await reviewer.press("tab")  # In a single choice Enter skips, and may repeat.
        await reviewer.hold("enter")
        assert reviewer.post == "p1"
        assert not list(all_events(reviewer.store, every_question=True))
        await reviewer.press("2", "enter", "enter")
        assert answers() == {("group", "p1"): "race;women", ("group", "p2"): "race"}


@pytest.mark.parametrize("audit", [False, True])
async def test_nothing_shows_a_vote_before_the_last_hidden_answer(reviewing, audit):
    make_open()
    command("audit", 4)
    async with reviewing(blind=not audit, audit=audit) as reviewer:
        post = reviewer.post
        await reviewer.hold("2")
        for key in ("1", "2"):
            assert not {"ana", "ben", "di.", "(settled)", "×3"} & set(reviewer.screen.split())
            assert "[x]" not in reviewer.screen and "0." not in reviewer.pane("figures")
            await reviewer.press(key)
        await reviewer.press("enter")
        assert answers()["target", post] == "women"
        assert ("ben" in reviewer.pane("post")) == (reviewer.post == post) == (not audit)


async def test_the_enter_that_goes_on_from_a_reveal_accepts_no_set(reviewing):
    with make_posts(3) as project:
        project.add_question("group", ["race", "women"], multi=True)
        vote(project, "group", ana=["race"] * 3, ben=["women"] * 3)
    command("question", "remove", "label", "--yes")
    async with reviewing(size=SMALL, blind=True) as reviewer:
        first = reviewer.post
        await reviewer.press("1", "enter", "enter", "enter")
        assert reviewer.post != first
        assert answers() == {("group", first): "race"}


async def test_a_held_key_reveals_no_votes(reviewing):
    make_one(["race", "women"], "race", "women")
    async with reviewing(size=SMALL, blind=True) as reviewer:
        await reviewer.hold("2")
        assert [e.label for e in all_events(reviewer.store, every_question=True)] == ["HATE"]


async def test_a_long_list_is_found_by_typing_and_letters_run_no_command(reviewing):
    labels = [*GROUPS, *(f"other{number}" for number in range(22))]
    make_one(labels, "other21", "Sikhs")
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        assert " 1  Sikhs   2  other21   3  women" in reviewer.screen
        await reviewer.press("2", *"men")
        assert reviewer.line(" ▶", "labels") == ["▶", "men", "gay", "men", "women"]
        await reviewer.press("down", "enter", *"quuX", "enter")
        assert "there is no such label" in reviewer.screen
        await reviewer.press("escape", *"EI", "enter", *"ЕВ", "enter")
        given = ["other21", "gay men", "Éire", "евреи"]
        assert answers() == {("group", f"p{n}"): label for n, label in enumerate(given)}
        await reviewer.press(":", "u", "u")
        assert len(answers()) == 3 and "Find: u" in reviewer.screen
        await reviewer.press("backspace", ":", "b", *"oth 20", "enter", "down", "enter")
        await reviewer.sees("in bulk")
        assert answers()["group", "p3"] == "other20"


async def test_where_labels_are_numbers_a_digit_is_never_another_label(reviewing):
    make_one([str(number) for number in range(11)], "10", "7")
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("1", "enter", "1", "0", "enter", "2")
        assert answers() == {("group", "p0"): "1", ("group", "p1"): "10"}


async def test_a_set_of_64_is_ticked_by_typing_and_every_list_of_it_opens(reviewing):
    labels = [*GROUPS, *(f"other{number}" for number in range(54))]
    make_one(labels, "other53;men", "other53", multi=True)
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        assert " 1 [x] other53   2 [ ] men" in reviewer.screen
        assert "group κ  other53 n/a  men -1.000" in reviewer.pane("summary")
        await reviewer.press(*"sik", "enter", "2", "enter")
        assert answers() == {("group", "p0"): "men;Sikhs;other53"}
        await reviewer.press("ctrl+p", *"tick other52", "enter")
        assert "Enter accepts other52;other53" in reviewer.screen
        await reviewer.press(":", "l", *"men", "enter")
        assert reviewer.line("group: men")
        for key, title in (("m", "matrix of group: men"), ("g", "guidelines of group")):
            await reviewer.press(":", key)
            assert title in reviewer.screen
            await reviewer.press("escape")


async def test_the_live_kappas_are_those_of_stats(reviewing):
    with make_study() as project:
        vote(project, "label", expert=["HATE", "HATE", "HATE", "NOT", "HATE"])
        vote(project, "kind", expert=["threat", "slur", "threat", None, "slur"])
    async with reviewing(order=Order.FILE) as reviewer:
        await reviewer.press("1")
        assert answers() == {("kind", "p0"): "slur"}
        await reviewer.press("home")
        assert "▶ kind " in reviewer.screen
        with hsadjudicate.open(DB) as project:
            views = project.stats(question="kind")
        shown = [line for line in reviewer.pane("figures").splitlines() if "all raters" in line]
        for line, view in zip(shown, ("original", "resolved"), strict=True):
            assert f"{views[view]['fleiss']['value']:.3f}" in line


async def test_ten_nested_questions_with_long_names_fit(reviewing):
    with make_posts(2, ["NOT", "HATE"]) as project:
        vote(project, "label", ana=["HATE"] * 2, ben=["HATE"] * 2)
        condition = "label=HATE"
        for level in range(9):
            name = f"a rather long question about the post, number {level}"
            project.add_question(name, ["yes, and quite clearly so", "no"], if_=condition)
            vote(project, name, ana=["no", None], ben=["yes, and quite clearly so", None])
            condition = f"{name}=no"
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press(*"2" * 8)
        assert reviewer.pane("post").count("✓ no") == 8
        assert "8  open" in reviewer.pane("post") and "more lines" not in reviewer.screen


async def test_the_other_ways_to_decide_take_a_set(reviewing):
    make_one(["race", "women"], "race", "race;women", multi=True)
    command("decide", "p0", "women", "--question", "group", "--as", "x")
    command("decide", "p0", "race", "--question", "group", "--as", "y")
    write_csv("copy.csv", ["id", "text"], [["p9", "Text number 1"]])
    command("import", "copy.csv")
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("home")
        await reviewer.click("group")
        await reviewer.press("t", "2", "enter")
        await reviewer.press("c", "1", "enter")
        expected = {("group", "p0"): "race;women", ("group", "p1"): "[]", ("group", "p4"): "[]"}
        assert answers() == expected
        await reviewer.press("e", "1", "enter")
        await reviewer.sees("Exported")
    with Path("gold.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["group.final"] == "race;women"


async def test_a_label_typed_for_a_long_list_that_is_not_asked_runs_no_command(reviewing):
    with make_posts(3, ["NOT", "HATE"]) as project:
        project.add_question("group", [*GROUPS, "old:unknown"])
        vote(project, "label", ana=["NOT"] * 3, ben=["HATE"] * 3)
        vote(project, "group", ana=["unions"] * 3, ben=["unions"] * 3)
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("2")
        assert ":u undoes" in reviewer.screen and ":u undo " in reviewer.pane("keys")
        for typed in ("unions", "gay men 1", "old:unknown", "not"):
            await reviewer.press(*typed, "enter")
            assert f'"{typed}" was typed' in reviewer.screen
        assert (reviewer.post, len(list(all_events(reviewer.store)))) == ("p1", 1)
        await reviewer.press("tab", *"wo")
        assert ":? help" in reviewer.pane("keys")
        await reviewer.press(":", "u")
        assert "Undid label: HATE on p0." in reviewer.screen
        await reviewer.press("?")
        assert ":J shift+down  Scroll" in str(reviewer.app.screen.query_one(".table").content)


async def test_a_tie_break_takes_up_the_question_in_conflict(reviewing):
    make_open()
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("2", "1")
        command("decide", "p0", "threat", "--question", "kind", "--as", "other")
        await reviewer.press("t")
        assert "Tie-break on kind" in reviewer.screen
        await reviewer.press("2")
        assert answers() == {("label", "p0"): "HATE", ("kind", "p0"): "threat"}
        command("decide", "p0", "NOT", "--tie-break", "--as", "other")
        await reviewer.sees('now: "target" is asked only if label=HATE')


async def test_a_finished_post_gives_its_copies_every_answer(reviewing):
    make_open(2)
    command("import", write_csv("copy.csv", ["id", "text"], [["p2", "Text number 0"]]))
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("2", "1", "enter", "up", "c")
        assert "3 answers for p0 and 1 more like it" in reviewer.screen
        await reviewer.press("home", "1")
        assert "kind and target no longer count" in " ".join(reviewer.pane("status").split())
        await reviewer.press("u", "u")
        assert "Undid 3 answers on p2." in reviewer.screen


async def test_the_list_regains_its_rows_after_a_long_post(reviewing):
    with make_posts(1, ["NOT", "HATE"]) as project:
        rows = [["p1", "many words " * 45], ["p2", "short"], ["p3", "also short"]]
        project.import_files(write_csv("more.csv", ["id", "text"], rows))
        project.add_question("group", [f"label_{a}{b}" for a in "abcdef" for b in "abcde"])
        vote(project, "label", ana=["NOT"] * 4, ben=["HATE"] * 4)
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        for key in ("down", "1", "1"):
            await reviewer.press(key)
        assert reviewer.post == "p2" and "also short" in reviewer.pane("queue")


async def test_ticks_that_new_votes_change_are_announced_and_not_accepted_at_once(
    reviewing, monkeypatch
):
    make_one(["race", "women"], "race", "race;women", multi=True)
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        monkeypatch.setattr(aim, "REACTION_SECONDS", 60)
        with hsadjudicate.open(DB) as project:
            vote(project, "group", cy=["women"] * 4)
        await reviewer.sees("changed the ticks")
        await reviewer.press("enter")
        assert answers() == {}
        command("question", "remove", "group", "--yes")
        await reviewer.sees('The question "group" was removed.')


async def test_a_second_escape_after_restarting_a_set_keeps_the_filters(reviewing):
    make_one(["race", "women"], "race", "race;women", multi=True)
    async with reviewing(size=SMALL, order=Order.FILE) as reviewer:
        await reviewer.press("2", "escape", "escape")
        assert reviewer.session.is_filtered
        await reviewer.press("escape")
        assert not reviewer.session.is_filtered


async def test_a_long_scale_keeps_its_order(reviewing):
    with make_posts(1, ["NOT", "HATE"]) as project:
        project.add_question("score", [str(number) for number in range(11)], ordinal=True)
        vote(project, "score", ana=["7"], ben=["3"])
    async with reviewing(size=SMALL) as reviewer:
        await reviewer.press("tab")
        assert reviewer.line("0", "labels") == [str(number) for number in range(11)]
