"""Whole sets of options for a table: its likeliest shapes, and the questions that they answer."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from hsadjudicate.formats.input_file import quoted
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.table import column_key
from hsadjudicate.importing.suggestion import ids, post_rows, vote_rows
from hsadjudicate.importing.suggestion.names import (
    OF_VOTES,
    Sense,
    names_judgement,
    names_task,
    senses,
    words_of,
)
from hsadjudicate.importing.suggestion.profile import Profile, Shape
from hsadjudicate.importing.suggestion.questions import (
    Candidate,
    Study,
    alone,
    find_study,
    fits,
)
from hsadjudicate.importing.suggestion.sample import (
    Column,
    TableSample,
    is_number,
)
from hsadjudicate.importing.suggestion.steps import Proposal, proposal_for
from hsadjudicate.importing.suggestion.target import Target
from hsadjudicate.importing.suggestion.topics import follows
from hsadjudicate.records import Role
from hsadjudicate.text import listed_some


def _shapes(table: Profile) -> list[Shape]:
    """Those of the first kind that fits, unless the options have chosen one."""
    given = table.given
    is_wide = Role.HUMAN in table.given_roles.values() or table.boxes_by_rater
    kinds = {
        vote_rows.file_for_each_rater: given.per_file,
        post_rows.lists_of_votes: given.votes_column,
        vote_rows.row_for_each_rater: given.rater_column,
        vote_rows.row_for_each_vote: given.rater_column,
        post_rows.counts_of_votes: given.counts,
        post_rows.column_for_each_rater: is_wide,
    }
    chosen = [kind for kind, is_chosen in kinds.items() if is_chosen] or kinds
    return next(filter(None, (kind(table) for kind in chosen)), [])


def propose(table: Profile, targets: Sequence[Target], *, extend: bool = False) -> list[Proposal]:
    """Each keeps the user's options, and several are equally likely.

    A role that the options have filled gets no more columns, and a question that they have chosen
    no further ones, unless they are to `extend` it.
    """
    given, shapes = table.given, _shapes(table)
    if not given.per_file and _is_one_raters(table, shapes, targets):
        table = Profile(table.sample, given := replace(given, rater_per_file=True))
        shapes = _shapes(table)
    mains = [x for x in shapes if x.is_main]
    mains = [x for x in mains if not extend or x.votes or x.raters.look_like_votes]
    is_described = given.labels and len(mains) > 1 and not given.question
    study = find_study(table, shapes, targets) if mains and not is_described else None
    if given.question:
        found = _for_named(table, study, mains, targets, extend)
    elif study:
        found = [_for_study(table, study, targets, extend)]
    else:
        found = [proposal_for(table, [alone(x, targets[0])], targets, extend) for x in mains]
    return [proposal for at, proposal in enumerate(found) if proposal not in found[:at]]


def _is_one_raters(table: Profile, shapes: Sequence[Shape], targets: Sequence[Target]) -> bool:
    """Whether it has the columns in which each of the project's raters had a file of their own."""
    files = table.sample.files.spellings
    is_final = any(senses(name) & {Sense.REFERENCE, Sense.MODEL, Sense.SPLIT} for name in files)
    lone = [x for x in shapes if x.is_main and not x.is_by_row and not x.raters.humans]
    keys = {column_key(column.name) for shape in lone for column in shape.columns}
    return not (is_final or table.given_roles) and any(
        target.has_rater_per_file and not keys.isdisjoint(target.columns) for target in targets
    )


def _names_votes(table: Profile) -> bool:
    given = table.given
    return bool(table.chosen or given.label_column or given.counts or given.votes_column)


def _for_study(table: Profile, study: Study, targets: Sequence[Target], extend: bool) -> Proposal:
    questions, others = study.questions, study.others
    if _names_votes(table) or table.given.if_:
        own = next(x for x in questions if x.shape.is_main)
        if extend or not (own.target and own.target.scheme):
            for other in questions:  # With no --question, what the options name is the first.
                other.target = None if other.target is targets[0] else other.target
            own.target = targets[0]
        rest = [x for x in questions if column_key(x.name) != column_key(own.name)]
        questions, others = ([own, *rest], others) if extend else ([own], [*rest, *others])
    proposal = proposal_for(table, questions, targets, extend)
    doubtful = _doubtful(table, questions, others)
    if not doubtful:
        return proposal
    note = (
        f"Not read as {'a question' if len(doubtful) == 1 else 'questions'}: "
        f"{listed_some(map(quoted, doubtful))}. To add one, pass --guess --question "
        f"{shlex.quote(doubtful[0])}."
    )
    return replace(proposal, notes=(*proposal.notes, note))


def _doubtful(
    table: Profile, questions: Sequence[Candidate], others: Sequence[Candidate]
) -> list[str]:
    """What is left out, though it may be a question. Beside a lone one, it takes some sign."""
    named = [x for x in others if x.subject and x.votes]
    found = [
        x.lead.name if x.shape.columns == [x.lead] else x.name
        for x in named
        if x.agreement is not None or Sense.TOPIC in senses(x.name) or questions[1:]
    ]
    lead = questions[0].lead
    used = {column for x in (*questions, *named) for column in x.shape.columns}
    columns = table.sample.columns
    boxes = [columns.index(x) for its in questions if its.shape.family for x in its.shape.sources]
    among_boxes = columns[min(boxes, default=0) : max(boxes, default=0)]

    def has_sign(column: Column) -> bool:
        is_asked = names_judgement(column.name) or names_task(column.name)
        is_below = column.holds_numbers and len(column.cells) == len(lead.cells)
        return column in among_boxes or (
            not column.senses & OF_VOTES and (is_asked or (is_below and follows(column, lead)))
        )

    return found + [x.name for x in table.label_columns if x not in used and has_sign(x)]


def _for_named(
    table: Profile,
    study: Study | None,
    mains: Sequence[Shape],
    targets: Sequence[Target],
    extend: bool,
) -> list[Proposal]:
    """For --question: the columns of that name, else any that no other question has."""
    name = table.given.question or ""
    key = column_key(name)
    new = Target(name, targets[0].has_posts)
    target = next((x for x in targets if column_key(x.name) == key), new)
    every = [*study.questions, *study.others] if study else []
    every = every or [alone(shape, target) for shape in mains]
    found = [x for x in every if x.shape.is_main]
    if not _names_votes(table):
        named = [x for x in every if key in map(column_key, (x.name, x.subject))]
        if (column := table.sample.find(name)) and not named:
            chosen = Profile(table.sample, replace(table.given, label_column=column.name))
            return propose(chosen, targets, extend=extend)
        free = [x for x in every if x.is_question and not (x.target and x.target.scheme)]
        if target.scheme or targets[0].scheme:
            found = [x for x in (free if len(every) > 1 else every) if fits(x, target)] or found
            for candidate in found:  # Such columns may well answer something else.
                is_sure = candidate.shape.raters.is_sure and (len(every) == 1 or candidate in free)
                raters = replace(candidate.shape.raters, is_sure=is_sure or bool(named))
                candidate.shape = replace(candidate.shape, raters=raters)
        found = (study and named[:1]) or named or found
    for candidate in found:
        candidate.target = target
    return [proposal_for(table, [x], targets, extend, every) for x in found]


def lacks_header(sample: TableSample) -> bool:
    """Whether every column's name looks like one of its cells."""
    labels = [column for column in sample.columns if column.holds_labels and not column.prose]

    def is_cell(column: Column) -> bool:
        name = column.name
        if column in labels:
            return name in column.spellings or all(map(is_number, (name, *column.spellings)))
        return len(words_of(name)) > 2 or len(name) > 20 or any(map(str.isdigit, name))

    return bool(labels) and all(map(is_cell, sample.columns))


def with_names(sample: TableSample) -> TableSample:
    """A table with no header, whose columns are now named after what they seem to hold."""
    table = Profile(sample, ImportOptions())
    names = dict.fromkeys(ids.of_rows(table)[:1], "id")
    names |= dict.fromkeys(filter(None, [table.text]), "text")
    if len(labels := [column for column in table.label_columns if column not in names]) == 1:
        names[labels[0]] = "label"
    return replace(sample, columns=[Column(names.get(x, x.name), x.cells) for x in sample.columns])
