"""What an import left in the project."""

import json
import sqlite3
from contextlib import closing


def query(sql, db="hsadjudicate.db"):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql).fetchall()


def dump():
    with closing(sqlite3.connect("hsadjudicate.db")) as connection:
        return list(connection.iterdump())


def votes():
    return sorted(query("SELECT id, rater, label FROM named_votes"))


def raters(db="hsadjudicate.db"):
    return dict(query("SELECT name, role FROM raters JOIN roles ON rater = id", db))


def texts():
    return [text for (text,) in query("SELECT text FROM posts ORDER BY number")]


def labels_on(post_id):
    rows = query(f"SELECT label FROM named_votes WHERE id = '{post_id}' ORDER BY rater")
    return [label for (label,) in rows]


def _overall(run):
    return json.loads(run("stats", "--json").stdout)["original"]


def fleiss(run):
    return round(_overall(run)["fleiss"]["value"], 4)


def alpha(run):
    return round(_overall(run)["alpha"]["value"], 4)
