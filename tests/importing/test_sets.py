"""Answers that are sets of labels, in every shape that a table keeps them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import hsadjudicate
from hsadjudicate.store.imported_files import has_unpaired_ticks
from tests.formats.files import json_lines, save
from tests.importing.stored import answers, query, raters

CASES = Path(__file__).parent / "cases"
SET = ("--multi", "--labels", "race,faith,sex")
LONG = (*SET, "--rater-column", "who")
BOXES = ("--count", "r=race", "--count", "f=faith", "--count", "s=sex")


def of_one_post(rater="expert"):
    return [answer for (_, name), answer in answers().items() if name == rater]


def test_sets_in_any_order_give_the_masi_alpha_of_nltk(run):
    summary = run(
        "import", CASES / "18-multi-label.csv", "--rater", "ana", "--rater", "ben", "--multi"
    )
    assert "any of gender, race, religion" in summary.stdout
    assert "Labels   gender 6; race 7; religion 4" in summary.stdout
    assert answers()["1", "ana"] == answers()["1", "ben"] == "race;religion"
    figures = json.loads(run("stats", "--json").stdout)["original"]
    assert figures["alpha_masi"]["value"] == pytest.approx(0.8493, abs=5e-5)


@pytest.mark.parametrize("labels", [(), ("--labels", "race,religion,gender")])
def test_a_set_in_a_single_choice_is_refused_with_the_flag_that_reads_it(run, labels):
    options = "--rater", "ana", "--rater", "ben", *labels
    message = run("import", CASES / "18-multi-label.csv", *options, code=2).stderr
    assert "--multi" in message
    assert "--votes-column" not in message


def test_every_way_to_write_a_set_gives_the_same_answer():
    cells = [
        *("sex;race", "race|sex", "Race, SEX", "race#sex", "race\nsex", "race;sex;race;"),
        *('["sex", "race"]', "['sex', 'race']", "['sex' 'race']", "('sex', 'race')"),
        *(["sex", "race"], ("race", "sex"), {"race", "sex"}),
    ]
    frame = pd.DataFrame(
        {"text": map(str, range(len(cells) + 3)), "label": [*cells, [], "[]", None]}
    )
    with hsadjudicate.open("hsadjudicate.db", missing_ok=True) as project:
        project.import_frame(frame, multi=True, labels="race,faith,sex")
    assert of_one_post() == ["race;sex"] * len(cells) + ["[]", "[]"]


@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet"])
def test_typed_files_hold_real_lists(run, name):
    rows = [{"text": "a", "label": ["sex", "race"]}, {"text": "b", "label": []}, {"text": "c"}]
    json_lines(name, rows) if name.endswith("l") else pd.DataFrame(rows).to_parquet(name)
    run("import", name, *SET)
    assert of_one_post() == ["race;sex", "[]"]


def test_a_label_may_hold_a_separator(run):
    save("t.csv", 'text,label\na,"threats, plans;c#"\n')
    run("import", "t.csv", "--multi", "--labels", 'c#,"threats, plans",other')
    assert of_one_post() == ["c#;threats, plans"]


def test_map_reads_each_part_and_may_give_the_empty_set(run):
    save("t.csv", "text,label\na,women;race\nb,none\nc,\nd,unsure;race\ne,unsure\nf,unsure;race\n")
    maps = ["women=sex", "none=[]", "=[]", "unsure="]
    result = run("import", "t.csv", *SET, *(f"--map={x}" for x in maps))
    assert of_one_post() == ["race;sex", "[]", "[]", "race", "race"]
    assert "sex 1 (from women 1); [] 2 (from none 1, blank 1)" in result.stdout
    assert '3 times, first at line 5: "unsure" was read as no vote' in result.stderr


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("race;fath", '"fath" is not race, faith or sex. Fix it or pass --map fath=faith'),
        ("none", "--map 'none=[]'"),
        ('"[[0, 4, ""race""]]"', "spans"),
    ],
)
def test_a_part_that_is_no_label_is_refused_by_name(run, cell, words):
    assert words in run("import", save("t.csv", f"text,label\na,{cell}\n"), *SET, code=2).stderr


def test_rows_for_each_ticked_label_join_into_one_set(run):
    rows = [
        "1,a,ana,sex,race;sex",
        "2,b,ana,race,[]",
        "1,a,ben,sex,race;sex",
        "1,a,ana,race,race;sex",
    ]
    save("t.csv", "\n".join(["id,text,who,label,gold", *rows]))
    result = run("import", "t.csv", *LONG, "--reference", "gold")
    assert answers() == {
        ("1", "ana"): "race;sex",
        ("1", "ben"): "sex",
        ("1", "gold"): "race;sex",
        ("2", "ana"): "race",
        ("2", "gold"): "[]",
    }
    assert "1 joined to an earlier row's set" in result.stdout


@pytest.mark.parametrize("first", ["race;sex", "[]"])
def test_rows_that_are_whole_answers_are_not_joined(run, first):
    save("t.csv", f"id,text,who,label\n1,a,ana,{first}\n1,a,ana,faith\n")
    assert "--keep-last" in run("import", "t.csv", *LONG, code=2).stderr


def test_one_row_that_lists_labels_does_not_keep_the_other_rows_apart(run):
    rows = "1,a,x,race", "1,a,x,sex", "2,b,x,race;faith", "3,c,x,faith", "3,c,x,sex"
    save("t.csv", "\n".join(["id,text,who,label", *rows]))
    run("import", "t.csv", *LONG)
    assert of_one_post("x") == ["race;sex", "race;faith", "faith;sex"]


def test_a_spelling_that_parts_wholly_into_labels_is_those_labels(run):
    cells = "rude_hate_speech", "rude + not", "hate speech/rude;not", "hate_speech"
    save("t.csv", "\n".join(["text,label", *(f"post {n},{x}" for n, x in enumerate(cells))]))
    run("import", "t.csv", "--multi", "--labels", "not,rude,hate_speech")
    assert of_one_post() == ["rude;hate_speech", "not;rude", "not;rude;hate_speech", "hate_speech"]
    for cell in ("rude_ish", "not rude"):
        save("u.csv", f"id,text,label\n9,z,{cell}\n")
        assert f'label "{cell}" is not' in run("import", "u.csv", code=2).stderr


def test_only_the_rows_of_the_newest_time_join(run):
    save("t.csv", "id,text,who,label,at\n1,a,x,race,2\n1,a,x,faith,1\n1,a,x,sex,2\n")
    run("import", "t.csv", *LONG, "--time-column", "at")
    assert of_one_post("x") == ["race;sex"]


@pytest.mark.parametrize(
    "cell",
    ['[[""sex"",""race""],[],[""faith""]]', "[['sex','race'],[],['faith']]", "sex;race|[]|faith"],
)
def test_a_cell_may_list_each_raters_set(run, cell):
    save("t.csv", f'id,text,all,who\n1,a,"{cell}",x|y|z\n')
    run("import", "t.csv", *LONG, "--votes-column", "all")
    assert list(answers().values()) == ["race;sex", "[]", "faith"]


def test_a_numbered_slot_holds_one_set(run):
    save("t.csv", 'text,v1,v2\na,"sex,race",race\n')
    run("import", "t.csv", *SET, "--votes-column", "v*")
    assert sorted(answers().values()) == ["race", "race;sex"]


def test_each_file_may_be_one_raters_sets_or_ticks(run):
    run("import", save("ana.csv", "id,text,label\n1,a,sex;race\n"), *SET, "--rater-per-file")
    run("import", save("ben.csv", "id,text,r,f,s\n1,a,x,,x\n"), *BOXES, "--rater-per-file")
    assert answers() == {("1", "ana"): "race;sex", ("1", "ben"): "race;sex"}


@pytest.mark.parametrize(
    ("whose", "rater"),
    [
        ((), {"expert": "reference"}),
        (("--rater", "ana"), {"ana": "human"}),
        (("--predictions", "bert"), {"bert": "model"}),
        (("--rater-column", "who"), {"x": "human"}),
    ],
)
def test_an_unticked_box_is_a_no_and_a_row_of_blanks_is_no_vote(run, whose, rater):
    rows = ["1,a,x,1,0,1", "2,b,x,TRUE,false,false", "3,c,x,,x,", "4,d,x,0.0,0,0", "5,e,x,,,"]
    save("t.csv", "\n".join(["id,text,who,r,f,s", *rows]))
    assert "--map '=[]'" in run("import", "t.csv", "--multi", *BOXES, *whose).stderr
    assert (raters(), list(answers().values())) == (rater, ["race;sex", "race", "faith", "[]"])
    run("import", "t.csv", *BOXES, *whose, "--map", "=[]")
    assert list(answers().values())[4:] == ["[]"]


def test_a_pattern_gives_each_numbered_annotator_their_boxes(run):
    save("t.csv", "text,insult_1,insult_2,racism_1,racism_2\na,1.0,1.0,0.0,1.0\nb,0.0,,0.0,\n")
    boxes = "--count", "insult_*=insult", "--count", "racism_*=racism"
    run("import", "t.csv", "--multi", *boxes, "--rater", "ann*=*")
    assert answers() == {
        ("1", "ann1"): "insult",
        ("1", "ann2"): "insult;racism",
        ("2", "ann1"): "[]",
    }
    mixed = "--count", "insult_*=insult", "--count", "racism_1=racism"
    assert "whose ticks" in run("import", "t.csv", *mixed, code=2).stderr


@pytest.mark.parametrize("raters", ["3", "n"])
def test_counts_of_ticks_need_the_number_of_raters(run, raters):
    save("t.csv", "text,r,f,s,n\na,3,0,1,3\nb,0,0,0,3\n")
    assert "--out-of 3" in run("import", "t.csv", "--multi", *BOXES, code=2).stderr
    assert (
        "Check --out-of" in run("import", "t.csv", "--multi", *BOXES, "--out-of", 2, code=2).stderr
    )
    run("import", "t.csv", "--multi", *BOXES, "--out-of", raters)
    assert sorted(answers().values()) == ["[]", "[]", "[]", "race", "race", "race;sex"]
    with hsadjudicate.open("hsadjudicate.db") as project:
        assert not has_unpaired_ticks(project.store)


def test_masi_is_withheld_where_counts_leave_open_who_ticked_what_together(run):
    save("t.csv", "text,r,f,s\na,2,1,0\nb,0,0,3\nc,3,3,0\n")
    assert "withheld" in run("import", "t.csv", "--multi", *BOXES, "--out-of", 3).stderr
    figures = json.loads(run("stats", "--json").stdout)["original"]
    assert (figures["alpha_masi"] or {}).get("value") is None
    assert figures["members"]["sex"]["alpha"]["value"] == 1


def test_a_sets_probabilities_need_not_add_up(run):
    save("t.csv", "text,m,m_p_race,m_p_faith,m_p_sex\na,race;sex,0.9,0.1,0.8\n")
    assert "probable" not in run("import", "t.csv", *SET, "--predictions", "m").stderr
    assert query("SELECT probabilities FROM votes") == [("[0.9,0.1,0.8]",)]


@pytest.mark.parametrize(("most", "kind"), [(32, ()), (64, ("--multi",))])
def test_labels_are_taken_up_to_the_limit_and_refused_past_it(run, most, kind):
    labels = [f"x{number}" for number in range(most + 1)]
    answer = ";".join(labels[:most]) if kind else labels[most - 1]
    save("t.csv", f"text,label\na,{answer}\n")
    message = run("import", "t.csv", *kind, "--labels", ",".join(labels), code=2).stderr
    assert f"2 to {most} labels, not {most + 1}" in message
    run("import", "t.csv", *kind, "--labels", ",".join(labels[:most]))
    assert of_one_post() == [answer]


def test_a_set_is_no_scale_and_a_choice_in_use_stays_one(run):
    save("t.csv", "text,label\na,race\n")
    assert "do not go together" in run("import", "t.csv", *SET, "--ordinal", code=2).stderr
    run("import", "t.csv", *SET, "--db", "set.db")
    assert "no scale" in run("import", "t.csv", "--ordinal", "--db", "set.db", code=2).stderr
    run("import", "t.csv", *SET[1:])
    assert "cannot become a set" in run("import", "t.csv", *SET, code=2).stderr
