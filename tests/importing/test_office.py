"""Sheets on a round trip through LibreOffice."""

import csv
import subprocess
from pathlib import Path

import openpyxl
import pytest

import hsadjudicate
from tests.sample import DB, sql
from tests.sheets import AWKWARD, fill, hand_out, make_awkward, votes

pytestmark = pytest.mark.real_office

LABELS = ["NOT", "HATE", "OFFN", None, "HATE", "NOT", "OFFN", "HATE", "NOT"]
COMMAS, SEMICOLONS = (f"csv:Text - txt - csv (StarCalc):{sign},34,76" for sign in (44, 59))


@pytest.fixture(scope="module")
def save_as(tmp_path_factory):
    profile = tmp_path_factory.mktemp("office").as_uri()

    def save_as(path, kind):
        """Into a new folder, named for the format."""
        folder = Path(f"from-{path.suffix[1:]}-to-{kind.partition(':')[0]}")
        command = ["soffice", f"-env:UserInstallation={profile}", "--headless", "--convert-to"]
        subprocess.run([*command, kind, "--outdir", folder, path], check=True, timeout=180)
        (saved,) = folder.iterdir()
        return saved

    return save_as


@pytest.fixture
def sheet():
    make_awkward()
    with hsadjudicate.open(DB) as project:
        project.add_question("target", ["1", "old, poor"], multi=True, if_="label=HATE")
    path = hand_out("ana", range(len(AWKWARD)), "pilot")
    return fill(path, label=LABELS, target=[None, "1; old, poor"], comment=["naïve,\nbut fine"])


def check_import(run, path, word="naïve"):
    posts = sql("SELECT * FROM posts")
    result = run("import", path.rename(path.with_stem("returned")).parent)
    expected = [("ana", its, label) for its, label in zip(AWKWARD, LABELS, strict=True) if label]
    assert votes() == sorted([*expected, ("ana", "1234567890123456788", "1;old, poor")])
    assert {vote[3:] for vote in votes("rounds.name", "reason")} == {
        ("pilot", None),
        ("pilot", f"{word},\nbut fine"),
    }
    assert sql("SELECT * FROM posts") == posts
    return result


def test_saved_as_a_workbook_it_keeps_its_lists_and_shows_whole_posts(run, sheet, save_as):
    saved = save_as(sheet, "xlsx")
    posts = openpyxl.load_workbook(saved).worksheets[0]
    assert len(posts.data_validations.dataValidation) == 2
    one_line, two_lines = (posts.row_dimensions[row].height for row in (3, 5))
    assert two_lines > 1.5 * one_line
    assert not check_import(run, saved).stderr


@pytest.mark.parametrize(("kind", "separator"), [(COMMAS, ","), (SEMICOLONS, ";")])
def test_saved_as_csv_its_ids_and_posts_are_whole(run, sheet, save_as, kind, separator):
    saved = save_as(sheet, kind)
    with saved.open(encoding="utf-8", newline="") as file:
        texts = {row["id"]: row["text"] for row in csv.DictReader(file, delimiter=separator)}
    assert list(texts) == list(AWKWARD)
    assert (texts["1234567890123456789"], texts["1e5"]) == ("=1+1", "0042")
    assert not check_import(run, saved).stderr


def test_saved_as_csv_with_no_choices_it_is_read(run, sheet, save_as):
    warnings = check_import(run, save_as(sheet, "csv"), "na\ufffdve").stderr
    assert "not UTF-8" in warnings and "a text differs" not in warnings


def test_a_csv_that_was_opened_and_saved_again_is_read(run, sheet, save_as):
    check_import(run, save_as(save_as(sheet, "csv"), "xlsx"))


@pytest.mark.parametrize(("kind", "cause"), [("ods", "OpenDocument"), ("xls", "old .xls")])
def test_other_formats_are_named(run, sheet, save_as, kind, cause):
    saved = save_as(sheet, kind)
    for given in (saved, saved.parent):
        assert cause in run("import", given, code=2).stderr
