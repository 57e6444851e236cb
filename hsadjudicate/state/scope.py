"""Which posts and raters a command is about."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from hsadjudicate.agreement.counts import Counts, Ints, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.keywords import as_list
from hsadjudicate.records import ANNOTATORS, PEOPLE, Role
from hsadjudicate.state.chosen_votes import with_votes
from hsadjudicate.state.columns import resolve_value, resolve_vote_value
from hsadjudicate.state.loading import Loaded
from hsadjudicate.state.question_state import EVERY, Posts, QuestionState
from hsadjudicate.state.scope_options import ScopeOptions, as_where, by_column
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.columns import list_columns, resolve_column
from hsadjudicate.store.database import Store
from hsadjudicate.store.raters import StoredRater
from hsadjudicate.store.vote_columns import ColumnKind, find_vote_column, list_vote_columns

RATER_GROUPS = {"humans": PEOPLE, "annotators": ANNOTATORS, "models": frozenset({Role.MODEL})}
"""Words that choose raters by role. A rater who has one as a name comes first."""


def _rejoined(pieces: Sequence[str], names: Collection[str]) -> Iterator[str]:
    """Puts `Smith, J` together again, unless `Smith` and `J` are both raters too."""
    start = 0
    while start < len(pieces):
        found = [pieces[start]]
        end = start + 1
        for name in sorted(name for name in names if "," in name):
            parts = as_list(name)
            if parts == tuple(pieces[start : start + len(parts)]) and set(parts) - set(names):
                if start + len(parts) > end:
                    found, end = [name], start + len(parts)
                elif start + len(parts) == end:
                    found.append(name)
        if len(found) > 1:
            raise InputError(
                f'--raters could mean "{found[0]}" or "{found[1]}". Put the name in double quotes.'
            )
        yield found[0]
        start = end


def _with_whole_name(names: Sequence[str], column: str, value: str) -> tuple[str, str]:
    """A word is split at its first equals sign, which may be part of a column's name."""
    for name in () if column in names else names:
        if f"{column}={value}".startswith(f"{name}="):
            return name, f"{column}={value}".removeprefix(f"{name}=").strip()
    return column, value


@dataclass(frozen=True)
class Scope(ScopeOptions):
    """Some posts or all, and some raters or all. Pass it on whole, never a field of it.

    With a `where`, a snapshot must have been through `settled` or `load` before `mask`.
    """

    def settled(self, store: Store, snapshot: QuestionState) -> Self:
        """With columns and values as the posts spell them, and loaded. Unknown ones are refused."""
        where = []
        for pair in self.where:
            of_votes = list(list_vote_columns(store))
            typed, value = _with_whole_name([*list_columns(store), *of_votes], *pair)
            if found := find_vote_column(store, typed):
                where.append((found.name, resolve_vote_value(found, value)))
                continue
            column = snapshot.columns.read(store, resolve_column(store, typed, of_votes))
            where.append((column.name, resolve_value(column, value)))
        scope = replace(self, where=as_where(where))
        scope.load(store, snapshot)
        return scope

    def load(self, store: Store, snapshot: QuestionState) -> None:
        """Give a snapshot what the scope needs, if it was settled on an older one."""
        columns = snapshot.columns
        for column, values in by_column(self.where).items():
            columns.load(store, column, values)
            if (key := (snapshot.question.id, column, values)) not in columns.settling:
                checks = members_of(snapshot)[0].checks
                columns.settling[key] = checks.settling(columns.codes(store, column, values))

    def vote_columns(self, snapshot: QuestionState) -> dict[str, tuple[str, ...]]:
        """Those of a loaded scope's columns that need `with_votes`. An annotator's needs none."""
        of_votes = snapshot.columns.of_votes
        return {
            name: values
            for name, values in by_column(self.where).items()
            if name in of_votes and of_votes[name].kind is not ColumnKind.ANNOTATOR
        }

    def with_its_votes(self, store: Store, states: Sequence[QuestionState]) -> list[QuestionState]:
        """The questions with only the votes that a loaded scope chooses."""
        done: Loaded = {}
        return [with_votes(store, state, self.vote_columns(state), done) for state in states]

    @property
    def has_every_post(self) -> bool:
        return self == Scope(raters=self.raters)

    def mask(self, snapshot: QuestionState, posts: Posts = EVERY) -> Mask:
        """Whether each of these posts counts in the scope's figures. An excluded one does not."""
        return self.with_excluded(snapshot, posts) & snapshot.included(posts)

    def excluded(self, snapshot: QuestionState) -> Ints:
        """The posts that would count, were they not excluded."""
        posts = np.flatnonzero(~snapshot.included())
        return posts[self.with_excluded(snapshot, posts)]

    def with_excluded(self, snapshot: QuestionState, posts: Posts = EVERY) -> Mask:
        """Whether each of these posts is in scope, be it excluded or not."""
        mask = snapshot.in_split(self.split, posts)
        for column, values in by_column(self.where).items():
            mask &= snapshot.columns.having(column, values)[posts]
        return mask

    def chosen(self, snapshot: QuestionState) -> list[int]:
        """The numbers of the raters in scope, in the project's order."""
        return [n for n in self._named(snapshot) if self._has_votes(snapshot, snapshot.raters[n])]

    def excluded_raters(self, snapshot: QuestionState) -> list[StoredRater]:
        """Those whose votes an export gives all the same."""
        everyone = snapshot.excluded if self.raters is None else ()
        return [rater for rater in everyone if self._has_votes(snapshot, rater)]

    def _has_votes(self, snapshot: QuestionState, rater: StoredRater) -> bool:
        """Whether each of the votes' columns in `where` leaves them any."""
        columns, chosen = snapshot.columns, by_column(self.where).items()
        return all(rater.id in columns.voters(*x) for x in chosen if x[0] in columns.of_votes)

    def _named(self, snapshot: QuestionState) -> list[int]:
        raters = snapshot.raters
        if self.raters is None:
            return list(range(len(raters)))
        names, numbers = {rater.name for rater in raters}, set()
        for name in _rejoined(self.raters, names):
            if name in names or name not in RATER_GROUPS:
                numbers.add(snapshot.rater_number(name))
            elif group := [n for n, rater in enumerate(raters) if rater.role in RATER_GROUPS[name]]:
                numbers.update(group)
            else:
                raise InputError(f"The project has no {name} among its raters.")
        return sorted(numbers)

    def for_each(self, states: Sequence[QuestionState]) -> list[Self]:
        """For several questions: each keeps the chosen raters that it has, which may be none."""
        if self.raters is None or len(states) == 1:
            return [self] * len(states)
        everyone = {rater.name for state in states for rater in state.raters}
        kept: list[list[str]] = [[] for _ in states]
        for name in _rejoined(self.raters, everyone):
            roles = () if name in everyone else RATER_GROUPS.get(name, ())
            having = [any(r.name == name or r.role in roles for r in s.raters) for s in states]
            for names in compress(kept, having) if any(having) else kept:
                names.append(name)  # One that no question has is refused by `chosen`.
        return [replace(self, raters=tuple(names)) for names in kept]

    def settling(self, snapshot: Snapshot) -> frozenset[Role]:
        """The roles whose votes are restated by what picks the scope's posts."""
        settling, question = snapshot.columns.settling, snapshot.question.id
        found = [settling[question, *each] for each in by_column(self.where).items()]
        found += [] if self.split is None else [snapshot.checks.settling_splits]
        return frozenset().union(*found)

    def counts(
        self, snapshot: Snapshot, clusters: Ints | None = None, posts: Ints | None = None
    ) -> Counts:
        """What the statistics need of the posts and raters in scope.

        `posts` has some of its posts, excluded ones among them, to count in place of all.
        """
        if posts is None:
            posts = np.flatnonzero(self.with_excluded(snapshot))
        kept, settling = posts[snapshot.included(posts)], self.settling(snapshot)
        chosen = self.chosen(snapshot)
        counts = snapshot.counts(kept, chosen, clusters, settling)
        if len(kept) == len(posts) and not snapshot.excluded:
            return counts
        whole = snapshot.with_excluded
        # A column of the majority was never a rater, so excluding it leaves nothing out.
        needless = {rater.name for rater in snapshot.excluded} & set(whole.majority_columns)
        everyone = [n for n in self.chosen(whole) if whole.raters[n].name not in needless]
        has_same_labels = snapshot.reference or len(needless) == len(snapshot.excluded)
        if len(kept) == len(posts) and everyone == chosen and has_same_labels:
            return counts
        return replace(counts, with_excluded=whole.counts(posts, everyone, clusters, settling))
