"""Scoring the models and the reference against the majority of one group's annotators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hsadjudicate.agreement import tables
from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Labels
from hsadjudicate.agreement.intervals import joint_evidence
from hsadjudicate.agreement.soundness import TIES
from hsadjudicate.agreement.statistic import Caveat
from hsadjudicate.agreement.view import Score, measure_score
from hsadjudicate.records import Role
from hsadjudicate.report.results import Majority
from hsadjudicate.state.final_labels import majority
from hsadjudicate.state.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class GroupMajority:
    """Raters are given by their numbers in the snapshot, and `posts` have an annotator's vote."""

    snapshot: Snapshot
    annotators: Sequence[int]
    scored: Sequence[int]
    posts: Ints
    clusters: Ints | None
    settling: frozenset[Role]

    @cached_property
    def settled(self) -> Ints:
        """The posts that have a majority."""
        snapshot = self.snapshot
        tallies = snapshot.patterns.only(self.annotators).tallies(len(snapshot.scheme.labels))
        return np.compress(
            (majority(tallies) != NO_LABEL)[snapshot.pattern[self.posts]], self.posts
        )

    def _counts(self, posts: Ints) -> tuple[Counts, Labels]:
        """With the `scored` first, and the majority in each row."""
        raters = [*self.scored, *self.annotators]
        counts = self.snapshot.counts(posts, raters, self.clusters, self.settling)
        if isinstance(whole := self.snapshot.counting, Snapshot):
            # One group's votes may not show that the reference was made from everyone's.
            names, is_near = whole.checks.majority_columns
            soundness = replace(counts.soundness, majority_columns=names, is_near_majority=is_near)
            counts = replace(counts, soundness=soundness)
        votes = counts.patterns.only(range(len(self.scored), len(raters)))
        return counts, majority(votes.tallies(len(counts.labels)))

    def _scores(
        self, posts: Ints, caveats: tuple[Caveat, ...], *, shared: bool
    ) -> dict[str, Score]:
        """If `shared`, the models keep to the posts that all of them voted on."""
        if not self.scored:
            return {}
        counts, truth = self._counts(posts)
        soundness, joint, votes = counts.soundness, joint_evidence(counts), counts.patterns
        models = tables.voting_models(counts)
        lacking = [n for n in models if (votes.column(n) == NO_LABEL).any()]
        of_all, scores = tables.where_all_voted(truth, votes, models), {}
        for number, rater in enumerate(counts.raters[: len(self.scored)]):
            is_shared = shared and number in models
            table = joint(of_all if is_shared else truth, votes.column(number))
            gaps = [counts.raters[n].name for n in lacking if is_shared or n == number]
            doubts = soundness.of_majority(rater, counts.raters[len(self.scored) :])
            scores[rater.name] = measure_score(table, counts.labels, True, counts.ordinal).under(
                doubts.with_caveats(caveats + soundness.of_gaps(gaps, posts=table.n))
            )
        return scores

    @property
    def ties(self) -> int:
        return len(self.posts) - len(self.settled)

    def measured(self, shared: Ints | None, has_ties: bool, more: tuple[Caveat, ...]) -> Majority:
        """`shared` has any posts to set groups side by side on. `has_ties` is of those groups."""
        own = (*more, TIES) if self.ties else more
        scores = self._scores(self.settled, own, shared=False)
        if shared is None:
            beside = self._scores(self.settled, own, shared=True)
        else:
            beside = self._scores(shared, (*more, TIES) if has_ties else more, shared=True)
        return Majority(len(self.settled), self.ties, scores, beside, shared is not None)
