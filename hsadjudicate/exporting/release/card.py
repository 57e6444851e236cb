"""`README.md`: the dataset card. It is made only from values that are fit to publish."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hsadjudicate.exporting.release.question_card import SAID_ONCE, QuestionCard, to_fill_in
from hsadjudicate.exporting.release.tables import WITHHELD, DataTable
from hsadjudicate.records import UNKNOWN_RATERS, Role
from hsadjudicate.report.document import (
    Block,
    Bullets,
    Heading,
    Paragraph,
    PrintedTable,
    Quote,
    Verbatim,
)
from hsadjudicate.report.marks import footnoted
from hsadjudicate.report.render import render
from hsadjudicate.text import COPIES_DIFFER_IN, counted, label_count, listed, one_line
from hsadjudicate.version import VERSION

_ONLY_AUTHORS_KNOW = {
    "Licence": "The terms of use, which those of the source may limit. Add them as `license` to "
    "this file's header and to croissant.json.",
    "Source": "Where the posts come from, their language and dates, and how they were sampled.",
    "Consent and privacy": "What the posts' authors and the annotators agreed to, any ethical "
    "review, what was done about personal data in the posts, and how to ask for removal.",
    "Annotators and pay": "Who the annotators and adjudicators were, how they were recruited, "
    "trained and protected, and what they were paid. Say if any of them was a model.",
    "Uses and limits": "What the dataset is for, what it must not be used for, and known biases.",
    "Citation and contact": "How to cite it, and whom to write to. Add `citeAs`, `creator`, "
    "`url`, `version` and `datePublished` to croissant.json.",
}


@dataclass(frozen=True)
class Card:
    name: str | None
    no_text: bool
    questions: Sequence[QuestionCard]
    overview: PrintedTable | None
    """The table of all the questions, if there are several."""
    tables: Sequence[DataTable]
    withheld_ids: int
    citations: Sequence[str]
    """Of the public corpora that were imported."""
    splittings: Sequence[str]
    """Sentences on how the splits were made."""
    copies: Mapping[str, int]
    """For each split: the posts that have a copy in another."""

    @property
    def title(self) -> str:
        return one_line(self.name or "Untitled dataset")

    def rows(self, table: str) -> int:
        return sum(sum(each.rows.values()) for each in self.tables if each.name == table)

    def voters(self, role: Role) -> list[str]:
        return sorted({name for each in self.questions for name in each.results.voters(role)})

    def about(self, question: QuestionCard, sentence: str) -> str:
        """With the question's name, if there are several."""
        return f"For {question.name}: {sentence}" if self.questions[1:] else sentence

    @property
    def warning(self) -> str:
        where = "the posts that these ids stand for" if self.no_text else "these posts"
        return (
            f"Content warning: {where}, and any examples in the guidelines, may be hateful, "
            "abusive, violent or obscene."
        )

    @property
    def by_models(self) -> list[str]:
        """A sentence for each way in which models had a part in final labels."""
        return [self.about(each, text) for each in self.questions for text in each.by_models]

    @property
    def procedure(self) -> list[str]:
        """How the votes were gathered. What holds for every question is said once."""
        said = (
            text if all(text in x.procedure for x in self.questions) else self.about(each, text)
            for each in self.questions
            for text in each.procedure
        )
        return list(dict.fromkeys(said))

    @property
    def copies_across(self) -> str:
        """Empty if there is only one split."""
        if len(self.copies) < 2:
            return ""
        each = ", ".join(label_count(split, posts) for split, posts in self.copies.items())
        return f"Posts with a copy in another split: {sum(self.copies.values()):,} ({each})."

    @property
    def description(self) -> str:
        references, humans, models = map(self.voters, (Role.REFERENCE, Role.HUMAN, Role.MODEL))
        humans = [name for name in humans if name not in references]
        votes = (each.results.summary.distribution for each in self.questions)
        voters = {
            f"{len(references)} references" if references[1:] else "a reference": references,
            counted(len(humans), "annotator"): humans,
            "unnamed annotators": any(any(each.get(UNKNOWN_RATERS, ())) for each in votes),
            counted(len(models), "model"): models,
        }
        scheme = self.questions[0].state.scheme
        what = f"{'with any of ' if scheme.multi else ''}{listed(scheme.labels)}"
        if self.questions[1:]:
            names = listed([each.name for each in self.questions], "and")
            what = f"on one or more of the questions {names}"
        text = f"{counted(self.rows('labels'), 'post')} labelled {what}"
        closed = (
            0 if self.questions[1:] else self.questions[0].results.sources.get("not_applicable")
        )
        if closed:
            text += f", {closed:,} to which the question does not apply"
        if unlabelled := self.rows("unlabelled") - (closed or 0):
            text += f", and {unlabelled:,} with no final label"
        if present := [words for words, has_votes in voters.items() if has_votes]:
            text += f", with the votes of {listed(present, 'and')}"
        ids = ["Posts are given by id, without their text."] if self.no_text else []
        return " ".join([f"{text}.", *self.by_models, *ids])

    def _header(self) -> Iterator[str]:
        yield "---"
        if self.name:
            yield f"pretty_name: {json.dumps(self.title, ensure_ascii=False)}"
        yield "task_categories:\n- text-classification"
        yield "tags:\n- hate-speech\n- not-for-all-audiences"
        yield "configs:"
        for table in self.tables:
            yield f"- config_name: {table.config}"
            yield "  data_files:"
            for split in table.rows:
                yield f'  - split: "{split}"\n    path: {table.path(split)}'
        if self.questions[1:] or self._has_lists:
            yield from self._features()
        yield "---\n\n"

    @property
    def _has_lists(self) -> bool:
        return any(each.state.scheme.multi for each in self.questions)

    def _features(self) -> Iterator[str]:
        yield "dataset_info:"
        for table in self.tables:
            yield f"- config_name: {table.config}\n  features:"
            for column in table.columns:
                yield f"  - name: {json.dumps(column, ensure_ascii=False)}"
                yield f"    {'sequence' if column in table.lists else 'dtype'}: string"

    def _files(self) -> Iterator[Block]:
        calls = [
            f"{table.name} = load_dataset(FOLDER{config})"
            for table in self.tables
            for config in ["" if table.name == "labels" else f', "{table.name}"']
        ]
        yield Verbatim("\n".join(["from datasets import load_dataset", "", *calls]))
        kinds = "A set is a list of labels, and every other" if self._has_lists else "Every"
        yield Paragraph(f"{kinds} column is text. Join the tables on split and id together.")
        for table in self.tables:
            caption = f"data/{table.name}/ ({counted(sum(table.rows.values()), 'row')})"
            rows = list(table.columns.items())
            yield PrintedTable(caption, ["Column", "Meaning"], rows, (0, 1), [table.description])
        if any(len(table.rows) > 1 for table in self.tables):
            yield Paragraph("croissant/ holds the same rows with the splits joined, for Croissant.")
        if self.withheld_ids:
            yield Paragraph(
                f"The id of {counted(self.withheld_ids, 'post')} could not be published. In its "
                f"place is {WITHHELD} and a random number."
            )

    def _overview(self, table: PrintedTable) -> Iterator[Block]:
        rows = [
            [
                *(each.name, each.column, f"{each.made.total():,}", f"{each.unlabelled:,}"),
                f"{each.results.sources.get('not_applicable', 0):,}",
            ]
            for each in self.questions
        ]
        header = ["Question", "Column", "Final label", "None yet", "Not applicable"]
        note = "Where a post has no final label, the column is null and the source says why."
        yield from (Heading("Questions", level=1), table)
        yield PrintedTable("Posts by question", header, rows, (0, 1), [note])

    def _splits(self) -> Iterator[Block]:
        if self.splittings or self.copies_across:
            yield Heading("Splits", level=1)
        if self.splittings:
            yield Paragraph(" ".join(self.splittings))
        if self.copies_across:
            yield Paragraph(f"{self.copies_across} Copies differ at most in {COPIES_DIFFER_IN}.")

    def _ending(self) -> Iterator[Block]:
        yield Heading("Credit", level=1)
        if self.citations:
            yield Paragraph("Posts and labels come from these corpora, whose own terms apply:")
            yield Bullets(self.citations)
        yield to_fill_in(
            f"Cite any {'other ' if self.citations else ''}corpus that posts or votes were taken "
            "from, and credit the people who labelled it. Pseudonyms do not hide who is who from "
            "a reader who has that corpus."
        )
        for topic, question in _ONLY_AUTHORS_KNOW.items():
            yield from (Heading(topic, level=1), to_fill_in(question))

    def _blocks(self) -> Iterator[Block]:
        yield Quote(self.warning)
        if not self.name:
            yield to_fill_in("The dataset's name, above and in croissant.json.")
        yield Paragraph(f"{self.description} Written by hsadjudicate {VERSION}.")
        yield from self._overview(self.overview) if self.overview else ()
        yield from (Heading("Files", level=1), *self._files())
        if self.procedure:
            yield Heading("How the votes were gathered", level=1)
            yield Paragraph(" ".join(self.procedure))
        yield from self._splits()
        said: list[Block] = []
        for question in self.questions:
            for heading, section in question.sections().items():
                if blocks := [block for block in section if block not in said]:
                    title = f"{heading}: {question.name}" if self.questions[1:] else heading
                    yield from [Heading(title, level=1), *blocks]
                    said += filter(SAID_ONCE.__contains__, blocks)

    def markdown(self) -> str:
        # A remedy is a command for the authors, which the card's readers cannot run.
        heading = Heading("Caveats", level=1)
        blocks = footnoted(self._blocks(), self._ending(), heading, lambda caveat: caveat.why)
        return "\n".join(self._header()) + render(blocks, self.title, "markdown", "")
