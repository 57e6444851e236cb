"""The question that an import fills: finding, naming or adding it, and readying the files."""

from collections.abc import Sequence
from dataclasses import replace

from hsadjudicate.errors import InputError
from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.table import column_key
from hsadjudicate.importing.labels import (
    NOT_KNOWN,
    fitting,
    labels_are_open,
    new_scheme,
    settle_scheme,
)
from hsadjudicate.question import FIRST_NAME, Condition
from hsadjudicate.records import Role
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import answer_columns
from hsadjudicate.store.posts import count_posts
from hsadjudicate.store.questions import (
    add_question,
    find_question,
    list_questions,
    question_of,
    rename_question,
    set_condition,
    settled_condition,
)
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.rule import FinalRule, load_rule, save_majority
from hsadjudicate.store.schemes import labels_are_used, load_scheme
from hsadjudicate.text import listed_some

_USES_FOR_ANSWERS = {*Role, "label", "votes", "count", "probabilities", "reasons"}
"""The first words of those uses of a column that make it one question's."""


def is_unnamed(store: Store, options: ImportOptions) -> bool:
    """Whether the project is new, so that its first question becomes the one that is named."""
    first, *others = list_questions(store)
    if others or first.name != FIRST_NAME or options.if_ or count_posts(store):
        return False
    return not options.labels or labels_are_open(store)


def settle_question(
    store: Store, files: Sequence[InputFile], options: ImportOptions, known: FileQuestion
) -> Store:
    """The handle on the question, with its labels, kind and condition stored."""
    name, condition = options.question, options.condition
    is_new = False
    if name is not None and (found := find_question(store, name)):
        store = store.on(found.id)
    elif name is not None and is_unnamed(store, options):
        rename_question(store, name, is_new=True)
    elif name is not None:
        store, is_new = _added(store, name, files, options, known), True
    settle_scheme(store, files, options, known)
    # Whoever lists the labels defines the question, and may have one for "not asked".
    is_layouts = is_new and not options.labels
    if condition := condition or (_with_own_labels(store, known.condition) if is_layouts else None):
        _settle_condition(store, condition)
    if known.min_share and known.min_share != load_rule(store).min_share:
        rule = FinalRule(known.min_share)
        if labels_are_used(store):
            files[0].remarks.append(
                f"There the final label is {rule}. `hsadjudicate rule majority` sets that here."
            )
        else:
            save_majority(store, rule.min_share)
    return store


def _added(
    store: Store, name: str, files: Sequence[InputFile], options: ImportOptions, known: FileQuestion
) -> Store:
    if not load_scheme(store).labels:
        settle_scheme(store, (), ImportOptions(), NOT_KNOWN)
    if (scheme := new_scheme(files, options, known)) is None:
        names = listed_some([question.name for question in list_questions(store)])
        raise InputError(
            f"There is no question {quoted(name)}. The questions are {names}. To add it, list its "
            "labels with --labels."
        )
    return store.on(add_question(store, name, scheme).id)


def _with_own_labels(store: Store, condition: Condition | None) -> Condition | None:
    """A layout's condition, as far as the project has its parent and labels."""
    parent = condition and find_question(store, condition.parent)
    labels = tuple(filter(parent.scheme.find, condition.labels)) if condition and parent else ()
    return Condition(parent.name, labels) if parent and labels else None


def _settle_condition(store: Store, condition: Condition) -> None:
    """A question in use may gain a condition, as no vote is lost, but cannot swap it."""
    question, condition = question_of(store), settled_condition(store, condition)
    if condition.parent == question.name:
        raise InputError("A question cannot follow itself. Name the follow-up with --question.")
    if question.condition not in (None, condition) and labels_are_used(store):
        raise InputError(
            f"The question {quoted(question.name)} is asked if {question.condition}, and --if "
            "cannot change that once it is in use. Leave out --if, or name another question."
        )
    if question.condition != condition:
        set_condition(store, condition)


def ready_files(
    store: Store, files: Sequence[InputFile], options: ImportOptions, known: FileQuestion
) -> None:
    """Tell each file which question it is read for, and which columns are other questions'."""
    question = question_of(store)
    others = [other for other in list_questions(store) if other.id != question.id]
    columns = {
        column_key(column): f"answers to {other.name}"
        for other in others
        for column in _columns_of(store.on(other.id))
    }
    is_first = all(question.id < other.id for other in others)
    labels = {label for other in others for label in other.scheme.labels}
    for file in files:
        file.options = replace(
            file.options,
            question=options.question,
            multi=question.scheme.multi,
            if_=str(question.condition) if question.condition else None,
            mapping={**fitting(known.mapping, question.scheme), **file.options.mapping},
        )
        file.question, file.others_columns = question.name, {**columns, **file.others_columns}
        # In a table with a row for each vote, they differ within a post.
        file.keeps_others_columns = is_first and not options.rater_column
        file.may_read_label = not any(map(question.scheme.find, labels))


def _columns_of(store: Store) -> list[str]:
    """Where its votes came from. An older project did not record that, so there names stand in."""
    if columns := answer_columns(store):
        return columns
    raters = [rater.name for rater in list_raters(store) if not rater.provenance]
    return [question_of(store).name, *raters] if raters else []


def columns_read(file: InputFile) -> list[str]:
    """Once it is read: the columns and the tool's question that its votes came from."""
    names = [name for name, use in file.columns.items() if use.split()[0] in _USES_FOR_ANSWERS]
    return [*names, file.asked_read] if file.asked_read else names
