"""What `stats` and a report are made from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from hsadjudicate.agreement.bootstrap import FEWEST_CLUSTERS
from hsadjudicate.agreement.counts import Counts
from hsadjudicate.agreement.differing_groups import p_of_no_difference
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.summary import Summary, with_sound_scores
from hsadjudicate.agreement.two_groups import Change
from hsadjudicate.agreement.view import NOTHING_TO_SCORE, Figures, Score, View
from hsadjudicate.question import Condition, Question
from hsadjudicate.records import Fit, Role
from hsadjudicate.report.model_rule import ModelLabelled
from hsadjudicate.report.tried import Tried
from hsadjudicate.store.rule import FinalRule
from hsadjudicate.text import counted, listed, listed_some, shortened

FEW_CLUSTERS = 20
"""With fewer than this, an interval's coverage strays from 95%."""
SMALL = 30
"""With fewer posts than this, a group would come out worst by chance alone."""
MOST_PEOPLE = 6
"""With no model, this many people have rows of their own. More are taken together."""
COUNTING = ", with “not applicable”"
"""The end of a caption."""
_LONGEST_NAME = 41


@dataclass(frozen=True)
class AuditFacts:
    size: int
    seed: int
    strata: int
    outside: int
    """Posts in scope that came after the draw."""
    waiting: int
    """Answers in the sample that cannot be used until an earlier post of it is answered."""
    waiting_on: dict[str, str] | None
    """That post's `split`, `id` and `state`."""
    excluded: int
    """Excluded posts in the usable part of the order."""


@dataclass(frozen=True)
class Adjudicators:
    """Agreement between first answers. The counts are of answers on posts that two answered."""

    view: View
    left_out: int
    """Given with another's decision in view."""
    unknown: int
    """Counted, though the log cannot tell what was in view."""


@dataclass(frozen=True)
class People:
    """Agreement without the models, any majority column and any tie-breaker."""

    annotators: View | None
    """If there are two or more."""
    humans: View | None
    """Theirs with the reference, if there is one."""
    are_all: bool
    """Whether these are all the raters, so that the original view has the same figures."""


@dataclass(frozen=True)
class WithExcluded:
    """The figures with the excluded posts and raters counted."""

    posts: int
    original: View
    people: People


@dataclass(frozen=True)
class Clustering:
    """What every output says about --cluster."""

    column: str
    clusters: int
    """Among the posts in scope."""

    @property
    def warning(self) -> str | None:
        if self.clusters < FEWEST_CLUSTERS:
            return f"That is too few for any interval, which takes {FEWEST_CLUSTERS}."
        return (
            "With so few clusters, they are only rough." if self.clusters < FEW_CLUSTERS else None
        )

    def describe(self, has_estimates: bool) -> str:
        sentences = [
            f"Intervals come from resampling whole clusters of {self.column}: "
            f"{counted(self.clusters, 'cluster')}.",
            self.warning,
        ]
        if self.clusters >= FEWEST_CLUSTERS:
            sentences.append(
                f"A figure has none if it rests on under {FEWEST_CLUSTERS} clusters, "
                "or mostly on one."
            )
        if has_estimates:
            sentences.append(
                "The audit drew single posts from this corpus, so its own estimates are unchanged."
            )
        return " ".join(filter(None, sentences))


def tie_breakers(names: Sequence[str]) -> str:
    return (
        f"Left out of the raters' agreement as {'tie-breakers' if names[1:] else 'a tie-breaker'}, "
        f"whose posts the others' votes chose: {listed_some(sorted(names))}."
    )


def lone_votes(posts: int) -> str:
    return f"The majority is a single annotator's vote on {counted(posts, 'post')}."


@dataclass(frozen=True)
class Recent:
    """The latest reviews, and how many of them changed the label that the post had."""

    reviews: int
    changed: int

    def __str__(self) -> str:
        return f"{self.changed} of the last {counted(self.reviews, 'review')} changed a label."


@dataclass(frozen=True)
class PostsAsked:
    """Posts by what a model made of them. Of the `missing`, the project knows no more."""

    votes: int
    refused: int
    unreadable: int
    missing: int

    @property
    def share_lost(self) -> float | None:
        lost = sum(astuple(self)) - self.votes
        return lost / (self.votes + lost) if self.votes + lost else None

    def cells(self) -> list[str]:
        share = "" if self.share_lost is None else f"{self.share_lost:.1%}"
        return [*(f"{posts:,}" for posts in astuple(self)), share]


@dataclass(frozen=True)
class NonVoteCounts:
    """`by_reference` is by the reference's label, or with no reference by the final label."""

    total: PostsAsked
    by_reference: Mapping[str, PostsAsked]
    unlabelled: PostsAsked
    sample: int | None = None
    """The number of its posts, if they are a random sample of those that it could be scored on."""
    examples: int = 0
    """The posts that are in no count, as they are the examples in its prompt or their copies."""

    def in_total(self) -> "NonVoteCounts":
        return replace(self, by_reference={}, unlabelled=PostsAsked(0, 0, 0, 0))

    def as_json(self) -> dict[str, Any]:
        by_label = {label: asdict(asked) for label, asked in self.by_reference.items()}
        sample = {"sample": self.sample} if self.sample else {}
        examples = {"examples": self.examples} if self.examples else {}
        return {**asdict(self.total), "by_reference": by_label, **sample, **examples}


def about_samples(non_votes: Mapping[str, NonVoteCounts]) -> Iterator[str]:
    """A sentence for each size of sample that some models' votes are on, and on examples."""
    for size in dict.fromkeys(each.sample for each in non_votes.values() if each.sample):
        names = listed_some((name for name, x in non_votes.items() if x.sample == size), most=5)
        yield f"The scores of {names} are on a random sample of {counted(size, 'post')}."
    for name, each in non_votes.items():
        if each.examples:
            posts = counted(each.examples, "post")
            yield f"{name} is not scored on its examples and their copies ({posts})."


@dataclass(frozen=True)
class Majority:
    """The models and the reference against the majority of one group's annotators."""

    posts: int
    ties: int
    """The posts that are left out, as no answer has over half of the group's votes."""
    scores: Mapping[str, Score]
    shared: Mapping[str, Score]
    """The same for a table, in which the models keep to the posts that all of them voted on."""
    is_shared_by_groups: bool
    """Whether those are also posts on which every group has a majority, small ones aside."""


@dataclass(frozen=True)
class Voters:
    """What a group of votes has that a group of posts has not."""

    names: tuple[str, ...]
    guidelines: tuple[int | None, ...]
    """Of a round: the versions that its votes were cast under, with None for an unknown one."""
    views: Mapping[str, View]
    """Their own agreement, under its view's name, if there are two or more of them."""
    majority: Majority


@dataclass(frozen=True)
class RoundChange:
    """From one round's agreement to the next one's."""

    first: str
    second: str
    is_paired: bool
    """Whether it is on the `shared` posts alone, and not on all of each round's."""
    shared: int
    """The posts with two or more votes in both."""
    figures: Mapping[str, Change]


@dataclass(frozen=True)
class Comparisons:
    """Between the groups of a vote's column. Rounds have `changes`, and others `between`."""

    are_rounds: bool
    changes: Sequence[RoundChange] = ()
    between: Mapping[tuple[str, str], Figures] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Group:
    value: str
    posts: int
    counts: Counts
    measure: Callable[[], Mapping[str, View]]
    non_votes: Mapping[str, NonVoteCounts]
    whole: "Group | None" = None
    """Of a follow-up: the same with "not applicable" as an answer."""
    voters: Voters | None = None

    @property
    def clusters(self) -> int | None:
        return self.counts.clusters.number if self.counts.clusters else None

    @property
    def name(self) -> str:
        return shortened(self.value, _LONGEST_NAME) or "(empty)"

    @cached_property
    def views(self) -> Mapping[str, View]:
        """With intervals, which are worked out only for the groups that are shown."""
        people = self.voters.views if self.voters else {}
        if self.whole is None:
            return {**people, **self.measure()}
        later = dict(self.whole.views)
        whole = later.pop("original")
        own = with_sound_scores(self.measure()["original"], whole, self.counts.reference)
        return {**people, "original": own, "with_not_applicable": whole, **later}

    @cached_property
    def outline(self) -> View:
        """The original view without intervals or pairs, to rank by."""
        own = LiveCounts(self.counts, max_pairs=0, max_people=MOST_PEOPLE).original()
        return (
            with_sound_scores(own, self.whole.outline, self.counts.reference) if self.whole else own
        )

    def counts_behind(self, rater: str | None) -> Counts:
        """Those that a `headline` comes from."""
        is_on_final = rater is not None and self.counts.reference is None
        return (self.whole or self).counts if is_on_final else self.counts


def headline(view: View, rater: str | None) -> Statistic:
    """What groups are ranked by: a rater's accuracy, or for None the raters' raw agreement.

    Kappa would not do, as it is 0 or undefined wherever the reference has only one label.
    """
    if rater is None:
        return view.overall.figures["agreement"]
    score = view.comparable.get(rater)
    return score.accuracy if score else Statistic(None, 0, reason=NOTHING_TO_SCORE)


@dataclass(frozen=True)
class Groups:
    column: str
    largest: Sequence[Group]
    """Largest first, or rounds in their order. A column may have more `values` than these."""
    values: int
    comparisons: Comparisons | None = None
    """If the column is a vote's."""

    def worst_first(self, raters: Sequence[str | None]) -> dict[Group, float]:
        """Those that are large enough to rank, each with the mean of these raters' headlines."""
        means = {}
        for group in self.largest:
            figures = [headline(group.outline, rater) for rater in raters if group.posts >= SMALL]
            if sound := [x.value for x in figures if x.value is not None and x.n >= SMALL]:
                means[group] = fmean(sound)
        return dict(sorted(means.items(), key=lambda each: (each[1], each[0].value)))

    def differ(self, rater: str | None) -> float | None:
        """The p-value for no difference in the headline, among those that can be ranked."""
        if self.comparisons:  # The test takes each post to be in one group.
            return None
        ranked = list(self.worst_first([rater]))
        shared = any(rater in group.outline.shared for group in ranked)
        return p_of_no_difference([group.counts_behind(rater) for group in ranked], rater, shared)


@dataclass(frozen=True)
class Applying:
    """What a follow-up's results have besides."""

    condition: Condition
    left_out: int
    """The votes that do not apply."""
    waiting: int
    """The posts that have no final label because the parent has none."""
    whole: "Results"

    def __str__(self) -> str:
        asked = f"This question is asked only if {self.condition}."
        if not self.left_out:
            return f"{asked} Every vote on it applies."
        return (
            f"{asked} Agreement is among the votes that apply, which leaves out "
            f"{counted(self.left_out, 'vote')} whose rater had closed it."
        )


@dataclass(frozen=True)
class Results:
    """The figures of a single choice, or of one label of a set, in one scope."""

    question: Question
    split: str | None
    where: Mapping[str, Sequence[str]]
    """The values that --where chose, by column."""
    scope: str
    """The posts in scope, in words."""
    place: str
    """The posts and votes, for a caption."""
    has_every_post: bool
    summary: Summary
    sources: Mapping[str, int]
    """Posts by where their final label comes from. Only here do the excluded ones count."""
    audit: AuditFacts | None
    blind_answers: int
    changed_after_reveal: int
    fits: Mapping[str, Fit]
    """What the chosen models' heads were fitted on."""
    fitted_here: frozenset[str]
    """The models for which some of that is among these posts."""
    non_votes: Mapping[str, NonVoteCounts]
    """For each chosen model that takes a prompt or lacks a vote."""
    tried: Mapping[str, Tried]
    """By split: what was ever tried on these posts."""
    recent: Recent
    rule: FinalRule
    excluded_raters: tuple[str, ...]
    majority_columns: tuple[str, ...]
    """The reference or chosen raters whose votes are only the annotators' majority."""
    tie_breakers: tuple[str, ...]
    people: People
    with_excluded: WithExcluded | None
    model_labelled: int
    """The posts that were decided only under a model's name."""
    by_model_rule: ModelLabelled | None
    lone_votes: int
    """The posts whose majority is a single vote."""
    top: int | None
    """The most raters or pairs that a table shows."""
    adjudicators: Adjudicators | None = None
    """If there are two or more of them."""
    groups: Groups | None = None
    """Those of --by."""
    clustering: Clustering | None = None
    applying: Applying | None = None
    lacks_chosen: bool = False
    """Whether --raters named only other questions' raters."""
    has_rounds: bool = False
    """Whether the votes may be of several rounds."""

    @property
    def whole(self) -> "Results":
        """For all that rests on decisions: of a follow-up, the results with "not applicable"."""
        return self.applying.whole if self.applying else self

    @property
    def scored(self) -> "Results":
        """Those that the original view's scores come from."""
        return self if self.summary.reference else self.whole

    @cached_property
    def views(self) -> Mapping[str, View]:
        """All that there are, by name."""
        more = self.with_excluded
        views = {
            "annotators": self.people.annotators,
            "humans": self.people.humans,
            **self.summary.views,
            "with_excluded": more and more.original,
            "annotators_with_excluded": more and more.people.annotators,
            "humans_with_excluded": more and more.people.humans,
            "adjudicators": self.adjudicators and self.adjudicators.view,
        }
        return {name: view for name, view in views.items() if view}

    @cached_property
    def shown(self) -> list[str]:
        """The raters whom tables list: the reference, the models, and who else voted most."""
        raters, votes = self.summary.raters, self.summary.distribution
        ranked = sorted(
            raters, key=lambda r: (r.role is Role.HUMAN, r.role is Role.MODEL, -sum(votes[r.name]))
        )
        kept = set(ranked[: self.top])
        return [rater.name for rater in raters if rater in kept]

    @property
    def compared(self) -> Sequence[str | None]:
        """For --by: the models with a score, a few people scored against a reference, or None."""
        scored = {
            name
            for view in self.summary.views.values()
            for name in self.shown
            if name in view.scores and view.accuracy[name].value is not None
        }
        models = [r.name for r in self.summary.raters if r.role is Role.MODEL and r.name in scored]
        people = [r.name for r in self.summary.raters if r.role is Role.HUMAN]
        if models or self.summary.reference is None or len(people) > MOST_PEOPLE:
            return models or [None]
        return [name for name in people if name in scored] or [None]

    @property
    def about_intervals(self) -> str:
        text = "Brackets hold 95% intervals."
        if self.clustering is None:
            return text
        return f"{text} {self.clustering.describe('estimated' in self.summary.views)}"

    @property
    def covered(self) -> str:
        """`400 posts`, or for a follow-up `295 of 400 posts`."""
        posts = counted(self.whole.summary.posts, "post")
        return f"{self.summary.posts:,} of {posts}" if self.applying else posts

    def about_raters(self) -> Iterator[str]:
        """A sentence on each rater, and on the votes, that the people's agreement leaves out."""
        if self.applying:
            yield str(self.applying)
        if self.has_rounds:
            yield "Of a rater's votes in several rounds, the latest counts."
        for name in self.majority_columns:
            yield f"{name} is only the annotators' majority, and no independent rater."
        if self.tie_breakers:
            yield tie_breakers(self.tie_breakers)

    @property
    def exclusions(self) -> str:
        """`3 posts and 1 rater`, or nothing."""
        left_out = {"post": self.excluded_posts, "rater": len(self.excluded_raters)}
        return listed([counted(number, noun) for noun, number in left_out.items() if number], "and")

    def voters(self, role: Role) -> list[str]:
        """The raters of a role who voted on these posts, in the project's order."""
        raters, votes = self.summary.raters, self.summary.distribution
        return [rater.name for rater in raters if rater.role is role and any(votes[rater.name])]

    @property
    def excluded_posts(self) -> int:
        return self.sources["excluded"]

    @property
    def decided(self) -> int:
        return self.sources["adjudicated"] + self.sources["bulk"]
