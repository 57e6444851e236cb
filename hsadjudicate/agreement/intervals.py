"""The original and resolved views with their intervals, from resampling posts or whole clusters."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from hsadjudicate.agreement import tables
from hsadjudicate.agreement.bootstrap import resample_table
from hsadjudicate.agreement.counts import NO_LABEL, Clusters, Counts, Labels
from hsadjudicate.agreement.evidence import Evidence
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.view import (
    Pair,
    Score,
    View,
    measure_differences,
    measure_overall,
    measure_pair,
    measure_score,
)


def _over_clusters(counts: Counts, clusters: Clusters, live: LiveCounts, resolved: bool) -> View:
    """The view without intervals says which figures there are, and which are marked or withheld."""
    from hsadjudicate.agreement.cluster_bootstrap import ClusterBootstrap  # SciPy is slow to load.

    labels, ordinal, truth = counts.labels, counts.ordinal, tables.truth(counts, resolved)
    plain = live.resolved() if resolved else live.original()
    resample = ClusterBootstrap(clusters, counts.weight)
    joint = partial(resample.table, len(labels))
    numbers = {rater.name: number for number, rater in enumerate(counts.raters)}
    column = cache(lambda name: counts.patterns.column(numbers[name]))

    def score(name: str, found: Score, against: Labels = truth) -> Score:
        if found.accuracy.value is None:
            return found
        measured = measure_score(joint(against, column(name)), labels, True, ordinal)
        return measured.with_caveats(found.accuracy.caveats)

    scores = {name: score(name, found) for name, found in plain.scores.items()}
    shared = tables.where_all_voted(truth, counts.patterns, tables.voting_models(counts))

    def pair(a: str, b: str, found: Pair) -> Pair:
        if found.kappa.value is None:
            return found
        if a == counts.reference and b in scores:
            return scores[b].pair
        table = joint(truth if a == counts.reference else column(a), column(b))
        return measure_pair(table, ordinal).with_caveats(found.kappa.caveats)

    votes = tables.counted_together(tables.without_reference(counts.patterns, counts), counts)
    tallies = votes.tallies(len(labels))
    if tables.includes_reference(counts):
        tallies = tables.with_column(tallies, truth)
    sums = resample.tallies(live.overall_sums(resolved), tallies, ordinal)
    paired = partial(joint, truth)
    return replace(
        plain,
        overall=measure_overall(sums, labels, ordinal).under(plain.doubts),
        pairs={names: pair(*names, found) for names, found in plain.pairs.items()},
        scores=scores,
        differences=measure_differences(counts.raters, counts.patterns, scores, paired),
        shared={name: score(name, found, shared) for name, found in plain.shared.items()},
    )


def joint_evidence(counts: Counts) -> Callable[..., Evidence]:
    """Gives the joint table of two or three columns, with intervals."""
    labels = len(counts.labels)
    if counts.clusters is None:
        return lambda *columns: resample_table(tables.joint_table(columns, counts.weight, labels))
    from hsadjudicate.agreement.cluster_bootstrap import ClusterBootstrap  # SciPy is slow to load.

    return partial(ClusterBootstrap(counts.clusters, counts.weight).table, labels)


def measured_view(counts: Counts, live: LiveCounts, *, resolved: bool = False) -> View:
    """With the pairs and scores that `live` keeps."""
    if counts.clusters:
        return _over_clusters(counts, counts.clusters, live, resolved)
    view = live.resolved(True) if resolved else live.original(True)
    paired = partial(joint_evidence(counts), tables.truth(counts, resolved))
    differences = measure_differences(counts.raters, counts.patterns, view.scores, paired)
    return replace(view, differences=differences)


def agreement_among(counts: Counts, max_pairs: int | None) -> View:
    """The original view without scores, for that many pairs or for all."""
    view = measured_view(counts, LiveCounts(counts, max_pairs, max_people=0))
    return View(view.overall, view.pairs, scores={})


def measured_views(
    counts: Counts, max_pairs: int | None, max_people: int | None
) -> dict[str, View]:
    """For that many pairs and people's scores, or for all."""
    live = LiveCounts(counts, max_pairs, max_people)
    original = resolved = measured_view(counts, live)
    if counts.reference is not None and (counts.decided != NO_LABEL).any():
        resolved = measured_view(counts, live, resolved=True)
    return {"original": original, "resolved": resolved}
