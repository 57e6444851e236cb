"""The keys that help to read a post on either screen: its questions, the mask and the pages."""

from hsadjudicate.errors import InputError
from hsadjudicate.formats.settings_file import settings_path
from hsadjudicate.report.terminal import PrintedLine
from hsadjudicate.tui import pages
from hsadjudicate.tui.bindings import GROUPS, label_number
from hsadjudicate.tui.dialogs import Palette
from hsadjudicate.tui.screen import Actions

_QUESTIONS = """\
Each answer is saved at once, and the post then asks its next open
question. One undo takes back the answers since you came to the post.
Beside a question's name:
  {signs}   n/a not applicable
  waits: an earlier question has no answer yet"""
_SETS = """\
In a set, a label's key ticks or unticks it, and Enter accepts the set,
even an empty one. Until then nothing is saved, and Esc starts again."""
_FINDING = """\
In a long list, type a part of a label and press Enter. The first nine in
view have digits, unless labels hold numbers. Letters find labels, so a
command's letter comes after a colon, on every question."""


class PostReading(Actions):
    legend: str
    """What the help ends with."""
    question_signs: str

    @property
    def _question_name(self) -> str:
        """For a title. A project's only question needs none."""
        return self.session.question.name if len(self.session.questions) > 1 else ""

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

    def action_post_down(self) -> None:
        self.screen.post.scroll_lines(5)

    def action_post_up(self) -> None:
        self.screen.post.scroll_lines(-5)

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

    async def action_palette(self) -> None:
        scheme, found = self.session.question.scheme, self.keys.finds
        titles = {
            name: f"{self.screen.title_of(name)}  ({self.keys[name]})"
            for name in self.screen.available()
            if name != "palette" and not (found and label_number(name))
        }
        for number in range(1, len(scheme.labels) + 1) if found else ():
            titles[f"decide_{number}"] = self.screen.title_of(f"decide_{number}")
        name = await self.ask(Palette("Find a command", titles))
        self.session.aim.pressed()
        await self.screen.act(name)  # As part of this command, so before any later key.

    async def action_help(self) -> None:
        lines, available = [], self.screen.available()
        scheme, column = self.session.question.scheme, 14 if self.keys.long_lists else 12
        for applies, text in (
            (self._question_name, _QUESTIONS.format(signs=self.question_signs)),
            (scheme.multi, _SETS),
            (self.keys.long_lists, _FINDING),
        ):
            lines += [PrintedLine(f"{text}\n")] if applies else []
        for group, bindings in GROUPS.items():
            if not (names := [binding.id for binding in bindings if binding.id in available]):
                continue
            lines.append(
                PrintedLine(self.screen.verb if group == "Decide" else group, is_bold=True)
            )
            for name in names:
                bound = self.keys.all_for(name)[:2]
                keys = " ".join(dict.fromkeys([self.keys[name], *bound])) if bound else ""
                if bound or not (self.keys.finds and label_number(name)):
                    lines.append(
                        PrintedLine(f"  {keys:<{column}} {self.screen.title_of(name)} ({name})")
                    )
            lines.append(PrintedLine())
        ending = f"To change keys, use the ids in brackets under [keys] in\n{settings_path()}"
        await self.show(
            pages.lines_page("Help", [*lines, PrintedLine(f"{self.legend}\n\n{ending}")])
        )

    def action_quit(self) -> None:
        self.screen.app.exit()
