"""Tells which of an import's columns describe annotators or votes, and keeps them with those.

That may show only when another annotator's file comes. Until then the values wait, unlisted.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.columns import set_varying, stored_columns, varying_posts
from hsadjudicate.store.database import Store
from hsadjudicate.store.ingest_results import KeptColumn
from hsadjudicate.store.ingest_vote_cells import CellColumn, VoteCells, count_differing, write_cells
from hsadjudicate.store.posts import AMONG, among, count_posts
from hsadjudicate.store.rounds import vote_rows
from hsadjudicate.store.vote_columns import (
    ROUND,
    ColumnKind,
    note_vote_columns,
    rater_columns,
    set_rater_columns,
    stored_vote_columns,
)
from hsadjudicate.text import fold

_HANDFUL, _MOST_VALUES = 5, 200
_SLIPS = 0.02
"""A column that varies on no more of the posts with several votes is the posts', with slips."""
_MOST_WAITING = 20_000
"""The votes of one import whose values are stored before any post has two."""
_LOOKED_AT = 2000
_WAITING = "waiting_columns"
_BY_ANNOTATOR = "rater IN (SELECT id FROM raters WHERE role = 'human')"


def _has_few_values(column: CellColumn) -> bool:
    """Ids, timings and comments hardly repeat."""
    values = len(column.values) - 1
    is_handful = values <= _HANDFUL and not any(" " in value for value in column.values)
    return is_handful or values <= min(column.filled / 2, _MOST_VALUES)


class VoteColumnKeeper:
    """Make it before an import, and `finish` once the posts' columns are settled."""

    def __init__(self, store: Store, update: bool, cells: VoteCells) -> None:
        self._store, self._update, self._cells = store, update, cells
        self._of_posts, self._kinds = stored_columns(store), stored_vote_columns(store)
        self._first_file = store.value("SELECT coalesce(max(id) + 1, 1) FROM sources")
        self._waiting: dict[str, dict[str, str] | None] = json.loads(
            store.setting(_WAITING) or "{}"
        )
        """By column and rater, the values of what may prove an annotator's. None if it is not."""
        self._shared_posts = cache(self._count_shared)

    def finish(self, answers: Collection[str]) -> list[KeptColumn]:
        """`answers` are the columns of other questions' votes."""
        store, waited = self._store, dict(self._waiting)
        names = [x for x in self._cells.names if x not in answers and fold(x) != ROUND]
        kept, of_votes, unlisted = [], dict[CellColumn, Mapping[int, str]](), []
        spellings = self._stored_values() if ColumnKind.VOTE in map(self._kinds.get, names) else []
        for name in names:
            waiting = {int(rater): x for rater, x in (self._waiting.get(name) or {}).items()}
            stored = rater_columns(store).get(name, waiting)
            known = [*stored.values(), *(cells[name] for cells in spellings if name in cells)]
            column, varying = self._cells.column(name, known), varying_posts(store, name)
            is_known = name in self._kinds or name in self._cells.stated
            if not column.filled or (
                is_known and not len(varying) and self._leave_to_posts(column)
            ):
                continue
            if found := self._by_annotator(column, stored, is_known):
                values, differing = found
                if not (is_known or self._differ_on_a_post(values, varying)):
                    self._waiting[name] = {str(rater): value for rater, value in values.items()}
                    continue
                if is_known or stored or column.filled > len(values):
                    self._waiting.pop(name, None)
                    kept.append(self._with_annotators(name, values, differing))
                    continue
            self._waiting[name] = None
            if is_known or (_has_few_values(column) and self._varies_often(varying)):
                of_votes[column] = stored
            elif _has_few_values(column) and column.filled <= _MOST_WAITING:
                unlisted += [] if self._shared_posts(1) else [column]
        if self._waiting != waited:
            store.set_setting(_WAITING, json.dumps(self._waiting))
        write_cells(store, unlisted, replace=self._update)
        return kept + self._with_votes(of_votes) if of_votes else kept

    def _stored_values(self) -> list[dict[str, str]]:
        """Some votes' cells, for their spellings."""
        sql = "SELECT DISTINCT extra FROM all_votes WHERE extra NOT NULL LIMIT ?"
        return list(map(json.loads, self._store.values(sql, [_LOOKED_AT])))

    def _leave_to_posts(self, column: CellColumn) -> bool:
        """Whether the posts have their own column, with one value each, by the name of the votes'.

        If they have only just gained it from one annotator's rows, it is marked as varying.
        """
        name, pairs = column.name, column.pairs()
        if name in self._cells.stated:
            return False
        is_unlike = self._kinds[name] is ColumnKind.ANNOTATOR and len(dict(pairs)) < len(pairs)
        if name in self._of_posts or is_unlike:
            return True
        posts = column.votes[column.codes > 0, 0]
        set_varying(self._store, name, np.bincount(posts, minlength=count_posts(self._store)) > 0)
        return False

    def _by_annotator(
        self, column: CellColumn, stored: Mapping[int, str], is_known: bool
    ) -> tuple[dict[int, str], list[int]] | None:
        """Each one's only value, and those whose stored value stays though a row's differs.

        New votes with another value show that it is the votes' own, as a condition may be.
        """
        name, kind = column.name, self._kinds.get(column.name)
        may_be = self._cells.stated.get(name, self._waiting.get(name, {}) is not None)
        if not (kind is ColumnKind.ANNOTATOR if kind else may_be):
            return None
        pairs = column.pairs()
        differing = sorted({rater for rater, value in pairs if stored.get(rater, value) != value})
        if differing and not (self._update and is_known):
            has_new = f"SELECT 1 FROM every_vote WHERE source >= ? AND rater {AMONG}"
            if self._store.value(has_new, [self._first_file, among(differing)]):
                return None
        staying = [] if self._update else differing
        pairs = [(rater, value) for rater, value in pairs if rater not in staying]
        return ({**stored, **dict(pairs)}, staying) if len(dict(pairs)) == len(pairs) else None

    def _differ_on_a_post(self, values: Mapping[int, str], varying: Ints) -> bool:
        """A post's column also has one value for each annotator where each saw one batch."""
        first: dict[int, str] = {}
        rows = vote_rows(self._store, varying[:_LOOKED_AT])
        given = ((row.post, values[row.rater]) for row in rows if row.rater in values)
        return any(first.setdefault(post, value) != value for post, value in given)

    def _count_shared(self, most: int) -> int:
        """How many posts have several annotators' votes, or rounds, counting up to `most`."""
        sql = f"""SELECT count(*) FROM (
            SELECT post FROM votes WHERE {_BY_ANNOTATOR} GROUP BY post HAVING count(*) > 1
            UNION ALL SELECT DISTINCT post FROM earlier_votes LIMIT ?)"""
        return int(self._store.value(sql, [most]))

    def _varies_often(self, varying: Ints) -> bool:
        most = round(len(varying) / _SLIPS)
        return 0 < self._shared_posts(most) < most

    def _with_annotators(
        self, name: str, values: Mapping[int, str], differing: Sequence[int]
    ) -> KeptColumn:
        store, stored = self._store, rater_columns(self._store).get(name, {})
        names = dict(store.rows("SELECT id, name FROM main.raters"))
        changed = [x for x in values if x in names and stored.get(x) != values[x]]
        for rater in changed:
            set_rater_columns(store, rater, {name: values[rater]})
        return KeptColumn(
            name,
            is_annotators=True,
            has_changed=bool(changed),
            differing=len(differing),
            lacking=self._lacking(name),
            raters=tuple(names[x] for x in differing or changed if x in stored),
        )

    def _with_votes(self, of_raters: Mapping[CellColumn, Mapping[int, str]]) -> list[KeptColumn]:
        """Each column comes with what was known of annotators in it."""
        store, columns = self._store, list(of_raters)
        changes = write_cells(store, columns, replace=self._update)
        are_all_new = changes == len(columns[0].votes) and not self._of_posts
        may_differ = not (self._update or are_all_new) and count_differing(store, columns)
        note_vote_columns(store, [column.name for column in columns])
        kept = []
        for column, values in of_raters.items():
            self._move_to_votes(column.name, values)
            kind = self._kinds.get(column.name)
            kept.append(
                KeptColumn(
                    column.name,
                    is_annotators=False,
                    has_changed=bool(changes) or kind is not ColumnKind.VOTE,
                    differing=count_differing(store, [column]) if may_differ else 0,
                    lacking=self._lacking(column.name),
                    was_annotators=kind is ColumnKind.ANNOTATOR,
                )
            )
        return kept

    def _move_to_votes(self, name: str, of_raters: Mapping[int, str]) -> None:
        """Give annotators' values to those of their votes that have none, on every question."""
        code_of = {rater: code for code, rater in enumerate(of_raters, 1)}
        for each in self._store.each_question() if of_raters else ():
            own = f"every_vote WHERE rater {AMONG}"
            keys = each.integers(["post", "rater", "round"], own, [among(of_raters)])
            codes = np.array([code_of[rater] for rater in keys[1].tolist()], np.int32)
            values = ["", *of_raters.values()]
            write_cells(each, [CellColumn(name, np.column_stack(keys), codes, values)])
            for rater in np.unique(keys[1]).tolist():
                set_rater_columns(each, rater, {name: ""})

    def _lacking(self, name: str) -> int:
        """For a new column: the annotators' votes from earlier imports that have no value."""
        sql = f"""SELECT count(*) FROM votes WHERE source < ?1 AND {_BY_ANNOTATOR}
            AND rater NOT IN (SELECT rater FROM rater_columns WHERE name = ?2)
            AND NOT EXISTS (SELECT 1 FROM json_each(extra) WHERE key = ?2)"""
        is_new = name not in self._kinds and self._first_file > 1
        return int(self._store.value(sql, [self._first_file, name])) if is_new else 0
