"""One question's cells in a release: its final labels, who made them, and its votes."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from operator import itemgetter

import numpy as np

from hsadjudicate.exporting.asked import Asked, applying_votes
from hsadjudicate.exporting.earlier_votes import EarlierVotes
from hsadjudicate.exporting.release.pseudonyms import Pseudonyms
from hsadjudicate.history import Event, Mode
from hsadjudicate.records import SOURCES, Origin, Role
from hsadjudicate.state.question_state import DECIDED, QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import bulk_actions, histories, list_adjudicators
from hsadjudicate.store.export import cast_rounds
from hsadjudicate.store.guidelines import written_versions
from hsadjudicate.store.votes import StoredVote

_ROLES = {Role.HUMAN: "annotator", Role.UNKNOWN: "annotator"}
POST = {
    "split": "The post's split.",
    "id": "The post's id, as text. It is unique within its split.",
}
LABEL = {
    "label": "The final label.",
    "source": "How the label became final, or why there is none.",
    "made_by": "Whose judgement the label is: people, models, people and models, or unknown.",
    "adjudicators": "The pseudonyms of those who decided the post, parted by semicolons.",
}
_NO_LABEL = ("source", "adjudicators")


class MadeBy(StrEnum):
    PEOPLE = "people"
    BOTH = "people and models"
    MODELS = "models"
    UNKNOWN = "unknown"


class Makers:
    """Tells whether people or models made a final label."""

    def __init__(self, store: Store, state: QuestionState) -> None:
        self._pattern, self._has_reference = state.pattern, np.zeros(state.patterns.size, np.bool_)
        self._has_reference[state.patterns.only([0] if state.reference else []).row] = True
        raters = state.raters + state.excluded
        models = [r for r in raters if r.role is Role.MODEL]
        self._known, self._models = {r.key for r in raters}, {r.key for r in models}
        self._model_names = {*list_adjudicators(store)} - {*list_adjudicators(store, models=False)}
        self._rules = bulk_actions(store)

    def _of_decision(self, decision: Event) -> MadeBy:
        if decision.adjudicator in self._model_names:
            return MadeBy.MODELS
        if decision.mode is not Mode.BULK:
            return MadeBy.PEOPLE
        if (rule := self._rules.get(decision.batch)) is None:
            return MadeBy.UNKNOWN
        read = json.loads(decision.basis or "{}").get("votes", {}).keys() & rule.raters
        if read - self._known:  # A rater that has been removed, or that only another copy has.
            return MadeBy.UNKNOWN
        if not read & self._models:
            return MadeBy.PEOPLE
        return MadeBy.MODELS if rule.kind == "majority" and read <= self._models else MadeBy.BOTH

    def of(self, post: int, origin: int, decisions: Sequence[Event]) -> MadeBy:
        """For a post that has a final label, from its current decisions if it has any."""
        if origin == Origin.MODEL:
            return MadeBy.MODELS
        if not decisions:
            # The reference's label would be final whatever the models said.
            stands = self._has_reference[self._pattern[post]]
            needs_models = origin == Origin.PERSON_AND_MODELS and not stands
            return MadeBy.BOTH if needs_models else MadeBy.PEOPLE
        own = [decision for decision in decisions if decision.mode is not Mode.BULK]
        made = set(map(self._of_decision, own or decisions))
        if len(made) == 1:
            return made.pop()
        return MadeBy.UNKNOWN if MadeBy.UNKNOWN in made else MadeBy.BOTH


class Answers:
    """`state` has the public names. Its counts grow as it gives cells. Use it while reading.

    The scope of `asked` has the raters whose reasons are released, if any.
    """

    def __init__(self, asked: Asked, state: QuestionState, names: Pseudonyms, place: int) -> None:
        self.store, original, scope = asked
        self.state, self._names, self._makers = state, names, Makers(self.store, original)
        chosen = scope.chosen(original) if scope.raters else []
        self.explaining = {state.raters[number].id for number in chosen}
        self.name = name = state.question.name
        self._columns = {key: f"{name}.{key}" if place else key for key in LABEL}
        if place and name not in {*POST, *LABEL, "text"}:
            self._columns["label"] = name
        self.column = self._columns["label"]
        self.made: Counter[tuple[Origin, MadeBy]] = Counter()
        self.adjudicators: set[str] = set()
        posts, raters = np.flatnonzero(state.included()), {rater.id for rater in state.raters}
        self._earlier = EarlierVotes(self.store, state)
        self.uncounted = self._earlier.count(posts, raters)
        self.rounds = cast_rounds(self.store, posts, raters)
        named = {key for each in self.rounds for key in each.guidelines}
        self.versions = {key: n for key, n in written_versions(self.store).items() if key in named}
        """The number of each version of the guidelines that its votes name, by key."""

    def columns(self, labelled: bool, among_several: bool) -> dict[str, str]:
        """With their descriptions, for the posts that have some final label or for the rest."""
        meanings = dict(LABEL)
        if self.state.scheme.multi:
            meanings["label"] = "The final set, as a list. An empty one says that no label fits."
        if among_several:
            meanings["label"] += " Null where there is none."
            meanings = {key: f"For {self.name}. {text}" for key, text in meanings.items()}
        return {self._columns[key]: meanings[key] for key in (LABEL if labelled else _NO_LABEL)}

    def cell(self, answer: str) -> str | list[str]:
        scheme = self.state.scheme
        return list(scheme.labels_in(answer)) if scheme.multi else answer

    def cells(self, chunk: list[int], labelled: bool) -> Iterator[list[object]]:
        """Each post's, for the `columns`."""
        state, numbers = self.state, np.array(chunk)
        logs = histories(self.store, numbers[state.marked(DECIDED, numbers)])
        for number, final, origin, source in zip(
            chunk,
            state.final_answers(numbers),
            state.origin(numbers).tolist(),
            state.source(numbers).tolist(),
            strict=True,
        ):
            decisions = logs[number].current() if number in logs else []
            deciders = sorted({self._names.adjudicators[each.adjudicator] for each in decisions})
            self.adjudicators.update(deciders)
            label = made_by = None
            if final is not None:
                maker = self._makers.of(number, origin, decisions)
                self.made[Origin(origin), maker] += 1
                label, made_by = self.cell(final), maker.value
            who = ";".join(deciders) or None
            yield [label, SOURCES[source], made_by, who] if labelled else [SOURCES[source], who]

    def votes(
        self, chunk: list[int], earlier: bool
    ) -> Iterator[list[tuple[str, str, str, str, StoredVote]]]:
        """Each post's: role, rater, answer, any reason and the rest. Their order tells nothing."""
        raters = {
            rater.id: (
                _ROLES.get(rater.role, rater.role.value),
                "" if rater.role is Role.UNKNOWN else rater.name,
            )
            for rater in self.state.raters
        }
        found = (
            map(self._earlier.on(chunk).__getitem__, chunk)
            if earlier
            else applying_votes(self.store, self.state, np.array(chunk))
        )
        # A rater's earlier votes stay in the order of their rounds.
        order = itemgetter(0, 1) if earlier else itemgetter(0, 1, 2, 3)
        for votes in found:
            rows = (
                (*raters[v.rater], v.label, (v.rater in self.explaining and v.reason) or "", v)
                for v in votes
                if v.rater in raters
            )
            yield sorted(rows, key=order)
