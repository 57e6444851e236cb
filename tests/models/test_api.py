"""`api:` raters, against a loopback server that throttles, refuses, stalls and answers badly."""

import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
import time
from math import log
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from tests.models.loopback_llm import KEY, LoopbackLlm, Response, fails, says
from tests.sample import sql, write_csv
from tests.tui.conftest import reviewing  # noqa: F401

INFER = ("infer", "--model", "llm=api:m", "--yes")


@pytest.fixture(autouse=True)
def posts(run):
    rows = [[n, f"p{n}", "HATE" if n < 4 else "NOT", "ab"[n % 2]] for n in range(12)]
    run("import", write_csv("posts.csv", ["id", "text", "label", "topic"], rows))


def votes(column="label", rater="llm"):
    query = f"""SELECT posts.text, {column} FROM votes JOIN posts ON number = post
        JOIN raters ON raters.id = rater WHERE name = '{rater}'"""
    return dict(sql(query))


def asked(llm):
    found = [request.post for request in llm.requests]
    llm.requests.clear()
    return sorted(found)


def test_votes_have_probabilities_and_the_methods_have_prompt_settings_and_cost(run, llm):
    tokens = [("H", {"H": log(0.6), "NOT": log(0.3), "OFF": log(0.1)}), ("ATE", {"ATE": 0})]
    llm.answer = lambda request: says("HATE", tokens=tokens)
    told = run(*INFER).stderr
    assert "12 requests, 1,200 prompt tokens and 36 completion tokens" in told
    assert set(votes("probabilities").values()) == {"[0.3, 0.6, 0.1]"}
    run("report", "r.md")
    methods = Path("r.md").read_text("utf-8")
    assert llm.requests[0].body["messages"][0]["content"] in methods
    assert all(words in methods for words in ("temperature 0", "served-1", "1,200 prompt tokens"))


def test_requests_run_at_once_up_to_the_limit(run, llm):
    llm.answer = lambda request: says("NOT", delay=0.2)
    run(*INFER, "--concurrency", 4)
    assert (llm.most_at_once, len(votes())) == (4, 12)
    assert set(votes("probabilities").values()) == {None}


def test_nothing_is_sent_or_added_without_consent(run, llm):
    for answer in ("n\n", ""):
        told = run("infer", "--model", "llm=api:m", input=answer, code=1).stderr
        assert f"send 12 posts to {llm.url}" in told
        assert "prompt tokens" in told
    with hsadjudicate.open() as project, pytest.raises(InputError, match="yes=True"):
        project.infer(models={"llm": "api:m"})
    assert (llm.requests, sql("SELECT name FROM raters")) == ([], [("expert",)])
    told = run("infer", "--model", "llm=api:m", "--where", "topic=a", "--limit", 2, input="y\n")
    assert "send 2 posts" in told.stderr
    assert asked(llm) == ["p0", "p2"]


REFUSALS = {
    "p0": fails(400, "The prompt was filtered.", code="content_filter"),
    "p1": says(None, refusal="I decline."),
    "p2": says("NOT", finish="content_filter"),
    "p3": says("I can't help with that."),
    "p4": says("It is hard to say."),
    "p5": says(None),
    "p6": fails(400, "This model's maximum context length is 8 tokens."),
    "p7": says("HATE or NOT"),
}


def test_refusals_are_no_votes_and_are_counted_marked_and_not_paid_for_again(run, llm):
    llm.answer = lambda request: REFUSALS.get(request.post) or says("NOT")
    assert "4 refused and 4 unreadable" in run(*INFER).stdout
    assert set(votes()) == {"p8", "p9", "p10", "p11"}
    figures = json.loads(run("stats", "--json").stdout)
    counts = figures["non_votes"]["llm"]
    assert (counts["votes"], counts["refused"], counts["unreadable"]) == (4, 4, 4)
    assert counts["by_reference"]["HATE"] == {
        "votes": 0,
        "refused": 4,
        "unreadable": 0,
        "missing": 0,
    }
    assert "no vote on some" in figures["original"]["accuracy"]["llm"]["warning"]
    assert "Posts without a model's vote" in run("stats").stdout
    part = json.loads(run("stats", "--json", "--where", "topic=a").stdout)["non_votes"]["llm"]
    assert (part["votes"], part["refused"], part["unreadable"]) == (2, 2, 2)
    assert json.loads(run("stats", "--json", "--by", "topic").stdout)["groups"]["a"][
        "non_votes"
    ] == {"llm": part}
    assert "has no vote: a 66.7% and b 66.7%." in run("stats", "--by", "topic").stdout

    assert len(asked(llm)) == 12
    assert "--retry" in run(*INFER).stdout
    assert asked(llm) == []
    llm.answer = lambda request: says("HATE")
    run("infer", "--retry", "--yes")
    assert asked(llm) == sorted(REFUSALS)
    figures = json.loads(run("stats", "--json").stdout)
    assert figures["non_votes"]["llm"]["votes"] == 12
    assert "warning" not in figures["original"]["accuracy"]["llm"]


def test_a_model_that_only_refuses_is_not_asked_again_until_a_text_changes(run, llm):
    llm.answer = lambda request: says("Sorry, no.")
    run(*INFER)
    asked(llm)
    run("import", write_csv("new.csv", ["id", "text"], [[3, "changed"]]), "--update")
    run(*INFER)
    assert asked(llm) == ["changed"]
    run("raters", "remove", "llm", "--yes")
    assert sql("SELECT * FROM non_votes") == []


@pytest.mark.parametrize(
    ("rejected", "message"),
    [
        ("logprobs", "logprobs are not supported"),
        ("temperature", "Unsupported value: 'temperature' does not support 0"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."),
        ("response_format", "Invalid argument."),
    ],
)
def test_a_rejected_parameter_is_left_out_from_then_on(run, llm, rejected, message):
    llm.answer = lambda r: fails(400, message) if rejected in r.body else says("OFFN")
    assert "did without" in run(*INFER).stderr
    assert len(votes()) == 12
    assert len(llm.requests) <= 20
    (settings,) = json.loads(sql("SELECT provenance FROM roles")[1][0])["settings"]
    assert rejected not in settings
    assert ("max_completion_tokens" in settings) == (rejected == "max_tokens")


def test_every_request_waits_for_retry_after(run, llm):
    def answer(request):
        if len(llm.requests) == 2:
            return fails(429, "Slow down.", {"Retry-After": "1"})
        return says("NOT", delay=0.2)

    llm.answer = answer
    run(*INFER, "--concurrency", 2)
    assert len(votes()) == 12
    assert llm.requests[3].time - llm.requests[1].time >= 1


def test_throttling_may_outlast_the_clients_own_retries(run, llm):
    limit = fails(429, "Slow down.", {"Retry-After": "0.01"})
    llm.answer = lambda request: limit if len(llm.requests) <= 8 else says("NOT")
    run(*INFER)
    assert len(votes()) == 12


FATAL = {
    "rejects the key": fails(401, f"Incorrect API key provided: {KEY}."),
    'has no model "m"': fails(404, "The model `m` does not exist.", code="model_not_found"),
    "should end in /v1": Response(b"Not Found", 404),
    "quota is used up": fails(429, "Pay.", {"Retry-After": "0.01"}, code="insufficient_quota"),
    "pause of 3600 s": fails(429, "Later.", {"Retry-After": "3600"}),
    "turned the request down": fails(402, "Insufficient Balance"),
    "the posts are not the cause": fails(400, "API key expired."),
    "or else the prompt": fails(403, "Forbidden."),
    "no chat completion": Response(b"<html>Log in</html>"),
    "HTTP 500": fails(500, "Broken.", {"Retry-After": "0.01"}),
    "HTTP 307": Response(b"", 307, {"Location": "/elsewhere"}),
}


@pytest.mark.parametrize(("cause", "response"), FATAL.items(), ids=list(FATAL))
def test_a_fault_of_the_server_stops_the_run_and_keeps_the_votes(run, llm, cause, response):
    llm.answer = lambda request: says("NOT") if len(llm.requests) <= 3 else response
    told = run(*INFER, "--concurrency", 1, code=1).output
    assert cause in told
    assert KEY not in told
    assert (len(votes()), sql("SELECT * FROM non_votes")) == (3, [])
    assert len({each.post for each in llm.requests if each.post.startswith("p")}) <= 6
    assert {request.path for request in llm.requests} == {"/v1/chat/completions"}
    llm.answer = lambda request: says("NOT")
    asked(llm)
    run("infer", "--yes")
    assert len(asked(llm)) == 9


def test_a_dead_server_is_named(run):
    with LoopbackLlm() as gone:
        pass
    assert f"{gone.url} cannot be reached" in run(*INFER, "--base-url", gone.url, code=1).stderr


def test_a_stalled_post_is_left_for_a_later_run(run, llm):
    llm.answer = lambda request: says("NOT", delay=30 if request.post == "p5" else 0)
    assert "no answer on 1 post" in run(*INFER, "--timeout", 1).stderr
    assert (len(votes()), sql("SELECT * FROM non_votes")) == (11, [])


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_ends_at_once_and_goes_on_where_it_was(run, llm, stop):
    llm.answer = lambda request: says("NOT", delay=60 if len(llm.requests) > 5 else 0)
    command = [sys.executable, "-m", "hsadjudicate", *INFER, "--concurrency", "1"]
    with subprocess.Popen(command, env=os.environ, stderr=subprocess.DEVNULL) as process:
        while len(llm.requests) < 6 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(getattr(signal, stop))
        assert process.wait(30)  # The stalled request would take a minute.
    llm.answer = lambda request: says("NOT")
    asked(llm)
    run("infer", "--yes")
    assert (len(asked(llm)), len(votes())) == (7, 12)


def test_neither_key_nor_address_is_stored_shown_or_logged(run, llm, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    echo = fails(400, f"content_filter on a request with {KEY} to {llm.url}")
    llm.answer = lambda r: echo if r.post == "p1" else says(f"NOT\n{KEY}", model="/a/b/m.gguf")
    told = run(*INFER, "--explain", "--limit", 6).output
    assert llm.requests[0].key == f"Bearer {KEY}"
    stored = b"".join(path.read_bytes() for path in Path().glob("hsadjudicate.db*"))
    assert KEY not in told + caplog.text
    assert not any(secret in stored for secret in (KEY.encode(), b"127.0.0.1", b"/a/b"))

    asked(llm)
    monkeypatch.delenv("OPENAI_BASE_URL")
    sql(f"UPDATE roles SET provenance = json_set(provenance, '$.base_url', '{llm.url}')")
    assert "--base-url" in run("infer", "--yes", code=2).stderr
    assert llm.requests == []


def test_an_explanation_is_the_votes_reason_and_a_later_run_keeps_asking_for_it(run, llm):
    llm.answer = lambda request: says(f'{{"label": "OFFN", "reason": "As {request.post}."}}')
    run(*INFER, "--explain", "--limit", 2)
    run("infer", "--yes")
    assert votes("reason") == {f"p{n}": f"As p{n}." for n in range(12)}


@pytest.mark.parametrize(
    "change",
    [("--explain",), ("--prompt", "llm=own.txt"), ("--model", "llm=api:other"), "guidelines"],
)
def test_a_changed_prompt_or_model_needs_refit(run, llm, change):
    Path("own.txt").write_text("Which label?")
    run(*INFER, "--limit", 6)
    asked(llm)
    if change == "guidelines":
        change = run("guidelines", "--define", "OFFN=Rude.") and ()
    assert "--refit" in run("infer", "--yes", *change, code=2).stderr
    assert llm.requests == []
    llm.answer = lambda request: says("HATE")
    run("infer", "--yes", "--refit", *change)
    assert list(votes().values()) == ["HATE"] * 12
    asked(llm)
    run("infer", "--yes", "--refit")
    assert llm.requests == []


def test_a_refit_that_reaches_no_server_keeps_the_old_votes(run, llm):
    run(*INFER)
    llm.answer = lambda request: fails(401, "No.")
    run(*INFER, "--explain", "--refit", code=1)
    assert len(votes()) == 12


def test_two_prompts_are_two_raters_and_own_answers_can_be_mapped(run, llm):
    Path("own.txt").write_text("\ufeffIs this hateful, yes or no?\r\n{post}", "utf-8")
    llm.answer = lambda r: says("Yes." if r.post.startswith("Is this") else "NOT")
    models = ("--model", "b=api:m", "--prompt", "b=own.txt", "--map", "yes=HATE", "--map", "no=NOT")
    assert "repeat the votes" not in run(*INFER, *models, "--limit", 3).stderr
    Path("own.txt").unlink()
    run("infer", "--yes")
    assert (set(votes().values()), list(votes(rater="b").values())) == ({"NOT"}, ["HATE"] * 12)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--model", "a=api:"), "name for a model"),
        (("--model", "a=api:m", "--base-url", "localhost:80"), "must look like"),
        (("--model", "a=api:m", "--prompt", "b=posts.csv"), "not in this run"),
        (("--model", "a=api:m", "--prompt", "a=none.txt"), "cannot be read"),
        (("--model", "a=api:m", "--concurrency", "0"), "--concurrency"),
        (("--model", "a=./bert", "--prompt", "a=posts.csv"), "takes no prompt"),
        (("--model", "a=./bert", "--explain"), "chat: or api:"),
    ],
)
def test_a_wrong_option_is_refused_before_any_request(run, llm, arguments, words):
    assert words in run("infer", "--yes", *arguments, code=2).stderr
    assert llm.requests == []


def test_it_runs_inside_a_notebooks_event_loop(llm):
    async def cell():
        with hsadjudicate.open() as project:
            return project.infer(models={"llm": "api:m"}, yes=True)

    (summary,) = asyncio.run(cell())
    assert summary.added["NOT"] == 12


async def test_review_shows_a_refusal_and_an_explanation_unless_blind(run, llm, reviewing):  # noqa: F811
    llm.answer = lambda r: says("Sorry, [/] no." if r.body["model"] == "m" else "NOT\nMild.")
    run(*INFER, "--model", "other=api:n", "--explain")
    async with reviewing() as reviewer:
        assert "llm refused  Sorry, [/] no." in reviewer.pane("post")
        assert "Mild." in reviewer.pane("post")
    async with reviewing(blind=True) as reviewer:
        assert not any(words in reviewer.screen for words in ("refused", "Mild."))


def test_refusals_on_posts_with_no_reference_label_have_a_row(run, llm):
    run("import", write_csv("more.csv", ["id", "text"], [[12, "new"]]))
    llm.answer = lambda request: says("Sorry." if request.post == "new" else "NOT")
    run(*INFER)
    assert "With no such label 0 1 0 0 100.0%" in " ".join(run("stats").stdout.split())
