"""Time of `stats` on a million posts, beside another checkout's in interleaved runs.

git worktree add ../second-release 674a699
python -m benchmarks.stats_releases ../second-release

The target is at most 1.2 times its time. The other checkout writes the projects.
"""

import argparse
import csv
import os
import shutil
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from tabulate import tabulate

from benchmarks.import_export import LABELS, RATERS, Cost, measure
from benchmarks.stats import adjudicate, write_votes

HERE = Path(__file__).parents[1]


def write_crowd(path: Path, posts: int) -> None:
    """Three of 500 workers vote on each post, and a fourth on one post in ten."""
    rng = np.random.default_rng(0)
    truth = rng.choice(len(LABELS), (posts, 1), p=[0.7, 0.2, 0.1])
    votes = np.where(rng.random((posts, 4)) < 0.7, truth, rng.integers(3, size=(posts, 4)))
    workers = rng.integers(1, 125, (posts, 4)).cumsum(axis=1) + rng.integers(500, size=(posts, 1))
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "text", "worker", "vote"])
        for post, cast in enumerate(np.stack([workers % 500, votes], axis=2).tolist()):
            rows = [[post, f"post {post}", f"w{worker}", LABELS[vote]] for worker, vote in cast]
            table.writerows(rows[: 3 + (post % 10 == 0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--posts", type=int, default=1_000_000)
    arguments, lines = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(checkout: Path, *words: str) -> Cost:
            os.environ["PYTHONPATH"] = str(checkout.resolve())
            return measure(folder, "hsadjudicate", *words)

        def compare(case: str, *options: str, db: str = "hsadjudicate.db") -> None:
            # This checkout may migrate what it opens, so it gets a copy.
            run(arguments.other, "backup", "own.db", f"--db={db}")
            run(HERE, "raters", "list", "--db=own.db")
            each = [(arguments.other, f"--db={db}"), (HERE, "--db=own.db")]
            runs = [
                [run(checkout, "stats", project, *options).seconds for checkout, project in each]
                for _ in range(5)
            ]
            for copy in folder.glob("own.*"):
                copy.unlink() if copy.is_file() else shutil.rmtree(copy)
            other, own = map(median, zip(*runs, strict=True))
            lines.append([case, other, own, own / other])

        write_votes(folder / "votes.csv", arguments.posts)
        run(arguments.other, "import", "votes.csv", *RATERS)
        compare("A reference, an annotator and two models")
        compare("With --json", "--json")
        compare("With --by, 20 groups", "--by=target")
        run(arguments.other, "raters", "list")  # `adjudicate` uses the checkout that ran last.
        adjudicate(folder)
        compare("With 2,000 audit answers")
        (folder / "some.csv").write_text("\n".join(["id", *map(str, range(1000))]))
        run(arguments.other, "decide", "--from=some.csv", "--exclude", "--as=a")
        compare("And with 1,000 excluded posts")
        write_crowd(folder / "crowd.csv", arguments.posts)
        crowd = ("--rater-column=worker", "--label-column=vote")
        run(arguments.other, "import", "crowd.csv", "--db=crowd.db", *crowd)
        compare("A crowd of 500", db="crowd.db")
    print(tabulate(lines, ["median of 5", "other, s", "this, s", "ratio"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
