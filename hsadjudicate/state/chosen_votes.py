"""A question with only some of its votes, chosen by their round or another column of their own.

Its final labels stay those of the whole project.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hsadjudicate.agreement.counts import Ints, Patterns
from hsadjudicate.errors import InputError
from hsadjudicate.state.follow_ups import applying_votes
from hsadjudicate.state.loading import Loaded
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.sets import SetSnapshot
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.vote_choice import Term, VoteChoice
from hsadjudicate.store.vote_columns import ColumnKind, find_vote_column


def _patterns(store: Store, whole: QuestionState, choice: VoteChoice) -> tuple[Ints, Patterns]:
    """Each post's pattern, which it shares only with posts that share it in the `whole`."""
    votes, raters = choice.votes(store), whole.raters + whole.excluded
    place = pd.Index([rater.id for rater in raters]).get_indexer(pd.Index(votes.rater))
    codes = np.array(list(map(whole.scheme.code, votes.answers)), whole.all_patterns.label.dtype)
    by_post = Patterns(len(whole), votes.post, place.astype(np.int64), codes[votes.answer])
    kind, _ = pd.factorize(place * len(codes) + votes.answer)
    posts, zeros = np.arange(len(whole)), np.zeros(len(whole), np.int8)
    pattern, example = Patterns.alike(
        Patterns(len(whole), votes.post, kind, np.zeros(len(kind), np.int8)),
        Patterns(len(whole), posts, whole.pattern, zeros),
    )
    return pattern, by_post.take(example)


def _narrowed(
    store: Store, state: QuestionState, columns: Mapping[str, Sequence[str]], done: Loaded
) -> QuestionState:
    store, whole = store.on(state.question.id), state if state.counting is None else state.counting
    terms = list(state.choice.terms if state.choice else ())
    for name, values in columns.items():
        if (column := find_vote_column(store, name)) is None:
            raise InputError(f'The votes have no column "{name}".')
        terms.append(Term.of(store, column, tuple(values)))
    choice, follow_up = VoteChoice(tuple(terms)), None
    pattern, votes = _patterns(store, whole, choice)
    if state.follow_up and state.question.condition:
        parent = with_votes(store, state.follow_up.parent, columns, done)
        raters = whole.raters + whole.excluded
        found = applying_votes(
            pattern, votes, raters, parent, state.question.condition, whole.examples
        )
        pattern, votes = found.pattern, found.votes
        follow_up = replace(
            state.follow_up, parent=parent, closed=found.closed, unasked=found.unasked
        )
    narrowed = replace(
        whole,
        pattern=pattern,
        all_patterns=votes,
        follow_up=follow_up,
        counting=whole,
        choice=choice,
        has_chosen_rounds=False,
    )
    # Like --raters, a choice among the annotators changes nothing of how the votes came about.
    if all(term.column.kind is ColumnKind.ANNOTATOR for term in terms):
        if isinstance(narrowed, Snapshot) and isinstance(whole, Snapshot):
            narrowed.set_checks = lambda: whole.checks
        elif isinstance(narrowed, SetSnapshot) and isinstance(whole, SetSnapshot):
            narrowed.checks = whole.checks
    return narrowed


def with_votes(
    store: Store,
    state: QuestionState,
    columns: Mapping[str, Sequence[str]],
    done: Loaded | None = None,
) -> QuestionState:
    """With each rater's latest vote among those that have one of these values in every column.

    A model or reference that has no value in a column keeps its votes. Questions that are given the
    same `done` share their parents.
    """
    done = {} if done is None else done
    if columns and state.question.id not in done:
        with store.reading():
            done[state.question.id] = _narrowed(store, state, columns, done)
    return done.get(state.question.id, state)
