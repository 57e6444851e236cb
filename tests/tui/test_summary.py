"""The figures that stay in view, and learning the order again."""

import json
import re
import threading

import pytest

from hsadjudicate.review.session import Session
from hsadjudicate.state.filters import Disagreement, Order
from tests.crowd import make_study
from tests.sample import command, decided, make_project, queued, write_csv

AUDITED = ["NNNN"] * 200 + ["HHHN"] * 100 + ["NHHH"] * 100


def answer(count):
    """Answer the start of the audit's order. The reference is wrong on the last hundred posts."""
    posts = queued("--audit")[:count]
    rows = [[post, "NOT" if int(post[1:]) <= 200 else "HATE"] for post in posts]
    command("decide", "--from", write_csv("answers.csv", ["id", "label"], rows), "--blind")
    return posts


def words(reviewer):
    return " ".join(reviewer.pane("summary").split()).replace("† 0", "†0")


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_the_kappas_follow_a_decision_with_their_marks(reviewing, size):
    make_project()
    async with reviewing(size=size) as reviewer:
        assert "corrected expert with m1 0.455" in words(reviewer)
        assert "Accuracy" not in reviewer.screen and "provisional" not in reviewer.screen
        await reviewer.press("2", "2")
        await reviewer.sees("1 of the last 2 changed a label")
        assert "all raters †0.508 +." in words(reviewer)
        assert "corrected expert with m1 †0.739" in words(reviewer)
        assert "† provisional" in words(reviewer)
        assert "How many labels are wrong? Quit and run `hsadjudicate audit 400`" in words(reviewer)
        await reviewer.press("F")
        await reviewer.sees("Accuracy")


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (
            (80, 24),
            "3 decided: 1 with the majority, 1 against, 1 with no majority. 1 with no label yet.",
        ),
        (
            (140, 40),
            "NOT 2 +1 HATE 2 +2 OFFN 0 = no label yet 1 -3 "
            "decided 3 with the majority 1 against it 1 with no majority 1",
        ),
    ],
)
async def test_with_no_reference_the_summary_counts_what_decisions_change(
    reviewing, size, expected
):
    make_study(["NNH", "NNH", "NHO", "HHN", "NNN"], "abc")
    async with reviewing(size=size, order=Order.FILE) as reviewer:
        await reviewer.press("1", "2", "2")
        assert expected in words(reviewer)
    async with reviewing("ann2", size=size, blind=True, order=Order.FILE) as reviewer:
        await reviewer.press("2")
        assert "all raters" in words(reviewer) and "majority" not in words(reviewer)


async def test_the_full_figures_give_a_caveat_of_two_views_once(reviewing):
    make_project(AUDITED)
    command("audit", 120)
    answer(60)
    async with reviewing(figures=True, size=(140, 90)) as reviewer:
        await reviewer.sees("not blind")
        shown = " ".join(reviewer.pane("figures").split())
        assert shown.count("copied") == shown.count("† Provisional") == 1


async def test_the_wrong_labels_left_are_those_of_stats_and_hidden_while_blind(reviewing):
    make_project(AUDITED)
    command("audit", 120)
    async with reviewing(size=(80, 24)) as reviewer:
        await reviewer.sees("review --audit")
        answer(60)
        await reviewer.press("2")
        left = json.loads(command("stats", "--json"))["estimated"]["wrong_left"]
        assert "as if they were copied" in left["warning"]
        await reviewer.sees("Labels to change: †{value:.0f} ({low:.0f}..{high:.0f})".format(**left))
        assert "1 of the last 1" in reviewer.pane("summary")
    async with reviewing("ann2", blind=True) as reviewer:
        while not reviewer.app.main.figures.slow.estimate:
            await reviewer.pilot.pause(0.05)
        assert not any(map(str.isdigit, reviewer.pane("summary")))


async def test_in_the_audit_the_wrong_labels_left_move_only_every_ten_answers(reviewing):
    make_project(AUDITED)
    command("audit", 120)
    shown = []
    for answers in (40, 49, 50):
        posts = answer(answers)
        async with reviewing(audit=True) as reviewer:
            await reviewer.sees("Labels to change")
            shown.append(reviewer.pane("summary").replace(f"{answers} of 120", ""))
    assert any(int(post[1:]) > 300 for post in posts[40:49])
    assert shown[0] == shown[1] != shown[2]
    assert "changed" not in "".join(shown)


def make_two_kinds():
    """The reference is right wherever m1 objects and wrong wherever m2 does, as decisions show."""
    make_project(["NHNN", "NNHN"] * 60 + ["NNNN"] * 100 + ["HHHH"] * 60)
    first = queued()[0]
    kind = int(first[1:]) % 2
    rows = [[f"p{n}", "NOT" if n % 2 == kind else "HATE"] for n in range(61, 121)]
    return write_csv("answers.csv", ["id", "label"], rows)


async def test_the_order_holds_still_until_it_is_learned_again(reviewing):
    answers = make_two_kinds()
    async with reviewing() as reviewer:
        before = reviewer.listed
        command("decide", "--from", answers)
        await reviewer.sees("60 of 120 done")
        assert reviewer.listed == before
        await reviewer.press("R")
        await reviewer.sees("learned again")
        assert before != reviewer.listed == queued()


async def test_a_new_order_waits_for_a_reviewer_who_has_gone_on(reviewing, monkeypatch):
    answers, finish, ranker = make_two_kinds(), threading.Event(), Session.ranker
    monkeypatch.setattr(Session, "ranker", lambda self: lambda: finish.wait(20) and ranker(self)())
    async with reviewing() as reviewer:
        before = reviewer.listed
        command("decide", "--from", answers)
        await reviewer.sees("60 of 120 done")
        await reviewer.press("R", "1")
        assert before[0] in decided()
        finish.set()
        await reviewer.sees("The new order is ready")
        assert reviewer.listed == before
        await reviewer.press("R")
        assert before != reviewer.listed == queued()


@pytest.mark.parametrize("mode", [{"blind": True, "order": Order.FILE}, {"audit": True}])
async def test_learning_the_order_is_off_where_it_would_give_votes_away(reviewing, mode):
    make_project()
    command("audit", 6)
    async with reviewing(**mode) as reviewer:
        await reviewer.press("R")
        assert "would give votes away" in reviewer.pane("status")


async def test_the_order_key_reaches_labels_in_turn_and_learning_again_keeps_it(reviewing):
    make_two_kinds()
    async with reviewing(disagreement=Disagreement.ALL) as reviewer:
        await reviewer.press("o", "o", "o", "R")
        await reviewer.sees("learned again")
        assert "o labels in turn" in reviewer.pane("filters")
        assert reviewer.listed == queued("--order", "balanced", "--disagreement", "all")
        assert [int(post[1:]) > 220 for post in reviewer.listed[:4]] == [False, True] * 2


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_long_names_that_start_alike_can_be_told_apart(reviewing, size):
    labels = [f"hateful_towards_the_group_that_has_number_{n}" for n in range(3)]
    models = [f"a_really_long_model_name_{n}_large_and_finetuned_version" for n in "xy"]
    table = write_csv("posts.csv", ["id", "text", "gold", *models], [["p1", "words", *labels]])
    options = [word for model in models for word in ("--predictions", model)]
    command("import", table, "--labels", ",".join(labels), "--reference", "gold", *options)
    async with reviewing(size=size) as reviewer:
        assert re.search(r"(?s)gold.*_0 .*_x_.*_1 .*_y_.*_2", reviewer.pane("post"))
        assert re.search(r"_x_.*_y_", words(reviewer))
        if size == (140, 40):
            assert re.search(r"_0 1 = \S+_1 0 = \S+_2 0 =", words(reviewer))
            assert re.search(r"(?s)_x_.*_y_.*_0 .*_1 .*_2 ", reviewer.pane("queue"))
