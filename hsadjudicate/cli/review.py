"""`hsadjudicate review`, `hsadjudicate annotate` and `hsadjudicate demo`."""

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
    mask_option,
    options_of,
    questions_option,
    scope_options,
    with_options,
)
from hsadjudicate.errors import InputError
from hsadjudicate.options import Between
from hsadjudicate.state.scope_options import ScopeOptions
from hsadjudicate.text import counted, visible


def _comfort_options(command: Command) -> Command:
    return with_options(
        command,
        click.option("--theme", type=click.Choice(["dark", "light"]), help="Default: dark."),
        mask_option,
        click.option(
            "--break-every",
            type=Between(0, 1440),
            metavar="MINUTES",
            help="Suggest a break this often.",
        ),
    )


def _screen_options(command: Command) -> Command:
    return with_options(
        command,
        as_option,
        click.option(
            "--blind",
            is_flag=True,
            help="Hide each post's votes until you have chosen. It makes decisions; to cast "
            "votes, use `annotate`.",
        ),
        click.option(
            "--show",
            multiple=True,
            metavar="COLUMN",
            help="Put this column beside the post, now and next time. Repeatable.",
        ),
        _comfort_options,
    )


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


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
    if not _has_terminal():
        raise InputError(
            "The review screen needs a terminal. In a script, use `queue` and `decide`."
        )
    if code := app.run(session, settings):
        raise click.exceptions.Exit(code)
    if session.selection.pattern:  # No command lists its posts.
        session.go_back()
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


def _confirm(question: str) -> bool:
    return _has_terminal() and click.confirm(visible(question), err=True)


@click.command()
@db_option
@click.option(
    "--as",
    "annotator",
    metavar="NAME",
    help="Who is voting. Default: whom `assign` made this file for, else the login name.",
)
@click.option(
    "--round",
    metavar="NAME",
    help="Only this round's assignments. If you have none, the round that your votes belong to.",
)
@click.option(
    "--question", metavar="NAME", help="Only this question, and any that opens it. Default: all."
)
@options_of(ScopeOptions, "split", "where")
@click.option(
    "--show", multiple=True, metavar="COLUMN", help="Put this column beside the post. Repeatable."
)
@_comfort_options
def annotate(
    db: Path, theme: str | None, mask: Path | None, break_every: float | None, **given: Any
) -> None:
    """Vote on posts in the terminal, with nobody's answer in view.

    It lists the posts that were assigned to you, or else all, in an order of your own. Each vote
    is saved at once. Press ? there for the keys.

    \b
    Example:
      hsadjudicate annotate --db ana.db
      hsadjudicate annotate --as ben --round pilot --show parent
    """
    from hsadjudicate.tui import app
    from hsadjudicate.tui.settings import load_settings

    settings = load_settings(theme, mask, break_every)
    with hsadjudicate.open(db) as project:
        work = project.annotate(confirm=_confirm, **given)
        if not _has_terminal():
            raise InputError("Annotating needs a terminal. To bring in votes, use `import`.")
        if code := app.run(work, settings):
            raise click.exceptions.Exit(code)
    done = work.total - work.remaining
    tell(f"{db}: {work.annotator} has done {done:,} of {counted(work.total, 'post')}.")
    if work.remaining:
        named = {
            "--as": given["annotator"],
            "--round": given["round"],
            "--question": given["question"],
        }
        flags = [*named.items(), *(("--show", name) for name in given["show"])]
        words = [word for flag in flags if flag[1] is not None for word in flag]
        tell_step(db, "go on with the list", ["annotate", *words, *ScopeOptions.words(given)])
    elif work.is_handed_copy:
        tell("Send this file back. `merge` takes its votes into the project.")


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
