"""Cells that hold more than one value: a list of votes or raters, or an object with keys.

A column of objects gives its keys as columns of their own, named COLUMN.KEY.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from hsadjudicate.formats import limits
from hsadjudicate.formats.table import ABSENT, Row, Table, cell_text, column_key

# Labels such as N/A hold a slash and names a comma, so the rarer separator wins.
_SEPARATORS = "|;,/"
_QUOTED = r"""'([^']*)'|"([^"]*)"|"""
_BETWEEN_COMMAS = re.compile(_QUOTED + r"([^,\s][^,]*)")
_BETWEEN_SPACES = re.compile(_QUOTED + r"(\S+)")
_MISSING = ("None", "nan", "<NA>")
SPANS = (
    "it marks spans within a text, and a vote is about the whole post. Spans cannot be imported."
)
FREE_TEXT = "it is free text, or otherwise not a choice"
_OFFSETS = ({"start", "end"}, {"start_offset", "end_offset"})


def split_cell(cell: str, is_one: Callable[[str], object] = lambda text: False) -> list[str]:
    """The items of `a,b`, `a/b`, `a;b`, `a|b`, or of a list as JSON, Python or NumPy writes it.

    A missing item is empty. `is_one` tells an item that holds a separator itself, and the items
    that only spaces part.
    """
    text = cell.strip()
    if not text or is_one(text):
        return [text] if text else []
    if text[0] + text[-1] in ("[]", "()"):
        return _bracketed(text, is_one)
    if text[0] + text[-1] == "{}":
        return [text]
    separator = next((mark for mark in _SEPARATORS if mark in text), None)
    if separator is None:
        return text.split() if all(map(is_one, text.split())) else [text]
    return [item.strip() for item in text.split(separator)]


def _bracketed(text: str, is_one: Callable[[str], object]) -> list[str]:
    try:
        return [cell_text(item).strip() for item in json.loads(text)]
    except (ValueError, RecursionError):
        inner = text[1:-1].strip()
    if inner.startswith(("[", "(")) and isinstance(lists := _value(text), list | tuple):
        return [cell_text(item) for item in lists]
    if is_one(inner) and inner not in _MISSING:
        return [inner]
    items = (_BETWEEN_COMMAS if "," in inner else _BETWEEN_SPACES).findall(inner)
    return [
        "" if bare.strip() in _MISSING else (single or double or bare).strip()
        for single, double, bare in items
    ]


def is_spans(answer: object) -> bool:
    """Whether it marks parts of a text, as objects with offsets or as [start, end, label]."""
    if isinstance(answer, str) and answer.startswith(("[[", "[{", "{")):
        answer = _value(answer)
    first = answer[0] if isinstance(answer, list) and answer else answer
    if isinstance(first, dict):
        return any(offsets <= first.keys() for offsets in _OFFSETS)
    return isinstance(first, list) and list(map(type, first)) == [int, int, str]


def why_no_choice(answer: object) -> str:
    """Of an answer that is no label, nor a list of them."""
    return "it marks spans" if is_spans(answer) else FREE_TEXT


def members(cell: str) -> dict[str, Any]:
    """An object's members, as JSON or Python writes it. A list of objects gives lists."""
    if not cell.lstrip("[ \n").startswith("{"):
        return {}
    value = _value(cell)
    if isinstance(value, dict):
        return {str(key): item for key, item in value.items()}
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return {}
    keys = dict.fromkeys(key for item in value for key in item)
    return {str(key): [item.get(key) for item in value] for key in keys}


def _value(cell: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with warnings.catch_warnings(action="ignore"):  # About escapes in the cell's strings.
        try:
            return ast.literal_eval(cell.strip())
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None


def nested_columns(table: Table, wanted: Collection[str]) -> list[int]:
    """The columns that a wanted key reaches into, unless the table is flattened already."""
    keys = [column_key(name) for name in table.header]
    inside = {name.rpartition("=")[2].partition(".")[0] for name in wanted if "." in name}
    flattened = {key.partition(".")[0] for key in keys if "." in key}
    return [index for index, key in enumerate(keys) if key in inside - flattened]


def keys_in(rows: Iterable[Row], columns: Collection[int]) -> dict[int, list[str]]:
    found: dict[int, dict[str, Any]] = {index: {} for index in columns}
    for _, cells in rows:
        for index, keys in found.items():
            if len(keys) <= limits.COLUMNS:
                keys.update(dict.fromkeys(members(cells[index])))
    return {index: list(keys) for index, keys in found.items() if keys}


def with_keys(table: Table, keys: dict[int, list[str]]) -> Table:
    """The table with each of these columns replaced by its keys."""
    file = table.file

    def spread(line: int, index: int, cell: str) -> list[str]:
        found = members(cell)
        if not found and cell.strip() not in ("", "[]", "{}"):
            raise file.error(
                line,
                f"the cell in {table.header[index]} is not an object or a list of objects, as "
                "the others are. Fix it, or empty it.",
            )
        try:
            return [cell_text(found.get(key, ABSENT)) for key in keys[index]]
        except (TypeError, UnicodeError) as error:
            raise file.error(line, f"a value in {table.header[index]} is not text.") from error

    def rows() -> Iterator[Row]:
        for line, cells in table.rows:
            parts = (spread(line, at, x) if at in keys else [x] for at, x in enumerate(cells))
            yield line, [cell for part in parts for cell in part]

    header = [
        column
        for index, name in enumerate(table.header)
        for column in ([f"{name}.{key}" for key in keys[index]] if index in keys else [name])
    ]
    return Table(file, header, rows(), table.kind, table.crlf)
