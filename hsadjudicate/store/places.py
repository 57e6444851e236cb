"""Where each adjudicator left each review screen."""

from dataclasses import dataclass

from hsadjudicate.store.database import Store


@dataclass(frozen=True)
class Place:
    post: int | None
    filters: str


def load_place(store: Store, adjudicator: str, screen: str) -> Place | None:
    row = store.execute(
        "SELECT post, filters FROM places WHERE adjudicator = ? AND screen = ?",
        [adjudicator, screen],
    ).fetchone()
    return None if row is None else Place(*row)


def save_place(store: Store, adjudicator: str, screen: str, place: Place) -> None:
    with store.writing():
        store.execute(
            "INSERT OR REPLACE INTO main.places VALUES (this_question(), ?, ?, ?, ?)",
            [adjudicator, screen, place.post, place.filters],
        )
