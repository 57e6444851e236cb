"""What a question's models answered before their votes were removed or replaced.

A model and its prompt are kept only as hashes, and posts by their numbers, which no `split` moves.
"""

import hashlib
import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsadjudicate.records import Role
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import count_posts
from hsadjudicate.store.raters import StoredRater, list_raters

Answers = NDArray[np.uint32]
"""For each post: an `answer_hash`, or else `NO_VOTE`, or 0 if the model was not asked."""

NO_VOTE = 1

_OF_THE_MODEL = ("head_sha256", "recipe", "label_mapping")
_FROM_THE_START = "remembers_every_try"


class Try(NamedTuple):
    """One model with one prompt, or with none. An imported one is known only by its rater."""

    model: str
    prompt: str | None
    is_imported: bool
    answers: Answers


def answer_hash(answer: str) -> int:
    return max(zlib.crc32(answer.encode()), NO_VOTE + 1)


def _digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def try_of(rater: StoredRater, answers: Answers) -> Try:
    """A head with other fitting labels is another model, and other examples make another prompt."""
    if not (facts := rater.provenance):
        return Try(_digest(rater.key), None, True, answers)
    fitted = (facts.get("fitted_on") or {}).get("labels_hash")
    model = _digest(
        facts.get("commit") or facts.get("source"), fitted, *map(facts.get, _OF_THE_MODEL)
    )
    shown = [(x["text_hash"], x["label"]) for x in (facts.get("examples") or {}).get("posts", ())]
    prompt = facts.get("prompt") or facts.get("hypotheses")
    return Try(model, _digest(prompt, shown) if prompt else None, False, answers)


def _prefix(store: Store) -> str:
    """Not `own_key`, as a question that is removed and added again is still the same."""
    return f"tried:{store.question}:"


def remember_try(store: Store, rater: int) -> None:
    """Call it while writing, before a rater's votes go or change. It passes over a person."""
    model = next((r for r in list_raters(store) if r.id == rater and r.role is Role.MODEL), None)
    if model is None:
        return
    answers = np.zeros(count_posts(store), np.uint32)
    answers[store.integers(["post"], "non_votes WHERE rater = ?", [rater])[0]] = NO_VOTE
    for answer, posts in store.rows(
        "SELECT label, group_concat(post, ' ') FROM votes WHERE rater = ? GROUP BY label", [rater]
    ):
        answers[np.fromstring(posts, dtype=np.int64, sep=" ")] = answer_hash(answer)
    if answers.any():
        *facts, _ = try_of(model, answers)
        packed = json.dumps(facts).encode() + b"\n" + zlib.compress(answers.astype("<u4").tobytes())
        key = _prefix(store) + hashlib.sha256(packed).hexdigest()[:16]
        store.execute("INSERT OR IGNORE INTO settings VALUES (?, ?)", [key, packed])


def former_tries(store: Store, posts: int) -> Iterator[Try]:
    """Each with the answers on the project's first so many posts."""
    pattern = _prefix(store) + "*"
    for packed in store.values("SELECT value FROM settings WHERE key GLOB ?", [pattern]):
        facts, _, answers = packed.partition(b"\n")
        then = np.frombuffer(zlib.decompress(answers), "<u4")[:posts]
        model, prompt, is_imported = json.loads(facts)
        yield Try(model, prompt, is_imported, np.pad(then, (0, posts - len(then))))


def start_remembering(store: Store) -> None:
    """For a new project. One from an earlier release may have lost models without a trace."""
    store.set_setting(_FROM_THE_START, 1)


def remembers_every_try(store: Store) -> bool:
    return bool(store.setting(_FROM_THE_START))
