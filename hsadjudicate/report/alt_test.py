"""An alt-test's result as data, as a sentence to quote, and as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from hsadjudicate.agreement.alt_test import LEVEL, MIN_POSTS, PASSING_RATE, BothForms, Form
from hsadjudicate.agreement.statistic import Doubts
from hsadjudicate.report.document import Block, Paragraph, PrintedTable
from hsadjudicate.report.marks import Stated
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.text import counted


@dataclass(frozen=True)
class AltTestResults:
    model: str
    epsilon: float
    place: str
    has_every_post: bool
    posts: int
    humans: Sequence[str]
    """Those who were left out in turn."""
    too_few_posts: int
    """How many other humans count only among the remaining ones."""
    own: BothForms
    control: BothForms
    control_label: str
    doubts: Doubts

    @property
    def _constant(self) -> str:
        return "the empty set" if self.control_label == EMPTY_SET else self.control_label

    @property
    def verdict(self) -> str:
        if not self.own.passes:
            return "fail"
        return "inconclusive" if self.control.passes else "pass"

    @property
    def is_shown_worse(self) -> bool:
        return not self.own.passes and any(form.is_shown_worse for form in self.own)

    @property
    def outcome(self) -> str:
        """The verdict in words. Failing to pass is no proof that the model is worse."""
        is_open = self.verdict == "fail" and not self.is_shown_worse
        return "not shown to pass" if is_open else self.verdict

    @property
    def sentence(self) -> str:
        """The verdict, with the figures that a reader needs to weigh it."""
        published, balanced = self.own
        test = (
            f"the alt-test (Calderon et al., 2025) at ε = {self.epsilon:g}, against "
            f"{counted(len(self.humans), 'annotator')} on {counted(self.posts, 'post')}"
        )
        if not self.has_every_post:
            test += f" ({self.place})"
        rates = (
            f"a winning rate of {published.winning_rate:.2f} (advantage {published.advantage:.2f})"
            f", and {balanced.winning_rate:.2f} ({balanced.advantage:.2f}) with the labels balanced"
        )
        constant = f"a rater that always answers {self._constant}"
        if self.verdict == "pass":
            text = f"{self.model} passes {test}, with {rates}, while {constant} does not."
        elif self.verdict == "fail":
            verb = "fails" if self.is_shown_worse else "is not shown to pass"
            text = (
                f"{self.model} {verb} {test}, with {rates}, where both must reach {PASSING_RATE}."
            )
            text += "" if self.is_shown_worse else " Nor is it shown to fall short by more than ε."
        else:
            text = (
                f"For {self.model}, {test} is inconclusive: it passes with {rates}, but so does "
                f"{constant}."
            )
        return text

    def as_json(self) -> dict[str, Any]:
        def form(one: Form) -> dict[str, Any]:
            humans = dict(zip(self.humans, map(asdict, one.humans), strict=True))
            return {"winning_rate": one.winning_rate, "advantage": one.advantage, "humans": humans}

        def both(forms: BothForms) -> dict[str, Any]:
            return {**form(forms.published), "balanced": form(forms.balanced)}

        return {
            "model": self.model,
            "epsilon": self.epsilon,
            "posts": self.posts,
            "too_few_posts": self.too_few_posts,
            **both(self.own),
            "control": {"label": self.control_label, **both(self.control)},
            "verdict": self.verdict,
            "shown_worse": self.is_shown_worse,
            "sentence": " ".join([self.sentence, *(caveat.why for caveat in self.doubts.caveats)]),
            "warnings": list(map(str, self.doubts.caveats)),
        }

    def blocks(self, top: int) -> Iterator[Block]:
        yield Paragraph(Stated(self.sentence, self.doubts))
        raters = {self.model: self.own, f"Always {self._constant}": self.control}
        rows = [
            [name, kind, f"{form.winning_rate:.2f}", f"{form.advantage:.3f}", _yes(form.passes)]
            for name, forms in raters.items()
            for kind, form in zip(("published", "balanced"), forms, strict=True)
        ]
        header = ["Rater", "Form", "Winning rate", "Advantage", "Passes"]
        caption = Stated(f"Alt-test at ε = {self.epsilon:g} ({self.place})", self.doubts)
        yield PrintedTable(caption, header, rows, (0, 1, 4))
        yield self._by_human(top)

    def _by_human(self, top: int) -> PrintedTable:
        each = zip(self.humans, self.own.published.humans, self.own.balanced.humans, strict=True)
        rows = []
        for name, *forms in sorted(each, key=lambda row: -row[1].n)[:top]:
            rows.append([name, f"{forms[0].n:,}"])
            for form in forms:
                rows[-1] += [f"{form.advantage:.3f}", f"{form.p:.2g}", _yes(form.rejected)]
        notes = [f"Beaten means significant after Benjamini–Yekutieli at {LEVEL}."]
        if len(self.humans) > top:
            notes.append(f"These are the {top} with most posts. --top shows more.")
        if self.too_few_posts:
            notes.append(
                f"With under {MIN_POSTS} posts, and so only among the remaining humans: "
                f"{counted(self.too_few_posts, 'annotator')}."
            )
        header = ["Left out", "Posts", "Advantage", "p", "Beaten", "Balanced", "p", "Beaten"]
        caption = Stated(f"{self.model} against each annotator", self.doubts)
        return PrintedTable(caption, header, rows, (0, 4, 7), notes)


def _yes(truth: bool) -> str:
    return "yes" if truth else "no"
