"""The first rows of the files, by column, and what each column's cells look like."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import islice
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.post_columns import open_posts
from hsadjudicate.formats.nested import keys_in, members, split_cell, with_keys
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.vote_parser import NO_ANSWERS
from hsadjudicate.importing.suggestion.names import (
    VOTERS,
    Sense,
    names_abuse,
    names_task,
    senses,
    words_in,
    words_of,
)
from hsadjudicate.scheme import DEFAULT_SCHEME, EMPTY_SET, MAX_LABELS, MAX_SET_LABELS, label_key
from hsadjudicate.text import bare_name

MOST_ROWS, _MOST_CELLS = 20_000, 300_000
"""Read for a first guess. They take a few tenths of a second."""
ENOUGH_ROWS = 20
"""With fewer, agreement and its absence are chance."""
BEYOND_CHANCE = 4
"""Where this many rows of some kind are expected, their absence means something."""
SOME_AGREEMENT = 0.25
USUAL_LABELS, LABEL_CHARS = 9, 60
"""A column with more labels, or longer ones, needs some other sign that it holds votes."""
NONE = "none"
_MOST_PAIRS = 150
_STRAYS = 0.02
_CELLS_LOOKED_AT = 200

_TRUTH = {
    **dict.fromkeys(("yes", "y", "true", "ja", "si", "sim", "oui", "evet", "ya", "да", "是"), "1"),
    **dict.fromkeys(("no", "n", "false", "nein", "nao", "non", "hayır", "tidak", "нет", "否"), "0"),
}
_CHATBOT = ("agent", "bot", "chatbot")
"""What these say is only the context of the post."""
_MISSING = re.compile("na|nd|ka|missing|unlabell?ed")
_NEGATION = re.compile(r"no[nt]?[ -]+|no[nt](?=[a-z]{4})")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_QUARTERS = re.compile(r"0[.,](25|50?|75)")
"""These may be steps of a scale. Other fractions are scores or shares."""
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\S*")


def whole(spelling: str) -> str:
    """pandas writes 1.0 for 1 in a column that has gaps."""
    return spelling.removesuffix(".0") if _NUMBER.fullmatch(spelling) else spelling


@lru_cache(10_000)
def meaning(spelling: str) -> str:
    """The same for spellings of one label, such as Non-hate and not_hate, or Yes and 1.0.

    It is empty for no answer.
    """
    key = label_key(whole(spelling))
    if key == EMPTY_SET:
        return key
    if key in NO_ANSWERS or _NUMBER.fullmatch(key):
        return "" if key in NO_ANSWERS else key
    key = re.sub(r"(?<=\w) ?(speech|language)$", "", key)
    negated = _NEGATION.match(key)
    bare = bare_name(f"not {key[negated.end() :]}" if negated else key)
    return (
        ""
        if _MISSING.fullmatch(bare) or (key.startswith("#") and key.endswith(("!", "?")))
        else _TRUTH.get(bare, bare)
    )


def is_number(spelling: str) -> bool:
    return _NUMBER.fullmatch(spelling) is not None


def _numbered(values: Iterable[object]) -> Ints:
    """Equal values get equal numbers, from 0 up."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values], dtype=np.int64)


def paired(first: Ints, second: Ints) -> Ints:
    """Equal pairs of numbers get equal numbers."""
    return np.unique(first * (int(second.max()) + 1) + second, return_inverse=True)[1]


def repeats(numbers: Ints) -> int:
    """How many are the same as an earlier one."""
    return len(numbers) - len(np.unique(numbers))


def nearly_all(rows: NDArray[np.bool_]) -> bool:
    """An odd cell must not make counts pass for raters. The import then names it."""
    return bool((~rows).sum() <= (len(rows) >= ENOUGH_ROWS // 2) + len(rows) // 50)


def _is_odd(label: str, chars: int = LABEL_CHARS) -> bool:
    return label[0] in "[{" or len(label) > chars or bool(_FRACTION.fullmatch(label))


def _sets_in(cells: Sequence[str]) -> dict[str, list[str]]:
    """Each cell's parts. A comma parts them only where no other sign does, as labels hold them.

    Labels hold `_` and `+` still more often, so there the parts must combine freely.
    """

    def parts_sets(sign: str) -> bool:
        if sign not in "_+":
            return any(sign in cell[1:] for cell in cells)
        parts = [cell.split(sign) for cell in cells]
        sizes = set(map(len, parts))
        has_sizes = len(sizes) > 2 or max(sizes, default=0) > 3
        return has_sizes and len(set().union(*parts)) <= len(parts)

    sign = next(filter(parts_sets, ";|\n#,_+"), ",")
    parts = {x: split_cell(x) if x[0] + x[-1] in ("[]", "()") else x.split(sign) for x in cells}
    return {cell: [x.strip() for x in its if x.strip()] for cell, its in parts.items()}


@dataclass(eq=False)
class Column:
    name: str
    cells: list[str]
    """Without outer spaces."""

    @cached_property
    def senses(self) -> set[Sense]:
        return senses(self.name)

    @property
    def role_senses(self) -> set[Sense]:
        """The same for worker, worker_id and mturk_worker."""
        return self.senses - {Sense.ID, Sense.UNKNOWN}

    @cached_property
    def spellings(self) -> Counter[str]:
        return Counter(filter(None, self.cells))

    @cached_property
    def codes(self) -> Ints:
        return _numbered(self.cells)

    @cached_property
    def fill(self) -> float:
        return self.spellings.total() / len(self.cells)

    @property
    def is_unique(self) -> bool:
        return len(self.spellings) == len(self.cells)

    @property
    def holds_numbers(self) -> bool:
        """Yes and no count as 1 and 0."""
        return all(map(is_number, self.answers))

    @property
    def has_fractions(self) -> bool:
        return any(map(_FRACTION.fullmatch, self.answers))

    @property
    def has_usual_labels(self) -> bool:
        return all(map(DEFAULT_SCHEME.find, self.label_spellings))

    @property
    def is_judging(self) -> bool:
        """Whether its name or its labels speak of abuse."""
        return any(map(names_abuse, (self.name, *self.first_cells[:USUAL_LABELS])))

    def restates(self, other: "Column") -> bool:
        """Whether it is the other column in other words, under a name that starts alike."""
        return (
            words_of(self.name)[:1] == words_of(other.name)[:1]
            and self.spellings.keys().isdisjoint(other.spellings)
            and np.array_equal(self.codes, other.codes)
            and len(self.cells) >= ENOUGH_ROWS // 2
        )

    def without(self, spellings: Collection[str]) -> "Column":
        """With blanks in place of these."""
        cells = ["" if cell in spellings else cell for cell in self.cells] if spellings else None
        return Column(self.name, cells) if cells else self

    def is_fixed_by(self, numbers: Ints) -> bool:
        """Whether rows with one number have one value here."""
        return repeats(paired(numbers, self.codes)) == repeats(numbers)

    @cached_property
    def first_cells(self) -> list[str]:
        return list(self.spellings)[:_CELLS_LOOKED_AT]

    def numbers(self, of: Callable[[str], int]) -> Ints:
        """A number for each cell, worked out once for each spelling."""
        return np.array([of(cell) for cell in self._distinct], dtype=np.int64)[self.codes]

    @cached_property
    def _distinct(self) -> list[str]:
        return list(dict.fromkeys(self.cells))

    @cached_property
    def sets(self) -> dict[str, list[str]]:
        """Each spelling's labels, if its cells are sets. Else empty.

        Lists of votes repeat a label, or all have one length. The parts of a label that only has a
        comma in it turn up nowhere else.
        """
        if len(set().union(*_sets_in(self.first_cells).values())) > MAX_SET_LABELS:
            return {}
        sets = _sets_in([cell for cell in self.spellings if meaning(cell)])
        seen = Counter(part for parts in sets.values() for part in set(parts))
        lists = Counter({x: self.spellings[x] for x in sets if len(sets[x]) > 1 or x[0] == "["})

        def is_set(parts: Sequence[str]) -> bool:
            return len(set(parts)) == len(parts) and not any(map(_is_odd, parts))

        sound = sum(count for cell, count in lists.items() if is_set(sets[cell]))
        mixed = sum(
            count
            for cell, count in lists.items()
            if cell[0] == "["
            or ";" in cell
            or sets[cell] == re.split("[_+]", cell)
            or all(seen[part] > 1 for part in sets[cell])
        )
        is_common = mixed >= max(lists.total() / 2, min(3, _STRAYS * self.spellings.total()))
        has_sizes = len(set(map(len, sets.values()))) > 1
        is_sets = has_sizes and is_common and sound >= 0.95 * lists.total()
        given = sum(len(sets[cell]) * self.spellings[cell] for cell in sets)
        most = min(MAX_SET_LABELS, max(given, len(self.cells)) / 2)
        return sets if is_sets and 1 < len(seen) <= most else {}

    @cached_property
    def label_spellings(self) -> Counter[str]:
        """Its `spellings`, with a set's taken apart."""
        if not self.sets:
            return self.spellings
        found: Counter[str] = Counter()
        for cell, count in self.spellings.items():
            found.update(dict.fromkeys(self.sets.get(cell, [cell]), count))
        return found

    @cached_property
    def answers(self) -> Counter[str]:
        """How often it has each label's `meaning`."""
        found: Counter[str] = Counter()
        for spelling, count in self.label_spellings.items():
            found[meaning(spelling)] += count
        del found[""]
        return found

    @staticmethod
    def is_answer(spelling: str) -> bool:
        return meaning(spelling) not in ("", NONE, EMPTY_SET)

    def _meanings_in(self, cell: str) -> list[str]:
        return sorted(map(meaning, self.sets.get(cell, [cell]) or [EMPTY_SET]))

    @cached_property
    def meanings(self) -> Ints:
        """For each cell a number that columns share, and 0 for no answer."""
        return self.numbers(lambda cell: hash(";".join(self._meanings_in(cell))))

    def has(self, label: str) -> NDArray[np.bool_]:
        """Which cells have the label with this `meaning`."""
        return self.numbers(lambda cell: label in self._meanings_in(cell)) > 0

    @cached_property
    def holds_labels(self) -> bool:
        """Whether nearly all its cells are a few short words or whole numbers, or sets of them."""
        is_named = self.senses & {Sense.LABEL, Sense.REFERENCE} or names_task(self.name)
        return self._has_at_most(USUAL_LABELS, LABEL_CHARS) or bool(
            (is_named or self.sets) and self.may_hold_labels
        )

    @cached_property
    def may_hold_labels(self) -> bool:
        """With as many as a question can have, if they repeat."""
        if self.sets or self._has_at_most(USUAL_LABELS, LABEL_CHARS):
            return True
        is_few = 2 * len(self.spellings) <= self.spellings.total()
        return is_few and self._has_at_most(MAX_LABELS, 2 * LABEL_CHARS, strays=0)

    def _has_at_most(self, labels: int, chars: int, strays: float = _STRAYS) -> bool:
        if not 0 < len(self.spellings) <= max(5 * labels, _STRAYS * len(self.cells)):
            return False
        common = dict(self.answers.most_common(labels))

        def is_label(cell: str) -> bool:
            first, *others = split_cell(cell) or [""]
            if _QUARTERS.fullmatch(cell) and len(common) <= 5:
                return True
            is_list = others and first in self.spellings
            return meaning(cell) in common and not (is_list or _is_odd(cell, chars))

        found = sum(count for cell, count in self.spellings.items() if is_label(cell))
        return found >= (1 - strays) * self.answers.total() > 0

    @cached_property
    def prose(self) -> float:
        """The mean length of its cells, if most read like posts. Else 0."""
        cells = self.first_cells
        worded = [
            cell
            for cell in cells
            if (" " in cell or not cell.isascii())
            and sum(map(str.isalpha, cell[:200])) > len(cell[:200]) / 3
            and not members(cell)
        ]
        if 2 * len(worded) < len(cells) or not cells or self.sets:
            return 0
        length = sum(map(len, cells)) / len(cells)
        is_few = len(cells) <= min(USUAL_LABELS, self.spellings.total() / 2)
        return 0 if is_few and length < LABEL_CHARS and Sense.TEXT not in self.senses else length


def mean_agreement(pairs: Iterable[tuple[Column, Column]], unknown: float) -> float:
    kappas = (agreement(*pair) for pair in islice(pairs, _MOST_PAIRS))
    return fmean([kappa for kappa in kappas if kappa is not None] or [unknown])


def agreement(one: Column, other: Column) -> float | None:
    return kappa(one.meanings, other.meanings)


def kappa(one: Ints, other: Ints) -> float | None:
    """Cohen's, or None where too few rows have both answers, or neither column varies."""
    both = (one != 0) & (other != 0)
    first, second = one[both], other[both]
    if len(first) < ENOUGH_ROWS:
        return None
    chance = sum((first == x).mean() * (second == x).mean() for x in np.unique(first))
    return None if chance == 1 else float(((first == second).mean() - chance) / (1 - chance))


@dataclass(eq=False)
class TableSample:
    """The rows of several files follow each other, and `files` has the rater's name of each."""

    columns: list[Column]
    files: Column
    is_whole: bool
    width: int
    """The last file's columns, of which some may share a name."""

    def find(self, *names: str | None) -> Column | None:
        """The first of these columns that it has."""
        exact, by_key = self._by_name
        found = (exact.get(name) or by_key.get(column_key(name)) for name in names if name)
        return next(filter(None, found), None)

    @cached_property
    def _by_name(self) -> tuple[dict[str, Column], dict[str, Column]]:
        exact = {column.name: column for column in self.columns}
        return exact, {column_key(column.name): column for column in self.columns}

    def posts_by(self, ids: Sequence[Column]) -> Ints:
        """A number for each row's post. One id in two splits is two posts."""
        return reduce(paired, (column.codes for column in (*ids, self.find("split")) if column))

    @cached_property
    def text(self) -> Column | None:
        """The longest prose, unless names tell the posts from the notes and replies beside them."""

        def is_named(column: Column) -> bool:
            is_said = column.name.casefold() == "user" and self.find(*_CHATBOT)
            if is_said and any(" " in cell for cell in column.first_cells):
                return True
            return column.senses == {Sense.TEXT} and not all(map(is_number, column.first_cells))

        def rank(column: Column) -> tuple[bool, bool, float]:
            aside = words_in(column.name, Sense.OTHER_FACT, Sense.TIME, *VOTERS)
            aside += tuple(x for x in words_in(column.name, Sense.UNKNOWN) if x in _CHATBOT)
            is_comment = aside in (("comment",), ("comments",))
            is_main = column.fill > 0.5 and (is_comment or not aside)
            return is_main, is_comment or Sense.TEXT in column.senses, column.prose * column.fill

        best = max(
            (column for column in self.columns if column.prose or is_named(column)),
            key=rank,
            default=None,
        )
        return self.find("text") or (best if best and rank(best)[0] else None)


def read_sample(files: Sequence[InputFile]) -> TableSample:
    """All their rows, unless their options have `most_rows`. A column of objects gives its keys."""
    columns: dict[str, Column] = {}
    origins: list[str] = []
    is_whole, width = True, 0
    for file in files:
        with open_posts(file.preview()) as table:
            table.least_cells, table.is_row = 0, lambda first, last: False
            rows, room = [], _MOST_CELLS / len(files)
            for row in table.rows:
                rows.append(row)
                room -= len(row[1]) + sum(map(len, row[1])) // 200
                if file.options.most_rows and (room < 0 or len(rows) == file.options.most_rows):
                    is_whole = False
                    break
            top, width = rows[0][1] if rows else [], len(table.header)
            table.rows = iter(rows)
            table = with_keys(table, keys_in(rows, [at for at, x in enumerate(top) if members(x)]))
            for name, *cells in zip(table.header, *(x for _, x in table.rows), strict=True):
                typed = " ".join(name.split())
                column = columns.setdefault(typed.casefold(), Column(typed, []))
                if len(column.cells) <= len(origins):
                    column.cells += [""] * (len(origins) - len(column.cells))
                    column.cells += map(str.strip, cells)
        origins += [file.rater_name] * len(rows)
    for column in columns.values():
        column.cells += [""] * (len(origins) - len(column.cells))
    return TableSample(
        list(columns.values()) if origins else [], Column("", origins), is_whole, width
    )
