"""The chance that each reference label is right, from how far each rater has earned trust.

A first regression predicts the reference's label from the other raters' votes and probabilities.
It needs no decision, and gives a rater who guesses no weight. A second predicts the decided label
from that prediction, the reference's label and the same features. It starts out as the first, and
moves as far from it as the decisions so far can justify.
"""

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.long_lists import is_long
from hsadjudicate.ranking import regression
from hsadjudicate.ranking.plain import RankedVotes
from hsadjudicate.ranking.regression import Features

MIN_POSTS = 200
"""With fewer posts that the reference and another rater voted on, nothing is learned."""
OWN_WEIGHTS = 12
"""The busiest raters get weights of their own, and the others share a feature."""

_FLOOR = 1e-3
_PENALTY, _PENALTY_ON_DECISIONS = 1.0, 2.0


def comparable_posts(votes: RankedVotes) -> Ints:
    """Those that the reference and another rater voted on."""
    voted = np.diff(votes.patterns.starts) > 0
    return np.flatnonzero((voted & (votes.reference != NO_LABEL))[votes.pattern])


class _Features:
    def __init__(self, votes: RankedVotes, comparable: Ints) -> None:
        self._votes, patterns, raters = votes, votes.patterns, len(votes.is_named)
        posts = np.bincount(votes.pattern[comparable], minlength=patterns.size)[patterns.row]
        cast = np.bincount(patterns.rater, posts, raters)
        agreed = patterns.label == votes.reference[patterns.row]
        busiest = np.argsort(-cast * votes.is_named, kind="stable")[:OWN_WEIGHTS].tolist()
        self._own = {r: patterns.column(r) for r in busiest if cast[r] and votes.is_named[r]}
        # The others' votes count by the log odds that they match the reference, against a guess's.
        # Ten votes at everyone's rate keep a rater with few from being trusted by luck.
        usual = (posts @ agreed + 1) / (posts.sum() + 2)
        rate = (np.bincount(patterns.rater, posts * agreed, raters) + 10 * usual) / (cast + 10)
        rate[~votes.is_named] = usual
        trust = np.log(rate / (1 - rate) * (votes.labels - 1)).clip(min=0)
        trust[list(self._own)] = 0
        cells = patterns.row * votes.labels + patterns.label
        pooled = np.bincount(cells, trust[patterns.rater], patterns.size * votes.labels)
        self._pooled = pooled.reshape(-1, votes.labels).astype(np.float32)

    def of(self, posts: Ints) -> Features:
        pattern, labels = self._votes.pattern[posts], np.arange(self._votes.labels)
        columns = [np.ones((len(posts), len(labels)), np.float32), self._pooled[pattern]]
        for rater, column in self._own.items():
            columns.append(column[pattern, None] == labels)
            if rater in self._votes.probabilities:
                shares = np.nan_to_num(self._votes.probabilities[rater][posts])
                columns += [shares, np.log1p(shares / _FLOOR) / 2]
        return np.stack(columns, axis=2)


def _with_reference(features: Features, predicted: Floats, reference: Labels) -> Features:
    """The first two features are the prediction, and whether a label is the reference's.

    Only a short list gets a weight for each pair of labels. No review has the decisions to learn a
    long list's.
    """
    said = reference[:, None] == np.arange(labels := features.shape[1])
    by_reference = np.broadcast_to(said[:, None, :], (*said.shape, labels))
    by_reference = by_reference[..., :0] if is_long(labels) else by_reference
    return np.concatenate([predicted[..., None], said[..., None], by_reference, features], axis=2)


def _some(posts: Ints, features: Features) -> Ints:
    """As many as one fit may take, the same ones each time. `features` gives the shape."""
    most = regression.most_posts(*features.shape[1:])
    return posts if len(posts) <= most else np.random.default_rng(0).choice(posts, most, False)


def learned_scores(votes: RankedVotes, comparable: Ints, decided: Labels) -> Floats:
    """For each comparable post, from 0 to 1. `decided` is by post."""
    features, reference = _Features(votes, comparable), votes.reference[votes.pattern]
    sample = _some(comparable, features.of(comparable[:1]))
    known = features.of(sample)
    first = regression.fit(known, reference[sample], np.zeros(known.shape[2]), _PENALTY)

    def second_features(posts: Ints) -> Features:
        own = features.of(posts)
        return _with_reference(own, regression.predict(own, first), reference[posts])

    shape = second_features(comparable[:1])
    prior = np.concatenate([[1, 1], np.zeros(shape.shape[2] - 2)])
    sample = _some(comparable[decided[comparable] != NO_LABEL], shape)
    second = np.tile(prior, (votes.labels, 1))
    if len(sample):
        known = second_features(sample)
        second = regression.fit(known, decided[sample], prior, _PENALTY_ON_DECISIONS)
    scores = []
    for posts in np.array_split(comparable, len(comparable) * shape[0].size // 2_000_000 + 1):
        logs = regression.predict(second_features(posts), second)
        scores.append(np.exp(logs[np.arange(len(posts)), reference[posts]]))
    return np.concatenate(scores)
