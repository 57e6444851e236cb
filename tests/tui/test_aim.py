"""A label is for the post that was shown, and overrules only what the reviewer meant it to."""

import asyncio
import threading

import pytest

from hsadjudicate.review import aim, session
from hsadjudicate.state.filters import Order, Status
from hsadjudicate.store import log
from hsadjudicate.tui import screen
from hsadjudicate.tui.actions import filtering
from tests.sample import VOTES, command, decided, logged, make_project, queued, write_csv


@pytest.fixture
def no_polling(reviewing, monkeypatch):
    monkeypatch.setattr(screen, "POLL_SECONDS", 600)


@pytest.mark.parametrize("more", ["2222", "s2s2", "2j2"])
async def test_keys_past_the_last_pending_post_replace_nothing(reviewing, more):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press(*"1111", *more)
        assert [label for _, label, _ in logged()] == ["NOT"] * 4
        assert "this post is NOT by ann1. y gives it HATE" in reviewer.pane("status")
        await reviewer.press("y")
        assert decided()["p4"] == "HATE"


async def test_the_cursor_stays_on_the_last_pending_post(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press(*"s111", *"1111")
        assert (reviewer.post, len(logged())) == ("p1", 4)


async def test_only_the_very_next_key_confirms(reviewing):
    make_project()
    async with reviewing() as reviewer:
        await reviewer.press(*"11112ky")
        assert "nothing to confirm" in reviewer.pane("status")
        assert "Another label replaces yours" in reviewer.pane("post")
        await reviewer.press("3", "3")
    assert list(decided().values()) == ["NOT", "NOT", "OFFN", "NOT"]


async def test_a_list_of_decided_posts_asks_before_each_change_it_was_not_moved_to(reviewing):
    make_project()
    for post in ("p1", "p2", "p3"):
        command("decide", post, "NOT", "--as", "ann1")
    async with reviewing(status=Status.DECIDED) as reviewer:
        await reviewer.press(*"13y22")
    assert decided() == {"p1": "NOT", "p2": "OFFN", "p3": "NOT"}


async def test_the_blind_rhythm_of_label_and_enter_stops_at_the_end(reviewing):
    make_project()
    async with reviewing(blind=True, order=Order.FILE) as reviewer:
        await reviewer.press(*"s1s1s1s", "2", "enter", "2")
    assert decided() == {"p1": "HATE", "p2": "NOT", "p3": "NOT", "p4": "NOT"}


@pytest.mark.parametrize("change", [{"texts": ["new words"]}, {"votes": ["OOOH", *VOTES[1:]]}])
async def test_a_key_is_not_stored_on_what_was_never_shown(reviewing, no_polling, change):
    make_project()
    async with reviewing() as reviewer:
        make_project(**change, options=["--update"])
        await reviewer.press("2", "3")
        assert logged() == []
        assert "the post changed" in reviewer.pane("status")
        await reviewer.press("2")
        assert decided() == {"p1": "HATE"}


async def test_nor_on_a_text_that_has_only_just_appeared(reviewing, monkeypatch):
    monkeypatch.setattr(aim, "REACTION_SECONDS", 60)
    make_project()
    async with reviewing() as reviewer:
        make_project(texts=["new words"], options=["--update"])
        await reviewer.sees("new words")
        await reviewer.press("2")
        assert logged() == []


async def test_nor_on_a_post_that_a_reload_or_a_slow_search_has_just_brought(
    reviewing, monkeypatch
):
    monkeypatch.setattr(aim, "REACTION_SECONDS", 60)
    monkeypatch.setattr(filtering, "REACTION_SECONDS", 0)
    make_project(["NNNN"])
    async with reviewing() as reviewer:
        make_project(["NNNN", "NHHH", "NHHH"], options=["--update"])
        await reviewer.sees("1 of 2")
        await reviewer.press("2")
    async with reviewing() as reviewer:
        await reviewer.press("/", "3", "enter")
        await reviewer.sees("1 of 1")
        await reviewer.press("2")
    assert logged() == []


@pytest.mark.parametrize(("who", "keys"), [("ann1", "2"), ("ann2", "2"), ("ann2", "t2")])
async def test_a_decision_that_arrives_is_not_overruled_unasked(reviewing, no_polling, who, keys):
    make_project()
    if keys == "t2":
        command("decide", "p1", "NOT", "--as", "ann3")
    async with reviewing() as reviewer:
        await reviewer.press("home", *keys[:-1])
        command("decide", "p1", "OFFN", "--as", who)
        before = logged()
        await reviewer.press(keys[-1])
        assert logged() == before
        assert f"OFFN by {who}" in reviewer.pane("status")
        await reviewer.press("y")
        assert logged()[-1] == ("p1", "HATE", "tie-break" if keys == "t2" else "open")


async def test_a_key_pressed_again_while_a_write_stalls_is_not_for_the_next_post(
    reviewing, monkeypatch
):
    make_project()
    record = log.record_decisions
    async with reviewing() as reviewer:

        def stalled(*given, **keywords):
            reviewer.send("3")
            record(*given, **keywords)

        monkeypatch.setattr(aim, "STALL_SECONDS", 0)
        monkeypatch.setattr(log, "record_decisions", stalled)
        await reviewer.press("2")
        await reviewer.sees("while the last decision was being written")
    assert decided() == {"p1": "HATE"}


async def test_a_skipped_audit_post_comes_back(reviewing):
    make_project(["NNNN"] * 40)
    command("audit", 30)
    sample = queued("--audit")
    async with reviewing(audit=True) as reviewer:
        await reviewer.press("s", "1")
        assert reviewer.post == sample[0]
        assert "Back at a post that you skipped" in reviewer.pane("status")
        await reviewer.press("s", *"1" * 9)
        assert reviewer.post == sample[11]
        await reviewer.press("1")
        assert reviewer.post == sample[0]
        await reviewer.press("s", "1", "q")
    async with reviewing(audit=True) as reviewer:
        assert reviewer.post == sample[0]
        assert "Back at a post that you skipped" in reviewer.pane("status")
        await reviewer.press("1")
        assert reviewer.post == sample[13]


async def test_a_search_sees_texts_that_changed_while_it_ran(reviewing, monkeypatch):
    make_project(texts=["needle"])
    searched, finish, search = threading.Event(), threading.Event(), session.search_posts

    def slow(*given):
        found = search(*given)
        searched.set()
        finish.wait(20)
        return found

    monkeypatch.setattr(session, "search_posts", slow)
    async with reviewing(figures=True) as reviewer:
        await reviewer.press("/", *"needle", "enter")
        await asyncio.to_thread(searched.wait, 20)
        make_project([*VOTES, "NHHH"], texts=["needle", "needle too"], options=["--update"])
        await reviewer.sees("7 posts")
        finish.set()
        await reviewer.sees("1 of 2 ")


async def test_labels_that_another_program_changes_are_announced_and_rekeyed(
    reviewing, monkeypatch
):
    posts = write_csv("posts.csv", ["id", "text"], [["p1", "one"], ["p2", "two"]])
    command("import", posts, "--labels", "1,2,3")
    async with reviewing() as reviewer:
        monkeypatch.setattr(aim, "REACTION_SECONDS", 600)
        command("import", posts, "--labels", "2,1,0")
        await reviewer.sees("The labels were changed")
        await reviewer.press("1")
        assert "Nothing was stored" in reviewer.pane("status") and not logged()
        reviewer.session.aim.changed_by_itself(expected=True)
        await reviewer.press("0", "2")
    assert decided() == {"p1": "0", "p2": "2"}
