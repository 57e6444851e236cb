"""Setting and listing the annotators' columns."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from hsadjudicate.errors import InputError
from hsadjudicate.formats.rater_table import read_rater_table
from hsadjudicate.records import Role
from hsadjudicate.store.columns import list_columns, varying_posts
from hsadjudicate.store.database import Store
from hsadjudicate.store.raters import list_everyone
from hsadjudicate.store.vote_columns import (
    ROUND,
    ColumnKind,
    list_vote_columns,
    rater_columns,
    set_rater_columns,
)
from hsadjudicate.text import bare_name, fold, listed_some, one_line

_log = logging.getLogger(__name__)


def _people(store: Store) -> dict[str, int]:
    return {r.name: r.id for r in list_everyone(store) if r.role in (Role.HUMAN, Role.REFERENCE)}


def _spelled(typed: str, known: Iterable[str]) -> str:
    """As the project already spells it, if it differs only in letter case."""
    alike = [each for each in known if fold(each) == fold(typed)]
    return typed if typed in alike or not alike else alike[0]


def _taken_names(store: Store) -> set[str]:
    """Those that --by and --where would read as something else."""
    of_posts = [name for name in list_columns(store) if not len(varying_posts(store, name))]
    of_votes = [name for name, kind in list_vote_columns(store).items() if kind is ColumnKind.VOTE]
    return set(map(fold, [ROUND, "split", "rater", *of_posts, *of_votes]))


def describe(store: Store, values: Mapping[str, Mapping[str, str]]) -> None:
    """`values` has each annotator's, by column."""
    with store.writing():
        people, stored, taken = _people(store), rater_columns(store), _taken_names(store)
        for name, own in values.items():
            if name not in people:
                known = listed_some(people) or "none yet"
                raise InputError(f'There is no annotator "{name}". The annotators are {known}.')
            for typed, value in own.items():
                if fold(typed) in taken and value:
                    raise InputError(
                        f'The posts or votes have a column "{one_line(typed)}" already. Name this '
                        f'one otherwise, such as "annotator_{one_line(typed)}".'
                    )
                known_values = stored.setdefault(column := _spelled(typed, stored), {})
                known_values.pop(people[name], None)
                known_values[people[name]] = value = _spelled(value, known_values.values())
                set_rater_columns(store, people[name], {column: value})


def describe_from(store: Store, path: Path, encoding: str) -> None:
    """An empty cell changes nothing. Rows of people who are not in the project are left out."""
    people, values, unknown = _people(store), {}, []
    for name, own in read_rater_table(path, encoding):
        alike = [name] if name in people else [x for x in people if bare_name(x) == bare_name(name)]
        if len(alike) == 1:
            values[alike[0]] = own
        else:
            unknown.append(f'"{one_line(name)}"')
    if not values:
        raise InputError(
            f"{path} describes none of the annotators: {listed_some(people) or 'none yet'}. "
            'It needs a header row, their names in a column "rater", and columns such as country.'
        )
    describe(store, values)
    if unknown:
        _log.warning(f"Left out, as no annotator here has the name: {listed_some(unknown)}.")


def column_table(store: Store) -> pd.DataFrame:
    with store.reading():
        people, columns = _people(store), rater_columns(store)
    rows = [[name, *(x.get(n) for x in columns.values())] for name, n in people.items()]
    return pd.DataFrame(rows, columns=["rater", *columns], dtype=object)
