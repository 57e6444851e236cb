"""What a long list of labels costs: ranking and `stats` with 32 labels, beside the same with 9.

python -m benchmarks.labels

The target is under 3 times as long, on 5,000 posts. A whole command includes Python's start, so
the work is also timed alone, in a new process that has loaded its modules. Times are of the CPU.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import scipy.special  # noqa: F401
from tabulate import tabulate

import hsadjudicate
from benchmarks.import_export import measure
from hsadjudicate.state import selection, statistics  # noqa: F401

SHORT, LONG = 9, 32
RIGHT = {"label": 0.9, "a": 0.8, "b": 0.7, "c": 0.6}
ANNOTATORS, PER_POST, ANSWERS = 8, 3, 600


def invented(labels: int, posts: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """A table with a reference, three models and annotators, and the true labels.

    The labels' shares fall as one over their rank. Half of the errors are a neighbouring label.
    """
    rng, names = np.random.default_rng(seed), np.array([f"L{n:02}" for n in range(labels)])
    shares = 1 / np.arange(1, labels + 1)
    truth = rng.choice(labels, posts, p=shares / shares.sum())

    def votes(right: float) -> np.ndarray:
        wrong = np.where(rng.random(posts) < 0.5, truth + 1, rng.integers(labels, size=posts))
        return np.where(rng.random(posts) < right, truth, wrong % labels)

    table = {"id": np.arange(posts), "text": [f"post {n}" for n in range(posts)]}
    table["thread"] = rng.integers(posts // 10, size=posts)
    for name, right in RIGHT.items():
        table[name] = names[said := votes(right)]
        if name != "label":
            scores = rng.exponential(size=(posts, labels)) ** 3
            scores[np.arange(posts), truth] *= 10
            scores[np.arange(posts), said] = scores.max(axis=1) * rng.uniform(1.1, 4, posts)
            scores = (scores / scores.sum(axis=1, keepdims=True)).round(5)
            table |= {f"{name}_p_{label}": scores[:, n] for n, label in enumerate(names)}
    for number, turn in enumerate(rng.random((ANNOTATORS, posts)).argsort(axis=0)):
        table[f"h{number}"] = np.where(turn < PER_POST, names[votes(0.8)], None)
    return pd.DataFrame(table), names[truth]


def build(folder: Path, labels: int, posts: int) -> None:
    table, truth = invented(labels, posts)
    names, people = [f"L{n:02}" for n in range(labels)], [f"h{n}" for n in range(ANNOTATORS)]
    models = {"reference": "label", "predictions": list("abc")}
    for name in ("models", "annotators", "audited", "scale"):
        with hsadjudicate.create(folder / f"{name}.db", names) as project:
            if name == "annotators":
                project.import_frame(table[["id", "text", "thread", *people]], raters=people)
                continue
            project.import_frame(table.drop(columns=people), ordinal=name == "scale", **models)
            if name != "models":
                project.audit(ANSWERS)
                ids = project.queue(audit=True).id.astype(int)
                pd.DataFrame({"id": ids, "label": truth[ids]}).to_csv(folder / "a.csv", index=False)
                project.decide_from(folder / "a.csv", adjudicator="simulated", blind=True)


CASES: dict[str, tuple[str, str, dict[str, object]]] = {
    "ranking": ("models", "queue", {"limit": 20}),
    "ranking, with decisions": ("audited", "queue", {"limit": 20}),
    "stats": ("models", "stats", {}),
    "stats, annotators": ("annotators", "stats", {}),
    "stats, with an audit": ("audited", "stats", {}),
    "stats, ordinal with an audit": ("scale", "stats", {}),
    "stats --cluster": ("models", "stats", {"cluster": "thread"}),
    "stats --cluster, annotators": ("annotators", "stats", {"cluster": "thread"}),
}


def work_alone(path: Path, command: str, options: dict[str, object]) -> float:
    with hsadjudicate.open(path) as project:
        start = time.process_time()
        getattr(project, command)(**options)
        return time.process_time() - start


def costs(labels: int, posts: int, runs: int) -> Iterator[np.ndarray]:
    """For each case: the command's seconds and megabytes, and the seconds of its work alone."""
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        fresh.submit(build, Path(name), labels, posts).result()
        for project, command, options in CASES.values():
            path, found = Path(name, f"{project}.db"), []
            flags = [f"--{key}={value}" for key, value in {"db": path, **options}.items()]
            for _ in range(runs):
                _, seconds, megabytes = measure(Path(name), "hsadjudicate", command, *flags)
                alone = fresh.submit(work_alone, path, command, options).result()
                found.append([seconds, megabytes, alone])
            yield np.median(found, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    short, long = (np.array([*costs(n, options.posts, options.runs)]) for n in (SHORT, LONG))
    rows = [
        [case, a[0], b[0], b[0] / a[0], a[2], b[2], b[2] / a[2], round(b[1])]
        for case, a, b in zip(CASES, short, long, strict=True)
    ]
    times = [f"{SHORT} labels, s", f"{LONG} labels, s", "times"]
    print(tabulate(rows, ["", *times, "alone, s", "alone, s", "times", "MB"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
