"""The lines above and below the panes: the filters in force, a menu and the main keys."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from hsadjudicate.review.session import Session
from hsadjudicate.tui.bindings import Keys
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.spans import Line, Span, cut, cut_error, flow, width_of

_LISTS = {"queue": "queue", "2": "2-way", "3": "3-way", "all": "all posts"}
_ORDERS = {
    "rank": "by rank",
    "file": "file order",
    "random": "random order",
    "balanced": "labels in turn",
}
_HINTS = {
    "next_question": "question",
    "undo": "undo",
    "skip": "skip",
    "note": "note",
    "flag": "flag",
    "exclude": "exclude",
    "show": "columns",
    "guidelines": "definitions",
    "hide": "hide",
    "search": "search",
    "rank": "rank again",
    "tag": "tags",
    "patterns": "patterns",
    "history": "history",
    "matrix": "matrix",
    "bulk": "bulk",
    "export": "export",
}


def _hint(keys: Keys, command: str, text: str) -> Line:
    return [Span(keys[command], "key", command), Span(f" {text}", "", command)]


def filter_bar(session: Session, keys: Keys, mask: TextMask, width: int) -> list[Line]:
    """Every condition in force, each behind the key that changes it."""
    chosen, viewer = session.with_defaults(session.selection), session.viewer
    shard = chosen.shard
    modes = [
        f"as {viewer.name}",
        "AUDIT" if viewer.audit else "BLIND" if viewer.blind else "",
        f"shard {shard.number}/{shard.of}" if shard else "",
    ]
    votes = [
        *(f"{rater} said {label}" for rater, label in chosen.said),
        *(f"{rater} is wrong" for rater in chosen.wrong),
        *(f"{rater} is right" for rater in chosen.right),
    ]
    shown = {
        "disagreement": chosen.disagreement and _LISTS[chosen.disagreement],
        "status": chosen.status or "any status",
        "split": session.scope.describe_split(),
        "where": session.scope.conditions(),
        "order": chosen.order and _ORDERS[chosen.order],
        "against": f"{chosen.against}+ models against" if chosen.against else "",
        "said": ", ".join(votes),
        "quality": f"{chosen.alone} stands alone" if chosen.alone else "",
        "tagged": f"tagged {' and '.join(chosen.tag)}" if chosen.tag else "",
        "search": f'"{chosen.search}"' if chosen.search else "",
    }
    items: list[Line] = [[Span(" ".join(filter(None, modes)), "strong")]]
    items += [_hint(keys, command, text) for command, text in shown.items() if text]
    if chosen.pattern:
        errors = chosen.pattern.errors
        whose = f"errors of {cut(errors.model, 24)}, {cut_error(errors, 36)}:"
        items += _hint(keys, "patterns", whose), [Span(errors.feature(mask.alone), "strong")]
    if session.scope.raters:
        items.append([Span(f"raters {', '.join(session.scope.raters)}")])
    project = [Span(session.path.name, "muted")]
    lines = flow(items, width)
    fuller = flow([*items, project], width)
    return fuller if len(fuller) == len(lines) else lines


@dataclass
class BarMenu:
    """A choice that stands in the label keys' place, and takes every key until it is made.

    A dialog would repaint the whole screen as it opens and again as it closes.
    """

    title: str
    choices: Sequence[str]
    chosen: Callable[[int], Awaitable[None]]
    at: int = 0

    def lines(self, width: int) -> list[Line]:
        items = []
        for number, choice in enumerate(self.choices):
            mark, style = ("▶", "key cap") if number == self.at else (" ", "")
            text = f"{mark} {cut(choice, width // 2)} "
            items.append([Span(text, style, f"answer_menu('enter', {number})")])
        return flow(items, width, gap="")


def key_bar(
    keys: Keys, width: int, available: set[str], names: Mapping[str, str] = _HINTS
) -> list[Line]:
    """Help and quit, and before them as many other keys as the line holds."""
    last = [_hint(keys, "help", "help"), _hint(keys, "quit", "quit")]
    room = width - width_of(flow(last, width)[-1])
    hints = []
    for command, text in names.items():
        hint = _hint(keys, command, text)
        if command in available and (room := room - width_of(hint) - 2) >= 0:
            hints.append(hint)
    return flow([*hints, *last], width)
