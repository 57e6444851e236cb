"""The columns that vary within a post, and so choose votes: the round, an annotator's, a vote's."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from hsadjudicate.store.columns import OF_VOTES, columns_beside_answers, list_columns
from hsadjudicate.store.database import Store
from hsadjudicate.store.rounds import has_rounds, list_rounds
from hsadjudicate.text import fold

ROUND = "round"


class ColumnKind(StrEnum):
    ROUND = "round"
    ANNOTATOR = "annotator"
    VOTE = "vote"


@dataclass(frozen=True)
class VoteColumn:
    name: str
    kind: ColumnKind
    values: tuple[str, ...]
    """Rounds in their order, and others sorted. A vote may also have none, which is ''."""


def set_rater_columns(store: Store, rater: int, values: Mapping[str, str]) -> None:
    """Give an annotator these values. An empty one removes theirs."""
    with store.writing():
        for name, value in values.items():
            store.execute("DELETE FROM rater_columns WHERE rater = ? AND name = ?", [rater, name])
            if value := value.strip():
                store.execute("INSERT INTO rater_columns VALUES (?, ?, ?)", [rater, name, value])
        store.advance("votes_revision")


def rater_columns(store: Store) -> dict[str, dict[int, str]]:
    """Each of the annotators' columns, with its value by the rater's id."""
    found: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for rater, name, value in store.rows("SELECT * FROM rater_columns ORDER BY name, rater"):
        found[name][rater] = value
    return dict(found)


def own_columns(store: Store) -> list[str]:
    """Less any that has since been imported as a question."""
    return columns_beside_answers(store, json.loads(store.setting(OF_VOTES) or "[]"))


def note_vote_columns(store: Store, names: Iterable[str]) -> None:
    """List the keys that `votes.extra` has gained. Call it while writing."""
    if (every := list(dict.fromkeys([*own_columns(store), *names]))) != own_columns(store):
        store.set_setting(OF_VOTES, json.dumps(every))
        store.advance("votes_revision")


def stored_vote_columns(store: Store) -> dict[str, ColumnKind]:
    annotators = store.values("SELECT DISTINCT name FROM rater_columns ORDER BY name")
    found = dict.fromkeys(annotators, ColumnKind.ANNOTATOR)
    found |= dict.fromkeys(own_columns(store), ColumnKind.VOTE)
    if has_rounds(store):
        found = {ROUND: ColumnKind.ROUND} | {k: v for k, v in found.items() if fold(k) != ROUND}
    return found


def list_vote_columns(store: Store) -> dict[str, ColumnKind]:
    """Less any whose name is that of a column with one value for each post."""
    found = stored_vote_columns(store)
    of_posts = list_columns(store) if found else ()
    return {name: kind for name, kind in found.items() if name not in of_posts}


def find_vote_column(store: Store, typed: str) -> VoteColumn | None:
    """The one of this name, or else the only one that differs in case or outer spaces."""
    kinds = list_vote_columns(store)
    alike = [name for name in kinds if fold(name.strip()) == fold(typed.strip())]
    if typed not in kinds and (len(alike) != 1 or typed in list_columns(store)):
        return None
    name = typed if typed in kinds else alike[0]
    if kinds[name] is ColumnKind.ROUND:
        values = [each.name for each in list_rounds(store)]
    elif kinds[name] is ColumnKind.ANNOTATOR:
        values = sorted(set(rater_columns(store)[name].values()))
    else:
        values = store.values(
            """SELECT DISTINCT trim(value) FROM all_votes, json_each(extra)
            WHERE key = ? ORDER BY 1""",
            [name],
        )
    return VoteColumn(name, kinds[name], tuple(filter(None, values)))
