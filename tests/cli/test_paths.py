"""Any path that a user can type gives a result or a message, wherever it is typed."""

from pathlib import Path

import click
import pytest

import hsadjudicate
from hsadjudicate.cli.main import main
from hsadjudicate.errors import InputError
from hsadjudicate.keywords import as_path
from tests.sample import DB, decided, make_project
from tests.store.processes import restricted

IMPOSSIBLE = {
    "x" * 300: "too long",
    "a\0b": "character",
    "loop": "leads back to itself",
    "missing/../loop": "leads back to itself",
    "file/x": "is a file",
}
# Each place where a command takes a path, and the extension that it wants there.
COMMANDS = [
    ("demo --db {}", ".db"),
    ("demo --db demo.db --mask {}", ".txt"),
    ("review --mask {}", ".txt"),
    ("annotate --as ana --mask {}", ".txt"),
    ("split --from {}", ".csv"),
    ("import {}", ".csv"),
    ("import hsadjudicate.csv --db {}", ".db"),
    ("import hsadjudicate.csv --dry-run --db {}", ".db"),
    ("fetch hasoc2019 --from {}", ".zip"),
    ("infer {} --model m=./none", ".csv"),
    ("train ./none --out {}", ".d"),
    ("decide --from {}", ".csv"),
    ("stats --db {}", ".db"),
    ("compare m1 --mask {}", ".txt"),
    ("report {}", ".md"),
    ("guidelines {}", ".md"),
    ("export {}", ".csv"),
    ("release {}", ".d"),
    ("release out --key {}", ".csv"),
    ("merge {}", ".db"),
    ("backup {}", ".db"),
    ("assign ana ben --per-post 1 --out {}", ".d"),
]
TAKE_A_FOLDER = ("backup", "assign")


@pytest.fixture(autouse=True)
def traps(own_folder):
    make_project()
    Path("file").write_text("mine")
    for extension in {extension for _, extension in COMMANDS}:
        Path(f"loop{extension}").symlink_to(f"loop{extension}")
        Path(f"folder{extension}", "inside").mkdir(parents=True)


def test_every_path_of_every_command_is_tried_here():
    for name, command in main.commands.items():
        paths = [p for p in command.params if isinstance(p.type, click.Path) and p.name != "db"]
        assert len(paths) <= sum(line.split()[0] == name for line, _ in COMMANDS), name


@pytest.mark.parametrize(("line", "extension"), COMMANDS)
def test_a_path_that_cannot_exist_is_refused_with_the_reason(run, line, extension):
    for name, reason in IMPOSSIBLE.items():
        if "\0" not in name:  # No system passes one in an argument.
            assert reason in run(*line.format(name + extension).split(), code=2).stderr


@pytest.mark.parametrize(
    ("line", "extension"), [each for each in COMMANDS if each[0].split()[0] not in TAKE_A_FOLDER]
)
def test_a_folder_is_refused_where_it_is_of_no_use(run, line, extension):
    for name in (f"folder{extension}", "."):
        if (line, name) == ("import {}", "."):
            continue  # A folder that holds tables stands for them.
        assert "Error: " in run(*line.format(name).split(), code=2).stderr


@pytest.mark.parametrize(("name", "reason"), IMPOSSIBLE.items(), ids=IMPOSSIBLE.values())
def test_python_and_the_environment_get_the_same_refusal(run, monkeypatch, name, reason):
    path = f"{name}.csv"
    with hsadjudicate.open() as project:
        for call in (
            *(hsadjudicate.open, hsadjudicate.create, hsadjudicate.Project.demo),
            *(project.import_files, project.infer, project.decide_from, project.guidelines),
            *(project.export, project.report, project.release, project.merge, project.back_up),
            lambda path: project.fetch("hasoc2019", from_=path),
            lambda path: project.train("./none", path),
        ):
            with pytest.raises(InputError, match=reason):
                call(path)
    for variable in ("HSADJUDICATE_DB", "HSADJUDICATE_CONFIG") if "\0" not in name else ():
        with monkeypatch.context() as patch:
            patch.setenv(variable, path)
            assert reason in run("review", code=2).stderr


def test_a_tilde_at_the_start_of_a_name_is_part_of_it(run):
    run("export", "~gold.csv")
    run("report", "~r.md")
    run("import", "~gold.csv", "--db", "~p.db")
    run("decide", "p1", "HATE", "--db", "~p.db")
    run("backup", "~root", "--db", "~p.db")
    run("merge", "~root")
    assert decided() == {"p1": "HATE"}
    assert {path.name for path in Path().glob("~*")} == {"~gold.csv", "~r.md", "~p.db", "~root"}


def test_a_tilde_alone_is_the_home_folder(run, monkeypatch):
    monkeypatch.setenv("HOME", str(Path("folder.db").resolve()))
    run("export", "~/gold.csv")
    assert Path("folder.db/gold.csv").exists()
    assert as_path("~root/x") == Path("~root/x").expanduser()
    assert as_path("~nobody here/x") == Path("~nobody here/x")


def test_the_longest_names_work_or_make_nothing(run):
    longest = "é" * 122 + ".db"  # With "-journal", 255 bytes.
    run("import", "hsadjudicate.csv", "--db", longest)
    assert Path(run("backup", "--db", longest).stdout.strip()).exists()
    run("export", "x" * 251 + ".csv")
    run("report", "x" * 252 + ".md")
    before = set(Path().iterdir())
    for words in (["import", "hsadjudicate.csv", "--db"], ["backup"]):
        assert "too long" in run(*words, "x" * 252 + ".db", code=1).stderr
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize(
    ("name", "posts"),
    [("gold.xlsx", 1), ("gold.xlsx", 2000), ("gold.parquet", 2000), ("gold.csv", 2000)],
)
def test_an_export_to_a_full_disk_prints_one_line_and_leaves_nothing(name, posts, monkeypatch):
    db = make_project(["NHHH"] * posts, db=DB.with_stem("big"))
    Path(name).write_text("earlier")
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    with hsadjudicate.open(db):  # SQLite's own files are made before the disk is full.
        before = set(Path().iterdir())
        full = "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
        result = restricted(full, "export", name, "--db", db)
        assert set(Path().iterdir()) == before
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert f"{name} cannot be written" in result.stderr
    assert Path(name).read_text() == "earlier"
