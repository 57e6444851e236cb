import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsadjudicate.history import Direction, Mode
from hsadjudicate.project.project import Project
from hsadjudicate.review import rules
from hsadjudicate.store import log
from hsadjudicate.store.events import histories
from hsadjudicate.store.log import Choice
from tests.sample import DB, VOTES, decided, exported, make_project, queued, sql


@pytest.fixture
def store():
    with Project.open(make_project()) as project:
        yield project.store


def decide(store, who, label, mode=Mode.OPEN, post=0):
    log.record_decisions(store, who, {post: Choice(label, mode=mode)})


def test_each_source_of_a_final_label(run):
    make_project(["NHHH", "NHHH", "NNNN", "NHHH", "_HHH", "N___", "____"])
    run("decide", "p1", "OFFN")
    run("decide", "p2", "HATE")
    run("decide", "p2", "NOT", "--as", "ann2")
    assert list(zip(exported("source").values(), exported().values(), strict=True)) == [
        ("adjudicated", "OFFN"),
        ("conflict", ""),
        ("unanimous", "NOT"),
        ("reference", "NOT"),
        ("unresolved", ""),
        ("reference", "NOT"),
        ("unresolved", ""),
    ]


def test_undo_walks_back_and_redo_forward_without_deleting_anything(store):
    for label in ("NOT", "HATE"):
        decide(store, "a", label)
    seen = []
    for step in [Direction.UNDO] * 3 + [Direction.REDO] * 3:
        seen.append((bool(log.reverse(store, "a", step)), decided().get("p1")))
    assert seen == [
        (True, "NOT"),
        (True, None),
        (False, None),
        (True, "NOT"),
        (True, "HATE"),
        (False, "HATE"),
    ]
    assert sql("SELECT count(*) FROM events") == [(6,)]


def test_a_new_decision_ends_what_can_be_redone(store):
    decide(store, "a", "NOT")
    log.reverse(store, "a", Direction.UNDO)
    decide(store, "a", "HATE", post=1)
    assert log.reverse(store, "a", Direction.REDO) is None


def test_each_adjudicator_undoes_only_their_own(store):
    decide(store, "a", "NOT")
    decide(store, "b", "HATE", post=1)
    log.reverse(store, "a", Direction.UNDO)
    assert log.reverse(store, "a", Direction.UNDO) is None
    assert decided() == {"p2": "HATE"}


def test_a_tie_break_settles_what_it_saw_and_no_more(store):
    decide(store, "a", "NOT")
    decide(store, "b", "HATE")
    decide(store, "c", "OFFN", Mode.TIE_BREAK)
    assert decided() == {"p1": "OFFN"}
    decide(store, "d", "NOT")
    assert exported("source")["p1"] == "conflict"


def test_only_first_own_answers_compare_adjudicators(store):
    decide(store, "a", "NOT", Mode.BLIND)
    decide(store, "a", "HATE", Mode.REVISED)
    decide(store, "b", "NOT", Mode.BULK)
    decide(store, "b", "OFFN")
    decide(store, "b", "HATE")
    decide(store, "c", "NOT", Mode.COPIED)
    decide(store, "d", "NOT")
    log.reverse(store, "d", Direction.UNDO)
    decide(store, "d", "HATE")
    decide(store, "e", "HATE", Mode.TIE_BREAK)
    firsts = histories(store, [0])[0].first_answers()
    assert {who: event.label for who, event in firsts.items()} == {
        "a": "NOT",
        "b": "OFFN",
        "d": "HATE",
    }


def test_a_changed_vote_or_text_makes_a_decision_stale_and_it_still_counts(run):
    make_project()
    for post in ("p1", "p2", "p3"):
        run("decide", post, "OFFN")
    changed = ["NHHN", *VOTES[1:]]
    make_project(changed, texts=["text number 1", "edited"], options=["--update"])
    assert queued("--status", "stale", "--order", "file") == ["p1", "p2"]
    assert decided() == {"p1": "OFFN", "p2": "OFFN", "p3": "OFFN"}
    run("decide", "p1", "OFFN")
    assert queued("--status", "stale") == ["p2"]


def test_adding_renaming_or_removing_a_rater_makes_nothing_stale(run):
    make_project(["NHH_", "NHHH"])
    run("decide", "p1", "OFFN")
    make_project(["NHHO", "NHHH"])
    run("raters", "rename", "m1", "first")
    run("raters", "remove", "m2", "--yes")
    assert queued("--status", "stale") == []
    Path("votes.csv").write_text("id,first\np1,NOT\n")
    run("import", "votes.csv", "--predictions", "first", "--update")
    assert queued("--status", "stale") == ["p1"]


@pytest.fixture
def copy():
    return shutil.copy(make_project(), "copy.db")


def test_merge_lists_conflicts_and_leaves_the_other_copy_alone(run, copy):
    run("decide", "p1", "NOT")
    run("decide", "p1", "HATE", "--as", "ann2", "--db", copy)
    run("decide", "p2", "HATE", "--as", "ann2", "--db", copy)
    before = Path(copy).read_bytes()
    result = run("merge", copy)
    assert "Merged 2 decisions" in result.stdout
    assert "Warning" not in result.stderr
    assert (decided(), queued("--status", "conflict")) == ({"p2": "HATE"}, ["p1"])
    assert Path(copy).read_bytes() == before
    assert "Merged 0 decisions" in run("merge", copy).stdout


def test_one_name_in_two_copies_gives_a_warning_and_no_winner(run, copy):
    run("decide", "p1", "NOT")
    run("decide", "p1", "HATE", "--db", copy)
    assert 'under the name "ann1"' in run("merge", copy).stderr
    assert exported("source")["p1"] == "conflict"


def test_merge_matches_posts_by_split_and_id_not_by_row(run):
    for db, ids in (("a.db", "12"), ("b.db", "21")):
        Path("posts.csv").write_text("id,text,label\n" + "".join(f"{i},t{i},NOT\n" for i in ids))
        run("import", "posts.csv", "--db", db)
    run("decide", "2", "HATE", "--db", "b.db")
    run("merge", "b.db", "--db", "a.db")
    assert decided("a.db") == {"2": "HATE"}
    assert queued("--status", "stale", "--db", "a.db") == []


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ({"votes": [*VOTES, "NNNN"]}, '1 post only in other.db, such as "p7"'),
        ({"texts": ["edited"]}, '1 post with different text, such as "p1"'),
        ({"options": ["--labels", "NOT,HATE,OFFN,SPAM"]}, "has NOT,HATE,OFFN,SPAM"),
    ],
)
def test_copies_that_differ_are_refused_with_the_difference(run, other, difference):
    make_project()
    make_project(db="other.db", **other)
    run("decide", "p2", "NOT", "--db", "other.db")
    assert difference in run("merge", "other.db", code=2).stderr
    assert decided() == {}


def test_merge_takes_and_grows_an_audit_but_never_replaces_one(run, copy):
    third = shutil.copy(DB, "third.db")
    for size in (3, 5):
        run("audit", size, "--seed", 4, "--db", copy)
        run("merge", copy)
        assert queued("--audit") == queued("--audit", "--db", copy)
    run("audit", 6, "--seed", 5, "--db", third)
    assert "different audits" in run("merge", third).stderr
    assert queued("--audit") == queued("--audit", "--db", copy)


def test_an_audit_merges_between_copies_that_imported_in_different_orders(run):
    for db, ids in (("a.db", "123456"), ("b.db", "425163")):
        Path("posts.csv").write_text("id,text,label\n" + "".join(f"{i},t{i},NOT\n" for i in ids))
        run("import", "posts.csv", "--db", db)
    for size, news in [(3, "Took"), (5, "Grew")]:
        run("audit", size, "--db", "b.db")
        assert news in run("merge", "b.db", "--db", "a.db").stderr
        assert queued("--audit", "--db", "a.db") == queued("--audit", "--db", "b.db")


STEPS = st.lists(
    st.tuples(
        st.integers(0, 2),
        st.sampled_from(["NOT", "HATE", "OFFN", "undo", "undo", "redo", "tie", "flag", "merge"]),
        st.sampled_from("ab"),
        st.integers(0, 1),
    ),
    max_size=20,
)


@given(STEPS)
def test_copies_agree_after_merging_in_any_order(steps):
    with tempfile.TemporaryDirectory() as folder:
        first = make_project(db=Path(folder, "0.db"))
        paths = [first, *(shutil.copy(first, Path(folder, f"{n}.db")) for n in (1, 2))]
        copies = [Project.open(path) for path in paths]
        for number, action, who, post in steps:
            store = copies[number].store
            if action in ("undo", "redo"):
                log.reverse(store, who, Direction(action))
            elif action == "merge":
                copies[number].merge(paths[number - 1 - post])
            elif action == "flag":
                edits = rules.flagging(histories(store, [post])[post], who == "a")
                log.record_decisions(store, who, {}, edits={post: edits})
            else:
                decide(
                    store,
                    who,
                    *(("NOT", Mode.TIE_BREAK) if action == "tie" else (action,)),
                    post=post,
                )
        for into, other in [(0, 1), (2, 1), (0, 2), (1, 2), (2, 0), (1, 0), (0, 1)]:
            copies[into].merge(paths[other])
        for project in copies:
            project.close()
        states = [sql("SELECT post, label, source, flagged FROM outcomes", path) for path in paths]
        assert states[0] == states[1] == states[2]
