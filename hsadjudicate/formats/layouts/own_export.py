"""Reads back what `hsadjudicate export` wrote, with a row for each post or for each vote."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NoReturn

from hsadjudicate.errors import InputError
from hsadjudicate.formats import reasons
from hsadjudicate.formats.decisions import is_yes
from hsadjudicate.formats.export_columns import (
    COUNTS,
    DECISION,
    EXCLUDED,
    EXTRA,
    FINAL_SOURCE,
    FLAGGED,
    GUIDELINES,
    GUIDELINES_KEY,
    IN_EVERY_EXPORT,
    IN_EVERY_VOTE_EXPORT,
    JOINER,
    LEFT_OUT,
    OF_ANNOTATOR,
    OF_VOTE,
    OUTCOME,
    QUESTION,
    REASON,
    ROUND,
    ROUND_ORDER,
    SHARE,
    TAGS,
    UNKNOWN,
    UNKNOWN_SETS,
    VARYING,
    WHY,
)
from hsadjudicate.formats.input_file import ROUND_USE, UNKNOWN_IN_ROUND, InputFile, quoted
from hsadjudicate.formats.layouts import exported_questions
from hsadjudicate.formats.layouts.counts import CountColumns
from hsadjudicate.formats.layouts.exported_questions import ExportedQuestion
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.post_columns import PostColumns, open_posts
from hsadjudicate.formats.layouts.wide import (
    BY_MODEL,
    Found,
    RaterColumn,
    named_columns,
    own_column,
    rater_columns,
    rows_with_votes,
    without_model_labels,
)
from hsadjudicate.formats.options import rater_words, readings, round_name, wild_part
from hsadjudicate.formats.table import Row, after_prefix, column_key
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.history import EXCLUSION
from hsadjudicate.keywords import as_tags
from hsadjudicate.records import (
    MAX_UNKNOWN_VOTES,
    PEOPLE,
    ExportedDecision,
    ExportedMarks,
    Record,
    Role,
    Vote,
)
from hsadjudicate.text import fold, listed, listed_some

_Words = Sequence[tuple[str, Role]]

_DECIDED = ("adjudicated", "bulk", "conflict", "excluded")
_ROLES = {
    **{f"{role}_": role for role in (Role.REFERENCE, Role.HUMAN, Role.MODEL)},
    EXCLUDED: Role.HUMAN,
}
_BY_MAJORITY = (
    "Some of its final labels came from the majority rule, which is a setting of the project. "
    "`hsadjudicate rule majority` restores them, with the same --min-share if there was one."
)
_NO_ROUNDS = (
    "an export's own votes may be of any round. Put the new round's in columns of their own, and "
    "name those with --rater. To bring the rounds that a project has, export it with --long."
)
_ROLE_NAMES = {role.value: role for role in Role}
_NOT_KEPT = ("spelling", "final", "task", "worker", GUIDELINES, COUNTS, ROUND_ORDER, FINAL_SOURCE)
_OURS = {*IN_EVERY_VOTE_EXPORT, *_NOT_KEPT, "text"}
_FINAL_LEFT_OUT = (
    "a final label comes from a decision or a rule, which a row for each vote does not hold. "
    "Import an export without --long to bring those."
)


def recognise(start: FileStart) -> bool:
    return start.has_columns(*IN_EVERY_EXPORT)


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    question = exported_questions.question_read(file)
    if question and question.condition and not file.options.if_:
        file.remarks.append(
            f"There it was asked only if {question.condition}, and here it is asked of every post. "
            "An export with --all-questions brings that question too."
        )
    with open_posts(file) as table:
        if question and question.column:
            posts = PostColumns(exported_questions.own_part(table, question), parser)
            posts.label_columns.append(posts.table.require("final"))
        else:
            posts = PostColumns(table, parser)
            posts.uses |= exported_questions.further_columns(table)
        yield from _records(posts, question)


def _records(posts: PostColumns, question: ExportedQuestion | None) -> Iterator[Record]:
    """`question` is None in an export of one plain question."""
    table, parser, file, header = posts.table, posts.parser, posts.file, posts.table.header
    # The options that name columns are about the first question's.
    is_further = bool(question and question.column)
    outcome = {
        name: index
        for name in (*OUTCOME, FLAGGED, TAGS, WHY, VARYING)
        if (index := table.find(name)) is not None
    }
    own_labels = {
        name: index
        for index in posts.unassigned()
        if (name := after_prefix(DECISION, header[index]))
    }
    left_out_at = posts.take("votes that do not apply", None, LEFT_OUT) if question else None
    exported = _exported_raters(posts, question.excluded_models if question else ())
    names = {name for name, _, _ in exported.values()}
    words = [(word, role) for word, role in rater_words(file.options) if word not in names]
    for index in (*outcome.values(), *own_labels.values()):
        if is_further or not _is_named(file, words, header[index]):
            posts.assign(index, "decision")
    for index in posts.unassigned():
        if after_prefix(SHARE, header[index]):
            posts.assign(index, "not kept")
    counted = _counted_labels(posts)
    counts = CountColumns(posts, counted)
    sets_at = posts.take("votes", None, UNKNOWN_SETS) if question and question.multi else None
    file.has_unpaired_ticks = bool(question and question.has_unpaired_ticks)
    if is_further:
        parser.file_role = None
    raters = list(exported.values()) if is_further else _raters(posts, exported, words)
    columns = list(_with_reasons(posts, rater_columns(posts, raters)))
    added = {column.rater.name for column in columns if column.index not in exported}
    parser.may_leave_blanks = lambda name: name in added
    # The export's own votes are earlier work, and would pass for a round that repeats them all.
    if file.options.round or file.options.round_column:
        if not (added or is_further):
            raise file.error(None, _NO_ROUNDS)
        file.in_named_round = lambda name: name in added
    # Each rater's copy repeats these counts, and nothing would tell that they are the same votes.
    if is_a_copy := file.options.per_file and file.rater_name in added:
        posts.uses |= dict.fromkeys(counted, "not kept")
    posts.finish(EXTRA)
    # We quoted this file ourselves, and a post may look like any number of rows.
    table.is_row = None
    rows, brings_rule = table.rows, bool(question and question.min_share)
    if left_out_at is not None:
        rows = exported_questions.with_left_out(table, rows, left_out_at)
    voted = without_model_labels(posts, columns, rows_with_votes(parser, columns, rows))
    for line, cells, votes in voted:
        record = posts.record(line, cells, votes)
        if sets_at is None:
            unknown = counts.unknown_votes(line, cells)
        else:
            unknown = _unknown_sets(parser, line, cells[sets_at])
        if unknown and not is_a_copy:
            record = record._replace(unknown=unknown)
        stated = {name: cells[index] for name, index in outcome.items()}
        source, note = stated["source"].strip().lower(), ""
        if source in _DECIDED:
            labels = {name: cells[index] for name, index in own_labels.items()}
            decisions = _decisions(parser, line, stated, labels, is_further)
            # An exclusion belongs to the post, and came in with the first question.
            if not file.is_further or any(decision.label for decision in decisions):
                overruled = _overruled(parser, line, decisions, labels) if question else ()
                record = record._replace(decisions=(*overruled, *decisions))
        else:
            if source == "majority":
                if not (brings_rule or _BY_MAJORITY in file.remarks):
                    file.remarks.append(_BY_MAJORITY)
            elif source == "model":
                if BY_MODEL not in file.remarks:
                    file.remarks.append(BY_MODEL)
            # The check knows only the default rule, and counts every vote.
            elif stated["final"].strip() and not (
                brings_rule or (left_out_at and cells[left_out_at])
            ):
                earlier = [vote for vote in votes if vote.rater.name not in added]
                _check_final(parser, line, stated["final"], (*earlier, *(unknown or ())))
            if question:
                note = stated.get("note", "")
            elif stated.get("note"):
                file.notice(line, "a note is on a post with no decision, and was not imported.")
        if marks := _marks(file, record, stated, note):
            record = record._replace(marks=marks)
        yield record


def _unknown_sets(parser: VoteParser, line: int, cell: str) -> tuple[Vote, ...]:
    try:
        answers = [answer.strip() for answer in json.loads(cell or "[]")]
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise parser.file.error(line, f"{UNKNOWN_SETS} is no list. Export again.") from error
    if len(answers) > MAX_UNKNOWN_VOTES:
        raise parser.file.error(line, f"it has more than {MAX_UNKNOWN_VOTES:,} votes.")
    return tuple(filter(None, (parser.vote(line, parser.unknown_rater(), x) for x in answers)))


def _marks(
    file: InputFile, record: Record, stated: dict[str, str], note: str
) -> ExportedMarks | None:
    line, varying = record.line, tuple[str, ...]()
    if names := stated.get(VARYING):  # A column's name may hold the joiner.
        listing = fold(f"{JOINER}{names}{JOINER}")
        varying = tuple(x for x in record.extra or () if fold(f"{JOINER}{x}{JOINER}") in listing)
    flagged, cell = is_yes(file, line, FLAGGED, stated.get(FLAGGED, "")), stated.get(TAGS)
    try:
        tags = as_tags(cell) if cell else ()
    except InputError as error:
        raise file.error(line, f"a tag cannot be used. {error}") from error
    file.check_length(line, "the note", note)
    marks = flagged, tags, varying, note
    return ExportedMarks(*marks) if any(marks) else None


def _counted_labels(posts: PostColumns) -> dict[int, str]:
    """The columns unknown_LABEL, which count the votes whose rater is unknown."""
    header, found = posts.table.header, {}
    for index in posts.unassigned():
        if spelling := after_prefix(UNKNOWN, header[index]):
            if (label := posts.parser.find(spelling)) is None:
                raise posts.file.error(
                    None,
                    f"the column {quoted(header[index])} does not count "
                    f"{listed(posts.parser.scheme.labels)}. Pass the exported project's --labels.",
                )
            found[index] = label
    return found


def _is_named(file: InputFile, words: _Words, column: str) -> bool:
    """Whether an option asks for a column of decisions as votes. A pattern must say `decision`."""
    named = [name for word, _ in words for _, name in readings(word)]
    if file.options.per_file and file.options.label_column:
        named.append(file.options.label_column)
    return any(
        column_key(name) == column_key(column)
        or (
            column_key(name).startswith(column_key(DECISION))
            and wild_part(name, column) is not None
        )
        for name in named
    )


def _exported_raters(posts: PostColumns, excluded_models: Sequence[str]) -> dict[int, Found]:
    """The columns named ROLE_NAME, without their probabilities."""
    table, labels = posts.table, posts.parser.scheme.labels
    names = set(table.header)
    probabilities = {
        f"{name}_p_{label}"
        for name in names
        if all(f"{name}_p_{label}" in names for label in labels)
        for label in labels
    }
    found = {}
    for index in posts.unassigned():
        for prefix, role in _ROLES.items() if table.header[index] not in probabilities else ():
            if rater := after_prefix(prefix, table.header[index]):
                found[index] = (rater, Role.MODEL if rater in excluded_models else role, index)
                if prefix == EXCLUDED:
                    posts.file.excluded.add(rater)
    return found


def _raters(posts: PostColumns, exported: Mapping[int, Found], words: _Words) -> list[Found]:
    """The export's raters, those that options name, and whoever has filled in a column."""
    file, parser = posts.file, posts.parser
    named = {at: (name, role, at) for name, role, at in named_columns(posts, words)}
    found, chosen = {**exported, **named}, file.options.label_column
    if (role := parser.file_role) is None:
        if chosen and posts.table.find(chosen) in set(posts.unassigned()) - found.keys():
            file.remarks.append(
                f"An export does not say whose labels {quoted(chosen)} holds, so they are no "
                "votes. Name that column with --rater or --reference, or pass --rater-per-file."
            )
        return list(found.values())
    # --label-column may be meant for the other files of this import.
    at = posts.table.find(chosen) if chosen else None
    if at is None and (at := _filled_in(posts, role, named, found)) is None:
        return list(found.values())
    if chosen:
        at = posts.table.require(chosen)
    # The export's own raters are other people, so they keep their names.
    parser.file_role = None
    for name, _, index in list(found.values()):
        if name == file.rater_name and index != at:
            posts.assign(found.pop(index)[-1], "not kept")
    file.excluded.discard(file.rater_name)
    return list({**found, at: (file.rater_name, role, at)}.values())


def _filled_in(
    posts: PostColumns, role: Role, named: Mapping[int, Found], found: Mapping[int, Found]
) -> int | None:
    """The column of the file's rater. None if the export has it, being of their own project."""
    table = posts.table
    if own := [at for _, its_role, at in named.values() if its_role is role]:
        return own[0] if len(own) == 1 else None
    free = [
        at
        for at in posts.unassigned()
        if at not in found and not table.header[at].startswith((EXTRA, REASON))
    ]
    usual = table.find("label")
    has_its_own = any(its_role is role for _, its_role, _ in found.values())
    if has_its_own and usual not in free and not posts.holding_labels(free):
        return None
    return own_column(posts, usual if usual in free else None, free)


def _with_reasons(posts: PostColumns, columns: Sequence[RaterColumn]) -> Iterator[RaterColumn]:
    """The column ROLE_NAME has its reasons in reason_NAME, whatever an option calls the rater."""
    header = posts.table.header
    free = {after_prefix(REASON, header[at]): at for at in posts.unassigned()}
    for column in columns:
        names = filter(None, (after_prefix(prefix, header[column.index]) for prefix in _ROLES))
        at = free.pop(next(names, ""), None)
        yield column if at is None else replace(column, reason_at=posts.assign(at, reasons.USE))


def _answers(parser: VoteParser, line: int, cell: str) -> Iterator[str | None]:
    """An adjudicator's, of which copies of a project may have several. None is an exclusion."""
    for part in cell.split(JOINER if parser.scheme.multi else JOINER.strip()):
        if part.strip() == EXCLUSION:
            yield None
        elif answer := parser.label(line, part):
            yield answer


def _overruled(
    parser: VoteParser, line: int, current: Sequence[ExportedDecision], own_labels: dict[str, str]
) -> Iterator[ExportedDecision]:
    deciders, time = {decision.adjudicator for decision in current}, current[0].decided_at
    for name, cell in own_labels.items():
        for answer in () if name in deciders else _answers(parser, line, cell):
            yield ExportedDecision(name, answer, "", time, bulk=False, is_overruled=True)


def _decisions(
    parser: VoteParser,
    line: int,
    stated: dict[str, str],
    own_labels: dict[str, str],
    is_further: bool,
) -> tuple[ExportedDecision, ...]:
    """The current decisions."""
    file, kind = parser.file, stated["source"].strip().lower()
    names = [name.strip() for name in stated["adjudicator"].split(JOINER.strip()) if name.strip()]
    labelled: list[tuple[str, str | None]] = []
    if kind == "conflict":
        labelled = [(n, x) for n in names for x in _answers(parser, line, own_labels.get(n, ""))]
    elif kind == "excluded" or stated["final"].strip() == EXCLUSION:
        labelled = [(name, None) for name in names]
    elif final := parser.label(line, stated["final"]):
        labelled = [(name, final) for name in names]
    if is_further:  # The note goes with the first, which must be this question's own.
        labelled.sort(key=lambda each: each[1] is None)
    # An exclusion is also in conflict with an answer to another question.
    given = {label for _, label in labelled}
    if len(given) < (2 if kind == "conflict" and None not in given else 1):
        needs = {"conflict": " and its decision_NAME columns", "excluded": ""}.get(
            kind, " and a final label"
        )
        raise file.error(
            line,
            f"its source is {quoted(kind)}, so it needs an adjudicator{needs}. Export again.",
        )
    if kind in ("conflict", "excluded") and stated["final"].strip():
        _check_final(parser, line, stated["final"], ())
    if stated.get("stale", "").strip().lower() in ("true", "1"):
        file.notice(line, "a decision was stale. It counts, but is not marked as stale here.")
    note, time = stated.get("note", ""), stated.get("decided_at", "").strip()
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", time):
        file.notice(line, "decided_at is not as it was exported, so it is set to now.")
        time = ""
    why, bulk = stated.get(WHY, "").strip(), kind == "bulk"
    return tuple(
        ExportedDecision(name, label, "" if position else note, time, bulk, "" if label else why)
        for position, (name, label) in enumerate(labelled)
    )


def _follows_from(parser: VoteParser, line: int, final: str, votes: Sequence[Vote]) -> bool:
    """Whether the default rule gives a post with these votes this final label."""
    votes = [vote for vote in votes if vote.rater.name not in parser.file.excluded]
    by_reference = {vote.label for vote in votes if vote.rater.role is Role.REFERENCE}
    by_people = [vote.label for vote in votes if vote.rater.role in PEOPLE]
    # Models never withhold the label of two people who agree.
    by_all = set(by_people) if len(by_people) > 1 else {vote.label for vote in votes}
    return (by_reference or by_all) == {parser.label(line, final)}


def _check_final(parser: VoteParser, line: int, final: str, votes: Sequence[Vote]) -> None:
    if not _follows_from(parser, line, final, votes):
        parser.file.notice(
            line,
            "a final label follows from no decision and not from the row's votes, so it was not "
            "imported. To record labels typed into an export, name their column label and use "
            "`hsadjudicate decide --from`.",
        )


def recognise_votes(start: FileStart) -> bool:
    return start.has_columns(*IN_EVERY_VOTE_EXPORT)


def read_votes(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        posts = PostColumns(table, parser)
        columns = _VoteColumns(posts)
        final_at = table.find("final")
        for name in _NOT_KEPT:
            posts.take("not kept", None, name)
        own_rows = _rows_of_question(posts)
        posts.finish()
        table.is_row = None
        rows = ((posts.record(line, cells, ()), cells) for line, cells in own_rows)
        for _, group in groupby(rows, lambda row: (row[0].split, row[0].id, row[0].text)):
            of_post = list(group)
            cast = [vote for row, cells in of_post if (vote := columns.vote(row, cells))]
            first, cells = of_post[0]
            final = "" if final_at is None else cells[final_at].strip()
            if final and not _follows_from(parser, first.line, final, _latest(file, cast)):
                file.notice(first.line, _FINAL_LEFT_OUT)
            yield first._replace(
                votes=tuple(vote for vote in cast if vote.rater.role is not Role.UNKNOWN),
                unknown=tuple(vote for vote in cast if vote.rater.role is Role.UNKNOWN) or None,
                round="",
            )
            yield from (row for row, _ in of_post if row.extra != first.extra)


def _latest(file: InputFile, votes: Sequence[Vote]) -> Sequence[Vote]:
    """Those of a post that count."""
    if not file.round_order:
        return votes
    places = {name: place for place, name in enumerate(file.round_order)}
    in_order = sorted(votes, key=lambda vote: places.get(vote.round, -1))
    named = {vote.rater: vote for vote in in_order if vote.rater.role is not Role.UNKNOWN}
    return [*named.values(), *(vote for vote in votes if vote.rater.role is Role.UNKNOWN)]


def _round_order(file: InputFile) -> list[str]:
    """No row need have them all, and the rows may have been sorted."""
    with open_posts(file) as table:
        at, place_at = table.require(file.options.round_column or ROUND), table.find(ROUND_ORDER)
        places = {
            file.round_in(line, cells[at]): "" if place_at is None else round_name(cells[place_at])
            for line, cells in table.rows
        }
    places.pop("", None)
    return sorted(places, key=lambda name: places[name].zfill(9) if places[name] else ":")


def _rows_of_question(posts: PostColumns) -> Iterator[Row]:
    file, table = posts.file, posts.table
    known = {each.column: each.name for each in exported_questions.questions_of_votes(file)}
    if not known:
        return table.rows
    at, name = (
        posts.assign(table.require(QUESTION), "question"),
        known.get(file.options.label_column),
    )
    if name is None:
        raise file.error(
            None, f"it has the questions {listed_some(known.values())}. Name one with --question."
        )
    if not file.project_has_posts:
        file.remarks.append(
            "A row for each vote does not say which questions are follow-ups or scales, nor the "
            "labels' order. An export without --long does."
        )
    others = [n for n in posts.unassigned() if after_prefix("p_", table.header[n])]
    posts.uses |= dict.fromkeys(others, "not kept")
    return (row for row in table.rows if row[1][at].strip() == name)


class _VoteColumns:
    def __init__(self, posts: PostColumns) -> None:
        table, file, self._parser = posts.table, posts.file, posts.parser
        self._rater_at = posts.assign(table.require("rater"), "rater")
        self._role_at = posts.assign(table.require("role"), "role")
        chosen = file.options.label_column
        is_added = chosen and table.has(chosen) and column_key(chosen) not in _OURS
        label_at = table.require(chosen if chosen and is_added else "label")
        self._label_at = posts.assign(label_at, "label", holds_labels=True)
        self._reason_at = posts.take(reasons.USE, None, "reason")
        labels = self._parser.scheme.labels
        self._probabilities = [
            (labels.index(label), posts.assign(index, "probabilities"))
            for index in posts.unassigned()
            if (label := self._parser.find(after_prefix("p_", table.header[index]) or ""))
        ]
        self._round_at = (
            posts.round_at if file.options.round_column else posts.take(ROUND_USE, None, ROUND)
        )
        if self._round_at is not None:
            file.round_order = file.found_once("order of rounds", _round_order)
        self._key_at = posts.take("guidelines", None, GUIDELINES_KEY)
        self._own: dict[str, int] = {}
        file.vote_columns = {}
        for prefix, use in (OF_ANNOTATOR, "annotator's column"), (OF_VOTE, "vote's column"):
            for index in posts.unassigned():
                if name := after_prefix(prefix, table.header[index]):
                    self._own[name] = posts.assign(index, use)
                    file.vote_columns[name] = prefix == OF_ANNOTATOR

    def vote(self, row: Record, cells: list[str]) -> Vote | None:
        file, line = self._parser.file, row.line
        reason = "" if self._reason_at is None else cells[self._reason_at]
        vote = reasons.with_reason(file, line, self._bare_vote(line, cells), reason)
        its_round = "" if self._round_at is None else file.round_in(line, cells[self._round_at])
        if vote and vote.rater.role is Role.UNKNOWN:
            if its_round:
                raise file.error(line, UNKNOWN_IN_ROUND)
            return vote
        key = "" if self._key_at is None else cells[self._key_at].strip()
        extra = {**(row.extra or {}), **{name: cells[at] for name, at in self._own.items()}}
        if vote and (its_round or key or extra):
            return vote._replace(round=its_round, guidelines=key or None, extra=extra)
        return vote

    def _bare_vote(self, line: int, cells: list[str]) -> Vote | None:
        parser, given = self._parser, cells[self._role_at]
        if (role := _ROLE_NAMES.get(given.strip().lower())) is None:
            raise parser.file.error(
                line, f"the role {quoted(given)} is not {listed(list(_ROLE_NAMES))}. Fix it."
            )
        if role is Role.UNKNOWN:
            return parser.vote(line, parser.unknown_rater(), cells[self._label_at])
        rater = parser.named_rater(line, cells[self._rater_at], role)
        vote = parser.vote(line, rater, cells[self._label_at])
        shares = [(position, cells[index]) for position, index in self._probabilities]
        if vote and any(cell.strip() for _, cell in shares):
            return vote._replace(probabilities=parser.probabilities(line, rater, shares))
        return vote


def recognise_log(start: FileStart) -> bool:
    """What `export --log` writes has ids and labels, so it would otherwise pass as votes."""
    return start.has_columns("uuid", "supersedes", "adjudicator")


def refuse_log(file: InputFile, parser: VoteParser) -> NoReturn:
    raise file.error(
        None,
        "it is a decision log. To bring in decisions, import an export of the labels, or use "
        "`hsadjudicate merge`.",
    )
