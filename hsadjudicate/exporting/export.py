"""Writing an export, and saying what it holds."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.asked import Asked
from hsadjudicate.exporting.earlier_votes import EarlierVotes
from hsadjudicate.exporting.log_table import LogTable
from hsadjudicate.exporting.output import safe_output
from hsadjudicate.exporting.post_table import PostTable
from hsadjudicate.exporting.vote_table import VoteTable
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.formats.writing import ColumnTypes, output_format, write_csv, write_table
from hsadjudicate.keywords import PathName, as_path
from hsadjudicate.records import spoken_source
from hsadjudicate.report.model_rule import CLOSED_BY_MODEL
from hsadjudicate.state.question_state import LABELLED
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import has_unpaired_ticks
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.text import counted, listed_some

OnWritten = Callable[[float], None]
"""Told the share of the posts that is written."""
UNPAIRED = (
    "were made from counts of ticks. Each label's votes are right, but not which labels one "
    "rater gave together."
)


def _by_source(sources: Mapping[str, int]) -> str:
    return ", ".join(
        f"{count:,} {spoken_source(source)}" for source, count in sources.items() if count
    )


@dataclass(frozen=True)
class ExportSummary:
    """`sources` counts the exported posts by where their final label comes from."""

    target: str
    rows: int
    unit: str
    """What a row holds: a `post`, a `vote` or an `event`."""
    sources: dict[str, int]
    stale: int
    guarded: int
    excluded_raters: int
    excluded_posts: int
    """Those whose votes were left out."""
    on_questions: Sequence[str] = ()
    """The notices about further questions, rounds, follow-ups and sets."""

    @property
    def message(self) -> str:
        if self.unit != "post":
            return f"Wrote {counted(self.rows, self.unit)} to {self.target}."
        parts = _by_source(self.sources)
        return f"Wrote {counted(self.rows, 'post')} to {self.target}{parts and ': '}{parts}."

    @property
    def notices(self) -> list[str]:
        notices = []
        if self.unit == "vote" and self.excluded_raters:
            notices.append(f"Left out: {counted(self.excluded_raters, 'excluded rater')}.")
        if self.unit == "vote" and self.excluded_posts:
            notices.append(f"Left out: {counted(self.excluded_posts, 'excluded post')}.")
        if self.unit == "post":
            if unlabelled := self.sources["conflict"] + self.sources["unresolved"]:
                notices.append(f"No final label yet: {counted(unlabelled, 'post')}.")
            if self.stale:
                notices.append(f"Decided before a change: {counted(self.stale, 'stale post')}.")
        notices += self.on_questions
        if self.guarded:
            notices.append(
                f"{counted(self.guarded, 'cell')} that a spreadsheet would run as a formula gained "
                "an apostrophe, which import removes again. --raw writes exact cells for pandas, "
                "and .xlsx keeps long ids whole in Excel."
            )
        return notices


def _on_questions(
    questions: Sequence[Asked], others: Sequence[str], posts: Ints, unit: str, all_rounds: bool
) -> Iterator[str]:
    if others:
        yield f"This is the first question. --all-questions adds {listed_some(others)}."
    for _, state, _ in questions[1:] if unit == "post" and len(posts) else ():
        yield f"{state.question.name}: {_by_source(state.count_sources(posts))}."
    if unit == "event":
        return
    for _, state, _ in questions if unit == "post" else ():
        if by_model := state.count_closed_by_model(posts):
            yield f"{state.question.name}: {CLOSED_BY_MODEL}: {counted(by_model, 'post')}."
    uncounted = [
        EarlierVotes(store, state).count(posts, {state.raters[n].id for n in scope.chosen(state)})
        for store, state, scope in questions
    ]
    if (votes := sum(each.earlier for each in uncounted)) and not all_rounds:
        yield (
            f"Left out, as the rater answered again in a later round: {counted(votes, 'vote')}. "
            f"{'' if unit == 'vote' else '--long '}--all-rounds adds them."
        )
    closed = (asked.state.count_left_out(posts) for asked in questions)
    if votes := sum(each.closed for each in uncounted) if all_rounds else sum(closed):
        place = "Left out" if unit == "vote" else "Set apart in left_out"
        yield f"{place}, as the rater's own answer closes the question: {counted(votes, 'vote')}."
    for store, state, _ in questions:
        if has_unpaired_ticks(store):
            yield f"The unknown raters' sets for {state.question.name} {UNPAIRED}"


def _write(
    store: Store,
    out: PathName | TextIO,
    columns: ColumnTypes,
    rows: Iterator[Sequence[object]],
    options: ExportOptions,
) -> tuple[str, int]:
    """Returns what to call `out`, and the number of cells guarded against formulas."""
    if isinstance(out, str | os.PathLike):
        with safe_output(store, as_path(out)) as draft:
            kind = output_format(Path(out), options.format)
            return str(Path(out)), write_table(draft, kind, columns, rows, options.raw)
    if options.format not in (None, "csv", "tsv"):
        raise InputError(f"Standard output takes CSV or TSV. Name a file for {options.format}.")
    separator = "\t" if options.format == "tsv" else ","
    return "standard output", write_csv(out, list(columns), rows, options.raw, separator)


def export(
    questions: Sequence[Asked],
    others: Sequence[str],
    out: PathName | TextIO,
    posts: Ints,
    options: ExportOptions,
    progress: OnWritten,
) -> ExportSummary:
    """Write these posts, while reading. A failure leaves an earlier file as it was.

    `others` names the questions that are left out without the user's having said so.
    """
    (store, state, _), states = questions[0], [asked.state for asked in questions]
    if options.only_adjudicated:
        posts = posts[np.any([each.marked(LABELLED, posts) for each in states], axis=0)]
    excluded = 0
    if options.long:  # A vote's row has no source to show that its post is excluded.
        excluded = int(np.count_nonzero(~state.included(posts)))
        posts = posts[state.included(posts)]
    unit = "event" if options.log else "vote" if options.long else "post"
    kind = LogTable if options.log else VoteTable if options.long else PostTable
    table, written = kind(questions, options), 0

    def counting() -> Iterator[Sequence[object]]:
        nonlocal written
        for written, row in enumerate(table.rows(posts), 1):
            if not written % 5000:
                progress(min(written / len(posts), 1))
            yield row

    target, guarded = _write(store, out, table.columns, counting(), options)
    return ExportSummary(
        target,
        written,
        unit,
        state.count_sources(posts),
        stale=int(np.any([each.marked(Mark.STALE, posts) for each in states], axis=0).sum()),
        guarded=guarded,
        excluded_raters=len({rater.id for each in states for rater in each.excluded}),
        excluded_posts=excluded,
        on_questions=tuple(_on_questions(questions, others, posts, unit, options.all_rounds)),
    )
