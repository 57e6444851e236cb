"""Invented tables of votes in the shapes that studies keep, each with what it holds."""

import csv
import random
import shlex
from dataclasses import dataclass
from pathlib import Path

from tests.importing.stored import query

WORDS = ["tram", "soup", "shed", "river", "Blork", "bike", "early", "odd", "lunch", "street"]


@dataclass
class Study:
    """Posts with a true label, on which any number of raters are mostly right."""

    labels: tuple = ("0", "1")
    size: int = 60
    seed: int = 0

    def __post_init__(self):
        self.rng = random.Random(self.seed)
        self.truth = [self.labels[n % len(self.labels)] for n in range(self.size)]
        self.rng.shuffle(self.truth)
        self.ids = [str(1000 + 7 * n) for n in range(self.size)]
        self.texts = [" ".join([*self.rng.choices(WORDS, k=6), f"no. {n}"]) for n in self.ids]

    def votes(self, right=0.8):
        rng = self.rng
        return [x if rng.random() < right else rng.choice(self.labels) for x in self.truth]

    def noise(self, *values):
        return self.rng.choices(values, k=self.size)


def majority(*columns):
    return [max(votes, key=votes.count) for votes in zip(*columns, strict=True)]


def write(columns, name="t.csv"):
    """From a dict of columns, or a list of dicts of rows."""
    if isinstance(columns, list):
        columns = {key: [row[key] for row in columns] for key in columns[0]}
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        rows = [columns, *zip(*columns.values(), strict=True)]
        csv.writer(file).writerows(rows)
    return name


def stored_votes(db="hsadjudicate.db"):
    """By rater: the role, and the labels in the order of the posts."""
    found = {}
    for name, role, label in query(
        """SELECT raters.name, role, label FROM votes JOIN raters ON raters.id = rater
        JOIN roles USING (question, rater) ORDER BY post""",
        db,
    ):
        found.setdefault(name, (role, []))[1].append(label)
    return found


def roles(db="hsadjudicate.db"):
    return {name: role for name, (role, _) in stored_votes(db).items()}


def commands(output):
    """The commands that a message suggests, as their arguments."""
    lines = [line.strip() for line in output.splitlines()]
    return [shlex.split(x)[1:] for x in lines if x.startswith("hsadjudicate import ")]
