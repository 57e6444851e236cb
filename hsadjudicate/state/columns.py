"""The posts' own columns in memory: each is read once for a snapshot, and only when asked for."""

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.errors import InputError
from hsadjudicate.records import Role
from hsadjudicate.store.columns import CodedColumn, read_column, require_one_value
from hsadjudicate.store.database import Store
from hsadjudicate.store.vote_choice import Term
from hsadjudicate.store.vote_columns import ColumnKind, VoteColumn, find_vote_column
from hsadjudicate.text import bare_name, fold, nearest, one_line

Values = tuple[str, ...]

_SMALL_CHARS = 1_000_000


def resolve_value(column: CodedColumn, typed: str) -> str:
    """The value as it is typed, or else the only one that differs in case."""
    if typed in column.values if typed else not column.codes.all():
        return typed
    used, wanted = column.values[1:], fold(typed)
    if len(alike := [value for value in used if fold(value) == wanted]) == 1:
        return alike[0]
    what = f'"{one_line(typed)}"' if typed else "an empty cell"
    known = nearest(typed, used) if used else "It is empty on every post."
    raise InputError(f'No post has {what} in the column "{one_line(column.name)}". {known}')


def resolve_vote_value(column: VoteColumn, typed: str) -> str:
    """The same for a vote's column. Rounds are also found whatever their punctuation."""
    key = bare_name if column.kind is ColumnKind.ROUND else fold
    alike = [value for value in column.values if key(value) == key(typed)]
    if not typed or typed in alike:
        return typed
    if len(alike) == 1:
        return alike[0]
    raise InputError(
        f'No vote has "{one_line(typed)}" in the column "{one_line(column.name)}". '
        f"{nearest(typed, column.values)}"
    )


def commonest(
    column: CodedColumn, posts: NDArray[np.bool_], most: int = 200
) -> list[tuple[str, int]]:
    """The values that most of these posts have, each with its number of them."""
    counts = np.bincount(column.codes[posts], minlength=len(column.values))
    codes = np.argsort(-counts, kind="stable")[:most].tolist()
    return [(column.values[code], int(counts[code])) for code in codes if counts[code]]


class Columns:
    """The columns that one snapshot has read. An import that changes one takes a new snapshot."""

    def __init__(self, posts: int) -> None:
        self._posts = posts
        self._small: dict[str, CodedColumn] = {}
        self._latest: CodedColumn | None = None
        self._masks: dict[tuple[str, Values], NDArray[np.bool_]] = {}
        self.of_votes: dict[str, VoteColumn] = {}
        """Those of the columns given to `load` that are the votes', and not the posts'."""
        self._voters: dict[tuple[str, Values], frozenset[int]] = {}
        self.settling: dict[tuple[int, str, Values], frozenset[Role]] = {}
        """By a question's id, a column and its chosen values: whose votes it restates."""

    def read(self, store: Store, name: str) -> CodedColumn:
        """A column by which to group or choose posts. Each post must have one value in it."""
        require_one_value(store, name, "posts cannot be grouped or chosen by it")
        return self._read(store, name)

    def _read(self, store: Store, name: str) -> CodedColumn:
        """Of the columns whose values take much room, only the latest is kept."""
        if name in self._small:
            return self._small[name]
        if self._latest and self._latest.name == name:
            return self._latest
        self._latest = None
        column = read_column(store, name, self._posts)
        if sum(map(len, column.values)) < _SMALL_CHARS:
            self._small[name] = column
        else:
            self._latest = column
        return column

    def load(self, store: Store, name: str, values: Values) -> None:
        """Make `having` ready for these values. One that no post has matches none."""
        if (name, values) in self._masks:
            return
        if of_votes := find_vote_column(store, name):
            self.keep(of_votes, values, *Term.of(store, of_votes, values).posts_and_raters(store))
        else:
            column, chosen = self._read(store, name), set(values)
            wanted = np.fromiter(map(chosen.__contains__, column.values), np.bool_)
            self._masks[name, values] = wanted[column.codes]

    def keep(
        self, column: VoteColumn, values: Values, posts: NDArray[np.int64], voters: frozenset[int]
    ) -> None:
        """`load` for a vote's column, from what `Term.posts_and_raters` has read."""
        self.of_votes[column.name], self._voters[column.name, values] = column, voters
        mask = np.bincount(posts, minlength=self._posts)[: self._posts] > 0
        self._masks[column.name, values] = mask

    def voters(self, name: str, values: Values) -> frozenset[int]:
        """For one of `of_votes`: the ids of the raters who have any such vote, or are spared."""
        return self._voters[name, values]

    def codes(self, store: Store, name: str, values: Values) -> NDArray[np.integer]:
        """What tells the posts apart by a column that was given to `load`."""
        if name in self.of_votes:
            return self._masks[name, values].view(np.int8)
        return self._read(store, name).codes

    def having(self, name: str, values: Values) -> NDArray[np.bool_]:
        """Whether each post has one of these values, which were given to `load`."""
        return self._masks[name, values]
