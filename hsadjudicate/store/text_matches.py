"""Finds posts by their text, for files whose ids are row numbers or a tool's own.

Its lists are temporary tables, so that memory stays the same at any size.
"""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

from hsadjudicate.records import Record
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import AMONG, among, count_posts, posts_by_every_name

_UPLOAD = re.compile(r"\A\S*\bupload/\d+/[0-9a-f]{8}-")


def _hash(*parts: str) -> int:
    digest = hashlib.blake2b("\0".join(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def _text_key(split: str, text: str) -> int:
    """Editors and tools change spacing and Unicode composition, so those make no difference.

    Nor do the project's number and the random prefix in the path of an upload to Label Studio.
    """
    text = _UPLOAD.sub("upload/", text) if "upload/" in text else text
    return _hash(split, unicodedata.normalize("NFC", " ".join(text.split())))


class TextMatcher:
    """A text's nth post in a file is its nth post in the project."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._listed = 0
        store.execute(
            """CREATE TEMP TABLE stored_texts (key, nth, id, post, PRIMARY KEY (key, nth))
            WITHOUT ROWID"""
        )
        store.execute("CREATE TEMP TABLE file_texts (own INTEGER PRIMARY KEY, key, nth)")
        store.execute("CREATE INDEX temp.file_texts_by_key ON file_texts (key, nth)")

    def start_file(self) -> None:
        """Its ids mean what they did in the files before it, until `forget_ids`."""
        store, total = self._store, count_posts(self._store)
        store.execute_many(
            """INSERT INTO stored_texts VALUES (
                ?1, coalesce((SELECT max(nth) FROM stored_texts WHERE key = ?1), 0) + 1, ?2, ?3)""",
            (
                (_text_key(post.split, post.text), post.id, post.number)
                for post in posts_by_every_name(store, self._listed)
            ),
        )
        self._listed = total

    def forget_ids(self) -> None:
        self._store.execute("DELETE FROM file_texts")

    def earlier(self, record: Record) -> tuple[str | None, bool, bool]:
        """The text that earlier files gave its id, whether its own is that, and if they had it."""
        key = _text_key(record.split, record.text or "")
        text = self._store.value(
            """SELECT text FROM file_texts CROSS JOIN stored_texts USING (key, nth)
            CROSS JOIN posts ON number = post WHERE own = ?""",
            [_hash(record.split, record.id)],
        )
        if text is not None and _text_key(record.split, text) == key:
            return text, True, True
        return text, False, bool(self._store.value("SELECT 1 FROM file_texts WHERE key = ?", [key]))

    @property
    def has_ids(self) -> bool:
        return bool(self._store.value("SELECT 1 FROM file_texts"))

    def match(self, records: Sequence[Record]) -> list[Record]:
        """The records under the project's ids. A new post's id is made from its text.

        A record without text follows an earlier one of its id. Failing that, its id is empty.
        """
        owns = [_hash(record.split, record.id) for record in records]
        self._store.execute_many(
            """INSERT OR IGNORE INTO file_texts VALUES (
                ?1, ?2, coalesce((SELECT max(nth) FROM file_texts WHERE key = ?2), 0) + 1)""",
            [
                (own, _text_key(record.split, record.text))
                for own, record in zip(owns, records, strict=True)
                if record.text and not record.text.isspace()
            ],
        )
        rows = self._store.rows(
            f"""SELECT own, key, nth, id FROM file_texts LEFT JOIN stored_texts USING (key, nth)
            WHERE own {AMONG}""",
            [among(owns)],
        )
        found = {
            own: (stored or f"t{key:016x}{f'-{nth}' if nth > 1 else ''}", bool(stored))
            for own, key, nth, stored in rows
        }
        matched = []
        for own, record in zip(owns, records, strict=True):
            post_id, is_stored = found.get(own, ("", False))
            matched.append(record._replace(id=post_id, text=None if is_stored else record.text))
        return matched
