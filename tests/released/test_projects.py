"""Projects that a release wrote open, give the same outputs, and can be worked on further."""

import json
import shutil
from pathlib import Path

import pytest

from tests.models.loopback_llm import LoopbackLlm
from tests.released.comparing import FOLDERS, FORMAT1, FORMAT6, assert_kept, assert_reproduces
from tests.sample import DB, exported, queued, sql

OUTPUTS = {
    folder / project / name: command
    for folder in FOLDERS
    for project, outputs in json.loads((folder / "outputs.json").read_bytes()).items()
    for name, command in outputs.items()
}


@pytest.fixture
def reproduce(run):
    """Run the command that wrote a released file, and compare."""

    def reproduce(released, command=None, tolerance=1e-9):
        arguments, path = (command or OUTPUTS[released]).split(), Path(f"now{released.suffix}")
        if arguments[0] == "export":
            run(*arguments, path)
        else:
            path.write_bytes(run(*arguments).stdout_bytes)
        assert_reproduces(released, path, tolerance)

    return reproduce


@pytest.mark.parametrize("released", OUTPUTS, ids=lambda path: "/".join(path.parts[-3:]))
def test_a_released_output_is_reproduced(run, reproduce, released):
    folder, project = released.parents[1], released.parent.name
    if project == "merged":
        shutil.copyfile(folder / "study.sqlite", DB)
        run("merge", shutil.copyfile(folder / "teammate.sqlite", "teammate.db"))
    else:
        shutil.copyfile(folder / f"{project}.sqlite", DB)
    reproduce(released)


def test_the_guidelines_and_definitions_are_kept(run, study):
    shown = run("guidelines").stdout
    assert "Ask who is attacked, and why." in shown
    assert "Insults one person." in shown


@pytest.mark.parametrize(
    ("project", "stored"),
    [
        (FORMAT1 / "study.sqlite", ["/srv/study/encoder"]),
        (FORMAT6 / "study.sqlite", ["served-1", "gave one label to every post", "w2_old"]),
        (FORMAT6 / "expert.sqlite", ["/srv/study/chat", "Is this NOT, OFFN or HATE?"]),
    ],
)
def test_a_reports_methods_have_what_the_release_stored(run, project, stored):
    shutil.copyfile(project, DB)
    run("report", "report.md", "--split", "test")
    written = Path("report.md").read_text(encoding="utf-8").replace("\\", "")
    assert [words for words in stored if words not in written] == []


def test_merging_only_reads_the_teammates_copy_and_twice_adds_nothing(
    run, reproduce, release, study, teammate
):
    run("merge", teammate)
    assert "Merged 0 decisions and 0 other events" in run("merge", teammate).stdout
    assert teammate.read_bytes() == (release / "teammate.sqlite").read_bytes()
    assert list(Path().glob("teammate*")) == [teammate]
    reproduce(release / "merged/export.csv")


def test_merging_the_other_way_gives_the_same_labels(run, release, study, teammate):
    run("merge", study, "--db", teammate)
    run("merge", shutil.copyfile(release / "teammate.sqlite", "again.db"))
    assert exported(db=teammate) == exported()


@pytest.mark.parametrize("kind", ["csv", "raw.csv", "jsonl", "xlsx", "parquet"])
def test_a_released_export_imports(run, reproduce, release, kind):
    run("import", release / f"study/export.{kind}")
    reproduce(release / "further/imported.csv", "export --raw --probabilities")


@pytest.mark.parametrize(
    ("release", "status", "posts"), [(FORMAT1, "stale", 2), (FORMAT6, "outdated", 1)]
)
def test_new_decisions_replace_released_ones(run, study, status, posts):
    (conflict,), stale = queued("--status", "conflict"), queued("--status", status)
    run("decide", conflict, "HATE", "--as", "ann3", "--tie-break")
    for post in stale:
        run("decide", post, "HATE", "--as", "ann1")
    assert [exported()[post] for post in (conflict, *stale)] == ["HATE"] * (1 + posts)
    assert queued("--status", status) == []


async def test_review_opens_at_the_saved_place_with_the_saved_filters(reviewing, release, study):
    place = json.loads((release / "study/place.json").read_bytes())
    async with reviewing("ann1") as reviewer:
        assert {"post": reviewer.post, "listed": reviewer.listed} == place


async def test_released_actions_can_be_redone_and_undone(reviewing, reproduce, release, study):
    brief_export = OUTPUTS[release / "teammate/export.csv"]
    async with reviewing("ann1") as reviewer:
        await reviewer.press("r")
        reproduce(release / "further/redone.csv", brief_export)
        await reviewer.press(*"u" * 10)
        reproduce(release / "further/undone.csv", brief_export)
        await reviewer.press(*"r" * 10)
        reproduce(release / "further/redone.csv", brief_export)


def move_checkpoints_here():
    here = json.dumps(f"{Path.cwd()}/").strip('"')
    sql(f"UPDATE raters SET provenance = replace(provenance, '/srv/study/', '{here}')")


def reproduce_later_votes(reproduce, release, options=""):
    command = f"export --probabilities --split later {options}"
    # Processors differ in the last digits of float32.
    reproduce(release / "further/inferred.jsonl", command, tolerance=1e-4)


REFUSALS = "SELECT post, rater, kind, answer FROM non_votes"
EARLIER_VOTES = """SELECT id, rater, label, probabilities FROM named_votes
    WHERE split != 'later' ORDER BY id, rater"""


@pytest.mark.parametrize("release", [FORMAT1], ids=["format1"])
@pytest.mark.parametrize("moved", [False, True], ids=["where they were", "moved"])
def test_the_stored_models_vote_on_new_posts_with_no_refit(run, reproduce, study, moved):
    for name in ("encoder", "classifier"):
        shutil.copytree(FORMAT1 / name, name)
    models = ["--model", "fitted=encoder", "--model", "own=classifier"] if moved else []
    if not moved:
        move_checkpoints_here()
    head, votes = sql("SELECT weights FROM heads"), sql(EARLIER_VOTES)

    run("infer", FORMAT1 / "further/later.csv", "--device", "cpu", *models)

    reproduce_later_votes(reproduce, FORMAT1)
    assert sql("SELECT weights FROM heads") == head
    assert sql(EARLIER_VOTES) == votes


def test_the_stored_language_models_are_asked_about_new_posts_as_they_were(run, reproduce):
    shutil.copyfile(FORMAT6 / "expert.sqlite", DB)
    shutil.copytree(FORMAT6 / "chat", "chat")
    move_checkpoints_here()
    votes, refusals = sql(EARLIER_VOTES), sql(REFUSALS)

    with LoopbackLlm() as server:
        options = ["--base-url", server.url, "--yes", "--concurrency", 1, "--device", "cpu"]
        run("infer", FORMAT6 / "further/later.csv", *options)

    asked = FORMAT6 / "further/asked.json"
    now = [request.body["messages"] for request in server.requests]
    assert_kept(asked, json.loads(asked.read_bytes()), now)
    reproduce_later_votes(reproduce, FORMAT6, "--raters chat")
    assert sql(EARLIER_VOTES) == votes
    assert sql(REFUSALS) == refusals != []
