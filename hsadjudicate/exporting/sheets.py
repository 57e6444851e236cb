"""Hands out an annotator's sheet."""

from collections.abc import Sequence
from pathlib import Path

from hsadjudicate.formats.layouts.sheet import COMMENT, ID, MARK, TEXT, RowMark
from hsadjudicate.formats.sheet_workbook import AskedColumn, write_workbook
from hsadjudicate.formats.table import column_key
from hsadjudicate.store.columns import columns_of
from hsadjudicate.store.database import Store
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.posts import get_posts
from hsadjudicate.store.questions import list_questions
from hsadjudicate.store.sheets import add_sheet, list_sheets


def write_sheet(
    store: Store,
    path: Path,
    rater: int,
    round_id: int,
    posts: Sequence[int],
    show: Sequence[str] = (),
) -> str:
    """Write the workbook, record the sheet and give its key. Call it while writing.

    `show` names columns of the posts, or `split`.
    """
    taken = {ID, TEXT, COMMENT, MARK}
    asked = {
        _free(x.name, "answer", taken): AskedColumn(x, load_wording(store.on(x.id)).markdown)
        for x in list_questions(store)
    }
    header = [ID, TEXT, *(_free(name, "shown", taken) for name in show), *asked, COMMENT, MARK]
    questions = {name: asked[name].question.id if name in asked else None for name in header}
    found, columns, rows = get_posts(store, posts), columns_of(store, posts), []
    key = add_sheet(store, rater, round_id, questions, sorted(found.values()))
    for post in (found[number] for number in posts):
        values = {"split": post.split, **columns[post.number]}
        shown, blanks = [values.get(name, "") for name in show], [""] * (len(asked) + 1)
        rows.append([post.id, post.text, *shown, *blanks, str(RowMark(key, post.number))])
    sheet = list_sheets(store)[key]
    title = f"For {sheet.name}" + (f", round {sheet.round.name}" if sheet.round.name else "")
    write_workbook(path, title, header, rows, asked)
    return key


def _free(name: str, use: str, taken: set[str]) -> str:
    """A header that no other column has, such as `comment (shown)`. It is then `taken`."""
    while column_key(name) in taken:
        name = f"{name} ({use})"
    taken.add(column_key(name))
    return name
