"""What `compare` prints: one screen, or everything."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from hsadjudicate.agreement.bootstrap import FEWEST_CLUSTERS
from hsadjudicate.agreement.paired import Compared
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.report import comparison_tables as shared
from hsadjudicate.report.comparison import ErrorsFound, ModelComparison, OfLabels, Together
from hsadjudicate.report.comparison_tables import TITLES, cell, error_blocks, p_value
from hsadjudicate.report.document import Block, Paragraph, PrintedTable
from hsadjudicate.report.marks import Stated, footnoted, not_given
from hsadjudicate.report.terminal import COLUMNS, lines_of
from hsadjudicate.report.view_tables import BASELINE
from hsadjudicate.text import counted, listed, listed_some, shortened_apart

_IN_WORDS = {"weighted": "weighted kappa", "macro_f1": "macro-F1"}
_LOWER_IS_BETTER = ("brier", "ece", "soft_brier", "cross_entropy")
_THE_REST = "--full gives the rest"
_LINES = 22
"""Of a terminal's 24. The next step and the prompt take the others."""
_FEWEST_PATTERNS, _LONGEST_NAME, _NAME_IN_A_ROW = 2, 12, 9


def _leads(differences: Mapping[str, Statistic]) -> tuple[list[str], list[str], list[str]]:
    """The names of those in which the first is clearly ahead, the second is, and neither is."""
    first, second, neither = leads = list[str](), list[str](), list[str]()
    for name, each in differences.items():
        if each.low is not None and each.high is not None:
            (first if each.low > 0 else second if each.high < 0 else neither).append(name)
    return leads


def _verdicts(labels: OfLabels, posts: str) -> Iterator[str]:
    a, b = labels.overall.scores
    kappas = {label: each.difference["kappa"] for label, each in labels.members.items()}
    by_label = dict(zip((a, b), _leads(kappas), strict=False))
    ahead, behind, unclear = _leads(
        {_IN_WORDS.get(x, x): y for x, y in labels.overall.difference.items()}
    )
    if len(behind) > len(ahead):
        a, b, ahead, behind = b, a, behind, ahead
    parts = [f"{a} is better than {b} by {listed(ahead, 'and')}"]
    parts += [f"worse by {listed(behind, 'and')}"] if behind else []
    parts += [f"not clearly different by {listed(unclear)}"] if unclear else []
    verdict = ", and ".join(parts) if ahead else f"it is unclear whether {a} or {b} is better"
    yield f"On {posts}, {verdict}."
    for name, own in by_label.items():
        if own:
            yield f"{name} has the higher kappa for {listed_some(own, most=4)}."


def _sentences(labels: OfLabels, has_clusters: bool) -> Iterator[str]:
    found, names = labels.overall, [*labels.overall.scores]
    posts = counted(found.posts, "audit answer" if labels.on.view == "estimated" else "post")
    scored = [name for name, own in found.scores.items() if own["accuracy"].value is not None]
    if scored[1:]:
        yield from _verdicts(labels, posts)
    elif scored:
        yield f"{scored[0]} is scored on {posts}."
    if test := found.mcnemar:
        result = f"McNemar's p {p_value(test.p, '= ')}{', by clusters' if has_clusters else ''}"
        result = f"McNemar's test needs {FEWEST_CLUSTERS} clusters" if test.p is None else result
        yield f"{names[1]} fixed {test.fixed:,} and broke {test.broken:,} ({result})."
    lacking = [
        f"{name} has no vote on {n:,}"
        + (" outside its random sample" if name in labels.sampled else "")
        for name, n in found.lacking.items()
        if n
    ]
    if lacking:
        yield f"Other posts are left out: {listed(lacking, 'and')}."


def _opening(comparison: ModelComparison) -> Paragraph:
    found = comparison.labels.overall
    text = " ".join(_sentences(comparison.labels, comparison.clustering is not None))
    unscored: dict[Statistic, list[str]] = {}
    for name, own in found.scores.items():
        if own["accuracy"].value is None:
            unscored.setdefault(replace(own["accuracy"], n=0), []).append(name)
    kind = "score on whole sets" if comparison.labels.members else "score"
    notes = [not_given(f"No {kind} for {listed(x)}", figure) for figure, x in unscored.items()]
    if found.difference and not found.posts and any(found.lacking.values()):
        text = f"{listed([*found.scores], 'and')} share no post that has a label. {text}"
        notes = ["Name one alone for its own scores."]
    return Paragraph(Stated(text, *(x for x in found.difference.values() if x.caveats)), notes)


def _table(caption: str, found: Compared, figures: Together, *, brief: bool) -> PrintedTable:
    """A row for each figure. It has a column for n only if some rest on other posts."""
    is_pair, rows = bool(found.difference), []
    for key, title in TITLES.items():
        own = [each.get(key) for each in figures.scores.values()]
        if given := [x for x in own if x and (x.value is not None or (x.n and not brief))]:
            cells = [cell(key, x, interval=not (brief and is_pair)) for x in own]
            cells += [cell(key, figures.difference.get(key))] if is_pair else []
            baseline = "".join(cell(key, figures.baseline.get(key), interval=False))  # No mark.
            rows.append([title, *cells, baseline, f"{given[0].n:,}"])
    short = shortened_apart(found.scores, _LONGEST_NAME) if brief and is_pair else {}
    names = [short.get(name, name) for name in found.scores]
    names = [f"A: {names[0]}", f"B: {names[1]}", "A − B"] if is_pair else names
    table = [["", *names, "Baseline", "n"], *rows]
    if all(row[-1] == f"{found.posts:,}" for row in rows):
        table = [row[:-1] for row in table]
    if not figures.baseline:
        table = [[*row[: len(names) + 1], *row[len(names) + 2 :]] for row in table]
    return PrintedTable(caption, table[0], table[1:])


def _notes(comparison: ModelComparison, figures: Together, *, brief: bool) -> Iterator[str]:
    labels, probabilities = comparison.labels, comparison.probabilities
    if comparison.clustering and comparison.clustering.warning:
        yield comparison.clustering.warning
    has_scores = any(part.bins for part in probabilities.on_labels.values())
    if has_scores and probabilities.on != labels.on:
        yield f"Probabilities are scored {probabilities.on}."
    if brief:
        given = {x for own in figures.scores.values() for x in own if own[x].value is not None}
        first = next((TITLES[key] for key in _LOWER_IS_BETTER if key in given), None)
        if "soft_brier" in given:
            yield "Soft Brier and cross-entropy are against the annotators' shares."
        order = f"From {first} down, lower is better. " if first else ""
        yield order + (comparison.tried.caution or f"{_THE_REST}.")
        return
    yield from filter(None, [comparison.tried.caution])
    yield shared.OF_SETS if labels.members else BASELINE
    yield from [shared.ON_LABELS] if has_scores else []
    yield from [shared.ON_SHARES] if probabilities.on_shares else []
    yield from [shared.OF_BASELINE] if has_scores or probabilities.on_shares else []


def _figures(comparison: ModelComparison, *, brief: bool) -> Iterator[Block]:
    labels, clustering = comparison.labels, comparison.clustering
    kind = "Estimates for every post," if labels.on.view == "estimated" else "Scores"
    caption = f"{'Whole sets' if labels.members else kind} {labels.on}, with 95% intervals"
    if clustering and labels.on.view != "estimated":
        caption += f" from {counted(clustering.clusters, 'cluster')}"
    figures = Together.of(labels.overall, comparison.probabilities.of(None))
    table = _table(caption, labels.overall, figures, brief=brief)
    notes = list(_notes(comparison, figures, brief=brief))
    yield _opening(comparison)
    if table.rows or labels.members:
        yield replace(table, notes=notes) if table.rows else Paragraph("", notes)


def _with_short_names(found: ErrorsFound) -> ErrorsFound:
    """Two raters' rows have their names, which must leave room for the rest."""
    short = shortened_apart(found.doubts, _NAME_IN_A_ROW) if len(found.doubts) > 1 else {}
    return ErrorsFound(
        [replace(each, model=short.get(each.model, each.model)) for each in found.patterns],
        {short.get(name, name): doubts for name, doubts in found.doubts.items()},
    )


def one_screen(comparison: ModelComparison, mask: Callable[[str], str]) -> list[Block]:
    """With as many patterns as there is room for."""
    figures = list(_figures(comparison, brief=True))
    if not comparison.labels.overall.posts:
        return footnoted(figures)
    found = _with_short_names(comparison.errors)
    for most in range(_LINES, _FEWEST_PATTERNS - 1, -1):
        # The caution has taken this hint's usual place.
        rest = f". {_THE_REST}" if comparison.tried.caution and most < len(found.patterns) else ""
        errors = error_blocks(found, words=True, mask=mask, most=most, place=rest)
        blocks = footnoted([*figures, *errors])
        if len(list(lines_of(blocks, COLUMNS))) <= _LINES:
            break
    return blocks


def in_full(comparison: ModelComparison, mask: Callable[[str], str]) -> list[Block]:
    labels, tables = comparison.labels, []
    if tested := [([label], each) for label, each in labels.members.items() if each.mcnemar]:
        tables.append(shared.differences_table(labels.on, ["Label"], tested))
    for label, each in labels.members.items():
        figures = Together.of(each, comparison.probabilities.of(label))
        tables.append(_table(f"The label {label}, {labels.on}", each, figures, brief=False))
    errors = error_blocks(comparison.errors, words=True, mask=mask)
    return footnoted([*_figures(comparison, brief=False), *(x for x in tables if x.rows), *errors])
