"""An entailment model, which votes by the labels' definitions and needs no labelled post."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from hsadjudicate.errors import InputError
from hsadjudicate.inference.voters.local import LocalProvenance, LocalVoter
from hsadjudicate.models.hypotheses import definitions_read, hypotheses
from hsadjudicate.models.labelmap import Predictions
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import Post
from hsadjudicate.text import listed


@dataclass(frozen=True)
class EntailmentClasses:
    """Which of a checkpoint's outputs mean entailment and its opposite."""

    entailed: int
    opposed: int

    def log_odds(self, logits: NDArray[np.float32]) -> NDArray[np.float64]:
        """Of entailment against its opposite, from the classes in the last axis."""
        return (logits[..., self.entailed] - logits[..., self.opposed]).astype(np.float64)


def entailment_classes(rater: str, outputs: Sequence[str]) -> EntailmentClasses:
    """By name. The opposite is contradiction, or in a two-class model the other class."""
    names = [name.strip().lower() for name in outputs]
    entailed = [i for i, name in enumerate(names) if name.startswith("entail")]
    others = [i for i in range(len(names)) if i not in entailed]
    opposed = others if len(others) == 1 else [i for i in others if "contradict" in names[i]]
    if len(entailed) != 1 or len(opposed) != 1:
        lacks = "contradiction" if len(entailed) == 1 else "entailment"
        has = f"its classes are {listed(outputs, 'and')}" if outputs else "it is not a classifier"
        raise InputError(
            f"The checkpoint of {rater} has no {lacks} class: {has}. After nli:, name a model "
            "that was trained for natural language inference, such as facebook/bart-large-mnli, "
            "or leave out nli:."
        )
    return EntailmentClasses(entailed[0], opposed[0])


def predict_by_entailment(
    logits: NDArray[np.float32],
    classes: EntailmentClasses,
    labels: Sequence[str],
    yields_to: Mapping[str, str],
) -> Predictions:
    """`logits` is (post, label after the first, class).

    A label scores the log odds of entailment against its opposite, and the first label scores 0,
    so it wins exactly when no other is entailed. A label in `yields_to` also needs the label that
    it names not to be entailed. The probabilities are the softmax of the scores.
    """
    odds = np.zeros((len(logits), len(labels)))
    odds[:, 1:] = classes.log_odds(logits)
    scores = odds.copy()
    for label, other in yields_to.items():
        column = labels.index(label)
        scores[:, column] = np.minimum(odds[:, column], -odds[:, labels.index(other)])
    chosen = [labels[i] for i in scores.argmax(axis=1)]
    return Predictions(chosen, chosen, softmax(scores, axis=1))


def _definition(label: str) -> str:
    return f"the definition of {label} has"


@dataclass(frozen=True, kw_only=True)
class NliProvenance(LocalProvenance):
    """The record of an `nli:` rater.

    `hypotheses` and the `definitions` that they were made from are by label. `otherwise` is the
    answer when none is entailed. For `yields_to`, see `Hypotheses`.
    """

    kind = "nli"
    prefix = "nli:"

    definitions: Mapping[str, str]
    hypotheses: Mapping[str, str]
    otherwise: str
    yields_to: Mapping[str, str]

    def fixed_settings(self) -> dict[str, object]:
        return {
            **super().fixed_settings(),
            **{_definition(label): text for label, text in self.definitions.items()},
            "the hypotheses have": (self.hypotheses, self.yields_to),
        }

    def sentences(self, name: str) -> Iterator[str]:
        yield from super().sentences(name)
        tested = [f"“{sentence}” for {label}" for label, sentence in self.hypotheses.items()]
        yield f"It saw no labels, and votes by entailment, testing {listed(tested, 'and')}."
        if self.multi:
            yield "It answers each label that is at least as likely entailed as contradicted."
        else:
            yield f"It answers the most strongly entailed label, or {self.otherwise} if none is."
        for label, other in self.yields_to.items():
            yield f"Where both are entailed, {other} comes before {label}."


class NliVoter(LocalVoter[NliProvenance]):
    provenance_type = NliProvenance

    def prepare(self, store: Store, state: QuestionState) -> None:
        # First, so that a missing definition costs no download.
        made = hypotheses(self.name, state.scheme, self.request.command("guidelines"))
        super().prepare(store, state)
        self._classes = entailment_classes(self.name, self.checkpoint().outputs)
        self._labels = state.scheme.labels
        self.hypotheses = list(made.sentences.values())
        self.provenance = NliProvenance(
            **self.common,
            definitions=made.definitions,
            hypotheses=made.sentences,
            otherwise=EMPTY_SET if state.scheme.multi else self._labels[0],
            yields_to=made.yields_to,
        )
        self._require_room_for_posts()

    def _require_room_for_posts(self) -> None:
        from hsadjudicate.models.checkpoint import count_tokens

        name, room = self.name, self.provenance.max_tokens // 2
        lengths = count_tokens(self._location, self.hypotheses)
        for label, length in zip(self.provenance.hypotheses, lengths, strict=True):
            if length > room:
                raise InputError(
                    f"The definition of {label} is too long for {name}: its first sentence "
                    f"takes over {room} tokens, half of all that the model reads. Start it with a "
                    f"short one, with `{self.request.command('guidelines', '--define')}`."
                )

    def check(self) -> None:
        entailment_classes(self.name, self.checkpoint().outputs)

    def find(self) -> None:
        if self.name in self.options.fit_head:
            raise InputError(f"{self.name} votes by entailment. For --fit-head, leave out nli:.")
        super().find()

    def project_change(
        self, earlier: NliProvenance, store: Store, state: QuestionState
    ) -> str | None:
        now = definitions_read(state.scheme)
        changed = (label for label, text in now.items() if earlier.definitions.get(label) != text)
        return next(map(_definition, changed), None)

    def notices(self, state: QuestionState) -> list[str]:
        facts, lines = self.provenance, [f"{self.name} tests each post against:"]
        for label, sentence in facts.hypotheses.items():
            unless = f" (unless {facts.yields_to[label]} fits)" if label in facts.yields_to else ""
            lines.append(f'  {label}: "{sentence}"{unless}')
        return ["\n".join([*lines, f"  {facts.otherwise}: when no other fits"])]

    def predict(self, posts: Sequence[Post], rows: NDArray[np.float32]) -> Predictions:
        logits = rows.reshape(len(posts), len(self.hypotheses), -1)
        if self.provenance.multi:
            return Predictions.of_set(self._labels, expit(self._classes.log_odds(logits)))
        return predict_by_entailment(logits, self._classes, self._labels, self.provenance.yields_to)
