"""One audit, stratified on the first question, gives sound estimates for the follow-ups too.

HSADJUDICATE_DRAWS sets the number of draws. From 2,000, the bounds on coverage allow for no luck.
"""

import os
from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import binom

from hsadjudicate.agreement.audit import estimate, estimate_masi
from hsadjudicate.agreement.strata import draw
from hsadjudicate.state.auditing import audit_sample, usable_length
from hsadjudicate.state.loading import load_states
from hsadjudicate.state.question_state import EVERY
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.outcomes import Mark, Outcomes
from tests.agreement.test_masi import ours as alpha_masi
from tests.questions import make_posts, vote
from tests.simulation.posts import cohen

DRAWS = int(os.environ.get("HSADJUDICATE_DRAWS", "20"))
FULL_SIZE = 2000
SHARES = [(0.85, 0.1, 0.05), (0.6, 0.25, 0.15)]
POSTS, SAMPLE, REVIEWS = 6000, 600, 500
SLIPS = {"expert": 0.12, "bert": 0.3, "ana": 0.2, "llm": 0.25}
LABELS = {
    "label": ["NOT", "HATE", "OFFN"],
    "kind": ["slur", "threat", "stereotype"],
    "aim": ["one", "group"],
    "target": ["race", "women", "faith"],
}


def invented_answers(rng, shares):
    """For the truth and each rater: codes by question. All fall for the same fifth of the posts."""
    chances = {"label": shares, "kind": [0.5, 0.3, 0.2], "aim": [0.6, 0.4]}
    chances["target"] = [0.1, 0.3, 0.2, 0.1, 0.15, 0.05, 0.05, 0.05]

    def guess():
        return {name: rng.choice(len(p), POSTS, p=p) for name, p in chances.items()}

    def mixed(first, second, share):
        return {x: np.where(rng.random(POSTS) < share, second[x], first[x]) for x in chances}

    truth = guess()
    lure = mixed(truth, guess(), 0.2)
    seen = {name: mixed(mixed(truth, lure, 0.6), guess(), slips) for name, slips in SLIPS.items()}
    return truth, seen


def opened(answers):
    """Where these answers open each question."""
    hateful = answers["label"] > 0
    aim = hateful & (answers["kind"] < 2)
    return {"label": np.full(POSTS, True), "kind": hateful, "aim": aim, "target": hateful}


def with_not_applicable(answers, closed=0):
    """A column for each follow-up, and for each label of the set, where it is `closed`."""
    applies = opened(answers)
    found = {x: np.where(applies[x], answers[x], len(LABELS[x])) for x in ("kind", "aim")}
    for bit, label in enumerate(LABELS["target"]):
        found[label] = np.where(applies["target"], answers["target"] >> bit & 1, closed)
    return found


def load(seen):
    """People answer only what their own answers open. The models vote on everything.

    llm is never asked the first question.
    """
    with make_posts(POSTS, LABELS["label"]) as project:
        project.add_question("kind", LABELS["kind"], if_="label=HATE,OFFN")
        project.add_question("aim", LABELS["aim"], if_="kind=slur,threat")
        project.add_question("target", LABELS["target"], multi=True, if_="label=HATE,OFFN")
        for name in LABELS:
            answer = project.question(name).scheme.answer
            for rater, own in seen.items():
                said = np.array([answer(code) for code in own[name].tolist()])
                said = np.where(opened(own)[name] | (rater in ("bert", "llm")), said, None)
                if rater != "llm" or name in ("kind", "target"):
                    vote(project, name, **{rater: said})
        reviewed = project.queue(limit=REVIEWS).id.str[1:].astype(int).to_numpy()
        return load_states(project.store), reviewed


def answer(states, truth, posts):
    """An adjudicator answers every question that applies on these posts, and on no others."""
    for state in states:
        name, is_set = state.question.name, state.scheme.multi
        read = np.isin(np.arange(POSTS), posts) & opened(truth)[name]
        decided = np.where(read, truth[name], 0 if is_set else -1).astype(state.decided.dtype)
        marks = (read * (Mark.ADJUDICATED | Mark.ANSWERED)).astype(np.uint16)
        state.apply(Outcomes(np.arange(POSTS), decided, marks), EVERY)


def true_figures(truth, seen):
    right, said = with_not_applicable(truth), {x: with_not_applicable(seen[x]) for x in seen}
    found = {}
    for name in ("kind", "aim", "women"):
        for label, posts in enumerate(np.bincount(right[name])):
            found[name, f"prevalence {label}"] = posts / POSTS
        for rater in ("bert", "ana"):
            found[name, f"kappa {rater}"] = cohen(right[name], said[rater][name])
            found[name, f"accuracy {rater}"] = np.mean(right[name] == said[rater][name])
        found[name, "reference's error"] = np.mean(right[name] != said["expert"][name])
        found[name, "reference's kappa"] = cohen(right[name], said["expert"][name])
    apart = [with_not_applicable(x, closed=2) for x in (truth, seen["bert"], seen["ana"])]
    sets = [[each[x] for x in LABELS["target"]] for each in apart]
    for name, question in {"kind": "kind", "women": "target"}.items():
        applies, llm = (
            opened(truth)[question],
            with_not_applicable(seen["llm"] | {"label": np.ones(POSTS)}),
        )
        own = right[name][applies], llm[name][applies]
        found[name, "kappa llm, where it applies"] = cohen(*own)
        found[name, "accuracy llm, where it applies"] = np.mean(np.equal(*own))
    found["target", "MASI alpha"] = alpha_masi(np.transpose(sets, (2, 0, 1))).value
    return found


def estimates(states, audit):
    scope = Scope()

    def sample(snapshot):
        length = usable_length(snapshot, audit, scope)
        assert length >= SAMPLE
        return audit_sample(snapshot, audit, scope, length)

    kind, aim, *members = (x.with_not_applicable for s in states[1:] for x in members_of(s))
    for name, snapshot in {"kind": kind, "aim": aim, "women": members[1]}.items():
        counts = scope.counts(snapshot)
        view = estimate(sample(snapshot), counts, max_pairs=0).view
        for label, share in enumerate(view.prevalence.values()):
            yield (name, f"prevalence {label}"), share
        for rater in ("bert", "ana"):
            yield (name, f"kappa {rater}"), view.kappa[rater]
            yield (name, f"accuracy {rater}"), view.accuracy[rater]
        yield (name, "reference's error"), view.reference_error
        yield (name, "reference's kappa"), view.reference_kappa
        for rater, score in view.where_it_applies.items():
            yield (name, f"kappa {rater}, where it applies"), score.kappa
            yield (name, f"accuracy {rater}, where it applies"), score.accuracy
    members[0] = states[-1].members[0].with_closed_apart
    yield ("target", "MASI alpha"), estimate_masi([*map(sample, members)], counts)


@pytest.mark.parametrize("shares", SHARES if DRAWS >= FULL_SIZE else SHARES[:1])
def test_a_follow_ups_estimates_are_unbiased_and_cover_about_95_percent(shares):
    truth, seen = invented_answers(np.random.default_rng(0), shares)
    states, reviewed = load(seen)
    true, found = true_figures(truth, seen), defaultdict(list)
    for seed in range(DRAWS):
        drawn = draw(states[0].patterns, states[0].pattern, 0, len(LABELS["label"]), seed)
        answer(states, truth, np.append(reviewed, drawn.order[:SAMPLE]))
        audit = Audit(seed, SAMPLE, drawn.order, drawn.stratum[drawn.order])
        for key, each in estimates(states, audit):
            found[key].append([each.value - true[key], each.low <= true[key] <= each.high])
    errors, covered = np.transpose([found[key] for key in true], (2, 0, 1))
    bias, spread, coverage = errors.mean(axis=1), errors.std(axis=1), covered.mean(axis=1)
    for (key, value), *figures in zip(true.items(), bias, spread, coverage, strict=True):
        print(
            "{}, {}: {:.4f}, bias {:+.4f}, sd {:.4f}, covers {:.1%}".format(*key, value, *figures)
        )
    # A ratio is unbiased only to first order, which leaves a small part of its spread.
    assert (abs(bias) < spread * (0.05 + 3.5 / np.sqrt(DRAWS))).all()
    least, most = binom.interval(0.999, DRAWS, [0.93, 0.97])
    least, most = (0.93, 0.97) if DRAWS >= FULL_SIZE else (least[0] / DRAWS, most[1] / DRAWS)
    assert ((least <= coverage) & (coverage <= most)).all()
    assert coverage.mean() > 0.9
