"""A question that a file answers, as its layout knows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hsadjudicate.question import Condition


@dataclass(frozen=True)
class FileQuestion:
    """The import reads it by reading the file with its `column` as --label-column.

    Its labels, kind and condition count only where the project has yet to settle them.
    """

    name: str
    """What a project calls it. The one named `label` is what the layout reads by default."""
    column: str | None
    labels: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()
    """Where the file does not list its labels: the answers' parts, as it spells them."""
    multi: bool = False
    ordinal: bool = False
    condition: Condition | None = None
    min_share: float | None = None
    """For its final labels, if they follow the majority rule."""
    definitions: Mapping[str, str] = field(default_factory=dict)
    mapping: Mapping[str, str] = field(default_factory=dict)
    """What its source's odd spellings mean, as --map would say it."""
    problem: str = ""
    """Why --all-questions leaves it out."""

    def joined(self, other: "FileQuestion") -> "FileQuestion":
        """With what another file shows of the same question."""
        return replace(
            self,
            labels=tuple(dict.fromkeys((*self.labels, *other.labels))),
            spellings=tuple(sorted({*self.spellings, *other.spellings})),
            multi=self.multi or other.multi,
            problem=other.problem and self.problem,
        )
