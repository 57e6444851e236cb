"""The questions of one of our exports, and each one's part of its table."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hsadjudicate.errors import InputError
from hsadjudicate.formats.export_columns import LEFT_OUT, QUESTION, QUESTIONS
from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.formula_guards import unguard
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.post_columns import open_posts
from hsadjudicate.formats.table import Row, Table, cell_text
from hsadjudicate.question import FIRST_NAME, Condition, question_name
from hsadjudicate.scheme import EMPTY_SET, Scheme

_FINAL = ".final"
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, RecursionError, InputError)
_DAMAGED = "its column {} is not as it was exported. Export again."


@dataclass(frozen=True)
class ExportedQuestion(FileQuestion):
    """The first has no `column`. A further one's is `NAME.final`."""

    has_unpaired_ticks: bool = False
    excluded_models: tuple[str, ...] = ()


def _described(place: int, given: dict[str, Any]) -> ExportedQuestion:
    name, multi, share = question_name(given["name"]), given["kind"] == "set", given.get("majority")
    if share is not None and not 0.5 <= share <= 1:
        raise ValueError(share)
    conditions = (Condition(a, tuple(map(str, b))) for a, b in given.get("if", {}).items())
    return ExportedQuestion(
        name,
        name + _FINAL if place else None,
        Scheme.of(given["labels"], multi=multi).labels,
        multi=multi,
        ordinal=given["kind"] == "scale",
        condition=next(conditions, None),
        min_share=share,
        has_unpaired_ticks=bool(given.get("unpaired_ticks")),
        excluded_models=tuple(given.get("excluded_models", ())),
    )


def _find(file: InputFile) -> list[ExportedQuestion]:
    with open_posts(file) as table:
        table.least_cells, at = 0, table.find(QUESTIONS)
        # The rows may have been sorted, and a user's own column may have this name.
        for line, cells in () if at is None else table.rows:
            if cells[at or 0].startswith('[{"'):
                try:
                    return [_described(*each) for each in enumerate(json.loads(cells[at or 0]))]
                except _DAMAGE as error:
                    raise file.error(line, _DAMAGED.format(QUESTIONS)) from error
        problem = f"the row whose column {QUESTIONS} describes it is missing"
        further = [
            ExportedQuestion(unguard(stem), unguard(name), problem=problem)
            for name in table.header
            if (stem := name.removesuffix(_FINAL)) != name and table.has(f"{stem}.adjudicator")
        ]
        return [ExportedQuestion(FIRST_NAME, None), *further] if further else []


def questions(file: InputFile) -> list[ExportedQuestion]:
    """There are none in an export of one plain question."""
    return file.found_once("exported questions", _find)


def question_read(file: InputFile) -> ExportedQuestion | None:
    """The one that --label-column names, else the first."""
    known = questions(file)
    named = [each for each in known if each.column == file.options.label_column]
    return next(iter(named or known), None)


def own_part(table: Table, question: ExportedQuestion) -> Table:
    """The posts and this further question's columns, as if it had been exported alone."""
    post = map(table.find, ("split", "id", "text"))
    kept = {at: table.header[at] for at in post if at is not None}
    for at, name in enumerate(map(unguard, table.header)):
        if name.startswith(prefix := f"{question.name}."):
            kept[at] = name.removeprefix(prefix)
    rows = ((line, [cells[at] for at in kept]) for line, cells in table.rows)
    part = replace(table, header=list(kept.values()), rows=rows, _by_key={})
    if not part.has("final", "source", "adjudicator"):
        raise table.file.error(None, f"it lacks some columns of {prefix[:-1]}. Export again.")
    return part


def further_columns(table: Table) -> dict[int, str]:
    """In the whole table, the columns that are not the first question's, with their use."""
    known = questions(table.file)
    uses = {
        at: f"question {question.name}"
        for question in known[1:]
        for at, name in enumerate(table.header)
        if unguard(name).startswith(f"{question.name}.")
    }
    at = table.find(QUESTIONS) if known else None
    return uses if at is None else uses | {at: "questions"}


def with_left_out(table: Table, rows: Iterator[Row], at: int) -> Iterator[Row]:
    """With the votes and decisions that do not apply back in their cells, for a follow-up.

    Any other question would count them.
    """
    file, places = table.file, {name: place for place, name in enumerate(table.header)}
    for line, cells in rows:
        if cells[at] and not file.options.if_:
            file.notice(line, "a vote or decision that did not apply there was not imported.")
        elif cells[at]:
            try:
                for name, cell in json.loads(cells[at]).items():
                    if name in places:
                        cells[places[name]] = cell_text(cell)
            except _DAMAGE as error:
                raise file.error(line, _DAMAGED.format(LEFT_OUT)) from error
        yield line, cells


def questions_of_votes(file: InputFile) -> list[FileQuestion]:
    """A row for each vote only names its question, so its answers must show the labels."""
    return file.found_once("questions of votes", _find_in_votes)


def _find_in_votes(file: InputFile) -> list[FileQuestion]:
    answers: dict[str, set[str]] = {}
    with open_posts(file) as table:
        if (at := table.find(QUESTION)) is None:
            return []
        label_at = table.require("label")
        for _, cells in table.rows:
            answers.setdefault(cells[at].strip(), set()).add(cells[label_at])
    try:
        return [
            FileQuestion(
                question_name(name),
                f"{QUESTION}={name}",
                spellings=tuple(sorted({*";".join(given).split(";")} - {EMPTY_SET, ""})),
                multi=any(answer == EMPTY_SET or ";" in answer for answer in given),
            )
            for name, given in answers.items()
        ]
    except InputError:  # The column is the user's own.
        return []
