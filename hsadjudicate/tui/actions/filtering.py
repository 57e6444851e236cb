"""The keys that change which posts are listed, and their order."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from shlex import quote
from time import monotonic
from typing import Any, ClassVar, TypeVar

from textual.binding import Binding, BindingType
from textual.widgets import OptionList
from textual.worker import get_current_worker

from hsadjudicate.errors import InputError
from hsadjudicate.report.document import Bullets, PrintedTable
from hsadjudicate.report.marks import footnoted
from hsadjudicate.report.quality import NO_ANNOTATORS, QualityResults
from hsadjudicate.review.aim import REACTION_SECONDS
from hsadjudicate.review.session import Ranks, Session
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.state.filters import Disagreement, Filter, Order, Status
from hsadjudicate.state.live_questions import LiveQuestion
from hsadjudicate.state.quality import gather_quality
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.scope_options import by_column
from hsadjudicate.state.sets import NO_OR_YES, Member
from hsadjudicate.text import aligned, one_line
from hsadjudicate.tui.bindings import DIGIT_KEYS
from hsadjudicate.tui.dialogs import Menu, TextDialog
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.queue_pane import MAX_COLUMNS
from hsadjudicate.tui.review_screen import ReviewScreen
from hsadjudicate.tui.screen import Actions
from hsadjudicate.tui.spans import cut, spoken
from hsadjudicate.tui.summary import figures_of

T = TypeVar("T")


_NAME_WIDTH = 20
_VALUE_WIDTH = 44


class Other(Enum):
    TYPED = auto()


class OtherVote(Enum):
    """What a rater can have said, other than one answer."""

    ANY = "anything"
    WRONG = "the wrong answer, by the final label"
    RIGHT = "the right answer, by the final label"


class ValueMenu(Menu[tuple[str, ...] | Other]):
    """Its result is the values to list. With none, the column no longer narrows the list."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "toggle_value", priority=True)]
    hint = "Enter lists one value, Space adds or drops it, Esc cancels"

    def __init__(
        self, column: str, counts: Sequence[tuple[str, int]], chosen: Sequence[str], mask: TextMask
    ) -> None:
        self._values, self._chosen = [value for value, _ in counts], chosen
        choices: list[tuple[str, tuple[str, ...] | Other]] = []
        for value, posts in counts:
            shown = mask.preview(value, _VALUE_WIDTH).rstrip() if value else "(empty)"
            choices.append((f"{shown} ({posts:,}){' ✓' if value in chosen else ''}", (value,)))
        choices += [("anything", ()), ("a value that I type…", Other.TYPED)]
        super().__init__(f"{one_line(column)} is…", choices)

    def action_toggle_value(self) -> None:
        row = self.query_one(OptionList).highlighted or 0
        if row < len(self._values):
            value = self._values[row]
            others = tuple(other for other in self._chosen if other != value)
            self.close(others if value in self._chosen else (*others, value))


class QualityMenu(Menu[str]):
    """Its result is the chosen annotator's name."""

    hint = "Enter lists the posts on which they stand alone, Esc closes"

    def __init__(self, quality: QualityResults, question: str) -> None:
        annotators, caption = quality.annotators, "Annotators against the others, worst first"
        caption = f"{question}: {caption}" if question else caption
        table, *caveats = footnoted([quality.table(caption, annotators)])
        assert isinstance(table, PrintedTable)
        ranks = [f"{n + 1:,}" for n in range(len(quality.ranked))]
        ranks += ["too few" for _ in quality.unranked]
        rows = [
            [rank, cut(name, _NAME_WIDTH), *cells]
            for rank, (name, *cells) in zip(ranks, table.rows, strict=True)
        ]
        header = ["Rank", *table.header]
        self.header, *lines = aligned([header, *rows], range(2, len(header)))
        title = f"{table.caption}\n{len(quality.ranked):,} ranked"
        if quality.unranked:
            title += f", then {len(quality.unranked):,} with too few votes to rank"
        title += "".join(
            f"\n{x}" for each in caveats if isinstance(each, Bullets) for x in each.items
        )
        choices = [(line, each.name) for line, each in zip(lines, annotators, strict=True)]
        super().__init__(title, choices, numbered=False)


def _after(current: T, choices: Sequence[T]) -> T:
    return choices[(choices.index(current) + 1) % len(choices)]


@dataclass(frozen=True, eq=False)
class _Learned:
    order: Ranks
    raters: tuple[str, ...] | None


class Filtering(Actions):
    screen: ReviewScreen
    session: Session

    _unfiltered_post: int | None = None
    _learning = False
    _asked_at = 0
    _learned: _Learned | None = None
    """An order that came when the reviewer had gone on working."""

    def __init__(self, screen: ReviewScreen) -> None:
        super().__init__(screen)
        self._last_search = self.session.selection.search

    def _list(self, selection: Filter, scope: Scope) -> None:
        session = self.session
        if not session.is_filtered:
            self._unfiltered_post = session.worklist.current
        session.show(selection, scope)
        if not selection.pattern:
            session.earlier = None

    def _change(self, **conditions: Any) -> None:
        self._list(replace(self.session.selection, **conditions), self.session.scope)

    def action_disagreement(self) -> None:
        current = self.session.with_defaults(self.session.selection).disagreement
        self._change(disagreement=_after(current, list(Disagreement)))

    def action_status(self) -> None:
        current = self.session.selection.status
        has_rule = self.session.state.snapshot.rule.model or current is Status.MODEL
        statuses = [status for status in Status if has_rule or status is not Status.MODEL]
        self._change(status=_after(current, [None, *statuses]))

    def action_split(self) -> None:
        session = self.session
        splits = [None, *session.state.snapshot.splits]
        self._list(
            session.selection, replace(session.scope, split=_after(session.scope.split, splits))
        )

    async def action_where(self) -> None:
        session = self.session
        if not (names := session.columns.offered()):
            raise InputError("The posts have no columns besides their id, text and votes.")
        name = await self.ask(Menu("Which column?", [(name, name) for name in names]))
        values = await self.wait_for(f"Reading {name}…", lambda: session.column_values(name))
        chosen = by_column(session.scope.where).get(name, ())
        pick = await self.ask(ValueMenu(name, values, chosen, self.mask))
        if pick is Other.TYPED:
            pick = (*chosen, await self.ask(TextDialog(f"{one_line(name)} is…", "")))
        others = [pair for pair in session.scope.where if pair[0] != name]
        asked = replace(session.scope, where=(*others, *((name, x.strip()) for x in pick)))
        scope = await self.wait_for(f"Reading {name}…", lambda: session.settled(asked))
        self._list(session.selection, scope)

    def action_order(self) -> None:
        session = self.session
        orders = [order for order in Order if not (order.is_ranked and session.viewer.blind)]
        self._change(order=_after(session.with_defaults(session.selection).order, orders))

    def action_against(self) -> None:
        if not (models := len(self.session.leading.selector.models)):
            raise InputError("There are no models among the raters.")
        self._change(against=(self.session.selection.against + 1) % (models + 1))

    def _offered(self, state: LiveQuestion) -> list[int]:
        """The raters for a menu. In a crowd, those who voted on the current post come first."""
        post = self.session.worklist.current
        if post is None or len(state.selector.named) <= MAX_COLUMNS:
            return state.selector.named
        voters = state.snapshot.patterns.votes(int(state.snapshot.pattern[post]))
        return sorted(state.selector.named, key=lambda rater: rater not in voters)

    def _visit(self, **conditions: Any) -> None:
        if not self.session.is_filtered:
            self._unfiltered_post = self.session.worklist.current
        self.session.visit(**conditions)
        self.say(f"{self.keys['clear']} goes back.")

    async def action_said(self) -> None:
        session, leading = self.session, self.session.leading
        names = [leading.snapshot.raters[n].name for n in self._offered(leading)]
        if not names:
            raise InputError("No named rater has voted.")
        rater = await self.ask(Menu("Which rater?", [(name, name) for name in names]))
        scheme = leading.question.scheme
        answers = [*scheme.labels, *([EMPTY_SET] if scheme.multi else [])]
        choices: list[tuple[str, str | OtherVote]] = [
            (spoken(answer), answer) for answer in answers
        ]
        choices += [(each.value, each) for each in OtherVote]
        on = f"On {leading.question.name}, " if len(session.questions) > 1 else ""
        is_long = len(scheme.labels) > DIGIT_KEYS
        vote = await self.screen.choose(f"{on}{rater} said…", choices, is_long)
        now = session.selection
        said = tuple(pair for pair in now.said if pair[0] != rater)
        wrong, right = (tuple(x for x in each if x != rater) for each in (now.wrong, now.right))
        if vote is OtherVote.ANY:
            self._change(said=said, wrong=wrong, right=right)
        elif vote is OtherVote.WRONG:
            self._change(wrong=(*wrong, rater), right=right)
        elif vote is OtherVote.RIGHT:
            self._change(wrong=wrong, right=(*right, rater))
        else:
            self._change(said=(*said, (rater, vote)))

    async def action_tagged(self) -> None:
        session = self.session
        if not (known := session.known_tags()):
            raise InputError(f"No post has a tag yet. {self.keys['tag']} gives this one some.")
        choices: list[tuple[str, tuple[str, ...]]] = [(self.mask(tag), (tag,)) for tag in known]
        tag = await self.ask(
            Menu("List the posts tagged…", [*choices, ("any post, tagged or not", ())])
        )
        self._change(tag=tag)

    async def action_matrix(self) -> None:
        from hsadjudicate.tui.matrix import MatrixDialog  # Its widgets would slow every launch.

        live, state = self.session.live, self.session.state
        if len(raters := self._offered(live)) < 2:
            raise InputError("A confusion matrix needs two raters with names.")
        said = await self.ask(MatrixDialog(state, raters, figures_of(self.session)))
        self._require_leading(live)
        if isinstance(member := state.snapshot, Member):
            if any(label != NO_OR_YES.labels[-1] for _, label in said):
                raise InputError("In a set, only the posts on which both ticked it can be listed.")
            said = tuple((rater, member.label) for rater, _ in said)
        self._visit(said=said)

    def _require_leading(self, live: LiveQuestion) -> None:
        if live.question.id != (leading := self.session.leading.question).id:
            how = f"review --question {quote(live.question.name)}"
            raise InputError(f"This list filters by the votes on {leading.name}. Use `{how}`.")

    async def action_quality(self) -> None:
        live = self.session.live
        snapshot, scope = live.snapshot, live.scope
        quality = await self.wait_for(
            "Comparing the annotators…", lambda: gather_quality(snapshot, scope)
        )
        if not quality.annotators:
            raise InputError(NO_ANNOTATORS)
        alone = await self.ask(QualityMenu(quality, figures_of(self.session, member=False)))
        self._require_leading(live)
        self._visit(alone=alone)

    async def action_search(self) -> None:
        title = "Search for (leave empty to list all)"
        phrase = self._last_search = await self.ask(TextDialog(title, self._last_search))
        self.screen.workers.cancel_group(self.screen, "search")
        if self.session.has_searched(phrase):
            self._change(search=phrase)
        else:
            self.say("Searching…")
            self.screen.run_worker(self._search(phrase, self.screen.commands_run), group="search")

    async def _search(self, phrase: str, commands_so_far: int) -> None:
        """Search while the keys go on working."""
        session, worker = self.session, get_current_worker()
        state, start = session.loaded, monotonic()
        with self.screen.in_background():
            found = await asyncio.to_thread(session.search, phrase, lambda: worker.is_cancelled)
            wanted = self.screen.commands_run == commands_so_far and self.screen.is_active
            if wanted or session.loaded is state:
                session.remember_search(phrase, found)
            if wanted:
                self._change(search=phrase)
                quick = monotonic() - start < REACTION_SECONDS
                session.aim.changed_by_itself(expected=quick)
                self.say("")
                if session.loaded is not state:  # Texts may have changed behind the search.
                    self.screen.reload()
            else:  # The reviewer has gone on working, and their next key is meant for this post.
                self.say(f"The search is done. {self.keys['search']} and Enter list its posts.")
            self.screen.redraw()

    def action_clear(self) -> None:
        session = self.session
        self.screen.workers.cancel_group(self.screen, "search")
        if self.screen.label_use:
            return
        if self.screen.draft.is_changed:
            self.screen.give_up_ticks()
        elif self.screen.gave_up_at == self.screen.commands_run - 1 and session.is_filtered:
            self.say(f"The filters stay. {self.keys['clear']} once more clears them.")
        elif session.earlier:
            session.go_back()
        elif session.is_filtered:
            post, self._last_search = session.worklist.current, ""
            session.show(session.unfiltered, Scope())
            session.worklist.go_to(post if post in session.worklist else self._unfiltered_post)

    def _use(self, order: Ranks) -> None:
        self.session.use_rank(order)
        self.say("The order is learned again. The likeliest errors come first.")

    def action_rank(self) -> None:
        learned, self._learned = self._learned, None
        if learned and learned.raters == self.session.scope.raters:
            self._use(learned.order)
            return
        self.say("Learning the order from the decisions so far…")
        self._asked_at = self.screen.commands_run
        if not self._learning:
            self._learning = True
            self.screen.run_worker(self._learn())

    async def _learn(self) -> None:
        """Learn while the keys go on working."""
        session, start = self.session, monotonic()
        with self.screen.in_background():
            raters = session.scope.raters
            order = await asyncio.to_thread(session.ranker())
            waiting = self.screen.commands_run == self._asked_at and self.screen.is_active
            if waiting and raters == session.scope.raters:
                post = session.worklist.current
                self._use(order)
                session.aim.move_on()
                if session.worklist.current != post:
                    session.aim.changed_by_itself(expected=monotonic() - start < REACTION_SECONDS)
            else:  # Their next key is meant for the post that they have come to.
                self._learned = _Learned(order, raters)
                self.say(f"The new order is ready. {self.keys['rank']} lists the posts in it.")
            self.screen.redraw()
        self._learning = False
