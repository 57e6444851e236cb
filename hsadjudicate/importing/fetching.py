"""Getting a corpus from its publisher or a local copy, and importing it."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pooch

from hsadjudicate.corpora import Corpus
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.formats.archives import zip_members
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.layouts.known import layout_of
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.importing.files import import_files
from hsadjudicate.importing.labels import labels_are_open
from hsadjudicate.importing.summary import ImportSummary
from hsadjudicate.review.guidelines import set_guidelines
from hsadjudicate.store.database import Store
from hsadjudicate.store.schemes import load_scheme
from hsadjudicate.text import listed


@contextmanager
def corpus_files(
    corpus: Corpus, local: Path | None, say: Callable[[str], None]
) -> Iterator[list[Path]]:
    """The files to import, which last as long as the block."""
    if local is not None and local.is_dir():
        yield [_in_folder(local, name) for name in corpus.files]
        return
    if local is not None and not (local.is_file() and os.access(local, os.R_OK)):
        problem = "cannot be read" if local.exists() else "does not exist"
        raise InputError(f"{local} {problem}. Name the corpus's folder or zip with --from.")
    if local is not None and not corpus.is_archive and local.suffix.lower() != ".zip":
        yield [local]
        return
    got = local or _download(corpus, say)
    with ExitStack() as stack:
        if local or corpus.is_archive:
            archive = InputFile(got, ImportOptions())
            members, _ = zip_members(archive, stack, lambda path: path.name in corpus.files)
            found = {member.path.name: member.path for member in reversed(members)}
            if missing := [name for name in corpus.files if name not in found]:
                raise _lacks(got, missing[0])
            yield [found[name] for name in corpus.files]
        else:  # The project records the file's name, which the cache has changed.
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            yield [Path(shutil.copyfile(got, Path(folder, name))) for name in corpus.files]


def _require_labels(store: Store, corpus: Corpus) -> None:
    """Refuse a project whose labels are settled, and are not the corpus's own."""
    labels = load_scheme(store).labels
    if corpus.definitions and set(labels) != set(corpus.definitions) and not labels_are_open(store):
        raise InputError(
            f"{corpus.layout} has the labels {listed(list(corpus.definitions), 'and')}, but "
            f"{store.path} has {listed(labels, 'and')}. Give it a project of its own, as in "
            f"--db {corpus.layout.lower()}.db, where `infer --map` maps your models' labels."
        )


def import_corpus(
    store: Store, corpus: Corpus, files: list[Path], all_questions: bool
) -> ImportSummary:
    """Call it while writing. Definitions that the project has already are kept."""
    _require_labels(store, corpus)
    for path in files:
        if layout_of(InputFile(path, ImportOptions())).name != corpus.layout:
            raise InputError(
                f"{path} lacks the columns of {corpus.layout}. Name the corpus's "
                f"{listed(corpus.files, 'and')} with --from, or use `hsadjudicate import`."
            )
    labels = tuple(corpus.definitions) if labels_are_open(store) else ()
    imported = import_files(store, files, ImportOptions(labels=labels, all_questions=all_questions))
    defined = load_scheme(store).definitions
    if missing := [pair for pair in corpus.definitions.items() if pair[0] not in defined]:
        set_guidelines(store, None, missing)
    return imported


def differs_from_published(corpus: Corpus, files: list[Path]) -> bool:
    """Only a corpus of one file has a hash that a local copy can be held to."""
    return not corpus.is_archive and pooch.file_hash(str(files[0])) != corpus.sha256


def _lacks(place: Path, name: str) -> InputError:
    return InputError(f"{place} holds no {name}. Name the corpus's folder or zip with --from.")


def _in_folder(folder: Path, name: str) -> Path:
    for pattern in (name, f"*/{name}", f"*/*/{name}"):
        if found := sorted(folder.glob(pattern)):
            return found[0]
    raise _lacks(folder, name)


def _download(corpus: Corpus, say: Callable[[str], None]) -> Path:
    def downloader(url: str, output_file: str, _: object) -> None:
        say(f"Downloading {url}")
        pooch.HTTPDownloader(timeout=30)(url, output_file, None)

    pooch.get_logger().setLevel("WARNING")
    remedy = "Get the file another way and pass it with --from. Nothing was imported."
    try:
        return Path(
            pooch.retrieve(
                corpus.url,
                f"sha256:{corpus.sha256}",
                path=pooch.os_cache("hsadjudicate"),
                downloader=downloader,
            )
        )
    except OSError as error:
        raise HsadjudicateError(f"The download failed: {error}. {remedy}") from error
    except ValueError as error:
        raise HsadjudicateError(
            f"The file at {corpus.url} is not the expected one: its SHA-256 is not "
            f"{corpus.sha256}. {remedy}"
        ) from error
