import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from hsadjudicate.inference.precomputed import load_precomputed, read_precomputed
from hsadjudicate.models.head import FITTING, POOLING
from hsadjudicate.models.panels import PANELS
from hsadjudicate.models.preparation import RECIPES
from hsadjudicate.project.project import Project
from hsadjudicate.scheme import DEFAULT_SCHEME
from hsadjudicate.store.raters import list_raters
from tests.models.projects import provenance, query, votes, write_posts
from tests.questions import make_posts, vote

LIGHT = {model.name: model.source for model in PANELS["light"]}


def test_the_shipped_table_has_every_post_and_neither_text_nor_expert_label():
    rows = read_precomputed("hasoc2019", "light").rows
    assert len(rows) == 7005
    suffixes = ["", *(f"_p_{label}" for label in DEFAULT_SCHEME.labels)]
    columns = ["split", "id", "text_hash", *(name + end for name in LIGHT for end in suffixes)]
    assert all(list(row) == columns for row in rows.values())


def test_the_shipped_heads_were_fitted_as_this_version_would():
    precomputed = read_precomputed("hasoc2019", "light")
    assert {name: facts.source for name, facts in precomputed.provenance.items()} == LIGHT
    assert list(precomputed.heads) == ["bert", "minilm"]
    for name in precomputed.heads:
        facts = precomputed.provenance[name]
        assert (facts.pooling, facts.head) == (POOLING, FITTING)
        assert facts.preparation == RECIPES[facts.recipe].description


def test_the_demo_has_the_light_panels_votes_and_needs_no_torch():
    script = """if True:
        import pathlib, sys
        from hsadjudicate.project.project import Project
        Project.demo(pathlib.Path("hsadjudicate.db")).close()
        sys.exit("torch" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert query("SELECT name FROM raters JOIN roles ON rater = id WHERE role = 'reference'") == [
        ("reference",)
    ]
    for name, facts in read_precomputed("hasoc2019", "light").provenance.items():
        assert len(votes(name)) == 150
        assert {label for label, _ in votes(name).values()} == set(DEFAULT_SCHEME.labels)
        assert provenance(name) == facts.to_json()


def test_infer_finds_nothing_missing_in_the_demo(run):
    Project.demo(Path("hsadjudicate.db")).close()
    assert run("infer").stdout.count("no votes were missing") == 3


def test_shipped_votes_stay_on_the_first_question_and_take_no_other_raters_name():
    with make_posts(1) as project:
        project.add_question("again", DEFAULT_SCHEME.labels)
        vote(project, "again", bert=["NOT"])
        again = project.question("again").store
        lines = load_precomputed(again, read_precomputed("hasoc2019", "light"))
        assert [rater.name for rater in list_raters(project.store)] == ["toxicbert", "minilm"]
        assert [rater.name for rater in list_raters(again)] == ["bert"]
    assert "no votes of bert: another question has a different rater" in lines[-1]


@pytest.mark.real_data
def test_fetch_gives_every_real_post_votes_that_beat_chance_on_test(run, corpora):
    run("fetch", "hasoc2019", "--from", corpora / "hasoc2019")
    truth = dict(
        query("SELECT id, label FROM named_votes WHERE rater = 'expert' AND split = 'test'")
    )
    for name in LIGHT:
        cast = votes(name)
        predicted = [cast["test", post][0] for post in truth]
        assert (len(cast), len(set(predicted))) == (7005, 3)
        assert cohen_kappa_score(list(truth.values()), predicted) >= 0.15
    assert run("infer").stderr == ""


@pytest.mark.real_data
@pytest.mark.real_model
def test_real_minilm_with_the_shipped_head_repeats_the_shipped_votes(run, corpora):
    run("fetch", "hasoc2019", "--from", corpora / "hasoc2019")
    sample = query("SELECT split, id, text FROM posts WHERE number % 100 = 0")
    again = write_posts("again.csv", [(text, "") for *_, text in sample], "again")
    run("infer", again, "--model", f"minilm={LIGHT['minilm']}", "--device", "cpu")
    cast = votes("minilm")
    for number, (split, post, _) in enumerate(sample):
        assert cast["again", str(number)][1] == pytest.approx(cast[split, post][1], abs=1e-4)
