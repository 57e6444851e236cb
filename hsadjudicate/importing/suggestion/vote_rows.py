"""Shapes with several rows for a post: a row for each vote, and a file or a row for each rater."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hsadjudicate.agreement.counts import Ints
from hsadjudicate.formats.layouts.post_columns import ID_NAMES
from hsadjudicate.importing.suggestion import ids
from hsadjudicate.importing.suggestion.boxes import families
from hsadjudicate.importing.suggestion.labels import share_labels
from hsadjudicate.importing.suggestion.names import VOTERS, Sense, senses, tells_rounds, words_of
from hsadjudicate.importing.suggestion.post_rows import column_for_each_rater, shape_of, tallies
from hsadjudicate.importing.suggestion.profile import Profile, Shape
from hsadjudicate.importing.suggestion.raters import RaterSet, beside, main_sets, rater_sets
from hsadjudicate.importing.suggestion.sample import Column, kappa, paired, repeats
from hsadjudicate.importing.suggestion.topics import main_ones, siblings_among

_CHANGED_VOTES = 0.02
"""The most rows that a later vote may replace. More are a sign of a wrong reading."""
_NAME_CHARS, _FEW_REPEATS = 25, 50
_REPEATED_ROWS = 0.4
"""Fewer, with no rater beside them, are retweets and spam."""


def _by_row(table: Profile, post_ids: Sequence[Column], who: Column | None) -> list[Shape]:
    """A shape for each column, or family of them, that may hold the row's vote."""
    if counted := list(table.given.counts.values()):
        return [Shape(post_ids, votes=[Column("", counted)], is_by_row=True)]
    post = table.sample.posts_by(post_ids)
    free = [x for x in table.label_columns if x is not who and x not in post_ids]
    made = _from_boxes(table, post_ids, who) if who else {}
    used = {column for shape in made.values() for column in shape.sources}
    # On a few posts, raters may well all agree.
    is_few = repeats(post) < _FEW_REPEATS
    made = {x: its for x, its in made.items() if is_few or not x.is_fixed_by(post)}
    free = [column for column in (*made, *free) if column not in used]
    if who and len(post) >= 3 * len(who.spellings) > 3:  # Leaves out what describes the rater.
        free = [x for x in free if Sense.LABEL in x.senses or not x.is_fixed_by(who.codes)]
    of_posts = [x for x in free if x not in made and repeats(post) and x.is_fixed_by(post)]
    varying = [column for column in free if column not in of_posts]
    finals = {x for column in varying for x in beside(column, of_posts).columns}
    of_posts = [x for x in of_posts if x in finals or not {Sense.LABEL, Sense.TOPIC} <= x.senses]
    votes = [column for column in free if column not in of_posts] or free
    votes = [x for x in votes if Sense.PERSON not in x.senses or Sense.LABEL in x.senses] or votes
    votes = [x for x in votes if not x.senses & {Sense.REFERENCE, Sense.MODEL}] or votes
    garbled = {"keep_text": 0 < ids.garbled(table, post_ids) <= ids.GARBLED}
    mains = table.named_by(table.given.label_column) or main_ones(votes, lambda x: x)
    return [
        replace(
            shape,
            raters=beside(column, [other for other in of_posts if other is not column]),
            options={**garbled, **shape.options},
            is_main=column in mains,
            is_by_row=True,
            agreement=_agreement(column, post),
        )
        for column in dict.fromkeys((*mains, *votes))
        for shape in [made.get(column) or _in_column(column, post_ids)]
    ]


def _from_boxes(table: Profile, post_ids: Sequence[Column], who: Column) -> dict[Column, Shape]:
    """Each family's answers. Names come before sums, in which a rare box goes unnoticed."""
    columns = [x for x in table.sample.columns if x not in (who, table.text, *post_ids)]
    found = table.unchosen(families(columns))
    named = {column for family in found if family.name for column in family.columns}
    free = [x for x in columns if x in table.label_columns and x not in named]
    made = {x.commonest: x.shape(post_ids) for x in tallies(free) if x.is_one_vote}
    if marks := {column for shape in made.values() for column in shape.sources}:
        found = table.unchosen(families([x for x in columns if x not in marks]))
    return made | {x.answers[""]: shape_of(x, post_ids, is_main=True) for x in found}


def _in_column(column: Column, post_ids: Sequence[Column]) -> Shape:
    return Shape(post_ids, votes=[column], options={"label_column": column.name})


def _agreement(column: Column, post: Ints) -> float | None:
    """Between each of a post's rows and its next."""
    order = np.argsort(post, kind="stable")
    is_same = post[order][1:] == post[order][:-1]
    return kappa(column.meanings[order][1:][is_same], column.meanings[order][:-1][is_same])


def _is_wide(table: Profile, post_ids: Sequence[Column], who: Column | None) -> bool:
    """Whether raters have columns, so that the rows which share a text are only copies."""
    sets = [x for x in main_sets(rater_sets(table.label_columns)) if x.is_several and x.is_sure]
    if who and who.senses & VOTERS:  # Its name may be that of a rater, as "llm" is.
        post = table.sample.posts_by(post_ids)
        return any(who in x.columns for x in sets) and repeats(post) < _REPEATED_ROWS * len(post)
    return bool(sets and (table.text or post_ids != [table.sample.find(*ID_NAMES)]))


def row_for_each_vote(table: Profile) -> list[Shape]:
    who = ids.who_voted(table)
    if not (post_ids := ids.of_posts(table, who)):
        return []
    if not table.given.rater_column and _is_wide(table, post_ids, who):
        return []
    if who is None:
        return _rows_by_nobody(table, post_ids)
    if rounds := _rounds(table, post_ids, who):
        in_rounds = replace(table.given, round_column=rounds.name, rater_column=who.name)
        shapes = row_for_each_vote(Profile(table.sample, in_rounds))
        return [replace(x, options={**x.options, "round_column": rounds.name}) for x in shapes]
    shapes, found = [], _by_row(table, post_ids, who)
    is_steady = not any(_changed(table, who, shape) for shape in found if shape.is_main)
    for shape in found:
        changed = _repeats(table, who, shape)
        # A rater's rows that differ only in a further question are the labels of a set.
        if is_steady and not (shape.is_set or shape.sources) and _changed(table, who, shape):
            changed = {"multi": True}
        # A rater's two labels for one text may be for two posts that read alike.
        has_id = table.text not in post_ids or any(Sense.ID in x.senses for x in post_ids)
        raters = replace(shape.raters, is_sure=not changed or has_id)
        options = {**shape.options, **_roles(who, shape), **changed}
        shapes.append(replace(shape, raters=raters, options=options))
    return shapes


def _rounds(table: Profile, post_ids: Sequence[Column], who: Column) -> Column | None:
    """The column, named like a round's, that tells a rater's rows on one post apart."""
    given, vote = table.given, paired(table.sample.posts_by(post_ids), who.codes)
    if given.round_column or given.keep_last or given.time_column:
        return None
    named = (x for x in table.sample.columns if tells_rounds(x.name))
    return next((x for x in named if not x.is_fixed_by(vote)), None)


def _votes_of(table: Profile, who: Column, shape: Shape) -> Ints:
    """For each row, a number for its post, rater and round."""
    vote, rounds = paired(table.sample.posts_by(shape.ids), who.codes), table.rounds
    return paired(vote, rounds.codes) if rounds else vote


def _roles(who: Column, shape: Shape) -> dict[str, Any]:
    """With the raters whose names say that they are models, or the reference."""
    names = {name: senses(name) for name in who.first_cells if len(words_of(name)) < 8}
    finals = [name for name, its in names.items() if its - {Sense.LABEL} == {Sense.REFERENCE}]
    models = [
        name
        for name, its in names.items()
        if Sense.MODEL in (*its, *who.senses) and Sense.PERSON not in its and name not in finals
    ]
    models += (column.name for column in shape.raters.models)
    reference = {"reference": finals[0]} if len(finals) == 1 else {}
    return {"rater_column": who.name, "predictions": tuple(models), **reference}


def _changed(table: Profile, who: Column, shape: Shape) -> int:
    """How many rows give a rater another answer on a post."""
    vote, labels = _votes_of(table, who, shape), shape.votes[0].codes
    return repeats(vote) - repeats(paired(vote, labels)) if len(labels) == len(vote) else 0


def _repeats(table: Profile, who: Column, shape: Shape) -> dict[str, Any]:
    """For a few posts to which a rater gave two labels."""
    vote, changed = _votes_of(table, who, shape), _changed(table, who, shape)
    cells = shape.votes[0].cells if table.given.multi or shape.is_set else []
    lists = sum(";" in x or len(shape.votes[0].sets.get(x, ())) > 1 for x in cells)
    is_joined = cells and not shape.family and changed >= lists  # A row for each of its labels.
    if is_joined or not 0 < changed <= _CHANGED_VOTES * len(vote):
        return {}
    times = [x for x in table.sample.columns if Sense.TIME in x.senses and x.fill == 1]
    time = next((x for x in times if x.cells[0][:4].isdigit() and not x.is_fixed_by(vote)), None)
    return {"time_column": time.name} if time else {"keep_last": True}


def _rows_by_nobody(table: Profile, post_ids: Sequence[Column]) -> list[Shape]:
    """A post's rows with different labels. With ids of their own they may be copies instead."""
    post = table.sample.posts_by(post_ids)
    if repeats(post) < _REPEATED_ROWS * len(post):
        return []
    # Another column may say what each row is about, as a target does for a stance.
    others = (x for x in table.sample.columns if not x.is_unique and x.fill == 1)
    is_sure = all(repeats(paired(post, column.codes)) for column in others) and (
        post_ids[0] is table.text or Sense.ID in post_ids[0].senses
    )
    shapes = [
        replace(
            shape,
            raters=replace(shape.raters, is_sure=is_sure),
            options={"votes_column": shape.votes[0].name},
        )
        for shape in _by_row(table, post_ids, None)
        if not shape.votes[0].is_fixed_by(post)
    ]
    if not any(shape.is_main for shape in shapes):
        return []
    has_own_ids = (own := ids.of_rows(table)) and own[0].is_unique
    return shapes + column_for_each_rater(table) if has_own_ids else shapes


def file_for_each_rater(table: Profile) -> list[Shape]:
    given, files = table.given, table.sample.files
    if not (given.per_file or ids.files_are_raters(table)):
        return []
    post_ids = ids.of_posts(table, None) or [files]
    # Each file may call its column of labels by another name.
    own = [x for x in table.label_columns if len(set(files.codes[x.meanings != 0])) == 1]
    if len(own) == len(files.spellings) > 1 and all(share_labels(x, own[0]) for x in own):
        shapes = [Shape(post_ids, RaterSet(), own, is_by_row=True)]
    else:
        shapes = _by_row(table, post_ids, files)
    are_models = {Sense.MODEL in senses(name) for name in files.spellings}
    flag = (
        {} if given.per_file else {"model_per_file" if all(are_models) else "rater_per_file": True}
    )
    return [
        replace(
            shape,
            ids=[] if post_ids in ([table.text], [files]) else post_ids,  # Texts match anyway.
            raters=replace(shape.raters, is_sure=given.per_file or len(are_models) == 1),
            options={**shape.options, **flag},
        )
        for shape in shapes
    ]


def row_for_each_rater(table: Profile) -> list[Shape]:
    """A form's answers, where the columns are named by the posts."""
    sample = table.sample

    def is_named(column: Column) -> bool:
        return column.role_senses == {Sense.PERSON}

    unique = [x for x in sample.columns if x.is_unique and x.prose <= _NAME_CHARS]
    who = min(unique, key=lambda x: (not is_named(x), Sense.TIME in x.senses), default=None)
    who = sample.find(table.given.rater_column) or who
    columns = [column for column in sample.columns if column.holds_labels and column is not who]
    # A form also asks about the respondent, in columns that only their names may tell apart.
    numbered, middle = siblings_among(columns), columns[len(columns) // 2 :][:1]
    if 2 * len(numbered) > len(columns):
        columns = [column for column in columns if column in numbered]
    else:
        columns = [x for x in columns if share_labels(x, *middle) or x.answers & middle[0].answers]
    if not (who and who.is_unique) or len(columns) < 2 or sample.find("text", *ID_NAMES):
        return []
    are_posts = sum(column.name.count(" ") > 3 for column in columns) > 0.8 * max(len(columns), 3)
    if not (are_posts or (is_named(who) and (table.text in (None, who, *columns)))):
        return []
    pattern = table.pattern_for(columns)
    is_sure = bool(pattern) or not any(column.name.endswith("?") for column in columns)
    options = {"rater_column": who.name, "label_column": pattern or "*"}
    options |= dict.fromkeys(("text_column", "no_text"), "")
    answers = Column("", [cell for column in columns for cell in column.cells])
    return [Shape([], RaterSet(is_sure=is_sure), [answers], options)]
