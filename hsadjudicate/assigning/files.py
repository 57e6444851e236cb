"""Each person's file: what goes into it, a name that is safe and free, and all or none written."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.assigning.options import AssignOptions
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.store.annotator_copy import write_copy
from hsadjudicate.store.assignments import HandedFile, handed_files, note_file, post_of, rater_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.files import publish, short_name
from hsadjudicate.store.guidelines import keep_version, load_wording
from hsadjudicate.store.index import seeded
from hsadjudicate.store.raters import StoredRater
from hsadjudicate.store.rounds import Round
from hsadjudicate.text import fold, listed_some, one_line

SHEET_ROWS = 1_048_575
"""What Excel holds below the header."""

Write = Callable[[Mapping[str, Callable[[Path], None]]], None]
"""Makes new files, given what fills each by its name."""

_UNSAFE = re.compile(r'[<>:"/\\|?*]|^[.~ -]|[. ]$')
"""What Windows refuses, and what would hide a file or make it pass for an option or a lock."""
_RESERVED = re.compile(r"^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|$))", re.I)


def file_names(folder: Path, people: Sequence[str], suffix: str) -> list[str]:
    """`NAME.xlsx` for each, or `NAME-2.xlsx` where any file system would find that taken."""
    printable = ("".join(x if x.isprintable() else "_" for x in name) for name in people)
    stems = [_RESERVED.sub(r"\1_", _UNSAFE.sub("_", short_name(name))) for name in printable]
    taken = {fold(path.name) for path in folder.glob("*")}
    own, names = set(map(fold, stems)), []
    for stem in stems:
        free, number = stem, 1
        while fold(free + suffix) in taken or (number > 1 and fold(free) in own):
            number += 1
            free = f"{stem}-{number}"
        taken.add(fold(free + suffix))
        names.append(free + suffix)
    return names


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def all_or_none(folder: Path, progress: Callable[[float], None]) -> Iterator[Write]:
    """What is written in the folder goes again if the block fails. It replaces no file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and was left as it is. --out names a folder.")

    def write(writers: Mapping[str, Callable[[Path], None]]) -> None:
        for missing in reversed([each for each in (folder, *folder.parents) if not each.exists()]):
            missing.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, missing)
        with tempfile.TemporaryDirectory(prefix=".hsadjudicate-", dir=folder) as drafts:
            for done, (name, writer) in enumerate(writers.items()):
                progress(done / len(writers))
                writer(Path(drafts, name))
                with Path(drafts, name).open("rb+") as file:
                    os.fsync(file.fileno())
            for name in writers:
                publish(Path(drafts, name), folder / name)
                undo.callback((folder / name).unlink, missing_ok=True)

    try:
        with ExitStack() as undo:
            yield write
            undo.pop_all()
    except OSError as error:
        raise HsadjudicateError(
            f"{folder} cannot be written: {error.strerror or error}. Check the free space and "
            "permissions. Nothing was assigned."
        ) from error


class FilesDue:
    """The files that a folder lacks, for it to hold each post that a person has to do, once.

    A file that is there may hold someone's work, so further posts go into another.
    """

    def __init__(
        self, store: Store, folder: Path, round: Round, options: AssignOptions, lots: Ints
    ) -> None:
        self._store, self._folder, self._round = store, folder, round
        self._options, self._lots = options, lots
        self._wordings = {each: load_wording(each) for each in store.each_question()}
        asked = [(each.question, wording.key) for each, wording in self._wordings.items()]
        self._contents = json.dumps([dict(asked), options.show])
        self._there: dict[str, bool] = {}
        """By name, the files that have posts to do: whether each asks and shows what is due now."""

    def _unwritten(self, person: StoredRater, undone: Ints) -> Ints:
        """In an order of the person's own."""
        posts, options = post_of(undone[rater_of(undone) == person.id]), self._options
        for file in handed_files(self._store, person.id, self._round.id):
            path, is_on_it = Path(file.path), np.isin(posts, file.posts)
            is_alike = (path.parent, path.suffix[1:]) == (self._folder.resolve(), options.format)
            if is_alike and is_on_it.any() and path.exists():
                posts, self._there[path.name] = posts[~is_on_it], file.contents == self._contents
        if options.format == "xlsx" and len(posts) > SHEET_ROWS:
            raise InputError(
                f'"{person.name}" would get {len(posts):,} posts, and a spreadsheet holds '
                f"{SHEET_ROWS:,}. Use --sample, name more people, or use --format db."
            )
        keys = seeded(self._lots[posts], options.seed, self._round.name, person.name)
        return posts[np.argsort(keys, kind="stable")]

    def _fill(self, rater: int, posts: Ints, draft: Path) -> None:
        store, show = self._store, self._options.show
        if self._options.format == "db":
            write_copy(store, draft, rater, self._round, posts, show)
        else:
            from hsadjudicate.exporting.sheets import write_sheet

            write_sheet(store, draft, rater, self._round.id, posts.tolist(), show)
        path = str(self._folder.resolve() / draft.name)
        note_file(store, HandedFile(path, rater, self._round.id, self._contents, posts))

    def write(self, people: Sequence[StoredRater], undone: Ints, write: Write) -> dict[int, Path]:
        """Call it while writing. Gives the new files by the rater's id."""
        due = [(x, posts) for x in people if len(posts := self._unwritten(x, undone))]
        names = file_names(self._folder, [x.name for x, _ in due], f".{self._options.format}")
        files = dict(zip(names, due, strict=True))
        if files:
            for question, wording in self._wordings.items():
                keep_version(question, wording)  # The votes that come back will name it.
            write({name: partial(self._fill, x.id, posts) for name, (x, posts) in files.items()})
        return {person.id: self._folder / name for name, (person, _) in files.items()}

    def notices(self) -> Iterator[str]:
        if self._there:
            names = one_line(listed_some(self._there))
            yield f"In {self._folder} already, with posts to do, and left as it is: {names}."
        if older := [name for name, is_alike in self._there.items() if not is_alike]:
            names = one_line(listed_some(older))
            yield (
                f"Written with other guidelines, questions or --show: {names}. Another --out "
                "gives new files for the posts that are not done."
            )
