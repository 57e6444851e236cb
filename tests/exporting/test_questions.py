"""Exports of sets, follow-ups and several questions, and importing them again."""

import csv
import io
import json
import random
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.formats.options import TABLE_FORMATS
from hsadjudicate.history import Kind
from hsadjudicate.store.log import Edit, record_decisions
from hsadjudicate.store.questions import list_questions
from tests.questions import make_posts, make_study, vote
from tests.sample import command, table, write_csv


def exported(*options):
    return table("export", "-", "--raw", *options)


def cells(name, *options):
    return [row[name] for row in exported(*options)]


def test_a_plain_export_is_the_first_questions_and_names_the_flag():
    alone = make_posts(5, ["NOT", "HATE"], "alone.db")
    vote(alone, "label", ana=["HATE", "HATE", "NOT", "NOT", "HATE"])
    vote(alone, "label", ben=["HATE", "NOT", "NOT", "HATE", "HATE"])
    project = make_study()
    notice = "This is the first question. --all-questions adds kind, target and who."
    assert set(project.export("a.csv").notices) - set(alone.export("b.csv").notices) == {notice}
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert notice not in project.export("a.csv", question="label").notices
    first, whole = exported(), exported("--all-questions")
    outcomes = [f"{q}.{x}" for q in ("kind", "target", "who") for x in ("final", "source")]
    assert list(whole[0])[: len(first[0]) + 6] == [*first[0], *outcomes]
    assert [{name: row[name] for name in first[0]} for row in whole] == first
    with pytest.raises(InputError, match="do not go together"):
        project.export("a.csv", question="kind", all_questions=True)


def test_a_set_is_in_the_schemes_order_and_the_empty_one_is_an_answer():
    project = make_study()
    project.decide("p3", "HATE")
    project.decide("p3", "[]", question="target")
    project.decide("p4", "faith,race", question="target")
    rows = exported("--question", "target", "--shares")
    assert [row["final"] for row in rows] == ["race", "", "", "[]", "race;faith"]
    assert [row["source"] for row in rows][:3] == ["unanimous", "unresolved", "not_applicable"]
    assert [rows[4][f"share_{x}"] for x in ("race", "women", "faith")] == ["0", "1", "0.5"]
    frame = project.final_labels(question="target")
    assert frame.final.astype(object).fillna("").tolist() == [row["final"] for row in rows]
    assert frame.source.tolist() == [row["source"] for row in rows]
    queue = project.queue(question="target", order="file")
    assert queue[["id", "final", "human_ben"]].to_numpy().tolist() == [
        ["p3", "[]", "[]"],
        ["p4", "race;faith", "women;faith"],
    ]


def test_what_does_not_apply_is_in_no_column_that_anyone_would_count():
    project = make_study()
    project.decide("p4", "slur", question="kind", adjudicator="cy", note="why")
    project.decide("p0", "slur", question="kind", adjudicator="dee")
    project.decide("p4", "NOT", adjudicator="cy")
    rows = exported("--question", "kind")
    assert [row["human_ben"] for row in rows] == ["slur", "", "", "threat", "threat"]
    assert json.loads(rows[1]["left_out"]) == {"human_ben": "threat"}
    closed = rows[4]
    assert {closed[x] for x in ("final", "adjudicated", "adjudicator", "decision_cy")} == {""}
    assert json.loads(closed["left_out"]).items() >= {"final": "slur", "note": "why"}.items()
    votes = [("p0", "ana"), ("p0", "ben"), ("p1", "ana"), ("p3", "ben"), ("p4", "ana")]
    votes.append(("p4", "ben"))
    assert [(x["id"], x["rater"]) for x in exported("--question", "kind", "--long")] == votes
    frame = project.votes(question="kind")
    assert list(zip(frame.id, frame.rater, strict=True)) == votes
    assert "2 votes" in project.export("v.csv", question="kind", long=True).notices[0]


def test_votes_and_events_end_with_their_question():
    project = make_study()
    project.decide("p0", "one", question="who")
    project.decide("p1", exclude=True)
    votes, log = exported("--all-questions", "--long"), exported("--all-questions", "--log")
    assert list(votes[0]) == [*exported("--long")[0], "question"]
    for name in ("label", "target"):
        own = [{**row, "question": name} for row in exported("--long", "--question", name)]
        assert [row for row in votes if row["question"] == name] == own
    assert [(row["label"], row["question"]) for row in log] == [("one", "who"), ("", "")]
    assert list(log[0]) == [*exported("--log")[0], "question"]


def test_a_filter_passes_a_post_for_any_question_unless_it_names_a_rater():
    make_study().decide("p0", "one", question="who")
    whole = ("id", "--all-questions")
    assert cells("id", "--disagreement", "queue") == ["p1", "p3"]
    assert cells(*whole, "--disagreement", "queue") == ["p1", "p3", "p4"]
    assert cells(*whole, "--disagreement", "queue", "--said", "ben=HATE") == ["p3"]
    assert cells(*whole, "--status", "decided") == cells(*whole, "--only-adjudicated") == ["p0"]


def busy_project():
    """Every kind of question and rater, with decisions on posts that the parent then closes."""
    rng, size = random.Random(0), 33
    project = make_posts(size, ["NOT", "HATE", "OFFN"])
    project.rename_question("label", "hate")
    project.add_question("label", ["3", "-1", "2"], ordinal=True)
    project.add_question("target", ["a, b", "x", "#y"], multi=True, if_="hate=HATE,OFFN")
    project.add_question("-who", ["one", "group"], if_="target=x")
    project.add_question("unused", ["u", "v"], multi=True)
    answers = {
        "hate": ["NOT", "HATE", "HATE", "OFFN"],
        "label": ["3", "-1", "2"],
        "target": ["[]", "x", "x", "a, b;x", "#y"],
        "-who": ["one", "group"],
    }
    for name, given in answers.items():
        raters = ["ana", "ben", "cy", "bert", "llm", *(["expert"] if name != "label" else [])]
        vote(project, name, **{r: rng.choices([*given, None], k=size) for r in raters})
    ticks = [[f"p{n}", n % 3, n // 3] for n in range(9)]
    write_csv("ticks.csv", ["id", "nx", "ny"], ticks)
    counts = {"nx": "x", "ny": "#y"}
    project.import_files("ticks.csv", question="target", count=counts, out_of="2")
    scored = [[f"p{n}", "one", 0.75, 0.25, "as I see it"] for n in range(size)]
    write_csv("scored.csv", ["id", "m", "m_p_one", "m_p_group", "why"], scored)
    project.import_files("scored.csv", question="-who", predictions="m", reason="m=why")
    write_csv("closes.csv", ["id", "m"], [["p1", "NOT"], ["p2", "HATE"]])
    project.import_files("closes.csv", predictions="m")
    project.rule("majority", question="target", min_share=0.6)
    project.exclude_rater(["cy", "llm"])
    for post in (f"p{n}" for n in range(12)):
        for name in ("hate", "label", "target", "-who", "hate", "target"):
            for who in rng.sample(["dee", "eve"], rng.choice([0, 1, 1, 2])):
                try:
                    answer, note = rng.choice(answers[name]), rng.choice(["", name])
                    project.decide(post, answer, question=name, adjudicator=who, note=note)
                except InputError:  # It does not apply.
                    break
    project.decide("p29", "2", question="label", adjudicator="eve")
    project.decide("p29", "3", question="label", adjudicator="dee", tie_break=True)
    project.decide("p28", "HATE", adjudicator="dee")
    project.decide("p28", exclude=True, adjudicator="dee")
    project.decide("p28", "NOT", adjudicator="eve")
    project.decide("p28", "2", question="label", adjudicator="eve", tie_break=True)
    project.decide("p30", exclude=True, why="spam", adjudicator="dee")
    project.decide("p31", "2", question="label", adjudicator="eve", note="fine", tag="odd")
    project.decide("p31", exclude=True, adjudicator="dee")
    record_decisions(project.store, "eve", {}, edits={32: [Edit(Kind.NOTE, note="ask ben")]})
    return project


def kinds(project):
    return [(q.name, q.kind, q.scheme.labels, q.condition) for q in list_questions(project.store)]


def written(project):
    project.export(stream := io.StringIO(), all_questions=True, probabilities=True, shares=True)
    return stream.getvalue().splitlines()


def test_an_export_imports_again_whole_and_a_second_time_adds_nothing():
    project = busy_project()
    for ending in TABLE_FORMATS:
        project.export(path := f"gold.{ending}", all_questions=True, probabilities=True)
        new = hsadjudicate.open(f"{ending}.db", missing_ok=True)
        (notice,) = new.import_files(path).notices
        assert "who ticked which labels together" in notice
        assert kinds(new) == kinds(project)
        assert written(new) == written(project)
    left_out = "".join(cells("target.left_out", "--all-questions"))
    assert "model_" in left_out and "adjudicator" in left_out
    for each in (new, project):
        before = written(each), each.export("log.csv", all_questions=True, log=True).rows
        each.import_files(path)
        assert (written(each), each.export("log.csv", all_questions=True, log=True).rows) == before
        each.include_rater(["cy", "llm"])
    assert list(csv.DictReader(written(new))) == list(csv.DictReader(written(project)))


def test_a_sorted_export_imports_and_one_without_its_description_says_what_is_missing():
    project = make_study()
    header, *rows = csv.reader(written(project))
    write_csv("sorted.csv", header, rows[::-1])
    write_csv("cut.csv", header, rows[1:])
    write_csv("broken.csv", header, [[*rows[0][:-1], '[{"name": 1}]']])
    new, cut = (hsadjudicate.open(name, missing_ok=True) for name in ("new.db", "cut.db"))
    new.import_files("sorted.csv")
    assert kinds(new) == kinds(project)
    with pytest.raises(InputError, match="line 2: its column questions is not as it was exported"):
        cut.import_files("broken.csv")
    notices = cut.import_files("cut.csv").notices
    assert sum("column questions describes it is missing" in x for x in notices) == 3
    assert not [name for name in written(cut)[0].split(",") if name.startswith("extra_")]


def test_one_follow_up_imports_beside_its_parent_or_alone():
    project = make_study()
    project.decide("p4", "threat", question="kind")
    project.export("first.csv")
    project.export("kind.csv", question="kind")
    command("import", "first.csv", "--db", "new.db")
    command("import", "kind.csv", "--db", "new.db")
    assert exported("--question", "kind", "--db", "new.db") == exported("--question", "kind")
    alone = hsadjudicate.open("alone.db", missing_ok=True)
    notices = " ".join(alone.import_files("kind.csv").notices)
    assert "asked only if label=HATE" in notices and "2 times" in notices
    assert kinds(alone) == [("kind", "choice", ("slur", "threat"), None)]
    assert len(alone.votes()) == len(project.votes(question="kind"))


def test_one_question_of_a_whole_export_imports_by_its_name():
    make_study().export("gold.csv", all_questions=True)
    command("import", "gold.csv", "--question", "target", "--db", "new.db")
    assert cells("human_ben", "--db", "new.db") == cells("human_ben", "--question", "target")


def test_a_row_for_each_vote_goes_back_to_its_own_question():
    project, new = make_study(), hsadjudicate.open("new.db", missing_ok=True)
    project.export("votes.csv", all_questions=True, long=True, probabilities=True)
    assert "which questions are follow-ups" in " ".join(new.import_files("votes.csv").notices)
    assert [kind for _, kind, _, _ in kinds(new)] == ["choice", "choice", "set"]
    for name in ("label", "kind", "target"):
        own, its = (x.votes(question=name) for x in (project, new))
        assert list(map(set, own.label.str.split(";"))) == list(map(set, its.label.str.split(";")))
    before = written(project)
    project.import_files("votes.csv")
    assert written(project) == before
