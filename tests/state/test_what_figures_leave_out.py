"""Ordinary workflows that would give a misleading figure, each with its right value."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.store.raters import list_raters, set_provenance
from tests.report.marks import caveats_on
from tests.sample import command
from tests.simulation.posts import NONE, as_labels, cohen, fleiss, invented_votes
from tests.tui.conftest import reviewing  # noqa: F401

POSTS = invented_votes(np.random.default_rng(0), 1500)
PEOPLE, MODELS = ["h1", "h2", "h3"], ["m1", "m2", "m3"]


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    monkeypatch.setattr("hsadjudicate.exporting.reports.draw", lambda *_: {})


def bring(posts, *raters, columns=()):
    """`gold` is the reference, names from `m` are models, and the rest are annotators."""
    table = posts[list(raters)].apply(as_labels).join(posts[list(columns)])
    table["id"] = table["text"] = [f"p{number}" for number in posts.index]
    table.to_csv("votes.csv", index=False)
    flags = {"g": "--reference", "m": "--predictions"}
    command("import", "votes.csv", *(f"{flags.get(x[0], '--rater')}={x}" for x in raters))


def decide(posts, column, *options):
    ids = [f"p{number}" for number in posts.index]
    labels = {"label": as_labels(posts[column])} if column else {}
    pd.DataFrame({"id": ids, **labels}).to_csv("answers.csv", index=False)
    command("decide", "--from=answers.csv", *options)


def audited(size=300):
    command("audit", size)
    with hsadjudicate.open() as project:
        return POSTS.loc[[int(post[1:]) for post in project.queue(audit=True).id]]


def stats(*options):
    return json.loads(command("stats", "--json", *options))


def plain(figure):
    assert "warning" not in figure
    return pytest.approx(figure["value"])


def first_page():
    command("report", "report.md")
    return Path("report.md").read_text("utf-8").partition("Appendix")[0]


def card():
    command("release", "dataset")
    return Path("dataset/README.md").read_text("utf-8")


def kappa_of(*raters, posts=POSTS):
    return fleiss(posts[list(raters)].to_numpy())


def only(rater, where):
    return POSTS.assign(**{rater: POSTS[rater].where(where, NONE)})


@pytest.mark.parametrize("mixed_in", [0, 0.3])
async def test_a_tie_breaker_counts_in_the_majority_and_in_no_agreement(reviewing, mixed_in):  # noqa: F811
    bring(only("h3", (POSTS.h1 != POSTS.h2) | (POSTS.lot0 < mixed_in)), "h1", "h2", "h3", "m1")
    command("rule", "majority")
    found, right = stats(), kappa_of("h1", "h2")
    assert found["tie_breakers"] == ["h3"]
    assert found["sources"]["majority"] > 400
    assert plain(found["annotators"]["fleiss"]) == right
    assert plain(found["original"]["fleiss"]) == kappa_of("h1", "h2", "m1")
    assert all(("warning" in x) == ("h3" in (x["a"], x["b"])) for x in found["original"]["cohen"])
    quality = json.loads(command("raters", "quality", "--json"))
    tested = json.loads(command("alt-test", "m1", "--epsilon=0.2", "--json"))["humans"]
    assert {each["name"] for each in quality} == set(tested) == {"h1", "h2"}
    for text in (command("stats"), first_page(), card()):
        assert re.search(f"(?s)a tie-breaker.*{right:.3f} |{right:.3f} .*a tie-breaker", text)
    async with reviewing(size=(140, 60), figures=True) as reviewer:
        assert f"{right:.3f}" in reviewer.line("annotators alone")
        assert "a tie-breaker" in " ".join(reviewer.pane("figures").split())


def test_a_pool_that_breaks_its_own_ties_is_marked_as_nobody_can_be_left_out():
    rng, votes = np.random.default_rng(0), np.full((len(POSTS), 30), NONE)
    for row, cast in zip(votes, POSTS[["h1", "h2", "h3"]].to_numpy(), strict=True):
        cast = cast[: 2 + (cast[0] != cast[1])]
        row[rng.choice(30, len(cast), replace=False)] = cast
    names = [f"h{number}" for number in range(30)]
    bring(pd.DataFrame(votes, columns=names), *names)
    found = stats()
    assert found["tie_breakers"] == []
    assert "more annotators' votes differ" in found["annotators"]["fleiss"]["warning"]


@pytest.mark.parametrize(
    "where",
    [
        POSTS[MODELS].nunique(axis=1) == 2,
        POSTS[MODELS].nunique(axis=1) == 1,
        POSTS.m1 == 1,
        (POSTS.m1 == 1) | (POSTS.lot0 < 0.5),
    ],
)
def test_scores_are_withheld_where_the_votes_chose_the_posts_of_the_reference(where):
    bring(only("gold", where), "gold", *MODELS)
    view = stats()["original"]
    assert all("the votes chose them" in view["kappa"][name]["reason"] for name in MODELS)
    assert (view["findings"], view["differences"]) == ([], [])
    assert "warning" in view["fleiss"]
    decide(audited(), "truth", "--blind")
    figure = stats()["estimated"]["kappa"]["m1"]
    assert "warning" not in figure
    assert figure["low"] < cohen(POSTS.truth, POSTS.m1) < figure["high"]


def test_each_split_is_judged_by_itself():
    is_test = POSTS.lot1 < 0.5
    posts = only("gold", np.where(is_test, POSTS.lot0 < 0.5, POSTS.m1 == 1))
    bring(posts.assign(split=np.where(is_test, "test", "train")), "gold", "m1", columns=["split"])
    assert stats("--split=train")["original"]["kappa"]["m1"]["value"] is None
    assert '"warning"' not in json.dumps(stats("--split=test"))


def test_a_split_that_the_votes_made_hides_no_choice():
    posts = only("gold", POSTS.m1 == 1).assign(split=np.where(POSTS.m1 == 1, "flagged", "rest"))
    bring(posts, "gold", "m1", "m2", columns=["split"])
    for scope in ([], ["--split=flagged"]):
        assert stats(*scope)["original"]["accuracy"]["m1"]["value"] is None


@pytest.mark.parametrize(
    "is_labelled", [(POSTS.m1 == 1) | (POSTS.lot0 < 0.1), POSTS[MODELS].nunique(axis=1) > 1]
)
def test_nor_does_a_split_of_the_chosen_posts(is_labelled):
    posts = only("gold", is_labelled).assign(split=np.where(is_labelled, "labelled", "pool"))
    bring(posts, "gold", *MODELS, columns=["split"])
    for scope in ([], ["--split=labelled"]):
        assert stats(*scope)["original"]["kappa"]["m2"]["value"] is None


def test_a_tie_breaker_is_found_in_a_split_of_the_disputed_posts():
    is_tie = POSTS.h1 != POSTS.h2
    bring(
        only("h3", is_tie).assign(split=np.where(is_tie, "disputed", "agreed")),
        *PEOPLE,
        columns=["split"],
    )
    assert plain(stats()["annotators"]["fleiss"]) == kappa_of("h1", "h2")


def test_a_small_part_that_split_takes_from_chosen_posts_is_still_chosen():
    bring(only("gold", POSTS.lot0 < np.where(POSTS.m1 == 1, 0.75, 0.6)), "gold", *MODELS)
    command("split", "train=87", "test=13")
    assert stats("--split=test")["original"]["kappa"]["m1"]["value"] is None


def test_a_split_that_only_differs_gets_no_mark():
    other = invented_votes(np.random.default_rng(1), 1500, shares=(0.96, 0.02, 0.02))
    bring(POSTS.assign(split="labelled"), "gold", "h1", *MODELS, columns=["split"])
    bring(other.assign(split="pool"), *MODELS, columns=["split"])
    assert "chose" not in json.dumps(stats())
    command("split", "80/20", "--yes", "--prefix-ids")
    assert "chose" not in json.dumps([stats(), stats("--split=test")])


@pytest.mark.parametrize("others", [["h2"], ["h2", "h4"]])
def test_a_final_label_does_not_make_a_random_overlap_look_chosen(others):
    posts, is_shared = POSTS.copy(), POSTS.lot0 < 0.2
    agreed = posts[["h1", *others]].nunique(axis=1) == 1
    posts["gold"] = posts.h1.where(agreed | ~is_shared, posts.truth)
    posts[others] = posts[others].where(is_shared, NONE, axis=0)
    bring(posts, "gold", "h1", *others)
    assert "warning" not in stats()["annotators"]["fleiss"]


def test_but_one_who_breaks_the_ties_of_the_reference_and_an_annotator_is_found():
    bring(only("h3", POSTS.gold != POSTS.h1), "gold", "h1", "h3")
    assert stats()["tie_breakers"] == ["h3"]


@pytest.mark.parametrize(
    "gold",
    [
        POSTS.truth.where(POSTS.m1 != 0, 0),
        POSTS.truth.where(POSTS.m1 != POSTS.m2, POSTS.m1),
        POSTS.truth.where((POSTS.m1 != POSTS.m2) | (POSTS.lot0 < 0.05), POSTS.m1),
        POSTS[MODELS].mode(axis=1)[0].astype(int),
    ],
)
def test_a_reference_that_was_taken_from_models_marks_the_scores(gold):
    bring(POSTS.assign(gold=gold), "gold", *MODELS)
    view = stats()["original"]
    assert all("as if they were copied" in view["kappa"][name]["warning"] for name in MODELS)


def test_so_do_ties_that_were_decided_by_copying_a_model():
    bring(POSTS, "h1", "h2", "m1")
    decide(POSTS[POSTS.h1 != POSTS.h2], "m1", "--as=ana")
    assert "as if they were copied" in stats()["original"]["kappa"]["m1"]["warning"]


def test_honest_decisions_on_the_disputed_posts_are_not_taken_for_copies():
    rng, truth = np.random.default_rng(0), np.arange(10_000) % 3
    guesses = np.where(rng.random((2, 10_000)) < 0.12, rng.integers(3, size=(2, 10_000)), truth)
    posts = pd.DataFrame({"gold": truth, "m1": guesses[0], "m2": guesses[1]})
    bring(posts, "gold", "m1", "m2")
    decide(posts[(guesses != truth).any(axis=0)], "gold", "--as=ana")
    assert "as if they were copied" not in json.dumps(stats())


def test_a_threshold_on_the_votes_is_no_independent_reference():
    bring(POSTS.assign(gold=POSTS[PEOPLE].max(axis=1)), "gold", *PEOPLE)
    assert "than an independent rater" in stats()["original"]["kappa"]["h1"]["warning"]


def test_a_removed_models_decisions_stay_model_labelled():
    bring(POSTS, "gold", "m1", "m2")
    command("raters", "rename", "m1", "second")
    decide(audited(), "m1", "--as=second")
    command("raters", "rename", "second", "third")
    command("raters", "remove", "third", "--yes")
    assert (stats()["estimated"], stats()["model_labelled"]) == (None, 300)
    assert "Model-labelled, with no person's judgement: 300 posts" in card()


def test_estimates_name_their_posts_on_the_first_page_once_more_have_come():
    bring(POSTS, "gold", "m1")
    decide(audited(), "truth", "--blind")
    later = invented_votes(np.random.default_rng(1), 500, shares=(0.1, 0.8, 0.1))
    bring(later.set_axis(later.index + 1500), "gold", "m1")
    page = first_page()
    estimate = "deciding the 1,500 posts that it was drawn from would give"
    assert "say nothing of the 500 added since" in caveats_on(estimate, page)
    assert "say nothing of the 500 added since" in card()


async def test_excluded_posts_are_counted_beside_the_figures_that_they_move(reviewing):  # noqa: F811
    bring(POSTS, "gold", "h1", "m1", "m2")
    decide(POSTS[POSTS.lot0 < 0.05], None, "--exclude")
    assert '"warning"' not in json.dumps(stats())
    decide(POSTS[POSTS.gold != POSTS.h1][:200], None, "--exclude")
    found, right = stats(), kappa_of("gold", "h1")
    assert found["with_excluded"]["posts"] == 1500
    assert plain(found["with_excluded"]["kappa"]["h1"]) == cohen(POSTS.gold, POSTS.h1)
    assert "with_excluded" in found["original"]["kappa"]["h1"]["warning"]
    for text in (command("stats"), first_page(), card()):
        assert re.search(
            rf"The humans †1\W+[\d.]+.*\n\W*The humans, with the excluded\W+{right:.3f}", text
        )
    async with reviewing(size=(140, 60), figures=True) as reviewer:
        assert f"{kappa_of('gold', 'h1', 'm1', 'm2'):.3f}" in reviewer.line("with excluded")
        assert "†" in reviewer.line("gold–h1")


def test_a_model_with_no_votes_on_the_excluded_posts_may_have_been_moved_too():
    is_hard = (POSTS.gold != POSTS.m1) & (POSTS.lot0 < 0.5)
    bring(only("m1", ~is_hard), "gold", "m1")
    decide(POSTS[is_hard], None, "--exclude")
    view = stats()["original"]
    assert "or may have" in view["kappa"]["m1"]["warning"]
    assert "or may have" in view["fleiss"]["warning"]


def with_answer(answer, where, *options, long=False):
    """`h1` gives that answer on some posts, and it is read as no vote."""
    table = POSTS[["h1", "h2", "m1"]].apply(as_labels).assign(id=POSTS.index, text=POSTS.index)
    table.loc[where, "h1"] = answer
    if long:
        table = table.melt(["id", "text"], ["h1", "h2"], "who", "label")
    table.to_csv("votes.csv", index=False)
    command("import", "votes.csv", f"--map={answer}=", *options)


@pytest.mark.parametrize("long", [False, True])
def test_answers_that_were_read_as_no_vote_mark_the_peoples_figures(long):
    options = ["--rater-column=who"] if long else ["--rater=h?"]
    with_answer("unsure", POSTS.lot0 < 0.1, *options, long=long)
    assert "imported as no vote" in stats()["annotators"]["fleiss"]["warning"]
    assert "imported as no vote" in first_page()
    assert "imported as no vote" in card()
    with_answer("unsure", POSTS.lot0 < 0, *options, long=long)
    assert plain(stats()["annotators"]["fleiss"]) == kappa_of("h1", "h2")


def test_so_do_those_of_unknown_raters():
    votes = "NOT;" + pd.Series(as_labels(POSTS.h1)).mask(POSTS.lot0 < 0.1, "unsure")
    pd.DataFrame({"id": POSTS.index, "text": POSTS.index, "votes": votes}).to_csv(
        "v.csv", index=False
    )
    command("import", "v.csv", "--votes-column=votes", "--map=unsure=")
    assert "imported as no vote" in stats()["annotators"]["fleiss"]["warning"]


def test_so_do_those_of_the_reference_for_the_scores():
    with_answer("?", POSTS.lot0 < 0.1, "--reference=h1", "--predictions=m1")
    assert "imported as no vote" in stats()["original"]["kappa"]["m1"]["warning"]


@pytest.mark.parametrize(("answer", "share"), [("NA", 0.3), ("unsure", 0.01)])
def test_a_spelling_of_an_empty_cell_marks_nothing_and_nor_do_a_few_answers(answer, share):
    for _ in range(5):
        with_answer(answer, POSTS.lot0 < share, "--rater=h?")
    assert "warning" not in stats()["annotators"]["fleiss"]


def test_such_answers_follow_a_rater_who_is_merged_and_go_with_one_who_is_removed():
    with_answer("unsure", POSTS.lot0 < 0.1, "--rater=ana=h1", "--rater=h2")
    with_answer("NA", POSTS.lot0 < 0.1, "--rater=h1")
    command("raters", "merge", "h1", "ana")
    assert "imported as no vote" in stats()["annotators"]["fleiss"]["warning"]
    for name in ("h1", "h2"):
        command("raters", "remove", name, "--yes")
    with_answer("NA", POSTS.lot0 < 0.1, "--rater=h2", "--rater=m1", "--rater=h1")
    assert "warning" not in stats()["annotators"]["fleiss"]


def test_excluded_raters_are_counted_too_and_their_names_stay_out_of_the_card():
    posts = only("h4", POSTS.h1 == 1)
    bring(posts, "h1", "h2", "h3", "h4")
    command("raters", "exclude", "h4", "h2")
    found = stats()
    assert "moved" in found["annotators"]["fleiss"]["warning"]
    assert "warning" not in found["annotators"]["cohen"][0]
    whole = found["with_excluded"]["annotators"]["fleiss"]
    assert whole["value"] == pytest.approx(kappa_of("h1", "h2", "h3", "h4", posts=posts))
    text = card()
    assert "which posts went to (excl" in caveats_on("The annotators, with the excluded", text)
    assert re.search(rf"with the excluded( †\S+)? \| {whole['value']:.3f}", text)
    assert "h4" not in text


def with_majority(changed=0):
    people = ["h1", "h2", "h3", "h4", "h1 again"]
    gold = POSTS[people].mode(axis=1)[0].astype(int)
    return POSTS.assign(gold=gold.mask(POSTS.index < changed, (gold + 1) % 3)), people


@pytest.mark.parametrize(("changed", "excluded"), [(0, ["h4"]), (1, []), (5, ["h2", "h4"])])
def test_a_majority_is_known_after_a_change_or_an_exclusion(changed, excluded):
    posts, people = with_majority(changed)
    bring(posts, "gold", *people)
    if excluded:
        command("raters", "exclude", *excluded)
    found = stats()
    assert found["majority_columns"] == ["gold"]
    assert found["original"]["kappa"]["h1"]["value"] is None
    kept = [name for name in people if name not in excluded]
    assert found["annotators"]["fleiss"]["value"] == pytest.approx(kappa_of(*kept))


def test_excluding_a_majority_column_moves_nothing():
    posts, people = with_majority()
    bring(posts.assign(label=posts.gold), "label", *people)
    command("raters", "exclude", "label")
    assert plain(stats()["original"]["fleiss"]) == kappa_of(*people)


def test_the_annotators_come_first_whatever_the_reference_is():
    posts, people = with_majority(changed=60)
    bring(posts, "gold", *people)
    found, right = stats(), kappa_of(*people)
    assert list(found).index("annotators") < list(found).index("original")
    assert plain(found["annotators"]["fleiss"]) == right
    assert "more closely than an independent rater" in found["original"]["fleiss"]["warning"]
    for text in (command("stats"), first_page(), card()):
        assert re.search(r"0\.\d{3}", text.partition("Fleiss' kappa")[2])[0] == f"{right:.3f}"


@pytest.mark.parametrize("people", [["h1", "h3"], ["h1", "h2", "h3"], ["h1", "h3", "h3 again"]])
def test_an_independent_reference_is_not_taken_for_a_majority(people):
    bring(POSTS.assign(gold=POSTS.truth), "gold", *people)
    assert '"warning"' not in json.dumps(stats())


async def test_a_model_that_lacks_votes_is_marked_and_compared_on_shared_posts(reviewing):  # noqa: F811
    easy = POSTS[POSTS.gold == POSTS.m2][:400].index.union(POSTS.index[:100])
    bring(only("m1", POSTS.index.isin(easy)), "gold", "m1", "m2")
    found, shared = stats(), POSTS.loc[easy]
    view = found["original"]
    assert "m1 has no vote on some" in view["kappa"]["m1"]["warning"]
    assert plain(view["kappa"]["m2"]) == cohen(POSTS.gold, POSTS.m2)
    assert view["shared"]["kappa"]["m2"]["value"] == pytest.approx(cohen(shared.gold, shared.m2))
    assert found["non_votes"]["m1"]["missing"] == 1500 - len(easy)
    assert "warning" in view["fleiss"]
    for text in (command("stats"), first_page(), card()):
        table = text.partition("that all the models voted on")[2].partition("The baseline")[0]
        assert f"{cohen(shared.gold, shared.m2):.3f}" in table
        assert "m1 has no vote" in caveats_on(f"{cohen(shared.gold, shared.m2):.3f} [", text)
        assert f"{view['kappa']['m2']['value']:.3f}" not in table
    async with reviewing(size=(140, 60), figures=True) as reviewer:
        assert f"{np.mean(shared.gold == shared.m2):.1%}" in reviewer.pane("figures")


@pytest.mark.parametrize("name", ["m1", "M1", "first"])
def test_a_models_decisions_are_no_answers_and_never_score_it(name):
    bring(POSTS, "gold", "m1", "m2")
    sample = audited()
    decide(POSTS, "m1", f"--as={name}")
    if name == "first":
        command("raters", "rename", "m1", name)
    found, model = stats(), "first" if name == "first" else "m1"
    assert (found["estimated"], found["audit"]["answers"]) == (None, 0)
    assert found["model_labelled"] == 1500
    assert "model's own name" in found["resolved"]["kappa"][model]["reason"]
    assert "model-labelled" in found["resolved"]["kappa"]["m2"]["warning"]
    assert "Adjudicators decided no post" in first_page()
    decide(sample, "truth", "--as=ana", "--tie-break")
    figure = stats()["estimated"]["kappa"][model]
    assert figure["low"] < cohen(POSTS.truth, POSTS.m1) < figure["high"]


def test_decide_says_that_a_models_labels_are_no_answers(run):
    bring(POSTS[:2], "gold", "m1")
    assert "model-labelled" in run("decide", "p0", "NOT", "--as=m1").stderr
    assert not run("decide", "p1", "NOT", "--as=ana").stderr


def test_a_models_votes_under_another_name_are_marked():
    bring(POSTS, "gold", "m1", "m2")
    decide(audited(), "m1", "--as=ana")
    view = stats()["estimated"]
    for figure in (view["kappa"]["m2"], view["prevalence"]["HATE"], view["reference_error"]):
        assert "as if they were copied" in figure["warning"]


def test_an_annotator_is_marked_against_their_own_decisions():
    bring(POSTS, "h1", "h2")
    decide(POSTS, "truth", "--as=h1")
    kappas = stats()["original"]["kappa"]
    assert "h1 decided some of the labels" in kappas["h1"]["warning"]
    assert "warning" not in kappas["h2"]


COLUMNS = {
    "majority": (POSTS[PEOPLE].mode(axis=1)[0] == 1, "h1"),
    "level": (POSTS[PEOPLE].nunique(axis=1), "h1"),
    "target": (np.where((POSTS[PEOPLE] == 1).sum(axis=1) > 1, POSTS.second + 1, 0), "h1"),
    "flag": (POSTS.m1 == 1, "m1"),
    "either": ((POSTS.m1 == 1) | (POSTS.m2 == 1), "m1"),
    "error": (POSTS.m1 != POSTS.gold, "m1"),
    "differ": (POSTS.h1 != POSTS.h2, "h1"),
    "discussed": ((POSTS[PEOPLE].nunique(axis=1) > 1) & (POSTS.lot0 < 0.6), "h1"),
    "chance": (POSTS.lot0 < 0.5, None),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_that_the_votes_settle_withholds_those_raters_figures(name):
    values, withheld = COLUMNS[name]
    bring(POSTS.assign(x=np.asarray(values, int)), "gold", *PEOPLE, "m1", "m2", columns=["x"])
    for found in (stats("--by=x")["groups"]["1"], stats("--where=x=1")):
        view = found["original"]
        assert [x for x in ("h1", "m1") if view["kappa"][x]["value"] is None] == [withheld] * bool(
            withheld
        )
        assert (view["fleiss"]["value"] is None) == bool(withheld)


def test_two_raters_votes_settle_a_column_on_few_posts_among_many_raters():
    posts = only("h3", POSTS.lot0 < 0.5).assign(x=POSTS.h2 != POSTS.m2)[:200]
    bring(posts, "gold", *PEOPLE, "h4", *MODELS, columns=["x"])
    assert all(pair["value"] is None for pair in stats("--where=x=True")["original"]["cohen"])


def test_a_column_of_who_voted_settles_nothing():
    bring(only("h3", POSTS.lot0 < 0.5).assign(batch=POSTS.lot0 < 0.5), *PEOPLE, columns=["batch"])
    assert "restates" not in json.dumps(stats("--by=batch"))


def test_kappa_against_one_label_is_marked_and_accuracy_is_not():
    bring(POSTS.assign(kind=POSTS.gold), "gold", "m1", columns=["kind"])
    view = stats("--where=kind=1")["original"]
    assert plain(view["accuracy"]["m1"]) == np.mean(POSTS.m1[POSTS.gold == 1] == 1)
    assert "the same label" in view["kappa"]["m1"]["warning"]
    assert view["findings"] == []


def test_equal_groups_are_not_said_to_differ():
    posts = POSTS.assign(group=(POSTS.lot0 * 25).astype(int), pair=POSTS.index // 2)
    bring(posts, "gold", "m1", columns=["group", "pair"])
    (test,) = stats("--by=group")["by"]["differ"]
    assert test["p"] > 0.05
    section = command("stats", "--by=group").partition("By group")[2]
    assert section.index("not shown to differ") < section.index("The worst")
    assert "runs from" not in section


def test_an_annotator_on_a_hard_batch_has_the_others_figure_beside_their_own():
    rng, batches = np.random.default_rng(0), []
    for team, hate in enumerate([0.03, 0.4, 0.4, 0.4]):
        truth, votes = rng.random(600) < hate, np.full((600, 40), NONE)
        for row, label in zip(votes, truth, strict=True):
            row[10 * team + rng.choice(10, 4, replace=False)] = label ^ (rng.random(4) < 0.1)
        batches.append(votes)
    names = [f"h{number}" for number in range(40)]
    bring(pd.DataFrame(np.vstack(batches), columns=names), *names)
    found = json.loads(command("raters", "quality", "--json"))
    assert '"warning"' not in json.dumps(found)
    own, others = np.array([[x[key]["value"] for x in found] for key in ("kappa", "others")])
    assert own[:10].mean() < 0.3 < 0.55 < own[10:].mean()
    assert abs(own[:10].mean() - others[:10].mean()) < 0.03
    assert abs(own[10:].mean() - others[10:].mean()) < 0.03


@pytest.mark.parametrize("reference", [[], ["gold"]])
def test_a_head_is_marked_against_a_majority_that_holds_its_teachers_vote(reference):
    posts, people = with_majority()
    bring(posts, *reference, *people, "m1")
    command("rule", "majority")
    with hsadjudicate.open() as project:
        fitted = {"source": "folder", "fitted_on": {"rater": "h1", "split": None}}
        set_provenance(project.store, list_raters(project.store)[-1].id, fitted)
    assert "m1 learned from the labels of h1" in stats()["original"]["kappa"]["m1"]["warning"]


def test_lone_votes_are_not_called_a_majority():
    bring(only("h2", POSTS.index < 100), "h1", "h2")
    assert "single annotator's vote on 1,400 posts" in command("rule", "majority")
    assert "One annotator's vote is the label of 1,400 posts" in first_page()
    assert "majority settled" not in first_page()
    assert "single annotator's vote on 1,400 posts" in card()


def test_the_first_page_gives_shares_of_all_posts_and_of_the_votes():
    bring(POSTS, *PEOPLE)
    page, agreed = first_page(), POSTS.h1[POSTS[PEOPLE].nunique(axis=1) == 1]
    assert f"HATE ({np.mean(POSTS[PEOPLE] == 1):.1%})" in page
    assert f"HATE on {sum(agreed == 1)} ({sum(agreed == 1) / 1500:.1%})" in page
    assert f"still open on {1500 - len(agreed)}" in page


def test_the_card_gives_the_agreement_of_blind_answers_and_does_not_call_it_unknown():
    bring(POSTS[:200], "m1")
    for name in PEOPLE:
        decide(POSTS[:200], name, f"--as={name}", "--blind")
    text = card()
    assert f"{kappa_of(*PEOPLE, posts=POSTS[:200]):.3f}" in text
    assert "agreement is not known" not in text


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("pattern", "options", "right"),
    [
        ("lewidi2023/MD-Agreement*", "", 0.359),
        ("lewidi2023/HS-Brexit*", "", 0.347),
        (
            "davidson2017/*.csv",
            "--text-column tweet --count hate_speech=HATE --count offensive_language=OFFN "
            "--count neither=NOT",
            None,
        ),
    ],
)
def test_real_crowds_get_no_mark(corpora, pattern, options, right):
    command("import", *sorted(corpora.glob(pattern)), *options.split())
    found = stats()
    assert '"warning"' not in json.dumps(found)
    assert found["tie_breakers"] == []
    if right:
        assert round(found["annotators"]["fleiss"]["value"], 3) == right
        assert stats("--by=hard_label")["groups"]["1"]["original"]["fleiss"]["value"] is None
