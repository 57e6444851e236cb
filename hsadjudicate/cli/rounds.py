"""`hsadjudicate rounds`."""

from pathlib import Path
from typing import Any

import click

from hsadjudicate.cli.console import say, say_table, tell
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import db_option, open_project, question_option, tell_if_first_only


@click.command()
@click.argument("order", metavar="[NAME...]", nargs=-1)
@db_option
@question_option
def rounds(order: tuple[str, ...], db: Path, **keywords: Any) -> None:
    """List the rounds of annotation, or put them in order.

    Where a rater voted on a post in several rounds, the latest counts. To change the order, name
    every round, from the first.

    \b
    Example:
      hsadjudicate rounds pilot second main
    """
    project = open_project(db)
    table = project.rounds(order, **keywords)
    if not any(table["round"]):
        say("The project has no rounds. `assign` and `import` start one with --round.")
    else:
        rows = [
            [name or "(none)", *(f"{n:,}" for n in counts), ", ".join(map(str, versions))]
            for name, *counts, versions in table.itertuples(False)
        ]
        say_table(list(table.columns), rows, right=[1, 2, 3, 4])
        if table.replaced.any():
            tell("A replaced vote is kept, but its rater's vote of a later round counts.")
        tell_if_first_only(project, keywords["question"])
    tell_next_step(project)
