"""Published corpora's layouts, on invented posts."""

import json

import pytest

from tests.formats.files import Reading, refusal, save
from tests.formats.studies import CASES
from tests.importing.stored import query, raters, votes


def labels():
    return [name for (name,) in query("SELECT name FROM labels ORDER BY position")]


def lewidi(*posts, name="corpus.json"):
    usual = {"text": "one", "annotators": "Ann1,Ann2,Ann3", "annotations": "0,1,0", "split": "dev"}
    return save(name, json.dumps({key: usual | post for key, post in enumerate(posts, 1)}))


def test_lewidi_gives_each_annotators_vote_and_its_hard_label_is_no_rater(run):
    result = run("import", CASES / "09-lewidi.json")
    assert "6 of 6 posts with two or more votes; 3 votes a post, 18 in all" in result.stdout
    assert "Labels   0: 7; 1: 11" in result.stdout
    assert raters() == dict.fromkeys(("Ann1", "Ann2", "Ann3"), "human")
    assert not result.stderr


def test_lewidis_splits_number_their_posts_alike_and_go_into_one_project(run):
    run("import", lewidi({}, name="dev.json"), lewidi({"text": "two", "split": "test"}))
    assert sorted(query("SELECT split, id FROM posts")) == [("dev", "1"), ("test", "1")]


CONVERSATION = {
    "text": json.dumps({"prev_agent": "Hi", "prev_user": "_", "agent": "Well?", "user": "Turnip"}),
    "annotations": "-3,1,-1",
    "hard_label": "1",
    "soft_label": {"0": 0.33, "1": 0.67},
}


def test_a_conversation_gets_a_line_a_turn_and_keeps_the_annotators_scale(run):
    assert '"hard_label" is not' in run("import", lewidi(CONVERSATION)).stderr
    assert labels() == ["-3", "-1", "1"]
    ((text,),) = query("SELECT text FROM posts")
    assert text == "prev_agent: Hi\nprev_user: _\nagent: Well?\nuser: Turnip"


def test_a_scale_keeps_its_order_when_its_steps_are_renamed(run):
    maps = ("--map", "1=fine", "--map", "-1=rude", "--map", "-3=vile")
    run("import", lewidi(CONVERSATION), *maps)
    assert labels() == ["vile", "rude", "fine"]


def rated(steps, **given):
    parts = {"post": "Tea?", "reply": "Lovely"}
    return {"text": parts, "annotations": given, "soft_label": dict.fromkeys(steps, 0)}


def test_the_2025_edition_brings_its_whole_scale_even_if_a_file_uses_part_of_it(run):
    run("import", lewidi(rated(["1.0", "2.0", "3.0"], Ann7="1", Ann9="3")))
    assert labels() == ["1", "2", "3"]
    assert votes() == [("1", "Ann7", "1"), ("1", "Ann9", "3")]
    assert query("SELECT text FROM posts") == [("post: Tea?\nreply: Lovely",)]


def test_a_scale_with_too_many_steps_is_refused_with_the_remedy(run):
    path = lewidi(rated(map(str, range(-16, 17)), Ann1="5"))
    message = run("import", path, code=2).stderr
    assert "33 labels" in message
    assert "--map" in message


def test_an_annotator_listed_twice_has_one_vote_or_none():
    post = {"annotators": "A,A,B,B,C", "annotations": "0,0,0,1,1"}
    reading = Reading(lewidi(post, rated([], A="0,1", B="1")), labels=("0", "1"))
    assert [votes for _, votes in reading.posts.values()] == [{"A": "0", "C": "1"}, {"B": "1"}]
    assert "neither is a vote" in reading.notices
    assert "counts as one vote" in reading.notices


def test_lists_of_annotators_and_labels_must_pair_up():
    assert "3 annotators but 2 labels" in refusal(lewidi({"annotations": "0,1"}), labels=("0", "1"))


def test_another_annotation_can_be_read_and_a_stray_word_in_it_is_no_new_label(run):
    path = lewidi({"other_info": {"other annotations": {"rude": "1,No,1"}}})
    assert "--map No=" in run("import", path, "--label-column", "rude", code=2).stderr
    run("import", path, "--label-column", "rude", "--map", "No=0")
    assert [label for _, _, label in votes()] == ["1", "0", "1"]


def test_a_test_set_without_labels_gives_its_posts(run):
    run("import", lewidi({"annotations": "", "soft_label": "", "hard_label": ""}))
    assert (query("SELECT text FROM posts"), votes()) == ([("one",)], [])


def test_a_copy_without_texts_is_still_recognised(run):
    path = save("corpus.json", json.dumps({"1": {"annotators": "A,B", "annotations": "0,1"}}))
    assert "--no-text" in run("import", path, code=2).stderr
    run("import", path, "--no-text")
    assert votes() == [("1", "A", "0"), ("1", "B", "1")]


def test_hatexplain_keeps_the_targets_that_most_annotators_named():
    named = [["Zorbians", "Quillish"], ["Zorbians", "Quillish", "Other"], ["Zorbians"]]
    answers = [{"label": "normal", "annotator_id": n, "target": x} for n, x in enumerate(named)]
    post = {"post_id": "1_gab", "annotators": answers, "post_tokens": ["a"]}
    (record,) = Reading(save("dataset.json", json.dumps({"1_gab": post}))).records
    assert record.extra == {"target": "Quillish, Zorbians"}


def test_hasoc_2021_is_recognised_and_its_row_numbers_are_not_ids():
    reading = Reading(CASES / "15-hasoc2021.csv")
    assert reading.file.layout == "HASOC 2021"
    assert reading.posts["aa00"] == ("The ferry left on time", {"expert": "NOT"})
    assert len(reading.posts) == 6


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("german_dataset.tsv", "train"),
        ("hindi_dataset.tsv", "train"),
        ("hasoc_de_test_gold.tsv", "test"),
        ("hasoc2019_hi_test_gold_2919.tsv", "test"),
        ("mine.tsv", "all"),
    ],
)
def test_hasoc_2019s_files_name_their_splits(name, split):
    path = save(name, "text_id\ttext\ttask_1\ttask_2\nx_1\tone\tHOF\tHATE\n")
    assert [record.split for record in Reading(path).records] == [split]
