"""What a user can say about how figures are shown."""

from dataclasses import dataclass
from math import inf

from hsadjudicate.errors import InputError
from hsadjudicate.options import Between, Options, option

TOP = 20
MARGIN = 0.03
EPSILON = 0.1
"""The strictest of the alt-test's usual values."""


@dataclass(frozen=True)
class ReportOptions(Options):
    """The options of `report`. `stats` and `alt-test` take some of them."""

    by: str | None = option(
        "--by COLUMN",
        "Also give the figures for each value of a post's column, of split, of round, or of an "
        "annotator's column.",
    )
    cluster: str | None = option(
        "--cluster COLUMN",
        "Intervals resample whole templates, threads or authors: the posts that share COLUMN.",
    )
    top: int = option(
        "--top N",
        "Tables list at most N raters, N groups, and the N pairs that overlap most.",
        TOP,
        bounds=(1, inf),
        show_default=True,
    )
    margin: float = option(
        "--margin X",
        "Say how many more audit answers would bring each kappa within ±X.",
        MARGIN,
        type=Between(0, 1, min_open=True),
        show_default=True,
    )
    examples: int = option(
        "--examples N",
        "Quote the first N posts of the queue. Without it, the report has no post text.",
        0,
        bounds=(0, inf),
    )
    epsilon: float = option(
        "--epsilon E",
        "For each model's alt-test, where there are annotators enough.",
        EPSILON,
        bounds=(0, 1),
        show_default=True,
    )

    def __post_init__(self) -> None:
        if not 0 < self.margin <= 1:
            raise InputError(f"--margin takes a number above 0 and up to 1, not {self.margin}.")
