import itertools

import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction
from hsadjudicate.store.derived_votes import contested_votes
from hsadjudicate.store.log import reverse
from hsadjudicate.store.raters import add_person, list_people
from hsadjudicate.store.rounds import add_round, list_rounds
from hsadjudicate.store.vote_log import own_votes, record_vote
from tests.questions import make_posts, vote
from tests.sample import write_csv


def cast(project, name, post, answer, round="", question="label", **more):
    store = project.question(question).store
    record_vote(store, add_person(store, name), post, answer, round=add_round(store, round), **more)


def undo(project, name, direction=Direction.UNDO):
    return reverse(project.store, name, direction, voter=add_person(project.store, name))


def votes(project, question="label"):
    table = project.question(question).votes()
    return {(row.id, row.rater): row.label for row in table.itertuples()}


def copy_of(project, name):
    return hsadjudicate.open(project.backup(f"{name}.db"))


@pytest.fixture
def project():
    with make_posts(3) as made:
        yield made


def test_a_cast_vote_counts_and_decides_nothing(project):
    cast(project, "ana", 0, "HATE")
    cast(project, "ben", 0, "HATE")
    cast(project, "ana", 1, "NOT")
    cast(project, "ben", 1, "OFFN")
    assert project.final_labels().source.tolist() == ["unanimous", "unresolved", "unresolved"]
    assert project.queue().id.tolist() == ["p1", "p2"]


def test_undo_and_redo_bring_back_the_earlier_answer_and_leave_decisions_alone(project):
    cast(project, "ana", 0, "HATE", comment="a slur")
    cast(project, "ana", 0, "OFFN")
    project.decide("p1", "NOT", adjudicator="ana")
    store = project.store
    assert own_votes(store, add_person(store, "ana"), 0, 0)[1].reason == "a slur"
    undo(project, "ana")
    assert votes(project) == {("p0", "ana"): "HATE"}
    undo(project, "ana")
    assert votes(project) == {}
    assert undo(project, "ana") is None
    undo(project, "ana", Direction.REDO)
    assert votes(project) == {("p0", "ana"): "HATE"}
    assert project.final_labels().source[1] == "adjudicated"


def test_one_undo_takes_back_a_visit_to_several_questions(project):
    project.add_question("target", ["race", "women"], multi=True, if_="label=HATE")
    cast(project, "ana", 0, "HATE", visit="v")
    cast(project, "ana", 0, "race;women", question="target", visit="v")
    assert votes(project, "target") == {("p0", "ana"): "race;women"}
    undo(project, "ana")
    assert votes(project) == votes(project, "target") == {}


@pytest.mark.parametrize("order", list(itertools.permutations(["1", "2", "10"])))
def test_the_latest_round_counts_whatever_the_order_of_arrival(project, order):
    for name in order:
        cast(project, "ana", 0, {"1": "NOT", "2": "HATE", "10": "OFFN"}[name], name)
    assert [each.name for each in list_rounds(project.store)] == ["", "1", "2", "10"]
    assert votes(project) == {("p0", "ana"): "OFFN"}
    undo(project, "ana")
    assert votes(project) == {("p0", "ana"): "HATE" if order[-1] == "10" else "OFFN"}


def test_copies_merge_in_any_order_into_a_project_that_has_gained_posts(project):
    for name, answer in (("ana", "HATE"), ("ben", "NOT")):
        with copy_of(project, name) as copy:
            cast(copy, name, 2, answer, "pilot")
            copy.backup(f"{name}-early.db")
            cast(copy, name, 1, answer, "pilot")
            cast(copy, name, 0, answer, "pilot")
            undo(copy, name)
    project.import_files(write_csv("more.csv", ["id", "text"], [["p3", "a new post"]]))
    wanted = {(p, n): x for p in ("p1", "p2") for n, x in (("ana", "HATE"), ("ben", "NOT"))}
    for n, order in enumerate((["ana", "ben-early", "ben", "ana-early"], ["ben", "ana", "ben"])):
        with copy_of(project, f"home{n}") as home:
            for name in order:
                home.merge(f"{name}.db")
            assert votes(home) == wanted


def test_two_standing_votes_are_none_until_the_person_answers_again(project):
    with copy_of(project, "other") as other:
        cast(other, "ana", 0, "HATE")
        cast(other, "ana", 1, "NOT")
    cast(project, "ana", 0, "OFFN")
    cast(project, "ana", 1, "NOT")
    (notice,) = project.merge("other.db").notices
    assert '"ana" has two different votes on 1 post, such as "p0". Neither counts' in notice
    assert votes(project) == {("p1", "ana"): "NOT"}
    cast(project, "ana", 0, "HATE")
    assert votes(project)["p0", "ana"] == "HATE"
    assert not list(contested_votes(project.store))


def test_an_imported_vote_stands_over_a_cast_one_and_is_reported(project):
    with copy_of(project, "other") as other:
        cast(other, "ana", 0, "HATE")
    vote(project, "label", ana=["NOT"])
    assert "The imported one counts" in project.merge("other.db").notices[0]
    assert votes(project) == {("p0", "ana"): "NOT"}
    with pytest.raises(InputError, match="imported vote"):
        cast(project, "ana", 0, "OFFN")


def test_a_removed_raters_votes_do_not_come_back(project):
    cast(project, "ana", 0, "HATE", "1")
    cast(project, "ana", 0, "NOT", "2")
    with copy_of(project, "other") as other:
        cast(other, "ben", 0, "NOT")
    assert project.remove_rater("ana") == 2
    project.merge("other.db")
    assert votes(project) == {("p0", "ben"): "NOT"}
    assert not list_people(project.store)


@pytest.mark.parametrize(("keep", "answer"), [("ana", "HATE"), ("Ana", "NOT")])
def test_merged_raters_keep_one_vote_a_round_and_later_votes_follow(project, keep, answer):
    cast(project, "ana", 0, "HATE", "2")
    cast(project, "Ana", 0, "NOT", "2")
    cast(project, "Ana", 0, "OFFN", "1")
    with copy_of(project, "other") as other:
        cast(other, "Ana", 1, "OFFN", "2")
    assert project.merge_raters("ana", "Ana", keep=keep).differing == 1
    assert not project.merge("other.db").notices
    assert votes(project) == {("p0", "ana"): answer, ("p1", "ana"): "OFFN"}
    assert project.store.values("SELECT label FROM earlier_votes") == ["OFFN"]


def test_a_renamed_rater_gets_the_votes_of_an_older_copy(project):
    cast(project, "ana", 0, "HATE")
    with copy_of(project, "other") as other:
        cast(other, "ana", 1, "NOT")
    project.rename_rater("ana", "anna")
    project.merge("other.db")
    assert votes(project) == {("p0", "anna"): "HATE", ("p1", "anna"): "NOT"}


def test_a_question_that_is_added_again_has_its_cast_votes_back(project):
    project.add_question("kind", ["slur", "threat"])
    cast(project, "ana", 0, "slur", question="kind")
    project.remove_question("kind")
    project.add_question("kind", ["slur", "threat", "other"])
    assert votes(project, "kind") == {("p0", "ana"): "slur"}


def test_a_vote_under_a_models_name_is_refused_with_nothing_merged(project):
    with copy_of(project, "other") as other:
        cast(other, "bert", 0, "HATE")
    vote(project, "label", bert=["NOT"])
    with pytest.raises(InputError, match=r"name of a model.*Nothing was merged"):
        project.merge("other.db")
    project.rename_rater("bert", "encoder")
    project.merge("other.db")
    assert votes(project) == {("p0", "bert"): "HATE", ("p0", "encoder"): "NOT"}


def test_the_first_guidelines_stay_a_version_once_a_vote_names_them(project):
    cast(project, "ana", 0, "HATE")
    assert project.guidelines(define={"HATE": "attacks a group"}).version == 2


def test_a_removed_rater_who_returns_with_new_votes_is_named(project):
    cast(project, "ana", 0, "HATE")
    with copy_of(project, "other") as other:
        cast(other, "ana", 1, "NOT")
    project.remove_rater("ana")
    assert '"ana" was removed here' in project.merge("other.db").notices[0]
    assert votes(project) == {("p1", "ana"): "NOT"}


def test_a_merged_raters_equal_vote_outlasts_the_undoing_of_the_other(project):
    cast(project, "ana", 0, "HATE")
    cast(project, "ben", 0, "HATE")
    project.merge_raters("ana", "ben")
    undo(project, "ana")
    assert votes(project) == {("p0", "ana"): "HATE"}
