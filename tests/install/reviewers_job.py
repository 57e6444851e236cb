"""Every command, in a Python that has no torch. It needs only hsadjudicate and an empty folder."""

import json
import os
import pty
import select
import shlex
import socket
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

from click.testing import CliRunner

import hsadjudicate
from hsadjudicate.cli.main import main
from hsadjudicate.corpora import CORPORA


def run(line, code=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == code, f"{line}: {result.output}"
    return result


def decided(db):
    with hsadjudicate.open(db) as project:
        return project.stats()["adjudicated"]


def voted(db):
    with hsadjudicate.open(db) as project:
        return int((project.votes().rater == "ana").sum())


def answer_on_the_screen(command, db, count=decided):
    master, slave = pty.openpty()
    arguments = [sys.executable, "-m", "hsadjudicate", command, "--db", db, "--as", "ana"]
    ends = {"stdin": slave, "stdout": slave, "stderr": slave}
    size = {"COLUMNS": "140", "LINES": "40", "TERM": "xterm-256color"}
    process = subprocess.Popen(arguments, **ends, env=os.environ | size, start_new_session=True)
    shown, deadline = b"", time.monotonic() + 120

    def press_until(key, done):
        nonlocal shown
        while not done():
            assert process.poll() is None or done(), shown.decode(errors="replace")[-3000:]
            assert time.monotonic() < deadline, shown.decode(errors="replace")[-3000:]
            os.write(master, key)
            pause = time.monotonic() + 0.5
            while select.select([master], [], [], max(0, pause - time.monotonic()))[0]:
                shown += os.read(master, 1 << 16)

    try:
        press_until(b"", lambda: b"OFFN" in shown)
        before = count(db)
        press_until(b"1", lambda: count(db) > before)
        press_until(b"q", lambda: process.poll() is not None)
        assert process.returncode == 0
    finally:
        process.kill()
        process.wait()


def review_the_demo():
    answer_on_the_screen("demo", "demo.db")
    run("backup copy.db --db demo.db")
    answer_on_the_screen("review", "copy.db")
    before = decided("demo.db")
    run("merge copy.db --db demo.db")
    assert decided("demo.db") > before
    run("audit 20 --db demo.db")
    assert len(run("queue --audit --db demo.db").stdout.splitlines()) > 10
    assert "toxicbert" in json.loads(run("stats --json --db demo.db").stdout)["raters"]
    run("raters quality --db demo.db")
    assert "Kappa" in run("compare bert --db demo.db").stdout
    assert "two or more humans" in run("alt-test bert --epsilon 0.1 --db demo.db", code=2).stderr
    for report in ("report.md", "report.html"):
        run(f"report {report} --db demo.db")
        assert "unitary/toxic-bert" in Path(report).read_text("utf-8")


def annotate_a_copy():
    run("backup team.db --db demo.db")
    run("assign ana --per-post 1 --sample 20 --format db --out copies --db team.db")
    answer_on_the_screen("annotate", "copies/ana.db", voted)
    run("merge copies/ana.db --db team.db")
    assert voted("team.db") == voted("copies/ana.db")


def export_and_import():
    kinds = ["csv", "jsonl", "xlsx"]
    try:
        import_module("pyarrow")
        kinds.append("parquet")
    except ModuleNotFoundError:
        Path("posts.parquet").write_bytes(b"PAR1")
        for line in ("export gold.parquet", "import posts.parquet"):
            assert "Parquet needs pyarrow" in run(f"{line} --db demo.db", code=1).stderr
    for kind in kinds:
        run(f"export gold.{kind} --db demo.db")
        if kind == "parquet":
            run("release dataset --db demo.db")
            assert Path("dataset/croissant.json").exists()
        run(f"import gold.{kind} --db {kind}.db")
        assert len(run(f"export - --db {kind}.db").stdout.splitlines()) > 100


def fetch_and_decide():
    Path("corpus").mkdir()
    for name in CORPORA["hasoc2019"].files:
        rows = "text_id\ttext\ttask_1\ttask_2\ttask_3\n1\tlovely tea\tNOT\tNONE\tNONE\n"
        Path("corpus", name).write_text(rows, encoding="utf-8")
    run("fetch hasoc2019 --from corpus --db fetched.db")
    run("decide 1 HATE --split test --as ana --db fetched.db")
    assert decided("fetched.db") == 1


def ask_a_server():
    """Nothing listens on a port that is only bound, so the client gets as far as connecting."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        line = f"infer --model llm=api:m --base-url {url} --yes --db csv.db"
        assert "cannot be reached" in run(line, code=1).stderr


def be_told_what_to_install():
    for line in (
        "infer gold.csv --panel light --db new.db",
        "infer --db fetched.db",
        "train org/model --out tuned --db demo.db",
    ):
        message = run(line, code=1).stderr
        assert "needs torch and transformers" in message and "pip install ." in message, message
    assert not Path("new.db").exists()


if __name__ == "__main__":
    review_the_demo()
    annotate_a_copy()
    export_and_import()
    fetch_and_decide()
    ask_a_server()
    be_told_what_to_install()
    print("Every command did its work without torch.")
