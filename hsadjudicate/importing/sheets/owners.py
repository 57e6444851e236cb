"""Which files are sheets, and whose. Where that is in doubt, a file is refused."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.known import layout_of
from hsadjudicate.formats.layouts.sheet import (
    COMMENT,
    FILLED_BY_ANOTHER,
    MARK,
    NOT_OURS,
)
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.sheet_rows import SheetRow, sheet_rows, tables_in
from hsadjudicate.formats.table import Table, column_key
from hsadjudicate.formats.tables import file_kind, open_table
from hsadjudicate.importing.sheets.posts import HandedOut
from hsadjudicate.records import Role
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import count_posts, get_posts
from hsadjudicate.store.raters import list_everyone
from hsadjudicate.store.rounds import find_round
from hsadjudicate.store.sheets import Sheet, posts_of
from hsadjudicate.text import fold, listed, listed_some

_OPTIONS_FOR_SHEETS = {
    *("guess", "question", "all_questions", "mapping", "rater_per_file", "round"),
    *("format", "encoding", "sheet", "quoting", "update", "keep_text", "dry_run"),
}
"""The others describe a table of the user's own."""
_ROWS_LOOKED_AT = 200
_NOT_A_SHEET = "If it is no sheet, say whose votes it has with --rater or --reference."


@dataclass(frozen=True)
class ReturnedSheet:
    """`sheets` has those that its rows come from, by key, and `name` is whose votes they are."""

    file: InputFile
    table: Table
    rows: Sequence[SheetRow]
    sheets: Mapping[str, Sheet]
    name: str
    is_named: bool
    """Whether the file's name says whose it is, too."""
    posts: HandedOut


class SortedFiles(NamedTuple):
    """`problems` say why some of the `others` cannot be read, though they may be sheets."""

    sheets: list[InputFile]
    others: list[InputFile]
    problems: list[str]


def _words(name: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", fold(name)), ""])


def _names_in(file: InputFile, names: Collection[str]) -> set[str]:
    """Those in the file's name. "ana maria" does not name ana, nor "ben-2" someone called 2."""
    stem, words = _words(file.rater_name), {name: _words(name) for name in names}
    if stem not in words.values() and (first := re.sub(r"(?<= )\d+ $", "", stem)) in words.values():
        stem = first
    found = {name: its for name, its in words.items() if its.strip() and its in stem}
    return {name for name, its in found.items() if not any(its in x != its for x in found.values())}


def _whose(sheet: Sheet) -> str:
    return quoted(sheet.name) + (f" in round {quoted(sheet.round.name)}" if sheet.round.id else "")


class SheetFinder:
    """Knows files by the sheets that the project has handed out."""

    def __init__(self, store: Store, sheets: Mapping[str, Sheet], options: ImportOptions) -> None:
        self._store, self._sheets, self._options = store, sheets, options
        self._wanted = {column_key(name) for sheet in sheets.values() for name in sheet.headers}
        self._round = find_round(store, options.round) if options.round else None
        self._unfit = [
            flag.name
            for field, flag in options.flags().items()
            if field not in _OPTIONS_FOR_SHEETS and getattr(options, field) != flag.default
        ]
        people = [x for x in list_everyone(store) if x.role is Role.HUMAN]
        self._names = {x.name for x in people if not x.name.isdigit()}  # A crowd has many numbers.
        self._names |= {name for x in sheets.values() for name in (x.name, x.first_name)}
        self._handed: dict[tuple[int, int], HandedOut] = {}

    def sort(self, inputs: Sequence[InputFile]) -> SortedFiles:
        found = SortedFiles([], [], [])
        for file in inputs:
            try:
                for part in tables_in(file):
                    (found.sheets if self._is_sheet(part) else found.others).append(part)
            except InputError as error:
                found.others.append(file)
                if file.path.suffix.lower() != ".txt":  # Notes need not be readable as a table.
                    found.problems.append(str(error))
        return found

    def _is_sheet(self, file: InputFile) -> bool:
        """Without marks it needs a question's column, assigned posts, and a name or comments."""
        if file_kind(file) == "jsonl":
            return False
        with open_table(file.preview(), self._wanted) as table:
            if not (table.has(MARK) or self._like(file, table)):
                return False
            top = []
            for row in islice(sheet_rows(table), _ROWS_LOOKED_AT):
                if row.mark:
                    return True
                top.append(row)
        if not self._like(file, table) or layout_of(file).name != "table":
            return False
        handed = list(map(self._handed_out, self._sheets.values()))
        return 2 * sum(any(x.knows_text(row) for x in handed) for row in top) > len(top)

    def is_untouched(self, file: InputFile) -> bool:
        """Whether it has columns for answers and they are empty, so that no fault loses a vote."""
        asked = {x for sheet in self._sheets.values() for x, its in sheet.headers.items() if its}
        with suppress(InputError), open_table(file.preview(), self._wanted) as table:
            if columns := [table.require(name) for name in asked if table.has(name)]:
                columns += [table.require(COMMENT)] if table.has(COMMENT) else []
                return not any(row.cells[at].strip() for row in sheet_rows(table) for at in columns)
        return False

    def _like(self, file: InputFile, table: Table) -> list[Sheet]:
        """The sheets that a file without marks may be, by its name and its columns."""
        names = _names_in(file, self._names)
        if self._unfit or not (names or (table.has(COMMENT) and not self._options.per_file)):
            return []
        return [
            sheet
            for sheet in self._sheets.values()
            if (not names or names & {sheet.name, sheet.first_name})
            and any(table.has(header) for header, question in sheet.headers.items() if question)
        ]

    def _handed_out(self, sheet: Sheet) -> HandedOut:
        if (key := (sheet.rater, sheet.round.id)) not in self._handed:
            posts = get_posts(self._store, posts_of(self._store, sheet))
            self._handed[key] = HandedOut(posts.values())
        return self._handed[key]

    def read(self, file: InputFile) -> ReturnedSheet:
        """One that `sort` took for a sheet."""
        if self._unfit:
            raise file.error(
                None, f"it is an annotator's sheet, so leave out {listed(self._unfit, 'and')}."
            )
        with open_table(file, self._wanted) as table:
            rows = list(sheet_rows(table))
        file.unit = "row"
        marks = [row.mark for row in rows if row.mark]
        if any(mark.key not in self._sheets for mark in marks):
            raise file.error(None, NOT_OURS)
        sheets = {mark.key: self._sheets[mark.key] for mark in marks}
        sheets = sheets or self._without_marks(file, table, rows)
        others = [x for x in sheets.values() if x.round.id and x.round != self._round]
        if self._options.round and others:
            raise file.error(None, f"it is the sheet of {_whose(others[0])}. Leave out --round.")
        numbers = {mark.post for mark in marks}
        numbers.update(*(posts_of(self._store, sheet) for sheet in sheets.values()))
        posts = HandedOut(get_posts(self._store, numbers).values())
        return ReturnedSheet(file, table, rows, sheets, *self._voter(file, sheets), posts)

    def _voter(self, file: InputFile, sheets: Mapping[str, Sheet]) -> tuple[str, bool]:
        """Their name, and whether the file's name has it."""
        owners = list(dict.fromkeys(sheet.name for sheet in sheets.values()))
        named = _names_in(file, self._names)
        own = {_words(name) for x in sheets.values() for name in (x.name, x.first_name)}
        others = {name for name in named if _words(name) not in own}
        if self._options.per_file and (others or not named or owners[1:]):
            return (named.pop() if len(named) == 1 else file.rater_name), True
        if owners[1:] or others:
            names = listed_some(map(quoted, owners))
            problem = f"its rows were handed to {names}"
            remedy = "Give each person's rows a file of their own"
            if not owners[1:]:
                problem += f", but it is named after {listed_some(map(quoted, sorted(others)))}"
                remedy = f"If the answers are by {names}, rename it"
            raise file.error(None, f"{problem}. {remedy}. {FILLED_BY_ANOTHER}")
        return owners[0], bool(named)

    def _without_marks(
        self, file: InputFile, table: Table, rows: Sequence[SheetRow]
    ) -> dict[str, Sheet]:
        """Those of the one person and round that fit, which may differ in their guidelines."""
        like = self._like(file, table)
        like = [sheet for sheet in like if sheet.round == self._round] or like
        fitting = [x for x in like if all(map(self._handed_out(x).knows, rows))]
        is_named = bool(_names_in(file, self._names))
        # Under a person's name, the rows that do not fit are refused one by one.
        chosen = fitting or (like if is_named else [])
        whose = list(dict.fromkeys(map(_whose, chosen)))
        # That a table has the project's posts does not show that it is their one annotator's.
        if len(whose) == 1 and (
            is_named or len(posts_of(self._store, chosen[0])) < count_posts(self._store)
        ):
            by = "its name" if is_named else "its posts"
            file.remarks.append(f"It has no column `{MARK}`. By {by}, it is that of {whose[0]}.")
            return {sheet.key: sheet for sheet in chosen}
        fits = f"may be that of {listed_some(whose, 'or')}" if whose else "fits no one assignment"
        remedy = "Name it after its annotator"
        if len({sheet.round for sheet in chosen}) > 1:
            remedy = "Pass --round" if is_named else f"{remedy}, and pass --round"
        raise file.error(
            None,
            f"it looks like a sheet without its column `{MARK}`, and {fits}. {remedy}. "
            + _NOT_A_SHEET,
        )
