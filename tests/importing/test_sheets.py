"""Sheets as they come back. tests/importing/test_office.py has LibreOffice save them."""

import csv
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import hsadjudicate
from tests.questions import make_posts
from tests.sample import DB, sql, write_csv
from tests.sheets import AWKWARD, as_csv, fill, hand_out, make_awkward, rows_of, votes

ANAS = [("ana", "p0", "NOT"), ("ana", "p2", "HATE")]


@pytest.fixture
def ana():
    """Her half filled sheet of p0 to p2. Beside it is ben's, untouched, of p1 to p3."""
    make_posts(5).close()
    hand_out("ben", [1, 2, 3])
    return fill(hand_out("ana", [0, 1, 2]), label=["NOT", None, "hate"])


@pytest.fixture
def study():
    with make_posts(5, ["NOT", "HATE"]) as project:
        project.add_question("target", ["race", "old, poor"], multi=True, if_="label=HATE")
    return hand_out("ana", range(4), "pilot")


def refused(run, *arguments):
    before = votes()
    message = run("import", *arguments, code=2).stderr
    assert votes() == before and "Nothing was imported" in message
    return message


def test_a_folder_of_sheets_needs_no_options_and_adds_only_what_is_new(run, ana):
    for lock in ("~$ana.xlsx", ".~lock.ana.xlsx#"):
        Path("out", lock).write_text("locked")
    posts, first = sql("SELECT * FROM posts"), run("import", "out")
    assert votes() == ANAS and not first.stderr
    assert "Posts done:\n  ben  0  of 3\n  ana  2  of 3\n" in first.stdout
    assert "Nothing was new" in run("import", "out").stdout
    fill(ana, label=["NOT", "OFFN", "HATE"])
    assert "Votes    1 new" in run("import", "out").stdout
    assert sql("SELECT * FROM posts") == posts


def test_a_changed_answer_needs_update(run, ana):
    run("import", "out")
    message = refused(run, fill(ana, label=["OFFN"]))
    assert "ana.xlsx row 2" in message and "OFFN, but NOT" in message and "--update" in message
    run("import", "out", "--update")
    assert votes() == [("ana", "p0", "OFFN"), ANAS[1]]


def test_every_question_is_read_with_its_comment(run, study):
    targets = ["old, poor; race", "None", "n/a", None]
    fill(study, label=["HATE", "HATE", "NOT"], target=targets, comment=["why", "", "", "unsure"])
    assert 'row 5 "unsure"' in run("import", "out").stderr
    assert votes("reason") == [
        ("ana", "p0", "HATE", "why"),
        ("ana", "p0", "race;old, poor", "why"),
        ("ana", "p1", "HATE", None),
        ("ana", "p1", "[]", None),
        ("ana", "p2", "NOT", None),
    ]


def test_options_choose_a_question_and_map_labels(run, study):
    fill(study, label=["bad", "?"], target=["racial"])
    run("import", "out", "--question", "label", "--map", "bad=HATE", "--map", "?=")
    assert votes() == [("ana", "p0", "HATE")]
    run("import", "out", "--map", "racial=race", "--map", "?=")
    assert votes()[1:] == [("ana", "p0", "race")]
    assert "leave out --reference" in refused(run, "out", "--reference", "label")


def test_a_vote_keeps_the_round_and_guidelines_of_its_sheet(run, study):
    run("guidelines", "--define", "HATE=Revised.")
    later = hand_out("ana", range(4), "main", file="z.xlsx")
    run("guidelines", "--define", "HATE=Revised again.")
    run("import", fill(later, label=["HATE"]), fill(study, label=["NOT"]))
    first, second, _ = sql("SELECT key FROM guideline_versions WHERE question = 1 ORDER BY id")
    assert votes("rounds.name", "guidelines") == [
        ("ana", "p0", "HATE", "main", *second),
        ("ana", "p0", "NOT", "pilot", *first),
    ]
    assert "Leave out --round" in refused(run, later, "--round", "pilot")


def test_round_names_a_new_round_for_sheets_that_have_none_and_for_other_tables(run, ana):
    run("import", "out", "--round", "pilot")
    cys = write_csv("cy.csv", ["id", "cy"], [["p0", "NOT"]])
    run("import", cys, "--rater", "cy", "--round", "main")
    assert [vote[-1] for vote in votes("rounds.name")] == ["pilot", "pilot", "main"]


def test_names_that_hold_each_other_are_told_apart(run):
    make_posts(1).close()
    files = {"1": "1-2", "2": "2 (1)", "ann-1": "ann-1", "ann": "ann", "ann maria": "Ann_Maria ok"}
    for name, stem in files.items():
        as_csv(fill(hand_out(name, [0]), label=["NOT"]), f"{stem}.csv", ["sheet"])
    run("import", "out")
    origins = votes("(SELECT name FROM sources WHERE id = all_votes.source)")
    assert {name: file.removesuffix(".csv") for name, _, _, file in origins} == files


def test_renaming_the_rater_or_swapping_questions_names_changes_no_vote(run, study):
    fill(study, label=["HATE"], target=["race"])
    run("raters", "rename", "ana", "anna")
    for old, new in ("label", "x"), ("target", "label"), ("x", "target"):
        run("question", "rename", old, new)
    run("import", as_csv(study, "ana.csv", without=["sheet"]))
    assert votes("questions.name") == [
        ("anna", "p0", "HATE", "target"),
        ("anna", "p0", "race", "label"),
    ]


def test_posts_may_be_split_and_raters_joined_while_the_sheets_are_out(run, ana):
    run("split", "train=60", "test=40")
    run("raters", "merge", "ben", "ana")
    run("import", "out")
    assert votes() == [("ben", *vote[1:]) for vote in ANAS]
    assert {split for (split,) in sql("SELECT split FROM posts")} == {"train", "test"}


def test_no_other_reading_of_a_sheet_is_guessed_or_offered(run, ana):
    blank = as_csv(Path("out/ben.xlsx"), "ben.csv", ["sheet"])
    with hsadjudicate.open(DB) as project:
        project.import_files(blank, confirm=pytest.fail)
    run("import", "out", "--guess")
    assert votes() == ANAS


def test_a_shown_column_is_no_answer_to_a_later_question_of_its_name(run):
    with hsadjudicate.create(DB) as project:
        project.import_files(write_csv("p.csv", ["id", "text", "topic"], [["a", "hi", "sport"]]))
        path = fill(hand_out("ana", [0], show=["topic"]), label=["NOT"])
        project.add_question("topic", ["sport", "news"])
    run("import", path)
    assert votes() == [("ana", "a", "NOT")]


def test_a_sheet_may_be_rearranged_and_renamed(run, ana):
    header, *rows = rows_of(ana)
    rows[0][1] += " oops"
    book = openpyxl.Workbook()
    book.active.append(["Read this first"])
    sheet = book.create_sheet("Mine")
    for row in (["My answers"], [*header[::-1], "mood"], [*rows[2][::-1], "", "hm"], rows[0][::-1]):
        sheet.append(row)
    book.save("final (2).xlsx")
    assert "row 4: a text differs" in run("import", "final (2).xlsx").stderr
    assert votes() == ANAS and sql("SELECT text FROM posts")[0] == ("text number 0",)


def test_a_csv_with_semicolons_a_zip_and_a_frame_are_read(run, ana):
    with Path("mine.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows_of(ana)[:2])
    with zipfile.ZipFile("back.zip", "w") as archive:
        archive.write("mine.csv")
    run("import", "back.zip")
    assert votes() == ANAS[:1]
    with hsadjudicate.open(DB) as project:
        project.import_frame(pd.read_excel(ana))
    assert votes() == ANAS


def test_excels_plain_csv_is_read_although_it_loses_emoji(run):
    rows = [["1", "café 😀"], ["2", "😀"]]
    run("import", write_csv("posts.csv", ["id", "text"], rows))
    path = fill(hand_out("ana", [0, 1]), label=["NOT", "HATE"], comment=["naïve"])
    path = as_csv(path, "ana.csv", ["sheet"])
    path.write_bytes(path.read_text("utf-8").encode("cp1252", "replace"))
    warnings = run("import", path).stderr
    assert "cp1252" in warnings and "a text differs" not in warnings
    assert votes("reason")[0] == ("ana", "1", "NOT", "na\ufffdve")
    run("import", path, "--update", "--encoding", "cp1252")
    assert votes("reason") == [("ana", "1", "NOT", "naïve"), ("ana", "2", "HATE", None)]


def test_a_copied_worksheet_is_read_too(run, ana):
    book = openpyxl.load_workbook(ana)
    book.copy_worksheet(book.worksheets[0])["C3"] = "OFFN"
    book.save(ana)
    run("import", ana)
    assert votes() == sorted([*ANAS, ("ana", "p1", "OFFN")])


def test_every_wrong_label_is_named_by_the_spreadsheets_row(run):
    make_awkward()
    fill(hand_out("ben", [0, 1]), label=["NOT", "NOT;HATE"])
    path = fill(hand_out("ana", range(6)), label=["HATEE", "NOT", "NOT", "NOT", "NOT", "nope"])
    as_csv(path, "ana.csv")
    first, second, third = refused(run, "out").splitlines()
    assert 'ana.csv row 2: label "HATEE"' in first and 'ana.csv row 7: label "nope"' in second
    assert "ben.xlsx row 3" in third and "Keep one" in third


@pytest.mark.parametrize("without", [(), ["sheet"]])
def test_ids_that_a_spreadsheet_damaged_still_find_their_posts(run, without):
    def damaged(rows):
        ids = ["1.23457E+18", "1.23457E+18", "7", "7", "100000"]
        return [[its, *row[1:]] for its, row in zip(ids, rows, strict=True)]

    make_awkward()
    labels = ["NOT", "HATE", "OFFN", "NOT", "HATE"]
    run(
        "import", as_csv(fill(hand_out("ana", range(5)), label=labels), "ana.csv", without, damaged)
    )
    assert votes() == sorted(("ana", *pair) for pair in zip(AWKWARD, labels, strict=False))


def test_an_id_in_two_splits_finds_its_own_post(run):
    rows = [["train", "1", "one"], ["test", "1", "two"], ["dev", "1", "two"]]
    run("import", write_csv("posts.csv", ["split", "id", "text"], rows))
    labels = ["NOT", "HATE", "OFFN"]
    run("import", fill(hand_out("ana", range(3)), label=labels))
    assert [vote[2:] for vote in votes("split")] == [
        ("HATE", "test"),
        ("NOT", "train"),
        ("OFFN", "dev"),
    ]
    bens = as_csv(fill(hand_out("ben", range(3)), label=labels), "ben.csv", ["sheet"])
    assert "row 3: it fits 2 posts" in refused(run, bens)


@pytest.mark.parametrize(("column", "without"), [(0, ()), (4, ()), (1, ["sheet"])])
def test_a_column_that_was_sorted_alone_is_caught(run, ana, column, without):
    def reversed_alone(rows):
        rows[0][column], rows[2][column] = rows[2][column], rows[0][column]
        return rows

    message = refused(run, as_csv(ana, "ana.csv", without, reversed_alone))
    assert "row 2: its cells" in message and "The same goes for row 4." in message


def test_a_broken_csv_is_refused_for_its_own_fault(run, ana):
    path = as_csv(ana, "ana.csv")
    path.write_text(path.read_text() + 'p3,"never closed')
    assert "ana.csv line 5: a cell opens with a double quote" in refused(run, path)


def test_a_sheet_adds_no_post(run, ana):
    added = as_csv(ana, "ana.csv", change=lambda rows: [*rows, ["p9", "mine", "NOT", "", ""]])
    assert 'row 5: "p9" is no post of this sheet' in refused(run, added)


def test_a_renamed_column_of_answers_is_not_passed_over(run, study):
    header, *rows = rows_of(fill(study, label=["HATE"], target=["race"]))
    write_csv("a.csv", [*header[:2], "x", "y", *header[4:]], rows)
    assert 'no column "label" or "target"' in refused(run, "a.csv")
    write_csv("a.csv", [*header[:3], "y", *header[4:]], rows)
    assert 'no column "target"' in run("import", "a.csv").stderr


def test_a_sheet_under_another_persons_name_is_refused(run, ana):
    message = refused(run, *(shutil.copy(ana, x) for x in ("ben.xlsx", "Copy of ana - Ben.xlsx")))
    assert message.count('handed to "ana", but it is named after "ben"') == 2
    run("import", "ben.xlsx", "--rater-per-file")
    assert votes() == [("ben", *vote[1:]) for vote in ANAS]


def test_rows_from_two_peoples_sheets_are_refused(run, ana):
    pasted = as_csv(ana, "both.csv", change=lambda rows: rows + rows_of("out/ben.xlsx")[1:])
    assert 'handed to "ana" and "ben"' in refused(run, pasted)


def test_two_copies_of_a_sheet_must_agree(run, ana):
    copy = fill(shutil.copy(ana, "out/dee.xlsx"), label=["OFFN"])
    message = refused(run, "out", "--update")
    assert "dee.xlsx row 2" in message and "NOT in ana.xlsx row 2" in message
    fill(copy, label=[None, "OFFN"])
    assert 'the votes of both went to "ana"' in run("import", "out").stderr
    assert len(votes()) == 3


@pytest.mark.parametrize(
    ("name", "without"),
    [("Ana_done.csv", ["sheet", "comment", "text"]), ("done.csv", ["sheet"]), ("x.csv", ["id"])],
)
def test_a_sheet_that_lost_columns_is_known_by_the_rest(run, ana, name, without):
    run("import", as_csv(ana, name, without))
    assert votes() == ANAS


def test_without_its_marks_a_sheet_is_never_given_to_a_likely_person_or_round(run, ana):
    hand_out("ana", [0, 1, 2], "again", file="again.xlsx")
    path = as_csv(ana, "done.csv", ["sheet"], lambda rows: rows[1:])
    assert '"ben", "ana" or "ana" in round "again"' in refused(run, path)
    path = path.rename("ana.csv")
    assert "Pass --round" in refused(run, path)
    run("import", path, "--round", "again")
    assert votes("rounds.name") == [("ana", "p2", "HATE", "again")]


def test_other_tables_are_not_taken_for_sheets(run):
    make_posts(2).close()
    hand_out("ana", [0, 1])
    rows = [["p0", "text number 0", "NOT", "sure"]]
    gold = write_csv("gold.csv", ["id", "text", "label", "comment"], rows)
    assert "Name it after its annotator" in refused(run, gold)
    run("import", gold, "--rater", "gold=label")
    run("import", write_csv("ana.csv", ["id", "text", "label"], [["new", "a new post", ""]]))
    assert votes() == [("gold", "p0", "NOT")] and len(sql("SELECT * FROM posts")) == 3


def test_other_files_beside_sheets_are_named_and_not_read(run, ana):
    write_csv("out/more.csv", ["id", "text"], [["new", "a new post"]])
    for name in ("cy.db", "dee.ods", "eve.xls", "notes.txt"):
        Path("out", name).touch()
    warnings = run("import", "out").stderr
    for part in ('"more.csv" or "notes.txt"', "hsadjudicate merge", "OpenDocument", "old .xls"):
        assert part in warnings
    assert votes() == ANAS and len(sql("SELECT * FROM posts")) == 5


def test_a_folder_of_copies_names_merge(run):
    Path("out").mkdir()
    Path("out/ana.db").touch()
    assert "hsadjudicate merge" in run("import", "out", code=2).stderr


def test_a_sheet_makes_no_project_of_its_own(run, ana):
    assert "did not hand out" in run("import", ana, "--db", "other.db", code=2).stderr
    assert not Path("other.db").exists()


def test_a_project_that_is_set_up_alike_refuses_anothers_sheet(run, ana):
    kept = ana.rename("ana.xlsx")
    DB.unlink()
    run("import", write_csv("p.csv", ["id", "text"], [[f"p{n}", f"other {n}"] for n in range(5)]))
    hand_out("ana", [0, 1, 2])
    assert "did not hand out" in refused(run, kept)


def test_a_long_id_and_its_text_may_both_be_damaged(run):
    make_awkward()
    path = fill(hand_out("ana", [0, 1]), id=["1,23457E+18"], text=["2"], label=["NOT"])
    run("import", path)
    assert votes() == [("ana", "1234567890123456789", "NOT")]
    assert '"mine" is no post' in refused(run, fill(path, id=["mine"]))


def test_a_removed_persons_sheet_is_refused_unless_it_is_untouched(run, ana):
    run("raters", "remove", "ben", "--yes")
    assert "Skipped, as it has no answer" in run("import", "out").stderr
    assert "whose annotator was removed" in refused(run, fill("out/ben.xlsx", label=["NOT"]))


def test_a_late_sheet_with_no_round_leaves_a_later_rounds_votes_alone(run, ana):
    run("import", fill(hand_out("ana", [0], "second", file="again.xlsx"), label=["OFFN"]))
    run("import", "out")
    assert sql("SELECT post, label FROM votes") == [(0, "OFFN"), (2, "HATE")]
    assert sql("SELECT post, label, round FROM earlier_votes") == [(0, "NOT", 0)]


@pytest.mark.parametrize("update", [[], ["--update"]])
def test_votes_that_a_merge_of_raters_set_aside_do_not_come_back(run, ana, update):
    fill(Path("out/ben.xlsx"), label=["NOT", "OFFN"])
    run("import", "out")
    run("raters", "merge", "ana", "ben", "--keep", "ana")
    run("import", "out", *update)
    assert votes() == sorted([*ANAS, ("ana", "p1", "NOT")])
