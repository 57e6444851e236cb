"""The figures of a question whose answer is a set."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.records import UNKNOWN_RATERS, Role
from hsadjudicate.report.results import Comparisons, Results


@dataclass(frozen=True)
class SetResults:
    members: Mapping[str, Results]
    """By label: the figures of whether an answer holds it."""
    masi: Mapping[str, Statistic]
    """MASI alpha, by the name of each of `Results.views`."""
    masi_by_group: Mapping[str, Mapping[str, Statistic]]
    """The same for each value of --by."""
    final: Mapping[str, int]
    """By label: the posts whose final set holds it."""
    labelled: int
    """The posts that have a final set."""
    comparisons: Comparisons | None = None
    """On whole sets, if --by has a vote's column."""

    @cached_property
    def common(self) -> Results:
        """For what all the members share, such as the raters. Its figures are only one label's."""
        first = next(iter(self.members.values()))
        return replace(
            first,
            summary=replace(first.summary, reference_to_final=()),
            non_votes={name: counts.in_total() for name, counts in first.non_votes.items()},
        )

    def furthest_from(self, margin: float) -> Results:
        """The member whose kappas need the most audit answers to come within the margin."""

        def needed(results: Results) -> int:
            return (results.summary.audit and results.summary.audit.answers_for(margin)) or 0

        return max((member.whole for member in self.members.values()), key=needed)

    def votes(self, rater: str) -> int:
        return sum(self.common.summary.distribution[rater])

    def ticks(self, rater: str) -> dict[str, int]:
        """By label: the rater's votes that hold it."""
        return {label: x.summary.distribution[rater][1] for label, x in self.members.items()}

    def shares(self) -> dict[str, float]:
        """By label: the share of the people's votes that hold it. Empty if they have none."""
        people = [*self.common.voters(Role.HUMAN), *self.common.voters(Role.REFERENCE)]
        people += {UNKNOWN_RATERS} & set(self.common.summary.distribution)
        people = [name for name in people if name not in self.common.majority_columns] or people
        if not (votes := sum(map(self.votes, people))):
            return {}
        ticks = list(map(self.ticks, people))
        return {label: sum(each[label] for each in ticks) / votes for label in self.members}


def common_of(results: Results | SetResults) -> Results:
    """For what is no figure, of any kind of question."""
    return results.common if isinstance(results, SetResults) else results
