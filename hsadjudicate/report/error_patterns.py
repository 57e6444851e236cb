"""What goes with a model's errors, as JSON and as a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain, zip_longest
from typing import Any, TypeVar

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.report.document import Block, Paragraph, PrintedTable
from hsadjudicate.text import shortened

HEADER = ("Model", "True → said", "Posts with", "Errors", "Base rate")
NO_PATTERN = "No word, column value, tag or spelling was found to go with a kind of error."
_WIDEST = 22
T = TypeVar("T")


class FeatureKind(StrEnum):
    """Of two features that the same posts have, that of the earlier kind is listed."""

    SPELLING = "spelling"
    TAG = "tag"
    COLUMN = "column"
    WORD = "word"


@dataclass(frozen=True)
class ErrorPattern:
    """Of the `posts` whose true label is `truth` and that have a feature, a model `said` another
    label on so many `errors`. `base_posts` and `base_errors` count with the feature or without.
    """

    model: str
    truth: str
    said: str
    column: str | None
    """None for a word, and the kind's name for a tag or a spelling."""
    value: str
    posts: int
    errors: int
    base_posts: int
    base_errors: int
    kind: FeatureKind = FeatureKind.WORD
    label: str | None = None
    """For a set: the label that `truth` and `said` are "no" or "yes" to."""
    may_quote: bool = True
    """Whether the value may be some of a post's text, or name its author."""
    wrong: Ints = field(default_factory=lambda: np.empty(0, np.int64), compare=False, repr=False)
    """The numbers of the posts that `errors` counts."""

    def as_json(self) -> dict[str, Any]:
        keys = ("model", "truth", "said", "column", "value", "posts", "errors")
        own = {key: getattr(self, key) for key in (*keys, "base_posts", "base_errors", "label")}
        return own | {"kind": self.kind.value}

    def feature(self, mask: Callable[[str], str] = str, *, words: bool = True) -> str:
        """Such as `"word"`, `source=gab` or `spelled PRFN`. Without `words`, it quotes no post."""
        is_hidden = self.may_quote and not words
        value = "(left out)" if is_hidden else shortened(mask(self.value), _WIDEST)
        match self.kind:
            case FeatureKind.WORD:
                hidden = "a hashtag" if self.value.startswith("#") else "a word"
                return hidden if is_hidden else f'"{value}"'
            case FeatureKind.COLUMN:
                return f"{shortened(self.column or '', _WIDEST)}={value}"
            case _:
                return f"{'tagged' if self.kind is FeatureKind.TAG else 'spelled'} {value}"

    def error(self, said: Sequence[str] = ()) -> str:
        """Such as `NOT → HATE`, or for a set `women: no → yes`."""
        member = "" if self.label is None else f"{self.label}: "
        return f"{member}{self.truth} → {'/'.join(said or [self.said])}"


def _share(errors: int, posts: int) -> str:
    return f"{errors / posts:.{1 if errors * 100 < posts else 0}%}"


def in_turn(by_model: Iterable[Iterable[T]]) -> list[T]:
    """One of each model in turn, so that the first few rows have the strongest of all."""
    return [each for each in chain.from_iterable(zip_longest(*by_model)) if each is not None]


def pattern_row(
    alike: Sequence[ErrorPattern], mask: Callable[[str], str], words: bool
) -> list[str]:
    first = alike[0]
    errors, base = sum(each.errors for each in alike), sum(each.base_errors for each in alike)
    return [
        first.model,
        first.error([each.said for each in alike]),
        first.feature(mask, words=words),
        f"{errors:,}/{first.posts:,} {_share(errors, first.posts):>4}",
        f"{base:,}/{first.base_posts:,} {_share(base, first.base_posts):>4}",
    ]


def error_pattern_blocks(
    patterns: Iterable[ErrorPattern],
    *,
    words: bool,
    mask: Callable[[str], str] = str,
    most: int | None = None,
) -> list[Block]:
    """A table of at most so many rows, shared between the models, or a sentence if there are none.

    A feature that goes with several wrong labels has one row. `words` allows what may quote a post.
    """
    by_model: dict[str, dict[object, list[ErrorPattern]]] = {}
    for each in patterns:
        key = (each.label, each.truth, each.kind, each.column, each.value)
        by_model.setdefault(each.model, {}).setdefault(key, []).append(each)
    if not by_model:
        return [Paragraph(NO_PATTERN)]
    every = in_turn(each.values() for each in by_model.values())
    shown = sorted(every[:most], key=lambda alike: list(by_model).index(alike[0].model))
    part = f" (the first {len(shown)} of {len(every)})" if len(shown) < len(every) else ""
    rows = [pattern_row(alike, mask, words) for alike in shown]
    if len(by_model) > 1:
        return [PrintedTable(f"What goes with the errors{part}", HEADER, rows, range(3))]
    caption = f"What goes with the errors of {next(iter(by_model))}{part}"
    return [PrintedTable(caption, HEADER[1:], [row[1:] for row in rows], range(2))]
