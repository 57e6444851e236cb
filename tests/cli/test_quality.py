"""`raters quality`, `--alone`, and how a crowd is summarised."""

import json
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.voting import set_excluded
from tests.crowd import FEW, forget_who, make_crowd, make_study
from tests.sample import command, make_project, queued, table


def quality(*options):
    listed = json.loads(command("raters", "quality", "--json", *options))
    return {each.pop("name"): each for each in listed}


def test_the_worst_come_first_and_those_with_too_few_votes_apart():
    make_crowd()
    listed = quality()
    assert (next(iter(listed)), list(listed)[-1]) == ("w0", "rare")
    assert listed["w0"]["shares"] == {"NOT": 0, "HATE": 1, "OFFN": 0}
    assert (listed["rare"]["votes"], listed["rare"]["too_few_votes"]) == (2, True)
    kappas = [each["kappa"]["value"] for each in listed.values() if not each["too_few_votes"]]
    assert kappas == sorted(kappas)
    ranked, apart = command("raters", "quality").split("Too few votes to rank")
    assert ("\nw0 " in ranked, "\nrare " in ranked, "\nrare " in apart) == (True, False, True)
    with hsadjudicate.open() as project:
        assert [each["name"] for each in project.rater_quality()] == list(listed)


def test_the_reference_and_the_models_are_neither_listed_nor_compared_with():
    make_study([votes + "HO" for votes in FEW], [*"abcd", "label", "m"])
    assert quality() == quality("--raters", "a,b,c,d")
    assert set(quality()) == set("abcd")
    assert (quality()["d"]["votes"], quality()["d"]["kappa"]["n"]) == (5, 4)


def test_unknown_raters_count_as_others_and_have_no_row():
    make_study()
    named = quality()["d"], queued("--alone", "d")
    forget_who(*"abc")
    assert (quality(), queued("--alone", "d")) == ({"d": named[0]}, named[1])


def test_a_column_of_the_majority_is_no_annotator(run):
    make_study(["NNHN", "HNHH", "NHHH", "HNNN"] * 10, [*"abc", "vote"])
    assert quality() == quality("--raters", "a,b,c")
    assert "Left out as only their majority: vote." in command("raters", "quality")
    assert "takes an annotator" in run("queue", "--alone", "vote", code=2).stderr


def test_an_excluded_annotator_is_left_out_and_counted():
    make_study()
    without = quality("--raters", "a,b,c")
    with hsadjudicate.open() as project, project.store.writing():
        set_excluded(project.store, list_raters(project.store)[3].id, True)
    for name, figures in quality().items():
        assert figures["kappa"].pop("warning").startswith("Excluding posts or raters has moved")
        assert figures["kappa"] == without[name]["kappa"]
    assert "Left out as excluded: 1 annotator." in command("raters", "quality")


def test_a_split_lists_those_who_voted_in_it():
    make_study(splits=["train", "test", "train", "test", "train"])
    listed = quality("--split", "test")
    assert {name: each["votes"] for name, each in listed.items()} == {"a": 1, "c": 1, "d": 2}


def test_a_project_without_annotators_says_what_they_are():
    make_project()
    assert quality() == {}
    assert "No named annotator" in command("raters", "quality")
    command("report", "report.md")
    assert "quality" not in Path("report.md").read_text("utf-8")


def test_alone_lists_the_posts_on_which_no_other_annotator_gave_their_label():
    make_study([votes + "H" for votes in FEW], "abcdm")
    command("rule", "majority")
    assert set(queued("--alone", "d")) == {"p1", "p2"}
    assert set(queued("--alone", "d", "--raters", "b,c")) == {"p1", "p2", "p3"}
    assert [row["id"] for row in table("export", "-", "--alone", "d")] == ["p1", "p2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["queue", "--alone", "nobody"], 'no rater "nobody"'),
        (["queue", "--alone", "m"], "takes an annotator"),
        (["queue", "--alone", "d", "--audit"], "never gives votes away"),
        (["review", "--alone", "d", "--blind"], "give votes away"),
    ],
)
def test_alone_is_refused_where_it_cannot_work(run, arguments, message):
    make_study([votes + "H" for votes in FEW], "abcdm")
    assert message in run(*arguments, code=2).stderr


@pytest.mark.pictures
def test_a_crowd_is_summarised_in_print_and_whole_in_the_json():
    make_crowd()
    command("report", "report.md", "--top", 5)
    report = Path("report.md").read_text("utf-8")
    section = report.split("The annotators' quality")[1]
    assert ("by the band of their kappa" in section, section.count("\n| w")) == (True, 5)
    assert len(command("stats").splitlines()) < 100
    view = json.loads(command("stats", "--json"))["original"]
    assert (len(view["kappa"]), len(view["cohen"]) > 1000) == (61, True)
