"""Which rater and round here each of another copy's vote events belongs to."""

from collections.abc import Iterator, Sequence
from functools import cache

from hsadjudicate.errors import InputError
from hsadjudicate.history import Event
from hsadjudicate.store.database import Store
from hsadjudicate.store.derived_votes import (
    Contested,
    add_voters,
    contested_votes,
    refresh_every_vote,
)
from hsadjudicate.store.posts import get_posts
from hsadjudicate.store.raters import add_person
from hsadjudicate.store.rounds import add_round, list_rounds
from hsadjudicate.text import counted


def _told(store: Store, contested: Sequence[Contested]) -> Iterator[str]:
    """One line for each person and kind."""
    kinds: dict[tuple[int, bool], list[int]] = {}
    for each in contested:
        kinds.setdefault((each.key.rater, each.has_files_vote), []).append(each.key.post)
    for (rater, has_files_vote), posts in kinds.items():
        name = store.value("SELECT name FROM main.raters WHERE id = ?", [rater])
        (first,) = get_posts(store, posts[:1]).values()
        outcome = (
            "The imported one counts, until `import --update` changes it."
            if has_files_vote
            else "Neither counts, until they answer again in `hsadjudicate annotate` here."
        )
        yield (
            f'Warning: "{name}" has two different votes on {counted(len(set(posts)), "post")}, '
            f'such as "{first.id}". {outcome}'
        )


def merge_votes(store: Store, other: Store, arrived: Sequence[Event]) -> list[str]:
    """Derive the votes, once the other copy's events are in the log. Gives what to tell."""
    named = {event.round for event in arrived}
    in_order = [each.name for each in list_rounds(other) if each.name in named]
    rounds = {name: add_round(store, name) for name in [*in_order, *sorted(named)]}

    known, removed = store.values("SELECT id FROM main.raters"), set[str]()

    @cache
    def person(name: str, key: str) -> int:
        try:
            rater = add_person(store, name, key)
        except InputError as error:
            raise InputError(
                f"{error} Rename it with `hsadjudicate raters rename`. Nothing was merged."
            ) from error
        if rater not in known and store.value("SELECT 1 FROM removed_raters WHERE key = ?", [key]):
            removed.add(name)
        return rater

    add_voters(
        store, [(e.uuid, person(e.adjudicator, e.rater_key), rounds[e.round]) for e in arrived]
    )
    refresh_every_vote(store)
    back = [
        f'Warning: "{name}" was removed here, and is a rater again, with only their new votes.'
        for name in sorted(removed)
    ]
    return [*back, *_told(store, list(contested_votes(store)))]
