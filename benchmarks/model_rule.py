"""How many posts `rule model` labels on the Davidson noise set, and how often its bound breaks.

python -m benchmarks.model_rule path/to/labeled_data.csv

The project has the three models' votes and no reference. Each draw is an audit of 400, with the
audit's own strata. The peer takes the lowest threshold at which the answers show few enough errors.
"""

import argparse
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks.davidson import LABELS, MODELS, noise_set
from hsadjudicate.agreement.counts import Patterns
from hsadjudicate.agreement.error_bound import Candidates
from hsadjudicate.agreement.strata import draw

ANSWERS = 400


def plain_threshold(found: Candidates, max_error: float) -> float | None:
    shares = (found.share(found.is_wrong, found.confidence >= x) for x in found.thresholds)
    passing = [
        x
        for x, share in zip(found.thresholds, shares, strict=True)
        if (share.value or 0) <= max_error
    ]
    return passing[-1] if passing else None


def outcome(
    found: Candidates, is_wrong: np.ndarray, threshold: float | None, max_error: float
) -> tuple:
    labelled = ~found.is_decided & (
        found.confidence >= (np.inf if threshold is None else threshold)
    )
    return labelled.mean(), labelled.any() and is_wrong[labelled].mean() > max_error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--draws", type=int, default=1000)
    arguments = parser.parse_args()
    noise = noise_set(arguments.corpus)
    votes, confidence = noise.probabilities.argmax(axis=2), noise.probabilities.max(axis=2)
    is_wrong = votes != noise.truth[:, None]
    best = int(is_wrong.mean(axis=0).argmin())
    shuffled, same = np.random.default_rng(0).permutation(confidence[:, best]), np.ones(len(votes))
    hardest = round(is_wrong[:, best].mean() - 0.001, 3)
    cases = {(name, 0.05): (n, confidence[:, n]) for n, name in enumerate(MODELS)}
    cases[MODELS[best], 0.02] = best, confidence[:, best]
    for max_error in 0.05, hardest:
        cases[f"{MODELS[best]}, confidence shuffled", max_error] = best, shuffled
        cases[f"{MODELS[best]}, no probabilities", max_error] = best, same

    patterns, pattern = np.unique(votes, axis=0, return_inverse=True)
    results = {case: [] for case in cases}
    for seed in range(arguments.draws):
        audit = draw(Patterns.from_matrix(patterns), pattern.ravel(), None, len(LABELS), seed)
        sampled = np.isin(np.arange(len(votes)), audit.order[:ANSWERS])
        weight = np.bincount(audit.stratum) / np.bincount(audit.stratum[sampled])
        for (name, max_error), (model, sure) in cases.items():
            wrong = is_wrong[:, model]
            found = Candidates(sure, audit.stratum, sampled, sampled, wrong & sampled, weight)
            ours = outcome(found, wrong, found.threshold(max_error), max_error)
            peer = outcome(found, wrong, plain_threshold(found, max_error), max_error)
            results[name, max_error].append((*ours, *peer))

    rows = [[*case, *np.mean(drawn, axis=0)] for case, drawn in results.items()]
    three = np.array([results[name, 0.05] for name in MODELS], float)
    chosen = three[three[:, :, 0].argmax(axis=0), np.arange(arguments.draws)]
    rows.append(["whichever labels most", 0.05, *chosen.mean(axis=0)[:2]])
    header = ["model", "E", "labelled", "bound broke", "peer labelled", "peer broke"]
    print(f"{len(votes):,} posts. Errors on all: {is_wrong.mean(axis=0).round(3)}")
    print(tabulate(rows, header, floatfmt=("", ".3f", ".1%", ".1%", ".1%", ".1%")))


if __name__ == "__main__":
    main()
