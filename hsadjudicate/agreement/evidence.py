"""Sums over posts, and the step from a formula on them to a `Statistic`.

The bootstrap and the audit each add their own kind of interval, so every formula serves all three
views.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.statistic import Statistic

Floats = NDArray[np.float64]
Formula = Callable[[Floats], Floats]
Bounds = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Gives values without intervals. `n` is the number of posts or answers in the sums."""

    sums: Floats
    n: int

    @staticmethod
    def of_table(table: NDArray[np.int64]) -> "Evidence":
        return Evidence(table.astype(float), int(table.sum()))

    def interval(self, formula: Formula, value: float, runs_low: bool) -> Bounds | None:
        """`runs_low` is for a formula that noise lowers, such as one on a scale."""
        return None

    def of_label(self, label: int) -> tuple["Evidence", int]:
        """The evidence for one label's own figures, and the label's position in it."""
        return self, label

    def measure(
        self,
        formula: Formula,
        undefined: str = "",
        bounds: Bounds = (-1.0, 1.0),
        runs_low: bool = False,
    ) -> Statistic:
        """The formula's value, or else `undefined` as the reason why it has none."""
        with np.errstate(divide="ignore", invalid="ignore"):
            value = float(formula(self.sums))
            if not math.isfinite(value):
                return Statistic(None, self.n, reason=undefined)
            interval = self.interval(formula, value, runs_low)
        if interval is None:
            return Statistic(value, self.n)
        low, high = max(interval[0], bounds[0]), min(interval[1], bounds[1])
        return Statistic(value, self.n, min(low, value), max(high, value))
