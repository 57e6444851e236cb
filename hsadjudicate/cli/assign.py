"""`hsadjudicate assign`."""

from pathlib import Path
from typing import Any

import click

from hsadjudicate.assigning.options import AssignOptions
from hsadjudicate.cli.console import progress_bar, say, say_table, tell
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import HeadedCommand, db_option, open_project, options_of


@click.command(cls=HeadedCommand)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@db_option
@options_of(AssignOptions)
def assign(names: tuple[str, ...], db: Path, **keywords: Any) -> None:
    """Share posts out among annotators, and write a file for each.

    Loads and the overlap between pairs are even, and the same seed gives the same result. Running
    it again keeps what was assigned, and adds what is lacking. No file is ever overwritten: further
    posts go into NAME-2.xlsx.

    \b
    Example:
      hsadjudicate assign ana ben cy --per-post 2 --out sheets
      hsadjudicate assign ana ben --per-post 2 --out more --take-from cy
      hsadjudicate assign ana ben --per-post 2 --out p --sample 50 --round pilot
    """
    project = open_project(db)
    with progress_bar("Writing the files") as advance:
        summary = project.assign(names, progress=advance, **keywords)
    say(summary.message)
    rows = [
        [x.name, *(f"{posts:,}" for posts in (x.new, x.assigned, x.done)), str(x.file or "")]
        for x in summary.people
    ]
    say_table(["annotator", "new", "assigned", "done", "file"], rows, right=[1, 2, 3])
    for line in summary.lines:
        say(line)
    for notice in summary.notices:
        tell(notice)
    tell_next_step(project)
