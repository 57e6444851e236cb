"""Who is annotating, which posts they get in which rounds, and their place among those."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.records import PEOPLE, rater_name
from hsadjudicate.review.deciding import adjudicator_name
from hsadjudicate.state.assigned import done_pairs
from hsadjudicate.state.loading import load_state, load_states
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.vote_hints import require_untelling, shown_to_annotators
from hsadjudicate.store.assignments import (
    VotesOf,
    assigned_posts,
    has_assignments,
    post_of,
    voted_pairs,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import seeded
from hsadjudicate.store.outcomes import Mark, load_outcomes
from hsadjudicate.store.posts import count_posts, posts_without_text
from hsadjudicate.store.raters import StoredRater, list_everyone, merged_into
from hsadjudicate.store.rounds import find_round, list_rounds
from hsadjudicate.text import bare_name, fold, listed_some, nearest, one_line

Confirm = Callable[[str], bool]


def find_person(store: Store, name: str) -> StoredRater | None:
    """The rater of this name, the one that it was joined into, or the only one in another case."""
    known = {rater.name: rater for rater in list_everyone(store)}
    joined = merged_into(store, name)
    alike = [rater for rater in known.values() if fold(rater.name) == fold(name)]
    found = known.get(name) or (known[joined[1]] if joined else None)
    if not found and len(alike) > 1:
        names = listed_some([f'"{rater.name}"' for rater in alike], "or")
        raise InputError(one_line(f'"{name}" could be {names}. Type the name as it is there.'))
    found = found or next(iter(alike), None)
    if found and found.role not in PEOPLE:
        raise InputError(one_line(f'"{found.name}" is no person here: its role is {found.role}.'))
    return found


def annotator_name(store: Store, typed: str | None, confirm: Confirm | None) -> str:
    """As the project spells it. A new name that may be a slip has to be confirmed."""
    given = store.setting("annotator") if typed is None else typed
    name = rater_name(adjudicator_name(None) if given is None else str(given))
    if person := find_person(store, name):
        return person.name
    known = sorted({rater.name for rater in list_everyone(store) if rater.role in PEOPLE})
    if has_assignments(store) or bare_name(name) in map(bare_name, known):
        unknown = f'There is no annotator "{one_line(name)}". {nearest(name, known)}'
        if not (confirm and confirm(f"{unknown} Start as a new one, on every post?")):
            raise InputError(f"{unknown} `assign` gives a new person their posts.")
    return name


def shown_columns(store: Store, typed: Sequence[str]) -> tuple[str, ...]:
    """Those that were typed, or else those that this copy was handed out with."""
    if not typed:
        return tuple(json.loads(store.setting("show_columns") or "[]"))
    states = load_states(store)
    return tuple(dict.fromkeys(shown_to_annotators(store, states, name) for name in typed))


def _in_scope(store: Store, scope: Scope) -> Mask:
    if scope.has_every_post:
        posts = np.ones(count_posts(store), np.bool_)
    else:
        states = load_states(store) if scope.where else [load_state(store)]
        for state in states:
            scope = scope.settled(store, state)
            require_untelling(store, state, scope)
        posts = scope.with_excluded(states[0])
    posts[posts_without_text(store)] = False
    return posts


def _posts_by_round(store: Store, person: StoredRater | None, typed: str | None) -> dict[str, Ints]:
    """By the round's name, earlier ones first: their assignments, or else every post."""
    rounds = list_rounds(store) if person else []
    assigned = {each.name: assigned_posts(store, person.id, each.id) for each in rounds if person}
    assigned = {name: posts for name, posts in assigned.items() if len(posts)}
    found = find_round(store, typed or "")
    name = found.name if found else (typed or "").strip()
    if not (person and assigned):
        return {name: np.arange(count_posts(store))}
    if typed is None:
        return assigned
    if name not in assigned:
        theirs = listed_some([f'"{each}"' for each in assigned])
        raise InputError(
            one_line(f'{person.name} has no posts in the round "{name}", only in {theirs}.')
        )
    return {name: assigned[name]}


def done_among(questions: Sequence[Store], rater: int | None, round: str, posts: Ints) -> Mask:
    """Whether each post has the rater's answer to each of these questions that applies."""
    found = find_round(questions[0], round)
    if rater is None or found is None:
        return np.zeros(len(posts), np.bool_)
    # Finding a rater's votes reads all of a question's, so that is done only for the first.
    begun = VotesOf(rater, post_of(voted_pairs(questions[0], found.id, only=VotesOf(rater))))
    return np.isin(posts, post_of(done_pairs(questions, found.id, begun)), kind="table")


@dataclass(eq=False)
class AnnotatorList:
    """A row for each post in each round. Within a round, those done at the start come first."""

    rounds: dict[str, range]
    """Each one's rows, by its name."""
    posts: Ints
    done: Mask
    kept: Mask
    """False for a post that is excluded."""
    row: int = 0
    """One past the last is the end of the list."""
    _revision: int = 0

    @classmethod
    def of(
        cls, questions: Sequence[Store], name: str, scope: Scope, round: str | None
    ) -> "AnnotatorList":
        """Call it while reading."""
        store = questions[0]
        person, wanted = find_person(store, name), _in_scope(store, scope)
        rounds, posts, done = {}, list[Ints](), list[Mask]()
        for its_name, every in _posts_by_round(store, person, round).items():
            # A key outlasts a rename, and is the name of one who has not voted yet.
            own = every[wanted[every]]
            own = own[np.argsort(seeded(own, person.key if person else name, its_name))]
            is_done = done_among(questions, person.id if person else None, its_name, own)
            first = sum(map(len, posts))
            rounds[its_name] = range(first, first + len(own))
            posts += [own[is_done], own[~is_done]]
            done += [is_done[is_done], is_done[~is_done]]
        rows = np.concatenate(posts)
        made = cls(rounds, rows, np.concatenate(done), np.ones(len(rows), np.bool_))
        made.follow_exclusions(store)
        made.row = made.next_open(0)
        return made

    def follow_exclusions(self, store: Store) -> None:
        """Take in the posts that were excluded, or taken back, since the last call."""
        if (revision := store.revision("log_revision")) != self._revision:
            changed = load_outcomes(store, self._revision)
            is_excluded = (changed.marks & Mark.EXCLUDED) > 0
            for posts, is_kept in ((changed.post, True), (changed.post[is_excluded], False)):
                self.kept[np.isin(self.posts, posts)] = is_kept
            self._revision = revision

    @property
    def end(self) -> int:
        return len(self.posts)

    @property
    def remaining(self) -> int:
        return int(np.count_nonzero(self.kept & ~self.done))

    def count(self, until: int | None = None) -> int:
        """The number of listed rows, or of those before this one."""
        return int(np.count_nonzero(self.kept[:until]))

    def round_at(self, row: int) -> str:
        return next(name for name, rows in self.rounds.items() if row in rows)

    def row_of(self, round: str, post: int) -> int | None:
        rows = self.rounds.get(round, range(0))
        found = np.flatnonzero(self.posts[rows.start : rows.stop] == post)
        return rows.start + int(found[0]) if len(found) else None

    def next_open(self, start: int) -> int:
        """The first row from this one on that is not done, or the `end`."""
        is_open = self.kept[start:] & ~self.done[start:]
        return start + int(is_open.argmax()) if is_open.any() else self.end

    def beside(self, row: int, step: int) -> int:
        """The listed row before or after, within the round. With none, it is the same row."""
        rows = self.rounds[self.round_at(row)]
        others = range(row + step, rows.stop if step > 0 else rows.start - 1, step)
        return next((other for other in others if self.kept[other]), row)
