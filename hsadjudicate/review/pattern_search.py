"""The error patterns that a reviewer may list, with what is doubtful about them."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL
from hsadjudicate.agreement.soundness import NOT_APPLICABLE_COUNTS, NOT_APPLICABLE_IN_A_SET
from hsadjudicate.agreement.statistic import Doubts
from hsadjudicate.errors import InputError
from hsadjudicate.report.error_patterns import ErrorPattern, in_turn
from hsadjudicate.state.error_patterns import find_error_patterns
from hsadjudicate.state.live_questions import LiveQuestions
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.sets import Member
from hsadjudicate.store.database import Store

_OF_SCORES_ONLY = (NOT_APPLICABLE_COUNTS, NOT_APPLICABLE_IN_A_SET)
"""No pattern counts "not applicable"."""


class FoundPatterns(NamedTuple):
    patterns: Sequence[ErrorPattern]
    """The models' `in_turn`."""
    doubts: Mapping[str, Sequence[Doubts]]
    """Those on each model's score, which in a set has one for each label."""


def search_patterns(store: Store, scope: Scope, abandoned: Callable[[], bool]) -> FoundPatterns:
    """It loads the question anew, so that decisions which come meanwhile mix into no count."""
    with store.reading():
        (live,) = LiveQuestions([store], scope, None).asked
        state, given = live.snapshot, set()
        posts = np.flatnonzero(live.scope.mask(state))
        if all((each.whole.snapshot.truth(posts) == NO_LABEL).all() for each in live.members):
            raise InputError(
                "None of these posts has a label to score the models against. Decide some first."
            )
        models = {state.raters[number].name: number for number in live.selector.models}
        doubts: dict[str, list[Doubts]] = {name: [] for name in models}
        for member in live.members:
            label = member.snapshot.label if isinstance(member.snapshot, Member) else None
            scores = member.whole.live.resolved().accuracy
            for name in models:
                reason, caveats = scores[name].doubts
                own = tuple(each for each in caveats if each not in _OF_SCORES_ONLY)
                doubts[name].append(Doubts(reason, own))
                given |= set() if reason else {(name, label)}
        scored = sorted({models[name] for name, _ in given})
        found = find_error_patterns(store, state, posts, scored, abandoned=abandoned)
    every = in_turn(list(own) for _, own in groupby(found, lambda each: each.model))
    return FoundPatterns([each for each in every if (each.model, each.label) in given], doubts)
