"""The audit's estimates over many draws, where the queue and the sample find most exclusions.

HSADJUDICATE_DRAWS sets the number of draws.
"""

import os

import numpy as np
import pytest

import hsadjudicate
from hsadjudicate.agreement.audit import estimate
from hsadjudicate.agreement.strata import draw
from hsadjudicate.state.auditing import audit_sample, usable_length
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.outcomes import Mark
from tests.simulation.posts import LABELS, as_labels, cohen, invented_votes

DRAWS = int(os.environ.get("HSADJUDICATE_DRAWS", "150"))
POSTS, SAMPLE = 4000, 400


def one_draw(snapshot, posts, reviewed, seed):
    """For each figure: the truth, and the estimate with its bounds."""
    drawn = draw(snapshot.patterns, snapshot.pattern, 0, len(LABELS), seed)
    audit, scope = Audit(seed, SAMPLE, drawn.order, drawn.stratum[drawn.order]), Scope()
    read = reviewed.copy()
    read[audit.order[:SAMPLE]] = True
    usable, wrong = ~posts.unusable.to_numpy(), (posts.gold != posts.truth).to_numpy()
    snapshot.marks[:] = read * np.where(usable, Mark.ADJUDICATED | Mark.ANSWERED, Mark.EXCLUDED)
    snapshot.decided[:] = np.where(read & usable, posts.truth, -1)
    length = usable_length(snapshot, audit, scope)
    assert length >= SAMPLE
    view = estimate(audit_sample(snapshot, audit, scope, length), scope.counts(snapshot)).view
    figures = [
        ((wrong & usable & ~read).sum(), view.wrong_left),
        (wrong[usable].mean(), view.reference_error),
        (cohen(posts.truth[usable], posts.m1[usable]), view.kappa["m1"]),
    ]
    return [[truth, each.value, each.low, each.high] for truth, each in figures]


@pytest.mark.parametrize("reviews", [0, 1200])
def test_the_estimates_are_right_for_the_posts_that_would_remain(reviews):
    posts = invented_votes(np.random.default_rng(0), POSTS, unusable=0.2)
    posts["id"] = posts["text"] = [f"p{number}" for number in posts.index]
    with hsadjudicate.create("study.db") as project:
        table = posts[["id", "text"]].join(posts[["gold", "m1", "m2"]].apply(as_labels))
        project.import_frame(table, reference="gold", predictions=["m1", "m2"])
        reviewed = posts.id.isin(project.queue(limit=reviews).id).to_numpy()
        snapshot = load_state(project.store)
    assert not reviews or posts.unusable[reviewed].mean() > 1.3 * posts.unusable.mean()
    found = np.array([one_draw(snapshot, posts, reviewed, seed) for seed in range(DRAWS)])
    truth, value, low, high = found.transpose(2, 0, 1)
    errors, coverage = value - truth, ((low <= truth) & (truth <= high)).mean(axis=0)
    print(f"truth {truth.mean(axis=0)}, bias {errors.mean(axis=0)}, coverage {coverage}")
    assert (abs(errors.mean(axis=0)) < 3.5 * errors.std(axis=0) / np.sqrt(DRAWS)).all()
    assert (coverage > 0.9).all()
