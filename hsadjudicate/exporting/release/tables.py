"""The tables in `data/`: the final labels and who made them, the posts with none, and the votes."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.release.options import ReleaseOptions
from hsadjudicate.exporting.release.pseudonyms import Pseudonyms, loadable
from hsadjudicate.exporting.release.quotations import Quotations, id_holds_text
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.formats.export_columns import EXTRA
from hsadjudicate.formats.input_file import LongIds, is_damaged
from hsadjudicate.formats.parquet import join_parquet
from hsadjudicate.formats.writing import write_table
from hsadjudicate.history import Event, Mode
from hsadjudicate.records import SOURCES, Origin, Role
from hsadjudicate.state.question_state import DECIDED
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.columns import require_one_value, resolve_column, sample_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import bulk_actions, histories, list_adjudicators
from hsadjudicate.store.export import names_on_record, posts_by_id, posts_with_extras
from hsadjudicate.store.posts import all_posts, in_chunks
from hsadjudicate.store.votes import votes_on

WITHHELD = "withheld-"
_CHUNK = 2000
_ROLES = {Role.HUMAN: "annotator", Role.UNKNOWN: "annotator"}

_POST = {
    "split": "The post's split.",
    "id": "The post's id, as text. It is unique within its split.",
}
_LABEL = {
    "label": "The final label.",
    "source": "How the label became final, or why there is none.",
    "made_by": "Whose judgement the label is: people, models, people and models, or unknown.",
    "adjudicators": "The pseudonyms of those who decided the post, parted by semicolons.",
}
_VOTE = {
    "rater": "A person's pseudonym, or a model's name. Empty where the annotator is not known.",
    "role": "annotator, reference or model.",
    "label": "The vote, which no adjudicator's decision has changed.",
}


class MadeBy(StrEnum):
    PEOPLE = "people"
    BOTH = "people and models"
    MODELS = "models"
    UNKNOWN = "unknown"


class Makers:
    """Tells whether people or models made a final label."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        raters = snapshot.raters + snapshot.excluded
        models = [r for r in raters if r.role is Role.MODEL]
        self._known, self._models = {r.key for r in raters}, {r.key for r in models}
        self._model_names = {*list_adjudicators(store)} - {*list_adjudicators(store, models=False)}
        self._rules = bulk_actions(store)

    def _of_decision(self, decision: Event) -> MadeBy:
        if decision.adjudicator in self._model_names:
            return MadeBy.MODELS
        if decision.mode is not Mode.BULK:
            return MadeBy.PEOPLE
        if (rule := self._rules.get(decision.batch)) is None:
            return MadeBy.UNKNOWN
        read = json.loads(decision.basis or "{}").get("votes", {}).keys() & rule.raters
        if read - self._known:  # A rater that has been removed, or that only another copy has.
            return MadeBy.UNKNOWN
        if not read & self._models:
            return MadeBy.PEOPLE
        return MadeBy.MODELS if rule.kind == "majority" and read <= self._models else MadeBy.BOTH

    def of(self, post: int, origin: int, decisions: Sequence[Event]) -> MadeBy:
        """For a post that has a final label, from its current decisions if it has any."""
        if not decisions:
            # The reference's label would be final whatever the models said.
            stands = self._snapshot.reference_vote[self._snapshot.pattern[post]] != NO_LABEL
            needs_models = origin == Origin.PERSON_AND_MODELS and not stands
            return MadeBy.BOTH if needs_models else MadeBy.PEOPLE
        own = [decision for decision in decisions if decision.mode is not Mode.BULK]
        made = set(map(self._of_decision, own or decisions))
        if len(made) == 1:
            return made.pop()
        return MadeBy.UNKNOWN if MadeBy.UNKNOWN in made else MadeBy.BOTH


@dataclass(frozen=True)
class DataTable:
    """`columns` has each column's description, and `rows` each split's size, by loadable name."""

    name: str
    description: str
    columns: Mapping[str, str]
    rows: Mapping[str, int]
    key: Sequence[str]
    """The columns that tell its rows apart, if any do."""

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


def _own_columns(store: Store, typed: Sequence[str], redactor: Redactor) -> dict[str, str]:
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
        columns[name] = EXTRA + name if name in {*_POST, *_LABEL, "text"} else name
    return columns


class DataWriter:
    """Use it while reading. `snapshot` has the public names. Its counts grow as it writes."""

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        names: Pseudonyms,
        redactor: Redactor,
        options: ReleaseOptions,
        original: Snapshot,
    ) -> None:
        self._store, self._snapshot, self._names = store, snapshot, names
        self._redactor, self._no_text = redactor, options.no_text
        self._makers = Makers(store, original)
        self.columns = _own_columns(store, options.columns, redactor)
        chosen = Scope.of(raters=options.reasons).chosen(original) if options.reasons else []
        self._explaining = {snapshot.raters[number].id for number in chosen}
        self._new_id = np.zeros(len(snapshot), dtype=np.int64)
        """Per post: the number that replaces its id, or 0."""
        self._order = posts_by_id(store)
        self.made: Counter[tuple[Origin, MadeBy]] = Counter()
        self.adjudicators: set[str] = set()
        self.damaged_ids = 0

    @property
    def withheld_ids(self) -> int:
        return int(np.count_nonzero(self._new_id))

    def check_posts(self, quotations: Quotations) -> None:
        """Find the ids that cannot leave, and show every text to `quotations`. Call it first."""
        private, included, long_ids = [], self._snapshot.included(), LongIds()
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

    def _post_rows(self, chunk: list[int]) -> Iterator[list[object]]:
        snapshot, numbers = self._snapshot, np.array(chunk)
        logs = histories(self._store, numbers[snapshot.marked(DECIDED, numbers)])
        for number, (row, text, extra), final, origin, source in zip(
            chunk,
            self._posts(chunk),
            snapshot.final(numbers).tolist(),
            snapshot.origin(numbers).tolist(),
            snapshot.source(numbers).tolist(),
            strict=True,
        ):
            decisions = logs[number].current() if number in logs else []
            deciders = sorted({self._names.adjudicators[each.adjudicator] for each in decisions})
            self.adjudicators.update(deciders)
            row += [] if self._no_text else [text]
            if final == NO_LABEL:
                row.append(SOURCES[source])
            else:
                made_by = self._makers.of(number, origin, decisions)
                self.made[Origin(origin), made_by] += 1
                row += [snapshot.scheme.labels[final], SOURCES[source], made_by.value]
            row.append(";".join(deciders) or None)
            for cell in map(extra.get, self.columns):
                row.append(cell and self._redactor.clean(cell, keep_links=True))
            yield row

    def _vote_rows(self, chunk: list[int]) -> Iterator[list[object]]:
        raters = {
            rater.id: (
                _ROLES.get(rater.role, rater.role.value),
                "" if rater.role is Role.UNKNOWN else rater.name,
            )
            for rater in self._snapshot.raters
        }
        votes = votes_on(self._store, chunk)
        for number, (post, _, _) in zip(chunk, self._posts(chunk), strict=True):
            cast = [vote for vote in votes[number] if vote.rater in raters]
            for vote in sorted(cast, key=lambda v: (raters[v.rater], v.label, v.reason or "")):
                role, name = raters[vote.rater]
                row = [*post, name or None, role, vote.label]
                if self._explaining:
                    reason = vote.reason if vote.rater in self._explaining else None
                    row.append(reason and self._redactor.clean(reason))
                yield row

    def _key(self, table: str) -> list[str]:
        if table != "votes":
            return list(_POST)
        unnamed = any(rater.role is Role.UNKNOWN for rater in self._snapshot.raters)
        return [] if unnamed else [*_POST, "rater"]

    def write(self, folder: Path, progress: Callable[[float], None]) -> list[DataTable]:
        """The tables that have rows, the labels first. The library loads no empty split."""
        snapshot = self._snapshot
        included, labelled = snapshot.included(), snapshot.final() != NO_LABEL
        voted = snapshot.tallies(set(Role)).sum(axis=1)[snapshot.pattern] > 0
        post = _POST if self._no_text else {**_POST, "text": "The post, exactly as imported."}
        own = dict.fromkeys(self.columns.values(), "A column of the source, as text.")
        no_label = {name: _LABEL[name] for name in ("source", "adjudicators")}
        reason = {"reason": "What the rater said of the vote."} if self._explaining else {}
        plans = [
            ("labels", "A row for each post with a final label.", post | _LABEL | own, labelled),
            ("unlabelled", "A row for each post without one.", post | no_label | own, ~labelled),
            ("votes", "A row for each vote on any of these posts.", _POST | _VOTE | reason, voted),
        ]
        done, total = 0, int(included.sum() + (included & voted).sum())

        def rows(name: str, posts: Ints, split: str, sizes: Counter[str]) -> Iterator[list[object]]:
            nonlocal done
            for chunk in in_chunks(posts, _CHUNK):
                made = list((self._vote_rows if name == "votes" else self._post_rows)(chunk))
                sizes[split] += len(made)
                yield from made
                progress((done := done + len(chunk)) / total)

        tables = []
        for name, description, columns, mask in plans:
            sizes: Counter[str] = Counter()
            table = DataTable(name, description, columns, sizes, self._key(name))
            order = self._order[(mask & included)[self._order]]
            for number, split in public_splits(snapshot):
                if len(posts := order[snapshot.split[order] == number]):
                    path = folder / table.path(split)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    types = dict.fromkeys(columns, str)
                    write_table(path, "parquet", types, rows(name, posts, split, sizes))
            if len(sizes) > 1:
                (folder / table.whole).parent.mkdir(exist_ok=True)
                join_parquet([folder / part for part in table.paths], folder / table.whole)
            tables += [table] if sizes else []
        return tables


def public_splits(snapshot: Snapshot) -> list[tuple[int, str]]:
    """Each split's number and loadable name: the usual ones in their order, then by name."""
    usual = {"train": 0, "dev": 1, "val": 1, "validation": 1, "test": 2}
    named = enumerate(loadable(snapshot.splits))
    return sorted(named, key=lambda each: (usual.get(each[1], len(usual)), each[1]))
