"""Each question's headline, which costs far less than its figures."""

from collections.abc import Sequence

import numpy as np

from hsadjudicate.agreement.intervals import agreement_among
from hsadjudicate.agreement.view import NO_OVERLAP
from hsadjudicate.records import ANNOTATORS, PEOPLE
from hsadjudicate.report.document import PrintedTable
from hsadjudicate.report.questions_table import QuestionRow, questions_table
from hsadjudicate.state.question_state import DECIDED, QuestionState
from hsadjudicate.state.round_checks import with_rounds_checked
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import Selector
from hsadjudicate.state.set_statistics import Masi
from hsadjudicate.state.sets import SetSnapshot, members_of
from hsadjudicate.state.statistics import answered_posts, clusters_of, grouping_column, own_counts
from hsadjudicate.store.database import Store


def _row(store: Store, state: QuestionState, scope: Scope, cluster: str | None) -> QuestionRow:
    state = with_rounds_checked(store, state)
    clusters = None if cluster is None else clusters_of(grouping_column(store, state, cluster))
    posts = np.flatnonzero(scope.with_excluded(state))
    counts, agreement = own_counts(members_of(state)[0], scope, clusters, posts), None
    for people in map(counts.among, (ANNOTATORS, PEOPLE)):
        if agreement is None and len(people.raters) > 1:
            view = agreement_among(people, max_pairs=0)
            agreement = view.overall.figures["alpha_ordinal" if counts.ordinal else "alpha"]
            if isinstance(state, SetSnapshot):
                agreement, _ = Masi(store, state, clusters).of_votes(people, posts, view)
            agreement = agreement if agreement.n or view.doubts.withheld != NO_OVERLAP else None
    is_open = Selector(state, scope).is_queued() & ~state.marked(DECIDED)
    is_open &= scope.mask(state) & state.applies()
    answered = answered_posts(state, scope, posts[state.included(posts)])
    return QuestionRow(state.question, len(answered), agreement, int(np.count_nonzero(is_open)))


def gather_rows(
    store: Store,
    states: Sequence[QuestionState],
    scopes: Sequence[Scope],
    cluster: str | None = None,
) -> list[QuestionRow]:
    """Each state has a scope that is settled on it. Call it while reading."""
    return [_row(store, *each, cluster) for each in zip(states, scopes, strict=True)]


def table_of(
    store: Store,
    states: Sequence[QuestionState],
    scopes: Sequence[Scope],
    cluster: str | None,
    *,
    brief: bool = False,
) -> PrintedTable:
    place = "" if scopes[0].has_every_post else scopes[0].describe(states[0].columns.of_votes)
    return questions_table(gather_rows(store, states, scopes, cluster), place, brief=brief)
