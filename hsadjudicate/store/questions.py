"""The project's questions."""

import json
import logging
import secrets
from dataclasses import replace

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.errors import InputError
from hsadjudicate.question import FIRST_NAME, Condition, Question, question_name
from hsadjudicate.records import Role
from hsadjudicate.scheme import Scheme, label_key
from hsadjudicate.store.database import QUESTION_TABLES, Store
from hsadjudicate.store.derived_votes import refresh_every_vote
from hsadjudicate.store.index import add_index
from hsadjudicate.store.outcomes import refresh_every_outcome
from hsadjudicate.store.posts import AMONG
from hsadjudicate.store.raters import drop_role, list_raters
from hsadjudicate.store.schemes import load_scheme, require_fit_to_follow, save_scheme
from hsadjudicate.store.tries import remember_try
from hsadjudicate.text import counted, listed, listed_some

_log = logging.getLogger(__name__)


def question_of(store: Store) -> Question:
    key, name, parent, labels = store.execute(
        """SELECT own.key, own.name, parent.name, own.opened_by FROM questions AS own
        LEFT JOIN questions AS parent ON parent.id = own.parent WHERE own.id = ?""",
        [store.question],
    ).fetchone()
    condition = parent and Condition(parent, tuple(json.loads(labels)))
    return Question(store.question, key, name, load_scheme(store), condition)


def list_questions(store: Store) -> list[Question]:
    """In order, so parents come before their follow-ups."""
    with store.reading():
        return [question_of(each) for each in store.each_question()]


def find_question(store: Store, name: str) -> Question | None:
    """As with labels, letter case makes no difference."""
    return next((q for q in list_questions(store) if label_key(q.name) == label_key(name)), None)


def require_question(store: Store, name: str) -> Question:
    if (found := find_question(store, name)) is None:
        names = listed_some([question.name for question in list_questions(store)])
        raise InputError(f'There is no question "{name}". The questions are {names}.')
    return found


def ancestors(store: Store) -> list[tuple[Store, Condition]]:
    """From the parent upward: each question, and what its answer must be for this to apply."""
    found = []
    while condition := question_of(store).condition:
        store = store.on(store.value("SELECT parent FROM questions WHERE id = ?", [store.question]))
        found.append((store, condition))
    return found


def _free_name(store: Store, given: str, own: int = 0) -> str:
    name = question_name(given)
    if (other := find_question(store, name)) and other.id != own:
        raise InputError(f'There is already a question "{other.name}". Choose another name.')
    return name


def new_question_row(store: Store, key: str, stem: str) -> int:
    """The id of a row with no name yet. If the key is taken, it gets another."""
    if store.value("SELECT 1 FROM questions WHERE key = ?", [key]):
        key = f"{stem}#{secrets.token_hex(4)}"
    return int(store.execute("INSERT INTO questions (key) VALUES (?)", [key]).lastrowid or 0)


def _removed(store: Store, key: str, scheme: Scheme, condition: Condition | None) -> int | None:
    """The id of the removed question with this key, if it can become this one."""
    parent = find_question(store, condition.parent) if condition else None
    found: int | None = store.value(
        "SELECT id FROM questions WHERE key = ? AND name IS NULL AND id > ?",
        [key, parent.id if parent else 1],
    )
    answers = store.values("SELECT DISTINCT label FROM main.events WHERE question = ?", [found])
    return found if all(scheme.find(answer) == answer for answer in answers) else None


def add_question(
    store: Store,
    name: str,
    scheme: Scheme,
    condition: Condition | None = None,
    key: str | None = None,
) -> Question:
    """Ask it of every post. A `key` is the one that it has in another copy.

    A removed question of this name comes back with what the log has, if the labels allow that.
    """
    with store.writing():
        name = _free_name(store, name)
        key = name if key is None else key
        new = store.on(
            _removed(store, key, scheme, condition) or new_question_row(store, key, name)
        )
        store.execute("UPDATE questions SET name = ? WHERE id = ?", [name, new.question])
        save_scheme(new, scheme)
        set_condition(new, condition)
        add_index(new, like=store)
        refresh_every_outcome(new)  # Exclusions and flags belong to the post.
        refresh_every_vote(new)
        if posts := new.value("SELECT count(DISTINCT post) FROM events WHERE question NOT NULL"):
            _log.warning(f'"{name}" has its decisions on {counted(posts, "post")} back.')
        return question_of(new)


def settled_condition(store: Store, condition: Condition) -> Condition:
    """With the parent's name and labels as the project spells them, in its order."""
    parent = require_question(store, condition.parent)
    scheme = replace(parent.scheme, multi=True)
    labels = scheme.labels_in(scheme.answer_of(map(scheme.require_label, condition.labels)))
    return Condition(parent.name, labels)


def set_condition(store: Store, condition: Condition | None) -> None:
    """Make the question a follow-up, or with None one that is always asked. No vote changes."""
    with store.writing():
        parent = labels = None
        if condition:
            require_fit_to_follow(load_scheme(store))
            parent = require_question(store, condition.parent).id
            labels = json.dumps(settled_condition(store, condition).labels)
            if parent >= store.question:
                raise InputError(
                    "A follow-up comes after its parent, so --if names an earlier one."
                )
        store.execute(
            "UPDATE questions SET parent = ?, opened_by = ? WHERE id = ?",
            [parent, labels, store.question],
        )
        store.advance("votes_revision")


def rename_question(store: Store, name: str, *, is_new: bool = False) -> None:
    """In a new project it is the first name, so no other copy's first question passes for it."""
    with store.writing():
        name = _free_name(store, name, own=store.question)
        if is_new and name != FIRST_NAME:
            store.execute(
                "UPDATE OR IGNORE questions SET key = ? WHERE id = ?", [name, store.question]
            )
        store.execute("UPDATE questions SET name = ? WHERE id = ?", [name, store.question])
        store.advance("votes_revision")


def require_removable(store: Store) -> None:
    questions, name = list_questions(store), question_of(store).name
    if len(questions) == 1:
        raise InputError(f'"{name}" is the only question, and a project needs one.')
    if later := [f'"{q.name}"' for q in questions if q.condition and q.condition.parent == name]:
        raise InputError(f'First remove what follows "{name}": {listed(later, "and")}.')


def remove_question(store: Store) -> None:
    """With its labels and votes. Its events and guidelines stay, for `add_question`."""
    with store.writing():
        require_removable(store)
        for rater in list_raters(store):
            if rater.role is Role.MODEL:
                remember_try(store, rater.id)
        for table in set(QUESTION_TABLES) - {"guideline_versions"}:
            store.execute(f"DELETE FROM main.{table} WHERE question = ?", [store.question])
        own = [store.own_key("*"), store.own_key("guidelines")]
        if store.question > 1:
            store.execute("DELETE FROM settings WHERE key GLOB ? AND key != ?", own)
        for rater in list_raters(store):
            drop_role(store, rater.id)
        store.execute(
            "UPDATE questions SET name = NULL, parent = NULL WHERE id = ?", [store.question]
        )
        refresh_every_outcome(store)  # Its decisions may have contested an exclusion.
        store.advance("votes_revision")


def closed_posts(store: Store, rater: str) -> Ints:
    """The posts on which this rater's own answer to an ancestor closes the follow-up."""
    own = "votes WHERE rater = (SELECT id FROM main.raters WHERE name = ?)"
    found = [np.empty(0, np.int64)]
    for ancestor, condition in ancestors(store):
        given = ancestor.values(f"SELECT DISTINCT label FROM {own}", [rater])
        closing = json.dumps([answer for answer in given if not condition.is_met_by(answer)])
        found += ancestor.integers(["post"], f"{own} AND label {AMONG}", [rater, closing])
    return np.unique(np.concatenate(found))
