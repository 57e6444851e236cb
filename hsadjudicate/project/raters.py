"""Listing and changing raters, and choosing the reference."""

import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hsadjudicate.errors import InputError
from hsadjudicate.records import UNKNOWN_RATERS, Role, rater_name
from hsadjudicate.state.assigned import Progress
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.question_state import rater_number
from hsadjudicate.store import non_votes, raters, voting
from hsadjudicate.store.assignments import has_assignments
from hsadjudicate.store.database import Store
from hsadjudicate.store.derived_votes import refresh_every_vote
from hsadjudicate.store.questions import question_of
from hsadjudicate.store.raters import StoredRater, list_everyone, list_raters
from hsadjudicate.store.rule import load_rule
from hsadjudicate.store.voting import Difference, RaterChange
from hsadjudicate.text import counted


def _find(known: Sequence[StoredRater], name: str) -> StoredRater:
    first: dict[str, StoredRater] = {}
    for rater in known:
        first.setdefault(rater.name, rater)
    rater_number(list(first.values()), name)
    return first[name]


def _listed_as(rater: StoredRater) -> str:
    return UNKNOWN_RATERS if rater.role is Role.UNKNOWN else rater.name


def _are_all(questions: Sequence[Store]) -> bool:
    return len(questions) == len(questions[0].each_question())


def _find_all(questions: Sequence[Store], name: str) -> list[tuple[Store, StoredRater]]:
    """One rater, or all the unknown ones, in each of these questions."""
    known = [(store, rater) for store in questions for rater in list_raters(store)]
    if _are_all(questions):
        known += [(questions[0], person) for person in raters.list_people(questions[0])]
    if not (found := [(store, rater) for store, rater in known if _listed_as(rater) == name]):
        _find([rater for _, rater in known], name)
    return found


def _require_no_rule(questions: Sequence[Store], name: str) -> None:
    """Its labels would go with it unsaid."""
    for store in questions:
        rule = load_rule(store).model
        if rule and any(x.id == rule.rater and x.name == name for x in list_raters(store)):
            asked = ["--question", question_of(store).name] if store.each_question()[1:] else []
            raise InputError(
                f'Some final labels are those of "{name}", by `rule model`. First take them back '
                f"with `{shlex.join(['hsadjudicate', 'rule', 'default', *asked])}`."
            )


def rater_table(questions: Sequence[Store]) -> pd.DataFrame:
    """The votes are the first question's. A post is done when all of these questions are."""
    with (store := questions[0]).reading():
        known, totals = list_raters(store), raters.vote_totals(store)
        waiting, progress = raters.list_people(store), None
        if has_assignments(store):
            progress = Progress.of(store, load_state(store.each_question()[0]), questions)
            waiting += [rater for rater in list_everyone(store) if progress.assigned[rater.id]]
    named = {_listed_as(rater): rater for rater in known}
    for person in sorted(waiting, key=lambda person: person.id):
        named.setdefault(person.name, replace(person, role=Role.HUMAN))
    votes: Counter[str] = Counter()
    for rater in known:
        votes[_listed_as(rater)] += totals.get(rater.id, 0)
    rows = [
        (name, r.role.value, votes[name], (r.provenance or {}).get("source", ""), r.excluded)
        for name, r in named.items()
    ]
    table = pd.DataFrame(rows, columns=["rater", "role", "votes", "checkpoint", "excluded"])
    if progress is None:
        return table
    ids = [rater.id for rater in named.values()]
    return table.assign(done=progress.done[ids], assigned=progress.assigned[ids])


def rename_rater(store: Store, old: str, new: str) -> None:
    new = rater_name(new)
    with store.writing():
        rater = _find(known := list_everyone(store), old)
        if any(other.name == new for other in known):
            raise InputError(f'There is already a rater "{new}". Choose another name.')
        raters.rename_rater(store, rater.id, new)


def count_non_votes(questions: Sequence[Store], name: str) -> int:
    found = _find_all(questions, name)
    return sum(non_votes.count_non_votes_by(store, rater.id) for store, rater in found)


def remove_rater(
    questions: Sequence[Store], name: str, confirm: Callable[[int], object] | None
) -> int:
    _require_no_rule(questions, name)
    totals = {store: raters.vote_totals(store, every_round=True) for store in questions}
    votes = sum(totals[store].get(rater.id, 0) for store, rater in _find_all(questions, name))
    if confirm:
        confirm(votes)
    with questions[0].writing():
        _require_no_rule(questions, name)
        found = _find_all(questions, name)
        for store, rater in found:
            voting.remove_rater(store, rater.id)
        for store, rater in found if _are_all(questions) else ():
            raters.pass_on_work(store, rater.id, None)
    return votes


def set_reference(store: Store, name: str | None) -> None:
    with store.writing():
        rater = None if name is None else _find(list_raters(store), name)
        if rater and rater.role is Role.MODEL:
            raise InputError(
                f'"{name}" is a model, and models alone never make a final label. If these are '
                "people's labels, remove the rater and import its column with --reference."
            )
        if rater and rater.excluded:
            raise InputError(f'"{name}" is excluded. First run `hsadjudicate raters include`.')
        voting.set_reference(store, rater.id if rater else None)


def set_exclusion(
    store: Store, names: Sequence[str], excluded: bool, why: str = ""
) -> list[RaterChange]:
    """All or nothing. Returns what was recorded."""
    with store.writing():
        before = len(voting.list_changes(store))
        for name in dict.fromkeys(names):
            rater = _find(known := list_everyone(store), name)
            if rater.excluded == excluded:
                state = "excluded already" if excluded else "not excluded"
                raise InputError(f'"{name}" is {state}. Nothing was changed.')
            if any(each.name == name and each.role is Role.REFERENCE for each in known):
                raise InputError(
                    f'"{name}" is the reference. First run `hsadjudicate raters reference --none`.'
                )
            _require_no_rule(store.each_question(), name)
            voting.change_exclusion(store, rater, excluded, why.strip())
        return voting.list_changes(store)[before:]


@dataclass(frozen=True)
class Disagreeing:
    """The posts to which two raters who are to be merged gave different labels."""

    names: tuple[str, str]
    posts: Sequence[Difference]

    def __str__(self) -> str:
        a, b = self.names
        examples = "; ".join(
            f"{post.id} in {post.split} ({post.first} and {post.second})" for post in self.posts[:3]
        )
        return (
            f'"{a}" and "{b}" voted differently on {counted(len(self.posts), "post")}, such as '
            f"{examples}. To keep the votes of one, name it with --keep."
        )


def _mergeable(store: Store, into: str, other: str) -> tuple[StoredRater, StoredRater]:
    known = list_everyone(store)
    a, b = _find(known, into), _find(known, other)
    _require_no_rule(store.each_question(), other)
    inferred = [rater.name for rater in known if rater.provenance]
    objections = {
        "they are one rater": a == b,
        "one is a model and the other a person": (a.role is Role.MODEL) != (b.role is Role.MODEL),
        "`infer` keeps each model's votes apart": into in inferred or other in inferred,
        "the second is the reference. Name it first": b.role is Role.REFERENCE,
        "only one is excluded. Exclude or include the other first": a.excluded != b.excluded,
    }
    if objection := next((why for why, applies in objections.items() if applies), None):
        raise InputError(f'"{into}" and "{other}" cannot be merged: {objection}.')
    return a, b


def merge_raters(
    store: Store, into: str, other: str, keep: str | Callable[[Disagreeing], str] | None
) -> RaterChange:
    if callable(keep):  # Before the lock, as a person may take their time to answer.
        posts = voting.differences(store, *_mergeable(store, into, other))
        keep = keep(Disagreeing((into, other), posts)) if posts else None
    if keep not in (None, into, other):
        raise InputError(f'--keep takes "{into}" or "{other}", not "{keep}".')
    with store.writing():
        a, b = _mergeable(store, into, other)
        if keep is None and (posts := voting.differences(store, a, b)):
            raise InputError(f"{Disagreeing((into, other), posts)} Nothing was merged.")
        voting.merge_raters(store, a, b, b if keep == other else a)
        refresh_every_vote(store)
        return voting.list_changes(store)[-1]
