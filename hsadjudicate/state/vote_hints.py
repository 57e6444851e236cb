"""The rule for a column that gives votes away, which a blind review neither shows nor narrows by.

A shown column is judged whole, since withholding only some posts' values would itself tell. Most
signs are read from a fixed sample of posts, so that the screen opens as quickly at any size.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hsadjudicate.agreement.counts import NO_LABEL, Ints, Labels, Mask
from hsadjudicate.errors import InputError
from hsadjudicate.records import Role
from hsadjudicate.scheme import Scheme, label_key
from hsadjudicate.state.columns import Values
from hsadjudicate.state.final_labels import majority
from hsadjudicate.state.question_state import QuestionState
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.scope_options import by_column, in_words
from hsadjudicate.state.sets import members_of
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.columns import columns_of, require_one_value, resolve_column, sample_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.imported_files import answer_columns
from hsadjudicate.text import one_line

_SAMPLE = 4000
_BY_CHANCE = 1e-6
_EXCEPTIONS = 0.02
"""A few rows that were corrected in one column and not in the other change nothing."""
_RATERS = 12
_POSTS_A_VALUE = 20
"""With fewer, the share of a label that a column explains is mostly noise."""
_TELLING_SHARE, _CLEARING_SHARE = 0.5, 0.05

_JUDGEMENT = re.compile("label|vote|score|annotat|reason|rationale|explan|justif", re.IGNORECASE)
_CONTEXT = re.compile("parent|thread|context|prev|repl[yi]|title|conversation", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d_]+")
_FIGURES = re.compile(r"\d\.\d*[1-9]|\d\s*[,;|]\s*\d")
"""A fraction, or a list of numbers. A whole number may as well be a year or a batch."""
_SENTENCE_BYTES = 40


def _busiest_votes(snapshot: Snapshot) -> Iterator[Labels]:
    """Per pattern: the labels of each of the raters with the most votes."""
    patterns = snapshot.patterns
    posts = np.bincount(snapshot.pattern, minlength=patterns.size)
    totals = np.bincount(patterns.rater, posts[patterns.row], len(snapshot.raters))
    return map(patterns.column, np.argsort(-totals)[:_RATERS].tolist())


def _by_value(codes: Ints, vote: Labels) -> Iterator[tuple[Ints, Ints]]:
    """For each label: how many of each value's posts have it, and how many have any."""
    voted = np.bincount(codes[vote != NO_LABEL])
    for label in np.unique(vote[vote != NO_LABEL]):
        yield np.bincount(codes[vote == label], minlength=len(voted)), voted


def _separates(said: Ints, voted: Ints) -> bool:
    """Whether each value's posts all have the label or all lack it, beyond chance."""
    said, voted = said[voted > 1], voted[voted > 1]  # A value of one post is no evidence.
    exceptions, rarer = np.minimum(said, voted - said), min(said.sum(), (voted - said).sum())
    if not rarer or exceptions.sum() > _EXCEPTIONS * rarer:
        return False
    share, sizes = said.sum() / voted.sum(), np.maximum(voted - 2 * exceptions, 1)
    chance = np.logaddexp(sizes * np.log(share), sizes * np.log1p(-share)).sum()
    return bool(chance < np.log(_BY_CHANCE))


def _explained(said: Ints, voted: Ints) -> float | None:
    """The share of the label's variance that the values explain: adjusted R². None if unknown."""
    said, voted = said[voted > 0], voted[voted > 0]
    posts, values, rarer = voted.sum(), len(voted), min(said.sum(), (voted - said).sum())
    if posts < _POSTS_A_VALUE * values or rarer < _POSTS_A_VALUE:
        return None
    within = (said * (1 - said / voted)).sum() / (posts - values)
    return float(1 - within * (posts - 1) / (said.sum() * (1 - said.sum() / posts)))


def _looks_like_judgements(name: str, values: Sequence[str], scheme: Scheme) -> bool:
    """By its name, or because most of its values are scores or lists of labels."""
    labels = {*scheme.aliases, *map(label_key, scheme.labels)}

    def is_judgement(value: str) -> bool:
        words = _LETTERS.findall(label_key(value))
        letters = sum(len(word) for word in words if word not in labels)
        is_prose = len(value.encode()) >= _SENTENCE_BYTES and 2 * letters > len(value)
        return bool(words and not letters) or bool(_FIGURES.search(value) and not is_prose)

    named = _JUDGEMENT.search(name) or labels.intersection(_LETTERS.findall(label_key(name)))
    return bool(named) or 2 * sum(map(is_judgement, values)) > len(values)


def _have_one_label(said: Ints, voted: Ints) -> Mask:
    """Per value: whether all of its posts have the label, beyond chance."""
    return np.asarray((said == voted) & ((said.sum() / voted.sum()) ** voted < _BY_CHANCE))


def gives_votes_away(
    store: Store, state: QuestionState, name: str, chosen: Values | None = None
) -> bool:
    """Whether knowing a post's value does, or with `chosen`, knowing that it is one of those."""
    return any(_tells(store, member, name, chosen) for member in members_of(state))


def _tells(store: Store, snapshot: Snapshot, name: str, chosen: Values | None) -> bool:
    size, scheme, values = len(snapshot), snapshot.question.scheme, sample_of(store, name)
    # Digits also stand for yes and no, so for those only the votes can tell.
    if values and all(scheme.find(value) and not value.isdigit() for value in values):
        return True
    posts = np.random.default_rng(0).choice(size, min(size, _SAMPLE), replace=False)
    found = columns_of(store, posts.tolist())
    cells = [found[post].get(name, "").strip() for post in posts.tolist()]
    code_of = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    codes, patterns = np.array([code_of[cell] for cell in cells]), snapshot.pattern[posts]
    votes = [majority(snapshot.tallies(set(Role))), snapshot.reference_vote]
    main = [each for vote in votes for each in _by_value(codes, vote[patterns])]
    own = [each for vote in _busiest_votes(snapshot) for each in _by_value(codes, vote[patterns])]
    if any(_separates(*each) for each in main + own):
        return True
    if chosen is not None:
        # A refusal stops the work, so it takes proof. Withholding takes only a likelihood.
        snapshot.columns.load(store, name, chosen)
        listed = snapshot.columns.having(name, chosen).astype(np.int64)
        tables = (each for vote in votes for each in _by_value(listed, vote[snapshot.pattern]))
        return any(_have_one_label(*each)[1:].any() for each in tables)
    shares = [share for each in main if (share := _explained(*each)) is not None]
    if _looks_like_judgements(name, values, scheme):
        # A column that is mostly empty explains little, however much its other cells tell.
        is_tested = shares and 2 * cells.count("") < len(cells)
        if not is_tested or max(shares) >= _CLEARING_SHARE:
            return True
    # A hateful thread has hateful replies, but nobody can judge a reply without it.
    return not _CONTEXT.search(name) and (
        max(shares, default=0) >= _TELLING_SHARE
        or any(_have_one_label(*each).any() for each in main)
    )


def shown_to_annotators(store: Store, states: Sequence[QuestionState], typed: str) -> str:
    """The column as the project spells it. One that could give answers away is refused."""
    name = resolve_column(store, typed)
    require_one_value(store, name, "it cannot be shown beside a post")
    for state in states:
        question = store.on(state.question.id)
        if name in answer_columns(question) or gives_votes_away(question, state, name):
            raise InputError(
                f'The column "{one_line(name)}" could give answers away, so annotators must not '
                "see it. Leave it out of --show."
            )
    return name


def refuse_if_telling(
    store: Store, snapshot: QuestionState, name: str, chosen: Values = ()
) -> None:
    if gives_votes_away(store, snapshot, name, chosen):
        condition = in_words(tuple((name, value) for value in chosen))
        what = f"Knowing that {condition}" if chosen else f'The column "{one_line(name)}"'
        raise InputError(
            f"{what} gives votes away, so it cannot narrow a blind review or the audit."
        )


def require_untelling(store: Store, snapshot: QuestionState, scope: Scope) -> None:
    """Refuse a settled scope for a list that must give no vote away."""
    for name, values in by_column(scope.where).items():
        if name not in snapshot.columns.of_votes:
            refuse_if_telling(store, snapshot, name, values)
