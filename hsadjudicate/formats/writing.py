"""Writes a table in the format that a file's extension names."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

from hsadjudicate.errors import InputError
from hsadjudicate.formats.formula_guards import FORMULA_STARTS, needs_guard
from hsadjudicate.formats.options import TABLE_FORMATS
from hsadjudicate.formats.table import cell_text
from hsadjudicate.text import listed

_FIRST_CHARACTERS = frozenset((*FORMULA_STARTS, "'"))
ColumnTypes = Mapping[str, type]
"""Each column's name and type: str, bool, int, float or, in Parquet, list. A cell may be None."""


def output_format(path: Path, chosen: str | None) -> str:
    kind = chosen or path.suffix.lower().removeprefix(".")
    if kind not in TABLE_FORMATS:
        endings = listed([f".{name}" for name in TABLE_FORMATS])
        raise InputError(f"{path} does not end in {endings}. Rename it, or pass --format.")
    return kind


def write_table(
    path: Path, kind: str, columns: ColumnTypes, rows: Iterable[Sequence[object]], raw: bool = False
) -> int:
    """Returns the number of cells that were guarded against formulas."""
    # The libraries for these two take a while to import, and most exports need neither.
    if kind == "xlsx":
        from hsadjudicate.formats.xlsx import write_xlsx

        write_xlsx(path, list(columns), rows)
    elif kind == "parquet":
        from hsadjudicate.formats.parquet import write_parquet

        write_parquet(path, columns, rows)
    elif kind == "jsonl":
        with path.open("w", encoding="utf-8", newline="") as file:
            encode = json.JSONEncoder(ensure_ascii=False).encode
            for row in rows:
                line = encode(dict(zip(columns, row, strict=True)))
                # JSON allows these in a string, but many line readers break on them.
                for separator in "\x85\u2028\u2029":
                    line = line.replace(separator, f"\\u{ord(separator):04x}")
                file.write(line + "\n")
    else:
        with path.open("w", encoding="utf-8" if raw else "utf-8-sig", newline="") as file:
            return write_csv(file, list(columns), rows, raw, "\t" if kind == "tsv" else ",")
    return 0


def write_csv(
    stream: TextIO,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    raw: bool,
    separator: str = ",",
) -> int:
    """Write a table and return how many cells gained an apostrophe; None is an empty cell.

    Lines end in CRLF, or in LF when `raw`, which is how an import tells the two apart.
    """
    # The csv module leaves a bare CR unquoted when lines end in LF. Semicolons and tabs are
    # quoted because spreadsheets in many locales split on them, which would start a new cell.
    ending = "\n" if raw else "\r\n"
    guarded = 0
    for row in chain([header], rows):
        cells = []
        for value in row:
            cell = value if type(value) is str else "" if value is None else cell_text(value)
            if cell[:1] in _FIRST_CHARACTERS and not raw and needs_guard(cell):
                cell = "'" + cell
                guarded += 1
            if '"' in cell:
                cell = '"' + cell.replace('"', '""') + '"'
            elif "," in cell or "\n" in cell or "\r" in cell or ";" in cell or "\t" in cell:
                cell = f'"{cell}"'
            cells.append(cell)
        stream.write(separator.join(cells) + ending)
    return guarded
