"""Potato 1's annotated_instances, and Potato 2's exports and its user_state.json files."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.json_in import json_items
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.json_posts import OneQuestion, object_at, post_record
from hsadjudicate.formats.layouts.post_columns import open_posts
from hsadjudicate.formats.layouts.tool_table import Choices, ToolTable, in_column, ticked
from hsadjudicate.formats.nested import FREE_TEXT
from hsadjudicate.formats.options import ImportOptions, rater_words, readings, wild_part
from hsadjudicate.formats.table import cell_text, column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record, Role, Vote

_BETWEEN = ":::"
_TYPED_IN = ("text_box", "free_response")
_WITH_A_VALUE = ("select-one", "slider", "number")
_SURVEY = "on survey pages"
_IN_A_STATE = "instance_id_to_label_to_value"
_ORIGIN = "annotator_origin"
_ABOUT_THE_ANSWER = {"user_id", "label_annotations", "span_annotations", "behavioral_data"}
_ABOUT_THE_RATER = (_ORIGIN, "engine_")
_IN_AN_EXPORT = {"labels", "spans", "links", _ORIGIN, "engine_request"}


def _chosen(boxes: Iterable[tuple[str, str]]) -> list[str]:
    """A button's name is its label, as in `scale_3` of a Likert scale. A list's value is."""
    marks = dict(boxes)
    values = [value for name in _WITH_A_VALUE if (value := marks.pop(name, "").strip())]
    return values + [label.removeprefix("scale_") for label in ticked(marks.items())]


def _in_columns(boxes: list[tuple[str, int]]) -> Choices:
    return lambda cells: _chosen((label, cells[at]) for label, at in boxes)


def _left_out(post_id: str) -> str | None:
    """The pages for consent, instructions and the like are saved among the posts."""
    return _SURVEY if post_id.strip().endswith(".html") else None


def recognise_table(start: FileStart) -> bool:
    return start.has_columns("user", "instance_id") and any(_BETWEEN in x for x in start.columns)


def read_table(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        tool = ToolTable(
            table,
            parser,
            given={"id": "instance_id"},
            tool_id="instance_id",
            rater="user",
            text_names=("displayed_text",),
        )
        tool.drop(lambda name: name.startswith("span_annotation") or name.endswith(_TYPED_IN))
        questions = defaultdict(list)
        for name, at in tool.free_columns().items():
            if _BETWEEN in name:
                question, _, label = name.partition(_BETWEEN)
                questions[question].append((label, at))
        for question, boxes in questions.items():
            tool.offer(question, _in_columns(boxes), [at for _, at in boxes])
        id_at = table.require("instance_id")
        answers = tool.answers(surely_answers=True, left_out=lambda cells: _left_out(cells[id_at]))
        yield from (record for record, _ in answers)


def _is_described(options: ImportOptions, names: Collection[str]) -> bool:
    """Whether the options say where the votes are, as they do for any table."""
    named = [x for word, _ in rater_words(options) for _, x in readings(word)]
    if options.id_column and options.label_column:
        named.append(options.label_column)
    return bool(options.rater_column) or any(
        column_key(word) == column_key(name) or wild_part(word, name) is not None
        for word in {*named, *(x.partition(".")[0] for x in named)}
        for name in names
    )


def recognise_export(start: FileStart) -> bool:
    """Potato 2's table has no text. In other tables, `user_id` may be a post's author."""
    options, names = start.options, start.columns
    if not start.has_columns("instance_id", "user_id") or _is_described(options, names):
        return False
    chosen = options.label_column
    if chosen and not start.has_columns(chosen):
        return any(column_key(name).startswith(f"{column_key(chosen)}.") for name in names)
    if options.text_column or start.has_columns("text") or start.has_columns("label"):
        return False
    return start.kind == "parquet" or any("." in name for name in names)


def read_export(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    """A column QUESTION.LABEL for each label that was ever chosen; in Parquet, one QUESTION."""
    with open_posts(file) as table:
        tool = ToolTable(
            table, parser, given={"id": "instance_id"}, tool_id="instance_id", rater="user_id"
        )
        tool.drop(lambda x: x.startswith(_ABOUT_THE_RATER) or "._" in x or x.endswith(_TYPED_IN))
        chosen, free = file.options.label_column or "", tool.free_columns()
        questions = defaultdict(list)
        for name, at in free.items():
            question = chosen if name.startswith(f"{chosen}.") else name.partition(".")[0]
            if name != question:
                questions[question].append((name.removeprefix(f"{question}."), at))
            elif table.kind == "parquet":
                tool.offer(name, in_column(at), [at])
        for question, boxes in questions.items():
            choices, columns = _in_columns(boxes), [at for _, at in boxes]
            if (last_at := free.get(question)) is not None:
                choices, columns = _as_settled(boxes, last_at), [*columns, last_at]
            tool.offer(question, choices, columns)
        origin_at = table.find(_ORIGIN)
        answers = tool.answers(
            surely_answers=True,
            role=lambda cells: _role("" if origin_at is None else cells[origin_at]),
        )
        yield from (record for record, _ in answers)


def _as_settled(boxes: list[tuple[str, int]], last_at: int) -> Choices:
    """Where Potato stored every button that was pressed, it repeats the last one's value here."""

    def choices(cells: list[str]) -> list[str]:
        last = [(label, at) for label, at in boxes if cells[last_at] in ("", cells[at])]
        return _in_columns(last or boxes)(cells)

    return choices


def _role(origin: object) -> Role:
    """Potato 2 lets a tool or a language model annotate as a user."""
    kind = origin.get("kind") if isinstance(origin, dict) else origin
    return Role.HUMAN if cell_text(kind).strip().lower() in ("", "human") else Role.MODEL


def recognise_json(start: FileStart) -> bool:
    first = start.first_object
    if {"displayed_text", "label_annotations"} <= first.keys():
        return True
    return (
        {"instance_id", "user_id"} <= first.keys()
        and isinstance(first.get("labels"), dict)
        and not _is_described(start.options, first)
    )


def read_json(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    question = OneQuestion(file)
    seen: set[str] = set()
    for line, item in json_items(file):
        post_id = cell_text(item.get("instance_id", item.get("id")))
        if why := _left_out(post_id):
            file.skipped[why] += 1
            continue
        is_export = "labels" in item and "label_annotations" not in item
        name = item.get("user_id")
        if not (name or is_export):
            name = _owner(file, line, post_id, seen)
        answers = object_at(file, line, item, "labels" if is_export else "label_annotations")
        question.has_spans |= bool(item.get("span_annotations") or item.get("spans"))
        boxes = {scheme: object_at(file, line, answers, scheme) for scheme in answers}
        votes = _votes(parser, line, name, _answer(question, line, boxes), _role(item.get(_ORIGIN)))
        own = _ABOUT_THE_ANSWER | (_IN_AN_EXPORT if is_export else set())
        fields = {key: value for key, value in item.items() if key not in own}
        fields.pop("instance_id", None)
        texts = tuple(fields.keys() & {"text"}) if is_export else ("displayed_text",)
        yield post_record(file, line, fields, post_id, votes, texts, is_users_id=True)
    question.check_found()


def _answer(
    question: OneQuestion, line: int, by_scheme: Mapping[str, Mapping[str, object]]
) -> list[str] | None:
    """None if no box of the question was saved."""
    chosen = None
    for scheme, given in by_scheme.items():
        boxes = [(label, cell_text(box)) for label, box in given.items() if label not in _TYPED_IN]
        if boxes and question.is_it(line, scheme):
            chosen = _chosen(boxes)
        elif given and not boxes:
            question.file.asked.setdefault(scheme, FREE_TEXT)
    return chosen


def _votes(
    parser: VoteParser, line: int, name: object, chosen: list[str] | None, role: Role = Role.HUMAN
) -> tuple[Vote, ...]:
    if chosen is None:
        return parser.blank_votes(line, name, role)
    return parser.named_votes(line, name, chosen, role)


def _owner(file: InputFile, line: int, post_id: str, seen: set[str]) -> str:
    """Each annotator's own file is in a folder with their name, and does not repeat it."""
    if post_id in seen:
        raise file.error(
            line,
            f'post {quoted(post_id)} is there twice with no "user_id", so the file pools the '
            "annotators without naming them. Import the files in their folders instead, as in "
            "annotation_output/*/annotated_instances.jsonl.",
        )
    seen.add(post_id)
    return file.folder if file.path.stem == "annotated_instances" else file.path.stem


def recognise_state(start: FileStart) -> bool:
    return _IN_A_STATE in start.first_object


def state_labels(file: InputFile) -> list[str]:
    return sorted({label for *_, chosen in _state_answers(file) for label in chosen or ()})


def read_state(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    """It has no texts. Posts that were only assigned to its rater have no entry."""
    file.may_be_empty = True
    for line, name, post_id, chosen in _state_answers(file):
        votes, text = _votes(parser, line, name, chosen), {"text": ""}
        yield post_record(file, line, text, post_id, votes, is_users_id=True)
    file.columns.pop("text", None)


def _state_answers(file: InputFile) -> Iterator[tuple[int, object, str, list[str] | None]]:
    """The line, the rater, a post's id and what was chosen there."""
    question = OneQuestion(file)
    for line, state in json_items(file):
        question.has_spans = any(
            object_at(file, line, state, "instance_id_to_span_to_value").values()
        )
        posts = object_at(file, line, state, _IN_A_STATE)
        file.rows += len(posts) - 1
        for post_id, pairs in posts.items():
            boxes: dict[str, dict[str, object]] = defaultdict(dict)
            try:
                for box, value in pairs:
                    boxes[cell_text(box["schema"])][cell_text(box["name"])] = value
            except (TypeError, ValueError, KeyError) as error:
                message = f"the answers to {quoted(post_id)} are not as Potato saves them."
                raise file.error(line, message) from error
            name = state.get("user_id") or file.folder
            yield line, name, post_id, _answer(question, line, boxes)
    if file.rows or question.has_spans:
        question.check_found()
