"""The labelled posts that a head is fitted on, or a model is fine-tuned on."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Mask
from hsadjudicate.corpora import HATECHECK
from hsadjudicate.errors import InputError
from hsadjudicate.inference.provenance import LabelsUsed
from hsadjudicate.models.head import TooFewLabelsError, require_enough
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.sets import members_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import posts_of_layout
from hsadjudicate.store.posts import Post, count_posts, get_posts, in_chunks, posts_without_text
from hsadjudicate.store.splits import once_in_split
from hsadjudicate.text import counted, text_hash

FINAL = "final"
WITH_MODEL = "final+model"
"""The final labels with those of `rule model`, which are otherwise left out."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled posts to learn from.

    `rater` is None for the final labels, and `split` for all splits. `targets` are as `fit_head`
    takes them. `digest` changes with any text or label, but not with the order of the posts.
    """

    rater: str | None
    split: str | None
    posts: Ints
    targets: Ints
    copy_keys: Ints
    digest: str
    model_labelled: Ints
    """Those of the posts whose label rests on `rule model`."""

    def __str__(self) -> str:
        whose = "the final labels" if self.rater is None else f"the votes of {self.rater}"
        return whose if self.split is None else f"{whose} in split {self.split}"

    def without(self, copy_keys: Collection[int]) -> "TrainingSet":
        kept = ~np.isin(self.copy_keys, list(copy_keys))
        return replace(
            self, posts=self.posts[kept], targets=self.targets[kept], copy_keys=self.copy_keys[kept]
        )

    def used(self) -> LabelsUsed:
        """What provenance says of them."""
        return LabelsUsed(
            rater=self.rater or FINAL,
            final_labels=self.rater is None,
            split=self.split,
            posts=len(self.posts),
            labels_hash=self.digest,
            model_labelled=int(np.isin(self.posts, self.model_labelled).sum()),
        )


def read_posts(store: Store, numbers: Ints) -> Iterator[Post]:
    """The posts in this order, with no query left open between them."""
    for chunk in in_chunks(numbers):
        found = get_posts(store, chunk)
        yield from (found[number] for number in chunk)


def skip_posts_without_text(store: Store, notify: Callable[[str], None]) -> None:
    """Say how many posts no model can read, and refuse a project that has only those."""
    skipped, remedy = len(posts_without_text(store)), "Import a file with their ids and texts."
    if skipped and skipped == count_posts(store):
        raise InputError(f"No post has a text, so a model has nothing to read. {remedy}")
    if skipped:
        notify(f"Skipping {counted(skipped, 'post')} without text. {remedy}")


def teacher(fit_on: str | None) -> str | None:
    """The rater that `--fit-on` names, or None for the final labels."""
    return None if fit_on == FINAL else fit_on


def usual_split(state: QuestionState) -> str | None:
    return "train" if "train" in state.splits else None


def learnable(store: Store, posts: Mask) -> Ints:
    """Those of these posts that have a text, and are not HateCheck's cases."""
    numbers = np.setdiff1d(np.flatnonzero(posts), posts_without_text(store), assume_unique=True)
    usable = np.setdiff1d(numbers, posts_of_layout(store, HATECHECK), assume_unique=True)
    if len(numbers) and not len(usable):
        raise TooFewLabelsError(
            f"No model learns from {HATECHECK}: its cases share templates, so a score on them "
            "would not be a held-out one. Fit a head in a project with other posts and run it "
            "here with --model NAME=head:PROJECT.db:RATER, or `train` there and name the folder."
        )
    return usable


def labelled_posts(
    store: Store,
    state: QuestionState,
    rater: str | None,
    split: str | None,
    most: int | None = None,
    *,
    splittings: int | None = None,
) -> TrainingSet:
    """All of them, or at `most` so many, evenly spread. HateCheck's cases are never among them.

    Nor are those where a follow-up does not apply, as the state has no label there.
    With `splittings`, the split is as it was after so many. `rater` may be `WITH_MODEL`.
    """
    members, by_model = members_of(state), np.empty(0, np.int64)
    if rater is None or rater == WITH_MODEL:
        labels = np.stack([member.final() for member in members], axis=1)
        by_model = np.flatnonzero(state.rests_on_model())
        if rater is None:
            labels[by_model] = NO_LABEL
        rater = None
    else:
        number = state.rater_number(rater)
        labels = np.stack([each.patterns.column(number)[each.pattern] for each in members], axis=1)
    is_labelled = (labels != NO_LABEL).all(axis=1)
    if splittings is None:
        is_labelled &= state.in_split(split)
    else:
        is_labelled &= once_in_split(store, split, splittings, state.split)
    usable = learnable(store, is_labelled & state.included())
    numbers = usable[:: len(usable) // most + 1] if most else usable
    scheme = state.scheme
    targets = (labels[numbers] if scheme.multi else labels[numbers, 0]).astype(np.int64)
    copy_keys, lines = np.empty(len(numbers), np.int64), []
    for row, post in enumerate(read_posts(store, numbers)):
        copy_keys[row] = post.copy_key
        places = np.flatnonzero(targets[row]) if scheme.multi else [targets[row]]
        lines.append(f"{text_hash(post.text)} {';'.join(scheme.labels[n] for n in places)}\n")
    digest = hashlib.sha256("".join(sorted(lines)).encode()).hexdigest()[:16]
    return TrainingSet(rater, split, numbers, targets, copy_keys, digest, by_model)


def reference_can_teach(store: Store, state: QuestionState) -> bool:
    """Whether a head could be fitted with no option. If some posts are enough, all of them are."""
    if state.reference is None:
        return False
    try:
        some = labelled_posts(store, state, state.reference.name, usual_split(state), 2000)
        require_enough(some.targets, some.copy_keys, str(some), "")
    except TooFewLabelsError:
        return False
    return True
