"""Which posts and raters were asked for, as flags and in words. Imports nothing heavy."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hsadjudicate.errors import InputError
from hsadjudicate.formats.table import cell_text
from hsadjudicate.keywords import as_list
from hsadjudicate.options import Options, option
from hsadjudicate.text import listed, one_line

Where = tuple[tuple[str, str], ...]
"""(column, value) pairs. Two values of one column mean either, and every column must match."""
WhereKeyword = Mapping[str, object] | str | Iterable[str | Sequence[str]] | None
"""Values by column, one or a list; or the words as they are typed; or `Where`'s own pairs."""

_CAPTION_CHARS = 60


def _pairs(given: WhereKeyword) -> Iterator[tuple[object, object]]:
    if isinstance(given, Mapping):
        for column, values in given.items():
            is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes)
            each = list(values) if is_list and isinstance(values, Iterable) else [values]
            if not each:
                raise InputError(f'--where has no value for the column "{column}". Give one.')
            yield from ((column, value) for value in each)
        return
    for word in [given] if isinstance(given, str) else () if given is None else given:
        parts = word.split("=", 1) if isinstance(word, str) else word
        if not isinstance(parts, Sequence) or len(parts) != 2 or not str(parts[0]).strip():
            raise InputError(f'--where takes COLUMN=VALUE, such as target=women, not "{word}".')
        yield parts[0], parts[1]


def as_where(given: WhereKeyword) -> Where:
    """A value from Python is spelt as an import would spell it, so None and NaN are empty."""
    pairs = ((str(column), cell_text(value).strip()) for column, value in _pairs(given))
    return tuple(dict.fromkeys(pairs))


def by_column(where: Where) -> dict[str, tuple[str, ...]]:
    columns: dict[str, tuple[str, ...]] = {}
    for column, value in where:
        columns[column] = (*columns.get(column, ()), value)
    return columns


def in_words(where: Where, *, whole: bool = False) -> str:
    """`target is “women” or empty and source is “gab”`. Unless `whole`, long values are cut."""

    def shown(value: str) -> str:
        is_long = len(value) > _CAPTION_CHARS and not whole
        return f"“{value[:_CAPTION_CHARS]}…”" if is_long else f"“{value}”" if value else "empty"

    conditions = [
        f"{column} is {listed([shown(value) for value in values])}"
        for column, values in by_column(where).items()
    ]
    return one_line(" and ".join(conditions))


def where_option() -> Any:
    """The field of --where, which `infer` has too."""
    return option(
        "--where COLUMN=VALUE",
        "Only posts with this value, or votes if it is their round or an annotator's column. Two "
        "values of one column mean either.",
        (),
        many=True,
        read=as_where,
    )


@dataclass(frozen=True)
class ScopeOptions(Options):
    """The fields of `Scope`, which applies them to a project."""

    split: str | None = option("--split NAME", "Only this split.", heading="Posts and raters")
    raters: tuple[str, ...] | None = option(
        "--raters A,B,...",
        "Only these raters, or `humans`, `annotators` or `models`.",
        read=as_list,
    )
    where: Where = where_option()

    def conditions(self, *, whole: bool = False) -> str:
        """All that narrows the posts but the split, in words that can follow "posts where"."""
        return in_words(self.where, whole=whole)

    def describe(self, of_votes: Collection[str] = ()) -> str:
        """For a caption: `split test`, or `posts where target is “women”`.

        `of_votes` has the columns that choose votes.
        """
        if not (conditions := self.conditions()):
            return self.describe_split()
        chooses_votes = any(column in of_votes for column, _ in self.where)
        what = [] if self.split is None else [self.describe_split()]
        what += ["votes"] if chooses_votes else []
        return f"{', '.join(what) or 'posts'} where {conditions}"

    def describe_split(self) -> str:
        return "all splits" if self.split is None else f"split {self.split}"
