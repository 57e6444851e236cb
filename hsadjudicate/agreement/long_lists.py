"""Intervals for a long list of labels, at a cost that grows with the labels and not their square.

A value always comes from the whole table. Its interval comes from the few sums for each label that
the formulas read. A label's own figures come from that label against the rest, so that the
imaginary posts, which are spread over all labels, are not too thin to bear on a rare one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from hsadjudicate.agreement import many_raters
from hsadjudicate.agreement.counts import Ints
from hsadjudicate.agreement.evidence import Bounds, Evidence, Floats, Formula
from hsadjudicate.agreement.two_raters import Margins

MOST_SHORT = 9
_BLOCK = 20_000


def is_long(labels: int) -> bool:
    return labels > MOST_SHORT


def blocks(rows: int) -> list[slice]:
    """Runs of rows whose terms fit in memory together."""
    return [slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK)]


@dataclass(frozen=True, eq=False)
class Condensed(Evidence):
    """`short` gives the intervals, from fewer sums, which `expand` makes fit for a formula."""

    short: Evidence
    expand: Callable[[Floats], Any]
    against_the_rest: Callable[[int], Evidence] | None = None

    def interval(self, formula: Formula, value: float, runs_low: bool) -> Bounds | None:
        return self.short.interval(lambda sums: formula(self.expand(sums)), value, runs_low)

    def of_label(self, label: int) -> tuple[Evidence, int]:
        return (self.against_the_rest(label), 0) if self.against_the_rest else (self, label)


def imaginary_cells(labels: int, raters: int) -> Ints:
    """The labels of equal imaginary posts, a row for each. With two raters, every other row agrees.

    A rater who differs gives the label a quarter of the list away, which on a scale costs about
    what a guess does.
    """
    steps = np.array(list(product([0], *[[0, labels // 4]] * (raters - 1))))
    return np.asarray((np.arange(labels)[:, None, None] + steps).reshape(-1, raters) % labels)


def two_by_two(table: Ints, label: int) -> Ints:
    """A table of two raters, for this label first and then all the others together."""
    sides = np.eye(2, dtype=np.int64)[(np.arange(len(table)) != label).astype(np.int64)]
    return np.asarray(sides.T @ table @ sides)


def two_tallies(votes: Ints, cast: Ints) -> Ints:
    """The tallies of a label with these votes, and of all the others together."""
    return np.column_stack([votes, cast - votes])


class TallyTerms:
    """What a tally adds to the short sums, given the whole `sums` of all posts.

    On a scale, one row stands for the coincidences: their cost at the ranks of `sums`. They are
    then taken to grow and shrink together, which is exact to first order.
    """

    def __init__(self, sums: Floats) -> None:
        self._distance = many_raters.rank_distances(sums[many_raters.VOTES])
        coincidences = sums[many_raters.COINCIDENCES] + 1e-9  # Raters may never have differed.
        self._ordinal = bool(len(coincidences))
        if self._ordinal:
            self._for_each_cost = coincidences / (coincidences * self._distance).sum()

    def __call__(self, tallies: Ints) -> Floats:
        terms = many_raters.terms_of(tallies, ordinal=False)
        if not self._ordinal:
            return terms
        cost = tallies * (tallies @ self._distance) / (tallies.sum(axis=1, keepdims=True) - 1)
        return np.concatenate([terms, cost[:, None]], axis=1)

    def expand(self, sums: Floats) -> Floats:
        if not self._ordinal:
            return sums
        return np.concatenate([sums[:-1], np.multiply.outer(self._for_each_cost, sums[-1].sum(0))])


def cell_terms(cells: Ints, labels: int) -> Floats:
    """What a post in each cell adds to the `Margins` of its first rater with each other one."""
    posts, (first, *others) = np.arange(len(cells)), cells.T
    terms = np.zeros((len(cells), len(others), Margins.PARTS, labels))
    for pair, other in zip(terms.swapaxes(0, 1), others, strict=True):
        pair[posts, Margins.ROWS, first] = pair[posts, Margins.COLUMNS, other] = 1
        pair[posts, Margins.DIAGONAL, first] = first == other
        pair[posts, Margins.COSTS, first] = (first - other) ** 2
    return terms


def margins(sums: Floats) -> Margins | list[Margins]:
    """From the sums of `cell_terms`."""
    return Margins(sums[0]) if len(sums) == 1 else [Margins(pair) for pair in sums]
