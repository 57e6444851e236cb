"""Writing input files for the model commands, and reading what they stored."""

import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path


def write_posts(name, posts, split=None, first_id=0):
    """A table of (text, label) pairs. With no label in any of them it has no label column."""
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        rows = [
            {"id": number, "text": text, "label": label, "split": split or "all"}
            for number, (text, label) in enumerate(posts, first_id)
        ]
        columns = ["split", "id", "text", *["label"] * any(label for _, label in posts)]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return name


def query(sql, *parameters, db="hsadjudicate.db"):
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


def votes(rater, db="hsadjudicate.db"):
    """(split, id) to (label, probabilities)."""
    rows = query(
        "SELECT split, id, label, probabilities FROM named_votes WHERE rater = ?", rater, db=db
    )
    return {(split, id_): (label, json.loads(shares)) for split, id_, label, shares in rows}


def provenance(rater, db="hsadjudicate.db"):
    return json.loads(
        query(
            "SELECT provenance FROM raters JOIN roles ON rater = id WHERE name = ?", rater, db=db
        )[0][0]
    )
