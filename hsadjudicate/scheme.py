"""A question's labels: their order, aliases and definitions, and the answers that they allow.

An answer is one label. For a set it is its labels in the scheme's order, as `a;b`, or `[]`.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property

from hsadjudicate.errors import InputError
from hsadjudicate.keywords import as_typed
from hsadjudicate.text import fold, listed

MIN_LABELS, MAX_LABELS, MAX_SET_LABELS = 2, 32, 64
EMPTY_SET = "[]"
_SEPARATOR, _JOINER = re.compile(r"([;|,#])"), re.compile(r"([_+/ ])")
_NEGATION = re.compile(r"(?<![^\W_])no[nt]?[_ ]", re.IGNORECASE)


def label_key(spelling: str) -> str:
    """A spelling without letter case or outer spaces; `_` counts as a space."""
    return re.sub(r"[\s_]+", " ", fold(spelling)).strip()


def parts_of_set(cell: str) -> list[str]:
    """The spellings in a JSON or Python list, or between the signs `;`, `|`, `,` and `#`."""
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, RecursionError):
            return [str(part).strip() for part in json.loads(cell)]
        return [part.strip().strip("'\"") for part in cell[1:-1].split(",") if part.strip()]
    return [part.strip() for part in _SEPARATOR.split(cell)[::2] if part.strip()]


def as_spelling(answer: object) -> str:
    """An answer from Python, where a set may be any collection of labels."""
    if isinstance(answer, Iterable) and not isinstance(answer, str | bytes):
        return json.dumps(list(map(str, answer)), ensure_ascii=False)
    return str(answer)


def slip_for(word: str, labels: Mapping[str, str]) -> str | None:
    """The one label whose key differs from a single word by a slip of one letter."""

    def is_near(key: str) -> bool:
        same = sum(block.size for block in SequenceMatcher(None, word, key).get_matching_blocks())
        return max(len(word), len(key)) - 1 == same >= 3 and word[0] == key[0]

    near = {label for key, label in labels.items() if word.isalpha() and is_near(key)}
    return near.pop() if len(near) == 1 else None


@dataclass(frozen=True)
class Scheme:
    """A question's labels. `aliases` maps a `label_key` to one, and `definitions` explains each."""

    labels: tuple[str, ...]
    aliases: Mapping[str, str] = field(default_factory=dict)
    definitions: Mapping[str, str] = field(default_factory=dict)
    ordinal: bool = False
    """Whether the labels are a scale, in their order."""
    multi: bool = False
    """Whether an answer is a set of labels."""

    @classmethod
    def of(cls, labels: Sequence[str], *, multi: bool = False) -> "Scheme":
        """A scheme with these labels. The default's labels, in any order, keep its aliases."""
        names = tuple(label.strip() for label in labels)
        kind, most = ("set", MAX_SET_LABELS) if multi else ("scheme", MAX_LABELS)
        if not MIN_LABELS <= len(names) <= most:
            raise InputError(
                f"A {kind} has {MIN_LABELS} to {most} labels, not {len(names)}. "
                "List them with commas, as in --labels NOT,HATE,OFFN."
            )
        keys = {label_key(name) for name in names}
        if len(keys) < len(names) or "" in keys:
            raise InputError(f"The labels {as_typed(names)} include a repeat or an empty one.")
        if any(";" in name for name in names):
            raise InputError(
                "A label cannot contain a semicolon. Rename it, in an import with --map."
            )
        if multi and EMPTY_SET in names:
            raise InputError(f"{EMPTY_SET} stands for the empty set, so it cannot be a label.")
        if set(names) == set(DEFAULT_SCHEME.labels):
            return replace(DEFAULT_SCHEME, labels=names, multi=multi)
        return cls(names, multi=multi)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {**self.aliases, **{label_key(label): label for label in self.labels}}

    def find_label(self, spelling: str) -> str | None:
        """The one label that a spelling stands for, if any. In a set, an alias may be `[]`."""
        return self._by_key.get(label_key(spelling))

    def require_label(self, spelling: str) -> str:
        """`find_label`, or an `InputError` that lists the labels."""
        if (label := self.find_label(spelling)) in (None, EMPTY_SET if self.multi else None):
            empty = f" The empty set is {EMPTY_SET}." if self.multi else ""
            raise InputError(f'The label "{spelling}" is not {listed(self.labels)}.{empty}')
        return str(label)

    def spellings_in(self, cell: str) -> list[str]:
        """`parts_of_set`, but a known spelling stays whole although it holds a separator.

        Labels are also told apart at `_`, `+`, `/` and spaces, if nothing else is left over.
        """
        if cell.strip().startswith("[") and not self.find_label(cell):
            return parts_of_set(cell)
        found = []
        for part in self._parted(cell, _SEPARATOR):
            is_whole = self.find_label(part) or _NEGATION.search(part)  # "not hate" is not both.
            joined = [] if is_whole else self._parted(part, _JOINER)
            found += joined if joined and all(map(self.find_label, joined)) else [part]
        return found

    def _parted(self, cell: str, signs: re.Pattern[str]) -> list[str]:
        pieces, found, start = signs.split(cell), [], 0
        while start < len(pieces):
            longest = range(min(len(pieces), start + self._most_pieces), start, -2)
            end = next((n for n in longest if self.find_label("".join(pieces[start:n]))), start + 1)
            found.append("".join(pieces[start:end]).strip())
            start = end + 1
        return list(filter(None, found))

    @cached_property
    def _most_pieces(self) -> int:
        parted = (signs.split(key) for key in self._by_key for signs in (_SEPARATOR, _JOINER))
        return max(map(len, parted), default=1)

    def find(self, spelling: str) -> str | None:
        """The answer that a spelling stands for, if any. A blank is none."""
        if not self.multi:
            return self.find_label(spelling)
        found = [self.find_label(part) for part in self.spellings_in(spelling)]
        is_answer = all(found) and (found or spelling.strip().startswith("["))
        return self.answer_of(map(str, found)) if is_answer else None

    def require(self, spelling: str) -> str:
        """`find`, or an `InputError` that names the unknown label and lists the known ones."""
        if (answer := self.find(spelling)) is not None:
            return answer
        parts = self.spellings_in(spelling) if self.multi else []
        return self.require_label(next((x for x in parts if not self.find_label(x)), spelling))

    def answer_of(self, answers: Iterable[str]) -> str:
        """The set that has these labels, or the labels of these sets."""
        given = {label for answer in answers for label in self.labels_in(answer)}
        return ";".join(label for label in self.labels if label in given) or EMPTY_SET

    def labels_in(self, answer: str) -> tuple[str, ...]:
        return () if self.multi and answer == EMPTY_SET else tuple(answer.split(";"))

    def code(self, answer: str) -> int:
        """A label's position, or for a set a bit for each label's."""
        if not self.multi:
            return self.labels.index(answer)
        return sum(1 << self.labels.index(label) for label in self.labels_in(answer))

    def answer(self, code: int) -> str:
        """The answer that has this `code`."""
        if not self.multi:
            return self.labels[code]
        return ";".join(x for bit, x in enumerate(self.labels) if code >> bit & 1) or EMPTY_SET

    def with_aliases(self, aliases: Mapping[str, str]) -> "Scheme":
        """This scheme with more aliases, which replace older ones of the same spelling.

        A blank is none: what it stands for differs from file to file.
        """
        added = {label_key(alias): self.require(to) for alias, to in aliases.items() if alias}
        for label in self.labels:
            if added.get(label_key(label), label) != label:
                raise InputError(f"{label} is a label, so it cannot be mapped to another one.")
        return replace(self, aliases={**self.aliases, **added})


DEFAULT_SCHEME = Scheme(
    labels=("NOT", "HATE", "OFFN"),
    aliases={
        "none": "NOT",
        "prfn": "NOT",
        "normal": "NOT",
        "neither": "NOT",
        "hate speech": "HATE",
        "hatespeech": "HATE",
        "offensive": "OFFN",
    },
    definitions={
        "NOT": "Neither hateful nor offensive. Swearing that is aimed at nobody belongs here.",
        "HATE": "Puts people down because they belong to a group, such as a race, religion, "
        "gender, sexual orientation, class, political camp or health condition.",
        "OFFN": "Insults, degrades or threatens a person, but not for belonging to a group.",
    },
)
