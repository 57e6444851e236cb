"""The folder in the two libraries that it is written for, offline."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hsadjudicate.exporting.release.pseudonyms import loadable
from tests.exporting.release.folders import card
from tests.exporting.release.folders import rows as rows_of
from tests.exporting.studies import add_vote_column, describe, make_rounds
from tests.questions import make_study
from tests.sample import HOSTILE, command, make_project, write_csv

# In a process of its own, since both libraries read their settings when they are imported.
LOAD = """
import json, sys, datasets, mlcroissant
found = {}
def text(cell):
    return cell.decode() if isinstance(cell, bytes) else cell and list(map(text, cell))
places = {"out": sys.argv[1], "ids": "ids", "study": "study", "rounds": "rounds"}
for folder, place in places.items():
    for config in datasets.get_dataset_config_names(folder):
        splits = datasets.load_dataset(folder, *([] if config == "default" else [config]))
        found[f"{folder} {config}"] = {name: split.to_list() for name, split in splits.items()}
        found[f"{folder} {config} features"] = next(iter(splits.values())).features.to_dict()
    dataset = mlcroissant.Dataset(f"{place}/croissant.json")
    assert not dataset.metadata.issues.errors
    for records in dataset.metadata.record_sets:
        found[f"{folder} croissant {records.uuid}"] = [
            {key.partition("/")[2]: text(cell) for key, cell in record.items()}
            for record in dataset.records(records.uuid)
        ]
print(json.dumps(found))
"""
SPLITS = {"all": "full", "dev-1": "dev_1_2", "dev_1": "dev_1", "2019": "2019", "日本": "split"}
IDS = ["007", "1234567890123456789", "2020-01-01", "NA", "1e5", "null", "1.0", "true"]


@pytest.fixture
def served(tmp_path):
    """The address of the test's folder."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_both_libraries_load_every_post_and_vote_exactly(tmp_path, served):
    posts = [(s, i, text) for s in SPLITS for i, text in zip(IDS, HOSTILE, strict=True)]
    table = [[*post, "HATE", "HATE", "NOT", "x", "y"] for post in posts]
    table.append(["only open", "1", "undecided", "HATE", "NOT", "NOT", "", ""])
    header = ["split", "id", "text", "ana", "bob", "bert", "source", "target / group"]
    write_csv("posts.csv", header, table)
    command("import", "posts.csv", "--rater", "ana", "--rater", "bob", "--predictions", "bert")
    named = ["--column", "source", "--column", "target / group", "--name", 'A: "b" #1 é']
    command("release", "out", *named, "--url", f"{served}/out/")
    command("release", "ids", "--no-text")
    study = make_study("study.db")
    study.decide("p3", "HATE")
    study.decide("p3", "[]", question="target")
    study.release("study")
    with make_rounds("rounds.db") as rounds:
        describe(rounds, "home land", ana="007")
        add_vote_column(rounds, "seconds", ben="1.0")
        rounds.release("rounds", column=["home land", "seconds"])
    caches = {name: str(tmp_path / name) for name in ("HF_HOME", "HF_DATASETS_CACHE")}
    settings = {**caches, "CROISSANT_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    result = subprocess.run(
        [sys.executable, "-c", LOAD, f"{served}/out"],
        env=os.environ | settings | {"no_proxy": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)

    assert {name: rows[0]["split"] for name, rows in found["out default"].items()} == {
        name: split for split, name in SPLITS.items()
    }
    loaded = [row for split in found["out default"].values() for row in split]
    for rows in (loaded, found["out croissant labels"]):
        assert sorted((row["split"], row["id"], row["text"]) for row in rows) == sorted(posts)
        assert {(row["label"], row["source"], row["extra_source"]) for row in rows} == {
            ("HATE", "unanimous", "x")
        }
    assert list(found["out unlabelled"]) == ["only_open"]
    assert "text" not in found["ids default"]["full"][0]
    for folder in ("out", "ids"):
        assert sum(map(len, found[f"{folder} votes"].values())) == 3 * len(table)
        assert len(found[f"{folder} croissant votes"]) == 3 * len(table)
    assert "| dev-1 | dev_1_2 |" in card()

    assert found["study default features"]["target"]["feature"]["dtype"] == "string"
    assert [row["target"] for row in found["study default"]["full"]] == [["race"], None, [], None]
    for table, config in {"labels": "default", "votes": "votes"}.items():
        assert found[f"study {config}"]["full"] == rows_of(table, "study")
        assert [list(row.values()) for row in found[f"study croissant {table}"]] == [
            list(row.values()) for row in rows_of(table, "study")
        ]
    for table in ("votes", "earlier_votes", "annotators"):
        assert found[f"rounds {table}"]["full"] == rows_of(table, "rounds") != []
        assert [list(row.values()) for row in found[f"rounds croissant {table}"]] == [
            list(row.values()) for row in rows_of(table, "rounds")
        ]


def described(folder="out"):
    command("release", folder)
    return json.loads(Path(folder, "croissant.json").read_bytes())


def test_every_file_has_its_checksum_and_every_key_tells_the_rows_apart():
    make_project(splits=["train", "test"] * 3)
    metadata = described()
    assert {each["contentUrl"]: each["sha256"] for each in metadata["distribution"]} == {
        path.relative_to("out").as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in Path("out").rglob("*.parquet")
    }
    for records in metadata["recordSet"]:
        columns = [field["@id"].partition("/")[2] for field in records["key"]]
        keys = [tuple(map(row.get, columns)) for row in rows_of(records["name"])]
        assert len(set(keys)) == len(keys) >= 6


def test_votes_of_unknown_raters_have_no_key():
    write_csv("posts.csv", ["id", "text", "n_hate", "n_not"], [[1, "x", 2, 0]])
    command("import", "posts.csv", "--count", "n_hate=HATE", "--count", "n_not=NOT")
    keyed = {records["name"]: "key" in records for records in described()["recordSet"]}
    assert keyed == {"labels": True, "votes": False}


def test_what_only_the_authors_know_of_responsible_ai_is_asked_and_never_made_up():
    make_project()
    metadata = described()
    asked = """rai:dataLimitations rai:dataBiases rai:personalSensitiveInformation rai:dataUseCases
    rai:dataSocialImpact rai:hasSyntheticData prov:wasDerivedFrom prov:wasGeneratedBy"""
    assert [name for name in asked.split() if "TO FILL IN" not in str(metadata[name])] == []
    assert metadata["rai:machineAnnotationTools"] == ["m1", "m2", "m3"]
    assert "the reference's" in metadata["rai:dataAnnotationProtocol"]


@pytest.mark.parametrize(
    ("splits", "names"),
    [
        (["all", "full"], ["full_2", "full"]),
        (["Test", "test"], ["Test", "test_2"]),
        (["../été", "x" * 300, "?"], ["ete", "x" * 60, "split"]),
    ],
)
def test_splits_get_distinct_names_that_any_file_system_takes(splits, names):
    assert loadable(splits) == names
