"""How many models and prompts were tried on some posts, in words and as JSON."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from hsadjudicate.text import counted, listed_some


@dataclass(frozen=True)
class Tried:
    """`combinations` counts each model once for each of its prompts, and `shown` some of those."""

    models: int
    prompts: int
    combinations: int
    shown: int
    is_lower_bound: bool

    def __str__(self) -> str:
        """`3 models and 7 prompts were tried, in 8 combinations`."""
        what = counted(self.models, "model")
        what += f" and {counted(self.prompts, 'prompt')}" if self.prompts else ""
        verb = "was" if self.models + self.prompts == 1 else "were"
        has_several = self.prompts and self.combinations > 1
        ways = f", in {self.combinations:,} combinations" if has_several else ""
        return f"{'at least ' if self.is_lower_bound else ''}{what} {verb} tried{ways}"

    @property
    def caution(self) -> str | None:
        """For an output that shows some models, and not all that were tried."""
        if not 0 < self.shown < self.combinations:
            return None
        many = f"{'At least ' if self.is_lower_bound else ''}{self.combinations:,}"
        what = "models or prompts" if self.prompts else "models"
        return f"{many} {what} were tried, so the best may be lucky."


def tried_sentence(
    by_split: Mapping[str, Tried], public: Callable[[str], str] = str
) -> Iterator[str]:
    """For the methods, if anything was tried. `public` gives the name to show for a split."""
    alike: dict[Tried, list[str]] = {}
    for split, tried in by_split.items():
        alike.setdefault(tried, []).append(public(split))
    clauses = [
        f"{'each of the splits' if splits[1:] else 'the split'} {listed_some(splits)}, {tried}, "
        f"of which {tried.shown or 'none'} {'are' if tried.shown > 1 else 'is'} reported here"
        for tried, splits in alike.items()
    ]
    if clauses:
        yield f"On {'; on '.join(clauses)}."
