"""A column that varies within a post is kept with each annotator, or else with each vote."""

import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from tests.formats.files import save
from tests.formats.studies import figures
from tests.importing.stored import dump, kept_columns, of_annotators, of_votes, query, rounds

CASE = Path(__file__).parent / "cases" / "21-annotator-country.csv"
LONG = ("--rater-column", "annotator")
COUNTRIES = {"n1": "north", "n2": "north", "s1": "south", "s2": "south"}
TABLE = pd.read_csv(CASE, dtype=str)
SURE = TABLE.assign(sure=["low", "high", "high", "", "high", "low", "mid"] * 2 + ["low", "mid"])
SURES = {(x.id, x.annotator, ""): x.sure or None for x in SURE.itertuples()}


def imported(run, table, *options):
    table.to_csv("votes.csv", index=False)
    return run("import", "votes.csv", *LONG, *options)


def on_new_posts(table):
    return table.assign(id=table.id + "b", text=table.text + " b")


def alpha_where(run, where):
    return round(figures(run, "--where", where)["original"]["alpha"]["value"], 3)


@pytest.mark.parametrize("options", [LONG, ("--guess",)])
def test_a_country_becomes_the_annotators_and_is_no_column_of_the_posts(run, options):
    result = run("import", CASE, *options)
    assert "Kept with each annotator: country. `hsadjudicate stats --by country`" in result.stdout
    assert not result.stderr
    assert (of_annotators(), kept_columns()) == ({"country": COUNTRIES}, [])
    assert [alpha_where(run, f"country={x}") for x in ("north", "south")] == [1, 0.125]
    with (
        hsadjudicate.open("hsadjudicate.db") as project,
        pytest.raises(InputError, match="describes votes, not posts"),
    ):
        project.review(show=["country"])


@pytest.mark.parametrize("together", [True, False])
def test_files_of_one_annotator_each_give_the_same_as_one_table(run, together):
    for name, rows in SURE.groupby("annotator"):
        rows.drop(columns="annotator").to_csv(f"{name}.csv", index=False)
    files = [f"{name}.csv" for name in COUNTRIES]
    for some in [files] if together else zip(files):
        assert not run("import", *some, "--rater-per-file").stderr
    assert (of_annotators(), of_votes("sure")) == ({"country": COUNTRIES}, SURES)
    before = dump()
    assert "Nothing was new" in run("import", *files, "--rater-per-file").stdout
    assert dump() == before


def test_a_votes_value_changes_only_with_update(run):
    assert "Kept with each vote: sure." in imported(run, SURE).stdout
    mended = SURE.replace({"sure": {"mid": "HIGH"}})
    assert 'The stored "sure" of 3 votes was kept' in imported(run, mended).stderr
    assert of_votes("sure") == SURES
    imported(run, mended, "--update")
    assert of_votes("sure") == {k: "high" if v == "mid" else v for k, v in SURES.items()}


def test_each_round_has_its_own_values_also_from_a_file_that_names_none(run):
    imported(run, TABLE, "--round", "1")
    imported(run, SURE)
    imported(run, SURE.assign(sure="high"), "--round", "2")
    first = {(post, rater, "1"): value for (post, rater, _), value in SURES.items()}
    assert of_votes("sure") == first | {(post, rater, "2"): "high" for post, rater, _ in SURES}


def test_ids_timings_and_comments_are_not_kept_with_the_votes(run):
    rows = range(len(TABLE))
    table = TABLE.assign(
        row=rows, seconds=[n / 7 for n in rows], comment=["is it?", "not sure", *[""] * 14]
    )
    assert '"row", "seconds" and "comment". Such a column' in imported(run, table).stderr
    assert [of_votes(name) for name in ("row", "seconds", "comment")] == [None] * 3


def test_a_batch_stays_the_posts_though_each_annotator_saw_one_and_a_file_differs(run):
    table = pd.concat(
        [TABLE[TABLE.country == "north"], on_new_posts(TABLE[TABLE.country == "south"])]
    )
    imported(run, table)
    assert (of_annotators(), kept_columns()) == ({}, ["country"])
    run("import", save("slip.csv", "id,country\n1,south\n"))
    imported(run, table)
    assert (of_annotators(), of_votes("country")) == ({}, None)


def test_a_slip_in_one_row_does_not_make_a_posts_column_the_votes(run):
    rows = [(n, f"post {n}", who, "NOT", f"t{n % 3}") for n in range(60) for who in "ab"]
    table = pd.DataFrame(rows, columns=["id", "text", "annotator", "label", "topic"])
    table.loc[1, "topic"] = "t1"
    assert "In 1 row, an unused column differs" in imported(run, table).stderr
    assert (of_votes("topic"), kept_columns()) == (None, ["topic"])


def test_the_same_votes_with_another_country_change_it_only_with_update(run):
    imported(run, TABLE)
    mended = TABLE.assign(country=TABLE.country.mask(TABLE.annotator == "n2", "South"))
    assert 'The stored "country" of "n2" was kept' in imported(run, mended).stderr
    assert of_annotators() == {"country": COUNTRIES}
    assert 'of "n2" was replaced' in imported(run, mended, "--update").stderr
    assert of_annotators() == {"country": {**COUNTRIES, "n2": "south"}}


def test_new_votes_with_another_value_each_keep_what_their_file_says(run):
    imported(run, TABLE)
    later = on_new_posts(TABLE.replace({"north": "south", "south": "north"}))
    assert "kept with each vote from now on" in imported(run, later).stderr
    both = pd.concat([TABLE, later])
    assert of_votes("country") == {(x.id, x.annotator, ""): x.country for x in both.itertuples()}
    assert not of_annotators()


def test_a_column_that_annotators_have_does_not_become_the_posts_by_one_file(run):
    imported(run, TABLE[TABLE.annotator != "s2"].drop(columns="country"))
    run("raters", "describe", "n1", "n2", "country=north")
    imported(run, TABLE[TABLE.annotator == "s2"])
    assert (of_annotators()["country"]["s2"], kept_columns()) == ("south", [])


def test_it_says_which_earlier_votes_have_no_value(run):
    imported(run, on_new_posts(TABLE).drop(columns="country").replace("n1", "other"))
    said = imported(run, SURE).stderr
    assert '4 votes with no "country"' in said
    assert '16 votes with no "sure"' in said


def test_every_question_has_the_values_and_no_question_becomes_one(run):
    table = SURE.assign(irony=["yes", "no", "no"] * 5 + ["no"])
    table.to_csv("votes.csv", index=False)
    run("import", "votes.csv", *LONG)
    run("import", "votes.csv", *LONG, "--question", "irony", "--labels", "yes,no")
    with hsadjudicate.open("hsadjudicate.db") as project:
        for name in "label", "irony":
            assert len(project.question(name).votes(where={"sure": "low"})) == 5
    assert "irony" in run("stats", "--where", "irony=yes", code=2).stderr


def test_hs_brexits_groups_come_with_their_names(run):
    info = {
        "annotators group": "group1,group2",
        "group1": "target group",
        "group2": "control group",
    }
    post = {"text": "a", "annotators": "Ann1,Ann4", "annotations": "1,0", "other_info": info}
    run("import", save("dev.json", json.dumps({"1": post})))
    assert of_annotators() == {"group": {"Ann1": "target group", "Ann4": "control group"}}


def test_crowdflowers_workers_have_their_country(run):
    rows = "1,7,USA,a,NOT\n1,8,IND,a,HATE\n"
    run("import", save("full.csv", f"_unit_id,_worker_id,_country,text,label\n{rows}"))
    assert of_annotators() == {"country": {"7": "USA", "8": "IND"}}


def test_an_export_of_votes_brings_back_the_rounds_their_order_and_the_columns(run):
    name, table = "out.csv", SURE.assign(irony=["yes", "no"] * 8)
    for options in (), ("--question", "irony", "--labels", "yes,no"):
        imported(run, table[:6], *options)
        imported(run, table[::-1], "--round", "1", *options)
        imported(run, table[:10].replace("NOT", "OFFN"), "--round", "2", *options)
    run("rounds", "2", "1")
    run("export", name, "--long", "--all-rounds", "--all-questions")
    assert "Nothing was new" in run("import", name).stdout
    result = run("import", name, "--db", "new.db", "--labels", "NOT,HATE,OFFN")
    assert "in order: 2, 1." in result.stdout
    assert "final label" not in result.stderr
    versions = "SELECT DISTINCT guidelines FROM all_votes WHERE question = 1 ORDER BY 1"
    for stored in rounds, of_annotators, partial(of_votes, "sure"), partial(query, versions):
        assert stored("new.db") == stored("hsadjudicate.db")
