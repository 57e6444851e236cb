"""The summary of a set: MASI alpha, and a row for each label."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hsadjudicate.records import Role
from hsadjudicate.report import set_sections
from hsadjudicate.report.document import Block, Chart, Paragraph, PrintedTable
from hsadjudicate.report.group_section import Plot
from hsadjudicate.report.marks import not_given, percent, value, with_interval
from hsadjudicate.report.overview import Overview
from hsadjudicate.report.sections import answers_to_go, lately, truth_of, usable_answers
from hsadjudicate.report.set_results import SetResults
from hsadjudicate.report.set_sections import of_label
from hsadjudicate.text import counted, listed_some, shortened_apart

_EACH_LABEL, _SHARES = "Each label", "Shares of "
_MODELS_ON_A_TERMINAL, _MODELS_ON_A_PAGE = 3, 6
_LONGEST_LABEL, _SHORTEST_LABEL, _LONGEST_MODEL = 32, 13, 7
_ROOM = 46
"""For the labels and the models' columns, beside the share, alpha and the marks."""


@dataclass(frozen=True)
class SetOverview(Overview):
    """Its `results` are the set's `common` ones."""

    of_set: SetResults

    @property
    def _of_kind(self) -> SetResults:
        return self.of_set

    def _groups_of_posts(self, draw: Callable[[Plot], Block], brief: bool) -> Iterator[Block]:
        return set_sections.set_groups(self.of_set, brief=brief)

    def sections(
        self, margin: float, figures: Mapping[str, Chart] | None = None
    ) -> Iterator[Block]:
        return set_sections.set_sections(self.of_set, margin, (figures or {}).values())

    def _is_whole(self, block: Block) -> bool:
        return isinstance(block, PrintedTable) and block.caption.startswith((_EACH_LABEL, _SHARES))

    def _figures(self, brief: bool) -> Iterator[Block]:
        results, views = self.results, set_sections.headline_views(self.of_set)
        yield Paragraph(" ".join(self._what_and_who(brief)), [results.about_intervals])
        if views:
            yield set_sections.headline_table(self.of_set, views, self._votes_counted)
        if (fleiss := results.summary.original.fleiss).n == 0:
            yield Paragraph(not_given("The raters' agreement is not given", fleiss))
        yield Paragraph("", list(results.about_raters()))
        models = [
            x for x in set_sections.scored_raters(self.of_set) if x in results.voters(Role.MODEL)
        ]
        people = [name for name in views if name in ("annotators", "humans")]
        if (table := self._labels(people[:1], models, brief)).header[1:]:
            yield table
        if unscored := [
            x for x in results.voters(Role.MODEL) if x in results.shown and x not in models
        ]:
            figure = results.summary.original.accuracy[unscored[0]]
            yield Paragraph(not_given(f"No score for {listed_some(unscored)}", figure))

    def _labels(self, people: Sequence[str], every: Sequence[str], brief: bool) -> PrintedTable:
        """`people` names the view of their agreement, if they have one."""
        members, shares, scored = self.of_set.members, self.of_set.shares(), self.results.scored
        models = every[: _MODELS_ON_A_TERMINAL if brief else _MODELS_ON_A_PAGE]
        titles, labels = list(models), {label: label for label in members}
        if brief:
            titles = [
                *shortened_apart(models, max(_LONGEST_MODEL, 24 // len(models or "1") + 1)).values()
            ]
            room = _ROOM - sum(max(len(title), 6) + 2 for title in titles)
            labels = shortened_apart(members, min(max(room, _SHORTEST_LABEL), _LONGEST_LABEL))
        rows = [
            [
                labels[label],
                *([f"{shares[label]:.1%}"] if shares else []),
                *(with_interval(of_label(member.views[name].alpha)) for name in people),
                *(value(of_label(member.summary.original.comparable[x].kappa)) for x in models),
            ]
            for label, member in members.items()
        ]
        header = ["Label", *(["Share"] if shares else []), *("People's alpha" for _ in people)]
        which = " that apply" if self.results.applying else ""
        notes = [f"The share is of the people's votes{which}."] if shares else []
        is_mixed = bool(models) and scored is not self.results
        notes += ["So is their alpha."] if is_mixed and people else []
        if models:
            truth = truth_of(scored, "original")
            counting = "" if scored is self.results else ", with “not applicable” as no"
            notes.append(f"Under a model is its Cohen's kappa against {truth}{counting}.")
        if more := len(every) - len(models):
            notes.append(f"{self._in_full} has {more} more.")
        caption = _EACH_LABEL if is_mixed else _EACH_LABEL + self._votes
        return PrintedTable(caption, [*header, *titles], rows, notes=[" ".join(notes)])

    def _outcome(self, brief: bool) -> list[Block]:
        blocks: list[Block] = [Paragraph(" ".join(self._adjudication()))]
        if "estimated" in self.of_set.masi:
            rows = [
                [label, percent(member.views["estimated"].prevalence["yes"])]
                for label, member in self.of_set.members.items()
            ]
            posts = "the posts"
            if self.results.applying and (audit := self.results.audit):
                posts = f"all {counted(self.results.whole.summary.posts - audit.outside, 'post')}"
            caption = f"{_SHARES}{posts}, by a random audit of {usable_answers(self.results)}"
            blocks.append(PrintedTable(caption, ["Label", "Share"], rows))
        return blocks

    def _progress(self, margin: float, brief: bool) -> Iterator[Paragraph]:
        yield Paragraph("", lately(self.results))
        for more in answers_to_go(self.of_set.furthest_from(margin), margin):
            yield Paragraph(f"The audit has {usable_answers(self.results)}.", [more])

    def _findings(self) -> Iterator[str]:
        return set_sections.findings(self.of_set)
