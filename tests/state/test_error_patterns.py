"""What goes with a model's errors. HSADJUDICATE_DRAWS sets the number of shuffles."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hsadjudicate
from hsadjudicate.masking import WordMask
from hsadjudicate.report.error_patterns import error_pattern_blocks
from hsadjudicate.state import post_features
from hsadjudicate.state.error_patterns import find_error_patterns
from hsadjudicate.state.loading import load_state
from tests.questions import vote
from tests.sample import DB

DRAWS = int(os.environ.get("HSADJUDICATE_DRAWS", "20"))
POSTS = 600
EVERY = np.arange(POSTS)
PLANTED = EVERY % 10 == 0
"""Half of them are truly NOT."""


def study(word="zebra", vocabulary=tuple(f"w{n}" for n in range(150)), gap=" "):
    """A model that errs at random, and on four in five of the harmless posts with the word."""
    rng = np.random.default_rng(0)
    texts = [rng.choice(vocabulary, 8).tolist() for _ in EVERY]
    for words in (texts[post] for post in EVERY[PLANTED]):
        words.insert(rng.integers(8), word)
    truth = np.where(EVERY % 20 < 10, "NOT", np.where(EVERY % 4, "NOT", "HATE"))
    truth[EVERY % 20 == 10] = "HATE"
    said = np.where(rng.random(POSTS) < 0.05, "OFFN", truth)
    said[(EVERY % 20 == 0) & (EVERY % 100 > 0)] = "HATE"
    return pd.DataFrame({"id": EVERY, "text": map(gap.join, texts), "expert": truth, "bert": said})


@pytest.fixture
def project():
    with hsadjudicate.create(DB) as project:
        yield project


def find(project, frame=None, posts=None, **keywords):
    if frame is not None:
        project.import_frame(frame, reference="expert", predictions="bert")
    state = load_state(project.store)
    posts = np.arange(len(state)) if posts is None else posts
    return find_error_patterns(
        project.store, state, posts, [state.rater_number("bert")], **keywords
    )


def features(patterns):
    return [pattern.feature() for pattern in patterns]


def test_a_word_is_listed_with_counts_that_a_user_can_check(project):
    frame = study()
    (pattern,) = find(project, frame)
    harmless = frame[frame.expert == "NOT"]
    assert pattern.as_json() == {
        **{"model": "bert", "truth": "NOT", "said": "HATE", "column": None, "value": "zebra"},
        **{"posts": 30, "errors": 24, "base_posts": len(harmless), "base_errors": 24},
        **{"label": None, "kind": "word"},
    }
    assert pattern.wrong.tolist() == harmless.id[harmless.bert == "HATE"].tolist()


def test_the_truth_is_the_decision_and_other_posts_are_out(project):
    find(project, study())
    project.decide("20", "HATE")
    project.decide("40", exclude=True)
    (pattern,) = find(project, posts=EVERY[EVERY != 60][::-1])
    assert (pattern.posts, pattern.errors) == (27, 21)


def test_words_that_come_together_are_one_row_but_keep_their_whole_counts(project):
    frame = study("#zebras run")
    frame.loc[EVERY % 20 == 1, "bert"] = "HATE"
    frame.loc[(EVERY % 20 == 1) | (EVERY == 20), "text"] += " okapi"
    found = [(each.value, each.posts, each.errors) for each in find(project, frame)]
    assert found == [("okapi", 31, 31), ("#zebras", 30, 24)]


@pytest.mark.parametrize(
    ("word", "letters", "gap"),
    [
        ("长颈鹿", "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年长鹿", ""),
        ("キリン", "あいうえおかきくけこさしすせそたちつてとリン", ""),
        ("ยีราฟ", ["กิน", "ข้าว", "ไป", "มา", "ดี", "รา", "คน", "น้ำ", "บ้าน", "วัน"], ""),
        ("ខ្លាឃ្មុំ", ["ខ្ញុំ", "ទៅ", "ផ្ទះ", "ទឹក", "បាយ", "ខ្លា", "ល្អ", "មាន"], ""),
        ("기린", ["은", "이 ", "를 ", "사람", "오늘 ", "학교", "기차", "도 ", "어린"], ""),
        ("जिराफ़", ["यह", "है", "नहीं", "और", "लोग", "घर", "पानी", *map(str, range(99))], " "),
    ],
)
def test_it_finds_the_whole_word_in_other_scripts(project, word, letters, gap):
    found = find(project, study(word, list(letters), gap))
    assert [(each.value, each.posts, each.errors) for each in found] == [(word, 30, 24)]


def test_mentions_and_links_are_not_listed(project):
    assert find(project, study("@zebra https://zebra.example/okapi")) == []


def test_retweets_of_one_error_are_no_pattern_but_count_in_one(project):
    frame = study()
    for first, text in ((1, "an okapi"), (2, "one zebra")):
        rows = first == EVERY % 20
        frame.loc[rows, "text"] = [f"RT @u{n}: {text}{'!' * n}" for n in range(30)]
        frame.loc[rows, "bert"] = "HATE" if first == 2 else "OFFN"
    assert [(each.value, each.posts) for each in find(project, frame)] == [("zebra", 60)]


def test_a_cluster_counts_once(project):
    assert features(find(project, study(), clusters=EVERY // 3)) == ['"zebra"']
    assert find(project, clusters=np.where(PLANTED, EVERY % 3, EVERY + 3)) == []


def test_a_common_word_that_only_marks_long_posts_is_not_listed(project):
    frame, rng = study(""), np.random.default_rng(1)
    sizes = rng.choice([3, 40], POSTS)
    vocabulary = ["the"] * 400 + [f"w{n}" for n in range(10_000)]
    frame["text"] = [
        " ".join(f"{vocabulary[n]}" for n in rng.integers(10_400, size=x)) for x in sizes
    ]
    frame["bert"] = np.where(rng.random(POSTS) < sizes / 80, "OFFN", frame.expert)
    harmless = frame[frame.expert == "NOT"]
    table = pd.crosstab(harmless.text.str.contains("the"), harmless.bert)
    assert stats.fisher_exact(table).pvalue < 1e-8
    assert find(project, frame) == []


def test_a_columns_value_is_listed_unless_it_restates_the_models_vote(project):
    frame = study("")
    frame["guess"], frame["flag"] = frame.bert.str.lower(), frame.bert != "NOT"
    frame["sure"] = np.where(frame.bert == frame.expert, EVERY % 3 / 4 + 0.5, 0.34)
    frame["link"], frame["site"] = EVERY * 7, np.where(PLANTED, "zoo", "farm")
    assert features(find(project, frame)) == ["site=zoo"]


def test_a_word_whose_row_would_show_about_the_base_rate_is_not_listed(project):
    frame = study()
    frame.loc[EVERY % 20 // 3 == 2, "bert"] = "HATE"
    frame.loc[EVERY % 20 // 2 == 1, ["text", "bert"]] = ["zebra again", "NOT"]
    assert find(project, frame) == []
    assert features(find(project, posts=EVERY[EVERY % 20 // 2 != 1])) == ['"zebra"']


def test_a_test_that_the_model_always_fails_is_not_taken_for_its_vote(project):
    frame = study("")
    frame["test"] = frame.expert + np.where(PLANTED, "-hard", "-easy")
    frame["bert"] = np.where(PLANTED, "HATE", frame.expert)
    assert features(find(project, frame)) == ["test=NOT-hard"]


def test_a_persons_spelling_comes_before_a_column_that_repeats_it(project):
    frame = study("")
    frame.loc[EVERY % 20 == 0, "expert"] = "PRFN"
    frame["swears"] = EVERY % 20 == 0
    (pattern,) = find(project, frame)
    assert (pattern.column, pattern.value, pattern.posts) == ("spelling", "PRFN", 30)


def test_one_feature_is_listed_for_two_errors_before_a_near_synonym_for_the_rarer(project):
    frame = study("")
    frame["bert"], frame["site"] = frame.expert, np.where(EVERY % 20 < 3, "zoo", "farm")
    frame.loc[EVERY % 20 < 2, "bert"] = "HATE"
    frame.loc[EVERY % 40 == 2, "bert"] = "OFFN"
    frame.loc[EVERY % 20 == 2, "text"] += " okapi"
    assert features(find(project, frame)) == ["site=zoo", "site=zoo"]


def test_the_models_own_spelling_is_not_listed(project):
    frame = study("")
    frame.loc[(frame.expert == "NOT") & (frame.bert == "HATE"), "bert"] = "hate speech"
    assert find(project, frame) == []


def test_a_tag_is_listed(project):
    find(project, study(""))
    for post in range(20, 200, 20):
        project.decide(str(post), "NOT", tag="Irony")
    assert [(each.feature(), each.posts, each.errors) for each in find(project)] == [
        ("tagged Irony", 9, 8)
    ]


def test_a_sets_labels_are_searched_apart_and_a_follow_up_only_where_it_applies(project):
    frame = study()
    frame["expert"] = frame["bert"] = np.where(EVERY < 500, "HATE", "NOT")
    frame.loc[EVERY < 100, "bert"] = "NOT"
    frame.loc[(EVERY < 100) | (EVERY >= 500), "text"] += " okapi"
    find(project, frame)
    project.add_question("target", ["race", "women"], multi=True, if_="label=HATE")
    said = np.where(PLANTED | (EVERY < 100) | (EVERY >= 500), "race;women", "race")
    vote(project, "target", expert=["race"] * POSTS, bert=said.tolist())
    (pattern,) = find(project.question("target"))
    assert (pattern.error(), pattern.value) == ("women: no → yes", "zebra")
    assert (pattern.posts, pattern.errors, pattern.base_posts) == (40, 40, 400)


def test_a_search_of_some_posts_still_counts_them_all(project, monkeypatch):
    frame = study("长颈鹿")
    frame["site"] = np.where(EVERY % 20 == 1, "zoo", "farm")
    frame.loc[EVERY % 20 == 1, "bert"] = "OFFN"
    whole = find(project, frame)
    monkeypatch.setattr(post_features, "MOST_POSTS", 400)
    monkeypatch.setattr(post_features, "_MOST_AT_ONCE", 50)
    assert len(whole) == 2 and set(find(project)) == set(whole)


def test_it_can_be_abandoned_and_needs_no_text_or_error(project):
    frame = study()
    assert find(project, frame, abandoned=lambda: True) == []
    assert find(project, posts=EVERY[:0]) == find(project, posts=EVERY[20:21]) == []
    assert find(project, posts=EVERY[frame.bert == frame.expert]) == []


def test_shuffled_errors_seldom_list_anything(project):
    find(project, study())
    state, rng, alarms = load_state(project.store), np.random.default_rng(0), 0
    for _ in range(DRAWS):
        shuffled = replace(state, pattern=rng.permutation(state.pattern))
        alarms += bool(find_error_patterns(project.store, shuffled, EVERY, [1]))
    assert alarms <= 0.05 * DRAWS


def test_a_value_that_may_be_an_author_is_left_out_like_a_word(project):
    frame = study().assign(author=[f"user{post % 20}" for post in EVERY])
    frame.loc[frame.author == "user3", "bert"] = "OFFN"
    hidden = [pattern.feature(words=False) for pattern in find(project, frame)]
    assert "author=(left out)" in hidden
    assert "user" not in " ".join(hidden)


def test_a_word_of_a_masked_phrase_is_masked():
    mask = WordMask(["Bad phrase", "f*ck"])
    assert list(map(mask.alone, ["phrase", "ck", "phras"])) == ["▒" * 6, "▒▒", "phras"]


def test_a_table_masks_words_and_leaves_out_what_may_quote_a_post(project):
    frame = study()
    frame["keyword"] = np.where(EVERY % 20 == 1, "Okapi", "")
    frame["site"] = np.where(EVERY % 20 == 2, "zoo", "farm")
    frame.loc[EVERY % 20 == 1, ["text", "bert"]] = [[f"okapi {n}", "OFFN"] for n in range(30)]
    frame.loc[EVERY % 20 == 2, "bert"] = "OFFN"
    patterns = find(project, frame)

    def cells(**keywords):
        (table,) = error_pattern_blocks(patterns, **keywords)
        return {row[1]: row[2].split()[0] for row in table.rows}

    masked = cells(words=True, mask=WordMask(["zebra", "okapi"]).alone)
    assert masked == {'"▒▒▒▒▒"': "24/30", "keyword=▒▒▒▒▒": "30/30", "site=zoo": "30/30"}
    assert cells(words=False) == {
        "a word": "24/30",
        "keyword=(left out)": "30/30",
        "site=zoo": "30/30",
    }


@pytest.mark.real_data
def test_on_hasoc_bert_fears_a_religions_name_and_toxicbert_swearing(run, corpora):
    run("fetch", "hasoc2019", "--from", corpora / "hasoc2019")
    with hsadjudicate.open(DB) as project:
        state = load_state(project.store)
        models = [state.rater_number(name) for name in ("bert", "toxicbert")]
        patterns = find_error_patterns(project.store, state, np.arange(len(state)), models)
    (table,) = error_pattern_blocks(patterns, words=True, most=4)
    rows = [" ".join(" ".join(row).split()) for row in table.rows]
    assert 'bert NOT → HATE "muslim" 62/104 60% 779/5,216 15%' in rows
    assert "toxicbert NOT → OFFN/HATE spelled PRFN 414/760 54% 677/5,216 13%" in rows
