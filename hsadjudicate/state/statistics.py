"""Gathering a project's figures."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hsadjudicate.agreement.audit import MIN_ANSWERS, estimate
from hsadjudicate.agreement.counts import NO_LABEL, Clusters, Counts, Ints, Mask, Patterns
from hsadjudicate.agreement.intervals import agreement_among, measured_view, measured_views
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.soundness import of_adjudicators
from hsadjudicate.agreement.summary import summarise, with_sound_scores
from hsadjudicate.agreement.view import Overall, View
from hsadjudicate.errors import InputError
from hsadjudicate.history import OthersSeen
from hsadjudicate.records import ANNOTATORS, PEOPLE, Origin, Rater, Role
from hsadjudicate.report.results import (
    COUNTING,
    MOST_PEOPLE,
    Adjudicators,
    Applying,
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
from hsadjudicate.state.auditing import audit_sample, covered_counts, usable_length
from hsadjudicate.state.model_rule import model_labelled
from hsadjudicate.state.question_state import EVERY, Posts, QuestionState
from hsadjudicate.state.recent import recent_reviews
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.scope_options import by_column
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.state.tried import Tries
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
from hsadjudicate.store.vote_columns import find_vote_column, list_vote_columns
from hsadjudicate.text import counted, fold, one_line

MOST_GROUPS = 1000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FirstAnswers:
    """By post and adjudicator, on the posts that two answered. See `Adjudicators`."""

    answers: Mapping[int, Mapping[str, str]]
    seen: Counter[OthersSeen]

    @classmethod
    def read(cls, store: Store, in_scope: Mask) -> Self | None:
        """Less those given with another's decision in view. None with under two adjudicators."""
        if len(people := list_adjudicators(store, models=False)) < 2:
            return None
        posts, models = individually_decided(store), {*list_adjudicators(store)} - {*people}
        answers: dict[int, dict[str, str]] = {}
        seen: Counter[OthersSeen] = Counter()
        for chunk in in_chunks(posts[in_scope[posts]]):
            for post, history in histories(store, chunk).items():
                first = [e for name, e in history.first_answers().items() if name not in models]
                if len(first) > 1:
                    seen.update(event.others_seen for event in first)
                    own = [event for event in first if event.others_seen is not OthersSeen.YES]
                    answers[post] = {event.adjudicator: str(event.label) for event in own}
        return cls(answers, seen)

    def as_votes(self, snapshot: Snapshot, clusters: Ints | None) -> Counts:
        """With the adjudicators as raters."""
        scheme, names = snapshot.scheme, sorted({x for post in self.answers.values() for x in post})
        votes = np.full((len(self.answers), len(names)), NO_LABEL)
        for row, post in enumerate(self.answers.values()):
            votes[row, list(map(names.index, post))] = list(map(snapshot.code, post.values()))
        patterns, rows, weight = np.unique(votes, axis=0, return_inverse=True, return_counts=True)
        raters = tuple(Rater(name, Role.HUMAN) for name in names)
        counts = Counts.of_votes(scheme.labels, raters, Patterns.from_matrix(patterns), weight)
        clustered = None if clusters is None else Clusters(rows.ravel(), clusters[[*self.answers]])
        return replace(counts, ordinal=scheme.ordinal, clusters=clustered)


def _between_adjudicators(
    first: FirstAnswers, snapshot: Snapshot, max_pairs: int | None, clusters: Ints | None
) -> Adjudicators:
    counts = first.as_votes(snapshot, clusters)
    view = agreement_among(counts, max_pairs)
    left_out, unknown = first.seen[OthersSeen.YES], first.seen[OthersSeen.UNKNOWN]
    withheld, caveats = of_adjudicators(view.fleiss.n, left_out, unknown)
    overall = view.overall.with_caveats(caveats)
    if withheld:
        overall = Overall.undefined(withheld, ordinal=counts.ordinal)
    pairs = {names: pair.with_caveats(caveats) for names, pair in view.pairs.items()}
    return Adjudicators(View(overall, pairs, scores={}), left_out, unknown)


def own_posts(state: QuestionState, posts: Ints) -> Ints:
    """Of a follow-up, only those on which some vote applies."""
    return posts[state.has_vote[state.pattern[posts]]] if state.follow_up else posts


def answered_posts(state: QuestionState, scope: Scope, posts: Ints) -> Ints:
    """Those that an output says it covers.

    Of a follow-up, those on which a chosen person's vote applies, as a model may answer anywhere.
    With no person among the chosen, any chosen vote counts.
    """
    if state.follow_up is None:
        return posts
    chosen = scope.chosen(state)
    votes = state.patterns.only([n for n in chosen if state.raters[n].role in PEOPLE] or chosen)
    return posts[(np.diff(votes.starts) > 0)[state.pattern[posts]]]


def own_counts(
    snapshot: Snapshot, scope: Scope, clusters: Ints | None = None, posts: Ints | None = None
) -> Counts:
    """`Scope.counts` of the `own_posts`."""
    posts = np.flatnonzero(scope.with_excluded(snapshot)) if posts is None else posts
    counts = scope.counts(snapshot, clusters, own_posts(snapshot, posts))
    if snapshot.follow_up and snapshot.excluded:
        more = scope.counts(snapshot, clusters, own_posts(snapshot.with_excluded, posts))
        return replace(counts, with_excluded=more.with_excluded)
    return counts


def count_non_votes(
    snapshot: Snapshot, in_scope: Ints, chosen: Sequence[int]
) -> dict[str, NonVoteCounts]:
    """For each chosen model that takes a prompt or lacks a vote."""
    stored, labels = snapshot.non_votes, snapshot.scheme.labels
    found, sampled = {}, snapshot.sampled(in_scope)
    for number in chosen:
        if (rater := snapshot.raters[number]).role is not Role.MODEL:
            continue
        has_vote = snapshot.patterns.column(number) != NO_LABEL
        posts = snapshot.due(in_scope, number)
        if not rater.is_prompted and (has_vote.all() or has_vote[snapshot.pattern[posts]].all()):
            continue
        pattern = snapshot.pattern[posts]
        truth = snapshot.reference_vote[pattern] if snapshot.reference else snapshot.truth(posts)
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
        by_label = dict(zip(labels, rows, strict=True))
        size, examples = sampled.size(rater.name), len(snapshot.examples_among(in_scope, number))
        found[rater.name] = NonVoteCounts(total, by_label, unlabelled, size, examples)
    return found


def grouping_column(store: Store, snapshot: QuestionState, typed: str) -> CodedColumn:
    """One of the posts' own columns, or `split`. --by on a vote's column never comes here."""
    if fold(typed.strip()) == "split" and typed not in list_columns(store):
        return CodedColumn("split", ("", *snapshot.splits), snapshot.split.astype(np.int32) + 1)
    if column := find_vote_column(store, typed):
        raise InputError(
            f'"{one_line(column.name)}" is a column of the votes, and --cluster resamples whole '
            "posts. Name a column of the posts, such as their thread or author."
        )
    return snapshot.columns.read(
        store, resolve_column(store, typed, list(list_vote_columns(store)))
    )


def clusters_of(column: CodedColumn) -> Ints:
    """A number for each post's cluster. A post with an empty cell is a cluster of its own."""
    return np.where(column.codes == 0, -1 - np.arange(len(column.codes)), column.codes)


@dataclass(frozen=True, kw_only=True)
class _GroupScope(Scope):
    """Like one more --where, but without a mask that the snapshot would keep for each group."""

    column: CodedColumn
    code: int
    restated: frozenset[Role]

    @property
    def value(self) -> str:
        return self.column.values[self.code]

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


def measured_group(
    snapshot: Snapshot,
    scope: Scope,
    value: str,
    posts: Ints,
    clusters: Ints | None,
    top: int | None,
) -> Group:
    """One group of --by. `posts` are those of its scope, with the excluded ones."""
    counts, kept = own_counts(snapshot, scope, clusters, posts), posts[snapshot.included(posts)]

    def measure() -> dict[str, View]:
        # The table of groups has no pairs, and few people.
        max_pairs, max_people = (None, None) if top is None else (0, MOST_PEOPLE)
        views, drawn = measured_views(counts, max_pairs, max_people), snapshot.audit
        if drawn and not snapshot.follow_up and _has_enough_answers(snapshot, drawn, kept):
            sample = audit_sample(snapshot, drawn, scope, usable_length(snapshot, drawn, scope))
            covered = covered_counts(snapshot, drawn, scope, counts, clusters)
            if estimated := estimate(sample, covered, max_pairs).view:
                views["estimated"] = estimated
        return views

    with_closed = snapshot.with_not_applicable
    whole = (
        measured_group(with_closed, scope, value, posts, clusters, top)
        if snapshot.follow_up
        else None
    )
    non_votes = count_non_votes(snapshot, kept, scope.chosen(snapshot))
    return Group(
        value, len(answered_posts(snapshot, scope, kept)), counts, measure, non_votes, whole
    )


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


def caption_of(state: QuestionState, scope: Scope, *, named: bool = False) -> str:
    """What a figure on a state's votes is about. `named` is for an output on several questions."""
    name = [f"question {state.question.name}"] if named else []
    described = scope.describe(state.columns.of_votes)
    return ", ".join([*name, described, *(["votes that apply"] if state.follow_up else [])])


@dataclass(eq=False)
class Gathering:
    """One question's figures in one scope, for tables of `top` pairs and raters or for all.

    It keeps what the members of a set share. Use it while reading.
    """

    store: Store
    state: QuestionState
    scope: Scope
    top: int | None = None
    by: str | None = None
    cluster: str | None = None
    named: bool = False
    """Whether captions name the question."""
    has_rounds: bool = False

    def __post_init__(self) -> None:
        store, state, scope = self.store.on(self.state.question.id), self.state, self.scope
        self.store, self.in_scope = store, scope.mask(state)
        self.posts = np.flatnonzero(scope.with_excluded(state))
        """With the excluded ones."""
        self._cluster = (
            None if self.cluster is None else grouping_column(store, state, self.cluster)
        )
        self.clusters = None if self._cluster is None else clusters_of(self._cluster)
        self.first_answers = FirstAnswers.read(store, self.in_scope)
        self._reveals = count_reveals(store, self.in_scope)
        self._recent, self._sources = (
            recent_reviews(store, state, scope),
            state.count_sources(self.posts),
        )
        # One more tells a table that it is cut short.
        self._max_pairs = None if self.top is None else self.top + 1
        self._lone_votes = state.count_lone_votes(self.in_scope)
        self._by_model = model_labelled(state, self.in_scope)
        self._waiting = state.count_waiting(self.in_scope) if state.follow_up else 0
        shown = [state.raters[number].name for number in scope.chosen(state)]
        self._tried = Tries(store, state, shown).by_split(np.flatnonzero(self.in_scope))

    @cached_property
    def _sizes(self) -> tuple[CodedColumn, Ints]:
        """The column of --by, and the posts of each of its values."""
        column = grouping_column(self.store, self.state, str(self.by))
        codes = column.codes[own_posts(self.state, np.flatnonzero(self.in_scope))]
        return column, np.bincount(codes, minlength=len(column.values))

    @cached_property
    def groups(self) -> list[tuple[_GroupScope, Ints]]:
        """The largest groups of --by, each with its posts."""
        (column, sizes), checks = self._sizes, members_of(self.state)[0].checks
        codes, restated = column.codes[self.posts], checks.settling(column.codes)
        values = int(np.count_nonzero(sizes))
        largest = np.argsort(-sizes, kind="stable")[: min(values, MOST_GROUPS)]
        place = np.full(len(sizes), len(largest), np.int16)  # Short integers sort in one pass.
        place[largest] = np.arange(len(largest))
        ends = np.bincount(place[codes])[: len(largest)].cumsum()
        parts = np.split(self.posts[np.argsort(place[codes], kind="stable")], ends)
        if values > len(largest) and self.top is None:
            _log.warning(
                'The column "%s" has %s. Only the %s largest groups are given. '
                "--where gives others.",
                *(one_line(column.name), counted(values, "value"), f"{len(largest):,}"),
            )
        return [
            (_GroupScope(**vars(self.scope), column=column, code=code, restated=restated), posts)
            for code, posts in zip(largest.tolist(), parts[:-1], strict=True)
        ]

    def _groups(self, snapshot: Snapshot) -> Groups:
        column, sizes = self._sizes
        groups = [
            measured_group(snapshot, scope, scope.value, posts, self.clusters, self.top)
            for scope, posts in self.groups
        ]
        return Groups(column.name, groups, int(np.count_nonzero(sizes)))

    def results(self, snapshot: Snapshot) -> Results:
        """Of the question, or of a member of its set."""
        results = self._results(snapshot)
        if first := self.first_answers:
            between = _between_adjudicators(first, snapshot, self._max_pairs, self.clusters)
            results = replace(results, adjudicators=between)
        if self.by is not None:
            results = replace(results, groups=self._groups(snapshot))
        if (condition := snapshot.question.condition) is None:
            return results
        with_closed = snapshot.with_not_applicable
        whole = replace(
            self._results(with_closed),
            place=results.place.removesuffix(", votes that apply") + COUNTING,
            sources=with_closed.count_sources(self.posts),
        )
        if (more := results.with_excluded) and whole.with_excluded:
            view = with_sound_scores(
                more.original, whole.with_excluded.original, whole.summary.reference
            )
            results = replace(results, with_excluded=replace(more, original=view))
        left_out = snapshot.count_left_out(self.in_scope, self.scope.chosen(snapshot))
        answered = answered_posts(self.state, self.scope, np.flatnonzero(self.in_scope))
        return replace(
            results,
            summary=replace(results.summary.completed(whole.summary), posts=len(answered)),
            audit=whole.audit,
            applying=Applying(condition, left_out, self._waiting, whole),
        )

    def _results(self, snapshot: Snapshot) -> Results:
        scope, clusters = self.scope, self.clusters
        max_pairs, chosen = self._max_pairs, scope.chosen(snapshot)
        counts = own_counts(snapshot, scope, clusters, self.posts)
        estimated = audit = None
        if (drawn := snapshot.audit) and not snapshot.follow_up:
            usable = usable_length(snapshot, drawn, scope)
            sample = audit_sample(snapshot, drawn, scope, usable)
            covered = covered_counts(snapshot, drawn, scope, counts, clusters)
            estimated = estimate(sample, covered, max_pairs)
            audit = _audit_facts(self.store, snapshot, drawn, usable, scope)
        names = {counts.reference, *(rater.name for rater in counts.raters)}
        blind, changed = self._reveals
        summary = summarise(counts, estimated, max_pairs)
        if snapshot.has_model_labels:  # They are final labels, though no figure sees them.
            final = snapshot.final()[self.in_scope] + 1
            _, *by_label = np.bincount(final, minlength=len(counts.labels) + 1).tolist()
            summary = replace(summary, final_distribution=tuple(by_label))
        by_models = np.flatnonzero(self.in_scope & snapshot.marked(Mark.BY_MODEL))
        return Results(
            question=snapshot.question,
            split=scope.split,
            where=by_column(scope.where),
            scope=scope.describe(snapshot.columns.of_votes),
            place=caption_of(self.state, scope, named=self.named),
            has_every_post=scope.has_every_post,
            summary=summary,
            sources=self._sources,
            audit=audit,
            blind_answers=blind,
            changed_after_reveal=changed,
            fits={r.name: r.fit for r in map(snapshot.raters.__getitem__, chosen) if r.fit},
            fitted_here=frozenset(counts.soundness.fits),
            non_votes=count_non_votes(snapshot, np.flatnonzero(self.in_scope), chosen),
            tried=self._tried,
            recent=self._recent,
            rule=snapshot.rule,
            excluded_raters=tuple(rater.name for rater in snapshot.excluded),
            majority_columns=tuple(name for name in snapshot.majority_columns if name in names),
            tie_breakers=tuple(counts.tie_breakers_left_out(set(Role))),
            people=_people(counts, summary.original, max_pairs),
            with_excluded=_with_excluded(counts, max_pairs),
            model_labelled=int(np.count_nonzero(snapshot.origin(by_models) == Origin.BY_MODEL)),
            by_model_rule=self._by_model,
            lone_votes=self._lone_votes,
            top=self.top,
            lacks_chosen=scope.raters == (),
            has_rounds=self.has_rounds,
            clustering=Clustering(self._cluster.name, counts.clusters.number)
            if self._cluster and counts.clusters
            else None,
        )
