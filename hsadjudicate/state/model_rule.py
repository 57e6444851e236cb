"""`rule model`: the posts that a model can be trusted with, going by the audit's answers."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np

from hsadjudicate.agreement.audit import MIN_ANSWERS
from hsadjudicate.agreement.counts import Ints, Labels, Mask
from hsadjudicate.agreement.error_bound import CONFIDENCE, Candidates
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.errors import InputError
from hsadjudicate.records import Origin, Role
from hsadjudicate.report.model_rule import ModelLabelled, NoneQualify
from hsadjudicate.state.auditing import usable_length
from hsadjudicate.state.question_state import DECIDED, EVERY, Posts, QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.database import Store
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.probabilities import load_probabilities
from hsadjudicate.store.rule import Errors, LabelErrors, ModelRule
from hsadjudicate.text import counted

_NO_CONFIDENCE = -1.0


@dataclass(frozen=True, kw_only=True)
class _Among(Scope):
    posts: Mask

    def with_excluded(self, snapshot: QuestionState, posts: Posts = EVERY) -> Mask:
        return self.posts[posts]


def _asked(state: QuestionState) -> Mask:
    """The posts that ask the question, whether or not the audit drew them.

    The audit answers the parent too, so decisions may open a follow-up only once none is waiting.
    """
    by_votes = state.without_decisions()
    if state.follow_up is None or state.count_waiting():
        return by_votes.applies()
    return by_votes.applies() | (state.applies() & ~by_votes.is_closed())


def _confidence(
    store: Store, state: QuestionState, rater: int, posts: Ints, votes: Labels
) -> Floats:
    """The probability of its vote. That of a set is its least certain label's."""
    size = len(state.scheme.labels)
    if (shares := load_probabilities(store, len(state), size).get(rater)) is None:
        return np.full(len(posts), _NO_CONFIDENCE)
    if state.scheme.multi:
        is_ticked = np.stack([state.has_any(votes, [x]) for x in state.scheme.labels], axis=1)
        own = np.where(is_ticked, shares[posts], 1 - shares[posts]).min(axis=1)
    else:
        own = shares[posts, votes]
    return np.where(np.isnan(own), _NO_CONFIDENCE, own.astype(float))


def _fewest_answers(max_error: float) -> int:
    """With which a model that is never wrong could pass."""
    return max(MIN_ANSWERS, ceil(log(1 - CONFIDENCE) / log(1 - max_error)))


def model_labelled(state: QuestionState, in_scope: Mask) -> ModelLabelled | None:
    """The rule in force, if it is a model's."""
    if (rule := state.rule.model) is None:
        return None
    number = [rater.id for rater in state.raters].index(rule.rater)
    posts = np.flatnonzero(in_scope & (state.origin() == Origin.MODEL))
    votes, has_vote = (each[state.pattern[posts]] for each in state.answers_of(number))
    changed = int(np.count_nonzero(~has_vote | (votes != state.by_rule(posts))))
    return ModelLabelled(state.raters[number].name, rule, len(posts), changed)


class Trial:
    """One model against the audit, on the posts in scope with its vote and no person's."""

    def __init__(
        self, store: Store, state: QuestionState, scope: Scope, name: str, max_error: float
    ) -> None:
        self._state, self._max_error = state, max_error
        self._rater = state.raters[number := state.rater_number(name)]
        if self._rater.role is not Role.MODEL:
            raise InputError(f'`rule model` takes a model, and "{name}" is a person.')
        votes, has_vote = state.answers_of(number)
        is_open = (has_vote & ~state.has_human_vote)[state.pattern] & scope.mask(state)
        is_open &= _asked(state)
        is_decided = state.marked(DECIDED) | ~state.applies()
        if not (is_open & ~is_decided).any():
            raise InputError(
                f"A model labels only posts that no person has voted on or decided, and {name} has "
                "a vote on no such post. Import new posts, and run `hsadjudicate infer`."
            )
        if (audit := state.audit) is None:
            raise InputError(
                f"Only a random sample can tell how far to trust {name}. Draw one with "
                "`hsadjudicate audit 400`, and answer it."
            )
        self.later = int(np.count_nonzero(is_open & ~is_decided & ~audit.covers(len(state))))
        self._posts = posts = np.flatnonzero(is_open & audit.covers(len(state)))
        if is_decided[posts].all():
            raise InputError(
                "The posts that a model could label came after the audit's draw, so it says "
                "nothing of them. Audit them in a project of their own."
            )
        self._votes, self._marks = votes[state.pattern[posts]], state.deciding_marks(posts)
        self._is_closed = state.is_closed(posts)
        by_people = self._marks & int(Mark.ADJUDICATED | Mark.BY_MODEL) == Mark.ADJUDICATED.value
        stratum, is_sampled, weight = self._design(audit, is_open)
        self._candidates = Candidates(
            _confidence(store, state, self._rater.id, posts, self._votes),
            stratum,
            is_sampled,
            is_decided[posts],
            by_people & (self._is_closed | (state.decided[posts] != self._votes)),
            weight,
        )

    def _design(self, audit: Audit, is_open: Mask) -> tuple[Ints, Mask, Floats]:
        """Each post's stratum and whether it is sampled, and each stratum's weight."""
        snapshot = members_of(self._state)[0].with_not_applicable
        self._length = usable_length(snapshot, audit, _Among(posts=is_open))
        self._audit, place = audit, np.empty(len(snapshot), np.int64)
        place[audit.order] = np.arange(len(audit.order))
        stratum, is_sampled = audit.stratum[place[self._posts]], place[self._posts] < self._length
        answered = np.bincount(audit.stratum[: self._length], minlength=len(audit.stratum_sizes))
        if (answers := int(is_sampled.sum())) < MIN_ANSWERS or not answered[stratum].all():
            how = "Answer it with `hsadjudicate review --audit`"
            how = how if self._length < audit.size else "Grow it with `hsadjudicate audit N`"
            raise InputError(
                f"The audit has {counted(answers, 'usable answer')} on the posts that "
                f"{self._rater.name} could label, and this takes at least "
                f"{max(_fewest_answers(self._max_error), answers + 1):,}. {how}."
            )
        return stratum, is_sampled, audit.stratum_sizes / answered.clip(1)

    def _errors(self, is_wrong: Mask, among: Mask) -> Errors:
        count = np.count_nonzero(is_wrong & among & self._candidates.is_sampled)
        return Errors(int(count), self._candidates.share(is_wrong, among))

    def _of_label(self, label: str, covered: Mask) -> LabelErrors:
        state = self._state
        said = state.has_any(self._votes, [label]) & covered
        holds = state.has_any(state.decided[self._posts], [label]) & covered
        posts = int(np.count_nonzero(said & ~self._candidates.is_decided))
        return LabelErrors(label, posts, self._errors(~holds, said), self._errors(~said, holds))

    def _has_learned(self) -> bool:
        """Whether its head, its weights or its examples may come from the audit's answers."""
        rater, answered = self._rater, self._audit.order[: self._length]
        is_taught = any(fit and fit.rater is None for fit in (rater.fit, rater.tuned_on))
        return is_taught or bool(np.isin(self._state.examples.get(rater.id, []), answered).any())

    def _none_qualify(self) -> NoneQualify:
        found, length = self._candidates, self._length
        growth = found.growth_needed(self._max_error)
        larger = (percent / 100 for percent in range(int(100 * self._max_error) + 1, 50))
        return NoneQualify(
            self._rater.name,
            self._max_error,
            self._errors(found.is_wrong, found.is_sampled),
            has_probabilities=bool((found.confidence > _NO_CONFIDENCE).any()),
            audit_size=None if growth is None else ceil(length * growth),
            more_answers=None if growth is None else ceil(int(found.is_sampled.sum()) * (growth - 1)),
            least_error=next((x for x in larger if found.threshold(x) is not None), None),
        )

    def result(self) -> tuple[ModelRule, list[tuple[int, str]]] | NoneQualify:
        """The rule, with its posts and their labels. Those have the decided ones, for an undo."""
        found, state = self._candidates, self._state
        if (threshold := found.threshold(self._max_error)) is None:
            return self._none_qualify()
        covered = found.confidence >= threshold
        is_seen = self._marks & int(Mark.BLIND) == 0
        rule = ModelRule(
            self._rater.id,
            self._max_error,
            None if threshold == _NO_CONFIDENCE else threshold,
            candidates=int(np.count_nonzero(~found.is_decided)),
            posts=int(np.count_nonzero(covered & ~found.is_decided)),
            errors=self._errors(found.is_wrong, covered),
            labels=tuple(self._of_label(label, covered) for label in state.scheme.labels),
            not_blind=int(np.count_nonzero(covered & found.is_sampled & is_seen)),
            has_learned=self._has_learned(),
            seems_copied=self._rater.name in members_of(state)[0].in_decisions(),
        )
        codes, place = np.unique(self._votes[covered], return_inverse=True)
        answers = [state.scheme.answer(code) for code in codes.tolist()]
        labels = map(answers.__getitem__, place.tolist())
        return rule, list(zip(self._posts[covered].tolist(), labels, strict=True))
