"""The queue as a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.exporting.post_table import VoteColumns
from hsadjudicate.formats.export_columns import QUEUE_OUTCOME
from hsadjudicate.formats.writing import write_csv
from hsadjudicate.records import SOURCES
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import get_posts, in_chunks


@dataclass(frozen=True)
class QueueSummary:
    posts: int
    guarded: int
    """Cells that gained an apostrophe, because a spreadsheet would run them as formulas."""


class QueueTable:
    """The queue's rows. An audit's give no vote away, and a shard's no decision."""

    def __init__(
        self, store: Store, state: QuestionState, scope: Scope, selection: Filter, posts: Ints
    ) -> None:
        self._store, self._state, self._posts = store, state, posts
        self._votes = VoteColumns(state, [] if selection.audit else scope.chosen(state))
        self._has_outcome = not (selection.audit or selection.shard)
        self.columns = [
            *("split", "id", "text"),
            *(QUEUE_OUTCOME if self._has_outcome else ()),
            *(name for name, _ in self._votes.types),
        ]

    def write(self, stream: TextIO, raw: bool) -> QueueSummary:
        return QueueSummary(len(self._posts), write_csv(stream, self.columns, self.rows(), raw))

    def rows(self) -> Iterator[list[object]]:
        state = self._state
        for chunk in in_chunks(self._posts):
            stored, numbers = get_posts(self._store, chunk), np.array(chunk)
            finals, sources = state.final_answers(numbers), state.source(numbers)
            for number, final, source in zip(chunk, finals, sources, strict=True):
                post = stored[number]
                yield [
                    *(post.split, post.id, post.text),
                    *((final, SOURCES[source]) if self._has_outcome else ()),
                    *self._votes.cells(state.pattern[number]),
                ]
