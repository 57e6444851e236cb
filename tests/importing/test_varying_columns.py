"""A column that has several values on one post describes its votes, and must not group posts."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import hsadjudicate
from tests.formats.files import save
from tests.formats.studies import CASES, figures
from tests.importing.stored import dump, of_annotators

LONG = ("--rater-column", "annotator")
COUNTRIES, ROUNDS = CASES / "33-annotator-country.csv", CASES / "32-rounds.csv"
REFUSAL = 'The column "country" has several values on '


def by_country():
    """Case 33 as a file for each country."""
    for country, rows in pd.read_csv(COUNTRIES).groupby("country"):
        rows.to_csv(f"{country}.csv", index=False)


def by_country_in_columns():
    """The same with a column for each rater, so that no row is one vote's."""
    table = pd.read_csv(COUNTRIES)
    for country, rows in table.assign(annotator="by_" + table.annotator).groupby("country"):
        wide = rows.pivot_table("label", ["id", "text", "country"], "annotator", "first")
        wide.to_csv(f"{country}.csv")


def alpha_of_round(run, number):
    return round(figures(run, "--where", f"round={number}")["original"]["alpha"]["value"], 3)


def is_refused(run):
    """As a column of the posts."""
    return REFUSAL in run("split", "a=50", "b=50", "--group", "country", code=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        "stats --by COUNTRY",
        "stats --cluster country",
        "stats --where country=north",
        "stats --where country=south",
        "report out.md --by country",
        "queue --where country=north",
        "export out.csv --where country=north",
        "release public --column country",
    ],
)
def test_no_command_takes_one_of_several_values_for_the_posts(run, command):
    by_country_in_columns()
    said = run("import", "north.csv", "south.csv", "--rater", "*=by_*").stderr
    assert "cannot group or choose posts" in said
    run("rule", "majority")
    assert REFUSAL in run(*command.split(), code=2).stderr


@pytest.mark.parametrize(
    "imports",
    [
        ["north.csv south.csv"],
        ["north.csv", "south.csv"],
        ["north.csv south.csv --update"],
        ["north.csv", "south.csv --update"],
        ["north.csv", "south.csv", "north.csv --update"],
        ["north.csv", "south.csv", "north.csv south.csv --update"],
    ],
)
def test_it_is_found_between_files_and_imports(run, imports):
    by_country()
    for words in imports:
        run("import", *words.split(), *LONG)
    assert is_refused(run)
    assert of_annotators() == {
        "country": {"n1": "north", "n2": "north", "s1": "south", "s2": "south"}
    }


def test_no_figure_is_shown_under_the_wrong_round(run):
    run("import", ROUNDS, *LONG, code=2)
    assert "--round-column round" in run("import", ROUNDS, *LONG, "--keep-last").stderr
    assert '"round" has several values' in run("stats", "--by", "round", code=2).stderr


def test_rounds_that_are_part_of_the_id_have_their_own_figures(run):
    run("import", ROUNDS, *LONG, "--id-column", "id,round")
    assert [alpha_of_round(run, number) for number in (1, 2)] == [0.298, 0.756]


def test_a_second_round_that_replaces_every_vote_replaces_the_round(run):
    for number, rows in pd.read_csv(ROUNDS).groupby("round"):
        rows.to_csv(f"{number}.csv", index=False)
        run("import", f"{number}.csv", *LONG, "--update")
    assert alpha_of_round(run, 2) == 0.756


@pytest.mark.parametrize("with_votes", [True, False])
def test_an_update_that_gives_every_post_one_value_lifts_the_refusal(run, with_votes):
    run("import", COUNTRIES, *LONG)
    mended = pd.read_csv(COUNTRIES).assign(country="east")
    options = ("--update", *LONG) if with_votes else ("--update",)
    mended = mended if with_votes else mended[["id", "country"]].drop_duplicates()
    mended[mended.id > 1].to_csv("some.csv", index=False)
    run("import", "some.csv", *options)
    assert is_refused(run)
    mended.to_csv("all.csv", index=False)
    run("import", "all.csv", *options)
    assert len(run("queue", "--where", "country=east").stdout.splitlines()) == 4


def test_empty_cells_and_other_spellings_of_a_value_are_no_other_value(run):
    rows = "1,a,ana,NOT,true,1\n1,a,ben,HATE,TRUE ,1.0\n1,a,cy,NOT,,\n"
    path = save("votes.csv", f"id,text,annotator,label,reply,batch\n{rows}")
    assert not run("import", path, *LONG).stderr
    assert "all,1,a" in run("queue", "--where", "reply=true", "--where", "batch=1").stdout


def test_importing_the_file_again_teaches_an_older_project_and_then_changes_nothing(run):
    run("import", COUNTRIES, *LONG)
    with closing(sqlite3.connect("hsadjudicate.db")) as project, project:
        project.execute("DELETE FROM settings WHERE key LIKE 'varying%'")
        project.execute("DELETE FROM rater_columns")
    run("stats", "--cluster", "country")
    assert "Nothing was new" not in run("import", COUNTRIES, *LONG).stdout
    assert is_refused(run)
    assert len(of_annotators()["country"]) == 4
    before = dump()
    run("import", COUNTRIES, *LONG)
    assert dump() == before


def test_an_export_says_where_a_column_varies_and_so_does_its_new_project(run, monkeypatch):
    run("import", COUNTRIES, *LONG)
    run("import", save("more.csv", "id,text,country\n5,another,west\n"))
    run("export", "out.csv")
    exported = pd.read_csv("out.csv", na_filter=False)
    assert list(exported.extra_country) == ["north"] * 4 + ["west"]
    assert list(exported.varying_columns) == ["country"] * 4 + [""]
    monkeypatch.setenv("HSADJUDICATE_DB", "new.db")
    run("import", "out.csv")
    assert is_refused(run)


def test_a_column_that_is_added_to_an_export_of_votes_is_checked_too(run):
    run("import", COUNTRIES, *LONG, "--db", "first.db")
    run("export", "votes.csv", "--long", "--db", "first.db")
    votes = pd.read_csv("votes.csv").drop(columns="annotator_country", errors="ignore")
    votes.assign(country=votes.rater.str[0]).to_csv("added.csv", index=False)
    run("import", "added.csv")
    assert is_refused(run)
    assert of_annotators()["country"]["s1"] == "s"


def test_the_screen_marks_a_value_that_is_one_of_several(run):
    by_country_in_columns()
    run("import", "north.csv", "south.csv", "--rater", "*=by_*")
    run("import", save("topics.csv", "id,topic\n1,sport\n2,sport\n3,sport\n4,sport\n"))
    with hsadjudicate.open("hsadjudicate.db") as project:
        session = project.review(show=["country", "topic"])
        assert session.card().columns == {"country": "(one of several) north", "topic": "sport"}


def test_the_work_of_an_update_grows_only_as_the_file_does():
    def steps(posts):
        table, taken = pd.DataFrame({"id": range(posts), "text": "a", "label": "NOT", "x": 1}), []
        with hsadjudicate.open(f"{posts}.db", missing_ok=True) as project:
            project.import_frame(table)
            project.store.db.conn.set_progress_handler(lambda: taken.append(1), 100)
            project.import_frame(table, update=True)
        return len(taken)

    assert steps(600) < 3.5 * steps(200)


def test_a_spreadsheets_numbers_are_no_other_values_and_its_dates_can_be_mended(run):
    run("import", save("a.csv", "id,text,a,share,zip,day\n1,x,NOT,0.50,007,2020-01-02\n"))
    run("import", save("b.csv", "id,text,b,share,zip,day\n1,x,NOT,0.5,7,02/01/2020\n"))
    run("queue", "--where", "share=0.50", "--where", "zip=007")
    assert "ids and that column with --update" in run("queue", "--where", "day=", code=2).stderr
    run("import", save("c.csv", "id,day\n1,2020-01-02\n"), "--update")
    run("queue", "--where", "day=2020-01-02")
