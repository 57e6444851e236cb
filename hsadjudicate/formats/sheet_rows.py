"""The rows of an annotator's sheet, however a spreadsheet has saved it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.sheet import COMMENT, ID, MARK, TEXT, RowMark, mark_in
from hsadjudicate.formats.options import ImportOptions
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
        return [_decodable(file)]
    if kind != "xlsx" or file.options.sheet:
        return [file]
    from hsadjudicate.formats.xlsx import sheets_with_tables

    with file.binary() as stream:
        names, _ = sheets_with_tables(file.preview(), stream, {ID, TEXT, COMMENT, MARK})
    parts = [file.with_options(replace(file.options, sheet=name)) for name in names]
    for part, name in zip(parts, names, strict=True):
        part.part = ", ".join(filter(None, (file.part, name if names[1:] else "")))
    return parts


def _decodable(file: InputFile) -> InputFile:
    """Unless told otherwise, Excel and LibreOffice save CSV in a code page, mostly this one.

    That is safe to assume for a sheet alone, as its texts are not kept and its labels are checked.
    """
    if file.options.encoding != ImportOptions.encoding:
        return file
    try:
        with (ahead := file.preview()).binary() as stream:
            deque(ahead.lines(stream, whole=False), maxlen=0)
    except InputError:
        file = file.with_options(replace(file.options, encoding="cp1252"))
        file.remarks.append(
            "It is not UTF-8, so it was read as cp1252, and its comments may have lost letters. "
            "--encoding names another."
        )
    return file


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
