"""A sample beside the options that the user gave, and what one shape of table finds in it."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from hsadjudicate.formats.options import ImportOptions, is_pattern, rater_words, readings, wild_part
from hsadjudicate.importing.suggestion.boxes import Family, families_by_rater
from hsadjudicate.importing.suggestion.follow_ups import opening
from hsadjudicate.importing.suggestion.names import rules_out_votes
from hsadjudicate.importing.suggestion.raters import RaterSet, names_of_raters
from hsadjudicate.importing.suggestion.sample import SOME_AGREEMENT, Column, TableSample, agreement
from hsadjudicate.keywords import as_list
from hsadjudicate.records import Role

_MOST_SPELLINGS, _MOST_COMPARED = 200, 30


@dataclass(frozen=True)
class Shape:
    """One way to read one question.

    `ids` tell the posts apart. `options` read the `votes` that are in no rater's own column.
    """

    ids: Sequence[Column]
    raters: RaterSet = field(default_factory=RaterSet)
    votes: Sequence[Column] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    is_main: bool = True
    """Whether it is likely to be the table's first question."""
    sources: Sequence[Column] = ()
    """The table's columns, where the `votes` were put together from them."""
    family: Family | None = None
    is_by_row: bool = False
    """Whether each row is one rater's."""
    agreement: float | None = None
    """Then among the rows of a post, if there are enough."""

    @property
    def columns(self) -> list[Column]:
        return [*(self.sources or self.votes), *self.raters.columns]

    @property
    def is_set(self) -> bool:
        if self.family:
            return not self.family.is_one_label
        return any(column.sets for column in (*self.votes, *self.raters.columns))

    def without(self, columns: Collection[Column]) -> "Shape":
        """With no rater in any of these."""
        roles = (self.raters.humans, self.raters.finals, self.raters.models)
        humans, finals, models = (tuple(x for x in its if x not in columns) for its in roles)
        return replace(self, raters=RaterSet(humans, finals, models, self.raters.is_sure))


def _shared_start(names: Sequence[str]) -> str:
    return os.path.commonprefix(names)  # noqa: RUF071  They are no paths.


def shared_ends(columns: Sequence[Column]) -> tuple[str, str]:
    """What all their names start with and end with, leaving something of each."""
    start = _shared_start([column.name[:-1] for column in columns])
    reversed_rests = [column.name[len(start) + 1 :][::-1] for column in columns]
    return start, _shared_start(reversed_rests)[::-1]


@dataclass(eq=False)
class Profile:
    sample: TableSample
    given: ImportOptions

    @cached_property
    def text(self) -> Column | None:
        return self.sample.find(self.given.text_column) or self.sample.text

    @cached_property
    def rounds(self) -> Column | None:
        return self.sample.find(self.given.round_column)

    @cached_property
    def given_ids(self) -> list[Column]:
        chosen = self.given.id_column
        names = [chosen] if self.sample.find(chosen) else as_list(chosen)
        return list(filter(None, map(self.sample.find, names)))

    @cached_property
    def given_roles(self) -> dict[Column, Role]:
        words = rater_words(self.given)
        return {column: role for word, role in words for column in self.named_by(word)}

    @cached_property
    def given_names(self) -> dict[Column, str]:
        """What the options call the rater of each column that they name."""
        names = {}
        for word, _ in rater_words(self.given):
            name, pattern = list(readings(word))[0 if self.sample.find(word) else -1]
            for column in self.named_by(word):
                names[column] = (
                    name.replace("*", wild_part(pattern, column.name) or "") or column.name
                )
        return names

    @cached_property
    def chosen(self) -> list[Column]:
        """Those whose votes the options ask for, one column at a time."""
        return [*self.given_roles, *self.named_by(self.given.label_column)]

    def unchosen(self, families: Sequence[Family]) -> list[Family]:
        return [family for family in families if set(self.chosen).isdisjoint(family.columns)]

    @cached_property
    def boxes_by_rater(self) -> list[Family]:
        if self.given.rater_column or self.given.counts or self.given.votes_column:
            return []
        columns = self.sample.columns
        few = [column for column in columns if len(column.spellings) <= _MOST_SPELLINGS]
        return self.unchosen(families_by_rater(few, [column.name for column in columns]))

    @cached_property
    def slot_names(self) -> list[Column]:
        return names_of_raters(self.sample.columns)

    @cached_property
    def label_columns(self) -> list[Column]:
        """Those that may hold votes. Of label and label_text, which say the same, the first."""
        boxes = {column for family in self.boxes_by_rater for column in family.columns}
        found: list[Column] = []
        for column in self.sample.columns:
            is_used = column in boxes or column in (self.text, self.rounds, *self.slot_names)
            is_varied = not column.is_unique or len(column.cells) <= 3
            is_free = is_varied and not (is_used or rules_out_votes(column.name))
            if (column in self.given_roles and column.may_hold_labels) or (
                is_free and column.may_hold_labels and not any(map(column.restates, found[:50]))
            ):
                found.append(column)

        def is_vouched_for(column: Column) -> bool:
            """A long list of labels is votes if another column agrees with it, or opens it."""
            return column in self.chosen or any(
                (agreement(column, other) or 0) >= SOME_AGREEMENT or opening([(other, column)])
                for other in found[:_MOST_COMPARED]
                if other is not column
            )

        return [column for column in found if column.holds_labels or is_vouched_for(column)]

    def named_by(self, word: str | None) -> list[Column]:
        """The columns of an option's value, which may be NAME=COL or a pattern."""
        names = [name for _, name in readings(word or "")]
        if exact := self.sample.find(*names):
            return [exact]
        matched = self._matching(names[-1]) if is_pattern(names[-1]) else []
        return [column for column in matched if column.may_hold_labels]

    def pattern_for(self, columns: Sequence[Column]) -> str | None:
        """One that matches these columns and no other."""
        pattern = "*".join(shared_ends(columns))
        return pattern if set(self._matching(pattern)) == set(columns) else None

    def _matching(self, pattern: str) -> list[Column]:
        return [x for x in self.sample.columns if wild_part(pattern, x.name) is not None]
