"""Options that several commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import hsadjudicate
from hsadjudicate.cli.console import tell
from hsadjudicate.keywords import DB_VARIABLE, DEFAULT_DB
from hsadjudicate.options import Flag, Options
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.scope_options import ScopeOptions
from hsadjudicate.text import listed_some

Command = Callable[..., None]

db_option = click.option(
    "--db",
    type=click.Path(path_type=Path),
    default=DEFAULT_DB,
    envvar=DB_VARIABLE,
    help=f"The project file. Default: ${DB_VARIABLE}, else {DEFAULT_DB}.",
)


def open_project(db: Path, *, missing_ok: bool = False) -> "hsadjudicate.Project":
    """The project, open until the command ends."""
    return click.get_current_context().with_resource(hsadjudicate.open(db, missing_ok=missing_ok))


def tell_if_first_only(project: "hsadjudicate.Project", question: str | None) -> None:
    """For an output that would pass for the whole project's."""
    if question is None and len(names := project.question_names) > 1:
        tell(f"This is about {names[0]}. --question NAME gives {listed_some(names[1:], 'or')}.")


def demo_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("hsadjudicate") / "demo.db"


def db_or_demo(db: Path) -> Path:
    """For the commands that the demo's screen suggests. It asks, as the folder may be wrong."""
    named = click.get_current_context().get_parameter_source("db") is not ParameterSource.DEFAULT
    if named or db.exists() or not sys.stdin.isatty() or not demo_path().exists():
        return db
    question = f"There is no project at {db}. Use the demo's made-up posts?"
    return demo_path() if click.confirm(question, err=True) else db


question_option = click.option("--question", metavar="NAME", help="Default: the first question.")
questions_option = click.option("--question", metavar="NAME", help="Default: every question.")

mask_option = click.option(
    "--mask",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Mask the words in this file, one a line.",
)

as_option = click.option(
    "--as", "adjudicator", metavar="NAME", help="Who is deciding. Default: the login name."
)


class HeadedOption(click.Option):
    """An option that the help lists under a heading."""

    def __init__(self, *arguments: Any, heading: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


class HeadedCommand(click.Command):
    """A command whose help lists its options under their headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "heading", "") or "Options", []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def with_options(command: Command, *options: Callable[[Command], Command]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def click_option(flag: Flag, **changes: Any) -> Callable[[Command], Command]:
    settings = {"cls": HeadedOption, "heading": flag.heading, "help": flag.help, **flag.settings}
    if flag.many:
        settings |= {"multiple": True, "help": f"{flag.help} Repeatable."}
    elif flag.default != ():
        settings["default"] = flag.default
    if flag.choices:
        settings["type"] = click.Choice(list(map(str, flag.choices)), case_sensitive=False)
    if flag.is_switch:
        settings["is_flag"] = True
    names = [flag.name, *settings.pop("also", ()), flag.keyword]
    return click.option(*names, metavar=flag.metavar or None, **settings | changes)


def options_of(declared: type[Options], *only: str) -> Callable[[Command], Command]:
    """Add the flags that a class declares, or `only` those with these keywords."""
    flags = [flag for flag in declared.flags().values() if flag.keyword in only or not only]
    return lambda command: with_options(command, *map(click_option, flags))


scope_options = options_of(ScopeOptions)
filter_options = options_of(Filter)
