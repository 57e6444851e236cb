import openpyxl
import pytest

import hsadjudicate
from tests.questions import make_posts, make_study
from tests.sample import DB, write_csv
from tests.sheets import AWKWARD, fill, hand_out, make_awkward, rows_of, votes


def drop_downs(path):
    """By their columns' names, each with the choices that it offers."""
    book = openpyxl.load_workbook(path)
    sheet, found = book.worksheets[0], {}
    for each in sheet.data_validations.dataValidation:
        (cells,) = each.sqref.ranges
        assert (cells.min_row, cells.max_row) == (2, sheet.max_row)
        place, _, span = each.formula1.partition("!")
        listed = [cell.value for (cell,) in book[place][span.replace("$", "")]] if span else None
        found[sheet.cell(1, cells.min_col).value] = each, listed or place.strip('"').split(",")
    return found


def test_a_sheet_asks_every_question_and_shows_no_vote():
    make_study().close()
    path = hand_out("ana", [3, 1], show=["split"])
    header, *rows = rows_of(path)
    assert header == ["id", "text", "split", "label", "kind", "target", "who", "comment", "sheet"]
    assert [row[:-1] for row in rows] == [
        [f"p{n}", f"text number {n}", "all", "", "", "", "", ""] for n in (3, 1)
    ]
    sheet = openpyxl.load_workbook(path).worksheets[0]
    assert sheet.freeze_panes == "A2" and sheet["B2"].alignment.wrap_text
    assert sheet.auto_filter.ref == "A1:I3"
    (label, labels), _, (target, targets), (who, _) = drop_downs(path).values()
    assert (labels, targets) == (["NOT", "HATE"], ["race", "women", "faith", "none"])
    assert label.showErrorMessage and not target.showErrorMessage
    assert who.showInputMessage and who.prompt.startswith("Only if target is race.")


@pytest.mark.parametrize(
    "labels", [["yes, clearly", 'a "no"', "=odd"], [f"a rather long label {n}" for n in range(30)]]
)
def test_a_drop_down_offers_any_labels(labels):
    make_posts(2, labels).close()
    assert drop_downs(hand_out("ana", [0, 1]))["label"][1] == labels


def test_the_second_sheet_has_each_questions_guidelines(run, tmp_path):
    make_study().close()
    (tmp_path / "rules.md").write_text("# Targets\n\n- Ask who is meant.\n")
    run("guidelines", "--question", "target", "rules.md", "--define", "race=By descent.")
    guide = openpyxl.load_workbook(hand_out("ana", [0], "pilot")).worksheets[1]
    lines = list(guide.iter_rows(values_only=True))
    assert lines[0] == (None, "For ana, round pilot")
    at = lines.index(("race", "By descent."))
    assert lines[at - 1][0] == "target"
    assert [right for _, right in lines[at + 5 : at + 8]] == [
        "Targets",
        None,
        "- Ask who is meant.",
    ]


def test_posts_and_ids_stay_text():
    make_awkward()
    path = hand_out("ana", range(len(AWKWARD)))
    cells = list(openpyxl.load_workbook(path).worksheets[0].iter_rows(min_row=2, max_col=2))
    assert {(cell.data_type, cell.number_format) for row in cells for cell in row} == {("s", "@")}
    texts = {post_id.value: text.value for post_id, text in cells}
    assert list(texts) == list(AWKWARD)
    assert (texts["1234567890123456789"], texts["1e5"]) == ("=1+1", "0042")
    assert len(texts["long"].encode("utf-16-le")) <= 2 * 32_767 and "cut here" in texts["long"]


def test_columns_of_one_name_are_told_apart(run):
    with hsadjudicate.create(DB) as project:
        project.import_files(write_csv("p.csv", ["id", "text", "Comment"], [["a", "hi", "HATE"]]))
        project.add_question("text", ["short", "long"])
    path = hand_out("ana", [0], show=["Comment"])
    assert rows_of(path)[0][2:5] == ["Comment (shown)", "label", "text (answer)"]
    run("import", fill(path, **{"text (answer)": ["short"]}))
    assert votes("reason") == [("ana", "a", "short", None)]
