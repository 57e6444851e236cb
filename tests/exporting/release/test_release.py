"""What a release holds and says, and how its folder comes to be."""

import json
from pathlib import Path

import pytest

import hsadjudicate
from hsadjudicate.corpora import CORPORA
from hsadjudicate.review.bulk import Rule
from tests.crowd import forget_who, make_study
from tests.exporting.release.folders import card, column, everything, rows
from tests.report.marks import caveats_on
from tests.sample import command, exported, make_project, table, write_csv
from tests.store.processes import restricted


def interval(figure, style=".3f"):
    return f"{figure['value']:{style}} [{figure['low']:{style}}, {figure['high']:{style}}]"


def in_bulk(rule, **keywords):
    with hsadjudicate.open() as project:
        session = project.review(adjudicator="ana", **keywords)
        session.record_bulk(session.plan_bulk(rule), include_decided=False)


def test_labels_and_votes_are_those_of_the_export_less_what_is_excluded(run):
    make_project(["NHHH", "HNOH", "OOON", "_NNH", "NNNN"])
    command("decide", "p1", "OFFN")
    command("decide", "p3", "--exclude")
    command("raters", "exclude", "m3")
    assert "Wrote 3 final labels and 11 votes to out." in run("release", "out").stderr
    assert column("label") == {post: label for post, label in exported().items() if label}
    assert column("source") == {"p1": "adjudicated", "p2": "reference", "p5": "unanimous"}
    assert column("source", "unlabelled") == {"p4": "unresolved"}
    assert sorted((r["id"], r["rater"], r["role"], r["label"]) for r in rows("votes")) == sorted(
        (r["id"], r["rater"].replace("expert", "reference"), r["role"], r["label"])
        for r in table("export", "-", "--long")
    )
    assert "| all | full | 1 | 1 | 1 | 1 | 4 |" in card()
    assert "from every file: 1 post and 1 rater." in card()


def test_labels_that_models_had_a_part_in_are_called_so(run):
    make_project(["NHHH", "_HHN", "_OOO", "NNNN", "HNNN"])
    command("decide", "p5", "HATE")
    in_bulk(Rule.MAJORITY)
    told = run("release", "out").stderr
    both = "people and models"
    assert column("made_by") == {
        "p1": both,
        "p2": "models",
        "p3": "models",
        "p4": "people",
        "p5": "people",
    }
    for text in (told, card(), Path("out/croissant.json").read_text()):
        assert "Model-labelled, with no person's judgement: 2 posts." in text
        assert "beside people's: 1 post." in text
    assert "No model is scored" not in card() and "How these imported predictions" in card()


@pytest.mark.parametrize(("reference", "made_by"), [(True, "people"), (False, "people and models")])
def test_agreeing_models_have_a_part_only_where_the_label_needs_them(reference, made_by):
    make_project(["NNNN"], reference=reference)
    command("release", "out")
    assert column("made_by") == {"p1": made_by}


def test_a_bulk_rule_that_read_only_people_is_people_s():
    make_project(["NHHH"])
    in_bulk(Rule.MAJORITY, raters="expert", disagreement="all")
    command("release", "out")
    assert [(row["source"], row["made_by"]) for row in rows("labels")] == [("bulk", "people")]


def test_a_bulk_rule_that_is_not_on_record_is_not_called_people_s():
    make_project(["NHHH"])
    in_bulk(Rule.MAJORITY)
    command("export", "gold.csv")
    command("import", "gold.csv", "--db", "other.db")
    command("release", "out", "--db", "other.db")
    assert column("made_by") == {"p1": "unknown"} and "Perhaps model-labelled" in card()


def test_a_model_is_not_scored_on_labels_that_its_votes_made():
    make_project(["NHHH", "HNNN", "NNOO"], reference=False)
    in_bulk(Rule.MAJORITY)
    command("decide", "p3", "NOT")
    command("release", "out")
    assert "a bulk rule" in caveats_on("No model is scored against the final labels.", card())


def test_agreement_is_the_annotators_own_without_models_or_their_majority():
    votes = [f"{a}{b}{c}" for a in "NH" for b in "NH" for c in "NH"] * 5 + ["NNN", "HHH"] * 20
    names = {"N": "NOT", "H": "HATE"}
    study = [[n, n, *map(names.get, v), names[sorted(v)[1]], "NOT"] for n, v in enumerate(votes)]
    write_csv("v.csv", ["id", "text", "a", "b", "c", "gold", "m"], study)
    with hsadjudicate.create("hsadjudicate.db") as project:
        project.import_files("v.csv", raters=["a", "b", "c"], reference="gold", predictions="m")
        project.release("out")
        alone = project.stats(raters="annotators")["original"]
    assert f"| Krippendorff's alpha | {interval(alone['alpha'])} |" in card()
    assert "reference is only the annotators' majority" in card()
    assert "m is 50% accurate, but always answering" in card()


def test_no_figure_counts_models_among_the_raters():
    make_project(["NNNN"] * 40 + ["HNNN", "NHNN", "NNHN", "NNNH"])
    assert "AC1 is" in command("stats")
    command("release", "out")
    assert "AC1" not in card() and "their agreement is not known" in card()


def test_unknown_annotators_have_votes_and_no_pseudonym():
    make_study()
    forget_who(*"abcd")
    command("release", "out")
    assert {(row["rater"], row["role"]) for row in rows("votes")} == {(None, "annotator")}
    assert "unnamed annotators" in card() and "Fleiss' kappa" in card()


def test_the_audit_s_prevalence_is_given_once_there_is_one():
    make_project(["NNNN", "HHHN", "NHNN"] * 40)
    with hsadjudicate.open() as project:
        project.audit(60, seed=1)
        project.release("early")
        for number, post in enumerate(project.queue(audit=True).id):
            project.decide(post, "HATE" if number % 4 else "NOT")
        project.release("out")
        share = project.stats()["estimated"]["prevalence"]["HATE"]
    assert "Prevalence" not in card("early")
    assert f"| HATE | {interval(share, '.1%')} |" in card()


def test_what_only_the_authors_know_is_asked_and_not_invented():
    make_project()
    command("release", "out")
    for topic in ("Licence", "Source", "Consent and privacy", "Annotators and pay", "Credit"):
        assert f"## {topic}\n\n**TO FILL IN:**" in Path("out/README.md").read_text("utf-8")
    assert "Content warning" in card() and "license:" not in card()
    assert not {"license", "creator", "url"} & set(
        json.loads(Path("out/croissant.json").read_text())
    )


def test_a_fetched_corpus_keeps_its_credit_and_its_ids():
    corpus = CORPORA["hasoc2019"]
    Path("corpus").mkdir()
    for name in corpus.files:
        lines = "text_id\ttext\ttask_1\ttask_2\ttask_3\nhasoc_en_1\ttea\tNOT\tNONE\tNONE\n"
        Path("corpus", name).write_text(lines, encoding="utf-8")
    command("fetch", "hasoc2019", "--from", "corpus")
    command("release", "out", "--no-text")
    assert corpus.citation in card() and list(column("label")) == ["hasoc_en_1"]


def test_a_project_with_no_final_label_is_refused(run):
    make_project(["_HHH"])
    assert "No post has a final label" in run("release", "out", code=2).stderr


def test_an_empty_folder_is_taken_and_any_other_is_left_as_it_is(run):
    make_project()
    Path("out").mkdir()
    run("release", "out")
    earlier = everything()
    for name in ("out", "hsadjudicate.csv"):
        assert "was left as it is" in run("release", name, "--no-text", code=2).stderr
    assert everything() == earlier


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_an_interruption_leaves_nothing(failure):
    make_project()

    def interrupt(done):
        if done == 1:
            assert list(Path().glob(".*/data/labels/*.parquet"))
            raise failure

    with hsadjudicate.open() as project:
        before = set(Path().iterdir())
        with pytest.raises(failure):
            project.release("out", key="key.csv", progress=interrupt)
        assert set(Path().iterdir()) == before


def test_files_that_appear_meanwhile_are_not_replaced():
    make_project()

    def intrude(_):
        Path("out").mkdir(exist_ok=True)
        Path("out/README.md").write_text("mine")

    with hsadjudicate.open() as project, pytest.raises(hsadjudicate.HsadjudicateError):
        project.release("out", progress=intrude)
    assert card() == "mine" and not list(Path().glob(".hsadjudicate*"))


def test_a_full_disk_gives_one_line_and_leaves_nothing():
    make_project(["NHHH"] * 2000)
    with hsadjudicate.open():
        before = set(Path().iterdir())
        full = "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
        result = restricted(full, "release", "out")
        assert set(Path().iterdir()) == before
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "out cannot be written" in result.stderr
