"""Small projects written as votes: "NHH_" is NOT, HATE, HATE and no vote."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner

import hsadjudicate
from hsadjudicate.cli.main import main

LABELS = {"N": "NOT", "H": "HATE", "O": "OFFN", "_": ""}
RATERS = ("expert", "m1", "m2", "m3")
DB = Path("hsadjudicate.db")

# By rank the queue is p1, p2, p3, p4. Everyone agrees on p5 and p6.
VOTES = ["NHHH", "HNOH", "OOON", "NNNH", "NNNN", "HHHH"]

HOSTILE = ["[/", "[URL] hi", ":fire:", "\x1b[2J", "\u202eevil", "<script>", "50% & $x_1$", "=1+1"]


def command(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def without_warnings(figures):
    return json.loads(
        json.dumps(figures),
        object_hook=lambda each: {k: v for k, v in each.items() if not k.startswith("warning")},
    )


def write_csv(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return Path(path)


def make_project(votes=VOTES, *, texts=(), splits=(), db=DB, reference=True, options=()):
    """Posts p1, p2, ... voted on by `expert` and three models."""
    rows = [
        [
            splits[number] if splits else "all",
            f"p{number + 1}",
            texts[number] if number < len(texts) else f"text number {number + 1}",
            *(LABELS[vote] for vote in pattern),
        ]
        for number, pattern in enumerate(votes)
    ]
    table = write_csv(Path(db).with_suffix(".csv"), ["split", "id", "text", *RATERS], rows)
    roles = ["--reference" if reference else "--rater", "expert"]
    for model in RATERS[1:]:
        roles += ["--predictions", model]
    command("import", table, "--db", db, *roles, *options)
    return Path(db)


def table(*arguments):
    return list(csv.DictReader(io.StringIO(command(*arguments), newline="")))


def queued(*options):
    return [row["id"] for row in table("queue", *options)]


def exported(column="final", db=DB):
    return {row["id"]: row[column] for row in table("export", "-", "--raw", "--db", db)}


def sql(query, db=DB):
    """Read the file as another program would."""
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(query).fetchall()


def decided(db=DB):
    """The decided label of each post that has one."""
    query = "SELECT id, label FROM outcomes JOIN posts ON number = post WHERE label IS NOT NULL"
    return dict(sql(query, db))


def annotated(db=DB):
    """The votes from `annotate` that count, by question and post."""
    query = """SELECT name, posts.id, label FROM votes JOIN posts ON number = post
        JOIN questions ON questions.id = question WHERE annotated"""
    return {(question, post): label for question, post, label in sql(query, db)}


def order_of(annotator, **keywords):
    """The ids of the posts that they have yet to answer."""
    with hsadjudicate.open(DB) as project:
        work, ids = project.annotate(annotator, **keywords), []
        while not work.is_at_end:
            ids.append(work.post.id)
            work.skip()
        return ids


def logged(db=DB):
    """Every decision ever made, as (id, label, mode)."""
    query = """SELECT id, label, mode FROM events JOIN posts ON number = post
        WHERE kind = 'decision' ORDER BY events.rowid"""
    return sql(query, db)
