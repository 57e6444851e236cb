"""The columns that `release --column` names: the posts', the annotators' and the votes' own."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

from hsadjudicate.errors import InputError
from hsadjudicate.exporting.release.options import NO_TEXT_TAKES_NO
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.formats.table import column_key
from hsadjudicate.store.columns import (
    columns_beside_answers,
    list_columns,
    require_one_value,
    resolve_column,
    sample_of,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.export import names_on_record
from hsadjudicate.store.questions import list_questions
from hsadjudicate.store.vote_columns import ColumnKind, find_vote_column, list_vote_columns

Values = tuple[tuple[str, str], ...]
"""Columns' names, each with a value that is not empty."""


def releasable_columns(store: Store) -> dict[str, ColumnKind | None]:
    """The posts' have no kind, and the round needs no naming.

    Of several questions, none that votes were read from, nor one with a question's name.
    """
    questions = list_questions(store)
    kinds = dict.fromkeys(list_columns(store)) | list_vote_columns(store)
    asked = {column_key(question.name) for question in questions if questions[1:]}
    return {
        name: kinds[name]
        for name in columns_beside_answers(store, kinds)
        if kinds[name] is not ColumnKind.ROUND and column_key(name) not in asked
    }


def _parts(cells: Iterable[str]) -> set[str]:
    return {part.strip() for cell in cells for part in re.split("[,;|/]", cell)}


def named_columns(
    store: Store, typed: Sequence[str], redactor: Redactor, no_text: bool
) -> dict[str, ColumnKind | None]:
    """Some of the `releasable_columns`. One that would give too much away is refused."""
    columns, people = {}, names_on_record(store) if typed else set()
    for word in typed:
        column = find_vote_column(store, word)
        if column and column.kind is ColumnKind.ROUND:
            continue
        if no_text and not (column and column.kind is ColumnKind.ANNOTATOR):
            raise InputError(NO_TEXT_TAKES_NO)
        if column:
            name, parts = column.name, _parts(column.values[:200])
            # An age of 25 is not the rater 25, nor the group A the rater A.
            lists_people = parts <= people and all(map(redactor.is_private, parts))
        else:
            name = resolve_column(store, word, list_vote_columns(store))
            require_one_value(store, name, "it cannot be released as a column of the posts")
            lists_people = (parts := _parts(sample_of(store, name))) <= people
        if redactor.is_private(name) or name in people or (parts and lists_people):
            raise InputError(
                f'The column "{name}" is named after a rater or an adjudicator, or lists them, '
                "which would undo their pseudonyms. Leave it out."
            )
        if name not in releasable_columns(store):
            raise InputError(
                f'The column "{name}" holds answers to a question, as they were before any '
                "decision or exclusion. Leave it out."
            )
        columns[name] = column.kind if column else None
    return columns


def singling_out(published: Mapping[str, Collection[Values]]) -> Iterator[Values]:
    """For each person who has any: values that nobody else has together, and none to spare.

    `published` has what each person's votes show. Single values come first.
    """

    @cache
    def holders(names: tuple[str, ...]) -> Counter[Values]:
        return Counter(
            values
            for own in published.values()
            for values in {tuple(pair for pair in each if pair[0] in names) for each in own}
        )

    def is_unique(values: Values) -> bool:
        return bool(values) and holders(tuple(name for name, _ in values))[values] == 1

    combinations = []
    for own in map(sorted, published.values()):
        if alone := next((pair for each in own for pair in each if is_unique((pair,))), None):
            yield (alone,)
        elif values := next(filter(is_unique, own), None):
            for spare in values:
                fewer: Values = tuple(pair for pair in values if pair != spare)
                values = fewer if is_unique(fewer) else values
            combinations.append(values)
    yield from combinations
