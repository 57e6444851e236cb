"""--by on a round or an annotator's column."""

import json
import os
from pathlib import Path

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from hsadjudicate.agreement.soundness import CHOSEN_AGAIN, EXTRA_VOTES, MADE_OF_VOTES, TIES
from hsadjudicate.errors import InputError
from hsadjudicate.records import Rater, Role
from hsadjudicate.report.terminal import lines_of
from hsadjudicate.state import vote_groups
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.raters import add_rater, list_raters, set_provenance
from hsadjudicate.store.rounds import list_rounds, vote_rows, write_votes
from hsadjudicate.store.vote_columns import note_vote_columns, set_rater_columns
from hsadjudicate.store.votes import StoredVote
from hsadjudicate.store.voting import put_votes
from tests.agreement.votes import LABELS, noisy_votes
from tests.questions import ROLES, make_posts
from tests.sample import write_csv

POSTS = 120
PEOPLE = ("ana", "ben", "cy")
TRUTH = noisy_votes(0, POSTS)[0]


def votes_of(seed, right, raters=3, truth=TRUTH):
    rng = np.random.default_rng(seed)
    shape = (len(truth), raters)
    return np.where(rng.random(shape) < right, truth[:, None], rng.integers(3, size=shape))


def on(votes, posts):
    return np.where(np.isin(np.arange(len(votes)), posts)[:, None], votes, -1)


def ids_of(store):
    return {rater.name: rater.id for rater in list_raters(store)}


def cast(project, names, votes, round="", question="label", answers=LABELS):
    store = project.question(question).store
    key, rows = load_wording(store).key, []
    for name, given in zip(names, votes.T.tolist(), strict=True):
        rater = ids_of(store).get(name) or add_rater(
            store, Rater(name, ROLES.get(name, Role.HUMAN))
        )
        rows += [
            StoredVote(post, rater, answers[x], answers[x], None, round=round, guidelines=key)
            for post, x in enumerate(given)
            if x >= 0
        ]
    put_votes(store, rows)


def describe(project, **countries):
    for name, country in countries.items():
        set_rater_columns(project.store, ids_of(project.store)[name], {"country": country})


def alpha(votes, level="nominal"):
    return krippendorff.alpha(np.where(votes < 0, np.nan, votes).T, level_of_measurement=level)


def brief(project, by, **keywords):
    blocks = project.stats_tables(brief=True, by=by, **keywords)
    lines = [line.text for line in lines_of(blocks, 80)]
    assert len(lines) <= 37
    return " ".join(" ".join(lines).split())


@pytest.fixture
def project():
    with make_posts(POSTS, LABELS) as opened:
        yield opened


FIRST, SECOND = votes_of(1, 0.55), votes_of(2, 0.9)


@pytest.fixture
def rounds(project):
    cast(project, PEOPLE, FIRST, "1")
    project.guidelines(define={"HATE": "An attack on a group."})
    cast(project, PEOPLE, SECOND, "2")
    return project


def test_each_round_has_its_own_votes_and_the_views_that_where_gives(rounds):
    cast(rounds, ["expert", "bert"], votes_of(3, 0.8, 2))
    found = rounds.stats(by="round")
    assert list(found["groups"]) == ["1", "2"]
    for (name, group), votes in zip(found["groups"].items(), (FIRST, SECOND), strict=True):
        assert group["annotators"]["alpha"]["value"] == pytest.approx(alpha(votes))
        kappa = fleiss_kappa(aggregate_raters(votes)[0])
        assert group["annotators"]["fleiss"]["value"] == pytest.approx(kappa)
        assert (group["voters"], group["guidelines"]) == (list(PEOPLE), [int(name)])
        alone = rounds.stats(where={"round": name})
        assert all(group[x] == alone[x] for x in ("posts", "annotators", "original", "resolved"))
    of_posts = rounds.stats(by="split")
    assert found["by"].keys() > of_posts["by"].keys()
    assert found["groups"]["1"].keys() > of_posts["groups"]["all"].keys()


def test_a_rise_is_paired_where_the_rounds_share_their_posts(rounds):
    (change,) = rounds.stats(by="round")["by"]["changes"]
    assert (change["a"], change["b"], change["paired"]) == ("1", "2", True)
    assert change["alpha"]["value"] == pytest.approx(alpha(SECOND) - alpha(FIRST))
    assert change["alpha"]["low"] > 0 and "warning" not in change["alpha"]
    said = brief(rounds, "round")
    assert f"agreement rose: alpha went from {alpha(FIRST):.3f} to {alpha(SECOND):.3f}" in said
    assert "(paired)" in said and "saw posts twice" in said and "annotators differ" not in said
    frame = rounds.statistics(by="round").query("view == 'paired_change' and statistic == 'alpha'")
    assert frame[["a", "b", "value"]].values.tolist() == [["1", "2", change["alpha"]["value"]]]


@pytest.mark.parametrize(
    ("start", "paired"), [(80, [False]), (70, [False]), (45, [True, False]), (10, [True])]
)
def test_rounds_that_overlap_in_part_say_which_posts_each_interval_is_on(project, start, paired):
    first, second = on(FIRST, range(80)), on(votes_of(2, 0.9), range(start, POSTS))
    cast(project, PEOPLE, first, "pilot")
    cast(project, ["ana", "di", "ed"], second, "main")
    changes = project.stats(by="round")["by"]["changes"]
    assert [change["paired"] for change in changes] == paired
    for change in changes:
        posts = slice(start, 80) if change["paired"] else slice(None)
        assert change["shared_posts"] == 80 - start
        assert change["alpha"]["a"] == pytest.approx(alpha(first[posts]))
        assert change["alpha"]["b"] == pytest.approx(alpha(second[posts]))
    said = brief(project, "round")
    assert ("(unpaired" in said) == (False in paired) and "annotators differ" in said


def test_a_round_on_the_disputed_posts_never_passes_for_a_rise(project):
    """The annotators are no better in it."""
    cast(project, PEOPLE, FIRST, "1")
    cast(project, PEOPLE, on(votes_of(2, 0.55), np.flatnonzero(np.ptp(FIRST, axis=1))), "2")
    found = project.stats(by="round")
    (change,) = found["by"]["changes"]
    assert (change["alpha"]["reason"], change["alpha"]["b"]) == (CHOSEN_AGAIN, None)
    assert "warning" not in found["groups"]["1"]["annotators"]["alpha"]
    for marked in (found, found["groups"]["2"], project.stats(where="round=2")):
        assert marked["annotators"]["alpha"]["warning"] == str(EXTRA_VOTES)
    assert EXTRA_VOTES.why in str(project.rater_quality())
    assert "no change in agreement is given" in brief(project, "round")


def marks_any_figure(project, seed):
    rng = np.random.default_rng(seed)
    for name, posts in (("1", POSTS), ("2", 70)):
        assigned = rng.permuted(np.tile(np.arange(5) < 2, (POSTS, 1)), axis=1)
        assigned[POSTS // 2 :, rng.integers(5)] = False
        votes = np.where(assigned, votes_of(rng, 0.7, 5), -1)
        cast(project, "abcde", on(votes, rng.permutation(POSTS)[:posts]), name)
    describe(project, a="x", b="x", c="y", d="y", e="y")
    figures = []
    for by in ("round", "country"):
        found = project.stats(by=by)
        figures += [x["annotators"]["alpha"] for x in (found, *found["groups"].values())]
        figures += [x["alpha"] for x in found["by"]["changes"]]
        figures += [x["cross_kappa"] for x in found["by"]["between"]]
    return any(x["value"] is None or "warning" in x for x in figures)


def test_two_of_five_annotators_with_unfinished_sheets_are_seldom_marked():
    marked = []
    for seed in range(int(os.environ.get("HSADJUDICATE_DRAWS", "2"))):
        with make_posts(POSTS, LABELS, f"{seed}.db") as project:
            marked.append(marks_any_figure(project, seed))
    assert np.mean(marked) < 0.08  # Each of the whole, two rounds and their posts is checked.


@pytest.mark.pictures
def test_plain_stats_and_the_report_tell_of_the_rounds(rounds, monkeypatch):
    monkeypatch.setattr("hsadjudicate.exporting.reports._figures", lambda *_: {})  # They are slow.
    line = "Of a rater's votes in several rounds, the latest counts."
    assert line in brief(rounds, None) and line not in brief(rounds, None, where="round=1")
    rounds.report("out.md", raters="ana,ben")
    assert "From round 1 to 2, agreement rose" in Path("out.md").read_text(encoding="utf-8")


def test_clusters_are_of_posts(rounds):
    with pytest.raises(InputError, match='"round" is a column of the votes'):
        rounds.stats(cluster="Round")
    rows = [[f"p{n}", f"text number {n}", n // 4, n // 40] for n in range(POSTS)]
    rounds.import_files(write_csv("more.csv", ["id", "text", "thread", "site"], rows), update=True)
    plain, by_thread, by_site = (
        rounds.stats(by="round", cluster=x)["by"]["changes"][0]["alpha"]
        for x in (None, "thread", "site")
    )
    assert plain["value"] == pytest.approx(by_thread["value"]) and plain["low"] != by_thread["low"]
    assert by_site["low"] is None


def test_a_scale_is_compared_by_ordinal_alpha(project):
    project.add_question("degree", LABELS, ordinal=True)
    cast(project, PEOPLE, FIRST, "1", "degree")
    cast(project, PEOPLE, SECOND, "2", "degree")
    before, after = alpha(FIRST, "ordinal"), alpha(SECOND, "ordinal")
    said = brief(project, "round", question="degree")
    assert f"ordinal alpha went from {before:.3f} to {after:.3f}" in said


def test_a_follow_up_that_is_a_set_counts_the_votes_that_apply_in_each_round(rounds):
    rounds.add_question("target", ["race", "faith"], multi=True, if_="label=NOT")
    sets, given = (
        ("race", "faith", "race;faith"),
        [votes_of(x, 0.5, truth=TRUTH[::-1]) for x in (4, 5)],
    )
    for name, votes in zip("12", given, strict=True):
        cast(rounds, PEOPLE, votes, name, "target", sets)
    describe(rounds, ana="north", ben="north", cy="south")
    found = rounds.stats(by="round", question="target")
    applying = [
        np.where(x == 0, own != 1, -1) for x, own in zip((FIRST, SECOND), given, strict=True)
    ]
    for group, race in zip(found["groups"].values(), applying, strict=True):
        assert group["annotators"]["members"]["race"]["alpha"]["value"] == pytest.approx(
            alpha(race)
        )
    (change,) = found["by"]["changes"]
    shared = np.minimum(*((x >= 0).sum(axis=1) for x in applying)) >= 2
    assert change["alpha_masi"]["n"] == shared.sum()
    assert change["members"]["race"]["alpha"]["a"] == pytest.approx(alpha(applying[0][shared]))
    assert "MASI alpha went from" in brief(rounds, "round", question="target")
    assert "Cross kappa, MASI" in brief(rounds, "country", question="target")
    assert "Each label's alpha" in str(rounds.stats_tables(by="country", question="target"))
    frame = rounds.statistics(by="country", question="target")
    assert {*frame[frame.view == "between"].statistic} == {"cross_kappa", "cross_kappa_masi"}


NORTH, SOUTH, OTHERS = votes_of(6, 0.9), votes_of(7, 0.6, 2), votes_of(8, 0.8, 3)


@pytest.fixture
def countries(project):
    cast(project, [*PEOPLE, "di", "ed"], np.hstack([NORTH, SOUTH]))
    cast(project, ["bert", "llm", "flo"], OTHERS)
    describe(project, ana="north", ben="north", cy="north", di="south", ed="south")
    return project


def majority(votes):
    tallies = aggregate_raters(votes, n_cat=3)[0]
    return np.where(2 * tallies.max(axis=1) > votes.shape[1], tallies.argmax(axis=1), -1)


def test_groups_of_annotators_agree_within_and_between(countries):
    found = countries.stats(by="country")
    north, south, nobody = (found["groups"][x] for x in ("north", "south", ""))
    assert north["annotators"]["alpha"]["value"] == pytest.approx(alpha(NORTH))
    assert south["annotators"]["alpha"]["value"] == pytest.approx(alpha(SOUTH))
    assert (nobody["annotators"], nobody["voters"]) == (None, ["flo"])
    groups = {"north": NORTH, "south": SOUTH, "": OTHERS[:, 2:]}
    assert len(found["by"]["between"]) == 3
    for pair in found["by"]["between"]:
        a, b = np.broadcast_arrays(groups[pair["a"]][:, None], groups[pair["b"]][:, :, None])
        assert pair["cross_kappa"]["value"] == pytest.approx(
            cohen_kappa_score(a.ravel(), b.ravel())
        )
    assert "(none) 120 1 – – 0" in brief(countries, "country")


def test_a_model_is_scored_against_each_majority_on_the_posts_that_they_share(countries):
    groups = countries.stats(by="country")["groups"]
    shared = (majority(NORTH) >= 0) & (majority(SOUTH) >= 0)
    for name, votes in (("north", NORTH), ("south", SOUTH), ("", OTHERS[:, 2:])):
        found, truth = groups[name]["majority"], majority(votes)
        assert found["ties"] == (truth < 0).sum() and found["shared_by_groups"]
        for scores, posts in ((found, truth >= 0), (found["shared"], shared)):
            kappa = scores["kappa"]["bert"]
            assert kappa["value"] == pytest.approx(
                cohen_kappa_score(truth[posts], OTHERS[posts, 0])
            )
            assert kappa.get("warning") == (None if posts.all() else str(TIES))
    alone = countries.stats(by="country", raters="bert")["groups"]["north"]["majority"]
    assert "Agreement within" not in brief(countries, "country", raters="bert")
    assert alone["kappa"] == {"bert": groups["north"]["majority"]["kappa"]["bert"]}


def test_scores_against_a_majority_follow_the_usual_rules(countries):
    everyone = majority(np.hstack([NORTH, SOUTH, OTHERS[:, 2:]]))
    cast(countries, ["expert"], np.maximum(everyone, 0)[:, None])
    fitted = {"fitted_on": {"rater": "ana"}}
    set_provenance(countries.store, ids_of(countries.store)["bert"], fitted)
    groups = countries.stats(by="country")["groups"]
    north, south = (groups[x]["majority"]["shared"]["kappa"] for x in ("north", "south"))
    assert north["expert"]["reason"] == MADE_OF_VOTES
    assert "learned from" in north["bert"]["warning"]
    assert "learned from" not in south["bert"]["warning"] + north["llm"]["warning"]


@pytest.mark.parametrize(
    ("more", "key", "why"), [(0, "reason", "restates"), (40, "warning", "went to di and ed")]
)
def test_a_group_that_got_the_disputed_posts_is_withheld_or_marked(project, more, key, why):
    cast(project, PEOPLE, FIRST)
    cast(project, ["di", "ed"], on(SOUTH, [*np.flatnonzero(np.ptp(FIRST, axis=1)), *range(more)]))
    describe(project, di="south", ed="south")
    (pair,) = project.stats(by="country")["by"]["between"]
    assert why in pair["cross_kappa"][key]


def test_where_and_raters_narrow_the_groups(rounds):
    describe(rounds, ana="north", ben="north", cy="south")
    north = rounds.stats(by="country", where="round=1")["groups"]["north"]
    assert north["annotators"]["alpha"]["value"] == pytest.approx(alpha(FIRST[:, :2]))
    for narrowed in ({"where": "country=north"}, {"raters": "ana,ben"}):
        (change,) = rounds.stats(by="round", **narrowed)["by"]["changes"]
        assert change["alpha"]["a"] == pytest.approx(alpha(FIRST[:, :2]))
    assert list(rounds.stats(by="round", where="round=2")["groups"]) == ["2"]


def test_many_groups_are_capped_and_the_summary_still_fits(project, run, monkeypatch):
    names = [f"person {n}" for n in range(16)]
    cast(project, [*names, "bert", "llm"], votes_of(9, 0.7, 18))
    describe(project, **{name: f"the country number {n // 2}" for n, name in enumerate(names)})
    assert "of 8 shown" in brief(project, "country", raters="annotators,bert")
    monkeypatch.setattr(vote_groups, "MOST_GROUPS", 2)
    result = run("stats", "--by=country", "--json", "--raters=person 0,person 2,person 4")
    assert json.loads(result.stdout)["by"]["left_out"] == 6
    assert "Only the 2 largest groups" in result.stderr


def test_a_column_of_the_votes_own_has_groups_too(rounds):
    store, device = rounds.store, {"1": "phone", "2": ""}
    with store.writing():
        names = {each.id: each.name for each in list_rounds(store)}
        rows = [
            row._replace(extra=json.dumps({"device": device[names[row.round]]}))
            for row in vote_rows(store, range(POSTS))
        ]
        write_votes(store, rows)
        note_vote_columns(store, ["device"])
    found = rounds.stats(by="device")
    for name, votes in (("phone", FIRST), ("", SECOND)):
        assert found["groups"][name]["annotators"]["alpha"]["value"] == pytest.approx(alpha(votes))
    assert found["by"]["between"][0]["cross_kappa"]["n"] == POSTS
