"""The keys that change only what is in view: moving, the panes, the pages, and the export."""

from dataclasses import asdict

from hsadjudicate.errors import InputError
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.keywords import as_path
from hsadjudicate.project.project import Project
from hsadjudicate.report.terminal import PrintedLine, lines_of
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.scope import Scope
from hsadjudicate.tui import pages
from hsadjudicate.tui.bindings import GROUPS, label_number, title_of
from hsadjudicate.tui.dialogs import Menu, Notice, Palette, TextDialog
from hsadjudicate.tui.screen import Actions
from hsadjudicate.tui.settings import settings_path

_SUFFIXES = ".csv, .xlsx, .jsonl or .parquet"
_LEGEND = """\
Signs
  ✓ decided   ~ stale   ! conflict   ⚑ flagged   ✎ has a note
  ≠ differs from the reference   – no vote   ×3 three votes   ? hidden from you
  † provisional: the full figures say why

"corrected", or the resolved view: the reference, with decisions in place.
"change" is the difference from the original view, the votes as imported.
"majority" is the accuracy of always giving the commonest label."""

_QUESTIONS = """\
Each answer is saved at once, and the post then asks its next open
question. One undo takes back the answers since you came to the post.
Beside a question's name:
  ▶ in hand   ✓ decided   = settled by the votes   n/a not applicable
  waits: an earlier question has no answer yet"""
_SETS = """\
In a set, a label's key ticks or unticks it, and Enter accepts the set,
even an empty one. Until then nothing is saved, and Esc starts again."""
_FINDING = """\
In a long list, type a part of a label and press Enter. The first nine in
view have digits, unless labels hold numbers. Letters find labels, so a
command's letter comes after a colon, on every question."""


class Viewing(Actions):
    @property
    def _question_name(self) -> str:
        """For a title. A project's only question needs none."""
        return self.session.question.name if len(self.session.questions) > 1 else ""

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

    def action_take_up(self, place: int) -> None:
        self.session.take_up(self.session.questions[place].name)

    def _step_question(self, by: int) -> None:
        """To the next that applies. If no other does, its figures may still be wanted."""
        answers, at = self.session.answers(), self.session.questions.index(self.session.question)
        others = [(at + by * step) % len(answers) for step in range(1, len(answers))]
        self.action_take_up(next((n for n in others if answers[n].standing.applies), others[0]))

    def action_next_question(self) -> None:
        self._step_question(1)

    def action_previous_question(self) -> None:
        self._step_question(-1)

    async def action_member(self, position: int | None = None) -> None:
        if position is None:
            choices = [(label, place) for place, label in enumerate(self.session.labels)]
            position = await self.screen.choose("Give the figures of…", choices, self.keys.finds)
        self.session.member, self.screen.figures.full = position, True

    def action_post_down(self) -> None:
        self.screen.post.scroll_lines(5)

    def action_post_up(self) -> None:
        self.screen.post.scroll_lines(-5)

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

    def action_hide(self) -> None:
        self.mask.hiding = not self.mask.hiding
        if self.mask.hiding:
            self.say(f"Text is hidden. {self.keys['hide']} shows it.")

    def action_mask(self) -> None:
        if not self.mask.has_words:
            raise InputError("There is no word list. Give one with --mask FILE.")
        self.mask.masking = not self.mask.masking

    def action_theme(self) -> None:
        app = self.screen.app
        app.theme = "textual-light" if app.current_theme.dark else "textual-dark"

    async def action_guidelines(self) -> None:
        await self.show(pages.guidelines_page(self.session.guidelines(), self._question_name))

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

    async def action_palette(self) -> None:
        scheme, found = self.session.question.scheme, self.keys.finds
        titles = {
            name: f"{title_of(name, scheme)}  ({self.keys[name]})"
            for name in self.screen.available()
            if name != "palette" and not (found and label_number(name))
        }
        for number in range(1, len(scheme.labels) + 1) if found else ():
            titles[f"decide_{number}"] = title_of(f"decide_{number}", scheme)
        name = await self.ask(Palette("Find a command", titles))
        self.session.aim.pressed()
        await self.screen.act(name)  # As part of this command, so before any later key.

    async def action_help(self) -> None:
        lines, available = [], self.screen.available()
        scheme, column = self.session.question.scheme, 14 if self.keys.long_lists else 12
        for applies, text in (
            (self._question_name, _QUESTIONS),
            (scheme.multi, _SETS),
            (self.keys.long_lists, _FINDING),
        ):
            lines += [PrintedLine(f"{text}\n")] if applies else []
        for group, bindings in GROUPS.items():
            lines.append(PrintedLine(group, is_bold=True))
            for name in (binding.id for binding in bindings if binding.id in available):
                bound = self.keys.all_for(name)[:2]
                keys = " ".join(dict.fromkeys([self.keys[name], *bound])) if bound else ""
                if bound or not (self.keys.finds and label_number(name)):
                    lines.append(
                        PrintedLine(f"  {keys:<{column}} {title_of(name, scheme)} ({name})")
                    )
            lines.append(PrintedLine())
        ending = f"To change keys, use the ids in brackets under [keys] in\n{settings_path()}"
        await self.show(pages.lines_page("Help", [*lines, PrintedLine(f"{_LEGEND}\n\n{ending}")]))

    def action_quit(self) -> None:
        self.session.save_place()
        self.screen.app.exit()
