"""One figure, with the number of posts behind it and its uncertainty."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from hsadjudicate.text import listed

MARK = "†"
_BANDS = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"))


@dataclass(frozen=True)
class Caveat:
    """Why a figure is provisional, and what would give one that is not."""

    wording: str
    """One sentence. If it is about some `raters`, {} stands for their names."""
    remedy: str
    raters: tuple[str, ...] = ()
    title: str = "Provisional"
    """What opens its footnote."""

    @property
    def why(self) -> str:
        if not self.raters:
            return self.wording
        before, _, after = self.wording.partition("{}")
        if self.raters[1:]:
            after = re.sub(r"^ is\b", " are", re.sub(r"^ has\b", " have", after))
        return before + listed(self.raters, "and") + after

    @property
    def kind(self) -> "Caveat":
        """What it shares with the same caveat about other raters."""
        return replace(self, raters=())

    def __str__(self) -> str:
        return f"{self.why} {self.remedy}"


def merged(caveats: Iterable[Caveat]) -> list[Caveat]:
    """One of each kind, which names all of that kind's raters."""
    raters: dict[Caveat, set[str]] = {}
    for caveat in caveats:
        raters.setdefault(caveat.kind, set()).update(caveat.raters)
    return [replace(kind, raters=tuple(sorted(names))) for kind, names in raters.items()]


class Doubts(NamedTuple):
    """Why some figures are withheld, or else the caveats on them. Sound ones have neither."""

    withheld: str | None = None
    caveats: tuple[Caveat, ...] = ()

    def with_caveats(self, caveats: tuple[Caveat, ...]) -> "Doubts":
        return Doubts(self.withheld, tuple(dict.fromkeys(self.caveats + caveats)))

    @classmethod
    def worst(cls, parts: Iterable["Doubts"]) -> "Doubts":
        """For a figure that is made from several."""
        reasons, caveats = zip(cls(), *parts, strict=True)
        return cls(next(filter(None, reasons), None)).with_caveats(sum(caveats, ()))


@dataclass(frozen=True)
class Statistic:
    """`low` and `high` bound a 95% interval. An undefined figure has a `reason` and no value."""

    value: float | None
    n: int
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    caveats: tuple[Caveat, ...] = ()

    def with_caveats(self, caveats: tuple[Caveat, ...]) -> "Statistic":
        """With these beside any that it has."""
        if not caveats or self.value is None:
            return self
        return replace(self, caveats=tuple(dict.fromkeys(self.caveats + caveats)))

    def under(self, doubts: Doubts) -> "Statistic":
        if doubts.withheld:
            return Statistic(None, self.n, reason=doubts.withheld)
        return self.with_caveats(doubts.caveats)

    @property
    def doubts(self) -> Doubts:
        return Doubts(self.reason, self.caveats)

    @property
    def warning(self) -> str | None:
        return " ".join(map(str, merged(self.caveats))) or None

    @property
    def mark(self) -> str:
        """What stands beside the value wherever it is printed."""
        return MARK if self.caveats else ""


def band(kappa: float) -> str:
    """The word that Landis and Koch (1977) give to this strength of agreement."""
    # Arithmetic can leave a kappa of exactly 0.4 a hair over the edge of its band.
    kappa = round(kappa, 12)
    if kappa < 0:
        return "poor"
    return next((name for top, name in _BANDS if kappa <= top), "almost perfect")
