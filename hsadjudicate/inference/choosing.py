"""Which models a run of `infer` has, and what the project already has under their names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hsadjudicate.errors import InputError
from hsadjudicate.inference.kinds import kinds_for, provenances
from hsadjudicate.inference.options import InferOptions
from hsadjudicate.inference.provenance import Provenance
from hsadjudicate.inference.voter import RequestedModel
from hsadjudicate.models.panels import DEFAULT_PANEL, PANELS, Model
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.store.database import Store
from hsadjudicate.store.non_votes import raters_with_non_votes
from hsadjudicate.store.questions import ancestors, find_question, question_of
from hsadjudicate.store.raters import StoredRater, list_raters, vote_totals
from hsadjudicate.text import listed


@dataclass(frozen=True)
class _Raters:
    """One question's raters, by name. `voted` has those with a vote or a refusal."""

    question: str
    stored: Mapping[str, StoredRater]
    recorded: Mapping[str, Provenance]
    voted: frozenset[str]

    @classmethod
    def load(cls, store: Store) -> "_Raters":
        raters = list_raters(store)
        ids = {*vote_totals(store), *raters_with_non_votes(store)}
        voted = frozenset(rater.name for rater in raters if rater.id in ids)
        by_name = {rater.name: rater for rater in raters}
        return cls(question_of(store).name, by_name, provenances(raters), voted)

    @property
    def models(self) -> list[Model]:
        return [Model(name, provenance.source) for name, provenance in self.recorded.items()]


_NOBODY = _Raters("", {}, {}, frozenset())


def imported_votes_error(model: Model) -> InputError:
    return InputError(
        f'The rater "{model.name}" holds imported votes, which a model must not add to. '
        f"Give the model another name, as in --model {model.name}2={model.source}."
    )


def requested_models(
    project: Store | None, question: str | None, options: InferOptions, progress: ProgressLog
) -> list[RequestedModel]:
    """The models that the options name, else the question's own, else the default panel.

    Before the panel, a named question takes its parent's models, or another question's. An import
    may be about to make the project, or the question.
    """
    stores = project.each_question() if project else []
    every = {store.question: _Raters.load(store) for store in stores}
    own, parents = _NOBODY, []
    found = project and (find_question(project, question) if question else question_of(project))
    if project and found:
        own = every[found.id]
        parents = [every[parent.question] for parent, _ in ancestors(project.on(found.id))]
    others = [raters for raters in every.values() if raters is not own]
    if options.models:
        models = [_with_source(model, [own, *others]) for model in options.models]
    elif options.panel:
        models = list(PANELS[options.panel])
    else:
        lenders = [*parents, *others] if question else []
        lent = ([m for m in each.models if not each.stored[m.name].excluded] for each in lenders)
        models = own.models or next(filter(None, lent), list(PANELS[DEFAULT_PANEL]))
    _require_named_models(models, options)
    advised: set[str] = set()
    requested = []
    for model in models:
        name, elsewhere = model.name, dict(_votes_elsewhere(model, own, others))
        last, has_votes = own.recorded.get(name), name in own.voted
        if last and not has_votes and last.source != model.source:
            last = None
        rater = own.stored[name].id if name in own.stored else None
        requested.append(
            RequestedModel(
                model, options, progress, question, rater, has_votes, last, elsewhere, advised
            )
        )
    return requested


def _with_source(model: Model, questions: Sequence[_Raters]) -> Model:
    """A name alone is the model that the project has under it."""
    if model.source:
        return model
    voted_first = sorted(questions, key=lambda raters: model.name not in raters.voted)
    known = [each for raters in voted_first for each in raters.models]
    if found := next((each for each in known if each.name == model.name), None):
        return found
    names = list(dict.fromkeys(each.name for each in known))
    alone = f" A name alone is for a model that the project has: {listed(names)}." if names else ""
    raise InputError(f'--model takes NAME=SOURCE, not "{model.name}".{alone}')


def _votes_elsewhere(
    model: Model, own: _Raters, others: Sequence[_Raters]
) -> Iterator[tuple[str, Provenance]]:
    """By question. It refuses a name that, in any question, no model of this version may have."""
    for raters in (each for each in (own, *others) if model.name in each.stored):
        if (provenance := raters.recorded.get(model.name)) is None:
            raise imported_votes_error(model)
        if provenance.kind == Provenance.kind:
            raise InputError(
                f"{model.name} ({provenance.source}) is a kind of model that this version cannot "
                "run. Upgrade hsadjudicate, or name the other models with --model."
            )
        if raters is not own and model.name in raters.voted:
            yield raters.question, provenance


def _require_named_models(models: Sequence[Model], options: InferOptions) -> None:
    """Refuse an option for a model that is not in the run, or that is not of its kind."""
    names = [model.name for model in models]
    for name in (*options.fit_head, *options.prepare, *options.prompts):
        if name not in names:
            raise InputError(f'"{name}" is not in this run, which has {listed(names, "and")}.')
    prompted = [model.name for model in models if kinds_for(model.source)[0].is_prompted]
    for name in options.prompts.keys() - prompted:
        raise InputError(f"{name} takes no prompt. Only a chat: or api: model does.")
    if (options.explain or options.examples) and not prompted:
        flag = "--explain" if options.explain else "--examples"
        raise InputError(f"{flag} is for a chat: or api: model, and this run has none.")
    for name in {*options.fit_head, *options.prepare}.intersection(prompted):
        raise InputError(f"{name} reads each post as it is, with no --fit-head or --prepare.")
