import numpy as np
import pytest
from scipy import stats

from hsadjudicate.agreement.error_features import log_bound, log_tail


@pytest.mark.parametrize("table", [(62, 104, 779, 5216), (5, 5, 5, 9), (900, 4000, 10**5, 10**6)])
def test_p_is_that_of_fishers_one_sided_test(table):
    errors, posts, all_errors, all_posts = table
    others = [all_errors - errors, all_posts - posts - all_errors + errors]
    exact = stats.fisher_exact([[errors, posts - errors], others], alternative="greater").pvalue
    found = log_tail(np.array([errors]), np.array([posts]), all_errors, all_posts)
    assert found == pytest.approx([np.log(exact)], abs=1e-6)


def test_a_small_difference_is_no_finding_however_many_posts_show_it():
    errors, posts = np.array([52_000, 10, 99_000]), np.array([500_000, 1000, 100_000])
    slight, lower, great = log_tail(errors, posts, 100_000, 10**6)
    assert slight == lower == 0 and -np.inf < great < -10_000


def test_the_bound_passes_what_scipys_benjamini_hochberg_does():
    p = np.random.default_rng(0).random(500) ** 3
    passing = np.log(p) <= log_bound(np.log(p[p < 0.05]), len(p))
    assert passing.any() and (passing == (stats.false_discovery_control(p) <= 0.05)).all()
