"""From patterns of votes to the small tables that the formulas read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Counts, Ints, Labels, Patterns
from hsadjudicate.records import Role


@dataclass(frozen=True)
class DistinctLabels:
    """Posts with two or more votes, by the number of distinct labels among them."""

    all_match: int
    two_labels: int
    three_labels: int
    more: int

    @classmethod
    def of(cls, tallies: Ints, weight: Ints) -> "DistinctLabels":
        distinct = np.where(tallies.sum(axis=1) >= 2, np.count_nonzero(tallies, axis=1), 0)
        posts = np.bincount(np.minimum(distinct, 4), weight, minlength=5)
        return cls(*(int(number) for number in posts[1:]))


def includes_reference(counts: Counts) -> bool:
    return bool(counts.raters) and counts.raters[0].role is Role.REFERENCE


def without_reference(patterns: Patterns, counts: Counts) -> Patterns:
    """The votes that are the same in every view. Raters keep their numbers."""
    if not includes_reference(counts):
        return patterns
    return patterns.of_raters([number > 0 for number in range(len(counts.raters))])


def counted_together(votes: Patterns, counts: Counts) -> Patterns:
    """The votes that count in a figure on all the raters."""
    return votes.of_raters(counts.soundness.counted(counts.raters))


def voting_models(counts: Counts) -> list[int]:
    """The numbers of the models that have any vote, if only on an excluded post.

    One that could not say "not applicable" has no score, so it must not limit the others' posts.
    """
    whole = counts.with_excluded or counts
    voters = {whole.raters[n] for n in np.flatnonzero(np.bincount(whole.patterns.rater))}
    voters = {rater for rater in voters if not counts.soundness.is_unasked(rater.name)}
    return [n for n, r in enumerate(counts.raters) if r.role is Role.MODEL and r in voters]


def where_all_voted(column: Labels, votes: Patterns, raters: Sequence[int]) -> Labels:
    """The column, without its labels where one of these raters has no vote."""
    cast = np.bincount(votes.only(raters).row, minlength=votes.size)
    return np.where(cast == len(raters), column, np.int8(NO_LABEL))


def truth(counts: Counts, resolved: bool) -> Labels:
    """The column that raters are scored against."""
    if counts.reference is None:
        return counts.final
    if not resolved:
        return counts.reference_vote
    return np.where(counts.decided != NO_LABEL, counts.decided, counts.reference_vote)


def by_rater(counts: Counts, key: Ints | Labels, keys: int) -> Ints:
    """The posts that each rater (rows) voted on, by a key (columns) that each vote has."""
    votes, size = counts.patterns, len(counts.raters) * keys
    posts = np.bincount(votes.rater * keys + key, counts.weight[votes.row], size)
    return posts.reshape(-1, keys).astype(np.int64)


def distribution(counts: Counts) -> Ints:
    """Each rater's votes (rows) for each label (columns)."""
    return by_rater(counts, counts.patterns.label, len(counts.labels))


def with_column(tallies: Ints, column: Labels) -> Ints:
    """The tallies with one more rater's votes."""
    return np.asarray(tallies + (column[:, None] == np.arange(tallies.shape[1])))


def with_first_rater(votes: Patterns, column: Labels) -> Patterns:
    """With these votes for rater 0, who has none yet. The column must have no gap."""
    at, rows = votes.starts[:-1], np.arange(votes.size)
    row, label = np.insert(votes.row, at, rows), np.insert(votes.label, at, column)
    return Patterns(votes.size, row, np.insert(votes.rater, at, 0), label)


def distinct_rows(tallies: Ints) -> tuple[Ints, Ints]:
    """The distinct tallies in sorted order, and each row's place among them."""
    base, labels = int(tallies.max(initial=0)) + 1, tallies.shape[1]
    if base**labels < 2**63:
        places = base ** np.arange(labels - 1, -1, -1)
        codes = tallies @ places
        known = np.unique(codes)
        return known[:, None] // places % base, np.searchsorted(known, codes)
    # As big-endian bytes, rows sort in the same order, and ten times as fast.
    narrow = np.ascontiguousarray(tallies, np.min_scalar_type(base).newbyteorder(">"))
    rows = narrow.view(f"V{narrow.itemsize * labels}").ravel()
    _, first, place = np.unique(rows, return_index=True, return_inverse=True)
    return tallies[first], place


def distinct_tallies(tallies: Ints, weight: Ints) -> tuple[Ints, Ints]:
    """Each tally of two or more votes that some post has, in sorted order, and its weight."""
    distinct, group = distinct_rows(tallies)
    total = np.bincount(group, weight, len(distinct)).astype(np.int64)
    kept = (total != 0) & (distinct.sum(axis=1) >= 2)
    return distinct[kept], total[kept]


def joint_table(columns: Sequence[Labels], weight: Ints, labels: int) -> Ints:
    """Posts by their label in each column, leaving out those that lack one."""
    whole = np.logical_and.reduce([column != NO_LABEL for column in columns])
    table = np.zeros((labels,) * len(columns), dtype=np.int64)
    np.add.at(table, tuple(column[whole] for column in columns), weight[whole])
    return table


def tables_against(column: Labels, votes: Patterns, counts: Counts) -> Ints:
    """For each rater, the joint table of this column (rows) and the rater's votes."""
    labels = len(counts.labels)
    # Row 0 gathers the posts where the column has no label.
    shape = (len(counts.raters), labels + 1, labels)
    cells = (votes.rater * (labels + 1) + (column + 1)[votes.row]) * labels + votes.label
    tables = np.bincount(cells, counts.weight[votes.row], minlength=int(np.prod(shape)))
    return tables.reshape(shape)[:, 1:].astype(np.int64)


def meetings(votes: Patterns) -> Iterator[tuple[Ints, Ints]]:
    """Every two entries of one pattern, in batches, with the earlier rater's entry first."""
    first, gap = np.arange(len(votes.row)), 1
    end = votes.starts[1:][votes.row]
    while len(first := first[first + gap < end[first]]):
        shift = gap * (votes.rater[first] > votes.rater[first + gap])
        yield first + shift, first + gap - shift
        gap += 1


def pair_tables(votes: Patterns, counts: Counts, limit: int | None) -> tuple[Ints, Ints]:
    """The pairs of raters who overlap most, as rows of two numbers, and their joint tables."""
    raters, labels = len(counts.raters), len(counts.labels)
    if limit == 0:
        return np.zeros((0, 2), dtype=np.int64), np.zeros((0, labels, labels), dtype=np.int64)
    overlap = np.zeros(raters * raters, dtype=np.int64)
    for a, b in meetings(votes):
        np.add.at(overlap, votes.rater[a] * raters + votes.rater[b], counts.weight[votes.row[a]])
    met = np.flatnonzero(overlap)
    chosen = met[np.argsort(-overlap[met], kind="stable")][:limit]

    # Place 0 is for the pairs that were not chosen.
    place = np.zeros(raters * raters, dtype=np.int32)
    place[chosen] = np.arange(1, len(chosen) + 1)
    tables = np.zeros((len(chosen) + 1, labels, labels), dtype=np.int64)
    for a, b in meetings(votes):
        places = place[votes.rater[a] * raters + votes.rater[b]]
        kept = np.flatnonzero(places)
        a, b = a[kept], b[kept]
        cells = (places[kept] * labels + votes.label[a]) * labels + votes.label[b]
        np.add.at(tables.reshape(-1), cells, counts.weight[votes.row[a]])
    return np.stack(np.divmod(chosen, max(raters, 1)), axis=1), tables[1:]
