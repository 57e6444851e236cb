"""The input of every statistic: how many posts have each pattern of votes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hsadjudicate.agreement.soundness import Soundness
from hsadjudicate.records import Origin, Rater, Role

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Labels = NDArray[np.int8]
"""Positions in the scheme, with `NO_LABEL` where there is none."""

NO_LABEL = -1


@dataclass(frozen=True, eq=False)
class Patterns:
    """A sparse table of votes, so that hundreds of raters who seldom meet cost little.

    Entry `i` says that in pattern `row[i]`, rater `rater[i]` voted `label[i]`. Entries are sorted
    by row.
    """

    size: int
    row: Ints
    rater: Ints
    label: Labels

    @classmethod
    def from_matrix(cls, votes: NDArray[np.integer]) -> "Patterns":
        """From a table with a row per pattern and a column per rater."""
        row, rater = np.nonzero(votes != NO_LABEL)
        return cls(len(votes), row, rater, votes[row, rater].astype(np.int8))

    @cached_property
    def starts(self) -> Ints:
        """Pattern `p` has the entries from `starts[p]` up to `starts[p + 1]`."""
        return np.searchsorted(self.row, np.arange(self.size + 1))

    def votes(self, pattern: int) -> dict[int, int]:
        """One pattern's label for each rater who voted."""
        entries = slice(self.starts[pattern], self.starts[pattern + 1])
        return dict(zip(self.rater[entries].tolist(), self.label[entries].tolist(), strict=True))

    def column(self, rater: int) -> Labels:
        """One rater's label in each pattern."""
        column = np.full(self.size, NO_LABEL, dtype=np.int8)
        voted = self.rater == rater
        column[self.row[voted]] = self.label[voted]
        return column

    def tallies(self, labels: int) -> Ints:
        """The number of votes for each label (columns) in each pattern (rows)."""
        cells = np.bincount(self.row * labels + self.label, minlength=self.size * labels)
        return cells.reshape(self.size, labels)

    def take(self, patterns: NDArray[np.integer]) -> "Patterns":
        """These patterns, in this order, repeats included."""
        first = self.starts[patterns]
        lengths = self.starts[patterns + 1] - first
        row = np.repeat(np.arange(len(patterns)), lengths)
        entries = np.arange(len(row)) + np.repeat(first - (np.cumsum(lengths) - lengths), lengths)
        return Patterns(len(patterns), row, self.rater[entries], self.label[entries])

    def joined(self, other: "Patterns") -> "Patterns":
        """With the votes that other raters have in the same patterns."""
        row, rater = np.append(self.row, other.row), np.append(self.rater, other.rater)
        label = np.append(self.label, other.label)
        order = np.argsort(row, kind="stable")
        return Patterns(self.size, row[order], rater[order], label[order])

    @staticmethod
    def alike(*tables: "Patterns") -> tuple[Ints, Ints]:
        """Number the patterns that differ in these tables of 0 and 1, and give one of each number.

        It compares sums of random 64-bit numbers, of which a million have a chance below one in
        ten million to hold a false match.
        """
        rng, sums = np.random.default_rng(0), np.zeros(tables[0].size, np.uint64)
        for table in tables:
            salt = rng.integers(2**64, size=2 * table.rater.max(initial=0) + 2, dtype=np.uint64)
            totals = np.concatenate([np.zeros(1, np.uint64), salt[2 * table.rater + table.label]])
            sums += np.diff(totals.cumsum()[table.starts])
        number, distinct = pd.factorize(sums)
        example = np.empty(len(distinct), np.int64)
        example[number] = np.arange(len(number))
        return number.astype(np.int64, copy=False), example

    def of_raters(self, wanted: Sequence[bool]) -> "Patterns":
        """The votes of the raters for whom `wanted` is true. They keep their numbers."""
        if all(wanted):
            return self
        kept = np.array(wanted, dtype=np.bool_)[self.rater]
        return Patterns(self.size, self.row[kept], self.rater[kept], self.label[kept])

    def only(self, raters: Sequence[int]) -> "Patterns":
        """The votes of these raters, numbered by their place in `raters`."""
        place = np.full(max([int(self.rater.max(initial=0)), *raters]) + 1, -1)
        if list(raters) == list(range(len(place))):
            return self
        place[list(raters)] = np.arange(len(raters))
        kept = place[self.rater] >= 0
        return Patterns(self.size, self.row[kept], place[self.rater[kept]], self.label[kept])


@dataclass(frozen=True, eq=False)
class Clusters:
    """For each post: its row in `Counts`, and a number that it shares with its cluster alone."""

    row: Ints
    cluster: Ints

    @cached_property
    def number(self) -> int:
        return len(np.unique(self.cluster))


@dataclass(frozen=True, eq=False)
class Counts:
    """Posts in groups that share their votes and their outcome. Each array has a row per group."""

    labels: tuple[str, ...]
    raters: tuple[Rater, ...]
    """The chosen raters, as `patterns` numbers them. The reference is first if it is chosen."""
    patterns: Patterns
    weight: Ints
    """The number of posts in the group."""
    reference: str | None
    """The project's reference. Raters are scored against it even when it is not chosen."""
    reference_vote: Labels
    decided: Labels
    """The label on which the current decisions agree, bulk ones included."""
    final: Labels
    origin: Ints
    """The `Origin` of the final label."""
    soundness: Soundness
    ordinal: bool = False
    """Whether the labels are a scale."""
    clusters: Clusters | None = None
    """What intervals resample, if not single posts."""
    with_excluded: "Counts | None" = None
    """The same with the excluded posts and raters, if there are any."""

    @property
    def posts(self) -> int:
        return int(self.weight.sum())

    def _independent(self, roles: Collection[Role]) -> dict[int, bool]:
        """The raters of these roles but any majority column, and whether each counts with them."""
        raters, columns = self.raters, self.soundness.majority_columns
        people = [n for n, r in enumerate(raters) if r.role in roles and r.name not in columns]
        return dict(zip(people, self.soundness.counted([raters[n] for n in people]), strict=True))

    def tie_breakers_left_out(self, roles: Collection[Role]) -> list[str]:
        names = (
            self.raters[n].name for n, counts in self._independent(roles).items() if not counts
        )
        return [name for name in names if name in self.soundness.chosen.tie_breakers]

    def among(self, roles: Collection[Role]) -> "Counts":
        """With the raters of these roles, less any majority column and needless tie-breaker."""
        raters, kept = self.raters, [n for n, counts in self._independent(roles).items() if counts]
        return replace(
            self,
            raters=tuple(raters[number] for number in kept),
            patterns=self.patterns.only(kept),
            with_excluded=self.with_excluded and self.with_excluded.among(roles),
        )

    @classmethod
    def of_votes(
        cls, labels: tuple[str, ...], raters: tuple[Rater, ...], patterns: Patterns, weight: Ints
    ) -> "Counts":
        """Posts that nobody has decided. A reference comes first, and gives the final labels."""
        reference = next((rater.name for rater in raters[:1] if rater.role is Role.REFERENCE), None)
        vote = patterns.column(0 if reference else -1)
        origin = np.where(vote == NO_LABEL, Origin.TOO_FEW_PEOPLE, Origin.REFERENCE)
        decided, soundness = np.full_like(vote, NO_LABEL), Soundness(reference)
        return cls(
            labels, raters, patterns, weight, reference, vote, decided, vote, origin, soundness
        )
