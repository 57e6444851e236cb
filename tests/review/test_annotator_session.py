"""`annotate`, driven from Python."""

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.store.raters import add_person
from hsadjudicate.store.rounds import add_round
from tests.questions import make_open, make_posts, vote
from tests.sample import DB, annotated, order_of, sql, write_csv


@pytest.fixture
def project():
    with make_posts(6) as made:
        yield made


@pytest.fixture
def study():
    make_open(3)
    with hsadjudicate.open(DB) as opened:
        yield opened


def assign(project, name, round, *posts):

    key = add_person(project.store, name), add_round(project.store, round)
    project.store.execute_many(
        "INSERT INTO assignments VALUES (?, ?, ?)", [(*key, n) for n in posts]
    )


def own(work):
    return [each.answer for each in work.answers()]


def comments(project):
    return {row.id: row.reason for row in project.votes().dropna(subset="reason").itertuples()}


def notes():
    query = """SELECT note FROM events WHERE kind = 'note'
        AND batch NOT IN (SELECT batch FROM undos_in_force)"""
    return [note for (note,) in sql(query)]


def test_each_has_an_order_of_their_own_that_outlasts_votes_renames_and_new_posts(project):
    order = order_of("ana")
    assert sorted(order) == [f"p{n}" for n in range(6)] != order != order_of("ben")
    assert sql("SELECT * FROM raters") == []
    project.annotate("ana").vote("hate speech")
    assert annotated() == {("label", order[0]): "HATE"}
    project.rename_rater("ana", "anna")
    project.import_files(write_csv("more.csv", ["id", "text"], [["new", "a new post"], ["no", ""]]))
    assert [post for post in order_of("anna") if post != "new"] == order[1:]


def test_skipped_posts_come_after_the_end_and_answers_can_be_changed(project):
    work, order = project.annotate("ana"), order_of("ana")
    work.skip()
    for _ in order[1:]:
        work.vote("NOT")
    assert (work.is_at_end, work.remaining, work.total) == (True, 1, 6)
    with pytest.raises(InputError, match="no post here"):
        work.vote("NOT")
    assert work.back() and (work.post.id, own(work)) == (order[-1], ["NOT"])
    assert work.vote("OFFN").replaced == "NOT"
    work.skip()
    work.vote("HATE")
    assert (work.is_at_end, work.remaining) == (True, 0)
    assert [annotated()["label", post] for post in order] == ["HATE", *["NOT"] * 4, "OFFN"]


def test_undo_and_redo_work_after_a_restart_but_not_outside_the_list(project):
    work, first = project.annotate("ana", round="pilot"), order_of("ana", round="pilot")[0]
    assert work.undo() is None
    work.vote("HATE")
    project.annotate("ben", round="pilot").vote("NOT")
    with pytest.raises(InputError, match="outside this list"):
        project.annotate("ana").undo()
    work = project.annotate("ana", round="pilot")
    assert work.undo().label == "HATE"
    assert (work.post.id, own(work), work.remaining) == (first, [None], 6)
    assert list(annotated().values()) == ["NOT"]
    work = project.annotate("ana", round="pilot")
    work.redo()
    assert (work.post.id, own(work), work.remaining) == (first, ["HATE"], 5)


def test_assignments_come_round_by_round_and_hide_an_earlier_rounds_answer(project):
    assign(project, "ana", "r2", 0, 1)
    assign(project, "ana", "r1", 0, 2)
    assign(project, "ben", "r1", 3)
    project.decide("p2", exclude=True)
    assert sorted(order_of("ana", round="R2")) == ["p0", "p1"]
    with pytest.raises(InputError, match='no posts in the round "r3", only in "r1" and "r2"'):
        project.annotate("ana", round="r3")
    work = project.annotate("ana")
    assert (work.round, work.post.id, work.total) == ("r1", "p0", 3)
    work.comment("unsure")
    work.vote("HATE")
    assert not work.back()
    for _ in range(2):
        assert (work.round, own(work), work.comments()) == ("r2", [None], {})
        work.vote("NOT")
    cast = "SELECT name, post, label FROM all_votes JOIN rounds ON id = round ORDER BY 1, 2"
    assert sql(cast) == [("r1", 0, "HATE"), ("r2", 0, "NOT"), ("r2", 1, "NOT")]


def test_a_slip_in_a_name_starts_no_annotator(project):
    vote(project, "label", ana=["NOT"], bert=["NOT"])
    assert project.annotate("ANA").annotator == "ana"
    assert project.annotate("anna").annotator == "anna"
    for name, message in (("ana.", 'no annotator "ana."'), ("bert", "model")):
        with pytest.raises(InputError, match=message):
            project.annotate(name)
    assign(project, "ana", "", 1)
    for confirm in (None, lambda question: False):
        with pytest.raises(InputError, match=r'no annotator "anna"\. The only one is "ana"'):
            project.annotate("anna", confirm=confirm)
    assert project.annotate("anna", confirm=lambda question: True).total == 6


def test_an_imported_vote_is_done_and_stands_and_a_contested_one_comes_again(project):
    vote(project, "label", ana=["NOT"] * 5)
    with hsadjudicate.open(project.backup("other.db")) as other:
        other.annotate("ana").vote("HATE")
    work = project.annotate("ana")
    assert work.remaining == 1 and work.back()
    with pytest.raises(InputError, match="imported vote"):
        work.vote("HATE")
    work.comment("I would change this")
    assert notes() == ["I would change this"]
    work.skip()
    work.vote("OFFN")
    project.merge("other.db")
    assert order_of("ana") == ["p5"]
    project.annotate("ana").vote("HATE")
    assert annotated() == {("label", "p5"): "HATE"}


def test_outside_a_round_a_rounds_vote_is_done_and_is_not_changed(project):
    project.annotate("ana", round="pilot").vote("NOT")
    work = project.annotate("ana")
    assert work.remaining == 5 and work.back()
    assert order_of("ana", round="again", where="round=pilot") == [work.post.id]
    with pytest.raises(InputError, match='of the round "pilot"'):
        work.vote("HATE")


def test_no_comment_is_lost(project):
    work = project.annotate("ana")
    post = work.post.id
    work.comment("sarcasm?")
    assert notes() == ["sarcasm?"]
    work = project.annotate("ana")
    work.vote("HATE")
    assert (comments(project), notes()) == ({post: "sarcasm?"}, [])
    work.undo()
    assert (work.comments(), notes()) == ({"label": "sarcasm?"}, ["sarcasm?"])
    work.redo()
    assert (comments(project), notes()) == ({post: "sarcasm?"}, [])
    work.vote("NOT")
    work.back()
    assert work.comments() == {"label": "sarcasm?"}
    cast_under = sql("SELECT guidelines FROM votes")
    project.guidelines(define={"NOT": "Harmless."})
    work.comment("sarcasm")
    assert sql("SELECT guidelines FROM votes") == cast_under
    assert (comments(project), own(work)) == ({post: "sarcasm"}, ["NOT"])
    assert work.undo().label is None
    assert comments(project) == {post: "sarcasm?"}
    work.comment("")
    assert not any(comments(project).values())


def test_follow_ups_go_by_ones_own_answer(study):
    work, (first, second, third) = study.annotate("eve"), order_of("eve")
    assert work.vote("NOT").next_question is None
    assert [work.vote(x).next_question for x in ("HATE", "slur")] == ["kind", "target"]
    work = study.annotate("eve")
    assert (work.post.id, work.question.name, work.remaining) == (second, "target", 2)
    assert work.starting_set() == ()
    work.vote(["faith", "race"])
    for answer in ("HATE", "threat", []):
        work.vote(answer)
    assert work.undo().answers == 3
    assert (work.post.id, work.question.name) == (third, "label")
    with pytest.raises(InputError, match="asked only if label=HATE"):
        work.take_up("kind")
    work.back()
    assert own(work) == ["HATE", "slur", "race;faith"]
    assert work.vote("NOT").closed == ("kind", "target")
    assert set(study.question("kind").votes().rater) == {"ana", "ben", "cy"}
    assert order_of("eve") == [third] != [first]


def test_one_question_is_asked_with_those_that_open_it(study):
    work = study.annotate("eve", question="target")
    assert [work.vote(x).next_question for x in ("NOT", "HATE", "race")] == [None, "target", None]
    assert [len(order_of("eve", question=name)) for name in ("label", "target", "kind")] == [
        1,
        1,
        2,
    ]


def test_columns_that_hold_answers_are_refused(project):
    rows = [[f"p{n}", f"thread {n % 2}", ["NOT", "HATE"][n % 2]] for n in range(6)]
    project.import_files(write_csv("more.csv", ["id", "parent", "old"], rows), update=True)
    work = project.annotate("ana", show="Parent", where="parent=thread 1")
    assert (work.total, work.card().columns) == (3, {"parent": "thread 1"})
    for keywords in ({"show": "old"}, {"where": "old=HATE"}):
        with pytest.raises(InputError, match=r"(answers|votes) away"):
            project.annotate("ana", **keywords)


def test_a_handed_copy_knows_its_annotator_and_its_votes_come_home(project):
    rows = [[f"p{n}", "the post above"] for n in range(6)]
    project.import_files(write_csv("more.csv", ["id", "parent"], rows), update=True)
    project.assign(["ana", "ben"], per_post=1, out="out", format="db", round="r1", show="parent")
    with hsadjudicate.open("out/ana.db") as copy:
        work = copy.annotate()
        assert (work.annotator, work.total) == ("ana", 3)
        assert work.card().columns == {"parent": "the post above"}
        work.vote("HATE")
        work.comment("not English")
    project.merge("out/ana.db")
    assert (list(annotated().values()), notes()) == (["HATE"], ["not English"])
    assert project.annotate("ana").remaining == 2


def test_what_happens_elsewhere_is_taken_in_and_never_overwritten_unseen(project):
    order = order_of("ana")
    work, twin = project.annotate("ana"), project.annotate("ana")
    twin.vote("HATE")
    twin.vote("HATE")
    with pytest.raises(InputError, match="changed from elsewhere"):
        work.vote("NOT")
    assert own(work) == ["HATE"]
    project.decide(order[2], exclude=True)
    assert not work.catch_up()
    work.skip()
    assert (work.post.id, work.remaining, work.total) == (order[3], 3, 5)
    project.guidelines(define={"NOT": "Harmless."})
    assert "guidelines" in work.catch_up()
    project.add_question("kind", ["slur", "threat"], if_="label=HATE")
    assert "questions" in work.catch_up() and work.remaining == 5
    project.remove_rater("ana")
    project.annotate("ben").vote("NOT")
    with pytest.raises(InputError, match="removed or merged"):
        work.vote("OFFN")
    assert list(annotated().values()) == ["NOT"]


def test_the_command_needs_a_terminal(project, run):
    assert "needs a terminal" in run("annotate", "--as", "ana", code=2).stderr
