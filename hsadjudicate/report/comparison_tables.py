"""A report's section on its models, and the parts of it that `compare` prints too."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from hsadjudicate.agreement.paired import Compared
from hsadjudicate.agreement.probability_scores import BINS, ProbabilityScores
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.report.comparison import ErrorsFound, OfLabels, OfProbabilities, ScoredOn
from hsadjudicate.report.document import Block, Chart, Paragraph, PrintedTable
from hsadjudicate.report.error_patterns import error_pattern_blocks
from hsadjudicate.report.marks import Stated, not_given, value, with_interval
from hsadjudicate.text import listed_some

TITLES = {
    "weighted": "Weighted kappa",
    "kappa": "Kappa",
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "auc": "AUC",
    "brier": "Brier",
    "ece": "ECE",
    "soft_brier": "Soft Brier",
    "cross_entropy": "Cross-entropy",
}
OF_SETS = "For whole sets, kappa pools the labels, and accuracy is the share that is wholly right."
ON_LABELS = (
    "AUC is each label's against the rest, averaged. The Brier score is the squared error summed "
    "over the labels, and halved if there are two. The expected calibration error (ECE) is that of "
    f"the most probable label, in {BINS} bins of equal width. Noise raises it, and its interval "
    "allows for that. For Brier and ECE, lower is better."
)
ON_SHARES = (
    "Soft Brier and cross-entropy (in nats) are against each post's shares of the annotators' "
    "votes. For both, lower is better."
)
OF_BASELINE = "The probabilities' baseline gives every post the labels' overall shares."
_FIXED = "B fixed the posts that only it has right, and broke those that only A has right."
_NO_WORDS = "Words are left out, unless the report is made with --examples."


def cell(key: str, figure: Statistic | None, *, interval: bool = True) -> str:
    style = "z.1%" if key == "accuracy" else "z.3f"
    return "" if figure is None else (with_interval if interval else value)(figure, style)


def p_value(p: float | None, equals: str = "") -> str:
    return "none" if p is None else "< 0.001" if p < 0.001 else f"{equals}{p:.3f}"


def differences_table(
    on: ScoredOn, header: Sequence[str], found: Iterable[tuple[Sequence[str], Compared]]
) -> PrintedTable:
    """`header` is that of the cells that name each row."""
    rows, keys = [], []
    for names, each in found:
        test = ["", "", ""]
        if mcnemar := each.mcnemar:
            test = [f"{mcnemar.fixed:,}", f"{mcnemar.broken:,}", p_value(mcnemar.p)]
            test = [Stated(text, each.difference["accuracy"]) for text in test]
        keys = list(each.difference)
        differences = [cell(*figure) for figure in each.difference.items()]
        rows.append([*names, *differences, *test, f"{each.posts:,}"])
    titles = [*map(TITLES.__getitem__, keys), "Fixed", "Broken", "McNemar's p", "n"]
    return PrintedTable(f"A − B, {on}", [*header, *titles], rows, range(len(header)), [_FIXED])


def _probabilities_table(
    on: ScoredOn, parts: Mapping[str | None, ProbabilityScores], note: str
) -> PrintedTable:
    first = next(iter(parts.values()))
    keys, names = (
        [*next(iter(first.scores.values()))],
        ["Model"] if None in parts else ["Label", "Model"],
    )
    rows = [
        [*filter(None, [label]), name, *(cell(x, figures.get(x)) for x in keys), f"{part.posts:,}"]
        for label, part in parts.items()
        for name, figures in [*part.scores.items(), ("(baseline)", part.baseline)]
        if figures
    ]
    header = [*names, *map(TITLES.__getitem__, keys), "n"]
    return PrintedTable(f"Probabilities {on}", header, rows, range(len(names)), [note, OF_BASELINE])


def error_blocks(
    errors: ErrorsFound,
    *,
    words: bool,
    mask: Callable[[str], str] = str,
    most: int | None = None,
    place: str = "",
) -> Iterator[Block]:
    """`error_pattern_blocks`, as sound as the raters' scores. `place` ends its caption."""
    doubts, patterns = errors.doubts, errors.patterns
    if not all(each.withheld for each in doubts.values()):
        for block in error_pattern_blocks(patterns, words=words, mask=mask, most=most):
            if not isinstance(block, PrintedTable):
                yield block
                continue
            caption = Stated(block.caption + place, *(doubts[each.model] for each in patterns))
            hides = not words and any(each.may_quote for each in patterns)
            yield replace(block, caption=caption, notes=[_NO_WORDS] if hides else [])
    for reason in dict.fromkeys(filter(None, (each.withheld for each in doubts.values()))):
        names = listed_some(name for name, each in doubts.items() if each.withheld == reason)
        clause = f"No patterns are given for the errors of {names}"
        yield Paragraph(not_given(clause, Statistic(None, 0, reason=reason)))


@dataclass(frozen=True)
class ModelsSection:
    pairs: Sequence[OfLabels]
    probabilities: Sequence[OfProbabilities]
    errors: ErrorsFound
    place: str
    has_clusters: bool

    def methods(self) -> Iterator[str]:
        if any(pair.overall.mcnemar for pair in self.pairs):
            form = "Obuchowski's (1998) form for clusters" if self.has_clusters else "exact form"
            yield f"McNemar's test, in {form}, compares two models' accuracy."
        if any(each.on_labels or each.on_shares for each in self.probabilities):
            yield (
                "Scores of probabilities have linearised intervals, as in DeLong's method for AUC. "
                "The lower bound of ECE comes from a test that allows for its bias."
            )
        if not all(each.withheld for each in self.errors.doubts.values()):
            yield (
                "Error patterns come from Fisher's exact tests among the posts of each true label, "
                "under Benjamini–Hochberg at 0.05."
            )

    def blocks(
        self, draw: Callable[[OfProbabilities, int], Chart | None], top: int, *, words: bool
    ) -> Iterator[Block]:
        """`words` allows what may quote a post."""
        pairs = [x for x in self.pairs if x.overall.difference["accuracy"].value is not None]
        for on in dict.fromkeys(pair.on for pair in pairs):
            rows = [([*pair.overall.scores], pair.overall) for pair in pairs if pair.on == on]
            table = differences_table(on, ["A", "B"], rows)
            yield replace(table, notes=[*table.notes, OF_SETS]) if pairs[0].members else table
        for number, each in enumerate(self.probabilities, 1):
            if each.on_labels:
                yield _probabilities_table(each.on, each.on_labels, ON_LABELS)
            yield from filter(None, [draw(each, number)])
            if each.on_shares:
                on = replace(each.on, truth="the annotators' shares")
                yield _probabilities_table(on, each.on_shares, ON_SHARES)
        yield from error_blocks(self.errors, words=words, most=top, place=f", in {self.place}")
