"""A file being read: its bytes and lines, and what was read, skipped and noticed in them."""

import io
import math
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any, Self, TypeVar

from hsadjudicate.errors import InputError
from hsadjudicate.formats import limits
from hsadjudicate.formats.options import ImportOptions, round_name
from hsadjudicate.formats.plain import file_hash
from hsadjudicate.question import FIRST_NAME
from hsadjudicate.records import NAME_CHARS, Rater, Record
from hsadjudicate.text import bare_name, counted, fold, one_line

BLANKS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "-", "–", "—", ".", ""}
"""How programs and people write an empty cell. These are no answer that anyone gave."""
ROUND_USE = "round"
"""A column's use, in the import's summary."""
UNKNOWN_IN_ROUND = (
    "its votes do not say who gave them, so nothing tells which of them a later round replaces. "
    "Import it without a round, or give each round's posts a --split of their own."
)

_Found = TypeVar("_Found")
_SCIENTIFIC = re.compile(r"\d[.,]\d+[eE]\+?\d+|\d[eE]\+\d+")


def is_damaged(post_id: str) -> bool:
    """Whether an id is in scientific notation, or is long and all zeros after 15 digits."""
    if post_id.isdigit():
        return len(post_id) > 16 and not post_id[15:].strip("0")
    return _SCIENTIFIC.fullmatch(post_id) is not None


class LongIds:
    """Tells whole numbers that a spreadsheet has rounded from those that end in zeros by chance."""

    def __init__(self) -> None:
        self._seen = self._zeros = 0

    def add(self, post_id: str) -> None:
        if len(post_id) > 16:
            self._seen += 1
            self._zeros += is_damaged(post_id)

    @property
    def rounded(self) -> int:
        return self._zeros if 2 * self._zeros > self._seen else 0


def quoted(value: str) -> str:
    """A value from a file, short enough for a message."""
    return f'"{one_line(value if len(value) <= 60 else value[:60] + "…")}"'


class InputFile:
    """Readers take their input from it, and record in it what the import's summary shows."""

    is_frame = False
    damaged_id = (
        "a spreadsheet has damaged this id and lost digits of it. Go back to the original file, "
        "and open its id column as text."
    )
    unit = "line"

    def __init__(self, path: Path, options: ImportOptions) -> None:
        self.path = path
        self.options = options
        self.origin, self.part = path, ""
        """The user's file and, if this is only one of its members or sheets, which."""
        self.rater_name, self.folder = path.stem.strip(), path.resolve().parent.name
        """With a rater per file, its rater; and what tells it from a file of the same name."""
        self.layout = "table"
        self.project_ids: tuple[str, ...] = ()
        """What a corpus in the project calls its id column, if not by a usual name."""
        self.project_has_posts = False
        self.project_has: Callable[[str, str, str], bool] = lambda *post: False
        """Whether the project has a post with this split, id and text."""
        self.question = FIRST_NAME
        """The name of the project's question that it is read for."""
        self.is_further = False
        """Whether --all-questions reads it again, with options that were meant for another."""
        self.may_read_label = True
        """Whether the column `label` can be told from another question's by what it holds."""
        self.others_columns: Mapping[str, str] = {}
        """By `column_key`, the columns of other questions' votes, with their use for a summary."""
        self.keeps_others_columns = True
        """The first question's posts have the same columns, whatever else the project asks."""
        self.text_files: Mapping[str, list[InputFile]] = {}
        """By id, where each post's text is a file of its own."""
        self.text_lines: InputFile | None = None
        """The file that has a line of text for each of its lines."""
        self.unread: Sequence[PurePath] = ()
        """The files beside it, in its folder or zip, that are no tables by their names."""
        self.sheet_votes: list[Record] | None = None
        """For an annotator's sheet, which is read whole beforehand, its votes on the question."""
        self._found: dict[str, Any] = {}
        self.decoding_errors = "strict"
        self._start_reading()
        self._check_readable()

    def _start_reading(self) -> None:
        """What one reading finds out. A preview has its own of these, and shares the rest."""
        self.rows = 0
        self.skipped: Counter[str] = Counter()
        self.columns: dict[str, str] = {}
        self.raters: dict[str, Rater] = {}
        self.abstentions: Counter[str] = Counter()
        """By rater: the answers, such as "unsure", that --map reads as no vote."""
        self.unanswered: Counter[str] = Counter()
        """The words, such as NULL, that stood where a follow-up was not asked."""
        self.asked: dict[str, str] = {}
        """Its tool's questions, as --label-column names them, with why one is not a choice."""
        self.asked_read = ""
        """The one of them that was read."""
        self.shows_set = False
        """Whether its tool says that an answer is a set, however few labels it has."""
        self.has_unpaired_ticks = False
        """Whether it counts a set's ticks, so that who gave which of them is unknown."""
        self.names_columns = False
        """Whether --reference, --rater and --predictions name columns, and not rows' raters."""
        self.excluded: set[str] = set()
        """The raters that it marks as excluded."""
        self.reasons_read: set[str] = set()
        """The values of --reason whose column and rater it has."""
        self.in_named_round: Callable[[str], bool] = lambda name: True
        """Whether --round is about this rater's votes."""
        self.vote_columns: dict[str, bool] | None = None
        """If its votes have cells of their own: whether each known one is an annotator's."""
        self.round_order: Sequence[str] = ()
        """Its rounds, if it says in which order they go."""
        self._rounds: dict[str, str] = {}
        self._first_spellings: dict[str, str] = {}
        self.remarks: list[str] = []
        self.has_bom = False
        self.was_guarded = False
        """Whether apostrophes that guarded it against formulas were taken off."""
        self.has_row_ids = False
        """Whether it has no ids, so that its rows' numbers stand in."""
        self.by_position = False
        """Whether only its order ties a row to a post: it has neither ids nor text."""
        self.has_tool_ids = False
        """Whether its ids are only a tool's own, so another export may number the posts otherwise.

        It is set by the time that the first record is read.
        """
        self.may_be_empty = False
        """Whether its tool writes it even for a rater who has answered nothing."""
        self.fraction_read: float | None = None
        self._noticed: dict[str, tuple[int, int]] = {}
        self._unpacked = 0
        self._stream: IO[bytes] | None = None

    def _check_readable(self) -> None:
        if not self.path.is_file():
            problem = "is not a regular file" if self.path.exists() else "does not exist"
            raise InputError(f"{self.path} {problem}. Give the path of a saved file.")

    @property
    def name(self) -> str:
        """What messages call it."""
        return f"{self.origin} ({self.part})" if self.part else str(self.origin)

    @property
    def short_name(self) -> str:
        """The same without its folders."""
        return f"{self.origin.name} ({self.part})" if self.part else self.origin.name

    @property
    def has_users_ids(self) -> bool:
        return not (self.has_row_ids or self.has_tool_ids)

    @property
    def has_round_column(self) -> bool:
        """An empty cell there says that a vote has no round, where other files do not say."""
        return ROUND_USE in self.columns.values()

    def round_in(self, line: int, cell: str) -> str:
        """The round that a cell names, or else that of --round, always in one spelling."""
        if (name := self._rounds.get(cell)) is None:
            name = round_name(cell)
            name = (self.options.round or "") if fold(name) in BLANKS else name
            if len(name) > NAME_CHARS or "\0" in name or len(self._rounds) == limits.ROUNDS:
                raise self.error(
                    line,
                    f"{quoted(name)} cannot be a round. There are at most {limits.ROUNDS:,}, with "
                    "short names. Check --round-column.",
                )
            name = self._rounds[cell] = self._first_spellings.setdefault(bare_name(name), name)
        return name

    def error(self, line: int | None, message: str) -> InputError:
        return InputError(f"{self.name}{f' {self.unit} {line}' if line else ''}: {message}")

    def half_character(self, line: int, error: UnicodeEncodeError) -> InputError:
        half = f"\\u{ord(error.object[error.start]):04x}"
        return self.error(line, f"{half} is half of a character, such as a cut emoji. Delete it.")

    def notice(self, line: int, message: str) -> None:
        """Count one more case of something that the user should know about."""
        count, first = self._noticed.get(message, (0, line))
        self._noticed[message] = (count + 1, first)

    @property
    def notices(self) -> list[str]:
        return self.remarks + [
            f"{counted(count, 'time')}, first at {self.unit} {first}: {message}"
            for message, (count, first) in self._noticed.items()
        ]

    def preview(self) -> Self:
        """The same file, for a look ahead whose counts and notices are thrown away."""
        preview = copy(self)
        preview._start_reading()
        return preview

    def with_options(self, options: ImportOptions) -> Self:
        """The same file, not yet read."""
        fresh = self.preview()
        fresh.options, fresh.remarks, fresh._found = options, list(self.remarks), {}
        return fresh

    def found_once(self, what: str, find: Callable[[Self], _Found]) -> _Found:
        """What takes a pass over a preview to find, so the file and its previews share it."""
        what = repr((what, self.options, self.project_ids))
        found: _Found = self._found.get(what) or find(self.preview())
        self._found[what] = found
        return found

    def sha256(self) -> str:
        with self.binary():  # Gives the message for a file that cannot be read.
            return file_hash(self.path)

    def progress(self) -> float:
        """The share of the file that has been read."""
        if self.fraction_read is not None:
            return self.fraction_read
        if self._stream is None or self._stream.closed:
            return 1.0
        return self._stream.tell() / max(self.path.stat().st_size, 1)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") as self._stream:
                yield self._stream
        except OSError as error:
            raise self.error(None, f"it cannot be read ({error.strerror or error}).") from error

    @contextmanager
    def refusing(self, damage: tuple[type[Exception], ...], message: str) -> Iterator[None]:
        """Turns a library's errors about a damaged file into the message, which may name {}."""
        try:
            yield
        except damage as error:
            raise self.error(None, message.format(error)) from error

    def check_length(self, line: int, what: str, value: str) -> None:
        if len(value) > limits.CELL_CHARS:
            raise self.error(line, f"{what} is over the limit of {limits.CELL_CHARS:,} characters.")

    @cached_property
    def plausible_size(self) -> int:
        """The most that a table of posts in a file of this size unpacks to."""
        return max(limits.PACKING_RATIO * self.path.stat().st_size, limits.ANY_FILE_BYTES)

    def check_unpacked(self, size: int, limit: int = limits.UNPACKED_BYTES) -> None:
        limit = min(limit, self.plausible_size)
        if size > limit:
            raise self.error(
                None,
                f"it unpacks to {math.ceil(size / limits.MEGABYTE):,} MB or more, and its limit is "
                f"{limit // limits.MEGABYTE:,} MB. Save it as plain CSV, or in several parts.",
            )

    def count_unpacked(self, cells: Sequence[str]) -> None:
        """Count a decoded row. A file's declared size leaves out values that it uses many times."""
        self._unpacked += limits.ROW_BYTES + len(cells) + sum(map(len, cells))
        self.check_unpacked(self._unpacked)

    def archive(self, stream: IO[bytes]) -> zipfile.ZipFile:
        archive = zipfile.ZipFile(stream)
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise self.error(None, "it is password-protected. Unpack it, and give its files.")
            # With other methods, zipfile unpacks all that it reads, whatever size is declared.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self.error(
                    None,
                    "it uses an unusual compression, such as bzip2 or LZMA. Zip it again with "
                    "Deflate.",
                )
        self.check_unpacked(sum(member.file_size for member in archive.infolist()))
        return archive

    def lines(self, stream: IO[bytes], whole: bool = True) -> Iterator[str]:
        """Lines with their endings. Unless `whole`, a long line comes in pieces."""
        try:
            text = io.TextIOWrapper(stream, self.options.encoding, self.decoding_errors, newline="")
        except LookupError as error:
            raise InputError(
                f"--encoding {self.options.encoding} is not a text encoding. "
                "Common ones are utf-8, utf-16 and cp1252."
            ) from error
        most = limits.RECORD_CHARS if whole else 65_536
        number = 1
        try:
            line = text.readline(most)
            self.has_bom = line.startswith("\ufeff")
            line = line.removeprefix("\ufeff")
            while line:
                if len(line) < most - 1:
                    number += 1
                elif whole:
                    raise self.error(number, f"it is over the limit of {most:,} characters.")
                yield line
                line = text.readline(most)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                number += error.object.count(b"\n", 0, error.start)
            raise self.error(
                number,
                f"the bytes are not {self.options.encoding.upper()} text. Save the file as UTF-8, "
                "or name its encoding, as in --encoding cp1252 or --encoding utf-16.",
            ) from error
        finally:
            text.close()
