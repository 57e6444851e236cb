"""What an adjudicator's work and an annotator's have in common, and a screen needs of either."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from hsadjudicate.history import Direction, Reversal
from hsadjudicate.question import Question
from hsadjudicate.review.aim import Aim
from hsadjudicate.review.answers import PostAnswer
from hsadjudicate.review.cards import FullPost
from hsadjudicate.review.guidelines import Guidelines, get_guidelines
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.schemes import load_scheme

WAIT_SECONDS = 5.0
"""Seconds that a key press waits for another program's write before it reports failure."""


@dataclass(frozen=True)
class SessionPoint:
    """Where a session stood, in its list and on its undo stack."""

    place: int | None
    steps: int
    visit: str


class Labelling(ABC):
    """One person who answers questions on a list of posts, with one of each in hand."""

    def __init__(self, store: Store, aim: Aim) -> None:
        store.wait_at_most(WAIT_SECONDS)
        self._store, self.path, self.aim = store, store.path, aim
        self._steps = 0
        """The actions made or redone since it was opened, less those undone."""

    @property
    @abstractmethod
    def questions(self) -> tuple[Question, ...]:
        """Those in view: the ones that are asked, and their ancestors."""

    @property
    @abstractmethod
    def question(self) -> Question:
        """The one in hand."""

    @property
    @abstractmethod
    def hides_votes(self) -> bool:
        """Whether a post is answered without sight of its votes."""

    @abstractmethod
    def current(self) -> int:
        """The number of the post in hand, or an `InputError`."""

    @abstractmethod
    def card(self) -> FullPost:
        """The current post in full."""

    @abstractmethod
    def answers(self) -> list[PostAnswer]:
        """Where each of `questions` stands on the current post."""

    @abstractmethod
    def take_up(self, name: str) -> None:
        """Put another of `questions` in hand, on the current post."""

    @abstractmethod
    def starting_set(self) -> tuple[str, ...]:
        """The labels that are ticked when a set comes in hand."""

    @abstractmethod
    def reverse(self, direction: Direction, *, whole_post: bool = True) -> Reversal | None:
        """Undo or redo one action, if there is one."""

    @abstractmethod
    def checkpoint(self) -> SessionPoint:
        """Where it stands now, for `way_back` and `resume_at`."""

    @abstractmethod
    def resume_at(self, checkpoint: SessionPoint, question: Question, post: int | None) -> None:
        """Go back to a place, and to the question that was in hand if this is its post."""

    def reading(self) -> AbstractContextManager[object]:
        """Inside it, every read sees the project as it was at one moment."""
        return self._store.reading()

    @property
    def _on_question(self) -> Store:
        return self._store.on(self.question.id)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.question.scheme.labels

    def definitions(self) -> Mapping[str, str]:
        """Those in force, which may have changed since the state was loaded."""
        return load_scheme(self._on_question).definitions

    def guidelines(self) -> Guidelines:
        """The question's own. With no Markdown, it has the first question's."""
        own = get_guidelines(self._on_question)
        if own.markdown:
            return own
        return replace(own, markdown=load_wording(self._store.each_question()[0]).markdown)

    def way_back(self, checkpoint: SessionPoint) -> list[Direction]:
        """The undos or redos that take back what was recorded since, each without `whole_post`."""
        steps = self._steps - checkpoint.steps
        return [Direction.UNDO if steps > 0 else Direction.REDO] * abs(steps)
