import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsadjudicate.masking import WordMask
from hsadjudicate.words import Words, word_spans


def words_of(text):
    words = Words([text])
    return [words[n] for n in words.start.argsort(kind="stable")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cats, CATS and cat-like (cats)!", "cats cats and cat like cats"),
        ("#One#two three_4 # five", "#one #two three_4 five"),
        (
            "RT @ana: see https://t.co/cats www.cats.org pic.twitter.com/x1 awww.ok",
            "rt see awww ok",
        ),
        ("Don’t say 'cats' or l'amour", "don't say cats or l amour"),
        ("Cafe\u0301 CAFÉ Straße ca\xadts", "café café strasse cats"),
        ("बिल्ली नहीं है। #हिंदी", "बिल्ली नहीं है #हिंदी"),
        ("قِطَّة، می\u200cروم\u200f", "قِطَّة می\u200cروم".replace("\u0651\u064e", "\u064e\u0651")),
        ("so😂😂 ❤\ufe0f👍🏽 👩\u200d🚀 🇱🇹🇮🇳", "so 😂 😂 ❤ 👍🏽 👩\u200d🚀 🇱🇹 🇮🇳"),
        ("@ana小猫。ok", "小 小猫 猫 ok"),
        ("ねこ", "ねこ"),
        ("แมวน้ำ", "แม แมว แมวน้ำ วน้ำ น้ำ"),
        ("\u0301 \0 \ud800" + "x" * 61, ""),
    ],
)
def test_a_text_has_these_words(text, words):
    assert words_of(text) == words.split()


def test_words_have_the_same_key_in_any_text_and_place():
    words, other = Words(["", "b ab", "ba"]), Words(["long before it, AB"])
    assert words.text.tolist() == [1, 1, 2]
    assert len(set(words.key)) == 3 and words.key[1] == other.key[-1]


def test_copies_may_differ_in_retweet_marks_links_mentions_punctuation_and_emoji():
    keys = Words(
        ["ab cd", "RT @x: AB, cd! 😂 https://t.co/1", "ad cb", "ab cd e", "😂"]
    ).copy_keys()
    assert keys[0] == keys[1] and len(set(keys[1:])) == 4 and keys[4] == 0


@pytest.mark.parametrize(
    ("text", "word", "marked"),
    [
        ("Cat cats #cat @cat https://a.b/cat CAT.", "cat", [(0, 3), (35, 38)]),
        ("ßß Cafe\u0301!", "café", [(3, 8)]),
        ("I ❤\ufe0f it", "❤", [(2, 4)]),
        ("哈哈哈哈哈", "哈哈", [(0, 2), (2, 4)]),
        ("", "cat", []),
    ],
)
def test_spans_are_places_in_the_text_as_it_was_written(text, word, marked):
    assert word_spans(text, word) == marked


@given(st.text("aAß é\u0301#@'’猫ねแม้😂\u200d\ufe0f🇱\u1100\u1161", max_size=15))
def test_every_word_of_a_text_can_be_marked_in_it(text):
    for word in words_of(text):
        spans = word_spans(text, word)
        assert spans and all(0 <= start < end <= len(text) for start, end in spans)


def test_the_mask_finds_a_word_as_a_pattern_gives_it():
    mask = WordMask(["Straße", "小花猫", "แมว", "dog*"]).alone
    assert [mask(word) for word in ("strasse", "花猫", "dogs", "do")] == [
        "▒" * 7,
        "▒▒",
        "▒▒▒▒",
        "do",
    ]
    assert mask("รักแมวมาก") == "รัก▒▒▒มาก"
