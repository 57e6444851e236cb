"""Gathering what `stats` prints, and a report says, of one question."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsadjudicate.agreement.intervals import measured_view
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.view import View
from hsadjudicate.report.document import Block, Paragraph
from hsadjudicate.report.options import ReportOptions
from hsadjudicate.report.overview import Overview
from hsadjudicate.report.results import Results
from hsadjudicate.report.set_overview import SetOverview
from hsadjudicate.report.set_results import SetResults
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.questions_table import table_of
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.set_statistics import gather_any
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.state.statistics import answered_posts, clusters_of, grouping_column, own_counts
from hsadjudicate.store.database import Store
from hsadjudicate.store.outcomes import Mark


def _held_out(
    store: Store, snapshot: Snapshot, scope: Scope, results: Results, splits: dict[str, int]
) -> dict[str, View]:
    learned = {
        x for name in results.fitted_here & set(results.fits) for x in results.fits[name].splits
    }
    unseen = [name for name in snapshot.test_splits if name in splits and name not in learned]
    if not learned or None in learned or not unseen:
        return {}
    by = results.clustering and grouping_column(store, snapshot, results.clustering.column)
    scored = snapshot if snapshot.reference else snapshot.with_not_applicable
    counts = own_counts(scored, replace(scope, split=unseen[0]), clusters_of(by) if by else None)
    return {unseen[0]: measured_view(counts, LiveCounts(counts, max_pairs=0, max_people=0))}


def gather_overview(
    store: Store, state: QuestionState, scope: Scope, options: ReportOptions, *, named: bool = False
) -> Overview:
    """`named` is for an output on several questions. Call it while reading."""
    results = gather_any(store, state, scope, options.top, options.by, options.cluster, named=named)
    in_scope = scope.mask(state)
    posts = np.bincount(
        state.split[answered_posts(state, scope, np.flatnonzero(in_scope))]
    ).tolist()
    splits = {name: number for name, number in zip(state.splits, posts, strict=False) if number}
    stale = int((state.marked(Mark.STALE) & in_scope).sum())
    if isinstance(results, SetResults):
        return SetOverview(results.common, splits, {}, stale, results)
    held_out = _held_out(store, members_of(state)[0], scope, results, splits)
    return Overview(results, splits, held_out, stale)


def stats_blocks(
    store: Store,
    states: Sequence[QuestionState],
    scopes: Sequence[Scope],
    options: ReportOptions,
    *,
    brief: bool,
) -> list[Block]:
    """The figures of the first of these questions, after a table of them all if there are more."""
    overview = gather_overview(store, states[0], scopes[0], options)
    opening: list[Block] = []
    if states[1:]:
        rest = (
            f"The rest is about {states[0].question.name}. --question NAME gives another's figures."
        )
        opening = [table_of(store, states, scopes, options.cluster, brief=brief), Paragraph(rest)]
    return (overview.brief if brief else overview.full)(options.margin, opening)
