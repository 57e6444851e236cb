"""The label definitions and guidelines that reviewers see, and their versions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hsadjudicate.errors import InputError
from hsadjudicate.formats.plain import read_text
from hsadjudicate.store import guidelines
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import list_adjudicators
from hsadjudicate.store.outcomes import count_outdated, refresh_every_outcome
from hsadjudicate.store.schemes import load_scheme, save_scheme


@dataclass(frozen=True)
class Guidelines:
    """`definitions` has every label, in the scheme's order, with None where it is undefined."""

    definitions: Mapping[str, str | None]
    markdown: str
    version: int
    present: int
    """The version that is in force."""
    versions: tuple[str | None, ...]
    """When each version was stored. The one that the project began with may have no time."""
    outdated: int
    """The posts that were decided under another version than the present one."""

    def __str__(self) -> str:
        lines = [f"{name}: {text or '(no definition)'}" for name, text in self.definitions.items()]
        return "\n".join([*lines, "", self.markdown]).strip()


def get_guidelines(store: Store, version: int | None = None) -> Guidelines:
    """That version, or the one in force."""
    with store.reading():
        kept, outdated = guidelines.list_versions(store), count_outdated(store)
        present = [each.wording for each in kept].index(guidelines.load_wording(store)) + 1
    number = present if version is None else version
    if not 1 <= number <= len(kept):
        raise InputError(f"There is no version {version}. The newest is {len(kept)}.")
    wording, times = kept[number - 1].wording, tuple(each.kept_at for each in kept)
    return Guidelines(wording.definitions, wording.markdown, number, present, times, outdated)


def set_guidelines(
    store: Store, markdown: Path | None, definitions: Sequence[tuple[str, str]]
) -> None:
    with store.writing():
        before, scheme = guidelines.load_wording(store), load_scheme(store)
        given = {scheme.require_label(label): text.strip() for label, text in definitions}
        save_scheme(store, replace(scheme, definitions={**scheme.definitions, **given}))
        if markdown:
            guidelines.save_markdown(store, read_text(markdown))
        if (after := guidelines.load_wording(store)) != before:
            # What a project begins with is a version only if something was done under it.
            if before.markdown or list_adjudicators(store) or guidelines.is_on_record(store):
                guidelines.keep_version(store, before)
            guidelines.keep_version(store, after)
            refresh_every_outcome(store)
