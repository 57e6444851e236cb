"""`fetch`: a public corpus, and any precomputed votes on it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from hsadjudicate.corpora import find_corpus
from hsadjudicate.importing.fetching import corpus_files, differs_from_published, import_corpus
from hsadjudicate.importing.summary import ImportSummary
from hsadjudicate.inference.precomputed import load_precomputed, read_precomputed
from hsadjudicate.models.progress import ProgressLog
from hsadjudicate.store.database import Store


@dataclass(frozen=True)
class FetchSummary:
    """What `fetch` did. It prints `lines` after the summary of the import."""

    imported: ImportSummary
    lines: list[str]


def fetch(
    importing: Callable[[], AbstractContextManager[Store]],
    name: str,
    local: Path | None,
    panel: str,
    all_questions: bool,
    progress: ProgressLog,
) -> FetchSummary:
    """`importing` starts the transaction, which waits until any download is done."""
    corpus = find_corpus(name)
    votes = read_precomputed(name, panel) if corpus.has_votes or panel != "light" else None
    progress.say(f"Content warning: {corpus.warning}")
    with corpus_files(corpus, local, progress.say) as files, importing() as store:
        store = store.each_question()[0]
        imported = import_corpus(store, corpus, files, all_questions)
        if differs_from_published(corpus, files):
            progress.notify(
                f"Warning: this is not the published {corpus.files[0]}, whose SHA-256 is "
                f"{corpus.sha256}. If its cases differ, scores cannot be compared with others'."
            )
        lines = load_precomputed(store, votes) if votes else []
    if not votes:
        lines.append(
            "It comes with no model's votes. Add some with `hsadjudicate infer --model "
            "NAME=SOURCE`, or `hsadjudicate import FILE --predictions COLUMN`."
        )
    elif panel != "paper":
        lines.append(
            f"The {panel} panel's models are not the three of the study (HateXplain, HateBERT and "
            "BERT). `hsadjudicate infer --panel paper` runs those."
        )
    return FetchSummary(imported, [*lines, f"If you use this corpus, cite: {corpus.credit}"])
