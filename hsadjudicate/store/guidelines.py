"""The label definitions and guidelines, and each version that they have had."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hsadjudicate.history import Event
from hsadjudicate.store.database import Store, now
from hsadjudicate.text import text_hash


@dataclass(frozen=True)
class Wording:
    """One version of the guidelines. `definitions` has every label in order, or None for it."""

    definitions: Mapping[str, str | None]
    markdown: str

    @cached_property
    def key(self) -> str:
        """What the decision log calls this version. It is the same in every copy of a project."""
        return text_hash(json.dumps([self.definitions, self.markdown]))


class KeptVersion(NamedTuple):
    wording: Wording
    kept_at: str | None


def load_wording(store: Store) -> Wording:
    labels = store.rows("SELECT name, nullif(definition, '') FROM labels ORDER BY position")
    return Wording(dict(labels), str(store.setting(store.own_key("guidelines")) or ""))


def save_markdown(store: Store, markdown: str) -> None:
    store.set_setting(store.own_key("guidelines"), markdown)


def keep_version(store: Store, wording: Wording, kept_at: str | None = None) -> None:
    """Store a version, unless it is there and so keeps its number. Call it while writing."""
    store.execute(
        "INSERT OR IGNORE INTO main.guideline_versions VALUES (NULL, this_question(), ?, ?, ?, ?)",
        [wording.key, json.dumps(wording.definitions), wording.markdown, kept_at or now()],
    )


def list_versions(store: Store) -> list[KeptVersion]:
    """Version N is the nth. The present wording is among them, even if it was never changed."""
    rows = store.rows("SELECT definitions, markdown, kept_at FROM guideline_versions ORDER BY id")
    kept = [KeptVersion(Wording(json.loads(labels), text), at) for labels, text, at in rows]
    present = load_wording(store)
    is_kept = any(version.wording == present for version in kept)
    return kept if is_kept else [*kept, KeptVersion(present, None)]


def is_on_record(store: Store) -> bool:
    """Whether a vote names a version, or work was handed out that will."""
    return bool(
        store.value(
            """SELECT EXISTS (SELECT 1 FROM assignments) OR EXISTS (SELECT 1 FROM voters)
            OR EXISTS (SELECT 1 FROM every_vote WHERE guidelines NOT NULL)"""
        )
    )


def version_numbers(store: Store) -> dict[str, int]:
    """By key."""
    return {kept.wording.key: number for number, kept in enumerate(list_versions(store), 1)}


def written_versions(store: Store) -> dict[str, int]:
    """`version_numbers`, or none if the question never had guidelines or a definition."""
    wordings = [kept.wording for kept in list_versions(store)]
    has_words = any(each.markdown or any(each.definitions.values()) for each in wordings)
    return version_numbers(store) if has_words else {}


class InForce(NamedTuple):
    """The keys of the present version, and of the first that the project knows of."""

    present: str
    first: str
    of_posts: "InForce | None" = None
    """For a later question, the first question's, under which posts are excluded."""

    def has_outdated(self, decision: Event) -> bool:
        """A decision with no version on record is no newer than the first."""
        if self.of_posts and decision.question is None:
            return self.of_posts.has_outdated(decision)
        return (decision.guidelines or self.first) != self.present


def in_force(store: Store) -> InForce:
    present = load_wording(store).key
    first = store.value("SELECT key FROM guideline_versions ORDER BY id LIMIT 1")
    leading = store.each_question()[0]
    of_posts = None if leading.question == store.question else in_force(leading)
    return InForce(present, first or present, of_posts)
