"""The intervals of `compare` cover what they claim. HSADJUDICATE_DRAWS sets the number of draws.

With `-s`, each figure's coverage is printed.
"""

import os
from functools import cache

import numpy as np
import pandas as pd
import pytest

from hsadjudicate.agreement import paired, probability_scores, tables
from hsadjudicate.agreement.counts import Clusters, Counts, Patterns
from hsadjudicate.agreement.intervals import joint_evidence
from hsadjudicate.agreement.statistic import Doubts
from hsadjudicate.agreement.view import measure_score
from hsadjudicate.records import Rater, Role

DRAWS = int(os.environ.get("HSADJUDICATE_DRAWS", "8"))
SIZES = [(100, 0), (400, 0), (2000, 0), (400, 40), (2000, 100)] if DRAWS > 8 else [(400, 40)]
"""Posts, and clusters or 0."""
SOUND = {"a": Doubts(), "b": Doubts()}


def invented(rng, posts, cluster, shares, boldness=(1.0, 2.0), skills=(1.2, 1.0)):
    """The truth, and two models' probabilities. With a `boldness` of 1 they are calibrated.

    Half of a cluster's posts have its label, and it makes 30% of a model's noise.
    """
    labels, clusters = len(shares), cluster.max() + 1
    truth = rng.choice(labels, clusters, p=shares)[cluster]
    truth = np.where(rng.random(posts) < 0.5, truth, rng.choice(labels, posts, p=shares))

    def noise():
        own = rng.normal(size=(posts, labels))
        return 0.3**0.5 * rng.normal(size=(clusters, labels))[cluster] + 0.7**0.5 * own

    common, said = noise(), {}
    for name, skill, bold in zip(SOUND, skills, boldness, strict=True):
        seen = skill * np.eye(labels)[truth] + 0.5**0.5 * (common + noise())
        odds = (shares * np.exp(skill * seen)) ** bold
        said[name] = odds / odds.sum(axis=1, keepdims=True)
    return truth.astype(np.int8), said


def voted(shares):
    return shares.argmax(axis=1).astype(np.int8)


def of_labels(rng, posts, cluster, clusters):
    truth, said = invented(rng, posts, cluster, (0.6, 0.25, 0.15))
    votes, row = tables.distinct_rows(np.column_stack([truth, *map(voted, said.values())]))
    raters = (Rater("gold", Role.REFERENCE), *(Rater(name, Role.MODEL) for name in said))
    counts = Counts.of_votes(tuple("xyz"), raters, Patterns.from_matrix(votes), np.bincount(row))
    grouped = None if clusters is None else Clusters(row, clusters)
    joint = joint_evidence(Counts(**vars(counts) | {"clusters": grouped}))
    scores = {
        name: measure_score(joint(votes[:, 0], votes[:, at]), "xyz", False, False).figures
        for at, name in enumerate(said, 1)
    }
    return [paired.Compared.of(joint(*votes.T), scores, {})]


def of_probabilities(rng, posts, cluster, clusters):
    truth, said = invented(rng, posts, cluster, (0.6, 0.25, 0.15))
    shares = rng.multinomial(3, 0.1 + 0.7 * np.eye(3)[truth]) / 3
    return [
        probability_scores.against_labels(said, truth, clusters, SOUND),
        probability_scores.against_shares(said, shares, clusters, SOUND),
    ]


def of_sets(rng, posts, cluster, clusters):
    every = (invented(rng, posts, cluster, (1 - x, x)) for x in (0.4, 0.3, 0.2, 0.1))
    labels = [[truth, *map(voted, said.values())] for truth, said in every]
    right = [np.all([x[0] == x[at] for x in labels], axis=0) for at in (1, 2)]
    return [paired.whole_sets(labels, right, clusters, SOUND, {})]


def drawn_clusters(rng, posts, clusters):
    sizes = rng.gamma(2, size=clusters)
    return rng.choice(clusters, posts, p=sizes / sizes.sum()) if clusters else np.arange(posts)


def figures(kind, seed, posts, clusters):
    rng = np.random.default_rng([seed, posts, clusters])
    cluster = drawn_clusters(rng, posts, clusters)
    return {
        f"{name} {key}": figure
        for found in kind(rng, posts, cluster, cluster if clusters else None)
        for name, own in {**found.scores, "a-b": found.difference}.items()
        for key, figure in own.items()
        if key != "baseline"
    }


@cache
def true_values(kind):
    found = figures(kind, 0, min(20_000 + 2000 * DRAWS, 2_000_000), 0)
    return {key: 0 if key == "a ece" else figure.value for key, figure in found.items()}


@pytest.mark.parametrize(("posts", "clusters"), SIZES)
@pytest.mark.parametrize("kind", [of_labels, of_probabilities, of_sets])
def test_the_intervals_cover_the_truth_about_95_percent_of_the_time(kind, posts, clusters):
    truth = true_values(kind)
    covered = pd.DataFrame(
        {key: x.low <= truth[key] <= x.high for key, x in figures(kind, n, posts, clusters).items()}
        for n in range(DRAWS)
    ).mean()
    print(kind.__name__, posts, clusters, (100 * covered).round(1).to_dict())
    error = np.sqrt(0.95 * 0.05 / DRAWS)
    assert (abs(covered - 0.95) < 0.02 + 3 * error).all()
    assert abs(covered.mean() - 0.95) < 0.02 + error


@pytest.mark.parametrize(("posts", "clusters"), SIZES)
def test_mcnemars_test_seldom_parts_equal_models(posts, clusters):
    def p(seed):
        rng = np.random.default_rng([seed, posts, clusters])
        cluster = drawn_clusters(rng, posts, clusters)
        truth, said = invented(rng, posts, cluster, (0.5, 0.3, 0.2), skills=(1, 1))
        right = (voted(each) == truth for each in said.values())
        return paired.mcnemar(*right, cluster if clusters else None).p

    draws = max(DRAWS, 400)
    rate = np.mean([p(seed) <= 0.05 for seed in range(draws)])
    print("mcnemar", posts, clusters, rate)
    assert 0.01 < rate < 0.05 + 2.5 * np.sqrt(0.95 * 0.05 / draws)
