"""Which questions an import fills. Each takes one reading of the files that answer it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hsadjudicate.errors import InputError
from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.known import layout_of
from hsadjudicate.formats.layouts.survey import answers_to
from hsadjudicate.formats.options import ImportOptions, rater_words
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.tables import file_kind
from hsadjudicate.formats.vote_parser import NO_ANSWERS
from hsadjudicate.importing.labels import NOT_KNOWN, labels_are_open, new_scheme
from hsadjudicate.importing.questions import is_unnamed
from hsadjudicate.question import FIRST_NAME, Question
from hsadjudicate.scheme import DEFAULT_SCHEME, EMPTY_SET, Scheme, label_key
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import answer_columns
from hsadjudicate.store.questions import find_question, list_questions, question_of
from hsadjudicate.text import counted, listed_some

_NO_OTHERS = (
    "Its layout ({}) knows no other question. Import each with --question NAME, or let --guess "
    "look for them."
)


@dataclass(frozen=True)
class Step:
    """One question's part of an import. `options.question` is None for the handle's own."""

    options: ImportOptions
    known: FileQuestion
    files: Sequence[InputFile]


def plan_steps(store: Store, inputs: Sequence[InputFile], options: ImportOptions) -> list[Step]:
    """In the order to take them. What is left out becomes a remark on the first file."""
    whole = None if options.question else next(_read_whole(inputs), None)
    if options.all_questions or whole:
        return _Survey(store, inputs, options).every_step(whole)
    step = Step(options, NOT_KNOWN, inputs)
    if options.question:
        step = _Survey(store, inputs, options).named_step()
    is_first = is_unnamed(store, options) if options.question else True
    has_labels = options.labels or options.counts or step.known.labels or step.known.spellings
    if options.multi and is_first and not has_labels and labels_are_open(store):
        # The default labels are no set's, so a project's first set takes what the files have.
        found = [answers_to(layout_of(x).read, x, options.label_column) for x in inputs]
        given = {spelling for each in found for spelling in each.spellings}
        spellings = tuple(sorted(x for x in given if label_key(x) not in NO_ANSWERS))
        step = replace(step, known=replace(step.known, spellings=spellings))
    return [step]


def _read_whole(inputs: Sequence[InputFile]) -> Iterator[FileQuestion]:
    """The questions that need no --all-questions. They have their names from a project."""
    for file in inputs:
        if (layout := layout_of(file)).is_read_whole and layout.questions:
            yield from layout.questions(file.preview())


class _Survey:
    """The files' questions, and which of the project's each is."""

    def __init__(self, store: Store, inputs: Sequence[InputFile], options: ImportOptions) -> None:
        self._store, self._inputs, self._options = store, inputs, options
        self._known: dict[str, FileQuestion] = {}
        self._columns: dict[InputFile, dict[str, str | None]] = {}
        for file in inputs:
            layout = layout_of(file)
            is_wanted = options.all_questions or options.question or layout.is_read_whole
            found = layout.questions(file.preview()) if layout.questions and is_wanted else ()
            self._columns[file] = {label_key(each.name): each.column for each in found}
            for each in found:
                key = label_key(each.name)
                self._known[key] = self._known.get(key, each).joined(each)
            if options.all_questions and not layout.questions:
                file.remarks.append(_NO_OTHERS.format(layout.name))
        self._own_name = question_of(store).name
        self._choices = [each for each in self._known.values() if not each.problem]
        self._asked = (
            find_question(store, options.question) if options.question else question_of(store)
        )

    def named_step(self) -> Step:
        """For --question alone."""
        options, main = self._options, self._main()
        if main and main.problem and not (self._asked or options.labels):
            raise self._inputs[0].error(
                None,
                f"{quoted(main.name)} cannot be read: {main.problem}. If it is a choice, list its "
                "labels with --labels.",
            )
        if main or options.label_column or options.counts or len(self._choices) != 1:
            return self._step(main or NOT_KNOWN, options, self._inputs)
        # The file's one question is meant, but its labels must not make a question of a typo.
        return replace(self._step(self._choices[0], options, self._inputs), known=NOT_KNOWN)

    def every_step(self, whole: FileQuestion | None) -> list[Step]:
        options = self._options
        main = self._known[label_key(whole.name)] if whole else self._main()
        if whole:
            options = replace(options, question=(self._filled(whole) or whole).name)
        steps = [self._further(each) for each in self._known.values() if each is not main]
        is_renamed = bool(main) and not options.question and is_unnamed(self._store, options)
        own = options.question or (main.name if main and is_renamed else self._own_name)
        steps = list(self._readable(steps, own))
        if main and not (options.multi or main.multi):
            mapping = {spelling: to for spelling, to in options.mapping.items() if to != EMPTY_SET}
            options = replace(options, mapping=mapping)
            for file in self._inputs:
                file.options = replace(file.options, mapping=mapping)
        if steps and is_renamed:
            options = replace(options, question=own)
        is_described = options.label_column or options.question or options.labels
        has_main = (
            file
            for file, columns in self._columns.items()
            if label_key((main or NOT_KNOWN).name) in columns or not columns
        )
        files = self._inputs if not steps or (is_described and not main) else list(has_main)
        if files:
            first = self._step(main or NOT_KNOWN, options, files)
            is_follow_up = options.if_ or first.known.condition
            steps.insert(len(steps) if is_follow_up else 0, first)
        return self._linked(steps)

    def _main(self) -> FileQuestion | None:
        """The one that the options are about. Only the first question may go unmatched by name."""
        options, first = self._options, list_questions(self._store)[0]
        is_first = self._asked == first if self._asked else is_unnamed(self._store, options)
        if main := self._named() or (self._default() if is_first else None):
            return main
        is_table = all(file_kind(file) != "jsonl" for file in self._inputs)
        has_columns = options.label_column or options.counts or (is_table and rater_words(options))
        is_known = options.question and (self._asked or options.labels)
        if is_known and len(self._choices) > 1 and not has_columns:
            columns = listed_some((quoted(each.column or "") for each in self._choices), "or")
            raise self._inputs[0].error(
                None,
                f"it has no question {quoted(options.question or '')}. Name its answers with "
                f"--label-column: {columns}.",
            )
        return None

    def _named(self) -> FileQuestion | None:
        """The one that the options name, or that their question was filled from before."""
        options = self._options
        if options.label_column:
            by_column = {column_key(x.column or ""): x for x in self._known.values()}
            return by_column.get(column_key(options.label_column))
        name = self._asked.name if self._asked else options.question or ""
        before = (x for x in self._known.values() if self._asked and self._filled(x) == self._asked)
        return self._known.get(label_key(name)) or next(before, None)

    def _default(self) -> FileQuestion | None:
        """The layout's own, else the first that has the question's labels, else any that may."""
        options, asked = self._options, self._asked
        if options.label_column or FIRST_NAME in self._known:
            return None if options.label_column else self._known[FIRST_NAME]
        is_open = not asked or labels_are_open(self._store.on(asked.id))
        scheme = asked.scheme if asked and not is_open else DEFAULT_SCHEME
        if options.labels:
            scheme = Scheme.of(options.labels, multi=True)
        mapped = set(map(label_key, options.mapping))
        free = [each for each in self._choices if not self._filled(each)]
        for each in free:
            given = [x for x in (*each.labels, *each.spellings) if label_key(x) not in mapped]
            if 2 * sum(bool(scheme.find(x)) for x in given) > len(given) or (mapped and not given):
                return each
        has_no_name = is_open and not options.question
        return free[0] if free and (has_no_name or len(self._choices) == 1) else None

    def _filled(self, known: FileQuestion) -> Question | None:
        """The project's question of this name, else the one whose votes came from this column."""
        store = self._store
        read = (
            question
            for question in list_questions(store)
            if column_key(known.column or "")
            in map(column_key, answer_columns(store.on(question.id)))
        )
        return find_question(store, known.name) or next(read, None)

    def _step(
        self, known: FileQuestion, options: ImportOptions, files: Sequence[InputFile]
    ) -> Step:
        for file in files:
            if column := self._columns[file].get(label_key(known.name)):
                file.options = replace(file.options, label_column=column)
        return Step(options, known, files)

    def _further(self, known: FileQuestion) -> Step:
        filled = self._filled(known)
        multi = filled.scheme.multi if filled else known.multi

        def for_it(options: ImportOptions, column: str | None) -> ImportOptions:
            return replace(
                options,
                question=filled.name if filled else known.name,
                label_column=column,
                labels=(),
                ordinal=None,
                multi=False,
                if_=None,
                counts={},
                out_of=None,
                reasons=(),
                mapping=_general(options.mapping, multi),
            )

        files = [
            file.with_options(for_it(file.options, columns[label_key(known.name)]))
            for file, columns in self._columns.items()
            if label_key(known.name) in columns
        ]
        for file in files:
            file.is_further = True
        return Step(for_it(self._options, known.column), known, files)

    def _readable(self, steps: Sequence[Step], taken: str) -> Iterator[Step]:
        for step in steps:
            known, name = step.known, step.options.question or ""
            problem, is_new = known.problem, not find_question(self._store, name)
            if label_key(name) == label_key(taken):
                problem = "the options give its name to another"
            elif not is_new:
                problem = ""
            elif not problem:
                try:
                    problem = "" if new_scheme(step.files, step.options, known) else "it is empty"
                except InputError:
                    answers = counted(len(known.spellings), "different answer")
                    problem = f"its {answers} cannot be a question's labels"
            if problem:
                self._inputs[0].remarks.append(
                    f"Left out {quoted(known.column or name)}: {problem}. If it is a choice, "
                    "import it with --question and --labels."
                )
            else:
                yield step

    def _linked(self, steps: Sequence[Step]) -> list[Step]:
        """With parents named as in the project, and no step keeping the columns of another."""
        names = {step.known.name: step.options.question or self._own_name for step in steps}
        uses = {column_key(x.known.column or ""): f"question {names[x.known.name]}" for x in steps}
        named = []
        for step in steps:
            for file in step.files if len(steps) > 1 else ():
                file.others_columns = uses
            if condition := step.known.condition:
                condition = replace(condition, parent=names.get(condition.parent, condition.parent))
            named.append(replace(step, known=replace(step.known, condition=condition)))
        return named


def _general(mapping: Mapping[str, str], multi: bool) -> dict[str, str]:
    """What --map says of every question: which words are no vote, and which are the empty set."""
    return {
        spelling: to
        for spelling, to in mapping.items()
        if (to == EMPTY_SET and multi) or (not to and spelling != "*")
    }
