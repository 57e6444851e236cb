"""Time and memory of `split`, beside the import of the same posts.

python -m benchmarks.split path/to/english_dataset.tsv

Each row has a random 19-digit id, a text from the corpus, an author and four raters' labels. One
in ten is a retweet of an earlier one. The target is half the import's time, in under 500 MB.
"""

import argparse
import csv
import random
import tempfile
from pathlib import Path

from tabulate import tabulate

from benchmarks.import_export import LABELS, RATERS, measure

SHARES = ("train=70", "dev=10", "test=20")
RUNS = {"split": (), "split again, --group author": ("--group", "author", "--seed", "1", "--yes")}


def write_table(path: Path, corpus: Path, rows: int) -> None:
    with corpus.open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file, delimiter="\t")]
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "author", "expert", "a", "b", "c"])
        for number in range(rows):
            original = rng.randrange(number) if number % 10 == 9 else number
            text = f"{'' if original == number else 'RT @a: '}{texts[original % len(texts)]}"
            truth = rng.choice(LABELS)
            votes = [truth if rng.random() < 0.7 else rng.choice(LABELS) for _ in range(4)]
            author = f"user{rng.randrange(rows // 3 + 1)}"
            writer.writerow([rng.randrange(10**18, 10**19), f"{text} {original}", author, *votes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a TSV with a text column")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, project = Path(scratch), ("--db", "project.db")
        write_table(folder / "posts.csv", arguments.corpus, arguments.rows)
        imported = measure(folder, "hsadjudicate", "import", "posts.csv", *project, *RATERS)
        costs = {"import": imported}
        for name, options in RUNS.items():
            costs[name] = measure(folder, "hsadjudicate", "split", *SHARES, *options, *project)
            printed = (folder / "stdout").read_text()
            if "No post has a copy" not in printed or "70.0%" not in printed:
                raise SystemExit(f"The splits are not those asked for:\n{printed}")
    lines = [
        [name, *cost, cost.seconds / imported.seconds, cost.cpu_seconds / imported.cpu_seconds]
        for name, cost in costs.items()
    ]
    header = [f"{arguments.rows:,} rows", "s", "CPU s", "peak MB", "time / import", "CPU / import"]
    print(tabulate(lines, header, floatfmt=("", ".1f", ".1f", ".0f", ".2f", ".2f")))


if __name__ == "__main__":
    main()
