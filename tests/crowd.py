"""Projects with annotators, written as votes as in `sample`."""

import numpy as np

from tests.sample import LABELS, command, sql, write_csv

# `d` stands alone on p1 and p2, and nobody else saw p4. On p3, `a` and `d` agree.
FEW = ["NNNH", "H_HO", "ONNO", "___H", "NNNN"]


def make_study(votes=FEW, names="abcd", *options, splits=()):
    """Posts p1, p2, ... A rater named `label` is the reference, and `m` is a model."""
    rows = [
        [splits[n] if splits else "all", f"p{n + 1}", f"text {n + 1}", *map(LABELS.get, row)]
        for n, row in enumerate(votes)
    ]
    table = write_csv("votes.csv", ["split", "id", "text", *names], rows)
    roles = [f"--{'predictions' if x == 'm' else 'rater'}={x}" for x in names if x != "label"]
    return command("import", table, *roles, *options)


def forget_who(*names):
    """Make these raters' votes those of unknown raters."""
    for number, name in enumerate(names, 1):
        named = f"(SELECT id FROM raters WHERE name = '{name}')"
        sql(f"UPDATE roles SET role = 'unknown' WHERE rater = {named}")
        sql(f"UPDATE raters SET name = '(unknown) {number}' WHERE name = '{name}'")


def make_crowd(people=60, posts=400):
    """Five of w0, w1, ... vote on each post. `w0` always says HATE, and `rare` votes twice."""
    rng, rows = np.random.default_rng(0), []
    for post in range(posts):
        truth = rng.choice(["NOT", "HATE"])
        for person in rng.choice(people, 5, replace=False):
            label = truth if rng.random() < 0.9 else "OFFN"
            rows.append([f"p{post}", f"text {post}", f"w{person}", label if person else "HATE"])
    rows += [[f"p{post}", f"text {post}", "rare", "OFFN"] for post in range(2)]
    table = write_csv("crowd.csv", ["id", "text", "who", "vote"], rows)
    command("import", table, "--rater-column=who", "--label-column=vote")
