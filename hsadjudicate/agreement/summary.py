"""Everything that is known about agreement among some raters on some posts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hsadjudicate.agreement import tables
from hsadjudicate.agreement.audit import Estimate
from hsadjudicate.agreement.counts import NO_LABEL, Counts
from hsadjudicate.agreement.intervals import measured_views
from hsadjudicate.agreement.tables import DistinctLabels
from hsadjudicate.agreement.view import View
from hsadjudicate.records import UNKNOWN_RATERS, Rater, Role


@dataclass(frozen=True)
class Summary:
    labels: tuple[str, ...]
    raters: tuple[Rater, ...]
    """The chosen raters who have a name."""
    reference: str | None
    posts: int
    distribution: Mapping[str, tuple[int, ...]]
    """Each rater's votes, as imported, for each label. Unknown raters share one row."""
    final_distribution: tuple[int, ...]
    disagreement: DistinctLabels
    disagreement_by_reference: Mapping[str, DistinctLabels]
    reference_to_final: tuple[tuple[int, ...], ...]
    """A row for each reference label. The columns are the final labels, then no final label."""
    original: View
    resolved: View
    audit: Estimate | None
    with_not_applicable: View | None = None
    """A follow-up's original view with that answer, which the later views can be compared with."""

    @property
    def views(self) -> Mapping[str, View]:
        views = {
            "original": self.original,
            "with_not_applicable": self.with_not_applicable,
            "resolved": self.resolved,
            "estimated": self.audit and self.audit.view,
        }
        return {name: view for name, view in views.items() if view}

    def completed(self, whole: "Summary") -> "Summary":
        """A follow-up's, with all that rests on decisions from the one with "not applicable"."""
        return replace(
            self,
            final_distribution=whole.final_distribution[: len(self.labels)],
            reference_to_final=whole.reference_to_final,
            original=with_sound_scores(self.original, whole.original, self.reference),
            with_not_applicable=whole.original,
            resolved=whole.resolved,
            audit=whole.audit,
        )


def with_sound_scores(own: View, whole: View, reference: str | None) -> View:
    """A follow-up's view. Scores against final labels are those with "not applicable"."""
    return own if reference else replace(whole, overall=own.overall, pairs=own.pairs)


def _distribution(counts: Counts) -> dict[str, tuple[int, ...]]:
    rows = tables.distribution(counts)
    unknown = np.array([rater.role is Role.UNKNOWN for rater in counts.raters], dtype=np.bool_)
    named = {counts.raters[n].name: tuple(rows[n].tolist()) for n in np.flatnonzero(~unknown)}
    if not unknown.any():
        return named
    return {**named, UNKNOWN_RATERS: tuple(rows[unknown].sum(axis=0).tolist())}


def summarise(
    counts: Counts, audit: Estimate | None = None, max_pairs: int | None = None
) -> Summary:
    """The views with intervals, for that many pairs and as many people's scores, or for all."""
    labels, weight, patterns = len(counts.labels), counts.weight, counts.patterns
    views = measured_views(counts, max_pairs, max_people=max_pairs)
    tallies = patterns.tallies(labels)
    by_reference = {
        name: DistinctLabels.of(tallies[chosen], weight[chosen])
        for label, name in enumerate(counts.labels if counts.reference else ())
        for chosen in [counts.reference_vote == label]
    }
    final = np.where(counts.final == NO_LABEL, labels, counts.final)
    changes = tables.joint_table([counts.reference_vote, final], weight, labels + 1)[:labels]
    return Summary(
        labels=counts.labels,
        raters=tuple(rater for rater in counts.raters if rater.role is not Role.UNKNOWN),
        reference=counts.reference,
        posts=int(weight.sum()),
        distribution=_distribution(counts),
        final_distribution=tuple(tables.joint_table([counts.final], weight, labels).tolist()),
        disagreement=DistinctLabels.of(tallies, weight),
        disagreement_by_reference=by_reference,
        reference_to_final=tuple(map(tuple, changes.tolist())) if counts.reference else (),
        original=views["original"],
        resolved=views["resolved"],
        audit=audit,
    )
