"""What an import left in the project."""

import json
import sqlite3
from contextlib import closing

import hsadjudicate
from hsadjudicate.store.columns import columns_beside_answers
from hsadjudicate.store.questions import list_questions


def query(sql, db="hsadjudicate.db"):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(sql).fetchall()


def rounds(db="hsadjudicate.db"):
    """Every vote of every round, by its question, post, rater and round."""
    rows = query(
        """SELECT questions.name, posts.id, raters.name, rounds.name, label FROM all_votes
        JOIN questions ON questions.id = question JOIN posts ON number = post
        JOIN raters ON raters.id = rater JOIN rounds ON rounds.id = round""",
        db,
    )
    return {tuple(key): label for *key, label in rows}


def of_annotators(db="hsadjudicate.db"):
    """By column and annotator."""
    found = {}
    sql = "SELECT its.name, raters.name, value FROM rater_columns AS its JOIN raters ON id = rater"
    for column, rater, value in query(sql, db):
        found.setdefault(column, {})[rater] = value
    return found


def of_votes(column, db="hsadjudicate.db"):
    """By post, rater and round. None if it is not listed as a column of the votes."""
    if not query(
        f"SELECT 1 FROM settings WHERE key = 'vote_columns' AND value LIKE '%{column}%'", db
    ):
        return None
    rows = query(
        f"""SELECT posts.id, raters.name, rounds.name, json_extract(vote.extra, '$.{column}')
        FROM all_votes AS vote JOIN posts ON number = post JOIN raters ON raters.id = rater
        JOIN rounds ON rounds.id = round""",
        db,
    )
    return {tuple(key): value for *key, value in rows}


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


def answers(question="label"):
    """By the post's id and the rater, whether or not they apply."""
    rows = query(
        f"""SELECT posts.id, raters.name, label FROM votes JOIN posts ON number = post
        JOIN raters ON raters.id = rater JOIN questions ON questions.id = question
        WHERE questions.name = '{question}' ORDER BY post, raters.name"""
    )
    return {(post, rater): answer for post, rater, answer in rows}


def questions():
    """By name: the labels, the kind and the condition."""
    with hsadjudicate.open("hsadjudicate.db") as project:
        found = list_questions(project.store)
    return {
        x.name: ("any of " if x.scheme.multi else "")
        + ",".join(x.scheme.labels)
        + (f" if {x.condition}" if x.condition else "")
        for x in found
    }


def kept_columns():
    """Those that the screen, and an export of all questions, take for the posts' own."""
    with hsadjudicate.open("hsadjudicate.db") as project:
        return columns_beside_answers(project.store)
