"""Formulas on the joint table of two raters.

A table has a row for each label of the first rater, who plays the truth where one is needed, and
a column for each label of the second. Any further axes hold many tables at once, such as a
bootstrap's. An undefined value is NaN. A formula that takes no `label` must also accept `Margins`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.evidence import Floats


@dataclass(frozen=True, eq=False)
class Margins:
    """Stands for a table of many labels, of which only these parts are known, a row for each."""

    DIAGONAL, ROWS, COLUMNS, COSTS, PARTS = range(5)

    parts: Floats

    def __len__(self) -> int:
        return int(self.parts.shape[1])

    def sum(self, axis: int | tuple[int, int]) -> Floats:
        sums: Floats = self.parts[self.COLUMNS if axis == 0 else self.ROWS]
        return sums if isinstance(axis, int) else sums.sum(axis=0)

    def trace(self) -> Floats:
        return np.asarray(self.parts[self.DIAGONAL].sum(axis=0))


Table = Floats | Margins


def _kappa(total: Floats, agreed: Floats, chance: Floats) -> Floats:
    # Left in counts, the terms are exact, so that 0 and undefined are exactly that.
    return (total * agreed - chance) / (total * total - chance)


def accuracy(table: Table) -> Floats:
    """The share of posts on which the two agree."""
    return np.asarray(table.trace() / table.sum(axis=(0, 1)))


def cohen(table: Table) -> Floats:
    """(po - pe) / (1 - pe), with pe from each rater's own label shares (Cohen 1960)."""
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    return _kappa(rows.sum(axis=0), table.trace(), (rows * columns).sum(axis=0))


def weighted(table: Table) -> Floats:
    """Kappa in which a disagreement costs the square of its steps on the scale (Cohen 1968)."""
    steps = np.arange(len(table))
    cost = (steps[:, None] - steps) ** 2
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    expected = (rows * (cost @ columns)).sum(axis=0)
    if isinstance(table, Margins):
        observed = table.parts[Margins.COSTS].sum(axis=0)
    else:
        observed = cost.ravel() @ table.reshape(cost.size, *table.shape[2:])
    return np.asarray(1 - rows.sum(axis=0) * observed / expected)


def label_cohen(table: Floats, label: int) -> Floats:
    """Cohen's kappa for one label against all the others together."""
    total, row, column = table.sum(axis=(0, 1)), table[label].sum(0), table[:, label].sum(0)
    agreed = total - row - column + 2 * table[label, label]
    return _kappa(total, agreed, row * column + (total - row) * (total - column))


def commonest(table: Floats) -> int:
    """The first rater's commonest label, in one table."""
    return int(table.sum(axis=1).argmax())


def share(table: Table, chosen: int) -> Floats:
    """The accuracy of always answering this label."""
    return np.asarray(table.sum(axis=1)[chosen] / table.sum(axis=(0, 1)))


def precision(table: Floats, label: int) -> Floats:
    return np.asarray(table[label, label] / table[:, label].sum(axis=0))


def recall(table: Floats, label: int) -> Floats:
    return np.asarray(table[label, label] / table[label].sum(axis=0))


def false_positive_rate(table: Floats, label: int) -> Floats:
    """Of the posts that have another label, the share that were given this one."""
    others = np.delete(table, label, axis=0)
    return np.asarray(others[:, label].sum(axis=0) / others.sum(axis=(0, 1)))


def f1(table: Floats, label: int) -> Floats:
    return np.asarray(2 * table[label, label] / (table[label] + table[:, label]).sum(axis=0))


def used_labels(table: Floats) -> NDArray[np.integer]:
    """The labels that either rater gave, in one table."""
    return np.flatnonzero(table.sum(axis=1) + table.sum(axis=0))


def rarest(table: Floats) -> float:
    """The fewest posts that the first rater gave any of the `used_labels`, in one table."""
    return float(table.sum(axis=1)[used_labels(table)].min())


def macro_f1(table: Table, chosen: NDArray[np.integer]) -> Floats:
    """The mean F1 of these labels."""
    used = (table.sum(axis=0) + table.sum(axis=1))[chosen]
    both = (
        table.parts[Margins.DIAGONAL, chosen]
        if isinstance(table, Margins)
        else table[chosen, chosen]
    )
    return np.asarray((2 * both / used).mean(axis=0))


def against_each(table: Floats | list[Margins]) -> Sequence[Table]:
    """From a table of the truth by two raters: that of the truth by each."""
    return table if isinstance(table, list) else (table.sum(axis=2), table.sum(axis=1))


def cohen_difference(table: Floats | list[Margins]) -> Floats:
    """The first rater's kappa less the second's."""
    first, second = against_each(table)
    return cohen(first) - cohen(second)
