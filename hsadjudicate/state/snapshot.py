"""A question with one label a post, in memory: what the statistics work on."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Clusters, Counts, Ints, Labels, Mask
from hsadjudicate.agreement.live import Outcome
from hsadjudicate.agreement.soundness import (
    NOT_APPLICABLE_COUNTS,
    NOT_APPLICABLE_IN_A_SET,
    ExampleGap,
    Sampled,
    Soundness,
)
from hsadjudicate.question import NOT_APPLICABLE
from hsadjudicate.records import Fit, Origin, Role
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.final_labels import Undecided, undecided_labels
from hsadjudicate.state.question_state import EVERY, LABELLED, Posts, QuestionState
from hsadjudicate.state.vote_checks import VoteChecks
from hsadjudicate.store.outcomes import Mark

_DECISIONS = [Origin.ADJUDICATED, Origin.CORRECTED, Origin.BULK, Origin.BY_MODEL]
_IS_DECISION = np.array([each in _DECISIONS for each in Origin])
_NONE = np.int8(NO_LABEL)
_ORIGIN_BITS, _LABEL_BITS = 4, 7
"""Room for every `Origin`, and for any of `Labels` and none."""


class OutcomeGroups(NamedTuple):
    """A row for each group of posts that share their votes and their outcome."""

    pattern: Ints
    decided: Labels
    final: Labels
    origin: Ints
    given: Labels
    """`final` with the labels that rest on `rule model`, which figures take for none."""

    def outcome(self, row: int) -> Outcome:
        return Outcome(int(self.decided[row]), int(self.final[row]), int(self.origin[row]))


@dataclass(eq=False)
class Snapshot(QuestionState):
    """A single choice, or one member of a set."""

    set_checks: Callable[[], VoteChecks] | None = None
    """Gives the checks, where they are not its own: for a member, those of its set."""

    def has_any(self, codes: Labels, labels: Sequence[str]) -> Mask:
        wanted = [label in labels for label in self.scheme.labels]
        return np.array([*wanted, False])[codes]  # `NO_LABEL` reads the last.

    @cached_property
    def with_not_applicable(self) -> "Snapshot":
        """A follow-up in which "not applicable" is an answer like any other. Else this one.

        A figure that rests on decisions or final labels needs it, or they would choose its posts.
        """
        return self._with_closed_apart()

    def _with_closed_apart(self) -> "Snapshot":
        if self.follow_up is None:
            return self
        labels = self.scheme.labels
        return self._with_closed_as(Scheme((*labels, NOT_APPLICABLE)), len(labels))

    def _with_closed_as(self, scheme: Scheme, label: int) -> "Snapshot":
        if self.follow_up is None:
            return self
        closed = self.follow_up.closed
        votes = replace(closed, label=np.full_like(closed.label, label))
        own: dict[str, Any] = {
            "scheme": scheme,
            "all_patterns": self.all_patterns.joined(votes),
            "decided": np.empty_like(self.decided),
            "marks": np.empty_like(self.marks),
            "follow_up": None,
            "model_labels": None,
            "set_checks": self.set_checks,
            "counting": self.counting._with_closed_as(scheme, label)
            if isinstance(self.counting, Snapshot)
            else None,
        }
        whole = _WithNotApplicable(
            **self._fields() | own,
            applying=self,
            closed_label=label,
            is_own=np.empty(len(self), np.bool_),
        )
        whole._follow(EVERY)
        self._derived.append(whole)
        return whole

    def code(self, answer: str) -> int:
        """The label that an answer to the question is here."""
        return self.scheme.code(answer)

    def has_own_answer(self, posts: Ints) -> Mask | None:
        """With "not applicable": whether each post's decision is another answer."""
        return None

    def tallies(self, roles: Collection[Role]) -> Ints:
        """Per pattern: the votes for each label by the raters of these roles."""
        votes = self.patterns.of_raters([rater.role in roles for rater in self.raters])
        return votes.tallies(len(self.scheme.labels))

    @cached_property
    def reference_vote(self) -> Labels:
        """Per pattern."""
        return self.patterns.column(0 if self.reference else -1)

    @cached_property
    def undecided(self) -> Undecided:
        if (counting := self.counting) is not None:
            patterns = counting.pattern[self._example]
            return Undecided(
                counting.undecided.final[patterns], counting.undecided.origin[patterns]
            )
        return undecided_labels(self.tallies, self.reference_vote, self.rule.min_share)

    def _without_exclusions(self, whole: Self) -> None:
        vars(whole).pop("with_not_applicable", None)
        whole.checks = self.checks

    @cached_property
    def checks(self) -> VoteChecks:
        """For a follow-up they count closing it as a vote, so that it leaves no gap."""
        if self.set_checks:
            return self.set_checks()
        if self.follow_up:
            return self.with_not_applicable.checks
        raters, labels = self.raters + self.excluded, len(self.scheme.labels)
        return VoteChecks(
            raters, labels, self.all_patterns, self.pattern, self.split, self.first_split
        )

    @cached_property
    def majority_columns(self) -> tuple[str, ...]:
        """The raters whose votes are only the annotators' majority."""
        names = self.checks.majority_columns.names
        return tuple(rater.name for rater in self.raters if rater.name in names)

    def independent(self, chosen: Iterable[int], roles: Collection[Role]) -> list[int]:
        """Those of these raters who have such a role, and are not only the annotators' majority."""
        raters, columns = self.raters, self.majority_columns
        return [n for n in chosen if raters[n].role in roles and raters[n].name not in columns]

    def groups(self, posts: Posts) -> Ints:
        """A key for each post that is equal where the votes and the outcome are."""
        origin = self.origin(posts)
        if self.has_model_labels:
            origin = np.where(self.rests_on_model(posts), np.int8(Origin.MODEL), origin)
        outcome = (self.final(posts) + 1).astype(np.int16) << _ORIGIN_BITS | origin
        return np.asarray(self.pattern[posts] << _LABEL_BITS + _ORIGIN_BITS | outcome)

    @staticmethod
    def ungroup(keys: Ints) -> OutcomeGroups:
        """What each of `groups`' keys stands for."""
        rest, origin = np.divmod(keys, 1 << _ORIGIN_BITS)
        pattern, label = np.divmod(rest, 1 << _LABEL_BITS)
        given, by_model = (label - 1).astype(np.int8), origin == Origin.MODEL.value
        final, origin[by_model] = np.where(by_model, _NONE, given), Origin.TOO_FEW_PEOPLE
        decided = np.where(_IS_DECISION[origin], final, _NONE)
        return OutcomeGroups(pattern, decided, final, origin, given)

    def truth(self, posts: Posts = EVERY) -> Labels:
        """What a model's vote on each post is scored against in the resolved view, if anything."""
        pattern, decided, final, *_ = self.ungroup(self.groups(posts))
        if self.reference is None:
            return final
        return np.where(decided != NO_LABEL, decided, self.reference_vote[pattern])

    def in_decisions(self) -> tuple[str, ...]:
        """The models that people's decisions seem to be taken from."""
        return self.checks.in_decisions(self.with_not_applicable)

    @cached_property
    def test_splits(self) -> tuple[str, ...]:
        """The splits with people's labels. First comes the best to test the fitted models on."""
        fits = filter(None, (rater.fit or rater.tuned_on for rater in self.raters))
        if not (learned := {split for fit in fits for split in fit.splits}):
            return ()
        labelled = self.split[self.has_human_vote[self.pattern] | self.marked(Mark.ADJUDICATED)]
        posts = dict(zip(self.splits, np.bincount(labelled).tolist(), strict=False))
        ranked = sorted(posts, key=lambda name: (name in learned, name != "test", -posts[name]))
        return tuple(filter(posts.get, ranked))

    def _fits(self) -> Iterator[tuple[str, Fit]]:
        return ((rater.name, rater.fit) for rater in self.raters if rater.fit)

    def _soundness(self, posts: Ints, settling: frozenset[Role]) -> Soundness:
        splits = np.flatnonzero(np.bincount(self.split[posts])).tolist()
        present = {None, *(self.splits[split] for split in splits)} if splits else set()
        split = splits[0] if len(splits) == 1 < len(self.splits) else None
        chosen = self.checks.chosen_in(self, split)
        sampled, tuned = self.sampled(posts), ((r.name, r.tuned_on) for r in self.raters)
        return Soundness(
            reference=self.reference.name if self.reference else None,
            fits={name: fit for name, fit in self._fits() if fit.splits & present},
            test_splits=self.test_splits,
            bulk_raters=self.bulk_raters,
            deciding=frozenset(rater.name for rater in self.raters if rater.id in self.deciding),
            majority_columns=self.majority_columns,
            is_near_majority=self.checks.majority_columns.is_near,
            in_reference=self.checks.in_reference,
            in_decisions=self.in_decisions(),
            chosen=chosen._replace(extra_votes=chosen.extra_votes or self.has_chosen_rounds),
            settling=settling,
            answers=self.checks.answers(posts, self.abstentions),
            not_asked=self._not_asked(posts),
            sampled=sampled,
            examples=dict(self._example_gaps(posts, sampled)),
            tuned={name: fit for name, fit in tuned if fit and fit.splits & present},
        )

    def examples_among(self, posts: Ints, model: int) -> Ints:
        """Those that are in a model's prompt, or copies of such."""
        examples = self.examples.get(self.raters[model].id)
        return posts[:0] if examples is None else posts[np.isin(posts, examples)]

    def _example_gaps(self, posts: Ints, sampled: Sampled) -> Iterator[tuple[str, ExampleGap]]:
        for number, rater in enumerate(self.raters):
            if len(examples := self.examples_among(posts, number)):
                if sampled.size(rater.name):  # It would not have been asked about the others.
                    examples = examples[self.samples.drew(examples)]
                voted = posts[(self.patterns.column(number) != NO_LABEL)[self.pattern[posts]]]
                scored = int(np.count_nonzero(self.truth(voted) != NO_LABEL))
                yield rater.name, ExampleGap(len(examples), len(voted), scored or len(voted))

    def due(self, posts: Ints, model: int) -> Ints:
        """Those on which a model's vote is due: no example, nor a follow-up that it closed."""
        if len(examples := self.examples_among(posts, model)):
            posts = posts[~np.isin(posts, examples)]
        if self.follow_up is None:
            return posts
        pattern = self.pattern[posts]
        is_open = self.follow_up.closed.column(model) == NO_LABEL
        is_asked = self.has_vote[pattern] | self._gave_no_vote(posts, model)
        return np.compress(is_open[pattern] & is_asked, posts)

    def _gave_no_vote(self, posts: Ints, model: int) -> Mask:
        return np.isin(posts, self.non_votes.post[self.non_votes.rater == self.raters[model].id])

    def sampled(self, posts: Ints) -> Sampled:
        """The models whose votes on these posts are just those of a random sample of them."""
        if not self.samples:
            return Sampled()
        labelled = posts[self.truth(posts) != NO_LABEL]
        return Sampled(self._sample_sizes(posts), self._sample_sizes(labelled), len(labelled))

    def _sample_sizes(self, posts: Ints) -> dict[str, int]:
        sizes = {}
        for number, rater in enumerate(self.raters):
            if rater.role is Role.MODEL:
                due = self.due(posts, number)
                voted = (self.patterns.column(number) != NO_LABEL)[self.pattern[due]]
                refused = self._gave_no_vote(due, number) & ~voted
                if self.samples.are_exactly(due, voted) and not refused.any():
                    sizes[rater.name] = int(voted.sum())
        return sizes

    def _not_asked(self, posts: Ints) -> frozenset[str]:
        if not (self.follow_up or self.examples):
            return frozenset()
        weight = np.bincount(self.pattern[posts], minlength=self.patterns.size)

        def lacks_none(model: int) -> bool:
            examples = self.pattern[self.examples_among(posts, model)]
            due = weight > np.bincount(examples, minlength=len(weight))
            is_done = self.patterns.column(model) != NO_LABEL
            if self.follow_up:
                is_done |= (self.follow_up.closed.column(model) != NO_LABEL) | ~self.has_vote
            return bool(is_done[due].all())

        return frozenset(
            rater.name
            for n, rater in enumerate(self.raters)
            if rater.role is Role.MODEL
            and (self.follow_up or rater.id in self.examples)
            and lacks_none(n)
        )

    def counts(
        self,
        posts: Ints,
        chosen: Sequence[int],
        clusters: Ints | None = None,
        settling: frozenset[Role] = frozenset(),
    ) -> Counts:
        """These posts, grouped by their outcome and the votes of the raters with these numbers.

        `clusters` has a number for every post of the project, which its cluster shares.
        """
        keys = self.groups(EVERY)[posts] if 2 * len(posts) > len(self) else self.groups(posts)
        distinct, weight = np.unique(keys, return_counts=True)
        pattern, decided, final, origin, _ = self.ungroup(distinct)
        return Counts(
            labels=self.scheme.labels,
            raters=tuple(self.raters[number].rater for number in chosen),
            patterns=self.patterns.take(pattern).only(chosen),
            weight=weight,
            reference=self.reference.name if self.reference else None,
            reference_vote=self.reference_vote[pattern],
            decided=decided,
            final=final,
            origin=origin,
            soundness=self._soundness(posts, settling),
            ordinal=self.scheme.ordinal,
            clusters=None
            if clusters is None
            else Clusters(np.searchsorted(distinct, keys), clusters[posts]),
        )


@dataclass(eq=False, kw_only=True)
class _WithNotApplicable(Snapshot):
    """See `with_not_applicable`. That answer is the `closed_label`."""

    applying: Snapshot
    closed_label: int
    is_own: Mask
    """Whether each post's decision is one of the question's own answers."""

    def has_own_answer(self, posts: Ints) -> Mask | None:
        return self.is_own[posts]

    def _or_closed(self, labels: Labels, is_closed: Mask) -> Labels:
        return np.where(is_closed, np.int8(self.closed_label), labels)

    def _follow(self, posts: Posts) -> None:
        self.marks[posts] = self.applying.deciding_marks(posts)
        is_closed = self.applying.is_closed(posts) & self.marked(LABELLED, posts)
        self.is_own[posts] = self.applying.decided[posts] != NO_LABEL
        self.decided[posts] = self._or_closed(self.applying.decided[posts], is_closed)

    def final(self, posts: Posts = EVERY) -> Labels:
        return self._or_closed(self.applying.final(posts), self.applying.is_closed(posts))

    def origin(self, posts: Posts = EVERY) -> Labels:
        return self.applying.deciding_origin(posts)

    @property
    def has_model_labels(self) -> bool:
        return self.applying.has_model_labels

    def rests_on_model(self, posts: Posts = EVERY) -> Mask:
        return self.applying.rests_on_model(posts)

    def _fits(self) -> Iterator[tuple[str, Fit]]:
        """A model's "not applicable" is its vote on an ancestor, where it may have been fitted."""
        names, above = {rater.name for rater in self.raters}, self.applying.parent
        while above is not None:
            yield from ((r.name, r.fit) for r in above.raters if r.fit and r.name in names)
            above = above.parent
        yield from super()._fits()

    def _soundness(self, posts: Ints, settling: frozenset[Role]) -> Soundness:
        weight = np.bincount(self.pattern[posts], minlength=self.patterns.size)
        shares: dict[str, float] = {}
        if (follow_up := self.applying.follow_up) and len(follow_up.unasked.row):
            lacking, cast = (
                np.bincount(each.rater, weight[each.row], len(self.raters))
                for each in (follow_up.unasked, self.patterns)
            )
            shares = {r.name: lacking[n] / cast[n] for n, r in enumerate(self.raters) if lacking[n]}
        counting = NOT_APPLICABLE_IN_A_SET if self.question.scheme.multi else NOT_APPLICABLE_COUNTS
        return replace(super()._soundness(posts, settling), counting=(counting,), unasked=shares)

    def without_decisions(self) -> Self:
        return replace(super().without_decisions(), applying=self.applying.without_decisions())

    def _without_exclusions(self, whole: Self) -> None:
        super()._without_exclusions(whole)
        whole.applying = self.applying.with_excluded
