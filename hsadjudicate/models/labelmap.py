"""From a classifier's own outputs to the scheme's labels, by name and never by position."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from hsadjudicate.errors import InputError
from hsadjudicate.scheme import DEFAULT_SCHEME, Scheme, label_key
from hsadjudicate.text import listed

_IDENTITY = "identity_hate"
_PERSONAL = ("insult", "threat")
_HATE = re.compile(r"hate(ful| ?speech)?")
_NOT_HATE = re.compile(rf"no[nt]?[ -]?{_HATE.pattern}")
_ANY_LABEL = "LABEL"
_RULE = {
    f"{_IDENTITY} >= 0.5": "HATE",
    "else insult or threat >= 0.5": "OFFN",
    "else": "NOT",
}


class Predictions(NamedTuple):
    """For each post: its answer, that answer's spelling, and probabilities in scheme order."""

    labels: list[str]
    spellings: list[str]
    probabilities: NDArray[np.float64]

    @classmethod
    def of_set(cls, labels: Sequence[str], probabilities: NDArray[np.float64]) -> "Predictions":
        """Each post has the labels that are at least as likely as not."""
        scheme = Scheme(tuple(labels), multi=True)
        answers = [scheme.answer_of(compress(labels, row)) for row in probabilities >= 0.5]
        return cls(answers, answers, probabilities)


@dataclass(frozen=True)
class LabelMap:
    """A classifier's label for each output's name, or for each step of the multi-label rule.

    On a set an output may have several labels, or none.
    """

    outputs: tuple[str, ...]
    multi_label: bool
    mapping: Mapping[str, str]
    scheme: Scheme

    @property
    def labels(self) -> tuple[str, ...]:
        return self.scheme.labels

    def outputs_for(self, label: str) -> list[str]:
        return [name for name, to in self.mapping.items() if label in self.scheme.labels_in(to)]

    def predict(self, logits: NDArray[np.float32]) -> Predictions:
        wide = logits.astype(np.float64)
        return self.read(expit(wide) if self.multi_label else softmax(wide, 1))

    def read(self, own: NDArray[np.float64]) -> Predictions:
        """From each output's probability."""
        if self.scheme.multi:
            return self._by_largest(own)
        return self._by_rule(own) if self.multi_label else self._by_sum(own)

    def _by_largest(self, own: NDArray[np.float64]) -> Predictions:
        """Outputs overlap, so their probabilities do not add: a label has its largest."""
        feeds = (np.isin(self.outputs, self.outputs_for(label)) for label in self.labels)
        largest = np.stack([own[:, columns].max(axis=1) for columns in feeds], axis=1)
        return Predictions.of_set(self.labels, largest)

    def _by_sum(self, own: NDArray[np.float64]) -> Predictions:
        """The vote is the label with the largest sum."""
        targets = [self.mapping[name] for name in self.outputs]
        feeds = np.array([[target == label for label in self.labels] for target in targets])
        probabilities = own @ feeds
        chosen = probabilities.argmax(axis=1)
        strongest = (own * feeds.T[chosen]).argmax(axis=1)
        return Predictions(
            [self.labels[i] for i in chosen], [self.outputs[i] for i in strongest], probabilities
        )

    def _by_rule(self, own: NDArray[np.float64]) -> Predictions:
        identity = own[:, self.outputs.index(_IDENTITY)]
        personal = own[:, [self.outputs.index(name) for name in _PERSONAL]].max(axis=1)
        # With min for "and", the step that the rule takes always has the highest score.
        steps = np.stack(
            [identity, np.minimum(1 - identity, personal), np.minimum(1 - identity, 1 - personal)]
        )
        targets = [self.mapping[step] for step in _RULE]
        scores = np.zeros((len(own), len(self.labels)))
        for step, target in zip(steps, targets, strict=True):
            column = self.labels.index(target)
            scores[:, column] = np.maximum(scores[:, column], step)
        labels = [targets[i] for i in steps.argmax(axis=0)]
        return Predictions(labels, labels, scores / scores.sum(axis=1, keepdims=True))


def _likely_label(name: str, scheme: Scheme) -> str:
    """What to suggest for an output. Only in a scheme of hate and not hate can a name tell."""
    hate = [label for label in scheme.labels if _HATE.fullmatch(label_key(label))]
    rest = [label for label in scheme.labels if _NOT_HATE.fullmatch(label_key(label))]
    if len(scheme.labels) == 2 and hate and rest:
        if _HATE.fullmatch(label_key(name)):
            return hate[0]
        if DEFAULT_SCHEME.find(name) or _NOT_HATE.fullmatch(label_key(name)):
            return rest[0]
    return _ANY_LABEL


def map_labels(
    rater: str,
    outputs: Sequence[str],
    multi_label: bool,
    scheme: Scheme,
    earlier: Mapping[str, str],
    can_fit: bool = True,
    question: str | None = None,
) -> LabelMap:
    """`earlier` is the mapping of the rater's last run. It stands in where the scheme is silent."""
    ours = f"the labels of {question}" if question else "this project's labels"
    fit_instead = f"--fit-head {rater} to fit a head on {ours}"
    fit_elsewhere = f"--fit-head {rater} in another project, then run it here with head:PROJECT"
    fit, instead = (fit_instead, f"\nOr pass {fit_instead}.") if can_fit else (fit_elsewhere, "")
    if scheme.multi and not multi_label:
        raise InputError(
            f"{rater} is no multi-label classifier, so it cannot vote on a set: it gives "
            f"{listed(outputs)} no probabilities of their own. Pass {fit}."
        )
    by_rule = multi_label and not scheme.multi
    if len(outputs) < 2 or (by_rule and not {_IDENTITY, *_PERSONAL} <= set(outputs)):
        raise InputError(
            f"{rater} gives separate scores ({', '.join(outputs)}), not one label a post. "
            f"Pass {fit}."
        )
    names = _RULE if by_rule else {name: name for name in outputs}
    found = {key: scheme.find(name) or earlier.get(key) for key, name in names.items()}
    mapping = {key: label for key, label in found.items() if label is not None}
    mapped = LabelMap(tuple(outputs), multi_label, mapping, scheme)
    if scheme.multi:
        if bare := [label for label in scheme.labels if not mapped.outputs_for(label)]:
            flags = " ".join(f"--map {shlex.quote(f'OUTPUT={label}')}" for label in bare)
            raise InputError(
                f"{rater} has no output for {listed(bare)}. Its outputs are "
                f"{listed(outputs, 'and')}. Name an OUTPUT or several for each label, as in:\n"
                f"  {flags}{instead}"
            )
    elif unknown := [names[key] for key in names if key not in mapping]:
        likely = {name: _likely_label(name, scheme) for name in unknown}
        flags = " ".join(f"--map {shlex.quote(f'{name}={to}')}" for name, to in likely.items())
        blank = f", with a label for each {_ANY_LABEL}" if _ANY_LABEL in likely.values() else ""
        quoted = listed([f'"{name}"' for name in unknown], "and")
        raise InputError(
            f"{rater} answers {quoted}, but {ours} are "
            f"{listed(scheme.labels, 'and')}. Say what each stands for{blank}, as in:\n"
            f"  {flags}{instead}"
        )
    return mapped
