"""The keys that store something: decisions, exclusions, notes, tags, and undoing them."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from hsadjudicate.errors import InputError
from hsadjudicate.history import Direction, Kind, Reversal
from hsadjudicate.keywords import as_tags
from hsadjudicate.question import Question
from hsadjudicate.review.aim import WouldOverrule
from hsadjudicate.review.answers import Standing
from hsadjudicate.review.bulk import Plan, Rule
from hsadjudicate.review.session import Decided, Session
from hsadjudicate.state.selection import Selector
from hsadjudicate.text import counted, listed, listed_some, one_line
from hsadjudicate.tui.actions.answering import (
    MENU_STEPS,
    Answering,
    brief,
    no_longer_count,
    post_name,
)
from hsadjudicate.tui.bars import BarMenu
from hsadjudicate.tui.dialogs import Menu, TextDialog
from hsadjudicate.tui.review_screen import BACK_AT_SKIPPED, ReviewScreen
from hsadjudicate.tui.screen import LabelUse
from hsadjudicate.tui.spans import cut, spoken

_REASONS = ("not the language", "deleted", "unreadable")

_MANY = 2000
"""Undoing more posts than this takes long enough to be done in a thread."""

_NOUNS = {
    Kind.EXCLUDE: "exclusion",
    Kind.INCLUDE: "inclusion",
    Kind.TAG: "tagging",
    Kind.UNTAG: "tagging",
}


def _confirmation(plan: Plan, rule_name: str, remark: str) -> Menu[bool]:
    """A menu whose result is whether to include the posts that are already decided."""
    choices: list[tuple[str, bool | None]] = [("Cancel", None)]
    if plan.undecided:
        choices.append((f"Decide {counted(plan.undecided, 'undecided post')}", False))
    if decided := len(plan.posts) - plan.undecided:
        choices.append((f"Decide all {len(plan.posts):,}, with {decided:,} decided before", True))
    title = f"Apply {rule_name}?{remark}"
    if plan.without_label:
        title += f" {counted(plan.without_label, 'post')} with a tie or no vote will be left."
    # No digits here: a label key pressed from habit must not confirm.
    return Menu(title, choices, numbered=False)


def _whose_majority(selector: Selector) -> str:
    voters = f" It counts the votes of {counted(len(selector.chosen), 'rater')}"
    if not selector.models:
        return f"{voters}."
    models = counted(len(selector.models), "model")
    return f"{voters}, with {models} among them; --raters humans leaves those out."


def _describe(reversal: Reversal, questions: Sequence[Question]) -> str:
    """It names a question only where there are several."""
    names = {each.id: cut(each.name, 16) for each in questions if len(questions) > 1}
    name = names.get(reversal.question or 0)
    if len(reversal.batches) > 1:
        what = counted(reversal.answers, "answer") if reversal.answers > 1 or not name else name
        copies = f" and {reversal.posts - 1:,} more like it" if reversal.posts > 1 else ""
        edits = dict.fromkeys(f"the {_NOUNS.get(kind, kind)}" for kind in reversal.edits)
        return f"{what} on {reversal.post_id}{copies}" + (
            f", with {listed([*edits], 'and')}" if edits else ""
        )
    if reversal.posts > 1:
        what = counted(reversal.posts, "change" if reversal.kind in _NOUNS else "decision")
        return f"{what} on {name}" if name else what
    what = brief(reversal.label or f"the {_NOUNS.get(reversal.kind, reversal.kind)}")
    return f"{f'{name}: ' if name else ''}{what} on {reversal.post_id}"


class Deciding(Answering):
    screen: ReviewScreen
    session: Session

    def __init__(self, screen: ReviewScreen) -> None:
        super().__init__(screen)
        self._unconfirmed: dict[int, Callable[[], Awaitable[None]]] = {}
        """What the command with this number, and no later one, may confirm."""
        self._reasons: tuple[str, ...] = (*_REASONS, "")
        """The last one used comes first."""

    async def _answer(self, answer: str) -> None:
        await self._decide(answer, self.screen.label_use)

    async def _decide(self, label: str | None, use: LabelUse | None, why: str = "") -> None:
        """With no label, it excludes the post."""
        try:
            await self._record(label, use, why)
        except WouldOverrule as error:
            overruled = error.decisions
            self.screen.draft = self.screen.draft.with_typed("")  # Or it would take the next keys.

            async def confirm() -> None:
                self.session.aim.accept(overruled)
                await self._decide(label, use, why)

            self._unconfirmed = {self.screen.commands_run + 1: confirm}
            standing = listed(
                [f"{spoken(e.label or 'excluded')} by {e.adjudicator}" for e in overruled], "and"
            )
            does = f"gives it {spoken(label)}" if label else "excludes it"
            offer = f"{self.keys['confirm']} {does} all the same."
            self.say(f"Nothing was stored: this post is {standing}. {offer}", "warning")

    async def action_confirm(self) -> None:
        if not (confirm := self._unconfirmed.get(self.screen.commands_run)):
            raise InputError("There is nothing to confirm.")
        await confirm()

    async def _record(self, label: str | None, use: LabelUse | None, why: str) -> None:
        post, asked = self.session.worklist.current, self.session.question
        done = self.session.decide(
            label,
            why=why,
            tie_break=use is LabelUse.TIE_BREAK,
            copies=use is LabelUse.COPIES,
            replace_copies=bool(
                use is LabelUse.COPIES and label and await self._may_replace_copies(label)
            ),
        )
        if label:
            self.screen.draft = self.screen.draft.given_up()
        name = post_name(done.post_id)
        what = f"Excluded {name}"
        if label:
            question = f"{cut(asked.name, 16)}: " if len(self.session.questions) > 1 else ""
            what = f"{question}{brief(label)} for {name}"
        if done.copied_answers > 1:
            what = f"{done.copied_answers} answers for {name}"
        if done.copies:
            what += f" and {done.copies:,} more like it"
        if done.replaced:
            what += f", in place of {listed([*map(brief, done.replaced)], 'and')}"
        what += no_longer_count(done.closed)
        if done.copies_left:
            what += f". Copies that keep another label: {done.copies_left:,}"
        if done.in_conflict:
            settles = f"On that post, {self.keys['tie_break']} records a tie-break."
            self.say(f"! {what}, but another decision differs. {settles}", "warning")
        else:
            kind = "Tie-break: " if use is LabelUse.TIE_BREAK else ""
            self.say(f"✓ {kind}{what}. {self._what_next(done, post)}")

    def _what_next(self, done: Decided, post: int | None) -> str:
        worklist, keys = self.session.worklist, self.keys
        if done.next_question:
            return f"Next: {cut(done.next_question, 16)}."
        if done.revealed and len(self.session.questions) > 1:
            return f"{keys['next_question']} shows each question, {keys['skip']} goes on."
        if done.revealed:
            return f"Another label changes it, {keys['skip']} goes on."
        if worklist.current != post and worklist.current == self.session.skipped.returned_to:
            return BACK_AT_SKIPPED
        if not worklist.remaining and worklist.current == post:
            return f"That was the last one. {keys['export']} exports."
        return f"{keys['undo']} undoes." if worklist.remaining else "All are done."

    async def _may_replace_copies(self, label: str) -> bool:
        differing = len(self.session.plan_copies(label, replace=True).replaced)
        if not differing:
            return False
        title = f"Copies to which you gave another label, by copying or in bulk: {differing:,}."
        new = spoken(label) if len(self.session.questions) == 1 else "this post's"
        choices = [("Leave those as they are", False), (f"Replace it with {new}", True)]
        return await self.ask(Menu(title, choices, numbered=False))

    def action_skip(self) -> None:
        worklist = self.session.worklist
        if self.session.viewer.audit and len(worklist) and worklist.pending[worklist.row]:
            self.say("The estimate stops at the first skipped post, so it will come back.")
        self.session.skip()

    def _take_up_first(self, standing: Standing) -> None:
        """Put in hand a question that stands so, unless one is, or there is none."""
        names = [x.question.name for x in self.session.answers() if x.standing is standing]
        if names and self.session.question.name not in names:
            self.session.take_up(names[0])
            self.screen.redraw()

    async def action_copies(self) -> None:
        standings = {each.standing for each in self.session.answers()}
        is_finished = standings.isdisjoint({Standing.OPEN, Standing.CONFLICT})
        if is_finished and not self.screen.draft.is_changed and self.session.card().copy_count:
            self._take_up_first(Standing.DECIDED)
        card = self.session.card()
        if not card.row.visibility.votes:
            first = "Answer the post" if len(self.session.questions) > 1 else "Choose a label"
            raise InputError(f"{first} first. Copies are hidden until then.")
        if not card.copy_count:
            raise InputError("This post has no copies.")
        if card.row.excluded:
            raise InputError("This post is excluded, so it has no label to give its copies.")
        if len(card.row.decided) == 1 and not self.screen.draft.is_changed:
            await self._decide(card.row.decided[0], LabelUse.COPIES)
        else:
            does = "Accept a set" if self.session.question.scheme.multi else "Press a label"
            text = f"{does} for this post and {card.copy_count:,} more like it."
            self.screen.ask_for_label(LabelUse.COPIES, text)

    def action_tie_break(self) -> None:
        self._take_up_first(Standing.CONFLICT)
        if not self.session.can_break_tie():
            raise InputError("There are no decisions here to settle.")
        does = "accept the set" if self.session.question.scheme.multi else "press the label"
        on = f" on {cut(self.session.question.name, 16)}" if len(self.session.questions) > 1 else ""
        text = f"Tie-break{on}: {does} that replaces everyone's decision."
        self.session.aim.choose()
        self.screen.ask_for_label(LabelUse.TIE_BREAK, text)

    def action_flag(self) -> None:
        self.say("⚑ Flagged." if self.session.toggle_flag() else "Flag cleared.")

    async def action_note(self) -> None:
        session = self.session
        await self._edit_text("Note", "Note on this post", session.own_note(), session.write_note)

    def _require_still_at(self, post: int) -> None:
        if self.session.worklist.current != post:
            raise InputError("Nothing was stored: the list moved while the question was open.")

    def action_exclude(self) -> None:
        post, use = self.session.card().row.post, self.screen.label_use
        if use is LabelUse.COPIES:
            raise InputError("Copies take only a label. Exclude each by itself.")

        async def exclude(choice: int) -> None:
            if choice < len(self._reasons):
                why = self._reasons[choice]
            else:
                why = (await self.ask(TextDialog("Why exclude it?", ""))).strip()
            self._reasons = tuple(dict.fromkeys((why, *self._reasons)))
            self._require_still_at(post.number)
            await self._decide(None, use, why)

        choices = [*(why or "no reason" for why in self._reasons), "another reason…"]
        self.screen.menu = BarMenu(f"Exclude {post.id} from the corpus as…", choices, exclude)

    async def action_answer_menu(self, key: str, clicked: int | None = None) -> None:
        """Other keys do nothing, so that a label key pressed from habit excludes no post."""
        if menu := self.screen.menu:
            menu.at = (menu.at + MENU_STEPS.get(key, 0)) % len(menu.choices)
            if key in ("enter", "escape"):
                self.screen.menu = None
            if key == "enter":
                await menu.chosen(menu.at if clicked is None else clicked)

    async def action_include(self) -> None:
        session = self.session
        post, exclusions = session.current(), session.visibility().history.current(Kind.EXCLUDE)
        if not exclusions:
            raise InputError("This post is not excluded.")
        names = sorted({event.adjudicator for event in exclusions})
        # One's own needs no question on a post that one went to on purpose.
        if names != [session.viewer.name] or not session.aim.may_overrule:
            title = f"Take back this post, which {listed(names, 'and')} excluded?"
            await self.ask(Menu(title, [("Cancel", None), ("Take it back", True)], False))
        self._require_still_at(post)
        session.include(exclusions)
        session.aim.choose()
        self.say(f"✓ The post is back in the corpus. {self.keys['undo']} undoes.")

    async def action_tag(self) -> None:
        session = self.session
        row, title = session.card().row, "Tags of this post, with ; between them"
        if known := session.known_tags():
            title += f". In use: {one_line(self.mask(listed_some(known)))}"
        tags = as_tags(await self.ask(TextDialog(title, "".join(f"{tag}; " for tag in row.tags))))
        self._require_still_at(row.post.number)
        kept = as_tags([*tags, *row.tags])
        if session.tag(add=tags, remove=kept[len(tags) :]):
            self.say("Tags saved." if tags else "Tags cleared.")

    async def action_bulk(self) -> None:
        session = self.session
        session.current()  # It refuses an empty list.
        question, ticked = session.question, self.screen.draft.answer
        rules: list[tuple[str, Rule | str]] = [(rule.value, rule) for rule in Rule]
        if question.scheme.multi:
            rules.append((f"the ticked set, {spoken(ticked)}", ticked))
        else:
            place = len(rules) if self.keys.finds else 0
            rules[place:place] = [(label, label) for label in session.labels]
        title = f"Give {counted(len(session.worklist), 'listed post')}…"
        if len(session.questions) > 1:
            title = f"{question.name}: give the listed posts that it is asked of…"
        rule = await self.screen.choose(title, rules, self.keys.finds and not question.scheme.multi)
        name = spoken(rule) if isinstance(rule, str) else rule.value
        plan = session.plan_bulk(rule)
        if not len(plan.posts):
            raise InputError(f"No listed post has {name}.")
        remark = _whose_majority(session.state.selector) if rule is Rule.MAJORITY else ""
        include_decided = await self.ask(_confirmation(plan, name, remark))
        posts = await self.wait_for(
            "Recording the decisions…",
            lambda: session.record_bulk(plan, include_decided=include_decided),
        )
        self.screen.draft = self.screen.draft.given_up()
        self.say(f"✓ Decided {counted(posts, 'post')} in bulk. {self.keys['undo']} undoes all.")

    async def _reverse(
        self, direction: Direction, past_tense: str, whole_post: bool = True
    ) -> None:
        session = self.session
        posts = session.posts_to_reverse(direction)
        if not posts:
            raise InputError(f"There is nothing to {direction}.")
        reverse = partial(session.reverse, direction, whole_post=whole_post)
        if posts > _MANY:
            text = f"Working on {counted(posts, 'decision')}…"
            reversal = await self.wait_for(text, reverse)
        else:
            reversal = reverse()
        if reversal:
            session.return_to(reversal)
            self.say(f"{past_tense} {_describe(reversal, session.questions)}.")
