import json
import re

import pytest

from hsadjudicate.errors import InputError
from hsadjudicate.state.filters import Order, Shard
from tests.sample import VOTES, command, decided, logged, make_project, queued


def tells(reviewer):
    """The labels and figures in the panes."""
    panes = "\n".join(reviewer.pane(name) for name in ("post", "queue", "figures", "summary"))
    return re.findall(r"NOT|HATE|OFFN|\d\.\d|%|copy|copies", panes)


async def test_blind_hides_everything_until_a_choice_and_keeps_both_answers(reviewing):
    make_project(texts=["twin", "twin"])
    command("decide", "p1", "OFFN", "--as", "ann2", "--note", "clearly OFFN")
    async with reviewing(figures=True, blind=True, order=Order.FILE) as reviewer:
        await reviewer.press("home")
        assert tells(reviewer) == []
        for key in "mvbict":
            await reviewer.press(key)
            assert reviewer.app.screen is reviewer.app.main
        await reviewer.press("h")
        assert "ann2" not in reviewer.screen
        await reviewer.press("escape", "1")
        assert reviewer.post == "p1"
        assert reviewer.line("m1", "post") == ["m1", "≠", "HATE"]
        assert "clearly OFFN" in reviewer.screen
        assert reviewer.line("all · p2", "post") == ["all", "·", "p2", "twin"]
        await reviewer.press("3")
        assert logged()[1:] == [("p1", "NOT", "blind"), ("p1", "OFFN", "revised")]
        assert reviewer.post == "p2"
        assert "hidden" in reviewer.pane("figures")


async def test_keeping_a_blind_answer_records_nothing_more(reviewing):
    make_project()
    async with reviewing(blind=True, order=Order.FILE) as reviewer:
        await reviewer.press("1", "1", "2", "enter")
        assert (logged(), reviewer.post) == (
            [("p1", "NOT", "blind"), ("p2", "HATE", "blind")],
            "p3",
        )


async def test_an_answer_after_undoing_a_reveal_is_not_blind(reviewing):
    make_project()
    async with reviewing(blind=True, order=Order.FILE) as reviewer:
        await reviewer.press("1", "u", "2")
        assert logged() == [("p1", "NOT", "blind"), ("p1", "HATE", "revised")]


async def test_blind_never_orders_by_rank(reviewing):
    make_project(VOTES * 5)
    async with reviewing(blind=True) as reviewer:
        for _ in range(3):
            assert reviewer.listed != queued()
            await reviewer.press("o")
            assert reviewer.session.selection.order in (Order.FILE, Order.RANDOM)
    for order in (Order.RANK, Order.BALANCED):
        with pytest.raises(InputError, match="give votes away"):
            async with reviewing(blind=True, order=order):
                pass


async def test_changes_are_counted_among_the_answers_that_revealed_the_votes(reviewing):
    make_project()
    async with reviewing(blind=True) as reviewer:
        await reviewer.press("1", "1", "1", "2", "1", "u", "3", "1", "u")
    command("audit", 6)
    async with reviewing("ann2", audit=True) as reviewer:
        await reviewer.press("1", "1")
    assert json.loads(command("stats", "--json"))["blind"] == {"answers": 3, "changed": 2}


async def test_an_audit_serves_its_order_and_never_shows_votes(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press("w", "w", "w", "b", "5", "down", "enter")
        await reviewer.sees("6 posts in bulk")
    command("audit", 6)
    sample = queued("--audit")
    async with reviewing(audit=True, figures=True) as reviewer:
        assert (reviewer.listed, reviewer.post, tells(reviewer)) == (sample, sample[0], [])
        assert "expert" not in reviewer.pane("queue")
        await reviewer.press("3", "k")
        assert set(tells(reviewer)) == {"OFFN"}
        assert logged()[-1] == (sample[0], "OFFN", "blind")


async def test_the_estimate_appears_and_narrows_as_the_audit_is_answered(reviewing):
    make_project(["NNNN"] * 200 + ["HHHN"] * 100 + ["NHHH"] * 100)
    command("audit", 120)
    keys = [
        "1" if int(post[1:]) <= 200 or int(post[1:]) % 3 == 0 else "2" for post in queued("--audit")
    ]
    widths = []
    async with reviewing(figures=True, audit=True) as reviewer:
        await reviewer.sees("needs 30 more answers")
        for start, end in ((0, 40), (40, 120)):
            await reviewer.press(*keys[start:end])
            await reviewer.sees(f"Uses {end}, 0 not blind")
            kappa = json.loads(command("stats", "--json"))["estimated"]["reference_kappa"]
            assert reviewer.line("expert")[1:] == [
                f"{kappa['value']:.3f}",
                f"{kappa['low']:.2f}..{kappa['high']:.2f}",
            ]
            widths.append(kappa["high"] - kappa["low"])
    assert widths[1] < widths[0]


async def test_in_a_shard_nobody_sees_anothers_decision_before_their_own(reviewing):
    make_project()
    command("decide", "p1", "OFFN", "--as", "ann2", "--note", "my reasons")
    async with reviewing(shard=Shard(1, 1)) as reviewer:
        assert reviewer.post == "p1"
        assert not re.search("ann2|my reasons|✓|Undecided", reviewer.screen)
        await reviewer.press("1", "k")
        assert "✓ OFFN by ann2" in reviewer.screen
        assert decided() == {}
        await reviewer.press("u")
        assert "ann2" not in reviewer.screen
        assert "0 of 4 done" in reviewer.screen
