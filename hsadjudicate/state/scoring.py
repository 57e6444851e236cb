"""Raters side by side on the posts that they share, with the doubts that `stats` has of each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from hsadjudicate.agreement import paired, tables
from hsadjudicate.agreement import probability_scores as probabilities
from hsadjudicate.agreement.audit import AuditAnswers, estimate
from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Labels, Mask
from hsadjudicate.agreement.evidence import Evidence
from hsadjudicate.agreement.exclusions import with_moved_marked
from hsadjudicate.agreement.intervals import joint_evidence
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.paired import Compared, figures_of
from hsadjudicate.agreement.probability_scores import ProbabilityScores, Shares
from hsadjudicate.agreement.soundness import NO_APPLYING_LABELS, missing_probabilities
from hsadjudicate.agreement.statistic import Caveat, Doubts
from hsadjudicate.agreement.view import View, measure_score
from hsadjudicate.records import ANNOTATORS, Role
from hsadjudicate.state.auditing import audit_sample, covered_counts, usable_length
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.state.statistics import own_counts

Names = Sequence[str]


def _numbers(counts: Counts, names: Names) -> list[int]:
    return [[rater.name for rater in counts.raters].index(name) for name in names]


def _doubts(
    view: View, counts: Counts, names: Names, of_gaps: Callable[[Names], tuple[Caveat, ...]]
) -> dict[str, Doubts]:
    """Those of each one's own score, and of the posts that the others limit it to."""
    limits = of_gaps([name for name in names if name in view.incomplete])
    for rater in map(counts.raters.__getitem__, _numbers(counts, names)):
        limits += () if rater.role is Role.MODEL else counts.soundness.of_all([rater]).caveats
    return {name: view.accuracy[name].doubts.with_caveats(limits) for name in names}


def all_of(masks: Iterable[Mask]) -> Mask:
    return np.asarray(np.logical_and.reduce(list(masks)))


@dataclass(eq=False)
class _Scored:
    """The original or the resolved view of some counts."""

    counts: Counts
    resolved: bool

    @cached_property
    def _joint(self) -> Callable[..., Evidence]:
        return joint_evidence(self.counts)

    @cached_property
    def _view(self) -> View:
        live = LiveCounts(self.counts, max_pairs=0)
        return live.resolved() if self.resolved else live.original()

    def doubts(self, names: Names) -> dict[str, Doubts]:
        counts = self.counts
        labelled = int(counts.weight[tables.truth(counts, self.resolved) != NO_LABEL].sum())
        return _doubts(self._view, counts, names, lambda x: counts.soundness.of_gaps(x, labelled))

    def compared(self, names: Names) -> Compared:
        counts, truth = self.counts, tables.truth(self.counts, self.resolved)
        numbers, doubts = _numbers(counts, names), self.doubts(names)
        said = dict(zip(names, map(counts.patterns.column, numbers), strict=True))
        shared = tables.where_all_voted(truth, counts.patterns, numbers)
        scores = {
            name: measure_score(self._joint(shared, own), counts.labels, False, counts.ordinal)
            for name, own in said.items()
        }
        figures = {name: figures_of(own.under(doubts[name])) for name, own in scores.items()}
        lacking = {
            name: int(counts.weight[(truth != NO_LABEL) & (column == NO_LABEL)].sum())
            for name, column in said.items()
        }
        return Compared.of(self._joint(shared, *said.values()), figures, lacking)


@dataclass(eq=False)
class Scoring:
    """A single choice, or one label of a set, in the original or the resolved view."""

    snapshot: Snapshot
    scope: Scope
    clusters: Ints | None
    resolved: bool

    @cached_property
    def _scored(self) -> _Scored:
        return _Scored(own_counts(self.snapshot, self.scope, self.clusters), self.resolved)

    @cached_property
    def _with_excluded(self) -> _Scored | None:
        whole = self._scored.counts.with_excluded
        return _Scored(whole, self.resolved) if whole else None

    def doubts(self, names: Names) -> dict[str, Doubts]:
        return self._scored.doubts(names)

    def sampled(self, names: Names) -> frozenset[str]:
        return frozenset(filter(self._scored.counts.soundness.sampled.size, names))

    @cached_property
    def truth(self) -> Labels:
        """For each post of the project. Those out of scope have none."""
        snapshot = self.snapshot
        truth = snapshot.truth() if self.resolved else snapshot.reference_vote[snapshot.pattern]
        return np.where(self.scope.mask(snapshot), truth, np.int8(NO_LABEL))

    def said(self, name: str) -> Labels:
        """For each post of the project."""
        snapshot = self.snapshot
        return snapshot.patterns.column(snapshot.rater_number(name))[snapshot.pattern]

    def shared(self, names: Names) -> Mask:
        return all_of(column != NO_LABEL for column in [self.truth, *map(self.said, names)])

    def clusters_of(self, posts: Mask) -> Ints | None:
        return None if self.clusters is None else self.clusters[posts]

    def compared(self, names: Names) -> Compared:
        found, posts = self._scored.compared(names), self.shared(names)
        if self._with_excluded:
            whole = self._with_excluded.compared(names)
            scores = {x: with_moved_marked(found.scores[x], whole.scores[x]) for x in names}
            difference = with_moved_marked(found.difference, whole.difference)
            found = replace(found, scores=scores, difference=difference, with_excluded=whole)
        right = [(self.said(name) == self.truth)[posts] for name in names]
        return found.tested(right, self.clusters_of(posts))

    @cached_property
    def _audit(self) -> tuple[AuditAnswers, View] | None:
        snapshot, scope = self.snapshot, self.scope
        if (drawn := snapshot.audit) is None:
            return None
        sample = audit_sample(snapshot, drawn, scope, usable_length(snapshot, drawn, scope))
        counts = covered_counts(snapshot, drawn, scope, self._scored.counts, self.clusters)
        view = estimate(sample, counts, max_pairs=0).view
        return (AuditAnswers(sample, counts), view) if view else None

    def estimated(self, names: Names) -> Compared | None:
        """By the audit, if it can. Its answers are weighted, so McNemar's test does not apply."""
        if self._audit is None:
            return None
        (answers, view), counts = self._audit, self._audit[0].counts
        numbers = _numbers(counts, names)
        votes, cast = answers.votes, tables.distribution(counts)[numbers]
        said = [tables.where_all_voted(votes.column(n), votes, numbers) for n in numbers]
        joint, every = answers.against(*said), answers.against(answers.answer)
        of_gaps = partial(counts.soundness.of_gaps_in_estimate, kept=joint.n / max(every.n, 1))
        doubts = _doubts(view, counts, names, of_gaps)
        scores = {
            name: figures_of(answers.score(answers.against(column), own).under(doubts[name]))
            for name, column, own in zip(names, said, cast, strict=True)
        }
        lacking = dict(zip(names, (counts.posts - cast.sum(axis=1)).tolist(), strict=True))
        return Compared.of(joint, scores, lacking)

    def _where_given(
        self, stored: Mapping[str, Shares], posts: Mask, doubts: Mapping[str, Doubts]
    ) -> tuple[dict[str, Shares], Mask, dict[str, Doubts]]:
        """For those who have probabilities on any of these posts, those on which they all have."""
        every = {name: posts & ~np.isnan(shares[:, 0]) for name, shares in stored.items()}
        given = {name: own for name, own in every.items() if own.any()}
        kept = all_of([posts, *given.values()])
        said = {name: stored[name][kept] for name in given}
        if self.snapshot.question.scheme.multi:
            said = {name: np.hstack([1 - yes, yes]) for name, yes in said.items()}
        gaps = missing_probabilities(x for x, own in given.items() if own.sum() < posts.sum())
        return said, kept, {name: doubts[name].with_caveats(gaps) for name in given}

    def against_labels(self, names: Names, stored: Mapping[str, Shares]) -> ProbabilityScores:
        """`stored` has the probabilities of those who have any, for each post of the project."""
        posts, doubts = self.shared(names), self.doubts(names)
        if self.snapshot.follow_up and not self.snapshot.reference:
            posts = self.scope.mask(self.snapshot)
            doubts = dict.fromkeys(names, Doubts(NO_APPLYING_LABELS))
        said, posts, doubts = self._where_given(stored, posts, doubts)
        clusters = self.clusters_of(posts)
        return probabilities.against_labels(said, self.truth[posts], clusters, doubts)

    def against_shares(self, stored: Mapping[str, Shares]) -> ProbabilityScores:
        """These rest on no final label, so they have the doubts of the annotators' votes."""
        snapshot, people = self.snapshot, self._scored.counts.among(ANNOTATORS)
        raters = {x.name: x for x in self._scored.counts.raters if x.role is Role.MODEL}
        models = {name: shares for name, shares in stored.items() if name in raters}
        if not (models and people.raters):
            return ProbabilityScores()
        soundness, counted = people.soundness, set(people.raters)
        votes = snapshot.patterns.of_raters([rater.rater in counted for rater in snapshot.raters])
        tallies = votes.tallies(len(snapshot.scheme.labels))
        due = self.scope.mask(snapshot) & (tallies.sum(axis=1) > 0)[snapshot.pattern]
        voted = {name: self.said(name) != NO_LABEL for name in models}
        lacking = (name for name in models if not voted[name][due].all())
        caveats = soundness.of_gaps(lacking, posts=int(due.sum()))
        caveats += LiveCounts(people, max_pairs=0, max_people=0).moved.on_overall
        doubts = {
            name: soundness.of_majority(raters[name], people.raters).with_caveats(caveats)
            for name in models
        }
        said, posts, doubts = self._where_given(models, all_of([due, *voted.values()]), doubts)
        shares = tallies / np.maximum(tallies.sum(axis=1, keepdims=True), 1)
        wanted, clusters = shares[snapshot.pattern[posts]], self.clusters_of(posts)
        return probabilities.against_shares(said, wanted, clusters, doubts)


def whole_sets(
    labels: Sequence[Scoring], names: Names, closed: Scoring | None, *, both_or_none: bool
) -> Compared:
    """`closed` is any label of a follow-up, with "not applicable" apart from the empty set.

    `both_or_none` is for an output on the audit's answers, in which these would pass for estimates.
    """
    has_set, first = all_of(each.truth != NO_LABEL for each in labels), labels[0]
    lacking = {name: int((has_set & (first.said(name) == NO_LABEL)).sum()) for name in names}
    posts = has_set & first.shared(names)
    columns = [[x[posts] for x in [each.truth, *map(each.said, names)]] for each in labels]
    every = [*labels, *filter(None, [closed])]
    right = [all_of(each.said(name) == each.truth for each in every)[posts] for name in names]
    doubts = {name: Doubts.worst(each.doubts(names)[name] for each in labels) for name in names}
    if both_or_none:
        doubts = dict.fromkeys(names, Doubts.worst(doubts.values()))
    return paired.whole_sets(columns, right, first.clusters_of(posts), doubts, lacking)
