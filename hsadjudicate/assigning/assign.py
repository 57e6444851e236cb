"""`assign`: choose the posts, give each the people that it lacks, and write their files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.assigning.choosing import choose_posts, posts_in_scope
from hsadjudicate.assigning.files import FilesDue, all_or_none
from hsadjudicate.assigning.options import AssignOptions
from hsadjudicate.assigning.sharing import count_overlap, share
from hsadjudicate.assigning.summary import AssignSummary, Workload
from hsadjudicate.errors import InputError
from hsadjudicate.keywords import as_path
from hsadjudicate.records import rater_name
from hsadjudicate.review.annotator_list import find_person
from hsadjudicate.state.assigned import can_be_handed_out, counting, done_pairs, held_pairs
from hsadjudicate.state.loading import load_states
from hsadjudicate.state.question_state import QuestionState, rater_number
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.vote_hints import shown_to_annotators
from hsadjudicate.store import assignments
from hsadjudicate.store.assignments import (
    RoundDraw,
    are_among,
    pairs_of,
    post_of,
    rater_of,
    union,
    without,
)
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import load_post_hashes
from hsadjudicate.store.raters import StoredRater, add_person, list_everyone
from hsadjudicate.store.rounds import NO_ROUND, Round, add_round, list_rounds
from hsadjudicate.text import counted, listed_some, one_line


def _named_people(store: Store, names: Sequence[str]) -> list[StoredRater]:
    """In order of name, so that the order of typing makes no difference."""
    found = [(name, find_person(store, name)) for name in sorted(map(rater_name, names))]
    ids = {person.id if person else add_person(store, name) for name, person in found}
    known = {rater.id: rater for rater in list_everyone(store)}
    if not ids:
        raise InputError("Name the people who get the posts.")
    if excluded := sorted(known[number].name for number in ids if known[number].excluded):
        raise InputError(
            f'"{excluded[0]}" is excluded, so their votes would count nowhere. Leave the name out, '
            "or run `hsadjudicate raters include`."
        )
    return sorted((known[number] for number in ids), key=lambda rater: rater.name)


def _quoted(names: Iterable[str]) -> str:
    return listed_some(f'"{one_line(name)}"' for name in names)


class _Run:
    """One run, inside its transaction. `posts` are the chosen, and `drawn` marks the round's."""

    def __init__(self, store: Store, names: Sequence[str], options: AssignOptions) -> None:
        self.store, states = store, load_states(store)
        show = dict.fromkeys(shown_to_annotators(store, states, name) for name in options.show)
        before = {rater.id for rater in list_everyone(store)}
        self.people = _named_people(store, names)
        self.ids = np.array([person.id for person in self.people])
        self.notices: list[str] = []
        if assignments.has_assignments(store) and (
            new := [person.name for person in self.people if person.id not in before]
        ):
            self.notices.append(f"New to the project: {_quoted(new)}.")
        number, rounds = add_round(store, options.round), list_rounds(store)
        self.round = next(each for each in rounds if each.id == number)
        # The work that has no round takes every round's votes, so all others count as earlier.
        earlier = rounds[1:] if number == NO_ROUND else rounds[: rounds.index(self.round)]
        self.earlier = {name: assignments.posts_in_round(store, each) for each, name in earlier}
        self.lots = load_post_hashes(store, len(states[0]))
        self.usable = can_be_handed_out(store, states[0])
        self.drawn, seed, draws = np.zeros_like(self.usable), 0, assignments.list_draws(store)
        for draw in (draw for draw in draws if draw.round == number):
            self.drawn[draw.posts], seed = True, draw.keywords.get("seed", 0)
        seed = seed if options.seed is None else options.seed
        self.options = replace(options, seed=seed, show=tuple(show))
        self.posts = self._choose(states[0], draws)
        self.done = done_pairs(store.each_question(), number)
        if number == NO_ROUND:
            self._require_none_out(rounds[1:])

    def _require_none_out(self, rounds: Sequence[Round]) -> None:
        """Forgetting --round would hand those posts out a second time."""
        for number, name in reversed(rounds):
            given = counting(self.store, assignments.assigned_pairs(self.store, number))
            undone = post_of(without(given, done_pairs(self.store.each_question(), number)))
            if out := np.isin(self.posts, undone).sum():
                raise InputError(
                    f"Annotators are still to do {counted(out, 'post')} of these in round "
                    f'"{one_line(name)}". Pass --round with that name or a new one, or --fresh.'
                )

    def _choose(self, state: QuestionState, draws: Sequence[RoundDraw]) -> Ints:
        options = self.options
        eligible = posts_in_scope(self.store, state, options) & self.usable
        if options.fresh:
            is_fresh = np.ones_like(eligible)
            for posts in self.earlier.values():
                is_fresh[posts] = False
            for draw in draws:  # What was fresh when it was drawn stays so.
                is_fresh[draw.posts] |= draw.round == self.round.id and "fresh" in draw.keywords
            eligible &= is_fresh
        had = int((eligible & self.drawn).sum())
        is_sample = any(x.round == self.round.id and "sample" in x.keywords for x in draws)
        stays = options.take_from or (is_sample and self.round.id != NO_ROUND)
        if stays and options.sample is None and 0 < had < eligible.sum():
            # Nothing takes back what is handed out, so a pilot must not grow by a slip.
            self.options = options = replace(options, sample=had)
            more = f"It stays a sample of {had:,}. --sample {eligible.sum()} hands out every post."
            self.notices += [more] if is_sample else []
        if not eligible.any():
            scope = Scope(split=options.split, where=options.where).describe()
            fresh = ", or in an earlier round" if options.fresh else ""
            raise InputError(
                f"There is no post to hand out: any in {scope} are excluded, model-labelled or "
                f"without text{fresh}."
            )
        if eligible.sum() < (options.sample or 0):
            self.notices.append(f"The sample has all {counted(eligible.sum(), 'post')} there are.")
        return choose_posts(eligible, self.lots, draws, self.round.id, options)

    def _assigned(self) -> Ints:
        return assignments.assigned_pairs(self.store, self.round.id)

    def _held(self) -> Ints:
        """Who has which of the round's posts, of the people whose votes count."""
        held = counting(self.store, held_pairs(self.store, self.round.id, self.done))
        return held[(self.drawn & self.usable)[post_of(held)]]

    def undone(self) -> Ints:
        undone = without(self._assigned(), self.done)
        return undone[self.usable[post_of(undone)]]

    def _by_number(self, pairs: Ints) -> tuple[Ints, Ints]:
        """The named people's, as posts and places in `people`."""
        pairs, order = pairs[np.isin(rater_of(pairs), self.ids)], np.argsort(self.ids)
        return post_of(pairs), order[np.searchsorted(self.ids[order], rater_of(pairs))]

    def take_back(self) -> None:
        """Free the chosen posts that those of --take-from have not done."""
        known = list({rater.id: rater for rater in list_everyone(self.store)}.values())
        undone = self.undone()
        undone = undone[np.isin(post_of(undone), self.posts)]
        for name in dict.fromkeys(self.options.take_from):
            rater = known[rater_number(known, name)]
            if rater.id in self.ids:
                raise InputError(f'"{name}" cannot both get posts and be in --take-from.')
            theirs = undone[rater_of(undone) == rater.id]
            assignments.drop_assignments(self.store, self.round.id, theirs)
            self.notices.append(
                f'Took {counted(len(theirs), "post")} from "{one_line(name)}", whose votes stay.'
            )

    def _keep_begun(self) -> None:
        """A post on which a named person has a vote is theirs to finish, and no one's to repeat."""
        questions = self.store.each_question()
        voted = union(*(assignments.voted_pairs(each, self.round.id) for each in questions))
        voted = voted[np.isin(rater_of(voted), self.ids) & np.isin(post_of(voted), self.posts)]
        if self.round.id == NO_ROUND:  # What another round has done is that round's assignment.
            held = self._held()
            voted = without(voted, held[are_among(held, assignments.pairs_in_rounds(self.store))])
        voted = without(voted, self._assigned())
        assignments.add_assignments(self.store, self.round.id, voted)

    def hand_out(self) -> Ints:
        """Store the new assignments, and return them."""
        wanted, size = self.options.per_post, len(self.usable)
        is_first, self.drawn[self.posts] = ~self.drawn[self.posts], True
        self._keep_begun()
        held = self._held()
        post, person = self._by_number(held)
        have, lacking = np.bincount(post_of(held), minlength=size), np.zeros(size, np.int64)
        lacking[self.posts] = np.maximum(wanted - have[self.posts], 0)
        if short := (lacking > len(self.people) - np.bincount(post, minlength=size)).sum():
            names = _quoted(person.name for person in self.people)
            raise InputError(
                f"{names} cannot give {counted(short, 'post')} "
                f"{counted(wanted, 'annotator')} each. Name more people, or lower --per-post."
            )
        post, person = share(post, person, lacking, len(self.people), self.options.seed or 0)
        new = pairs_of(self.ids[person], post)
        assignments.add_assignments(self.store, self.round.id, new)
        # A post that has more people than are asked for now goes on wanting that many.
        asked = self.posts[is_first | (have[self.posts] <= wanted)]
        kept = replace(self.options, take_from=(), round="", seed=self.options.seed or None)
        draw = RoundDraw(self.round.id, kept.keywords(), self.ids.tolist(), asked)
        assignments.save_draw(self.store, draw)
        return new

    def workloads(self, new: Ints, files: Mapping[int, Path]) -> Iterator[Workload]:
        held = self._held()
        added, given, done = (
            np.bincount(self._by_number(pairs)[1], minlength=len(self.people)).tolist()
            for pairs in (new, held, held[are_among(held, self.done)])
        )
        for n, person in enumerate(self.people):
            yield Workload(person.name, added[n], given[n], done[n], files.get(person.id))

    def overlap(self) -> tuple[int, int] | None:
        overlap = count_overlap(*self._by_number(self._held()), len(self.people))
        shared = overlap[np.triu_indices_from(overlap, 1)]
        return (int(shared.min()), int(shared.max())) if len(shared) else None

    def others(self) -> Iterator[str]:
        """What to tell of those who have chosen posts, and were not named."""
        known = {rater.id: rater for rater in list_everyone(self.store)}
        theirs = self._assigned()
        theirs = theirs[np.isin(post_of(theirs), self.posts) & ~np.isin(rater_of(theirs), self.ids)]
        if out := [known[n].name for n in np.unique(rater_of(theirs)) if known[n].excluded]:
            yield f"Excluded, and so counted as no post's annotator: {_quoted(out)}."
        if len(left := counting(self.store, without(theirs, self.done))):
            names = _quoted(known[number].name for number in np.unique(rater_of(left)))
            yield (
                f"Not named, and keeping {counted(len(left), 'post')} to do: {names}. With "
                "--take-from NAME, those who are named get them."
            )


def _without_work(people: Sequence[Workload], options: AssignOptions) -> Iterator[str]:
    if idle := [person.name for person in people if not person.assigned]:
        more = "new posts" if options.sample is None else "a larger --sample"
        yield (
            f"No post is left for {_quoted(idle)}. There would be work with {more}, "
            f"--per-post {options.per_post + 1}, a new --round, or --take-from someone else."
        )


def assign(
    store: Store, names: Sequence[str], options: AssignOptions, progress: Callable[[float], None]
) -> AssignSummary:
    """All or nothing: the assignments are stored only if every file is written."""
    folder = as_path(options.out)
    with all_or_none(folder, progress) as write, store.writing():
        run = _Run(store, names, options)
        run.take_back()
        new = run.hand_out()
        due = FilesDue(store, folder, run.round, run.options, run.lots)
        files = due.write(run.people, run.undone(), write)
        people = tuple(run.workloads(new, files))
        return AssignSummary(
            round=run.round.name,
            posts=len(run.posts),
            handed_out=len(union(post_of(new))),
            per_post=options.per_post,
            people=people,
            overlap=run.overlap(),
            shared={
                name: int(np.isin(run.posts, x).sum()) for name, x in run.earlier.items() if len(x)
            },
            notices=(*run.notices, *run.others(), *_without_work(people, options), *due.notices()),
        )
