"""Lines of styled text. Nothing on the screen is ever read as markup."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text
from textual.content import Content

from hsadjudicate.report.error_patterns import ErrorPattern
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.text import one_line, shortened_apart, visible

_MEASURE = Console()


class Span(NamedTuple):
    """`style` names a `pane--` class. A click on the span runs the command `action`."""

    text: str
    style: str = ""
    action: str = ""


Line = Sequence[Span]


def literal(text: str) -> Content:
    """Text for one of Textual's own widgets, which would read a plain string as markup."""
    return Content(visible(text))


@lru_cache(maxsize=4096)
def _cells(text: str) -> int:
    return cell_len(one_line(text))


def width_of(line: Line) -> int:
    return sum(_cells(span.text) for span in line)


def fit(text: str, width: int) -> str:
    """The text on one line of exactly this many cells, padded or cut with an ellipsis."""
    return _fit(text[: 4 * width + 40], width)


@lru_cache(maxsize=4096)
def _fit(text: str, width: int) -> str:
    text = one_line(text)
    if cell_len(text) > width > 0:
        return set_cell_size(text, width - 1) + "…"
    return set_cell_size(text, max(width, 0))


def fit_line(line: Line, width: int) -> Line:
    """`fit`, for spans. The last cell is blank."""
    kept: list[Span] = []
    room = width - 1
    for span in line:
        if (used := width_of([span])) > room:
            return [*kept, span._replace(text=fit(span.text, room) + " ")]
        kept.append(span)
        room -= used
    return [*kept, Span(" " * (room + 1))]


def cut(name: str, width: int, among: Iterable[str] = ()) -> str:
    """A name in at most this many cells, with what tells it from those that it stands `among`."""
    short = shortened_apart([name, *among], width)[name] if len(name) > width else name
    return fit(short, width).rstrip()


def cut_error(pattern: ErrorPattern, width: int) -> str:
    """A pattern's kind of error. Its labels give way, and never the arrow between them."""
    error, most = one_line(pattern.error()), width
    while cell_len(error) > width and (most := most - 1) > 2:
        short = partial(cut, width=most, among=[pattern.truth, pattern.said])
        label = pattern.label and short(pattern.label)
        error = replace(
            pattern, label=label, truth=short(pattern.truth), said=short(pattern.said)
        ).error()
    return error


def wrap(text: str, width: int, style: str = "", indent: str = "") -> list[Line]:
    lines = Text(visible(text)).wrap(_MEASURE, max(width - len(indent), 2))
    return [[Span(indent + line.plain, style)] for line in lines]


def wrap_line(line: Line, width: int) -> list[Line]:
    """`wrap`, for spans that each have a style."""
    text = Text.assemble(*((visible(span.text), span.style) for span in line))
    return [
        [Span(each.plain[start:end], str(style)) for start, end, style in each.spans]
        for each in text.wrap(_MEASURE, max(width, 2))
    ]


def beside(head: Line, text: str, width: int, style: str = "", indent: int = 2) -> list[Line]:
    """Text that starts on the line of its head, if that has room, and goes on below it."""
    used = width_of(head)
    if width - used < min(cell_len(text), width // 3):
        return [head, *wrap(text, width, style, " " * indent)]
    # As one long word, the head takes its room from the first line.
    filler = "x" * (used - indent - 1) + " " if used > indent else ""
    first, *rest = wrap(filler + text, width, style, " " * min(indent, used))
    return [[*head, Span(first[0].text[used:], style)], *rest]


def flow(items: Iterable[Line], width: int, gap: str = "  ", indent: str = "") -> list[Line]:
    """Items side by side, going on to a new line where the next would not fit."""
    lines: list[list[Span]] = []
    used = 0
    for item in items:
        if lines and (used := used + len(gap) + width_of(item)) <= width:
            lines[-1] += [Span(gap, "muted"), *item]
        else:
            lines.append([Span(indent if lines else ""), *item])
            used = width_of(lines[-1])
    return list(lines)


def label_style(labels: Sequence[str], label: str) -> str:
    """Each label has a colour. A set of several has none."""
    if label in labels:
        return f"label{labels.index(label) % 6}"
    return "" if ";" in label else "muted"


def spoken(answer: str) -> str:
    """An answer as the screen gives it."""
    return "(none)" if answer == EMPTY_SET else answer


def votes_by_label(votes: Iterable[str]) -> Counter[str]:
    """A set counts for each of its labels."""
    return Counter(label for vote in votes for label in vote.split(";"))


def tally(votes: Sequence[str], labels: Sequence[str]) -> list[Line]:
    """Each label that has a vote, with its count."""
    counts = votes_by_label(votes)
    return [
        [Span(spoken(label), label_style(labels, label)), Span(f" ×{counts[label]:,}")]
        for label in dict.fromkeys([*labels, EMPTY_SET])
        if counts[label]
    ]
