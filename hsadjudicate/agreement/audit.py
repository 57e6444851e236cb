"""The estimated view: what full adjudication would give, from the answers to a random audit."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement import many_raters, measures, tables, two_raters
from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Labels, Patterns
from hsadjudicate.agreement.evidence import Evidence, Floats
from hsadjudicate.agreement.exclusions import Moved
from hsadjudicate.agreement.intervals import measured_view
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.long_lists import Condensed, TallyTerms, is_long
from hsadjudicate.agreement.masi import ONE_SET, MasiTerms, sets_of
from hsadjudicate.agreement.soundness import (
    of_known_figure,
    of_later_posts,
    of_wrong_left,
)
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.strata import PER_STRATUM, UNANIMOUS_RATE
from hsadjudicate.agreement.survey import (
    Design,
    ReviewProgress,
    Surveyed,
    Z,
    prevalence,
    wrong_left,
)
from hsadjudicate.agreement.view import (
    Overall,
    Score,
    View,
    measure_differences,
    measure_overall,
    measure_score,
    undefined_figures,
)
from hsadjudicate.question import NOT_APPLICABLE
from hsadjudicate.records import Role

MIN_ANSWERS = 30
MIN_PER_LABEL = 10
"""With fewer answers than this behind a label, its intervals covered as little as 64%."""
TOO_FEW = f"fewer than {MIN_ANSWERS} audit answers bear on it"
TOO_RARE = "the audit has met a label too seldom"


@dataclass(frozen=True, eq=False)
class Sample:
    """A row for each post of the audit's order, up to the first in scope with no answer."""

    stratum_sizes: Ints
    stratum: Ints
    answer: Labels
    patterns: Patterns
    """The current votes of the chosen raters, numbered like `Counts.raters`."""
    reference_vote: Labels
    in_scope: NDArray[np.bool_]
    """False for excluded posts and those outside the scope, which still count in their stratum."""
    not_blind: int
    progress: ReviewProgress | None = None
    has_exclusions: bool = False
    """Whether any post of the scope is excluded, in the sample or not."""
    later: int = 0
    """The posts in scope that came after the draw."""
    applies: NDArray[np.bool_] | None = None
    """Of a follow-up: whether the answer is one of its own, and not "not applicable"."""

    @property
    def answered(self) -> Ints:
        """The rows of each stratum."""
        return np.bincount(self.stratum, minlength=len(self.stratum_sizes))

    @property
    def is_census(self) -> bool:
        return bool((self.answered == self.stratum_sizes).all())


def _design(sample: Sample, answer: Labels | Ints, labels: int) -> tuple[Design, Ints, Ints]:
    """With each row's place in the sample, and its answer, which is one of this many.

    Where a stratum's n answers are all one label, its sample variance is 0, though its other posts
    may differ. So the variance, and never the estimate, is computed from n + 1/2 answers, with the
    added half spread evenly over the other labels, as in a continuity correction.
    """
    real, answered = np.flatnonzero(sample.in_scope), sample.answered
    stratum = sample.stratum[real]
    seen = np.zeros((len(answered), labels), dtype=np.int64)
    np.add.at(seen, (stratum, answer[real]), 1)
    doubted = (np.count_nonzero(seen, axis=1) == 1) & (answered < sample.stratum_sizes)
    row, other = np.nonzero(doubted[stratum, None] & (seen[stratum] == 0))
    mass = 0.5 / (labels - 1) / seen.sum(axis=1)[stratum[row]]

    posts = np.concatenate([real, real[row]])
    design = Design(
        sample.stratum_sizes,
        answered,
        sample.stratum[posts],
        mass=np.concatenate([np.ones(len(real)), mass]),
        real=(np.arange(len(posts)) < len(real)).astype(np.int64),
    )
    return design, posts, np.concatenate([answer[real], other])


class AuditAnswers:
    """The answers in scope, and the imagined ones that keep a stratum's variance above zero."""

    def __init__(self, sample: Sample, counts: Counts) -> None:
        self.counts, self.is_census = counts, sample.is_census
        self.design, posts, answer = _design(sample, sample.answer, len(counts.labels))
        self.answer: Labels = answer.astype(np.int8)
        self.votes = tables.without_reference(sample.patterns, counts).take(posts)
        self.reference_vote = sample.reference_vote[posts]

    def are_enough(self, evidence: Evidence) -> bool:
        return self.is_census or evidence.n >= MIN_ANSWERS

    def against(self, *columns: Labels) -> Surveyed:
        """The joint table of the answers and these columns."""
        rows = np.flatnonzero(np.all([c != NO_LABEL for c in (self.answer, *columns)], axis=0))
        cells = np.column_stack([self.answer, *columns])[rows].astype(np.int64)
        return self.design.table(rows, cells, len(self.counts.labels))

    def _together(self, rows: Ints, tallies: Ints) -> Evidence:
        """The sums of a figure on all the raters, from these rows' tallies."""
        design, ordinal = self.design, self.counts.ordinal
        if not is_long(tallies.shape[1]):
            return design.evidence(rows, many_raters.terms_of(tallies, ordinal))
        sums = many_raters.sums_of(tallies, design.weight[rows], ordinal)
        terms = TallyTerms(sums)
        short = design.evidence(rows, terms(tallies))
        return Condensed(sums, short.n, short, terms.expand)

    def _rare(self, enough: NDArray[np.bool_]) -> list[str]:
        labels = zip(self.counts.labels, enough, strict=True)
        return [] if self.is_census else [name for name, is_enough in labels if not is_enough]

    def score(self, table: Surveyed, votes: Ints | None = None) -> Score:
        """`votes` counts the rater's votes for each label on all posts in scope."""
        ordinal = self.counts.ordinal
        if not self.are_enough(table):
            return Score.undefined(TOO_FEW, table.n, ordinal=ordinal)
        score = measure_score(table, self.counts.labels, votes is not None, ordinal)
        if votes is None:
            return score
        answers, said = table.seen.sum(axis=1), table.seen.sum(axis=0)
        enough = (answers >= MIN_PER_LABEL) & (said >= np.minimum(votes, MIN_PER_LABEL))
        rare = self._rare(enough | (answers + votes == 0))
        if not rare:
            return score
        none = undefined_figures(measures.OF_A_RATERS_LABEL, TOO_RARE, table.n)
        return replace(
            score,
            figures={**score.figures, "macro_f1": Statistic(None, table.n, reason=TOO_RARE)},
            by_label={**score.by_label, **dict.fromkeys(rare, none)},
        )

    def overall(self) -> Overall:
        counted = tables.counted_together(self.votes, self.counts)
        tallies = tables.with_column(counted.tallies(len(self.counts.labels)), self.answer)
        rows, ordinal = np.flatnonzero(tallies.sum(axis=1) >= 2), self.counts.ordinal
        sums = self._together(rows, tallies[rows])
        if not self.are_enough(sums):
            return Overall.undefined(TOO_FEW, sums.n, ordinal=ordinal)
        overall = measure_overall(sums, self.counts.labels, ordinal)
        answers = self.answer[rows[self.design.real[rows] == 1]]
        rare = self._rare(np.bincount(answers, minlength=tallies.shape[1]) >= MIN_PER_LABEL)
        none = Statistic(None, sums.n, reason=TOO_RARE)
        return replace(overall, by_label={**overall.by_label, **dict.fromkeys(rare, none)})

    def prevalence(self) -> dict[str, Statistic]:
        """Each label's share of the posts in scope, were every one of them decided."""
        totals = self.against()
        if not self.are_enough(totals):
            return dict.fromkeys(self.counts.labels, Statistic(None, totals.n, reason=TOO_FEW))
        return {
            name: prevalence(totals, label, self.is_census)
            for label, name in enumerate(self.counts.labels)
        }

    def pace(self) -> Floats:
        """The sample does not say which strata are unanimous, so judge by the votes seen."""
        tallies = self.votes.tallies(len(self.counts.labels))
        tallies = tables.with_column(tallies, self.reference_vote)
        differing = self.design.stratum[np.count_nonzero(tallies, axis=1) > 1]
        rate = np.full(len(self.design.sizes), UNANIMOUS_RATE)
        rate[differing] = 1
        return np.asarray(self.design.sizes * rate)


@dataclass(frozen=True, eq=False)
class _Forecast:
    design: Design
    pace: Floats
    """How fast the order draws on each stratum."""
    spreads: Floats
    """A row for each kappa, with its variance within each stratum."""
    share_in_scope: float

    def answers_for(self, half_width: float) -> int:
        design = self.design

        def answers(time: int) -> Floats:
            due = time * self.pace / self.pace.sum()
            return np.asarray(np.clip(due, design.answered, design.sizes))

        def is_enough(time: int) -> bool:
            variance = design.variance(self.spreads, answers(time)).max()
            return bool(Z * math.sqrt(variance) <= half_width)

        end = math.ceil(design.sizes.sum() / UNANIMOUS_RATE) + 1
        time = bisect_left(range(end), True, key=is_enough)
        return math.ceil(self.share_in_scope * float((answers(time) - design.answered).sum()))


@dataclass(frozen=True)
class Estimate:
    view: View | None
    answers: int
    """The answers in scope."""
    not_blind: int
    needed: int
    """More answers in scope before there is a view. With none needed and no view, none can help."""
    _forecast: _Forecast | None = field(default=None, repr=False, compare=False)

    def answers_for(self, half_width: float) -> int | None:
        """Roughly how many more answers bring every kappa's interval within ± `half_width`."""
        return self._forecast.answers_for(half_width) if self._forecast else None


def _needed(sample: Sample, posts: int) -> int:
    """`posts` is the number in scope that the audit covers."""
    sizes, answers = sample.stratum_sizes, int(sample.in_scope.sum())
    for_strata = int(np.maximum(np.minimum(sizes, PER_STRATUM) - sample.answered, 0).sum())
    in_scope = math.ceil(for_strata * posts / int(sizes.sum()))
    return min(max(in_scope, MIN_ANSWERS - answers), posts - answers)


def _complement(share: Statistic) -> Statistic:
    if share.value is None or share.low is None or share.high is None:
        return share
    return replace(share, value=1 - share.value, low=1 - share.high, high=1 - share.low)


def _wrong_left(sample: Sample, answers: AuditAnswers, reference: Score) -> Statistic | None:
    if sample.progress is None:
        return None
    if reference.accuracy.value is None:
        return reference.accuracy
    rows = sample.in_scope & (sample.reference_vote != NO_LABEL)
    is_wrong = (sample.answer != sample.reference_vote)[rows]
    left = wrong_left(answers.design, sample.stratum[rows], is_wrong, sample.progress)
    return left.with_caveats(
        of_wrong_left(sample.progress.unread) + answers.counts.soundness.counting
    )


@lru_cache(maxsize=1)  # The review screen asks again after each answer, with the same counts.
def _as_imported(counts: Counts, max_pairs: int | None) -> tuple[View, Moved, Ints]:
    live = LiveCounts(counts, max_pairs, max_people=max_pairs)
    return measured_view(counts, live), live.moved, tables.distribution(counts)


def _scores(
    answers: AuditAnswers, scored: Mapping[int, Surveyed], votes: Ints, in_scope: int
) -> View:
    """A view of the scores alone. `votes` counts each rater's labels on all posts in scope."""
    counts, models = answers.counts, tables.voting_models(answers.counts)
    raters, posts = counts.raters, counts.posts
    incomplete = [raters[number].name for number in models if votes[number].sum() < posts]

    def score(number: int, table: Surveyed, lacking: list[str]) -> Score:
        gaps = counts.soundness.of_gaps_in_estimate(lacking, table.n / max(in_scope, 1))
        doubts = counts.soundness.of_estimate(raters[number]).with_caveats(gaps)
        return answers.score(table, votes[number]).under(doubts)

    scores = {
        name: score(number, table, [name] if name in incomplete else [])
        for number, table in scored.items()
        for name in [raters[number].name]
    }
    shared = {
        number: answers.against(
            tables.where_all_voted(answers.votes.column(number), answers.votes, models)
        )
        for number in (models if incomplete else [])
    }
    if all(table.n == scored[number].n for number, table in shared.items()):
        shared = {}
    return View(
        Overall({}),
        {},
        scores,
        shared={raters[n].name: score(n, table, incomplete) for n, table in shared.items()},
        incomplete=frozenset(incomplete),
    )


def _where_it_applies(sample: Sample, counts: Counts, votes: Ints) -> dict[str, Score]:
    """The scores of the models that could not say "not applicable", where the answer is not that.

    The other posts count as zeros in their strata, as those outside a scope do.
    """
    raters, soundness = counts.raters, counts.soundness
    models = [n for n, r in enumerate(raters) if r.role is Role.MODEL]
    if sample.applies is None or not (
        models := [n for n in models if soundness.is_unasked(raters[n].name)]
    ):
        return {}
    # A single choice's last label is "not applicable", which no answer, even imagined, is here.
    labels = tuple(label for label in counts.labels if label != NOT_APPLICABLE)
    within = replace(
        sample, in_scope=sample.in_scope & sample.applies & (sample.answer < len(labels))
    )
    answers, scores = AuditAnswers(within, replace(counts, labels=labels)), {}
    for number in models:
        said, name = answers.votes.column(number), raters[number].name
        table = answers.against(np.where(said < len(labels), said, np.int8(NO_LABEL)))
        due = int(within.in_scope.sum())
        lacking = soundness.of_gaps_in_estimate([name], table.n / due) if table.n < due else ()
        doubts = soundness.where_it_applies().of_estimate(raters[number]).with_caveats(lacking)
        scores[name] = answers.score(table, votes[number, : len(labels)]).under(doubts)
    return scores


def estimate(sample: Sample, counts: Counts, max_pairs: int | None = None) -> Estimate:
    """`counts` covers the sample's scope, without the posts that came after the draw."""
    in_scope, posts = int(sample.in_scope.sum()), counts.posts
    needed = _needed(sample, posts)
    if needed or not posts:
        return Estimate(None, in_scope, sample.not_blind, needed)

    answers, soundness = AuditAnswers(sample, counts), counts.soundness
    names, first = [rater.name for rater in counts.raters], int(tables.includes_reference(counts))
    scored = {
        rater: answers.against(answers.votes.column(rater))
        for rater in range(first, len(names))
        if counts.raters[rater].role is not Role.UNKNOWN
    }
    imported, moved, distribution = _as_imported(counts, max_pairs)
    view = moved.mark(_scores(answers, scored, distribution, in_scope))
    scores = view.scores

    by_overlap = sorted(scored, key=lambda rater: -scored[rater].n)
    pairs = {
        (names[0], names[n]): scores[names[n]].pair for n in by_overlap if first and scored[n].n
    }
    # No answer bears on the other raters' own votes, so those figures are the original view's.
    known = imported.with_caveats(of_known_figure(sample.has_exclusions, posts - in_scope))
    pairs |= {(a, b): pair for (a, b), pair in known.pairs.items() if a != counts.reference}
    overall = known.overall
    if first:
        doubts = soundness.of_estimates(counts.raters)
        lacking = sorted(view.incomplete - soundness.sampled.of_all.keys())
        kept = min((scored[names.index(name)].n for name in lacking), default=0) / max(in_scope, 1)
        caveats = soundness.of_gaps_in_estimate(lacking, kept) + moved.on_overall
        overall = answers.overall().under(doubts.with_caveats(caveats))
    own = answers.against(answers.reference_vote)
    reference = Score.undefined("there is no reference")
    if counts.reference:
        reference = answers.score(own).under(soundness.of_reference())
    fewest = 1 if answers.is_census else MIN_ANSWERS
    view = replace(
        view,
        overall=overall,
        pairs=dict(list(pairs.items())[:max_pairs]),
        differences=measure_differences(
            counts.raters, answers.votes, scores, answers.against, fewest
        ),
        reference_kappa=reference.kappa,
        reference_error=_complement(reference.accuracy),
        prevalence=answers.prevalence(),
        where_it_applies=_where_it_applies(sample, counts, distribution),
        wrong_left=_wrong_left(sample, answers, reference),
    ).with_caveats(of_later_posts(posts, sample.later) + soundness.of_answers())
    spreads = [
        table.spread(two_raters.cohen)
        for table, score in zip([own, *scored.values()], [reference, *scores.values()], strict=True)
        if score.kappa.value is not None
    ]
    share = posts / int(sample.stratum_sizes.sum())
    forecast = (
        _Forecast(answers.design, answers.pace(), np.array(spreads), share) if spreads else None
    )
    return Estimate(view, in_scope, sample.not_blind, 0, forecast)


def estimate_masi(members: Sequence[Sample], counts: Counts) -> Statistic:
    """A set's alpha, with the answers in the reference's place. `members` has each label's sample.

    `counts` is any one label's, with the reference, and its `estimate` must have a view.
    """
    sample, said = members[0], np.stack([member.answer for member in members], axis=1)
    distinct, answer = np.unique(said[sample.in_scope], axis=0, return_inverse=True)
    if len(distinct) == 1:  # The imagined answer must be another.
        distinct = np.vstack([distinct, distinct != 1]).astype(np.int8)
    place = np.zeros(len(said), dtype=np.int64)
    place[sample.in_scope] = answer.ravel()
    design, posts, answer = _design(sample, place, len(distinct))

    def with_answers(member: Sample, labels: Labels) -> Patterns:
        others = tables.counted_together(tables.without_reference(member.patterns, counts), counts)
        return tables.with_first_rater(others.take(posts), labels[answer])

    votes, closed = sets_of(list(map(with_answers, members, distinct.T)))
    masi = MasiTerms(votes, design.weight, closed)
    sums = design.evidence(masi.rows, masi.terms[masi.kind])
    if sums.n < (1 if sample.is_census else MIN_ANSWERS):
        return Statistic(None, sums.n, reason=TOO_FEW)
    return sums.measure(masi.alpha, ONE_SET)
