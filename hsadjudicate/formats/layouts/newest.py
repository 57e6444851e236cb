"""Where a rater answered twice in a round: the newest answer by its time, or the file's last."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from math import isnan

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.table import cell_text
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record, Vote

REPLACED = "a rater answered a post again, and only the newest answer counts."

# A record with at most one vote, and when the vote was given if that is known.
TimedRecord = tuple[Record, object]
TimeReader = Callable[[str], datetime]


def seconds(file: InputFile, line: int, time: object, tools_way: TimeReader | None = None) -> float:
    """A Unix or ISO 8601 time, or one in the tool's way, as a number; NaN where there is none."""
    text = cell_text(time).strip()
    with suppress(ValueError):
        return float(text or "nan")
    for read in filter(None, (datetime.fromisoformat, tools_way)):
        with suppress(ValueError):
            moment = read(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise file.error(
        line,
        f"the rater answered this post more than once, and the time {quoted(text)} cannot be "
        "ordered. Write times as 2024-01-31T09:30:00, or delete the older answer.",
    )


def newest_only(
    file: InputFile,
    parser: VoteParser,
    read: Callable[[InputFile, VoteParser], Iterator[TimedRecord]],
    tools_way: TimeReader | None = None,
) -> Iterator[Record]:
    """Reads ahead for repeats, keeping 8 bytes an answer, then yields what is not replaced.

    At equal times the later line wins. An answer with no time replaces none and is not
    replaced, so the import refuses it if it differs.
    """

    def read_ahead() -> Iterator[TimedRecord]:
        preview = file.preview()
        return read(preview, type(parser)(preview, parser.scheme))

    ahead = read_ahead() if parser.makes_votes else ()
    repeated = _repeated(_key(record) for record, _ in ahead if record.votes)
    newest: dict[int, tuple[float, int]] = {}
    if repeated:
        for position, (record, time) in enumerate(read_ahead()):
            if record.votes and (key := _key(record)) in repeated:
                when = seconds(file, record.line, time, tools_way)
                if not isnan(when):
                    newest[key] = max((when, position), newest.get(key, (when, position)))
    counting = {position for _, position in newest.values()}
    for position, (record, time) in enumerate(read(file, parser)):
        is_repeated = newest and record.votes and _key(record) in newest
        if is_repeated and position not in counting and cell_text(time).strip():
            file.notice(record.line, REPLACED)
            yield record._replace(votes=())
        else:
            yield record


def last_only(
    file: InputFile, parser: VoteParser, read: Callable[[InputFile, VoteParser], Iterator[Record]]
) -> Iterator[Record]:
    """For --keep-last: the records, less each vote that its rater gives again further on."""
    preview = file.preview()
    ahead = read(preview, type(parser)(preview, parser.scheme))
    left = _repeated(_key(record, vote) for record in ahead for vote in record.votes)
    for record in read(file, parser):
        last = []
        for vote in record.votes:
            if left.get(key := _key(record, vote), 1) > 1:
                left[key] -= 1
                file.notice(record.line, "a rater voted on a post again, and the last vote counts.")
            else:
                last.append(vote)
        yield record._replace(votes=tuple(last))


def _repeated(keys: Iterable[int]) -> dict[int, int]:
    """The keys that come more than once, and how often."""
    import numpy as np  # Here, because `import --help` lists the layouts.

    distinct, counts = np.unique(array("q", keys), return_counts=True)
    return dict(zip(distinct[counts > 1].tolist(), counts[counts > 1].tolist(), strict=True))


def _key(record: Record, vote: Vote | None = None) -> int:
    vote = vote or record.votes[0]
    return hash((record.split, record.id, vote.round or record.round, vote.rater.name))
