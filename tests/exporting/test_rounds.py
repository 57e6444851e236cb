"""Rounds and annotators' columns in exports, DataFrames and the methods."""

import pandas as pd
import pytest

from hsadjudicate.errors import InputError
from hsadjudicate.store.vote_choice import Term, VoteChoice
from hsadjudicate.store.vote_columns import find_vote_column
from hsadjudicate.store.votes import repeated_votes, votes_on
from tests.exporting.studies import add_vote_column, describe, make_rounds, report_of
from tests.questions import make_posts, vote
from tests.sample import table
from tests.store.test_vote_log import cast

FOR_IMPORT = ["round_order", "guidelines_key"]
TODAY = ["split", "id", "text", "rater", "role", "label", "spelling", "final", "task", "worker"]


@pytest.fixture
def project():
    with make_rounds() as made:
        yield made


def long(*options):
    return table("export", "-", "--long", *options)


def brief(rows, *more):
    return [tuple(row[name] for name in ("id", "rater", "label", "round", *more)) for row in rows]


def test_a_project_without_them_gains_no_column_and_no_notice():
    with make_posts(1) as plain:
        vote(plain, "label", ana=["NOT"])
        assert plain.export("votes.csv", long=True).notices == []
        assert list(plain.votes())[-2:] == ["excluded", "reason"]
    assert list(long()[0]) == TODAY
    assert list(long("--all-rounds")[0]) == [*TODAY, "counts"]


def test_each_rater_is_there_once_with_the_round_and_version_of_their_latest_vote(project):
    assert list(long()[0]) == [*TODAY, "reason", "round", "guidelines", *FOR_IMPORT]
    assert brief(long(), "guidelines") == [
        ("p0", "ana", "NOT", "main", "2"),
        ("p0", "ben", "HATE", "main", "2"),
        ("p0", "bert", "NOT", "", ""),
        ("p1", "ana", "NOT", "pilot", "1"),
        ("p1", "ben", "NOT", "pilot", "1"),
        ("p2", "cy", "HATE", "main", "2"),
    ]


def test_an_export_counts_the_earlier_votes_that_it_leaves_out(project):
    def said(**keywords):
        return [x for x in project.export("out.csv", **keywords).notices if "later round" in x]

    left_out = "Left out, as the rater answered again in a later round: "
    assert said(long=True) == [f"{left_out}2 votes. --all-rounds adds them."]
    assert said(long=True, where={"round": ["pilot", "main"]}) == said(long=True)
    assert said(raters="ana") == [f"{left_out}1 vote. --long --all-rounds adds them."]
    assert said(long=True, all_questions=True) == [f"{left_out}4 votes. --all-rounds adds them."]
    assert said(long=True, all_rounds=True) == said(long=True, where="round=pilot") == []
    with pytest.raises(InputError, match="Add --long"):
        project.export("out.csv", all_rounds=True)


@pytest.mark.parametrize("question", ["label", "target", "who"])
def test_all_rounds_are_each_rounds_own_votes_and_mark_those_that_count(project, question):
    every = long("--question", question, "--all-rounds")
    for name in ("pilot", "main"):
        own = [x for x in long("--question", question, "--where", f"round={name}") if x["round"]]
        assert brief(x for x in every if x["round"] == name) == brief(own)
    assert brief(x for x in every if x["counts"] == "true") == brief(long("--question", question))
    frame = project.votes(question=question, all_rounds=True).astype(object).fillna("")
    assert brief(frame.to_dict("records")) == brief(every)


def test_a_follow_ups_earlier_vote_is_given_if_it_applied_in_its_own_round(project):
    assert brief(long("--question", "target", "--all-rounds"), "counts") == [
        ("p0", "ana", "race;women", "pilot", "false"),
        ("p0", "ben", "race", "main", "true"),
    ]
    notices = project.export("out.csv", question="target", long=True, all_rounds=True).notices
    assert notices == ["Left out, as the rater's own answer closes the question: 1 vote."]


def test_annotators_and_votes_columns_come_last_and_never_without_the_text(project):
    describe(project, "label", ana="=UK")
    add_vote_column(project, "seconds", ana="12")
    rows = long("--all-questions")
    assert list(rows[0])[-7:] == [
        *("question", "round", "guidelines", "annotator_label", "vote_seconds", *FOR_IMPORT)
    ]
    assert [(x["annotator_label"], x["vote_seconds"]) for x in rows[:2]] == [
        ("'=UK", "12"),
        ("", ""),
    ]
    assert list(long("--no-text")[0])[-5:] == ["worker", "round", "guidelines", *FOR_IMPORT]
    project.export("votes.parquet", long=True)
    for frame in (project.votes(), pd.read_parquet("votes.parquet")):
        assert frame.loc[0, ["guidelines", "annotator_label"]].tolist() == [2, "=UK"]


def test_the_log_has_votes_with_their_round_and_is_still_known_as_a_log(project):
    cast(project, "di", 2, "NOT", round="main", comment="text number 2 is a joke")
    project.decide("p2", "NOT", note="agreed")
    for options, comment in (((), "text number 2 is a joke"), (("--no-text",), "")):
        rows = table("export", "-", "--log", *options)[-2:]
        assert [(x["kind"], x["round"], x["guidelines"], x["note"]) for x in rows] == [
            ("vote", "main", "2", comment),
            ("decision", "", "2", "agreed"),
        ]
    project.export("log.csv", log=True)
    with pytest.raises(InputError, match="decision log"):
        project.import_files("log.csv")


def test_the_methods_tell_of_the_rounds_and_assignments_in_scope(project):
    assert (
        "We assigned 2 posts among 2 annotators in round “pilot” (2 a post) and 2 posts among 4 "
        "annotators in round “main” (2 to 3 a post). Votes were cast in 2 rounds: “pilot” on 2 "
        "posts under version 1 of the guidelines and “main” on 2 posts under version 2 of the "
        "guidelines. Where an annotator voted on a post more than once, their latest vote "
        "counts."
    ) in report_of(project, question="label")
    text = report_of(project, question="label", where="round=pilot")
    assert "cast in 1 round: “pilot”" in text and "latest vote counts" not in text


@pytest.mark.parametrize("read", [votes_on, repeated_votes])
def test_reading_one_posts_rounds_does_not_read_every_post(read):
    with make_posts(300) as project:
        vote(project, "label", ana=["NOT"] * 300)
        cast(project, "ana", 0, "HATE", "main")
        store, steps = project.store, []
        choice = VoteChoice((Term.of(store, find_vote_column(store, "round"), ("main",)),))
        store.db.conn.set_progress_handler(lambda: steps.append(1), 1)
        assert [each.label for each in read(store, [0], choice)[0]] == ["HATE"]
    assert len(steps) < 900
