"""A project's votes, final labels and statistics as DataFrames. Call these while reading."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.view import Overall, View
from hsadjudicate.exporting.asked import applying_votes
from hsadjudicate.exporting.earlier_votes import EarlierVotes
from hsadjudicate.exporting.vote_details import VoteDetails
from hsadjudicate.records import Role
from hsadjudicate.report.results import Comparisons, Results
from hsadjudicate.report.set_results import SetResults, common_of
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import all_posts, get_posts, in_chunks

_OF_A_VOTE = ("split", "id", "rater", "role", "label", "spelling")
_NUMBERS = ("value", "low", "high")
_OF_A_FIGURE = (*_NUMBERS, "n", "reason", "warning")
_Row = tuple[str, str | None, str | None, str | None, Statistic]


def _answers(scheme: Scheme, given: Iterable[str | None]) -> pd.CategoricalDtype:
    """The labels, or the sets that occur."""
    sets = sorted({*filter(None, given)}, key=scheme.code) if scheme.multi else ()
    return pd.CategoricalDtype(list(sets if scheme.multi else scheme.labels))


def votes(store: Store, state: QuestionState, scope: Scope, all_rounds: bool) -> pd.DataFrame:
    """A row per vote that applies, on a post that is not excluded. `excluded` is its rater's."""
    rows = []
    labels, numbers = state.scheme.labels, np.flatnonzero(scope.mask(state))
    raters = {state.raters[n].id: state.raters[n] for n in scope.chosen(state)}
    raters |= {rater.id: rater for rater in scope.excluded_raters(state)}
    unknown, cast = (np.nan,) * len(labels), applying_votes(store, state, numbers)
    details, earlier = VoteDetails([store], all_rounds), EarlierVotes(store, state)
    for chunk in in_chunks(numbers):
        before = earlier.on(chunk if all_rounds else [])
        for post in map(get_posts(store, chunk).__getitem__, chunk):
            for vote in before.get(post.number, []) + next(cast):
                if rater := raters.get(vote.rater):
                    name = None if rater.role is Role.UNKNOWN else rater.name
                    who = (post.split, post.id, name, rater.role.value)
                    shares = vote.probabilities or unknown
                    row = (*who, vote.label, vote.spelling, *shares, rater.excluded, vote.reason)
                    rows.append((*row, *details.cells(store, vote)) if details.columns else row)
    columns = [*_OF_A_VOTE, *(f"p_{x}" for x in labels), "excluded", "reason", *details.columns]
    frame = pd.DataFrame(rows, columns=columns)
    numbered = {name: "Int64" for name, kind in details.columns.items() if kind is int}
    return frame.astype({"label": _answers(state.scheme, frame["label"]), **numbered})


def final_labels(store: Store, state: QuestionState, scope: Scope) -> pd.DataFrame:
    """A row per post: split, id, text, final (missing where there is none) and source."""
    chosen = scope.with_excluded(state)
    rows = [(p.split, p.id, p.text) for p in all_posts(store) if chosen[p.number]]
    final = state.final_answers(np.flatnonzero(chosen))
    return pd.DataFrame(rows, columns=["split", "id", "text"]).assign(
        final=pd.Categorical(final, dtype=_answers(state.scheme, final)),
        source=pd.Categorical.from_codes(state.source()[chosen].tolist(), pd.Index(state.sources)),
    )


def _figures(view: View, reference: str | None) -> Iterator[_Row]:
    for name, figure in view.overall.figures.items():
        yield name, None, None, None, figure
    for label, kappa in view.overall.by_label.items():
        yield "fleiss", None, None, label, kappa
    for (a, b), pair in view.pairs.items():
        yield from ((name, a, b, None, figure) for name, figure in pair.figures.items())
    for rater, score in view.scores.items():
        yield from ((name, rater, None, None, figure) for name, figure in score.figures.items())
        for label, figures in score.by_label.items():
            yield from ((name, rater, None, label, figure) for name, figure in figures.items())
    for posts, scores in (("shared", view.shared), ("applying", view.where_it_applies)):
        for rater, score in scores.items():
            for name, figure in score.figures.items():
                yield f"{posts}_{name}", rater, None, None, figure
    for (a, b), difference in view.differences.items():
        yield "difference", a, b, None, difference
    for label, share in view.prevalence.items():
        yield "prevalence", None, None, label, share
    for name in ("reference_kappa", "reference_error", "wrong_left"):
        if figure := getattr(view, name):
            yield name, reference, None, None, figure


def _views(results: Results) -> dict[str | None, Mapping[str, View]]:
    """By group. Those of all posts are under None."""
    views = {name: view for name, view in results.views.items() if not name.startswith("humans")}
    groups = results.groups.largest if results.groups else ()
    return {None: views, **{group.value: group.views for group in groups}}


def _parts(figure: Statistic) -> list[object]:
    return [getattr(figure, part) for part in _OF_A_FIGURE]


def _compared(found: Comparisons | None) -> Iterator[tuple[object, ...]]:
    """The rows on two groups of votes, which are `a` and `b`."""
    for change in found.changes if found else ():
        view = "paired_change" if change.is_paired else "unpaired_change"
        for name, each in change.figures.items():
            yield view, name, change.first, change.second, None, *_parts(each.figure), None
    for pair, figures in found.between.items() if found else ():
        yield from (("between", x, *pair, None, *_parts(each), None) for x, each in figures.items())


def _statistics(results: Results) -> list[tuple[object, ...]]:
    views, groups = _views(results), results.groups
    for group in groups.largest if groups else ():
        if group.voters:
            majority = group.voters.majority
            scored = View(Overall({}), {}, majority.scores, shared=majority.shared)
            views[group.value] = {**group.views, "majority": scored}
    rows = [
        (name, *what, *_parts(figure), group)
        for group, its_views in views.items()
        for name, view in its_views.items()
        for *what, figure in _figures(view, results.summary.reference)
    ]
    return [*rows, *_compared(groups.comparisons if groups else None)]


def _set_statistics(results: SetResults) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for group, views in _views(results.common).items():
        masi = results.masi if group is None else results.masi_by_group[group]
        for name in views:
            rows.append((name, "alpha_masi", None, None, None, *_parts(masi[name]), group, None))
    rows += [(*row, None) for row in _compared(results.comparisons)]
    return rows + [(*row, label) for label, x in results.members.items() for row in _statistics(x)]


def statistics(results: Results | SetResults) -> pd.DataFrame:
    """A row per figure: view, statistic, a, b, label, value, low, high, n, reason, warning.

    With --by, a further column has the `group`, which is missing in the rows for all posts. For a
    set the last is `member`, which has the set's label, and is missing in the rows of MASI alpha.
    """
    columns = ["view", "statistic", "a", "b", "label", *_OF_A_FIGURE, "group"]
    if isinstance(results, SetResults):
        frame = pd.DataFrame(_set_statistics(results), columns=[*columns, "member"])
    else:
        frame = pd.DataFrame(_statistics(results), columns=columns)
    frame = frame.astype(dict.fromkeys(_NUMBERS, float))
    return frame if common_of(results).groups else frame.drop(columns="group")
