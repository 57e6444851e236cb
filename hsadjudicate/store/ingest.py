"""Writes imported records, a batch at a time, and refuses those that contradict others."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from hsadjudicate.records import UNKNOWN_RATERS, Rater, Record, Role
from hsadjudicate.store.columns import note_columns
from hsadjudicate.store.database import Store, now
from hsadjudicate.store.examples import note_copies_of_examples
from hsadjudicate.store.imported_files import note_question
from hsadjudicate.store.index import Indexer, add_index, post_hash
from hsadjudicate.store.ingest_merge import Arrival, Merger, UnknownVotes, to_json
from hsadjudicate.store.ingest_results import ImportCounts, UnknownPostError
from hsadjudicate.store.ingest_rounds import IngestRounds
from hsadjudicate.store.ingest_vote_cells import VoteCells
from hsadjudicate.store.ingest_vote_columns import VoteColumnKeeper
from hsadjudicate.store.log import record_exported, record_exported_marks
from hsadjudicate.store.non_votes import note_abstentions
from hsadjudicate.store.outcomes import count_stale
from hsadjudicate.store.posts import count_posts, find_posts, list_splits, numbers_in_split
from hsadjudicate.store.raters import add_rater, list_raters, merged_into
from hsadjudicate.store.rounds import NO_ROUND
from hsadjudicate.store.text_matches import TextMatcher
from hsadjudicate.store.voting import set_excluded, votes_changed
from hsadjudicate.text import copy_key


class Ingest:
    """One import. Use it while writing: `start_file`, `add` ..., `end_file`, and last `finish`."""

    def __init__(
        self,
        store: Store,
        update: bool,
        keep_text: bool,
        no_text: bool,
        round_name: str | None = None,
    ) -> None:
        self.store, self._no_text = store, no_text
        self.counts = ImportCounts()
        self._indexer = Indexer(store)
        self._splits = {name: number for number, name in enumerate(list_splits(store))}
        self._next_post = self._first_post = count_posts(store)
        self._file_id = self._files_first_post = 0
        self._former_names: list[str] = []
        self._has_only_ids = True
        listed = store.rows("SELECT path, sha256, min(id) FROM sources GROUP BY path, sha256")
        self._listed: dict[tuple[str, str], int] = {(p, sha): first for p, sha, first in listed}
        raters = list_raters(store)
        self.roles = {rater.name: rater.role for rater in raters}
        """Of the project's raters, kept here since an import may have thousands of files."""
        self._raters = {rater.name: rater.id for rater in raters}
        self._inferred = {rater.name for rater in raters if rater.provenance}
        self.rounds = IngestRounds(store, round_name)
        self._merger = Merger(store, update, keep_text, self._raters, self._inferred, self.rounds)
        self._cells = VoteCells(self._raters, self.roles, self.rounds)
        self.vote_columns = VoteColumnKeeper(store, update, self._cells)
        self._unknown = UnknownVotes(store, self._indexer.code, update)
        self.matcher = TextMatcher(store)
        # Ids and copy keys arrive in random order, so their indexes should stay in memory.
        store.execute("PRAGMA cache_size = -150000")
        store.execute("PRAGMA temp.cache_size = -40000")

    def add_rater(self, rater: Rater, is_excluded: bool) -> None:
        """One whose name is free, before its votes."""
        number = self._raters[rater.name] = add_rater(self.store, rater)
        self.roles[rater.name] = rater.role
        if rater.role is Role.REFERENCE:
            self._indexer.reference = number
        if is_excluded:
            set_excluded(self.store, number, True)
            self._indexer.excluded.add(number)

    def is_excluded(self, name: str) -> bool:
        return self._raters[name] in self._indexer.excluded

    def follow_rename(self, rater: Rater) -> str | None:
        """If this file gave a rater this name before, its votes go there. Gives today's name."""
        name = rater.name
        renamed = self.store.execute(
            """SELECT id, name FROM main.raters WHERE key = ?1 AND name != ?1 AND EXISTS (
                SELECT 1 FROM main.votes WHERE rater = raters.id AND source IN (
                    SELECT old.id FROM sources AS old JOIN sources AS new USING (sha256)
                    WHERE new.id = ?2))""",
            [name, self._file_id],
        ).fetchone()
        if not (found := renamed or merged_into(self.store, name)):
            return None
        self._raters[name], now_called = found
        self._former_names.append(name)
        if now_called not in self.roles:  # So far it has voted only on other questions.
            is_second = rater.role is Role.REFERENCE and self._indexer.reference
            self.add_rater(Rater(now_called, Role.HUMAN if is_second else rater.role), False)
        return str(now_called)

    def start_file(self, name: str, path: Path | None, sha256: str) -> None:
        """A DataFrame has no `path`."""
        self.counts, self._files_first_post = ImportCounts(), self._next_post
        self._has_only_ids = True
        while self._former_names:
            del self._raters[self._former_names.pop()]
        # A name from the file system may hold bytes that are not text.
        names = [
            str(part).encode(errors="replace").decode()
            for part in (name, path.resolve() if path else "")
        ]
        cursor = self.store.execute(
            "INSERT INTO sources VALUES (NULL, ?, ?, ?, '', '{}', ?)", [*names, sha256, now()]
        )
        self._file_id = int(cursor.lastrowid or 0)

    def end_file(
        self, layout: str, mapping: Mapping[str, str], abstentions: Mapping[str, int]
    ) -> None:
        """A file that is listed already, and did nothing this time, is not listed again."""
        self._merger.changed.extend(self._unknown.end_file(self._file_id, self.counts))
        (file,) = self.store.rows("SELECT path, sha256 FROM sources WHERE id = ?", [self._file_id])
        by_id = {self._id_of(name): answers for name, answers in abstentions.items()}
        note_abstentions(self.store, file[1], {k: v for k, v in by_id.items() if k})
        listed = self._listed.setdefault(file, self._file_id)
        if listed != self._file_id and not self.counts.changes:
            for table in ("confirmed", "tallied"):
                self.store.execute(
                    f"UPDATE {table} SET source = ? WHERE source = ?", [listed, self._file_id]
                )
            self.store.execute("DELETE FROM sources WHERE id = ?", [self._file_id])
        else:
            self.store.execute(
                "UPDATE sources SET format = ?, label_mapping = ? WHERE id = ?",
                [layout, json.dumps(mapping), self._file_id],
            )
            note_question(self.store, self._file_id)
        if self.counts.new_posts or self.counts.changed_extras:
            self.store.advance("votes_revision")

    def _id_of(self, name: str) -> int | None:
        """The first place for unknown raters' votes stands for them all."""
        if name != UNKNOWN_RATERS:
            return self._raters.get(name)
        first: int | None = self.store.value("SELECT min(id) FROM raters WHERE role = 'unknown'")
        return first

    def twin_split(self) -> str | None:
        """Another split that has one of this file's first new posts, with its id and text.

        An id alone counts only in a file with the user's ids and no texts.
        """
        first = self._files_first_post
        twin: str | None = self.store.value(
            """SELECT old.split FROM posts AS new CROSS JOIN splits CROSS JOIN posts AS old
            ON old.split = splits.name AND old.id = new.id
            WHERE new.number BETWEEN ?1 AND ?1 + 100 AND old.number < ?1
            AND iif(new.text = '', ?2, new.text = old.text)""",
            [first, self._has_only_ids],
        )
        return twin

    def finish(self) -> tuple[int, int, int]:
        """Update what is derived.

        Counts newly stale posts, and the inferred votes and answers with no vote on old texts.
        """
        before, dropped, others = count_stale(self.store), 0, 0
        for each in self.store.each_question():
            changed, rewritten = self._merger.changed, self._merger.with_new_text
            if each.question != self.store.question:
                add_index(each, like=self.store, first=self._first_post)
                changed = rewritten
            on_post = f"WHERE question = {each.question:d} AND post = ?"
            inferred = "rater IN (SELECT id FROM raters WHERE provenance IS NOT NULL)"
            if rewritten:
                delete = each.execute_many
                dropped += delete(
                    f"DELETE FROM main.votes {on_post} AND {inferred}", zip(rewritten)
                )
                others += delete(f"DELETE FROM main.non_votes {on_post}", zip(rewritten))
                delete(f"DELETE FROM main.model_labels {on_post}", zip(rewritten))
            if changed:
                votes_changed(each, np.unique(changed))
        new_texts = chain(self._merger.with_new_text, range(self._first_post, self._next_post))
        note_copies_of_examples(self.store, new_texts)
        self._merger.finish()
        for table in self.store.values("SELECT name FROM temp.sqlite_schema WHERE type = 'table'"):
            self.store.execute(f"DROP TABLE temp.{table}")
        return max(count_stale(self.store) - before, 0), dropped, others

    def add(
        self,
        records: Sequence[Record],
        has_users_ids: bool,
        rows_are_posts: bool,
        states_rounds: bool,
        vote_columns: Mapping[str, bool] | None,
    ) -> None:
        """Most records are the first about their post, and go in without a comparison."""
        seen = self._numbers(records)
        if states_rounds:  # They are met in the rows' order, which is not that of writing.
            for name in dict.fromkeys(record.round for record in records):
                self.rounds.id_of(name)
        self._has_only_ids &= has_users_ids and not any(record.text for record in records)
        fresh: list[Record] = []
        later: list[Record] = []
        for record in records:
            key = (record.split, record.id)
            if key in seen:
                later.append(record)
                continue
            if record.text is None and not self._no_text:
                found = find_posts(self.store, record.id, None)
                raise UnknownPostError(record, [post.split for post in found])
            seen[key] = self._next_post + len(fresh)
            if len({vote.rater.name for vote in record.votes} - self._inferred) < len(record.votes):
                # A rater who votes twice, or is an inferred model, needs the checks in `Merger`.
                later.append(record._replace(text=None))
                record = record._replace(votes=())
            fresh.append(record)
        self._insert(fresh)
        arrival = Arrival(
            self._file_id,
            self.counts,
            has_users_ids,
            self._files_first_post,
            rows_are_posts,
            states_rounds,
        )
        self.rounds.found.clear()
        idle = self._merger.merge([(seen[r.split, r.id], r) for r in later], arrival)
        self._cells.add(seen, records, vote_columns)
        self._unknown.add(
            (seen[r.split, r.id], r, r.line in idle) for r in records if r.unknown is not None
        )
        if decisions := {seen[r.split, r.id]: r.decisions for r in records if r.decisions}:
            taken = record_exported(self.store, decisions)
            self.counts.decided += taken
            self.counts.already_decided += len(decisions) - taken
        if marks := {seen[r.split, r.id]: r.marks for r in records if r.marks}:
            self.counts.marked += record_exported_marks(self.store, marks)
            for number, stated in marks.items():
                self._merger.columns.mark_varying(number, stated.varying)

    def _numbers(self, records: Iterable[Record]) -> dict[tuple[str, str], int]:
        by_split = defaultdict(list)
        for record in records:
            by_split[record.split].append(record.id)
        return {
            (split, post_id): number
            for split, ids in by_split.items()
            for post_id, number in numbers_in_split(self.store, split, ids).items()
        }

    def _insert(self, records: Sequence[Record]) -> None:
        for split in dict.fromkeys([r.split for r in records if r.split not in self._splits]):
            self._splits[split] = len(self._splits)
            self.store.execute("INSERT INTO splits VALUES (?, ?)", [self._splits[split], split])
        posts, votes, index, question = [], [], [], self.store.question
        file_id, raters, indexer, rounds = self._file_id, self._raters, self._indexer, self.rounds
        for number, (line, split, post_id, text, cast, extra, _, _, _, _) in enumerate(
            records, self._next_post
        ):
            kept = to_json(extra) if extra else None
            text = text or ""
            posts.append((number, split, post_id, text, kept, copy_key(text), file_id, line))
            positions, known = [], {}
            for vote in cast:
                rater, label, spelling, probabilities, reason, its_round, version, _ = vote
                rater_id, stored, round_id = raters[rater.name], None, NO_ROUND
                if probabilities:
                    known[rater_id], stored = probabilities, to_json(probabilities)
                if its_round or version:
                    round_id, version = rounds.id_of(its_round), rounds.version_of(vote)
                version = version or ""  # sqlite3 takes several times as long to bind None.
                votes.append(
                    (
                        number,
                        rater_id,
                        label,
                        spelling,
                        stored,
                        file_id,
                        line,
                        reason,
                        round_id,
                        version,
                    )
                )
                positions.append((rater_id, indexer.code(label)))
            pairs = tuple(sorted(positions))
            pattern, score = indexer.pattern(pairs), indexer.score(pairs, known)
            index.append((number, self._splits[split], pattern, score, post_hash(split, post_id)))
        self.store.execute_many("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", posts)
        self.store.execute_many(
            f"INSERT INTO main.votes VALUES ({question:d}, {'?, ' * 9}nullif(?, ''), NULL, 0)",
            votes,
        )
        self.store.execute_many(
            f"INSERT INTO main.post_index VALUES ({question:d}, ?, ?, ?, ?, ?)", index
        )
        numbered = enumerate(records, self._next_post)
        note_columns(self.store, [(n, record.extra) for n, record in numbered if record.extra])
        self._next_post += len(posts)
        self.counts.new_posts.update([record.split for record in records])
        self.counts.new_votes += len(votes)
        self.counts.new_reasons += sum(1 for each in records for vote in each.votes if vote.reason)
