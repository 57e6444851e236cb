"""The screens in a real pseudo-terminal, and `stats`, at 7,005 and at 1,000,000 posts.

python -m benchmarks.review path/to/english_dataset.tsv
python -m benchmarks.review path/to/english_dataset.tsv --questions
python -m benchmarks.review path/to/english_dataset.tsv --beside ../other-checkout
python -m benchmarks.review path/to/english_dataset.tsv --annotate

--questions adds two follow-ups to the large project, one of them a set of ten. The targets are a
p95 under 50 ms, a launch under three times that of one question, and under 1 GB. --beside runs the
large project in turn with another checkout, which writes it. The target is 1.1 times its figures.
--annotate runs `annotate` in turn with `review`, at both sizes, and with three questions on the
large project. The target is a p95 under 50 ms.

A key's time runs from writing it to the last byte of the repaint that shows its result, and so
includes the synced commit. The peers are the bare imports of the stack, for the launch, and a
recount of the figures with scikit-learn and statsmodels, for a key press. It needs Linux.
"""

import argparse
import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from io import BytesIO
from itertools import chain, combinations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pandas import DataFrame, read_csv
from sklearn.metrics import accuracy_score, cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from tabulate import tabulate

from hsadjudicate.review.aim import REACTION_SECONDS
from hsadjudicate.scheme import Scheme
from tests.durability.terminal import Terminal

LABELS = ("NOT", "HATE", "OFFN")
MODELS = ("a", "b", "c")
KINDS = ("slur", "threat", "stereotype", "mockery")
TARGETS = (
    "women",
    "race",
    "religion",
    "migrants",
    "sexuality",
    "party",
    "age",
    "class",
    "caste",
    "body",
)
SILENCE = 0.04
HERE = Path(__file__).parents[1]


class Launched(NamedTuple):
    """A command, and its screen's words: the first, those at rest, and those before its count."""

    words: tuple[str, ...]
    first: str
    at_rest: str
    progress: str


REVIEW = Launched(("review",), "Undecided: ", " to change", "List ")
ANNOTATE = Launched(("annotate", "--as", "ana"), "q quit", "q quit", "as ana  ")


def timed(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def use(checkout: Path) -> None:
    """Make the commands that follow run this checkout's code."""
    os.chdir(checkout)
    os.environ["PYTHONPATH"] = str(checkout)


def draw_votes(posts: int) -> tuple[np.ndarray, np.ndarray]:
    """The reference's labels, and each model's probabilities."""
    rng = np.random.default_rng(0)
    truth = rng.choice(3, posts, p=[0.74, 0.18, 0.08])
    weights = np.exp(rng.normal(size=(posts, 3, 3)) + 1.5 * np.eye(3)[truth][:, None])
    return truth, (weights / weights.sum(axis=2, keepdims=True)).round(4)


def build(db: Path, corpus: Path, posts: int) -> None:
    with corpus.open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file, delimiter="\t")]
    table = db.with_suffix(".csv")
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        shares = [f"{model}_p_{label}" for model in MODELS for label in LABELS]
        writer.writerow(["split", "id", "text", "expert", *MODELS, *shares])
        for number, (label, weights) in enumerate(zip(*draw_votes(posts), strict=True)):
            votes = [LABELS[position] for position in (label, *weights.argmax(axis=1))]
            text = f"{texts[number % len(texts)]} {number}"
            split = "test" if number % 6 == 5 else "train"
            writer.writerow([split, number, text, *votes, *weights.ravel().tolist()])
    roles = [word for model in MODELS for word in ("--predictions", model)]
    timed("-m", "hsadjudicate", "import", table, "--db", db, "--reference", "expert", *roles)
    timed("-m", "hsadjudicate", "audit", 400, "--db", db)
    table.unlink()


def draw_follow_ups(posts: int) -> dict[str, np.ndarray]:
    """Each rater's answers, which are blank where their own label is NOT.

    One kind in four is a guess. A rater misses a fifth of the targets, and ticks 2% of the others.
    """
    truth, weights = draw_votes(posts)
    is_asked = np.column_stack([truth, weights.argmax(axis=2)]) > 0
    rng, size = np.random.default_rng(2), len(TARGETS)
    kind = rng.choice(len(KINDS), (posts, 1), p=[0.4, 0.1, 0.3, 0.2])
    guess = rng.integers(len(KINDS), size=is_asked.shape)
    kinds = np.array(KINDS, object)[np.where(rng.random(is_asked.shape) < 0.25, guess, kind)]
    is_target = rng.random((posts, 1, size)) < 0.45 / np.arange(1, size + 1)
    ticks = rng.random((*is_asked.shape, size)) < np.where(is_target, 0.8, 0.02)
    scheme = Scheme.of(TARGETS, multi=True)
    sets = np.array([scheme.answer(code) for code in range(2**size)], object)
    answers = {"kind": kinds, "target": sets[ticks @ 2 ** np.arange(size)]}
    return {name: np.where(is_asked, each, "") for name, each in answers.items()}


def add_follow_ups(db: Path, posts: int) -> None:
    table, numbers = db.with_suffix(".csv"), np.arange(posts)
    roles = ["--reference", "expert", *(f"--predictions={model}" for model in MODELS)]
    schemes = {"kind": [",".join(KINDS)], "target": [",".join(TARGETS), "--multi"]}
    for name, answers in draw_follow_ups(posts).items():
        votes = DataFrame(answers, columns=["expert", *MODELS])
        votes = votes.assign(split=np.where(numbers % 6 == 5, "test", "train"), id=numbers)
        votes.to_csv(table, index=False)
        question = ["--question", name, "--if", "label=HATE,OFFN", "--labels", *schemes[name]]
        timed("-m", "hsadjudicate", "import", table, "--db", db, *roles, *question)
    table.unlink()


def scratch_copy(built: Path, db: Path, posts: int, follow_ups: bool = False) -> Path:
    """With the audit answered, so that the screen has an estimate to work out after each key."""
    shutil.copy(built, db)
    queue = [sys.executable, "-m", "hsadjudicate", "queue", "--audit", "--db", str(db)]
    audit = read_csv(BytesIO(subprocess.check_output(queue, stderr=subprocess.DEVNULL)))
    first_model = {"label": np.array(LABELS)[draw_votes(posts)[1][:, 0].argmax(axis=1)]}
    if follow_ups:
        first_model |= {name: each[:, 1] for name, each in draw_follow_ups(posts).items()}
    for name, answers in first_model.items():
        table = db.with_suffix(".csv")
        audit[["split", "id"]].assign(label=answers[audit["id"]]).to_csv(table, index=False)
        options = ["--as=auditor", "--blind", *([f"--question={name}"] if follow_ups else [])]
        timed("-m", "hsadjudicate", "decide", "--from", table, "--db", db, *options)
    os.sync()  # Or the first commits would wait for the copy to reach the disk.
    return db


def recount(posts: int) -> float:
    truth, weights = draw_votes(posts)
    votes = np.column_stack([truth, weights.argmax(axis=2)])
    start = time.perf_counter()
    for a, b in combinations(votes.T, 2):
        cohen_kappa_score(a, b)
    for model in votes.T[1:]:
        accuracy_score(truth, model)
    fleiss_kappa(aggregate_raters(votes)[0])
    return time.perf_counter() - start


def press(terminal: Terminal, keys: str, result: str) -> float:
    assert result not in terminal.text
    start = time.perf_counter()
    terminal.type(keys)
    return terminal.wait_for(result, SILENCE, patience=20) - start


def rest(terminal: Terminal, rng: np.random.Generator) -> None:
    """Pauses of every length make some keys land while the intervals are being computed."""
    time.sleep(rng.uniform(0, 0.25))
    terminal.read(0)


def peak_memory(terminal: Terminal) -> float:
    status = Path(f"/proc/{terminal.process.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0]) / 1e6


def posts_done(terminal: Terminal, screen: Launched = REVIEW) -> int:
    return int(re.findall(rf"{screen.progress}([\d,]+) of", terminal.text)[0].replace(",", ""))


def decide_posts(
    terminal: Terminal, keys: int, rng: np.random.Generator, screen: Launched = REVIEW
) -> list[float]:
    done, presses = posts_done(terminal, screen), []
    for number in range(done + 1, done + keys + 1):
        presses.append(press(terminal, str(number % 3 + 1), f"{screen.progress}{number:,} of"))
        rest(terminal, rng)
    return presses


def answer_questions(
    terminal: Terminal, keys: int, rng: np.random.Generator
) -> dict[str, list[float]]:
    """The keys' times by what they do. Two labels in three open the follow-ups."""
    presses: dict[str, list[float]] = {"label": [], "kind": [], "tick": [], "target": []}
    for _ in range(keys):
        name = re.findall(r"▶ (label|kind|target) ", terminal.text)[0]
        post = re.findall(r" · (\d+) ─", terminal.text)[0]
        if name != "target":
            place = int(rng.integers(3))
            answer = (LABELS if name == "label" else KINDS)[place]
            seconds = press(terminal, str(place + 1), f"{answer} for post {post}.")
        elif "not saved yet" in terminal.text:
            seconds = press(terminal, "\r", "✓ target: ")
        else:
            name, seconds = "tick", press(terminal, str(rng.integers(1, 10)), "not saved yet")
        presses[name].append(seconds)
        rest(terminal, rng)
    return presses


def launch(db: Path) -> float:
    start = time.perf_counter()
    with Terminal("review", "--db", db) as terminal:
        return terminal.wait_for("Undecided: stands as", SILENCE) - start


def rank_again(terminal: Terminal, done: int) -> tuple[float, list[float]]:
    """The time to learn the order again, and that of each decision made while it is learned."""
    start = time.perf_counter()
    terminal.type("R")
    seconds = terminal.wait_for("The order is learned again", SILENCE) - start
    terminal.pause(2 * REACTION_SECONDS)  # A label is refused just after another post has come.
    presses = []
    if seconds > 0.5:  # A small project's order is learned before a key can come.
        start = time.perf_counter()
        press(terminal, "R", "Learning the order")
        while time.perf_counter() < start + seconds:
            done += 1
            presses.append(press(terminal, str(done % 3 + 1), f"List {done:,} of"))
        terminal.pause(seconds)
    return seconds, presses


def search_patterns(terminal: Terminal, rng: np.random.Generator) -> tuple[list[float], float]:
    """The times of decisions made while error patterns are sought, and that of quitting then."""
    press(terminal, "E", "Searching for")
    press(terminal, "\r", "goes on")
    presses = decide_posts(terminal, 30, rng)
    start = time.perf_counter()
    terminal.type("q")
    while terminal.process.poll() is None:
        terminal.pause(0.01)
    return presses, time.perf_counter() - start


def measure(db: Path, posts: int, keys: int, size: tuple[int, int]) -> dict[str, float]:
    imports, launches = [], []
    for _ in range(5):
        imports.append(timed("-c", "import textual.app, textual.widgets, sqlite_utils"))
        launches.append(launch(db))
    with Terminal("review", "--db", db, columns=size[0], rows=size[1]) as terminal:
        terminal.wait_for("Undecided: stands as")
        terminal.wait_for("Labels to change")
        done, rng = posts_done(terminal), np.random.default_rng(1)
        presses = decide_posts(terminal, keys, rng)
        excluding = []
        for number in range(done + keys + 1, done + keys + keys // 4 + 1):
            press(terminal, "X", "from the corpus as")
            excluding.append(press(terminal, "\r", f"List {number:,} of"))
            rest(terminal, rng)
        ranking, while_ranking = rank_again(terminal, done + keys)
        changes = [
            ("w", "w 2-way"),
            ("w", "w 3-way"),
            ("w", "w all posts"),
            ("d", "d undecided"),
            ("p", "p split train"),
            ("o", "o file order"),
            ("o", "o random order"),
            ("o", "o labels in turn"),
            ("a", "1+ models"),
        ]
        filters = [press(terminal, key, result) for key, result in changes]
        searching = []
        if posts >= 500_000:  # A small project's search is over before a key can come.
            press(terminal, "/ž#🔥\r", "Searching")
            edge = "▕" if "▕" in terminal.text else "\n"  # Of the panels, or of the screen.
            searching = [press(terminal, "j", f"{edge} {row} of") for row in range(2, 10)]
            terminal.wait_for("The search is done")
        memory = peak_memory(terminal)
        seeking, quitting = [np.nan], np.nan
        if searching:
            press(terminal, "\x1b", "d any status")
            seeking, quitting = search_patterns(terminal, rng)
    return {
        "key press, median (ms)": 1000 * np.median(presses),
        "key press, p95 (ms)": 1000 * np.percentile(presses, 95),
        "exclusion, median (ms)": 1000 * np.median(excluding),
        "exclusion, p95 (ms)": 1000 * np.percentile(excluding, 95),
        "  peer: recount (ms)": 1000 * recount(posts),
        "launch, median of 5 (s)": np.median(launches),
        "  peer: imports (s)": np.median(imports),
        "  launch / imports": np.median(launches) / np.median(imports),
        "slowest filter change (s)": max(filters),
        "slowest key while searching (ms)": 1000 * max(searching, default=np.nan),
        "key during error patterns, p95 (ms)": 1000 * np.percentile(seeking, 95),
        "quitting during error patterns (s)": quitting,
        "learning the order again (s)": ranking,
        "slowest key meanwhile (ms)": 1000 * max(while_ranking, default=np.nan),
        "peak memory (MB)": memory,
        "stats, median of 3 (s)": np.median(
            [timed("-m", "hsadjudicate", "stats", "--db", db) for _ in range(3)]
        ),
    }


def in_turn(
    runs: list[tuple[Path, Path, Launched]], keys: int, size: tuple[int, int]
) -> list[dict[str, float]]:
    """Each checkout's screen on its project, in five rounds, so that all meet the same load."""
    launches: list[list[float]] = [[] for _ in runs]
    memories: list[list[float]] = [[] for _ in runs]
    presses: list[dict[str, list[float]]] = [{} for _ in runs]
    for seed, (place, (checkout, db, screen)) in product(range(5), enumerate(runs)):
        use(checkout)
        start, rng = time.perf_counter(), np.random.default_rng(seed)
        with Terminal(*screen.words, "--db", db, columns=size[0], rows=size[1]) as terminal:
            launches[place].append(terminal.wait_for(screen.first, SILENCE) - start)
            terminal.wait_for(screen.at_rest)
            if "tab question" in terminal.text:
                timings = answer_questions(terminal, keys // 5, rng)
            else:
                timings = {"label": decide_posts(terminal, keys // 5, rng, screen)}
            memories[place].append(peak_memory(terminal))
        for name, seconds in timings.items():
            presses[place].setdefault(name, []).extend(seconds)
    return [
        {
            "key press, median (ms)": 1000 * np.median([*chain(*by_key.values())]),
            "key press, p95 (ms)": 1000 * np.percentile([*chain(*by_key.values())], 95),
            **{
                f"  {name}, p95 (ms)": 1000 * np.percentile(x, 95)
                for name, x in by_key.items()
                if x
            },
            "launch, median of 5 (s)": np.median(launched),
            "peak memory (MB)": max(memory),
        }
        for by_key, launched, memory in zip(presses, launches, memories, strict=True)
    ]


def print_pair(headers: list[str], results: list[dict[str, float]]) -> None:
    first, second = results
    pairs = {name: (first.get(name, np.nan), figure) for name, figure in second.items()}
    rows = [[name, a, b, b / a] for name, (a, b) in pairs.items()]
    print(tabulate(rows, ["", *headers, "ratio"], floatfmt=".2f"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--posts", type=int, nargs=2, default=[7005, 1_000_000])
    parser.add_argument("--keys", type=int, default=200)
    parser.add_argument("--size", type=int, nargs=2, default=(140, 40), help="columns and rows")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the projects between runs")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--questions", action="store_true", help="three questions beside one")
    instead.add_argument("--beside", type=Path, metavar="CHECKOUT")
    instead.add_argument("--annotate", action="store_true", help="annotate beside review")
    options = parser.parse_args()
    corpus, large = options.corpus.resolve(), options.posts[-1]
    other = options.beside.resolve() if options.beside else None
    with tempfile.TemporaryDirectory() as folder:
        kept = Path(options.keep or folder).resolve()

        def one_question(posts: int, checkout: Path = HERE) -> Path:
            if not (built := kept / f"{posts}.db").exists():
                use(other or HERE)
                build(built, corpus, posts)
            use(checkout)
            return scratch_copy(built, Path(tempfile.mkdtemp(dir=folder), "scratch.db"), posts)

        def three_questions() -> Path:
            """Call it after `one_question`."""
            if not (built := kept / f"{large}-questions.db").exists():
                draft = Path(shutil.copy(kept / f"{large}.db", Path(folder, "draft.db")))
                add_follow_ups(draft, large)
                shutil.move(draft, built)
            return scratch_copy(built, Path(folder, "three.db"), large, follow_ups=True)

        def compare(headers: list[str], *runs: tuple[Path, Path, Launched]) -> None:
            print_pair(headers, in_turn(list(runs), options.keys, options.size))

        if other:
            runs = [(each, one_question(large, each), REVIEW) for each in (other, HERE)]
            compare(["other", "this"], *runs)
        elif options.questions:
            runs = [(HERE, db, REVIEW) for db in (one_question(large), three_questions())]
            compare(["one question", "three"], *runs)
        elif options.annotate:
            projects = {f"{posts:,} posts": one_question(posts) for posts in options.posts}
            projects[f"{large:,} posts, three questions"] = three_questions()
            for title, db in projects.items():
                print(f"\n{title}")
                compare(["review", "annotate"], (HERE, db, REVIEW), (HERE, db, ANNOTATE))
        else:
            print_pair(
                [f"{posts:,} posts" for posts in options.posts],
                [measure(one_question(n), n, options.keys, options.size) for n in options.posts],
            )


if __name__ == "__main__":
    main()
