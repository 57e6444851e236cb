"""One adjudicator at work: what they see of a post, and what they record."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError, StoreError
from hsadjudicate.history import Direction, Event, History, Kind, Reversal
from hsadjudicate.keywords import Names, as_tags
from hsadjudicate.question import Question
from hsadjudicate.report.results import Recent
from hsadjudicate.review import bulk, cards, rules
from hsadjudicate.review.aim import Aim
from hsadjudicate.review.answers import (
    PostAnswer,
    Standing,
    answers_on,
    closed_by,
    has_mark,
    starting_set,
)
from hsadjudicate.review.copies import CopyPlan, plan_copies
from hsadjudicate.review.labelling import WAIT_SECONDS, Labelling, SessionPoint
from hsadjudicate.review.visibility import Viewer, Visibility
from hsadjudicate.review.worklist import SkippedAudit, Worklist
from hsadjudicate.scheme import as_spelling
from hsadjudicate.state.columns import commonest
from hsadjudicate.state.filters import TELLING_FLAGS, Disagreement, Filter, Order
from hsadjudicate.state.live import LiveState
from hsadjudicate.state.live_questions import LiveQuestion, LiveQuestions
from hsadjudicate.state.own_answers import Adjudicator
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.recent import recent_reviews
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import QuestionList, select_for_each
from hsadjudicate.state.vote_hints import gives_votes_away, refuse_if_telling, require_untelling
from hsadjudicate.store import log
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import events_on, histories, list_tags
from hsadjudicate.store.guidelines import in_force, version_numbers
from hsadjudicate.store.log import Choice, Edit
from hsadjudicate.store.outcomes import Mark, bases
from hsadjudicate.store.places import Place, load_place, save_place
from hsadjudicate.store.posts import copies_of, get_posts, list_splits, search_posts
from hsadjudicate.store.questions import ancestors

if TYPE_CHECKING:
    from hsadjudicate.review.pattern_search import FoundPatterns

Ranks = Mapping[int, Ints]
"""By a question's id: every post, in order of rank."""


def _list_to_json(selection: Filter, scope: Scope, visit: str) -> str:
    """What the next launch resumes. The shard and the audit come from the command line."""
    fields = asdict(replace(selection, shard=None, audit=False, pattern=None)) | asdict(scope)
    del fields["pattern"]
    return json.dumps(fields | {"visit": visit} if visit else fields)


def _list_from_json(stored: str) -> tuple[Filter, Scope]:
    fields = json.loads(stored)
    fields.pop("visit", None)
    scope = Scope.take(fields)
    return Filter.of(**{**fields, "said": dict(fields["said"])}), scope


class EarlierList(NamedTuple):
    """A list that the reviewer has left for a while, with their place in it."""

    selection: Filter
    scope: Scope
    worklist: Worklist
    hand: tuple[int | None, int] | None


@dataclass(frozen=True)
class Decided:
    post_id: str
    copies: int
    copies_left: int
    """Copies that keep another label, or stay excluded."""
    replaced: tuple[str, ...]
    """The other labels that the decisions it replaced had."""
    in_conflict: bool
    """Whether another's decision differs, as far as the reviewer may know."""
    revealed: bool
    """Whether it was a blind answer, which has brought the votes into view."""
    next_question: str | None = None
    """The name of the question that the same post asks next, if any."""
    closed: tuple[str, ...] = ()
    """The names of the follow-ups whose decisions it stopped from counting."""
    copied_answers: int = 0
    """The number of questions on which it decided a copy."""


def _not_asked(answer: PostAnswer) -> str:
    question = answer.question
    return (
        ""
        if answer.standing.applies
        else f'"{question.name}" is asked only if {question.condition}.'
    )


class Session(Labelling):
    """One adjudicator's list of posts, their place in it, and what they record.

    Every change is on disk before the state shows it. Only the slow methods that say so may be
    called in another thread.
    """

    worklist: Worklist

    def __init__(
        self,
        store: Store,
        adjudicator: str,
        scope: Scope,
        selection: Filter,
        blind: bool = False,
        show: Sequence[str] = (),
        *,
        is_named: bool = False,
    ) -> None:
        """It asks every question, unless the store's `is_named`.

        With no filter and no scope given, it resumes the ones that were last used.
        """
        super().__init__(store, Aim(adjudicator))
        self._thread, self.is_named = threading.get_ident(), is_named
        self.viewer = Viewer(adjudicator, blind, selection.audit, sharded=bool(selection.shard))
        self.skipped = SkippedAudit()
        self._hand: tuple[int | None, int] | None = None
        """The post on which a question was last in hand, and its id."""
        self.earlier: EarlierList | None = None
        """Where `go_back` leads."""
        self.member = 0
        """In a set, the position of the label whose figures `state` has."""
        self._take(self._load(store, replace(scope, where=())))
        self.columns = cards.ShownColumns(store, self.viewer, self._gives_votes_away, show)
        self.unfiltered = Filter(shard=selection.shard, audit=selection.audit)
        self._saved = load_place(store, adjudicator, self.viewer.screen)
        self.resumed_filter = False
        last = _list_from_json(self._saved.filters) if self._saved else None
        if last and (selection, scope) == (self.unfiltered, Scope()):
            with suppress(InputError):  # It may name a rater or a value that has gone.
                resumed = replace(last[0], shard=selection.shard, audit=selection.audit)
                self.show(resumed, self.settled(last[1]))
                self.resumed_filter = self.is_filtered
        if not self.resumed_filter:
            self.show(selection, self.settled(scope))
        if self._saved and last == _list_from_json(self._place().filters):
            self.worklist.go_to(self._saved.post)
            self.worklist.go_to(self.skipped.due(self.worklist))
        if self._saved and self._saved.post == self.worklist.current:
            self.worklist.visit = json.loads(self._saved.filters).get("visit", "")

    @contextmanager
    def _connection(self) -> Iterator[Store]:
        """A connection for the calling thread, as SQLite's cannot be shared."""
        if threading.get_ident() == self._thread:
            yield self._store
        else:
            with self._store.another(WAIT_SECONDS) as store:
                yield store

    def _load(self, store: Store, scope: Scope) -> LiveQuestions:
        asked = [store] if self.is_named else store.each_question()
        if self.is_named and self.viewer.audit:  # An audit answer needs the parent's.
            asked += [ancestor for ancestor, _ in ancestors(store)]
        viewer = self.viewer
        # Which follow-ups are left would tell what someone else has answered.
        is_own = viewer.sharded or (viewer.hides_votes and len(asked) > 1)
        by = Adjudicator(viewer.name, viewer.sharded, viewer.blind, viewer.audit)
        return LiveQuestions(asked, scope, by if is_own else None)

    def _take(self, questions: LiveQuestions) -> None:
        self.loaded = questions
        self.viewer = replace(self.viewer, asked=tuple(each.question for each in questions.asked))

    def _snapshots(self) -> list[QuestionState]:
        return [each.snapshot for each in self.loaded.every]

    def _gives_votes_away(self, column: str) -> bool:
        return any(gives_votes_away(self._store, each, column) for each in self._snapshots())

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(each.question for each in self.loaded.every)

    @property
    def hides_votes(self) -> bool:
        return self.viewer.hides_votes

    @property
    def leading(self) -> LiveQuestion:
        """The question that the filters on raters and labels are about."""
        return self.loaded.asked[0]

    @property
    def live(self) -> LiveQuestion:
        """The question in hand. On coming to a post, that is the first which needs an answer.

        Among a pattern's posts it is the pattern's.
        """
        if len(self.loaded.every) == 1 or (post := self.worklist.current) is None:
            return self.leading
        by_id = {each.question.id: each for each in self.loaded.every}
        if not self._hand or self._hand[0] != post or self._hand[1] not in by_id:
            answers = self.answers()
            applying = {x.question.id for x in answers if x.standing.applies}
            listed = (each for each, passing in self.worklist.passing.items() if passing[post])
            first = next((x for x in listed if x.question.id in applying), self.leading)
            self._hand = post, (self._next_question(answers) or first.question).id
            if (pattern := self.selection.pattern) and pattern.question in by_id:
                self._hand = post, pattern.question
        return by_id[self._hand[1]]

    @property
    def question(self) -> Question:
        return self.live.question

    @property
    def state(self) -> LiveState:
        """The figures of the question in hand, or of its `member`."""
        members = self.live.members
        return members[min(self.member, len(members) - 1)]

    @property
    def scope(self) -> Scope:
        return self.loaded.scope

    def answers(self) -> list[PostAnswer]:
        post = self.current()
        events, posts = events_on(self._store, [post]).get(post, []), np.array([post])
        return answers_on(
            self.loaded, self.viewer, post, events, lambda x: self.worklist.wants(x, posts)[0]
        )

    def _next_question(self, answers: Sequence[PostAnswer], done: int = 0) -> Question | None:
        """The first that is open, or has the mark that the list is to clear. Never the `done`."""
        post, mark = self.current(), self.worklist.mark
        mark = Mark.STALE if self.viewer.audit else mark
        for live, (question, standing, _) in zip(self.loaded.every, answers, strict=True):
            is_marked = mark and standing.applies and has_mark(live, post, mark)
            is_asked = live in self.loaded.asked and question.id != done
            if is_asked and (is_marked or standing is Standing.OPEN):
                return question
        return None

    def take_up(self, name: str) -> None:
        found = [question for question in self.questions if question.name == name]
        if not found:
            raise InputError(f'The question "{name}" is not under review.')
        self._hand = self.current(), found[0].id
        self.aim.choose()

    def starting_set(self) -> tuple[str, ...]:
        return tuple(starting_set(self.live, self.viewer, self.current(), self._history()))

    @property
    def is_filtered(self) -> bool:
        return (self.selection, self.scope) != (self.unfiltered, Scope())

    def with_defaults(self, selection: Filter) -> Filter:
        """A filter with no choice left open. In blind mode the order is never by rank."""
        if not self.viewer.blind or selection.audit:
            return selection.settled()
        if selection.tells_votes or (selection.order and selection.order.is_ranked):
            raise InputError(
                f"{TELLING_FLAGS} and --order rank or balanced give votes away, so none goes with "
                "--blind."
            )
        return replace(selection, order=selection.order or Order.RANDOM).settled()

    def settled(self, scope: Scope) -> Scope:
        """A new `where`, checked and made ready for `show`. Any thread may call it."""
        with self._connection() as store:
            for snapshot in self._snapshots():
                scope = scope.settled(store, snapshot)
                if self.viewer.hides_votes:
                    require_untelling(store, snapshot, scope)
        return scope

    def column_values(self, name: str) -> list[tuple[str, int]]:
        """Commonest first, each with its number of posts in scope. Any thread may call it."""
        snapshot = self.leading.snapshot
        others = replace(self.scope, where=tuple(x for x in self.scope.where if x[0] != name))
        with self._connection() as store:
            for each in self._snapshots() if self.viewer.hides_votes else ():
                refuse_if_telling(store, each, name)
            others.load(store, snapshot)
            column = snapshot.columns.read(store, name)
        return commonest(column, others.mask(snapshot))

    def show(self, selection: Filter, scope: Scope) -> None:
        """List other posts, from the first that is pending. A bad filter changes nothing."""
        before = self.loaded
        scope.load(self._store, self.leading.snapshot)
        try:
            if scope.vote_columns(self.leading.snapshot) != before.vote_columns:
                self._take(self._load(self._store, scope))
            self._list(selection, scope)
        except InputError:
            self._take(before)
            raise
        self._hand = None
        self.aim.choose()

    def visit(self, **conditions: Any) -> None:
        """List all the posts that meet these conditions alone, with a way back."""
        earlier = EarlierList(self.selection, self.scope, self.worklist, self._hand)
        wide = replace(self.unfiltered, disagreement=Disagreement.ALL, order=self.selection.order)
        self.show(replace(wide, **conditions), self.scope)
        self.earlier = self.earlier or earlier

    def go_back(self) -> None:
        """End a `visit`. The earlier list has all its posts, whatever was decided meanwhile."""
        earlier, self.earlier = self.earlier, None
        if earlier:
            self.show(earlier.selection, earlier.scope)
            self._keep_posts_of(earlier.worklist)
            self._hand = earlier.hand

    def _keep_posts_of(self, old: Worklist) -> None:
        """They keep their order and the cursor, and other posts that now pass follow."""
        fresh, passing = self.worklist.posts, list(self.worklist.passing.values())
        posts = np.concatenate([old.posts, fresh[~np.isin(fresh, old.posts, kind="table")]])
        self.worklist = Worklist(self.loaded, self.selection, posts, passing, self.viewer.blind)
        self.worklist.row = old.row

    def _list(self, selection: Filter, scope: Scope) -> None:
        loaded, lists = self.loaded, {}
        for each, own in zip(loaded.every, loaded.scopes(scope), strict=True):
            own.load(self._store, each.snapshot)
            lists[each] = QuestionList(each.selector_for(own), own, each.own)
        asked, settled = [lists[each] for each in loaded.asked], self.with_defaults(selection)
        posts, passing = select_for_each(self._store, asked, settled, self.viewer.only_by)
        for each, (selector, own, _) in lists.items():
            each.use(own, selector)
        self.selection, loaded.scope = selection, scope
        self.worklist = Worklist(loaded, selection, posts, passing, self.viewer.blind)

    def catch_up(self) -> bool:
        """Take in new decisions, ours and others'. Tells whether there were any."""
        changed = self.loaded.catch_up(self._store)
        self.worklist.changed(changed)
        return bool(len(changed))

    def votes_changed(self) -> bool:
        """Whether posts, votes, raters or the audit have changed, which calls for `reloader`."""
        return self._store.revision("votes_revision") != self.leading.snapshot.votes_revision

    def reloader(self) -> Callable[[], LiveQuestions]:
        """Return a function that reloads the state in a worker thread, for `replace_state`."""
        scope = self.scope
        settled = self.with_defaults(self.selection)
        selection = replace(settled, said=(), wrong=(), right=(), alone=None)
        selectors = {each.question.id: each.selector for each in self.loaded.asked}

        def reload() -> LiveQuestions:
            with self._connection() as store:
                known = scope if scope.split in list_splits(store) else replace(scope, split=None)
                try:
                    new = self._load(store, known)
                except InputError:  # A chosen rater was renamed or removed.
                    new = self._load(store, replace(known, raters=None))
                for each in new.asked:
                    each.selector.inherit_rank(selectors.get(each.question.id, each.selector))
                lists = [QuestionList(each.selector, each.scope, None) for each in new.asked]
                with suppress(InputError):  # The selectors keep the slow order and search.
                    select_for_each(store, lists, selection)
            return new

        return reload

    def replace_state(self, new: LiveQuestions) -> None:
        """Take in new votes. Listed posts keep their order, and those that now pass follow."""
        old, scope = self.worklist, self.scope
        new.catch_up(self._store)
        self._take(new)
        try:
            self._list(self.selection, scope)
        except InputError:  # The filter or the scope names a rater or a split that has gone.
            split = scope.split if scope.split in self.leading.snapshot.splits else None
            self._list(self.unfiltered, replace(scope, raters=new.scope.raters, split=split))
        if len(old):
            self._keep_posts_of(old)
            self.worklist.visit = old.visit
        elif len(self.worklist):
            self.aim.changed_by_itself()

    def ranker(self) -> Callable[[], Ranks]:
        """Return a function that learns the rank again in a worker thread, for `use_rank`."""
        selectors = {each.question.id: each.selector for each in self.loaded.asked}

        def rank() -> Ranks:
            with self._connection() as store:
                return {question: each.rank(store) for question, each in selectors.items()}

        return rank

    def use_rank(self, ranks: Ranks) -> None:
        """List the posts in this order, from the first that is pending."""
        for each in self.loaded.asked:
            if each.question.id in ranks:
                each.selector.keep_rank(ranks[each.question.id])
        kept = Order.BALANCED if self.selection.order is Order.BALANCED else None
        self.show(replace(self.selection, order=kept), self.scope)

    def pattern_finder(self) -> "Callable[[Callable[[], bool]], FoundPatterns]":
        """Return a function for a worker thread, which gives up once its argument is true."""
        if self.viewer.only_by:
            hidden = "votes" if self.hides_votes else "other people's decisions"
            raise InputError(f"Error patterns would give {hidden} away, so they are off here.")
        if not self.live.selector.models:
            raise InputError("There are no models among the raters, so no errors to explain.")
        question, scope = self.question.id, self.live.scope

        def find(abandoned: Callable[[], bool]) -> "FoundPatterns":
            from hsadjudicate.review.pattern_search import search_patterns  # It needs scipy.

            with self._connection() as store:
                return search_patterns(store.on(question), scope, abandoned)

        return find

    def recent_reviews(self) -> Recent:
        """How many of the latest reviews changed a label. Any thread may call it."""
        by_id = {each.question.id: each for each in self.loaded.every}
        live = by_id.get(self._hand[1] if self._hand else 0, self.leading)
        with self._connection() as store:
            return recent_reviews(store.on(live.question.id), live.snapshot, live.scope)

    def search(self, phrase: str, abandoned: Callable[[], bool]) -> Ints:
        """The posts whose text holds the phrase, for the selector. Any thread may call it."""
        with self._connection() as store:
            return search_posts(store, phrase, abandoned)

    def remember_search(self, phrase: str, posts: Ints) -> None:
        self.leading.selector.remember_search(phrase, posts)

    def has_searched(self, phrase: str) -> bool:
        """Whether `show` can list this phrase's posts without reading every text."""
        return not phrase or (
            self.leading.selector.has_searched(phrase) and not self.votes_changed()
        )

    def _place(self) -> Place:
        return self._place_at(self.worklist.current, self.worklist.visit)

    def _place_at(self, post: int | None, visit: str) -> Place:
        """A pattern lasts only as long as the screen, so the next one opens the list before it."""
        if self.selection.pattern and (old := self.earlier):
            return Place(old.worklist.current, _list_to_json(old.selection, old.scope, ""))
        return Place(post, _list_to_json(self.selection, self.scope, visit))

    def save_place(self) -> None:
        """Store the filters, columns and current post. If the file is busy, a later call does."""
        place = self._place()
        self._store.wait_at_most(0)
        with suppress(StoreError):
            if place != self._saved:
                save_place(self._store, self.viewer.name, self.viewer.screen, place)
                self._saved = place
            self.columns.save()
        self._store.wait_at_most(WAIT_SECONDS)

    def current(self) -> int:
        if self.worklist.current is None:
            raise InputError("There is no post here.")
        return self.worklist.current

    def _history(self) -> History:
        post = self.current()
        return histories(self._on_question, [post])[post]

    def visibility(self) -> Visibility:
        """What the reviewer may know of the current post."""
        return self.viewer.visibility(self._history())

    def card(self) -> cards.FullPost:
        """The current post in full, with its history."""
        card = cards.card(self._on_question, self.live, self.viewer, self.current())
        return cards.with_columns(self._store, card, self.columns.names, self.columns.withheld)

    def rows(self, posts: Sequence[int]) -> list[cards.ListedPost]:
        return cards.rows(self._on_question, self.live, self.viewer, posts)

    def guideline_versions(self) -> dict[str, int]:
        """The number of each version, by the key that a decision names."""
        return version_numbers(self._on_question)

    def not_asked(self) -> str:
        """Why the question in hand takes no answer on the current post, if it takes none."""
        return _not_asked(self.answers()[self.loaded.every.index(self.live)])

    def _record(
        self, choice: Choice, new: Choice | None, copies: CopyPlan
    ) -> tuple[Question | None, tuple[str, ...]]:
        """Record what the reviewer's choice amounts to, and move on.

        Gives any next question, and the names of the decided follow-ups that it closed.
        """
        worklist, post, store = self.worklist, self.current(), self._on_question
        own = {post: new} if new else {}
        done = {*own, *copies.finished}
        after = post if choice.reveals else worklist.after(done, self.aim.may_overrule)
        batches = [(store.question, own), *copies.choices.items()]
        following, closed, visit = None, tuple[str, ...](), ""
        if len(self.loaded.every) == 1:
            batches = [(store.question, own | copies.choices.get(store.question, {}))]
        elif choice.label:
            visit = worklist.visit or str(uuid4())
        batches = [(question, choices) for question, choices in batches if choices]
        with self.aim.writing(), store.writing():
            self.aim.check(self.card(), choice)
            before = self.answers() if visit else []
            if visit and (why := _not_asked(before[self.loaded.every.index(self.live)])):
                raise InputError(f"Nothing was stored: {why}")
            for question, choices in batches:
                log.record_decisions(store.on(question), self.viewer.name, choices, visit=visit)
            if visit:
                answers = self.answers()
                following = self._next_question(answers, done=store.question)
                closed = closed_by(before, answers)
            if following:
                after = post
            elif batches and (skipped := self.skipped.due(worklist)) is not None:
                after = skipped
            visit = visit if following else ""
            place = self._place_at(after, visit)
            save_place(self._store, self.viewer.name, self.viewer.screen, place)
        self._saved = place
        self._steps += len(batches)
        self.catch_up()
        worklist.go_to(after)
        worklist.visit = visit
        self._hand = (post, following.id) if following else self._hand
        if choice.reveals:
            self.aim.choose()
        else:
            self.aim.move_on()
        return following, closed

    def decide(
        self,
        label: object,
        *,
        why: str = "",
        tie_break: bool = False,
        copies: bool = False,
        replace_copies: bool = False,
    ) -> Decided:
        """Decide the current post, and its copies if asked, and move on.

        With no label, it excludes the post. A blind answer stays on its post for the reveal.
        Repeating one's answer only moves on. While the post has an open question, that comes next.
        """
        live, store = self.live, self._on_question
        label = None if label is None else live.question.scheme.require(as_spelling(label))
        with self.reading():
            card, history, viewer = self.card(), self._history(), self.viewer
            post = card.row.post
            beside = [copy.visibility.history for copy in card.copies]
            choice = rules.choose(
                viewer,
                history,
                label,
                why=why,
                tie_break=tie_break,
                copies=beside,
                question=store.question,
            )
            now = bases(store, [post.number])[post.number]
            plan = self.plan_copies(label, replace_copies) if copies and label else CopyPlan()
        new = rules.without_repeat(viewer, history, choice, now, in_force(store))
        following, closed = self._record(choice, new, plan)
        replaced = rules.replaced_by(viewer, card.row.visibility.history, choice)
        conflict = has_mark(live, post.number, Mark.CONFLICT)
        return Decided(
            post.id,
            copies=len(plan.given),
            copies_left=len(plan.left),
            replaced=tuple(dict.fromkeys(event.label or "the exclusion" for event in replaced)),
            in_conflict=conflict and (card.row.visibility.votes or choice.reveals),
            revealed=choice.reveals,
            next_question=following.name if following else None,
            closed=closed,
            copied_answers=sum(map(bool, plan.choices.values())),
        )

    def plan_copies(self, label: str, replace: bool) -> CopyPlan:
        """What the current post's copies would get: this label, and one's other answers to it."""
        (post,) = get_posts(self._store, [self.current()]).values()
        events, answers = events_on(self._store, [post.number]).get(post.number, []), []
        for question, standing, answer in self.answers():
            own = rules.own_decisions(self.viewer, History.on(question.id, events))
            if question.id == self.question.id:
                answers.append((question, label))
            elif own and answer and standing is Standing.DECIDED:
                answers.append((question, answer))
        copies = copies_of(self._store, post).tolist()
        return plan_copies(self._store, self.loaded, self.viewer.name, copies, answers, replace)

    def can_break_tie(self) -> bool:
        return rules.can_break_tie(self.viewer, self._history())

    def skip(self) -> None:
        post = self.worklist.current
        self.worklist.go_to(self.worklist.following())
        if self.worklist.current != post:
            self.aim.move_on()

    def own_note(self) -> str:
        notes = self.visibility().history.notes()
        return next((event.note for event in notes if event.adjudicator == self.viewer.name), "")

    def write_note(self, note: str) -> None:
        self._edit(lambda seen: rules.noting(seen.by(self.viewer.name), note), aimed=False)

    def toggle_flag(self) -> bool:
        flagged = not self.visibility().history.current(Kind.FLAG)
        self._edit(lambda seen: rules.flagging(seen, flagged), aimed=False)
        return flagged

    def _edit(self, edits: Callable[[History], list[Edit]], aimed: bool = True) -> bool:
        """Record what a function makes of the current post's history in view, if anything."""
        with self._store.writing():
            if aimed:
                self.aim.check_post(self.card())
            made = {self.current(): edits(self.visibility().history)}
            if changes := any(made.values()):
                visit = self.worklist.visit
                log.record_decisions(self._store, self.viewer.name, {}, edits=made, visit=visit)
        self._steps += changes
        self.catch_up()
        return changes

    def include(self, exclusions: Sequence[Event]) -> None:
        """Take the current post back, if these are still the exclusions that stand."""

        def taking_back(seen: History) -> list[Edit]:
            if seen.current(Kind.EXCLUDE) != list(exclusions):
                raise InputError("Nothing was stored: someone has just worked on this post.")
            return rules.taking_back(seen)

        self._edit(taking_back)

    def tag(self, add: Names = None, remove: Names = None) -> bool:
        """Change the current post's tags. Tells whether that changed any."""
        return self._edit(lambda seen: rules.tagging(seen, as_tags(add), as_tags(remove)))

    def known_tags(self) -> list[str]:
        """The tags in use, as far as the reviewer may know."""
        return list_tags(self._store, self.viewer.only_by)

    def plan_bulk(self, rule: bulk.Rule | str) -> bulk.Plan:
        """What a rule, or one label, would give the listed posts."""
        posts, live = self.worklist.posts, self.live
        if live in self.worklist.passing and len(self.loaded.asked) > 1:  # Others put some there.
            posts = posts[self.worklist.passing[live][posts] | self.worklist.wants(live, posts)]
        return bulk.plan(live, self.selection, posts, rule)

    def record_bulk(self, plan: bulk.Plan, *, include_decided: bool) -> int:
        """Record a plan and count its posts. Any thread may call it; `catch_up` afterwards."""
        with self._connection() as store:
            posts = bulk.record(store.on(plan.question), self.viewer.name, plan, include_decided)
        self._steps += bool(posts)
        return posts

    def posts_to_reverse(self, direction: Direction) -> int:
        """How many posts the next undo or redo would touch. 0 if there is none."""
        reversal = log.next_reversal(self._store, self.viewer.name, direction)
        return reversal.posts if reversal else 0

    def reverse(self, direction: Direction, *, whole_post: bool = True) -> Reversal | None:
        """Undo or redo one action. Any thread may call it; `return_to` afterwards."""
        with self._connection() as store:
            reversal = log.reverse(store, self.viewer.name, direction, whole_post=whole_post)
        if reversal is None:
            return None
        self._steps += len(reversal.batches) * (-1 if direction is Direction.UNDO else 1)
        return reversal._replace(label=None) if self.viewer.hides_votes else reversal

    def return_to(self, reversal: Reversal) -> None:
        """Take in an undo or a redo, and go to its post."""
        self.catch_up()
        self.worklist.go_to(reversal.post)
        if self.worklist.current == reversal.post:
            if reversal.question:
                is_redo = reversal.direction is Direction.REDO
                following = self._next_question(self.answers()) if is_redo else None
                self._hand = reversal.post, following.id if following else reversal.question
            self.aim.choose()

    def checkpoint(self) -> SessionPoint:
        return SessionPoint(self.worklist.current, self._steps, self.worklist.visit)

    def resume_at(self, checkpoint: SessionPoint, question: Question, post: int | None) -> None:
        self.worklist.go_to(checkpoint.place)
        self.worklist.visit = checkpoint.visit
        if self.worklist.current == post and len(self.questions) > 1:
            self.take_up(question.name)
