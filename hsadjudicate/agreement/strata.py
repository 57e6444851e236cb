"""The audit's design: strata of like posts, and one random order that interleaves them."""

from dataclasses import dataclass

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Patterns

RARE = 0.01
UNANIMOUS_RATE = 1 / 3
PER_STRATUM = 2
"""The fewest answers from which a stratum's variance can be estimated."""


@dataclass(frozen=True, eq=False)
class Draw:
    order: Ints
    """Every post's position, in the order of the audit."""
    stratum: Ints
    """Each post's stratum, numbered from 0."""


def _stratify(
    patterns: Patterns, posts: Ints, reference: int | None, labels: int
) -> tuple[Ints, Ints]:
    """Each pattern's stratum key, and its kind: 0 under two votes, 1 unanimous, 2 disagreeing.

    A rare pattern is pooled with those of its kind that have its reference label. Where the
    reference is silent, the commonest vote stands in.
    """
    tallies = patterns.tallies(labels)
    kind = np.where(tallies.sum(axis=1) < 2, 0, np.minimum(np.count_nonzero(tallies, axis=1), 2))
    label = np.where(tallies.any(axis=1), tallies.argmax(axis=1), labels)
    if reference is not None:
        vote = patterns.column(reference)
        label = np.where(vote != NO_LABEL, vote, label)
    pool = -1 - (kind * (labels + 1) + label)
    return np.where(posts < RARE * posts.sum(), pool, np.arange(patterns.size)), kind


def draw(
    patterns: Patterns, pattern_of_post: Ints, reference: int | None, labels: int, seed: int
) -> Draw:
    """Any prefix of the order is a stratified sample, once it holds two posts of each stratum."""
    posts = np.bincount(pattern_of_post, minlength=patterns.size)
    keys, kind = _stratify(patterns, posts, reference, labels)
    used = posts > 0
    _, example, number = np.unique(keys[used], return_index=True, return_inverse=True)
    stratum_of_pattern = np.zeros(patterns.size, dtype=np.int64)
    stratum_of_pattern[used] = number
    stratum = stratum_of_pattern[pattern_of_post]
    sizes = np.bincount(stratum)
    pace = sizes * np.where(kind[used][example] == 1, UNANIMOUS_RATE, 1.0)

    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(stratum))
    # There are at most about 200 strata, and a stable sort of short integers takes linear time.
    grouped = shuffled[np.argsort(stratum[shuffled].astype(np.int16), kind="stable")]
    place = np.arange(len(stratum)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    # A random time within each post's turn keeps the reviewer from sensing a cycle of strata.
    jitter = rng.random(len(stratum))
    due = np.where(place < PER_STRATUM, -jitter, (place + jitter) / np.repeat(pace, sizes))
    return Draw(grouped[np.argsort(due, kind="stable")], stratum)
