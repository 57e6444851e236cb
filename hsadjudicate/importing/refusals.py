"""The message for a record that contradicts the project or another record."""

from collections import Counter
from typing import get_args

from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import InputFile, is_damaged, quoted
from hsadjudicate.formats.layouts.sheet import FILLED_BY_ANOTHER, SHEET
from hsadjudicate.formats.tables import has_rows
from hsadjudicate.records import MAX_UNKNOWN_VOTES
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import list_imported_files
from hsadjudicate.store.ingest_results import (
    ClashError,
    CountClashError,
    InferredRaterError,
    StatedValue,
    UnknownPostError,
)
from hsadjudicate.text import listed, listed_some

Refused = ClashError | CountClashError | UnknownPostError | InferredRaterError
REFUSED = get_args(Refused)

_LONG_REMEDY = (
    "pass --time-column so that the newest counts. If they are different posts, name more "
    "columns, as in --id-column A,B"
)


class ContradictionError(InputError):
    """A file was read as it should be, but differs from what is stored. No other reading helps."""


def refusal(store: Store, file: InputFile, error: Refused) -> InputError:
    record = error.record
    post = f"post {quoted(record.id)} of split {quoted(record.split)}"
    if isinstance(error, UnknownPostError):
        message = f"{post} is not in the project, and the row has no text to add it with. " + (
            f"That id is in {listed_some(map(quoted, error.splits))}: pass --split, or add a "
            "split column. If the file's posts are in several splits, pass --split '*'."
            if error.splits
            else "Import the posts first, name the text with --text-column, or pass --no-text to "
            "make posts without text."
        )
    elif isinstance(error, CountClashError):
        message = _count_clash(store, file, error, post)
    elif isinstance(error, InferredRaterError):
        message = (
            f"the votes of {quoted(error.rater.name)} come from a model that this project has on "
            "record, so a file cannot add to them or change them. Rename the column, or the "
            "rater with `hsadjudicate raters rename`."
        )
    else:
        message = _clash(store, file, error, post)
    if file.layout == SHEET:
        return ContradictionError(str(file.error(record.line, message)))
    if is_damaged(record.id):
        message += " The id looks damaged by a spreadsheet, so go back to the original file."
    is_stored = isinstance(error, ClashError | CountClashError) and not error.in_this_import
    return (ContradictionError if is_stored else InputError)(str(file.error(record.line, message)))


def _place(
    store: Store, file: InputFile, file_id: int | None, line: int | None, in_this_import: bool
) -> tuple[str, bool]:
    """Where something was stated earlier, and whether that is in the file being read."""
    files = list_imported_files(store)
    origin = next((known for known in files if known.id == file_id), None)
    if origin is None:
        return "the project", False
    if origin is files[-1]:
        return f"{file.unit} {line}", True
    unit = "row" if origin.is_frame or origin.format == SHEET or has_rows(origin.name) else "line"
    name = origin.path if origin.name == files[-1].name and in_this_import else origin.name
    place = f"{name or origin.name} {unit} {line}"
    return place if in_this_import else f"the project (from {place})", False


def _count_clash(store: Store, file: InputFile, clash: CountClashError, post: str) -> str:
    def tally(counts: Counter[str]) -> str:
        return listed([f"{count} {label}" for label, count in counts.items()], "and") or "none"

    if clash.origin is None:
        return f"the rows of {post} add up to more than {MAX_UNKNOWN_VOTES:,} votes. Check the ids."
    place, _ = _place(store, file, *clash.origin, clash.in_this_import)
    join = "To add them up, put the rows of both in one file"
    if clash.in_this_import:
        return (
            f"{post} also has votes by unknown raters in {place}, and nothing tells whether they "
            f"are the same votes. {join}. If they are different posts, give each file a --split."
        )
    return (
        f"the votes by unknown raters on {post} are {tally(clash.given)}, but "
        f"{tally(clash.stored)} in {place}. Pass --update to replace what is stored. {join} too."
    )


def _clash(store: Store, file: InputFile, clash: ClashError, post: str) -> str:
    vote, earlier = clash.vote, clash.earlier
    place, is_same_file = _place(store, file, earlier.file_id, earlier.line, clash.in_this_import)
    if vote and vote.round:
        post += f" in round {quoted(vote.round)}"
    # Whoever named the rounds has a clash within one.
    may_be_rounds = vote and not (vote.round or file.has_round_column)
    if vote is None:
        problem = f"{post} has {'a different' if earlier.value else 'no'} text in {place}."
    elif vote.label == earlier.value:
        given = StatedValue(vote.label, vote.probabilities, None, None)
        what = "another reason" if earlier.covers(given) else "other probabilities"
        problem = f"{quoted(vote.rater.name)} has {what} for {post} in {place}."
    else:
        problem = (
            f"{quoted(vote.rater.name)} gives {post} the label {vote.label}, but "
            f"{earlier.value} in {place}."
        )
    if file.layout == SHEET:
        remedy = "Pass --update to replace what is stored."
        if clash.in_this_import:
            remedy = "Delete one of the two, or make them agree."
        return f"{problem} {remedy} {FILLED_BY_ANOTHER}"
    if is_same_file:
        choice = "--keep-last takes the later vote" if vote else "--keep-text keeps the first text"
        is_long = vote and file.layout == "long table"
        other = _LONG_REMEDY if is_long and not file.options.per_file else "give them two ids"
        if is_long and file.options.multi and not file.options.counts:
            problem += " If both labels are meant, put them in one row, as in a;b."
            choice += ", and drops the earlier row's labels"
        rounds = " If a column tells their rounds, pass --round-column." if may_be_rounds else ""
        return f"{problem}{rounds} Delete one of the two, or {other}. {choice}."
    sentences = [problem]
    if vote is None and file.has_users_ids:
        sentences.append("If this copy of it is damaged, pass --keep-text to take only the votes.")
    elif not file.options.per_file and not file.is_frame:
        sentences.append("If each file is one annotator's, pass --rater-per-file.")
    if may_be_rounds:
        sentences.append("If it is another round, import this file with --round NAME.")
    apart = "If they are different posts, import this file with a --split of its own."
    if clash.in_this_import:
        return " ".join([*sentences, apart, "Otherwise, make the files agree."])
    return " ".join([*sentences, "Pass --update to replace what is stored.", apart])
