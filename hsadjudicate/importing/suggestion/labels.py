"""The --labels and --map under which some columns' spellings are one set of labels."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.importing.suggestion.names import names_abuse
from hsadjudicate.importing.suggestion.sample import (
    ENOUGH_ROWS,
    NONE,
    USUAL_LABELS,
    Column,
    is_number,
    meaning,
    whole,
)
from hsadjudicate.scheme import (
    DEFAULT_SCHEME,
    EMPTY_SET,
    MAX_SET_LABELS,
    Scheme,
    label_key,
    slip_for,
)

_RARE = 0.05
_FAILURE = re.compile(".*(error|unknown|invalid|refus|fail|unpars).*")
_WHOLE, _NO_ANSWER = re.compile(r"-?[0-9]{1,9}"), re.compile("-?9+|none")
_NUMBERING = re.compile(r"^(\d+(?:\.\d+)?)[.):]? ")
_BEYOND_CHANCE = 2.5
"""Standard errors."""


def share_only_filler(one: Column, other: Column) -> bool:
    """As two questions do that both spell out "not asked", while each has labels of its own."""
    shared = one.answers.keys() & other.answers.keys()
    if len(shared) != 1 or one.holds_numbers:
        return False
    (filler,) = shared
    fewest = min(x.answers.total() - x.answers[filler] for x in (one, other))
    fewer, more = sorted(x.answers[filler] for x in (one, other))
    is_divided = len(one.answers) != len(other.answers) and fewer >= 0.9 * more
    return fewest >= 2 if filler == NONE else fewest >= ENOUGH_ROWS // 2 and is_divided


def share_labels(one: Column, other: Column) -> bool:
    """Whether most answers of each are among the other's, or one only lacks a label or two."""

    def share(column: Column, among: Column) -> float:
        return sum(column.answers[x] for x in among.answers) / (column.answers.total() or 1)

    if share_only_filler(one, other):
        return False
    if one.has_fractions != other.has_fractions:
        return False  # One is the mean of the other and its like.
    shares = share(one, other), share(other, one)
    lacking = one.answers.keys() ^ other.answers.keys()
    are_usual = one.has_usual_labels and other.has_usual_labels
    least = 0.75 if one.holds_numbers else 0.5  # Small numbers are shared by chance.
    return are_usual or min(shares) >= least or (max(shares) == 1 and len(lacking) <= 2)


def translation(column: Column, anchor: Column) -> dict[str, str]:
    """For labels that only `column` has: the anchor's for the same thing, where the rows show it.

    So a model's HATE is found to be the reference's 1, but only if they coincide beyond chance.
    Where the two share a label, a rare one may be missing from either by chance.
    """
    least = ENOUGH_ROWS // 2 if column.answers.keys() & anchor.answers.keys() else 0
    own, theirs = (
        [x for x, n in one.answers.items() if x not in other.answers and n > max(least, size / 100)]
        for one, other in ((column, anchor), (anchor, column))
        for size in [one.answers.total()]
    )
    if not 0 < len(own) == len(theirs) or len(column.cells) != len(anchor.cells):
        return {}
    coarse, fine = sorted((column, anchor), key=lambda x: len(x.answers))
    if len(coarse.answers) < len(fine.answers) and coarse.is_fixed_by(fine.codes):
        return {}  # One only divides the other's labels.
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    both = (column.meanings != 0) & (anchor.meanings != 0)
    said = np.array([column.meanings[both] == hash(x) for x in own], dtype=float)
    meant = np.array([anchor.meanings[both] == hash(x) for x in theirs], dtype=float)
    seen, rows = said @ meant.T, max(int(both.sum()), 1)
    expected = np.outer(said.sum(axis=1), meant.sum(axis=1)) / rows
    pairs = linear_sum_assignment(seen - expected, maximize=True)
    hits, chance = seen[pairs].sum(), expected[pairs].sum()
    is_clear = hits - chance > _BEYOND_CHANCE * np.sqrt(chance * (1 - chance / rows))
    is_exact = hits == said.sum() == meant.sum() >= 4 and len(own) > 1
    if (is_clear and rows >= ENOUGH_ROWS) or is_exact:
        return {own[at]: theirs[other] for at, other in zip(*pairs, strict=True)}
    return {}


def _is_off_the_scale(meant: str, totals: Counter[str]) -> bool:
    """Beside labels that are consecutive numbers: a code such as 99, Python's None, or a stray."""
    least = 1 if totals.total() >= 2 * ENOUGH_ROWS else 0
    steps = [
        x for x, count in totals.items() if count > least and x and not _NO_ANSWER.fullmatch(x)
    ]
    if len(steps) < 2 or meant in steps or not all(_WHOLE.fullmatch(x) for x in steps):
        return False
    low, high = min(map(int, steps)), max(map(int, steps))
    is_next = _WHOLE.fullmatch(meant) and low - 1 <= int(meant) <= high + 1
    return high - low < len(steps) and not is_next


def _meanings(
    counts: Counter[str], people: Sequence[Column], models: Sequence[Column], known: Iterable[str]
) -> dict[str, str]:
    """What each spelling stands for, in the words of the first column. Empty for no vote."""
    columns = [*people, *models]
    translated = {
        said: meant
        for column in columns
        for said, meant in translation(column, columns[0]).items()
        if not any(said in other.answers and meant in other.answers for other in columns)
    }
    means = {x: translated.get(meaning(x), meaning(x)) for x in counts}
    totals = Counter[str]()
    for spelling, count in counts.items():
        totals[means[spelling]] += count
    common = [x for x, _ in totals.most_common(MAX_SET_LABELS + 1) if x]
    rare = max(_RARE * max(totals.values(), default=0), 1)
    for spelling, meant in means.items():
        if _is_off_the_scale(meant, totals):
            means[spelling] = ""
        elif meant and totals[meant] <= rare and meant not in known:
            likelier = [*known, *(x for x in common if totals[x] > totals[meant])]
            # A model's sentence or error is no vote. Any other word may be a wrong label.
            is_unused = people and not any(meant in column.answers for column in people)
            is_reply = is_unused and (spelling.count(" ") > 1 or _FAILURE.fullmatch(meant))
            slip = slip_for(label_key(spelling), dict(zip(likelier, likelier, strict=True)))
            means[spelling] = slip or ("" if is_reply else meant)
    return means


def with_labels(
    options: ImportOptions,
    people: Sequence[Column],
    models: Sequence[Column],
    fixed: Scheme | None,
    *,
    is_first: bool = True,
) -> ImportOptions:
    """`fixed` is the question's scheme, unless it is still open. What the options say stays.

    Only a project's first question may have the default labels.
    """
    if options.multi and not (fixed and fixed.find(NONE)):
        nones = (x for c in (*people, *models) for x in c.label_spellings if meaning(x) == NONE)
        mapped = {*map(label_key, (*options.mapping, *options.labels))}
        empty = {x: EMPTY_SET for x in nones if label_key(x) not in mapped}
        options = replace(options, mapping={**options.mapping, **empty})
    given = {label_key(spelling): to for spelling, to in options.mapping.items()}
    scheme = Scheme.of(options.labels, multi=options.multi) if options.labels else fixed
    known = scheme or (DEFAULT_SCHEME if is_first and not options.multi else Scheme(()))
    labels = {meaning(x): known.require(x) for x in (*known.aliases, *known.labels)}
    people = sorted(people, key=lambda column: not all(map(known.find, column.label_spellings)))
    counts = Counter[str]()
    for column in (*people, *models):
        counts.update(
            {x: n for x, n in column.label_spellings.items() if label_key(x) not in given}
        )
    means = _meanings(counts, people, models, labels)
    targets = [to for to in given.values() if to not in ("", EMPTY_SET)]
    if scheme is None and not {*map(meaning, targets), *means.values()} <= {*labels, ""}:
        labels = {meaning(x): x for x in targets}
        # In the first column's words, where it has them.
        for spelling in sorted(filter(means.get, counts), key=lambda x: means[x] != meaning(x)):
            labels.setdefault(means[spelling], whole(spelling))
        known = Scheme(tuple(sorted(labels.values(), key=_in_order)))
        options = replace(options, labels=known.labels if len(labels) > 1 else ())
    counted = {name: labels.get(meaning(x), x) for name, x in options.counts.items()}
    added: dict[str, str] = {}
    for spelling, meant in () if "*" in given else means.items():
        is_read = known.find(spelling) or known.find(whole(spelling))
        is_done = is_read or label_key(spelling) in given or spelling in options.counts.values()
        if not is_done and (meant in labels or not meant):
            added[spelling] = given[label_key(spelling)] = meant and labels[meant]
    if list(added.values()).count("") > USUAL_LABELS // 2:
        added = {spelling: label for spelling, label in added.items() if label} | {"*": ""}
    return replace(options, counts=counted, mapping={**options.mapping, **added})


def _in_order(label: str) -> tuple[float, bool, str]:
    """Numbers by size, and then words by the alphabet, the harmless ones first."""
    is_harmful = names_abuse(label) and not meaning(label).startswith("not")
    number = label if is_number(label) else "".join(_NUMBERING.findall(label))
    return (
        float(number.replace(",", ".")) if number else np.inf,
        is_harmful,
        label_key(label),
    )
