"""Writing the tables in `data/`, and the rows of those that have one for each post."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.exporting.release.answers import LABEL, POST, Answers
from hsadjudicate.exporting.release.named_columns import named_columns
from hsadjudicate.exporting.release.options import ReleaseOptions
from hsadjudicate.exporting.release.pseudonyms import Pseudonyms, loadable
from hsadjudicate.exporting.release.quotations import Quotations, id_holds_text
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.exporting.release.votes import VoteRows
from hsadjudicate.formats.export_columns import EXTRA
from hsadjudicate.formats.input_file import LongIds, is_damaged
from hsadjudicate.formats.parquet import join_parquet
from hsadjudicate.formats.writing import write_table
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.export import posts_by_id, posts_with_extras
from hsadjudicate.store.posts import all_posts, in_chunks

WITHHELD = "withheld-"
_CHUNK = 2000
EARLIER, ANNOTATORS = "earlier_votes", "annotators"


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

    def write(self, folder: Path, split: str, rows: Iterable[Sequence[object]]) -> None:
        path = folder / self.path(split)
        path.parent.mkdir(parents=True, exist_ok=True)
        types = {column: list if column in self.lists else str for column in self.columns}
        write_table(path, "parquet", types, rows)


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
        self.named = named_columns(store, options.columns, redactor, options.no_text)
        taken = {*POST, *LABEL, "text", *self._answers(True)}
        self._own = {
            name: EXTRA + name if name in taken else name
            for name, kind in self.named.items()
            if kind is None
        }
        """The names in the release of the posts' columns, by those in the project."""
        self.votes = VoteRows(questions, names, redactor, self.named)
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
            for cell in map(extra.get, self._own):
                row.append(cell and self._redactor.clean(cell, keep_links=True))
            yield row

    def _rows(self, table: str, chunk: list[int]) -> Iterator[list[object]]:
        if table in ("votes", EARLIER):
            identities = (post for post, _, _ in self._posts(chunk))
            return self.votes.rows(chunk, identities, earlier=table == EARLIER)
        return self._post_rows(chunk, table == "labels")

    def _plans(self) -> Iterator[tuple[DataTable, Mask]]:
        """Each table of posts or votes, with no rows yet, and the posts that it is about."""
        states, votes = [each.state for each in self._questions], self.votes
        labelled = with_final_label(states)
        post = POST if self._no_text else {**POST, "text": "The post, exactly as imported."}
        own = dict.fromkeys(self._own.values(), "A column of the source, as text.")
        sets = [each.column for each in self._questions if each.state.scheme.multi]
        which = "a final label on any question" if states[1:] else "a final label"
        for name, what, mask in (
            ("labels", f"with {which}", labelled),
            ("unlabelled", "without one", ~labelled),
        ):
            columns = post | self._answers(name == "labels") | own
            yield (
                DataTable(name, f"A row for each post {what}.", columns, {}, list(POST), sets),
                mask,
            )
        cast = (np.bincount(x.patterns.row, minlength=x.patterns.size)[x.pattern] for x in states)
        again = np.zeros(len(self._state), np.bool_)
        again[[post for each in self._questions for post in each.uncounted.posts]] = True
        applying = " that applies," if any(each.follow_up for each in states) else ""
        counting = f"A row for each vote{applying} on any of these posts."
        counting += " Of a rater's votes on a post it has only the latest." if again.any() else ""
        earlier = (
            "A row for each vote that counts for nothing, as its rater answered the post again in "
            "a later round. Add them to the votes only to study the rounds."
        )
        for name, text, mask in (
            ("votes", counting, np.asarray(sum(cast)) > 0),
            (EARLIER, earlier, again),
        ):
            key = votes.key(earlier=name == EARLIER)
            yield DataTable(name, text, votes.columns, {}, key, votes.lists), mask

    def _annotators(self, folder: Path) -> Iterator[DataTable]:
        if rows := self.votes.annotators():
            columns = {"rater": "A person's pseudonym, as in the votes."}
            columns |= dict.fromkeys(self.votes.of_annotators, "As recorded of them, or null.")
            what = "A row for each person who has a vote. Join it to the votes on rater."
            table = DataTable(ANNOTATORS, what, columns, {"full": len(rows)}, ["rater"], ())
            table.write(folder, "full", rows)
            yield table

    def write(self, folder: Path, progress: Callable[[float], None]) -> list[DataTable]:
        """The tables that have rows, the labels first. The library loads no empty split."""
        state = self._state
        plans = [(table, mask & state.included()) for table, mask in self._plans()]
        done, total = 0, sum(int(mask.sum()) for _, mask in plans)

        def rows(name: str, posts: Ints, split: str, sizes: Counter[str]) -> Iterator[list[object]]:
            nonlocal done
            for chunk in in_chunks(posts, _CHUNK):
                made = list(self._rows(name, chunk))
                sizes[split] += len(made)
                yield from made
                progress((done := done + len(chunk)) / total)

        tables = []
        for plan, mask in plans:
            sizes: Counter[str] = Counter()
            table, order = replace(plan, rows=sizes), self._order[mask[self._order]]
            for number, split in public_splits(state):
                if len(posts := order[state.split[order] == number]):
                    table.write(folder, split, rows(table.name, posts, split, sizes))
            if len(sizes) > 1:
                (folder / table.whole).parent.mkdir(exist_ok=True)
                join_parquet([folder / part for part in table.paths], folder / table.whole)
            tables += [table] if sizes else []
        return [*tables, *self._annotators(folder)]


def public_splits(state: QuestionState) -> list[tuple[int, str]]:
    """Each split's number and loadable name: the usual ones in their order, then by name."""
    usual = {"train": 0, "dev": 1, "val": 1, "validation": 1, "test": 2}
    named = enumerate(loadable(state.splits))
    return sorted(named, key=lambda each: (usual.get(each[1], len(usual)), each[1]))
