from contextlib import asynccontextmanager

import pytest
from textual._xterm_parser import XTermParser
from textual.events import Key, Paste

from hsadjudicate.project.project import Project
from hsadjudicate.review import aim
from hsadjudicate.review.session import Session
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.posts import get_posts
from hsadjudicate.tui import screen
from hsadjudicate.tui.app import LabellingApp
from hsadjudicate.tui.pane import Pane
from hsadjudicate.tui.settings import Settings
from tests.sample import DB


class Reviewer:
    """A person at the screen."""

    def __init__(self, pilot, session, store):
        self.pilot, self.app, self.session, self.store = pilot, pilot.app, session, store
        self._time = 0

    def send(self, key, later=0):
        for event in XTermParser().feed(key) if len(key) == 1 else [Key(key, None)]:
            self._time = event.time = self._time + later if later else event.time
            self.app.post_message(event)

    async def press(self, *keys):
        """Press keys with no pause between them, as a terminal delivers a quick run."""
        for number, key in enumerate(keys):
            self.send(key, later=1e-6 if number else 0)
        await self.pilot.pause()
        await self.pilot.pause()
        while self.app._gate._waiting:
            await self.pilot.pause(0.03)
        await self.settle()

    async def settle(self):
        """Wait until the panes have the sizes that they asked for, and are drawn at them."""
        sizes = None
        while sizes != (sizes := [pane.size for pane in self.app.main.query(Pane)]):
            await self.pilot.pause()

    async def hold(self, key, repeats=12, gap=1 / 30):
        """The times are stamped on the keys, so a busy machine cannot change them."""
        for later in [0, 0.4, *[gap] * (repeats - 1)]:
            self.send(key, later)
        await self.press()

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.press()

    async def sees(self, text):
        """Wait for something that a worker or a timer brings."""
        for _ in range(600):
            if text in self.screen:
                return
            await self.pilot.pause(0.03)
        raise AssertionError(f"{text!r} never appeared on:\n{self.screen}")

    async def click(self, text):
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
        await self.press()

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    def pane(self, name):
        """The summary is read from the panels, where they stand in its place."""
        pane = self.app.main.query_one(f"#{name}")
        if name == "summary" and not pane.display:
            pane = self.app.main.query_one("#figures")
        return "\n".join(pane.render_line(y).text for y in range(pane.size.height))

    def line(self, start, pane="figures"):
        """The words of the first line of a pane that starts like this."""
        return next(line.split() for line in self.pane(pane).splitlines() if line.startswith(start))

    @property
    def post(self):
        return self.pane("post").split(" · ")[1].split()[0]

    @property
    def listed(self):
        numbers = self.session.worklist.posts.tolist()
        posts = get_posts(self.store, numbers)
        return [posts[number].id for number in numbers]


@pytest.fixture
def reviewing(monkeypatch):
    monkeypatch.setattr(screen, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(aim, "REACTION_SECONDS", 0)

    @asynccontextmanager
    async def reviewing(
        name="ann1",
        *,
        size=(140, 40),
        blind=False,
        settings=None,
        show=(),
        figures=False,
        annotate=None,
        **conditions,
    ):
        """`annotate` has the keywords of that command, whose screen then opens."""
        scope = Scope(conditions.pop("split", None), conditions.pop("raters", None))
        with Project.open(DB) as project:
            if annotate is None:
                session = Session(project.store, name, scope, Filter(**conditions), blind, show)
            else:
                session = project.annotate(name, **annotate)
            async with LabellingApp(session, settings or Settings()).run_test(size=size) as pilot:
                reviewer = Reviewer(pilot, session, project.store)
                await reviewer.sees("help")
                if figures:
                    await reviewer.press("F")
                await reviewer.settle()
                yield reviewer

    return reviewing
