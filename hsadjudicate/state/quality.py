"""Comparing annotators with each other: their quality, and where one stands alone."""

import numpy as np

from hsadjudicate.agreement.counts import Counts
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.quality import measure_quality
from hsadjudicate.agreement.set_raters import SetVotes, measure_set_quality
from hsadjudicate.records import ANNOTATORS
from hsadjudicate.report.quality import QualityResults
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.set_statistics import doubts_of_set
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.statistics import caption_of, own_counts


def set_votes(state: QuestionState, scope: Scope, counts: Counts) -> SetVotes:
    """The whole sets of the raters of one member's `counts`, by the state's patterns."""
    numbers = {rater.rater: number for number, rater in enumerate(state.raters)}
    votes = state.patterns.only([numbers[rater] for rater in counts.raters])
    weight = np.bincount(state.pattern[scope.mask(state)], minlength=votes.size)
    return SetVotes(counts.raters, len(state.scheme.labels), votes, weight)


def gather_quality(state: QuestionState, scope: Scope) -> QualityResults:
    first = members_of(state)[0]
    everyone = own_counts(first, scope)
    counts = everyone.among(ANNOTATORS)
    if state.scheme.multi:
        doubts = doubts_of_set(LiveCounts(counts, max_pairs=0, max_people=0).original())
        annotators = measure_set_quality(set_votes(state, scope, counts), doubts)
    else:
        annotators = measure_quality(counts)
    return QualityResults(
        place=caption_of(state, scope),
        labels=state.scheme.labels,
        annotators=annotators,
        majority_columns=first.majority_columns,
        tie_breakers=everyone.tie_breakers_left_out(ANNOTATORS),
        excluded=sum(rater.role in ANNOTATORS for rater in state.excluded),
        excluded_posts=len(scope.excluded(state)),
        is_pooled=state.scheme.multi,
    )
