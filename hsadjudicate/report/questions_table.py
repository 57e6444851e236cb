"""The table of all questions, which opens `stats` and a report."""

from collections.abc import Sequence
from dataclasses import dataclass

from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.question import Question
from hsadjudicate.report.document import PrintedTable
from hsadjudicate.report.marks import with_interval
from hsadjudicate.text import listed, shortened, shortened_apart

_NAME, _CONDITION = 13, 17
"""The longest on a terminal."""


@dataclass(frozen=True)
class QuestionRow:
    question: Question
    posts: int
    """Of a follow-up, those on which a person's vote applies."""
    agreement: Statistic | None
    """The people's alpha, if two of them voted on some post."""
    open: int
    """The posts that wait for a review of it."""


def questions_table(
    rows: Sequence[QuestionRow], place: str = "", *, brief: bool = False, with_open: bool = True
) -> PrintedTable:
    """`place` has the posts in scope, unless they are all."""
    names = shortened_apart([row.question.name for row in rows], _NAME) if brief else {}

    def cells(row: QuestionRow) -> list[str]:
        question = row.question
        asked = str(question.condition or "always")
        return [
            names.get(question.name, question.name),
            f"{row.posts:,}",
            with_interval(row.agreement) if row.agreement else "–",
            f"{row.agreement.n:,}" if row.agreement else "",
            *([f"{row.open:,}"] if with_open else []),
            question.kind,
            shortened(asked, _CONDITION) if brief else asked,
        ]

    measured = [row.question for row in rows if row.agreement]
    kinds = {
        "ordinal for a scale": any(question.scheme.ordinal for question in measured),
        "MASI for a set": any(question.scheme.multi for question in measured),
        "among the votes that apply for a follow-up": any(x.condition for x in measured),
    }
    notes = [f"Alpha is {listed(own, 'and')}."] if (own := list(filter(kinds.get, kinds))) else []
    if len(measured) < len(rows):
        notes.append("A dash means that no post has two people's votes.")
    header = [
        "Question",
        "Posts",
        "People's alpha",
        "n",
        *(["Open"] if with_open else []),
        "Kind",
        "Asked",
    ]
    text = (0, len(header) - 2, len(header) - 1)
    caption = f"The questions ({place})" if place else "The questions"
    return PrintedTable(
        caption, header, list(map(cells, rows)), text, [" ".join(notes)] if notes else []
    )
