"""One question in memory, as a few numbers per post: what filters and exports work on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels, Mask, Patterns
from hsadjudicate.errors import InputError
from hsadjudicate.question import Question
from hsadjudicate.records import ANNOTATORS, PEOPLE, SOURCES, Origin, Role
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.columns import Columns
from hsadjudicate.state.final_labels import Undecided
from hsadjudicate.store.audit import Audit
from hsadjudicate.store.database import Store
from hsadjudicate.store.non_votes import NonVotes
from hsadjudicate.store.outcomes import Mark, Outcomes
from hsadjudicate.store.raters import StoredRater
from hsadjudicate.store.rule import FinalRule
from hsadjudicate.store.samples import Samples
from hsadjudicate.store.vote_choice import VoteChoice
from hsadjudicate.text import listed_some

Posts = Ints | slice
EVERY = slice(None)

_SPELLINGS = {
    Origin.CORRECTED: "adjudicated",
    Origin.BY_MODEL: "adjudicated",
    Origin.PERSON_AND_MODELS: "unanimous",
    Origin.PEOPLE_DIFFER: "unresolved",
    Origin.TOO_FEW_PEOPLE: "unresolved",
}
_SOURCE_OF = np.array([SOURCES.index(_SPELLINGS.get(each, each.name.lower())) for each in Origin])
_SETTLED = {
    Mark.ADJUDICATED: Origin.ADJUDICATED,
    Mark.BY_MODEL: Origin.BY_MODEL,
    Mark.BULK: Origin.BULK,
    Mark.CONFLICT: Origin.CONFLICT,
    Mark.EXCLUDED: Origin.EXCLUDED,
}
_SETTLING = sum(_SETTLED)


def _origins_by_marks() -> Labels:
    """A column for each sum of `_SETTLED`. The second row is for posts that people had settled."""
    origins = np.zeros((2, _SETTLING + 1), np.int8)
    for mark, origin in _SETTLED.items():
        origins[:, np.arange(_SETTLING + 1) & int(mark) > 0] = origin
    origins[1, origins[1] == Origin.ADJUDICATED] = Origin.CORRECTED
    return origins


_BY_MARKS = _origins_by_marks()
_WITHOUT_LABEL = {
    Origin.CONFLICT: Origin.PEOPLE_DIFFER,
    Origin.PEOPLE_DIFFER: Origin.PEOPLE_DIFFER,
    Origin.TOO_FEW_PEOPLE: Origin.TOO_FEW_PEOPLE,
    Origin.EXCLUDED: Origin.EXCLUDED,
    Origin.NOT_APPLICABLE: Origin.NOT_APPLICABLE,
}
"""The origins that give no final label, and what each makes of a follow-up."""
_HAS_LABEL = np.array([each not in _WITHOUT_LABEL for each in Origin])
_UNASKED = np.array([_WITHOUT_LABEL.get(each, Origin.NOT_APPLICABLE) for each in Origin], np.int8)

LABELLED = Mark.ADJUDICATED | Mark.BULK
"""A post whose decisions agree on an answer has one of these marks."""
DECIDED = LABELLED | Mark.CONFLICT | Mark.EXCLUDED
"""A post that has any decision has one of these marks."""


def _some(names: Sequence[str]) -> str:
    return listed_some(names) or "none yet"


def rater_number(raters: Sequence[StoredRater], name: str) -> int:
    """The place of the rater of this name."""
    names = [rater.name for rater in raters]
    known = [rater.name for rater in raters if rater.role is not Role.UNKNOWN]
    if name not in known:
        raise InputError(f'There is no rater "{name}". The raters are {_some(known)}.')
    return names.index(name)


class ModelLabels(NamedTuple):
    """For each post: the answer that `rule model` gave it, and whether it gave one."""

    code: Labels
    exists: Mask


@dataclass(eq=False)
class FollowUp:
    """What a follow-up's state has besides."""

    parent: "QuestionState"
    closed: Patterns
    """The raters whose own answers close it. The label is 1 where they voted on it all the same."""
    unasked: Patterns
    """The votes that apply only because their rater has no vote on some ancestor."""
    decided: Labels
    marks: NDArray[np.uint16]
    """Each post's own outcome, which counts only while the question applies."""


@dataclass(eq=False)
class QuestionState(ABC):
    """`split`, `pattern`, `decided` and `marks` have a row per post.

    Answers are held as `Scheme.code`, which for a set takes 64 bits. A follow-up holds only the
    votes that apply. Votes are fixed when it is loaded, and `apply` brings decisions up to date.
    """

    question: Question
    scheme: Scheme
    """The question's, except in a member of a set, or `with_not_applicable`."""
    raters: tuple[StoredRater, ...]
    """Without the `excluded`, whose votes are not in `patterns`."""
    excluded: tuple[StoredRater, ...]
    rule: FinalRule
    model_labels: ModelLabels | None
    splits: tuple[str, ...]
    split: Ints
    first_split: Ints
    """The one that each post came with. A split that is gone has a number after the `splits`."""
    is_handed_out: bool
    """Whether `assign` gives the project's posts to annotators."""
    splittings: int
    """How often `split` has moved posts."""
    pattern: Ints
    all_patterns: Patterns
    """With the votes of the `excluded`, who are numbered after the `raters`."""
    decided: Labels
    marks: NDArray[np.uint16]
    audit: Audit | None
    non_votes: NonVotes
    samples: Samples
    abstentions: dict[int, int]
    """By the rater's id: the answers that were imported as no vote."""
    examples: Mapping[int, Ints]
    """By a model's id: the examples in its prompt and their copies, on which it has no vote."""
    votes_revision: int
    log_revision: int
    bulk_raters: frozenset[str]
    """The names of the raters whose votes a bulk action in force may have read."""
    deciding: frozenset[int]
    """The ids of the raters in whose name posts were decided."""
    columns: Columns
    follow_up: FollowUp | None
    ignores_exclusions: bool = False
    choice: VoteChoice | None = None
    """Which votes it holds, if not all those that count."""
    counting: "QuestionState | None" = None
    """With a `choice`: the question with the votes that count, which give the final labels."""
    has_chosen_rounds: bool = False
    """Whether an earlier round's votes chose the posts of some of its own. See `RoundChecks`."""
    _derived: list["QuestionState"] = field(default_factory=list, init=False)
    """The states that were made from this one, and follow its decisions."""

    @cached_property
    @abstractmethod
    def undecided(self) -> Undecided: ...

    @abstractmethod
    def has_any(self, codes: Labels, labels: Sequence[str]) -> Mask:
        """Whether each answer is, or for a set holds, one of these labels."""

    @cached_property
    def patterns(self) -> Patterns:
        return self.all_patterns.of_raters([True] * len(self.raters) + [False] * len(self.excluded))

    @cached_property
    def _example(self) -> Ints:
        """A post of each pattern. Nothing reads a pattern that no post has any more."""
        example = np.zeros(self.patterns.size, np.int64)
        example[self.pattern] = np.arange(len(self))
        return example

    @property
    def parent(self) -> "QuestionState | None":
        return self.follow_up.parent if self.follow_up else None

    def __len__(self) -> int:
        return len(self.pattern)

    def as_mask(self, posts: Ints) -> Mask:
        """Whether each post is among these. Those imported since it was loaded are passed over."""
        return np.bincount(posts, minlength=len(self))[: len(self)] > 0

    def is_current(self, store: Store) -> bool:
        stored = store.revision("votes_revision"), store.revision("log_revision")
        return stored == (self.votes_revision, self.log_revision)

    def apply(self, outcomes: Outcomes, posts: Posts | None = None) -> None:
        """Take in new outcomes, after the parent has. `posts` also has those that changed there."""
        own = self.follow_up or self
        own.decided[outcomes.post], own.marks[outcomes.post] = outcomes.decided, outcomes.marks
        self._follow(outcomes.post if posts is None else posts)

    def is_changed_by(self, outcomes: Outcomes) -> bool:
        """Whether `apply` would change any of its own."""
        own, posts = self.follow_up or self, outcomes.post
        return bool(
            ((own.decided[posts] != outcomes.decided) | (own.marks[posts] != outcomes.marks)).any()
        )

    def _follow(self, posts: Posts) -> None:
        if self.follow_up:
            applies, marks = self.applies(posts), self.follow_up.marks[posts]
            self.marks[posts] = np.where(applies, marks, marks & int(Mark.FLAGGED | Mark.EXCLUDED))
            self.decided[posts] = np.where(applies, self.follow_up.decided[posts], self._nothing)
        self._pass_on(posts)

    def _pass_on(self, posts: Posts) -> None:
        for other in self._derived:
            other.log_revision = self.log_revision
            other.bulk_raters, other.deciding = self.bulk_raters, self.deciding
            other._follow(posts)

    def _fields(self) -> dict[str, Any]:
        """For a state that is made from this one."""
        return {each.name: getattr(self, each.name) for each in fields(QuestionState) if each.init}

    @property
    def _nothing(self) -> np.integer:
        return np.uint64(0) if self.scheme.multi else np.int8(NO_LABEL)

    def marked(self, mark: Mark, posts: Posts = EVERY) -> Mask:
        """Whether each post has any of these marks."""
        return self._marks_among(int(mark), posts).astype(np.bool_)

    def _marks_among(self, bits: int, posts: Posts) -> NDArray[np.integer]:
        return self.marks[posts] & (
            bits & ~Mark.EXCLUDED.value if self.ignores_exclusions else bits
        )

    def included(self, posts: Posts = EVERY) -> Mask:
        """Whether each post is in the corpus, which an excluded one is not."""
        return ~self.marked(Mark.EXCLUDED, posts)

    @property
    def reference(self) -> StoredRater | None:
        """The reference, which is rater 0 if there is one."""
        return self.raters[0] if self.raters and self.raters[0].role is Role.REFERENCE else None

    def rater_number(self, name: str) -> int:
        if any(rater.name == name for rater in self.excluded):
            raise InputError(f'"{name}" is excluded. `hsadjudicate raters include` undoes that.')
        return rater_number(self.raters, name)

    def in_split(self, split: str | None, posts: Posts = EVERY) -> Mask:
        if split is None:
            return np.ones(len(self.split[posts]), dtype=np.bool_)
        if split not in self.splits:
            raise InputError(f'There is no split "{split}". The splits are {_some(self.splits)}.')
        return np.equal(self.split[posts], self.splits.index(split))

    @cached_property
    def has_vote(self) -> Mask:
        """Per pattern: whether anyone voted."""
        return np.diff(self.patterns.starts) > 0

    @cached_property
    def has_human_vote(self) -> Mask:
        """Per pattern: whether anyone but a model voted."""
        votes = self.patterns.of_raters([rater.role in PEOPLE for rater in self.raters])
        return np.bincount(votes.row, minlength=votes.size) > 0

    def answers_of(self, rater: int) -> tuple[Labels, Mask]:
        """Per pattern: a rater's vote, and whether there is one, which a set's code cannot tell."""
        own = self.patterns.only([rater])
        codes, exists = np.full(own.size, self._nothing), np.zeros(own.size, np.bool_)
        codes[own.row], exists[own.row] = own.label, True
        return codes, exists

    def left_to_model(self, posts: Posts = EVERY) -> Mask:
        """Whether each post's final label is that of `rule model`, until it is decided."""
        if self.model_labels is None:
            return np.zeros(len(self.split[posts]), np.bool_)
        whole = self if self.counting is None else self.counting
        return self.model_labels.exists[posts] & ~whole.has_human_vote[whole.pattern[posts]]

    @property
    def has_model_labels(self) -> bool:
        """Whether it or an ancestor is under `rule model`."""
        above = self.parent is not None and self.parent.has_model_labels
        return self.model_labels is not None or above

    def rests_on_model(self, posts: Posts = EVERY) -> Mask:
        """Whether `rule model` gave each post its label, or one that opens or closes the question.

        Nothing is scored against such a label.
        """
        own = np.equal(self.origin(posts), Origin.MODEL.value)
        return own if self.parent is None else own | self.parent.rests_on_model(posts)

    def count_closed_by_model(self, posts: Posts = EVERY) -> int:
        """The posts on which a follow-up is not applicable by a label of `rule model`."""
        if not self.has_model_labels:
            return 0
        return int(np.count_nonzero(self.is_closed(posts) & self.rests_on_model(posts)))

    @cached_property
    def awaits_annotators(self) -> Mask:
        """Per pattern: whether no person has voted, on a question that annotators are answering.

        Studies hand out a sample of their posts, and the rest are nothing to adjudicate. A
        follow-up that a decision opens has no annotator to wait for.
        """
        is_under_way = self.is_handed_out and not self.follow_up and self.has_human_vote.any()
        return ~self.has_human_vote & bool(is_under_way)

    def not_annotated(self) -> Mask:
        """The undecided posts that `awaits_annotators`, on this question or its first ancestor."""
        if self.parent is not None:
            return self.parent.not_annotated()
        is_open = ~self.marked(DECIDED) & ~self.left_to_model()
        return np.asarray(self.awaits_annotators[self.pattern] & is_open)

    @cached_property
    def settled_by_people(self) -> Mask:
        """Per pattern: whether the people's votes alone give a final label."""
        return np.isin(self.undecided.origin, [Origin.UNANIMOUS, Origin.MAJORITY])

    @cached_property
    def settled_by_votes(self) -> Mask:
        """Per pattern: whether the votes give a final label."""
        return np.asarray(_HAS_LABEL[self.undecided.origin])

    @cached_property
    def with_excluded(self) -> Self:
        """The project as if no post or rater were excluded. It follows this one's decisions."""
        whole = copy(self)
        if self.excluded:
            whole = replace(self, raters=self.raters + self.excluded, excluded=())
        if self.follow_up:
            whole.follow_up = replace(self.follow_up, parent=self.follow_up.parent.with_excluded)
        whole.ignores_exclusions, whole._derived = True, []
        whole.counting = None if self.counting is None else self.counting.with_excluded
        self._without_exclusions(whole)
        return whole

    @abstractmethod
    def _without_exclusions(self, whole: Self) -> None:
        """Finish `with_excluded`."""

    def without_decisions(self) -> Self:
        """For the final labels that the votes and the rule alone would give."""
        other = copy(self)
        other.marks = np.zeros_like(self.marks)
        if self.follow_up:
            parent = self.follow_up.parent.without_decisions()
            other.follow_up = replace(self.follow_up, parent=parent)
        return other

    def applies(self, posts: Posts = EVERY) -> Mask:
        """Whether each post is asked the question, as its parent's final label opens it."""
        if self.parent is None or self.question.condition is None:
            return np.ones(len(self.split[posts]), dtype=np.bool_)
        return self.parent.has_any(self.parent.final(posts), self.question.condition.labels)

    def by_rule(self, posts: Posts = EVERY) -> Labels:
        """The label that each post has while it is undecided, if the question applies."""
        by_votes = self.undecided.final[self.pattern[posts]]
        if self.model_labels is None:
            return np.asarray(by_votes)
        return np.where(self.left_to_model(posts), self.model_labels.code[posts], by_votes)

    def final(self, posts: Posts = EVERY) -> Labels:
        """Each post's final label. For a set, only `has_final` tells none from the empty one."""
        settled = self.marked(DECIDED, posts)
        own = np.where(settled, self.decided[posts], self.by_rule(posts))
        return np.where(self.applies(posts), own, self._nothing) if self.follow_up else own

    def origin(self, posts: Posts = EVERY) -> Labels:
        """The `Origin` of each post's final label."""
        pattern = self.pattern[posts]
        origin, marks = self.undecided.origin[pattern], self._marks_among(_SETTLING, posts)
        if self.model_labels is not None:
            origin[self.left_to_model(posts)] = Origin.MODEL
        settled = marks.nonzero()[0]
        corrects = self.settled_by_people[pattern[settled]].view(np.int8)
        origin[settled] = _BY_MARKS[corrects, marks[settled]]
        if self.parent is not None:
            return np.where(self.applies(posts), origin, _UNASKED[self.parent.origin(posts)])
        return origin

    def deciding_origin(self, posts: Posts = EVERY) -> Labels:
        """`origin`, but where the question is not applicable, that of the label which closed it."""
        origin = self.origin(posts)
        if self.parent is None:
            return origin
        return np.where(
            origin == Origin.NOT_APPLICABLE.value, self.parent.deciding_origin(posts), origin
        )

    def deciding_marks(self, posts: Posts = EVERY) -> NDArray[np.uint16]:
        """`marks` in the same way. An answer is the audit's, or blind, only if the parent's is."""
        if self.parent is None:
            return self.marks[posts]
        above, is_closed = self.parent.deciding_marks(posts), self.is_closed(posts)
        own = self.marks[posts] & (above | np.uint16(~(Mark.ANSWERED | Mark.BLIND)))
        return np.where(is_closed, above, own)

    def is_closed(self, posts: Posts = EVERY) -> Mask:
        """Whether the question is not applicable, rather than waiting for its parent's label."""
        return np.equal(self.origin(posts), Origin.NOT_APPLICABLE.value)

    def has_final(self, posts: Posts = EVERY) -> Mask:
        return np.asarray(_HAS_LABEL[self.origin(posts)])

    def source(self, posts: Posts = EVERY) -> Ints:
        """Where each post's final label comes from, as a place in `SOURCES`."""
        return np.asarray(_SOURCE_OF[self.origin(posts)])

    @property
    def sources(self) -> tuple[str, ...]:
        """Those of `SOURCES` that it can have. The last is only a follow-up's."""
        return SOURCES if self.follow_up else SOURCES[:-1]

    def count_sources(self, posts: Posts = EVERY) -> dict[str, int]:
        totals = np.bincount(self.source(posts), minlength=len(self.sources))
        return dict(zip(self.sources, totals.tolist(), strict=True))

    def count_lone_votes(self, posts: Mask | slice = EVERY) -> int:
        """The posts whose final label, by the majority rule, is a single annotator's vote."""
        if self.rule.min_share is None:
            return 0
        votes = self.patterns.of_raters([rater.role in ANNOTATORS for rater in self.raters])
        is_lone = np.bincount(votes.row, minlength=votes.size) == 1
        return int(((self.origin() == Origin.MAJORITY) & is_lone[self.pattern])[posts].sum())

    def count_waiting(self, posts: Mask | slice = EVERY) -> int:
        """The posts that have no final label because the parent has none."""
        return int((~self.applies() & ~self.is_closed() & self.included())[posts].sum())

    def count_left_out(
        self, posts: Posts | Mask = EVERY, raters: Sequence[int] | None = None
    ) -> int:
        """The votes on these posts that do not apply, as their rater's own answers close it."""
        if self.follow_up is None:
            return 0
        closed = self.follow_up.closed.only(range(len(self.raters)) if raters is None else raters)
        voted = closed.row[closed.label == 1]
        return int(np.bincount(voted, minlength=closed.size)[self.pattern[posts]].sum())

    def votes_of(self, pattern: int) -> dict[int, str]:
        """One pattern's answer for each rater who voted, by their number."""
        votes = self.patterns.votes(pattern)
        return {rater: self.scheme.answer(code) for rater, code in votes.items()}

    def _answers(self, codes: Labels, exists: Mask) -> list[str | None]:
        names = {code: self.scheme.answer(code) for code in np.unique(codes[exists]).tolist()}
        pairs = zip(codes.tolist(), exists.tolist(), strict=True)
        return [names[code] if is_there else None for code, is_there in pairs]

    def final_answers(self, posts: Posts = EVERY) -> list[str | None]:
        return self._answers(self.final(posts), self.has_final(posts))

    def decided_answers(self, posts: Posts = EVERY) -> list[str | None]:
        """The answer on which each post's current decisions agree."""
        return self._answers(self.decided[posts], self.marked(LABELLED, posts))
