import gc
import json
import shutil
import weakref
from pathlib import Path

import pytest

from hsadjudicate.models import checkpoint, engine
from hsadjudicate.models.panels import PANELS, Model
from tests.checkpoints import build_checkpoint, learnable_posts
from tests.models.projects import provenance, query, votes, write_posts

TRAIN, TEST = learnable_posts(60), learnable_posts(15, seed=1)


@pytest.fixture
def project(run):
    run("import", write_posts("train.csv", TRAIN, "train"), write_posts("test.csv", TEST, "test"))


def accuracy(rater, split, posts):
    cast = votes(rater)
    return sum(cast[split, str(i)][0] == label for i, (_, label) in enumerate(posts)) / len(posts)


@pytest.mark.parametrize(
    ("panel", "names"), [("mixed", "NOT,HATE,OFFN"), ("multilingual", "fine,hateful,rude")]
)
def test_the_panel_that_an_import_names_can_run(run, nli, encoder, monkeypatch, panel, names):
    sources = [f"nli:{nli}" if m.source.startswith("nli:") else str(encoder) for m in PANELS[panel]]
    models = [Model(m.name, source) for m, source in zip(PANELS[panel], sources, strict=True)]
    monkeypatch.setitem(PANELS, panel, models)
    label = dict(zip(["NOT", "HATE", "OFFN"], names.split(","), strict=True))
    posts = write_posts("p.csv", [(text, label[given]) for text, given in TRAIN])
    words = run("import", posts, "--labels", names).next_step.partition(": hsadjudicate ")[2]
    assert words == f"infer --panel {panel}"
    run(*words.split())
    assert [len(votes(model.name)) for model in models] == [60, 60, 60]


def test_the_paper_panel_runs_on_checkpoints_of_its_shape(run, classifier, encoder, monkeypatch):
    hatebert = build_checkpoint("hatebert", seed=1)
    sources = {"hatexplain": classifier, "hatebert": hatebert, "bert": encoder}
    monkeypatch.setitem(
        PANELS, "paper", [Model(m.name, str(sources[m.name])) for m in PANELS["paper"]]
    )
    posts = [*TEST, ("YOU FOOL", "OFFN"), ("you fool", "OFFN"), ("tea " * 140, "NOT")]
    files = write_posts("train.csv", TRAIN, "train"), write_posts("test.csv", posts, "test")

    output = run("infer", *files).stdout

    assert [len(votes(name)) for name in sources] == [78, 78, 78]
    assert "1 post truncated at 128 tokens" in output
    assert "0 posts truncated at 160 tokens" in output
    assert votes("hatexplain")["test", "15"] == votes("hatexplain")["test", "16"]
    assert min(accuracy(name, "test", TEST) for name in ("hatebert", "bert")) > 0.85
    own, fitted = provenance("hatexplain"), provenance("bert")
    assert own["label_mapping"] == {"hate speech": "HATE", "normal": "NOT", "offensive": "OFFN"}
    assert (own["kind"], own["fitted_on"], own["precision"]) == ("classifier", None, "float32")
    assert (fitted["kind"], fitted["source"]) == ("encoder", str(encoder))
    assert fitted["fitted_on"].items() >= {"rater": "expert", "split": "train", "posts": 60}.items()
    assert fitted["commit"] != provenance("hatebert")["commit"]


def test_one_model_is_in_memory_at_a_time(run, project, encoder, toxic, monkeypatch):
    weights, alive = [], []

    def watched(location, real=checkpoint.load):
        alive.append(sum(weight() is not None for weight in weights))
        loaded = real(location)
        weights.append(weakref.ref(next(loaded.model.parameters())))
        return loaded

    monkeypatch.setattr(checkpoint, "load", watched)
    gc.disable()  # Its timing would decide the result.
    try:
        run("infer", "--model", f"e={encoder}", "--model", f"t={toxic}", "--model", f"u={toxic}")
    finally:
        gc.enable()
    assert alive == [0] * 6


def test_the_same_input_gives_the_same_votes(run, project, encoder, toxic):
    shutil.copy("hsadjudicate.db", "twin.db")
    for db in ("hsadjudicate.db", "twin.db"):
        run("infer", "--model", f"e={encoder}", "--model", f"t={toxic}", "--db", db)
    assert votes("e") == votes("e", "twin.db")
    assert votes("t") == votes("t", "twin.db")


def test_a_repeated_text_is_read_once_and_a_second_run_reads_nothing(
    run, toxic, encoded, monkeypatch
):
    monkeypatch.setattr(engine, "WINDOW_TEXTS", 4)
    repeats = [(f"{text} https://example.org/{n}", "") for n in range(3) for text, _ in TEST]
    run("infer", write_posts("posts.csv", repeats), "--model", f"t={toxic}")
    assert (len(encoded), len(votes("t"))) == (15, 45)
    shutil.rmtree("hsadjudicate.db.cache")
    assert run("infer").stdout == "t: no votes were missing.\n"
    assert len(encoded) == 15


@pytest.mark.parametrize("stop_at", [30, 100])
def test_after_ctrl_c_a_bare_infer_finishes_every_model(
    run, project, toxic, encoder, encoded, stop_at
):
    encoded.limit = stop_at
    stopped = run("infer", "--model", f"t={toxic}", "--model", f"e={encoder}", code=1)
    assert "run the same command" in stopped.stderr
    assert len(votes("t")) == min(len(encoded), 75)
    run("infer")
    assert (len(votes("t")), len(votes("e")), len(encoded)) == (75, 75, 150)


def test_no_vote_depends_on_the_label_of_its_post_or_of_a_copy(run, encoder):
    copy = [(f"@someone {TRAIN[0][0].upper()}", "NOT"), TEST[0]]
    for db, label in (("a.db", "NOT"), ("b.db", "HATE")):
        train = write_posts("train.csv", [(TRAIN[0][0], label), *TRAIN[1:]], "train")
        run(
            "infer",
            train,
            write_posts("t.csv", copy, "test"),
            "--model",
            f"e={encoder}",
            "--db",
            db,
        )
    first, second = votes("e", "a.db"), votes("e", "b.db")
    assert first["train", "0"] == second["train", "0"]
    assert first["test", "0"] == second["test", "0"]
    assert first["test", "1"] != second["test", "1"]


def test_later_posts_get_the_same_head_without_the_cache(run, project, encoder, encoded):
    run("infer", "--model", f"e={encoder}")
    shutil.rmtree("hsadjudicate.db.cache")
    run("infer", write_posts("later.csv", TEST[:1], "later"))
    assert len(encoded) == 76
    assert votes("e")["later", "0"][1] == pytest.approx(votes("e")["test", "0"][1], abs=1e-5)


def test_changed_fitting_labels_need_refit_which_encodes_nothing_again(
    run, project, encoder, encoded
):
    run("infer", "--model", f"e={encoder}")
    before = votes("e")
    swapped = [(text, {"NOT": "HATE", "HATE": "NOT"}.get(label, label)) for text, label in TRAIN]
    run("import", write_posts("train.csv", swapped, "train"), "--update")
    assert "--refit" in run("infer").stderr
    run("import", write_posts("later.csv", TEST[:1], "later"))
    assert "the fitting labels have changed" in run("infer", code=2).stderr
    assert votes("e") == before
    run("infer", "--refit")
    assert accuracy("e", "train", swapped) > 0.85
    assert (len(votes("e")), len(encoded)) == (76, 75)


def test_a_refit_says_what_became_stale_and_spares_blind_answers(run, project, encoder):
    run("infer", "--model", f"e={encoder}")
    run("decide", "0", "NOT", "--split", "test")
    run("decide", "1", "NOT", "--split", "test", "--blind")
    swapped = [(text, {"NOT": "HATE", "HATE": "NOT"}.get(label, label)) for text, label in TRAIN]
    run("import", write_posts("train.csv", swapped, "train"), "--update")
    assert "1 decided post became stale" in run("infer", "--refit").stderr
    assert query("SELECT stale, answered FROM outcomes ORDER BY post") == [(1, 0), (0, 1)]


def test_another_fit_split_needs_refit_and_is_then_remembered(run, encoder):
    files = write_posts("a.csv", TRAIN, "a"), write_posts("b.csv", TEST, "b")
    run("infer", *files, "--model", f"e={encoder}")
    assert provenance("e")["fitted_on"].items() >= {"split": None, "posts": 75}.items()
    assert "--refit" in run("infer", "--fit-split", "a", code=2).stderr
    run("infer", "--fit-split", "a", "--refit")
    assert "--refit" not in run("infer", write_posts("c.csv", TEST, "c")).stderr
    assert (provenance("e")["fitted_on"]["posts"], len(votes("e"))) == (60, 90)


def test_a_post_whose_text_changed_is_voted_on_again(run, project, toxic):
    run("infer", "--model", f"t={toxic}")
    assert votes("t")["test", "0"] != votes("t")["test", "1"]
    run("infer", write_posts("test.csv", [(TEST[1][0], "NOT")], "test"), "--update")
    assert votes("t")["test", "0"] == votes("t")["test", "1"]


def test_unlabelled_posts_in_another_scheme_get_votes_from_decisions(run, encoder):
    names = {"NOT": "gerai", "HATE": "neapykanta", "OFFN": "įžeidimas"}
    posts = write_posts("posts.csv", [(text, "") for text, _ in TRAIN])
    run("import", posts, "--labels", ",".join(names.values()) + ",kita")
    model = ["--model", f"e={encoder}"]
    assert "--fit-on final" in run("infer", *model, code=2).stderr
    assert "Too few labelled posts" in run("infer", *model, "--fit-on", "final", code=2).stderr
    assert query("SELECT name FROM raters") == []
    decided = [f"all,{i},{names[label]}" for i, (_, label) in enumerate(TRAIN[:30])]
    Path("decided.csv").write_text("\n".join(["split,id,label", *decided]), encoding="utf-8")
    run("decide", "--from", "decided.csv")
    assert "e can never answer kita" in run("infer", *model, "--fit-on", "final").stderr
    assert accuracy("e", "all", [(text, names[label]) for text, label in TRAIN]) > 0.85
    assert provenance("e")["fitted_on"].items() >= {"rater": "final", "posts": 30}.items()


def test_a_two_label_classifier_is_mapped_or_given_a_head(run, project):
    model = ["--model", f"two={build_checkpoint('two', ['LABEL_0', 'LABEL_1'])}"]
    assert "--map LABEL_0=" in run("infer", *model, code=2).stderr
    mapped = run("infer", *model, "--map", "LABEL_0=NOT", "--map", "LABEL_1=HATE")
    assert "two can never answer OFFN" in mapped.stderr
    run("infer", write_posts("later.csv", TEST[:1], "later"))
    assert len(votes("two")) == 76
    assert "label mapping has changed" in run("infer", "--map", "LABEL_1=OFFN", code=2).stderr
    assert "--refit" in run("infer", "--fit-head", "two", code=2).stderr
    run("infer", "--fit-head", "two", "--refit")
    assert accuracy("two", "test", TEST) > 0.85


def test_another_preparation_replaces_votes_only_with_refit(run, toxic):
    posts = write_posts("posts.csv", [("you https://example.org", "")])
    run("infer", posts, "--model", f"t={toxic}")
    before = votes("t")
    assert "text preparation has changed" in run("infer", "--prepare", "t=none", code=2).stderr
    run("infer", "--prepare", "t=none", "--refit")
    assert votes("t") != before
    assert provenance("t")["preparation"] == "text unchanged"


def test_a_refit_by_another_command_stops_this_one_from_mixing_heads(
    run, project, toxic, monkeypatch
):
    def meddling(self, texts, real=engine.Engine.run):
        query("UPDATE roles SET provenance = json_set(provenance, '$.recipe', 'none')")
        yield from real(self, texts)

    monkeypatch.setattr(engine.Engine, "run", meddling)
    assert "Another command" in run("infer", "--model", f"t={toxic}", code=1).stderr
    assert votes("t") == {}


def test_a_damaged_cache_is_explained_and_can_be_deleted(run, project, encoder):
    run("infer", "--model", f"e={encoder}")
    before = votes("e")
    for file in Path("hsadjudicate.db.cache").iterdir():
        file.write_bytes(b"not a cache" * 100)
    assert "delete that folder" in run("infer", "--refit", code=1).stderr
    assert votes("e") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nameless"], "NAME=SOURCE"),
        (["--model", "e=x"], "same name"),
        (["--model", "expert=x"], "holds imported votes"),
        (["--fit-head", "other"], "not in this run"),
        (["--fit-on", "nobody"], 'no rater "nobody"'),
        (["--fit-split", "dev"], 'no split "dev"'),
        (["--prepare", "e=stem"], 'recipe "stem"'),
        (["--reference", "expert"], "--fit-split"),
        (["--device", "abacus"], 'no device "abacus"'),
        (["--device", "cpu", "--precision", "float16"], "is for a GPU"),
    ],
)
def test_bad_options_are_refused_and_add_no_rater(run, project, encoder, arguments, message):
    assert message in run("infer", "--model", f"e={encoder}", *arguments, code=2).stderr
    assert query("SELECT name FROM raters") == [("expert",)]


def test_one_model_under_two_names_gets_a_warning(run, project, toxic):
    assert "inflates" not in run("infer", "--model", f"a={toxic}").stderr
    assert "b will repeat the votes of a" in run("infer", "--model", f"b={toxic}").stderr


def test_a_head_knows_its_posts_after_a_split_and_is_only_refitted_when_asked(run, encoder):
    def caveat(split):
        figures = json.loads(run("stats", "--json", "--split", split).stdout)
        return figures["original"]["kappa"]["e"].get("warning", "")

    files = write_posts("a.csv", TRAIN, "train"), write_posts("b.csv", TEST, "test", 100)
    run("infer", *files, "--model", f"e={encoder}")
    fitted = provenance("e")
    run("split", "train=80", "dev=20", "--split", "train", "--yes")
    assert ("--split test" in caveat("dev"), caveat("test")) == (True, "")
    assert "e learned from posts that are now in" in run("split", "60/40", "--yes").stderr
    assert "infer --refit" in caveat("test")
    run("release", "dataset")
    assert "it learned from are in test and train" in Path("dataset/README.md").read_text("utf-8")
    assert "--refit" not in run("infer", write_posts("c.csv", TEST[:1], None, 200)).stderr
    assert (provenance("e"), len(votes("e"))) == (fitted, 76)
    assert "--refit" in run("infer", "--fit-split", "train", code=2).stderr
    run("infer", "--refit")
    run("split", "60/40")
    assert (provenance("e")["fitted_on"]["posts"], caveat("test")) == (45, "")
    assert "--split test" in caveat("train")
