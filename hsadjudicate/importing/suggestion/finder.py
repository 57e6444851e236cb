"""Looks for the readings of some files: with the user's options, or with fewer of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from hsadjudicate.errors import InputError
from hsadjudicate.formats.export_columns import EXTRA
from hsadjudicate.formats.layouts import counts, listed_votes, long, rater_rows, ticks, wide
from hsadjudicate.formats.layouts.known import layout_of
from hsadjudicate.formats.options import ANY_SPLIT, ImportOptions, is_pattern
from hsadjudicate.formats.tables import file_kind
from hsadjudicate.importing.suggestion.exports import Export
from hsadjudicate.importing.suggestion.ids import files_are_raters
from hsadjudicate.importing.suggestion.names import Sense, words_in
from hsadjudicate.importing.suggestion.post_rows import tallies
from hsadjudicate.importing.suggestion.profile import Profile
from hsadjudicate.importing.suggestion.proposals import (
    lacks_header,
    propose,
    with_names,
)
from hsadjudicate.importing.suggestion.sample import MOST_ROWS, TableSample, read_sample
from hsadjudicate.importing.suggestion.steps import Proposal
from hsadjudicate.importing.suggestion.target import targets_in
from hsadjudicate.importing.suggestion.trials import ImportJob, Reading
from hsadjudicate.importing.summary import ImportSummary
from hsadjudicate.records import UNKNOWN_RATERS

_MOST_TRIED, _MOST_RECORDS = 6, 5000
_PLAIN_TABLES = (wide.read, long.read, counts.read, ticks.read, listed_votes.read, rater_rows.read)
_NAMING_VOTES = ("reference", "raters", "predictions", "rater_column", "label_column")
_NAMING_COLUMNS = (
    *_NAMING_VOTES,
    "votes_column",
    "id_column",
    "text_column",
    "time_column",
    "round_column",
)
_MAY_BE_WRONG = (
    *("labels", "mapping", *_NAMING_COLUMNS, "counts", "out_of", "reasons", "rater_per_file"),
    *("model_per_file", "columns", "format", "sheet", "quoting"),
)
"""Options that say how to read a file. The others say what to do with it, and are never dropped."""


def _keeps_votes(given: ImportOptions, reading: Reading) -> bool:
    """It is no repair to leave out the votes, who gave them, or the question that was chosen."""
    raters = {rater for rater, _, _ in reading.summary.votes}
    uses = {
        use
        for file in reading.summary.files
        for name, use in file.columns.items()
        if name == given.label_column
    }
    if given.rater_column and raters == {UNKNOWN_RATERS}:
        return False
    return "not kept" not in uses and bool(
        raters or not any(getattr(given, x) for x in _NAMING_VOTES)
    )


class ReadingFinder:
    """It looks at the files' first rows, unless it is `thorough`."""

    def __init__(self, job: ImportJob, *, thorough: bool = False) -> None:
        self._job, self._thorough = job, thorough
        self._was_cut = False
        self._samples: dict[object, TableSample | None] = {}
        with job.transaction(True) as store:
            self._targets = targets_in(store)

    @property
    def has_seen_all(self) -> bool:
        return not self._was_cut and all(x.is_whole for x in self._samples.values() if x)

    def proposals(self, options: ImportOptions, *, extend: bool = False) -> list[Proposal]:
        """Each keeps these options. With `extend` it may add raters to those that they name."""
        with suppress(InputError):
            return self.proposals_or_error(options, extend=extend)
        return []

    def proposals_or_error(self, options: ImportOptions, *, extend: bool = False) -> list[Proposal]:
        try:
            return self._proposals(options, extend)
        except InputError:
            if options.quoting == "checked":
                with suppress(InputError):
                    return self._proposals(replace(options, quoting="none"), extend)
            raise

    def _proposals(self, options: ImportOptions, extend: bool) -> list[Proposal]:
        if (sample := self._sample(options)) is None:
            return [] if extend else [self._of_export(options)]
        if not options.columns and lacks_header(sample):
            names = tuple(f"column_{number}" for number in range(1, sample.width + 1))
            sample = with_names(self._sample(replace(options, columns=names)) or sample)
            options = replace(options, columns=tuple(column.name for column in sample.columns))
        if not sample.columns:
            return []
        return propose(Profile(sample, options), self._targets, extend=extend)

    def _sample(self, options: ImportOptions) -> TableSample | None:
        """None for a layout that is recognised, whose columns need no guess."""
        key = (options.columns, options.format, options.sheet, options.quoting, options.per_file)
        if key not in self._samples:
            self._samples[key] = self._read(options)
        return self._samples[key]

    def _read(self, options: ImportOptions) -> TableSample | None:
        most_rows = None if self._thorough else MOST_ROWS
        files = self._job.inputs(replace(options, most_rows=most_rows))
        if any(layout_of(file).read not in _PLAIN_TABLES for file in files[:_MOST_TRIED]):
            return None
        names = {file.rater_name for file in files}
        if not options.per_file and (len(names) < len(files) or file_kind(files[0]) == "xlsx"):
            with suppress(InputError):  # The raters may be sheets, or folders.
                apart = self._read(replace(options, rater_per_file=True))
                if apart and apart.columns and files_are_raters(Profile(apart, options)):
                    return apart
        return read_sample(files)

    def _of_export(self, options: ImportOptions) -> Proposal:
        most_rows = None if self._thorough else _MOST_RECORDS
        export = Export(self._job.inputs(replace(options, most_rows=most_rows)), options)
        proposal = export.proposal(self._targets)
        self._was_cut |= export.was_cut
        return proposal

    def further_columns(self, options: ImportOptions, summary: ImportSummary) -> list[Proposal]:
        """Beside a recognised layout's own votes: kept columns that hold the project's labels."""
        with suppress(InputError):
            files = self._job.inputs(replace(options, most_rows=100))
            found = [
                column.name
                for column in Profile(read_sample(files), options).label_columns
                if column.name in summary.kept_columns and not column.name.startswith(EXTRA)
                if all(map(summary.scheme.find, column.spellings))
                if not (column.holds_numbers and (options.question or Sense.TOPIC in column.senses))
            ]
            return [Proposal(replace(options, raters=(*options.raters, *found)))] if found else []
        return []

    def readings(
        self, proposals: Sequence[Proposal], given: ImportOptions, *, quick: bool = False
    ) -> list[Reading]:
        """Those that work, and of any that give the same figures the first.

        If one does not work, it may still be the one that was meant, so the others are not sure.
        """
        is_partial, compared = quick or not self.has_seen_all, len(proposals) > 1

        def attempt(proposal: Proposal) -> Reading | None:
            """Where it will be run and not shown, that is trial enough for further questions."""
            if not (quick and proposal.is_sure and not compared):
                return self._job.attempt(proposal, is_partial=is_partial, compared=compared)
            reading = self._job.attempt(replace(proposal, further=()), is_partial=is_partial)
            return reading and replace(reading, proposal=proposal)

        tried = [
            next(filter(None, map(attempt, self._ways(proposal, given))), None)
            for proposal in proposals[:_MOST_TRIED]
        ]
        found: dict[object, Reading] = {}
        for reading in filter(None, tried):
            found.setdefault(
                reading.figures, replace(reading, is_sure=reading.is_sure and all(tried))
            )
        return list(found.values())

    def _ways(self, proposal: Proposal, given: ImportOptions) -> list[Proposal]:
        """The proposal and its variants, in the order in which they are tried."""
        options = proposal.options
        ways = [proposal.changed(no_text=given.no_text), proposal]  # Texts may be in other files.
        # The project may know the posts by other ids. With --update, wrong ones would overwrite.
        if self._targets[0].has_posts and not options.update:
            if not options.rater_column and any(x and x.text for x in self._samples.values()):
                ways.append(proposal.changed(id_column=given.id_column))
            ways.append(proposal.changed(split=options.split or ANY_SPLIT))
            # Rows' numbers start again in the file of another split.
            files = [x for its in self._samples.values() if its for x in its.files.spellings]
            if not options.split and len(splits := words_in(" ".join(files), Sense.SPLIT)) == 1:
                ways.append(proposal.changed(split=splits[0]))
        return [way for at, way in enumerate(ways) if way not in ways[:at]]

    def repairs(self, given: ImportOptions) -> list[Reading]:
        """For options that were refused: the readings that keep the most of them."""
        tried: list[ImportOptions] = []
        for options in filter(self._may_be_right, self._fewer(given)):
            proposals = [x for x in self.proposals(options) if x.options not in tried]
            tried += (proposal.options for proposal in proposals)
            found = [x for x in self.readings(proposals, options) if x.proposal.steps != (given,)]
            if found := [x for x in found if _keeps_votes(given, x)]:
                return found
        return []

    def _may_be_right(self, options: ImportOptions) -> bool:
        """Whether the columns that they name look like what they are named as."""
        with suppress(InputError):
            if sample := self._sample(options):
                table = Profile(sample, options)
                counting = (
                    tally.labels for tally in tallies(sample.columns) if not tally.is_one_vote
                )
                return (
                    all(column.may_hold_labels for column in table.given_roles)
                    and not any(table.given_roles.keys() & labels for labels in counting)
                    and not (
                        sample.text and sample.text.prose and table.text and not table.text.prose
                    )
                )
        return True

    def _fewer(self, given: ImportOptions) -> Iterator[ImportOptions]:
        plain = ImportOptions()
        defaults = {
            x: getattr(plain, x) for x in _MAY_BE_WRONG if getattr(given, x) != getattr(plain, x)
        }
        if given.update:
            defaults.pop("id_column", None)
        respelled = self._respelled(given)
        yield from (given, respelled)
        for name, default in defaults.items():
            yield replace(respelled, **{name: default})
        yield replace(given, **defaults)
        if None in self._samples.values() and not given.per_file:  # Each had their own tool.
            yield replace(given, rater_per_file=True)

    def _respelled(self, options: ImportOptions) -> ImportOptions:
        """With the nearest column in place of each name that is none."""
        sample = None
        with suppress(InputError):
            sample = self._sample(options)
        if sample is None:
            return options

        def nearest(word: str) -> str:
            name, equals, column = word.rpartition("=")
            close = get_close_matches(column, [x.name for x in sample.columns], 1, 0.7)
            is_known = sample.find(word, column) or is_pattern(column) or "," in column
            return word if is_known or not close else name + equals + close[0]

        changed: dict[str, Any] = {}
        for option in _NAMING_COLUMNS:
            if value := getattr(options, option):
                changed[option] = (
                    nearest(value) if isinstance(value, str) else tuple(map(nearest, value))
                )
        return replace(options, **changed)
