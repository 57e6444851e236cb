import json
from pathlib import Path

import numpy as np
import pytest

import hsadjudicate
from hsadjudicate.report.document import PrintedTable
from hsadjudicate.state import statistics
from tests.agreement.votes import LABELS
from tests.report.marks import caveats_on
from tests.report.studies import VOTES, audit_order, decide, split_of, write_csv

VIEWS = ("original", "resolved", "estimated")
TARGET = np.array(["men", "women", "", "[b]rare</b>"])[[*np.arange(295) % 3, *[3] * 5]]
MODELS = ("--reference=expert", "--predictions=a", "--predictions=b")


def import_groups(run, *raters, votes=VOTES):
    """`kind` is the first rater's label, so that it has only one label in each of those groups."""
    rows = [
        [split_of(n), n, f"text {n}", TARGET[n], f"k{row[0]}", n // 5, *(LABELS[v] for v in row)]
        for n, row in enumerate(votes[:, :3])
    ]
    header = ["split", "id", "text", "target", "kind", "thread", "expert", "a", "b"]
    run("import", write_csv("study.csv", [header, *rows]), *(raters or MODELS))


def stats(run, *options):
    return json.loads(run("stats", "--json", *options).stdout)


def table(by, **keywords):
    with hsadjudicate.open("hsadjudicate.db") as project:
        blocks = project.stats_tables(by=by, **keywords)
    (found,) = [x for x in blocks if isinstance(x, PrintedTable) and f"by {by} (" in x.caption]
    return found


def biased_votes():
    """Model a is wrong on every other post about women, and on all of the five rare ones."""
    votes = np.repeat(VOTES[:, :1], 3, axis=1)
    wrong = (TARGET == "women") & (np.arange(300) % 2 == 0) | (np.arange(300) >= 295)
    votes[wrong, 1] = (votes[wrong, 0] + 1) % 3
    return votes


def test_the_false_positive_rate_is_among_the_posts_with_another_label(run):
    import_groups(run)
    decide(run, audit_order(run, 300), labels=VOTES[:, 0])
    found = stats(run)
    for view in VIEWS:
        for at, label in enumerate(LABELS):
            rate = found[view]["by_label"]["a"][label]["false_positive_rate"]
            assert rate["value"] == pytest.approx(np.mean(VOTES[VOTES[:, 0] != at, 1] == at))
            assert rate["low"] <= rate["value"] <= rate["high"]


@pytest.mark.parametrize("raters", [MODELS, ("--rater=expert", "--rater=a", "--predictions=b")])
@pytest.mark.parametrize("scope", [(), ("--split=train", "--raters=a,b")])
def test_each_group_has_exactly_the_views_that_where_gives(run, raters, scope):
    import_groups(run, *raters)
    decide(run, audit_order(run, 200))
    run("decide", "7", "--split=train", "--exclude")
    found = stats(run, "--by=Target", *scope)
    assert sum(group["posts"] for group in found["groups"].values()) == found["posts"]
    assert found["groups"][""]["estimated"]
    for value, group in found["groups"].items():
        alone = stats(run, f"--where=target={value}", *scope)
        assert all(group[key] == alone[key] for key in ("posts", *VIEWS))


def test_splits_are_groups_too(run):
    import_groups(run)
    found = stats(run, "--by=split")["groups"]
    assert list(found) == ["train", "test"]
    assert found["test"]["original"] == stats(run, "--split=test")["original"]


def test_the_worst_group_comes_first_and_a_small_one_is_marked_and_last(run):
    import_groups(run, votes=biased_votes())
    rows = table("target", raters="a").rows
    names = ["women", "(empty)", "men", "[b]rare</b> (small)", "(all posts)"]
    assert [row[0] for row in rows] == names
    assert (rows[0][3][:5], rows[3][3][:4]) == ("50.0%", "0.0%")
    printed = run("stats", "--by=target", "--raters=a").stdout
    assert "differ in the accuracy of a (p < 0.001). It runs from 50.0%" in printed
    plot = printed.split("with its 95% interval")[1].splitlines()[1:]
    assert plot[1].index("─●─") + 1 == plot[0].index("50%") + 1


def test_kappa_is_left_out_where_the_reference_has_one_label(run):
    import_groups(run)
    found = table("kind")
    assert "Cohen's kappa" not in found.header
    own = found.header.index(f"False {LABELS[0]}")
    assert {row[0] for row in found.rows if row[own] == "–"} == {"k0"}


def test_marked_scores_stay_marked_in_a_group(run):
    import_groups(run)
    decide(run, range(0, 300, 4))
    found = table("target")
    assert [title for title in found.header if "†" in title] == ["Accuracy, resolved †1"]
    assert "†" not in str([found.caption, found.rows])
    assert "†1 Provisional: Only some posts" in run("stats", "--by=target").stdout


def test_with_no_score_the_table_compares_agreement(run):
    import_groups(run, "--rater=expert", "--rater=a", "--predictions=b", votes=biased_votes())
    found = table("target")
    assert (found.header[2:4], found.rows[0][0]) == (["Raw agreement", "Fleiss' kappa"], "women")
    assert "there is no reference" in caveats_on(
        "b is not scored", run("stats", "--by=target").stdout
    )


def test_a_group_that_the_model_never_saw_has_no_posts_that_count(run):
    rows = [[n, f"text {n}", n < 40, "NOT", "HATE" if n < 40 else ""] for n in range(80)]
    write_csv("some.csv", [["id", "text", "seen", "expert", "a"], *rows])
    run("import", "some.csv", *MODELS[:2])
    assert table("seen").rows[1][:4] == ["False", "a", "0", "–"]


def test_one_rater_gives_nothing_to_compare(run):
    import_groups(run, "--reference=expert")
    assert "nothing to compare" in run("stats", "--by=target").stdout


def test_many_values_are_summarised(run, monkeypatch):
    import_groups(run)
    assert "Not listed: 2 better groups" in " ".join(table("target", top=1).notes)
    monkeypatch.setattr(statistics, "MOST_GROUPS", 10)
    found = table("thread", top=4, raters="a")
    assert len(found.rows) == 4 + 1
    assert "The other 50 have at most 5 posts each" in found.notes[-1]
    result = run("stats", "--by=thread", "--json")
    assert json.loads(result.stdout)["by"].items() >= {"column": "thread", "left_out": 50}.items()
    assert "Only the 10 largest groups" in result.stderr


def test_an_unknown_column_is_refused(run):
    import_groups(run)
    assert 'no column "targte"' in run("stats", "--by=targte", code=2).stderr


def test_the_data_frame_gains_a_group_column(run):
    import_groups(run)
    with hsadjudicate.open("hsadjudicate.db") as project:
        frame, plain = project.statistics(by="target"), project.statistics()
        women = project.statistics(where={"target": "women"})
    for rows, expected in ((frame.group.isna(), plain), (frame.group == "women", women)):
        columns = ["view", "statistic", "value", "low", "high", "n"]
        assert frame[rows][columns].reset_index(drop=True).equals(expected[columns])
    assert "group" not in plain


@pytest.mark.pictures
def test_the_report_has_the_table_and_its_plot(run):
    import_groups(run)
    run("report", "out.html", "--by=target", "--split=test")
    assert "<td>[b]rare&lt;/b&gt; (small)</td>" in Path("out.html").read_text(encoding="utf-8")
    assert Path("out-figures/groups.pdf").read_bytes().startswith(b"%PDF")
