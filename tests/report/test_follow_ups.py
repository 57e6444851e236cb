"""Follow-ups whose raters were not all asked the parent, and how their outputs are worded."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import hsadjudicate
from hsadjudicate.agreement.counts import Patterns
from hsadjudicate.agreement.set_raters import SetVotes, measure_set_quality
from hsadjudicate.agreement.statistic import Doubts
from hsadjudicate.errors import InputError
from hsadjudicate.records import Rater, Role
from hsadjudicate.state.live_questions import LiveQuestions
from hsadjudicate.state.scope import Scope
from tests.questions import make_posts, make_study, vote
from tests.report.test_questions import CLOSED, KINDS, POSTS, Study, as_set, holds, warnings_in
from tests.sample import DB, write_csv


def said(result):
    return " ".join(result.output.split())


def audited(raters=("expert", "ana", "bert")):
    study = Study(raters)
    study.project.audit(POSTS, seed=1)
    study.decide(range(POSTS), blind=True)
    return study


def add_llm(study):
    """It is right wherever a follow-up applies, and was never asked the parent."""
    for question, guess in (("kind", "slur"), ("target", "race")):
        answers = [guess if x == CLOSED else x for x in study.truth[question]]
        vote(study.project, question, llm=answers)


@pytest.mark.parametrize("raters", [("expert", "ana", "bert"), ("ana", "ben", "bert")])
def test_a_model_that_was_never_asked_the_parent_is_not_scored_on_closed_posts(raters, run):
    study = audited(raters)
    before = {x: study.project.stats(question=x) for x in ("kind", "target")}
    add_llm(study)
    kind, target = (study.project.stats(question=x) for x in ("kind", "target"))
    for name in ("with_not_applicable", "resolved", "estimated"):
        for view, was in (
            (kind[name], before["kind"][name]),
            (target[name]["members"]["race"], before["target"][name]["members"]["race"]),
        ):
            assert "no vote on the parent" in view["accuracy"]["llm"]["reason"]
            assert view["differences"] == []
            assert view["kappa"]["bert"] == was["kappa"]["bert"]
            assert view["fleiss"]["value"] == pytest.approx(was["fleiss"]["value"])
            assert "leaves out llm" in view["fleiss"]["warning"]
        masi = before["target"][name]["alpha_masi"]["value"]
        assert target[name]["alpha_masi"]["value"] == pytest.approx(masi)
    applying = POSTS - study.truth["kind"].count(CLOSED)
    for view in (kind["estimated"], target["estimated"]["members"]["race"]):
        own = view["where_it_applies"]["accuracy"]
        assert (list(own), own["llm"]["value"], own["llm"]["n"]) == (["llm"], 1, applying)
    for question in ("kind", "target"):
        text = said(run("stats", "--full", "--question", question))
        assert re.search(r"the audit's answer applies [^.]* llm \D*1\.000", text)
    live = LiveQuestions([study.project.question("kind").store], Scope(), None)
    view = live.asked[0].members[0].whole.live.resolved()
    assert view.accuracy["llm"].value is None
    assert view.fleiss.value == pytest.approx(kind["resolved"]["fleiss"]["value"])


def test_a_few_missing_votes_on_the_parent_are_marked_and_a_grandparent_counts():
    project = make_posts(40, ["NOT", "HATE"])
    project.add_question("kind", KINDS, if_="label=HATE")
    project.add_question("who", ["one", "group"], if_="kind=slur")
    vote(project, "label", expert=["HATE"] * 40, bert=[None, *["HATE"] * 39])
    for question, answers in (("kind", ["slur"] * 40), ("who", ["one", "group"] * 20)):
        vote(project, question, expert=answers, bert=answers, llm=answers)
    scores = project.stats(question="who")["with_not_applicable"]["accuracy"]
    assert "bert has no vote on the parent question for a few" in scores["bert"]["warning"]
    assert scores["llm"]["value"] is None


def test_nobody_is_scored_with_not_applicable_against_a_reference_that_could_not_say_it():
    study = audited(("ana", "ben", "bert"))
    vote(study.project, "kind", expert=[KINDS[n % 3] for n in range(POSTS)])
    figures = study.project.stats(question="kind")
    assert figures["with_not_applicable"]["kappa"]["bert"]["value"] is None
    assert figures["estimated"]["reference_kappa"]["value"] is None
    assert figures["estimated"]["kappa"]["bert"]["value"] > 0


def test_not_applicable_is_a_no_for_each_label_of_a_set(run):
    study = audited()
    view = study.project.stats(question="target")["estimated"]["members"]["race"]
    truth, expert, bert = (
        np.equal(holds(answers, "race"), "True")
        for answers in (study.truth["target"], *map(study.said["target"].get, ("expert", "bert")))
    )
    assert view["kappa"]["bert"]["value"] == pytest.approx(cohen_kappa_score(truth, bert))
    assert view["reference_error"]["value"] == pytest.approx(np.mean(truth != expert))
    assert "counts as no" in view["wrong_left"]["warning"]
    assert (
        "Not applicable"
        in study.project.stats(question="kind")["estimated"]["wrong_left"]["warning"]
    )
    text = said(run("stats", "--brief", "--question", "target"))
    assert re.search(rf"on \d+ of {POSTS} posts.*Shares of all {POSTS} posts", text)


def test_unknown_raters_who_closed_a_follow_up_are_no_missing_votes(run):
    rng = np.random.default_rng(0)
    hate = rng.random(300) < 0.45
    opens = (hate ^ (rng.random((3, 300)) < 0.15)).sum(axis=0)
    kinds = rng.multinomial(opens, np.where(hate[:, None], [0.9, 0.1], [0.2, 0.8]))
    rows = [[n, f"text {n}", 3 - x, x, *kinds[n]] for n, x in enumerate(opens)]
    file = write_csv("counts.csv", ["id", "text", "n", "h", "a", "b"], rows)
    run("import", file, "--labels", "NOT,HATE", "--count", "n=NOT", "--count", "h=HATE")
    follow_up = "--question", "kind", "--labels", "a,b", "--if", "label=HATE"
    run("import", file, *follow_up, "--count", "a=a", "--count", "b=b")
    figures = json.loads(run("stats", "--json", "--question", "kind").stdout)
    assert not warnings_in(figures["annotators"])
    assert "no vote on the parent" in figures["with_not_applicable"]["fleiss"]["reason"]
    assert "(not applicable) (0.0%)" not in said(run("stats", "--brief", "--question", "kind"))


def test_posts_that_wait_for_the_parent_are_told_apart(run):
    project = make_study()
    for name, label in (("x", "HATE"), ("y", "NOT")):
        project.decide("p0", label, adjudicator=name, blind=True)
    assert "For 3 of them, label must be settled first" in said(
        run("stats", "--brief", "--question", "kind")
    )
    project.decide("p4", "slur", question="kind", adjudicator="x")
    run("release", "out", "--question", "kind")
    card = " ".join(Path("out/README.md").read_text(encoding="utf-8").split())
    assert "0 had votes that differed or were too few and 3 had no final label for label" in card
    assert "1 to which the question does not apply, and 3 with no final label" in card


def test_the_votes_left_out_are_those_of_the_chosen_raters():
    project = make_study()
    left_out = [
        project.stats(question="kind", raters=x)["follow_up"]["votes_left_out"]
        for x in (None, "ana")
    ]
    assert left_out == [2, 1]


def test_a_follow_up_cannot_have_the_label_not_applicable(run):
    project = make_posts(2, ["NOT", "HATE"])
    with pytest.raises(InputError, match="cannot have the label"):
        project.add_question("kind", ["slur", "(Not applicable)"], if_="label=HATE")
    assert list(project.question_names) == ["label"]


def test_the_summary_has_the_audits_share_of_every_label(run):
    labels, rng = [f"t{n}" for n in range(24)], np.random.default_rng(0)
    project = hsadjudicate.create(DB, labels, multi=True)
    project.import_files(write_csv("posts.csv", ["id", "text"], [[n, f"t {n}"] for n in range(30)]))
    sets = [[as_set(x, labels) for x in each] for each in rng.random((2, 30, 24)) < 0.3]
    vote(project, "label", ana=sets[0], ben=sets[1])
    project.audit(30)
    file = write_csv("decisions.csv", ["id", "label"], list(enumerate(sets[0])))
    project.decide_from(file, adjudicator="zed", blind=True)
    assert len(re.findall(r"(?m)^t\d+ +[\d.]+% \[.*%\]$", run("stats", "--brief").stdout)) == 24
    assert "others (" not in run("raters", "quality").stdout


def test_messages_name_the_question_that_they_are_about(run):
    project = make_study()
    vote(project, "kind", dee=["slur"] * 5, llm=["slur"] * 5)
    assert "None of --raters has voted on it" in said(run("stats", "--brief", "--raters", "dee"))
    with pytest.raises(InputError, match='no model of the question "who"'):
        project.alt_test("llm", epsilon=0.1, question="who")
    for command in (("rule", "majority"), ("guidelines",), ("raters", "reference", "ana")):
        assert "This is about label" in said(run(*command))


@pytest.mark.pictures
def test_a_label_that_the_font_lacks_is_named_in_the_charts_caption(run):
    project = make_posts(4)
    project.add_question("topic", ["race", "女性"], multi=True)
    vote(project, "topic", expert=["race", "女性"] * 2, bert=["race", "女性", "[]", "race"])
    run("report", "out.md", "--question", "topic")
    assert "Label 2 is 女性" in Path("out.md").read_text(encoding="utf-8")


def test_the_quality_of_a_sparse_set_is_seldom_above_its_interval():
    rng, posts, share, slips = np.random.default_rng(0), 30, 0.02, 0.003
    ticked = share + slips - 2 * share * slips
    true, highs = 1 - slips * (1 - slips) / (ticked * (1 - ticked)), []
    raters = [Rater(name, Role.HUMAN) for name in "ab"]
    for _ in range(80):
        ticks = (rng.random((posts, 1, 64)) < share) ^ (rng.random((posts, 2, 64)) < slips)
        sets = (ticks.astype(np.uint64) << np.arange(64, dtype=np.uint64)).sum(axis=2).ravel()
        votes = Patterns(posts, *np.divmod(np.arange(2 * posts), 2), sets)
        found = measure_set_quality(SetVotes(raters, 64, votes, np.ones(posts, int)), Doubts())
        highs.append(found[0].kappa.high)
    assert np.mean(np.less(highs, true)) <= 0.05
