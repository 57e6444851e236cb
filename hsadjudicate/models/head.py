"""A linear head on a frozen model's features, which never predicts a text that it has seen.

It is logistic regression, fitted once on all the labelled posts and once without each of five
folds. A post whose text, or a copy of it, was among those posts gets the fit that left its fold
out. Any other post gets the fit on all of them.

`targets` hold each post's label, as its place among the labels. For a set they are (post, label),
with 1 where the post has the label, and each label gets a regression of its own.
"""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from hsadjudicate.errors import InputError
from hsadjudicate.models.labelmap import Predictions

FOLDS = 5
MIN_TEXTS = 20
MIN_PER_LABEL = 3

# Chosen by cross-validation on HASOC train: see benchmarks/head_choices.py.
STRENGTH = 400
WEIGHT_POWER = 0.75
POOLING = "mean of the tokens, averaged over the layers"

FITTING = (
    f"logistic regression on standardised features, C = {STRENGTH} / (features × posts), "
    f"labels weighted by their count to the power -{WEIGHT_POWER}, cross-fitted in {FOLDS} folds"
)

CopyKeys = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Head:
    """Linear fits: `weights` is (fit, feature, label), `bias` (fit, label). The last saw all."""

    labels: tuple[str, ...]
    weights: NDArray[np.float32]
    bias: NDArray[np.float32]
    seen: CopyKeys
    multi: bool = False
    """Whether it answers with a set."""

    def predict(self, features: NDArray[np.float32], copy_keys: CopyKeys) -> Predictions:
        nearest = np.searchsorted(self.seen, copy_keys).clip(max=len(self.seen) - 1)
        fits = np.where(self.seen[nearest] == copy_keys, copy_keys % FOLDS, FOLDS)
        logits = np.empty((len(features), len(self.labels)))
        for fit in np.unique(fits):
            rows = fits == fit
            logits[rows] = features[rows].astype(np.float64) @ self.weights[fit] + self.bias[fit]
        if self.multi:
            return Predictions.of_set(self.labels, expit(logits))
        labels = [self.labels[i] for i in logits.argmax(axis=1)]
        return Predictions(labels, labels, softmax(logits, axis=1))

    def in_order(self, labels: Sequence[str]) -> "Head":
        """The same head, for a scheme that lists the same labels in another order."""
        columns = [self.labels.index(label) for label in labels]
        weights, bias = self.weights[..., columns], self.bias[..., columns]
        return replace(self, labels=tuple(labels), weights=weights, bias=bias)

    def to_bytes(self) -> bytes:
        """NumPy's .npz format, which holds arrays and no code."""
        buffer = io.BytesIO()
        np.savez(buffer, **vars(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Head":
        with np.load(io.BytesIO(data), allow_pickle=False) as saved:
            labels, multi = tuple(saved["labels"].tolist()), bool(saved.get("multi"))
            return cls(labels, saved["weights"], saved["bias"], saved["seen"], multi)


def class_weights(counts: NDArray[np.int64], power: float = WEIGHT_POWER) -> NDArray[np.float64]:
    """A weight for each label that falls as its count rises, and averages 1 over the posts."""
    weights = np.maximum(counts, 1).astype(np.float64) ** -power
    return np.asarray(weights * counts.sum() / (weights @ counts))


class TooFewLabelsError(InputError):
    """There are no labels to learn from, or not enough."""


def choices(targets: NDArray[np.int64]) -> NDArray[np.int64]:
    """A row of targets for each label of a set. A single choice has one row."""
    return np.atleast_2d(targets.T)


def labels_met(targets: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places of the labels that some post has."""
    return np.unique(targets) if targets.ndim == 1 else np.flatnonzero(targets.any(axis=0))


def require_enough(targets: NDArray[np.int64], copy_keys: CopyKeys, what: str, remedy: str) -> None:
    """Refuse labelled posts from which some fold could learn nothing. `what` names them."""
    texts, folds = len(np.unique(copy_keys)), copy_keys % FOLDS

    def can_teach(choice: NDArray[np.int64]) -> bool:
        by_label = [np.unique(copy_keys[choice == target]) for target in np.unique(choice)]
        return sum(len(keys) >= MIN_PER_LABEL for keys in by_label) >= 2 and all(
            len(np.unique(choice[folds != fold])) >= 2 for fold in range(FOLDS)
        )

    if texts < MIN_TEXTS or not any(map(can_teach, choices(targets))):
        several = "for each of two labels" if targets.ndim == 1 else "on each side of one label"
        raise TooFewLabelsError(
            f"Too few labelled posts: {what} cover {texts:,} different texts and "
            f"{len(labels_met(targets))} of the labels. It takes at least {MIN_TEXTS} texts, with "
            f"several {several}; useful votes take a few hundred. {remedy}"
        )


def fit_head(
    features: NDArray[np.float32],
    targets: NDArray[np.int64],
    copy_keys: CopyKeys,
    labels: Sequence[str],
    strength: float = STRENGTH,
    weight_power: float = WEIGHT_POWER,
) -> Head:
    """A label that a fit never met gets probability 0 from it, and one that it always met 1."""
    width, multi = features.shape[1], targets.ndim == 2
    weights = np.zeros((FOLDS + 1, width, len(labels)), np.float32)
    bias = np.full((FOLDS + 1, len(labels)), -np.inf, np.float32)
    for fit in range(FOLDS + 1):
        rows = copy_keys % FOLDS != fit
        regress = _Regression(features[rows].astype(np.float64), strength, weight_power)
        if multi:
            for label, has in enumerate(choices(targets[rows])):
                if has.all():
                    bias[fit, label] = np.inf
                elif has.any():
                    _, (weights[fit, :, label],), (bias[fit, label],) = regress(has)
        else:
            met, slopes, intercepts = regress(targets[rows])
            # With two classes scikit-learn gives one row: the second's odds against the first.
            bias[fit, met] = 0
            columns = met[-len(slopes) :]
            weights[fit][:, columns] = slopes.T
            bias[fit, columns] = intercepts
        del regress  # Or two folds' features would be in memory at once.
    return Head(tuple(labels), weights, bias, np.unique(copy_keys), multi)


class _Regression:
    """Logistic regressions on these features, which it overwrites.

    A looser tolerance, or float32, would turn rounding in the features into changed votes.
    """

    def __init__(self, features: NDArray[np.float64], strength: float, weight_power: float) -> None:
        # In place, as StandardScaler takes twice the features' memory again.
        self._mean = features.mean(axis=0)
        features -= self._mean
        self._scale = np.sqrt(np.einsum("ij,ij->j", features, features) / len(features))
        self._scale[self._scale < 1e-12] = 1
        features /= self._scale
        self._features, self._strength, self._weight_power = features, strength, weight_power

    def __call__(
        self, targets: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
        """The labels met, and slopes and intercepts for the features as they were given."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        # With one C for every size, a head on a few hundred posts only answers the majority.
        model = LogisticRegression(C=self._strength / self._features.size, tol=1e-7, max_iter=500)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            # It takes many labels on few posts for a regression's targets.
            warnings.filterwarnings("ignore", "The number of unique classes")
            weights = class_weights(np.bincount(targets), self._weight_power)[targets]
            model.fit(self._features, targets, sample_weight=weights)
        slopes = model.coef_ / self._scale
        return model.classes_, slopes, model.intercept_ - slopes @ self._mean
