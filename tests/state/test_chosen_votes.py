"""--where on a vote's column gives what a project of only those votes would."""

import numpy as np
import pytest

import hsadjudicate
from hsadjudicate.errors import InputError
from hsadjudicate.records import Rater, Role
from hsadjudicate.state.chosen_votes import with_votes
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.loading import load_states
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.raters import add_person, add_rater, list_raters
from hsadjudicate.store.vote_columns import set_rater_columns
from hsadjudicate.store.votes import StoredVote
from hsadjudicate.store.voting import put_votes
from tests.questions import make_posts

ANSWERS = {
    "label": ["NOT", "HATE"],
    "kind": ["slur", "threat"],
    "target": ["race", "women", "race;women", "[]"],
}
COUNTRY = {"ana": "north", "ben": "north", "cy": "south", "di": "south"}
POSTS = 30


def drawn():
    rng = np.random.default_rng(0)
    return [
        (question, name, post, round, str(rng.choice(answers)))
        for question, answers in ANSWERS.items()
        for name in [*COUNTRY, "bert"]
        for round in ([""] if name == "bert" else ["1", "2"])
        for post in range(POSTS)
        if name == "bert" or rng.random() < 0.8
    ]


def make(db, cast):
    project = make_posts(POSTS, ANSWERS["label"], db)
    project.add_question("kind", ANSWERS["kind"], if_="label=HATE")
    project.add_question("target", ["race", "women"], multi=True, if_="label=HATE")
    for question in ANSWERS:
        store = project.question(question).store
        for name in dict.fromkeys(vote[1] for vote in cast):
            add_rater(store, Rater(name, Role.MODEL if name == "bert" else Role.HUMAN))
        ids = {rater.name: rater.id for rater in list_raters(store)}
        own = [vote[1:] for vote in cast if vote[0] == question]
        put_votes(store, [StoredVote(p, ids[n], x, x, None, f"in {r}", r) for n, p, r, x in own])
    return project


@pytest.fixture
def project():
    with make("hsadjudicate.db", drawn()) as made:
        for name, country in COUNTRY.items():
            set_rater_columns(made.store, add_person(made.store, name), {"country": country})
        yield made


@pytest.mark.parametrize(
    "where", [{"round": "1"}, {"country": "south"}, {"round": "1", "country": "north"}]
)
def test_the_votes_and_their_agreement_are_those_of_a_project_with_no_others(project, where):
    def is_chosen(name, round):
        own = {"round": round, "country": COUNTRY.get(name)}
        return name == "bert" or where.items() <= own.items()

    with make("alone.db", [x for x in drawn() if is_chosen(x[1], x[3])]) as alone:
        for question in ANSWERS:
            ours, theirs = (each.question(question) for each in (project, alone))
            got, columns = ours.votes(where=where), ["id", "rater", "label", "reason"]
            wanted = theirs.votes()
            assert len(got) > POSTS
            assert sorted(map(tuple, got[columns].to_numpy())) == sorted(
                map(tuple, wanted[wanted.id.isin(got.id)][columns].to_numpy())
            )
            key = "alpha_masi" if question == "target" else "fleiss"
            figures = [x["annotators"][key] for x in (ours.stats(where=where), theirs.stats())]
            assert figures[0]["n"] == figures[1]["n"]
            assert figures[0]["value"] == pytest.approx(figures[1]["value"])


def test_final_labels_stay_the_projects(project):
    project.rule("majority")
    project.decide("p3", "HATE", adjudicator="lead")
    project.exclude_rater("di")
    for state in load_states(project.store):
        chosen = with_votes(project.store, state, {"round": ["1"]})
        assert chosen.final_answers() == state.final_answers()
        assert chosen.with_excluded.final_answers() == state.with_excluded.final_answers()
        for ours, theirs in zip(members_of(chosen), members_of(state), strict=True):
            assert np.array_equal(
                ours.with_not_applicable.final(), theirs.with_not_applicable.final()
            )
            assert np.array_equal(ours.origin(), theirs.origin())


def test_a_review_shows_the_chosen_round_until_the_filter_is_cleared(project):
    def reasons(session):
        return {vote.reason for vote in session.card().votes if vote.rater.role is Role.HUMAN}

    with hsadjudicate.open("hsadjudicate.db") as other:
        session = other.review(adjudicator="lead", where="round=1")
        assert reasons(session) == {"in 1"}
        session.show(Filter(), Scope())
        assert "in 2" in reasons(session)


def test_an_unknown_value_or_column_names_the_votes_own(project):
    with pytest.raises(InputError, match=r'No vote has "3" in the column "round"\. The nearest'):
        project.stats(where="round=3")
    with pytest.raises(InputError, match='"country"'):
        project.stats(where="county=north")
    assert project.stats(where="Round=1.0")["where"] == {"round": ["1"]}
