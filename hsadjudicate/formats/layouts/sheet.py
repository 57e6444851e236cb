"""An annotator's sheet as a table. Only the project that handed it out can say whose it is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record
from hsadjudicate.scheme import EMPTY_SET, Scheme

SHEET = "annotator's sheet"
ID, TEXT, COMMENT, MARK = "id", "text", "comment", "sheet"
NOT_OURS = (
    "it is an annotator's sheet that this project did not hand out, or whose annotator was "
    "removed. Check --db, or move the file away. To read it as any other table, delete its "
    f"column `{MARK}`."
)
FILLED_BY_ANOTHER = (
    "If someone filled in another's sheet, name the file after whoever answered, and import it "
    "alone with --rater-per-file."
)

_MARK = re.compile(r"hs([0-9a-f]{12})-([0-9]{1,10})")


class RowMark(NamedTuple):
    """What each row has in the column `MARK`. No spreadsheet takes it for a number or a date."""

    key: str
    post: int

    def __str__(self) -> str:
        return f"hs{self.key}-{self.post}"


def mark_in(cell: str) -> RowMark | None:
    match = _MARK.fullmatch(cell.strip())
    return RowMark(match[1], int(match[2])) if match else None


def word_for_none(scheme: Scheme) -> str:
    """How a sheet spells the empty set."""
    return "none" if scheme.find("none") in (None, EMPTY_SET) else EMPTY_SET


def recognise(start: FileStart) -> bool:
    return start.has_columns(MARK) and any(map(mark_in, start.first_row))


def refuse(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    """The project's own sheets are read before any layout is."""
    raise file.error(None, NOT_OURS)
