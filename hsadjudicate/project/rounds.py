"""Listing the rounds, and putting them in order."""

from collections.abc import Sequence

import pandas as pd

from hsadjudicate.errors import InputError
from hsadjudicate.store import rounds
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import version_numbers
from hsadjudicate.store.voting import votes_changed
from hsadjudicate.text import listed_some


def round_table(store: Store) -> pd.DataFrame:
    with store.reading():
        facts, numbers = rounds.round_facts(store), version_numbers(store)
    rows = [
        (*counts, sorted(numbers[key] for key in keys if key in numbers)) for *counts, keys in facts
    ]
    columns = ["round", "posts", "raters", "votes", "replaced", "guidelines"]
    return pd.DataFrame(rows, columns=columns)


def order_rounds(store: Store, names: Sequence[str]) -> None:
    with store.writing():
        given = [rounds.require_round(store, name) for name in names]
        if sorted(given) != sorted(every := rounds.list_rounds(store)[1:]):
            raise InputError(
                "Name each round once, from the first to the latest. They are now "
                f"{listed_some([each.name for each in every])}."
            )
        for question, posts in rounds.set_order(store, [each.id for each in given]):
            votes_changed(question, set(posts))
