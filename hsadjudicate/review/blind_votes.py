"""Turning the first answers that people gave in a blind review into their votes.

Each vote supersedes the person's blind and revised answers on its post, so that those decide
nothing any more. An audit answer stays a decision, as the estimates rest on it.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import NAMESPACE_OID, uuid5

from hsadjudicate.errors import InputError
from hsadjudicate.history import Event, History, Kind, Mode, OthersSeen
from hsadjudicate.store.audit import load_audit
from hsadjudicate.store.database import Store
from hsadjudicate.store.events import ever_decided_by, histories, list_adjudicators, vote_events_on
from hsadjudicate.store.guidelines import in_force
from hsadjudicate.store.outcomes import refresh_outcomes
from hsadjudicate.store.posts import in_chunks
from hsadjudicate.store.raters import add_person
from hsadjudicate.store.rounds import add_round
from hsadjudicate.store.vote_log import append_votes, vote_basis, voted_in
from hsadjudicate.text import listed_some

_OF_A_BLIND_REVIEW = (Mode.BLIND, Mode.REVISED)


@dataclass(frozen=True)
class BlindVotes:
    """By name: the `votes` made, and the person's decisions that `stay`."""

    votes: Counter[str]
    stay: Counter[str]
    backup: Path | None = None


class _RollBackError(Exception):
    """Ends the trial that `confirm` is shown."""


def _first_answer(own: History, name: str) -> Event | None:
    """After an undone slip the next answer is the first, if the slip brought nothing into view."""
    first = own.first_answers().get(name)
    if first is None:
        kept = [e for e in own.events if e.mode in _OF_A_BLIND_REVIEW and not e.undone]
        uuids = {event.uuid for event in kept}
        firsts = [event for event in kept if uuids.isdisjoint(event.supersedes)]
        if len(firsts) != 1 or json.loads(firsts[0].basis or "{}").get("votes"):
            return None
        return firsts[0] if firsts[0].label and firsts[0].others_seen is OthersSeen.NO else None
    return first if first.mode is Mode.BLIND and first.others_seen is not OthersSeen.YES else None


def _as_votes(store: Store, name: str, rater: int, round_id: int) -> Iterator[Event]:
    audit, first_version = load_audit(store), in_force(store).first
    sample = set(audit.order[: audit.size].tolist()) if audit else set()
    posts = set(ever_decided_by(store, name).tolist()) - set(voted_in(store, rater, round_id))
    who = vote_basis(store, rater, round_id)
    for chunk in in_chunks(sorted(posts)):
        earlier = {uuid for event in vote_events_on(store, chunk) for uuid in event.supersedes}
        for post, history in histories(store, chunk).items():
            first = _first_answer(own := history.by(name), name)
            if first is None or first.uuid in earlier:
                continue
            if post in sample and not own.was_revealed(first):
                continue
            text = json.loads(first.basis or "{}")["text"]
            # The same in every copy, so that two which both did this merge to one vote.
            uuid = str(uuid5(NAMESPACE_OID, json.dumps([first.uuid, who["round"]])))
            answers = [e for e in own.events if e.mode in _OF_A_BLIND_REVIEW and e.label]
            notes = [e.note for e in answers if e.note and e.label == first.label and not e.undone]
            yield first._replace(
                uuid=uuid,
                kind=Kind.VOTE,
                batch=uuid if first.undone else first.batch,  # Undoing the answer undoes it.
                mode=None,
                note="\n".join(dict.fromkeys(notes)),
                supersedes=tuple(event.uuid for event in answers),
                basis=json.dumps(
                    who | {"text": text, "guidelines": first.guidelines or first_version}
                ),
            )


def _standing(store: Store, name: str) -> int:
    return sum(
        event.adjudicator == name and event.kind is Kind.DECISION
        for chunk in in_chunks(set(ever_decided_by(store, name).tolist()))
        for history in histories(store, chunk).values()
        for event in history.current()
    )


def _convert(store: Store, names: Sequence[str], round_name: str) -> BlindVotes:
    questions, done = store.each_question(), BlindVotes(Counter(), Counter())
    known = sorted({name for each in questions for name in list_adjudicators(each, models=False)})
    if (unknown := [name for name in names if name not in known]) or not names:
        problem = (
            f'"{unknown[0]}" has no decision that is not a vote already'
            if unknown
            else "Name those who annotated"
        )
        raise InputError(f"{problem}. The adjudicators are {listed_some(known) or 'none yet'}.")
    round_id = add_round(store, round_name)
    for name in dict.fromkeys(names):
        rater = add_person(store, name)
        for each in questions:
            events = list(_as_votes(each, name, rater, round_id))
            append_votes(each, events, rater, round_id)
            refresh_outcomes(each, [event.post for event in events if event.post is not None])
            done.votes[name] += len(events)
            done.stay[name] += _standing(each, name)
        if not done.votes[name]:
            raise InputError(
                f'"{name}" has no first blind answer that is not a vote already, or an audit '
                "answer. Nothing was changed."
            )
    return done


def blind_answers_to_votes(
    store: Store,
    names: Sequence[str],
    round_name: str,
    confirm: Callable[[BlindVotes], object] | None,
) -> BlindVotes:
    """On every question, after writing a backup. `confirm` is told first, and may raise."""
    try:
        with store.writing():
            raise _RollBackError(_convert(store, names, round_name))
    except _RollBackError as trial:
        if confirm:
            confirm(*trial.args)
    store.back_up(backup := store.backup_path())
    with store.writing():
        return replace(_convert(store, names, round_name), backup=backup)
