"""What an import says about the project, and the signs that it misunderstood the files."""

import pytest

from tests.formats.files import save
from tests.formats.studies import CASES, cohen
from tests.importing.stored import raters, texts

STUDIO = CASES / "02-own-label-studio"
NO_OVERLAP, REPEATS = "no post has two votes", "Texts repeat under other ids"


def test_a_majority_column_is_named_as_such(run):
    message = run("import", CASES / "01-majority-column.csv", "--rater", "ann*").stderr
    assert 'The reference "expert" is only the annotators\' majority' in message


def test_a_reference_that_overrules_the_majority_brings_no_warning(run):
    table = (CASES / "01-majority-column.csv").read_text()
    path = save("posts.csv", table.replace("HATE,OFFN,HATE,HATE", "HATE,OFFN,HATE,NOT"))
    assert not run("import", path, "--rater", "ann*").stderr


@pytest.mark.parametrize(
    ("name", "code"), [("ben", 0), ("ben_own_project", 0), ("ben_same_ids", 2)]
)
def test_copies_of_a_tool_bring_a_message_that_names_the_option(run, name, code):
    files = STUDIO / "ana.json", STUDIO / f"{name}.json"
    message = run("import", *files, "--dry-run", code=code).stderr
    assert "--rater-per-file" in message
    assert "--update" not in message
    assert not run("import", *files, "--rater-per-file").stderr
    assert (len(texts()), cohen(run)) == (6, 0.5)


def test_a_second_import_of_a_copy_is_not_told_just_to_replace_the_first(run):
    run("import", STUDIO / "ana.json")
    assert "--rater-per-file" in run("import", STUDIO / "ben_same_ids.json", code=2).stderr
    assert "--rater-per-file" in run("import", STUDIO / "ben.json").stderr


def test_ids_that_belong_to_the_votes_bring_both_warnings(run):
    counts = [word for x in ("NOT", "HATE", "OFFN") for word in ("--count", f"is_{x}={x}")]
    options = (CASES / "29-one-hot.csv", "--rater-column", "annotator_id", *counts)
    result = run("import", *options, "--id-column", "example_no", "--dry-run")
    assert "Overlap: 0 of 4 posts with two or more votes; 1 vote a post, 4 in all." in result.stdout
    assert NO_OVERLAP in result.stderr
    assert REPEATS in result.stderr
    assert "--id-column" not in run("import", *options, "--id-column", "text").stderr
    assert len(texts()) == 2


def test_one_rater_and_a_few_retweets_bring_no_warning(run):
    rows = "".join(f"{number},post {number % 18},NOT\n" for number in range(20))
    assert not run("import", save("posts.csv", f"id,text,label\n{rows}")).stderr


def test_repeats_in_a_large_file_are_estimated_from_a_sample(run):
    rows = "".join(f"{number},post {number // 4},NOT\n" for number in range(2400))
    assert "in about 7" in run("import", save("posts.csv", f"id,text,label\n{rows}")).stderr


def test_sessions_that_are_named_by_their_times_bring_a_warning(run):
    sessions = CASES / "04-prodigy-sessions"
    assert "A rater's name is a time" in run("import", sessions).stderr
    run("raters", "merge", "2024-05-02_14-07-49", "2024-05-04_09-30-00")
    assert (len(raters()), cohen(run)) == (2, 0.5)


def test_many_raters_are_summarised(run):
    rows = "".join(f"{n % 2},post {n % 2},w{n},NOT\n" for n in range(40))
    result = run("import", save("a.csv", f"id,text,by,label\n{rows}"), "--rater-column", "by")
    assert "40 humans such as w0, with 1 vote each" in result.stdout
    assert "has 2 posts and 40 raters" in result.stdout


@pytest.mark.parametrize("name", ["cy.", "ｃｙ", "C Y", "cý", "cy\u200b"])
def test_a_name_that_is_nearly_another_raters_is_pointed_out(run, name):
    path = save("votes.csv", f"id,text,who,label\n1,a,cy,NOT\n1,a,{name},HATE\n")
    assert 'and "cy" are two raters' in run("import", path, "--rater-column", "who").stderr


@pytest.mark.parametrize("names", [("1.1", "11"), ("राम", "रमा"), ("?", "-")])
def test_names_that_only_share_their_letters_or_digits_are_not(run, names):
    rows = "".join(f"1,a,{name},NOT\n" for name in names)
    path = save("votes.csv", f"id,text,who,label\n{rows}")
    assert not run("import", path, "--rater-column", "who").stderr


def test_rows_that_differ_are_not_called_repeats(run):
    rows = "1,a,ana,,x\n1,a,ben,,x\n2,b,ana,NOT,x\n2,b,ana,NOT,y\n2,b,ana,NOT,x\n"
    path = save("votes.csv", f"id,text,who,label,batch\n{rows}")
    assert "Skipped  1 exactly repeated," in run("import", path, "--rater-column", "who").stdout


@pytest.mark.parametrize(
    "table", ["id,topic\n1,sport\n2,news\n", "id,text,topic\n1,a,sport\n2,b,news\n"]
)
def test_a_file_can_give_stored_posts_another_column(run, table):
    run("import", save("posts.csv", "id,text\n1,a\n2,b\n"))
    summary = run("import", save("topics.csv", table)).stdout
    assert "Values   2 new in kept columns" in summary
    assert "Skipped" not in summary
    listed = run("queue", "--disagreement", "all", "--where", "topic=news").stdout
    assert [line[:7] for line in listed.splitlines()[1:]] == ["all,2,b"]
    assert "Skipped  2 already in the project" in run("import", "topics.csv").stdout
    changed = run("import", save("topics.csv", table.replace("news", "art")), "--update").stdout
    assert "Changed  1 other value" in changed


def test_ids_and_a_column_are_refused_where_they_may_be_meant_as_posts_or_votes(run):
    assert "--text-column" in run("import", save("t.csv", "id,tweet\n1,a\n"), code=2).stderr
    run("import", save("posts.csv", "id,text\n1,a\n2,b\n"))
    assert "--text-column" in run("import", save("t.csv", "id,tweet\n3,c\n"), code=2).stderr
    path = save("bert.csv", "id,bert\n1,NOT\n2,HATE\n")
    assert "--predictions bert" in run("import", path, code=2).stderr
    assert "2 new in kept columns" in run("import", path, "--update").stdout


def test_a_few_short_replies_that_come_up_often_are_no_sign_of_wrong_ids(run):
    said = [f"reply {n}" for n in range(26)] + ["yes", "no"] * 7
    save("t.csv", "\n".join(["id,text", *(f"{n},{x}" for n, x in enumerate(said))]))
    assert REPEATS not in run("import", "t.csv").stderr
