"""Which columns tell a table's posts apart, and which says who gave a row's vote."""

from collections.abc import Sequence

import numpy as np

from hsadjudicate.formats.layouts.post_columns import ID_NAMES
from hsadjudicate.importing.suggestion.labels import share_labels
from hsadjudicate.importing.suggestion.names import VOTERS, Sense, rules_out_votes, senses, words_in
from hsadjudicate.importing.suggestion.profile import Profile
from hsadjudicate.importing.suggestion.sample import Column, is_number, paired, repeats

_KEPT_REPEATS = 0.6
"""A column is the post's, and not the vote's, if it leaves most of a post's rows together."""
GARBLED = 0.1
"""The share of ids whose text may differ between rows."""


def _candidates(table: Profile, *, must_repeat: bool = False) -> list[Column]:
    """The columns that may be the posts' ids, likeliest first.

    Beside a text, any column of codes may be one only if it `must_repeat` with that text.
    """

    def may_be(column: Column) -> bool:
        if column.fill < 1 or column is table.text or column.senses & {*VOTERS, Sense.TIME}:
            return False
        if Sense.ID in column.senses or column.name.lower().endswith("id"):
            return True
        is_code = not any(
            " " in x or (is_number(x) and not x.isdigit()) for x in column.first_cells
        )
        is_first = column is table.sample.columns[0]
        is_other = column.holds_labels or (
            table.text and (not must_repeat or rules_out_votes(column.name))
        )
        return is_code and (is_first or not is_other)

    usual = table.sample.find(*ID_NAMES)
    return sorted(
        filter(may_be, table.sample.columns),
        key=lambda x: (
            x is not usual,
            "id" not in words_in(x.name, Sense.ID),
            Sense.ID not in x.senses,
        ),
    )


def garbled(table: Profile, ids: Sequence[Column]) -> float:
    """How many more texts there are than posts, as a share of the posts."""
    if not (ids and table.text and table.text.fill):
        return 0
    filled = np.array([bool(cell) for cell in table.text.cells])
    post = table.sample.posts_by(ids)[filled]
    return len(np.unique(paired(post, table.text.codes[filled]))) / len(np.unique(post)) - 1


def of_rows(table: Profile) -> list[Column]:
    """Where each row is a post. With none, the rows' numbers stand in."""
    sample, text, usual = table.sample, table.text, table.sample.find(*ID_NAMES)
    if table.given_ids:
        return table.given_ids
    if usual and usual.cells.count("") < 2 and not garbled(table, [usual]):
        return [usual]  # A row that is there twice counts once, and a row of totals is refused.
    choices = [[column] for column in _candidates(table)]
    if text and (usual or len(sample.files.spellings) > 1):  # Then rows' numbers will not do.
        choices += [[text], *([column, text] for column in _candidates(table))]
    return next((ids for ids in choices if not repeats(sample.posts_by(ids))), [])


def of_posts(table: Profile, who: Column | None) -> list[Column]:
    """Where a post has several rows. Its text alone would join posts that only read alike."""
    sample, text = table.sample, table.text
    others = [x for x in _candidates(table, must_repeat=True) if x is not who]
    if table.given_ids or text is None:
        repeating = [x for x in others if not x.is_unique] or others
        # A batch's or a thread's id would give a rater several votes on one post.
        repeating.sort(key=lambda x: repeats(paired(x.codes, who.codes) if who else x.codes))
        return table.given_ids or repeating[:1]

    def again(ids: Sequence[Column]) -> int:
        return repeats(sample.posts_by(ids))

    least = _KEPT_REPEATS * again([text])
    for column in others:
        if (
            again([column]) >= min(least, len(text.cells) / 4)
            and garbled(table, [column]) <= GARBLED
            # One rater's rows with different texts are different posts, as a thread's are.
            and not (who and again([column, who]) > again([column, who, text]))
        ):
            return [column]
    parts = [text]
    for column in (*others, *(x for x in sample.columns if x.prose and x is not who)):
        # Once the text is not enough, the rest of a conversation may tell posts apart further down.
        may_help = len(parts) > 1 and column.prose and not (sample.is_whole or column in parts)
        if least <= again([*parts, column]) < again(parts) + bool(may_help):
            parts.append(column)
    return parts


def who_voted(table: Profile) -> Column | None:
    """The column that differs between the rows of a post, though it has far fewer values."""
    sample = table.sample

    def holds_votes(column: Column) -> bool:
        """Such as "human", beside a model's column with the same words."""
        others = (x for x in table.label_columns if x is not column and not x.holds_numbers)
        return column.holds_labels and any(share_labels(column, other) for other in others)

    def fits(column: Column) -> bool:
        if column is table.text or column.fill < 0.9 or not (ids := of_posts(table, column)):
            return False
        post = sample.posts_by(ids)
        again, twice = repeats(post), repeats(paired(post, column.codes))
        if column.role_senses:
            is_few = 2 * len(column.spellings) <= len(post) or 4 * again >= len(post)
            # The first rows of a long file may all be one rater's.
            return (twice < again and is_few) or not (sample.is_whole or column.is_unique or twice)
        most = len(post) - 1 if Sense.ID in column.senses else min(len(post) / 2, 2 * again)
        return len(column.spellings) <= most and again >= len(post) / 4 and twice <= again / 10

    named = [x for x in sample.columns if x.role_senses in ({Sense.PERSON}, {Sense.MODEL})]
    named = [x for x in named if not holds_votes(x)]
    named.sort(key=lambda x: (Sense.ID not in x.senses, Sense.UNKNOWN in x.senses))
    unnamed = [x for x in sample.columns if not x.role_senses]
    unnamed.sort(key=lambda column: Sense.ID not in column.senses)
    return sample.find(table.given.rater_column) or next(filter(fits, named + unnamed[:20]), None)


def files_are_raters(table: Profile) -> bool:
    """Whether the files hold the same posts, and no column of theirs names the raters."""
    files = table.sample.files
    kinds = [senses(name) for name in files.spellings]
    if len(kinds) < 2 or all(Sense.SPLIT in kind for kind in kinds):
        return False
    who = who_voted(table)
    if (who and who.senses & VOTERS) or not (ids := of_posts(table, None)):
        return False
    post = table.sample.posts_by(ids)
    least = 0 if all(kind & VOTERS for kind in kinds) else min(files.spellings.values()) / 5
    return repeats(post) - repeats(paired(post, files.codes)) > least
