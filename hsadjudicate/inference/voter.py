"""`Voter`, which each kind of model implements, and the values that pass to and from it."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.inference.options import InferOptions
from hsadjudicate.inference.provenance import Provenance
from hsadjudicate.models.panels import Model, panel_without
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.records import NoVote
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import Post

P = TypeVar("P", bound=Provenance)
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class RequestedModel:
    """A model in one run of `infer`, and what the project has under its name.

    `question` is the name that the user gave, if any. `earlier` is the provenance of its last run
    on that question, and `has_votes` counts refusals too. `elsewhere` has the provenance of its
    votes on each other question. `notices` gathers what the user was told of it, and `advised` is
    shared by all the run's models.
    """

    model: Model
    options: InferOptions
    progress: ProgressLog
    question: str | None = None
    rater: int | None = None
    has_votes: bool = False
    earlier: Provenance | None = None
    elsewhere: Mapping[str, Provenance] = field(default_factory=dict)
    advised: set[str] = field(default_factory=set)
    notices: list[str] = field(default_factory=list)
    _found: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.model.name

    def once(self, what: str, find: Callable[[], T]) -> T:
        """Something slow to find, which is kept until the run ends. It must hold no weights."""
        if what not in self._found:
            self._found[what] = find()
        return cast(T, self._found[what])

    def notify(self, notice: str) -> None:
        self.notices.append(notice)
        self.progress.notify(notice)

    def command(self, name: str, *words: str) -> str:
        """A command on the run's question, as it is typed."""
        question = ["--question", self.question] if self.question else []
        return shlex.join(["hsadjudicate", name, *question, *words])

    def taken_error(self, question: str) -> InputError:
        """For a name whose votes on that question are another model's."""
        return InputError(
            f"The votes of {self.name} on {question} came from {self.elsewhere[question].source}, "
            f"and {self.model.source} is another model. Give it another name with --model."
        )

    def refit_advice(self, change: str) -> str:
        """`change` is a key of `Provenance.fixed_settings`."""
        return (
            f"Since {self.name} voted, {change} changed, and one rater's votes never mix two ways "
            "of voting. Pass --refit to replace all of its votes."
        )


class ModelVote(NamedTuple):
    """A vote on the post as the model read it. Any `probabilities` are in the scheme's order.

    For a set, `label` is the whole answer, and each label's probability is independent.
    """

    post: Post
    label: str
    spelling: str
    probabilities: Sequence[float] | None = None
    reason: str | None = None


class ModelNonVote(NamedTuple):
    """The model was asked and gave no vote. `said` is what came in its place."""

    post: Post
    kind: NoVote
    said: str


ModelAnswer = ModelVote | ModelNonVote
Recorder = Callable[[Sequence[ModelAnswer]], None]


def has_vote(answers: Sequence[ModelAnswer]) -> bool:
    return any(isinstance(each, ModelVote) for each in answers)


class Truncation(NamedTuple):
    """How many posts were too long to be read whole, and the limit."""

    posts: int
    max_tokens: int


class UnavailableError(HsadjudicateError):
    """A model can't be had. `panel` is one that does not hold it, if there is such a panel."""

    def __init__(self, model: Model, cause: object, remedy: str, exit_code: int) -> None:
        self.exit_code = exit_code
        self.panel = panel_without(model.source)
        message = f"{model.name} ({model.source}) cannot be loaded: {cause}.\n{remedy}"
        advice = f"\nOr try --panel {self.panel}, which does not need this model."
        super().__init__(message + advice if self.panel else message)


class NotYetError(InputError):
    """A model lacks something, such as labels, that the project may get later.

    If it has no votes, its voter's `provenance` is recorded, so that a later run takes it up.
    """


class Voter(ABC, Generic[P]):
    """One kind of model. To add a kind, subclass this in `voters/` and list it in `kinds.py`.

    Making one costs nothing. The methods before `prepare` serve before there is any work, and
    those after it need a model that is prepared.
    """

    provenance_type: ClassVar[type[Provenance]]
    learns: ClassVar[bool] = False
    """Whether `--refit` replaces its votes even when no setting has changed."""
    is_prompted: ClassVar[bool] = False
    """Whether `--prompt` and `--explain` apply to it."""

    provenance: P

    def __init__(self, request: RequestedModel) -> None:
        self.request, self.name, self.options = request, request.name, request.options
        self.notify = request.notify
        self.target = request.model.source.removeprefix(self.provenance_type.prefix).strip()
        """What the source names after the kind's prefix."""
        same = request.earlier and request.earlier.kind == self.provenance_type.kind
        self.earlier = cast(P, request.earlier) if same else None
        """The provenance of the rater's last run, if that was of this kind."""

    def takes(self) -> bool:
        """Chooses among the kinds that share a prefix."""
        return True

    @abstractmethod
    def find(self) -> None:
        """Raise, quickly, unless the model exists and is the one that gave the rater's votes."""

    @abstractmethod
    def check(self) -> None:
        """Raise unless the model works. This may be slow, and comes before any file is imported."""

    def asked_to_change(self, earlier: P) -> bool:
        """Whether the options may differ from what a rater that lacks no vote was run with."""
        return False

    def project_change(self, earlier: P, store: Store, state: QuestionState) -> str | None:
        """The fixed setting, if any, that the project has changed. It must not load the model."""
        return None

    def watch_files(self, store: Store) -> None:
        """Note the files that this run copies, and tell of a change in those copied before."""
        return

    @abstractmethod
    def prepare(self, store: Store, state: QuestionState) -> None:
        """Raise whatever can be refused, and set `provenance`. It writes nothing."""

    def resume(self, store: Store, rater: int, earlier: P) -> None:
        """Get ready to add to the rater's votes, instead of replacing them."""
        self.provenance = earlier.continued_by(self.provenance)

    def notices(self, state: QuestionState) -> list[str]:
        """What the user should know before the model runs."""
        return []

    def needs_consent(self, store: Store, posts: Ints) -> str | None:
        """What the user must agree to first, if voting on these posts sends them anywhere."""
        return None

    def eligible(self, store: Store, posts: Ints) -> Ints:
        """Those of these posts that it may vote on."""
        return posts

    @abstractmethod
    def vote(self, store: Store, posts: Ints, record: Recorder) -> Truncation | None:
        """Pass answers to `record` as they come, in any order. A post may be left without one."""

    def save(self, store: Store, rater: int) -> None:
        """Store what a later run needs to vote the same way, in the first votes' transaction."""
        return
