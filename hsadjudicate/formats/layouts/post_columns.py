"""Finds the columns that hold a table's posts, and records the use of every column."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from hsadjudicate.formats.export_columns import QUEUE_OUTCOME
from hsadjudicate.formats.formula_guards import is_queue, without_guards
from hsadjudicate.formats.input_file import ROUND_USE, InputFile, quoted
from hsadjudicate.formats.nested import keys_in, nested_columns, with_keys
from hsadjudicate.formats.options import ImportOptions, is_pattern, rater_words, readings, wild_part
from hsadjudicate.formats.reasons import claims
from hsadjudicate.formats.table import Row, Table, column_key
from hsadjudicate.formats.tables import open_table
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.keywords import as_list
from hsadjudicate.question import FIRST_NAME
from hsadjudicate.records import Record, Vote
from hsadjudicate.text import listed_some

DEFAULT_SPLIT = "all"
ID_NAMES = ("id", "text_id", "tweet_id", "post_id")
_USUAL_NAMES = (
    *ID_NAMES,
    "split",
    "text",
    "label",
    "task_1",
    "task_2",
    "annotator",
    "final",
    "source",
)


def wanted_columns(options: ImportOptions) -> set[str]:
    """The keys of the usual names and the options' names, by which a header is found."""
    columns = (options.id_column, options.text_column, options.rater_column, options.label_column)
    words = [*(word for word, _ in rater_words(options)), *options.reasons]
    raters = [column for word in words for _, column in readings(word)]
    ids = as_list(options.id_column)
    votes = (options.question, options.votes_column, options.out_of, *options.counts, *raters)
    names = (*_USUAL_NAMES, *columns, *ids, *votes, options.round_column)
    return {column_key(name) for name in names if name}


@contextmanager
def open_posts(file: InputFile) -> Iterator[Table]:
    """The file as a table, below any title, and with the COLUMN.KEY that the options name."""
    wanted = wanted_columns(file.options) | set(map(column_key, file.project_ids))

    def nested_keys(preview: InputFile) -> dict[int, list[str]]:
        with open_table(preview, wanted) as ahead:
            return keys_in(islice(ahead.rows, file.options.most_rows), nested)

    with open_table(file, wanted) as table:
        table.rows = islice(without_guards(table), file.options.most_rows)
        nested = nested_columns(table, wanted)
        keys = file.found_once("nested keys", nested_keys) if nested else {}
        yield with_keys(table, keys) if keys else table


def rows_ahead(file: InputFile, most: int | None = None) -> Iterator[list[str]]:
    """The cells of its first rows, for a look before they are read. A row may end early."""
    with open_posts(file.preview()) as table:
        table.least_cells = 0
        yield from (cells for _, cells in islice(table.rows, most))


class PostColumns:
    """`assign` each column that has a use, call `finish`, then make a `record` of each row."""

    def __init__(
        self,
        table: Table,
        parser: VoteParser,
        id_names: tuple[str, ...] = ID_NAMES,
        text_names: tuple[str, ...] = ("text",),
        split: str = DEFAULT_SPLIT,
    ) -> None:
        self.table, self.file, self.parser = table, table.file, parser
        options = self.file.options
        self.uses: dict[int, str] = {}
        self.label_columns: list[int] = []
        self.extras: list[tuple[str, int]] = []
        id_names = (*self.file.project_ids, *id_names)
        named = self._parts_of_id(options.id_column) if options.id_column else []
        self._id_parts = named if len(named) > 1 else []
        self.id_at = named[0] if named else table.find(*id_names)
        self.text_at = table.choose(options.text_column, *text_names)
        self.split_at = table.find("split")
        for index, use in (self.id_at, "id"), (self.text_at, "text"), (self.split_at, "split"):
            if index is not None:
                self.uses[index] = f"{self.uses[index]} and {use}" if index in self.uses else use
        self.round_at = self.take(ROUND_USE, options.round_column)
        if self.round_at is not None and self.id_at is None:
            raise self.file.error(
                None,
                "--round-column needs an --id-column that tells which rows are one post. "
                + table.listing(),
            )
        self.split = options.split or split
        self._number, self._counts_empty = 0, bool(options.columns)
        self._empty_above, self._after_empty = 0, dict[int, int]()
        if self.id_at is None:
            table.rows = self._noting_empty(table.rows)
        self.file.by_position = self.id_at is None and self.text_at is None
        self.file.has_row_ids = self.id_at is None
        table.is_row = self._are_rows
        if self.split_at is not None and options.split:
            self.file.remarks.append("Its split column counts; --split fills only empty cells.")
        if self.id_at is None and not options.per_file:
            self.file.remarks.append(
                "It has no id column, so each row's number is its id. --id-column names one."
            )

    def _noting_empty(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Rows are read ahead of their records, so the file's own count may be too far on."""
        skipped, noted = self.file.skipped, 0
        for row in rows:
            if (empty := skipped.get("empty", 0)) != noted:
                self._after_empty[row[0]] = noted = empty
            yield row

    def _parts_of_id(self, chosen: str) -> list[int]:
        """The columns of `--id-column A,B`, unless one column has that very name."""
        names = [chosen] if self.table.has(chosen) else as_list(chosen)
        return [self.table.require(name) for name in names]

    def assign(self, index: int, use: str, holds_labels: bool = False) -> int:
        if index in self.uses:
            raise self.file.error(
                None,
                f"the column {quoted(self.table.header[index])} cannot be both "
                f"{self.uses[index]} and {use}. Name it in one option only.",
            )
        self.uses[index] = use
        if holds_labels:
            self.label_columns.append(index)
        return index

    def take(self, use: str, chosen: str | None, *usual: str) -> int | None:
        """Assign the column that `Table.choose` finds, if any."""
        index = self.table.choose(chosen, *usual)
        return None if index is None else self.assign(index, use)

    def label_column(self, usual: str = FIRST_NAME, is_needed: bool = True) -> int | None:
        """The column that --label-column names, else the question's own, else the `usual` one.

        That one is some other question's, unless it `is_needed` and holds this one's labels.
        """
        table, file = self.table, self.file
        if file.options.label_column or file.question == FIRST_NAME:
            return table.choose(file.options.label_column, usual)
        if (at := table.find(file.question)) is not None and at not in self.uses:
            return at
        if (at := table.find(usual)) is None or not is_needed:
            return None
        if file.may_read_label and self.holding_labels([at]):
            if file.options.question and usual == FIRST_NAME:
                file.remarks.append(
                    f"It has no column {quoted(file.question)}, so {quoted(usual)} was read."
                )
            return at
        if not file.options.question and column_key(usual) not in file.others_columns:
            return at
        file.remarks.append(
            f"It has no column {quoted(file.question)}. If {quoted(usual)} answers that question, "
            f"pass --label-column {usual}."
        )
        return None

    def unassigned(self) -> list[int]:
        return [index for index in range(len(self.table.header)) if index not in self.uses]

    def matching(self, word: str) -> dict[int, str]:
        """The column of this name, else the unassigned ones that it matches as a pattern.

        Each comes with what the wildcards stand for in its name. No pattern takes --reason's.
        """
        table = self.table
        if table.has(word) or not is_pattern(word):
            return {table.require(word): ""}
        reasons = self.file.options.reasons
        free = [at for at in self.unassigned() if not claims(reasons, table.header[at])]
        parts = {index: wild_part(word, table.header[index]) for index in free}
        found = {index: part for index, part in parts.items() if part is not None}
        if not found:
            if used := [quoted(x) for x in table.header if wild_part(word, x) is not None]:
                raise self.file.error(
                    None,
                    f"{quoted(word)} matches only columns with another use: {listed_some(used)}.",
                )
            raise self.file.error(None, f"no column matches {quoted(word)}. {table.listing()}")
        return found

    def holding_labels(self, columns: Sequence[int]) -> list[int]:
        """Those whose filled cells, in the first rows, are mostly labels."""
        top = list(rows_ahead(self.file, 100))
        filled = {at: [cell for cells in top if (cell := cells[at].strip())] for at in columns}
        return [at for at in columns if self.parser.are_mostly_labels(filled[at])]

    def finish(self, extra_prefix: str = "") -> None:
        if self.text_at is None and not self.label_columns:
            self._require_only_new_columns()
        # They are no columns of the posts, which may have a `source` of their own.
        if self.file.project_has_posts and is_queue(self.table):
            for name in QUEUE_OUTCOME:
                self.uses.setdefault(self.table.require(name), "not kept")
        kept: dict[str, int] = {}
        for index, name in enumerate(self.table.header):
            if name in self.file.columns:
                name = f"{name} (column {index + 1})"
            is_kept_id = index in self._id_parts and index not in self.uses
            self.file.columns[name] = self.uses.get(index, "id and kept" if is_kept_id else "kept")
            if index not in self.uses:
                short = name.removeprefix(extra_prefix)
                kept[name if short in kept else short] = index
        self.extras = list(kept.items())
        # A short row is safe once a label, which is checked, shows that nothing has shifted.
        needed = [self.id_at, self.text_at, self.split_at, self.round_at, *self._id_parts]
        first_label = min(self.label_columns, default=len(self.table.header) - 1)
        self.table.least_cells = max(first_label, *(index or 0 for index in needed)) + 1

    def _require_only_new_columns(self) -> None:
        """With no text and no vote, a file can only give stored posts more columns."""
        problem = (
            f"it has no column of text or labels that is known by name. {self.table.listing()} "
            "Name them with --text-column, and --reference, --rater or --predictions."
        )
        if not (self.file.project_has_posts and self.id_at is not None and self.unassigned()):
            raise self.file.error(None, problem)
        if not self.file.options.update and self.holding_labels(self.unassigned()):
            raise self.file.error(
                None, f"{problem} If they hold no votes, --update keeps them with the posts."
            )

    def _are_rows(self, first: list[str], last: list[str]) -> bool:
        """Whether the first and last lines of one quoted cell would each pass as a row."""
        width, find = len(self.table.header), self.parser.find
        if all(
            any(find(cells[at]) or find(cells[at - width]) for at in self.label_columns)
            for cells in (first, last)
        ):
            return True
        if self.id_at is None:
            return False
        return re.sub(r"\d+", "0", first[self.id_at]) == re.sub(r"\d+", "0", last[self.id_at])

    def record(self, line: int, cells: list[str], votes: tuple[Vote, ...]) -> Record:
        self._number += 1
        if self._id_parts:
            post_id = _joined([cells[index].strip() for index in self._id_parts])
        elif self.id_at is not None:
            post_id = cells[self.id_at].strip()
        else:
            # Files without headers pair up line by line, so there an empty line takes a number.
            self._empty_above = self._after_empty.pop(line, self._empty_above)
            post_id = str(self._number + (self._empty_above if self._counts_empty else 0))
            if self.file.by_position and self._empty_above:
                raise self.file.error(
                    None,
                    "with no ids and no text, an empty row could put votes on the wrong posts. "
                    "Add an id column.",
                )
        split = self.split
        if self.split_at is not None:
            split = cells[self.split_at].strip() or self.file.options.split or ""
        text = None if self.text_at is None else cells[self.text_at]
        extra = {name: cells[index] for name, index in self.extras if cells[index]}
        if self.round_at is None:
            return Record(line, split, post_id, text, votes, extra)
        its_round = self.file.round_in(line, cells[self.round_at])
        return Record(line, split, post_id, text, votes, extra, round=its_round)


def _joined(parts: Sequence[str]) -> str:
    """Parts that differ never give one id."""
    escaped = (part.replace("\\", "\\\\").replace("|", "\\|") for part in parts)
    return "|".join(escaped) if any(parts) else ""
