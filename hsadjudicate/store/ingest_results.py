"""What comes of writing imported records: its counts, or the reason for a refusal."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from hsadjudicate.records import Rater, Record, Vote


class StatedValue(NamedTuple):
    """A text or a label, and the file and line that gave it.

    `guidelines` and `extra` are a vote's, as stored. `is_restated` marks a stored value that this
    import has stated again.
    """

    value: str
    probabilities: tuple[float, ...] | None
    file_id: int | None
    line: int | None
    reason: str | None = None
    guidelines: str | None = None
    extra: str | None = None
    is_restated: bool = False

    def covers(self, later: "StatedValue") -> bool:
        """Whether `later` says nothing new. It may leave out the probabilities and reason."""
        if later.reason not in (None, self.reason):
            return False
        if self.value != later.value or not later.probabilities:
            return self.value == later.value
        return self.probabilities is not None and all(
            abs(a - b) < 1e-6 for a, b in zip(self.probabilities, later.probabilities, strict=True)
        )


@dataclass
class ClashError(Exception):
    """A record differs from what was stated earlier: its text or, with `vote`, that vote."""

    record: Record
    vote: Vote | None
    earlier: StatedValue
    in_this_import: bool


@dataclass
class CountClashError(Exception):
    """A post's unknown votes were stated before, at `origin` (file id, line), or are too many."""

    record: Record
    given: Counter[str]
    stored: Counter[str]
    origin: tuple[int, int] | None
    in_this_import: bool


@dataclass
class UnknownPostError(Exception):
    """A record has no text, and its post is not there. `splits` are those that have its id."""

    record: Record
    splits: list[str]


@dataclass
class InferredRaterError(Exception):
    """A record would add to or change the votes of a model that has a provenance."""

    record: Record
    rater: Rater


@dataclass(frozen=True)
class KeptColumn:
    """A column that an import kept with each annotator, or else with each vote.

    Of those, `differing` counts the ones that keep their value though a row has another. `raters`
    names the annotators of whom a row had another.
    """

    name: str
    is_annotators: bool
    has_changed: bool
    differing: int
    lacking: int
    """If the column is new: the votes from earlier imports that have no value."""
    raters: tuple[str, ...] = ()
    was_annotators: bool = False


@dataclass
class ImportCounts:
    """What one file did. `repeats`, `known` and `without_vote` count records that added nothing.

    `added_up` counts the posts whose votes by unknown raters came in several records.
    """

    new_posts: Counter[str] = field(default_factory=Counter)
    new_votes: int = 0
    changed_texts: int = 0
    changed_votes: int = 0
    new_reasons: int = 0
    changed_reasons: int = 0
    changed_extras: int = 0
    new_cells: int = 0
    """Values that posts from earlier files gained in unused columns."""
    changed_cells: int = 0
    differing_extras: int = 0
    differing_columns: Counter[str] = field(default_factory=Counter)
    kept_texts: int = 0
    added_up: int = 0
    repeats: int = 0
    known: int = 0
    without_vote: int = 0
    decided: int = 0
    already_decided: int = 0
    marked: int = 0
    """The posts that gained a flag or a tag."""

    @property
    def changes(self) -> int:
        edits = self.changed_texts + self.changed_votes + self.changed_extras
        reasons = self.new_reasons + self.changed_reasons
        return (
            self.new_posts.total() + self.new_votes + reasons + edits + self.decided + self.marked
        )
