"""What `compare` finds, and its JSON. Scripts rely on these keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from hsadjudicate.agreement.paired import Compared
from hsadjudicate.agreement.probability_scores import ProbabilityScores
from hsadjudicate.agreement.statistic import Doubts, merged
from hsadjudicate.agreement.view import Figures
from hsadjudicate.report.as_json import Json, plain_figures
from hsadjudicate.report.error_patterns import ErrorPattern
from hsadjudicate.report.results import Clustering
from hsadjudicate.report.tried import Tried


@dataclass(frozen=True)
class ScoredOn:
    view: str
    truth: str
    """What the raters are scored against, in words."""
    place: str

    def __str__(self) -> str:
        return f"against {self.truth} ({self.place})"


@dataclass(frozen=True)
class OfLabels:
    on: ScoredOn
    overall: Compared
    """Of a set, that of its whole sets."""
    sampled: frozenset[str]
    """The models that voted on a random sample of the posts."""
    members: Mapping[str, Compared] = field(default_factory=dict)


@dataclass(frozen=True)
class OfProbabilities:
    """By the label of a set, or else under None. A label on which no model has any is left out."""

    on: ScoredOn
    on_labels: Mapping[str | None, ProbabilityScores]
    on_shares: Mapping[str | None, ProbabilityScores]

    def of(self, label: str | None) -> list[ProbabilityScores]:
        return [each[label] for each in (self.on_labels, self.on_shares) if label in each]


@dataclass(frozen=True)
class ErrorsFound:
    patterns: Sequence[ErrorPattern]
    doubts: Mapping[str, Doubts]
    """Those of each rater's score. One that is withheld has no patterns."""

    def as_json(self) -> Iterator[Json]:
        for pattern in self.patterns:
            warning = " ".join(map(str, merged(self.doubts[pattern.model].caveats)))
            yield pattern.as_json() | ({"warning": warning} if warning else {})


class Together(NamedTuple):
    """The figures of some raters' labels and probabilities, by their keys."""

    scores: Mapping[str, Figures]
    difference: Figures
    baseline: Figures

    @classmethod
    def of(cls, labels: Compared, more: Sequence[ProbabilityScores]) -> "Together":
        scores = {name: dict(figures) for name, figures in labels.scores.items()}
        commonest = [own.pop("baseline") for own in scores.values() if "baseline" in own]
        given = [figure for figure in commonest if figure.value is not None]
        baseline = {"accuracy": given[0]} if given else {}
        difference = dict(labels.difference)
        for part in more:
            difference |= part.difference
            baseline |= part.baseline
            for name, figures in part.scores.items():
                scores[name] |= figures
        return cls(scores, difference, baseline)


def _as_json(labels: Compared, more: Sequence[ProbabilityScores]) -> Json:
    (scores, difference, baseline), test = Together.of(labels, more), labels.mcnemar
    bins = {name: [x._asdict() for x in own] for part in more for name, own in part.bins.items()}
    return {
        "posts": labels.posts,
        "models": {name: plain_figures(figures) for name, figures in scores.items()},
        "difference": plain_figures(difference) or None,
        "fixed": test and test.fixed,
        "broken": test and test.broken,
        "mcnemar_p": test and test.p,
        "lacking": dict(labels.lacking),
        "baseline": plain_figures(baseline),
        "calibration": bins,
        "with_excluded": labels.with_excluded and _as_json(labels.with_excluded, ()),
    }


@dataclass(frozen=True)
class ModelComparison:
    """Of one rater or two."""

    labels: OfLabels
    probabilities: OfProbabilities
    errors: ErrorsFound
    clustering: Clustering | None
    tried: Tried
    """On the scored posts."""

    def as_json(self) -> Json:
        labels, of = self.labels, self.probabilities.of
        members = {label: _as_json(each, of(label)) for label, each in labels.members.items()}
        return {
            **_as_json(labels.overall, of(None)),
            "patterns": list(self.errors.as_json()),
            **({"members": members} if members else {}),
            "tried": asdict(self.tried),
            "view": labels.on.view,
            "clusters": self.clustering and self.clustering.clusters,
        }
