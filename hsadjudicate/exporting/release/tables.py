"""The tables in `data/`: the final labels and who made them, the posts with none, and the votes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.release.answers import LABEL, POST, Answers
from hsadjudicate.exporting.release.options import ReleaseOptions
from hsadjudicate.exporting.release.pseudonyms import Pseudonyms, loadable
from hsadjudicate.exporting.release.quotations import Quotations, id_holds_text
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.formats.export_columns import EXTRA, QUESTION
from hsadjudicate.formats.input_file import LongIds, is_damaged
from hsadjudicate.formats.parquet import join_parquet
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.writing import write_table
from hsadjudicate.records import Role
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.columns import (
    columns_beside_answers,
    require_one_value,
    resolve_column,
    sample_of,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.export import names_on_record, posts_by_id, posts_with_extras
from hsadjudicate.store.posts import all_posts, in_chunks
from hsadjudicate.store.questions import list_questions

WITHHELD = "withheld-"
_CHUNK = 2000
_VOTE = {
    "rater": "A person's pseudonym, or a model's name. Empty where the annotator is not known.",
    "role": "annotator, reference or model.",
    "label": "The vote, which no adjudicator's decision has changed.",
}
_SETS = "labels"
"""The column for votes on sets, where `label` has those on single choices."""


@dataclass(frozen=True)
class DataTable:
    """`columns` has each column's description, and `rows` each split's size, by loadable name."""

    name: str
    description: str
    columns: Mapping[str, str]
    rows: Mapping[str, int]
    key: Sequence[str]
    """The columns that tell its rows apart, if any do."""
    lists: Collection[str]
    """The columns that hold sets. The others hold text."""

    @property
    def config(self) -> str:
        """What the datasets library calls it."""
        return "default" if self.name == "labels" else self.name

    def path(self, split: str) -> str:
        """With a prefix, since Windows has no file named `con` or `aux`."""
        return f"data/{self.name}/{self.name}-{split}.parquet"

    @property
    def paths(self) -> list[str]:
        return [self.path(split) for split in self.rows]

    @property
    def whole(self) -> str:
        """The file with every split, as mlcroissant reads no set of files from a web address."""
        return f"croissant/{self.name}.parquet" if len(self.rows) > 1 else self.paths[0]


def releasable_columns(store: Store) -> list[str]:
    """Of several questions, none that votes were read from, nor one with a question's name."""
    questions = list_questions(store)
    names = {column_key(question.name) for question in questions if questions[1:]}
    return [name for name in columns_beside_answers(store) if column_key(name) not in names]


def _own_columns(
    store: Store, typed: Sequence[str], redactor: Redactor, taken: Collection[str]
) -> dict[str, str]:
    """Their names in the release, by those in the project."""
    columns, people = {}, names_on_record(store) if typed else set()
    for name in (resolve_column(store, each) for each in typed):
        require_one_value(store, name, "it cannot be released as a column of the posts")
        parts = {p.strip() for cell in sample_of(store, name) for p in re.split("[,;|/]", cell)}
        if redactor.is_private(name) or name in people or (parts and parts <= people):
            raise InputError(
                f'The column "{name}" is named after a rater or an adjudicator, or lists them, '
                "which would undo their pseudonyms. Leave it out."
            )
        if name not in releasable_columns(store):
            raise InputError(
                f'The column "{name}" holds answers to a question, as they were before any '
                "decision or exclusion. Leave it out."
            )
        columns[name] = EXTRA + name if name in {*POST, *LABEL, "text", *taken} else name
    return columns


def with_final_label(states: Sequence[QuestionState]) -> Mask:
    """Whether each post has one on any of these questions."""
    return np.asarray(np.any([state.has_final() for state in states], axis=0))


class DataWriter:
    """Use it while reading."""

    def __init__(
        self,
        questions: Sequence[Answers],
        names: Pseudonyms,
        redactor: Redactor,
        options: ReleaseOptions,
    ) -> None:
        self._store, self._state = store, state = questions[0].store, questions[0].state
        self._questions, self._names = questions, names
        self._redactor, self._no_text = redactor, options.no_text
        self.columns = _own_columns(store, options.columns, redactor, self._answers(True))
        self._explains = any(each.explaining for each in questions)
        kinds = {each.state.scheme.multi for each in questions}
        self._has_sets, self._is_mixed = True in kinds, len(kinds) > 1
        self._new_id = np.zeros(len(state), dtype=np.int64)
        """Per post: the number that replaces its id, or 0."""
        self._order = posts_by_id(store)
        self.damaged_ids = 0

    @property
    def withheld_ids(self) -> int:
        return int(np.count_nonzero(self._new_id))

    def check_posts(self, quotations: Quotations) -> None:
        """Find the ids that cannot leave, and show every text to `quotations`. Call it first."""
        private, included, long_ids = [], self._state.included(), LongIds()
        for post in all_posts(self._store):
            quotations.read(post.text)
            if post.id.isdigit():
                long_ids.add(post.id)
            elif included[post.number]:
                self.damaged_ids += is_damaged(post.id)
            if included[post.number] and (
                post.id.startswith(WITHHELD)
                or self._redactor.is_private_id(post.id)
                or (self._no_text and id_holds_text(post.id, post.text))
            ):
                private.append(post.number)
        self.damaged_ids += long_ids.rounded
        # The order of import would tell whose file came first, and that of these ids their words.
        shuffled = np.random.default_rng().permutation(np.array(private, dtype=np.int64))
        self._new_id[shuffled] = np.arange(1, len(shuffled) + 1)
        self._order = np.concatenate([self._order[self._new_id[self._order] == 0], shuffled])

    def _posts(self, chunk: list[int]) -> Iterator[tuple[list[object], str, dict[str, str]]]:
        """Each post's public split and id, its text and its own columns."""
        stored = posts_with_extras(self._store, chunk)
        for new, (split, own, text, extra) in zip(self._new_id[chunk], stored, strict=True):
            yield [self._names.splits[split], f"{WITHHELD}{new}" if new else own], text, extra

    def _answers(self, labelled: bool) -> dict[str, str]:
        parts = (each.columns(labelled, len(self._questions) > 1) for each in self._questions)
        return {name: meaning for part in parts for name, meaning in part.items()}

    def _post_rows(self, chunk: list[int], labelled: bool) -> Iterator[list[object]]:
        answers = [each.cells(chunk, labelled) for each in self._questions]
        for row, text, extra in self._posts(chunk):
            row += [] if self._no_text else [text]
            for cells in answers:
                row += next(cells)
            for cell in map(extra.get, self.columns):
                row.append(cell and self._redactor.clean(cell, keep_links=True))
            yield row

    def _vote_columns(self) -> dict[str, str]:
        columns = POST | _VOTE
        if self._is_mixed:
            columns["label"] += " Null for a set."
            columns[_SETS] = "The vote on a set, as a list. Null for a single choice."
        elif self._has_sets:
            columns["label"] += " It is a list."
        if self._explains:
            columns["reason"] = "What the rater said of the vote."
        if self._questions[1:]:
            columns[QUESTION] = "The question that the vote answers."
        return columns

    def _vote_rows(self, chunk: list[int]) -> Iterator[list[object]]:
        cast = [(each, each.votes(np.array(chunk))) for each in self._questions]
        for post, _, _ in self._posts(chunk):
            for question, votes in cast:
                for role, name, answer, reason in next(votes):
                    row, cell = [*post, name or None, role], question.cell(answer)
                    if self._is_mixed:
                        row += [None, cell] if question.state.scheme.multi else [cell, None]
                    else:
                        row.append(cell)
                    if self._explains:
                        row.append(self._redactor.clean(reason) if reason else None)
                    yield [*row, question.name] if cast[1:] else row

    def _key(self, table: str) -> list[str]:
        if table != "votes":
            return list(POST)
        if any(r.role is Role.UNKNOWN for each in self._questions for r in each.state.raters):
            return []
        return [*POST, "rater", QUESTION] if self._questions[1:] else [*POST, "rater"]

    def _lists(self, table: str) -> list[str]:
        if table == "votes":
            return [_SETS if self._is_mixed else "label"] if self._has_sets else []
        return [each.column for each in self._questions if each.state.scheme.multi]

    def write(self, folder: Path, progress: Callable[[float], None]) -> list[DataTable]:
        """The tables that have rows, the labels first. The library loads no empty split."""
        state, states = self._state, [each.state for each in self._questions]
        included, labelled = state.included(), with_final_label(states)
        votes = (np.bincount(x.patterns.row, minlength=x.patterns.size)[x.pattern] for x in states)
        voted = np.asarray(sum(votes)) > 0
        post = POST if self._no_text else {**POST, "text": "The post, exactly as imported."}
        own = dict.fromkeys(self.columns.values(), "A column of the source, as text.")
        which = "a final label on any question" if states[1:] else "a final label"
        applying = " that applies," if any(each.follow_up for each in states) else ""
        plans = [
            ("labels", f"post with {which}", post | self._answers(True) | own, labelled),
            ("unlabelled", "post without one", post | self._answers(False) | own, ~labelled),
            ("votes", f"vote{applying} on any of these posts", self._vote_columns(), voted),
        ]
        done, total = 0, int(included.sum() + (included & voted).sum())

        def rows(name: str, posts: Ints, split: str, sizes: Counter[str]) -> Iterator[list[object]]:
            nonlocal done
            for chunk in in_chunks(posts, _CHUNK):
                made = list(
                    self._vote_rows(chunk)
                    if name == "votes"
                    else self._post_rows(chunk, name == "labels")
                )
                sizes[split] += len(made)
                yield from made
                progress((done := done + len(chunk)) / total)

        tables = []
        for name, row, columns, mask in plans:
            sizes: Counter[str] = Counter()
            key, lists = self._key(name), self._lists(name)
            table = DataTable(name, f"A row for each {row}.", columns, sizes, key, lists)
            order = self._order[(mask & included)[self._order]]
            for number, split in public_splits(state):
                if len(posts := order[state.split[order] == number]):
                    path = folder / table.path(split)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    types = {column: list if column in lists else str for column in columns}
                    write_table(path, "parquet", types, rows(name, posts, split, sizes))
            if len(sizes) > 1:
                (folder / table.whole).parent.mkdir(exist_ok=True)
                join_parquet([folder / part for part in table.paths], folder / table.whole)
            tables += [table] if sizes else []
        return tables


def public_splits(state: QuestionState) -> list[tuple[int, str]]:
    """Each split's number and loadable name: the usual ones in their order, then by name."""
    usual = {"train": 0, "dev": 1, "val": 1, "validation": 1, "test": 2}
    named = enumerate(loadable(state.splits))
    return sorted(named, key=lambda each: (usual.get(each[1], len(usual)), each[1]))
