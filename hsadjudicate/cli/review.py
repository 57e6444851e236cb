"""`hsadjudicate review` and `hsadjudicate demo`."""

import sys
from pathlib import Path
from typing import Any

import click

import hsadjudicate
from hsadjudicate.cli.console import tell
from hsadjudicate.cli.next_step import tell_next_step, tell_step
from hsadjudicate.cli.options import (
    Command,
    as_option,
    db_option,
    db_or_demo,
    demo_path,
    filter_options,
    questions_option,
    scope_options,
    with_options,
)
from hsadjudicate.errors import InputError
from hsadjudicate.options import Between
from hsadjudicate.text import counted


def _screen_options(command: Command) -> Command:
    return with_options(
        command,
        as_option,
        click.option("--blind", is_flag=True, help="Hide each post's votes until you have chosen."),
        click.option(
            "--show",
            multiple=True,
            metavar="COLUMN",
            help="Put this column beside the post, now and next time. Repeatable.",
        ),
        click.option("--theme", type=click.Choice(["dark", "light"]), help="Default: dark."),
        click.option(
            "--mask",
            type=click.Path(path_type=Path),
            metavar="FILE",
            help="Mask the words in this file, one a line.",
        ),
        click.option(
            "--break-every",
            type=Between(0, 1440),
            metavar="MINUTES",
            help="Suggest a break this often.",
        ),
    )


def _open_screen(
    project: "hsadjudicate.Project",
    theme: str | None,
    mask: Path | None,
    break_every: float | None,
    **keywords: Any,
) -> None:
    from hsadjudicate.project.next_step import command
    from hsadjudicate.tui import app
    from hsadjudicate.tui.settings import load_settings

    settings = load_settings(theme, mask, break_every)
    session = project.review(**keywords)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "The review screen needs a terminal. In a script, use `queue` and `decide`."
        )
    if code := app.review(session, settings):
        raise click.exceptions.Exit(code)
    tell(f"{project.path}: {counted(session.worklist.remaining, 'post')} left in this list.")
    if not session.worklist.remaining or session.selection.audit:
        tell_next_step(project)
        return
    # The list may have been changed on the screen, but not whose share of the work it is.
    kept = ("question", "adjudicator", "shard", "overlap", "blind")
    share = {key: keywords.get(key) for key in kept}
    given = session.selection.keywords() | session.scope.keywords() | share
    tell_step(project.path, "go on with the list", command(given, "review"))


@click.command()
@db_option
@questions_option
@scope_options
@filter_options
@_screen_options
def review(db: Path, **options: Any) -> None:
    """Adjudicate posts in the terminal, with live agreement figures.

    Press ? there for the keys. With no filters, it opens where you left off.

    \b
    Example:
      hsadjudicate review --split test --against 2 --show parent
      hsadjudicate review --as ann2 --shard 2/3 --overlap 10 --blind
    """
    with hsadjudicate.open(db_or_demo(db) if options["audit"] else db) as project:
        _open_screen(project, **options)


@click.command()
@click.option(
    "--db",
    type=click.Path(path_type=Path),
    help="Where to keep the demo's project. Default: in your user data folder.",
)
@_screen_options
def demo(db: Path | None, **options: Any) -> None:
    """Try the review screen on a bundled sample of made-up posts.

    Nothing is downloaded.

    \b
    Example:
      hsadjudicate demo
    """
    path = db or demo_path()
    if db is None:
        path.parent.mkdir(parents=True, exist_ok=True)
    with hsadjudicate.Project.demo(path) as project:
        _open_screen(project, **options)
