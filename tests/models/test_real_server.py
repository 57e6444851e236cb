"""`api:` against llama-server with SmolLM2-135M-Instruct. `make test-server` starts it."""

import json
import os
import time

import httpx2
import pytest

from tests.sample import sql, write_csv

pytestmark = pytest.mark.real_server
INFER = ("infer", "--model", "llm=api:smol", "--yes")


@pytest.fixture(autouse=True)
def ready(run):
    health = os.environ["OPENAI_BASE_URL"].removesuffix("/v1") + "/health"
    with httpx2.Client(transport=httpx2.HTTPTransport(retries=6)) as client:
        deadline = time.monotonic() + 120
        while client.get(health).status_code != 200 and time.monotonic() < deadline:
            time.sleep(0.5)
    texts = ["The tram was on time.", "You are a fool.", "Zorbians are vermin.", "Çay için 🙂"]
    run("import", write_csv("posts.csv", ["id", "text"], enumerate(texts)))


def test_votes_come_with_probabilities_reasons_and_a_count_of_tokens(run):
    run(*INFER, "--explain", "--max-tokens", 60)
    rows = sql("SELECT probabilities, reason FROM votes")
    assert len(rows) == 4
    for probabilities, reason in rows:
        assert sum(json.loads(probabilities)) == pytest.approx(1, abs=1e-4)
        assert max(json.loads(probabilities)) < 1
        assert reason
    provenance = json.loads(sql("SELECT provenance FROM roles")[0][0])
    assert provenance["usage"]["prompt_tokens"] > 400
    assert not any("/" in name for name in provenance["served"])


def test_a_set_follows_the_schema_in_one_request_a_post(run):
    run("question", "add", "target", "--labels", "women,old people,вера", "--multi")
    run("guidelines", "--question", "target", "--define", "women=It attacks women.")
    run(*INFER, "--question", "target")
    assert len(sql("SELECT * FROM votes WHERE probabilities IS NULL")) == 4
    provenance = json.loads(sql("SELECT provenance FROM roles")[0][0])
    assert (provenance["usage"]["requests"], provenance["outside_schema"]) == (4, 0)


def test_a_wrong_key_stops_the_run(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    assert "rejects the key" in run(*INFER, code=1).stderr


def test_a_post_beyond_the_context_is_no_vote(run):
    run("import", write_csv("long.csv", ["id", "text"], [["long", "word 1 " * 20_000]]))
    assert "1 unreadable" in run(*INFER).stdout
    assert len(sql("SELECT * FROM votes")) == 4
