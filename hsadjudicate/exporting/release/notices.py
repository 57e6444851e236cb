"""What `release` tells its user, which the folder does not hold."""

from collections.abc import Iterator, Sequence

import numpy as np

from hsadjudicate.exporting.release.answers import Answers
from hsadjudicate.exporting.release.card import Card
from hsadjudicate.exporting.release.named_columns import Values
from hsadjudicate.exporting.release.question_card import TO_FILL_IN
from hsadjudicate.exporting.release.quotations import Quotations
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.exporting.release.tables import EARLIER
from hsadjudicate.text import counted, listed_some, one_line, shortened


def release_warnings(card: Card, unique: Sequence[Values]) -> Iterator[str]:
    if unique:
        each = (
            " with ".join(f'{name} "{shortened(value, 60)}"' for name, value in values)
            for values in unique
        )
        yield one_line(
            f"Warning: only one person has {listed_some(each, 'or')}. Whoever knows that of them "
            "can find their votes. Make the values broader, or leave a column out."
        )
    if any(card.copies.values()):
        yield (
            f"Warning: the splits leak. {card.copies_across} `hsadjudicate split` keeps copies "
            "together."
        )
    elif card.copies_across:
        yield card.copies_across


def release_notices(
    card: Card,
    questions: Sequence[Answers],
    columns: Sequence[str],
    redactor: Redactor,
    quotations: Quotations,
) -> list[str]:
    notices = card.by_models
    on_each = [each.state.not_annotated() for each in card.questions]
    if awaiting := int(np.all(on_each, axis=0).sum()):
        notices.append(
            f"Not annotated, and published in data/unlabelled: {counted(awaiting, 'post')}."
        )
    left = {each.name: each.unlabelled - awaiting for each in card.questions}
    if waiting := {name: counted(posts, "post") for name, posts in left.items() if posts}:
        posts = f"{next(iter(waiting.values()))}, in data/unlabelled"
        if card.questions[1:]:
            each_one = (f"{its} on {name}" for name, its in waiting.items())
            posts = f"{', '.join(each_one)}. Those are null, or in data/unlabelled if all are"
        notices.append(f"No final label yet: {posts}. `hsadjudicate review` lists them.")
    elif (closed := card.rows("unlabelled") - awaiting) > 0:
        notices.append(f"Not applicable: {counted(closed, 'post')}, in data/unlabelled.")
    if votes := sum(each.uncounted.closed for each in questions):
        notices.append(
            f"Left out, as the rater's own answer closes the question: {counted(votes, 'vote')}."
        )
    if votes := card.rows(EARLIER):
        notices.append(
            f"In data/{EARLIER}, as the rater answered again in a later round: "
            f"{counted(votes, 'vote')}."
        )
    if columns:
        notices.append(f"Columns left out: {listed_some(columns)}. --column adds one.")
    if card.withheld_ids:
        ids = counted(card.withheld_ids, "id")
        notices.append(f"Replaced, for holding a name, a path or the post's words: {ids}.")
    if redactor.found:
        found = listed_some(f'"{one_line(each)[:60]}"' for each in redactor.found)
        notices.append(f"Taken out as private: {found}. --keep-word keeps one that is not.")
    if lines := len(quotations.quoting):
        notices.append(f"Left out of the card for quoting a post: {counted(lines, 'line')}.")
    notices.append(
        f'Next, answer each "{TO_FILL_IN}" in README.md and croissant.json, then publish.'
    )
    return notices
