"""Turning a filter into a list of posts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels, Mask, Patterns
from hsadjudicate.errors import InputError
from hsadjudicate.ranking.learned import MIN_POSTS, comparable_posts, learned_scores
from hsadjudicate.ranking.plain import RankedVotes, plain_scores
from hsadjudicate.records import ANNOTATORS, Origin, Role
from hsadjudicate.state.filters import Disagreement, Filter, Order, Shard, Status
from hsadjudicate.state.final_labels import majority
from hsadjudicate.state.own_answers import Adjudicator, OwnAnswers, decided_by_me, load_own_answers
from hsadjudicate.state.question_state import DECIDED, EVERY, Posts, QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import SetSnapshot, members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import list_tags, posts_tagged, spellings_of
from hsadjudicate.store.index import load_post_hashes, load_scores, mixed
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.posts import search_posts
from hsadjudicate.store.probabilities import load_probabilities
from hsadjudicate.store.ranking import SCALE
from hsadjudicate.text import listed_some

_MARKS = {
    Status.FLAGGED: Mark.FLAGGED,
    Status.STALE: Mark.STALE,
    Status.CONFLICT: Mark.CONFLICT,
    Status.OUTDATED: Mark.OUTDATED,
    Status.EXCLUDED: Mark.EXCLUDED,
}
_FEW_ANNOTATORS = 4


def _ascending(keys: Ints) -> Ints:
    """A stable argsort of 32-bit keys. Sorting key and position as one is much faster."""
    return np.sort(keys << 31 | np.arange(len(keys))) & (1 << 31) - 1


def _shuffled(hashes: Ints, seed: int) -> Ints:
    """An order in which two posts compare alike in every copy, whatever other posts there are."""
    keys = mixed(hashes, int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]))
    return _ascending((keys >> np.uint64(32)).astype(np.int64))


def _final_labels(state: QuestionState) -> tuple[Labels, Mask]:
    """What makes a vote wrong or right on each post, and whether the post has such a label."""
    return state.final(), state.has_final() & ~state.rests_on_model()


def _ranked_votes(snapshot: Snapshot, chosen: Sequence[int]) -> RankedVotes:
    others = [number for number in chosen if snapshot.raters[number].role is not Role.REFERENCE]
    raters, labels = [snapshot.raters[number] for number in others], len(snapshot.scheme.labels)
    reference = snapshot.reference_vote
    return RankedVotes(
        labels,
        snapshot.pattern,
        snapshot.patterns.only(others),
        reference if len(others) < len(chosen) else np.full_like(reference, NO_LABEL),
        is_named=np.array([rater.role is not Role.UNKNOWN for rater in raters], dtype=np.bool_),
        probabilities={},
    )


def _set_scores(state: SetSnapshot, chosen: Sequence[int]) -> Ints:
    """The mean of the members' plain scores, from the votes alone."""
    total = np.zeros(len(state), np.int64)
    for member in state.members:
        votes = replace(_ranked_votes(member, chosen), pattern=np.arange(member.patterns.size))
        total += plain_scores(votes)[member.pattern]
    return total // len(state.members)


def rank_scores(store: Store, state: QuestionState, chosen: Sequence[int]) -> Ints:
    """From 0 (review first) to about `SCALE`, by the votes of the raters with these numbers."""
    if isinstance(state, SetSnapshot):
        return _set_scores(state, chosen)
    (snapshot,) = members_of(state)
    votes, labels = _ranked_votes(snapshot, chosen), len(snapshot.scheme.labels)
    raters = [r for n in chosen if (r := snapshot.raters[n]).role is not Role.REFERENCE]
    # The stored scores count every rater, and also a follow-up's votes that do not apply.
    everyone = len(chosen) == len(snapshot.raters) and not snapshot.follow_up
    comparable = comparable_posts(votes)
    comparable = comparable[snapshot.included(comparable)]
    learns = len(comparable) >= MIN_POSTS
    with store.reading():
        if learns or not everyone:
            stored = load_probabilities(store, len(snapshot), labels)
            found = {n: stored[rater.id] for n, rater in enumerate(raters) if rater.id in stored}
            for rater, shares in found.items() if snapshot.follow_up else ():
                shares[votes.patterns.column(rater)[snapshot.pattern] == NO_LABEL] = np.nan
            votes = replace(votes, probabilities=found)
        if len(comparable) == np.count_nonzero(snapshot.included()) and learns:
            scores = np.full(len(snapshot), SCALE, dtype=np.int64)
        elif everyone:
            scores = load_scores(store, len(snapshot))
        else:
            scores = plain_scores(votes)
    if learns:
        # A bulk decision only repeats the votes, as a model's does, so it teaches nothing.
        repeats = snapshot.marked(Mark.BULK | Mark.BY_MODEL)
        decided = np.where(repeats, np.int8(NO_LABEL), snapshot.decided)
        scores[comparable] = np.rint(
            SCALE * learned_scores(votes, comparable, decided).astype(float)
        )
    return scores


class Selector:
    """Filters one snapshot for one set of raters, keeping what is slow to work out."""

    def __init__(self, snapshot: QuestionState, scope: Scope) -> None:
        self.snapshot = snapshot
        self.chosen = scope.chosen(snapshot)
        self.raters = [snapshot.raters[number] for number in self.chosen]
        self.models = [n for n in self.chosen if snapshot.raters[n].role is Role.MODEL]
        self.named = [n for n in self.chosen if snapshot.raters[n].role is not Role.UNKNOWN]
        """The chosen raters who are somebody, and so can be offered or given a column."""
        self._orders: dict[tuple[Order, int], Ints] = {}
        self._hashes: Ints | None = None
        self._found: tuple[str, Ints] = ("", np.empty(0, dtype=np.int64))

    @cached_property
    def tallies(self) -> Ints:
        """Per pattern of a single choice: the chosen raters' votes for each label."""
        return self.snapshot.patterns.only(self.chosen).tallies(len(self.snapshot.scheme.labels))

    @cached_property
    def _distinct(self) -> Ints:
        """Per pattern: the number of different answers that the chosen raters gave."""
        if not self.snapshot.scheme.multi:
            return np.asarray(np.count_nonzero(self.tallies, axis=1))
        votes = self.snapshot.patterns.only(self.chosen)
        keys = np.sort(votes.row << 32 | pd.factorize(votes.label)[0])
        return np.bincount(keys[np.diff(keys, prepend=-1) > 0] >> 32, minlength=votes.size)

    @cached_property
    def queued(self) -> Mask:
        """Per pattern: whether the votes leave the question open.

        A follow-up may have lost all but one of its votes, and then has no final label.
        """
        snapshot = self.snapshot
        queued = ((self._distinct > 1) | ~snapshot.has_human_vote) & ~snapshot.awaits_annotators
        if snapshot.follow_up:
            queued |= ~snapshot.settled_by_votes
        return queued if snapshot.rule.min_share is None else queued & ~snapshot.settled_by_people

    def is_queued(self, posts: Posts = EVERY) -> Mask:
        """Whether the votes leave each post open, and `rule model` has not settled it."""
        return self.queued[self.snapshot.pattern[posts]] & ~self.snapshot.left_to_model(posts)

    def _beside(self, votes: Patterns, rater: int) -> tuple[Mask, Mask]:
        """For each of these votes: whether that rater voted too, and whether alike."""
        code, has_voted = self.snapshot.answers_of(rater)
        return has_voted[votes.row], has_voted[votes.row] & (code[votes.row] == votes.label)

    @cached_property
    def is_crowd(self) -> bool:
        """Whether the annotators are too many to show one by one, or some of them unknown."""
        roles = [rater.role for rater in self.raters]
        return roles.count(Role.HUMAN) > _FEW_ANNOTATORS or Role.UNKNOWN in roles

    def share_search(self, other: "Selector") -> None:
        self._found = other._found

    def remember_search(self, phrase: str, posts: Ints) -> None:
        """Take the result of a search that ran elsewhere."""
        self._found = (phrase, posts)

    def has_searched(self, phrase: str) -> bool:
        return not phrase or self._found[0] == phrase

    def passing(
        self,
        store: Store,
        selection: Filter,
        scope: Scope,
        own: OwnAnswers | None = None,
        only_by: str | None = None,
    ) -> Mask:
        """Whether each post passes a settled filter.

        With `own`, decided means decided by me, and my answers open the follow-ups. In a shard, of
        other people's decisions only those on my posts can be told. With `only_by`, only that
        adjudicator's exclusions and tags are found.
        """
        snapshot, mine = self.snapshot, own.decided if own and own.by.sharded else None
        passing = self._by_votes(selection)[snapshot.pattern]
        if selection.wrong or selection.right:
            passing &= self._by_final_label(selection, mine)
        if selection.pattern:
            passing &= snapshot.as_mask(selection.pattern.errors.wrong)
        passing &= scope.with_excluded(snapshot)
        if selection.disagreement is Disagreement.QUEUE and snapshot.model_labels:
            passing &= ~snapshot.left_to_model()
        is_any = selection.with_excluded and selection.disagreement is Disagreement.ALL
        if snapshot.follow_up and not (is_any or selection.audit):
            passing &= (own if own and selection.status not in _MARKS else snapshot).applies()
        if not selection.with_excluded:
            passing &= snapshot.included() if mine is None else snapshot.included() | ~mine
        if selection.status is Status.EXCLUDED and only_by:
            passing &= decided_by_me(store, snapshot, only_by)
        for tag in selection.tag:
            passing &= self._tagged(store, tag, only_by)
        if selection.status in _MARKS:
            passing &= snapshot.marked(_MARKS[selection.status])
            if mine is not None and selection.status is not Status.FLAGGED:
                passing &= mine
        elif selection.status is Status.MODEL:
            passing &= snapshot.origin() == Origin.MODEL
        elif selection.status is Status.DECIDED:
            passing &= self.done(selection, own, EVERY) & snapshot.included()
            passing &= selection.audit | (own or snapshot).applies()
        elif selection.status:
            passing &= ~self.done(selection, own, EVERY)
        if selection.shard:
            passing &= self._in_shard(store, selection.shard)
        if selection.search:
            if not self.has_searched(selection.search):
                self.remember_search(selection.search, search_posts(store, selection.search))
            passing &= snapshot.as_mask(self._found[1])
        return passing

    def in_order(
        self, store: Store, selection: Filter, passing: Mask, own: OwnAnswers | None = None
    ) -> Ints:
        """The numbers of these posts, in the filter's order."""
        order = self._order(store, selection)
        posts = order[passing[order]]
        if selection.order is Order.BALANCED:
            return self._labels_in_turn(posts, self.done(selection, own, posts))
        return posts

    def _labels_in_turn(self, posts: Ints, done: Mask) -> Ints:
        """The first post of each label, then the second of each, and so on.

        A post's label is the reference's, or failing that the majority's, and of a set the rarest.
        Those with none take a turn together. Posts that are done count their turns apart, so they
        use up none.
        """
        snapshot, size = self.snapshot, len(self.snapshot.scheme.labels) + 1
        label, *_ = found = [self._likeliest(member, posts) for member in members_of(snapshot)]
        if snapshot.scheme.multi:
            label = np.full_like(label, NO_LABEL)
            for each in np.argsort([-np.count_nonzero(member == 1) for member in found]):
                label[found[each] == 1] = each
        label = np.where(label == NO_LABEL, size - 1, label)
        places = np.empty_like(posts)
        for each, is_done in product(range(size), (False, True)):
            rows = np.flatnonzero((label == each) & (done == is_done))
            places[rows] = np.arange(len(rows)) * size + each
        return posts[_ascending(places)]

    def _likeliest(self, member: Snapshot, posts: Ints) -> Labels:
        labels = majority(member.patterns.only(self.chosen).tallies(len(member.scheme.labels)))
        if 0 in self.chosen:
            labels = np.where(member.reference_vote == NO_LABEL, labels, member.reference_vote)
        return labels[member.pattern[posts]]

    def _tagged(self, store: Store, tag: str, by: str | None) -> Mask:
        if not spellings_of(store, tag):
            known = listed_some(list_tags(store, by)) or "none yet"
            raise InputError(f'There is no tag "{tag}". The tags are {known}.')
        return self.snapshot.as_mask(posts_tagged(store, tag, by))

    def _by_votes(self, selection: Filter) -> Mask:
        snapshot, distinct = self.snapshot, self._distinct
        passing: Mask = {
            Disagreement.QUEUE: self.queued.copy(),
            Disagreement.TWO: distinct == 2,
            Disagreement.THREE: distinct >= 3,
            Disagreement.ALL: distinct >= 0,
        }[selection.disagreement or Disagreement.ALL]
        for rater, label in selection.said:
            passing &= self._said(snapshot.rater_number(rater), snapshot.scheme.require(label))
        if selection.alone is not None:
            passing &= self._stands_alone(selection.alone)
        if selection.against:
            passing &= self._models_against() >= selection.against
        return passing

    def _said(self, rater: int, answer: str) -> Mask:
        """Per pattern. A set must hold the answer's labels, or be empty if that is."""
        own, scheme = self.snapshot.patterns.only([rater]), self.snapshot.scheme
        code = scheme.code(answer)
        said = (own.label & code if scheme.multi and code else own.label) == code
        return np.bincount(own.row[said], minlength=own.size) > 0

    def _by_final_label(self, selection: Filter, mine: Mask | None) -> Mask:
        """Per post. In a shard, a decision counts only on the posts that are `mine`."""
        snapshot = self.snapshot
        final, passing = _final_labels(snapshot)
        if mine is not None:
            by_votes, is_settled = _final_labels(snapshot.without_decisions())
            final, passing = np.where(mine, final, by_votes), np.where(mine, passing, is_settled)
        for names, is_right in ((selection.wrong, False), (selection.right, True)):
            for name in names:
                code, has_voted = snapshot.answers_of(snapshot.rater_number(name))
                passing &= has_voted[snapshot.pattern]
                passing &= (code[snapshot.pattern] == final) == is_right
        return passing

    def _stands_alone(self, name: str) -> Mask:
        """Per pattern: other chosen annotators voted, and none of them gave this one's answer."""
        number, members = self.snapshot.rater_number(name), members_of(self.snapshot)
        if not any(member.independent([number], ANNOTATORS) for member in members):
            raise InputError(
                f'--alone takes an annotator, and "{name}" is none. `hsadjudicate raters quality` '
                "lists them."
            )
        others = {n for member in members for n in member.independent(self.chosen, ANNOTATORS)}
        votes = self.snapshot.patterns.only(sorted(others - {number}))
        compared, alike = (
            np.bincount(votes.row[which], minlength=votes.size) > 0
            for which in self._beside(votes, number)
        )
        return compared & ~alike

    def _models_against(self) -> Ints:
        snapshot = self.snapshot
        if snapshot.reference is None:
            raise InputError(
                "The project has no reference for models to be against. Choose one with "
                "`hsadjudicate raters reference NAME`."
            )
        models = snapshot.patterns.only(self.models)
        compared, alike = self._beside(models, 0)
        return np.bincount(models.row[compared & ~alike], minlength=models.size)

    def done(self, selection: Filter, own: OwnAnswers | None, posts: Posts) -> Mask:
        """Whether each post counts as decided, or is not asked the question.

        The audit needs answers that it can use, up to one that closes the question. Outside a shard
        anyone's will do, but for the follow-ups that one's own answers open.
        """
        snapshot = self.snapshot
        if selection.audit:
            done = (snapshot.deciding_marks(posts) & int(Mark.ANSWERED | Mark.EXCLUDED)) > 0
        elif snapshot.follow_up:
            done = snapshot.marked(DECIDED, posts) | ~snapshot.applies(posts)
        else:
            done = snapshot.marked(DECIDED, posts)
        if own is None or (selection.audit and not (own.by.sharded or snapshot.follow_up)):
            return done
        is_unasked = ~own.applies(posts)
        if selection.audit:
            return done & (own.decided[posts] | is_unasked)
        return (done & own.decided[posts]) | is_unasked

    def _load_post_hashes(self, store: Store) -> Ints:
        if self._hashes is None:
            self._hashes = load_post_hashes(store, len(self.snapshot))
        return self._hashes

    def _in_shard(self, store: Store, shard: Shard) -> Mask:
        hashes = self._load_post_hashes(store)
        shared = (hashes >> 16) < shard.overlap / 100 * (1 << 16)
        return shared | np.equal((hashes & 0xFFFF) % shard.of, shard.number - 1)

    def _order(self, store: Store, selection: Filter) -> Ints:
        snapshot = self.snapshot
        if selection.audit:
            if snapshot.audit is None:
                raise InputError("There is no audit yet. Draw one with `hsadjudicate audit 400`.")
            return snapshot.audit.order[: snapshot.audit.size]
        order = Order.RANK if selection.order is Order.BALANCED else selection.order or Order.FILE
        key = (order, selection.seed if order is Order.RANDOM else 0)
        if key not in self._orders:
            if order is Order.FILE:
                self._orders[key] = np.arange(len(snapshot))
            elif order is Order.RANDOM:
                self._orders[key] = _shuffled(self._load_post_hashes(store), selection.seed)
            else:
                self._orders[key] = self.rank(store)
        return self._orders[key]

    def rank(self, store: Store) -> Ints:
        """Every post by rank, learned from the decisions of now. Any thread may call it."""
        store = store.on(self.snapshot.question.id)
        return _ascending(rank_scores(store, self.snapshot, self.chosen))

    def keep_rank(self, order: Ints) -> None:
        """Use this order by rank from now on. Posts that came since follow it."""
        later = np.arange(len(order), len(self.snapshot))
        self._orders[Order.RANK, 0] = np.concatenate([order, later])

    def inherit_rank(self, earlier: "Selector") -> None:
        """New votes do not move the order under someone who is working through it."""
        if (order := earlier._orders.get((Order.RANK, 0))) is not None:
            self.keep_rank(order)


class QuestionList(NamedTuple):
    """What it takes to list one question's posts."""

    selector: Selector
    scope: Scope
    own: OwnAnswers | None


def select_for_each(
    store: Store, questions: Sequence[QuestionList], selection: Filter, only_by: str | None = None
) -> tuple[Ints, list[Mask]]:
    """The posts that pass a settled filter on any question, in order, and which pass on each.

    A filter that names raters or labels is about the first, and a pattern about its own. By rank,
    the first question's posts come first.
    """
    leading = questions[0].selector
    masks: list[Mask] = []
    stores = [store.on(each.selector.snapshot.question.id) for each in questions]
    by_id = {each.selector.snapshot.question.id: each.selector for each in questions}
    subject = by_id.get(selection.pattern.question, leading) if selection.pattern else leading
    # A blind review asks every question of a post, whichever of them put it in the queue.
    asks_all = selection.status is Status.UNDECIDED and any(
        x.own and x.own.by.blind for x in questions
    )
    wanted = replace(selection, status=None) if asks_all else selection
    for handle, (selector, scope, own) in zip(stores, questions, strict=True):
        selector.share_search(leading)
        if selection.tells_votes and selector is not subject:
            masks.append(np.zeros(len(selector.snapshot), np.bool_))
        else:
            masks.append(selector.passing(handle, wanted, scope, own, only_by))
    if asks_all:
        done = np.logical_and.reduce([x.selector.done(selection, x.own, EVERY) for x in questions])
        masks = [mask & ~done for mask in masks]
    if not (selection.order and selection.order.is_ranked):
        return leading.in_order(stores[0], selection, np.logical_or.reduce(masks)), masks
    parts: list[Ints] = []
    is_new = np.ones_like(masks[0])
    for handle, (selector, _, own), mask in zip(stores, questions, masks, strict=True):
        if not parts or (mask & is_new).any():
            parts.append(selector.in_order(handle, selection, mask & is_new, own))
        is_new &= ~mask
    return np.concatenate(parts), masks


def select_on_any(
    store: Store,
    states: Sequence[QuestionState],
    scope: Scope,
    selection: Filter,
    adjudicator: str | None = None,
) -> Ints:
    """The posts of `select_for_each`. Decided means by `adjudicator`, if given."""
    by = Adjudicator(adjudicator, audit=selection.audit) if adjudicator else None
    own = load_own_answers(store, states, by)
    questions = [
        QuestionList(Selector(state, each), each, own.get(state.question.id))
        for state, each in zip(states, scope.for_each(states), strict=True)
    ]
    return select_for_each(store, questions, selection, adjudicator)[0]
