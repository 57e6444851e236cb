"""The corpora of Learning with Disagreements, 2023 and 2025: one object, keyed by post id."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.json_in import json_members
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.json_posts import object_at, post_record
from hsadjudicate.formats.table import cell_text, column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.question import FIRST_NAME, Condition
from hsadjudicate.records import Record, Vote
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.text import counted, listed_some

_ABOUT_THE_VOTES = ("soft_label", "number of annotations", "number of annotators")
_SAME_TWICE = "an annotator is listed twice on a post with one label, which counts as one vote."
_TWO_LABELS = "an annotator gave a post two different labels, so neither is a vote."
_OTHER_SCALE = (
    'Its votes are on the annotators\' own scale, and "hard_label" is not: the same number can '
    "mean the opposite there. --map joins steps of the scale into fewer labels."
)

_GROUP = "group"
_SETS = {
    "type": (
        *("ableist", "homophobic", "intellectual", "racist"),
        *("sexist", "sex_harassment", "transphobic"),
    ),
    "target": ("target.generalised", "target.individual", "target.system"),
    "direction": ("explicit", "implicit"),
}
"""ConvAbuse's, with the field of ticks for each label. They are asked of an abusive turn."""
_ABUSIVE = Condition(FIRST_NAME, ("-3", "-2", "-1"))


def recognise(start: FileStart) -> bool:
    return {"annotators", "annotations"} <= start.first_member.keys()


def questions(file: InputFile) -> list[FileQuestion]:
    found, (_, (_, post)) = [FileQuestion(FIRST_NAME, "annotations")], next(json_members(file))
    for column in _further(post):
        if column in _SETS:
            own = tuple(map(_label_of, _SETS[column]))
            found.append(FileQuestion(column, column, own, multi=True, condition=_ABUSIVE))
        else:
            own = tuple(labels(file.with_options(replace(file.options, label_column=column))))
            name = column.removesuffix(" language detection").replace(".", " ")
            mapping = {"No": "0"} if own == ("0", "1") else {}
            found.append(FileQuestion(name, column, spellings=own, mapping=mapping))
    return found


def _further(post: Mapping[str, Any]) -> list[str]:
    """The other questions that its annotators answered, as --label-column names them."""
    info = post.get("other_info")
    groups = info.items() if isinstance(info, dict) else ()
    others = next((x for name, x in groups if column_key(name) == "otherannotations"), None)
    names = list(others) if isinstance(others, dict) else []
    sets = {name: boxes for name, boxes in _SETS.items() if set(boxes) <= set(names)}
    return [*sets, *(name for name in names if not any(name in boxes for boxes in sets.values()))]


def _label_of(box: str) -> str:
    return box.rpartition(".")[2]


def labels(file: InputFile) -> list[str]:
    """The corpus's whole scale where `soft_label` lists it, since one file may not use it all."""
    found: set[str] = set()
    scale: set[str] = set()
    for _, (line, post) in json_members(file):
        for _, answer in _answers(file, line, _fields(file, line, post)):
            found.update(answer.split(";"))
        scale |= _scale(post)
    # HS-Brexit has a stray "No" among its numbers, which should be mapped and not become a label.
    found = set(filter(_is_number, found)) or found
    if scale and found <= scale and file.options.label_column in (None, "annotations"):
        return sorted(scale)
    return sorted(found if found - {"0", "1"} else {"0", "1"})


def _is_number(label: str) -> bool:
    return label.removeprefix("-").replace(".", "", 1).isdigit()


def _scale(post: Mapping[str, Any]) -> set[str]:
    shares = post.get("soft_label")
    return {label.removesuffix(".0") for label in shares} if isinstance(shares, dict) else set()


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    question = file.options.label_column or "annotations"
    file.columns["annotators"], file.asked_read = "rater", question
    has_other_scale = False
    for key, (line, post) in json_members(file):
        fields = _fields(file, line, post)
        own = (question,) if question in fields else _SETS.get(question, ())
        if not file.asked:
            file.asked = dict.fromkeys(["annotations", *_further(post)], "")
            file.columns |= dict.fromkeys(own, "label")
        answers = _answers(file, line, fields)
        if groups := _groups(fields):
            file.vote_columns = {_GROUP: True}
        votes = tuple(_votes(parser, line, answers, groups))
        if "hard_label" in post and question == "annotations" and (scale := _scale(post)):
            has_other_scale |= any(label not in scale for _, label in answers)
        for name in ("annotators", *own, *_ABOUT_THE_VOTES):
            if fields.pop(name, None) is not None:
                file.columns.setdefault(name, "not kept")
        if "text" in fields:
            fields["text"] = _text(fields["text"])
        yield post_record(file, line, fields, key, votes, is_users_id=True)
    if has_other_scale:
        file.remarks.append(_OTHER_SCALE)


def _groups(fields: Mapping[str, Any]) -> dict[str, str]:
    """By annotator. HS-Brexit lists a code for each, and a field with that name spells it out."""
    names, codes = _parts(fields.get("annotators")), _parts(fields.get("annotators group"))
    pairs = zip(names, codes, strict=True) if any(codes) and len(names) == len(codes) else ()
    return {name: cell_text(fields.get(code)) or code for name, code in pairs}


def _text(text: object) -> object:
    """A line for each part. ConvAbuse writes a conversation's turns as JSON inside a string."""
    if isinstance(text, str) and text.startswith('{"prev_agent"'):
        with suppress(ValueError, RecursionError):
            turns = json.loads(text)
            json.dumps(turns, ensure_ascii=False).encode()  # Half a character stays escaped.
            text = turns
    if isinstance(text, dict):
        return "\n".join(f"{part}: {cell_text(words)}" for part, words in text.items())
    return text


def _fields(file: InputFile, line: int, post: Mapping[str, Any]) -> dict[str, Any]:
    """The post's fields, with those in `other_info` among them."""
    fields = {name: value for name, value in post.items() if name != "other_info"}
    for group, value in object_at(file, line, post, "other_info").items():
        for name, inner in value.items() if isinstance(value, dict) else [(group, value)]:
            fields[f"other_info.{name}" if name in fields else name] = inner
    return fields


def _parts(value: object) -> list[str]:
    parts = value if isinstance(value, list) else cell_text(value).split(",")
    return [cell_text(part).strip().removesuffix(".0") for part in parts]


def _answers(file: InputFile, line: int, fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    """(annotator, label) pairs. A test set may have been published without its labels."""
    question = file.options.label_column or "annotations"
    if question not in fields and fields.keys() >= set(_SETS.get(question, [question])):
        return _ticked(file, line, fields, _SETS[question])
    return _in_field(file, line, fields, question)


def _ticked(
    file: InputFile, line: int, fields: Mapping[str, Any], boxes: tuple[str, ...]
) -> list[tuple[str, str]]:
    """Each annotator's set, from a field of ones and zeros for each label."""
    names, marks = _parts(fields.get("annotators")), [_parts(fields[box]) for box in boxes]
    if not any(map(any, marks)):
        return []
    if any(len(each) != len(names) or set(each) - {"0", "1"} for each in marks):
        raise file.error(line, f"{listed_some(boxes)} must each have a 0 or 1 for each annotator.")
    ticked = (
        [_label_of(box) for box, mark in zip(boxes, own, strict=True) if mark == "1"]
        for own in zip(*marks, strict=True)
    )
    return [(name, ";".join(own) or EMPTY_SET) for name, own in zip(names, ticked, strict=True)]


def _in_field(
    file: InputFile, line: int, fields: Mapping[str, Any], question: str
) -> list[tuple[str, str]]:
    if question not in fields:
        raise file.error(
            line,
            f"there is no field {quoted(question)}, only {listed_some(map(quoted, fields))}. "
            "Name the annotators' labels with --label-column.",
        )
    given = fields[question]
    if isinstance(given, dict) and file.options.multi:
        return [(name, label) for name in given if (label := ";".join(_parts(given[name])))]
    if isinstance(given, dict):
        return [(name, label) for name in given for label in _parts(given[name]) if label]
    names, chosen = _parts(fields.get("annotators")), _parts(given)
    if not any(chosen):
        return []
    if len(names) != len(chosen):
        raise file.error(
            line,
            f"the post has {counted(len(names), 'annotator')} but {counted(len(chosen), 'label')} "
            f"in {quoted(question)}. Make the two lists equally long.",
        )
    return [(name, label) for name, label in zip(names, chosen, strict=True) if label]


def _votes(
    parser: VoteParser, line: int, answers: list[tuple[str, str]], groups: Mapping[str, str]
) -> Iterator[Vote]:
    by_annotator: dict[str, list[Vote]] = defaultdict(list)
    for name, label in answers:
        by_annotator[name] += parser.named_votes(line, name, label)
    for name, votes in by_annotator.items():
        if len({vote.label for vote in votes}) > 1:
            parser.file.notice(line, _TWO_LABELS)
            continue
        if len(votes) > 1:
            parser.file.notice(line, _SAME_TWICE)
        for vote in votes[:1]:
            yield vote._replace(extra={_GROUP: groups[name]}) if name in groups else vote
