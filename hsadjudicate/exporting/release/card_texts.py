"""What users wrote that a card prints: the guidelines, and the models' descriptions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple, Self

from hsadjudicate.corpora import CORPORA
from hsadjudicate.errors import InputError
from hsadjudicate.exporting.methods import ModelDescription
from hsadjudicate.exporting.release.answers import Answers
from hsadjudicate.exporting.release.quotations import Quotations
from hsadjudicate.exporting.release.tables import DataWriter
from hsadjudicate.scheme import DEFAULT_SCHEME
from hsadjudicate.store.guidelines import Wording, list_versions, load_wording
from hsadjudicate.store.raters import StoredRater

Describe = Callable[[Iterable[StoredRater]], Mapping[str, ModelDescription]]
_OUR_DEFINITIONS = {
    *DEFAULT_SCHEME.definitions.values(),
    *(text for corpus in CORPORA.values() for text in corpus.definitions.values()),
}
_LONGEST_VALUE = 20
"""An annotator's value of so many characters may be a short post by chance, as `female` is."""


class CardTexts(NamedTuple):
    """What the card says of a question that a user may have had a hand in."""

    wording: Wording
    versions: Mapping[int, Wording]
    """The other versions of the guidelines that its votes name, by number."""
    models: Mapping[str, ModelDescription]

    @classmethod
    def of(cls, answers: Answers, describe: Describe) -> Self:
        present = load_wording(answers.store)
        others = {
            answers.versions[wording.key]: wording
            for wording, _ in list_versions(answers.store)
            if wording.key in answers.versions and wording != present
        }
        return cls(present, others, describe(answers.state.raters))

    def edited(self, edit: Callable[[str], str]) -> "CardTexts":
        def reworded(wording: Wording) -> Wording:
            definitions = {
                label: text if not text or text in _OUR_DEFINITIONS else edit(text)
                for label, text in wording.definitions.items()
            }
            return Wording(definitions, edit(wording.markdown))

        def redescribed(model: ModelDescription) -> ModelDescription:
            sentences = tuple(map(edit, model.sentences))
            return replace(
                model, sentences=sentences, quotations=tuple(map(edit, model.quotations))
            )

        return CardTexts(
            reworded(self.wording),
            {number: reworded(wording) for number, wording in self.versions.items()},
            {name: redescribed(model) for name, model in self.models.items()},
        )


def _quotations(worded: Iterable[CardTexts], others: Iterable[str]) -> Quotations:
    texts = list(others)

    def collect(text: str) -> str:
        texts.append(text)
        return text

    for each in worded:
        each.edited(collect)
    return Quotations(texts)


def checked_posts(data: DataWriter, worded: Iterable[CardTexts], no_text: bool) -> Quotations:
    """Check the posts, and with `no_text` find the lines that quote one."""
    cells = (cell for values in data.votes.of_annotators.values() for cell in values.values())
    sentences = [line for cell in cells for line in cell.splitlines() if len(line) > _LONGEST_VALUE]
    quotations = _quotations(worded, sentences) if no_text else Quotations(())
    data.check_posts(quotations)
    if quotations.quoting.intersection(sentences):
        raise InputError(
            "An annotator's column quotes a post, so it cannot go with --no-text. Leave it out."
        )
    return quotations
