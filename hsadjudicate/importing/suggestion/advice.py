"""Runs an import. Where it is refused or leaves votes unread, says which command would work."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.importing.files import FileProgress
from hsadjudicate.importing.refusals import ContradictionError
from hsadjudicate.importing.suggestion.finder import ReadingFinder
from hsadjudicate.importing.suggestion.names import is_harmless
from hsadjudicate.importing.suggestion.sample import meaning
from hsadjudicate.importing.suggestion.steps import Proposal
from hsadjudicate.importing.suggestion.trials import (
    TRIAL_ROWS,
    FurtherError,
    ImportJob,
    Reading,
    is_sensible,
)
from hsadjudicate.importing.summary import ImportSummary
from hsadjudicate.records import Role
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.text import counted, listed, listed_some, one_line

Confirm = Callable[[str], bool]
"""Is shown a suggestion, and says whether to run it."""

_Check = Callable[[ImportSummary], bool]

_MOST_SHOWN = 3
_NOT_SENSIBLE = (
    "--guess found no sensible reading: its raters would share no post or no label, or its posts "
    "would be in the project twice. Name the columns with options."
)
_NONE_FOUND = "--guess found no votes. If a column holds some, name it with --reference or --rater."


class _UnsureError(InputError):
    """Its message has the readings already."""


class AdvisedImport:
    def __init__(
        self,
        job: ImportJob,
        progress: FileProgress = lambda file, done: None,
        confirm: Confirm | None = None,
    ) -> None:
        self._job, self._progress, self._confirm = job, progress, confirm

    def run(self, options: ImportOptions) -> ImportSummary:
        given = replace(options, guess=False)
        if (options.guess or self._confirm) and self._job.has_sheets(given):
            return self._import(Proposal(given))  # A sheet has but one reading.
        if self._confirm and not options.guess and (reading := self._offer_first(given)):
            return self._take(reading.proposal)
        try:
            summary = self._guess(given) if options.guess else self._import(Proposal(given))
        except (ContradictionError, _UnsureError):
            raise
        except InputError as error:
            if not (readings := self._repairs(given)):
                raise
            advice = f"{error}\n{self._shown(readings)}"
            if len(readings) > 1 or not self._confirm:
                raise InputError(advice) from error
            if not self._confirm(f"Error: {advice}"):
                raise InputError("The command was not run.") from error
            return self._take(readings[0].proposal)
        if not summary.kept_columns:
            return summary
        if options.guess:
            return summary if summary.votes else replace(summary, advice=_NONE_FOUND)
        with suppress(HsadjudicateError):  # The work is done, so want of advice must not fail it.
            if readings := self._with_more_votes(given, summary):
                unread = "Some columns" if summary.votes else "No votes were read, but some columns"
                is_done = all(reading.proposal.options == given for reading in readings)
                what = "answers to other questions" if is_done else "votes"
                shown = self._shown(readings, done=given)
                return replace(summary, advice=f"{unread} look like {what}.\n{shown}")
        return summary

    def _import(self, proposal: Proposal, *checks: _Check) -> ImportSummary:
        with self._job.transaction(proposal.options.dry_run) as store:
            summary = self._job.run(store, proposal, self._progress)
            if not all(check(summary) for check in checks):
                raise InputError(_NOT_SENSIBLE)
        return summary

    def _take(self, proposal: Proposal, *checks: _Check, is_last: bool = True) -> ImportSummary:
        """Unless this `is_last` try, a further question that fails may yet be read another way."""
        try:
            summary = self._import(proposal, *checks)
        except FurtherError as error:
            if not is_last:
                raise InputError(str(error)) from error
            return self._take(proposal.without(error.question, str(error)), *checks)
        command = "\n".join(self._job.command(self._job.path, step) for step in proposal.steps)
        return replace(summary, command=command, advice="\n".join(proposal.notes) or None)

    def _guess(self, given: ImportOptions, *, thorough: bool = False) -> ImportSummary:
        """The import itself is the last trial. If it fails, every row is looked at."""
        finder = ReadingFinder(self._job, thorough=thorough)
        try:
            proposal = self._likeliest(finder, given)
            if not finder.has_seen_all:
                return self._take(proposal, is_sensible, _joins_rows, _follows, is_last=False)
            is_given = proposal.options == given
            return self._take(proposal) if is_given else self._take(proposal, is_sensible)
        except InputError as error:
            if finder.has_seen_all or isinstance(error, ContradictionError | _UnsureError):
                raise
        return self._guess(given, thorough=True)

    def _likeliest(self, finder: ReadingFinder, given: ImportOptions) -> Proposal:
        with self._job.transaction(True):  # It adds to an error that nothing was imported.
            proposals = finder.proposals_or_error(given)
        readings = finder.readings(proposals, given, quick=True)
        if len(readings) > 1 or not all(reading.is_sure for reading in readings):
            doubt = "several readings fit" if len(readings) > 1 else "its votes are in doubt"
            start = f"--guess cannot choose, as {doubt}. Nothing was imported."
            notes = readings[0].proposal.notes if len(readings) == 1 else ()
            raise _UnsureError("\n".join([start, self._shown(readings), *notes]))
        if not readings and proposals and proposals[0].steps != (given,):
            # It is refused, and any error of its own names the cause.
            self._take(proposals[0], lambda summary: False)
        return readings[0].proposal if readings else Proposal(given)

    def _repairs(self, given: ImportOptions) -> list[Reading]:
        with suppress(InputError):
            self._job.inputs(ImportOptions())  # No option mends a file that cannot be opened.
            finder = ReadingFinder(self._job)
            finder.proposals(given)
            # If the first rows pass, the fault is further on, and only all the rows can mend it.
            if not finder.has_seen_all and self._job.attempt(Proposal(given), is_partial=True):
                finder = ReadingFinder(self._job, thorough=True)
            return finder.repairs(given)
        return []

    def _offer_first(self, given: ImportOptions) -> Reading | None:
        """Posts cannot be removed, so an import that would miss every vote is asked about first."""
        finder = ReadingFinder(self._job)
        proposals = [x for x in finder.proposals(given, extend=True) if x.steps != (given,)]
        as_given = proposals and self._job.attempt(Proposal(given), is_partial=True)
        if not as_given or as_given.summary.votes:
            return None
        readings = finder.readings(proposals, given)
        question = f"As it is, this import reads no votes.\n{self._shown(readings)}"
        return (
            readings[0]
            if len(readings) == 1 and self._confirm and self._confirm(question)
            else None
        )

    def _with_more_votes(self, given: ImportOptions, summary: ImportSummary) -> list[Reading]:
        """After an import. A reading that does not just add to it needs a new project."""
        finder, readings = ReadingFinder(self._job), list[Reading]()
        proposals = finder.proposals(given, extend=True)
        if given.raters:  # Their columns may be slots, with the raters' names beside them.
            proposals += [
                x for x in finder.proposals(replace(given, raters=())) if x.options.rater_column
            ]
        likely = [x for x in proposals if x.steps != (given,) and (x.is_sure or not summary.votes)]
        for proposal in (likely or finder.further_columns(given, summary))[: _MOST_SHOWN + 1]:
            here = next(iter(finder.readings([proposal], given)), None)
            if not (here and _adds_to(summary, here.summary)):
                here = self._job.attempt(proposal, is_partial=not finder.has_seen_all, anew=True)
            is_new = here and here.proposal not in (reading.proposal for reading in readings)
            if (
                here
                and is_new
                and here.summary.votes
                and summary.kept_columns - here.summary.kept_columns
            ):
                readings.append(here)
        return readings

    def _shown(self, readings: Sequence[Reading], done: ImportOptions | None = None) -> str:
        """A first step that is `done` already is left out."""
        lines = []
        for reading in readings[:_MOST_SHOWN]:
            summary, steps = reading.summary, reading.proposal.steps
            said = [*(_what_it_reads(x, reading) for x in (summary, *summary.further))]
            for step, reads in zip(steps, said if steps[1:] else [" ".join(said)], strict=False):
                if step != done or summary.path != self._job.path:
                    lines += [
                        f"  {self._job.command(summary.path, step)}",
                        f"    {one_line(reads)}",
                    ]
        if len(readings) > _MOST_SHOWN:
            lines.append("Other columns can be read in the same way.")
        if any(reading.proposal.further for reading in readings) and len(lines) > 2:
            start = "These commands work, one for each question:"
        else:
            start = "This command works:"
        return "\n".join([start if len(readings) == 1 else "Each of these commands works:", *lines])


def _follows(summary: ImportSummary) -> bool:
    """Whether a follow-up that the first rows showed holds further down, as most answers apply."""
    for each in (x for x in summary.further if x.is_new_question):
        given = Counter[str]()
        for (_, _, answer), count in each.votes.items():
            given[answer] += count
        fillers = sum(n for x, n in given.items() if x == EMPTY_SET or is_harmless(meaning(x)))
        if each.left_out - fillers > (given.total() - fillers) / 5:
            return False
    return True


def _joins_rows(summary: ImportSummary) -> bool:
    """A file that is sorted by rater looks at first as if each row were a post."""
    return bool(summary.overlap.shared) or not summary.repeats_texts


def _adds_to(done: ImportSummary, more: ImportSummary) -> bool:
    """Whether it has the same posts, and the same raters among its own."""
    raters = [{rater for rater, _, _ in summary.votes} for summary in (done, more)]
    return done.dry_run or (more.posts == done.posts and raters[0] <= raters[1])


def _what_it_reads(summary: ImportSummary, reading: Reading) -> str:
    posts = sum(file.counts.new_posts.total() for file in summary.files)
    raters = dict.fromkeys(rater for file in summary.files for rater in file.raters)
    names = [
        "unknown raters"
        if x.role is Role.UNKNOWN
        else x.name + ("" if x.role is Role.HUMAN else f" ({x.role})")
        for x in raters
    ]
    read = [counted(posts, "post")] if posts else []
    sets = "sets of " if summary.scheme.multi else ""
    if summary.votes:
        read.append(
            f"{counted(summary.votes.total(), 'vote')} by {listed_some(names, most=6)}, "
            f"with {sets}the labels {listed_some(summary.labels)}"
        )
    where = f"In the first {TRIAL_ROWS:,} rows, it" if reading.is_partial else "It"
    return f"{where} reads {listed(read, 'and') or 'nothing new'}."
