"""A *reading* is a proposal that has been tried as a dry run, and has read the files sensibly."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from hsadjudicate.agreement import many_raters
from hsadjudicate.errors import InputError
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.parts import Parts
from hsadjudicate.formats.table import column_key
from hsadjudicate.importing.files import FileProgress, import_inputs
from hsadjudicate.importing.sheets.owners import SheetFinder
from hsadjudicate.importing.suggestion.steps import (
    Proposal,
)
from hsadjudicate.importing.summary import ImportSummary
from hsadjudicate.keywords import command_line, unused_name
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.opening import creating
from hsadjudicate.store.posts import count_posts
from hsadjudicate.store.questions import find_question
from hsadjudicate.store.sheets import list_sheets

if TYPE_CHECKING:
    from pandas import DataFrame

Transaction = Callable[[bool], AbstractContextManager[Store]]
"""It is told whether this is a dry run."""

TRIAL_ROWS = 2000


class FurtherError(Exception):
    """A further question that is new cannot be read, so the import starts again without it."""

    def __init__(self, question: str, why: str) -> None:
        super().__init__(why)
        self.question = question


@dataclass(frozen=True)
class Reading:
    proposal: Proposal
    """Without any further question that could not be read."""
    summary: ImportSummary
    """Of the dry run. Its `path` is the project that it is for."""
    is_sure: bool
    is_partial: bool
    """Whether only the first `TRIAL_ROWS` were tried."""
    figures: object
    """Only for one that is `compared` with others, as they take a second load of the project."""


@dataclass(frozen=True)
class ImportJob:
    """Some files on their way into the project at `path`, with any options."""

    path: Path
    transaction: Transaction
    inputs: Parts
    command: Callable[[Path, ImportOptions], str]
    """What a user types to import them into a project."""

    @classmethod
    def of_files(
        cls, path: Path, transaction: Transaction, files: Sequence[Path], parts: Parts
    ) -> Self:
        names = [f"./{file}" if str(file).startswith("-") else str(file) for file in files]

        def command(db: Path, options: ImportOptions) -> str:
            return command_line(db, ["import", *names, *options.words(options.keywords())])

        return cls(path, transaction, parts, command)

    @classmethod
    def of_frame(cls, path: Path, transaction: Transaction, frame: "DataFrame") -> Self:
        from hsadjudicate.formats.frame import InputFrame

        def command(db: Path, options: ImportOptions) -> str:
            project = (
                "project" if db == path else f"hsadjudicate.open({str(db)!r}, missing_ok=True)"
            )
            keywords = "".join(f", {name}={value!r}" for name, value in options.keywords().items())
            return f"{project}.import_frame(df{keywords})"

        return cls(path, transaction, lambda options: [InputFrame(frame, options)], command)

    def has_sheets(self, options: ImportOptions) -> bool:
        """Whether any of the files is one that the project handed out."""
        if self.path.exists():
            with suppress(InputError), self.transaction(True) as store:
                if sheets := list_sheets(store):
                    finder = SheetFinder(store, sheets, options)
                    return bool(finder.sort(self.inputs(options)).sheets)
        return False

    def run(
        self, store: Store, proposal: Proposal, progress: FileProgress = lambda file, done: None
    ) -> ImportSummary:
        """Each of its steps. Call it while writing."""
        uses = {column_key(x): f"question {name}" for x, name in proposal.columns.items()}
        done: list[ImportSummary] = []
        for step in proposal.steps:
            files = self.inputs(step)
            for file in files if proposal.further else ():
                file.others_columns = uses
            name = step.question or ""
            is_new = done and not find_question(store, name)
            try:
                done.append(import_inputs(store, files, step, progress))
            except InputError as error:
                if not is_new:
                    raise
                raise FurtherError(name, str(error)) from error
        return done[0].with_further(done[1:]) if proposal.further else done[0]

    def attempt(
        self, proposal: Proposal, *, is_partial: bool, anew: bool = False, compared: bool = False
    ) -> Reading | None:
        """The dry run, of the first rows or of all. With `anew` it is for another, new project."""
        tried = proposal.changed(most_rows=TRIAL_ROWS if is_partial else None)
        transaction, reading = self._new_project() if anew else self.transaction(True), None
        try:
            with suppress(InputError), transaction as store:
                had_posts = count_posts(store)
                summary = self.run(store, tried)
                is_cut = is_partial and any(file.rows >= TRIAL_ROWS for file in summary.files)
                is_copy = had_posts and summary.repeats_texts and not proposal.may_repeat_texts
                if (is_cut or is_sensible(summary)) and not is_copy:
                    figures = _figures(store, summary) if compared else None
                    reading = Reading(proposal, summary, proposal.is_sure, is_cut, figures)
        except FurtherError as error:
            rest = proposal.without(error.question, str(error))
            return self.attempt(rest, is_partial=is_partial, anew=anew, compared=compared)
        return reading

    @contextmanager
    def _new_project(self) -> Iterator[Store]:
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            creating(Path(folder, "trial.db")) as store,
            store.writing(),
        ):
            store.path = Path(unused_name(str(self.path.with_suffix("")), self.path.suffix))
            yield store


def is_sensible(summary: ImportSummary) -> bool:
    """Whether raters meet on some post, and do not fall into camps with no label in common.

    Raters who are all named like labels come from a column of votes.
    """
    used = defaultdict(set)
    for rater, _, label in summary.votes:
        used[rater].add(label)
    camps: list[set[str]] = []
    for labels in used.values():
        linked = labels.union(*(camp for camp in camps if camp & labels))
        camps = [linked, *(camp for camp in camps if not camp & labels)]
    has_met = summary.overlap.shared or len(used) < 2
    are_labels = len(used) > 1 and all(not x.isdigit() and summary.scheme.find(x) for x in used)
    return bool(has_met) and not are_labels and sum(len(camp) > 1 for camp in camps) < 2


def _figures(store: Store, summary: ImportSummary) -> object:
    """What two readings share if it makes no difference which is taken."""
    snapshot = load_state(store.on(summary.question.id))
    if not isinstance(snapshot, Snapshot):
        return summary.overlap, hash(snapshot.pattern.tobytes())
    tallies = snapshot.patterns.tallies(len(summary.labels))
    posts = np.bincount(snapshot.pattern, minlength=len(tallies))
    shared = tallies.sum(axis=1) > 1
    with np.errstate(all="ignore"):
        terms = many_raters.terms(many_raters.moments(tallies), tallies.sum(axis=1))[shared]
        alpha = f"{many_raters.alpha(np.tensordot(posts[shared], terms, 1)):.9f}"
    return summary.overlap, hash(snapshot.pattern.tobytes()), alpha
