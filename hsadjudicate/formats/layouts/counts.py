"""Tables with a column for each label, which counts its votes. They do not say who voted."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise, tee
from operator import itemgetter

from hsadjudicate.formats import limits
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.file_start import FileStart
from hsadjudicate.formats.layouts.post_columns import PostColumns, open_posts
from hsadjudicate.formats.layouts.wide import wide_rows
from hsadjudicate.formats.vote_parser import VoteParser
from hsadjudicate.records import MAX_UNKNOWN_VOTES, Record, Vote
from hsadjudicate.scheme import EMPTY_SET
from hsadjudicate.text import listed, listed_some

_WORDS = {
    **dict.fromkeys(("true", "yes", "x", "checked", "selected", "\N{CHECK MARK}"), 1),
    **dict.fromkeys(("false", "no", "unchecked", "not selected"), 0),
}
_TOTAL = re.compile(r"\s*(grand |sub ?-?)?(total|sum)s?:?\s*", re.IGNORECASE)
_ROWS_BEYOND_CHANCE = 5
_OUT_OF = "If it adds up several raters' ticks, say how many saw each post, as in --out-of 3."


def recognise(start: FileStart) -> bool:
    """A table that says whose each row is, is a long one."""
    options = start.options
    return bool(options.counts) and not (options.rater_column or options.per_file)


def read(file: InputFile, parser: VoteParser) -> Iterator[Record]:
    with open_posts(file) as table:
        posts = PostColumns(table, parser)
        counts = CountColumns.named(posts)
        if file.options.out_of:
            counts.count_out_of(file.options.out_of)
        elif len(counted := set(map(parser.find, file.options.counts.values()))) == 1:
            file.remarks.append(
                f"Only the votes for {counted.pop()} are counted, so its raters can never "
                "disagree. Agreement needs a --count for each label."
            )
        totals = _Totals(posts, counts)
        rows, ahead = tee(wide_rows(posts, "label"))
        next(ahead, None)
        for line, cells, votes in rows:
            record, is_last = posts.record(line, cells, votes), next(ahead, None) is None
            if not votes and totals.is_one(record, cells, is_last):
                file.notice(line, "the row is a total of other rows, so it was left out.")
                continue
            unknown = counts.unknown_votes(line, cells)
            totals.add(unknown or ())
            if record.text == "" and not votes and unknown is None:
                file.skipped["with no text and no vote"] += 1
            else:
                yield record._replace(unknown=unknown)


def counted_labels(posts: PostColumns) -> Iterator[tuple[str, str]]:
    """Each column or pattern of --count, with its label."""
    for column, spelling in posts.file.options.counts.items():
        if (label := posts.parser.find(spelling)) is None:
            raise posts.file.error(
                None,
                f"--count takes COL=LABEL, and {quoted(spelling)} is not "
                f"{listed(posts.parser.scheme.labels)}. --labels gives a new project others.",
            )
        yield column, label


@lru_cache(1000)
def count_in(cell: str, *, keep_last: bool = False) -> int | None:
    """A rater who saw a post twice may have "1, 0" in a box. `keep_last` takes the later."""
    text = (cell.rpartition(", ")[2] if keep_last else cell).strip().lower()
    whole = re.fullmatch(r"([0-9]{1,12})(?:[.,]0{1,2})?", text)
    return int(whole[1]) if whole else _WORDS.get(text)


class CountColumns:
    """`labels` maps a column's index to the label that it counts."""

    def __init__(self, posts: PostColumns, labels: dict[int, str]) -> None:
        self._posts, self._labels = posts, labels
        self._raters_in: Callable[[list[str]], str] | None = None
        self._answers: dict[tuple[str, ...], str] = {}
        for index, label in labels.items():
            posts.assign(index, f"count of {label}", holds_labels=True)

    @classmethod
    def named(cls, posts: PostColumns) -> "CountColumns":
        """Those of --count."""
        pairs = counted_labels(posts)
        return cls(posts, {posts.table.require(column): label for column, label in pairs})

    def count_out_of(self, raters: str) -> None:
        """Take the counts for a set's ticks by this many raters, or as many as this column says."""
        posts = self._posts
        if not posts.parser.scheme.multi:
            raise posts.file.error(None, "--out-of is for the ticks of a set. Pass --multi.")
        if raters.isdigit():
            self._raters_in = lambda cells: raters
        else:
            self._raters_in = itemgetter(posts.assign(posts.table.require(raters), "raters"))

    def counts(self, line: int, cells: list[str]) -> list[tuple[str, int]]:
        found, keep_last = [], self._posts.file.options.keep_last
        for index, label in self._labels.items():
            if cells[index].strip():
                if (count := count_in(cells[index], keep_last=keep_last)) is None:
                    if self._posts.parser.means_no_vote(line, cells[index]):
                        continue
                    raise self._posts.file.error(
                        line,
                        f"{quoted(cells[index])} in {quoted(self._posts.table.header[index])} is "
                        "not a count of votes. --count takes whole numbers from 0 up, not shares. "
                        f"If it means none, pass --map {shlex.quote(cells[index].strip() + '=')}.",
                    )
                found.append((label, count))
        return found

    def unknown_votes(self, line: int, cells: list[str]) -> tuple[Vote, ...] | None:
        """None if every cell is empty, which says nothing, unlike a row of zeros."""
        counts = self.counts(line, cells)
        if not counts:
            return None
        if self._raters_in:
            counts = self._sets(line, counts, self._raters_in(cells))
        if sum(count for _, count in counts) > MAX_UNKNOWN_VOTES:
            raise self._posts.file.error(
                line, f"it counts more than {MAX_UNKNOWN_VOTES:,} votes. Check --count."
            )
        rater = self._posts.parser.unknown_rater()
        return sum(((Vote(rater, label, label),) * count for label, count in counts), ())

    def _sets(self, line: int, ticks: list[tuple[str, int]], raters: str) -> list[tuple[str, int]]:
        """Sets that have these ticks between them, each with how many raters it stands for."""
        file, size = self._posts.file, count_in(raters)
        if size is None or size < max(count for _, count in ticks):
            raise file.error(
                line, f"it has more ticks for a label than {quoted(raters)} raters. Check --out-of."
            )
        file.has_unpaired_ticks |= sum(0 < count < size for _, count in ticks) > 1
        steps = sorted({0, size, *(count for _, count in ticks)})
        answer_of = self._posts.parser.scheme.answer_of
        return [
            (answer_of(label for label, count in ticks if count >= most), most - fewer)
            for fewer, most in pairwise(steps)
        ]

    def answer(self, line: int, cells: list[str]) -> str:
        """One rater's: the label that is marked, or the set. Empty if there is no answer."""
        boxes = tuple(map(cells.__getitem__, self._labels))
        if (known := self._answers.get(boxes)) is not None:
            return known
        scheme, counts = self._posts.parser.scheme, self.counts(line, cells)
        marked = [(label, count) for label, count in counts if count]
        labels = {label for label, _ in marked}
        if any(count > 1 for _, count in marked) or (len(labels) > 1 and not scheme.multi):
            votes = listed_some(f"{count} for {label}" for label, count in marked)
            raise self._posts.file.error(
                line,
                f"it counts {votes}, but one rater ticks a box once. {_OUT_OF}"
                if scheme.multi
                else f"one rater's row counts {votes}, but a vote is one label. Keep one of them, "
                "or pass --multi.",
            )
        answer = scheme.answer_of(labels) if scheme.multi and counts else next(iter(labels), "")
        is_whole = len(counts) == sum(bool(box.strip()) for box in boxes)
        if is_whole and len(self._answers) < limits.REMEMBERED_CELLS:
            self._answers[boxes] = answer
        return answer


class _Totals:
    """Tells a row that sums those above it, as a spreadsheet's last often does, from a post."""

    def __init__(self, posts: PostColumns, columns: CountColumns) -> None:
        self._file, self._columns = posts.file, columns
        self._named_at = {at for at in (posts.id_at, posts.text_at) if at is not None}
        self._sums: Counter[str] = Counter()
        self._rows = 0

    def add(self, votes: tuple[Vote, ...]) -> None:
        self._rows += bool(votes)
        for vote in votes:
            for label in vote.label.split(";"):
                self._sums[label] += vote.label != EMPTY_SET

    def is_one(self, record: Record, cells: list[str], is_last: bool) -> bool:
        """It takes two signs, since a post may say "total", or have as many votes as two others."""
        is_named = any(_TOTAL.fullmatch(cells[at]) for at in self._named_at)
        if not (is_named or is_last):
            return False
        if is_named and "" in (record.id, record.text):
            return True
        counts: Counter[str] = Counter()
        for label, count in self._columns.counts(record.line, cells):
            counts[label] += count
        adds_up = self._rows > 1 and counts == self._sums
        if is_named and not adds_up:
            self._file.notice(
                record.line,
                "the row is called a total, but is no sum of those above, so it stays.",
            )
        if not adds_up or is_named or "" in (record.id, record.text):
            return adds_up
        if self._rows < _ROWS_BEYOND_CHANCE:
            return False
        if record.text and self._file.has_users_ids:
            self._file.notice(
                record.line,
                "the row is a sum of those above, but has an id and a text, so it stays.",
            )
            return False
        return True
