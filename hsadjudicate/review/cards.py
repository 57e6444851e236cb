"""Posts as a screen may show them. What the viewer may not see is not in here at all."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hsadjudicate.history import EXCLUSION, Kind
from hsadjudicate.records import SOURCES, NoVote, Vote
from hsadjudicate.review.visibility import Viewer, Visibility
from hsadjudicate.state.live_questions import LiveQuestion
from hsadjudicate.store.columns import (
    columns_beside_answers,
    columns_of,
    resolve_column,
    varying_posts,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import histories
from hsadjudicate.store.non_votes import non_votes_on
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.places import Place, load_place, save_place
from hsadjudicate.store.posts import Post, copies_of, get_posts
from hsadjudicate.store.votes import votes_on

SHOWN_COPIES = 20


@dataclass(frozen=True)
class ListedPost:
    """A post as the list shows it."""

    post: Post
    visibility: Visibility
    votes: Mapping[int, str]
    """Labels by rater number, for the chosen raters."""
    decided: tuple[str, ...]
    """Each current decision's label, or `EXCLUSION`. More than one is a conflict."""
    flagged: bool
    stale: bool
    outdated: bool
    is_closed: bool
    """Whether the question is not applicable, as far as the viewer may know."""

    @property
    def excluded(self) -> bool:
        return self.decided == (EXCLUSION,)

    @property
    def tags(self) -> list[str]:
        return self.visibility.history.tags()


@dataclass(frozen=True)
class MissingVote:
    """A model that was asked about the post, and what it `said` in place of a label."""

    rater: str
    kind: NoVote
    said: str


@dataclass(frozen=True)
class FullPost:
    """A post in full, with its votes and its copies."""

    row: ListedPost
    question: int
    """The id of the one that the rest is about."""
    votes: tuple[Vote, ...] = ()
    final: str | None = None
    source: str | None = None
    copies: tuple[ListedPost, ...] = ()
    """The first `SHOWN_COPIES` of `copy_count`."""
    copy_count: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)
    """The post's values in the shown columns, other than empty ones."""
    withheld: tuple[str, ...] = ()
    """The shown columns that are left out, because they could give votes away."""
    missing: tuple[MissingVote, ...] = ()
    closed: tuple[str, ...] = ()
    """The names of the raters whose own answers close this follow-up."""


class ShownColumns:
    """Each kind of screen remembers its own, so none appears in an audit unless asked for there."""

    def __init__(
        self, store: Store, viewer: Viewer, tells: Callable[[str], bool], typed: Sequence[str]
    ) -> None:
        """`tells` says whether a column gives votes away."""
        self._store, self._viewer, self._tells = store, viewer, tells
        self._place = viewer.name, f"{viewer.screen} columns"
        saved = load_place(store, *self._place)
        self._saved: list[str] = json.loads(saved.filters) if saved else []
        self.names: tuple[str, ...] = ()
        self.withheld: frozenset[str] = frozenset()
        """Those that stay hidden for as long as a post's votes do."""
        known = self.offered()
        given = [resolve_column(store, name) for name in typed]
        self.choose(given or [name for name in self._saved if name in known])

    def offered(self) -> list[str]:
        return columns_beside_answers(self._store)

    def choose(self, names: Iterable[str]) -> None:
        self.names = tuple(dict.fromkeys(names))
        if self._viewer.hides_votes:
            self.withheld = frozenset(filter(self._tells, self.names))

    def save(self) -> None:
        if list(self.names) != self._saved:
            save_place(self._store, *self._place, Place(None, json.dumps(self.names)))
            self._saved = list(self.names)


def rows(
    store: Store, state: LiveQuestion, viewer: Viewer, posts: Sequence[int]
) -> list[ListedPost]:
    snapshot, chosen = state.snapshot, set(state.selector.chosen)
    stored, found = get_posts(store, posts), histories(store, posts)
    listed = []
    closed = snapshot.is_closed(np.array(posts, np.int64)) if snapshot.follow_up else None
    for place, number in enumerate(posts):
        visibility = viewer.visibility(found[number])
        votes = snapshot.votes_of(snapshot.pattern[number]) if visibility.votes else {}
        decided = tuple(sorted({event.answer for event in visibility.history.current()}))
        listed.append(
            ListedPost(
                stored[number],
                visibility,
                {rater: label for rater, label in votes.items() if rater in chosen},
                decided,
                flagged=bool(visibility.history.current(Kind.FLAG)),
                stale=bool(decided and snapshot.marks[number] & Mark.STALE),
                outdated=bool(decided and snapshot.marks[number] & Mark.OUTDATED),
                is_closed=bool(closed is not None and closed[place] and visibility.others),
            )
        )
    return listed


def card(store: Store, state: LiveQuestion, viewer: Viewer, number: int) -> FullPost:
    snapshot = state.snapshot
    (row,) = rows(store, state, viewer, [number])
    if not row.visibility.votes:
        return FullPost(row, store.question)
    chosen = {rater.id: rater for rater in state.selector.raters}
    cast = {vote.rater: vote for vote in votes_on(store, [number], snapshot.choice)[number]}
    applying = {snapshot.raters[rater].id for rater in row.votes}
    closed = {rater for rater in cast if rater not in applying} if snapshot.follow_up else set()
    votes = tuple(
        Vote(rater.rater, vote.label, vote.spelling, vote.probabilities, vote.reason)
        for rater in chosen.values()
        if (vote := cast.get(rater.id)) and rater.id not in closed
    )
    copies = copies_of(store, row.post)
    shown = rows(store, state, viewer, copies[copies < len(snapshot)][:SHOWN_COPIES].tolist())
    final = source = None
    if row.visibility.others:
        (final,) = snapshot.final_answers(np.array([number]))
        source = SOURCES[snapshot.source(np.array([number]))[0]]
    missing = tuple(
        MissingVote(chosen[each.rater].name, each.kind, each.answer)
        for each in non_votes_on(store, number)
        if each.rater in chosen
    )
    closing = (
        snapshot.follow_up.closed.votes(snapshot.pattern[number]) if snapshot.follow_up else {}
    )
    return FullPost(
        row,
        store.question,
        votes,
        final,
        source,
        tuple(shown),
        len(copies),
        missing=missing,
        closed=tuple(snapshot.raters[n].name for n in state.selector.chosen if n in closing),
    )


def with_columns(
    store: Store, card: FullPost, names: Sequence[str], withheld: frozenset[str] = frozenset()
) -> FullPost:
    if not names:
        return card
    (values,) = columns_of(store, [card.row.post.number]).values()
    hidden = frozenset() if card.row.visibility.votes else withheld
    visible = {name: values.get(name, "").strip() for name in names if name not in hidden}
    for name in visible:
        if card.row.post.number in varying_posts(store, name):
            visible[name] = f"(one of several) {visible[name]}"
    return replace(
        card,
        columns={name: value for name, value in visible.items() if value},
        withheld=tuple(name for name in names if name in hidden),
    )
