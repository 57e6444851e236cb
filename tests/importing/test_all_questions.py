"""--all-questions: what each layout knows of a file's further questions."""

import json
from pathlib import Path

import pytest

from tests.formats.files import json_lines, save
from tests.importing.stored import answers, dump, kept_columns, questions
from tests.importing.tables import write

CASES = Path(__file__).parent / "cases"
HASOC = """text_id text task_1 task_2 task_3
1 a HOF HATE TIN
2 b NOT NONE NONE
3 c HOF PRFN UNT
""".replace(" ", "\t")
TASKS = {"label": "NOT,HATE,OFFN", "task_1": "NOT,HOF", "task_3": "TIN,UNT if task_1=HOF"}

STUDY = [
    ("1", "ana", "HATE", ["race", "faith"], "hard to say really"),
    ("1", "ben", "OFFN", ["race"], "it is a quotation"),
    ("2", "ana", "NOT", None, ""),
    ("2", "ben", "HATE", ["faith"], ""),
]
"""A post, a rater, and the answers to a choice, a set and a box for comments."""
POSTS = {post: [row[1:] for row in STUDY if row[0] == post] for post in "12"}


def label_studio():
    def result(kind, target, note):
        values = {
            "target": {"choices": target},
            "kind": {"choices": [kind]},
            "note": {"text": [note]},
        }
        values["where"] = {"start": 0, "end": 1, "labels": ["slur"]}
        return [{"from_name": k, "value": v} for k, v in values.items() if k != "target" or target]

    tasks = [
        {
            "id": post,
            "data": {"text": f"post {post}"},
            "annotations": [{"completed_by": who, "result": result(*rest)} for who, *rest in rows],
        }
        for post, rows in POSTS.items()
    ]
    return save("t.json", json.dumps(tasks))


def rows(make):
    return [make(post, who, kind, target or [], note) for post, who, kind, target, note in STUDY]


def label_studio_table():
    return write(
        rows(
            lambda post, who, kind, target, note: {
                **{"id": post, "text": f"post {post}", "annotator": who, "annotation_id": 1},
                **{"lead_time": 1, "kind": kind, "note": note},
                "target": json.dumps({"choices": target}) if target[1:] else "".join(target),
            }
        )
    )


def argilla():
    records = [
        {
            "id": post,
            "fields": {"text": f"post {post}"},
            "responses": {
                name: [{"user_id": row[0], "value": row[at]} for row in own if row[at]]
                for at, name in enumerate(("kind", "target", "note"), 1)
            },
        }
        for post, own in POSTS.items()
    ]
    return save("t.json", json.dumps(records))


def prodigy():
    options = {"kind": ["NOT", "HATE", "OFFN"], "target": ["faith", "race"]}
    tasks = [
        {
            **{"text": f"post {post}", "_input_hash": post, "_task_hash": name, "question": name},
            **{"_annotator_id": who, "answer": "accept", "accept": chosen},
            "options": [{"id": label} for label in options[name]],
        }
        for post, who, kind, target, _ in STUDY
        for name, chosen in (("kind", [kind]), ("target", target))
        if chosen
    ]
    return json_lines("t.jsonl", tasks)


def potato():
    lines = rows(
        lambda post, who, kind, target, note: {
            **{"id": post, "displayed_text": f"post {post}", "user_id": who},
            "label_annotations": {
                "kind": {kind: "true"},
                "target": dict.fromkeys(target, "true"),
                "note": {"text_box": note},
            },
        }
    )
    return json_lines("t.jsonl", lines)


def potato_table():
    return write(
        rows(
            lambda post, who, kind, target, note: {
                **{"user": who, "instance_id": post, "displayed_text": f"post {post}"},
                **{f"kind:::{x}": "1" if x == kind else "" for x in ("NOT", "HATE", "OFFN")},
                **{f"target:::{x}": "1" if x in target else "" for x in ("race", "faith")},
            }
        )
    )


def mturk():
    return write(
        rows(
            lambda post, who, kind, target, note: {
                **{"HITId": post, "WorkerId": who, "Input.text": f"post {post}"},
                **{"Answer.kind": kind, "Answer.target": "|".join(target), "Answer.note": note},
            }
        )
    )


def mturk_form():
    def form(kind, target):
        boxes = {"target": {x: x in target for x in ("race", "faith")}} if target else {}
        return json.dumps([{"kind": {"label": kind}, **boxes}])

    return write(
        rows(
            lambda post, who, kind, target, note: {
                **{"HITId": post, "WorkerId": who, "Input.text": f"post {post}"},
                "Answer.taskAnswers": form(kind, target),
            }
        )
    )


def crowdflower():
    return write(
        rows(
            lambda post, who, kind, target, note: {
                **{"_unit_id": post, "_worker_id": who, "text": f"post {post}"},
                **{"kind": kind, "target": "\n".join(target), "note": note},
            }
        )
    )


WITH_NOTES = [label_studio, label_studio_table, argilla, potato, mturk, crowdflower]


@pytest.mark.parametrize("export", [*WITH_NOTES, prodigy, potato_table, mturk_form])
def test_every_choice_in_a_tools_export_becomes_a_question(run, export):
    result = run("import", export(), "--all-questions")
    assert questions() == {"kind": "NOT,HATE,OFFN", "target": "any of faith,race"}
    assert answers("kind") == {(post, who): kind for post, who, kind, _, _ in STUDY}
    assert answers("target") == {
        ("1", "ana"): "faith;race",
        ("1", "ben"): "race",
        ("2", "ben"): "faith",
    }
    assert ('note": it is free text' in result.stderr) == (export in WITH_NOTES)
    assert ('"where": it marks spans' in result.stderr) == (export is label_studio)
    assert not {"kind", "target", "question"} & set(kept_columns())
    assert "unused column differs" not in result.stderr
    assert "Nothing was new" in run("import", export(), "--all-questions").stdout


def test_a_question_that_was_read_before_keeps_its_name(run):
    path = CASES / "19-label-studio-stale-child.json"
    assert "--all-questions" in run("import", path, code=2).stderr
    run("import", path, "--label-column", "verdict")
    run("import", path, "--all-questions")
    assert list(questions()) == ["label", "target"]
    assert (
        "1 vote does not apply"
        in run("import", path, "--question=target", "--if=label=HATE").stdout
    )


def test_a_named_follow_up_is_read_after_its_parent(run):
    options = "--all-questions", "--question", "target", "--if", "verdict=HATE"
    run("import", CASES / "19-label-studio-stale-child.json", *options)
    assert questions() == {"verdict": "NOT,HATE,OFFN", "target": "origin,religion if verdict=HATE"}


def test_raters_keep_their_names_in_a_question_that_some_never_answered(run):
    extra = {
        "id": "3",
        "displayed_text": "c",
        "user_id": "cy",
        "label_annotations": {"kind": {"NOT": "1"}},
    }
    save("t.jsonl", potato().read_text() + json.dumps(extra))
    run(
        "import",
        "t.jsonl",
        "--all-questions",
        "--reference",
        "cy",
        "--rater",
        "Ana=ana",
        "--map",
        "=[]",
    )
    assert answers("target")["2", "Ana"] == "[]"


def test_spans_and_comments_are_refused_when_named(run):
    for name, kind in ("where", "marks spans"), ("note", "is free text"):
        message = run("import", label_studio(), "--question", name, code=2).stderr
        assert f'"{name}" cannot be read: it {kind}' in message


def test_doccano_shows_a_set_by_its_lists(run):
    for name, labels in ("ana", ["race", "faith"]), ("ben", ["race"]):
        json_lines(
            f"{name}.jsonl",
            [{"id": 1, "text": "a", "label": labels}, {"id": 2, "text": "b", "label": []}],
        )
    run("import", "ana.jsonl", "ben.jsonl", "--all-questions")
    assert answers() == {("1", "ana"): "faith;race", ("1", "ben"): "race"}


@pytest.mark.parametrize("was_imported", [False, True])
def test_hasoc_has_three_tasks(run, was_imported):
    save("t.tsv", HASOC)
    if was_imported:
        assert 'also answers "task_1" and "task_3"' in run("import", "t.tsv").stderr
    result = run("import", "t.tsv", "--all-questions")
    assert (questions(), kept_columns(), result.stderr) == (TASKS, [], "")
    assert [list(answers(name).values()) for name in TASKS] == [
        ["HATE", "NOT", "NOT"],
        ["HOF", "NOT", "HOF"],
        ["TIN", "UNT"],
    ]
    run("import", "t.tsv", "--db", "alone.db")
    run("export", "alone.csv", "--db", "alone.db")
    run("export", "first.csv")
    assert Path("first.csv").read_bytes() == Path("alone.csv").read_bytes()
    assert "Untargeted" in run("guidelines", "--question", "task_3").stdout
    assert run("import", "t.tsv").stderr == ""


def test_a_fault_in_the_last_question_undoes_them_all(run):
    run("import", save("first.csv", "id,text,label\n9,z,NOT\n"))
    before = dump()
    assert (
        "line 4"
        in run("import", save("t.tsv", HASOC.replace("UNT", "X")), "--all-questions", code=2).stderr
    )
    assert dump() == before


def test_one_of_a_corpus_questions_can_be_named_and_no_other_name_gets_its_votes(run):
    run("import", save("t.tsv", HASOC), "--question", "task_3")
    assert (questions(), len(answers("task_3"))) == ({"task_3": "TIN,UNT"}, 2)
    message = run("import", "t.tsv", "--question", "x", "--labels", "NONE,HATE,PRFN", code=2).stderr
    assert 'no question "x"' in message


def test_hatexplains_targets_are_a_set(run):
    given = [("hatespeech", ["Women", "Arab"]), ("normal", ["None"])]
    annotators = [{"annotator_id": n, "label": x, "target": y} for n, (x, y) in enumerate(given)]
    save("t.json", json.dumps({"p": {"post_tokens": ["a"], "annotators": annotators}}))
    run("import", "t.json", "--all-questions")
    assert questions() == {"label": "NOT,HATE,OFFN", "target": "any of Arab,Women"}
    assert (list(answers("target").values()), kept_columns()) == (["Arab;Women", "[]"], [])


def lewidi(annotations, others):
    post = {"text": "a", "annotators": "A,B", "annotations": annotations}
    return save("t.json", json.dumps({"1": {**post, "other_info": {"other annotations": others}}}))


def test_lewidi_has_other_questions_beside_its_own(run):
    others = {"offensive language detection": "1,No", "aggressive language detection": "0,0"}
    run("import", lewidi("1,0", others), "--all-questions", "--map", "1=HATE", "--map", "0=NOT")
    assert questions() == {"label": "NOT,HATE,OFFN", "offensive": "0,1", "aggressive": "0,1"}
    assert (list(answers("offensive").values()), kept_columns()) == (["1", "0"], [])


def test_convabuses_ticks_are_sets_that_follow_an_abusive_label(run):
    ticks = {"target.generalised": "1,0", "target.individual": "0,0", "target.system": "1,0"}
    ticks |= {"explicit": "1,0", "implicit": "0,0"}
    run("import", lewidi("-2,1", ticks), "--all-questions", "--question", "abuse")
    assert questions() == {
        "abuse": "-2,1",
        "target": "any of generalised,individual,system if abuse=-2",
        "direction": "any of explicit,implicit if abuse=-2",
    }
    assert (list(answers("target").values()), kept_columns()) == (["generalised;system", "[]"], [])


def test_a_plain_table_knows_no_other_question(run):
    message = run("import", save("t.csv", "text,label\na,NOT\n"), "--all-questions").stderr
    assert "--question NAME" in message
    assert "--guess" in message
    assert len(answers()) == 1


@pytest.mark.parametrize("more", [(), ("--all-questions",), ("--rater", "Ana=A")])
def test_a_corpus_own_labels_never_fill_a_question_with_a_mistyped_name(run, more):
    run("import", lewidi("1,0", {"offensive language detection": "1,1"}))
    message = run("import", "t.json", "--question=ofensive", "--labels=0,1", *more, code=2).stderr
    assert '"annotations" or "offensive language detection"' in message


def test_a_choice_with_more_answers_than_a_question_may_have_is_left_out_by_name(run):
    lines = [
        {
            **{"id": str(n), "displayed_text": f"post {n}", "user_id": "ana"},
            "label_annotations": {"kind": {"NOT": "1"}, "topic": {f"t{n}": "1"}},
        }
        for n in range(33)
    ]
    message = run("import", json_lines("t.jsonl", lines), "--all-questions").stderr
    assert '"topic": its 33 different answers cannot' in message
    run("import", json_lines("t.jsonl", lines[:32]), "--all-questions")
    assert len(set(answers("topic").values())) == 32


def test_a_question_whose_labels_the_user_lists_takes_no_condition_from_the_layout(run):
    run("import", save("t.tsv", HASOC), "--question", "task_1")
    run("import", "t.tsv", "--question", "task_3", "--labels", "NONE,TIN,UNT")
    assert questions()["task_3"] == "NONE,TIN,UNT"
