"""Reading questions into memory."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels
from hsadjudicate.errors import InputError
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.columns import Columns
from hsadjudicate.state.follow_ups import applying_votes
from hsadjudicate.state.question_state import EVERY, FollowUp, ModelLabels, QuestionState
from hsadjudicate.state.sets import SetSnapshot
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.assignments import has_assignments
from hsadjudicate.store.audit import load_audit
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import bulk_actions, deciding_raters
from hsadjudicate.store.examples import example_posts
from hsadjudicate.store.index import load_index, load_patterns
from hsadjudicate.store.non_votes import load_abstentions, load_non_votes
from hsadjudicate.store.outcomes import load_outcomes
from hsadjudicate.store.posts import list_splits
from hsadjudicate.store.questions import ancestors, question_of
from hsadjudicate.store.raters import StoredRater, list_raters
from hsadjudicate.store.rule import load_model_labels, load_rule
from hsadjudicate.store.samples import load_samples
from hsadjudicate.store.splits import count_splittings, once_in_split, splits_after

Loaded = dict[int, QuestionState]
"""States of one moment, by their question's id."""


def _bulk_raters(store: Store, raters: Sequence[StoredRater]) -> frozenset[str]:
    """Where the log does not say whose votes a bulk action read, it may have read anyone's."""
    everyone = [rater.key for rater in raters]
    rules = bulk_actions(store).values()
    keys = {key for rule in rules for key in (rule.raters if rule else everyone)}
    return frozenset(rater.name for rater in raters if rater.key in keys)


def note_deciders(store: Store, state: QuestionState, since: int) -> bool:
    """Update `bulk_raters` and `deciding`, after the parent's. Tells whether they changed."""
    before = state.bulk_raters, state.deciding
    state.bulk_raters = _bulk_raters(store, state.raters + state.excluded)
    state.deciding |= deciding_raters(store, since)
    if state.parent is not None:  # Its decisions are answers here, where they close the question.
        state.bulk_raters |= state.parent.bulk_raters
        state.deciding |= state.parent.deciding
    return before != (state.bulk_raters, state.deciding)


def _following_moves(store: Store, rater: StoredRater, split: Ints) -> StoredRater:
    """With the splits that now have the posts which its head learned from, if they have moved."""
    if not rater.fit or rater.fitted_after == count_splittings(store):
        return rater
    learned, names = (
        once_in_split(store, rater.fit.split, rater.fitted_after, split),
        list_splits(store),
    )
    now_in = frozenset(names[place] for place in np.flatnonzero(np.bincount(split[learned])))
    return rater if now_in == rater.fit.splits else replace(rater, learned_in=now_in)


def _model_labels(store: Store, scheme: Scheme, nothing: Labels) -> ModelLabels:
    found = ModelLabels(nothing.copy(), np.zeros(len(nothing), np.bool_))
    for answer, posts in load_model_labels(store).items():
        found.code[posts], found.exists[posts] = scheme.code(answer), True
    return found


def _read(store: Store, parent: QuestionState | None, other: QuestionState | None) -> QuestionState:
    """`other` is any question's state, which has what belongs to the posts."""
    question, (split, pattern) = question_of(store), load_index(store)
    stored = [_following_moves(store, rater, split) for rater in list_raters(store)]
    raters = tuple(rater for rater in stored if not rater.excluded)
    excluded = tuple(rater for rater in stored if rater.excluded)
    votes, is_set = load_patterns(store, raters + excluded), question.scheme.multi
    decided = np.full(len(split), 0 if is_set else NO_LABEL, dtype=votes.label.dtype)
    marks, follow_up = np.zeros(len(split), dtype=np.uint16), None
    examples = example_posts(store)
    if parent is not None and question.condition:
        found = applying_votes(
            pattern, votes, raters + excluded, parent, question.condition, examples
        )
        pattern, votes = found.pattern, found.votes
        follow_up = FollowUp(parent, found.closed, found.unasked, decided.copy(), marks.copy())
    state = (SetSnapshot if is_set else Snapshot)(
        question=question,
        scheme=question.scheme,
        raters=raters,
        excluded=excluded,
        rule=(rule := load_rule(store)),
        model_labels=_model_labels(store, question.scheme, decided) if rule.model else None,
        splits=list_splits(store),
        split=split if other is None else other.split,
        first_split=splits_after(store, 0, split)[1] if other is None else other.first_split,
        is_handed_out=has_assignments(store),
        splittings=count_splittings(store),
        pattern=pattern,
        all_patterns=votes,
        decided=decided,
        marks=marks,
        audit=load_audit(store) if other is None else other.audit,
        non_votes=load_non_votes(store),
        samples=load_samples(store, len(split)) if other is None else other.samples,
        abstentions=load_abstentions(store),
        examples=examples,
        votes_revision=store.revision("votes_revision"),
        log_revision=store.revision("log_revision"),
        bulk_raters=frozenset(),
        deciding=frozenset(),
        columns=Columns(len(split)) if other is None else other.columns,
        follow_up=follow_up,
    )
    note_deciders(store, state, since=0)
    state.apply(load_outcomes(store), EVERY)
    return state


def load_state(store: Store, loaded: Loaded | None = None) -> QuestionState:
    """The store's question. It takes its ancestors from `loaded`, which gains what is read."""
    loaded = {} if loaded is None else loaded
    with store.reading():
        if store.question not in loaded:
            above = [ancestor for ancestor, _ in ancestors(store)]
            parent = load_state(above[0], loaded) if above else None
            loaded[store.question] = _read(store, parent, next(iter(loaded.values()), None))
    return loaded[store.question]


def load_states(store: Store, loaded: Loaded | None = None) -> list[QuestionState]:
    """Every question, in order."""
    loaded = {} if loaded is None else loaded
    with store.reading():
        return [load_state(each, loaded) for each in store.each_question()]


def as_snapshot(state: QuestionState) -> Snapshot:
    """For what works only on a single choice."""
    if not isinstance(state, Snapshot):
        raise InputError(f'This needs one label a post, and "{state.question.name}" is a set.')
    return state
