"""The unused cells of an import's rows that are one annotator's vote, and storing them with it.

That a column varies within posts may show only in the last row, so each cell is held, as a code.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.records import Record, Role
from hsadjudicate.store.database import Store
from hsadjudicate.store.ingest_merge import to_json, value_key
from hsadjudicate.store.ingest_rounds import IngestRounds
from hsadjudicate.store.rounds import has_rounds

_MOST_COLUMNS, _MOST_VALUES, _VALUE_CHARS = 200, 1000, 100
_VOTES_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class CellColumn:
    """Row `n` of `votes` has a vote's post, rater and round, and its value is `values[codes[n]]`.

    The first value is the empty one.
    """

    name: str
    votes: Ints
    codes: NDArray[np.int32]
    values: Sequence[str]

    @property
    def filled(self) -> int:
        return int(np.count_nonzero(self.codes))

    def pairs(self) -> list[tuple[int, str]]:
        """Each annotator with each of their values."""
        size = len(self.values)
        pairs = np.unique(self.votes[:, 1] * size + self.codes).tolist()
        return [(pair // size, self.values[pair % size]) for pair in pairs if pair % size]


@dataclass
class _Coded:
    codes: "array[int]" = field(default_factory=lambda: array("i"))
    code_of: dict[str, int] = field(default_factory=lambda: defaultdict(count(1).__next__, {"": 0}))

    def pad(self, length: int) -> None:
        self.codes.frombytes(bytes(self.codes.itemsize * (length - len(self.codes))))

    @property
    def is_like_text(self) -> bool:
        return len(self.code_of) > _MOST_VALUES or max(map(len, self.code_of)) > _VALUE_CHARS


class VoteCells:
    """For one import. `ids` and `roles` have the raters', as they are added."""

    def __init__(
        self, ids: Mapping[str, int], roles: Mapping[str, Role], rounds: IngestRounds
    ) -> None:
        self._ids, self._roles, self._rounds = ids, roles, rounds
        self._votes = array("q")
        self._columns: dict[str, _Coded | None] = {}
        self.stated: dict[str, bool] = {}
        """The files' `vote_columns`."""

    @property
    def names(self) -> list[str]:
        """Less those of ids or texts, and those that a row shares among several annotators."""
        return [name for name, coded in self._columns.items() if coded]

    def add(
        self,
        posts: Mapping[tuple[str, str], int],
        records: Sequence[Record],
        stated: Mapping[str, bool] | None,
    ) -> None:
        """Once they are written. Unless something is `stated`, a row's cells are its vote's."""
        self.stated |= stated or {}
        keys, rows = list[int](), list[Mapping[str, str]]()
        for record in records:
            cells, before = record.extra, len(rows)
            for vote in record.votes if cells or stated is not None else ():
                if self._roles.get(name := vote.rater.name, vote.rater.role) is not Role.HUMAN:
                    continue
                if stated is not None:
                    cells = vote.extra
                elif len(rows) > before:
                    self._columns |= dict.fromkeys(rows[-1])
                    return
                if cells:
                    post, rater = posts[record.split, record.id], self._ids[name]
                    keys += post, rater, self._rounds.of_stored(post, rater, vote)
                    rows.append(cells)
        if rows:
            self._code(rows)
            self._votes.extend(keys)

    def _code(self, rows: Sequence[Mapping[str, str]]) -> None:
        for name in {name: None for cells in rows for name in cells}:
            is_stated = name in self.stated
            if is_stated or len(self._columns) < _MOST_COLUMNS:
                self._columns.setdefault(name, _Coded())
            if coded := self._columns.get(name):
                coded.pad(len(self._votes) // 3)
                coded.codes.extend([coded.code_of[cells.get(name, "")] for cells in rows])
                if not is_stated and coded.is_like_text:
                    self._columns[name] = None

    def column(self, name: str, known: Iterable[str]) -> CellColumn:
        """One of the `names`. A value is spelled as it is `known`, or else as it first was."""
        coded, votes = self._columns[name] or _Coded(), np.asarray(self._votes).reshape(-1, 3)
        coded.pad(len(votes))
        spelled = {value_key(x): x.strip() for x in reversed([*known, *coded.code_of])}
        own = [spelled[value_key(value)] for value in coded.code_of]
        code_of = {value: code for code, value in enumerate(dict.fromkeys(own))}
        codes = np.array([code_of[value] for value in own], np.int32)[coded.codes]
        return CellColumn(name, votes, codes, list(code_of))


def _objects(columns: Sequence[CellColumn]) -> Iterator[tuple[object, ...]]:
    """Each vote's post, rater and round, and its cells in JSON. The columns share their `votes`."""
    members = [
        np.array([value and to_json({x.name: value})[1:-1] + "," for value in x.values], object)
        for x in columns
    ]
    for start in range(0, len(columns[0].votes), _VOTES_AT_ONCE):
        part = slice(start, start + _VOTES_AT_ONCE)
        cells = (its[x.codes[part]].tolist() for its, x in zip(members, columns, strict=True))
        objects = map("".join, zip(*cells, strict=True))
        for key, joined in zip(columns[0].votes[part].tolist(), objects, strict=True):
            if joined:
                yield *key, f"{{{joined[:-1]}}}"


def _update(store: Store, columns: Sequence[CellColumn], new: str, unless: str) -> int:
    """In the SQL, ?4 is a vote's cells. Gives the number of votes that it met."""
    return sum(
        store.execute_many(
            f"""UPDATE main.{table} SET extra = {new} WHERE question = {store.question:d}
            AND post = ?1 AND rater = ?2 AND round = ?3 AND extra IS NOT {unless}""",
            _objects(columns),
        )
        for table in (("votes", "earlier_votes") if has_rounds(store) else ("votes",))
    )


def write_cells(store: Store, columns: Sequence[CellColumn], *, replace: bool = False) -> int:
    """Unless it is to `replace` them, votes keep their values. Counts the votes that changed."""
    given = "?4" if replace else "json_patch(?4, extra)"
    new = f"iif(extra IS NULL, ?4, json_patch(extra, {given}))"
    if changes := _update(store, columns, new, new) if columns else 0:
        store.advance("votes_revision")
    return changes


def count_differing(store: Store, columns: Sequence[CellColumn]) -> int:
    """Once they are written: the votes that have another value."""
    return _update(store, columns, "extra", "json_patch(extra, ?4)")
