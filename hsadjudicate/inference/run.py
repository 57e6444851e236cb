"""One model's pass over the posts: which it is asked about, storing its votes, and its summary."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.inference.follow_ups import rater_of_parent, unasked_posts
from hsadjudicate.inference.kinds import first_voter, provenances
from hsadjudicate.inference.provenance import Provenance
from hsadjudicate.inference.voter import (
    ModelAnswer,
    ModelNonVote,
    ModelVote,
    NotYetError,
    RequestedModel,
    Truncation,
    Voter,
    has_vote,
)
from hsadjudicate.records import NoVote
from hsadjudicate.store.database import Store
from hsadjudicate.store.non_votes import (
    StoredNonVote,
    count_non_votes_by,
    load_non_votes,
    put_non_votes,
)
from hsadjudicate.store.outcomes import count_stale
from hsadjudicate.store.posts import get_posts
from hsadjudicate.store.questions import ancestors
from hsadjudicate.store.raters import list_raters, set_provenance, vote_totals
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.store.votes import StoredVote, posts_without_vote
from hsadjudicate.store.voting import clear_votes, put_votes
from hsadjudicate.text import counted, label_count, listed, votes_and_others


@dataclass(frozen=True)
class RunSummary:
    """What one model did in a run of `infer`.

    `str` gives the line that the command prints. `added` counts its new votes by label, `withheld`
    the posts that it was trained on, and `left` those that `limit` put off. `waiting` is why it
    cannot vote yet. `no_votes` counts the answers that were `refused` or `unreadable`, and
    `skipped` those of earlier runs. `unanswered` counts the posts on which a server failed, and
    `command` goes on with those that are `left`.

    `votes` counts the new votes, which for a set is not the sum of `added`. A follow-up is not
    asked where the model's own vote has `closed` it, nor of a language model where it is
    `unopened`, for lack of its vote on the `parent`. Nor is one asked about its `examples`, which
    counts their copies too.
    """

    name: str
    added: Mapping[str, int] = field(default_factory=dict)
    truncation: Truncation | None = None
    withheld: int = 0
    left: int = 0
    waiting: str | None = None
    notices: tuple[str, ...] = ()
    no_votes: Mapping[str, int] = field(default_factory=dict)
    skipped: int = 0
    unanswered: int = 0
    command: str = "hsadjudicate infer"
    votes: int = 0
    parent: str | None = None
    closed: int = 0
    unopened: int = 0
    examples: int = 0

    def __str__(self) -> str:
        if self.waiting:
            return f"{self.name}: no votes yet."
        no_votes = {**self.no_votes, "unanswered": self.unanswered}
        kinds = [f"{count:,} {kind}" for kind, count in no_votes.items() if count]
        line = f"{self.name}: added no votes"
        if not (self.withheld or self.left or kinds or self.skipped or self.unopened):
            line = f"{self.name}: no votes were missing"
        if self.added:
            shares = ", ".join(label_count(label, count) for label, count in self.added.items())
            line = f"{self.name}: added {counted(self.votes, 'vote')} ({shares})"
            if cut := self.truncation:
                line += f"; {counted(cut.posts, 'post')} truncated at {cut.max_tokens} tokens"
        if kinds:
            line += f". No vote: {listed(kinds, 'and')}"
        if self.skipped:
            line += f". --retry asks again about {counted(self.skipped, 'post')} that got no vote"
        if self.closed:
            line += (
                f". Not asked about {counted(self.closed, 'post')} that its own answers rule out"
            )
        if self.unopened:
            line += (
                f". Left {counted(self.unopened, 'post')} until it has a vote on {self.parent} "
                "there"
            )
        if self.examples:
            posts = counted(self.examples, "post")
            line += f". Not asked about its examples and their copies ({posts})"
        if self.withheld:
            line += (
                f". Left {counted(self.withheld, 'post')} without its vote, as it was trained or "
                "validated on those texts"
            )
        if self.left:
            line += f". Run `{self.command}` for the other {counted(self.left, 'post')}"
        return f"{line}."


def wanted_among(posts: Ints, wanted: Mask) -> Ints:
    """Those that are marked. Posts imported since the mask was made are not in it."""
    known = posts[posts < len(wanted)]
    return known[wanted[known]]


class Lacking(NamedTuple):
    """A model's posts without a vote, and what its summary says of those that it leaves alone."""

    posts: Ints
    """Those that it is to be asked about, also outside the run's choice of posts."""
    skipped: int
    parent: str | None
    closed: int
    unopened: int
    examples: int

    @classmethod
    def find(
        cls,
        store: Store,
        request: RequestedModel,
        wanted: Mask,
        anew: bool,
        provenance: Provenance | None,
    ) -> "Lacking":
        """`anew` takes no account of the votes that it has. `provenance` is how it will vote."""
        retry, is_prompted = request.options.retry, first_voter(request).is_prompted
        own = provenance.example_posts() if provenance else ()
        unasked = unasked_posts(store, request.name, is_prompted, own)
        posts = posts_without_vote(store, None if anew else request.rater, retry=retry)
        skipped = 0
        if request.has_votes and not (retry or anew):
            stored = load_non_votes(store)
            refused = unasked.others(stored.post[stored.rater == request.rater])
            skipped = len(wanted_among(refused, wanted))
        lacking = wanted_among(posts, wanted)
        closed, unopened, examples = (int(np.isin(each, lacking).sum()) for each in unasked)
        parent = next((condition.parent for _, condition in ancestors(store)), None)
        return cls(unasked.others(posts), skipped, parent, closed, unopened, examples)

    def summary(self, request: RequestedModel, **done: Any) -> RunSummary:
        return RunSummary(
            request.name,
            notices=tuple(request.notices),
            skipped=self.skipped,
            parent=self.parent,
            closed=self.closed,
            unopened=self.unopened,
            examples=self.examples,
            **done,
        )


def _vote(rater: int, answer: ModelVote) -> StoredVote:
    shares = tuple(answer.probabilities) if answer.probabilities else None
    return StoredVote(
        answer.post.number, rater, answer.label, answer.spelling, shares, answer.reason
    )


class _Work(NamedTuple):
    """The posts to vote on, and how many were left after each narrowing before the last."""

    posts: Ints
    lacking: int
    wanted: int
    eligible: int


class ModelRun:
    """One model's pass over the posts. Each batch of votes is a short transaction of its own.

    Without --refit, it refuses a voter that differs from the rater's last.
    """

    def __init__(self, store: Store, voter: Voter[Any], wanted: Mask, included: Mask) -> None:
        """`wanted` marks the posts to vote on: the `included` ones that the options choose."""
        self.request = request = voter.request
        self.voter = voter
        self._store = store
        self._added: Counter[str] = Counter()
        self._wanted, self._included = wanted, included
        self._answered = 0
        self._no_votes: Counter[NoVote] = Counter()
        self._stored: Provenance | None = None
        self._replaces = True
        self._held: list[ModelAnswer] | None = None
        """Answers that wait for a first vote, as storing them would delete the old ones."""
        self._require_parent()
        if request.rater is not None and request.earlier and request.has_votes:
            changes = voter.provenance.changes_from(request.earlier)
            if changes and not request.options.refit:
                raise InputError(request.refit_advice(changes[0]))
            self._replaces = request.options.refit and (bool(changes) or voter.learns)
            if not self._replaces:
                voter.resume(store, request.rater, request.earlier)

    def _require_parent(self) -> None:
        name, source, above = self.request.name, self.request.model.source, ancestors(self._store)
        if above and self.voter.is_prompted and rater_of_parent(self._store, name) is None:
            parent = above[0][1].parent
            first = replace(self.request, question=parent).command(
                "infer", "--model", f"{name}={source}"
            )
            raise NotYetError(
                "A language model is asked a follow-up only where its own vote opens it, and "
                f"{name} has none on {parent}. First run `{first}`."
            )

    @cached_property
    def _lacking(self) -> Lacking:
        provenance = self.voter.provenance
        return Lacking.find(self._store, self.request, self._wanted, self._replaces, provenance)

    @cached_property
    def _work(self) -> _Work:
        store, options = self._store, self.request.options
        lacking = wanted_among(self._lacking.posts, self._included)
        wanted = wanted_among(lacking, self._wanted)
        eligible = self.voter.eligible(store, wanted)
        passed = int(np.searchsorted(eligible, self._go_on_from()))
        in_turn = np.roll(eligible, -passed) if options.limit else eligible
        return _Work(in_turn[: options.limit], len(lacking), len(wanted), len(eligible))

    @property
    def _place_key(self) -> str:
        return self._store.own_key(f"go_on_from:{self.request.name}")

    def _go_on_from(self) -> int:
        """The post at which `--limit` starts, so that those that failed before it come last."""
        is_new = self.request.rater is None  # A removed rater may have had its name.
        return 0 if is_new else int(self._store.setting(self._place_key) or 0)

    def _keep_place(self) -> None:
        posts, place = self._work.posts, self._go_on_from()
        settled = self._added.total() if self.request.options.retry else self._answered
        if len(posts) == self._work.eligible:
            place = 0
        elif settled < len(posts):
            place = int(posts[-1]) + 1
        if place != (self._store.setting(self._place_key) or 0):
            with self._store.writing():
                self._store.set_setting(self._place_key, place)

    def _at_stake(self) -> str:
        """What replacing the rater's votes would delete, such as `680 votes`."""
        store, rater = self._store, self.request.rater
        if not self._replaces or rater is None or not self.request.has_votes:
            return ""
        return votes_and_others(vote_totals(store).get(rater, 0), count_non_votes_by(store, rater))

    def _command(self) -> str:
        """The one that goes on from this run, with the same posts."""
        options = self.request.options
        retry = ["--retry"] if options.retry else []
        return self.request.command("infer", *options.choice_of_posts(), *retry)

    def ask_consent(self) -> None:
        request, posts, old = self.request, self._work.posts, self._at_stake()
        if (len(posts) or old) and (what := self.voter.needs_consent(self._store, posts)):
            if old:
                what += f" --refit deletes all that it has: {old}."
            (request.progress.say if request.options.yes else request.progress.confirm)(what)

    def run(self, rater: int) -> RunSummary:
        store, request, work = self._store, self.request, self._work
        stale, old = count_stale(store), self._at_stake()
        self._held = [] if old and len(work.posts) else None
        truncation = self.voter.vote(store, work.posts, partial(self._record, rater))
        self._record(rater, [])
        if self._held is not None:
            request.notify(f"{request.name} gave no new vote, so it keeps all that it had: {old}.")
        self._keep_place()
        if old and self._stored and len(work.posts) < work.lacking:
            notice = f"--refit removed the old votes of {request.name}: {old}."
            if (outside := work.lacking - work.wanted) and not request.options.sample:
                notice += (
                    f" Run `{request.command('infer')}` for the {counted(outside, 'post')} outside "
                    f"{shlex.join(request.options.choice_of_posts())}."
                )
            request.notify(notice)
        if (more := count_stale(store) - stale) > 0:
            request.notify(
                f"{counted(more, 'decided post')} became stale, as {request.name} now votes "
                "otherwise. The decisions still count, but not as audit answers until you confirm "
                f"them in `{request.command('review', '--status', 'stale')}`. Blind answers are "
                "not affected."
            )
        scheme = load_scheme(store)
        added = Counter(x for answer in self._added.elements() for x in scheme.labels_in(answer))
        return self._lacking.summary(
            request,
            added={label: added[label] for label in scheme.labels if self._added},
            votes=self._added.total(),
            truncation=truncation,
            withheld=work.wanted - work.eligible,
            left=work.eligible - len(work.posts),
            no_votes={kind.value: self._no_votes[kind] for kind in NoVote if self._no_votes[kind]},
            unanswered=len(work.posts) - self._answered,
            command=self._command(),
        )

    def _record(self, rater: int, answers: Sequence[ModelAnswer]) -> None:
        store, provenance = self._store, self.voter.provenance
        if self._held is not None:
            self._held += answers
            if not has_vote(answers):
                return
            answers, self._held = self._held, None
        with store.writing():
            if self._stored is None:
                self._begin(rater)
            self._require(rater, provenance)
            if self._stored and self._stored != provenance:  # It may count what the votes cost.
                set_provenance(store, rater, provenance.to_json())
            # An import may have changed a text while the model was reading the old one.
            now = get_posts(store, [answer.post.number for answer in answers])
            current = [each for each in answers if now[each.post.number].text == each.post.text]
            votes = [_vote(rater, each) for each in current if isinstance(each, ModelVote)]
            put_votes(store, votes)
            others = [each for each in current if isinstance(each, ModelNonVote)]
            put_non_votes(store, [StoredNonVote(p.number, rater, k, s) for p, k, s in others])
        self._stored = provenance
        self._answered += len(answers)
        self._added.update(vote.label for vote in votes)
        self._no_votes.update(each.kind for each in others)

    def _begin(self, rater: int) -> None:
        """Old votes stay until the transaction that brings the first new ones."""
        earlier = self.request.earlier if self.request.has_votes else None
        self._require(rater, earlier or self.voter.provenance)
        if self._replaces:
            clear_votes(self._store, rater)
            self.voter.save(self._store, rater)
        set_provenance(self._store, rater, self.voter.provenance.to_json())

    def _require(self, rater: int, expected: Provenance) -> None:
        stored = provenances(each for each in list_raters(self._store) if each.id == rater)
        if not stored or any(expected.changes_from(now) for now in stored.values()):
            raise HsadjudicateError(
                f"Another command removed or refitted {self.request.name} while this one ran. "
                f"Run `{self.request.command('infer')}` again when it has finished."
            )
