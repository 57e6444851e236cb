"""Proposals for a layout that is recognised, whose columns need no guess."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from hsadjudicate.errors import InputError
from hsadjudicate.formats.file_question import FileQuestion
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.known import layout_of
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.importing.labels import scheme_of_files
from hsadjudicate.importing.suggestion.follow_ups import link
from hsadjudicate.importing.suggestion.labels import with_labels
from hsadjudicate.importing.suggestion.sample import Column, meaning
from hsadjudicate.importing.suggestion.steps import Proposal
from hsadjudicate.importing.suggestion.target import Target
from hsadjudicate.question import FIRST_NAME, Condition
from hsadjudicate.records import Record
from hsadjudicate.scheme import DEFAULT_SCHEME, EMPTY_SET, Scheme


class _AnyLabel(VoteParser):
    """Takes each spelling for a label, to learn which a file has."""

    def label(self, line: int, cell: str) -> str | None:
        return cell.strip() or None


class Export:
    """Some files' first records, as many as their options' `most_rows`."""

    def __init__(self, files: Sequence[InputFile], options: ImportOptions) -> None:
        self._files, self._options = files, options
        self.was_cut = False

    def proposal(self, targets: Sequence[Target]) -> Proposal:
        options = self._options
        asked = [] if options.label_column and not options.question else self._questions()
        if options.question:
            steps = self._steps(asked, targets)
            own = [x for x in steps if column_key(x.question or "") == column_key(options.question)]
            is_known = own and own[0].condition and own[0].condition.parent in _used(targets)
            if asked or not any(x.name == options.question for x in targets):
                return Proposal(own[0] if is_known else options)
            return Proposal(
                self._with_labels(next(x for x in targets if x.name == options.question))
            )
        if len(asked) < 2 and not any(question.multi for question in asked):
            return Proposal(self._with_labels(targets[0]))
        if any(question.name == FIRST_NAME and not question.multi for question in asked):
            options = self._with_labels(targets[0])
        steps = self._steps(asked, targets)
        if any(step.if_ for step in steps):
            return Proposal(steps[0], further=tuple(steps[1:]))
        return Proposal(replace(options, all_questions=True))

    def _records(self, scheme: Scheme, column: str | None) -> Iterator[Record]:
        for file in self._files:
            file = file.with_options(replace(file.options, label_column=column))
            most = file.options.most_rows
            records = layout_of(file).read(file, _AnyLabel(file, scheme))
            for count, record in enumerate(islice(records, most), 1):
                self.was_cut |= count == most
                yield record

    def _with_labels(self, target: Target) -> ImportOptions:
        options = self._options
        scheme = target.scheme or (not options.labels and scheme_of_files(self._files, options))
        records = self._records(scheme or DEFAULT_SCHEME, options.label_column)
        votes = Column("", [x.spelling for r in records for x in (*r.votes, *(r.unknown or ()))])
        if not votes.may_hold_labels:
            return options
        options = replace(options, multi=options.multi or bool(votes.sets and not scheme))
        return with_labels(options, [votes], [], scheme or None)

    def _questions(self) -> list[FileQuestion]:
        found: dict[str, FileQuestion] = {}
        for file in self._files:
            layout = layout_of(file)
            find = None if layout.is_read_whole else layout.questions
            for each in find(file.preview()) if find else ():
                found[each.name] = found.get(each.name, each).joined(each)
        return [x for x in found.values() if not x.problem and len(x.labels or x.spellings) > 1]

    def _answers(self, question: FileQuestion) -> dict[tuple[str, str, str], str]:
        found = {}
        with suppress(InputError):  # The import itself says what is wrong.
            for record in self._records(Scheme((), multi=True), question.column):
                found.update(
                    {(record.split, record.id, x.rater.name): x.label for x in record.votes}
                )
        return found

    def _steps(
        self, asked: Sequence[FileQuestion], targets: Sequence[Target]
    ) -> list[ImportOptions]:
        """One for each question, parents first. None if the layout knows its own follow-ups."""
        if len(asked) < 2 or any(x.condition or x.name == FIRST_NAME for x in asked):
            return []
        given = {question.name: self._answers(question) for question in asked}
        keys = list(dict.fromkeys(key for answers in given.values() for key in answers))
        columns = {x: Column(x, [its.get(key, "") for key in keys]) for x, its in given.items()}
        votes = {name: {"": column} for name, column in columns.items() if column.spellings}
        links = {child: (parent, its) for child, parent, its in link(votes, str, bool)}
        known = {
            question.name: target.name
            for question in asked
            for target in targets
            if target.scheme
            if column_key(question.column or "") in {*target.columns, column_key(target.name)}
        }
        order = [*(x.name for x in asked if x.name not in links), *links]
        names = {name: known.get(name, name) for name in order}
        if targets[0].has_posts and not targets[0].scheme:
            names[order[0]] = targets[0].name
        steps, options = list[ImportOptions](), self._options
        for question in sorted(asked, key=lambda x: order.index(x.name)):
            name, step = names[question.name], options
            if steps and not options.question:
                step = replace(step, labels=(), multi=False, ordinal=None, if_=None, mapping={})
            if question.name in links and question.name not in known and not step.if_:
                parent, opening = links[question.name]
                said = {meaning(x): x for x in columns[parent].label_spellings}
                labels = tuple(x for meant, x in said.items() if meant in opening.labels)
                fillers = (
                    x
                    for x in question.spellings
                    if meaning(x) in {"", opening.filler} - {EMPTY_SET}
                )
                mapping = {**dict.fromkeys(fillers, ""), **step.mapping}
                step = replace(step, if_=str(Condition(names[parent], labels)), mapping=mapping)
            column = step.label_column or (None if name == question.name else question.column)
            steps.append(replace(step, question=name, label_column=column))
        return steps


def _used(targets: Sequence[Target]) -> list[str]:
    return [target.name for target in targets if target.scheme]
