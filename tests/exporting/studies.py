"""A study in two rounds, for the tests of what leaves a project."""

import json
from pathlib import Path
from unittest.mock import patch

from hsadjudicate.store.raters import add_person
from hsadjudicate.store.rounds import add_round, vote_rows, write_votes
from hsadjudicate.store.vote_columns import note_vote_columns, set_rater_columns
from tests.questions import make_posts, vote
from tests.sample import DB
from tests.store.test_vote_log import cast


def _assign(project, round, **posts):
    store = project.store
    with store.writing():
        for name, numbers in posts.items():
            rows = [(add_person(store, name), add_round(store, round), post) for post in numbers]
            store.execute_many("INSERT INTO assignments VALUES (?, ?, ?)", rows)


def make_rounds(db=DB):
    """On p0, ana goes from HATE to NOT and ben the other way. Only idris never votes."""
    project = make_posts(3, ["NOT", "HATE"], db)
    project.add_question("target", ["race", "women"], multi=True, if_="label=HATE")
    project.add_question("who", ["one", "group"], if_="target=race")
    Path("rules.md").write_text("Old rule, by Idris.\nAs in: text number 1", "utf-8")
    project.guidelines("rules.md", define={"HATE": "Any insult"})
    _assign(project, "pilot", ana=[0, 1], ben=[0, 1])
    for name, post, answer, question in [
        ("ana", 0, "HATE", "label"),
        ("ana", 0, "race;women", "target"),
        ("ana", 0, "one", "who"),
        ("ben", 0, "NOT", "label"),
        ("ben", 0, "women", "target"),
        ("ana", 1, "NOT", "label"),
        ("ben", 1, "NOT", "label"),
    ]:
        cast(project, name, post, answer, "pilot", question, comment="commentmark")
    Path("rules.md").write_text("New rule.", "utf-8")
    project.guidelines("rules.md", define={"HATE": "An attack on a group"})
    _assign(project, "main", ana=[0], ben=[0], cy=[2], idris=[0, 2])
    cast(project, "ana", 0, "NOT", "main")
    cast(project, "ben", 0, "HATE", "main")
    cast(project, "ben", 0, "race", "main", "target")
    cast(project, "cy", 2, "HATE", "main")
    vote(project, "label", bert=["NOT"])
    return project


def report_of(project, **keywords):
    """Its text, without the plots, which take a second to draw."""
    with patch("hsadjudicate.exporting.reports.draw", return_value={}):
        project.report("report.md", **keywords)
    return Path("report.md").read_text("utf-8").replace("\\", "")


def describe(project, column, **values):
    for name, value in values.items():
        set_rater_columns(project.store, add_person(project.store, name), {column: value})


def add_vote_column(project, column, **values):
    """Each of a rater's votes on the first question gets their value."""
    store = project.store
    with store.writing():
        cells = {add_person(store, name): json.dumps({column: x}) for name, x in values.items()}
        rows = vote_rows(store, range(3))
        write_votes(store, [row._replace(extra=cells.get(row.rater)) for row in rows])
        note_vote_columns(store, [column])
