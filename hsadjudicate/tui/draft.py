"""The answer in the making: a set's ticks, and what was typed to find a label. None is stored."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from hsadjudicate.question import Question
from hsadjudicate.review.cards import FullPost
from hsadjudicate.review.labelling import Labelling
from hsadjudicate.scheme import label_key
from hsadjudicate.tui.spans import votes_by_label


@lru_cache(maxsize=1024)
def as_found(text: str) -> str:
    """The text without what is awkward to type: case, accents, width and the true minus sign."""
    letters = unicodedata.normalize("NFKD", label_key(text)).replace("\N{MINUS SIGN}", "-")
    return re.sub("[\u0300-\u036f]", "", letters)


@dataclass(frozen=True)
class Draft:
    """It belongs to one question of one post, and `following` starts anew at any other."""

    question: Question
    post: int | None = None
    order: tuple[str, ...] = ()
    """The labels: a scale's in order, others by votes. It holds still, as the digits follow it."""
    start: frozenset[str] = frozenset()
    ticks: frozenset[str] = frozenset()
    typed: str = ""
    at: int = 0
    """The place, among those `found`, of the label that Enter takes."""

    def following(self, session: Labelling, card: FullPost | None) -> "Draft":
        """The draft for what is now in hand."""
        question, scheme = session.question, session.question.scheme
        start = frozenset(session.starting_set() if card and scheme.multi else ())
        post = card.row.post.number if card else None
        if self.is_for(question, post):
            ticks = self.ticks if self.is_changed else start
            return replace(self, question=question, start=start, ticks=ticks)
        # A blind answer's digit must mean the same once the votes are in view.
        cast = card.votes if card and not (session.hides_votes or scheme.ordinal) else ()
        votes = votes_by_label(vote.label for vote in cast)
        order = sorted(scheme.labels, key=lambda label: -votes[label])
        # What was typed before the first paint must not leave only its end to be found.
        typed = self.typed if self.post is None else ""
        return Draft(question, post, tuple(order), start, start, typed)

    def given_up(self) -> "Draft":
        return replace(self, ticks=self.start, typed="", at=0)

    def is_for(self, question: Question, post: int | None) -> bool:
        own = self.question.key, self.question.scheme.labels, self.post
        return own == (question.key, question.scheme.labels, post)

    @property
    def is_changed(self) -> bool:
        return self.ticks != self.start

    @property
    def answer(self) -> str:
        return self.question.scheme.answer_of(self.ticks)

    def toggled(self, label: str) -> "Draft":
        return replace(self, ticks=self.ticks ^ {label})

    def with_typed(self, text: str) -> "Draft":
        return replace(self, typed=text, at=0)

    def found(self) -> list[str]:
        """The label that was typed, those that start so, those with a word that does, the rest."""
        wanted, exact = as_found(self.typed), self.question.scheme.find_label(self.typed)
        word = re.compile(rf"\b{re.escape(wanted)}")

        def distance(label: str) -> tuple[bool, ...]:
            text = as_found(label)
            return (
                label != exact,
                text != wanted,
                not text.startswith(wanted),
                not word.search(text),
            )

        found = [label for label in self.order if wanted in as_found(label) or label == exact]
        return sorted(found, key=distance) if self.typed else list(self.order)
