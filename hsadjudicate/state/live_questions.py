"""The questions under review, each with its live figures, kept in step with the file."""

from collections.abc import Iterator, Sequence

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.state.live import LiveState
from hsadjudicate.state.loading import Loaded, load_state, note_deciders
from hsadjudicate.state.own_answers import Adjudicator, OwnAnswers, load_own_answers
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import Selector
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.outcomes import Outcomes, changed_since, load_outcomes


class LiveQuestion:
    """One question, for one scope. It has `own` where the list follows one's own answers."""

    def __init__(self, snapshot: QuestionState, scope: Scope, own: OwnAnswers | None) -> None:
        self.snapshot, self.question, self.scope, self.own = snapshot, snapshot.question, scope, own
        self.selector = Selector(snapshot, scope)
        self._members: list[LiveState] = []
        self._behind: list[tuple[LiveState, Ints, Ints]] = []
        """Figures that have yet to follow the last decisions, with `follow`'s arguments."""

    @property
    def members(self) -> list[LiveState]:
        """The figures of each label of a set, or else the question's."""
        self.settle()
        self._members = self._members or [
            LiveState(each, self.scope, self.selector) for each in members_of(self.snapshot)
        ]
        return self._members

    def note_groups(self, posts: Ints) -> None:
        """Call it before the snapshot, or its parent, takes in decisions on these posts."""
        self._behind = [(state, posts, state.groups(posts)) for state in self.counted()]

    def settle(self) -> None:
        """Let the figures follow. That can wait until they are read, as it is slow for a set."""
        while self._behind:
            state, posts, before = self._behind.pop()
            state.follow(posts, before)

    def counted(self) -> Iterator[LiveState]:
        """All the figures that have been counted, and so must follow the decisions."""
        self.settle()
        for member in self._members:
            yield from dict.fromkeys([member, member.whole])

    def selector_for(self, scope: Scope) -> Selector:
        """The selector in use, with the orders that it keeps, unless the scope has other raters."""
        same = scope.chosen(self.snapshot) == self.selector.chosen
        return self.selector if same else Selector(self.snapshot, scope)

    def use(self, scope: Scope, selector: Selector) -> None:
        if scope != self.scope:
            self.scope, self.selector = scope, selector
            for state in self.counted():
                state.count(scope, selector)


class LiveQuestions:
    """It holds no connection, so one thread may load it and hand it to another."""

    def __init__(self, asked: Sequence[Store], scope: Scope, by: Adjudicator | None) -> None:
        """`asked` has a handle on each question. With `by`, lists follow that person's answers."""
        loaded: Loaded = {}
        self.scope = scope
        self.every: list[LiveQuestion] = []
        """Those asked and their ancestors, parents first."""
        with (store := asked[0]).reading():
            for each in asked:
                load_state(each, loaded)
            states = [loaded[number] for number in sorted(loaded)]
            for state in states:
                scope.load(store.on(state.question.id), state)
            self.vote_columns = scope.vote_columns(states[0])
            """What chose the votes that it holds."""
            states = scope.with_its_votes(store, states)
            by_id = {state.question.id: state for state in states}
            own = load_own_answers(store, [by_id[each.question] for each in asked], by)
            for state, its in zip(states, scope.for_each(states), strict=True):
                self.every.append(LiveQuestion(state, its, own.get(state.question.id)))
        ids = {each.question for each in asked}
        self.asked = [each for each in self.every if each.question.id in ids]
        for question in self.asked:
            # Counting must not wait for a key.
            question.members[0].whole.final_counts  # noqa: B018

    def scopes(self, scope: Scope) -> list[Scope]:
        """For `every` question."""
        return scope.for_each([each.snapshot for each in self.every])

    def catch_up(self, store: Store) -> Ints:
        """Take in everyone's new decisions, and return the posts that they touch."""
        first = self.every[0].snapshot
        with store.reading():
            since, revision = first.log_revision, store.revision("log_revision")
            if revision == since:
                return np.empty(0, dtype=np.int64)
            posts = changed_since(store, since)
            posts = posts[posts < len(first)]
            news = [self._outcomes(store, each, since) for each in self.every]
            changed: list[QuestionState | None] = []
            # A follow-up's groups depend on its parent, so all are noted before any changes.
            for each, new in zip(self.every, news, strict=True):
                if each.snapshot.parent in changed or each.snapshot.is_changed_by(new):
                    changed.append(each.snapshot)
                    each.note_groups(posts)
            recounts = [
                self._take_in(store, each, new, posts, since, revision)
                for each, new in zip(self.every, news, strict=True)
            ]
        for each, has_new_deciders in zip(self.every, recounts, strict=True):
            for state in each.counted() if has_new_deciders else ():
                state.count(state.scope)
        return posts

    def settle(self) -> None:
        for each in self.every:
            each.settle()

    @staticmethod
    def _outcomes(store: Store, question: LiveQuestion, since: int) -> Outcomes:
        new = load_outcomes(store.on(question.question.id), since)
        known = new.post < len(question.snapshot)
        return Outcomes(new.post[known], new.decided[known], new.marks[known])

    def _take_in(
        self,
        store: Store,
        question: LiveQuestion,
        new: Outcomes,
        posts: Ints,
        since: int,
        revision: int,
    ) -> bool:
        snapshot, store = question.snapshot, store.on(question.question.id)
        if question.own:
            question.own.update(store, since, new.post)
        has_new_deciders = note_deciders(store, snapshot, since)
        snapshot.log_revision = revision
        snapshot.apply(new, posts)
        return has_new_deciders
