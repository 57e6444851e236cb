"""Which columns of labels are about the same thing, and which of several is the main one."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, permutations
from typing import TypeVar

import numpy as np

from hsadjudicate.importing.suggestion.labels import share_labels, share_only_filler, translation
from hsadjudicate.importing.suggestion.names import (
    OF_VOTES,
    Sense,
    is_harmless,
    names_hate,
    qualifies,
    without_numbers,
    words_in,
)
from hsadjudicate.importing.suggestion.sample import (
    BEYOND_CHANCE,
    ENOUGH_ROWS,
    SOME_AGREEMENT,
    Column,
    is_number,
    mean_agreement,
)

T = TypeVar("T")


def siblings_among(columns: Sequence[Column]) -> set[Column]:
    """Those whose name differs from another's only by a number or a letter.

    A name with none is the first of them, if the others start at 2, or at the .1 that pandas adds.
    """
    by_stem = defaultdict(list)
    for column in columns:
        by_stem[without_numbers(column.name)].append(column)
    found: set[Column] = set()
    for alike in by_stem.values():
        marked = [column for column in alike if Sense.NUMBER in column.senses]
        if marked and marked[0].name.endswith(("2", ".1")):
            marked = alike
        found.update(marked if len(marked) > 1 else ())
    return found


def _topics(columns: Sequence[Column], siblings: set[Column]) -> dict[Column, frozenset[str]]:
    """What each column is about, by its name. In ana_x and ben_x, that is x if they agree."""
    people = [column for column in columns if Sense.MODEL not in column.senses]
    having = defaultdict(list)
    for column in people:
        for word in set(words_in(column.name, Sense.UNKNOWN)):
            having[word].append(column)
    shared = {
        word: mean_agreement(combinations(its, 2), 0)
        for word, its in having.items()
        if len(its) > 1
    }
    for name in (x.name.casefold() for x in people):  # Beside t_ana, ana is a rater.
        if shared.get(name, 1) < SOME_AGREEMENT / 2:
            del shared[name]
    topics = {}
    for column in columns:
        known, unknown = words_in(column.name, Sense.TOPIC), words_in(column.name, Sense.UNKNOWN)
        likeliest = sorted(shared.keys() & unknown, key=lambda word: (shared[word], word))[-1:]
        is_numbered = column in siblings and column in people
        known = tuple(word if word.startswith("task") else word[:5] for word in known)  # As stems.
        topics[column] = frozenset(known + unknown if is_numbered else known or likeliest)
    # A model's name may say what it was trained on. That is no topic unless others have it too.
    used = Counter(topics.values())
    return {x: its if x in people or used[its] > 1 else frozenset() for x, its in topics.items()}


def _has_labels_of(column: Column, other: Column) -> bool:
    if share_only_filler(column, other):
        return bool(
            column.senses & OF_VOTES and other.senses & OF_VOTES and translation(column, other)
        )
    if without_numbers(column.name) == without_numbers(other.name):
        is_sparse = (
            min(column.answers.total(), other.answers.total()) < ENOUGH_ROWS <= len(column.cells)
        )
        if is_sparse or len(column.answers) == 1 or column.answers.keys() & other.answers.keys():
            return True
    is_named = column.senses & OF_VOTES and other.senses & {*OF_VOTES, Sense.TOPIC, Sense.NUMBER}
    return share_labels(column, other) or bool(is_named and translation(column, other))


def groups_of(columns: Sequence[Column], siblings: set[Column]) -> list[list[Column]]:
    """Columns with one topic and one set of labels. Those with no topic join any that they fit."""
    topics = _topics(columns, siblings)
    groups: list[list[Column]] = []

    def is_like(column: Column, other: Column) -> bool:
        """On one topic, any shared word will do: only one of them may spell out "not asked"."""
        shared = column.answers.keys() & other.answers.keys()
        has_word = any(not (is_harmless(x) or is_number(x)) for x in shared)
        has_word = has_word and not share_only_filler(column, other)
        return bool(topics[column] and has_word) or _has_labels_of(column, other)

    for column in sorted(columns, key=lambda x: (x not in siblings, not x.senses & OF_VOTES)):
        alike = (group for group in groups if topics[group[0]] == topics[column])
        if group := next((group for group in alike if is_like(column, group[0])), None):
            group.append(column)
        else:
            groups.append([column])

    def are_annotators(group: Sequence[Column]) -> bool:
        return sum(x in siblings and Sense.MODEL not in x.senses for x in group) > 1

    groups += [
        group + plain
        for group, plain in permutations(groups[:50], 2)
        if topics[group[0]] and not topics[plain[0]] and _has_labels_of(plain[0], group[0])
        if not (are_annotators(group) and are_annotators(plain))
    ]
    return [sorted(group, key=columns.index) for group in groups]


def follows(column: Column, parent: Column) -> bool:
    """Whether it is left blank or at one value after some answer, as a follow-up question is."""

    def is_settled_by(answer: str) -> bool:
        after = column.meanings[parent.meanings == hash(answer)]
        expected = len(after) * (column.meanings != after[:1].sum()).mean()
        return len(set(after)) == 1 and expected >= BEYOND_CHANCE

    # The parent may be settled by it too. Then the finer one follows, or else the rarer.
    if parent.is_fixed_by(column.codes) or column.is_fixed_by(parent.codes):
        is_narrower = len(column.spellings) > len(parent.spellings)
    else:
        is_narrower = np.bincount(column.codes).max() > np.bincount(parent.codes).max()
    is_sparse = column.fill < parent.fill / 2
    return is_sparse or (
        is_narrower and column.fill <= parent.fill and any(map(is_settled_by, parent.answers))
    )


def main_ones(candidates: Sequence[T], column_of: Callable[[T], Column]) -> list[T]:
    """Without follow-ups, and without named topics where one is called just a label or a rater."""
    columns = list(map(column_of, candidates[:30]))

    def is_main(column: Column) -> bool:
        """Hate is often a part of something wider, but is still what a study is about."""
        is_asked_always = column.fill >= max(other.fill for other in columns)
        return (is_asked_always and names_hate(column.name)) or not any(
            follows(column, other) for other in columns
        )

    kept = [candidate for candidate in candidates if is_main(column_of(candidate))]
    kept = kept or list(candidates)

    def plainness(candidate: T) -> tuple[bool, bool, bool]:
        name, senses = column_of(candidate).name, column_of(candidate).senses
        is_plain = senses & OF_VOTES and not senses & {Sense.TOPIC, Sense.UNKNOWN}
        is_named = senses & {*OF_VOTES, Sense.TOPIC, Sense.NUMBER} or any(
            name.casefold() in words_in(x.name, Sense.UNKNOWN) for x in columns if x.name != name
        )
        return bool(is_plain), bool(is_named), not qualifies(name)

    best = max(map(plainness, kept), default=None)
    likeliest = [candidate for candidate in kept if plainness(candidate) == best]
    likeliest.sort(key=lambda candidate: not column_of(candidate).is_judging)
    return sorted(likeliest, key=lambda candidate: not names_hate(column_of(candidate).name))
