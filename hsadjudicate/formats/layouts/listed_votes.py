"""Tables with several votes in a cell or in numbered slots, perhaps with who gave each."""

from collections.abc import Iterator
from functools import lru_cache, partial

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.post_columns import PostColumns, open_posts
from hsadjudicate.formats.layouts.wide import wide_rows
from hsadjudicate.formats.nested import split_cell
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import MAX_UNKNOWN_VOTES, Record, Vote
from hsadjudicate.text import counted, listed_some


def recognise(start: FileStart) -> bool:
    return bool(start.options.votes_column)


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        posts = PostColumns(table, parser)
        slots = _slots(posts)
        answers_in = lru_cache(1000)(partial(_answers, parser, len(slots) > 1))
        for line, cells, votes in wide_rows(posts, "label"):
            named = list(votes)
            unknown: list[Vote] = []
            for votes_at, raters_at in slots:
                answers = answers_in(cells[votes_at])
                if raters_at is None:
                    cast = (parser.vote(line, parser.unknown_rater(), x) for x in answers)
                    unknown += filter(None, cast)
                elif answers:
                    names = _names(file, line, cells[raters_at], answers, len(slots) > 1)
                    for name, answer in zip(names, answers, strict=True):
                        if answer:
                            named += parser.named_votes(line, name, answer)
                        else:
                            named += parser.blank_votes(line, name)
                elif len(slots) > 1:
                    named += parser.blank_votes(line, cells[raters_at])
            if len(unknown) > MAX_UNKNOWN_VOTES:
                raise file.error(line, f"it lists more than {MAX_UNKNOWN_VOTES:,} votes.")
            record = posts.record(line, cells, tuple(named))
            if record.text == "" and not (named or unknown):
                file.skipped["with no text and no vote"] += 1
            else:
                yield record._replace(unknown=tuple(unknown) or None)


def _answers(parser: VoteParser, is_slot: bool, cell: str) -> list[str]:
    """A slot holds one set. One column holds a list of them, as [["a", "b"], []] or a;b|a."""
    if not parser.scheme.multi:
        return split_cell(cell, parser.is_known)
    return split_cell(cell, lambda text: is_slot or parser.scheme.find_label(text))


def _names(file: InputFile, line: int, cell: str, answers: list[str], is_slot: bool) -> list[str]:
    names = split_cell(cell, lambda text: is_slot and len(answers) == 1 and text[0] != "[")
    if len(names) != len(answers):
        raise file.error(
            line,
            f"it has {counted(len(answers), 'vote')} but {counted(len(names), 'rater')} in "
            f"{quoted(cell)}. Make them pair up, or leave out --rater-column to read the votes "
            "without their raters.",
        )
    return names


def _slots(posts: PostColumns) -> list[tuple[int, int | None]]:
    """Each column of votes, with the column of raters whose name has the same number."""
    options, header = posts.file.options, posts.table.header
    words = {"votes": options.votes_column or "", "raters": options.rater_column or ""}
    found: dict[str, dict[int, str]] = {}
    # `ann*` also matches what `ann*_label` does, so the longer pattern chooses first.
    for use in sorted(filter(words.get, words), key=lambda use: -len(words[use])):
        found[use] = posts.matching(words[use])
        for index in found[use]:
            posts.assign(index, use, holds_labels=use == "votes")
    votes, raters = found["votes"], found.get("raters")
    if raters is None:
        return [(index, None) for index in votes]
    if len(votes) == len(raters) == 1:
        return [(min(votes), min(raters))]
    beside = {column_key(number): index for index, number in raters.items()}
    if sorted(map(column_key, votes.values())) != sorted(beside) or len(beside) < len(raters):
        raise posts.file.error(
            None,
            f"the votes in {listed_some(quoted(header[at]) for at in votes)} do not pair up with "
            f"the raters in {listed_some(quoted(header[at]) for at in raters)}. Give patterns "
            "such as 'vote_*' and 'rater_*', in which * stands for the same numbers.",
        )
    return [(index, beside[column_key(number)]) for index, number in votes.items()]
