"""Whose votes some columns hold: annotators', a reference's or models'.

Columns of 0 and 1 may as well be different properties of a post, so shared values are not enough.
Their names must make them raters, or else they must agree as raters do.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

import numpy as np

from hsadjudicate.importing.suggestion.labels import share_labels, translation
from hsadjudicate.importing.suggestion.names import (
    OF_VOTES,
    Sense,
    names_abuse,
    rules_out_votes,
    words_in,
)
from hsadjudicate.importing.suggestion.sample import (
    BEYOND_CHANCE,
    ENOUGH_ROWS,
    SOME_AGREEMENT,
    Column,
    mean_agreement,
)
from hsadjudicate.importing.suggestion.topics import (
    follows,
    groups_of,
    main_ones,
    siblings_among,
)

_NO_AGREEMENT, _CLOSE_AGREEMENT = 0.1, 0.5
_SAME_NAME = 0.3
"""Two raters' labels are the same more often than this, and their names less."""
_MOST_COMPARED = 12
_TELLING = {*OF_VOTES, Sense.TOPIC, Sense.NUMBER}


@dataclass(frozen=True)
class RaterSet:
    """`finals` has the reference, if any. Unless it `is_sure`, it is never taken unasked."""

    humans: tuple[Column, ...] = ()
    finals: tuple[Column, ...] = ()
    models: tuple[Column, ...] = ()
    is_sure: bool = True

    @property
    def columns(self) -> list[Column]:
        return [*self.humans, *self.finals, *self.models]

    @property
    def is_several(self) -> bool:
        return len(self.columns) > 1

    @property
    def look_like_votes(self) -> bool:
        """A lone column, such as "forum", is more likely there to group the posts."""
        return self.is_several or any(
            x.senses & OF_VOTES or x.is_judging or x.has_usual_labels for x in self.columns
        )


def _resembles(column: Column, others: Sequence[Column], least: float) -> bool:
    return mean_agreement(((column, other) for other in others), 1) >= least


def _is_majority(column: Column, others: Sequence[Column]) -> bool:
    """Whether it all but never goes against most of the others, though each of them often does."""
    votes = np.array([each.meanings for each in (column, *others[:_MOST_COMPARED])])
    cast = votes != 0
    alike = ((votes[:, None] == votes[None]) & cast).sum(axis=1)
    outvoted = (cast & (alike < alike.max(axis=0))).sum(axis=1)
    usual = outvoted[1:].mean() if len(others) > 1 else 0
    return bool(usual >= BEYOND_CHANCE and outvoted[0] <= usual / 20)


def _rarer_share(column: Column) -> float:
    return 1 - max(column.answers.values()) / column.answers.total()


def _is_a_property(column: Column, group: Sequence[Column], table: Sequence[Column]) -> bool:
    """Whether its numbers agree with no rater's, or only narrow down another column's."""
    others = [other for other in group[:_MOST_COMPARED] if other is not column]
    are_raters = any(other.senses & OF_VOTES for other in others) or (
        mean_agreement(combinations(others, 2), 0) >= SOME_AGREEMENT
    )
    parents = (x for x in table[:50] if column.fill == x.fill and follows(column, x))
    return column.holds_numbers and (
        (are_raters and not any(_resembles(column, [other], _NO_AGREEMENT) for other in others))
        or any(1.5 * _rarer_share(column) < _rarer_share(parent) for parent in parents)
    )


def _are_raters(found: RaterSet, table: Sequence[Column], *, are_numbered: bool) -> bool:
    """Raters agree, and give a label about equally often. Words that columns share are enough."""
    columns = [*found.humans, *found.finals][:_MOST_COMPARED]
    if all(x.senses & OF_VOTES for x in found.humans) or not all(x.holds_numbers for x in columns):
        return True
    kappa = mean_agreement(combinations(columns, 2), 1)
    if are_numbered:
        return kappa >= _NO_AGREEMENT / 2
    # Beside a column for one kind of abuse, they are likely other kinds.
    if any(x.senses == {Sense.TOPIC} and x.holds_numbers and names_abuse(x.name) for x in table):
        return False
    shares = list(map(_rarer_share, columns))
    is_alike = 2.5 * min(shares) >= max(shares) and kappa >= SOME_AGREEMENT
    return is_alike or len(columns[0].cells) < ENOUGH_ROWS


def _reference(columns: Iterable[Column]) -> tuple[Column, ...]:
    """At most one. A gold label comes before a plain one, and that before a majority."""

    def rank(column: Column) -> tuple[bool, bool, bool, bool]:
        is_majority = any(x.startswith("ma") for x in words_in(column.name, Sense.REFERENCE))
        is_gold = Sense.REFERENCE in column.senses
        return column.fill > 0.5, not is_majority, is_gold, Sense.LABEL in column.senses

    return tuple(sorted(columns, key=rank, reverse=True)[:1])


def beside(votes: Column, columns: Sequence[Column]) -> RaterSet:
    """The reference and models among these columns, if their labels are those of `votes`."""
    topic = set(words_in(votes.name, Sense.TOPIC))
    on_it = [x for x in columns if topic & set(words_in(x.name, Sense.TOPIC))]
    if on_it:  # Those on other topics are then other questions'.
        columns = [x for x in columns if x in on_it or Sense.TOPIC not in x.senses]
    fitting = [x for x in columns if share_labels(x, votes) or translation(x, votes)]
    models = tuple(column for column in fitting if Sense.MODEL in column.senses)
    finals = (x for x in fitting if x not in models and x.senses & {Sense.REFERENCE, Sense.LABEL})
    return RaterSet((), _reference(finals), models)


def _with_roles(
    group: Sequence[Column], siblings: set[Column], table: Sequence[Column]
) -> list[RaterSet]:
    """One way to read the group, or two where it is unclear whether some columns are raters."""
    models, finals, named, plain, unnamed = (list[Column]() for _ in range(5))
    for column in group:
        senses = column.senses
        if Sense.MODEL in senses:
            models.append(column)
        elif Sense.REFERENCE in senses and column not in siblings:
            finals.append(column)
        elif column in siblings or Sense.PERSON in senses:
            named.append(column)
        elif len(column.answers) < 2 and not column.has_usual_labels:
            continue
        elif Sense.UNKNOWN not in senses and senses - {Sense.NUMBER}:
            plain.append(column)
        elif Sense.LABEL in senses or not _is_a_property(column, group, table):
            unnamed.append(column)
    if sure := [column for column in named if column.senses & OF_VOTES]:
        named = [x for x in named if x in sure or _resembles(x, sure, _NO_AGREEMENT)]
    people, known = named + unnamed, [*finals, *named, *plain, *models]
    finals += [
        x
        for x in people
        if x not in siblings and _is_majority(x, [y for y in people if y is not x])
    ]
    named, unnamed = ([x for x in columns if x not in finals] for columns in (named, unnamed))
    if models and len(known) > 1:
        later = _after_a_model(unnamed, group[group.index(models[0]) :])
        models += [x for x in later if not x.holds_numbers or _resembles(x, known, SOME_AGREEMENT)]
        unnamed = [column for column in unnamed if column not in later]
    humans = named if len(named) > 1 else named + unnamed
    # Beside annotators, a column such as "irony" is their label only if it follows their votes.
    finals += [
        x for x in plain if Sense.LABEL in x.senses or _resembles(x, humans, _CLOSE_AGREEMENT)
    ]
    found = RaterSet(tuple(humans), _reference(finals), tuple(models))
    if len(humans) == 1 and not finals:
        is_a_name = humans[0].senses == {Sense.PERSON} and not models
        return [] if is_a_name else [RaterSet((), found.humans, found.models)]
    if not humans and not models:  # Such as a corpus's label, and the expert's.
        others = [
            x for x in finals if x.senses & OF_VOTES and not x.is_fixed_by(found.finals[0].codes)
        ]
        return [replace(found, humans=tuple(others))] if finals else []
    if humans and not _are_raters(found, table, are_numbered=len(named) > 1):
        alone = [replace(found, humans=())] if finals or models else []
        return [*alone, replace(found, is_sure=False)]
    like_them = _CLOSE_AGREEMENT * mean_agreement(combinations(humans, 2), 0)
    more = [x for x in unnamed if x not in humans and _resembles(x, humans, like_them)]
    return [found, replace(found, humans=(*humans, *more))] if more else [found]


def _after_a_model(unnamed: Sequence[Column], later: Sequence[Column]) -> list[Column]:
    """People's columns come before the models' as a rule, unless several read like first names."""
    found = [column for column in unnamed if column in later]
    are_names = all(column.name.isalpha() and column.name[1:].islower() for column in found)
    return [] if are_names and len(found) > 1 else found


def names_of_raters(columns: Sequence[Column]) -> list[Column]:
    """Columns such as annotator_1 and annotator_2 that say who gave the votes beside them."""
    siblings = siblings_among(columns)
    naming = {Sense.PERSON, Sense.NUMBER, Sense.ID, Sense.UNKNOWN}
    slots = [
        x for x in columns if x in siblings and Sense.PERSON in x.senses and x.senses <= naming
    ]
    others = (x for x in siblings if x not in slots and not rules_out_votes(x.name))
    if not any(column.holds_labels for column in others):
        return []
    pairs = (zip(*(x.cells for x in pair), strict=True) for pair in combinations(slots[:5], 2))
    are_same = [one == other for pair in pairs for one, other in pair if one and other]
    return slots if fmean(are_same or [1]) < _SAME_NAME else []


def rater_sets(columns: Sequence[Column]) -> list[RaterSet]:
    """The ways to read these columns of labels, for all the questions that they may answer."""
    siblings = siblings_among(columns)
    found = [
        x for group in groups_of(columns, siblings) for x in _with_roles(group, siblings, columns)
    ]
    found = list(dict.fromkeys(found))

    def is_part(part: RaterSet, of: RaterSet) -> bool:
        return set(part.columns) < set(of.columns) and part.humans in (of.humans, ()) and of.is_sure

    return [x for x in found if not any(is_part(x, other) for other in found)]


def main_sets(found: Sequence[RaterSet]) -> list[RaterSet]:
    """The likeliest for the first question."""

    def is_telling(column: Column) -> bool:
        """Beside irony_ana, ana is a rater."""
        longer = (x.name for its in found for x in its.humans if x is not column)
        is_a_name = any(column.name.casefold() in words_in(x, Sense.UNKNOWN) for x in longer)
        return is_a_name or bool(column.senses & _TELLING)

    def likeliest(sets: list[RaterSet]) -> list[RaterSet]:
        sets = [x for x in sets if any(map(is_telling, x.columns))] or sets
        return main_ones(sets, lambda raters: raters.columns[0])

    lone = [x for x in found if not x.is_several]
    return likeliest([x for x in found if x.is_several and x.is_sure]) or [
        *likeliest(
            [
                x
                for x in lone
                if x.look_like_votes
                or x.columns[0].holds_numbers
                or Sense.TOPIC in x.columns[0].senses
            ]
        ),
        *likeliest([x for x in found if not x.is_sure]),
    ]
