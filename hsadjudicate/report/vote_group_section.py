"""The section of --by on a vote's column: each group's own agreement, and the groups compared."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

from hsadjudicate.agreement import measures
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.two_groups import headline
from hsadjudicate.agreement.view import Figures
from hsadjudicate.records import UNKNOWN_RATERS
from hsadjudicate.report.document import Block, Bullets, Heading, Paragraph, PrintedTable
from hsadjudicate.report.marks import Stated, not_given, percent, value, with_interval
from hsadjudicate.report.results import Comparisons, Group, Groups, Results, RoundChange, Voters
from hsadjudicate.report.set_results import SetResults, common_of
from hsadjudicate.report.set_sections import of_label
from hsadjudicate.text import counted, listed_some, shortened_apart

_TITLES = {measure.key: measure.title for measure in measures.OF_ALL_RATERS} | {
    "alpha": "Alpha",
    "alpha_ordinal": "Ordinal alpha",
    "alpha_masi": "MASI alpha",
    "agreement": "Agree",
    "cross_kappa": "Cross kappa",
    "cross_kappa_ordinal": "Cross kappa, ordinal",
    "cross_kappa_masi": "Cross kappa, MASI",
}
_NONE = "–"
_LONGEST_NAME, _ON_A_TERMINAL = 41, 14
_CROSS = "Cross kappa (Wong et al. 2021) is like alpha, but pairs a vote from each group."
_SEEN_TWICE = (
    "The same people saw posts twice, so a rise may come from memory or from talking them over."
)
_OTHER_PEOPLE = "The annotators differ between rounds, so a change may be theirs."
_OTHER_POSTS = "Unpaired, a change may also come from easier or harder posts."
_OWN_POSTS = "The posts differ, so these scores cannot be compared between groups."

Row = TypeVar("Row")


def _cell(key: str, figure: Statistic | None) -> str:
    if figure is None:
        return _NONE
    return value(figure, ".1%") if key == "agreement" else with_interval(figure)


def _number(voters: Voters) -> str:
    return "?" if UNKNOWN_RATERS in voters.names else f"{len(voters.names):,}"


def _versions(voters: Voters) -> str:
    return listed_some(["?" if x is None else str(x) for x in voters.guidelines], most=3)


@dataclass(frozen=True)
class _Section:
    of_kind: Results | SetResults
    groups: Groups
    comparisons: Comparisons
    most: int | None
    """For a terminal: the most rows of a table."""

    @property
    def results(self) -> Results:
        return common_of(self.of_kind)

    @property
    def key(self) -> str:
        return headline(self.results.question.scheme)

    @property
    def key_in_words(self) -> str:
        return _TITLES[self.key] if self.members else _TITLES[self.key].lower()

    @property
    def noun(self) -> str:
        return "round" if self.comparisons.are_rounds else "group"

    @property
    def members(self) -> Mapping[str, Results]:
        return self.of_kind.members if isinstance(self.of_kind, SetResults) else {}

    @property
    def voters(self) -> dict[str, Voters]:
        return {group.value: group.voters for group in self.groups.largest if group.voters}

    @property
    def names(self) -> dict[str, str]:
        short = shortened_apart(self.voters, _ON_A_TERMINAL if self.most else _LONGEST_NAME)
        return short | {"": "(none)"}

    def _cut(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Of rounds, the latest are kept."""
        if self.most is None:
            return rows
        return rows[-self.most :] if self.comparisons.are_rounds else rows[: self.most]

    def _caption(self, text: str, shown: int, every: int) -> str:
        place = [] if self.most else [self.results.place]
        place += ["votes that apply"] if self.most and self.results.applying else []
        place += [f"{shown:,} of {every:,} shown"] if shown < every else []
        return f"{text} ({', '.join(place)})" if place else text

    def _own(self, group: Group) -> Figures:
        """Empty for a group of one."""
        for name, view in group.voters.views.items() if group.voters else ():
            if isinstance(self.of_kind, SetResults):
                return {self.key: self.of_kind.masi_by_group[group.value][name]}
            return view.overall.figures
        return {}

    def within(self) -> PrintedTable:
        shown = self._cut(self.groups.largest)
        own = [self._own(group) for group in shown]
        keys = [self.key, "agreement"] if self.most else list(_TITLES)
        keys = [x for x in keys if any(x in each for each in own)]
        has_versions = any(any(each.guidelines) for each in self.voters.values())
        rows = [
            [
                self.names[group.value],
                f"{group.posts:,}",
                _number(self.voters[group.value]),
                *([_versions(self.voters[group.value])] if has_versions else []),
                *(_cell(key, figures.get(key)) for key in keys),
                f"{figures[self.key].n if figures else 0:,}",
            ]
            for group, figures in zip(shown, own, strict=True)
        ]
        header = [self.groups.column, "Posts", "People", *(["Version"] if has_versions else [])]
        notes = [] if all(own) else ["A group of one has no agreement within it."]
        if has_versions:
            is_unknown = any(None in each.guidelines for each in self.voters.values())
            unknown = ", with ? where it is not known" if is_unknown else ""
            notes.append(f"The version is that of the guidelines{unknown}.")
        if len(self.groups.largest) < self.groups.values:
            notes.append("Only the largest groups were measured. --top or --where gives others.")
        text = f"Agreement within each {self.noun}"
        caption = self._caption(text, len(shown), self.groups.values)
        return PrintedTable(
            caption, [*header, *map(_TITLES.__getitem__, keys), "n"], rows, notes=notes
        )

    def _in_words(self, change: RoundChange) -> str:
        figure, first, second = change.figures[self.key]
        noun = "round " if change.first[:1].isdigit() else ""
        step = f"From {noun}{self.names[change.first]} to {self.names[change.second]}"
        if figure.value is None:
            return not_given(f"{step}, no change in agreement is given", figure)
        verdict = "is not shown to have changed"
        if figure.low is not None and figure.high is not None:
            verdict = "rose" if figure.low > 0 else "fell" if figure.high < 0 else verdict
        posts = f"on the {counted(change.shared, 'post')} that they share (paired)"
        if not change.is_paired:
            shared = f"{change.shared:,}" if change.shared else "none"
            posts = f"on each round's own posts (unpaired; they share {shared})"
        return Stated(
            f"{step}, agreement {verdict}: {self.key_in_words} went from {first:z.3f} to "
            f"{second:z.3f} {posts}, a difference of {with_interval(figure, '+z.3f')}.",
            figure,
        )

    def changes(self) -> Iterator[Block]:
        every = self.comparisons.changes
        shown = self._cut(every)
        yield Bullets(list(map(self._in_words, shown)))
        notes = []
        for change in (x for x in shown if x.figures[self.key].figure.value is not None):
            first, second = (set(self.voters[x].names) for x in (change.first, change.second))
            notes += [_SEEN_TWICE] if change.shared and first & second - {UNKNOWN_RATERS} else []
            notes += [_OTHER_PEOPLE] if first != second else []
            notes += [] if change.is_paired else [_OTHER_POSTS]
        yield Paragraph("", notes)
        if every and not self.most and not self.members:
            keys = [key for key in every[0].figures if key != "agreement"]
            rows = [
                [
                    f"{self.names[x.second]} − {self.names[x.first]}",
                    "paired" if x.is_paired else "unpaired",
                    *(with_interval(x.figures[key].figure, "+z.3f") for key in keys),
                    with_interval(x.figures["agreement"].figure, "+z.1%"),
                    f"{x.figures[self.key].figure.n:,}",
                ]
                for x in every
            ]
            header = ["Rounds", "Interval", *map(_TITLES.__getitem__, keys), "Agree", "n"]
            caption = self._caption("Differences between rounds", 0, 0)
            yield PrintedTable(caption, header, rows, (0, 1))

    def between(self) -> Iterator[Block]:
        if not (shown := self._cut(list(self.comparisons.between.items()))):
            return
        keys = list(shown[0][1])[-1 if self.most else 0 :]
        rows = [
            [
                *map(self.names.__getitem__, pair),
                *(_cell(x, figures[x]) for x in keys),
                f"{figures[keys[0]].n:,}",
            ]
            for pair, figures in shown
        ]
        pairs = self.groups.values * (self.groups.values - 1) // 2
        caption = self._caption("Agreement between groups", len(shown), pairs)
        header = [self.groups.column, "With", *map(_TITLES.__getitem__, keys), "n"]
        yield PrintedTable(caption, header, rows, (0, 1), [_CROSS])

    def labels(self) -> PrintedTable:
        """Of a set: each label's figure within each group, and for each comparison."""
        header = ["Label", *(self.names[x] for x, each in self.voters.items() if each.views)]
        header += [
            f"{self.names[x.second]} − {self.names[x.first]}, {'' if x.is_paired else 'un'}paired"
            for x in self.comparisons.changes
        ]
        header += [f"{self.names[a]} with {self.names[b]}" for a, b in self.comparisons.between]
        rows = []
        for label, member in self.members.items():
            section = _section(member, None)
            figures = [x.alpha for each in section.voters.values() for x in each.views.values()]
            figures += [x.figures["alpha"].figure for x in section.comparisons.changes]
            figures += [x["cross_kappa"] for x in section.comparisons.between.values()]
            rows.append([label, *(with_interval(of_label(figure)) for figure in figures)])
        text = "Each label's alpha"
        text += ", and its cross kappa between groups" if self.comparisons.between else ""
        return PrintedTable(self._caption(text, 0, 0), header, rows)

    def majorities(self) -> Iterator[Block]:
        """Nothing without a model or a reference. Sets have a row for each label."""
        by_label = {x: _section(each, None) for x, each in self.members.items()} or {"": self}
        scored = {name for each in self.voters.values() for name in each.majority.scores}
        if not (raters := [name for name in self.results.shown if name in scored]):
            return
        groups = self._cut(list(self.voters))
        shown = raters[: max(self.most // len(groups), 1) if self.most else None]
        short = shortened_apart(raters, _ON_A_TERMINAL if self.most else _LONGEST_NAME)
        tables: dict[bool, list[list[str]]] = {}
        for rater, (label, section), group in product(shown, by_label.items(), groups):
            majority = section.voters[group].majority
            if score := majority.shared.get(rater):
                tables.setdefault(majority.is_shared_by_groups, []).append(
                    [
                        short[rater],
                        *([label] if self.members else []),
                        self.names[group],
                        with_interval(of_label(score.kappa) if self.members else score.kappa),
                        value(score.accuracy, ".1%") if self.most else percent(score.accuracy),
                        f"{score.accuracy.n:,}",
                        f"{majority.ties:,}",
                    ]
                )
        names = ["Rater", *(["Label"] if self.members else []), self.groups.column]
        header = [*names, "Cohen's kappa", "Accuracy", "n", "Ties"]
        for is_shared, rows in tables.items():
            posts = "the posts that they share" if is_shared else "its own posts"
            text = f"Against each {self.noun}'s majority, on {posts}"
            caption = self._caption(text, len(shown), len(raters))
            yield PrintedTable(
                caption, header, rows, range(len(names)), [] if is_shared else [_OWN_POSTS]
            )


def _section(results: Results | SetResults, most: int | None) -> _Section:
    groups = common_of(results).groups
    comparisons = (
        results.comparisons if isinstance(results, SetResults) else groups and groups.comparisons
    )
    assert groups and comparisons
    return _Section(results, groups, comparisons, most)


def vote_group_section(results: Results | SetResults, most: int | None = None) -> Iterator[Block]:
    """`most` is for a terminal, which gets the headline figures in tables of so many rows."""
    section = _section(results, most)
    yield Heading(f"By {section.groups.column}", level=1)
    if not section.groups.largest:
        yield Paragraph("No annotator has voted on these posts, so there are no groups.")
        return
    if has_people := any(voters.names for voters in section.voters.values()):
        yield from (section.within(), *section.changes(), *section.between())
    if has_people and section.members and not most:
        yield section.labels()
    if not (most and has_people and (section.members or section.comparisons.are_rounds)):
        yield from section.majorities()
