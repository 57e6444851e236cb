"""A review of several questions, without the screen."""

import random

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction
from hsadjudicate.review.answers import Standing
from hsadjudicate.review.bulk import Rule
from hsadjudicate.state.live_questions import LiveQuestions
from hsadjudicate.state.scope import Scope
from tests.questions import answers, make_open, make_posts, make_study, vote
from tests.sample import command, sql, write_csv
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


HIDING = [{"blind": True}, {"shard": "1/1"}, {"blind": True, "shard": "1/1"}]


@pytest.mark.parametrize("kind", [*HIDING[:2], {"audit": True, "order": None}])
@pytest.mark.parametrize("others", [["NOT"], ["HATE"], ["HATE", "slur", "women"]])
def test_a_post_is_pending_while_my_own_answers_leave_a_question_open(project, kind, others):
    project.audit(5)
    for question, answer in zip(("label", "kind", "target"), others, strict=False):
        project.decide("p1", answer, question=question, adjudicator="other")
    session = review(project, 1, **kind)
    assert "audit" in kind or session.worklist.remaining == 3
    session.take_up("label")
    session.decide("HATE")
    assert (place(session), session.worklist.pending[session.worklist.row]) == ((1, "kind"), True)
    assert 1 in review(project, status="undecided", **kind).worklist
    session.decide("slur")
    session.decide("women")
    awaits_tie_break = "audit" in kind and others == ["NOT"]
    assert (1 in review(project, status="undecided", **kind).worklist) == awaits_tie_break


def test_a_blind_list_keeps_a_post_whose_open_questions_the_votes_settle(project):
    vote(project, "label", cy=["NOT", *[None] * 4])
    review(project, 0, blind=True).decide("HATE")
    assert 0 in review(project, blind=True, status="undecided").worklist


@pytest.mark.parametrize("kind", HIDING)
def test_the_list_and_the_post_agree_on_what_is_open_whatever_others_decide(kind):
    rng = random.Random(1)
    with make_posts(POSTS) as project:
        random_study(rng, project)
        session = review(project, **kind)
        other = review(project, adjudicator="other", disagreement="all")
        posts = session.worklist.posts[:4].tolist()
        for step in range(36):
            who = rng.choice([session, other])
            who.catch_up()
            who.worklist.go_to(rng.choice(posts))
            applying = [each.question for each in who.answers() if each.standing.applies]
            who.take_up((question := rng.choice(applying)).name)
            who.decide(rng.choice(question.scheme.labels))
            if step % 7 == 0:
                who.reverse(Direction.UNDO)
            session.catch_up()
            for row, post in enumerate(posts):
                session.worklist.go_to(post)
                is_open = any(each.standing is Standing.OPEN for each in session.answers())
                assert session.worklist.pending[row] == is_open


def test_a_named_follow_up_is_asked_where_anothers_decision_opens_it(project):
    project.decide("p1", "HATE", adjudicator="other")
    review(project, 1, question="kind", shard="1/1").decide("slur")
    assert answers()["kind", "p1"] == "slur"
    assert standings(review(project, 4, question="kind", blind=True))[0] == ("hidden", None)


def test_an_undo_takes_back_one_visit_with_what_came_between_its_answers(project):
    session = review(project, 1)
    session.decide("HATE")
    session.toggle_flag()
    session.decide("slur")
    session.decide("women")
    whole = answers()
    session.worklist.go_to(1)
    session.take_up("label")
    assert session.decide("NOT").closed == ("kind", "target")
    session.reverse(Direction.UNDO)
    assert answers() == whole
    session.return_to(session.reverse(Direction.UNDO))
    assert (answers(), session.card().row.flagged) == ({}, False)
    session.return_to(session.reverse(Direction.REDO))
    assert (answers(), session.card().row.flagged) == (whole, True)


def test_leaving_a_post_ends_the_visit_and_each_command_is_an_action_of_its_own(project):
    session = review(project, 1)
    session.decide("HATE")
    session.skip()
    session.worklist.go_to(1)
    session.decide("slur")
    project.decide("p1", "women", question="target", adjudicator="judge")
    for left in (2, 1, 0):
        session.reverse(Direction.UNDO)
        assert len(answers()) == left


def test_a_redo_goes_on_at_the_next_open_question(project):
    session = review(project, 1)
    session.decide("HATE")
    session.decide("slur")
    for direction, question in ((Direction.UNDO, "label"), (Direction.REDO, "target")):
        session.return_to(session.reverse(direction))
        assert place(session) == (1, question)


def test_copies_get_every_answer_in_one_step_unless_they_keep_another():
    make_open(2)
    copies = [[f"p{number}", "Text number 0"] for number in (2, 3)]
    command("import", write_csv("copies.csv", ["id", "text"], copies))
    command("decide", "p3", "NOT", "--as", "other")
    with hsadjudicate.open() as project:
        session = review(project, 0)
        for answer in ("HATE", "slur", "race"):
            session.decide(answer)
        before = answers()
        session.worklist.go_to(0)
        session.take_up("kind")
        done = session.decide("slur", copies=True)
        given = {("label", "p2"): "HATE", ("kind", "p2"): "slur", ("target", "p2"): "race"}
        assert (answers(), done.copies, done.copies_left) == (before | given, 1, 1)
        session.reverse(Direction.UNDO)
        assert answers() == before


def test_copies_with_an_open_question_are_not_passed_over():
    with make_posts(1, ["NOT", "HATE"]) as project:
        more = [["p1", "Text number 0"], ["p2", "another"]]
        project.import_files(write_csv("more.csv", ["id", "text"], more))
        project.add_question("tone", ["calm", "angry"])
        vote(project, "label", ana=["NOT"] * 3, ben=["HATE"] * 3)
        vote(project, "tone", ana=["calm"] * 3, ben=["calm", "angry", "calm"])
        session = review(project, 0)
        assert session.decide("NOT", copies=True).copies == 1
        assert place(session) == (1, "tone")


def test_a_first_answer_to_a_follow_up_revises_nothing(project):
    session = review(project, 1, blind=True)
    session.decide(None)
    session.return_to(session.reverse(Direction.UNDO))
    session.decide("HATE")
    session.decide("slur")
    assert modes() == ["blind", "revised", "open"]
