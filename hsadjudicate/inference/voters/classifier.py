"""A classifier, which votes with its own head."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.corpora import HATECHECK
from hsadjudicate.exporting.methods import readings
from hsadjudicate.inference.voters.local import LocalProvenance, LocalVoter
from hsadjudicate.models.labelmap import Predictions, map_labels
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import posts_of_layout
from hsadjudicate.store.posts import Post
from hsadjudicate.text import listed


@dataclass(frozen=True, kw_only=True)
class ClassifierProvenance(LocalProvenance):
    kind = "classifier"

    label_mapping: Mapping[str, str]

    def fixed_settings(self) -> dict[str, object]:
        return {**super().fixed_settings(), "the label mapping has": self.label_mapping}

    @property
    def reading(self) -> str:
        """How its outputs become votes, as a phrase."""
        read = readings({name: to for name, to in self.label_mapping.items() if to != EMPTY_SET})
        rule = ", and giving each label that has an output with a probability of at least 0.5"
        return read + rule if self.multi else read

    def sentences(self, name: str) -> Iterator[str]:
        yield from super().sentences(name)
        yield f"It votes with its own head, reading {self.reading}."


M = TypeVar("M", bound=ClassifierProvenance)


class MappedVoter(LocalVoter[M]):
    """A model with labels of its own. A subclass calls `map_outputs` in `prepare`."""

    def map_outputs(
        self, state: QuestionState, outputs: Sequence[str], multi_label: bool, can_fit: bool
    ) -> None:
        """`can_fit` says whether a head fitted in this project is a remedy to offer."""
        blank = EMPTY_SET if state.scheme.multi else ""
        mapped = {given: label or blank for given, label in self.options.mapping.items()}
        scheme = state.scheme.with_aliases({given: to for given, to in mapped.items() if to})
        before = self.earlier.label_mapping if self.earlier else {}
        self.label_map = map_labels(
            self.name, outputs, multi_label, scheme, before, can_fit, self.request.question
        )
        self._can_fit = can_fit

    def asked_to_change(self, earlier: M) -> bool:
        return bool(self.options.mapping) or super().asked_to_change(earlier)

    def notices(self, state: QuestionState) -> list[str]:
        name, mapping, mapped = self.name, self.label_map.mapping, self.label_map
        left = [output for output in mapped.outputs if mapping.get(output, EMPTY_SET) == EMPTY_SET]
        if state.scheme.multi and left:  # Nothing else would show a mistyped --map.
            return [f"{name} leaves out {listed(left, 'and')}, which no label takes."]
        if unused := [label for label in state.scheme.labels if not mapped.outputs_for(label)]:
            remedy = f" --fit-head {name} would give it a new head." if self._can_fit else ""
            return [
                f"{name} can never answer {listed(unused)}: none of its own labels maps there."
                f"{remedy}"
            ]
        return []


class ClassifierVoter(MappedVoter[ClassifierProvenance]):
    provenance_type = ClassifierProvenance

    def prepare(self, store: Store, state: QuestionState) -> None:
        super().prepare(store, state)
        own, can_fit = self.checkpoint(), len(posts_of_layout(store, HATECHECK)) < len(state)
        multi_label = own.multi_label and not (own.regression and state.scheme.multi)
        self.map_outputs(state, own.outputs, multi_label, can_fit)
        self.provenance = ClassifierProvenance(**self.common, label_mapping=self.label_map.mapping)

    def takes(self) -> bool:
        """A rater that was given a fitted head keeps it."""
        if self.name in self.options.fit_head:
            return False
        if self.earlier:
            return self.request.has_votes or bool(self.checkpoint().outputs)
        if self.request.earlier and not self.request.earlier.prefix:
            return False
        return bool(self.checkpoint().outputs)

    def predict(self, posts: Sequence[Post], rows: NDArray[np.float32]) -> Predictions:
        return self.label_map.predict(rows)
