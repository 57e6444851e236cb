"""Finding what goes with each kind of a model's errors. The tests are in `error_features`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels, Mask
from hsadjudicate.agreement.error_features import (
    Tests,
    log_bound,
    one_by_one,
    posts_with_each,
    raises_odds,
)
from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.settled_columns import restates_model
from hsadjudicate.report.error_patterns import ErrorPattern, FeatureKind
from hsadjudicate.state.post_features import Abandoned, PostFeatures
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.sets import Member, members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import texts_of
from hsadjudicate.text import decoded, fold, is_unspaced

_ROWS_TO_CHECK = 20_000
_MOST_RIVALS = 30
_FEW_VALUES = 12


@dataclass(frozen=True, eq=False)
class _Scored:
    """A model's label and the true one, for each post. Where either is lacking, both are."""

    model: str
    member: Snapshot
    truth: Labels
    said: Labels


class _ErrorKind(NamedTuple):
    scored: _Scored
    truth: int
    said: int
    rows: Ints
    """The table's rows that are tested."""
    tests: Tests


class _Found(NamedTuple):
    kind: _ErrorKind
    feature: int
    value: str
    gain: float
    log_p: float


def _scored(state: QuestionState, posts: Ints, models: Sequence[int]) -> Iterator[_Scored]:
    """An error on whether a follow-up applies is the parent's, so it is left out here."""
    for member in members_of(state):
        whole = (
            member.with_closed_apart if isinstance(member, Member) else member.with_not_applicable
        )
        truth = whole.truth(posts)
        has_truth = (truth != NO_LABEL) & (truth < len(member.scheme.labels))
        for model in models:
            said = member.patterns.column(model)[member.pattern[posts]]
            counts = has_truth & (said != NO_LABEL)
            labels = (np.where(counts, each, np.int8(NO_LABEL)) for each in (truth, said))
            yield _Scored(state.raters[model].name, member, *labels)


def _error_kinds(
    features: PostFeatures, scored: _Scored, clusters: Ints | None
) -> Iterator[_ErrorKind]:
    """The tests need independent posts, so a random one stands for its cluster and copies."""
    truth, said = scored.truth[features.held], scored.said[features.held]
    order = np.random.default_rng(0).permutation(len(truth))
    for label in range(len(scored.member.scheme.labels)):
        features.check()
        rows = order[truth[order] == label]
        if clusters is not None:
            rows = rows[~pd.Index(clusters[features.held[rows]]).duplicated()]
        copies = features.copy_key[rows]
        rows = np.sort(rows[~pd.Index(copies).duplicated() | (copies == 0)])
        posts = posts_with_each(features.table, rows)
        for wrong, _ in Counter(said[rows][said[rows] != label].tolist()).most_common():
            errors = rows[said[rows] == wrong]
            tests = Tests.of(posts_with_each(features.table, errors), posts, len(errors), len(rows))
            yield _ErrorKind(scored, label, wrong, rows, tests)


def _restates(features: PostFeatures, scored: _Scored, origin: int) -> bool:
    if features.origins[origin].kind is not FeatureKind.COLUMN:
        return False
    rows = np.flatnonzero(scored.said[features.held] != NO_LABEL)
    rows = np.random.default_rng(0).permutation(rows)[:_ROWS_TO_CHECK]
    said, truth = (x[features.held[rows]].astype(np.int64) for x in (scored.said, scored.truth))
    return restates_model(features.codes(origin, rows), said, truth)


def _listed(
    features: PostFeatures,
    kind: _ErrorKind,
    candidates: Ints,
    bound: float,
    earlier: Sequence[_Found],
) -> Iterator[_Found]:
    table = features.table[kind.rows][:, candidates]
    origin, words = features.origin[candidates], len(features.origins) - 1

    @cache
    def value(place: int) -> str:
        return features.value(candidates[place], kind.rows[table[:, [place]].nonzero()[0][0]])

    def choose(rivals: Ints, gains: Floats) -> int:
        """Of equals, the longest. Without spaces, a longer run is more likely a whole word."""
        features.check()
        best, places = int(rivals[0]), [int(n) for n in rivals[:_MOST_RIVALS]]
        equal = [
            n
            for n, gain in zip(places, gains, strict=False)
            if gain == gains[0] and origin[n] == origin[best]
        ]
        best = max(equal, key=lambda n: (len(value(n)), value(n)))
        if origin[best] == words and is_unspaced(value(best)):
            longer = [n for n in places if origin[n] == words and value(best) in value(n)]
            return max(longer, key=lambda n: len(value(n)))
        return best

    is_error = kind.scored.said[features.held[kind.rows]] == kind.said
    length = features.length[kind.rows]
    is_word, is_known = origin == words, np.isin(candidates, [each.feature for each in earlier])
    for place, *scores in one_by_one(table, is_error, length, is_word, is_known, bound, choose):
        yield _Found(kind, int(candidates[place]), value(place), *scores)


def _search(
    features: PostFeatures, every: Sequence[_Scored], clusters: Ints | None
) -> list[_Found]:
    kinds = [kind for scored in every for kind in _error_kinds(features, scored, clusters)]
    if not (tests := sum(kind.tests.number for kind in kinds)):
        return []
    restates = cache(lambda scored, origin: _restates(features, scored, origin))

    def listed(bound: float) -> list[_Found]:
        """What was listed for a commoner error on the same posts comes before its near-synonyms."""
        found: list[_Found] = []
        for kind in kinds:
            passing = kind.tests.features[kind.tests.log_p <= bound]
            origins = features.origin[passing]
            restating = [n for n in np.unique(origins).tolist() if restates(kind.scored, n)]
            if len(passing := passing[~np.isin(origins, restating)]):
                earlier = [each for each in found if each.kind.rows is kind.rows]
                found += _listed(features, kind, passing, bound, earlier)
        return found

    bound = log_bound(np.concatenate([kind.tests.log_p for kind in kinds]), tests)
    # One real pattern's near-synonyms loosen the bound, so the list must also pass on its own.
    while found := listed(bound):
        log_p = np.array([each.log_p for each in found])
        if log_p.max() <= (bound := log_bound(log_p, tests)):
            break
    return found


def _may_quote(store: Store, value: str, posts: Ints) -> bool:
    """For a value that is no word: whether it reads like text, or most of its posts hold it."""
    texts = texts_of(store, posts[:: len(posts) // 200 + 1])
    is_text = len(value.split()) > 2 or len(value) > 30
    return is_text or 2 * sum(fold(value) in fold(decoded(x)) for x in texts) >= len(texts)


def _has_many_values(features: PostFeatures, found: _Found) -> bool:
    """Such a column may name the posts' authors."""
    return int((features.origin == features.origin[found.feature]).sum()) > _FEW_VALUES


def _pattern(
    store: Store, features: PostFeatures, found: _Found, posts: Ints, has_it: Mask
) -> ErrorPattern:
    """Its counts are of all the posts, with copies and those that were set aside."""
    kind, origin = found.kind, features.origins[features.origin[found.feature]]
    member, has_label = kind.scored.member, kind.scored.truth == kind.truth
    is_error = has_label & (kind.scored.said == kind.said)
    return ErrorPattern(
        model=kind.scored.model,
        truth=member.scheme.labels[kind.truth],
        said=member.scheme.labels[kind.said],
        column=origin.column,
        value=found.value,
        posts=int((has_label & has_it).sum()),
        errors=int((is_error & has_it).sum()),
        base_posts=int(has_label.sum()),
        base_errors=int(is_error.sum()),
        kind=origin.kind,
        label=member.label if isinstance(member, Member) else None,
        may_quote=origin.kind is FeatureKind.WORD
        or (
            origin.kind is not FeatureKind.SPELLING
            and (_has_many_values(features, found) or _may_quote(store, found.value, posts[has_it]))
        ),
        wrong=posts[is_error & has_it],
    )


def find_error_patterns(
    store: Store,
    state: QuestionState,
    posts: Ints,
    models: Sequence[int],
    clusters: Ints | None = None,
    abandoned: Callable[[], bool] = lambda: False,
) -> list[ErrorPattern]:
    """Model by model, those that explain most first. It gives none once the search is `abandoned`.

    `clusters` has a number for every post of the project, which its cluster shares.
    """
    posts = np.flatnonzero(state.as_mask(posts) & state.included())
    is_scored = np.zeros(len(posts), np.bool_)
    for scored in _scored(state, posts, models):
        is_scored |= scored.truth != NO_LABEL
    every = list(_scored(state, posts := posts[is_scored], models))
    if all((scored.said == scored.truth).all() for scored in every):
        return []
    try:
        with store.reading():
            features = PostFeatures(store, state, posts, abandoned)
            found = _search(features, every, None if clusters is None else clusters[posts])
            values = {each.feature: each.value for each in found}
            gains = {
                _pattern(store, features, each, posts, has_it): each.gain
                for feature, has_it in zip(values, features.having(values), strict=True)
                for each in found
                if each.feature == feature
            }
    except Abandoned:
        return []
    names = [state.raters[model].name for model in models]
    # With the posts that were not tested, a row may show no more than the base rate.
    raised = [x for x in gains if raises_odds(x.errors, x.posts, x.base_errors, x.base_posts)]
    return sorted(raised, key=lambda each: (names.index(each.model), -gains[each]))
