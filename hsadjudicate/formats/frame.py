"""A pandas DataFrame, read as a table of text like any file."""

import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.table import Row, Table, cell_text, count_row

_CELLS_PER_BATCH = 100_000


class InputFrame(InputFile):
    """Stands in for a file. Its rows count from 1, and the frame is never changed."""

    is_frame = True
    unit = "row"
    plausible_size = sys.maxsize
    damaged_id = (
        "this id is a float that has lost digits. Load the ids again as text, as with "
        "read_csv(..., dtype=str)."
    )

    def __init__(self, frame: pd.DataFrame, options: ImportOptions) -> None:
        self._frame = frame
        super().__init__(Path("DataFrame"), options)

    def _check_readable(self) -> None:
        if not isinstance(self._frame, pd.DataFrame):
            kind = type(self._frame)
            raise InputError(f"import_frame takes a pandas DataFrame, not {kind!r}.")
        if self.options.per_file:
            raise InputError(
                'A DataFrame has no name to give a rater. Pass raters={"NAME": "COL"}.'
            )
        if self._frame.columns.nlevels > 1:
            raise self.error(
                None,
                "its columns have several levels. Give each column one name, as with "
                "df.columns = df.columns.get_level_values(-1).",
            )

    def error(self, line: int | None, message: str) -> InputError:
        if not line:
            return super().error(line, message)
        label = quoted(str(self._frame.index[line - 1 : line].tolist()[0]))
        return InputError(f"{self.name} row {line} (index {label}): {message}")

    def binary(self) -> NoReturn:
        raise self.error(None, f"a {self.layout} export is read from its file, by import_files.")

    def sha256(self) -> str:
        """Of the header and each row as a line of JSON, so that dtypes make no difference."""
        digest = hashlib.sha256()
        for line, cells in self._header_and_rows():
            try:
                digest.update(json.dumps(cells, ensure_ascii=False).encode() + b"\n")
            except UnicodeEncodeError as error:
                raise self.half_character(line, error) from error
        return digest.hexdigest()

    def table(self) -> Table:
        rows = self._header_and_rows()
        _, header = next(rows)
        if not header:
            raise self.error(None, "it is empty.")
        return Table(self, header, self._filled(rows), "frame")

    def _filled(self, rows: Iterator[Row]) -> Iterator[Row]:
        size = len(self._frame)
        # pandas matches rows by their index, so its users would expect that here too.
        if self.by_position and not self._frame.index.equals(pd.RangeIndex(size)):
            raise self.error(
                None,
                "it has no ids and no text, and its index is not 0, 1, 2 and so on, so its votes "
                "could go to the wrong posts. Add an id column, or name the index id.",
            )
        for line, cells in rows:
            self.fraction_read = line / size
            if count_row(self, cells):
                yield line, cells

    def _header_and_rows(self) -> Iterator[Row]:
        """The header is row 0."""
        columns = _columns(self._frame)
        header = [self._cell(0, "", column.name) for column in columns]
        yield 0, header
        step = _CELLS_PER_BATCH // (len(columns) + 1) + 1
        for start in range(0, len(self._frame), step):
            batch = [
                self._cells(start, name, column.iloc[start : start + step])
                for name, column in zip(header, columns, strict=True)
            ]
            yield from enumerate(map(list, zip(*batch, strict=True)), start + 1)

    def _cells(self, start: int, name: str, column: "pd.Series[Any]") -> list[str]:
        # `tolist` would widen a float32, and show digits that it never had.
        values = column.to_numpy() if column.dtype.kind == "f" else column.tolist()
        pairs = zip(values, column.isna().tolist(), strict=True)
        return [
            "" if is_missing else value if type(value) is str else self._cell(line, name, value)
            for line, (value, is_missing) in enumerate(pairs, start + 1)
        ]

    def _cell(self, line: int, name: str, value: object) -> str:
        try:
            return _as_text(value)
        except (TypeError, ValueError) as error:
            place = f"the cell in {quoted(name)}" if line else "a column's name"
            message = f"{place} cannot be read as text ({error}). Convert it to str."
            raise self.error(line, message) from error


def _columns(frame: pd.DataFrame) -> "list[pd.Series[Any]]":
    """The index's named levels, unless a column repeats them, and then the columns."""
    columns = [column for _, column in frame.items()]
    levels = [
        frame.index.get_level_values(number).to_series(index=frame.index)
        for number, name in enumerate(frame.index.names)
        if name is not None
    ]
    return [
        level
        for level in levels
        if not any(str(level.name) == str(x.name) and level.equals(x) for x in columns)
    ] + columns


def _as_text(value: object) -> str:
    if isinstance(value, float | np.floating):
        exact_below = 2 ** (np.finfo(type(value)).nmant + 1)
        if abs(float(value)) >= exact_below:
            # In this notation an id is reported as damaged, and never passes for a whole one.
            return np.format_float_scientific(value, trim="-")
        return cell_text(float(str(value)))
    if isinstance(value, np.ndarray | np.bool_):
        return cell_text(value.tolist())
    if isinstance(value, set | frozenset):
        return cell_text(sorted(value, key=str))
    return str(cell_text(list(value) if isinstance(value, tuple) else value))
