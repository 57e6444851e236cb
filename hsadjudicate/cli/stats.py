"""The commands that give figures: `stats`, `compare`, `report`, `alt-test` and `raters quality`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import hsadjudicate
from hsadjudicate.cli.console import progress_bars, say, say_lines, terminal_width
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import (
    db_option,
    mask_option,
    open_project,
    options_of,
    question_option,
    questions_option,
    scope_options,
)
from hsadjudicate.report.document import Block
from hsadjudicate.report.options import ReportOptions
from hsadjudicate.report.terminal import COLUMNS, lines_of
from hsadjudicate.state.scope_options import ScopeOptions
from hsadjudicate.text import counted


def _say_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2 if sys.stdout.isatty() else None, allow_nan=False))


def _say_blocks(project: "hsadjudicate.Project", blocks: Iterable[Block], width: int) -> None:
    say_lines(lines_of(blocks, width))
    tell_next_step(project)


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


@click.command()
@db_option
@question_option
@scope_options
@click.option(
    "--brief/--full",
    default=None,
    help="The summary alone, or every table. Default: the summary on a terminal, else every table.",
)
@click.option("--json", "as_data", is_flag=True, help="Unrounded, for every rater and pair.")
@options_of(ReportOptions, "by", "cluster", "top", "margin")
def stats(db: Path, brief: bool | None, as_data: bool, top: int, **keywords: Any) -> None:
    """Print agreement figures with 95% intervals.

    The original view has the votes as imported. The resolved view puts the decisions in the
    reference's place. The estimated view, from an audit, is what deciding every post would give.

    With several questions it opens with a table of them all, and goes on with the first. A set has
    MASI alpha and each label's figures. A follow-up's agreement is among the votes that apply.

    --by round says whether agreement rose. --by an annotator's column gives the agreement within
    and between its groups, and scores each model against each group's majority.

    \b
    Example:
      hsadjudicate stats --split test --full
      hsadjudicate stats --by target --cluster author
      hsadjudicate stats --by round
      hsadjudicate stats --raters humans --json > agreement.json
    """
    if as_data and brief:
        raise click.UsageError("--json gives every figure, so leave out --brief.")
    project, has_groups = open_project(db), keywords["by"] is not None
    if as_data:
        _say_json(project.stats(**keywords))
        return
    if brief is None:  # The summary may have no room for what these options ask for.
        asks_for_more = _is_given("margin") or (_is_given("top") and not has_groups)
        brief = sys.stdout.isatty() and not asks_for_more
    width = min(terminal_width(), COLUMNS) if brief and not has_groups else terminal_width()
    _say_blocks(project, project.stats_tables(brief=brief, top=top, **keywords), width)


@click.command()
@click.argument("a")
@click.argument("b", required=False)
@db_option
@question_option
@options_of(ScopeOptions, "split", "where")
@options_of(ReportOptions, "cluster")
@click.option("--full", is_flag=True, help="Every interval and pattern, and not just one screen.")
@mask_option
@click.option("--json", "as_data", is_flag=True, help="Unrounded and unmasked.")
def compare(db: Path, full: bool, mask: Path | None, as_data: bool, **keywords: Any) -> None:
    """Say which of two models is better, and what goes with their errors.

    Both are scored on the posts that they share, against the reference as corrected so far, or
    else the final labels. Probabilities add AUC, the Brier score and calibration. With A alone, it
    gives that model's scores and errors. A or B may also be an annotator.

    \b
    Example:
      hsadjudicate compare bert llm --split test
      hsadjudicate compare llm --full
    """
    project = open_project(db)
    if as_data:
        _say_json(project.compare(**keywords))
        return
    width = terminal_width() if full else min(terminal_width(), COLUMNS)
    _say_blocks(project, project.compare_tables(full=full, mask=mask, **keywords), width)


@click.command()
@click.argument("out", type=click.Path(path_type=Path))
@db_option
@questions_option
@scope_options
@options_of(ReportOptions)
def report(out: Path, db: Path, **keywords: Any) -> None:
    """Write a report for a paper: OUT.html, OUT.md or OUT.tex.

    It opens with a summary of one page for each question. An appendix has the methods, and tables
    and figures for all posts and for each split. The figures are also saved as PDF and PNG in a
    folder beside it.

    \b
    Example:
      hsadjudicate report agreement.html
      hsadjudicate report agreement.tex --split test
    """
    project = open_project(db)
    with progress_bars() as bars:
        bars.add_task("Writing the report", total=None)
        written = project.report(out, **keywords)
    figures = f", and {counted(written.figures, 'figure')} in {written.folder}"
    say(f"Wrote {out}{figures if written.figures else ''}.")
    tell_next_step(project)


@click.command("alt-test")
@click.argument("model")
@db_option
@question_option
@click.option(
    "--epsilon",
    type=float,
    required=True,
    metavar="E",
    help="The lead that a human may keep, as the model is cheaper: 0.2 for experts, 0.15 for "
    "skilled annotators, 0.1 for a crowd.",
)
@scope_options
@click.option("--json", "as_data", is_flag=True, help="Unrounded, for every annotator.")
@options_of(ReportOptions, "top")
def alt_test(db: Path, model: str, as_data: bool, top: int, **keywords: Any) -> None:
    """Test whether MODEL could replace the annotators.

    It runs the published test, its balanced form, and both for a rater that always gives the
    commonest label. --raters chooses the humans. Sets are compared by their MASI distance.

    \b
    Example:
      hsadjudicate alt-test llm --epsilon 0.15
    """
    project = open_project(db)
    if as_data:
        _say_json(project.alt_test(model, **keywords))
    else:
        _say_blocks(project, project.alt_test_tables(model, top=top, **keywords), terminal_width())


@click.command()
@db_option
@question_option
@scope_options
@click.option("--json", "as_data", is_flag=True, help="Unrounded, for every annotator.")
@click.option(
    "--top", type=click.IntRange(min=1), metavar="N", help="Only the N worst, and a summary."
)
def quality(db: Path, as_data: bool, top: int | None, **keywords: Any) -> None:
    """List the annotators by their kappa against the others, worst first.

    Those with too few votes to rank come last. `review --alone NAME` lists the posts on which one
    of them stands alone. For a set, each kappa is pooled over its labels.

    \b
    Example:
      hsadjudicate raters quality --top 20
    """
    project = open_project(db)
    if as_data:
        _say_json(project.rater_quality(**keywords))
    else:
        _say_blocks(project, project.rater_quality_tables(top=top, **keywords), terminal_width())
