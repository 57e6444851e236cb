"""`hsadjudicate raters`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hsadjudicate.cli.console import say, say_table, tell
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import (
    db_option,
    open_project,
    question_option,
    questions_option,
    tell_if_first_only,
)
from hsadjudicate.text import counted, one_line, votes_and_others

if TYPE_CHECKING:
    from hsadjudicate.project.raters import Disagreeing
    from hsadjudicate.review.blind_votes import BlindVotes


@click.group()
def raters() -> None:
    """List, judge, describe, exclude, merge, rename or remove raters.

    \b
    Example:
      hsadjudicate raters list
    """


@raters.command("list")
@db_option
@question_option
def list_(db: Path, **keywords: Any) -> None:
    """Show each rater's role, number of votes, and posts done and assigned.

    A post is done when its rater has answered every question that applies, or the one named.

    \b
    Example:
      hsadjudicate raters list
    """
    project = open_project(db)
    table = project.raters(**keywords)
    roles = table.role.where(~table.excluded, table.role + " (excluded)")
    counts = [name for name in ("votes", "done", "assigned") if name in table]
    shown = table.assign(role=roles, **{name: table[name].map("{:,}".format) for name in counts})
    header = ["rater", "role", *counts, "checkpoint"]
    say_table(header, shown[header].to_numpy().tolist(), right=range(2, 2 + len(counts)))
    tell_if_first_only(project, keywords["question"])
    if "done" in table and keywords["question"] is None and project.question_names[1:]:
        tell("Only done goes by every question that applies.")
    tell_next_step(project)


@raters.command()
@click.argument("old")
@click.argument("new")
@db_option
def rename(old: str, new: str, db: Path) -> None:
    """Give a rater another name.

    \b
    Example:
      hsadjudicate raters rename expert hasoc
    """
    project = open_project(db)
    project.rename_rater(old, new)
    say(f'Renamed "{old}" to "{new}".')
    tell_next_step(project)


@raters.command()
@click.argument("name")
@db_option
@questions_option
@click.option("--yes", is_flag=True, help="Do not ask.")
def remove(name: str, db: Path, yes: bool, **keywords: Any) -> None:
    """Remove a rater and its votes, after asking. Decisions stay.

    \b
    Example:
      hsadjudicate raters remove minilm
    """

    def describe(votes: int) -> str:
        return f'"{one_line(name)}" and its {votes_and_others(votes, non_votes)}'

    def ask(votes: int) -> None:
        click.confirm(f"Remove {describe(votes)}? This cannot be undone.", abort=True, err=True)

    project = open_project(db)
    non_votes = project.count_non_votes(name, **keywords)
    removed = project.remove_rater(name, confirm=None if yes else ask, **keywords)
    say(f"Removed {describe(removed)}.")
    tell_next_step(project)


@raters.command()
@click.argument("name", required=False)
@db_option
@question_option
@click.option("--none", "nobody", is_flag=True, help="Have no reference.")
def reference(name: str | None, db: Path, nobody: bool, **keywords: Any) -> None:
    """Make a human rater the reference. The former one becomes a human rater.

    \b
    Example:
      hsadjudicate raters reference ann1
    """

    if nobody == (name is not None):
        raise click.UsageError("Give either a rater's NAME or --none.")
    project = open_project(db)
    project.set_reference(name, **keywords)
    say("The project has no reference." if nobody else f'The reference is "{name}".')
    tell_if_first_only(project, keywords["question"])
    tell_next_step(project)


@raters.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@db_option
@click.option("--why", default="", metavar="TEXT", help="The reason, for the report's methods.")
def exclude(names: tuple[str, ...], db: Path, why: str) -> None:
    """Take raters out of every figure and rule. Their votes are kept.

    \b
    Example:
      hsadjudicate raters exclude ann7 --why "gave one label to every post"
    """
    project = open_project(db)
    changes = project.exclude_rater(names, why=why)
    for change in changes:
        say(f'Excluded "{change.name}", with {counted(change.votes, "vote")}.')
    tell("`hsadjudicate raters include` puts a rater back.")
    tell_next_step(project)


@raters.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@db_option
def include(names: tuple[str, ...], db: Path) -> None:
    """Put excluded raters back.

    \b
    Example:
      hsadjudicate raters include ann7
    """
    project = open_project(db)
    changes = project.include_rater(names)
    for change in changes:
        say(f'Included "{change.name}" again, with {counted(change.votes, "vote")}.')
    tell_next_step(project)


@raters.command()
@click.argument("into", metavar="A")
@click.argument("other", metavar="B")
@db_option
@click.option(
    "--keep", metavar="NAME", help="Whose vote counts where they differ: A's or B's name."
)
def merge(into: str, other: str, db: Path, keep: str | None) -> None:
    """Join rater B into A, where one person voted under two names.

    If they gave a post different labels, it asks whose to keep. The other vote is set aside in
    the project, and counts nowhere.

    \b
    Example:
      hsadjudicate raters merge ann1 Ann1
    """

    def ask(disagreeing: "Disagreeing") -> str:
        tell(str(disagreeing))
        names = click.Choice([into, other])
        question = one_line(f"Whose votes count there, {into} or {other}?")
        return str(click.prompt(question, type=names, show_choices=False, err=True))

    project = open_project(db)
    change = project.merge_raters(into, other, keep=keep or ask)
    say(f'Joined "{other}" into "{into}", with {counted(change.votes, "vote")}.')
    if change.differing:
        say(f'Kept the vote of "{change.kept}" on {counted(change.differing, "post")}.')
    tell_next_step(project)


@raters.command()
@click.argument("words", metavar="[NAME... COLUMN=VALUE...]", nargs=-1)
@db_option
@click.option(
    "--from",
    "from_",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="A table with a row for each annotator, and their names in the column rater.",
)
@click.option("--encoding", default="utf-8", metavar="NAME", help="Of FILE. Default: utf-8.")
def describe(words: tuple[str, ...], db: Path, **keywords: Any) -> None:
    """Set or show annotators' columns, for --by and --where.

    An empty VALUE removes it.

    \b
    Example:
      hsadjudicate raters describe ann1 ann2 country=north
    """
    project = open_project(db)
    names, columns = [x for x in words if "=" not in x], [x for x in words if "=" in x]
    table = project.describe_raters(names, columns, **keywords)
    say_table(list(table.columns), table.fillna("").to_numpy().tolist())
    tell_next_step(project)


@raters.command("from-blind")
@click.argument("names", metavar="NAME...", nargs=-1)
@db_option
@click.option("--round", metavar="NAME", help="The round that the votes belong to.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def from_blind(names: tuple[str, ...], db: Path, yes: bool, **keywords: Any) -> None:
    """Turn first answers in `review --blind` into votes.

    Those answers and their revisions then decide nothing. Other decisions stay, such as audit
    answers, and those that follow an undo once votes were in view. A backup is written first.

    \b
    Example:
      hsadjudicate raters from-blind ann1 ann2
    """

    def ask(planned: "BlindVotes") -> None:
        answers = counted(planned.votes.total(), "blind answer")
        click.confirm(f"Make votes of {answers}, which then decide nothing?", abort=True, err=True)

    project = open_project(db)
    made = project.votes_from_blind(names, confirm=None if yes else ask, **keywords)
    for name, votes in made.votes.items():
        stay = f", and still {counted(made.stay[name], 'decision')}" if made.stay[name] else ""
        say(f'"{name}" has {counted(votes, "new vote")}{stay}.')
    say(f"The project is kept as it was in {made.backup}.")
    tell_next_step(project)
