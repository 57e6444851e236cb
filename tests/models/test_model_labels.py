from pathlib import Path

import pytest

import hsadjudicate
from tests.models.loopback_llm import says
from tests.project.test_model_rule import DB, TABLE, TRUTH, answer


def test_a_model_learns_from_another_models_labels_only_when_asked(run, encoder, tmp_path):
    with hsadjudicate.create(DB) as project:
        project.import_frame(TABLE[:300], predictions=["bot"])
        answer(project, TRUTH, tmp_path, 150)
        posts = project.rule("model", "bot", max_error=0.2).model["posts"]
    run("infer", "--model", f"plain={encoder}", "--fit-on", "final")
    run("infer", "--model", f"asked={encoder}", "--fit-on", "final+model")
    run("infer", "--refit")
    run("report", "report.md")
    methods = Path("report.md").read_text()
    assert "the final labels on 150 posts" in methods
    assert f"the final labels on {150 + posts} posts ({posts} model-labelled)" in methods


@pytest.mark.parametrize("examples", [None, 2])
def test_examples_from_the_audit_mark_the_bound(llm, tmp_path, examples):
    llm.answer = lambda request: says("NOT")
    with hsadjudicate.create(DB) as project:
        project.import_frame(TABLE[["id", "text"]][:60])
        answer(project, TRUTH.replace(["HATE", "OFFN"], "NOT"), tmp_path, 40)
        project.infer(models={"llm": "api:m"}, examples=examples, yes=True)
        found = project.rule("model", "llm", max_error=0.3).model
    assert ("the bound is rough" in found["error"].get("warning", "")) == bool(examples)
