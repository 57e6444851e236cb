"""Every statistic, a line each. The JSON, the DataFrame and all tables are made from these lines.

A formula must accept complex numbers and extra axes, which is how it gets the intervals of both
the bootstrap and the audit.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial

from hsadjudicate.agreement import many_raters, two_raters
from hsadjudicate.agreement.evidence import Evidence, Floats
from hsadjudicate.agreement.long_lists import Condensed
from hsadjudicate.agreement.statistic import Statistic

ONE_LABEL = "only one label was used"
UNUSED_LABEL = "neither side used this label"
_FEWEST_PER_LABEL = 5
"""With fewer posts for some of 32 labels, the interval of macro-F1 covered as little as 47%."""


class Scale(Enum):
    KAPPA = "from -1 to 1, with Landis and Koch's bands"
    COEFFICIENT = "from -1 to 1"
    PROPORTION = "from 0 to 1"
    PERCENT = "from 0 to 1, shown as a percentage"


@dataclass(frozen=True)
class Measure:
    key: str
    """Its name in the JSON and the DataFrame."""
    title: str
    formula: Callable[..., Floats]
    scale: Scale
    undefined: str = ONE_LABEL
    """Why it has no value, where it has none."""
    choice: Callable[[Floats], object] | None = None
    """Gives the formula a second argument from the observed sums, which resampling leaves alone."""
    is_minor: bool = False
    """Whether a printed table leaves its interval out, for room."""
    short_title: str = ""
    """For the review screen, where the title is too long."""
    is_ordinal: bool = False
    """Whether only a project whose labels are a scale has it."""
    is_mean_of_labels: bool = False
    """Such a mean runs low where labels have few posts, which in a long list most do."""

    @property
    def least(self) -> float:
        return 0.0 if self.scale in (Scale.PROPORTION, Scale.PERCENT) else -1.0

    def formula_for(self, sums: Floats, **arguments: int) -> Callable[..., Floats]:
        chosen = {"chosen": self.choice(sums)} if self.choice else {}
        return partial(self.formula, **arguments, **chosen)

    def of(self, evidence: Evidence, **arguments: int) -> Statistic:
        formula, least = self.formula_for(evidence.sums, **arguments), self.least
        runs_low = self.is_mean_of_labels and isinstance(evidence, Condensed)
        found = evidence.measure(formula, self.undefined, (least, 1.0), self.is_ordinal or runs_low)
        if runs_low and two_raters.rarest(evidence.sums) < _FEWEST_PER_LABEL:
            return replace(found, low=None, high=None)
        return found


def applying(measures: Iterable[Measure], ordinal: bool) -> list[Measure]:
    """The lines that a project has."""
    return [measure for measure in measures if ordinal or not measure.is_ordinal]


def measure_all(
    measures: Iterable[Measure], evidence: Evidence, **arguments: int
) -> dict[str, Statistic]:
    return {measure.key: measure.of(evidence, **arguments) for measure in measures}


OF_ALL_RATERS = [
    Measure("fleiss", "Fleiss' kappa", many_raters.fleiss, Scale.KAPPA),
    Measure(
        "alpha",
        "Krippendorff's alpha",
        many_raters.alpha,
        Scale.COEFFICIENT,
        short_title="Krippendorff α",
    ),
    Measure(
        "alpha_ordinal",
        "Krippendorff's alpha, ordinal",
        many_raters.alpha_ordinal,
        Scale.COEFFICIENT,
        short_title="Ordinal α",
        is_ordinal=True,
    ),
    Measure("ac1", "Gwet's AC1", many_raters.ac1, Scale.COEFFICIENT, short_title="Gwet AC1"),
    Measure("agreement", "Raw agreement", many_raters.agreement, Scale.PERCENT),
]

OF_A_PAIR = [
    Measure("cohen", "Cohen's kappa", two_raters.cohen, Scale.KAPPA, short_title="Cohen κ"),
    Measure(
        "weighted",
        "Weighted kappa",
        two_raters.weighted,
        Scale.KAPPA,
        short_title="Weighted κ",
        is_ordinal=True,
    ),
]

OF_A_RATER = [
    Measure("kappa", "Cohen's kappa", two_raters.cohen, Scale.KAPPA),
    Measure("accuracy", "Accuracy", two_raters.accuracy, Scale.PERCENT),
    Measure(
        "baseline",
        "Baseline",
        two_raters.share,
        Scale.PERCENT,
        choice=two_raters.commonest,
        is_minor=True,
    ),
    Measure(
        "macro_f1",
        "Macro-F1",
        two_raters.macro_f1,
        Scale.PROPORTION,
        choice=two_raters.used_labels,
        is_minor=True,
        is_mean_of_labels=True,
    ),
]
"""Against the reference's column, or the final labels."""

_minor = partial(Measure, scale=Scale.PROPORTION, is_minor=True)

OF_A_RATERS_LABEL = [
    Measure("kappa", "Cohen's kappa", two_raters.label_cohen, Scale.KAPPA),
    _minor("precision", "Precision", two_raters.precision, undefined="the rater never gave it"),
    _minor("recall", "Recall", two_raters.recall, undefined="no post has this label"),
    _minor("f1", "F1", two_raters.f1, undefined=UNUSED_LABEL),
    Measure(
        "false_positive_rate",
        "False-positive rate",
        two_raters.false_positive_rate,
        Scale.PERCENT,
        undefined="no post has another label",
    ),
]
"""The formula also takes `label`."""
