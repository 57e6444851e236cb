"""HSADJUDICATE_DRAWS sets the number of draws."""

import os
from itertools import product

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from hsadjudicate.agreement import masi
from hsadjudicate.agreement.counts import NO_LABEL, Patterns
from hsadjudicate.agreement.two_groups import TwoGroups, cross_kappas, differences, headline
from hsadjudicate.scheme import Scheme

DRAWS = int(os.environ.get("HSADJUDICATE_DRAWS", "20"))
CHOICE = Scheme(("a", "b", "c"))
SCALE = Scheme(tuple("abcde"), ordinal=True)
LONG = Scheme(tuple("abcdefghijkl"))
SET = Scheme(("a", "b", "c"), multi=True)


def simulate(seed, scheme, posts, *, missing=0.1, cluster=1):
    """Two groups of three. The second is the better, and both find the same posts hard."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, (8 if scheme.multi else len(scheme.labels)) + 1)
    shares /= shares.sum()
    truth = rng.choice(len(shares), posts // cluster, p=shares).repeat(cluster)
    is_hard = (rng.random(posts // cluster) < 0.4).repeat(cluster)
    groups = []
    for right in (0.3, 0.55):
        knows = rng.random((posts, 3)) < np.where(is_hard, right, 0.9)[:, None]
        votes = np.where(knows, truth[:, None], rng.choice(len(shares), (posts, 3), p=shares))
        groups.append(np.where(rng.random((posts, 3)) < missing, NO_LABEL, votes))
    return groups


def two_groups(scheme, a, b, clusters=None):
    first, second = (Patterns.from_matrix(votes) for votes in (a, b))
    if scheme.multi:
        first, second = (
            Patterns(x.size, x.row, x.rater, x.label.astype(np.uint64)) for x in (first, second)
        )
    return TwoGroups.of(scheme, first, np.arange(len(a)), second, np.arange(len(b)), clusters)


def shared(a, b, least):
    return np.minimum((a >= 0).sum(axis=1), (b >= 0).sum(axis=1)) >= least


def by_every_pair(a, b, distance):
    """Cross kappa with missing votes, as its paper writes it."""
    posts = [
        ([x for x in one if x >= 0], [x for x in two if x >= 0])
        for one, two in zip(a, b, strict=True)
    ]
    observed = np.average(
        [np.mean([distance(*pair) for pair in product(*post)]) for post in posts],
        weights=[len(one) + len(two) for one, two in posts],
    )
    return 1 - observed / np.mean([distance(*pair) for pair in product(a[a >= 0], b[b >= 0])])


@pytest.mark.parametrize("scheme", [CHOICE, SCALE, SET])
def test_cross_kappa_is_that_of_every_pair_of_votes(scheme):
    a, b = simulate(1, scheme, 30, missing=0.3)
    a, b = a[kept := shared(a, b, 1)], b[kept]
    votes = np.bincount(np.append(a[a >= 0], b[b >= 0]))
    rank = votes.cumsum() - votes / 2
    distances = {
        "cross_kappa": lambda x, y: x != y,
        "cross_kappa_ordinal": lambda x, y: (rank[x] - rank[y]) ** 2,
        "cross_kappa_masi": masi.distance,
    }
    found = cross_kappas(two_groups(scheme, a, b))
    assert len(found) == 1 + scheme.ordinal
    for key, figure in found.items():
        assert figure.value == pytest.approx(by_every_pair(a, b, distances[key]))
        assert figure.low < figure.value < figure.high


def test_cross_kappa_of_two_raters_is_cohens():
    a, b = (votes[:, :1] for votes in simulate(2, CHOICE, 80, missing=0))
    figure = cross_kappas(two_groups(CHOICE, a, b))["cross_kappa"]
    assert figure.value == pytest.approx(cohen_kappa_score(a.ravel(), b.ravel()))


def test_ten_posts_of_perfect_agreement_claim_no_certainty():
    votes = np.repeat(np.arange(10)[:, None] % 2, 2, axis=1)
    two = two_groups(CHOICE, votes, votes)
    difference = differences(two)["fleiss"].figure
    assert difference.low < -0.2 and difference.value == 0 and difference.high > 0.2
    assert cross_kappas(two)["cross_kappa"].low < 0.8


def test_one_answer_throughout_gives_no_figure():
    two = two_groups(CHOICE, *np.zeros((2, 10, 2), int))
    assert differences(two)["fleiss"].figure.value is None
    assert cross_kappas(two)["cross_kappa"].value is None


def one_study(seed, scheme, design, posts, cluster):
    a, b = simulate(seed, scheme, 2 * posts if design == "unpaired" else posts, cluster=cluster)
    if design == "unpaired":
        a[posts:], b[:posts] = NO_LABEL, NO_LABEL
    kept = shared(a, b, {"unpaired": 0, "paired": 2, "between": 1}[design])
    clusters = (np.arange(len(a)) // cluster)[kept] if cluster > 1 else None
    two = two_groups(scheme, a[kept], b[kept], clusters)
    if design == "between":
        return [*cross_kappas(two).values()][-1]
    return differences(two)[headline(scheme)].figure


def coverage(scheme, design, posts, cluster=1):
    truth = one_study(DRAWS, scheme, design, 30 * posts + 300 * DRAWS, 1).value
    seeds = ([seed, len(scheme.labels), scheme.multi, cluster] for seed in range(DRAWS))
    found = [one_study(seed, scheme, design, posts, cluster) for seed in seeds]
    return np.mean([figure.low <= truth <= figure.high for figure in found])


@pytest.mark.parametrize("design", ["paired", "unpaired", "between"])
def test_intervals_cover_the_truth(design):
    cases = [(CHOICE, 1), (CHOICE, 5), (SCALE, 1), (SET, 1)]
    each = [coverage(scheme, design, 150, cluster) for scheme, cluster in cases]
    print(design, *(f"{share:.1%}" for share in each))
    covered = np.mean(each)
    assert abs(covered - 0.95) < 0.01 + 2.5 * np.sqrt(0.95 * 0.05 / DRAWS / len(cases))


def test_a_long_list_has_the_values_of_a_short_one_and_an_interval():
    a, b = simulate(4, CHOICE, 60)
    short, long = (differences(two_groups(x, a, b))["alpha"].figure for x in (CHOICE, LONG))
    assert long.value == pytest.approx(short.value)
    assert (long.low, long.high) == pytest.approx((short.low, short.high), abs=0.03)


def test_pairing_narrows_the_interval_as_far_as_the_groups_vote_alike():
    a, _ = simulate(3, CHOICE, 400, missing=0)
    b, none = np.vstack([a[:390], a[:10]]), np.full_like(a, NO_LABEL)
    paired = differences(two_groups(CHOICE, a, b))["fleiss"].figure
    apart = differences(two_groups(CHOICE, np.vstack([a, none]), np.vstack([none, b])))["fleiss"]
    assert paired.value == pytest.approx(apart.figure.value)
    assert paired.high - paired.low < (apart.figure.high - apart.figure.low) / 3
