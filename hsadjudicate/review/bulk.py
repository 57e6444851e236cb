"""Applying one rule to every post of a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.history import BulkRule, Mode
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.live_questions import LiveQuestion
from hsadjudicate.state.sets import SetSnapshot, members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.log import Choice, record_decisions
from hsadjudicate.store.outcomes import changed_since


class Rule(Enum):
    MAJORITY = "the majority"
    REFERENCE = "the reference's vote"


@dataclass(frozen=True, eq=False)
class Plan:
    """The label that a rule gives each post, before anything is recorded."""

    question: int
    rule: BulkRule
    scheme: Scheme
    posts: Ints
    labels: Labels
    """Each post's, as `Scheme.code`."""
    decided: Mask
    """Which of `posts` have a decision already."""
    without_label: int
    """Listed posts for which the rule gives no label: a tie, or no vote."""
    log_revision: int

    @property
    def undecided(self) -> int:
        return int(np.count_nonzero(~self.decided))


def record(store: Store, adjudicator: str, plan: Plan, include_decided: bool) -> int:
    """Record a plan as one batch, and count the posts."""
    wanted = ~plan.decided | include_decided
    choices = {
        code: Choice(plan.scheme.answer(code), mode=Mode.BULK)
        for code in np.unique(plan.labels).tolist()
    }
    pairs = zip(plan.posts[wanted].tolist(), plan.labels[wanted].tolist(), strict=True)
    with store.writing():
        if np.isin(changed_since(store, plan.log_revision), plan.posts[wanted]).any():
            raise InputError(
                "Nothing was stored: someone worked on these posts while the question was open. "
                "Apply the rule again."
            )
        decisions = {post: choices[label] for post, label in pairs}
        record_decisions(store, adjudicator, decisions, plan.rule)
    return int(np.count_nonzero(wanted))


def _by_pattern(snapshot: Snapshot, chosen: Sequence[int], rule: Rule) -> Labels:
    if rule is Rule.REFERENCE:
        return snapshot.reference_vote
    tallies = snapshot.patterns.only(chosen).tallies(len(snapshot.scheme.labels))
    alone = np.count_nonzero(tallies == tallies.max(axis=1, keepdims=True), axis=1) == 1
    return np.where(alone, tallies.argmax(axis=1), NO_LABEL).astype(np.int8)


def plan(state: LiveQuestion, selection: Filter, posts: Ints, rule: Rule | str) -> Plan:
    """What a rule, or one answer, would give those that are asked and not excluded.

    The majority is the top vote, and in a set each label's.
    """
    snapshot, scheme = state.snapshot, state.question.scheme
    posts = posts[snapshot.included(posts) & (state.own or snapshot).applies(posts)]
    if isinstance(rule, str):
        labels = np.full(len(posts), scheme.code(scheme.require(rule)), snapshot.decided.dtype)
        given = np.ones(len(posts), np.bool_)
    else:
        found = [_by_pattern(each, state.selector.chosen, rule) for each in members_of(snapshot)]
        labels, given = found[0], found[0] != NO_LABEL
        if isinstance(snapshot, SetSnapshot):
            labels, given = snapshot.joined(found)
        labels, given = labels[snapshot.pattern[posts]], given[snapshot.pattern[posts]]
    decided = state.selector.done(selection, state.own, posts[given])
    missing = int(np.count_nonzero(~given))
    kind, label = ("label", rule) if isinstance(rule, str) else (rule.name.lower(), None)
    applied = BulkRule(kind, [rater.key for rater in state.selector.raters], label)
    return Plan(
        state.question.id,
        applied,
        scheme,
        posts[given],
        labels[given],
        decided,
        missing,
        state.snapshot.log_revision,
    )
