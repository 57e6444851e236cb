import threading
from pathlib import Path

from hsadjudicate.review import session
from hsadjudicate.state.filters import Order, Shard, Status
from tests.sample import command, decided, make_project


async def test_keys_narrow_the_list(reviewing):
    make_project(splits=["train", "train", "test", "test", "test", "test"])
    command("decide", "p3", "NOT")
    async with reviewing() as reviewer:
        for keys, listed, shown in [
            (["w"], "p1 p3 p4", "2-way"),
            (["w", "w"], "p2", "3-way"),
            (["w", "w", "w", "o"], "p1 p2 p3 p4 p5 p6", "file order"),
            (["d"], "p1 p2 p4", "undecided"),
            (["d", "d"], "p3", "decided"),
            (["p", "p"], "p3 p4", "p split test"),
            (["a", "a"], "p1 p2", "2+ models against"),
            (["v", "4", "2"], "p1 p2 p4", "m3 said HATE"),
        ]:
            await reviewer.press("escape", *keys)
            assert reviewer.listed == listed.split()
            assert shown in reviewer.pane("filters")


async def test_a_rater_can_be_wrong_or_right_beside_what_they_said(reviewing):
    make_project()
    async with reviewing(size=(80, 24), order=Order.FILE) as reviewer:
        for keys, listed, shown in [
            ("v25", "p1 p2", "v m1 is wrong"),
            ("v46", "p2", "v m1 is wrong, m3 is right"),
            ("v26", "p5 p6", "v m3 is right, m1 is right"),
            ("v22", "p6", "v m1 said HATE, m3 is right, m1 is right"),
            ("v24", "p2 p5 p6", "v m3 is right"),
        ]:
            await reviewer.press(*keys)
            assert reviewer.listed == listed.split()
            assert shown in reviewer.pane("filters")


async def test_the_figures_follow_the_split(reviewing):
    make_project(splits=["train", "train", "test", "test", "test", "test"])
    async with reviewing(figures=True) as reviewer:
        await reviewer.press("p", "p")
        assert "Resolved view split test" in reviewer.screen
        assert reviewer.line("expert–m1")[1::3][0] == "1.000"
        assert "4 raters, 4 posts" in reviewer.screen


async def test_a_decided_post_keeps_its_row(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press("d", "1")
        assert (reviewer.listed, reviewer.post) == (["p1", "p2", "p3", "p4"], "p2")


async def test_nothing_to_review_says_what_to_do(reviewing):
    make_project(["NNNN", "HHHH"])
    async with reviewing() as reviewer:
        assert "hsadjudicate infer" in reviewer.screen
        await reviewer.press(*"1snfcthbu", "down", "end")
        assert decided() == {}
        await reviewer.press("w")
        assert "No post passes these filters" in reviewer.screen


async def test_search_lists_what_it_finds(reviewing):
    make_project(texts=["nothing", "Žemai #tag"])
    async with reviewing() as reviewer:
        await reviewer.press("/", *"žemai #", "enter")
        await reviewer.sees('"žemai #"')
        assert reviewer.listed == ["p2"]


async def test_keys_work_during_a_search_which_then_does_not_pull_the_list_away(
    reviewing, monkeypatch
):
    make_project()
    finish, search = threading.Event(), session.search_posts
    monkeypatch.setattr(session, "search_posts", lambda *given: finish.wait(20) and search(*given))
    async with reviewing() as reviewer:
        await reviewer.press("/", "4", "enter", "2")
        assert decided() == {"p1": "HATE"}
        finish.set()
        await reviewer.sees("The search is done")
        assert reviewer.post == "p2"
        await reviewer.press("/", "enter")
        assert reviewer.listed == ["p4"]


async def test_a_cell_of_the_matrix_lists_its_posts(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press("m")
        await reviewer.sees("Enter lists")
        await reviewer.pilot.press("shift+tab", "enter", "down", "down", "enter")
        await reviewer.pilot.pause()
        rows = [line.split("│")[1].split() for line in reviewer.lines if line.count("│") == 2]
        assert ["NOT", "1", "2", "0"] in rows
        assert ["HATE", "0", "2", "0"] in rows
        await reviewer.pilot.press("right", "enter")
        await reviewer.sees("expert said NOT, m3 said HATE")
        assert reviewer.listed == ["p1", "p4"]


async def test_export_from_the_screen(reviewing):
    make_project()
    Path("gold.csv").write_text("precious")
    async with reviewing() as reviewer:
        await reviewer.press("3", "e", "enter", "enter", "enter")
        assert Path("gold.csv").read_text() == "precious"
        await reviewer.press("e", "2", "enter", "down", "enter")
        await reviewer.sees("Wrote 4 posts to gold.csv")
        assert "p1,text number 1,OFFN,adjudicated" in Path("gold.csv").read_text()


async def test_a_shard_exports_the_posts_that_it_lists(reviewing):
    make_project()
    command("decide", "p1", "NOT", "--as", "ann2")
    async with reviewing(shard=Shard(1, 1), status=Status.UNDECIDED) as reviewer:
        assert len(reviewer.listed) == 4
        await reviewer.press("e", "2", "enter")
        await reviewer.sees("Wrote 4 posts to gold.csv")


async def test_all_statistics_are_a_key_away(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press("i")
        await reviewer.sees("Close (Esc)")
        shown = " ".join(str(part.content) for part in reviewer.app.screen.query("Static"))
        assert "macro-f1" in shown.lower()


async def test_the_chosen_raters_are_shown_restored_and_cleared_like_a_filter(reviewing):
    make_project()
    async with reviewing(raters=("expert", "m3")) as reviewer:
        listed = reviewer.listed
        await reviewer.press("j", "q")
    async with reviewing() as reviewer:
        assert "raters expert, m3" in reviewer.pane("filters")
        assert (reviewer.listed, reviewer.post) == (listed, listed[1])
        await reviewer.press("escape")
        assert "raters" not in reviewer.pane("filters")
        await reviewer.press("F")
        await reviewer.sees("4 raters")


async def test_a_search_takes_in_an_import(reviewing):
    make_project(texts=["needle", "needle"])
    async with reviewing(search="needle") as reviewer:
        make_project(texts=["needle", "hay", "needle"], options=["--update"])
        await reviewer.sees("1 of 3 ")
        await reviewer.press("/", "enter")
        assert reviewer.listed == ["p1", "p3"]


async def test_escape_leads_from_a_cell_back_to_the_list_and_place_before_it(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press("j", "w", "j", "j", "m", "enter", "m", "right", "enter", "escape")
        assert (reviewer.listed, reviewer.post) == (["p1", "p3", "p4"], "p4")
        await reviewer.press("w", "w", "end", "escape")
        assert reviewer.post == "p2"
