"""Choosing the decided posts that a language model is shown as examples, and their record."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from hsadjudicate.agreement.counts import Ints, Labels, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.inference.training_set import learnable, read_posts
from hsadjudicate.inference.voter import RequestedModel
from hsadjudicate.models.prompts import EXAMPLE_CHARS
from hsadjudicate.records import Origin
from hsadjudicate.scheme import Scheme
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.store.database import Store
from hsadjudicate.store.index import seeded
from hsadjudicate.store.outcomes import Mark
from hsadjudicate.store.posts import Post, loose_copy_keys
from hsadjudicate.text import counted, label_count, listed, listed_some, text_hash


class ExampleDraw(NamedTuple):
    """What the user asked for with `--examples`, `--seed` and `--fit-split`."""

    size: int = 0
    seed: int = 0
    split: str | None = None


@dataclass(frozen=True)
class Example:
    """It holds no text, so that nothing which is made from a provenance can show one."""

    post: int
    text_hash: str
    copy_key: int
    """The `loose_copy_key`."""
    label: str


@dataclass(frozen=True, kw_only=True)
class Examples:
    """A prompt's examples in order, which were chosen among so many `decided` texts.

    They came from the `splits`, and `cut` counts those that are too long to be shown whole.
    `with_copies` has the numbers of the posts that the model is never asked about.
    """

    posts: Sequence[Example]
    seed: int
    fit_split: str | None
    splits: Sequence[str]
    decided: int
    cut: int
    with_copies: Sequence[int] = ()

    @property
    def draw(self) -> ExampleDraw:
        return ExampleDraw(len(self.posts), self.seed, self.fit_split)

    def __str__(self) -> str:
        labels = Counter(example.label for example in self.posts)
        shares = ", ".join(label_count(*each) for each in labels.most_common())
        splits = f" from {listed_some(self.splits)}" if self.splits else ""
        return f"{counted(len(self.posts), 'example')}{splits} ({shares})"

    def sentences(self) -> Iterator[str]:
        yield (
            f"Its prompt held {self}, whose texts are left out below. We drew them (seed "
            f"{self.seed}) among {counted(self.decided, 'text')} that people had decided, as "
            "evenly over the labels as those allowed, and preferred short ones outside any audit."
        )
        if self.cut:
            yield f"We cut {self.cut:,} of them at {EXAMPLE_CHARS:,} characters."
        yield (
            "It has no vote on an example or a copy of one, which makes "
            f"{counted(len(self.with_copies), 'post')} in the project."
        )

    def among(self, keys: Ints) -> Self:
        """With the copies that there are among posts with these `loose_copy_keys`."""
        copies = np.flatnonzero(np.isin(keys, [example.copy_key for example in self.posts]))
        return replace(self, with_copies=np.union1d(copies, [x.post for x in self.posts]).tolist())

    def read(self, store: Store) -> list[Post]:
        return list(read_posts(store, np.array([example.post for example in self.posts])))


def kept_examples(store: Store, state: QuestionState, name: str, examples: Examples) -> Examples:
    """Those of the earlier votes of the rater `name`, provided that they can still be shown."""
    for example, post in zip(examples.posts, examples.read(store), strict=True):
        is_changed = text_hash(post.text) != example.text_hash
        if is_changed or not state.included(np.array([post.number]))[0]:
            raise InputError(
                f'The post "{post.id}" is an example in the prompt of {name}, and '
                f"{'its text has changed' if is_changed else 'has been excluded'}. One rater's "
                "votes never mix two prompts, so pass --refit to choose again and replace them all."
            )
    return examples.among(loose_copy_keys(store, len(state)))


def _allowed(state: QuestionState, draw: ExampleDraw, running: str | None) -> Mask:
    """The posts of the split that was named, else of those that are least likely to be scored."""
    if draw.split is not None:
        return state.in_split(draw.split)
    for spared in ({"test", running}, {"test"}):
        if others := [n for n, split in enumerate(state.splits) if split not in spared]:
            return np.isin(state.split, others)
    return state.in_split(None)


def _distinct(posts: Ints, keys: Ints, answers: Labels) -> Ints:
    """The first post of each text, in their order. None of a text whose copies' answers differ."""
    _, first, text = np.unique(keys[posts], return_index=True, return_inverse=True)
    is_disputed = np.bincount(text, answers[posts] != answers[posts[first]][text]) > 0
    return posts[np.sort(first[~is_disputed])]


def _balanced(answers: Sequence[str], size: int, scheme: Scheme) -> list[int]:
    """Places in `answers`. Each is the first left with the label that has been taken least."""
    labels = [scheme.labels_in(answer) or (answer,) for answer in answers]
    left: dict[str, list[int]] = {label: [] for label in scheme.labels}
    for place in reversed(range(len(answers))):
        for label in labels[place]:
            left.setdefault(label, []).append(place)
    chosen: dict[int, None] = {}
    taken: Counter[str] = Counter()
    while len(chosen) < size:
        place = left[min(filter(left.__getitem__, left), key=taken.__getitem__)].pop()
        if place not in chosen:
            chosen[place] = None
            taken.update(labels[place])
    return list(chosen)


def choose_examples(
    store: Store,
    state: QuestionState,
    request: RequestedModel,
    draw: ExampleDraw,
    labels: Collection[str],
) -> Examples:
    """`labels` are those that the model's prompt lets it give."""
    scheme, keys = state.scheme, loose_copy_keys(store, len(state))
    allowed = _allowed(state, draw, request.options.split)
    is_own = np.isin(state.origin(), [Origin.ADJUDICATED, Origin.CORRECTED])
    is_own &= ~state.marked(Mark.STALE)
    if not scheme.multi:
        is_own &= state.has_any(state.decided, list(labels))
    posts = learnable(store, is_own & allowed)
    # An example takes its copies out of the scores too, wherever they are.
    costly = keys[~allowed]
    if state.audit:
        costly = np.append(costly, keys[state.audit.order[: state.audit.size]])
    is_long = np.zeros(len(state), np.bool_)
    is_long[posts] = [len(post.text) > EXAMPLE_CHARS for post in read_posts(store, posts)]
    lots, is_outdated = seeded(keys[posts], draw.seed, "examples"), state.marked(Mark.OUTDATED)
    order = np.lexsort((lots, is_outdated[posts], is_long[posts], np.isin(keys[posts], costly)))
    posts = _distinct(posts[order], keys, state.decided)
    if len(posts) < draw.size:
        raise _too_few(state, request, draw.size, len(posts), allowed, is_own)
    answers = [scheme.answer(code) for code in state.decided[posts].tolist()]
    chosen = posts[_balanced(answers, draw.size, scheme)]
    # In the order of choice the labels would take turns, and a model might go on with that.
    chosen = chosen[np.argsort(seeded(keys[chosen], draw.seed, "order of examples"))]
    codes = zip(read_posts(store, chosen), state.decided[chosen].tolist(), strict=True)
    splits = [state.splits[split] for split in np.unique(state.split[chosen])]
    return Examples(
        posts=[
            Example(post.number, text_hash(post.text), int(keys[post.number]), scheme.answer(code))
            for post, code in codes
        ],
        seed=draw.seed,
        fit_split=draw.split,
        splits=splits if state.splits[1:] else [],
        decided=len(posts),
        cut=int(is_long[chosen].sum()),
    ).among(keys)


def _too_few(
    state: QuestionState, request: RequestedModel, size: int, has: int, allowed: Mask, is_own: Mask
) -> InputError:
    def splits_of(posts: Mask) -> list[str]:
        return [state.splits[split] for split in np.unique(state.split[posts])]

    own, others = splits_of(allowed), splits_of(is_own & ~allowed)
    where = "the project" if allowed.all() else listed_some(own)
    review = request.command("review", *([] if allowed.all() else ["--split", own[0]]))
    remedies = [f"Decide more in `{review}`", *(["ask for fewer"] if has else [])]
    if others:
        remedies.append(f"take them from {listed_some(others, 'or')} with --fit-split")
    return InputError(
        f"{request.name} needs {counted(size, 'example')}, and there "
        f"{'is' if has == 1 else 'are'} {has:,} in {where}. An example is a text that a person "
        "decided, with a label that the model can give. Bulk, stale and conflicting decisions do "
        f"not count, and copies count once. {listed(remedies)}."
    )
