"""Recording decisions without the review screen."""

import getpass
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import Self

import numpy as np

from hsadjudicate.errors import InputError
from hsadjudicate.formats.decisions import DecisionRow, read_decisions
from hsadjudicate.formats.input_file import InputFile, is_damaged
from hsadjudicate.history import Event, Kind, Mode
from hsadjudicate.keywords import Names, as_names, as_tags
from hsadjudicate.review import rules
from hsadjudicate.review.visibility import Viewer
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.loading import load_state
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import histories, is_model
from hsadjudicate.store.guidelines import in_force
from hsadjudicate.store.log import Choice, Edit, record_decisions
from hsadjudicate.store.outcomes import bases, count_conflicts
from hsadjudicate.store.posts import Post, find_posts, get_posts, in_chunks, posts_with_ids
from hsadjudicate.store.questions import list_questions, question_of
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.text import fold, listed

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Instruction:
    """What `decide` is told to do with one post."""

    label: str | None = None
    note: str = ""
    exclude: bool = False
    why: str = ""
    include: bool = False
    tag: tuple[str, ...] = ()
    untag: tuple[str, ...] = ()
    line: int | None = field(default=None, compare=False)
    """Where it stands in a table, if it comes from one."""

    @property
    def decides(self) -> bool:
        return self.exclude or self.label is not None

    @property
    def acts(self) -> bool:
        return self.decides or self.include or bool(self.tag or self.untag)

    def check(self) -> None:
        """Refuse an answer that contradicts itself."""
        if self.exclude and self.label is not None:
            raise InputError("An excluded post has no label. Give the label or exclude it.")
        if self.exclude and self.include:
            raise InputError("A post cannot be both excluded and included.")
        if self.why and not self.exclude:
            raise InputError("`why` is the reason for an exclusion, so it needs `exclude`.")
        if both := set(map(fold, self.tag)) & set(map(fold, self.untag)):
            raise InputError(f'The tag "{min(both)}" cannot be both added and removed.')


@dataclass(frozen=True)
class Replacing:
    """The posts on which a decision that differs is replaced or taken back."""

    posts: int = 0
    blind: int = 0
    """Of those posts, the ones that had a blind decision."""
    exclusions: int = 0
    """Of those posts, the ones that lose only exclusions."""


@dataclass(frozen=True)
class DecideOptions:
    """Who decides and how. A table's rows add to `answer`, and fill in its `note` and `why`."""

    viewer: Viewer
    tie_break: bool = False
    split: str | None = None
    answer: Instruction = field(default_factory=Instruction)
    confirm: Callable[[Replacing], object] | None = None
    """Is told before any decision is replaced, and may raise."""

    @classmethod
    def of(
        cls,
        *,
        adjudicator: str | None = None,
        split: str | None = None,
        note: str = "",
        exclude: bool = False,
        why: str = "",
        include: bool = False,
        tag: Names = None,
        untag: Names = None,
        tie_break: bool = False,
        blind: bool = False,
        confirm: Callable[[Replacing], object] | None = None,
    ) -> Self:
        if tie_break and blind:
            raise InputError("A tie-break weighs the other decisions, so it is not --blind.")
        # As in an audit, a blind answer given here is not followed by a look at the votes.
        viewer = Viewer(adjudicator_name(adjudicator), audit=blind, on_screen=False)
        if not all(map(as_tags, (*as_names(tag), *as_names(untag)))):
            raise InputError("A tag cannot be empty.")
        answer = Instruction(
            None, note, exclude, why.strip(), include, as_tags(tag), as_tags(untag)
        )
        return cls(viewer, tie_break, split, answer, confirm)


@dataclass(frozen=True)
class DecideSummary:
    adjudicator: str
    decided: int
    """The decisions recorded, exclusions among them."""
    conflicts: int
    """Of those posts, the ones on which another's decision differs."""
    unchanged: int
    """Answers that only repeated the adjudicator's own, which was kept as it is."""
    replaced: Replacing
    excluded: int = 0
    included: int = 0
    tags_added: int = 0
    tags_removed: int = 0
    blank_rows: int = 0
    unsaved_notes: int = 0
    """The rows that have a note, but no decision to keep it with."""


def adjudicator_name(given: str | None) -> str:
    """The name to record decisions under: the given one, else the login name."""
    try:
        name = (getpass.getuser() if given is None else given).strip()
    except (KeyError, OSError) as error:
        raise InputError("This account has no login name. Say who you are with --as.") from error
    if not name or ";" in name or not name.isprintable():
        raise InputError("An adjudicator's name must be printable text with no semicolon.")
    return name


def _find(store: Store, post_id: str, split: str | None, options: DecideOptions) -> Post:
    posts = find_posts(store, post_id, split)
    if not posts:
        where = "" if split is None else f' in split "{split}"'
        cause = f" It seems that {InputFile.damaged_id}" if is_damaged(post_id) else ""
        raise InputError(f'There is no post with id "{post_id}"{where}.{cause}')
    if len(posts) > 1:
        splits = listed(list(posts_with_ids(store, [post_id])[post_id].values()), "and")
        raise InputError(f'The id "{post_id}" is in the splits {splits}. Say which with --split.')
    number = posts[0].number
    if options.tie_break and not rules.can_break_tie(
        options.viewer, histories(store, [number])[number]
    ):
        raise InputError(f'Post "{post_id}" has no decisions, so there is no tie to break.')
    return posts[0]


@dataclass
class _Plan:
    choices: dict[int, Choice] = field(default_factory=dict)
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    replaced: list[list[Event]] = field(default_factory=list)
    """For each post that loses a decision, those that it loses."""

    @property
    def replacing(self) -> Replacing:
        return Replacing(
            len(self.replaced),
            blind=sum(any(e.mode is Mode.BLIND for e in lost) for lost in self.replaced),
            exclusions=sum(all(e.kind is Kind.EXCLUDE for e in lost) for lost in self.replaced),
        )

    def count(self, kind: Kind) -> int:
        return sum(edit.kind is kind for edits in self.edits.values() for edit in edits)


def _plan(store: Store, answers: Mapping[int, Instruction], options: DecideOptions) -> _Plan:
    viewer, tie_break = options.viewer, options.tie_break
    plan, guidelines = _Plan(), in_force(store)
    for chunk in in_chunks(answers):
        earlier, now = histories(store, chunk), bases(store, chunk)
        for post in chunk:
            given, history = answers[post], earlier[post]
            seen = viewer.visibility(history).history
            edits, lost = rules.tagging(seen, given.tag, given.untag), []
            for edit in rules.taking_back(seen) if given.include else ():
                edits.insert(0, edit)
                lost = seen.current(Kind.EXCLUDE)
                planned = Event("", edit.kind, "", viewer.name, "", supersedes=edit.supersedes)
                history = replace(history, events=(*history.events, planned))
            if given.decides:
                choice = rules.choose(
                    viewer, history, given.label, given.note, why=given.why, tie_break=tie_break
                )
                # A table that is read again neither contests a tie-break that came in between, nor
                # claims that its rows were checked against new guidelines.
                standing = history.by(viewer.name) if given.line and not tie_break else history
                checked = None if given.line else guidelines
                if new := rules.without_repeat(viewer, standing, choice, now[post], checked):
                    plan.choices[post] = new
                    lost += rules.replaced_by(viewer, history, new)
            if edits:
                plan.edits[post] = edits
            if lost:
                plan.replaced.append(lost)
    return plan


def _require_applying(store: Store, answers: Mapping[int, Instruction]) -> None:
    """Refuse to answer a follow-up on a post whose final labels close it."""
    posts = np.array([post for post, answer in answers.items() if answer.label], np.int64)
    if not (len(posts) and question_of(store).condition):
        return
    state = load_state(store)
    for post in get_posts(store, posts[state.is_closed(posts)][:1]).values():
        line, question = answers[post.number].line, state.question
        raise InputError(
            f'{f"Line {line}: " if line else ""}"{question.name}" is asked only if '
            f'{question.condition}, which post "{post.id}" is not. Change that answer first. '
            "Nothing was decided."
        )


def _record(
    store: Store, answers: Mapping[int, Instruction], options: DecideOptions
) -> DecideSummary:
    if options.confirm:  # Before the lock, as a person may take their time to answer.
        with store.reading():
            replacing = _plan(store, answers, options).replacing
        if replacing.posts:
            options.confirm(replacing)
    with store.writing():
        _require_applying(store, answers)
        plan = _plan(store, answers, options)
        record_decisions(store, options.viewer.name, plan.choices, edits=plan.edits)
        judged = (post for post, answer in answers.items() if answer.decides or answer.include)
        conflicts = count_conflicts(store, judged)
    if plan.choices and is_model(store, options.viewer.name):
        _log.warning(
            "%s is a model, so these labels are model-labelled, and are no audit answers.",
            options.viewer.name,
        )
    return DecideSummary(
        options.viewer.name,
        decided=len(plan.choices),
        conflicts=conflicts,
        unchanged=sum(answer.decides for answer in answers.values()) - len(plan.choices),
        replaced=plan.replacing,
        excluded=sum(choice.label is None for choice in plan.choices.values()),
        included=plan.count(Kind.INCLUDE),
        tags_added=plan.count(Kind.TAG),
        tags_removed=plan.count(Kind.UNTAG),
    )


def _answer_to(store: Store, spelling: str) -> str:
    try:
        return load_scheme(store).require(spelling)
    except InputError as error:
        for other in (each for each in list_questions(store) if each.scheme.find(spelling)):
            raise InputError(f"{error} Did you mean --question {quote(other.name)}?") from error
        raise


def decide(store: Store, post_id: str, label: str | None, options: DecideOptions) -> DecideSummary:
    answer = options.answer
    if label is not None:
        answer = replace(answer, label=_answer_to(store, label))
    answer.check()
    if not answer.acts:
        raise InputError("Give a label, or --exclude, --include, --tag or --untag.")
    if not answer.decides and (answer.note or options.tie_break):
        raise InputError("--note and --tie-break go with a label or --exclude.")
    post = _find(store, post_id, options.split, options)
    return _record(store, {post.number: answer}, options)


def _answer_in(row: DecisionRow, scheme: Scheme, every: Instruction) -> Instruction:
    exclude = row.exclude or every.exclude
    answer = Instruction(
        label=scheme.require(row.label) if row.label else None,
        note=row.note or every.note,
        exclude=exclude,
        # Beside a label, a column named why is the adjudicator's own, and no exclusion's reason.
        why=(row.why or every.why) if exclude else "",
        include=row.include or every.include,
        tag=as_tags([row.tag, *every.tag]),
        untag=as_tags([row.untag, *every.untag]),
        line=row.line,
    )
    answer.check()
    return answer


def decide_from(
    store: Store, path: Path, options: DecideOptions, encoding: str = "utf-8"
) -> DecideSummary:
    """Record what a table says, all or nothing. Rows that say nothing are skipped."""
    scheme = load_scheme(store)
    answers: dict[int, Instruction] = {}
    blank = noted = 0
    names = {question.id: question.name for question in list_questions(store)}
    own, acts = names.pop(store.question), options.answer.acts
    for row in read_decisions(
        path, encoding, ids_suffice=acts, question=own, others=[*names.values()]
    ):
        try:
            answer = _answer_in(row, scheme, options.answer)
            noted += bool(row.note.strip()) and not answer.decides
            if not answer.acts:
                blank += 1
                continue
            if options.split and row.split and row.split != options.split:
                raise InputError(f'The split is "{row.split}", but --split says "{options.split}".')
            rules_for_row = options if answer.decides else replace(options, tie_break=False)
            post = _find(store, row.id, row.split or options.split, rules_for_row).number
            if (first := answers.setdefault(post, answer)) != answer:
                raise InputError(
                    f'Line {first.line} gives post "{row.id}" another label, note or tag. Keep one.'
                )
        except InputError as error:
            raise InputError(f"{path} line {row.line}: {error} Nothing was decided.") from error
    return replace(_record(store, answers, options), blank_rows=blank, unsaved_notes=noted)
