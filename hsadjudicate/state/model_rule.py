"""`rule model`: the posts that a model can be trusted with, going by the audit's answers."""

from dataclasses import dataclass
from math import ceil, log

import numpy as np

from hsadjudicate.agreement.audit import MIN_ANSWERS
from hsadjudicate.agreement.counts import Ints, Labels, Mask
from hsadjudicate.agreement.error_bound import CONFIDENCE, Candidates
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.soundness import of_model_rule
from hsadjudicate.errors import InputError
from hsadjudicate.records import Origin, Role
from hsadjudicate.report.model_rule import Errors, LabelErrors, ModelLabelled, NoneQualify
from hsadjudicate.state.auditing import usable_length
from hsadjudicate.state.question_state import DECIDED, EVERY, Posts, QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.database import Store
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.probabilities import load_probabilities
from hsadjudicate.store.rule import ModelRule
from hsadjudicate.text import counted

_NO_CONFIDENCE = -1.0


@dataclass(frozen=True, kw_only=True)
class _Among(Scope):
    posts: Mask

    def with_excluded(self, snapshot: QuestionState, posts: Posts = EVERY) -> Mask:
        return self.posts[posts]


def _is_decided(state: QuestionState) -> Mask:
    """Here or on an ancestor, so that no rule can label it."""
    return state.marked(DECIDED) | ~state.applies()


def _audited(
    state: QuestionState, audit: Audit, posts: Ints, said: Labels, confidence: Floats
) -> tuple[Candidates, int]:
    """A model's answers on some of the audit's posts, and how much of its order is answered."""
    among = _Among(posts=state.as_mask(posts))
    length = usable_length(members_of(state)[0].with_not_applicable, audit, among)
    place = np.empty(len(state), np.int64)
    place[audit.order] = np.arange(len(audit.order))
    answered = np.bincount(audit.stratum[:length], minlength=len(audit.stratum_sizes))
    marks = state.deciding_marks(posts) & int(Mark.ADJUDICATED | Mark.BY_MODEL)
    differs = state.is_closed(posts) | (state.decided[posts] != said)
    return Candidates(
        confidence,
        stratum=audit.stratum[place[posts]],
        is_sampled=place[posts] < length,
        is_decided=_is_decided(state)[posts],
        is_wrong=differs & (marks == Mark.ADJUDICATED.value),
        weight=audit.stratum_sizes / answered.clip(1),
    ), length


def _errors(found: Candidates, is_wrong: Mask, among: Mask) -> Errors:
    count = int(np.count_nonzero(is_wrong & among & found.is_sampled))
    return Errors(count, found.share(is_wrong, among))


def model_labelled(state: QuestionState, in_scope: Mask) -> ModelLabelled | None:
    """The rule in force, if it is a model's, with what the audit now says of all its posts."""
    if (rule := state.rule.model) is None or state.audit is None:
        return None
    number = [rater.id for rater in state.raters].index(rule.rater)
    posts, name = (
        np.flatnonzero(state.left_to_model() & state.included()),
        state.raters[number].name,
    )
    said, is_final = state.by_rule(posts), state.origin(posts) == Origin.MODEL
    found, _ = _audited(state, state.audit, posts, said, np.zeros(len(posts)))
    votes, has_vote = (each[state.pattern[posts]] for each in state.answers_of(number))

    def of_label(label: str) -> LabelErrors:
        given, holds = (state.has_any(codes, [label]) for codes in (said, state.decided[posts]))
        wrong, missed = _errors(found, ~holds, given), _errors(found, ~given, holds)
        return LabelErrors(label, int(np.count_nonzero(given & is_final)), wrong, missed)

    caveats = of_model_rule(
        name,
        seen=not (state.deciding_marks(posts[found.is_sampled]) & int(Mark.BLIND)).all(),
        learned=rule.has_learned,
        copied=name in members_of(state)[0].in_decisions(),
    )
    return ModelLabelled(
        name,
        rule,
        posts=int(np.count_nonzero(is_final & in_scope[posts])),
        standing=int(np.count_nonzero(is_final)),
        changed=int(np.count_nonzero(is_final & (~has_vote | (votes != said)))),
        errors=_errors(found, found.is_wrong, found.is_sampled),
        labels=tuple(map(of_label, state.scheme.labels)),
        is_follow_up=state.follow_up is not None,
        caveats=caveats,
    )


def _asked(state: QuestionState) -> Mask:
    """The posts that ask the question, whether or not the audit drew them.

    The audit answers the parent too, so decisions may open a follow-up only once none is waiting.
    """
    by_votes = state.without_decisions()
    if state.follow_up is None or state.count_waiting():
        return by_votes.applies()
    return by_votes.applies() | (state.applies() & ~by_votes.is_closed())


def _confidence(
    store: Store, state: QuestionState, rater: int, posts: Ints, said: Labels
) -> Floats:
    """The probability of its vote. That of a set is its least certain label's."""
    size = len(state.scheme.labels)
    if (shares := load_probabilities(store, len(state), size).get(rater)) is None:
        return np.full(len(posts), _NO_CONFIDENCE)
    if state.scheme.multi:
        is_ticked = np.stack([state.has_any(said, [x]) for x in state.scheme.labels], axis=1)
        own = np.where(is_ticked, shares[posts], 1 - shares[posts]).min(axis=1)
    else:
        own = shares[posts, said]
    return np.where(np.isnan(own), _NO_CONFIDENCE, own.astype(float))


def _nothing_to_label(state: QuestionState, name: str) -> InputError:
    if state.question.condition and state.count_waiting():
        return InputError(
            f"These posts wait for a final label on {state.question.condition.parent}. Decide "
            "that question first, or give it a rule."
        )
    return InputError(
        f"A model labels only posts that no person has voted on or decided, and {name} has a vote "
        "on no such post. Import new posts, and run `hsadjudicate infer`."
    )


class Trial:
    """One model against the audit, on the posts in scope with its vote and no person's."""

    def __init__(
        self, store: Store, state: QuestionState, scope: Scope, name: str, max_error: float
    ) -> None:
        self._state, self._scope, self._max_error = state, scope, max_error
        self._rater = state.raters[number := state.rater_number(name)]
        if self._rater.role is not Role.MODEL:
            raise InputError(f'`rule model` takes a model, and "{name}" is a person.')
        votes, has_vote = state.answers_of(number)
        is_open = (has_vote & ~state.has_human_vote)[state.pattern] & scope.mask(state)
        is_open &= _asked(state)
        if not (is_undecided := is_open & ~_is_decided(state)).any():
            raise _nothing_to_label(state, name)
        if (audit := state.audit) is None:
            raise InputError(
                f"Only a random sample can tell how far to trust {name}. Draw one with "
                "`hsadjudicate audit 400`, and answer it."
            )
        self.later = int(np.count_nonzero(is_undecided & ~audit.covers(len(state))))
        if self.later == np.count_nonzero(is_undecided):
            raise InputError(
                "The posts that a model could label came after the audit's draw, so it says "
                "nothing of them. Audit them in a project of their own."
            )
        self._posts = posts = np.flatnonzero(is_open & audit.covers(len(state)))
        self._said = said = votes[state.pattern[posts]]
        confidence = _confidence(store, state, self._rater.id, posts, said)
        self._candidates, length = _audited(state, audit, posts, said, confidence)
        self._answered = audit.order[:length]
        self._require_answers(audit)

    def _require_answers(self, audit: Audit) -> None:
        found, length = self._candidates, len(self._answered)
        has_every_stratum = np.isin(found.stratum, audit.stratum[:length]).all()
        if (answers := int(found.is_sampled.sum())) >= MIN_ANSWERS and has_every_stratum:
            return
        if_never_wrong = ceil(log(1 - CONFIDENCE) / log(1 - self._max_error))
        how = "Answer it with `hsadjudicate review --audit`"
        how = how if length < audit.size else "Grow it with `hsadjudicate audit N`"
        raise InputError(
            f"The audit has {counted(answers, 'usable answer')} on the posts that "
            f"{self._rater.name} could label, and this takes at least "
            f"{max(MIN_ANSWERS, if_never_wrong, answers + 1):,}. {how}."
        )

    def _has_learned(self) -> bool:
        """Whether its head, its weights or its examples may come from the audit's answers."""
        rater, examples = self._rater, self._state.examples.get(self._rater.id, self._posts[:0])
        is_taught = any(fit and fit.rater is None for fit in (rater.fit, rater.tuned_on))
        return is_taught or bool(np.isin(examples, self._answered).any())

    def _none_qualify(self) -> NoneQualify:
        found, growth = self._candidates, self._candidates.growth_needed(self._max_error)
        answers = int(found.is_sampled.sum())
        larger = (percent / 100 for percent in range(int(100 * self._max_error) + 1, 50))
        return NoneQualify(
            self._rater.name,
            self._max_error,
            found.share(found.is_wrong, found.is_sampled),
            has_probabilities=bool((found.confidence > _NO_CONFIDENCE).any()),
            audit_size=None if growth is None else ceil(len(self._answered) * growth),
            more_answers=None if growth is None else ceil(answers * (growth - 1)),
            least_error=next((x for x in larger if found.threshold(x) is not None), None),
        )

    def result(self) -> tuple[ModelRule, list[tuple[int, str]]] | NoneQualify:
        """The rule, with its posts and their labels. Those have the decided ones, for an undo."""
        found = self._candidates
        if (threshold := found.threshold(self._max_error)) is None:
            return self._none_qualify()
        covered = found.confidence >= threshold
        rule = ModelRule(
            self._rater.id,
            self._max_error,
            None if threshold == _NO_CONFIDENCE else threshold,
            self._scope.split,
            self._scope.conditions(),
            candidates=int(np.count_nonzero(~found.is_decided)),
            posts=int(np.count_nonzero(covered & ~found.is_decided)),
            has_learned=self._has_learned(),
        )
        codes, place = np.unique(self._said[covered], return_inverse=True)
        answers = [self._state.scheme.answer(code) for code in codes.tolist()]
        labels = map(answers.__getitem__, place.tolist())
        return rule, list(zip(self._posts[covered].tolist(), labels, strict=True))
