"""Tables of posts with a tick box for each label: one rater's, or several raters' by a pattern."""

from collections import defaultdict
from collections.abc import Iterator

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts import counts
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.post_columns import PostColumns, open_posts
from hsadjudicate.formats.layouts.wide import (
    EXPERT,
    named_columns,
    rater_columns,
    rows_with_votes,
    words_naming_columns,
)
from hsadjudicate.formats.options import is_pattern, rater_words
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record, Role
from hsadjudicate.text import listed_some


def recognise(start: FileStart) -> bool:
    options = start.options
    if not counts.recognise(start) or options.out_of:
        return False
    return options.multi or any(is_pattern(x) and not start.has_columns(x) for x in options.counts)


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        posts = PostColumns(table, parser)
        words = words_naming_columns(posts)
        beside = rater_columns(posts, named_columns(posts, words)) if words else []
        raters = _raters(posts, [x for x in rater_words(file.options) if x not in words])
        posts.finish()
        for line, cells, votes in rows_with_votes(parser, beside, table.rows):
            for name, role, boxes in raters:
                answer = boxes.answer(line, cells)
                # Of several raters, most may never have seen the post.
                if answer or len(raters) == 1 or parser.is_blank_answer(line, name, answer):
                    votes += parser.named_votes(line, name, answer, role)
            record = posts.record(line, cells, votes)
            if record.text == "" and not votes:
                file.skipped["with no text and no vote"] += 1
            else:
                yield record


def _raters(
    posts: PostColumns, named: list[tuple[str, Role]]
) -> list[tuple[str, Role, counts.CountColumns]]:
    """What a pattern's `*` stands for is a rater. Plain columns are those of the one `named`."""
    file = posts.file
    boxes: dict[str, dict[int, str]] = defaultdict(dict)
    for column, label in counts.counted_labels(posts):
        for at, rater in posts.matching(column).items():
            boxes[rater.strip(" _-.")][at] = label
    if "" in boxes:
        if len(boxes) > 1 or len(named) > 1:
            raise file.error(
                None,
                "it is not clear whose ticks --count names. Name one rater with --rater, or give "
                "only patterns, as in --count 'insult_*=insult', where * is the rater.",
            )
        name, role = named[0] if named else (EXPERT, Role.REFERENCE)
        return [(name, role, counts.CountColumns(posts, boxes[""]))]
    every = {label for own in boxes.values() for label in own.values()}
    for rater, own in boxes.items():
        if missing := every - set(own.values()):
            labels = listed_some(sorted(missing))
            file.remarks.append(f"{quoted(rater)} has no box for {labels}, which counts as a no.")
    return [(name, Role.HUMAN, counts.CountColumns(posts, own)) for name, own in boxes.items()]
