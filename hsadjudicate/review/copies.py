"""Giving a post's answers to its copies."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hsadjudicate.history import Event, History, Kind, Mode
from hsadjudicate.question import Question
from hsadjudicate.review.answers import Standing, answers_on
from hsadjudicate.review.rules import CopyAction, copy_action
from hsadjudicate.review.visibility import Viewer
from hsadjudicate.state.live_questions import LiveQuestions
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import events_on
from hsadjudicate.store.log import Choice


@dataclass
class CopyPlan:
    """What the copies get, before anything is recorded."""

    choices: dict[int, dict[int, Choice]] = field(default_factory=dict)
    """By question's id, parents first, and then by post."""
    given: set[int] = field(default_factory=set)
    replaced: set[int] = field(default_factory=set)
    """Those that lose another answer, which was given by copying or in bulk."""
    left: set[int] = field(default_factory=set)
    """Those that keep another answer, or stay excluded."""
    finished: set[int] = field(default_factory=set)
    """Those of the `given` that then have no open question."""


def _standings(
    questions: LiveQuestions, viewer: Viewer, post: int, events: Sequence[Event]
) -> dict[int, Standing]:
    if post >= len(questions.every[0].snapshot):  # It was imported a moment ago.
        return {each.question.id: Standing.WAITING for each in questions.every}
    answers = answers_on(
        questions, viewer, post, events, lambda x: x.selector.is_queued(np.array([post]))[0]
    )
    return {each.question.id: each.standing for each in answers}


def plan_copies(
    store: Store,
    questions: LiveQuestions,
    adjudicator: str,
    copies: Sequence[int],
    answers: Sequence[tuple[Question, str]],
    replace: bool,
) -> CopyPlan:
    """A copy gets each of the `answers`, parents first, whose question then applies to it.

    One that keeps another answer gets none to that question's follow-ups.
    """
    plan, viewer = CopyPlan({question.id: {} for question, _ in answers}), Viewer(adjudicator)
    found = events_on(store, copies)
    for copy in copies:
        events, kept = found.get(copy, []), set[str]()
        for question, label in answers:
            number, condition = question.id, question.condition
            if condition and condition.parent in kept:
                kept.add(question.name)
                continue
            if condition and not _standings(questions, viewer, copy, events)[number].applies:
                continue
            history = History.on(number, events)
            action = copy_action(viewer, history, label)
            if action is CopyAction.DECIDE or (replace and action is CopyAction.REPLACE):
                plan.choices[number][copy] = Choice(label, mode=Mode.COPIED)
                plan.given.add(copy)
                own = tuple(e.uuid for e in history.by(adjudicator).events if e.question)
                planned = Event("", Kind.DECISION, "", adjudicator, "", copy, label, Mode.COPIED)
                events.append(planned._replace(supersedes=own, question=number))
                if action is CopyAction.REPLACE:
                    plan.replaced.add(copy)
            elif action is not CopyAction.NOTHING:
                plan.left.add(copy)
                kept.add(question.name)
        if copy in plan.given and (
            len(questions.asked) == 1
            or Standing.OPEN not in _standings(questions, viewer, copy, events).values()
        ):
            plan.finished.add(copy)
    return plan
