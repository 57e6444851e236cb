"""Turns the paths that a user gave into the files to read, and says which rater each one is."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path, PurePath

from hsadjudicate.errors import InputError
from hsadjudicate.formats.archives import decompressed, plain_name, zip_members
from hsadjudicate.formats.delimited import fits_columns
from hsadjudicate.formats.input_file import InputFile, quoted
from hsadjudicate.formats.layouts.post_columns import ID_NAMES, open_posts, wanted_columns
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.reading import read_records
from hsadjudicate.formats.table import column_key
from hsadjudicate.formats.tables import EXTENSIONS, NOT_TABLES, file_kind
from hsadjudicate.records import Record
from hsadjudicate.scheme import DEFAULT_SCHEME, Scheme
from hsadjudicate.text import listed_some

_ABOUT_THE_DATA = re.compile(r"readme\.\w+|(read.?me|licen[cs]e|copying|citation|changelog).*\.txt")
_SPLITS = {"train", "training", "dev", "val", "valid", "validation", "eval", "test", "testing"}
_ROWS_LOOKED_AT = 1000


Parts = Callable[[ImportOptions], Sequence[InputFile]]
"""Gives the files to read under these options, afresh each time."""


@contextmanager
def open_parts(paths: Sequence[Path]) -> Iterator[Parts]:
    """A folder or a zip gives its files, and with a rater per file a workbook gives its sheets,
    so that no layout need know of them. Archives are unpacked once, when they are first needed.
    """

    @cache
    def unpacked() -> list[InputFile]:
        files: dict[Path, InputFile] = {}
        for path in paths:
            for file in _in_folder(path) if path.is_dir() else [InputFile(path, ImportOptions())]:
                files.setdefault(file.path.resolve(), file)
        if not files:
            raise InputError("Name a file to import.")
        return [x for file in files.values() for x in _members(decompressed(file, stack), stack)]

    def parts_for(options: ImportOptions) -> list[InputFile]:
        parts = _without_text_files([file.with_options(options) for file in unpacked()])
        parts = _share_out_columns(parts, options)
        if options.per_file:
            parts = [sheet for file in parts for sheet in _sheets(file, len(parts) == 1)]
            _tell_apart(parts)
        elif not options.split:
            _name_splits(parts)
        return parts

    with ExitStack() as stack:
        yield parts_for


def _is_hidden(path: PurePath) -> bool:
    """macOS adds a twin of each file to a zip, and Excel a lock file beside an open workbook."""
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)


def _is_data(path: PurePath) -> bool:
    name = plain_name(path)
    if _is_hidden(path) or _ABOUT_THE_DATA.fullmatch(name.name.lower()):
        return False
    # Label Studio's storage gives its files numbers for names.
    return name.suffix.lower() in EXTENSIONS or name.name.isdigit()


def _is_zip(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def _remark_on_unread(files: Sequence[InputFile], unread: Sequence[object]) -> None:
    if unread:
        names = listed_some((quoted(str(name)) for name in unread), "or")
        files[0].remarks.append(f"Did not read {names} beside it.")


def why_unread(paths: Iterable[PurePath]) -> list[str]:
    """A sentence for each kind of them that a user may have meant to be read."""
    alike = defaultdict(list)
    for path in paths:
        alike[path.suffix.lower()].append(quoted(str(path)))
    return [
        f"{'Each of ' if names[1:] else ''}{listed_some(names)} is {NOT_TABLES[suffix]}."
        for suffix, names in alike.items()
        if suffix in NOT_TABLES
    ]


def _in_folder(folder: Path) -> list[InputFile]:
    inside = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    shown = [path for path in inside if not _is_hidden(path)]
    # Of a file and its compressed copy, the file comes first.
    read = {plain_name(path): path for path in shown[::-1] if _is_data(path) or _is_zip(path)}
    if not read:
        remedy = " ".join(why_unread(shown)) or "Give the path of a file."
        raise InputError(f"{folder} is a folder with no file to import. {remedy}")
    files = [InputFile(folder / path, ImportOptions()) for path in sorted(read.values())]
    files[0].unread = sorted(set(shown) - set(read.values()))
    _remark_on_unread(files, files[0].unread)
    return files


def _members(file: InputFile, stack: ExitStack) -> list[InputFile]:
    if not _is_zip(file.path):
        return [file]
    members, others = zip_members(file, stack, _is_data)
    others = [name for name in others if not _is_hidden(name)]
    if not members:
        raise file.error(None, " ".join(["it holds no table or JSON file.", *why_unread(others)]))
    members[0].unread = [*file.unread, *others]
    members[0].remarks += file.remarks
    _remark_on_unread(members, others)
    return members


def _without_text_files(parts: list[InputFile]) -> list[InputFile]:
    """Where tables name a .txt file for each post, the tables, which then read those files."""
    texts = [file for file in parts if file.path.suffix.lower() == ".txt"]
    tables = [file for file in parts if file.path.suffix.lower() != ".txt"]
    named: dict[str, list[InputFile]] = defaultdict(list)
    for file in texts:
        for name in (file.path.stem, file.path.name, f"{file.folder}/{file.path.name}"):
            named[name].append(file)
    for table in tables if texts else ():
        if column := _column_of_files(table, named):
            table.options, table.text_files = replace(table.options, id_column=column), named
            table.remarks.append(f"Each text is from the .txt file that {quoted(column)} names.")
    if not any(table.text_files for table in tables):
        return parts
    tables[0].remarks += [remark for file in texts for remark in file.remarks]
    return tables


def _column_of_files(file: InputFile, named: dict[str, list[InputFile]]) -> str | None:
    options, top = file.options, []
    with suppress(InputError), open_posts(file.preview()) as table:  # Its reader says it better.
        if not (options.text_column or table.has("text")):
            top = [cells for _, cells in islice(table.rows, _ROWS_LOOKED_AT)]
    hits = {}
    for at, name in enumerate(table.header if top else ()):
        values = {cells[at].strip() for cells in top}
        if 2 * (count := len(values & named.keys())) > len(values):
            hits[name] = count
    # A column of codes may name a few numbered files by chance.
    found = [name for name in hits if 2 * hits[name] > max(hits.values())]
    ids = set(map(column_key, [options.id_column] if options.id_column else ID_NAMES))
    if (own := [name for name in found if column_key(name) in ids]) or options.id_column:
        return next(iter(own), None)
    if len(found) > 1:
        columns = listed_some(map(quoted, found), "or")
        raise file.error(None, f"{columns} could name the .txt files. Choose with --id-column.")
    return next(iter(found), None)


def _words(file: InputFile) -> set[str]:
    return set(re.findall(r"[a-z]+", file.path.stem.lower()))


def _share_out_columns(files: list[InputFile], options: ImportOptions) -> list[InputFile]:
    """With --columns text,label, files of one column take that in their name, or go by order."""
    columns = options.columns
    if not 1 < len(columns) <= len(files) or any(
        file_kind(file) not in ("csv", "tsv") or fits_columns(file) for file in files
    ):
        return files
    named = {f: [x for x in columns if {x.lower(), f"{x.lower()}s"} & _words(f)] for f in files}
    shares = {file: its[0] for file, its in named.items() if len(its) == 1}
    if set(shares.values()) != set(columns):
        if len(files) > len(columns):
            return files
        shares = dict(zip(files, columns, strict=True))
    text = options.text_column or "text"
    read, texts = sorted(shares, key=lambda file: shares[file] != text), {}
    for file in read:
        file.options = replace(options, columns=(shares[file],))
        if shares[file] == text:
            texts[_split_in_name(file)] = file
        file.text_lines = texts.get(_split_in_name(file))
    _remark_on_unread(read, [file.path.name for file in files if file not in shares])
    return read


def _split_in_name(file: InputFile) -> str | None:
    found = _words(file) & _SPLITS or {file.folder.lower()} & _SPLITS
    return found.pop() if len(found) == 1 else None


def _name_splits(files: Sequence[InputFile]) -> None:
    """train.csv and test.csv that give one id to different texts cannot be in one split."""
    splits = {file: _split_in_name(file) for file in files}
    if None in splits.values() or len(set(splits.values())) < 2:
        return
    texts: dict[tuple[str, str], tuple[str | None, str]] = {}
    for file, split in splits.items():
        for record in _first_posts(file):
            first = texts.setdefault((record.split, record.id), (split, record.text or ""))
            if first[0] != split and first[1] != record.text:
                for each in files:
                    each.options = replace(each.options, split=splits[each])
                return


def _first_posts(file: InputFile) -> Iterator[Record]:
    """Those with a text. The project's labels are not known yet, so votes are passed over."""
    ahead, labels, multi = file.preview(), file.options.labels, file.options.multi
    ahead.options = replace(file.options, mapping={"*": ""})
    with suppress(InputError):
        records = read_records(ahead, Scheme.of(labels or DEFAULT_SCHEME.labels, multi=multi))
        yield from (record for record in islice(records, _ROWS_LOOKED_AT) if record.text)


def _sheets(file: InputFile, is_alone: bool) -> list[InputFile]:
    """A workbook with one table is named after the file, whatever its sheet is called."""
    chosen = file.options.sheet
    if file_kind(file) != "xlsx" or (chosen and not is_alone):
        return [file]
    from hsadjudicate.formats.xlsx import sheets_with_tables

    with file.binary() as stream:
        names, others = sheets_with_tables(file, stream, wanted_columns(file.options))
    if len(names) < 2:
        return [file]
    sheets = []
    for name in [chosen] if chosen else names:
        sheet = InputFile(file.path, replace(file.options, sheet=name))
        sheet.origin, sheet.part = file.origin, ", ".join(filter(None, (file.part, name)))
        sheet.rater_name, sheet.folder = name.strip(), file.rater_name
        sheet.text_files = file.text_files
        sheets.append(sheet)
    sheets[0].remarks += file.remarks
    _remark_on_unread(sheets, [] if chosen else others)
    return sheets


def _tell_apart(parts: Sequence[InputFile]) -> None:
    """In ana/labels.csv and ben/labels.csv only the folders can be the raters' names."""
    names, folders = {part.rater_name for part in parts}, {part.folder for part in parts}
    if len(names) == 1 and len(folders) == len(parts) > 1:
        parts[0].remarks.append(
            f"Every file is called {quoted(parts[0].rater_name)}, so each rater is named after "
            "its folder."
        )
        for part in parts:
            part.rater_name = part.folder
    first: dict[str, InputFile] = {}
    for part in parts:
        if (other := first.setdefault(part.rater_name, part)) is not part:
            raise InputError(
                f"{other.name} and {part.name} would both be the rater {quoted(part.rater_name)}. "
                "If they are one rater's, import them one at a time. If not, rename one, or pick "
                "one sheet of each workbook with --sheet."
            )
