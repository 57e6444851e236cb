"""The list in front of the reviewer, and their place in it."""

from collections.abc import Collection, Sequence
from functools import reduce
from operator import or_

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.state.filters import Disagreement, Filter, Status
from hsadjudicate.state.live_questions import LiveQuestion, LiveQuestions
from hsadjudicate.store.outcomes import Mark

_TO_CLEAR: dict[Status | None, Mark] = {
    Status.CONFLICT: Mark.CONFLICT,
    Status.STALE: Mark.STALE,
    Status.OUTDATED: Mark.OUTDATED,
}
"""In these lists, a post is pending while it has the mark."""


class Worklist:
    """Its posts and their order are fixed: a decided post stays where it was."""

    def __init__(
        self,
        questions: LiveQuestions,
        selection: Filter,
        posts: Ints,
        passing: Sequence[Mask],
        blind: bool,
    ) -> None:
        """`passing` tells, for each question that is asked, which posts are listed for it."""
        self._questions, self._selection, self._blind = questions.asked, selection, blind
        self.posts, self.passing = posts, dict(zip(questions.asked, passing, strict=True))
        self.mark = _TO_CLEAR.get(selection.status)
        """The mark that this list is there to clear, if any."""
        self._row_of = np.full(len(passing[0]), -1, dtype=np.int32)
        self._row_of[posts] = np.arange(len(posts))
        self.pending = self._pending(posts)
        self.row = int(self.pending.argmax()) if len(posts) else 0
        self.visit = ""
        """What the answers to the current post share, until its last one or until it is left."""

    def wants(self, question: LiveQuestion, posts: Ints) -> Mask:
        """Whether each post needs an answer to the question, if it applies and has none.

        A list of all posts asks its first question. Others that are settled cost no key.
        """
        queued = question.selector.is_queued(posts)
        is_by_votes = self._selection.disagreement in (Disagreement.TWO, Disagreement.THREE)
        is_picked = (is_by_votes or self._selection.pattern) and question in self.passing
        if question is self._questions[0] or is_picked:
            return queued | self.passing[question][posts] | (len(self._questions) == 1)
        return np.asarray(queued)

    def _marked(self, mark: Mark, posts: Ints) -> Mask:
        return reduce(or_, [each.snapshot.marked(mark, posts) for each in self._questions])

    def _pending(self, posts: Ints) -> Mask:
        """Whether each post still needs what this list is for."""
        if self.mark:
            return self._marked(self.mark, posts)
        # Blind answers are given to every question, as skipping one would tell that it is settled.
        asks_all = self._selection.audit or self._blind
        pending = np.zeros(len(posts), np.bool_)
        for each in self._questions:
            is_wanted = asks_all | self.wants(each, posts)
            pending |= is_wanted & ~each.selector.done(self._selection, each.own, posts)
        return pending

    def __len__(self) -> int:
        return len(self.posts)

    @property
    def current(self) -> int | None:
        return int(self.posts[self.row]) if len(self) else None

    @property
    def remaining(self) -> int:
        return int(np.count_nonzero(self.pending))

    def __contains__(self, post: int | None) -> bool:
        return post is not None and post < len(self._row_of) and self._row_of[post] >= 0

    def changed(self, posts: Ints) -> None:
        listed = posts[self._row_of[posts] >= 0]
        self.pending[self._row_of[listed]] = self._pending(listed)

    def go_to_row(self, row: int) -> None:
        if (row := max(0, min(row, len(self) - 1))) != self.row:
            self.row, self.visit = row, ""

    def go_to(self, post: int | None) -> None:
        """Move to a post if it is listed."""
        if post in self:
            self.go_to_row(int(self._row_of[post]))

    @property
    def _is_of_decided_posts(self) -> bool:
        return self._selection.status in (Status.DECIDED, Status.FLAGGED, Status.EXCLUDED)

    def _next_pending(self, done: Collection[int]) -> int | None:
        for start, end in ((self.row + 1, len(self)), (0, self.row)):
            while start < end:
                start += int(self.pending[start:end].argmax())
                if not self.pending[start]:
                    break
                if int(self.posts[start]) not in done:
                    return int(self.posts[start])
                start += 1
        return None

    def following(self) -> int | None:
        """The next pending post, going round. Failing that, the next one."""
        return self.after((), revising=True) if len(self) else None

    def after(self, done: Collection[int], revising: bool) -> int:
        """Where to go once the posts in `done` are decided.

        When the work runs out the cursor stays, unless the reviewer is `revising` finished posts.
        """
        if not self._is_of_decided_posts:
            if (pending := self._next_pending(done)) is not None:
                return pending
            if not revising or (self.current in done and self.pending[self.row]):
                return int(self.posts[self.row])
        return int(self.posts[min(self.row + 1, len(self) - 1)])

    def first_skipped(self) -> int | None:
        """The first audit post above the cursor that lacks an answer, and no tie-break."""
        if not self._selection.audit or self._selection.status not in (None, Status.UNDECIDED):
            return None
        posts = self.posts[: self.row][self.pending[: self.row]]
        posts = posts[~self._marked(Mark.CONFLICT, posts)]
        return int(posts[0]) if len(posts) else None


class SkippedAudit:
    """Brings the reviewer back to a skipped audit post, as no later answer counts without it."""

    EVERY = 10
    """Answers between returns to a post that was skipped again."""

    def __init__(self) -> None:
        self.returned_to: int | None = None
        self._answers_since = 0

    def due(self, worklist: Worklist) -> int | None:
        """The post to go back to now, if any. Call it at each answer, and on opening."""
        post = worklist.first_skipped()
        if post is None:
            return None
        self._answers_since += 1
        if post == self.returned_to and self._answers_since < self.EVERY:
            return None
        self.returned_to, self._answers_since = post, 0
        return post
