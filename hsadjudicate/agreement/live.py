"""The original and resolved views, kept current by moving counts as decisions are made."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import astuple, replace
from functools import lru_cache, partial
from itertools import combinations
from operator import add
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement import many_raters, tables
from hsadjudicate.agreement.bootstrap import resample_table, resample_tallies
from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Labels, Patterns
from hsadjudicate.agreement.evidence import Evidence
from hsadjudicate.agreement.exclusions import Moved
from hsadjudicate.agreement.long_lists import is_long
from hsadjudicate.agreement.soundness import of_truth
from hsadjudicate.agreement.statistic import Doubts, Statistic
from hsadjudicate.agreement.view import (
    Overall,
    Pair,
    Score,
    View,
    measure_overall,
    measure_pair,
    measure_score,
)
from hsadjudicate.records import Origin, Rater, Role


def _evidence(cells: bytes, labels: int, intervals: bool) -> Evidence:
    table = np.frombuffer(cells, dtype=np.int64).reshape(labels, labels)
    return resample_table(table) if intervals else Evidence.of_table(table)


# A decision changes the tables of the few raters who voted on the post. The caches hold the rest.
@lru_cache(maxsize=8192)
def _score(
    cells: bytes, labels: tuple[str, ...], ordinal: bool, intervals: bool, doubts: Doubts
) -> Score:
    if doubts.withheld:
        return Score.undefined(doubts.withheld, ordinal=ordinal)
    score = measure_score(_evidence(cells, len(labels), intervals), labels, intervals, ordinal)
    return score.with_caveats(doubts.caveats)


@lru_cache(maxsize=65536)
def _pair(cells: bytes, labels: int, ordinal: bool, intervals: bool, doubts: Doubts) -> Pair:
    return measure_pair(_evidence(cells, labels, intervals), ordinal).under(doubts)


# A long list's tables are large, so few of them are kept.
_long_score, _long_pair = lru_cache(128)(_score.__wrapped__), lru_cache(256)(_pair.__wrapped__)


class Outcome(NamedTuple):
    """The positions of a post's decided and final labels, and the final one's `Origin`."""

    decided: int
    final: int
    origin: int


class _Tallies:
    """Posts by tally: `tallies` and `weight` as first counted, and what was added since."""

    def __init__(self, tallies: Ints, weight: Ints, ordinal: bool) -> None:
        self._ordinal = ordinal
        self.tallies, self.weight = tables.distinct_tallies(tallies, weight)
        self._added: Counter[tuple[int, ...]] = Counter()
        self._plain: Overall | None = None
        """The figures of now, without intervals."""
        # Whole numbers, by votes per post, so that no run of moves can drift from a recount.
        self._moments = many_raters.summed_moments(self.tallies, self.weight, ordinal).astype(int)

    def add(self, tally: Ints, posts: int) -> None:
        if (missing := int(tally.sum()) + 1 - len(self._moments)) > 0:
            self._moments = np.pad(self._moments, [(0, missing), (0, 0), (0, 0)])
        self._moments[tally.sum()] += posts * many_raters.moments(tally[None], self._ordinal)[0]
        self._added[tuple(tally.tolist())] += posts
        self._plain = None

    def copy(self) -> "_Tallies":
        twin = copy(self)
        twin._moments, twin._added = self._moments.copy(), self._added.copy()
        return twin

    def sums(self) -> Evidence:
        sizes = np.flatnonzero(self._moments[2:, 0].any(axis=1)) + 2
        moments = self._moments[sizes]
        posts = int((moments[:, 0].sum(axis=1) // sizes).sum())
        return Evidence(many_raters.terms(moments, sizes).sum(axis=0), posts)

    def measure(self, labels: tuple[str, ...], intervals: bool) -> Overall:
        if not intervals:
            self._plain = self._plain or measure_overall(self.sums(), labels, self._ordinal)
            return self._plain
        evidence = self.sums()
        if evidence.n:
            distinct = self.tallies, self.weight
            if self._added:
                weight = np.append(self.weight, [*self._added.values()])
                distinct = tables.distinct_tallies(np.vstack([self.tallies, *self._added]), weight)
            evidence = resample_tallies(evidence, *distinct, self._ordinal)
        return measure_overall(evidence, labels, self._ordinal)


class _Against:
    """The tables that depend on the labels which raters are scored against."""

    def __init__(self, truth: Labels, votes: Patterns, others: Ints, counts: Counts) -> None:
        """`votes` leaves out the reference's, and `others` tallies those that count together."""
        self.models = tables.voting_models(counts)
        self.own = tables.tables_against(truth, votes, counts)
        self.posts = tables.joint_table([truth], counts.weight, len(counts.labels))
        self.shared = self.own[self.models]
        """For each of the `models`, on the posts that all of them voted on."""
        if len(self.models) > 1:
            shared = tables.where_all_voted(truth, votes, self.models)
            self.shared = tables.tables_against(shared, votes, counts)[self.models]
        if tables.includes_reference(counts):
            others = tables.with_column(others, truth)
        self.tallies = _Tallies(others, counts.weight, counts.ordinal)

    def add(self, votes: Mapping[int, int], truth: int, posts: int) -> None:
        """To all but the `tallies`."""
        if truth != NO_LABEL:
            self.own[list(votes), truth, list(votes.values())] += posts
            self.posts[truth] += posts
            if all(model in votes for model in self.models):
                said = [votes[model] for model in self.models]
                self.shared[range(len(said)), truth, said] += posts

    def copy(self) -> "_Against":
        twin = copy(self)
        twin.own, twin.posts, twin.shared = self.own.copy(), self.posts.copy(), self.shared.copy()
        twin.tallies = self.tallies.copy()
        return twin


def _scored(raters: Sequence[Rater], votes: Sequence[int], max_people: int | None) -> list[int]:
    models = [number for number, rater in enumerate(raters) if rater.role is Role.MODEL]
    people = [number for number, rater in enumerate(raters) if rater.role is Role.HUMAN]
    return sorted(models + sorted(people, key=lambda number: -votes[number])[:max_people])


class LiveCounts:
    """Views keep the `max_pairs` pairs that overlap most, or all of them for None.

    They score every model, and the `max_people` people who voted most.
    """

    def __init__(
        self, counts: Counts, max_pairs: int | None, max_people: int | None = None
    ) -> None:
        self._soundness, self._ordinal = counts.soundness, counts.ordinal
        # Posts by the origin of their final label: a row for each rater's, and a last one for all.
        every_post = np.bincount(counts.origin, counts.weight, len(Origin)).astype(np.int64)
        own = tables.by_rater(counts, counts.origin[counts.patterns.row], len(Origin))
        self._origins = np.vstack([own, every_post])
        self._labels, self._max_pairs = counts.labels, max_pairs
        self._raters = counts.raters
        self._is_named = np.array([rater.role is not Role.UNKNOWN for rater in counts.raters])
        self._scored = _scored(counts.raters, self._origins.sum(axis=1).tolist(), max_people)
        self._has_reference = counts.reference is not None
        self._includes_reference = tables.includes_reference(counts)

        votes = tables.without_reference(counts.patterns, counts)
        named = votes.of_raters(self._is_named.tolist())  # An unknown rater makes no pair.
        self._pairs, self._pair_tables = tables.pair_tables(named, counts, max_pairs)
        self._overlaps = self._pair_tables.sum(axis=(1, 2))
        self._counted = counts.soundness.counted(counts.raters)
        self._of_all = counts.soundness.of_all(counts.raters)
        others = tables.counted_together(votes, counts).tallies(len(counts.labels))
        self._original = _Against(tables.truth(counts, False), votes, others, counts)
        self._resolved = self._original
        if self._has_reference:
            self._resolved = _Against(tables.truth(counts, True), votes, others, counts)
        imported = self._original.tallies.tallies, self._original.tallies.weight
        if not all(self._counted):
            imported = counts.patterns.tallies(len(counts.labels)), counts.weight
        self.disagreement = tables.DistinctLabels.of(*imported)

        whole = counts.with_excluded
        self.with_excluded: View | None = None
        """The original view with the excluded posts and raters, once there are any."""
        if whole:
            self.with_excluded = LiveCounts(whole, max_pairs, max_people).original()
        self._all_posts = (whole or counts).posts
        self._moved: Moved | None = None

    def add(
        self, votes: Mapping[int, int], reference_vote: int, outcome: Outcome, posts: int
    ) -> None:
        """Excluded posts with these votes come back, or with a negative number posts go."""
        self.with_excluded, self._moved = self.with_excluded or self.original(), None
        decided, final, origin = outcome
        self._origins[[*votes, -1], origin] += posts
        others = {r: label for r, label in votes.items() if r or not self._includes_reference}
        self._keep_pairs([number for number in sorted(others) if self._is_named[number]])
        for place, (a, b) in enumerate(self._pairs.tolist()):
            if a in others and b in others:
                self._pair_tables[place, others[a], others[b]] += posts
                self._overlaps[place] += posts
        views = [(self._original, final)]
        if self._has_reference:
            corrected = reference_vote if decided == NO_LABEL else decided
            views = [(self._original, reference_vote), (self._resolved, corrected)]
        for against, truth in views:
            against.add(others, truth, posts)
            against.tallies.add(self._together(others, truth), posts)
        change = tables.DistinctLabels.of(
            self._tally(list(votes.values()))[None], np.array([posts])
        )
        self.disagreement = tables.DistinctLabels(
            *map(add, astuple(self.disagreement), astuple(change))
        )

    def _keep_pairs(self, raters: Sequence[int]) -> None:
        """Give these raters' pairs tables, if no pair that overlaps had to go without one."""
        if self._max_pairs is not None and len(self._pairs) >= self._max_pairs:
            return
        if new := sorted({*combinations(raters, 2)} - {*map(tuple, self._pairs.tolist())}):
            self._pairs = np.vstack([self._pairs, new])
            self._pair_tables = np.pad(self._pair_tables, [(0, len(new)), (0, 0), (0, 0)])
            self._overlaps = np.pad(self._overlaps, (0, len(new)))

    def _tally(self, labels: Sequence[int]) -> Ints:
        return np.bincount(np.array(labels, dtype=np.int64), minlength=len(self._labels))

    def _together(self, others: Mapping[int, int], truth: int) -> Ints:
        """A post's tally in a figure on all the raters."""
        labels = [label for rater, label in others.items() if self._counted[rater]]
        has_truth = self._includes_reference and truth != NO_LABEL
        return self._tally([*labels, truth] if has_truth else labels)

    def move(
        self,
        votes: Mapping[int, int],
        reference_vote: int,
        before: Outcome,
        after: Outcome,
        posts: int = 1,
    ) -> None:
        """Posts with these votes went from one outcome to another."""
        others = {r: label for r, label in votes.items() if r or not self._includes_reference}
        for (decided, final, origin), change in ((before, -posts), (after, posts)):
            self._origins[[*votes, -1], origin] += change
            truth = reference_vote if decided == NO_LABEL else decided
            self._resolved.add(others, truth if self._has_reference else final, change)
            if self._includes_reference and (tally := self._together(others, truth)).any():
                self._resolved.tallies.add(tally, change)
        if self.with_excluded and not self._has_reference:  # Its scores were of other labels.
            self.with_excluded = replace(self.with_excluded, scores={}, shared={})
            self._moved = None

    @property
    def moved(self) -> Moved:
        if self._moved is None:
            self._moved, posts = Moved(), int(self._origins[-1].sum())
            if self.with_excluded:
                now = self._view(self._original, self._origins, Moved(), False, resolved=False)
                share = 1 - posts / max(self._all_posts, 1)
                self._moved = Moved.between(now, self.with_excluded, share)
        return self._moved

    def original(self, intervals: bool = False) -> View:
        return self._view(self._original, self._origins, self.moved, intervals, resolved=False)

    def resolved(self, intervals: bool = False) -> View:
        return self._view(self._resolved, self._origins, self.moved, intervals, resolved=True)

    def fleiss(self, *, resolved: bool) -> Statistic:
        """That view's, at a small part of the whole view's cost."""
        against = self._resolved if resolved else self._original
        overall = self._overall(against, self._origins, False, resolved=resolved)
        return self.moved.mark(View(overall, {}, {})).fleiss

    def _overall(
        self, against: _Against, origins: Ints, intervals: bool, *, resolved: bool
    ) -> Overall:
        soundness, voted = self._soundness, origins.sum(axis=1).tolist()
        partial_models = (n for n in against.models if 0 < voted[n] < voted[-1])
        caveats = soundness.of_gaps(self._raters[number].name for number in partial_models)
        if self._includes_reference:
            caveats += of_truth(against.posts, int(against.posts.sum()))
            caveats += soundness.of_corrections(origins[-1].tolist()) if resolved else ()
        doubts = self._of_all.with_caveats(caveats)
        return against.tallies.measure(self._labels, intervals).under(doubts)

    def overall_sums(self, resolved: bool) -> Evidence:
        return (self._resolved if resolved else self._original).tallies.sums()

    def frozen(self) -> Callable[[], View]:
        """A call, safe in another thread, that gives the resolved view of now with intervals."""
        now = self._resolved.copy(), self._origins.copy(), self.moved
        return partial(self._view, *now, True, resolved=True)

    def _view(
        self, against: _Against, origins: Ints, moved: Moved, intervals: bool, *, resolved: bool
    ) -> View:
        raters, first = self._raters, int(self._includes_reference)
        soundness, labels, ordinal = self._soundness, self._labels, self._ordinal
        measured, paired = (_long_score, _long_pair) if is_long(len(labels)) else (_score, _pair)
        names = {number: raters[number].name for number in against.models}
        labelled, voted = int(against.posts.sum()), origins.sum(axis=1).tolist()
        scored = against.own.sum(axis=(1, 2))
        incomplete = [name for number, name in names.items() if scored[number] < labelled]

        def score(number: int, table: Ints, lacking: Sequence[str]) -> Score:
            posts = origins[number].tolist()
            doubts = soundness.of_score(raters[number], posts, resolved=resolved)
            doubts = doubts.with_caveats(soundness.of_gaps(lacking, labelled))
            return measured(table.tobytes(), labels, ordinal, intervals, doubts)

        def own_score(number: int) -> Score:
            name = raters[number].name
            return score(number, against.own[number], [name] if name in incomplete else [])

        def pair(a: int, b: int, table: Ints) -> Pair:
            """A person's posts are those to vote on. Between models, all posts are."""
            due = min(voted[-1 if number in names else number] for number in (a, b))
            lacking = [
                names[number]
                for number, other in ((a, b), (b, a))
                if number in names and (voted[number] if other in names else table.sum()) < due
            ]
            doubts = soundness.of_all([raters[a], raters[b]]).with_caveats(
                soundness.of_gaps(lacking)
            )
            return paired(table.tobytes(), len(labels), ordinal, intervals, doubts)

        scores = {raters[number].name: own_score(number) for number in self._scored}
        shared = {}
        if any(scored[against.models] > against.shared.sum(axis=(1, 2))):
            each = zip(against.models, against.shared, strict=True)
            shared = {names[number]: score(number, table, incomplete) for number, table in each}
        # The reference's pairs are ranked afresh, as a decision can fill a gap in its column.
        with_reference = scored * self._is_named if first else np.zeros(0, dtype=np.int64)
        overlaps = np.concatenate([with_reference, self._overlaps])
        ranked = np.argsort(-overlaps, kind="stable")[: np.count_nonzero(overlaps)]
        pairs = {}
        for place in ranked[: self._max_pairs].tolist():
            if (fixed := place - len(with_reference)) < 0:
                pairs[raters[0].name, raters[place].name] = own_score(place).pair
            else:
                a, b = self._pairs[fixed].tolist()
                pairs[raters[a].name, raters[b].name] = pair(a, b, self._pair_tables[fixed])
        overall = self._overall(against, origins, intervals, resolved=resolved)
        return moved.mark(
            View(overall, pairs, scores, shared=shared, incomplete=frozenset(incomplete))
        )
