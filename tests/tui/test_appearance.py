import os
from pathlib import Path

import pytest
from rich.cells import cell_len

from hsadjudicate.errors import InputError
from hsadjudicate.text import decoded, visible
from hsadjudicate.tui.mask import TextMask
from hsadjudicate.tui.settings import Settings, load_settings
from tests.sample import HOSTILE, command, decided, exported, make_project, queued, write_csv

SMALL = (80, 24)


def configure(text):
    Path(os.environ["HSADJUDICATE_CONFIG"]).write_text(text, encoding="utf-8")


async def test_a_vote_shows_its_spelling_and_probabilities(reviewing):
    Path("posts.csv").write_text("id,text,e,m,m_p_NOT,m_p_HATE,m_p_OFFN\n1,a,PRFN,HATE,.1,.7,.2\n")
    command("import", "posts.csv", "--reference", "e", "--predictions", "m")
    async with reviewing(size=SMALL) as reviewer:
        assert reviewer.line("e", "post") == ["e", "(reference)", "NOT", "(PRFN)"]
        assert " ".join(reviewer.line("m", "post")) == "m ≠ HATE 10% ■ 70% ■■■■■■■ 20% ■■"


async def test_entities_show_as_characters_and_are_masked_and_found_as_such(reviewing):
    stored = "R&amp;D &#99;lown &#x1F525; &#91;/] x?a&copy=1"
    make_project(texts=[stored, "R and D"])
    Path("words.txt").write_text("clown")
    async with reviewing(settings=load_settings(mask=Path("words.txt"))) as reviewer:
        for pane in ("post", "queue"):
            assert "R&D ▒▒▒▒▒ 🔥 [/] x?a&copy=1" in reviewer.pane(pane)
    assert queued("--search", "r&d") == queued("--search", "R&amp;D") == ["p1"]
    assert exported("text")["p1"] == stored


async def test_hostile_text_stays_literal_everywhere(reviewing):
    text = " ".join(HOSTILE)
    shown = visible(text)
    label, rater = "[/] :x:", "[b]\x1b"
    write_csv(
        "posts.csv", ["split", "id", "text", rater, "m"], [["[/s]", "[/id]", text, label, "B"]]
    )
    options = ["--labels", f"{label},B", "--reference", rater, "--predictions", "m"]
    command("import", "posts.csv", *options)
    command("decide", "[/id]", "B", "--note", text, "--as", "[/me]")
    command("guidelines", "--define", f"B={text}")
    async with reviewing("[/me]", size=(200, 40)) as reviewer:
        for keys, expected in [
            ([], f"Note by [/me]: {shown}"),
            (["1"], "✓ [/] :x: for [/id]"),
            (["h"], shown),
            (["g"], shown),
            (["?"], "Decide [/] :x:"),
            (["u", "n"], shown[-30:]),
            (["v", "1"], "[b]␛ said…"),
            (["b", "1"], "Apply [/] :x:?"),
            (["m"], "[b]␛"),
            (["i"], "[b]␛"),
            (["ctrl+p"], "Decide [/] :x:"),
            (["/", *"[/", "enter"], '"[/"'),
        ]:
            await reviewer.press(*keys)
            await reviewer.sees(expected)
            assert not {"\x1b", "\u202e", "🔥", "❌"} & set(reviewer.screen)
            await reviewer.press("escape")
        assert shown in reviewer.pane("post")


@pytest.mark.parametrize(
    "text",
    [
        "word " * 3000,
        "x" * 1900,
        "👩‍👩‍👧🔥" * 400,
        "漢字かな" * 200,
        "שלום مرحبا " * 190,
        "a b c d\n" * 250,
    ],
    ids=["long", "unbroken", "emoji", "cjk", "rtl", "lines"],
)
async def test_any_text_keeps_the_layout_and_can_be_read_to_its_end(reviewing, text):
    make_project(texts=[f"{text} THE-END"])
    async with reviewing(size=SMALL) as reviewer:
        assert {cell_len(line) for line in reviewer.lines} == {80}
        assert "more lines" in reviewer.pane("post")
        assert "q quit" in reviewer.lines[-1]
        await reviewer.press(*"J" * 70)
        assert "THE-END" in reviewer.pane("post")


async def test_twelve_raters_and_nine_labels_fit_by_scrolling(reviewing):
    labels, raters = [f"LABEL{n}" for n in range(1, 10)], [f"r{n}" for n in range(1, 13)]
    shares = [f"r12_p_{label}" for label in labels]
    rows = [
        [n, f"t{n}", *(labels[n * r % 9] for r in range(12)), *[1 / 9] * 9] for n in range(1, 30)
    ]
    write_csv("posts.csv", ["id", "text", *raters, *shares], rows)
    roles = [word for rater in raters[1:] for word in ("--predictions", rater)]
    command("import", "posts.csv", "--labels", ",".join(labels), "--reference", "r1", *roles)
    async with reviewing(figures=True, size=SMALL) as reviewer:
        assert "9  LABEL9" in reviewer.pane("labels")
        await reviewer.press("F")
        assert "r12 ≠ LABEL" in reviewer.pane("post") and "more lines" not in reviewer.screen
        await reviewer.press("F", "N")
        seen = ""
        for _ in range(12):
            await reviewer.press("J", "]")
            seen += reviewer.screen
        assert "LABEL9 11%" in seen
        assert "r11–r12" in seen
        await reviewer.press("9")
        assert list(decided().values()) == ["LABEL9"]
    async with reviewing(size=(80, 40)) as reviewer:
        await reviewer.press(*["right"] * 12)
        assert "r12" in reviewer.pane("queue")


async def test_with_hundreds_of_raters_the_pairs_that_overlap_most_come_first(reviewing):
    rows = [[n, f"t{n}", f"w{n + r}", ("NOT", "HATE")[r]] for n in range(200) for r in (0, 1)]
    rows += [[n, f"t{n}", f"w{r}", "NOT"] for n in range(200, 205) for r in (150, 190)]
    write_csv("posts.csv", ["id", "text", "who", "label"], rows)
    command("import", "posts.csv", "--rater-column", "who", "--label-column", "label")
    async with reviewing(figures=True) as reviewer:
        assert reviewer.line("w")[0] == "w150–w190"
        assert reviewer.line("▶", "queue")[2:5] == ["×1", "×1", "·"]


async def test_one_key_hides_all_text_and_listed_words_are_masked(reviewing):
    make_project(texts=["you Clown, a clownfish", "you CLOWN, a clownfish"])
    Path("words.txt").write_bytes(b"\xef\xbb\xbfclown \r\n\r\n")
    async with reviewing(settings=load_settings(mask=Path("words.txt"))) as reviewer:
        assert reviewer.screen.count("you ▒▒▒▒▒, a clownfish") == 4
        await reviewer.press("z")
        assert "▒" not in reviewer.screen
        await reviewer.press("x")
        assert "clown" not in reviewer.screen
        assert "text number" not in reviewer.screen


def test_masks_cope_with_wildcards_and_other_scripts():
    mask = TextMask(["*fool*", "ŽALIA", "馬鹿", "a.b"])
    assert mask("#BigFools žalia お前は馬鹿だ axb") == "#▒▒▒▒▒▒▒▒ ▒▒▒▒▒ お前は▒▒だ axb"


@pytest.mark.parametrize(
    "text",
    [
        *(f"it's{gap}café" for gap in ["  ", "\r\n", "\xa0", "\u200b", "&nbsp;", " &#160;", "\\n"]),
        "it’s cafe\u0301",
        "IT&#39;S caf&eacute;",
        "i\u200dt's ca\xadfé",
    ],
)
def test_a_phrase_is_masked_however_it_is_spaced_or_encoded(text):
    mask = TextMask(["it's  café"])
    assert mask(f"so {text}!") == f"so {'▒' * len(decoded(text))}!"
    assert set(mask.preview(" " * 1995 + text, 20)) == {"▒", " "}


async def test_a_break_reminder_covers_the_text_and_takes_no_decision(reviewing):
    make_project()
    async with reviewing(settings=Settings(break_minutes=0.03)) as reviewer:
        for _ in range(2):
            await reviewer.sees("Time for a break")
            await reviewer.press("1")
            assert "text number" not in reviewer.screen
            await reviewer.press("enter")
        assert decided() == {}


async def test_guidelines_and_help_are_one_key_away(reviewing):
    make_project()
    Path("guide.md").write_text("# Our rules\n\n- Ask **who** is attacked. [URL] stays.\n")
    command("guidelines", "guide.md")
    async with reviewing() as reviewer:
        await reviewer.press("g")
        await reviewer.sees("Ask who is attacked. [URL] stays.")
        assert "belong to a group" in reviewer.screen
        await reviewer.press("escape", "?")
        await reviewer.sees("Decide OFFN (decide_3)")
        assert "decide_4" not in reviewer.screen


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[keys]\nundoo = "z"', 'no command "undoo"'),
        ('[keys]\nundo = "z"\nredo = "z"', "both undo and redo"),
        ('[keys]\nundo = "Ctrl-Z"', "key name"),
        ('theme = "blue"', "dark or light"),
        ('colour = "red"', '"colour" is not'),
        ("theme = dark", "line 1"),
        ('mask = "gone.txt"', "cannot be read"),
    ],
)
def test_bad_settings_are_explained(text, message):
    configure(text)
    with pytest.raises(InputError, match=message):
        load_settings()


def colours(reviewer):
    pane = reviewer.app.main.post
    return {
        colour.get_truecolor()
        for strip in pane.render_lines(pane.size.region)
        for segment in strip
        for colour in (segment.style.color, segment.style.bgcolor)
        if colour and not colour.is_default
    }


async def test_themes_and_no_color(reviewing, monkeypatch):
    make_project()
    async with reviewing(settings=load_settings(theme="light")) as reviewer:
        light = colours(reviewer)
        await reviewer.press("T")
        await reviewer.pilot.pause(0.1)
        assert light.isdisjoint(colours(reviewer) - {(224, 224, 224)})
        assert any(len(set(colour)) > 1 for colour in light)
    monkeypatch.setenv("NO_COLOR", "1")
    async with reviewing() as reviewer:
        assert all(len(set(colour)) == 1 for colour in colours(reviewer))
        assert "▶" in reviewer.screen
