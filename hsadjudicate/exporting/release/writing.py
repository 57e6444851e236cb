"""Writing a release. Only what is named here leaves the project; nothing is copied and filtered."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hsadjudicate.corpora import CORPORA
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.asked import Asked
from hsadjudicate.exporting.output import safe_folder, safe_output
from hsadjudicate.exporting.procedure import procedure
from hsadjudicate.exporting.release.answers import Answers
from hsadjudicate.exporting.release.card import Card
from hsadjudicate.exporting.release.card_texts import CardTexts, Describe, checked_posts
from hsadjudicate.exporting.release.croissant import croissant
from hsadjudicate.exporting.release.named_columns import releasable_columns
from hsadjudicate.exporting.release.notices import release_notices, release_warnings
from hsadjudicate.exporting.release.options import ReleaseOptions
from hsadjudicate.exporting.release.pseudonyms import Pseudonyms
from hsadjudicate.exporting.release.question_card import QuestionCard
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.exporting.release.tables import DataWriter, public_splits, with_final_label
from hsadjudicate.formats.writing import write_table
from hsadjudicate.records import Role
from hsadjudicate.report.questions_table import questions_table
from hsadjudicate.state.copy_groups import copies_across_splits
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.questions_table import gather_rows
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.set_statistics import gather_any
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import list_adjudicators
from hsadjudicate.store.export import names_on_record
from hsadjudicate.store.guidelines import list_versions, load_wording, version_numbers
from hsadjudicate.store.imported_files import has_unpaired_ticks, list_imported_files
from hsadjudicate.store.raters import list_raters
from hsadjudicate.store.rounds import list_rounds
from hsadjudicate.store.splits import list_splittings
from hsadjudicate.store.vote_columns import ColumnKind
from hsadjudicate.text import counted, fold


@dataclass(frozen=True)
class ReleaseSummary:
    folder: Path
    labelled: int
    """The posts with a final label, on any question."""
    unlabelled: int
    votes: int
    pseudonyms: Sequence[tuple[str, str]]
    """Each pseudonym with its person's name. It is private, and is not in the folder."""
    notices: Sequence[str]
    questions: int = 1

    @property
    def message(self) -> str:
        labels, votes = counted(self.labelled, "final label"), counted(self.votes, "vote")
        if self.questions > 1:
            labels = f"{counted(self.labelled, 'labelled post')}, {self.questions} questions"
        return f"Wrote {labels} and {votes} to {self.folder}."


def _refuse_names_as_labels(
    states: Sequence[QuestionState], people: set[str], keep: Sequence[str]
) -> None:
    """Labels are published as they are, and a tool's question may well be who answered."""
    is_private = Redactor(people, (), keep).is_private
    for state in states:
        if people >= set(state.scheme.labels) and any(map(is_private, state.scheme.labels)):
            raise InputError(
                f'The labels of "{state.question.name}" are the names of raters or adjudicators, '
                "which would undo their pseudonyms. Remove that question, or pass --keep-word."
            )


def _names_its_raters(state: QuestionState, people: set[str]) -> bool:
    """Whether its annotators are named after it, as the columns `target_a` and `target_b` are."""
    name, own = fold(state.question.name), [r for r in state.raters if r.role is Role.HUMAN]
    is_shared = len(own) > 1 and all(name in fold(rater.name) for rater in own)
    return is_shared and name not in map(fold, people)


def _redactor(store: Store, states: Sequence[QuestionState], options: ReleaseOptions) -> Redactor:
    """It knows the people of every question, released or not."""
    raters = (rater for each in store.each_question() for rater in list_raters(each))
    people = names_on_record(store) - {r.name for r in raters if r.role is Role.MODEL}
    if states[1:]:
        _refuse_names_as_labels(states, people, options.keep_words)
    files = [store.path.name, *(Path(file.name).name for file in list_imported_files(store))]
    # A zip's member follows it in brackets.
    files += [part for name in files for part in re.split(r" \(|\)$", name) if "." in part[1:-1]]
    keep = (*(label for state in states for label in state.scheme.labels), *options.keep_words)
    keep += tuple(state.question.name for state in states if _names_its_raters(state, people))
    return Redactor(people, [name for name in files if Path(name).suffix], keep)


def _card(answers: Answers, texts: CardTexts, names: Pseudonyms) -> QuestionCard:
    """Once the tables are written."""
    store, state = answers.store, answers.state
    posts, everyone = np.flatnonzero(state.included()), range(len(state.raters))
    return QuestionCard(
        state=state,
        column=answers.column,
        figures=gather_any(store, state, Scope(), top=1),
        made=answers.made,
        adjudicators=len(answers.adjudicators),
        wording=texts.wording,
        guideline_versions=len(list_versions(store)),
        version=version_numbers(store)[load_wording(store).key] if answers.versions else None,
        other_wordings=texts.versions,
        procedure=list(procedure(store, state, posts, everyone, names.rounds.__getitem__)),
        models=texts.models,
        has_unpaired_ticks=has_unpaired_ticks(store),
    )


def _copies(store: Store, original: QuestionState, public: QuestionState) -> dict[str, int]:
    """For each split with a released post, by its public name: those with a copy in another."""
    found = copies_across_splits(store, original, original.included())
    released = np.unique(original.split[original.included()])
    return {
        public.splits[number]: found.get(original.splits[number], 0)
        for number, _ in public_splits(public)
        if number in released
    }


def _check(states: Sequence[QuestionState], folder: Path, key: Path | None) -> None:
    if not with_final_label(states).any():
        raise InputError(
            "No post has a final label, so there is nothing to release. Decide some in "
            "`hsadjudicate review`, or see `hsadjudicate rule`."
        )
    if key and key.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"--key holds people's names, so it cannot be in {folder}.")
    if key and key.exists():
        raise InputError(f"{key} exists, and may be an earlier release's key. Choose another name.")


def write_release(
    store: Store,
    originals: Sequence[QuestionState],
    folder: Path,
    options: ReleaseOptions,
    describe: Describe,
    prefixes: Sequence[str],
    progress: Callable[[float], None],
) -> ReleaseSummary:
    """Call it while reading. The folder appears whole, or not at all.

    `describe` and `prefixes` come from the kinds of model, which a higher layer knows.
    """
    _check(originals, folder, options.key)
    redactor = _redactor(store, originals, options)
    asked = Asked.each(store, originals, Scope.of(raters=options.reasons or None))
    adjudicators = sorted({name for each in asked for name in list_adjudicators(each.store)})
    rounds = [each.name for each in list_rounds(store)[1:]]
    names = Pseudonyms.draw(originals, adjudicators, redactor, rounds)
    people = sorted((new, old) for old, new in [*names.people.items(), *names.adjudicators.items()])
    states = [names.apply(state, prefixes) for state in originals]
    questions = [Answers(each, states[n], names, n) for n, each in enumerate(asked)]
    with ExitStack() as drafts:
        if options.key:
            key = drafts.enter_context(safe_output(store, options.key))
            write_table(key, "csv", {"pseudonym": str, "name": str}, people)
        draft = drafts.enter_context(safe_folder(folder))
        data = DataWriter(questions, names, redactor, options)
        worded = [CardTexts.of(each, describe) for each in questions]
        quotations = checked_posts(data, worded, options.no_text)
        worded = [each.edited(lambda t: redactor.clean(quotations.without(t))) for each in worded]
        tables = data.write(draft, progress)
        layouts = {file.format for file in list_imported_files(store)}
        rows = gather_rows(store, states, [Scope()] * len(states)) if states[1:] else []
        card = Card(
            name=options.name,
            no_text=options.no_text,
            questions=[
                _card(each, words, names) for each, words in zip(questions, worded, strict=True)
            ],
            overview=questions_table(rows, with_open=False) if rows else None,
            tables=tables,
            withheld_ids=data.withheld_ids,
            citations=[corpus.credit for corpus in CORPORA.values() if corpus.layout in layouts],
            splittings=[
                each.sentence(lambda x: names.splits.get(x) or redactor.clean(x), redactor.clean)
                for each in list_splittings(store)
            ],
            copies=_copies(store, originals[0], states[0]),
        )
        metadata = croissant(card, draft, options.url)
        texts = {"README.md": card.markdown(), "croissant.json": json.dumps(metadata, indent=2)}
        for name, text in texts.items():
            (draft / name).write_text(f"{text.rstrip()}\n", encoding="utf-8", newline="\n")
        left_out = [
            name
            for name, kind in releasable_columns(store).items()
            if name not in data.named and (kind is ColumnKind.ANNOTATOR or not options.no_text)
        ]
    notices = [
        *release_warnings(card, data.votes.singling_out()),
        *release_notices(card, questions, left_out, redactor, quotations),
    ]
    if data.damaged_ids and options.no_text:
        notices.insert(
            0,
            f"A spreadsheet has damaged {counted(data.damaged_ids, 'id')} and lost digits, so "
            "nobody can find those posts without their text. Import the original file into a new "
            "project, and release that.",
        )
    labelled, unlabelled, votes = map(card.rows, ("labels", "unlabelled", "votes"))
    return ReleaseSummary(folder, labelled, unlabelled, votes, people, notices, len(states))
