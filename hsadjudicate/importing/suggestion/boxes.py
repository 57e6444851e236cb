"""Families of tick boxes, which have a column for each label of one question.

Columns of 0 and 1 may as well be raters of one question, or a question each. So their names must
make them boxes, or else their number or their place must.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.formats.layouts.counts import count_in
from hsadjudicate.formats.options import wild_part
from hsadjudicate.importing.suggestion.follow_ups import opening
from hsadjudicate.importing.suggestion.names import (
    OF_VOTES,
    VOTERS,
    Sense,
    names_abuse,
    names_hate,
    names_task,
    qualifies,
    rules_out_votes,
    senses,
    words_in,
)
from hsadjudicate.importing.suggestion.sample import (
    ENOUGH_ROWS,
    SOME_AGREEMENT,
    Column,
    mean_agreement,
    meaning,
    nearly_all,
)
from hsadjudicate.scheme import EMPTY_SET, MAX_SET_LABELS

_BLANK, _NO_COUNT = -1, -2
_MANY = 5
"""So many columns of one rater's are boxes, whatever they are called."""
_MOST_RATERS = 9
"""Higher counts are taken for ticks only beside a column that counts the raters."""
_ALSO_TARGETS = ("gender", "sex", "age", "country", "education")
_WITH_RATER = (
    r"(?P<rater>[^\W_]+)[ _.:-]+(?P<rest>.+)",
    r"(?P<rater>[^\W_]+[ _-]\d+)[ _.:-]+(?P<rest>.+)",
    r"(?P<rest>.+?)[ _.:-]+(?P<rater>[^\W_]+)",
    r"(?P<rest>.+?)[ _.:-]+(?P<rater>[^\W_]+[ _-]\d+)",
    r"(?P<rest>.*[^\W\d_])(?P<rater>\d+)",
)
_WITH_STEM = (r"(.+?)[.:/]+ ?(.+)", r"(.+?) ?\[(.+)\]", r"((?:is_|has_)?[^_]+)_(.+)")


def _tick(cell: str) -> int:
    count = count_in(cell, keep_last=True)
    return count if count is not None else _NO_COUNT if meaning(cell) else _BLANK


@dataclass(eq=False)
class _Box:
    """A column's `name` without its rater, the `pattern` that finds it, and each rater's column."""

    name: str
    pattern: str
    columns: dict[str, Column]

    @cached_property
    def ticks(self) -> Ints:
        """A row for each rater."""
        return np.array([column.numbers(_tick) for column in self.columns.values()])

    @cached_property
    def holds_counts(self) -> bool:
        are_few = all(len(x.spellings) <= 2 * _MOST_RATERS for x in self.columns.values())
        return are_few and self.ticks.min() > _NO_COUNT and self.ticks.max() > _BLANK

    @cached_property
    def parts(self) -> tuple[str, str]:
        """The question and the label that its name has. The first may be empty."""
        match = next(filter(None, (re.fullmatch(x, self.name) for x in _WITH_STEM)), None)
        return (match[1], match[2]) if match else ("", self.name)


@dataclass(eq=False)
class Family:
    """`labels` has each box's. With `out_of`, the boxes count several raters' ticks."""

    name: str
    labels: dict[_Box, str]
    out_of: str | None = None

    @property
    def columns(self) -> list[Column]:
        return [column for box in self.labels for column in box.columns.values()]

    @property
    def raters(self) -> list[str]:
        """What the names say of each rater. One empty name if they say nothing."""
        return list(next(iter(self.labels)).columns)

    @cached_property
    def _ticks(self) -> Ints:
        return np.array([box.ticks for box in self.labels])

    @cached_property
    def is_one_label(self) -> bool:
        is_answered = (self._ticks != _BLANK).any(axis=0)
        is_one = (self._ticks > 0).sum(axis=0)[is_answered] == 1
        return not self.out_of and nearly_all(is_one) and bool(self.has_zeros or is_answered.all())

    @property
    def has_zeros(self) -> bool:
        return bool((self._ticks == 0).any())

    @property
    def is_sure(self) -> bool:
        """With no 0 in its boxes, a rater who ticked none looks like one who never saw the post.

        A few counts of 2 may as well be out of 3.
        """
        if self.out_of == "2":
            return bool((self._ticks == 2).sum() >= ENOUGH_ROWS)
        return self.has_zeros or len(self.raters) == 1

    @property
    def choice_within(self) -> list[str]:
        """The first or last few labels, if every answer has just one of them."""
        ticks, labels = self._ticks > 0, list(self.labels.values())
        is_answered = ticks.any(axis=0)
        for end in (slice(2), slice(3), slice(-2, None), slice(-3, None)):
            is_one = ticks[end].sum(axis=0)[is_answered] == 1
            has_more = ticks.sum() - ticks[end].sum() >= ENOUGH_ROWS
            if has_more and is_one.all() and ticks[end].any(axis=(1, 2)).all():
                return labels[end]
        return []

    @cached_property
    def answers(self) -> dict[str, Column]:
        """Each rater's, as if they stood in one column."""
        found, labels = {}, list(self.labels.values())
        bits = np.left_shift(np.uint64(1), np.arange(len(labels), dtype=np.uint64))
        for rater, ticks in zip(self.raters, self._ticks.swapaxes(0, 1), strict=True):
            codes, at = np.unique(bits @ (ticks > 0), return_inverse=True)
            sets = [[x for n, x in enumerate(labels) if int(code) >> n & 1] for code in codes]
            cells = np.array([";".join(x) or EMPTY_SET for x in sets], dtype=object)[at]
            cells[(ticks == _BLANK).all(axis=0)] = ""
            found[rater] = Column(self.name or " ".join(labels), cells.tolist())
            found[rater].sets = {";".join(x) or EMPTY_SET: x for x in sets}
        return found

    @property
    def options(self) -> dict[str, object]:
        roles = {x: senses(x) for x in self.raters}
        return {
            "counts": {box.pattern: label for box, label in self.labels.items()},
            "multi": not self.is_one_label,
            "out_of": self.out_of,
            "mapping": {} if self.has_zeros or self.is_one_label else {"": EMPTY_SET},
            "keep_last": any(", " in x for column in self.columns for x in column.spellings),
            "predictions": tuple(x for x in roles if Sense.MODEL in roles[x]),
            "reference": next((x for x in roles if roles[x] == {Sense.REFERENCE}), None),
        }


def _grid(columns: Sequence[Column], expression: str, names: Sequence[str]) -> list[_Box]:
    """The columns that several raters have, if this is how a name holds its rater."""
    found: dict[tuple[str, str, str], dict[str, Column]] = defaultdict(dict)
    for column in columns:
        match = re.fullmatch(expression, column.name)
        if match and not senses(match["rater"]) & {Sense.TOPIC, Sense.LABEL, Sense.OTHER_FACT}:
            start, end = match.span("rater")
            found[match["rest"], column.name[:start], column.name[end:]][match["rater"]] = column
    boxes = []
    for (name, before, after), own in found.items():
        patterns = (before + wild + after for wild in ("*", "?" * len(min(own))))
        exact = (p for p in patterns if sum(wild_part(p, x) is not None for x in names) == len(own))
        if len(own) > 1 and Sense.PERSON not in senses(name):
            boxes.append(_Box(name, next(exact, ""), own))
    return boxes


def _agreement(boxes: Sequence[_Box]) -> float:
    pairs = (x for box in boxes for x in combinations(list(box.columns.values())[:3], 2))
    return mean_agreement(pairs, 0)


def families_by_rater(columns: Sequence[Column], names: Sequence[str]) -> list[Family]:
    """Where each rater has every box. Of a name's parts, the rater is what columns agree across."""
    grids = [grid for x in _WITH_RATER if len(grid := _grid(columns, x, names)) > 1]
    grids = [grid for grid in grids if sum(box.holds_counts for box in grid) > 1]

    def rank(grid: Sequence[_Box]) -> tuple[bool, float]:
        are_named = all(senses(x) & VOTERS for box in grid for x in box.columns)
        return are_named, _agreement(grid) * sum(len(box.columns) for box in grid)

    return _families(max(grids, key=rank), may_be_raters=False) if grids else []


def families(columns: Sequence[Column], raters: Collection[Column] | None = None) -> list[Family]:
    """Where a row has each box once. If it is a post's, `raters` are the columns that look so."""
    found = _families([_Box(x.name, x.name, {"": x}) for x in columns], raters is not None)
    return [
        family
        for family in found
        if not any(x in (raters or ()) and Sense.NUMBER in x.senses for x in family.columns)
    ]


def _runs(boxes: Sequence[_Box], fits: Callable[[_Box], object]) -> Iterator[list[_Box]]:
    """Neighbours that fit, and that the same raters left blank in the same rows."""

    def key(box: _Box) -> object:
        if not (box.pattern and box.holds_counts and fits(box)):
            return None
        blanks = box.ticks == _BLANK
        is_blank_a_no = blanks.any() and not (box.ticks == 0).any()
        return tuple(box.columns), is_blank_a_no or blanks.tobytes()

    runs = (list(run) for its, run in groupby(boxes, key) if its)
    return (run for run in runs if 1 < len(run) <= MAX_SET_LABELS)


def _topics(names: Sequence[str]) -> int:
    return len({words_in(name, Sense.TOPIC) for name in names} - {()})


def _are_kinds_of_abuse(names: Sequence[str]) -> bool:
    return len(names) > 2 and _topics(list(filter(names_abuse, names))) >= max(2, len(names) / 3)


def _is_hate(name: str) -> bool:
    return names_hate(name) and Sense.UNKNOWN not in senses(name)


def _agree(boxes: Sequence[_Box], least: float = SOME_AGREEMENT / 2) -> bool:
    """As raters do, or there are too few rows to tell."""
    columns = [column for box in boxes for column in box.columns.values()]
    return mean_agreement(combinations(columns, 2), 1) >= least


def _follows(family: Family, parent: _Box) -> bool:
    pairs = [(parent.columns[x], its) for x, its in family.answers.items() if x in parent.columns]
    found = opening(pairs) if all(column.holds_labels for column, _ in pairs) else None
    # A box that only excludes the others is one of them.
    return bool(found and found.labels != {"0"})


def _families(boxes: Sequence[_Box], may_be_raters: bool) -> list[Family]:
    found = list(_with_stem(boxes, may_be_raters))
    taken = {box for family in found for box in family.labels}

    def is_free(box: _Box) -> bool:
        its = senses(box.name)
        is_own_question = its & {*OF_VOTES, Sense.NUMBER} or names_task(box.name)
        is_fact = rules_out_votes(box.name) and box.name.casefold() not in _ALSO_TARGETS
        return not (box in taken or is_own_question or (is_fact and not names_abuse(box.name)))

    def of(run: Sequence[_Box]) -> Family:
        stem, *others = {box.parts[0] for box in run}
        if others or senses(stem) <= {Sense.FILLER}:
            return Family("", {box: box.name for box in run})
        return Family(stem, {box: box.parts[1] for box in run})

    if may_be_raters:  # First, as a rare kind's counts look like a box.
        found += filter(None, (_counted(run, boxes) for run in _runs(boxes, is_free)))
        taken.update(box for family in found for box in family.labels)
    for run in _runs(boxes, lambda box: box not in taken and box.ticks.max() <= 1):
        # Between two boxes, a column is one whatever it is called.
        ends = [at for at, box in enumerate(run) if is_free(box) and not _is_hate(box.name)]
        if 2 * len(ends) <= len(run) or len(run := run[ends[0] : ends[-1] + 1]) < 2:
            continue
        # A box that is ticked whenever any other is, is the question that they follow.
        if len(run) > 2 and _follows(of(run[1:]), run[0]):
            del run[0]
        elif len(run) > 2 and _follows(of(run[:-1]), run[-1]):
            del run[-1]
        at = boxes.index(run[0])
        others = [*boxes[max(at - 3, 0) : at], *boxes[at + len(run) :][:1]]
        is_placed = not taken.isdisjoint(others) or any(_follows(of(run), x) for x in others)
        # Raters may agree little, but not less than chance would have it.
        is_many = len(run) >= _MANY and not (may_be_raters and _agree(run, 0))
        if (
            is_many
            or _are_kinds_of_abuse([box.name for box in run])
            or (is_placed and not (may_be_raters and _agree(run)))
        ):
            found.append(of(run))
            taken.update(run)
    return sorted(found, key=lambda family: boxes.index(next(iter(family.labels))))


def _with_stem(boxes: Sequence[_Box], may_be_raters: bool) -> Iterator[Family]:
    """Such as target.group and target.person."""
    for stem, alike in groupby(boxes, lambda box: box.parts[0]):
        if not stem or senses(stem) & {*VOTERS, Sense.REFERENCE} or rules_out_votes(stem):
            continue
        for run in _runs(list(alike), lambda box: box.ticks.max() <= 1):
            labels = [box.parts[1] for box in run]
            parent = next((box for box in boxes if box.name == stem), None)
            family = Family(f"{stem}_type" if parent else stem, dict(zip(run, labels, strict=True)))
            is_below = parent and len(run) >= _MANY and _follows(family, parent)
            if senses(stem) <= {Sense.FILLER} or 2 * sum(
                bool(senses(x) & OF_VOTES) for x in labels
            ) > len(labels):
                continue
            if not may_be_raters:
                # label_hate and label_irony are two questions.
                is_named = senses(stem) != {Sense.LABEL} and not names_abuse(stem)
                if family.is_one_label or is_named or len(run) > 2:
                    yield family
            elif family.is_one_label:
                yield from [family] if len(run) > 2 else []
            elif (
                _are_kinds_of_abuse(labels)
                or (qualifies(stem) and not _agree(run))
                or (is_below and not _agree(run, SOME_AGREEMENT))
            ):
                yield family


def _counted(run: Sequence[_Box], boxes: Sequence[_Box]) -> Family | None:
    """Kinds of abuse that are mostly 0 count ticks. On a scale, 0 is one step among others."""
    ticks = np.array([box.ticks[0] for box in run])
    if ticks.max() <= 1 or not _are_kinds_of_abuse([box.name for box in run]):
        return None
    # One scale may stand beside boxes, which it takes many ticks to tell.
    is_box = ticks.max(axis=1) <= 1
    if (ticks > 0).mean() > 0.5 or ((~is_box).sum() < 2 and ticks[is_box].sum() >= ENOUGH_ROWS):
        return None
    totals = (
        box.name
        for box in boxes
        if box.holds_counts and senses(box.name) & {Sense.OTHER_FACT, Sense.PERSON}
        if (box.ticks[0] >= np.maximum(ticks.max(axis=0), 1)).all()
        if re.search("(?i)annot|rater|judg|vote|worker|coder|total", box.name)
    )
    out_of = next(totals, str(ticks.max()) if ticks.max() <= _MOST_RATERS else None)
    return Family("", {box: box.name for box in run}, out_of) if out_of else None
