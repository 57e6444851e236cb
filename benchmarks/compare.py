"""Time and memory of `compare A B`, beside pandas and scikit-learn, and its rate of false alarms.

python -m benchmarks.compare
python -m benchmarks.compare --shuffle path/to/hasoc2019

The posts are made up, with about 20 words each from a Zipf vocabulary of two million, mentions,
links, emoji, two columns and two models with probabilities. One in ten is a retweet. Each model
errs more on one rare word, which must be listed with the right counts, and one on a column's value.
The peer reads the same table, and tests each word for each kind of error with CountVectorizer and
chi2. The target is 30 s and 1 GB at a million posts.

--shuffle deals HASOC's votes out anew among the posts of each true label. The target is that at
most 5% of runs list anything.
"""

import argparse
import csv
import json
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from tabulate import tabulate

from benchmarks.import_export import LABELS, measure

SCRIPTS = {
    "latin": ("etaoinshrdlcumwfgypbvk", 3, " "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x5A00))), 1, ""),
}
"""The letters, the length of the commonest words, and what parts words."""
MODELS = ("a", "b")
PLANTED = {"latin": (700, 3000), "chinese": (300, 700)}
"""For each model: the rank of the word on which it says HATE. Fewer Chinese posts are tested."""
WORDS, AT_ONCE = 2_000_000, 10_000
PEER = """
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
posts = pd.read_csv("posts.csv", usecols=["text", "expert", "a", "b"])
table = CountVectorizer(binary=True, min_df=5, {}).fit_transform(posts["text"])
for truth, rows in posts.groupby("expert").indices.items():
    for model in "ab":
        said = posts[model].iloc[rows]
        for label in set(said) - {{truth}}:
            chi2(table[rows], said == label)
"""


def word(rank: int, script: str) -> str:
    letters, shortest, _ = SCRIPTS[script]
    number = (rank + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128
    size = shortest + len(str(rank)) * shortest // 3 + (rank in PLANTED[script])
    return "".join(letters[number // len(letters) ** n % len(letters)] for n in range(size))


def write_posts(folder: Path, posts: int, script: str) -> dict[str, list[int]]:
    """Gives each model's planted pattern: its posts and errors."""
    rng, gap, counts = np.random.default_rng(0), SCRIPTS[script][2], Counter()
    shares = np.cumsum(1 / np.arange(3, WORDS + 3) ** 1.1)
    with (folder / "posts.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        scores = [f"{model}_p_{label}" for model in MODELS for label in LABELS]
        table.writerow(["id", "text", "source", "author", "expert", *MODELS, *scores])
        for start in range(0, posts, AT_ONCE):
            ranks = np.searchsorted(shares, rng.random((AT_ONCE, 35)) * shares[-1]).tolist()
            words = {rank: word(rank, script) for rank in {rank for row in ranks for rank in row}}
            guesses = rng.choice(3, (AT_ONCE, 3), p=[0.7, 0.2, 0.1]).tolist()
            chances, sizes = rng.random((AT_ONCE, 5)).tolist(), rng.integers(5, 36, AT_ONCE)
            for n in range(min(AT_ONCE, posts - start)):
                own = n - 1 if n % 10 == 9 else n
                used, truth, chance = ranks[own][: sizes[own]], guesses[own][0], chances[own]
                text = gap.join(words[rank] for rank in used).capitalize()
                text = f"{'RT ' if own < n else ''}@user{ranks[n][0]} {text}."
                text += f" https://t.co/{start + n:x}" if chance[2] < 0.4 else ""
                text += " 😂 &amp; it’s #so" if chance[3] < 0.25 else ""
                votes, scores = [], []
                for place, (model, rank) in enumerate(zip(MODELS, PLANTED[script], strict=True)):
                    said = truth if chance[place] < 0.7 else guesses[own][place + 1]
                    if truth == 0 and rank in used:
                        said = 1 if chance[4] < 0.6 else said
                        counts.update({(model, "posts"): 1, (model, "errors"): int(said == 1)})
                    if truth == 1 and model == "b" and ranks[n][1] % 20 == 7 and chance[4] < 0.5:
                        said = 0
                    rest = round(0.01 + chance[place] / 4, 3)
                    votes.append(LABELS[said])
                    scores += [round(1 - 2 * rest, 3) if x == said else rest for x in range(3)]
                columns = [f"site {ranks[n][1] % 20}", f"author {ranks[n][2] * 7 + n % 7}"]
                table.writerow([start + n, text, *columns, LABELS[truth], *votes, *scores])
    return {model: [counts[model, "posts"], counts[model, "errors"]] for model in MODELS}


def time_compare(folder: Path, posts: int, script: str, with_peer: bool) -> None:
    if not (folder / "planted.json").exists():
        planted = write_posts(folder, posts, script)
        models = [f"--predictions={model}" for model in MODELS]
        measure(folder, "hsadjudicate", "import", "posts.csv", "--reference=expert", *models)
        (folder / "planted.json").write_text(json.dumps(planted))
    costs = {"compare a b": measure(folder, "hsadjudicate", "compare", "a", "b", "--json")}
    found = json.loads((folder / "stdout").read_text(encoding="utf-8"))
    for model, counts in json.loads((folder / "planted.json").read_text()).items():
        wanted = [model, word(PLANTED[script][MODELS.index(model)], script), *counts]
        listed = [[x["model"], x["value"], x["posts"], x["errors"]] for x in found["patterns"]]
        if wanted not in listed:
            raise SystemExit(f"{wanted} is not among {listed}.")
    if with_peer:
        options = "" if SCRIPTS[script][2] else "analyzer='char', ngram_range=(2, 3)"
        costs["pandas and scikit-learn"] = measure(folder, "python", "-c", PEER.format(options))
    own = costs["compare a b"].seconds
    lines = [[name, *cost, cost.seconds / own] for name, cost in costs.items()]
    header = [f"{found['posts']:,} posts", "s", "CPU s", "peak MB", "times compare"]
    print(tabulate(lines, header, floatfmt=("", ".1f", ".1f", ".0f", ".2f")))
    print(f"It listed {len(found['patterns'])} patterns, and {len(MODELS) + 1} were planted.")


def count_false_alarms(folder: Path, corpus: Path, shuffles: int) -> None:
    # A child's peak memory starts at its parent's, so the timed runs do without these.
    import hsadjudicate
    from hsadjudicate.state.error_patterns import find_error_patterns
    from hsadjudicate.state.loading import load_state
    from hsadjudicate.state.post_features import PostFeatures

    measure(folder, "hsadjudicate", "fetch", "hasoc2019", f"--from={corpus.resolve()}", "--db=h.db")
    with hsadjudicate.open(folder / "h.db") as project:
        state, rng, alarms = load_state(project.store), np.random.default_rng(0), 0
        truth, posts = state.truth(), np.arange(len(state))
        models = [state.rater_number(name) for name in ("bert", "toxicbert")]
        # No model's vote goes into them, and reading them is most of a run.
        features = PostFeatures(project.store, state, posts, lambda: False)
        for _ in range(shuffles):
            pattern = state.pattern.copy()
            for label in np.unique(truth):
                pattern[truth == label] = rng.permutation(pattern[truth == label])
            shuffled = replace(state, pattern=pattern)
            with patch("hsadjudicate.state.error_patterns.PostFeatures", return_value=features):
                alarms += bool(find_error_patterns(project.store, shuffled, posts, models))
    print(f"{alarms} of {shuffles:,} shuffles listed anything ({alarms / shuffles:.1%}).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--script", choices=SCRIPTS, default="latin")
    parser.add_argument("--keep", type=Path, help="a folder for the project, reused if it has one")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--shuffle", type=Path, help="the folder with HASOC's two files")
    parser.add_argument("--shuffles", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.shuffle:
            count_false_alarms(Path(scratch), arguments.shuffle, arguments.shuffles)
        else:
            (folder := arguments.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
            time_compare(folder, arguments.posts, arguments.script, not arguments.no_peer)


if __name__ == "__main__":
    main()
