"""Importing files into a project, all or nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from hsadjudicate.corpora import HATECHECK
from hsadjudicate.errors import InputError
from hsadjudicate.formats import limits
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.corpora import HATECHECK_ID
from hsadjudicate.formats.layouts.sheet import SHEET
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.parts import open_parts
from hsadjudicate.formats.reading import read_records
from hsadjudicate.formats.reasons import require_reasons
from hsadjudicate.formats.table import column_key
from hsadjudicate.importing.matching import Matching
from hsadjudicate.importing.questions import columns_read, ready_files, settle_question
from hsadjudicate.importing.refusals import REFUSED, refusal
from hsadjudicate.importing.sheets.votes import sheet_steps
from hsadjudicate.importing.steps import Step, plan_steps
from hsadjudicate.importing.summary import (
    FileSummary,
    ImportSummary,
    column_warnings,
    overlap,
    repeats,
    rounds_met,
    spelled_labels,
    warnings,
    work_done,
)
from hsadjudicate.records import UNKNOWN_RATERS, Record, Role
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.loading import load_state
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import has_layout, note_answer_columns, note_unpaired_ticks
from hsadjudicate.store.ingest import Ingest
from hsadjudicate.store.ingest_results import ImportCounts
from hsadjudicate.store.posts import (
    count_posts,
    get_posts,
    has_post,
    list_splits,
    posts_without_text,
)
from hsadjudicate.store.questions import list_questions, question_of
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.vote_columns import ROUND
from hsadjudicate.text import bare_name, counted, listed_some

FileProgress = Callable[[Path, float], None]
"""Told the file that is being read, and the share of it that is done."""

_BATCH_RECORDS, _BATCH_SIZE = 2000, 4_000_000


def import_files(store: Store, paths: Sequence[Path], options: ImportOptions) -> ImportSummary:
    """Add the files' posts and votes. Call it while writing."""
    with open_parts(paths) as parts:
        return import_inputs(store, parts(options), options)


def import_inputs(
    store: Store,
    inputs: Sequence[InputFile],
    options: ImportOptions,
    progress: FileProgress = lambda file, done: None,
) -> ImportSummary:
    """The same for files that are open for reading, or frames that stand in for them."""
    raters = {rater.name for rater in list_raters(store)}
    if options.per_file and len({*raters, *(x.rater_name for x in inputs)}) > limits.RATERS:
        raise InputError(
            f"Each of these {len(inputs):,} files would be a rater, and a project has at most "
            f"{limits.RATERS:,}. If a file is not one rater's, name who voted with --rater-column."
        )
    of_sheets = sheet_steps(store, inputs, options)
    steps = of_sheets or plan_steps(store, inputs, options)
    first, *others = [_take(store, step, progress) for step in steps]
    summary = first.with_further(others)
    return replace(summary, work=work_done(store)) if of_sheets else summary


def _take(store: Store, step: Step, progress: FileProgress) -> ImportSummary:
    inputs, options = step.files, step.options
    earlier = {question.id: question for question in list_questions(store)}
    had_posts = bool(count_posts(store))
    store = settle_question(store, inputs, options, step.known)
    ready_files(store, inputs, options, step.known)
    question = question_of(store)
    scheme, before = question.scheme, earlier.get(question.id)
    ingest = Ingest(store, options.update, options.keep_text, options.no_text, options.round)
    alike = {bare_name(name): name for name in ingest.roles}
    has_hatecheck, summaries = has_layout(store, HATECHECK), []
    for file in inputs:
        file.project_ids = (HATECHECK_ID,) if has_hatecheck else ()
        summaries.append(_import_file(ingest, file, scheme, alike, progress))
        has_hatecheck |= file.layout == HATECHECK
    require_reasons(inputs)
    stale, dropped, dropped_others = ingest.finish()
    others = {x for file in inputs for x in file.columns if column_key(x) in file.others_columns}
    kept = ingest.vote_columns.finish(others)
    for at, file in enumerate(inputs):
        _remark_on_columns(file, summaries[at].counts, {column.name for column in kept})
        summaries[at] = replace(summaries[at], notices=tuple(file.notices))
    note_answer_columns(store, (name for file in inputs for name in columns_read(file)))
    state = load_state(store)
    # The warnings are about misread raters, and a sheet's is known.
    unsure = (x for x in summaries if x.layout != SHEET)
    raters = list(dict.fromkeys(rater for file in unsure for rater in file.raters))
    new_posts = sum(file.counts.new_posts.total() for file in summaries)
    repeated = list(repeats(store, range(len(state) - new_posts, len(state))))
    roles = [rater.role for rater in (*state.raters, *state.excluded)]
    had = before and (before.condition, before.scheme.multi)
    return ImportSummary(
        store.path,
        tuple(summaries),
        question,
        posts=len(state),
        raters=len(roles) - roles.count(Role.UNKNOWN),
        has_unknown_raters=Role.UNKNOWN in roles,
        overlap=overlap(state),
        warnings=(
            *warnings(state, raters),
            *repeated,
            *(x for its in kept for x in column_warnings(its)),
        ),
        vote_columns=tuple(kept),
        repeats_texts=bool(repeated),
        changed_labels=bool(had_posts and before and before.scheme.labels != scheme.labels),
        is_one_of_several=len(store.each_question()) > 1,
        is_new_question=before is None,
        changed_kind=had != (question.condition, scheme.multi),
        left_out=state.count_left_out(),
        unread_questions=() if options.all_questions else _unread_questions(inputs),
        rounds=rounds_met(store, ingest.rounds),
        stale=stale,
        dropped_votes=dropped,
        dropped_non_votes=dropped_others,
        dry_run=options.dry_run,
    )


def _unread_questions(files: Sequence[InputFile]) -> tuple[str, ...]:
    unread = (
        name
        for file in files
        for name, problem in file.asked.items()
        if not problem
        and column_key(name) not in {column_key(file.asked_read), *file.others_columns}
    )
    return tuple(dict.fromkeys(unread))


def _batches(records: Iterator[Record]) -> Iterator[list[Record]]:
    """Batches that are bounded in bytes too, since a record may be long or have many votes."""
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record.text or "") + 200 * len(record.votes)
        for vote in record.votes:
            if vote.reason:
                size += len(vote.reason)
        if record.unknown:
            size += 200 * len(record.unknown)
        if record.extra:
            size += sum(map(len, record.extra.values())) + 100 * len(record.extra)
        if len(batch) == _BATCH_RECORDS or size > _BATCH_SIZE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _import_file(
    ingest: Ingest, file: InputFile, scheme: Scheme, alike: dict[str, str], progress: FileProgress
) -> FileSummary:
    """`alike` has the project's raters by their `bare_name`, and gains the file's."""
    progress(file.path, 0)
    most_rows = file.options.most_rows
    votes: Counter[tuple[str, str, str]] = Counter()
    path = None if file.is_frame else file.origin
    if path and ingest.store.path.exists() and path.samefile(ingest.store.path):
        raise file.error(None, "it is the project itself. Name the project with --db only.")
    file.project_has_posts = bool(count_posts(ingest.store))
    file.project_has = partial(has_post, ingest.store)
    ingest.start_file(file.short_name, path, "" if most_rows else file.sha256())
    matching, raters, is_empty = Matching(ingest, file), 0, True
    try:
        for batch in _batches(islice(read_records(file, scheme), most_rows)):
            if is_empty:
                ingest.rounds.take_order(file.round_order)
            if len(file.raters) > raters:
                _add_raters(ingest, file, raters, alike)
                raters = len(file.raters)
            ingest.add(
                matching.apply(batch),
                file.has_users_ids,
                file.layout == "table",
                file.has_round_column or file.layout == SHEET,
                file.vote_columns,
            )
            votes.update([(v.rater.name, v.spelling, v.label) for r in batch for v in r.votes])
            if UNKNOWN_RATERS in file.raters:
                unknown = [vote for record in batch for vote in record.unknown or ()]
                votes.update([(v.rater.name, v.spelling, v.label) for v in unknown])
            is_empty = False
            progress(file.path, file.progress())
        if is_empty and not file.may_be_empty:
            raise file.error(None, "it has no posts.")
        if not most_rows:
            matching.finish()
        if file.was_guarded:
            file.layout += " (guard apostrophes removed)"
        if file.has_unpaired_ticks:
            note_unpaired_ticks(ingest.store)
            file.remarks.append(
                "Counts do not say who ticked which labels together. Each label's figures are "
                "right, and those that compare whole sets are withheld."
            )
        mapping = dict(spelled_labels(votes, scheme).keys())
        ingest.end_file(file.layout, mapping, file.abstentions)
    except REFUSED as error:
        raise refusal(ingest.store, file, error) from None
    if (
        file.options.per_file
        and not file.is_further
        and file.rater_name not in {name for name, _, _ in votes}
    ):
        file.remarks.append(
            f"It has no vote by {quoted(file.rater_name)}. If it should, check --label-column."
        )
    _remark_on_results(ingest, file)
    return FileSummary(
        Path(file.name),
        file.layout,
        file.rows,
        file.skipped,
        file.columns,
        tuple(file.raters.values()),
        votes,
        ingest.counts,
        tuple(file.notices),
        file.unanswered,
    )


def _remark_on_results(ingest: Ingest, file: InputFile) -> None:
    counts = ingest.counts
    splits = list_splits(ingest.store)
    spellings = Counter(map(bare_name, splits))
    if alike := [quoted(split) for split in counts.new_posts if spellings[bare_name(split)] > 1]:
        file.remarks.append(
            "Splits that differ only in letter case or punctuation stay apart. "
            f"Check {listed_some(alike)}."
        )
    if twin := ingest.twin_split():
        file.remarks.append(
            f"It adds posts that are also in the split {quoted(twin)}, so they count twice. To "
            "add votes to a split's posts, name it with --split, or pass --split '*'."
        )
    first_new = count_posts(ingest.store) - counts.new_posts.total()
    if not file.options.no_text and len(textless := posts_without_text(ingest.store, first_new)):
        (first,) = get_posts(ingest.store, textless[:1]).values()
        file.remarks.append(
            f"Kept {counted(len(textless), 'post')} without text, such as {quoted(first.id)}. "
            "Models skip them, and a later import can give them their text."
        )
    if counts.kept_texts:
        file.remarks.append(
            f"In {counted(counts.kept_texts, 'row')} the text differs, and the stored one was kept."
        )
    if counts.added_up:
        file.remarks.append(
            f"Added up the votes by unknown raters on {counted(counts.added_up, 'post')} with "
            "several rows. If those rows are copies, delete them and import again with --update."
        )
    if counts.already_decided:
        file.remarks.append(
            f"{counted(counts.already_decided, 'post')} had decisions here already, which were "
            "kept. `hsadjudicate merge` combines the decisions of two projects."
        )


def _remark_on_columns(file: InputFile, counts: ImportCounts, of_votes: Set[str]) -> None:
    """On those that vary within a post, and were not kept with the votes."""
    left = {name: rows for name, rows in counts.differing_columns.items() if name not in of_votes}
    if not left:
        return
    is_all = len(left) == len(counts.differing_columns)
    rows = counts.differing_extras if is_all else max(left.values())
    rounds = [name for name in left if column_key(name) == ROUND]
    file.remarks.append(
        f"In {counted(rows, 'row')}, an unused column differs from what the post already has, and "
        f"the {'last' if file.options.update else 'first'} value was kept: "
        f"{listed_some(map(quoted, left))}. Such a column cannot group or choose posts, until "
        "--update gives each post one value."
        + (f" To keep each vote's round, pass --round-column {rounds[0]}." if rounds else "")
    )


def _add_raters(ingest: Ingest, file: InputFile, done: int, alike: dict[str, str]) -> None:
    """Add the file's raters after the first `done`, unless the project has them."""
    stored = ingest.roles
    for rater in list(file.raters.values())[done:]:
        name, role = quoted(rater.name), stored.get(rater.name)
        is_excluded = rater.name in file.excluded
        if rater.name == UNKNOWN_RATERS:
            continue  # The store makes as many place-holders as the posts need.
        if role is None and (renamed := ingest.follow_rename(rater)):
            file.remarks.append(f"{name} is the rater that is now called {quoted(renamed)}.")
        elif role is None:
            if rater.role is Role.REFERENCE and Role.REFERENCE in stored.values():
                reference = next(known for known, its in stored.items() if its is Role.REFERENCE)
                raise file.error(
                    None,
                    f"{name} would be a second reference, beside {quoted(reference)}. Import it "
                    "with --rater, or give its column the reference's name and pass --reference.",
                )
            if len(stored) >= limits.RATERS:
                raise file.error(None, f"a project has at most {limits.RATERS:,} raters.")
            if (other := alike.setdefault(bare_name(rater.name), rater.name)) != rater.name:
                file.remarks.append(
                    f"{name} and {quoted(other)} are two raters. If they are one, join them "
                    "with `hsadjudicate raters merge`."
                )
            ingest.add_rater(rater, is_excluded)
        elif is_excluded:
            if not ingest.is_excluded(rater.name):
                file.remarks.append(
                    f"{name} is excluded there, but not here. `hsadjudicate raters exclude` "
                    "changes that."
                )
        elif (role is Role.MODEL) != (rater.role is Role.MODEL):
            raise file.error(
                None,
                f"{name} is a {role} rater in the project, but a {rater.role} rater here. Name it "
                "with the same option as before, or rename one of them.",
            )
        elif role is not rater.role:
            file.remarks.append(
                f"{name} stays a {role} rater. `hsadjudicate raters reference` changes that."
            )
