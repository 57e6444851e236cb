"""Which of a table's shapes are questions, what each is called, and which follows which.

A column of labels may only describe the post. It becomes a question if it follows another, if its
raters agree on it, or if its name says that somebody judged it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, permutations

from hsadjudicate.formats.table import column_key
from hsadjudicate.importing.suggestion.follow_ups import Opening, is_asked_with, link
from hsadjudicate.importing.suggestion.names import (
    VOTERS,
    Sense,
    names_abuse,
    names_judgement,
    names_round,
    names_task,
    senses,
    words_in,
)
from hsadjudicate.importing.suggestion.profile import Profile, Shape
from hsadjudicate.importing.suggestion.sample import SOME_AGREEMENT, Column, mean_agreement
from hsadjudicate.importing.suggestion.target import Target
from hsadjudicate.question import FIRST_NAME, NAME_CHARS

REFERENCE = "="
"""The reference's `rater_key`."""
_WHO = {*VOTERS, Sense.REFERENCE}
_WORD = re.compile(r"[^\W_]+")
_NUMBERED = re.compile(r"(?<![^\W_])([^\W\d_]{2,})(?=\d+$)")
_CLEAR_LEAD = 0.1
_FIXED = 0.97
"""Raters never agree more than this. A column that does is the post's, with a few slips."""


def rater_key(name: str) -> str:
    """The same for ann1 and for the 1 in target_1."""
    is_numbered = senses(name) <= {Sense.PERSON, Sense.NUMBER}
    return " ".join(words_in(name, Sense.NUMBER)) if is_numbered else column_key(name)


def _words(name: str) -> list[re.Match[str]]:
    def apart(match: re.Match[str]) -> str:
        return match[1] if senses(match[1]) & _WHO or names_task(name) else f"{match[1]} "

    return list(_WORD.finditer(_NUMBERED.sub(apart, unicodedata.normalize("NFKC", name))))


def _word_set(name: str) -> set[str]:
    return {word[0].casefold() for word in _words(name)}


def _spanned(words: Sequence[re.Match[str]]) -> str:
    return words[0].string[words[0].start() : words[-1].end()] if words else ""


def _rest(name: str, question: str) -> str:
    """What a column's name says besides its question."""
    words, own = _words(name), _word_set(question)
    kept = [x for x in words if x[0].casefold() not in own]
    is_in_one_piece = not kept or words.index(kept[-1]) - words.index(kept[0]) < len(kept)
    return _spanned(kept) if is_in_one_piece else "_".join(x[0] for x in kept)


@dataclass(eq=False)
class Candidate:
    """A shape that may be a question. `target` is the project's question that it answers."""

    shape: Shape
    target: Target | None = None
    parent: "Candidate | None" = None
    opening: Opening | None = None
    is_question: bool = False

    @property
    def lead(self) -> Column:
        return (*self.shape.votes, *self.shape.raters.columns)[0]

    @cached_property
    def subject(self) -> str:
        """What its columns' names share, besides words for raters. It may be empty."""
        shape = self.shape
        if shape.family or not shape.columns:
            return shape.family.name if shape.family else ""
        columns = shape.votes or (
            shape.raters.humans if len(shape.raters.humans) > 1 else shape.raters.columns
        )
        is_of_rater = self.lead.senses == {Sense.PERSON, Sense.TOPIC} and not shape.raters.humans
        if len(columns) == 1 and (is_of_rater or not self.lead.senses & _WHO):
            return self.lead.name.strip(" _.:")
        shared = set.intersection(*(_word_set(column.name) for column in columns))
        words = [x for x in _words(self.lead.name) if x[0].casefold() in shared]
        if len(columns) == 1 and not names_task(self.lead.name):
            words = [x for x in words if senses(x[0]) != {Sense.NUMBER}]
        found = _spanned([x for x in words if not senses(x[0]) & _WHO])
        if found.isalpha() and self.lead.senses == {Sense.UNKNOWN}:
            return found  # Even a letter, as in t_ana and t_ben.
        return "" if senses(found) <= {Sense.NUMBER, Sense.FILLER} else found

    @property
    def name(self) -> str:
        if self.target and self.target.scheme:
            return self.target.name
        name = self.subject
        if not name and self.shape.family and not self.target:
            labels = list(self.shape.family.labels.values())
            name = "type" if len(labels) > 2 else "_".join(labels)
        return re.sub("[.=]", "_", name)[:NAME_CHARS].strip() or FIRST_NAME

    @cached_property
    def raters(self) -> dict[Column, str]:
        """What each rater's column is called without the question. It may be empty."""
        stored = self.target.name if self.target else FIRST_NAME
        is_part = stored != FIRST_NAME and _word_set(stored) < _word_set(self.subject)
        subject = stored if is_part else self.subject
        rests = {x: _rest(x.name, subject) for x in self.shape.raters.columns}
        if len(set(rests.values())) < len(rests):
            return {x: x.name for x in rests}
        return rests

    @cached_property
    def votes(self) -> dict[str, Column]:
        """By what tells the same rater in another question."""
        shape, family = self.shape, self.shape.family
        found = {rater_key(self.raters[x]): x for x in shape.raters.humans}
        found |= dict.fromkeys([REFERENCE], *shape.raters.finals) if shape.raters.finals else {}
        if not family or shape.is_by_row:
            return found | {f"#{at}": column for at, column in enumerate(shape.votes)}
        own = {} if family.out_of else family.answers
        return {rater_key(rater) if rater else REFERENCE: x for rater, x in own.items()}

    @cached_property
    def agreement(self) -> float | None:
        """Among its raters. None if it is not seen to have several."""
        shape = self.shape
        people = shape.raters.humans or shape.votes
        if len(people) > 1:
            return mean_agreement(combinations(people, 2), SOME_AGREEMENT / 2)
        return shape.agreement if shape.agreement is None or shape.agreement < _FIXED else None


@dataclass
class Study:
    """`questions` has the first one first, and parents before their follow-ups."""

    questions: list[Candidate]
    others: list[Candidate] = field(default_factory=list)


def _shared_out(shapes: Sequence[Shape]) -> list[Shape] | None:
    """A reference or a model that fits several questions goes to the one that it agrees with."""
    found = list(shapes)
    for column in dict.fromkeys(x for shape in shapes for x in shape.columns):
        having = [at for at, shape in enumerate(found) if column in shape.columns]
        if len(having) < 2:
            continue
        people = {at: found[at].votes or found[at].raters.humans for at in having}
        if any(not its or column in its for its in people.values()):
            return None
        kappas = {at: mean_agreement(((column, x) for x in people[at]), 0) for at in having}
        best, *others = sorted(having, key=lambda at: -kappas[at])
        if kappas[best] - kappas[others[0]] < _CLEAR_LEAD:
            return None
        for at in others:
            found[at] = found[at].without({column})
    return found


def _candidates(shapes: Sequence[Shape]) -> Iterator[Candidate]:
    """No two share a column. There are none if the main shapes are rivals for one question."""
    mains = [shape for shape in shapes if shape.is_main]
    are_sure = all(x.raters.is_sure and x.ids == mains[0].ids and x.columns for x in mains)
    if not (are_sure and (mains := _shared_out(mains) or [])):
        return
    yield from map(Candidate, mains)
    used = {column for shape in mains for column in shape.columns}
    for shape in sorted(shapes, key=lambda shape: not shape.raters.is_sure):
        rest = shape.without(used)
        is_whole = rest.raters.humans == shape.raters.humans and used.isdisjoint(rest.columns)
        if not shape.is_main and is_whole and rest.columns:
            used.update(rest.columns)
            yield Candidate(rest)


def fits(candidate: Candidate, target: Target) -> bool:
    """Whether most of its answers are the target's labels."""
    scheme = target.scheme
    if scheme is None or not candidate.shape.columns:
        return True
    if candidate.shape.is_set and not scheme.multi:
        return False
    said = candidate.lead.label_spellings.items()
    labels = {x for x, _ in said if scheme.find(x) or scheme.find(x.removesuffix(".0"))}
    others = [n for x, n in said if x not in labels and candidate.lead.is_answer(x)]
    return sum(n for x, n in said if x in labels) >= sum(others)


def _match(candidates: Sequence[Candidate], targets: Sequence[Target]) -> None:
    """By the columns that a question was read from, else by its name, else by its labels."""

    def by_columns(candidate: Candidate, target: Target) -> bool:
        return any(column_key(x.name) in target.columns for x in candidate.shape.columns)

    def by_name(candidate: Candidate, target: Target) -> bool:
        own, its = _word_set(candidate.subject), _word_set(target.name)
        is_own = own >= its and not words_in(" ".join(own - its), Sense.TOPIC)
        return own == its or (is_own and target.name != FIRST_NAME)

    def by_labels(candidate: Candidate, target: Target) -> bool:
        is_clear = sum(fits(candidate, other) for other in targets) == 1 < len(targets)
        return is_clear and not candidate.lead.holds_numbers and bool(candidate.lead.answers)

    for test in (by_columns, by_name, by_labels):
        for candidate in (x for x in candidates if not x.target):
            free = (x for x in targets if x.scheme and all(x is not y.target for y in candidates))
            found = (x for x in free if fits(candidate, x) and test(candidate, x))
            candidate.target = next(found, None)


def _is_question(candidate: Candidate, first: Candidate) -> bool:
    """Apart from any question that it follows."""
    shape, name = candidate.shape, candidate.subject
    labels = list(shape.family.labels.values()) if shape.family else []
    is_judged = names_judgement(name) or sum(map(names_judgement, labels)) > len(labels) / 4
    are_people = shape.is_main and len(shape.raters.humans) > 1  # Such as ana and ben.
    if names_round(name) or not (shape.raters.is_sure and (name or labels or are_people)):
        return False
    if not shape.is_main and (not candidate.votes or _restates(candidate, first)):
        return bool(shape.family and shape.family.out_of)
    if are_people or (shape.is_main and shape.sources and not shape.family):
        return True  # Only their rivalry would keep these from being read.
    if (kappa := candidate.agreement) is not None:
        if shape.is_main:
            return is_judged or kappa > 0
        is_named = senses(name) & {Sense.TOPIC, Sense.LABEL}
        return is_judged or kappa >= (SOME_AGREEMENT / 2 if is_named else SOME_AGREEMENT)
    if shape.is_main or shape.raters.is_several:
        return is_judged
    is_a_label = "label" in words_in(name, Sense.LABEL) and senses(name) != {Sense.LABEL}
    is_plain = names_task(name) or any(map(names_abuse, (name, *labels))) or is_a_label
    return is_plain and first.agreement is None


def _restates(candidate: Candidate, first: Candidate) -> bool:
    """Whether it is worked out from the first question, as a label in fewer steps is."""
    pairs = [(x, first.votes[key]) for key, x in candidate.votes.items() if key in first.votes]
    return bool(pairs) and all(
        len(x.cells) == len(its.cells) and x.is_fixed_by(its.codes) and not its.is_unique
        for x, its in pairs
    )


def find_study(table: Profile, shapes: Sequence[Shape], targets: Sequence[Target]) -> Study | None:
    """None where the main shapes are rival readings, and not each a question of its own."""
    if not (found := list(_candidates(shapes))):
        return None
    _match(found, targets)
    mains = [x for x in found if x.shape.is_main]
    for candidate in found:
        is_only = mains == [candidate]
        candidate.is_question = bool(
            candidate.target or is_only or _is_question(candidate, mains[0])
        )
    _link(found, len(table.sample.files.cells))
    for candidate in (x for x in found if not (x.target or x.shape.is_main or x.shape.family)):
        columns = (*candidate.shape.votes, *candidate.shape.raters.columns)
        labels = {x for column in columns for x in column.answers}
        candidate.is_question &= len(labels - {candidate.opening and candidate.opening.filler}) > 1
    for candidate in found:
        if candidate.parent and not candidate.parent.is_question:
            candidate.parent = candidate.opening = None
    if any(not x.is_question and Sense.TOPIC not in senses(x.subject) for x in mains):
        return None
    if not (mains := [x for x in mains if x.is_question]):
        return None

    def place(candidate: Candidate) -> int:
        columns = table.sample.columns
        return min((columns.index(x) for x in candidate.shape.columns if x in columns), default=0)

    questions: list[Candidate] = []

    def add(candidate: Candidate | None) -> None:
        if candidate and candidate not in questions:
            add(candidate.parent)
            questions.append(candidate)

    for candidate in (mains[0], *sorted(found, key=place)):
        add(candidate if candidate.is_question else None)
    _give_first(questions, targets[0])
    names = [column_key(x.name) for x in questions]
    again = [x for at, x in enumerate(questions) if names[at] in names[:at]]
    if any(x.shape.is_main or any(y.parent is x for y in questions) for x in again):
        return None
    questions = [x for x in questions if x not in again]
    return Study(questions, [x for x in found if x not in questions])


def _link(found: Sequence[Candidate], rows: int) -> None:
    """What follows a question is one too."""
    votes = {
        x: {key: column for key, column in x.votes.items() if len(column.cells) == rows}
        for x in found
        if x.shape.raters.is_sure and not names_round(x.subject)
    }

    for child, parent, opening in link(votes, lambda x: x.subject, lambda x: x.is_question):
        is_box = len(child.lead.answers) < 2 and not child.shape.family
        is_narrowing = Sense.TOPIC in senses(child.subject) or child.shape.family
        if child.is_question or (not is_box and (opening.is_answered or is_narrowing)):
            child.parent, child.opening, child.is_question = parent, opening, True
    # A set that is seldom ticked shows its condition less clearly than those beside it do.
    for child, other in permutations(votes, 2):
        above, its = other.parent, other.opening
        if not (child.shape.family and child.shape.is_set and above and its and its.is_answered):
            continue
        pairs = [(x, votes[child][k]) for k, x in votes[above].items() if k in votes[child]]
        is_free = not (above.shape.is_set or any(x.parent is child for x in found))
        if is_free and pairs and is_asked_with(pairs, its, child.opening):
            child.parent, child.opening, child.is_question = above, its, True


def _give_first(questions: Sequence[Candidate], first: Target) -> None:
    """The table's first question is the project's, unless that is plainly about something else."""
    own = questions[0]
    topics = [set(words_in(name, Sense.TOPIC)) for name in (own.subject, first.name)]
    is_other = first.scheme and all(topics) and set.isdisjoint(*topics)
    if not (own.target or is_other or any(x.target is first for x in questions)):
        own.target = first


def alone(shape: Shape, target: Target) -> Candidate:
    """For a shape that is taken as it is, whatever else the table has."""
    return Candidate(replace(shape, is_main=True), target, is_question=True)
