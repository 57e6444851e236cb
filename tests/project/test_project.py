"""Every command has a method with the same result."""

import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest

import hsadjudicate
from docs.make_reference import contexts
from hsadjudicate import HsadjudicateError
from hsadjudicate.cli.main import main
from tests.sample import VOTES, make_project, write_csv

METHODS = {
    "import": "import_files",
    "question add": "add_question",
    "question list": "questions",
    "question rename": "rename_question",
    "question remove": "remove_question",
    "raters list": "raters",
    "raters quality": "rater_quality",
    "raters rename": "rename_rater",
    "raters exclude": "exclude_rater",
    "raters include": "include_rater",
    "raters merge": "merge_raters",
    "raters remove": "remove_rater",
    "raters describe": "describe_raters",
    "raters from-blind": "votes_from_blind",
    "raters reference": "set_reference",
}


@pytest.fixture
def project():
    make_project(VOTES * 2, splits=["train"] * 6 + ["test"] * 6)
    with hsadjudicate.open() as project:
        yield project


def test_every_command_has_a_documented_method():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
    for context in list(contexts(main, None))[1:]:
        command = context.command_path.removeprefix("hsadjudicate ")
        method = METHODS.get(command, command.replace("-", "_").replace(" ", "_"))
        assert getattr(hsadjudicate.Project, method).__doc__, command
        assert re.search(rf"[`.]{method}\(", page), command


def test_the_queue_is_what_the_command_prints(project, run):
    printed = run("queue", "--raw", "--said", "m1=HATE", "--disagreement", "2", "--limit", 5)
    expected = pd.read_csv(io.StringIO(printed.stdout), dtype=str)
    assert list(expected.id) == ["p1", "p7"]
    for said in ({"m1": "HATE"}, ["m1=HATE"], "m1=HATE"):
        assert project.queue(said=said, disagreement=2, limit=5).equals(expected)


def test_an_empty_queue_keeps_its_columns(project):
    assert list(project.queue(search="no such words"))[:3] == ["split", "id", "text"]


def test_stats_is_what_the_command_prints_as_json(project, run):
    printed = run("stats", "--json", "--split", "test", "--raters", "expert, m2", "--margin", 0.1)
    for raters in (["expert", "m2"], "expert, m2"):
        assert project.stats(split="test", raters=raters, margin=0.1) == json.loads(printed.stdout)


def test_a_review_can_be_driven_without_the_screen(project):
    session = project.review(adjudicator="ann2", split="test")
    session.decide("HATE")
    assert project.queue(status="decided")[["id", "final"]].to_numpy().tolist() == [["p7", "HATE"]]


def test_a_new_project_has_its_labels_and_overwrites_nothing():
    with hsadjudicate.create("new.db", labels=["fine", "rude"]) as project:
        assert project.scheme.labels == ("fine", "rude")
        assert project.stats()["posts"] == len(project.queue()) == len(project.raters()) == 0
    with pytest.raises(HsadjudicateError, match="already exists"):
        hsadjudicate.create("new.db")
    with hsadjudicate.open("new.db") as project:
        assert project.scheme.labels == ("fine", "rude")


def test_the_first_import_may_name_the_labels_that_create_left_open():
    write_csv("posts.csv", ["id", "text", "label"], [[7, "hello", "rude"]])
    with hsadjudicate.create("open.db") as project:
        project.import_files("posts.csv", labels="fine,rude")
        project.decide(7, "fine")
        assert list(project.final_labels().final) == ["fine"]
    with hsadjudicate.create("chosen.db", ["a", "b"]) as project:
        with pytest.raises(HsadjudicateError, match='"rude" is not a or b'):
            project.import_files("posts.csv", guess=True)
        assert project.import_files("posts.csv", labels="fine,rude").labels == ("fine", "rude")


def test_a_refused_or_dry_import_leaves_the_open_project_usable_and_unchanged(project):
    before = project.votes()
    write_csv("bad.csv", ["id", "text", "label"], [["a", "fine", "NOT"], ["b", "odd", "HATEE"]])
    with pytest.raises(HsadjudicateError, match=r"line 3.*Nothing was imported"):
        project.import_files(["bad.csv"])
    assert project.import_files(["bad.csv"], map={"HATEE": "HATE"}, dry_run=True).posts == 14
    assert project.votes().equals(before)
    assert project.import_files(["bad.csv"], map={"HATEE": None}).posts == 14
    assert len(project.votes()) == len(before) + 1


@pytest.mark.parametrize(
    ("method", "keywords", "message"),
    [
        ("queue", {"status": "done"}, "--status takes undecided"),
        ("queue", {"limit": -1}, "--limit takes a number from 0"),
        ("queue", {"shard": "1/2", "overlap": float("nan")}, "--overlap takes"),
        ("queue", {"said": ["m1"]}, "--said takes RATER=LABEL"),
        ("stats", {"margin": 0}, "--margin takes"),
        ("stats_tables", {"top": 0}, "--top takes"),
        ("audit", {"size": 5, "seed": -1}, "--seed takes"),
        ("export", {"out": "a.csv", "format": "xml"}, "--format takes"),
        ("import_files", {"files": "hsadjudicate.csv", "quoting": "some"}, "--quoting takes"),
        ("import_files", {"files": []}, "Name a file"),
        ("fetch", {"corpus": "other"}, "hasoc2019"),
    ],
)
def test_python_refuses_the_values_that_the_command_line_does(project, method, keywords, message):
    with pytest.raises(HsadjudicateError, match=message):
        getattr(project, method)(**keywords)


@pytest.mark.parametrize("method", ["queue", "stats", "review"])
def test_a_misspelt_keyword_is_never_ignored(project, method):
    with pytest.raises(TypeError, match="spilt"):
        getattr(project, method)(spilt="test")
