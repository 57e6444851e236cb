"""What `rule model` found, as sentences, a table and data. Every output gives the same."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hsadjudicate.agreement.statistic import Caveat, Statistic
from hsadjudicate.report.document import Block, Paragraph, PrintedTable
from hsadjudicate.report.marks import percent
from hsadjudicate.store.rule import ModelRule
from hsadjudicate.text import counted, listed_some

CLOSED_BY_MODEL = "Not applicable, as an earlier question is model-labelled"


class Errors(NamedTuple):
    """The audit's answers that differ from a model's, and their weighted share of `share.n`."""

    answers: int
    share: Statistic


class LabelErrors(NamedTuple):
    label: str
    posts: int
    """Those that have it from the rule."""
    wrong: Errors
    """Among the posts that the model gave this label."""
    missed: Errors
    """Among those that the adjudicator gave it."""


def _share(value: float) -> str:
    return f"{100 * value:.4g}%"


def _of(errors: Errors) -> str:
    return f"{errors.answers:,} of {errors.share.n:,}"


@dataclass(frozen=True)
class NoneQualify:
    """Why a model labels no post, and what might change that."""

    model: str
    max_error: float
    error: Statistic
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
            f"On all these posts, it is wrong on about {percent(self.error)}.",
        ]
        if not self.has_probabilities:
            sentences.append("With no probabilities, it labels all the posts or none.")
        if self.more_answers is None:
            sentences.append("If its errors go on at this rate, more answers will not change that.")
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
    """A rule in force. Only `posts` keeps to an output's scope."""

    name: str
    rule: ModelRule
    posts: int
    standing: int
    """The posts that still have their final label from it."""
    changed: int
    """Those of them on which the model no longer votes for that label."""
    errors: Errors
    labels: tuple[LabelErrors, ...]
    is_follow_up: bool
    caveats: tuple[Caveat, ...]

    @property
    def warnings(self) -> list[str]:
        """The bound is on all labels together, so it says little of a rare one."""
        missed = {each.label: each.missed.share for each in self.labels}
        lost = [label for label, share in missed.items() if (share.value or 0) > 0.5]
        unknown = [x for x, share in missed.items() if x not in lost and (share.high or 1) > 0.5]
        sentences = []
        if self.is_refuted:
            sentences.append(
                f"By the audit's present answers, {percent(self.errors.share)} of the labels of "
                f"{self.name} are wrong, so its bound of {_share(self.rule.max_error)} no longer "
                "stands."
            )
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
        return [*sentences, *(caveat.why for caveat in self.caveats)]

    @property
    def is_refuted(self) -> bool:
        """Whether answers that were given or changed since put the error over the bound."""
        return (self.errors.share.value or 0) > self.rule.max_error

    def sentences(self) -> Iterator[str]:
        rule, scope = self.rule, "" if self.rule.split is None else f" in split {self.rule.split}"
        scope += f" where {rule.conditions}" if rule.conditions else ""
        is_all = rule.threshold is None or rule.posts == rule.candidates
        which = "" if is_all else f", at a probability of {rule.threshold:.4g} or more"
        yield (
            f"No person had labelled {counted(rule.candidates, 'post')}{scope}. {self.name} "
            f"labelled {rule.posts:,} ({rule.posts / rule.candidates:.0%}){which}. They are "
            "model-labelled."
        )
        if not self.is_refuted:
            yield (
                f"With 95% confidence, at most {_share(rule.max_error)} of them differ from what "
                "the adjudicator would say."
            )
        yield f"Among such posts, it differs from {_of(self.errors)} audit answers."
        if self.standing != rule.posts:
            yield f"Its label is now final on {counted(self.standing, 'post')}."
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

        rows = [[x.label, f"{x.posts:,}", *cells(x.wrong), *cells(x.missed)] for x in self.labels]
        closed = ", perhaps as the question does not apply" if self.is_follow_up else ""
        table = PrintedTable(
            f"Errors among the posts that {self.name} labelled, by the audit, with 95% intervals",
            ["Label", "Posts", "Wrong", "Weighted", "Missed", "Weighted"],
            rows,
            notes=[
                f"Wrong: the model gave the label and the adjudicator did not{closed}. Missed: the "
                "reverse."
            ],
        )
        warnings = [Paragraph(f"Warning: {' '.join(self.warnings)}")] if self.warnings else []
        return [Paragraph(" ".join(self.sentences())), table, *warnings]
