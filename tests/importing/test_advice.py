"""What an import suggests when it is refused or leaves votes unread. Each command is run here."""

import json
import os
import pty
import subprocess
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hsadjudicate
from hsadjudicate.importing.suggestion import sample, trials
from tests.importing.stored import dump, fleiss, query, raters, texts
from tests.importing.tables import Study, commands, roles, stored_votes, write

CASES = Path(__file__).parent / "cases"


def case(number):
    (path,) = CASES.glob(f"{number}-*")
    return path


def follow(run, result):
    (command,) = commands(result.stderr)
    return run(*command)


def test_case_01_gives_the_annotators_own_figure_first(run):
    run("import", case("01"), "--labels", "0,1", "--votes-column", "annotator_labels")
    figure = json.loads(run("stats", "--json").stdout)["annotators"]["fleiss"]
    assert (round(figure["value"], 3), figure["n"]) == (-0.371, 4)
    shown = run("stats").stdout
    assert shown.index("0.371") < shown.index("0.632")


@pytest.mark.parametrize(("number", "people"), [("02", 3), ("03", 3), ("14", 2)])
def test_votes_that_were_not_read_get_a_command_that_reads_them(run, number, people):
    first = run("import", case(number))
    assert f"It reads {4 * people} votes by" in first.stderr
    assert not commands(follow(run, first).stderr)
    assert list(raters().values()) == ["human"] * people
    assert len(texts()) == 4


def test_case_04_gets_no_advice_that_would_drop_votes(run):
    result = run("import", case("04"), "--rater", "hate_G*", "--labels", "0,1")
    assert not commands(result.stderr)
    assert "--rater-column" not in result.stderr
    assert (query("SELECT count(*) FROM votes"), round(fleiss(run), 3)) == ([(18,)], 0.325)


def test_case_13_is_advised_to_map_its_spellings(run):
    refused = run("import", case("13"), "--reference", "gold", "--predictions", "llm", code=2)
    assert "--map" in commands(refused.stderr)[0]
    follow(run, refused)
    assert fleiss(run) == 1


def test_labels_change_until_one_is_used(run):
    study = Study(("NOT", "HATE"), size=4)
    run("import", write({"id": study.ids, "text": study.texts}), "--labels", "a,b,c")
    run("guidelines", "--define", "a=The first")
    assert "The labels are now z and a." in run("import", "t.csv", "--labels", "z,a").stdout
    assert query("SELECT name, definition FROM labels") == [("z", ""), ("a", "The first")]
    run("decide", study.ids[0], "z")
    before = dump()
    assert "cannot change" in run("import", "t.csv", "--labels", "a,b", code=2).stderr
    assert dump() == before


def test_a_reading_with_other_posts_is_offered_for_a_new_project(run):
    study = Study()
    rows = [
        {"text": text, "worker": name, "answer": label}
        for name in ("ana", "ben")
        for text, label in zip(study.texts, study.votes(), strict=True)
    ]
    follow(run, run("import", write(rows)))
    assert roles("hsadjudicate2.db") == {"ana": "human", "ben": "human"}
    assert query("SELECT count(*) FROM posts", "hsadjudicate2.db") == [(study.size,)]


def test_a_forgotten_rater_is_added_to_those_that_were_named(run):
    study = Study(("NOT", "HATE"))
    table = {"text": study.texts, **{name: study.votes() for name in ("ana", "ben", "cy")}}
    follow(run, run("import", write(table), "--rater", "Ana=ana", "--predictions", "ben"))
    assert roles() == {"Ana": "human", "ben": "model", "cy": "human"}


@pytest.mark.parametrize(
    "wrong",
    ["--text-column n_hate --rater tweet", "--rater n_hate --rater n_not", "--rater tweet"],
)
def test_options_that_name_the_wrong_kind_of_column_are_not_built_on(run, wrong):
    study = Study()
    hate = study.noise(0, 1, 2, 3)
    write({"tweet": study.texts, "n_hate": hate, "n_not": [3 - n for n in hate]})
    follow(run, run("import", "t.csv", *wrong.split(), code=2))
    assert (texts(), set(roles().values())) == (study.texts, {"unknown"})


def test_with_update_no_other_ids_are_tried_as_they_could_overwrite_other_posts(run):
    study = Study()
    run("import", write({"text": study.texts}))
    write({"code": ["same"] * 60, "text": [f"another {text}" for text in study.texts]})
    assert not commands(run("import", "t.csv", "--id-column", "code", "--update", code=2).stderr)


def test_a_guess_that_is_not_sensible_is_refused_though_its_trial_was_short(run, monkeypatch):
    monkeypatch.setattr(trials, "TRIAL_ROWS", 20)
    study = Study()
    write({"text": study.texts, "gold": study.truth, "llm": study.noise("long", "short")})
    named = "--reference", "gold", "--predictions", "llm"
    assert "no sensible reading" in run("import", "t.csv", "--guess", *named, code=2).stderr


def test_no_command_is_shown_twice(run):
    study = Study(("NOT", "HATE"))
    table = {name: study.votes() for name in ("gold", "ann1", "ann2")}
    result = run(
        "import", write({"text": study.texts, **table, "const": ["NOT"] * 60}), "--rater", "a*"
    )
    shown = commands(result.stderr)
    assert shown
    assert len({tuple(command) for command in shown}) == len(shown)


def test_columns_that_group_the_posts_bring_no_advice(run):
    study = Study()
    table = {"id": study.ids, "text": study.texts, "target": study.noise("women", "men")}
    assert not run("import", write(table | {"year": study.noise(1, 2)})).stderr


def test_a_file_that_differs_from_the_project_is_not_read_some_other_way(run):
    study = Study(("NOT", "HATE"))
    table = {"id": study.ids, "text": study.texts}
    run("import", write(table | {"first": study.votes()}), "--rater", "ana=first")
    result = run("import", write(table | {"new": study.votes()}), "--rater", "ana=new", code=2)
    assert "--update" in result.stderr
    assert not commands(result.stderr)


def test_no_command_is_shown_where_none_works(run):
    Path("t.csv").write_text("tweet,a1,a2\nthe first post,0,1\nthe second post,1,1,1\n")
    assert not commands(run("import", "t.csv", code=2).stderr)


def test_a_long_file_is_tried_on_its_first_rows_unless_the_fault_is_later(run, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_CELLS", 90)
    monkeypatch.setattr(trials, "TRIAL_ROWS", 20)
    study = Study()
    write({"text": study.texts, "a1": [*study.votes()[:-1], "2"], "a2": study.votes()})
    first = run("import", "t.csv", "--rater", "a*", code=2)
    assert "In the first" in first.stderr
    second = run(*commands(first.stderr)[0], code=2)
    assert "It reads 60 posts" in second.stderr
    follow(run, second)


def test_names_stay_text_in_the_command(run):
    study = Study()
    labels = ["$(a)", "it's"] * 30
    table = {"tweet": study.texts, "rater\n1 '*'": labels, "rater\n2 '*'": labels}
    follow(run, run("import", write(table, "-odd name.csv").replace("-", "./-", 1), code=2))
    assert [votes for _, votes in stored_votes().values()] == [labels, labels]


@pytest.mark.parametrize(("text", "answer"), [("text", "y"), ("tweet", ""), ("tweet", "n")])
def test_on_a_terminal_it_offers_to_run_the_command(text, answer):
    study = Study()
    write({"doc_id": study.ids, text: study.texts, "r1": study.votes(), "r2": study.votes()})
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    command = [sys.executable, "-m", "hsadjudicate", "import", "t.csv"]
    shown = b""
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL) as done:
        os.close(theirs)
        # A slow run draws more of its progress bar than a terminal holds. Linux ends with an error.
        with suppress(OSError):
            while more := os.read(ours, 65536):
                shown += more
    os.close(ours)
    assert b"--rater r1 --rater r2" in shown
    if answer == "n":
        assert (done.returncode, Path("hsadjudicate.db").exists()) == (2, False)
    else:
        assert roles() == {"r1": "human", "r2": "human"}
        assert query("SELECT min(id), count(*) FROM posts") == [(study.ids[0], study.size)]


def test_from_python_the_error_has_the_command_and_a_no_imports_as_given():
    study = Study()
    table = {"r1": study.votes(), "r2": study.votes()}
    with hsadjudicate.open("my.db", missing_ok=True) as project:
        with pytest.raises(hsadjudicate.HsadjudicateError, match=r"--text-column tweet .* --db my"):
            project.import_files(write({"tweet": study.texts, **table}))
        summary = project.import_files(
            write({"text": study.texts, **table}), confirm=lambda _: False
        )
    assert (summary.posts, summary.raters) == (study.size, 0)


def _wide(study, text):
    table = {"doc_id": study.ids, text: study.texts, "gold": study.truth}
    table |= {name: study.votes() for name in ("ann1", "ann2", "bert")}
    options = {"--reference": "gold", "--rater": "ann*", "--predictions": "bert"}
    return table, options


def _long(study, text):
    table = [
        {"doc_id": post, text: words, "worker": name, "answer": label}
        for name in ("ana", "ben", "cy")
        for post, words, label in zip(study.ids, study.texts, study.votes(), strict=True)
    ]
    return table, {"--rater-column": "worker", "--label-column": "answer"}


def _lists(study, text):
    lists = map(",".join, zip(*(study.votes() for _ in range(3)), strict=True))
    return {"doc_id": study.ids, text: study.texts, "votes": list(lists)}, {
        "--votes-column": "votes"
    }


BREAKS = {
    "left out": lambda value: None,
    "misspelt": lambda value: value[0] + value[2:] + "x",
    "no such thing": lambda value: "nothing",
}


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    shape=st.sampled_from([_wide, _long, _lists]),
    labels=st.sampled_from([("0", "1"), ("NOT", "HATE", "OFFN"), ("-1", "0", "1"), ("sí", "no")]),
    text=st.sampled_from(["text", "tweet", "Kommentar"]),
    size=st.sampled_from([12, 40]),
    data=st.data(),
)
def test_following_the_advice_mends_broken_options(run, shape, labels, text, size, data):
    table, options = shape(Study(labels, size, seed=size), text)
    options |= {"--id-column": "doc_id", "--text-column": text, "--labels": ",".join(labels)}
    broken = dict(options)
    for flag in data.draw(st.sets(st.sampled_from(sorted(options)), min_size=1, max_size=3)):
        broken[flag] = BREAKS[data.draw(st.sampled_from(sorted(BREAKS)))](options[flag])

    def words(options):
        return [word for pair in options.items() if pair[1] for word in pair]

    def contents(db):
        rows = query("SELECT text, role, label FROM named_votes JOIN posts USING (id)", db)
        return sorted(rows), query("SELECT count(*) FROM posts", db)

    with chdir(tempfile.mkdtemp(dir=".")):
        run("import", write(table), *words(options), "--db", "right.db")
        result = run("import", "t.csv", *words(broken), code=None)
        db = "hsadjudicate.db"
        if result.exit_code or commands(result.stderr):
            (command,) = commands(result.stderr)
            if more := commands(run(*command).stderr):  # One that mends may then add a rater.
                run(*(command := more[0]))
            db = command[-1] if "--db" in command else db
        assert contents(db) == contents("right.db")
