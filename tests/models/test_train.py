import json
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score
from transformers import pipeline

from hsadjudicate.text import copy_key
from tests.checkpoints import learnable_posts
from tests.models.projects import provenance, votes, write_posts

TRAIN, TEST = learnable_posts(60), learnable_posts(15, seed=1)
QUICK = ["--learning-rate", "0.01", "--batch-size", "8"]


@pytest.fixture(autouse=True)
def project(own_folder, run):
    copies = [(f"@someone {text.upper()}", label) for text, label in TRAIN]
    train = write_posts("train.csv", TRAIN + copies, "train")
    run("import", train, write_posts("test.csv", TEST + copies[:1], "test"))


def record(folder):
    return json.loads(Path(folder, "hsadjudicate_training.json").read_text())


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


def test_a_tuned_model_votes_well_and_only_on_texts_it_never_saw(run, encoder):
    run("train", encoder, "--out", "tuned", *QUICK)
    hashes = record("tuned")["text_hashes"]
    assert sorted(hashes["training"] + hashes["validation"]) == sorted(
        copy_key(t) for t, _ in TRAIN
    )
    assert len(hashes["validation"]) == 9

    assert "Left 121 posts without its vote" in run("infer", "--model", "t=tuned").stdout
    cast = votes("t")
    assert set(cast) == {("test", str(number)) for number in range(15)}
    assert sum(cast["test", str(i)][0] == label for i, (_, label) in enumerate(TEST)) >= 13
    assert provenance("t")["fine_tuning"]["trained_on"]["split"] == "train"
    (ordinary,) = pipeline("text-classification", "tuned", device="cpu")(TEST[0][0])
    assert ordinary["label"] == cast["test", "0"][0]
    assert ordinary["score"] == pytest.approx(max(cast["test", "0"][1]), abs=1e-4)


def test_the_seed_fixes_the_weights(run, encoder):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        run("train", encoder, "--out", folder, "--seed", seed, "--epochs", 1)
    assert weights("a") == weights("b") != weights("c")


def test_a_tokenizer_that_pads_on_the_left_trains_the_same_weights(run, encoder):
    settings = shutil.copytree(encoder, Path("left")) / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"padding_side": "left"}))
    for source, folder in ((encoder, "a"), ("left", "b")):
        run("train", source, "--out", folder, "--epochs", 1)
    assert weights("a") == weights("b")


def test_training_stops_early_and_saves_the_best_epoch_not_the_last(run, encoder):
    noise = [(text, TRAIN[(i * i) % 7][1]) for i, (text, _) in enumerate(learnable_posts(90, 2))]
    run("import", write_posts("noise.csv", noise, "noise"))
    run(
        "train",
        encoder,
        "--out",
        "t",
        "--split",
        "noise",
        "--epochs",
        30,
        "--validation",
        0.4,
        *QUICK,
    )
    kappas, best = record("t")["validation_kappas"], record("t")["best_epoch"]
    assert len(kappas) == best + 2 < 30
    assert kappas[-1] < kappas[best - 1] == max(kappas)
    held = [post for post in noise if copy_key(post[0]) in record("t")["text_hashes"]["validation"]]
    answers = pipeline("text-classification", "t", device="cpu")([text for text, _ in held])
    kappa = cohen_kappa_score([label for _, label in held], [a["label"] for a in answers])
    assert kappa == pytest.approx(kappas[best - 1])


def test_runs_on_a_raters_labels_and_on_the_final_ones_differ_only_in_those(run, encoder):
    run("train", encoder, "--out", "undecided", "--epochs", 1)
    for post in range(0, 18, 3):
        run("decide", post, "HATE", "--split", "train")
    run("train", encoder, "--out", "before", "--epochs", 1, "--fit-on", "expert")
    run("train", encoder, "--out", "after", "--epochs", 1, "--fit-on", "final")
    assert weights("undecided") == weights("before") != weights("after")
    assert record("before")["text_hashes"] == record("after")["text_hashes"]

    run("infer", "--model", "before=before", "--model", "after=after")
    run("raters", "rename", "expert", "ana")
    marks = " ".join(run("stats", "--raters", "before").stdout.split())
    assert "before learned from these labels. For a fair score, use --split test." in marks
    assert "after learned from the final labels" in run("stats", "--json").stdout
    assert "learned from" not in run("stats", "--json", "--split", "test").stdout
    run("report", "report.md", "--split", "test")
    methods = Path("report.md").read_text()
    assert "on the labels of ana on 120 posts" in methods
    assert "on the final labels on 120 posts" in methods


def test_a_tuned_model_has_no_vote_on_a_retweet_of_what_it_saw(run, encoder):
    run("train", encoder, "--out", "t", "--epochs", 1)
    retweets = [(f"RT @someone: {text} !!", label) for text, label in TRAIN[:5]]
    run("import", write_posts("more.csv", [*retweets, ("quite another text", "NOT")], "more"))
    run("infer", "--model", "t=t", "--split", "more")
    assert len(votes("t")) == 1


def test_a_model_tuned_twice_remembers_both_sets_of_texts(run, toxic):
    run("import", write_posts("more.csv", learnable_posts(30, 3), "more"))
    run("train", toxic, "--out", "a", "--epochs", 1)
    run("train", "a", "--out", "b", "--epochs", 1, "--split", "more")
    run("infer", "--model", "b=b")
    assert len(votes("b")) == 15
    assert "Too few" in run("infer", "--model", "h=b", "--fit-head", "h", code=2).stderr
    Path("b/hsadjudicate_training.json").unlink()
    assert "hsadjudicate_training.json" in run("infer", "--model", "c=b", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "train.csv"], "already exists"),
        (["--out", "."], "already exists"),
        (["--out", "new", "--split", "test"], "Too few labelled posts"),
        (["--out", "new", "--split", "dev"], 'no split "dev"'),
        (["--out", "new", "--fit-on", "nobody"], 'no rater "nobody"'),
        (["--out", "new"], "no such folder"),
    ],
)
def test_bad_input_is_refused_before_any_training(run, arguments, message):
    assert message in run("train", "./absent", *arguments, code=2).stderr
    assert not Path("new").exists()


def test_posts_without_text_are_neither_trained_on_nor_voted_on(run, encoder):
    Path("withheld.csv").write_text("split,id,label\ntrain,gone,HATE\n", encoding="utf-8")
    run("import", "withheld.csv", "--no-text")
    assert "Skipping 1 post without text" in run("train", encoder, "--out", "t", *QUICK).stderr
    hashes = record("t")["text_hashes"]
    assert copy_key("") not in hashes["training"] + hashes["validation"]
    assert "Skipping 1 post without text" in run("infer", "--model", "t=t").stderr
    assert len(votes("t")) == 15
