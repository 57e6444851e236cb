"""Shapes with a row for each post: raters' columns, slots, counts of votes, and lists of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.formats.nested import split_cell
from hsadjudicate.importing.suggestion import ids
from hsadjudicate.importing.suggestion.boxes import Family, families
from hsadjudicate.importing.suggestion.names import (
    VOTERS,
    Sense,
    qualifies,
    rules_out_votes,
    words_in,
)
from hsadjudicate.importing.suggestion.profile import Profile, Shape, shared_ends
from hsadjudicate.importing.suggestion.raters import RaterSet, beside, main_sets, rater_sets
from hsadjudicate.importing.suggestion.sample import USUAL_LABELS, Column, nearly_all, whole
from hsadjudicate.importing.suggestion.topics import main_ones
from hsadjudicate.scheme import DEFAULT_SCHEME

_MOST_VOTES = 99
"""On a post. Numbers that add up to 100 are shares."""
_COUNTING = {"n", "nb", "num", "count", "counts", "votes"}


def column_for_each_rater(table: Profile) -> list[Shape]:
    row_ids, wanted = ids.of_rows(table), table.chosen
    columns = [column for column in table.label_columns if column not in row_ids]
    found = rater_sets(columns)
    people = {x for its in found if its.is_sure and len(its.humans) > 1 for x in its.columns}
    boxes = table.boxes_by_rater or table.unchosen(
        families([x for x in table.sample.columns if x not in (*row_ids, table.text)], people)
    )
    has_raters = any(raters.is_several and raters.is_sure for raters in found)
    if not (wanted or has_raters or sum(bool(family.name) for family in boxes) > 1):
        for tally in tallies(columns):
            if len(tally.labels) > 2:  # One label for each post, as a mark in one of them.
                return [tally.shape(row_ids)]
    if ticks := {column for family in boxes for column in family.columns}:
        found = rater_sets([column for column in columns if column not in ticks])
    mains = main_sets([x for x in found if not wanted or set(wanted) & set(x.columns)])
    if boxes and not wanted:
        is_grid = len(boxes[0].raters) > 1
        mains = [] if boxes[0].is_one_label and is_grid else mains
        mains = [x for x in mains if x.is_sure and (x.is_several if is_grid else x.look_like_votes)]
        mains = [x for x in mains if x.is_several or not qualifies(x.columns[0].name)]
    shapes = [
        replace(_with_slots(table, Shape(row_ids, raters)), is_main=raters in mains)
        for raters in dict.fromkeys((*mains, *found))
    ]
    firsts = [] if mains or wanted else main_ones(boxes, lambda x: x.answers[x.raters[0]])
    shapes += (shape_of(family, row_ids, is_main=family in firsts) for family in boxes)
    return shapes if mains or firsts else [Shape(row_ids), *shapes]


def shape_of(family: Family, post_ids: Sequence[Column], *, is_main: bool) -> Shape:
    raters, votes = RaterSet(is_sure=family.is_sure), list(family.answers.values())
    return Shape(post_ids, raters, votes, family.options, is_main, family.columns, family)


def _with_slots(table: Profile, shape: Shape) -> Shape:
    """Other columns may say who gave each vote, unless that gives someone two votes on a post."""
    names, votes = table.slot_names, shape.raters.humans
    if table.given.raters or not names or len(votes) != len(names):
        return shape
    options = {"votes_column": table.pattern_for(votes), "rater_column": table.pattern_for(names)}
    rows = (list(filter(None, row)) for row in zip(*(x.cells for x in names), strict=True))
    if None in options.values() or any(len(set(row)) < len(row) for row in rows):
        return shape
    return Shape(shape.ids, replace(shape.raters, humans=()), votes, options)


@dataclass(frozen=True)
class Tally:
    """`labels` has the label that each column counts. With `is_one_vote`, a row marks just one."""

    labels: dict[Column, str]
    commonest: Column
    is_one_vote: bool

    def shape(self, post_ids: Sequence[Column]) -> Shape:
        counts = {column.name: label for column, label in self.labels.items()}
        return Shape(
            post_ids, RaterSet(), [self.commonest], {"counts": counts}, True, [*self.labels]
        )


def _tally(columns: Sequence[Column], counts: Ints) -> Tally:
    start, end = shared_ends(columns)
    # Only whole words are left out, so that a minus stays with its number.
    start = start[: max(map(start.rfind, " _.:")) + 1]
    end = end[min((end.find(x) for x in " _.:" if x in end), default=len(end)) :]
    labels = [column.name.removeprefix(start).removesuffix(end) for column in columns]
    commonest = Column(start + end, np.array(labels)[counts.argmax(axis=0)].tolist())
    commonest.spellings = Counter(dict.fromkeys(labels, counts.shape[1]))
    return Tally(
        dict(zip(columns, labels, strict=True)), commonest, np.median(counts.sum(axis=0)) == 1
    )


def _counts_in(column: Column) -> Ints:
    """Negative where a cell is no count."""
    cells = (whole(cell) or "0" for cell in column.cells)
    return np.array([int(x) if x.isdecimal() and len(x) < 3 else -1 for x in cells])


def tallies(columns: Sequence[Column]) -> Iterator[Tally]:
    """Neighbours that add up to a constant or to another column, or whose names say they count."""
    numbers = {x: _counts_in(x) for x in columns[:100] if 0 < len(x.spellings) <= _MOST_VOTES}
    numbers = {column: its for column, its in numbers.items() if nearly_all(its >= 0)}

    def add_up(window: Sequence[Column], counts: Ints) -> bool:
        total = counts.sum(axis=0)
        others = [its for column, its in numbers.items() if column not in window]
        return (
            (counts == 0).any()
            and nearly_all((total > 0) & (total <= _MOST_VOTES))
            and bool(counts[0].var() and counts[-1].var())
            and total.var() < counts.var(axis=1).sum()  # Raters' numbers would rise together.
            and any(nearly_all(total == its) for its in (np.median(total), *others))
        )

    def are_named(window: Sequence[Column], counts: Ints) -> bool:
        say_so = all(_COUNTING.intersection(words_in(x.name, *Sense)) for x in window)
        are_labels = all(DEFAULT_SCHEME.find(column.name) for column in window)
        is_judged = any(Sense.TOPIC in x.senses or "yes" in x.name.lower() for x in window)
        return counts.max() > 1 and (are_labels or (say_so and is_judged))

    free = [column for column in numbers if not column.senses & {*VOTERS, Sense.ID}]
    taken: set[Column] = set()
    for test in (add_up, are_named):
        for size in range(USUAL_LABELS, 1, -1):
            for window in (free[at : at + size] for at in range(len(free) - size + 1)):
                counts = np.array([numbers[column] for column in window])
                if taken.isdisjoint(window) and test(window, counts):
                    taken.update(window)
                    yield _tally(window, counts)


def counts_of_votes(table: Profile) -> list[Shape]:
    if given := table.given.counts:
        named = set(map(table.sample.find, given))
        its = next(
            (x.labels for x in tallies(table.sample.columns) if named <= x.labels.keys()), {}
        )
        more = {column.name: label for column, label in its.items() if column not in named}
        votes = Column("", [*given.values(), *more.values()])
        return [Shape(ids.of_rows(table), votes=[votes], options={"counts": {**given, **more}})]
    found = [tally for tally in tallies(table.sample.columns) if not tally.is_one_vote]
    others = [x for x in table.label_columns if not any(x in tally.labels for tally in found)]
    if found and any(x.is_sure and len(x.humans) > 1 for x in rater_sets(others)):
        return []  # They only count the votes in those raters' columns.
    return [replace(x.shape(ids.of_rows(table)), raters=beside(x.commonest, others)) for x in found]


def _items(cell: str) -> list[str]:
    return split_cell(cell, str.isdigit)


def _lists_votes(column: Column) -> bool:
    """A cell of votes may name a label twice. A cell of one rater's several labels does not."""
    lists = list(map(_items, column.first_cells))
    return (
        not (rules_out_votes(column.name) or column.sets)
        and any(len(set(items)) < len(items) for items in lists)
        and Column("", [item for items in lists for item in items]).holds_labels
    )


def _first_votes(column: Column) -> Column:
    """Its `spellings` are those of all the votes."""
    items = {cell: _items(cell) for cell in ("", *column.spellings)}
    first = Column(column.name, [next(iter(items[cell]), "") for cell in column.cells])
    first.spellings = Counter(item for cell in column.cells for item in items[cell] if item)
    return first


def _lists_raters(column: Column, votes: Column) -> bool:
    lists = zip(map(split_cell, column.cells[:200]), map(_items, votes.cells), strict=False)
    return Sense.TIME not in column.senses and all(
        len(names) == len(set(names)) == len(cast) for names, cast in lists
    )


def lists_of_votes(table: Profile) -> list[Shape]:
    others = [column for column in table.sample.columns if column is not table.text]
    if given := table.named_by(table.given.votes_column):
        is_long = len(given) == 1 and not _lists_votes(given[0])
        row_ids = ids.of_posts(table, None) if is_long else ids.of_rows(table)
        return [Shape(row_ids, votes=list(map(_first_votes, given)))]
    lists = {_first_votes(column): column for column in others if _lists_votes(column)}
    shapes, mains = [], main_ones(list(lists), lambda column: column)
    for votes in dict.fromkeys((*mains, *lists)):
        who = next((x.name for x in others if _lists_raters(x, lists[votes])), None)
        raters = beside(votes, [x for x in table.label_columns if x not in lists.values()])
        options = {"votes_column": votes.name, "rater_column": who}
        shapes.append(
            Shape(ids.of_rows(table), raters, [votes], options, votes in mains, [lists[votes]])
        )
    return shapes
