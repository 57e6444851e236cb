"""`--wrong` and `--right`."""

import json

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.review.bulk import Rule
from tests.questions import make_study, vote
from tests.sample import DB, command, decided, make_project, queued, sql, table


@pytest.fixture
def project():
    """The final labels are HATE, HATE, OFFN, NOT, HATE and HATE. p7 to p9 have none."""
    make_project(["NHHH", "HNOH", "OOON", "N_NH", "NNNN", "HHHH", "_NHO", "NHHH", "NHHH"])
    with hsadjudicate.open(DB) as project:
        for post, label in (("p1", "HATE"), ("p5", "HATE"), ("p8", "NOT")):
            project.decide(post, label)
        project.decide("p8", "OFFN", adjudicator="ann2")
        project.decide("p9", exclude=True)
        yield project


def ids(project, **keywords):
    return " ".join(project.queue(order="file", **keywords)["id"])


def test_they_compare_a_vote_with_the_final_label_and_need_both(project):
    assert ids(project, wrong="m1") == "p2 p5"
    assert ids(project, right="m1") == "p1 p3 p6"
    assert ids(project, wrong="expert") == "p1 p5"
    assert ids(project, wrong=["m1", "m2"]) == "p2 p5"
    assert ids(project, wrong="m1", right="m3") == "p2"
    assert ids(project, wrong="m1", disagreement="queue") == "p2"
    assert ids(project, wrong="m3", status="undecided") == "p3 p4"
    assert ids(project, wrong="m1", right="m1") == ""


def test_queue_and_export_take_them_as_flags(project):
    flags = ["--wrong", "m1", "--wrong", "m2", "--right", "m3"]
    assert queued(*flags) == [row["id"] for row in table("export", "-", *flags)] == ["p2"]


def test_a_set_matches_whole_and_a_follow_up_has_only_the_votes_that_apply():
    with make_study() as project:
        vote(project, "target", cy=["race;women"])
        for post in ("p0", "p1", "p3", "p4"):
            project.decide(post, "HATE")
        for post, answer in (("p0", "race"), ("p1", "race"), ("p3", "[]"), ("p4", "women")):
            project.decide(post, answer, question="target")
        project.decide("p1", "slur", question="kind")
        assert ids(project, question="target", wrong="ana") == "p1"
        assert ids(project, question="target", wrong="ben") == "p4"
        assert ids(project, question="target", right="ben") == "p0 p3"
        assert ids(project, question="kind", wrong="ben") == ""
        assert project.review(wrong="ben").worklist.posts.tolist() == [1]


def test_in_a_shard_they_tell_nothing_of_other_peoples_decisions(project):
    assert ids(project, wrong="expert", shard="1/1", adjudicator="ann1") == "p1 p5"
    assert ids(project, wrong="expert", shard="1/1", adjudicator="new") == ""
    assert ids(project, right="expert", shard="1/1", adjudicator="new") == "p1 p2 p3 p4 p5 p6 p8 p9"


@pytest.mark.parametrize("flag", ["wrong", "right"])
def test_they_are_refused_for_no_rater_and_where_votes_are_hidden(project, flag):
    command("raters", "exclude", "m2")
    for name, others, message in [
        ("m9", {}, 'no rater "m9"'),
        ("m2", {}, '"m2" is excluded'),
        ("m1", {"blind": True}, f"--{flag}.* give votes away"),
        ("m1", {"audit": True}, f"never gives votes away.*--{flag}"),
    ]:
        with pytest.raises(InputError, match=message):
            project.review(**{flag: name}, **others)


def test_the_list_holds_still_when_final_labels_change_and_new_votes_come(project):
    session = project.review(wrong="m3", order="file")
    session.decide("NOT")
    command("raters", "exclude", "m2")
    session.replace_state(session.reloader()())
    assert (session.worklist.posts.tolist(), session.worklist.current) == ([2, 3, 4], 3)
    assert ids(project, wrong="m3") == "p4 p5"
    session.record_bulk(session.plan_bulk(Rule.REFERENCE), include_decided=False)
    assert decided()["p4"] == "NOT"


@pytest.mark.parametrize("is_older", [False, True])
def test_a_review_resumes_its_filter_and_place_even_if_stored_without_them(project, is_older):
    session = project.review(said={"m3": "HATE"}, right=None if is_older else "m3", order="file")
    listed = session.worklist.posts.tolist()
    session.worklist.go_to_row(2)
    session.save_place()
    if is_older:
        fields = json.loads(sql("SELECT filters FROM places")[0][0])
        older = {key: value for key, value in fields.items() if key not in ("wrong", "right")}
        sql(f"UPDATE places SET filters = '{json.dumps(older)}'")
    again = project.review()
    assert again.selection == session.selection
    assert (again.worklist.posts.tolist(), again.worklist.row) == (listed, 2)
