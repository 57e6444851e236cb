"""What an import did with each row, column and label, and the signs that it misunderstood them."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import starmap
from pathlib import Path
from statistics import median_low

import numpy as np

from hsadjudicate.formats.input_file import quoted
from hsadjudicate.formats.vote_parser import spellings_in_set
from hsadjudicate.question import Question
from hsadjudicate.records import Rater, Role
from hsadjudicate.scheme import EMPTY_SET, Scheme
from hsadjudicate.state.assigned import Progress
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import version_numbers
from hsadjudicate.store.ingest_results import ImportCounts, KeptColumn
from hsadjudicate.store.ingest_rounds import IngestRounds
from hsadjudicate.store.posts import repeated_texts
from hsadjudicate.store.raters import list_everyone
from hsadjudicate.store.rounds import list_rounds
from hsadjudicate.text import (
    aligned,
    counted,
    fold,
    label_count,
    listed,
    listed_some,
    one_line,
    votes_and_others,
)

_TIME = re.compile(r"\d{4}-\d\d-\d\d[T_ ]\d\d[-:]\d\d|^(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})\b")
_POSTS_SAMPLED = 2000
_NATURAL_REPEATS = 0.2
"""Corpora have retweets and spam. Ids that belong to the votes repeat half the texts or more."""
_MOST_LISTED = 12


@dataclass(frozen=True)
class Overlap:
    """`shared` counts the posts with two or more votes; `fewest` and `most` the votes on a post."""

    votes: int
    shared: int
    fewest: int
    most: int


def overlap(state: QuestionState) -> Overlap:
    votes = np.diff(state.patterns.starts)[state.pattern]
    shared = int(np.count_nonzero(votes > 1))
    return Overlap(int(votes.sum()), shared, int(votes.min()), int(votes.max()))


def _likeliest(name: str, others: Sequence[str]) -> str:
    return max(others, key=lambda other: SequenceMatcher(None, fold(name), fold(other)).ratio())


def warnings(state: QuestionState, raters: Sequence[Rater]) -> Iterator[str]:
    """`raters` are those of the imported files."""
    named = [rater for rater in state.raters if rater.role is not Role.UNKNOWN]
    if raters and len(named) > 1 and not (state.follow_up or overlap(state).shared):
        yield (
            f"There are {len(named):,} raters, but no post has two votes, so there is no agreement "
            "to measure. If they did label the same posts, import into a new project with an "
            "--id-column that their rows share."
        )
    people = [rater.name for rater in raters if rater.role is not Role.MODEL]
    if (parent := state.parent) is not None:
        above, own = (
            {r.name for r in x.raters + x.excluded if r.role is Role.HUMAN} for x in (parent, state)
        )
        strangers = [name for name in people if name in own - above]
        if strangers and (absent := sorted(above - own)):
            yield (
                f"{listed_some(map(quoted, strangers))} did not answer {parent.question.name}, so "
                "no answer there closes this question for them, and all their votes count. If they "
                "are its raters under other names, join each pair, as with `hsadjudicate raters "
                f"merge {shlex.join([_likeliest(strangers[0], absent), strangers[0]])}`."
            )
    if times := [quoted(name) for name in people if _TIME.search(name)]:
        yield (
            f"A rater's name is a time: {listed_some(times, most=3)}. One person may then count "
            "as several raters. If each file is one person's, import into a new project with "
            "--rater-per-file; otherwise check --rater-column, or use `hsadjudicate raters merge`."
        )
    for name in _majority_columns(members_of(state)) if people else ():
        is_reference = any(x.name == name and x.role is Role.REFERENCE for x in state.raters)
        yield (
            f"The {'reference' if is_reference else 'rater'} {quoted(name)} is only the "
            "annotators' majority, so agreement that includes it is too high. `hsadjudicate stats` "
            "gives the annotators' own first, and `hsadjudicate raters exclude` leaves it out."
        )


def _majority_columns(members: Sequence[Snapshot]) -> list[str]:
    """The raters who are only the annotators' majority, for each label of a set."""
    first, *others = members
    return [x for x in first.majority_columns if all(x in y.majority_columns for y in others)]


def spelled_labels(
    votes: Mapping[tuple[str, str, str], int], scheme: Scheme
) -> Counter[tuple[str, str]]:
    """The votes by (spelling, label). A set counts for each of its labels."""
    counts: Counter[tuple[str, str]] = Counter()
    for (_, spelling, answer), count in votes.items():
        if not scheme.multi or answer == EMPTY_SET:
            counts[spelling, answer] += count
            continue
        parts = {scheme.find_label(part): part for part in spellings_in_set(scheme, spelling)}
        for label in scheme.labels_in(answer):
            counts[parts.get(label, label), label] += count
    return counts


def repeats(store: Store, new_posts: range) -> Iterator[str]:
    """The warning, if many of these posts have the text of an earlier one."""
    size = min(len(new_posts), _POSTS_SAMPLED)
    sample = np.sort(np.random.default_rng(0).choice(len(new_posts), size, replace=False))
    pairs = repeated_texts(store, sample + new_posts.start)
    # Replies such as "yes" are a few texts that come up again and again.
    are_few = 2 * len({earlier for _, earlier in pairs}) < len(pairs) < size / 2
    if len(pairs) > max(1, _NATURAL_REPEATS * size) and not are_few:
        later, earlier = pairs[0]
        share = f"{len(pairs):,}" if size == len(new_posts) else f"about {len(pairs) / size:.0%}"
        yield (
            f"Texts repeat under other ids in {share} of the {counted(len(new_posts), 'new post')}"
            f", such as {quoted(earlier)} and {quoted(later)}. If those are one post, import into "
            "a new project with an --id-column that they share. If each file is one person's, "
            "pass --rater-per-file."
        )


@dataclass(frozen=True)
class RoundsMet:
    """The project's rounds in order, after an import of votes that have one.

    `replaced` counts the question's votes that no longer count, and `version` is the number of the
    guidelines that the new votes of --round were given.
    """

    names: tuple[str, ...]
    replaced: int
    version: int | None

    def parts(self) -> list[str]:
        replaced = f"A rater's latest vote counts, in place of {self.replaced:,} earlier."
        version = f"The new votes were cast under version {self.version} of the guidelines."
        return [*([replaced] if self.replaced else []), *([version] if self.version else [])]

    def line(self) -> str:
        order = ["`hsadjudicate rounds` can change that."] if self.names[1:] else []
        return one_line(
            " ".join([f"Rounds, in order: {_some(self.names)}.", *order, *self.parts()])
        )


def rounds_met(store: Store, rounds: IngestRounds) -> RoundsMet | None:
    if not rounds.are_met:
        return None
    names = tuple(each.name for each in list_rounds(store) if each.name)
    return RoundsMet(
        names, rounds.count_replaced(), version_numbers(store).get(rounds.version or "")
    )


def work_done(store: Store) -> tuple[str, ...]:
    """A line for each person who was assigned posts, with the figures of `raters list`."""
    questions = store.each_question()
    progress = Progress.of(store, load_state(questions[0]), questions)
    rows = [
        [name, f"{progress.done[rater]:,}", f"of {progress.assigned[rater]:,}"]
        for rater, name in sorted({(x.id, x.name) for x in list_everyone(store)})
        if progress.assigned[rater]
    ]
    rule = ", with every question answered that applies" if questions[1:] else ""
    return (f"Posts done{rule}:", *(f"  {line}" for line in aligned(rows, [1]))) if rows else ()


def column_warnings(column: KeptColumn) -> Iterator[str]:
    name, raters = quoted(column.name), listed_some(map(quoted, column.raters))
    if column.was_annotators:
        yield (
            f"An annotator now has several values in {name}, so it is kept with each vote from now "
            "on. Earlier votes have the value that their annotator had."
        )
    if column.differing:
        yield (
            f"The stored {name} of {raters or counted(column.differing, 'vote')} was kept, though "
            "a row has another. Pass --update to replace it."
        )
    elif raters:
        yield f"The {name} of {raters} was replaced, for their earlier votes too."
    if column.lacking:
        yield (
            f"Earlier imports have {counted(column.lacking, 'vote')} with no {name}. If their "
            "files have that column, import them again."
        )


def _column_lines(columns: Sequence[KeptColumn]) -> Iterator[str]:
    for whose, is_annotators in ("annotator", True), ("vote", False):
        if names := list({x.name: None for x in columns if x.is_annotators == is_annotators}):
            yield one_line(
                f"Kept with each {whose}: {_some(names)}. `hsadjudicate stats --by "
                f"{shlex.quote(names[0])}` compares the groups, and --where chooses one's votes."
            )


def _some(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _span(fewest: int, most: int) -> str:
    return counted(most, "vote") if fewest == most else f"{fewest:,} to {counted(most, 'vote')}"


@dataclass(frozen=True)
class FileSummary:
    """`columns` gives each column's use, and `votes` counts by (rater, spelling, label)."""

    path: Path
    layout: str
    rows: int
    skipped: Mapping[str, int]
    columns: Mapping[str, str]
    raters: tuple[Rater, ...]
    votes: Mapping[tuple[str, str, str], int]
    counts: ImportCounts
    notices: tuple[str, ...]
    unanswered: Mapping[str, int]
    """The words that stood where a follow-up was not asked."""

    def lines(self, scheme: Scheme) -> Iterator[str]:
        yield f"{self.path}: {self.layout}, {counted(self.rows, 'row')}"
        yield from _indented(self.parts(scheme))

    def parts(self, scheme: Scheme) -> dict[str, str]:
        counts, spelled = self.counts, spelled_labels(self.votes, scheme)
        splits = _some([f"{count:,} in {split}" for split, count in counts.new_posts.items()])
        changed = [
            counted(count, noun)
            for count, noun in (
                (counts.changed_texts, "text"),
                (counts.changed_votes, "vote"),
                (counts.changed_reasons, "reason"),
                (counts.changed_cells, "other value"),
            )
            if count
        ]
        answers = (*scheme.labels, EMPTY_SET) if scheme.multi else scheme.labels
        skipped = {
            **self.skipped,
            "exactly repeated": counts.repeats,
            "already in the project": counts.known,
            "with no new vote": counts.without_vote,
        }
        return {
            "Columns": self._columns(),
            "Raters": self._raters(),
            "Labels": "; ".join(filter(None, (_label(x, spelled) for x in answers))),
            "No vote": ", ".join(starmap(label_count, self.unanswered.items())),
            "Posts": splits and f"new: {splits}",
            "Votes": f"{counts.new_votes:,} new" if counts.new_votes else "",
            "Reasons": f"{counts.new_reasons:,} new" if counts.new_reasons else "",
            "Values": f"{counts.new_cells:,} new in kept columns" if counts.new_cells else "",
            "Changed": listed(changed, "and"),
            "Decided": counted(counts.decided, "post") if counts.decided else "",
            "Marked": f"{counted(counts.marked, 'post')} with a flag or tags"
            if counts.marked
            else "",
            "Skipped": ", ".join(f"{count:,} {why}" for why, count in skipped.items() if count),
        }

    def _columns(self) -> str:
        by_use = defaultdict(list)
        for name, use in self.columns.items():
            by_use[use].append(name)
        uses = sorted(by_use, key=lambda use: use in ("kept", "not kept"))
        return "; ".join(f"{_some(by_use[use])} → {use}" for use in uses)

    def _raters(self) -> str:
        cast: Counter[str] = Counter()
        for (name, _, _), count in self.votes.items():
            cast[name] += count
        named = [rater for rater in self.raters if rater.role is not Role.UNKNOWN]
        humans = [rater.name for rater in named if rater.role is Role.HUMAN]
        entries = []
        if len(humans) > _MOST_LISTED:
            named = [rater for rater in named if rater.role is not Role.HUMAN]
            counts = sorted(cast[name] for name in humans)
            entries.append(
                f"{len(humans):,} humans such as {humans[0]}, with {_span(counts[0], counts[-1])} "
                f"each (median {median_low(counts):,})"
            )
        if unknown := sum(cast[r.name] for r in self.raters if r.role is Role.UNKNOWN):
            entries.append(f"unknown raters ({counted(unknown, 'vote')})")
        each = _some([f"{r.name} ({r.role}, {counted(cast[r.name], 'vote')})" for r in named])
        return ", ".join(filter(None, [each, *entries]))


def _label(label: str, spelled: Mapping[tuple[str, str], int]) -> str:
    counts = {spelling: count for (spelling, its), count in spelled.items() if its == label}
    if not counts:
        return ""
    spellings = ", ".join(starmap(label_count, counts.items()))
    total = label_count(label, sum(counts.values()))
    return total if list(counts) == [label] else f"{total} (from {spellings})"


def _indented(parts: Mapping[str, str]) -> list[str]:
    return [one_line(f"  {name:<8} {text}") for name, text in parts.items() if text]


@dataclass(frozen=True)
class ImportSummary:
    """`posts`, `raters` and `overlap` are the project's afterwards, and `warnings` are about it.

    `raters` counts those who have a name, and `stale` the newly stale decisions. All is about one
    `question`, and any others that were read with it are `further`.
    """

    path: Path
    files: tuple[FileSummary, ...]
    question: Question
    posts: int
    raters: int
    has_unknown_raters: bool
    overlap: Overlap
    warnings: tuple[str, ...]
    stale: int
    dropped_votes: int
    dry_run: bool
    dropped_non_votes: int = 0
    repeats_texts: bool = False
    changed_labels: bool = False
    is_one_of_several: bool = False
    is_new_question: bool = False
    changed_kind: bool = False
    """Whether the question is new, or has become a set or a follow-up."""
    left_out: int = 0
    """The question's votes that do not apply, by their rater's own answer to its parent."""
    rounds: RoundsMet | None = None
    vote_columns: tuple[KeptColumn, ...] = ()
    further: tuple["ImportSummary", ...] = ()
    unread_questions: tuple[str, ...] = ()
    """What else the files answer, as their layouts know."""
    command: str | None = None
    """The commands, one a line, that were run in place of the user's, after --guess or a yes."""
    advice: str | None = None
    """A command that reads columns which look like votes, and were not read."""
    work: tuple[str, ...] = ()
    """After sheets, the lines that say how much each annotator has done."""

    def with_further(self, others: Sequence["ImportSummary"]) -> "ImportSummary":
        """As the summary of an import that went on to read these other questions."""
        every = (self, *others)
        return replace(
            self,
            further=(*self.further, *others),
            posts=max(each.posts for each in every),
            stale=sum(each.stale for each in every),
            is_one_of_several=any(each.is_one_of_several for each in every),
            unread_questions=() if others else self.unread_questions,
        )

    @property
    def scheme(self) -> Scheme:
        return self.question.scheme

    @property
    def votes(self) -> Counter[tuple[str, str, str]]:
        """All the files' votes, by (rater, spelling, label)."""
        every: Counter[tuple[str, str, str]] = Counter()
        for file in self.files:
            every.update(file.votes)
        return every

    @property
    def kept_columns(self) -> set[str]:
        return {name for file in self.files for name, use in file.columns.items() if use == "kept"}

    @property
    def labels(self) -> tuple[str, ...]:
        return self.scheme.labels

    @property
    def notices(self) -> list[str]:
        own = [f"{file.path}: {text}" for file in self.files for text in file.notices]
        notices = dict.fromkeys(map(one_line, (*own, *self.warnings)), "")
        for other in self.further:
            for notice in other.notices:
                notices.setdefault(notice, one_line(f"For {other.question.name}: "))
        return [*(start + text for text, start in notices.items()), *filter(None, [self.advice])]

    @property
    def hint(self) -> str | None:
        if not self.unread_questions:
            return None
        names = listed_some(map(quoted, self.unread_questions))
        return f"It also answers {names}. The same command with --all-questions reads them all."

    def _heading(self) -> str:
        question, scheme = self.question, self.scheme
        kind = "any of" if scheme.multi else "a scale of" if scheme.ordinal else "one of"
        condition = f"; asked if {question.condition}" if question.condition else ""
        what = "New question" if self.is_new_question else "Question"
        return one_line(f"{what} {question.name}: {kind} {_some(scheme.labels)}{condition}")

    def _not_applying(self) -> list[str]:
        if not (self.left_out and (condition := self.question.condition)):
            return []
        verb = "does" if self.left_out == 1 else "do"
        return [
            one_line(
                f"{counted(self.left_out, 'vote')} {verb} not apply, by the rater's own answer to "
                f"{condition.parent}: kept, but left out of the figures."
            )
        ]

    def _brief_lines(self) -> list[str]:
        """For a further question, of all its files together."""
        counts, unanswered = ImportCounts(), Counter[str]()
        for file in self.files:
            counts.new_posts += file.counts.new_posts
            counts.new_votes += file.counts.new_votes
            counts.changed_votes += file.counts.changed_votes
            counts.decided += file.counts.decided
            unanswered.update(file.unanswered)
        raters = tuple(dict.fromkeys(rater for file in self.files for rater in file.raters))
        whole = FileSummary(self.path, "", 0, {}, {}, raters, self.votes, counts, (), unanswered)
        parts = {**whole.parts(self.scheme), "Left out": "".join(self._not_applying())}
        parts["Rounds"] = " ".join(self.rounds.parts()) if self.rounds else ""
        return [self._heading(), *_indented(parts)]

    @property
    def lines(self) -> list[str]:
        lines = ["Read as:", *(f"  {x}" for x in self.command.split("\n"))] if self.command else []
        if self.is_one_of_several or self.scheme.multi:
            lines.append(self._heading())
        lines += (line for file in self.files for line in file.lines(self.scheme))
        size = f"{counted(self.posts, 'post')} and {counted(self.raters, 'rater')}"
        if self.has_unknown_raters:
            named = f", {counted(self.raters, 'named rater')}" if self.raters else ""
            size = f"{counted(self.posts, 'post')}{named} and votes by unknown raters"
        if self.is_one_of_several:
            size += f" for {one_line(self.question.name)}"
        if (overlap := self.overlap).votes:
            lines.append(
                f"Overlap: {overlap.shared:,} of {counted(self.posts, 'post')} with two or more "
                f"votes; {_span(overlap.fewest, overlap.most)} a post, {overlap.votes:,} in all."
            )
        lines += [self.rounds.line()] if self.rounds else []
        lines += _column_lines([x for each in (self, *self.further) for x in each.vote_columns])
        lines += self._not_applying()
        if self.changed_labels:
            lines.append(one_line(f"The labels are now {listed(self.labels, 'and')}."))
        if self.scheme.ordinal:
            lines.append(one_line(f"The labels are a scale: {' < '.join(self.labels)}."))
        lines += (line for other in self.further for line in other._brief_lines())
        if self.stale:
            lines.append(
                f"{counted(self.stale, 'decided post')} became stale. The decisions still count; "
                "see them with `hsadjudicate review --status stale`."
            )
        if self.dropped_votes or self.dropped_non_votes:
            removed = votes_and_others(self.dropped_votes, self.dropped_non_votes, "model vote")
            lines.append(
                f"Removed {removed} cast on the old text. `hsadjudicate infer` votes again."
            )
        lines += self.work
        if self.dry_run:
            return [*lines, f"Dry run: nothing was written. {self.path} would have {size}."]
        has_news = any(
            each.changed_labels
            or each.changed_kind
            or any(x.counts.changes for x in each.files)
            or any(x.has_changed for x in each.vote_columns)
            for each in (self, *self.further)
        )
        news = "" if has_news else "Nothing was new. "
        return [*lines, f"{news}{self.path} has {size}."]
