"""Finds a tool's questions, and what kind each is, by reading the file as an import would."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from hsadjudicate.errors import InputError
from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.nested import FREE_TEXT, is_spans, why_no_choice
from hsadjudicate.formats.table import cell_text
from hsadjudicate.formats.vote_parser import VoteParser, spellings_in_set
from hsadjudicate.question import FIRST_NAME, NAME_CHARS
from hsadjudicate.records import Record
from hsadjudicate.scheme import DEFAULT_SCHEME, Scheme

Reader = Callable[[InputFile, VoteParser], Iterator[Record]]

_NO_QUESTION = "\0"
_MOST_SPELLINGS = 1000
_IN_A_SET = re.compile(r"(?<=\S)[#|\n](?=\S)")
"""How doccano, MTurk and CrowdFlower join an answer's labels."""


class _Collector(VoteParser):
    """Counts the answers' spellings, and makes no vote of any."""

    makes_votes = False

    def __init__(self, file: InputFile, scheme: Scheme) -> None:
        super().__init__(file, scheme)
        self.spellings: Counter[str] = Counter()
        self.answers, self.problem = 0, ""

    def cell_of(self, line: int, name: object, answer: object) -> str:
        if not isinstance(answer, list) or is_spans(answer):
            return cell_text(answer)
        if len(answer) == 1:
            return cell_text(answer[0])
        self._count(list(map(cell_text, answer)))
        return ""

    def label(self, line: int, cell: str) -> None:
        cell = cell.strip()
        if is_spans(cell) or cell.startswith(("{", "[{")):
            self.problem = why_no_choice(cell)
        elif self.file.options.multi or cell[:1] + cell[-1:] == "[]":
            self._count(spellings_in_set(Scheme(self.file.options.labels), cell))
        elif cell:
            self._count(_IN_A_SET.split(cell))

    def _count(self, spellings: list[str]) -> None:
        self.answers += bool(spellings)
        self.file.shows_set |= len(spellings) > 1
        if any(spelling.startswith("{") for spelling in spellings):
            self.problem = FREE_TEXT
        elif len(self.spellings) < _MOST_SPELLINGS:
            self.spellings.update(list(dict.fromkeys(filter(None, map(str.strip, spellings)))))

    def is_like_text(self) -> bool:
        """Whether few answers repeat and most have several words, or all rank every label."""
        once = [spelling for spelling, count in self.spellings.items() if count == 1]
        is_prose = 2 * len(once) > self.answers and any(" " in spelling for spelling in once)
        is_ranking = self.answers > 1 and set(self.spellings.values()) == {self.answers}
        return is_prose or (is_ranking and len(self.spellings) > 2)


def answers_to(read: Reader, file: InputFile, column: str | None) -> FileQuestion:
    """The question in this --label-column, with the labels that were given as it spells them."""
    return _collect(read, file, column, may_be_text=False)[0]


def questions_of(read: Reader, file: InputFile, may_be_text: bool = False) -> list[FileQuestion]:
    """With `may_be_text`, the tool's file does not tell a choice from a comment."""
    _, asked = _collect(read, file, _NO_QUESTION, may_be_text)
    return [
        replace(found, problem=problem or found.problem)
        for column, problem in asked.items()
        for found, _ in [_collect(read, file, column, may_be_text)]
    ]


def only_question(read: Reader, file: InputFile) -> list[FileQuestion]:
    """For a tool whose projects have one question."""
    return [answers_to(read, file, FIRST_NAME)]


def _collect(
    read: Reader, file: InputFile, column: str | None, may_be_text: bool
) -> tuple[FileQuestion, dict[str, str]]:
    ahead = file.preview()
    ahead.options = replace(file.options, label_column=column, mapping={})
    answers = _Collector(ahead, Scheme.of(file.options.labels or DEFAULT_SCHEME.labels, multi=True))
    with suppress(InputError):  # The import itself says what is wrong with the file.
        for _ in islice(read(ahead, answers), file.options.most_rows):
            pass
    problem = answers.problem or (FREE_TEXT if may_be_text and answers.is_like_text() else "")
    name = re.sub(r"(?i)^answer\.(taskAnswers\.)?", "", column or FIRST_NAME)
    name = " ".join(re.sub("[.=]", " ", name).split())[:NAME_CHARS].strip() or FIRST_NAME
    spellings = tuple(sorted(answers.spellings))
    found = FileQuestion(name, column, (), spellings, ahead.shows_set, problem=problem)
    return found, ahead.asked
