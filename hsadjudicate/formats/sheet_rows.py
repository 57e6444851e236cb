"""The rows of an annotator's sheet, however a spreadsheet has saved it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.sheet import COMMENT, ID, MARK, TEXT, RowMark, mark_in
from hsadjudicate.formats.table import Table
from hsadjudicate.formats.tables import file_kind

_DELIMITED = ("csv", "tsv")


class SheetRow(NamedTuple):
    """`number` is the spreadsheet's. An `id` or `text` is empty where its column is gone."""

    number: int
    mark: RowMark | None
    id: str
    text: str
    cells: list[str]


def tables_in(file: InputFile) -> list[InputFile]:
    """The file, ready to be read as a sheet. Someone may have copied the first worksheet."""
    kind = file_kind(file)
    if kind in _DELIMITED:
        # Spreadsheets save CSV in a code page unless told otherwise, and no text is kept from it.
        lenient = file.with_options(file.options)
        lenient.decoding_errors = "replace"
        return [lenient]
    if kind != "xlsx" or file.options.sheet:
        return [file]
    from hsadjudicate.formats.xlsx import sheets_with_tables

    with file.binary() as stream:
        names, _ = sheets_with_tables(file.preview(), stream, {ID, TEXT, COMMENT, MARK})
    parts = [file.with_options(replace(file.options, sheet=name)) for name in names]
    for part, name in zip(parts, names, strict=True):
        part.part = ", ".join(filter(None, (file.part, name if names[1:] else "")))
    return parts


def sheet_rows(table: Table) -> Iterator[SheetRow]:
    """A spreadsheet numbers a CSV's rows, which may take several lines each."""
    mark_at, id_at, text_at = map(table.find, (MARK, ID, TEXT))
    table.drops_unnamed, file, above = True, table.file, None
    for line, cells in table.rows:
        above = line - file.rows if above is None else above
        yield SheetRow(
            above + file.rows if table.kind in _DELIMITED else line,
            None if mark_at is None else mark_in(cells[mark_at]),
            "" if id_at is None else cells[id_at].strip(),
            "" if text_at is None else cells[text_at].strip(),
            cells,
        )
