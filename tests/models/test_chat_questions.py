"""`chat:` raters on sets and long lists, on tiny models, against plain forward passes."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import hsadjudicate
from hsadjudicate.inference.kinds import read_provenance
from hsadjudicate.inference.voters import prompted
from hsadjudicate.models import chat_engine, chat_form, chat_set_form
from hsadjudicate.models.chat_form import AnswerForm
from hsadjudicate.models.prompts import Prompt
from hsadjudicate.models.token_tree import SharedTree
from tests.models.chat_models import asked_ids, build_chat, stored
from tests.models.projects import query, write_posts

SHORT = Prompt("", "{post}")


@pytest.fixture
def infer(run):
    def infer(model, texts, labels, *kind, **options):
        run("import", write_posts("posts.csv", [(text, "") for text in texts]))
        run("question", "add", "q", "--labels", ",".join(labels), *kind)
        run("guidelines", "--question", "q", "--define", f"{labels[0]}=So.")
        with hsadjudicate.open() as project:
            project.infer(models={"llm": f"chat:{model}"}, question="q", **options)
        ((facts,),) = query("SELECT provenance FROM roles WHERE provenance IS NOT NULL")
        return read_provenance(json.loads(facts))

    return infer


@pytest.fixture
def untaught(tmp_path, monkeypatch):
    """A random model gives no answer, so here its likeliest passes for one."""
    for module in (chat_form, chat_set_form):
        monkeypatch.setattr(module, "LEAST_MASS", 0)
    monkeypatch.setattr(AnswerForm, "_puts_off", lambda *_: False)
    monkeypatch.setattr(AnswerForm, "_ends_a_label", lambda *_: True)
    return build_chat(tmp_path / "random", context=4096)


def odds(folder, prompt, post, replies):
    """Of each (opening, answer), by a whole pass of its own."""
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    found = []
    for opening, answer in replies:
        asked, said = asked_ids(tokenizer, prompt.messages(post), opening), tokenizer.encode(answer)
        with torch.inference_mode():
            logits = model(torch.tensor([asked + said])).logits[0, len(asked) - 1 : -1]
        found.append(logits.log_softmax(dim=1)[range(len(said)), said].double().sum().exp())
    return np.array(found)


@pytest.mark.parametrize("shares_prefix", [True, False])
def test_each_label_of_a_set_is_scored_in_its_turn(infer, untaught, monkeypatch, shares_prefix):
    monkeypatch.setattr(chat_engine, "can_share", lambda *_: shares_prefix)
    labels, verdicts = ["women", "old people", "вера"], ("false", " false", "true", " true")
    facts = infer(untaught, ["a word", "the post"], labels, "--multi")
    assert '"вера": true or false}' in facts.prompt.system
    assert "wrote the labels into its JSON" in " ".join(facts.sentences("llm"))
    assert len(stored("label")) == 2
    for post, shares in stored("probabilities").items():
        reply, given = "{", []
        for label, share in zip(labels, json.loads(shares), strict=True):
            reply += f'"{label}":'
            found = odds(untaught, facts.prompt, post, [(reply, each) for each in verdicts])
            assert share == pytest.approx(found[2:].sum() / found.sum(), rel=0.01, abs=1e-5)
            reply += f"{verdicts[found.argmax()]}, "
            given += [label] if share > 0.5 else []
        assert stored("label")[post] == (";".join(given) or "[]")


def test_a_post_and_the_prompt_are_computed_once_for_a_set_of_64(infer, untaught, monkeypatch):
    def counting(self, path, real=SharedTree._ids):
        tokens.extend(ids := real(self, path)[0].tolist())
        return torch.tensor([ids])

    tokens = []
    monkeypatch.setattr(SharedTree, "_ids", counting)
    monkeypatch.setattr(prompted, "built_in_prompt", lambda *_: Prompt("Sort it: %", "{post}"))
    infer(untaught, ["a # word", "the # post"], [f"g{number}" for number in range(64)], "--multi")
    text = transformers.AutoTokenizer.from_pretrained(untaught).decode(tokens[20:])
    assert (text.count("#"), text.count('"g63":')) == (2, 2)
    assert text.count("%") <= 1
    assert [len(json.loads(each)) for each in stored("probabilities").values()] == [64, 64]


def test_32_labels_that_begin_alike_are_told_apart(infer, untaught, monkeypatch):
    monkeypatch.setattr(prompted, "built_in_prompt", lambda *_: SHORT)
    labels = [f"a {number:02}" for number in range(32)]
    infer(untaught, ["the post"], labels)
    expected = odds(untaught, SHORT, "the post", [('{"label":"', label) for label in labels])
    shares = json.loads(stored("probabilities")["the post"])
    assert shares == pytest.approx(expected / expected.sum(), abs=1e-4)
    assert stored("label") == {"the post": labels[expected.argmax()]}


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    ask = SHORT.messages
    replies = [
        (ask("a"), '{"x": true, "y": false, "reason": "It is so."}'),
        (ask("b"), "y and x"),
        (ask("b"), '{"x":', "[]"),
        (ask("c"), "I cannot help with that."),
        (ask("c"), '{"x":', "[]"),
        (ask("d"), "x or y"),
        (ask("d"), '{"x":', "[]"),
    ]
    return build_chat(tmp_path_factory.mktemp("sets"), replies=replies)


def non_votes():
    return dict(query("SELECT text, kind FROM non_votes JOIN posts ON number = post"))


def test_a_model_that_gives_no_true_or_false_has_its_own_reply_read(infer, taught, monkeypatch):
    monkeypatch.setattr(prompted, "built_in_prompt", lambda *_: SHORT)
    infer(taught, "abcd", "xy", "--multi", explain=True)
    assert stored("label") == {"a": "x", "b": "x;y"}
    assert stored("reason")["a"] == "It is so."
    assert stored("probabilities")["b"] is None
    assert non_votes() == {"c": "refused", "d": "unreadable"}


def test_with_a_prompt_of_ones_own_a_set_is_written_out(infer, taught):
    Path("prompt.txt").write_text("{post}")
    mapping = {"first": "x", "second": "y"}
    facts = infer(taught, "abcd", "xy", "--multi", prompts={"llm": "prompt.txt"}, map=mapping)
    assert stored("label") == {"a": "x", "b": "x;y"}
    assert set(stored("probabilities").values()) == {None}
    assert "voted by the labels that it wrote" in " ".join(facts.sentences("llm"))
