"""The rule that gives an undecided post its final label."""

from dataclasses import dataclass

from hsadjudicate.store.database import Store


@dataclass(frozen=True)
class FinalRule:
    """The default rule, or with `min_share` the majority with at least that share of votes."""

    min_share: float | None = None

    @property
    def name(self) -> str:
        return "default" if self.min_share is None else "majority"

    def __str__(self) -> str:
        """What is final where nobody has decided, as a clause."""
        default = "a unanimous vote, else the reference's"
        if self.min_share is None:
            return default
        share = f" (and at least {self.min_share:.4g} of them)" if self.min_share > 0.5 else ""
        return f"the label of more than half of the annotators' votes{share}, else {default}"


def load_rule(store: Store) -> FinalRule:
    return FinalRule(store.setting(store.own_key("majority_share")))


def save_rule(store: Store, rule: FinalRule) -> None:
    with store.writing():
        store.execute(
            "DELETE FROM settings WHERE key = ?", [key := store.own_key("majority_share")]
        )
        if rule.min_share is not None:
            store.set_setting(key, rule.min_share)
        store.advance("votes_revision")
