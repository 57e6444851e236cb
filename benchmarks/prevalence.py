"""Bias, coverage and width of `prevalence` on the Davidson noise set, beside a simple sample's.

python -m benchmarks.prevalence path/to/labeled_data.csv

The targets, at 400 answers: bias under 0.002, coverage of 93% to 97%, and a narrower interval than
Wilson's on a simple random sample of the same size.
"""

import argparse
from pathlib import Path

import numpy as np
from statsmodels.stats.proportion import proportion_confint
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from benchmarks.davidson import LABELS, MODELS, noise_set
from hsadjudicate.agreement.audit import AuditAnswers, Sample
from hsadjudicate.agreement.counts import Counts, Patterns
from hsadjudicate.agreement.strata import Draw, draw
from hsadjudicate.records import Rater, Role

SIZES = (400, 150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="labeled_data.csv of Davidson et al. (2017)")
    parser.add_argument("--draws", type=int, default=2000)
    options = parser.parse_args()
    with threadpool_limits(1):
        noise = noise_set(options.corpus)
    distinct, pattern, weight = np.unique(
        noise.votes, axis=0, return_inverse=True, return_counts=True
    )
    patterns, totals = Patterns.from_matrix(distinct), np.bincount(noise.truth)
    raters = (Rater("reference", Role.REFERENCE), *(Rater(name, Role.MODEL) for name in MODELS))
    counts = Counts.of_votes(LABELS, raters, patterns, weight)

    def shares(audit: Draw, size: int) -> list[tuple[float, float, float]]:
        posts, sizes = audit.order[:size], np.bincount(audit.stratum)
        stratum, rows = audit.stratum[posts], pattern[posts]
        answers, votes = noise.truth[posts].astype(np.int8), patterns.take(rows)
        every = np.ones(size, dtype=bool)
        sample = Sample(sizes, stratum, answers, votes, counts.reference_vote[rows], every, 0)
        found = AuditAnswers(sample, counts).prevalence()
        return [(share.value, share.low, share.high) for share in found.values()]

    audits = (draw(patterns, pattern, 0, len(LABELS), seed) for seed in range(options.draws))
    found = np.array([[shares(audit, size) for size in SIZES] for audit in audits])
    true, rng = totals / totals.sum(), np.random.default_rng(0)
    for size, (value, low, high) in zip(SIZES, found.transpose(1, 3, 0, 2), strict=True):
        simple = rng.multivariate_hypergeometric(totals, size, options.draws)
        bounds = proportion_confint(simple, size, method="wilson")
        columns = {
            f"{size} answers": LABELS,
            "true": true,
            "bias": value.mean(axis=0) - true,
            "coverage": ((low <= true) & (true <= high)).mean(axis=0),
            "width": (high - low).mean(axis=0),
            "over a simple sample's": (high - low).mean(axis=0)
            / np.diff(bounds, axis=0)[0].mean(0),
        }
        print(tabulate(columns, headers="keys", floatfmt=".4f"), end="\n\n")


if __name__ == "__main__":
    main()
