"""What the voters that run a checkpoint on this machine have in common.

torch takes seconds to import, so the modules that need it are imported only where it runs.
"""

import shlex
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.inference.outputs import Outputs
from hsadjudicate.inference.provenance import LabelsUsed, Provenance, from_json
from hsadjudicate.inference.training_set import read_posts
from hsadjudicate.inference.voter import ModelVote, Recorder, Truncation, UnavailableError, Voter
from hsadjudicate.models.installation import require_model_libraries
from hsadjudicate.models.labelmap import Predictions
from hsadjudicate.models.location import LoadError, Location, is_hub_id, locate
from hsadjudicate.models.preparation import RECIPES, usual_recipe
from hsadjudicate.models.progress import Advance
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.cache import open_cache
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import Post
from hsadjudicate.text import loose_copy_key

if TYPE_CHECKING:
    from hsadjudicate.models.checkpoint import ChatCheckpoint, Checkpoint


@dataclass(frozen=True, kw_only=True)
class FineTuning:
    """What `train` recorded of a checkpoint. `source` and `commit` are what it started from."""

    source: str
    commit: str
    recipe: str
    trained_on: LabelsUsed
    schedule: Mapping[str, float]
    validation_kappas: Sequence[float]
    best_epoch: int
    version: str


@dataclass(frozen=True, kw_only=True)
class CheckpointProvenance(Provenance):
    """The record of any model that runs here. For a folder, `commit` is a hash of the files."""

    commit: str
    precision: str

    @property
    def identity(self) -> str:
        return self.commit

    def fixed_settings(self) -> dict[str, object]:
        return {**super().fixed_settings(), "the checkpoint has": self.commit}

    def continued_by(self, later: Self) -> Self:
        """A folder may have moved, and a run may use another precision."""
        precisions = sorted({later.precision, *self.precision.split(" and ")})
        return replace(self, source=later.source, precision=" and ".join(precisions))

    def sentences(self, name: str) -> Iterator[str]:
        checkpoint = self.source.removeprefix(self.prefix)
        yield f"The model {name} is {checkpoint} at commit {self.commit}, run in {self.precision}."


@dataclass(frozen=True, kw_only=True)
class LocalProvenance(CheckpointProvenance):
    """The record of an encoder or a classifier.

    `preparation` describes the `recipe`. With `multi`, its votes are sets.
    """

    recipe: str
    preparation: str
    max_tokens: int
    fine_tuning: FineTuning | None
    multi: bool = False

    def to_json(self) -> dict[str, Any]:
        """Format 1 has the first two of these keys for every kind, and no `multi`."""
        stored = {"label_mapping": None, "fitted_on": None, **super().to_json()}
        if not self.multi:
            del stored["multi"]
        return stored

    def fixed_settings(self) -> dict[str, object]:
        return {**super().fixed_settings(), "the text preparation has": self.recipe}

    def sentences(self, name: str) -> Iterator[str]:
        yield from super().sentences(name)
        yield f"Its text preparation was: {self.preparation}; at most {self.max_tokens} tokens."
        if tuning := self.fine_tuning:
            yield (
                f"It was fine-tuned from {tuning.source} on {tuning.trained_on} (seed "
                f"{tuning.schedule['seed']}), and has no vote on those posts. It is no independent "
                "rater beside whoever gave those labels."
            )


C = TypeVar("C", bound=CheckpointProvenance)
K = TypeVar("K", "Checkpoint", "ChatCheckpoint")

_TIMED_SECONDS, _LONG_SECONDS = 10, 120
"""A run's rate is known after the first, and it is long if it has the second left."""


class LocatedVoter(Voter[C], Generic[C, K]):
    """A model that runs from a checkpoint, which is the same for all its votes on all questions."""

    def prepare(self, store: Store, state: QuestionState) -> None:
        from hsadjudicate.models.device import choose_device

        self._device = choose_device(self.options.device, self.options.precision)

    @contextmanager
    def task(self, posts: int) -> Iterator[Advance]:
        """The progress of a pass over posts. If it is long, any quicker precision is named."""
        started, done = time.monotonic(), 0
        show: Advance

        def advance(more: int) -> None:
            nonlocal done
            show(more)
            done, seconds = done + more, time.monotonic() - started
            left = seconds * (posts - done) / max(done, 1)
            is_open = not (self.options.precision or "precision" in self.request.advised)
            is_long = seconds >= _TIMED_SECONDS and left >= _LONG_SECONDS
            if is_open and is_long and (saving := self._device.bfloat16_saving(left)):
                self.request.advised.add("precision")
                self.notify(saving)

        with self.request.progress.task(self.name, posts) as show:
            yield advance

    def find(self) -> None:
        self.request.once("location", self._locate)

    def check(self) -> None:
        self.checkpoint()

    def checkpoint(self) -> K:
        """It has no weights. The first call loads it, which may download it."""

        def inspect() -> K:
            self.request.progress.say(f"Checking {self.name} ({self.request.model.source}).")
            return self._inspect()

        return self.request.once("checkpoint", inspect)

    @abstractmethod
    def _inspect(self) -> K:
        """Load the checkpoint, and keep what takes little memory."""

    @property
    def _location(self) -> Location:
        return self.request.once("location", self._locate)

    def _locate(self) -> Location:
        """Where the model is, provided that it is the one that gave the rater's votes so far."""
        require_model_libraries()
        here = self.request.earlier if self.request.has_votes else None
        voted = {"": here, **self.request.elsewhere}
        pinned = ((q, each) for q, each in voted.items() if isinstance(each, CheckpointProvenance))
        question, earlier = next(pinned, ("", None))
        if earlier and is_hub_id(self.target):
            location = Location(self.target, earlier.commit, on_hub=True)
            same = self.target == earlier.source.removeprefix(earlier.prefix)
        else:
            with self._explaining():
                location = locate(self.target)
            same = not earlier or location.commit == earlier.commit
        if question and not same:
            raise self.request.taken_error(question)
        if earlier and not same:
            raise InputError(
                f"The votes of {self.name} came from {earlier.source} at {earlier.commit}, and "
                f"{self.target} now holds another model. Give it another name with --model, or "
                f"first run `hsadjudicate raters remove {self.name}`."
            )
        return location

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except LoadError as error:
            exit_code = 1 if is_hub_id(self.target) else 2
            copy = shlex.quote(f"{self.name}={self.provenance_type.prefix}FOLDER")
            remedy = f"A copy in a local folder works too: name each model, as in --model {copy}."
            raise UnavailableError(self.request.model, error, remedy, exit_code) from error


L = TypeVar("L", bound=LocalProvenance)


class LocalVoter(LocatedVoter[L, "Checkpoint"]):
    """An encoder or a classifier. A subclass sets `provenance` from `common`, and can `predict`."""

    pooling: str | None = None
    """How features are pooled, for a kind that reads features instead of logits."""
    hypotheses: Sequence[str] = ()
    """What each text is paired with, for a kind that reads pairs."""

    def prepare(self, store: Store, state: QuestionState) -> None:
        checkpoint = self.checkpoint()
        super().prepare(store, state)
        if self._device.warning:
            self.notify(self._device.warning)
        # With another question's recipe, the outputs that were computed for that one serve again.
        used, training = (
            [self.request.earlier, *self.request.elsewhere.values()],
            checkpoint.training,
        )
        recipe = RECIPES[
            self.options.prepare.get(self.name)
            or next((each.recipe for each in used if isinstance(each, LocalProvenance)), None)
            or (training.recipe if training else usual_recipe(self.request.model))
        ]
        self.seen = training.seen if training else frozenset()
        self.common: dict[str, Any] = {
            "source": self.provenance_type.prefix + self._location.name_or_path,
            "commit": self._location.commit,
            "recipe": recipe.name,
            "preparation": recipe.description,
            "max_tokens": min(recipe.max_tokens, checkpoint.max_tokens),
            "precision": self._device.precision,
            "fine_tuning": training and from_json(FineTuning, training.facts),
            "multi": state.scheme.multi,
        }

    def _inspect(self) -> "Checkpoint":
        found = self._load()
        if found.unusable_head and self.name not in self.options.fit_head:
            self.notify(
                f"{self.name} has a head that only its author's code can run, so it is taken as an "
                "encoder."
            )
        return replace(found, model=None, tokenizer=None)

    def asked_to_change(self, earlier: L) -> bool:
        return self.options.prepare.get(self.name, earlier.recipe) != earlier.recipe

    def eligible(self, store: Store, posts: Ints) -> Ints:
        """A fine-tuned model has no vote on what it was trained or validated on, or on copies."""
        if not self.seen:
            return posts
        keys = ((post.copy_key, loose_copy_key(post.text)) for post in read_posts(store, posts))
        unseen = list(map(self.seen.isdisjoint, keys))
        return posts[np.array(unseen, dtype=np.bool_)]

    @abstractmethod
    def predict(self, posts: Sequence[Post], rows: NDArray[np.float32]) -> Predictions:
        """Labels and probabilities from the model's row of output for each post."""

    def vote(self, store: Store, posts: Ints, record: Recorder) -> Truncation:
        from hsadjudicate.models.engine import Engine

        facts, pairs = self.provenance, bool(self.hypotheses)
        self.request.progress.say(f"Running {self.name} on {self._device.describe()}.")
        engine = Engine(self._load(), self._device, bool(self.pooling), facts.max_tokens, pairs)
        # The tuple names a cache file, so another shape would orphan the caches that exist.
        reads = self.pooling or ("pairs" if pairs else False)
        identity = (facts.commit, self._device.precision, facts.max_tokens, reads)
        with open_cache(store.path, repr(identity)) as cache:
            outputs = Outputs(engine, cache, RECIPES[facts.recipe], self.hypotheses)
            self.answer(outputs, store, posts, record)
        return Truncation(len(outputs.truncated), facts.max_tokens)

    def answer(self, outputs: Outputs, store: Store, posts: Ints, record: Recorder) -> None:
        """`vote`, once the model is loaded."""
        with self.task(len(posts)) as advance:
            self.deliver(outputs, store, posts, record, advance)

    def deliver(
        self, outputs: Outputs, store: Store, posts: Ints, record: Recorder, advance: Advance
    ) -> None:
        def receive(batch: list[Post], rows: NDArray[np.float32]) -> None:
            labels, spellings, probabilities = self.predict(batch, rows)
            rounded = probabilities.round(6).tolist()
            record(list(map(ModelVote, batch, labels, spellings, rounded)))
            advance(len(batch))

        outputs.deliver(read_posts(store, posts), receive)

    def _load(self) -> "Checkpoint":
        from hsadjudicate.models.checkpoint import load

        with self._explaining():
            return load(self._location)
