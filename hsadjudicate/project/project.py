"""An open project, with a method for each command.

A method reads its keywords into typed options and calls one function of a layer below. It imports
that layer itself, so that no command waits for the libraries of the others.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO, TypeVar, cast

from pandas import DataFrame

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.assigning.options import AssignOptions
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.asked import Asked
from hsadjudicate.exporting.export import ExportSummary, export
from hsadjudicate.exporting.queue import QueueSummary, QueueTable
from hsadjudicate.exporting.release.options import ReleaseOptions
from hsadjudicate.formats.options import ExportOptions, ImportOptions
from hsadjudicate.inference.options import InferOptions, TrainOptions, check_import
from hsadjudicate.keywords import (
    Names,
    Pairs,
    PathName,
    as_list,
    as_names,
    as_pairs,
    as_path,
    as_paths,
    within,
)
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.models.schedule import Schedule
from hsadjudicate.project import questions, rater_columns, raters
from hsadjudicate.project.next_step import NextStep, next_step
from hsadjudicate.project.questions import QuestionWork
from hsadjudicate.project.raters import Disagreeing
from hsadjudicate.project.rounds import order_rounds, round_table
from hsadjudicate.project.rule import RuleSummary, set_rule
from hsadjudicate.question import Question
from hsadjudicate.report.document import Block
from hsadjudicate.report.marks import footnoted
from hsadjudicate.report.options import ReportOptions
from hsadjudicate.review import auditing, deciding, guidelines
from hsadjudicate.review.annotator_list import annotator_name
from hsadjudicate.review.annotator_session import AnnotatorSession
from hsadjudicate.review.blind_votes import BlindVotes, blind_answers_to_votes
from hsadjudicate.review.deciding import DecideOptions, DecideSummary, adjudicator_name
from hsadjudicate.review.session import Session
from hsadjudicate.scheme import DEFAULT_SCHEME, Scheme, as_spelling
from hsadjudicate.splitting.options import SplitOptions, as_shares
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.loading import Loaded, load_state
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.scope_options import WhereKeyword
from hsadjudicate.state.selection import select_on_any
from hsadjudicate.state.vote_hints import require_untelling
from hsadjudicate.store.database import WAIT_SECONDS, Store
from hsadjudicate.store.merge import MergeSummary, merge
from hsadjudicate.store.opening import creating, open_migrated
from hsadjudicate.store.questions import (
    list_questions,
    question_of,
    rename_question,
    require_question,
)
from hsadjudicate.store.schemes import load_scheme, save_scheme
from hsadjudicate.store.voting import RaterChange

if TYPE_CHECKING:
    from hsadjudicate.assigning.summary import AssignSummary
    from hsadjudicate.exporting.release.writing import ReleaseSummary
    from hsadjudicate.exporting.reports import ReportSummary
    from hsadjudicate.importing.summary import ImportSummary
    from hsadjudicate.inference.run import RunSummary
    from hsadjudicate.inference.training import TrainSummary
    from hsadjudicate.project.fetching import FetchSummary
    from hsadjudicate.report.alt_test import AltTestResults
    from hsadjudicate.report.comparison import ModelComparison
    from hsadjudicate.report.quality import QualityResults
    from hsadjudicate.splitting.summary import SplitSummary


_PLAIN_EXPORT = ExportOptions()


class _DryRunError(Exception):
    """Rolls the transaction back."""


_Method = TypeVar("_Method", bound=Callable[..., Any])


def _takes_question(method: _Method) -> _Method:
    """Give a method the keyword `question`, which does what `Project.question` does."""

    @wraps(method)
    def on_question(self: "Project", *given: Any, question: str | None = None, **more: Any) -> Any:
        return method(self if question is None else self.question(question), *given, **more)

    return cast(_Method, on_question)


class Project:
    """An open project. Keywords follow the commands' flags, and `--as` is `adjudicator`.

    It belongs to the thread that opened it. Each call sees what other programs have written.
    """

    def __init__(self, path: Path, wait: float) -> None:
        self.path = path
        self._wait = wait
        self._store: Store | None = None
        self._question: int | None = None
        self._loaded: Loaded = {}

    @classmethod
    def open(cls, path: PathName, wait: float = WAIT_SECONDS, *, missing_ok: bool = False) -> Self:
        """`wait` is how many seconds a write waits for another program's to end.

        With `missing_ok`, a project that is not there is created by the first import that succeeds.
        """
        project = cls(as_path(path), wait)
        if project.path.exists() or not missing_ok:
            project._store = open_migrated(project.path, wait)
        return project

    @classmethod
    def create(
        cls, path: PathName, labels: Names = None, *, ordinal: bool = False, multi: bool = False
    ) -> Self:
        """A project with no posts, and these labels or the default ones. Overwrites nothing."""
        scheme = Scheme.of(
            DEFAULT_SCHEME.labels if labels is None else as_list(labels), multi=multi
        )
        with creating(as_path(path)) as store:
            save_scheme(store, replace(scheme, ordinal=ordinal))
        return cls.open(path)

    def close(self) -> None:
        """Let go of the file. Everything is saved already."""
        if self._store is not None:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<hsadjudicate project {self.path}>"

    @property
    def scheme(self) -> Scheme:
        """The labels, in order, with their aliases and definitions."""
        return load_scheme(self.store)

    @property
    def store(self) -> Store:
        """The connection, for the layers below. It is no part of the public interface."""
        if self._store is None:
            self._store = open_migrated(self.path, self._wait)
        store = self._store
        if self._question is None:
            return store.each_question()[0]
        (store := store.on(self._question)).require_question()
        return store

    def question(self, name: str) -> Self:
        """The same open project, with every method working on this question."""
        found = require_question(self.store, str(name))
        other = copy(self)
        other._question = found.id
        return other

    @property
    def named(self) -> str | None:
        """The question that `question` chose, if any."""
        return question_of(self.store).name if self._question else None

    @property
    def question_names(self) -> list[str]:
        """In order."""
        return [question.name for question in list_questions(self.store)]

    def _named_or_all(self) -> list[Store]:
        return [self.store] if self._question else self.store.each_question()

    def questions(self) -> DataFrame:
        """A row for each question: question, kind, labels, if, votes and decided."""
        return questions.question_table(self.store)

    def add_question(
        self,
        name: str,
        labels: Names,
        *,
        multi: bool = False,
        ordinal: bool = False,
        if_: Pairs = None,
    ) -> Question:
        """Ask another question. With `if_`, such as `label=HATE,OFFN`, it is a follow-up."""
        return questions.add_question(self.store, name, labels, multi, ordinal, if_)

    def rename_question(self, old: str, new: str) -> None:
        """Give a question another name."""
        rename_question(self.question(old).store, new)

    def remove_question(
        self, name: str, *, confirm: Callable[[QuestionWork], object] | None = None
    ) -> QuestionWork:
        """Remove a question with its votes. `confirm` is told of those first, and may raise."""
        return questions.remove_question(self.question(name).store, confirm)

    def _state(self, store: Store) -> QuestionState:
        """Call it while reading."""
        if not all(state.is_current(store) for state in self._loaded.values()):
            self._loaded.clear()
        return load_state(store, self._loaded)

    @contextmanager
    def _reading_state(self) -> Iterator[QuestionState]:
        """The question as it is now. Every query in the block sees that same moment."""
        with self.store.reading():
            yield self._state(self.store)

    @contextmanager
    def _reading_all(self) -> Iterator[list[QuestionState]]:
        """The same for every question, unless one is named."""
        with self.store.reading():
            yield [self._state(store) for store in self._named_or_all()]

    @contextmanager
    def _reading_question(self, scope: Scope) -> Iterator[tuple[QuestionState, Scope]]:
        """`_reading_state`, with the scope settled on it, and only the votes that it chooses."""
        with self._reading_state() as state:
            scope = scope.settled(self.store, state)
            yield scope.with_its_votes(self.store, [state])[0], scope

    @contextmanager
    def _reading_questions(self, scope: Scope) -> Iterator[tuple[list[QuestionState], list[Scope]]]:
        """`_reading_all`, with a scope for each."""
        with self._reading_all() as states:
            each = zip(scope.for_each(states), states, strict=True)
            scopes = [own.settled(self.store, state) for own, state in each]
            yield scopes[0].with_its_votes(self.store, states), scopes

    @contextmanager
    def _importing(self, dry_run: bool = False) -> Iterator[Store]:
        """One transaction. A new project's file appears only if it succeeds."""
        try:
            with suppress(_DryRunError), ExitStack() as stack:
                if self._store is not None or self.path.exists():
                    store = self.store
                elif dry_run:
                    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
                    scratch = Path(stack.enter_context(folder))
                    store = stack.enter_context(creating(scratch / self.path.name))
                    store.path = self.path
                else:
                    store = stack.enter_context(creating(self.path))
                stack.enter_context(store.writing())
                yield store
                if dry_run:
                    raise _DryRunError
        except InputError as error:
            raise type(error)(f"{error} Nothing was imported.") from error

    @classmethod
    def demo(cls, path: PathName) -> Self:
        """Open the project at `path`, first filling it with the sample posts if it is new."""
        from hsadjudicate.project.demo import import_demo

        project = cls.open(path, missing_ok=True)
        if not project.path.exists():
            with project._importing() as store:
                import_demo(store)
        return project

    def import_files(
        self,
        files: PathName | Iterable[PathName],
        *,
        progress: Callable[[Path, float], None] = lambda file, done: None,
        confirm: Callable[[str], bool] | None = None,
        **keywords: Any,
    ) -> "ImportSummary":
        """Add posts and votes, all or nothing. `progress` is told a file and the share done.

        `confirm` is shown a command that would work better, and says whether to run that instead.
        """
        from hsadjudicate.formats.parts import open_parts
        from hsadjudicate.importing.suggestion.advice import AdvisedImport
        from hsadjudicate.importing.suggestion.trials import ImportJob

        options, paths = self._import_options(keywords), as_paths(files)
        with open_parts(paths) as parts:
            job = ImportJob.of_files(self.path, self._importing, paths, parts)
            return AdvisedImport(job, progress, confirm).run(options)

    def import_frame(self, df: DataFrame, **keywords: Any) -> "ImportSummary":
        """As `import_files`, from a DataFrame. A named index counts as a column."""
        from hsadjudicate.importing.suggestion.advice import AdvisedImport
        from hsadjudicate.importing.suggestion.trials import ImportJob

        options = self._import_options(keywords)
        return AdvisedImport(ImportJob.of_frame(self.path, self._importing, df)).run(options)

    def _import_options(self, keywords: dict[str, Any]) -> ImportOptions:
        options = ImportOptions.of(**keywords)
        return replace(options, question=self.named) if options.question is None else options

    def fetch(
        self,
        corpus: str,
        *,
        from_: PathName | None = None,
        panel: str = "light",
        all_questions: bool = False,
        progress: ProgressLog | None = None,
    ) -> "FetchSummary":
        """Import a public corpus with any precomputed votes. `from_` is a local copy."""
        from hsadjudicate.project.fetching import fetch

        local = None if from_ is None else as_path(from_)
        told = progress or ProgressLog()
        return fetch(self._importing, corpus, local, panel, all_questions, told)

    def infer(
        self,
        files: PathName | Iterable[PathName] = (),
        *,
        question: str | None = None,
        progress: ProgressLog | None = None,
        **keywords: Any,
    ) -> "list[RunSummary]":
        """Import any files, then add each model's missing votes. Also takes import's keywords."""
        from hsadjudicate.inference.infer import infer

        paths, told = as_paths(files), progress or ProgressLog()
        files_split = keywords.pop("split", None) if paths else None
        options = InferOptions.take(others := dict(keywords))
        reading = {**others, "map": keywords.get("map"), "split": files_split}
        check_import(paths, ImportOptions.of(**reading))
        reading["question"] = question = self.named if question is None else question

        def import_files() -> None:
            with told.importing() as advance:
                summary = self.import_files(paths, progress=advance, **reading)
            told.imported(summary.lines, summary.notices)

        return infer(self.path, question, options, told, import_files if paths else None)

    @_takes_question
    def train(
        self,
        source: PathName,
        out: PathName,
        *,
        progress: ProgressLog | None = None,
        **keywords: Any,
    ) -> "TrainSummary":
        """Fine-tune an encoder on the final labels or `fit_on`'s, into the new folder `out`."""
        from hsadjudicate.inference.training import train

        options, schedule = TrainOptions.take(keywords), Schedule.of(**keywords)
        told = progress or ProgressLog()
        return train(self.store, str(source), as_path(out), options, schedule, told)

    def assign(
        self,
        names: Names,
        *,
        progress: Callable[[float], None] = lambda done: None,
        **keywords: Any,
    ) -> "AssignSummary":
        """Share posts out, `per_post` people to each, and write their files in the folder `out`."""
        from hsadjudicate.assigning.assign import assign

        return assign(self.store, as_names(names), AssignOptions.of(**keywords), progress)

    @_takes_question
    def review(
        self,
        *,
        adjudicator: str | None = None,
        blind: bool = False,
        show: Names = None,
        **keywords: Any,
    ) -> Session:
        """What the review screen drives: a list of posts, and one adjudicator's place in it."""
        scope, selection = Scope.take(keywords), Filter.of(**keywords)
        name = adjudicator_name(adjudicator)
        return Session(
            self.store,
            name,
            scope,
            selection,
            blind,
            as_names(show),
            is_named=self._question is not None,
        )

    @_takes_question
    def annotate(
        self,
        annotator: str | None = None,
        *,
        round: object = None,
        show: Names = None,
        split: str | None = None,
        where: WhereKeyword = None,
        confirm: Callable[[str], bool] | None = None,
    ) -> AnnotatorSession:
        """What the screen for annotating drives: one person's posts, and their place among them.

        In a project that has assignments, `confirm` is asked whether a new name is meant.
        """
        return AnnotatorSession(
            self.store,
            annotator_name(self.store, annotator, confirm),
            Scope.of(split=split, where=where),
            None if round is None else str(round),
            as_names(show),
            is_named=self._question is not None,
        )

    @_takes_question
    def queue(self, **keywords: Any) -> DataFrame:
        """The posts that `review` would list, up to a `limit`: split, id, text, then the votes."""
        with self._queue(**keywords) as table:
            return DataFrame(table.rows(), columns=table.columns)

    @_takes_question
    def write_queue(self, stream: TextIO, *, raw: bool = False, **keywords: Any) -> QueueSummary:
        """`queue` as CSV, written a few rows at a time."""
        with self._queue(**keywords) as table:
            return table.write(stream, raw)

    @contextmanager
    def _queue(
        self, limit: int | None = None, adjudicator: str | None = None, **keywords: Any
    ) -> Iterator[QueueTable]:
        within("--limit", limit, 0)
        asked, selection = Scope.take(keywords), Filter.of(**keywords)
        with self._reading_question(asked) as (state, scope):
            if selection.audit:
                require_untelling(self.store, state, scope)
            posts = self._select([state], scope, selection.settled(), adjudicator)
            yield QueueTable(self.store, state, scope, selection, posts[:limit])

    def _select(
        self, states: list[QuestionState], scope: Scope, selection: Filter, adjudicator: str | None
    ) -> Ints:
        """In a shard, decided means decided by this adjudicator."""
        name = adjudicator_name(adjudicator) if selection.shard else None
        return select_on_any(self.store, states, scope, selection, name)

    @_takes_question
    def decide(self, id: object, label: object = None, **keywords: Any) -> DecideSummary:
        """Give one post a label or tags, or exclude it.

        Keywords: split, adjudicator, note, exclude, why, include, tag, untag, tie_break and blind.
        """
        given = None if label is None else as_spelling(label)
        return deciding.decide(self.store, str(id), given, DecideOptions.of(**keywords))

    @_takes_question
    def decide_from(
        self, file: PathName, *, encoding: str = "utf-8", **keywords: Any
    ) -> DecideSummary:
        """Record a table's decisions, all or nothing. It takes the keywords of `decide`."""
        options = DecideOptions.of(**keywords)
        return deciding.decide_from(self.store, as_path(file), options, encoding)

    def audit(self, size: int, *, seed: int | None = None) -> auditing.AuditSummary:
        """Draw a random sample of `size` posts, or grow it to that."""
        return auditing.draw_audit(self.store, size, seed)

    @_takes_question
    def export(
        self,
        out: PathName | TextIO,
        *,
        progress: Callable[[float], None] = lambda done: None,
        adjudicator: str | None = None,
        **keywords: Any,
    ) -> ExportSummary:
        """Write the labels to a file, or as CSV to a stream. `progress` is told the share done."""
        scope, selection = Scope.take(keywords), Filter.take(keywords)
        options = ExportOptions.of(**keywords)
        return self.export_listed(out, selection, scope, options, adjudicator, progress)

    def export_listed(
        self,
        out: PathName | TextIO,
        selection: Filter,
        scope: Scope,
        options: ExportOptions = _PLAIN_EXPORT,
        adjudicator: str | None = None,
        progress: Callable[[float], None] = lambda done: None,
    ) -> ExportSummary:
        """`export`, for a caller that holds a review's filter and scope instead of keywords."""
        if options.all_questions and self._question:
            raise InputError("--question and --all-questions do not go together. Leave out one.")
        with self._reading_question(scope) as (first, known):
            others = self._named_or_all()[1:]
            further = [self._state(each) for each in others if options.all_questions]
            states = [first, *known.with_its_votes(self.store, further)]
            posts = self._select(states, known, selection.settled(everything=True), adjudicator)
            names = [] if options.all_questions else [question_of(each).name for each in others]
            asked = Asked.each(self.store, states, known)
            return export(asked, names, out, posts, options, progress)

    @_takes_question
    def guidelines(
        self, file: PathName | None = None, *, define: Pairs = None, version: int | None = None
    ) -> guidelines.Guidelines:
        """Store any Markdown file and definitions given, and return them, or an earlier version."""
        definitions = as_pairs("--define", "LABEL=TEXT", define)
        if file is not None or definitions:
            if version is not None:
                raise InputError("--version only prints, so it takes no FILE and no --define.")
            markdown = None if file is None else as_path(file)
            guidelines.set_guidelines(self.store, markdown, definitions)
        return guidelines.get_guidelines(self.store, version)

    def merge(self, other: PathName) -> MergeSummary:
        """Bring in another copy's decisions, cast votes and audit. That copy is only read."""
        return merge(self.store, as_path(other))

    def back_up(self, target: PathName | None = None) -> Path:
        """Write a consistent copy, by default beside the project with the time in its name."""
        path = self.store.backup_path() if target is None else as_path(target)
        if path.is_dir():
            path /= self.store.backup_path().name
        self.store.back_up(path)
        return path

    backup = back_up

    def next_step(self, after: str, **given: Any) -> NextStep | None:
        """The command that most likely follows the one named, with the options `given` to it."""
        project = self if given.get("question") is None else self.question(given["question"])
        with project._reading_all() as states:
            return next_step(self.store, states, after, given)

    @_takes_question
    def raters(self) -> DataFrame:
        """A row for each rater: rater, role, votes, checkpoint and excluded.

        Once posts have been assigned, done and assigned follow.
        """
        return raters.rater_table(self._named_or_all())

    @_takes_question
    def rater_quality(self, **keywords: Any) -> list[dict[str, Any]]:
        """The annotators, worst first, as `raters quality --json` gives them."""
        return self._quality(Scope.of(**keywords)).as_json()

    @_takes_question
    def rater_quality_tables(self, *, top: int | None = None, **keywords: Any) -> list[Block]:
        """The sentences and tables that `raters quality` prints."""
        within("--top", top, 1)
        return footnoted(self._quality(Scope.of(**keywords)).blocks(top))

    def _quality(self, asked: Scope) -> "QualityResults":
        from hsadjudicate.state.quality import gather_quality
        from hsadjudicate.state.round_checks import with_rounds_checked

        with self._reading_question(asked) as (state, scope):
            return gather_quality(with_rounds_checked(self.store, state), scope)

    def rename_rater(self, old: str, new: str) -> None:
        """Give a rater another name."""
        raters.rename_rater(self.store, old, new)

    @_takes_question
    def count_non_votes(self, name: str) -> int:
        """A model's refusals and unreadable answers, which are removed with it."""
        return raters.count_non_votes(self._named_or_all(), name)

    @_takes_question
    def remove_rater(self, name: str, *, confirm: Callable[[int], object] | None = None) -> int:
        """Remove a rater and count its votes. `confirm` gets that count first, and may raise."""
        return raters.remove_rater(self._named_or_all(), name, confirm)

    def exclude_rater(self, name: Names, *, why: str = "") -> list[RaterChange]:
        """Take one rater, or several, out of every figure and rule. Their votes are kept."""
        return raters.set_exclusion(self.store, as_names(name), True, why)

    def include_rater(self, name: Names) -> list[RaterChange]:
        """Put one excluded rater back, or several."""
        return raters.set_exclusion(self.store, as_names(name), False)

    def merge_raters(
        self, into: str, other: str, *, keep: str | Callable[[Disagreeing], str] | None = None
    ) -> RaterChange:
        """Join `other` into `into`. `keep` gives the name whose vote counts where they differ."""
        return raters.merge_raters(self.store, into, other, keep)

    def describe_raters(
        self,
        name: Names = None,
        columns: Pairs = None,
        *,
        from_: PathName | None = None,
        encoding: str = "utf-8",
    ) -> DataFrame:
        """Give annotators values such as `country=north`, or a table's. Returns everyone's."""
        values = dict(as_pairs("`raters describe`", "COLUMN=VALUE", columns))
        if bool(values) != bool(names := as_names(name)) or (names and from_ is not None):
            raise InputError("Give a NAME and COLUMN=VALUE, such as ana country=north, or --from.")
        if from_ is not None:
            rater_columns.describe_from(self.store, as_path(from_), encoding)
        elif names:
            rater_columns.describe(self.store, dict.fromkeys(names, values))
        return rater_columns.column_table(self.store)

    def votes_from_blind(
        self,
        name: Names,
        *,
        round: str | None = None,
        confirm: Callable[[BlindVotes], object] | None = None,
    ) -> BlindVotes:
        """Turn these adjudicators' first blind answers into their votes."""
        given = "" if round is None else str(round)
        return blind_answers_to_votes(self.store, as_names(name), given, confirm)

    @_takes_question
    def rounds(self, order: Names = None) -> DataFrame:
        """A row for each round, after putting them in any `order` given."""
        if names := as_names(order):
            order_rounds(self.store, names)
        return round_table(self.store)

    @_takes_question
    def set_reference(self, name: str | None) -> None:
        """Make a human rater the reference, or with None have no reference."""
        raters.set_reference(self.store, name)

    @_takes_question
    def rule(
        self,
        name: str | None = None,
        model: str | None = None,
        *,
        min_share: float | None = None,
        max_error: float | None = None,
        split: str | None = None,
        where: WhereKeyword = None,
    ) -> RuleSummary:
        """Set the rule for final labels, if one is named: `default`, `majority` or `model`."""
        scope = Scope.of(split=split, where=where)
        change = set_rule(self.store, name, model, min_share, max_error, scope)
        with self._reading_state() as state:
            return RuleSummary.of(state, change)

    @_takes_question
    def stats(self, **keywords: Any) -> dict[str, Any]:
        """The figures of `stats --json`."""
        from hsadjudicate.report.as_json import as_json
        from hsadjudicate.state.set_statistics import gather_any

        options = ReportOptions.take(keywords, "margin", "by", "cluster")
        with self._reading_question(Scope.of(**keywords)) as (state, scope):
            results = gather_any(self.store, state, scope, by=options.by, cluster=options.cluster)
            return as_json(results, options.margin)

    @_takes_question
    def stats_tables(self, *, brief: bool = False, **keywords: Any) -> list[Block]:
        """The headings, sentences and tables that `stats --full` prints, or `stats --brief`."""
        from hsadjudicate.state.overview import stats_blocks

        options = ReportOptions.take(keywords, "top", "margin", "by", "cluster")
        with self._reading_questions(Scope.of(**keywords)) as (states, scopes):
            return stats_blocks(self.store, states, scopes, options, brief=brief)

    @_takes_question
    def report(self, out: PathName, **keywords: Any) -> "ReportSummary":
        """Write a report in HTML, Markdown or LaTeX, and its figures in a folder beside it."""
        from hsadjudicate.exporting.reports import write_report
        from hsadjudicate.inference.kinds import describe_models

        options = ReportOptions.take(keywords)
        with self._reading_questions(Scope.of(**keywords)) as (states, scopes):
            return write_report(self.store, states, as_path(out), scopes, options, describe_models)

    @_takes_question
    def compare(self, a: str, b: str | None = None, **keywords: Any) -> dict[str, Any]:
        """One model's scores and errors, or two side by side, as `compare --json` gives them."""
        return self._comparison(a, b, keywords).as_json()

    @_takes_question
    def compare_tables(
        self,
        a: str,
        b: str | None = None,
        *,
        full: bool = False,
        mask: PathName | None = None,
        **keywords: Any,
    ) -> list[Block]:
        """What `compare` prints. It masks the words of the file `mask`, or else of the settings."""
        from hsadjudicate.formats.settings_file import masked_words
        from hsadjudicate.masking import WordMask
        from hsadjudicate.report.comparison_text import in_full, one_screen

        masked = WordMask(masked_words(None if mask is None else as_path(mask))).alone
        found = self._comparison(a, b, keywords)
        return in_full(found, masked) if full else one_screen(found, masked)

    def _comparison(self, a: str, b: str | None, keywords: dict[str, Any]) -> "ModelComparison":
        from hsadjudicate.state.comparison import Comparing

        options, scope = ReportOptions.take(keywords, "cluster"), Scope.of(**keywords)
        if scope.raters is not None:
            raise InputError("`compare` takes no --raters, as it names its own.")
        with self._reading_question(scope) as (state, scope):
            comparing = Comparing(self.store, state, scope, options.cluster)
            return comparing.comparison([a] if b is None else [a, b])

    @_takes_question
    def alt_test(self, model: str, *, epsilon: float, **keywords: Any) -> dict[str, Any]:
        """Whether a model could replace the annotators, as `alt-test --json` gives it."""
        return self._alt_test(model, epsilon, Scope.of(**keywords)).as_json()

    @_takes_question
    def alt_test_tables(self, model: str, *, epsilon: float, **keywords: Any) -> list[Block]:
        """The verdict and the tables that `alt-test` prints."""
        options = ReportOptions.take(keywords, "top")
        return footnoted(self._alt_test(model, epsilon, Scope.of(**keywords)).blocks(options.top))

    def _alt_test(self, model: str, epsilon: float, asked: Scope) -> "AltTestResults":
        from hsadjudicate.state.alt_test import gather_alt_test

        with self._reading_question(asked) as (state, scope):
            return gather_alt_test(self.store, state, scope, model, epsilon)

    @_takes_question
    def votes(
        self,
        split: str | None = None,
        raters: Names = None,
        where: WhereKeyword = None,
        *,
        all_rounds: bool = False,
        **more: Any,
    ) -> DataFrame:
        """A row for each vote that applies and counts. `all_rounds` adds the earlier ones."""
        from hsadjudicate.exporting import frames

        asked = Scope.of(split=split, raters=raters, where=where, **more)
        with self._reading_question(asked) as (state, scope):
            return frames.votes(self.store, state, scope, all_rounds)

    @_takes_question
    def final_labels(
        self, split: str | None = None, where: WhereKeyword = None, **more: Any
    ) -> DataFrame:
        """Each post's final label and where it comes from."""
        from hsadjudicate.exporting import frames

        with self._reading_question(Scope.of(split=split, where=where, **more)) as (state, scope):
            return frames.final_labels(self.store, state, scope)

    @_takes_question
    def statistics(
        self,
        split: str | None = None,
        raters: Names = None,
        where: WhereKeyword = None,
        *,
        by: str | None = None,
        cluster: str | None = None,
        **more: Any,
    ) -> DataFrame:
        """The figures of `stats`, a row for each."""
        from hsadjudicate.exporting import frames
        from hsadjudicate.state.set_statistics import gather_any

        asked = Scope.of(split=split, raters=raters, where=where, **more)
        with self._reading_question(asked) as (state, scope):
            return frames.statistics(gather_any(self.store, state, scope, by=by, cluster=cluster))

    @_takes_question
    def split(
        self,
        shares: Pairs = None,
        *,
        confirm: Callable[[str], object] | None = None,
        **keywords: Any,
    ) -> "SplitSummary":
        """Divide the posts by `shares`, such as `{"train": 80, "test": 20}`, or as `from_` says.

        Posts leave a split only with `yes`, or after `confirm` is told of it. That may raise.
        """
        from hsadjudicate.splitting.split import split_posts

        options = SplitOptions.of(**keywords)
        return split_posts(self._named_or_all(), as_shares(shares), options, confirm)

    @_takes_question
    def release(
        self,
        folder: PathName,
        *,
        progress: Callable[[float], None] = lambda done: None,
        **keywords: Any,
    ) -> "ReleaseSummary":
        """Write a new folder that is ready to publish: data, a dataset card and croissant.json."""
        from hsadjudicate.exporting.release.writing import write_release
        from hsadjudicate.inference.kinds import KINDS, describe_models

        target, options = as_path(folder), ReleaseOptions.of(**keywords)
        prefixes = [kind.provenance_type.prefix for kind in KINDS]
        with self._reading_all() as states:
            return write_release(
                self.store, states, target, options, describe_models, prefixes, progress
            )
