"""Marks are planted in every field, and the whole folder is searched for them."""

import csv
import json
from pathlib import Path
from unittest.mock import Mock

import pytest

import hsadjudicate
from hsadjudicate.exporting.release.quotations import LEFT_OUT, Quotations, id_holds_text
from hsadjudicate.exporting.release.redaction import Redactor
from hsadjudicate.inference import kinds
from hsadjudicate.inference.provenance import LabelsUsed, Provenance
from hsadjudicate.inference.voters.api import ApiProvenance
from hsadjudicate.inference.voters.fitted_head import BorrowedHeadProvenance, FittedHeadProvenance
from hsadjudicate.inference.voters.local import FineTuning
from hsadjudicate.models.prompts import Prompt
from tests.exporting.release.folders import card, column, everything, rows
from tests.sample import command, sql, write_csv

DB = Path("zqzqproject.db")
TEXTS = [f"wordmark{n} those people never wash their wordmark{n} cars" for n in range(8)]
GUIDELINES = f"""Written by Zqzqana Zqzqsurname and zqzqjudge (zqzqmail@example.org).
Keep this rule.
See docs.zqzqhost.org/d/zqzqdoc, notes:/home/zqzqa/b and </home/zqzqc/d>.
Files are in /home/zqzqhome/study and on http://zqzqserver:8080/x, with zqzqproject.db.
For example: {TEXTS[1].upper()}
Or in short, "wordmark2 cars".
"""


def provenances():
    def used(rater):
        return LabelsUsed(rater=rater, final_labels=False, split="train", posts=4, labels_hash="0")

    tuning = FineTuning(
        source="/zqzqbase",
        commit="0",
        recipe="",
        trained_on=used("zqzqstranger"),
        schedule={"seed": 1},
        validation_kappas=[],
        best_epoch=1,
        version="0",
    )
    head = FittedHeadProvenance(
        source="C:\\My zqzqfolder\\zqzqmodel",
        commit="sha256:0",
        precision="float32",
        recipe="",
        preparation="none",
        max_tokens=9,
        fine_tuning=tuning,
        fitted_on=used("zqzqboss"),
    )
    api = ApiProvenance(
        source="api:org/llama",
        served=["zqzqweights/llama.gguf"],
        prompt=Prompt(f"Be fair, as zqzqbob is.\nExample: {TEXTS[3]}", "{post}"),
        own_prompt="x",
        answers={},
        explain=True,
    )
    borrowed = BorrowedHeadProvenance(
        source="head:/zqzqother.db:bert",
        commit="sha256:0",
        precision="float32",
        recipe="",
        preparation="none",
        max_tokens=9,
        fine_tuning=tuning,
        label_mapping={},
        encoder="zqzqencoder",
        fitting="4 labelled texts",
        head_sha256="0",
    )
    return {"zqzqana_head": head, "llm": api, "borrowed": borrowed}


@pytest.fixture
def marked():
    people = ["zqzqana", "zqzqbob", "zqzqspam", "zqzqold", "zqzqtwin"]
    header = [
        "split",
        "id",
        "text",
        "zqzqboss",
        *people,
        "zqzqana_head",
        "llm",
        "borrowed",
        "why",
        "because",
    ]
    header += ["context", "workers", "zqzqbob_mood", "topic"]
    ids = ["p0", "p1", "p2", "p3", "p4", TEXTS[5], "zqzqana-6", "/data/zqzqfolder/7.txt"]
    table = []
    for n, (post_id, text) in enumerate(zip(ids, TEXTS, strict=True)):
        votes = [("NOT", "HATE")[n >> bit % 3 & 1] for bit in range(9)]
        said = [f"reasonmark {text}", "modelmark, as zqzqana said in ~/zqzqnotes/a.txt"]
        own = ["contextmark", "zqzqana,zqzqbob", "moodmark", "sport, says Zqzqbob"]
        table.append(["zqzqbob" if n == 4 else "train", post_id, text, *votes, *said, *own])
    with hsadjudicate.create(DB) as project:
        project.import_files(
            write_csv("zqzqfile.csv", header, table),
            reference="zqzqboss",
            raters=people,
            predictions=["zqzqana_head", "llm", "borrowed"],
            reason={"zqzqana": "why", "llm": "because"},
        )
        project.rename_rater("zqzqold", "zqzqbetween")
        project.rename_rater("zqzqbetween", "zqzqnew")
        project.merge_raters("zqzqbob", "zqzqtwin", keep="zqzqbob")
        project.exclude_rater("zqzqspam", why="zqzqwhy")
        Path("rules.md").write_text(
            GUIDELINES + "Thanks to zqzqold, zqzqbetween, zqzqtwin and zqzqspam.", "utf-8"
        )
        project.guidelines("rules.md", define={"HATE": f"As zqzqnew says of: {TEXTS[0]}"})
        project.decide("p1", "OFFN", adjudicator="zqzqjudge", note="zqzqnote", tag="zqzqtag")
        project.decide("p1", "OFFN", adjudicator="zqzqana")
        project.decide("p2", exclude=True, why="zqzqexcuse", adjudicator="zqzqjudge")
    for name, provenance in provenances().items():
        stored = json.dumps(provenance.to_json())
        own = f"rater = (SELECT id FROM raters WHERE name = '{name}')"
        sql(f"UPDATE roles SET provenance = '{stored}' WHERE {own}", DB)
    sql(
        "INSERT INTO non_votes SELECT 1, 0, id, 'refused', 'zqzqno' FROM raters WHERE name = 'llm'",
        DB,
    )


def release(*options):
    command("release", "out", "--db", DB, *options)
    return everything()


def test_no_name_path_address_or_note_leaves(marked, tmp_path):
    found = release()
    for mark in (
        "zqzq",
        str(tmp_path).lower(),
        "reasonmark",
        "modelmark",
        "contextmark",
        "moodmark",
    ):
        assert mark not in found
    assert {row["text"] for row in rows("labels")} == set(TEXTS) - {TEXTS[2]}
    assert column("adjudicators")["p1"] == "adjudicator_1;adjudicator_2"
    for kept in ("Keep this rule.", "org/llama", "Be fair", "fitted on the labels of reference"):
        assert kept in card()


def test_no_text_leaves_no_word_of_a_post(marked):
    found = release("--no-text")
    for mark in ("zqzq", "wordmark", "never wash", "reasonmark", "modelmark", "contextmark"):
        assert mark not in found
    assert "Keep this rule." in card() and "Be fair" in card() and LEFT_OUT in card()
    assert set(column("label")) == {"p0", "p1", "p3", "p4", *(f"withheld-{n}" for n in (1, 2, 3))}
    assert {row["id"] for row in rows("votes")} == set(column("label"))


def test_named_columns_and_reasons_leave_without_names_or_paths(marked):
    found = release("--column", "TOPIC", "--reasons", "models")
    assert "zqzq" not in found and "reasonmark" not in found and "contextmark" not in found
    assert column("topic")["p0"] == "sport, says [name]"
    assert {row["reason"] for row in rows("votes")} == {None, "modelmark, as [name] said in [path]"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--column workers", "undo their pseudonyms"),
        ("--column zqzqbob_mood", "undo their pseudonyms"),
        ("--column topic --no-text", "takes no --column"),
        ("--reasons llm --no-text", "no --reasons"),
        ("--key out/key.csv", "cannot be in out"),
        ("--key rules.md", "exists"),
        ("--url https://ana:secret@example.org/d", "no login or query"),
        ("--url https://example.org/d?token=1", "no login or query"),
    ],
)
def test_an_option_that_would_leak_is_refused(marked, run, options, cause):
    before = set(Path().iterdir())
    assert cause in run("release", "out", "--db", DB, *options.split(), code=2).stderr
    assert set(Path().iterdir()) == before


def test_a_word_that_is_no_name_can_be_kept(marked, run):
    assert '"zqzqana"' in run("release", "first", "--db", DB).stderr
    release("--keep-word", "zqzqana")
    assert "zqzqana-6" in column("label")


def test_neither_pseudonyms_nor_any_order_follow_the_names_or_the_import():
    for name, ids in (("ana", "931"), ("bob", "321")):
        votes = [[n, f"post {n}", "HATE" if (name, n) == ("ana", "3") else "NOT"] for n in ids]
        write_csv(f"{name}.csv", ["id", "text", "label"], votes)
    command("import", "ana.csv", "bob.csv", "--rater-per-file")
    cards = set()
    for number in range(40):  # One pseudonym every time has a chance of 2 in a million million.
        folder = f"out{number}"
        command("release", folder, "--key", f"{folder}.csv")
        with Path(f"{folder}.csv").open(encoding="utf-8-sig") as file:
            key = {row["name"]: row["pseudonym"] for row in csv.DictReader(file)}
        votes = [(row["id"], row["rater"], row["label"]) for row in rows("votes", folder)]
        assert votes == sorted(votes) and ("3", key["ana"], "HATE") in votes
        assert "| annotator_1 | annotator_2 |" in card(folder)
        assert card(folder).index("annotator_1") < card(folder).index("annotator_2")
        assert "ana" not in everything(folder) and "bob" not in everything(folder)
        cards.add(key["ana"])
        if len(cards) == 2 and number > 3:
            break
    assert cards == {"annotator_1", "annotator_2"}


def test_nobody_gets_another_s_real_name_as_a_pseudonym():
    write_csv("v.csv", ["id", "text", "annotator_1", "annotator_2"], [[1, "x", "NOT", "NOT"]])
    command("import", "v.csv", "--rater", "annotator_*")
    command("release", "out")
    assert [row["rater"] for row in rows("votes")] == ["annotator_01", "annotator_02"]


@pytest.mark.parametrize(
    ("written", "cleaned"),
    [
        ("by JOSE and J. Pérez-Ruiz, for a banana", "by [name] and [name], for a banana"),
        ("ask ana's team or silva2", "ask [name]'s team or [name]"),
        ("由王伟编写", "由[name]编写"),
        ("a label is 1 or 2, and/or he/she/they </post>", None),
        ("/home/a/b is kept, unlike /home/c/d", "[path] is kept, unlike [path]"),
        ("on //server/share/a", "on [path]"),
        (
            "see D:\\My Files\\x.txt, 10.0.0.7 or gpu1:8000/v1.",
            "see [path], [address] or [address].",
        ),
    ],
)
def test_names_are_found_however_they_are_written(written, cleaned):
    redactor = Redactor(["José Perez", "label_AnaSilva", "王伟", "a", "1"], [], [])
    assert redactor.clean(written) == (cleaned or written)


PLACES = {
    "[address]": """https://zq.example/a s3://zq/a www.zq.example zq.example.org zq.example/d/1?x=2
    zq.de ZQ.EXAMPLE/a zq.example:80 10.0.0.7/zq zq@zq.example git@zq.example:zq/a.git
    LAB.ZQ.EDU zq-köln.de/a https://a.example/b_(c)/zq""",
    "[path]": r"""/home/zq/a /zq/žr ~/zq ~zq/a ../zq $HOME/zq ${DATA}/zq %USERPROFILE%\zq C:\zq\a
    C:/zq \\zq\a notes/zq/a.txt zq\a.docx /zq.txt""",
}
SURROUNDINGS = [
    "{}",
    "see: {}.",
    "at:{}",
    "<{}>",
    "({})",
    "[a]({})",
    "x={}",
    "see ...{}",
    "_{}_",
    "**{}**",
    "见{} 。",
]


@pytest.mark.parametrize("around", SURROUNDINGS)
def test_a_link_or_path_is_found_whatever_stands_around_it(around):
    redactor = Redactor([], [], [])
    for stand_in, places in PLACES.items():
        for place in places.split():
            cleaned = redactor.clean(around.format(place))
            assert "zq" not in cleaned.lower() and stand_in in cleaned, (place, cleaned)


@pytest.mark.parametrize(
    "text",
    [
        "e.g. a slur, i.e. the U.S. kind.Then stop, at 3.5 or 10:30, on 1/2/2020",
        "meta-llama/Llama-3.2-1B and Qwen/Qwen2.5-7B-Instruct, through llama.cpp, as llama3:8b",
        "yes/no/unsure, 是/否/不确定, f.uck, f.ck, <post>{post}</post>, $5/hour and </a></b>",
    ],
)
def test_prose_that_only_looks_like_a_link_or_path_stays(text):
    assert Redactor([], [], []).clean(text) == text


def test_a_column_keeps_its_links_and_a_name_its_dots_and_a_kept_word_stays():
    redactor, cell = Redactor([], [], ["sh.it"]), "https://zq.example/a/b.html t.co/a img/1.png"
    assert redactor.clean(cell, keep_links=True) == cell
    assert not redactor.is_private("train.en")
    assert redactor.clean("sh.it or zq.it") == "sh.it or [address]"


def test_the_last_name_of_a_removed_rater_does_not_leave(marked):
    with hsadjudicate.open(DB) as project:
        project.remove_rater("zqzqnew")
    assert "zqzq" not in release()


@pytest.mark.parametrize("known", [True, False])
def test_a_new_kind_of_models_folder_does_not_leave(marked, monkeypatch, known):
    class NewProvenance(Provenance):
        kind, prefix = "new", "new:"

    if known:
        monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, Mock(provenance_type=NewProvenance)])
    stored = json.dumps({"kind": "new", "source": "new:/zqzqmodel"})
    own = "rater = (SELECT id FROM raters WHERE name = 'llm')"
    sql(f"UPDATE roles SET provenance = '{stored}' WHERE {own}", DB)
    assert "zqzq" not in release()
    assert ("new:a local checkpoint" in card()) == known


@pytest.mark.parametrize(
    ("guidelines", "post", "quotes"),
    [
        ("Example: go home", "@bob Go home!", True),
        (
            "They say that cats &\ndogs should all leave.",
            "cats &amp; dogs should all leave now",
            True,
        ),
        ("As in “all leave”.", "they should all leave now", True),
        ("例如他们都该走开的话", "他们都该走开", True),
        ("Think of the target.", "of the", False),
        ('The word "leave" is no slur.', "they should all leave now", False),
    ],
)
def test_a_quotation_is_found_whole_in_part_or_wrapped(guidelines, post, quotes):
    quotations = Quotations([guidelines])
    quotations.read(post)
    assert set(quotations.without(guidelines).splitlines()) == {LEFT_OUT if quotes else guidelines}


@pytest.mark.parametrize(
    ("post_id", "text", "holds"),
    [
        ("🐒", "🐒", True),
        ("they-should-all", "They should all leave", True),
        ("b1|go home", "go home", True),
        ("the text before cleaning", "another", True),
        ("1234567890", "see https://example.org/1234567890", False),
        ("p1", "post p1", False),
        ("p1", "", False),
    ],
)
def test_an_id_is_withheld_only_if_it_holds_the_text(post_id, text, holds):
    assert id_holds_text(post_id, text) is holds
