"""The labels of the question in hand, each with the key that gives or ticks it."""

from collections.abc import Callable
from dataclasses import dataclass

from hsadjudicate.review.labelling import Labelling
from hsadjudicate.tui.bindings import DIGIT_KEYS, Keys, signed
from hsadjudicate.tui.draft import Draft
from hsadjudicate.tui.spans import Line, Span, cut, fit, flow, label_style, spoken, width_of, wrap

_FOUND_LINES = 2


@dataclass(frozen=True)
class LabelBar:
    session: Labelling
    keys: Keys
    draft: Draft
    width: int
    mask: Callable[[str], str]
    verb: str

    def lines(self, spare: int = 0) -> list[Line]:
        """`spare` rows go to the labels' definitions, or to more of a long list."""
        accept = [self._accept()] if self.draft.question.scheme.multi else []
        return (self._finding(spare) if self.keys.finds else self._keyed(spare)) + accept

    def _title(self) -> Span:
        if len(self.session.questions) == 1:
            return Span(f"{self.verb}  ", "muted")
        names = [question.name for question in self.session.questions]
        return Span(f"{cut(self.draft.question.name, self.width // 4, names)}  ", "title")

    def _command(self, label: str) -> str:
        return f"decide_{self.session.labels.index(label) + 1}"

    def _item(self, label: str, key: str, name: str) -> Line:
        command, style = self._command(label), label_style(self.session.labels, label)
        cap = [Span(f" {key} ", f"{style} cap", command)] if key else []
        if self.draft.question.scheme.multi:
            box, style = ("[x]", style) if label in self.draft.ticks else ("[ ]", "muted")
            return [*cap, Span(f"{box} {name}", style, command)]
        if key in (label, signed(label)) and key:
            return cap
        # Two numbers side by side would not say which of them is the key.
        gives = " gives " if any(map(str.isdigit, label[:2])) else " "
        return [*cap, Span(gives if key else "", "muted", command), Span(name, style, command)]

    def _accept(self) -> Line:
        if self.draft.typed:
            lead = Span("Ticked: ", "muted")
        else:
            lead = Span("Enter accepts ", "key", "accept")
        unsaved = Span("  not saved yet" if self.draft.is_changed else "", "warning")
        answer, room = spoken(self.draft.answer), self.width - width_of([lead, unsaved])
        if width_of([Span(answer)]) > room:
            answer = f"{len(self.draft.ticks)} labels: {answer}"
        return [lead, Span(fit(answer, room).rstrip(), "strong", "accept"), unsaved]

    def _keyed(self, spare: int) -> list[Line]:
        """Given `spare` rows, each label has its definition: whole, or else its start."""
        labels, keys, width, title = self.session.labels, self.keys, self.width, self._title()
        items = [self._item(label, keys[self._command(label)], label) for label in labels]
        others = [
            [Span(f"{key} gives {label}", "muted")]
            for label in labels
            for key in keys.all_for(self._command(label))[:1]
            if key != keys[self._command(label)]
        ]
        also = flow([[Span("Also:", "muted")], *others], width) if others else []
        bar = flow([[title, *items[0]], *items[1:], *also], width)
        room = len(bar) + spare - len(also)
        if room < len(labels) or not spare or not (definitions := self.session.definitions()):
            return bar
        column = width_of([title]) + max(map(width_of, items)) + 2
        texts = [self.mask(definitions.get(label, "")) for label in labels]
        wrapped = [wrap(text, width - column, "muted") for text in texts]
        if sum(map(len, wrapped)) > room:
            wrapped = [[[Span(fit(text, width - column), "muted", "guidelines")]] for text in texts]
        lines: list[Line] = []
        for item, (first, *rest) in zip(items, wrapped, strict=True):
            head = [Span(" " * width_of([title])) if lines else title, *item]
            lines.append([*head, Span(" " * (column - width_of(head))), *first])
            lines += [[Span(" " * column), *line] for line in rest]
        return lines + also

    def _prompt(self, found: int) -> Line:
        draft, title = self.draft, self._title()
        if not draft.typed:
            return [title, Span(f"Type to find one of {found} labels.", "muted")]
        does = "toggles" if draft.question.scheme.multi else f"{self.verb.lower()}s"
        hint = (
            f"  {found} found. Enter {does} ▶, Esc clears"
            if found
            else "  No such label. Esc clears"
        )
        typed = Span(f"{draft.typed[-self.width // 4 :]}▏", "strong")
        return [title, Span("Find: "), typed, Span(hint, "muted" if found else "warning")]

    def _finding(self, spare: int) -> list[Line]:
        """The labels found so far. Every one that has a key is in view."""
        draft, found = self.draft, self.draft.found()
        marks = ["▶" if place == draft.at else "" for place in range(len(found))]
        if not draft.typed:
            digits = 0 if self.keys.types("1") else DIGIT_KEYS
            marks = [str(place + 1) if place < digits else "" for place in range(len(found))]
        longest = max(12, self.width // 3 - 8) if len(found) > 3 else self.width - 8
        items = [
            self._item(label, mark, cut(label, longest, found))
            for label, mark in zip(found, marks, strict=True)
        ]
        rows = _FOUND_LINES + spare
        if not draft.typed:
            rows = max(rows, len(flow(items[:DIGIT_KEYS], self.width)))
        # Moving past the last row brings the next into view.
        first = max(0, len(flow(items[: draft.at + 1], self.width)) - rows)
        return [self._prompt(len(found)), *flow(items, self.width)[first : first + rows]]
