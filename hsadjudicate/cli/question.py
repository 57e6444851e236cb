"""`hsadjudicate question`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hsadjudicate.cli.console import say, say_table
from hsadjudicate.cli.next_step import tell_next_step, tell_step
from hsadjudicate.cli.options import db_option, open_project
from hsadjudicate.text import counted, listed_some, one_line

if TYPE_CHECKING:
    from hsadjudicate.project.questions import QuestionWork


@click.group()
def question() -> None:
    """Add, list, rename or remove the questions asked of each post.

    Other commands take --question NAME. Without it they work on the first question, but review,
    report and release cover all.

    \b
    Example:
      hsadjudicate question list
    """


@question.command()
@click.argument("name")
@db_option
@click.option("--labels", required=True, metavar="A,B,...", help="Its labels, in order.")
@click.option("--multi", is_flag=True, help="An answer is a set of labels.")
@click.option("--ordinal", is_flag=True, help="The labels are a scale, in their order.")
@click.option(
    "--if", "if_", multiple=True, metavar="QUESTION=A,B", help="Ask it only after these answers."
)
def add(name: str, db: Path, **keywords: Any) -> None:
    """Ask another question of the posts.

    \b
    Example:
      hsadjudicate question add target --labels women,race,religion --multi \\
        --if label=HATE,OFFN
    """
    project = open_project(db)
    added = project.add_question(name, **keywords)
    when = f", asked if {added.condition}" if added.condition else ""
    labels = counted(len(added.scheme.labels), "label")
    say(f'Added "{added.name}": a {added.kind} of {labels}{when}.')
    is_raw = not project.questions()[["votes", "decided"]].to_numpy().any()
    if not (is_raw or "assigned" in project.raters()):
        words = ("review", "--question", added.name)
        tell_step(project.path, "import its votes, or answer it", words)
    else:
        tell_next_step(project)


@question.command("list")
@db_option
def list_(db: Path) -> None:
    """Show each question's kind, labels and numbers of votes and decisions.

    \b
    Example:
      hsadjudicate question list
    """
    project = open_project(db)
    rows = [
        [name, kind, listed_some(labels), condition or "", f"{votes:,}", f"{decided:,}"]
        for name, kind, labels, condition, votes, decided in project.questions().itertuples(False)
    ]
    say_table(["question", "kind", "labels", "if", "votes", "decided"], rows, right=[4, 5])
    tell_next_step(project)


@question.command()
@click.argument("old")
@click.argument("new")
@db_option
def rename(old: str, new: str, db: Path) -> None:
    """Give a question another name. Teammates' copies still merge.

    \b
    Example:
      hsadjudicate question rename label hate
    """
    project = open_project(db)
    project.rename_question(old, new)
    say(f'Renamed "{old}" to "{new}".')
    tell_next_step(project)


@question.command()
@click.argument("name")
@db_option
@click.option("--yes", is_flag=True, help="Do not ask.")
def remove(name: str, db: Path, yes: bool) -> None:
    """Remove a question, with its votes, after asking.

    Its decisions come back if it is added again with labels that allow them, which is the way to
    add a label or to change --if. A backup is written first.

    \b
    Example:
      hsadjudicate question remove target
    """

    def describe(work: "QuestionWork") -> str:
        votes, decided = counted(work.votes, "vote"), counted(work.decided, "post")
        return f'"{one_line(name)}", with {votes} and the decisions on {decided}'

    def ask(work: "QuestionWork") -> None:
        click.confirm(f"Remove {describe(work)}?", abort=True, err=True)

    project = open_project(db)
    removed = project.remove_question(name, confirm=None if yes else ask)
    say(f"Removed {describe(removed)}.")
    if removed.backup:
        say(f"The project is kept as it was in {removed.backup}.")
    tell_next_step(project)
