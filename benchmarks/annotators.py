"""A crowd's figures: their time on MD-Agreement, planted spammers, and the intervals' coverage.

python -m benchmarks.annotators path/to/lewidi2023 path/to/hasoc2019

The target is that `stats` and `raters quality` on MD-Agreement each take at most 3 times as long
as `stats` on HASOC with its three precomputed models. The commands take turns.

Spammers replace 60 of the ranked workers, in five draws. Coverage is over ten simulated populations
of 20 to 500 posts and 2 to 9 labels, with 1,000 samples of each.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import hsadjudicate
from benchmarks.import_export import measure
from hsadjudicate.agreement.counts import Counts, Patterns
from hsadjudicate.agreement.live import LiveCounts
from hsadjudicate.agreement.quality import measure_quality
from hsadjudicate.agreement.statistic import Statistic
from hsadjudicate.records import Rater, Role
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.scope import Scope

SPAMMERS = 60
COMMANDS = {
    "HASOC: stats": "stats --db hasoc.db",
    "stats": "stats --db crowd.db",
    "raters quality": "raters quality --db crowd.db",
    "stats --json": "stats --json --db crowd.db",
}


@dataclass(frozen=True)
class Population:
    """A rater knows a post's label, or else guesses by the shares, or if `near` is one step off."""

    shares: tuple[float, ...]
    knows: float
    raters: int
    posts: int
    near: bool = False

    def patterns(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pattern of votes, and its exact chance."""
        labels = np.arange(len(self.shares))
        wrong = abs(labels[:, None] - labels) == 1 if self.near else np.array([self.shares])
        wrong = wrong / wrong.sum(axis=1, keepdims=True)
        given = self.knows * np.eye(len(labels)) + (1 - self.knows) * wrong
        votes = np.array(list(product(labels, repeat=self.raters)))
        return votes, np.array(self.shares) @ given[:, votes].prod(axis=2)


FIVE = (0.4, 0.3, 0.15, 0.1, 0.05)
POPULATIONS = (
    Population((0.7, 0.3), 0.65, raters=5, posts=20),
    Population((0.7, 0.3), 0.65, raters=5, posts=200),
    Population((0.83, 0.11, 0.06), 0.8, raters=5, posts=100),
    Population(FIVE, 0.5, raters=3, posts=50),
    Population(FIVE, 0.8, raters=3, posts=500),
    Population(FIVE, 0.7, raters=3, posts=50, near=True),
    Population(FIVE, 0.7, raters=3, posts=300, near=True),
    Population((1 / 9,) * 9, 0.6, raters=3, posts=100, near=True),
    Population((1 / 9,) * 9, 0.6, raters=3, posts=30, near=True),
    Population(FIVE, 0.95, raters=3, posts=40),
)


def build(folder: Path, lewidi: Path, hasoc: Path) -> None:
    with hsadjudicate.create(folder / "crowd.db", ["0", "1"]) as project:
        project.import_files(sorted(lewidi.glob("MD-Agreement_*.json")))
    with hsadjudicate.create(folder / "hasoc.db") as project:
        project.fetch("hasoc2019", from_=hasoc)


def timings(folder: Path, rounds: int) -> list[list[object]]:
    costs = [
        [measure(folder, "hsadjudicate", *command.split()) for command in COMMANDS.values()]
        for _ in range(rounds)
    ]
    seconds, cpu_seconds, _ = np.median(costs, axis=0).T
    return list(map(list, zip(COMMANDS, seconds, cpu_seconds, seconds / seconds[0], strict=True)))


def spammers_found(counts: Counts, kind: str, seed: int) -> int:
    """Of the ranked annotators whose votes are replaced, how many are then among the lowest."""
    rng, votes = np.random.default_rng(seed), counts.patterns
    ranked = sorted(each.name for each in measure_quality(counts) if not each.has_too_few_votes)
    planted = set(rng.choice(ranked, SPAMMERS, replace=False))
    votes = votes.take(np.repeat(np.arange(votes.size), counts.weight))
    is_spam = np.array([rater.name in planted for rater in counts.raters])[votes.rater]
    spam = rng.integers(2, size=len(is_spam)) if kind == "random" else 0
    votes = replace(votes, label=np.where(is_spam, spam, votes.label).astype(np.int8))
    spoilt = Counts.of_votes(counts.labels, counts.raters, votes, np.ones(votes.size, dtype=int))
    return sum(each.name in planted for each in measure_quality(spoilt)[:SPAMMERS])


def _figures(counts: Counts) -> dict[str, Statistic]:
    view = LiveCounts(counts, max_pairs=1, max_people=0).original(intervals=True)
    return {
        "quality": next(each.kappa for each in measure_quality(counts) if each.name == "0"),
        "ordinal alpha": view.overall.figures["alpha_ordinal"],
        "weighted kappa": view.pairs["0", "1"].figures["weighted"],
    }


def coverage(population: Population, samples: int) -> dict[str, object]:
    votes, chances = population.patterns()
    labels = tuple(map(str, range(len(population.shares))))
    people = tuple(Rater(str(number), Role.HUMAN) for number in range(population.raters))

    def figures(weight: np.ndarray) -> dict[str, Statistic]:
        patterns = Patterns.from_matrix(votes[weight > 0])
        counts = Counts.of_votes(labels, people, patterns, weight[weight > 0])
        return _figures(replace(counts, ordinal=True))

    true = figures((chances * 1e9).astype(int))
    covered = dict.fromkeys(true, 0.0)
    for weight in np.random.default_rng(0).multinomial(population.posts, chances, samples):
        for name, found in figures(weight).items():
            holds = found.value is not None and found.low <= true[name].value <= found.high
            covered[name] += holds / samples
    return {"labels": len(labels), "posts": population.posts, "near": population.near, **covered}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lewidi", type=Path)
    parser.add_argument("hasoc", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--samples", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build(folder, options.lewidi, options.hasoc)
        header = [f"median of {options.rounds}", "s", "CPU s", "times the peer"]
        print(tabulate(timings(folder, options.rounds), header, floatfmt=".2f"))
        with hsadjudicate.open(folder / "crowd.db") as project:
            counts = Scope().counts(load_state(project.store))
    with threadpool_limits(1):
        for kind in ("random", "always 0"):
            found = [spammers_found(counts, kind, seed) for seed in range(5)]
            print(f"Of {SPAMMERS} spammers ({kind}), among the lowest {SPAMMERS}: {found}")
        rows = [coverage(population, options.samples) for population in POPULATIONS]
    print(tabulate(rows, headers="keys", floatfmt=".1%"))


if __name__ == "__main__":
    main()
