"""How far the work that was handed out has got, and which posts lack an annotator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.records import Role
from hsadjudicate.state.loading import load_states
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.assignments import (
    RoundDraw,
    VotesOf,
    are_among,
    assigned_pairs,
    list_draws,
    post_of,
    rater_of,
    union,
    voted_pairs,
    without,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import posts_without_text
from hsadjudicate.store.questions import ancestors
from hsadjudicate.store.raters import list_everyone
from hsadjudicate.store.rounds import NO_ROUND, list_rounds


def _settled_by_model(store: Store, state: QuestionState) -> Mask:
    """Whether `rule model` has labelled the first question, and no other is open."""
    if not state.model_labels:
        return np.zeros(len(state), np.bool_)
    states = load_states(store, {state.question.id: state})
    is_done = np.all([each.has_final() | each.is_closed() for each in states], axis=0)
    return np.asarray(state.rests_on_model() & is_done)


def can_be_handed_out(store: Store, state: QuestionState) -> Mask:
    """Whether each post has a text, and is neither excluded nor settled by a model."""
    posts = state.included() & ~_settled_by_model(store, state)
    posts[posts_without_text(store)] = False
    return posts


def _settled(question: Store, round: int, only: VotesOf | None) -> Ints:
    """The pairs that answer a question, or close it by their own answer to an earlier one."""
    closed = [
        voted_pairs(above, round, condition, only) for above, condition in ancestors(question)
    ]
    return union(voted_pairs(question, round, only=only), *closed)


def done_pairs(questions: Sequence[Store], round: int, only: VotesOf | None = None) -> Ints:
    """Those with an answer to each of these questions that applies."""
    settled = (_settled(question, round, only) for question in questions)
    return reduce(lambda done, further: done[are_among(done, further)], settled)


def held_pairs(store: Store, round: int, done: Ints) -> Ints:
    """A round's assignments, and what annotators have done without one.

    The reference's votes are no annotator's work, unless it was assigned the posts.
    """
    references = [rater.id for rater in list_everyone(store) if rater.role is Role.REFERENCE]
    return union(assigned_pairs(store, round), done[~np.isin(rater_of(done), references)])


def counting(store: Store, pairs: Ints) -> Ints:
    """Less those of excluded raters, whose votes count nowhere."""
    excluded = [rater.id for rater in list_everyone(store) if rater.excluded]
    return pairs[~np.isin(rater_of(pairs), excluded)]


class Gap(NamedTuple):
    """So many of a draw's posts have fewer annotators than it asked for."""

    draw: RoundDraw
    posts: int


@dataclass(frozen=True)
class Progress:
    """By the rater's id, summed over the rounds. Excluded posts are left out."""

    assigned: Ints
    done: Ints
    gaps: list[Gap]

    @classmethod
    def of(cls, store: Store, state: QuestionState, questions: Sequence[Store]) -> "Progress":
        """A post is done when these questions are. Call it while reading."""
        usable, draws = can_be_handed_out(store, state), list_draws(store)
        size = max((rater.id for rater in list_everyone(store)), default=0) + 1
        assigned, done, gaps = np.zeros(size, np.int64), np.zeros(size, np.int64), []
        in_rounds = np.empty(0, np.int64)
        for round, _ in reversed(list_rounds(store)):
            own, given = (
                [draw for draw in draws if draw.round == round],
                assigned_pairs(store, round),
            )
            if not own and not len(given):
                continue
            finished = done_pairs(store.each_question(), round)
            held = held_pairs(store, round, finished)
            drawn = np.concatenate([post_of(given), *(draw.posts for draw in own)])
            held = held[usable[post_of(held)] & np.isin(post_of(held), drawn)]
            people = np.bincount(post_of(counting(store, held)), minlength=len(state))
            for draw in own:
                is_short = usable[draw.posts] & (people[draw.posts] < draw.keywords["per_post"])
                gaps += [Gap(draw, int(is_short.sum()))] if is_short.any() else []
            if round == NO_ROUND:  # It comes last, and takes any round's votes. Each counts once.
                held = without(held, without(in_rounds, given))
            in_rounds = np.concatenate([in_rounds, held])
            if len(questions) < len(store.each_question()):
                finished = done_pairs(questions, round)
            assigned += np.bincount(rater_of(held), minlength=size)
            done += np.bincount(rater_of(held[are_among(held, finished)]), minlength=size)
        return cls(assigned, done, gaps)
