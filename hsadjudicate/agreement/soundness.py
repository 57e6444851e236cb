"""The one place that decides whether a figure may be shown plainly.

The rule: never, if the votes chose its posts or made its labels, or if it leaves posts out
unsaid. Such a figure is withheld where it would say nothing, and otherwise carries a caveat. Every
output shows the figures as they leave here.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from math import inf
from shlex import quote
from typing import NamedTuple

from hsadjudicate.agreement.statistic import Caveat, Doubts
from hsadjudicate.records import ANNOTATORS, UNKNOWN_RATERS, Fit, Origin, Rater, Role
from hsadjudicate.text import counted

_AUDIT = "use a random audit (hsadjudicate audit 400)"
_REFIT = "run `hsadjudicate infer --refit`, as the posts were split anew"

# Why figures are withheld: a clause that can follow "as", and then the remedy.
CHOSEN_POSTS = (
    "there is no reference, and the votes chose which posts have no final label. Decide the "
    f"undecided posts and the agreed ones too, or {_AUDIT}"
)
CHOSEN_REFERENCE = (
    "the reference labelled only some posts, and it seems that the votes chose them. Label a "
    f"random sample instead, or {_AUDIT}"
)
OWN_BULK = f"a bulk rule made labels from the rater's own votes. Use the pairs' kappas, or {_AUDIT}"
OWN_MAJORITY = (
    "the labels are a majority that holds the rater's own vote. Use `hsadjudicate raters quality`, "
    "which compares each annotator with the others, or take the estimated view, from a random "
    "audit (hsadjudicate audit 400)"
)
OWN_LABELS = f"labels were decided under the model's own name. Have a person decide, or {_AUDIT}"
SETTLED_COLUMN = (
    "the posts were picked by a column that restates these raters' votes. Use a column that does "
    "not come from the votes"
)
OTHERS_SEEN = (
    "each shared post was answered with another adjudicator's decision in view. Share posts with "
    "review --shard and --overlap, or review --blind"
)
CHOSEN_AGAIN = (
    "the earlier round's votes seem to have chosen which posts were asked again, and disputed "
    "posts improve by chance alone. Ask about a random sample, old or new"
)
MADE_OF_VOTES = (
    "the reference is only the annotators' majority. Use the agreement between the groups"
)
UNPAIRED_TICKS = (
    "the import had only each label's count of ticks, not who gave which labels together. Use each "
    "label's figures, or import each rater's own answers"
)
NO_APPLYING_LABELS = (
    "a follow-up's probabilities have no “not applicable”, and with no reference the decisions "
    "would choose their posts. Name a reference, or score them against the annotators' shares"
)
_ASK_THE_PARENT = "Run or import the parent question for them"
UNASKED = (
    "“not applicable” counts here, which a rater with no vote on the parent question cannot have "
    f"said. {_ASK_THE_PARENT}, or use the figures among the votes that apply"
)

UNSETTLED = Caveat(
    "Hard posts are left out, because the annotators differ and nobody has decided.",
    f"Decide them, or {_AUDIT}.",
)
TIES = Caveat(
    "Hard posts are left out, because a group has no majority on them.",
    "Publish their number too.",
)
UNANIMOUS = Caveat(
    "Some labels are only a unanimous vote that includes the rater's own.",
    f"Decide those posts too, or {_AUDIT}.",
)
PART_DECIDED = Caveat(
    "Only some posts were decided, which can flatter the raters.",
    f"Publish the original view, or {_AUDIT}.",
)
PART_CORRECTED = Caveat(
    "Only some of the annotators' labels were checked, which can flatter the models.",
    f"Decide every post, or {_AUDIT}.",
)
BULK = Caveat(
    "Some labels were given in bulk, so they depend on the votes.",
    f"Decide those posts one by one, or {_AUDIT}.",
)
MODELS_LABELS = Caveat(
    "Some posts are model-labelled, as they were decided in a model's name.",
    f"Have a person decide them, or {_AUDIT}.",
)
EXTRA_VOTES = Caveat(
    "Posts with more annotators' votes differ from the rest, as if the first votes chose them.",
    "Measure agreement on the first votes alone, or on a random sample.",
)
MOVED = Caveat(
    "Excluding posts or raters has moved this by over 0.02, or may have.",
    "Report the figure with the excluded too (with_excluded in the JSON).",
)
ABSTAINED = Caveat(
    'Answers such as "unsure" were imported as no vote, so hard posts may be missing.',
    "Publish their number too, or import them as a label of their own.",
)
ONE_SIDED = Caveat(
    "These posts all have the same label, so kappa is low whatever the raters do.",
    "Read the accuracy instead.",
)
FEW_ANNOTATORS = Caveat(
    "Fewer than three annotators could be tested, so the verdict says little of others.",
    "Test three or more, on 50 to 100 shared posts.",
)
OTHERS_UNKNOWN = Caveat(
    "The log cannot tell whether adjudicators saw each other's decisions.",
    "Use review --shard or --blind, or decide --blind.",
)
MORE_TO_EXCLUDE = Caveat(
    "This still counts the unread posts that would be excluded.",
    "Publish it from the original view, where it is exact.",
)
BULK_UNREAD = Caveat(
    "This counts labels given in bulk or by a model, which nobody has read.",
    "Decide them one by one to leave them out.",
)
NOT_APPLICABLE_COUNTS = Caveat(
    "“Not applicable” counts as an answer, so this measures the parent question too.",
    "For this question's own labels, use the agreement among the votes that apply.",
    title="Note",
)
NOT_APPLICABLE_IN_A_SET = replace(
    NOT_APPLICABLE_COUNTS,
    wording="“Not applicable” counts as no for each label, and as an answer of its own for whole "
    "sets, so this measures the parent question too.",
)
ONE_SIDED_LABEL = Caveat(
    "The labels that raters are scored against hold this one always or never, so its kappas are "
    "low whatever they do.",
    "Read the number of answers that hold it instead.",
)

# These are said of some raters.
_UNASKED_LEFT_OUT = Caveat(
    "This leaves out {}, who could not say “not applicable” without a vote on the parent question.",
    f"{_ASK_THE_PARENT}.",
)
_SELDOM_UNASKED = Caveat(
    "{} has no vote on the parent question for a few posts, so could not say “not applicable”.",
    f"{_ASK_THE_PARENT}.",
)
_MISSING_VOTES = Caveat(
    "{} has no vote on some of these posts, which may be the hard ones.",
    "Publish their number too, or get the rest with `hsadjudicate infer`.",
)
_SAMPLE_ONLY = Caveat(
    "{} has votes on only a random sample, so the estimate and its interval are about that sample.",
    "For the whole corpus, get the rest with `hsadjudicate infer`.",
)
_MANY_EXAMPLES = Caveat(
    "{} has no vote on over 1% of these posts, which served as examples and may be the hard ones.",
    "Use fewer --examples, or take them from a split that is not scored, with --fit-split.",
)
_MISSING_PROBABILITIES = Caveat(
    "{} has no probabilities on some of these posts, so their scores leave those out.",
    "Publish their number too.",
)
_CHOSEN_PEOPLE = Caveat(
    "The votes seem to have chosen which posts went to {}.",
    "Measure agreement on a random sample, or leave them out with --raters.",
)
_OWN_DECISIONS = Caveat(
    "{} decided some of the labels that they are scored against.",
    "For a fair score, use `hsadjudicate raters quality`.",
)
_ONLY_A_MAJORITY = Caveat(
    "{} is only the annotators' majority, which inflates agreement.",
    "Publish the annotators' own agreement.",
)
_NEAR_A_MAJORITY = Caveat(
    "{} follows the annotators more closely than an independent rater would.",
    "If it was made from their votes, publish the annotators' own agreement.",
)
_COPIED = Caveat(
    "Some labels match the votes of {} as if they were copied.",
    "Have people label a random sample without seeing the votes.",
)

_ANSWERS_SEEN = Caveat(
    "Some answers were not blind, so the votes of {} may have swayed them.",
    "Answer with `review --audit`, or `decide --blind`.",
)
_LEARNED_FROM_AUDIT = Caveat(
    "{} learned from decisions, which may hold the audit's answers, so the bound is rough.",
    "For an exact one, teach it with other labels.",
)

_ONE_SIDED_POSTS = 30
_FEW_ABSTENTIONS = 0.01
_FEW_EXAMPLES = 0.01
_FEW_UNASKED = 0.05


class Answered(NamedTuple):
    votes: int
    abstentions: int


class Chosen(NamedTuple):
    """Whose posts the votes seem to have chosen."""

    people: frozenset[str] = frozenset()
    tie_breakers: frozenset[str] = frozenset()
    """Those of the people whom a figure on several raters can do without."""
    extra_votes: bool = False
    """Whether the number of annotators on a post goes with its votes."""

    def joined(self, other: "Chosen") -> "Chosen":
        return Chosen(
            self.people | other.people,
            self.tie_breakers | other.tie_breakers,
            self.extra_votes or other.extra_votes,
        )


@dataclass(frozen=True)
class Sampled:
    """The models whose posts `infer --sample` drew, each with the number of those posts."""

    of_all: Mapping[str, int] = field(default_factory=dict)
    of_labelled: Mapping[str, int] = field(default_factory=dict)
    """Those whose posts are a random sample at least of the `labelled`, which scores are on."""
    labelled: int = 0

    def size(self, model: str) -> int | None:
        return self.of_all.get(model) or self.of_labelled.get(model)


class ExampleGap(NamedTuple):
    """A model's example `posts` in scope, and its `votes`, of which so many are `scored`."""

    posts: int
    votes: int
    scored: int

    def is_wide(self, others: float) -> bool:
        return self.posts > _FEW_EXAMPLES * (self.posts + others)


def _adjudicated(origins: Sequence[int]) -> int:
    return origins[Origin.ADJUDICATED] + origins[Origin.CORRECTED]


def _about(caveat: Caveat, names: Iterable[str]) -> tuple[Caveat, ...]:
    return tuple(replace(caveat, raters=(name,)) for name in names)


def missing_votes(models: Iterable[str]) -> tuple[Caveat, ...]:
    """For a figure that leaves out the posts on which these models have no vote."""
    return _about(_MISSING_VOTES, models)


def missing_probabilities(models: Iterable[str]) -> tuple[Caveat, ...]:
    return _about(_MISSING_PROBABILITIES, models)


def of_truth(by_label: Iterable[float], posts: int) -> tuple[Caveat, ...]:
    """For a kappa, from how much of each label there is among those that it is scored against."""
    return (ONE_SIDED,) if posts >= _ONE_SIDED_POSTS and sum(map(bool, by_label)) == 1 else ()


@dataclass(frozen=True)
class Soundness:
    """What is known of how the raters' votes, and the labels that they are scored on, came about.

    Each `origins` below counts posts by the `Origin` of their final label.
    """

    reference: str | None = None
    fits: Mapping[str, Fit] = field(default_factory=dict)
    """The models whose head was fitted on labels of the posts in scope."""
    test_splits: tuple[str, ...] = ()
    """The splits that have labels to score such a model against, best first."""
    bulk_raters: frozenset[str] = frozenset()
    """The raters whose votes a bulk rule read, or may have read."""
    deciding: frozenset[str] = frozenset()
    """The raters under whose name posts were decided."""
    majority_columns: tuple[str, ...] = ()
    """The raters whose votes are only the annotators' majority."""
    is_near_majority: bool = False
    """Whether the reference may have been made from the annotators' votes."""
    in_reference: tuple[str, ...] = ()
    in_decisions: tuple[str, ...] = ()
    """The models that the reference's labels, and the decided ones, seem to be taken from."""
    chosen: Chosen = field(default_factory=Chosen)
    settling: frozenset[Role] = frozenset()
    """The roles whose votes are restated by a column that picked the posts in scope."""
    answers: Mapping[str, Answered] = field(default_factory=dict)
    """For each person, or for none if nobody has abstained."""
    counting: tuple[Caveat, ...] = ()
    """How "not applicable" is counted, if it is."""
    unasked: Mapping[str, float] = field(default_factory=dict)
    """If it is: the share of a rater's votes that come with none on an ancestor, where any do."""
    not_asked: frozenset[str] = frozenset()
    """The models that lack a vote only on their examples, or where they closed the follow-up."""
    sampled: Sampled = field(default_factory=Sampled)
    examples: Mapping[str, ExampleGap] = field(default_factory=dict)
    tuned: Mapping[str, Fit] = field(default_factory=dict)
    """The models that were fine-tuned on a split in scope, and have no vote on what they saw."""

    def of_gaps(
        self, models: Iterable[str], labelled: int | None = None, *, posts: float = inf
    ) -> tuple[Caveat, ...]:
        """`missing_votes`, for those that had a vote to give, unless chance chose their posts.

        A score gives the number of `labelled` posts, which on the screen may have grown since.
        A figure that is on only some of those gives its number of `posts`.
        """
        exempt = {*self.not_asked, *self.sampled.of_all}
        if labelled is not None and labelled <= self.sampled.labelled:
            exempt.update(self.sampled.of_labelled)
        caveats: tuple[Caveat, ...] = ()
        for name in models:
            if name not in exempt:
                caveats += missing_votes([name]) + self._learned(name, self.tuned.get(name))
            elif (gap := self.examples.get(name)) and gap.is_wide(min(gap.scored, posts)):
                caveats += _about(_MANY_EXAMPLES, [name])
        return caveats

    def of_gaps_in_estimate(self, models: Iterable[str], kept: float) -> tuple[Caveat, ...]:
        """The audit's intervals are about the posts that a model voted on, and vanish on those.

        `kept` is the share of the audit's answers that the figure is on.
        """
        caveats: tuple[Caveat, ...] = ()
        for name in models:
            if name in self.sampled.of_all:
                caveats += _about(_SAMPLE_ONLY, [name])
            elif name not in self.not_asked or not (gap := self.examples.get(name)):
                caveats += missing_votes([name])
            elif kept < 1 - _FEW_EXAMPLES or gap.is_wide(gap.votes):
                caveats += _about(_MANY_EXAMPLES, [name])
        return caveats

    def is_unasked(self, name: str | None) -> bool:
        """Whether a rater could not say "not applicable", and so is wrong on every closed post."""
        return self.unasked.get(name or "", 0) > _FEW_UNASKED

    def _can_close(self, raters: Sequence[Rater]) -> list[bool]:
        """The reference is never left out, as decisions take its place."""
        return [r.role is Role.REFERENCE or not self.is_unasked(r.name) for r in raters]

    def counted(self, raters: Sequence[Rater]) -> list[bool]:
        """Whether each counts in a figure on them all.

        Tie-breakers do only if they are needed. So do the unasked, and then it is withheld.
        """
        able = self._can_close(raters) if self.unasked else [True] * len(raters)
        tie_breakers = self.chosen.tie_breakers
        others = [x and r.name not in tie_breakers for x, r in zip(able, raters, strict=True)]
        return next((some for some in (others, able) if sum(some) >= 2), [True] * len(raters))

    def _unasked_left_out(self, raters: Sequence[Rater]) -> tuple[Caveat, ...]:
        able = self._can_close(raters) if self.unasked else []
        left_out = [rater for rater, counts in zip(raters, able, strict=False) if not counts]
        names = (UNKNOWN_RATERS if r.role is Role.UNKNOWN else r.name for r in left_out)
        return _about(_UNASKED_LEFT_OUT, dict.fromkeys(names))

    def of_score(self, rater: Rater, origins: Sequence[int], *, resolved: bool) -> Doubts:
        """In the original or resolved view. `origins` covers the posts that the rater voted on."""
        has_decisions = resolved or self.reference is None
        all_decided = has_decisions and _adjudicated(origins) == sum(origins)
        if self.reference is None:
            labels = self._against_final_labels(rater, origins)
        elif all_decided:
            labels = Doubts()
        else:
            labels = self._against_reference(rater)
            labels = labels.with_caveats(self.of_corrections(origins) if resolved else ())
        if has_decisions and origins[Origin.BY_MODEL]:
            if rater.role is Role.MODEL and rater.name in self.deciding:
                return Doubts(OWN_LABELS)
            labels = labels.with_caveats((MODELS_LABELS,))
        if has_decisions and _adjudicated(origins):
            labels = labels.with_caveats(self._decided_by(rater) + self.of_answers())
        fit, holds_votes = self.fits.get(rater.name), self._holds_votes() and not all_decided
        teachers = [fit.rater] if fit and holds_votes else [None, self.reference]
        labels = labels.with_caveats(self._fitted_on(rater.name, teachers))
        own = self._of_posts([rater])
        return own if own.withheld else labels.with_caveats(own.caveats)

    def _holds_votes(self) -> bool:
        """Whether the labels of undecided posts are made of other raters' votes."""
        return self.reference in (None, *self.majority_columns) or self.is_near_majority

    def _against_reference(self, rater: Rater) -> Doubts:
        if self.is_unasked(self.reference):
            return Doubts(UNASKED)
        if self.reference in self.chosen.people:
            return Doubts(CHOSEN_REFERENCE)
        if rater.role is not Role.MODEL and self.reference in self.majority_columns:
            return Doubts(OWN_MAJORITY)
        is_near = rater.role is not Role.MODEL and self.is_near_majority
        near = _about(_NEAR_A_MAJORITY, [str(self.reference)] if is_near else [])
        gaps = self._abstained([str(self.reference)]) + self._seldom_unasked([str(self.reference)])
        return Doubts(None, near + _about(_COPIED, self.in_reference) + gaps)

    def _against_final_labels(self, rater: Rater, origins: Sequence[int]) -> Doubts:
        is_model = rater.role is Role.MODEL
        is_all_unanimous = 0 < origins[Origin.UNANIMOUS] == sum(origins)
        if (origins[Origin.MAJORITY] or is_all_unanimous) and not is_model:
            return Doubts(OWN_MAJORITY)
        unsettled = origins[Origin.PEOPLE_DIFFER] or origins[Origin.CONFLICT]
        by_people = origins[Origin.UNANIMOUS] + origins[Origin.MAJORITY]
        # Under the majority rule, it was the annotators' votes that left a post without a label.
        if origins[Origin.TOO_FEW_PEOPLE] or (unsettled and not origins[Origin.MAJORITY]):
            return Doubts(CHOSEN_POSTS)
        if origins[Origin.BULK] and rater.name in self.bulk_raters:
            return Doubts(OWN_BULK)
        applies = {
            UNSETTLED: unsettled,
            BULK: origins[Origin.BULK],
            UNANIMOUS: origins[Origin.PERSON_AND_MODELS] or (by_people and not is_model),
            PART_CORRECTED: is_model and by_people and origins[Origin.CORRECTED],
        }
        return Doubts(None, tuple(caveat for caveat, posts in applies.items() if posts))

    def _decided_by(self, rater: Rater) -> tuple[Caveat, ...]:
        is_own = rater.role is Role.HUMAN and rater.name in self.deciding
        return _about(_OWN_DECISIONS, [rater.name] if is_own else [])

    def _of_posts(self, raters: Sequence[Rater]) -> Doubts:
        """For any figure that is limited to the posts on which these raters voted."""
        if any(rater.role in self.settling for rater in raters):
            return Doubts(SETTLED_COLUMN)
        if any(self.is_unasked(rater.name) for rater in raters):
            return Doubts(UNASKED)
        people = {rater.name for rater in raters} & self.chosen.people
        extra = self.chosen.extra_votes and any(rater.role in ANNOTATORS for rater in raters)
        caveats = _about(_CHOSEN_PEOPLE, sorted(people)) + self._abstained(r.name for r in raters)
        caveats += self._seldom_unasked(rater.name for rater in raters) + self.counting
        return Doubts(None, (*caveats, EXTRA_VOTES) if extra else caveats)

    def _seldom_unasked(self, names: Iterable[str]) -> tuple[Caveat, ...]:
        return _about(_SELDOM_UNASKED, filter(self.unasked.__contains__, names))

    def _abstained(self, names: Iterable[str]) -> tuple[Caveat, ...]:
        answers = [self.answers[name] for name in names if name in self.answers]
        votes, abstentions = map(sum, zip(Answered(0, 0), *answers, strict=True))
        return (ABSTAINED,) if abstentions > _FEW_ABSTENTIONS * votes else ()

    def of_corrections(self, origins: Sequence[int]) -> tuple[Caveat, ...]:
        """For any figure that has decisions in the reference's place."""
        by_models = self.of_answers() if _adjudicated(origins) else ()
        by_models += (MODELS_LABELS,) if origins[Origin.BY_MODEL] else ()
        if origins[Origin.BULK]:
            return (BULK, *by_models)
        return (PART_DECIDED, *by_models) if 0 < _adjudicated(origins) < sum(origins) else by_models

    def of_all(self, raters: Sequence[Rater]) -> Doubts:
        """For a figure on these raters' own votes, taken together."""
        left_out = self._unasked_left_out(raters)
        raters = list(compress(raters, self.counted(raters)))
        people = [rater.name for rater in raters if rater.role is not Role.MODEL]
        caveats = _about(_ONLY_A_MAJORITY, (x for x in self.majority_columns if x in people))
        if self.is_near_majority and self.reference in people:
            caveats += _about(_NEAR_A_MAJORITY, [self.reference])
        has_both = self.reference in people and len(people) < len(raters)
        copied = _about(_COPIED, self.in_reference if has_both else ())
        fitted = (
            each for r in raters if r.name in self.fits for each in self._taught_by(r.name, raters)
        )
        return self._of_posts(raters).with_caveats(
            (*(caveats if people[1:] else ()), *copied, *fitted, *left_out)
        )

    def of_majority(self, rater: Rater, annotators: Sequence[Rater]) -> Doubts:
        """For a model or the reference, against the majority of these annotators."""
        if rater.name in self.majority_columns:
            return Doubts(MADE_OF_VOTES)
        if rater.role is Role.REFERENCE and rater.name in self.chosen.people:
            return Doubts(CHOSEN_REFERENCE)
        return self.of_all([rater, *annotators])

    def of_answers(self) -> tuple[Caveat, ...]:
        """For any figure that rests on decisions."""
        return _about(_COPIED, self.in_decisions)

    def of_estimate(self, rater: Rater) -> Doubts:
        """The weights undo the audit's strata, but its answers are among the final labels."""
        fitted = self._fitted_on(rater.name, [None])
        return self._of_posts([rater]).with_caveats(fitted + self._decided_by(rater))

    def where_it_applies(self) -> "Soundness":
        """For the posts whose audit answer is not "not applicable". Nobody had to say it there.

        Asking only where the parent's votes opened it is still a choice among those posts.
        """
        return replace(self, counting=(), unasked={})

    def of_estimates(self, raters: Sequence[Rater]) -> Doubts:
        """For the raters together, with the audit's answers in the place of the first."""
        others = list(compress(raters, self.counted(raters)))[1:]
        return self._of_posts(others).with_caveats(self._unasked_left_out(raters))

    def of_reference(self) -> Doubts:
        """For the reference's own votes against the audit's answers."""
        if self.is_unasked(self.reference):
            return Doubts(UNASKED)
        name = [str(self.reference)]
        chosen = _about(_CHOSEN_PEOPLE, self.chosen.people & {self.reference})
        return Doubts(
            None, chosen + self._abstained(name) + self._seldom_unasked(name) + self.counting
        )

    def of_alt_test(self, name: str, humans: Sequence[Rater], tested: int) -> tuple[Caveat, ...]:
        return self._taught_by(name, humans) + ((FEW_ANNOTATORS,) if tested < 3 else ())

    def _taught_by(self, name: str, raters: Sequence[Rater]) -> tuple[Caveat, ...]:
        """The final labels and a majority column are made of people's votes too."""
        teachers: list[str | None] = [rater.name for rater in raters]
        if any(rater.role is not Role.MODEL for rater in raters):
            teachers += [None, *self.majority_columns]
            teachers += [self.reference] if self.is_near_majority else []
        return self._fitted_on(name, teachers)

    def _fitted_on(self, name: str, teachers: Collection[str | None]) -> tuple[Caveat, ...]:
        fit = self.fits.get(name)
        return self._learned(name, fit) if fit and fit.rater in teachers else ()

    def _learned(self, name: str, fit: Fit | None) -> tuple[Caveat, ...]:
        if fit is None:
            return ()
        whose = f"the labels of {fit.rater}" if fit.rater else "the final labels"
        whose = "these labels" if fit.rater == self.reference else whose
        unseen = [split for split in self.test_splits if not fit.splits & {None, split}]
        remedy = "label new posts in another split" if fit.now_in is None else _REFIT
        remedy = f"use --split {quote(unseen[0])}" if unseen else remedy
        return (Caveat(f"{{}} learned from {whose}.", f"For a fair score, {remedy}.", (name,)),)


def of_adjudicators(shared: int, seen: int, unknown: int) -> Doubts:
    """From the posts that still have two answers, the answers left out, and those in doubt."""
    if seen and not shared:
        return Doubts(OTHERS_SEEN)
    return Doubts(None, (OTHERS_UNKNOWN,) if unknown else ())


def of_known_figure(has_exclusions: bool, unread: int) -> tuple[Caveat, ...]:
    """For a figure of the estimated view that is counted on all posts, as no answer bears on it."""
    return (MORE_TO_EXCLUDE,) if has_exclusions and unread else ()


def of_model_rule(name: str, *, seen: bool, learned: bool, copied: bool) -> tuple[Caveat, ...]:
    """For the bound on the errors among a model's labels."""
    applies = {_ANSWERS_SEEN: seen and not copied, _COPIED: copied, _LEARNED_FROM_AUDIT: learned}
    return tuple(replace(caveat, raters=(name,)) for caveat, holds in applies.items() if holds)


def of_wrong_left(unread: int) -> tuple[Caveat, ...]:
    return (BULK_UNREAD,) if unread else ()


def of_later_posts(covered: int, later: int) -> tuple[Caveat, ...]:
    """For every figure of the estimated view."""
    why = (
        f"The estimates are about the {counted(covered, 'post')} that the audit was drawn from, "
        f"and say nothing of the {later:,} added since."
    )
    return (Caveat(why, "Decide those, or audit them in a project of their own."),) if later else ()
