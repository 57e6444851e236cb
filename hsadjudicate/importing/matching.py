"""Ties a file's records to the project's posts where its ids and splits alone do not."""

from difflib import SequenceMatcher
from itertools import islice

from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.options import ANY_SPLIT
from hsadjudicate.formats.reading import read_records
from hsadjudicate.records import Record
from hsadjudicate.store.ingest import Ingest
from hsadjudicate.store.posts import (
    count_came_with,
    count_posts,
    has_changed,
    last_row_number,
    posts_with_ids,
)
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.text import counted, listed_some

_ONLY_THE_TEXT = (
    "it has no ids of yours, so only the text shows which post a vote is for, and --keep-text "
    "would ignore it. Leave that out, or name the ids with --id-column."
)
_TEXTS_COMPARED, _CHARS_COMPARED, _ALIKE = 100, 300, 0.7


class Matching:
    """For one file: `apply` to each batch, and `finish` once they are all in."""

    def __init__(self, ingest: Ingest, file: InputFile) -> None:
        self._ingest, self._store, self._file = ingest, ingest.store, file
        self._had_posts = bool(count_posts(ingest.store))
        self._by_text = False
        self._lines: dict[str, int] = {}
        self._rows = 0

    def apply(self, batch: list[Record]) -> list[Record]:
        file = self._file
        if file.options.split == ANY_SPLIT:
            return self._find_splits(batch)
        if file.has_users_ids:
            return batch
        if file.options.keep_text and not (file.options.per_file and file.has_tool_ids):
            raise file.error(None, _ONLY_THE_TEXT)
        if file.options.per_file:
            return self._match_texts(batch)
        return list(map(self._on_its_line, batch)) if file.by_position else batch

    def finish(self) -> None:
        file, new = self._file, self._ingest.counts.new_posts
        if self._by_text:
            file.columns |= {name: "not kept" for name, use in file.columns.items() if use == "id"}
            if self._had_posts and new:
                file.remarks.append(
                    f"It has no ids of yours, so posts were matched by text. That left "
                    f"{counted(new.total(), 'new post')}. If they should have matched, check "
                    "their texts and --split."
                )
        posts = sum(count_came_with(self._store, split) for split in self._lines)
        for split in (name for name in self._lines if has_changed(self._store, name)):
            came = f"the posts that came in split {quoted(split)}, before `split` moved posts"
            if self._rows != posts:
                raise file.error(None, f"its rows do not pair up with {came}. Add an id column.")
            file.remarks.append(f"With no ids and no text, its rows were paired with {came}.")
        if self._rows < posts:
            problem = f"it has {counted(self._rows, 'row')} for {counted(posts, 'post')}"
            if file.options.columns:
                raise file.error(
                    None, f"{problem}, so the lines may not pair up. Give each post one line."
                )
            file.remarks.append(f"With no ids and no text, {problem}. Check that they pair up.")

    def _find_splits(self, batch: list[Record]) -> list[Record]:
        file = self._file
        if not file.has_users_ids:
            raise file.error(
                None, "--split '*' finds posts by your ids. Name them with --id-column."
            )
        posts, found = posts_with_ids(self._store, {record.id for record in batch}), []
        for record in batch:
            splits = list(posts.get(record.id, {}).values())
            its = splits if record.split == ANY_SPLIT else [record.split]
            if len(its) != 1:
                places = listed_some(map(quoted, its)) or "no split"
                remedy = "Add a split column" if its else "Import the posts first"
                raise file.error(
                    record.line,
                    f"the id {quoted(record.id)} is in {places}, and --split '*' needs it in "
                    f"exactly one. {remedy}.",
                )
            found.append(record._replace(split=its[0]))
        return found

    def _match_texts(self, batch: list[Record]) -> list[Record]:
        if not self._by_text:
            self._ingest.matcher.start_file()
            if not self._shares_ids():
                self._ingest.matcher.forget_ids()
            self._by_text = True
        matched = self._ingest.matcher.match(batch)
        for record in matched:
            if not record.id:
                raise self._file.error(
                    record.line,
                    "it has neither an id of yours nor a text, and with a rater per file, posts "
                    "are never matched by their order. Name one with --id-column or --text-column.",
                )
        return matched

    def _shares_ids(self) -> bool:
        """Whether its texts show that the tool numbered its posts as in the earlier files.

        Two copies of a tool may start with the same posts and go on with different ones, so
        where texts differ under one id, only the user can say that they are one post.
        """
        file, matcher = self._file, self._ingest.matcher
        if not (file.has_tool_ids and matcher.has_ids):
            return False
        same, is_renumbered, differing = set(), False, {}
        for record in read_records(file.preview(), load_scheme(self._store)):
            if record.text:
                text, is_same, is_known = matcher.earlier(record)
                if is_same:
                    same.add(record.id)
                elif is_renumbered := is_known:
                    break
                elif text is not None:
                    differing[record.id] = text[:_CHARS_COMPARED], record.text[:_CHARS_COMPARED]
        if is_renumbered or len(same) <= len(differing):
            if file.options.keep_text:
                raise file.error(None, _ONLY_THE_TEXT)
            return False
        if not differing:
            return True
        problem = (
            f"Its ids match the earlier files' on {counted(len(same), 'post')}, but the text "
            f"differs under {counted(len(differing), 'other')}, such as "
            f"{quoted(next(iter(differing)))}."
        )
        if file.options.keep_text:
            file.remarks.append(f"{problem} The first text was kept.")
            return True
        pairs = list(islice(differing.values(), _TEXTS_COMPARED))
        alike = sum(SequenceMatcher(None, *x, autojunk=False).ratio() > _ALIKE for x in pairs)
        if 2 * alike > len(pairs):
            raise file.error(
                None,
                f"{problem[0].lower()}{problem[1:]} If each id is one post, pass --keep-text. If "
                "not, import the files one at a time.",
            )
        file.remarks.append(
            f"{problem} If each id is one post, import into a new project with --keep-text."
        )
        return False

    def _on_its_line(self, record: Record) -> Record:
        """A label for a line that is empty in the file of texts makes a post without text."""
        file, split = self._file, record.split
        if split not in self._lines:
            last = last_row_number(self._store, split)
            if last is None or (not last and has_changed(self._store, split)):
                raise file.error(
                    None,
                    f"it has no ids and no text, and the ids in split {quoted(split)} are not row "
                    "numbers, so its votes could go to the wrong posts. Add an id column.",
                )
            self._lines[split] = max(last, file.text_lines.rows if file.text_lines else 0)
        self._rows += 1
        is_paired = file.options.columns and int(record.id) <= self._lines[split]
        return record._replace(text="") if is_paired else record
