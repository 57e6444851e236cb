"""Full-screen reading: help, history, statistics and guidelines."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from shlex import quote
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import ScrollableContainer
from textual.widget import Widget
from textual.widgets import Button, Static

from hsadjudicate.history import Event, History, Kind
from hsadjudicate.report.terminal import PrintedLine
from hsadjudicate.review.guidelines import Guidelines
from hsadjudicate.text import visible
from hsadjudicate.tui.bindings import DIGIT_KEYS
from hsadjudicate.tui.dialogs import Dialog
from hsadjudicate.tui.spans import literal, spoken


class Page(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter", "close", priority=True)]

    def __init__(self, title: str, *parts: Widget) -> None:
        super().__init__(title, ScrollableContainer(*parts), Button("Close (Esc)", compact=True))


def lines_page(title: str, lines: Iterable[PrintedLine]) -> Page:
    """Its lines scroll sideways and do not wrap."""
    styled = (literal(line.text).stylize("bold" if line.is_bold else "") for line in lines)
    return Page(title, Static(literal("\n").join(styled), classes="table"))


def _history_line(
    event: Event, current: Sequence[Event], mask: Callable[[str], str], versions: Mapping[str, int]
) -> str:
    number = versions.get(event.guidelines or "") if len(versions) > 1 else None
    under = f" under guidelines {number}" if number else ""
    what = {
        Kind.DECISION: f"decided {spoken(str(event.label))} ({event.mode}){under}",
        Kind.EXCLUDE: f"excluded it ({event.mode}){under}",
        Kind.INCLUDE: "took it back",
        Kind.TAG: f"tagged it {mask(event.tag or '')}",
        Kind.UNTAG: f"removed the tag {mask(event.tag or '')}",
        Kind.NOTE: "wrote a note" if event.note else "cleared their note",
        Kind.FLAG: "flagged it",
        Kind.UNFLAG: "cleared the flag",
    }[event.kind]
    status = "undone" if event.undone else "stands" if event in current else "superseded"
    ending = f" [{status}]" if event.undone or event.decides else ""
    note = "".join(f"\n    {mask(words)}" for words in (event.why, event.note) if words)
    return f"{event.created_at.replace('T', ' ')}  {event.adjudicator} {what}{ending}{note}"


def history_page(
    post_id: str, history: History, mask: Callable[[str], str], versions: Mapping[str, int]
) -> Page:
    lines = [_history_line(event, history.current(), mask, versions) for event in history.events]
    return Page(f"History of {post_id}", Static(literal("\n".join(lines) or "Nothing yet.")))


def guidelines_page(guidelines: Guidelines, question: str) -> Page:
    from textual.widgets import Markdown  # Its parser would slow every launch.

    version = f", version {guidelines.version}" if len(guidelines.versions) > 1 else ""
    named = f" --question {quote(question)}" if question else ""
    missing = f"No definition. Give one with `hsadjudicate guidelines{named} --define`."
    parts: list[Widget] = []
    terms = list(guidelines.definitions.items())
    if len(terms) > DIGIT_KEYS and (undefined := [label for label, text in terms if not text]):
        terms = [*(term for term in terms if term[1]), (", ".join(undefined), None)]
    for label, definition in terms:
        parts.append(Static(literal(label), classes="term"))
        parts.append(Static(literal(definition or missing), classes="meaning"))
    if guidelines.markdown:
        parts.append(Markdown(visible(guidelines.markdown.expandtabs(4)), open_links=False))
    return Page(f"Labels and guidelines{f' of {question}' if question else ''}{version}", *parts)
