"""Krippendorff's alpha with the MASI distance, beside NLTK's."""

import os

import numpy as np
import pytest
from nltk.metrics import AnnotationTask, masi_distance

from hsadjudicate.agreement.audit import estimate_masi
from hsadjudicate.agreement.counts import Clusters, Patterns
from hsadjudicate.agreement.masi import ONE_SET, alpha_masi, sets_of
from hsadjudicate.agreement.summary import summarise
from hsadjudicate.agreement.view import NO_OVERLAP
from tests.agreement.votes import counts_of, drawn, noisy_votes, sample_of

DRAWS = int(os.environ.get("HSADJUDICATE_DRAWS", "150"))


def ticks(seed, posts, labels, raters=3, rate=0.3, slips=0.1, missing=0.0):
    """The truth by post and label, and votes by post, rater and label: 1, 0, or -1 for none."""
    rng = np.random.default_rng(seed)
    truth = rng.random((posts, labels)) < rate
    guess, guesses = rng.random((2, posts, raters, labels)) < [[[[rate]]], [[[2 * slips]]]]
    votes = np.where(guesses, guess, truth[:, None]).astype(np.int8)
    votes[rng.random((posts, raters)) < missing] = -1
    return truth.astype(np.int8), votes


def ours(votes, weight=None, clusters=None):
    sets, closed = sets_of([Patterns.from_matrix(label) for label in votes.transpose(2, 0, 1)])
    weight = np.ones(len(votes), dtype=np.int64) if weight is None else weight
    return alpha_masi(sets, weight, clusters, closed=closed)


def theirs(votes):
    """NLTK divides by zero for two empty sets, and has no "not applicable". Each gets a label."""
    data = [
        (rater, post, frozenset(["closed"] if vote[0] == 2 else np.flatnonzero(vote).tolist()))
        for post, row in enumerate(votes)
        for rater, vote in enumerate(row)
        if vote[0] >= 0
    ]
    data = [(rater, post, said or frozenset(["empty"])) for rater, post, said in data]
    return AnnotationTask(data, distance=masi_distance).alpha()


def test_six_posts_give_the_known_value():
    gender, race, religion = np.eye(3, dtype=np.int8)
    ana = [race + religion, race, gender + race, gender, gender + race, religion]
    ben = [race + religion, race, gender, gender, gender + race, religion]
    found = ours(np.stack([ana, ben], axis=1))
    assert (round(found.value, 4), found.n) == (0.8493, 6)
    assert found.low < 0.5 < found.value < found.high <= 1


@pytest.mark.parametrize(("labels", "rate"), [(2, 0.3), (10, 0.2), (64, 0.03), (64, 0.97)])
def test_the_value_is_nltks_with_votes_missing_and_posts_of_one_vote(labels, rate):
    _, votes = ticks(labels, 70, labels, raters=4, rate=rate, missing=0.4)
    votes[0], votes[1, :2] = 1, 0
    votes[2:9, 0] = votes[6:12, 1] = 2
    cast = (votes[:, :, 0] >= 0).sum(axis=1)
    assert (cast == 1).any()
    found = ours(votes)
    assert found.value == pytest.approx(theirs(votes), abs=1e-12)
    assert found.n == (cast > 1).sum()


def test_thousands_of_sets_give_the_same_value_in_blocks(monkeypatch):
    _, votes = ticks(0, 600, 64)
    in_blocks = ours(votes)
    monkeypatch.setattr("hsadjudicate.agreement.masi._BLOCK", 10**9)
    assert in_blocks.value == pytest.approx(ours(votes).value, abs=1e-12)


def test_a_weight_counts_posts_and_their_order_does_not_matter():
    _, votes = ticks(1, 40, 5)
    weight = np.arange(40) % 4
    found, repeated = ours(votes, weight), ours(votes.repeat(weight, axis=0)[::-1])
    assert found.n == repeated.n
    assert [found.value, found.low] == pytest.approx([repeated.value, repeated.low])


def test_sets_of_one_label_give_the_nominal_alpha_and_its_interval():
    _, votes = noisy_votes(0, 60, shares=(0.9, 0.07, 0.03))
    found, nominal = ours(np.eye(3, dtype=np.int8)[votes]), summarise(counts_of(votes)).original
    assert found.value == pytest.approx(nominal.alpha.value)
    expected = pytest.approx((nominal.alpha.low, nominal.alpha.high), abs=0.03)
    assert (found.low, found.high) == expected


def test_one_answer_or_no_overlap_gives_no_value():
    assert ours(np.zeros((5, 2, 3), dtype=np.int8)).reason == ONE_SET
    assert ours(ticks(0, 5, 3, raters=1)[1]).reason == NO_OVERLAP
    assert ours(np.zeros((0, 2, 3), dtype=np.int8)).reason == NO_OVERLAP


def test_copies_of_a_post_in_one_cluster_do_not_narrow_the_interval():
    _, votes = ticks(2, 150, 6)
    rows = np.arange(150).repeat(9)
    single, copied = ours(votes), ours(votes, np.full(150, 9))
    clustered = ours(votes, np.full(150, 9), Clusters(rows, rows))
    assert clustered.value == copied.value
    assert copied.high - copied.low < 0.4 * (single.high - single.low)
    assert clustered.high - clustered.low == pytest.approx(single.high - single.low, rel=0.12)


@pytest.mark.parametrize(("posts", "labels", "rate"), [(50, 4, 0.1), (150, 10, 0.2)])
def test_intervals_cover_about_95_percent_of_simulated_studies(posts, labels, rate):
    truth = ours(ticks(DRAWS, 60_000, labels, rate=rate)[1]).value
    found = [ours(ticks(seed, posts, labels, rate=rate)[1]) for seed in range(DRAWS)]
    covered = np.mean([each.low <= truth <= each.high for each in found])
    print(f"coverage {covered}")
    assert abs(covered - 0.95) < 0.01 + 2.5 * np.sqrt(0.95 * 0.05 / DRAWS)


def test_an_audit_estimates_the_alpha_that_deciding_every_post_would_give():
    truth, votes = ticks(3, 2000, 5, rate=0.15, slips=0.2)
    truth[:300], votes[:250], votes[280:330, 1] = 2, 2, 2
    corrected = ours(np.concatenate([truth[:, None], votes[:, 1:]], axis=1)).value
    first, counts = votes[:, :, 0], counts_of(votes[:, :, 0])

    def estimated(seed, answers):
        audit = drawn(first, seed)
        members = [sample_of(votes[:, :, n], truth[:, n], audit, answers) for n in range(5)]
        return estimate_masi(members, counts)

    census = estimated(0, 2000)
    assert (census.low, census.value, census.high) == pytest.approx([corrected] * 3)
    found = [estimated(seed, 300) for seed in range(DRAWS)]
    errors = np.array([each.value - corrected for each in found])
    covered = np.mean([each.low <= corrected <= each.high for each in found])
    print(f"bias {errors.mean()}, coverage {covered}")
    assert abs(errors.mean()) < 0.002 + 3 * errors.std() / np.sqrt(DRAWS)
    assert abs(covered - 0.95) < 0.01 + 2.5 * np.sqrt(0.95 * 0.05 / DRAWS)
