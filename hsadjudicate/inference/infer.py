"""`infer`: check every model, then let each in turn add the votes that it is missing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from hsadjudicate.agreement.counts import Mask
from hsadjudicate.errors import InputError
from hsadjudicate.inference.choosing import imported_votes_error, requested_models
from hsadjudicate.inference.kinds import first_voter, provenances, twin_of, voter_for
from hsadjudicate.inference.options import InferOptions
from hsadjudicate.inference.run import Lacking, ModelRun, RunSummary, wanted_among
from hsadjudicate.inference.training_set import skip_posts_without_text
from hsadjudicate.inference.voter import (
    NotYetError,
    RequestedModel,
    Voter,
)
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.records import Rater, Role
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import posts_without_text
from hsadjudicate.store.questions import require_question
from hsadjudicate.store.raters import add_rater, list_raters, set_provenance, vote_totals
from hsadjudicate.store.samples import SampleEnd, draw_sample, save_sample
from hsadjudicate.text import counted, listed, one_line


def infer(
    path: Path,
    question: str | None,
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
        requested = requested_models(store, question, options, progress)
    if import_files:
        _find(requested)
        for request in requested:
            voter_for(request).check()
        import_files()
    summaries = {}
    with Store.open(path) as store:
        if question is not None:
            store = store.on(require_question(store, question).id)
        skip_posts_without_text(store, progress.notify)
        for summary in _run(store, requested, options, progress):
            progress.result(one_line(str(summary)))
            summaries[summary.name] = summary
    return [summaries[request.name] for request in requested]


def _find(requested: Sequence[RequestedModel]) -> None:
    """Finding is quick and loading may download, so all are found before any is loaded."""
    for request in requested:
        first_voter(request).find()


def _wanted_posts(
    store: Store, state: QuestionState, options: InferOptions, progress: ProgressLog
) -> tuple[Mask, SampleEnd | None]:
    """An excluded post can be drawn, so that no decision brings another into a sample."""
    scope = Scope(split=options.split, where=options.where).settled(store, state)
    if options.sample is None:
        return scope.mask(state), None
    drawn, end = scope.with_excluded(state), None
    drawn[wanted_among(posts_without_text(store), drawn)] = False
    if (posts := int(drawn.sum())) > options.sample:
        drawn, end = draw_sample(store, drawn, options.sample, int(options.seed or 0))
    wanted = drawn & state.included()
    excluded = int(drawn.sum() - wanted.sum())
    progress.say(
        one_line(
            f"The sample has {drawn.sum():,} of {counted(posts, 'post')} ({scope.describe()})"
            + (f", less {excluded:,} excluded." if excluded else ".")
        )
    )
    return wanted, end


def _run(
    store: Store, requested: Sequence[RequestedModel], options: InferOptions, progress: ProgressLog
) -> Iterator[RunSummary]:
    state = load_state(store)
    if not len(state):
        raise InputError("The project has no posts. Name a file to import.")
    wanted, sample = _wanted_posts(store, state, options, progress)
    included = state.included()
    for request in requested:
        first_voter(request).watch_files(store)
    lacking = {each: Lacking.find(store, each, wanted, False, each.earlier) for each in requested}
    busy = [
        request
        for request in requested
        if not request.has_votes
        or len(wanted_among(lacking[request].posts, wanted))
        or _has_changed(store, state, request)
    ]
    yield from (lacking[request].summary(request) for request in requested if request not in busy)
    if not busy:
        return
    _find(busy)
    voters: list[Voter[Any]] = []
    runs: list[ModelRun] = []
    waiting: dict[RequestedModel, NotYetError] = {}
    for request in busy:
        voters.append(voter := voter_for(request))
        try:
            voter.prepare(store, state)
            runs.append(ModelRun(store, voter, wanted, included))
        except NotYetError as error:
            waiting[request] = error
        for question, theirs in request.elsewhere.items():
            if theirs.identity != voter.provenance.identity:
                raise request.taken_error(question)
    if len(waiting) == len(requested):
        raise next(iter(waiting.values()))
    for run in runs:  # Before any model runs, so that nobody comes back to a question.
        run.ask_consent()
    raters = _add_raters(store, voters)
    if sample:
        save_sample(store, sample)
    for run in runs:
        for notice in run.voter.notices(state):
            run.request.notify(notice)
        if twin := twin_of(run.request.name, run.voter.provenance, provenances(state.raters)):
            run.request.notify(
                f"Warning: {run.request.name} will repeat the votes of {twin}, which inflates "
                "agreement. Remove one of them with `hsadjudicate raters remove`."
            )
    for run in runs:
        yield run.run(raters[run.request.name])
    yield from _report_waiting(waiting)


def _has_changed(store: Store, state: QuestionState, request: RequestedModel) -> bool:
    """A rater that lacks nothing needs no model, so a fetched project needs no download."""
    options = request.options
    if options.models or options.panel or request.name in options.fit_head:
        _find([request])
    voter = voter_for(request)
    earlier = voter.earlier
    if earlier is None or voter.asked_to_change(earlier) or (options.refit and voter.learns):
        return True
    change = voter.project_change(earlier, store, state)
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
                raise imported_votes_error(voter.request.model)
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
