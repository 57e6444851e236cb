"""Marking the figures that excluding posts or raters has moved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from hsadjudicate.agreement.soundness import MOVED
from hsadjudicate.agreement.statistic import Caveat
from hsadjudicate.agreement.view import Figures, Pair, Score, View

LIMIT = 0.02
_FEW_POSTS = 0.01
"""Excluding a larger share of the posts can move a kappa past the limit."""

Key = TypeVar("Key")


def _has_moved(now: Figures, whole: Figures | None) -> bool | None:
    """None if they can't be compared, as when a model has no votes on the excluded posts."""
    both = [(now[key], figure) for key, figure in (whole or {}).items()]
    gaps = [abs(a.value - b.value) for a, b in both if a.value is not None and b.value is not None]
    if gaps and max(gaps) > LIMIT:
        return True
    is_as_sound = all(set(b.caveats) <= set(a.caveats) for a, b in both)
    return False if gaps and is_as_sound else None


def _caveats(has_moved: bool) -> tuple[Caveat, ...]:
    return (MOVED,) if has_moved else ()


def with_moved_marked(now: Figures, whole: Figures) -> Figures:
    """For figures that no view holds. `whole` has the same with the excluded posts and raters."""
    caveats = _caveats(bool(_has_moved(now, whole)))
    return {key: figure.with_caveats(caveats) for key, figure in now.items()}


@dataclass(frozen=True)
class Moved:
    """Which figures of the original view have moved. Other views' figures follow them."""

    overall: bool = False
    pairs: frozenset[tuple[str, str]] = frozenset()
    scores: frozenset[str] = frozenset()
    shared: frozenset[str] = frozenset()

    @classmethod
    def between(cls, now: View, whole: View, excluded_share: float) -> Self:
        """`whole` has the excluded posts and raters. A figure that it lacks may have moved."""
        many = excluded_share > _FEW_POSTS
        overall = _has_moved(now.overall.figures, whole.overall.figures)

        def moved(
            ours: Mapping[Key, Pair | Score], theirs: Mapping[Key, Pair | Score], in_doubt: bool
        ) -> frozenset[Key]:
            found = {
                key: _has_moved(each.figures, theirs[key].figures if key in theirs else None)
                for key, each in ours.items()
            }
            return frozenset(key for key, has in found.items() if has or (has is None and in_doubt))

        return cls(
            many if overall is None else overall,
            moved(now.pairs, whole.pairs, many),
            moved(now.scores, whole.scores, many or bool(overall)),
            moved(now.shared, whole.shared, many or bool(overall)),
        )

    @property
    def on_overall(self) -> tuple[Caveat, ...]:
        return _caveats(self.overall)

    def mark(self, view: View) -> View:
        if self == Moved():
            return view
        return replace(
            view,
            overall=view.overall.with_caveats(self.on_overall),
            pairs={k: x.with_caveats(_caveats(k in self.pairs)) for k, x in view.pairs.items()},
            scores={k: x.with_caveats(_caveats(k in self.scores)) for k, x in view.scores.items()},
            shared={k: x.with_caveats(_caveats(k in self.shared)) for k, x in view.shared.items()},
        )
