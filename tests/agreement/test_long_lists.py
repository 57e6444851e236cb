"""More than nine labels: the values of other libraries, and the intervals of the whole tables."""

import tracemalloc
from dataclasses import replace

import krippendorff
import numpy as np
import pytest
from sklearn import metrics
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from hsadjudicate.agreement import live, long_lists
from hsadjudicate.agreement.audit import estimate
from hsadjudicate.agreement.bootstrap import resample_table
from hsadjudicate.agreement.copied_labels import copied_from
from hsadjudicate.agreement.counts import Clusters
from hsadjudicate.agreement.measures import OF_A_RATER
from hsadjudicate.agreement.quality import measure_quality
from hsadjudicate.agreement.summary import summarise
from hsadjudicate.agreement.tables import distinct_rows, joint_table
from tests.agreement.votes import counts_of, drawn, noisy_votes, sample_of


def study(labels, posts, **keywords):
    shares = 1 / np.arange(labels, 0, -1)  # The last labels, which overflow first, are common.
    return noisy_votes(labels, posts, shares=shares / shares.sum(), **keywords)


@pytest.mark.parametrize(
    ("labels", "way"), [(16, "posts"), (32, "posts"), (16, "clusters"), (32, "census")]
)
def test_the_values_are_those_of_scikit_learn_and_statsmodels(labels, way):
    truth, votes = study(labels, 900, raters=3)
    counts = replace(counts_of(votes, labels), ordinal=True)
    if way == "census":
        sample = sample_of(votes, truth, drawn(votes, labels=labels), len(votes))
        view, votes = estimate(sample, counts).view, np.column_stack([truth, votes[:, 1:]])
    else:
        clusters = Clusters(np.arange(900), np.arange(900) // 3) if way == "clusters" else None
        view = summarise(replace(counts, clusters=clusters)).original
    right, said, other = votes.T
    kappa, score = metrics.cohen_kappa_score, view.scores["r1"]
    expected = [
        (score.kappa, kappa(right, said)),
        (score.accuracy, metrics.accuracy_score(right, said)),
        (score.figures["macro_f1"], metrics.f1_score(right, said, average="macro")),
        (score.pair.figures["weighted"], kappa(right, said, weights="quadratic")),
        (view.differences["r1", "r2"], kappa(right, said) - kappa(right, other)),
        (view.fleiss, fleiss_kappa(aggregate_raters(votes)[0])),
        (view.alpha, krippendorff.alpha(votes.T, level_of_measurement="nominal")),
        (view.overall.figures["alpha_ordinal"], krippendorff.alpha(votes.T, None, None, "ordinal")),
    ]
    each = zip(*metrics.precision_recall_fscore_support(right, said), strict=True)
    for label, (precision, recall, f1, _) in enumerate(each):
        ours, is_it = score.by_label[str(label)], votes == label
        expected += [
            (ours["precision"], precision),
            (ours["recall"], recall),
            (ours["f1"], f1),
            (ours["kappa"], kappa(is_it[:, 0], is_it[:, 1])),
            (ours["false_positive_rate"], is_it[~is_it[:, 0], 1].mean()),
            (view.overall.by_label[str(label)], fleiss_kappa(aggregate_raters(is_it)[0])),
        ]
    assert [x.value for x, _ in expected] == pytest.approx([value for _, value in expected])
    assert all((x.low == x.high) == (way == "census") for x, _ in expected if x.low is not None)
    assert all(x.low is not None for x, _ in expected if x is not score.figures["macro_f1"])
    assert np.array(score.confusion) == pytest.approx(metrics.confusion_matrix(right, said))


def figures_of(way):
    live._score.cache_clear()
    truth, votes = study(10, 1500, raters=3, missing=0.1 * (way != "audit"))
    counts = replace(counts_of(votes, 10), ordinal=True)
    if way == "quality":
        return [x for each in measure_quality(counts) for x in (each.kappa, each.others)]
    if way == "audit":
        view = estimate(sample_of(votes, truth, drawn(votes, labels=10), 700), counts).view
    else:
        cluster = np.argsort(votes[:, 0] == votes[:, 1]).argsort() // 4
        clusters = Clusters(np.arange(len(votes)), cluster) if way == "clusters" else None
        view = summarise(replace(counts, clusters=clusters)).original
    score = view.scores["r1"]
    parts = [view.overall.figures, score.figures, score.pair.figures, score.by_label["9"]]
    return [
        *(x for part in parts for x in part.values()),
        view.overall.by_label["9"],
        *view.differences.values(),
    ]


@pytest.mark.parametrize("way", ["posts", "clusters", "audit", "quality"])
def test_the_intervals_are_those_of_the_whole_tables(way, monkeypatch):
    monkeypatch.setattr(long_lists, "_BLOCK", 150)
    quick = figures_of(way)
    monkeypatch.setattr(long_lists, "MOST_SHORT", 10)
    whole = figures_of(way)
    assert quick != whole
    for ours, theirs in zip(quick, whole, strict=True):
        margin = (1e-6 if way == "audit" else 0.08) * (theirs.high - theirs.low)
        assert (ours.value, ours.n) == (pytest.approx(theirs.value), theirs.n)
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=margin)


def test_perfect_agreement_on_a_few_posts_claims_no_certainty():
    votes = np.repeat([0, 0, 0, 5, 5, 9, 20, 31, 31, 31], 3).reshape(-1, 3)
    view = summarise(replace(counts_of(votes, 32), ordinal=True)).original
    score = view.scores["r1"]
    figures = [*view.overall.figures.values(), *score.pair.figures.values(), score.accuracy]
    for figure in [*figures, score.by_label["31"]["recall"], view.overall.by_label["31"]]:
        assert figure.value == pytest.approx(1)
        assert figure.low < 0.95
    assert score.by_label["31"]["recall"].low < 0.6
    assert score.by_label["7"]["kappa"].reason == "neither side used this label"


def test_macro_f1_has_an_interval_only_where_it_covers():
    _, votes = study(32, 200_000, raters=2, right=0.85)
    table = joint_table(votes.T, np.ones(len(votes), dtype=np.int64), 32)
    truth = metrics.f1_score(*votes.T, average="macro")
    macro_f1 = next(measure for measure in OF_A_RATER if measure.key == "macro_f1")

    def figures(posts, studies):
        cells = np.random.default_rng(0).multinomial(posts, table.ravel() / table.sum(), studies)
        return [macro_f1.of(resample_table(each.reshape(32, 32))) for each in cells]

    assert all(each.value and each.low is None for each in figures(300, 5))
    covered = [each.low <= truth <= each.high for each in figures(1100, 150) if each.low]
    assert np.mean(covered) > 0.92


def test_memory_does_not_grow_with_the_cube_of_the_labels():
    truth, votes = study(32, 3000)
    counts = replace(counts_of(votes, 32), ordinal=True)
    sample = sample_of(votes, truth, drawn(votes, labels=32), 600)
    tracemalloc.start()
    summary = summarise(counts, estimate(sample, counts))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert summary.views["estimated"].differences
    assert peak < 250e6


def test_labels_that_are_taken_from_two_models_are_found_among_32():
    truth, votes = study(32, 4000, raters=2, right=0.5)
    a, b = votes.T.astype(np.int8)
    posts, models = np.ones(len(a), dtype=np.int64), {"a": a, "b": b}
    assert copied_from(truth.astype(np.int8), models, posts, are_picked=False) == ()
    labels = np.where(a == b, a, truth).astype(np.int8)
    assert copied_from(labels, models, posts, are_picked=False) == ("a", "b")


def test_long_tallies_sort_as_numpy_sorts_them():
    tallies = np.random.default_rng(0).choice([0, 1, 256], (300, 32), p=[0.94, 0.03, 0.03])
    distinct, place = distinct_rows(tallies)
    assert np.array_equal(distinct, np.unique(tallies, axis=0))
    assert np.array_equal(distinct[place], tallies)
