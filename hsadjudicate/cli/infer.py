"""`hsadjudicate fetch`, `infer` and `train`, which bring models' votes, and their progress."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import click

from hsadjudicate.cli.console import progress_bars, say, tell
from hsadjudicate.cli.importing import import_bar, import_options, show_import
from hsadjudicate.cli.next_step import tell_next_step, tell_step
from hsadjudicate.cli.options import (
    HeadedCommand,
    db_option,
    open_project,
    options_of,
    question_option,
)
from hsadjudicate.corpora import CORPORA
from hsadjudicate.errors import HsadjudicateError
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.inference.options import InferOptions, TrainOptions
from hsadjudicate.keywords import command_line, unused_name
from hsadjudicate.models.panels import PANELS
from hsadjudicate.models.progress import Advance, ProgressLog
from hsadjudicate.models.schedule import Schedule
from hsadjudicate.text import counted, one_line

LOG_SECONDS = 30
# The rate is of the recent past, because a resumed run begins with a burst of cached posts.
RATE_SECONDS = 20


class ConsoleProgress(ProgressLog):
    """A bar on a terminal; in a log, a line now and then."""

    def say(self, message: str) -> None:
        tell(message)

    def notify(self, notice: str) -> None:
        tell(notice)

    def confirm(self, what: str) -> None:
        tell(what)
        try:
            agreed = click.confirm("Go on?", err=True)
        except click.Abort:
            agreed = False
            tell("")
        if not agreed:
            raise HsadjudicateError("Nothing was sent. --yes goes ahead without asking.")

    def result(self, line: str) -> None:
        say(line)

    @contextmanager
    def importing(self) -> Iterator[Callable[[Path, float], None]]:
        with progress_bars() as bars:
            yield import_bar(bars)

    @contextmanager
    def task(self, title: str, posts: int) -> Iterator[Advance]:
        started = logged = time.monotonic()
        done = 0
        recent = deque([(started, done)])

        def advance(more: int) -> None:
            nonlocal done, logged
            done += more
            now = time.monotonic()
            recent.append((now, done))
            while len(recent) > 2 and recent[0][0] < now - RATE_SECONDS:
                recent.popleft()
            rate = (done - recent[0][1]) / max(now - recent[0][0], 1e-3)
            status = f"{one_line(title)}: {done:,} of {posts:,} posts, {rate:,.1f} a second"
            bars.update(bar, completed=done, description=status)
            if not sys.stderr.isatty() and now - logged >= LOG_SECONDS:
                tell(f"{status}, {timedelta(seconds=round((posts - done) / rate))} left")
                logged = now

        with progress_bars() as bars:
            bar = bars.add_task(one_line(title), total=posts)
            yield advance
        if posts:
            seconds = max(time.monotonic() - started, 1e-3)
            pace = f"{seconds:.0f} s, {posts / seconds:,.1f} a second"
            tell(f"{title}: {counted(posts, 'post')} in {pace}.")


@click.command()
@click.argument("name", metavar="CORPUS", type=click.Choice(list(CORPORA)))
@db_option
@click.option(
    "--from",
    "local",
    type=click.Path(path_type=Path),
    help="The corpus's file, or a folder or zip that holds its files, instead of a download.",
)
@click.option(
    "--panel",
    type=click.Choice(list(PANELS)),
    default="light",
    show_default=True,
    help="Whose precomputed votes on hasoc2019 to load, of those in this installation.",
)
@click.option(
    "--all-questions", is_flag=True, help="Also import its other tasks, each as a question."
)
def fetch(name: str, db: Path, local: Path | None, panel: str, all_questions: bool) -> None:
    """Download a public corpus and import it.

    CORPUS is hasoc2019, which comes with precomputed model votes, or hatecheck, a suite of test
    cases for your own models. No model is downloaded.

    \b
    Example:
      hsadjudicate fetch hasoc2019
      hsadjudicate fetch hasoc2019 --all-questions
      hsadjudicate fetch hatecheck --db hatecheck.db
    """

    project = open_project(db, missing_ok=True)
    fetched = project.fetch(
        name, from_=local, panel=panel, all_questions=all_questions, progress=ConsoleProgress()
    )
    show_import(fetched.imported)
    for line in fetched.lines:
        say(line)
    tell_next_step(project)


_OF_THE_MODELS = (
    "panel",
    "models",
    "fit_head",
    "prepare",
    "prompts",
    "base_url",
    "explain",
    "examples",
)


def _words_without_models(files: tuple[Path, ...], keywords: dict[str, Any]) -> list[str]:
    kept = {**keywords, **dict.fromkeys(_OF_THE_MODELS)}
    kept["seed"] = kept["seed"] if kept["sample"] else None
    reading = ImportOptions.words({**kept, "map": None, "split": None})
    return ["infer", *map(str, files), *reading, *InferOptions.words(kept)]


@click.command(cls=HeadedCommand)
@click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(path_type=Path))
@db_option
@question_option
@options_of(InferOptions)
@partial(import_options, without=("map", "split", "dry_run", "question"), hidden=True)
def infer(files: tuple[Path, ...], db: Path, **keywords: Any) -> None:
    """Import any files, then add the missing model votes.

    The models are those of --model, else of --panel, else those that the project already ran,
    else the paper panel. Stop it at any time: running it again does only what is missing.

    A follow-up is not asked where the model's own vote on the parent closes it, so run the parent
    first.

    With a FILE, it also takes the options that `hsadjudicate import --help` lists.

    \b
    Example:
      hsadjudicate infer posts.csv --panel mixed
      hsadjudicate infer --model nli=nli:facebook/bart-large-mnli
      hsadjudicate infer --model llm --split dev --sample 300
      hsadjudicate infer --question target --model bert
      hsadjudicate infer --model llm=api:llama3 --explain \\
        --base-url http://localhost:11434/v1
      hsadjudicate infer --model mine=./dir --map LABEL_0=NOT --map LABEL_1=HATE
    """
    from hsadjudicate.inference.voter import UnavailableError

    project = open_project(db, missing_ok=bool(files))
    try:
        project.infer(files, progress=ConsoleProgress(), **keywords)
    except UnavailableError as error:
        if error.panel:
            words = _words_without_models(files, keywords)
            error.args = (f"{error}\n  {command_line(db, words)} --panel {error.panel}",)
        raise
    except KeyboardInterrupt:
        tell("Stopped. The work so far is kept: run the same command to go on.")
        raise
    tell_next_step(project)


@click.command()
@click.argument("source")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new folder for the checkpoint.",
)
@db_option
@question_option
@options_of(TrainOptions)
@options_of(Schedule)
def train(source: str, out: Path, db: Path, **keywords: Any) -> None:
    """Fine-tune an encoder on the final labels, or on a rater's.

    SOURCE is a hub id or a folder. The new model never votes on a post that it was trained or
    validated on.

    \b
    Example:
      hsadjudicate train sentence-transformers/all-MiniLM-L6-v2 --out tuned
      hsadjudicate infer --model tuned=./tuned
      hsadjudicate train ./encoder --fit-on expert --out before
    """

    project = open_project(db)
    done = project.train(source, out, progress=ConsoleProgress(), **keywords)
    say(str(done))
    raters = (project.question(each).raters().rater for each in project.questions().question)
    name = unused_name("tuned", taken=set().union(*raters).__contains__)
    question = ["--question", keywords["question"]] if keywords["question"] else []
    tell_step(db, "add its votes", ["infer", *question, "--model", f"{name}={out}"])
