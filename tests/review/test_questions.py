"""A review of several questions, without the screen."""

import random

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction
from hsadjudicate.review.bulk import Rule
from hsadjudicate.state.live_questions import LiveQuestions
from hsadjudicate.state.scope import Scope
from tests.questions import make_posts, make_study
from tests.sample import sql
from tests.state.test_follow_ups import POSTS, random_study, states
from tests.state.test_live import figures


@pytest.fixture
def project():
    with make_study() as project:
        yield project


def review(project, post=None, **keywords):
    session = project.review(**{"adjudicator": "judge", "order": "file", **keywords})
    session.worklist.go_to(post)
    return session


def place(session):
    return session.worklist.current, session.question.name


def standings(session):
    return [(str(standing), answer) for _, standing, answer in session.answers()]


def modes():
    return [mode for (mode,) in sql("SELECT mode FROM events WHERE mode NOT NULL ORDER BY rowid")]


def test_the_queue_holds_a_post_if_any_question_that_applies_is_open(project):
    assert review(project).worklist.posts.tolist() == [1, 3, 4]
    assert review(project, question="label").worklist.posts.tolist() == [1, 3]
    assert review(project, question="target").worklist.posts.tolist() == [4]
    assert review(project, order="rank").worklist.posts.tolist()[-1] == 4


def test_settled_questions_cost_no_key_but_are_in_view(project):
    session = review(project, 4)
    assert place(session) == (4, "kind")
    assert standings(session) == [("settled", "HATE"), *[("open", None)] * 2, ("waiting", None)]
    assert session.decide("slur").next_question == "target"
    assert session.starting_set() == ("women",)
    assert session.decide("women").next_question is None
    assert (place(session), session.worklist.remaining) == ((1, "label"), 2)


def test_an_answer_opens_the_follow_ups_with_the_votes_that_apply(project):
    session = review(project, 1)
    session.decide("HATE")
    assert [(vote.rater.name, vote.label) for vote in session.card().votes] == [("ana", "slur")]
    asked = [session.decide(answer).next_question for answer in ("slur", "race", "one")]
    assert (asked, place(session)) == (["target", "who", None], (3, "label"))
    assert session.decide("NOT").next_question is None


def test_one_undo_takes_the_whole_post_back_even_after_leaving_in_between(project):
    session = review(project, 3)
    session.decide("NOT")
    session.worklist.go_to(1)
    session.decide("HATE")
    with hsadjudicate.open() as again:
        session = review(again)
        assert place(session) == (1, "kind")
        session.decide("slur")
        session.decide("[]")
        before = [state.decided_answers() for state in states(again).values()]
        session.return_to(session.reverse(Direction.UNDO))
        assert place(session) == (1, "label")
        assert again.questions().decided.tolist() == [1, 0, 0, 0]
        session.reverse(Direction.REDO)
        assert [state.decided_answers() for state in states(again).values()] == before
        session.reverse(Direction.UNDO, whole_post=False)
        assert again.questions().decided.tolist() == [2, 1, 0, 0]


def test_a_question_that_does_not_apply_takes_no_answer(project):
    session = review(project, 2, disagreement="all")
    session.take_up("kind")
    with pytest.raises(InputError, match="asked only if label=HATE"):
        session.decide("slur")
    with pytest.raises(InputError, match='which post "p2" is not'):
        project.decide("p2", "slur", question="kind")
    assert modes() == []


def test_a_blind_review_asks_all_that_applies_and_reveals_after_the_last(project):
    session = review(project, 0, blind=True, disagreement="all")
    for answer in ("HATE", "threat", "race"):
        assert (session.card().votes, session.decide(answer).revealed) == ((), False)
        assert session.question.name != "target" or session.starting_set() == ()
    session.take_up("kind")
    assert not session.card().votes
    session.decide("slur")
    assert session.decide("group").revealed
    assert (place(session), len(session.card().votes)) == ((0, "who"), 2)
    session.take_up("label")
    session.decide("NOT")
    assert modes() == ["blind"] * 5 + ["revised"]
    assert project.stats()["blind"] == {"answers": 1, "changed": 1}


def test_an_answer_is_not_blind_after_another_questions_votes_were_seen(project):
    review(project, 1).decide("HATE")
    review(project, 1, blind=True).decide("slur")
    assert modes() == ["open", "open"]


def test_the_audit_needs_each_answer_up_to_one_that_closes(project):
    project.audit(5)
    session = review(project, audit=True, order=None, question="who")
    assert [question.name for question in session.questions] == ["label", "target", "who"]
    for answer in ("NOT", "HATE", "women", "HATE", "race"):
        session.decide(answer)
    assert (session.worklist.remaining, session.question.name) == (3, "who")
    assert project.audit(5).unanswered == 4


def test_my_own_answer_opens_a_follow_up_although_another_differs(project):
    project.decide("p1", "NOT", adjudicator="other")
    session = review(project, 1, shard="1/1")
    assert session.decide("HATE").next_question == "kind"
    session.decide("slur")
    assert states(project)["kind"].final_answers()[1] is None
    project.decide("p1", "HATE", tie_break=True)
    assert states(project)["kind"].final_answers()[1] == "slur"


def test_a_bulk_rule_on_a_set_takes_each_labels_majority(project):
    session = review(project, question="target", disagreement="all")
    plan = session.plan_bulk(Rule.MAJORITY)
    assert (session.record_bulk(plan, include_decided=False), plan.without_label) == (1, 1)
    assert states(project)["target"].decided_answers() == ["race", *[None] * 4]


def test_the_live_figures_of_every_question_are_those_of_a_fresh_count():
    rng = random.Random(0)
    with make_posts(POSTS) as project:
        random_study(rng, project)
        session = review(project, disagreement="all")
        for step in range(60):
            session.worklist.go_to(rng.randrange(POSTS))
            applying = [each.question for each in session.answers() if each.standing.applies]
            session.take_up((question := rng.choice(applying)).name)
            session.decide(None if step % 9 == 0 else rng.choice(question.scheme.labels))
            if step % 7 == 0:
                session.return_to(session.reverse(Direction.UNDO))
        fresh = LiveQuestions(project.store.each_question(), Scope(), None)
    for moved, counted in zip(session.loaded.every, fresh.every, strict=True):
        for a, b in zip(moved.counted(), counted.counted(), strict=True):
            assert figures(a) == figures(b)
