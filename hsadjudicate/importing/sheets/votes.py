"""Turns the sheets among an import's files into votes, with a step for each question."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.sheet import COMMENT, ID, MARK, SHEET, TEXT, word_for_none
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.parts import why_unread
from hsadjudicate.formats.sheet_rows import SheetRow
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.vote_parser import BLANK, VoteParser
from hsadjudicate.importing.labels import NOT_KNOWN, fitting
from hsadjudicate.importing.refusals import ContradictionError
from hsadjudicate.importing.sheets.owners import ReturnedSheet, SheetFinder
from hsadjudicate.importing.sheets.posts import has_text_of
from hsadjudicate.importing.steps import Step
from hsadjudicate.question import Question
from hsadjudicate.records import Rater, Record, Role, Vote, rater_name
from hsadjudicate.scheme import EMPTY_SET, label_key
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import Post
from hsadjudicate.store.questions import list_questions, require_question
from hsadjudicate.store.raters import add_rater, list_raters
from hsadjudicate.store.sheets import Sheet, list_sheets, overruled_votes
from hsadjudicate.text import counted, listed_some

_MOST_PROBLEMS = 40
_NOT_UTF8 = (
    "The file is not UTF-8. Import the workbook with --update, or this file alone with that and "
    "its encoding, as in --encoding cp1252."
)


def sheet_steps(store: Store, inputs: Sequence[InputFile], options: ImportOptions) -> list[Step]:
    """Empty if no file is a sheet. Otherwise only the sheets are read, so no post is added.

    Every fault in them is reported at once. Call it while writing.
    """
    if not (sheets := list_sheets(store)):
        return []
    finder = SheetFinder(store, sheets, options)
    found, others, problems = finder.sort(inputs)
    if not found:
        return []
    asked = list_questions(store)
    if options.question:
        asked = [require_question(store, options.question)]
    readings, harmless = [], list[str]()
    for file in found:
        try:
            readings.append(_Reading(store, finder.read(file), asked))
        except InputError as error:
            (harmless if finder.is_untouched(file) else problems).append(str(error))
        else:
            problems += readings[-1].problems
    if problems := problems or ([] if readings else harmless):
        more = len(problems) - _MOST_PROBLEMS
        rest = [f"There are {more:,} more."] if more > 0 else []
        raise ContradictionError("\n".join([*problems[:_MOST_PROBLEMS], *rest]))
    readings[0].returned.file.remarks += [f"Skipped, as it has no answer: {x}" for x in harmless]
    _remark_on_others([each.returned.file for each in readings], inputs, others)
    _remark_on_copies(readings)
    return list(_steps(store, readings, asked, options))


def _remark_on_others(
    read: Sequence[InputFile], inputs: Sequence[InputFile], others: Sequence[InputFile]
) -> None:
    first, paths = read[0], {file.path for file in read}
    if others:
        names = listed_some((quoted(file.short_name) for file in others), "or")
        first.remarks.append(
            f"Did not read {names}, which is not known as a sheet. If it is one, name it after "
            "its annotator and give its columns their names back. If not, import it by itself."
        )
    for file in inputs:
        kept = () if file.path in paths else file.remarks
        first.remarks += [*kept, *why_unread(file.unread)]


def _remark_on_copies(readings: Sequence["_Reading"]) -> None:
    """Someone who has no sheet may have filled in a copy of another's."""
    answered = [each.returned for each in readings if each.has_votes]
    for one in (each for each in answered if not each.is_named):
        for other in answered:
            if other.file.path != one.file.path and other.sheets.keys() & one.sheets.keys():
                one.file.remarks.append(
                    f"It is the same sheet as {other.file.short_name}, so the votes of both went "
                    f"to {quoted(one.name)}."
                )


def _steps(
    store: Store, readings: Sequence["_Reading"], asked: Sequence[Question], options: ImportOptions
) -> Iterator[Step]:
    """The first has every file, so that the summary lists each."""
    for question in asked:
        own, files = store.on(question.id), []
        roles = {rater.name: rater.role for rater in list_raters(own)}
        for reading in readings:
            file, name = reading.file_for(question), reading.returned.name
            if file.sheet_votes:
                # The ingest would go by the name, which a rater that was merged may have had.
                if name not in roles:
                    add_rater(own, Rater(name, roles.setdefault(name, Role.HUMAN)))
                file.raters[name] = Rater(name, roles[name])
            if file.sheet_votes or question is asked[0]:
                files.append(file)
        if files:
            yield Step(_options_for(question, options), NOT_KNOWN, files)


def _options_for(question: Question, given: ImportOptions) -> ImportOptions:
    """--map applies to the questions that have its labels."""
    mapping = fitting(given.mapping, question.scheme)
    return ImportOptions(
        question=question.name, mapping=mapping, update=given.update, dry_run=given.dry_run
    )


class _Reading:
    """One sheet's votes on each question, and the `problems` with its rows."""

    def __init__(self, store: Store, returned: ReturnedSheet, asked: Sequence[Question]) -> None:
        self.returned, self._faults = returned, defaultdict[str, list[int]](list)
        self._file, self._rater = returned.file, Rater(rater_name(returned.name), Role.HUMAN)
        self._first, self._comment_at = asked[0], returned.table.find(COMMENT)
        self._columns = {
            sheet: self._columns_of(sheet, asked) for sheet in returned.sheets.values()
        }
        self._parsers = {question.id: self._parser(question) for question in asked}
        self._records: dict[int, list[Record]] = {question.id: [] for question in asked}
        self._overruled = {sheet: overruled_votes(store, sheet) for sheet in self._columns}
        self._lone_comments: list[str] = []
        self._note_columns(asked)
        for row in returned.rows:
            with self._noting_fault(row):
                self._read(row)
        if self._lone_comments:
            self._file.remarks.append(
                "A comment is kept only with a vote, so these were not: "
                f"{listed_some(self._lone_comments)}."
            )

    @contextmanager
    def _noting_fault(self, row: SheetRow) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            place = str(self._file.error(row.number, ""))
            self._faults[str(error).removeprefix(place)].append(row.number)

    @property
    def problems(self) -> Iterator[str]:
        """Each once, with all its rows."""
        for fault, (first, *others) in self._faults.items():
            rows = listed_some((f"row {number}" for number in others), most=_MOST_PROBLEMS)
            yield str(self._file.error(first, fault)) + (rows and f" The same goes for {rows}.")

    @property
    def has_votes(self) -> bool:
        return any(self._records.values())

    def file_for(self, question: Question) -> InputFile:
        """The file as that question's step takes it."""
        read, file = self._file, self._parsers[question.id].file
        file.sheet_votes = self._records[question.id]
        if question is self._first:
            file.rows, file.skipped, file.columns = read.rows, read.skipped, read.columns
            file.remarks = read.notices
        return file

    def _parser(self, question: Question) -> VoteParser:
        options = _options_for(question, self._file.options)
        file = self._file.with_options(replace(options, if_=str(question.condition or "") or None))
        file.layout, file.sheet_votes, file.remarks, file.may_be_empty = SHEET, [], [], True
        aliases = {spelling: to for spelling, to in options.mapping.items() if to}
        return VoteParser(file, question.scheme.with_aliases(aliases))

    def _columns_of(self, sheet: Sheet, asked: Sequence[Question]) -> dict[int, int]:
        """Where each question's answers are: under the name it had then, or else has now."""
        table, columns = self.returned.table, {}
        then = {question: header for header, question in sheet.headers.items()}
        taken = set(map(column_key, sheet.headers))
        for question in asked:
            names = [then[question.id]] if question.id in then else []
            names += [] if column_key(question.name) in taken else [question.name]
            if (at := table.find(*names)) is not None:
                columns[question.id] = at
        return columns

    def _note_columns(self, asked: Sequence[Question]) -> None:
        table, file = self.returned.table, self._file
        uses = {table.find(name): "post" for name in (ID, TEXT, MARK)}
        uses[self._comment_at] = "comments"
        ids = {question.id for question in asked}
        for sheet, columns in self._columns.items():
            uses |= dict.fromkeys(columns.values(), "answers")
            gone = [quoted(x) for x, its in sheet.headers.items() if its in ids - columns.keys()]
            problem = (
                f"has no column {listed_some(gone, 'or')}. If it was renamed, name it so again."
            )
            if gone and not columns:
                raise file.error(None, f"it {problem}")
            if gone:
                file.remarks.append(f"It {problem}")
        file.columns = {name: uses.get(at, "not kept") for at, name in enumerate(table.header)}

    def _read(self, row: SheetRow) -> None:
        sheets = [self.returned.sheets[row.mark.key]] if row.mark else list(self._columns)
        votes = {}
        for question, at in self._columns[sheets[-1]].items():
            with self._noting_fault(row):
                if vote := self._vote(self._parsers[question], row.number, row.cells[at]):
                    votes[question] = vote
        comment = "" if self._comment_at is None else row.cells[self._comment_at].strip()
        if not votes:
            self._file.skipped["not answered"] += 1
            if comment:
                self._lone_comments.append(f"row {row.number} {quoted(comment)}")
            return
        if len({sheet.round for sheet in sheets}) > 1:
            raise self._file.error(
                row.number, f"only its cell under `{MARK}` told its round. Put that back."
            )
        if "\ufffd" in comment:
            self._file.notice(row.number, f"a comment has lost letters. {_NOT_UTF8}")
        post = self._post(row)
        for question, vote in votes.items():
            if any((question, post.number, vote.label) in self._overruled[x] for x in sheets):
                continue
            versions = {sheet.guidelines.get(question) for sheet in sheets}
            cast = vote._replace(
                reason=comment or None,
                round=sheets[0].round.name or self._file.options.round or "",
                guidelines=versions.pop() if len(versions) == 1 else None,
            )
            self._records[question].append(Record(row.number, post.split, post.id, None, (cast,)))

    def _vote(self, parser: VoteParser, number: int, cell: str) -> Vote | None:
        scheme = parser.scheme
        if "\ufffd" in cell:
            raise self._file.error(number, f"an answer has lost letters. {_NOT_UTF8}")
        if parser.blank_label and parser.is_blank_answer(number, self._rater.name, cell):
            return Vote(self._rater, parser.blank_label, BLANK)
        if scheme.multi and label_key(cell) == word_for_none(scheme):
            return Vote(self._rater, EMPTY_SET, cell.strip())
        return parser.vote(number, self._rater, cell)

    def _post(self, row: SheetRow) -> Post:
        posts = self.returned.posts
        if len(fitting := posts.fitting(row)) == 1:
            if not has_text_of(row, fitting[0]):
                self._file.notice(row.number, "a text differs from the project's, which is kept.")
            return fitting[0]
        if fitting:
            problem = (
                f"it fits {counted(len(fitting), 'post')}, which only its cell under `{MARK}` told "
                "apart. Put that back, or delete the row."
            )
        elif posts.knows(row):
            cells = f"`{ID}`, `{TEXT}` and `{MARK}`" if row.mark else f"`{ID}` and `{TEXT}`"
            problem = (
                f"its cells under {cells} are not one post's, as when some columns are sorted "
                "without the others. Undo that or, if each answer is beside its own text, "
                f"delete the columns `{ID}` and `{MARK}`."
            )
        else:
            problem = (
                f"{quoted(row.id or row.text)} is no post of this sheet, and a sheet adds none. "
                "Put its id back, or delete the row."
            )
        raise self._file.error(row.number, problem)
