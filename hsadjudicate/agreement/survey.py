"""Estimates from a stratified sample, with a linearised variance (Cochran 1977)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from hsadjudicate.agreement import long_lists
from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.agreement.evidence import Bounds, Evidence, Floats, Formula
from hsadjudicate.agreement.statistic import Statistic

Z = NormalDist().inv_cdf(0.975)


def _table(cells: Ints, weight: Ints | Floats, labels: int) -> Floats:
    table = np.zeros((labels,) * cells.shape[1])
    np.add.at(table, tuple(cells.T), weight)
    return table


@dataclass(frozen=True, eq=False)
class Design:
    """The strata, and a row for each answer that is real or imagined for the variance."""

    sizes: Ints
    answered: Ints
    """The number of real answers in each stratum, in scope or not."""
    stratum: Ints
    mass: Floats
    """How much of an answer each row is."""
    real: Ints
    """1 for a real answer and 0 for an imagined one."""

    @cached_property
    def total_mass(self) -> Floats:
        """The answers in each stratum, imagined ones included."""
        imagined = np.bincount(self.stratum, self.mass * (1 - self.real), len(self.sizes))
        return np.asarray(self.answered + imagined)

    @cached_property
    def weight(self) -> Floats:
        """The posts that each row stands for."""
        return np.asarray((self.sizes / self.answered)[self.stratum] * self.real)

    def evidence(self, rows: Ints, terms: Floats) -> "Surveyed":
        """These rows add these terms to the sums, and all others add nothing."""
        sums = np.tensordot(self.weight[rows], terms, axes=1)
        return Surveyed(sums, int(self.real[rows].sum()), self, rows, terms)

    def table(self, rows: Ints, cells: Ints, labels: int) -> "Surveyed":
        """The joint table of some raters. `cells` has their labels in each of these rows."""
        if cells.shape[1] > 1 and long_lists.is_long(labels):
            table, terms = (
                _table(cells, self.weight[rows], labels),
                long_lists.cell_terms(cells, labels),
            )
            return SurveyedMargins(table, int(self.real[rows].sum()), self, rows, terms, cells)
        terms = np.zeros((len(rows), *[labels] * cells.shape[1]))
        terms[np.arange(len(rows)), *cells.T] = 1
        return self.evidence(rows, terms)

    def variance(self, spread: Floats, answers: Ints | Floats) -> Floats:
        """Of a total, given the variance within each stratum and the answers from it."""
        return np.asarray(spread @ (self.sizes * (self.sizes - answers) / answers))


@dataclass(frozen=True, eq=False)
class Surveyed(Evidence):
    design: Design
    rows: Ints
    terms: Floats

    @cached_property
    def seen(self) -> Floats:
        """The sums over the real answers, unweighted."""
        return np.tensordot(self.design.real[self.rows], self.terms, axes=1)

    def spread(self, formula: Formula) -> Floats:
        """For each stratum, the variance of one post's influence on the formula."""
        design, size = self.design, self.sums.size
        # The complex step gives derivatives to full precision with no formula of their own.
        step = 1e-30
        nudged = self.sums[..., None] + 1j * step * np.eye(size).reshape(*self.sums.shape, size)
        influence = self.terms.reshape(-1, size) @ (np.imag(formula(nudged)) / step)

        strata = len(design.sizes)
        stratum, mass = design.stratum[self.rows], design.mass[self.rows]
        answers = design.total_mass
        total = np.bincount(stratum, mass * influence, strata)
        squares = np.bincount(stratum, mass * influence**2, strata)
        around_mean = squares - total**2 / answers
        around_mean[around_mean < 1e-12 * squares] = 0  # Rounding must not pass for a variance.
        return np.asarray(around_mean / np.maximum(answers - 1, 1))

    def interval(self, formula: Formula, value: float, runs_low: bool) -> Bounds:
        variance = self.design.variance(self.spread(formula), self.design.answered)
        margin = Z * float(np.sqrt(variance))
        return value - margin, value + margin


@dataclass(frozen=True, eq=False)
class SurveyedMargins(Surveyed):
    """A table of a long list, whose variance comes from its margins. `cells` has each row's."""

    cells: Ints

    @cached_property
    def seen(self) -> Floats:
        return _table(self.cells, self.design.real[self.rows], len(self.sums))

    @cached_property
    def _margins(self) -> Surveyed:
        return self.design.evidence(self.rows, self.terms)

    def spread(self, formula: Callable[[Any], Floats]) -> Floats:
        return self._margins.spread(lambda sums: formula(long_lists.margins(sums)))

    def of_label(self, label: int) -> tuple[Evidence, int]:
        return self.design.table(self.rows, (self.cells != label).astype(np.int64), 2), 0


def wilson(share: float, size: float, z: float) -> tuple[float, float]:
    """Wilson's interval for a share of so many draws, within 0 and 1."""
    centre = (share + z**2 / size / 2) / (1 + z**2 / size)
    margin = z * math.sqrt(share * (1 - share) / size + (z / size / 2) ** 2) / (1 + z**2 / size)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


def prevalence(totals: Surveyed, label: int, is_census: bool) -> Statistic:
    """A label's share of the posts. `totals` has each label's weighted answers.

    A rare label's share is skewed, so the interval is Wilson's, for the simple sample that would
    have the design's variance (Korn and Graubard 1998).
    """

    def formula(sums: Floats) -> Floats:
        return np.asarray(sums[label] / sums.sum(axis=0))

    share = float(formula(totals.sums))
    if is_census:
        return Statistic(share, totals.n, share, share)
    variance = float(totals.design.variance(totals.spread(formula), totals.design.answered))
    size = share * (1 - share) / variance if 0 < share < 1 and variance > 0 else totals.n
    low, high = wilson(share, size, Z)
    return Statistic(share, totals.n, min(low, share), max(high, share))


@dataclass(frozen=True, eq=False)
class ReviewProgress:
    """By stratum, among the posts in scope that the reference voted on."""

    undecided: Ints
    found: Ints
    """The decided posts whose label is not the reference's."""
    unread: int = 0
    """Posts decided in bulk or by a model. They are among the `undecided`."""


def _gamma_quantile(mean: float, variance: float, z: float) -> float:
    """By Wilson and Hilferty's (1931) approximation."""
    spread = variance / mean**2 / 9
    return mean * max(0.0, 1 - spread + z * math.sqrt(spread)) ** 3


def wrong_left(
    design: Design, stratum: Ints, is_wrong: Mask, progress: ReviewProgress
) -> Statistic:
    """How many undecided posts still have a wrong reference label. The arrays are by answer.

    In each stratum that has an undecided post, the audit estimates how many labels were wrong to
    begin with, and those that deciding has found are taken off. That holds whichever posts were
    decided and in whatever order. The audit's share of wrong labels times the undecided posts would
    not: the queue takes the wrong ones first.
    """
    is_open, undecided = progress.undecided > 0, int(progress.undecided.sum())
    if not undecided:
        return Statistic(0.0, len(stratum), 0.0, 0.0)
    answered, weight = design.answered, design.sizes / design.answered
    wrong = np.bincount(stratum, is_wrong, len(answered)) * is_open
    total, found = float(weight @ wrong), int(progress.found[is_open].sum())
    spread = wrong * (answered - wrong) / answered / np.maximum(answered - 1, 1)
    variance = float(design.variance(spread, answered))
    # Few answers are wrong late in a review, so the total is skewed like a weighted count. This is
    # Fay and Feuer's (1997) gamma interval, with half of one more wrong answer of usual weight.
    usual = float(np.average(weight, weights=progress.undecided))
    mean, variance = total + usual / 2, variance + usual**2 / 2
    low, high = (_gamma_quantile(mean, variance, z) for z in (-Z, Z))
    # Where the sample missed wrong labels that were found since, one more may still be left.
    high = max(high, found + min(usual, undecided))
    value, low, high = np.clip(np.array([total, low, high]) - found, 0, undecided).tolist()
    return Statistic(value, len(stratum), min(low, value), high)
