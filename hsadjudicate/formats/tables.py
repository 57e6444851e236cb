"""Opens a table of any kind, by its first bytes and its extension."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from hsadjudicate.formats.delimited import read_delimited
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.json_in import read_json_table
from hsadjudicate.formats.options import TABLE_FORMATS
from hsadjudicate.formats.table import Table, column_key

if TYPE_CHECKING:
    from hsadjudicate.formats.frame import InputFrame

_BY_EXTENSION = {
    **dict.fromkeys((".tsv", ".tab", ".txt"), "tsv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".parquet": "parquet",
}
EXTENSIONS = (".csv", *_BY_EXTENSION)
NOT_TABLES = {
    ".db": "an SQLite file. To combine projects, use `hsadjudicate merge`",
    ".xls": "an old .xls workbook, or has a password. Save it as plain .xlsx or CSV",
    ".ods": "an OpenDocument spreadsheet. Save it as .xlsx or CSV",
    ".numbers": "a Numbers document. Export it as .xlsx or CSV",
}
"""By extension, what users may expect to be read, and the remedy."""
_NOT_READ = {
    b"SQLite format 3": NOT_TABLES[".db"],
    b"\xd0\xcf\x11\xe0": NOT_TABLES[".xls"],
    b"\x1f\x8b": "compressed with gzip. End its name in .gz",
}


def file_kind(file: InputFile) -> str:
    """One of the table formats, or `frame`."""
    if file.is_frame:
        return "frame"
    if file.options.format in TABLE_FORMATS:
        return file.options.format
    with file.binary() as stream:
        start = stream.read(262)
    if start.endswith(b"\0ustar"):
        raise file.error(None, "it is a tar archive. Unpack it, and give its folder.")
    if start.startswith(b"PK") and b"opendocument.spreadsheet" in start:
        raise file.error(None, f"it is {NOT_TABLES['.ods']}.")
    for mark, what in _NOT_READ.items():
        if start.startswith(mark):
            raise file.error(None, f"it is {what}.")
    if not file.path.suffix and start.startswith(b"{"):
        return "jsonl"  # Label Studio names the files in its cloud storage by a number alone.
    kind = _BY_EXTENSION.get(file.path.suffix.lower(), "csv")
    return "xlsx" if start.startswith(b"PK\x03\x04") else kind


def has_rows(name: str) -> bool:
    """Whether a place in a file of this name is called a row, and not a line."""
    # A sheet or a zip's member follows in brackets.
    suffixes = re.findall(r"\.\w+(?= \(|[,)]|$)", name.lower())
    return _BY_EXTENSION.get(suffixes[-1] if suffixes else "") in ("xlsx", "parquet")


@contextmanager
def open_table(file: InputFile, columns: Iterable[str | None]) -> Iterator[Table]:
    """`columns` are names that may be in the header, by which it is found below a title."""
    wanted = {column_key(name) for name in columns if name}
    kind = file_kind(file)
    if file.options.columns and kind in ("frame", "parquet", "jsonl"):
        raise file.error(None, "it names its own columns, so leave out --columns.")
    if kind == "frame":
        yield cast("InputFrame", file).table()
        return
    with file.binary() as stream:
        # The libraries for these two take a while to import, and most files need neither.
        if kind == "xlsx":
            from hsadjudicate.formats.xlsx import read_xlsx

            yield read_xlsx(file, stream, wanted)
        elif kind == "parquet":
            from hsadjudicate.formats.parquet import read_parquet

            yield read_parquet(file, stream)
        elif kind == "jsonl":
            yield read_json_table(file, wanted)
        else:
            yield read_delimited(file, stream, wanted, kind)
