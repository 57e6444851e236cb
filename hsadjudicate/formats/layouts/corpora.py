"""Published corpora that have a layout of their own: HASOC, HateCheck and HateXplain."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.json_in import json_members
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.json_posts import objects_at, post_record
from hsadjudicate.formats.layouts.post_columns import DEFAULT_SPLIT, PostColumns, open_posts
from hsadjudicate.formats.layouts.survey import answers_to
from hsadjudicate.formats.layouts.wide import wide_records, wide_rows
from hsadjudicate.formats.table import cell_text, column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.question import FIRST_NAME, Condition
from hsadjudicate.records import Record, Vote
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.text import fold

_SPLITS_2019 = {
    "train": ("english_dataset", "german_dataset", "hindi_dataset"),
    "test": ("hasoc2019_en_test", "hasoc2019_de_test", "hasoc_de_test", "hasoc2019_hi_test"),
}
_HASOC_TASKS = (
    FileQuestion(
        "task_1",
        "task_1",
        ("NOT", "HOF"),
        definitions={
            "NOT": "Has no hate, no abuse and no swearing.",
            "HOF": "Has hate, abuse or swearing, whether or not it is aimed at anyone.",
        },
    ),
    FileQuestion(
        "task_3",
        "task_3",
        ("TIN", "UNT"),
        condition=Condition("task_1", ("HOF",)),
        definitions={
            "TIN": "Targeted: the insult or threat is aimed at a person, a group or a body.",
            "UNT": "Untargeted: the swearing or abuse is aimed at nobody in particular.",
        },
        mapping={"NONE": ""},
    ),
)
_TARGET = "target"
HATECHECK_ID = "case_id"
# The paper compares targets on these cases alone, as each is written once for every group.
IDENTITY_COLUMN = "identity_template"


def recognise_2019(start: FileStart) -> bool:
    return start.has_columns("text_id", "task_1", "task_2")


def recognise_2020(start: FileStart) -> bool:
    return start.has_columns("tweet_id", "task1", "task2")


def recognise_2021(start: FileStart) -> bool:
    # `has_columns` would take any `id` for `_id`.
    return start.has_columns("task_1", "task_2") and "_id" in map(fold, start.columns)


def read_hasoc(id_column: str, file: InputFile, parser: VoteParser) -> Iterator[Record]:
    """Its second task has the expert's three labels. The files of 2019 are named by split."""
    name = fold(file.path.name) if id_column == "text_id" else ""
    splits = (split for split, starts in _SPLITS_2019.items() if name.startswith(starts))
    with open_posts(file) as table:
        posts = PostColumns(table, parser, (id_column,), split=next(splits, DEFAULT_SPLIT))
        file.asked = {x.name: "" for x in _HASOC_TASKS if table.has(x.name)} | {"task_2": ""}
        file.asked_read = file.options.label_column or "task_2"
        yield from wide_records(posts, "task_2", is_fixed=True)


def hasoc_questions(file: InputFile) -> list[FileQuestion]:
    """Only 2019 has a third task, and not in German."""
    tasks = [task for task in _HASOC_TASKS if FileStart(file).has_columns(task.name)]
    return [FileQuestion(FIRST_NAME, "task_2"), *tasks]


def recognise_hatecheck(start: FileStart) -> bool:
    return start.has_columns(HATECHECK_ID, "test_case", "label_gold", "functionality", "case_templ")


def read_hatecheck(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        posts = PostColumns(table, parser, (HATECHECK_ID,), ("test_case",))
        template = table.require("case_templ")
        for line, cells, votes in wide_rows(posts, "label_gold"):
            record = posts.record(line, cells, votes)
            has_identity = "yes" if "IDENTITY" in cells[template] else "no"
            yield record._replace(extra={**(record.extra or {}), IDENTITY_COLUMN: has_identity})


def recognise_hatexplain(start: FileStart) -> bool:
    return "post_tokens" in start.first_member


def read_hatexplain(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    key_read = _TARGET if column_key(file.options.label_column or "") == _TARGET else "label"
    file.columns["annotators"], file.asked_read = "votes", key_read
    file.asked = {"label": "", _TARGET: ""}
    for key, (line, post) in json_members(file):
        tokens = post.get("post_tokens")
        if not isinstance(tokens, list) or not all(isinstance(word, str) for word in tokens):
            raise file.error(line, '"post_tokens" must be a list of words.')
        votes: tuple[Vote, ...] = ()
        answers = objects_at(file, line, post, "annotators")
        for answer in answers:
            votes += parser.named_votes(line, answer.get("annotator_id"), answer.get(key_read))
        fields = {name: value for name, value in post.items() if name != "annotators"}
        fields["post_tokens"] = " ".join(tokens)
        if key_read == _TARGET:
            file.columns[_TARGET] = "label"
        else:
            fields.setdefault(_TARGET, _targets(answers))
        yield post_record(file, line, fields, key, votes, ("post_tokens",), is_users_id=True)


def hatexplain_questions(file: InputFile) -> list[FileQuestion]:
    """Its annotators named a post's targets whatever their label was."""
    targets = answers_to(read_hatexplain, file, _TARGET)
    main = FileQuestion(FIRST_NAME, "label")
    return [main, replace(targets, multi=True, mapping={"None": EMPTY_SET})]


def _targets(answers: Sequence[Mapping[str, Any]]) -> str:
    """The groups that more than half of the annotators named."""
    named: Counter[str] = Counter()
    for answer in answers:
        given = answer.get("target") or []
        named.update(set(map(cell_text, given if isinstance(given, list) else [given])))
    return ", ".join(sorted(group for group, count in named.items() if 2 * count > len(answers)))
