"""Tables with a column for each rater: which columns those are, and their votes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, starmap

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.post_columns import PostColumns, open_posts
from hsadjudicate.formats.options import is_pattern, rater_words, readings
from hsadjudicate.formats.reasons import with_reason
from hsadjudicate.formats.table import NO_HEADER, Row, after_prefix
from hsadjudicate.formats.vote_parser import BLANK, VoteParser
from hsadjudicate.question import FIRST_NAME
from hsadjudicate.records import Rater, Record, Role, Vote
from hsadjudicate.text import listed, listed_some

EXPERT = "expert"
Found = tuple[str, Role, int]
"""A rater's name and role, and its column."""

VotedRow = tuple[int, list[str], tuple[Vote, ...]]
BY_MODEL = (
    "Some of its final labels are model-labelled, by `rule model`, which rests on that project's "
    "audit. Here they are no final labels, and no person's votes."
)


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        yield from wide_records(PostColumns(table, parser), "label")


def wide_records(
    posts: PostColumns, expert_column: str, is_fixed: bool = False
) -> Iterator[Record]:
    """`expert_column` is the reference unless an option names one.

    With a rater per file it is that rater's, if it `is_fixed` or no other column holds labels.
    """
    for line, cells, votes in wide_rows(posts, expert_column, is_fixed):
        record = posts.record(line, cells, votes)
        if record.text == "" and all(vote.spelling is BLANK for vote in votes):
            posts.file.skipped["with no text and no vote"] += 1
        else:
            yield record


def wide_rows(posts: PostColumns, expert_column: str, is_fixed: bool = False) -> Iterator[VotedRow]:
    """Each row's line, cells and raters' votes. Assign any other columns of votes first."""
    columns = rater_columns(posts, _raters(posts, expert_column, is_fixed))
    posts.finish()
    rows = rows_with_votes(posts.parser, columns, _checking_header(posts))
    return without_model_labels(posts, columns, rows)


def _raters(posts: PostColumns, expert_column: str, is_fixed: bool) -> list[Found]:
    options, own_role = posts.file.options, posts.parser.file_role
    # The columns that the options name hold answers to the question that they were meant for.
    found = [] if posts.file.is_further else named_columns(posts, rater_words(options))
    taken = {*posts.uses, *(index for _, _, index in found)}
    chosen = options.label_column
    index = posts.label_column(expert_column, is_needed=not found)
    if index in taken:
        index = None
    if own_role and all(role is not own_role for _, role, _ in found):
        if index is None or not (is_fixed or chosen):
            index = own_column(posts, index, [x for x in posts.unassigned() if x not in taken])
        return [*found, (posts.file.rater_name, own_role, index)]
    if index is None or (options.reference and found):
        return found
    return [(EXPERT, Role.REFERENCE, index), *found]


def own_column(posts: PostColumns, usual: int | None, free: Sequence[int]) -> int:
    """Beside an annotator's labels there may be the corpus's, so two candidates are refused."""
    table = posts.table
    named = table.find(posts.file.rater_name)
    if named is not None and named in free:
        return named
    if posts.file.question != FIRST_NAME:  # Other questions may have the same labels.
        free = [] if usual is not None else [at for at in free if at != table.find(FIRST_NAME)]
    found = {*posts.holding_labels(free), *([] if usual is None else [usual])}
    if len(found) == 1:
        return found.pop()
    names = listed_some((quoted(table.header[index]) for index in sorted(found)), "or")
    seen = (
        f"could be in {names}." if found else f"are in no column known by name. {table.listing()}"
    )
    raise posts.file.error(None, f"its rater's labels {seen} Name the column with --label-column.")


def _checking_header(posts: PostColumns) -> Iterator[Row]:
    """The table's rows, with a remark if what was taken for its header seems to be one of them."""
    table = posts.table
    top = list(islice(table.rows, 100))
    for index in (*posts.label_columns, *posts.unassigned()) if table.has_header_row else ():
        name = table.header[index]
        if posts.parser.find(name) and any(cells[index] == name for _, cells in top):
            posts.file.remarks.append(
                f"The column {quoted(name)} is named like its labels, so the first row may be a "
                f"post, which was not imported. {NO_HEADER}"
            )
            break
    return chain(top, table.rows)


@dataclass(frozen=True)
class RaterColumn:
    """`probabilities` pairs a label's position in the scheme with its column."""

    rater: Rater
    index: int
    probabilities: tuple[tuple[int, int], ...] = ()
    reason_at: int | None = None


def named_columns(posts: PostColumns, words: Sequence[tuple[str, Role]]) -> list[Found]:
    """In the order of the options. A pattern leaves out the columns that are named outright."""
    table = posts.table
    outright: dict[tuple[str, Role], Found] = {}
    for word, role in words:
        for name, column in readings(word):
            if table.has(column):
                outright[word, role] = (name or column, role, table.require(column))
                break
    taken = {index for _, _, index in outright.values()}
    found: list[Found] = []
    for word, role in words:
        if (word, role) in outright:
            found.append(outright[word, role])
        else:
            found += _by_pattern(posts, word, role, taken)
    return list(dict.fromkeys(found))


def words_naming_columns(posts: PostColumns) -> list[tuple[str, Role]]:
    """Of --reference, --rater and --predictions, where the others name raters."""
    return [
        (word, role)
        for word, role in rater_words(posts.file.options)
        if any(posts.table.has(column) for _, column in readings(word))
    ]


def _by_pattern(posts: PostColumns, word: str, role: Role, taken: Collection[int]) -> list[Found]:
    header, every = posts.table.header, list(readings(word))
    name, pattern = every[1] if len(every) > 1 else every[0]
    matched = posts.matching(pattern)
    owners = {header[index].lower() for index in (*matched, *taken)}
    found = [
        (name.replace("*", wild) or header[index], role, index)
        for index, wild in matched.items()
        if index not in taken and not _is_probability(header[index], owners)
    ]
    if not found:
        raise posts.file.error(None, f"{quoted(pattern)} matches no column that is still free.")
    if len(found) > 1 and (role is Role.REFERENCE or (name and not is_pattern(name))):
        raise posts.file.error(
            None, f"{quoted(word)} is one rater, but matches {len(found)} columns. Name one."
        )
    return found


def _is_probability(name: str, owners: Collection[str]) -> bool:
    return any(after_prefix(f"{owner}_p_", name) for owner in owners if len(owner) < len(name) - 3)


def rater_columns(posts: PostColumns, found: Sequence[Found]) -> list[RaterColumn]:
    """Assigns each (name, role, column), and the probability columns that go with it."""
    if len({name for name, _, _ in found}) < len(found):
        raise posts.file.error(
            None, "two columns would be raters of one name. Rename one, or pass --reference."
        )
    posts.file.names_columns = True
    raters = [(posts.parser.rater(None, name, role), index) for name, role, index in found]
    if len({rater for rater, _ in raters}) < len(raters):
        raise posts.file.error(
            None, "with a rater per file, only one column can hold that rater's labels. Name one."
        )
    for rater, index in raters:
        posts.assign(index, f"{rater.role} {rater.name}", holds_labels=True)
    return [RaterColumn(r, index, _probabilities(posts, r.name, index)) for r, index in raters]


def _probabilities(posts: PostColumns, name: str, index: int) -> tuple[tuple[int, int], ...]:
    header, labels = posts.table.header, posts.parser.scheme.labels
    pairs = []
    for at in posts.unassigned():
        if spelling := after_prefix(f"{header[index]}_p_", header[at]):
            label = posts.parser.find(spelling)
            if label is None or label not in labels:
                raise posts.file.error(
                    None,
                    f"the column {quoted(header[at])} is not the probability of {listed(labels)}. "
                    "Rename it, or map its label with --map.",
                )
            pairs.append((labels.index(label), posts.assign(at, f"probabilities of {name}")))
    present = {position for position, _ in pairs}
    if pairs and len(present) < len(labels):
        missing = [f"{header[index]}_p_{x}" for i, x in enumerate(labels) if i not in present]
        raise posts.file.error(
            None, f"it has probabilities for only some labels. Add {listed(missing, 'and')}."
        )
    return tuple(pairs)


def without_model_labels(
    posts: PostColumns, columns: Sequence[RaterColumn], rows: Iterator[VotedRow]
) -> Iterator[VotedRow]:
    """In our exports and releases, a final label that `rule model` gave is no person's vote."""
    table, sources = posts.table, {}
    for column in (column for column in columns if column.rater.role is not Role.MODEL):
        name = table.header[column.index]
        if name.split(".")[-1] == "final":
            prefix, ours = name.removesuffix("final"), "adjudicator"
        else:
            prefix, ours = "" if name == "label" else f"{name}.", "made_by"
        if table.has(prefix + ours) and (at := table.find(prefix + "source")) is not None:
            sources[column.rater] = at

    def kept(line: int, cells: list[str], votes: tuple[Vote, ...]) -> VotedRow:
        by_model = {rater for rater, at in sources.items() if cells[at] == "model"}
        if by_model and BY_MODEL not in posts.file.remarks:
            posts.file.remarks.append(BY_MODEL)
        return line, cells, tuple(vote for vote in votes if vote.rater not in by_model)

    return starmap(kept, rows) if sources else rows


def rows_with_votes(
    parser: VoteParser, columns: Sequence[RaterColumn], rows: Iterator[Row]
) -> Iterator[VotedRow]:
    # Rows share their few distinct votes instead of building millions.
    known: list[tuple[RaterColumn, int, dict[str, Vote]]] = [(c, c.index, {}) for c in columns]
    blank = parser.blank_label
    for line, cells in rows:
        votes = []
        for column, index, seen in known:
            cell = cells[index]
            vote = seen.get(cell)
            if vote is None and cell:
                vote = parser.vote(line, column.rater, cell)
                if vote and parser.remembers(cell):
                    seen[cell] = vote
            if blank and parser.is_blank_answer(line, column.rater.name, cell):
                vote = Vote(column.rater, blank, BLANK)
            if column.probabilities:
                vote = _with_probabilities(parser, line, cells, column, vote)
            if column.reason_at is not None:
                vote = with_reason(parser.file, line, vote, cells[column.reason_at])
            if vote:
                votes.append(vote)
        yield line, cells, tuple(votes)


def _with_probabilities(
    parser: VoteParser, line: int, cells: list[str], column: RaterColumn, vote: Vote | None
) -> Vote | None:
    given = [(position, cells[at]) for position, at in column.probabilities]
    if not any(cell.strip() for _, cell in given) or (vote is None and cells[column.index].strip()):
        return vote
    if vote is None:
        raise parser.file.error(
            line, f"{quoted(column.rater.name)} has probabilities but no label. Add the label."
        )
    shares = parser.probabilities(line, column.rater, given)
    if not parser.scheme.multi and shares[parser.scheme.code(vote.label)] < max(shares):
        advice = (
            "The label is kept, though columns that map to one label add up to more for another."
            if len(given) > len(shares)
            else "Check that the columns of probabilities are named right."
        )
        parser.file.notice(
            line, f"the label of {quoted(column.rater.name)} is not its most probable one. {advice}"
        )
    return Vote(vote.rater, vote.label, vote.spelling, shares)
