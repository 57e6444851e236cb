"""Multinomial logistic regression on features that give a number for each label.

A feature has one weight that all labels share, and a smaller one for each label. That takes few
weights, so Newton's method fits it in milliseconds. Importing scikit-learn would double the
review screen's launch time.
"""

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.long_lists import is_long

Features = NDArray[np.float32]
"""By post, label and feature."""

_OWN_SCALE = 0.5
"""A label's own weights are penalised as if their feature were this much smaller."""
_MOST_CELLS = 3_000_000


def log_probabilities(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def predict(features: Features, weights: Floats) -> Floats:
    """Each label's log-probability. `weights` is by label and feature."""
    return log_probabilities(np.einsum("nkf,kf->nk", features, weights.astype(np.float32)))


def most_posts(labels: int, features: int) -> int:
    """How many posts one fit may take, in bounded time and memory."""
    return max(2000, _MOST_CELLS // (labels * (labels + 1) * features))


def fit(features: Features, targets: NDArray[np.integer], prior: Floats, penalty: float) -> Floats:
    """Weights for `predict`, under a ridge penalty toward `prior`, the shared weights to expect."""
    posts, labels, width = features.shape
    kind = np.dtype("float32" if is_long(labels) else "float64")  # The first takes half the time.
    by_label, rows = features.swapaxes(0, 1).astype(kind, order="C"), np.arange(posts)
    # A label's weights are the shared plus its own. This is the least penalty on that sum.
    own = (np.eye(labels) - 1 / (labels + _OWN_SCALE**2)) / _OWN_SCALE**2
    ridge, centre = penalty * np.kron(own, np.eye(width)), np.tile(prior, labels).astype(float)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits = by_label @ weights.reshape(labels, width, 1).astype(kind)
        logs = log_probabilities(logits[..., 0].T.astype(float))
        return (weights - centre) @ ridge @ (weights - centre) / 2 - logs[rows, targets].sum(), logs

    weights, each = centre, np.arange(labels)
    observed = ((targets == each[:, None])[:, None] @ by_label).ravel()
    current, logs = loss(weights)
    for _ in range(50):
        by_chance = np.exp(logs).astype(kind).T[..., None] * by_label
        expected = by_chance.swapaxes(0, 1).reshape(posts, -1)
        slope = expected.sum(axis=0, dtype=float) - observed + ridge @ (weights - centre)
        curvature = ridge - expected.T @ expected
        blocks = curvature.reshape(labels, width, labels, width)
        blocks[each, :, each] += by_chance.swapaxes(1, 2) @ by_label
        step = np.linalg.solve(curvature, slope)
        if slope @ step < 1e-3:
            break
        while (tried := loss(weights - step))[0] > current:
            step /= 2
        weights, (current, logs) = weights - step, tried
    return weights.reshape(labels, width)
