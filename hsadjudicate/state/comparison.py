"""Gathering what `compare` prints, and what a report says of its models."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints
from hsadjudicate.agreement.paired import Compared
from hsadjudicate.agreement.probability_scores import Shares
from hsadjudicate.agreement.statistic import Doubts
from hsadjudicate.errors import InputError
from hsadjudicate.records import Role
from hsadjudicate.report.comparison import (
    ErrorsFound,
    ModelComparison,
    OfLabels,
    OfProbabilities,
    ScoredOn,
)
from hsadjudicate.report.comparison_tables import ModelsSection
from hsadjudicate.report.results import COUNTING, Clustering
from hsadjudicate.state.error_patterns import find_error_patterns
from hsadjudicate.state.question_state import LABELLED, QuestionState
from hsadjudicate.state.round_checks import with_rounds_checked
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.scoring import Names, Scoring, whole_sets
from hsadjudicate.state.sets import SetSnapshot, members_of
from hsadjudicate.state.statistics import caption_of, clusters_of, grouping_column
from hsadjudicate.state.tried import Tries
from hsadjudicate.store.database import Store
from hsadjudicate.store.probabilities import ByRater, load_probabilities


def _given(found: Iterable[Compared | None]) -> int:
    """How many scores these have."""
    scores = (score for each in found if each for score in each.scores.values())
    return sum(score["accuracy"].value is not None for score in scores)


class Comparing:
    """One question's raters in one scope. Use it while reading."""

    def __init__(
        self,
        store: Store,
        state: QuestionState,
        scope: Scope,
        cluster: str | None,
        *,
        named: bool = False,
    ) -> None:
        """`named` is for an output on several questions."""
        self._store, self._scope, self._named = store.on(state.question.id), scope, named
        self._state = state = with_rounds_checked(self._store, state)
        self._labels = state.scheme.labels if state.scheme.multi else (None,)
        self._cluster, self.clustering, clusters = cluster, None, None
        if cluster is not None:
            clusters = clusters_of(column := grouping_column(self._store, state, cluster))
            self.clustering = Clustering(column.name, len(np.unique(clusters[scope.mask(state)])))
        members = members_of(state)
        self._resolved = [Scoring(x.with_not_applicable, scope, clusters, True) for x in members]
        self._applying = self._resolved
        """Of a follow-up: against the reference, among the votes that apply."""
        if state.follow_up:
            self._applying = [Scoring(member, scope, clusters, False) for member in members]

    @cached_property
    def _has_decisions(self) -> bool:
        decided = self._resolved[0].snapshot.marked(LABELLED)
        return bool((decided & self._scope.mask(self._state)).any())

    def _on(self, view: str) -> ScoredOn:
        state, truth = self._state, "the final labels"
        place = caption_of(state, self._scope, named=self._named)
        if view == "estimated":
            truth = "the audit's answers"
        elif state.reference:
            is_corrected = view == "resolved" and self._has_decisions
            truth = state.reference.name + (" as corrected" if is_corrected else "")
        if state.follow_up and view != "original":
            place = place.removesuffix(", votes that apply") + COUNTING
        return ScoredOn(view, truth, place)

    def of_labels(self, names: Names) -> OfLabels:
        """One or two raters, in the resolved view unless another gives scores that it lacks.

        A follow-up's resolved view measures its parent too, so it is used only if there is a need.
        """
        state, scoring, view = self._state, self._resolved, "resolved"
        if state.follow_up and state.reference and not self._has_decisions:
            scoring, view = self._applying, "original"
        found = [each.compared(names) for each in scoring]
        if _given(found) < len(names) * len(found):
            estimates = [each.estimated(names) for each in self._resolved]
            if all(estimates) and _given(estimates) > _given(found):
                view, found, scoring = "estimated", list(filter(None, estimates)), self._resolved
            if state.follow_up and state.reference:
                applying = [each.compared(names) for each in self._applying]
                if _given(applying) > _given(found):
                    view, found, scoring = "original", applying, self._applying
        on, sampled = self._on(view), scoring[0].sampled(names)
        if not isinstance(state, SetSnapshot):
            return OfLabels(on, found[0], sampled)
        closed = None
        if state.follow_up and scoring is self._resolved:
            closed = replace(scoring[0], snapshot=state.members[0].with_closed_apart)
        members = dict(zip(state.scheme.labels, found, strict=True))
        whole = whole_sets(scoring, names, closed, both_or_none=view == "estimated")
        return OfLabels(on, whole, sampled, members)

    @cached_property
    def _probabilities(self) -> ByRater:
        state, choice = self._state, self._state.choice
        models = {rater.id for rater in state.raters if rater.role is Role.MODEL}
        if choice and all(models <= term.spared for term in choice.terms):
            choice = None
        return load_probabilities(self._store, len(state), len(state.scheme.labels), choice)

    def _stored(self, names: Names) -> Mapping[str, Shares]:
        ids = {name: self._state.raters[self._state.rater_number(name)].id for name in names}
        return {x: self._probabilities[id] for x, id in ids.items() if id in self._probabilities}

    def of_probabilities(self, names: Names) -> OfProbabilities:
        """A follow-up's have no "not applicable", so they are scored among the votes that apply."""
        on_labels, on_shares, stored = {}, {}, self._stored(names)
        for at, (label, scoring) in enumerate(zip(self._labels, self._applying, strict=True)):
            own = stored if label is None else {x: p[:, at : at + 1] for x, p in stored.items()}
            if (found := scoring.against_labels(names, own)).scores:
                on_labels[label] = found
            if (found := scoring.against_shares(own)).scores:
                on_shares[label] = found
        on = self._on("original" if self._state.follow_up else "resolved")
        return OfProbabilities(on, on_labels, on_shares)

    def _shared(self, names: Names) -> Ints:
        return np.flatnonzero(np.logical_or.reduce([each.shared(names) for each in self._resolved]))

    def errors(self, names: Names, shared_by: Names = ()) -> ErrorsFound:
        """Of those whose score is not withheld, on the posts that are `shared_by` some raters."""
        vars(self).pop("_probabilities", None)  # The search needs the room.
        state, every = self._state, self._resolved
        if state.reference and not self._has_decisions:
            every = self._applying  # The search keeps to the posts where a follow-up applies.
        doubts = {x: Doubts.worst(y.doubts([x, *shared_by])[x] for y in every) for x in names}
        posts = self._shared(shared_by)
        raters = [state.rater_number(name) for name in names if not doubts[name].withheld]
        patterns = (
            find_error_patterns(self._store, state, posts, raters, every[0].clusters)
            if raters
            else []
        )
        return ErrorsFound(patterns, doubts)

    def _require_scored(self, names: Names) -> None:
        state = self._state
        if len(set(names)) < len(names):
            raise InputError(f'Name two different raters, or only "{names[0]}".')
        for name in names:
            if (number := state.rater_number(name)) not in self._scope.chosen(state):
                raise InputError(f'--where leaves out all the votes of "{name}".')
            if state.raters[number].role is Role.REFERENCE:
                raise InputError(
                    f'"{name}" is the reference, which the others are scored against. Name a '
                    "model or an annotator."
                )

    def comparison(self, names: Names) -> ModelComparison:
        """Of one or two raters."""
        self._require_scored(names)
        found = self.of_labels(names), self.of_probabilities(names), self.errors(names, names)
        tried = Tries(self._store, self._state, names).on(self._shared(names))
        return ModelComparison(*found, self.clustering, tried)

    def _models(self, most: int) -> list[str]:
        """The first chosen ones that voted on some post in scope."""
        state, in_scope = self._state, self._scope.mask(self._state)
        chosen = map(state.raters.__getitem__, self._scope.chosen(state))
        names = (rater.name for rater in chosen if rater.role is Role.MODEL)
        said = self._applying[0].said
        return [name for name in names if (said(name)[in_scope] != NO_LABEL).any()][:most]

    def _of_models(self, most: int) -> tuple[list[OfLabels], list[OfProbabilities]]:
        """Probabilities are on the posts that the models share, or if there are none their own."""
        models, first = self._models(most), self._applying[0]
        pairs = list(map(self.of_labels, islice(combinations(models, 2), most)))
        names = [*self._stored(models)] if models else []
        are_apart = first.shared([]).any() and not first.shared(names).any()
        groups = [[name] for name in names] if are_apart else filter(None, [names])
        return pairs, list(map(self.of_probabilities, groups))

    def section(self, most: int, held_out: Iterable[str]) -> ModelsSection | None:
        """For so many models and pairs. Their scores are given again for each `held_out` split."""
        if not (models := self._models(most)):
            return None
        pairs, probabilities = self._of_models(most)
        for split in held_out:
            scope = replace(self._scope, split=split)
            part = Comparing(self._store, self._state, scope, self._cluster, named=self._named)
            part._probabilities = self._probabilities
            more = part._of_models(most)
            pairs, probabilities = pairs + more[0], probabilities + more[1]
        place = self._on("resolved").place
        return ModelsSection(
            pairs, probabilities, self.errors(models), place, bool(self.clustering)
        )
