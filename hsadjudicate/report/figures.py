"""A report's charts, as PNG for a page and PDF for a paper."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, replace
from itertools import cycle

import numpy as np
from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from hsadjudicate.agreement.evidence import Floats
from hsadjudicate.agreement.probability_scores import Bin
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.agreement.view import View
from hsadjudicate.report.comparison import OfProbabilities
from hsadjudicate.report.document import Chart
from hsadjudicate.report.group_section import Plot
from hsadjudicate.report.marks import Stated
from hsadjudicate.report.results import Results
from hsadjudicate.text import one_line, shortened, shortened_apart

HEAT_MAP_RATERS = 12
_LONGEST_NAME = 29
_TALLEST = 60
_FONT = "DejaVu Sans"
_STYLE = {
    "font.family": _FONT,
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# Okabe and Ito's colours, which colour-blind readers can tell apart, and a grey.
_COLOURS = [
    *("#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7"),
    *("#f0e442", "#0072b2", "#999999", "#000000"),
]
_LINE_COLOURS = ["#0072b2", *_COLOURS[1:6], _COLOURS[0], *_COLOURS[7:]]
_MARKERS = "osD^v<>Ph"
_SHADES = ["#d9d9d9", "#9ecae1", "#3182bd", "#08306b"]


def _legible(names: Iterable[str], longest: int = _LONGEST_NAME) -> list[str]:
    """Names cut to fit, with a code for each character that the font lacks."""
    font = font_manager.get_font(font_manager.findfont(_FONT))
    spelled = [
        "".join(c if font.get_char_index(ord(c)) else f"<U+{ord(c):04X}>" for c in one_line(name))
        for name in names
    ]
    return [shortened(name, longest) for name in spelled]


def _bar_axes(names: Sequence[str], measure: str) -> tuple[Canvas, Axes]:
    canvas = Canvas(figsize=(6, 1.1 + 0.3 * len(names)), layout="constrained")
    axes = canvas.subplots()
    axes.set_yticks(range(len(names)), _legible(names))
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel=measure)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return canvas, axes


def _stacked(
    rows: dict[str, Sequence[int]], parts: Sequence[str], colours: Sequence[str], measure: str
) -> Canvas | None:
    rows = {name: row[: len(parts)] for name, row in rows.items() if sum(row)}
    if not rows:
        return None
    shares: Floats = np.array([np.divide(row, sum(row)) for row in rows.values()])
    canvas, axes = _bar_axes(list(rows), measure)
    starts = shares.cumsum(axis=1) - shares
    bars = [
        axes.barh(range(len(rows)), shares[:, part], left=starts[:, part], color=colours[part])[0]
        for part in range(len(parts))
    ]
    columns = len(parts) if sum(map(len, _legible(parts))) < 40 else 2
    canvas.set_figheight(canvas.get_figheight() + 0.2 * ((len(parts) - 1) // columns))
    canvas.legend(bars, _legible(parts), loc="outside upper center", ncols=columns)
    return canvas


def _share_grid(rows: dict[str, Sequence[int]], labels: Sequence[str]) -> Canvas | None:
    """For more labels than colours can tell apart: a row for each, and a column for each rater."""
    if not (rows := {name: row for name, row in rows.items() if sum(row)}):
        return None
    shares: Floats = np.array([np.divide(row, sum(row)) for row in rows.values()]).T
    canvas = Canvas(figsize=(3.5 + 0.5 * len(rows), 1 + 0.2 * len(labels)), layout="constrained")
    axes = canvas.subplots()
    edges = [np.arange(len(names) + 1) - 0.5 for names in (rows, labels)]
    cells = axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 * shares.max() else "black"
        axes.text(column, row, f"{share:.1%}", ha="center", va="center", color=colour, size=7)
    axes.set_xticks(range(len(rows)), _legible(rows), rotation=30, ha="right")
    axes.set_yticks(range(len(labels)), _legible(labels))
    axes.invert_yaxis()
    canvas.colorbar(cells, label="Share of votes", format=PercentFormatter(1), aspect=40)
    return canvas


def _distribution(results: Results) -> Canvas | None:
    summary = results.summary
    rows: dict[str, Sequence[int]] = {name: summary.distribution[name] for name in results.shown}
    if len(summary.labels) > len(_COLOURS):
        return _share_grid(rows, summary.labels)
    return _stacked(rows, summary.labels, _COLOURS, "Share of votes")


def _disagreement(results: Results) -> Canvas | None:
    summary = results.summary
    rows = summary.disagreement_by_reference or {"All posts": summary.disagreement}
    parts = ["All match", "2 labels", "3 labels", "More"][: len(summary.labels)]
    return _stacked({k: astuple(row) for k, row in rows.items()}, parts, _SHADES, "Share of posts")


def _accuracy(results: Results) -> Canvas | None:
    scores = {
        name: score
        for name in results.shown
        if (score := results.summary.original.comparable.get(name))
        and score.accuracy.value is not None
    }
    if not scores:
        return None
    value, low, high, baseline = np.array(
        [[*_span(score.accuracy), score.baseline.value] for score in scores.values()]
    ).T
    canvas, axes = _bar_axes(list(scores), "Accuracy")
    rows = np.arange(len(scores))
    bars = axes.barh(rows, value, xerr=[value - low, high - value], color=_SHADES[1], capsize=3)
    marks = axes.vlines(baseline, rows - 0.5, rows + 0.5, color=_COLOURS[1], linestyle="dashed")
    for row, (share, score) in enumerate(zip(value, scores.values(), strict=True)):
        axes.text(1.01, row, f"{share:.1%}{score.accuracy.mark}", va="center")
    legend = ["Accuracy, with its 95% interval", "Always answering the commonest label"]
    canvas.legend([bars[0], marks], legend, loc="outside upper center", ncols=2)
    return canvas


def _heat_map(view: View, raters: Sequence[str]) -> Canvas | None:
    if not view.pairs:
        return None
    # Each pair once: the lower triangle, without the diagonal.
    kappas = np.full((len(raters) - 1, len(raters) - 1), np.nan)
    side = 2.2 + 0.5 * len(raters)
    canvas = Canvas(figsize=(side + 1, side - 0.4), layout="constrained")
    axes = canvas.subplots()
    uneven = len({kappa.n for kappa in view.cohen.values()}) > 1
    for (a, b), kappa in view.cohen.items():
        row, column = raters.index(b) - 1, raters.index(a)
        text, colour = "undef.", "black"
        if kappa.value is not None:
            kappas[row, column] = kappa.value
            text, colour = f"{kappa.value:z.2f}", "white" if abs(kappa.value) > 0.6 else "black"
        text += kappa.mark
        if uneven:
            text += f"\nn={kappa.n:,}"
        axes.text(column, row, text, ha="center", va="center", color=colour, size=9 - 2 * uneven)
    edges = np.arange(len(raters)) - 0.5
    cells = axes.pcolormesh(edges, edges, kappas, cmap="RdBu", vmin=-1, vmax=1, edgecolor="white")
    names = _legible(raters)
    axes.set_xticks(range(len(names) - 1), names[:-1], rotation=30, ha="right")
    axes.set_yticks(range(len(names) - 1), names[1:])
    axes.invert_yaxis()
    canvas.colorbar(cells, label="Cohen's kappa")
    return canvas


def _saved(canvas: Canvas, extension: str) -> bytes:
    buffer = io.BytesIO()
    undated = {"CreationDate": None} if extension == "pdf" else None
    canvas.savefig(buffer, format=extension, dpi=200, metadata=undated)
    canvas.set_layout_engine(None)  # Laid out once, it need not be again for the next format.
    return buffer.getvalue()


def _chart(name: str, caption: str, canvas: Canvas, figures: Iterable[Statistic] = ()) -> Chart:
    """A picture is used apart from its report, so only its caption has the caveats' numbers."""
    stated = Stated(caption, *(each for each in figures if each.caveats))
    return Chart(name, stated, _saved(canvas, "png"), _saved(canvas, "pdf"))


def _span(share: Statistic) -> list[float]:
    """The value and its bounds, with NaN for any that it lacks."""
    return [np.nan if each is None else each for each in (share.value, share.low, share.high)]


def _by_group(plot: Plot) -> Canvas:
    names, raters = plot.groups[:: len(plot.raters)], len(plot.raters)
    height = min(1.1 + len(names) * (0.14 + 0.06 * raters), _TALLEST)
    canvas = Canvas(figsize=(3.5 + 1.3 * len(plot.panels), height), layout="constrained")
    panels = canvas.subplots(ncols=len(plot.panels), sharey=True, squeeze=False)[0]
    panels[0].set_yticks(range(len(names)), _legible(names, 2 * _LONGEST_NAME))
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    for axes, title, every in zip(panels, _legible(plot.panels), plot.panels.values(), strict=True):
        axes.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1], xlabel=title)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x", color=_SHADES[0])
        for row in range(0, len(names), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", zorder=0)
        for rater, colour, marker in zip(range(raters), cycle(_LINE_COLOURS), cycle(_MARKERS)):
            shares = every[rater::raters]
            value, low, high = np.array([_span(share) for share in shares]).T
            rows = np.arange(len(names)) + 0.8 * ((rater + 0.5) / raters - 0.5)
            axes.hlines(rows, low, high, color=colour, linewidth=1.2)
            axes.plot(value, rows, marker, color=colour, markersize=3.5)
            for row, end, share in zip(rows, np.fmax(value, high), shares, strict=True):
                if share.mark:
                    axes.text(end + 0.01, row, share.mark, va="center")
    if any(plot.raters):
        legend = _legible(plot.raters)
        canvas.legend(panels[0].lines, legend, loc="outside upper center", ncols=min(raters, 4))
    return canvas


def draw_groups(plot: Plot) -> Chart:
    """The chart of --by."""
    shares = [share for row in zip(*plot.panels.values(), strict=True) for share in row]
    with style.context(["default", _STYLE]):
        return _chart("groups", f"{plot.caption}, with 95% intervals", _by_group(plot), shares)


def draw_labels(plot: Plot) -> Chart:
    """A set's chart. A label that the font cannot spell is numbered, and the caption names it."""
    font, labels = font_manager.get_font(font_manager.findfont(_FONT)), dict.fromkeys(plot.groups)
    numbers = {
        label: f"Label {number}"
        for number, label in enumerate(labels, 1)
        if not all(font.get_char_index(ord(c)) for c in one_line(label))
    }
    short = shortened_apart(labels, _LONGEST_NAME) | numbers
    plot = replace(plot, groups=[short[label] for label in plot.groups])
    chart = draw_groups(plot)
    key = "".join(f". {number} is {label}" for label, number in numbers.items())
    shares = [share for panel in plot.panels.values() for share in panel if share.caveats]
    return replace(chart, caption=Stated(chart.caption + key, *shares))


def _reliability(panels: Mapping[str | None, Mapping[str, Sequence[Bin]]]) -> Canvas:
    models = list(dict.fromkeys(name for bins in panels.values() for name in bins))
    columns, side = min(len(panels), 4), 3.6 if len(panels) == 1 else 1.9
    rows = -(-len(panels) // columns)
    canvas = Canvas(figsize=(1.2 + side * columns, 0.8 + side * rows), layout="constrained")
    looks = dict(zip(models, zip(cycle(_LINE_COLOURS), cycle(_MARKERS)), strict=False))
    lowest = min(x.confidence for bins in panels.values() for own in bins.values() for x in own)
    for place, (label, bins) in enumerate(panels.items(), 1):
        axes = canvas.add_subplot(rows, columns, place)
        axes.axline((0, 0), slope=1, color="#999999", linestyle="dashed", linewidth=0.8)
        axes.set(xlim=(np.floor(10 * lowest) / 10 - 0.02, 1.02), ylim=(-0.03, 1.03))
        axes.set_title(_legible([label or ""])[0], size=9)
        for name, own in bins.items():
            (posts, confidence, accuracy), (colour, marker) = np.array(own).T, looks[name]
            axes.plot(confidence, accuracy, color=colour, linewidth=1)
            areas = 4 + 60 * side * posts / posts.sum()
            axes.scatter(confidence, accuracy, areas, colour, marker=marker, clip_on=False)
    keys = [Line2D([], [], color=looks[x][0], marker=looks[x][1], linewidth=1) for x in models]
    canvas.legend(keys, _legible(models), loc="outside upper center", ncols=min(len(models), 3))
    canvas.supxlabel("Probability of the model's most probable label", size=9)
    canvas.supylabel("How often that label is right", size=9)
    return canvas


def draw_reliability(found: OfProbabilities, number: int) -> Chart | None:
    """A set has a panel for each label. `number` tells a report's charts apart."""
    if not (parts := {label: part for label, part in found.on_labels.items() if part.bins}):
        return None
    caption = f"Reliability {found.on}. A mark's area is its bin's share of the posts, and a "
    caption += "calibrated model follows the dashed line"
    errors = [figures["ece"] for part in parts.values() for figures in part.scores.values()]
    with style.context(["default", _STYLE]):
        canvas = _reliability({label: part.bins for label, part in parts.items()})
        return _chart(f"reliability-{number}", caption, canvas, errors)


def draw(results: Results, among: View, raters: Sequence[str], prefix: str) -> dict[str, Chart]:
    """The charts that have something to show. `among` has every pair of the heat map's `raters`."""
    reference, where = results.summary.reference, f"original view, {results.place}"
    by_label = f", by the vote of {reference}" if reference else ""
    view = results.summary.original
    marked = {
        "accuracy": [x.accuracy for name, x in view.comparable.items() if name in results.shown],
        "kappa": among.cohen.values(),
    }
    shared = ", with the models on the posts that they all voted on" if view.shared else ""
    with style.context(["default", _STYLE]):
        charts = {
            "distribution": ("Each rater's labels", _distribution(results)),
            "disagreement": (f"Distinct labels on a post{by_label}", _disagreement(results)),
            "accuracy": (
                f"Accuracy against {reference or 'the final labels'}{shared}",
                _accuracy(results),
            ),
            "kappa": ("Cohen's kappa for each pair that overlaps", _heat_map(among, raters)),
        }
        return {
            name: _chart(f"{prefix}-{name}", f"{caption} ({where})", canvas, marked.get(name, ()))
            for name, (caption, canvas) in charts.items()
            if canvas is not None
        }
