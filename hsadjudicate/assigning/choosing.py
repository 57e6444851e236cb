"""Which posts a run of `assign` is about."""

from collections.abc import Sequence

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.assigning.options import AssignOptions
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.assignments import RoundDraw, posts_in_round
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import seeded
from hsadjudicate.store.rounds import require_round
from hsadjudicate.store.vote_columns import ColumnKind, find_vote_column


def posts_in_scope(store: Store, state: QuestionState, options: AssignOptions) -> Mask:
    """By --split and --where. A round stands for all its posts, even those not labelled yet."""
    where, rounds = [], []
    for name, value in options.where:
        if (column := find_vote_column(store, name)) and column.kind is ColumnKind.ROUND:
            rounds.append(posts_in_round(store, require_round(store, value).id))
        else:
            where.append((name, value))
    mask = Scope(split=options.split, where=tuple(where)).settled(store, state).mask(state)
    return mask & np.isin(np.arange(len(mask)), np.concatenate(rounds)) if rounds else mask


def choose_posts(
    eligible: Mask, lots: Ints, draws: Sequence[RoundDraw], round: int, options: AssignOptions
) -> Ints:
    """In order of import.

    A sample starts with what the round has, so a larger one only adds. Next comes what this seed
    drew in other rounds, so it draws the same posts again though the project has grown.
    """
    posts = np.flatnonzero(eligible)
    if options.sample is None:
        return posts
    is_new, since = np.ones(len(lots), np.bool_), np.full(len(lots), np.inf)
    for draw in draws:
        if draw.round == round:
            is_new[draw.posts] = False
        elif "sample" in draw.keywords and draw.keywords.get("seed", 0) == options.seed:
            since[draw.posts] = np.minimum(since[draw.posts], draw.round)
    order = np.lexsort((seeded(lots[posts], options.seed), since[posts], is_new[posts]))
    return np.sort(posts[order[: options.sample]])
