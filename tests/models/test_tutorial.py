"""The guide and the README's quick start are run as they are written, with tiny models."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from hsadjudicate.models.panels import PANELS, Model
from tests.checkpoints import build_checkpoint
from tests.durability.terminal import Terminal
from tests.models.loopback_llm import says
from tests.sheets import fill, rows_of

ROOT = Path(__file__).parents[2]


@pytest.fixture
def samples(tmp_path):
    shutil.copytree(ROOT / "docs/guide/samples", tmp_path, dirs_exist_ok=True)


@pytest.fixture
def tiny_panel(monkeypatch, tmp_path, nli, encoder):
    sources = [f"nli:{nli}", encoder, build_checkpoint(tmp_path / "other", seed=1)]
    models = zip(PANELS["mixed"], sources, strict=True)
    monkeypatch.setitem(PANELS, "mixed", tuple(Model(m.name, str(source)) for m, source in models))


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def follow(block, run, keys=""):
    """Run each line, and give what they print. A screen gets the keys once it shows a post."""
    printed = ""
    for line in block.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "hsadjudicate"
        if arguments[0] in ("review", "demo", "annotate"):
            with Terminal(*arguments) as terminal:
                terminal.wait_for("1 of ")
                printed += terminal.text
                terminal.type(keys + "q")
                terminal.pause(120)  # It returns when the program ends.
                assert terminal.process.wait(60) == 0
        else:
            printed += run(*arguments).stdout
    return printed


def exported():
    return pd.read_csv("gold.csv", dtype=str, index_col="id")


def test_the_tutorial_goes_from_the_demo_to_a_report_with_no_download(run, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    page = " ".join((ROOT / "docs/guide/tutorial.md").read_text("utf-8").split())
    demo, stats, audit, results = blocks("docs/guide/tutorial.md")
    assert re.search(r'The first post is "(.*?)"', page)[1] in follow(demo, run, "3121312131")
    assert re.search(r"four raters is (0\.\d+)", page)[1] in follow(stats, run)
    follow(audit, run, "1231" * 10)
    assert json.loads(run("stats", "--json").stdout)["estimated"]["wrong_left"]["value"] > 0
    follow(results, run)
    assert set(exported().source) == {"adjudicated", "unanimous", "reference"}
    assert "toxicbert" in Path("agreement.html").read_text("utf-8")


def test_the_guide_starts_models_on_posts_with_no_labels(run, samples, tiny_panel):
    (block,) = [block for block in blocks("docs/guide/add-models.md") if "answers.csv" in block]
    follow(block, run)
    run("export", "gold.csv")
    assert exported().source.value_counts().to_dict() == {"adjudicated": 40, "unresolved": 20}
    assert exported()[["model_nli", "model_mpnet", "model_bert"]].notna().all(axis=None)


def test_the_guide_finds_the_careless_annotator(run, samples):
    start, quality, majority, _ = blocks("docs/guide/annotators.md")
    follow(start, run)
    worst = json.loads(run("raters", "quality", "--json").stdout)[0]
    assert (worst["name"], worst["kappa"]["value"]) == ("ann4", 0)
    follow(quality + majority, run)
    assert set(exported().excluded_ann4.dropna()) == {"NOT"}
    assert set(exported().source) == {"unanimous", "majority", "unresolved"}
    worst = json.loads(run("raters", "quality", "--json").stdout)[0]
    assert worst["kappa"]["value"] > 0.3


def test_the_guide_builds_a_dataset_from_raw_posts(run, samples):
    pilot, second, main, groups, publish = blocks("docs/guide/build.md")
    for number, line in enumerate((pilot + second).splitlines()):
        Path("guide.md").write_text(f"Rule {number}.")
        folder = line.removeprefix("hsadjudicate import ")
        for n, sheet in enumerate(sorted(Path(folder).glob("*.xlsx"))):
            slips = n + 2 if folder == "pilot" else 1
            fill(
                sheet,
                label=["NOT" if int(x[0]) // slips % 2 else "HATE" for x in rows_of(sheet)[1:]],
            )
        printed = "" if line.endswith("review") else follow(line, run)
    assert "agreement rose" in printed
    follow(main + groups + publish.removeprefix("hsadjudicate review\n"), run, keys="1")
    rounds = [line.split() for line in run("rounds").stdout.splitlines()[1:]]
    assert [(row[0], row[3], row[5]) for row in rounds] == [
        ("pilot", "60", "1"),
        ("second", "60", "2"),
        ("main", "1", "2"),
    ]
    assert len(pd.read_parquet("dataset/data/labels/labels-test.parquet")) == 4


def test_the_guide_asks_a_follow_up_set(run, samples):
    start, review, figures, share, _ = blocks("docs/guide/questions.md")
    follow(start, run)
    assert "target: waits" in follow(review, run, "1")
    page = (ROOT / "docs/guide/questions.md").read_text("utf-8")
    assert re.search(r"Here it is (0\.\d+)", page)[1] in follow(figures, run)
    follow(share, run)
    gold = exported()
    assert list(gold.final[gold.source == "adjudicated"]) == ["NOT"]
    assert ((gold.final == "NOT") == (gold["target.source"] == "not_applicable")).all()
    released = pd.read_parquet("dataset/data/labels").set_index("id")
    assert gold["target.final"]["30"].split(";") == list(released.target["30"])
    assert len(released.target["30"]) == 2


def readme_steps():
    (block,) = [block for block in blocks("README.md") if "--guess" in block]
    return block.split("\n", 1)


def test_the_readme_goes_from_a_table_of_votes_to_a_report(run):
    demo = pd.read_csv(ROOT / "data/demo.csv")
    names = {"id": "No.", "text": "Comment", "reference": "Gold", "bert": "BERT"}
    demo[list(names)].rename(columns=names).to_csv("posts.csv", index=False)
    for block in readme_steps():
        follow(block, run, "1")
    assert list(exported().reference_Gold) == list(demo.reference)
    assert list(exported().model_BERT) == list(demo.bert)
    assert (exported().source == "adjudicated").sum() == 1
    assert "BERT" in Path("agreement.html").read_text("utf-8")


def test_the_readme_works_on_posts_with_no_labels(run, samples, tiny_panel):
    first, rest = readme_steps()
    infer = re.search(r"`(hsadjudicate infer .*?)`", (ROOT / "README.md").read_text("utf-8"))[1]
    follow("\n".join([first, infer, rest]), run)
    assert "The model nli" in Path("agreement.html").read_text("utf-8")


def test_the_guide_compares_models_and_prompts(run, llm):
    better, prompts, _ = blocks("docs/guide/compare.md")
    demo = pd.read_csv(ROOT / "data/demo.csv").assign(split=["train", "train", "test"] * 50)
    demo.to_csv("posts.csv", index=False)
    run("import", "posts.csv", "--reference=reference", "--predictions=*bert")
    assert "On 50 posts" in follow(better, run)
    demo[:12].assign(label=demo.reference)[["id", "label"]].to_csv("answers.csv", index=False)
    run("decide", "--from", "answers.csv")
    llm.answer = lambda request: says("NOT")
    lines = [line + " --yes" * ("infer" in line) for line in prompts.splitlines()[1:]]
    assert "On 94 posts" in follow("\n".join(lines), run)
