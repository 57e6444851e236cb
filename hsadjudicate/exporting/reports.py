"""Writing a report, and its figures in a folder beside it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.methods import Analysed, ModelDescription, methods
from hsadjudicate.exporting.output import safe_output
from hsadjudicate.report.document import Block, Chart, Heading, Paragraph, Quote
from hsadjudicate.report.figures import (
    HEAT_MAP_RATERS,
    draw,
    draw_groups,
    draw_labels,
    draw_reliability,
)
from hsadjudicate.report.marks import Stated, footnoted
from hsadjudicate.report.options import ReportOptions
from hsadjudicate.report.overview import Overview
from hsadjudicate.report.render import format_of, render
from hsadjudicate.report.sections import CAVEATS
from hsadjudicate.report.set_overview import SetOverview
from hsadjudicate.report.set_sections import scores_plot
from hsadjudicate.state.alt_test import gather_alt_tests
from hsadjudicate.state.comparison import Comparing
from hsadjudicate.state.filters import Filter
from hsadjudicate.state.loading import as_snapshot
from hsadjudicate.state.overview import gather_overview
from hsadjudicate.state.quality import gather_quality
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.questions_table import table_of
from hsadjudicate.state.round_checks import with_rounds_checked
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import select_on_any
from hsadjudicate.state.statistics import own_counts
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import get_posts
from hsadjudicate.store.raters import StoredRater
from hsadjudicate.store.vote_columns import ROUND
from hsadjudicate.text import text_hash

_LONGEST_EXAMPLE = 2000

Describe = Callable[[Sequence[StoredRater]], Mapping[str, ModelDescription]]


@dataclass(frozen=True)
class ReportSummary:
    figures: int
    folder: Path


def _slug(name: str) -> str:
    """A part of a file name that needs no escaping, and differs wherever the names differ."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:60]
    return plain if plain == name else f"{plain}-{text_hash(name)[:6]}".lstrip("-")


def _figures(state: QuestionState, scope: Scope, overview: Overview) -> dict[str, Chart]:
    results = overview.results
    prefix = "all" if scope.split is None else f"split-{_slug(scope.split)}"
    if isinstance(overview, SetOverview):
        plot = scores_plot(overview.of_set)
        return {"labels": replace(draw_labels(plot), name=f"{prefix}-labels")} if plot else {}
    summary = results.summary
    names = [rater.name for rater in summary.raters]
    if len(names) > HEAT_MAP_RATERS:
        busiest = list(dict.fromkeys(name for pair in summary.original.pairs for name in pair))
        names = [name for name in names if name in busiest[:HEAT_MAP_RATERS]]
    counts = own_counts(as_snapshot(state), replace(scope, raters=tuple(names)))
    charts = draw(results, LiveCounts(counts, None).original(), names, prefix)
    if "accuracy" in charts and results.scored is not results:
        text = charts["accuracy"].caption.replace(results.place, results.scored.place)
        marked = [figure for figure in summary.original.accuracy.values() if figure.caveats]
        charts["accuracy"] = replace(charts["accuracy"], caption=Stated(text, *marked))
    return charts


def _examples(store: Store, state: QuestionState, scope: Scope, limit: int) -> Iterator[Block]:
    chosen = scope.chosen(state)
    numbers = select_on_any(store, [state], scope, Filter().settled())[:limit]
    posts = get_posts(store, numbers)
    yield Paragraph("The first posts of the review queue. They may hold abusive language.")
    for number, final in zip(numbers.tolist(), state.final_answers(numbers), strict=True):
        post, votes = posts[number], state.votes_of(int(state.pattern[number]))
        said = [f"{state.raters[r].name}: {votes[r]}" for r in chosen if r in votes]
        yield Paragraph(
            f"Post {post.id} of {post.split}. Votes: {', '.join(said) or 'none'}. "
            f"Final label: {final or 'none'}."
        )
        yield Quote(post.text[:_LONGEST_EXAMPLE] + " […]" * (len(post.text) > _LONGEST_EXAMPLE))


class _Part:
    """What a report says of one question. Among several it has a `number`, from 1."""

    def __init__(
        self, store: Store, state: QuestionState, scope: Scope, options: ReportOptions, number: int
    ) -> None:
        self.store, self.state, self.scope = store.on(state.question.id), state, scope
        self._options, self._number, self._name = options, number, state.question.name
        gather = partial(gather_overview, self.store, state, scope, named=number > 0)
        self.overview = gather(options)
        self._grouped = [self.overview]
        results = self.overview.results
        if results.has_rounds and not (results.groups and results.groups.column == ROUND):
            by_round = gather(replace(options, by=ROUND))
            if (rounds := by_round.results.groups) and rounds.values > 1:
                self._grouped.insert(0, by_round)
        self._alt_tests = gather_alt_tests(self.store, state, scope, options.epsilon)
        comparing = Comparing(self.store, state, scope, options.cluster, named=number > 0)
        self._models = comparing.section(options.top, self.overview.held_out)

    def analysed(self, describe: Describe) -> Analysed:
        compared = tuple(self._models.methods()) if self._models else ()
        results, described = self.overview.results, describe(self.state.raters)
        return Analysed(self.store, self.state, self.scope, results, described, compared)

    def _heading(self, text: str) -> Heading:
        return Heading(f"{text} ({self._name})" if self._number else text, level=1)

    def _own(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """With headings that know their question, and file names that no other's figures have."""
        for block in blocks:
            if self._number and isinstance(block, Chart):
                yield replace(block, name=f"q{self._number}-{_slug(self._name)}-{block.name}")
            elif self._number and isinstance(block, Heading):
                yield replace(block, question=self._name)
            else:
                yield block

    def summary(self) -> Iterator[Block]:
        page = self.overview.page(self._alt_tests, self._options.margin)
        return self._own([self._heading("Summary"), *page])

    def groups(self) -> Iterator[Block]:
        for overview in self._grouped:
            blocks = list(overview.groups(draw_groups))
            if blocks and isinstance(title := blocks[0], Heading):
                blocks[0] = self._heading(title.text)
            yield from self._own(blocks)

    def _in_full(self) -> Iterator[Block]:
        store, state, scope, overview = self.store, self.state, self.scope, self.overview
        options = replace(self._options, by=None)
        if self._alt_tests:
            yield self._heading("Could a model replace the annotators?")
            yield from (block for test in self._alt_tests for block in test.blocks(options.top))
        if self._models:
            yield self._heading("Comparing the models")
            yield from self._models.blocks(
                draw_reliability, options.top, words=options.examples > 0
            )
        splits = overview.splits if len(overview.splits) > 1 else ()
        for part in [scope, *(replace(scope, split=split) for split in splits)]:
            if part != scope:
                overview = gather_overview(store, state, part, options, named=self._number > 0)
            yield from overview.sections(options.margin, _figures(state, part, overview))
            quality = gather_quality(with_rounds_checked(store, state), part)
            yield from replace(quality, place=overview.results.place).section(options.top)
        if options.examples:
            yield self._heading("Examples")
            yield from _examples(store, state, scope, options.examples)

    def appendix(self) -> Iterator[Block]:
        return self._own(self._in_full())


def _blocks(
    store: Store,
    states: Sequence[QuestionState],
    scopes: Sequence[Scope],
    options: ReportOptions,
    describe: Describe,
) -> list[Block]:
    each = enumerate(zip(states, scopes, strict=True), 1 if states[1:] else 0)
    parts = [_Part(store, state, scope, options, number) for number, (state, scope) in each]
    first: list[Block] = []
    if states[1:]:
        first += [Heading("Questions", level=1), table_of(store, states, scopes, options.cluster)]
    first += (block for part in parts for block in part.summary())
    rest = [
        *(block for part in parts for block in part.groups()),
        Heading("Appendix", level=1, starts_page=True),
        Paragraph(
            "The methods, then every figure in full: for all the posts, and for each split. A "
            "numbered dagger leads to a caveat, and these are listed at the end of the summary."
        ),
        *methods([part.analysed(describe) for part in parts]),
        *(block for part in parts for block in part.appendix()),
    ]
    return footnoted(first, rest, CAVEATS)


def write_report(
    store: Store,
    states: Sequence[QuestionState],
    path: Path,
    scopes: Sequence[Scope],
    options: ReportOptions,
    describe: Describe,
) -> ReportSummary:
    """No earlier file is replaced until the report and all of its figures have been drafted."""
    form = format_of(path)
    folder = path.with_name(f"{_slug(path.stem)}-figures")
    with ExitStack() as drafts:
        draft = drafts.enter_context(safe_output(store, path))
        blocks = _blocks(store, states, scopes, options, describe)
        title = f"Agreement in {store.path.name}"
        draft.write_text(render(blocks, title, form, folder.name), encoding="utf-8")
        figures = [block for block in blocks if isinstance(block, Chart)]
        if figures:
            if folder.exists() and not folder.is_dir():
                raise InputError(f"The figures go in {folder}, which is a file. Move it away.")
            folder.mkdir(exist_ok=True)
        for figure in figures:
            for extension, content in (("png", figure.png), ("pdf", figure.pdf)):
                target = folder / f"{figure.name}.{extension}"
                drafts.enter_context(safe_output(store, target)).write_bytes(content)
    return ReportSummary(len(figures), folder)
