"""Comparing annotators with each other: their quality, and where one stands alone."""

from hsadjudicate.agreement.quality import measure_quality
from hsadjudicate.records import ANNOTATORS
from hsadjudicate.report.quality import QualityResults
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.snapshot import Snapshot


def gather_quality(snapshot: Snapshot, scope: Scope) -> QualityResults:
    everyone = scope.counts(snapshot)
    counts = everyone.among(ANNOTATORS)
    return QualityResults(
        place=scope.describe(),
        labels=counts.labels,
        annotators=measure_quality(counts),
        majority_columns=snapshot.majority_columns,
        tie_breakers=everyone.tie_breakers_left_out(ANNOTATORS),
        excluded=sum(rater.role in ANNOTATORS for rater in snapshot.excluded),
        excluded_posts=len(scope.excluded(snapshot)),
    )
