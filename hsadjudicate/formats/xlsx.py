"""Reads and writes Excel workbooks, a row at a time."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula
from openpyxl.writer.excel import ExcelWriter

from hsadjudicate.errors import InputError
from hsadjudicate.formats import limits
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.table import (
    Row,
    Table,
    cell_text,
    header_position,
    header_score,
    table_below,
    table_without_header,
)
from hsadjudicate.text import listed_some

_MAX_ROWS, MAX_CHARS = 1_048_576, 32_767
# A workbook spells what XML cannot hold as _xHHHH_, and openpyxl leaves that to its caller.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile("_x(?![dD][89a-fA-F])([0-9A-Fa-f]{4})_")
_LONG_NUMBER = (
    "a long number is stored with only its first 15 digits, so if it is an id, the spreadsheet "
    "may have damaged it. Compare it with the original file."
)
_STRICT = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
_NOT_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")
# What openpyxl and the zip and XML libraries under it raise for a damaged workbook.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, SyntaxError),
    *(LookupError, ValueError, TypeError, RuntimeError),
)
_UNREADABLE = (
    "it is not a readable .xlsx workbook: it is damaged, has a password, or is another kind of "
    "file. Save it again as .xlsx or CSV."
)


def _load(stream: IO[bytes], results: bool) -> Any:
    # openpyxl warns about each feature that it would drop on saving, and we never save.
    warnings.filterwarnings("ignore", module="openpyxl")
    return openpyxl.load_workbook(stream, read_only=True, data_only=results, keep_links=False)


def _open(file: InputFile, stream: IO[bytes]) -> tuple[dict[str, Any], bool]:
    """The sheets by name, and whether a spreadsheet has calculated their formulas."""
    file.unit = "row"
    with file.refusing(_DAMAGE, _UNREADABLE):
        archive = file.archive(stream)
        parts = archive.infolist()
        held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
        file.check_unpacked(held, limits.UNPACKED_PART_BYTES)
        # openpyxl tells of neither: it finds no sheets in the first, and assumes the second.
        about = b"".join(archive.read(p) for p in parts if p.filename.endswith("workbook.xml"))
        if _STRICT in about:
            raise file.error(
                None,
                'it is a "Strict Open XML Spreadsheet". Save it as "Excel Workbook" or CSV.',
            )
        sheets = {sheet.title: sheet for sheet in _load(stream, results=False).worksheets}
    return sheets, not _NOT_CALCULATED.search(about)


def _headers(
    file: InputFile, stream: IO[bytes], sheets: dict[str, Any], wanted: Collection[str]
) -> dict[str, tuple[int, int]]:
    """For each sheet that is not empty, how many wanted columns its header names, and its place."""
    found = {}
    for name, sheet in sheets.items():
        ahead = _rows(file.preview(), stream, sheet, calculated=True)
        top = [cells for _, cells in islice(ahead, limits.LINES_ABOVE_HEADER + 1)]
        if (position := header_position(top, wanted)) is not None:
            found[name] = header_score(top[position], wanted), position
    if not found:
        raise file.error(None, "it is empty.")
    return found


def sheets_with_tables(
    file: InputFile, stream: IO[bytes], wanted: Collection[str]
) -> tuple[list[str], list[str]]:
    """The sheets that seem to be tables of posts, and the others, such as instructions."""
    headers = _headers(file, stream, _open(file, stream)[0], wanted)
    least = min(max(score for score, _ in headers.values()), 2)
    tables = [name for name, (score, _) in headers.items() if score >= least]
    return tables, [name for name in headers if name not in tables]


def read_xlsx(file: InputFile, stream: IO[bytes], wanted: Collection[str]) -> Table:
    """The sheet that --sheet names, else the first that names the most wanted columns."""
    sheets, calculated = _open(file, stream)
    chosen = file.options.sheet
    if chosen is not None and chosen not in sheets:
        names = listed_some(map(quoted, sheets))
        raise file.error(None, f"there is no sheet {quoted(chosen)}, only {names}.")
    headers = _headers(file, stream, {chosen: sheets[chosen]} if chosen else sheets, wanted)
    name = max(headers, key=lambda name: headers[name][0])
    score, position = headers.pop(name)
    if headers:
        are_alike = not file.options.per_file and any(x == score for x, _ in headers.values())
        file.remarks.append(
            f"Read the sheet {quoted(name)}, not {listed_some(map(quoted, headers), 'or')}. "
            "--sheet picks another."
            + (" If each is one annotator's, pass --rater-per-file." if are_alike else "")
        )
    rows = _rows(file, stream, sheets[name], calculated)
    if file.options.columns:
        return table_without_header(file, rows, "xlsx")
    top = list(islice(rows, position + 1))
    table = table_below(file, [x for _, x in top[:-1]], chain(top[-1:], rows), "xlsx")
    if not score:
        table.first_row = ", ".join(top[0][1])
    return table


def _rows(file: InputFile, stream: IO[bytes], sheet: Any, calculated: bool) -> Iterator[Row]:
    formulas = _Formulas(file, stream, sheet, calculated)
    with file.refusing(_DAMAGE, _UNREADABLE):
        for number, row in _numbered(file, sheet):
            if any(cell.data_type == "f" for cell in row):
                row = formulas.resolve(number, row)
            yield number, [_text(file, number, cell) for cell in row]


def _numbered(file: InputFile, sheet: Any) -> Iterator[tuple[int, Any]]:
    # The size that a sheet declares is often wrong, and openpyxl would stop there.
    sheet.reset_dimensions()
    counter = file.preview()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _MAX_ROWS:
            raise file.error(None, f"it has more than Excel's {_MAX_ROWS:,} rows.")
        counter.count_unpacked([cell.value if type(cell.value) is str else "" for cell in row])
        yield number, row


class _Formulas:
    """A post that starts with = is stored as a formula, with an error or nothing as its result.

    A program that writes a workbook without calculating it, as pandas does, stores 0 instead. In
    such a workbook, 0 is a result only in a column where some formula has another.
    """

    def __init__(self, file: InputFile, stream: IO[bytes], sheet: Any, calculated: bool) -> None:
        self._file, self._stream, self._sheet, self._calculated = file, stream, sheet, calculated
        self._results = self._read_results()

    def _read_results(self) -> Iterator[tuple[int, Any]]:
        yield from _numbered(self._file, _load(self._stream, results=True)[self._sheet.title])

    @cached_property
    def _columns_with_results(self) -> set[int]:
        rows = zip(_numbered(self._file, self._sheet), self._read_results(), strict=True)
        return {
            cell.column
            for (_, cells), (_, results) in rows
            for cell, result in zip(cells, results, strict=True)
            if cell.data_type == "f" and result.value
        }

    def _has_result(self, result: Any) -> bool:
        if result.data_type != "n" or result.value:
            return bool(result.data_type != "e")
        return result.value == 0 and (
            self._calculated or result.column in self._columns_with_results
        )

    def resolve(self, number: int, row: Sequence[Any]) -> list[Any]:
        """The row with each formula's result, or else its text. Rows are asked for in order."""
        results = next(cells for at, cells in self._results if at == number)
        return [self._resolve(number, *pair) for pair in zip(row, results, strict=True)]

    def _resolve(self, number: int, cell: Any, result: Any) -> Any:
        if cell.data_type != "f":
            return cell
        if self._has_result(result) or isinstance(cell.value, DataTableFormula):
            return result
        self._file.notice(number, "a formula has no result, so it was read as it was typed.")
        return cell


def _text(file: InputFile, number: int, cell: Any) -> str:
    value = cell.value.text if isinstance(cell.value, ArrayFormula) else cell.value
    if isinstance(value, str):
        if cell.data_type == "e":
            file.notice(number, "a cell holds a spreadsheet error, such as #NAME?, not text.")
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if cell.data_type == "d":
        file.notice(number, "a cell is stored as a date. Check that it was meant as one.")
    elif isinstance(value, float) and 1e15 <= value < 1e30 and value.is_integer():
        file.notice(number, _LONG_NUMBER)
        # `int(value)` would show binary digits that the spreadsheet never did.
        return str(int(Decimal(repr(value))))
    elif isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return cell_text(value)


def write_xlsx(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Every cell is text, except shares and probabilities."""
    if len(header) > limits.COLUMNS:
        raise _too_big(f"{limits.COLUMNS:,} columns")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("labels")
    sheet.freeze_panes = "A2"
    sheet.sheet_format.defaultColWidth = 20
    try:
        for number, row in enumerate(chain([header], rows), 1):
            if number > _MAX_ROWS:
                raise _too_big(f"{_MAX_ROWS:,} rows")
            sheet.append([_cell(sheet, number, value) for value in row])
        save_workbook(book, path)
    except BaseException:
        _abandon(sheet)
        raise


def save_workbook(book: openpyxl.Workbook, path: Path) -> None:
    """`book.save` would leave the zip open after a failure, to fail again as Python ends."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        ExcelWriter(book, archive).write_data()


def escaped(text: str) -> str:
    """The text as a workbook stores it."""
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _abandon(sheet: Any) -> None:
    """Close and delete openpyxl's scratch copy of the rows. It has no public way to."""
    if sheet._rows is not None:
        for step in (sheet._rows.close, sheet._writer.close, sheet._writer.cleanup):
            with suppress(Exception):  # Closing writes, so on a full disk it fails too.
                step()


def _cell(sheet: Any, number: int, value: object) -> object:
    if value is None or isinstance(value, float):
        return value
    text = escaped(cell_text(value))
    if len(text) > MAX_CHARS:
        raise _too_big(f"{MAX_CHARS:,} characters in a cell, and row {number} has more")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type, cell.number_format = "s", "@"
    return cell


def _too_big(limit: str) -> InputError:
    return InputError(f"Excel holds at most {limit}. Export to .csv, .jsonl or .parquet instead.")
