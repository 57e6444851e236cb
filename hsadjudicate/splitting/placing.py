"""Where each post is to go: by a draw, or as a table says."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import InputFile, is_damaged, quoted
from hsadjudicate.formats.split_table import SplitRow, read_splits
from hsadjudicate.splitting.drawing import FREE, draw
from hsadjudicate.splitting.groups import describe_group, join_groups
from hsadjudicate.splitting.options import SplitOptions, split_name
from hsadjudicate.splitting.strata import Strata
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.columns import CodedColumn
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import load_post_hashes
from hsadjudicate.store.posts import find_posts, posts_with_ids
from hsadjudicate.store.splits import Splitting, standing_splittings
from hsadjudicate.text import counted, listed, listed_some

_NEAR_ENOUGH = 0.01


class Placing(NamedTuple):
    """`place` has each post's among the `names`, which begin with the project's splits."""

    splitting: Splitting
    names: list[str]
    place: Ints
    placed: Mask
    """The posts that it is about, be they moved or not."""
    notices: list[str]

    def without_empty(self) -> tuple[list[str], Ints]:
        """The splits that have posts, as typed if all are placed, and each post's place in them."""
        used = {self.names[place] for place in np.flatnonzero(np.bincount(self.place))}
        order = [*(self.splitting.shares if self.placed.all() else ()), *self.names]
        names = [name for name in dict.fromkeys(order) if name in used]
        return names, np.array([names.index(x) if x in used else 0 for x in self.names])[self.place]


def _is_repeat(asked: Splitting, earlier: Splitting) -> bool:
    """A question may have been added or renamed since, which is no reason to draw again."""
    requests = [(x.shares, x.seed, set(x.groups), x.within) for x in (asked, earlier)]
    return requests[0] == requests[1]


def _missed_sizes(
    store: Store,
    shares: Mapping[str, float],
    sizes: Ints,
    group: Ints,
    counts: Mask,
    keys: Ints,
    columns: Sequence[CodedColumn],
) -> list[str]:
    """Names the largest group, if that can be why the splits do not have the sizes asked."""
    gaps = np.abs(sizes - sizes.sum() * np.array(list(shares.values())))
    groups, allowed = np.bincount(group[counts], minlength=1), max(_NEAR_ENOUGH * sizes.sum(), 1)
    if not (groups.max() > 1 and allowed < gaps.max() <= groups.max()):
        return []
    missed = [
        f"{name} has {size / sizes.sum():.1%} for {100 * share:.3g}%"
        for (name, share), size, gap in zip(shares.items(), sizes, gaps, strict=True)
        if gap > allowed
    ]
    largest = describe_group(store, counts & (group == groups.argmax()), keys, columns)
    return [
        f"A large group kept the splits from the sizes asked: {listed(missed, 'and')}. The largest "
        f"has {groups.max():,} posts, which stay together: {largest}."
    ]


def by_shares(
    store: Store,
    states: Sequence[QuestionState],
    strata: Strata,
    keys: Ints,
    columns: Sequence[CodedColumn],
    shares: Mapping[str, float],
    options: SplitOptions,
) -> Placing:
    """A request that was made before places only the posts that have come since."""
    state, questions = states[0], [each.question.name for each in states]
    grouping = [column.name for column in columns]
    asked = Splitting(shares, options.seed, grouping, questions, options.split, False, 0)
    standing = standing_splittings(store)
    known = max((posts for earlier, posts in standing if _is_repeat(asked, earlier)), default=0)
    placed = state.in_split(options.split) & (np.arange(len(state)) >= known)
    if known and not options.split:  # Another command may have placed some of them since.
        placed &= state.split == state.first_split
    # If nothing else has shaped the splits, new posts can make up for what those lack.
    is_all = known > 0 and not options.split and all(_is_repeat(asked, x) for x, _ in standing)
    counts = (placed | is_all) & state.included()

    names = list(dict.fromkeys([*state.splits, *shares]))
    targets = sorted(shares, key=lambda name: (-shares[name], name))
    # A group follows those of its posts that are already in a split which is being filled.
    earlier = [x for x, _ in standing if known and not options.split]
    filled = [*targets, *(name for x in earlier for name in x.shares if name in names)]
    places = np.array([names.index(name) for name in dict.fromkeys(filled)])
    group = join_groups(keys, columns)
    fixed = np.full(group.max() + 1, FREE)
    for number in reversed(range(len(places))):
        fixed[group[~placed & (state.split == places[number])]] = number
    lots = load_post_hashes(store, len(state)) ^ keys
    wanted = np.array([shares[name] for name in targets])
    drawn = draw(group, fixed, counts, strata, lots, wanted, options.seed)
    place = np.where(placed, places[drawn[group]], state.split)

    sizes = np.bincount(place[counts], minlength=len(names))[[names.index(x) for x in shares]]
    notices = _missed_sizes(store, shares, sizes, group, counts, keys, columns)
    if known:
        notices.insert(
            0,
            "This split was made before, so it places only the posts that have come since. For a "
            "new draw, give another --seed.",
        )
    elif empty := [name for name, size in zip(shares, sizes, strict=True) if not size]:
        notices.append(f"No post was left for {listed(empty)}.")
    if dropped := sorted({name for x, _ in standing for name in x.groups} - set(grouping)):
        notices.append(f"Unlike an earlier split, this has no --group {listed(dropped, 'or')}.")
    splitting = replace(asked, only_new=known > 0, posts=int(counts[placed].sum()))
    return Placing(splitting, names, place, placed, notices)


def _post_of(store: Store, state: QuestionState, row: SplitRow, found: list[int]) -> int:
    """Of several posts with one id, a row means the one that has been in its split."""
    if len(found) == 1:
        return found[0]
    if not found:
        cause = f" It seems that {InputFile.damaged_id}" if is_damaged(row.id) else ""
        raise InputError(f"There is no post with id {quoted(row.id)} to place.{cause}")
    for post in find_posts(store, row.id, row.split):
        return post.number
    splits = listed_some(dict.fromkeys(state.splits[state.split[post]] for post in found))
    raise InputError(f"The id {quoted(row.id)} is in the splits {splits}. Say which with --split.")


def by_table(store: Store, state: QuestionState, options: SplitOptions) -> Placing:
    """Posts that it does not list stay where they are."""
    assert options.table
    within, names = state.in_split(options.split), {x: n for n, x in enumerate(state.splits)}
    place, line = state.split.copy(), np.zeros(len(state), np.int64)
    rows = read_splits(options.table, options.encoding)
    while batch := list(islice(rows, 2000)):
        found = posts_with_ids(store, {row.id for row in batch})
        for row in batch:
            try:
                post = _post_of(store, state, row, [x for x in found.get(row.id, ()) if within[x]])
                if row.split not in names:
                    names[split_name(row.split)] = len(names)
                if line[post] and place[post] != names[row.split]:
                    raise InputError(
                        f"Line {line[post]} puts post {quoted(row.id)} in another split. Keep one."
                    )
            except InputError as error:
                raise InputError(f"{options.table} line {row.line}: {error}") from error
            place[post], line[post] = names[row.split], row.line
    if not (placed := line > 0).any():
        raise InputError(f"{options.table} lists no post.")
    left = int((within & ~placed & state.included()).sum())
    notices = [f"Not in the table, and so not moved: {counted(left, 'post')}."] if left else []
    splitting = Splitting({}, 0, [], [], options.split, False, int(state.included()[placed].sum()))
    return Placing(splitting, list(names), place, placed, notices)
