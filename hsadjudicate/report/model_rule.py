"""What `rule model` found, as sentences, a table and data. Every output gives the same."""

from collections.abc import Iterator
from dataclasses import dataclass

from hsadjudicate.agreement.soundness import of_model_rule
from hsadjudicate.agreement.statistic import Caveat
from hsadjudicate.report.document import Block, Paragraph, PrintedTable
from hsadjudicate.report.marks import percent
from hsadjudicate.store.rule import Errors, ModelRule
from hsadjudicate.text import counted, listed_some


def _share(value: float) -> str:
    return f"{100 * value:.4g}%"


def _of(errors: Errors) -> str:
    return f"{errors.count:,} of {errors.share.n:,}"


@dataclass(frozen=True)
class NoneQualify:
    """Why a model labels no post, and what might change that."""

    model: str
    max_error: float
    errors: Errors
    """On all the posts that it could have labelled."""
    has_probabilities: bool
    audit_size: int | None
    more_answers: int | None
    """With which it might pass, if its errors go on at the same rate."""
    least_error: float | None
    """The least whole percentage at which it passes now."""

    def __str__(self) -> str:
        sentences = [
            f"No post qualifies: the audit does not show that at most {_share(self.max_error)} of "
            f"the labels of {self.model} are wrong"
            + (", even where it is most confident." if self.has_probabilities else "."),
            f"On all these posts, it is wrong on about {percent(self.errors.share)}.",
        ]
        if not self.has_probabilities:
            sentences.append("With no probabilities, it labels all the posts or none.")
        if self.more_answers is None:
            sentences.append("More answers are unlikely to change that.")
        else:
            sentences.append(
                f"About {self.more_answers:,} more answers on these posts might change that "
                f"(`hsadjudicate audit {self.audit_size}`)."
            )
        if self.least_error is not None:
            sentences.append(f"--max-error {self.least_error:g} would label some now.")
        return " ".join([*sentences, "Nothing was changed."])


@dataclass(frozen=True)
class ModelLabelled:
    """A rule in force, and the `posts` in scope that have their final label from it."""

    name: str
    rule: ModelRule
    posts: int
    changed: int
    """Those of the posts on which the model no longer votes for that label."""

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        rule = self.rule
        return of_model_rule(
            self.name, seen=rule.not_blind > 0, learned=rule.has_learned, copied=rule.seems_copied
        )

    @property
    def warnings(self) -> list[str]:
        """The bound is on all labels together, so it says little of a rare one."""
        missed = {each.label: each.missed.share for each in self.rule.labels}
        lost = [label for label, share in missed.items() if (share.value or 0) > 0.5]
        unknown = [x for x, share in missed.items() if x not in lost and (share.high or 1) > 0.5]
        sentences = []
        if lost:
            sentences.append(
                f"Among these posts, {self.name} misses most of {listed_some(lost)}, so the final "
                "labels have too little of that."
            )
        if unknown:
            sentences.append(
                f"The audit has too few answers to tell whether {self.name} misses most of "
                f"{listed_some(unknown, 'or')}."
            )
        return [*sentences, *map(str, self.caveats)]

    def sentences(self) -> Iterator[str]:
        rule = self.rule
        which = (
            ""
            if rule.threshold is None or rule.posts == rule.candidates
            else f", where its probability was at least {rule.threshold:.4g}"
        )
        yield (
            f"Of {counted(rule.candidates, 'post')} that no person had labelled, {self.name} "
            f"labelled {rule.posts:,} ({rule.posts / rule.candidates:.0%}){which}. They are "
            f"model-labelled. With 95% confidence, at most {_share(rule.max_error)} of them differ "
            f"from what the adjudicator would say. Among such posts it differs from "
            f"{_of(rule.errors)} audit answers."
        )
        if self.changed:
            yield (
                f"Its vote has since changed on {counted(self.changed, 'post')}, and the label is "
                "the earlier vote."
            )

    def method(self) -> list[str]:
        how = (
            "Thresholds on its confidence were tested against the audit's weighted answers in a "
            "fixed order, from the most confident up to the first that failed. No model was scored "
            "against these labels."
        )
        return [*self.sentences(), how, *self.warnings]

    def blocks(self) -> list[Block]:
        def cells(errors: Errors) -> list[str]:
            return [_of(errors), str(percent(errors.share)) if errors.share.n else ""]

        rows = [
            [each.label, f"{each.posts:,}", *cells(each.wrong), *cells(each.missed)]
            for each in self.rule.labels
        ]
        table = PrintedTable(
            f"Errors among the posts that {self.name} labelled, by the audit",
            ["Label", "Posts", "Wrong", "Share", "Missed", "Share"],
            rows,
            notes=[
                "Wrong: the model gave the label and the adjudicator did not. Missed: the reverse. "
                "Shares are weighted as in the audit, with 95% intervals."
            ],
        )
        warnings = [Paragraph(f"Warning: {' '.join(self.warnings)}")] if self.warnings else []
        return [Paragraph(" ".join(self.sentences())), table, *warnings]
