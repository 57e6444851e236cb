"""An encoder, which votes with a head fitted on this project's labels, or on another's."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.corpora import HATECHECK
from hsadjudicate.errors import InputError
from hsadjudicate.inference.outputs import Outputs
from hsadjudicate.inference.provenance import LabelsUsed
from hsadjudicate.inference.training_set import (
    FINAL,
    WITH_MODEL,
    TrainingSet,
    labelled_posts,
    read_posts,
    teacher,
    usual_split,
)
from hsadjudicate.inference.voter import NotYetError, Recorder, UnavailableError
from hsadjudicate.inference.voters.classifier import ClassifierProvenance, MappedVoter
from hsadjudicate.inference.voters.local import LocalProvenance, LocalVoter
from hsadjudicate.keywords import as_path
from hsadjudicate.models.head import (
    FITTING,
    POOLING,
    Head,
    TooFewLabelsError,
    fit_head,
    labels_met,
    require_enough,
)
from hsadjudicate.models.installation import require_model_libraries
from hsadjudicate.models.labelmap import Predictions
from hsadjudicate.models.location import LoadError, Location, locate
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import posts_of_layout
from hsadjudicate.store.opening import temporary_copy
from hsadjudicate.store.posts import Post
from hsadjudicate.store.questions import question_of
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.votes import load_head, save_head
from hsadjudicate.text import counted, listed

_LABELS = "the fitting labels have"


@dataclass(frozen=True)
class Awaited:
    """The `--fit-on` and `--fit-split` that a head was given while it lacked labels."""

    fit_on: str | None
    fit_split: str | None


@dataclass(frozen=True, kw_only=True)
class FittedHeadProvenance(LocalProvenance):
    """The record of an encoder. It has `fitted_on`, or `waiting_for` until there are labels."""

    kind = "encoder"

    pooling: str = POOLING
    head: str = FITTING
    fitted_on: LabelsUsed | None = None
    waiting_for: Awaited | None = None
    splittings: int = 0
    """How often `split` had moved posts before the fitting, which tells what its split held."""

    def to_json(self) -> dict[str, Any]:
        stored = super().to_json()
        for key in ("waiting_for", "splittings"):
            if not stored[key]:
                del stored[key]
        return stored

    def fixed_settings(self) -> dict[str, object]:
        return {
            **super().fixed_settings(),
            "the pooling of features has": self.pooling,
            _LABELS: self.fitted_on and self.fitted_on.labels_hash,
        }

    def labels_used(self) -> tuple[LabelsUsed, ...]:
        return (self.fitted_on,) if self.fitted_on else ()

    def sentences(self, name: str) -> Iterator[str]:
        if not self.fitted_on:
            yield f"The model {name} has no votes, as there were no labels to fit its head on."
            return
        yield from super().sentences(name)
        yield (
            f"Its head was fitted on {self.fitted_on} ({self.head}). No post was predicted by a "
            "head that had seen it."
        )
        if self.multi:
            yield "Each label has a regression of its own, and is given from a probability of 0.5."


class FittedHeadVoter(LocalVoter[FittedHeadProvenance]):
    provenance_type = FittedHeadProvenance
    learns = True
    pooling = POOLING

    def prepare(self, store: Store, state: QuestionState) -> None:
        super().prepare(store, state)
        self._labels = state.scheme.labels
        self._head: Head | None = None
        try:
            self._training = self._fitting_labels(store, state).without(self.seen)
            # Without --refit, a rater that has votes keeps its head or is told to pass it.
            if self.options.refit or not self.request.has_votes:
                self._require_enough()
        except TooFewLabelsError as error:
            if self.request.has_votes:
                raise
            self.provenance = FittedHeadProvenance(**self.common, waiting_for=self._asked())
            raise NotYetError(str(error)) from error
        self.provenance = FittedHeadProvenance(
            **self.common, fitted_on=self._training.used(), splittings=state.splittings
        )

    def _asked(self) -> Awaited:
        options = self.options
        before = (self.earlier and self.earlier.waiting_for) or Awaited(None, None)
        return Awaited(options.fit_on or before.fit_on, options.fit_split or before.fit_split)

    def _fitting_labels(self, store: Store, state: QuestionState) -> TrainingSet:
        """What the options name, else what the rater's last head had, else the usual."""
        asked, fitted = self._asked(), self.earlier and self.earlier.fitted_on
        if asked.fit_on is not None:
            rater = teacher(asked.fit_on)
        elif fitted and fitted.final_labels:
            rater = WITH_MODEL if fitted.model_labelled else None
        elif fitted and any(known.name == fitted.rater for known in state.raters):
            rater = fitted.rater
        elif state.reference is not None:
            rater = state.reference.name
        elif self.earlier and self.earlier.waiting_for:
            rater = None
        else:
            raise TooFewLabelsError(
                "An encoder needs labels to fit its head on, and "
                f"{self.request.question or 'this project'} has no reference. Pass --fit-on with a "
                "rater's name, or decide some posts in `hsadjudicate review` and run "
                f"`{self.request.command('infer', '--fit-on', FINAL)}`."
            )
        if asked.fit_split is not None or not (fitted and self.earlier):
            return labelled_posts(store, state, rater, asked.fit_split or usual_split(state))
        then = self.earlier.splittings
        is_split_anew = then < state.splittings
        if is_split_anew and self.request.has_votes and not self.options.refit:
            return labelled_posts(store, state, rater, fitted.split, splittings=then)
        # A head that had every post, for want of splits, now has one to learn from.
        is_kept = fitted.split in state.splits or not (fitted.split or is_split_anew)
        return labelled_posts(store, state, rater, fitted.split if is_kept else usual_split(state))

    def _require_enough(self) -> None:
        name, training = self.name, self._training
        if training.rater == name:
            raise InputError(
                f"{name} cannot be fitted on its own votes. Name another with --fit-on."
            )
        what = f"{training}, less what {name} was trained on," if self.seen else str(training)
        remedy = "Label more, or choose other labels with --fit-on or --fit-split."
        require_enough(training.targets, training.copy_keys, what, remedy)

    def project_change(
        self, earlier: FittedHeadProvenance, store: Store, state: QuestionState
    ) -> str | None:
        asked = self.options.fit_on or self.options.fit_split
        try:
            now = self._fitting_labels(store, state).digest
        except InputError:
            if asked:
                raise
            return _LABELS
        if earlier.fitted_on and now == earlier.fitted_on.labels_hash:
            return None
        if asked:
            raise InputError(self.request.refit_advice(_LABELS))
        return _LABELS

    def resume(self, store: Store, rater: int, earlier: FittedHeadProvenance) -> None:
        super().resume(store, rater, earlier)
        weights = load_head(store, rater)
        if weights is None:
            raise InputError(
                f"The head that gave the votes of {self.name} is not in this project. "
                "Pass --refit to fit one and replace those votes."
            )
        self._head = Head.from_bytes(weights)

    def notices(self, state: QuestionState) -> list[str]:
        if self._head:
            return []
        name, training, notices = self.name, self._training, []
        used = set(labels_met(training.targets).tolist())
        if unused := [label for index, label in enumerate(self._labels) if index not in used]:
            notices.append(f"{name} can never answer {listed(unused)}: {training} have no example.")
        always = np.flatnonzero(training.targets.all(axis=0)) if self.provenance.multi else ()
        if given := [self._labels[index] for index in always]:
            notices.append(f"{name} always answers {listed(given, 'and')}, as {training} all do.")
        if words := ["--limit"] if self.options.limit else self.options.choice_of_posts():
            notices.append(
                f"{words[0]} does not shorten the fitting of {name}: it must first read all "
                f"{counted(len(training.posts), 'labelled post')}. Later runs reuse that work."
            )
        return notices

    def answer(self, outputs: Outputs, store: Store, posts: Ints, record: Recorder) -> None:
        if self._head:
            super().answer(outputs, store, posts, record)
            return
        self._head = self._fit(outputs, store, posts)
        self.deliver(outputs, store, posts, record, lambda _: None)

    def _fit(self, outputs: Outputs, store: Store, posts: Ints) -> Head:
        """Encode every post, holding only the features of the labelled ones."""
        name, progress, training = self.name, self.request.progress, self._training
        features = np.empty((0, 0), np.float32)

        def keep(batch: list[Post], rows: NDArray[np.float32]) -> None:
            nonlocal features
            if not features.size:
                features = np.empty((len(training.posts), rows.shape[1]), np.float32)
            numbers = np.array([post.number for post in batch])
            places = np.searchsorted(training.posts, numbers).clip(max=len(features) - 1)
            wanted = training.posts[places] == numbers
            features[places[wanted]] = rows[wanted]
            advance(len(batch))

        posts = np.union1d(posts, training.posts)
        with self.task(len(posts)) as advance:
            outputs.deliver(read_posts(store, posts), keep)
        progress.say(f"Fitting the head of {name} on {training} ({len(training.posts):,} posts).")
        return fit_head(features, training.targets, training.copy_keys, self._labels)

    def predict(self, posts: Sequence[Post], rows: NDArray[np.float32]) -> Predictions:
        assert self._head
        return self._head.predict(rows, np.array([post.copy_key for post in posts]))

    def save(self, store: Store, rater: int) -> None:
        if self._head:
            save_head(store, rater, self._head.to_bytes())


@dataclass(frozen=True, kw_only=True)
class BorrowedHeadProvenance(ClassifierProvenance):
    """The record of a `head:` rater.

    `commit` is the encoder's. `fitting` says on how much and how the head was fitted. Only `source`
    holds a path, and nothing names the other project's people: it gets published.
    """

    kind = "borrowed head"
    prefix = "head:"

    encoder: str
    fitting: str
    head_sha256: str

    def fixed_settings(self) -> dict[str, object]:
        return {**super().fixed_settings(), "the other project's head has": self.head_sha256}

    def sentences(self, name: str) -> Iterator[str]:
        encoder = f"{self.encoder} at commit {self.commit}"
        yield f"The model {name} is {encoder}, run in {self.precision}."
        yield f"Its text preparation was: {self.preparation}; at most {self.max_tokens} tokens."
        if tuning := self.fine_tuning:
            yield f"It was fine-tuned from {tuning.source} on {tuning.trained_on}."
        yield (
            f"It votes with a head that was fitted in another project, on {self.fitting}, reading "
            f"{self.reading}. No post was predicted by a head that had seen it."
        )


@dataclass(frozen=True)
class _Original:
    """The rater in the other project."""

    project: Path
    rater: str
    provenance: FittedHeadProvenance
    weights: bytes


def _fitted_heads(store: Store, project: Path) -> Iterator[_Original]:
    """Those of a later question are named `QUESTION.RATER`."""
    for each in store.each_question():
        question = "" if each.question == store.question else f"{question_of(each).name}."
        for rater in list_raters(each):
            facts, head = rater.provenance or {}, load_head(each, rater.id)
            if head and facts.get("kind") == FittedHeadProvenance.kind:
                provenance = FittedHeadProvenance.from_json(facts)
                yield _Original(project, question + rater.name, provenance, head)


def _read_original(own_name: str, typed: str, question: str | None) -> _Original:
    """A rater's name alone means its head for a question of this name, else for the first."""
    file, name = typed, own_name
    if not as_path(file).is_file():
        file, _, name = typed.rpartition(":")
    if not (file and as_path(file).is_file()):
        raise InputError(
            f'{own_name} takes its head from "{typed}", but there is no such project. Name it '
            f"as in --model {own_name}=head:study.db:RATER."
        )
    project = as_path(file).resolve()
    with temporary_copy(project) as store:
        fitted = {each.rater: each for each in _fitted_heads(store, project)}
    if question and f"{question}.{name}" in fitted:
        name = f"{question}.{name}"
    if name not in fitted:
        others = f"Name one as in head:{file}:RATER, of {listed(list(fitted), 'and')}."
        advice = others if fitted else "Run a model that needs none by its own source."
        raise InputError(f'{file} has no rater "{name}" with a fitted head. {advice}')
    if fitted[name].provenance.pooling != POOLING:
        raise InputError(f"The head of {name} reads other features. Run `infer --refit` in {file}.")
    return fitted[name]


class BorrowedHeadVoter(MappedVoter[BorrowedHeadProvenance]):
    provenance_type = BorrowedHeadProvenance
    pooling = POOLING

    @property
    def _original(self) -> _Original:
        read = partial(_read_original, self.name, self.target, self.request.question)
        return self.request.once("original", read)

    def prepare(self, store: Store, state: QuestionState) -> None:
        name, options, original = self.name, self.options, self._original
        theirs = original.provenance
        if name in options.fit_head or options.prepare.get(name, theirs.recipe) != theirs.recipe:
            raise InputError(f"{name} runs as it was fitted, with no --fit-head or --prepare.")
        self._head = Head.from_bytes(original.weights)
        cases = read_posts(store, posts_of_layout(store, HATECHECK))
        keys = [case.copy_key for case in cases]
        # A few cases are short enough to occur in any corpus.
        if keys and np.isin(keys, self._head.seen).mean() > 0.01:
            raise InputError(
                f"The head of {original.rater} was fitted on {HATECHECK}'s cases, which share "
                "their templates, so its score on them would not be a held-out one."
            )
        self.map_outputs(state, self._head.labels, self._head.multi, can_fit=False)
        super().prepare(store, state)
        as_fitted: dict[str, Any] = {
            "source": f"{self.provenance_type.prefix}{original.project}:{original.rater}",
            "recipe": theirs.recipe,
            "preparation": theirs.preparation,
            "max_tokens": theirs.max_tokens,
        }
        self.provenance = BorrowedHeadProvenance(
            **(self.common | as_fitted),
            label_mapping=self.label_map.mapping,
            encoder=theirs.source if self._location.on_hub else Path(theirs.source).name,
            fitting=f"{counted(len(self._head.seen), 'labelled text')} ({theirs.head})",
            head_sha256=hashlib.sha256(self._head.weights.tobytes()).hexdigest(),
        )

    def _locate(self) -> Location:
        """The very encoder whose features the head was fitted on."""
        require_model_libraries()
        theirs = self._original.provenance
        if not theirs.commit.startswith("sha256:"):
            return Location(theirs.source, theirs.commit, on_hub=True)
        with self._explaining():
            location = locate(theirs.source)
            if location.commit != theirs.commit:
                raise LoadError("the encoder's folder now holds another model")
        return location

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except LoadError as error:
            remedy = f"The head needs its encoder, {self._original.provenance.source}."
            raise UnavailableError(self.request.model, error, remedy, 2) from error

    def asked_to_change(self, earlier: BorrowedHeadProvenance) -> bool:
        """Naming it again, or --refit, looks at the other project's head of today."""
        options = self.options
        return bool(options.models) or options.refit or super().asked_to_change(earlier)

    def predict(self, posts: Sequence[Post], rows: NDArray[np.float32]) -> Predictions:
        own = self._head.predict(rows, np.array([post.copy_key for post in posts]))
        return self.label_map.read(own.probabilities)
