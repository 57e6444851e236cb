"""The table of layouts. To add one, write its recogniser and reader, and give it a line here."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from hsadjudicate.corpora import HATECHECK
from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts import (
    argilla,
    corpora,
    counts,
    crowds,
    doccano,
    exported_questions,
    label_studio,
    lewidi,
    listed_votes,
    long,
    own_export,
    potato,
    prodigy,
    rater_rows,
    sheet,
    survey,
    ticks,
    wide,
)
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.options import TABLE_FORMATS
from hsadjudicate.formats.tables import file_kind
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.keywords import one_of
from hsadjudicate.records import Record


@dataclass(frozen=True)
class Layout:
    """`name` is shown in the summary. With a `format`, --format can choose the layout.

    `labels` finds the labels of a file whose votes are the source's own codes, for a new project.
    `questions` finds those that a file answers, parents first. A layout that `is_read_whole` needs
    no --all-questions.
    """

    name: str
    recognise: Callable[[FileStart], bool]
    read: Callable[[InputFile, VoteParser], Iterator[Record]]
    format: str | None = None
    labels: Callable[[InputFile], Collection[str]] | None = None
    questions: Callable[[InputFile], Sequence[FileQuestion]] | None = None
    is_read_whole: bool = False


def _tool(
    name: str,
    recognise: Callable[[FileStart], bool],
    read: survey.Reader,
    format: str | None = None,
    labels: Callable[[InputFile], Collection[str]] | None = None,
    *,
    may_be_text: bool = False,
) -> Layout:
    """An annotation tool's export, whose questions are found by reading it."""
    questions = partial(survey.questions_of, read, may_be_text=may_be_text)
    return Layout(name, recognise, read, format, labels, questions)


def _doccano(
    recognise: Callable[[FileStart], bool],
    read: survey.Reader,
    format: str | None = None,
    labels: Callable[[InputFile], Collection[str]] | None = None,
) -> Layout:
    return Layout("doccano", recognise, read, format, labels, partial(survey.only_question, read))


def _hasoc(year: int, recognise: Callable[[FileStart], bool], id_column: str) -> Layout:
    read = partial(corpora.read_hasoc, id_column)
    return Layout(f"HASOC {year}", recognise, read, questions=corpora.hasoc_questions)


# The first that recognises a file reads it, and the last takes any file.
LAYOUTS = [
    Layout("table with lists of votes", listed_votes.recognise, listed_votes.read),
    Layout("table of ticks", ticks.recognise, ticks.read),
    Layout("table of counts", counts.recognise, counts.read),
    Layout(
        "HateXplain",
        corpora.recognise_hatexplain,
        corpora.read_hatexplain,
        "hatexplain",
        questions=corpora.hatexplain_questions,
    ),
    Layout("LeWiDi", lewidi.recognise, lewidi.read, "lewidi", lewidi.labels, lewidi.questions),
    _tool("Label Studio", label_studio.recognise, label_studio.read, "label-studio"),
    _tool("Prodigy", prodigy.recognise, prodigy.read, "prodigy", prodigy.labels),
    _tool("Argilla", argilla.recognise, argilla.read, "argilla", may_be_text=True),
    _doccano(doccano.recognise, doccano.read, "doccano"),
    _tool("Potato", potato.recognise_state, potato.read_state, labels=potato.state_labels),
    Layout("Qualtrics", rater_rows.recognise_qualtrics, rater_rows.read_qualtrics),
    _doccano(doccano.recognise_old, doccano.read_old, labels=doccano.old_labels),
    _tool("Potato", potato.recognise_json, potato.read_json),
    _tool("Label Studio", label_studio.recognise_table, label_studio.read_table, may_be_text=True),
    _tool("Argilla", argilla.recognise_table, argilla.read_table, may_be_text=True),
    _tool("CrowdFlower", crowds.recognise_crowdflower, crowds.read_crowdflower, may_be_text=True),
    _tool("MTurk", crowds.recognise_mturk, crowds.read_mturk, may_be_text=True),
    _tool("Potato", potato.recognise_table, potato.read_table),
    _tool("Potato", potato.recognise_export, potato.read_export, may_be_text=True),
    Layout(
        "hsadjudicate export of votes",
        own_export.recognise_votes,
        own_export.read_votes,
        questions=exported_questions.questions_of_votes,
        is_read_whole=True,
    ),
    Layout("table with a row for each rater", rater_rows.recognise, rater_rows.read),
    Layout("long table", long.recognise, long.read),
    Layout("decision log", own_export.recognise_log, own_export.refuse_log),
    Layout(
        "hsadjudicate export",
        own_export.recognise,
        own_export.read,
        questions=exported_questions.questions,
        is_read_whole=True,
    ),
    _doccano(doccano.recognise_table, doccano.read_table),
    _hasoc(2019, corpora.recognise_2019, "text_id"),
    _hasoc(2020, corpora.recognise_2020, "tweet_id"),
    _hasoc(2021, corpora.recognise_2021, "_id"),
    Layout(HATECHECK, corpora.recognise_hatecheck, corpora.read_hatecheck),
    Layout(sheet.SHEET, sheet.recognise, sheet.refuse),
    Layout("table", lambda start: True, wide.read),
]


def import_formats() -> list[str]:
    """What --format takes: a kind of table, or a layout."""
    return [*TABLE_FORMATS, *(layout.format for layout in LAYOUTS if layout.format)]


def layout_of(file: InputFile) -> Layout:
    """The layout that --format names, else the first that recognises the file."""
    if file.options.format is not None:
        one_of("--format", import_formats(), file.options.format)
    return file.found_once("layout", _recognised)


def _recognised(file: InputFile) -> Layout:
    start = FileStart(file)
    named = [x for x in LAYOUTS if x.format and x.format == file.options.format]
    return named[0] if named else next(x for x in LAYOUTS if x.recognise(start))


def own_labels(file: InputFile) -> Collection[str]:
    """The labels that the file's layout brings, if any. Only JSON layouts do."""
    find = layout_of(file).labels if file_kind(file) == "jsonl" else None
    return find(file.preview()) if find else ()
