"""Rounds, annotators' columns and splits in a release."""

import json
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.release.named_columns import singling_out
from hsadjudicate.exporting.release.quotations import LEFT_OUT
from tests.exporting.release.folders import card, everything, rows
from tests.exporting.studies import add_vote_column, describe, make_rounds, report_of
from tests.questions import make_posts, vote
from tests.sample import make_project, write_csv
from tests.store.test_vote_log import cast


@pytest.fixture
def project():
    with make_rounds() as made:
        describe(made, "homeland", ana="Ukmark", ben="Ukmark", cy="Frmark", idris="Frmark")
        add_vote_column(made, "gadget", ana="phonemark", ben="phonemark", cy="phonemark")
        yield made


def named(summary, table):
    """A table's rows, with people's own names."""
    names = dict(summary.pseudonyms)
    return [row | {"rater": names.get(row["rater"], row["rater"])} for row in rows(table)]


def warnings(summary):
    return [notice for notice in summary.notices if notice.startswith("Warning")]


def test_earlier_votes_have_a_table_of_their_own_so_that_nobody_counts_twice(project):
    summary = project.release("out")

    def cast_in(table):
        columns = ("id", "rater", "question", "round", "guidelines")
        return sorted(tuple(row[name] or "" for name in columns) for row in named(summary, table))

    assert cast_in("votes")[:4] == [
        ("p0", "ana", "label", "main", "2"),
        ("p0", "ben", "label", "main", "2"),
        ("p0", "ben", "target", "main", ""),  # It never had guidelines.
        ("p0", "bert", "label", "", ""),
    ]
    assert cast_in("earlier_votes") == [
        ("p0", name, question, "pilot", "1" if question == "label" else "")
        for name, question in [
            ("ana", "label"),
            ("ana", "target"),
            ("ana", "who"),
            ("ben", "label"),
        ]
    ]
    assert summary.votes == 7
    assert "Left out, as the rater's own answer closes the question: 1 vote." in summary.notices


def test_the_card_has_the_procedure_and_each_version_that_a_vote_names(project):
    project.guidelines(define={"HATE": "Unusedmark"})
    project.guidelines(define={"HATE": "The newest"})
    project.release("out", no_text=True)
    text = card()
    assert text.count("We assigned 2 posts among 2 annotators in round “pilot”") == 1
    assert "For label: Votes were cast in 2 rounds" in text and "latest vote counts" in text
    assert "This is version 4 of the guidelines" in text and "Unusedmark" not in text
    first, second = text.partition("Version 1")[2].split("Version 2")
    assert "Any insult" in first and f"Old rule, by [name].\n{LEFT_OUT}" in first
    assert "An attack on a group" in second and "New rule." in second


def test_unnamed_columns_comments_and_names_leave_no_trace(project):
    cast(project, "oona", 1, "NOT", "Idris's check")
    project.remove_rater("oona")
    cast(project, "cy", 1, "NOT", "Oona again")
    summary = project.release("out")
    for mark in ("homeland", "ukmark", "gadget", "phonemark", "commentmark", "idris", "oona"):
        assert mark not in everything()
    assert "Columns left out: homeland and gadget. --column adds one." in summary.notices
    assert not warnings(summary)
    project.release("said", reasons="ana")
    assert {x["reason"] for x in rows("earlier_votes", "said")} == {"commentmark", None}


def test_the_first_voters_value_among_the_posts_columns_never_leaves():
    with make_posts(2) as project:
        for value in ("Oldmark", "Othermark"):
            table = write_csv(
                "old.csv", ["id", "text", "homeland"], [["p0", "text number 0", value]]
            )
            project.import_files(table)
        vote(project, "label", ana=["NOT"], ben=["NOT"])
        with pytest.raises(InputError, match="several values"):
            project.release("out", column="homeland")
        describe(project, "homeland", ana="UK", ben="UK")
        project.release("out", column="homeland")
    assert "oldmark" not in everything() and "homeland" not in rows("labels")[0]
    assert [row["homeland"] for row in rows("annotators")] == ["UK", "UK"]


def test_named_columns_are_published_under_pseudonyms_for_those_who_voted(project):
    describe(project, "role", ana="student of Idris", ben="student of Idris")
    summary = project.release("out", column=["HOMELAND", "gadget", "role", "round"])
    assert [row["rater"] for row in rows("annotators")] == [f"annotator_{n}" for n in (1, 2, 3)]
    assert sorted(tuple(row.values()) for row in named(summary, "annotators")) == [
        ("ana", "Ukmark", "student of [name]"),
        ("ben", "Ukmark", "student of [name]"),
        ("cy", "Frmark", None),
    ]
    assert {row["gadget"] for row in rows("votes")} == {"phonemark", None}
    assert "| annotator_role |" in card()
    described = json.loads(Path("out/croissant.json").read_bytes())
    assert "has their homeland and annotator_role" in described["rai:annotatorDemographics"]
    (warning,) = warnings(summary)
    assert warning.startswith('Warning: only one person has homeland "Frmark". ')


def test_a_combination_with_a_votes_column_singles_out_too(project):
    vote(project, "label", di=["NOT"])
    describe(project, "homeland", di="Frmark")
    add_vote_column(project, "gadget", ana="pad", ben="phone", cy="pad", di="phone")
    assert not warnings(project.release("one", column="homeland"))
    (warning,) = warnings(project.release("two", column=["homeland", "gadget"]))
    assert warning.count(" with ") == 4 and 'homeland "Frmark" with gadget "pad"' in warning
    project.exclude_rater("di")
    assert warnings(project.release("three", column="homeland"))


def test_only_the_values_that_are_needed_are_named_and_a_blank_tells_nothing():
    def unique(*people):
        own = [tuple((n, x) for n, x in zip("abc", row, strict=True) if x != " ") for row in people]
        return list(singling_out({str(n): [values] for n, values in enumerate(own)}))

    assert unique("xyz", "xyz", "x z", "   ") == []
    assert unique("11z", "12z", "12z", "21z", "21z") == [(("a", "1"), ("b", "1"))]


def test_a_column_that_gives_names_or_words_away_is_refused(project):
    describe(project, "login", ana="ana", ben="ben")
    describe(project, "remark", ana="I was unsure: text number 1")
    for column, cause in {"login": "pseudonyms", "remark": "quotes", "gadget": "takes no"}.items():
        with pytest.raises(InputError, match=cause):
            project.release("out", column=column, no_text=True)
    project.release("out", column="homeland", no_text=True)
    assert len(rows("annotators")) == 3


def test_an_age_is_not_taken_for_the_rater_with_that_number():
    with make_posts(1) as project:
        vote(project, "label", **{"25": ["NOT"], "30": ["NOT"]})
        describe(project, "age", **{"25": "30", "30": "30"})
        project.release("out", column="age")
    assert [row["age"] for row in rows("annotators")] == ["30", "30"]


def test_released_posts_with_a_copy_in_another_split_are_counted_by_split():
    texts = ["So be it", "RT @x: so be it!", "so be it", "apart", "other"]
    make_project(["NNNN"] * 5, texts=texts, splits=["test", "train", "train", "dev", "train"])
    with hsadjudicate.open() as project:
        counts = "Posts with a copy in another split: 3 (train 2, dev 0, test 1)."
        (warning,) = warnings(project.release("out", no_text=True))
        assert counts in warning and counts in card()
        project.decide("p1", exclude=True)
        summary = project.release("clean")
    counts = "Posts with a copy in another split: 0 (train 0, dev 0)."
    assert counts in summary.notices and counts in card("clean")


def test_the_card_says_which_votes_were_blind_answers():
    with make_posts(3) as project:
        for post in ("p0", "p1"):
            project.decide(post, "HATE", adjudicator="ana", blind=True)
        project.votes_from_blind("ana")
        cast(project, "ana", 2, "NOT")
        vote(project, "label", ben=["HATE"] * 3)
        project.release("out")
    assert "We made 2 votes from the first answers that people gave blind" in card()
    assert "round" not in rows("votes")[0] and "guidelines" in rows("votes")[0]


def test_the_card_and_the_methods_say_how_the_splits_were_made():
    with make_posts(10) as project:
        vote(project, "label", ana=["NOT"] * 10, ben=["NOT"] * 10)
        project.split({"train": 80, "ana": 20}, seed=7)
        project.release("out")
        report = report_of(project)
    said = "We divided 10 posts at random (seed 7) into train (80%) and "
    assert f"{said}split_1 (20%)" in card() and "0 (train 0, split_1: 0)" in card()
    assert f"{said}ana (20%)" in report
