"""Choosing the rule for final labels, and saying what it gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import one_of, within
from hsadjudicate.records import ANNOTATORS, spoken_source
from hsadjudicate.report.as_json import model_rule_json
from hsadjudicate.report.document import Block, Paragraph
from hsadjudicate.report.model_rule import ModelLabelled, NoneQualify
from hsadjudicate.report.results import lone_votes
from hsadjudicate.report.terminal import COLUMNS, lines_of
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.model_rule import Trial, model_labelled
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.database import Store
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.rule import FinalRule, drop_model_rule, save_majority, save_model_rule
from hsadjudicate.text import counted, listed


class RuleChange(NamedTuple):
    """What a command has to say besides the rule in force."""

    none_qualify: NoneQualify | None = None
    later: int = 0
    """The posts that a model could not label, as they came after the audit's draw."""
    replaced: int = 0
    """The posts that an earlier `rule model` had labelled."""


@dataclass(frozen=True)
class RuleSummary:
    """The rule in force, and the number of posts whose final label comes from each source."""

    _rule: FinalRule
    sources: Mapping[str, int]
    lone_votes: int
    _by_model: ModelLabelled | None
    none_qualify: NoneQualify | None
    """Why `rule model` changed nothing, if so."""
    later: int
    replaced: int

    @classmethod
    def of(cls, state: QuestionState, change: RuleChange) -> Self:
        by_model = model_labelled(state, np.ones(len(state), np.bool_))
        sources, lone = state.count_sources(), state.count_lone_votes()
        return cls(state.rule, sources, lone, by_model, *change)

    @property
    def name(self) -> str:
        return self._rule.name

    @property
    def min_share(self) -> float | None:
        return self._rule.min_share

    @property
    def model(self) -> dict[str, Any] | None:
        """As `rule.model` in `stats --json`."""
        return model_rule_json(self._by_model)

    def blocks(self) -> list[Block]:
        counts = [f"{n:,} {spoken_source(source)}" for source, n in self.sources.items() if n]
        closing = [f"Posts by the source of their final label: {listed(counts, 'and') or 'none'}."]
        closing += [lone_votes(self.lone_votes)] if self.lone_votes else []
        if self.later:
            later = counted(self.later, "post")
            closing.append(f"The audit says nothing of the {later} added since its draw.")
        if self.replaced:
            closing.append(f"This took back the earlier rule's {counted(self.replaced, 'label')}.")
        if self._by_model and self._by_model.is_refuted:
            closing.append(
                "The audit no longer supports the model's labels that are in force. Take them "
                "back with `hsadjudicate rule default`."
            )
        if self.none_qualify:
            return [Paragraph(str(self.none_qualify)), Paragraph(" ".join(closing))]
        opening = f"The rule is {self.name}. Decisions come first, then {self._rule}."
        if self._by_model is None:
            return [Paragraph(" ".join([opening, *closing]))]
        closing.insert(0, f"That saves deciding {counted(self._by_model.posts, 'post')}.")
        return [Paragraph(opening), *self._by_model.blocks(), Paragraph(" ".join(closing))]

    def __str__(self) -> str:
        return "\n".join(line.text for line in lines_of(self.blocks(), COLUMNS))


def _set_majority(store: Store, min_share: float) -> None:
    within("--min-share", min_share, 0.5, 1)
    if not any(rater.role in ANNOTATORS and not rater.excluded for rater in list_raters(store)):
        raise InputError(
            "The project has no annotators, and neither the reference nor a model counts in "
            "the majority. Import their votes first, as with --rater."
        )
    save_majority(store, min_share)


def _set_model(
    store: Store, model: str | None, max_error: float | None, scope: Scope
) -> RuleChange:
    if model is None or max_error is None:
        raise InputError(
            "`rule model` needs a model's name and the share of its labels that may be wrong, as "
            "in `rule model bert --max-error 0.05`."
        )
    if not 0 < max_error < 0.5:
        raise InputError(
            f"--max-error is a share between 0 and 0.5, such as 0.05, not {max_error}."
        )
    with store.reading():  # Reviewers must not wait for it.
        state = load_state(store)
        trial = Trial(store, state, scope.settled(store, state), model, max_error)
    if isinstance(found := trial.result(), NoneQualify):
        return RuleChange(found, trial.later)
    with store.writing():
        if store.revision("votes_revision") != state.votes_revision:
            raise InputError("The votes changed meanwhile. Run it again once they are all in.")
        save_model_rule(store, *found)
    return RuleChange(None, trial.later, state.count_sources()["model"])


def set_rule(
    store: Store,
    name: str | None,
    model: str | None,
    min_share: float | None,
    max_error: float | None,
    scope: Scope,
) -> RuleChange:
    """With no name, the rule stays as it is."""
    chosen = None if name is None else one_of("rule", ("default", "majority", "model"), name)
    if min_share is not None and chosen != "majority":
        raise InputError("--min-share goes with `rule majority`.")
    if chosen == "model":
        return _set_model(store, model, max_error, scope)
    if model is not None or max_error is not None or scope != Scope():
        raise InputError("A model's name, --max-error, --split and --where go with `rule model`.")
    if chosen == "majority":
        _set_majority(store, 0.5 if min_share is None else min_share)
    elif chosen:
        with store.writing():
            save_majority(store, None)
            drop_model_rule(store)
    return RuleChange()
