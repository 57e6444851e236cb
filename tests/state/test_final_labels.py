"""Final labels in a study with annotators, and the scores that may be given against them."""

import json

import pytest

import hsadjudicate
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.voting import set_excluded
from tests.report.marks import caveats_on
from tests.sample import LABELS, command, exported, queued, write_csv

# Five annotators, then a model.
STUDY = ["NNNNNH", "HHHHNH", "OOONNO", "NNHH_N", "NHO__N", "H____H", "HH___N"]


def study(votes=STUDY, *options, names=("a", "b", "c", "d", "e", "m"), first=1):
    rows = [[f"p{n}", f"text {n}", *map(LABELS.get, row)] for n, row in enumerate(votes, first)]
    roles = [f"--{'predictions' if x == 'm' else 'rater'}={x}" for x in names if x != "label"]
    return command("import", write_csv("votes.csv", ["id", "text", *names], rows), *roles, *options)


def outcomes():
    return [
        f"{a} {b}".strip()
        for a, b in zip(*(exported(x).values() for x in ("final", "source")), strict=True)
    ]


def stats(*options):
    return json.loads(command("stats", "--json", *options))


def test_a_model_never_withholds_a_label_on_which_people_agree():
    study()
    assert outcomes() == ["NOT unanimous", *["unresolved"] * 4, "HATE unanimous", "HATE unanimous"]
    assert "p1" in queued()


@pytest.mark.parametrize(
    ("share", "third", "left"),
    [("0.5", "OFFN majority", {"p4", "p5"}), ("0.8", "unresolved", {"p3", "p4", "p5"})],
)
def test_the_majority_is_final_and_the_rest_stays_in_the_queue(share, third, left):
    study()
    assert "The rule is majority" in command("rule", "majority", "--min-share", share)
    assert outcomes()[:5] == ["NOT unanimous", "HATE majority", third, "unresolved", "unresolved"]
    assert set(queued()) == left
    assert stats()["rule"] == {"name": "majority", "min_share": float(share)}
    command("rule", "default")
    assert "majority" not in exported("source").values()
    assert "The rule is default" in command("rule")


def test_the_majority_follows_new_votes_and_exclusions_and_yields_to_decisions():
    study()
    command("rule", "majority")
    study(["H"], names=["f"], first=4)
    assert outcomes()[3] == "HATE majority"
    with hsadjudicate.open() as project:
        set_excluded(project.store, list_raters(project.store)[2].id, True)
        assert outcomes()[3] == "unresolved"
        assert "c" not in project.stats()["raters"]
        with pytest.raises(hsadjudicate.HsadjudicateError, match="is excluded"):
            project.stats(raters="a,c")
    command("decide", "p2", "NOT")
    assert outcomes()[1] == "NOT adjudicated"


def test_the_majority_comes_before_the_reference_which_settles_ties():
    study(["HHNO", "HN_O"], names=["a", "b", "c", "label"])
    command("rule", "majority")
    assert outcomes() == ["HATE majority", "OFFN reference"]
    assert queued() == ["p2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["majority", "--min-share", "0.4"], "from 0.5 to 1"),
        (["majority", "--min-share", "nan"], "from 0.5 to 1"),
        (["--min-share", "0.8"], "goes with"),
        (["majority"], "no annotators"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(run, arguments, message):
    study(["NH"], names=["label", "m"])
    assert message in run("rule", *arguments, code=2).stderr
    assert "default" in command("rule")


def test_only_models_are_scored_against_the_majority():
    study()
    command("rule", "majority")
    accuracy = stats()["original"]["accuracy"]
    assert all("own vote" in accuracy[name]["reason"] for name in "abcde")
    assert (accuracy["m"]["value"], accuracy["m"]["n"]) == (3 / 5, 5)
    assert "left out" in accuracy["m"]["warning"]
    command("decide", "p4", "NOT")
    command("decide", "p5", "NOT")
    assert stats()["original"]["accuracy"]["m"].keys() == {"value", "low", "high", "n"}
    command("decide", "p1", "HATE")
    assert "were checked" in stats()["original"]["accuracy"]["m"]["warning"]


def test_annotators_are_the_humans_without_the_reference():
    study(["HHNOH", "HNNON"], names=["a", "b", "c", "label", "m"])
    with hsadjudicate.open() as project, project._reading_state() as snapshot:
        assert Scope.of(raters="annotators").chosen(snapshot) == [1, 2, 3]
    assert list(stats("--raters", "humans")["raters"]) == ["expert", "a", "b", "c"]


MAJORITY = ["NNNNN", "HOHHH", "OONON", "NNONN", "ONOOO", "HHOHN"]


def test_a_reference_that_is_only_the_majority_is_named_and_the_annotators_come_first():
    study(MAJORITY, names=["a", "b", "c", "label", "m"])
    figures = stats("--raters", "humans")
    assert figures["majority_columns"] == ["expert"]
    assert round(figures["annotators"]["fleiss"]["value"], 4) == 0.1429
    assert "annotators' majority" in figures["original"]["fleiss"]["warning"]
    assert figures["original"]["kappa"]["a"]["value"] is None
    assert "warning" not in stats()["original"]["kappa"]["m"]
    assert "warning" not in stats("--raters", "annotators")["original"]["fleiss"]
    printed = command("stats", "--raters", "humans")
    assert printed.index("0.143") < printed.index("0.365")
    assert printed.count("annotators' majority") == 1
    assert "only the annotators' majority" in caveats_on("0.365", printed)


def test_a_reference_that_differs_once_is_a_rater():
    study([*MAJORITY, "HHONN"], names=["a", "b", "c", "label", "m"])
    assert stats()["majority_columns"] == []
    assert stats()["annotators"]["fleiss"] == stats("--raters=annotators")["original"]["fleiss"]


@pytest.mark.parametrize(("copies", "found"), [(9, []), (10, ["e"])])
def test_another_column_takes_more_proof(copies, found):
    study(["NHHH", "HNHH", "HHNH", "NNNN"] * copies, names=["a", "b", "c", "e"])
    assert stats()["majority_columns"] == found


@pytest.mark.parametrize(("agreed", "found"), [(199, []), (200, ["expert"])])
def test_so_does_the_label_of_two_annotators_and_a_tie_break(agreed, found):
    study(["NNN"] * agreed + ["NHH"] * 30, names=["a", "b", "label"])
    assert stats()["majority_columns"] == found
