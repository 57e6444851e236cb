"""`hsadjudicate export`, `release`, `merge` and `backup`: a project's work, passed to others."""

from pathlib import Path
from typing import Any

import click

from hsadjudicate.cli.console import csv_stdout, progress_bar, say, tell
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import (
    as_option,
    db_option,
    filter_options,
    open_project,
    options_of,
    question_option,
    questions_option,
    scope_options,
)
from hsadjudicate.exporting.release.options import ReleaseOptions
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.text import counted


@click.command()
@click.argument("out", type=click.Path(allow_dash=True, readable=False))
@db_option
@question_option
@options_of(ExportOptions)
@scope_options
@filter_options
@as_option
def export(out: str, db: Path, **keywords: Any) -> None:
    """Write each post's final label, with its votes and decisions.

    The format follows the extension, and - writes CSV to standard output. With no filter, every
    post is written, in the order of import. With --shard, decided means decided by you. With
    --all-questions, a post passes if it does for any question, but filters that name a rater
    are about the first.

    \b
    Example:
      hsadjudicate export gold.csv
      hsadjudicate export study.csv --all-questions
      hsadjudicate export votes.csv --long --all-rounds
      hsadjudicate export soft.parquet --split train --raters humans --shares
    """

    project = open_project(db)
    if out == "-":
        with csv_stdout() as stream:
            summary = project.export(stream, **keywords)
    else:
        with progress_bar("Exporting") as advance:
            summary = project.export(out, progress=advance, **keywords)
    for line in (summary.message, *summary.notices):
        tell(line)
    tell_next_step(project)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@db_option
@questions_option
@options_of(ReleaseOptions)
def release(folder: str, db: Path, **keywords: Any) -> None:
    """Write a folder to publish: labels, votes and a dataset card.

    DIR must be new or empty. People get random pseudonyms. Notes, tags, flags, file names and
    paths stay behind, and so do the posts' and annotators' columns and the votes' reasons unless
    you name them.

    \b
    Example:
      hsadjudicate release dataset --name "Forum replies" --column target
      hsadjudicate release ids-only --no-text --key pseudonyms.csv
    """
    project = open_project(db)
    with progress_bar("Writing the release") as advance:
        summary = project.release(folder, progress=advance, **keywords)
    for line in (summary.message, *summary.notices):
        tell(line)


_AUDIT_NEWS = {
    "taken": "Took the other copy's audit.",
    "grown": "Grew the audit to the other copy's size.",
    "different": "Warning: the copies drew different audits. This one keeps its own, and the other "
    "copy's answers count as ordinary decisions.",
}


@click.command()
@click.argument("other", metavar="OTHER.db", type=click.Path(path_type=Path))
@db_option
def merge(other: Path, db: Path) -> None:
    """Bring in another copy's decisions and audit, and the votes cast in it.

    OTHER.db is only read. Merging twice, or in another order, gives the same final labels.

    \b
    Example:
      hsadjudicate merge ann2.db
      hsadjudicate review --status conflict
    """
    project = open_project(db)
    merged = project.merge(other)
    votes = f"{counted(merged.votes, 'vote')}, " if merged.votes else ""
    say(
        f"Merged {votes}{counted(merged.decisions, 'decision')} and "
        f"{counted(merged.events - merged.decisions - merged.votes, 'other event')} from {other}."
    )
    if merged.audit in _AUDIT_NEWS:
        tell(_AUDIT_NEWS[merged.audit])
    for notice in merged.notices:
        tell(notice)
    for number in merged.guideline_versions:
        tell(
            "Kept a version of the guidelines from the other copy; this copy's stays in force. "
            f"`hsadjudicate guidelines --version {number}` prints it."
        )
    for name in merged.shared_names:
        tell(
            f'Warning: both copies added decisions under the name "{name}". Where they differ the '
            "post is a conflict. If these were two people, have each use --as with their own name."
        )
    if merged.conflicts:
        tell(f"In conflict: {counted(merged.conflicts, 'post')}.")
    tell_next_step(project)


@click.command()
@click.argument("out", required=False, type=click.Path(path_type=Path))
@db_option
def backup(out: Path | None, db: Path) -> None:
    """Write a consistent copy of the project, even while it is open.

    OUT is a new file or a folder. By default the copy goes beside the project, with the time in
    its name. The copy's path is printed.

    \b
    Example:
      hsadjudicate backup ann2.db
    """
    project = open_project(db)
    say(str(project.back_up(out)))
    tell_next_step(project)
