"""doccano's exports: a file for each rater, as JSON Lines or CSV, or up to version 1.2 just one."""

from collections.abc import Iterator

from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.json_in import json_items
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.json_posts import object_at, objects_at, post_record
from hsadjudicate.formats.layouts.post_columns import ID_NAMES, PostColumns, open_posts
from hsadjudicate.formats.layouts.wide import wide_records
from hsadjudicate.formats.nested import SPANS, is_spans
from hsadjudicate.formats.table import cell_text
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Record, Vote

_DOCCANOS_OWN = {"id", "annotations", "annotation_approver", "comment_count", "comments"}
_UPLOADED = ("meta", "metadata")
_USERS_IDS = tuple(name for name in ID_NAMES if name != "id")


def recognise(start: FileStart) -> bool:
    first = start.first_object
    has_relations = {"entities", "relations", "Comments"} <= first.keys()
    return "id" in first and (isinstance(first.get("label"), list) or has_relations)


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    file.columns["label"], name = "label", file.path.stem
    if name == "all":
        file.remarks.append('all.jsonl pools every annotator, so it is one rater, "all".')
    for line, post in json_items(file):
        if is_spans(post.get("label")) or ("relations" in post and "label" not in post):
            raise file.error(line, SPANS)
        if "label" not in post:
            raise file.error(line, 'there is no "label". Export a text classification project.')
        labels = post.pop("label")
        if (
            name == "all"
            and isinstance(labels, list)
            and len(labels) > 1
            and not file.options.multi
        ):
            raise file.error(
                line,
                "the post has several labels, and all.jsonl does not say who gave which. In "
                'doccano, turn off "Share annotations across all users" and export again. If they '
                "are one set, pass --multi.",
            )
        post.pop("Comments", None)
        file.columns["Comments"] = "not kept"
        # Each member's file lists every post, so an empty list is the usual case.
        votes = () if labels == [] else parser.named_votes(line, name, labels)
        doccanos_id = post.pop("id", None)
        yield post_record(file, line, post, doccanos_id, votes, ("text", "data"))


def recognise_table(start: FileStart) -> bool:
    """What was uploaded with a post stands between its text and its label."""
    columns = start.columns
    return columns[:2] == ["id", "text"] and columns[-2:] == ["label", "Comments"]


def read_table(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        file.has_tool_ids = not file.options.id_column and table.find(*_USERS_IDS) is None
        # Each member's file lists every post, so an empty cell is no answer.
        parser.may_leave_blanks = lambda name: False
        yield from wide_records(PostColumns(table, parser, (*_USERS_IDS, "id")), "label")


def recognise_old(start: FileStart) -> bool:
    first = start.first_object
    if "text" not in first or not isinstance(answers := first.get("annotations"), list):
        return False
    return "annotation_approver" in first or (
        any(name in first for name in _UPLOADED)
        and all(isinstance(answer, dict) and "user" in answer for answer in answers)
    )


def old_labels(file: InputFile) -> list[str]:
    found = {
        cell_text(answer.get("label"))
        for line, post in json_items(file)
        for answer in objects_at(file, line, post, "annotations")
    }
    return sorted(found)


def read_old(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    file.columns["annotations"] = "votes"
    for line, post in json_items(file):
        chosen: dict[str, list[object]] = {}
        for answer in objects_at(file, line, post, "annotations"):
            if "start_offset" in answer:
                raise file.error(line, SPANS)
            chosen.setdefault(cell_text(answer.get("user")), []).append(answer.get("label"))
        votes: tuple[Vote, ...] = ()
        for user, choices in chosen.items():
            votes += parser.named_votes(line, user, choices)
        fields: dict[str, object] = {}
        for name in _UPLOADED:
            fields |= object_at(file, line, post, name)
            post.pop(name, None)
        fields |= {name: value for name, value in post.items() if name not in _DOCCANOS_OWN}
        yield post_record(file, line, fields, post.get("id"), votes)
