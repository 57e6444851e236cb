"""Joins a rater's rows on a post into one set, where a table has a row for each ticked label."""

from array import array
from collections.abc import Callable, Iterator

from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.newest import TimedRecord
from hsadjudicate.formats.vote_parser import VoteParser, spellings_in_set
from hsadjudicate.records import Record, Vote
from hsadjudicate.scheme import EMPTY_SET

_Reader = Callable[[InputFile, VoteParser], Iterator[TimedRecord]]


def joined(read: _Reader, file: InputFile, parser: VoteParser) -> Iterator[TimedRecord]:
    """The first of such rows gives the whole set. Rows with different times stay apart.

    `read` gives the time None to the votes in columns beside the rows', which are whole.
    """
    codes = _codes_of_repeats(read, file.preview(), parser)
    if not codes:
        yield from read(file, parser)
        return
    for record, time in read(file, parser):
        votes = []
        for vote in record.votes:
            code = codes.get(key := _key(record, vote, time))
            if code is None or vote.label == EMPTY_SET:
                votes.append(vote)
            elif code:
                answer, codes[key] = parser.scheme.answer(code), 0
                votes.append(vote._replace(label=answer, spelling=answer))
            else:
                file.skipped["joined to an earlier row's set"] += 1
        yield record._replace(votes=tuple(votes)), time


def _codes_of_repeats(read: _Reader, preview: InputFile, parser: VoteParser) -> dict[int, int]:
    """Nothing if at least as many rows list several labels, as each is then a whole answer."""
    import numpy as np  # Here, because `import --help` lists the layouts.

    scheme, keys, codes, code_of = parser.scheme, array("q"), array("Q"), dict[str, int]()
    is_list, lists = dict[str, bool](), 0
    for record, time in read(preview, type(parser)(preview, scheme)):
        for vote in () if time is None else record.votes:
            if vote.spelling not in code_of:
                is_list[vote.spelling] = len(spellings_in_set(scheme, vote.spelling)) > 1
                code_of[vote.spelling] = scheme.code(vote.label)
            lists += is_list[vote.spelling]
            if code := code_of[vote.spelling]:
                keys.append(_key(record, vote, time))
                codes.append(code)
    distinct, at, rows = np.unique(keys, return_inverse=True, return_counts=True)
    if np.count_nonzero(rows > 1) <= lists:
        return {}
    sets = np.zeros(len(distinct), np.uint64)
    np.bitwise_or.at(sets, at, codes)
    return dict(zip(distinct[rows > 1].tolist(), sets[rows > 1].tolist(), strict=True))


def _key(record: Record, vote: Vote, time: object) -> int:
    return hash((record.split, record.id, record.round, vote.rater.name, time))
