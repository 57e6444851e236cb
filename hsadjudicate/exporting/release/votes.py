"""A release's tables of votes, and that of the annotators who cast them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from hsadjudicate.exporting.release.answers import POST, Answers
from hsadjudicate.exporting.release.named_columns import Values, singling_out
from hsadjudicate.exporting.release.pseudonyms import Pseudonyms
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.formats.export_columns import GUIDELINES, OF_ANNOTATOR, OF_VOTE, QUESTION, ROUND
from hsadjudicate.records import Role
from hsadjudicate.store.vote_columns import ColumnKind, rater_columns
from hsadjudicate.store.votes import StoredVote

_VOTE = {
    "rater": "A person's pseudonym, or a model's name. Empty where the annotator is not known.",
    "role": "annotator, reference or model.",
    "label": "The vote, which no adjudicator's decision has changed.",
}
_SETS = "labels"
"""The column for votes on sets, where `label` has those on single choices."""
_TAKEN = {*POST, *_VOTE, _SETS, "text", "reason", QUESTION, ROUND, GUIDELINES}


def _public(named: Mapping[str, ColumnKind | None], kind: ColumnKind) -> dict[str, str]:
    """The names in the release of the columns of one kind, by those in the project."""
    prefix, public = OF_VOTE if kind is ColumnKind.VOTE else OF_ANNOTATOR, {}
    for name in (name for name in named if named[name] is kind):
        public[name] = name
        while public[name] in _TAKEN | named.keys() - {name}:
            public[name] = prefix + public[name]
    return public


def _filled(cells: Mapping[str, str]) -> Values:
    return tuple((name, cell) for name, cell in cells.items() if cell)


class VoteRows:
    """The rows of those tables. Ask for the annotators after the votes. Use it while reading."""

    def __init__(
        self,
        questions: Sequence[Answers],
        names: Pseudonyms,
        redactor: Redactor,
        named: Mapping[str, ColumnKind | None],
    ) -> None:
        self._questions, self._names, self._redactor = questions, names, redactor
        kinds = {each.state.scheme.multi for each in questions}
        self._has_sets, self._is_mixed = True in kinds, len(kinds) > 1
        self._explains = any(each.explaining for each in questions)
        self._has_rounds = any(cast.round for each in questions for cast in each.rounds)
        self._has_versions = any(each.versions for each in questions)
        self._own = _public(named, ColumnKind.VOTE)
        known = rater_columns(questions[0].store)
        self.of_annotators = {
            public: known[name] for name, public in _public(named, ColumnKind.ANNOTATOR).items()
        }
        """Each published column's values, by the rater's id."""
        self._shown: defaultdict[int, set[Values]] = defaultdict(set)
        """By a rater's id: what their votes have in the votes' own columns."""
        self._clean = lru_cache(10_000)(lambda cell: redactor.clean(cell, keep_links=True))

    @property
    def columns(self) -> dict[str, str]:
        columns = POST | _VOTE
        if self._is_mixed:
            columns["label"] += " Null for a set."
            columns[_SETS] = "The vote on a set, as a list. Null for a single choice."
        elif self._has_sets:
            columns["label"] += " It is a list."
        if self._explains:
            columns["reason"] = "What the rater said of the vote."
        if self._questions[1:]:
            columns[QUESTION] = "The question that the vote answers."
        if self._has_rounds:
            columns[ROUND] = "The round in which it was cast. Null for a vote outside the rounds."
        if self._has_versions:
            columns[GUIDELINES] = (
                "The version of the guidelines that it was cast under, as README.md numbers them. "
                "Null where that is not known."
            )
        return columns | dict.fromkeys(self._own.values(), "A column of the source's votes.")

    @property
    def lists(self) -> list[str]:
        return [_SETS if self._is_mixed else "label"] if self._has_sets else []

    def key(self, earlier: bool) -> list[str]:
        if any(r.role is Role.UNKNOWN for each in self._questions for r in each.state.raters):
            return []
        key = [*POST, "rater", QUESTION] if self._questions[1:] else [*POST, "rater"]
        return [*key, ROUND] if earlier and self._has_rounds else key

    def _details(self, question: Answers, vote: StoredVote) -> Iterator[str | None]:
        if self._has_rounds:
            yield self._names.rounds.get(vote.round)
        if self._has_versions:
            number = question.versions.get(vote.guidelines or "")
            yield str(number) if number else None
        if not (self._own or self.of_annotators):
            return
        own = json.loads(vote.extra or "{}")
        cells = {
            public: self._clean(own.get(name, "").strip()) for name, public in self._own.items()
        }
        self._shown[vote.rater].add(_filled(cells))
        yield from (cell or None for cell in cells.values())

    def rows(
        self, chunk: list[int], identities: Iterable[list[object]], earlier: bool
    ) -> Iterator[list[object]]:
        """Those that count, or the `earlier` ones. `identities` has each post's first cells."""
        cast = [(each, each.votes(chunk, earlier)) for each in self._questions]
        has_details = self._has_rounds or self._has_versions or self._own or self.of_annotators
        for post in identities:
            for question, votes in cast:
                for role, name, answer, reason, vote in next(votes):
                    row, cell = [*post, name or None, role], question.cell(answer)
                    if self._is_mixed:
                        row += [None, cell] if question.state.scheme.multi else [cell, None]
                    else:
                        row.append(cell)
                    if self._explains:
                        row.append(self._redactor.clean(reason) if reason else None)
                    if cast[1:]:
                        row.append(question.name)
                    if has_details:
                        row += self._details(question, vote)
                    yield row

    def _people(self) -> dict[int, str]:
        """The pseudonym of each person with a published vote, by id and in its own order."""
        raters = {r.name: r for each in self._questions for r in each.state.raters}
        return {
            rater.id: name
            for name, rater in sorted(raters.items())
            if rater.role in (Role.HUMAN, Role.REFERENCE) and rater.id in self._shown
        }

    def _described(self, rater: int) -> dict[str, str]:
        return {name: self._clean(x.get(rater, "")) for name, x in self.of_annotators.items()}

    def annotators(self) -> list[list[str | None]]:
        """The rows of their table, if it has a column."""
        return [
            [name, *(cell or None for cell in self._described(rater).values())]
            for rater, name in (self._people() if self.of_annotators else {}).items()
        ]

    def singling_out(self) -> list[Values]:
        """The published values that only one person has."""
        published = {
            name: {_filled(self._described(rater)) + own for own in self._shown[rater]}
            for rater, name in self._people().items()
        }
        return list(singling_out(published))
