"""Label Studio's exports: tasks or cloud storage as JSON, or a row for each annotation."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.json_in import first_item, json_items
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.json_posts import OneQuestion, object_at, objects_at, post_record
from hsadjudicate.formats.layouts.newest import TimedRecord, newest_only
from hsadjudicate.formats.layouts.post_columns import open_posts
from hsadjudicate.formats.layouts.tool_table import Choices, ToolTable
from hsadjudicate.formats.nested import is_spans, why_no_choice
from hsadjudicate.formats.table import cell_text, column_key
from hsadjudicate.formats.tables import file_kind
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Rater, Record, Role

_UNNAMED = (
    'an annotation has no "completed_by", so its rater is unknown. If each file is one '
    "person's, pass --rater-per-file."
)
_MARKS = ("annotation_id", "annotator")
_TIMES = ("updated_at", "created_at")
_ABOUT_THE_ANSWER = {*_MARKS, *_TIMES, "lead_time"}
# Label Studio renames a data column that shares its name with a control.
_RENAMED = "_data_"


def recognise(start: FileStart) -> bool:
    first = _as_task(start.first_object)
    has_answers = any(key in first for key in ("annotations", "completions", "predictions"))
    return has_answers and isinstance(first.get("data"), dict)


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    if file_kind(file) != "jsonl" or "annotation_id" in first_item(file):
        return read_table(file, parser)
    return _whole_tasks(newest_only(file, parser, _answers))


def _as_task(item: dict[str, Any]) -> dict[str, Any]:
    """In cloud storage an annotation holds its task, and not the other way round."""
    if "result" in item and isinstance(task := item.get("task"), dict):
        return {"id": task.get("id"), "data": task.get("data"), "annotations": [item]}
    return item


def _answers(file: InputFile, parser: VoteParser) -> Iterator[TimedRecord]:
    question = OneQuestion(file)
    for number, (line, item) in enumerate(json_items(file), 1):
        task = _as_task(item)
        data = object_at(file, line, task, "data")
        # Label Studio's name for the text of a task that was uploaded as a plain line.
        text_names = ("text", "$undefined$")
        # Tasks that were written for upload have no ids yet.
        post = post_record(file, line, data, task.get("id", number), (), text_names)
        yield post, None
        for name, role, answer in _results(file, line, task):
            choices = _choices(question, line, answer)
            if votes := parser.named_votes(line, name, choices, role):
                time = answer.get("updated_at") or answer.get("created_at")
                yield post._replace(text=None, votes=votes, extra=None), time
    question.check_found()


def _whole_tasks(records: Iterator[Record]) -> Iterator[Record]:
    """Puts each task's votes back on its post, once their times have been compared."""
    task = None
    for record in records:
        if task and record.extra is None:
            task = task._replace(votes=task.votes + record.votes)
        else:
            if task:
                yield task
            task = record
    if task:
        yield task


def _results(
    file: InputFile, line: int, task: dict[str, Any]
) -> Iterator[tuple[object, Role, dict[str, Any]]]:
    key = "annotations" if "annotations" in task else "completions"
    unnamed = map(Rater.unknown, count(1))
    for annotation in objects_at(file, line, task, key):
        who = annotation.get("completed_by")
        if annotation.get("was_cancelled"):
            file.notice(line, "an annotation was cancelled, so it adds no vote.")
        elif who is not None or file.options.per_file:
            name = who.get("email") or who.get("id") if isinstance(who, dict) else who
            yield file.path.stem if who is None else name, Role.HUMAN, annotation
        else:
            file.notice(line, _UNNAMED)
            yield next(unnamed).name, Role.UNKNOWN, annotation
    predictions = task.get("predictions")
    if isinstance(predictions, list) and any(isinstance(item, int) for item in predictions):
        file.notice(line, "the export has only the ids of predictions, so they add no votes.")
        return
    for prediction in objects_at(file, line, task, "predictions"):
        yield prediction.get("model_version") or "model", Role.MODEL, prediction


def _choices(question: OneQuestion, line: int, answer: dict[str, Any]) -> list[str] | None:
    """None if it has no answer. Beside a Choices control, another kind must be named to count."""
    file = question.file
    values = [
        (cell_text(result.get("from_name")) or "choices", object_at(file, line, result, "value"))
        for result in objects_at(file, line, answer, "result")
    ]
    only_choices = not file.options.label_column and any("choices" in value for _, value in values)
    chosen: list[str] | None = None
    for control, value in values:
        choices = _chosen_in(value)
        if choices is None or (only_choices and "choices" not in value):
            file.columns.setdefault(control, "not kept")
            question.has_spans |= is_spans(value)
            file.asked.setdefault(control, why_no_choice(value) if choices is None else "")
        elif question.is_it(line, control):
            chosen = [*(chosen or ()), *choices]
    return chosen


def recognise_table(start: FileStart) -> bool:
    """The first task may have no annotation, and then JSON_MIN leaves these keys out of it."""
    return start.has_columns(*_MARKS, "lead_time") or start.has_columns(*_MARKS, "id", *_TIMES)


def read_table(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    return newest_only(file, parser, _table_answers)


def _chosen_in(value: Mapping[str, Any]) -> list[str] | None:
    """What a control's value chose; None for a control that gives no label, such as a span.

    A choice in a taxonomy is its whole path, since any level of it could be the one that counts.
    """
    for kind in ("choices", "taxonomy", "rating", "number"):
        if kind in value:
            choices = value[kind] if isinstance(value[kind], list) else [value[kind]]
            paths = [choice if isinstance(choice, list) else [choice] for choice in choices]
            return ["/".join(map(cell_text, path)) for path in paths]
    return None


def _table_answers(file: InputFile, parser: VoteParser) -> Iterator[TimedRecord]:
    with open_posts(file) as table:
        at = table.find("id")
        tool_id = "id" if at is None else table.header[at]
        tool = ToolTable(
            table,
            parser,
            given={name.removeprefix(_RENAMED): name for name in table.header if name != tool_id},
            tool_id=tool_id,
            rater="annotator",
            text_names=(f"{_RENAMED}text", "text", "$undefined$"),
            times=_TIMES,
        )
        tool.drop(lambda name: column_key(name) in map(column_key, _ABOUT_THE_ANSWER))
        # A control's column is named after it, and stands among the data columns.
        # Unless the columns are sorted, the data come first, then the id, then the controls.
        has_order = at is not None and (tool.posts.text_at or 0) < at < tool.rater_at
        controls = range(at, tool.rater_at) if at and has_order else ()
        for name, at in tool.free_columns().items():
            if not name.startswith(_RENAMED):
                tool.offer(name, _control(at), [at], is_sure=at in controls)
        yield from tool.answers(surely_answers=False)


def _control(at: int) -> Choices:
    """One choice is written as it is, and anything else as JSON."""

    def choices(cells: list[str]) -> list[str]:
        cell = cells[at].strip()
        if cell.startswith(("{", "[{")):
            with suppress(ValueError, RecursionError):
                values = json.loads(cell if cell.startswith("[") else f"[{cell}]")
                found = [_chosen_in(value) if isinstance(value, dict) else None for value in values]
                if None not in found:
                    return [choice for some in found for choice in some or ()]
        return [cell] if cell else []

    return choices
