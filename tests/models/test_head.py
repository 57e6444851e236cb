import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hsadjudicate.errors import InputError
from hsadjudicate.models.head import STRENGTH, Head, class_weights, fit_head, require_enough

LABELS = ("NOT", "HATE", "OFFN")


def sample(posts=150, width=8, labels=(0, 1, 2)):
    random = np.random.default_rng(0)
    targets = random.choice(labels, posts)
    features = random.normal(size=(posts, width)) + targets[:, None] + 5
    return features.astype(np.float32), targets, random.integers(-(2**62), 2**62, posts)


@pytest.mark.parametrize("present", [(0, 1, 2), (0, 2), (1, 2)])
def test_an_unseen_post_gets_scikit_learns_answer_in_scheme_order(present):
    features, targets, keys = sample(labels=present)
    peer = make_pipeline(StandardScaler(), LogisticRegression(C=STRENGTH / (8 * 150), tol=1e-8))
    weights = class_weights(np.bincount(targets))[targets]
    peer.fit(features.astype(float), targets, logisticregression__sample_weight=weights)
    expected = np.zeros((150, 3))
    expected[:, present] = peer.predict_proba(features)

    head = Head.from_bytes(fit_head(features, targets, keys, LABELS).to_bytes())
    answers = head.predict(features, keys + 1)
    assert answers.probabilities == pytest.approx(expected, abs=1e-5)
    assert answers.labels == [LABELS[i] for i in expected.argmax(axis=1)]


def test_a_posts_own_label_and_its_copies_labels_never_reach_its_answer():
    features, targets, keys = sample()
    keys[1] = keys[0]
    changed = targets.copy()
    changed[:2] = (targets[:2] + 1) % 3
    before, after = (
        fit_head(features, known, keys, LABELS).predict(features, keys).probabilities
        for known in (targets, changed)
    )
    assert np.array_equal(before[:2], after[:2])
    assert not np.array_equal(before[2:], after[2:])


@pytest.mark.parametrize(
    ("targets", "keys"),
    [
        ([], []),
        ([0, 1] * 9, range(18)),
        ([0] * 50, range(50)),
        ([0] * 48 + [1, 1], range(50)),
        ([0, 1] * 25, [1, 2] * 25),
        ([0] * 47 + [1] * 3, [*range(47), 100, 105, 110]),
    ],
    ids=["none", "few", "one label", "one label nearly", "copies", "a label in one fold"],
)
def test_labels_that_cannot_teach_every_fold_are_refused(targets, keys):
    with pytest.raises(InputError, match="Too few labelled posts"):
        require_enough(np.array(targets, np.int64), np.array(keys, np.int64), "these", "")


def sets(targets):
    """Two labels that overlap, one that no post has, one that all have, and one with one post."""
    rows = np.arange(len(targets))
    return np.stack([targets == 1, targets > 0, rows < 0, rows >= 0, rows == 7], axis=1).astype(int)


def test_a_sets_head_is_a_two_label_head_for_each_label():
    features, targets, keys = sample()
    ticks = sets(targets)
    head = Head.from_bytes(fit_head(features, ticks, keys, "abcde").to_bytes())
    answers = head.predict(features, keys)
    for label in (0, 1):
        alone = fit_head(features, ticks[:, label], keys, ["no", "yes"]).predict(features, keys)
        assert answers.probabilities[:, label] == pytest.approx(alone.probabilities[:, 1])
        has = ["ab"[label] in answer for answer in answers.labels]
        assert has == [answer == "yes" for answer in alone.labels]
    assert (answers.probabilities[:, 2:4] == [0, 1]).all()
    assert answers.probabilities[7, 4] == 0 < answers.probabilities[:, 4].max()


def test_a_set_needs_one_label_that_can_be_learned():
    _, targets, keys = sample()
    require_enough(sets(targets)[:, 1:], keys, "these", "")
    with pytest.raises(InputError, match="2 of the labels"):
        require_enough(sets(targets)[:, 2:], keys, "these", "")
