"""What the readers of annotation tools' JSON share: a post's fields, and checked access."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from hsadjudicate.formats.input_file import ROUND_USE, InputFile, quoted
from hsadjudicate.formats.layouts.post_columns import DEFAULT_SPLIT, ID_NAMES
from hsadjudicate.formats.nested import SPANS
from hsadjudicate.formats.table import cell_text, column_key
from hsadjudicate.records import Record, Vote
from hsadjudicate.scheme import label_key
from hsadjudicate.text import listed_some


def _wrong(file: InputFile, line: int, key: str, expected: str) -> Exception:
    return file.error(line, f"in a {file.layout} file, {quoted(key)} is {expected}. Check it.")


def object_at(file: InputFile, line: int, parent: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = parent.get(key) or {}
    if not isinstance(value, dict):
        raise _wrong(file, line, key, "an object")
    return value


def objects_at(
    file: InputFile, line: int, parent: Mapping[str, Any], key: str
) -> list[dict[str, Any]]:
    value = parent.get(key) or []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise _wrong(file, line, key, "a list of objects")
    return value


@lru_cache(100)
def _field_named(names: tuple[str, ...], wanted: tuple[str, ...]) -> str | None:
    """The first wanted field, matched as a table's column is."""
    by_key = {column_key(name): name for name in names}
    found = (name if name in names else by_key.get(column_key(name)) for name in wanted)
    return next(filter(None, found), None)


def post_record(
    file: InputFile,
    line: int,
    fields: Mapping[str, Any],
    tool_id: object,
    votes: tuple[Vote, ...],
    text_names: tuple[str, ...] = ("text",),
    is_users_id: bool = False,
) -> Record:
    """A post from the fields that its owner gave the tool. An id among them beats the tool's.

    With `is_users_id`, `tool_id` is the owner's too, such as the id in a published corpus.
    """
    options, rest, names = file.options, dict(fields), tuple(fields)

    def take(use: str, chosen: str | None, usual: tuple[str, ...]) -> str | None:
        if name := _field_named(names, (chosen,) if chosen else usual):
            file.columns[name] = use
            rest.pop(name, None)
            return cell_text(fields[name])
        if chosen or (use == "text" and usual and not options.no_text):
            raise file.error(
                line,
                f"there is no field {quoted(chosen or usual[0])}, only "
                f"{listed_some(map(quoted, fields), most=20) or 'none'}. "
                f"Name the right one with --{use}-column"
                f"{'' if chosen else ', or pass --no-text if there is none'}.",
            )
        return None

    text = take("text", options.text_column, text_names)
    asks_for_the_tools = options.id_column == "id" and "id" not in fields
    post_id = None if asks_for_the_tools else take("id", options.id_column, ID_NAMES)
    if post_id is None:
        post_id = cell_text(tool_id)
        file.has_tool_ids = not (is_users_id or asks_for_the_tools)
        file.columns.setdefault(f"{file.layout}'s id", "id")
    split = (take("split", None, ("split",)) or "").strip() or options.split or DEFAULT_SPLIT
    its_round = ""
    if options.round_column:  # A task from before the rounds may lack the field.
        is_there = _field_named(names, (options.round_column,))
        its_round = file.round_in(line, (is_there and take(ROUND_USE, is_there, ())) or "")
    for name in rest:
        file.columns.setdefault(name, "kept")
    extra = {name: cell for name, value in rest.items() if (cell := cell_text(value))}
    return Record(line, split, post_id.strip(), text, votes, extra, round=its_round)


class OneQuestion:
    """Holds a file to one question, so that answers to different ones are never compared."""

    def __init__(self, file: InputFile, no_questions: tuple[str, ...] = ()) -> None:
        """`no_questions` are the fields that hold every answer, where a question has no field.

        As values of --label-column, they choose nothing.
        """
        self.file, self._has_field = file, not no_questions
        chosen = file.options.label_column
        self.chosen = self._name = None if chosen in no_questions else chosen
        self._seen: dict[str, None] = {}
        self.has_spans = False

    def is_it(self, line: int, name: str) -> bool:
        if self._name is None:
            self._name = name
        elif (
            name != self._name and not self._has_field and label_key(name) == label_key(self._name)
        ):
            name = self._name  # It is a value that someone typed, and may be spelled two ways.
        if name != self._name and not self.chosen:
            raise self.file.error(
                line,
                f"it has answers to both {quoted(self._name)} and {quoted(name)}. "
                "Name the one to read with --label-column, or pass --all-questions.",
            )
        self._seen[name] = None
        self.file.asked[name], self.file.asked_read = "", self._name
        if self._has_field:
            self.file.columns[name] = "label" if name == self._name else "not kept"
        return name == self._name

    def check_found(self) -> None:
        if self.has_spans and not self._seen:
            raise self.file.error(None, SPANS)
        if self._name is not None and self._name not in self._seen:
            if self._has_field and self.file.columns.get(self._name) == "not kept":
                message = f"the answers to {quoted(self._name)} are not a choice of one label."
                raise self.file.error(None, f"{message} Check --label-column.")
            others = [quoted(name) for name in self._seen]
            raise self.file.error(
                None,
                f"it has no answers to {quoted(self._name)}"
                f"{', only to ' + listed_some(others) if others else ''}. Check --label-column.",
            )
