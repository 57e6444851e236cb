"""`infer`: check every model, then let each in turn add the votes that it is missing."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.inference.kinds import first_voter, kinds_for, provenances, twin_of, voter_for
from hsadjudicate.inference.options import InferOptions
from hsadjudicate.inference.provenance import Provenance
from hsadjudicate.inference.training_set import skip_posts_without_text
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
from hsadjudicate.models.panels import DEFAULT_PANEL, PANELS, Model
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.records import NoVote, Rater, Role
from hsadjudicate.state.loading import load_snapshot
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.non_votes import (
    StoredNonVote,
    count_non_votes_by,
    load_non_votes,
    put_non_votes,
    raters_with_non_votes,
)
from hsadjudicate.store.outcomes import count_stale
from hsadjudicate.store.posts import get_posts
from hsadjudicate.store.raters import add_rater, list_raters, set_provenance, vote_totals
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.store.votes import StoredVote, posts_without_vote
from hsadjudicate.store.voting import clear_votes, put_votes
from hsadjudicate.text import counted, label_count, listed, one_line, votes_and_others


@dataclass(frozen=True)
class RunSummary:
    """What one model did in a run of `infer`.

    `str` gives the line that the command prints. `added` counts its new votes by label, `withheld`
    the posts that it was trained on, and `left` those that `limit` put off. `waiting` is why it
    cannot vote yet. `no_votes` counts the answers that were `refused` or `unreadable`, and
    `skipped` those of earlier runs. `unanswered` counts the posts on which a server failed, and
    `command` goes on with those that are `left`.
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

    def __str__(self) -> str:
        if self.waiting:
            return f"{self.name}: no votes yet."
        no_votes = {**self.no_votes, "unanswered": self.unanswered}
        kinds = [f"{count:,} {kind}" for kind, count in no_votes.items() if count]
        if not (self.added or self.withheld or self.left or kinds or self.skipped):
            return f"{self.name}: no votes were missing."
        line = f"{self.name}: added no votes"
        if self.added:
            shares = ", ".join(label_count(label, count) for label, count in self.added.items())
            line = f"{self.name}: added {counted(sum(self.added.values()), 'vote')} ({shares})"
            if cut := self.truncation:
                line += f"; {counted(cut.posts, 'post')} truncated at {cut.max_tokens} tokens"
        if kinds:
            line += f". No vote: {listed(kinds, 'and')}"
        if self.skipped:
            line += f". --retry asks again about {counted(self.skipped, 'post')} that got no vote"
        if self.withheld:
            line += (
                f". Left {counted(self.withheld, 'post')} without its vote, as it was trained or "
                "validated on those texts"
            )
        if self.left:
            line += f". Run `{self.command}` for the other {counted(self.left, 'post')}"
        return f"{line}."


def _among(posts: Ints, wanted: Mask) -> Ints:
    """Those that are marked. Posts imported since the mask was made are not in it."""
    known = posts[posts < len(wanted)]
    return known[wanted[known]]


def _count_skipped(store: Store, request: RequestedModel, wanted: Mask) -> int:
    """The posts that an earlier run asked about in vain, and that this one leaves alone."""
    if request.options.retry or not request.has_votes:
        return 0
    stored = load_non_votes(store)
    return len(_among(stored.post[stored.rater == request.rater], wanted))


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
        """`wanted` marks the posts to vote on: the `included` ones that pass --where."""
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
        if request.rater is not None and request.earlier and request.has_votes:
            changes = voter.provenance.changes_from(request.earlier)
            if changes and not request.options.refit:
                raise InputError(request.refit_advice(changes[0]))
            self._replaces = request.options.refit and (bool(changes) or voter.learns)
            if not self._replaces:
                voter.resume(store, request.rater, request.earlier)

    @cached_property
    def _work(self) -> _Work:
        store, options = self._store, self.request.options
        rater = None if self._replaces else self.request.rater
        lacking = _among(posts_without_vote(store, rater, retry=options.retry), self._included)
        wanted = _among(lacking, self._wanted)
        eligible = self.voter.eligible(store, wanted)
        passed = int(np.searchsorted(eligible, self._go_on_from()))
        in_turn = np.roll(eligible, -passed) if options.limit else eligible
        return _Work(in_turn[: options.limit], len(lacking), len(wanted), len(eligible))

    @property
    def _place_key(self) -> str:
        return f"go_on_from:{self.request.name}"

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
        options, words = self.request.options, ["hsadjudicate", "infer"]
        for column, value in options.where:
            words += ["--where", f"{column}={value}"]
        return shlex.join([*words, "--retry"] if options.retry else words)

    def ask_consent(self) -> None:
        request, posts, old = self.request, self._work.posts, self._at_stake()
        if (len(posts) or old) and (what := self.voter.needs_consent(self._store, posts)):
            if old:
                what += f" --refit deletes all that it has: {old}."
            (request.progress.say if request.options.yes else request.progress.confirm)(what)

    def run(self, rater: int) -> RunSummary:
        store, request, work = self._store, self.request, self._work
        skipped = 0 if self._replaces else _count_skipped(store, request, self._wanted)
        stale, old = count_stale(store), self._at_stake()
        self._held = [] if old and len(work.posts) else None
        truncation = self.voter.vote(store, work.posts, partial(self._record, rater))
        self._record(rater, [])
        if self._held is not None:
            request.notify(f"{request.name} gave no new vote, so it keeps all that it had: {old}.")
        self._keep_place()
        if old and self._stored and len(work.posts) < work.lacking:
            notice = f"--refit removed the old votes of {request.name}: {old}."
            if outside := work.lacking - work.wanted:
                notice += (
                    f" Run `hsadjudicate infer` for the {counted(outside, 'post')} outside --where."
                )
            request.notify(notice)
        if (more := count_stale(store) - stale) > 0:
            request.notify(
                f"{counted(more, 'decided post')} became stale, as {request.name} now votes "
                "otherwise. The decisions still count, but not as audit answers until you confirm "
                "them in `hsadjudicate review --status stale`. Blind answers are not affected."
            )
        return RunSummary(
            request.name,
            {label: self._added[label] for label in load_scheme(store).labels if self._added},
            truncation,
            withheld=work.wanted - work.eligible,
            left=work.eligible - len(work.posts),
            no_votes={kind.value: self._no_votes[kind] for kind in NoVote if self._no_votes[kind]},
            skipped=skipped,
            unanswered=len(work.posts) - self._answered,
            command=self._command(),
            notices=tuple(request.notices),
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
                "Run `hsadjudicate infer` again when it has finished."
            )


def infer(
    path: Path,
    options: InferOptions,
    progress: ProgressLog,
    import_files: Callable[[], object] | None = None,
) -> list[RunSummary]:
    """A summary for each model, in order. `import_files` is called once they are known to load.

    Whatever can be refused is refused before the first post is read.
    """
    if options.models and options.panel:
        progress.notify(
            f"--model takes the place of --panel, so the {options.panel} panel is not run."
        )
    with Store.open(path) if path.exists() or not import_files else nullcontext() as store:
        requested = _requested_models(store, options, progress)
    if import_files:
        _find(requested)
        for request in requested:
            voter_for(request).check()
        import_files()
    summaries = {}
    with Store.open(path) as store:
        skip_posts_without_text(store, progress.notify)
        for summary in _run(store, requested, Scope(where=options.where)):
            progress.result(one_line(str(summary)))
            summaries[summary.name] = summary
    return [summaries[request.name] for request in requested]


def _find(requested: Sequence[RequestedModel]) -> None:
    """Finding is quick and loading may download, so all are found before any is loaded."""
    for request in requested:
        first_voter(request).find()


def _run(store: Store, requested: Sequence[RequestedModel], scope: Scope) -> Iterator[RunSummary]:
    snapshot = load_snapshot(store)
    if not len(snapshot):
        raise InputError("The project has no posts. Name a file to import.")
    wanted = scope.settled(store, snapshot).mask(snapshot)
    included = snapshot.included()
    for request in requested:
        first_voter(request).watch_files(store)
    busy = [request for request in requested if _has_work(store, snapshot, request, wanted)]
    for request in requested:
        if request not in busy:
            skipped = _count_skipped(store, request, wanted)
            yield RunSummary(request.name, skipped=skipped, notices=tuple(request.notices))
    if not busy:
        return
    _find(busy)
    voters: list[Voter[Any]] = []
    runs: list[ModelRun] = []
    waiting: dict[RequestedModel, NotYetError] = {}
    for request in busy:
        voters.append(voter := voter_for(request))
        try:
            voter.prepare(store, snapshot)
            runs.append(ModelRun(store, voter, wanted, included))
        except NotYetError as error:
            waiting[request] = error
    if len(waiting) == len(requested):
        raise next(iter(waiting.values()))
    for run in runs:  # Before any model runs, so that nobody comes back to a question.
        run.ask_consent()
    raters = _add_raters(store, voters)
    for run in runs:
        for notice in run.voter.notices(snapshot):
            run.request.notify(notice)
        if twin := twin_of(run.request.name, run.voter.provenance, provenances(snapshot.raters)):
            run.request.notify(
                f"Warning: {run.request.name} will repeat the votes of {twin}, which inflates "
                "agreement. Remove one of them with `hsadjudicate raters remove`."
            )
    for run in runs:
        yield run.run(raters[run.request.name])
    yield from _report_waiting(waiting)


def _has_work(store: Store, snapshot: Snapshot, request: RequestedModel, wanted: Mask) -> bool:
    """A rater that lacks nothing needs no model, so a fetched project needs no download."""
    options = request.options
    lacking = posts_without_vote(store, request.rater, retry=options.retry)
    if not request.has_votes or len(_among(lacking, wanted)):
        return True
    if options.models or options.panel or request.name in options.fit_head:
        _find([request])
    voter = voter_for(request)
    earlier = voter.earlier
    if earlier is None or voter.asked_to_change(earlier) or (options.refit and voter.learns):
        return True
    change = voter.project_change(earlier, store, snapshot)
    if change and not options.refit:
        request.notify(request.refit_advice(change))
    return bool(change) and options.refit


def _add_raters(store: Store, voters: Sequence[Voter[Any]]) -> dict[str, int]:
    """All are added before any votes, so that a bare `infer` resumes the whole panel."""
    ids = {}
    with store.writing():
        known, totals = {rater.name: rater for rater in list_raters(store)}, vote_totals(store)
        for voter in voters:
            name, rater = voter.name, known.get(voter.name)
            if rater and not rater.provenance:
                raise _imported_votes_error(voter.request.model)
            ids[name] = rater.id if rater else add_rater(store, Rater(name, Role.MODEL))
            if not (voter.request.has_votes or totals.get(ids[name])):
                set_provenance(store, ids[name], voter.provenance.to_json())
    return ids


def _report_waiting(waiting: Mapping[RequestedModel, NotYetError]) -> Iterator[RunSummary]:
    """One notice for each reason, after the other models' progress has gone by."""
    for reason in dict.fromkeys(map(str, waiting.values())):
        alike = [request for request, error in waiting.items() if str(error) == reason]
        names = listed([request.name for request in alike], "and")
        notice = f"{names} {'is' if len(alike) == 1 else 'are'} waiting. {reason}"
        yield from (RunSummary(each.name, waiting=reason, notices=(notice,)) for each in alike)
        alike[0].progress.notify(notice)


def _imported_votes_error(model: Model) -> InputError:
    return InputError(
        f'The rater "{model.name}" holds imported votes, which a model must not add to. '
        f"Give the model another name, as in --model {model.name}2={model.source}."
    )


def _requested_models(
    store: Store | None, options: InferOptions, progress: ProgressLog
) -> list[RequestedModel]:
    """The models that the options name, else the project's own, else the default panel."""
    raters = {rater.name: rater for rater in list_raters(store)} if store else {}
    totals = vote_totals(store) if store else {}
    recorded = provenances(raters.values())
    own = [Model(name, provenance.source) for name, provenance in recorded.items()]
    panel = PANELS[options.panel] if options.panel else own or PANELS[DEFAULT_PANEL]
    models = options.models or panel
    names = [model.name for model in models]
    for name in (*options.fit_head, *options.prepare, *options.prompts):
        if name not in names:
            raise InputError(f'"{name}" is not in this run, which has {listed(names, "and")}.')
    prompted = [model.name for model in models if kinds_for(model.source)[0].is_prompted]
    for name in options.prompts.keys() - prompted:
        raise InputError(f"{name} takes no prompt. Only a chat: or api: model does.")
    if options.explain and not prompted:
        raise InputError("--explain is for a chat: or api: model, and this run has none.")
    for name in {*options.fit_head, *options.prepare}.intersection(prompted):
        raise InputError(f"{name} reads each post as it is, with no --fit-head or --prepare.")
    refusing = raters_with_non_votes(store) if store else set()
    requested: list[RequestedModel] = []
    advised: set[str] = set()
    for model in models:
        rater, earlier = raters.get(model.name), recorded.get(model.name)
        if rater and not earlier:
            raise _imported_votes_error(model)
        if earlier and earlier.kind == Provenance.kind:
            raise InputError(
                f"{model.name} ({earlier.source}) is a kind of model that this version cannot run. "
                "Upgrade hsadjudicate, or name the other models with --model."
            )
        has_votes = bool(rater and (totals.get(rater.id) or rater.id in refusing))
        if earlier and not has_votes and earlier.source != model.source:
            earlier = None
        number = rater.id if rater else None
        request = RequestedModel(model, options, progress, number, has_votes, earlier, advised)
        requested.append(request)
    return requested
