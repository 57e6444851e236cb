"""Hands out sheets, and fills them in as annotators do."""

from pathlib import Path

import openpyxl

import hsadjudicate
from hsadjudicate.exporting.sheets import write_sheet
from hsadjudicate.store.raters import add_person
from hsadjudicate.store.rounds import add_round
from tests.sample import DB, sql, write_csv

AWKWARD = {
    "1234567890123456789": "=1+1",
    "1234567890123456788": "+44 20 7946",
    "007": "-minus, with a comma; and a semicolon",
    "7": "@someone said\r\nthis on two lines",
    "1e5": "0042",
    "2024-03-04": "3/4/2024",
    "-5": 'a "quoted" bell \x07, escape \x1b[2J and 😀',
    "long": "wordy 😀 " * 6000,
    "TRUE": "'apostrophe\tand tab",
}
"""Texts by their ids, which a spreadsheet would take for something else."""


def make_awkward():
    with hsadjudicate.create(DB) as project:
        project.import_files(write_csv("posts.csv", ["id", "text"], AWKWARD.items()))


def hand_out(name, posts, round="", show=(), file=None):
    """Assign the posts of these numbers, and give the path of their sheet in out/."""
    path = Path("out", file or f"{name}.xlsx")
    path.parent.mkdir(exist_ok=True)
    with hsadjudicate.open(DB) as project, (store := project.store).writing():
        rater, its = add_person(store, name), add_round(store, round)
        rows = [(rater, its, post) for post in posts]
        store.execute_many("INSERT OR IGNORE INTO assignments VALUES (?, ?, ?)", rows)
        write_sheet(store, path, rater, its, list(posts), show)
    return path


def fill(path, **answers):
    """Type a list of cells down each named column. None leaves a cell empty."""
    book = openpyxl.load_workbook(path)
    sheet = book.worksheets[0]
    header = [cell.value for cell in sheet[1]]
    for name, cells in answers.items():
        for row, cell in enumerate(cells, 2):
            sheet.cell(row, header.index(name) + 1).value = cell
    book.save(path)
    return path


def rows_of(path):
    """The header first."""
    rows = openpyxl.load_workbook(path).worksheets[0].iter_rows(values_only=True)
    return [[cell or "" for cell in row] for row in rows]


def as_csv(path, name, without=(), change=lambda rows: rows):
    """Replace the workbook by a CSV, less some columns. `change` is given the posts' rows."""
    header, *rows = rows_of(path)
    kept = [at for at, column in enumerate(header) if column not in without]
    header, *rows = ([row[at] for at in kept] for row in (header, *rows))
    path.unlink()
    return write_csv(path.with_name(name), header, change(rows))


def votes(*more):
    """Those of every question and round, as (rater, id, label) and any `more` columns."""
    return sorted(
        sql(
            f"""SELECT {", ".join(["raters.name", "posts.id", "label", *more])} FROM all_votes
            JOIN raters ON raters.id = rater JOIN posts ON number = post
            JOIN rounds ON rounds.id = round JOIN questions ON questions.id = question"""
        )
    )
