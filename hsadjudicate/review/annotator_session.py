"""One annotator at work. Nothing here reads another's answer, and no vote reloads any state."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction, History, Reversal
from hsadjudicate.question import Question
from hsadjudicate.review.aim import Aim
from hsadjudicate.review.annotator_list import (
    AnnotatorList,
    done_among,
    find_person,
    shown_columns,
)
from hsadjudicate.review.answers import PostAnswer, Standing, closed_by
from hsadjudicate.review.cards import FullPost, ListedPost, with_columns
from hsadjudicate.review.labelling import Labelling, SessionPoint
from hsadjudicate.review.visibility import Visibility
from hsadjudicate.scheme import as_spelling
from hsadjudicate.state.scope import Scope
from hsadjudicate.store import log
from hsadjudicate.store.database import Store
from hsadjudicate.store.derived_votes import VoteKey
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.posts import Post, get_posts
from hsadjudicate.store.questions import ancestors, question_of
from hsadjudicate.store.raters import add_person, key_of
from hsadjudicate.store.rounds import add_round, find_round
from hsadjudicate.store.vote_log import has_imported_vote, own_votes, record_vote, round_of_action
from hsadjudicate.store.votes import StoredVote, votes_on
from hsadjudicate.store.waiting_comments import set_waiting_comment, waiting_comment

OwnVotes = Mapping[int, StoredVote]
"""On one post, by the question's id."""

_NOTHING_SEEN = Visibility(votes=False, others=False, history=History())


@dataclass(frozen=True)
class Voted:
    post_id: str
    question: str
    replaced: str | None
    """Their earlier answer, if it was another."""
    next_question: str | None
    """The name of the question that the same post asks next, if any."""
    closed: tuple[str, ...]
    """The names of the follow-ups whose answers it stopped from counting."""


def _standings(questions: Sequence[Question], own: OwnVotes) -> list[PostAnswer]:
    found: dict[str, PostAnswer] = {}
    for question in questions:
        answer = own[question.id].label if question.id in own else None
        standing = Standing.OPEN if answer is None else Standing.DECIDED
        if condition := question.condition:
            parent = found[condition.parent]
            if parent.standing in (Standing.OPEN, Standing.WAITING):
                standing, answer = Standing.WAITING, None
            elif not (parent.answer and condition.is_met_by(parent.answer)):
                standing, answer = Standing.NOT_APPLICABLE, None
        found[question.name] = PostAnswer(question, standing, answer)
    return list(found.values())


class AnnotatorSession(Labelling):
    """One annotator's list of posts, their place in it, and their votes and comments.

    Each change is on disk before the place moves. A new annotator or round comes into being with
    the first one.
    """

    def __init__(
        self,
        store: Store,
        annotator: str,
        scope: Scope,
        round: str | None = None,
        show: Sequence[str] = (),
        *,
        is_named: bool = False,
    ) -> None:
        """It asks every question. If the store's `is_named`, only that and those that open it."""
        super().__init__(store, Aim(annotator, "vote"))
        self.annotator, self._is_named = annotator, is_named
        with store.reading():
            self.is_handed_copy = bool(store.setting("annotator"))
            """Whether the file was made for one annotator, who is to send it back."""
            person = find_person(store, annotator)
            self._person = (person.id, person.key) if person else None
            self._questions, self._wordings = self._load_questions()
            self.columns = shown_columns(store, show)
            self.list = AnnotatorList.of(self._stores(), annotator, scope, round)
            self._last_row: int | None = None
            self._go_on(self.list.row)

    def _load_questions(self) -> tuple[tuple[Question, ...], list[str]]:
        """With the key of each one's guidelines."""
        store = self._store
        stores = store.each_question()
        if self._is_named:
            stores = [*(above for above, _ in reversed(ancestors(store))), store]
        return tuple(map(question_of, stores)), [load_wording(each).key for each in stores]

    def _stores(self) -> list[Store]:
        return [self._store.on(question.id) for question in self._questions]

    @property
    def questions(self) -> tuple[Question, ...]:
        return self._questions

    @property
    def question(self) -> Question:
        return self._hand

    @property
    def hides_votes(self) -> bool:
        return True

    @property
    def is_at_end(self) -> bool:
        """Whether the list has been gone through. Posts that were skipped are `remaining`."""
        return self.list.row == self.list.end

    @property
    def total(self) -> int:
        """The number of posts in the list, once for each round, done or not."""
        return self.list.count()

    @property
    def remaining(self) -> int:
        return self.list.remaining

    @property
    def round(self) -> str:
        """The name of the current post's. It is empty for no round."""
        return "" if self.is_at_end else self.list.round_at(self.list.row)

    def current(self) -> int:
        if self.is_at_end:
            raise InputError("There is no post here.")
        return int(self.list.posts[self.list.row])

    @property
    def post(self) -> Post:
        """The current post, with its `id` and `text`."""
        return get_posts(self._store, [self.current()])[self.current()]

    def card(self) -> FullPost:
        row = ListedPost(self.post, _NOTHING_SEEN, {}, (), False, False, False, False)
        return with_columns(self._store, FullPost(row, self.question.id), self.columns)

    def answers(self) -> list[PostAnswer]:
        """Their own, which is all that they see."""
        self.current()
        return _standings(self._questions, self._own)

    def starting_set(self) -> tuple[str, ...]:
        vote = self._own.get(self.question.id)
        return self.question.scheme.labels_in(vote.label) if vote else ()

    def _key(self, row: int) -> VoteKey | None:
        """None while the annotator or the round is new."""
        found = find_round(self._store, self.list.round_at(row))
        if not (self._person and found):
            return None
        rater, key = self._person
        if key_of(self._store, rater) != key:  # Its id may be another's by now.
            raise InputError(f'"{self.annotator}" was removed or merged meanwhile. Start again.')
        return VoteKey(int(self.list.posts[row]), rater, found.id)

    def _read_own(self, row: int) -> OwnVotes:
        """Outside a round, their votes of any round answer a post, as they do for `assign`."""
        if row == self.list.end or not (key := self._key(row)):
            return {}
        if key.round:
            return own_votes(self._store, key.rater, key.round, key.post)
        cast = ((each, votes_on(each, [key.post])[key.post]) for each in self._stores())
        return {each.question: x for each, votes in cast for x in votes if x.rater == key.rater}

    def _first_open(self, own: OwnVotes) -> Question | None:
        standings = _standings(self._questions, own)
        return next((x.question for x in standings if x.standing is Standing.OPEN), None)

    def _go_to(self, row: int) -> None:
        own = self._read_own(row)
        self._own, self.list.row, self._visit = own, row, ""
        following = self._first_open(own)
        self._hand = following or self._questions[0]
        if row != self.list.end:
            self.list.done[row], self._last_row = following is None, row

    def _go_on(self, start: int) -> None:
        """To the first open post from this row on. Some may have been answered elsewhere since."""
        row = self.list.next_open(start)
        while row != self.list.end and not self._first_open(self._read_own(row)):
            self.list.done[row] = True
            row = self.list.next_open(row)
        self._go_to(row)

    def skip(self) -> None:
        """Go on to the next post that is not done. At the end, go back to the first such."""
        with self.reading():
            self._go_on(0 if self.is_at_end else self.list.row + 1)

    def _step(self, step: int) -> bool:
        row = self.list.row
        if not self.is_at_end:
            row = self.list.beside(row, step)
        elif step < 0 and self._last_row is not None:
            row = self._last_row
        elif step < 0 and self.total:
            row = self.list.end - 1 - int(self.list.kept[::-1].argmax())
        if has_moved := row != self.list.row:
            with self.reading():
                self._go_to(row)
        return has_moved

    def back(self) -> bool:
        """Go to the post before, done or not, but never to an earlier round. Tells if it did."""
        return self._step(-1)

    def forward(self) -> bool:
        """Go to the post after, done or not, within the round. Tells if it did."""
        return self._step(1)

    def take_up(self, name: str) -> None:
        found = [each for each in self.answers() if each.question.name == name]
        if not found:
            raise InputError(f'The question "{name}" is not among those that are asked.')
        if not found[0].standing.applies:
            raise InputError(f'"{name}" is asked only if {found[0].question.condition}.')
        self._hand = found[0].question

    def catch_up(self) -> str:
        """Take in what other programs wrote. Says what that changed in view, if anything."""
        with self.reading():
            self.list.follow_exclusions(self._store)
            before, wordings = self._questions, self._wordings
            self._questions, self._wordings = self._load_questions()
            if _asked(before) != _asked(self._questions):
                rater = self._person[0] if self._person else None
                for name, rows in self.list.rounds.items():
                    part = slice(rows.start, rows.stop)
                    self.list.done[part] = done_among(
                        self._stores(), rater, name, self.list.posts[part]
                    )
                change = "The questions or their labels were changed."
            elif _labels(self._read_own(self.list.row)) != _labels(self._own):
                change = "Your answers to this post were changed from elsewhere."
            else:
                self._hand = next(x for x in self._questions if x.id == self._hand.id)
                return "" if wordings == self._wordings else "The guidelines were changed."
            self._go_to(self.list.row)
        self.aim.changed_by_itself()
        return change

    @contextmanager
    def _writing(self) -> Iterator[tuple[VoteKey, OwnVotes]]:
        """One transaction on the current post, with what it has of theirs at that moment."""
        post, store, person = self.current(), self._on_question, self._person
        try:
            with self.aim.writing(), store.writing():
                if not self._person:
                    rater = add_person(store, self.annotator)
                    self._person = rater, str(key_of(store, rater))
                key = VoteKey(post, self._person[0], add_round(store, self.round))
                yield key, self._read_own(self.list.row)
        except BaseException:
            self._person = person
            raise

    def _take_waiting(self, key: VoteKey) -> str | None:
        """Any comment that waited for the vote which is now being written."""
        if waiting := waiting_comment(self._on_question, key):
            set_waiting_comment(self._on_question, self.annotator, key, "")
        return waiting or None

    def vote(self, answer: object) -> Voted:
        """Answer the question in hand, and go on to the next open question or post.

        Repeating one's answer only goes on. A set may be any collection of labels.
        """
        question, before, row = self.question, self.answers(), self.list.row
        label, visit = question.scheme.require(as_spelling(answer)), self._visit or str(uuid4())
        with self._writing() as (key, own):
            card, stored = self.card(), question_of(self._on_question)
            self.aim.check_post(card)
            is_stale = (_labels(own), _asked([stored])) != (_labels(self._own), _asked([question]))
            old = own.get(question.id)
            if is_new := not is_stale and not (old and old.label == label):
                if old and old.round != self.round:
                    raise InputError(
                        f'Nothing was stored: your answer is of the round "{old.round}". '
                        "To change it, name that round with --round."
                    )
                store, comment = self._on_question, self._take_waiting(key)
                record_vote(
                    store, key.rater, key.post, label, round=key.round, comment=comment, visit=visit
                )
                own = self._read_own(row)
        if is_stale:
            raise InputError(f"Nothing was stored. {self.catch_up()}")
        self._steps += is_new
        self._own, following = own, self._first_open(own)
        self.list.done[row], closed = following is None, closed_by(before, self.answers())
        if following:
            self._hand, self._visit = following, visit
        else:
            self.skip()
        return Voted(
            card.row.post.id,
            question.name,
            old.label if old and is_new else None,
            following.name if following else None,
            closed,
        )

    def comments(self) -> dict[str, str]:
        """Theirs on the current post, by the question's name."""
        self.current()
        key, found = self._key(self.list.row), {}
        for question in self._questions if key else ():
            vote, store = self._own.get(question.id), self._store.on(question.id)
            waiting = waiting_comment(store, key) if key else ""
            found[question.name] = waiting or (vote.reason if vote else "")
        return {name: text for name, text in found.items() if text}

    def comment(self, text: str) -> None:
        """Comment on the question in hand. Until it has a vote, that is a note on the post."""
        if text == self.comments().get(self.question.name, ""):
            return
        with self._writing() as (key, own):
            store, vote = self._on_question, own.get(self.question.id)
            is_cast = bool(vote and vote.round == self.round and not has_imported_vote(store, key))
            if vote and is_cast:
                self._take_waiting(key)
                record_vote(
                    store,
                    key.rater,
                    key.post,
                    vote.label,
                    round=key.round,
                    comment=text,
                    guidelines=vote.guidelines,
                )
            else:
                set_waiting_comment(store, self.annotator, key, text)
            own = self._read_own(self.list.row)
        self._steps += is_cast
        if _labels(own) == _labels(self._own):  # Or `catch_up` tells of the change.
            self._own = own

    def reverse(self, direction: Direction, *, whole_post: bool = True) -> Reversal | None:
        """It goes to the post. The `label` is None unless the action changed an answer."""
        if not self._person:
            return None
        store, name, voter = self._store, self.annotator, self._person[0]
        with self.aim.writing(), store.writing():
            found = log.next_reversal(store, name, direction, whole_post=whole_post, voter=voter)
            if found is None:
                return None
            row = self.list.row_of(round_of_action(store, found.batches[0]), found.post)
            if row is None or not (key := self._key(row)) or found.question not in self._ids():
                raise InputError(
                    f"The vote to {direction} is outside this list. To reach it, start with the "
                    "options that you had then."
                )
            before = self._read_own(row)
            log.reverse(store, name, direction, whole_post=whole_post, voter=voter)
            after = self._read_own(row)
            self._keep_comments(key, before, after)
        self._steps += len(found.batches) * (-1 if direction is Direction.UNDO else 1)
        with self.reading():
            self._go_to(row)
        if direction is Direction.UNDO or self.list.done[row]:
            applying = (x.question for x in self.answers() if x.standing.applies)
            self._hand = next((x for x in applying if x.id == found.question), self._hand)
        return found._replace(label=None) if _labels(before) == _labels(after) else found

    def _ids(self) -> list[int]:
        return [question.id for question in self._questions]

    def _keep_comments(self, key: VoteKey, before: OwnVotes, after: OwnVotes) -> None:
        """A comment outlasts the undoing of its vote, and goes back to it with the redoing."""
        for question in before.keys() ^ after.keys():
            store = self._store.on(question)
            if question in before and (comment := before[question].reason):
                set_waiting_comment(store, self.annotator, key, comment)
            elif question in after and after[question].reason == waiting_comment(store, key):
                set_waiting_comment(store, self.annotator, key, "")

    def undo(self) -> Reversal | None:
        """Take back their last visit to a post, or their last comment on a vote, if any."""
        return self.reverse(Direction.UNDO)

    def redo(self) -> Reversal | None:
        """Bring back what was undone last."""
        return self.reverse(Direction.REDO)

    def checkpoint(self) -> SessionPoint:
        return SessionPoint(self.list.row, self._steps, self._visit)

    def resume_at(self, checkpoint: SessionPoint, question: Question, post: int | None) -> None:
        with self.reading():
            self._go_to(checkpoint.place or 0)
        self._visit = checkpoint.visit
        if not self.is_at_end and self.current() == post:
            self.take_up(question.name)


def _labels(own: OwnVotes) -> dict[int, str]:
    return {question: vote.label for question, vote in own.items()}


def _asked(questions: Sequence[Question]) -> list[object]:
    """What decides which key gives which answer to what."""
    return [(x.id, x.name, x.condition, x.scheme.labels, x.scheme.multi) for x in questions]
