"""`split`: work out the new splits, refuse or ask where that is due, and move the posts."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from hsadjudicate.agreement.counts import Ints, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import quoted
from hsadjudicate.formats.layouts.post_columns import DEFAULT_SPLIT
from hsadjudicate.keywords import command_line
from hsadjudicate.splitting.options import SplitOptions
from hsadjudicate.splitting.placing import Placing, by_shares, by_table
from hsadjudicate.splitting.strata import Strata, find_strata
from hsadjudicate.splitting.summary import SplitSummary
from hsadjudicate.state.copy_groups import count_across
from hsadjudicate.state.loading import Loaded, load_state, load_states
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.columns import resolve_column
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import count_posts, loose_copy_keys
from hsadjudicate.store.splits import (
    count_splittings,
    move_posts,
    once_in_split,
    prefixed_id_in_use,
    shared_ids,
)
from hsadjudicate.text import counted, listed_some


def _ids_to_prefix(store: Store, placing: Placing, may_prefix: bool) -> Ints:
    """Refuses to give a post a split and id that another has, or had: old files rely on those."""
    sharing, colliding, example = [], 0, ""
    for names in shared_ids(store):
        owners = {name.split: name.post for name in names}
        posts = [name.post for name in names if name.is_present and placing.placed[name.post]]
        sharing += posts
        if any(owners.setdefault(placing.names[placing.place[x]], x) != x for x in posts):
            colliding += 1
            example = example or f"{quoted(names[0].id)} in {listed_some(x.split for x in names)}"
    if colliding and not may_prefix:
        raise InputError(
            f"Different posts share ids, such as {example}, and {colliding:,} of those ids would "
            "come to mean another post in a split. Pass --prefix-ids to put the old split in front "
            "of each shared id. Older files and copies will still find their posts."
        )
    prefixed = np.array(sharing if may_prefix else [], np.int64)
    if len(prefixed) and (taken := prefixed_id_in_use(store, prefixed)):
        raise InputError(
            f"--prefix-ids would make the id {quoted(taken)}, which a post has already. Divide one "
            "split at a time with --split, into splits with new names."
        )
    return prefixed


def _models_notices(store: Store, state: QuestionState, placing: Placing) -> Iterator[str]:
    named = ["--question", state.question.name] if len(store.each_question()) > 1 else []
    names, after = placing.without_empty()
    if state.model_labels:
        by_model = np.bincount(after[state.rests_on_model()], minlength=len(names)).tolist()
        if parts := [f"{n:,} in {name}" for name, n in zip(names, by_model, strict=True) if n]:
            yield f"Model-labelled, so unfit for scoring a model: {', '.join(parts)}."
    if "train" not in names:
        named += ["--fit-split", names[np.bincount(after).argmax()]]
    for rater in state.raters:
        if fit := rater.fit:
            learned = once_in_split(store, fit.split, rater.fitted_after, state.split)
            splits = [names[place] for place in np.unique(after[learned])]
            if set(splits) - {fit.split}:
                yield (
                    f"{rater.name} learned from posts that are now in {listed_some(splits)}, so "
                    "its scores there are marked. For fair ones, run "
                    f"`{command_line(store.path, ['infer', '--refit', *named])}`."
                )
        if rater.tuned_on:
            yield (
                f"{rater.name} has no vote on the posts that it was trained on, wherever they now "
                "are. For a score on a whole new split, `hsadjudicate train` it again."
            )


def _summary(
    store: Store,
    loaded: Loaded,
    placing: Placing,
    strata: Strata,
    keys: Ints,
    dry_run: bool,
) -> SplitSummary:
    state, (names, after) = next(iter(loaded.values())), placing.without_empty()
    included, moved = state.included(), placing.place != state.split

    def by_split(posts: Mask) -> dict[str, int]:
        return dict(
            zip(names, np.bincount(after[posts], minlength=len(names)).tolist(), strict=True)
        )

    labels: dict[str, dict[str, dict[str, int]]] = {}
    for (question, label), has in zip(strata.names, strata.traits.T, strict=True):
        if (posts := has[strata.of_post] & included).any():
            labels.setdefault(question, {})[label] = by_split(posts)
    left = np.bincount(state.split[moved]).tolist()
    states = load_states(store, loaded) if moved.any() else []
    models = (notice for each in states for notice in _models_notices(store, each, placing))
    return SplitSummary(
        posts=by_split(included),
        labels=labels,
        excluded=by_split(~included),
        copies=count_across(keys[included], after[included], names),
        moved={name: posts for name, posts in zip(state.splits, left, strict=False) if posts},
        notices=(*placing.notices, *models),
        dry_run=dry_run,
    )


def _warning(state: QuestionState, moved: Mapping[str, int], options: SplitOptions) -> str | None:
    """Only posts that came with no split are moved unasked."""
    leaving = [
        f"{counted(posts, 'post')} out of {name}"
        for name, posts in moved.items()
        if name != DEFAULT_SPLIT
    ]
    if not leaving:
        return None
    why = "The posts were split before" if state.splittings else "The posts came with their splits"
    warning = f"{why}, and this moves {listed_some(leaving)}, so earlier scores may not compare."
    if DEFAULT_SPLIT in moved and not options.table:
        return f"{warning} --split {DEFAULT_SPLIT} places only the posts that have no split yet."
    return warning


def split_posts(
    asked: Sequence[Store],
    shares: Mapping[str, float],
    options: SplitOptions,
    confirm: Callable[[str], object] | None,
) -> SplitSummary:
    """All or nothing. `asked` has a handle on each question whose final labels are the strata."""
    if bool(shares) == bool(options.table):
        raise InputError("Give either shares, as in train=70 dev=10 test=20, or --from FILE.")
    if options.table and (options.groups or options.seed):
        raise InputError("--from takes the splits as they are, so with no --group or --seed.")
    store, loaded = asked[0], Loaded()
    with store.reading():
        states = [load_state(each, loaded) for each in asked]
        if not len(state := states[0]):
            raise InputError("The project has no posts to split.")
        # Whatever was mistyped is refused before every text is read.
        state.in_split(options.split)
        grouping = dict.fromkeys(resolve_column(store, typed) for typed in options.groups)
        columns = [state.columns.read(store, name) for name in grouping]
        placing = by_table(store, state, options) if options.table else None
        strata, keys = find_strata(states), loose_copy_keys(store, len(state))
        placing = placing or by_shares(store, states, strata, keys, columns, shares, options)
        prefixed = _ids_to_prefix(store, placing, options.prefix_ids)
        if len(prefixed):
            placing.notices.append(f"The old split goes before {counted(len(prefixed), 'id')}.")
        summary = _summary(store, loaded, placing, strata, keys, options.dry_run)
    if options.dry_run or not (summary.moved or len(prefixed)):
        return summary
    # Before the lock, as a person may take their time to answer.
    if not options.yes and (warning := _warning(state, summary.moved, options)):
        if confirm is None:
            raise InputError(f"{warning} To go ahead, pass yes=True.")
        confirm(warning)
    with store.writing():
        if (count_posts(store), count_splittings(store)) != (len(state), state.splittings):
            raise InputError("Another command has added or split posts meanwhile. Run this again.")
        placed_all = bool(placing.placed[state.included()].all())
        move_posts(
            store, placing.splitting, state.split, *placing.without_empty(), prefixed, placed_all
        )
    return summary
