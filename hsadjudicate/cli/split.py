"""`hsadjudicate split`."""

import sys
from pathlib import Path
from typing import Any

import click

from hsadjudicate.cli.console import say, say_table, tell
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import db_option, open_project, options_of, questions_option
from hsadjudicate.errors import InputError
from hsadjudicate.splitting.options import SplitOptions
from hsadjudicate.text import one_line


def _confirm(warning: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"{one_line(warning)} To go ahead, pass --yes. Nothing was changed.")
    tell(one_line(warning))
    click.confirm("Go on?", abort=True, err=True)


@click.command()
@click.argument("shares", nargs=-1, metavar="[NAME=SHARE]...")
@db_option
@questions_option
@options_of(SplitOptions)
def split(shares: tuple[str, ...], db: Path, **keywords: Any) -> None:
    """Divide the posts into splits, with copies on one side.

    Each split gets its share of the posts and of each final label. The same command again keeps
    those splits, and places only the posts that have come since.

    \b
    Example:
      hsadjudicate split train=70 dev=10 test=20 --group author
      hsadjudicate split train=90 dev=10 --split train
      hsadjudicate split --from official.csv
    """
    project = open_project(db)
    summary = project.split(shares, confirm=_confirm, **keywords)
    header, *rows = summary.table()
    say_table(header, rows, right=range(1, len(header)))
    say(one_line(str(summary)))
    for notice in summary.notices:
        tell(one_line(notice))
    if not summary.dry_run:
        tell_next_step(project)
