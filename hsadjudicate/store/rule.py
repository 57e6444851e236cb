"""The rule that gives an undecided post its final label."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.store.database import Store


@dataclass(frozen=True)
class ModelRule:
    """How a model's labels were made final. It never changes."""

    rater: int
    max_error: float
    threshold: float | None
    """The least probability, or None if votes with no probability count too."""
    split: str | None
    conditions: str
    """Those of --where, in words."""
    candidates: int
    """The undecided posts in that scope with its vote and no person's."""
    posts: int
    """Those of them that it labelled."""
    has_learned: bool
    """Whether the model may have learned from the audit's answers."""


@dataclass(frozen=True)
class FinalRule:
    """The default rule, or with `min_share` the majority with at least that share of votes.

    A `model` labels only posts on which no person voted, so it goes with either.
    """

    min_share: float | None = None
    model: ModelRule | None = None

    @property
    def name(self) -> str:
        return "model" if self.model else "default" if self.min_share is None else "majority"

    def __str__(self) -> str:
        """What is final where nobody has decided, as a clause."""
        default = "a unanimous vote, else the reference's"
        default += ", else a model's label that the audit supports" if self.model else ""
        if self.min_share is None:
            return default
        share = f" (and at least {self.min_share:.4g} of them)" if self.min_share > 0.5 else ""
        return f"the label of more than half of the annotators' votes{share}, else {default}"


def load_rule(store: Store) -> FinalRule:
    found = store.execute("SELECT rater, details FROM model_rules").fetchone()
    model = ModelRule(found[0], **json.loads(found[1])) if found else None
    return FinalRule(store.setting(store.own_key("majority_share")), model)


def save_majority(store: Store, min_share: float | None) -> None:
    with store.writing():
        store.execute(
            "DELETE FROM settings WHERE key = ?", [key := store.own_key("majority_share")]
        )
        if min_share is not None:
            store.set_setting(key, min_share)
        store.advance("votes_revision")


def drop_model_rule(store: Store) -> None:
    with store.writing():
        for table in ("model_rules", "model_labels"):
            store.execute(f"DELETE FROM main.{table} WHERE question = this_question()")
        store.advance("votes_revision")


def save_model_rule(store: Store, rule: ModelRule, labels: Iterable[tuple[int, str]]) -> None:
    """In place of any other. `labels` has each post's number and answer."""
    details = {key: value for key, value in asdict(rule).items() if key != "rater"}
    with store.writing():
        drop_model_rule(store)
        store.execute(
            "INSERT INTO main.model_rules VALUES (this_question(), ?, ?)",
            [rule.rater, json.dumps(details)],
        )
        store.execute_many("INSERT INTO main.model_labels VALUES (this_question(), ?, ?)", labels)


def load_model_labels(store: Store) -> dict[str, Ints]:
    """The posts of each answer."""
    rows = store.rows("SELECT label, group_concat(post, ' ') FROM model_labels GROUP BY label")
    return {label: np.fromstring(posts, dtype=np.int64, sep=" ") for label, posts in rows}
