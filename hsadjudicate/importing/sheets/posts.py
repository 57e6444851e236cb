"""Which post a row of a sheet is about. Its mark, its id and its text each have a say."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from hsadjudicate.formats.sheet_rows import SheetRow
from hsadjudicate.store.posts import Post
from hsadjudicate.text import bare_name

_CHARS_COMPARED = 1000
"""Far fewer than a cell holds, so that a post that was cut still fits."""
_UNSEEN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufffe\uffff]+")
_LOSSY = re.compile(r"[^!->@-~]+")


def _is_lossy(text: str) -> bool:
    """A CSV that is not UTF-8 has a stand-in for each character outside ASCII."""
    return "?" in text or "\ufffd" in text


def _text_key(text: str, is_lossy: bool) -> str:
    """Without what spreadsheets change."""
    return (_LOSSY if is_lossy else _UNSEEN).sub("", text)[:_CHARS_COMPARED]


def _is_rounded(cell: str, post_id: str) -> bool:
    """Whether it is the id as a spreadsheet shows a number, such as 1,23E+18."""
    try:
        return math.isclose(float(cell.replace(",", ".")), float(post_id), rel_tol=0.005)
    except ValueError:
        return False


def has_text_of(row: SheetRow, post: Post) -> bool:
    """Or has none."""
    is_lossy = _is_lossy(row.text)
    return not row.text or _text_key(row.text, is_lossy) == _text_key(post.text, is_lossy)


class HandedOut:
    """The posts that a sheet may hold."""

    def __init__(self, posts: Iterable[Post]) -> None:
        self._posts = {post.number: post for post in posts}
        self._by_id, self._by_text = defaultdict(set), defaultdict(set)
        for number, post in self._posts.items():
            self._by_id[bare_name(post.id)].add(number)  # A CSV may come back with 7 for 007.
            for is_lossy in (False, True):
                self._by_text[is_lossy, _text_key(post.text, is_lossy)].add(number)

    def _with_text(self, text: str) -> set[int] | None:
        is_lossy = _is_lossy(text)
        return self._by_text.get((is_lossy, _text_key(text, is_lossy))) if text else None

    def _named(self, row: SheetRow) -> list[set[int]]:
        """What its id and its text each name. One that was edited or damaged names nothing."""
        by_id = self._by_id.get(bare_name(row.id))
        return [named for named in (by_id, self._with_text(row.text)) if named]

    def knows(self, row: SheetRow) -> bool:
        return bool(self._named(row))

    def knows_text(self, row: SheetRow) -> bool:
        """Or its id, if it has no text."""
        return bool(self._with_text(row.text)) if row.text else self.knows(row)

    def fitting(self, row: SheetRow) -> list[Post]:
        """The posts that all its parts agree on."""
        named = self._named(row)
        if row.mark and (marked := self._posts.get(row.mark.post)):
            # A CSV that is opened and saved again can lose both: a long id, and a text like =x.
            is_borne_out = named or _is_rounded(row.id, marked.id) or not (row.id or row.text)
            named += [{marked.number}] if is_borne_out else []
        posts = [self._posts[n] for n in sorted(set.intersection(*named))] if named else []
        return [post for post in posts if post.id == row.id] or posts
