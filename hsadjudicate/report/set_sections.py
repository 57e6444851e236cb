"""The sections on a set: its MASI alpha, and tables with a row for each label."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf

from hsadjudicate.agreement import measures
from hsadjudicate.agreement.soundness import ONE_SIDED, ONE_SIDED_LABEL, UNASKED
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.view import Score, View
from hsadjudicate.records import UNKNOWN_RATERS, Role
from hsadjudicate.report import sections
from hsadjudicate.report.document import Block, Bullets, Chart, Heading, Paragraph, PrintedTable
from hsadjudicate.report.group_section import Plot
from hsadjudicate.report.marks import Stated, not_given, percent, value, with_interval
from hsadjudicate.report.results import MOST_PEOPLE, SMALL
from hsadjudicate.report.set_results import SetResults
from hsadjudicate.report.view_tables import WHERE_IT_APPLIES, WITH_EXCLUDED
from hsadjudicate.text import counted, listed_some

MASI = "MASI alpha is Krippendorff's alpha on whole sets, with part credit for sets that overlap."
_AMONG = {
    "annotators": "The annotators",
    "annotators_with_excluded": f"The annotators, {WITH_EXCLUDED}",
    "humans": "The humans",
    "humans_with_excluded": f"The humans, {WITH_EXCLUDED}",
    "original": "All raters",
    "with_excluded": f"All raters, {WITH_EXCLUDED}",
    "adjudicators": "Adjudicators' first answers",
}
"""The views of votes that apply, by name."""
_OF_A_LABEL = ("precision", "recall", "f1")
_YES = "yes"


def of_label(figure: Statistic) -> Statistic:
    """For a label's row, which has no accuracy that a caveat could point to."""
    caveats = (ONE_SIDED_LABEL if each == ONE_SIDED else each for each in figure.caveats)
    return replace(figure, caveats=tuple(caveats))


def _views(results: SetResults, name: str) -> dict[str, View]:
    return {label: member.views[name] for label, member in results.members.items()}


def headline_views(results: SetResults, *, models: bool = True) -> list[str]:
    """The names of the views of the raters' agreement. The people's own come first."""
    common = results.common
    has_more = {"original": models and not common.people.are_all}
    whole = common.with_excluded
    has_more["with_excluded"] = bool(models and whole and not whole.people.are_all)
    return [
        name
        for name in _AMONG
        if name in common.views and common.views[name].fleiss.n and has_more.get(name, True)
    ]


def masi_table(results: SetResults, titles: Mapping[str, str], caption: str) -> PrintedTable:
    """`titles` has the row of each view."""
    figures = {title: results.masi[name] for name, title in titles.items()}
    rows = [[title, with_interval(x), f"{x.n:,}"] for title, x in figures.items()]
    return PrintedTable(caption, ["Among", "MASI alpha", "n"], rows, notes=[MASI])


def headline_table(results: SetResults, views: Sequence[str], votes: str = "") -> PrintedTable:
    caption = f"Agreement on whole sets, before adjudication{votes}"
    return masi_table(results, {name: _AMONG[name] for name in views}, caption)


def ticks_table(results: SetResults) -> PrintedTable:
    common = results.common
    raters = [*common.shown, *{UNKNOWN_RATERS} & set(common.summary.distribution)]
    columns = [*map(results.ticks, raters), results.final]
    rows = [[label, *(f"{ticks[label]:,}" for ticks in columns)] for label in results.members]
    rows.append(
        ["(all answers)", *(f"{n:,}" for n in [*map(results.votes, raters), results.labelled])]
    )
    caption = f"Answers that hold each label ({common.place})"
    return PrintedTable(caption, ["Label", *raters, "(final sets)"], rows)


def _overall(results: SetResults, name: str, where: str) -> PrintedTable:
    rows = [
        [
            label,
            with_interval(of_label(view.fleiss)),
            with_interval(of_label(view.alpha)),
            value(of_label(view.ac1)),
            value(of_label(view.overall.figures["agreement"]), ".1%"),
        ]
        for label, view in _views(results, name).items()
    ]
    header = ["Label", "Fleiss' kappa", "Alpha", "AC1", "Agree"]
    return PrintedTable(f"Agreement on each label ({where})", header, rows)


def agreement_blocks(results: SetResults, *, models: bool = True) -> Iterator[Block]:
    """MASI alpha and each label's agreement, among the votes as imported."""
    common, views = results.common, headline_views(results, models=models)
    if views:
        yield headline_table(results, views, f" ({common.place})")
    for name in views:
        if name != "adjudicators" and not name.endswith("excluded"):
            yield _overall(results, name, f"{_AMONG[name].lower()}, {common.place}")


def _pairs(results: SetResults) -> Iterator[Block]:
    views = _views(results, "original")
    every = list(results.common.summary.original.pairs)
    if pairs := every[: min(MOST_PEOPLE, results.common.top or MOST_PEOPLE)]:
        rows = [
            [x, *(value(of_label(view.cohen[pair])) for pair in pairs)] for x, view in views.items()
        ]
        notes = [f"These are the {len(pairs)} pairs that overlap most. The JSON has them all."]
        yield PrintedTable(
            f"Cohen's kappa of each pair (original view, {results.common.place})",
            ["Label", *(f"{a}, {b}" for a, b in pairs)],
            rows,
            notes=notes if every[len(pairs) :] else [],
        )


def scored_raters(results: SetResults) -> list[str]:
    """The models that have a score on some label, or failing that a few people."""
    compared = {name for member in results.members.values() for name in member.compared}
    return [name for name in results.common.shown if name in compared]


def _of_yes(score: Score, key: str) -> Statistic:
    return score.by_label[_YES][key] if score.by_label else score.accuracy


def _score_table(
    caption: str, raters: Iterable[str], scores: Mapping[str, Mapping[str, Score]]
) -> PrintedTable:
    """`scores` is by label and rater. Whoever has none with a value gets no rows."""
    rows = []
    for rater in raters:
        own = {label: each[rater] for label, each in scores.items() if rater in each}
        if any(score.accuracy.value is not None for score in own.values()):
            rows += [
                [
                    *(rater, label, with_interval(of_label(score.kappa))),
                    *(value(_of_yes(score, key)) for key in _OF_A_LABEL),
                    f"{score.accuracy.n:,}",
                ]
                for label, score in own.items()
            ]
    titles = [x.title for x in measures.OF_A_RATERS_LABEL if x.key in _OF_A_LABEL]
    return PrintedTable(caption, ["Rater", "Label", "Cohen's kappa", *titles, "n"], rows, (0, 1))


def score_blocks(results: SetResults, name: str = "original") -> Iterator[Block]:
    """In the view of this name. Precision, recall and F1 are of giving the label."""
    common, views = results.common, _views(results, name)
    source = common.scored if name in ("original", "with_excluded") else common.whole
    kind = name if name in ("resolved", "estimated") else "original"
    truth, first = sections.truth_of(source, kind), common.views[name]
    posts = ", the models on the posts that all of them voted on" if first.shared else ""
    where = WITH_EXCLUDED if name == "with_excluded" else f"{kind} view"
    caption = f"Raters against {truth}{posts} ({where}, {source.place})"
    scores = {label: view.comparable for label, view in views.items()}
    if (table := _score_table(caption, scored_raters(results), scores)).rows:
        yield table
        unasked = {x: s.accuracy for x, s in first.scores.items() if s.accuracy.reason == UNASKED}
        if models := [x for x in common.voters(Role.MODEL) if x in unasked]:
            yield Paragraph(not_given(f"No score for {listed_some(models)}", unasked[models[0]]))
    elif (score := next(iter(first.scores.values()), None)) and score.accuracy.value is None:
        yield Paragraph("", [not_given(f"No rater is scored against {truth}", score.accuracy)])
    caption = f"Raters against {truth}{WHERE_IT_APPLIES} ({where}, {source.scope})"
    scores = {label: view.where_it_applies for label, view in views.items()}
    if (table := _score_table(caption, common.shown, scores)).rows:
        yield table


def findings(results: SetResults) -> Iterator[str]:
    """One for each model that has some, rather than one for each label."""
    for model in results.common.voters(Role.MODEL):
        kappas = {x: view.kappa[model] for x, view in _views(results, "original").items()}
        if guessed := {
            label: x
            for label, x in kappas.items()
            if x.low is not None and x.high is not None and x.low <= 0 <= x.high
            if ONE_SIDED not in x.caveats
        }:
            text = f"{model} cannot be told from guessing on {listed_some(guessed, most=5)}."
            yield Stated(text, *guessed.values())


def prevalence_blocks(results: SetResults) -> Iterator[Block]:
    """Nothing unless the audit gives an estimate."""
    if "estimated" not in results.masi:
        return
    whole, rows = results.common.whole, []
    for label, view in _views(results, "estimated").items():
        rows.append([label, percent(view.prevalence[_YES])])
        if whole.summary.reference and view.reference_error and view.wrong_left:
            rows[-1] += [percent(view.reference_error), with_interval(view.wrong_left, ",.0f")]
    header = ["Label", "Share [95% interval]", "Reference would change", "Posts left to change"]
    caption = f"Prevalence among the posts (estimated view, {whole.place})"
    yield PrintedTable(caption, header[: len(rows[0])], rows)


def _later_view(results: SetResults, name: str, title: str) -> Iterator[Block]:
    """One that rests on decisions, or for a follow-up the one to compare those with."""
    common = results.common
    if name not in results.masi:
        return
    where = f"{title} view, {common.whole.place}"
    if common.summary.reference in common.shown and common.views[name].fleiss.n:
        yield masi_table(results, {name: "All raters"}, f"Agreement on whole sets ({where})")
        yield _overall(results, name, where)
    yield from score_blocks(results, name)


def _adjudicators(results: SetResults) -> Iterator[Block]:
    where = f"adjudicators, {results.common.place}"
    yield masi_table(
        results, {"adjudicators": "Adjudicators"}, f"Agreement on whole sets ({where})"
    )
    yield _overall(results, "adjudicators", where)


def scores_plot(results: SetResults) -> Plot | None:
    """Precision and recall on each label, if any rater is scored."""
    raters, views = scored_raters(results), _views(results, "original").values()
    panels = {
        key.capitalize(): [
            _of_yes(view.comparable[rater], key) for view in views for rater in raters
        ]
        for key in ("precision", "recall")
    }
    if all(figure.value is None for figure in panels["Recall"]):
        return None
    scored = results.common.scored
    caption = (
        f"Raters against {sections.truth_of(scored, 'original')} (original view, {scored.place})"
    )
    return Plot(caption, raters, [label for label in results.members for _ in raters], panels)


def set_sections(
    results: SetResults, margin: float, charts: Iterable[Chart] = ()
) -> Iterator[Block]:
    common, whole = results.common, results.furthest_from(margin)
    yield from (sections.title_of(common), sections.opening(common))
    yield Paragraph(
        "",
        [
            "An answer is a set. A label's figures are of whether answers hold it.",
            *common.about_raters(),
        ],
    )
    yield ticks_table(results)
    if common.non_votes:
        yield sections.non_vote_table(common)
    yield from (sections.ORIGINAL, Bullets(list(findings(results))))
    yield from (*agreement_blocks(results), *_pairs(results))
    if common.scored is common:
        yield from score_blocks(results)
    yield from charts
    if common.with_excluded:
        yield from (sections.EXCLUDED, *score_blocks(results, "with_excluded"))
    yield from sections.not_applicable_blocks(
        common, _later_view(results, "with_not_applicable", "original")
    )
    yield sections.RESOLVED
    yield from sections.resolved_blocks(whole, _later_view(results, "resolved", "resolved"))
    yield from (sections.ESTIMATED, *sections.audit_status(whole, margin))
    yield from (*prevalence_blocks(results), *_later_view(results, "estimated", "estimated"))
    if sections.has_changes(common):
        yield from (
            sections.CHANGES,
            sections.final_sources(common),
            *sections.model_rule_blocks(common),
        )
    yield from (Heading("When to stop"), Paragraph("", sections.lately(common)))
    if between := common.adjudicators:
        yield sections.ADJUDICATORS
        yield from sections.adjudicator_blocks(common, between, _adjudicators(results))


def set_groups(results: SetResults, *, brief: bool) -> Iterator[Block]:
    """The section of --by."""
    common = results.common
    if (groups := common.groups) is None:
        return
    yield Heading(f"By {groups.column}", level=1)
    masi = {group: results.masi_by_group[group.value]["original"] for group in groups.largest}

    def rank(figure: Statistic) -> float:
        return inf if figure.value is None or figure.n < SMALL else figure.value

    shown = sorted(masi, key=lambda group: rank(masi[group]))[: common.top]
    names = {x: f"{x.name} (small)" if (masi[x].n or x.posts) < SMALL else x.name for x in shown}
    notes = [f"A small group has under {SMALL} posts that count. It is not ranked."]
    notes = notes if any(names[group] != group.name for group in shown) else []
    if rest := groups.values - len(shown):
        notes.append(f"Not listed: {counted(rest, 'group')}. --top shows more.")
    figures = [(names[group], masi[group]) for group in shown]
    rows = [
        [x, with_interval(figure), f"{figure.n:,}"]
        for x, figure in [*figures, ("(all posts)", results.masi["original"])]
    ]
    where = f"by {groups.column} (original view, {common.place})"
    if common.voters(Role.MODEL):
        notes.append("This is among all the raters, models too. --raters humans leaves them out.")
    yield Paragraph(
        f"The posts form {counted(groups.values, 'group')}. The lowest comes first. No test "
        "says whether they differ, so read the intervals."
    )
    yield PrintedTable(
        f"Agreement on whole sets, {where}", [groups.column, "MASI alpha", "n"], rows, notes=notes
    )
    raters = scored_raters(results)
    if brief or not shown:
        return
    rows = []
    for group in shown:
        at = groups.largest.index(group)
        for label, member in results.members.items():
            view = member.groups.largest[at].views["original"] if member.groups else None
            if view:
                kappas = [
                    value(of_label(view.comparable[x].kappa)) if x in view.scores else ""
                    for x in raters
                ]
                rows.append([names[group], label, with_interval(of_label(view.alpha)), *kappas])
    notes = ["A rater's column has its Cohen's kappa."] if raters else []
    if raters and common.scored is not common:
        where = f"by {groups.column} (original view, {common.scope})"
        notes.append("That counts “not applicable” as no. Alpha is among the votes that apply.")
    yield PrintedTable(
        f"Each label, {where}", [groups.column, "Label", "Alpha", *raters], rows, (0, 1), notes
    )
