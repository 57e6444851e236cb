"""A project with 32 labels, from its queue to its report."""

from pathlib import Path

import numpy as np
import pytest

import hsadjudicate
from benchmarks.labels import invented
from hsadjudicate.report.document import PrintedTable
from hsadjudicate.state.loading import load_state
from hsadjudicate.state.selection import rank_scores
from hsadjudicate.store.index import load_scores
from tests.sample import write_csv

LABELS = [f"L{number:02}" for number in range(32)]


@pytest.fixture
def study():
    table, truth = invented(len(LABELS), 800)
    table = table.drop(columns=[f"h{n}" for n in range(2, 8)]).assign(thread=table.id % 2)
    with hsadjudicate.create("p.db", LABELS) as project:
        project.import_frame(table, reference="label", predictions=[*"abc"], raters=["h0", "h1"])
        project.decide_from(write_csv("a.csv", ["id", "label"], enumerate(truth[:200])))
        yield project, table, truth


def test_the_learned_order_finds_wrong_labels_sooner_than_the_plain_one(study):
    project, table, truth = study
    snapshot, wrong = load_state(project.store), (table.label != truth).to_numpy()[200:]
    learned = rank_scores(project.store, snapshot, range(len(snapshot.raters)))
    ours, plain = (
        np.flatnonzero(wrong[np.argsort(scores[200:])]).mean()
        for scores in (learned, load_scores(project.store, len(snapshot)))
    )
    assert ours < 0.95 * plain


@pytest.mark.pictures
def test_no_table_or_chart_has_a_column_or_a_colour_for_each_label(study, run):
    project, table, _ = study
    blocks = [*project.stats_tables(), *project.stats_tables(by="thread")]
    tables = [block for block in blocks if isinstance(block, PrintedTable)]
    assert max(len(each.header) for each in tables) < 10
    confusion = next(each for each in tables if each.caption.startswith("Confusion"))
    said = table.a[table.label == "L00"].value_counts()
    *cells, instead = next(row for row in confusion.rows if row[:2] == ["a", "L00"])
    assert cells[2:] == [str(said.sum()), str(said["L00"])]
    assert instead.startswith(f"L01 ({said['L01']}), ")
    assert instead.endswith(f", others ({said.iloc[4:].sum()})")
    assert "Said most" in run("raters", "quality", "--db=p.db").stdout
    run("report", "report.md", "--db=p.db")
    assert "distribution.png" in Path("report.md").read_text("utf-8")
