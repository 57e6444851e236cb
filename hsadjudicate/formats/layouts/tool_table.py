"""What the readers of tools' tables share. Such a table has a row for each answer to a post."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from hsadjudicate.formats.input_file import quoted
from hsadjudicate.formats.layouts.newest import TimedRecord
from hsadjudicate.formats.layouts.post_columns import ID_NAMES, PostColumns
from hsadjudicate.formats.table import Row, Table, column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import Role
from hsadjudicate.text import fold, listed_some

Choices = Callable[[list[str]], list[str]]
"""Gives the labels that a row chose in answer to one question."""

ROWS_LOOKED_AT = 1000
_FEW_ANSWERS = 9
"""A column with more is not taken for the answers unless it is named."""
_MAY_BE_UPLOADED = "no two raters differ on it, so it may have been uploaded with the posts"


def ticked(boxes: Iterable[tuple[str, str]]) -> list[str]:
    """The labels whose boxes are ticked. A tool may write the label's shortcut, even 0, there."""
    filled = [(label, mark) for label, box in boxes if (mark := fold(box).strip())]
    unticked = ("false", "0", "0.0") if len(filled) > 1 else ("false",)
    return [label for label, mark in filled if mark not in unticked]


def in_column(at: int) -> Choices:
    return lambda cells: [cells[at]] if cells[at].strip() else []


def in_boxes(columns: Iterable[tuple[str, int]]) -> Choices:
    """For a question that has a column for each label, from (label, column) pairs."""
    pairs = list(columns)
    return lambda cells: ticked((label, cells[at]) for label, at in pairs)


class ToolTable:
    """`drop` the tool's own columns, `offer` each question, and then take the `answers`.

    `given` maps the names of the columns that the user gave the tool to their names in the file.
    """

    def __init__(
        self,
        table: Table,
        parser: VoteParser,
        *,
        given: Mapping[str, str],
        tool_id: str,
        rater: str,
        text_names: tuple[str, ...] = ("text",),
        times: tuple[str, ...] = (),
    ) -> None:
        self.table, self.file, self.parser = table, table.file, parser
        options = self.file.options
        by_key = {column_key(name): column for name, column in given.items()}
        own_ids = [by_key[key] for key in map(column_key, ID_NAMES) if key in by_key]
        self.posts = PostColumns(table, parser, (*own_ids, tool_id), text_names)
        if self.posts.id_at is None:
            table.require(tool_id, "Name the posts' ids with --id-column.")
        self.file.has_tool_ids = not (own_ids or options.id_column)
        self.rater_at = self.posts.assign(table.require(options.rater_column or rater), "rater")
        self.time_at = self.posts.take("time", options.time_column, *times)
        self.drop(lambda name: name == tool_id)
        self._questions: dict[str, tuple[Choices, Collection[int]]] = {}
        self._sure: set[str] = set()

    def free_columns(self) -> dict[str, int]:
        """The columns that have no use yet."""
        return {self.table.header[at]: at for at in self.posts.unassigned()}

    def drop(self, is_the_tools: Callable[[str], bool]) -> None:
        for at in self.posts.unassigned():
            if is_the_tools(self.table.header[at]):
                self.posts.assign(at, "not kept")

    def offer(
        self, question: str, choices: Choices, columns: Collection[int], is_sure: bool = False
    ) -> None:
        """It `is_sure` if the tool shows that it is a question, and no column of the posts."""
        self._questions[question] = (choices, columns)
        if is_sure:
            self._sure.add(question)

    def answers(
        self,
        *,
        surely_answers: bool,
        left_out: Callable[[list[str]], str | None] = lambda cells: None,
        prefix: str = "",
        role: Callable[[list[str]], Role] = lambda cells: Role.HUMAN,
        country_at: int | None = None,
    ) -> Iterator[TimedRecord]:
        """Unless `surely_answers`, a column that was offered may be one of the post's own.

        `left_out` says why a row does not count, and `prefix` starts the post's own columns.
        `country_at` is the column in which the tool says where the annotator was.
        """
        posts, file = self.posts, self.file
        top = list(islice(self.table.rows, ROWS_LOOKED_AT))
        differing = [] if surely_answers else self._differing_within_posts(top)
        for name in self._questions:
            is_asked = surely_answers or name in self._sure or name in differing
            if is_asked or self.parser.are_mostly_labels(self._given(name, top)):
                file.asked[name] = ""
            elif len(set(given := self._given(name, top))) in range(2, len(given) // 2 + 1):
                file.asked[name] = _MAY_BE_UPLOADED
        choices, columns = self._chosen(top, differing, surely_answers)
        file.asked_read = next((x for x, (its, _) in self._questions.items() if its is choices), "")
        for at in columns:
            posts.assign(at, "label", holds_labels=True)
        for name in self._questions if surely_answers else differing:
            for at in self._questions[name][1]:
                posts.uses.setdefault(at, "not kept")
        if country_at is not None and posts.uses.get(country_at) == "not kept":
            posts.uses[country_at], file.vote_columns = "annotator's country", {"country": True}
        posts.finish(prefix)
        for line, cells in chain(top, self.table.rows):
            if why := left_out(cells):
                file.skipped[why] += 1
                continue
            # Boxes that are saved as unticked are an answer, and empty cells are none.
            answer = choices(cells) or ([] if any(cells[at].strip() for at in columns) else "")
            votes = self.parser.named_votes(line, cells[self.rater_at], answer, role(cells))
            record = posts.record(line, cells, votes)
            if file.vote_columns and country_at is not None:
                own = {**(record.extra or {}), "country": cells[country_at]}
                record = record._replace(votes=tuple(x._replace(extra=own) for x in votes))
            time = None if self.time_at is None else cells[self.time_at]
            yield record if record.text else record._replace(text=None), time

    def _chosen(
        self, top: Sequence[Row], differing: Sequence[str], surely_answers: bool
    ) -> tuple[Choices, Collection[int]]:
        options, questions = self.file.options, self._questions
        if options.counts:
            boxes = [(label, self.table.require(name)) for name, label in options.counts.items()]
            return in_boxes(boxes), [at for _, at in boxes]
        if options.label_column:
            by_key = {column_key(name): question for name, question in questions.items()}
            if question := by_key.get(column_key(options.label_column)):
                return question
            at = self.table.require(options.label_column, "Check --label-column.")
            return in_column(at), [at]
        of_labels = [x for x in questions if self.parser.are_mostly_labels(self._given(x, top))]
        if not surely_answers and not set(of_labels) & set(differing):
            # A column that never differs within a post may be a label that was uploaded with it.
            of_labels += [name for name in differing if self._has_few_answers(name, top)]
        found = of_labels or list(questions)
        if not found:
            raise self.file.error(None, "it has no column of the annotators' answers.")
        if len(found) > 1:
            names = listed_some(map(quoted, found), "or")
            raise self.file.error(
                None,
                f"the annotators' labels could be in {names}. Name the one to read with "
                f"--label-column{'' if options.all_questions else ', or pass --all-questions'}.",
            )
        if not surely_answers and found[0] not in differing:
            self._remark_on_rivals(found[0], top)
        return questions[found[0]]

    def _remark_on_rivals(self, chosen: str, top: Sequence[Row]) -> None:
        """Where no raters differ, nothing tells their answers from a label that was uploaded."""
        if rivals := [
            quoted(name)
            for name in self._questions
            if name != chosen
            and self._has_few_answers(name, top)
            and len(set(given := self._given(name, top))) < len(given)
        ]:
            self.file.remarks.append(
                f"Read {quoted(chosen)} as the annotators' answers, since it holds the project's "
                f"labels. If they are in {listed_some(rivals, 'or')}, import into a new project "
                "with --label-column."
            )

    def _given(self, question: str, top: Sequence[Row]) -> list[str]:
        choices, _ = self._questions[question]
        return [choice for _, cells in top for choice in choices(cells)]

    def _has_few_answers(self, question: str, top: Sequence[Row]) -> bool:
        return 1 < len(set(self._given(question, top))) <= _FEW_ANSWERS

    def _differing_within_posts(self, top: Sequence[Row]) -> list[str]:
        by_post = defaultdict(list)
        for _, cells in top:
            by_post[cells[self.posts.id_at or 0]].append(cells)
        return [
            name
            for name, (choices, _) in self._questions.items()
            if any(len({tuple(choices(cells)) for cells in rows}) > 1 for rows in by_post.values())
        ]
