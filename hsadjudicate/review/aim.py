"""The rule for a key press on the review screen, which holds for an annotator's votes too.

A decision is stored only for the post and question that were on the screen when its key was
pressed, and it overrules only decisions that the reviewer set out to overrule. `Aim.check` holds
that inside the write's transaction. Which input counts as a key press is for `tui/key_gate.py`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from time import perf_counter

from hsadjudicate.errors import InputError
from hsadjudicate.history import Event, Mode
from hsadjudicate.review.cards import FullPost
from hsadjudicate.store.log import Choice

REACTION_SECONDS = 0.5
"""A key that comes so soon after the post changed by itself was meant for what stood there."""

STALL_SECONDS = 1.0
"""A write that takes longer has made the reviewer wonder whether their key arrived."""

_TOO_EARLY = "the key came before the post was on the screen."
_CHANGED = "the post changed just before the key. Read it, and press again."


class WouldOverrule(InputError):
    """The label would go against decisions that the reviewer has not said they mean to change."""

    def __init__(self, decisions: list[Event]) -> None:
        super().__init__("Nothing was stored: the post has a decision for another label.")
        self.decisions = decisions


def _place(card: FullPost) -> tuple[int, int]:
    return card.row.post.number, card.question


def _differs(old: FullPost, new: FullPost) -> bool:
    """Whether it is another post, question or text, or a shown vote has changed. More may come."""
    votes = {vote.rater.name: vote.label for vote in new.votes}
    changed = any(votes.get(vote.rater.name, vote.label) != vote.label for vote in old.votes)
    return changed or (old.row.post, old.question) != (new.row.post, new.question)


class Aim:
    """What the screen has shown, and when. A session with no screen has nothing to check."""

    def __init__(self, adjudicator: str, writes: str = "decision") -> None:
        self._adjudicator, self._writes = adjudicator, writes
        self._pressed_at = inf
        self._on_screen = False
        self._shown: FullPost | None = None
        self._accepted: set[str] | None = None
        self._refused = (inf, inf, "")

    def pressed(self, seconds_ago: float = 0) -> None:
        """Note when the key or click that is now being handled reached the program."""
        self._pressed_at = perf_counter() - seconds_ago

    def open_screen(self) -> None:
        self._on_screen = True
        self._refused = (-inf, inf, _TOO_EARLY)

    def painted(self, card: FullPost | None) -> None:
        """Note what is now on the screen."""
        old, self._shown = self._shown, card
        if self._refused == (-inf, inf, _TOO_EARLY):
            self._refuse(-inf, 0, _TOO_EARLY)
        elif old and card and _place(old) == _place(card) and _differs(old, card):
            self.changed_by_itself()
        if self._accepted is None:
            self.accept(card.row.visibility.history.current() if card else [])

    def choose(self) -> None:
        """The reviewer went to a post on purpose, and may overrule what it is next shown with."""
        self._accepted = None

    def accept(self, decisions: list[Event]) -> None:
        self._accepted = {event.uuid for event in decisions}

    def move_on(self) -> None:
        """The cursor went on by itself, so no decision that it meets was aimed at."""
        self._accepted = set()

    @property
    def may_overrule(self) -> bool:
        return bool(self._accepted)

    def changed_by_itself(self, expected: bool = False) -> None:
        """Another post or text is coming into view. An `expected` one needs no time to notice."""
        self._refuse(-inf, 0 if expected else REACTION_SECONDS, _CHANGED)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keys pressed while a write keeps the screen still were not meant for the next post."""
        start = perf_counter()
        yield
        if perf_counter() - start > STALL_SECONDS:
            self._refuse(start, 0, f"the key came while the last {self._writes} was being written.")

    def _refuse(self, since: float, more_seconds: float, why: str) -> None:
        """No key pressed from `since` until `more_seconds` from now decides anything."""
        self._refused = (since, perf_counter() + more_seconds, why)

    def has_shown(self, stored: FullPost) -> bool:
        return self._shown is not None and not _differs(self._shown, stored)

    def check_post(self, stored: FullPost) -> None:
        """Raise unless the key was meant for the post as it is now stored."""
        if not self._on_screen:
            return
        since, until, why = self._refused
        if since < self._pressed_at < until:
            raise InputError(f"Nothing was stored: {why}")
        if not self.has_shown(stored):
            raise InputError(f"Nothing was stored: {_CHANGED}")

    def check(self, stored: FullPost, choice: Choice) -> None:
        """Raise unless the choice may be recorded on the post as it is now stored."""
        self.check_post(stored)
        overruled = self._overruled(stored, choice) if self._on_screen else []
        if not {event.uuid for event in overruled} <= (self._accepted or set()):
            raise WouldOverrule(overruled)

    def _overruled(self, card: FullPost, choice: Choice) -> list[Event]:
        """The decisions in view that the choice would replace, or turn into a conflict."""
        standing = card.row.visibility.history.current()
        own = [event for event in standing if event.adjudicator == self._adjudicator]
        in_conflict = len(card.row.decided) > 1
        at_stake = own if choice.mode is not Mode.TIE_BREAK and (own or in_conflict) else standing
        return [event for event in at_stake if event.label != choice.label]
