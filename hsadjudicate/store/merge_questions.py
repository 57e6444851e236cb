"""Which question here each of another copy's is."""

from collections.abc import Iterator
from dataclasses import replace

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import as_typed
from hsadjudicate.question import Question
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import load_wording, save_markdown
from hsadjudicate.store.questions import add_question, list_questions, new_question_row


def _takes_answers_of(ours: Question, theirs: Question) -> bool:
    """A later question may have gained labels here, by being removed and added again."""
    here, there = ours.scheme, theirs.scheme
    if ours.id != 1 and not (here.multi or there.multi):  # Only a set's answers spell an order.
        return set(there.labels) <= set(here.labels)
    shared = tuple(label for label in here.labels if label in there.labels or ours.id == 1)
    return (here.multi, shared) == (there.multi, there.labels)


def _counterpart(store: Store, other: Store, theirs: Question) -> Question | None:
    """The one with its key, unless that has other labels and another name. Else its namesake."""
    questions, there = list_questions(store), list_questions(other)
    keyed = {
        each.id: ours
        for each in there
        for ours in questions
        if ours.key == each.key
        and (ours.name == each.name or not ours.key or _takes_answers_of(ours, each))
    }
    free = (ours for ours in questions if ours.name == theirs.name and ours not in keyed.values())
    ours = keyed.get(theirs.id) or next(free, None)
    if ours is None or _takes_answers_of(ours, theirs):
        return ours
    here, its = (
        f"{'a set of ' if q.scheme.multi else ''}{as_typed(q.scheme.labels)}"
        for q in (ours, theirs)
    )
    which = f' for the question "{ours.name}"' if questions[1:] else ""
    remedy = " To keep both, rename one with `hsadjudicate question rename`." if ours.key else ""
    raise InputError(
        f"The two projects have different schemes{which}: {store.path} has {here} and "
        f"{other.path} has {its}.{remedy} Nothing was merged."
    )


def require_same_schemes(store: Store, other: Store) -> None:
    for theirs in list_questions(other):
        _counterpart(store, other, theirs)


def _differences(ours: Question, theirs: Question) -> Iterator[str]:
    if ours.name != theirs.name:
        yield f'The other copy\'s question "{theirs.name}" is "{ours.name}" here.'
    if ours.condition != theirs.condition:
        here, there = (f"if {q.condition}" if q.condition else "always" for q in (ours, theirs))
        yield f'"{ours.name}" is asked {there} in the other copy. Here it stays asked {here}.'


def _add(store: Store, other: Store, theirs: Question) -> Question:
    try:
        added = add_question(store, theirs.name, theirs.scheme, theirs.condition, theirs.key)
    except InputError as error:
        raise InputError(
            f'The two projects have different questions named "{theirs.name}". Rename one with '
            "`hsadjudicate question rename`. Nothing was merged."
        ) from error
    save_markdown(store.on(added.id), load_wording(other.on(theirs.id)).markdown)
    return added


def merge_questions(store: Store, other: Store) -> tuple[dict[int, int], list[str]]:
    """The id here of each of their questions, and what to tell. Those lacking here are added.

    One that either copy has removed is not asked again, but its decisions need a place in the log.
    """
    ids: dict[int, int] = {}
    names: dict[str, str] = {}
    notices: list[str] = []
    removed = store.values("SELECT key FROM questions WHERE name IS NULL")
    for theirs in list_questions(other):
        ours = _counterpart(store, other, theirs)
        if condition := theirs.condition:
            parent = names.get(condition.parent)
            theirs = replace(
                theirs, condition=replace(condition, parent=parent) if parent else None
            )
        if ours is None and theirs.key in removed:
            continue
        if ours is None:
            ours = _add(store, other, theirs)
            notices.append(f'Added the question "{ours.name}" from the other copy, with no votes.')
        notices += _differences(ours, theirs)
        ids[theirs.id], names[theirs.name] = ours.id, ours.name
    for number, key in other.rows("SELECT id, key FROM questions"):
        if number not in ids:
            ids[number] = _place_for(store, other.on(number), key)
    return ids, notices


def _place_for(store: Store, theirs: Store, key: str) -> int:
    """For a removed question's decisions: the question with its key, if that can have them."""
    answers = theirs.values(
        "SELECT DISTINCT label FROM main.events WHERE question = this_question()"
    )
    asked = {question.key: question for question in list_questions(store)}
    if key in asked and any(asked[key].scheme.find(answer) != answer for answer in answers):
        key += "#removed"
    found = store.value("SELECT id FROM questions WHERE key = ?", [key])
    return int(found or new_question_row(store, key, key))
