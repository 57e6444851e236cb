"""Ranking a million posts by chosen raters, beside scoring each post on its own.

python -m benchmarks.ranking_scale path/to/english_dataset.tsv

The target is 5 times the peer's speed, also before the probabilities are in the cache folder.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tabulate import tabulate

import hsadjudicate
from benchmarks.review import LABELS, build
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.scope import Scope
from hsadjudicate.state.selection import Selector
from hsadjudicate.state.snapshot import Snapshot
from hsadjudicate.store.database import Store
from hsadjudicate.store.ranking import rank_score
from hsadjudicate.store.votes import votes_on

CHOSEN = ("expert", "a", "b")
STEP = 5000


def post_by_post(store: Store, snapshot: Snapshot) -> list[int]:
    reference, *others = (rater.id for rater in snapshot.raters if rater.name in CHOSEN)
    scores = []
    for start in range(0, len(snapshot), STEP):
        for votes in votes_on(store, range(start, min(start + STEP, len(snapshot)))).values():
            cast = {vote.rater: (LABELS.index(vote.label), vote.probabilities) for vote in votes}
            scores.append(rank_score(cast[reference][0], [cast[other] for other in others]))
    return scores


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the project between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        built = Path(options.keep or folder, f"{options.posts}.db")
        if not built.exists():
            build(built, options.corpus, options.posts)
        with hsadjudicate.open(shutil.copy(built, Path(folder, "scratch.db"))) as project:
            store = project.store
            snapshot = load_state(store)
            times = {"post by post": seconds(lambda: post_by_post(store, snapshot))}
            for name in ("the first time", "after that"):
                times[name] = seconds(lambda: Selector(snapshot, Scope(raters=CHOSEN)).rank(store))
    rows = [[name, took, times["post by post"] / took] for name, took in times.items()]
    print(tabulate(rows, ["", "s", "times the peer's speed"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
