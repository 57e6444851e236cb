"""The export with a row for each post."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.asked import Asked, left_out_raters
from hsadjudicate.formats import export_columns
from hsadjudicate.formats.export_columns import joined
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.history import Event, History, Kind
from hsadjudicate.records import SOURCES, Role
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.columns import columns_beside_answers, stored_columns, varying_posts
from hsadjudicate.store.events import events_on, list_adjudicators
from hsadjudicate.store.export import has_why_excluded, posts_with_extras, raters_with, vote_cells
from hsadjudicate.store.imported_files import has_unpaired_ticks
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.posts import in_chunks
from hsadjudicate.store.raters import StoredRater

_CHUNK = 2000
_DECIDED = {Mark.CONFLICT: "conflict", Mark.BULK: "bulk", Mark.ADJUDICATED: "adjudicated"}
_as_json = partial(json.dumps, ensure_ascii=False)
_Types = list[tuple[str, type]]


def _column_of(rater: StoredRater) -> str:
    return export_columns.EXCLUDED + rater.name if rater.excluded else f"{rater.role}_{rater.name}"


class VoteColumns:
    """A column for each chosen rater, and for the unknown ones a count for each label."""

    def __init__(self, state: QuestionState, chosen: Sequence[int]) -> None:
        self._state, self._scheme = state, state.scheme
        self._chosen = set(chosen)
        self._unknown = {n for n in chosen if state.raters[n].role is Role.UNKNOWN}
        self._named = [number for number in chosen if number not in self._unknown]
        self.types: _Types = [(_column_of(state.raters[number]), str) for number in self._named]
        if self._unknown:
            self.types += [(export_columns.UNKNOWN + label, int) for label in state.scheme.labels]
            self.types += [(export_columns.UNKNOWN_SETS, str)] if state.scheme.multi else []

    def _tally(self, answers: Sequence[str]) -> list[int]:
        tally = Counter(label for answer in answers for label in self._scheme.labels_in(answer))
        return [tally[label] for label in self._scheme.labels]

    def cells(self, pattern: int) -> list[object]:
        votes = self._state.votes_of(pattern)
        cells: list[object] = list(map(votes.get, self._named))
        if self._unknown:
            answers = sorted(votes[number] for number in self._unknown & votes.keys())
            cells += self._tally(answers)
            cells += [_as_json(answers)] if self._scheme.multi else []
        return cells

    def shares(self, pattern: int) -> list[float | None]:
        """Each label's share of the chosen raters' votes."""
        cast = [vote for n, vote in self._state.votes_of(pattern).items() if n in self._chosen]
        return [votes / len(cast) if cast else None for votes in self._tally(cast)]


class _QuestionColumns:
    """One question's outcome and votes, and apart from them the votes' reasons."""

    def __init__(self, asked: Asked, options: ExportOptions, is_further: bool) -> None:
        store, state, scope = self._asked = asked
        self._options, self._is_further = options, is_further
        chosen, labels = scope.chosen(state), state.scheme.labels
        raters = [state.raters[number] for number in chosen]
        self._vote_columns = VoteColumns(state, chosen)
        self._excluded = scope.excluded_raters(state)
        self._voters = (*raters, *self._excluded)
        self._adjudicators = list_adjudicators(store)
        has_conflict = ((state.follow_up or state).marks & int(Mark.CONFLICT)).any()
        if len(self._adjudicators) < 2 and not has_conflict:
            self._adjudicators = []
        known = raters_with(store, "probabilities") if options.probabilities else set()
        self._scored = {
            rater.id: [f"{_column_of(rater)}_p_{label}" for label in labels]
            for rater in raters
            if rater.id in known
        }
        # A reason may quote the post.
        known = set() if options.no_text else raters_with(store, "reason")
        self._explaining = [rater for rater in self._voters if rater.id in known]
        self._by_name = [export_columns.DECISION + name for name in self._adjudicators]
        self.types: _Types = [
            *((name, bool if name == "stale" else str) for name in export_columns.OUTCOME),
            *self._vote_columns.types,
            *((_column_of(rater), str) for rater in self._excluded),
            *((name, str) for name in self._by_name),
            *((export_columns.SHARE + label, float) for label in labels if options.shares),
            *((name, float) for names in self._scored.values() for name in names),
            *([(export_columns.LEFT_OUT, str)] if state.follow_up else []),
        ]
        self.reasons: _Types = [(export_columns.REASON + r.name, str) for r in self._explaining]
        self._place = {name: at for at, (name, _) in enumerate(self.types)}
        self._votes = lru_cache(2_000_000 // len(self.types))(self._votes_and_shares)
        self._left_out = left_out_raters(state)

    def described(self) -> dict[str, Any]:
        """What an import needs to ask the question again."""
        store, state, _ = self._asked
        question, condition = state.question, state.question.condition
        described = {
            "name": question.name,
            "kind": question.kind,
            "labels": question.scheme.labels,
            "if": condition and {condition.parent: condition.labels},
            "majority": state.rule.min_share,
            "unpaired_ticks": has_unpaired_ticks(store),
            "excluded_models": [r.name for r in self._excluded if r.role is Role.MODEL],
        }
        return {key: value for key, value in described.items() if value}

    def _votes_and_shares(self, pattern: int) -> tuple[list[object], list[float | None]]:
        columns = self._vote_columns
        return columns.cells(pattern), columns.shares(pattern) if self._options.shares else []

    def _decisions(self, history: History) -> tuple[Sequence[object], Sequence[object]]:
        """The cells from adjudicator to decided_at, and the adjudicators' labels."""
        current, notes = history.current(), history.notes()
        if self._is_further:  # The first question's column has the notes on the post.
            notes = [event for event in notes if event.question]
        signed = len({event.adjudicator for event in notes}) > 1
        shared = [
            joined([event.adjudicator for event in current]),
            joined([f"{e.adjudicator}: {e.note}" if signed else e.note for e in notes]),
            max((event.created_at for event in current), default=None),
        ]
        own = []
        for name in self._adjudicators:
            # An answer to another question may have cancelled their exclusion, restoring this.
            standing = [e for e in current if e.adjudicator == name] if history.beside else []
            own.append(joined(sorted(e.answer for e in standing or history.by(name).current())))
        return shared, own

    def cells(
        self, chunk: list[int], events: Mapping[int, Sequence[Event]]
    ) -> Iterator[tuple[list[object], list[object]]]:
        """For each post, those of `types` and those of `reasons`."""
        (store, state, _), numbers = self._asked, np.array(chunk)
        undecided, unknown = self._decisions(History()), [None] * len(state.scheme.labels)
        scored = [rater for rater in self._voters if rater.id in self._scored]
        choice = self._asked.state.choice
        probabilities = vote_cells(store, "probabilities", chunk, scored, choice)
        reasons = vote_cells(store, "reason", chunk, self._explaining, choice)
        patterns = state.pattern[numbers].tolist()
        closing = set().union(*map(self._left_out, set(patterns)))
        unread = [rater for rater in self._voters if rater.excluded or rater.id in closing]
        stored = vote_cells(store, "label", chunk, unread, choice)
        for number, pattern, final, source, decided, stale, applies in zip(
            chunk,
            patterns,
            state.final_answers(numbers),
            state.source(numbers).tolist(),
            state.decided_answers(numbers),
            state.marked(Mark.STALE, numbers).tolist(),
            state.applies(numbers).tolist(),
            strict=True,
        ):
            history = History.on(store.question, events[number]) if number in events else None
            shared, own = self._decisions(history) if history else undecided
            votes, shares = self._votes(pattern)
            row = [final, SOURCES[source], decided, *shared, stale, *votes]
            for rater in self._excluded:
                row.append(stored.get((number, rater.id)))
            row += (*own, *shares)
            for rater in scored:
                row += probabilities.get((number, rater.id), unknown)
            if state.follow_up:
                left_out = {} if applies or not history else self._take_decision(row, number)
                for rater in unread:
                    if rater.id in self._left_out(pattern):
                        row[self._place[column := _column_of(rater)]] = stored[number, rater.id]
                        left_out |= self._take(row, [column, *self._scored.get(rater.id, ())])
                row.append(_as_json(left_out, sort_keys=True) if left_out else None)
            said: list[object] = []
            for rater in self._explaining:
                said.append(reasons.get((number, rater.id)))
            yield row, said

    def _take(self, row: list[object], names: Sequence[str]) -> dict[str, object]:
        """Empty these cells, and give what they held."""
        taken = {name: row[self._place[name]] for name in names}
        for name in names:
            row[self._place[name]] = None
        return {name: cell for name, cell in taken.items() if cell is not None}

    def _take_decision(self, row: list[object], post: int) -> dict[str, object]:
        """The cells of a decision on a follow-up that its parent's final label does not open."""
        state = self._asked.state
        own = state.follow_up or state
        source = next((name for mark, name in _DECIDED.items() if own.marks[post] & mark), None)
        if source is None:
            return {}
        final = (
            {} if source == "conflict" else {"final": state.scheme.answer(int(own.decided[post]))}
        )
        cells = self._take(row, ["adjudicator", "note", "decided_at", *self._by_name])
        return {**final, "source": source, **cells}


class PostTable:
    """A row for each post, with each question's outcome and votes. Use it while reading."""

    def __init__(self, questions: Sequence[Asked], options: ExportOptions) -> None:
        self._store, state, _ = questions[0]
        store = self._store
        self._first, *self._further = every = [
            _QuestionColumns(asked, options, is_further=bool(place))
            for place, asked in enumerate(questions)
        ]
        is_first = store.question == store.each_question()[0].question
        extras = stored_columns(store)
        extras = extras if is_first else columns_beside_answers(store, extras)
        # Unused columns often hold the text again, a link to it or its author.
        self._extras = [] if options.no_text else extras
        varying = {name: varying_posts(store, name) for name in self._extras}
        self._varying = {
            name: state.as_mask(posts) for name, posts in varying.items() if len(posts)
        }
        self._identity = ("split", "id") if options.no_text else ("split", "id", "text")
        self._has_why = has_why_excluded(store)
        named: _Types = [
            *((name, str) for name in self._identity),
            *self._first.types,
            *((export_columns.EXTRA + name, str) for name in self._extras),
            (export_columns.FLAGGED, bool),
            (export_columns.TAGS, str),
            *([(export_columns.WHY, str)] if self._has_why else []),
            *self._first.reasons,
            *([(export_columns.VARYING, str)] if self._varying else []),
        ]
        prefixes = [f"{asked.state.question.name}." for asked in questions[1:]]
        if alike := [name for name, _ in named if name.startswith(tuple(prefixes))]:
            raise InputError(
                f'The column "{alike[0]}" would pass for one of a question\'s. Rename that with '
                "`hsadjudicate question rename`."
            )
        further = [
            [(prefix + name, kind) for name, kind in (*columns.types, *columns.reasons)]
            for prefix, columns in zip(prefixes, self._further, strict=True)
        ]
        named += _outcomes_first(further)
        self._described = None
        is_plain = not (state.scheme.multi or state.follow_up or questions[0].passes_for_first)
        if options.all_questions or not is_plain:
            self._described = _as_json([columns.described() for columns in every])
            named.append((export_columns.QUESTIONS, str))
        self.columns = dict(named)
        if len(self.columns) < len(named):
            raise InputError(
                "A rater is named like another's probabilities. Rename it with "
                "`hsadjudicate raters rename`, or leave out --probabilities."
            )

    def _marks(self, history: History) -> list[object]:
        marks: list[object] = [bool(history.current(Kind.FLAG)), joined(history.tags())]
        return [*marks, joined(history.why_excluded())] if self._has_why else marks

    def rows(self, posts: Ints) -> Iterator[list[object]]:
        store, identity, described = self._store, len(self._identity), self._described
        unmarked = self._marks(History())
        for chunk in in_chunks(posts, _CHUNK):
            events = events_on(store, chunk)
            further = [columns.cells(chunk, events) for columns in self._further]
            for number, post, (cells, reasons) in zip(
                chunk,
                posts_with_extras(store, chunk),
                self._first.cells(chunk, events),
                strict=True,
            ):
                row = [*post[:identity], *cells, *map(post[3].get, self._extras)]
                logged = events.get(number)
                row += self._marks(History.on(store.question, logged)) if logged else unmarked
                row += reasons
                if self._varying:
                    row.append(joined([name for name, on in self._varying.items() if on[number]]))
                if self._described:
                    row += _outcomes_first([own + said for own, said in map(next, further)])
                    row.append(described)
                    described = None
                yield row


def _outcomes_first(questions: Sequence[Sequence[Any]]) -> list[Any]:
    """Each question's final and source, which are all that most readers want, then the rest."""
    brief = len(export_columns.QUEUE_OUTCOME)
    outcomes = [cell for cells in questions for cell in cells[:brief]]
    return outcomes + [cell for cells in questions for cell in cells[brief:]]
