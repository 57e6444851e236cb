"""What `prodigy db-out` writes for a choice or a yes-or-no task: a line for each answer."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.json_in import json_items
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.json_posts import OneQuestion, object_at, objects_at, post_record
from hsadjudicate.formats.layouts.newest import TimedRecord, newest_only
from hsadjudicate.formats.nested import SPANS
from hsadjudicate.formats.table import cell_text
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record, Vote
from hsadjudicate.scheme import DEFAULT_SCHEME

_ABOUT_THE_ANSWER = {"accept", "answer", "config", "flagged", "meta", "options", "tokens"}
_ABOUT_THE_REVIEW = {*_ABOUT_THE_ANSWER, "versions", "sessions", "view_id"}
_REVIEWED = (
    "this is a reviewer's answer, and the annotators' \"versions\" beside it add no votes. Import "
    "the annotators' own datasets for those, and name the reviewer with --reference."
)
_YES_OR_NO = ("accept", "reject")
_TASKS_REMEMBERED = 1000


def recognise(start: FileStart) -> bool:
    first = start.first_object
    return "_input_hash" in first or {"accept", "answer"} <= first.keys()


def labels(file: InputFile) -> list[str]:
    """What the first tasks offered, in the order that it was shown."""
    offered: list[str] = []
    for line, task, _ in islice(_tasks(file), _TASKS_REMEMBERED):
        if not _is_choice(task):
            return list(_YES_OR_NO)
        options = objects_at(file, line, task, "options")
        offered += [_spelling(option, DEFAULT_SCHEME.find) for option in options]
    return list(dict.fromkeys(offered))


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    return newest_only(file, parser, _answers)


def _is_choice(task: dict[str, Any]) -> bool:
    return "accept" in task or "options" in task


def _answers(file: InputFile, parser: VoteParser) -> Iterator[TimedRecord]:
    file.columns.update(_annotator_id="rater", _timestamp="time")
    for line, task, fields in _tasks(file):
        if "versions" in task:
            file.notice(line, _REVIEWED)
        votes = _votes(parser, line, task)
        yield (
            post_record(file, line, fields, task.get("_input_hash"), votes),
            task.get("_timestamp"),
        )


def _tasks(file: InputFile) -> Iterator[tuple[int, dict[str, Any], dict[str, Any]]]:
    """The line, the task and the post's fields, for each answer to the question that is read."""
    questions = _Questions(file)
    for line, task in json_items(file):
        left_out = _ABOUT_THE_REVIEW if "versions" in task else _ABOUT_THE_ANSWER
        fields = object_at(file, line, task, "meta") | {
            key: value
            for key, value in task.items()
            if key == file.options.id_column or not (key.startswith("_") or key in left_out)
        }
        if questions.is_wanted(line, task, fields):
            # The field that names the question differs between a post's tasks.
            if file.options.question or file.options.all_questions:
                fields.pop("question" if _is_choice(task) else "label", None)
            yield line, task, fields
        else:
            file.skipped["on other questions"] += 1
    questions.question.check_found()


def _votes(parser: VoteParser, line: int, task: dict[str, Any]) -> tuple[Vote, ...]:
    file, is_choice = parser.file, _is_choice(task)
    if not (is_choice or "label" in task):
        if task.keys() & {"spans", "tokens"}:
            raise file.error(line, SPANS)
        raise file.error(
            line,
            'this task has no "options" and no "label", so its answer is not a choice of one '
            "label. Only choice and yes-or-no tasks are read, as from textcat.manual.",
        )
    file.shows_set |= object_at(file, line, task, "config").get("choice_style") == "multiple"
    file.columns["accept" if is_choice else "answer"] = "label"
    answer = cell_text(task.get("answer"))
    if answer not in (["accept"] if is_choice else _YES_OR_NO):
        file.notice(line, f"the answer is {quoted(answer)}, so it adds no vote.")
        return ()
    name = task.get("_annotator_id") or task.get("_session_id") or file.path.stem
    return parser.named_votes(line, name, _chosen(parser, line, task) if is_choice else answer)


class _Questions:
    """Holds a file to one question: a task's `question`, or the `label` of a yes-or-no task.

    It may stand in any other field too, which shows when two tasks on one post differ there.
    """

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.question = OneQuestion(file, ("accept", "answer"))
        self._first_tasks: dict[str, tuple[object, dict[str, str]]] = {}
        self._offered: dict[str, set[str]] = {}

    def is_wanted(self, line: int, task: dict[str, Any], fields: dict[str, Any]) -> bool:
        names = {key: value for key, value in fields.items() if isinstance(value, str)}
        options = objects_at(self.file, line, task, "options")
        names["options"] = "/".join(sorted(cell_text(option.get("id")) for option in options))
        if self.file.options.all_questions or self.file.options.question:
            names["options"] = self._as_first_offered(names["options"])
        asked = names.get("question" if _is_choice(task) else "label")
        if (chosen := self.question.chosen) and _is_choice(task):
            asked = chosen if chosen in names.values() else asked or names["options"]
        if asked and not self.question.is_it(line, asked):
            return False
        self._compare(line, task, names)
        return True

    def _as_first_offered(self, options: str) -> str:
        """Options that were added during a study make no new question."""
        own = set(options.split("/"))
        first = next((x for x, its in self._offered.items() if its <= own or own <= its), options)
        if len(self._offered) < _TASKS_REMEMBERED:
            self._offered.setdefault(first, own)
        return first

    def _compare(self, line: int, task: dict[str, Any], names: dict[str, str]) -> None:
        post, its_hash = cell_text(task.get("_input_hash")), task.get("_task_hash")
        if post and len(self._first_tasks) < _TASKS_REMEMBERED:
            self._first_tasks.setdefault(post, (its_hash, names))
        first_hash, first = self._first_tasks.get(post, (its_hash, names))
        if first_hash == its_hash:
            return
        for key in [key for key in first if names.get(key, first[key]) != first[key]]:
            # Options that were added during a study make no new question.
            if key != "options" or set(first[key].split("/")).isdisjoint(names[key].split("/")):
                raise self.file.error(
                    line,
                    f"a post has two tasks, whose {quoted(key)} is {quoted(first[key])} and "
                    f"{quoted(names[key])}. Name the one to read with --label-column.",
                )


def _chosen(parser: VoteParser, line: int, task: dict[str, Any]) -> list[str]:
    options = {cell_text(x.get("id")): x for x in objects_at(parser.file, line, task, "options")}
    accepted = task.get("accept")
    ids = map(cell_text, accepted if isinstance(accepted, list) else [accepted])
    return [_spelling(options.get(its_id, {"id": its_id}), parser.find) for its_id in ids]


def _spelling(option: dict[str, Any], find: Callable[[str], str | None]) -> str:
    """An option by its id, or by the text that was shown where the id is no label."""
    its_id = cell_text(option.get("id"))
    text = cell_text(option.get("text")) or its_id
    # In a scheme of digits, option 1 may show the label 2, and the rater chose what showed.
    order = (text, its_id) if its_id.isdigit() else (its_id, text)
    return next(filter(find, order), order[0])
