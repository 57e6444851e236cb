"""`hsadjudicate queue`, `decide`, `audit`, `rule` and `guidelines`: deciding, off the screen."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hsadjudicate.cli.console import csv_stdout, say, say_lines, tell, terminal_width
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import (
    as_option,
    db_option,
    db_or_demo,
    filter_options,
    open_project,
    options_of,
    question_option,
    scope_options,
    tell_if_first_only,
)
from hsadjudicate.report.terminal import lines_of
from hsadjudicate.state.scope_options import ScopeOptions
from hsadjudicate.text import counted, listed

if TYPE_CHECKING:
    from hsadjudicate.review.deciding import DecideSummary, Replacing


@click.command()
@db_option
@question_option
@scope_options
@filter_options
@as_option
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Only the first N posts.")
@click.option("--raw", is_flag=True, help="Exact cells, with no guard against formulas.")
def queue(db: Path, **keywords: Any) -> None:
    """Print the posts to review as CSV, in order.

    With --audit, no votes are shown. With --shard, decided means decided by you.

    \b
    Example:
      hsadjudicate queue --split test --status undecided --limit 100 > todo.csv
    """
    project = open_project(db)
    with csv_stdout() as stream:
        written = project.write_queue(stream, **keywords)
    if not written.posts:
        tell("No posts pass. --disagreement all also lists those on which everyone agrees.")
    tell_if_first_only(project, keywords["question"])
    if written.guarded:
        tell(
            f"{counted(written.guarded, 'cell')} that a spreadsheet would run as a formula gained "
            "an apostrophe. --raw writes exact cells."
        )
    tell_next_step(project)


def _recorded(summary: "DecideSummary") -> str:
    made = {
        "decision": summary.decided - summary.excluded,
        "exclusion": summary.excluded,
        "inclusion": summary.included,
        "tag": summary.tags_added,
        "tag removal": summary.tags_removed,
    }
    return listed([counted(n, noun) for noun, n in made.items() if n] or ["0 decisions"], "and")


@click.command()
@click.argument("post_id", metavar="[ID]", required=False)
@click.argument("label", required=False)
@db_option
@question_option
@as_option
@click.option(
    "--from",
    "table",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A table with split, id, and any of label, note, exclude, why, include, tags and untag. "
    "All or nothing.",
)
@click.option("--split", metavar="NAME", help="The split, where an id is in several.")
@click.option("--note", default="", help="A note to keep with the decision.")
@click.option("--exclude", is_flag=True, help="Take the post out of the corpus.")
@click.option("--why", default="", metavar="TEXT", help="The reason to exclude it.")
@click.option("--include", is_flag=True, help="Take an excluded post back, whoever excluded it.")
@click.option("--tag", multiple=True, metavar="TAG", help="Add a tag. Repeatable.")
@click.option("--untag", multiple=True, metavar="TAG", help="Remove a tag. Repeatable.")
@click.option("--tie-break", is_flag=True, help="Settle a conflict, replacing everyone's decision.")
@click.option("--blind", is_flag=True, help="The labels were chosen without seeing any votes.")
@click.option("--encoding", default="utf-8", metavar="NAME", help="Of FILE. Default: utf-8.")
@click.option("--yes", is_flag=True, help="Do not ask before FILE replaces decisions.")
def decide(
    post_id: str | None,
    label: str | None,
    db: Path,
    table: Path | None,
    encoding: str,
    yes: bool,
    **keywords: Any,
) -> None:
    """Record decisions, exclusions and tags without the review screen.

    With --from, --exclude, --include, --tag and --untag apply to every row, and a column named
    after the question comes before `label`. Give a set as a;b, and the empty set as [].

    \b
    Example:
      hsadjudicate decide 1042 OFFN --split test --note "aimed at one person"
      hsadjudicate decide 1043 --exclude --why "not English"
      hsadjudicate decide 1044 --tag sarcasm
      hsadjudicate decide --from answers.csv --as ann2
    """

    acts = label is not None or any(keywords[key] for key in ("exclude", "include", "tag", "untag"))
    if (post_id is not None) if table else (post_id is None or not acts):
        raise click.UsageError(
            "Give either an ID and a LABEL, or --from FILE. In place of a LABEL, give --exclude, "
            "--include, --tag or --untag."
        )

    def confirm(replacing: "Replacing") -> None:
        blind = f", {replacing.blind:,} of them answered blind" if replacing.blind else ""
        lost = {
            "replaces another label on": replacing.posts - replacing.exclusions,
            "takes back the exclusion of": replacing.exclusions,
        }
        parts = [f"{what} {counted(posts, 'post')}" for what, posts in lost.items() if posts]
        tell(f"This {' and '.join(parts)}{blind}.")
        if table and not yes and sys.stdin.isatty():
            click.confirm("Go on?", abort=True, err=True)

    project = open_project(db)
    if table:
        summary = project.decide_from(table, encoding=encoding, confirm=confirm, **keywords)
    else:
        summary = project.decide(post_id, label, confirm=confirm, **keywords)
    say(f"Recorded {_recorded(summary)} as {summary.adjudicator}.")
    if keywords["include"] and not summary.included:
        tell("There was no exclusion to take back.")
    if keywords["untag"] and not summary.tags_removed:
        tell("There was no such tag to remove.")
    if keywords["tag"] and not summary.tags_added:
        tell("There was no new tag to add.")
    if summary.unchanged:
        say(f"Kept as they were, being repeats: {counted(summary.unchanged, 'decision')}.")
    if summary.blank_rows:
        tell(f"Skipped {counted(summary.blank_rows, 'row')} with no label.")
    if summary.unsaved_notes:
        tell(f"Not saved, for want of a label: {counted(summary.unsaved_notes, 'note')}.")
    if summary.conflicts:
        tell(
            f"Another adjudicator differs on {counted(summary.conflicts, 'post')}. A conflict has "
            "no final label until someone settles it with --tie-break."
        )
    tell_next_step(project)


@click.command()
@click.argument("size", metavar="N", type=click.IntRange(min=1))
@db_option
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="For the first draw. Default: 0."
)
def audit(size: int, db: Path, seed: int | None) -> None:
    """Draw a random sample of N posts, or grow it to N.

    Answering it gives the estimated view: what the figures would be if every post were
    adjudicated. Draw it after the models have voted, since their votes form its strata.

    \b
    Example:
      hsadjudicate audit 400 --seed 7
      hsadjudicate review --audit
    """
    project = open_project(db_or_demo(db))
    drawn = project.audit(size, seed=seed)
    say(
        f"The audit has {drawn.size:,} of {counted(drawn.covered, 'post')} (seed {drawn.seed}, "
        f"strata: {drawn.strata}), with {drawn.unanswered:,} to answer."
    )
    if drawn.size > size:
        tell("It can only grow. Stop answering whenever you like: the estimate uses what is done.")
    if drawn.outside:
        tell(f"Outside the audit, as they came after its draw: {counted(drawn.outside, 'post')}.")
    tell_next_step(project)


@click.command()
@click.argument("name", required=False, type=click.Choice(["default", "majority", "model"]))
@click.argument("model", metavar="[NAME]", required=False)
@db_option
@question_option
@click.option(
    "--min-share",
    type=float,
    metavar="S",
    help="A majority also needs this share of the annotators' votes, from 0.5 to 1.",
)
@click.option(
    "--max-error",
    type=float,
    metavar="E",
    help="The share of a model's labels that may be wrong, such as 0.05.",
)
@options_of(ScopeOptions, "split", "where")
def rule(name: str | None, db: Path, **keywords: Any) -> None:
    """Choose what is final where nobody has decided, or print it.

    By default that is a unanimous vote, else the reference's. With `majority`, the label of more
    than half of the annotators' votes is final too, and the queue keeps only the other posts. It
    follows new votes and exclusions, and records no decision.

    With `model`, posts that no person has labelled get that model's label, where the audit shows
    that it can be trusted. The rest stay in the queue. `default` takes both rules back.

    \b
    Example:
      hsadjudicate rule majority --min-share 0.8
      hsadjudicate rule model bert --max-error 0.05 --split train
    """
    project = open_project(db)
    say_lines(lines_of(project.rule(name, **keywords).blocks(), terminal_width()))
    tell_if_first_only(project, keywords["question"])
    tell_next_step(project)


@click.command()
@click.argument("markdown", metavar="[FILE]", required=False, type=click.Path(path_type=Path))
@db_option
@question_option
@click.option(
    "--define",
    "definitions",
    multiple=True,
    metavar="LABEL=TEXT",
    help="Set a label's definition. Repeatable.",
)
@click.option("--version", type=int, metavar="N", help="Print this version, not the present one.")
def guidelines(
    markdown: Path | None, db: Path, definitions: tuple[str, ...], **keywords: Any
) -> None:
    """Store the guidelines that reviewers see, or print them.

    FILE is Markdown. It is copied into the project, so it travels with every copy. Each change
    makes a new version, and each decision records the version that it was made under.

    \b
    Example:
      hsadjudicate guidelines guide.md --define "OFFN=Insults a person."
    """
    project = open_project(db)
    stored = project.guidelines(markdown, define=definitions, **keywords)
    if markdown or definitions:
        say(f"Stored as version {stored.version}. In the review screen, g shows it.")
    else:
        say(str(stored))
        if len(stored.versions) > 1:
            tell(f"This is version {stored.version} of {len(stored.versions)}. See --version.")
    tell_if_first_only(project, keywords["question"])
    if stored.outdated:
        tell(
            f"{counted(stored.outdated, 'post')} had a decision under another version. See them "
            "with `hsadjudicate review --status outdated`."
        )
    tell_next_step(project)
