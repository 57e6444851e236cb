"""Every vote's probabilities, as arrays.

Parsing a million posts' takes seconds, so a large project keeps them in its cache folder until a
vote changes. The folder holds nothing that is needed, so a failure there is no error.
"""

import io
import json
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hsadjudicate.store.cache import cache_folder
from hsadjudicate.store.database import Store
from hsadjudicate.store.posts import among
from hsadjudicate.store.vote_choice import VoteChoice
from hsadjudicate.text import text_hash

CACHED_FROM = 100_000
_STEP = 50_000

ByRater = dict[int, NDArray[np.float32]]
"""By rater id: a row for each post, with NaN where the rater gave none."""


def _numbers(lists: str) -> NDArray[np.float32]:
    """pandas parses them five times as fast as NumPy."""
    lines = io.BytesIO(lists.encode().translate(None, b"[] ").replace(b",", b"\n"))
    return pd.read_csv(lines, header=None, dtype=np.float32).to_numpy(np.float32)


def _read(store: Store, posts: int, labels: int, choice: VoteChoice | None = None) -> ByRater:
    found: ByRater = {}
    for start in range(0, posts, _STEP):
        end = min(start + _STEP, posts)
        votes, chosen = choice.table(store, among(range(start, end))) if choice else ("votes", [])
        keys, listed = store.execute(
            f"""SELECT group_concat(post << 20 | rater), group_concat(probabilities)
            FROM {votes} WHERE post >= ? AND post < ? AND probabilities IS NOT NULL""",
            [*chosen, start, end],
        ).fetchone()
        if keys is None:
            continue
        packed = np.fromstring(keys, dtype=np.int64, sep=",")
        shares = _numbers(listed).reshape(len(packed), labels)
        post, rater = packed >> 20, packed & 0xFFFFF
        for each in np.flatnonzero(np.bincount(rater)).tolist():
            if each not in found:
                found[each] = np.full((posts, labels), np.nan, np.float32)
            found[each][post[rater == each]] = shares[rater == each]
    return found


def _cache_file(store: Store) -> Path:
    """Its name also tells this project from a copy that has had as many other changes."""
    origins = "SELECT sha256, imported_at FROM sources UNION ALL SELECT key, provenance FROM raters"
    state = json.dumps([store.revision("votes_revision"), *store.rows(origins)])
    return cache_folder(store.path) / f"probabilities-{text_hash(state)}-{store.question}.npz"


def load_probabilities(
    store: Store, posts: int, labels: int, choice: VoteChoice | None = None
) -> ByRater:
    """Of the first `posts` posts. Call it while reading."""
    if posts < CACHED_FROM or choice:
        return _read(store, posts, labels, choice)
    path = _cache_file(store)
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as saved:
        kept = {int(rater): saved[rater][:posts] for rater in saved}
        if all(len(shares) == posts for shares in kept.values()):
            return kept
    found = _read(store, posts, labels)
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        for old in path.parent.glob("probabilities-*.npz"):
            if old.stem.split("-")[2:] in ([], [str(store.question)]):
                old.unlink()
        np.savez(path, allow_pickle=False, **{str(rater): each for rater, each in found.items()})
    return found
