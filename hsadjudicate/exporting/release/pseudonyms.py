"""The names that raters, adjudicators, splits, questions and rounds have in a release."""

import copy
import re
import secrets
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, Self

from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.records import Role
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.raters import StoredRater

REFERENCE = "reference"
_UNNAMED = "a local checkpoint"
_LOCAL = re.compile(r"(?:^|:)[/.~]|\\|\.(gguf|bin|safetensors)$")
"""It looks behind any colon, so that a kind which this version lacks hides its path too."""


def _drawn(names: Sequence[str], word: str, taken: Collection[str]) -> dict[str, str]:
    """Numbers drawn by the system's random source, so nothing about a name decides its own."""
    shuffled = secrets.SystemRandom().sample(names, len(names))
    width = len(str(len(names)))
    while any(f"{word}_{number:0{width}}" in taken for number in range(1, len(names) + 1)):
        width += 1  # Nobody is to be mistaken for the person who really has that name.
    return {name: f"{word}_{number:0{width}}" for number, name in enumerate(shuffled, 1)}


def _public(names: Sequence[str], word: str, redactor: Redactor, *taken: str) -> dict[str, str]:
    """Each name as it is, unless it holds something private."""
    hidden = [name for name in names if name in taken or redactor.is_private(name)]
    return {name: name for name in names} | _drawn(hidden, word, names)


def loadable(splits: Sequence[str]) -> list[str]:
    """Names that the datasets library and any file system take. The library reserves `all`."""
    stems = {}
    for split in splits:
        letters = unicodedata.normalize("NFKD", split).encode("ascii", "ignore").decode()
        stem = re.sub(r"\W+", "_", letters).strip("_")[:60] or "split"
        stems[split] = "full" if stem.lower() == "all" else stem
    names: dict[str, str] = {}
    taken: set[str] = set()
    for split in sorted(splits, key=lambda each: (stems[each] != each, each)):
        choices = chain([stems[split]], (f"{stems[split]}_{number}" for number in count(2)))
        names[split] = next(name for name in choices if name.lower() not in taken)
        taken.add(names[split].lower())
    return [names[split] for split in splits]


def _model_source(source: str, prefixes: Collection[str]) -> str:
    kind = max(filter(source.startswith, prefixes), key=len, default="")
    return kind + _UNNAMED if _LOCAL.search(source) else source


@dataclass(frozen=True)
class Pseudonyms:
    """Each maps a name in the project to the one in the release."""

    people: Mapping[str, str]
    """The annotators and the reference."""
    adjudicators: Mapping[str, str]
    models: Mapping[str, str]
    splits: Mapping[str, str]
    questions: Mapping[str, str]
    rounds: Mapping[str, str]

    @classmethod
    def draw(
        cls,
        states: Sequence[QuestionState],
        adjudicators: Sequence[str],
        redactor: Redactor,
        rounds: Sequence[str] = (),
    ) -> Self:
        """Someone has one pseudonym in all these questions, whatever their roles."""
        raters = [rater for state in states for rater in state.raters]
        everyone = (rater.name for state in states for rater in state.raters + state.excluded)
        taken = {*adjudicators, *everyone}

        def having(role: Role) -> list[str]:
            return list(dict.fromkeys(rater.name for rater in raters if rater.role is role))

        experts = having(Role.REFERENCE)
        references = (
            _drawn(experts, REFERENCE, taken) if experts[1:] else dict.fromkeys(experts, REFERENCE)
        )
        humans = [name for name in having(Role.HUMAN) if name not in references]
        questions = [state.question for state in states]
        names = [
            *(x.name for x in questions),
            *(x.condition.parent for x in questions if x.condition),
        ]
        return cls(
            references | _drawn(humans, "annotator", taken),
            _drawn(adjudicators, "adjudicator", taken),
            _public(having(Role.MODEL), "model", redactor, *references.values()),
            _public(states[0].splits, "split", redactor),
            _public(list(dict.fromkeys(names)), "question", redactor),
            _public(rounds, "round", redactor),
        )

    def _of(self, rater: str) -> str | None:
        return self.people.get(rater) or self.models.get(rater)

    def _provenance(self, stored: Mapping[str, Any], prefixes: Collection[str]) -> dict[str, Any]:
        public = copy.deepcopy(dict(stored))
        tuning = public.get("fine_tuning") or {}
        for record in filter(None, (public, tuning)):
            record["source"] = _model_source(record["source"], prefixes)
        if "encoder" in public and public["commit"].startswith("sha256:"):  # A folder's name.
            public["encoder"] = _UNNAMED
        if "served" in public:
            served = (_model_source(name, ()) for name in public["served"])
            public["served"] = list(dict.fromkeys(served))
        # These may name a rater or a split that is gone, or one of another project.
        for used in filter(None, (public.get("fitted_on"), tuning.get("trained_on"))):
            used["rater"] = self._of(used["rater"]) or "another rater"
            used["split"] = used["split"] and self.splits.get(used["split"], "(not released)")
        if examples := public.get("examples"):
            examples["splits"] = [self.splits.get(x, "(not released)") for x in examples["splits"]]
        return public

    def _rater(self, rater: StoredRater, prefixes: Collection[str]) -> StoredRater:
        provenance = rater.provenance and self._provenance(rater.provenance, prefixes)
        splits = rater.learned_in and frozenset(map(self.splits.__getitem__, rater.learned_in))
        name = self._of(rater.name) or rater.name
        return replace(rater, name=name, provenance=provenance, learned_in=splits)

    def apply(self, state: QuestionState, prefixes: Collection[str]) -> QuestionState:
        """Figures and warnings that are made from the result hold only public names.

        `prefixes` are those that a model's source may have.
        Its raters are still in the order of import, which nothing that is written may follow.
        """
        question, condition = state.question, state.question.condition
        if condition:
            condition = replace(condition, parent=self.questions[condition.parent])
        public = replace(question, name=self.questions[question.name], condition=condition)
        return self._with_public_raters(replace(state, question=public), prefixes)

    def _with_public_raters(self, state: QuestionState, prefixes: Collection[str]) -> QuestionState:
        """Also its ancestors', on which a follow-up's warnings draw."""
        if follow_up := state.follow_up:
            parent = self._with_public_raters(follow_up.parent, prefixes)
            follow_up = replace(follow_up, parent=parent)
        if model := state.rule.model:
            split = model.split and self.splits.get(model.split, "(not released)")
            conditions = model.conditions and "some columns had chosen values"
            model = replace(model, split=split, conditions=conditions)
        return replace(
            state,
            rule=replace(state.rule, model=model),
            follow_up=follow_up,
            raters=tuple(self._rater(rater, prefixes) for rater in state.raters),
            excluded=tuple(
                replace(rater, name=f"(excluded {number})", provenance=None)
                for number, rater in enumerate(state.excluded, 1)
            ),
            splits=tuple(self.splits[split] for split in state.splits),
            bulk_raters=frozenset(self._of(name) or name for name in state.bulk_raters),
        )
