"""A post's votes on one question, as lines of the screen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from hsadjudicate.records import ANNOTATORS, Role, Vote
from hsadjudicate.scheme import label_key
from hsadjudicate.text import counted, listed_some, one_line
from hsadjudicate.tui.bindings import DIGIT_KEYS
from hsadjudicate.tui.spans import (
    Line,
    Span,
    beside,
    cut,
    fit,
    flow,
    label_style,
    spoken,
    tally,
    width_of,
    wrap,
)

_SHORT_SCHEME = 5
"""With no more labels than this, each keeps its row of the tally, with votes or without."""
_BAR = 10
_RATER_WIDTH = 10
_LIKELY = 0.1


def _with_spelling(vote: Vote) -> str:
    same = label_key(vote.spelling) in (label_key(vote.label), "")
    return vote.label if same else f"{vote.label} ({one_line(vote.spelling)})"


def _voters(votes: Sequence[Vote]) -> list[str]:
    who = [vote.rater.name for vote in votes if vote.rater.role is not Role.UNKNOWN]
    return [*who, f"{unknown:,} unknown"] if (unknown := len(votes) - len(who)) else who


@dataclass(frozen=True)
class VoteLines:
    """A post's votes as lines: a row for each rater, or a tally where the annotators are many."""

    votes: Sequence[Vote]
    labels: Sequence[str]
    width: int
    mask: Callable[[str], str]
    crowd: bool
    """Whether the annotators' votes are tallied."""
    hint: Line
    """It names the key that shows every name and probability."""

    def _votes(self, *, tallied: bool) -> list[Vote]:
        return [v for v in self.votes if (self.crowd and v.rater.role in ANNOTATORS) == tallied]

    def full(self, names: bool) -> list[Line]:
        return self._table(self._votes(tallied=False)) + self._tally(
            self._votes(tallied=True), names
        )

    def brief(self) -> list[Line]:
        """Side by side, each with the probability of its own label alone."""
        items: list[Line] = []
        for vote in self._votes(tallied=False):
            shares = dict(zip(self.labels, vote.probabilities or (), strict=False))
            share = f" {shares[vote.label]:.0%}" if shares else ""
            name = Span(self._name(vote) + " ")
            differs = Span(self._differs(vote).lstrip(), "strong")
            items.append([name, differs, self._label(vote.label), Span(share, "muted")])
        if counts := tally([vote.label for vote in self._votes(tallied=True)], self.labels):
            items += [[Span("annotators "), *counts[0]], *counts[1:]]
        return [*self._with_hint(flow(items, self.width, gap="   ")), *self._reasons()]

    def _with_hint(self, lines: list[Line]) -> list[Line]:
        last = [*lines[-1], *self.hint]
        return [*lines[:-1], last] if width_of(last) <= self.width else lines

    def _reasons(self) -> list[Line]:
        return [line for vote in self.votes for line in self._named_reason(vote)]

    def _name(self, vote: Vote) -> str:
        return cut(vote.rater.name, self.width // 3, (each.rater.name for each in self.votes))

    def _label(self, label: str, text: str = "") -> Span:
        return Span(text or spoken(label), label_style(self.labels, label))

    def _differs(self, vote: Vote) -> str:
        reference = next((v.label for v in self.votes if v.rater.role is Role.REFERENCE), None)
        return "≠ " if reference and vote.label != reference else "  "

    def _named_reason(self, vote: Vote) -> list[Line]:
        if not vote.reason:
            return []
        name = "unknown" if vote.rater.role is Role.UNKNOWN else self._name(vote)
        head = [Span(f"  {name} "), self._label(vote.label)]
        return beside([*head, Span(": ")], self.mask(vote.reason), self.width, "muted", indent=4)

    def _bar(self, label: str, votes: int, of: int) -> Line:
        bar = min(_BAR, of)
        filled = -(-votes * bar // of)
        style = label_style(self.labels, label)
        return [Span("■" * filled, style), Span("·" * (bar - filled) + " ", "rule")]

    def _tally(self, votes: Sequence[Vote], names: bool) -> list[Line]:
        by_label = {label: [v for v in votes if v.label == label] for label in self.labels}
        if not votes or len(self.labels) > _SHORT_SCHEME:
            by_label = {label: cast for label, cast in by_label.items() if cast}
        column = min(max(cell_len(one_line(label)) for label in self.labels), self.width // 3) + 2
        most = len(counted(max(2, len(votes)), "vote"))
        lines: list[Line] = []
        for label, cast in by_label.items():
            head = [
                self._label(label, fit(cut(label, column - 1, self.labels), column)),
                *self._bar(label, len(cast), len(votes)),
                Span(fit(counted(len(cast), "vote"), most), "" if cast else "muted"),
            ]
            if names and (who := _voters(cast)):
                lines += beside([*head, Span("  ")], ", ".join(who), self.width, "muted")
            else:
                lines.append(head if names or lines else [*head, *self.hint])
            lines += [line for vote in cast for line in self._named_reason(vote)]
        return lines

    def _likeliest(self, votes: Sequence[Vote]) -> Sequence[str]:
        """The labels whose probabilities are given. Of a long list, those that have some."""
        if len(self.labels) <= DIGIT_KEYS:
            return self.labels
        shares = (zip(self.labels, vote.probabilities or (), strict=False) for vote in votes)
        likely = {label for each in shares for label, share in each if share >= _LIKELY}
        likely |= {vote.label for vote in votes}
        return [label for label in self.labels if label in likely]

    def _table(self, votes: Sequence[Vote]) -> list[Line]:
        """Votes and probabilities in columns, or where that is too wide, a few lines for each."""
        if not votes:
            return []
        labels, width = self._likeliest(votes), self.width
        roles = [" (reference)" if vote.rater.role is Role.REFERENCE else "" for vote in votes]
        whose = [
            [Span(self._name(vote)), Span(role, "muted")]
            for vote, role in zip(votes, roles, strict=True)
        ]
        names = max(map(width_of, whose)) + 1
        cast = min(max(cell_len(_with_spelling(vote)) for vote in votes), width - names - 3) + 1
        column = max(4, *(cell_len(one_line(label)) for label in labels)) + 1
        room = (width - names - cast - 2) // len(labels) - column
        bar = min(room - 1, _BAR) if room > 5 else 0
        lines: list[Line] = []
        if room >= 0 and any(vote.probabilities for vote in votes):
            heads = (fit(label.rjust(column), column + (bar + 1 if bar else 0)) for label in labels)
            lines.append([Span(" " * (names + cast + 2) + "".join(heads), "muted")])
        for vote, name in zip(votes, whose, strict=True):
            spelled = _with_spelling(vote)
            head = [
                *name,
                Span(" " * (names - width_of(name))),
                Span(self._differs(vote), "strong"),
                self._label(vote.label, fit(cut(spelled, cast - 1, self.labels), cast)),
            ]
            every = zip(self.labels, vote.probabilities or (), strict=False)
            shares = [(label, share) for label, share in every if label in labels]
            if room >= 0:
                for label, share in shares:
                    style = label_style(self.labels, label) if label == vote.label else "muted"
                    bars = fit(" " + "■" * round(share * bar), bar + 1) if bar else ""
                    head += [Span(f"{share:.0%}".rjust(column), style), Span(bars, "rule")]
                row: list[Line] = [head]
            else:
                items = ([Span(f"{label} {share:.0%}", "muted")] for label, share in shares)
                row = flow([head, *items], width, indent="  ")
            if vote.reason:
                row[-1:] = beside([*row[-1], Span("  ")], self.mask(vote.reason), width, "muted")
            lines += row
        return lines


class SetVoteLines(VoteLines):
    """Sets as a row for each label that has a vote, with ≠ where the raters differ on it."""

    def _sides(self) -> dict[str, tuple[list[Vote], list[Vote]]]:
        """The votes with each label, and those without it."""
        sets = [(vote, vote.label.split(";")) for vote in self.votes]
        return {
            label: (ticked, [vote for vote, its in sets if label not in its])
            for label in self.labels
            if (ticked := [vote for vote, its in sets if label in its])
        }

    def _who(self, votes: Sequence[Vote]) -> str:
        return ", ".join(_voters(votes))

    def brief(self) -> list[Line]:
        """Side by side, each with the smaller side's names where it has one or two."""
        items: list[Line] = []
        for label, (ticked, unticked) in self._sides().items():
            word, few = ("only", ticked) if len(ticked) <= len(unticked) else ("not", unticked)
            who = f" ({word} {', '.join(map(self._name, few))})" if 0 < len(few) <= 2 else ""
            name = self._label(label, cut(label, self.width // 3, self.labels))
            count = Span(f" {len(ticked)} of {len(self.votes)}", "strong" if unticked else "")
            items.append([name, count, Span(who, "muted")])
        return [*self._with_hint(flow(items, self.width, gap="   ")), *self._reasons()]

    def _with_hint(self, lines: list[Line]) -> list[Line]:
        nothing = f"No label was ticked by {listed_some(_voters(self.votes), 'or', most=4)}."
        return super()._with_hint(lines) if lines else wrap(nothing, self.width)

    def full(self, names: bool) -> list[Line]:
        if not (sides := self._sides()):
            return self.brief()
        column = min(max(cell_len(one_line(label)) for label in sides), self.width // 3) + 2
        raters = [vote.rater.name for vote in self.votes]
        heads = [cut(name, _RATER_WIDTH, raters) for name in raters]
        widths = [max(cell_len(head), 6) + 2 for head in heads]
        in_columns = not self.crowd and 2 + column + sum(widths) <= self.width
        header = " " * (2 + column) + "".join(map(fit, heads, widths))
        lines: list[Line] = [[Span(header, "muted")]] if in_columns else []
        for label, (ticked, unticked) in sides.items():
            name = self._label(label, fit(cut(label, column - 2, self.labels), column))
            head = [Span("≠ " if unticked else "  ", "strong"), name]
            if in_columns:
                cells = zip(self.votes, widths, strict=True)
                lines.append([*head, *(self._cell(label, *cell) for cell in cells)])
                continue
            head += self._bar(label, len(ticked), len(self.votes))
            head.append(Span(f"{len(ticked):,} of {len(self.votes):,}"))
            who = self._who(ticked) + (f"; not {self._who(unticked)}" if unticked else "")
            if names or (not self.crowd and width_of(head) + cell_len(who) + 2 <= self.width):
                lines += beside([*head, Span("  ")], who, self.width, "muted")
            else:
                lines.append(head if lines else [*head, *self.hint])
        return [*lines, *self._reasons()]

    def _cell(self, label: str, vote: Vote, width: int) -> Span:
        shares = vote.probabilities
        share = f" {shares[self.labels.index(label)]:4.0%}" if shares else ""
        if label in vote.label.split(";"):
            return self._label(label, fit(f"■{share}", width))
        return Span(fit(f"·{share}", width), "muted")
