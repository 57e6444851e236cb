"""Importing into a named question, and the shapes of public corpora that ask several."""

import json
from pathlib import Path

import pandas as pd
import pytest

import hsadjudicate
from tests.formats.files import save
from tests.importing.stored import answers, dump, kept_columns, questions

CASES = Path(__file__).parent / "cases"
TARGET = ("--question", "target", "--labels", "race,faith")
BOTH = "id,text,label,target,source\n1,a,HATE,race,web\n2,b,NOT,,app\n"


def test_a_stale_answer_to_a_follow_up_is_kept_counted_and_left_out(run):
    path = CASES / "19-label-studio-stale-child.json"
    assert '"target"' in run("import", path, "--label-column", "verdict").stderr
    result = run("import", path, "--question", "target", "--if", "label=HATE")
    assert "New question target: one of origin, religion; asked if label=HATE" in result.stdout
    assert "1 vote does not apply" in result.stdout
    assert (len(answers("target")), result.stderr) == (7, "")
    alpha = json.loads(run("stats", "--json", "--question", "target").stdout)["original"]["alpha"]
    assert (alpha["value"], alpha["n"]) == (1, 2)


def test_a_new_projects_first_question_takes_the_name(run):
    run("import", save("t.csv", BOTH), *TARGET)
    assert questions() == {"target": "race,faith"}
    assert answers("target") == {("1", "expert"): "race"}


def test_a_follow_up_may_come_before_any_answer_to_its_parent(run):
    run("import", save("t.csv", BOTH), *TARGET, "--if", "label=hate")
    assert questions() == {"label": "NOT,HATE,OFFN", "target": "race,faith if label=HATE"}


def test_an_unknown_name_with_no_labels_is_refused_with_the_questions(run):
    run("import", save("t.csv", BOTH))
    run("import", "t.csv", *TARGET)
    before = dump()
    for more in ((), ("--multi",)):
        message = run("import", "t.csv", "--question", "tagret", *more, code=2).stderr
        assert "The questions are label and target" in message
    assert dump() == before


def test_options_may_be_repeated_but_not_contradict_a_question_in_use(run):
    run("import", save("t.csv", BOTH))
    command = "import", "t.csv", *TARGET, "--multi", "--if", "label=OFFN,HATE"
    run(*command)
    assert "Nothing was new" in run(*command).stdout
    for other, words in (
        (("--if", "label=HATE"), "asked if label=HATE,OFFN"),
        (("--if", "target=race"), "cannot follow itself"),
        (("--if", "label=RUDE"), '"RUDE" is not'),
        (("--labels", "race,sex"), 'The labels of "target" are race,faith'),
    ):
        assert words in run("import", "t.csv", "--question", "target", *other, code=2).stderr


def test_a_questions_own_project_imports_into_it():
    frame = pd.DataFrame({"id": [1], "text": ["a"], "label": ["HATE"], "target": ["race"]})
    with hsadjudicate.open("hsadjudicate.db", missing_ok=True) as project:
        project.import_frame(frame)
        summary = project.import_frame(
            frame, question="target", labels="race,faith", if_="label=HATE"
        )
        project.question("target").import_frame(frame.assign(id=2, target="faith"))
        project.question("target").import_files(save("t.csv", "id,text,target\n3,c,race\n"))
    assert summary.question.name == "target"
    assert list(answers("target").values()) == ["race", "faith", "race"]
    assert len(answers()) == 1


@pytest.mark.parametrize("shape", [(), ("--rater-column", "who"), ("--rater-per-file",)])
def test_the_column_label_is_not_read_into_a_question_that_it_may_not_answer(run, shape):
    save("t.csv", "id,text,who,label\n1,a,x,1\n")
    run("import", "t.csv", "--labels", "0,1", *shape)
    result = run("import", "t.csv", "--question", "irony", "--labels", "0,1", *shape, code=None)
    assert "--label-column" in result.stderr
    assert not answers("irony")
    save("t.csv", "id,text,who,label\n1,a,x,race\n")
    assert 'so "label" was read' in run("import", "t.csv", *TARGET, *shape).stderr
    assert list(answers("target").values()) == ["race"]


def test_one_file_read_for_each_question_leaves_no_copy_of_their_votes(run):
    save("t.csv", "id,text,a1,a2,t1,t2,source\n1,a,HATE,NOT,race,,web\n2,b,NOT,NOT,,faith,app\n")
    run("import", "t.csv", "--rater", "a*")
    assert kept_columns() == ["t1", "source", "t2"]
    summary = run("import", "t.csv", *TARGET, "--rater", "a*=t?").stdout
    assert "a1, a2 → answers to label" in summary
    assert "Nothing was new" in run("import", "t.csv", "--rater", "a*").stdout
    assert kept_columns() == ["source"]


def test_a_script_that_names_no_question_exports_the_same_columns(run):
    run("import", save("t.csv", BOTH))
    run("export", "before.csv")
    run("import", "t.csv", *TARGET)
    run("export", "after.csv")
    assert Path("after.csv").read_bytes() == Path("before.csv").read_bytes()


def test_a_report_names_only_its_own_questions_spellings(run):
    run("import", save("t.csv", BOTH.replace("race", "ethnic")))
    run("import", "t.csv", *TARGET, "--map", "ethnic=race")
    for name in ("label", "target"):
        run("report", f"{name}.md", "--question", name)
        text = Path(f"{name}.md").read_text("utf-8")
        assert (text.count("We imported"), "“ethnic” as race" in text) == (1, name == "target")


def test_edos_nests_its_questions_and_writes_none_where_one_was_not_asked(run):
    threat, harm, dislike = "1. threats, plans to harm", "1.1 threats of harm", "2.1 attacks"
    header = "rewire_id,text,annotator,label_sexist,label_category,label_vector,split"
    rows = [
        f'e-1,a,17,sexist,"{threat}",{harm},train',
        f"e-1,a,2,sexist,2. derogation,{dislike},train",
        "e-1,a,6,not sexist,none,none,train",
        "e-2,b,17,not sexist,none,none,dev",
    ]
    each = "import", save("each.csv", "\n".join([header, *rows])), "--rater-column", "annotator"
    gold = (
        "import",
        save("gold.csv", f"{header.replace('annotator,', '')}\n{rows[0].replace('17,', '')}"),
    )
    for name, more in {
        "label_sexist": ("--labels", "not sexist,sexist"),
        "label_category": ("--labels", f'"{threat}",2. derogation', "--if", "label_sexist=sexist"),
        "label_vector": ("--labels", f"{harm},{dislike}", "--if", f'label_category="{threat}"'),
    }.items():
        result = run(*each, "--id-column", "rewire_id", "--question", name, *more)
        run(*gold, "--id-column", "rewire_id", "--question", name)
    assert ("No vote  none 2" in result.stdout, result.stderr) == (True, "")
    assert answers("label_vector") == {
        ("e-1", "17"): harm,
        ("e-1", "2"): dislike,
        ("e-1", "expert"): harm,
    }
    assert kept_columns() == []


def test_olid_writes_null_where_a_question_was_not_asked(run):
    rows = [
        "id tweet subtask_a subtask_b subtask_c",
        "1 a OFF TIN IND",
        "2 b OFF UNT NULL",
        "3 c NOT NULL NULL",
    ]
    olid = "import", save("olid.tsv", "\n".join(rows).replace(" ", "\t")), "--text-column", "tweet"
    run(*olid, "--question", "subtask_a", "--labels", "NOT,OFF")
    run(*olid, "--question", "subtask_b", "--labels", "TIN,UNT", "--if", "subtask_a=OFF")
    run(*olid, "--question", "subtask_c", "--labels", "IND,GRP,OTH", "--if", "subtask_b=TIN")
    assert [len(answers(f"subtask_{x}")) for x in "abc"] == [3, 2, 1]


@pytest.mark.parametrize("is_long", [True, False])
def test_convabuse_has_a_box_for_each_step_and_each_type(run, is_long):
    boxes = ["is_abuse.1", "is_abuse.-1", "racist", "sexist"]
    if is_long:
        lines = [f"id,text,who,{','.join(boxes)}", "1,a,A1,0,1,1,1", "1,a,A2,1,0,0,0"]
    else:
        columns = [f"A{number}_{box}" for number in (1, 2, 3) for box in boxes]
        lines = [f"id,text,{','.join(columns)}", "1,a,0,1,1,1,1,0,0,0,,,,"]
    command = (
        "import",
        save("t.csv", "\n".join(lines)),
        *(["--rater-column=who"] if is_long else []),
    )
    counts = [f"--count={'' if is_long else '*_'}{x}={x.rpartition('.')[2]}" for x in boxes]
    run(*command, *counts[:2], "--labels=1,-1")
    result = run(*command, *counts[2:], "--question", "type", "--multi", "--if", "label=-1")
    assert answers() == {("1", "A1"): "-1", ("1", "A2"): "1"}
    assert answers("type") == {("1", "A1"): "racist;sexist", ("1", "A2"): "[]"}
    assert ("1 vote does not apply" in result.stdout, result.stderr, kept_columns()) == (
        True,
        "",
        [],
    )
