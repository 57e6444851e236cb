"""Reads a table that has a row for each annotator, with what is known of them."""

from collections.abc import Iterator
from pathlib import Path

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.tables import open_table

_NAMES = ("rater", "annotator", "annotator_id", "name")


def read_rater_table(path: Path, encoding: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each annotator's name, which by default is in the first column, and their filled cells."""
    file = InputFile(path, ImportOptions(encoding=encoding))
    seen: dict[str, dict[str, str]] = {}
    with open_table(file, _NAMES) as table:
        name_at = table.find(*_NAMES) or 0
        for column in table.header:
            table.find(column)  # It refuses two of one name.
        for line, cells in table.rows:
            given = {x: cell.strip() for x, cell in zip(table.header, cells, strict=True)}
            name = given.pop(table.header[name_at])
            values = {column: cell for column, cell in given.items() if cell}
            if values and not name:
                raise file.error(line, "it has no annotator's name. Add the name.")
            if seen.setdefault(name, values) != values:
                raise file.error(line, f"{quoted(name)} has other values further up. Keep one row.")
    yield from ((name, values) for name, values in seen.items() if values)
