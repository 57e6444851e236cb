"""Releases of sets, follow-ups and several questions."""

import json
from collections import Counter
from pathlib import Path

import pytest

from hsadjudicate.errors import InputError
from hsadjudicate.exporting.release.pseudonyms import Pseudonyms
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.state.scope import Scope
from hsadjudicate.store.raters import list_raters, set_provenance
from tests.exporting.release.folders import card, column, everything, rows
from tests.questions import make_posts, make_study, vote
from tests.sample import write_csv


def test_every_question_is_released_and_what_has_no_answer_says_why():
    project = make_study()
    project.add_question("text", ["en", "de"])
    vote(project, "text", ana=[None, "de"], ben=[None, "de"])
    project.decide("p4", "women", question="target", adjudicator="bert")
    vote(project, "label", bert=["HATE"])
    summary = project.release("out")
    assert column("label") == {"p0": "HATE", "p1": None, "p2": "NOT", "p4": "HATE"}
    assert column("target") == {"p0": ["race"], "p1": None, "p2": None, "p4": ["women"]}
    sources = ["unanimous", "unresolved", "not_applicable", "adjudicated"]
    assert list(column("target.source").values()) == sources
    assert list(column("target.made_by").values()) == ["people", None, None, "models"]
    assert (column("text.label")["p1"], column("text")["p1"]) == ("de", "text number 1")
    assert column("kind.source", "unlabelled") == {"p3": "unresolved"}
    said = " ".join(summary.notices)
    assert "2 posts on label, 3 posts on kind" in said and "closes the question: 3 votes" in said
    for text in (said, card(), Path("out/croissant.json").read_text()):
        assert "For target: Model-labelled, with no person's judgement: 1 post." in text
    assert "| target | target | 2 | 2 | 1 |" in card()
    assert "| all | full | 1 | 1 | 0 | 0 | 1 | 2 | 5 |" in card()
    masi = project.stats(question="target")["annotators"]["alpha_masi"]
    assert f"| The annotators | {masi['value']:.3f} [" in card()
    assert card().count("pseudonyms were drawn") == 1


def test_votes_have_their_question_and_one_pseudonym_and_only_those_that_apply_leave():
    project = make_study()
    real = dict(project.release("out").pseudonyms)
    released = Counter(
        (x["question"], x["id"], real[x["rater"]], x["label"] or ";".join(x["labels"]) or "[]")
        for x in rows("votes")
    )
    assert released == Counter(
        (name, *cast)
        for name in project.questions().question
        for cast in project.votes(question=name)[["id", "rater", "label"]].to_numpy()
    )
    sets = json.loads(Path("out/croissant.json").read_bytes())["recordSet"]
    repeated = [field["@id"] for each in sets for field in each["field"] if field.get("repeated")]
    assert repeated == ["labels/target", "votes/labels"]
    assert sets[-1]["key"][-1] == {"@id": "votes/question"}


def test_a_named_question_is_released_alone():
    project = make_study()
    summary = project.release("out", question="target")
    assert column("label") == {"p0": ["race"]}
    assert column("source", "unlabelled")["p2"] == "not_applicable"
    assert [] in [row["label"] for row in rows("votes")]
    assert "No final label yet: 3 posts" in summary.notices[0]
    assert "asked only where the answer to label has HATE" in card()
    assert "slur" not in everything()


@pytest.mark.parametrize("named", [None, "label", "kind"])
def test_a_name_from_any_question_leaves_through_none(named):
    project = make_posts(4, ["NOT", "HATE"])
    project.rename_question("label", "by zqzqbob")
    project.add_question("kind", ["slur", "threat"], multi=True, if_="by zqzqbob=HATE")
    project.add_question("label", ["u", "v"])
    vote(project, "by zqzqbob", zqzqana=["HATE"] * 4, zqzqbob=["HATE"] * 4)
    vote(project, "kind", zqzqcy=["slur"] * 4, zqzqana=["slur", "[]"], zqzqspam=["[]"])
    table = [[f"p{n}", "u", "as zqzqcy said", "u"] for n in range(4)]
    write_csv("more.csv", ["id", "zqzqdee", "why", "zqzqana_m"], table)
    raters = {"reference": "zqzqdee", "predictions": "zqzqana_m", "reason": "zqzqdee=why"}
    project.import_files("more.csv", question="label", **raters)
    project.set_reference("zqzqcy", question="kind")
    project.exclude_rater("zqzqspam")
    project.decide("p1", "threat", question="kind", adjudicator="zqzqjudge", note="zqzqnote")
    Path("rules.md").write_text("Ask Zqzqjudge, zqzqdee or zqzqspam, or see more.csv.")
    for name, label in {"kind": "slur", "label": "u"}.items():
        project.guidelines("rules.md", define={label: "As zqzqbob has it."}, question=name)
    project.release("out", question=named, reasons=None if named == "kind" else "zqzqdee")
    assert "zqzq" not in everything() and "more.csv" not in everything()
    assert "[name] has it." in card()
    if named is None:
        assert {x["rater"] for x in rows("votes") if x["role"] == "reference"} == {
            "reference_1",
            "reference_2",
        }
        assert "as [name] said" in [row["reason"] for row in rows("votes")]


def test_no_text_keeps_quotations_out_of_every_questions_guidelines():
    project = make_study()
    project.guidelines(define={"race": 'As in "text number 3".'}, question="target")
    project.release("out", no_text=True)
    assert "text number" not in everything()


def test_a_column_or_a_question_that_would_give_votes_or_names_away_is_refused():
    project = make_study()
    write_csv("first.csv", ["id", "text", "t1"], [["p9", "another", "slur"]])
    write_csv("second.csv", ["id", "t1"], [["p0", "slur"]])
    project.import_files("first.csv")
    project.import_files("second.csv", question="kind", raters="cy=t1")
    with pytest.raises(InputError, match='"t1" holds answers to a question'):
        project.release("out", column="t1")
    assert "t1" not in " ".join(project.release("plain").notices)
    project.add_question("coder", ["ana", "ben"])
    with pytest.raises(InputError, match='labels of "coder" are the names'):
        project.release("out")
    assert not Path("out").exists()


def test_a_question_keeps_its_name_where_its_raters_are_named_after_it():
    project = make_posts(1)
    project.add_question("target", ["x", "y"])
    vote(project, "target", target_a=["x"], target_b=["x"])
    project.release("out")
    assert column("target") == {"p0": "x"}


def test_the_card_marks_a_model_that_learned_from_the_parents_reference():
    project = make_posts(40, ["NOT", "HATE"])
    project.add_question("kind", ["x", "y"], if_="label=HATE")
    vote(project, "label", expert=["NOT", "HATE"] * 20, bert=["NOT", "HATE", "HATE", "NOT"] * 10)
    vote(project, "kind", expert=["x", "x", "y", "y"] * 10, bert=["x", "y"] * 20)
    fitted = {"kind": "new", "source": "folder", "fitted_on": {"rater": "expert", "split": None}}
    set_provenance(project.store, list_raters(project.store)[-1].id, fitted)
    with project.question("kind")._reading_state() as state:
        names = Pseudonyms.draw([state], [], Redactor(["expert"], [], []))
        public = names.apply(state, ()).with_not_applicable
    assert Scope().counts(public).soundness.fits["bert"].rater == public.reference.name != "expert"
