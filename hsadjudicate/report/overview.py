"""The summary: a report's first page, and as much of it as a terminal has room for."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from rich.cells import cell_len

from hsadjudicate.agreement.soundness import MOVED, NOT_APPLICABLE_COUNTS, UNASKED
from hsadjudicate.agreement.statistic import Caveat, Statistic
from hsadjudicate.agreement.view import View
from hsadjudicate.records import UNKNOWN_RATERS, Role
from hsadjudicate.report.alt_test import AltTestResults
from hsadjudicate.report.document import Block, Bullets, Chart, Heading, Paragraph, PrintedTable
from hsadjudicate.report.group_section import Plot, group_section, in_characters
from hsadjudicate.report.marks import Stated, footnoted, not_given, percent, value, with_interval
from hsadjudicate.report.options import TOP
from hsadjudicate.report.results import COUNTING, Results, about_samples
from hsadjudicate.report.sections import (
    CAVEATS,
    answers_to_go,
    sections,
    usable_answers,
    when_to_stop,
)
from hsadjudicate.report.set_results import SetResults
from hsadjudicate.report.terminal import COLUMNS, lines_of, table_lines
from hsadjudicate.report.view_tables import (
    BASELINE,
    WHERE_IT_APPLIES,
    WITH_EXCLUDED,
    ViewTables,
    headline_table,
    headline_views,
)
from hsadjudicate.report.vote_group_section import vote_group_section
from hsadjudicate.text import counted, listed, listed_some, shortened, shortened_apart

_LINES = 35
"""Of a terminal's 40. Two more point to --full, and the next step may take three."""
_FEWEST_LINES = 20
"""For the rest, however long the tables that are never cut."""
_FIRST_ROWS = 3
_ROWS_ON_A_PAGE, _WARNINGS_ON_A_PAGE = 24, 8
_MOST_NAMES, _LONGEST_NAME, _SHORTEST_NAME = 8, 30, 11
_ROOM_FOR_LABELS = 120
_MARK_WIDTH = len(" †1,2")


def _short(names: Sequence[str], longest: int = _LONGEST_NAME) -> list[str]:
    return [*map(shortened_apart(names, longest).__getitem__, names)]


def _briefly(caveat: Caveat) -> str:
    names = _short(caveat.raters)
    if more := names[_MOST_NAMES:]:
        names[_MOST_NAMES:] = [f"{len(more):,} more"]
    return str(replace(caveat, raters=tuple(names)))


def _height(blocks: Sequence[Block]) -> int:
    return len(list(lines_of(footnoted(blocks, worded=_briefly), COLUMNS)))


def _narrowed(table: PrintedTable) -> PrintedTable:
    """To keep it in one part, it loses the columns that follow from others, or some of a name."""

    def excess() -> int:
        lines = table_lines([table.header, *table.rows], table.right, width=10**4)
        marked = (any(isinstance(x, Stated) and x.caveats for x in row) for row in table.rows)
        widths = [len(line.text) for line in lines]
        return max(widths) + _MARK_WIDTH * any(marked) - COLUMNS

    for title in ("Band", "Agree"):
        if title in table.header and excess() > 0:
            at = table.header.index(title)
            header, *rows = ([*row[:at], *row[at + 1 :]] for row in [table.header, *table.rows])
            table = replace(table, header=header, rows=rows)
    if table.header[0] != "Model":
        return table
    names = [row[0] for row in table.rows]
    short = _short(names, max(max(map(len, names)) - excess(), _SHORTEST_NAME))
    return replace(table, rows=[[x, *row[1:]] for x, row in zip(short, table.rows, strict=True)])


def _parts(block: Block) -> Sequence[object]:
    """What is shown whole or not at all. The rows of one model are one part."""
    if isinstance(block, PrintedTable):
        return list(dict.fromkeys(row[0] for row in block.rows))
    return block.items if isinstance(block, Bullets) else [block]


@dataclass(frozen=True)
class Overview:
    results: Results
    splits: Mapping[str, int]
    """The posts of each split that has any."""
    held_out: Mapping[str, View]
    """If models learned from these posts: by its name, the best split to test them on."""
    stale: int

    def page(self, alt_tests: Sequence[AltTestResults], margin: float) -> Iterator[Block]:
        """For a report, which gives it a heading and marks it along with the rest."""
        for block in self._figures(brief=False):
            rows = len(block.rows) if isinstance(block, PrintedTable) else 1
            most = _ROWS_ON_A_PAGE * len(_parts(block)) // rows
            yield self._cut(block, most, f"`hsadjudicate stats {self._in_full}` shows them all.")
        if tests := alt_tests[:_MOST_NAMES]:
            verdicts = "; for ".join(f"{test.model}: {test.outcome}" for test in tests)
            text = (
                "Could a model replace the annotators? The verdict of the alt-test at "
                f"ε = {tests[0].epsilon:g} is, for {verdicts}."
            )
            yield Paragraph(Stated(text, *(test.doubts for test in tests)))
        yield from [*self._outcome(brief=False), *self._progress(margin, brief=False)]
        warnings = list(self._warnings())
        if more := warnings[_WARNINGS_ON_A_PAGE:]:
            warnings[_WARNINGS_ON_A_PAGE:] = [f"The appendix has {len(more)} more such findings."]
        if warnings:
            yield from (Heading("Warnings"), Bullets(warnings))

    def brief(self, margin: float, opening: Sequence[Block] = ()) -> list[Block]:
        """For a terminal. The `opening` and the section of --by are added whole."""
        if self._has_vote_groups:
            return self._brief_vote_groups(opening)
        figures, warnings = self._figures(brief=True), list(self._warnings())
        blocks = [_narrowed(x) if isinstance(x, PrintedTable) else x for x in figures]
        outcome, progress = self._outcome(brief=True), self._progress(margin, brief=True)
        shown = self._fitting(
            [*blocks, *outcome, *progress, Bullets(warnings)], [blocks[0], *outcome], opening
        )
        more = len(warnings) - sum(len(x.items) for x in shown if isinstance(x, Bullets))
        rest = f"the rest, with {counted(more, 'more warning')}" if more else "the rest"
        by = " and the section of --by" if self.results.groups else ""
        last = Paragraph(f"This is the summary{by}. {self._in_full} gives {rest}.")
        return footnoted([*opening, *shown, *self.groups(brief=True)], [last], worded=_briefly)

    @property
    def _of_kind(self) -> Results | SetResults:
        return self.results

    @property
    def _has_vote_groups(self) -> bool:
        return bool(self.results.groups and self.results.groups.comparisons)

    def _brief_vote_groups(self, opening: Sequence[Block]) -> list[Block]:
        """The section alone, with as many rows as fit. The summary would mix the groups' votes."""
        first = Paragraph(next(self._what_and_who(brief=True)), [self.results.about_intervals])
        last = Paragraph("This is the summary of --by. --full gives the rest.")
        room = max(_LINES, _height(opening) + _FEWEST_LINES)
        for most in range(TOP, 1, -1):
            blocks = [*opening, first, *vote_group_section(self._of_kind, most)]
            if _height(blocks) <= room:
                break
        return footnoted(blocks, [last], worded=_briefly)

    def groups(
        self, draw: Callable[[Plot], Block] = in_characters, *, brief: bool = False
    ) -> Iterator[Block]:
        """The section of --by."""
        if self._has_vote_groups:
            return vote_group_section(self._of_kind)
        return self._groups_of_posts(draw, brief)

    def _groups_of_posts(self, draw: Callable[[Plot], Block], brief: bool) -> Iterator[Block]:
        return group_section(self.results, draw)

    def sections(
        self, margin: float, figures: Mapping[str, Chart] | None = None
    ) -> Iterator[Block]:
        return sections(self.results, margin, figures)

    def full(self, margin: float, opening: Sequence[Block] = ()) -> list[Block]:
        """All that `stats` can print."""
        return footnoted([*opening, *self.sections(margin), *self.groups()], heading=CAVEATS)

    @property
    def _in_full(self) -> str:
        """The options that give every model its rows. The reference counts towards --top."""
        top = sum(rater.role is not Role.HUMAN for rater in self.results.summary.raters)
        return "--full" if top <= min(TOP, self.results.top or TOP) else f"--full --top {top}"

    def _is_whole(self, block: Block) -> bool:
        """Whether it is never cut, and so takes none of the others' room."""
        return False

    def _cut(self, block: Block, most: int, *remedy: str) -> Block:
        """With so many of its parts. A table counts those that it lacks, by room or by --top."""
        if self._is_whole(block):
            return block
        if not isinstance(block, PrintedTable):
            return Bullets(block.items[:most]) if isinstance(block, Bullets) else block
        if block.header[0] == "Model":
            most = min(most, len({*self.results.voters(Role.MODEL)} & {*self.results.shown}))
        if len(names := _parts(block)) <= most:
            return block
        return replace(
            block,
            caption=f"{block.caption} ({most} of {len(names):,} shown)",
            rows=[row for row in block.rows if row[0] in names[:most]],
            notes=[*remedy, *block.notes],
        )

    def _fitting(
        self, blocks: Sequence[Block], first: Sequence[Block], opening: Sequence[Block]
    ) -> list[Block]:
        """As much as fits. Each part of a block is taken only if its caveats have room too.

        After the `first` come each table's first parts, the paragraphs, other rows, then warnings.
        """
        sizes = [int(self._is_whole(block)) for block in blocks]
        whole = [*opening, *filter(self._is_whole, blocks)]
        room = max(_LINES, _height(whole) + _FEWEST_LINES)

        def taken() -> list[Block]:
            return [self._cut(x, size) for x, size in zip(blocks, sizes, strict=True) if size]

        tables = [x for x in blocks if isinstance(x, PrintedTable)]
        others = [x for x in blocks if isinstance(x, Paragraph)] + tables
        for some, most in (
            (first, 1),
            (tables, 1),
            (tables, _FIRST_ROWS),
            (others, _LINES),
            (blocks, _LINES),
        ):
            for at in map(blocks.index, some):
                while sizes[at] < min(len(_parts(blocks[at])), most):
                    sizes[at] += 1
                    if _height([*opening, *taken()]) > room:
                        sizes[at] -= 1
                        break
        return taken()

    def _figures(self, brief: bool) -> Iterator[Block]:
        results, between = self.results, self.results.adjudicators
        yield Paragraph(" ".join(self._what_and_who(brief)), [results.about_intervals])
        views = list(headline_views(results))
        if between and between.view.fleiss.value is not None:
            views.append(("Adjudicators' first answers", between.view))
        if views:
            table = headline_table(views, brief=brief)
            yield replace(table, caption=table.caption + self._votes_counted)
        if (fleiss := results.summary.original.fleiss).value is None:
            yield Paragraph(not_given("The raters' agreement is not given", fleiss))
        yield Paragraph("", list(results.about_raters()))
        yield from self._models(brief)

    @property
    def _votes(self) -> str:
        """The end of a caption."""
        return ", among the votes that apply" if self.results.applying else ""

    @property
    def _votes_counted(self) -> str:
        """The same for the first table."""
        applying = self.results.applying
        left_out = applying.left_out if applying else 0
        return f"{self._votes} ({left_out:,} left out)" if left_out else self._votes

    def _what_and_who(self, brief: bool) -> Iterator[str]:
        def fit(names: str, otherwise: str = "") -> str:
            """On a terminal, no list of names takes more than a line."""
            return otherwise if brief and cell_len(names) > COLUMNS else names

        results, summary = self.results, self.results.summary
        parts = [f"{shortened(x, _LONGEST_NAME)} {posts:,}" for x, posts in self.splits.items()]
        among = fit(f" ({listed_some(parts, most=5)})") if parts[1:] else ""
        place = "" if results.has_every_post else f" ({shortened(results.scope, 2 * COLUMNS)})"
        scheme = results.question.scheme
        labels = fit(listed(_short(scheme.labels)), f"one of {len(scheme.labels)} labels")
        labels = f"a set of up to {len(scheme.labels)} labels" if scheme.multi else labels
        covers = "This covers"
        if results.applying:
            has_people = any(r.role is not Role.MODEL for r in summary.raters)
            has_people |= UNKNOWN_RATERS in summary.distribution
            covers = "People answered it on" if has_people else "It has votes on"
        yield f"{covers} {results.covered}{place}{among}, labelled as {labels}."
        humans, models = results.voters(Role.HUMAN), _short(results.voters(Role.MODEL))
        who = [f"the reference ({name})" for name in _short(results.voters(Role.REFERENCE))]
        who += [counted(len(humans), "annotator")] if humans else []
        who += ["annotators who are not named"] if UNKNOWN_RATERS in summary.distribution else []
        if models:
            names = fit(f" ({listed_some(models, most=_MOST_NAMES)})")
            who.append(counted(len(models), "model") + names)
        nobody = (
            "None of --raters has voted on it." if results.lacks_chosen else "Nobody has voted."
        )
        yield f"The votes are by {listed(who, 'and')}." if who else nobody
        yield from about_samples(results.non_votes)
        if results.exclusions:
            yield f"Excluded: {results.exclusions}. Only rows “{WITH_EXCLUDED}” count them."

    def _scored(self) -> Iterator[tuple[str, str, View]]:
        """The views in the models' table, each after its name on a page and on a terminal."""
        summary, whole = self.results.summary, self.results.with_excluded
        labels = "As imported" if summary.reference else "Final so far"
        yield labels, labels, summary.original
        if estimated := summary.views.get("estimated"):
            if summary.reference and summary.with_not_applicable:
                yield labels, labels, summary.with_not_applicable
            yield "Corrected, by audit", "By audit", estimated
        for name, view in self.held_out.items():
            yield f"{labels}, {name}", f"Split {shortened(name, _SHORTEST_NAME)}", view
        if whole and any(MOVED in kappa.caveats for kappa in summary.original.kappa.values()):
            yield f"{labels}, {WITH_EXCLUDED}", "With excluded", whole.original

    def _models(self, brief: bool) -> Iterator[Block]:
        models = sorted(self.results.voters(Role.MODEL), key=lambda x: x not in self.results.shown)
        tables: dict[str, list[list[str]]] = {}
        unscored: dict[str, Statistic] = {}
        for on_page, on_terminal, view in self._scored():
            is_whole = NOT_APPLICABLE_COUNTS in view.caveats
            votes = COUNTING if is_whole else self._votes
            parts = [(posts + votes, scores) for posts, scores in view.side_by_side()]
            unscored |= {x: each for x, each in view.accuracy.items() if each.reason == UNASKED}
            for posts, scores in [*parts, (WHERE_IT_APPLIES, view.where_it_applies)]:
                tables.setdefault(posts, []).extend(
                    [
                        name,
                        on_terminal if brief else on_page,
                        with_interval(score.kappa),
                        value(score.accuracy, ".1%") if brief else percent(score.accuracy),
                        value(score.baseline, ".1%"),
                        f"{score.accuracy.n:,}",
                    ]
                    for name in models
                    if (score := scores.get(name)) and score.accuracy.value is not None
                )
        against = shortened(self.results.summary.reference or "the final labels", _LONGEST_NAME)
        header = ["Model", "Labels", "Cohen's kappa", "Accuracy", "Baseline", "n"]
        for posts, rows in tables.items():
            if rows:
                caption = f"The models against {against}{posts}"
                yield PrintedTable(caption, header, rows, (0, 1), [BASELINE])
        own = self.results.summary.original.accuracy
        for reason, figure in {own[x].reason: own[x] for x in models}.items():
            names = listed_some(
                _short([x for x in models if own[x].reason == reason]), most=_MOST_NAMES
            )
            if reason:
                yield Paragraph(not_given(f"No score for {names}", figure))
        if later := [x for x in models if x in unscored and not own[x].reason]:
            names = listed_some(_short(later), most=_MOST_NAMES)
            clause = f"No score with “not applicable” for {names}"
            yield Paragraph(not_given(clause, unscored[later[0]]))

    def _label_names(self, brief: bool) -> dict[str, str]:
        labels = self.results.whole.summary.labels
        longest = max(_ROOM_FOR_LABELS // len(labels), _SHORTEST_NAME)
        own = self.results.summary.labels if brief else ()
        return {label: label for label in labels} | shortened_apart(own, longest)

    def _outcome(self, brief: bool) -> list[Block]:
        """What a user publishes of the adjudication and of the audit."""
        estimates = self._estimates(self._label_names(brief))
        return [Paragraph(" ".join(self._adjudication())), Paragraph(estimates)]

    def _progress(self, margin: float, brief: bool) -> Iterator[Paragraph]:
        yield when_to_stop(self.results.whole)
        for more in answers_to_go(self.results, margin):
            yield Paragraph(f"The audit has {usable_answers(self.results)}.", [more])
        yield Paragraph(" ".join(self._shares(self._label_names(brief))))

    def _adjudication(self) -> Iterator[str]:
        results, summary = self.results, self.results.summary
        decided = results.sources["adjudicated"] - results.model_labelled
        bulk, conflicts = results.sources["bulk"], results.sources["conflict"]
        in_bulk = f" one by one, and {bulk:,} in bulk" if bulk else ""
        yield f"Adjudicators decided {counted(decided, 'post') if decided else 'no post'}{in_bulk}."
        if results.model_labelled:
            yield f"Model-labelled, by decisions in a model's name: {results.model_labelled:,}."
        if (found := results.by_model_rule) and found.posts:
            yield f"Model-labelled by {found.name}, and in no score: {found.posts:,}."
            yield from found.warnings
        if self.stale:
            yield f"Decided before the text or a vote changed: {counted(self.stale, 'post')}."
        changes = summary.reference_to_final
        if changes and (results.whole.decided or results.sources["majority"]):
            changed = sum(sum(row[:-1]) - row[label] for label, row in enumerate(changes))
            share = changed / max(sum(map(sum, changes)), 1)
            yield (
                f"The final label differs from that of {summary.reference} on "
                f"{counted(changed, 'post')} ({share:.1%})."
            )
        if majority := results.sources["majority"] - results.lone_votes:
            yield f"The annotators' majority settled {majority:,}."
        if results.lone_votes:
            yield f"One annotator's vote is the label of {counted(results.lone_votes, 'post')}."
        if unsettled := results.sources["unresolved"] + conflicts:
            which = f"{conflicts:,} of them" if conflicts < unsettled else "each"
            why = f" Adjudicators differ on {which}." if conflicts else ""
            yield f"No final label yet: {counted(unsettled, 'post')}.{why}"
            if (applying := results.applying) and applying.waiting:
                which = f"{applying.waiting:,} of them" if applying.waiting < unsettled else "each"
                yield f"For {which}, {applying.condition.parent} must be settled first."

    def _shares(self, names: Mapping[str, str]) -> Iterator[str]:
        """Of all the posts, since those that have no final label yet are the hard ones."""
        summary = self.results.whole.summary
        counts = [*zip(map(names.get, summary.labels), summary.final_distribution, strict=True)]
        if unlabelled := summary.posts - sum(summary.final_distribution):
            counts.append(("still open", unlabelled))
            voters = {*self.results.voters(Role.HUMAN), UNKNOWN_RATERS} & set(summary.distribution)
            votes = Counter[str]()
            own = self.results.summary  # Not every rater can have said "not applicable".
            for name in voters:
                votes.update(dict(zip(own.labels, own.distribution[name], strict=True)))
            if total := votes.total():
                shares = [f"{names[x]} ({votes[x] / total:.1%})" for x in own.labels]
                which = " that apply" if self.results.applying else ""
                yield f"The annotators' votes{which} are for {listed(shares, 'and')}."
        if unlabelled < summary.posts:
            shares = [f"{label} on {n:,} ({n / summary.posts:.1%})" for label, n in counts]
            yield f"The final label is {listed(shares, 'and')}."

    def _estimates(self, names: Mapping[str, str]) -> str:
        view, audit = self.results.summary.views.get("estimated"), self.results.audit
        if view is None or audit is None:
            return ""
        shares = {names[label]: x for label, x in view.prevalence.items() if x.value is not None}
        figures, sentences = list(shares.values()), []
        if shares:
            would = listed([f"{percent(share)} for {x}" for x, share in shares.items()], "and")
            posts = self.results.whole.summary.posts - audit.outside
            among = f"the {posts:,} posts that it was drawn from" if audit.outside else "every post"
            if self.results.applying and not audit.outside:
                among = f"all {counted(posts, 'post')}"
            answers = counted(figures[0].n, "answer")
            sentences.append(
                f"By a random audit of {answers}, deciding {among} would give {would}."
            )
        if (error := view.reference_error) and error.value is not None:
            sentences.append(f"It would change {percent(error)} of the reference's labels.")
            figures.append(error)
        return Stated(" ".join(sentences), *figures)

    def _warnings(self) -> Iterator[str]:
        for name, counts in self.results.non_votes.items():
            lost = (asked := counts.total).refused + asked.unreadable + asked.missing
            if lost and not counts.sample:
                yield f"{name} has no vote on {counted(lost, 'post')} ({asked.share_lost:.1%})."
        yield from self._findings()

    def _findings(self) -> Iterator[str]:
        results, models = self.results, self.results.voters(Role.MODEL)
        yield from ViewTables(
            results.summary.original, results.whole.summary.labels, shown=models
        ).findings()
