"""Excluding posts and tagging them, without the screen."""

import json
import shutil
from itertools import permutations
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.history import Direction
from hsadjudicate.inference.training_set import labelled_posts
from hsadjudicate.review.bulk import Rule
from hsadjudicate.state.loading import load_state
from tests.released.comparing import FORMAT1
from tests.sample import (
    DB,
    VOTES,
    decided,
    exported,
    make_project,
    queued,
    table,
    without_warnings,
    write_csv,
)
from tests.state.test_ranking import order, project_of, study


@pytest.fixture
def project():
    with hsadjudicate.open(make_project()) as project:
        yield project


def rows(db=DB):
    return table("export", "-", "--raw", "--db", db)


def test_an_excluded_post_has_no_label_and_leaves_the_queue_but_not_the_export(run, project):
    said = run("decide", "p1", "--exclude", "--why", "deleted", "--tag", "spam").stdout
    assert said == "Recorded 1 exclusion and 1 tag as ann1.\n"
    first = rows()[0]
    assert list(first)[-3:] == ["flagged", "tags", "why_excluded"]
    assert (first["final"], first["source"], first["why_excluded"]) == ("", "excluded", "deleted")
    assert queued() == queued("--status", "undecided") == ["p2", "p3", "p4"]
    assert queued("--status", "excluded") == queued("--tag", "SPAM") == ["p1"]
    assert queued("--status", "decided") == []
    assert "p1" not in {row["id"] for row in table("export", "-", "--long")}
    log = [(row["kind"], row["tag"], row["why"]) for row in table("export", "-", "--log")]
    assert log == [("exclude", "", "deleted"), ("tag", "spam", "")]


@pytest.mark.parametrize("reference", [True, False])
def test_every_figure_is_that_of_a_project_without_the_post(run, reference):
    figures = []
    for db, votes in (("with.db", [*VOTES * 2, "OHNN"]), ("without.db", VOTES * 2)):
        with hsadjudicate.open(make_project(votes, db=db, reference=reference)) as project:
            for post, who in [(p, w) for p in range(len(votes), 0, -4) for w in "ab"]:
                if db == "without.db":
                    post -= 3
                project.decide(f"p{post}", "HATE", adjudicator=who, blind=True)
            if db == "with.db":
                project.decide("p13", exclude=True, tie_break=True)
            figures.append(project.stats())
    assert [each.pop("excluded_posts") for each in figures] == [1, 0]
    assert [each["sources"].pop("excluded") for each in figures] == [1, 0]
    assert [bool(each.pop("with_excluded")) for each in figures] == [True, False]
    assert without_warnings(figures[0]) == without_warnings(figures[1])
    assert "12 posts, after excluding 1." in run("stats", "--db", "with.db").stdout


def test_the_report_and_the_annotators_quality_say_how_many_left(run):
    write_csv("posts.csv", ["id", "text", "a", "b"], [[n, n, "NOT", "HATE"] for n in range(5)])
    run("import", "posts.csv", "--rater", "a", "--rater", "b")
    run("decide", "0", "--exclude", "--why", "deleted")
    run("decide", "1", "--exclude")
    assert json.loads(run("raters", "quality", "--json").stdout)[0]["votes"] == 3
    assert "Left out as excluded: 2 posts." in run("raters", "quality").stdout
    run("report", "report.md")
    assert "Of 5 posts, adjudicators excluded 2: 1 as “deleted” and 1 for" in (
        Path("report.md").read_text(encoding="utf-8")
    )


def test_nothing_is_learned_from_an_excluded_post():
    posts = study(600)[0]
    with project_of(posts[:400]) as project:
        expected = order(project)
    DB.with_name("p.db").unlink()
    with project_of(posts) as project:
        project.decide_from(write_csv("ids.csv", ["id"], zip(range(400, 600))), exclude=True)
        assert list(order(project)) == list(expected)
        snapshot = load_state(project.store)
        for rater in (None, snapshot.reference.name):
            assert labelled_posts(project.store, snapshot, rater, None).posts.max() == 399


def test_bulk_and_copy_actions_leave_an_excluded_post_alone():
    with hsadjudicate.open(make_project(texts=["same"] * 3)) as project:
        session = project.review(order="file")
        project.decide("p2", exclude=True)
        session.catch_up()
        assert session.decide("HATE", copies=True, replace_copies=True).copies_left == 1
        session.record_bulk(session.plan_bulk(Rule.REFERENCE), include_decided=True)
    assert set(decided()) == {"p1", "p3", "p4"}
    assert exported("source")["p2"] == "excluded"


def test_taking_a_post_back_restores_the_label_that_it_had(run, project):
    run("decide", "p1", "OFFN")
    assert "replaces another label on 1 post" in run("decide", "p1", "--exclude").stderr
    run("decide", "p1", "--exclude", "--why", "deleted")
    told = run("decide", "p1", "--include", "--as", "ann2").stderr
    assert "takes back the exclusion of 1 post" in told
    assert decided() == {"p1": "OFFN"}
    assert "no exclusion to take back" in run("decide", "p1", "--include").stderr
    run("decide", "p2", "--exclude")
    run("decide", "p2", "NOT", "--include", "--as", "ann2")
    assert decided()["p2"] == "NOT"
    assert "p2" in queued("--shard", "1/1", "--status", "undecided")


def test_one_undo_takes_back_all_of_one_command(project):
    project.decide("p1", "HATE", tag=["a", "b"])
    project.decide("p1", exclude=True, tag="c", untag="A")
    session, seen = project.review(), []
    for step in ("undo", "undo", "redo", "redo"):
        assert session.reverse(Direction(step)).posts == 1
        seen.append((exported("source")["p1"], exported("tags")["p1"]))
    labelled = ("adjudicated", "a; b")
    assert seen == [labelled, ("reference", ""), labelled, ("excluded", "b; c")]
    assert queued("--tag", "a") == []
    assert queued("--tag", "b", "--tag", "c") == ["p1"]


def test_copies_agree_in_any_order_and_an_exclusion_against_a_label_is_a_conflict(run, project):
    project.decide("p4", exclude=True, tag="old")
    copies = [project.back_up(f"{name}.db") for name in "abc"]
    for name, *words in [
        ("a", "p1", "--exclude"),
        ("b", "p1", "HATE"),
        ("a", "p2", "--exclude", "--why", "deleted"),
        ("c", "p2", "--exclude", "--why", "empty"),
        ("a", "p3", "--tag", "Irony"),
        ("c", "p3", "--tag", "irony"),
        ("b", "p4", "--include", "--untag", "old", "--tag", "new"),
    ]:
        run("decide", *words, "--as", name, "--db", f"{name}.db")
    merged = []
    for number, (first, *others) in enumerate(permutations(copies)):
        db = shutil.copyfile(first, f"merged{number}.db")
        assert "In conflict: 1 post" in [run("merge", o, "--db", db) for o in others][-1].stderr
        merged.append(rows(db))
    assert all(each == merged[0] for each in merged)
    assert [(row["source"], row["tags"]) for row in merged[0][:4]] == [
        ("conflict", ""),
        ("excluded", ""),
        ("reference", "irony"),
        ("reference", "new"),
    ]
    run("decide", "p1", "--exclude", "--tie-break", "--db", db)
    assert exported("source", db)["p1"] == "excluded"


def test_a_format_1_copy_still_merges_and_contests_an_exclusion(run):
    shutil.copyfile(FORMAT1 / "study.sqlite", DB)
    theirs = decided(shutil.copyfile(FORMAT1 / "teammate.sqlite", "teammate.db"))
    post = min(set(theirs) & set(queued("--status", "undecided", "--disagreement", "all")))
    run("decide", post, "--exclude", "--as", "ann9")
    run("merge", "teammate.db")
    assert exported("source")[post] == "conflict"


@pytest.mark.parametrize("kind", ["csv", "jsonl", "xlsx", "parquet"])
def test_an_export_imports_back_with_exclusions_flags_and_tags(run, project, kind):
    project.decide("p1", exclude=True, why="=not English", note="ask", tag=["@x", "two words"])
    project.decide("p2", exclude=True)
    project.decide("p2", "NOT", adjudicator="ann2")
    project.review(status="undecided").toggle_flag()
    run("export", f"out.{kind}")
    for _ in range(2):
        run("import", f"out.{kind}", "--db", "again.db")
    assert rows("again.db") == rows()
    assert [row["flagged"] for row in rows()].count("true") == 1
    assert len(table("export", "-", "--log", "--db", "again.db")) == 6


@pytest.mark.parametrize("hiding", [{"blind": True}, {"shard": "1/1"}])
def test_others_exclusions_and_tags_are_hidden_as_their_decisions_are(project, hiding):
    session = project.review(adjudicator="b", order="file", **hiding)
    project.decide("p1", exclude=True, tag="spam", adjudicator="a")
    session.catch_up()
    row = session.card().row
    assert (row.post.id, row.excluded, row.tags, session.known_tags()) == ("p1", False, [], [])
    for narrowed in ({"tag": "spam"}, {"status": "excluded"}):
        assert not len(project.review(adjudicator="b", **hiding, **narrowed).worklist)
        assert len(project.review(adjudicator="a", **hiding, **narrowed).worklist) == 1
    assert not session.tag(remove="spam")
    assert session.decide("NOT").in_conflict
    assert session.rows([0])[0].tags == ["spam"]


def test_a_shard_still_lists_what_another_has_excluded(project):
    project.decide("p1", exclude=True, adjudicator="a")
    assert "p1" in queued("--shard", "1/1", "--as", "b", "--status", "undecided")
    assert "p1" not in queued("--shard", "1/1", "--as", "a")


def test_a_table_excludes_tags_and_takes_back_and_can_be_read_twice(run, project):
    project.decide("p4", exclude=True, tag="old")
    header = ["id", "label", "exclude", "why", "include", "tags", "untag"]
    lines = [
        ["p1", "", "Yes", "deleted", "", "", ""],
        ["p2", "HATE", "no", "", "", "a; b", ""],
        ["p3", "", "", "", "", "a", ""],
        ["p4", "", "", "", "x", "", "old"],
        ["p5", "", "", "", "", "", ""],
    ]
    said = run("decide", "--from", write_csv("answers.csv", header, lines)).stdout
    assert "1 decision, 1 exclusion, 1 inclusion, 3 tags and 1 tag removal" in said
    assert "Recorded 0 decisions" in run("decide", "--from", "answers.csv").stdout
    assert [(row["source"], row["tags"]) for row in rows()[:4]] == [
        ("excluded", ""),
        ("adjudicated", "a; b"),
        ("reference", "a"),
        ("reference", ""),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["p1", "HATE", "--exclude"], "has no label"),
        (["p1", "--exclude", "--include"], "both excluded and included"),
        (["p1", "HATE", "--why", "x"], "reason for an exclusion"),
        (["p1", "--tag", " "], "cannot be empty"),
        (["p1", "--tag", "a", "--untag", "A"], "both added and removed"),
        (["p1", "--tag", "a", "--note", "x"], "go with a label"),
        (["--from", "maybe.csv"], "line 3"),
        (["--from", "labels.csv", "--exclude"], "line 3"),
    ],
)
def test_a_contradiction_is_refused_and_records_nothing(run, project, words, message):
    write_csv("maybe.csv", ["id", "exclude"], [["p1", "yes"], ["p2", "maybe"]])
    write_csv("labels.csv", ["id", "label"], [["p1", ""], ["p2", "NOT"]])
    assert message in run("decide", *words, code=2).stderr
    assert table("export", "-", "--log") == []


def test_an_unknown_tag_is_refused_with_the_known_ones(run, project):
    project.decide("p5", tag="irony")
    assert "The tags are irony" in run("queue", "--tag", "irnoy", code=2).stderr


def test_an_exclusion_answers_the_audit_until_it_is_contested():
    with hsadjudicate.open(make_project(VOTES * 10)) as project:
        project.audit(40)
        first, *others = project.queue(audit=True).id
        project.decide_from(write_csv("a.csv", ["id", "label"], [[p, "NOT"] for p in others]))
        assert project.stats()["audit"]["answers"] == 0
        project.decide(first, exclude=True)
        stats = project.stats()
        assert (stats["audit"]["answers"], stats["audit"]["excluded"]) == (39, 1)
        assert project.audit(40).unanswered == 0
        (pair,) = [p for p in stats["estimated"]["cohen"] if (p["a"], p["b"]) == ("m1", "m2")]
        assert "would be excluded" in pair["warning"]
        project.decide(first, "NOT", adjudicator="ann2")
        assert project.stats()["audit"]["waiting_on"]["state"] == "in conflict"
