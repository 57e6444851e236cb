"""`infer` as a real process, beside two reviewers."""

import subprocess
import sys
import time

import pytest

from tests.checkpoints import build_checkpoint, learnable_posts
from tests.durability.terminal import Terminal
from tests.sample import command, sql, write_csv

POSTS = 1000
# It commits more often than it would, so that a short run meets the reviewers' keys many times.
PROGRAM = """
import gc
gc.set_threshold(20_000)
from hsadjudicate.cli.main import main
from hsadjudicate.inference import outputs
outputs.HAND_OVER_SECONDS = 0.1
main()"""


@pytest.fixture
def infer():
    rows = [[n, text * 3, label, "OFFN"] for n, (text, label) in enumerate(learnable_posts(POSTS))]
    write_csv("posts.csv", ["id", "text", "expert", "b"], rows)
    command("import", "posts.csv", "--reference", "expert", "--rater", "b")
    size = {"hidden_size": 256, "intermediate_size": 1024, "num_hidden_layers": 4}
    model = build_checkpoint("model", ("NOT", "HATE", "OFFN"), **size)
    return [sys.executable, "-c", PROGRAM, "infer", "--model", f"m={model}"]


def model_votes():
    return sql("SELECT id, label FROM named_votes WHERE rater = 'm' ORDER BY id")


def wait_for_more_votes(process, than):
    while len(model_votes()) <= than:
        assert process.poll() is None
        time.sleep(0.02)


def test_two_reviewers_and_infer_share_one_file(infer):
    with (
        Terminal("review", "--as", "a", "--shard", "1/2") as first,
        Terminal("review", "--as", "b", "--shard", "2/2") as second,
        subprocess.Popen(infer, stderr=subprocess.PIPE, text=True) as inferring,
    ):
        for screen in (first, second):
            screen.wait_for("List 0 of")
        wait_for_more_votes(inferring, than=0)
        presses = 0
        while presses < 30 or (inferring.poll() is None and presses < 100):
            first.type("1")
            second.type("2")
            presses += 1
            for screen in (first, second):
                screen.wait_for(f"List {presses} of")
        assert "locked" not in inferring.communicate()[1]
        assert inferring.returncode == 0
        for screen in (first, second):
            screen.type("F")
            screen.wait_for(f" {2 * presses:,} decided")
            screen.wait_for("b–m")
    counts = "SELECT adjudicator, label, count(DISTINCT post), count(*) FROM events GROUP BY 1, 2"
    assert sql(counts) == [("a", "NOT", presses, presses), ("b", "HATE", presses, presses)]
    assert len(model_votes()) == POSTS
