"""The export with a row for each vote."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.exporting.asked import Asked, applying_votes
from hsadjudicate.exporting.earlier_votes import EarlierVotes
from hsadjudicate.exporting.vote_details import VoteDetails
from hsadjudicate.formats.export_columns import FINAL_SOURCE, QUESTION
from hsadjudicate.formats.options import ExportOptions
from hsadjudicate.records import SOURCES, Role
from hsadjudicate.store.export import raters_with
from hsadjudicate.store.posts import get_posts, in_chunks


class VoteTable:
    """A row for each vote that applies, with crowd-kit's `task`, `worker` and `label`.

    One question's rows follow another's. Use it while reading.
    """

    def __init__(self, questions: Sequence[Asked], options: ExportOptions) -> None:
        self._questions, self._options = questions, options
        post = ("split", "id") if options.no_text else ("split", "id", "text")
        vote = ("rater", "role", "label", "spelling", "final", "task", "worker")
        labels = (label for asked in questions for label in asked.state.scheme.labels)
        self._labels = list(dict.fromkeys(labels)) if options.probabilities else []
        self.columns: dict[str, type] = {
            **dict.fromkeys((*post, *vote), str),
            **{f"p_{label}": float for label in self._labels},
        }
        # A reason may quote the post.
        if not options.no_text and any(
            raters_with(store, "reason") & {state.raters[n].id for n in scope.chosen(state)}
            for store, state, scope in questions
        ):
            self.columns["reason"] = str
        if options.all_questions or questions[0].passes_for_first:
            self.columns[QUESTION] = str
        stores = [asked.store for asked in questions]
        self._details = VoteDetails(stores, options.all_rounds, options.no_text)
        self.columns |= self._details.columns
        if any(asked.state.model_labels for asked in questions):
            self.columns[FINAL_SOURCE] = str

    def rows(self, posts: Ints) -> Iterator[list[object]]:
        for asked in self._questions:
            yield from self._rows(asked, posts)

    def _rows(self, asked: Asked, posts: Ints) -> Iterator[list[object]]:
        (store, state, scope), options = asked, self._options
        raters = {state.raters[n].id: state.raters[n] for n in scope.chosen(state)}
        votes, labels = applying_votes(store, state, posts), state.scheme.labels
        places = [labels.index(label) if label in labels else -1 for label in self._labels]
        in_place, unknown = itemgetter(*places or [0]), [None] * len(places)
        earlier = EarlierVotes(store, state)
        for chunk in in_chunks(posts):
            stored, before = (
                get_posts(store, chunk),
                earlier.on(chunk if options.all_rounds else []),
            )
            finals, sources = state.final_answers(np.array(chunk)), state.source(np.array(chunk))
            for number, final, source in zip(chunk, finals, sources.tolist(), strict=True):
                post = stored[number]
                text, task = [] if options.no_text else [post.text], f"{post.split}/{post.id}"
                for vote in before.get(number, []) + next(votes):
                    if (rater := raters.get(vote.rater)) is None:
                        continue
                    # Each unknown rater is a worker of their own, since nothing links two of them.
                    name = None if rater.role is Role.UNKNOWN else rater.name
                    row: list[object] = [post.split, post.id, *text, name, rater.role.value]
                    row += [vote.label, vote.spelling, final]
                    row += [task, name or f"{rater.name} of {task}"]
                    if options.probabilities:
                        shares = vote.probabilities
                        row += in_place((*shares, None)) if shares else unknown
                    if "reason" in self.columns:
                        row.append(vote.reason)
                    if QUESTION in self.columns:
                        row.append(state.question.name)
                    if self._details.columns:
                        row += self._details.cells(store, vote)
                    if FINAL_SOURCE in self.columns:
                        row.append(SOURCES[source])
                    yield row
