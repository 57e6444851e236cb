"""The command that most likely comes next. Each is offered only where the project allows it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.inference.follow_ups import unasked_posts
from hsadjudicate.keywords import unused_name
from hsadjudicate.models.hypotheses import hypotheses
from hsadjudicate.models.installation import lacking_libraries
from hsadjudicate.models.panels import PANELS
from hsadjudicate.project.annotation_steps import Annotation, Step
from hsadjudicate.records import Role
from hsadjudicate.review.deciding import adjudicator_name
from hsadjudicate.state.assigned import can_be_handed_out
from hsadjudicate.state.filters import Filter, Status
from hsadjudicate.state.question_state import LABELLED, QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import select_on_any
from hsadjudicate.state.vote_hints import require_untelling
from hsadjudicate.store.assignments import has_assignments, list_draws
from hsadjudicate.store.database import Store
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.posts import posts_without_text
from hsadjudicate.store.votes import posts_voted_by, posts_without_vote
from hsadjudicate.text import counted

Given = Mapping[str, Any]
"""A command's options, by their keywords."""
States = Sequence[QuestionState]
"""Every question, or the one that was named."""

_SCOPE = ("split", "where", "raters")
_SHARE = (*_SCOPE, "adjudicator", "shard", "overlap", "blind")
_CARRIED = {
    **dict.fromkeys(["review", "demo", "queue", "decide", "export"], _SHARE),
    **dict.fromkeys(["stats", "report", "quality"], _SCOPE),
    "compare": ("split", "where"),
    "rule": ("split", "where"),
    "alt-test": ("split", "where"),  # Its --raters would leave the model out.
}
"""The options of a command that still hold for the next. Elsewhere these have other senses."""


@dataclass(frozen=True)
class NextStep:
    """A command to suggest. `purpose` finishes "Next, ...", and `words` follow `hsadjudicate`."""

    purpose: str
    words: tuple[str, ...]


Rule = Callable[[Store, States, Given], NextStep | None]


def _question(given: Given) -> tuple[str, ...]:
    return ("--question", given["question"]) if given.get("question") else ()


def command(given: Given, *words: str) -> tuple[str, ...]:
    """A `review` or an `export`, with the options given that it takes."""
    name = ["--as", given["adjudicator"]] if given.get("adjudicator") else []
    blind = ["--blind"] if given.get("blind") and words[0] == "review" else []
    return (*words, *_question(given), *Scope.words(given), *Filter.words(given), *name, *blind)


def _panel_that_runs(store: Store, snapshot: QuestionState) -> str | None:
    """`mixed` needs the labels' definitions, and `multilingual` a reference to learn from."""
    try:
        hypotheses("nli", snapshot.scheme)
    except InputError:
        from hsadjudicate.inference.training_set import reference_can_teach

        return "multilingual" if reference_can_teach(store, snapshot) else None
    return "mixed"


def _add_models(store: Store, states: States, given: Given) -> NextStep | None:
    snapshot, raters = states[0], states[0].raters + states[0].excluded
    if len(snapshot.raters) > 1 or any(rater.provenance for rater in raters) or lacking_libraries():
        return None
    if len(posts_without_text(store)) == len(snapshot):
        return None
    panel = _panel_that_runs(store, snapshot)
    if not panel or {model.name for model in PANELS[panel]} & {rater.name for rater in raters}:
        return None
    language = " for English" if panel == "mixed" else ""
    words = ("infer", *_question(given), "--panel", panel)
    return NextStep(f"download and run three models{language}", words)


def _is_on_samples(store: Store, snapshot: QuestionState, model: int) -> bool:
    posts = posts_voted_by(store, model)
    return bool(len(posts) and snapshot.samples.drew(posts[posts < len(snapshot)]).all())


def _add_missing_votes(store: Store, states: States, given: Given) -> NextStep | None:
    snapshot = states[0]
    models = [rater for rater in snapshot.raters + snapshot.excluded if rater.provenance]
    # A server's address is never stored, so a bare `infer` could not reach it.
    if lacking_libraries() or any(model.is_served for model in models):
        return None
    # It would also run on every post a model that was meant for a sample.
    if snapshot.samples and any(_is_on_samples(store, snapshot, model.id) for model in models):
        return None
    voted = np.bincount(snapshot.all_patterns.rater, minlength=len(snapshot.raters))
    for number, rater in enumerate(snapshot.raters):
        if rater.provenance and voted[number]:
            examples = list(snapshot.examples.get(rater.id, ()))
            unasked = unasked_posts(store, rater.name, rater.is_prompted, examples)
            if snapshot.included(unasked.others(posts_without_vote(store, rater.id))).any():
                return NextStep("add the models' missing votes", ("infer", *_question(given)))
    return None


def _listed(store: Store, states: States, given: Given, **filters: Any) -> Ints:
    """The posts that `review` would list. There are none if it would refuse the options."""
    scope = Scope.take(dict(given))
    selection = Filter.of(shard=given.get("shard"), overlap=given.get("overlap"), **filters)
    for state in states:
        scope = scope.settled(store, state)
        try:
            if selection.audit or given.get("blind"):
                require_untelling(store, state, scope)
        except InputError:
            return np.empty(0, dtype=np.int64)
    name = adjudicator_name(given.get("adjudicator")) if selection.shard else None
    return select_on_any(
        store, scope.with_its_votes(store, states), scope, selection.settled(), name
    )


def _settle_conflicts(store: Store, states: States, given: Given) -> NextStep | None:
    posts = len(_listed(store, states, given, status=Status.CONFLICT, order="file"))
    words = command(given, "review", "--status", "conflict")
    return NextStep(f"settle {counted(posts, 'conflict')}", words) if posts else None


def _answer_audit(store: Store, states: States, given: Given) -> NextStep | None:
    if states[0].audit is None:
        return None
    unanswered = _listed(store, states, given, status=Status.UNDECIDED, audit=True)
    conflicts = [state.marked(Mark.CONFLICT, unanswered) for state in states]
    posts = int((~np.any(conflicts, axis=0)).sum())  # Those need a tie-break.
    words = command(given, "review", "--audit")
    return NextStep(f"answer {counted(posts, 'post')} of the audit", words) if posts else None


def _review(store: Store, states: States, given: Given) -> NextStep | None:
    posts = len(_listed(store, states, given, status=Status.UNDECIDED, order="file"))
    words = command(given, "review")
    return NextStep(f"decide the queue's {counted(posts, 'post')}", words) if posts else None


def _review_parents(store: Store, states: States, given: Given) -> NextStep | None:
    """A follow-up that was named may be waiting for its parent's answers."""
    above: list[QuestionState] = []
    given = {**given, "question": None}
    while (parent := (above[0] if above else states[0]).parent) is not None:
        above.insert(0, parent)
    posts = len(_listed(store, above, given, status=Status.UNDECIDED, order="file")) if above else 0
    purpose = f"decide the {counted(posts, 'post')} that this follow-up waits for"
    return NextStep(purpose, command(given, "review")) if posts else None


def _export(store: Store, states: States, given: Given) -> NextStep:
    words = command(given, "export", unused_name("gold", ".csv"))
    return NextStep("write the final labels", (*words, "--all-questions") if states[1:] else words)


def _report(store: Store, states: States, given: Given) -> NextStep | None:
    words = ("report", unused_name("agreement", ".html"), *_question(given), *Scope.words(given))
    return NextStep("write up the agreement", words) if any(x.raters for x in states) else None


def _compare(store: Store, states: States, given: Given) -> NextStep | None:
    state, posts = states[0], {**given, "raters": None}
    scope = Scope.of(raters=given.get("raters")).for_each(states)[0]
    chosen = map(state.raters.__getitem__, scope.chosen(state))
    models = [rater.name for rater in chosen if rater.role is Role.MODEL][:2]
    if len(models) < 2 or any(name.startswith("-") for name in models):
        return None
    words = ("compare", *models, *_question(given), *Scope.words(posts))
    return NextStep("see where two models differ", words)


def _split(store: Store, states: States, given: Given) -> NextStep | None:
    is_due = len(states[0].splits) == 1 and states[0].has_final().any()
    words = ("split", "train=70", "dev=10", "test=20")
    return NextStep("make splits that keep copies together", words) if is_due else None


def _release(store: Store, states: States, given: Given) -> NextStep | None:
    words = ("release", unused_name("dataset"), *_question(given))
    has_labels = states[0].has_final().any()
    return NextStep("prepare the dataset to publish", words) if has_labels else None


def _first_assignment(store: Store, states: States, given: Given) -> NextStep | None:
    """For raw posts, on which there is no vote and no decision."""
    if has_assignments(store) or any(x.raters or x.marked(LABELLED).any() for x in states):
        return None
    words = ("assign", "NAME1", "NAME2", "--per-post", "2", "--out", unused_name("sheets"))
    has_text = can_be_handed_out(store, states[0]).any()
    return NextStep("hand the posts out to your annotators", words) if has_text else None


def _annotate(store: Store, states: States, given: Given) -> NextStep | None:
    is_copy = store.setting("annotator")
    return NextStep("label the posts of this copy", ("annotate",)) if is_copy else None


def _annotation(*steps: Callable[[Annotation], Step]) -> Rule:
    """The first of these that applies, in a project in which posts were handed out."""

    def first(store: Store, states: States, given: Given) -> NextStep | None:
        if not (draws := list_draws(store)):
            return None
        work = Annotation(store, states[0], draws)
        return next((NextStep(*found) for step in steps if (found := step(work))), None)

    return first


_DECIDING = (_settle_conflicts, _answer_audit, _review, _review_parents)
_RETURNED = _annotation(Annotation.add_new_posts, Annotation.fill_gaps, Annotation.see_progress)
_UNDER_WAY = _annotation(Annotation.fill_gaps, Annotation.collect)
_USUALLY = (_annotate, _first_assignment, _UNDER_WAY, _add_models, *_DECIDING, _export)
_PILOTED = _annotation(Annotation.try_guidelines, Annotation.start_main_round)
_AFTER: dict[str, Sequence[Rule]] = {
    "import": (_add_missing_votes, _RETURNED, *_USUALLY),
    "merge": (_RETURNED, *_USUALLY),
    "guidelines": (_PILOTED, *_USUALLY),
    "audit": (_answer_audit, _settle_conflicts, _report),
    "review": (_answer_audit, _settle_conflicts, _export),
    "stats": (_PILOTED, _add_models, *_DECIDING, _compare, _report),
    "compare": (*_DECIDING, _report),
    "alt-test": (_report,),
    "export": (_report, *_DECIDING),
    "report": (*_DECIDING, _split, _release, _export),
    "split": (_release, *_USUALLY),
}


def next_step(store: Store, states: States, after: str, given: Given) -> NextStep | None:
    """The first step that applies, of those that follow the command `after`."""
    store, carried = store.on(states[0].question.id), ("question", *_CARRIED.get(after, ()))
    kept = {keyword: given[keyword] for keyword in carried if keyword in given}
    steps = (step(store, states, kept) for step in _AFTER.get(after, _USUALLY))
    return next(filter(None, steps), None) if len(states[0]) else None
