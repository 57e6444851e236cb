"""Reading the votes that have some values in their own columns, from every round."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among
from hsadjudicate.store.rounds import list_rounds
from hsadjudicate.store.vote_columns import ColumnKind, VoteColumn, rater_columns

_RATER_BITS, _ROUND_BITS = 21, 10
_PAIR = f"post << {_RATER_BITS} | rater"
_CELL = "coalesce((SELECT trim(value) FROM json_each(vote.extra) WHERE key = ?), '')"


class Term(NamedTuple):
    """Votes with one of these values, and all those of the raters whom the column is not about."""

    column: VoteColumn
    values: tuple[str, ...]
    spared: frozenset[int]

    @classmethod
    def of(cls, store: Store, column: VoteColumn, values: tuple[str, ...]) -> Self:
        """A model, or a reference, is spared if none of its votes has a value."""
        others = store.values(
            "SELECT rater FROM roles GROUP BY rater HAVING min(role IN ('model', 'reference'))"
        )
        others += store.values("SELECT id FROM raters WHERE role = 'reference'")
        blank, parameters = cls(column, ("",), frozenset()).has_value(store)
        sql = f"SELECT DISTINCT rater FROM all_votes AS vote WHERE +rater {AMONG} AND NOT {blank}"
        having = store.values(sql, [among(others), *parameters]) if others else []
        return cls(column, values, frozenset(others) - set(having))

    def has_value(self, store: Store) -> tuple[str, list[str]]:
        """SQL about a row named `vote`, and its parameters."""
        name, values = self.column.name, json.dumps(self.values)
        if self.column.kind is ColumnKind.ROUND:
            ids = [each.id for each in list_rounds(store) if each.name in self.values]
            return f"vote.round {AMONG}", [among(ids)]
        if self.column.kind is ColumnKind.ANNOTATOR:
            cell = "(SELECT value FROM rater_columns WHERE rater = raters.id AND name = ?)"
            raters = f"SELECT id FROM main.raters WHERE coalesce({cell}, '') {AMONG}"
            return f"+vote.rater IN ({raters})", [name, values]
        return f"{_CELL} {AMONG}", [name, values]

    def posts_and_raters(self, store: Store) -> tuple[Ints, frozenset[int]]:
        """The posts with such a vote on any question, repeats and all, and the raters with any."""
        has_value, parameters = self.has_value(store)
        (packed,) = store.integers(
            [_PAIR],
            f"all_votes AS vote WHERE {has_value} AND NOT +rater {AMONG}",
            [*parameters, among(self.spared)],
        )
        return self._unpacked(packed)

    def _unpacked(self, pairs: Ints) -> tuple[Ints, frozenset[int]]:
        raters = np.flatnonzero(np.bincount(pairs % (1 << _RATER_BITS)))
        return pairs >> _RATER_BITS, self.spared | set(raters.tolist())

    def of_each_value(self, store: Store) -> dict[str, tuple[Ints, frozenset[int]]]:
        """`posts_and_raters` for each of its values alone, from one pass over the votes."""
        votes, spared = f"all_votes AS vote WHERE NOT +rater {AMONG}", among(self.spared)
        found = dict.fromkeys(self.values, np.empty(0, np.int64))
        if self.column.kind is ColumnKind.VOTE:
            sql = f"SELECT {_CELL}, group_concat({_PAIR}, ' ') FROM {votes} GROUP BY 1"
            for value, pairs in store.rows(sql, [self.column.name, spared]):
                found[value] = np.fromstring(pairs, dtype=np.int64, sep=" ")
        else:
            (packed,) = store.integers([f"({_PAIR}) << {_ROUND_BITS} | round"], votes, [spared])
            pairs, key = np.divmod(packed, 1 << _ROUND_BITS)
            value_of = {each.id: each.name for each in list_rounds(store)}
            if self.column.kind is ColumnKind.ANNOTATOR:
                key, value_of = pairs % (1 << _RATER_BITS), rater_columns(store)[self.column.name]
            keys = np.array([value_of.get(n, "") for n in range(key.max(initial=0) + 1)], object)
            found = {value: pairs[(keys == value)[key]] for value in self.values}
        return {value: self._unpacked(found[value]) for value in self.values}


@dataclass(frozen=True)
class VoteChoice:
    """Of a rater's votes on a post that meet every term, the one of the latest round."""

    terms: tuple[Term, ...]

    def condition(self, store: Store) -> tuple[str, list[str]]:
        conditions, parameters = [], []
        for term in self.terms:
            has_value, own = term.has_value(store)
            conditions.append(f"({has_value} OR +vote.rater {AMONG})")
            parameters += [*own, among(term.spared)]
        return " AND ".join(conditions), parameters

    def table(self, store: Store, posts: str) -> tuple[str, list[str]]:
        """SQL that stands in for `votes` on the posts that `among` lists, and its parameters."""
        votes, parameters = every_round_table(store, self, posts)
        latest = "max((SELECT position FROM rounds WHERE id = round))"
        return f"(SELECT *, {latest} FROM {votes} GROUP BY post, rater)", parameters

    def _by_answer(self, store: Store) -> Iterator[tuple[str, Ints]]:
        condition, parameters = self.condition(store)
        packed = f"(post << {_RATER_BITS} | rater) << {_ROUND_BITS} | round"
        for answer, numbers in store.rows(
            f"""SELECT label, group_concat({packed}, ' ') FROM every_vote AS vote
            WHERE {condition} GROUP BY label""",
            parameters,
        ):
            yield answer, np.fromstring(numbers, dtype=np.int64, sep=" ")

    def votes(self, store: Store) -> "ChosenVotes":
        found = dict(self._by_answer(store))
        packed = np.concatenate([np.empty(0, np.int64), *found.values()])
        answer = np.repeat(np.arange(len(found)), [len(each) for each in found.values()])
        pair, number = np.divmod(packed, 1 << _ROUND_BITS)
        position = np.argsort([each.id for each in list_rounds(store)])
        order = np.argsort(pair << _ROUND_BITS | position[number])
        latest = order[np.diff(pair[order], append=-1) != 0]
        post, rater = np.divmod(pair[latest], 1 << _RATER_BITS)
        return ChosenVotes(post, rater, answer[latest], tuple(found))


class ChosenVotes(NamedTuple):
    """In order of post and rater id. `answer` has places in `answers`."""

    post: Ints
    rater: Ints
    answer: Ints
    answers: tuple[str, ...]


def every_round_table(store: Store, choice: VoteChoice | None, posts: str) -> tuple[str, list[str]]:
    """`votes_table`, with the votes of earlier rounds too."""
    condition, parameters = choice.condition(store) if choice else ("true", [])
    # Grouped or sorted, a query of the view `every_vote` would read the votes on every post.
    each = (
        f"SELECT * FROM {table} AS vote WHERE post {AMONG} AND {condition}"
        for table in ("votes", "earlier_votes")
    )
    return f"({' UNION ALL '.join(each)})", [posts, *parameters] * 2


def votes_table(store: Store, choice: VoteChoice | None, posts: str) -> tuple[str, list[str]]:
    """`VoteChoice.table`, or with no choice the votes that count."""
    if choice:
        return choice.table(store, posts)
    return f"(SELECT * FROM votes WHERE post {AMONG})", [posts]
