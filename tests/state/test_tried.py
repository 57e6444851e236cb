"""The count of the models and prompts that were ever tried on each split."""

import json
from pathlib import Path

import pytest

import hsadjudicate
from tests.models.conftest import llm  # noqa: F401
from tests.sample import command, make_project, sql, write_csv

SPLITS = ["dev"] * 3 + ["test"] * 3


@pytest.fixture(autouse=True)
def project():
    with hsadjudicate.open(make_project(splits=SPLITS)) as project:
        yield project


def tried(*options):
    """By split: the models, prompts and combinations, and how many of those are shown."""
    found = json.loads(command("stats", "--json", *options))["tried"]
    return {split: tuple(each.values())[:4] for split, each in found.items()}


def predictions(name, labels, *options):
    rows = [
        [split, f"p{n + 1}", x] for n, (split, x) in enumerate(zip(SPLITS, labels, strict=True))
    ]
    file = write_csv("more.csv", ["split", "id", name], rows)
    command("import", file, "--predictions", name, *options)


def test_an_imported_model_counts_once_whatever_becomes_of_its_rater(project):
    assert tried("--raters", "expert,m1") == {"dev": (3, 0, 3, 1), "test": (3, 0, 3, 1)}
    command("raters", "rename", "m1", "first")
    command("raters", "remove", "m2", "--yes")
    command("raters", "merge", "first", "m3", "--keep", "first")
    assert tried("--split", "dev") == {"dev": (3, 0, 3, 1)}
    predictions("m2_again", ["HATE", "OFFN", "OFFN", "NOT", "NOT", "HATE"])
    command("raters", "exclude", "first", "--why", "Too slow")
    assert tried("--split", "dev") == {"dev": (3, 0, 3, 1)}


@pytest.mark.parametrize("how", [["--update"], ["--round", "second"]])
def test_replaced_predictions_count_where_they_differ(how):
    predictions("m1", ["", "", "", "OFFN", "OFFN", "OFFN"], *how)
    assert tried() == {"dev": (3, 0, 3, 3), "test": (4, 0, 4, 3)}


def test_each_prompt_counts_once_on_the_posts_that_it_was_tried_on(project, llm):  # noqa: F811
    def infer(name, prompt, **keywords):
        Path("secret.txt").write_text(f"Secret {prompt}.", encoding="utf-8")
        project.infer(models={name: "api:m"}, prompts={name: "secret.txt"}, yes=True, **keywords)

    for prompt in "aba":
        infer("llm", prompt, split="dev", limit=1, refit=True)
    project.remove_rater("llm")
    infer("best", "b", split="test", limit=1)
    assert tried() == {"dev": (4, 2, 5, 3), "test": (4, 1, 4, 4)}
    project.remove_rater("best")
    command("report", "r.md")
    command("release", "dataset")
    for file in ("r.md", "dataset/README.md"):
        text = " ".join(Path(file).read_text("utf-8").split())
        assert (
            "On the split dev, 4 models and 2 prompts were tried, in 5 combinations, of which 3 "
            "are reported here; on the split test, 4 models and 1 prompt were tried, in 4"
        ) in text
    assert "Secret" not in text + str(sql("SELECT * FROM settings"))

    moves = [[f"p{n}", "test" if n < 5 else "dev"] for n in range(1, 7)]
    command("split", "--from", write_csv("moves.csv", ["id", "split"], moves), "--yes")
    command("question", "rename", "label", "hate")
    command("backup", "copy.db")
    assert tried("--db", "copy.db") == {"dev": (3, 0, 3, 3), "test": (4, 2, 5, 3)}


def test_other_examples_make_another_prompt(project, llm):  # noqa: F811
    for post, label in (("p1", "NOT"), ("p2", "HATE"), ("p3", "OFFN")):
        command("decide", post, label)
    for examples in (2, 3, 2):
        keywords = {"split": "test", "limit": 1, "examples": examples, "refit": True}
        project.infer(models={"llm": "api:m"}, yes=True, **keywords)
    assert tried("--split", "test") == {"test": (4, 2, 5, 4)}


def test_each_question_keeps_its_own_count_though_it_is_removed_and_added_again():
    add = ("question", "add", "kind", "--labels", "a,b", "--multi")
    command(*add)
    predictions("m1", ["a", "a;b", "b", "", "", ""], "--question", "kind")
    command("question", "remove", "kind", "--yes")
    command(*add)
    predictions("again", ["a", "a;b", "b", "", "", ""], "--question", "kind")
    predictions("other", ["a", "b", "b", "", "", ""], "--question", "kind")
    assert tried("--question", "kind") == {"dev": (2, 0, 2, 2)}
    command("raters", "remove", "again", "--yes")
    command("question", "remove", "kind", "--yes")
    command(*add)
    assert tried("--question", "kind") == {"dev": (2, 0, 2, 0)}


def test_compare_says_when_more_was_tried_on_its_posts_than_it_shows():
    def told(*words):
        return " ".join(command("compare", *words).split())

    command("question", "add", "kind", "--labels", "a,b")
    for name, labels in {"x": "aabbab", "y": "abbbab", "z": ["", "", "", *"aaa"]}.items():
        predictions(name, labels, "--question", "kind")
    rows = [[split, f"p{n + 1}", "ab"[n % 2]] for n, split in enumerate(SPLITS)]
    file = write_csv("expert.csv", ["split", "id", "expert"], rows)
    command("import", file, "--question", "kind", "--reference", "expert")
    command("raters", "remove", "z", "--yes")
    pair = ("x", "y", "--question", "kind")
    for length in ([], ["--full"]):
        assert "3 models were tried" in told(*pair, "--split", "test", *length)
    assert "were tried" not in told(*pair, "--split", "dev")
    assert json.loads(told(*pair, "--json"))["tried"]["combinations"] == 3


def test_an_earlier_releases_project_gives_a_lower_bound():
    def is_lower_bound(*options):
        found = json.loads(command("stats", "--json", *options))["tried"]
        return {each["is_lower_bound"] for each in found.values()}

    released = Path(__file__).parents[1] / "released" / "format1" / "study.sqlite"
    Path("old.db").write_bytes(released.read_bytes())
    assert (is_lower_bound(), is_lower_bound("--db", "old.db")) == ({False}, {True})
