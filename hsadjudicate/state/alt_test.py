"""Running the alt-test on a project's votes, or saying what it lacks."""

from contextlib import suppress

import numpy as np

from hsadjudicate.agreement.alt_test import MIN_POSTS, AltTest
from hsadjudicate.agreement.counts import Counts, Labels
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.set_raters import SetAltTest
from hsadjudicate.agreement.soundness import SETTLED_COLUMN, UNPAIRED_TICKS
from hsadjudicate.agreement.statistic import Doubts, merged
from hsadjudicate.errors import InputError
from hsadjudicate.keywords import within
from hsadjudicate.records import PEOPLE, Role
from hsadjudicate.report.alt_test import AltTestResults
from hsadjudicate.state.quality import set_votes
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.round_checks import with_rounds_checked
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.set_statistics import doubts_of_set
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.statistics import caption_of, own_counts, own_posts
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import has_unpaired_ticks
from hsadjudicate.store.questions import list_questions
from hsadjudicate.text import counted, listed_some


class TooFewVotesError(InputError):
    """The votes in scope cannot carry the test. The message says what is missing."""


def _model_number(store: Store, snapshot: QuestionState, name: str) -> int:
    models = [rater.name for rater in snapshot.raters if rater.role is Role.MODEL]
    if name not in models and name not in (rater.name for rater in snapshot.excluded):
        known = f"The models are {listed_some(models)}." if models else "The project has none yet."
        if list_questions(store)[1:]:
            question, known = snapshot.question.name, listed_some(models) or "none yet"
            raise InputError(
                f'"{name}" is no model of the question "{question}", which has {known}. `infer` '
                "and `import --predictions` add one, with --question."
            )
        raise InputError(
            f'"{name}" is not a model. {known} `infer` and `import --predictions` add one.'
        )
    return snapshot.rater_number(name)


def _missing(test: AltTest, model: str) -> str:
    if not test.shared:
        return "It leaves out one annotator at a time, and these votes name no annotator."
    name, most = max(test.shared.items(), key=lambda item: item[1])
    return (
        f"It needs an annotator with {MIN_POSTS} posts on which {model} and another human voted "
        f"too. {name} has the most, {most:,}, and so lacks {MIN_POSTS - most}."
    )


def _prepared(
    state: QuestionState, scope: Scope, humans: Counts, model: int
) -> tuple[AltTest, Labels]:
    """With the model's answer for each of its groups of posts."""
    if state.scheme.multi:
        own = state.patterns.only([model])
        said, has_vote = np.zeros(own.size, own.label.dtype), np.diff(own.starts) > 0
        said[own.row] = own.label
        return SetAltTest(set_votes(state, scope, humans), has_vote), said
    # The same posts give the same rows, whoever is counted.
    posts = own_posts(state, np.flatnonzero(scope.mask(state)))
    said = members_of(state)[0].counts(posts, [model]).patterns.column(0)
    return AltTest(humans, said), said


def gather_alt_test(
    store: Store, snapshot: QuestionState, scope: Scope, model: str, epsilon: float
) -> AltTestResults:
    """The scope's raters choose the humans. Decisions and final labels have no part in it."""
    within("--epsilon", epsilon, 0, 1)
    number, snapshot = _model_number(store, snapshot, model), with_rounds_checked(store, snapshot)
    humans = own_counts(members_of(snapshot)[0], scope).among(PEOPLE)
    if len(humans.raters) < 2:
        has = listed_some(rater.name for rater in humans.raters)
        raise TooFewVotesError(
            f"The alt-test needs two or more humans on the same posts, and three are better. Here "
            f"there is {f'only {has}' if has else 'none'}."
        )
    if has_unpaired_ticks(store.on(snapshot.question.id)):
        raise TooFewVotesError(f"There is no alt-test, as {UNPAIRED_TICKS}.")
    (test, said), soundness = _prepared(snapshot, scope, humans, number), humans.soundness
    if not test.tested:
        posts = counted(test.posts, "post")
        raise TooFewVotesError(f"The alt-test has {posts} to go on. {_missing(test, model)}")
    # The humans' agreement is the mark to reach, so the test is no sounder than that.
    view = LiveCounts(humans, max_pairs=0, max_people=0).original()
    doubts = doubts_of_set(view) if snapshot.scheme.multi else view.doubts
    if doubts.withheld or Role.MODEL in soundness.settling:
        raise TooFewVotesError(f"There is no alt-test, as {doubts.withheld or SETTLED_COLUMN}.")
    caveats = soundness.of_gaps([model] if test.lacks_votes else [], posts=test.posts)
    caveats += soundness.of_alt_test(model, humans.raters, len(test.tested)) + doubts.caveats
    return AltTestResults(
        model=model,
        epsilon=epsilon,
        place=caption_of(snapshot, scope),
        has_every_post=scope.has_every_post and snapshot.follow_up is None,
        posts=test.posts,
        humans=test.tested,
        too_few_posts=sum(0 < posts < MIN_POSTS for posts in test.shared.values()),
        own=test.run(said, epsilon),
        control=test.run(np.full_like(said, test.commonest), epsilon),
        control_label=snapshot.scheme.answer(test.commonest),
        doubts=Doubts(None, tuple(merged(caveats))),
    )


def gather_alt_tests(
    store: Store, snapshot: QuestionState, scope: Scope, epsilon: float
) -> list[AltTestResults]:
    """For each chosen model that the votes allow it for."""
    tests = []
    for rater in map(snapshot.raters.__getitem__, scope.chosen(snapshot)):
        if rater.role is Role.MODEL:
            with suppress(TooFewVotesError):
                tests.append(gather_alt_test(store, snapshot, scope, rater.name, epsilon))
    return tests
