"""Tables with one vote a row."""

from collections.abc import Iterator
from functools import partial

from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.counts import CountColumns
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.newest import TimedRecord, newest_only
from hsadjudicate.formats.layouts.post_columns import PostColumns, open_posts, rows_ahead
from hsadjudicate.formats.layouts.set_rows import joined
from hsadjudicate.formats.layouts.wide import (
    Found,
    named_columns,
    rater_columns,
    rows_with_votes,
    words_naming_columns,
)
from hsadjudicate.formats.options import readings
from hsadjudicate.formats.table import Table
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.question import FIRST_NAME
from hsadjudicate.records import Record

_NAME_IT = "Name that of the answers with --label-column."


def recognise(start: FileStart) -> bool:
    """One rater's own file of one-hot columns is a long table too."""
    options = start.options
    return bool(options.rater_column or (options.counts and options.per_file))


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    options = file.options
    may_join = options.multi and not (options.counts or options.keep_last)
    answers = partial(joined, _answers) if may_join else _answers
    if options.time_column:
        return newest_only(file, parser, answers)
    return (record for record, _ in answers(file, parser))


def _answers(file: InputFile, parser: VoteParser) -> Iterator[TimedRecord]:
    with open_posts(file) as table:
        yield from _table_answers(table, parser)


def _table_answers(table: Table, parser: VoteParser) -> Iterator[TimedRecord]:
    file, options = table.file, table.file.options
    posts = PostColumns(table, parser)
    if posts.id_at is None and not options.per_file:
        raise file.error(
            None,
            "a table with one vote a row needs an --id-column that tells which rows are one post. "
            + table.listing(),
        )
    rater_at = posts.take("rater", options.rater_column)
    time_at = posts.take("time", options.time_column)
    one_hot, label_at = CountColumns.named(posts) if options.counts else None, 0
    if one_hot is None:
        if (at := posts.label_column()) is None:
            at = table.require(file.question, "" if file.question == FIRST_NAME else _NAME_IT)
        label_at = posts.assign(at, "label", holds_labels=True)
    beside = rater_columns(posts, found) if (found := _columns_of_raters(posts, rater_at)) else []
    posts.finish()
    stated: set[int] = set()  # Each of a post's rows repeats these votes.
    for line, cells, others in rows_with_votes(parser, beside, table.rows):
        name = file.rater_name if rater_at is None else cells[rater_at]
        answer = cells[label_at] if one_hot is None else one_hot.answer(line, cells)
        record = posts.record(line, cells, parser.named_votes(line, name, answer))
        if others and (key := hash((record.split, record.id, record.round, others))) not in stated:
            stated.add(key)
            yield record._replace(votes=others), None
        yield record, "" if time_at is None else cells[time_at]


def _columns_of_raters(posts: PostColumns, rater_at: int | None) -> list[Found]:
    """Such as a gold label beside each vote. A name that is also a row's rater means that rater."""
    file = posts.file
    words = words_naming_columns(posts)
    if not words or rater_at is None:
        return []
    in_rows = {cells[rater_at].strip() for cells in rows_ahead(file)}
    of_columns = [x for x in words if in_rows.isdisjoint(name for _, name in readings(x[0]))]
    return named_columns(posts, of_columns)
