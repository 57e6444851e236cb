"""A *reading* is a proposal that has been tried as a dry run, and has read the files sensibly."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from hsadjudicate.agreement import many_raters
from hsadjudicate.errors import InputError
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.parts import Parts
from hsadjudicate.importing.files import import_inputs
from hsadjudicate.importing.suggestion.proposals import (
    Proposal,
)
from hsadjudicate.importing.summary import ImportSummary
from hsadjudicate.keywords import command_line, unused_name
from hsadjudicate.state.loading import load_snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.opening import creating
from hsadjudicate.store.posts import count_posts

if TYPE_CHECKING:
    from pandas import DataFrame

Transaction = Callable[[bool], AbstractContextManager[Store]]
"""It is told whether this is a dry run."""

TRIAL_ROWS = 2000


@dataclass(frozen=True)
class Reading:
    options: ImportOptions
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

    def attempt(
        self, proposal: Proposal, *, is_partial: bool, anew: bool = False, compared: bool = False
    ) -> Reading | None:
        """The dry run, of the first rows or of all. With `anew` it is for another, new project."""
        options = replace(proposal.options, most_rows=TRIAL_ROWS if is_partial else None)
        transaction, reading = self._new_project() if anew else self.transaction(True), None
        with suppress(InputError), transaction as store:
            had_posts = count_posts(store)
            summary = import_inputs(store, self.inputs(options), options)
            is_partial &= any(file.rows >= TRIAL_ROWS for file in summary.files)
            if (is_partial or is_sensible(summary)) and not (had_posts and summary.repeats_texts):
                figures = _figures(store, summary) if compared else None
                reading = Reading(proposal.options, summary, proposal.is_sure, is_partial, figures)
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
    are_labels = used and all(not x.isdigit() and summary.scheme.find(x) for x in used)
    return bool(has_met) and not are_labels and sum(len(camp) > 1 for camp in camps) < 2


def _figures(store: Store, summary: ImportSummary) -> object:
    """What two readings share if it makes no difference which is taken."""
    snapshot = load_snapshot(store)
    tallies = snapshot.patterns.tallies(len(summary.labels))
    posts = np.bincount(snapshot.pattern, minlength=len(tallies))
    shared = tallies.sum(axis=1) > 1
    with np.errstate(all="ignore"):
        terms = many_raters.terms(many_raters.moments(tallies), tallies.sum(axis=1))[shared]
        alpha = f"{many_raters.alpha(np.tensordot(posts[shared], terms, 1)):.9f}"
    return summary.overlap, hash(snapshot.pattern.tobytes()), alpha
