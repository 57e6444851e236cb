"""The small values that cross layers: raters, votes, and what a reader yields for a post.

Those that are made once per row of a file are named tuples, which cost least to build.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from hsadjudicate.errors import InputError

NAME_CHARS = 1_000
MAX_UNKNOWN_VOTES = 1_000
"""On one post."""


class Role(StrEnum):
    REFERENCE = "reference"
    HUMAN = "human"
    MODEL = "model"
    UNKNOWN = "unknown"
    """A place for one of a post's votes by people whom the file does not name. It is nobody."""


class NoVote(StrEnum):
    """Why a model that was asked about a post has no vote on it."""

    REFUSED = "refused"
    UNREADABLE = "unreadable"


ANNOTATORS = frozenset({Role.HUMAN, Role.UNKNOWN})
PEOPLE = ANNOTATORS | {Role.REFERENCE}
UNKNOWN_RATERS = "(unknown)"
"""What all the votes by unknown raters are listed as."""

SOURCES = (
    "adjudicated",
    "bulk",
    "conflict",
    "unanimous",
    "reference",
    "unresolved",
    "majority",
    "excluded",
    "model",
    "not_applicable",
)
"""Where a final label comes from, as exports and the JSON say it."""


def spoken_source(source: str) -> str:
    return "model-labelled" if source == "model" else source


@dataclass(frozen=True)
class Rater:
    name: str
    role: Role

    @classmethod
    def unknown(cls, number: int) -> "Rater":
        """The holder of each post's nth vote by an unknown rater, counting from 1."""
        return cls(f"{UNKNOWN_RATERS} {number}", Role.UNKNOWN)


class Origin(IntEnum):
    """Where a post's final label comes from, more finely than its `source` in an export."""

    ADJUDICATED = 0
    CORRECTED = 1
    """Adjudicated, though the people's votes alone would have given it a label."""
    BULK = 2
    CONFLICT = 3
    UNANIMOUS = 4
    """Two or more people voted, and all alike."""
    PERSON_AND_MODELS = 5
    """One person voted, and every model alike."""
    MAJORITY = 6
    REFERENCE = 7
    PEOPLE_DIFFER = 8
    TOO_FEW_PEOPLE = 9
    EXCLUDED = 10
    BY_MODEL = 11
    """Decided under a model's name, and by no person."""
    NOT_APPLICABLE = 12
    """A follow-up that its parent's final label closes."""
    MODEL = 13
    """Given by `rule model`. No figure sees it."""


@dataclass(frozen=True)
class Fit:
    """What a model's head was fitted on. No `rater` means the final labels, and no `split` all."""

    rater: str | None
    split: str | None
    now_in: frozenset[str] | None = None
    """The splits that have those posts, if they have been moved since."""

    @property
    def splits(self) -> frozenset[str | None]:
        return frozenset({self.split} if self.now_in is None else self.now_in)


def rater_name(given: str) -> str:
    """The name for a new rater, whether it comes from a file, a rename or `infer`."""
    name = given.strip()
    if not 0 < len(name) <= NAME_CHARS or "\0" in name:
        raise InputError(f"A rater needs a name, of at most {NAME_CHARS:,} characters and no NUL.")
    return name


class Vote(NamedTuple):
    """One rater's label for a post. It is the scheme's, and `probabilities` are in its order."""

    rater: Rater
    label: str
    spelling: str
    probabilities: tuple[float, ...] | None = None
    reason: str | None = None
    round: str = ""
    guidelines: str | None = None
    """The key of the version that it was cast under, if that is known."""
    extra: Mapping[str, str] | None = None
    """Its own cells, in a layout that tells them from the post's."""


class ExportedDecision(NamedTuple):
    """A decision as one of our exports states it."""

    adjudicator: str
    label: str | None
    """None for an exclusion."""
    note: str
    decided_at: str
    bulk: bool
    why: str = ""
    is_overruled: bool = False
    """Whether the post's other decisions are a tie-break over it."""


class ExportedMarks(NamedTuple):
    """A post's flag and tags, and its columns with several values, as our exports state them."""

    flagged: bool
    tags: tuple[str, ...]
    varying: tuple[str, ...]
    note: str = ""
    """One that goes with no decision."""


class Record(NamedTuple):
    """What one place in a file says about one post. Several records may share a post.

    `unknown` holds votes by raters whom the file does not name. They add up over a file's records,
    and an empty tuple says that there are none.
    """

    line: int
    split: str
    id: str
    text: str | None
    votes: tuple[Vote, ...]
    extra: Mapping[str, str] | None = None
    decisions: tuple[ExportedDecision, ...] = ()
    unknown: tuple[Vote, ...] | None = None
    marks: ExportedMarks | None = None
    round: str = ""
    """What its row says in --round-column. Reading gives it to the votes."""
