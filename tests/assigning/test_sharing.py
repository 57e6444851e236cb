from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pytest

from hsadjudicate.assigning import sharing


def share(has, per_post, seed=0):
    """`has` is a table of posts by people, and so is the result."""
    lacking = np.maximum(per_post - has.sum(axis=1), 0)
    post, person = sharing.share(*np.nonzero(has), lacking, has.shape[1], seed)
    after = has.astype(np.int64)
    np.add.at(after, (post, person), 1)
    assert after.max() == 1
    assert (after.sum(axis=1) == has.sum(axis=1) + lacking).all()
    return after


def fresh(posts, people, per_post):
    return share(np.zeros((posts, people), np.int64), per_post)


def spreads(has):
    overlap = has.T.astype(float) @ has
    return np.ptp(overlap.diagonal()), np.ptp(overlap[np.triu_indices_from(overlap, 1)])


@pytest.mark.parametrize("people", [2, 3, 4, 5, 6, 7, 10])
def test_loads_and_overlaps_of_pairs_differ_by_one_at_most(people):
    for posts, per_post in product([*range(1, 24), 45, 100, 1001], [1, 2]):
        assert max(spreads(fresh(posts, people, per_post))) <= 1, (posts, per_post)


@pytest.mark.parametrize(
    ("posts", "people", "per_post"), [(7, 7, 3), (12, 9, 3), (10, 6, 3), (7, 7, 4), (500, 5, 3)]
)
def test_a_design_in_which_every_pair_shares_alike_is_found(posts, people, per_post):
    assert spreads(fresh(posts, people, per_post)) == (0, 0)


@pytest.mark.parametrize(("posts", "people", "per_post"), [(3, 5, 3), (5, 5, 3), (3, 6, 4)])
def test_no_other_design_has_more_even_overlaps(posts, people, per_post, monkeypatch):
    monkeypatch.setattr(sharing, "_PATIENCE", 200)
    rows = [np.isin(range(people), each) for each in combinations(range(people), per_post)]
    every = (spreads(np.array(x)) for x in combinations_with_replacement(rows, posts))
    assert spreads(fresh(posts, people, per_post)) == min(every)


def test_many_people_get_even_shares():
    assert max(spreads(fresh(3000, 200, 3))) <= 1


@pytest.mark.parametrize("people", [3, 4, 5, 6])
def test_posts_that_come_later_keep_the_shares_even(people):
    has = fresh(10, people, 2)
    for more in (5, 7, 20, 13):
        has = share(np.pad(has, ((0, more), (0, 0))), 2)
        assert max(spreads(has)) <= 1


def test_newcomers_catch_up_with_everyone():
    has = np.pad(fresh(3000, 3, 2), ((0, 7000), (0, 2)))
    assert spreads(share(has, 2)) == (0, 0)


def test_more_people_for_each_post_get_the_most_even_loads_that_there_are(monkeypatch):
    monkeypatch.setattr(sharing, "_PATIENCE", 5)
    for seed in range(40):
        has = (np.random.default_rng(seed).random((5, 4)) < [0.7, 0.5, 0.2, 0.2]).astype(np.int64)
        choices = [
            [np.isin(range(4), x) for x in combinations(np.flatnonzero(row == 0), 2 - row.sum())]
            for row in has
            if row.sum() < 2
        ]
        best = min(((has.sum(axis=0) + sum(added)) ** 2).sum() for added in product(*choices))
        assert (share(has, 2, seed).sum(axis=0) ** 2).sum() == best
