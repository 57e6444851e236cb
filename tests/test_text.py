import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsadjudicate.errors import InputError
from hsadjudicate.scheme import DEFAULT_SCHEME, Scheme
from hsadjudicate.store.index import post_hash
from hsadjudicate.text import (
    aligned,
    copy_key,
    decoded,
    loose_copy_key,
    one_line,
    text_hash,
    visible,
)


@given(st.text())
def test_no_control_character_is_shown(text):
    assert not [c for c in one_line(text) if unicodedata.category(c) == "Cc" or c == "\u202e"]


def test_joined_emoji_and_line_breaks_are_kept():
    assert visible("👩\u200d👧\r\nnext") == "👩\u200d👧\nnext"


def test_copies_ignore_case_links_mentions_and_spacing():
    assert copy_key("@ann Žiauru  day https://t.co/x") == copy_key("žIAURU day @bob")
    assert copy_key("mail a@b.org") != copy_key("mail a@c.org")
    assert copy_key("https://t.co/a") != copy_key("https://t.co/b")


def test_the_hashes_that_project_files_hold_never_change():
    assert (copy_key("Hello"), text_hash("Hello"), post_hash("all", "1")) == (
        -6361636117772159875,
        "185f8db32271",
        3715709241,
    )


def test_tables_align_wide_characters():
    assert aligned([["名前", "1"], ["abc", "22"]], right=[1]) == ["名前   1", "abc   22"]


@pytest.mark.parametrize("spelling", [" hate", "Hate Speech", "hate_speech", "HATESPEECH"])
def test_a_label_is_found_however_it_is_typed(spelling):
    assert DEFAULT_SCHEME.find(spelling) == "HATE"


@pytest.mark.parametrize(
    "labels", ["A", list(map(str, range(33))), ["a", "A"], ["a", ""], ["a;b", "c"]]
)
def test_a_scheme_needs_2_to_32_distinct_labels(labels):
    with pytest.raises(InputError):
        Scheme.of(list(labels))


@pytest.mark.parametrize(
    "text",
    [
        "&#27;[2J &#x202E; &rlm; &#10; &Tab; &#129;",
        "&#0; &#55357; &#9999999;",
        "a&copy=1 &notation; AT&T; &amp",
    ],
)
def test_what_is_no_whole_entity_of_a_harmless_character_stays_as_written(text):
    assert decoded(text) == text


def test_entities_are_decoded_once():
    assert decoded("&lt;3 &amp;lt; &#8217;&#xe9;") == "<3 &lt; ’é"


@pytest.mark.parametrize(
    "texts",
    [
        [
            "they don't, ever",
            "RT @ana: They dont ever!",
            '!!! RT @ana: "RT @ben: they don’t... ever" http://t.co/x',
            "RT@ana they don&#8217;t &#8220;ever&#8221; &#128514;",
            "they don&amp;#39;t &lt;ever&gt; ❤️",
        ],
        ["यह बुरा है", "यह बुरा है।"],
        ["不要这样", "「不要，这样」。"],
        ["لماذا هذا", "لماذا، هذا؟"],
        ["😂😂", "RT @ana: &#128514;&#128514;!"],
        ["?!", "RT @ana: ?!"],
    ],
)
def test_for_splits_copies_may_differ_in_punctuation_and_a_leading_rt(texts):
    assert len(set(map(loose_copy_key, texts))) == 1


def test_for_splits_posts_with_other_words_or_with_none_stay_apart():
    texts = [
        "",
        "RT",
        "!!!",
        "???",
        "😂",
        "😡",
        "@ana",
        "@ben",
        "art is",
        "is",
        "is rt",
        "कि",
        "की",
    ]
    assert len(set(map(loose_copy_key, texts))) == len(texts)
