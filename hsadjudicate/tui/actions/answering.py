"""The keys that make up an answer, or take one back, be it a decision or a vote."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction
from hsadjudicate.review.labelling import SessionPoint
from hsadjudicate.text import listed, listed_some
from hsadjudicate.tui.dialogs import TextDialog
from hsadjudicate.tui.draft import Draft
from hsadjudicate.tui.screen import Actions, LabellingScreen, LabelUse
from hsadjudicate.tui.spans import cut, spoken

MENU_STEPS = {"down": 1, "right": 1, "j": 1, "up": -1, "left": -1, "k": -1}


def brief(answer: str) -> str:
    """For the status line, which a set of many labels would fill."""
    labels = answer.split(";")
    return f"{len(labels)} labels" if len(labels) > 1 and len(answer) > 32 else spoken(answer)


def post_name(post_id: str) -> str:
    """A bare number would be taken for a count."""
    return f"post {post_id}" if post_id.isdigit() else post_id


def no_longer_count(closed: Sequence[str]) -> str:
    """The end of a status line, for an answer that closed these answered follow-ups."""
    names = listed_some([cut(each, 16) for each in closed], "and", most=3)
    return f". Answers to {names} no longer count" if closed else ""


class Answering(Actions, ABC):
    def __init__(self, screen: LabellingScreen) -> None:
        super().__init__(screen)
        self._unsaved_texts: dict[int, str] = {}

    @abstractmethod
    async def _answer(self, answer: str) -> None:
        """Store it for the question in hand, and move on."""

    @abstractmethod
    async def _reverse(
        self, direction: Direction, past_tense: str, whole_post: bool = True
    ) -> None:
        """Undo or redo one action, and go to its post."""

    async def _edit_text(
        self, noun: str, title: str, stored: str, write: Callable[[str], None]
    ) -> None:
        post = self.session.current()
        text = await self.ask(TextDialog(title, self._unsaved_texts.get(post, stored)))
        if text != stored:
            self._unsaved_texts[post] = text  # It is offered again if the write fails.
            write(text)
            self.say(f"{noun} saved." if text else f"{noun} cleared.")
        self._unsaved_texts.pop(post, None)

    async def action_decide(self, number: int) -> None:
        label, screen = self.session.labels[number - 1], self.screen
        if not self.session.question.scheme.multi:
            return await self._answer(label)
        self.session.aim.check_post(self.session.card())
        return screen.change_draft(screen.draft.toggled(label).with_typed(""))

    async def action_accept(self) -> None:
        await self._answer(self.screen.draft.answer)

    async def _give(self, labels: Sequence[str], place: int) -> None:
        if place >= len(labels):
            raise InputError("Nothing was stored: there is no such label.")
        await self.action_decide(self.session.labels.index(labels[place]) + 1)

    async def action_pick(self, digit: str) -> None:
        await self._give(self.screen.draft.order, int(digit) - 1)

    def action_type(self, text: str) -> None:
        self.screen.change_draft(self.screen.draft.with_typed(self.screen.draft.typed + text))

    async def action_find(self, key: str) -> None:
        """What a key other than a character does, once something has been typed."""
        draft = self.screen.draft
        if key == "enter" and not self.keys.finds:
            self.screen.draft = draft.with_typed("")
            name = draft.question.name
            raise InputError(
                f'Nothing was stored: "{draft.typed}" was typed, but {name} takes a key.'
            )
        if key == "escape":
            self.screen.gave_up_at = self.screen.commands_run
        if key == "enter":
            await self._give(draft.found(), draft.at)
        elif step := MENU_STEPS.get(key):
            at = (draft.at + step) % max(1, len(draft.found()))
            self.screen.change_draft(replace(draft, at=at))
        else:
            self.screen.change_draft(
                draft.with_typed(draft.typed[:-1] if key == "backspace" else "")
            )

    def action_sign(self, sign: str) -> None:
        labels = listed([typed for typed in self.keys.spelled if typed[0] == sign])
        use = self.screen.label_use or LabelUse.SIGNED
        self.screen.ask_for_label(use, f"Press the digit of {labels}.")
        self.screen.sign = sign

    async def action_signed(self, typed: str) -> None:
        if typed not in self.keys.spelled:
            raise InputError(f"Nothing was stored: there is no label {typed}.")
        await self.screen.act(self.keys.spelled[typed])

    async def action_undo(self) -> None:
        await self._reverse(Direction.UNDO, "Undid")

    async def action_redo(self) -> None:
        await self._reverse(Direction.REDO, "Redid")

    async def action_take_back_repeats(self, checkpoint: SessionPoint, draft: Draft) -> None:
        """Reverse what a held key did before it could be told from a pressed one."""
        session = self.session
        for direction in session.way_back(checkpoint):
            await self._reverse(direction, "Took back", whole_post=False)
        session.resume_at(checkpoint, draft.question, draft.post)
        self.screen.draft = draft
        session.aim.move_on()
        self.say("")
