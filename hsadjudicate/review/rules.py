"""The rules for a decision, which the review screen and the `decide` command both follow."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from hsadjudicate.history import INDIVIDUAL, Event, History, Kind, Mode, OthersSeen
from hsadjudicate.review.visibility import Viewer
from hsadjudicate.store.guidelines import InForce
from hsadjudicate.store.log import Choice, Edit
from hsadjudicate.store.outcomes import Basis, is_stale
from hsadjudicate.text import fold


def choose(
    viewer: Viewer,
    history: History,
    label: str | None,
    note: str = "",
    *,
    why: str = "",
    tie_break: bool = False,
    copies: Sequence[History] = (),
    question: int | None = None,
) -> Choice:
    """What to record when this viewer gives a post a label, or with None excludes it.

    `copies` are the visible histories of the post's copies, which the screen shows beside it.
    With the id of the `question`, only the post's last blind answer reveals the votes.
    """
    mode = Mode.TIE_BREAK if tie_break else _mode(viewer, history, question if label else None)
    reveals = not viewer.audit and not viewer.visibility(history).votes
    if reveals and question and label:
        own = tuple(event.uuid for event in history.events if event.decides)
        planned = Event("", Kind.DECISION, "", viewer.name, "", None, label, mode, "", own)
        events = (*history.events, planned._replace(question=question))
        reveals = viewer.has_answered(replace(history, events=events))
    seen = any(_decided_by_others(viewer, copy) for copy in copies)
    others_seen = OthersSeen.YES if seen else _others_seen(viewer, history)
    return Choice(label, note, mode, reveals, others_seen, why)


def _decided_by_others(viewer: Viewer, history: History) -> bool:
    return any(event.decides and event.adjudicator != viewer.name for event in history.events)


def _others_seen(viewer: Viewer, history: History) -> OthersSeen:
    if not _decided_by_others(viewer, history):
        return OthersSeen.NO
    earlier = {event.others_seen for event in history.by(viewer.name).events if event.decides}
    if earlier & {OthersSeen.AFTERWARDS, OthersSeen.YES}:  # An undo does not unsee them.
        return OthersSeen.YES
    if viewer.visibility(history).others:
        return OthersSeen.YES if viewer.on_screen else OthersSeen.UNKNOWN
    return OthersSeen.NO if viewer.audit else OthersSeen.AFTERWARDS


def _mode(viewer: Viewer, history: History, question: int | None) -> Mode:
    """Blind only if the log shows no sign that they saw the votes. Undone answers count as well."""
    if not viewer.hides_votes:
        return Mode.OPEN
    own = history.by(viewer.name)
    # An exclusion stands for an answer to the first question, so a later one's revises nothing.
    is_later = question in [each.id for each in viewer.asked[1:]]
    earlier = {event.mode for event in own.events if event.label or not is_later} & INDIVIDUAL
    on_post = [event for event in own.events + own.beside if event.mode in INDIVIDUAL]
    if all(event.mode is Mode.BLIND and not event.revealed for event in on_post):
        # A blind review shows the votes of a post that was answered in the audit.
        ever = History(
            *(tuple(e._replace(undone=False) for e in x) for x in (own.events, own.beside))
        )
        if viewer.audit or not viewer.has_answered(ever):
            return Mode.BLIND
    return Mode.REVISED if Mode.BLIND in earlier else Mode.OPEN


def can_break_tie(viewer: Viewer, history: History) -> bool:
    """A tie-break replaces everyone's decisions, so there must be some, and in plain view."""
    return viewer.visibility(history).others and bool(history.current())


def own_decisions(viewer: Viewer, history: History) -> list[Event]:
    return [event for event in history.current() if event.adjudicator == viewer.name]


def without_repeat(
    viewer: Viewer, history: History, choice: Choice, now: Basis, guidelines: InForce | None
) -> Choice | None:
    """The choice, or None if it only says again what this viewer's own answer already says.

    Recording that would turn a blind answer into an open one. A repeat that brings a new note or
    reason, or confirms an answer under newer `guidelines`, is recorded in that answer's mode.
    """
    own = own_decisions(viewer, history)
    same = all(
        e.label == choice.label and e.mode in INDIVIDUAL and not is_stale(e, now) for e in own
    )
    settles = choice.mode is Mode.TIE_BREAK and bool(replaced_by(viewer, history, choice))
    if not own or not same or settles:
        return choice
    notes = [event.note for event in history.notes() if event.adjudicator == viewer.name]
    confirms = guidelines and any(map(guidelines.has_outdated, own))
    if choice.note in ("", *notes) and choice.why in ("", own[0].why) and not confirms:
        return None
    return choice._replace(mode=own[0].mode or choice.mode, reveals=False)


def replaced_by(viewer: Viewer, history: History, choice: Choice) -> list[Event]:
    """The decisions for other labels that this choice would replace."""
    standing = history.current() if choice.label else history.current_on_post()
    if choice.mode is not Mode.TIE_BREAK:
        standing = [event for event in standing if event.adjudicator == viewer.name]
    return [event for event in standing if event.label != choice.label]


def _uuids(history: History, kind: Kind) -> tuple[str, ...]:
    return tuple(event.uuid for event in history.events if event.kind is kind)


def taking_back(seen: History) -> list[Edit]:
    """What cancels the exclusions in view, if one stands. Earlier ones must not stand again."""
    uuids = _uuids(seen, Kind.EXCLUDE)
    return [Edit(Kind.INCLUDE, supersedes=uuids)] if seen.current(Kind.EXCLUDE) else []


def tagging(seen: History, add: Sequence[str], remove: Sequence[str]) -> list[Edit]:
    """What adds the tags that are not in view, and removes, for everyone, those that are."""
    standing = {fold(tag) for tag in seen.tags()} if seen.events else set()
    edits = [Edit(Kind.TAG, tag) for tag in add if fold(tag) not in standing]
    for tag in remove:
        if fold(tag) in standing:
            alike = (e for e in seen.events if e.kind is Kind.TAG and fold(str(e.tag)) == fold(tag))
            edits.append(Edit(Kind.UNTAG, tag, tuple(event.uuid for event in alike)))
    return edits


def noting(own: History, note: str) -> list[Edit]:
    """What sets an adjudicator's note on a post, decided or not. An empty note clears it."""
    return [Edit(Kind.NOTE, supersedes=_uuids(own, Kind.NOTE), note=note)]


def flagging(seen: History, flagged: bool) -> list[Edit]:
    """What flags a post for discussion, or clears everyone's flags on it."""
    return [Edit(Kind.FLAG) if flagged else Edit(Kind.UNFLAG, supersedes=_uuids(seen, Kind.FLAG))]


class CopyAction(Enum):
    """What giving a post's label to its copies does to one of them."""

    NOTHING = auto()
    DECIDE = auto()
    REPLACE = auto()
    """The viewer gave it another label, but not by judging this very post. Ask first."""
    LEAVE = auto()
    """Someone excluded it or judged it otherwise. A copy neither replaces nor contests that."""


def copy_action(viewer: Viewer, history: History, label: str) -> CopyAction:
    own = own_decisions(viewer, history)
    differing = [event for event in history.current() if event.label != label]
    if any(e.mode in INDIVIDUAL or e not in own or e.label is None for e in differing):
        return CopyAction.LEAVE
    if differing:
        return CopyAction.REPLACE
    return CopyAction.NOTHING if own else CopyAction.DECIDE
