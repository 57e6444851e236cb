"""Reads a table that gives each post's split."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hsadjudicate.formats.decisions import open_by_ids
from hsadjudicate.formats.formula_guards import unguard

_REMEDY = "A table of splits has the columns id and split."


class SplitRow(NamedTuple):
    line: int
    id: str
    split: str


def read_splits(path: Path, encoding: str) -> Iterator[SplitRow]:
    with open_by_ids(path, encoding, ["id", "split"]) as table:
        columns = [table.require(name, _REMEDY) for name in ("id", "split")]
        table.least_cells = max(columns) + 1
        for line, cells in table.rows:
            post_id, split = (unguard(cells[at]).strip() for at in columns)
            if post_id and split:
                yield SplitRow(line, post_id, split)
            elif post_id or split:
                raise table.file.error(line, f"it has no {'split' if post_id else 'id'}. Add it.")
