"""The columns that rounds and annotators add to a vote's row, in an export and a DataFrame."""

import json
from collections.abc import Sequence

from hsadjudicate.formats.export_columns import (
    COUNTS,
    GUIDELINES,
    GUIDELINES_KEY,
    OF_ANNOTATOR,
    OF_VOTE,
    ROUND,
    ROUND_ORDER,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.export import raters_with
from hsadjudicate.store.guidelines import version_numbers
from hsadjudicate.store.rounds import has_rounds, list_rounds
from hsadjudicate.store.vote_columns import own_columns, rater_columns
from hsadjudicate.store.votes import StoredVote


class VoteDetails:
    """For these questions' handles. A project that has no such details has no `columns`."""

    def __init__(self, stores: Sequence[Store], all_rounds: bool, no_text: bool = False) -> None:
        store, self._all_rounds = stores[0], all_rounds
        self._versions = {each.question: version_numbers(each) for each in stores}
        self._is_dated = has_rounds(store) or any(raters_with(x, "guidelines") for x in stores)
        self._places = {its.name: n for n, its in enumerate(list_rounds(store)) if its.name}
        # What is shared by id should describe nobody, and a vote's column may quote the post.
        self._of_annotators = {} if no_text else rater_columns(store)
        self._own = [] if no_text else own_columns(store)
        self.columns: dict[str, type] = {
            **({ROUND: str, GUIDELINES: int} if self._is_dated else {}),
            **({COUNTS: bool} if all_rounds else {}),
            **{OF_ANNOTATOR + name: str for name in self._of_annotators},
            **{OF_VOTE + name: str for name in self._own},
            **({ROUND_ORDER: int, GUIDELINES_KEY: str} if self._is_dated else {}),
        }

    def cells(self, store: Store, vote: StoredVote) -> list[object]:
        cells: list[object] = []
        if self._is_dated:
            cells += [vote.round or None, self._versions[store.question].get(vote.guidelines or "")]
        if self._all_rounds:
            cells.append(vote.counts)
        cells += [values.get(vote.rater) for values in self._of_annotators.values()]
        cells += map(json.loads(vote.extra or "{}").get, self._own)
        return [*cells, self._places.get(vote.round), vote.guidelines] if self._is_dated else cells
