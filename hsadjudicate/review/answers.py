"""Where each question stands on one post, as far as a reviewer may know.

It follows the reviewer's own answers, which a conflict or hidden votes would otherwise keep from
opening a follow-up.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from hsadjudicate.history import INDIVIDUAL, Event, History
from hsadjudicate.question import Question
from hsadjudicate.review.rules import own_decisions
from hsadjudicate.review.visibility import Viewer
from hsadjudicate.state.live_questions import LiveQuestion, LiveQuestions
from hsadjudicate.store.outcomes import Mark


class Standing(StrEnum):
    OPEN = "open"
    SETTLED = "settled"
    """The votes leave nothing to decide."""
    DECIDED = "decided"
    CONFLICT = "conflict"
    EXCLUDED = "excluded"
    NOT_APPLICABLE = "not applicable"
    WAITING = "waiting"
    """Its parent has no answer yet."""
    HIDDEN = "hidden"
    """It is an ancestor that a blind review does not ask."""

    @property
    def applies(self) -> bool:
        return self not in (Standing.NOT_APPLICABLE, Standing.WAITING)


class PostAnswer(NamedTuple):
    """`answer` is the reviewer's own, or else the final one. An open question may have one too."""

    question: Question
    standing: Standing
    answer: str | None = None


def closed_by(before: Sequence[PostAnswer], after: Sequence[PostAnswer]) -> tuple[str, ...]:
    """The names of the answered follow-ups that no longer apply."""
    return tuple(
        old.question.name
        for old, new in zip(before, after, strict=True)
        if old.standing in (Standing.DECIDED, Standing.CONFLICT) and not new.standing.applies
    )


def has_mark(live: LiveQuestion, post: int, mark: Mark) -> bool:
    """On the question's own decisions, whether or not it applies."""
    return bool((live.snapshot.follow_up or live.snapshot).marks[post] & mark)


def _own_standing(
    live: LiveQuestion, viewer: Viewer, post: int, history: History, is_open: bool
) -> tuple[Standing, str | None]:
    snapshot, seen = live.snapshot, viewer.visibility(history)
    current, own = seen.history.current(), own_decisions(viewer, seen.history)
    if viewer.audit and not (own and own[0].mode in INDIVIDUAL):
        return Standing.OPEN, None
    if len(labels := {event.label for event in current}) > 1:
        return Standing.CONFLICT, own[0].label if own else None
    if labels == {None}:
        is_contested = seen.others and any(e.label for e in history.current_on_post())
        return Standing.CONFLICT if is_contested else Standing.EXCLUDED, None
    if current:
        return Standing.DECIDED, current[0].label
    if not seen.votes:
        return Standing.OPEN, None
    posts, answer = np.array([post]), None
    if snapshot.settled_by_votes[snapshot.pattern[post]] or snapshot.left_to_model(posts)[0]:
        answer = snapshot.scheme.answer(int(snapshot.by_rule(posts)[0]))
    return Standing.OPEN if is_open else Standing.SETTLED, answer


def answers_on(
    questions: LiveQuestions,
    viewer: Viewer,
    post: int,
    events: Sequence[Event],
    is_open: Callable[[LiveQuestion], bool],
) -> list[PostAnswer]:
    """From all of the post's events. `is_open` tells whether a question would need a decision."""
    found: dict[str, PostAnswer] = {}
    asked = {each.question.name for each in questions.asked}
    for live in questions.every:
        question, history = live.question, History.on(live.question.id, events)
        own = PostAnswer(question, *_own_standing(live, viewer, post, history, is_open(live)))
        if own.standing is Standing.OPEN and question.name not in asked:
            is_hidden = not viewer.visibility(history).votes
            own = PostAnswer(question, Standing.HIDDEN) if is_hidden else own
        if (condition := question.condition) and own.standing is not Standing.EXCLUDED:
            parent = found[condition.parent]
            is_closed = parent.standing is Standing.NOT_APPLICABLE or bool(parent.answer)
            applies = parent.answer is not None and condition.is_met_by(parent.answer)
            is_given = parent.standing in (Standing.DECIDED, Standing.CONFLICT)
            if viewer.only_by and not is_given and condition.parent not in asked:
                # The list holds the posts to which it applies, so that is no secret.
                posts = np.array([post])
                applies, is_closed = (
                    (live.own or live.snapshot).applies(posts)[0],
                    live.snapshot.is_closed(posts)[0],
                )
            if not applies:
                own = PostAnswer(
                    question, Standing.NOT_APPLICABLE if is_closed else Standing.WAITING
                )
        found[question.name] = own
    return list(found.values())


def starting_set(live: LiveQuestion, viewer: Viewer, post: int, history: History) -> list[str]:
    """A set's labels as decided, or else those that most of the chosen raters ticked."""
    scheme, seen = live.question.scheme, viewer.visibility(history)
    standing = own_decisions(viewer, seen.history) or seen.history.current()
    if len({event.label for event in standing}) == 1 and standing[0].label:
        return list(scheme.labels_in(standing[0].label))
    votes = live.snapshot.votes_of(live.snapshot.pattern[post]) if seen.votes else {}
    sets = [scheme.labels_in(votes[rater]) for rater in live.selector.chosen if rater in votes]
    return [label for label in scheme.labels if 2 * sum(label in x for x in sets) > len(sets)]
