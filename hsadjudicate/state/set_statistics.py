"""Gathering a set's figures: each label's as a single choice's, and MASI alpha on whole sets."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import cast

import numpy as np
import pandas as pd

from hsadjudicate.agreement.audit import estimate_masi
from hsadjudicate.agreement.counts import NO_LABEL, Clusters, Counts, Ints, Labels, Mask, Patterns
from hsadjudicate.agreement.exclusions import LIMIT
from hsadjudicate.agreement.masi import alpha_masi
from hsadjudicate.agreement.soundness import MOVED, ONE_SIDED, UNPAIRED_TICKS
from hsadjudicate.agreement.statistic import Doubts, Statistic
from hsadjudicate.agreement.tables import includes_reference
from hsadjudicate.agreement.view import View
from hsadjudicate.records import ANNOTATORS, PEOPLE
from hsadjudicate.report.results import Results
from hsadjudicate.report.set_results import SetResults
from hsadjudicate.state.auditing import audit_sample, covered_counts, usable_length
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.round_checks import RoundChecks
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import SetSnapshot, members_of
from hsadjudicate.state.statistics import FirstAnswers, Gathering, own_counts
from hsadjudicate.state.vote_groups import VoteGrouping
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import has_unpaired_ticks
from hsadjudicate.store.vote_columns import find_vote_column


def doubts_of_set(view: View) -> Doubts:
    """Those of any member's view hold for the set, but for the two that are about one label."""
    withheld, caveats = view.doubts
    return Doubts(withheld, tuple(x for x in caveats if x not in (MOVED, ONE_SIDED)))


def counted_votes(state: QuestionState, counts: Counts) -> list[bool]:
    """For each of the state's raters: whether they count in a figure on all those of `counts`."""
    together = set(compress(counts.raters, counts.soundness.counted(counts.raters)))
    return [rater.rater in together for rater in state.raters]


def _joined(
    votes: Patterns, is_closed: Mask, more: Patterns, closes: Mask
) -> tuple[Patterns, Mask]:
    """`Patterns.joined`, with whether each vote is "not applicable"."""
    order = np.argsort(np.append(votes.row, more.row), kind="stable")
    return votes.joined(more), np.append(is_closed, closes)[order]


class Masi:
    """A set's MASI alpha. Each method takes the counts and views of any one member."""

    def __init__(self, store: Store, state: SetSnapshot, clusters: Ints | None) -> None:
        self._state, self._clusters = state, clusters
        self._is_unknown = has_unpaired_ticks(store.on(state.question.id))

    def _measure(
        self, votes: Patterns, rows: Ints, posts: Ints, view: View, closed: Mask | None = None
    ) -> Statistic:
        """`rows` has the row in `votes` of each of these posts."""
        doubts = doubts_of_set(view)
        if doubts.withheld or self._is_unknown:
            return Statistic(None, view.fleiss.n, reason=doubts.withheld or UNPAIRED_TICKS)
        clusters = None if self._clusters is None else Clusters(rows, self._clusters[posts])
        weight = np.bincount(rows, minlength=votes.size)
        return alpha_masi(votes, weight, clusters, closed=closed).under(doubts)

    def _on(self, state: SetSnapshot, counts: Counts, posts: Ints, view: View) -> Statistic:
        rows, patterns = pd.factorize(
            state.pattern[posts := posts[state.included(posts)]], sort=True
        )
        votes = state.patterns.take(patterns).of_raters(counted_votes(state, counts))
        return self._measure(votes, rows, posts, view)

    def of_votes(
        self, counts: Counts, posts: Ints, view: View, with_excluded: View | None = None
    ) -> tuple[Statistic, Statistic | None]:
        """Among the votes that apply: without the excluded posts and raters, and with any."""
        now = self._on(self._state, counts, posts, view)
        if counts.with_excluded is None:
            return now, None
        whole = self._on(
            self._state.with_excluded, counts.with_excluded, posts, with_excluded or view
        )
        if (
            now.value is not None
            and whole.value is not None
            and abs(now.value - whole.value) > LIMIT
        ):
            now = now.with_caveats((MOVED,))
        return now, whole

    @cached_property
    def _with_not_applicable(self) -> tuple[Patterns, Mask]:
        state, votes = self._state, self._state.patterns
        is_closed = np.zeros(len(votes.row), np.bool_)
        if state.follow_up is None:
            return votes, is_closed
        closed = state.follow_up.closed.only(range(len(state.raters)))
        closed = replace(closed, label=np.zeros(len(closed.row), votes.label.dtype))
        return _joined(votes, is_closed, closed, np.ones(len(closed.row), np.bool_))

    def _with_decisions(
        self, counts: Counts, posts: Ints, view: View, *, resolved: bool
    ) -> Statistic:
        """With "not applicable", and if `resolved` with the decisions in the reference's place."""
        state, posts = self._state, posts[self._state.included(posts)]
        decided: Labels = state.members[0].with_not_applicable.decided[posts]
        is_decided = (decided != NO_LABEL) & (resolved and includes_reference(counts))
        # A decided post has a row of its own.
        rows, keys = pd.factorize(np.where(is_decided, -1 - posts, state.pattern[posts]), sort=True)
        own = -1 - keys[keys < 0]
        every, is_closed = self._with_not_applicable
        entries = replace(every, label=np.arange(len(every.row)))  # type: ignore[arg-type]
        entries = entries.take(np.append(state.pattern[own], keys[keys >= 0]))
        entries = entries.of_raters(counted_votes(state, counts))
        kept = (entries.rater > 0) | (entries.row >= len(own))
        at = entries.label[kept]
        votes = Patterns(entries.size, entries.row[kept], entries.rater[kept], every.label[at])
        answers = Patterns(votes.size, np.arange(len(own)), np.zeros_like(own), state.decided[own])
        votes, closed = _joined(votes, is_closed[at], answers, state.is_closed(own))
        return self._measure(votes, rows, posts, view, closed)

    def _estimated(self, scope: Scope, view: View) -> Statistic:
        first, *others = self._state.members  # One is enough to tell which answers close it.
        members = [first.with_closed_apart, *(member.with_not_applicable for member in others)]
        doubts, drawn = doubts_of_set(view), self._state.audit
        if doubts.withheld or self._is_unknown or drawn is None:
            return Statistic(None, view.fleiss.n, reason=doubts.withheld or UNPAIRED_TICKS)
        length = usable_length(members[0], drawn, scope)
        samples = [audit_sample(member, drawn, scope, length) for member in members]
        return estimate_masi(samples, covered_counts(members[0], drawn, scope, None)).under(doubts)

    def _of_adjudicators(self, first: FirstAnswers, view: View) -> Statistic:
        answers, code = first.answers.values(), self._state.scheme.code
        row = np.repeat(np.arange(len(answers)), list(map(len, answers)))
        sets = np.array([code(answer) for post in answers for answer in post.values()], np.uint64)
        votes = Patterns(len(answers), row, np.arange(len(row)), sets)  # type: ignore[arg-type]
        return self._measure(votes, np.arange(len(answers)), np.array([*first.answers], int), view)

    def of_views(
        self,
        scope: Scope,
        posts: Ints,
        views: Mapping[str, View],
        first: FirstAnswers | None = None,
    ) -> dict[str, Statistic]:
        """By the name of each of a member's views of these posts."""
        state = self._state
        counts, found = own_counts(state.members[0], scope, None, posts), {}
        for name, more, roles in (
            ("annotators", "annotators_with_excluded", ANNOTATORS),
            ("humans", "humans_with_excluded", PEOPLE),
            ("original", "with_excluded", None),
        ):
            if view := views.get(name, views.get(more)):
                among = counts if roles is None else counts.among(roles)
                found[name], whole = self.of_votes(among, posts, view, views.get(more))
                found |= {more: whole} if whole else {}
        moved = tuple({MOVED} & set(found["original"].caveats))
        if state.follow_up:
            counts = scope.counts(state.members[0].with_not_applicable, None, posts)
        for name, resolved in (("with_not_applicable", False), ("resolved", True)):
            if name in views:
                figure = self._with_decisions(counts, posts, views[name], resolved=resolved)
                found[name] = figure.with_caveats(moved)
        if (view := views.get("estimated")) and (drawn := state.audit):
            # Without the reference, no answer bears on it.
            covered = posts[drawn.covers(len(state))[posts]]
            figure = (
                self._estimated(scope, view)
                if includes_reference(counts)
                else self._with_decisions(counts, covered, view, resolved=False)
            )
            found["estimated"] = figure.with_caveats(moved)
        if first:
            found["adjudicators"] = self._of_adjudicators(first, views["adjudicators"])
        return {name: found[name] for name in views}


def _of_set(gathering: Gathering, state: SetSnapshot) -> SetResults:
    members = {member.label: gathering.results(member) for member in state.members}
    first, masi = members[state.members[0].label], Masi(gathering.store, state, gathering.clusters)
    groups = zip(gathering.groups, first.groups.largest, strict=True) if first.groups else ()
    final = state.final()[gathering.in_scope & state.has_final()]
    return SetResults(
        members,
        masi.of_views(gathering.scope, gathering.posts, first.views, gathering.first_answers),
        {group.value: masi.of_views(*own, group.views) for own, group in groups},
        {label: int(state.has_any(final, [label]).sum()) for label in members},
        len(final),
    )


def _with_vote_groups(
    results: SetResults, gathering: Gathering, grouping: VoteGrouping
) -> SetResults:
    found = [grouping.added_to(each, at) for at, each in enumerate(results.members.values())]
    (first, doubts), store, masi = found[0], gathering.store, {}
    for own, group in zip(
        grouping.groups, first.groups.largest if first.groups else (), strict=True
    ):
        of_group = Masi(store, cast(SetSnapshot, own.state), gathering.clusters)
        masi[group.value] = of_group.of_views(own.scope, own.posts, group.views)
    withheld = UNPAIRED_TICKS if has_unpaired_ticks(store) else None
    everyone = results.masi.get(grouping.view, results.masi["original"])
    of_sets = [
        Doubts(own.withheld or withheld, tuple(x for x in own.caveats if x != MOVED)).with_caveats(
            tuple({MOVED} & {*each.get(grouping.view, everyone).caveats})
        )
        for own, each in zip(doubts, masi.values(), strict=True)
    ]
    return replace(
        results,
        members={label: each for label, (each, _) in zip(results.members, found, strict=True)},
        masi_by_group=masi,
        comparisons=grouping.compared([own.state for own in grouping.groups], of_sets),
    )


def gather_any(
    store: Store,
    state: QuestionState,
    scope: Scope,
    top: int | None = None,
    by: str | None = None,
    cluster: str | None = None,
    *,
    named: bool = False,
) -> Results | SetResults:
    """The figures of any kind of question. See `Gathering`."""
    rounds, column = RoundChecks(store, state), None if by is None else find_vote_column(store, by)
    state, has_rounds = rounds.checked(state), rounds.has_several(state)
    gathering = Gathering(
        store, state, scope, top, None if column else by, cluster, named, has_rounds
    )
    grouping = VoteGrouping(gathering, column, rounds) if column else None
    if isinstance(state, SetSnapshot):
        of_set = _of_set(gathering, state)
        return _with_vote_groups(of_set, gathering, grouping) if grouping else of_set
    results = gathering.results(members_of(state)[0])
    return grouping.added_to(results, 0)[0] if grouping else results
