"""The commands of the screen for annotating, beside those that it shares with the review."""

from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction
from hsadjudicate.review.annotator_session import AnnotatorSession
from hsadjudicate.text import counted
from hsadjudicate.tui.actions.answering import Answering, brief, no_longer_count, post_name
from hsadjudicate.tui.actions.reading import PostReading
from hsadjudicate.tui.spans import cut


class Annotating(Answering, PostReading):
    session: AnnotatorSession
    legend = """\
You see nobody else's answers, and the posts come in an order of your own.
A comment stays with your answer. Without one, it is a note on the post."""
    question_signs = "▶ in hand   ✓ answered"

    def _named(self, question: str, answer: str) -> str:
        name = f"{cut(question, 16)}: " if len(self.session.questions) > 1 else ""
        return f"{name}{brief(answer)}"

    def _say_if_new_round(self, before: str, text: str = "") -> None:
        if self.session.round not in ("", before):
            self.say(
                f"{text} This post is of round {cut(self.session.round, 24)}.".strip(), "warning"
            )

    async def _answer(self, answer: str) -> None:
        round = self.session.round
        voted = self.session.vote(answer)
        self.screen.draft = self.screen.draft.given_up()
        what = f"✓ {self._named(voted.question, answer)} for {post_name(voted.post_id)}"
        if voted.replaced:
            what += f", in place of {brief(voted.replaced)}"
        what += f"{no_longer_count(voted.closed)}."
        if voted.next_question:
            self.say(f"{what} Next: {cut(voted.next_question, 16)}.")
        else:
            self.say(f"{what} {self.keys['undo']} undoes.")
        self._say_if_new_round(round, what)

    async def _reverse(
        self, direction: Direction, past_tense: str, whole_post: bool = True
    ) -> None:
        reversal = self.session.reverse(direction, whole_post=whole_post)
        if reversal is None:
            raise InputError(f"There is nothing to {direction}.")
        what = "the comment"
        if reversal.answers > 1:
            what = counted(reversal.answers, "answer")
        elif reversal.label:
            (name,) = (x.name for x in self.session.questions if x.id == reversal.question)
            what = self._named(name, reversal.label)
        self.say(f"{past_tense} {what} on {post_name(reversal.post_id)}.")

    async def action_note(self) -> None:
        session = self.session
        stored = session.comments().get(session.question.name, "")
        title = f"Your comment on {self._question_name or 'this post'}"
        await self._edit_text("Comment", title, stored, session.comment)

    def action_skip(self) -> None:
        round = self.session.round
        self.session.skip()
        self._say_if_new_round(round)

    def action_previous(self) -> None:
        if not self.session.back():
            self.say("There is no post before this one.")

    def action_next(self) -> None:
        if not self.session.forward():
            self.action_skip()

    def action_clear(self) -> None:
        if self.screen.draft.is_changed and not self.screen.label_use:
            self.screen.give_up_ticks()
