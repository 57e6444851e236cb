"""The `hsadjudicate` command, and the one place where errors become messages and exit codes."""

from typing import Any

import click

from hsadjudicate.cli import (
    assign,
    decide,
    importing,
    infer,
    question,
    raters,
    review,
    rounds,
    sharing,
    split,
    stats,
)
from hsadjudicate.cli.console import prepare_output, tell, telling_warnings
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.version import VERSION

raters.raters.add_command(stats.quality)

TASKS: dict[str, list[click.Command]] = {
    "The core job": [importing.import_, review.review, sharing.export],
    "Get posts, questions and models' votes": [
        review.demo,
        infer.fetch,
        question.question,
        infer.infer,
        infer.train,
    ],
    "Have posts annotated": [assign.assign, review.annotate],
    "Decide, beside the screen": [
        decide.queue,
        decide.decide,
        decide.audit,
        decide.rule,
        decide.guidelines,
    ],
    "Measure": [
        stats.stats,
        stats.compare,
        stats.report,
        stats.alt_test,
        raters.raters,
        rounds.rounds,
    ],
    "Share": [split.split, sharing.release, sharing.merge, sharing.backup],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, commands in TASKS.items():
            with formatter.section(task):
                rows = [(f"{each.name:{width}}", each.get_short_help_str(100)) for each in commands]
                formatter.write_dl(rows)

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        prepare_output()
        return super().main(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with telling_warnings():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except HsadjudicateError as error:
            message, code = str(error), error.exit_code
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            message, code = f"{where}{error.strerror or error}.", HsadjudicateError.exit_code
        except UnicodeEncodeError as error:  # Bytes in an argument that the locale cannot read.
            message = f'"{error.object[:100]}" is not {error.encoding} text. Use a UTF-8 terminal.'
            code = InputError.exit_code
        tell(f"Error: {message}")
        raise click.exceptions.Exit(code)


@click.group(
    "hsadjudicate",
    cls=_Commands,
    commands=[command for commands in TASKS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="hsadjudicate")
def main() -> None:
    """Adjudicate disagreements between hate-speech labels and models, with live kappa.

    \b
    Example:
      hsadjudicate import posts.csv --guess
      hsadjudicate review
      hsadjudicate export gold.csv
    """
