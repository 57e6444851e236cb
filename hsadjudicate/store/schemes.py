"""A question's scheme."""

from hsadjudicate.errors import InputError
from hsadjudicate.question import NOT_APPLICABLE
from hsadjudicate.scheme import Scheme, label_key
from hsadjudicate.store.database import Store


def load_scheme(store: Store) -> Scheme:
    labels = list(store.rows("SELECT name, definition FROM labels ORDER BY position"))
    return Scheme(
        labels=tuple(name for name, _ in labels),
        aliases=dict(store.rows("SELECT alias, label FROM aliases")),
        definitions={name: definition for name, definition in labels if definition},
        ordinal=bool(store.setting(store.own_key("ordinal"))),
        multi=bool(store.value("SELECT multi FROM questions WHERE id = ?", [store.question])),
    )


def require_fit_to_follow(scheme: Scheme) -> None:
    """Refuse labels that a follow-up cannot have."""
    if label_key(NOT_APPLICABLE) in map(label_key, scheme.labels):
        raise InputError(
            f'A follow-up cannot have the label "{NOT_APPLICABLE}", which its figures keep for '
            "the posts that its parent closes. Give that label another name."
        )


def save_scheme(store: Store, scheme: Scheme) -> None:
    """Set a new question's labels, or anything else about the labels that it has."""
    if scheme.multi and scheme.ordinal:
        raise InputError("A set is no scale, so --multi and --ordinal do not go together.")
    with store.writing():
        if store.value("SELECT parent FROM questions WHERE id = ?", [store.question]):
            require_fit_to_follow(scheme)
        store.execute_many(
            """INSERT INTO main.labels VALUES (?, ?, ?, ?)
            ON CONFLICT (question, name) DO UPDATE SET definition = excluded.definition""",
            [
                (store.question, position, label, scheme.definitions.get(label, ""))
                for position, label in enumerate(scheme.labels)
            ],
        )
        store.execute_many(
            "INSERT OR REPLACE INTO main.aliases VALUES (this_question(), ?, ?)",
            scheme.aliases.items(),
        )
        if ((stored := load_scheme(store)).ordinal, stored.multi) != (scheme.ordinal, scheme.multi):
            store.set_setting(store.own_key("ordinal"), int(scheme.ordinal))
            store.execute(
                "UPDATE questions SET multi = ? WHERE id = ?", [scheme.multi, store.question]
            )
            store.advance("votes_revision")  # An open screen has other figures to show.


def labels_are_used(store: Store) -> bool:
    """By a vote, a decision, even an undone one, a follow-up, or a model set up to give them."""
    return bool(
        store.value("""SELECT EXISTS (SELECT 1 FROM votes) OR EXISTS (SELECT 1 FROM set_aside_votes)
            OR EXISTS (SELECT 1 FROM main.events WHERE question = this_question())
            OR EXISTS (SELECT 1 FROM questions WHERE parent = this_question())
            OR EXISTS (SELECT 1 FROM raters WHERE provenance NOT NULL)""")
    )


def clear_scheme(store: Store) -> None:
    """Drop labels that nothing uses, and the filters that may name them. Call it while writing."""
    for table in ("aliases", "labels", "places"):
        store.execute(f"DELETE FROM main.{table} WHERE question = ?", [store.question])
    store.advance("votes_revision")
