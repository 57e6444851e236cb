"""Follow-ups and sets, against a slow reading of their rules."""

import random
from collections import Counter

import numpy as np
import pytest

from hsadjudicate.question import NOT_APPLICABLE
from hsadjudicate.state.loading import load_states
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.log import Choice, record_decisions
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.questions import closed_posts
from hsadjudicate.store.raters import list_raters, set_provenance
from tests.questions import make_posts, make_study, vote

PEOPLE = ("ana", "ben", "cy")
POSTS = 150


def states(project):
    return {state.question.name: state for state in load_states(project.store)}


def sources(state):
    return [state.sources[number] for number in state.source()]


def named_votes(state, post):
    return {state.raters[n].name: x for n, x in state.votes_of(state.pattern[post]).items()}


def test_a_vote_applies_only_after_its_raters_own_answer():
    with make_study() as project:
        found = states(project)
        assert closed_posts(project.question("who").store, "ana").tolist() == [2, 3, 4]
    assert [named_votes(found["kind"], post) for post in (1, 2)] == [{"ana": "slur"}, {}]
    assert [found[name].count_left_out() for name in found] == [0, 2, 0, 1]


def test_the_parents_final_label_decides_whether_there_is_an_answer():
    with make_study() as project:
        project.decide("p1", "HATE")
        project.decide("p4", "threat", question="kind")
        assert states(project)["kind"].final_answers() == ["slur", None, None, None, "threat"]
        project.decide("p4", "NOT")
        found = states(project)
    assert found["kind"].decided_answers() == [None] * 5
    expected = ["unanimous", "unresolved", "not_applicable", "unresolved", "not_applicable"]
    assert sources(found["kind"]) == sources(found["target"]) == sources(found["who"]) == expected
    assert "not_applicable" not in found["label"].count_sources()


def random_study(rng, project):
    """Each question's votes and decisions, by post."""
    project.add_question("set", list("abc"), multi=True, if_="label=HATE,OFFN")
    project.add_question("leaf", ["x", "y"], if_="set=a,b")
    sets = ["[]", "a", "a", "a;b", "b;c", "c"]
    choices = {"label": ["NOT", "HATE", "HATE", "OFFN"], "set": sets, "leaf": ["x", "y"]}
    votes, decided = {}, {}
    for name, answers in choices.items():
        truth = rng.choices(answers, k=POSTS)
        votes[name] = {
            who: [rng.choice([usual] * 4 + [rng.choice(answers), None]) for usual in truth]
            for who in PEOPLE
        }
        vote(project, name, **votes[name])
        project.rule("majority", question=name)
        decided[name] = {post: rng.choice(answers) for post in rng.sample(range(POSTS), 50)}
        chosen = {post: Choice(answer) for post, answer in decided[name].items()}
        record_decisions(project.question(name).store, "judge", chosen)
    return votes, decided


def most(answers):
    top = Counter(answers).most_common(1)
    return top[0][0] if top and 2 * top[0][1] > len(answers) else None


def majority(question, answers):
    if not question.scheme.multi:
        return most(answers)
    ticks = {x: most([x in each.split(";") for each in answers]) for x in question.scheme.labels}
    return None if None in ticks.values() else ";".join(x for x in ticks if ticks[x]) or "[]"


@pytest.mark.parametrize("seed", range(3))
def test_nested_questions_follow_the_rules_post_by_post(seed):
    with make_posts(POSTS) as project:
        votes, decided = random_study(random.Random(seed), project)
        found = list(states(project).values())
    finals = [state.final_answers() for state in found]
    leaf = found[2].with_not_applicable
    for post in range(POSTS):
        closed, above, is_answered = set(), "open", True
        for depth, state in enumerate(found):
            name, condition = state.question.name, state.question.condition
            if condition:
                parent = {who: votes[condition.parent][who][post] for who in PEOPLE}
                closed |= {who for who, x in parent.items() if x and not condition.is_met_by(x)}
                if above == "open":
                    answer = finals[depth - 1][post]
                    above = answer and ("open" if condition.is_met_by(answer) else "closed")
            cast = {who: x for who in PEOPLE if (x := votes[name][who][post]) and who not in closed}
            own = decided[name].get(post) or majority(state.question, list(cast.values()))
            assert named_votes(state, post) == cast
            assert finals[depth][post] == (own if above == "open" else None)
            assert state.is_closed()[post] == (above == "closed")
            is_answered &= above == "closed" or (above == "open" and post in decided[name])
        assert named_votes(leaf, post) == cast | dict.fromkeys(closed, NOT_APPLICABLE)
        assert leaf.final_answers()[post] == (
            NOT_APPLICABLE if above == "closed" else finals[2][post]
        )
        assert leaf.marked(Mark.ANSWERED)[post] == is_answered
    for member in members_of(found[1]):
        for post in range(POSTS):
            whole = named_votes(found[1], post).items()
            ticks = {who: "yes" if member.label in x.split(";") else "no" for who, x in whole}
            assert named_votes(member, post) == ticks


@pytest.mark.parametrize(("labels", "multi"), [(32, False), (64, True)])
def test_the_last_label_at_the_limit_is_kept(labels, multi):
    names = [f"l{n}" for n in range(labels)]
    answers = [*names, ";".join(names) if multi else names[0]]
    with make_posts(len(answers)) as project:
        project.add_question("long", names, multi=multi)
        vote(project, "long", ana=answers, ben=answers)
        project.decide("p0", answers[-2], question="long")
        state = states(project)["long"]
    assert state.final_answers() == [answers[-2], *answers[1:]]
    last = members_of(state)[-1]
    counts = last.counts(np.arange(len(answers)), [0, 1])
    assert counts.weight[counts.final == len(last.scheme.labels) - 1].sum() == 2 + multi


def test_a_model_fitted_on_the_parent_is_marked_where_not_applicable_counts():
    with make_study() as project:
        vote(project, "label", bert=["NOT"] * 5)
        vote(project, "kind", bert=["slur"])
        fitted = {"source": "folder", "fitted_on": {"final_labels": True}}
        set_provenance(project.store, list_raters(project.store)[-1].id, fitted)
        kind = states(project)["kind"]
    fits = [Scope().counts(each).soundness.fits for each in (kind, kind.with_not_applicable)]
    assert list(map(list, fits)) == [[], ["bert"]]
