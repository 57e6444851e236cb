"""The annotators' quality as data, and as tables for the console, the report and the screen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hsadjudicate.agreement.long_lists import is_long
from hsadjudicate.agreement.quality import MIN_POSTS, Quality
from hsadjudicate.agreement.statistic import Statistic, band
from hsadjudicate.report.as_json import Json, plain_statistic
from hsadjudicate.report.document import Block, Heading, Paragraph, PrintedTable
from hsadjudicate.report.marks import Stated, value, with_interval
from hsadjudicate.report.results import tie_breakers
from hsadjudicate.report.view_tables import commonest
from hsadjudicate.text import counted, listed

NO_ANNOTATORS = (
    "No named annotator voted on these posts. An annotator is a human rater other than the "
    "reference, as `import --rater` or `--rater-column` adds."
)
_ENOUGH_TO_SUMMARISE = 10


@dataclass(frozen=True)
class QualityResults:
    place: str
    """The posts in scope, for a caption."""
    labels: tuple[str, ...]
    annotators: Sequence[Quality]
    """Worst first, then those with too few votes."""
    majority_columns: tuple[str, ...]
    tie_breakers: Sequence[str]
    excluded: int
    excluded_posts: int
    is_pooled: bool = False
    """Whether the answers are sets."""

    @property
    def ranked(self) -> list[Quality]:
        return [each for each in self.annotators if not each.has_too_few_votes]

    @property
    def unranked(self) -> list[Quality]:
        return [each for each in self.annotators if each.has_too_few_votes]

    @property
    def kappas(self) -> list[float]:
        """Those of the ranked annotators, in rising order."""
        return [each.kappa.value for each in self.ranked if each.kappa.value is not None]

    def as_json(self) -> list[Json]:
        return [
            {
                "name": each.name,
                "votes": each.votes,
                "kappa": plain_statistic(each.kappa),
                "others": plain_statistic(each.others),
                "shares": dict(zip(self.labels, each.shares, strict=True)),
                "too_few_votes": each.has_too_few_votes,
            }
            for each in self.annotators
        ]

    def table(
        self, caption: str, annotators: Sequence[Quality], top: int | None = None
    ) -> PrintedTable:
        shown, long = annotators[:top], is_long(len(self.labels))

        def shares(annotator: Quality) -> list[str]:
            if long:
                return [commonest(self.labels, annotator.shares, ".0%", adds_up=not self.is_pooled)]
            return [f"{share:.0%}" for share in annotator.shares]

        rows = [
            [
                each.name,
                f"{each.votes:,}",
                with_interval(each.kappa),
                "–" if each.others.value is None else value(each.others),
                f"{each.kappa.n:,}",
                *shares(each),
            ]
            for each in shown
        ]
        notes = []
        if len(shown) < len(annotators):
            notes.append(f"These are the first {top} of {len(annotators):,}. --top shows more.")
        said = ["Said most"] if long else [f"Said {label}" for label in self.labels]
        header = ["Annotator", "Votes", "Kappa [95% interval]", "Others", "n", *said]
        words = (0, len(header) - 1) if long else (0,)
        return PrintedTable(f"{caption} ({self.place})", header, rows, words, notes)

    def _opening(self) -> Iterator[str]:
        yield f"{counted(len(self.annotators), 'annotator')} in {self.place}."
        if len(self.kappas) >= _ENOUGH_TO_SUMMARISE:
            low, median, high = np.percentile(self.kappas, [25, 50, 75])
            yield (
                f"The median of the {len(self.kappas):,} that are ranked is {median:z.3f}, and the "
                f"middle half run from {low:z.3f} to {high:z.3f}."
            )
        if unranked := len(self.unranked):
            yield (
                f"Not ranked, with fewer than {MIN_POSTS} posts that another annotator voted on: "
                f"{unranked:,}."
            )
        gone = [(self.excluded, "annotator"), (self.excluded_posts, "post")]
        if excluded := [counted(number, noun) for number, noun in gone if number]:
            yield f"Left out as excluded: {listed(excluded, 'and')}."

    def _notes(self) -> Iterator[str]:
        yield (
            "Each kappa is Cohen's, from one table that pairs each of an annotator's votes with "
            "every other annotator's on that post. The interval resamples whole posts, and n "
            "counts them. Others is the kappa among the others on those posts, where there are "
            "two: if it is as low, the posts are hard."
        )
        if self.is_pooled:
            yield (
                "It is pooled over the set's labels: their disagreement over what chance would "
                "give, so that a common label counts for more than a rare one."
            )
        if self.majority_columns:
            yield f"Left out as only their majority: {listed(self.majority_columns, 'and')}."
        if self.tie_breakers:
            yield tie_breakers(self.tie_breakers)
        yield "A low kappa can be a minority's view as well as careless work."

    def _bands(self, marked: Sequence[Statistic]) -> PrintedTable:
        annotators = Counter(map(band, self.kappas))
        rows = [[name, f"{n:,}", f"{n / annotators.total():.1%}"] for name, n in annotators.items()]
        caption = Stated(f"Ranked annotators by the band of their kappa ({self.place})", *marked)
        return PrintedTable(caption, ["Band", "Annotators", "Share"], rows)

    def blocks(self, top: int | None = None) -> Iterator[Block]:
        """Each table lists at most `top` annotators. Where that cuts one, a summary comes first."""
        if not self.annotators:
            yield Paragraph(NO_ANNOTATORS)
            return
        # The median and the bands are made of the ranked annotators' kappas.
        kappas = [each.kappa for each in self.ranked if each.kappa.caveats]
        has_median = len(self.kappas) >= _ENOUGH_TO_SUMMARISE
        opening = Stated(" ".join(self._opening()), *(kappas if has_median else ()))
        yield Paragraph(opening, list(self._notes()))
        if top is not None and len(self.kappas) > top:
            yield self._bands(kappas)
        if self.ranked:
            yield self.table("Annotators against the others, worst first", self.ranked, top)
        if self.unranked:
            yield self.table("Too few votes to rank", self.unranked, top)

    def section(self, top: int) -> Iterator[Block]:
        """For a report, which has none unless some annotators share a post."""
        if any(each.kappa.n for each in self.annotators):
            yield Heading("The annotators' quality")
            yield from self.blocks(top)
