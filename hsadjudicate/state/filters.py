"""Which of the posts in scope are listed, and in what order. Imports nothing heavy."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import Pairs, as_names, as_pairs, as_tags, within
from hsadjudicate.options import SEEDS, Between, Options, option

if TYPE_CHECKING:
    from hsadjudicate.report.error_patterns import ErrorPattern

TELLING_FLAGS = "--against, --said, --wrong, --right, --alone"
"""Those that make a filter's `tells_votes` true, for a message."""


class Disagreement(StrEnum):
    QUEUE = "queue"
    TWO = "2"
    THREE = "3"
    ALL = "all"


class Status(StrEnum):
    UNDECIDED = "undecided"
    DECIDED = "decided"
    FLAGGED = "flagged"
    STALE = "stale"
    CONFLICT = "conflict"
    OUTDATED = "outdated"
    EXCLUDED = "excluded"
    MODEL = "model"
    """Its final label is that of `rule model`."""


class Order(StrEnum):
    RANK = "rank"
    FILE = "file"
    RANDOM = "random"
    BALANCED = "balanced"

    @property
    def is_ranked(self) -> bool:
        """Whether it comes from the votes, and so gives them away."""
        return self in (Order.RANK, Order.BALANCED)


@dataclass(frozen=True)
class Shard:
    """Part `number` (from 1) of `of`, plus the `overlap` percent of posts that all parts share."""

    number: int
    of: int
    overlap: float = 0

    def __post_init__(self) -> None:
        if not 1 <= self.number <= self.of:
            raise InputError(f"There is no shard {self.number}/{self.of}. Count from 1, as in 1/3.")
        within("--overlap", self.overlap, 0, 100)

    @classmethod
    def of_flags(cls, shard: str | None, overlap: float | None) -> Self | None:
        if shard is None:
            if overlap is not None:
                raise InputError("--overlap is the part that shards share, so it needs --shard.")
            return None
        match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", str(shard).strip())
        if match is None:
            raise InputError(
                f'--shard takes a part and a number of parts, such as 1/3, not "{shard}".'
            )
        return cls(int(match[1]), int(match[2]), overlap or 0)


class ListedPattern(NamedTuple):
    """An error pattern whose posts are wanted, and the id of the question that it is about."""

    question: int
    errors: "ErrorPattern"


def _said(given: Pairs) -> tuple[tuple[str, str], ...]:
    return tuple(as_pairs("--said", "RATER=LABEL, such as bert=HATE", given, last=True))


@dataclass(frozen=True)
class Filter(Options):
    """Conditions that a post must all meet. A None leaves the choice to the command."""

    disagreement: Disagreement | None = option(
        "--disagreement",
        "The queue, posts with 2 distinct labels, with 3 or more, or all posts.",
        choices=Disagreement,
        read=Disagreement,
        heading="Filters and order",
    )
    against: int = option(
        "--against N", "At least N models differ from the reference.", 0, bounds=(0, inf)
    )
    said: tuple[tuple[str, str], ...] = option(
        "--said RATER=LABEL", "This vote was cast.", (), many=True, read=_said
    )
    wrong: tuple[str, ...] = option(
        "--wrong RATER", "Their vote is not the final label.", (), many=True, read=as_names
    )
    right: tuple[str, ...] = option(
        "--right RATER", "Their vote is the final label.", (), many=True, read=as_names
    )
    alone: str | None = option("--alone NAME", "No other annotator gave this annotator's label.")
    status: Status | None = option(
        "--status", "Only posts in this state.", choices=Status, read=Status
    )
    tag: tuple[str, ...] = option("--tag TAG", "It has this tag.", (), many=True, read=as_tags)
    search: str = option("--search TEXT", "The text holds this, in any case.", "")
    order: Order | None = option(
        "--order",
        "Likeliest wrong first, as imported, shuffled, or each label in turn.",
        choices=Order,
        read=Order,
    )
    seed: int = option("--seed N", "For --order random.", 0, bounds=SEEDS)
    shard: Shard | None = option("--shard I/N", "Part I of N, the same in every copy.")
    overlap: None = option(
        "--overlap PERCENT",
        "With --shard: the share of posts that every part includes.",
        type=Between(0, 100),
    )
    """`of` makes it part of `shard`."""
    audit: bool = option("--audit", "The audit sample, in its drawn order.", False)
    with_excluded: bool = False
    """Whether excluded posts may pass. `settled` decides it."""
    pattern: ListedPattern | None = None
    """Only the screen sets it, and it is never stored."""

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        keywords.pop("with_excluded", None)  # A review's stored filter has it.
        shard = Shard.of_flags(keywords.pop("shard", None), keywords.pop("overlap", None))
        return replace(super().of(**keywords), shard=shard)

    def __post_init__(self) -> None:
        if self.audit and (self.disagreement or self.tells_votes or self.order):
            raise InputError(
                "The audit is served in its drawn order and never gives votes away, so --audit "
                f"does not go with --disagreement, {TELLING_FLAGS} or --order."
            )

    @property
    def tells_votes(self) -> bool:
        """Whether a post's being listed says how someone voted."""
        telling = self.against, self.said, self.wrong, self.right, self.pattern
        return any(telling) or self.alone is not None

    def settled(self, *, everything: bool = False) -> "Filter":
        """With the open choices made: the queue by rank, or all posts in file order."""
        # A post that someone has decided, flagged or tagged is wanted even if all its votes match,
        # and one on which a rater stands alone, or is wrong or right, even if it is settled.
        marked = bool(self.tag or self.pattern) or self.status not in (None, Status.UNDECIDED)
        if self.audit:
            return replace(self, with_excluded=everything or marked)
        wide = everything or marked or self.alone or self.wrong or self.right
        return replace(
            self,
            with_excluded=everything or marked,
            disagreement=self.disagreement or (Disagreement.ALL if wide else Disagreement.QUEUE),
            order=self.order or (Order.FILE if everything else Order.RANK),
        )
