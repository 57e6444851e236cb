import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction
from tests.questions import make_posts, vote
from tests.store.test_vote_log import votes


def answer(project, name, *steps):
    """Each step is a post's number and then its answers, where None is an undo."""
    session = project.review(adjudicator=name, blind=True, disagreement="all")
    for post, *labels in steps:
        for label in labels:
            session.worklist.go_to(post)
            session.reverse(Direction.UNDO) if label is None else session.decide(label)


@pytest.fixture
def project():
    with make_posts(4) as made:
        yield made


def test_first_answers_become_votes_and_decide_nothing(project, run):
    answer(project, "ana", (0, "HATE"), (1, "NOT"), (2, "NOT", None, "OFFN"))
    answer(project, "ben", (0, "HATE"), (1, "OFFN", "NOT"))
    project.decide("p3", "NOT", adjudicator="ben")
    asked = run("raters", "from-blind", "ana", "ben", code=1, input="n\n")
    assert "Make votes of 5 blind answers" in asked.stderr
    assert not votes(project)
    printed = run("raters", "from-blind", "ana", "ben", "--round", "pilot", "--yes").stdout
    assert '"ben" has 2 new votes, and still 1 decision.' in printed
    assert votes(project) == {
        **{("p0", "ana"): "HATE", ("p1", "ana"): "NOT", ("p2", "ana"): "OFFN"},
        **{("p0", "ben"): "HATE", ("p1", "ben"): "OFFN"},
    }
    sources = project.final_labels().source.tolist()
    assert sources == ["unanimous", "unresolved", "unresolved", "adjudicated"]
    assert project.rounds()["round"].tolist() == ["pilot"]
    with pytest.raises(InputError, match="no first blind answer"):
        project.votes_from_blind("ben")


def test_an_answer_given_after_seeing_votes_and_an_audit_answer_stay_decisions(project):
    vote(project, "label", bert=["NOT"] * 4)
    project.audit(1, seed=0)
    (drawn,) = project.queue(audit=True).id
    project.review(adjudicator="ana", audit=True).decide("HATE")
    first, second, _ = (n for n in range(4) if f"p{n}" != drawn)
    answer(project, "ana", (first, "HATE", None, "NOT"), (second, "OFFN"))
    made = project.votes_from_blind("ana")
    assert (made.votes["ana"], made.stay["ana"]) == (1, 2)
    assert votes(project)[f"p{second}", "ana"] == "OFFN"


def test_copies_that_both_did_it_merge_to_one_vote_on_each_question(project):
    project.add_question("target", ["race", "women"], multi=True, if_="label=HATE")
    session = project.review(adjudicator="ana", blind=True, order="file")
    session.decide("HATE")
    session.decide("race;women")
    with hsadjudicate.open(project.backup("other.db")) as other:
        other.votes_from_blind("ana")
    with hsadjudicate.open(project.backup("third.db")) as third:
        third.merge("other.db")
        assert list(votes(third, "target").values()) == ["race;women"]
        assert "adjudicated" not in set(third.final_labels().source)
    project.votes_from_blind("ana")
    assert project.merge("other.db").events == 0


def test_an_answer_that_is_undone_later_in_any_copy_is_no_vote(project):
    answer(project, "ana", (0, "HATE"), (1, "HATE"))
    with hsadjudicate.open(project.backup("other.db")) as other:
        answer(other, "ana", (1, None, "NOT"))
    project.votes_from_blind("ana")
    project.merge("other.db")
    assert votes(project) == {("p0", "ana"): "HATE"}
    project.votes_from_blind("ana")
    assert votes(project) == {("p0", "ana"): "HATE", ("p1", "ana"): "NOT"}
    answer(project, "ana", (1, None))
    assert votes(project) == {("p1", "ana"): "NOT"}
