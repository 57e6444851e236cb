"""A question that a file answers, as its layout knows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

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
    multi: bool = False
    ordinal: bool = False
    condition: Condition | None = None
    definitions: Mapping[str, str] = field(default_factory=dict)
    mapping: Mapping[str, str] = field(default_factory=dict)
    """What its source's odd spellings mean, as --map would say it."""
    problem: str = ""
    """Why --all-questions leaves it out."""
