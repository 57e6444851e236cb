"""Compares imported records with what their posts already have, and writes what is new."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.records import MAX_UNKNOWN_VOTES, Rater, Record, Role, Vote
from hsadjudicate.store.columns import note_columns, set_varying, varying_posts
from hsadjudicate.store.database import Store
from hsadjudicate.store.ingest_results import (
    ClashError,
    CountClashError,
    ImportCounts,
    InferredRaterError,
    StatedValue,
)
from hsadjudicate.store.ingest_rounds import IngestRounds
from hsadjudicate.store.posts import AMONG, among, count_posts, get_posts
from hsadjudicate.store.raters import add_rater, list_raters
from hsadjudicate.store.rounds import NO_ROUND, VoteRow, write_votes
from hsadjudicate.store.tries import remember_try
from hsadjudicate.store.vote_columns import ROUND
from hsadjudicate.text import copy_key, fold

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_TEXT = (0, NO_ROUND)  # Stands for the post's text where rater ids, from 1, stand for its votes.
_RATER_BITS = 32
_POSTS_AT_ONCE = 500
_Key = tuple[int, int]
"""The ids of a vote's rater and round."""


@dataclass(slots=True)
class _Post:
    extra: Mapping[str, str]
    values: dict[_Key, StatedValue]


@dataclass
class Arrival:
    """The file being imported.

    Without `has_users_ids`, only an equal text shows that a record is about the right post.
    `first_post` is the number of its first new post. Unless `rows_are_posts`, two records with no
    vote may be different raters' rows. Unless it `states_rounds`, a vote with no round may be a
    copy of any round's.
    """

    file_id: int
    counts: ImportCounts
    has_users_ids: bool
    first_post: int
    rows_are_posts: bool
    states_rounds: bool


def _updated(earlier: StatedValue | None, given: StatedValue) -> StatedValue:
    """What a row leaves out stays, unless the label that it belonged to has changed."""
    if earlier is None or earlier.value != given.value:
        return given._replace(extra=earlier.extra) if earlier else given
    return given._replace(
        guidelines=earlier.guidelines,
        extra=earlier.extra,
        probabilities=given.probabilities or earlier.probabilities,
        reason=given.reason or earlier.reason,
    )


class Merger:
    """`changed` collects the posts that changed, and `with_new_text` those whose text did."""

    def __init__(
        self,
        store: Store,
        update: bool,
        keep_text: bool,
        ids: Mapping[str, int],
        inferred: Set[str],
        rounds: IngestRounds,
    ) -> None:
        """`ids` has the raters', as they are added, and `inferred` the models on record."""
        self.store, self.update, self.keep_text = store, update, keep_text
        self.raters, self.inferred, self.rounds = ids, inferred, rounds
        self.changed, self.with_new_text = array("q"), array("q")
        self.columns = ColumnMerger(store, update)
        self._unchanged = {rater.id for rater in list_raters(store) if rater.role is Role.MODEL}
        """The models from before this import, until it replaces one of their votes."""
        self._first_file_id = store.value("SELECT coalesce(max(id) + 1, 1) FROM sources")
        # With --update, two rows must still agree even where the first only repeats the project.
        store.execute(
            """CREATE TEMP TABLE confirmed (
                post INTEGER, rater INTEGER, round INTEGER, source, line,
                PRIMARY KEY (post, rater, round)
            ) WITHOUT ROWID"""
        )

    def finish(self) -> None:
        if self.columns.cells:
            partial = self._partly_restated() if self.update else np.empty(0, np.int64)
            self.columns.finish(partial, np.array(self.changed))

    def _partly_restated(self) -> Ints:
        """The posts for which this import gave some of the named votes from files, but not all."""
        is_stated = "confirmed.post IS NOT NULL OR votes.source >= ?1"
        posts = f"""(SELECT post FROM every_vote AS votes
            LEFT JOIN confirmed USING (post, rater, round) WHERE votes.source IS NOT NULL
            AND rater NOT IN (SELECT id FROM raters WHERE role = 'unknown')
            GROUP BY post HAVING min({is_stated}) < max({is_stated}))"""
        return self.store.integers(["post"], posts, [self._first_file_id])[0]

    def _load(self, records: Sequence[tuple[int, Record]]) -> dict[int, _Post]:
        """With only the votes that the records give again, since a post may have thousands."""
        numbers, raters = {number for number, _ in records}, self.raters
        pairs = {n << _RATER_BITS | raters[v.rater.name] for n, r in records for v in r.votes}
        on_pairs = f"ON post = value >> {_RATER_BITS} AND rater = value % {2**_RATER_BITS}"
        posts = {
            number: _Post(json.loads(extra or "{}"), {_TEXT: StatedValue(text, None, *origin)})
            for number, extra, text, *origin in self.store.rows(
                f"SELECT number, extra, text, source, line FROM posts WHERE number {AMONG}",
                [among(numbers)],
            )
        }
        for table in ("votes", "earlier_votes") if self.rounds.latest_first[1:] else ("votes",):
            for number, rater, its_round, label, stored, *rest in self.store.rows(
                f"""SELECT post, rater, round, label, probabilities, source, line, reason,
                guidelines, extra FROM json_each(?) CROSS JOIN {table} {on_pairs}""",
                [among(sorted(pairs))],
            ):
                probabilities = tuple(json.loads(stored)) if stored else None
                posts[number].values[rater, its_round] = StatedValue(label, probabilities, *rest)
        if not self.update:
            return posts
        for number, rater, its_round, file_id, line in self.store.rows(
            f"SELECT confirmed.* FROM json_each(?) CROSS JOIN confirmed {on_pairs}",
            [among([*pairs, *(number << _RATER_BITS for number in numbers)])],
        ):
            values, key = posts[number].values, (rater, its_round)
            values[key] = values[key]._replace(file_id=file_id, line=line, is_restated=True)
        return posts

    def _is_this_imports(self, given: StatedValue) -> bool:
        return given.is_restated or (given.file_id or 0) >= self._first_file_id

    def _key(self, post: _Post, vote: Vote, given: StatedValue, arrival: Arrival) -> _Key:
        """A vote with no round is about its rater's vote that it equals, else the one that counts.

        A model on record has no rounds, whatever the file around its votes says.
        """
        rater, rounds = self.raters[vote.rater.name], self.rounds.latest_first
        if (vote.round or arrival.states_rounds) and vote.rater.name not in self.inferred:
            return rater, self.rounds.id_of(vote.round)
        if len(rounds) == 1:
            return rater, NO_ROUND
        own = {key: post.values[key] for its in rounds if (key := (rater, its)) in post.values}
        return min(
            own,
            key=lambda key: (not own[key].covers(given), own[key].value != given.value),
            default=(rater, NO_ROUND),
        )

    def _note_round(self, number: int, post: _Post, record: Record, vote: Vote, key: _Key) -> None:
        if not vote.round:
            self.rounds.found[number, key[0]] = key[1]
        # An earlier file's rounds, read as a column of the posts, would pass for this vote's.
        elif record.round and post.extra.get(ROUND, record.round) != record.round:
            self.columns.mark_varying(number, [ROUND])

    def merge(self, records: Sequence[tuple[int, Record]], arrival: Arrival) -> set[int]:
        """Takes each record with its post's number. Gives the lines that brought nothing new."""
        posts, counts, idle = self._load(records), arrival.counts, set()
        texts, votes, confirmed, extras = [], [], [], {}
        for number, record in records:
            post, origin = posts[number], (arrival.file_id, record.line)
            stated: list[tuple[StatedValue, Vote | None]] = [
                (StatedValue(v.label, v.probabilities, *origin, v.reason), v) for v in record.votes
            ]
            if record.text:
                stated.insert(0, (StatedValue(record.text, None, *origin), None))
            is_new, is_repeat = False, bool(stated) or self._is_this_imports(post.values[_TEXT])
            for given, vote in stated:
                key = self._key(post, vote, given, arrival) if vote else _TEXT
                if vote and key[1]:
                    self._note_round(number, post, record, vote, key)
                earlier = post.values.get(key)
                in_this_import = earlier is not None and self._is_this_imports(earlier)
                if earlier is not None and earlier.covers(given):
                    is_repeat &= in_this_import
                    if self.update and not in_this_import:
                        post.values[key] = earlier._replace(
                            file_id=arrival.file_id, line=record.line
                        )
                        confirmed.append((number, *key, *origin))
                    continue
                if vote and vote.rater.name in self.inferred:
                    raise InferredRaterError(record, vote.rater)
                if vote is None and earlier is not None:
                    if not earlier.value and (in_this_import or arrival.has_users_ids):
                        earlier = None
                    elif self.keep_text:
                        counts.kept_texts += 1
                        continue
                    counts.changed_texts += earlier is not None or not in_this_import
                is_same_vote = earlier is not None and earlier.covers(given._replace(reason=None))
                adds_reason = is_same_vote and earlier is not None and not earlier.reason
                if earlier is not None and (in_this_import or not self.update) and not adds_reason:
                    raise ClashError(record, vote, earlier, in_this_import)
                if vote and (vote.round or vote.guidelines) and not is_same_vote:
                    given = given._replace(guidelines=self.rounds.version_of(vote))
                now = post.values[key] = _updated(earlier, given)
                is_new = True
                if vote is None:
                    texts.append((given.value, copy_key(given.value), *origin, number))
                    self.with_new_text.append(number)
                else:
                    stored = to_json(now.probabilities) if now.probabilities else None
                    rater, its_round = key
                    is_replacing = its_round != NO_ROUND if earlier is None else not is_same_vote
                    if is_replacing and rater in self._unchanged:
                        self._unchanged.remove(rater)
                        remember_try(self.store, rater)
                    votes.append(
                        VoteRow(
                            number,
                            rater,
                            vote.label,
                            vote.spelling,
                            stored,
                            *origin,
                            now.reason,
                            its_round,
                            now.guidelines,
                            now.extra,
                        )
                    )
                    counts.new_votes += earlier is None
                    counts.changed_votes += earlier is not None and not is_same_vote
                    had = earlier.reason if earlier else None
                    counts.new_reasons += bool(now.reason and not had)
                    counts.changed_reasons += had not in (None, now.reason)
            has_new_cells = False
            if record.extra:
                is_repeat &= record.extra.items() <= post.extra.items()
                extra = self.columns.merge(number, post.extra, record.extra, counts)
                if has_new_cells := extra != post.extra:
                    if number < arrival.first_post:
                        counts.new_cells += len(extra) - len(post.extra)
                    post.extra = extras[number] = extra
            if is_new:
                self.changed.append(number)
            elif has_new_cells:
                continue
            elif record.unknown is not None:
                idle.add(record.line)
            elif not is_repeat:
                is_blank = not record.votes and self.store.question != 1  # The first brings posts.
                if is_blank or number >= arrival.first_post:
                    counts.without_vote += 1
                else:
                    counts.known += 1
            elif record.votes or arrival.rows_are_posts:
                counts.repeats += 1
        counts.changed_extras += len(extras)
        write = self.store.execute_many
        write(
            "UPDATE posts SET text = ?, copy_key = ?, source = ?, line = ? WHERE number = ?", texts
        )
        write_votes(self.store, votes)
        write("INSERT INTO confirmed VALUES (?, ?, ?, ?, ?)", confirmed)
        write(
            "UPDATE posts SET extra = ? WHERE number = ?",
            [(to_json(e), n) for n, e in extras.items()],
        )
        note_columns(self.store, sorted(extras.items()))
        return idle


class _Cell(IntEnum):
    """What this import has done to one column of one post."""

    UNTOUCHED = 0
    RESTATED = 1
    REPLACED = 2
    VARIES = 3


def value_key(value: str) -> Decimal | str:
    """A spreadsheet saves `true` as TRUE and 0.50 as 0.5, and pandas 1 as 1.0."""
    with suppress(InvalidOperation):
        if (number := Decimal(value)).is_finite():
            return number
    return fold(value).strip()


class ColumnMerger:
    """Unused columns never block an import. The first value stays, or the last when updating."""

    def __init__(self, store: Store, update: bool) -> None:
        self._store, self._update = store, update
        self._first_new_post = count_posts(store)
        self.cells: defaultdict[str, bytearray] = defaultdict(bytearray)

    def _of(self, name: str, post: int) -> bytearray:
        cells = self.cells[name]
        if len(cells) <= post:
            cells.extend(bytes(post + 1 - len(cells)))
        return cells

    def mark_varying(self, post: int, names: Iterable[str]) -> None:
        for name in names:
            self._of(name, post)[post] = _Cell.VARIES

    def merge(
        self, post: int, stored: Mapping[str, str], given: Mapping[str, str], counts: ImportCounts
    ) -> Mapping[str, str]:
        """The post's columns after a row that gives these."""
        may_replace = self._update and post < self._first_new_post
        if not may_replace and given.items() <= stored.items():
            return stored
        differing = []
        for name, value in given.items():
            old = stored.get(name, value)
            differs = old != value and value_key(old) != value_key(value)
            if may_replace and not (cells := self._of(name, post))[post]:
                cells[post] = _Cell.REPLACED if differs else _Cell.RESTATED
                counts.changed_cells += old != value
            elif differs:
                differing.append(name)
        if differing:
            self.mark_varying(post, differing)
            counts.differing_extras += 1
            counts.differing_columns.update(differing)
        if self._update:
            return {**stored, **given}
        return {**stored, **{name: value for name, value in given.items() if name not in stored}}

    def finish(self, partly_restated: Ints, changed: Ints) -> None:
        """Record where each column has several values.

        An update settles a post's value, unless it gave only some of the post's votes: the value
        may then describe those votes, as an annotator's country does.
        """
        posts = count_posts(self._store)

        def mask(numbers: Ints) -> NDArray[np.bool_]:
            return np.bincount(numbers, minlength=posts) > 0

        is_partial, has_changed = mask(partly_restated), mask(changed)
        for name in self.cells:
            cells = np.frombuffer(self._of(name, posts - 1), np.uint8)
            before = mask(varying_posts(self._store, name))
            after = (
                (cells == _Cell.VARIES)
                | (before & (is_partial | (cells == _Cell.UNTOUCHED)))
                | ((cells == _Cell.REPLACED) & is_partial & has_changed)
            )
            if not np.array_equal(before, after):
                set_varying(self._store, name, after)


@dataclass(slots=True)
class _Tally:
    """A post's votes as (label, spelling), and its first line.

    `idle_rows` counts its rows that brought nothing new besides these votes.
    """

    line: int
    votes: list[tuple[str, str]] = field(default_factory=list)
    rows: int = 0
    idle_rows: int = 0


class UnknownVotes:
    """Adds up a file's votes by unknown raters, and gives each post's to the place-holders.

    A file states all of a post's unknown votes, so they are compared once it has been read.
    """

    def __init__(self, store: Store, code: Callable[[str], int], update: bool) -> None:
        self._store, self._code, self._update = store, code, update
        self._holders: list[int] = []
        self._has_rows = False
        # Each record has a row with no label, and one for each of its spellings.
        store.execute("CREATE TEMP TABLE tallies (post, line, label, spelling, number)")
        store.execute("CREATE INDEX temp.tallies_by_post ON tallies (post)")
        store.execute("CREATE TEMP TABLE tallied (post INTEGER PRIMARY KEY, source, line)")

    def add(self, records: Iterable[tuple[int, Record, bool]]) -> None:
        """Each with its post's number, and whether it brought nothing else that is new."""
        rows: list[tuple[int, int, str | None, str | None, int]] = []
        for post, record, is_idle in records:
            rows.append((post, record.line, None, None, is_idle))
            for vote, number in Counter(record.unknown or ()).items():
                rows.append((post, record.line, vote.label, vote.spelling, number))
        if rows:
            self._store.execute_many("INSERT INTO tallies VALUES (?, ?, ?, ?, ?)", rows)
            self._has_rows = True

    def end_file(self, file_id: int, counts: ImportCounts) -> Iterator[int]:
        """Write what is new. Gives the posts whose votes changed."""
        after = -1
        while self._has_rows and (tallies := self._next_tallies(after)):
            yield from self._write(tallies, file_id, counts)
            after = max(tallies)
        self._store.execute("DELETE FROM tallies")
        self._has_rows = False

    def _next_tallies(self, after: int) -> dict[int, _Tally]:
        tallies: dict[int, _Tally] = {}
        for post, line, label, spelling, number in self._store.rows(
            """SELECT * FROM tallies WHERE post IN (
                SELECT DISTINCT post FROM tallies WHERE post > ? ORDER BY post LIMIT ?
            ) ORDER BY post, rowid""",
            [after, _POSTS_AT_ONCE],
        ):
            if label is None:
                tally = tallies.get(post) or tallies.setdefault(post, _Tally(line))
                tally.rows += 1
                tally.idle_rows += number
            elif len(tally.votes) <= MAX_UNKNOWN_VOTES:
                tally.votes += [(label, spelling)] * number
        return tallies

    def _write(self, tallies: dict[int, _Tally], file_id: int, counts: ImportCounts) -> list[int]:
        store, chosen = self._store, [among(tallies)]
        if twice := list(store.rows(f"SELECT * FROM tallied WHERE post {AMONG} LIMIT 1", chosen)):
            post, source, line = twice[0]
            raise self._clash(post, tallies[post], [], (source, line), in_this_import=True)
        stored: defaultdict[int, list[str]] = defaultdict(list)
        origins = {}
        for post, label, source, line in store.rows(
            f"""SELECT post, label, source, line FROM votes CROSS JOIN raters ON raters.id = rater
            WHERE post {AMONG} AND role = 'unknown'""",
            chosen,
        ):
            stored[post].append(label)
            origins[post] = (source, line)
        changed, votes = [], []
        for post, tally in tallies.items():
            if len(tally.votes) > MAX_UNKNOWN_VOTES:
                raise self._clash(post, tally, [], None)
            counts.added_up += tally.rows > 1
            # In the scheme's order, posts with equal counts share one pattern of votes.
            tally.votes.sort(key=lambda vote: self._code(vote[0]))
            old, new = stored.get(post, []), [label for label, _ in tally.votes]
            if sorted(old, key=self._code) == new:
                counts.known += tally.idle_rows
                continue
            if old and not self._update:
                raise self._clash(post, tally, old, origins[post])
            counts.new_votes += max(len(new) - len(old), 0)
            counts.changed_votes += (Counter(old) - Counter(new)).total() if old else 0
            changed.append(post)
            holders = self._first_holders(len(new))
            votes += [
                (post, holder, *vote, file_id, tally.line)
                for holder, vote in zip(holders, tally.votes, strict=True)
            ]
        store.execute(
            f"""DELETE FROM main.votes WHERE question = this_question() AND post {AMONG}
            AND (SELECT role FROM raters WHERE id = rater) = 'unknown'""",
            [among(post for post in changed if post in stored)],
        )
        store.execute_many(
            f"""INSERT INTO main.votes (question, post, rater, label, spelling, source, line)
            VALUES ({store.question:d}, ?, ?, ?, ?, ?, ?)""",
            votes,
        )
        store.execute_many(
            "INSERT INTO tallied VALUES (?, ?, ?)",
            [(post, file_id, tally.line) for post, tally in tallies.items()],
        )
        return changed

    def _first_holders(self, number: int) -> list[int]:
        if len(self._holders) < number:
            known = {r.name: r.id for r in list_raters(self._store) if r.role is Role.UNKNOWN}
            raters = map(Rater.unknown, range(1, number + 1))
            self._holders = [known.get(r.name) or add_rater(self._store, r) for r in raters]
        return self._holders[:number]

    def _clash(
        self,
        number: int,
        tally: _Tally,
        old: list[str],
        origin: tuple[int, int] | None,
        in_this_import: bool = False,
    ) -> CountClashError:
        post = get_posts(self._store, [number])[number]
        given = Counter(label for label, _ in tally.votes)
        record = Record(tally.line, post.split, post.id, None, ())
        return CountClashError(record, given, Counter(old), origin, in_this_import)
