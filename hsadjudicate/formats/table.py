"""A table of text cells, whatever kind of file it came from, and where its header is."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice

from hsadjudicate.formats import limits
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.records import NAME_CHARS
from hsadjudicate.text import counted, fold, listed_some

Row = tuple[int, list[str]]

NO_HEADER = "If it has no header, name its columns with --columns, as in --columns text,label."
SURE = 3
"""The first row that names this many wanted columns is the header, whatever follows it."""


class _Absent(str):
    __slots__ = ()


ABSENT: str = _Absent()
"""The empty cell for a key that an object lacks. `is` tells it from an answer left blank."""


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without case, spaces, underscores or hyphens."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", fold(name))


def after_prefix(prefix: str, name: str) -> str | None:
    """The rest of a column's name, if it starts with these words in any case or spacing."""
    words = map(re.escape, re.split(r"[\s_-]", prefix))
    match = re.match(r"[\s_-]".join(words), name, re.IGNORECASE)
    return name[match.end() :] or None if match else None


def cell_text(value: object) -> str:
    """A typed value as a cell. Missing values are empty, 2.0 is 2, and bytes are UTF-8."""
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else repr(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_nested_text)
    if isinstance(value, bytes):
        return value.decode()
    return "" if value is None else str(value)


def _nested_text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


@dataclass
class Table:
    """`rows` have a cell for each column.

    The layout that reads a table sets `least_cells` and `is_row`, which tell a delimited file's
    harmless irregularities from shifted or fused rows. `first_row` is set, for messages, where no
    row looks like a header.
    """

    file: InputFile
    header: list[str]
    rows: Iterator[Row]
    kind: str
    crlf: bool = False
    least_cells: int = limits.COLUMNS
    whole_cells: int = limits.COLUMNS
    """A row with this many cells is whole, where a tool leaves out the last columns' cells."""
    is_row: Callable[[list[str], list[str]], bool] | None = None
    drops_unnamed: bool = False
    """Whether a cell right of the last named column is only a jotting, and shows no shift."""
    has_header_row: bool = False
    first_row: str | None = None
    _by_key: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.header) > limits.COLUMNS:
            raise self.file.error(None, f"it has more than {limits.COLUMNS:,} columns.")
        self.file.check_length(0, "a column's name", max(self.header, key=len, default=""))
        self.header = [name.strip() or f"column {i}" for i, name in enumerate(self.header, 1)]
        for index, name in enumerate(self.header):
            self._by_key.setdefault(column_key(name), []).append(index)

    def has(self, *names: str) -> bool:
        return all(column_key(name) in self._by_key for name in names)

    def find(self, *names: str) -> int | None:
        """The first of these columns that the table has."""
        for name in names:
            found = self._by_key.get(column_key(name), [])
            exact = [index for index in found if self.header[index] == name.strip()]
            if len(exact or found) > 1:
                raise self.file.error(
                    None, f"several columns are named {quoted(name)}. Rename all but one."
                )
            if found:
                return (exact or found)[0]
        return None

    def require(self, name: str, remedy: str = "") -> int:
        index = self.find(name)
        if index is None:
            raise self.file.error(
                None, f"there is no column {quoted(name)}. {self.listing()} {remedy}".strip()
            )
        return index

    def choose(self, chosen: str | None, *usual: str) -> int | None:
        """The column that an option names, else the first of the usual ones that the table has."""
        return self.require(chosen) if chosen else self.find(*usual)

    def listing(self) -> str:
        columns = f"The columns are {listed_some(map(quoted, self.header), most=20)}."
        if self.first_row is None:
            return columns
        return f"Its {self.file.unit} 1 is {quoted(self.first_row)}. {NO_HEADER} {columns}"


def header_score(cells: Sequence[str], wanted: Collection[str]) -> int:
    """How many of the wanted column keys these cells name, up to `SURE`."""
    keys = {column_key(cell) for cell in cells if len(cell) < NAME_CHARS}
    return min(len(keys.intersection(wanted)), SURE)


def header_position(top: Sequence[Sequence[str]], wanted: Collection[str]) -> int | None:
    """Which of a file's first rows is its header.

    It is the row that names the most wanted columns. A title has fewer cells than the header,
    so a row that is no wider than one above it is data, even if a post there says "text".
    """
    best, best_score, widest, alike = None, -1, 0, 0
    for position, cells in enumerate(top):
        filled = sum(bool(cell.strip()) for cell in cells)
        score = header_score(cells, wanted)
        is_wider = filled > widest or (widest == filled == 1 and best_score < 1) or score == SURE
        is_better = score > best_score
        if best is not None and best_score == score == 0:
            # A header may leave some columns unnamed, as pandas does its index.
            is_title = widest == 1 and top[best][0].strip()
            fills_gaps = not is_title and len(cells) == len(top[best])
            has_rows = 1 < widest == len(top[best]) and alike > 1
            is_better = filled > widest and not (fills_gaps or has_rows)
        if filled and is_wider and is_better:
            best, best_score = position, score
        alike = 1 if filled > widest else alike + (filled == widest)
        widest = max(widest, filled)
    return best


def table_below(
    file: InputFile, above: Iterable[Sequence[str]], rows: Iterator[Row], kind: str
) -> Table:
    """The table whose header is the first of `rows`."""
    if titles := sum(any(cell.strip() for cell in cells) for cells in above):
        file.remarks.append(f"Skipped {counted(titles, file.unit)} above the header.")
    _, header = next(rows)
    named = max(index for index, name in enumerate(header, 1) if name.strip())
    table = Table(file, header[:named], rows, kind, has_header_row=True)
    table.rows = _even_rows(table, header, rows)
    return table


def table_without_header(file: InputFile, rows: Iterator[Row], kind: str) -> Table:
    """The table whose columns --columns names."""
    table = Table(file, list(file.options.columns), rows, kind)

    def posts() -> Iterator[Row]:
        for line, cells in islice(rows, 1):
            if list(map(column_key, cells)) == list(map(column_key, table.header)):
                file.remarks.append(f"Skipped {file.unit} 1, which is the same as --columns.")
            else:
                yield line, cells
        yield from rows

    table.rows = _even_rows(table, table.header, posts())
    return table


def _even_rows(table: Table, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    file, width = table.file, len(table.header)
    names = header[:width]
    first = next(((line, cells) for line, cells in rows if count_row(file, cells)), None)
    if first is None:
        return
    _, first_cells = first
    file.rows -= 1
    # A separator at the end of every row is a habit. At the end of one row, it is a shift.
    all_padded = len(first_cells) > len(header)
    for line, cells in chain([first], rows):
        if not count_row(file, cells):
            continue
        if len(cells) != width or all_padded:
            if any(cell.strip() for cell in cells[width:]):
                if not table.drops_unnamed:
                    raise _too_many(table, line, cells)
                file.notice(line, "a cell right of the last named column was not kept.")
            if table.kind != "xlsx":
                if all_padded and len(cells) < len(first_cells):
                    raise _too_many(table, *first)
                if len(cells) > max(len(header), len(first_cells)):
                    raise _too_many(table, line, cells)
                if len(cells) < min(width, table.whole_cells):
                    _check_short(table, line, cells)
            cells = cells[:width] + [""] * (width - len(cells))
        if (
            width > 1
            and cells[-1] == names[-1]
            and [cells[0].removeprefix("\ufeff"), *cells[1:]] == names
        ):
            file.skipped["repeating the header"] += 1
        else:
            yield line, cells


def count_row(file: InputFile, cells: list[str]) -> bool:
    """Count a row, and say whether it holds anything."""
    file.rows += 1
    if (cells and cells[0].strip()) or "".join(cells).strip():
        return True
    file.skipped["empty"] += 1
    return False


def _width(table: Table) -> str:
    return f"{'the header' if table.has_header_row else '--columns'} names {len(table.header)}"


def _too_many(table: Table, line: int, cells: list[str]) -> Exception:
    return table.file.error(
        line,
        f"it has {len(cells)} fields, but {_width(table)}. Put text that holds the separator in "
        "double quotes, or give every column a name.",
    )


def _check_short(table: Table, line: int, cells: list[str]) -> None:
    if len(cells) < table.least_cells:
        raise table.file.error(
            line,
            f"it has {counted(len(cells), 'field')}, but {_width(table)}. "
            "Put text that holds a line break in double quotes, add the missing cells, or "
            "delete the line if it is not a post.",
        )
    table.file.notice(line, "the row ends early, so its last columns were read as empty.")
