"""The rounds that an import meets, and the version of the guidelines that their votes get."""

from collections.abc import Sequence

from hsadjudicate.records import Vote
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import load_wording, version_numbers
from hsadjudicate.store.rounds import NO_ROUND, add_round, find_round, list_rounds, set_order


class IngestRounds:
    """`named` is the round of --round. Only its votes get a version that they do not state."""

    def __init__(self, store: Store, named: str | None) -> None:
        self._store, self._named = store, named
        self._known = version_numbers(store)
        self._ids = {"": NO_ROUND}
        self._named_id: int | None = None
        self.latest_first = [each.id for each in reversed(list_rounds(store))]
        self.version: str | None = None
        """The key for the votes of the `named` round, once one has come."""
        self.found: dict[tuple[int, int], int] = {}
        """By post and rater: the round of the stored vote that one with no round stood for."""

    @property
    def are_met(self) -> bool:
        return len(self._ids) > 1

    def count_replaced(self) -> int:
        return int(self._store.value("SELECT count(*) FROM earlier_votes"))

    def id_of(self, name: str) -> int:
        if (number := self._ids.get(name)) is None:
            number = self._ids[name] = add_round(self._store, name)
            self.latest_first = [each.id for each in reversed(list_rounds(self._store))]
            if self._named and (named := find_round(self._store, self._named)):
                self._named_id = named.id
        return number

    def of_stored(self, post: int, rater: int, vote: Vote) -> int:
        """The round that a vote of the latest batch is stored in."""
        return self.id_of(vote.round) or self.found.get((post, rater), NO_ROUND)

    def take_order(self, names: Sequence[str]) -> None:
        """Meet these in turn. In a project that has no rounds yet, that is their order."""
        had_none = not self.latest_first[1:]
        ids = list(dict.fromkeys(map(self.id_of, names)))
        if had_none and ids:
            set_order(self._store, ids)
            self.latest_first = [*reversed(ids), NO_ROUND]

    def version_of(self, vote: Vote) -> str | None:
        """For a vote that is about to be written. Another project's version means nothing here."""
        if vote.guidelines or self.id_of(vote.round) != self._named_id:
            return vote.guidelines if vote.guidelines in self._known else None
        self.version = self.version or self._version_of_named()
        return self.version

    def _version_of_named(self) -> str:
        """The work of a round may come in after the guidelines were revised for the next."""
        keys = self._store.values(
            """SELECT guidelines FROM every_vote WHERE round = ?1 AND guidelines NOT NULL UNION
            SELECT value FROM sheets, json_each(guidelines) AS its
            WHERE round = ?1 AND CAST(its.key AS INTEGER) = this_question()""",
            [self._named_id],
        )
        return str(keys[0]) if len(keys) == 1 else load_wording(self._store).key
