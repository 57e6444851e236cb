"""`infer` and `train` on a later question: a follow-up, a set, or a long list."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sklearn.metrics import cohen_kappa_score

import hsadjudicate
from hsadjudicate.inference.kinds import read_provenance
from hsadjudicate.store.database import Store
from hsadjudicate.store.questions import require_question
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.votes import votes_on
from hsadjudicate.text import copy_key
from tests.checkpoints import TOXIC, WORDS, build_checkpoint, learnable_posts
from tests.models.loopback_llm import fails, says
from tests.models.projects import write_posts
from tests.questions import vote

POSTS = learnable_posts(90)
ABUSIVE = {number for number, (_, label) in enumerate(POSTS) if label != "NOT"}
KINDS = {"HATE": "group", "OFFN": "person"}
SETS = {"NOT": "[]", "HATE": "threat;hate", "OFFN": "threat;insult"}
QUICK = ["--learning-rate", "0.01", "--batch-size", "8"]


@pytest.fixture(autouse=True)
def project(own_folder, run):
    run("import", write_posts("p.csv", POSTS), "--reference", "expert=label")


def ask(name, labels, answers, rater="expert", **keywords):
    """Add a question, with the expert's answer to each post: from a list, or by its label."""
    if isinstance(answers, dict):
        answers = [answers.get(label) for _, label in POSTS]
    with hsadjudicate.open() as project:
        project.add_question(name, labels, **keywords)
        vote(project, name, **{rater: answers})


@pytest.fixture
def kind():
    """The expert also answered it where the label was NOT, and those answers do not apply."""
    ask("kind", "group,person", {**KINDS, "NOT": "person"}, if_="label=HATE,OFFN")


@pytest.fixture
def harms():
    ask("harms", "threat,insult,hate", SETS, multi=True)


def stored(question, name, db="hsadjudicate.db"):
    """A rater's provenance, and its votes by post."""
    with Store.open(Path(db)) as first:
        store = first.on(require_question(first, question).id)
        (rater,) = [each for each in list_raters(store) if each.name == name]
        every = votes_on(store, range(len(POSTS))).values()
        return rater.provenance, {
            v.post: v for votes in every for v in votes if v.rater == rater.id
        }


def opened_by(name):
    return {post for post, cast in stored("label", name)[1].items() if cast.label != "NOT"}


def test_an_encoder_reads_each_post_once_for_all_questions(run, encoder, encoded, kind, harms):
    run("infer", "--model", f"e={encoder}", "--prepare", "e=none")
    first = stored("label", "e")
    run("infer", "--question", "kind", "--model", "e")
    output = run("infer", "--question", "harms").stdout
    assert sorted(encoded) == sorted(text for text, _ in POSTS)
    assert stored("label", "e") == first

    votes = stored("harms", "e")[1]
    assert sum(votes[n].label == SETS[label] for n, (_, label) in enumerate(POSTS)) >= 80
    threats = sum("threat" in cast.label for cast in votes.values())
    assert f"added 90 votes (threat {threats}, insult" in output
    assert max(sum(cast.probabilities) for cast in votes.values()) > 1.2
    *_, last = read_provenance(stored("harms", "e")[0]).sentences("e")
    assert "Each label has a regression of its own" in last


@pytest.mark.parametrize("fit_on", ["expert", "final"])
def test_a_follow_ups_head_learns_only_where_it_applies(run, encoder, kind, fit_on):
    run("infer", "--question", "kind", "--model", f"e={encoder}", "--fit-on", fit_on)
    provenance, votes = stored("kind", "e")
    assert provenance["fitted_on"]["posts"] == len(ABUSIVE)
    assert len(votes) == len(POSTS), "It has no vote on the parent, so nothing is closed."


def test_a_model_is_asked_only_where_its_own_vote_does_not_close_it(run, encoder, kind):
    ask("group", "race,faith", ["race", "faith"] * 45, if_="kind=group")
    run("infer", "--model", f"e={encoder}", "--limit", 60)
    closed = set(range(60)) - opened_by("e")
    with hsadjudicate.open() as project:
        (done,) = project.question("kind").infer()
        (again,) = project.infer(question="kind")
    assert set(stored("kind", "e")[1]) == set(range(90)) - closed
    assert (done.votes, done.closed, done.left) == (90 - len(closed), len(closed), 0)
    assert f"no votes were missing. Not asked about {len(closed)} posts" in str(again)

    run("infer", "--question", "group")
    groups = {post for post, cast in stored("kind", "e")[1].items() if cast.label == "group"}
    assert set(stored("group", "e")[1]) == groups


def test_a_language_model_is_asked_only_where_its_own_vote_opens_it(run, llm, kind):
    define = ["--define=group=At a group.", "--define=person=At a person."]
    run("guidelines", "--question", "kind", *define)
    refused = run("infer", "--question", "kind", "--model", "m=api:x", "--yes", code=2).stderr
    assert "First run `hsadjudicate infer --question label --model m=api:x`" in refused
    assert not llm.requests

    numbers = {text: number for number, (text, _) in enumerate(POSTS)}

    def first_question(request):
        number = numbers.get(request.post, 0)
        return says("", refusal="No.") if number == 4 else says(POSTS[number][1])

    def asked(*options):
        llm.answer, llm.requests = lambda _: says("group"), []
        output = run("infer", "--question", "kind", "--yes", *options).stdout
        return sorted(numbers[request.post] for request in llm.requests), output

    llm.answer = first_question
    run("infer", "--model", "m=api:x", "--limit", 9, "--yes")
    posts, output = asked("--limit", 4)
    assert posts == [1, 2, 5, 7]
    assert "Not asked about 3 posts" in output
    assert "Left 82 posts until it has a vote on label" in output
    assert "Run `hsadjudicate infer --question kind` for the other 1 post" in output

    llm.answer = lambda _: says("HATE")
    run("infer", "--retry", "--limit", 2, "--yes")
    assert asked()[0] == [4, 8, 9]


def test_each_question_keeps_its_own_place_for_limit(run, llm):
    ask("again", "NOT,HATE,OFFN", {"NOT": "NOT"})
    llm.answer = lambda r: fails(400, "No.") if r.post == POSTS[0][0] else says("NOT")
    run("infer", "--model", "m=api:x", "--limit", 3, "--yes")
    llm.answer = lambda _: says("NOT")
    for _ in range(2):
        run("infer", "--question", "again", "--limit", 1, "--yes")
    assert set(stored("again", "m")[1]) == {0, 1}


def test_a_name_is_one_model_in_every_question(run, encoder, llm):
    ask("again", "NOT,HATE,OFFN", {"NOT": "NOT", "HATE": "HATE"})
    other = build_checkpoint("other", seed=1)
    run("infer", "--model", f"e={encoder}", "--model", "m=api:x", "--limit", 1, "--yes")
    words = ["infer", "--question", "again", "--yes", "--model"]
    for model in (f"e={other}", "e=api:x", "m=api:y", f"m={encoder}"):
        assert " on label came from " in run(*words, model, code=2).stderr
    ask("last", "a,b", ["a"], rater="ana")
    assert "holds imported votes" in run(*words, f"ana={encoder}", code=2).stderr
    assert len(llm.requests) == 1
    assert "the project has: e or m" in run("infer", "--model", "f", code=2).stderr


def test_a_multi_label_classifier_votes_on_a_set_by_its_sigmoids(run, toxic, harms):
    words = ["infer", "--question", "harms", "--model", f"t={toxic}", "--prepare", "t=none"]
    assert "no output for hate" in run(*words, code=2).stderr
    told = run(*words, "--map", "identity_hate=hate", "--map", "obscene=insult", "--limit", 5)
    assert "t leaves out toxic and severe_toxic," in told.stderr
    run("infer", "--question", "harms")
    refused = run("infer", "--question", "harms", "--map", "obscene=", code=2)
    assert "the label mapping has changed" in refused.stderr

    model = transformers.AutoModelForSequenceClassification.from_pretrained(toxic)
    tokenizer = transformers.AutoTokenizer.from_pretrained(toxic)
    votes = stored("harms", "t")[1]
    for number in (0, 1, 89):
        with torch.no_grad():
            scores = model(**tokenizer(POSTS[number][0], return_tensors="pt")).logits[0].sigmoid()
        own = dict(zip(TOXIC, scores.tolist(), strict=True))
        insult = max(own["insult"], own["obscene"])
        expected = {"threat": own["threat"], "insult": insult, "hate": own["identity_hate"]}
        assert votes[number].probabilities == pytest.approx(list(expected.values()), abs=1e-4)
        assert votes[number].label == (";".join(x for x, p in expected.items() if p >= 0.5) or "[]")


def test_a_classifier_that_cannot_answer_the_question_needs_a_head(run, classifier, kind, harms):
    run("infer", "--model", f"c={classifier}")
    assert "of kind are group and person" in run("infer", "--question", "kind", code=2).stderr
    assert "cannot vote on a set" in run("infer", "--question", "harms", code=2).stderr
    run("infer", "--question", "harms", "--fit-head", "c")
    assert [stored(q, "c")[0]["kind"] for q in ("label", "harms")] == ["classifier", "encoder"]

    scores = build_checkpoint("scores", ["threat", "insult", "hate"])
    config = json.loads((scores / "config.json").read_text()) | {"problem_type": "regression"}
    (scores / "config.json").write_text(json.dumps(config))
    refused = run("infer", "--question", "harms", "--model", f"s={scores}", code=2)
    assert "cannot vote on a set" in refused.stderr


def test_an_entailment_model_tests_each_label_of_a_set(run, nli, harms):
    words = ["infer", "--question", "harms", "--model", f"n=nli:{nli}", "--prepare", "n=none"]
    assert "guidelines --question harms --define 'threat=" in run(*words, code=2).stderr
    defined = {label: f"This text is {label}." for label in ("threat", "insult", "hate")}
    run("guidelines", "--question", "harms", *(f"--define={x}={y}" for x, y in defined.items()))
    run(*words, "--limit", 3)

    model = transformers.AutoModelForSequenceClassification.from_pretrained(nli)
    tokenizer = transformers.AutoTokenizer.from_pretrained(nli)
    votes = stored("harms", "n")[1]
    for number in range(3):
        pairs = [tokenizer(POSTS[number][0], h, return_tensors="pt") for h in defined.values()]
        with torch.no_grad():
            expected = [float(model(**pair).logits[0, [0, 2]].softmax(0)[1]) for pair in pairs]
        assert votes[number].probabilities == pytest.approx(expected, abs=1e-4)
        entailed = [label for label, p in zip(defined, expected, strict=True) if p >= 0.5]
        assert votes[number].label == (";".join(entailed) or "[]")


@pytest.mark.parametrize(("size", "multi"), [(32, False), (64, True)])
def test_the_longest_lists_work_although_most_labels_are_rare(run, encoder, nli, size, multi):
    labels = [f"l{number}" for number in range(size)]
    common = [labels[-1 - list(WORDS).index(label)] for _, label in POSTS]
    ask("long", ",".join(labels), labels[1:21] + common[20:], multi=multi)
    run("guidelines", "--question", "long", *(f"--define={x}=It is {x}." for x in labels))
    run("train", encoder, "--question", "long", "--out", "tuned", "--epochs", 1)
    run("import", write_posts("new.csv", [("tea", "")], first_id=90))
    told = run("infer", "--question", "long", "--model", f"e={encoder}", "--model", "t=tuned")
    assert "e can never answer l0, l21," in told.stderr
    assert "t: added 1 vote" in told.stdout
    run("infer", "--question", "long", "--model", f"n=nli:{nli}", "--limit", 1)
    assert len(stored("long", "n")[1][0].probabilities) == size
    votes = stored("long", "e")[1]
    assert sum(common[n] in votes[n].label.split(";") for n in range(20, 90)) >= 50


def test_train_makes_a_multi_label_classifier_from_the_posts_where_a_set_applies(run, encoder):
    ask("harms", "threat,insult,hate", SETS, multi=True, if_="label=HATE,OFFN")
    done = run("train", encoder, "--question", "harms", "--out", "tuned", *QUICK)
    assert done.next_step.endswith("infer --question harms --model tuned=tuned")
    record = json.loads(Path("tuned/hsadjudicate_training.json").read_text())
    hashes = record["text_hashes"]
    assert {*hashes["training"], *hashes["validation"]} == {copy_key(POSTS[n][0]) for n in ABUSIVE}

    held = [post for post in POSTS if copy_key(post[0]) in hashes["validation"]]
    pipeline = transformers.pipeline("text-classification", "tuned", device="cpu", top_k=None)
    said = [
        {x["label"] for x in each if x["score"] >= 0.5} for each in pipeline([t for t, _ in held])
    ]
    assert (
        sum(
            given == {*SETS[label].split(";")} for given, (_, label) in zip(said, held, strict=True)
        )
        >= len(held) - 1
    )
    kappas = [
        cohen_kappa_score([x in SETS[label] for _, label in held], [x in given for given in said])
        for x in ("insult", "hate")
    ]
    assert max(record["validation_kappas"]) == pytest.approx(np.mean(kappas))
    output = run("infer", "--question", "harms", "--model", "t=tuned").stdout
    assert "added 30 votes" in output


def test_another_project_borrows_the_head_of_a_set(run, encoder, harms):
    run("infer", "--model", f"e={encoder}")
    run("infer", "--question", "harms")
    words = ["--db", "new.db", "--labels", "hate,insult", "--multi", "--question", "marks"]
    posts = write_posts("new.csv", [(text, "") for text, _ in POSTS])
    run("infer", posts, *words, "--model", "b=head:hsadjudicate.db:harms.e")
    run("question", "add", "harms", "--db", "new.db", "--labels", "threat,hate", "--multi")
    run("infer", "--db", "new.db", "--question", "harms", "--model", "e=head:hsadjudicate.db")
    original = np.array([cast.probabilities for cast in stored("harms", "e")[1].values()])
    for question, name, columns in ("marks", "b", [2, 1]), ("harms", "e", [0, 2]):
        borrowed = [cast.probabilities for cast in stored(question, name, "new.db")[1].values()]
        assert np.array(borrowed) == pytest.approx(original[:, columns], abs=1e-4)


def test_with_a_file_the_question_is_the_one_that_the_import_fills(run, encoder):
    posts = write_posts("k.csv", [(text, KINDS.get(label, "")) for text, label in POSTS])
    words = ["--question", "kind", "--labels", "group,person", "--if", "label=HATE,OFFN"]
    refused = run("infer", *words[:2], "--model", f"e={encoder}", code=2)
    assert 'There is no question "kind"' in refused.stderr
    run("infer", posts, *words, "--reference", "expert=label", "--model", f"e={encoder}")
    assert stored("kind", "e")[0]["fitted_on"]["posts"] == len(ABUSIVE)
    assert run("infer", "--help").stdout.count("--question NAME") == 1
