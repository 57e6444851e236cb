"""A question's raters. Their names, keys and exclusions are the whole project's."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hsadjudicate.errors import InputError
from hsadjudicate.records import Fit, Rater, Role
from hsadjudicate.store.database import Store


def _fit(used: Mapping[str, Any] | None, now_in: frozenset[str] | None = None) -> Fit | None:
    if not used:
        return None
    return Fit(None if used.get("final_labels") else used["rater"], used.get("split"), now_in)


@dataclass(frozen=True)
class StoredRater:
    id: int
    name: str
    role: Role
    provenance: Mapping[str, Any] | None
    key: str
    """What the decision log calls it, through any rename."""
    excluded: bool
    learned_in: frozenset[str] | None = None
    """`Fit.now_in`, which only a question's state knows."""

    @property
    def fitted_after(self) -> int:
        """The number of splittings that came before its head."""
        return int((self.provenance or {}).get("splittings", 0))

    @property
    def fit(self) -> Fit | None:
        """What its head was fitted on, which every kind of model records under one key."""
        return _fit((self.provenance or {}).get("fitted_on"), self.learned_in)

    @property
    def tuned_on(self) -> Fit | None:
        """What `train` taught its checkpoint, perhaps in another project."""
        return _fit(((self.provenance or {}).get("fine_tuning") or {}).get("trained_on"))

    @property
    def is_prompted(self) -> bool:
        """Whether it is a language model, which may refuse a post."""
        return "prompt" in (self.provenance or {})

    @property
    def is_served(self) -> bool:
        """Whether its votes come from a server."""
        return (self.provenance or {}).get("kind") == "api"

    @property
    def rater(self) -> Rater:
        return Rater(self.name, self.role)


def list_raters(store: Store) -> tuple[StoredRater, ...]:
    """The reference, the other humans, the unknown ones and the models, in order of arrival."""
    rows = store.rows(
        """SELECT id, name, role, provenance, key, excluded FROM raters
        ORDER BY role != 'reference', role = 'model', role = 'unknown', arrival"""
    )
    return tuple(
        StoredRater(number, name, Role(role), json.loads(provenance or "null"), key, bool(excluded))
        for number, name, role, provenance, key, excluded in rows
    )


def _new_rater(store: Store, name: str) -> int:
    taken = store.value(
        "SELECT ? IN (SELECT key FROM main.raters UNION ALL SELECT key FROM removed_raters)",
        [name],
    )
    key = f"{name}#{secrets.token_hex(4)}" if taken else name
    added = store.execute("INSERT INTO main.raters (name, key) VALUES (?, ?)", [name, key])
    return int(added.lastrowid or 0)


def list_people(store: Store) -> list[StoredRater]:
    """Those who have no role in any question, as they have not voted yet."""
    rows = store.rows(
        "SELECT id, name, key, excluded FROM main.raters WHERE id NOT IN (SELECT rater FROM roles)"
    )
    return [StoredRater(n, name, Role.HUMAN, None, key, bool(out)) for n, name, key, out in rows]


def list_everyone(store: Store) -> list[StoredRater]:
    """A rater comes once for each question in which it has a role, or once if in none."""
    with_roles = [rater for question in store.each_question() for rater in list_raters(question)]
    return with_roles + list_people(store)


def key_of(store: Store, rater: int) -> str | None:
    """None if the project has no rater with this id."""
    key: str | None = store.value("SELECT key FROM main.raters WHERE id = ?", [rater])
    return key


def merged_into(store: Store, name: str) -> tuple[int, str] | None:
    """The id and name of the rater that a former rater of this name was joined into."""
    found: tuple[int, str] | None = store.execute(
        """SELECT raters.id, raters.name FROM rater_changes JOIN main.raters ON raters.id = rater
        WHERE other = ? ORDER BY rater_changes.id DESC""",
        [name],
    ).fetchone()
    return found


def add_person(store: Store, name: str, key: str | None = None) -> int:
    """The id of the rater with this `key` or else this name, or of the one that it was joined into.

    A new one has no role, and so is in no figure, until it votes.
    """
    is_nobody = "id IN (SELECT rater FROM roles WHERE role IN ('model', 'unknown'))"
    with store.writing():
        number = store.value(
            f"""SELECT id FROM main.raters WHERE (key = ?1 AND NOT {is_nobody}) OR name = ?2
            ORDER BY key IS NOT ?1""",
            [key, name],
        )
        if number is None:
            joined = merged_into(store, name)
            return joined[0] if joined else _new_rater(store, name)
        if store.value(f"SELECT {is_nobody} FROM main.raters WHERE id = ?", [number]):
            raise InputError(f'"{name}" is the name of a model here, and not of a person.')
        return int(number)


def add_rater(store: Store, rater: Rater) -> int:
    """Add one whose name is free in this question, and return its id. Others may have it."""
    with store.writing():
        elsewhere = store.execute(
            """SELECT id, coalesce(role, 'human') FROM main.raters LEFT JOIN roles ON rater = id
            WHERE name = ?""",
            [rater.name],
        )
        number, role = elsewhere.fetchone() or (_new_rater(store, rater.name), rater.role)
        if (role == Role.MODEL) != (rater.role is Role.MODEL):
            raise InputError(
                f'"{rater.name}" is a {role} rater of another question, and would be a '
                f"{rater.role} rater here. Give one of them another name."
            )
        store.execute(
            "INSERT INTO roles (question, rater, role) VALUES (this_question(), ?, ?)",
            [number, rater.role.value],
        )
        store.advance("votes_revision")
        return int(number)


def set_provenance(store: Store, rater: int, provenance: Mapping[str, Any]) -> None:
    with store.writing():
        store.execute(
            "UPDATE roles SET provenance = ? WHERE rater = ? AND question = this_question()",
            [json.dumps(provenance), rater],
        )


def names_in_renames(store: Store) -> list[str]:
    """People's names before and after each rename, which a release hides though they are gone."""
    return list(json.loads(store.setting("renamed") or "[]"))


def _remember(store: Store, key: str, names: Iterable[str]) -> None:
    known = json.loads(store.setting(key) or "[]")
    store.set_setting(key, json.dumps(sorted({*known, *names})))


def remember_if_model(store: Store, rater: int) -> None:
    """Call it while writing, before a model loses its names, which its decisions still bear."""
    sql = "SELECT name, key FROM all_raters WHERE id = ? AND role = 'model'"
    for names in store.rows(sql, [rater]):
        _remember(store, "former_models", names)


_WORK = ("assignments", "handed_files", "sheets", "voters")
"""The tables that keep a person in the project while they have no role."""


def drop_role(store: Store, rater: int) -> None:
    """Take a rater with no votes from the question, and from the project if nothing else has it."""
    if store.value("SELECT count(*) FROM roles WHERE rater = ?", [rater]) == 1:
        remember_if_model(store, rater)
    store.execute("DELETE FROM roles WHERE rater = ? AND question = this_question()", [rater])
    _drop_if_unused(store, rater)


def _drop_if_unused(store: Store, rater: int) -> None:
    uses = " UNION ALL ".join(f"SELECT 1 FROM {x} WHERE rater = ?1" for x in ("roles", *_WORK))
    if not store.value(uses, [rater]):
        store.execute("DELETE FROM rater_columns WHERE rater = ?", [rater])
        store.execute(
            "INSERT INTO removed_raters SELECT key FROM main.raters WHERE id = ?", [rater]
        )
        store.execute("DELETE FROM main.raters WHERE id = ?", [rater])
        store.advance("votes_revision")


def pass_on_work(store: Store, rater: int, to: int | None) -> None:
    """Give a person's assignments, vote events and columns to another, or to nobody.

    Where both have a value in a column, the other keeps theirs.
    """
    for table in (*_WORK, "rater_columns"):
        if to or table == "voters":
            store.execute(f"UPDATE OR IGNORE {table} SET rater = ? WHERE rater = ?", [to, rater])
        store.execute(f"DELETE FROM {table} WHERE rater = ?", [rater])
    store.execute("DELETE FROM undo_stack WHERE voter = ?", [rater])
    _drop_if_unused(store, rater)


def rename_rater(store: Store, rater: int, name: str) -> None:
    """Rename a rater, also where a model learned from it or is waiting for it."""
    with store.writing():
        for key in ("$.fitted_on.rater", "$.fine_tuning.trained_on.rater", "$.waiting_for.fit_on"):
            store.execute(
                """UPDATE roles SET provenance = json_set(provenance, ?, ?)
                WHERE json_extract(provenance, ?) = (SELECT name FROM main.raters WHERE id = ?)""",
                [key, name, key, rater],
            )
        if old := store.value(
            """SELECT name FROM main.raters WHERE id = ?
            AND id NOT IN (SELECT rater FROM roles WHERE role = 'model')""",
            [rater],
        ):
            _remember(store, "renamed", [old, name])
        remember_if_model(store, rater)
        store.execute("UPDATE main.raters SET name = ? WHERE id = ?", [name, rater])
        store.advance("votes_revision")


def vote_totals(store: Store, *, every_round: bool = False) -> dict[int, int]:
    """The number of votes of each rater id. With `every_round`, the replaced ones too."""
    table = "every_vote" if every_round else "votes"
    return dict(store.rows(f"SELECT rater, count(*) FROM {table} GROUP BY rater"))
