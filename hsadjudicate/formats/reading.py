"""Streams a file's records, with the checks that hold for every layout."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from hsadjudicate.formats import limits
from hsadjudicate.formats.input_file import UNKNOWN_IN_ROUND, InputFile, LongIds, is_damaged, quoted
from hsadjudicate.formats.layouts.known import layout_of
from hsadjudicate.formats.layouts.newest import last_only
from hsadjudicate.formats.reasons import Reasons
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import NAME_CHARS, Record, Role
from hsadjudicate.scheme import Scheme
from hsadjudicate.text import listed_some

_BAD_SPLIT = f"the split is empty or over {NAME_CHARS:,} characters. Give it a short name."
_LONG_NAMES = (
    "the names of its unused columns, which are kept with each post, would take far more room than "
    "the file does. Shorten them, or remove those columns."
)
_NO_ROUND = "its round is empty, so its votes have none, and count as the earliest."


def read_records(file: InputFile, scheme: Scheme) -> Iterator[Record]:
    """The file's records. Once they are all read, `file` holds its counts and notices."""
    if file.sheet_votes is not None:
        yield from file.sheet_votes
        return
    layout, parser = layout_of(file), VoteParser(file, scheme)
    file.layout = layout.name
    long_ids, repeated_names = LongIds(), 0
    keep_last, reasons = file.options.keep_last, Reasons(file) if file.options.reasons else None
    others, has_rounds = file.others_columns, file.options.round or file.options.round_column
    others_use = cache(lambda column: others.get(column_key(column)))
    for record in last_only(file, parser, layout.read) if keep_last else layout.read(file, parser):
        line, split, post_id = record.line, record.split, record.id
        if not post_id:
            raise file.error(line, "the id is empty. Fill it in, or delete the row.")
        if not 0 < len(split) <= NAME_CHARS:
            raise file.error(line, _BAD_SPLIT)
        if file.text_files and record.text is None:
            record = record._replace(text=_text_in_file(file, record))
        _check_lengths(file, record)
        if record.extra:
            repeated_names += sum(map(len, record.extra))
            if repeated_names > file.plausible_size:
                raise file.error(line, _LONG_NAMES)
        if post_id.isdigit():
            long_ids.add(post_id)
        elif is_damaged(post_id):
            file.notice(line, file.damaged_id)
        elif post_id.endswith(".0") and post_id[:-2].isdigit():
            file.notice(line, "the id ends in .0, so it does not match the same id without.")
        if reasons:
            record = reasons.move(record)
        if has_rounds:
            record = _in_round(file, record)
        if others and record.extra and not file.keeps_others_columns:
            own = {name: cell for name, cell in record.extra.items() if not others_use(name)}
            record = record._replace(extra=own)
        yield record
    parser.finish()
    if (column := file.options.round_column) and file.rows and not file.has_round_column:
        raise file.error(None, f"it has no {quoted(column)} to tell the rounds. Pass --round NAME.")
    if reasons:
        reasons.finish()
    for name, use in file.columns.items():
        if use in ("kept", "not kept") and (other := others_use(name)):
            file.columns[name] = other
    if long_ids.rounded:
        file.remarks.append(
            "Its long ids end in zeros after 15 digits, so a spreadsheet has probably damaged them."
        )


def _in_round(file: InputFile, record: Record) -> Record:
    """With its row's round, or else that of --round, on each vote that has none."""
    name = record.round or file.options.round
    if not name:
        if any(not vote.round for vote in record.votes) and file.has_round_column:
            file.notice(record.line, _NO_ROUND)
        return record
    votes = []
    for vote in (*record.votes, *(record.unknown or ())):
        if vote.round or not file.in_named_round(vote.rater.name):
            votes.append(vote)
        elif vote.rater.role is Role.UNKNOWN:
            raise file.error(record.line, UNKNOWN_IN_ROUND)
        else:
            votes.append(vote._replace(round=name))
    return record._replace(votes=tuple(votes[: len(record.votes)]))


def _text_in_file(file: InputFile, record: Record) -> str:
    """A corpus may hold a post's file again in a folder of samples."""
    texts = {}
    for own in file.text_files.get(record.id, ()):
        with own.binary() as stream:
            lines = islice(own.lines(stream), limits.CELL_CHARS + 1)
            texts["".join(lines).rstrip("\r\n")] = own.name
    if len(texts) > 1:
        names = listed_some(texts.values())
        raise file.error(record.line, f"{quoted(record.id)} names {names}, whose texts differ.")
    return next(iter(texts), "")


def _check_lengths(file: InputFile, record: Record) -> None:
    """Whatever is stored must fit in a CSV cell, so that an export can be imported again."""
    line = record.line
    file.check_length(line, "the id", record.id)
    file.check_length(line, "the text", record.text or "")
    if record.extra:
        file.check_length(line, "a cell", max(record.extra.values(), key=len))
    for decision in record.decisions:
        file.check_length(line, "the note", decision.note)
        file.check_length(line, "an adjudicator's name", decision.adjudicator)
        file.check_length(line, "the reason", decision.why)
