"""`hsadjudicate import`, and the options and output that other importing commands share."""

import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hsadjudicate.cli.console import progress_bars, say, tell
from hsadjudicate.cli.next_step import tell_next_step
from hsadjudicate.cli.options import (
    Command,
    HeadedCommand,
    HeadedOption,
    click_option,
    db_option,
    open_project,
)
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.text import one_line

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem
    from rich.progress import Progress

    from hsadjudicate.importing.summary import ImportSummary


class _FormatOption(HeadedOption):
    """Looks its choices up when asked, so that other commands start without the readers."""

    @staticmethod
    def _choices() -> click.Choice[str]:
        from hsadjudicate.formats.layouts.known import import_formats

        return click.Choice(import_formats(), case_sensitive=False)

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        record = super().get_help_record(ctx)
        return record and (record[0], f"{record[1]} One of {', '.join(self._choices().choices)}.")

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        return self._choices()(value, self, ctx) if isinstance(value, str) else value

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        return self._choices().shell_complete(ctx, self, incomplete)


def import_options(command: Command, without: Collection[str] = (), **changes: Any) -> Command:
    """Add the options of `import`, `without` those that have these keywords."""
    for flag in reversed(ImportOptions.flags().values()):
        if flag.keyword not in without:
            kind = _FormatOption if flag.keyword == "format" else HeadedOption
            command = click_option(flag, cls=kind, **changes)(command)
    return command


def import_bar(bars: "Progress") -> Callable[[Path, float], None]:
    """A bar among these, which is told the file that is being read and the share done."""
    task = bars.add_task("Importing", total=1)
    return lambda file, done: bars.update(task, description=one_line(file.name), completed=done)


def show_import(summary: "ImportSummary") -> None:
    for line in summary.lines:
        say(line)
    for notice in summary.notices:
        tell(f"Warning: {notice}")
    if summary.hint:
        tell(summary.hint)


@click.command("import", cls=HeadedCommand)
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path)
)
@db_option
@import_options
def import_(files: tuple[Path, ...], db: Path, **keywords: Any) -> None:
    """Add posts and votes from files, all or nothing.

    Reads CSV, TSV, xlsx, JSON Lines and Parquet tables, HASOC, HateXplain, LeWiDi, our own exports,
    and exports of Label Studio, Prodigy, doccano, Argilla, Potato, CrowdFlower and MTurk. A file
    without text adds votes to posts that are already there. A folder stands for the files in it.
    The sheets that `assign` wrote need no options.

    \b
    Example:
      hsadjudicate import table.csv --guess
      hsadjudicate import sheets/
      hsadjudicate import data.csv --reference gold --rater a1 --predictions bert
      hsadjudicate import votes.csv --rater-column worker --label-column answer
      hsadjudicate import ana.csv ben.csv --rater-per-file
      hsadjudicate import export.json --all-questions
      hsadjudicate import data.csv --question target --labels women,race --multi \\
        --if label=HATE --rater 'ann*=target_*'
    """
    project = open_project(db, missing_ok=True)
    with progress_bars() as bars:
        advance = import_bar(bars)

        def confirm(suggestion: str) -> bool:
            bars.stop()
            tell(suggestion)
            is_wanted = click.confirm("Run it?", default=True, err=True)
            bars.start()
            return is_wanted

        can_ask = sys.stdin.isatty() and sys.stderr.isatty()
        summary = project.import_files(
            files, progress=advance, confirm=confirm if can_ask else None, **keywords
        )
    show_import(summary)
    if summary.dry_run:
        tell("Next, import them: the same command without --dry-run")
    else:
        tell_next_step(project)
