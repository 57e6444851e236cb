from pathlib import Path

import pytest

from hsadjudicate.errors import InputError
from tests.questions import make_posts, vote
from tests.sample import write_csv
from tests.store.test_vote_log import cast, votes


@pytest.fixture
def project():
    with make_posts(2) as made:
        vote(made, "label", ana=["NOT"], ben=["NOT"], bert=["NOT"])
        yield made


def test_another_order_of_the_rounds_makes_other_votes_count(project, run):
    cast(project, "ana", 0, "HATE", "main")
    cast(project, "ana", 0, "OFFN", "pilot")
    project.decide("p0", "OFFN", adjudicator="lead")
    assert "Name each round once" in run("rounds", "pilot", code=2).stderr
    assert votes(project)["p0", "ana"] == "OFFN"
    lines = [line.split() for line in run("rounds", "Pilot", "main").stdout.splitlines()]
    assert [line for line in lines if line[0] in ("(none)", "pilot", "main")] == [
        ["(none)", "1", "2", "2", "1"],
        ["pilot", "1", "1", "1", "1", "1"],
        ["main", "1", "1", "1", "0", "1"],
    ]
    assert votes(project)["p0", "ana"] == "HATE"
    assert project.queue(status="stale").id.tolist() == ["p0"]


def test_annotators_are_described_by_hand_or_by_a_table_as_people_type_it(project, run):
    run("raters", "describe", "ana", "country=North", "age=30")
    Path("team.csv").write_text("\ufeffName;Country;age\nBen ;north;\nzoe;south;4\n", "utf-8")
    assert '"zoe"' in run("raters", "describe", "--from", "team.csv").stderr
    assert project.describe_raters().to_dict("list") == {
        "rater": ["ana", "ben"],
        "age": ["30", None],
        "country": ["North", "North"],
    }
    assert list(project.describe_raters("ana", "age=")) == ["rater", "country"]
    project.merge_raters("ben", "ana")
    project.remove_rater("ben")
    assert list(project.describe_raters()) == ["rater"]


@pytest.mark.parametrize(
    ("name", "column", "message"),
    [
        ("bert", "size=big", 'no annotator "bert"'),
        ("ana", "Topic=x", '"annotator_Topic"'),
        ("ana", "round=1", '"annotator_round"'),
        ("ana", None, "COLUMN=VALUE"),
    ],
)
def test_a_description_that_would_mislead_is_refused(project, name, column, message):
    project.import_files(write_csv("topics.csv", ["id", "topic"], [["p0", "news"]]))
    with pytest.raises(InputError, match=message):
        project.describe_raters(name, column)
