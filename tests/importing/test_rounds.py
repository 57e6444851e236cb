"""A rater may vote again in another round. Every round is kept, and the latest counts."""

from pathlib import Path

import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.store.raters import add_person
from hsadjudicate.store.rounds import add_round
from hsadjudicate.store.vote_log import record_vote
from tests.formats.files import json_lines, save
from tests.formats.studies import figures
from tests.importing.stored import alpha, answers, dump, labels_on, query, rounds

CASE = Path(__file__).parent / "cases" / "20-rounds.csv"
LONG = ("--rater-column", "annotator")
BY_COLUMN = ("--round-column", "round")
TABLE = pd.read_csv(CASE, dtype=str)
EVERY = {("label", x.id, x.annotator, x.round): x.label for x in TABLE.itertuples()}
LATEST = {(x.id, x.annotator): x.label for x in TABLE.itertuples() if x.round == "2"}
WIDE = TABLE.pivot_table("label", ["id", "text", "round"], "annotator", "first").reset_index()


def saved(name, table):
    table.to_csv(name, index=False)
    return name


def one(run, label, *options, code=0):
    path = save("one.csv", f"id,text,annotator,label\n1,a,ana,{label}\n")
    return run("import", path, *LONG, *options, code=code)


def anas():
    return {key[3]: label for key, label in rounds().items() if key[2] == "ana"}


def versions():
    return dict(query("SELECT name, guidelines FROM all_votes JOIN rounds ON id = round"))


def revise(run, words):
    run("guidelines", save("guidelines.md", words))


def a_file_for_each(*columns):
    for names, rows in TABLE.groupby(list(columns)):
        Path(*names).parent.mkdir(exist_ok=True)
        saved(f"{Path(*names)}.csv", rows.drop(columns=list(columns)))


def as_long():
    return [[CASE, *LONG, *BY_COLUMN]]


def as_shuffled():
    return [[saved("a.csv", TABLE.sample(frac=1, random_state=1)), *LONG, *BY_COLUMN]]


def as_wide():
    return [[saved("a.csv", WIDE[::-1]), "--rater", "ana", "--rater", "ben", *BY_COLUMN]]


def as_files_of_raters():
    a_file_for_each("annotator")
    return [["ana.csv", "ben.csv", "--rater-per-file", *BY_COLUMN]]


def as_folders_of_rounds():
    a_file_for_each("round", "annotator")
    return [[name, "--rater-per-file", "--round", name] for name in "21"]


def as_a_form():
    form = TABLE.pivot_table("label", ["annotator", "round"], "id", "first").reset_index()
    return [[saved("a.csv", form), *LONG, "--label-column", "*", *BY_COLUMN]]


def as_label_studio():
    tasks = [
        {
            "data": {"id": x.id, "text": x.text, "round": int(x.round)},
            "annotations": [
                {
                    "completed_by": x.annotator,
                    "created_at": f"202{9 - int(x.round)}-01-01",
                    "result": [{"value": {"choices": [x.label]}}],
                }
            ],
        }
        for x in TABLE.itertuples()
    ]
    return [[json_lines("a.jsonl", tasks), *BY_COLUMN]]


@pytest.mark.parametrize(
    "layout",
    [
        *(as_long, as_shuffled, as_wide, as_files_of_raters),
        *(as_folders_of_rounds, as_a_form, as_label_studio),
    ],
)
def test_each_layout_keeps_every_round_and_adds_nothing_again(run, layout):
    imports = layout()
    for words in imports:
        said = run("import", *words).stdout
    assert "Rounds, in order: 1, 2." in said
    assert "latest vote counts, in place of 12 earlier" in said
    assert (rounds(), answers()) == (EVERY, LATEST)
    before = dump()
    for words in imports:
        assert "Nothing was new" in run("import", *words).stdout
    assert dump() == before


@pytest.mark.parametrize("options", [(), LONG])
def test_the_advice_and_a_guess_keep_the_rounds(run, options):
    advice = run("import", CASE, *options, code=2).stderr.splitlines()[-2]
    assert advice.endswith("--round-column round")
    run("import", CASE, *options, "--guess")
    assert (rounds(), alpha(run)) == (EVERY, 0.7556)


def test_a_guess_does_not_take_a_few_votes_of_a_second_round_for_corrections(run):
    first = pd.concat(
        TABLE[:12].assign(id=TABLE.id + str(n), text=TABLE.text + str(n)) for n in range(9)
    )
    again = first[:1].assign(round="2", label="HATE")
    assert (
        "--keep-last"
        not in run("import", saved("a.csv", pd.concat([first, again])), "--guess").stdout
    )
    assert len(rounds()) == 109


@pytest.mark.parametrize(
    ("later", "options"),
    [
        (TABLE[12:].drop(columns="round"), ("--round", "2")),
        (TABLE[12:].replace({"ana": "cy", "ben": "di"}), BY_COLUMN),
    ],
)
def test_an_earlier_files_column_does_not_pass_for_a_later_round(run, later, options):
    run("import", saved("1.csv", TABLE[:12]), *LONG)
    run("import", saved("2.csv", later), *LONG, *options)
    assert round(figures(run, "--where", "round=2")["original"]["alpha"]["value"], 3) == 0.756
    run("stats", "--where", "round=1", code=2)


def test_a_frames_numbers_and_other_spellings_name_one_round():
    frame = TABLE.assign(round=TABLE["round"].astype(float))
    with hsadjudicate.open("hsadjudicate.db", missing_ok=True) as project:
        project.import_frame(frame[:12], rater_column="annotator", round_column="round")
        project.import_frame(TABLE[12:].drop(columns="round"), rater_column="annotator", round=2.0)
    assert rounds() == EVERY


def test_rounds_with_names_go_in_the_order_of_the_rows(run):
    rows = "1,a,ana,Pilot,NOT\n1,a,ana,main,HATE\n2,b,ana,last,NOT\n1,a,ana,PILOT ,OFFN\n"
    path = save("a.csv", f"id,text,annotator,round,label\n{rows}")
    refusal = run("import", path, *LONG, *BY_COLUMN, code=2).stderr
    assert 'in round "Pilot" the label OFFN, but NOT in line 2' in refusal
    said = run("import", path, *LONG, *BY_COLUMN, "--keep-last").stdout
    assert "in order: Pilot, main, last." in said
    assert anas() == {"Pilot": "OFFN", "main": "HATE", "last": "NOT"}


def test_the_newest_vote_counts_within_its_round_only(run):
    rows = "1,a,ana,1,9,NOT\n1,a,ana,1,8,HATE\n1,a,ana,2,1,OFFN\n"
    path = save("a.csv", f"id,text,annotator,round,at,label\n{rows}")
    run("import", path, *LONG, *BY_COLUMN, "--time-column", "at")
    assert anas() == {"1": "NOT", "2": "OFFN"}


def test_a_sets_rows_are_joined_within_their_round(run):
    rows = "1,a,ana,1,x\n1,a,ana,1,y\n1,a,ana,2,z\n"
    path = save("a.csv", f"id,text,annotator,round,label\n{rows}")
    run("import", path, *LONG, *BY_COLUMN, "--multi")
    assert anas() == {"1": "x;y", "2": "z"}


def test_an_update_changes_only_its_own_round(run):
    one(run, "NOT", "--round", "1")
    one(run, "HATE", "--round", "2")
    assert "--round NAME" not in one(run, "OFFN", "--round", "1", code=2).stderr
    one(run, "OFFN", "--round", "1", "--update")
    assert (anas(), labels_on(1)) == ({"1": "OFFN", "2": "HATE"}, ["HATE"])


def test_a_vote_with_no_round_repeats_any_or_else_meets_the_one_that_counts(run):
    one(run, "NOT", "--round", "1")
    one(run, "HATE", "--round", "2")
    for options in (), ("--update",):
        assert "Nothing was new" in one(run, "NOT", *options).stdout
    refusal = one(run, "OFFN", code=2).stderr
    assert "the label OFFN, but HATE" in refusal
    assert "--round NAME" in refusal
    one(run, "OFFN", "--update")
    assert anas() == {"1": "NOT", "2": "OFFN"}


@pytest.mark.parametrize("cell", ["", "NA"])
def test_an_empty_cell_is_no_round_in_any_order_unless_round_fills_it(run, cell):
    path = save("a.csv", f"id,text,annotator,round,label\n1,a,ana,2,NOT\n1,a,ana,{cell},HATE\n")
    assert "its round is empty" in run("import", path, *LONG, *BY_COLUMN).stderr
    assert (anas(), labels_on(1)) == ({"": "HATE", "2": "NOT"}, ["NOT"])
    run("import", path, *LONG, *BY_COLUMN, "--round", "3")
    assert labels_on(1) == ["HATE"]


def test_a_vote_from_the_terminal_is_compared_like_any_other(run):
    run("import", save("posts.csv", "id,text\n1,a\n"))
    with hsadjudicate.open("hsadjudicate.db") as project:
        store = project.store
        record_vote(store, add_person(store, "ana"), 0, "NOT", round=add_round(store, "1"))
    assert "Nothing was new" in one(run, "NOT", "--round", "1").stdout
    assert "but NOT in the project" in one(run, "HATE", "--round", "1", code=2).stderr
    one(run, "HATE", "--round", "1", "--update")
    assert query("SELECT label, annotated FROM votes") == [("HATE", 0)]


def test_a_round_keeps_its_version_of_the_guidelines_for_work_that_comes_late(run):
    one(run, "NOT")
    revise(run, "Be fair.")
    assert "under version 1 of" in one(run, "NOT", "--round", "1").stdout
    revise(run, "Be strict.")
    late = save("late.csv", "id,annotator,label\n1,ben,NOT\n")
    assert "under version 1 of" in run("import", late, *LONG, "--round", "1").stdout
    assert "under version 2 of" in one(run, "NOT", "--round", "2").stdout
    assert "version" not in one(run, "NOT", "--round", "2").stdout
    path = save("a.csv", "id,annotator,round,label\n1,ana,3,NOT\n")
    run("import", path, *LONG, *BY_COLUMN)
    keys = [key for (key,) in query("SELECT key FROM guideline_versions ORDER BY id")]
    assert versions() == {"": None, "1": keys[0], "2": keys[1], "3": None}


def test_every_question_gets_the_round(run):
    for name, first in ("1", "NOT"), ("2", "HOF"):
        rows = f"text_id\ttext\ttask_1\ttask_2\ttask_3\n1\ta\t{first}\tOFFN\tTIN\n"
        run("import", save("a.tsv", rows), "--all-questions", "--round", name)
    assert {key[::3] for key in rounds()} == {
        (question, name) for question in ("label", "task_1", "task_3") for name in "12"
    }
    assert answers("task_1") == {("1", "expert"): "HOF"}


def test_of_an_export_only_the_columns_that_were_added_are_the_rounds(run):
    one(run, "NOT", "--round", "1")
    run("export", "out.csv")
    assert "may be of any round" in run("import", "out.csv", "--round", "2", code=2).stderr
    saved("more.csv", pd.read_csv("out.csv").assign(ben="HATE"))
    run("import", "more.csv", "--rater", "ben", "--round", "2")
    assert {key[2:] for key in rounds()} == {("ana", "1"), ("ben", "2")}


@pytest.mark.parametrize(
    ("table", "options", "said"),
    [
        ("id,text,n\n1,a,2\n", "--count n=NOT --round 1", "do not say who gave them"),
        ("id,text,r,v\n1,a,1,NOT\n", "--votes-column v --round-column r", "do not say who"),
        ("text,r,label\na,1,NOT\n", "--round-column r", "needs an --id-column"),
        ("id,text,label\n1,a,NOT\n", "--round-column r", 'there is no column "r"'),
        ('{"id": 1, "text": "a", "label": ["NOT"]}\n', "--round-column r", 'no "r" to tell'),
    ],
)
def test_rounds_are_refused_where_they_would_be_wrong(run, table, options, said):
    path = save("a.jsonl" if table.startswith("{") else "a.csv", table)
    assert said in run("import", path, *options.split(), code=2).stderr
