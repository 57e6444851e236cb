"""The rule that gives an undecided post its final label."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.store.database import Store


@dataclass(frozen=True)
class Errors:
    """The audit's answers that differ from a model's, and their share of `share.n`, weighted."""

    count: int
    share: Statistic

    @classmethod
    def read(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["count"], Statistic(**stored["share"] | {"caveats": ()}))


@dataclass(frozen=True)
class LabelErrors:
    label: str
    posts: int
    """Those that the rule gave it."""
    wrong: Errors
    """Among the posts that the model gave this label."""
    missed: Errors
    """Among those that the adjudicator gave it."""


@dataclass(frozen=True)
class ModelRule:
    """What was found when a model's labels were made final. It never changes."""

    rater: int
    max_error: float
    threshold: float | None
    """The least probability, or None if votes with no probability count too."""
    candidates: int
    """The undecided posts with its vote and no person's."""
    posts: int
    """Those of them that it labelled."""
    errors: Errors
    labels: tuple[LabelErrors, ...]
    not_blind: int
    """Among the answers of `errors`."""
    has_learned: bool
    """Whether the model may have learned from the audit's answers."""
    seems_copied: bool
    """Whether the decisions matched its votes as if they were taken from them."""

    @classmethod
    def read(cls, rater: int, findings: str) -> Self:
        stored = json.loads(findings)
        labels = tuple(
            LabelErrors(x["label"], x["posts"], Errors.read(x["wrong"]), Errors.read(x["missed"]))
            for x in stored["labels"]
        )
        errors = Errors.read(stored["errors"])
        return cls(**stored | {"rater": rater, "errors": errors, "labels": labels})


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
    found = store.execute("SELECT rater, findings FROM model_rules").fetchone()
    model = ModelRule.read(*found) if found else None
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
    findings = {key: value for key, value in asdict(rule).items() if key != "rater"}
    with store.writing():
        drop_model_rule(store)
        store.execute(
            "INSERT INTO main.model_rules VALUES (this_question(), ?, ?)",
            [rule.rater, json.dumps(findings)],
        )
        store.execute_many("INSERT INTO main.model_labels VALUES (this_question(), ?, ?)", labels)


def load_model_labels(store: Store) -> dict[str, Ints]:
    """The posts of each answer."""
    rows = store.rows("SELECT label, group_concat(post, ' ') FROM model_labels GROUP BY label")
    return {label: np.fromstring(posts, dtype=np.int64, sep=" ") for label, posts in rows}
