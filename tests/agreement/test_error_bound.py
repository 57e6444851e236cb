import os

import numpy as np
import pytest
from scipy.stats import beta

from hsadjudicate.agreement.error_bound import Candidates

DRAWS = int(os.environ.get("HSADJUDICATE_DRAWS", 200))


def candidates(confidence, is_wrong, sampled, stratum=None, decided=None):
    stratum = np.zeros(len(confidence), int) if stratum is None else stratum
    is_sampled = np.isin(np.arange(len(confidence)), sampled)
    is_decided = is_sampled if decided is None else is_sampled | decided
    weight = np.bincount(stratum) / np.bincount(stratum[is_sampled])
    return Candidates(confidence, stratum, is_sampled, is_decided, is_wrong & is_decided, weight)


def alike(posts, answers, errors):
    """A model with one confidence, whose first answers are the wrong ones."""
    return candidates(np.ones(posts), np.arange(posts) < errors, np.arange(answers))


@pytest.mark.parametrize(("answers", "errors"), [(59, 0), (100, 1), (400, 12)])
def test_a_small_simple_sample_has_clopper_and_pearsons_bound(answers, errors):
    found, bound = alike(200_000, answers, errors), beta.ppf(0.95, errors + 1, answers - errors)
    assert found.threshold(bound * 1.005) == 1
    assert found.threshold(bound * 0.995) is None


def test_a_share_has_clopper_and_pearsons_interval():
    found = alike(200_000, 100, 7)
    share = found.share(found.is_wrong, found.is_sampled)
    exact = [beta.ppf(0.025, 7, 94), beta.ppf(0.975, 8, 93)]
    assert (share.value, share.n) == (pytest.approx(0.07), 100)
    assert [share.low, share.high] == pytest.approx(exact, rel=0.01)


def test_answers_count_by_their_stratums_weight():
    stratum, is_wrong = np.repeat([0, 1], [9000, 1000]), np.zeros(10_000, bool)
    sampled = np.r_[:100, 9000:9300]
    is_wrong[:6] = True  # 1.5% of the answers, which stand for 5.4% of the posts.
    found = candidates(np.ones(10_000), is_wrong, sampled, stratum)
    assert found.share(found.is_wrong, found.is_sampled).value == pytest.approx(0.054)
    assert found.threshold(0.05) is None


def test_the_search_stops_at_the_first_threshold_that_fails():
    confidence, sampled = np.linspace(1, 0, 10_000), np.arange(0, 10_000, 10)
    is_wrong = np.isin(np.arange(10_000), sampled[200:215])
    assert alike(10_000, 1000, 15).threshold(0.05) == 1  # All the posts together would pass.
    assert candidates(confidence, is_wrong, sampled).threshold(0.05) == pytest.approx(0.8, abs=0.01)


def test_deciding_the_right_posts_leaves_no_credit_for_the_wrong_ones():
    posts, sampled = np.arange(10_000), np.arange(1000)
    is_wrong = posts % 40 == 0
    assert candidates(np.ones(10_000), is_wrong, sampled).threshold(0.05) == 1
    right_ones = ~is_wrong & (posts < 8000)
    assert candidates(np.ones(10_000), is_wrong, sampled, None, right_ones).threshold(0.05) is None


def test_the_answers_that_it_asks_for_are_enough_at_the_same_rate():
    few = alike(100_000, 100, 2)
    assert few.threshold(0.05) is None
    growth = few.growth_needed(0.05)
    assert alike(100_000, int(100 * growth), int(2 * growth)).threshold(0.05) == 1
    assert growth <= 2.5
    assert alike(100_000, 100, 6).growth_needed(0.05) is None


ERROR_BY_RANK = {
    "rising": lambda rank: 0.16 * rank,
    "just over, whatever the confidence": lambda rank: np.full_like(rank, 0.052),
    "worst where most confident": lambda rank: 0.09 - 0.075 * rank,
}


@pytest.mark.parametrize("posts", [800, 5000])
@pytest.mark.parametrize("shape", ERROR_BY_RANK)
def test_the_bound_breaks_in_at_most_one_draw_in_twenty(shape, posts):
    rng, rank = np.random.default_rng(0), np.linspace(0, 1, posts)
    is_wrong = np.diff(np.floor(ERROR_BY_RANK[shape](rank).cumsum()), prepend=0) > 0
    stratum = (rng.random(posts) < np.where(is_wrong, 0.5, 0.1)).astype(int)
    rate = np.array([1, 3]) * 400 / (np.bincount(stratum) @ [1, 3])
    members = [np.flatnonzero(stratum == each) for each in (0, 1)]
    broken = passed = 0
    for _ in range(DRAWS):
        sampled = np.concatenate(
            [rng.permutation(x)[: int(r * len(x))] for x, r in zip(members, rate, strict=True)]
        )
        found = candidates(1 - rank, is_wrong, sampled, stratum)
        if (threshold := found.threshold(0.05)) is not None:
            passed += 1
            broken += is_wrong[(1 - rank >= threshold) & ~found.is_decided].mean() > 0.05
    print(f"{shape}, {posts} posts: passed {passed / DRAWS:.1%}, broke {broken / DRAWS:.1%}")
    assert broken <= 0.05 * DRAWS
    assert passed > 0 or shape != "rising"
