import json
import shlex
from pathlib import Path

import pytest

import hsadjudicate
from tests.sample import make_project, queued, write_csv
from tests.store.test_vote_log import cast


def command(result):
    return result.next_step.partition(": hsadjudicate ")[2]


def one_rater(labels, posts=4):
    rows = [[n, f"text number {n}", labels[n % len(labels)]] for n in range(posts)]
    return write_csv("posts.csv", ["id", "text", "label"], rows)


def test_one_rater_is_followed_by_models(run):
    assert command(run("import", one_rater(["NOT", "HATE"]))) == "infer --panel mixed"


@pytest.mark.parametrize(
    ("posts", "step"), [(60, "infer --panel multilingual"), (4, "export gold.csv")]
)
def test_labels_with_no_definition_get_models_only_if_heads_can_learn_them(run, posts, step):
    assert command(run("import", one_rater("ab", posts), "--labels", "a,b")) == step


def test_no_model_is_named_that_could_not_run(run, monkeypatch):
    path = one_rater(["NOT", "HATE"])
    assert "infer" not in run("import", path, "--reference", "bert=label", "--db", "a").next_step
    Path("ids.csv").write_text("id,label\n1,NOT\n")
    assert "infer" not in run("import", "ids.csv", "--no-text", "--db", "b").next_step
    monkeypatch.setattr("hsadjudicate.models.installation.find_spec", lambda name: None)
    assert command(run("import", path)) == "export gold.csv"


def test_new_posts_are_followed_by_the_projects_own_models(run):
    run("demo", "--db", "hsadjudicate.db", code=2)
    new = [one_rater(["NOT"]), "--split", "new", "--reference", "reference=label"]
    assert command(run("import", *new)) == "infer"
    assert command(run("raters", "list")) == "review"


def test_the_step_follows_the_work_that_is_left(run):
    make_project()
    assert run("rule").next_step == "Next, decide the queue's 4 posts: hsadjudicate review"
    run("decide", "p1", "NOT")
    assert (
        command(run("decide", "p1", "HATE", "--as", "ann2")) == "review --status conflict --as ann2"
    )
    run("decide", "p1", "HATE", "--tie-break")
    assert command(run("audit", 6)) == "review --audit"
    results = [run("decide", post, "NOT") for post in queued("--audit", "--status", "undecided")]
    assert command(results[-1]) == "export gold.csv"


@pytest.mark.parametrize("db", ["my study.db", "-x.db"])
def test_following_the_steps_works_on_another_project_and_overwrites_nothing(run, db):
    make_project(["NNNN", "HHHH"], db="made.db").rename(db)
    Path("gold.csv").write_text("mine")
    exporting = shlex.split(command(run("backup", "--db", db)))
    assert exporting == ["export", "gold2.csv", "--db", db]
    run(*shlex.split(command(run(*exporting))))
    assert Path("agreement.html").exists()
    assert Path("gold.csv").read_text() == "mine"


def test_db_is_left_out_only_where_the_variable_names_the_project(run, monkeypatch):
    make_project()
    monkeypatch.setenv("HSADJUDICATE_DB", str(make_project(db="other.db")))
    assert command(run("rule")) == "review"
    assert command(run("rule", "--db", "hsadjudicate.db")) == "review --db hsadjudicate.db"


def test_the_step_stays_out_of_standard_output(run):
    make_project()
    for words in (["export", "-"], ["queue"], ["backup"]):
        result = run(*words)
        assert result.next_step
        assert "Next" not in result.stdout
    assert json.loads(run("stats", "--json").stdout)


def test_the_step_keeps_the_adjudicator_and_the_narrowing(run):
    make_project()
    decided = run("decide", "p1", "NOT", "--as", "an a", "--blind", "--tag", "odd")
    assert command(decided) == "review --as 'an a' --blind"
    for shard in ("1/2", "2/2"):
        share = ["--split", "all", "--shard", shard, "--overlap", "50.0", "--as", "ben"]
        listed = run("queue", *share)
        assert command(listed) == shlex.join(["review", *share])
        assert f"queue's {len(listed.stdout.splitlines()) - 1} post" in listed.next_step
    assert command(run("stats", "--split", "all")) == "review --split all"
    assert command(run("export", "-", "--split", "all")).endswith(".html --split all")


def test_an_audit_that_waits_on_conflicts_is_followed_by_their_tie_breaks(run):
    make_project()
    run("audit", 6)
    posts = queued("--audit")
    for post in posts:
        run("decide", post, "NOT")
    run("decide", posts[0], "HATE", "--as", "ann2")
    assert command(run("audit", 6)) == "review --status conflict"


@pytest.mark.parametrize(
    ("given", "step"),
    [
        ("--as ana", "review --as ana"),
        ("--audit --as ana", "review --audit --as ana"),
        ("--split all --shard 1/1 --blind", "review --split all --shard 1/1 --blind"),
        ("--said m1=HATE --order file", "review --said m1=HATE --order file"),
    ],
)
def test_a_review_with_posts_left_is_followed_by_the_same_list(run, monkeypatch, given, step):
    make_project()
    run("audit", 6)
    monkeypatch.setattr("hsadjudicate.tui.app.run", lambda session, settings: 0)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: True, raising=False)
    monkeypatch.setattr("hsadjudicate.cli.next_step.COLUMNS", 1000)
    assert command(run("review", *given.split())) == step


def test_the_steps_lead_from_raw_posts_through_a_pilot_to_the_main_round(run):
    def answer(project, round):
        for name, post in project.store.rows(
            """SELECT raters.name, post FROM assignments JOIN main.raters ON raters.id = rater
            JOIN rounds ON rounds.id = round WHERE rounds.name = ?""",
            [round],
        ):
            cast(project, name, post, "NOT", round=round)

    def imported(posts):
        rows = [[n, f"text number {n}"] for n in range(posts)]
        return command(run("import", write_csv("raw.csv", ["id", "text"], rows)))

    assert imported(6) == "assign NAME1 NAME2 --per-post 2 --out sheets"
    both = "assign ana ben --per-post 2 --out"
    assert command(run(*f"{both} p --sample 2 --round pilot".split())) == "import p"
    assert imported(6) == "raters list"
    with hsadjudicate.open() as project:
        answer(project, "pilot")
        assert imported(6) == "stats"
        main = f"{both} round-main --round main --fresh"
        assert command(run("stats")) == main
        again = command(run("guidelines", "--define", "NOT=Harmless."))
        assert again == f"{both} round-2 --round 2 --where round=pilot"
        assert 'shares 2 posts with round "pilot"' in run(*again.split()).stdout
        answer(project, "2")
        assert imported(6) == "stats --by round"
    assert command(run(*main.split(), "--format", "db")) == "merge round-main/ana.db"
    assert command(run("raters", "list", "--db", "round-main/ana.db")).startswith("annotate")
    assert imported(7) == f"{both} round-main --format db --round main --fresh"


@pytest.mark.parametrize(
    ("splits", "step"),
    [(["all", "all"], "split train=70 dev=10 test=20"), (["train", "test"], "release dataset")],
)
def test_posts_are_split_before_they_are_released(splits, step):
    with hsadjudicate.open(make_project(["NNNN", "HHHH"], splits=splits)) as project:
        assert project.next_step("report").words == tuple(step.split())


def test_a_sheet_is_never_offered_as_a_copy_to_merge(run):
    run("import", write_csv("raw.csv", ["id", "text"], [[n, f"post {n}"] for n in range(8)]))
    run("assign", "ana", "--per-post", 1, "--sample", 4, "--out", "sheets")
    copies = run("assign", "ben", "--per-post", 1, "--out", "copies", "--format", "db")
    assert command(copies) == "merge copies/ben.db"
