"""The options that read each of a table's questions, with one name for each rater throughout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hsadjudicate.formats.input_file import quoted
from hsadjudicate.formats.layouts.post_columns import ID_NAMES
from hsadjudicate.formats.layouts.wide import EXPERT
from hsadjudicate.formats.options import ImportOptions, wild_part
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.vote_parser import NOT_ASKED
from hsadjudicate.importing.suggestion.labels import with_labels
from hsadjudicate.importing.suggestion.names import Sense, senses, without_numbers
from hsadjudicate.importing.suggestion.profile import Profile, Shape
from hsadjudicate.importing.suggestion.questions import (
    REFERENCE,
    Candidate,
    rater_key,
)
from hsadjudicate.importing.suggestion.raters import RaterSet
from hsadjudicate.importing.suggestion.sample import (
    NONE,
    Column,
    meaning,
    whole,
)
from hsadjudicate.importing.suggestion.target import Target
from hsadjudicate.keywords import as_typed
from hsadjudicate.question import FIRST_NAME, Condition
from hsadjudicate.records import Role
from hsadjudicate.scheme import DEFAULT_SCHEME, EMPTY_SET, Scheme, label_key
from hsadjudicate.text import listed, listed_some

_LISTED = 3
"""More columns than this are named by a pattern."""
_OF_ROWS = ("rater_column", "rater_per_file", "model_per_file")
_OF_ONE_QUESTION = (
    *("labels", "multi", "ordinal", "if_", "reasons"),
    *("label_column", "votes_column", "counts", "out_of"),
)
_OUT_OF = (
    "The numbers were read as counts of ticks, out of {} raters a post. If more raters saw each "
    "post, change --out-of. If they are ratings on a scale, import each column with --question."
)
_CHOICE_WITHIN = (
    "Every answer to {} has just one of {}. If those are a question of their own, import into a "
    "new project with --question and --count for each."
)
_Names = Mapping[Column | str, str]


@dataclass(frozen=True)
class Proposal:
    """`options` read one question, and `further` the others, parents first.

    Unless it `is_sure`, it may be shown but never taken unasked.
    """

    options: ImportOptions
    is_sure: bool = True
    further: tuple[ImportOptions, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By a column's name, the question that it answers."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What it assumes or leaves out."""
    may_repeat_texts: bool = field(default=False, compare=False)
    """Whether the file is like one that the project has, and its own posts often read alike."""

    @property
    def steps(self) -> tuple[ImportOptions, ...]:
        return (self.options, *self.further)

    def changed(self, **changes: Any) -> "Proposal":
        """With these options in every step."""
        first, *others = (replace(step, **changes) for step in self.steps)
        return replace(self, options=first, further=tuple(others))

    def without(self, name: str, why: str) -> "Proposal":
        """Without this further question and its follow-ups."""
        names = {name}
        for step in self.further:
            if step.condition and step.condition.parent in names:
                names.add(step.question or "")
        return replace(
            self,
            further=tuple(step for step in self.further if step.question not in names),
            columns={column: its for column, its in self.columns.items() if its not in names},
            notes=(*self.notes, f"Left out {listed_some(map(quoted, sorted(names)))}: {why}"),
        )


def proposal_for(
    table: Profile,
    questions: Sequence[Candidate],
    targets: Sequence[Target],
    extend: bool,
    beside: Sequence[Candidate] = (),
) -> Proposal:
    """`beside` are the table's other questions, which may be in the project."""
    given, first = table.given, targets[0]
    is_plain = len(questions) == len(targets) == 1 and first.name == FIRST_NAME
    is_plain = is_plain and questions[0].target is first and not given.question
    names = {} if is_plain else _rater_names(table, [*beside, *questions], targets)
    steps: dict[Candidate, ImportOptions] = {}
    for question in questions:
        target = question.target or Target(question.name, first.has_posts)
        name = given.question or (target.name if target.has_posts else question.name)
        own = _for_further(table, question, questions[0]) if steps else given
        is_unnamed = is_plain or (target is first and name == FIRST_NAME)
        own = replace(own, question=given.question or (None if is_unnamed else name))
        if not (own.if_ or target.scheme or target is first):
            own = replace(own, if_=_condition(question, steps))
        shape = _joining(table, question, target)
        is_first = target is first or not (first.scheme or steps)
        step = _options(
            Profile(table.sample, own),
            shape,
            names.get(question),
            has_posts=first.has_posts,
            extend=extend and not steps,
        )
        steps[question] = _with_labels(step, question, shape, target, is_first=is_first)
    options, *further = steps.values()
    # Of a rater's two rows on a post, the same one must count for every question.
    latest = next((x for x in steps.values() if x.keep_last or x.time_column), options)
    notes = [_OUT_OF.format(x.out_of) for x in steps.values() if x.out_of and not given.out_of]
    for question in steps:
        if choice := question.shape.family and question.shape.family.choice_within:
            notes.append(_CHOICE_WITHIN.format(quoted(question.name), listed(choice)))
    proposal = Proposal(
        options,
        _joining(table, questions[0], questions[0].target or first).raters.is_sure,
        tuple(further),
        {x.name: its.question or first.name for y, its in steps.items() for x in y.shape.columns},
        tuple(notes),
        _repeats_texts(table, questions[0]),
    )
    return proposal.changed(keep_last=latest.keep_last, time_column=latest.time_column)


def _repeats_texts(table: Profile, question: Candidate) -> bool:
    shape, target = question.shape, question.target
    if not (table.text and shape.ids and target):
        return False
    posts = len(set(table.sample.posts_by(shape.ids).tolist()))
    is_like = any(column_key(column.name) in target.columns for column in shape.columns)
    return is_like and len(table.text.spellings) < 0.9 * posts


def _for_further(table: Profile, question: Candidate, first: Candidate) -> ImportOptions:
    """The user's options, without what they say of the first question."""
    given = table.given
    own, firsts = ({*map(label_key, x.lead.label_spellings)} for x in (question, first))
    mapping = {
        spelling: to
        for spelling, to in given.mapping.items()
        if label_key(spelling) in own and not (to and label_key(spelling) in firsts)
    }
    naming_rows: dict[str, Any] = {
        name: tuple(word for word in getattr(given, name) if not table.named_by(word))
        for name in ("raters", "predictions")
    }
    reference = None if table.named_by(given.reference) else given.reference
    plain = ImportOptions()
    defaults = {name: getattr(plain, name) for name in _OF_ONE_QUESTION}
    return replace(given, **defaults, **naming_rows, reference=reference, mapping=mapping)


def _condition(question: Candidate, steps: Mapping[Candidate, ImportOptions]) -> str | None:
    """In the parent's labels, if the project has it or will."""
    parent, opening = question.parent, question.opening
    stored = parent.target.scheme if parent and parent.target else None
    if not (parent and opening and (stored or parent in steps)):
        return None
    options = steps.get(parent, ImportOptions(question=parent.name))
    labels = options.labels or (() if stored or not options.multi else [*options.counts.values()])
    scheme = Scheme(tuple(labels)) if labels else stored or DEFAULT_SCHEME
    mapping = {label_key(x): to for x, to in options.mapping.items()}
    found = {
        scheme.find_label(mapping.get(label_key(x), whole(x)))
        for column in parent.votes.values()
        for x in column.label_spellings
        if meaning(x) in opening.labels
    }
    # A step of a scale that nobody has chosen yet goes with the nearest that someone has.
    seen = {x for column in parent.votes.values() for x in column.answers}
    if all(x.removeprefix("-").isdecimal() for x in (*seen, *scheme.labels)):
        for step in set(scheme.labels) - seen:
            gaps = {x: abs(int(x) - int(step)) for x in seen}
            if found >= {x for x in seen if gaps[x] == min(gaps.values())}:
                found.add(step)
    opens = tuple(label for label in scheme.labels if label in found)
    return str(Condition(options.question or FIRST_NAME, opens)) if opens else None


def _rater_names(
    table: Profile, questions: Sequence[Candidate], targets: Sequence[Target]
) -> dict[Candidate, dict[Column | str, str]]:
    """One name for a rater in every question, as their own answer opens a follow-up.

    They are by column, or for boxes by what a pattern's `*` stands for.
    """
    names = {rater_key(name): name for x in targets for name in x.raters(Role.HUMAN)}
    found: dict[Candidate, dict[Column | str, str]] = {}
    for question in sorted(questions, key=lambda x: not (x.target and x.target.roles)):
        target, shape = question.target or Target("", False), question.shape
        known = {rater_key(name): name for name in target.roles}
        known.update((REFERENCE, name) for name in target.raters(Role.REFERENCE))
        own = found[question] = {}
        for column, rest in question.raters.items():
            is_final = column in _joining(table, question, target).raters.finals
            key = REFERENCE if is_final else rater_key(rest or column.name)
            is_usual = not rest or senses(rest) <= {Sense.LABEL}
            name = table.given_names.get(column) or (column.name in target.roles and column.name)
            new = (EXPERT if is_final else column.name) if is_usual else rest
            if is_final and table.given.label_column == column.name:
                new = EXPERT
            own[column] = name or known.get(key) or names.get(key) or new
            names.setdefault(key, own[column])
        for rater in shape.family.raters if shape.family and not shape.is_by_row else ():
            key = rater_key(rater) if rater else REFERENCE
            own[rater] = known.get(key) or names.setdefault(key, rater or EXPERT)
    return found


def _is_index(column: Column) -> bool:
    """A DataFrame's counts from 0, and the rows' numbers that stand in for ids from 1."""
    return column.name in ("column 1", "Unnamed: 0")


def _joining(table: Profile, question: Candidate, target: Target) -> Shape:
    """A lone column is a new question's reference. Beside stored raters it is one more of them."""
    shape, (file, *other_files) = question.shape, table.sample.files.spellings
    raters = shape.raters
    if (
        target.has_posts
        and not table.text
        and not table.given.id_column
        and any(map(_is_index, shape.ids))
    ):
        return replace(shape, raters=replace(raters, is_sure=False))
    if shape.family and (cast := len(target.raters(Role.UNKNOWN))) and shape.is_set:
        out_of = (
            shape.family.out_of or "0"
        )  # A small file may have no post that all of them ticked.
        if out_of.isdigit() and shape.family.raters == [""] and not shape.is_by_row:
            options = {**shape.options, "out_of": str(max(int(out_of), cast))}
            return replace(shape, options=options, raters=RaterSet())
    if not target.has_posts or shape.votes or raters.is_several or not raters.columns:
        return shape
    (column,) = raters.columns
    is_usual = column_key(column.name) in (FIRST_NAME, column_key(target.name))
    if is_usual and Sense.MODEL in senses(file) and not other_files:
        return Shape(shape.ids, votes=[column], options={"model_per_file": True})
    is_usual |= Sense.REFERENCE in column.senses
    is_usual |= column_key(column.name) in target.columns and bool(target.raters(Role.REFERENCE))
    role = target.roles.get(column.name, Role.HUMAN if target.roles and not is_usual else None)
    if raters.finals and role in (Role.HUMAN, Role.MODEL):
        humans, models = ((column,), ()) if role is Role.HUMAN else ((), (column,))
        return replace(shape, raters=RaterSet(humans, (), models, raters.is_sure))
    return shape


def _words(table: Profile, columns: Sequence[Column], names: _Names | None) -> tuple[str, ...]:
    """The values of --rater or its like, for these columns' raters."""
    named = {x: (names or {}).get(x, x.name) for x in columns}
    if len(columns) > _LISTED and (pattern := table.pattern_for(columns)):
        if all(name == x.name for x, name in named.items()):
            return (pattern,)
        wild = {x: wild_part(pattern, x.name) or "" for x in columns}
        start = named[columns[0]].removesuffix(wild[columns[0]])
        if all(name == start + wild[x] for x, name in named.items()):
            return (f"{start}*={pattern}",)
    return tuple(x.name if name == x.name else f"{name}={x.name}" for x, name in named.items())


@dataclass(frozen=True)
class _Step:
    """A question's options before its labels are worked out, and the columns that they read."""

    options: ImportOptions
    people: Sequence[Column] = ()
    models: Sequence[Column] = ()


def _options(
    table: Profile, shape: Shape, names: _Names | None, *, has_posts: bool, extend: bool
) -> _Step:
    given, sample, text = table.given, table.sample, table.text

    def with_role(role: Role, found: Sequence[Column]) -> tuple[list[Column], tuple[str, ...]]:
        """All the role's columns, and the words for those that are new."""
        named = [column for column, its in table.given_roles.items() if its is role]
        is_open = not named or (extend and role is not Role.REFERENCE)
        new = [column for column in found if is_open and column not in table.given_roles]
        if len(new) > 1 and not sample.is_whole:  # Their siblings may vote further down.
            stem = without_numbers(new[0].name)
            new += [x for x in sample.columns if without_numbers(x.name) == stem and not x.answers]
        return named + new, _words(table, new, names)

    humans, raters = with_role(Role.HUMAN, shape.raters.humans)
    models, predictions = with_role(Role.MODEL, shape.raters.models)
    finals, reference = with_role(Role.REFERENCE, shape.raters.finals)
    ids = [] if shape.ids == [sample.find(*ID_NAMES)] else [x.name for x in shape.ids]
    found: dict[str, Any] = {
        "id_column": as_typed(ids) if len(ids) > 1 else "".join(ids),
        "text_column": text and text is not sample.find("text") and text.name,
        "no_text": not (text or has_posts) and bool(shape.ids or humans or shape.family),
        "reference": "".join(reference),
        "raters": raters,
        "predictions": predictions,
        "multi": shape.is_set and not given.ordinal,
        **shape.options,
    }
    for rater, name in (names or {}).items():
        if isinstance(rater, str) and name != (rater or EXPERT) and not found.get("out_of"):
            found["raters"] += (f"{name}={rater}",) if rater else ()
            found["reference"] = found["reference"] if rater else name
    is_by_row = any(found.get(x) or getattr(given, x) for x in _OF_ROWS)
    usual = (
        None if shape.family else sample.find(given.label_column or given.question or FIRST_NAME)
    )
    if usual and (found.get("votes_column") or given.votes_column or not is_by_row):
        # This column is the reference with no option, unless an option has another use for it.
        if finals == [usual]:
            is_default = (names or {}).get(usual, EXPERT) == EXPERT
            found["reference"] = None if is_default else found["reference"]
        elif not finals and usual.name not in (x.name for x in (*humans, *models, *shape.votes)):
            taken = [x for x in (*humans, *models, *shape.votes) if sample.find(x.name)]
            if taken and not (given.label_column or table.given_roles):
                found["label_column"] = taken[0].name
            else:
                finals = [usual] if usual.may_hold_labels else []
    if extend:
        more = found["predictions"] if not given.predictions else predictions
        given = replace(
            given,
            raters=given.raters + raters,
            predictions=given.predictions + more,
            counts=found.get("counts", given.counts),
        )
    found["mapping"] = {**found.get("mapping", {}), **given.mapping}
    changes = {k: v for k, v in found.items() if v and (k == "mapping" or not getattr(given, k))}
    people = [*shape.votes, *finals, *humans]
    if any(column is text for column in (*people, *models)):
        return _Step(replace(given, **changes))
    return _Step(replace(given, **changes), people, models)


def _with_labels(
    step: _Step, question: Candidate, shape: Shape, target: Target, *, is_first: bool
) -> ImportOptions:
    """A follow-up's filler is no label. The import knows the usual ones without --map."""
    options, scheme = step.options, target.scheme
    options = replace(options, multi=options.multi or bool(scheme and scheme.multi))
    if shape.family and shape.is_set:
        return options
    if shape.family:
        return with_labels(options, [Column("", [*options.counts.values()])], [], scheme)
    people, models = step.people, step.models
    if options.if_ or target.is_follow_up:
        filler = question.opening.filler if question.opening else NONE
        is_label = bool(scheme and scheme.find_label(filler)) or filler in ("", EMPTY_SET)
        is_label |= filler in map(meaning, (*options.labels, *options.mapping))
        spellings = {x for column in (*people, *models) for x in column.spellings}
        unasked = {x for x in spellings if not is_label and meaning(x) == filler}
        unasked |= {x for x in spellings if label_key(x) in NOT_ASKED}
        known = {*NOT_ASKED, *([] if options.multi else [NONE])}
        mapping = {x: "" for x in sorted(unasked) if label_key(x) not in known}
        options = replace(options, mapping={**mapping, **options.mapping})
        people, models = ([x.without(unasked) for x in its] for its in (people, models))
    if not (people or models):
        return options
    return with_labels(options, people, models, scheme, is_first=is_first)
