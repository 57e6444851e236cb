"""The card's sections on one question. They are made only from values that are fit to publish.

No table lists people in an order that the project gave them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from markupsafe import Markup

from hsadjudicate.agreement.counts import Mask
from hsadjudicate.agreement.view import View
from hsadjudicate.exporting.export import UNPAIRED
from hsadjudicate.exporting.methods import ModelDescription, model_sentences, sample_sentences
from hsadjudicate.exporting.release.answers import MadeBy
from hsadjudicate.exporting.release.tables import public_splits
from hsadjudicate.records import UNKNOWN_RATERS, Origin, Role
from hsadjudicate.report import set_sections
from hsadjudicate.report.document import Block, Bullets, Heading, Paragraph, PrintedTable, Verbatim
from hsadjudicate.report.marks import Stated, not_given, percent
from hsadjudicate.report.model_rule import CLOSED_BY_MODEL
from hsadjudicate.report.render import markdown
from hsadjudicate.report.results import Results, lone_votes
from hsadjudicate.report.sections import model_rule_blocks, non_vote_table, prevalence_table
from hsadjudicate.report.set_results import SetResults, common_of
from hsadjudicate.report.tried import tried_sentence
from hsadjudicate.report.view_tables import (
    WITH_EXCLUDED,
    ViewTables,
    findings_on_all,
    headline_table,
    headline_views,
)
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.guidelines import Wording
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.text import counted, listed, one_line

TO_FILL_IN = "TO FILL IN"
_MOST_ANNOTATORS = 20

_HOW = {
    Origin.ADJUDICATED: ("adjudicated", "An adjudicator decided the post, or a copy of it"),
    Origin.BULK: ("bulk", "An adjudicator applied a rule to a list, without deciding each post"),
    Origin.UNANIMOUS: ("unanimous", "Two or more people voted, and all alike"),
    Origin.PERSON_AND_MODELS: ("unanimous", "One person voted, and every model alike"),
    Origin.MAJORITY: ("majority", "The annotators' majority"),
    Origin.REFERENCE: ("reference", "The reference's label, which nobody decided again"),
    Origin.MODEL: ("model", "A model's label, on a post that no person read"),
}
_MODELS_PART = {
    MadeBy.MODELS: "Model-labelled, with no person's judgement",
    MadeBy.BOTH: "Partly model-labelled, by a rule that read models' votes beside people's",
    MadeBy.UNKNOWN: "Perhaps model-labelled, by a bulk rule whose raters are not on record",
}


def to_fill_in(question: str) -> Paragraph:
    """The question is Markdown."""
    return Paragraph(Markup(f"**{TO_FILL_IN}:** {question}"))


_WHY_EXCLUDED = to_fill_in("Why they were excluded.")
_SAME_WORDING = to_fill_in("Whether the imported votes were given under this wording.")
_PSEUDONYMS = Paragraph("People's pseudonyms were drawn at random, for this release alone.")
_INTERVALS = Paragraph(
    "The figures cover every split, and the posts without a final label too. Brackets hold "
    "95% intervals, from a Bayesian bootstrap that takes the posts to be independent. No "
    "model counts among the people."
)
SAID_ONCE = (_WHY_EXCLUDED, _SAME_WORDING, _PSEUDONYMS, _INTERVALS)
"""What holds for every question."""


def _voters(results: Results, role: Role) -> list[str]:
    """The raters of a role who have a vote in the release, by name."""
    return sorted(results.voters(role))


def _vote_counts(figures: Results | SetResults) -> PrintedTable:
    results = common_of(figures)
    humans, labels = _voters(results, Role.HUMAN), results.question.scheme.labels
    votes = {name: (*cast, sum(cast)) for name, cast in results.summary.distribution.items()}
    if isinstance(figures, SetResults):
        votes = {name: (*figures.ticks(name).values(), figures.votes(name)) for name in votes}
    rows = [(name, "reference", votes[name]) for name in _voters(results, Role.REFERENCE)]
    if len(humans) > _MOST_ANNOTATORS:
        together = tuple(np.sum([votes[name] for name in humans], axis=0).tolist())
        rows.append((f"{len(humans):,} together", "annotator", together))
    else:
        rows += [(name, "annotator", votes[name]) for name in humans]
    if any(votes.get(UNKNOWN_RATERS, ())):
        rows.append((UNKNOWN_RATERS, "annotator", votes[UNKNOWN_RATERS]))
    rows += [(name, "model", votes[name]) for name in _voters(results, Role.MODEL)]
    return PrintedTable(
        "Votes",
        ["Rater", "Role", *labels, "Total"],
        [[name, role, *(f"{n:,}" for n in cast)] for name, role, cast in rows],
        text_columns=(0, 1),
    )


def _among_people(results: Results) -> Iterator[Block]:
    """The annotators alone, or the reference with the only one. Never a column of a majority."""
    people, labels = results.people, results.summary.labels
    view, who = people.annotators, "the annotators"
    if view is None or not view.fleiss.n:
        view, who = people.humans, "the reference and the annotators"
    if view is not None and view.fleiss.n:
        votes = ", votes that apply" if results.applying else ""
        tables = ViewTables(view, labels, f"{who}, before adjudication{votes}")
        yield tables.overall()
        if len(view.pairs) == 1 and len(results.voters(Role.HUMAN)) <= 2:
            pairs = tables.pairs()
            yield replace(pairs, rows=[[*sorted(row[:2]), *row[2:]] for row in pairs.rows])
        for finding in findings_on_all(view):  # Its second sentence tells the authors what to do.
            yield Bullets([Stated(f"{finding.partition('. ')[0]}.", view.fleiss)])
    if results.with_excluded and (views := list(headline_views(results, models=False))):
        yield headline_table(views)


def _agreement(figures: Results | SetResults) -> Iterator[Block]:
    results = common_of(figures)
    yield _INTERVALS
    yield from map(Paragraph, sorted(results.about_raters()))
    if isinstance(figures, SetResults):
        blocks = list(set_sections.agreement_blocks(figures, models=False))
    else:
        blocks = list(_among_people(results))
        if (between := results.adjudicators) and between.view.pairs:
            where = "the adjudicators' first own answers"
            blocks.append(ViewTables(between.view, results.summary.labels, where).overall())
    nothing = Paragraph("No post has answers from two people, so their agreement is not known.")
    yield from blocks or [nothing]


def _prevalence(figures: Results | SetResults) -> Iterator[Block]:
    results = common_of(figures).whole
    estimate, audit = results.summary.audit, results.audit
    if not (estimate and audit and (view := estimate.view)):
        return
    text = (
        f"Adjudicators answered a stratified random sample: {counted(estimate.answers, 'post')}, "
        f"{estimate.not_blind:,} of them with the votes in view. It estimates each label's share "
        "if every post were adjudicated. That holds for these posts, and not for their platform."
    )
    if audit.outside:
        text += f" It leaves out {counted(audit.outside, 'post')} added after the draw."
    yield Paragraph(text)
    if isinstance(figures, SetResults):
        yield from set_sections.prevalence_blocks(figures)
        return
    yield prevalence_table(results, view)
    if (error := view.reference_error) and error.value is not None:
        wrong = f"Adjudicating every post would change {percent(error)} of the reference's labels."
        yield Paragraph(Stated(wrong, error))


def _scores_any(view: View, models: Sequence[str]) -> bool:
    return any(view.accuracy[name].value is not None for name in models)


def _scores_on_a_set(figures: SetResults) -> Iterator[Block]:
    members = {label: replace(each, top=None) for label, each in figures.members.items()}
    figures = replace(figures, members=members)
    # With no model that has a score, the people's would be listed.
    if set(set_sections.scored_raters(figures)) & set(figures.common.voters(Role.MODEL)):
        for view in filter(figures.masi.__contains__, ("original", "with_excluded", "estimated")):
            yield from set_sections.score_blocks(figures, view)
        if found := list(set_sections.findings(figures)):
            yield Bullets(found)


def _scores_on_a_choice(figures: Results) -> Iterator[Block]:
    results, models = figures.scored, _voters(figures, Role.MODEL)
    summary = results.summary
    view, truth = summary.original, "the reference" if summary.reference else "the final labels"
    if _scores_any(view, models):
        tables = ViewTables(view, summary.labels, f"original view, {results.place}", truth, models)
        yield from tables.scores()
        if (whole := results.with_excluded) and _scores_any(whole.original, models):
            where = f"{WITH_EXCLUDED}, {results.place}"
            yield from replace(tables, view=whole.original, where=where).scores()
        if found := list(tables.on_each()):
            yield Bullets(found)
    elif models:
        yield Paragraph(not_given(f"No model is scored against {truth}", view.kappa[models[0]]))
    results = figures.whole
    estimated = results.summary.views.get("estimated")
    if estimated and (estimated.where_it_applies or _scores_any(estimated, models)):
        where, truth = f"estimated by the audit, {results.place}", "fully adjudicated labels"
        yield from ViewTables(estimated, results.summary.labels, where, truth, models).scores()


def _model_scores(figures: Results | SetResults) -> Iterator[Block]:
    if isinstance(figures, SetResults):
        yield from _scores_on_a_set(figures)
    else:
        yield from _scores_on_a_choice(figures)
    if (results := common_of(figures)).non_votes:
        yield non_vote_table(results)


def _definitions(wording: Wording, caption: str) -> Iterator[Block]:
    if any(wording.definitions.values()):
        rows = [[label, text or ""] for label, text in wording.definitions.items()]
        yield PrintedTable(caption, ["Label", "Definition"], rows, (0, 1))


def _other_version(number: int, wording: Wording) -> Iterator[Block]:
    blocks = list(_definitions(wording, f"Labels in version {number}"))
    blocks += [Verbatim(wording.markdown.strip())] if wording.markdown.strip() else []
    yield Heading(f"Version {number}")
    yield from blocks or [Paragraph("It had no definitions and no text.")]


@dataclass(frozen=True)
class QuestionCard:
    """`state` and `figures` have the public names, and the texts are redacted."""

    state: QuestionState
    column: str
    """That of its final labels."""
    figures: Results | SetResults
    made: Counter[tuple[Origin, MadeBy]]
    adjudicators: int
    wording: Wording
    guideline_versions: int
    version: int | None
    """The number of the `wording`, if the votes name versions."""
    other_wordings: Mapping[int, Wording]
    """The other versions that the votes name, by number."""
    procedure: Sequence[str]
    models: Mapping[str, ModelDescription]
    has_unpaired_ticks: bool

    @property
    def name(self) -> str:
        return self.state.question.name

    @property
    def results(self) -> Results:
        """For what is no figure."""
        return common_of(self.figures)

    @property
    def unlabelled(self) -> int:
        """The posts that have no final label, though they may be asked the question."""
        return self.results.sources["conflict"] + self.results.sources["unresolved"]

    @property
    def by_models(self) -> list[str]:
        """A sentence for each way in which models had a part in final labels."""
        totals = {
            words: sum(posts for (_, made), posts in self.made.items() if made is maker)
            for maker, words in _MODELS_PART.items()
        }
        totals[CLOSED_BY_MODEL] = self.state.count_closed_by_model()
        return [f"{words}: {counted(n, 'post')}." for words, n in totals.items() if n]

    def _counts(self) -> Iterator[Block]:
        state, labels = self.state, self.state.scheme.labels
        final, has_final, included = state.final(), state.has_final(), state.included()
        columns = [(label, state.has_any(final, [label])) for label in labels]
        if state.scheme.multi:
            columns.append(("Empty set", has_final & (final == 0)))
        if state.follow_up:
            columns.append(("Not applicable", state.is_closed()))
        columns += [("No final label", ~has_final & ~state.is_closed()), ("Total", included)]

        def cells(posts: Mask) -> list[str]:
            return [f"{np.count_nonzero(posts & which):,}" for _, which in columns]

        rows = [
            [state.splits[number], split, *cells(posts)]
            for number, split in public_splits(state)
            if (posts := included & (state.split == number)).any()
        ]
        rows += [["Total", "", *cells(included)]] if rows[1:] else []
        header = ["Split", "Loads as", *(title for title, _ in columns)]
        notes = ["A set counts under each of its labels."] if state.scheme.multi else []
        yield PrintedTable("Posts by final label", header, rows, (0, 1), notes)
        if excluded := self.results.exclusions:
            yield Paragraph(
                f"Excluded, with their votes, from every file: {excluded}. "
                f"Only figures “{WITH_EXCLUDED}” count them."
            )
            yield _WHY_EXCLUDED
        if (votes := _vote_counts(self.figures)).rows:
            yield votes
        if self.has_unpaired_ticks:
            yield Paragraph(f"The unnamed annotators' sets {UNPAIRED}")
        yield _PSEUDONYMS

    def _kind(self) -> Iterator[Block]:
        if self.state.scheme.multi:
            yield Paragraph("An answer is a set: any number of these labels, or none.")
        if condition := self.state.question.condition:
            yield Paragraph(
                f"It is a follow-up, asked only where the answer to {condition.parent} has "
                f"{listed(condition.labels)}. Where that question's final label does not, this "
                "one's is null and its source is not_applicable. A vote is left out if its "
                "rater's own answer closed the question."
            )

    def _scheme(self) -> Iterator[Block]:
        definitions, scheme = self.wording.definitions, self.state.scheme
        if self.version:
            yield Paragraph(f"This is version {self.version} of the guidelines, the one in force.")
        yield from _definitions(self.wording, "Labels")
        if undefined := [label for label in scheme.labels if not definitions[label]]:
            yield to_fill_in(f"The meaning of {markdown(one_line(listed(undefined, 'and')))}.")
        if scheme.ordinal:
            yield Paragraph(f"The labels are a scale: {' < '.join(scheme.labels)}.")
        if self.wording.markdown.strip():
            yield Verbatim(self.wording.markdown.strip())
        else:
            yield to_fill_in("The guidelines that the annotators followed.")
        if outdated := self._marked(Mark.OUTDATED):
            yield Paragraph(
                f"This is the last of {self.guideline_versions} versions. Decided under an "
                f"earlier one: {counted(outdated, 'post')}."
            )
        yield _SAME_WORDING
        for number, wording in self.other_wordings.items():
            yield from _other_version(number, wording)

    def _marked(self, mark: Mark) -> int:
        return int(np.count_nonzero(self.state.marked(mark) & self.state.included()))

    def _final_labels(self) -> Iterator[Block]:
        text = f"Where no adjudicator decided, the final label is {self.results.rule}."
        if self.adjudicators:
            text = f"{counted(self.adjudicators, 'adjudicator')} decided posts. {text}"
        yield Paragraph(text)
        totals: Counter[tuple[Origin, MadeBy]] = Counter()
        for (origin, made), posts in self.made.items():
            totals[origin if origin in _HOW else Origin.ADJUDICATED, made] += posts
        rows = [
            [*_HOW[origin], made.value, f"{posts:,}"]
            for (origin, made), posts in sorted(totals.items())
        ]
        yield PrintedTable("Final labels", ["Source", "How", "Made by", "Posts"], rows, (0, 1, 2))
        notes, sources = self.by_models, self.results.sources
        if awaiting := int(self.state.not_annotated().sum()):
            notes.append(f"Not annotated: {counted(awaiting, 'post')}, on which no person voted.")
        if self.unlabelled > awaiting:
            applying = self.results.applying
            waiting = applying.waiting - awaiting if applying else 0
            open_posts = sources["unresolved"] - waiting - awaiting
            why = [
                f"{sources['conflict']:,} had conflicting decisions",
                f"{open_posts:,} had votes that differed or were too few",
            ]
            if applying:
                why.append(f"{waiting:,} had no final label for {applying.condition.parent}")
            notes.append(
                f"No final label: {counted(self.unlabelled - awaiting, 'post')}, of which "
                f"{listed(why, 'and')}. They are likely to be the harder ones, so the labelled "
                "posts alone may flatter a model and misstate each label's share."
            )
        if self.results.lone_votes:
            notes.append(lone_votes(self.results.lone_votes))
        if stale := self._marked(Mark.STALE):
            notes.append(f"Decided before its text or a vote changed: {counted(stale, 'post')}.")
        if notes:
            yield Bullets(notes)
        if blocks := model_rule_blocks(self.results):
            yield from blocks
            yield Paragraph("To score a model, leave out the posts whose source is model.")
        if self.state.reference:
            yield to_fill_in("Who made the reference's labels. They count as people's above.")

    def _models(self) -> Iterator[Block]:
        yield Paragraph("These votes are model-labelled. Their rows have the role model.")
        public = {self.state.splits[place]: name for place, name in public_splits(self.state)}
        yield from map(Paragraph, tried_sentence(self.results.tried, public.__getitem__))
        posts = np.flatnonzero(self.state.included())
        yield from map(Paragraph, sample_sentences(self.state, posts, public.__getitem__))
        for name in _voters(self.results, Role.MODEL):
            yield Heading(name)
            if model := self.models.get(name):
                sentences = model_sentences(name, model, None)
                yield Paragraph(" ".join(dict.fromkeys(sentences)))
                yield from map(Verbatim, model.quotations)
            else:
                yield to_fill_in("How these imported predictions were made.")
        if scores := list(_model_scores(self.figures)):
            yield from [Heading("Scores"), *scores]

    def sections(self) -> dict[str, list[Block]]:
        """By their headings. Some may be empty."""
        has_models = _voters(self.results, Role.MODEL)
        return {
            "Labels and guidelines": [*self._kind(), *self._scheme()],
            "Counts": list(self._counts()),
            "How each label became final": list(self._final_labels()),
            "Agreement": list(_agreement(self.figures)),
            "Audit": list(_prevalence(self.figures)),
            "Models": list(self._models()) if has_models else [],
        }
