"""Whether a question is answered only after certain answers to another, by the same rater."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.importing.suggestion.names import (
    Sense,
    is_harmless,
    names_task,
    qualifies,
    senses,
)
from hsadjudicate.importing.suggestion.sample import BEYOND_CHANCE, NONE, Column, is_number
from hsadjudicate.scheme import EMPTY_SET

T = TypeVar("T")
_Rows = NDArray[np.bool_]
Pairs = Sequence[tuple[Column, Column]]
"""Each rater's answers to the parent, and to the question that may follow it."""

_LEFT_BEHIND = 0.1
"""The share of answers that may stand where their rater then changed the parent's."""
_LEFT_TICKED = 0.05
"""The same where the filler may be an answer itself, so that a rare tick is one too."""
_FILLER_IN_USE = 0.01
_FEWEST_BLANKS = 3


@dataclass(frozen=True)
class Opening:
    """The parent's `labels` after which a question is answered, as their `meaning`s.

    The `filler` is what stands for "not asked" besides a blank, if it is no answer elsewhere.
    """

    labels: frozenset[str]
    rows: int
    """How many answers to the parent open it."""
    strays: int
    """How often it is answered where it does not apply."""
    is_answered: bool
    """Whether it is then nearly always answered."""
    filler: str


def opening(pairs: Pairs, name: str = "", parents_filler: str = "") -> Opening | None:
    """Where it does not apply, it is blank, "none" or the empty set, or repeats the parent's word.

    A 0 or a "no" counts too, if its `name` says that it qualifies another answer.
    """
    if not pairs:
        return None
    found = _opening(pairs, {NONE, EMPTY_SET}, name, parents_filler)
    said = sum((column.answers for _, column in pairs), Counter[str]())
    if found or not said:
        return found
    ((usual, _),) = said.most_common(1)
    is_repeated = not is_number(usual) and said.keys() & pairs[0][0].answers.keys() == {usual}
    if is_repeated or (qualifies(name) and (is_harmless(usual) or is_number(usual))):
        return _opening(pairs, {usual}, "", parents_filler)
    return None


def _opening(
    pairs: Pairs, fillers: Collection[str], name: str, parents_filler: str
) -> Opening | None:
    def joined(rows_of: Callable[[Column, Column], _Rows]) -> _Rows:
        return np.concatenate([rows_of(*pair) for pair in pairs])

    filled = {x: joined(lambda _, column: column.meanings == hash(x)) for x in fillers}  # noqa: B023
    answered = joined(lambda _, column: column.meanings != 0) & ~np.any([*filled.values()], axis=0)
    labels = {x for parent, _ in pairs for x in parent.answers} - {parents_filler}
    after = {x: joined(lambda parent, _: parent.has(x)) for x in labels}  # noqa: B023
    has_parent = joined(lambda parent, _: ~np.isin(parent.meanings, [0, hash(parents_filler)]))
    if not (labels and answered[has_parent].any()):
        return None
    filler = max(filled, key=lambda x: filled[x].sum(), default="")
    filler = filler if filler and filled[filler].any() else ""
    is_plain = filler in ("", NONE)
    strays = _LEFT_BEHIND if is_plain else _LEFT_TICKED
    is_expected = qualifies(name) or names_task(name) or Sense.LABEL in senses(name)
    is_expected &= is_plain and (~answered & has_parent).sum() >= _FEWEST_BLANKS

    # In a set, a label is judged where it stands alone.
    is_alone = np.sum([*after.values()], axis=0) == 1
    alone = {x: rows & is_alone if (rows & is_alone).any() else rows for x, rows in after.items()}
    counts = {x: (answered[rows].sum(), rows.sum()) for x, rows in alone.items()}
    overall = answered[has_parent].mean()
    likely = np.array([(k, n) for k, n in counts.values() if k >= overall * n] or [(0, 1)])
    rate = likely[:, 0].sum() / likely[:, 1].sum()

    def closes(label: str) -> bool:
        given, rows = counts[label]
        if is_expected and is_harmless(label) and given == 1:
            return bool(rows > _FEWEST_BLANKS)
        least = 0.5 if is_plain or rate == 1 else 2
        return bool(given <= strays * rate * rows and rate * rows >= least)

    closing = set(filter(closes, labels))
    opened = np.any([rows for x, rows in after.items() if x not in closing], axis=0)
    closed = has_parent & ~opened
    if closing == labels or not closed.any():
        return None
    if answered[~opened].sum() > 1 + strays * answered[opened].sum():
        return None
    if (
        not is_plain
        and filler != EMPTY_SET
        and filled[filler][closed].mean() < 1 - 2 * _LEFT_BEHIND
    ):
        return None
    is_answered = bool(answered[opened].mean() >= 1 - 2 * _LEFT_BEHIND)
    is_clear = closed.sum() * overall >= BEYOND_CHANCE + 2 * answered[closed].sum()
    # Where the parent is itself a follow-up, the rows that close it speak for this one too.
    is_nested = is_answered and (~has_parent).sum() * overall >= BEYOND_CHANCE
    fewest = 1 if names_task(name) else _FEWEST_BLANKS
    is_clear |= is_nested and closed.sum() >= fewest and not answered[closed].any()
    is_exact = len(closing) <= 2 and np.array_equal(answered[has_parent], opened[has_parent])
    is_clear |= is_exact and min(closed.sum(), opened.sum() / 2) >= _FEWEST_BLANKS
    is_usual = is_expected and is_answered and closing and all(map(is_harmless, closing))
    if not (is_clear or is_usual) or answered[opened].sum() < _FEWEST_BLANKS:
        return None
    if filler and filled[filler][opened].sum() > _FILLER_IN_USE * opened.sum():
        filler = ""
    left = int(answered[closed].sum())
    return Opening(frozenset(labels - closing), int(opened.sum()), left, is_answered, filler)


def link(
    votes: Mapping[T, Mapping[str, Column]],
    name_of: Callable[[T], str],
    may_be_parent: Callable[[T], bool],
) -> Iterator[tuple[T, T, Opening]]:
    """Each follow-up among these questions, with its parent. `votes` has each rater's answers.

    A parent is answered more often than its follow-up, and comes out before it. Of several, it is
    a single choice before a set, and a follow-up before the rest. Then it is the one that leaves
    the fewest answers behind, and that opens it least often.
    """

    def share(question: T) -> float:
        unasked = [0, hash(NONE), hash(EMPTY_SET)]
        columns = list(votes[question].values())
        is_box = qualifies(name_of(question)) and all(len(x.answers) <= 2 for x in columns)
        unasked += [hash("0")] if is_box else []
        return max((float(np.isin(x.meanings, unasked).mean()) for x in columns), default=1)

    fillers: dict[T, str] = {}
    children: set[T] = set()
    for child in sorted(votes, key=lambda x: (round(share(x), 1), qualifies(name_of(x)), share(x))):
        found = {}
        for parent in filter(may_be_parent, fillers):
            pairs = [(x, votes[child][k]) for k, x in votes[parent].items() if k in votes[child]]
            if its := opening(pairs, name_of(child), fillers[parent]):
                is_set = any(x.sets for x, _ in pairs)
                found[parent, its] = (is_set, parent not in children, its.strays, its.rows)
        fillers[child] = ""
        if found:
            parent, its = min(found, key=found.__getitem__)
            fillers[child] = its.filler
            children.add(child)
            yield child, parent, its


def is_asked_with(pairs: Pairs, other: Opening, own: Opening | None) -> bool:
    """Whether a set's ticks fit another follow-up's opening, and are too few to show their own."""
    ticked = np.concatenate([~np.isin(x.meanings, [0, hash(EMPTY_SET)]) for _, x in pairs])
    opened = np.concatenate([np.any([x.has(y) for y in other.labels], axis=0) for x, _ in pairs])
    missing = (other.rows - own.rows) * ticked.sum() / own.rows if own else 0
    strays = 0 if missing < 0 else _LEFT_TICKED * ticked.sum()
    return bool(ticked[~opened].sum() <= strays and missing < 2 * BEYOND_CHANCE)
