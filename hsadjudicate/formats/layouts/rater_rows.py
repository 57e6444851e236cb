"""Tables with a row for each rater and a column for each post: a form's answers, or Qualtrics'."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from hsadjudicate.formats.input_file import ROUND_USE, InputFile, quoted
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.post_columns import DEFAULT_SPLIT, open_posts
from hsadjudicate.formats.options import is_pattern, wild_part
from hsadjudicate.formats.table import Row, Table
from hsadjudicate.formats.tables import open_table
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.keywords import as_list
from hsadjudicate.records import Record
from hsadjudicate.text import counted, listed_some

_QUALTRICS = ("StartDate", "ResponseId")
# An older export numbers its own columns, and names them in the row of the questions' wording.
_NUMBERED, _OLD_NAMES = ("V1", "V2", "V3"), {"ResponseID", "ResponseSet"}
# A status adds these up: 17 is Offline Survey Preview, since Offline is 16.
_NOT_REAL = {"preview": 1, "test": 2, "spam": 8, "synthetic": 256}
_REAL = {"ip", "address", "normal", "imported", "reimported", "offline", "ex"}


def recognise(start: FileStart) -> bool:
    """A table that has texts, or whose ids are named, has a row for each post."""
    options, labels = start.options, start.options.label_column or ""
    if (
        not (options.rater_column and is_pattern(labels))
        or options.id_column
        or options.text_column
    ):
        return False
    return not (start.has_columns(labels) or start.has_columns("text"))


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        rater_at = table.require(file.options.rater_column or "")
        top = list(islice(table.rows, 100))
        posts = _with_labels(table, parser, _post_columns(table, rater_at), top)
        round_at = _note_uses(table, rater_at, posts)
        for at in posts:
            name = table.header[at]
            yield Record(1, _split(file), name, None if file.options.no_text else name, ())
        for line, cells in chain(top, table.rows):
            yield from _answers(table, parser, (line, cells), rater_at, round_at, posts)


def _split(file: InputFile) -> str:
    return file.options.split or DEFAULT_SPLIT


def _post_columns(table: Table, rater_at: int) -> list[int]:
    """The columns that the patterns in --label-column match. Their names are the posts' ids."""
    patterns = as_list(table.file.options.label_column)
    taken = rater_at, table.choose(table.file.options.round_column)
    found = [
        at
        for at, name in enumerate(table.header)
        if at not in taken and any(wild_part(pattern, name) is not None for pattern in patterns)
    ]
    for name, count in Counter(table.header[at] for at in found).items():
        if count > 1:
            raise table.file.error(
                None, f"{count} posts' columns are named {quoted(name)}. Give each its own name."
            )
    return found


def _note_uses(table: Table, rater_at: int, posts: Sequence[int]) -> int | None:
    """Gives the column of rounds, if there is one."""
    round_at = table.choose(table.file.options.round_column)
    uses = {round_at: ROUND_USE, rater_at: "rater"} | dict.fromkeys(posts, "post")
    table.file.columns = {name: uses.get(at, "not kept") for at, name in enumerate(table.header)}
    return round_at


def _answers(
    table: Table,
    parser: VoteParser,
    row: Row,
    rater_at: int,
    round_at: int | None,
    posts: Sequence[int],
) -> Iterator[Record]:
    line, cells = row
    its_round = "" if round_at is None else table.file.round_in(line, cells[round_at])
    for at in posts:
        if cells[at].strip() or parser.is_blank_answer(line, cells[rater_at], cells[at]):
            votes = parser.named_votes(line, cells[rater_at], cells[at])
            yield Record(line, _split(table.file), table.header[at], None, votes, round=its_round)


def _with_labels(
    table: Table, parser: VoteParser, matched: Sequence[int], top: Sequence[Row]
) -> list[int]:
    """A form also records a time or an age, and its posts have no pattern in common."""
    if len(matched) < 2:
        raise table.file.error(
            None,
            "a pattern in --label-column names the columns that are posts, but this one matches "
            f"{counted(len(matched), 'column')}. {table.listing()}",
        )
    filled = {at: {cells[at].strip() for _, cells in top} - {""} for at in matched}
    others = [at for at in matched if filled[at] and not any(map(parser.is_known, filled[at]))]
    if len(others) == len(matched):
        return others  # The first answer then brings the message about labels.
    if others:
        names = listed_some(quoted(table.header[at]) for at in others)
        table.file.remarks.append(f"Left out {names}, where no answer is a label.")
    return [at for at in matched if at not in others]


def recognise_qualtrics(start: FileStart) -> bool:
    if start.kind not in ("csv", "tsv", "xlsx", "frame"):
        return False
    is_old = start.has_columns(*_NUMBERED) and _OLD_NAMES.issubset(start.first_row)
    return is_old or start.has_columns(*_QUALTRICS)


def read_qualtrics(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_table(file, (*_QUALTRICS, *_NUMBERED)) as table:
        line, wording = next(table.rows, (0, []))
        if _OLD_NAMES.issubset(wording):
            names = zip(table.header, wording, strict=True)
            header = [words if re.fullmatch(r"[Vv]\d+", name) else name for name, words in names]
            table = Table(file, header, table.rows, table.kind)
        elif wording and wording[table.require("StartDate")][:1].isdigit():
            raise file.error(line, "the row of the questions' wording is missing. Export again.")
        rater_at = table.require(file.options.rater_column or "ResponseId")
        questions = _questions(table, rater_at)
        # A survey often shows each respondent only some of its questions.
        parser.may_leave_blanks = lambda name: False
        marks_at = table.find("Status"), table.find("DistributionChannel")
        round_at = _note_uses(table, rater_at, questions)
        for at in questions if wording else ():
            yield Record(line, _split(file), table.header[at], wording[at], ())
        for line, cells in table.rows:
            if cells[rater_at].startswith('{"ImportId"'):
                file.skipped["of Qualtrics' own ids"] += 1
            elif not _is_real(file, line, *("" if at is None else cells[at] for at in marks_at)):
                file.skipped["marked as a preview, a test, spam or synthetic"] += 1
            else:
                yield from _answers(table, parser, (line, cells), rater_at, round_at, questions)


def _is_real(file: InputFile, line: int, status: str, channel: str) -> bool:
    """A status is exported as a number, or as words in the account's language."""
    words = set(status.lower().split())
    if _NOT_REAL.keys() & {*words, channel.strip().lower()}:
        return False
    if number := re.fullmatch(r"(\d{1,9})([.,]0+)?", status.strip()):
        return not int(number[1]) & sum(_NOT_REAL.values())
    if words - _REAL:
        file.notice(
            line,
            f"the status {quoted(status)} is not known, and its answers count. If it means a "
            "preview, a test or spam, export again with numeric values.",
        )
    return True


def _questions(table: Table, rater_at: int) -> Sequence[int]:
    """A survey also asks for consent or an age, so the user says which questions are posts."""
    found = _post_columns(table, rater_at)
    if not found:
        raise table.file.error(
            None,
            "it is a Qualtrics survey, with a row for each respondent and a column for each "
            f"question. {table.listing()} Name the questions that are posts with patterns, as in "
            "--label-column 'Q*' or --label-column 'Q3_*,Q4_*'.",
        )
    return found
