"""The results of crowd platforms, with a row for each judgment: CrowdFlower and Mechanical Turk."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.newest import TimedRecord, newest_only
from hsadjudicate.formats.layouts.post_columns import ID_NAMES, open_posts, rows_ahead
from hsadjudicate.formats.layouts.tool_table import (
    ROWS_LOOKED_AT,
    Choices,
    ToolTable,
    in_boxes,
    in_column,
    ticked,
)
from hsadjudicate.formats.nested import members
from hsadjudicate.formats.table import cell_text, column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record
from hsadjudicate.text import fold, listed_some

_PLATFORMS_OWN = {
    *("unitid", "createdat", "golden", "id", "missed", "startedat", "tainted"),
    *("channel", "trust", "workerid", "country", "region", "city", "ip"),
}
_TAINTED, _GOLDEN = "tainted", "on test questions"
_WHY_LEFT_OUT = {
    _TAINTED: "Tainted judgments were left out, as the platform does. To count them, remove the "
    'column "_tainted".',
    _GOLDEN: "Judgments of test questions were left out, since workers were selected by them. To "
    'count them, remove the column "_golden".',
}
_INPUT = re.compile(r"input\.(.+)", re.IGNORECASE)
_ANSWER = re.compile(r"answer\.(.+)", re.IGNORECASE)
_REJECTED = "rejected"
_FOR_THE_REQUESTER = ["approve", "reject"]
"""The last two columns. Rows have no cells for them until the requester fills them in."""


def recognise_crowdflower(start: FileStart) -> bool:
    """A script may have tidied the names, and then it takes a third one to be sure."""
    return {"_unit_id", "_worker_id"} <= set(map(fold, start.columns)) or (
        start.has_columns("_unit_id", "_worker_id")
        and any(map(start.has_columns, ("_golden", "_tainted", "_trust")))
    )


def read_crowdflower(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    """The full report of CrowdFlower, later Figure Eight and Appen."""
    yield from newest_only(file, parser, _judgments, _moment)
    file.remarks += [remark for why, remark in _WHY_LEFT_OUT.items() if file.skipped[why]]


def _moment(time: str) -> datetime:
    return datetime.strptime(f"{time} Z", "%m/%d/%Y %H:%M:%S %z")


def _judgments(file: InputFile, parser: VoteParser) -> Iterator[TimedRecord]:
    with open_posts(file) as table:
        own = {name for name in table.header if name.startswith("_")} or {
            name for name in table.header if column_key(name) in _PLATFORMS_OWN
        }
        tool = ToolTable(
            table,
            parser,
            given={name: name for name in table.header if name not in own},
            tool_id="_unit_id",
            rater="_worker_id",
            times=("_created_at",),
        )
        tool.drop(lambda name: name in own or name == "orig__golden")
        for name, at in tool.free_columns().items():
            if not fold(name).endswith(("_gold", "_gold_reason")):
                tool.offer(name, in_column(at), [at], is_sure=table.has(f"{name}_gold"))
        marks = {_TAINTED: table.find("_tainted"), _GOLDEN: table.find("_golden")}

        def left_out(cells: list[str]) -> str | None:
            found = (why for why, at in marks.items() if at is not None and _is_true(cells[at]))
            return next(found, None)

        # A column of that name without the underscore was uploaded with the posts.
        has_country = "_country" in table.header and "country" not in map(fold, table.header)
        country_at = table.header.index("_country") if has_country else None
        yield from tool.answers(surely_answers=False, left_out=left_out, country_at=country_at)


def _is_true(cell: str) -> bool:
    return fold(cell).strip() in ("true", "t", "1")


def recognise_mturk(start: FileStart) -> bool:
    """Published results often lack the HIT's id, or name the workers in a column of their own."""
    return (
        any(map(_ANSWER.match, start.columns))
        and start.has_columns(start.options.rater_column or "WorkerId")
        and (start.has_columns("HITId") or start.has_columns("AssignmentStatus"))
    )


def read_mturk(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    yield from newest_only(file, parser, _assignments, parsedate_to_datetime)
    if file.skipped[_REJECTED]:
        file.remarks.append(
            "Rejected assignments were left out. To count them, remove the columns "
            '"AssignmentStatus" and "Reject".'
        )


def _assignments(file: InputFile, parser: VoteParser) -> Iterator[TimedRecord]:
    with open_posts(file) as table:
        given = {match[1]: name for name in table.header if (match := _INPUT.match(name))}
        tool = ToolTable(
            table,
            parser,
            given=given,
            tool_id="HITId",
            rater="WorkerId",
            text_names=_text_names(file, given),
            times=("SubmitTime",),
        )
        tool.drop(lambda name: not (_INPUT.match(name) or _ANSWER.match(name)))
        _offer_answers(tool)
        status, reason = table.find("AssignmentStatus"), table.find("Reject")
        if list(map(column_key, table.header[-2:])) == _FOR_THE_REQUESTER:
            table.whole_cells = len(table.header) - len(_FOR_THE_REQUESTER)

        def left_out(cells: list[str]) -> str | None:
            state = "" if status is None else fold(cells[status]).strip()
            has_reason = reason is not None and cells[reason].strip()
            return _REJECTED if state == _REJECTED or (has_reason and state != "approved") else None

        yield from tool.answers(surely_answers=True, left_out=left_out, prefix="Input.")


def _text_names(file: InputFile, given: Mapping[str, str]) -> tuple[str, ...]:
    """`Input.text`, or the only input that is no id."""
    not_texts = set(map(column_key, (*ID_NAMES, "split")))
    found = [
        column
        for name, column in given.items()
        if column_key(name) not in not_texts and column != file.options.id_column
    ]
    if file.options.text_column or file.options.no_text or "text" in map(column_key, given):
        return ("Input.text",)
    if len(found) > 1:
        raise file.error(
            None,
            f"the text could be in {listed_some(map(quoted, found), 'or')}. Name it with "
            "--text-column. If a HIT shows several posts, import the file once for each, with "
            "its own --text-column, --label-column and --id-column.",
        )
    return tuple(found)


def _offer_answers(tool: ToolTable) -> None:
    """Radio buttons give a column for each label: Answer.QUESTION.LABEL, or Answer.LABEL.on."""
    groups: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for name, at in tool.free_columns().items():
        if match := _ANSWER.match(name):
            question, _, label = match[1].partition(".")
            if label in ("on", question):
                question, label = "on" if label == "on" else "", question
            groups[f"Answer.{question}".rstrip(".")].append((label, at))
    for question, boxes in groups.items():
        columns = [at for _, at in boxes]
        if len(boxes) > 1:
            tool.offer(question, in_boxes(boxes), columns)
        elif question == "Answer.taskAnswers":
            _offer_form(tool, question, columns[0])
        else:
            tool.offer(tool.table.header[columns[0]], in_column(columns[0]), columns)


def _offer_form(tool: ToolTable, column: str, at: int) -> None:
    """To be named as Answer.taskAnswers.QUESTION, a form's questions are offered one by one."""
    is_named = column_key(tool.file.options.label_column or column) != column_key(column)
    rows = rows_ahead(tool.file, ROWS_LOOKED_AT) if is_named else ()
    keys = {key: None for cells in rows for key in members(cells[at])}
    for key in keys:
        tool.offer(f"{column}.{key}", _in_form(at, key), [at])
    if not keys:
        tool.offer(column, _in_form(at), [at])


def _in_form(at: int, only: str | None = None) -> Choices:
    """A form's answers as one cell of JSON. Those to several questions are several choices."""

    def choices(cells: list[str]) -> list[str]:
        with suppress(ValueError, TypeError, AttributeError, RecursionError):
            answers = [pair for form in json.loads(cells[at]) for pair in form.items()]
            own = [answer for key, answer in answers if only in (None, key)]
            return [choice for answer in own for choice in _chosen(answer)] if own else [""]
        return [cells[at]]

    return choices


def _chosen(answer: object) -> list[str]:
    if not isinstance(answer, dict):
        return [cell_text(answer)]
    if isinstance(answer.get("label"), str):
        return [answer["label"]]
    return ticked((label, cell_text(box)) for label, box in answer.items())
