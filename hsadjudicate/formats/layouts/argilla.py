"""Argilla 2's records, from `to_json`, or flattened by `to_list` or `to_datasets`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.json_in import json_items
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.json_posts import OneQuestion, object_at, objects_at, post_record
from hsadjudicate.formats.layouts.post_columns import open_posts
from hsadjudicate.formats.table import cell_text
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record, Role, Vote

_Response = tuple[object, object, object]
"""Its user, value and status."""
_USERS = ".responses.users"
_ARGILLAS_OWN = {"id", "_server_id", "status", "inserted_at", "updated_at"}


def recognise(start: FileStart) -> bool:
    first = start.first_object
    return isinstance(first.get("fields"), dict) and "responses" in first


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    question = OneQuestion(file)
    for line, record in json_items(file):
        responses = object_at(file, line, record, "responses")
        suggestions = object_at(file, line, record, "suggestions")
        given = {
            name: [
                (response.get("user_id"), response.get("value"), response.get("status"))
                for response in objects_at(file, line, responses, name)
            ]
            for name in responses
        }
        votes = _votes(parser, line, question, given)
        for name in [name for name in suggestions if question.is_it(line, name)]:
            suggestion = object_at(file, line, suggestions, name)
            agent = suggestion.get("agent") or "model"
            votes += parser.named_votes(line, agent, suggestion.get("value"), Role.MODEL)
        fields = object_at(file, line, record, "metadata")
        fields |= object_at(file, line, record, "fields")
        yield post_record(file, line, fields, record.get("id"), votes)
    question.check_found()


def _votes(
    parser: VoteParser, line: int, question: OneQuestion, given: Mapping[str, Sequence[_Response]]
) -> tuple[Vote, ...]:
    """A form that was submitted with this question left blank shows only under the others."""
    votes: tuple[Vote, ...] = ()
    answered, submitted = set[str](), dict[str, None]()
    for name, responses in given.items():
        is_it = question.is_it(line, name)
        for user, value, status in responses:
            if status in ("draft", "discarded"):
                if is_it:
                    parser.file.notice(line, "a response was not submitted, so it adds no vote.")
            elif is_it:
                answered.add(cell_text(user))
                parser.file.shows_set |= isinstance(value, list)
                votes += parser.named_votes(line, user, value)
            else:
                submitted[cell_text(user)] = None
    for user in submitted:
        votes += () if user in answered else parser.blank_votes(line, user)
    return votes


def recognise_table(start: FileStart) -> bool:
    return any(name.endswith(_USERS) for name in start.columns)


def read_table(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    question = OneQuestion(file)
    with open_posts(file) as table:
        asked = [name.removesuffix(_USERS) for name in table.header if name.endswith(_USERS)]
        of_the_post = [
            name
            for name in table.header
            if name not in _ARGILLAS_OWN and not (".responses" in name or ".suggestion" in name)
        ]
        for line, cells in table.rows:
            row = dict(zip(table.header, cells, strict=True))
            given = {name: _responses(file, line, row, name) for name in asked}
            votes = _votes(parser, line, question, given)
            for name in asked:
                if question.is_it(line, name) and (suggestion := row.get(f"{name}.suggestion")):
                    agent = row.get(f"{name}.suggestion.agent") or "model"
                    votes += parser.named_votes(line, agent, suggestion, Role.MODEL)
            fields = {name.removeprefix("metadata."): row[name] for name in of_the_post}
            yield post_record(file, line, fields, row.get("id", file.rows), votes)
    question.check_found()


def _responses(file: InputFile, line: int, row: dict[str, str], question: str) -> list[_Response]:
    values, users, states = (
        _list(file, line, row, f"{question}.responses{part}") for part in ("", ".users", ".status")
    )
    states = states or [None] * len(users)
    if not len(values) == len(users) == len(states):
        raise file.error(
            line, f"the lists of responses to {quoted(question)} differ in length. Export it again."
        )
    return list(zip(users, values, states, strict=True))


def _list(file: InputFile, line: int, row: dict[str, str], column: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(row.get(column) or "[]"), list):
            return items
    raise file.error(
        line,
        f"{quoted(column)} holds {quoted(row[column])}, which is not a list in JSON. Save the "
        "records as JSON or Parquet.",
    )
