"""The decision log's events, and what a post's events amount to.

The meaning depends on the set of events alone, never on their order or times, which is why
merging two logs is a set union.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hsadjudicate.text import fold

EXCLUSION = "(excluded)"
"""What stands for an exclusion where a decision's label would."""


class Kind(StrEnum):
    DECISION = "decision"
    EXCLUDE = "exclude"
    """A decision too: that the post has no label, as it does not belong in the corpus."""
    INCLUDE = "include"
    """It cancels the exclusions that it supersedes, so what those replaced stands again."""
    TAG = "tag"
    UNTAG = "untag"
    NOTE = "note"
    FLAG = "flag"
    UNFLAG = "unflag"
    UNDO = "undo"
    REDO = "redo"
    VOTE = "vote"
    """An annotator's answer, which decides nothing. A decision that it supersedes is undone."""


class Mode(StrEnum):
    OPEN = "open"
    BLIND = "blind"
    REVISED = "revised"
    COPIED = "copied"
    BULK = "bulk"
    TIE_BREAK = "tie-break"
    IMPORTED = "imported"


INDIVIDUAL = {Mode.OPEN, Mode.BLIND, Mode.REVISED, Mode.TIE_BREAK}
"""Modes in which someone is known to have judged this very post."""


class OthersSeen(StrEnum):
    """Whether an adjudicator had another's decision on the post in view when they answered."""

    NO = "no"
    AFTERWARDS = "afterwards"
    """It was hidden, and the answer brought it into view."""
    YES = "yes"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class BulkRule:
    """What a bulk action applied. The first event of its batch records it."""

    kind: str
    """`majority`, `reference` or `label`."""
    raters: Sequence[str]
    """The keys of the raters whose votes made the list of posts, and any majority."""
    label: str | None = None


class Direction(StrEnum):
    UNDO = "undo"
    REDO = "redo"


class Reversal(NamedTuple):
    """An action to undo or redo. What follows `posts` is about its first post."""

    direction: Direction
    batches: tuple[str, ...]
    """Several where it is a visit that answered several questions."""
    posts: int
    post: int
    post_id: str
    kind: Kind
    label: str | None
    """None unless it gave a label, and for a viewer from whom votes are hidden."""
    question: int | None = None
    """The id of the first that it answered."""
    answers: int = 1
    """The number of questions that it answered."""
    edits: tuple[Kind, ...] = ()
    """The kinds of event that came between its answers, such as a flag."""


class Event(NamedTuple):
    uuid: str
    kind: Kind
    batch: str
    adjudicator: str
    created_at: str
    post: int | None = None
    label: str | None = None
    mode: Mode | None = None
    note: str = ""
    supersedes: tuple[str, ...] = ()
    basis: str | None = None
    target: str | None = None
    tag: str | None = None
    why: str | None = None
    """The reason for an exclusion."""
    question: int | None = None
    """The id of the question that a label answers. Every other event belongs to the post."""
    undone: bool = False
    """Derived: an undo of its batch is in force, or it is a decision that became a vote."""

    @property
    def decides(self) -> bool:
        """Whether it is a decision, for a label or to exclude the post."""
        return self.mode is not None

    @property
    def answer(self) -> str:
        """A decision's label, or `EXCLUSION`."""
        return self.label or EXCLUSION

    @property
    def revealed(self) -> bool:
        """Whether it is a blind answer after which the votes were shown."""
        return self.mode is Mode.BLIND and "revealed" in json.loads(self.basis or "{}")

    @property
    def guidelines(self) -> str | None:
        """The key of the guidelines that a decision was made under, where that is on record."""
        key: str | None = json.loads(self.basis or "{}").get("guidelines")
        return key

    @property
    def round(self) -> str:
        """The name of a vote's round, which is empty if it has none."""
        return str(json.loads(self.basis or "{}").get("round", ""))

    @property
    def rater_key(self) -> str:
        """The key that a vote's rater had where it was cast."""
        return str(json.loads(self.basis or "{}").get("rater", self.adjudicator))

    @property
    def others_seen(self) -> OthersSeen:
        """Format 1 did not record it, so there only a blind answer is known to be independent."""
        unrecorded = OthersSeen.NO if self.mode is Mode.BLIND else OthersSeen.UNKNOWN
        return OthersSeen(json.loads(self.basis or "{}").get("others_seen", unrecorded))


@dataclass(frozen=True)
class History:
    """One post's events that bear on one question, undone ones included."""

    events: tuple[Event, ...] = ()
    beside: tuple[Event, ...] = ()
    """The post's decisions on the other questions."""

    @classmethod
    def on(cls, question: int, events: Sequence[Event]) -> "History":
        """From all of a post's events."""
        own = tuple([event for event in events if event.question in (None, question)])
        if len(own) == len(events):
            return cls(own)
        return cls(own, tuple(event for event in events if event.question not in (None, question)))

    def _cancelled(self, events: Sequence[Event]) -> set[str]:
        """The exclusions that were taken back, also by a later answer to another question."""
        cancelled = {uuid for e in events if e.kind is Kind.INCLUDE for uuid in e.supersedes}
        if self.beside:
            replaced = {uuid for e in self.beside if not e.undone for uuid in e.supersedes}
            replaced -= {uuid for event in events if event.question for uuid in event.supersedes}
            cancelled |= replaced & {event.uuid for event in events if event.kind is Kind.EXCLUDE}
        return cancelled

    def current(self, kind: Kind | None = None) -> list[Event]:
        """The events that are neither undone nor superseded, by adjudicator.

        They are those of one kind, or else the decisions, exclusions among them.
        """
        events = [event for event in self.events if not event.undone]
        if cancelled := self._cancelled(events):
            events = [event for event in events if event.uuid not in cancelled]
        superseded = {uuid for event in events for uuid in event.supersedes}
        standing = [
            event
            for event in events
            if (event.kind is kind if kind else event.decides) and event.uuid not in superseded
        ]
        return sorted(standing, key=lambda event: (event.adjudicator, event.uuid))

    def tags(self) -> list[str]:
        """Everyone's tags in alphabetical order, with one spelling of each."""
        spellings = sorted(str(event.tag) for event in self.current(Kind.TAG))
        return [tag for _, tag in sorted({fold(tag): tag for tag in spellings}.items())]

    def why_excluded(self) -> list[str]:
        return sorted({event.why for event in self.current(Kind.EXCLUDE) if event.why})

    def by(self, adjudicator: str) -> "History":
        """One adjudicator's part. Its current decision stands even after another's tie-break."""
        events, beside = (
            tuple(event for event in part if event.adjudicator == adjudicator)
            for part in (self.events, self.beside)
        )
        return History(events, beside)

    def current_on_post(self) -> list[Event]:
        """The current decisions on every question."""
        every = (*self.events, *self.beside)
        others = (History.on(q, every) for q in sorted({e.question or 0 for e in self.beside}))
        return [*self.current(), *(e for other in others for e in other.current() if e.question)]

    def was_revealed(self, answer: Event) -> bool:
        """Whether the votes were shown after this blind answer, or after the post's last."""
        later = (event.revealed for event in self.beside if event.adjudicator == answer.adjudicator)
        return answer.revealed or (answer.mode is Mode.BLIND and any(later))

    def notes(self) -> list[Event]:
        """The notes in force. An adjudicator's own later note replaces their decision's."""
        written = self.current(Kind.NOTE)
        authors = {event.adjudicator for event in written}
        attached = [event for event in self.current() if event.adjudicator not in authors]
        return [event for event in [*attached, *written] if event.note]

    def first_answers(self) -> dict[str, Event]:
        """Each adjudicator's first own answer, the only one that can be independent of the others'.

        An answer that brought another's into view stays the first even if it is undone.
        Someone whose copies of the project hold different first answers has none, and nor has
        someone whose first answer was to exclude the post.
        """
        own = [
            event
            for event in self.events
            if event.mode in INDIVIDUAL
            and (not event.undone or event.others_seen is OthersSeen.AFTERWARDS)
        ]
        uuids = {event.uuid for event in own}
        firsts = defaultdict(list)
        for event in own:
            if event.mode in (Mode.OPEN, Mode.BLIND) and uuids.isdisjoint(event.supersedes):
                firsts[event.adjudicator].append(event)
        return {
            name: min(events)
            for name, events in firsts.items()
            if len({event.label for event in events}) == 1 and events[0].label
        }
