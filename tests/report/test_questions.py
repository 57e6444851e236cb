"""The figures of follow-ups and sets, beside those of other libraries on the same votes."""

import json
import re
from itertools import combinations
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from nltk.metrics import AnnotationTask, masi_distance
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.store.imported_files import note_unpaired_ticks
from tests.questions import make_posts, make_study, vote
from tests.sample import DB, write_csv

CASES = Path(__file__).parents[1] / "importing" / "cases"
KINDS, TARGETS = ["slur", "threat", "other"], ["race", "women", "faith"]
PEOPLE, CLOSED = ["expert", "ana", "ben"], "closed"
POSTS = 120


def as_set(ticks, labels=TARGETS):
    return ";".join(label for label, tick in zip(labels, ticks, strict=True) if tick) or "[]"


class Study:
    """`label`, its follow-ups `kind` and `target` (a set), and the set `topic`.

    `said` has each question's answers by rater, with `CLOSED` where the rater closed it.
    """

    def __init__(self, raters=(*PEOPLE, "bert", "llm")):
        rng = np.random.default_rng(0)
        self.project = project = hsadjudicate.create(DB, ["NOT", "HATE"])
        rows = [[f"p{n}", f"text {n}", "ab"[n % 2], str(n // 4)] for n in range(POSTS)]
        project.import_files(write_csv("posts.csv", ["id", "text", "site", "thread"], rows))
        project.add_question("kind", KINDS, if_="label=HATE")
        project.add_question("target", TARGETS, multi=True, if_="label=HATE")
        project.add_question("topic", TARGETS, multi=True)
        hate, kind = rng.random(POSTS) < 0.6, rng.integers(3, size=POSTS)
        ticks = rng.random((POSTS, 3)) < 0.35
        self.truth = {
            "label": ["HATE" if x else "NOT" for x in hate],
            "kind": [KINDS[x] if y else CLOSED for x, y in zip(kind, hate, strict=True)],
            "target": [as_set(x) if y else CLOSED for x, y in zip(ticks, hate, strict=True)],
            "topic": list(map(as_set, ticks)),
        }
        self.said = {question: {} for question in self.truth}
        for rater in raters:
            opens = hate ^ (rng.random(POSTS) < 0.15)
            kinds = np.where(rng.random(POSTS) < 0.3, rng.integers(3, size=POSTS), kind)
            sets = list(map(as_set, ticks ^ (rng.random((POSTS, 3)) < 0.1)))
            answers = {"kind": [KINDS[x] for x in kinds], "target": sets}
            for question, own in {"label": np.where(opens, "HATE", "NOT"), "topic": sets}.items():
                self.said[question][rater] = list(map(str, own))
                vote(project, question, **{rater: list(map(str, own))})
            for question, own in answers.items():
                self.said[question][rater] = np.where(opens, own, CLOSED).tolist()
                # Every tenth post keeps an answer that was left behind.
                kept = opens | (np.arange(POSTS) % 10 == 0)
                vote(project, question, **{rater: np.where(kept, own, None).tolist()})

    def decide(self, posts, **keywords):
        for question, answers in self.truth.items():
            rows = [[f"p{n}", answers[n]] for n in posts if answers[n] != CLOSED]
            file = write_csv("decisions.csv", ["id", "label"], rows)
            self.project.decide_from(file, question=question, adjudicator="zed", **keywords)

    def resolved(self, question, posts):
        said = dict(self.said[question])
        own = zip(self.truth[question], said["expert"], strict=True)
        return said | {"expert": [a if n in posts else b for n, (a, b) in enumerate(own)]}


def masi(said, raters=None, posts=range(POSTS), closed=False):
    """NLTK divides by zero for two empty sets, so `[]` stays a label."""
    answers = {n: [(r, said[r][n]) for r in raters or said] for n in posts}
    answers = {n: [x for x in each if closed or x[1] != CLOSED] for n, each in answers.items()}
    data = [
        (rater, post, frozenset(answer.split(";")))
        for post, each in answers.items()
        for rater, answer in each
        if each[1:]
    ]
    return pytest.approx(AnnotationTask(data, distance=masi_distance).alpha())


def alpha(columns):
    answers = sorted({x for column in columns for x in column} - {CLOSED})
    data = [[np.nan if x == CLOSED else answers.index(x) for x in column] for column in columns]
    return pytest.approx(krippendorff.alpha(data, level_of_measurement="nominal"))


def holds(answers, label):
    return [x if x == CLOSED else str(label in x.split(";")) for x in answers]


def warnings_in(figures):
    return set(re.findall(r'"warning": "([^"]*)"', json.dumps(figures)))


def test_a_set_gives_masi_alpha_and_a_view_for_each_label(run):
    run("import", CASES / "18-multi-label.csv", "--rater", "ana", "--rater", "ben", "--multi")
    figures = json.loads(run("stats", "--json").stdout)
    assert round(figures["original"]["alpha_masi"]["value"], 4) == 0.8493
    assert list(figures["original"]["members"]) == figures["labels"]
    assert figures["original"]["members"]["gender"]["alpha"]["value"] == 1
    assert figures["distribution"]["ben"] == {"gender": 3, "race": 3, "religion": 2}
    assert re.search(r"The annotators +0\.849 \[", run("stats", "--brief").stdout)


def test_an_answer_left_behind_is_left_out_and_counted(run):
    options = "--all-questions", "--question", "target", "--if", "verdict=HATE"
    run("import", CASES / "19-label-studio-stale-child.json", *options)
    figures = json.loads(run("stats", "--json", "--question", "target").stdout)
    assert (figures["original"]["alpha"]["value"], figures["original"]["alpha"]["n"]) == (1, 2)
    assert figures["follow_up"]["votes_left_out"] == 1
    assert "votes that apply (1 left out)" in run("stats", "--brief", "--question=target").stdout


def test_a_follow_ups_original_view_is_among_the_votes_that_apply():
    study = Study()
    said, figures = study.said["kind"], study.project.stats(question="kind")
    assert figures["original"]["alpha"]["value"] == alpha(said.values())
    assert figures["annotators"]["alpha"]["value"] == alpha([said["ana"], said["ben"]])
    both = [x for x in zip(said["expert"], said["bert"], strict=True) if CLOSED not in x]
    kappa = cohen_kappa_score(*zip(*both, strict=True))
    assert figures["original"]["kappa"]["bert"]["value"] == pytest.approx(kappa)
    people = zip(*map(said.get, PEOPLE), strict=True)
    assert figures["posts"] == sum(set(x) != {CLOSED} for x in people)
    assert study.project.stats(question="kind", raters="ana")["posts"] == POSTS - said["ana"].count(
        CLOSED
    )
    left_out = sum(answers[::10].count(CLOSED) for answers in said.values())
    assert figures["follow_up"]["votes_left_out"] == left_out > 0
    assert not warnings_in(figures["original"])
    assert not figures["non_votes"]


def test_a_model_that_opens_a_follow_up_and_gives_no_answer_is_marked():
    project = make_posts(4, ["NOT", "HATE"])
    project.add_question("kind", KINDS, if_="label=HATE")
    vote(project, "label", expert=["HATE"] * 4, bert=["HATE", "HATE", "HATE", "NOT"])
    vote(project, "kind", expert=["slur", "threat"] * 2, bert=["slur", "threat", None, None])
    figures = project.stats(question="kind")
    assert "bert has no vote" in figures["original"]["kappa"]["bert"]["warning"]
    assert figures["non_votes"]["bert"]["missing"] == 1


def test_asking_a_follow_up_only_where_the_majority_opens_it_is_no_fault_but_a_tie_breaker_is():
    rng, project = np.random.default_rng(0), make_posts(600, ["NOT", "HATE"])
    project.add_question("kind", KINDS, if_="label=HATE")
    opens = (rng.random(600) < 0.4) ^ (rng.random((4, 600)) < 0.12)
    raters = ["ana", "ben", "cy", "bert"]
    vote(
        project, "label", **dict(zip(raters, np.where(opens, "HATE", "NOT").tolist(), strict=True))
    )
    guesses, asked = rng.random((4, 600)) < 0.4, opens[:3].sum(axis=0) >= 2
    kinds = np.where(guesses, rng.choice(KINDS, (4, 600)), rng.choice(KINDS, 600))
    answers = np.where(
        [asked, asked, opens[3], asked & (kinds[0] != kinds[1])], kinds, None
    ).tolist()
    vote(project, "kind", dee=answers[0], eve=answers[1], bert=answers[2])
    two = project.stats(question="kind")["annotators"]
    assert not warnings_in(two)
    vote(project, "kind", fay=answers[3])
    figures = project.stats(question="kind")
    assert (figures["tie_breakers"], figures["annotators"]["alpha"]) == (["fay"], two["alpha"])


@pytest.mark.parametrize("raters", [(*PEOPLE, "bert"), ("ana", "ben", "bert")])
def test_deciding_the_parent_moves_no_agreement_among_the_votes(raters):
    project = Study(raters).project

    def agreement():
        frames = (
            project.statistics(question="kind", by="site"),
            project.statistics(question="target"),
        )
        among = "view in ('original', 'annotators') and (a.isna() or statistic == 'cohen')"
        return [frame.query(among, engine="python").to_csv(index=False) for frame in frames]

    before = agreement()
    rows = [[f"p{n}", "NOT"] for n in range(60)]
    project.decide_from(write_csv("decisions.csv", ["id", "label"], rows), adjudicator="zed")
    assert agreement() == before
    assert project.stats(question="kind")["sources"]["not_applicable"] >= 60


def test_what_rests_on_decisions_counts_not_applicable_and_says_so():
    study = Study()
    study.decide(range(40))
    said, figures = study.resolved("kind", range(40)), study.project.stats(question="kind")
    for view, votes in (("resolved", said), ("with_not_applicable", study.said["kind"])):
        table = aggregate_raters(np.array(list(votes.values())).T)[0]
        assert figures[view]["fleiss"]["value"] == pytest.approx(fleiss_kappa(table))
        assert "“Not applicable” counts as an answer" in figures[view]["fleiss"]["warning"]
    kappa = cohen_kappa_score(said["expert"], said["bert"])
    assert figures["resolved"]["kappa"]["bert"]["value"] == pytest.approx(kappa)


def test_with_no_reference_a_follow_up_is_scored_on_every_post():
    study = Study(("ana", "ben", "bert"))
    study.decide(range(POSTS))
    figures = study.project.stats(question="kind", by="site")
    for view, posts in ((figures, slice(None)), (figures["groups"]["a"], slice(None, None, 2))):
        score = view["original"]["kappa"]["bert"]
        kappa = cohen_kappa_score(study.truth["kind"][posts], study.said["kind"]["bert"][posts])
        assert score["value"] == pytest.approx(kappa)
        assert "Not applicable" in score["warning"]


@pytest.mark.parametrize("question", ["topic", "target"])
def test_every_view_of_a_set_has_the_masi_alpha_of_nltk(question):
    study = Study()
    project, said = study.project.question(question), study.said[question]
    study.decide(range(40))
    study.project.decide("p119", exclude=True, adjudicator="zed")
    study.project.exclude_rater("llm")
    figures, kept = project.stats(by="site"), {"raters": [*PEOPLE, "bert"], "posts": range(119)}

    def ours(view):
        return view["alpha_masi"]["value"]

    assert ours(figures["original"]) == masi(said, **kept)
    assert ours(figures["annotators"]) == masi(said, ["ana", "ben"], range(119))
    assert ours(figures["with_excluded"]) == masi(said)
    assert ours(figures["with_excluded"]["annotators"]) == masi(said, ["ana", "ben"])
    resolved = study.resolved(question, range(40))
    assert ours(figures["resolved"]) == masi(resolved, **kept, closed=True)
    group = masi(said, kept["raters"], range(0, POSTS, 2))
    assert ours(figures["groups"]["a"]["original"]) == group
    assert ours(project.stats(where="site=a")["original"]) == group
    assert ours(project.stats(raters="ana,bert")["original"]) == masi(
        said, ["ana", "bert"], range(119)
    )
    race = alpha([holds(said[rater][:119], "race") for rater in kept["raters"]])
    assert figures["original"]["members"]["race"]["alpha"]["value"] == race


def test_an_audit_of_every_post_estimates_a_set_exactly():
    study = Study()
    study.project.audit(POSTS, seed=1)
    study.decide(range(POSTS), blind=True)
    view = study.project.stats(question="target")["estimated"]
    assert view["alpha_masi"]["value"] == masi(study.resolved("target", range(POSTS)), closed=True)
    share = holds(study.truth["target"], "race").count("True") / POSTS
    assert view["members"]["race"]["prevalence"]["yes"]["value"] == pytest.approx(share)
    others = study.project.stats(question="target", raters="ana,ben")["estimated"]
    assert others["alpha_masi"]["value"] == masi(study.said["target"], ["ana", "ben"], closed=True)


def test_clusters_of_copies_widen_the_interval_of_masi_alpha():
    project = hsadjudicate.create(DB, TARGETS, multi=True)
    rows = [[f"p{n}", f"text {n}", str(n // 5)] for n in range(200)]
    project.import_files(write_csv("posts.csv", ["id", "text", "thread"], rows))
    rng = np.random.default_rng(0)
    ticks = (rng.random((40, 3)) < 0.4) ^ (rng.random((2, 40, 3)) < 0.1)
    ana, ben = (list(map(as_set, each.repeat(5, axis=0))) for each in ticks)
    vote(project, "label", ana=ana, ben=ben)
    alone, whole = (project.stats(cluster=x)["original"]["alpha_masi"] for x in (None, "thread"))
    assert alone["value"] == whole["value"]
    assert whole["high"] - whole["low"] > 1.8 * (alone["high"] - alone["low"])


def test_adjudicators_agree_on_a_set_where_neither_closed_it():
    project, answers = (
        make_study(),
        {"x": ["race", "women", "[]"], "y": ["race", "race;women", "[]"]},
    )
    for name, own in answers.items():
        for post, answer in enumerate(own):
            project.decide(f"p{post}", "HATE", adjudicator=name, blind=True)
            project.decide(f"p{post}", answer, question="target", adjudicator=name, blind=True)
    project.decide("p3", "HATE", adjudicator="x", blind=True)
    project.decide("p3", "race", question="target", adjudicator="x", blind=True)
    project.decide("p3", "NOT", adjudicator="y", blind=True)
    between = project.stats(question="target")["adjudicators"]
    assert between["alpha_masi"]["value"] == masi(answers, posts=range(3))
    assert between["members"]["women"]["alpha"]["value"] == 1


def test_masi_alpha_is_withheld_where_only_counts_of_ticks_are_known():
    project = Study().project.question("topic")
    with project.store.writing():
        note_unpaired_ticks(project.store)
    view = project.stats()["original"]
    assert view["alpha_masi"]["value"] is None
    assert "count of ticks" in view["alpha_masi"]["reason"]
    assert view["members"]["race"]["alpha"]["value"] > 0
    with pytest.raises(InputError, match="count of ticks"):
        project.alt_test("llm", epsilon=0.1)


def rare_labels(seed, posts=300, size=24):
    """For a set of mostly rare labels: a maker of independent raters' ticks, and of figures."""
    rng, labels = np.random.default_rng(seed), [f"t{n}" for n in range(size)]
    project = make_posts(posts)
    project.add_question("topic", labels, multi=True)
    truth = rng.random((posts, size)) < np.geomspace(0.4, 0.005, size)

    def rater():
        return truth ^ (rng.random(truth.shape) < np.where(truth, 0.15, 0.1 * truth.mean(axis=0)))

    def cast(**ticks):
        sets = {
            name: [None if x is None else as_set(x, labels) for x in own]
            for name, own in ticks.items()
        }
        vote(project, "topic", **sets)
        return project.stats(question="topic")

    return rater, cast


def test_rare_labels_raise_no_false_alarm():
    rater, cast = rare_labels(0)
    some = [x if n % 3 else None for n, x in enumerate(rater())]
    figures = cast(expert=rater(), ana=rater(), ben=rater(), cy=some, bert=rater(), llm=rater())
    assert figures["majority_columns"] == figures["tie_breakers"] == []
    assert all("same label" in text for text in warnings_in(figures))


def test_a_reference_that_is_each_labels_majority_is_found():
    rater, cast = rare_labels(1, size=8)
    ana, ben, cy = rater(), rater(), rater()
    figures = cast(expert=ana.astype(int) + ben + cy >= 2, ana=ana, ben=ben, cy=cy)
    assert figures["majority_columns"] == ["expert"]
    assert "only the annotators' majority" in figures["original"]["alpha_masi"]["warning"]
    assert "warning" not in figures["annotators"]["alpha_masi"]


def test_a_tie_breaker_of_whole_sets_is_left_out_of_every_label():
    rater, cast = rare_labels(2, size=8)
    ana, ben = rater(), rater()
    two = cast(ana=ana, ben=ben)["annotators"]
    figures = cast(
        cy=[c if (a != b).any() else None for a, b, c in zip(ana, ben, rater(), strict=True)]
    )
    assert figures["tie_breakers"] == ["cy"]
    assert figures["annotators"]["alpha_masi"]["value"] == pytest.approx(two["alpha_masi"]["value"])
    assert figures["annotators"]["members"]["t7"]["alpha"] == two["members"]["t7"]["alpha"]


def test_sets_copied_from_a_model_are_marked():
    rater, cast = rare_labels(3, size=8)
    bert = rater()
    view = cast(expert=bert, bert=bert, llm=rater())["original"]
    assert "as if they were copied" in view["alpha_masi"]["warning"]


def test_an_annotators_kappa_on_a_set_is_pooled_over_its_labels():
    study = Study(("ana", "ben"))
    (ana, ben), observed, expected = study.said["topic"].values(), 0, 0
    for label in TARGETS:
        a, b = holds(ana, label), holds(ben, label)
        differing = np.mean(np.not_equal(a, b))
        observed, expected = (
            observed + differing,
            expected + differing / (1 - cohen_kappa_score(a, b)),
        )
    first, _ = study.project.rater_quality(question="topic")
    assert first["kappa"]["value"] == pytest.approx(1 - observed / expected)
    assert first["kappa"]["n"] == first["votes"] == POSTS
    assert first["kappa"]["low"] < first["kappa"]["value"] < first["kappa"]["high"]


@pytest.mark.parametrize("question", ["kind", "target"])
def test_the_alt_test_compares_whole_answers_that_apply(question):
    study, leads = Study(), []
    said = study.said[question]
    for post in range(POSTS):
        ana, llm, *others = (said[name][post] for name in ("ana", "llm", "expert", "ben"))
        others = [frozenset(x.split(";")) for x in others if x != CLOSED]
        if others and CLOSED not in (ana, llm):
            own, its = (
                round(sum(masi_distance(frozenset(x.split(";")), y) for y in others), 9)
                for x in (ana, llm)
            )
            leads.append((own <= its) - (its <= own))
    found = study.project.alt_test("llm", epsilon=0.1, question=question)
    p = stats.ttest_1samp(leads, 0.1, alternative="less").pvalue
    assert (found["humans"]["ana"]["n"], found["humans"]["ana"]["p"]) == (
        len(leads),
        pytest.approx(p),
    )
    assert found["warnings"] == []


def test_statistics_has_masi_alpha_and_rows_for_each_label():
    project = make_study().question("target")
    frame, figures = project.statistics().query("view == 'original'"), project.stats()["original"]
    assert frame.query("statistic == 'alpha_masi'").value.item() == figures["alpha_masi"]["value"]
    alphas = frame.query("statistic == 'alpha'").set_index("member").value
    assert alphas["race"] == figures["members"]["race"]["alpha"]["value"]
    assert list(alphas.index) == TARGETS


def test_stats_opens_with_a_row_for_each_question(run):
    study = Study()
    study.decide(range(10))
    lines = run("stats", "--brief").stdout.splitlines()
    assert len(lines) <= 37
    assert max(map(len, lines)) <= 80
    for line, question in zip(lines[2:6], study.said, strict=True):
        figures = study.project.stats(question=question)
        own = figures["annotators"].get("alpha_masi") or figures["annotators"]["alpha"]
        waiting = len(study.project.queue(question=question, status="undecided"))
        interval = f"{own['value']:.3f} [{own['low']:.3f}, {own['high']:.3f}]"
        assert re.split("  +", line)[:5] == [
            question,
            str(figures["posts"]),
            interval,
            str(own["n"]),
            str(waiting),
        ]
    assert "The questions" not in run("stats", "--brief", "--question", "label").stdout
    assert run("stats", "--json").stdout == run("stats", "--json", "--question", "label").stdout


def test_a_set_of_64_labels_has_a_row_for_each_within_80_columns(run):
    labels = [f"a rather long name for the group number {n}" for n in range(64)]
    project, rng = make_posts(20), np.random.default_rng(0)
    project.add_question("topic", labels, multi=True)
    raters = ("expert", "ana", "bert", "llm")
    vote(
        project,
        "topic",
        **{r: [as_set(x, labels) for x in rng.random((20, 64)) < 0.3] for r in raters},
    )
    lines = run("stats", "--brief", "--question", "topic").stdout.splitlines()
    assert sum(bool(re.match(r"a rath.*\d +[\d.]+% .*\] +\S+ +\S+$", x)) for x in lines) == 64
    assert max(map(len, lines)) <= 80


@pytest.mark.pictures
def test_a_report_covers_every_question_with_its_own_figures(run):
    make_study()
    run("report", "all.md", "--examples", 1)
    text = Path("all.md").read_text(encoding="utf-8")
    assert re.findall(r"## Summary \((\w+)\)", text) == ["label", "kind", "target", "who"]
    assert text.count("## Methods") == text.count("Passonneau") == 1
    # A note is said once for each question, not once for all.
    assert len(re.findall("This question is asked only if label=HATE", text)) == 4
    charts = re.findall(r"\]\((all-figures/.*)\)", text)
    assert len(charts) > 3
    assert all(a != b and Path(a).exists() for a, b in combinations(charts, 2))
    run("report", "one.tex", "--question", "target")
    text = Path("one.tex").read_text(encoding="utf-8")
    assert "MASI" in text
    assert "slur" not in text
