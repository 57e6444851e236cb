"""Reads a table of decisions, such as a printed queue with a label column added."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hsadjudicate.errors import InputError
from hsadjudicate.formats.archives import decompressed
from hsadjudicate.formats.formula_guards import unguard
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.table import Table
from hsadjudicate.formats.tables import open_table
from hsadjudicate.text import listed_some

_log = logging.getLogger(__name__)

_SPELLINGS = {"note": ("note", "notes"), "tag": ("tags", "tag")}
_ACTIONS = ("label", "exclude", "include", "tag", "untag")
_YES, _NO = ("yes", "y", "true", "1", "1.0", "x"), ("", "no", "n", "false", "0", "0.0")
_ABOUT_IMPORT = re.compile(r" If [\w ,]+ --(quoting|columns)[^.]*\.")
"""Advice to pass a flag that only `import` has."""
_REMEDY = (
    "A file of decisions has the columns split, id, label and optionally note, exclude, why, "
    "include, tags and untag."
)


class DecisionRow(NamedTuple):
    """Texts are as spelled, and empty where the row has none."""

    line: int
    split: str | None
    id: str
    label: str
    note: str
    exclude: bool = False
    why: str = ""
    include: bool = False
    tag: str = ""
    untag: str = ""


_COLUMNS = {name: _SPELLINGS.get(name, (name,)) for name in DecisionRow._fields if name != "line"}


def is_yes(file: InputFile, line: int, column: str, cell: str) -> bool:
    word = cell.strip().lower()
    if word not in _YES + _NO:
        raise file.error(line, f"{column} is {quoted(cell)}. Write yes or no, or leave it empty.")
    return word in _YES


@contextmanager
def open_by_ids(path: Path, encoding: str, columns: Iterable[str]) -> Iterator[Table]:
    """A table about posts that the project has, for a command other than `import`."""
    try:
        with ExitStack() as stack:
            file = decompressed(InputFile(path, ImportOptions(encoding=encoding)), stack)
            yield stack.enter_context(open_table(file, columns))
    except InputError as error:
        raise InputError(_ABOUT_IMPORT.sub("", str(error))) from error


def read_decisions(
    path: Path,
    encoding: str = "utf-8",
    *,
    ids_suffice: bool = False,
    question: str = "label",
    others: Sequence[str] = (),
) -> Iterator[DecisionRow]:
    """The labels are in the column named after the `question`, or else in `label`."""
    with open_by_ids(path, encoding, chain([question], *_COLUMNS.values())) as table:
        file = table.file
        id_at = table.require("id", _REMEDY)
        at = {key: i for key, names in _COLUMNS.items() if (i := table.find(*names)) is not None}
        if (own := table.find(question)) is not None and own not in at.values():
            at["label"] = own
        if unread := [quoted(x) for x in others if table.find(x) not in (None, *at.values())]:
            _log.warning(f"Not read: {listed_some(unread)}. Run again for each, with --question.")
        # An export has tags of its own, so there they do not show that it holds any answers.
        actions = at.keys() & set(_ACTIONS) - ({"tag"} if table.has("final", "flagged") else set())
        if not ids_suffice and not actions:
            table.require("label", _REMEDY)
        split_at = at.get("split")
        table.least_cells = max(id_at, split_at or 0, at.get("label", 0) - 1) + 1
        table.is_row = lambda first, last: (
            split_at is not None and first[split_at] == last[split_at]
        )
        for line, cells in table.rows:
            # A queue that was saved as a workbook still has its apostrophes.
            given = dict.fromkeys(_COLUMNS, "") | {key: unguard(cells[i]) for key, i in at.items()}
            file.check_length(line, "a cell", max(given.values(), key=len))
            row = DecisionRow(
                line,
                split=given["split"].strip() or None,
                id=given["id"].strip(),
                label=given["label"].strip(),
                note=given["note"],
                exclude=is_yes(file, line, "exclude", given["exclude"]),
                why=given["why"].strip(),
                include=is_yes(file, line, "include", given["include"]),
                tag=given["tag"].strip(),
                untag=given["untag"].strip(),
            )
            if row.id:
                yield row
            elif row.label:
                raise file.error(line, "it has a label but no id. Add the id.")
            elif any(getattr(row, action) for action in _ACTIONS):
                raise file.error(line, "it has no id. Add the id.")
