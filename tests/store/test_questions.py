"""Several questions in one file: what each has for itself, and what belongs to the post."""

import random
import shutil
import sqlite3
from dataclasses import replace

import pytest

import hsadjudicate
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.store.export import names_on_record
from tests.questions import make_posts, make_study, vote
from tests.released.comparing import FOLDERS
from tests.sample import DB, sql, write_csv
from tests.state.test_follow_ups import named_votes, sources, states

TASKS = {"one": ["NOT", "HOF"], "two": ["NONE", "HATE", "OFFN", "PRFN"], "three": ["TIN", "UNT"]}


@pytest.fixture
def project():
    with make_study() as project:
        yield project


def test_three_questions_give_what_three_projects_give(run):
    rng = random.Random(0)
    raters = [f"{task}_{who}" for task in TASKS for who in ("gold", "ana", "bert")]
    rows = [
        [n, f"post {n}", *(rng.choice(TASKS[x.split("_")[0]]) for x in raters)] for n in range(240)
    ]
    table = write_csv("votes.csv", ["id", "text", *raters], rows)
    for task, labels in TASKS.items():
        words = ["import", table, "--labels", ",".join(labels), "--reference", f"gold={task}_gold"]
        words += ["--rater", f"ana={task}_ana", "--predictions", f"bert={task}_bert"]
        run(*words, "--question", task)
        run(*words, "--db", f"{task}.db")
    for task, labels in TASKS.items():
        with hsadjudicate.open() as whole, hsadjudicate.open(f"{task}.db") as apart:
            for post in rng.sample(range(240), 20):
                whole.decide(post, label := rng.choice(labels), question=task)
                apart.decide(post, label)
    for task in TASKS:
        with hsadjudicate.open() as whole, hsadjudicate.open(f"{task}.db") as apart:
            assert whole.stats(question=task) == apart.stats()
            assert whole.question(task).queue().equals(apart.queue())
            assert whole.question(task).final_labels().equals(apart.final_labels())
    assert run("stats", "--json").stdout == run("stats", "--json", "--db", "one.db").stdout


def test_a_write_that_forgets_its_question_fails(project):
    with pytest.raises((sqlite3.Error, HsadjudicateError), match="view"):
        project.store.execute("DELETE FROM votes")


def test_an_exclusion_belongs_to_the_post_and_taking_it_back_loses_no_answer(project):
    project.decide("p4", "slur", question="kind", adjudicator="ann1")
    project.decide("p4", exclude=True, question="target", adjudicator="ann1")
    project.add_question("later", ["a", "b"])
    assert {sources(state)[4] for state in states(project).values()} == {"excluded"}
    project.decide("p4", "HATE", adjudicator="ann1")
    found = states(project)
    assert all(state.included()[4] for state in found.values())
    assert found["kind"].final_answers()[4] == "slur"


def test_a_contested_exclusion_is_a_conflict_on_every_question(project):
    project.decide("p4", "slur", question="kind", adjudicator="ann1")
    assert project.decide("p4", exclude=True, adjudicator="ann2").conflicts == 1
    assert all(state.included()[4] for state in states(project).values())
    project.decide("p4", exclude=True, adjudicator="ann2", tie_break=True)
    assert not any(state.included()[4] for state in states(project).values())


def test_new_posts_and_changed_texts_reach_every_question(project):
    project.decide("p4", "slur", question="kind")
    table = write_csv("more.csv", ["id", "text", "label"], [["p4", "new", ""], ["p5", "x", "HATE"]])
    assert project.import_files(table, update=True).stale == 1
    assert project.queue(question="kind", status="stale").id.tolist() == ["p4"]
    assert sources(states(project)["target"])[5] == "unresolved"


def test_changes_to_raters_reach_every_question(project):
    vote(project, "kind", Ben=[None, None, "slur", "slur"], cy=["slur"])
    project.merge_raters("ben", "Ben", keep="Ben")
    project.rename_rater("cy", "dee")
    project.exclude_rater("ana")
    found = states(project)
    assert [named_votes(found["kind"], post) for post in (0, 3)] == [
        {"ben": "slur", "dee": "slur"},
        {"ben": "slur"},
    ]
    assert {"cy", "dee", "Ben"} <= names_on_record(project.store)
    assert project.remove_rater("ben", question="who") == 1
    assert project.remove_rater("ben") == 13
    assert sql("SELECT name FROM raters") == [("ana",), ("dee",)]


def test_one_name_is_not_a_person_in_one_question_and_a_model_in_another(project):
    table = write_csv("m.csv", ["id", "cy"], [["p0", "slur"]])
    vote(project, "label", cy=["NOT"])
    with pytest.raises(InputError, match="human rater of another question"):
        project.import_files(table, question="kind", predictions=["cy"])


def test_each_question_has_its_own_rule_guidelines_and_reference(project):
    project.decide("p4", "HATE")
    project.decide("p2", exclude=True, question="kind")
    project.question("kind").rule("majority")
    project.question("kind").set_reference("ana")
    assert project.guidelines(define={"slur": "A word."}, question="kind").outdated == 0
    assert (project.rule().name, project.guidelines().outdated) == ("default", 0)
    assert project.raters().role.tolist() == ["human", "human"]


def test_copies_merge_through_renames_and_questions_added_apart(run, project):
    project.back_up("theirs.db")
    with hsadjudicate.open("theirs.db") as theirs:
        theirs.rename_question("label", "hate")
        theirs.add_question("theirs", ["a", "b"], if_="hate=HATE")
        theirs.add_question("both", ["a", "b"], multi=True)
        for question, answer in {"theirs": "b", "both": "b|a", "target": "[]"}.items():
            theirs.decide("p0", answer, question=question)
    project.add_question("both", ["a", "b"], multi=True)
    assert 'Added the question "theirs"' in run("merge", "theirs.db").stderr
    assert project.merge("theirs.db").events == 0
    found = states(project)
    assert [found[x].final_answers()[0] for x in ("theirs", "both", "target")] == ["b", "a;b", "[]"]
    assert str(found["theirs"].question.condition) == "label=HATE"


def test_a_question_with_other_labels_stops_the_whole_merge(project):
    with hsadjudicate.open(project.back_up("theirs.db")) as theirs:
        theirs.add_question("first", ["a", "b"])
        theirs.add_question("both", ["a", "b"], multi=True)
    project.add_question("both", ["a", "b"])
    with pytest.raises(InputError, match='different schemes for the question "both"'):
        project.merge("theirs.db")
    assert "first" not in project.questions().question.tolist()


@pytest.mark.parametrize("release", FOLDERS, ids=lambda folder: folder.name)
def test_a_released_teammates_copy_merges_into_a_project_that_gained_questions(release):
    for name in (DB, "plain.db"):
        shutil.copyfile(release / "study.sqlite", name)
    teammate = shutil.copyfile(release / "teammate.sqlite", "teammate.db")
    with hsadjudicate.open() as grown, hsadjudicate.open("plain.db") as plain:
        grown.rename_question("label", "hate")
        grown.add_question("target", ["a", "b"], multi=True, if_="hate=HATE")
        assert replace(grown.merge(teammate), notices=()) == plain.merge(teammate)
        assert grown.final_labels().equals(plain.final_labels())
        assert grown.stats() == plain.stats()


def test_removing_a_question_keeps_a_backup_of_its_decisions(run, project):
    project.decide("p4", "slur", question="kind")
    assert '"who"' in run("question", "remove", "target", "--yes", code=2).stderr
    assert (
        "8 votes and the decisions on 1 post" in run("question", "remove", "kind", "--yes").stdout
    )
    (backup,) = DB.parent.glob("*.backup-*.db")
    assert project.questions().question.tolist() == ["label", "target", "who"]
    project.add_question("kind", ["other", "threat"])
    assert project.questions().decided.sum() == 0
    with hsadjudicate.open(backup) as kept:
        assert kept.questions().decided.sum() == 1


def test_a_screen_whose_question_was_removed_stores_nothing(project):
    session = project.review(question="kind")
    project.remove_question("kind")
    with pytest.raises(InputError, match="question was removed"):
        session.decide("slur")


def test_the_first_question_can_be_removed_for_the_next(run):
    make_posts(2).close()
    run("question", "add", "hate", "--labels", "no,yes")
    run("question", "remove", "label", "--yes")
    run("decide", "p0", "yes")
    assert " ".join(run("question", "list").stdout.split()[6:]) == "hate choice no and yes 0 1"
    assert "only question" in run("question", "remove", "hate", "--yes", code=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["KIND", "--labels", "a,b"], 'already a question "kind"'),
        (["a.b", "--labels", "a,b"], "no full stop"),
        (["new", "--labels", "a,b", "--if", "nope=a"], 'no question "nope"'),
        (["new", "--labels", "a,b", "--if", "label=MAYBE"], '"MAYBE" is not NOT or HATE'),
        (["new", "--labels", "a,b", "--if", "label"], "QUESTION=A,B"),
        (["new", "--labels", "a,b", "--if", "new=a"], "an earlier one"),
        (["new", "--labels", "a,b", "--multi", "--ordinal"], "no scale"),
        (["new", "--labels", ",".join(map(str, range(33)))], "2 to 32 labels, not 33"),
        (["new", "--multi", "--labels", ",".join(map(str, range(65)))], "2 to 64 labels, not 65"),
    ],
)
def test_a_bad_question_is_refused_whole(run, project, words, message):
    assert message in run("question", "add", *words, code=2).stderr
    assert len(project.questions()) == 4


def test_a_question_that_is_added_again_has_its_decisions_and_those_merged_meanwhile(run, project):
    project.decide("p4", "slur", question="kind")
    with hsadjudicate.open(project.back_up("theirs.db")) as theirs:
        theirs.decide("p0", "threat", question="kind", adjudicator="other")
    project.remove_question("kind")
    assert "only if it is added again: 1 decision" in run("merge", "theirs.db").stderr
    added = run("question", "add", "kind", "--labels", "slur,joke,threat", "--if", "label=HATE")
    assert "decisions on 2 posts back" in added.stderr
    assert states(project)["kind"].decided_answers() == ["threat", None, None, None, "slur"]
    assert project.merge("theirs.db").notices == ()


def test_copies_agree_on_an_exclusion_that_a_removed_questions_answer_took_back(project):
    project.add_question("extra", ["a", "b"])
    project.decide("p2", exclude=True)
    project.back_up("theirs.db")
    project.decide("p2", "a", question="extra")
    project.remove_question("extra")
    with hsadjudicate.open("theirs.db") as theirs:
        theirs.merge(DB)
        assert theirs.final_labels().equals(project.final_labels())


def test_first_questions_that_were_made_under_other_names_are_not_one(run):
    table = write_csv("w.csv", ["id", "text", "hate", "irony"], [[1, "a", 0, 0], [2, "b", 1, 0]])
    for db, names in ((DB, ["hate", "irony"]), ("theirs.db", ["irony", "hate"])):
        for name in names:
            run("import", table, "--question", name, "--labels", "0,1", "--db", db)
    run("decide", 1, 1, "--question", "irony", "--db", "theirs.db")
    run("merge", "theirs.db")
    with hsadjudicate.open() as project:
        assert project.questions().decided.tolist() == [0, 1]


def test_a_merge_tells_of_other_names_and_conditions_and_keeps_both_of_a_renamed_pair(project):
    with hsadjudicate.open(project.back_up("theirs.db")) as theirs:
        theirs.rename_question("kind", "form")
        theirs.add_question("size", ["lo", "hi"], if_={"label": ["HATE"]})
        theirs.add_question("both", ["a", "b"])
        theirs.rename_question("both", "apart")
    project.add_question("size", ["lo", "hi"])
    project.add_question("both", ["x", "y"])
    told = " ".join(project.merge("theirs.db").notices)
    assert '"form" is "kind" here' in told
    assert '"size" is asked if label=HATE in the other copy' in told
    assert 'Added the question "apart"' in told
    assert "Added" not in " ".join(project.merge("theirs.db").notices)


@pytest.mark.parametrize("shape", [{}, {"long": True}])
def test_an_export_of_a_later_question_with_the_firsts_labels_returns_to_it(project, shape):
    project.add_question("irony", ["NOT", "HATE"])
    with hsadjudicate.open(project.back_up("other.db")) as other:
        vote(project, "irony", cy=["NOT"] * 5)
        project.export("irony.csv", question="irony", **shape)
        other.import_files("irony.csv")
        assert other.questions().votes.tolist() == project.questions().votes.tolist()


def test_a_table_of_decisions_is_read_from_the_questions_own_column(run, project):
    project.add_question("irony", ["NOT", "HATE"])
    table = write_csv("d.csv", ["id", "label", "irony", "kind"], [["p0", "NOT", "HATE", ""]])
    run("decide", "--from", table, "--question", "irony")
    assert 'Not read: "kind" and "irony"' in run("decide", "--from", table).stderr
    assert [states(project)[x].decided_answers()[0] for x in ("label", "irony")] == ["NOT", "HATE"]


def test_a_follow_ups_raters_who_never_answered_its_parent_are_named(run, project):
    table = write_csv("t.csv", ["id", "t_ana", "t_ben"], [["p2", "x", "y"]])
    words = ["--question", "t", "--labels", "x,y", "--if", "label=HATE", "--rater", "t_*"]
    assert "raters merge ana t_ana" in run("import", table, *words).stderr
    assert "give --if once" in run("import", table, *words, "--if", "kind=slur", code=2).stderr


def test_commands_point_to_the_question_that_was_meant(run, project):
    assert "--question kind?" in run("decide", "p0", "slur", code=2).stderr
    assert "This is about label" in run("raters", "list").stderr
    project.decide("p4", ("women", "race"), question="target")
    assert states(project)["target"].decided_answers()[4] == "race;women"
    step = run("queue", "--question", "target").next_step
    assert step == "Next, decide the 2 posts that this follow-up waits for: hsadjudicate review"


def test_boxes_may_be_spelled_as_a_survey_tool_saves_them(project):
    table = write_csv("b.csv", ["id", "r", "w"], [["p0", "Unchecked", "Checked"]])
    project.import_files(table, question="target", count={"r": "race", "w": "women"}, raters=["cy"])
    assert named_votes(states(project)["target"], 0)["cy"] == "women"
