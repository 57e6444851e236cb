"""The order by rank learns how far to trust each rater, and falls back where it can't."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.ranking import regression
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import rank_scores
from hsadjudicate.store import probabilities
from hsadjudicate.store.index import load_scores
from tests.sample import write_csv

LABELS = np.array(["NOT", "HATE", "OFFN"])


def noisy(rng, truth, right):
    wrong = (truth + rng.integers(1, 3, len(truth))) % 3
    return np.where(rng.random(len(truth)) < right, truth, wrong)


def study(posts=1500, seed=0):
    """A reference that is wrong on a tenth, a good rater, and three that guess alike."""
    rng = np.random.default_rng(seed)
    truth, guess = rng.integers(3, size=(2, posts))
    table = pd.DataFrame({"id": range(posts), "text": [f"post {n}" for n in range(posts)]})
    table["label"], table["good"] = (LABELS[noisy(rng, truth, right)] for right in (0.9, 0.97))
    for name in ("w1", "w2", "w3"):
        table[name] = LABELS[noisy(rng, guess, 0.9)]
    shares = rng.dirichlet([1, 1, 1], posts)
    table["p"], table[[f"p_p_{label}" for label in LABELS]] = LABELS[shares.argmax(1)], shares
    return table, LABELS[truth]


def project_of(table, path="p.db", **roles):
    project = hsadjudicate.create(path)
    project.import_frame(table, predictions=["good", "w1", "w2", "w3", "p"], **roles)
    return project


def order(project, **keywords):
    return project.queue(disagreement="all", **keywords).id.astype(int).to_numpy()


def scores(project, raters=None):
    snapshot = load_state(project.store)
    return rank_scores(project.store, snapshot, Scope.of(raters=raters).chosen(snapshot))


def decide(project, posts, labels):
    project.decide_from(write_csv("answers.csv", ["id", "label"], zip(posts, labels, strict=True)))


def test_raters_who_guess_do_not_spoil_the_order():
    table, truth = study()
    wrong = (table.label != truth).to_numpy()
    with project_of(table) as project:
        by_mean = np.argsort(load_scores(project.store, len(table)), kind="stable")
        assert wrong[by_mean[:200]].sum() < 0.6 * wrong.sum()
        assert wrong[order(project)[:200]].sum() > 0.9 * wrong.sum()


def test_decisions_teach_which_disagreements_matter():
    """The reference is right whenever it says HATE, which only decisions can show."""
    table, truth = study()
    truth = np.where(table.label == "HATE", "HATE", truth)
    with project_of(table) as project:
        before = order(project)
        decide(project, before[:60], truth[before[:60]])
        after = order(project, status="undecided")
    assert (table.label[before[60:120]] == "HATE").sum() >= 12
    assert (table.label[after[:60]] == "HATE").sum() <= 2


@pytest.mark.parametrize(("posts", "roles"), [(150, {}), (600, {"raters": ["label"]})])
def test_few_posts_or_no_reference_give_the_plain_order(posts, roles):
    with project_of(study(posts)[0], **roles) as project:
        assert (scores(project) == load_scores(project.store, posts)).all()


@pytest.mark.parametrize("chosen", [["label", "w1", "p"], ["good", "p"]])
def test_the_plain_order_of_chosen_raters_is_that_of_a_project_with_only_them(chosen):
    table = study(150)[0]
    table.loc[::7, "w1"] = None
    models = [name for name in chosen if name != "label"]
    with project_of(table) as project, hsadjudicate.create("few.db") as few:
        few.import_frame(
            table if "label" in chosen else table.drop(columns="label"), predictions=models
        )
        names = ["expert" if name == "label" else name for name in chosen]
        assert np.abs(scores(project, names) - load_scores(few.store, 150)).max() < 200


def test_the_screen_and_the_queue_share_an_order_that_holds_still():
    table = study(600)[0]
    with project_of(table) as project:
        session = project.review(disagreement="all")
        first = session.worklist.posts.copy()
        assert (first == order(project)).all()
        decide(project, first[:80], table.label[first[:80]])
        session.replace_state(session.reloader()())
        session.show(session.selection, session.scope)
        assert (session.worklist.posts == first).all()
        session.use_rank(session.ranker()())
        assert (session.worklist.posts == order(project)).all()
        assert (session.worklist.posts != first).any()


def test_decisions_and_the_order_leave_the_audit_as_it_would_be():
    table, truth = study(600)
    with project_of(table) as worked, project_of(table, "fresh.db") as fresh:
        posts = order(worked)[:100]
        decide(worked, posts, truth[posts])
        for project in (worked, fresh):
            project.audit(100, seed=1)
        assert worked.queue(audit=True).id.tolist() == fresh.queue(audit=True).id.tolist()


def test_kept_probabilities_follow_new_votes_and_survive_damage(monkeypatch):
    monkeypatch.setattr(probabilities, "CACHED_FROM", 1)
    table = study(300)[0]
    with project_of(table) as project:
        first = scores(project)
        (kept,) = Path("p.db.cache").glob("*.npz")
        assert (scores(project) == first).all()
        kept.write_bytes(kept.read_bytes()[:500])
        assert (scores(project) == first).all()
        table = table.assign(**study(300, seed=1)[0].filter(regex="^p"))
        project.import_frame(table, predictions=["p"], update=True)
        changed = scores(project)
        monkeypatch.setattr(probabilities, "CACHED_FROM", 10**9)
        assert (changed == scores(project)).all()
        assert (changed != first).any()


def test_the_regression_finds_the_weights_that_made_the_data():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20_000, 3, 2)).astype(np.float32)
    weights = np.array([[2.0, 0.0], [2.0, -1.0], [1.0, 0.5]])
    targets = (regression.predict(features, weights) + rng.gumbel(size=(20_000, 3))).argmax(axis=1)
    assert regression.fit(features, targets, np.zeros(2), 1.0) == pytest.approx(weights, abs=0.08)
