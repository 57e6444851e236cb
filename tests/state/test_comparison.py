"""`compare` gives the figures of scikit-learn and statsmodels, under the rules of `stats`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.contingency_tables import mcnemar

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.exporting import reports
from hsadjudicate.report import figures

POSTS = 300
KEYS = ("kappa", "accuracy", "macro_f1")


def invented(labels=("NOT", "HATE", "OFFN"), seed=0):
    """An expert, two models with probabilities, one without, and three annotators."""
    rng, names = np.random.default_rng(seed), np.array(labels)
    truth = np.minimum(rng.integers(len(labels) + 1, size=POSTS), len(labels) - 1)
    columns = {"id": range(POSTS), "text": [f"post {n}" for n in range(POSTS)]}
    columns |= {"expert": names[truth], "thread": np.arange(POSTS) // 6}
    for name, skill in {"a": 2.2, "b": 1, "c": 1.5, "h1": 2, "h2": 2, "h3": 2}.items():
        odds = np.exp(skill * np.eye(len(labels))[truth] + rng.normal(size=(POSTS, len(labels))))
        shares = (odds / odds.sum(axis=1, keepdims=True)).round(6)
        columns[name] = names[shares.argmax(axis=1)]
        if name in "ab":
            columns |= {f"{name}_p_{x}": shares[:, at] for at, x in enumerate(labels)}
    return pd.DataFrame(columns)


def project_of(frame, labels=("NOT", "HATE", "OFFN"), **keywords):
    project = hsadjudicate.create("hsadjudicate.db", labels, multi=keywords.pop("multi", False))
    keywords = {"reference": "expert", "predictions": ["a", "b", "c"], **keywords}
    keywords.setdefault("raters", [name for name in ("h1", "h2", "h3") if name in frame])
    project.import_frame(frame, **keywords)
    return project


def without_people(frame):
    return frame.drop(columns=["h1", "h2", "h3"])


def shares_of(frame, name):
    return frame.filter(like=f"{name}_p_").to_numpy(float)


def blank(frame, name, rows, *, only_probabilities=False):
    columns = [x for x in frame if x.startswith(f"{name}_p_")] + [name] * (not only_probabilities)
    frame.loc[rows, columns] = None


def values(found):
    return {key: figure["value"] for key, figure in found.items()}


def by_scikit_learn(frame, name, labels):
    truth, shares = frame.expert.map(labels.index).to_numpy(), shares_of(frame, name)
    right, confidence = shares.argmax(axis=1) == truth, shares.max(axis=1)
    accuracy, mean = calibration_curve(right, confidence, n_bins=10)
    posts = np.histogram(confidence, np.linspace(0, 1, 11))[0]
    return {
        "kappa": metrics.cohen_kappa_score(frame.expert, frame[name]),
        "accuracy": metrics.accuracy_score(frame.expert, frame[name]),
        "macro_f1": metrics.f1_score(frame.expert, frame[name], average="macro"),
        "auc": metrics.roc_auc_score(
            truth, shares if labels[2:] else shares[:, 1], multi_class="ovr"
        ),
        "brier": metrics.brier_score_loss(truth, shares / shares.sum(axis=1, keepdims=True)),
        "ece": np.average(abs(accuracy - mean), weights=posts[posts > 0]),
    }


def exact_test(first, second):
    table = [[(x & y).sum() for y in (second, ~second)] for x in (first, ~first)]
    return {"fixed": table[1][0], "broken": table[0][1], "mcnemar_p": mcnemar(table).pvalue}


@pytest.mark.parametrize("labels", [["no", "yes"], ["NOT", "HATE", "OFFN"], list("pqrstuvwxyz")])
def test_the_figures_are_those_of_scikit_learn_and_statsmodels_on_the_shared_posts(labels):
    frame = without_people(invented(labels))
    blank(frame, "b", frame.id % 10 == 0)
    with project_of(frame, labels) as project:
        found = project.compare("a", "b")
    frame = frame.dropna()
    a, b = (by_scikit_learn(frame, name, labels) for name in "ab")
    assert (found["posts"], found["lacking"]) == (270, {"a": 0, "b": 30})
    assert values(found["models"]["a"]) == pytest.approx(a, abs=1e-5)
    assert values(found["models"]["b"]) == pytest.approx(b, abs=1e-5)
    gaps = {key: a[key] - b[key] for key in a if key != "ece"}
    assert values(found["difference"]) == pytest.approx(gaps, abs=1e-5)
    test = exact_test(frame.a == frame.expert, frame.b == frame.expert)
    assert {key: found[key] for key in test} == pytest.approx(test, rel=1e-9, abs=0)
    for figure in [*found["models"]["a"].values(), *found["difference"].values()]:
        assert figure["n"] == 270
        assert "b has no vote on some of these posts" in figure["warning"]


@pytest.mark.parametrize("options", [{}, {"cluster": "thread"}, {"where": {"thread": [1, 2, 3]}}])
def test_the_scores_and_their_intervals_are_those_of_stats(options):
    with project_of(invented()) as project:
        project.decide(7, "HATE")
        view = project.stats(**options)["resolved"]
        for pair in (["a", "c"], ["h1", "a"]):
            found = project.compare(*pair, **options)
            for name in pair:
                assert {x: found["models"][name][x] for x in KEYS} == {
                    x: view[x][name] for x in KEYS
                }
        kappa = project.compare("a", "b", **options)["difference"]["kappa"]
    assert {"a": "a", "b": "b", **kappa} in view["differences"]


def test_one_model_has_no_figure_of_a_pair_and_one_without_probabilities_none_of_those():
    with project_of(invented()) as project:
        found = project.compare("c")
    assert list(found["models"]["c"]) == list(KEYS)
    assert [found[key] for key in ("difference", "fixed", "broken", "mcnemar_p")] == [None] * 4


def test_probabilities_are_scored_where_both_have_them_and_say_so(run):
    frame = without_people(invented())
    blank(frame, "b", frame.id < 100, only_probabilities=True)
    with project_of(frame) as project:
        a = project.compare("a", "b")["models"]["a"]
    expected = by_scikit_learn(frame[100:], "a", ["NOT", "HATE", "OFFN"])
    assert (a["auc"]["n"], a["auc"]["value"]) == (200, pytest.approx(expected["auc"]))
    assert "b has no probabilities on some" in a["auc"]["warning"]
    assert (a["kappa"]["n"], a["kappa"].get("warning")) == (300, None)
    assert re.search(r"^AUC .* 200$", run("compare", "a", "b").stdout, re.MULTILINE)


def test_an_earlier_rounds_votes_are_scored_with_their_own_probabilities():
    first, second = without_people(invented()), without_people(invented(seed=1))
    with project_of(first, round="one") as project:
        project.import_frame(second.filter(regex="^(id|text|a.*)$"), predictions=["a"], round="two")
        found = project.compare("a", where={"round": "one"})["models"]["a"]
    expected = by_scikit_learn(first, "a", ["NOT", "HATE", "OFFN"])
    assert values(found) == pytest.approx(expected, abs=1e-5)


def test_disputed_posts_withhold_all_but_the_scores_against_the_annotators_shares(run):
    frame = invented().drop(columns="expert")
    frame.loc[frame.a != frame.h1, "text"] += " marker"
    with project_of(frame, reference=None) as project:
        found = project.compare("a", "b")
    a = found["models"]["a"]
    assert {a[key]["value"] for key in (*KEYS, "auc", "brier", "ece")} == {None}
    assert "the votes chose which posts" in found["difference"]["kappa"]["reason"]
    assert [found[key] for key in ("fixed", "broken", "mcnemar_p")] == [None] * 3
    assert (found["patterns"], found["calibration"]) == ([], {})

    votes = frame[["h1", "h2", "h3"]].T.stack().map(["NOT", "HATE", "OFFN"].index).to_numpy()
    said = np.tile(shares_of(frame, "a"), (3, 1))
    shares = np.eye(3)[votes].reshape(3, POSTS, 3).mean(axis=0)
    loss = metrics.log_loss(votes, said / said.sum(axis=1, keepdims=True))
    assert a["cross_entropy"]["value"] == pytest.approx(loss, abs=1e-5)
    assert a["soft_brier"]["value"] == pytest.approx(((said[:POSTS] - shares) ** 2).sum() / POSTS)
    assert found["baseline"]["soft_brier"]["value"] == pytest.approx(shares.var(axis=0).sum())
    printed = run("compare", "a", "b").stdout
    assert "No score for a or b" in printed
    assert "cross-entropy are against the annotators' shares" in printed
    assert "fixed" not in printed


def test_an_audit_gives_the_scores_that_are_withheld():
    frame = invented()
    with project_of(frame.drop(columns="expert"), reference=None) as project:
        project.audit(150)
        answers = frame.set_index("id").expert[project.queue(audit=True).id.astype(int)]
        answers.rename("label").to_csv("answers.csv")
        project.decide_from("answers.csv")
        found, view = project.compare("a", "b"), project.stats()["estimated"]
    assert (found["view"], found["posts"], found["fixed"]) == ("estimated", 150, None)
    assert {key: found["models"]["a"][key] for key in KEYS} == {x: view[x]["a"] for x in KEYS}
    assert {"a": "a", "b": "b", **found["difference"]["kappa"]} in view["differences"]
    assert found["models"]["a"]["auc"]["value"] is None


def test_an_annotator_is_not_scored_against_a_majority_that_holds_their_vote():
    with project_of(
        invented(["no", "yes"]).drop(columns="expert"), ["no", "yes"], reference=None
    ) as project:
        project.rule("majority")
        found = project.compare("h1", "a")
    assert "holds the rater's own vote" in found["models"]["h1"]["kappa"]["reason"]
    assert found["models"]["a"]["kappa"]["value"] > 0
    assert (found["difference"]["kappa"]["value"], found["mcnemar_p"]) == (None, None)


def test_excluding_a_models_errors_marks_its_figures_and_gives_those_with_them():
    frame = without_people(invented())
    with project_of(frame) as project:
        before = project.compare("a", "b")
        for post in frame.id[frame.a != frame.expert][:12]:
            project.decide(post, exclude=True)
        found = project.compare("a", "b")
    assert found["posts"] == POSTS - 12
    for figure in [*found["models"]["a"].values(), *found["difference"].values()]:
        assert "Excluding posts" in figure["warning"]
    assert found["with_excluded"]["models"]["a"] == {x: before["models"]["a"][x] for x in KEYS}


def test_copies_in_a_cluster_do_not_make_mcnemars_test_surer():
    frame = without_people(invented())[:60]
    copies = pd.concat([frame] * 5).assign(thread=lambda x: x.id, id=range(POSTS))
    with project_of(copies) as project:
        single, clustered = (project.compare("a", "c", cluster=x) for x in (None, "thread"))
        assert project.compare("a", "c", cluster="split")["mcnemar_p"] is None
    fixed, broken = single["fixed"] // 5, single["broken"] // 5
    plain = mcnemar([[0, fixed], [broken, 0]], exact=False, correction=False).pvalue
    assert single["mcnemar_p"] < plain < clustered["mcnemar_p"] < 1.1 * plain


def invented_sets():
    ticks = {x: invented(["no", "yes"], seed) for seed, x in enumerate(["race", "faith", "sex"])}
    frame = ticks["race"][["id", "text", "thread"]].copy()
    for name in ("expert", "a", "b", "c"):
        held = zip(*(each[name] == "yes" for each in ticks.values()), strict=True)
        frame[name] = [";".join(np.compress(row, [*ticks])) or "[]" for row in held]
    return frame.assign(**{f"a_p_{x}": each.a_p_yes for x, each in ticks.items()}), ticks


@pytest.mark.parametrize("cluster", [None, "thread"])
def test_a_set_has_each_labels_figures_and_those_of_whole_sets(cluster):
    frame, ticks = invented_sets()
    with project_of(frame, [*ticks], multi=True) as project:
        found = project.compare("a", "b", cluster=cluster)
    expected = by_scikit_learn(ticks["faith"], "a", ["no", "yes"])
    assert values(found["members"]["faith"]["models"]["a"]) == pytest.approx(expected, abs=1e-5)
    truth, a = (np.array([x[name] == "yes" for x in ticks.values()]).T for name in ("expert", "a"))
    chance = (truth.mean(0) * (1 - a.mean(0)) + a.mean(0) * (1 - truth.mean(0))).mean()
    assert values(found["models"]["a"]) == pytest.approx(
        {
            "kappa": 1 - (truth != a).mean() / chance,
            "accuracy": metrics.accuracy_score(truth, a),
            "macro_f1": metrics.f1_score(truth, a, average="macro"),
        }
    )
    test = exact_test(frame.a == frame.expert, frame.b == frame.expert)
    assert (found["fixed"], found["broken"]) == (test["fixed"], test["broken"])
    assert all(0 < x["low"] < x["value"] < x["high"] for x in found["difference"].values())


def test_whole_sets_are_not_scored_on_other_labels_beside_the_audits_estimates():
    frame, ticks = invented_sets()
    frame = frame.rename(columns={"expert": "h1", "c": "h2"})
    with project_of(frame, [*ticks], multi=True, reference=None, predictions=["a"]) as project:
        project.rule("majority")
        project.audit(100)
        answers = frame.set_index("id").b[project.queue(audit=True).id.astype(int)]
        answers.rename("label").to_csv("answers.csv")
        project.decide_from("answers.csv")
        found = project.compare("h1", "a")
    assert found["view"] == "estimated"
    assert found["members"]["race"]["difference"]["kappa"]["n"] == 100
    assert found["models"]["a"]["kappa"]["value"] is None


@pytest.mark.parametrize(("models", "view"), [(["a", "b"], "resolved"), (["c"], "original")])
def test_a_decided_follow_up_counts_not_applicable_if_the_models_could_say_it(models, view):
    parent, child = without_people(invented(["no", "yes"])), without_people(invented(["x", "y"], 1))
    parent.loc[child.a != child.expert, "text"] += " walrus"
    child["text"] = parent.text
    with project_of(parent, ["no", "yes"], predictions=models) as project:
        project.add_question("kind", ["x", "y"], if_="label=yes")
        kind = project.question("kind")
        kind.import_frame(child, reference="expert", predictions=["a", "b"])
        undecided = kind.compare("a", "b")
        project.decide(parent.id[parent.expert == "no"].iloc[0], "no")
        found, views = kind.compare("a", "b"), kind.stats()
    assert found["view"] == view
    assert ("a", "walrus") in [(each["model"], each["value"]) for each in undecided["patterns"]]
    assert found["models"]["b"]["kappa"] == views[view]["kappa"]["b"]
    applies = (parent[["expert", *models[: 2 * (view == "resolved")]]] == "yes").all(axis=1)
    expected = by_scikit_learn(child[applies], "a", ["x", "y"])["auc"]
    auc, a = found["models"]["a"]["auc"], child.a[applies] == child.expert[applies]
    assert undecided["models"]["a"]["accuracy"]["value"] == pytest.approx(a.mean())
    assert (auc["n"], auc["value"]) == (applies.sum(), pytest.approx(expected))


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a", "a"], "two different"), (["a", "z"], 'no rater "z"'), (["expert"], "is the reference")],
)
def test_a_rater_who_cannot_be_scored_is_refused(names, message):
    with project_of(invented()) as project, pytest.raises(InputError, match=message):
        project.compare(*names)


def test_models_that_share_no_post_are_not_compared(run):
    frame = invented()
    blank(frame, "a", frame.id < 150)
    blank(frame, "b", frame.id >= 150)
    project_of(frame).close()
    found = json.loads(run("compare", "a", "b", "--json").stdout)
    assert (found["posts"], found["difference"]["kappa"]["value"]) == (0, None)
    printed = run("compare", "a", "b").stdout
    assert "a and b share no post" in printed
    assert "a has no vote on 150 and b has no vote on 150" in " ".join(printed.split())
    assert "kind of error" not in printed


@pytest.mark.parametrize("steps", [5, 11])
def test_on_a_scale_the_verdict_has_weighted_kappa(run, steps):
    truth, posts = np.arange(POSTS) % steps, np.arange(POSTS)
    near = np.where(posts % 2, truth, np.where(truth, truth - 1, 1))
    far = np.where(posts % 3, truth, steps - 1 - truth)
    frame = pd.DataFrame({"text": posts, "expert": truth, "near": near, "far": far})
    with hsadjudicate.create("hsadjudicate.db", [*map(str, range(steps))], ordinal=True) as project:
        project.import_frame(frame, reference="expert", predictions=["near", "far"])
        gap = project.compare("near", "far")["difference"]["weighted"]
    a, b = (metrics.cohen_kappa_score(truth, said, weights="quadratic") for said in (near, far))
    assert gap["low"] < gap["value"] == pytest.approx(a - b)
    assert "worse by weighted kappa" in " ".join(run("compare", "near", "far").stdout.split())


def with_error_words():
    frame = invented()
    for name, word in (("a", "walrus"), ("b", "otter")):
        frame.loc[frame[name] != frame.expert, "text"] += f" {word}"
    return frame


def test_one_screen_has_the_verdict_and_the_patterns_with_masked_words(run):
    project_of(with_error_words()).close()
    Path("words.txt").write_text("walrus\n")
    Path("config.toml").write_text('mask = "words.txt"')
    printed, full = (run("compare", "b", "a", *more).stdout for more in ([], ["--full"]))
    assert printed.startswith("On 300 posts, a is better than b by kappa, accuracy and macro-F1.")
    assert len(printed.splitlines()) <= 22 < len(full.splitlines())
    assert max(map(len, printed.splitlines())) <= 80
    for output in (printed, full):
        assert all(word in output for word in ('"otter"', '"▒▒▒▒▒▒"'))
        assert "walrus" not in output


def test_long_names_leave_the_patterns_in_one_table(run):
    with project_of(with_error_words()) as project:
        project.rename_rater("a", "some-lab/a-very-large-model-with-prompt-2")
    printed = run("compare", "b", "some-lab/a-very-large-model-with-prompt-2").stdout
    assert re.search(r"Posts with +Errors +Base rate\n", printed)


def test_the_report_compares_the_models_and_gives_words_only_with_examples(monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "_saved", lambda canvas, _: drawn.append(canvas) or b"")
    monkeypatch.setattr(reports, "draw", lambda *_: {})
    with project_of(with_error_words()) as project:
        found = project.compare("a", "b")
        for name, examples in (("plain.md", 0), ("quoting.md", 1)):
            project.report(name, examples=examples, raters=["a", "b"] + ["h1"] * (not examples))
    plain, quoting = (
        Path(name).read_text().partition("## Comparing the models")[2].partition("\n## ")[0]
        for name in ("plain.md", "quoting.md")
    )
    assert f"| {found['fixed']} | {found['broken']} | < 0.001 | 300 |" in plain
    assert f"| a | {found['models']['a']['auc']['value']:.3f} [" in plain
    assert "Soft Brier" in plain
    assert "(plain-figures/reliability-1.png)" in plain
    for line, own in zip(drawn[0].axes[0].lines[1:], found["calibration"].values(), strict=True):
        assert line.get_xydata().tolist() == [[x["confidence"], x["accuracy"]] for x in own]
    assert "a word" in plain
    assert "walrus" not in Path("plain.md").read_text()
    assert "walrus" in quoting


def test_once_the_queue_is_empty_stats_names_compare(run):
    frame = without_people(invented())
    project_of(
        frame.assign(a=frame.expert, b=frame.expert, c=frame.expert).filter(regex="^[^_]*$")
    ).close()
    assert run("stats", "--raters", "b,c").next_step.endswith("hsadjudicate compare b c")
