import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from threading import Thread

import pytest
import transformers
from huggingface_hub import constants

from hsadjudicate.models.location import Location, downloaded_commit
from tests.checkpoints import HATEXPLAIN, build_checkpoint, build_nli, learnable_posts
from tests.models.loopback_hub import COMMIT, Hub
from tests.models.projects import provenance, votes, write_posts

# The checkpoints do not lower-case, which only their tokenizer_config.json says.
POSTS = [(text.title(), label) for text, label in learnable_posts(30)]


@pytest.fixture
def hub(classifier, point_at_hub):
    with Hub(shutil.copytree(classifier, Path("published"))) as hub:
        point_at_hub(hub.url)
        Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def infer(run):
    """Run org/model in a new project."""

    def infer(db, code=0, source="org/model"):
        posts = write_posts("p.csv", POSTS)
        return run("infer", posts, "--model", f"m={source}", "--db", db, code=code)

    return infer


@pytest.fixture(params=["HF_HUB_OFFLINE", "unreachable"])
def go_offline(request, hub, monkeypatch):
    if request.param == "unreachable":
        return hub.stop
    return lambda: monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


def download_as_the_first_release_did():
    for auto in (transformers.AutoTokenizer, transformers.AutoModelForSequenceClassification):
        auto.from_pretrained("org/model", revision=COMMIT)


def cached(name):
    return Location("org/model", COMMIT, on_hub=True).snapshot / name


@pytest.mark.parametrize("mirror", [False, True])
def test_a_model_downloaded_once_serves_another_project_and_train(
    run, hub, infer, go_offline, mirror
):
    hub.mirror = mirror
    infer("first.db")
    go_offline()
    infer("second.db")
    assert votes("m", "second.db") == votes("m", "first.db")
    assert provenance("m", "second.db")["commit"] == COMMIT
    run("train", "org/model", "--out", "tuned", "--epochs", 1, "--db", "second.db")


@pytest.mark.parametrize("mirror", [False, True])
def test_a_cache_that_the_first_release_filled_needs_no_hub(hub, infer, mirror):
    if mirror:  # Nothing there records that a file does not exist.
        hub.mirror, hub.folder = True, build_checkpoint("whole", HATEXPLAIN)
    download_as_the_first_release_did()
    hub.requests.clear()
    infer("a.db")
    assert (len(votes("m", "a.db")), hub.requests) == (30, [])


LOSSES = ["tokenizer_config.json", "special_tokens_map.json", "vocab.txt", "pytorch_model.bin"]


@pytest.fixture(params=LOSSES)
def lost(request, hub, infer):
    """The name of a file that is gone from the cache, after it voted in whole.db."""
    (hub.folder / "special_tokens_map.json").write_text(json.dumps({"unk_token": "[MASK]"}))
    infer("whole.db")
    cached(request.param).resolve().unlink()
    cached(request.param).unlink(missing_ok=True)
    return request.param


def test_an_incomplete_cache_is_completed(infer, lost):
    infer("again.db")
    assert votes("m", "again.db") == votes("m", "whole.db")
    assert cached(lost).is_file()


def test_an_incomplete_cache_is_refused_offline(infer, lost, go_offline):
    go_offline()
    assert "One run with the hub in reach" in infer("again.db", code=1).stderr
    assert not Path("again.db").exists()


def test_a_vocabulary_is_not_used_without_its_merges(hub, infer):
    hub.folder = build_nli("bpe", HATEXPLAIN)
    (hub.folder / "vocab.json").write_text(
        json.dumps(json.loads((hub.folder / "tokenizer.json").read_text())["model"]["vocab"])
    )
    (hub.folder / "merges.txt").write_text("#version: 0.2\n")
    (hub.folder / "tokenizer.json").unlink()
    infer("whole.db")
    cached("merges.txt").unlink()
    hub.stop()
    assert "cannot be used as it is" in infer("again.db", code=1).stderr


def test_a_file_that_the_hub_fails_to_give_is_not_taken_to_be_absent(hub, infer):
    hub.failing["tokenizer_config.json"] = 403
    assert "HTTP 403" in infer("a.db", code=1).stderr
    hub.failing.clear()
    infer("a.db")
    infer("folder.db", source=hub.folder)
    assert votes("m", "a.db") == votes("m", "folder.db")


def test_a_whole_download_is_preferred_and_another_branchs_is_never_taken(hub):
    def add(commit, *names, ref=None):
        folder = Location("org/model", commit, on_hub=True).snapshot
        folder.mkdir(parents=True)
        for name in ("config.json", *names):
            (folder / name).touch()
        if ref:
            (folder.parents[1] / "refs" / ref).parent.mkdir(parents=True, exist_ok=True)
            (folder.parents[1] / "refs" / ref).write_text(commit)
        return downloaded_commit("org/model")

    assert add("a" * 40, "model.safetensors", ref="refs/pr/1") is None
    assert add("b" * 40, "model.safetensors") == "b" * 40
    assert add("c" * 40, ref="main") == "b" * 40
    assert add("d" * 40, "model.safetensors", ref="main") == "d" * 40
    assert add("e" * 40, "model.safetensors") == "d" * 40


@pytest.mark.real_model
def test_minilm_downloaded_once_votes_the_same_offline(tmp_path):
    def infer(db, **variables):
        model = "m=sentence-transformers/all-MiniLM-L6-v2"
        command = ["infer", write_posts("p.csv", POSTS), "--model", model, "--db", db]
        env = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), **variables}
        subprocess.run([sys.executable, "-m", "hsadjudicate", *command], env=env, check=True)
        return votes("m", db)

    assert infer("first.db") == infer("second.db", HF_HUB_OFFLINE="1") != {}


def test_a_later_question_gets_the_commit_that_the_first_was_answered_with(run, hub, infer):
    infer("hsadjudicate.db")
    snapshot, newer = cached("config.json").parent, "d" * 40
    shutil.copytree(snapshot, snapshot.with_name(newer))
    (refs := snapshot.parents[1] / "refs").mkdir(exist_ok=True)
    (refs / "main").write_text(newer)
    hub.stop()
    assert downloaded_commit("org/model") == newer
    run("question", "add", "again", "--labels", "NOT,HATE,OFFN")
    assert "m: added 30 votes" in run("infer", "--question", "again").stdout
