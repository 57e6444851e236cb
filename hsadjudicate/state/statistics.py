"""Gathering a project's figures."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hsadjudicate.agreement.audit import MIN_ANSWERS, estimate
from hsadjudicate.agreement.counts import NO_LABEL, Clusters, Counts, Ints, Mask, Patterns
from hsadjudicate.agreement.intervals import agreement_among, measured_view, measured_views
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.soundness import of_adjudicators
from hsadjudicate.agreement.summary import summarise
from hsadjudicate.agreement.view import Overall, View
from hsadjudicate.history import OthersSeen
from hsadjudicate.records import ANNOTATORS, PEOPLE, Origin, Rater, Role
from hsadjudicate.report.overview import Overview
from hsadjudicate.report.results import (
    MOST_PEOPLE,
    Adjudicators,
    AuditFacts,
    Clustering,
    Group,
    Groups,
    NonVoteCounts,
    People,
    PostsAsked,
    Results,
    WithExcluded,
)
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.auditing import audit_sample, covered_counts, usable_length
from hsadjudicate.state.question_state import EVERY, Posts, QuestionState
from hsadjudicate.state.recent import recent_reviews
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.scope_options import by_column
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.columns import CodedColumn, list_columns, resolve_column
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import (
    count_reveals,
    histories,
    individually_decided,
    list_adjudicators,
)
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.posts import get_posts, in_chunks
from hsadjudicate.text import counted, fold, one_line

MOST_GROUPS = 1000

_log = logging.getLogger(__name__)


def _as_votes(
    answers: Sequence[Mapping[str, str]], scheme: Scheme, clusters: Ints | None
) -> Counts:
    """Adjudicators as raters, from each post's label by adjudicator."""
    labels, names = scheme.labels, sorted({name for post in answers for name in post})
    votes = np.full((len(answers), len(names)), NO_LABEL)
    for row, post in enumerate(answers):
        votes[row, [names.index(name) for name in post]] = [labels.index(x) for x in post.values()]
    patterns, rows, weight = np.unique(votes, axis=0, return_inverse=True, return_counts=True)
    raters = tuple(Rater(name, Role.HUMAN) for name in names)
    counts = Counts.of_votes(labels, raters, Patterns.from_matrix(patterns), weight)
    clustered = None if clusters is None else Clusters(rows.ravel(), clusters)
    return replace(counts, ordinal=scheme.ordinal, clusters=clustered)


def between_adjudicators(
    store: Store,
    snapshot: Snapshot,
    scope: Scope,
    max_pairs: int | None,
    clusters: Ints | None = None,
) -> Adjudicators | None:
    """From their first answers, less those given with another's decision in view."""
    if len(people := list_adjudicators(store, models=False)) < 2:
        return None
    posts, models = individually_decided(store), {*list_adjudicators(store)} - {*people}
    answers: dict[int, dict[str, str]] = {}
    seen: Counter[OthersSeen] = Counter()
    for chunk in in_chunks(posts[scope.mask(snapshot, posts)]):
        for post, history in histories(store, chunk).items():
            first = {name: e for name, e in history.first_answers().items() if name not in models}
            if len(first) > 1:
                seen.update(event.others_seen for event in first.values())
                own = [event for event in first.values() if event.others_seen is not OthersSeen.YES]
                answers[post] = {event.adjudicator: str(event.label) for event in own}
    counts = _as_votes(
        [*answers.values()], snapshot.scheme, None if clusters is None else clusters[[*answers]]
    )
    view = agreement_among(counts, max_pairs)
    left_out, unknown = seen[OthersSeen.YES], seen[OthersSeen.UNKNOWN]
    withheld, caveats = of_adjudicators(view.fleiss.n, left_out, unknown)
    overall = view.overall.with_caveats(caveats)
    if withheld:
        overall = Overall.undefined(withheld, ordinal=counts.ordinal)
    pairs = {names: pair.with_caveats(caveats) for names, pair in view.pairs.items()}
    return Adjudicators(View(overall, pairs, scores={}), left_out, unknown)


def count_non_votes(
    snapshot: Snapshot, posts: Ints, chosen: Sequence[int]
) -> dict[str, NonVoteCounts]:
    """For each chosen model that takes a prompt or lacks a vote."""
    pattern, stored, labels = snapshot.pattern[posts], snapshot.non_votes, snapshot.scheme.labels
    found = {}
    for number in chosen:
        if (rater := snapshot.raters[number]).role is not Role.MODEL:
            continue
        has_vote = snapshot.patterns.column(number) != NO_LABEL
        if not rater.is_prompted and (has_vote.all() or has_vote[pattern].all()):
            continue
        truth = snapshot.reference_vote[pattern] if snapshot.reference else snapshot.final(posts)
        own = stored.rater == rater.id
        outcomes = [
            has_vote[pattern],
            *(np.isin(posts, stored.post[own & (stored.refused == kind)]) for kind in (1, 0)),
        ]
        outcomes.append(~np.logical_or.reduce(outcomes))
        # A column for each outcome, and a row for each label after one for no label.
        table = np.array([np.bincount(truth[x] + 1, minlength=len(labels) + 1) for x in outcomes]).T
        unlabelled, *rows = (PostsAsked(*row) for row in table.tolist())
        total = PostsAsked(*table.sum(axis=0).tolist())
        found[rater.name] = NonVoteCounts(total, dict(zip(labels, rows, strict=True)), unlabelled)
    return found


def grouping_column(store: Store, snapshot: Snapshot, typed: str) -> CodedColumn:
    """One of the posts' own columns, or `split`."""
    if fold(typed.strip()) == "split" and typed not in list_columns(store):
        return CodedColumn("split", ("", *snapshot.splits), snapshot.split.astype(np.int32) + 1)
    return snapshot.columns.read(store, resolve_column(store, typed))


def clusters_of(column: CodedColumn) -> Ints:
    """A number for each post's cluster. A post with an empty cell is a cluster of its own."""
    return np.where(column.codes == 0, -1 - np.arange(len(column.codes)), column.codes)


@dataclass(frozen=True, kw_only=True)
class _GroupScope(Scope):
    """Like one more --where, but without a mask that the snapshot would keep for each group."""

    column: CodedColumn
    code: int
    restated: frozenset[Role]

    def settling(self, snapshot: Snapshot) -> frozenset[Role]:
        return super().settling(snapshot) | self.restated

    def with_excluded(self, snapshot: QuestionState, posts: Posts = EVERY) -> Mask:
        return super().with_excluded(snapshot, posts) & np.equal(
            self.column.codes[posts], self.code
        )


def _has_enough_answers(snapshot: Snapshot, drawn: Audit, posts: Ints) -> bool:
    """Most groups have too few, which is quicker to see here than from the whole order."""
    covered = posts[drawn.covers(len(snapshot))[posts]]
    return bool(snapshot.marked(Mark.ANSWERED, covered).sum() >= min(MIN_ANSWERS, len(covered)))


def _views(
    snapshot: Snapshot,
    scope: Scope,
    posts: Ints,
    counts: Counts,
    clusters: Ints | None,
    top: int | None,
) -> dict[str, View]:
    # The table of groups has no pairs, and few people.
    max_pairs, max_people = (None, None) if top is None else (0, MOST_PEOPLE)
    views = measured_views(counts, max_pairs, max_people)
    if (drawn := snapshot.audit) and _has_enough_answers(snapshot, drawn, posts):
        sample = audit_sample(snapshot, drawn, scope, usable_length(snapshot, drawn, scope))
        covered = covered_counts(snapshot, drawn, scope, counts, clusters)
        if estimated := estimate(sample, covered, max_pairs).view:
            views["estimated"] = estimated
    return views


def gather_groups(
    store: Store, snapshot: Snapshot, scope: Scope, by: str, top: int | None, clusters: Ints | None
) -> Groups:
    """The largest groups, for a table of `top` of them or with every figure."""
    column, chosen = grouping_column(store, snapshot, by), scope.chosen(snapshot)
    in_scope = np.flatnonzero(scope.with_excluded(snapshot))
    codes, restated = column.codes[in_scope], snapshot.checks.settling(column.codes)
    sizes = np.bincount(codes[snapshot.included(in_scope)], minlength=len(column.values))
    values = int(np.count_nonzero(sizes))
    largest = np.argsort(-sizes, kind="stable")[: min(values, MOST_GROUPS)]
    place = np.full(len(sizes), len(largest), dtype=np.int16)  # Short integers sort in one pass.
    place[largest] = np.arange(len(largest))
    ends = np.bincount(place[codes])[: len(largest)].cumsum()
    parts = np.split(in_scope[np.argsort(place[codes], kind="stable")], ends)

    groups = []
    for code, posts in zip(largest.tolist(), parts[:-1], strict=True):
        own = _GroupScope(**vars(scope), column=column, code=code, restated=restated)
        counts, posts = own.counts(snapshot, clusters, posts), posts[snapshot.included(posts)]
        measure = partial(_views, snapshot, own, posts, counts, clusters, top)
        groups.append(
            Group(column.values[code], counts, measure, count_non_votes(snapshot, posts, chosen))
        )
    if values > len(groups) and top is None:
        _log.warning(
            'The column "%s" has %s. Only the %s largest groups are given. --where gives others.',
            *(one_line(column.name), counted(values, "value"), f"{len(groups):,}"),
        )
    return Groups(column.name, tuple(groups), values)


def _state(snapshot: Snapshot, post: int) -> str:
    marks = Mark(int(snapshot.marks[post]))
    states = {
        Mark.CONFLICT: "in conflict",
        Mark.STALE: "stale",
        Mark.BY_MODEL: "model-labelled",
        Mark.BULK: "decided in bulk",
        Mark.ADJUDICATED: "copied or imported",
    }
    return next((state for mark, state in states.items() if mark in marks), "undecided")


def _audit_facts(
    store: Store, snapshot: Snapshot, drawn: Audit, usable: int, scope: Scope
) -> AuditFacts:
    in_scope, excluded = scope.mask(snapshot), scope.excluded(snapshot)
    later = drawn.order[usable : drawn.size]
    waiting = int((snapshot.marked(Mark.ANSWERED, later) & in_scope[later]).sum())
    outside = int(in_scope.sum() - in_scope[drawn.order].sum())
    gap = None
    if waiting:
        (post,) = get_posts(store, later[:1]).values()
        gap = {"split": post.split, "id": post.id, "state": _state(snapshot, post.number)}
    sampled = int(np.isin(drawn.order[:usable], excluded).sum())
    strata = len(drawn.stratum_sizes)
    return AuditFacts(drawn.size, drawn.seed, strata, outside, waiting, gap, sampled)


def _people(counts: Counts, original: View, max_pairs: int | None) -> People:
    """`original` is the view of all the raters, which is the annotators' if they are all."""
    annotators, humans = counts.among(ANNOTATORS), counts.among(PEOPLE)
    together = sum(counts.soundness.counted(counts.raters))

    def view(among: Counts, pairs: int | None) -> View:
        if len(among.raters) == len(counts.raters):
            return View(original.overall, original.pairs, scores={})
        return agreement_among(among, pairs)

    has_more = len(humans.raters) > max(1, len(annotators.raters))
    return People(
        annotators=view(annotators, max_pairs) if len(annotators.raters) > 1 else None,
        humans=view(humans, int(len(humans.raters) == 2)) if has_more else None,
        are_all=len(humans.raters if has_more else annotators.raters) == together,
    )


def _with_excluded(counts: Counts, max_pairs: int | None) -> WithExcluded | None:
    if (whole := counts.with_excluded) is None:
        return None
    original = measured_view(whole, LiveCounts(whole, max_pairs, max_pairs))
    return WithExcluded(whole.posts, original, _people(whole, original, max_pairs))


def gather(
    store: Store,
    snapshot: Snapshot,
    scope: Scope,
    top: int | None = None,
    by: str | None = None,
    cluster: str | None = None,
) -> Results:
    """The figures, for tables of `top` pairs and raters or for all. Call it while reading."""
    max_pairs = None if top is None else top + 1  # One more tells a table that it is cut short.
    column = None if cluster is None else grouping_column(store, snapshot, cluster)
    clusters, in_scope = None if column is None else clusters_of(column), scope.mask(snapshot)
    counts = scope.counts(snapshot, clusters)
    estimated = audit = None
    if drawn := snapshot.audit:
        usable = usable_length(snapshot, drawn, scope)
        sample = audit_sample(snapshot, drawn, scope, usable)
        covered = covered_counts(snapshot, drawn, scope, counts, clusters)
        estimated = estimate(sample, covered, max_pairs)
        audit = _audit_facts(store, snapshot, drawn, usable, scope)
    names = {rater.name for rater in counts.raters}
    columns = tuple(
        name for name in snapshot.majority_columns if name in {counts.reference, *names}
    )
    blind, changed = count_reveals(store, in_scope)
    summary = summarise(counts, estimated, max_pairs)
    return Results(
        split=scope.split,
        where=by_column(scope.where),
        place=scope.describe(),
        has_every_post=scope.has_every_post,
        summary=summary,
        sources=snapshot.count_sources(np.flatnonzero(scope.with_excluded(snapshot))),
        audit=audit,
        adjudicators=between_adjudicators(store, snapshot, scope, max_pairs, clusters),
        blind_answers=blind,
        changed_after_reveal=changed,
        fits={
            r.name: r.fit for r in map(snapshot.raters.__getitem__, scope.chosen(snapshot)) if r.fit
        },
        fitted_here=frozenset(counts.soundness.fits),
        non_votes=count_non_votes(snapshot, np.flatnonzero(in_scope), scope.chosen(snapshot)),
        recent=recent_reviews(store, snapshot, scope),
        rule=snapshot.rule,
        excluded_raters=tuple(rater.name for rater in snapshot.excluded),
        majority_columns=columns,
        tie_breakers=tuple(counts.tie_breakers_left_out(set(Role))),
        people=_people(counts, summary.original, max_pairs),
        with_excluded=_with_excluded(counts, max_pairs),
        model_labelled=int(counts.weight[counts.origin == Origin.BY_MODEL].sum()),
        lone_votes=snapshot.count_lone_votes(in_scope),
        top=top,
        groups=None if by is None else gather_groups(store, snapshot, scope, by, top, clusters),
        clustering=Clustering(column.name, counts.clusters.number)
        if column and counts.clusters
        else None,
    )


def gather_overview(store: Store, snapshot: Snapshot, scope: Scope, results: Results) -> Overview:
    """`results` are those of this scope."""
    in_scope, held_out = scope.mask(snapshot), {}
    posts = zip(snapshot.splits, np.bincount(snapshot.split[in_scope]).tolist(), strict=False)
    splits = {name: number for name, number in posts if number}
    learned = {results.fits[name].split for name in results.fitted_here & set(results.fits)}
    unseen = [name for name in snapshot.test_splits if name in splits and name not in learned]
    if learned and None not in learned and unseen:
        by = results.clustering and grouping_column(store, snapshot, results.clustering.column)
        counts = replace(scope, split=unseen[0]).counts(snapshot, clusters_of(by) if by else None)
        held_out[unseen[0]] = measured_view(counts, LiveCounts(counts, max_pairs=0, max_people=0))
    stale = int((snapshot.marked(Mark.STALE) & in_scope).sum())
    return Overview(results, splits, held_out, stale)
