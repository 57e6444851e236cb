"""Adding, listing and removing questions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from hsadjudicate.keywords import Names, Pairs, as_list
from hsadjudicate.question import Condition, Question
from hsadjudicate.scheme import Scheme
from hsadjudicate.store import questions
from hsadjudicate.store.database import Store
from hsadjudicate.store.outcomes import count_decided
from hsadjudicate.store.raters import vote_totals


@dataclass(frozen=True)
class QuestionWork:
    """A question's votes, and the posts on which it was decided."""

    votes: int
    decided: int
    backup: Path | None = None
    """Where the project was kept before the question was removed."""

    @classmethod
    def of(cls, store: Store) -> "QuestionWork":
        return cls(sum(vote_totals(store, every_round=True).values()), count_decided(store))


def add_question(
    store: Store, name: str, labels: Names, multi: bool, ordinal: bool, condition: Pairs
) -> Question:
    scheme = replace(Scheme.of(as_list(labels), multi=multi), ordinal=ordinal)
    given = Condition.of(condition) if condition else None
    return questions.add_question(store, name, scheme, given)


def question_table(store: Store) -> pd.DataFrame:
    rows = []
    with store.reading():
        for each in questions.list_questions(store):
            labels, work = list(each.scheme.labels), QuestionWork.of(store.on(each.id))
            condition = str(each.condition) if each.condition else None
            rows.append((each.name, each.kind, labels, condition, work.votes, work.decided))
    columns = ["question", "kind", "labels", "if", "votes", "decided"]
    return pd.DataFrame(rows, columns=columns, dtype=object).astype({"votes": int, "decided": int})


def remove_question(store: Store, confirm: Callable[[QuestionWork], object] | None) -> QuestionWork:
    questions.require_removable(store)
    if confirm:
        confirm(QuestionWork.of(store))
    if (work := QuestionWork.of(store)).decided or work.votes:
        store.back_up(path := store.backup_path())
        work = replace(work, backup=path)
    questions.remove_question(store)
    return work
