"""The alternative annotator test (Calderon, Reichart and Dror, ACL 2025).

Each human is left out in turn. On each of their posts, they and the model are scored by the share
of the remaining humans who gave the same label, and each wins if its score is at least the other's.
A one-sided t-test asks whether the human's lead is below epsilon.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Labels, Mask
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.records import Role

MIN_POSTS = 30
LEVEL = 0.05
PASSING_RATE = 0.5


@dataclass(frozen=True)
class Comparison:
    """The model against one human. `advantage` is its share of wins on their `n` posts."""

    n: int
    advantage: float
    p: float
    rejected: bool


@dataclass(frozen=True)
class Form:
    """One form of the test, with a comparison for each human."""

    humans: Sequence[Comparison]

    @property
    def winning_rate(self) -> float:
        return sum(each.rejected for each in self.humans) / len(self.humans)

    @property
    def advantage(self) -> float:
        return sum(each.advantage for each in self.humans) / len(self.humans)

    @property
    def passes(self) -> bool:
        return self.winning_rate >= PASSING_RATE

    @property
    def is_shown_worse(self) -> bool:
        """Whether the opposite test finds that half of the humans lead by more than epsilon."""
        return 2 * sum(1 - each.p <= LEVEL for each in self.humans) >= len(self.humans)


class BothForms(NamedTuple):
    published: Form
    balanced: Form

    @property
    def passes(self) -> bool:
        return self.published.passes and self.balanced.passes


class _LeftOut(NamedTuple):
    """One human's posts. Each array has a row for each group of like posts."""

    rows: Ints
    own: Labels
    others: Ints
    posts: Ints


def _p_value(lead: Floats, weight: Floats, n: float, epsilon: float) -> float:
    """With equal weights this is the usual t-test. `n` is the effective number of posts."""
    from scipy import stats  # It takes most of a second, and every summary imports this module.

    mean = float(np.average(lead, weights=weight))
    variance = float(np.average((lead - mean) ** 2, weights=weight))
    if n <= 1:
        return 1.0
    if variance < 1e-20:
        return float(mean >= epsilon)
    return float(stats.t.cdf((mean - epsilon) / math.sqrt(variance / (n - 1)), n - 1))


def balancing(tied: Mask, posts: Ints) -> Floats:
    """One over the frequency of the others' majority label. `tied` labels share the post."""
    shares = tied / tied.sum(axis=1, keepdims=True)
    frequency = posts @ shares
    return np.asarray(shares @ (1 / np.where(frequency > 0, frequency, np.inf)))


class AltTest:
    """`humans` holds the votes of people, and `model` a label for each of its groups of posts."""

    def __init__(self, humans: Counts, model: Labels) -> None:
        votes, labels = humans.patterns, len(humans.labels)
        tallies = votes.tallies(labels)
        kept = (tallies.sum(axis=1) >= 2) & (model != NO_LABEL)
        self.posts = int(humans.weight[kept].sum())
        self.lacks_votes = bool((model[tallies.sum(axis=1) >= 2] == NO_LABEL).any())
        """Whether the model has no vote on some post that two humans voted on."""
        self.commonest = int((humans.weight[kept] @ tallies[kept]).argmax())
        """The label that the humans gave most often on these posts."""
        self.shared: dict[str, int] = {}
        """Each named human's posts that the model and another human voted on."""
        self._left_out: dict[str, _LeftOut] = {}
        entries = np.flatnonzero(kept[votes.row])
        entries = entries[np.argsort(votes.rater[entries], kind="stable")]
        starts = np.searchsorted(votes.rater[entries], np.arange(1, len(humans.raters)))
        for rater, theirs in zip(humans.raters, np.split(entries, starts), strict=True):
            rows, own = votes.row[theirs], votes.label[theirs]
            if rater.role is not Role.UNKNOWN:
                self.shared[rater.name] = int(humans.weight[rows].sum())
            if self.shared.get(rater.name, 0) >= MIN_POSTS:
                others = tallies[rows] - np.eye(labels, dtype=np.int64)[own]
                self._left_out[rater.name] = _LeftOut(rows, own, others, humans.weight[rows])

    @property
    def tested(self) -> list[str]:
        """The humans with enough posts, in the order of each form's comparisons."""
        return list(self._left_out)

    def run(self, said: Labels, epsilon: float) -> BothForms:
        """For a rater with these labels. Someone must be `tested`."""
        return BothForms(*(self._form(said, epsilon, balanced) for balanced in (False, True)))

    def _form(self, said: Labels, epsilon: float, balanced: bool) -> Form:
        from scipy import stats

        found = list(self._compare(said, epsilon, balanced))
        adjusted = stats.false_discovery_control([p for _, _, p in found], method="by")
        rejected = (np.atleast_1d(adjusted) <= LEVEL).tolist()
        return Form([Comparison(*each, no) for each, no in zip(found, rejected, strict=True)])

    def _scores(self, said: Labels) -> Iterator[tuple[Floats, Floats, Ints, Floats]]:
        """For each human's groups of posts: their score, the model's, the posts and `balancing`."""
        for human in self._left_out.values():
            rows, others = np.arange(len(human.rows)), human.others.astype(float)
            balance = balancing(others == others.max(axis=1, keepdims=True), human.posts)
            yield others[rows, human.own], others[rows, said[human.rows]], human.posts, balance

    def _compare(
        self, said: Labels, epsilon: float, balanced: bool
    ) -> Iterator[tuple[int, float, float]]:
        for theirs, its, posts, balance in self._scores(said):
            human_wins, model_wins = theirs >= its, its >= theirs
            each = balance if balanced else np.ones(len(posts))
            weight = each * posts
            n = weight.sum() ** 2 / (weight @ each)
            p = _p_value(human_wins.astype(float) - model_wins, weight, n, epsilon)
            yield int(posts.sum()), float(np.average(model_wins, weights=weight)), p
