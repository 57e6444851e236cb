"""The blocks that `stats` prints and a report holds. Their text is plain until it is rendered."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    starts_page: bool = False
    question: str | None = None
    """The one that all below is about, up to the next heading that names one."""


@dataclass(frozen=True)
class Paragraph:
    text: str
    notes: Sequence[str] = ()
    """Sentences that follow the text. Like a table's, each is given only once in an output."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Quote:
    text: str


@dataclass(frozen=True)
class Verbatim:
    """Text whose line breaks and spaces matter, such as a prompt."""

    text: str


@dataclass(frozen=True)
class PrintedTable:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: Collection[int] = (0,)
    notes: Sequence[str] = ()

    @property
    def right(self) -> list[int]:
        """The columns of numbers."""
        return [column for column in range(len(self.header)) if column not in self.text_columns]


@dataclass(frozen=True)
class Chart:
    name: str
    """Its file's name, without an extension."""
    caption: str
    png: bytes
    pdf: bytes


Block = Heading | Paragraph | Bullets | Quote | Verbatim | PrintedTable | Chart
