import json
import shlex
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

import hsadjudicate
from hsadjudicate.assigning.files import file_names
from hsadjudicate.errors import HsadjudicateError, InputError
from hsadjudicate.store.guidelines import load_wording
from hsadjudicate.store.questions import list_questions
from tests.questions import make_posts, make_study, vote
from tests.sample import write_csv
from tests.store.test_vote_log import cast

TRIO = ["ana", "ben", "cy"]


@pytest.fixture
def project():
    with make_posts(30, ["NOT", "HATE"]) as made:
        yield made


def assign(project, names=TRIO, **keywords):
    return project.assign(names, **{"per_post": 2, "out": "out", **keywords})


def given(project, round=""):
    """Each person's posts, by number."""
    found = {}
    for name, post in project.store.rows(
        """SELECT raters.name, post FROM assignments JOIN main.raters ON raters.id = rater
        JOIN rounds ON rounds.id = round WHERE rounds.name = ?""",
        [round],
    ):
        found.setdefault(name, set()).add(post)
    return found


def cover(project, round=""):
    return Counter(post for posts in given(project, round).values() for post in posts)


def on_sheet(path):
    rows = openpyxl.load_workbook(path).worksheets[0].iter_rows(min_row=2, values_only=True)
    return [int(row[0][1:]) for row in rows]


def add_posts(project, numbers):
    rows = [[f"p{n}", f"text number {n}"] for n in numbers]
    project.import_files(write_csv("more.csv", ["id", "text"], rows))


def progress(project, **keywords):
    table = project.raters(**keywords)
    return {row.rater: (row.done, row.assigned) for row in table.itertuples()}


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_each_person_gets_a_sheet_of_their_posts_in_an_order_of_their_own(project, run):
    printed = run("assign", "ana", "ben", "--per-post", 2, "--out", "a/b").stdout
    assert "Assigned 30 posts, so that each has 2 annotators." in printed
    assert "Each pair shares 30 posts." in printed
    ana, ben = on_sheet("a/b/ana.xlsx"), on_sheet("a/b/ben.xlsx")
    assert sorted(ana) == sorted(ben) == list(range(30))
    assert len({tuple(ana), tuple(ben), tuple(range(30))}) == 3


def test_the_seed_alone_decides_whatever_the_order_of_the_names():
    def sheets(db, names, seed):
        with make_posts(30, db=f"{db}.db") as project:
            assign(project, names, seed=seed, sample=12, out=db)
        return [on_sheet(f"{db}/{name}.xlsx") for name in TRIO]

    assert sheets("a", TRIO, 5) == sheets("b", TRIO[::-1], 5) != sheets("c", TRIO, 6)


def test_excluded_posts_and_those_without_text_stay_behind(project):
    project.import_files(write_csv("ids.csv", ["id", "label"], [["p30", "NOT"]]), no_text=True)
    project.decide("p3", exclude=True, why="spam")
    assign(project)
    assert cover(project) == dict.fromkeys(set(range(30)) - {3}, 2)


def test_the_same_command_changes_nothing_and_writes_a_lost_sheet_again(project):
    assign(project, sample=12)
    before, files, order = given(project), contents(), on_sheet("out/ben.xlsx")
    add_posts(project, range(30, 90))
    again = assign(project, sample=12)
    assert (again.handed_out, again.files, contents()) == (0, [], files)
    Path("out/ben.xlsx").unlink()
    assert assign(project, sample=12).files == [Path("out/ben.xlsx")]
    assert (given(project), on_sheet("out/ben.xlsx")) == (before, order)


def test_further_posts_go_into_a_second_file_and_a_new_folder_gets_all_that_is_to_do(project):
    assign(project, sample=9)
    before, files = given(project), contents()
    cast(project, "ana", done := min(before["ana"]), "NOT")
    assign(project, sample=21)
    after = given(project)
    assert contents().items() > files.items()
    assert set(on_sheet("out/ana-2.xlsx")) == after["ana"] - before["ana"]
    assert all(before[name] < after[name] and len(after[name]) == 14 for name in TRIO)
    assign(project, sample=21, out="new")
    assert set(on_sheet("new/ana.xlsx")) == after["ana"] - {done}


def test_a_person_who_was_joined_into_another_keeps_their_file(project):
    assign(project, ["ana", "Ana"], per_post=1)
    project.merge_raters("ana", "Ana")
    assert assign(project, ["ana"], per_post=1).files == []
    assert progress(project) == {"ana": (0, 30)}


def test_a_file_with_earlier_guidelines_is_pointed_out(project):
    assign(project, ["ana"], per_post=1)
    assert "other guidelines" not in " ".join(assign(project, ["ana"], per_post=1).notices)
    project.guidelines(define={"HATE": "Attacks a group."})
    assert "other guidelines" in " ".join(assign(project, ["ana"], per_post=1).notices)


def test_a_new_person_gets_only_what_lacks_annotators(project):
    assign(project)
    before, idle = given(project), assign(project, [*TRIO, "di"])
    assert given(project) == before
    assert 'No post is left for "di"' in idle.notices[1]
    assert "--per-post 3" in idle.notices[1]
    assign(project, [*TRIO, "di"], per_post=3)
    assert set(cover(project).values()) == {3}
    assert {len(posts) for posts in given(project).values()} == {22, 23}


def test_a_vote_counts_as_assigned_and_done_in_its_round_or_with_no_round_in_any(project):
    for post in range(30):
        cast(project, "ana", post, "NOT", round="pilot")
    vote(project, "label", expert=["NOT"] * 30, bert=["NOT"] * 30)
    assert assign(project, ["ana", "ben"]).files == [Path("out/ben.xlsx")]
    assert progress(project) == {"expert": (0, 0), "ana": (30, 30), "bert": (0, 0), "ben": (0, 30)}
    assert [x.new for x in assign(project, ["ana", "ben"], round="pilot").people] == [0, 30]
    assert [x.new for x in assign(project, ["ana", "ben"], round="2").people] == [30, 30]
    assert progress(project)["ana"] == (30, 60)


def test_someone_who_is_not_named_keeps_their_posts_until_they_are_taken(project):
    assign(project, sample=12, round="pilot")
    theirs = given(project, "pilot")["cy"]
    cast(project, "cy", min(theirs), "HATE", round="pilot")
    kept = assign(project, ["ana", "ben"], sample=12, round="pilot")
    assert kept.handed_out == 0
    assert 'keeping 7 posts to do: "cy"' in kept.notices[0]
    assert assign(project, ["di"], round="pilot", take_from="cy").handed_out == 7
    assert given(project, "pilot")["di"] == theirs - {min(theirs)}
    assert list(cover(project, "pilot").values()) == [2] * 12
    assert progress(project)["cy"] == (1, 1)
    assert project.votes().rater.tolist() == ["cy"]


@pytest.mark.parametrize("leaving", [["remove", "cy", "--yes"], ["exclude", "cy"]])
def test_the_posts_of_someone_who_left_are_counted_with_the_command_that_covers_them(
    project, run, leaving
):
    assign(project, sample=12, seed=3, round="pilot", per_post=1)
    posts = set(cover(project, "pilot"))
    cast(project, "cy", min(given(project, "pilot")["cy"]), "HATE", round="pilot")
    purpose, command = run("raters", *leaving).next_step.split(": hsadjudicate ")
    assert purpose == "Next, hand out 4 posts with too few annotators"
    assert "import out" in run(*shlex.split(command)).next_step
    after = given(project, "pilot")
    assert after["ana"] | after["ben"] == posts


def test_a_seed_draws_the_pilots_posts_again_and_fresh_ones_are_others(project):
    assign(project, sample=9, seed=4, round="pilot")
    add_posts(project, range(30, 90))
    again = assign(project, sample=9, seed=4, round="2")
    assert cover(project, "2") == cover(project, "pilot")
    assert 'This shares 9 posts with round "pilot".' in again.lines[-1]
    assign(project, where="round=pilot", round="3")
    assert cover(project, "3") == cover(project, "pilot")
    fresh = assign(project, sample=40, seed=4, round="4", fresh=True)
    assert fresh.lines[-1] == "This shares no post with an earlier round."
    assert len(cover(project, "4").keys() - cover(project, "pilot")) == 40


def test_split_and_where_narrow_the_posts(project):
    rows = [["new", f"p{n}", f"text {n}", "ab"[n % 2]] for n in range(30, 40)]
    project.import_files(write_csv("new.csv", ["split", "id", "text", "forum"], rows))
    assign(project, split="new", where="forum=a")
    assert sorted(cover(project)) == [30, 32, 34, 36, 38]


def test_a_failed_file_leaves_no_file_and_no_assignment(project, monkeypatch):
    def write(store, path, *_):
        if path.stem == "cy":
            raise OSError(28, "No space left on device")
        path.write_text("a sheet")

    monkeypatch.setattr("hsadjudicate.exporting.sheets.write_sheet", write)
    with pytest.raises(HsadjudicateError, match=r"No space left.*Nothing was assigned"):
        assign(project, round="pilot")
    assert not Path("out").exists()
    assert project.raters().empty


def test_files_go_again_if_the_assignments_are_not_stored(project, monkeypatch):
    def interrupt(**_):
        assert Path("out/cy.xlsx").exists()
        raise KeyboardInterrupt

    monkeypatch.setattr("hsadjudicate.assigning.assign.AssignSummary", interrupt)
    with pytest.raises(KeyboardInterrupt):
        assign(project)
    assert (Path("out").exists(), given(project)) == (False, {})


def test_any_name_gets_a_file_of_its_own_on_any_system():
    Path("BEN.XLSX").write_text("someone's work")
    names = ["Ana", "ana", "ana-2", "ben", "../a/b", "CON", "nul.x", "a:b\n", "-x.", "é" * 300]
    stems = ["Ana", "ana-3", "ana-2", "ben-2", "_._a_b", "CON_", "nul_.x", "a_b_", "_x_", "é" * 100]
    assert file_names(Path(), names, ".xlsx") == [f"{stem}.xlsx" for stem in stems]


@pytest.mark.parametrize(
    ("names", "keywords", "message"),
    [
        (["ana", " ana"], {}, '"ana" cannot give 30 posts 2 annotators each'),
        (["ana", "bert"], {}, "its role is model"),
        (["ana", "eve"], {}, '"eve" is excluded'),
        (TRIO, {"per_post": 0}, "--per-post takes a number from 1"),
        (TRIO, {"take_from": "ana"}, "cannot both get posts"),
        (TRIO, {"take_from": "zed"}, 'no rater "zed"'),
        (TRIO, {"out": "posts.csv"}, "is a file"),
        (TRIO, {}, "would get 20 posts, and a spreadsheet holds 19"),
    ],
)
def test_a_refusal_changes_nothing(project, monkeypatch, names, keywords, message):
    monkeypatch.setattr("hsadjudicate.assigning.files.SHEET_ROWS", 19)
    vote(project, "label", bert=["NOT"], eve=["NOT"])
    project.exclude_rater("eve")
    with pytest.raises(InputError, match=message):
        assign(project, names, **keywords)
    assert project.raters().columns[-1] == "excluded"
    assert (len(project.raters()), Path("out").exists()) == (2, False)


def test_a_column_with_answers_to_any_question_is_not_shown():
    rows = [[n, f"text {n}", "NOT", "xy"[n % 2], "12"[n % 2], "news"] for n in range(6)]
    path = write_csv("posts.csv", ["id", "text", "old", "guess", "c", "forum"], rows)
    with hsadjudicate.open(missing_ok=True) as project:
        project.import_files(path)
        project.import_files(
            path, question="kind", labels="x,y", raters="zed=c", map=["1=x", "2=y"]
        )
        for column in ("old", "guess", "c"):
            with pytest.raises(InputError, match="could give answers away"):
                assign(project, show=column)
        assign(project, show="Forum")
    assert openpyxl.load_workbook("out/ana.xlsx").worksheets[0]["C2"].value == "news"


def test_done_goes_by_the_questions_that_a_persons_own_answers_open(run):
    with make_study() as project:
        summary = assign(project, ["ana", "ben"])
        assert progress(project) == {"ana": (5, 5), "ben": (5, 5)}
        assert summary.files == []
        cast(project, "ben", 2, "HATE", round="2")
        assert progress(project)["ben"] == (4, 5)
        assign(project, ["ana", "ben"], round="2")
        cast(project, "ana", 0, "NOT", round="2")
        cast(project, "ben", 2, "slur", round="2", question="kind")
        assert progress(project) == {"ana": (6, 10), "ben": (4, 10)}
        assert progress(project, question="kind") == {"ana": (6, 10), "ben": (6, 10)}
    assert run("raters", "list").stdout.splitlines()[1].split() == ["ana", "human", "5", "6", "10"]


def test_a_copy_has_the_questions_and_nothing_of_anyones_work_and_merges_home():
    with make_study() as project:
        rows = [[f"p{n}", "news", "a-private-cell"] for n in range(5)]
        project.import_files(write_csv("more.csv", ["id", "forum", "author"], rows))
        project.question("target").guidelines(define={"race": "Also ethnicity."})
        project.rename_question("kind", "sort")
        project.rename_rater("ana", "anastasia")
        project.decide("p1", "NOT", adjudicator="the-judge", note="a-private-note", tag="odd-tag")
        assign(project, ["di"], per_post=1, sample=4, round="2", format="db", show="forum")
        data, own = Path("out/di.db").read_bytes(), given(project, "2")["di"]
        (other,) = set(range(5)) - own
        for secret in ("anastasia", "the-judge", "a-private", "odd-tag", f"text number {other}"):
            assert secret.encode() not in data
        with hsadjudicate.open("out/di.db") as copy:
            assert list_questions(copy.store) == list_questions(project.store)
            for name in project.question_names:
                theirs = copy.question(name)
                assert load_wording(theirs.store) == load_wording(project.question(name).store)
                assert theirs.votes().empty
            assert copy.store.setting("annotator") == "di"
            assert json.loads(copy.store.setting("show_columns")) == ["forum"]
            assert len(copy.final_labels(where="forum=news")) == 4
            assert progress(copy) == {"di": (0, 4)}
            cast(copy, "di", 0, "NOT", round="2")
            first = copy.final_labels().id[0]
        add_posts(project, [5])
        project.split(["train=50", "test=50"])
        project.guidelines(define={"HATE": "Attacks a group."})
        project.rename_rater("di", "diana")
        project.merge("out/di.db")
        assert project.votes().query("rater == 'diana'").id.tolist() == [first]
        assert progress(project)["diana"] == (1, 4)


def test_a_copy_lacks_a_first_question_that_was_removed(project):
    project.add_question("level", ["1", "2", "3"], ordinal=True)
    project.remove_question("label")
    assign(project, ["ana"], per_post=1, format="db")
    with hsadjudicate.open("out/ana.db") as copy:
        assert list_questions(copy.store) == list_questions(project.store)
        assert len(copy.final_labels()) == 30


def test_a_sampled_round_grows_only_by_a_larger_sample(project):
    assign(project, round="pilot", sample=6)
    again = assign(project, round="pilot")
    assert (again.posts, again.handed_out) == (6, 0)
    assert "--sample 30 hands out every post" in again.notices[0]
    assert assign(project, round="pilot", sample=30).handed_out == 24


def test_posts_that_no_annotator_has_answered_are_not_queued_or_called_hard(project):
    project.add_question("kind", ["slur", "threat"], if_="label=HATE")
    vote(project, "label", ana=["NOT", "NOT", "NOT"], ben=["NOT", "NOT", "HATE"])
    assert len(project.queue()) == 28
    assign(project, sample=5)
    assert project.queue().id.tolist() == ["p2"]
    assert len(project.queue(disagreement="all")) == 30
    project.decide("p0", "HATE", adjudicator="lead")
    assert project.queue(question="kind").id.tolist() == ["p0"]
    notices = " ".join(project.release("dataset").notices)
    assert "27 posts. No final label yet: 1 post on label, 2 posts on kind" in notices
    card = Path("dataset/README.md").read_text("utf-8")
    assert "Not annotated: 27 posts" in card
    assert "2 posts, of which 0 had conflicting decisions, 1 had votes that differed" in card


def test_posts_that_are_out_in_a_round_are_not_handed_out_again_without_one(project):
    assign(project, round="main", sample=10)
    with pytest.raises(InputError, match='still to do 10 posts of these in round "main"'):
        assign(project, ["ana", "ben"], take_from="cy")
    assert assign(project, fresh=True).posts == 20


def test_a_name_in_another_case_is_the_same_person_and_a_new_one_is_named(project):
    assign(project, ["ana", "ben"], sample=4)
    more = assign(project, ["ANA", "ben", "cy"], sample=8)
    assert [person.name for person in more.people] == TRIO
    assert 'New to the project: "cy".' in more.notices


def test_the_next_step_asks_a_new_question_and_waits_for_the_sheets(project):
    assign(project)
    assert project.next_step("rename").words == ("import", "out")
    project.add_question("kind", ["slur", "threat"])
    assert project.next_step("list").words[-2:] == ("--out", "out2")


def test_a_copy_merges_after_a_text_was_corrected_and_a_question_gained_a_label(project):
    project.add_question("sarcasm", ["yes", "no"])
    assign(project, ["ana"], per_post=1, format="db")
    with hsadjudicate.open("out/ana.db") as copy:
        cast(copy, "ana", 0, "yes", question="sarcasm")
    project.import_files(write_csv("mended.csv", ["id", "text"], [["p3", "new"]]), update=True)
    project.remove_question("sarcasm")
    project.add_question("sarcasm", ["no", "maybe", "yes"])
    assert project.merge("out/ana.db").notices == ("The annotator saw an earlier text of 1 post.",)
    assert project.votes(question="sarcasm").label.tolist() == ["yes"]
