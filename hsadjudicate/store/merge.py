"""Bringing another copy's log and audit into this one."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.history import Event, Kind
from hsadjudicate.store.audit import load_audit, resize_audit, save_audit
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import all_events, append
from hsadjudicate.store.guidelines import keep_version, list_versions
from hsadjudicate.store.merge_questions import merge_questions, require_same_schemes
from hsadjudicate.store.merge_votes import merge_votes
from hsadjudicate.store.opening import temporary_copy
from hsadjudicate.store.outcomes import refresh_every_outcome
from hsadjudicate.store.posts import count_posts, find_posts, get_posts, posts_by_every_name
from hsadjudicate.text import counted


class AuditMerge(StrEnum):
    UNCHANGED = "unchanged"
    TAKEN = "taken"
    GROWN = "grown"
    DIFFERENT = "different"


@dataclass(frozen=True)
class MergeSummary:
    events: int
    decisions: int
    shared_names: tuple[str, ...]
    """Names under which each copy has decisions that the other lacks."""
    audit: AuditMerge
    conflicts: int
    """Posts in conflict after the merge."""
    guideline_versions: tuple[int, ...]
    """The numbers here of those that only the other copy had."""
    notices: tuple[str, ...] = ()
    """On the questions that the copies did not have alike, and on votes that do not count."""
    votes: int = 0
    """The vote events among the `events`."""


def _match_posts(store: Store, other: Store) -> tuple[Ints, list[str]]:
    """The number here of each of the other copy's posts, which must all be here, and any notice."""
    here = np.full(count_posts(other), -1)
    changed = []
    for post in posts_by_every_name(other):  # Either copy may have been split since.
        for match in find_posts(store, post.id, post.split) if here[post.number] < 0 else ():
            here[post.number] = match.number
            if match.text != post.text:
                changed.append(post.number)
    notices = []
    # An annotator's copy was made from these posts, and has no files to import again.
    if other.setting("annotator") and 0 < len(changed) <= len(here) / 2:
        notices.append(f"The annotator saw an earlier text of {counted(len(changed), 'post')}.")
        changed = []
    differences = [
        f'{counted(len(posts), "post")} {what}, such as "{first.id}" in split "{first.split}"'
        for posts, what in [
            (np.flatnonzero(here < 0), f"only in {other.path}"),
            (np.array(changed), "with different text"),
        ]
        for first in get_posts(other, posts[:1]).values()
    ]
    if differences:
        raise InputError(
            f"The two projects have different posts: {'; '.join(differences)}. Import the same "
            "files into both (with --update where a text differs), then merge. Nothing was merged."
        )
    return here, notices


def _merge_audit(store: Store, other: Store, here: Ints) -> AuditMerge:
    ours, theirs = load_audit(store), load_audit(other)
    if theirs is None:
        return AuditMerge.UNCHANGED
    if ours is None:
        save_audit(store, replace(theirs, order=here[theirs.order]))
        return AuditMerge.TAKEN
    if not np.array_equal(ours.order, here[theirs.order]):
        return AuditMerge.DIFFERENT
    if theirs.size <= ours.size:
        return AuditMerge.UNCHANGED
    resize_audit(store, theirs.size)
    return AuditMerge.GROWN


def _merge_guidelines(store: Store, other: Store) -> tuple[int, ...]:
    """Keep the versions that only the other copy has, and number them. Ours stays in force."""
    ours = list_versions(store)
    known = {kept.wording.key for kept in ours}
    new = [kept for kept in list_versions(other) if kept.wording.key not in known]
    if new:
        for kept in [*ours, *new]:
            keep_version(store, *kept)
    return tuple(range(len(ours) + 1, len(ours) + len(new) + 1))


def _missing_from(store: Store, event: Event) -> bool:
    return store.value("SELECT 1 FROM main.events WHERE uuid = ?", [event.uuid]) is None


def merge(store: Store, path: Path) -> MergeSummary:
    """Add the events that only the project at `path` has, all or nothing. It is only read."""
    if not path.exists():
        raise InputError(f"There is no project at {path}. Name another copy of this project.")
    if path.samefile(store.path):
        raise InputError(f"{path} is this project itself. Name another copy of it.")
    with temporary_copy(path) as other, other.reading():
        require_same_schemes(store, other)
        here, on_texts = _match_posts(store, other)  # Slow, so it comes before the lock.
        with store.writing():
            ids, notices = merge_questions(store, other)
            notices += on_texts
            new = [
                event._replace(
                    post=None if event.post is None else int(here[event.post]),
                    question=event.question and ids[event.question],
                )
                for event in all_events(other, every_question=True)
                if _missing_from(store, event)
            ]
            decisions = [event for event in new if event.decides]
            arriving = {event.adjudicator for event in decisions}
            shared = {
                event.adjudicator
                for event in all_events(store, every_question=True)
                if event.decides and event.adjudicator in arriving and _missing_from(other, event)
            }
            here_asked, there_asked = (
                {each.question for each in copy.each_question()} for copy in (store, other)
            )
            votes = [event for event in new if event.kind is Kind.VOTE]
            for noun, events in (("decision", decisions), ("vote", votes)):
                if unasked := sum(event.question not in (None, *here_asked) for event in events):
                    notices.append(
                        f"On a removed question, and counted only if it is added again: "
                        f"{counted(unasked, noun)}."
                    )
            versions = [
                _merge_guidelines(store.on(ours), other.on(theirs))
                for theirs, ours in ids.items()
                if ours in here_asked and theirs in there_asked
            ]
            if new:
                append(store, new)
                refresh_every_outcome(store)  # An undo or redo can reach any post.
                notices += merge_votes(store, other, votes)
            audit = _merge_audit(store, other, here)
            conflicts = store.value(
                "SELECT count(DISTINCT post) FROM main.outcomes WHERE source = 'conflict'"
            )
    names, first = tuple(sorted(shared)), next(iter(versions), ())
    return MergeSummary(
        len(new), len(decisions), names, audit, conflicts, first, tuple(notices), len(votes)
    )
