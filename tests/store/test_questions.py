"""Several questions in one file: what each has for itself, and what belongs to the post."""

import random
import shutil
import sqlite3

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
        assert grown.merge(teammate) == plain.merge(teammate)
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
    project.add_question("kind", ["slur", "threat"])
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
