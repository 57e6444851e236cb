"""A `chat:` rater that the second release stored. tests/released checks its votes on new posts."""

import shutil

import pytest

from hsadjudicate.inference.kinds import read_provenance
from tests.models.projects import provenance, query, votes
from tests.released.comparing import FORMAT6

INFER = ("infer", "--model", "chat=chat:./chat", "--device", "cpu")
FIRST_TOKEN, IN_JSON = "at the first token of its reply", "We began its answer as JSON"


@pytest.fixture(autouse=True)
def released(run):
    shutil.copyfile(FORMAT6 / "expert.sqlite", "hsadjudicate.db")
    shutil.copytree(FORMAT6 / "chat", "chat")
    run("raters", "list")  # The tests read today's tables.


def forms_in_methods():
    methods = " ".join(read_provenance(provenance("chat")).sentences("chat"))
    return [form for form in (FIRST_TOKEN, IN_JSON) if form in methods]


def test_it_keeps_its_form_and_says_so(run):
    before, stored = votes("chat"), provenance("chat")
    query(
        "DELETE FROM votes WHERE post < 9 AND rater = (SELECT id FROM raters WHERE name = 'chat')"
    )
    assert "chat keeps the form that it first voted in" in run(*INFER).stderr
    now = votes("chat")
    assert now.keys() == before.keys()
    for post, (label, shares) in before.items():
        assert now[post] == (label, pytest.approx(shares, abs=1e-4))
    assert provenance("chat")["template"] == stored["template"]
    assert forms_in_methods() == [FIRST_TOKEN]


def test_refit_asks_again_in_the_present_form_though_no_vote_is_lacking(run):
    stored = provenance("chat")
    run(*INFER, "--refit", "--limit", 2, "--yes")
    asked = "SELECT post FROM {} JOIN raters ON rater = id WHERE name = 'chat'"
    assert len(query(f"{asked.format('votes')} UNION {asked.format('non_votes')}")) == 2
    assert forms_in_methods() == [IN_JSON]
    # That release would add votes in its own form, but for this.
    assert provenance("chat")["template"] != stored["template"]
    assert "keeps the form" not in run(*INFER, "--limit", 1).stderr
