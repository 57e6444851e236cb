"""The keys that change only what is in view: moving, the panes, the pages, and the export."""

from dataclasses import asdict

from hsadjudicate.errors import InputError
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.keywords import as_path
from hsadjudicate.project.project import Project
from hsadjudicate.report.terminal import PrintedLine, lines_of
from hsadjudicate.review.session import Session
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.scope import Scope
from hsadjudicate.tui import pages
from hsadjudicate.tui.actions.reading import PostReading
from hsadjudicate.tui.dialogs import Menu, Notice, TextDialog
from hsadjudicate.tui.review_screen import ReviewScreen

_SUFFIXES = ".csv, .xlsx, .jsonl or .parquet"
_LEGEND = """\
Signs
  ✓ decided   ~ stale   ! conflict   ⚑ flagged   ✎ has a note
  ≠ differs from the reference   – no vote   ×3 three votes   ? hidden from you
  † provisional: the full figures say why

"corrected", or the resolved view: the reference, with decisions in place.
"change" is the difference from the original view, the votes as imported.
"majority" is the accuracy of always giving the commonest label."""


class Viewing(PostReading):
    screen: ReviewScreen
    session: Session
    legend = _LEGEND
    question_signs = "▶ in hand   ✓ decided   = settled by the votes"

    def _step(self, rows: int) -> None:
        worklist, row = self.session.worklist, self.session.worklist.row
        worklist.go_to_row(row + rows)
        if worklist.row != row:
            self.session.aim.choose()

    def action_go_to_row(self, row: int) -> None:
        self.session.worklist.go_to_row(row)
        self.session.aim.choose()

    def action_next(self) -> None:
        self._step(1)

    def action_previous(self) -> None:
        self._step(-1)

    def action_next_page(self) -> None:
        self._step(self.screen.queue.page)

    def action_previous_page(self) -> None:
        self._step(-self.screen.queue.page)

    def action_first(self) -> None:
        self.action_go_to_row(0)

    def action_last(self) -> None:
        self.action_go_to_row(len(self.session.worklist))

    async def action_member(self, position: int | None = None) -> None:
        if position is None:
            choices = [(label, place) for place, label in enumerate(self.session.labels)]
            position = await self.screen.choose("Give the figures of…", choices, self.keys.finds)
        self.session.member, self.screen.figures.full = position, True

    def action_figures_down(self) -> None:
        if self.screen.figures.full:
            self.screen.figures.scroll_lines(8)
        self.screen.figures.full = True

    def action_figures_up(self) -> None:
        self.screen.figures.scroll_lines(-8)

    def action_columns_right(self) -> None:
        self.screen.queue.scroll_columns(1)

    def action_columns_left(self) -> None:
        self.screen.queue.scroll_columns(-1)

    def action_figures(self) -> None:
        self.screen.figures.full = not self.screen.figures.full

    def action_names(self) -> None:
        self.screen.post.names = not self.screen.post.names

    async def action_show(self) -> None:
        columns = self.session.columns
        if not (offered := columns.offered()):
            raise InputError("The posts have no columns besides their id, text and votes.")
        choices = [(f"{'✓' if name in columns.names else '·'} {name}", name) for name in offered]
        name = await self.ask(Menu("Show a column beside the post, or stop showing it", choices))
        others = [other for other in columns.names if other != name]
        columns.choose(others if name in columns.names else [*others, name])
        self.session.save_place()

    async def action_history(self) -> None:
        row, versions = self.session.card().row, self.session.guideline_versions()
        title = f"{row.post.id}: {self._question_name}" if self._question_name else row.post.id
        await self.show(pages.history_page(title, row.visibility.history, self.mask, versions))

    async def action_statistics(self) -> None:
        path, scope, name = self.session.path, self.session.live.scope, self.session.question.name
        width = min(self.screen.size.width, 110) - 6  # Inside a page's frame and scroll bar.

        def measure() -> list[PrintedLine]:
            with Project.open(path) as project:
                return list(lines_of(project.question(name).stats_tables(**asdict(scope)), width))

        lines = await self.wait_for("Working out the statistics…", measure)
        await self.show(
            pages.lines_page(
                f"Statistics of {name}" if self._question_name else "Statistics", lines
            )
        )

    async def action_export(self) -> None:
        session = self.session
        everything = Filter(), Scope(raters=session.scope.raters)
        filtered = session.with_defaults(session.selection), session.scope
        choices = [("Every post", everything), ("The posts that pass the filters now", filtered)]
        selection, scope = await self.ask(Menu("Export…", choices))
        name = await self.ask(TextDialog(f"Export to ({_SUFFIXES})", "gold.csv"))
        out = as_path(name.strip())
        if not out.suffix:
            raise InputError(f"Give a file name that ends in {_SUFFIXES}.")
        if out.exists():
            answers = [("Cancel", None), ("Replace it", True)]
            await self.ask(Menu(f"{out} exists.", answers, numbered=False))

        named = session.leading.question.name if session.is_named else None
        options = ExportOptions(all_questions=not named and len(session.questions) > 1)

        def write() -> str:
            with Project.open(session.path) as project:
                source = project.question(named) if named else project
                summary = source.export_listed(out, selection, scope, options, session.viewer.name)
            return "\n\n".join([summary.message, *summary.notices])

        await self.show(Notice("Exported", await self.wait_for("Exporting…", write)))

    def action_quit(self) -> None:
        self.session.save_place()
        super().action_quit()
